//! Finds the narrowest scope for each local: the innermost body that holds all its mentions.

use crate::syntax::{Body, Local, Loop, Routine, Step, Stmt, Walk};

/// Before the statement at an index of a body.
type Position = (Body, usize);

#[derive(Clone, Copy)]
struct Home {
    position: Position,
    /// Whether the statement there assigns all of it before anything reads it.
    is_assigned_first: bool,
    /// The body of the `for` that starts it, while it has no mention outside of that.
    counted_loop: Option<Body>,
}

impl Home {
    fn body(&self) -> Body {
        self.position.0
    }
}

pub struct Placement {
    /// For each body, the locals to declare with the index to declare them at, last first.
    declarations: Vec<Vec<(usize, Local)>>,
    homes: Vec<Option<Home>>,
}

struct Finder {
    homes: Vec<Option<Home>>,
    /// For each body, the statement that it belongs to.
    parents: Vec<Position>,
    /// For each body, the outermost loop around it.
    outermost_loops: Vec<Option<Position>>,
    /// For each body, whether the walk is in it.
    is_open: Vec<bool>,
}

impl Placement {
    pub fn of(routine: &Routine) -> Self {
        let Finder { mut homes, outermost_loops, .. } = Finder::search(routine);
        for parameter in &routine.parameters {
            homes[parameter.local.0] = None;
        }
        let mut declarations = vec![Vec::new(); routine.bodies.len()];
        for (index, home) in homes.iter().enumerate() {
            let Some(home @ Home { counted_loop: None, .. }) = *home else { continue };
            // Such a local may carry a value from one iteration to the next.
            let may_be_carried = routine.locals[index].may_be_unset && !home.is_assigned_first;
            let (body, at) = match outermost_loops[home.body().0] {
                Some(outermost) if may_be_carried => outermost,
                _ => home.position,
            };
            declarations[body.0].push((at, Local(index)));
        }
        for list in &mut declarations {
            list.sort_unstable_by_key(|&(at, local)| std::cmp::Reverse((at, local.0)));
        }
        Self { declarations, homes }
    }

    /// Hands out the locals to declare before a statement, one at a time.
    pub fn next_declared_at(&mut self, body: Body, index: usize) -> Option<Local> {
        self.declarations[body.0].pop_if(|(at, _)| *at == index).map(|(_, local)| local)
    }

    /// Whether a body that is still to be printed declares anything.
    pub fn declares_in(&self, body: Body) -> bool {
        !self.declarations[body.0].is_empty()
    }

    pub fn is_declared_by_loop(&self, local: Local) -> bool {
        self.homes[local.0].is_some_and(|home| home.counted_loop.is_some())
    }
}

impl Finder {
    fn search(routine: &Routine) -> Self {
        let count = routine.bodies.len();
        let mut finder = Self {
            homes: vec![None; routine.locals.len()],
            parents: vec![(Body::ROOT, 0); count],
            outermost_loops: vec![None; count],
            is_open: vec![false; count],
        };
        let mut walk = Walk::new();
        while let Some(step) = walk.next(routine) {
            match step {
                Step::Enter(body) => finder.is_open[body.0] = true,
                Step::At(body, index) => finder.visit(&routine[body][index], (body, index)),
                Step::Leave(body) => finder.is_open[body.0] = false,
            }
        }
        finder
    }

    fn visit(&mut self, statement: &Stmt, position: Position) {
        let assigned = statement.definition().map(|(local, _)| local);
        statement.visit_locals(&mut |local, is_written| {
            self.mention(local, position, is_written && assigned == Some(local))
        });
        let (parent, _) = position;
        let own_loop = if matches!(statement, Stmt::Loop(_)) { Some(position) } else { None };
        for child in statement.bodies() {
            self.parents[child.0] = position;
            self.outermost_loops[child.0] = self.outermost_loops[parent.0].or(own_loop);
        }
        if let Stmt::Loop(repeat) = statement {
            self.visit_clauses(repeat, position);
        }
    }

    fn visit_clauses(&mut self, repeat: &Loop, position: Position) {
        self.is_open[repeat.body.0] = true;
        if let Some((counter, value)) = &repeat.start {
            value.visit_locals(&mut |local, _| self.mention(local, position, false));
            let home = Home { position, is_assigned_first: true, counted_loop: Some(repeat.body) };
            self.homes[counter.0].get_or_insert(home);
            self.mention(*counter, position, true);
        }
        let mut mention = |local, _| self.mention(local, position, false);
        if let Some(test) = &repeat.test {
            test.visit_locals(&mut mention);
        }
        for step in &repeat.steps {
            step.visit_locals(&mut mention);
        }
    }

    /// Widens the scope of a local until it holds a position.
    fn mention(&mut self, local: Local, position: Position, is_assigned_first: bool) {
        let home = self.homes[local.0].get_or_insert(Home { position, is_assigned_first, counted_loop: None });
        home.counted_loop = home.counted_loop.filter(|body| self.is_open[body.0]);
        while !self.is_open[home.body().0] {
            home.position = self.parents[home.body().0];
            home.is_assigned_first = false;
        }
    }
}
