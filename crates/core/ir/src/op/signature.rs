//! The typing of the operations that work on each component of a vector alone.

use super::{COUNT, Op};
use crate::ScalarKind::{self, Bool, Float, Int};

/// How a componentwise operation is typed. Result and operands all have the same number of components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// The result and the operands have one kind and width. Integers may differ in sign.
    Uniform(ScalarKind),
    /// The operands have one kind and width, and the result is boolean.
    Test(ScalarKind),
    /// One operand of the first kind gives a result of the second, at any widths.
    Conversion(ScalarKind, ScalarKind),
    /// The first operand is like the result, and the second an integer of any width.
    Scaling(ScalarKind),
}

static SIGNATURES: [Option<Signature>; COUNT] = crate::per_op!(signature_of);

impl Op {
    /// The typing of a componentwise operation. `Select`, `Bitcast` and the bit fields have rules of their own.
    pub fn signature(self) -> Option<Signature> {
        SIGNATURES[self as usize]
    }
}

pub(super) const fn signature_of(op: Op) -> Option<Signature> {
    use Op::*;
    Some(match op {
        SNegate | IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | BitwiseOr | BitwiseXor | BitwiseAnd | Not
        | BitReverse | SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb | FindSMsb | FindUMsb => {
            Signature::Uniform(Int)
        }
        FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod | FmaKHR | QuantizeToF16 | FMulLegacy | Saturate
        | TruncateToHalf | Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Radians | Degrees
        | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Atan2 | Pow | Exp
        | Log | Exp2 | Log2 | Sqrt | InverseSqrt | FMin | FMax | FClamp | FMix | Step | SmoothStep | Fma | NMin
        | NMax | NClamp => Signature::Uniform(Float),
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => Signature::Uniform(Bool),
        IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual | ULessThan
        | SLessThan | ULessThanEqual | SLessThanEqual => Signature::Test(Int),
        FOrdEqual
        | FUnordEqual
        | FOrdNotEqual
        | FUnordNotEqual
        | FOrdLessThan
        | FUnordLessThan
        | FOrdGreaterThan
        | FUnordGreaterThan
        | FOrdLessThanEqual
        | FUnordLessThanEqual
        | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual
        | IsNan
        | IsInf => Signature::Test(Float),
        ConvertFToU | ConvertFToS | ConvertFToUSat | ConvertFToSSat | PackHalfTowardZero => {
            Signature::Conversion(Float, Int)
        }
        ConvertSToF | ConvertUToF => Signature::Conversion(Int, Float),
        UConvert | SConvert | BitCount => Signature::Conversion(Int, Int),
        FConvert => Signature::Conversion(Float, Float),
        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => Signature::Scaling(Int),
        Ldexp => Signature::Scaling(Float),
        _ => return None,
    })
}
