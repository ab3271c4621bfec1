//! The operators of arithmetic and on bits.
//!
//! GLSL takes the sign of an integer operation from its operands, where the IR takes it from the opcode. So operands
//! are cast to the sign that the operation has, or to that of the result if it has none.

use relume_ir::{Op, Result};

use crate::lower::Lowering;
use crate::lower::declare::Helper;
use crate::lower::operation::Operation;
use crate::syntax::Family::{Int, Uint};
use crate::syntax::{Expr, Kind, Operator, Unary};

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
            SMod if self.is_opengl() => return self.signed_modulo(operation).map(Some),
            SRem => return self.signed_remainder(operation).map(Some),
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
            _ => return Ok(None),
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

    fn signed_remainder(&mut self, operation: Operation) -> Result<Expr> {
        let dividend = self.value_as(operation.id(0)?, Int)?;
        let divisor = self.value_as(operation.id(1)?, Int)?;
        let quotient = dividend.clone().binary(Operator::Divide, divisor.clone());
        let multiple = quotient.binary(Operator::Multiply, divisor);
        self.result_from(operation, Int, dividend.binary(Operator::Subtract, multiple))
    }

    fn signed_modulo(&mut self, operation: Operation) -> Result<Expr> {
        let ty = self.numeric(operation.ty)?.with_family(Int);
        let operands = self.values_as(operation.ids, Int)?;
        let call = self.call_helper(Helper::SignedModulo, ty, operands);
        self.result_from(operation, Int, call)
    }
}
