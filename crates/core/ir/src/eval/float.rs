//! Float arithmetic and conversions.
//!
//! Every width computes in `f64` and then rounds. For `+ - * /` and the square root that is the correctly rounded
//! result, because `f64` has more than twice the digits of the narrower types (Figueroa, "When is double rounding
//! innocuous?", 1995). Functions come from `libm`, so that they do not depend on the host.

use std::cmp::Ordering;

use half::f16;

use super::Evaluated::{self, Approximate, Exact, Rounded, Undefined};
use crate::{Op, Scalar};

/// The value of a float of 16, 32 or 64 bits.
pub fn float_from_bits(bits: u64, width: u8) -> f64 {
    match width {
        16 => f16::from_bits(bits as u16).to_f64_const(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the nearest float of 16, 32 or 64 bits.
pub fn float_to_bits(number: f64, width: u8) -> u64 {
    match width {
        16 => f16::from_f32_const(round_to_odd(number)).to_bits().into(),
        32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

/// Narrows with a sticky last bit, so that rounding the result again gives what rounding once would.
fn round_to_odd(number: f64) -> f32 {
    let nearest = number as f32;
    if !nearest.is_finite() || f64::from(nearest) == number {
        return nearest;
    }
    let overshoots = f64::from(nearest).abs() > number.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshoots)) | 1)
}

/// The bits of the half that is next to `number` toward zero. Finite numbers stay finite.
pub fn half_toward_zero(number: f64) -> u16 {
    let nearest = float_to_bits(number, 16);
    (nearest - u64::from(float_from_bits(nearest, 16).abs() > number.abs())) as u16
}

/// Rounds `number` to the type. The result is `Exact` if that changed nothing.
fn round(number: f64, ty: Scalar) -> Evaluated {
    let bits = float_to_bits(number, ty.bits);
    if float_from_bits(bits, ty.bits) == number { Exact(bits) } else { Rounded(bits) }
}

pub(super) fn arithmetic(op: Op, ty: Scalar, operands: [u64; 4]) -> Option<Evaluated> {
    let [a, b, c, _] = operands.map(|bits| float_from_bits(bits, ty.bits));
    let exact = |number: f64| Exact(float_to_bits(number, ty.bits));
    let rounded = |number: f64| Rounded(float_to_bits(number, ty.bits));
    // A device may pick either of two zeros, and `FMin` and its like either operand when one is NaN.
    let extremum = |number: f64| {
        let given = &[a, b, c][..op.required_ids()];
        let has_other_zero = given.iter().any(|&other| other == number && other.to_bits() != number.to_bits());
        let is_open = matches!(op, Op::FMin | Op::FMax | Op::FClamp) && given.iter().any(|other| other.is_nan());
        if has_other_zero || is_open { Approximate(float_to_bits(number, ty.bits)) } else { exact(number) }
    };
    Some(match op {
        Op::FNegate => Exact(operands[0] ^ ty.sign_bit()),
        Op::FAbs => Exact(operands[0] & !ty.sign_bit()),
        Op::FAdd => rounded(a + b),
        Op::FSub => rounded(a - b),
        Op::FMulLegacy if a == 0.0 || b == 0.0 => exact(0.0),
        Op::FMul | Op::FMulLegacy => rounded(a * b),
        Op::FDiv => rounded(a / b),
        Op::Sqrt => rounded(a.sqrt()),
        Op::FmaKHR => Rounded(fused(ty, a, b, c)),
        Op::Fma => unless_fusing_matters(ty, a, b, c),
        Op::Trunc => exact(a.trunc()),
        Op::Floor => exact(a.floor()),
        Op::Ceil => exact(a.ceil()),
        // Which way `Round` breaks a tie is up to the device.
        Op::Round if a.fract().abs() == 0.5 => Approximate(float_to_bits(a.round_ties_even(), ty.bits)),
        Op::Round | Op::RoundEven => exact(a.round_ties_even()),
        Op::Fract => only_if_exact(round(a - a.floor(), ty)),
        Op::FRem | Op::FMod => remainder(op, ty, a, b),
        Op::FSign => exact(if a == 0.0 || a.is_nan() { 0.0 } else { a.signum() }),
        Op::Step => exact(if b < a { 0.0 } else { 1.0 }),
        Op::FClamp | Op::NClamp if b > c => Undefined,
        Op::FMin | Op::NMin => extremum(minimum(a, b)),
        Op::FMax | Op::NMax => extremum(maximum(a, b)),
        Op::FClamp | Op::NClamp => extremum(minimum(maximum(a, b), c)),
        Op::TruncateToHalf => exact(float_from_bits(half_toward_zero(a).into(), 16)),
        Op::Saturate => exact(minimum(maximum(a, 0.0), 1.0)),
        Op::QuantizeToF16 => quantize(ty, a),
        _ => Approximate(float_to_bits(approximate(op, a, b, c)?, ty.bits)),
    })
}

fn approximate(op: Op, a: f64, b: f64, c: f64) -> Option<f64> {
    Some(match op {
        Op::Radians => a.to_radians(),
        Op::Degrees => a.to_degrees(),
        Op::Sin => libm::sin(a),
        Op::Cos => libm::cos(a),
        Op::Tan => libm::tan(a),
        Op::Asin => libm::asin(a),
        Op::Acos => libm::acos(a),
        Op::Atan => libm::atan(a),
        Op::Sinh => libm::sinh(a),
        Op::Cosh => libm::cosh(a),
        Op::Tanh => libm::tanh(a),
        Op::Asinh => libm::asinh(a),
        Op::Acosh => libm::acosh(a),
        Op::Atanh => libm::atanh(a),
        Op::Atan2 => libm::atan2(a, b),
        // Devices compute this as `exp2(b * log2(a))`.
        Op::Pow if a < 0.0 => f64::NAN,
        Op::Pow => libm::pow(a, b),
        Op::Exp => libm::exp(a),
        Op::Log => libm::log(a),
        Op::Exp2 => libm::exp2(a),
        Op::Log2 => libm::log2(a),
        Op::InverseSqrt => 1.0 / a.sqrt(),
        Op::FMix => a * (1.0 - c) + b * c,
        Op::SmoothStep => {
            let ramp = minimum(maximum((c - a) / (b - a), 0.0), 1.0);
            ramp * ramp * (3.0 - 2.0 * ramp)
        }
        _ => return None,
    })
}

/// The smaller operand, with -0 below +0, or the one that is not NaN.
fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || (!b.is_nan() && b.total_cmp(&a).is_lt()) { b } else { a }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

fn only_if_exact(result: Evaluated) -> Evaluated {
    match result {
        Rounded(bits) => Approximate(bits),
        other => other,
    }
}

fn fused(ty: Scalar, a: f64, b: f64, c: f64) -> u64 {
    match ty.bits {
        32 => libm::fmaf(a as f32, b as f32, c as f32).to_bits().into(),
        _ => float_to_bits(libm::fma(a, b, c), ty.bits),
    }
}

/// GLSL's `Fma` may or may not be fused.
fn unless_fusing_matters(ty: Scalar, a: f64, b: f64, c: f64) -> Evaluated {
    let product = float_from_bits(float_to_bits(a * b, ty.bits), ty.bits);
    let fused = fused(ty, a, b, c);
    if fused == float_to_bits(product + c, ty.bits) { Rounded(fused) } else { Approximate(fused) }
}

/// Vulkan lets a device compute `a - b * floor(a / b)`, which can be far from the true remainder.
fn remainder(op: Op, ty: Scalar, a: f64, b: f64) -> Evaluated {
    let narrow = |number: f64| float_from_bits(float_to_bits(number, ty.bits), ty.bits);
    let quotient = narrow(a / b);
    let whole = if op == Op::FRem { quotient.trunc() } else { quotient.floor() };
    let bits = float_to_bits(a - narrow(b * whole), ty.bits);
    let divides_exactly = b.is_normal() && libm::frexp(b).0.abs() == 0.5;
    let is_exact = divides_exactly && float_from_bits(bits, ty.bits) == a - b * whole;
    if is_exact { Exact(bits) } else { Approximate(bits) }
}

fn quantize(ty: Scalar, number: f64) -> Evaluated {
    let half = float_from_bits(float_to_bits(number, 16), 16);
    let flushed = if half.abs() < f16::MIN_POSITIVE.to_f64_const() { 0.0f64.copysign(number) } else { half };
    let bits = float_to_bits(flushed, ty.bits);
    if flushed == number { Exact(bits) } else { Approximate(bits) }
}

pub(super) fn scale(ty: Scalar, bits: u64, exponent: i64) -> Evaluated {
    let exponent = exponent.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    let scaled = libm::scalbn(float_from_bits(bits, ty.bits), exponent);
    only_if_exact(round(scaled, ty))
}

pub(super) fn test(op: Op, ty: Scalar, [a, b, ..]: [u64; 4]) -> Option<bool> {
    use Ordering::{Equal, Greater, Less};
    let a = float_from_bits(a, ty.bits);
    let b = float_from_bits(b, ty.bits);
    let order = a.partial_cmp(&b);
    Some(match op {
        Op::IsNan => a.is_nan(),
        Op::IsInf => a.is_infinite(),
        Op::FOrdEqual => order == Some(Equal),
        Op::FOrdNotEqual => matches!(order, Some(Less | Greater)),
        Op::FOrdLessThan => order == Some(Less),
        Op::FOrdGreaterThan => order == Some(Greater),
        Op::FOrdLessThanEqual => matches!(order, Some(Less | Equal)),
        Op::FOrdGreaterThanEqual => matches!(order, Some(Greater | Equal)),
        Op::FUnordEqual => matches!(order, None | Some(Equal)),
        Op::FUnordNotEqual => order != Some(Equal),
        Op::FUnordLessThan => matches!(order, None | Some(Less)),
        Op::FUnordGreaterThan => matches!(order, None | Some(Greater)),
        Op::FUnordLessThanEqual => order != Some(Greater),
        Op::FUnordGreaterThanEqual => order != Some(Less),
        _ => return None,
    })
}

pub(super) fn to_integer(op: Op, result: Scalar, source: Scalar, bits: u64) -> Evaluated {
    let number = float_from_bits(bits, source.bits);
    let (lowest, highest) = match op {
        Op::PackHalfTowardZero => return Exact(half_toward_zero(number).into()),
        Op::ConvertFToS | Op::ConvertFToSSat => (-i128::from(result.sign_bit()), i128::from(result.sign_bit() - 1)),
        _ => (0, i128::from(result.mask())),
    };
    let whole = number as i128;
    let saturates = matches!(op, Op::ConvertFToSSat | Op::ConvertFToUSat);
    if !saturates && (number.is_nan() || whole < lowest || whole > highest) {
        return Undefined;
    }
    Exact(whole.clamp(lowest, highest) as u64 & result.mask())
}

pub(super) fn from_integer(op: Op, result: Scalar, source: Scalar, bits: u64) -> Evaluated {
    let whole = if op == Op::ConvertSToF { i128::from(source.signed(bits)) } else { i128::from(bits) };
    let bits = match result.bits {
        32 => (whole as f32).to_bits().into(),
        _ => float_to_bits(whole as f64, result.bits),
    };
    if float_from_bits(bits, result.bits) as i128 == whole { Exact(bits) } else { Rounded(bits) }
}

pub(super) fn convert(result: Scalar, source: Scalar, bits: u64) -> Evaluated {
    let converted = round(float_from_bits(bits, source.bits), result);
    // Devices differ in how they round to half precision.
    if result.bits == 16 { only_if_exact(converted) } else { converted }
}
