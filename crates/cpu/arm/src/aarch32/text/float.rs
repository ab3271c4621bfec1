//! The text of the floating-point and AdvSIMD instructions.

use std::fmt::{self, Display, Formatter};

use relume_ir::eval::float_from_bits;
use relume_jit::float::Rounding;

use super::{CONDITIONS, R, Text, lower, mark, registers, sign};
use crate::aarch32::operation::*;
use crate::decode::expand_immediate;

impl Display for Bank {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", ['s', 'd', 'q'][self.bits.ilog2() as usize - 5], self.number)
    }
}

impl Display for Scalar {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "d{}[{}]", self.d, self.index)
    }
}

fn span(first: Bank, count: u32) -> String {
    if count == 1 {
        format!("{{{first}}}")
    } else {
        format!("{{{first}-{}}}", Bank { number: first.number + count - 1, ..first })
    }
}

/// The destination comes first.
fn moving(to_general: bool, general: String, other: String) -> String {
    if to_general { format!("{general}, {other}") } else { format!("{other}, {general}") }
}

pub fn scalar(instruction: Float) -> Text {
    let end = |is_top| if is_top { 't' } else { 'b' };
    match instruction {
        Float::Binary { kind, d, n, m } => {
            let name = if let FloatBinary::Sel(code) = kind {
                format!("sel{}", CONDITIONS[code as usize])
            } else {
                lower(kind)
            };
            (format!("v{name}.f{}", d.bits), format!("{d}, {n}, {m}"))
        }
        Float::Unary { name, d, m, .. } => (format!("{name}.f{}", d.bits), format!("{d}, {m}")),
        Float::Immediate { d, imm8 } => {
            (format!("vmov.f{}", d.bits), format!("{d}, #{:?}", float_from_bits(expand_immediate(imm8, 64), 64)))
        }
        Float::Compare { signals, d, m } => (
            format!("vcmp{}.f{}", mark(signals, "e"), d.bits),
            format!("{d}, {}", m.map_or("#0".into(), |m| m.to_string())),
        ),
        Float::Precision { d, m } => (format!("vcvt.f{}.f{}", d.bits, m.bits), format!("{d}, {m}")),
        Float::FromHalf { is_top, d, m } => (format!("vcvt{}.f{}.f16", end(is_top), d.bits), format!("{d}, {m}")),
        Float::ToHalf { is_top, d, m } => (format!("vcvt{}.f16.f{}", end(is_top), m.bits), format!("{d}, {m}")),
        Float::ToInteger { signed, rounding, d, m } => {
            let letter = match rounding {
                Rounding::TiesEven => "n",
                Rounding::Up => "p",
                Rounding::Down => "m",
                Rounding::TiesAway => "a",
                Rounding::Current => "r",
                _ => "",
            };
            (format!("vcvt{letter}.{}32.f{}", sign(signed), m.bits), format!("{d}, {m}"))
        }
        Float::FromInteger { signed, d, m } => (format!("vcvt.f{}.{}32", d.bits, sign(signed)), format!("{d}, {m}")),
        Float::Fixed { to_fixed, signed, bits, fraction_bits, d } => {
            let fixed = format!("{}{bits}", sign(signed));
            let types = if to_fixed { format!("{fixed}.f{}", d.bits) } else { format!("f{}.{fixed}", d.bits) };
            (format!("vcvt.{types}"), format!("{d}, {d}, #{fraction_bits}"))
        }
        Float::Move { to_general, rt, rt2: None, first } => {
            ("vmov".into(), moving(to_general, registers(&[rt]), first.to_string()))
        }
        Float::Move { to_general, rt, rt2: Some(rt2), first } => {
            let other = if first.bits == 64 { first.to_string() } else { format!("{first}, s{}", first.number + 1) };
            ("vmov".into(), moving(to_general, registers(&[rt, rt2]), other))
        }
        Float::MoveScalar { to_general, signed, rt, scalar } => (
            format!("vmov.{}{}", mark(to_general && scalar.bits < 32, sign(signed)), scalar.bits),
            moving(to_general, registers(&[rt]), scalar.to_string()),
        ),
        Float::Duplicate { bits, d, rt } => (format!("vdup.{bits}"), format!("{d}, {}", R(rt))),
        Float::ReadStatus { rt: PC } => ("vmrs".into(), "apsr_nzcv, fpscr".into()),
        Float::ReadStatus { rt } => ("vmrs".into(), format!("{}, fpscr", R(rt))),
        Float::WriteStatus { rt } => ("vmsr".into(), format!("fpscr, {}", R(rt))),
        Float::Transfer { is_load, d, rn, offset } => {
            (if is_load { "vldr" } else { "vstr" }.into(), format!("{d}, [{}, #{offset}]", R(rn)))
        }
        Float::Multiple { is_load, first, count, rn, increments, writes_back, .. } => (
            format!("{}{}", if is_load { "vldm" } else { "vstm" }, if increments { "ia" } else { "db" }),
            format!("{}{}, {}", R(rn), mark(writes_back, "!"), span(first, count)),
        ),
    }
}

pub fn vector(instruction: Simd) -> Text {
    let (name, letter, bits, effect, operands) = match instruction {
        Simd::Lanewise { name, letter, bits, effect, operands } => (name, letter, bits, effect, operands),
        Simd::Structures(structures) => return transfer(structures),
    };
    let operands = (0..).zip(operands).filter_map(|(index, operand)| match (operand, effect) {
        (Vector::Whole(table), Lanewise::Lookup { length, .. }) if index == 1 => Some(span(table, length)),
        (Vector::Whole(register), _) => Some(register.to_string()),
        (Vector::Scalar(scalar), _) => Some(scalar.to_string()),
        (Vector::Immediate(value), _) => Some(format!("#{value:#x}")),
        (Vector::None, _) => None,
    });
    (if bits == 0 { name.into() } else { format!("{name}.{letter}{bits}") }, operands.collect::<Vec<_>>().join(", "))
}

fn transfer(Structures { is_load, elements, bits, filling, d, spacing, rn, rm, alignment }: Structures) -> Text {
    let (repeats, lane) = match filling {
        Filling::Multiple { repeats } => (repeats, String::new()),
        Filling::AllLanes { repeats } => (repeats, "[]".into()),
        Filling::Lane(index) => (1, format!("[{index}]")),
    };
    let numbers = (0..elements).flat_map(|element| (0..repeats).map(move |repeat| d + element * spacing + repeat));
    let list: Vec<_> = numbers.map(|number| format!("d{number}{lane}")).collect();
    let alignment = if alignment == 1 { String::new() } else { format!(":{}", 8 * alignment) };
    let step = match rm {
        PC => String::new(),
        SP => "!".into(),
        _ => format!(", {}", R(rm)),
    };
    (
        format!("v{}{elements}.{bits}", if is_load { "ld" } else { "st" }),
        format!("{{{}}}, [{}{alignment}]{step}", list.join(", "), R(rn)),
    )
}
