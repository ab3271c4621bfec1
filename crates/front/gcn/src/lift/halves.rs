//! The PS4 Pro's arithmetic on 16 bits, alone or packed in pairs. It is done in 32 bits, so the host needs no small types.
//!
//! A single has more than twice the precision of a half. So a sum, product, quotient or root that is rounded to a single
//! and then to a half is the same as if it were rounded once.

use relume_ir::{Builder, Op, Result, Type, Value};
use relume_lift::floats::{self, SMALLEST_NORMAL_HALF};

use super::float::{median, multiply_add};
use super::integer::{of_three, pack_halves};
use super::{Lifter, refused};
use crate::decode::{Opcode, Part, operand};

/// The halves of the inline floats, in the order of their operands.
const INLINE_HALVES: [u32; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];

/// Where an operation takes one of its sources from.
#[derive(Clone, Copy)]
struct Pick {
    is_high: bool,
    is_negated: bool,
}

impl Lifter<'_> {
    /// An instruction with one result of 16 bits.
    pub(super) fn single_half(&mut self) -> Result<()> {
        use Opcode::*;
        let inst = self.inst;
        let bits = self.half_arithmetic(|index| Pick { is_high: inst.reads_high_half(index), is_negated: false })?;
        // As on GFX9, the opcodes that have a short encoding there clear the high half, and the others keep it.
        let clears = inst.row().sources[2] == 0 && !matches!(inst.opcode, v_add_i16 | v_sub_i16);
        let is_high = inst.writes_high_half();
        let word = self.placed(bits, half_part(is_high), is_high || !clears)?;
        self.set_destination(word)
    }

    /// An instruction of the packed encoding.
    pub(super) fn packed(&mut self) -> Result<()> {
        let inst = self.inst;
        if matches!(inst.opcode, Opcode::v_mad_mix_f32 | Opcode::v_mad_mixlo_f16 | Opcode::v_mad_mixhi_f16) {
            return self.mixed_multiply_add();
        }
        let lower = |index| Pick { is_high: inst.reads_high_half(index), is_negated: inst.packed_negations(index)[0] };
        let upper =
            |index| Pick { is_high: inst.upper_reads_high_half(index), is_negated: inst.packed_negations(index)[1] };
        let low = self.half_arithmetic(lower)?;
        let high = self.half_arithmetic(upper)?;
        let word = pack_halves(&mut self.builder, low, high);
        self.set_destination(word)
    }

    /// The two sources of a comparison, as singles or as words.
    pub(super) fn compared_halves(&mut self) -> Result<[Value; 2]> {
        let inst = self.inst;
        let [x, y, _] = self.half_sources(|index| Pick { is_high: inst.reads_high_half(index), is_negated: false })?;
        Ok([x, y])
    }

    /// Gives a word whose low half is the result.
    fn half_arithmetic(&mut self, pick: impl Fn(usize) -> Pick) -> Result<Value> {
        let sources = self.half_sources(pick)?;
        if !self.inst.row().name.ends_with("f16") {
            return self.short_arithmetic(sources);
        }
        let keeps_denormals = self.keeps_half_denormals();
        let exact = float_arithmetic(&mut self.builder, self.inst.opcode, sources)?;
        let modified = self.scaled_and_clamped(exact, keeps_denormals);
        Ok(half_bits(&mut self.builder, modified, keeps_denormals))
    }

    /// Halves follow the mode of doubles. An unfused multiply-add has no denormals in any mode.
    fn keeps_half_denormals(&self) -> bool {
        self.shader.state.keeps_denormals(true) && self.inst.opcode != Opcode::v_mad_f16
    }

    /// The sources as singles, or as words that are extended as their type says. Those that it lacks repeat the first.
    fn half_sources(&mut self, pick: impl Fn(usize) -> Pick) -> Result<[Value; 3]> {
        let mut sources = [self.half_source(0, pick(0))?; 3];
        for index in (1..3).filter(|&index| self.inst.row().sources[index] > 0) {
            sources[index] = self.half_source(index, pick(index))?;
        }
        Ok(sources)
    }

    fn half_source(&mut self, index: usize, Pick { is_high, is_negated }: Pick) -> Result<Value> {
        let name = self.inst.row().name;
        let is_exponent = self.inst.opcode == Opcode::v_ldexp_f16 && index == 1;
        if is_exponent || !name.ends_with("f16") {
            let word = self.word(index)?;
            let is_signed = is_exponent || name.ends_with("i16");
            return Ok(self.builder.bit_field(word, half_part(is_high).first_bit, 16, is_signed));
        }
        let number = self.half_float(index, is_high)?;
        let number = self.modified(index, number);
        Ok(if is_negated { self.builder.unary(Op::FNegate, number) } else { number })
    }

    /// One half of a source as a single. An inline float is a half in the low bits here.
    fn half_float(&mut self, index: usize, is_high: bool) -> Result<Value> {
        let number = self.inst.source(index);
        let mut word = self.operand(number)?;
        if operand::float(number).is_some() {
            word = self.builder.u32(INLINE_HALVES[(number - operand::FIRST_FLOAT) as usize]);
        }
        let word = self.routed(index, word);
        let number = self.builder.unpack_halves(word)[usize::from(is_high)];
        let keeps_denormals = self.keeps_half_denormals();
        Ok(flushed(&mut self.builder, number, keeps_denormals))
    }

    fn short_arithmetic(&mut self, [x, y, z]: [Value; 3]) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let builder = &mut self.builder;
        let count = builder.and(x, 15);
        let exact = match opcode {
            v_add_u16 | v_add_i16 | v_pk_add_u16 | v_pk_add_i16 => builder.add(x, y),
            v_sub_i16 | v_pk_sub_u16 | v_pk_sub_i16 => builder.binary(Op::ISub, x, y),
            v_mad_i16 | v_pk_mad_u16 | v_pk_mad_i16 => {
                let product = builder.binary(Op::IMul, x, y);
                builder.add(product, z)
            }
            // The others cannot saturate.
            v_pk_mul_lo_u16 => return Ok(builder.binary(Op::IMul, x, y)),
            v_lshlrev_b16 | v_pk_lshlrev_b16 => return Ok(builder.shl(y, count)),
            v_lshrrev_b16 | v_pk_lshrrev_b16 => return Ok(builder.shr(y, count)),
            v_ashrrev_i16 | v_pk_ashrrev_i16 => return Ok(builder.binary(Op::ShiftRightArithmetic, y, count)),
            v_pk_min_u16 | v_pk_min_i16 => return Ok(builder.binary(Op::SMin, x, y)),
            v_pk_max_u16 | v_pk_max_i16 => return Ok(builder.binary(Op::SMax, x, y)),
            _ => return Err(refused()),
        };
        if !self.inst.is_clamped() {
            return Ok(exact);
        }
        if opcode == v_pk_mad_u16 {
            // This alone may pass the largest signed word.
            return Ok(builder.binary(Op::UMin, exact, 0xffff));
        }
        let range = if self.inst.row().name.ends_with("i16") { [-0x8000, 0x7fff] } else { [0, 0xffff] };
        let [least, greatest] = range.map(|bound: i32| builder.u32(bound as u32));
        Ok(builder.emit(Op::SClamp, Type::U32, &[exact, least, greatest]))
    }

    /// `v_mad_f32` of sources that are each a single or a half.
    fn mixed_multiply_add(&mut self) -> Result<()> {
        let inst = self.inst;
        let sources = [self.mixed_source(0)?, self.mixed_source(1)?, self.mixed_source(2)?];
        let sum = multiply_add(&mut self.builder, self.shader.state.keeps_denormals(false), Op::FMul, sources);
        if inst.opcode == Opcode::v_mad_mix_f32 {
            return self.set_result(sum);
        }
        let keeps_denormals = self.keeps_half_denormals();
        let clamped = self.scaled_and_clamped(sum, keeps_denormals);
        let bits = half_bits(&mut self.builder, clamped, keeps_denormals);
        let word = self.placed(bits, half_part(inst.opcode == Opcode::v_mad_mixhi_f16), true)?;
        self.set_destination(word)
    }

    fn mixed_source(&mut self, index: usize) -> Result<Value> {
        let inst = self.inst;
        let is_half = inst.upper_reads_high_half(index);
        let number = if is_half { self.half_float(index, inst.reads_high_half(index))? } else { self.float(index)? };
        let [is_negated, is_absolute] = inst.packed_negations(index);
        let number = if is_absolute { self.builder.unary(Op::FAbs, number) } else { number };
        Ok(if is_negated { self.builder.unary(Op::FNegate, number) } else { number })
    }
}

fn half_part(is_high: bool) -> Part {
    Part { first_bit: if is_high { 16 } else { 0 }, width: 16, is_signed: false }
}

fn flushed(builder: &mut Builder, half: Value, keeps_denormals: bool) -> Value {
    if keeps_denormals { half } else { floats::flush_below(builder, half, SMALLEST_NORMAL_HALF) }
}

/// The nearest half to a single, in the low bits of a word.
fn half_bits(builder: &mut Builder, number: Value, keeps_denormals: bool) -> Value {
    let rounded = floats::round_to_half(builder, number);
    let pair = [flushed(builder, rounded, keeps_denormals), builder.f32(0.0)];
    builder.pack_halves(pair)
}

/// A single that rounds to the right half.
fn float_arithmetic(builder: &mut Builder, opcode: Opcode, [x, y, z]: [Value; 3]) -> Result<Value> {
    use Opcode::*;
    Ok(match opcode {
        v_add_f16 | v_pk_add_f16 => builder.binary(Op::FAdd, x, y),
        v_sub_f16 => builder.binary(Op::FSub, x, y),
        v_subrev_f16 => builder.binary(Op::FSub, y, x),
        v_mul_f16 | v_pk_mul_f16 => builder.binary(Op::FMul, x, y),
        v_min_f16 | v_pk_min_f16 => builder.binary(Op::NMin, x, y),
        v_max_f16 | v_pk_max_f16 => builder.binary(Op::NMax, x, y),
        v_min3_f16 => of_three(builder, Op::NMin, [x, y, z]),
        v_max3_f16 => of_three(builder, Op::NMax, [x, y, z]),
        v_med3_f16 => median(builder, [x, y, z]),
        v_rcp_f16 => builder.binary(Op::FDiv, 1.0, x),
        v_sqrt_f16 => builder.unary(Op::Sqrt, x),
        v_ldexp_f16 => {
            // Beyond these, every half overflows or vanishes.
            let bounds = [-64, 64].map(|bound: i32| builder.u32(bound as u32));
            let exponent = builder.emit(Op::SClamp, Type::U32, &[y, bounds[0], bounds[1]]);
            let factor = builder.binary(Op::Ldexp, 1.0, exponent);
            builder.binary(Op::FMul, x, factor)
        }
        v_mad_f16 => {
            let product = builder.binary(Op::FMul, x, y);
            let rounded = floats::round_to_half(builder, product);
            let product = flushed(builder, rounded, false);
            builder.binary(Op::FAdd, product, z)
        }
        v_pk_fma_f16 => floats::fuse_halves(builder, [x, y, z]),
        _ => return Err(refused()),
    })
}
