//! Rules for casts, of which code from untyped registers has many.

use relume_ir::{Op, Type, Value, ValueList};

use super::Sweep;

impl Sweep<'_> {
    pub(super) fn cast(&mut self, ty: Type, source: Value) -> Option<Value> {
        match self.op(source) {
            // cast(cast(x)) = cast(x). Not every pointer can be cast to every type.
            Op::Bitcast => {
                let [original] = self.operands(source, Op::Bitcast)?;
                if !self.has_shape(self.ty(original)) || !self.has_shape(ty) {
                    return None;
                }
                Some(self.emit(Op::Bitcast, ty, &[original]))
            }
            Op::CompositeConstruct => self.vector_of_casts(ty, source),
            _ => None,
        }
    }

    /// cast((cast(x), cast(y), k)) = (x, y, cast(k))
    fn vector_of_casts(&mut self, ty: Type, vector: Value) -> Option<Value> {
        let parts = self.module.values.copy_ids(vector);
        let component = self.module.types.component(ty);
        let is_free = |&part: &Value| match self.operands(part, Op::Bitcast) {
            Some([original]) => self.ty(original) == component,
            None => self.module.values[part].op == Op::Constant,
        };
        let lanes = |ty| self.module.types.shape(ty).map(|shape| usize::from(shape.lanes));
        if [ty, self.ty(vector)].map(lanes) != [Some(parts.len()); 2] || !parts.iter().all(is_free) {
            return None;
        }
        let parts: ValueList = parts.iter().map(|&part| self.retyped(component, part)).collect();
        Some(self.emit(Op::CompositeConstruct, ty, &parts))
    }

    /// cast((x, y)).0 = cast(x)
    pub(super) fn lane_of_cast(&mut self, ty: Type, cast: Value, path: &[u32]) -> Option<Value> {
        let [vector] = self.operands(cast, Op::Bitcast)?;
        let lanes = |value| self.module.types.lanes(self.ty(value));
        if lanes(vector) != lanes(cast) {
            return None;
        }
        let lane = path.first()?;
        let (scalar, None) = self.source_of_lane(vector, *lane)? else { return None };
        Some(self.retyped(ty, scalar))
    }
}
