//! Instructions as statements. Each module takes one family of operations, and gives `None` for the others.

mod arithmetic;
mod composites;
mod conversions;
mod images;
mod memory;
mod stages;
mod subgroups;
mod synchronization;

use relume_ir::{Error, Location, Module, Op, Result, Source, Type, Value};

use super::{Lowering, inexpressible};
use crate::syntax::{Effect, Expr, Family, Numeric, Stmt};

/// An instruction, or the operation of a specialization constant.
#[derive(Clone, Copy)]
pub struct Operation<'m> {
    pub value: Value,
    pub op: Op,
    pub ty: Type,
    pub ids: &'m [Value],
    pub literals: &'m [u32],
}

impl<'m> Operation<'m> {
    pub fn of(module: &'m Module, value: Value) -> Self {
        let values = &module.values;
        Self {
            value,
            op: values.op(value),
            ty: values.ty(value),
            ids: values.ids(value),
            literals: values.literals(value),
        }
    }

    fn id(&self, index: usize) -> Result<Value> {
        self.ids.get(index).copied().ok_or_else(|| Error::malformed(format!("{} lacks an operand", self.op)))
    }
}

/// What is left to do for an instruction.
enum Lowered {
    /// Assign this to its local.
    Value(Expr),
    /// Evaluate this.
    Effect(Expr),
    Done,
}

impl Lowering<'_> {
    pub(super) fn instruction(&mut self, value: Value) -> Result<()> {
        let operation = Operation::of(self.module, value);
        if !super::variables::is_place(self.module, value) {
            self.comment(self.module.values[value].location);
        }
        match self.operation(operation)?.ok_or_else(|| inexpressible(operation.op))? {
            Lowered::Value(expr) if operation.ty != Type::VOID => {
                let local = self.local(value)?;
                self.assign(local, expr);
            }
            Lowered::Value(expr) | Lowered::Effect(expr) => self.emit(Stmt::Eval(expr)),
            Lowered::Done => {}
        }
        Ok(())
    }

    fn operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        if let Some(lowered) = self.memory_operation(operation)? {
            return Ok(Some(lowered));
        }
        if let Some(expr) = self.computation(operation)? {
            return Ok(Some(Lowered::Value(expr)));
        }
        for family in [
            Self::image_operation,
            Self::update,
            Self::two_results,
            Self::synchronization,
            Self::subgroup_operation,
            Self::stage_operation,
        ] {
            if let Some(lowered) = family(self, operation)? {
                return Ok(Some(lowered));
            }
        }
        Ok(None)
    }

    /// An operation that is one expression of its operands.
    pub(super) fn computation(&mut self, operation: Operation) -> Result<Option<Expr>> {
        for family in [Self::composition, Self::operator, Self::comparison, Self::function_call, Self::conversion] {
            if let Some(expr) = family(self, operation)? {
                return Ok(Some(expr));
            }
        }
        Ok(None)
    }

    /// In the debug mode, says where the next statement came from.
    pub(super) fn comment(&mut self, location: Location) {
        let text = match self.module.source(location) {
            _ if !self.options.is_debug => return,
            Source::Unknown => return,
            Source::Address(address) | Source::Offset(address) => format!("{address:#06x}"),
            Source::Line { line, .. } => format!("line {line}"),
        };
        self.emit(Stmt::Comment(text));
    }

    fn values(&mut self, ids: &[Value]) -> Result<Vec<Expr>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// An operand. If it is an integer, it gets the sign of `family`.
    fn value_as(&mut self, value: Value, family: Family) -> Result<Expr> {
        let ty = self.numeric_of(value)?;
        let expr = self.value(value)?;
        Ok(if ty.is_integer() && ty.with_family(family).is_integer() {
            expr.cast(ty, ty.with_family(family))
        } else {
            expr
        })
    }

    fn values_as(&mut self, ids: &[Value], family: Family) -> Result<Vec<Expr>> {
        ids.iter().map(|&id| self.value_as(id, family)).collect()
    }

    /// An integer operand as `int` or `uint`, or as a vector of them.
    fn word_as(&mut self, value: Value, family: Family) -> Result<Expr> {
        let ty = self.numeric_of(value)?;
        let expr = self.value_as(value, family)?;
        Ok(if ty.is_integer() && ty.bits != 32 {
            Expr::call(ty.with_family(family).with_bits(32).name(), [expr])
        } else {
            expr
        })
    }

    /// An operand that must be a constant.
    fn number(&self, value: Value) -> Result<u32> {
        let bits = self.module.values.bits(value).map(|bits| bits as u32);
        bits.ok_or_else(|| inexpressible("a scope, a direction or memory semantics that are not constant"))
    }

    /// Gives the type of an operation's result to an expression whose components are of `family`.
    fn result_from(&mut self, operation: Operation, family: Family, expr: Expr) -> Result<Expr> {
        let ty = self.numeric(operation.ty)?;
        Ok(expr.cast(ty.with_family(family), ty))
    }

    /// Like [`result_from`](Self::result_from), for a built-in function whose integers always have 32 bits.
    fn result_from_word(&mut self, operation: Operation, family: Family, expr: Expr) -> Result<Expr> {
        let ty = self.numeric(operation.ty)?;
        if ty.bits == 32 { self.result_from(operation, family, expr) } else { Ok(Expr::call(ty.name(), [expr])) }
    }

    /// The selector of a switch, and the type of its cases.
    pub(super) fn selector(&mut self, selector: Value) -> Result<(Expr, Numeric)> {
        let ty = self.numeric_of(selector)?;
        match ty.bits {
            32 => Ok((self.value(selector)?, ty)),
            64 => Err(inexpressible("a switch on 64 bits")),
            _ => Ok((self.word_as(selector, Family::Uint)?, Numeric::UINT)),
        }
    }
}

/// A call that is made for its effect.
fn command(name: impl Into<crate::syntax::Name>, arguments: impl Into<Vec<Expr>>) -> Expr {
    Expr::call_with(Effect::Writes, name, arguments)
}
