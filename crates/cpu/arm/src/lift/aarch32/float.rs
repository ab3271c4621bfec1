//! The floating-point unit's scalar instructions. An S or a D register is a lane of a Q register.

use relume_ir::{Op, Type, Value};
use relume_jit::flags::Operation;
use relume_jit::float::Rounding;
use relume_jit::front::{Flags, bits_of, int};
use relume_jit::intrinsic::{Intrinsic, Kind};

use super::Lifter32;
use crate::aarch32::operation::{Bank, Float, FloatBinary, PC, Scalar};
use crate::decode::expand_immediate;
use crate::lift::Lifted;
use crate::lift::float::float;
use crate::lift::vector::Lanes;
use crate::registers::{self, FLAGS_POSITION, FLOAT_FLAGS};
use crate::trap::Trap;

/// A lane of a Q register.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub q: u32,
    pub bits: u32,
    pub index: u32,
}

impl From<Bank> for Place {
    fn from(Bank { bits, number }: Bank) -> Self {
        let lanes = 128 / bits;
        Self { q: number / lanes, bits, index: number % lanes }
    }
}

impl From<Scalar> for Place {
    fn from(Scalar { d, bits, index }: Scalar) -> Self {
        Bank { bits, number: d * (64 / bits) + index }.into()
    }
}

/// One of the halves of an S register.
fn half_of(single: Bank, is_top: bool) -> Bank {
    Bank { bits: 16, number: 2 * single.number + u32::from(is_top) }
}

impl Lifter32<'_, '_> {
    /// It looks through what the block has put into the other lanes, so that the lanes do not wait for each other.
    pub(super) fn lane(&mut self, place: impl Into<Place>, ty: Type) -> Value {
        let Place { q, bits, index } = place.into();
        let mut vector = self.read(registers::v(q));
        loop {
            let values = &self.ir.values;
            let uncast = values.operands_of(vector, Op::Bitcast).map_or(vector, |[source]| source);
            let Some([element, rest]) = values.operands_of(uncast, Op::CompositeInsert) else { break };
            let written_bits = bits_of(self.ir, element);
            let written = values.literals(uncast)[0] * written_bits;
            let wanted = index * bits;
            if (written, written_bits) == (wanted, bits) {
                return self.ir.bitcast(ty, element);
            }
            if written < wanted + bits && wanted < written + written_bits {
                break;
            }
            vector = rest;
        }
        self.element(vector, ty, index)
    }

    pub(super) fn set_lane(&mut self, place: impl Into<Place>, value: Value) {
        let Place { q, index, .. } = place.into();
        self.set_v_element(q, index, value);
    }

    fn f(&mut self, register: Bank) -> Value {
        self.lane(register, float(register.bits))
    }

    pub(super) fn float(&mut self, instruction: Float) -> Lifted {
        match instruction {
            Float::Compare { signals, d, m } => self.compare_floats(signals, d, m),
            Float::Move { to_general, rt, rt2, first } => {
                let first = Bank { bits: 32, number: first.number * first.bits / 32 };
                self.move_lane(to_general, false, rt, first.into());
                if let Some(rt2) = rt2 {
                    self.move_lane(to_general, false, rt2, Bank { number: first.number + 1, ..first }.into());
                }
            }
            Float::MoveScalar { to_general, signed, rt, scalar } => {
                self.move_lane(to_general, signed, rt, scalar.into())
            }
            Float::Duplicate { bits, d, rt } => {
                let word = self.r(rt);
                let element = self.resize(word, bits, false);
                let vector = self.splat(element);
                self.set_vector(d, vector);
            }
            Float::ReadStatus { rt } => self.read_float_status(rt),
            Float::WriteStatus { .. } => return Err(Trap::SetFloatMode),
            Float::Transfer { is_load, d, rn, offset } => self.transfer_floats(is_load, d, 1, rn, offset),
            Float::Multiple { is_load, first, count, bytes, rn, increments, writes_back } => {
                let step = if increments { bytes as i32 } else { -(bytes as i32) };
                self.transfer_floats(is_load, first, count, rn, step.min(0));
                if writes_back && rn != PC {
                    let base = self.r(rn);
                    let moved = self.plus(base, step);
                    self.set_r(rn, moved);
                }
            }
            _ => {
                let (d, result) = self.float_result(instruction)?;
                self.set_lane(d, result);
            }
        }
        Ok(())
    }

    /// The destination and the result of an instruction that computes.
    fn float_result(&mut self, instruction: Float) -> Lifted<(Bank, Value)> {
        Ok(match instruction {
            Float::Binary { kind, d, n, m } => (d, self.float_pair(kind, d, [n, m])?),
            Float::Unary { a64, d, m, .. } => {
                let source = self.f(m);
                (d, self.float_unary(a64, source)?)
            }
            Float::Immediate { d, imm8 } => (d, self.ir.constant(float(d.bits), expand_immediate(imm8, d.bits))),
            Float::Precision { d, m } => {
                let source = self.f(m);
                (d, Kind::Fcvt.on(m.bits, 1).giving(d.bits).emit(self.ir, float(d.bits), &[source]))
            }
            Float::FromHalf { is_top, d, m } => (d, self.convert_half(half_of(m, is_top), d.bits)),
            Float::ToHalf { is_top, d, m } => (half_of(d, is_top), self.convert_half(m, 16)),
            Float::ToInteger { signed, rounding, d, m } => {
                let source = self.f(m);
                let conversion = Kind::ToFixed.on(m.bits, 1).giving(32).signed(signed).rounding(rounding);
                (d, conversion.emit(self.ir, Type::U32, &[source]))
            }
            Float::FromInteger { signed, d, m } => {
                let source = self.lane(m, Type::U32);
                (d, Kind::FromFixed.on(32, 1).giving(d.bits).signed(signed).emit(self.ir, float(d.bits), &[source]))
            }
            Float::Fixed { to_fixed, signed, bits, fraction_bits, d } => {
                let conversion = Intrinsic::from(if to_fixed { Kind::ToFixed } else { Kind::FromFixed });
                (d, self.convert_in_place(conversion.signed(signed).with(fraction_bits), bits, d))
            }
            _ => unreachable!("{instruction:?} has its own lifter"),
        })
    }

    fn float_pair(&mut self, kind: FloatBinary, d: Bank, sources: [Bank; 2]) -> Lifted<Value> {
        use FloatBinary::*;
        let [a, b] = sources.map(|register| self.f(register));
        let mnemonic = match kind {
            Sel(condition) => {
                let passes = self.condition(condition);
                return Ok(self.ir.select(passes, a, b));
            }
            Fma | Fms | Fnma | Fnms => {
                let addend = self.f(d);
                let addend = self.negated_if(matches!(kind, Fnma | Fnms), addend);
                let a = self.negated_if(matches!(kind, Fms | Fnma), a);
                return Ok(self.float_op(Kind::Fmadd, &[addend, a, b]));
            }
            Mla | Mls | Nmla | Nmls => {
                let product = self.float_binary(if matches!(kind, Mls | Nmla) { "fnmul" } else { "fmul" }, a, b)?;
                let addend = self.f(d);
                let addend = self.negated_if(matches!(kind, Nmla | Nmls), addend);
                return self.float_binary("fadd", addend, product);
            }
            Mul => "fmul",
            Nmul => "fnmul",
            Add => "fadd",
            Sub => "fsub",
            Div => "fdiv",
            Maxnm => "fmaxnm",
            Minnm => "fminnm",
        };
        self.float_binary(mnemonic, a, b)
    }

    fn convert_half(&mut self, from: Bank, to_bits: u32) -> Value {
        let source = self.f(from);
        let source = if from.bits == 16 { self.resize(source, 32, false) } else { source };
        let vector = self.scalar_to_vector(source);
        let converted = self.convert_by_helper(vector, Lanes::scalar(from.bits), to_bits, Rounding::Current);
        self.element(converted, float(to_bits), 0)
    }

    /// To a fixed point it rounds toward zero, and from one to nearest, whatever the mode.
    fn convert_in_place(&mut self, conversion: Intrinsic, bits: u32, d: Bank) -> Value {
        if conversion.kind == Kind::ToFixed {
            let source = self.f(d);
            let conversion = Intrinsic { bits: d.bits as u8, ..conversion }.giving(bits).rounding(Rounding::Zero);
            let word = conversion.emit(self.ir, Type::U32, &[source]);
            let fixed = self.resize(word, bits, false);
            return self.resize(fixed, d.bits, conversion.signed);
        }
        let whole = self.lane(d, int(d.bits));
        let fixed = self.resize(whole, bits, false);
        let word = self.resize(fixed, 32, conversion.signed);
        let conversion = Intrinsic { bits: 32, ..conversion }.giving(d.bits).rounding(Rounding::Standard);
        conversion.emit(self.ir, float(d.bits), &[word])
    }

    /// The unit's flags are kept in the same stored form as the processor's.
    fn compare_floats(&mut self, signals: bool, d: Bank, m: Option<Bank>) {
        let a = self.f(d);
        let b = match m {
            Some(m) => self.f(m),
            None => self.ir.zero(float(d.bits)),
        };
        let a = self.comparand(a, b, signals);
        let recipe = self.constant(64, Operation::CompareFloats.recipe(d.bits));
        self.write(FLOAT_FLAGS[0], recipe);
        for (&register, operand) in FLOAT_FLAGS[1..].iter().zip([a, b]) {
            let bits = self.ir.bitcast(int(d.bits), operand);
            self.set_word(register, bits);
        }
    }

    fn read_float_status(&mut self, rt: u32) {
        let parts @ [recipe, a, b] = FLOAT_FLAGS.map(|register| self.read(register));
        let is_recipe_for = |&bits: &u32| self.ir.values.bits(recipe) == Some(Operation::CompareFloats.recipe(bits));
        // Mostly the comparison has just been made.
        if let Some(bits) = [32, 64].into_iter().find(is_recipe_for)
            && rt == PC
        {
            let operands = [a, b].map(|operand| {
                let integer = self.resize(operand, bits, false);
                self.ir.bitcast(float(bits), integer)
            });
            return self.set_flags(Flags::Of(Operation::CompareFloats, operands));
        }
        let nzcv = self.evaluate_flags(parts);
        if rt == PC {
            return self.set_flags(Flags::Literal(nzcv));
        }
        let nzcv = self.shift_left(nzcv, FLAGS_POSITION);
        let status = self.fpsr();
        let both = self.op(Op::BitwiseOr, nzcv, status);
        let both = self.resize(both, 32, false);
        let control = self.fpcr();
        let fpscr = self.op(Op::BitwiseOr, both, control);
        self.set_r(rt, fpscr);
    }

    fn move_lane(&mut self, to_general: bool, signed: bool, rt: u32, place: Place) {
        if to_general {
            let element = self.lane(place, int(place.bits));
            let word = self.resize(element, 32, signed);
            self.set_r(rt, word);
        } else {
            let word = self.r(rt);
            let element = self.resize(word, place.bits, false);
            self.set_lane(place, element);
        }
    }

    fn transfer_floats(&mut self, is_load: bool, first: Bank, count: u32, rn: u32, offset: i32) {
        let base = self.base(rn);
        let start = self.pointer_at(is_load, base, offset);
        for index in 0..count {
            let register = Bank { number: first.number + index, ..first };
            let pointer = start.plus(index * first.bits / 8);
            if is_load {
                let value = self.load(pointer, first.bits, float(first.bits), false);
                self.set_lane(register, value);
            } else {
                let value = self.f(register);
                self.store(pointer, first.bits, value);
            }
        }
    }
}
