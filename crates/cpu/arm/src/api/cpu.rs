//! A guest thread.

use std::fmt;
use std::sync::Arc;

use super::{Error, Handler, Machine, Stop};
use crate::runtime::{Context, Dispatcher, Request};
use crate::semantics::{Exceptions, flags};
use crate::state::Register;

/// The registers of one guest thread, and the means to run it. All start at zero.
///
/// It can move between host threads. It runs on a stack of its own, however deep the guest's calls go.
pub struct Cpu(Dispatcher);

/// Stops a [`Cpu`] from another thread, or from a signal handler.
#[derive(Clone)]
pub struct Interrupter(Arc<Context>);

impl Interrupter {
    /// Makes the current or else the next run return [`Stop::Interrupted`], within one call or loop iteration.
    pub fn interrupt(&self) {
        self.0.request(Request::INTERRUPT);
    }
}

impl Cpu {
    /// A new thread in a machine.
    pub fn new(machine: &Machine) -> Result<Self, Error> {
        Dispatcher::new(machine.clone()).map(Self)
    }

    /// The machine that it runs in.
    pub fn machine(&self) -> &Machine {
        &self.0.machine
    }

    /// A handle that interrupts it.
    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.0.thread.context().clone())
    }

    /// Runs from the program counter until the guest needs the host.
    pub fn run(&mut self) -> Stop {
        self.0.run()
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

    fn get(&self, register: Register) -> u64 {
        self.0.thread.state().get(register) as u64
    }

    fn set(&mut self, register: Register, value: u64) {
        self.0.thread.state_mut().set(register, value.into());
    }

    /// The program counter.
    pub fn pc(&self) -> u64 {
        self.0.pc
    }

    /// Sets the program counter.
    pub fn set_pc(&mut self, pc: u64) {
        self.0.pc = pc;
    }

    /// X0 to X30.
    pub fn x(&self) -> &[u64; 31] {
        self.0.thread.state().scalars.first_chunk().expect("the general registers come first")
    }

    /// X0 to X30, to be changed.
    pub fn x_mut(&mut self) -> &mut [u64; 31] {
        self.0.thread.state_mut().scalars.first_chunk_mut().expect("the general registers come first")
    }

    /// V0 to V31.
    pub fn v(&self) -> &[u128; 32] {
        self.0.thread.state().vectors.first_chunk().expect("the vector registers come first")
    }

    /// V0 to V31, to be changed.
    pub fn v_mut(&mut self) -> &mut [u128; 32] {
        self.0.thread.state_mut().vectors.first_chunk_mut().expect("the vector registers come first")
    }

    /// The stack pointer.
    pub fn sp(&self) -> u64 {
        self.get(Register::SP)
    }

    /// Sets the stack pointer.
    pub fn set_sp(&mut self, sp: u64) {
        self.set(Register::SP, sp);
    }

    /// The condition flags, in bits 31 to 28.
    pub fn nzcv(&self) -> u32 {
        (flags::evaluate(Register::FLAGS.map(|part| self.get(part))) as u32) << flags::POSITION
    }

    /// Sets the condition flags from bits 31 to 28.
    pub fn set_nzcv(&mut self, nzcv: u32) {
        self.set(Register::FLAGS[0], (nzcv >> flags::POSITION).into());
    }

    /// The floating-point control register.
    pub fn fpcr(&self) -> u32 {
        self.0.thread.state().float.fpcr()
    }

    /// Sets the floating-point control register. Bits that a Cortex-A57 lacks stay zero.
    pub fn set_fpcr(&mut self, fpcr: u32) {
        self.0.thread.state_mut().float.set_fpcr(fpcr);
    }

    /// The floating-point status register.
    pub fn fpsr(&self) -> u32 {
        let state = self.0.thread.state();
        state.float.fpsr(state.get(Register::SATURATED) != 0)
    }

    /// Sets the floating-point status register.
    pub fn set_fpsr(&mut self, fpsr: u32) {
        self.0.thread.state_mut().float.set_fpsr(fpsr);
        self.set(Register::SATURATED, (fpsr & Exceptions::SATURATION.bits()).into());
    }

    /// `TPIDR_EL0`, the thread pointer.
    pub fn tpidr(&self) -> u64 {
        self.get(Register::TPIDR)
    }

    /// Sets `TPIDR_EL0`.
    pub fn set_tpidr(&mut self, value: u64) {
        self.set(Register::TPIDR, value);
    }

    /// `TPIDRRO_EL0`, the thread pointer that the guest can only read.
    pub fn tpidrro(&self) -> u64 {
        self.get(Register::TPIDRRO)
    }

    /// Sets `TPIDRRO_EL0`.
    pub fn set_tpidrro(&mut self, value: u64) {
        self.set(Register::TPIDRRO, value);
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

impl fmt::Debug for Interrupter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Interrupter").finish_non_exhaustive()
    }
}
