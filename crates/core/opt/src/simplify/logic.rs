//! Rules for booleans and selects.

use relume_ir::fold::fold;
use relume_ir::{Attrs, Inst, Op, Signature, Type, Value, ValueList};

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
        let simpler = if let Some([negated]) = self.operands(condition, Op::LogicalNot) {
            // !c ? a : b = c ? b : a
            [negated, if_false, if_true]
        } else if self.module.version >= FREE_SELECT_VERSION
            && let Some(scalar) = self.splatted(condition)
        {
            // (c, c, c) ? a : b = c ? a : b
            [scalar, if_true, if_false]
        } else if let Some(known) = self.arm_given(if_true, condition, true) {
            // c ? f(c ? a : b) : d = c ? f(a) : d
            [condition, known, if_false]
        } else if let Some(known) = self.arm_given(if_false, condition, false) {
            [condition, if_true, known]
        } else {
            return self.boolean_select(inst, condition, if_true, if_false);
        };
        Some(self.emit(Op::Select, inst.ty, &simpler))
    }

    /// What a select gives when `condition` has this truth, if it tests the same or the opposite.
    fn chosen_given(&self, select: Value, condition: Value, truth: bool) -> Option<Value> {
        let [own, if_true, if_false] = self.operands(select, Op::Select)?;
        if own != condition && !self.are_opposite(own, condition) {
            return None;
        }
        Some(if (own == condition) == truth { if_true } else { if_false })
    }

    /// A simpler form of an arm that is such a select, or arithmetic on one. Predicated code is full of both.
    fn arm_given(&mut self, arm: Value, condition: Value, truth: bool) -> Option<Value> {
        let inst = self.module.values[arm];
        if inst.op == Op::Select {
            return self.chosen_given(arm, condition, truth);
        }
        let is_plain = inst.op.signature().is_some() && inst.op.effects().speculatable && inst.attrs == Attrs::NONE;
        // The lanes of a vector may each choose differently.
        if !is_plain || self.ty(condition) != Type::BOOL {
            return None;
        }
        let ids = self.module.values.ids(arm);
        let chosen = |&id: &Value| self.chosen_given(id, condition, truth);
        ids.iter().find_map(chosen)?;
        let operands: ValueList = ids.iter().map(|id| chosen(id).unwrap_or(*id)).collect();
        let select = std::mem::replace(&mut self.current, inst);
        let simpler = self.emit(inst.op, inst.ty, &operands);
        self.current = select;
        Some(simpler)
    }

    /// Whether one boolean is the negation of another, or the opposite comparison.
    fn are_opposite(&self, one: Value, other: Value) -> bool {
        let has_same_operands = self.module.values.ids(one) == self.module.values.ids(other);
        (has_same_operands && self.op(one).negated_comparison() == Some(self.op(other)))
            || self.operands(other, Op::LogicalNot) == Some([one])
    }

    fn boolean_select(&mut self, inst: Inst, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        if self.are_opposite(condition, if_false) && self.ty(condition) == inst.ty {
            // !a ? b : a = a || b
            return Some(self.emit(Op::LogicalOr, inst.ty, &[if_false, if_true]));
        }
        if self.are_opposite(condition, if_true) && self.ty(condition) == inst.ty {
            // !a ? a : b = a && b
            return Some(self.emit(Op::LogicalAnd, inst.ty, &[if_true, if_false]));
        }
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
