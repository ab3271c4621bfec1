//! The vector ALU's float instructions and conversions, in 32 and 64 bits.

mod two_over_pi;

use std::f32::consts::TAU;

use relume_ir::{Builder, Op, PrivateOp, Result, Type, Value};
use relume_lift::floats;

use super::integer::of_three;
use super::{Lifter, refused};
use crate::decode::{Opcode, operand};
use crate::private::Private;
use crate::words::Words;

impl Lifter<'_> {
    pub(super) fn float_arithmetic(&mut self) -> Result<Value> {
        let row = self.inst.row();
        match row.sources {
            _ if row.name.starts_with("v_cvt_") => self.convert(),
            [_, 0, _] => {
                let x = self.float(0)?;
                self.unary_float(x)
            }
            [_, _, 0] => self.binary_float(),
            _ => self.ternary_float(),
        }
    }

    fn unary_float(&mut self, x: Value) -> Result<Value> {
        use Opcode::*;
        let builder = &mut self.builder;
        let opcode = self.inst.opcode;
        let ty = builder.ty(x);
        let exact = match opcode {
            v_trunc_f32 | v_trunc_f64 => builder.unary(Op::Trunc, x),
            v_ceil_f32 | v_ceil_f64 => builder.unary(Op::Ceil, x),
            v_floor_f32 | v_floor_f64 => builder.unary(Op::Floor, x),
            v_rndne_f32 | v_rndne_f64 => builder.unary(Op::RoundEven, x),
            v_fract_f32 | v_fract_f64 => {
                // The fraction of a tiny negative number rounds to 1, which the guest never gives.
                let below_one = if ty == Type::F32 { 1f32.next_down().into() } else { 1f64.next_down() };
                let fraction = builder.unary(Op::Fract, x);
                let limit = builder.float(ty, below_one);
                let is_one = builder.compare(Op::FOrdGreaterThan, fraction, limit);
                builder.choose(is_one, limit, fraction)
            }
            v_exp_f32 | v_exp_legacy_f32 => builder.unary(Op::Exp2, x),
            v_log_f32 | v_log_legacy_f32 | v_log_clamp_f32 => builder.unary(Op::Log2, x),
            v_sqrt_f32 | v_sqrt_f64 => builder.unary(Op::Sqrt, x),
            v_rsq_f32 | v_rsq_f64 | v_rsq_clamp_f32 | v_rsq_clamp_f64 | v_rsq_legacy_f32 => {
                builder.unary(Op::InverseSqrt, x)
            }
            v_rcp_f32 | v_rcp_f64 | v_rcp_clamp_f32 | v_rcp_clamp_f64 | v_rcp_legacy_f32 | v_rcp_iflag_f32 => {
                reciprocal(builder, x, opcode == v_rcp_iflag_f32)
            }
            v_sin_f32 => of_turns(builder, Op::Sin, x, 0.0),
            v_cos_f32 => of_turns(builder, Op::Cos, x, 1.0),
            v_frexp_mant_f32 | v_frexp_mant_f64 => split_exponent(builder, x).0,
            v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => split_exponent(builder, x).1,
            _ => return Err(refused()),
        };
        // The legacy and the clamping forms never give an infinity.
        let instead_of_infinity = match opcode {
            v_rcp_legacy_f32 | v_rsq_legacy_f32 => 0.0,
            v_rcp_clamp_f32 | v_rsq_clamp_f32 | v_log_clamp_f32 => f32::MAX.into(),
            v_rcp_clamp_f64 | v_rsq_clamp_f64 if ty == Type::F32 => f32::MAX.into(),
            v_rcp_clamp_f64 | v_rsq_clamp_f64 => f64::MAX,
            _ => return Ok(exact),
        };
        let sign = builder.unary(Op::FSign, exact);
        let magnitude = builder.float(ty, instead_of_infinity);
        let is_infinite = builder.emit(Op::IsInf, Type::BOOL, &[exact]);
        let finite = builder.binary(Op::FMul, sign, magnitude);
        Ok(builder.choose(is_infinite, finite, exact))
    }

    fn binary_float(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        if opcode == v_trig_preop_f64 && self.shader.state.doubles_as_singles {
            return Err(relume_ir::Error::unsupported("its segments of 53 bits cannot be singles"));
        }
        if matches!(opcode, v_ldexp_f32 | v_ldexp_f64 | v_trig_preop_f64) {
            let x = self.float(0)?;
            let integer = self.word(1)?;
            let function = if opcode == v_trig_preop_f64 { two_over_pi::segment } else { scale };
            return Ok(function(&mut self.builder, x, integer));
        }
        let [x, y] = self.floats()?;
        let z = match opcode {
            v_mac_f32 | v_mac_legacy_f32 => {
                let sum = self.untyped(operand::V0 + self.inst.destination())?;
                self.builder.bitcast(Type::F32, sum)
            }
            v_madmk_f32 | v_madak_f32 => self.builder.constant(Type::F32, self.inst.literal().into()),
            _ => x,
        };
        let keeps_denormals = self.shader.state.keeps_denormals(false);
        let builder = &mut self.builder;
        Ok(match opcode {
            v_add_f32 | v_add_f64 => builder.binary(Op::FAdd, x, y),
            v_sub_f32 => builder.binary(Op::FSub, x, y),
            v_subrev_f32 => builder.binary(Op::FSub, y, x),
            v_mul_f32 | v_mul_f64 => builder.binary(Op::FMul, x, y),
            v_mul_legacy_f32 => builder.binary(Op::FMulLegacy, x, y),
            v_min_f32 | v_min_f64 => builder.binary(Op::NMin, x, y),
            v_max_f32 | v_max_f64 => builder.binary(Op::NMax, x, y),
            v_min_legacy_f32 | v_max_legacy_f32 => {
                let wins = builder.compare(
                    if opcode == v_min_legacy_f32 { Op::FOrdLessThan } else { Op::FOrdGreaterThan },
                    x,
                    y,
                );
                builder.choose(wins, x, y)
            }
            v_mac_f32 | v_madak_f32 => multiply_add(builder, keeps_denormals, Op::FMul, [x, y, z]),
            v_madmk_f32 => multiply_add(builder, keeps_denormals, Op::FMul, [x, z, y]),
            v_mac_legacy_f32 => multiply_add(builder, keeps_denormals, Op::FMulLegacy, [x, y, z]),
            _ => return Err(refused()),
        })
    }

    fn ternary_float(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let [x, y, z] = self.floats()?;
        let keeps_denormals = self.shader.state.keeps_denormals(false);
        let builder = &mut self.builder;
        let ty = builder.ty(x);
        Ok(match opcode {
            v_mad_f32 => multiply_add(builder, keeps_denormals, Op::FMul, [x, y, z]),
            v_mad_legacy_f32 => multiply_add(builder, keeps_denormals, Op::FMulLegacy, [x, y, z]),
            v_fma_f32 | v_fma_f64 => builder.emit(Op::Fma, ty, &[x, y, z]),
            v_min3_f32 => of_three(builder, Op::NMin, [x, y, z]),
            v_max3_f32 => of_three(builder, Op::NMax, [x, y, z]),
            v_med3_f32 => median(builder, [x, y, z]),
            v_cubeid_f32 | v_cubesc_f32 | v_cubetc_f32 | v_cubema_f32 => {
                Private::Cube.emit(builder, ty, &[x, y, z], &[self.inst.row().number - v_cubeid_f32.row().number])
            }
            // Scaling only keeps the steps of a division in range, and the last step here needs none of them.
            v_div_scale_f32 | v_div_scale_f64 => {
                let is_scaled = builder.bool(false);
                self.set_carries(is_scaled)?;
                x
            }
            v_div_fmas_f32 | v_div_fmas_f64 => {
                let factor = builder.float(ty, 2f64.powi(if ty == Type::F32 { 32 } else { 64 }));
                let sum = builder.emit(Op::Fma, ty, &[x, y, z]);
                let scaled = builder.binary(Op::FMul, sum, factor);
                let is_scaled = self.mask(operand::VCC)?;
                self.builder.choose(is_scaled, scaled, sum)
            }
            v_div_fixup_f32 | v_div_fixup_f64 => builder.binary(Op::FDiv, z, y),
            v_mullit_f32 => {
                let product = builder.binary(Op::FMulLegacy, x, y);
                let lowest = -f32::MAX;
                let is_lowest = builder.compare(Op::FUnordLessThanEqual, y, lowest);
                let faces_away = builder.compare(Op::FUnordLessThanEqual, z, 0.0);
                let is_dark = builder.either(is_lowest, faces_away);
                builder.choose(is_dark, lowest, product)
            }
            _ => return Err(refused()),
        })
    }

    fn convert(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let float_type = if self.inst.row().result == 2 { self.double_type()? } else { Type::F32 };
        Ok(match opcode {
            v_cvt_f32_i32 | v_cvt_f64_i32 => {
                let [word] = self.words()?;
                self.builder.emit(Op::ConvertSToF, float_type, &[word])
            }
            v_cvt_f32_u32 | v_cvt_f64_u32 => {
                let [word] = self.words()?;
                self.builder.emit(Op::ConvertUToF, float_type, &[word])
            }
            v_cvt_f32_ubyte0 | v_cvt_f32_ubyte1 | v_cvt_f32_ubyte2 | v_cvt_f32_ubyte3 => {
                let [word] = self.words()?;
                let byte = self.inst.row().number - v_cvt_f32_ubyte0.row().number;
                let byte = self.builder.bit_field(word, 8 * byte, 8, false);
                self.builder.emit(Op::ConvertUToF, float_type, &[byte])
            }
            v_cvt_off_f32_i4 => {
                let [word] = self.words()?;
                let sixteenths = self.builder.bit_field(word, 0, 4, true);
                let sixteenths = self.builder.emit(Op::ConvertSToF, float_type, &[sixteenths]);
                self.builder.binary(Op::FMul, sixteenths, 0.0625)
            }
            v_cvt_f32_f16 => {
                let value = self.source(0)?;
                let word = self.builder.bitcast(Type::U32, value);
                let number = self.builder.unpack_half(word);
                self.modified(0, number)
            }
            v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32 => self.insert_byte()?,
            v_cvt_f16_f32 => {
                let number = self.float(0)?;
                let number = self.with_output_modifiers(number);
                let pair = [floats::round_to_half(&mut self.builder, number), self.builder.f32(0.0)];
                self.builder.pack_halves(pair)
            }
            v_cvt_pkrtz_f16_f32 => {
                let pair = self.floats()?.map(|x| self.with_output_modifiers(x));
                let [low, high] = pair.map(|x| self.builder.emit(Op::PackHalfTowardZero, Type::U32, &[x]));
                let high = self.builder.shl(high, 16);
                self.builder.or(low, high)
            }
            v_cvt_pknorm_i16_f32 | v_cvt_pknorm_u16_f32 => {
                let (op, low) =
                    if opcode == v_cvt_pknorm_i16_f32 { (Op::PackSnorm2x16, -1.0) } else { (Op::PackUnorm2x16, 0.0) };
                let pair = self.floats::<2>()?.map(|x| self.builder.clamp_float(x, low, 1.0));
                let pair = self.builder.vector(&pair);
                self.builder.emit(op, Type::U32, &[pair])
            }
            _ => {
                let number = self.float(0)?;
                convert_float(&mut self.builder, opcode, number, float_type)?
            }
        })
    }

    fn insert_byte(&mut self) -> Result<Value> {
        let is_accumulated = self.inst.opcode == Opcode::v_cvt_pkaccum_u8_f32;
        let old = if is_accumulated { self.operand(operand::V0 + self.inst.destination())? } else { self.word(2)? };
        let number = self.float(0)?;
        let position = self.word(1)?;
        let builder = &mut self.builder;
        let clamped = builder.clamp_float(number, 0.0, 255.0);
        let rounded = builder.unary(Op::RoundEven, clamped);
        let position = builder.and(position, 3);
        let operands =
            [old, builder.emit(Op::ConvertFToU, Type::U32, &[rounded]), builder.shl(position, 3), builder.u32(8)];
        Ok(builder.emit(Op::BitFieldInsert, Type::U32, &operands))
    }
}

fn convert_float(builder: &mut Builder, opcode: Opcode, x: Value, float_type: Type) -> Result<Value> {
    use Opcode::*;
    Ok(match opcode {
        v_cvt_f32_f64 | v_cvt_f64_f32 if builder.ty(x) == float_type => x,
        v_cvt_f32_f64 | v_cvt_f64_f32 => builder.emit(Op::FConvert, float_type, &[x]),
        v_cvt_u32_f32 | v_cvt_u32_f64 => builder.emit(Op::ConvertFToUSat, Type::U32, &[x]),
        v_cvt_i32_f32 | v_cvt_i32_f64 => builder.emit(Op::ConvertFToSSat, Type::U32, &[x]),
        v_cvt_flr_i32_f32 | v_cvt_rpi_i32_f32 => {
            let mut whole = builder.unary(Op::Floor, x);
            if opcode == v_cvt_rpi_i32_f32 {
                // Adding a half first would round.
                let fraction = builder.binary(Op::FSub, x, whole);
                let goes_up = builder.compare(Op::FOrdGreaterThanEqual, fraction, 0.5);
                let next = builder.binary(Op::FAdd, whole, 1.0);
                whole = builder.choose(goes_up, next, whole);
            }
            let integer = builder.emit(Op::ConvertFToSSat, Type::U32, &[whole]);
            // A NaN counts as the infinity of its sign.
            let bits = builder.bitcast(Type::U32, x);
            let sign = builder.shr(bits, 31);
            let extreme = builder.add(sign, i32::MAX as u32);
            let is_nan = builder.emit(Op::IsNan, Type::BOOL, &[x]);
            builder.choose(is_nan, extreme, integer)
        }
        _ => return Err(refused()),
    })
}

/// The sine or the cosine of a number of turns. Beyond 256 turns it is that of none.
fn of_turns(builder: &mut Builder, function: Op, turns: Value, at_zero: f32) -> Value {
    let radians = builder.binary(Op::FMul, turns, TAU);
    let result = builder.unary(function, radians);
    let chosen = builder.values.operands_of(builder.values.uncast(turns), Op::Select);
    let is_fraction = chosen.is_some_and(|[_, limit, fraction]| {
        builder.values.op(fraction) == Op::Fract
            && builder.values.bits(limit) == Some(1f32.next_down().to_bits().into())
    });
    if is_fraction {
        return result;
    }
    let magnitude = builder.unary(Op::FAbs, turns);
    let is_far = builder.compare(Op::FOrdGreaterThan, magnitude, 256.0);
    // An infinity gives NaN.
    let nothing = builder.binary(Op::FSub, turns, turns);
    let far = builder.binary(Op::FAdd, nothing, at_zero);
    builder.choose(is_far, far, result)
}

/// It rounds twice, and has no denormals whatever the mode is. Relaxed floats may fuse the two steps, as the flag says.
pub fn multiply_add(builder: &mut Builder, keeps_denormals: bool, multiply: Op, operands: [Value; 3]) -> Value {
    let flushed =
        |builder: &mut Builder, number| if keeps_denormals { floats::flush_denormal(builder, number) } else { number };
    let [x, y, z] = operands.map(|operand| flushed(builder, operand));
    let flags = builder.float_flags;
    builder.float_flags |= relume_ir::Flags::CONTRACT;
    let product = builder.binary(multiply, x, y);
    let product = flushed(builder, product);
    let sum = builder.binary(Op::FAdd, product, z);
    builder.float_flags = flags;
    flushed(builder, sum)
}

/// Integer division needs 1 ulp where Vulkan promises 2.5, so it gets a step of Newton's method.
fn reciprocal(builder: &mut Builder, x: Value, is_for_division: bool) -> Value {
    let ty = builder.ty(x);
    let one = builder.float(ty, 1.0);
    let estimate = builder.binary(Op::FDiv, one, x);
    if !is_for_division {
        return estimate;
    }
    let negated = builder.unary(Op::FNegate, x);
    let error = builder.emit(Op::Fma, ty, &[negated, estimate, one]);
    let refined = builder.emit(Op::Fma, ty, &[error, estimate, estimate]);
    let is_nan = builder.emit(Op::IsNan, Type::BOOL, &[refined]);
    builder.choose(is_nan, estimate, refined)
}

/// With a NaN among them, it is the least of the others.
pub fn median(builder: &mut Builder, mut values: [Value; 3]) -> Value {
    // With two constants first, their order folds and a clamp is left.
    values.sort_by_key(|&value| !builder.values.is_constant(value));
    let [x, y, z] = values;
    let low = builder.binary(Op::NMin, x, y);
    let high = builder.binary(Op::NMax, x, y);
    let clamped = builder.emit(Op::NClamp, Type::F32, &[z, low, high]);
    let is_number = |value| builder.values.bits(value).is_some_and(|bits| !f32::from_bits(bits as u32).is_nan());
    if is_number(x) && is_number(y) {
        return clamped;
    }
    let [first, second] = [x, y].map(|value| builder.emit(Op::IsNan, Type::BOOL, &[value]));
    let has_nan = builder.either(first, second);
    let least = builder.binary(Op::NMin, low, z);
    builder.choose(has_nan, least, clamped)
}

/// `x * 2^exponent` for any exponent, in three steps that each stay in the range of normal numbers.
fn scale(builder: &mut Builder, x: Value, exponent: Value) -> Value {
    let ty = builder.ty(x);
    let limit: i32 = if ty == Type::F32 { 126 } else { 1022 };
    let one = builder.float(ty, 1.0);
    let bounds = [-limit, limit].map(|bound| builder.u32(bound as u32));
    let mut product = x;
    let mut rest = exponent;
    for _ in 0..3 {
        let step = builder.emit(Op::SClamp, Type::U32, &[rest, bounds[0], bounds[1]]);
        let factor = builder.binary(Op::Ldexp, one, step);
        product = builder.binary(Op::FMul, product, factor);
        rest = builder.binary(Op::ISub, rest, step);
        if builder.values.bits(rest) == Some(0) {
            break;
        }
    }
    product
}

/// The mantissa and the exponent. Infinity and NaN are their own mantissa, with exponent 0.
fn split_exponent(builder: &mut Builder, x: Value) -> (Value, Value) {
    let ty = builder.ty(x);
    let pair = builder.types.pair([ty, Type::I32]);
    let parts = builder.emit(Op::FrexpStruct, pair, &[x]);
    let mantissa = builder.extract(parts, 0);
    let exponent = builder.extract(parts, 1);
    let magnitude = builder.unary(Op::FAbs, x);
    let infinity = builder.float(ty, f64::INFINITY);
    let is_finite = builder.compare(Op::FOrdLessThan, magnitude, infinity);
    let exponent = builder.bitcast(Type::U32, exponent);
    (builder.choose(is_finite, mantissa, x), builder.choose(is_finite, exponent, 0))
}
