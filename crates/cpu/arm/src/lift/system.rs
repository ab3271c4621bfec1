//! Exceptions, hints, barriers, cache maintenance, and the system registers that user mode sees.

use relume_ir::{Type, Value};
use relume_jit::Hooks;
use relume_jit::flags::Test;
use relume_jit::float::Exceptions;
use relume_jit::front::Flags;
use relume_jit::intrinsic::{Intrinsic, Kind};

use super::{Lifted, Lifter, Trap, ZR, require};
use crate::CACHE_LINE_BYTES;
use crate::decode::Instruction;
use crate::helper::Helper;
use crate::registers::{FLAGS_POSITION, SATURATED, TPIDR, TPIDRRO};
use crate::semantics::COUNTER_HERTZ;
use crate::trap::Hint;

/// Bits 20 to 5 of a system instruction: `op0`, `op1`, `CRn`, `CRm` and `op2`.
const fn name(op0: u32, op1: u32, crn: u32, crm: u32, op2: u32) -> u32 {
    op0 << 14 | op1 << 11 | crn << 7 | crm << 3 | op2
}

const CTR_EL0: u32 = name(3, 3, 0, 0, 1);
const DCZID_EL0: u32 = name(3, 3, 0, 0, 7);
const NZCV: u32 = name(3, 3, 4, 2, 0);
const FPCR: u32 = name(3, 3, 4, 4, 0);
const FPSR: u32 = name(3, 3, 4, 4, 1);
const TPIDR_EL0: u32 = name(3, 3, 13, 0, 2);
const TPIDRRO_EL0: u32 = name(3, 3, 13, 0, 3);
const CNTFRQ_EL0: u32 = name(3, 3, 14, 0, 0);
const CNTPCT_EL0: u32 = name(3, 3, 14, 0, 1);
const CNTVCT_EL0: u32 = name(3, 3, 14, 0, 2);

const DC_ZVA: u32 = name(1, 3, 7, 4, 1);
const IC_IVAU: u32 = name(1, 3, 7, 5, 1);
const DC_CVAC: u32 = name(1, 3, 7, 10, 1);
const DC_CVAU: u32 = name(1, 3, 7, 11, 1);
const DC_CIVAC: u32 = name(1, 3, 7, 14, 1);

const HINTS: u32 = name(0, 3, 2, 0, 0) >> 7;
const BARRIERS: u32 = name(0, 3, 3, 0, 0) >> 7;

/// A Cortex-A57's cache type: lines of 64 bytes, and caches that need maintenance.
const CACHE_TYPE: u64 = 0x8444_c004;

pub(super) fn exception(i: Instruction) -> Trap {
    match i.mnemonic {
        "svc" => Trap::SupervisorCall,
        "brk" => Trap::Breakpoint,
        _ => Trap::Undefined,
    }
}

impl Lifter<'_, '_> {
    pub(super) fn system(&mut self, i: Instruction) -> Lifted {
        if i.bit(21) {
            let value = self.mrs(i.field(20, 5))?;
            self.set_x(i.rd(), value);
            return Ok(());
        }
        match i.field(20, 12) {
            HINTS if i.rd() == ZR && Hint::numbered(i.field(11, 5)).is_some() => {
                self.unless_hooked(Hooks::HINTS, Trap::Hint)
            }
            // Every hint may do nothing, those that wait included.
            HINTS => require(i.rd() == ZR),
            BARRIERS if i.rd() == ZR => self.barrier(i),
            _ => self.msr_or_sys(i.field(20, 5), i.rd()),
        }
    }

    fn barrier(&mut self, i: Instruction) -> Lifted {
        const CLREX: u32 = 2;
        const DSB: u32 = 4;
        const DMB: u32 = 5;
        const ISB: u32 = 6;
        match i.field(7, 5) {
            CLREX => self.clear_monitor(),
            DSB | DMB => self.barrier_with(i.field(11, 8)),
            ISB => return Err(Trap::Synchronize),
            _ => return Err(Trap::Undefined),
        }
        Ok(())
    }

    /// The scalar that a helper gives for a vector.
    fn ask(&mut self, helper: Helper, operand: Value) -> Value {
        let answer = self.intrinsic(helper.with(0), &[operand]);
        self.element(answer, Type::U64, 0)
    }

    pub(super) fn counter(&mut self) -> Value {
        let nothing = self.vector_constant(0);
        self.ask(Helper::ReadCounter, nothing)
    }

    /// The condition flags, as a number from 0 to 15.
    pub(super) fn nzcv(&mut self) -> Value {
        let truths = [Test::Mi, Test::Eq, Test::Cs, Test::Vs].map(|test| self.test(test));
        Flags::pack(self.ir, truths)
    }

    pub(super) fn fpcr(&mut self) -> Value {
        Intrinsic::from(Kind::FloatControl).emit(self.ir, Type::U32, &[])
    }

    pub(super) fn fpsr(&mut self) -> Value {
        let saturated = self.read(SATURATED);
        self.ask(Helper::ReadFpsr, saturated)
    }

    fn mrs(&mut self, name: u32) -> Lifted<Value> {
        if matches!(name, CNTFRQ_EL0 | CNTPCT_EL0 | CNTVCT_EL0) {
            self.unless_hooked(Hooks::TIMER, Trap::Timer)?;
        }
        Ok(match name {
            CTR_EL0 => self.constant(64, CACHE_TYPE),
            DCZID_EL0 => self.constant(64, (CACHE_LINE_BYTES / 4).ilog2().into()),
            CNTFRQ_EL0 => self.constant(64, COUNTER_HERTZ),
            CNTPCT_EL0 | CNTVCT_EL0 => self.counter(),
            TPIDR_EL0 => self.read(TPIDR),
            TPIDRRO_EL0 => self.read(TPIDRRO),
            FPCR => self.fpcr(),
            FPSR => self.fpsr(),
            NZCV => {
                let nzcv = self.nzcv();
                self.shift_left(nzcv, FLAGS_POSITION)
            }
            _ => return Err(Trap::Undefined),
        })
    }

    fn msr_or_sys(&mut self, name: u32, rt: u32) -> Lifted {
        let value = self.x(rt, 64);
        match name {
            TPIDR_EL0 => self.write(TPIDR, value),
            FPCR => return Err(Trap::SetFloatMode),
            FPSR => {
                let fpsr = self.scalar_to_vector(value);
                self.ask(Helper::WriteFpsr, fpsr);
                let saturated = self.mask(value, Exceptions::SATURATION.bits().into());
                let saturated = self.scalar_to_vector(saturated);
                self.write(SATURATED, saturated);
            }
            NZCV => {
                let shifted = self.shift_right(value, FLAGS_POSITION, false);
                let nzcv = self.mask(shifted, 0xf);
                self.set_flags(Flags::Literal(nzcv));
            }
            IC_IVAU => return Err(Trap::InvalidateLine),
            // The host's data caches are coherent, so there is nothing to clean.
            DC_CVAC | DC_CVAU | DC_CIVAC => {}
            DC_ZVA => {
                let line = self.mask(value, !(CACHE_LINE_BYTES - 1));
                let pointer = self.pointer(false, line, 0);
                let zero = self.vector_constant(0);
                for offset in (0..CACHE_LINE_BYTES as u32).step_by(16) {
                    self.store(pointer.plus(offset), 128, zero);
                }
            }
            _ => return Err(Trap::Undefined),
        }
        Ok(())
    }
}
