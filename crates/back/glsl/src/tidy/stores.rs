//! Joins assignments to the components of one vector, which scalar front ends write one by one.

use super::{MAX_WIDTH, idioms};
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
    let is_ascending = lanes.lanes.iter().chain(&next_lanes.lanes).is_sorted_by(|one, next| one < next);
    if *vector != next_target.operands[0] || !is_ascending || value.width() + next_value.width() > MAX_WIDTH {
        return false;
    }
    if value.effect() == Effect::Writes || !can_precede_store(next_value, vector) || !is_steady(vector) {
        return false;
    }
    let mut joined = lanes.clone();
    joined.lanes.extend_from_slice(&next_lanes.lanes);
    let ty = component.with_lanes(joined.lanes.len() as u8);
    *value = Expr::new(Kind::Vector(ty), [std::mem::take(value), std::mem::take(next_value)]);
    idioms::gather(value, ty);
    if ty.lanes == joined.width {
        *target = std::mem::take(target).into_operand();
    } else {
        target.kind = Kind::Swizzle(joined);
    }
    true
}

/// Whether an expression gives the same before a store to a vector as after it.
fn can_precede_store(expr: &Expr, vector: &Expr) -> bool {
    match vector.root().as_local() {
        Some(local) => !expr.mentions(local) && expr.effect() < Effect::Writes,
        None => expr.effect() == Effect::None,
    }
}

/// Whether a store to a vector cannot change which vector the expression names.
fn is_steady(vector: &Expr) -> bool {
    !vector.any(&|part| match part.kind {
        Kind::Deref => true,
        Kind::Index => !can_precede_store(&part.operands[1], vector),
        _ => false,
    })
}
