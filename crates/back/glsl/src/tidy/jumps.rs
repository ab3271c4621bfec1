//! Turns each remaining jump into `break` or `continue`. One that leaves several statements at once sets a flag,
//! which is tested after each of them.

use relume_ir::{Error, Result};

use super::scopes::Labels;
use crate::syntax::{Body, Expr, Label, Local, LocalData, Routine, Stmt, TypeName};

/// The most tests of flags in one function. Valid SPIR-V needs at most three for each construct.
const MAX_FLAG_TESTS: usize = 1 << 20;

/// Where `break` and `continue` lead at some place.
#[derive(Clone, Copy, Default)]
struct Targets {
    exit: Option<Label>,
    head: Option<Label>,
}

struct Legalizer {
    /// The flag of each label that has needed one.
    flags: Vec<Option<Local>>,
    /// By the label at the end of a statement: the other labels that jumps from within it are bound for.
    escapes: Vec<Vec<Label>>,
    flag_tests: usize,
}

pub fn legalize(routine: &mut Routine, labels: &mut Labels) -> Result<()> {
    let order = routine.outside_in();
    let targets = find_targets(routine, &order);
    let count = routine.label_count;
    let mut legalizer = Legalizer { flags: vec![None; count], escapes: vec![Vec::new(); count], flag_tests: 0 };
    for &body in order.iter().rev() {
        if routine[body].iter().all(|statement| matches!(statement, Stmt::Assign(..) | Stmt::Eval(_) | Stmt::If(..))) {
            continue;
        }
        let mut done = Vec::with_capacity(routine[body].len());
        for statement in routine.take(body) {
            match statement {
                Stmt::Goto(label) => legalizer.jump(routine, labels.resolve(label), targets[body.0], &mut done)?,
                other => legalizer.pass_on(routine, other, targets[body.0], &mut done)?,
            }
        }
        routine[body] = done;
    }
    Ok(())
}

/// The targets in each body, given the bodies from the outside in.
fn find_targets(routine: &Routine, order: &[Body]) -> Vec<Targets> {
    let mut targets = vec![Targets::default(); routine.bodies.len()];
    for &body in order {
        for statement in &routine[body] {
            let inner = targets_in(statement, targets[body.0]);
            for child in statement.bodies() {
                targets[child.0] = inner;
            }
        }
    }
    targets
}

fn targets_in(statement: &Stmt, outer: Targets) -> Targets {
    match statement {
        Stmt::Loop(repeat) => Targets { exit: Some(repeat.exit), head: Some(repeat.head) },
        Stmt::Switch { exit, .. } => Targets { exit: Some(*exit), ..outer },
        Stmt::Scope { end, .. } => Targets { exit: Some(*end), head: None },
        _ => outer,
    }
}

impl Targets {
    fn direct_jump(self, label: Label) -> Option<Stmt> {
        match Some(label) {
            Some(Label::RETURN) => Some(Stmt::Goto(label)),
            target if target == self.exit => Some(Stmt::Break),
            target if target == self.head => Some(Stmt::Continue),
            _ => None,
        }
    }
}

impl Legalizer {
    fn jump(&mut self, routine: &mut Routine, label: Label, targets: Targets, done: &mut Vec<Stmt>) -> Result<()> {
        match targets.direct_jump(label) {
            Some(jump) => done.push(jump),
            None => {
                done.push(Stmt::Assign(self.flag(routine, label).into(), Expr::bool(true)));
                done.push(self.escape(label, targets)?);
            }
        }
        Ok(())
    }

    /// Adds a statement, and after it the tests that carry on the jumps out of it.
    fn pass_on(
        &mut self,
        routine: &mut Routine,
        statement: Stmt,
        targets: Targets,
        done: &mut Vec<Stmt>,
    ) -> Result<()> {
        let mut escapes = match targets_in(&statement, Targets::default()).exit {
            Some(own_exit) => std::mem::take(&mut self.escapes[own_exit.0]),
            None => Vec::new(),
        };
        escapes.sort_unstable();
        escapes.dedup();
        let mut tests = Vec::new();
        for label in escapes {
            let flag = self.flag(routine, label);
            let jump = match targets.direct_jump(label) {
                Some(jump) => {
                    // The jump ends here, so this is the outermost statement that may set the flag.
                    done.push(Stmt::Assign(flag.into(), Expr::bool(false)));
                    jump
                }
                None => self.escape(label, targets)?,
            };
            tests.push(routine.guard(flag.into(), vec![jump]));
        }
        done.push(statement);
        done.extend(tests);
        Ok(())
    }

    fn escape(&mut self, label: Label, targets: Targets) -> Result<Stmt> {
        self.flag_tests += 1;
        if self.flag_tests > MAX_FLAG_TESTS {
            return Err(Error::limit(format!(
                "GLSL needs more than {MAX_FLAG_TESTS} flag tests for a function's jumps"
            )));
        }
        let exit = targets.exit.ok_or_else(|| Error::internal("a jump leads to no enclosing statement"))?;
        self.escapes[exit.0].push(label);
        Ok(Stmt::Break)
    }

    fn flag(&mut self, routine: &mut Routine, label: Label) -> Local {
        let data = LocalData { ty: TypeName::plain("bool"), name: Some("leaving".into()), ..LocalData::default() };
        *self.flags[label.0].get_or_insert_with(|| routine.add_local(data))
    }
}
