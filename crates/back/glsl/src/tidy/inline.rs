//! Moves expressions to where they are used.
//!
//! A value that is read once moves down within its list of statements, and a cheap one is copied to each use. Neither
//! crosses a write to something that it reads. A convergent one crosses no control flow and enters no `?:`, `&&` or
//! `||`. Statements are numbered in the order of the text, so each of these tests compares two numbers.

use rustc_hash::FxHashMap;

use super::usage::{Usage, bury, tombstone};
use super::{MAX_WIDTH, idioms};
use crate::syntax::{Body, Effect, Expr, Kind, Local, Operator, Routine, Step, Stmt, Unary, Walk};

/// The widest expression that is copied.
const MAX_CHEAP_WIDTH: usize = 40;
/// A name or a number of this width is copied into any statement.
const MAX_SHORT_WIDTH: usize = 10;
/// How wide copies may make a statement.
const MAX_WIDTH_WITH_COPIES: usize = 2 * MAX_WIDTH;
/// The widest expression that moves to where nothing else stands.
const MAX_WIDTH_ALONE: usize = 4 * MAX_WIDTH;

/// The only assignment to a local.
#[derive(Clone, Copy)]
struct Definition {
    body: Body,
    index: usize,
    time: usize,
    loop_depth: usize,
    effect: Effect,
    width: usize,
    is_cheap: bool,
    is_constant: bool,
}

/// What is known of the statement that expressions move into.
#[derive(Clone, Copy)]
struct Site {
    body: Body,
    is_precise: bool,
    /// The effect of all that it evaluates, so far.
    effect: Effect,
    width: usize,
    /// Whether it is `x = y`, `if (y)` or the like, so that the expression stays on its own.
    is_bare: bool,
    /// Whether the target, if any, is a local as a whole.
    has_plain_target: bool,
    /// Whether it writes something before all of it is evaluated.
    writes_early: bool,
    /// Whether the part that is being filled in must not become a constant.
    needs_variable: bool,
}

impl Site {
    fn has_room_for(&self, definition: Definition, value: &Expr) -> bool {
        let limit = if definition.is_cheap { MAX_WIDTH_WITH_COPIES } else { MAX_WIDTH };
        let is_short_leaf = definition.is_cheap && definition.width <= MAX_SHORT_WIDTH && value.operands.is_empty();
        let stays_on_its_own = self.is_bare && definition.width <= MAX_WIDTH_ALONE;
        self.width + definition.width <= limit || stays_on_its_own || is_short_leaf
    }

    /// Whether a value would give a compiler more to fold. It does not fold as a device computes: it refuses an index
    /// that is out of bounds, rounds floats late, and mistakes what may be derived from a specialization constant.
    fn would_fold(&self, value: &Expr) -> bool {
        let is_leaf = value.is_constant() || value.operands.is_empty();
        value.is_folded() && (self.needs_variable || !is_leaf)
    }

    /// Notes that the value of a local now stands here.
    fn take_in(&mut self, local: Local, definition: Definition) {
        self.width += definition.width.saturating_sub(Expr::from(local).width());
        self.effect = self.effect.max(definition.effect);
        self.writes_early |= definition.effect == Effect::Writes;
    }
}

struct Inliner<'a> {
    routine: &'a mut Routine,
    usage: &'a mut [Usage],
    /// Whether a local is one of several values that a variable of the source was split into.
    is_version: Vec<bool>,
    definitions: Vec<Option<Definition>>,
    /// When each local was last written. A *time* is the number of a statement.
    last_writes: Vec<usize>,
    /// When a local was last written that is not a value with one definition before all its uses.
    last_reassignment: usize,
    last_memory_write: usize,
    /// When a body last ended, after which other invocations may be active.
    last_control: usize,
    now: usize,
    /// For each body, whether the walk is in it.
    is_open: Vec<bool>,
    open_loops: Vec<Body>,
    has_changed: bool,
    /// Whether an expression stayed for a reason that moving others may remove: it writes, or it is `precise`.
    has_waiting_value: bool,
}

/// Keeps the counts of reads up to date, but for what idioms save. Tells whether another run may move more.
pub fn run(routine: &mut Routine, usage: &mut [Usage]) -> bool {
    let mut inliner = Inliner {
        is_version: find_versions(routine, usage),
        definitions: vec![None; usage.len()],
        last_writes: vec![0; usage.len()],
        is_open: vec![false; routine.bodies.len()],
        routine,
        usage,
        last_reassignment: 0,
        last_memory_write: 0,
        last_control: 0,
        now: 0,
        open_loops: Vec::new(),
        has_changed: false,
        has_waiting_value: false,
    };
    let mut walk = Walk::new();
    while let Some(step) = walk.next(inliner.routine) {
        match step {
            Step::Enter(body) => inliner.is_open[body.0] = true,
            Step::At(body, index) => inliner.visit(body, index),
            Step::Leave(body) => {
                inliner.is_open[body.0] = false;
                inliner.open_loops.pop_if(|open| *open == body);
                inliner.last_control = inliner.now;
            }
        }
    }
    bury(inliner.routine);
    inliner.has_changed && inliner.has_waiting_value
}

fn find_versions(routine: &Routine, usage: &[Usage]) -> Vec<bool> {
    let mut counts = FxHashMap::<&str, usize>::default();
    for (local, usage) in routine.locals.iter().zip(usage) {
        if let Some(name) = &local.name
            && usage.writes > 0
        {
            *counts.entry(name).or_default() += 1;
        }
    }
    let is_shared = |name| counts.get(name).is_some_and(|&count| count > 1);
    routine.locals.iter().map(|local| !local.may_be_unset && local.name.as_deref().is_some_and(is_shared)).collect()
}

impl Inliner<'_> {
    fn visit(&mut self, body: Body, index: usize) {
        self.now += 1;
        let mut statement = std::mem::replace(&mut self.routine[body][index], tombstone());
        let mut effect = Effect::None;
        if let (target, Some(value)) = statement.parts_mut() {
            let mut site = self.site(body, target.as_deref(), value);
            self.fill(value, &mut site, false);
            if let Some(target) = target {
                site.is_bare = false;
                site.writes_early |= site.effect == Effect::Writes;
                self.fill_target(target, &mut site);
            }
            effect = site.effect;
        }
        self.record(&statement, effect, body, index);
        self.routine[body][index] = statement;
    }

    fn site(&self, body: Body, target: Option<&Expr>, value: &Expr) -> Site {
        let (width, effect) = value.measure();
        let effect = effect.max(target.map_or(Effect::None, index_effect));
        let writes = |operand: &Expr| operand.kind != Kind::Out && operand.effect() == Effect::Writes;
        let inner = if value.kind == Kind::Unary(Unary::Not) { &value.operands[0] } else { value };
        Site {
            body,
            is_precise: target.and_then(Expr::as_local).is_some_and(|local| self.routine[local].is_precise),
            effect,
            width: width + target.map_or(0, |target| target.width() / 2),
            needs_variable: false,
            is_bare: inner.as_local().is_some(),
            has_plain_target: target.is_none_or(|target| target.as_local().is_some()),
            writes_early: effect == Effect::Writes
                && (value.operands.iter().any(writes) || target.is_some_and(|it| it.effect() == Effect::Writes)),
        }
    }

    /// Notes what a statement writes. `effect` is that of all that it evaluates.
    fn record(&mut self, statement: &Stmt, effect: Effect, body: Body, index: usize) {
        let (target, _) = statement.parts();
        let assigned = target.and_then(|target| target.root().as_local());
        let stores_to_memory = target.is_some() && assigned.is_none();
        if effect == Effect::Writes || stores_to_memory {
            self.last_memory_write = self.now;
        }
        if effect == Effect::Writes {
            statement.visit_locals(&mut |local, is_written| {
                if is_written {
                    self.last_writes[local.0] = self.now;
                    self.last_reassignment = self.now;
                }
            });
        }
        if let Stmt::Loop(repeat) = statement {
            self.open_loops.push(repeat.body);
        }
        let Some(local) = assigned else { return };
        self.last_writes[local.0] = self.now;
        match statement.definition() {
            Some((_, value)) if self.usage[local.0].writes == 1 => {
                self.definitions[local.0] = Some(self.define(value, effect, body, index));
                if self.routine[local].may_be_unset {
                    self.last_reassignment = self.now;
                }
            }
            _ => self.last_reassignment = self.now,
        }
    }

    fn define(&self, value: &Expr, effect: Effect, body: Body, index: usize) -> Definition {
        let width = value.width();
        let is_cheap = effect == Effect::None && width <= MAX_CHEAP_WIDTH && is_cheap(value);
        Definition {
            body,
            index,
            time: self.now,
            loop_depth: self.open_loops.len(),
            effect,
            width,
            is_cheap,
            is_constant: value.is_folded(),
        }
    }

    /// Fills in the indices of a place that is written, and leaves its root.
    fn fill_target(&mut self, target: &mut Expr, site: &mut Site) {
        if target.is_access() {
            self.fill_target(&mut target.operands[0], site);
            for index in &mut target.operands[1..] {
                self.fill_variable(index, site, false);
            }
            idioms::rewrite_index(target);
        } else if target.as_local().is_none() {
            self.fill(target, site, false);
        }
    }

    fn fill(&mut self, expr: &mut Expr, site: &mut Site, is_conditional: bool) {
        match expr.kind {
            Kind::Local(local) => {
                if let Some(value) = self.fetch(local, site, is_conditional) {
                    *expr = value;
                    self.has_changed = true;
                }
            }
            Kind::Out => self.fill_target(&mut expr.operands[0], site),
            _ if expr.operands.is_empty() => {}
            _ => {
                let short_circuits = matches!(expr.kind, Kind::Select | Kind::Binary(Operator::And | Operator::Or));
                let would_be_folded = self.would_be_folded(expr);
                for (position, operand) in expr.operands.iter_mut().enumerate() {
                    let is_conditional = is_conditional || (short_circuits && position > 0);
                    if would_be_folded || (expr.kind == Kind::Index && position > 0) {
                        self.fill_variable(operand, site, is_conditional);
                    } else {
                        self.fill(operand, site, is_conditional);
                    }
                }
                idioms::rewrite(expr);
            }
        }
    }

    /// Fills in an operand, and keeps it from becoming a constant.
    fn fill_variable(&mut self, operand: &mut Expr, site: &mut Site, is_conditional: bool) {
        let outer_need = std::mem::replace(&mut site.needs_variable, true);
        self.fill(operand, site, is_conditional);
        site.needs_variable = outer_need;
    }

    /// Whether an operator or a function would have only constants for operands.
    fn would_be_folded(&self, expr: &Expr) -> bool {
        let computes = matches!(expr.kind, Kind::Binary(_) | Kind::Mixed(_) | Kind::Compare(..) | Kind::Call(..));
        let is_constant = |operand: &Expr| match operand.as_local() {
            Some(local) => self.definitions[local.0].is_some_and(|definition| definition.is_constant),
            None => operand.is_folded(),
        };
        computes && expr.operands.iter().all(is_constant)
    }

    /// The value of a local, if it may stand at the site instead.
    fn fetch(&mut self, local: Local, site: &mut Site, is_conditional: bool) -> Option<Expr> {
        let definition = self.definitions[local.0]?;
        if !self.is_open[definition.body.0] || self.routine[local].is_pinned {
            return None;
        }
        let (_, value) = self.routine[definition.body][definition.index].definition()?;
        let is_only_read = self.usage[local.0].reads == 1;
        let is_candidate = definition.is_cheap || (is_only_read && definition.body == site.body);
        if !is_candidate || !self.reads_better_inlined(local, value) {
            return None;
        }
        if !site.has_room_for(definition, value) || site.would_fold(value) {
            return None;
        }
        let keeps_precision = !self.routine[local].is_precise || site.is_precise || definition.is_cheap;
        if !(keeps_precision && self.may_move(definition, value, site, is_conditional)) {
            self.has_waiting_value |= definition.effect == Effect::Writes || !keeps_precision;
            return None;
        }
        self.usage[local.0].reads -= 1;
        site.take_in(local, definition);
        if !is_only_read {
            value.visit_locals(&mut |read, _| self.usage[read.0].reads += 1);
            return Some(value.clone());
        }
        let mut statement = std::mem::replace(&mut self.routine[definition.body][definition.index], tombstone());
        statement.parts_mut().1.map(std::mem::take)
    }

    /// A name from the source says more than the expression, unless that is a name too.
    fn reads_better_inlined(&self, local: Local, value: &Expr) -> bool {
        match &self.routine[local].name {
            Some(name) => is_alias_of(value, name) || self.is_version[local.0],
            None => true,
        }
    }

    /// Whether no local that a value reads is written between its definition and the site.
    fn reads_the_same_locals(&self, definition: Definition, value: &Expr, site: &Site) -> bool {
        // In an inner loop, a write further down also comes before the use.
        let is_in_inner_loop = self.open_loops.len() > definition.loop_depth;
        if self.last_reassignment < definition.time && !is_in_inner_loop && !site.writes_early {
            return true;
        }
        let mut is_current = true;
        value.visit_locals(&mut |Local(read), _| {
            let last_write = if is_in_inner_loop { self.usage[read].final_write } else { self.last_writes[read] };
            is_current &= last_write < definition.time && !(site.writes_early && self.usage[read].writes > 1);
        });
        is_current
    }

    fn may_move(&self, definition: Definition, value: &Expr, site: &Site, is_conditional: bool) -> bool {
        let is_current = self.reads_the_same_locals(definition, value, site);
        let is_memory_current = self.last_memory_write <= definition.time && !site.writes_early;
        match definition.effect {
            Effect::None => is_current,
            Effect::Reads => is_current && is_memory_current,
            Effect::Convergent => {
                is_current && is_memory_current && !is_conditional && self.last_control < definition.time
            }
            Effect::Writes => {
                // It may only join the very next statement, and must be all that has an effect there.
                let assigns_local =
                    value.any(&|part| part.kind == Kind::Out && part.operands[0].root().as_local().is_some());
                definition.time + 1 == self.now
                    && site.effect == Effect::None
                    && !is_conditional
                    && (!assigns_local || (site.is_bare && site.has_plain_target))
            }
        }
    }
}

/// The effect of finding a place, without reading it.
fn index_effect(target: &Expr) -> Effect {
    match &target.operands[..] {
        [base, indices @ ..] if target.is_access() => {
            indices.iter().map(Expr::effect).fold(index_effect(base), Effect::max)
        }
        operands => operands.first().map_or(Effect::None, Expr::effect),
    }
}

/// Whether an expression is a constant or a part of a variable, under at most one sign or cast.
fn is_cheap(value: &Expr) -> bool {
    let is_unary = match value.kind {
        Kind::Unary(_) | Kind::Splat(_) => true,
        Kind::Cast { from, to } => from.is_integer() && to.is_integer(),
        _ => false,
    };
    value.is_constant() || is_path(if is_unary { &value.operands[0] } else { value })
}

fn is_path(value: &Expr) -> bool {
    match &value.operands[..] {
        [] => !matches!(value.kind, Kind::Call(..)),
        [base] => value.is_access() && is_path(base),
        [base, index] => value.is_access() && index.as_literal().is_some() && is_path(base),
        _ => false,
    }
}

/// Whether a local of this name would only repeat the variable or field that it is copied from.
fn is_alias_of(value: &Expr, name: &str) -> bool {
    matches!(&value.kind, Kind::Global(source, _) | Kind::Field(source) if source == name)
}
