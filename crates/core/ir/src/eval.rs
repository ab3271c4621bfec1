//! The arithmetic of the componentwise operations, on the bits of one component.
//!
//! The folder and the interpreter share it, so they cannot disagree. Bits are zero-extended to 64. Floats follow
//! IEEE 754 with denormals, rounding to nearest even.

mod float;
mod integer;

pub use float::{float_from_bits, float_to_bits, half_toward_zero};

use crate::{Op, Scalar, ScalarKind, Signature};

/// What an operation gives for constant operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evaluated {
    /// The result that SPIR-V specifies, whatever the rounding mode.
    Exact(u64),
    /// The correctly rounded result.
    Rounded(u64),
    /// A result within the precision that Vulkan allows. Devices differ in the last bits.
    Approximate(u64),
    /// SPIR-V leaves the result undefined for these operands.
    Undefined,
}

impl Evaluated {
    /// The result, however precise, unless it is undefined.
    pub fn bits(self) -> Option<u64> {
        match self {
            Evaluated::Exact(bits) | Evaluated::Rounded(bits) | Evaluated::Approximate(bits) => Some(bits),
            Evaluated::Undefined => None,
        }
    }
}

/// An operand: its type and its bits.
pub type Operand = (Scalar, u64);

/// Evaluates an operation that has a [`Signature`], or a bit-field operation. Anything else gives `None`.
pub fn evaluate(op: Op, result: Scalar, operands: &[Operand]) -> Option<Evaluated> {
    use ScalarKind::{Float, Int};
    if operands.len() != op.required_ids() {
        return None;
    }
    let (source, _) = *operands.first()?;
    let mut bits = [0; 4];
    for (slot, operand) in bits.iter_mut().zip(operands) {
        *slot = operand.1;
    }
    Some(match op.signature() {
        Some(Signature::Uniform(Float)) => float::arithmetic(op, result, bits)?,
        Some(Signature::Test(Float)) => Evaluated::Exact(float::test(op, source, bits)?.into()),
        Some(Signature::Scaling(Float)) => float::scale(result, bits[0], operands[1].0.signed(bits[1])),
        Some(Signature::Conversion(Float, Int)) => float::to_integer(op, result, source, bits[0]),
        Some(Signature::Conversion(Int, Float)) => float::from_integer(op, result, source, bits[0]),
        Some(Signature::Conversion(Float, _)) => float::convert(result, source, bits[0]),
        Some(Signature::Test(_)) => Evaluated::Exact(integer::compare(op, source, bits)?.into()),
        _ => integer::arithmetic(op, result, source, bits)?,
    })
}
