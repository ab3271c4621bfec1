//! A guest thread.

mod aarch32;
mod saved;

use std::fmt;
use std::ops::ControlFlow;

use relume_jit::float::Exceptions;
use relume_jit::state::Register;
use relume_jit::{Dispatcher, Error, Interrupter, Outcome, bits, flags};

use super::machine::Machine;
use super::stop::Stop;
use crate::CACHE_LINE_BYTES;
use crate::decode::INSTRUCTION_BYTES;
use crate::registers::{self, FLAGS_POSITION, MONITOR, SATURATED, SP, TPIDR, TPIDRRO};
use crate::semantics::float;
use crate::trap::Trap;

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

/// The callbacks of [`Cpu::run_with`]. Each says whether the guest goes on. By default it does not.
pub trait Handler {
    /// Serves an `SVC`. The program counter is behind it.
    fn supervisor_call(&mut self, cpu: &mut Cpu, immediate: u16) -> ControlFlow<()> {
        let _ = (cpu, immediate);
        ControlFlow::Break(())
    }

    /// Sees an undefined instruction. The program counter is at it, so a handler that emulates it moves that on.
    fn undefined(&mut self, cpu: &mut Cpu, word: u32) -> ControlFlow<()> {
        let _ = (cpu, word);
        ControlFlow::Break(())
    }
}

impl Cpu {
    /// A new thread in a machine.
    pub fn new(machine: &Machine) -> Result<Self, Error> {
        Ok(Self { machine: machine.clone(), dispatcher: Dispatcher::new(machine.engine().clone())? })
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
        let stop = loop {
            let flow = match self.dispatcher.run() {
                Outcome::Trap(packed) if self.is_aarch32() => self.carry_out_in_aarch32(Trap::unpack(packed)),
                Outcome::Trap(packed) => self.carry_out(Trap::unpack(packed)),
                Outcome::Fault(fault) if self.is_aarch32() => ControlFlow::Break(Stop::Fault(aarch32::wrapped(fault))),
                Outcome::Fault(fault) => ControlFlow::Break(Stop::Fault(fault)),
                Outcome::Interrupted => ControlFlow::Break(Stop::Interrupted),
            };
            if let ControlFlow::Break(stop) = flow {
                break stop;
            }
        };
        // The host may switch to another guest thread now, so this counts as an exception.
        self.set(MONITOR, 0);
        stop
    }

    fn carry_out(&mut self, (trap, word): (Trap, u32)) -> ControlFlow<Stop> {
        let address = bits::untagged(self.pc());
        let immediate = (word >> 5) as u16;
        let operand = self.x().get(word as usize % 32).copied().unwrap_or(0);
        match trap {
            Trap::Undefined => return ControlFlow::Break(Stop::Undefined { address, word }),
            Trap::Breakpoint => return ControlFlow::Break(Stop::Breakpoint(immediate)),
            Trap::InvalidateLine => {
                self.machine.invalidate(bits::untagged(operand) & !(CACHE_LINE_BYTES - 1), CACHE_LINE_BYTES);
            }
            Trap::SetFloatMode => self.set_fpcr(operand as u32),
            Trap::Synchronize | Trap::SupervisorCall => {}
        }
        self.set_pc(address + INSTRUCTION_BYTES);
        if trap == Trap::SupervisorCall {
            return ControlFlow::Break(Stop::SupervisorCall(immediate));
        }
        ControlFlow::Continue(())
    }

    /// Like [`run`](Self::run), but returns only what the handler does not deal with.
    pub fn run_with(&mut self, handler: &mut (impl Handler + ?Sized)) -> Stop {
        loop {
            let stop = self.run();
            let goes_on = match stop {
                Stop::SupervisorCall(immediate) => handler.supervisor_call(self, immediate).is_continue(),
                Stop::Undefined { word, .. } => handler.undefined(self, word).is_continue(),
                _ => false,
            };
            if !goes_on {
                return stop;
            }
        }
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
