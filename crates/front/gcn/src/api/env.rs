//! Env files: the state of a stage, with a snapshot of the guest.

use relume_ir::{Error, Result};
use relume_target::{Guest, GuestLocation, Unmapped, parse_json};

use super::DrawData;
use super::state::{EnvFile, Region, State};

/// An env file: a stage's state with a snapshot of the guest.
#[derive(Clone, Debug)]
pub struct Env {
    state: State,
    user_data: Vec<u32>,
    memory: Vec<Region>,
    draw_data: DrawData,
}

impl Env {
    /// Reads the text of an env file.
    pub fn parse(text: &str) -> Result<Self> {
        let mut file: EnvFile = parse_json(text)?;
        let user_data = file.user_data.clone();
        let memory = std::mem::take(&mut file.memory);
        let draw_data = std::mem::take(&mut file.draw_data);
        if draw_data.clip_planes.len() > DrawData::CLIP_PLANE_COUNT {
            return Err(Error::malformed(format!(
                "draw_data: it has at most {} clip planes",
                DrawData::CLIP_PLANE_COUNT
            )));
        }
        let state = file.into_state()?;
        state.check()?;
        Ok(Self { state, user_data, memory, draw_data })
    }

    /// The state of the stage.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The same, to change it.
    pub fn state_mut(&mut self) -> &mut State {
        &mut self.state
    }

    /// Gives a geometry shader the code of its copy shader, which is no part of the file.
    pub fn set_copy_code(&mut self, code: impl Into<Vec<u8>>) {
        self.state.copy.get_or_insert_default().code = code.into();
    }

    /// The numbers for the draw.
    pub fn draw_data(&self) -> &DrawData {
        &self.draw_data
    }

    /// The pieces of guest memory in the snapshot, each with its address.
    pub fn memory(&self) -> impl Iterator<Item = (u64, Vec<u32>)> {
        self.memory.iter().map(|region| (region.address, region.words.clone()))
    }

    fn word(&self, at: GuestLocation, index: usize) -> Option<&u32> {
        match at {
            GuestLocation::UserData(register) => self.user_data.get(register as usize + index),
            GuestLocation::Memory(address) => self.memory.iter().find_map(|region| {
                let offset = address.checked_add(4 * index as u64)?.checked_sub(region.address)?;
                region.words.get(usize::try_from(offset / 4).ok()?)
            }),
            _ => None,
        }
    }
}

impl Guest for Env {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped> {
        for (index, word) in words.iter_mut().enumerate() {
            *word = *self.word(at, index).ok_or(Unmapped)?;
        }
        Ok(())
    }
}
