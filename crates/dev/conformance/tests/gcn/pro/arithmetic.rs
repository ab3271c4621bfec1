//! The opcodes that the PS4 Pro adds to the vector ALU, each plain and with its modifiers.

use super::{Case, OPERANDS, RESULT, Trial};
use crate::assembler::{Code, PRO_ROWS, Row, VCC, int, v};

const SMALLEST_NORMAL: f64 = 1.0 / 16384.0;
const NAN: u32 = 0x7e00;

/// What steers one operation on 16 bits. Each mask has a bit for each source.
#[derive(Clone, Copy, Default)]
struct Modifiers {
    high_sources: u32,
    negated: u32,
    absolute: u32,
    clamps: bool,
}

pub fn from_half(bits: u32) -> f64 {
    let fraction = f64::from(bits & 0x3ff) / 1024.0;
    let magnitude = match bits >> 10 & 31 {
        0 => fraction * SMALLEST_NORMAL,
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1.0 + fraction) * 2f64.powi(exponent as i32 - 15),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

/// Rounds to the nearest even half.
pub fn to_half(number: f64) -> u32 {
    if number.is_nan() {
        return NAN;
    }
    let exponent = (number.abs().clamp(SMALLEST_NORMAL, 65536.0).to_bits() >> 52) as i32 - 1023;
    let steps = (number.abs().min(65536.0) * 2f64.powi(10 - exponent)).round_ties_even() as u32;
    u32::from(number.is_sign_negative()) << 15 | ((((exponent + 14) as u32) << 10) + steps).min(0x7c00)
}

fn flushed(number: f64, keeps_denormals: bool) -> f64 {
    if keeps_denormals || number.is_nan() || number.abs() >= SMALLEST_NORMAL { number } else { number * 0.0 }
}

fn rounded(number: f64, keeps_denormals: bool, clamps: bool) -> u32 {
    let number = if clamps && (number.is_nan() || number <= 0.0) { 0.0 } else { number };
    let number = if clamps { number.min(1.0) } else { number };
    to_half(flushed(from_half(to_half(number)), keeps_denormals))
}

impl Modifiers {
    fn bits(self, case: Case, index: usize) -> u32 {
        case[index] >> (16 * (self.high_sources >> index & 1)) & 0xffff
    }

    fn signed(self, number: f64, index: usize) -> f64 {
        let number = if self.absolute >> index & 1 == 1 { number.abs() } else { number };
        if self.negated >> index & 1 == 1 { -number } else { number }
    }

    fn floats(self, case: Case, keeps_denormals: bool) -> [f64; 3] {
        [0, 1, 2].map(|index| self.signed(flushed(from_half(self.bits(case, index)), keeps_denormals), index))
    }

    fn integers(self, case: Case, is_signed: bool) -> [i64; 3] {
        [0, 1, 2]
            .map(|index| self.bits(case, index))
            .map(|bits| if is_signed { (bits as i16).into() } else { bits.into() })
    }
}

/// The 16 bits of an operation, by the name of its opcode.
fn operation(name: &str, case: Case, modifiers: Modifiers, keeps_denormals: bool) -> u32 {
    let (stem, kind) = name.trim_start_matches("v_").trim_start_matches("pk_").rsplit_once('_').unwrap();
    if kind != "f16" {
        let [x, y, z] = modifiers.integers(case, kind == "i16");
        let (least, greatest) = if kind == "i16" { (-0x8000, 0x7fff) } else { (0, 0xffff) };
        let saturated = |exact: i64| if modifiers.clamps { exact.clamp(least, greatest) } else { exact };
        let result = match stem {
            "add" => saturated(x + y),
            "sub" => saturated(x - y),
            "mad" => saturated(x * y + z),
            "mul_lo" => x * y,
            "min" => x.min(y),
            "max" => x.max(y),
            "lshlrev" => y << (x & 15),
            "lshrrev" | "ashrrev" => y >> (x & 15),
            _ => panic!("{name} has no expectation"),
        };
        return result as u32 & 0xffff;
    }
    let keeps_denormals = keeps_denormals && stem != "mad";
    let [x, y, z] = modifiers.floats(case, keeps_denormals);
    let exact = match stem {
        "add" => x + y,
        "sub" => x - y,
        "subrev" => y - x,
        "mul" => x * y,
        "min" => x.min(y),
        "max" => x.max(y),
        "min3" => x.min(y).min(z),
        "max3" => x.max(y).max(z),
        "med3" if [x, y, z].iter().any(|number| number.is_nan()) => x.min(y).min(z),
        "med3" => x.min(y).max(x.max(y).min(z)),
        "rcp" => 1.0 / x,
        "sqrt" => x.sqrt(),
        "ldexp" => x * 2f64.powi(modifiers.integers(case, true)[1].clamp(-200, 200) as i32),
        "mad" => from_half(rounded(x * y, false, false)) + z,
        "fma" => x.mul_add(y, z),
        _ => panic!("{name} has no expectation"),
    };
    rounded(exact, keeps_denormals, modifiers.clamps)
}

/// Whether two halves are the same. Any NaN is as good as another, and a minimum or a clamp may give either zero.
fn is_same_half(name: &str, clamps: bool, found: u32, expected: u32) -> bool {
    let [first, second] = [found, expected].map(from_half);
    let takes_either_zero = clamps || ["min", "max", "med"].iter().any(|stem| name.contains(stem));
    let is_equivalent = (first.is_nan() && second.is_nan()) || (takes_either_zero && first == second);
    found == expected || (name.ends_with("f16") && is_equivalent)
}

fn instruction(row: &Row, destination: u32, bits: u64) -> Code {
    let mut code = Code::default();
    code.alu(row.name, destination, &[0, 1, 2].map(|index| v(OPERANDS + index)));
    code.modify(bits);
    code
}

/// A trial that expects two halves.
fn of_halves(row: &'static Row, bits: u64, clamps: bool, expected: impl Fn(Case) -> [u32; 2] + 'static) -> Trial {
    let accepts = move |cases: &[Case], lane: usize, found: u32| {
        let [low, high] = expected(cases[lane]);
        is_same_half(row.name, clamps, found & 0xffff, low) && is_same_half(row.name, clamps, found >> 16, high)
    };
    let name = format!("{} with {bits:#x}", row.name);
    Trial { name, code: instruction(row, v(RESULT), bits), accepts: Box::new(accepts) }
}

fn long_bits(modifiers: Modifiers) -> u64 {
    let Modifiers { high_sources, negated, absolute, clamps } = modifiers;
    u64::from(negated) << 61 | u64::from(high_sources << 12 | u32::from(clamps) << 11 | absolute << 8)
}

fn single(row: &'static Row, modifiers: Modifiers, is_high: bool, keeps_denormals: bool) -> Trial {
    let keeps_other_half = row.width(&["src2"]) > 0 || matches!(row.name, "v_add_i16" | "v_sub_i16");
    of_halves(row, long_bits(modifiers) | u64::from(is_high) << 15, modifiers.clamps, move |case| {
        let result = operation(row.name, case, modifiers, keeps_denormals);
        match (is_high, keeps_other_half) {
            (true, _) => [case[3] & 0xffff, result],
            (false, true) => [result, case[3] >> 16],
            (false, false) => [result, 0],
        }
    })
}

fn packed_bits([lower, upper]: [Modifiers; 2]) -> u64 {
    let first = u32::from(lower.clamps) << 15 | upper.high_sources >> 2 << 14 | lower.high_sources << 11;
    u64::from(lower.negated) << 61 | u64::from(upper.high_sources & 3) << 59 | u64::from(first | upper.negated << 8)
}

fn packed(row: &'static Row, both: [Modifiers; 2], keeps_denormals: bool) -> Trial {
    let expected = move |case| both.map(|modifiers| operation(row.name, case, modifiers, keeps_denormals));
    of_halves(row, packed_bits(both), both[0].clamps, expected)
}

/// The upper modifiers say which sources are halves, and which lose their sign.
fn mixed(row: &'static Row, [lower, upper]: [Modifiers; 2], keeps_denormals: bool) -> Trial {
    let modifiers = Modifiers { absolute: upper.negated, ..lower };
    let sum = move |case: Case| {
        let halves = modifiers.floats(case, keeps_denormals);
        let [x, y, z] = [0, 1, 2].map(|index| match upper.high_sources >> index & 1 {
            1 => halves[index] as f32,
            _ => modifiers.signed(f32::from_bits(case[index]).into(), index) as f32,
        });
        x * y + z
    };
    let bits = packed_bits([lower, upper]);
    if row.name != "v_mad_mix_f32" {
        return of_halves(row, bits, lower.clamps, move |case| {
            let half = rounded(sum(case).into(), keeps_denormals, lower.clamps);
            if row.name == "v_mad_mixlo_f16" { [half, case[3] >> 16] } else { [case[3] & 0xffff, half] }
        });
    }
    let accepts = move |cases: &[Case], lane: usize, found: u32| {
        let exact = sum(cases[lane]);
        let number = if exact.is_nan() { 0.0 } else { exact };
        let expected = if lower.clamps { number.clamp(0.0, 1.0) } else { exact };
        let found = f32::from_bits(found);
        // Denormal singles are the device's.
        found == expected || (found.is_nan() && expected.is_nan()) || (found - expected).abs() < f32::MIN_POSITIVE
    };
    Trial { name: row.name.to_owned(), code: instruction(row, v(RESULT), bits), accepts: Box::new(accepts) }
}

fn comparison(row: &'static Row, modifiers: Modifiers, keeps_denormals: bool) -> Trial {
    let mut code = instruction(row, VCC, long_bits(Modifiers { clamps: false, ..modifiers }));
    code.alu("v_cndmask_b32", v(RESULT), &[int(0), int(1), VCC]);
    let (test, kind) = row.name["v_cmp_".len()..].split_once('_').unwrap();
    Trial::new(row.name, code, move |cases, lane| {
        let integers = modifiers.integers(cases[lane], kind == "i16").map(|integer| integer as f64);
        let [x, y, _] = if kind == "f16" { modifiers.floats(cases[lane], keeps_denormals) } else { integers };
        crate::values::compare(test, x.partial_cmp(&y)).into()
    })
}

fn of_words(row: &'static Row) -> Trial {
    let mut code = instruction(row, v(RESULT), 0);
    if row.name == "v_sub_co_u32" {
        // This adds the borrow to the difference.
        code.alu("v_addc_u32", v(RESULT), &[v(RESULT), int(0), VCC]);
    }
    Trial::new(row.name, code, |cases, lane| {
        let [x, y, z, _] = cases[lane];
        match row.name {
            "v_sub_co_u32" => x.wrapping_sub(y).wrapping_add((y > x).into()),
            "v_lshl_add_u32" => x.wrapping_shl(y).wrapping_add(z),
            "v_add_lshl_u32" => x.wrapping_add(y).wrapping_shl(z),
            "v_add3_u32" => x.wrapping_add(y).wrapping_add(z),
            "v_lshl_or_b32" => x.wrapping_shl(y) | z,
            "v_and_or_b32" => x & y | z,
            "v_or3_b32" => x | y | z,
            name => panic!("{name} has no expectation"),
        }
    })
}

pub fn trials(keeps_denormals: bool) -> Vec<Trial> {
    let mut trials = Vec::new();
    for row in PRO_ROWS.iter().filter(|row| row.encoding != "MIMG") {
        let signs = match row.name {
            "v_ldexp_f16" => 1,
            name if name.contains("_f") => 7,
            _ => 0,
        };
        let plain = Modifiers::default();
        let all_high = Modifiers { high_sources: 7, ..plain };
        let varied = Modifiers { high_sources: 5, negated: 3 & signs, absolute: 6 & signs, clamps: true };
        let pairs = [
            [plain, all_high],
            [
                Modifiers { absolute: 0, ..varied },
                Modifiers { high_sources: 3, negated: 5 & signs, absolute: 0, ..varied },
            ],
        ];
        if row.encoding == "VOPC" {
            trials.extend([plain, varied].map(|modifiers| comparison(row, modifiers, keeps_denormals)));
        } else if row.name.starts_with("v_mad_mix") {
            trials.extend(pairs.map(|both| mixed(row, both, keeps_denormals)));
        } else if row.encoding == "VOP3P" {
            trials.extend(pairs.map(|both| packed(row, both, keeps_denormals)));
        } else if row.name.ends_with("16") {
            trials.extend([single(row, plain, false, keeps_denormals), single(row, varied, true, keeps_denormals)]);
        } else {
            trials.push(of_words(row));
        }
    }
    trials
}
