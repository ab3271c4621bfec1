//! The choices that are fixed for the life of a machine.

use std::ffi::c_char;

use relume::aarch64::{Hooks, Options};

use crate::error::{RelumeError, RelumeStatus, Result, guard};
use crate::pointers::{borrow_mut, free, into_handle, text};

/// How a machine is built.
pub struct RelumeMachineOptions {
    pub(super) inner: Options,
}

/// What an emulator wants to see, as a sum of these. Each costs some speed.
pub type RelumeHooks = u32;
/// Instructions are counted against each thread's RELUME_REGISTER_BUDGET.
pub const RELUME_HOOK_BUDGET: RelumeHooks = 1;
/// The handler gives the timer's count and frequency.
pub const RELUME_HOOK_TIMER: RelumeHooks = 2;
/// The handler sees the hints that yield, wait or send an event.
pub const RELUME_HOOK_HINTS: RelumeHooks = 4;

unsafe fn change(
    options: *mut RelumeMachineOptions,
    error: *mut *mut RelumeError,
    changed: impl FnOnce(Options) -> Result<Options>,
) -> RelumeStatus {
    unsafe {
        guard(error, || {
            let options = borrow_mut(options, "options")?;
            options.inner = changed(options.inner.clone())?;
            Ok(())
        })
    }
}

/// Makes the default options.
#[unsafe(no_mangle)]
pub extern "C" fn relume_machine_options_new() -> *mut RelumeMachineOptions {
    into_handle(RelumeMachineOptions { inner: Options::new() })
}

/// Frees options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_options_free(options: *mut RelumeMachineOptions) {
    unsafe { free(options) }
}

/// The width of a guest address, from 20 to 44. The default is 39.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_options_set_address_bits(
    options: *mut RelumeMachineOptions,
    bits: u32,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { change(options, error, |options| Ok(options.with_address_bits(bits))) }
}

/// Whether the registers at a fault are exact, as they are by default. Devices and tracking need that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_options_set_exact_faults(
    options: *mut RelumeMachineOptions,
    are_exact: bool,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { change(options, error, |options| Ok(options.with_exact_faults(are_exact))) }
}

/// About how often a loop goes round before it is optimized. With UINT32_MAX nothing is, and no thread starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_options_set_compile_after(
    options: *mut RelumeMachineOptions,
    laps: u32,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { change(options, error, |options| Ok(options.with_compile_after(laps))) }
}

/// Chooses the hooks. By default there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_options_set_hooks(
    options: *mut RelumeMachineOptions,
    hooks: RelumeHooks,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let known =
        u8::try_from(hooks).ok().and_then(Hooks::from_bits).ok_or_else(|| RelumeError::unknown(hooks, "RelumeHooks"));
    unsafe { change(options, error, |options| Ok(options.with_hooks(known?))) }
}

/// Whether other processes write to the machine's shared mappings. By default none does. See RELUME_STOP_UNMONITORED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_options_set_other_processes(
    options: *mut RelumeMachineOptions,
    do_write: bool,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { change(options, error, |options| Ok(options.with_other_processes(do_write))) }
}

/// Keeps compiled code in a folder, up to a size. Its files hold host code: only those who may run code may write there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_options_set_cache(
    options: *mut RelumeMachineOptions,
    folder: *const c_char,
    max_bytes: u64,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { change(options, error, |options| Ok(options.with_cache(text(folder, "folder")?, max_bytes))) }
}
