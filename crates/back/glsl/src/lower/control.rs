//! From structured blocks to nested statements, after Ramsey, "Beyond Relooper" (2022).
//!
//! A block with one way in is written where that edge is. Any other follows a scope that holds all its predecessors,
//! and the edges to it are jumps. Merge blocks and continue targets always follow their construct, which keeps the
//! places where invocations reconverge. Blocks come in reverse postorder, so each finds its body ready.

use relume_ir::analysis::Flow;
use relume_ir::spirv::{LoopControl, SelectionControl};
use relume_ir::{Block, Edge, EntityRef, Function, Merge, Module, Op, Result, Switch, Terminator, Value};
use rustc_hash::FxHashMap;

use super::outline::Outline;
use super::{Lowering, inexpressible};
use crate::ledger;
use crate::syntax::{Body, Case, Expr, Family, Kind, Label, Local, Numeric, Relation, Stmt};

/// The label before a block.
fn label(block: Block) -> Label {
    Label(block.index() + 1)
}

/// The attribute for the hints of a construct.
fn attribute(module: &Module, merge: Merge) -> Result<Option<&'static str>> {
    match merge {
        Merge::Selection { control, .. } => Ok(match ledger::SELECTION_CONTROLS.admit_mask(control.bits())? {
            mask if mask.contains(SelectionControl::FLATTEN) => Some("[[flatten]] "),
            mask if mask.contains(SelectionControl::DONT_FLATTEN) => Some("[[branch]] "),
            _ => None,
        }),
        Merge::Loop { control, .. } => {
            let word = module.words(control).first().copied().unwrap_or(0);
            Ok(match ledger::LOOP_CONTROLS.admit_mask(word)? {
                mask if mask.contains(LoopControl::UNROLL) => Some("[[unroll]] "),
                mask if mask.contains(LoopControl::DONT_UNROLL) => Some("[[dont_unroll]] "),
                _ => None,
            })
        }
        Merge::None | Merge::Hint(_) => Ok(None),
    }
}

/// The assignment of an argument to a block parameter.
struct Pass {
    parameter: Value,
    target: Local,
    source: Expr,
}

impl Lowering<'_> {
    /// Lowers the blocks of a function into the current body.
    pub(super) fn blocks(&mut self, function: &Function, flow: &Flow) -> Result<()> {
        let mut outline = Outline::new(function, flow);
        outline.homes[Block::ENTRY] = Some(self.body);
        for &block in flow.cfg.order() {
            self.body = outline.homes[block].ok_or_else(|| inexpressible("this control flow"))?;
            self.open_loop(&mut outline, block)?;
            self.routine[self.body].reserve(function[block].insts.len() + 1);
            for &inst in &function[block].insts {
                self.instruction(inst).map_err(|error| error.at(self.module.place_of(inst)))?;
            }
            Ending { lowering: self, outline: &mut outline, block }.lower()?;
        }
        Ok(())
    }

    /// If a block heads a loop, goes on in that.
    fn open_loop(&mut self, outline: &mut Outline, header: Block) -> Result<()> {
        let construct = outline.function[header].merge;
        let Merge::Loop { merge, continue_target, .. } = construct else { return Ok(()) };
        let head = self.routine.add_label();
        outline.heads[header] = head;
        outline.homes[merge] = Some(self.body);
        self.enter(|body| Stmt::endless_loop(head, label(merge), body));
        self.hint(construct, [self.body])?;
        if continue_target != header {
            self.enter_scope(outline, continue_target);
        }
        Ok(())
    }

    /// Gives the statement around some bodies the hint of its construct. Few OpenGL drivers know the attributes.
    fn hint(&mut self, construct: Merge, bodies: impl IntoIterator<Item = Body>) -> Result<()> {
        if let Some(attribute) = attribute(self.module, construct)?
            && !self.is_opengl()
        {
            self.routine.hints.extend(bodies.into_iter().map(|body| (body, attribute)));
        }
        Ok(())
    }

    /// Opens a scope that a block will follow.
    fn enter_scope(&mut self, outline: &mut Outline, follower: Block) {
        outline.homes[follower] = Some(self.body);
        self.enter(|body| Stmt::Scope { body, end: label(follower) });
    }

    /// Assigns the parameters of an edge's target as if all at once.
    fn pass_arguments(&mut self, function: &Function, edge: &Edge) -> Result<()> {
        let mut passes = Vec::new();
        for (&parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
            let target = self.local(parameter)?;
            let is_in_place = self.locals[argument] == Some(target) && !self.places.contains_key(&argument);
            if self.module.values.op(argument) == Op::Undef {
                self.routine[target].may_be_unset = true;
            } else if !is_in_place {
                passes.push(Pass { parameter, target, source: self.value(argument)? });
            }
        }
        self.save_overwritten_sources(&mut passes)?;
        for Pass { parameter, target, source } in passes {
            if let Some(origin) = source.as_local() {
                self.routine[target].is_pinned |= self.routine[origin].is_relaxed != self.routine[target].is_relaxed;
            }
            self.store_to_variable(target, self.module.values.ty(parameter), source)?;
        }
        Ok(())
    }

    /// Copies each source that an earlier assignment overwrites. Inlining undoes that where it can.
    fn save_overwritten_sources(&mut self, passes: &mut [Pass]) -> Result<()> {
        let positions: FxHashMap<Local, usize> = passes.iter().map(|pass| pass.target).zip(0..).collect();
        for (position, pass) in passes.iter_mut().enumerate() {
            let is_overwritten = |local: Local| positions.get(&local).is_some_and(|&earlier| earlier < position);
            if pass.source.any(&|part| part.as_local().is_some_and(is_overwritten)) {
                let ty = self.module.values.ty(pass.parameter);
                let saved = self.temporary(ty)?;
                let source = std::mem::replace(&mut pass.source, saved.into());
                self.store_to_variable(saved, ty, source)?;
            }
        }
        Ok(())
    }

    /// The selector of a switch and the label of each case. GLSL switches on 32 bits only.
    fn selector_and_labels(&mut self, switch: &Switch) -> Result<(Expr, Vec<Expr>)> {
        let ty = self.numeric_of(switch.selector)?;
        let labels_as = |ty: Numeric| switch.cases.iter().map(|&bits| Expr::literal(ty, bits)).collect();
        match ty.bits {
            32 => Ok((self.value(switch.selector)?, labels_as(ty))),
            64 => self.number_cases(switch, ty),
            _ => Ok((self.word_as(switch.selector, Family::Uint)?, labels_as(Numeric::UINT))),
        }
    }

    /// Finds the number of the case that a wide selector picks. The default has 0.
    fn number_cases(&mut self, switch: &Switch, ty: Numeric) -> Result<(Expr, Vec<Expr>)> {
        let selector = self.value(switch.selector)?;
        let chosen = self.hold(Numeric::INT, Expr::int(0));
        let mut labels = Vec::new();
        for (number, &bits) in (1..).zip(&switch.cases) {
            let matches =
                Expr::new(Kind::Compare(Relation::Equal, ty.family), [selector.clone(), Expr::literal(ty, bits)]);
            let choice = self.routine.guard(matches, vec![Stmt::Assign(chosen.clone(), Expr::int(number))]);
            self.emit(choice);
            labels.push(Expr::int(number));
        }
        Ok((chosen, labels))
    }
}

/// The edges of a switch that lead to one block, as one case.
struct Arm<'f> {
    edge: &'f Edge,
    case: Case,
}

/// The lowering of one terminator.
struct Ending<'a, 'm, 'f> {
    lowering: &'a mut Lowering<'m>,
    outline: &'a mut Outline<'f>,
    block: Block,
}

impl Ending<'_, '_, '_> {
    fn lower(&mut self) -> Result<()> {
        let data = &self.outline.function[self.block];
        let merge = match data.merge {
            Merge::Selection { merge, .. } => Some(merge),
            _ => None,
        };
        self.lowering.comment(data.location);
        if let (Terminator::Switch(switch), Some(merge)) = (&data.terminator, merge)
            && !switch.cases.is_empty()
        {
            return self.switch(switch, merge);
        }
        let joins = std::mem::take(&mut self.outline.joins[self.block]);
        for follower in merge.into_iter().chain(joins.into_iter().rev()) {
            self.lowering.enter_scope(self.outline, follower);
        }
        match &data.terminator {
            Terminator::Branch(condition, edges) if edges[0].target != edges[1].target => {
                let condition = self.lowering.value(*condition)?;
                self.branch(condition, edges, merge.is_some())
            }
            Terminator::Return(value) => self.lowering.leave_function(*value),
            other => match other.edges().first() {
                Some(edge) => self.follow(edge),
                None => Ok(()),
            },
        }
    }

    fn follow(&mut self, edge: &Edge) -> Result<()> {
        self.lowering.pass_arguments(self.outline.function, edge)?;
        if self.outline.flow.cfg.is_retreating(self.block, edge.target) {
            self.lowering.emit(Stmt::Goto(self.outline.heads[edge.target]));
        } else if self.outline.homes[edge.target].is_some() {
            self.lowering.emit(Stmt::Goto(label(edge.target)));
        } else {
            self.outline.homes[edge.target] = Some(self.lowering.body);
        }
        Ok(())
    }

    fn branch(&mut self, mut condition: Expr, edges: &[Edge; 2], has_merge: bool) -> Result<()> {
        let [mut yes, mut no] = edges.each_ref();
        // Without a merge, the edge that leads furthest is the guarded one, and the other goes on after the `if`.
        let distance =
            |edge: &Edge| (self.outline.homes[edge.target].is_some(), self.outline.flow.cfg.rank(edge.target));
        if !has_merge && distance(no) > distance(yes) {
            condition = condition.negated();
            std::mem::swap(&mut yes, &mut no);
        }
        let outer = self.lowering.body;
        let arms = [self.lowering.routine.add_body(Vec::new()), self.lowering.routine.add_body(Vec::new())];
        self.lowering.emit(Stmt::If(condition, arms));
        if has_merge {
            self.lowering.hint(self.outline.function[self.block].merge, arms)?;
        }
        let has_else = has_merge || self.outline.homes[yes.target].is_none();
        self.lowering.body = arms[0];
        self.follow(yes)?;
        self.lowering.body = if has_else { arms[1] } else { outer };
        self.follow(no)
    }

    fn switch(&mut self, switch: &Switch, merge: Block) -> Result<()> {
        let (selector, labels) = self.lowering.selector_and_labels(switch)?;
        let (arms, arm_of) = self.group_edges(switch, labels);

        let mut chains = self.outline.case_chains(self.block, switch);
        let mut is_inside = vec![false; arms.len()];
        for target in chains.iter().flatten() {
            is_inside[arm_of[target]] = true;
        }
        let is_case = |join: Block| arm_of.get(&join).is_some_and(|&arm| is_inside[arm]);
        let exit = self.open_scopes_around_switch(merge, is_case);
        // An arm whose target lies outside of the switch is only a jump.
        for (arm, is_inside) in arms.iter().zip(is_inside) {
            if !is_inside {
                chains.push(vec![arm.edge.target]);
            }
        }
        chains.sort_by_key(|chain| arm_of[&chain[0]]);

        let outer = self.lowering.body;
        let mut cases = Vec::new();
        for chain in &chains {
            let members: Vec<_> = chain.iter().map(|target| &arms[arm_of[target]]).collect();
            self.prepare_chain(&members, outer)?;
            cases.extend(members.iter().map(|arm| arm.case.clone()));
        }
        self.lowering.hint(self.outline.function[self.block].merge, cases.iter().map(|case| case.body))?;
        self.lowering.routine[outer].push(Stmt::Switch { selector, cases, exit });
        Ok(())
    }

    /// The arms of a switch, with the default last unless it shares one, and the position of each target's arm.
    fn group_edges<'f>(&mut self, switch: &'f Switch, labels: Vec<Expr>) -> (Vec<Arm<'f>>, FxHashMap<Block, usize>) {
        let mut arms: Vec<Arm> = Vec::new();
        let mut arm_of = FxHashMap::default();
        let labelled = switch.edges[1..].iter().zip(labels.into_iter().map(Some));
        let default = (&switch.edges[0], None);
        for (edge, label) in labelled.chain([default]) {
            let position = *arm_of.entry(edge.target).or_insert(arms.len());
            if position == arms.len() {
                let body = self.lowering.routine.add_body(Vec::new());
                arms.push(Arm { edge, case: Case { values: Vec::new(), is_default: false, body } });
            }
            match label {
                Some(label) => arms[position].case.values.push(label),
                None => arms[position].case.is_default = true,
            }
        }
        (arms, arm_of)
    }

    /// Opens a scope for each join that is not a case, and gives the label of the switch's own end.
    fn open_scopes_around_switch(&mut self, merge: Block, is_case: impl Fn(Block) -> bool) -> Label {
        let mut joins = std::mem::take(&mut self.outline.joins[self.block]);
        joins.retain(|&join| !is_case(join));
        if joins.is_empty() {
            self.outline.homes[merge] = Some(self.lowering.body);
            return label(merge);
        }
        joins.push(merge);
        for follower in joins.into_iter().rev() {
            self.lowering.enter_scope(self.outline, follower);
        }
        self.lowering.routine.add_label()
    }

    /// Prepares the bodies of cases that fall through. Only the first can take its arguments in the switch.
    fn prepare_chain(&mut self, members: &[&Arm], outer: Body) -> Result<()> {
        for (position, arm) in members.iter().enumerate() {
            if position > 0 {
                self.lowering.body = outer;
                self.lowering.pass_arguments(self.outline.function, arm.edge)?;
            }
            self.lowering.body = arm.case.body;
            if let Some(next) = members.get(position + 1) {
                self.lowering.enter(|body| Stmt::Scope { body, end: label(next.edge.target) });
            }
            if position == 0 {
                self.follow(arm.edge)?;
            } else {
                self.outline.homes[arm.edge.target] = Some(self.lowering.body);
            }
        }
        Ok(())
    }
}
