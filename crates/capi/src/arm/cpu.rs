//! A guest thread and its registers.

use relume::aarch64::{Cpu, Interrupter};

use super::machine::RelumeMachine;
use crate::error::{RelumeError, RelumeStatus, guard};
use crate::pointers::{borrow, borrow_mut, bytes, free, into_handle, produce};

/// A guest thread. Its registers start at zero. It may move between host threads, but only one uses it at a time.
pub struct RelumeCpu {
    // A pointer to this is one to a `Cpu`, so that a callback can be given the one that is running.
    _opaque: (),
}

/// Stops a guest thread from another thread, or from a signal handler. It may outlive that.
pub struct RelumeInterrupter {
    inner: Interrupter,
}

/// A register of up to 64 bits. The numbers 0 to 30 are X0 to X30, or in AArch32, R0 to R14.
pub type RelumeRegister = u32;
/// The stack pointer.
pub const RELUME_REGISTER_SP: RelumeRegister = 31;
/// The program counter.
pub const RELUME_REGISTER_PC: RelumeRegister = 32;
/// The condition flags, in bits 31 to 28.
pub const RELUME_REGISTER_NZCV: RelumeRegister = 33;
/// The floating-point control register.
pub const RELUME_REGISTER_FPCR: RelumeRegister = 34;
/// The floating-point status register.
pub const RELUME_REGISTER_FPSR: RelumeRegister = 35;
/// The thread pointer.
pub const RELUME_REGISTER_TPIDR: RelumeRegister = 36;
/// The thread pointer that the guest can only read.
pub const RELUME_REGISTER_TPIDRRO: RelumeRegister = 37;
/// AArch32's status register. Bit 5 chooses Thumb.
pub const RELUME_REGISTER_CPSR: RelumeRegister = 38;
/// AArch32's floating-point register.
pub const RELUME_REGISTER_FPSCR: RelumeRegister = 39;
/// With RELUME_HOOK_BUDGET, how many more instructions may run, as an `int64_t`. It starts at INT64_MAX.
///
/// The count is exact, but the thread stops only at the next call, loop iteration or callback.
pub const RELUME_REGISTER_BUDGET: RelumeRegister = 40;

/// Makes a thread in a machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cpu_new(
    machine: *const RelumeMachine,
    result: *mut *mut RelumeCpu,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { produce(result.cast::<*mut Cpu>(), error, || Ok(Cpu::new(&borrow(machine, "machine")?.inner)?)) }
}

/// Frees a thread that is not running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cpu_free(cpu: *mut RelumeCpu) {
    unsafe { free(cpu.cast::<Cpu>()) }
}

/// Reads a register, or gives 0 for an unknown one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cpu_get(cpu: *const RelumeCpu, number: RelumeRegister) -> u64 {
    let Some(cpu) = (unsafe { cpu.cast::<Cpu>().as_ref() }) else { return 0 };
    match number {
        ..RELUME_REGISTER_SP => cpu.x()[number as usize],
        RELUME_REGISTER_SP => cpu.sp(),
        RELUME_REGISTER_PC => cpu.pc(),
        RELUME_REGISTER_NZCV => cpu.nzcv().into(),
        RELUME_REGISTER_FPCR => cpu.fpcr().into(),
        RELUME_REGISTER_FPSR => cpu.fpsr().into(),
        RELUME_REGISTER_TPIDR => cpu.tpidr(),
        RELUME_REGISTER_TPIDRRO => cpu.tpidrro(),
        RELUME_REGISTER_CPSR => cpu.cpsr().into(),
        RELUME_REGISTER_FPSCR => cpu.fpscr().into(),
        RELUME_REGISTER_BUDGET => cpu.budget() as u64,
        _ => 0,
    }
}

/// Writes a register.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cpu_set(
    cpu: *mut RelumeCpu,
    number: RelumeRegister,
    value: u64,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        guard(error, || {
            let cpu = borrow_mut(cpu.cast::<Cpu>(), "cpu")?;
            match number {
                ..RELUME_REGISTER_SP => cpu.x_mut()[number as usize] = value,
                RELUME_REGISTER_SP => cpu.set_sp(value),
                RELUME_REGISTER_PC => cpu.set_pc(value),
                RELUME_REGISTER_NZCV => cpu.set_nzcv(value as u32),
                RELUME_REGISTER_FPCR => cpu.set_fpcr(value as u32),
                RELUME_REGISTER_FPSR => cpu.set_fpsr(value as u32),
                RELUME_REGISTER_TPIDR => cpu.set_tpidr(value),
                RELUME_REGISTER_TPIDRRO => cpu.set_tpidrro(value),
                RELUME_REGISTER_CPSR => cpu.set_cpsr(value as u32),
                RELUME_REGISTER_FPSCR => cpu.set_fpscr(value as u32),
                RELUME_REGISTER_BUDGET => cpu.set_budget(value as i64),
                _ => return Err(RelumeError::unknown(number, "RelumeRegister")),
            }
            Ok(())
        })
    }
}

/// The 512 bytes of V0 to V31, to be read and changed until the thread next runs. In AArch32, Q0 to Q15 come first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cpu_vectors(cpu: *mut RelumeCpu) -> *mut u8 {
    unsafe { cpu.cast::<Cpu>().as_mut() }.map_or(std::ptr::null_mut(), |cpu| cpu.v_mut().as_mut_ptr().cast())
}

/// Gives the size of the saved registers, and writes them if they fit. Later releases will still restore them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cpu_save(cpu: *const RelumeCpu, data: *mut u8, capacity: usize) -> usize {
    let saved = unsafe { cpu.cast::<Cpu>().as_ref() }.map(Cpu::save).unwrap_or_default();
    if !data.is_null() && saved.len() <= capacity {
        unsafe { data.copy_from_nonoverlapping(saved.as_ptr(), saved.len()) };
    }
    saved.len()
}

/// Takes the registers that a thread of the same architecture has saved.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cpu_restore(
    cpu: *mut RelumeCpu,
    data: *const u8,
    size: usize,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { guard(error, || Ok(borrow_mut(cpu.cast::<Cpu>(), "cpu")?.restore(bytes(data, size, "data")?)?)) }
}

/// Makes a handle that interrupts a thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_interrupter_new(cpu: *const RelumeCpu) -> *mut RelumeInterrupter {
    let Some(cpu) = (unsafe { cpu.cast::<Cpu>().as_ref() }) else { return std::ptr::null_mut() };
    into_handle(RelumeInterrupter { inner: cpu.interrupter() })
}

/// Makes the current or else the next run stop, within one call or loop iteration.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_interrupt(interrupter: *const RelumeInterrupter) {
    if let Some(interrupter) = unsafe { interrupter.as_ref() } {
        interrupter.inner.interrupt();
    }
}

/// Frees an interrupter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_interrupter_free(interrupter: *mut RelumeInterrupter) {
    unsafe { free(interrupter) }
}
