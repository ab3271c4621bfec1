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
            v_mad_u64_u32 | v_mad_i64_i32 => self.wide_multiply_add(),
            v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 | v_mqsad_u32_u8 => self.sliding_differences(),
            _ if self.inst.row().has_floats => self.float_arithmetic().and_then(|result| self.set_result(result)),
            _ => self.integer_arithmetic().and_then(|result| self.set_result(result)),
        }
    }

    fn vector_move(&mut self) -> Result<()> {
        let mut value = self.modified_or_untyped(0)?;
        if self.inst.opcode == Opcode::v_cndmask_b32 {
            let if_set = self.modified_or_untyped(1)?;
            let mask = self.mask(self.inst.source(2))?;
            let ty = if self.b.ty(value) == Type::F32 { Type::F32 } else { self.b.ty(if_set) };
            let if_set = self.b.bitcast(ty, if_set);
            value = self.b.choose(mask, if_set, value);
        }
        self.set_vectors(self.inst.destination(), &[value])
    }

    fn modified_or_untyped(&mut self, index: usize) -> Result<Value> {
        match self.inst.is_absolute(index) || self.inst.is_negated(index) {
            true => self.float(index),
            false => self.untyped(self.inst.source(index)),
        }
    }

    fn add_with_carry(&mut self) -> Result<()> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let [x, y] = self.words()?;
        let takes_carry = matches!(opcode, v_addc_u32 | v_subb_u32 | v_subbrev_u32);
        let carry = if takes_carry { Some(self.mask(self.inst.source(2))?) } else { None };
        let (result, carry) = match opcode {
            v_add_i32 | v_addc_u32 => self.b.with_carry(Op::IAdd, x, y, carry),
            v_sub_i32 | v_subb_u32 => self.b.with_carry(Op::ISub, x, y, carry),
            _ => self.b.with_carry(Op::ISub, y, x, carry),
        };
        self.set_result(result)?;
        self.set_carries(carry)
    }

    pub(super) fn set_carries(&mut self, carry: Value) -> Result<()> {
        self.inst.carry_destination().map_or(Ok(()), |pair| self.set_lanes(pair, carry).map(drop))
    }

    fn wide_multiply_add(&mut self) -> Result<()> {
        let is_signed = self.inst.opcode == Opcode::v_mad_i64_i32;
        let [x, y] = self.words()?;
        let addend = self.pair(self.inst.source(2))?;
        let b = &mut self.b;
        let product = [b.binary(Op::IMul, x, y), b.high_product(x, y, is_signed)];
        let (low, carry) = b.with_carry(Op::IAdd, product[0], addend[0], None);
        let (high, mut carry) = b.with_carry(Op::IAdd, product[1], addend[1], Some(carry));
        if is_signed {
            // Bit 64 of the sum of the sign-extended terms.
            let signs = b.binary(Op::BitwiseXor, product[1], addend[1]);
            let differ = b.compare(Op::SLessThan, signs, 0);
            carry = b.binary(Op::LogicalNotEqual, carry, differ);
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
            [0, 1, 2, 3].map(|index: u32| self.b.bit_field(words[index as usize / 2], index % 2 * 16, 16, false))
        } else {
            self.operands(self.inst.source(2))?
        };
        let b = &mut self.b;
        let sums = [0, 1, 2, 3].map(|index| {
            let count = b.u32(8 * index as u32);
            let bytes = align(b, window[1], window[0], count);
            let sum = differences(b, bytes, reference, 8, is_masked);
            b.add(sum, starts[index])
        });
        if !is_packed {
            return self.set_vectors(self.inst.destination(), &sums);
        }
        let words = [0, 2].map(|index| pack_halves(b, sums[index], sums[index + 1]));
        self.set_vectors(self.inst.destination(), &words)
    }

    fn integer_arithmetic(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let sources = self.inst.row().sources;
        let x = self.integer(0)?;
        let y = if sources[1] > 0 { self.integer(1)? } else { x };
        let z = if sources[2] > 0 { self.integer(2)? } else { x };
        let b = &mut self.b;
        Ok(match opcode {
            v_and_b32 => b.and(x, y),
            v_or_b32 => b.or(x, y),
            v_xor_b32 => b.binary(Op::BitwiseXor, x, y),
            v_not_b32 => b.unary(Op::Not, x),
            v_lshl_b32 | v_lshl_b64 => b.wrapping_shift(Op::ShiftLeftLogical, x, y),
            v_lshr_b32 | v_lshr_b64 => b.wrapping_shift(Op::ShiftRightLogical, x, y),
            v_ashr_i32 | v_ashr_i64 => b.wrapping_shift(Op::ShiftRightArithmetic, x, y),
            v_lshlrev_b32 => b.wrapping_shift(Op::ShiftLeftLogical, y, x),
            v_lshrrev_b32 => b.wrapping_shift(Op::ShiftRightLogical, y, x),
            v_ashrrev_i32 => b.wrapping_shift(Op::ShiftRightArithmetic, y, x),
            v_min_i32 => b.binary(Op::SMin, x, y),
            v_min_u32 => b.binary(Op::UMin, x, y),
            v_max_i32 => b.binary(Op::SMax, x, y),
            v_max_u32 => b.binary(Op::UMax, x, y),
            v_min3_i32 => of_three(b, Op::SMin, [x, y, z]),
            v_min3_u32 => of_three(b, Op::UMin, [x, y, z]),
            v_max3_i32 => of_three(b, Op::SMax, [x, y, z]),
            v_max3_u32 => of_three(b, Op::UMax, [x, y, z]),
            v_med3_i32 => median(b, Op::SMin, Op::SMax, [x, y, z]),
            v_med3_u32 => median(b, Op::UMin, Op::UMax, [x, y, z]),
            v_mul_lo_u32 | v_mul_lo_i32 => b.binary(Op::IMul, x, y),
            v_mul_hi_u32 | v_mul_hi_i32 => b.high_product(x, y, opcode == v_mul_hi_i32),
            v_mul_u32_u24 | v_mul_i32_i24 | v_mad_u32_u24 | v_mad_i32_i24 | v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => {
                let is_signed = matches!(opcode, v_mul_i32_i24 | v_mad_i32_i24 | v_mul_hi_i32_i24);
                let [x, y] = [x, y].map(|factor| b.bit_field(factor, 0, 24, is_signed));
                if matches!(opcode, v_mul_hi_u32_u24 | v_mul_hi_i32_i24) {
                    return Ok(b.high_product(x, y, is_signed));
                }
                let product = b.binary(Op::IMul, x, y);
                if sources[2] > 0 { b.add(product, z) } else { product }
            }
            v_bfm_b32 => field_mask(b, Type::U32, x, y),
            v_bfe_u32 | v_bfe_i32 => {
                let width = b.and(z, 31);
                extract_field(b, x, y, width, opcode == v_bfe_i32)
            }
            v_bfi_b32 => {
                let others = b.unary(Op::Not, x);
                let inside = b.and(x, y);
                let outside = b.and(others, z);
                b.or(inside, outside)
            }
            v_alignbit_b32 => align(b, x, y, z),
            v_alignbyte_b32 => {
                let count = b.shl(z, 3);
                align(b, x, y, count)
            }
            v_bcnt_u32_b32 => {
                let count = b.unary(Op::BitCount, x);
                b.add(count, y)
            }
            v_bfrev_b32 => b.unary(Op::BitReverse, x),
            v_ffbl_b32 => b.unary(Op::FindILsb, x),
            v_ffbh_u32 => leading_bits(b, Op::FindUMsb, x),
            v_ffbh_i32 => leading_bits(b, Op::FindSMsb, x),
            v_cvt_pk_u16_u32 => {
                let [low, high] = [x, y].map(|word| b.binary(Op::UMin, word, 0xffff));
                pack_halves(b, low, high)
            }
            v_cvt_pk_i16_i32 => {
                let bounds = [i16::MIN, i16::MAX].map(|bound| b.u32(bound as u32));
                let [low, high] = [x, y].map(|word| b.emit(Op::SClamp, Type::U32, &[word, bounds[0], bounds[1]]));
                pack_halves(b, low, high)
            }
            v_sad_u8 | v_sad_hi_u8 | v_sad_u16 | v_sad_u32 | v_msad_u8 => {
                let width = if opcode == v_sad_u32 { 32 } else { 8 << u32::from(opcode == v_sad_u16) };
                let sum = differences(b, x, y, width, opcode == v_msad_u8);
                let sum = if opcode == v_sad_hi_u8 { b.shl(sum, 16) } else { sum };
                b.add(sum, z)
            }
            v_lerp_u8 => {
                // In each byte, (x + y + (z & 1)) / 2 = (x & y) + (x ^ y) / 2 + ((x ^ y) & z & 1).
                let common = b.and(x, y);
                let differing = b.binary(Op::BitwiseXor, x, y);
                let halved = b.shr(differing, 1);
                let odd = b.and(differing, z);
                let halved = b.and(halved, 0x7f7f_7f7f);
                let odd = b.and(odd, 0x0101_0101);
                of_three(b, Op::IAdd, [common, halved, odd])
            }
            _ => return Err(refused()),
        })
    }
}

pub fn of_three(b: &mut Builder, op: Op, [x, y, z]: [Value; 3]) -> Value {
    let first = b.binary(op, x, y);
    b.binary(op, first, z)
}

fn median(b: &mut Builder, min: Op, max: Op, mut values: [Value; 3]) -> Value {
    // With two constants first, their order folds and a clamp is left.
    values.sort_by_key(|&value| !b.values.is_constant(value));
    let low = b.binary(min, values[0], values[1]);
    let high = b.binary(max, values[0], values[1]);
    let capped = b.binary(min, values[2], high);
    b.binary(max, capped, low)
}

fn pack_halves(b: &mut Builder, low: Value, high: Value) -> Value {
    let low = b.and(low, 0xffff);
    let high = b.shl(high, 16);
    b.or(low, high)
}

/// The low word of `high:low >> count % 32`.
fn align(b: &mut Builder, high: Value, low: Value, count: Value) -> Value {
    let count = b.and(count, 31);
    // Two shifts, so that neither is by 32.
    let doubled = b.shl(high, 1);
    let rest = b.binary(Op::BitwiseXor, count, 31);
    let upper = b.shl(doubled, rest);
    let lower = b.shr(low, count);
    b.or(upper, lower)
}

/// The sum of the absolute differences of the fields of two words. A masked one leaves out where `y` is zero.
fn differences(b: &mut Builder, x: Value, y: Value, width: u32, is_masked: bool) -> Value {
    (0..32).step_by(width as usize).fold(b.u32(0), |sum, offset: u32| {
        let [x, y] = [x, y].map(|word| b.bit_field(word, offset, width, false));
        let high = b.binary(Op::UMax, x, y);
        let low = b.binary(Op::UMin, x, y);
        let mut difference = b.binary(Op::ISub, high, low);
        if is_masked {
            let is_ignored = b.compare(Op::IEqual, y, 0);
            difference = b.choose(is_ignored, 0, difference);
        }
        b.add(sum, difference)
    })
}

/// `((1 << width) - 1) << offset`
pub fn field_mask(b: &mut Builder, ty: Type, width: Value, offset: Value) -> Value {
    let one = b.constant(ty, 1);
    let above = b.wrapping_shift(Op::ShiftLeftLogical, one, width);
    let ones = b.binary(Op::ISub, above, one);
    b.wrapping_shift(Op::ShiftLeftLogical, ones, offset)
}

/// A field of 32 or 64 bits. Its offset wraps, and it ends at the top bit at the latest.
pub fn extract_field(b: &mut Builder, bits: Value, offset: Value, width: Value, is_signed: bool) -> Value {
    let ty = b.ty(bits);
    let size: u32 = if ty == Type::U64 { 64 } else { 32 };
    let offset = b.and(offset, size - 1);
    let room = b.binary(Op::ISub, size, offset);
    let width = b.binary(Op::UMin, width, room);
    if ty == Type::U32 {
        return b.emit(if is_signed { Op::BitFieldSExtract } else { Op::BitFieldUExtract }, ty, &[bits, offset, width]);
    }
    let above = b.binary(Op::ISub, room, width);
    let unused = b.binary(Op::ISub, size, width);
    let raised = b.wrapping_shift(Op::ShiftLeftLogical, bits, above);
    let field =
        b.wrapping_shift(if is_signed { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical }, raised, unused);
    let is_empty = b.compare(Op::IEqual, width, 0);
    let zero = b.zero(ty);
    b.choose(is_empty, zero, field)
}

/// The number of bits above the one that `find` gives, or -1 if it finds none.
pub fn leading_bits(b: &mut Builder, find: Op, word: Value) -> Value {
    let position = b.unary(find, word);
    let count = b.binary(Op::ISub, 31, position);
    let is_missing = b.compare(Op::IEqual, position, u32::MAX);
    b.choose(is_missing, u32::MAX, count)
}
