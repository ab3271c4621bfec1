//! The floating-point unit and the system registers. The low 28 bits are the same in A32 and T32.

use relume_jit::float::Rounding;

use super::Word;
use crate::aarch32::operation::*;

pub fn decode(w: Word) -> Option<Operation> {
    let rt = w.r(12);
    if w.r(28) == 15 {
        return added_by_armv8(w).map(Operation::Float);
    }
    let read = |register| Operation::ReadSystem { register, rt };
    Some(by_pattern! { w;
        "1110 .... .... .... 101. ...0 ...." => Operation::Float(data_processing(w)?),
        "1110 .... .... .... 101. ...1 ...." => Operation::Float(move_one(w)?),
        "1100 010. .... .... 101. 00.1 ...." => Operation::Float(move_two(w)?),
        "110. .... .... .... 101. .... ...." => Operation::Float(transfer(w)?),
        "1110 0001 1101 .... 1111 0101 0000" => read(SystemRegister::Tpidrurw),
        "1110 0001 1101 .... 1111 0111 0000" => read(SystemRegister::Tpidruro),
        "1110 0001 1110 .... 1111 0001 0000" => read(SystemRegister::Cntfrq),
        "1110 0000 1101 .... 1111 0101 0000" => Operation::WriteThreadPointer { rt },
        "1100 0101 .... .... 1111 000. 1110" => Operation::ReadCounter { rt, rt2: w.r(16) },
        "1110 0000 0111 .... 1111 1001 1010" => Operation::Barrier("dsb", 15),
        "1110 0000 0111 .... 1111 1011 1010" => Operation::Barrier("dmb", 15),
        "1110 0000 0111 .... 1111 1001 0101" => Operation::Synchronize,
    })
}

/// The width that `sz` chooses.
fn precision(w: Word) -> u32 {
    32 << w.field(8, 8)
}

fn binary(w: Word, kind: FloatBinary) -> Option<Float> {
    let bits = precision(w);
    Some(Float::Binary { kind, d: w.vd(bits)?, n: w.vn(bits)?, m: w.vm(bits)? })
}

fn unary(w: Word, name: &'static str, a64: &'static str) -> Option<Float> {
    Some(Float::Unary { name, a64, d: w.vd(precision(w))?, m: w.vm(precision(w))? })
}

fn added_by_armv8(w: Word) -> Option<Float> {
    /// EQ, VS, GE and GT.
    const CONDITIONS: [u32; 4] = [0, 6, 10, 12];
    const ROUNDINGS: [Rounding; 4] = [Rounding::TiesAway, Rounding::TiesEven, Rounding::Up, Rounding::Down];
    const NAMES: [(&str, &str); 4] =
        [("vrinta", "frinta"), ("vrintn", "frintn"), ("vrintp", "frintp"), ("vrintm", "frintm")];
    let mode = w.field(17, 16) as usize;
    by_pattern! { w;
        "1110 0... .... .... 101. .0.0 ...." => binary(w, FloatBinary::Sel(CONDITIONS[w.field(21, 20) as usize])),
        "1110 1.00 .... .... 101. .0.0 ...." => binary(w, FloatBinary::Maxnm),
        "1110 1.00 .... .... 101. .1.0 ...." => binary(w, FloatBinary::Minnm),
        "1110 1.11 10.. .... 101. 01.0 ...." => unary(w, NAMES[mode].0, NAMES[mode].1),
        "1110 1.11 11.. .... 101. .1.0 ...." => {
            Some(Float::ToInteger { signed: w.bit(7), rounding: ROUNDINGS[mode], d: w.vd(32)?, m: w.vm(precision(w))? })
        },
    }
}

fn data_processing(w: Word) -> Option<Float> {
    use FloatBinary::*;
    let kinds = match w.field(23, 23) << 2 | w.field(21, 20) {
        0 => [Mla, Mls],
        1 => [Nmls, Nmla],
        2 => [Mul, Nmul],
        3 => [Add, Sub],
        4 if w.bit(6) => return None,
        4 => [Div, Div],
        5 => [Fnms, Fnma],
        6 => [Fma, Fms],
        _ => return one_source(w),
    };
    binary(w, kinds[usize::from(w.bit(6))])
}

fn one_source(w: Word) -> Option<Float> {
    let bits = precision(w);
    let d = w.vd(bits)?;
    let m = w.vm(bits)?;
    let option = w.bit(7);
    Some(by_pattern! { w;
        ".... .... .... .... .... 0000 ...." => Float::Immediate { d, imm8: w.r(16) << 4 | w.r(0) },
        ".... .... 0000 .... .... 01.. ...." => unary(w, "vmov", "fmov")?,
        ".... .... 0000 .... .... 11.. ...." => unary(w, "vabs", "fabs")?,
        ".... .... 0001 .... .... 01.. ...." => unary(w, "vneg", "fneg")?,
        ".... .... 0001 .... .... 11.. ...." => unary(w, "vsqrt", "fsqrt")?,
        ".... .... 0010 .... .... .1.. ...." => Float::FromHalf { is_top: option, d, m: w.vm(32)? },
        ".... .... 0011 .... .... .1.. ...." => Float::ToHalf { is_top: option, d: w.vd(32)?, m },
        ".... .... 0100 .... .... .1.. ...." => Float::Compare { signals: option, d, m: Some(m) },
        ".... .... 0101 .... .... .10. 0000" => Float::Compare { signals: option, d, m: None },
        ".... .... 0110 .... .... 01.. ...." => unary(w, "vrintr", "frinti")?,
        ".... .... 0110 .... .... 11.. ...." => unary(w, "vrintz", "frintz")?,
        ".... .... 0111 .... .... 01.. ...." => unary(w, "vrintx", "frintx")?,
        ".... .... 0111 .... .... 11.. ...." => Float::Precision { d: w.vd(96 - bits)?, m },
        ".... .... 1000 .... .... .1.. ...." => Float::FromInteger { signed: option, d, m: w.vm(32)? },
        ".... .... 110. .... .... .1.. ...." => {
            let rounding = if option { Rounding::Zero } else { Rounding::Current };
            Float::ToInteger { signed: w.bit(16), rounding, d: w.vd(32)?, m }
        },
        ".... .... 1.1. .... .... .1.. ...." => {
            let bits: u32 = if option { 32 } else { 16 };
            let fraction_bits = bits.checked_sub(w.r(0) << 1 | w.field(5, 5))?;
            Float::Fixed { to_fixed: w.bit(18), signed: !w.bit(16), bits, fraction_bits, d }
        },
    })
}

fn move_one(w: Word) -> Option<Float> {
    let to_general = w.bit(20);
    let rt = w.r(12);
    Some(by_pattern! { w;
        "1110 000. .... .... 1010 .001 0000" => Float::Move { to_general, rt, rt2: None, first: w.vn(32)? },
        "1110 1111 0001 .... 1010 0001 0000" => Float::ReadStatus { rt },
        "1110 1110 0001 .... 1010 0001 0000" if rt != PC => Float::WriteStatus { rt },
        "1110 1..0 .... .... 1011 .0.1 0000" => {
            let bits = *[32, 16, 8].get((w.field(22, 22) << 1 | w.field(5, 5)) as usize)?;
            Float::Duplicate { bits, d: w.vn(64 << w.field(21, 21))?, rt }
        },
        "1110 1..0 .... .... 1011 .... ...." => return None,
        "1110 .... .... .... 1011 ...1 0000" => {
            let code = w.field(22, 21) << 2 | w.field(6, 5);
            let (bits, index) = match code {
                8.. => (8, code % 8),
                _ if code % 2 == 1 => (16, code / 2),
                0 | 4 if !w.bit(23) => (32, code / 4),
                _ => return None,
            };
            Float::MoveScalar { to_general, signed: !w.bit(23), rt, scalar: Scalar { d: w.vn(64)?.number, bits, index } }
        },
    })
}

fn move_two(w: Word) -> Option<Float> {
    let first = w.vm(precision(w))?;
    let is_beyond = first == Bank { bits: 32, number: 31 };
    if is_beyond { None } else { Some(Float::Move { to_general: w.bit(20), rt: w.r(12), rt2: Some(w.r(16)), first }) }
}

fn transfer(w: Word) -> Option<Float> {
    let is_load = w.bit(20);
    let first = w.vd(precision(w))?;
    let rn = w.r(16);
    let bytes = 4 * w.field(7, 0);
    let increments = w.bit(23);
    let writes_back = w.bit(21);
    if w.bit(24) && !writes_back {
        return Some(Float::Transfer {
            is_load,
            d: first,
            rn,
            offset: if increments { bytes as i32 } else { -(bytes as i32) },
        });
    }
    let count = bytes / (first.bits / 8);
    let is_too_many = first.number + count > 32 || bytes > 132;
    if w.bit(24) == increments || count == 0 || is_too_many {
        return None;
    }
    Some(Float::Multiple { is_load, first, count, bytes, rn, increments, writes_back })
}
