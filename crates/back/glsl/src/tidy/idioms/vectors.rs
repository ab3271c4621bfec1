//! Shortens the constructors of vectors, which scalar front ends fill component by component.

use crate::syntax::{Effect, Expr, Kind, Numeric, Operator, Unary};

/// The built-in functions that work on each component, and whose arguments all have the type of their result.
const COMPONENTWISE: [&str; 16] = [
    "abs",
    "ceil",
    "clamp",
    "cos",
    "exp2",
    "floor",
    "fma",
    "fract",
    "inversesqrt",
    "log2",
    "max",
    "min",
    "mix",
    "pow",
    "sin",
    "sqrt",
];

pub fn shorten(expr: &mut Expr, ty: Numeric) {
    gather(expr, ty);
    if expr.kind == Kind::Vector(ty)
        && let Some(whole) = as_one_operation(&expr.operands, ty)
        && whole.width() < expr.width()
    {
        *expr = whole;
    }
}

fn is_repeatable(part: &Expr) -> bool {
    part.effect() <= Effect::Reads
}

/// `vec4(v.x, v.y, vec2(a, b))` is `vec4(v.xy, a, b)`, and `vec3(a, a, a)` is `vec3(a)`.
pub fn gather(expr: &mut Expr, ty: Numeric) {
    let first = &expr.operands[0];
    let is_uniform =
        expr.operands.len() == usize::from(ty.lanes) && expr.operands[1..].iter().all(|part| part == first);
    if is_uniform && is_repeatable(first) {
        expr.operands.truncate(1);
        expr.kind = Kind::Splat(ty);
        return;
    }
    if !expr.operands.iter().any(|part| matches!(part.kind, Kind::Swizzle(_) | Kind::Vector(_))) {
        return;
    }
    let mut parts = join_neighbours(std::mem::take(&mut expr.operands));
    for part in &mut parts {
        if matches!(&part.kind, Kind::Swizzle(swizzle) if swizzle.lanes.iter().copied().eq(0..swizzle.width)) {
            *part = std::mem::take(part).into_operand();
        }
    }
    *expr = if parts.len() == 1 { parts.swap_remove(0) } else { Expr::new(Kind::Vector(ty), parts) };
}

/// Opens inner constructors, and makes one swizzle of those in a row that pick from the same vector.
fn join_neighbours(operands: Vec<Expr>) -> Vec<Expr> {
    let mut parts: Vec<Expr> = Vec::new();
    for part in operands {
        match (parts.last_mut(), &part.kind) {
            (_, Kind::Vector(_)) => parts.extend(part.operands),
            (Some(Expr { kind: Kind::Swizzle(last), operands, .. }), Kind::Swizzle(next))
                if *operands == part.operands && is_repeatable(&part) =>
            {
                last.lanes.extend_from_slice(&next.lanes);
            }
            _ => parts.push(part),
        }
    }
    parts
}

/// `vec2(s * v.x, s * v.y)` is `s * v.xy`.
fn as_one_operation(components: &[Expr], ty: Numeric) -> Option<Expr> {
    let first = components.first()?;
    let is_alike = |other: &Expr| other.kind == first.kind && is_repeatable(other);
    if components.len() != usize::from(ty.lanes) || !is_componentwise(&first.kind) || !components.iter().all(is_alike) {
        return None;
    }
    let mut operands = Vec::new();
    for position in 0..first.operands.len() {
        let column: Vec<_> = components.iter().map(|component| component.operands[position].clone()).collect();
        let mut vector = Expr::new(Kind::Vector(ty), column);
        shorten(&mut vector, ty);
        operands.push(vector);
    }
    let mut whole = Expr::new(first.kind.clone(), operands);
    super::rewrite(&mut whole);
    Some(whole)
}

fn is_componentwise(kind: &Kind) -> bool {
    use Operator::*;
    match kind {
        Kind::Unary(operator) => *operator != Unary::Not,
        Kind::Binary(operator) => matches!(operator, Add | Subtract | Multiply | Divide | BitAnd | BitOr | BitXor),
        Kind::Call(name, _) => COMPONENTWISE.contains(&name.as_str()),
        _ => false,
    }
}
