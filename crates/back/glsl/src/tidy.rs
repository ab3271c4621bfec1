//! The tree optimizer: from one statement for each instruction to what a person would write.

mod branches;
mod exits;
mod idioms;
mod inline;
mod jumps;
mod loops;
mod scopes;
mod stores;
mod updates;
mod usage;

use relume_ir::Result;

use crate::syntax::Routine;

/// How often inlining and the rewrites that it enables are repeated at most.
const MAX_ROUNDS: usize = 5;

/// No expression is made wider than about this many columns. That also bounds its depth.
const MAX_WIDTH: usize = 100;

/// Tidies a function. With `keeps_statements`, only its jumps are made legal.
pub fn tidy(routine: &mut Routine, keeps_statements: bool) -> Result<()> {
    let mut labels = scopes::dissolve(routine);
    if !keeps_statements {
        let usage = simplify(routine);
        exits::hoist_defaults(routine, &mut labels, &usage);
        loops::run(routine, &mut labels);
    }
    branches::normalize(routine);
    jumps::legalize(routine, &mut labels)
}

/// Inlines and reshapes for as long as one may help the other, and tells how the locals are used in the end.
fn simplify(routine: &mut Routine) -> Vec<usage::Usage> {
    let mut usage = usage::sweep(routine);
    for _ in 0..MAX_ROUNDS {
        let mut may_gain = inline::run(routine, &mut usage);
        may_gain |= updates::run(routine);
        may_gain |= branches::run(routine);
        may_gain |= stores::run(routine);
        let assumed = std::mem::replace(&mut usage, usage::sweep(routine));
        // Idioms and dead code take reads away, which may leave a value with just one.
        let is_freed = usage.iter().zip(assumed).any(|(now, then)| now.reads == 1 && then.reads > 1);
        if !(may_gain || is_freed) {
            break;
        }
    }
    usage
}
