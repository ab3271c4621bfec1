//! Operators, comparisons and the built-in functions of mathematics.
//!
//! GLSL takes the sign of an integer operation from its operands, where the IR takes it from the opcode. So operands
//! are cast to the sign that the operation has, or to that of the result if it has none.

use relume_ir::{Op, Result, TypeKind};

use super::{Lowered, Operation};
use crate::lower::declare::Helper;
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Bool, Float, Int, Uint};
use crate::syntax::{Effect, Expr, Family, Kind, Operator, Relation, Unary};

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
        Fma => "fma",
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
        FindSMsb => ("findMSB", Int, Int),
        FindUMsb => ("findMSB", Uint, Int),
        PackSnorm4x8 => ("packSnorm4x8", Uint, Uint),
        PackUnorm4x8 => ("packUnorm4x8", Uint, Uint),
        PackSnorm2x16 => ("packSnorm2x16", Uint, Uint),
        PackUnorm2x16 => ("packUnorm2x16", Uint, Uint),
        PackHalf2x16 => ("packHalf2x16", Uint, Uint),
        PackDouble2x32 => ("packDouble2x32", Uint, Float),
        UnpackSnorm4x8 => ("unpackSnorm4x8", Uint, Float),
        UnpackUnorm4x8 => ("unpackUnorm4x8", Uint, Float),
        UnpackSnorm2x16 => ("unpackSnorm2x16", Uint, Float),
        UnpackUnorm2x16 => ("unpackUnorm2x16", Uint, Float),
        UnpackHalf2x16 => ("unpackHalf2x16", Uint, Float),
        UnpackDouble2x32 => ("unpackDouble2x32", Uint, Uint),
        _ => return None,
    })
}

/// The relation, the family of the operands if the operation has one, and whether the outcome is negated.
fn relation(op: Op) -> Option<(Relation, Option<Family>, bool)> {
    use Op::*;
    use Relation::*;
    let float = Some(Float);
    let signed = Some(Int);
    let unsigned = Some(Uint);
    Some(match op {
        IEqual | LogicalEqual | FOrdEqual => (Equal, None, false),
        INotEqual | LogicalNotEqual | FUnordNotEqual => (NotEqual, None, false),
        ULessThan => (Less, unsigned, false),
        ULessThanEqual => (LessEqual, unsigned, false),
        UGreaterThan => (Greater, unsigned, false),
        UGreaterThanEqual => (GreaterEqual, unsigned, false),
        SLessThan => (Less, signed, false),
        SLessThanEqual => (LessEqual, signed, false),
        SGreaterThan => (Greater, signed, false),
        SGreaterThanEqual => (GreaterEqual, signed, false),
        FOrdLessThan => (Less, float, false),
        FOrdLessThanEqual => (LessEqual, float, false),
        FOrdGreaterThan => (Greater, float, false),
        FOrdGreaterThanEqual => (GreaterEqual, float, false),
        FUnordLessThan => (GreaterEqual, float, true),
        FUnordLessThanEqual => (Greater, float, true),
        FUnordGreaterThan => (LessEqual, float, true),
        FUnordGreaterThanEqual => (Less, float, true),
        _ => return None,
    })
}

fn compare(relation: Relation, family: Family, operands: Vec<Expr>, is_vector: bool) -> Expr {
    let function = match relation {
        _ if !is_vector => return Expr::new(Kind::Compare(relation, family), operands),
        Relation::Less => "lessThan",
        Relation::LessEqual => "lessThanEqual",
        Relation::Greater => "greaterThan",
        Relation::GreaterEqual => "greaterThanEqual",
        Relation::Equal => "equal",
        Relation::NotEqual => "notEqual",
    };
    Expr::call(function, operands)
}

fn negate(truth: Expr, is_vector: bool) -> Expr {
    if is_vector { Expr::call("not", [truth]) } else { truth.negated() }
}

/// `&&` or `||`, which GLSL has for scalars only.
fn connect(operator: Operator, left: Expr, right: Expr, is_vector: bool) -> Expr {
    match operator {
        _ if !is_vector => left.binary(operator, right),
        Operator::And => Expr::call("mix", [left.clone(), right, left]),
        _ => Expr::call("mix", [right, left.clone(), left]),
    }
}

impl Lowering<'_> {
    pub(super) fn operator(&mut self, operation: Operation) -> Result<Option<Expr>> {
        use Op::*;
        let (kind, family) = match operation.op {
            FAdd | IAdd => (Kind::Binary(Operator::Add), None),
            FSub | ISub => (Kind::Binary(Operator::Subtract), None),
            FMul | IMul => (Kind::Binary(Operator::Multiply), None),
            FDiv => (Kind::Binary(Operator::Divide), None),
            UDiv => (Kind::Binary(Operator::Divide), Some(Uint)),
            SDiv => (Kind::Binary(Operator::Divide), Some(Int)),
            UMod => (Kind::Binary(Operator::Modulo), Some(Uint)),
            SMod => (Kind::Binary(Operator::Modulo), Some(Int)),
            BitwiseAnd => (Kind::Binary(Operator::BitAnd), None),
            BitwiseOr => (Kind::Binary(Operator::BitOr), None),
            BitwiseXor => (Kind::Binary(Operator::BitXor), None),
            ShiftLeftLogical => (Kind::Binary(Operator::ShiftLeft), None),
            ShiftRightLogical => (Kind::Binary(Operator::ShiftRight), Some(Uint)),
            ShiftRightArithmetic => (Kind::Binary(Operator::ShiftRight), Some(Int)),
            FNegate | SNegate => (Kind::Unary(Unary::Negate), None),
            Not => (Kind::Unary(Unary::Complement), None),
            VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix => {
                let operands = [self.value(operation.id(0)?)?, self.value(operation.id(1)?)?];
                return Ok(Some(Expr::new(Kind::Mixed(Operator::Multiply), operands)));
            }
            _ => return self.derived_operator(operation),
        };
        let family = family.unwrap_or(self.numeric(operation.ty)?.family);
        let first = self.value_as(operation.id(0)?, family)?;
        let operands = match kind {
            Kind::Binary(Operator::ShiftLeft | Operator::ShiftRight) => vec![first, self.shift_count(operation)?],
            Kind::Binary(_) => vec![first, self.value_as(operation.id(1)?, family)?],
            _ => vec![first],
        };
        self.result_from(operation, family, Expr::new(kind, operands)).map(Some)
    }

    /// A count may have either sign, and a constant one reads best without a suffix.
    fn shift_count(&mut self, operation: Operation) -> Result<Expr> {
        let count = operation.id(1)?;
        if self.module.values.is_constant(count) { self.value_as(count, Int) } else { self.value(count) }
    }

    /// The operations that take more than one operator.
    fn derived_operator(&mut self, operation: Operation) -> Result<Option<Expr>> {
        let is_vector = self.module.types.is_vector(operation.ty);
        Ok(Some(match operation.op {
            Op::LogicalNot => negate(self.value(operation.id(0)?)?, is_vector),
            Op::LogicalAnd | Op::LogicalOr => {
                let operator = if operation.op == Op::LogicalAnd { Operator::And } else { Operator::Or };
                connect(operator, self.value(operation.id(0)?)?, self.value(operation.id(1)?)?, is_vector)
            }
            Op::SRem => {
                let left = self.value_as(operation.id(0)?, Int)?;
                let right = self.value_as(operation.id(1)?, Int)?;
                let multiple = left.clone().binary(Operator::Divide, right.clone()).binary(Operator::Multiply, right);
                self.result_from(operation, Int, left.binary(Operator::Subtract, multiple))?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn comparison(&mut self, operation: Operation) -> Result<Option<Expr>> {
        let is_vector = self.module.types.is_vector(operation.ty);
        let pair = || Ok::<_, relume_ir::Error>([operation.id(0)?, operation.id(1)?]);
        let (truth, is_negated) = if let Some((relation, family, is_negated)) = relation(operation.op) {
            let [left, right] = pair()?;
            let variable = if self.module.values.is_constant(left) { right } else { left };
            let family = family.unwrap_or(self.numeric_of(variable)?.family);
            (compare(relation, family, self.values_as(&[left, right], family)?, is_vector), is_negated)
        } else if matches!(operation.op, Op::FOrdNotEqual | Op::FUnordEqual) {
            // `!=` is true of a NaN.
            let operands = self.values(&pair()?)?;
            let [less, greater] =
                [Relation::Less, Relation::Greater].map(|it| compare(it, Float, operands.clone(), is_vector));
            (connect(Operator::Or, less, greater, is_vector), operation.op == Op::FUnordEqual)
        } else {
            return Ok(None);
        };
        Ok(Some(if is_negated { negate(truth, is_vector) } else { truth }))
    }

    pub(super) fn function_call(&mut self, operation: Operation) -> Result<Option<Expr>> {
        if let Some(name) = plain_function(operation.op) {
            let effect = if operation.op.effects().convergent { Effect::Convergent } else { Effect::None };
            return Ok(Some(Expr::call_with(effect, name, self.values(operation.ids)?)));
        }
        if let Some((name, operands, result)) = integer_function(operation.op) {
            let call = Expr::call(name, self.values_as(operation.ids, operands)?);
            return self.result_from(operation, result, call).map(Some);
        }
        let helper = match operation.op {
            Op::FRem => Helper::FloatRemainder,
            Op::NMin => Helper::NumberMin,
            Op::NClamp if self.clamps_to_unit(operation) => {
                let ty = self.numeric(operation.ty)?;
                let operand = self.value(operation.id(0)?)?;
                return Ok(Some(self.call_helper(Helper::Saturate, ty, vec![operand])));
            }
            Op::NMax | Op::NClamp => Helper::NumberMax,
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                return self.integer_dot(operation).map(Some);
            }
            Op::QuantizeToF16 => return self.quantize(operation).map(Some),
            _ => return self.bit_function(operation),
        };
        let ty = self.numeric(operation.ty)?;
        let mut operands = self.values(operation.ids)?;
        let upper_bound = operands.split_off(operands.len().min(2)).pop();
        let call = self.call_helper(helper, ty, operands);
        Ok(Some(match upper_bound {
            Some(bound) => self.call_helper(Helper::NumberMin, ty, vec![call, bound]),
            None => call,
        }))
    }

    fn clamps_to_unit(&self, operation: Operation) -> bool {
        let one = match self.module.types.shape(operation.ty).map(|shape| shape.scalar.bits) {
            Some(16) => half::f16::ONE.to_bits().into(),
            Some(32) => 1f32.to_bits().into(),
            _ => 1f64.to_bits(),
        };
        operation.ids.iter().skip(1).map(|&bound| self.module.values.splat_bits(bound)).eq([Some(0), Some(one)])
    }

    fn quantize(&mut self, operation: Operation) -> Result<Expr> {
        let ty = self.numeric(operation.ty)?;
        let value = self.value(operation.id(0)?)?;
        Ok(self.call_helper_by_lane(Helper::Quantize, ty, value))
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
            // GLSL's result is as wide as the components.
            let value = self.value_as(operation.id(position)?, family)?;
            let wide = result.with_lanes(factor.lanes);
            arguments.push(if factor.bits == wide.bits {
                value
            } else {
                Expr::call(wide.with_family(family).name(), [value])
            });
        }
        arguments.extend(self.values_as(&operation.ids[2..], families[0])?);
        let name =
            ["dot", if is_packed { "Packed4x8" } else { "" }, if arguments.len() > 2 { "AccSat" } else { "" }, "EXT"];
        self.result_from(operation, families[0], Expr::call(name.concat(), arguments))
    }

    fn bit_function(&mut self, operation: Operation) -> Result<Option<Expr>> {
        use Op::*;
        let (name, family, fields) = match operation.op {
            BitFieldUExtract => ("bitfieldExtract", Some(Uint), 1),
            BitFieldSExtract => ("bitfieldExtract", Some(Int), 1),
            BitFieldInsert => ("bitfieldInsert", None, 2),
            BitReverse => ("bitfieldReverse", None, 1),
            Ldexp => ("ldexp", None, 1),
            BitCount | FindILsb => {
                let operand = operation.id(0)?;
                let call =
                    Expr::call(if operation.op == BitCount { "bitCount" } else { "findLSB" }, [self.value(operand)?]);
                let from = self.numeric_of(operand)?;
                let to = self.numeric(operation.ty)?;
                return Ok(Some(if from.bits == to.bits {
                    self.result_from(operation, Int, call)?
                } else {
                    Expr::call(to.name(), [call])
                }));
            }
            _ => return Ok(None),
        };
        let family = family.unwrap_or(self.numeric(operation.ty)?.family);
        let mut arguments = Vec::new();
        for (position, &id) in operation.ids.iter().enumerate() {
            arguments.push(if position < fields { self.value_as(id, family)? } else { self.word_as(id, Int)? });
        }
        self.result_from(operation, family, Expr::call(name, arguments)).map(Some)
    }

    /// The operations that GLSL gives an `out` parameter.
    pub(super) fn two_results(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        use Op::*;
        let (name, operands, results) = match operation.op {
            IAddCarry => ("uaddCarry", Uint, [Uint, Uint]),
            ISubBorrow => ("usubBorrow", Uint, [Uint, Uint]),
            UMulExtended => ("umulExtended", Uint, [Uint, Uint]),
            SMulExtended => ("imulExtended", Int, [Int, Int]),
            Modf | ModfStruct => ("modf", Bool, [Float, Float]),
            Frexp | FrexpStruct => ("frexp", Bool, [Float, Int]),
            _ => return Ok(None),
        };
        let has_pointer = matches!(operation.op, Modf | Frexp);
        let types = match (self.module.types.kind(operation.ty), self.module.types.members(operation.ty)) {
            _ if has_pointer => [operation.ty, self.pointee(operation.id(1)?)?],
            (TypeKind::Struct { .. }, [first, second]) => [first.ty, second.ty],
            _ => return Err(relume_ir::Error::malformed(format!("{} does not give a pair", operation.op))),
        };
        let declared = [self.numeric(types[0])?, self.numeric(types[1])?];
        if declared.iter().any(|ty| ty.is_integer() && ty.bits != 32) {
            return Err(inexpressible(format_args!("{} on integers that do not have 32 bits", operation.op)));
        }
        let native = [0, 1].map(|index| declared[index].with_family(results[index]));
        let [first, second] = native.map(|ty| self.numeric_temporary(ty));
        let mut arguments =
            self.values_as(&operation.ids[..operation.ids.len() - usize::from(has_pointer)], operands)?;
        arguments.push(Expr::from(second).wrap(Kind::Out));
        if matches!(operation.op, UMulExtended | SMulExtended) {
            arguments.push(Expr::from(first).wrap(Kind::Out));
            self.emit(crate::syntax::Stmt::Eval(Expr::call(name, arguments)));
        } else {
            self.assign(first, Expr::call(name, arguments));
        }
        let [first, second] =
            [(first, 0), (second, 1)].map(|(local, at)| Expr::from(local).cast(native[at], declared[at]));
        if has_pointer {
            let place = self.place(operation.id(1)?)?;
            return self.store(place, second).map(|()| Some(Lowered::Value(first)));
        }
        self.pair(operation, [first, second]).map(Some)
    }
}
