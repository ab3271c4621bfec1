//! Rules for floats. The exact ones keep every bit but the payload of a NaN. The others name the permissions that
//! they need, and apply only under [`FloatRules::Relaxed`](relume_ir::fold::FloatRules).

use relume_ir::eval::float_from_bits;
use relume_ir::{Flags, Inst, Op, Value};

use super::Sweep;

const FINITE: Flags = Flags::NO_NAN.union(Flags::NO_INFINITY);
/// How far [`Sweep::is_never_nan`] looks.
const NAN_SEARCH_DEPTH: u32 = 4;

impl Sweep<'_> {
    pub(super) fn floats(&mut self, inst: Inst, ids: &[Value]) -> Option<Value> {
        let exact = match *ids {
            [a] => self.float_unary(inst, a),
            [a, b] => self.float_binary(inst, a, b),
            _ => None,
        };
        if exact.is_none() && self.rules.permit(inst.flags, Flags::empty()) { self.relaxed(inst, ids) } else { exact }
    }

    /// The number that every component of a constant is.
    fn number_of(&self, value: Value) -> Option<f64> {
        Some(float_from_bits(self.bits(value)?, self.module.types.shape(self.ty(value))?.scalar.bits))
    }

    /// Whether arithmetic on this type must flush a denormal, so that even `x * 1` does something.
    fn flushes(&self, inst: Inst) -> bool {
        self.module
            .types
            .shape(inst.ty)
            .is_none_or(|shape| self.module.float_controls.flush_denormals & shape.scalar.bits != 0)
    }

    fn is_never_nan(&self, value: Value, depth: u32) -> bool {
        use Op::*;
        let ids = self.module.values.ids(value);
        let holds_for = |slot: usize| depth > 0 && self.is_never_nan(ids[slot], depth - 1);
        // Small factors are left out, since a device may flush them, and infinity times 0 is NaN.
        let is_moderate = |slot: usize| self.number_of(ids[slot]).is_some_and(|k| (1e-4..6e4).contains(&k.abs()));
        match self.op(value) {
            ConvertSToF | ConvertUToF | Saturate => true,
            FNegate | FAbs | Floor | Ceil | Trunc | Round | RoundEven => holds_for(0),
            NMin | NMax => holds_for(0) || holds_for(1),
            NClamp => holds_for(1) && holds_for(2),
            FAdd | FSub | FMul => is_moderate(1) && holds_for(0),
            _ => self.number_of(value).is_some_and(|number| !number.is_nan()),
        }
    }

    fn float_unary(&mut self, inst: Inst, a: Value) -> Option<Value> {
        use Op::*;
        if inst.op == IsNan && self.is_never_nan(a, NAN_SEARCH_DEPTH) {
            return Some(self.module.constant(inst.ty, 0));
        }
        let inner = self.op(a);
        let [x] = self.operands(a, inner)?;
        match (inst.op, inner) {
            (FNegate, FNegate) => Some(x),
            (FAbs, FNegate) => Some(self.emit(FAbs, inst.ty, &[x])),
            (FAbs, FAbs) | (Saturate, Saturate) => Some(a),
            // A whole number stays as it is.
            (
                Floor | Ceil | Trunc | Round | RoundEven,
                Floor | Ceil | Trunc | Round | RoundEven | ConvertSToF | ConvertUToF,
            ) => Some(a),
            // A conversion to an integer truncates anyway.
            (ConvertFToS | ConvertFToU | ConvertFToSSat | ConvertFToUSat, Trunc) => {
                Some(self.emit(inst.op, inst.ty, &[x]))
            }
            // Widening is exact, so narrowing again gives the original.
            (FConvert, FConvert) if self.ty(x) == inst.ty && !self.flushes(inst) => {
                let width = |ty| self.module.types.shape(ty).map(|shape| shape.scalar.bits);
                if width(self.ty(a)) > width(inst.ty) { Some(x) } else { None }
            }
            _ => None,
        }
    }

    fn float_binary(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        use Op::*;
        let is_telling = |value| matches!(self.op(value), Constant | ConstantComposite | CompositeConstruct | FNegate);
        if !is_telling(a) && !is_telling(b) && a != b {
            return None;
        }
        let numbers =
            [(a, self.number_of(a)), (b, self.number_of(b))].map(|(value, known)| (value, known.map(f64::to_bits)));
        let is = |value, number: f64| numbers.contains(&(value, Some(number.to_bits())));
        let negated_a = self.operands(a, FNegate);
        let negated_b = self.operands(b, FNegate);
        let keeps_denormals = !self.flushes(inst);
        let (op, operands) = match (inst.op, negated_a, negated_b) {
            // x * 1 = x / 1 = x + -0 = x - 0 = x
            (FMul | FDiv | VectorTimesScalar, ..) if is(b, 1.0) && keeps_denormals => return Some(a),
            (FAdd, ..) if is(b, -0.0) && keeps_denormals => return Some(a),
            (FSub, ..) if is(b, 0.0) && keeps_denormals => return Some(a),
            (FMin | FMax | NMin | NMax, ..) if a == b && keeps_denormals => return Some(a),
            // x * -1 = -0 - x = -x
            (FMul | VectorTimesScalar, ..) if is(b, -1.0) && keeps_denormals => {
                return Some(self.emit(FNegate, inst.ty, &[a]));
            }
            (FSub, ..) if is(a, -0.0) && keeps_denormals => return Some(self.emit(FNegate, inst.ty, &[b])),
            // a + -y = a - y, a - -y = a + y, -x + b = b - x
            (FAdd, _, Some([y])) => (FSub, [a, y]),
            (FSub, _, Some([y])) => (FAdd, [a, y]),
            (FAdd, Some([x]), _) => (FSub, [b, x]),
            // -x * -y = x * y, -x * k = x * -k
            (FMul | FDiv | VectorTimesScalar, Some([x]), Some([y])) => (inst.op, [x, y]),
            (FMul | FDiv | VectorTimesScalar, Some([x]), _) if self.module.values.is_constant(b) => {
                (inst.op, [x, self.emit(FNegate, self.ty(b), &[b])])
            }
            // v * (s, s, s) = v * s
            (FMul, ..) => (VectorTimesScalar, self.splatted(b).map(|s| [a, s]).or(self.splatted(a).map(|s| [b, s]))?),
            _ => return None,
        };
        Some(self.emit(op, inst.ty, &operands))
    }

    fn relaxed(&mut self, inst: Inst, ids: &[Value]) -> Option<Value> {
        use Op::*;
        let rules = self.rules;
        let ty = inst.ty;
        let may = |needed| rules.permit(inst.flags, needed);
        let last = self.number_of(*ids.last()?);
        match (inst.op, ids, last) {
            // x + 0 = x
            (FAdd | FSub, &[a, _], Some(0.0)) if may(Flags::NO_SIGNED_ZERO) => Some(a),
            // 0 - x = -x
            (FSub, &[a, b], _) if self.number_of(a) == Some(0.0) && may(Flags::NO_SIGNED_ZERO) => {
                Some(self.emit(FNegate, ty, &[b]))
            }
            // x * 0 = x - x = 0
            (FMul | VectorTimesScalar, _, Some(0.0)) if may(FINITE | Flags::NO_SIGNED_ZERO) => {
                Some(self.module.zero(ty))
            }
            (FSub, &[a, b], _) if a == b && may(FINITE) => Some(self.module.zero(ty)),
            // x / k = x * (1 / k)
            (FDiv, &[a, b], _) if self.module.values.is_constant(b) && may(Flags::RECIPROCAL) => {
                let one = self.module.float(ty, 1.0);
                let reciprocal = self.finite_constant(inst, FDiv, [one, b])?;
                Some(self.emit(FMul, ty, &[a, reciprocal]))
            }
            (FAdd | FSub | FMul, &[a, b], _) if may(Flags::REASSOCIATE) => self.reassociate(inst, a, b),
            (Pow, &[a, _], Some(1.0)) if may(Flags::REASSOCIATE) => Some(a),
            (Pow, &[a, _], Some(2.0)) if may(Flags::REASSOCIATE) => Some(self.emit(FMul, ty, &[a, a])),
            // mix(a, b, 0) = a, mix(a, b, 1) = b
            (FMix, &[a, _, _], Some(0.0)) if may(FINITE | Flags::NO_SIGNED_ZERO) => Some(a),
            (FMix, &[_, b, _], Some(1.0)) if may(FINITE | Flags::NO_SIGNED_ZERO) => Some(b),
            _ => None,
        }
    }

    /// (x + j) + k = x + (j + k), and the same with differences and with products
    fn reassociate(&mut self, inst: Inst, a: Value, k: Value) -> Option<Value> {
        use Op::*;
        let inner = self.module.values[a];
        if !self.rules.permit(inner.flags, Flags::REASSOCIATE) {
            return None;
        }
        let [x, j] = self.operands(a, inner.op)?;
        let combining = match (inner.op, inst.op) {
            (FMul, FMul) => FMul,
            (FAdd, FAdd) | (FSub, FSub) => FAdd,
            (FAdd, FSub) | (FSub, FAdd) => FSub,
            _ => return None,
        };
        let combined = self.finite_constant(inst, combining, [j, k])?;
        Some(self.emit(inner.op, inst.ty, &[x, combined]))
    }

    fn finite_constant(&mut self, inst: Inst, op: Op, operands: [Value; 2]) -> Option<Value> {
        let folded = relume_ir::fold::fold(self.module, inst.derive(op, inst.ty), &operands, &[], self.rules)?;
        let parts = match self.module.values.ids(folded) {
            [] => std::slice::from_ref(&folded),
            parts => parts,
        };
        let is_finite = parts.iter().all(|&part| self.number_of(part).is_some_and(f64::is_finite));
        if is_finite { Some(folded) } else { None }
    }
}
