//! Floating point: the scalar classes, and the operations that they share with the SIMD classes.

use relume_ir::{Op, Type, Value};
use relume_jit::flags::Operation;
use relume_jit::float::Rounding;
use relume_jit::front::Flags;
use relume_jit::intrinsic::{Intrinsic, Kind};

use super::vector::Lanes;
use super::{Lifted, Lifter, Trap, bits_of, int, require};
use crate::decode::{Class, Instruction, expand_immediate};
use crate::helper::Helper;
use crate::semantics::float::{Estimate, PREFERS_NUMBER};

/// Halves are only ever converted, so their bits will do.
pub(super) fn float(bits: u32) -> Type {
    match bits {
        64 => Type::F64,
        32 => Type::F32,
        _ => Type::U16,
    }
}

/// The width that a `type` or `opc` field names.
fn precision(field: u32) -> Lifted<u32> {
    match field {
        0 => Ok(32),
        1 => Ok(64),
        3 => Ok(16),
        _ => Err(Trap::Undefined),
    }
}

/// The rounding that a letter of `FRINTx` or `FCVTxS` names.
fn rounding_of(letter: u8) -> Rounding {
    match letter {
        b'n' => Rounding::TiesEven,
        b'p' => Rounding::Up,
        b'm' => Rounding::Down,
        b'z' => Rounding::Zero,
        b'a' => Rounding::TiesAway,
        _ => Rounding::Current,
    }
}

/// The conversion between floats and fixed point that a mnemonic names, for one lane of 64 bits.
pub(super) fn fixed_conversion(mnemonic: &str) -> Option<Intrinsic> {
    match *mnemonic.as_bytes() {
        [sign, b'c', b'v', b't', b'f'] => Some(Intrinsic::from(Kind::FromFixed).signed(sign == b's')),
        [b'f', b'c', b'v', b't', letter, sign @ (b's' | b'u')] => {
            Some(Intrinsic::from(Kind::ToFixed).signed(sign == b's').rounding(rounding_of(letter)))
        }
        _ => None,
    }
}

impl Lifter<'_, '_> {
    /// One element as a scalar, or else a whole vector. Spare lanes repeat real ones, so they raise nothing new.
    pub(super) fn operand(&mut self, number: u32, element: Type, lanes: Lanes) -> Value {
        if lanes.count == 1 {
            return self.v_element(number, element, 0);
        }
        let vector = self.v(number, 64);
        let filled = if lanes.is_full() { vector } else { self.join_halves(vector, vector) };
        self.view_as(filled, element)
    }

    pub(super) fn float_operand(&mut self, number: u32, lanes: Lanes) -> Value {
        self.operand(number, float(lanes.bits), lanes)
    }

    /// Writes a scalar or a vector.
    pub(super) fn set_result(&mut self, number: u32, result: Value, lanes: Lanes) {
        if self.ir.types.is_vector(self.ir.ty(result)) {
            return self.set_v(number, result, lanes);
        }
        let scalar = if lanes.bits < 32 { self.resize(result, 32, false) } else { result };
        let vector = self.scalar_to_vector(scalar);
        self.set_whole_v(number, vector);
    }

    /// An operation on all lanes of a value.
    fn on_lanes_of(&self, kind: Kind, value: Value) -> Intrinsic {
        kind.on(bits_of(self.ir, value), self.ir.types.lanes(self.ir.ty(value))).rounding(self.usual_rounding())
    }

    pub(super) fn usual_rounding(&self) -> Rounding {
        if self.is_standard { Rounding::Standard } else { Rounding::Current }
    }

    /// The operand of an operation that has a rounding of its own, and so cannot be told to use the standard mode.
    pub(super) fn standardized(&mut self, value: Value) -> Value {
        if self.is_standard { self.float_op(Kind::Fmax, &[value, value]) } else { value }
    }

    pub(super) fn float_op(&mut self, kind: Kind, operands: &[Value]) -> Value {
        self.intrinsic(self.on_lanes_of(kind, operands[0]), operands)
    }

    /// What to compare with `b` in place of `a`.
    pub(super) fn comparand(&mut self, a: Value, b: Value, quiet_nan_signals: bool) -> Value {
        self.intrinsic(self.on_lanes_of(Kind::Comparand, a).with(quiet_nan_signals), &[a, b])
    }

    pub(super) fn float_unary(&mut self, mnemonic: &str, a: Value) -> Lifted<Value> {
        Ok(match mnemonic {
            "fmov" => a,
            "fabs" => self.ir.unary(Op::FAbs, a),
            "fneg" => self.ir.unary(Op::FNegate, a),
            "fsqrt" => self.float_op(Kind::Fsqrt, &[a]),
            "frecpe" => self.estimate(Estimate::Reciprocal, a),
            "frecpx" => self.estimate(Estimate::ReciprocalExponent, a),
            "frsqrte" => self.estimate(Estimate::ReciprocalRoot, a),
            _ => {
                let letter = mnemonic.strip_prefix("frint").ok_or(Trap::Undefined)?.as_bytes()[0];
                let rounding = match rounding_of(letter) {
                    Rounding::Current if self.is_standard => Rounding::TiesEven,
                    rounding => rounding,
                };
                let a = self.standardized(a);
                let frint = self.on_lanes_of(Kind::Frint, a).rounding(rounding).with(letter == b'x');
                self.intrinsic(frint, &[a])
            }
        })
    }

    fn estimate(&mut self, estimate: Estimate, a: Value) -> Value {
        let ty = self.ir.ty(a);
        let lanes = self.ir.types.lanes(ty);
        let call = Helper::Estimate.on(bits_of(self.ir, a), lanes, estimate as u8).rounding(self.usual_rounding());
        if lanes > 1 {
            return self.intrinsic(call, &[a]);
        }
        let vector = self.scalar_to_vector(a);
        let estimates = self.intrinsic(call, &[vector]);
        self.element(estimates, ty, 0)
    }

    pub(super) fn float_binary(&mut self, mnemonic: &str, a: Value, b: Value) -> Lifted<Value> {
        let (kind, immediate) = match mnemonic {
            "fadd" => (Kind::Fadd, 0),
            "fsub" | "fabd" => (Kind::Fsub, 0),
            "fmul" | "fnmul" => (Kind::Fmul, 0),
            "fdiv" => (Kind::Fdiv, 0),
            "fmax" => (Kind::Fmax, 0),
            "fmin" => (Kind::Fmin, 0),
            "fmaxnm" => (Kind::Fmax, PREFERS_NUMBER),
            "fminnm" => (Kind::Fmin, PREFERS_NUMBER),
            "fmulx" => (Kind::Fstep, 0),
            "frecps" => (Kind::Fstep, 2),
            "frsqrts" => (Kind::Fstep, 3),
            _ => return Err(Trap::Undefined),
        };
        let result = self.intrinsic(self.on_lanes_of(kind, a).with(immediate), &[a, b]);
        Ok(match mnemonic {
            "fabd" => self.ir.unary(Op::FAbs, result),
            "fnmul" => self.ir.unary(Op::FNegate, result),
            _ => result,
        })
    }

    /// The first lanes of a vector at another precision, and zeros behind them. The host lacks these conversions.
    pub(super) fn convert_by_helper(&mut self, source: Value, from: Lanes, to_bits: u32, rounding: Rounding) -> Value {
        self.intrinsic(Helper::Convert.on(from.bits, from.count, 0).giving(to_bits).rounding(rounding), &[source])
    }

    pub(super) fn negated_if(&mut self, is_negated: bool, value: Value) -> Value {
        if is_negated { self.ir.unary(Op::FNegate, value) } else { value }
    }

    pub(super) fn scalar_float(&mut self, i: Instruction) -> Lifted {
        let lanes = Lanes::scalar(precision(i.field(23, 22))?);
        if i.mnemonic == "fcvt" {
            return self.fcvt(i, lanes);
        }
        require(lanes.bits > 16)?;
        let result = match i.class {
            Class::FLOATIMM => self.ir.constant(float(lanes.bits), expand_immediate(i.field(20, 13), lanes.bits)),
            Class::FLOATDP1 => {
                let a = self.float_operand(i.rn(), lanes);
                self.float_unary(i.mnemonic, a)?
            }
            Class::FLOATDP2 => {
                let [a, b] = [i.rn(), i.rm()].map(|number| self.float_operand(number, lanes));
                self.float_binary(i.mnemonic, a, b)?
            }
            Class::FLOATDP3 => {
                let [addend, a, b] = [i.ra(), i.rn(), i.rm()].map(|number| self.float_operand(number, lanes));
                let addend = self.negated_if(i.bit(21), addend);
                let a = self.negated_if(i.bit(21) != i.bit(15), a);
                self.float_op(Kind::Fmadd, &[addend, a, b])
            }
            Class::FLOATSEL => {
                let [a, b] = [i.rn(), i.rm()].map(|number| self.float_operand(number, lanes));
                let passes = self.condition(i.field(15, 12));
                self.ir.select(passes, a, b)
            }
            _ => {
                self.fcmp(i, lanes);
                return Ok(());
            }
        };
        self.set_result(i.rd(), result, lanes);
        Ok(())
    }

    fn fcmp(&mut self, i: Instruction, lanes: Lanes) {
        let zero = self.ir.zero(float(lanes.bits));
        let a = self.float_operand(i.rn(), lanes);
        let flags = if i.class == Class::FLOATCMP {
            let b = if i.bit(3) { zero } else { self.float_operand(i.rm(), lanes) };
            Flags::Of(Operation::CompareFloats, [self.comparand(a, b, i.bit(4)), b])
        } else {
            // A comparison that does not happen must not raise anything.
            let passes = self.condition(i.field(15, 12));
            let b = self.float_operand(i.rm(), lanes);
            let [a, b] = [a, b].map(|operand| self.ir.select(passes, operand, zero));
            let operands = [self.comparand(a, b, i.bit(4)), b];
            Flags::Conditional(passes, Operation::CompareFloats, operands, i.field(3, 0).into())
        };
        self.set_flags(flags);
    }

    fn fcvt(&mut self, i: Instruction, from: Lanes) -> Lifted {
        let to = Lanes::scalar(precision(i.field(16, 15))?);
        require(to.bits != from.bits)?;
        if from.bits == 16 || to.bits == 16 {
            let source = self.v(i.rn(), 64);
            let result = self.convert_by_helper(source, from, to.bits, Rounding::Current);
            self.set_whole_v(i.rd(), result);
            return Ok(());
        }
        let source = self.float_operand(i.rn(), from);
        let result = Kind::Fcvt.on(from.bits, 1).giving(to.bits).emit(self.ir, float(to.bits), &[source]);
        self.set_result(i.rd(), result, to);
        Ok(())
    }

    /// Conversions and moves between a general register and a float.
    pub(super) fn float_and_integer(&mut self, i: Instruction) -> Lifted {
        let Some(conversion) = fixed_conversion(i.mnemonic) else { return self.fmov_general(i) };
        let bits = i.width();
        let lanes = Lanes::scalar(precision(i.field(23, 22))?);
        let fraction_bits = if i.class == Class::FLOAT2FIX { 64 - i.field(15, 10) } else { 0 };
        require(lanes.bits > 16 && fraction_bits <= bits)?;
        let conversion = conversion.with(fraction_bits);
        if conversion.kind == Kind::ToFixed {
            let source = self.float_operand(i.rn(), lanes);
            let conversion = Intrinsic { bits: lanes.bits as u8, ..conversion };
            let result = conversion.giving(bits).emit(self.ir, int(bits), &[source]);
            self.set_x(i.rd(), result);
        } else {
            let source = self.x(i.rn(), bits);
            let conversion = Intrinsic { bits: bits as u8, ..conversion };
            let result = conversion.giving(lanes.bits).emit(self.ir, float(lanes.bits), &[source]);
            self.set_result(i.rd(), result, lanes);
        }
        Ok(())
    }

    fn fmov_general(&mut self, i: Instruction) -> Lifted {
        let bits = i.width();
        let is_high = i.bit(19);
        require(matches!((bits, i.field(23, 22), is_high), (32, 0, false) | (64, 1, false) | (64, 2, true)))?;
        if !i.bit(16) {
            let element = self.v_element(i.rn(), float(bits), is_high.into());
            let value = self.ir.bitcast(int(bits), element);
            self.set_x(i.rd(), value);
            return Ok(());
        }
        let value = self.x(i.rn(), bits);
        if is_high {
            self.set_v_element(i.rd(), 1, value);
        } else {
            let element = self.ir.bitcast(float(bits), value);
            self.set_result(i.rd(), element, Lanes::scalar(bits));
        }
        Ok(())
    }
}
