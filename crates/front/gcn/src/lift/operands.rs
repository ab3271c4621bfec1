//! Reading sources and writing results, with their modifiers.

use relume_ir::{Error, Op, Result, Type, Value};
use relume_target::Feature;

use super::Lifter;
use super::registers::{Vote, lane_bit};
use crate::decode::operand::{self, EXEC, M0, V0, VCC, ZERO};
use crate::decode::{Extension, needs_pro};

use crate::words::Words;

/// Refuses a run of scalar registers that do not all exist.
fn check_scalars(first: u32, count: u32) -> Result<()> {
    let exists = |register| register < VCC + 2 || register == M0 || (EXEC..ZERO).contains(&register);
    let is_aligned = count == 1 || first.is_multiple_of(2);
    if !is_aligned || !(first..first + count).all(exists) {
        return Err(Error::malformed(format!("operand {first} names no {count} scalar registers")));
    }
    Ok(())
}

fn check_vector(register: u32) -> Result<()> {
    if register < V0 { Ok(()) } else { Err(Error::malformed("it names a vector register past v255")) }
}

impl Lifter<'_> {
    pub(super) fn exec(&mut self) -> Value {
        self.registers.mask(&mut self.builder, EXEC)
    }

    pub(super) fn scc(&mut self) -> Value {
        self.registers.scc(&mut self.builder)
    }

    /// The vote on whether a mask has any lane, unless the lane's own bit says that.
    pub(super) fn vote(&mut self, mask: Value, absent_lanes_count: bool) -> Option<Vote> {
        let is_decided = match self.builder.values.bits(mask) {
            Some(0) => !absent_lanes_count,
            Some(_) => true,
            None => self.shader.is_alone(),
        };
        if is_decided {
            return None;
        }
        self.claims.are_in_doubt |= self.shader.needs_proof();
        Some(Vote { mask, exec: self.exec(), absent_lanes_count })
    }

    /// Whether EXEC or VCC has any bit set.
    pub(super) fn is_not_zero(&mut self, pair: u32) -> Value {
        if pair == VCC && self.registers.written_view(pair) == Some(false) {
            let [low, high] = [0, 1].map(|half| self.registers.word(&mut self.builder, pair + half));
            let bits = self.builder.or(low, high);
            return self.builder.compare(Op::INotEqual, bits, 0);
        }
        let mask = self.registers.mask(&mut self.builder, pair);
        let presence = self.shortcuts.presence(self.index);
        match self.vote(mask, if pair == VCC { presence.is_in_vcc } else { presence.is_active }) {
            Some(vote) => vote.emit(&mut self.builder),
            None => mask,
        }
    }

    /// A 32-bit operand, as a `u32` or an `f32`.
    pub(super) fn untyped(&mut self, number: u32) -> Result<Value> {
        Ok(match number {
            ..ZERO => {
                check_scalars(number, 1)?;
                self.registers.word(&mut self.builder, number)
            }
            V0.. => {
                check_vector(number - V0)?;
                self.registers.vector(&mut self.builder, number - V0)
            }
            operand::LITERAL if self.has_literal() => self.builder.u32(self.inst.literal()),
            operand::SCC => {
                let scc = self.scc();
                self.builder.choose(scc, 1, 0)
            }
            operand::VCCZ | operand::EXECZ => {
                let some = self.is_not_zero(if number == operand::VCCZ { VCC } else { EXEC });
                self.builder.choose(some, 0, 1)
            }
            _ => match (operand::integer(number), self.inline_float(number)?) {
                (Some(integer), _) => self.builder.u32(integer as u32),
                (_, Some(float)) => self.builder.u32((float as f32).to_bits()),
                _ => return Err(Error::unsupported(format!("operand {number} is not supported here"))),
            },
        })
    }

    fn inline_float(&self, number: u32) -> Result<Option<f64>> {
        if number == operand::INVERSE_TURN && !self.shader.state.is_pro {
            return Err(needs_pro());
        }
        Ok(operand::float(number))
    }

    fn has_literal(&self) -> bool {
        use crate::decode::Encoding::*;
        matches!(self.inst.encoding, Sop1 | Sop2 | Sopc | Vop1 | Vop2 | Vopc) && self.inst.extension == Extension::None
    }

    pub(super) fn operand(&mut self, number: u32) -> Result<Value> {
        let value = self.untyped(number)?;
        Ok(self.builder.bitcast(Type::U32, value))
    }

    /// Consecutive registers.
    pub(super) fn operands<const N: usize>(&mut self, first: u32) -> Result<[Value; N]> {
        if first < V0 {
            check_scalars(first, N as u32)?;
        }
        try_array(|index| self.operand(first + index as u32))
    }

    /// The words of a 64-bit integer operand.
    pub(super) fn pair(&mut self, number: u32) -> Result<[Value; 2]> {
        if !(ZERO..V0).contains(&number) {
            return self.operands(number);
        }
        if let Some(float) = self.inline_float(number)? {
            let double = self.builder.float(Type::F64, float);
            return Ok(self.builder.halves(double));
        }
        let is_negative = operand::integer(number).is_some_and(|integer| integer < 0);
        Ok([self.operand(number)?, self.builder.u32(if is_negative { u32::MAX } else { 0 })])
    }

    /// This lane's bit of a 64-bit operand.
    pub(super) fn mask(&mut self, number: u32) -> Result<Value> {
        if number < ZERO {
            check_scalars(number, 2)?;
            return Ok(self.registers.mask(&mut self.builder, number));
        }
        let words = self.pair(number)?;
        Ok(lane_bit(&mut self.builder, words))
    }

    /// A source as a word.
    pub(super) fn word(&mut self, index: usize) -> Result<Value> {
        let value = self.source(index)?;
        let word = self.builder.bitcast(Type::U32, value);
        Ok(self.with_sign_modifiers(index, word))
    }

    /// A source as two words.
    pub(super) fn word_pair(&mut self, index: usize) -> Result<[Value; 2]> {
        let [low, high] = self.pair(self.inst.source(index))?;
        Ok([low, self.with_sign_modifiers(index, high)])
    }

    /// `abs` and `neg` change the top bit of an integer too.
    fn with_sign_modifiers(&mut self, index: usize, mut word: Value) -> Value {
        const SIGN: u32 = 1 << 31;
        if self.inst.is_absolute(index) {
            word = self.builder.and(word, !SIGN);
        }
        if self.inst.is_negated(index) {
            word = self.builder.binary(Op::BitwiseXor, word, SIGN);
        }
        word
    }

    /// The first sources as words.
    pub(super) fn words<const N: usize>(&mut self) -> Result<[Value; N]> {
        try_array(|index| self.word(index))
    }

    /// A source as a `u32` or a `u64`, whichever the table says.
    pub(super) fn integer(&mut self, index: usize) -> Result<Value> {
        if self.inst.row().sources[index] < 2 {
            return self.word(index);
        }
        let words = self.word_pair(index)?;
        self.long(words)
    }

    pub(super) fn long(&mut self, words: [Value; 2]) -> Result<Value> {
        self.shader.target.require(Feature::Int64, "a 64-bit integer")?;
        Ok(self.builder.join(Type::U64, words))
    }

    /// A source as an `f32` or an `f64`, whichever the table says, with its modifiers.
    pub(super) fn float(&mut self, index: usize) -> Result<Value> {
        let number = self.inst.source(index);
        let value = if self.inst.row().sources[index] == 2 {
            let mut words = self.pair(number)?;
            if number == operand::LITERAL {
                // A literal is the high word of a double.
                words.reverse();
            }
            if self.double_type()? == Type::F32 { self.single_of(words) } else { self.builder.join(Type::F64, words) }
        } else {
            let value = self.source(index)?;
            self.as_float(number, value)
        };
        Ok(self.modified(index, value))
    }

    /// The type that doubles are computed in.
    pub(super) fn double_type(&self) -> Result<Type> {
        if self.shader.state.doubles_as_singles {
            return Ok(Type::F32);
        }
        self.shader.target.require(Feature::Float64, "a 64-bit float")?;
        Ok(Type::F64)
    }

    /// The value of an operand as an `f32`.
    pub(super) fn as_float(&mut self, number: u32, value: Value) -> Value {
        if self.builder.ty(value) == Type::F32 {
            value
        } else if (ZERO..V0).contains(&number) {
            self.builder.bitcast(Type::F32, value)
        } else {
            self.registers.as_float(&mut self.builder, number, value)
        }
    }

    pub(super) fn modified(&mut self, index: usize, value: Value) -> Value {
        let value = if self.inst.is_absolute(index) { self.builder.unary(Op::FAbs, value) } else { value };
        if self.inst.is_negated(index) { self.builder.unary(Op::FNegate, value) } else { value }
    }

    pub(super) fn floats<const N: usize>(&mut self) -> Result<[Value; N]> {
        try_array(|index| self.float(index))
    }

    pub(super) fn set_scalars(&mut self, first: u32, words: &[Value]) -> Result<()> {
        check_scalars(first, words.len() as u32)?;

        for (register, &word) in (first..).zip(words) {
            self.registers.set_word(&mut self.builder, register, word);
        }
        Ok(())
    }

    pub(super) fn set_mask(&mut self, pair: u32, mask: Value) -> Result<()> {
        check_scalars(pair, 2)?;
        self.registers.set_mask(&mut self.builder, pair, mask);
        Ok(())
    }

    pub(super) fn set_views(&mut self, pair: u32, words: [Value; 2], mask: Value, is_mask: bool) -> Result<()> {
        check_scalars(pair, 2)?;
        self.registers.set_pair(&mut self.builder, pair, words, mask, is_mask);
        Ok(())
    }

    /// Writes a mask that a vector instruction computed, with zero for the inactive lanes.
    pub(super) fn set_lanes(&mut self, pair: u32, mask: Value) -> Result<Value> {
        let exec = self.exec();
        let mut mask = self.builder.both(exec, mask);
        if self.inst.extension == Extension::Dpp {
            let writes = self.writes_under_dpp();
            mask = self.builder.both(mask, writes);
        }
        self.set_mask(pair, mask)?;
        Ok(mask)
    }

    pub(super) fn set_vectors(&mut self, first: u32, values: &[Value]) -> Result<()> {
        for (register, &value) in (first..).zip(values) {
            check_vector(register)?;
            self.registers.set_vector(&mut self.builder, register, value);
        }
        Ok(())
    }

    /// Applies the output modifiers, if the value is a float.
    pub(super) fn with_output_modifiers(&mut self, value: Value) -> Value {
        match self.builder.ty(value) {
            ty @ (Type::F32 | Type::F64) => {
                self.scaled_and_clamped(value, self.shader.state.keeps_denormals(ty == Type::F64))
            }
            _ => value,
        }
    }

    /// Applies the output modifiers to a float.
    pub(super) fn scaled_and_clamped(&mut self, mut value: Value, keeps_denormals: bool) -> Value {
        let ty = self.builder.ty(value);
        // The hardware scales no result that may be a denormal or a signalling NaN.
        let ignores_scale = self.shader.state.ieee_mode || keeps_denormals;
        if let Some(scale) = self.inst.output_scale()
            && !ignores_scale
        {
            let scale = self.builder.float(ty, scale);
            value = self.builder.binary(Op::FMul, value, scale);
        }
        if !self.inst.is_clamped() {
            return value;
        }
        let clamped = self.builder.unary(Op::Saturate, value);
        if self.shader.state.dx10_clamp {
            return clamped;
        }
        let is_nan = self.builder.emit(Op::IsNan, Type::BOOL, &[value]);
        self.builder.select(is_nan, value, clamped)
    }

    /// Writes the result of a vector instruction.
    pub(super) fn set_result(&mut self, value: Value) -> Result<()> {
        let value = self.with_output_modifiers(value);
        if matches!(self.builder.ty(value), Type::U64 | Type::F64) {
            let words = self.builder.halves(value);
            return self.set_vectors(self.inst.destination(), &words);
        }
        if self.builder.ty(value) == Type::F32 && self.inst.row().result == 2 {
            let words = self.words_of_single(value);
            return self.set_vectors(self.inst.destination(), &words);
        }
        self.set_destination(value)
    }
}

fn try_array<const N: usize>(mut element: impl FnMut(usize) -> Result<Value>) -> Result<[Value; N]> {
    let mut values = [element(0)?; N];
    for (index, value) in values.iter_mut().enumerate().skip(1) {
        *value = element(index)?;
    }
    Ok(values)
}
