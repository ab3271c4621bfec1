//! Joins conditional updates that share their condition, which is what is left of a flattened `if`.

use crate::syntax::{Body, Effect, Expr, Kind, Routine, Stmt};

/// `x = c ? a : x; y = c ? y : b;` becomes `if (c) { x = a; } else { y = b; }`. Tells whether anything changed.
pub fn run(routine: &mut Routine) -> bool {
    let mut has_changed = false;
    for body in (0..routine.bodies.len()).map(Body) {
        if routine[body].windows(2).any(|pair| go_together(&pair[0], &pair[1])) {
            join_runs(routine, body);
            has_changed = true;
        }
    }
    has_changed
}

/// The condition of `x = c ? a : x` or `x = c ? x : a`, and the arm that holds `a`.
fn as_update(statement: &Stmt) -> Option<(&Expr, usize)> {
    let (local, value) = statement.definition()?;
    let (Kind::Select, [condition, arms @ ..]) = (&value.kind, &value.operands[..]) else { return None };
    let kept = arms.iter().position(|arm| arm.as_local() == Some(local))?;
    let is_steady = condition.effect() == Effect::None && !condition.mentions(local) && value.effect() < Effect::Writes;
    if is_steady { Some((condition, 1 - kept)) } else { None }
}

fn go_together(one: &Stmt, next: &Stmt) -> bool {
    as_update(one).is_some_and(|(condition, _)| as_update(next).is_some_and(|(other, _)| condition == other))
}

fn join_runs(routine: &mut Routine, body: Body) {
    let lengths: Vec<_> = routine[body].chunk_by(go_together).map(<[_]>::len).collect();
    let mut rest = routine.take(body).into_iter();
    for length in lengths {
        let run: Vec<_> = rest.by_ref().take(length).collect();
        match as_update(&run[0]) {
            Some((condition, _)) if length > 1 => {
                let condition = condition.clone();
                let arms = sort_into_arms(run).map(|arm| routine.add_body(arm));
                routine[body].push(Stmt::If(condition, arms));
            }
            _ => routine[body].extend(run),
        }
    }
}

fn sort_into_arms(updates: Vec<Stmt>) -> [Vec<Stmt>; 2] {
    let mut arms = [Vec::new(), Vec::new()];
    for update in updates {
        let Some((_, arm)) = as_update(&update) else { continue };
        if let Stmt::Assign(target, mut choice) = update {
            arms[arm].push(Stmt::Assign(target, choice.operands.swap_remove(1 + arm)));
        }
    }
    arms
}
