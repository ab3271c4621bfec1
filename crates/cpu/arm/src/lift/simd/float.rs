//! The floating-point instructions of the SIMD classes.

use relume_ir::{Op, Value};

use super::shift::Amount;
use super::{half_of, lanes_of};
use crate::decode::{Class, Instruction};
use crate::intrinsic::{Intrinsic, Kind, Rounding};
use crate::lift::float::{fixed_conversion, float};
use crate::lift::vector::Lanes;
use crate::lift::{Lifted, Lifter, Trap, int, require};

/// The width that `sz` chooses.
fn precision(i: Instruction) -> u32 {
    32 << i.field(22, 22)
}

impl Lifter<'_, '_> {
    pub(super) fn simd_float(&mut self, i: Instruction) -> Lifted {
        if let Some(conversion) = fixed_conversion(i.mnemonic) {
            return self.convert_lanes(i, conversion);
        }
        match i.class {
            Class::ASIMDALL | Class::ASISDPAIR => return self.float_across_lanes(i),
            _ if i.mnemonic.starts_with("fcvt") => return self.change_precision(i),
            _ => {}
        }
        let lanes = lanes_of(i, precision(i))?;
        let ty = float(precision(i));
        let a = self.float_operand(i.rn(), lanes);
        let result = match i.class {
            Class::ASIMDMISC | Class::ASISDMISC if i.mnemonic.starts_with("fcm") => {
                let ty = self.ir.ty(a);
                let zero = self.ir.zero(ty);
                self.float_mask(i.mnemonic, a, zero)?
            }
            Class::ASIMDMISC | Class::ASISDMISC => self.float_unary(i.mnemonic, a)?,
            Class::ASIMDELEM | Class::ASISDELEM => {
                require(i.bit(23))?;
                let element = self.indexed_element(i)?;
                let b = if lanes.count == 1 { self.element(element, ty, 0) } else { self.view_as(element, ty) };
                self.float_three_registers(i, a, b, lanes)?
            }
            _ => {
                let b = self.float_operand(i.rm(), lanes);
                self.float_three_registers(i, a, b, lanes)?
            }
        };
        self.set_result(i.rd(), result, lanes);
        Ok(())
    }

    fn float_three_registers(&mut self, i: Instruction, a: Value, b: Value, lanes: Lanes) -> Lifted<Value> {
        match i.mnemonic {
            "fmla" | "fmls" => {
                let addend = self.float_operand(i.rd(), lanes);
                let a = self.negated_if(i.mnemonic == "fmls", a);
                Ok(self.float_op(Kind::Fmadd, &[addend, a, b]))
            }
            "fcmeq" | "fcmge" | "fcmgt" => self.float_mask(i.mnemonic, a, b),
            "facge" | "facgt" => {
                let [a, b] = [a, b].map(|operand| self.ir.unary(Op::FAbs, operand));
                self.float_mask(i.mnemonic, a, b)
            }
            mnemonic => match mnemonic.strip_suffix('p') {
                Some(plain) => {
                    let [a, b] = self.pairs(a, b, lanes).map(|operand| self.view_as(operand, float(lanes.bits)));
                    self.float_binary(plain, a, b)
                }
                None => self.float_binary(mnemonic, a, b),
            },
        }
    }

    fn float_mask(&mut self, mnemonic: &str, a: Value, b: Value) -> Lifted<Value> {
        let op = match mnemonic {
            "fcmeq" => Op::FOrdEqual,
            "fcmge" | "facge" => Op::FOrdGreaterThanEqual,
            "fcmgt" | "facgt" => Op::FOrdGreaterThan,
            "fcmle" => Op::FOrdLessThanEqual,
            "fcmlt" => Op::FOrdLessThan,
            _ => return Err(Trap::Undefined),
        };
        let a = self.comparand(a, b, op != Op::FOrdEqual);
        Ok(self.comparison_mask(op, a, b))
    }

    /// Neighbours go first, which decides what NaN comes out.
    fn float_across_lanes(&mut self, i: Instruction) -> Lifted {
        let bits = precision(i);
        let plain = &i.mnemonic[..i.mnemonic.len() - 1];
        require(i.is_scalar() || (bits == 32 && i.q()))?;
        let mut pair = |first| {
            let [a, b] = [first, first + 1].map(|index| self.v_element(i.rn(), float(bits), index));
            self.float_binary(plain, a, b)
        };
        let mut result = pair(0)?;
        if !i.is_scalar() {
            let upper = pair(2)?;
            result = self.float_binary(plain, result, upper)?;
        }
        self.set_result(i.rd(), result, Lanes::scalar(bits));
        Ok(())
    }

    fn convert_lanes(&mut self, i: Instruction, conversion: Intrinsic) -> Lifted {
        let (bits, fraction_bits) = match i.class {
            Class::ASIMDSHF | Class::ASISDSHF => Amount::of(i).map(|amount| (amount.bits, amount.right))?,
            _ => (precision(i), 0),
        };
        require(bits >= 32)?;
        let lanes = lanes_of(i, bits)?;
        let (from, to) =
            if conversion.kind == Kind::ToFixed { (float(bits), int(bits)) } else { (int(bits), float(bits)) };
        let source = self.operand(i.rn(), from, lanes);
        let like = self.ir.ty(source);
        let ty = self.ir.types.with_component(like, to);
        let count = self.ir.types.lanes(like);
        let shaped = conversion.kind.on(bits, count).signed(conversion.signed).rounding(conversion.rounding);
        let result = shaped.with(fraction_bits).emit(self.ir, ty, &[source]);
        self.set_result(i.rd(), result, lanes);
        Ok(())
    }

    /// `FCVTL`, `FCVTN` and `FCVTXN`.
    fn change_precision(&mut self, i: Instruction) -> Lifted {
        let (narrow, is_high) = half_of(i, precision(i) / 2)?;
        let wide = narrow.widened();
        if i.stem() == "fcvtl" {
            let source = self.v(i.rn(), 64);
            let half = self.shuffle([source; 2], 64, |_| is_high.into());
            let half = self.view_as(half, float(narrow.bits));
            let ty = self.vector_type(float(wide.bits));
            let result = Kind::Fcvt.on(narrow.bits, narrow.count).giving(wide.bits).emit(self.ir, ty, &[half]);
            self.set_whole_v(i.rd(), result);
            return Ok(());
        }
        let rounding = if i.stem() == "fcvtxn" { Rounding::Odd } else { Rounding::Current };
        require(rounding != Rounding::Odd || wide.bits == 64)?;
        let source = self.float_operand(i.rn(), wide);
        let ty = self.vector_type(float(narrow.bits));
        let result =
            Kind::Fcvt.on(wide.bits, wide.count).giving(narrow.bits).rounding(rounding).emit(self.ir, ty, &[source]);
        self.set_v_half(i.rd(), result, narrow, is_high);
        Ok(())
    }
}
