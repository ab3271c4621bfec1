//! Integer and boolean arithmetic.

use super::Evaluated;
use crate::{Op, Scalar};

/// The result of an operation, cut to the width of `result`. An operation that is not on integers gives `None`.
pub(super) fn arithmetic(op: Op, result: Scalar, ty: Scalar, operands: [u64; 4]) -> Option<Evaluated> {
    if is_undefined(op, ty, operands) {
        return Some(Evaluated::Undefined);
    }
    let [a, b, c, d] = operands;
    let [signed_a, signed_b, signed_c, _] = operands.map(|bits| ty.signed(bits));
    let highest_bit = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    let bits = match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::SNegate => a.wrapping_neg(),
        Op::UDiv => a / b,
        Op::UMod => a % b,
        Op::SDiv => (signed_a / signed_b) as u64,
        Op::SRem => (signed_a % signed_b) as u64,
        Op::SMod => floored_remainder(signed_a, signed_b) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor | Op::LogicalNotEqual => a ^ b,
        Op::LogicalEqual => !(a ^ b),
        Op::Not | Op::LogicalNot => !a,
        Op::ShiftLeftLogical => a << b,
        Op::ShiftRightLogical => a >> b,
        Op::ShiftRightArithmetic => (signed_a >> b) as u64,
        Op::BitReverse => a.reverse_bits() >> (64 - ty.bits),
        Op::BitCount => a.count_ones().into(),
        Op::BitFieldUExtract => a.unbounded_shr(b as u32) & low_bits(c),
        Op::BitFieldSExtract if c == 0 => 0,
        Op::BitFieldSExtract => Scalar { bits: c as u8, ..ty }.signed(a >> b) as u64,
        Op::BitFieldInsert => {
            let field = low_bits(d).unbounded_shl(c as u32);
            a & !field | b.unbounded_shl(c as u32) & field
        }
        Op::FindILsb if a == 0 => u64::MAX,
        Op::FindILsb => a.trailing_zeros().into(),
        Op::FindUMsb => highest_bit(a),
        Op::FindSMsb => highest_bit(if signed_a < 0 { !signed_a } else { signed_a } as u64),
        Op::SAbs => signed_a.unsigned_abs(),
        Op::SSign => signed_a.signum() as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed_a.min(signed_b) as u64,
        Op::SMax => signed_a.max(signed_b) as u64,
        Op::UClamp => a.clamp(b, c),
        Op::SClamp => signed_a.clamp(signed_b, signed_c) as u64,
        Op::UConvert => a,
        Op::SConvert => signed_a as u64,
        _ => return None,
    };
    Some(Evaluated::Exact(bits & result.mask()))
}

/// Whether SPIR-V leaves the result open for these operands.
fn is_undefined(op: Op, ty: Scalar, [a, b, c, d]: [u64; 4]) -> bool {
    let width = u64::from(ty.bits);
    let field_overhangs = |offset: u64, count: u64| offset.saturating_add(count) > width;
    match op {
        Op::UDiv | Op::UMod => b == 0,
        Op::SDiv | Op::SRem | Op::SMod => b == 0 || (a == ty.sign_bit() && ty.signed(b) == -1),
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => b >= width,
        Op::BitFieldUExtract | Op::BitFieldSExtract => field_overhangs(b, c),
        Op::BitFieldInsert => field_overhangs(c, d),
        Op::UClamp => b > c,
        Op::SClamp => ty.signed(b) > ty.signed(c),
        _ => false,
    }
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
