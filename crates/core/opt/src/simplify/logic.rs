//! Rules for booleans and selects.

use relume_ir::fold::fold;
use relume_ir::{Inst, Op, Signature, Value, ValueList};

use super::Sweep;
use crate::flow::FREE_SELECT_VERSION;

impl Sweep<'_> {
    pub(super) fn logic(&mut self, inst: Inst, ids: &[Value]) -> Option<Value> {
        use Op::*;
        match (inst.op, ids) {
            (Select, &[condition, if_true, if_false]) => self.select(inst, condition, if_true, if_false),
            // any(c, c, c) = c
            (Any | All, &[vector]) => self.splatted(vector),
            (LogicalNot, &[operand]) => self.not(inst, operand),
            (op, &[a, b]) => match (op, self.bits(b)) {
                // a && true = a || false = (a == true) = (a != false) = a
                (LogicalAnd | LogicalEqual, Some(1)) | (LogicalOr | LogicalNotEqual, Some(0)) => Some(a),
                // a && false = false, a || true = true
                (LogicalAnd | LogicalOr, Some(_)) => Some(b),
                // (a == false) = (a != true) = !a
                (_, Some(_)) => Some(self.emit(LogicalNot, inst.ty, &[a])),
                (LogicalAnd | LogicalOr, None) => self.absorb(inst, a, b).or_else(|| self.absorb(inst, b, a)),
                // (a == a) = true, (a != a) = false
                (_, None) if a == b => Some(self.module.constant(inst.ty, (op == LogicalEqual).into())),
                (_, None) => None,
            },
            _ => None,
        }
    }

    fn not(&mut self, inst: Inst, operand: Value) -> Option<Value> {
        // !!a = a
        if let Some([original]) = self.operands(operand, Op::LogicalNot) {
            return Some(original);
        }
        // !(a < b) = a >= b. With floats that is unordered, which GLSL cannot say, so only the way back is taken.
        let opposite = self.op(operand).negated_comparison()?;
        let is_plain = !matches!(opposite.signature(), Some(Signature::Test(relume_ir::ScalarKind::Float)))
            || matches!(opposite, Op::FOrdEqual | Op::FUnordNotEqual | Op::FOrdLessThan | Op::FOrdGreaterThan)
            || matches!(opposite, Op::FOrdLessThanEqual | Op::FOrdGreaterThanEqual);
        if !is_plain {
            return None;
        }
        let operands: [Value; 2] = self.operands(operand, self.op(operand))?;
        Some(self.emit(opposite, inst.ty, &operands))
    }

    /// The rules for `&&` below hold with `&&` and `||`, and true and false, exchanged.
    fn absorb(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        let dual = if inst.op == Op::LogicalAnd { Op::LogicalOr } else { Op::LogicalAnd };
        let has_a = |op| self.operands::<2>(b, op).is_some_and(|operands| operands.contains(&a));
        // a && a = a && (a || x) = a
        if a == b || has_a(dual) {
            return Some(a);
        }
        // a && (a && x) = a && x
        if has_a(inst.op) {
            return Some(b);
        }
        // a && !a = false
        if self.operands(b, Op::LogicalNot) == Some([a]) {
            return Some(self.module.constant(inst.ty, (inst.op == Op::LogicalOr).into()));
        }
        None
    }

    fn select(&mut self, inst: Inst, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let under_same = |arm| self.operands(arm, Op::Select).filter(|&[inner, _, _]| inner == condition);
        let simpler = if let Some([negated]) = self.operands(condition, Op::LogicalNot) {
            // !c ? a : b = c ? b : a
            [negated, if_false, if_true]
        } else if self.module.version >= FREE_SELECT_VERSION
            && let Some(scalar) = self.splatted(condition)
        {
            // (c, c, c) ? a : b = c ? a : b
            [scalar, if_true, if_false]
        } else if let Some([_, inner_true, _]) = under_same(if_true) {
            // c ? (c ? a : b) : d = c ? a : d
            [condition, inner_true, if_false]
        } else if let Some([_, _, inner_false]) = under_same(if_false) {
            [condition, if_true, inner_false]
        } else {
            return self.boolean_select(inst, condition, if_true, if_false);
        };
        Some(self.emit(Op::Select, inst.ty, &simpler))
    }

    fn boolean_select(&mut self, inst: Inst, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let truth = |arm: Value, if_condition: u64| if arm == condition { Some(if_condition) } else { self.bits(arm) };
        let (op, operands) = match (truth(if_true, 1), truth(if_false, 0)) {
            _ if self.ty(condition) != inst.ty => return None,
            (Some(1), Some(0)) => return Some(condition),
            (Some(0), Some(1)) => return Some(self.emit(Op::LogicalNot, inst.ty, &[condition])),
            // c ? true : b = c || b
            (Some(1), _) => (Op::LogicalOr, [condition, if_false]),
            // c ? a : false = c && a
            (_, Some(0)) => (Op::LogicalAnd, [condition, if_true]),
            _ => return None,
        };
        Some(self.emit(op, inst.ty, &operands))
    }

    /// f(c ? j : k, l) = c ? f(j, l) : f(k, l), where j, k and l are constants
    pub(super) fn through_select(&mut self, inst: Inst, ids: &[Value]) -> Option<Value> {
        let (&first, rest) = ids.split_first()?;
        let [condition, if_true, if_false] = self.operands(first, Op::Select)?;
        let mut folded = |arm: Value| {
            let operands: ValueList = std::iter::once(arm).chain(rest.iter().copied()).collect();
            fold(self.module, inst, &operands, &[], self.rules)
        };
        let arms = [folded(if_true)?, folded(if_false)?];
        Some(self.emit(Op::Select, inst.ty, &[condition, arms[0], arms[1]]))
    }
}
