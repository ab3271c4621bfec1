//! Integer operations on three registers with lanes of one width.

use relume_ir::{Op, Value};
use relume_jit::bits::ones;
use relume_jit::intrinsic::Kind;

use super::{lanes_of, without_sign};
use crate::decode::Instruction;
use crate::helper::Helper;
use crate::lift::vector::Lanes;
use crate::lift::{Lifted, Lifter, Trap, bits_of, require};

pub(super) fn maximum(signed: bool) -> Op {
    if signed { Op::SMax } else { Op::UMax }
}

pub(super) fn minimum(signed: bool) -> Op {
    if signed { Op::SMin } else { Op::UMin }
}

/// Whether an instruction exists for a lane width.
fn has_width(i: Instruction, bits: u32) -> bool {
    match i.mnemonic {
        "pmul" => bits == 8,
        "sqdmulh" | "sqrdmulh" => bits == 16 || bits == 32,
        saturating if saturating[1..].starts_with('q') => true,
        "add" | "sub" | "addp" | "sshl" | "ushl" | "srshl" | "urshl" => bits == 64 || !i.is_scalar(),
        comparison if comparison.starts_with("cm") => bits == 64 || !i.is_scalar(),
        _ => bits < 64,
    }
}

impl Lifter<'_, '_> {
    pub(super) fn three_same(&mut self, i: Instruction, b: Value) -> Lifted {
        if matches!(i.mnemonic, "and" | "bic" | "orr" | "orn" | "eor" | "bsl" | "bit" | "bif") {
            self.bitwise(i);
            return Ok(());
        }
        let lanes = lanes_of(i, i.lane_bits())?;
        require(has_width(i, lanes.bits))?;
        let a = self.v(i.rn(), lanes.bits);
        let result = match i.mnemonic {
            "add" => self.ir.binary(Op::IAdd, a, b),
            "sub" => self.ir.binary(Op::ISub, a, b),
            "mul" | "mla" | "mls" => self.ir.binary(Op::IMul, a, b),
            "pmul" => self.intrinsic(Helper::PolynomialMultiply.on(lanes.bits, lanes.count, 0), &[a, b]),
            "sqdmulh" | "sqrdmulh" => self.doubled_high_product(a, b, lanes, i.mnemonic == "sqrdmulh"),
            "cmeq" => self.comparison_mask(Op::IEqual, a, b),
            "cmge" => self.comparison_mask(Op::SGreaterThanEqual, a, b),
            "cmgt" => self.comparison_mask(Op::SGreaterThan, a, b),
            "cmhs" => self.comparison_mask(Op::UGreaterThanEqual, a, b),
            "cmhi" => self.comparison_mask(Op::UGreaterThan, a, b),
            "cmtst" => {
                let ty = self.ir.ty(a);
                let common = self.ir.binary(Op::BitwiseAnd, a, b);
                let zero = self.ir.zero(ty);
                self.comparison_mask(Op::INotEqual, common, zero)
            }
            _ => self.signed_or_unsigned(without_sign(i.mnemonic), [a, b], lanes, !i.u())?,
        };
        let result = match i.mnemonic {
            "mla" | "saba" | "uaba" => self.accumulate(Op::IAdd, i.rd(), result),
            "mls" => self.accumulate(Op::ISub, i.rd(), result),
            _ => result,
        };
        self.set_v(i.rd(), result, lanes);
        Ok(())
    }

    fn bitwise(&mut self, i: Instruction) {
        let [a, b] = [i.rn(), i.rm()].map(|number| self.v(number, 64));
        let b = if matches!(i.mnemonic, "bic" | "orn") { self.ir.unary(Op::Not, b) } else { b };
        let result = match i.mnemonic {
            "and" | "bic" => self.ir.binary(Op::BitwiseAnd, a, b),
            "orr" | "orn" => self.ir.binary(Op::BitwiseOr, a, b),
            "eor" => self.ir.binary(Op::BitwiseXor, a, b),
            selection => match (selection, self.v(i.rd(), 64)) {
                ("bsl", old) => self.blend(old, a, b),
                ("bit", old) => self.blend(b, a, old),
                (_, old) => self.blend(b, old, a),
            },
        };
        self.set_v(i.rd(), result, Lanes::vector(8, i.q()));
    }

    /// The operations that come in both kinds, by their mnemonic without the first letter.
    fn signed_or_unsigned(&mut self, name: &str, [a, b]: [Value; 2], lanes: Lanes, signed: bool) -> Lifted<Value> {
        let rounds = name.ends_with("rshl");
        let shift = |helper: Helper| helper.on(lanes.bits, lanes.count, rounds.into()).signed(signed);
        let [a, b] = if name.ends_with('p') { self.pairs(a, b, lanes) } else { [a, b] };
        let [a, b] = [a, b].map(|operand| self.view(operand, lanes.bits));
        Ok(match name {
            "addp" => self.ir.binary(Op::IAdd, a, b),
            "max" | "maxp" => self.ir.binary(maximum(signed), a, b),
            "min" | "minp" => self.ir.binary(minimum(signed), a, b),
            "abd" | "aba" => self.absolute_difference(a, b, signed),
            "rhadd" if !signed && lanes.bits <= 16 => {
                self.intrinsic(Kind::Average.on(lanes.bits, Lanes::full(lanes.bits).count), &[a, b])
            }
            "hadd" | "rhadd" | "hsub" => self.halving(name, a, b, signed),
            "qadd" => self.saturating(Op::IAdd, [a, b], lanes, signed),
            "qsub" => self.saturating(Op::ISub, [a, b], lanes, signed),
            "shl" | "rshl" => self.intrinsic(shift(Helper::Shift), &[a, b]),
            "qshl" | "qrshl" => self.intrinsic(shift(Helper::ShiftSaturating), &[a, b]),
            _ => return Err(Trap::Undefined),
        })
    }

    /// Adds to a register's lanes, or subtracts from them.
    pub(super) fn accumulate(&mut self, op: Op, number: u32, value: Value) -> Value {
        let old = self.v(number, bits_of(self.ir, value));
        self.ir.binary(op, old, value)
    }

    pub(in crate::lift) fn absolute_difference(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let [high, low] = [maximum(signed), minimum(signed)].map(|op| self.ir.binary(op, a, b));
        self.ir.binary(Op::ISub, high, low)
    }

    /// These never overflow, since a + b = 2(a & b) + (a ^ b) = 2(a | b) - (a ^ b), and a - b = (a ^ b) - 2(~a & b).
    fn halving(&mut self, name: &str, a: Value, b: Value, signed: bool) -> Value {
        let differing = self.ir.binary(Op::BitwiseXor, a, b);
        let half = self.shift_right(differing, 1, signed);
        match name {
            "hadd" => {
                let common = self.ir.binary(Op::BitwiseAnd, a, b);
                self.ir.binary(Op::IAdd, common, half)
            }
            "rhadd" => {
                let either = self.ir.binary(Op::BitwiseOr, a, b);
                self.ir.binary(Op::ISub, either, half)
            }
            _ => {
                let borrows = self.ir.binary(Op::BitwiseAnd, differing, b);
                self.ir.binary(Op::ISub, half, borrows)
            }
        }
    }

    /// A sum or a difference that saturates.
    pub(super) fn saturating(&mut self, op: Op, [a, b]: [Value; 2], lanes: Lanes, signed: bool) -> Value {
        let wrapped = self.ir.binary(op, a, b);
        if !signed {
            let room = if op == Op::IAdd { self.ir.unary(Op::Not, a) } else { a };
            let fitting = self.ir.binary(Op::UMin, b, room);
            let excess = self.ir.binary(Op::BitwiseXor, b, fitting);
            self.note_saturation(excess, lanes);
            return self.ir.binary(op, a, fitting);
        }
        let flipped = self.ir.binary(Op::BitwiseXor, wrapped, a);
        let possible = self.ir.binary(Op::BitwiseXor, if op == Op::IAdd { wrapped } else { a }, b);
        let both = self.ir.binary(Op::BitwiseAnd, flipped, possible);
        let overflows = self.shift_right(both, lanes.bits, true);
        self.saturate_like(a, overflows, wrapped, lanes)
    }

    /// Where the mask is set, the signed limit on the side of `model`, and elsewhere the result.
    pub(super) fn saturate_like(&mut self, model: Value, overflows: Value, result: Value, lanes: Lanes) -> Value {
        self.note_saturation(overflows, lanes);
        let sign = self.shift_right(model, lanes.bits, true);
        let limit = self.ir.binary_with(Op::BitwiseXor, sign, ones(lanes.bits - 1));
        self.blend(overflows, limit, result)
    }

    /// Saturates a result that is the lowest number only where it should be one above the highest.
    pub(super) fn saturate_lowest(&mut self, result: Value, lanes: Lanes) -> Value {
        let ty = self.ir.ty(result);
        let lowest = self.ir.constant(ty, 1 << (lanes.bits - 1));
        let overflows = self.comparison_mask(Op::IEqual, result, lowest);
        self.note_saturation(overflows, lanes);
        self.ir.binary(Op::BitwiseXor, result, overflows)
    }

    fn doubled_high_product(&mut self, a: Value, b: Value, lanes: Lanes, rounds: bool) -> Value {
        let halves = [false, lanes.is_full()].map(|is_high| {
            let [a, b] = [a, b].map(|factor| self.widen(factor, is_high, true));
            let product = self.ir.binary(Op::IMul, a, b);
            let rounded = self.unless_zero(Op::IAdd, product, u64::from(rounds) << (lanes.bits - 2));
            self.shift_left(rounded, 1)
        });
        let high = self.shuffle(halves, lanes.bits, |lane| 2 * lane + 1);
        self.saturate_lowest(high, lanes)
    }
}
