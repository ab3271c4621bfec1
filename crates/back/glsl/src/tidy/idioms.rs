//! Local rewrites of an expression whose operands are final. None changes a bit of the result.

mod vectors;

use std::mem::take;

pub use vectors::gather;

use crate::syntax::{Effect, Expr, Family, Kind, Numeric, Operator, Unary};

pub fn rewrite(expr: &mut Expr) {
    match expr.kind {
        Kind::Unary(Unary::Not) => *expr = take(&mut expr.operands[0]).negated(),
        Kind::Cast { from, to } => *expr = take(&mut expr.operands[0]).cast(from, to),
        Kind::Swizzle(ref swizzle) if picks_from_known(&expr.operands[0]) => {
            *expr = take(&mut expr.operands[0]).swizzle(swizzle.width, swizzle.lanes.iter().copied());
        }
        Kind::Index => rewrite_index(expr),
        Kind::Vector(ty) => vectors::shorten(expr, ty),
        Kind::Compare(relation, family) if expr.operands[0].is_constant() && !expr.operands[1].is_constant() => {
            expr.kind = Kind::Compare(relation.mirrored(), family);
            expr.operands.reverse();
        }
        Kind::Select => choose_by_logic(expr),
        Kind::Binary(_) => {
            subtract_negative(expr);
            drop_splat(expr);
        }
        Kind::Call(ref name, _) => match name.as_str() {
            "min" | "max" | "mod" | "clamp" => drop_splats(&mut expr.operands[1..]),
            "mix" if expr.operands.last().is_some_and(is_float_splat) => drop_splats(&mut expr.operands[2..]),
            _ => {}
        },
        _ => {}
    }
}

fn picks_from_known(vector: &Expr) -> bool {
    matches!(vector.kind, Kind::Swizzle(_) | Kind::Splat(_) | Kind::Vector(_))
}

/// `a[int(i)]` is `a[i]`.
pub fn rewrite_index(expr: &mut Expr) {
    if let (Kind::Index, [_, index]) = (&expr.kind, &mut expr.operands[..])
        && matches!(index.kind, Kind::Cast { from, .. } if from.is_integer())
    {
        *index = take(index).into_operand();
    }
}

/// `c ? x : false` is `c && x`, and so on.
fn choose_by_logic(expr: &mut Expr) {
    let [condition, yes, no] = &mut expr.operands[..] else { return };
    let truths = (known_truth(yes, condition, true), known_truth(no, condition, false));
    *expr = match truths {
        (Some(true), Some(false)) => take(condition),
        (Some(false), Some(true)) => take(condition).negated(),
        (_, Some(false)) => take(condition).binary(Operator::And, take(yes)),
        (_, Some(true)) => take(condition).negated().binary(Operator::Or, take(yes)),
        (Some(true), _) => take(condition).binary(Operator::Or, take(no)),
        (Some(false), _) => take(condition).negated().binary(Operator::And, take(no)),
        _ if let (&Kind::Literal(ty, 1), Some(0)) = (&yes.kind, no.as_literal())
            && ty.is_integer() =>
        {
            Expr::call(ty.name(), [take(condition)])
        }
        _ if condition.kind == Kind::Unary(Unary::Not) => {
            Expr::new(Kind::Select, [take(condition).into_operand(), take(no), take(yes)])
        }
        _ => return,
    };
}

/// The value of an arm that is a boolean literal or the condition itself. `outcome` is what picks that arm.
fn known_truth(arm: &Expr, condition: &Expr, outcome: bool) -> Option<bool> {
    match arm.kind {
        Kind::Literal(Numeric::BOOL, bits) => Some(bits != 0),
        _ if arm == condition && arm.effect() == Effect::None => Some(outcome),
        _ => None,
    }
}

/// `a + -1` is `a - 1`, and `a + -b` is `a - b`.
fn subtract_negative(expr: &mut Expr) {
    let (Kind::Binary(Operator::Add), [_, right]) = (&expr.kind, &mut expr.operands[..]) else { return };
    match right.kind {
        Kind::Unary(Unary::Negate) => *right = take(right).into_operand(),
        Kind::Literal(ty, bits) if ty.bits == 32 && (bits as i32) < 0 => {
            let magnitude = match ty.family {
                Family::Float if f32::from_bits(bits as u32).is_normal() => bits as u32 & (u32::MAX >> 1),
                Family::Int | Family::Uint if (bits as i32) >= -i32::from(u16::MAX) => (bits as u32).wrapping_neg(),
                _ => return,
            };
            *right = Expr::literal(ty, magnitude.into());
        }
        _ => return,
    }
    expr.kind = Kind::Binary(Operator::Subtract);
}

/// `v * vec3(s)` is `v * s`.
fn drop_splat(expr: &mut Expr) {
    let Kind::Binary(operator) = expr.kind else { return };
    let is_shift = matches!(operator, Operator::ShiftLeft | Operator::ShiftRight);
    let candidates = &mut expr.operands[usize::from(is_shift)..];
    if let Some(splat) = candidates.iter_mut().rev().find(|operand| matches!(operand.kind, Kind::Splat(_))) {
        *splat = take(splat).into_operand();
        expr.kind = Kind::Mixed(operator);
    }
}

fn is_float_splat(expr: &Expr) -> bool {
    matches!(expr.kind, Kind::Splat(ty) if ty.family == Family::Float)
}

/// `clamp(v, vec3(0.0), vec3(1.0))` is `clamp(v, 0.0, 1.0)`.
fn drop_splats(bounds: &mut [Expr]) {
    if bounds.iter().all(|bound| matches!(bound.kind, Kind::Splat(_))) {
        for bound in bounds {
            *bound = take(bound).into_operand();
        }
    }
}
