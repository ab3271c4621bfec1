//! Moves the constants that a loop's test assigns on its way out to before the loop, so that the test is a plain one.
//!
//! An inlined search reads `while (true) { if (i >= n) { done = false; break; } .. }`. It becomes
//! `done = false; while (i < n) { .. }`.

use super::scopes::Labels;
use super::usage::Usage;
use crate::syntax::{Body, Label, Local, Loop, Routine, Stmt};

/// How often a local is assigned right before a jump to one label.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Parting {
    label: Label,
    count: u32,
}

pub fn hoist_defaults(routine: &mut Routine, labels: &mut Labels, usage: &[Usage]) {
    let has_loop = |routine: &Routine, body: Body| routine[body].iter().any(|it| matches!(it, Stmt::Loop(_)));
    let bodies: Vec<_> = (0..routine.bodies.len()).map(Body).filter(|&body| has_loop(routine, body)).collect();
    if bodies.is_empty() {
        return;
    }
    let partings = find_partings(routine, labels);
    for body in bodies {
        for statement in routine.take(body) {
            if let Stmt::Loop(repeat) = &statement {
                // A value that only the ways out assign is dead before the loop and in it.
                let is_free = |local: Local| {
                    partings[local.0] == Some(Parting { label: repeat.exit, count: usage[local.0].writes })
                };
                let defaults = take_defaults(routine, labels, repeat, is_free);
                routine[body].extend(defaults);
            }
            routine[body].push(statement);
        }
    }
}

/// For each local, the partings at the first label that it has one at.
fn find_partings(routine: &Routine, labels: &mut Labels) -> Vec<Option<Parting>> {
    let mut partings = vec![None; routine.locals.len()];
    for statements in &routine.bodies {
        let Some((&Stmt::Goto(label), rest)) = statements.split_last() else { continue };
        let label = labels.resolve(label);
        for (local, _) in rest.iter().rev().map_while(Stmt::definition) {
            let parting = partings[local.0].get_or_insert(Parting { label, count: 0 });
            if parting.label == label {
                parting.count += 1;
            }
        }
    }
    partings
}

/// Takes the assignments out of the `if` that a loop starts with, if nothing else stands before its `break`.
fn take_defaults(
    routine: &mut Routine,
    labels: &mut Labels,
    repeat: &Loop,
    is_free: impl Fn(Local) -> bool,
) -> Vec<Stmt> {
    let first = match routine[repeat.body].first() {
        Some(Stmt::Scope { body, .. }) => routine[*body].first(),
        first => first,
    };
    let Some(&Stmt::If(_, [yes, no])) = first else { return Vec::new() };
    let is_default = |statement: &Stmt| {
        statement
            .definition()
            .is_some_and(|(local, value)| value.is_constant() && is_free(local) && !routine[local].may_be_unset)
    };
    let count = routine[yes].iter().take_while(|statement| is_default(statement)).count();
    let only_leaves = routine[yes].len() == count + 1 && labels.ends_in_jump(&routine[yes], repeat.exit);
    if only_leaves && routine[no].is_empty() { routine[yes].drain(..count).collect() } else { Vec::new() }
}
