//! Rules for integers that are all ones or all zeros, as Direct3D's comparisons give them.
//!
//! `mask(c)` is `c ? ~0 : 0`. The rules move the logic from the masks to the booleans, so that a test of the result
//! needs no mask at all.

use relume_ir::{Inst, Op, Type, Value};

use super::Sweep;

/// A boolean, or its negation, that says where a mask is set.
#[derive(Clone, Copy)]
struct Truth {
    condition: Value,
    is_negated: bool,
}

impl Sweep<'_> {
    pub(super) fn masks(&mut self, inst: Inst, ids: &[Value]) -> Option<Value> {
        use Op::*;
        match (inst.op, ids) {
            (BitwiseAnd | BitwiseOr | BitwiseXor, &[a, b]) => match (self.truth_of_mask(a), self.truth_of_mask(b)) {
                (Some(a), Some(b)) => Some(self.combine_masks(inst, a, b)),
                (Some(truth), None) => self.apply_mask(inst, truth, b),
                (None, Some(truth)) => self.apply_mask(inst, truth, a),
                (None, None) => None,
            },
            (Select, &[condition, if_true, if_false]) => self.select_mask(inst.ty, condition, [if_true, if_false]),
            _ => None,
        }
    }

    fn all_ones(&self, ty: Type) -> Option<u64> {
        let scalar = self.module.types.shape(ty)?.scalar;
        if scalar.kind == relume_ir::ScalarKind::Int { Some(scalar.mask()) } else { None }
    }

    fn truth_of_mask(&self, value: Value) -> Option<Truth> {
        let [condition, if_true, if_false] = self.operands(value, Op::Select)?;
        let ty = self.ty(value);
        let arms = [self.bits(if_true)?, self.bits(if_false)?];
        let ones = self.all_ones(ty)?;
        let lanes = |ty| self.module.types.lanes(ty);
        let is_mask = (arms == [ones, 0] || arms == [0, ones]) && lanes(self.ty(condition)) == lanes(ty);
        if is_mask { Some(Truth { condition, is_negated: arms[0] == 0 }) } else { None }
    }

    fn boolean_of(&mut self, Truth { condition, is_negated }: Truth) -> Value {
        if is_negated { self.emit(Op::LogicalNot, self.ty(condition), &[condition]) } else { condition }
    }

    fn mask_of(&mut self, ty: Type, condition: Value) -> Value {
        let set = self.module.constant(ty, u64::MAX);
        let clear = self.module.constant(ty, 0);
        self.emit(Op::Select, ty, &[condition, set, clear])
    }

    /// mask(a) & mask(b) = mask(a && b), and the like
    fn combine_masks(&mut self, inst: Inst, a: Truth, b: Truth) -> Value {
        let op = match inst.op {
            Op::BitwiseAnd => Op::LogicalAnd,
            Op::BitwiseOr => Op::LogicalOr,
            _ => Op::LogicalNotEqual,
        };
        let operands = [self.boolean_of(a), self.boolean_of(b)];
        let condition = self.emit(op, self.ty(a.condition), &operands);
        self.mask_of(inst.ty, condition)
    }

    /// mask(c) & x = c ? x : 0, mask(c) | x = c ? ~0 : x
    fn apply_mask(&mut self, inst: Inst, truth: Truth, other: Value) -> Option<Value> {
        let mut arms = match inst.op {
            _ if self.ty(other) != inst.ty => return None,
            Op::BitwiseAnd => [other, self.module.constant(inst.ty, 0)],
            Op::BitwiseOr => [self.module.constant(inst.ty, u64::MAX), other],
            _ => return None,
        };
        if truth.is_negated {
            arms.reverse();
        }
        Some(self.emit(Op::Select, inst.ty, &[truth.condition, arms[0], arms[1]]))
    }

    /// c ? mask(a) : mask(b) = mask(c ? a : b), where one of the masks may be a constant
    fn select_mask(&mut self, ty: Type, condition: Value, arms: [Value; 2]) -> Option<Value> {
        let truths = arms.map(|arm| self.truth_of_mask(arm));
        let boolean = self.ty(truths[0].or(truths[1])?.condition);
        let ones = self.all_ones(ty)?;
        let is_mask = |side: usize| truths[side].is_some() || [Some(0), Some(ones)].contains(&self.bits(arms[side]));
        if !is_mask(0) || !is_mask(1) || self.ty(condition) != boolean {
            return None;
        }
        let [if_true, if_false] = [0, 1].map(|side| match truths[side] {
            Some(truth) => self.boolean_of(truth),
            None => self.module.constant(boolean, (self.bits(arms[side]) != Some(0)).into()),
        });
        let selected = self.emit(Op::Select, boolean, &[condition, if_true, if_false]);
        Some(self.mask_of(ty, selected))
    }
}
