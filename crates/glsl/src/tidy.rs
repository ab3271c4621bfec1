//! The tree optimizer: from one statement for each instruction to what a person would write.

mod branches;
mod idioms;
mod inline;
mod jumps;
mod loops;
mod scopes;
mod stores;
mod usage;

use relume_ir::Result;

use crate::syntax::Routine;

/// How often inlining and the rewrites that it enables are repeated at most.
const MAX_ROUNDS: usize = 5;

/// No expression is made wider than about this many columns. That also bounds its depth.
const MAX_WIDTH: usize = 90;

/// Tidies a function. With `keeps_statements`, only its jumps are made legal.
pub fn tidy(routine: &mut Routine, keeps_statements: bool) -> Result<()> {
    let mut labels = scopes::dissolve(routine);
    if !keeps_statements {
        for _ in 0..MAX_ROUNDS {
            let usage = usage::sweep(routine);
            if !(inline::run(routine, usage) | branches::run(routine) | stores::run(routine)) {
                break;
            }
        }
        usage::sweep(routine);
        loops::run(routine, &mut labels);
    }
    branches::normalize(routine);
    jumps::legalize(routine, &mut labels)
}
