//! The vector ALU's float instructions and conversions, in 32 and 64 bits.

use std::f32::consts::TAU;

use relume_ir::{Builder, Op, PrivateOp, Result, Type, Value};
use relume_target::Feature;

use super::integer::of_three;
use super::{Lifter, refused, two_over_pi};
use crate::decode::{Opcode, operand};
use crate::private::Private;
use crate::words::Words;

impl Lifter<'_> {
    pub(super) fn float_arithmetic(&mut self) -> Result<Value> {
        let row = self.inst.row();
        match row.sources {
            _ if row.name.starts_with("v_cvt_") => self.convert(),
            [_, 0, _] => self.float(0).and_then(|x| self.unary_float(x)),
            [_, _, 0] => self.binary_float(),
            _ => self.ternary_float(),
        }
    }

    fn unary_float(&mut self, x: Value) -> Result<Value> {
        use Opcode::*;
        let b = &mut self.b;
        let opcode = self.inst.opcode;
        let ty = b.ty(x);
        let exact = match opcode {
            v_trunc_f32 | v_trunc_f64 => b.unary(Op::Trunc, x),
            v_ceil_f32 | v_ceil_f64 => b.unary(Op::Ceil, x),
            v_floor_f32 | v_floor_f64 => b.unary(Op::Floor, x),
            v_rndne_f32 | v_rndne_f64 => b.unary(Op::RoundEven, x),
            v_fract_f32 | v_fract_f64 => {
                let below_one = 1.0 - if ty == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON } / 2.0;
                let fraction = b.unary(Op::Fract, x);
                let limit = b.float(ty, below_one);
                let is_one = b.compare(Op::FOrdGreaterThan, fraction, limit);
                b.choose(is_one, limit, fraction)
            }
            v_exp_f32 | v_exp_legacy_f32 => b.unary(Op::Exp2, x),
            v_log_f32 | v_log_legacy_f32 | v_log_clamp_f32 => b.unary(Op::Log2, x),
            v_sqrt_f32 | v_sqrt_f64 => b.unary(Op::Sqrt, x),
            v_rsq_f32 | v_rsq_f64 | v_rsq_clamp_f32 | v_rsq_clamp_f64 | v_rsq_legacy_f32 => b.unary(Op::InverseSqrt, x),
            v_rcp_f32 | v_rcp_f64 | v_rcp_clamp_f32 | v_rcp_clamp_f64 | v_rcp_legacy_f32 | v_rcp_iflag_f32 => {
                reciprocal(b, x, opcode == v_rcp_iflag_f32)
            }
            v_sin_f32 | v_cos_f32 => {
                let radians = b.binary(Op::FMul, x, TAU);
                b.unary(if opcode == v_sin_f32 { Op::Sin } else { Op::Cos }, radians)
            }
            v_frexp_mant_f32 | v_frexp_mant_f64 => split_exponent(b, x).0,
            v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => split_exponent(b, x).1,
            _ => return Err(refused()),
        };
        let instead_of_infinity = match opcode {
            v_rcp_legacy_f32 | v_rsq_legacy_f32 => 0.0,
            v_rcp_clamp_f32 | v_rsq_clamp_f32 | v_log_clamp_f32 => f32::MAX.into(),
            v_rcp_clamp_f64 | v_rsq_clamp_f64 => f64::MAX,
            _ => return Ok(exact),
        };
        let sign = b.unary(Op::FSign, exact);
        let magnitude = b.float(ty, instead_of_infinity);
        let is_infinite = b.emit(Op::IsInf, Type::BOOL, &[exact]);
        let finite = b.binary(Op::FMul, sign, magnitude);
        Ok(b.choose(is_infinite, finite, exact))
    }

    fn binary_float(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        if matches!(opcode, v_ldexp_f32 | v_ldexp_f64 | v_trig_preop_f64) {
            let x = self.float(0)?;
            let integer = self.operand(self.inst.source(1))?;
            let function = if opcode == v_trig_preop_f64 { two_over_pi::segment } else { scale };
            return Ok(function(&mut self.b, x, integer));
        }
        let [x, y] = self.floats()?;
        let z = match opcode {
            v_mac_f32 | v_mac_legacy_f32 => {
                let sum = self.untyped(operand::V0 + self.inst.destination())?;
                self.b.bitcast(Type::F32, sum)
            }
            v_madmk_f32 | v_madak_f32 => self.b.constant(Type::F32, self.inst.literal().into()),
            _ => x,
        };
        let b = &mut self.b;
        Ok(match opcode {
            v_add_f32 | v_add_f64 => b.binary(Op::FAdd, x, y),
            v_sub_f32 => b.binary(Op::FSub, x, y),
            v_subrev_f32 => b.binary(Op::FSub, y, x),
            v_mul_f32 | v_mul_f64 => b.binary(Op::FMul, x, y),
            v_mul_legacy_f32 => b.binary(Op::FMulLegacy, x, y),
            v_min_f32 | v_min_f64 => b.binary(Op::NMin, x, y),
            v_max_f32 | v_max_f64 => b.binary(Op::NMax, x, y),
            v_min_legacy_f32 | v_max_legacy_f32 => {
                let wins =
                    b.compare(if opcode == v_min_legacy_f32 { Op::FOrdLessThan } else { Op::FOrdGreaterThan }, x, y);
                b.choose(wins, x, y)
            }
            v_mac_f32 | v_madak_f32 => multiply_add(b, Op::FMul, [x, y, z]),
            v_madmk_f32 => multiply_add(b, Op::FMul, [x, z, y]),
            v_mac_legacy_f32 => multiply_add(b, Op::FMulLegacy, [x, y, z]),
            _ => return Err(refused()),
        })
    }

    fn ternary_float(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let [x, y, z] = self.floats()?;
        let b = &mut self.b;
        let ty = b.ty(x);
        Ok(match opcode {
            v_mad_f32 => multiply_add(b, Op::FMul, [x, y, z]),
            v_mad_legacy_f32 => multiply_add(b, Op::FMulLegacy, [x, y, z]),
            v_fma_f32 | v_fma_f64 => b.emit(Op::Fma, ty, &[x, y, z]),
            v_min3_f32 => of_three(b, Op::NMin, [x, y, z]),
            v_max3_f32 => of_three(b, Op::NMax, [x, y, z]),
            v_med3_f32 => median(b, [x, y, z]),
            v_cubeid_f32 | v_cubesc_f32 | v_cubetc_f32 | v_cubema_f32 => {
                Private::Cube.emit(b, ty, &[x, y, z], &[self.inst.row().number - v_cubeid_f32.row().number])
            }
            // Scaling only keeps the steps of a division in range, and the last step here needs none of them.
            v_div_scale_f32 | v_div_scale_f64 => {
                let is_scaled = b.bool(false);
                self.set_carries(is_scaled).map(|()| x)?
            }
            v_div_fmas_f32 | v_div_fmas_f64 => {
                let factor = b.float(ty, 2f64.powi(if ty == Type::F32 { 32 } else { 64 }));
                let sum = b.emit(Op::Fma, ty, &[x, y, z]);
                let scaled = b.binary(Op::FMul, sum, factor);
                let is_scaled = self.mask(operand::VCC)?;
                self.b.choose(is_scaled, scaled, sum)
            }
            v_div_fixup_f32 | v_div_fixup_f64 => b.binary(Op::FDiv, z, y),
            v_mullit_f32 => {
                let product = b.binary(Op::FMulLegacy, x, y);
                let lowest = -f32::MAX;
                let is_dark =
                    [b.compare(Op::FUnordLessThanEqual, y, lowest), b.compare(Op::FUnordLessThanEqual, z, 0.0)];
                let is_dark = b.either(is_dark[0], is_dark[1]);
                b.choose(is_dark, lowest, product)
            }
            _ => return Err(refused()),
        })
    }

    fn convert(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let wide = if self.inst.row().result == 2 { Type::F64 } else { Type::F32 };
        if wide == Type::F64 {
            self.shader.target.require(Feature::Float64, "a 64-bit float")?;
        }
        Ok(match opcode {
            v_cvt_f32_i32 | v_cvt_f64_i32 => self.words::<1>().map(|x| self.b.emit(Op::ConvertSToF, wide, &x))?,
            v_cvt_f32_u32 | v_cvt_f64_u32 => self.words::<1>().map(|x| self.b.emit(Op::ConvertUToF, wide, &x))?,
            v_cvt_f32_ubyte0 | v_cvt_f32_ubyte1 | v_cvt_f32_ubyte2 | v_cvt_f32_ubyte3 => {
                let [word] = self.words()?;
                let byte = self.inst.row().number - v_cvt_f32_ubyte0.row().number;
                let byte = self.b.bit_field(word, 8 * byte, 8, false);
                self.b.emit(Op::ConvertUToF, wide, &[byte])
            }
            v_cvt_off_f32_i4 => {
                let [word] = self.words()?;
                let sixteenths = self.b.bit_field(word, 0, 4, true);
                let sixteenths = self.b.emit(Op::ConvertSToF, wide, &[sixteenths]);
                self.b.binary(Op::FMul, sixteenths, 0.0625)
            }
            v_cvt_f32_f16 => {
                let [word] = self.words()?;
                let number = self.b.unpack_half(word);
                self.modified(0, number)
            }
            v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32 => self.insert_byte()?,
            v_cvt_f16_f32 => {
                let pair = [self.float(0).map(|x| self.with_output_modifiers(x))?, self.b.f32(0.0)];
                self.b.pack_halves(pair)
            }
            v_cvt_pkrtz_f16_f32 => {
                let pair = self.floats()?.map(|x| self.with_output_modifiers(x));
                let [low, high] = pair.map(|x| self.b.emit(Op::PackHalfTowardZero, Type::U32, &[x]));
                let high = self.b.shl(high, 16);
                self.b.or(low, high)
            }
            v_cvt_pknorm_i16_f32 | v_cvt_pknorm_u16_f32 => {
                let (op, low) =
                    if opcode == v_cvt_pknorm_i16_f32 { (Op::PackSnorm2x16, -1.0) } else { (Op::PackUnorm2x16, 0.0) };
                let pair = self.floats::<2>()?.map(|x| self.b.clamp_float(x, low, 1.0));
                let pair = self.b.vector(&pair);
                self.b.emit(op, Type::U32, &[pair])
            }
            _ => self.float(0).and_then(|x| convert_float(&mut self.b, opcode, x, wide))?,
        })
    }

    fn insert_byte(&mut self) -> Result<Value> {
        let is_accumulated = self.inst.opcode == Opcode::v_cvt_pkaccum_u8_f32;
        let old =
            self.operand(if is_accumulated { operand::V0 + self.inst.destination() } else { self.inst.source(2) })?;
        let number = self.float(0)?;
        let position = self.operand(self.inst.source(1))?;
        let b = &mut self.b;
        let clamped = b.clamp_float(number, 0.0, 255.0);
        let position = b.and(position, 3);
        let operands = [old, b.emit(Op::ConvertFToU, Type::U32, &[clamped]), b.shl(position, 3), b.u32(8)];
        Ok(b.emit(Op::BitFieldInsert, Type::U32, &operands))
    }
}

fn convert_float(b: &mut Builder, opcode: Opcode, x: Value, wide: Type) -> Result<Value> {
    use Opcode::*;
    Ok(match opcode {
        v_cvt_f32_f64 | v_cvt_f64_f32 => b.emit(Op::FConvert, wide, &[x]),
        v_cvt_u32_f32 | v_cvt_u32_f64 => b.emit(Op::ConvertFToUSat, Type::U32, &[x]),
        v_cvt_i32_f32 | v_cvt_i32_f64 => b.emit(Op::ConvertFToSSat, Type::U32, &[x]),
        v_cvt_flr_i32_f32 | v_cvt_rpi_i32_f32 => {
            let x = if opcode == v_cvt_rpi_i32_f32 { b.binary(Op::FAdd, x, 0.5) } else { x };
            let floor = b.unary(Op::Floor, x);
            b.emit(Op::ConvertFToSSat, Type::U32, &[floor])
        }
        _ => return Err(refused()),
    })
}

fn multiply_add(b: &mut Builder, multiply: Op, [x, y, z]: [Value; 3]) -> Value {
    let product = b.binary(multiply, x, y);
    b.binary(Op::FAdd, product, z)
}

/// Integer division needs 1 ulp where Vulkan promises 2.5, so it gets a step of Newton's method.
fn reciprocal(b: &mut Builder, x: Value, is_for_division: bool) -> Value {
    let ty = b.ty(x);
    let one = b.float(ty, 1.0);
    let estimate = b.binary(Op::FDiv, one, x);
    if !is_for_division {
        return estimate;
    }
    let negated = b.unary(Op::FNegate, x);
    let error = b.emit(Op::Fma, ty, &[negated, estimate, one]);
    let refined = b.emit(Op::Fma, ty, &[error, estimate, estimate]);
    let is_nan = b.emit(Op::IsNan, Type::BOOL, &[refined]);
    b.choose(is_nan, estimate, refined)
}

/// With a NaN among them, it is the least of the others.
fn median(b: &mut Builder, mut values: [Value; 3]) -> Value {
    values.sort_by_key(|&value| !b.values.is_constant(value));
    let [x, y, z] = values;
    let low = b.binary(Op::NMin, x, y);
    let high = b.binary(Op::NMax, x, y);
    let clamped = b.emit(Op::NClamp, Type::F32, &[z, low, high]);
    let is_number = |value| b.values.bits(value).is_some_and(|bits| !f32::from_bits(bits as u32).is_nan());
    if is_number(x) && is_number(y) {
        return clamped;
    }
    let [first, second] = [x, y].map(|value| b.emit(Op::IsNan, Type::BOOL, &[value]));
    let has_nan = b.either(first, second);
    let least = b.binary(Op::NMin, low, z);
    b.choose(has_nan, least, clamped)
}

/// `x * 2^exponent` for any exponent, in three steps that each stay in the range of normal numbers.
pub fn scale(b: &mut Builder, x: Value, exponent: Value) -> Value {
    let ty = b.ty(x);
    let limit: i32 = if ty == Type::F32 { 126 } else { 1022 };
    let one = b.float(ty, 1.0);
    let bounds = [-limit, limit].map(|bound| b.u32(bound as u32));
    let mut product = x;
    let mut rest = exponent;
    for _ in 0..3 {
        let step = b.emit(Op::SClamp, Type::U32, &[rest, bounds[0], bounds[1]]);
        let factor = b.binary(Op::Ldexp, one, step);
        (product, rest) = (b.binary(Op::FMul, product, factor), b.binary(Op::ISub, rest, step));
        if b.values.bits(rest) == Some(0) {
            break;
        }
    }
    product
}

/// The mantissa and the exponent. Infinity and NaN are their own mantissa, with exponent 0.
fn split_exponent(b: &mut Builder, x: Value) -> (Value, Value) {
    let ty = b.ty(x);
    let pair = b.types.pair([ty, Type::I32]);
    let parts = b.emit(Op::FrexpStruct, pair, &[x]);
    let mantissa = b.extract(parts, 0);
    let exponent = b.extract(parts, 1);
    let magnitude = b.unary(Op::FAbs, x);
    let infinity = b.float(ty, f64::INFINITY);
    let is_finite = b.compare(Op::FOrdLessThan, magnitude, infinity);
    let exponent = b.bitcast(Type::U32, exponent);
    (b.choose(is_finite, mantissa, x), b.choose(is_finite, exponent, 0))
}
