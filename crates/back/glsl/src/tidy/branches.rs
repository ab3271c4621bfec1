//! Reshapes `if` statements: guards instead of `else`, and `&&`, `||` and `?:` instead of small branches.

use super::{MAX_WIDTH, idioms};
use crate::syntax::{Body, Case, Effect, Expr, Kind, Label, Local, Operator, Routine, Stmt, Unary};

/// Applies every rewrite, and tells whether one of them may let more be inlined.
pub fn run(routine: &mut Routine) -> bool {
    let mut has_changed = false;
    for body in routine.inside_out() {
        if routine[body].iter().all(|statement| !matches!(statement, Stmt::If(..) | Stmt::Switch { .. })) {
            continue;
        }
        let mut done = Vec::with_capacity(routine[body].len());
        for statement in routine.take(body) {
            match statement {
                Stmt::If(condition, arms) => has_changed |= reshape(routine, condition, arms, &mut done),
                Stmt::Switch { selector, mut cases, exit } => {
                    drop_idle_default(routine, &mut cases, exit);
                    done.push(Stmt::Switch { selector, cases, exit });
                }
                other => done.push(other),
            }
        }
        routine[body] = done;
    }
    has_changed
}

/// Makes sure that no `if` has only an `else`, and that a chain of them reads as `else if`.
pub fn normalize(routine: &mut Routine) {
    for body in routine.inside_out() {
        for index in 0..routine[body].len() {
            if reads_better_swapped(routine, &routine[body][index])
                && let Stmt::If(condition, arms) = &mut routine[body][index]
            {
                *condition = std::mem::take(condition).negated();
                arms.reverse();
            }
        }
    }
}

fn reads_better_swapped(routine: &Routine, statement: &Stmt) -> bool {
    let &Stmt::If(ref condition, [yes, no]) = statement else { return false };
    let has_plain_else = !matches!(routine[no][..], [] | [Stmt::If(..)]);
    routine[yes].is_empty() || (condition.kind == Kind::Unary(Unary::Not) && has_plain_else)
}

/// Whether a body ends in a jump.
fn leaves(routine: &Routine, body: Body) -> bool {
    routine[body].last().is_some_and(Stmt::is_jump)
}

/// Removes a `default` that only breaks.
fn drop_idle_default(routine: &Routine, cases: &mut Vec<Case>, exit: Label) {
    let Some(index) = cases.iter().position(|case| case.is_default) else { return };
    let is_idle = matches!(routine[cases[index].body][..], [Stmt::Goto(label)] if label == exit);
    let is_fallen_into = index > 0 && !leaves(routine, cases[index - 1].body);
    if is_idle && !is_fallen_into && cases.len() > 1 {
        cases.remove(index);
    }
}

/// Adds an `if` to `done` in its best shape, and tells whether that may let more be inlined.
fn reshape(routine: &mut Routine, mut condition: Expr, [mut yes, mut no]: [Body; 2], done: &mut Vec<Stmt>) -> bool {
    let guards_better = leaves(routine, no) && (!leaves(routine, yes) || routine[no].len() < routine[yes].len());
    if routine[yes].is_empty() || guards_better {
        condition = condition.negated();
        (yes, no) = (no, yes);
    }
    if routine[yes].is_empty() {
        if condition.effect() == Effect::Writes {
            done.push(Stmt::Eval(condition));
        }
        return true;
    }
    if let Some(assignment) = as_choice(routine, &mut condition, [yes, no], done) {
        done.push(assignment);
        return true;
    }
    // After an arm that leaves, the other needs no `else`.
    let rest = if leaves(routine, yes) { routine.take(no) } else { Vec::new() };
    // `if (a) { if (b) .. }` is `if (a && b) ..`.
    if let [Stmt::If(inner, [inner_yes, inner_no])] = &routine[yes][..]
        && routine[no].is_empty()
        && routine[*inner_no].is_empty()
        && condition.width() + inner.width() <= MAX_WIDTH
    {
        condition = condition.binary(Operator::And, inner.clone());
        yes = *inner_yes;
    }
    done.push(Stmt::If(condition, [yes, no]));
    let has_changed = !rest.is_empty();
    done.extend(rest);
    has_changed
}

/// The one assignment that does what an `if` does, perhaps together with the statement before it.
fn as_choice(routine: &Routine, condition: &mut Expr, [yes, no]: [Body; 2], done: &mut Vec<Stmt>) -> Option<Stmt> {
    let [only] = &routine[yes][..] else { return None };
    let (local, chosen) = only.definition()?;
    let other = match &routine[no][..] {
        [only] => only,
        [] => done.last()?,
        _ => return None,
    };
    let (assigned, otherwise) = other.definition()?;
    if assigned != local || condition.width() + chosen.width() + otherwise.width() > MAX_WIDTH {
        return None;
    }
    let mut value = if routine[no].is_empty() {
        let value = overwrite(local, condition, chosen, otherwise)?;
        done.pop();
        value
    } else {
        Expr::new(Kind::Select, [std::mem::take(condition), chosen.clone(), otherwise.clone()])
    };
    idioms::rewrite(&mut value);
    Some(Stmt::Assign(local.into(), value))
}

/// The value of `local` after `local = first; if (condition) local = second;`.
fn overwrite(local: Local, condition: &Expr, second: &Expr, first: &Expr) -> Option<Expr> {
    if second.mentions(local) {
        return None;
    }
    if condition.as_local() == Some(local) {
        return Some(first.clone().binary(Operator::And, second.clone()));
    }
    if condition.kind == Kind::Unary(Unary::Not) && condition.operands[0].as_local() == Some(local) {
        return Some(first.clone().binary(Operator::Or, second.clone()));
    }
    let is_independent = first.effect() == Effect::None && condition.effect() < Effect::Writes;
    if !is_independent || condition.mentions(local) {
        return None;
    }
    Some(Expr::new(Kind::Select, [condition.clone(), second.clone(), first.clone()]))
}
