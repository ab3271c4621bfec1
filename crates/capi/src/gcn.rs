//! The PS4 with structs in place of JSON: the state of a stage, and what to bind for it.

pub mod parts;
pub mod resources;
pub mod state;
pub mod table;
pub mod values;

use std::mem::MaybeUninit;

use relume::gcn;

use self::state::RelumeGcnState;
use self::values::RelumeGcnStage;
use crate::error::{RelumeError, RelumeStatus, guard};
use crate::input::{RelumeState, StageState};
use crate::mirror::{Growing, Read, Show};
use crate::pointers::produce;

/// Gives every field its default for a stage. Set `struct_size` before the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_gcn_state_init(
    state: *mut RelumeGcnState,
    stage: MaybeUninit<RelumeGcnStage>,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { guard(error, || RelumeGcnState::show(&gcn::State::new(stage.read()?)).store(state, "state")) }
}

/// Makes a state from the registers of a PS4 stage. It copies what they point to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_state_from_gcn(
    state: *const RelumeGcnState,
    result: *mut *mut RelumeState,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let make = || {
        let registers = unsafe { Growing::load(state, Show::show(&gcn::State::default()), "state") }?;
        Ok(RelumeState::new(StageState::Gcn(unsafe { Read::read(&registers) }?)))
    };
    unsafe { produce(result, error, make) }
}
