//! The vector ALU's integer instructions, and the bit fields that the scalar ALU shares.

use relume_ir::{Builder, Op, Result, Type, Value};

use super::{Lifter, refused};
use crate::decode::Opcode;
use crate::words::Words;

impl Lifter<'_> {
    pub(super) fn vector(&mut self) -> Result<()> {
        use Opcode::*;
        match self.inst.opcode {
            v_nop | v_clrexcp => Ok(()),
            v_mov_b32 | v_cndmask_b32 => self.vector_move(),
            v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32 | v_mbcnt_lo_u32_b32 | v_mbcnt_hi_u32_b32 => {
                self.lanes()
            }
            v_movrels_b32 | v_movreld_b32 | v_movrelsd_b32 => self.vector_relative_move(),
            v_add_i32 | v_sub_i32 | v_subrev_i32 | v_addc_u32 | v_subb_u32 | v_subbrev_u32 => self.add_with_carry(),
            v_sub_co_u32 => self.add_with_carry(),
            v_mad_u64_u32 | v_mad_i64_i32 => self.wide_multiply_add(),
            v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 | v_mqsad_u32_u8 => self.sliding_differences(),
            _ if self.inst.row().has_halves => self.single_half(),
            _ => {
                let result =
                    if self.inst.row().has_floats { self.float_arithmetic()? } else { self.integer_arithmetic()? };
                self.set_result(result)
            }
        }
    }

    fn vector_move(&mut self) -> Result<()> {
        let mut value = self.modified_or_untyped(0)?;
        if self.inst.opcode == Opcode::v_cndmask_b32 {
            let if_set = self.modified_or_untyped(1)?;
            let mask = self.mask(self.inst.source(2))?;
            let ty = if self.builder.ty(value) == Type::F32 { Type::F32 } else { self.builder.ty(if_set) };
            let if_set = self.builder.bitcast(ty, if_set);
            value = self.builder.choose(mask, if_set, value);
        }
        self.set_destination(value)
    }

    fn modified_or_untyped(&mut self, index: usize) -> Result<Value> {
        if self.inst.is_absolute(index) || self.inst.is_negated(index) { self.float(index) } else { self.source(index) }
    }

    fn add_with_carry(&mut self) -> Result<()> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let [x, y] = self.words()?;
        let takes_carry = matches!(opcode, v_addc_u32 | v_subb_u32 | v_subbrev_u32);
        let carry = if takes_carry { Some(self.mask(self.inst.source(2))?) } else { None };
        let (result, carry) = match opcode {
            v_add_i32 | v_addc_u32 => self.builder.with_carry(Op::IAdd, x, y, carry),
            v_sub_i32 | v_subb_u32 | v_sub_co_u32 => self.builder.with_carry(Op::ISub, x, y, carry),
            _ => self.builder.with_carry(Op::ISub, y, x, carry),
        };
        self.set_result(result)?;
        self.set_carries(carry)
    }

    pub(super) fn set_carries(&mut self, carry: Value) -> Result<()> {
        if let Some(pair) = self.inst.carry_destination() {
            self.set_lanes(pair, carry)?;
        }
        Ok(())
    }

    fn wide_multiply_add(&mut self) -> Result<()> {
        let is_signed = self.inst.opcode == Opcode::v_mad_i64_i32;
        let [x, y] = self.words()?;
        let addend = self.word_pair(2)?;
        let builder = &mut self.builder;
        let product = [builder.binary(Op::IMul, x, y), builder.high_product(x, y, is_signed)];
        let (low, carry) = builder.with_carry(Op::IAdd, product[0], addend[0], None);
        let (high, mut carry) = builder.with_carry(Op::IAdd, product[1], addend[1], Some(carry));
        if is_signed {
            // Bit 64 of the sum of the sign-extended terms.
            let signs = builder.binary(Op::BitwiseXor, product[1], addend[1]);
            let differ = builder.compare(Op::SLessThan, signs, 0);
            carry = builder.binary(Op::LogicalNotEqual, carry, differ);
        }
        self.set_vectors(self.inst.destination(), &[low, high])?;
        self.set_carries(carry)
    }

    /// Four sums of differences, between a word and a window that moves over eight bytes.
    fn sliding_differences(&mut self) -> Result<()> {
        let window = self.pair(self.inst.source(0))?;
        let reference = self.operand(self.inst.source(1))?;
        let is_packed = self.inst.opcode != Opcode::v_mqsad_u32_u8;
        let is_masked = self.inst.opcode != Opcode::v_qsad_pk_u16_u8;
        let starts = if is_packed {
            let words = self.pair(self.inst.source(2))?;
            [0, 1, 2, 3].map(|index: u32| self.builder.bit_field(words[index as usize / 2], index % 2 * 16, 16, false))
        } else {
            self.operands(self.inst.source(2))?
        };
        let builder = &mut self.builder;
        let sums = [0, 1, 2, 3].map(|index| {
            let count = builder.u32(8 * index as u32);
            let bytes = align(builder, window[1], window[0], count);
            let sum = differences(builder, bytes, reference, 8, is_masked);
            builder.add(sum, starts[index])
        });
        if !is_packed {
            return self.set_vectors(self.inst.destination(), &sums);
        }
        let words = [0, 2].map(|index| pack_halves(builder, sums[index], sums[index + 1]));
        self.set_vectors(self.inst.destination(), &words)
    }

    fn integer_arithmetic(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let sources = self.inst.row().sources;
        let x = self.integer(0)?;
        let y = if sources[1] > 0 { self.integer(1)? } else { x };
        let z = if sources[2] > 0 { self.integer(2)? } else { x };
        let builder = &mut self.builder;
        Ok(match opcode {
            v_and_b32 => builder.and(x, y),
            v_or_b32 => builder.or(x, y),
            v_xor_b32 => builder.binary(Op::BitwiseXor, x, y),
            v_not_b32 => builder.unary(Op::Not, x),
            v_add3_u32 => of_three(builder, Op::IAdd, [x, y, z]),
            v_or3_b32 => of_three(builder, Op::BitwiseOr, [x, y, z]),
            v_and_or_b32 => {
                let common = builder.and(x, y);
                builder.or(common, z)
            }
            v_lshl_add_u32 | v_lshl_or_b32 => {
                let shifted = builder.wrapping_shift(Op::ShiftLeftLogical, x, y);
                builder.binary(if opcode == v_lshl_add_u32 { Op::IAdd } else { Op::BitwiseOr }, shifted, z)
            }
            v_add_lshl_u32 => {
                let sum = builder.add(x, y);
                builder.wrapping_shift(Op::ShiftLeftLogical, sum, z)
            }
            v_lshl_b32 | v_lshl_b64 => builder.wrapping_shift(Op::ShiftLeftLogical, x, y),
            v_lshr_b32 | v_lshr_b64 => builder.wrapping_shift(Op::ShiftRightLogical, x, y),
            v_ashr_i32 | v_ashr_i64 => builder.wrapping_shift(Op::ShiftRightArithmetic, x, y),
            v_lshlrev_b32 => builder.wrapping_shift(Op::ShiftLeftLogical, y, x),
            v_lshrrev_b32 => builder.wrapping_shift(Op::ShiftRightLogical, y, x),
            v_ashrrev_i32 => builder.wrapping_shift(Op::ShiftRightArithmetic, y, x),
            v_min_i32 => builder.binary(Op::SMin, x, y),
            v_min_u32 => builder.binary(Op::UMin, x, y),
            v_max_i32 => builder.binary(Op::SMax, x, y),
            v_max_u32 => builder.binary(Op::UMax, x, y),
            v_min3_i32 => of_three(builder, Op::SMin, [x, y, z]),
            v_min3_u32 => of_three(builder, Op::UMin, [x, y, z]),
            v_max3_i32 => of_three(builder, Op::SMax, [x, y, z]),
            v_max3_u32 => of_three(builder, Op::UMax, [x, y, z]),
            v_med3_i32 => median(builder, Op::SMin, Op::SMax, [x, y, z]),
            v_med3_u32 => median(builder, Op::UMin, Op::UMax, [x, y, z]),
            v_mul_lo_u32 | v_mul_lo_i32 => builder.binary(Op::IMul, x, y),
            v_mul_hi_u32 | v_mul_hi_i32 => builder.high_product(x, y, opcode == v_mul_hi_i32),
            v_mul_u32_u24 | v_mul_i32_i24 | v_mad_u32_u24 | v_mad_i32_i24 | v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => {
                let is_signed = matches!(opcode, v_mul_i32_i24 | v_mad_i32_i24 | v_mul_hi_i32_i24);
                let [x, y] = [x, y].map(|factor| builder.bit_field(factor, 0, 24, is_signed));
                if matches!(opcode, v_mul_hi_u32_u24 | v_mul_hi_i32_i24) {
                    return Ok(builder.high_product(x, y, is_signed));
                }
                let product = builder.binary(Op::IMul, x, y);
                if sources[2] > 0 { builder.add(product, z) } else { product }
            }
            v_bfm_b32 => field_mask(builder, Type::U32, x, y),
            v_bfe_u32 | v_bfe_i32 => {
                let width = builder.and(z, 31);
                extract_field(builder, x, y, width, opcode == v_bfe_i32)
            }
            v_bfi_b32 => {
                let others = builder.unary(Op::Not, x);
                let inside = builder.and(x, y);
                let outside = builder.and(others, z);
                builder.or(inside, outside)
            }
            v_alignbit_b32 => align(builder, x, y, z),
            v_alignbyte_b32 => {
                let count = builder.shl(z, 3);
                align(builder, x, y, count)
            }
            v_bcnt_u32_b32 => {
                let count = builder.unary(Op::BitCount, x);
                builder.add(count, y)
            }
            v_bfrev_b32 => builder.unary(Op::BitReverse, x),
            v_ffbl_b32 => builder.unary(Op::FindILsb, x),
            v_ffbh_u32 => leading_bits(builder, Op::FindUMsb, x),
            v_ffbh_i32 => leading_bits(builder, Op::FindSMsb, x),
            v_cvt_pk_u16_u32 => {
                let [low, high] = [x, y].map(|word| builder.binary(Op::UMin, word, 0xffff));
                pack_halves(builder, low, high)
            }
            v_cvt_pk_i16_i32 => {
                let bounds = [i16::MIN, i16::MAX].map(|bound| builder.u32(bound as u32));
                let [low, high] = [x, y].map(|word| builder.emit(Op::SClamp, Type::U32, &[word, bounds[0], bounds[1]]));
                pack_halves(builder, low, high)
            }
            v_sad_u8 | v_sad_hi_u8 | v_sad_u16 | v_sad_u32 | v_msad_u8 => {
                let width = match opcode {
                    v_sad_u32 => 32,
                    v_sad_u16 => 16,
                    _ => 8,
                };
                let sum = differences(builder, x, y, width, opcode == v_msad_u8);
                let sum = if opcode == v_sad_hi_u8 { builder.shl(sum, 16) } else { sum };
                builder.add(sum, z)
            }
            v_lerp_u8 => {
                // In each byte, (x + y + (z & 1)) / 2 = (x & y) + (x ^ y) / 2 + ((x ^ y) & z & 1).
                let common = builder.and(x, y);
                let differing = builder.binary(Op::BitwiseXor, x, y);
                let halved = builder.shr(differing, 1);
                let odd = builder.and(differing, z);
                let halved = builder.and(halved, 0x7f7f_7f7f);
                let odd = builder.and(odd, 0x0101_0101);
                of_three(builder, Op::IAdd, [common, halved, odd])
            }
            _ => return Err(refused()),
        })
    }
}

pub fn of_three(builder: &mut Builder, op: Op, [x, y, z]: [Value; 3]) -> Value {
    let first = builder.binary(op, x, y);
    builder.binary(op, first, z)
}

fn median(builder: &mut Builder, min: Op, max: Op, mut values: [Value; 3]) -> Value {
    // With two constants first, their order folds and a clamp is left.
    values.sort_by_key(|&value| !builder.values.is_constant(value));
    let low = builder.binary(min, values[0], values[1]);
    let high = builder.binary(max, values[0], values[1]);
    let capped = builder.binary(min, values[2], high);
    builder.binary(max, capped, low)
}

pub fn pack_halves(builder: &mut Builder, low: Value, high: Value) -> Value {
    let low = builder.and(low, 0xffff);
    let high = builder.shl(high, 16);
    builder.or(low, high)
}

/// The low word of `high:low >> count % 32`.
fn align(builder: &mut Builder, high: Value, low: Value, count: Value) -> Value {
    let count = builder.and(count, 31);
    // Two shifts, so that neither is by 32.
    let doubled = builder.shl(high, 1);
    let rest = builder.binary(Op::BitwiseXor, count, 31);
    let upper = builder.shl(doubled, rest);
    let lower = builder.shr(low, count);
    builder.or(upper, lower)
}

/// The sum of the absolute differences of the fields of two words. A masked one leaves out where `y` is zero.
fn differences(builder: &mut Builder, x: Value, y: Value, width: u32, is_masked: bool) -> Value {
    let mut sum = builder.u32(0);
    for offset in (0..u32::BITS).step_by(width as usize) {
        let [x, y] = [x, y].map(|word| builder.bit_field(word, offset, width, false));
        let high = builder.binary(Op::UMax, x, y);
        let low = builder.binary(Op::UMin, x, y);
        let mut difference = builder.binary(Op::ISub, high, low);
        if is_masked {
            let is_ignored = builder.compare(Op::IEqual, y, 0);
            difference = builder.choose(is_ignored, 0, difference);
        }
        sum = builder.add(sum, difference);
    }
    sum
}

/// `((1 << width) - 1) << offset`
pub fn field_mask(builder: &mut Builder, ty: Type, width: Value, offset: Value) -> Value {
    let one = builder.constant(ty, 1);
    let above = builder.wrapping_shift(Op::ShiftLeftLogical, one, width);
    let ones = builder.binary(Op::ISub, above, one);
    builder.wrapping_shift(Op::ShiftLeftLogical, ones, offset)
}

/// A field of 32 or 64 bits. Its offset wraps, and it ends at the top bit at the latest.
pub fn extract_field(builder: &mut Builder, bits: Value, offset: Value, width: Value, is_signed: bool) -> Value {
    let ty = builder.ty(bits);
    let size: u32 = if ty == Type::U64 { 64 } else { 32 };
    let offset = builder.and(offset, size - 1);
    let room = builder.binary(Op::ISub, size, offset);
    let width = builder.binary(Op::UMin, width, room);
    if ty == Type::U32 {
        return builder.emit(
            if is_signed { Op::BitFieldSExtract } else { Op::BitFieldUExtract },
            ty,
            &[bits, offset, width],
        );
    }
    let above = builder.binary(Op::ISub, room, width);
    let unused = builder.binary(Op::ISub, size, width);
    let raised = builder.wrapping_shift(Op::ShiftLeftLogical, bits, above);
    let field = builder.wrapping_shift(
        if is_signed { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical },
        raised,
        unused,
    );
    let is_empty = builder.compare(Op::IEqual, width, 0);
    let zero = builder.zero(ty);
    builder.choose(is_empty, zero, field)
}

/// The number of bits above the one that `find` gives, or -1 if it finds none.
pub fn leading_bits(builder: &mut Builder, find: Op, word: Value) -> Value {
    let position = builder.unary(find, word);
    let count = builder.binary(Op::ISub, 31, position);
    let is_missing = builder.compare(Op::IEqual, position, u32::MAX);
    builder.choose(is_missing, u32::MAX, count)
}
