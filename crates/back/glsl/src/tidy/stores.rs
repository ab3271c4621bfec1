//! Joins assignments to the components of one vector, which scalar front ends write one by one.

use super::{MAX_WIDTH, vectors};
use crate::syntax::{Effect, Expr, Kind, Routine, Stmt};

/// `v.x = a; v.y = b;` becomes `v.xy = vec2(a, b);`. Tells whether anything changed.
pub fn run(routine: &mut Routine) -> bool {
    let mut has_changed = false;
    for statements in &mut routine.bodies {
        statements.dedup_by(|next, last| {
            let is_joined = join(last, next);
            has_changed |= is_joined;
            is_joined
        });
    }
    has_changed
}

fn join(last: &mut Stmt, next: &mut Stmt) -> bool {
    let (Stmt::Assign(target, value), Stmt::Assign(next_target, next_value)) = (last, next) else { return false };
    let (Kind::Swizzle(lanes), Kind::Swizzle(next_lanes)) = (&target.kind, &next_target.kind) else { return false };
    let Some(component) = lanes.component else { return false };
    let vector = &target.operands[0];
    // The second value and place are now evaluated before the first store, so they must not see it.
    let is_independent = |expr: &Expr| match vector.root().as_local() {
        Some(local) => !expr.mentions(local) && expr.effect() < Effect::Writes,
        None => expr.effect() == Effect::None,
    };
    let is_joinable = *vector == next_target.operands[0]
        && lanes.lanes.last() < next_lanes.lanes.first()
        && lanes.lanes.is_sorted()
        && next_lanes.lanes.is_sorted()
        && is_independent(next_value)
        && !vector
            .any(&|part| part.kind == Kind::Deref || (part.kind == Kind::Index && !is_independent(&part.operands[1])))
        && value.effect() < Effect::Writes
        && value.width() + next_value.width() <= MAX_WIDTH;
    if !is_joinable {
        return false;
    }
    let mut joined = lanes.clone();
    joined.lanes.extend_from_slice(&next_lanes.lanes);
    let ty = component.with_lanes(joined.lanes.len() as u8);
    *value = Expr::new(Kind::Vector(ty), [std::mem::take(value), std::mem::take(next_value)]);
    vectors::gather(value, ty);
    if ty.lanes == joined.width {
        *target = std::mem::take(target).into_operand();
    } else {
        target.kind = Kind::Swizzle(joined);
    }
    true
}
