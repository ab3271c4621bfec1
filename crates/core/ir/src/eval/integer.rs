//! Integer and boolean arithmetic.

use crate::{Op, Scalar};

/// Gives `Some(None)` where SPIR-V leaves the result undefined. The caller cuts the result to its width.
pub(super) fn arithmetic(op: Op, ty: Scalar, operands: [u64; 4]) -> Option<Option<u64>> {
    let [a, b, c, d] = operands;
    let [signed_a, signed_b, signed_c, _] = operands.map(|bits| ty.signed(bits));
    let width = u64::from(ty.bits);
    let divisible = b != 0 && !(a == ty.sign_bit() && signed_b == -1);
    let field_fits = |offset: u64, count: u64| offset.checked_add(count).is_some_and(|end| end <= width);
    let highest_bit = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    Some(match op {
        Op::IAdd => Some(a.wrapping_add(b)),
        Op::ISub => Some(a.wrapping_sub(b)),
        Op::IMul => Some(a.wrapping_mul(b)),
        Op::SNegate => Some(a.wrapping_neg()),
        Op::UDiv => a.checked_div(b),
        Op::UMod => a.checked_rem(b),
        Op::SDiv => divisible.then(|| (signed_a / signed_b) as u64),
        Op::SRem => divisible.then(|| (signed_a % signed_b) as u64),
        Op::SMod => divisible.then(|| floored_remainder(signed_a, signed_b) as u64),
        Op::BitwiseAnd | Op::LogicalAnd => Some(a & b),
        Op::BitwiseOr | Op::LogicalOr => Some(a | b),
        Op::BitwiseXor | Op::LogicalNotEqual => Some(a ^ b),
        Op::LogicalEqual => Some(!(a ^ b)),
        Op::Not | Op::LogicalNot => Some(!a),
        Op::ShiftLeftLogical => (b < width).then(|| a << b),
        Op::ShiftRightLogical => (b < width).then(|| a >> b),
        Op::ShiftRightArithmetic => (b < width).then(|| (signed_a >> b) as u64),
        Op::BitReverse => Some(a.reverse_bits() >> (64 - width)),
        Op::BitCount => Some(a.count_ones().into()),
        Op::BitFieldUExtract => field_fits(b, c).then(|| a.unbounded_shr(b as u32) & low_bits(c)),
        Op::BitFieldSExtract => field_fits(b, c).then(|| match c {
            0 => 0,
            _ => Scalar { bits: c as u8, ..ty }.signed(a >> b) as u64,
        }),
        Op::BitFieldInsert => field_fits(c, d).then(|| {
            let field = low_bits(d).unbounded_shl(c as u32);
            a & !field | b.unbounded_shl(c as u32) & field
        }),
        Op::FindILsb => Some(if a == 0 { u64::MAX } else { a.trailing_zeros().into() }),
        Op::FindUMsb => Some(highest_bit(a)),
        Op::FindSMsb => Some(highest_bit(if signed_a < 0 { !signed_a } else { signed_a } as u64)),
        Op::SAbs => Some(signed_a.unsigned_abs()),
        Op::SSign => Some(signed_a.signum() as u64),
        Op::UMin => Some(a.min(b)),
        Op::UMax => Some(a.max(b)),
        Op::SMin => Some(signed_a.min(signed_b) as u64),
        Op::SMax => Some(signed_a.max(signed_b) as u64),
        Op::UClamp => (b <= c).then(|| a.clamp(b, c)),
        Op::SClamp => (signed_b <= signed_c).then(|| signed_a.clamp(signed_b, signed_c) as u64),
        Op::UConvert => Some(a),
        Op::SConvert => Some(signed_a as u64),
        _ => return None,
    })
}

fn low_bits(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

/// The remainder that takes the sign of the divisor.
fn floored_remainder(dividend: i64, divisor: i64) -> i64 {
    let remainder = dividend % divisor;
    if remainder != 0 && (remainder < 0) != (divisor < 0) { remainder + divisor } else { remainder }
}

pub(super) fn compare(op: Op, ty: Scalar, [a, b, ..]: [u64; 4]) -> Option<bool> {
    let signed_a = ty.signed(a);
    let signed_b = ty.signed(b);
    Some(match op {
        Op::IEqual => a == b,
        Op::INotEqual => a != b,
        Op::ULessThan => a < b,
        Op::ULessThanEqual => a <= b,
        Op::UGreaterThan => a > b,
        Op::UGreaterThanEqual => a >= b,
        Op::SLessThan => signed_a < signed_b,
        Op::SLessThanEqual => signed_a <= signed_b,
        Op::SGreaterThan => signed_a > signed_b,
        Op::SGreaterThanEqual => signed_a >= signed_b,
        _ => return None,
    })
}
