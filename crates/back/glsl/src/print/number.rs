//! Literals: the shortest text that reads back as the same bits.

use std::fmt::Write;

use half::f16;

use crate::syntax::{Family, Numeric};

/// From here on, a number that is not round in decimal is more likely a pattern of bits.
const FIRST_HEXADECIMAL: u64 = 1 << 16;

/// Appends a scalar. `is_mask` says that it is the operand of a bitwise operator.
pub fn write(text: &mut String, ty: Numeric, bits: u64, is_mask: bool) {
    // Writing to a string cannot fail.
    let _ = match (ty.family, ty.bits) {
        _ if ty.is_signalling_nan(bits) => signalling_nan(text, ty.bits, bits),
        (Family::Bool, _) => write!(text, "{}", bits != 0),
        (Family::Float, 16) => half(text, f16::from_bits(bits as u16)),
        (Family::Float, 32) => single(text, f32::from_bits(bits as u32)),
        (Family::Float, _) => double(text, f64::from_bits(bits)),
        (Family::Int, 8) => write!(text, "int8_t({})", bits as i8),
        (Family::Uint, 8) => write!(text, "uint8_t({bits})"),
        (Family::Int, width) => signed(text, bits, width, is_mask),
        (Family::Uint, width) if is_pattern(bits, is_mask) => write!(text, "{bits:#x}u{}", suffix(width)),
        (Family::Uint, width) => write!(text, "{bits}u{}", suffix(width)),
    };
}

fn is_pattern(bits: u64, is_mask: bool) -> bool {
    if is_mask { bits > 9 } else { bits >= FIRST_HEXADECIMAL && !bits.is_multiple_of(1000) }
}

fn suffix(width: u8) -> &'static str {
    match width {
        16 => "s",
        64 => "l",
        _ => "",
    }
}

fn signed(text: &mut String, bits: u64, width: u8, is_mask: bool) -> std::fmt::Result {
    let number = ((bits << (64 - width)) as i64) >> (64 - width);
    if bits == 1 << (width - 1) {
        write!(text, "{}({bits:#x}u{})", Numeric::INT.with_bits(width).name(), suffix(width))
    } else if is_mask && number > 9 {
        write!(text, "{number:#x}{}", suffix(width))
    } else {
        write!(text, "{number}{}", suffix(width))
    }
}

/// A compiler would fold the cast of a literal by way of a double, which makes the NaN a quiet one. It folds no comma.
fn signalling_nan(text: &mut String, width: u8, bits: u64) -> std::fmt::Result {
    match width {
        16 => write!(text, "unpackFloat2x16((0, {bits:#x}u)).x"),
        32 => write!(text, "uintBitsToFloat((0, {bits:#x}u))"),
        _ => write!(text, "packDouble2x32((0, uvec2({:#x}u, {:#x}u)))", bits as u32, bits >> 32),
    }
}

// Infinities and NaNs have no literals. They are casts of a float, which a compiler folds and which need no other type.

fn half(text: &mut String, number: f16) -> std::fmt::Result {
    if !number.is_finite() {
        return write!(text, "float16_t(uintBitsToFloat({:#x}u))", number.to_f32().to_bits());
    }
    let wide = number.to_f64();
    let candidates = (0..5).filter_map(|digits| format!("{wide:.digits$e}").parse::<f64>().ok());
    // Some compilers cut off the digits that a half has no room for, so the text must not lie below the number.
    let mut exact = candidates.filter(|&short| f16::from_f64(short) == number && short.abs() >= wide.abs());
    write!(text, "{:?}hf", exact.next().unwrap_or(wide))
}

fn single(text: &mut String, number: f32) -> std::fmt::Result {
    // A compiler may flush the literal of a subnormal number.
    if !number.is_normal() && number != 0.0 {
        return write!(text, "uintBitsToFloat({:#x}u)", number.to_bits());
    }
    let start = text.len();
    write!(text, "{number:?}")?;
    // Compilers read a double first, and so round twice.
    if text[start..].parse::<f64>().is_ok_and(|wide| wide as f32 == number) {
        return Ok(());
    }
    text.truncate(start);
    write!(text, "{:?}", f64::from(number))
}

fn double(text: &mut String, number: f64) -> std::fmt::Result {
    if number.is_finite() {
        return write!(text, "{number:?}lf");
    }
    let narrow = number as f32;
    if f64::from(narrow).to_bits() == number.to_bits() {
        return write!(text, "double(uintBitsToFloat({:#x}u))", narrow.to_bits());
    }
    let bits = number.to_bits();
    write!(text, "packDouble2x32(uvec2({:#x}u, {:#x}u))", bits as u32, bits >> 32)
}
