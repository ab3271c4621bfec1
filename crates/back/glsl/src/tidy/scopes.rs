//! Removes the jumps that lead where control would go anyway, and the scopes that no jump leaves then.

use crate::syntax::{Body, Label, Routine, Stmt};

/// With more early exits than this, a scope is clearer than one `else` for each.
const MAX_NESTED_EXITS: usize = 12;

/// The most statements after a `continue` that may still become the last clause of a `for`.
const MAX_STEP_STATEMENTS: usize = 12;

/// The jumps to each label, and the labels that stand for others.
pub struct Labels {
    jumps: Vec<usize>,
    aliases: Vec<Label>,
}

impl Labels {
    fn count(routine: &Routine) -> Self {
        let mut jumps = vec![0; routine.label_count];
        for statement in routine.bodies.iter().flatten() {
            if let Stmt::Goto(label) = statement {
                jumps[label.0] += 1;
            }
        }
        Self { jumps, aliases: (0..routine.label_count).map(Label).collect() }
    }

    /// The label that one stands for. Each step halves the path for the next time.
    pub fn resolve(&mut self, mut label: Label) -> Label {
        while self.aliases[label.0] != label {
            self.aliases[label.0] = self.aliases[self.aliases[label.0].0];
            label = self.aliases[label.0];
        }
        label
    }

    pub fn is_used(&self, label: Label) -> bool {
        self.jumps[label.0] > 0
    }

    /// Sends the jumps to one label to another.
    pub fn redirect(&mut self, from: Label, to: Label) {
        let to = self.resolve(to);
        self.aliases[from.0] = to;
        self.jumps[to.0] += std::mem::take(&mut self.jumps[from.0]);
    }

    pub fn ends_in_jump(&mut self, statements: &[Stmt], label: Label) -> bool {
        matches!(statements.last(), Some(&Stmt::Goto(target)) if self.resolve(target) == label)
    }

    /// Removes the jumps to `label` from the ends of a body, which that label follows.
    fn absorb(&mut self, routine: &mut Routine, body: Body, label: Label, may_nest: bool) {
        let mut tails = vec![body];
        while let Some(tail) = tails.pop() {
            if !self.is_used(label) {
                return;
            }
            if may_nest {
                self.nest_rest(routine, tail, label);
            }
            if self.ends_in_jump(&routine[tail], label) {
                routine[tail].pop();
                self.jumps[label.0] -= 1;
            }
            if let Some(Stmt::If(_, arms)) = routine[tail].last() {
                tails.extend(arms);
            }
        }
    }

    /// Like `absorb`, and turns early exits into `if` and `else`.
    pub fn absorb_early_exits(&mut self, routine: &mut Routine, body: Body, label: Label) {
        self.absorb(routine, body, label, self.jumps[label.0] <= MAX_NESTED_EXITS);
    }

    /// `if (c) { a; goto label; } b;` becomes `if (c) { a; goto label; } else { b; }`.
    fn nest_rest(&mut self, routine: &mut Routine, body: Body, label: Label) {
        for index in 0..routine[body].len() {
            let Stmt::If(_, arms) = routine[body][index] else { continue };
            let Some(leaving) = arms.iter().position(|&arm| self.always_leaves(routine, arm, label)) else { continue };
            let staying = arms[1 - leaving];
            if !routine[staying].last().is_some_and(Stmt::is_jump) {
                let rest = routine[body].split_off(index + 1);
                routine[staying].extend(rest);
                return;
            }
        }
    }

    /// Whether control never falls out of a body, and one of its ways out is a jump to `label`.
    fn always_leaves(&mut self, routine: &Routine, body: Body, label: Label) -> bool {
        let mut tails = smallvec::SmallVec::<[Body; 4]>::from_elem(body, 1);
        let mut reaches_label = false;
        while let Some(tail) = tails.pop() {
            match routine[tail].last() {
                Some(Stmt::If(_, arms)) => tails.extend_from_slice(arms),
                Some(last) if last.is_jump() => reaches_label |= self.ends_in_jump(&routine[tail], label),
                _ => return false,
            }
        }
        reaches_label
    }
}

/// Removes what it can, and tells which jumps are left.
pub fn dissolve(routine: &mut Routine) -> Labels {
    let mut labels = Labels::count(routine);
    let mut is_loop_body = vec![false; routine.bodies.len()];
    for statement in routine.bodies.iter().flatten() {
        if let Stmt::Loop(repeat) = statement {
            is_loop_body[repeat.body.0] = true;
        }
    }
    for body in routine.inside_out() {
        if routine[body].iter().any(|statement| matches!(statement, Stmt::Scope { .. } | Stmt::Loop(_))) {
            dissolve_in(routine, &mut labels, body, is_loop_body[body.0]);
        }
    }
    labels.absorb(routine, Body::ROOT, Label::RETURN, false);
    labels
}

fn dissolve_in(routine: &mut Routine, labels: &mut Labels, body: Body, is_loop_body: bool) {
    let mut rest = routine.take(body).into_iter();
    while let Some(statement) = rest.next() {
        match &statement {
            Stmt::Loop(repeat) => labels.absorb(routine, repeat.body, repeat.head, false),
            &Stmt::Scope { body: inner, end } => {
                labels.absorb(routine, inner, end, false);
                // The scope at the start of a loop is left to the pass that finds the clauses of a `for`.
                let may_be_continue = is_loop_body && routine[body].is_empty() && may_be_steps(rest.as_slice());
                match rest.as_slice().first() {
                    Some(&Stmt::Goto(next)) => labels.redirect(end, next),
                    _ if may_be_continue => {}
                    _ => labels.absorb_early_exits(routine, inner, end),
                }
                if !labels.is_used(end) {
                    let statements = routine.take(inner);
                    routine[body].extend(statements);
                    continue;
                }
            }
            _ => {}
        }
        routine[body].push(statement);
    }
}

fn may_be_steps(statements: &[Stmt]) -> bool {
    statements.len() <= MAX_STEP_STATEMENTS
        && statements.iter().all(|statement| matches!(statement, Stmt::Assign(..) | Stmt::Goto(_)))
}
