//! Shifts by an immediate.

use relume_ir::{Op, Value};
use relume_jit::bits::ones;

use super::{half_of, lanes_of};
use crate::decode::Instruction;
use crate::lift::vector::Lanes;
use crate::lift::{Lifted, Lifter, Trap, require};

/// What `immh:immb` says.
pub(super) struct Amount {
    pub bits: u32,
    pub left: u32,
    pub right: u32,
}

impl Amount {
    pub fn of(i: Instruction) -> Lifted<Self> {
        let bits = 8 << i.field(22, 19).checked_ilog2().ok_or(Trap::Undefined)?;
        Ok(Self { bits, left: i.field(22, 16) - bits, right: 2 * bits - i.field(22, 16) })
    }
}

impl Lifter<'_, '_> {
    pub(super) fn shift_by_immediate(&mut self, i: Instruction) -> Lifted {
        let amount @ Amount { bits, left, right } = Amount::of(i)?;
        if i.stem().ends_with('n') || i.stem().ends_with("shll") {
            return self.shift_and_change_width(i, amount);
        }
        let lanes = lanes_of(i, bits)?;
        let a = self.v(i.rn(), bits);
        let signed = !i.u();
        require(!i.is_scalar() || bits == 64 || i.mnemonic.contains('q'))?;
        let result = match i.mnemonic {
            "shl" | "sli" => self.shift_left(a, left),
            "sshr" | "ushr" | "ssra" | "usra" | "sri" => self.shift_right(a, right, signed),
            "srshr" | "urshr" | "srsra" | "ursra" => self.shift_right_rounding(a, right, signed),
            "sqshl" | "uqshl" => self.shift_left_saturating(a, left, lanes, signed),
            "sqshlu" => {
                let positive = self.ir.binary_with(Op::SMax, a, 0);
                let change = self.ir.binary(Op::BitwiseXor, a, positive);
                self.note_saturation(change, lanes);
                self.shift_left_saturating(positive, left, lanes, false)
            }
            _ => return Err(Trap::Undefined),
        };
        let result = match i.mnemonic {
            "ssra" | "usra" | "srsra" | "ursra" => self.accumulate(Op::IAdd, i.rd(), result),
            "sli" | "sri" => {
                let old = self.v(i.rd(), bits);
                let kept = self.mask(old, if i.mnemonic == "sli" { ones(left) } else { !ones(bits - right) });
                self.ir.binary(Op::BitwiseOr, kept, result)
            }
            _ => result,
        };
        self.set_v(i.rd(), result, lanes);
        Ok(())
    }

    /// Adds the last bit that was shifted out, which cannot overflow as adding before the shift could.
    fn shift_right_rounding(&mut self, value: Value, count: u32, signed: bool) -> Value {
        let shifted = self.shift_right(value, count, signed);
        let almost = self.shift_right(value, count - 1, false);
        let last_bit = self.mask(almost, 1);
        self.ir.binary(Op::IAdd, shifted, last_bit)
    }

    fn shift_left_saturating(&mut self, value: Value, count: u32, lanes: Lanes, signed: bool) -> Value {
        let shifted = self.shift_left(value, count);
        let restored = self.shift_right(shifted, count, signed);
        let overflows = self.comparison_mask(Op::INotEqual, value, restored);
        if signed {
            return self.saturate_like(value, overflows, shifted, lanes);
        }
        self.note_saturation(overflows, lanes);
        self.ir.binary(Op::BitwiseOr, shifted, overflows)
    }

    fn shift_and_change_width(&mut self, i: Instruction, Amount { bits, left, right }: Amount) -> Lifted {
        let (lanes, is_high) = half_of(i, bits)?;
        if i.stem().ends_with("shll") {
            let source = self.v(i.rn(), bits);
            let widened = self.widen(source, is_high, !i.u());
            let shifted = self.shift_left(widened, left);
            self.set_whole_v(i.rd(), shifted);
            return Ok(());
        }
        let source = self.v(i.rn(), 2 * bits);
        let signed = i.mnemonic.starts_with("sq");
        let shifted = if i.mnemonic.contains("rshr") {
            self.shift_right_rounding(source, right, signed)
        } else {
            self.shift_right(source, right, signed)
        };
        let narrowed = match i.stem() {
            "shrn" | "rshrn" => self.narrow(shifted),
            _ => self.narrow_saturating(shifted, lanes, signed, !i.u()),
        };
        self.set_v_half(i.rd(), narrowed, lanes, is_high);
        Ok(())
    }
}
