//! The Switch with structs in place of JSON: the state of a stage, and what to bind for it.

pub mod parts;
pub mod programs;
pub mod resources;
pub mod state;
pub mod textures;
pub mod values;

use std::mem::MaybeUninit;

use relume::maxwell;

use self::state::RelumeMaxwellState;
use self::values::RelumeMaxwellStage;
use crate::error::{RelumeError, RelumeStatus, guard};
use crate::input::{RelumeState, StageState};
use crate::mirror::{Growing, Read, Show};
use crate::pointers::produce;

/// Gives every field its default for a stage. Set `struct_size` before the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_maxwell_state_init(
    state: *mut RelumeMaxwellState,
    stage: MaybeUninit<RelumeMaxwellStage>,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { guard(error, || RelumeMaxwellState::show(&maxwell::State::new(stage.read()?)).store(state, "state")) }
}

/// Makes a state from the registers of a Switch stage. It copies what they point to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_state_from_maxwell(
    state: *const RelumeMaxwellState,
    result: *mut *mut RelumeState,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let make = || {
        let defaults = Show::show(&maxwell::State::new(maxwell::Stage::Vertex));
        let registers = unsafe { Growing::load(state, defaults, "state") }?;
        Ok(RelumeState::new(StageState::Maxwell(unsafe { Read::read(&registers) }?)))
    };
    unsafe { produce(result, error, make) }
}
