//! The floating-point instructions of the SIMD classes.

use relume_ir::{Op, Value};
use relume_jit::float::Rounding;
use relume_jit::intrinsic::{Intrinsic, Kind};

use super::shift::Amount;
use super::{half_of, lanes_of};
use crate::decode::{Class, Instruction};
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
        if matches!(i.class, Class::ASIMDALL | Class::ASISDPAIR) {
            return self.float_across_lanes(i);
        }
        if i.mnemonic.starts_with("fcvt") {
            return self.change_precision(i);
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

    fn convert_lanes(&mut self, i: Instruction, mut conversion: Intrinsic) -> Lifted {
        if conversion.kind == Kind::FromFixed {
            conversion.rounding = self.usual_rounding();
        }
        let (bits, fraction_bits) = match i.class {
            Class::ASIMDSHF | Class::ASISDSHF => Amount::of(i).map(|amount| (amount.bits, amount.right))?,
            _ => (precision(i), 0),
        };
        require(bits >= 32)?;
        let lanes = lanes_of(i, bits)?;
        let (from, to) =
            if conversion.kind == Kind::ToFixed { (float(bits), int(bits)) } else { (int(bits), float(bits)) };
        let shaped =
            |count| Intrinsic { bits: bits as u8, lanes: count, ..conversion }.giving(bits).with(fraction_bits);
        let result = if bits == 64 && lanes.count == 2 {
            // The host converts doubles only one at a time.
            let halves = [0, 1].map(|lane| {
                let source = self.v_element(i.rn(), from, lane);
                shaped(1).emit(self.ir, to, &[source])
            });
            self.ir.vector(&halves)
        } else {
            let mut source = self.operand(i.rn(), from, lanes);
            if conversion.kind == Kind::ToFixed {
                source = self.standardized(source);
            }
            let like = self.ir.ty(source);
            let ty = self.ir.types.with_component(like, to);
            shaped(self.ir.types.lanes(like) as u8).emit(self.ir, ty, &[source])
        };
        self.set_result(i.rd(), result, lanes);
        Ok(())
    }

    /// `FCVTL`, `FCVTN` and `FCVTXN`.
    fn change_precision(&mut self, i: Instruction) -> Lifted {
        let (narrow, is_high) = half_of(i, precision(i) / 2)?;
        let wide = narrow.widened();
        let source = self.v(i.rn(), 64);
        if i.stem() == "fcvtl" {
            let half = self.shuffle([source; 2], 64, |_| is_high.into());
            let result = self.convert_vector(half, narrow, wide.bits, self.usual_rounding());
            self.set_whole_v(i.rd(), result);
            return Ok(());
        }
        let rounding = if i.stem() == "fcvtxn" { Rounding::Odd } else { self.usual_rounding() };
        require(rounding != Rounding::Odd || wide.bits == 64)?;
        let result = self.convert_vector(source, wide, narrow.bits, rounding);
        self.set_v_half(i.rd(), result, narrow, is_high);
        Ok(())
    }

    /// The first lanes of a vector at another precision.
    fn convert_vector(&mut self, source: Value, from: Lanes, to_bits: u32, rounding: Rounding) -> Value {
        if from.bits == 16 || to_bits == 16 || rounding == Rounding::Odd {
            return self.convert_by_helper(source, from, to_bits, rounding);
        }
        let source = self.view_as(source, float(from.bits));
        let ty = self.vector_type(float(to_bits));
        Kind::Fcvt.on(from.bits, from.count).giving(to_bits).emit(self.ir, ty, &[source])
    }
}
