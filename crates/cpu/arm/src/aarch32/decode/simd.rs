//! AdvSIMD data processing. The low 24 bits are the same in A32 and T32, and the bit `U` is passed apart.
//!
//! Nearly every instruction has a twin in A64, mostly with the same opcode. So it is decoded into the word of that,
//! whose lifter also refuses the sizes that neither has.

use super::Word;
use crate::aarch32::operation::Vector::{Immediate, Whole};
use crate::aarch32::operation::{Lanewise, Scalar, Simd, Vector};

const D: u32 = 64;
const Q: u32 = 128;
/// In an A64 word: V1 as the first source, and V2 as the second.
const RN: u32 = 1 << 5;
const RM: u32 = 2 << 16;

/// The fixed bits of A64's classes, under the manual's names.
const THREE_SAME: u32 = 0x0e20_0400;
const THREE_DIFFERENT: u32 = 0x0e20_0000;
const TWO_REGISTER_MISCELLANEOUS: u32 = 0x0e20_0800;
const SHIFT_OR_MODIFIED_IMMEDIATE: u32 = 0x0f00_0400;
const EXTRACT: u32 = 0x0e00_0000;
const THREE_REGISTER_SHA: u32 = 0x5e00_0000;

/// The opcodes of some twins. Where a table below gives one as a number, the name beside it tells which it is.
const FMAXNM: u32 = 24;
const FMUL: u32 = 27;
const SHLL_BY_IMMEDIATE: u32 = 20;
const CVTF_BY_IMMEDIATE: u32 = 28;
const FCVTZ_BY_IMMEDIATE: u32 = 31;

/// The top bits of an A64 word. One lane of 64 bits is a scalar there.
fn a64_form(width: u32, bits: u32, u: bool) -> u32 {
    const SCALAR: u32 = 0x5000_0000;
    const WHOLE_VECTOR: u32 = 0x4000_0000;
    let form = match (width, bits) {
        (D, 64) => SCALAR,
        (D, _) => 0,
        _ => WHOLE_VECTOR,
    };
    form | u32::from(u) << 29
}

fn a64_same(form: u32, size: u32, opcode: u32) -> u32 {
    form | THREE_SAME | size << 22 | RM | opcode << 11 | RN
}

fn a64_different(u: bool, size: u32, opcode: u32) -> u32 {
    a64_form(D, 0, u) | THREE_DIFFERENT | size << 22 | RM | opcode << 12 | RN
}

fn a64_miscellaneous(width: u32, u: bool, size: u32, opcode: u32) -> Lanewise {
    Lanewise::A64(a64_form(width, 0, u) | TWO_REGISTER_MISCELLANEOUS | size << 22 | opcode << 12 | RN)
}

fn sign_letter(u: bool) -> &'static str {
    if u { "u" } else { "s" }
}

/// The width that the bit `Q` chooses.
fn width(w: Word) -> u32 {
    if w.bit(6) { Q } else { D }
}

fn lanewise(name: &'static str, letter: &'static str, bits: u32, effect: Lanewise, given: &[Vector]) -> Simd {
    let mut operands = [Vector::None; 4];
    operands[..given.len()].copy_from_slice(given);
    Simd::Lanewise { name, letter, bits, effect, operands }
}

fn three(w: Word, [d, n, m]: [u32; 3]) -> Option<[Vector; 3]> {
    Some([Whole(w.vd(d)?), Whole(w.vn(n)?), Whole(w.vm(m)?)])
}

fn two(w: Word, [d, m]: [u32; 2]) -> Option<[Vector; 2]> {
    Some([Whole(w.vd(d)?), Whole(w.vm(m)?)])
}

pub fn decode(w: Word, u: bool) -> Option<Simd> {
    by_pattern! { w;
        ".... 0... .... .... .... .... ...." if w.r(8) >= 12 => three_floats(w, u),
        ".... 0... .... .... .... .... ...." => three_integers(w, u),
        ".... 1.00 0... .... .... 0..1 ...." => modified_immediate(w, u),
        ".... 1... .... .... .... ...1 ...." => shift(w, u),
        ".... 1.11 .... .... .... ...0 ...." if !u => extract(w),
        ".... 1.11 .... .... 0... ...0 ...." => two_registers(w),
        ".... 1.11 .... .... 10.. ...0 ...." => lookup(w),
        ".... 1.11 .... .... 1100 0..0 ...." => duplicate(w),
        ".... 1.11 .... .... .... .... ...." => None,
        ".... 1... .... .... .... .0.0 ...." => three_different(w, u),
        ".... 1... .... .... .... .1.0 ...." => by_scalar(w, u),
    }
}

fn three_integers(w: Word, u: bool) -> Option<Simd> {
    const SIGNED: [&str; 16] = [
        "vhadd", "vqadd", "vrhadd", "", "vhsub", "vqsub", "vcgt", "vcge", "vshl", "vqshl", "vrshl", "vqrshl", "vmax",
        "vmin", "vabd", "vaba",
    ];
    const BITWISE: [&str; 8] = ["vand", "vbic", "vorr", "vorn", "veor", "vbsl", "vbit", "vbif"];
    let opcode = w.r(8) << 1 | w.field(4, 4);
    let size = w.field(21, 20);
    let (name, letter) = match (opcode, u) {
        (3, _) => (BITWISE[4 * usize::from(u) + size as usize], ""),
        (0..16, _) => (SIGNED[opcode as usize], sign_letter(u)),
        (16, false) => ("vadd", "i"),
        (16, true) => ("vsub", "i"),
        (17, false) => ("vtst", ""),
        (17, true) => ("vceq", "i"),
        (18, false) => ("vmla", "i"),
        (18, true) => ("vmls", "i"),
        (19, false) => ("vmul", "i"),
        (19, true) => ("vmul", "p"),
        (20, _) => ("vpmax", sign_letter(u)),
        (21, _) => ("vpmin", sign_letter(u)),
        (22, false) => ("vqdmulh", "s"),
        (22, true) => ("vqrdmulh", "s"),
        (23, false) => ("vpadd", "i"),
        _ => return None,
    };
    let bits = if opcode == 3 { 0 } else { 8 << size };
    let is_shift = matches!(opcode, 8..12);
    let has_64_bits = is_shift || matches!(opcode, 1 | 5 | 16);
    let is_pairwise = matches!(opcode, 20 | 21 | 23);
    if (bits == 64 && !has_64_bits) || (is_pairwise && w.bit(6)) {
        return None;
    }
    let [d, n, m] = three(w, [width(w); 3])?;
    let operands = if is_shift { [d, m, n] } else { [d, n, m] };
    Some(lanewise(name, letter, bits, Lanewise::A64(a64_same(a64_form(width(w), bits, u), size, opcode)), &operands))
}

fn float_product(width: u32) -> u32 {
    a64_same(a64_form(width, 32, true), 0, FMUL)
}

fn three_floats(w: Word, u: bool) -> Option<Simd> {
    let opcode = w.r(8) << 1 | w.field(4, 4);
    let size = w.field(21, 20);
    let operands = three(w, [width(w); 3])?;
    if opcode == 24 && w.bit(6) {
        const SHA: [&str; 7] = ["sha1c", "sha1p", "sha1m", "sha1su0", "sha256h", "sha256h2", "sha256su1"];
        let number = u32::from(u) << 2 | size;
        let effect = Lanewise::A64(THREE_REGISTER_SHA | RM | number << 12 | RN);
        return Some(lanewise(SHA.get(number as usize)?, "", 32, effect, &operands));
    }
    let is_second = w.bit(21);
    let twin = |u, opcode| Lanewise::A64(a64_same(a64_form(width(w), 32, u), size, opcode));
    let (names, effect) = match (opcode, u) {
        (25, false) => (["vfma", "vfms"], twin(u, opcode)),
        (26, false) => (["vadd", "vsub"], twin(u, opcode)),
        (26, true) => (["vpadd", "vabd"], twin(u, opcode)),
        (27, false) => {
            (["vmla", "vmls"], Lanewise::Accumulated { word: float_product(width(w)), subtracts: is_second })
        }
        (27, true) if !is_second => (["vmul"; 2], twin(u, opcode)),
        (28, false) if !is_second => (["vceq"; 2], twin(u, opcode)),
        (28, true) => (["vcge", "vcgt"], twin(u, opcode)),
        (29, true) => (["vacge", "vacgt"], twin(u, opcode)),
        (30, false) => (["vmax", "vmin"], twin(u, opcode)),
        (30, true) => (["vpmax", "vpmin"], twin(u, opcode)),
        (31, false) => (["vrecps", "vrsqrts"], Lanewise::Step { is_root: is_second }),
        (31, true) => (["vmaxnm", "vminnm"], twin(false, FMAXNM)),
        _ => return None,
    };
    let name = names[usize::from(is_second)];
    let is_pairwise = name.starts_with("vp");
    if w.bit(20) || (is_pairwise && w.bit(6)) { None } else { Some(lanewise(name, "f", 32, effect, &operands)) }
}

fn three_different(w: Word, u: bool) -> Option<Simd> {
    const NAMES: [&str; 15] = [
        "vaddl", "vaddw", "vsubl", "vsubw", "vaddhn", "vabal", "vsubhn", "vabdl", "vmlal", "vqdmlal", "vmlsl",
        "vqdmlsl", "vmull", "vqdmull", "vmull",
    ];
    let opcode = w.r(8);
    let size = w.field(21, 20);
    let name = *NAMES.get(opcode as usize)?;
    let twin = |size| Lanewise::A64(a64_different(u, size, opcode));
    Some(match opcode {
        1 | 3 => lanewise(name, sign_letter(u), 8 << size, twin(size), &three(w, [Q, Q, D])?),
        4 | 6 => {
            let rounding_name = if opcode == 4 { "vraddhn" } else { "vrsubhn" };
            lanewise(if u { rounding_name } else { name }, "i", 16 << size, twin(size), &three(w, [D, Q, Q])?)
        }
        14 => {
            let size = if size == 2 { 3 } else { size };
            lanewise(name, "p", 8 << size, twin(size), &three(w, [Q, D, D])?)
        }
        _ => lanewise(name, sign_letter(u), 8 << size, twin(size), &three(w, [Q, D, D])?),
    })
}

/// Here the bit `U` is `Q` for the forms that do not widen.
fn by_scalar(w: Word, u: bool) -> Option<Simd> {
    let size = w.field(21, 20);
    let m = w.field(5, 5) << 4 | w.r(0);
    let scalar = match size {
        1 => Scalar { d: m % 8, bits: 16, index: m / 8 },
        2 => Scalar { d: m % 16, bits: 32, index: m / 16 },
        _ => return None,
    };
    let width = if u { Q } else { D };
    let same = |u, opcode| (Lanewise::A64(a64_same(a64_form(width, 0, u), size, opcode)), [width; 2]);
    let long = |opcode| (Lanewise::A64(a64_different(u, size, opcode)), [Q, D]);
    let word = float_product(width);
    let (name, letter, (effect, [d, n])) = match w.r(8) {
        1 | 5 | 9 if size != 2 => return None,
        0 => ("vmla", "i", same(false, 18)),
        1 => ("vmla", "f", (Lanewise::Accumulated { word, subtracts: false }, [width; 2])),
        2 => ("vmlal", sign_letter(u), long(8)),
        3 => ("vqdmlal", "s", long(9)),
        4 => ("vmls", "i", same(true, 18)),
        5 => ("vmls", "f", (Lanewise::Accumulated { word, subtracts: true }, [width; 2])),
        6 => ("vmlsl", sign_letter(u), long(10)),
        7 => ("vqdmlsl", "s", long(11)),
        8 => ("vmul", "i", same(false, 19)),
        9 => ("vmul", "f", (Lanewise::A64(word), [width; 2])),
        10 => ("vmull", sign_letter(u), long(12)),
        11 => ("vqdmull", "s", long(13)),
        12 => ("vqdmulh", "s", same(false, 22)),
        13 => ("vqrdmulh", "s", same(true, 22)),
        _ => return None,
    };
    Some(lanewise(name, letter, scalar.bits, effect, &[Whole(w.vd(d)?), Whole(w.vn(n)?), Vector::Scalar(scalar)]))
}

/// The shifts by an immediate, and the conversions with a fixed point.
fn shift(w: Word, u: bool) -> Option<Simd> {
    // The highest bit of the immediate is the width of the narrower lanes, and the rest tells the amount.
    let immediate = w.field(7, 7) << 6 | w.field(21, 16);
    let bits = 1 << immediate.ilog2();
    let left = immediate - bits;
    let right = 2 * bits - immediate;
    let opcode = w.r(8);

    let decoded = |name, letter, named_bits, twin_opcode: u32, widths: [u32; 2], amount: u32| {
        let form = a64_form(widths[0].min(widths[1]), bits, u);
        let twin = form | SHIFT_OR_MODIFIED_IMMEDIATE | immediate << 16 | twin_opcode << 11 | RN;
        let [d, m] = two(w, widths)?;
        Some(lanewise(name, letter, named_bits, Lanewise::A64(twin), &[d, m, Immediate(amount.into())]))
    };
    let plain = |name, letter, amount| decoded(name, letter, bits, 2 * opcode, [width(w); 2], amount);
    let converting = |name, letter, twin_opcode| decoded(name, letter, bits, twin_opcode, [width(w); 2], right);
    // These have no use for `Q`, so that bit says whether they round.
    let rounds = w.bit(6);
    let narrowing = |names: [&'static str; 2], letter| {
        decoded(names[usize::from(rounds)], letter, 2 * bits, 2 * opcode + u32::from(rounds), [D, Q], right)
    };
    match (opcode, u) {
        (0..4, _) => plain(["vshr", "vsra", "vrshr", "vrsra"][opcode as usize], sign_letter(u), right),
        (4, true) => plain("vsri", "", right),
        (5, false) => plain("vshl", "i", left),
        (5, true) => plain("vsli", "", left),
        (6, true) => plain("vqshlu", "s", left),
        (7, _) => plain("vqshl", sign_letter(u), left),
        _ if bits == 64 => None,
        (8, false) => narrowing(["vshrn", "vrshrn"], "i"),
        (8, true) => narrowing(["vqshrun", "vqrshrun"], "s"),
        (9, _) => narrowing(["vqshrn", "vqrshrn"], sign_letter(u)),
        (10, _) if !rounds => decoded("vshll", sign_letter(u), bits, SHLL_BY_IMMEDIATE, [Q, D], left),
        (14, _) if bits == 32 => converting("vcvt.f32", sign_letter(u), CVTF_BY_IMMEDIATE),
        (15, _) if bits == 32 => converting(if u { "vcvt.u32" } else { "vcvt.s32" }, "f", FCVTZ_BY_IMMEDIATE),
        _ => None,
    }
}

fn modified_immediate(w: Word, u: bool) -> Option<Simd> {
    let cmode = w.r(8);
    let op = w.bit(5);
    let imm8 = u32::from(u) << 7 | w.field(18, 16) << 4 | w.r(0);
    let name = match (cmode, op) {
        (15, true) => return None,
        (0..12, false) if cmode % 2 == 1 => "vorr",
        (0..12, true) if cmode % 2 == 1 => "vbic",
        (0..=13, true) => "vmvn",
        _ => "vmov",
    };
    let word =
        a64_form(width(w), 0, op) | SHIFT_OR_MODIFIED_IMMEDIATE | (imm8 >> 5) << 16 | cmode << 12 | (imm8 % 32) << 5;
    let (lane, bits) = crate::decode::modified_immediate(imm8, cmode, op);
    Some(lanewise(name, "i", bits, Lanewise::A64(word), &[Whole(w.vd(width(w))?), Immediate(lane)]))
}

fn extract(w: Word) -> Option<Simd> {
    let [d, n, m] = three(w, [width(w); 3])?;
    let word = a64_form(width(w), 0, true) | EXTRACT | RM | w.r(8) << 11 | RN;
    Some(lanewise("vext", "", 8, Lanewise::A64(word), &[d, n, m, Immediate(w.r(8).into())]))
}

fn lookup(w: Word) -> Option<Simd> {
    let length = w.field(9, 8) + 1;
    let keeps = w.bit(6);
    if w.vn(D)?.number + length > 32 {
        return None;
    }
    Some(lanewise(if keeps { "vtbx" } else { "vtbl" }, "", 8, Lanewise::Lookup { length, keeps }, &three(w, [D; 3])?))
}

/// The twin is a move, since a scalar operand is in every lane already.
fn duplicate(w: Word) -> Option<Simd> {
    let size = w.field(18, 16).trailing_zeros();
    if size > 2 {
        return None;
    }
    let scalar = Scalar { d: w.vm(D)?.number, bits: 8 << size, index: w.r(16) >> (size + 1) };
    let orr = a64_same(a64_form(width(w), 0, false), 2, 3) & !RM | 1 << 16;
    Some(lanewise("vdup", "", scalar.bits, Lanewise::A64(orr), &[Whole(w.vd(width(w))?), Vector::Scalar(scalar)]))
}

fn two_registers(w: Word) -> Option<Simd> {
    let size = w.field(19, 18);
    let opcode = w.r(7);
    let crypto = |name, bits, word: u32| {
        let is_allocated = 8 << size == bits;
        if is_allocated { Some(lanewise(name, "", bits, Lanewise::A64(word | RN), &two(w, [Q; 2])?)) } else { None }
    };
    match (w.field(17, 16), opcode, w.bit(6)) {
        _ if size == 3 => None,
        (0, 6, false) => crypto("aese", 8, 0x4e28_4800),
        (0, 6, true) => crypto("aesd", 8, 0x4e28_5800),
        (0, 7, false) => crypto("aesmc", 8, 0x4e28_6800),
        (0, 7, true) => crypto("aesimc", 8, 0x4e28_7800),
        (1, 5, true) => crypto("sha1h", 32, 0x5e28_0800),
        (2, 7, false) => crypto("sha1su1", 32, 0x5e28_1800),
        (2, 7, true) => crypto("sha256su0", 32, 0x5e28_2800),
        (2, 0..4, _) => permute(w),
        (2, 4..7 | 12 | 14, _) => change_width(w),
        (0, ..) | (1, 0..8, _) => one_integer(w),
        _ if size == 2 => one_float(w),
        _ => None,
    }
}

fn one_integer(w: Word) -> Option<Simd> {
    let size = w.field(19, 18);
    let (name, letter, u, opcode) = match (w.field(17, 16), w.r(7)) {
        (0, 0) => ("vrev64", "", false, 0),
        (0, 1) => ("vrev32", "", true, 0),
        (0, 2) => ("vrev16", "", false, 1),
        (0, 4 | 5) => ("vpaddl", sign_letter(w.bit(7)), w.bit(7), 2),
        (0, 8) => ("vcls", "s", false, 4),
        (0, 9) => ("vclz", "i", true, 4),
        (0, 10) => ("vcnt", "", false, 5),
        (0, 11) if size == 0 => ("vmvn", "", true, 5),
        (0, 12 | 13) => ("vpadal", sign_letter(w.bit(7)), w.bit(7), 6),
        (0, 14) => ("vqabs", "s", false, 7),
        (0, 15) => ("vqneg", "s", true, 7),
        (1, _) => return against_zero(w, "s", 8),
        _ => return None,
    };
    Some(lanewise(name, letter, 8 << size, a64_miscellaneous(width(w), u, size, opcode), &two(w, [width(w); 2])?))
}

/// The comparisons with zero, `VABS` and `VNEG`, whose twins have consecutive opcodes.
fn against_zero(w: Word, letter: &'static str, first_opcode: u32) -> Option<Simd> {
    let number = w.field(9, 7);
    let name = ["vcgt", "vcge", "vceq", "vcle", "vclt", "", "vabs", "vneg"][number as usize];
    if name.is_empty() {
        return None;
    }
    let size = w.field(19, 18);
    let effect = a64_miscellaneous(width(w), w.bit(7), size, first_opcode + number / 2);
    let [d, m] = two(w, [width(w); 2])?;
    Some(lanewise(name, letter, 8 << size, effect, &[d, m, if number < 5 { Immediate(0) } else { Vector::None }]))
}

fn one_float(w: Word) -> Option<Simd> {
    const TO_SIGNED: [&str; 4] = ["vcvta.s32", "vcvtn.s32", "vcvtp.s32", "vcvtm.s32"];
    const TO_UNSIGNED: [&str; 4] = ["vcvta.u32", "vcvtn.u32", "vcvtp.u32", "vcvtm.u32"];
    /// The size and the opcode of their twins.
    const TO_INTEGER: [(u32, u32); 4] = [(0, 28), (0, 26), (2, 26), (0, 27)];
    let is_odd = w.bit(7);
    let mode = w.field(9, 8) as usize;
    let (name, letter, u, (size, opcode)) = match (w.field(17, 16), w.r(7)) {
        (1, _) => return against_zero(w, "f", 12),
        (2, 8) => ("vrintn", "f", false, (0, 24)),
        (2, 9) => ("vrintx", "f", true, (0, 25)),
        (2, 10) => ("vrinta", "f", true, (0, 24)),
        (2, 11) => ("vrintz", "f", false, (2, 25)),
        (2, 13) => ("vrintm", "f", false, (0, 25)),
        (2, 15) => ("vrintp", "f", false, (2, 24)),
        (3, 0..8) => (if is_odd { TO_UNSIGNED[mode] } else { TO_SIGNED[mode] }, "f", is_odd, TO_INTEGER[mode]),
        (3, 8) => ("vrecpe", "u", false, (2, 28)),
        (3, 9) => ("vrsqrte", "u", true, (2, 28)),
        (3, 10) => ("vrecpe", "f", false, (2, 29)),
        (3, 11) => ("vrsqrte", "f", true, (2, 29)),
        (3, 12 | 13) => ("vcvt.f32", sign_letter(is_odd), is_odd, (0, 29)),
        (3, 14) => ("vcvt.s32", "f", false, (2, 27)),
        (3, 15) => ("vcvt.u32", "f", true, (2, 27)),
        _ => return None,
    };
    Some(lanewise(name, letter, 32, a64_miscellaneous(width(w), u, size, opcode), &two(w, [width(w); 2])?))
}

fn change_width(w: Word) -> Option<Simd> {
    let size = w.field(19, 18);
    let narrowing = |name, letter, u, opcode| {
        Some(lanewise(name, letter, 16 << size, a64_miscellaneous(D, u, size, opcode), &two(w, [D, Q])?))
    };
    match (w.r(7), w.bit(6)) {
        (4, false) => narrowing("vmovn", "i", false, 18),
        (4, true) => narrowing("vqmovun", "s", true, 18),
        (5, u) => narrowing("vqmovn", sign_letter(u), u, 20),
        (6, false) => {
            let [d, m] = two(w, [Q, D])?;
            Some(lanewise("vshll", "i", 8 << size, a64_miscellaneous(D, true, size, 19), &[d, m, Immediate(8 << size)]))
        }
        (12, false) if size == 1 => {
            Some(lanewise("vcvt.f16", "f", 32, a64_miscellaneous(D, false, 0, 22), &two(w, [D, Q])?))
        }
        (14, false) if size == 1 => {
            Some(lanewise("vcvt.f32", "f", 16, a64_miscellaneous(D, false, 0, 23), &two(w, [Q, D])?))
        }
        _ => None,
    }
}

fn permute(w: Word) -> Option<Simd> {
    let bits = 8 << w.field(19, 18);
    let width = width(w);
    let operands = two(w, [width; 2])?;
    let (name, effect) = match w.r(7) {
        0 if bits == 8 => ("vswp", Lanewise::Swap),
        1 => ("vtrn", Lanewise::Transpose),
        2 if 2 * bits < width => ("vuzp", Lanewise::Unzip),
        3 if 2 * bits < width => ("vzip", Lanewise::Zip),
        _ => return None,
    };
    Some(lanewise(name, "", bits, effect, &operands))
}
