//! The operations with two results, of which GLSL gives one through an `out` parameter.

use relume_ir::{Error, Op, Result};

use super::Lowered;
use crate::lower::Lowering;
use crate::lower::declare::Helper;
use crate::lower::operation::Operation;
use crate::profile::features;
use crate::syntax::Family::{Int, Uint};
use crate::syntax::{Expr, Kind, Numeric, Operator, Relation, Stmt};

impl Lowering<'_> {
    pub(super) fn two_results(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        use Op::*;
        let halves = match operation.op {
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.extended_arithmetic(operation)?,
            ModfStruct | FrexpStruct => {
                let [_, second] = self.half_types(operation)?;
                self.split_float(operation, second)?
            }
            Modf | Frexp => {
                let place = self.place(operation.id(1)?)?;
                let second_type = self.numeric(place.ty)?;
                let [first, second] = self.split_float(operation, second_type)?;
                self.store(place, second)?;
                return Ok(Some(Lowered::Value(first)));
            }
            _ => return Ok(None),
        };
        self.pair(operation, halves).map(Some)
    }

    fn half_types(&mut self, operation: Operation) -> Result<[Numeric; 2]> {
        let [first, second] = self.module.types.members(operation.ty) else {
            return Err(Error::malformed(format!("{} does not give a pair", operation.op)));
        };
        Ok([self.numeric(first.ty)?, self.numeric(second.ty)?])
    }

    /// `modf` or `frexp`, whose second result is to have a type.
    fn split_float(&mut self, operation: Operation, wanted: Numeric) -> Result<[Expr; 2]> {
        let operand = operation.id(0)?;
        let ty = self.numeric_of(operand)?;
        let (name, native) = match operation.op {
            Op::Modf | Op::ModfStruct => ("modf", ty),
            _ => ("frexp", Numeric::INT.with_lanes(ty.lanes)),
        };
        let second = Expr::from(self.numeric_temporary(native));
        let arguments = [self.value(operand)?, second.clone().wrap(Kind::Out)];
        let first = self.hold(ty, Expr::call(name, arguments));
        let second =
            if native.bits == wanted.bits { second.cast(native, wanted) } else { Expr::call(wanted.name(), [second]) };
        Ok([first, second])
    }

    fn extended_arithmetic(&mut self, operation: Operation) -> Result<[Expr; 2]> {
        let [declared, _] = self.half_types(operation)?;
        let ty = declared.with_family(if operation.op == Op::SMulExtended { Int } else { Uint });
        let left = self.value_as(operation.id(0)?, ty.family)?;
        let right = self.value_as(operation.id(1)?, ty.family)?;
        let halves = if ty.bits == 32 && self.has(features::BIT_FUNCTIONS) {
            self.extended_by_function(operation.op, ty, left, right)
        } else {
            self.extended_by_operators(operation.op, ty, left, right)
        };
        Ok(halves.map(|half| half.cast(ty, declared)))
    }

    fn extended_by_function(&mut self, op: Op, ty: Numeric, left: Expr, right: Expr) -> [Expr; 2] {
        let low = Expr::from(self.numeric_temporary(ty));
        let high = Expr::from(self.numeric_temporary(ty));
        let mut arguments = vec![left, right, high.clone().wrap(Kind::Out)];
        match op {
            Op::IAddCarry => self.assign(low.clone(), Expr::call("uaddCarry", arguments)),
            Op::ISubBorrow => self.assign(low.clone(), Expr::call("usubBorrow", arguments)),
            _ => {
                arguments.push(low.clone().wrap(Kind::Out));
                let name = if op == Op::SMulExtended { "imulExtended" } else { "umulExtended" };
                self.emit(Stmt::Eval(Expr::call(name, arguments)));
            }
        }
        [low, high]
    }

    fn extended_by_operators(&mut self, op: Op, ty: Numeric, left: Expr, right: Expr) -> [Expr; 2] {
        let operator = match op {
            Op::IAddCarry => Operator::Add,
            Op::ISubBorrow => Operator::Subtract,
            _ => Operator::Multiply,
        };
        let low = self.hold(ty, left.clone().binary(operator, right.clone()));
        let high = match op {
            Op::IAddCarry => Expr::call(ty.name(), [Expr::compare(Relation::Less, ty, low.clone(), left)]),
            Op::ISubBorrow => Expr::call(ty.name(), [Expr::compare(Relation::Less, ty, left, right)]),
            _ => self.upper_product(ty, left, right),
        };
        [low, self.hold(ty, high)]
    }

    fn upper_product(&mut self, ty: Numeric, left: Expr, right: Expr) -> Expr {
        let unsigned = ty.with_family(Uint);
        let factors = [left.clone().cast(ty, unsigned), right.clone().cast(ty, unsigned)];
        let upper = self.call_helper(Helper::UpperProduct, unsigned, factors).cast(unsigned, ty);
        if ty.family == Uint {
            return upper;
        }
        // A negative factor, read without its sign, adds the other factor to the upper half.
        let excess = |factor: Expr, other: Expr| {
            let signs = factor.binary(Operator::ShiftRight, Expr::literal(ty, u64::from(ty.bits) - 1));
            signs.binary(Operator::BitAnd, other)
        };
        upper
            .binary(Operator::Subtract, excess(left.clone(), right.clone()))
            .binary(Operator::Subtract, excess(right, left))
    }
}
