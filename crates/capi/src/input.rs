//! A shader to compile, with the stage state and the guest that a console shader needs.

use std::ffi::{c_char, c_void};

use relume::{Env, Format, Guest, GuestLocation, Input, Unmapped, gcn, maxwell};
use relume_target::parse_json;

use crate::error::{RelumeError, RelumeStatus, Result};
use crate::pointers::{bytes, free, produce, text};

/// A format that relume reads.
pub type RelumeFormat = u32;
/// That of the state if there is one, or else told from the bytes.
pub const RELUME_FORMAT_DETECT: RelumeFormat = 0;
/// SPIR-V 1.0 to 1.6, in either byte order.
pub const RELUME_FORMAT_SPIRV: RelumeFormat = 1;
/// Direct3D's shader model 6.
pub const RELUME_FORMAT_DXIL: RelumeFormat = 2;
/// Direct3D's shader models 4 and 5.
pub const RELUME_FORMAT_DXBC: RelumeFormat = 3;
/// The PS4's machine code.
pub const RELUME_FORMAT_GCN: RelumeFormat = 4;
/// The Switch's machine code.
pub const RELUME_FORMAT_MAXWELL: RelumeFormat = 5;

/// A part of the guest's state, which says what the `index` and `offset` of a read mean. One that it does not
/// mention is 0.
pub type RelumeSpace = u32;
/// Memory: `offset` is the byte address.
pub const RELUME_SPACE_MEMORY: RelumeSpace = 0;
/// GCN's user data: `index` is the first register.
pub const RELUME_SPACE_USER_DATA: RelumeSpace = 1;
/// Maxwell's constant banks: `index` is the bank, and `offset` counts bytes in it.
pub const RELUME_SPACE_BANK: RelumeSpace = 2;
/// Maxwell's texture headers: `index` is the handle.
pub const RELUME_SPACE_TEXTURE_HEADER: RelumeSpace = 3;

/// The emulator's view of the guest at the time of a draw or dispatch. This struct never grows: what later versions want
/// to read is a new RelumeSpace, which an older callback refuses.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RelumeGuest {
    /// Fills `words` with `count` consecutive words, or returns false if the guest has nothing there or the space is
    /// unknown. A shader can ask for any address. It is called on the calling thread, and must not throw or longjmp.
    pub read: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            space: RelumeSpace,
            index: u32,
            offset: u64,
            words: *mut u32,
            count: usize,
        ) -> bool,
    >,
    /// Passed to `read`.
    pub context: *mut c_void,
}

/// A shader to compile. Set the fields that are needed, and the rest to zero. This struct never grows: what later
/// versions need to know about a shader goes into its state.
#[repr(C)]
pub struct RelumeInput {
    /// The shader, at any alignment.
    pub code: *const c_void,
    /// Its size in bytes.
    pub size: usize,
    /// Its format.
    pub format: RelumeFormat,
    /// For a console shader, the state of its stage.
    pub state: *const RelumeState,
    /// For a console shader, the guest. If it is NULL, the state must come from an env file, whose snapshot is used.
    pub guest: *const RelumeGuest,
}

/// The registers that the guest set for a stage of a console.
pub struct RelumeState {
    stage: StageState,
    env: Option<Env>,
}

impl RelumeState {
    pub(crate) fn new(stage: StageState) -> Self {
        Self { stage, env: None }
    }
}

#[allow(clippy::large_enum_variant, reason = "a state is always behind its handle")]
pub(crate) enum StageState {
    Gcn(gcn::State),
    Maxwell(maxwell::State),
}

impl Guest for RelumeGuest {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> std::result::Result<(), Unmapped> {
        let (space, index, offset) = match at {
            GuestLocation::Memory(address) => (RELUME_SPACE_MEMORY, 0, address),
            GuestLocation::UserData(register) => (RELUME_SPACE_USER_DATA, register, 0),
            GuestLocation::Bank { bank, offset } => (RELUME_SPACE_BANK, bank, offset.into()),
            GuestLocation::TextureHeader(handle) => (RELUME_SPACE_TEXTURE_HEADER, handle, 0),
            _ => return Err(Unmapped),
        };
        let read = self.read.ok_or(Unmapped)?;
        // SAFETY: the caller vouches for the callback and its context, and the words are writable.
        let is_mapped = unsafe { read(self.context, space, index, offset, words.as_mut_ptr(), words.len()) };
        if is_mapped { Ok(()) } else { Err(Unmapped) }
    }
}

/// The guest of an input that names none.
struct NoGuest;

impl Guest for NoGuest {
    fn read(&self, _: GuestLocation, _: &mut [u32]) -> std::result::Result<(), Unmapped> {
        Err(Unmapped)
    }
}

impl RelumeInput {
    /// Each pointer in it must be null or valid.
    pub(crate) unsafe fn borrow(&self) -> Result<Input<'_>> {
        let code = unsafe { bytes(self.code.cast(), self.size, "code") }?;
        let format = format(self.format)?;
        let Some(state) = (unsafe { self.state.as_ref() }) else {
            return Ok(format.map_or(Input::new(code), |format| Input::new(code).with_format(format)));
        };
        let input = match (unsafe { self.guest.as_ref() }, &state.env) {
            (Some(guest), _) => state.stage.input(code, guest),
            (None, Some(env)) => env.input(code),
            (None, None) => state.stage.input(code, &NoGuest),
        };
        match (format, input.format()?) {
            (Some(named), own) if named != own => {
                Err(RelumeError::argument(format!("the state is {own:?}'s, not {named:?}'s")))
            }
            _ => Ok(input),
        }
    }
}

impl StageState {
    fn input<'a>(&'a self, code: &'a [u8], guest: &'a dyn Guest) -> Input<'a> {
        match self {
            StageState::Gcn(state) => Input::gcn(code, state, guest),
            StageState::Maxwell(state) => Input::maxwell(code, state, guest),
        }
    }
}

fn format(format: RelumeFormat) -> Result<Option<Format>> {
    Ok(Some(match format {
        RELUME_FORMAT_DETECT => return Ok(None),
        RELUME_FORMAT_SPIRV => Format::Spirv,
        RELUME_FORMAT_DXIL => Format::Dxil,
        RELUME_FORMAT_DXBC => Format::Dxbc,
        RELUME_FORMAT_GCN => Format::Gcn,
        RELUME_FORMAT_MAXWELL => Format::Maxwell,
        _ => return Err(RelumeError::unknown(format, "RelumeFormat")),
    }))
}

fn not_a_console() -> RelumeError {
    RelumeError::argument("only RELUME_FORMAT_GCN and RELUME_FORMAT_MAXWELL have a state".to_owned())
}

/// Makes a state from JSON with the fields of `relume::gcn::State` or `relume::maxwell::State`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_state_new(
    format: RelumeFormat,
    json: *const c_char,
    result: *mut *mut RelumeState,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let make = || {
        let json = unsafe { text(json, "json") }?;
        let stage = match format {
            RELUME_FORMAT_GCN => StageState::Gcn(parse_json(json)?),
            RELUME_FORMAT_MAXWELL => StageState::Maxwell(parse_json(json)?),
            _ => return Err(not_a_console()),
        };
        Ok(RelumeState::new(stage))
    };
    unsafe { produce(result, error, make) }
}

/// Makes a state from the text of an env file, which also holds a snapshot of the guest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_state_from_env(
    format: RelumeFormat,
    json: *const c_char,
    result: *mut *mut RelumeState,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let make = || {
        let console = self::format(format)?.filter(|format| format.is_console()).ok_or_else(not_a_console)?;
        let env = Env::parse(console, unsafe { text(json, "json") }?)?;
        let stage = match &env {
            Env::Gcn(env) => StageState::Gcn(env.state().clone()),
            Env::Maxwell(env) => StageState::Maxwell(env.state().clone()),
            _ => return Err(not_a_console()),
        };
        Ok(RelumeState { stage, env: Some(env) })
    };
    unsafe { produce(result, error, make) }
}

/// Frees a state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_state_free(state: *mut RelumeState) {
    unsafe { free(state) }
}
