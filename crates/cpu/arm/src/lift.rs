//! Lifts A64 instructions into the shared IR, one at a time. `aarch32` builds on the same methods.

mod aarch32;
mod branch;
mod exclusive;
mod float;
mod integer;
mod memory;
mod simd;
mod structures;
mod system;
mod vector;

use relume_ir::{Builder, Op, Value};
use relume_jit::Hooks;
use relume_jit::bits::untagged;
use relume_jit::flags::Test;
use relume_jit::front::{self, Branch, Flags, InstructionSet, Recorder, bits_of, int};
use relume_jit::intrinsic::{self, Intrinsic};
use relume_jit::state::Register;

pub use self::aarch32::AArch32;
use crate::decode::{Class, INSTRUCTION_BYTES, Instruction};
use crate::helper::HELPERS;
use crate::registers::{self, SP};
use crate::trap::Trap;

/// The register number that means zero, or the stack pointer.
const ZR: u32 = 31;

type Lifted<T = ()> = Result<T, Trap>;

/// Refuses a reserved encoding.
fn require(is_allocated: bool) -> Lifted {
    if is_allocated { Ok(()) } else { Err(Trap::Undefined) }
}

/// The instructions of AArch64. A program counter is an address, with or without a tag.
pub struct A64;

impl InstructionSet for A64 {
    fn fingerprint(&self) -> &'static str {
        concat!("a64 ", env!("RELUME_FINGERPRINT"))
    }

    fn busiest_registers(&self) -> &'static [Register] {
        use registers::x;
        const BUSIEST: [Register; 9] = [x(0), x(1), x(2), SP, x(19), x(3), x(20), x(4), x(21)];
        &BUSIEST
    }

    fn helpers(&self) -> &'static [intrinsic::Helper] {
        HELPERS
    }

    fn address(&self, pc: u64) -> u64 {
        untagged(pc)
    }

    fn moved(&self, pc: u64, distance: u64) -> u64 {
        pc.wrapping_add(distance)
    }

    fn alignment(&self, _: u64) -> u64 {
        INSTRUCTION_BYTES
    }

    fn length(&self, _: u64, _: &[u8]) -> Option<usize> {
        Some(INSTRUCTION_BYTES as usize)
    }

    fn lift(
        &self,
        ir: &mut Builder,
        recorder: &mut Recorder,
        pc: u64,
        code: &[u8],
    ) -> Result<front::Lifted, front::Trap> {
        let word = u32::from_le_bytes(*code.first_chunk().expect("the instruction is whole"));
        let address = untagged(pc);
        let instruction = Instruction::decode(address, word).ok_or(Trap::Undefined.pack(word))?;
        let branch = Lifter::new(ir, recorder).instruction(instruction).map_err(|trap| trap.pack(word))?;
        Ok(front::Lifted { next: address + INSTRUCTION_BYTES, branch })
    }
}

struct Lifter<'a, 'm> {
    ir: &'a mut Builder<'m>,
    recorder: &'a mut Recorder,
    /// While an instruction of AArch32 is lifted as its twin: what stands in for V0 to V2.
    stand_ins: Option<[Value; 3]>,
    /// Floats are in AArch32's standard mode.
    is_standard: bool,
}

impl<'a, 'm> Lifter<'a, 'm> {
    fn new(ir: &'a mut Builder<'m>, recorder: &'a mut Recorder) -> Self {
        Self { ir, recorder, stand_ins: None, is_standard: false }
    }
}

impl Lifter<'_, '_> {
    /// An address that is relative to the instruction's.
    fn near(&mut self, address: u64) -> Value {
        self.recorder.address(self.ir, address)
    }

    /// Traps if the emulator wants to serve such an instruction.
    fn unless_hooked(&self, hook: Hooks, trap: Trap) -> Lifted {
        if self.recorder.hooks().contains(hook) { Err(trap) } else { Ok(()) }
    }

    fn instruction(&mut self, i: Instruction) -> Lifted<Option<Branch>> {
        use Class::*;
        match i.class {
            BRANCH_IMM | BRANCH_REG | CONDBRANCH | COMPBRANCH | TESTBRANCH => return self.branch(i).map(Some),
            EXCEPTION => Err(system::exception(i)),
            IC_SYSTEM => self.system(i),

            PCRELADDR => self.adr(i),
            MOVEWIDE => self.move_wide(i),
            ADDSUB_IMM | ADDSUB_SHIFT | ADDSUB_EXT => self.add_subtract(i),
            ADDSUB_CARRY => self.add_with_carry(i),
            LOG_IMM | LOG_SHIFT => self.logical(i),
            BITFIELD => self.bitfield(i),
            EXTRACT => self.extr(i),
            CONDCMP_IMM | CONDCMP_REG => self.conditional_compare(i),
            CONDSEL => self.conditional_select(i),
            DP_1SRC => self.one_source(i),
            DP_2SRC => self.two_sources(i),
            DP_3SRC => self.multiply(i),

            // A range prefetch is `PRFM` with an unknown hint to this core.
            LDST_POS | LDST_IMM9 | LDST_UNSCALED | LDST_UNPRIV | LDST_REGOFF | SME_MISC => self.load_store(i),
            LOADLIT => self.load_literal(i),
            LDSTPAIR_OFF | LDSTPAIR_INDEXED | LDSTNAPAIR_OFFS => self.load_store_pair(i),
            LDSTEXCL => self.exclusive_or_ordered(i),
            ASISDLSE | ASISDLSEP => self.multiple_structures(i),
            ASISDLSO | ASISDLSOP => self.single_structure(i),

            FLOATDP1 | FLOATDP2 | FLOATDP3 | FLOATIMM | FLOATSEL | FLOATCMP | FLOATCCMP => self.scalar_float(i),
            FLOAT2INT | FLOAT2FIX => self.float_and_integer(i),
            _ => self.simd(i),
        }?;
        Ok(None)
    }

    fn read(&mut self, register: Register) -> Value {
        self.recorder.read(self.ir, register)
    }

    fn write(&mut self, register: Register, value: Value) {
        self.recorder.write(register, value);
    }

    fn set_flags(&mut self, flags: Flags) {
        self.recorder.set_flags(self.ir, flags);
    }

    fn test(&mut self, test: Test) -> Value {
        self.recorder.test(self.ir, test)
    }

    /// Whether a condition code holds. An odd code is the opposite of the one before it, but the last two always hold.
    fn condition(&mut self, code: u32) -> Value {
        let Some(&test) = Test::ALL.get(code as usize / 2) else { return self.ir.bool(true) };
        let passes = self.test(test);
        if code.is_multiple_of(2) { passes } else { self.ir.unary(Op::LogicalNot, passes) }
    }

    /// A general register, or zero.
    fn x(&mut self, number: u32, bits: u32) -> Value {
        if number == ZR { self.constant(bits, 0) } else { self.x_or_sp(number, bits) }
    }

    fn x_or_sp(&mut self, number: u32, bits: u32) -> Value {
        let whole = self.read(registers::x(number));
        self.resize(whole, bits, false)
    }

    fn set_x(&mut self, number: u32, value: Value) {
        if number != ZR {
            self.set_x_or_sp(number, value);
        }
    }

    fn set_x_or_sp(&mut self, number: u32, value: Value) {
        let whole = self.resize(value, 64, false);
        self.write(registers::x(number), whole);
    }

    fn constant(&mut self, bits: u32, value: u64) -> Value {
        self.ir.constant(int(bits), value)
    }

    /// Truncates or extends a scalar integer.
    fn resize(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        front::resize(self.ir, value, bits, signed)
    }

    /// An operation with a constant, unless that is zero and so does nothing.
    fn unless_zero(&mut self, op: Op, value: Value, constant: u64) -> Value {
        if constant == 0 { value } else { self.ir.binary_with(op, value, constant) }
    }

    fn shift_left(&mut self, value: Value, count: u32) -> Value {
        self.unless_zero(Op::ShiftLeftLogical, value, count.into())
    }

    /// The count may be the whole width.
    fn shift_right(&mut self, value: Value, count: u32, signed: bool) -> Value {
        let ty = self.ir.ty(value);
        let bits = bits_of(self.ir, value);
        if signed {
            self.unless_zero(Op::ShiftRightArithmetic, value, count.min(bits - 1).into())
        } else if count == bits {
            self.ir.zero(ty)
        } else {
            self.unless_zero(Op::ShiftRightLogical, value, count.into())
        }
    }

    fn mask(&mut self, value: Value, mask: u64) -> Value {
        self.ir.binary_with(Op::BitwiseAnd, value, mask)
    }

    /// An intrinsic whose result has the type of its first operand.
    fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value]) -> Value {
        let ty = self.ir.ty(operands[0]);
        intrinsic.emit(self.ir, ty, operands)
    }
}
