//! A guest thread.

mod aarch32;
mod hooks;
mod saved;

use std::fmt;
use std::ops::ControlFlow::{self, Break, Continue};

pub use hooks::{Handler, SystemRegister};
use relume_jit::float::Exceptions;
use relume_jit::state::Register;
use relume_jit::{Dispatcher, Error, Interrupter, Outcome, bits, flags};

use super::machine::Machine;
use super::stop::Stop;
use crate::CACHE_LINE_BYTES;
use crate::registers::{self, FLAGS_POSITION, MONITOR, SATURATED, SP, TPIDR, TPIDRRO};
use crate::semantics::float;
use crate::trap::{Hint, Trap};

/// The registers of one guest thread, and the means to run it. All start at zero.
///
/// In AArch32, R0 to R14 are the low halves of X0 to X14, Q0 to Q15 are V0 to V15, and `TPIDRURW` and `TPIDRURO` are the
/// two thread pointers. Bit 5 of [`cpsr`](Self::cpsr) chooses Thumb.
///
/// It can move between host threads. It runs on a stack of its own, however deep the guest's calls go.
pub struct Cpu {
    machine: Machine,
    dispatcher: Dispatcher,
}

impl Cpu {
    /// A new thread in a machine.
    pub fn new(machine: &Machine) -> Result<Self, Error> {
        let mut cpu = Self { machine: machine.clone(), dispatcher: Dispatcher::new(machine.engine().clone())? };
        cpu.set_budget(i64::MAX);
        Ok(cpu)
    }

    /// The machine that it runs in.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// A handle that interrupts it.
    pub fn interrupter(&self) -> Interrupter {
        self.dispatcher.interrupter()
    }

    /// Runs from the program counter until the guest needs the host.
    pub fn run(&mut self) -> Stop {
        self.run_with(&mut hooks::Defaults)
    }

    /// Like [`run`](Self::run), but returns only what the handler does not deal with.
    pub fn run_with(&mut self, handler: &mut (impl Handler + ?Sized)) -> Stop {
        let stop = loop {
            let flow = match self.dispatcher.run() {
                Outcome::Trap(packed) => self.carry_out(Trap::unpack(packed), handler),
                Outcome::Fault(fault) if self.is_aarch32() => Break(Stop::Fault(aarch32::wrapped(fault))),
                Outcome::Fault(fault) => Break(Stop::Fault(fault)),
                Outcome::Interrupted => Break(Stop::Interrupted),
                Outcome::Exhausted => Break(Stop::Exhausted),
                Outcome::Unmonitored(address) => Break(Stop::Unmonitored(address)),
            };
            if let Break(stop) = flow {
                break stop;
            }
        };
        self.clear_monitor();
        stop
    }

    /// Wherever the host may switch to another guest thread, that counts as an exception.
    fn clear_monitor(&mut self) {
        self.set(MONITOR, 0);
    }

    fn carry_out(&mut self, (trap, word): (Trap, u32), handler: &mut (impl Handler + ?Sized)) -> ControlFlow<Stop> {
        let operand = if self.is_aarch32() { self.operand_in_aarch32(word) } else { self.operand(trap, word) };
        match trap {
            Trap::Undefined => return self.serve_undefined(word, handler),
            Trap::Breakpoint => return Break(Stop::Breakpoint(operand as u16)),
            Trap::Timer => self.serve_timer(word, handler),
            Trap::InvalidateLine => {
                self.machine.invalidate(bits::untagged(operand) & !(CACHE_LINE_BYTES - 1), CACHE_LINE_BYTES);
            }
            Trap::SetFloatMode if self.is_aarch32() => self.set_fpscr(operand as u32),
            Trap::SetFloatMode => self.set_fpcr(operand as u32),
            Trap::Synchronize | Trap::SupervisorCall | Trap::Hint => {}
        }
        self.advance(word);
        match trap {
            Trap::SupervisorCall => {
                self.clear_monitor();
                handler.supervisor_call(self, operand as u16).map_break(|()| Stop::SupervisorCall(operand as u16))
            }
            Trap::Hint => {
                let hint = Hint::numbered(operand as u32).expect("no other hint traps");
                handler.hint(self, hint).map_break(|()| Stop::Hint(hint))
            }
            _ => Continue(()),
        }
    }

    /// The immediate or the register of an A64 instruction that traps.
    fn operand(&self, trap: Trap, word: u32) -> u64 {
        match trap {
            Trap::SupervisorCall | Trap::Breakpoint => ((word >> 5) as u16).into(),
            Trap::Hint => (word >> 5 & 0x7f).into(),
            _ => self.x().get(word as usize % 32).copied().unwrap_or(0),
        }
    }

    /// How many more instructions it may run. That is negative by as many as it has overrun.
    pub fn budget(&self) -> i64 {
        self.get(Register::BUDGET) as i64
    }

    /// With [`Hooks::BUDGET`](crate::Hooks::BUDGET), lets it run so many instructions. At first it may run `i64::MAX`.
    ///
    /// The count is exact, but it stops as [`Stop::Exhausted`] only at the next call, loop iteration or callback.
    pub fn set_budget(&mut self, instructions: i64) {
        self.set(Register::BUDGET, instructions as u64);
    }

    fn is_aarch32(&self) -> bool {
        self.machine.is_aarch32()
    }

    fn stack_pointer(&self) -> Register {
        if self.is_aarch32() { aarch32::SP } else { SP }
    }

    fn get(&self, register: Register) -> u64 {
        self.dispatcher.state().get(register) as u64
    }

    fn set(&mut self, register: Register, value: u64) {
        self.dispatcher.state_mut().set(register, value.into());
    }

    /// The program counter.
    pub fn pc(&self) -> u64 {
        if self.is_aarch32() { self.position().address.into() } else { self.dispatcher.pc }
    }

    /// Sets the program counter.
    pub fn set_pc(&mut self, pc: u64) {
        self.dispatcher.pc = if self.is_aarch32() { self.position_at(pc).pack() } else { pc };
    }

    /// X0 to X30.
    pub fn x(&self) -> &[u64; 31] {
        self.dispatcher.state().scalars[registers::x(0).index()..].first_chunk().expect("there are so many")
    }

    /// X0 to X30, to be changed.
    pub fn x_mut(&mut self) -> &mut [u64; 31] {
        self.dispatcher.state_mut().scalars[registers::x(0).index()..].first_chunk_mut().expect("there are so many")
    }

    /// V0 to V31.
    pub fn v(&self) -> &[u128; 32] {
        self.dispatcher.state().vectors.first_chunk().expect("the vector registers come first")
    }

    /// V0 to V31, to be changed.
    pub fn v_mut(&mut self) -> &mut [u128; 32] {
        self.dispatcher.state_mut().vectors.first_chunk_mut().expect("the vector registers come first")
    }

    /// The stack pointer.
    pub fn sp(&self) -> u64 {
        self.get(self.stack_pointer())
    }

    /// Sets the stack pointer.
    pub fn set_sp(&mut self, sp: u64) {
        self.set(self.stack_pointer(), sp);
    }

    /// The condition flags, in bits 31 to 28.
    pub fn nzcv(&self) -> u32 {
        (flags::evaluate(Register::FLAGS.map(|part| self.get(part))) as u32) << FLAGS_POSITION
    }

    /// Sets the condition flags from bits 31 to 28.
    pub fn set_nzcv(&mut self, nzcv: u32) {
        self.set(Register::FLAGS[0], (nzcv >> FLAGS_POSITION).into());
    }

    /// The floating-point control register.
    pub fn fpcr(&self) -> u32 {
        self.dispatcher.state().float.control
    }

    /// Sets the floating-point control register. Bits that a Cortex-A57 lacks stay zero.
    pub fn set_fpcr(&mut self, fpcr: u32) {
        float::set_fpcr(&mut self.dispatcher.state_mut().float, fpcr);
    }

    /// The floating-point status register.
    pub fn fpsr(&self) -> u32 {
        let state = self.dispatcher.state();
        float::fpsr(&state.float, state.get(SATURATED) != 0)
    }

    /// Sets the floating-point status register.
    pub fn set_fpsr(&mut self, fpsr: u32) {
        float::set_fpsr(&mut self.dispatcher.state_mut().float, fpsr);
        self.set(SATURATED, (fpsr & Exceptions::SATURATION.bits()).into());
    }

    /// `TPIDR_EL0`, the thread pointer.
    pub fn tpidr(&self) -> u64 {
        self.get(TPIDR)
    }

    /// Sets `TPIDR_EL0`.
    pub fn set_tpidr(&mut self, value: u64) {
        self.set(TPIDR, value);
    }

    /// `TPIDRRO_EL0`, the thread pointer that the guest can only read.
    pub fn tpidrro(&self) -> u64 {
        self.get(TPIDRRO)
    }

    /// Sets `TPIDRRO_EL0`.
    pub fn set_tpidrro(&mut self, value: u64) {
        self.set(TPIDRRO, value);
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Cpu")
            .field("pc", &self.pc())
            .field("sp", &self.sp())
            .field("x", self.x())
            .finish_non_exhaustive()
    }
}
