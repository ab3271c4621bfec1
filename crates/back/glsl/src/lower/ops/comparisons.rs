//! Comparisons and logic. GLSL has operators for scalars only, and functions for some of it on vectors.

use relume_ir::{Op, Result};

use crate::lower::Lowering;
use crate::lower::operation::Operation;
use crate::profile::features;
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Expr, Family, Kind, Numeric, Operator, Relation};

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

fn negate(truth: Expr, ty: Numeric) -> Expr {
    if ty.lanes > 1 { Expr::call("not", [truth]) } else { truth.negated() }
}

impl Lowering<'_> {
    pub(super) fn comparison(&mut self, operation: Operation) -> Result<Option<Expr>> {
        use Op::*;
        if let Some((relation, family, is_negated)) = relation(operation.op) {
            let truth = self.relate(operation, relation, family)?;
            return Ok(Some(if is_negated { negate(truth, self.numeric(operation.ty)?) } else { truth }));
        }
        Ok(Some(match operation.op {
            FOrdNotEqual => self.ordered_inequality(operation)?,
            FUnordEqual => negate(self.ordered_inequality(operation)?, self.numeric(operation.ty)?),
            LogicalNot => negate(self.value(operation.id(0)?)?, self.numeric(operation.ty)?),
            LogicalAnd | LogicalOr => {
                let operator = if operation.op == LogicalAnd { Operator::And } else { Operator::Or };
                let left = self.value(operation.id(0)?)?;
                let right = self.value(operation.id(1)?)?;
                let ty = self.numeric(operation.ty)?;
                self.connect(operator, left, right, ty)
            }
            _ => return Ok(None),
        }))
    }

    /// Without a family, the operands are compared with the sign of the one that is not a constant.
    fn relate(&mut self, operation: Operation, relation: Relation, family: Option<Family>) -> Result<Expr> {
        let left = operation.id(0)?;
        let right = operation.id(1)?;
        let variable = if self.module.values.is_constant(left) { right } else { left };
        let ty = self.numeric_of(variable)?;
        let ty = ty.with_family(family.unwrap_or(ty.family));
        let left = self.value_as(left, ty.family)?;
        let right = self.value_as(right, ty.family)?;
        Ok(Expr::compare(relation, ty, left, right))
    }

    /// `!=` is true of a NaN, so this is `a < b || a > b`.
    fn ordered_inequality(&mut self, operation: Operation) -> Result<Expr> {
        let less = self.relate(operation, Relation::Less, None)?;
        let greater = self.relate(operation, Relation::Greater, None)?;
        let ty = self.numeric(operation.ty)?;
        Ok(self.connect(Operator::Or, less, greater, ty))
    }

    /// `&&` or `||` on booleans of a type.
    fn connect(&self, operator: Operator, left: Expr, right: Expr, ty: Numeric) -> Expr {
        if ty.lanes == 1 {
            return left.binary(operator, right);
        }
        if operator == Operator::And {
            self.choose_by_lane(left.clone(), right, left, ty)
        } else {
            self.choose_by_lane(left.clone(), left, right, ty)
        }
    }

    /// Takes each component from `yes` where the condition has `true`, and from `no` elsewhere.
    pub(super) fn choose_by_lane(&self, condition: Expr, yes: Expr, no: Expr, ty: Numeric) -> Expr {
        if ty.family == Float || self.has(features::INTEGER_MIX) {
            return Expr::call("mix", [no, yes, condition]);
        }
        let mut parts = Vec::new();
        for lane in 0..ty.lanes {
            let operands = [&condition, &yes, &no].map(|vector| vector.clone().swizzle(ty.lanes, [lane]));
            parts.push(Expr::new(Kind::Select, operands));
        }
        Expr::new(Kind::Vector(ty), parts)
    }
}
