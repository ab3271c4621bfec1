//! The templates for vectors, and for floats as mere bits. They need no more than SSE 4.2.
//!
//! A float lies in the first lane, with arbitrary bits in the others. A vector of booleans is a mask.

use relume_ir::Op;

use super::Emitter;
use crate::baseline::plan::Node;
use crate::bits::{from_lanes, ones, splat};
use crate::intrinsic::{Intrinsic, Kind};
use crate::x64::opcodes::*;
use crate::x64::{Operand, Reg};

/// In the indices of `PSHUFB`, this gives a zero.
const NO_BYTE: u64 = 0x80;
/// For `PSHUFD`: the upper half in both halves, and the upper word of each half in both its words.
const UPPER_HALF: u8 = 0b11_10_11_10;
const UPPER_WORDS: u8 = 0b11_11_01_01;

/// The host instruction for an operation on two vectors, and whether it commutes.
fn direct(op: Op, bits: u8) -> Option<(Opcode, bool)> {
    let width = by_width(bits);
    Some(match op {
        Op::IAdd => (PADD[width], true),
        Op::ISub => (PSUB[width], false),
        Op::BitwiseAnd => (PAND, true),
        Op::BitwiseOr => (POR, true),
        Op::BitwiseXor => (PXOR, true),
        Op::IMul if bits == 16 => (PMULLW, true),
        Op::IMul if bits == 32 => (PMULLD, true),
        Op::SMin => (*PMINS.get(width)?, true),
        Op::UMin => (*PMINU.get(width)?, true),
        Op::SMax => (*PMAXS.get(width)?, true),
        Op::UMax => (*PMAXU.get(width)?, true),
        _ => return None,
    })
}

fn sign_bits(bits: u8) -> u128 {
    splat(bits.into(), 1 << (bits - 1))
}

impl Emitter<'_> {
    /// A scratch register with a copy of a vector.
    pub(super) fn copy_xmm(&mut self, source: impl Into<Operand>) -> Reg {
        let copy = self.scratch_xmm();
        self.asm.vector(MOVAPS, copy, source);
        copy
    }

    fn zero_xmm(&mut self) -> Reg {
        let zero = self.scratch_xmm();
        self.asm.vector(PXOR, zero, zero);
        zero
    }

    pub(super) fn vector_operation(&mut self, node: &Node, op: Op) {
        let [a, b, ..] = node.operands;
        let bits = node.operand_bits;
        match op {
            Op::Select => self.select_vector(node),
            _ if let Some((opcode, commutes)) = direct(op, bits) => {
                let (result, other) = self.two_operands(node, commutes);
                self.asm.vector(opcode, result, other);
            }
            Op::Not => self.with_constant(node, PXOR, u128::MAX),
            Op::FNegate => self.with_constant(node, PXOR, sign_bits(bits)),
            Op::FAbs => self.with_constant(node, PAND, !sign_bits(bits)),
            Op::SNegate => {
                let source = self.operand(a);
                let result = self.zero_xmm();
                self.asm.vector(PSUB[by_width(bits)], result, source);
                self.result_is(result);
            }
            Op::SAbs => self.absolute(node),
            Op::IMul if bits == 8 => self.multiply_bytes(node),
            Op::IMul => self.multiply_quadwords(node),
            Op::SMin | Op::UMin | Op::SMax | Op::UMax => self.extreme_quadwords(node, op),
            Op::BitCount => self.count_bits(node),
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                let count = self.module.values.splat_bits(self.plan[b].value);
                let count = count.expect("a vector is shifted by a constant") as u8;
                let result = self.result_from(a, None);
                self.shift_lanes(result, op, bits, count);
            }
            Op::Bitcast => {
                let source = self.operand(a);
                let result = self.result();
                self.asm.sized(MOVD, node.bits, result, source);
            }
            Op::CompositeExtract => {
                let first_word = self.module.values.literals(node.value)[0] as u8 * (bits / 32);
                let source = self.operand(a);
                let result = self.result();
                self.asm.vector_with(PSHUFD, result, source, first_word | ((first_word + 1) % 4) << 2);
            }
            Op::CompositeInsert => self.insert(node),
            Op::CompositeConstruct => self.construct(node),
            Op::VectorShuffle => self.shuffle(node),
            _ => self.compare_lanes(node, op),
        }
    }

    fn with_constant(&mut self, node: &Node, opcode: Opcode, constant: u128) {
        let result = self.result_from(node.operands[0], None);
        self.asm.with_constant(opcode, result, constant);
    }

    /// By a scalar condition.
    fn select_vector(&mut self, node: &Node) {
        let [test, chosen, otherwise, _] = node.operands;
        let condition = self.condition(test);
        self.release_all();
        let chosen = self.operand(chosen);
        let result = self.result_from(otherwise, Some(chosen));
        let skip = self.asm.skip_if(condition.opposite());
        self.asm.vector(MOVAPS, result, chosen);
        self.asm.end_skip(skip);
    }

    fn absolute(&mut self, node: &Node) {
        let source = self.operand(node.operands[0]);
        if let Some(&opcode) = PABS.get(by_width(node.bits)) {
            let result = self.result();
            return self.asm.vector(opcode, result, source);
        }
        let is_negative = self.zero_xmm();
        self.asm.vector(PCMPGT[by_width(64)], is_negative, source);
        let result = self.result_from(node.operands[0], None);
        self.asm.vector(PXOR, result, is_negative);
        self.asm.vector(PSUB[by_width(64)], result, is_negative);
    }

    /// The host multiplies pairs of bytes: once for the even ones, and once for the odd ones in their place.
    fn multiply_bytes(&mut self, node: &Node) {
        let a = self.operand(node.operands[0]);
        let b = self.operand(node.operands[1]);
        let even = self.copy_xmm(a);
        self.asm.vector(PMULLW, even, b);
        self.asm.with_constant(PAND, even, splat(16, 0x00ff));
        let lowered = self.copy_xmm(a);
        self.shift_lanes(lowered, Op::ShiftRightLogical, 16, 8);
        let odd = self.copy_xmm(b);
        self.asm.with_constant(PAND, odd, splat(16, 0xff00));
        self.asm.vector(PMULLW, odd, lowered);
        self.asm.vector(POR, even, odd);
        self.result_is(even);
    }

    /// From the three products of halves that reach the low 64 bits.
    fn multiply_quadwords(&mut self, node: &Node) {
        let a = self.operand(node.operands[0]);
        let b = self.operand(node.operands[1]);
        let result = self.copy_xmm(a);
        self.asm.vector(PMULUDQ, result, b);
        let cross = self.scratch_xmm();
        for (high, low) in [(a, b), (b, a)] {
            self.asm.vector_with(PSHUFD, cross, high, UPPER_WORDS);
            self.asm.vector(PMULUDQ, cross, low);
            self.shift_lanes(cross, Op::ShiftLeftLogical, 64, 32);
            self.asm.vector(PADD[by_width(64)], result, cross);
        }
        self.result_is(result);
    }

    fn extreme_quadwords(&mut self, node: &Node, op: Op) {
        let a = self.operand(node.operands[0]);
        let b = self.operand(node.operands[1]);
        let signed = matches!(op, Op::SMin | Op::SMax);
        let (if_greater, otherwise) = if matches!(op, Op::SMax | Op::UMax) { (a, b) } else { (b, a) };
        let is_greater = self.greater(a, b, 64, signed);
        let result = self.copy_xmm(if_greater);
        self.asm.vector(PXOR, result, otherwise);
        self.asm.vector(PAND, result, is_greater);
        self.asm.vector(PXOR, result, otherwise);
        self.result_is(result);
    }

    /// Looks both halves of each byte up in a table.
    fn count_bits(&mut self, node: &Node) {
        let source = self.operand(node.operands[0]);
        let table = self.asm.constant(from_lanes(8, 16, |nibble| nibble.count_ones().into()));
        let [low, high] = [0, 4].map(|position| {
            let nibbles = self.copy_xmm(source);
            self.shift_lanes(nibbles, Op::ShiftRightLogical, 16, position);
            self.asm.with_constant(PAND, nibbles, splat(8, 0x0f));
            let counts = self.copy_xmm(table);
            self.asm.vector(PSHUFB, counts, nibbles);
            counts
        });
        self.asm.vector(PADD[by_width(8)], low, high);
        self.result_is(low);
    }

    fn shift_lanes(&mut self, register: Reg, op: Op, bits: u8, count: u8) {
        let width = by_width(bits);
        if op == Op::ShiftRightArithmetic && matches!(bits, 8 | 64) {
            // The sign, where a logical shift leaves it, is extended by `(x ^ sign) - sign`.
            let sign = splat(bits.into(), 1 << (bits - 1 - count));
            self.shift_lanes(register, Op::ShiftRightLogical, bits, count);
            self.asm.with_constant(PXOR, register, sign);
            return self.asm.with_constant(PSUB[width], register, sign);
        }
        let direction = match op {
            Op::ShiftLeftLogical => PSLL,
            Op::ShiftRightLogical => PSRL,
            _ => PSRA,
        };
        self.asm.vector_with(PSHIFT[width], direction, register, count);
        if bits == 8 {
            let own_bits = if direction == PSLL { ones(8) << count } else { ones(8) >> count };
            self.asm.with_constant(PAND, register, splat(8, own_bits));
        }
    }

    /// A scratch register with the mask of `a > b`.
    fn greater(&mut self, a: Operand, mut b: Operand, bits: u8, signed: bool) -> Reg {
        let mask = self.copy_xmm(a);
        if !signed {
            let flipped = self.copy_xmm(b);
            self.asm.with_constant(PXOR, flipped, sign_bits(bits));
            self.asm.with_constant(PXOR, mask, sign_bits(bits));
            b = flipped.into();
        }
        self.asm.vector(PCMPGT[by_width(bits)], mask, b);
        mask
    }

    fn compare_lanes(&mut self, node: &Node, op: Op) {
        let bits = node.operand_bits;
        let a = self.operand(node.operands[0]);
        let b = self.operand(node.operands[1]);
        let mut floats = |first, second, predicate| {
            let mask = self.copy_xmm(first);
            self.asm.vector_with(CMP.for_floats(bits, false), mask, second, predicate);
            mask
        };
        let mask = match op {
            Op::FOrdEqual => floats(a, b, CMP_EQ),
            Op::FOrdLessThan => floats(a, b, CMP_LT),
            Op::FOrdLessThanEqual => floats(a, b, CMP_LE),
            Op::FOrdGreaterThan => floats(b, a, CMP_LT),
            Op::FOrdGreaterThanEqual => floats(b, a, CMP_LE),
            Op::IEqual | Op::INotEqual => {
                let mask = self.copy_xmm(a);
                self.asm.vector(PCMPEQ[by_width(bits)], mask, b);
                mask
            }
            Op::SGreaterThan | Op::SLessThanEqual => self.greater(a, b, bits, true),
            Op::SLessThan | Op::SGreaterThanEqual => self.greater(b, a, bits, true),
            Op::UGreaterThan | Op::ULessThanEqual => self.greater(a, b, bits, false),
            Op::ULessThan | Op::UGreaterThanEqual => self.greater(b, a, bits, false),
            _ => unreachable!("no lifter makes a vector {op}"),
        };
        use Op::{INotEqual, SGreaterThanEqual, SLessThanEqual, UGreaterThanEqual, ULessThanEqual};
        if matches!(op, INotEqual | SLessThanEqual | SGreaterThanEqual | ULessThanEqual | UGreaterThanEqual) {
            self.asm.with_constant(PXOR, mask, u128::MAX);
        }
        self.result_is(mask);
    }

    fn insert(&mut self, node: &Node) {
        let [element, vector, ..] = node.operands;
        let lane = self.module.values.literals(node.value)[0] as u8;
        let is_float = self.plan[element].is_in_xmm;
        let element = self.register(element);
        let result = self.result_from(vector, if is_float { Some(element.into()) } else { None });
        self.set_lane(result, node.bits, lane, element, is_float);
    }

    fn set_lane(&mut self, vector: Reg, bits: u8, lane: u8, element: Reg, is_float: bool) {
        if !is_float {
            self.asm.sized(PINSR[by_width(bits)], bits.max(32), vector, element);
            self.asm.byte(lane);
        } else if bits == 32 {
            self.asm.vector_with(INSERTPS, vector, element, lane << 4);
        } else if lane == 0 {
            self.asm.vector(MOVUPS.for_floats(64, true), vector, element);
        } else {
            self.asm.vector(MOVLHPS, vector, element);
        }
    }

    /// The lifters make vectors of one scalar, of a scalar and zeros, and of two halves.
    fn construct(&mut self, node: &Node) {
        const CLEAR_UPPER_LANES: u8 = 0b1110;
        let [first, second, ..] = node.operands;
        let bits = node.bits;
        let is_float = self.plan[first].is_in_xmm;
        let element = self.register(first);
        let result = self.scratch_xmm();
        if !is_float {
            self.asm.sized(MOVD, bits.max(32), result, element);
        } else if bits == 32 {
            self.asm.vector_with(INSERTPS, result, element, CLEAR_UPPER_LANES);
        } else {
            self.asm.vector(MOVQ, result, element);
        }
        if second == first {
            let size = u32::from(bits / 8);
            self.asm.with_constant(PSHUFB, result, from_lanes(8, 16, |byte| (byte % size).into()));
        } else if self.plan[second].constant() != Some(0) {
            debug_assert_eq!(bits, 64);
            let upper = self.register(second);
            self.set_lane(result, bits, 1, upper, is_float);
        }
        self.result_is(result);
    }

    fn shuffle(&mut self, node: &Node) {
        let [a, b, ..] = node.operands;
        let picks = self.module.values.literals(node.value);
        // The indices for the source that starts at a byte.
        let indices = |start: u32| {
            from_lanes(8, 16, |byte| match picks[byte as usize] {
                pick if a == b || pick & 16 == start => (pick % 16).into(),
                _ => NO_BYTE,
            })
        };
        if a == b {
            return self.with_constant(node, PSHUFB, indices(0));
        }
        let second = self.operand(b);
        let second = self.copy_xmm(second);
        self.asm.with_constant(PSHUFB, second, indices(16));
        let result = self.result_from(a, None);
        self.asm.with_constant(PSHUFB, result, indices(0));
        self.asm.vector(POR, result, second);
    }

    pub(super) fn vector_intrinsic(&mut self, node: &Node, intrinsic: Intrinsic) {
        let [a, b, ..] = node.operands;
        let width = by_width(intrinsic.bits);
        match intrinsic.kind {
            Kind::Widen => {
                let mut source = self.operand(a);
                let result = self.result();
                if intrinsic.immediate == 1 {
                    self.asm.vector_with(PSHUFD, result, source, UPPER_HALF);
                    source = result.into();
                }
                self.asm.vector(if intrinsic.signed { PMOVSX[width] } else { PMOVZX[width] }, result, source);
            }
            Kind::Average => {
                let (result, other) = self.two_operands(node, true);
                self.asm.vector(PAVG[width], result, other);
            }
            _ => {
                // This lifts every index above 15 to where the host gives a zero.
                let indices = self.operand(b);
                let indices = self.copy_xmm(indices);
                self.asm.with_constant(PADDUSB, indices, splat(8, NO_BYTE - 16));
                let result = self.result_from(a, None);
                self.asm.vector(PSHUFB, result, indices);
            }
        }
    }
}
