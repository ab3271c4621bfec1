//! The instructions that an emulator may serve itself.

use std::ops::ControlFlow::{self, Break, Continue};

use relume_jit::bits::{ones, untagged};

use super::{Cpu, Stop};
use crate::aarch32::Instruction;
use crate::aarch32::operation::{Operation, PC};
use crate::decode::INSTRUCTION_BYTES;
use crate::semantics::{self, COUNTER_HERTZ};
use crate::trap::Hint;

/// The name of a system register in `MRS` and `MSR`, or in AArch32's `MRC` and `MCR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct SystemRegister {
    /// In AArch32, the coprocessor: 14 or 15.
    pub op0: u8,
    pub op1: u8,
    pub crn: u8,
    pub crm: u8,
    pub op2: u8,
}

/// The callbacks of [`Cpu::run_with`]. By default each does what [`Cpu::run`] does.
///
/// A callback may change the registers and the machine. To stop the guest from one that cannot say so, interrupt it.
pub trait Handler {
    /// Serves an `SVC`, and says whether the guest goes on. The program counter is behind it.
    fn supervisor_call(&mut self, cpu: &mut Cpu, immediate: u16) -> ControlFlow<()> {
        let _ = (cpu, immediate);
        Break(())
    }

    /// Sees an undefined instruction. The program counter is at it, so a handler that emulates it moves that on.
    fn undefined(&mut self, cpu: &mut Cpu, word: u32) -> ControlFlow<()> {
        let _ = (cpu, word);
        Break(())
    }

    /// With [`Hooks::HINTS`](crate::Hooks::HINTS), serves a hint. The program counter is behind it.
    fn hint(&mut self, cpu: &mut Cpu, hint: Hint) -> ControlFlow<()> {
        let _ = (cpu, hint);
        Break(())
    }

    /// With [`Hooks::TIMER`](crate::Hooks::TIMER), gives the count of the physical and of the virtual timer.
    fn timer(&mut self, cpu: &mut Cpu) -> u64 {
        let _ = cpu;
        semantics::counter()
    }

    /// With the same hook, gives its frequency in hertz.
    fn timer_frequency(&mut self) -> u64 {
        COUNTER_HERTZ
    }

    /// Gives the value of a system register that the JIT lacks. Without one, the instruction is undefined.
    fn read_system_register(&mut self, cpu: &mut Cpu, register: SystemRegister) -> Option<u64> {
        let _ = (cpu, register);
        None
    }

    /// Takes a value for such a register, and tells whether it has. If not, the instruction is undefined.
    fn write_system_register(&mut self, cpu: &mut Cpu, register: SystemRegister, value: u64) -> bool {
        let _ = (cpu, register, value);
        false
    }
}

/// The handler of [`Cpu::run`].
pub(super) struct Defaults;

impl Handler for Defaults {}

/// A move between a general register and a system register.
struct Move {
    register: SystemRegister,
    rt: u32,
    is_read: bool,
}

fn field(word: u32, high: u32, low: u32) -> u8 {
    (u64::from(word >> low) & ones(high - low + 1)) as u8
}

impl Move {
    fn of(word: u32, is_aarch32: bool) -> Option<Self> {
        if is_aarch32 { Self::of_mrc_or_mcr(word) } else { Self::of_mrs_or_msr(word) }
    }

    fn of_mrs_or_msr(word: u32) -> Option<Self> {
        if word & 0xffd0_0000 != 0xd510_0000 {
            return None;
        }
        let register = SystemRegister {
            op0: field(word, 20, 19),
            op1: field(word, 18, 16),
            crn: field(word, 15, 12),
            crm: field(word, 11, 8),
            op2: field(word, 7, 5),
        };
        Some(Self { register, rt: field(word, 4, 0).into(), is_read: field(word, 21, 21) == 1 })
    }

    fn of_mrc_or_mcr(word: u32) -> Option<Self> {
        let is_for_coprocessor_14_or_15 = word & 0x0f00_0e10 == 0x0e00_0e10;
        let is_mrc2_or_mcr2 = field(word, 31, 28) == 15;
        let rt = field(word, 15, 12).into();
        if !is_for_coprocessor_14_or_15 || is_mrc2_or_mcr2 || rt == PC {
            return None;
        }
        let register = SystemRegister {
            op0: field(word, 11, 8),
            op1: field(word, 23, 21),
            crn: field(word, 19, 16),
            crm: field(word, 3, 0),
            op2: field(word, 7, 5),
        };
        Some(Self { register, rt, is_read: field(word, 20, 20) == 1 })
    }
}

impl Cpu {
    /// Moves the program counter behind the instruction that has trapped.
    pub(super) fn advance(&mut self, word: u32) {
        self.dispatcher.pc = if self.is_aarch32() {
            Instruction::of_word(self.position(), word).next().pack()
        } else {
            untagged(self.pc()) + INSTRUCTION_BYTES
        };
    }

    /// The zero register and R15 take nothing.
    fn set_general(&mut self, number: u32, value: u64) {
        match (self.is_aarch32(), number) {
            (true, ..PC) => self.x_mut()[number as usize] = (value as u32).into(),
            (false, ..31) => self.x_mut()[number as usize] = value,
            _ => {}
        }
    }

    pub(super) fn serve_timer(&mut self, word: u32, handler: &mut (impl Handler + ?Sized)) {
        if self.is_aarch32()
            && let Some(Operation::ReadCounter { rt, rt2 }) = Instruction::of_word(self.position(), word).operation
        {
            let count = handler.timer(self);
            self.set_general(rt, count);
            self.set_general(rt2, count >> 32);
        } else if let Some(Move { register, rt, .. }) = Move::of(word, self.is_aarch32()) {
            let is_frequency = register.op2 == 0;
            let value = if is_frequency { handler.timer_frequency() } else { handler.timer(self) };
            self.set_general(rt, value);
        }
    }

    pub(super) fn serve_undefined(&mut self, word: u32, handler: &mut (impl Handler + ?Sized)) -> ControlFlow<Stop> {
        let is_served = Move::of(word, self.is_aarch32()).is_some_and(|found| self.serve_move(found, handler));
        if is_served {
            self.advance(word);
            return Continue(());
        }
        let address = untagged(self.pc());
        self.clear_monitor();
        handler.undefined(self, word).map_break(|()| Stop::Undefined { address, word })
    }

    /// Tells whether the handler has the register.
    fn serve_move(&mut self, Move { register, rt, is_read }: Move, handler: &mut (impl Handler + ?Sized)) -> bool {
        if !is_read {
            let whole = self.x().get(rt as usize).copied().unwrap_or(0);
            let value = if self.is_aarch32() { (whole as u32).into() } else { whole };
            return handler.write_system_register(self, register, value);
        }
        let Some(value) = handler.read_system_register(self, register) else { return false };
        self.set_general(rt, value);
        true
    }
}
