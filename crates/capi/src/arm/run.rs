//! Running a thread, with the emulator's callbacks.

use std::ffi::c_void;
use std::ops::ControlFlow;

use relume::aarch64::{Cpu, FaultKind, Handler, Hint, Stop, SystemRegister};

use super::cpu::RelumeCpu;
use crate::error::{RELUME_ERROR_INTERNAL, RelumeError, RelumeStatus, Result, guard};
use crate::pointers::{borrow_mut, store};

/// Why a run ended. Running again goes on at the program counter.
pub type RelumeReason = u32;
/// SVC. The detail is its immediate, and the program counter is behind it.
pub const RELUME_STOP_SUPERVISOR_CALL: RelumeReason = 0;
/// BRK or BKPT. The detail is its immediate, and the program counter is at it.
pub const RELUME_STOP_BREAKPOINT: RelumeReason = 1;
/// An undefined instruction. The detail is its word, and the program counter is at it.
pub const RELUME_STOP_UNDEFINED: RelumeReason = 2;
/// An access failed. The detail is a RelumeFault, and the program counter is at its instruction.
pub const RELUME_STOP_FAULT: RelumeReason = 3;
/// An interrupter asked for it.
pub const RELUME_STOP_INTERRUPTED: RelumeReason = 4;
/// The budget is spent.
pub const RELUME_STOP_EXHAUSTED: RelumeReason = 5;
/// The detail is a RelumeHint, and the program counter is behind it.
pub const RELUME_STOP_HINT: RelumeReason = 6;
/// An exclusive pair would have to see the writes of other processes. Its store has failed.
pub const RELUME_STOP_UNMONITORED: RelumeReason = 7;

/// What a fault tried.
pub type RelumeFault = u32;
/// To read data.
pub const RELUME_FAULT_READ: RelumeFault = 0;
/// To write data.
pub const RELUME_FAULT_WRITE: RelumeFault = 1;
/// To fetch an instruction.
pub const RELUME_FAULT_FETCH: RelumeFault = 2;
/// To fetch, or to make an exclusive or ordered access, at an address that is no multiple of the size.
pub const RELUME_FAULT_MISALIGNED: RelumeFault = 3;

/// A hint, by the architecture's number.
pub type RelumeHint = u32;
/// YIELD
pub const RELUME_HINT_YIELD: RelumeHint = 1;
/// WFE
pub const RELUME_HINT_WFE: RelumeHint = 2;
/// WFI
pub const RELUME_HINT_WFI: RelumeHint = 3;
/// SEV
pub const RELUME_HINT_SEV: RelumeHint = 4;
/// SEVL
pub const RELUME_HINT_SEVL: RelumeHint = 5;

/// How a run ended.
#[repr(C)]
pub struct RelumeStop {
    /// Why.
    pub reason: RelumeReason,
    /// What the reason says.
    pub detail: u32,
    /// Of a fault, the first byte that cannot be accessed. Without exact faults it may be unknown, and is then UINT64_MAX.
    /// Of an unmonitored pair, what it loads and stores.
    pub address: u64,
}

/// The name of a system register in MRS and MSR, or in AArch32's MRC and MCR.
#[repr(C)]
#[allow(missing_docs)]
pub struct RelumeSystemRegister {
    /// In AArch32, the coprocessor.
    pub op0: u8,
    pub op1: u8,
    pub crn: u8,
    pub crm: u8,
    pub op2: u8,
}

/// The callbacks of a run. Any may be NULL. They may change the thread's registers and its machine, but not run or free it.
#[repr(C)]
pub struct RelumeHandler {
    /// Passed to the callbacks.
    pub context: *mut c_void,
    /// Serves an SVC, and tells whether the guest goes on. The program counter is behind it.
    pub supervisor_call:
        Option<unsafe extern "C" fn(context: *mut c_void, cpu: *mut RelumeCpu, immediate: u32) -> bool>,
    /// The same for an undefined instruction. The program counter is at it.
    pub undefined: Option<unsafe extern "C" fn(context: *mut c_void, cpu: *mut RelumeCpu, word: u32) -> bool>,
    /// The same for a hint, with RELUME_HOOK_HINTS. The program counter is behind it.
    pub hint: Option<unsafe extern "C" fn(context: *mut c_void, cpu: *mut RelumeCpu, hint: RelumeHint) -> bool>,
    /// With RELUME_HOOK_TIMER, gives the timer's count.
    pub timer: Option<unsafe extern "C" fn(context: *mut c_void, cpu: *mut RelumeCpu) -> u64>,
    /// With the same hook, the timer's frequency in hertz, or 0 for 19.2 MHz.
    pub timer_frequency: u64,
    /// Gives the value of a system register that the JIT lacks. If it returns false, the instruction is undefined.
    pub read_system_register: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            cpu: *mut RelumeCpu,
            name: *const RelumeSystemRegister,
            value: *mut u64,
        ) -> bool,
    >,
    /// Takes a value for one, likewise.
    pub write_system_register: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            cpu: *mut RelumeCpu,
            name: *const RelumeSystemRegister,
            value: u64,
        ) -> bool,
    >,
}

/// What happens where C has no callback.
struct Defaults;

impl Handler for Defaults {}

fn handle(cpu: &mut Cpu) -> *mut RelumeCpu {
    std::ptr::from_mut(cpu).cast()
}

fn name_of(SystemRegister { op0, op1, crn, crm, op2 }: SystemRegister) -> RelumeSystemRegister {
    RelumeSystemRegister { op0, op1, crn, crm, op2 }
}

impl RelumeHandler {
    fn ask(
        &self,
        callback: Option<unsafe extern "C" fn(*mut c_void, *mut RelumeCpu, u32) -> bool>,
        cpu: &mut Cpu,
        detail: u32,
    ) -> ControlFlow<()> {
        let goes_on = callback.is_some_and(|callback| unsafe { callback(self.context, handle(cpu), detail) });
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

impl Handler for &RelumeHandler {
    fn supervisor_call(&mut self, cpu: &mut Cpu, immediate: u16) -> ControlFlow<()> {
        self.ask(self.supervisor_call, cpu, immediate.into())
    }

    fn undefined(&mut self, cpu: &mut Cpu, word: u32) -> ControlFlow<()> {
        self.ask(self.undefined, cpu, word)
    }

    fn hint(&mut self, cpu: &mut Cpu, hint: Hint) -> ControlFlow<()> {
        self.ask(self.hint, cpu, hint as RelumeHint)
    }

    fn timer(&mut self, cpu: &mut Cpu) -> u64 {
        match self.timer {
            Some(timer) => unsafe { timer(self.context, handle(cpu)) },
            None => Defaults.timer(cpu),
        }
    }

    fn timer_frequency(&mut self) -> u64 {
        if self.timer_frequency == 0 { Defaults.timer_frequency() } else { self.timer_frequency }
    }

    fn read_system_register(&mut self, cpu: &mut Cpu, register: SystemRegister) -> Option<u64> {
        let read = self.read_system_register?;
        let mut value = 0;
        let is_known = unsafe { read(self.context, handle(cpu), &name_of(register), &mut value) };
        if is_known { Some(value) } else { None }
    }

    fn write_system_register(&mut self, cpu: &mut Cpu, register: SystemRegister, value: u64) -> bool {
        let Some(write) = self.write_system_register else { return false };
        unsafe { write(self.context, handle(cpu), &name_of(register), value) }
    }
}

fn describe(stop: Stop) -> Result<RelumeStop> {
    let unnamed = || RelumeError::new(RELUME_ERROR_INTERNAL, &format!("C has no name for this stop: {stop}"));
    let (reason, detail) = match stop {
        Stop::SupervisorCall(immediate) => (RELUME_STOP_SUPERVISOR_CALL, immediate.into()),
        Stop::Breakpoint(immediate) => (RELUME_STOP_BREAKPOINT, immediate.into()),
        Stop::Undefined { word, .. } => (RELUME_STOP_UNDEFINED, word),
        Stop::Interrupted => (RELUME_STOP_INTERRUPTED, 0),
        Stop::Exhausted => (RELUME_STOP_EXHAUSTED, 0),
        Stop::Hint(hint) => (RELUME_STOP_HINT, hint as RelumeHint),
        Stop::Unmonitored(address) => return Ok(RelumeStop { reason: RELUME_STOP_UNMONITORED, detail: 0, address }),
        Stop::Fault(fault) => {
            let detail = match fault.kind {
                FaultKind::Read => RELUME_FAULT_READ,
                FaultKind::Write => RELUME_FAULT_WRITE,
                FaultKind::Fetch => RELUME_FAULT_FETCH,
                FaultKind::Misaligned => RELUME_FAULT_MISALIGNED,
                _ => return Err(unnamed()),
            };
            return Ok(RelumeStop { reason: RELUME_STOP_FAULT, detail, address: fault.address.unwrap_or(u64::MAX) });
        }
        _ => return Err(unnamed()),
    };
    Ok(RelumeStop { reason, detail, address: 0 })
}

/// Runs from the program counter until something happens that the handler does not serve. That and `stop` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cpu_run(
    cpu: *mut RelumeCpu,
    handler: *const RelumeHandler,
    stop: *mut RelumeStop,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        guard(error, || {
            let cpu = borrow_mut(cpu.cast::<Cpu>(), "cpu")?;
            let ending = match handler.as_ref() {
                Some(mut handler) => cpu.run_with(&mut handler),
                None => cpu.run(),
            };
            store(stop, describe(ending)?);
            Ok(())
        })
    }
}
