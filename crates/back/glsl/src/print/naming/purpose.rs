//! What the uses of a local say about it, for those that have no name in the source.

use super::telling;
use crate::syntax::{Expr, Family, Kind, Local, Operator, Routine, Stmt};

/// What the argument at a position is called, by how the name of the function starts.
const ARGUMENTS: [(&str, usize, &str); 12] = [
    ("textureSize", 1, "lod"),
    ("texture", 1, "coord"),
    ("textureLod", 2, "lod"),
    ("texelFetch", 1, "coord"),
    ("imageLoad", 1, "coord"),
    ("imageStore", 1, "coord"),
    ("imageStore", 2, "texel"),
    ("imageAtomic", 1, "coord"),
    ("sin", 0, "angle"),
    ("cos", 0, "angle"),
    ("pow", 1, "exponent"),
    ("subgroupShuffle", 1, "lane"),
];

struct Purposes<'a>(Vec<Option<&'a str>>);

/// A legal name for each local that has a telling use. The first such use counts.
pub fn find(routine: &Routine) -> Vec<Option<&str>> {
    let mut purposes = Purposes(vec![None; routine.locals.len()]);
    for statements in &routine.bodies {
        for statement in statements {
            purposes.statement(statement);
        }
        if let [before @ .., Stmt::Break] = &statements[..] {
            purposes.flags(before);
        }
    }
    purposes.0
}

impl<'a> Purposes<'a> {
    fn note(&mut self, operand: &Expr, purpose: &'a str) {
        match operand.kind {
            Kind::Local(Local(local)) => self.0[local] = self.0[local].or(Some(purpose)),
            Kind::Cast { .. } => self.note(&operand.operands[0], purpose),
            _ => {}
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Return(value) => self.note(value, "result"),
            Stmt::Switch { selector, .. } => self.note(selector, "selector"),
            Stmt::Assign(target, value) => self.assignment(target, value),
            _ => {}
        }
        let (target, value) = statement.parts();
        for expr in target.into_iter().chain(value) {
            self.expression(expr);
        }
    }

    /// Finds the booleans that are set on the way out of a loop or a switch.
    fn flags(&mut self, statements: &[Stmt]) {
        for (local, value) in statements.iter().rev().map_while(Stmt::definition) {
            if *value == Expr::bool(true) {
                self.note(&local.into(), "done");
            }
        }
    }

    fn assignment(&mut self, target: &'a Expr, value: &Expr) {
        if let Kind::Field(field) = &target.kind
            && let Some(name) = telling(field)
        {
            self.note(value, name);
        }
        if target.as_local().is_none() || !value.operands.contains(target) {
            return;
        }
        let is_one = |operand: &Expr| matches!(operand.kind, Kind::Literal(ty, 1) if ty.family != Family::Float);
        match &value.kind {
            Kind::Binary(Operator::Add) if value.operands.iter().any(is_one) => self.note(target, "count"),
            Kind::Binary(Operator::Add) => self.note(target, "sum"),
            Kind::Call(name, _) if name == "fma" && value.operands.last() == Some(target) => self.note(target, "sum"),
            Kind::Call(name, _) if matches!(name.as_str(), "min" | "nmin") => self.note(target, "least"),
            Kind::Call(name, _) if matches!(name.as_str(), "max" | "nmax") => self.note(target, "most"),
            _ => {}
        }
    }

    fn expression(&mut self, expr: &Expr) {
        match (&expr.kind, &expr.operands[..]) {
            (Kind::Index, [_, index]) => self.note(index, "index"),
            (Kind::Binary(Operator::ShiftLeft | Operator::ShiftRight), [_, count]) => self.note(count, "shift"),
            (Kind::Call(function, _), arguments) => self.arguments(function, arguments),
            _ => {}
        }
        for operand in expr.operands.iter().filter(|operand| !operand.operands.is_empty()) {
            self.expression(operand);
        }
    }

    fn arguments(&mut self, function: &str, arguments: &[Expr]) {
        // What follows the start in another built-in function of its family begins with a capital.
        let is_of = |start| function.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        for (start, position, purpose) in ARGUMENTS {
            if is_of(start)
                && let Some(argument) = arguments.get(position)
            {
                self.note(argument, purpose);
            }
        }
    }
}
