//! Instructions as statements. Each module takes one family of operations, and gives `None` for the others.

mod arithmetic;
mod atomics;
mod barriers;
mod bits;
mod comparisons;
mod composites;
mod conversions;
mod images;
mod lookup;
mod mathematics;
mod memory;
mod pairs;
mod rays;
mod sampling;
mod stages;
mod subgroups;

use relume_ir::{Attrs, Location, Op, Result, Source, Type, Value};

use super::operation::{Operation, is_float_comparison};
use super::variables::is_place;
use super::{Lowering, inexpressible};
use crate::syntax::{Effect, Expr, Family, Name, Stmt};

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
        let inst = &self.module.values[value];
        if inst.attrs != Attrs::NONE {
            self.admit_decorations(inst.attrs)?;
        }
        if self.options.is_debug && !is_place(self.module, value) {
            self.comment(inst.location);
        }
        self.origin = inst.location;
        let widened = self.widen_operands(operation)?;
        let held = self.hold_constant_operand(operation)?;
        match self.operation(operation)?.ok_or_else(|| inexpressible(operation.op))? {
            Lowered::Value(expr) if operation.ty != Type::VOID => {
                let local = self.local(value)?;
                self.pin_if_precision_changes(operation, local);
                self.store_to_variable(local, operation.ty, expr)?;
            }
            Lowered::Value(expr) | Lowered::Effect(expr) => self.emit(Stmt::Eval(expr)),
            Lowered::Done => {}
        }
        if let Some(constant) = held {
            self.locals[constant] = None;
        }
        self.restore_operands(widened);
        self.origin = Location::NONE;
        Ok(())
    }

    /// Lets a local stand in for one operand of an instruction that a compiler would fold wrongly, and gives that
    /// operand.
    fn hold_constant_operand(&mut self, operation: Operation) -> Result<Option<Value>> {
        let values = &self.module.values;
        let is_fixed = |&id: &Value| values[id].is_global();
        let operand = match (operation.op, operation.ids) {
            // glslang takes a component that a specialization constant picks for another such constant.
            (Op::VectorExtractDynamic, &[_, index]) if is_fixed(&index) && !values.is_constant(index) => index,
            (op, ids @ &[first, ..]) if ids.iter().all(is_fixed) && is_folded_wrongly(op) => first,
            _ => return Ok(None),
        };
        let constant = self.value(operand)?;
        let local = self.temporary(values.ty(operand))?;
        self.assign(local, constant);
        self.locals[operand] = Some(local);
        Ok(Some(operand))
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
            Self::atomic_operation,
            Self::barrier_operation,
            Self::subgroup_operation,
            Self::stage_operation,
            Self::ray_operation,
        ] {
            if let Some(lowered) = family(self, operation)? {
                return Ok(Some(lowered));
            }
        }
        Ok(None)
    }

    /// An operation that is one expression of its operands.
    pub(super) fn computation(&mut self, operation: Operation) -> Result<Option<Expr>> {
        for family in [
            Self::composition,
            Self::operator,
            Self::comparison,
            Self::mathematical_function,
            Self::conversion,
            Self::bit_function,
        ] {
            if let Some(expr) = family(self, operation)? {
                return Ok(Some(expr));
            }
        }
        Ok(None)
    }

    /// In the debug mode, says where the next statement came from.
    pub(super) fn comment(&mut self, location: Location) {
        if !self.options.is_debug {
            return;
        }
        let text = match self.module.source(location) {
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
        if ty.is_integer() && family.is_integer() {
            return Ok(expr.cast(ty, ty.with_family(family)));
        }
        Ok(expr)
    }

    fn values_as(&mut self, ids: &[Value], family: Family) -> Result<Vec<Expr>> {
        ids.iter().map(|&id| self.value_as(id, family)).collect()
    }

    /// An integer operand as `int` or `uint`, or as a vector of them.
    pub(super) fn word_as(&mut self, value: Value, family: Family) -> Result<Expr> {
        let ty = self.numeric_of(value)?;
        let expr = self.value_as(value, family)?;
        if ty.is_integer() && ty.bits != 32 {
            return Ok(Expr::call(ty.with_family(family).with_bits(32).name(), [expr]));
        }
        Ok(expr)
    }

    /// An operand that must be a constant.
    fn number(&self, value: Value) -> Result<u32> {
        match self.module.values.bits(value) {
            Some(bits) => Ok(bits as u32),
            None => Err(inexpressible("a scope or a choice of intersection that is not constant")),
        }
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
}

/// glslang folds floats as doubles, orders NaNs, and gives a folded `%` the sign of the dividend.
fn is_folded_wrongly(op: Op) -> bool {
    use Op::*;
    let converts_floats = matches!(op, FConvert | ConvertSToF | ConvertUToF | ConvertFToS | ConvertFToU);
    converts_floats || op.is_float_arithmetic() || is_float_comparison(op) || op == SMod
}

/// A call that is made for its effect.
fn command(name: impl Into<Name>, arguments: impl Into<Vec<Expr>>) -> Expr {
    Expr::call_with(Effect::Writes, name, arguments)
}
