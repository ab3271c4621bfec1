//! From structured blocks to nested statements, after Ramsey, "Beyond Relooper" (2022).
//!
//! A block with one way in is written where that edge is. Any other follows a scope that holds all its predecessors,
//! and the edges to it are jumps. Merge blocks and continue targets always follow their construct, which keeps the
//! places where invocations reconverge. Blocks come in reverse postorder, so each finds its body ready.

use relume_ir::analysis::{Constructs, Flow, Table};
use relume_ir::spirv::{LoopControl, SelectionControl};
use relume_ir::{Block, Edge, EntityRef, Function, Merge, Module, Op, Result, Switch, Terminator};
use rustc_hash::FxHashMap;

use super::{Lowering, inexpressible};
use crate::syntax::{Body, Case, Expr, Label, Local, LocalData, Stmt};

/// The label before a block.
fn label(block: Block) -> Label {
    Label(block.index() + 1)
}

fn attribute(module: &Module, merge: &Merge) -> Option<&'static str> {
    let asks = |control, wish: LoopControl| module.words(control).first().is_some_and(|mask| mask & wish.bits() != 0);
    match *merge {
        Merge::Selection { control, .. } if control.contains(SelectionControl::FLATTEN) => Some("[[flatten]] "),
        Merge::Selection { control, .. } if control.contains(SelectionControl::DONT_FLATTEN) => Some("[[branch]] "),
        Merge::Loop { control, .. } if asks(control, LoopControl::UNROLL) => Some("[[unroll]] "),
        Merge::Loop { control, .. } if asks(control, LoopControl::DONT_UNROLL) => Some("[[dont_unroll]] "),
        _ => None,
    }
}

/// Where the blocks of a function go.
struct Outline<'a> {
    function: &'a Function,
    flow: &'a Flow,
    constructs: Constructs,
    /// The body that each block is appended to, once that is known.
    homes: Table<Block, Option<Body>>,
    /// For each block, those that it immediately dominates and that several edges lead to, in order.
    joins: Table<Block, Vec<Block>>,
}

impl<'a> Outline<'a> {
    fn new(function: &'a Function, flow: &'a Flow) -> Self {
        let cfg = &flow.cfg;
        let count = flow.cfg.block_count();
        let constructs = Constructs::of(function, cfg);
        let mut joins = Table::filled(count, Vec::new());
        for &block in cfg.order() {
            let mut sources = cfg.predecessors(block).iter().filter(|edge| !cfg.is_retreating(edge.block, block));
            let first = sources.next().map(|edge| edge.block);
            let is_join = constructs.owner(block).is_none() && sources.any(|edge| Some(edge.block) != first);
            if let Some(parent) = flow.dominators.parent(block).filter(|_| is_join) {
                joins[parent].push(block);
            }
        }
        Self { function, flow, constructs, homes: Table::filled(count, None), joins }
    }

    /// The targets of a switch that are written in it, in groups that fall through from first to last.
    fn case_chains(&self, header: Block, switch: &Switch) -> Vec<Vec<Block>> {
        let cfg = &self.flow.cfg;
        let dominators = &self.flow.dominators;
        let mut targets: Vec<Block> = switch.edges.iter().map(|edge| edge.target).collect();
        targets.retain(|&target| self.homes[target].is_none() && self.constructs.owner(target).is_none());
        targets.retain(|&target| dominators.parent(target) == Some(header));
        targets.sort_by_key(|&target| dominators.span(target).start);
        targets.dedup();
        let case_around = |block: Block| {
            let after = targets.partition_point(|&case| dominators.span(case).start <= dominators.span(block).start);
            targets[..after].last().copied().filter(|&case| dominators.dominates(case, block))
        };
        let mut chains: Vec<Vec<Block>> = Vec::new();
        let mut chain_ending_in = FxHashMap::default();
        for &target in &targets {
            let sources = cfg.predecessors(target).iter().map(|edge| edge.block);
            let mut sources = sources.filter(|&source| source != header && !cfg.is_retreating(source, target));
            let chain = match sources.next().map(case_around) {
                None => {
                    chains.push(Vec::new());
                    Some(chains.len() - 1)
                }
                Some(Some(case)) if sources.all(|other| case_around(other) == Some(case)) => {
                    chain_ending_in.remove(&case)
                }
                Some(_) => None,
            };
            if let Some(chain) = chain {
                chains[chain].push(target);
                chain_ending_in.insert(target, chain);
            }
        }
        chains
    }
}

impl Lowering<'_> {
    /// Lowers the blocks of a function into the current body.
    pub(super) fn blocks(&mut self, function: &Function, flow: &Flow) -> Result<()> {
        self.routine.label_count = function.blocks.len() + 1;
        let mut outline = Outline::new(function, flow);
        let mut heads = Table::filled(function.blocks.len(), Label::RETURN);
        outline.homes[Block::ENTRY] = Some(self.body);
        for &block in flow.cfg.order() {
            self.body = outline.homes[block].ok_or_else(|| inexpressible("this control flow"))?;
            if let Merge::Loop { merge, continue_target, .. } = function[block].merge {
                heads[block] = self.routine.add_label();
                outline.homes[merge] = Some(self.body);
                self.enter(|body| Stmt::endless_loop(heads[block], label(merge), body));
                self.hint(&function[block].merge, [self.body]);
                if continue_target != block {
                    self.enter_scope(&mut outline, continue_target);
                }
            }
            self.routine[self.body].reserve(function[block].insts.len() + 1);
            for &inst in &function[block].insts {
                self.instruction(inst).map_err(|error| error.at(self.module.place_of(inst)))?;
            }
            Ending { lowering: self, outline: &mut outline, heads: &heads, block }.lower()?;
        }
        Ok(())
    }

    /// Adds a statement around a new body, and goes on in that.
    pub(super) fn enter(&mut self, statement: impl FnOnce(Body) -> Stmt) {
        let body = self.routine.add_body(Vec::new());
        self.emit(statement(body));
        self.body = body;
    }

    /// Gives the statement around some bodies the hint of its construct. Few OpenGL drivers know the attributes.
    fn hint(&mut self, merge: &Merge, bodies: impl IntoIterator<Item = Body>) {
        if let Some(attribute) = attribute(self.module, merge).filter(|_| !self.is_opengl()) {
            self.routine.hints.extend(bodies.into_iter().map(|body| (body, attribute)));
        }
    }

    /// Opens a scope that a block will follow.
    fn enter_scope(&mut self, outline: &mut Outline, follower: Block) {
        outline.homes[follower] = Some(self.body);
        self.enter(|body| Stmt::Scope { body, end: label(follower) });
    }

    /// Assigns the parameters of an edge's target as if all at once.
    fn pass_arguments(&mut self, function: &Function, edge: &Edge) -> Result<()> {
        let mut copies: Vec<(Local, Expr)> = Vec::new();
        for (&parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
            let target = self.local(parameter)?;
            if self.module.values.op(argument) == Op::Undef {
                self.routine[target].may_be_unset = true;
            } else if self.locals[argument] != Some(target) || self.places.contains_key(&argument) {
                copies.push((target, self.value(argument)?));
            }
        }
        // A source that an earlier copy overwrites is saved first. Inlining undoes that where it can.
        let order: FxHashMap<usize, usize> = copies.iter().enumerate().map(|(at, copy)| (copy.0.0, at)).collect();
        for (position, (target, source)) in copies.iter_mut().enumerate() {
            let is_overwritten = |local: Local| order.get(&local.0).is_some_and(|&at| at < position);
            if source.any(&|part| part.as_local().is_some_and(is_overwritten)) {
                let saved =
                    self.routine.add_local(LocalData { ty: self.routine[*target].ty.clone(), ..Default::default() });
                self.assign(saved, std::mem::replace(source, saved.into()));
            }
        }
        copies.into_iter().for_each(|(target, source)| self.assign(target, source));
        Ok(())
    }
}

/// The lowering of one terminator.
struct Ending<'a, 'm, 'f> {
    lowering: &'a mut Lowering<'m>,
    outline: &'a mut Outline<'f>,
    /// The label that the back edge of each loop leads to.
    heads: &'a Table<Block, Label>,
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
        merge.into_iter().for_each(|merge| self.lowering.enter_scope(self.outline, merge));
        for join in std::mem::take(&mut self.outline.joins[self.block]).into_iter().rev() {
            self.lowering.enter_scope(self.outline, join);
        }
        match &data.terminator {
            Terminator::Branch(condition, edges) if edges[0].target != edges[1].target => {
                let condition = self.lowering.value(*condition)?;
                self.branch(condition, edges, merge.is_some())?;
            }
            Terminator::Return(Some(value)) => {
                let value = self.lowering.value(*value)?;
                self.lowering.emit(Stmt::Return(value));
            }
            Terminator::Return(None) => self.lowering.emit(Stmt::Goto(Label::RETURN)),
            other => other.edges().first().map_or(Ok(()), |edge| self.follow(edge))?,
        }
        Ok(())
    }

    fn follow(&mut self, edge: &Edge) -> Result<()> {
        self.lowering.pass_arguments(self.outline.function, edge)?;
        if self.outline.flow.cfg.is_retreating(self.block, edge.target) {
            self.lowering.emit(Stmt::Goto(self.heads[edge.target]));
        } else if self.outline.homes[edge.target].is_some() {
            self.lowering.emit(Stmt::Goto(label(edge.target)));
        } else {
            self.outline.homes[edge.target] = Some(self.lowering.body);
        }
        Ok(())
    }

    fn branch(&mut self, condition: Expr, [yes, no]: &[Edge; 2], has_merge: bool) -> Result<()> {
        let outer = self.lowering.body;
        let arms = [(); 2].map(|()| self.lowering.routine.add_body(Vec::new()));
        // Without a merge, the edge that leads furthest is the guarded one, and the other goes on after the `if`.
        let distance =
            |edge: &Edge| (self.outline.homes[edge.target].is_some(), self.outline.flow.cfg.rank(edge.target));
        let is_swapped = !has_merge && distance(no) > distance(yes);
        let (condition, yes, no) = if is_swapped { (condition.negated(), no, yes) } else { (condition, yes, no) };
        self.lowering.emit(Stmt::If(condition, arms));
        if has_merge {
            self.lowering.hint(&self.outline.function[self.block].merge, arms);
        }
        let has_else = has_merge || self.outline.homes[yes.target].is_none();
        self.lowering.body = arms[0];
        self.follow(yes)?;
        self.lowering.body = if has_else { arms[1] } else { outer };
        self.follow(no)
    }

    fn switch(&mut self, switch: &Switch, merge: Block) -> Result<()> {
        let mut chains = self.outline.case_chains(self.block, switch);
        let mut groups: Vec<(&Edge, Case)> = Vec::new();
        let mut group_of = FxHashMap::default();
        let (selector, ty) = self.lowering.selector(switch.selector)?;
        // The default edge comes first, and is written last.
        for (index, edge) in switch.edges.iter().enumerate().skip(1).chain([(0, &switch.edges[0])]) {
            let group = *group_of.entry(edge.target).or_insert_with(|| {
                let body = self.lowering.routine.add_body(Vec::new());
                groups.push((edge, Case { values: Vec::new(), is_default: false, body }));
                groups.len() - 1
            });
            match index.checked_sub(1) {
                Some(case) => groups[group].1.values.push(Expr::literal(ty, switch.cases[case])),
                None => groups[group].1.is_default = true,
            }
        }
        let mut is_inside = vec![false; groups.len()];
        chains.iter().flatten().for_each(|target| is_inside[group_of[target]] = true);
        let exit = self.open_scopes_around_switch(merge, |join| group_of.get(&join).is_some_and(|&it| is_inside[it]));
        chains.extend(groups.iter().zip(is_inside).filter(|(_, is)| !is).map(|((edge, _), _)| vec![edge.target]));
        chains.sort_by_key(|chain| group_of[&chain[0]]);

        let outer = self.lowering.body;
        let mut cases = Vec::new();
        for chain in &chains {
            let members: Vec<_> = chain.iter().map(|target| &groups[group_of[target]]).collect();
            self.chain(&members, outer)?;
            cases.extend(members.iter().map(|(_, case)| case.clone()));
        }
        self.lowering.hint(&self.outline.function[self.block].merge, cases.iter().map(|case| case.body));
        self.lowering.routine[outer].push(Stmt::Switch { selector, cases, exit });
        Ok(())
    }

    /// Opens a scope for each join that is not a case, and gives the label of the switch's own end.
    fn open_scopes_around_switch(&mut self, merge: Block, is_case: impl Fn(Block) -> bool) -> Label {
        let mut joins = std::mem::take(&mut self.outline.joins[self.block]);
        joins.retain(|&join| !is_case(join));
        if joins.is_empty() {
            self.outline.homes[merge] = Some(self.lowering.body);
            return label(merge);
        }
        joins.into_iter().chain([merge]).rev().for_each(|follower| self.lowering.enter_scope(self.outline, follower));
        self.lowering.routine.add_label()
    }

    /// Prepares the bodies of cases that fall through. Only the first can take its arguments in the switch.
    fn chain(&mut self, members: &[&(&Edge, Case)], outer: Body) -> Result<()> {
        for (position, (edge, case)) in members.iter().enumerate() {
            if position > 0 {
                self.lowering.body = outer;
                self.lowering.pass_arguments(self.outline.function, edge)?;
            }
            self.lowering.body = case.body;
            if let Some((next, _)) = members.get(position + 1) {
                self.lowering.enter(|body| Stmt::Scope { body, end: label(next.target) });
            }
            if position == 0 {
                self.follow(edge)?;
            } else {
                self.outline.homes[edge.target] = Some(self.lowering.body);
            }
        }
        Ok(())
    }
}
