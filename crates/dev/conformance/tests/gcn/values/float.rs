//! The vector ALU on floats. The inputs have no denormals, which are the device's.

use std::f64::consts::TAU;

use super::integer::{compare, sign_extend};
use super::{Case, Record};

/// The constant of `v_madmk_f32` and `v_madak_f32`.
pub const LITERAL: f32 = 0.7;
/// How far the device's division and transcendentals may be off.
const TOLERANCE: f64 = 1e-5;
const TURN_TOLERANCE: f64 = 1e-3;

pub fn decode(bits: u64, words: u32) -> f64 {
    if words == 2 { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
}

/// Whether the second operand is an integer, which the test takes from its high word.
pub fn takes_integer(name: &str) -> bool {
    ["_class_", "v_ldexp", "_u8_f32"].iter().any(|part| name.contains(part))
}

fn float(number: f64, words: u32, tolerance: f64) -> Record {
    let bits = if words == 2 { number.to_bits() } else { (number as f32).to_bits().into() };
    Record { float: Some((words, tolerance)), ..Record::of(bits) }
}

fn from_half(half: u64) -> f64 {
    let fraction = (half & 0x3ff) as f64;
    let magnitude = match (half >> 10 & 31) as i32 {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if half >> 15 & 1 == 1 { -magnitude } else { magnitude }
}

fn to_half(number: f64, is_toward_zero: bool) -> u64 {
    let magnitude = number.abs();
    let below =
        (0..=0x7c00).collect::<Vec<u64>>().partition_point(|&half| from_half(half) <= magnitude).max(1) as u64 - 1;
    let middle = (from_half(below) + from_half(below + 1).min(65536.0)) / 2.0;
    let goes_up = !is_toward_zero && below < 0x7c00 && (magnitude > middle || (magnitude == middle && below % 2 == 1));
    (below + u64::from(goes_up)) | u64::from(number.is_sign_negative()) << 15
}

fn class(number: f64) -> u32 {
    let rank = if number == 0.0 {
        0
    } else if number.is_infinite() {
        3
    } else {
        2
    };
    if number.is_nan() {
        1
    } else if number.is_sign_negative() {
        5 - rank
    } else {
        6 + rank
    }
}

pub fn expect(name: &str, case: Case) -> Option<Record> {
    let (stem, kind) = name.strip_prefix("v_")?.rsplit_once('_')?;
    let words = if kind == "f64" { 2 } else { 1 };
    let [x, y, z] = [case.x, case.y, case.z].map(|bits| decode(bits, words));
    let integer = (case.y >> 32) as u32;
    if let Some(stem) = stem.strip_prefix("cvt_") {
        return conversion(stem, kind, case, [x, y]);
    }
    if let Some((_, test)) = stem.split_once('_').filter(|_| stem.starts_with("cmp")) {
        let truth = if test == "class" { integer >> class(x) & 1 == 1 } else { compare(test, x.partial_cmp(&y)) };
        return Some(Record::default().with_flag(truth));
    }

    let rounded = |number: f64| if words == 2 { number } else { f64::from(number as f32) };
    let legacy = |x: f64, y: f64| if x == 0.0 || y == 0.0 { 0.0 } else { x * y };
    let largest = if words == 2 { f64::MAX } else { f32::MAX.into() };
    let near = |number: f64| Some(float(number, words, TOLERANCE));
    let bounded = |number: f64| match stem.rsplit('_').next() {
        Some("clamp") => near(number.clamp(-largest, largest)),
        Some("legacy") if number.is_infinite() && !stem.starts_with("log") => near(0.0),
        _ => near(number),
    };
    let turns = |function: fn(f64) -> f64| {
        let reduced = if x.is_finite() && x.abs() > 256.0 { 0.0 } else { x };
        Some(float(function(reduced * TAU), words, TURN_TOLERANCE))
    };
    let is_ordinary = x.is_finite() && x != 0.0;
    let exponent = if is_ordinary { x.abs().log2().floor() as i32 + 1 } else { 0 };
    let result = match stem {
        "add" => x + y,
        "sub" => x - y,
        "subrev" => y - x,
        "mul" => x * y,
        "mad" | "mac" => rounded(x * y) + z,
        "madmk" => rounded(x * f64::from(LITERAL)) + y,
        "madak" => rounded(x * y) + f64::from(LITERAL),
        "min_legacy" => {
            if x < y {
                x
            } else {
                y
            }
        }
        "max_legacy" => {
            if x > y {
                x
            } else {
                y
            }
        }
        "trunc" => x.trunc(),
        "ceil" => x.ceil(),
        "floor" => x.floor(),
        "rndne" => x.round_ties_even(),
        "frexp_mant" => x * 2f64.powi(-exponent),
        "div_scale" => return Some(Record::default()),
        "ldexp" if !is_ordinary => x,
        // A result may be a denormal.
        "ldexp" if (-2200..0).contains(&(integer as i32)) => return near(x * 2f64.powi(integer as i32)),
        "ldexp" => x * 2f64.powi((integer as i32).clamp(-4000, 4000)),
        "frexp_exp_i32" => return Some(Record::of(exponent as u32)),
        // The sign of a zero is open in these.
        "min" => return near(x.min(y)),
        "max" => return near(x.max(y)),
        "min3" => return near(x.min(y).min(z)),
        "max3" => return near(x.max(y).max(z)),
        "med3" if x.is_nan() || y.is_nan() || z.is_nan() => return near(x.min(y).min(z)),
        "med3" => return near(x.min(y).max(x.max(y).min(z))),
        "mul_legacy" => return near(legacy(x, y)),
        "mad_legacy" | "mac_legacy" => return near(rounded(legacy(x, y)) + z),
        "mullit" if y <= -largest || y.is_nan() || z <= 0.0 || z.is_nan() => -largest,
        "mullit" => return near(legacy(x, y)),
        "fract" if x.is_infinite() => return Some(Record::default()),
        "fract" => return near(x - x.floor()),
        "fma" => return near(x.mul_add(y, z)),
        "div_fmas" if case.flag() => return near(x.mul_add(y, z) * 2f64.powi(32 * words as i32)),
        "div_fmas" => return near(x.mul_add(y, z)),
        "div_fixup" => return near(z / y),
        "exp" | "exp_legacy" => return near(x.exp2()),
        "log" | "log_legacy" | "log_clamp" => return bounded(x.log2()),
        "sqrt" => return near(x.sqrt()),
        "rcp" | "rcp_clamp" | "rcp_legacy" | "rcp_iflag" => return bounded(1.0 / x),
        "rsq" | "rsq_clamp" | "rsq_legacy" => return bounded(1.0 / x.sqrt()),
        "sin" => return turns(f64::sin),
        "cos" => return turns(f64::cos),
        "cubeid" | "cubesc" | "cubetc" | "cubema" => return Some(cube(stem, [x, y, z])),
        _ => return None,
    };
    Some(float(result, words, 0.0))
}

fn cube(part: &str, [x, y, z]: [f64; 3]) -> Record {
    if x.is_nan() || y.is_nan() || z.is_nan() {
        return Record::default();
    }
    let sign = |axis: f64| if axis < 0.0 { -1.0 } else { 1.0 };
    let (first_face, major, s, t) = if z.abs() >= x.abs().max(y.abs()) {
        (4.0, z, x * sign(z), -y)
    } else if y.abs() >= x.abs() {
        (2.0, y, x, z * sign(y))
    } else {
        (0.0, x, -z * sign(x), -y)
    };
    let result = match part {
        "cubeid" => first_face + f64::from(major < 0.0),
        "cubesc" => s,
        "cubetc" => t,
        _ => 2.0 * major,
    };
    float(result, 1, 0.0)
}

fn conversion(to: &str, from: &str, case: Case, [x, y]: [f64; 2]) -> Option<Record> {
    let word = case.x & 0xffff_ffff;
    let number = match from {
        "i32" => sign_extend(word, 32) as f64,
        "u32" => word as f64,
        "i4" => sign_extend(word, 4) as f64 / 16.0,
        "f16" => from_half(word),
        "f32" | "f64" => x,
        _ => (word >> (8 * from.strip_prefix("ubyte")?.parse::<u32>().ok()?) & 255) as f64,
    };
    let pair = |convert: &dyn Fn(f64) -> u64| convert(x) & 0xffff | convert(y) << 16;
    let byte = 8 * (case.y >> 32 & 3);
    let result = match to {
        "f32" | "off_f32" => return Some(float(number, 1, 0.0)),
        "f64" => return Some(float(number, 2, 0.0)),
        "f16" | "pkrtz_f16" if x.is_nan() || (y.is_nan() && to != "f16") => return Some(Record::default()),
        "f16" => to_half(x, false),
        "pkrtz_f16" => pair(&|number| to_half(number, true)),
        "i32" => (x as i32 as u32).into(),
        "u32" => (x as u32).into(),
        "flr_i32" | "rpi_i32" if x.is_nan() => i32::MAX as u64,
        "flr_i32" => (x.floor() as i32 as u32).into(),
        "rpi_i32" => ((x + 0.5).floor() as i32 as u32).into(),
        // A half lies on a tie, whose direction is open.
        "pknorm_i16" | "pknorm_u16" if [x, y].iter().any(|number| [0.5, 0.3f32.into()].contains(&number.abs())) => {
            return Some(Record::default());
        }
        "pknorm_i16" => pair(&|number| (number.clamp(-1.0, 1.0) * 32767.0).round() as i64 as u64),
        "pknorm_u16" => pair(&|number| (number.clamp(0.0, 1.0) * 65535.0).round() as u64),
        "pk_u8" | "pkaccum_u8" => case.z & !(255 << byte) | u64::from(x.round_ties_even() as u8) << byte,
        _ => return None,
    };
    Some(Record::of(result))
}
