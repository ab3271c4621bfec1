//! Recovers `for`, `while` and `do` from endless loops.

use super::MAX_WIDTH;
use super::scopes::Labels;
use crate::syntax::{Effect, Expr, Local, Loop, Routine, Stmt};

/// The most assignments in the last clause of a `for`.
const MAX_STEPS: usize = 3;

/// How far before a loop its counter may be set.
const MAX_START_DISTANCE: usize = 16;

pub fn run(routine: &mut Routine, labels: &mut Labels) {
    for body in routine.inside_out() {
        if !routine[body].iter().any(|statement| matches!(statement, Stmt::Loop(_))) {
            continue;
        }
        let mut done = Vec::new();
        for mut statement in routine.take(body) {
            if let Stmt::Loop(repeat) = &mut statement {
                open_continue_scope(routine, labels, repeat);
                find_test(routine, labels, repeat);
                find_step(routine, labels, repeat);
                find_start(repeat, &mut done);
            }
            done.push(statement);
        }
        routine[body] = done;
    }
}

/// Gets rid of the scope whose end is the continue target, by moving what follows it into the loop's clauses.
fn open_continue_scope(routine: &mut Routine, labels: &mut Labels, repeat: &mut Loop) {
    let [Stmt::Scope { body: inner, end }, ref rest @ ..] = routine[repeat.body][..] else { return };
    let is_step = |statement: &Stmt| matches!(statement, Stmt::Assign(_, value) if value.effect() <= Effect::Reads);
    let width: usize = rest.iter().filter_map(|statement| statement.parts().1).map(Expr::width).sum();
    if labels.is_used(repeat.head) {
        labels.absorb_early_exits(routine, inner, end);
    } else if rest.len() <= MAX_STEPS && rest.iter().all(is_step) && width <= MAX_WIDTH {
        repeat.steps = routine[repeat.body].split_off(1);
        labels.redirect(end, repeat.head);
    } else if let [last] = rest
        && let Some(test) = as_test(routine, labels, last, repeat)
    {
        routine[repeat.body].pop();
        repeat.test = Some(test);
        repeat.tests_last = true;
        labels.redirect(end, repeat.head);
    } else {
        labels.absorb_early_exits(routine, inner, end);
    }
    if !labels.is_used(end) {
        let statements = routine.take(inner);
        routine[repeat.body].splice(..1, statements);
    }
}

/// The condition under which the loop goes on, if the statement is `if (..) break;`.
fn as_test(routine: &Routine, labels: &mut Labels, statement: &Stmt, repeat: &Loop) -> Option<Expr> {
    let Stmt::If(condition, [yes, no]) = statement else { return None };
    let only_breaks = routine[*yes].len() == 1 && labels.ends_in_jump(&routine[*yes], repeat.exit);
    if only_breaks && routine[*no].is_empty() { Some(condition.clone().negated()) } else { None }
}

/// Takes an `if (..) break;` from the start or the end of the body.
fn find_test(routine: &mut Routine, labels: &mut Labels, repeat: &mut Loop) {
    if repeat.test.is_some() {
        return;
    }
    let statements = &routine[repeat.body];
    if let Some(test) = statements.first().and_then(|first| as_test(routine, labels, first, repeat)) {
        routine[repeat.body].remove(0);
        repeat.test = Some(test);
    } else if !labels.is_used(repeat.head)
        && repeat.steps.is_empty()
        && let Some(test) = statements.last().and_then(|last| as_test(routine, labels, last, repeat))
    {
        routine[repeat.body].pop();
        repeat.test = Some(test);
        repeat.tests_last = true;
    }
}

/// Takes the update of a variable that the test reads from the end of the body.
fn find_step(routine: &mut Routine, labels: &Labels, repeat: &mut Loop) {
    let Some(test) = &repeat.test else { return };
    if repeat.tests_last || !repeat.steps.is_empty() || labels.is_used(repeat.head) {
        return;
    }
    let statements = &mut routine[repeat.body];
    let is_update = |local: Local, value: &Expr| {
        let mut reads_others = false;
        value.visit_locals(&mut |read, _| reads_others |= read != local && !test.mentions(read));
        test.mentions(local) && value.mentions(local) && !reads_others
    };
    repeat.steps.extend(take_last_definition(statements, is_update));
}

/// Takes the first value of a stepped variable from the statements before the loop.
fn find_start(repeat: &mut Loop, before: &mut Vec<Stmt>) {
    let stepped = || repeat.steps.iter().filter_map(Stmt::definition).map(|(local, _)| local);
    let tested = stepped().find(|&local| repeat.test.as_ref().is_some_and(|test| test.mentions(local)));
    let Some(counter) = tested.or(stepped().next()) else { return };
    if let Some(Stmt::Assign(_, value)) = take_last_definition(before, |local, _| local == counter) {
        repeat.start = Some((counter, value));
    }
}

/// Removes a wanted assignment that is the last statement, or could be moved there.
fn take_last_definition(statements: &mut Vec<Stmt>, is_wanted: impl Fn(Local, &Expr) -> bool) -> Option<Stmt> {
    let tail = statements.iter().rev().take(MAX_START_DISTANCE).map_while(Stmt::definition);
    let (distance, (local, value)) = tail.clone().enumerate().find(|(_, (local, value))| is_wanted(*local, value))?;
    let commutes = |(other, its_value): (Local, &Expr)| {
        other != local && !value.mentions(other) && !its_value.mentions(local) && its_value.effect() < Effect::Writes
    };
    let is_movable = value.effect() <= Effect::Reads && tail.take(distance).all(commutes);
    if !is_movable {
        return None;
    }
    Some(statements.remove(statements.len() - 1 - distance))
}
