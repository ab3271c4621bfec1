//! The templates for integers and booleans.
//!
//! An integer of fewer than 64 bits may have arbitrary bits above it, unless the plan knows better. A boolean that is
//! not lazy is a 0 or a 1 in the low byte of a register.

use relume_ir::Op;

use super::Emitter;
use crate::baseline::plan::{Action, Id, NOBODY, Node};
use crate::bits::splat;
use crate::context::{Routine, at};
use crate::flags::Test;
use crate::float::FloatUnit;
use crate::intrinsic::{Intrinsic, Kind};
use crate::x64::opcodes::*;
use crate::x64::{Arithmetic, Condition, Operand, RAX, RCX, RDX, Reg, context};

fn integer_condition(op: Op) -> Option<Condition> {
    Some(match op {
        Op::IEqual => Condition::EQUAL,
        Op::INotEqual => Condition::NOT_EQUAL,
        Op::ULessThan => Condition::BELOW,
        Op::ULessThanEqual => Condition::NOT_ABOVE,
        Op::UGreaterThan => Condition::ABOVE,
        Op::UGreaterThanEqual => Condition::NOT_BELOW,
        Op::SLessThan => Condition::LESS,
        Op::SLessThanEqual => Condition::NOT_GREATER,
        Op::SGreaterThan => Condition::GREATER,
        Op::SGreaterThanEqual => Condition::NOT_LESS,
        _ => return None,
    })
}

/// The condition after `UCOMIS`, for which unordered is below, and whether the operands change places.
fn float_condition(op: Op) -> Option<(Condition, bool)> {
    Some(match op {
        Op::FOrdGreaterThan => (Condition::ABOVE, false),
        Op::FOrdGreaterThanEqual => (Condition::NOT_BELOW, false),
        Op::FOrdLessThan => (Condition::ABOVE, true),
        Op::FOrdLessThanEqual => (Condition::NOT_BELOW, true),
        Op::FUnordGreaterThan => (Condition::BELOW, true),
        Op::FUnordGreaterThanEqual => (Condition::NOT_ABOVE, true),
        _ => return None,
    })
}

/// The condition after [`Routine::RestoreFlags`].
fn restored_condition(test: Test) -> Condition {
    match test {
        Test::Eq => Condition::EQUAL,
        Test::Cs => Condition::NOT_BELOW,
        Test::Mi => Condition::SIGN,
        Test::Vs => Condition::OVERFLOW,
        Test::Hi => Condition::ABOVE,
        Test::Ge => Condition::NOT_LESS,
        Test::Gt => Condition::GREATER,
    }
}

/// The width at which the host computes a result.
fn width(node: &Node) -> u8 {
    node.bits.max(32)
}

impl Emitter<'_> {
    /// Sets the host's flags for a boolean, and gives the condition that is true with it.
    pub(super) fn condition(&mut self, id: Id) -> Condition {
        let node = &self.plan[id];
        let [a, b, ..] = node.operands;
        match node.action {
            Action::Op(Op::LogicalNot) => self.condition(a).opposite(),
            Action::Op(op) if let Some(condition) = integer_condition(op) => {
                self.compare(a, b, node.operand_bits);
                condition
            }
            Action::Op(op) if let Some((condition, is_swapped)) = float_condition(op) => {
                let operands = if is_swapped { [b, a] } else { [a, b] };
                self.compare_floats(operands, node.operand_bits);
                condition
            }
            Action::Op(Op::IsNan) => {
                self.compare_floats([a, a], node.operand_bits);
                Condition::PARITY
            }
            Action::Disjoint(is_disjoint) => {
                self.test_bits(a, b, node.operand_bits);
                if is_disjoint { Condition::EQUAL } else { Condition::NOT_EQUAL }
            }
            _ => {
                let truth = self.operand(id);
                self.asm.test_with(8, truth, 1);
                Condition::NOT_EQUAL
            }
        }
    }

    fn compare(&mut self, a: Id, b: Id, bits: u8) {
        debug_assert!(bits >= 32, "narrow integers are extended before they are compared");
        let Some(immediate) = self.immediate(b, bits) else {
            let a = self.register(a);
            let b = self.operand(b);
            return self.asm.arithmetic(Arithmetic::Compare, bits, a, b);
        };
        match self.operand(a) {
            Operand::Register(a) if immediate == 0 => self.asm.sized(TEST, bits, a, a),
            a => self.asm.arithmetic_with(Arithmetic::Compare, bits, a, immediate),
        }
    }

    fn compare_floats(&mut self, [a, b]: [Id; 2], bits: u8) {
        let a = self.register(a);
        let b = self.operand(b);
        self.asm.vector(UCOMIS.for_floats(bits, false), a, b);
    }

    fn test_bits(&mut self, a: Id, b: Id, bits: u8) {
        let a = self.operand(a);
        match self.immediate(b, bits) {
            Some(mask) => self.asm.test_with(bits, a, mask),
            None => {
                let b = self.register(b);
                self.asm.sized(TEST, bits, b, a);
            }
        }
    }

    pub(super) fn scalar_operation(&mut self, node: &Node, op: Op) {
        let a = node.operands[0];
        match op {
            Op::IAdd => self.add(node),
            Op::ISub => self.arithmetic(node, Arithmetic::Subtract),
            Op::BitwiseAnd => self.arithmetic(node, Arithmetic::And),
            Op::BitwiseOr => self.arithmetic(node, Arithmetic::Or),
            Op::BitwiseXor => self.arithmetic(node, Arithmetic::Xor),
            Op::IMul => {
                let (result, other) = self.two_operands(node, true);
                self.asm.sized(IMUL, width(node), result, other);
            }
            Op::UDiv | Op::SDiv => self.divide(node, op == Op::SDiv),
            Op::ShiftLeftLogical => self.shift(node, SHL),
            Op::ShiftRightLogical => self.shift(node, SHR),
            Op::ShiftRightArithmetic => self.shift(node, SAR),
            Op::Not | Op::SNegate => {
                let result = self.result_from(a, None);
                self.asm.sized(UNARY, width(node), if op == Op::Not { NOT } else { NEG }, result);
            }
            Op::BitReverse => self.reverse_bits(node),
            Op::UConvert | Op::SConvert => {
                let source = self.operand(a);
                let result = self.result();
                self.extend(
                    result,
                    source,
                    node.operand_bits,
                    if op == Op::SConvert { Some(width(node)) } else { None },
                );
            }
            Op::Select => self.select(node),
            Op::LogicalAnd | Op::LogicalOr | Op::LogicalEqual => self.logic(node, op),
            Op::FOrdEqual => self.floats_equal(node),
            Op::Bitcast => {
                let source = self.register(a);
                let result = self.result();
                self.asm.sized(MOVD_STORE, node.bits, source, result);
            }
            Op::CompositeExtract => {
                let source = self.register(a);
                let result = self.result();
                self.asm.sized(PEXTR[by_width(node.bits)], width(node), source, result);
                self.asm.byte(self.module.values.literals(node.value)[0] as u8);
            }
            _ => unreachable!("no lifter makes a scalar {op}"),
        }
    }

    /// Reads so many bits, and extends their sign to a width or else fills up with zeros.
    pub(super) fn extend(&mut self, to: Reg, from: Operand, bits: u8, signed_to: Option<u8>) {
        match signed_to {
            Some(width) if bits < width => {
                // The size of 8 is what lets the encoder name the low byte of any register.
                let size = if bits == 8 && width == 32 { 8 } else { width };
                self.asm.sized(MOVSX[by_width(bits)], size, to, from);
            }
            _ if bits >= 32 => self.asm.sized(LOAD, bits, to, from),
            _ => self.asm.sized(MOVZX[by_width(bits)], if bits == 8 { 8 } else { 32 }, to, from),
        }
    }

    /// The result's register with one operand in it, and the other operand.
    pub(super) fn two_operands(&mut self, node: &Node, commutes: bool) -> (Reg, Operand) {
        let [mut a, mut b, ..] = node.operands;
        if commutes && self.replaces(b) && !self.replaces(a) {
            std::mem::swap(&mut a, &mut b);
        }
        let other = self.operand(b);
        let kept = if a == b { None } else { Some(other) };
        (self.result_from(a, kept), other)
    }

    fn arithmetic(&mut self, node: &Node, operation: Arithmetic) {
        let [a, b, ..] = node.operands;
        if let Some(immediate) = self.immediate(b, width(node)) {
            let result = self.result_from(a, None);
            return self.asm.arithmetic_with(operation, width(node), result, immediate);
        }
        let (result, other) = self.two_operands(node, operation != Arithmetic::Subtract);
        self.asm.arithmetic(operation, width(node), result, other);
    }

    /// `LEA` saves the copy of an operand that stays.
    fn add(&mut self, node: &Node) {
        let [a, b, ..] = node.operands;
        if !self.replaces(a)
            && let Some(immediate) = self.immediate(b, width(node))
            && let Operand::Register(base) = self.operand(a)
        {
            let result = self.result();
            return self.asm.sized(LEA, width(node), result, Operand::Memory(base, immediate));
        }
        self.arithmetic(node, Arithmetic::Add);
    }

    pub(super) fn scaled_add(&mut self, node: &Node, scale: u8) {
        let base = self.register(node.operands[0]);
        let index = self.register(node.operands[1]);
        let result = self.result();
        self.asm.sized(LEA, width(node), result, Operand::Indexed { base, index, scale, displacement: 0 });
    }

    /// The lifters rule out the divisors that would trap.
    fn divide(&mut self, node: &Node, signed: bool) {
        const EXTEND_SIGN: [&[u8]; 2] = [&[0x99], &[0x48, 0x99]];
        self.claim(RAX, node.operands[0]);
        self.claim(RDX, NOBODY);
        let divisor = self.operand(node.operands[1]);
        if signed {
            self.asm.bytes(EXTEND_SIGN[usize::from(node.bits == 64)]);
        } else {
            self.asm.load_constant(RDX, 0);
        }
        self.asm.sized(UNARY, node.bits, if signed { IDIV } else { DIV }, divisor);
        self.result_is(RAX);
    }

    fn shift(&mut self, node: &Node, direction: u8) {
        let [a, count, ..] = node.operands;
        if let Some(count) = self.plan[count].constant() {
            let result = self.result_from(a, None);
            self.asm.sized(SHIFT_BY_IMMEDIATE, width(node), direction, result);
            return self.asm.byte(count as u8);
        }
        self.claim(RCX, count);
        let result = self.result_from(a, None);
        self.asm.sized(SHIFT_BY_CL, width(node), direction, result);
    }

    fn reverse_bits(&mut self, node: &Node) {
        let bits = node.bits;
        let result = self.result_from(node.operands[0], None);
        self.release_all();
        self.register(self.now);
        let high = self.scratch();
        let mask = self.scratch();
        self.asm.swap_bytes(bits, result);
        for (distance, pattern) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
            self.asm.load_constant(mask, splat(8, pattern) as u64);
            self.asm.copy(high, result);
            self.asm.arithmetic(Arithmetic::And, bits, result, mask);
            for (register, direction) in [(result, SHL), (high, SHR)] {
                self.asm.sized(SHIFT_BY_IMMEDIATE, bits, direction, register);
                self.asm.byte(distance);
            }
            self.asm.arithmetic(Arithmetic::And, bits, high, mask);
            self.asm.arithmetic(Arithmetic::Or, bits, result, high);
        }
    }

    fn select(&mut self, node: &Node) {
        let [test, mut chosen, mut otherwise, _] = node.operands;
        let mut condition = self.condition(test);
        self.release_all();
        let constants = [chosen, otherwise].map(|arm| self.plan[arm].constant());
        if let [Some(truth @ (0 | 1)), Some(falsity @ (0 | 1))] = constants
            && truth != falsity
        {
            let result = self.result();
            self.asm.set_if(if truth == 1 { condition } else { condition.opposite() }, result);
            return self.extend(result, result.into(), 8, None);
        }
        // What is copied first may be a constant, or may be in place already.
        if constants[0].is_some() || self.replaces(chosen) {
            std::mem::swap(&mut chosen, &mut otherwise);
            condition = condition.opposite();
        }
        let other = self.operand(chosen);
        let result = self.result_from(otherwise, Some(other));
        self.asm.copy_if(condition, width(node), result, other);
    }

    fn logic(&mut self, node: &Node, op: Op) {
        let result = self.scratch();
        let first = self.condition(node.operands[0]);
        self.asm.set_if(if op == Op::LogicalEqual { first.opposite() } else { first }, result);
        self.release_all();
        self.result_is(result);
        let second = self.condition(node.operands[1]);
        let other = self.scratch();
        self.asm.set_if(second, other);
        let operation = match op {
            Op::LogicalAnd => Arithmetic::And,
            Op::LogicalOr => Arithmetic::Or,
            _ => Arithmetic::Xor,
        };
        self.asm.arithmetic(operation, 8, result, other);
    }

    /// No one condition of the host tells this.
    fn floats_equal(&mut self, node: &Node) {
        self.compare_floats([node.operands[0], node.operands[1]], node.operand_bits);
        let result = self.scratch();
        let is_ordered = self.scratch();
        self.asm.set_if(Condition::EQUAL, result);
        self.asm.set_if(Condition::PARITY.opposite(), is_ordered);
        self.asm.arithmetic(Arithmetic::And, 8, result, is_ordered);
        self.result_is(result);
    }

    pub(super) fn scalar_intrinsic(&mut self, node: &Node, intrinsic: Intrinsic) {
        let [a, b, ..] = node.operands;
        match intrinsic.kind {
            Kind::Condition => {
                self.call(Routine::RestoreFlags);
                let result = self.result();
                self.asm.set_if(restored_condition(Test::ALL[intrinsic.immediate as usize]), result);
            }
            Kind::FloatControl => {
                let result = self.result();
                self.asm.sized(LOAD, 32, result, context(at::FLOAT_UNIT + FloatUnit::CONTROL as i32));
            }
            Kind::Movable => {
                let address = self.plan[a].constant().expect("an address is known");
                let result = self.result();
                self.asm.load_movable(result, address);
            }
            Kind::RotateRight => self.shift(node, ROR),
            Kind::ByteSwap => {
                let result = self.result_from(a, None);
                self.asm.swap_bytes(node.bits, result);
            }
            Kind::LeadingZeros | Kind::TrailingZeros => self.count_zeros(node, intrinsic.kind == Kind::LeadingZeros),
            Kind::MultiplyHigh => {
                self.claim(RAX, a);
                self.claim(RDX, NOBODY);
                let other = self.operand(b);
                self.asm.sized(UNARY, 64, if intrinsic.signed { IMUL_WIDE } else { MUL_WIDE }, other);
                self.result_is(RDX);
            }
            kind => unreachable!("no block of the baseline tier has {kind:?}"),
        }
    }

    /// The host finds the index of a set bit, and tells if there is none.
    fn count_zeros(&mut self, node: &Node, are_leading: bool) {
        let bits = node.bits;
        let source = self.operand(node.operands[0]);
        let for_zero = self.scratch();
        let result = self.result();
        self.asm.load_constant(for_zero, if are_leading { 2 * bits - 1 } else { bits }.into());
        self.asm.sized(if are_leading { BSR } else { BSF }, bits, result, source);
        self.asm.copy_if(Condition::EQUAL, 32, result, for_zero);
        if are_leading {
            self.asm.arithmetic_with(Arithmetic::Xor, 32, result, i32::from(bits) - 1);
        }
    }
}
