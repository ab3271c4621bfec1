//! The built-in functions of mathematics, and the helpers that stand in where GLSL has none.

use relume_ir::{Op, Result};

use crate::lower::declare::Helper;
use crate::lower::operation::Operation;
use crate::lower::{Lowering, inexpressible};
use crate::profile::features;
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Effect, Expr, Family, Operator};

/// The built-in function that is exactly an operation on floats or booleans.
fn plain_function(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        Dot => "dot",
        OuterProduct => "outerProduct",
        Transpose => "transpose",
        Determinant => "determinant",
        MatrixInverse => "inverse",
        Any => "any",
        All => "all",
        IsNan => "isnan",
        IsInf => "isinf",
        FMod => "mod",
        Round => "round",
        RoundEven => "roundEven",
        Trunc => "trunc",
        FAbs => "abs",
        FSign => "sign",
        Floor => "floor",
        Ceil => "ceil",
        Fract => "fract",
        Radians => "radians",
        Degrees => "degrees",
        Sin => "sin",
        Cos => "cos",
        Tan => "tan",
        Asin => "asin",
        Acos => "acos",
        Atan | Atan2 => "atan",
        Sinh => "sinh",
        Cosh => "cosh",
        Tanh => "tanh",
        Asinh => "asinh",
        Acosh => "acosh",
        Atanh => "atanh",
        Pow => "pow",
        Exp => "exp",
        Log => "log",
        Exp2 => "exp2",
        Log2 => "log2",
        Sqrt => "sqrt",
        InverseSqrt => "inversesqrt",
        FMin => "min",
        FMax => "max",
        FClamp => "clamp",
        FMix => "mix",
        Step => "step",
        SmoothStep => "smoothstep",
        Length => "length",
        Distance => "distance",
        Cross => "cross",
        Normalize => "normalize",
        FaceForward => "faceforward",
        Reflect => "reflect",
        Refract => "refract",
        DPdx => "dFdx",
        DPdy => "dFdy",
        Fwidth => "fwidth",
        DPdxFine => "dFdxFine",
        DPdyFine => "dFdyFine",
        FwidthFine => "fwidthFine",
        DPdxCoarse => "dFdxCoarse",
        DPdyCoarse => "dFdyCoarse",
        FwidthCoarse => "fwidthCoarse",
        _ => return None,
    })
}

/// A built-in function on integers, with the family of its integer operands and that of its result.
fn integer_function(op: Op) -> Option<(&'static str, Family, Family)> {
    use Op::*;
    Some(match op {
        SAbs => ("abs", Int, Int),
        SSign => ("sign", Int, Int),
        SMin => ("min", Int, Int),
        SMax => ("max", Int, Int),
        SClamp => ("clamp", Int, Int),
        UMin => ("min", Uint, Uint),
        UMax => ("max", Uint, Uint),
        UClamp => ("clamp", Uint, Uint),
        PackSnorm2x16 => ("packSnorm2x16", Uint, Uint),
        PackUnorm2x16 => ("packUnorm2x16", Uint, Uint),
        PackHalf2x16 => ("packHalf2x16", Uint, Uint),
        PackDouble2x32 => ("packDouble2x32", Uint, Float),
        UnpackSnorm2x16 => ("unpackSnorm2x16", Uint, Float),
        UnpackUnorm2x16 => ("unpackUnorm2x16", Uint, Float),
        UnpackHalf2x16 => ("unpackHalf2x16", Uint, Float),
        UnpackDouble2x32 => ("unpackDouble2x32", Uint, Uint),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn mathematical_function(&mut self, operation: Operation) -> Result<Option<Expr>> {
        use Op::*;
        if let Some(mut name) = plain_function(operation.op) {
            // A coarse derivative may be as fine as the device likes.
            if !self.has(features::DERIVATIVE_CONTROL) {
                name = name.trim_end_matches("Coarse");
            }
            let effect = if operation.op.effects().convergent { Effect::Convergent } else { Effect::None };
            return Ok(Some(Expr::call_with(effect, name, self.values(operation.ids)?)));
        }
        if let Some((name, operands, result)) = integer_function(operation.op) {
            let call = Expr::call(name, self.values_as(operation.ids, operands)?);
            return self.result_from(operation, result, call).map(Some);
        }
        Ok(Some(match operation.op {
            Fma => self.multiply_add(operation)?,
            FRem => self.helper_operation(Helper::FloatRemainder, operation)?,
            NMin => self.helper_operation(Helper::NumberMin, operation)?,
            NMax => self.helper_operation(Helper::NumberMax, operation)?,
            NClamp => self.number_clamp(operation)?,
            Ldexp => Expr::call("ldexp", [self.value(operation.id(0)?)?, self.word_as(operation.id(1)?, Int)?]),
            QuantizeToF16 => self.quantize(operation)?,
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(operation)?,
            _ => return Ok(None),
        }))
    }

    /// SPIR-V lets a device round twice, so a version without `fma` may as well.
    fn multiply_add(&mut self, operation: Operation) -> Result<Expr> {
        let left = self.value(operation.id(0)?)?;
        let right = self.value(operation.id(1)?)?;
        let addend = self.value(operation.id(2)?)?;
        if self.has(features::FUSED_MULTIPLY_ADD) {
            return Ok(Expr::call("fma", [left, right, addend]));
        }
        Ok(left.binary(Operator::Multiply, right).binary(Operator::Add, addend))
    }

    fn helper_operation(&mut self, helper: Helper, operation: Operation) -> Result<Expr> {
        let ty = self.numeric(operation.ty)?;
        let operands = self.values(operation.ids)?;
        Ok(self.call_helper(helper, ty, operands))
    }

    fn number_clamp(&mut self, operation: Operation) -> Result<Expr> {
        let ty = self.numeric(operation.ty)?;
        let value = self.value(operation.id(0)?)?;
        let lowest = operation.id(1)?;
        let highest = operation.id(2)?;
        let one = match ty.bits {
            16 => half::f16::ONE.to_bits().into(),
            32 => 1f32.to_bits().into(),
            _ => 1f64.to_bits(),
        };
        let values = &self.module.values;
        if values.splat_bits(lowest) == Some(0) && values.splat_bits(highest) == Some(one) {
            return Ok(self.call_helper(Helper::Saturate, ty, [value]));
        }
        let lowest = self.value(lowest)?;
        let highest = self.value(highest)?;
        let raised = self.call_helper(Helper::NumberMax, ty, [value, lowest]);
        Ok(self.call_helper(Helper::NumberMin, ty, [raised, highest]))
    }

    fn quantize(&mut self, operation: Operation) -> Result<Expr> {
        self.need(features::PACKING)?;
        let ty = self.numeric(operation.ty)?;
        let value = self.value(operation.id(0)?)?;
        Ok(self.call_helper_by_lane(Helper::Quantize, ty, value))
    }

    /// An instruction of `SPV_AMD_shader_trinary_minmax`, which numbers them from 1: the least, the greatest and the
    /// middle of three, each for floats, unsigned and signed integers.
    pub(super) fn choice_among_three(&mut self, operation: Operation) -> Result<Expr> {
        let number = operation.literals.get(1).map_or(0, |number| number.saturating_sub(1));
        let family = [Float, Uint, Int][number as usize % 3];
        let a = self.value_as(operation.id(0)?, family)?;
        let b = self.value_as(operation.id(1)?, family)?;
        let c = self.value_as(operation.id(2)?, family)?;
        let lesser = Expr::call("min", [a.clone(), b.clone()]);
        let greater = Expr::call("max", [a, b]);
        let choice = match number / 3 {
            0 => Expr::call("min", [lesser, c]),
            1 => Expr::call("max", [greater, c]),
            2 => Expr::call("clamp", [c, lesser, greater]),
            _ => return Err(inexpressible("this choice among three")),
        };
        self.result_from(operation, family, choice)
    }

    /// A dot product of integer vectors, or of the four bytes in each of two words.
    fn integer_dot(&mut self, operation: Operation) -> Result<Expr> {
        self.require_vulkan("a dot product of integers")?;
        self.require("GL_EXT_integer_dot_product");
        let families = match operation.op {
            Op::UDot | Op::UDotAccSat => [Uint, Uint],
            Op::SDot | Op::SDotAccSat => [Int, Int],
            _ => [Int, Uint],
        };
        let result = self.numeric(operation.ty)?;
        let factor = self.numeric_of(operation.id(0)?)?;
        let is_packed = factor.lanes == 1;
        if is_packed && result.bits != 32 {
            return Err(inexpressible("a packed dot product whose result does not have 32 bits"));
        }
        let mut arguments = Vec::new();
        for (position, family) in families.into_iter().enumerate() {
            let mut value = self.value_as(operation.id(position)?, family)?;
            // GLSL's result is as wide as the components.
            if factor.bits != result.bits {
                value = Expr::call(result.with_lanes(factor.lanes).with_family(family).name(), [value]);
            }
            arguments.push(value);
        }
        arguments.extend(self.values_as(&operation.ids[2..], families[0])?);
        let packing = if is_packed { "Packed4x8" } else { "" };
        let accumulation = if arguments.len() > 2 { "AccSat" } else { "" };
        self.result_from(operation, families[0], Expr::call(format!("dot{packing}{accumulation}EXT"), arguments))
    }
}
