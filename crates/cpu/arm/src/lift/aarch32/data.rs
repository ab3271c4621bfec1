//! Data processing with its shifter, and the other operations that give one general register.

use relume_ir::{Op, Value};
use relume_jit::bits::ones;
use relume_jit::flags::Test;
use relume_jit::front::{Flags, bits_of};
use relume_jit::intrinsic::Kind;

use super::Lifter32;
use crate::aarch32::operation::*;
use crate::registers::GE;

const LSL: u32 = 0;
const ASR: u32 = 2;
const ROR: u32 = 3;

impl Lifter32<'_, '_> {
    pub(super) fn shifted(&mut self, value: Value, shift: Shift) -> Value {
        match shift {
            Shift::Lsl(count) => self.shift_left(value, count),
            Shift::Lsr(count) => self.shift_right(value, count, false),
            Shift::Asr(count) => self.shift_right(value, count, true),
            Shift::Ror(0) => value,
            Shift::Ror(count) => self.rotate_right(value, count),
            Shift::Rrx => {
                let carry = self.test(Test::Cs);
                let carry = self.as_bit(carry);
                let top = self.shift_left(carry, 31);
                let rest = self.shift_right(value, 1, false);
                self.op(Op::BitwiseOr, top, rest)
            }
        }
    }

    /// The low byte of a register, but no more than a limit beyond which a shift gives the same.
    fn shift_count(&mut self, rs: u32, limit: u32) -> Value {
        let whole = self.r(rs);
        let count = self.mask(whole, 0xff);
        let limit = self.word(limit);
        let is_within = self.ir.compare(Op::ULessThan, count, limit);
        let count = self.ir.select(is_within, count, limit);
        self.resize(count, 64, false)
    }

    /// Shifts within 64 bits, which leaves room for large counts and for the carry. Gives the result, and a value
    /// with the position of the carry in it.
    fn shift_by_register(&mut self, rm: u32, kind: u32, rs: u32) -> (Value, (Value, u32)) {
        let value = self.r(rm);
        if kind == ROR {
            let count = self.r(rs);
            let count = self.mask(count, 31);
            let result = self.intrinsic(Kind::RotateRight.on(32, 1), &[value, count]);
            return (result, (result, 31));
        }
        let count = self.shift_count(rs, 33);
        let wide = self.resize(value, 64, false);
        if kind == LSL {
            let shifted = self.op(Op::ShiftLeftLogical, wide, count);
            return (self.resize(shifted, 32, false), (shifted, 32));
        }
        let raised = self.shift_left(wide, 32);
        let shifted =
            self.op(if kind == ASR { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical }, raised, count);
        let upper = self.shift_right(shifted, 32, false);
        (self.resize(upper, 32, false), (shifted, 31))
    }

    pub(super) fn shifter(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Immediate(value) | Operand::Rotated(value) => self.word(value),
            Operand::Shifted(rm, shift) => {
                let value = self.r(rm);
                self.shifted(value, shift)
            }
            Operand::ShiftedByRegister { rm, kind, rs } => self.shift_by_register(rm, kind, rs).0,
        }
    }

    /// The shifter's result, and its carry as a 0 or a 1 unless that stays as it is.
    fn shifter_with_carry(&mut self, operand: Operand) -> (Value, Option<Value>) {
        if let Operand::ShiftedByRegister { rm, kind, rs } = operand {
            let (result, (bits, position)) = self.shift_by_register(rm, kind, rs);
            let shifted_out = self.extract_field(bits, position, 1, false);
            let shifted_out = self.resize(shifted_out, 32, false);
            let old = self.test(Test::Cs);
            let old = self.as_bit(old);
            let count = self.r(rs);
            let count = self.mask(count, 0xff);
            let is_unshifted = self.ir.compare_with(Op::IEqual, count, 0);
            return (result, Some(self.ir.select(is_unshifted, old, shifted_out)));
        }
        let result = self.shifter(operand);
        let (source, position) = match operand {
            Operand::Rotated(_) => (result, 31),
            Operand::Shifted(rm, Shift::Lsl(count @ 1..)) => (self.r(rm), 32 - count),
            Operand::Shifted(rm, Shift::Lsr(count) | Shift::Asr(count) | Shift::Ror(count)) => (self.r(rm), count - 1),
            Operand::Shifted(rm, Shift::Rrx) => (self.r(rm), 0),
            _ => return (result, None),
        };
        (result, Some(self.extract_field(source, position, 1, false)))
    }

    pub(super) fn data(&mut self, alu: Alu, sets_flags: bool, rd: u32, rn: u32, operand: Operand) {
        let is_arithmetic =
            matches!(alu, Alu::Sub | Alu::Rsb | Alu::Add | Alu::Adc | Alu::Sbc | Alu::Rsc | Alu::Cmp | Alu::Cmn);
        let mut result = if is_arithmetic {
            self.arithmetic(alu, sets_flags, rn, operand)
        } else {
            self.logic(alu, sets_flags, rn, operand)
        };
        if !alu.has_result() {
            return;
        }
        // Unlike a load, this cannot leave T32.
        if rd == PC && self.instruction.position.is_thumb {
            result = self.ir.binary_with(Op::BitwiseOr, result, 1);
        }
        self.set_r(rd, result);
        if alu == Alu::Mov && operand == Operand::register(LR) {
            self.expect_return();
        }
    }

    fn arithmetic(&mut self, alu: Alu, sets_flags: bool, rn: u32, operand: Operand) -> Value {
        let mut a = self.r(rn);
        let mut b = self.shifter(operand);
        if matches!(alu, Alu::Rsb | Alu::Rsc) {
            std::mem::swap(&mut a, &mut b);
        }
        let subtracts = !matches!(alu, Alu::Add | Alu::Adc | Alu::Cmn);
        if matches!(alu, Alu::Adc | Alu::Sbc | Alu::Rsc) {
            let b = if subtracts { self.ir.unary(Op::Not, b) } else { b };
            return self.sum_with_carry(a, b, sets_flags);
        }
        if sets_flags {
            let (operation, operands) = self.comparison(subtracts, a, b);
            self.set_flags(Flags::Of(operation, operands));
        }
        self.op(if subtracts { Op::ISub } else { Op::IAdd }, a, b)
    }

    fn logic(&mut self, alu: Alu, sets_flags: bool, rn: u32, operand: Operand) -> Value {
        let (b, carry) = if sets_flags { self.shifter_with_carry(operand) } else { (self.shifter(operand), None) };
        let b = if matches!(alu, Alu::Bic | Alu::Mvn | Alu::Orn) { self.ir.unary(Op::Not, b) } else { b };
        let op = match alu {
            Alu::And | Alu::Tst | Alu::Bic => Some(Op::BitwiseAnd),
            Alu::Eor | Alu::Teq => Some(Op::BitwiseXor),
            Alu::Orr | Alu::Orn => Some(Op::BitwiseOr),
            _ => None,
        };
        let mut result = b;
        if let Some(op) = op {
            let a = self.r(rn);
            result = self.op(op, a, b);
        }
        if sets_flags {
            self.a64.recorder.set_sign_and_zero(self.a64.ir, result, carry);
        }
        result
    }

    /// The destination and the result of any operation that has no other effect, apart from the flag Q.
    pub(super) fn one_result(&mut self, operation: Operation) -> (u32, Value) {
        match operation {
            Operation::Adr { rd, offset } => {
                (rd, self.near_word((self.instruction.position.r15() & !3).wrapping_add_signed(offset)))
            }
            Operation::MoveTop { rd, immediate } => {
                let [old, top] = [self.r(rd), self.word(immediate << 16)];
                (rd, self.merge(ones(16), old, top))
            }
            Operation::Divide { signed, rd, rn, rm } => {
                let [a, b] = [rn, rm].map(|number| self.r(number));
                (rd, self.divide(a, b, signed))
            }
            Operation::Select { rd, rn, rm } => {
                let [a, b] = [rn, rm].map(|number| self.r(number));
                let mask = self.get_word(GE);
                (rd, self.blend(mask, a, b))
            }
            Operation::SaturatingAdd { subtracts, doubles, rd, rn, rm } => {
                (rd, self.saturating_add(subtracts, doubles, rn, rm))
            }
            Operation::Saturate { signed, bits, rd, rn, shift } => (rd, self.saturate(signed, bits, rn, shift)),
            Operation::Extend { signed, bits, is_dual, rd, rn, rm, rotation } => {
                let value = self.r(rm);
                let rotated = self.shifted(value, Shift::Ror(rotation));
                (rd, self.extend(rotated, signed, bits, is_dual, rn))
            }
            Operation::Pack { rd, rn, rm, shift } => {
                let [first, second] = [rn, rm].map(|number| self.r(number));
                let shifted = self.shifted(second, shift);
                let kept = if matches!(shift, Shift::Lsl(_)) { ones(16) } else { !ones(16) };
                (rd, self.merge(kept, first, shifted))
            }
            Operation::Unary { kind, rd, rm } => (rd, self.unary(kind, rm)),
            Operation::Extract { signed, rd, rn, lsb, width } => {
                let source = self.r(rn);
                (rd, self.extract_field(source, lsb, width, signed))
            }
            Operation::Insert { rd, rn, lsb, width } => {
                let source = if rn == PC { self.word(0) } else { self.r(rn) };
                let field = self.shift_left(source, lsb);
                let old = self.r(rd);
                (rd, self.merge(ones(width) << lsb, field, old))
            }
            Operation::Crc32 { is_castagnoli, bits, rd, rn, rm } => {
                let [checksum, data] = [rn, rm].map(|number| self.r(number));
                (rd, self.crc32(checksum, data, bits, is_castagnoli))
            }
            Operation::ReadStatus { rd } => (rd, self.read_status()),
            _ => unreachable!("{operation:?} has its own lifter"),
        }
    }

    /// The bits of one value under a constant mask, and the others of another.
    pub(super) fn merge(&mut self, mask: u64, inside: Value, outside: Value) -> Value {
        let inside = self.mask(inside, mask);
        let outside = self.mask(outside, !mask);
        self.op(Op::BitwiseOr, inside, outside)
    }

    fn unary(&mut self, kind: Unary, rm: u32) -> Value {
        let value = self.r(rm);
        match kind {
            Unary::Clz => self.leading_zeros(value),
            Unary::Rbit => self.ir.unary(Op::BitReverse, value),
            Unary::Rev => self.intrinsic(Kind::ByteSwap.on(32, 1), &[value]),
            Unary::Rev16 => self.swap_fields(value, 8, 0x00ff_00ff),
            Unary::Revsh => {
                let swapped = self.intrinsic(Kind::ByteSwap.on(32, 1), &[value]);
                self.shift_right(swapped, 16, true)
            }
        }
    }

    fn extend(&mut self, value: Value, signed: bool, bits: u32, is_dual: bool, rn: u32) -> Value {
        let addend = if rn == PC { self.word(0) } else { self.r(rn) };
        let extended = self.extract_field(value, 0, bits, signed);
        let low = self.op(Op::IAdd, addend, extended);
        if !is_dual {
            return low;
        }
        let extended = self.extract_field(value, 16, bits, signed);
        let raised = self.shift_left(extended, 16);
        let high = self.op(Op::IAdd, addend, raised);
        self.merge(ones(16), low, high)
    }

    /// Clamps a signed value to the range of so many bits, and sets the flag Q if that changes it.
    fn clamp(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let highest = ones(bits - u32::from(signed));
        let lowest = if signed { !highest } else { 0 };
        let width = bits_of(self.ir, value);
        let mut clamped = value;
        for (beyond, limit) in [(Op::SGreaterThan, highest), (Op::SLessThan, lowest)] {
            let limit = self.constant(width, limit);
            let is_beyond = self.ir.compare(beyond, value, limit);
            clamped = self.ir.select(is_beyond, limit, clamped);
        }
        self.note_overflow(value, clamped);
        clamped
    }

    fn saturating_add(&mut self, subtracts: bool, doubles: bool, rn: u32, rm: u32) -> Value {
        let [first, mut second] = [rm, rn].map(|number| {
            let word = self.r(number);
            self.resize(word, 64, true)
        });
        if doubles {
            let doubled = self.shift_left(second, 1);
            second = self.clamp(doubled, 32, true);
        }
        let exact = self.op(if subtracts { Op::ISub } else { Op::IAdd }, first, second);
        let clamped = self.clamp(exact, 32, true);
        self.resize(clamped, 32, false)
    }

    fn saturate(&mut self, signed: bool, bits: u32, rn: u32, shift: Option<Shift>) -> Value {
        let value = self.r(rn);
        if let Some(shift) = shift {
            let shifted = self.shifted(value, shift);
            return self.clamp(shifted, bits, signed);
        }
        let [low, high] = [0, 16].map(|position| {
            let half = self.extract_field(value, position, 16, true);
            let clamped = self.clamp(half, bits, signed);
            self.shift_left(clamped, position)
        });
        self.merge(ones(16), low, high)
    }
}
