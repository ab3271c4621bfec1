//! Integer operations on one source register: lane by lane, on pairs of lanes, and across all.

use relume_ir::{Op, Value};

use super::same::{maximum, minimum};
use super::{half_of, lanes_of};
use crate::decode::Instruction;
use crate::helper::Helper;
use crate::lift::vector::Lanes;
use crate::lift::{Lifted, Lifter, Trap, bits_of, require};

/// Whether an instruction exists for a lane width.
fn has_width(i: Instruction, bits: u32) -> bool {
    match i.mnemonic {
        "cnt" | "not" | "rbit" | "rev16" => bits == 8,
        "rev32" => bits <= 16,
        "urecpe" | "ursqrte" => bits == 32,
        "sqabs" | "sqneg" | "suqadd" | "usqadd" => true,
        "abs" | "neg" | "cmeq" | "cmge" | "cmgt" | "cmle" | "cmlt" => bits == 64 || !i.is_scalar(),
        _ => bits < 64,
    }
}

impl Lifter<'_, '_> {
    pub(super) fn two_registers(&mut self, i: Instruction) -> Lifted {
        if matches!(i.stem(), "xtn" | "sqxtn" | "uqxtn" | "sqxtun" | "shll") {
            return self.change_width(i);
        }
        let lanes = lanes_of(i, if i.mnemonic == "rbit" { 8 } else { i.lane_bits() })?;
        require(has_width(i, lanes.bits))?;
        let a = self.v(i.rn(), lanes.bits);
        let on_lanes = |helper: Helper, option| helper.on(lanes.bits, lanes.count, option);
        let result = match i.mnemonic {
            "abs" | "sqabs" => self.ir.unary(Op::SAbs, a),
            "neg" | "sqneg" => self.ir.unary(Op::SNegate, a),
            "not" => self.ir.unary(Op::Not, a),
            "cnt" => self.ir.unary(Op::BitCount, a),
            "clz" => self.leading_zeros(a),
            "cls" => self.leading_sign_bits(a),
            "rbit" => self.reverse_within_bytes(a),
            "rev16" => self.reverse_within(a, 16),
            "rev32" => self.reverse_within(a, 32),
            "rev64" => self.reverse_within(a, 64),
            "urecpe" => self.intrinsic(on_lanes(Helper::UnsignedEstimate, 0), &[a]),
            "ursqrte" => self.intrinsic(on_lanes(Helper::UnsignedEstimate, 1), &[a]),
            "saddlp" | "uaddlp" | "sadalp" | "uadalp" => self.add_pairs_long(a, !i.u()),
            "suqadd" | "usqadd" => {
                let old = self.v(i.rd(), lanes.bits);
                self.intrinsic(on_lanes(Helper::AddMixed, 0).signed(!i.u()), &[old, a])
            }
            comparison => self.compare_with_zero(comparison, a)?,
        };
        let result = match i.mnemonic {
            "sqabs" | "sqneg" => self.saturate_lowest(result, lanes),
            "sadalp" | "uadalp" => self.accumulate(Op::IAdd, i.rd(), result),
            _ => result,
        };
        self.set_v(i.rd(), result, lanes);
        Ok(())
    }

    fn compare_with_zero(&mut self, mnemonic: &str, a: Value) -> Lifted<Value> {
        let op = match mnemonic {
            "cmeq" => Op::IEqual,
            "cmge" => Op::SGreaterThanEqual,
            "cmgt" => Op::SGreaterThan,
            "cmle" => Op::SLessThanEqual,
            "cmlt" => Op::SLessThan,
            _ => return Err(Trap::Undefined),
        };
        let ty = self.ir.ty(a);
        let zero = self.ir.zero(ty);
        Ok(self.comparison_mask(op, a, zero))
    }

    fn reverse_within_bytes(&mut self, vector: Value) -> Value {
        let nibbles_swapped = self.swap_fields(vector, 4, 0x0f);
        let pairs_swapped = self.swap_fields(nibbles_swapped, 2, 0x33);
        self.swap_fields(pairs_swapped, 1, 0x55)
    }

    fn reverse_within(&mut self, vector: Value, container_bits: u32) -> Value {
        let bits = bits_of(self.ir, vector);
        self.shuffle([vector; 2], bits, |lane| lane ^ (container_bits / bits - 1))
    }

    /// The sum of each two neighbours, at twice their width.
    fn add_pairs_long(&mut self, vector: Value, signed: bool) -> Value {
        let bits = bits_of(self.ir, vector);
        let pairs = self.view(vector, 2 * bits);
        let raised = self.shift_left(pairs, bits);
        let [even, odd] = [raised, pairs].map(|high| self.shift_right(high, bits, signed));
        self.ir.binary(Op::IAdd, even, odd)
    }

    fn change_width(&mut self, i: Instruction) -> Lifted {
        let (lanes, is_high) = half_of(i, i.lane_bits())?;
        let source = self.v(i.rn(), 2 * lanes.bits);
        let narrowed = match i.stem() {
            "xtn" => self.narrow(source),
            "sqxtn" => self.narrow_saturating(source, lanes, true, true),
            "sqxtun" => self.narrow_saturating(source, lanes, true, false),
            "uqxtn" => self.narrow_saturating(source, lanes, false, false),
            _ => {
                let source = self.view(source, lanes.bits);
                let widened = self.widen(source, is_high, false);
                let shifted = self.shift_left(widened, lanes.bits);
                self.set_whole_v(i.rd(), shifted);
                return Ok(());
            }
        };
        self.set_v_half(i.rd(), narrowed, lanes, is_high);
        Ok(())
    }

    /// Folds the upper half of the lanes onto the lower until one is left.
    pub(super) fn across_lanes(&mut self, i: Instruction) -> Lifted {
        let Lanes { mut bits, mut count } = Lanes::vector(i.lane_bits(), i.q());
        require(if i.is_scalar() { bits == 64 } else { count >= 4 })?;
        let mut vector = self.v(i.rn(), bits);
        let op = match i.mnemonic {
            "smaxv" | "umaxv" => maximum(!i.u()),
            "sminv" | "uminv" => minimum(!i.u()),
            "saddlv" | "uaddlv" => {
                vector = self.add_pairs_long(vector, !i.u());
                bits *= 2;
                count /= 2;
                Op::IAdd
            }
            _ => Op::IAdd,
        };
        while count > 1 {
            count /= 2;
            let upper = self.shuffle([vector; 2], bits, |lane| lane ^ count);
            vector = self.ir.binary(op, vector, upper);
        }
        self.set_v(i.rd(), vector, Lanes::scalar(bits));
        Ok(())
    }
}
