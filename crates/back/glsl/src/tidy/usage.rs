//! Counts how each local is used, and drops the assignments that nothing reads.

use crate::syntax::{Body, Effect, Local, Routine, Step, Stmt, Walk};

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub reads: u32,
    pub writes: u32,
    /// The position of the last statement that writes it, counting from 1 in the order of the text.
    pub final_write: usize,
}

/// Drops dead statements, and tells how each local is used in the rest.
pub fn sweep(routine: &mut Routine) -> Vec<Usage> {
    let (mut usage, positions) = count(routine);
    if usage.iter().all(|local| local.reads > 0 || local.writes == 0) {
        return usage;
    }
    let mut has_dropped = false;
    // Backward, so that a chain of dead values goes in one sweep.
    for &(body, index) in positions.iter().rev() {
        let statement = &mut routine[body][index];
        let Stmt::Assign(target, value) = statement else { continue };
        let is_dead = target.root().as_local().is_some_and(|local| usage[local.0].reads == 0);
        if !is_dead || target.effect() == Effect::Writes {
            continue;
        }
        has_dropped = true;
        if value.effect() == Effect::Writes {
            *statement = Stmt::Eval(std::mem::take(value));
        } else {
            statement.visit_locals(&mut |local, is_written| {
                if !is_written {
                    usage[local.0].reads -= 1;
                }
            });
            *statement = tombstone();
        }
    }
    if !has_dropped {
        return usage;
    }
    bury(routine);
    count(routine).0
}

/// A statement that does nothing, and keeps the place of another until [`bury`] is called.
pub fn tombstone() -> Stmt {
    Stmt::Comment(String::new())
}

pub fn bury(routine: &mut Routine) {
    for statements in &mut routine.bodies {
        statements.retain(|statement| !matches!(statement, Stmt::Comment(_)));
    }
}

/// The usage of each local, and where each statement is, in the order of the text.
fn count(routine: &Routine) -> (Vec<Usage>, Vec<(Body, usize)>) {
    let mut usage = vec![Usage::default(); routine.locals.len()];
    for parameter in &routine.parameters {
        // The caller writes it, and may read it.
        usage[parameter.local.0] = Usage { reads: 1, writes: 1, final_write: 0 };
    }
    let mut walk = Walk::new();
    let mut positions = Vec::with_capacity(routine.bodies.iter().map(Vec::len).sum());
    while let Some(step) = walk.next(routine) {
        let Step::At(body, index) = step else { continue };
        positions.push((body, index));
        routine[body][index].visit_locals(&mut |Local(local), is_written| {
            if is_written {
                usage[local].writes += 1;
                usage[local].final_write = positions.len();
            } else {
                usage[local].reads += 1;
            }
        });
    }
    (usage, positions)
}
