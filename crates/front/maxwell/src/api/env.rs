//! Env files.

use std::collections::BTreeMap;

use relume_ir::{Error, Result};
use relume_target::{Guest, GuestLocation, Unmapped, parse_json};

use super::snapshot::{Constants, Snapshot};
use super::state::EnvFile;
use super::{DrawData, State, TextureHeader};
use crate::request::{BANK_BYTES, BANK_COUNT};

/// An env file: a stage's state with a snapshot of the guest. Words of a bank that it does not list read 0.
#[derive(Clone, Debug)]
pub struct Env {
    state: State,
    /// By bank and byte offset.
    constants: BTreeMap<(u32, u32), u32>,
    headers: BTreeMap<u32, TextureHeader>,
    draw_data: DrawData,
}

impl Env {
    /// Reads the text of an env file.
    pub fn parse(text: &str) -> Result<Self> {
        let (state, snapshot) = parse_json::<EnvFile>(text)?.into_parts();
        Self::from_parts(state, snapshot)
    }

    /// The state of the stage.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// What the file says of a handle.
    pub fn header(&self, handle: u32) -> Option<TextureHeader> {
        self.headers.get(&handle).copied()
    }

    /// The numbers for the draw.
    pub fn draw_data(&self) -> &DrawData {
        &self.draw_data
    }

    /// The words that the file lists, each with its bank and byte offset before it.
    pub fn constants(&self) -> impl Iterator<Item = (u32, u32, u32)> {
        self.constants.iter().map(|(&(bank, offset), &word)| (bank, offset, word))
    }

    fn from_parts(state: State, Snapshot { constants, textures, images, draw_data }: Snapshot) -> Result<Self> {
        if draw_data.clip_planes.len() > DrawData::CLIP_PLANE_COUNT || draw_data.scales.len() > DrawData::SCALE_COUNT {
            let limits = format!("{} clip planes and {} scales", DrawData::CLIP_PLANE_COUNT, DrawData::SCALE_COUNT);
            return Err(Error::malformed(format!("draw_data: it has at most {limits}")));
        }
        let mut env = Self { state, constants: BTreeMap::new(), headers: BTreeMap::new(), draw_data };
        for (index, &Constants { bank, offset, ref words }) in constants.iter().enumerate() {
            let end = u64::from(offset) + 4 * words.len() as u64;
            if bank >= BANK_COUNT || !offset.is_multiple_of(4) || end > BANK_BYTES.into() {
                let rule = format!("words are aligned, and lie in {BANK_COUNT} banks of {BANK_BYTES} bytes");
                return Err(Error::malformed(format!("constants[{index}]: {rule}")));
            }
            env.constants.extend((offset..).step_by(4).zip(words).map(|(offset, &word)| ((bank, offset), word)));
        }
        for texture in textures {
            let header = TextureHeader::new(texture.kind, texture.component);
            env.headers.insert(texture.handle, header.with_normalized(texture.normalized.unwrap_or(true)));
        }
        for image in images {
            let header = TextureHeader::new(image.kind, image.format.component());
            env.headers.entry(image.handle).or_insert(header).format = Some(image.format);
        }
        Ok(env)
    }
}

impl Guest for Env {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped> {
        match (at, words) {
            (GuestLocation::Bank { bank, offset }, words) => {
                for (index, word) in (0..).zip(words) {
                    let offset = offset.checked_add(4 * index).ok_or(Unmapped)?;
                    *word = self.constants.get(&(bank, offset)).copied().unwrap_or(0);
                }
            }
            (GuestLocation::TextureHeader(handle), [word]) => {
                *word = self.headers.get(&handle).map_or(0, |header| header.word());
            }
            _ => return Err(Unmapped),
        }
        Ok(())
    }
}
