//! Builds the constructs around the blocks, from the root of the tree down.
//!
//! SPIR-V can break out of the innermost loop or switch and continue the innermost loop. Any other exit breaks with
//! a code for its destination, and each merge block on its way passes it on:
//!
//! ```text
//! merge(to):  if (to == continue of the enclosing loop) continue;  if (to != break of this frame) break(to);
//! ```

use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Builder, Edge, Error, Function, Merge, Module, Op, Result, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use super::frames::{Exit, FrameId, Frames};
use super::place::Tree;
use super::scopes::{Scopes, is_latch};

/// The surroundings of a piece of code.
#[derive(Clone, Copy, Debug, Default)]
struct Context {
    /// The new block to jump to at its end, unless that is never reached.
    fall: Option<Block>,
    frame: Option<FrameId>,
}

/// How a frame ends.
#[derive(Clone, Copy, Debug, Default)]
struct Ending {
    merge: Block,
    /// Where a `break` of this very frame goes on.
    fall: Option<Block>,
    /// Whether an exit must be passed on to the frame around this one.
    passes_break: bool,
    /// Whether an exit ends here by continuing the enclosing loop.
    passes_continue: bool,
}

impl Ending {
    fn has_guard(&self) -> bool {
        self.passes_break || self.passes_continue
    }
}

enum Arm {
    Inline(Block),
    Tail,
    Exit(Edge),
}

struct Nester<'a> {
    module: &'a mut Module,
    function: &'a mut Function,
    tree: &'a Tree,
    scopes: &'a Scopes,
    /// Where the tree of each block starts: at the block, or at the outermost construct around its code.
    entries: Table<Block, Block>,
    contexts: Table<Block, Context>,
    frames: Frames<Ending>,
}

pub(super) fn build(
    module: &mut Module,
    function: &mut Function,
    cfg: &Cfg,
    tree: &Tree,
    scopes: &Scopes,
) -> Result<()> {
    let blocks: Vec<Block> = cfg.order().iter().copied().filter(|&block| !is_latch(function, cfg, block)).collect();
    let mut entries = Table::filled(cfg.block_count(), Block::ENTRY);
    for &block in &blocks {
        let is_wrapped =
            tree[block].latch.is_some() || tree[block].inner.iter().any(|&follower| scopes[follower].needs_scope);
        entries[block] = if is_wrapped { function.add_block() } else { block };
    }
    let contexts = Table::filled(cfg.block_count(), Context::default());
    let mut nester = Nester { module, function, tree, scopes, entries, contexts, frames: Frames::default() };
    for &block in blocks.iter() {
        nester.tree_of(block)?;
    }
    nester.end_frames();
    Ok(())
}

fn code_of(exit: Exit) -> u32 {
    match exit {
        Exit::Break(frame) => 2 * frame as u32,
        Exit::Continue(frame) => 2 * frame as u32 + 1,
    }
}

fn jump_or_stop(target: Option<Block>) -> Terminator {
    target.map_or(Terminator::Unreachable, |target| Terminator::Jump(target.into()))
}

impl Nester<'_> {
    fn tree_of(&mut self, block: Block) -> Result<()> {
        let node = &self.tree[block];
        let mut cursor = self.entries[block];
        let mut context = self.contexts[block];
        context = self.line_up(&node.outer, &mut cursor, context)?;
        if let Some(latch) = node.latch {
            let label = node.outer.first().copied().or(self.scopes[block].next);
            let (merge, frame) = self.open_frame(context, label, Some(latch))?;
            let body = self.function.add_block();
            self.function[cursor].merge = Merge::plain_loop(merge, latch);
            self.function[cursor].terminator = Terminator::Jump(body.into());
            self.function[latch].terminator = Terminator::Jump(cursor.into());
            cursor = body;
            context = Context { fall: Some(latch), frame };
        }
        context = self.line_up(&node.inner, &mut cursor, context)?;
        if cursor != block {
            self.function[cursor].terminator = Terminator::Jump(block.into());
        }
        self.terminate(block, context)
    }

    /// Places followers, the last one outermost. Gives the context of the code before them.
    fn line_up(&mut self, followers: &[Block], cursor: &mut Block, mut context: Context) -> Result<Context> {
        for &follower in followers.iter().rev() {
            self.contexts[follower] = context;
            context.fall = Some(self.entries[follower]);
            if self.scopes[follower].needs_scope {
                let (merge, frame) = self.open_frame(context, Some(follower), None)?;
                let body = self.function.add_block();
                self.function[*cursor].merge = Merge::selection(merge);
                self.function[*cursor].terminator = Terminator::switch(self.module.u32(0), body.into(), []);
                *cursor = body;
                context = Context { fall: Some(merge), frame };
            }
        }
        Ok(context)
    }

    fn open_frame(
        &mut self,
        around: Context,
        label: Option<Block>,
        latch: Option<Block>,
    ) -> Result<(Block, Option<FrameId>)> {
        let ending = Ending { merge: self.function.add_block(), fall: around.fall, ..Ending::default() };
        Ok((ending.merge, Some(self.frames.open(around.frame, label, latch, ending)?)))
    }

    fn terminate(&mut self, block: Block, context: Context) -> Result<()> {
        self.function[block].terminator = match std::mem::take(&mut self.function[block].terminator) {
            Terminator::Jump(edge) => {
                let arm = self.arm(block, edge.target, context)?;
                Terminator::Jump(self.enter(arm, context)?)
            }
            Terminator::Branch(condition, [first, second]) => {
                let arms = [self.arm(block, first.target, context)?, self.arm(block, second.target, context)?];
                Terminator::Branch(condition, self.branch(block, arms, context)?)
            }
            Terminator::Switch(mut switch) => {
                self.switch(block, &mut switch.edges, context)?;
                Terminator::Switch(switch)
            }
            leaving => leaving,
        };
        Ok(())
    }

    fn arm(&mut self, block: Block, target: Block, context: Context) -> Result<Arm> {
        if self.tree[target].is_inline {
            return Ok(Arm::Inline(target));
        }
        if self.scopes.is_tail(block, target) { Ok(Arm::Tail) } else { self.exit(context.frame, target).map(Arm::Exit) }
    }

    fn enter(&mut self, arm: Arm, context: Context) -> Result<Edge> {
        match arm {
            Arm::Inline(child) => {
                self.contexts[child] = context;
                Ok(self.entries[child].into())
            }
            Arm::Tail => {
                context.fall.map(Edge::from).ok_or_else(|| Error::internal("control falls out of a closed arm"))
            }
            Arm::Exit(edge) => Ok(edge),
        }
    }

    fn branch(&mut self, block: Block, [first, second]: [Arm; 2], context: Context) -> Result<[Edge; 2]> {
        // A conditional break or continue needs no construct. The other edge gets a block of its own, so that it
        // neither ends a selection nor meets the first with other arguments.
        if let (Arm::Exit(_), _) | (_, Arm::Exit(_)) = (&first, &second) {
            let indirect = usize::from(matches!(first, Arm::Exit(_)));
            let mut edges = [self.enter(first, context)?, self.enter(second, context)?];
            edges[indirect] = self.function.add_jump_block(edges[indirect].clone()).into();
            return Ok(edges);
        }
        let merge = self.function.add_block();
        self.function[block].merge = Merge::selection(merge);
        let Some(hoisted) = self.arm_to_hoist(&first, &second) else {
            self.function[merge].terminator = jump_or_stop(context.fall);
            let inside = Context { fall: Some(merge), ..context };
            return Ok([self.enter(first, inside)?, self.enter(second, inside)?]);
        };
        self.function[merge].terminator = Terminator::Jump(self.enter(Arm::Inline(hoisted), context)?);
        let mut edge = |arm| match arm {
            Arm::Inline(child) if child == hoisted => Ok(merge.into()),
            closed => self.enter(closed, Context { fall: None, ..context }),
        };
        Ok([edge(first)?, edge(second)?])
    }

    /// Where one arm never falls through, the other goes behind the `if`, which keeps a chain of early exits flat.
    fn arm_to_hoist(&self, first: &Arm, second: &Arm) -> Option<Block> {
        let (&Arm::Inline(first), &Arm::Inline(second)) = (first, second) else { return None };
        match (self.scopes[first].falls, self.scopes[second].falls) {
            (true, true) => None,
            (true, false) => Some(first),
            (false, true) => Some(second),
            (false, false) => Some(std::cmp::max_by_key(first, second, |&arm| self.tree[arm].size)),
        }
    }

    fn switch(&mut self, block: Block, edges: &mut [Edge], around: Context) -> Result<()> {
        let (merge, frame) = self.open_frame(around, self.scopes[block].after_code, None)?;
        self.function[block].merge = Merge::selection(merge);
        let inside = Context { fall: Some(merge), frame };
        let mut cases = FxHashMap::default();
        for edge in edges {
            if let Some(&case) = cases.get(&edge.target) {
                edge.target = case;
                continue;
            }
            let case = match self.arm(block, edge.target, inside)? {
                Arm::Exit(exit) if exit != merge.into() => self.function.add_jump_block(exit),
                arm => self.enter(arm, inside)?.target,
            };
            cases.insert(edge.target, case);
            edge.target = case;
        }
        Ok(())
    }

    /// The edge that starts on the way from inside `frame` to a block of the original graph.
    fn exit(&mut self, frame: Option<FrameId>, target: Block) -> Result<Edge> {
        let exit =
            self.frames.exit_to(frame, target).ok_or_else(|| Error::internal("an edge has no scope to leave"))?;
        let (Exit::Break(destination) | Exit::Continue(destination)) = exit;
        let mut crossed: Vec<FrameId> = self.frames.outward(frame).take_while(|&inner| inner != destination).collect();
        if exit == Exit::Continue(destination) {
            // `continue` passes through switches by itself.
            crossed.truncate(
                crossed.iter().rposition(|&inner| self.frames.0[inner].latch.is_some()).map_or(0, |last| last + 1),
            );
        }
        let Some((&last, inner)) = crossed.split_last() else {
            return Ok(
                if exit == Exit::Break(destination) { self.frames.0[destination].data.merge } else { target }.into()
            );
        };
        for &inner in inner.iter() {
            self.frames.0[inner].data.passes_break = true;
        }
        match exit {
            Exit::Break(_) => self.frames.0[last].data.passes_break = true,
            Exit::Continue(_) => self.frames.0[last].data.passes_continue = true,
        }
        Ok(Edge::with(self.frames.0[crossed[0]].data.merge, &[self.module.u32(code_of(exit))]))
    }

    fn end_frames(&mut self) {
        let mut own_codes = FxHashMap::<Block, Value>::default();
        for id in 0..self.frames.0.len() {
            let ending = self.frames.0[id].data;
            if ending.has_guard() {
                own_codes.insert(ending.merge, self.module.u32(code_of(Exit::Break(id))));
                self.guard(id, ending);
            } else {
                self.function[ending.merge].terminator = jump_or_stop(ending.fall);
            }
        }
        for edge in self.function.blocks.values_mut().flat_map(|block| block.terminator.edges_mut()) {
            // An edge that carries no code yet breaks out of that very frame.
            if edge.arguments.is_empty() {
                edge.arguments.extend(own_codes.get(&edge.target).copied());
            }
        }
    }

    fn guard(&mut self, id: FrameId, ending: Ending) {
        let frames = &self.frames;
        let mut builder = Builder::new(self.module, self.function, ending.merge);
        let to = builder.add_parameter(ending.merge, Type::U32);
        let mut tests = Vec::new();
        let enclosing_loop =
            frames.outward(frames.0[id].parent).find_map(|outer| Some((outer, frames.0[outer].latch?)));
        if ending.passes_continue
            && let Some((outer, latch)) = enclosing_loop
        {
            tests.push((Op::IEqual, Exit::Continue(outer), Edge::from(latch)));
        }
        if ending.passes_break
            && let Some(parent) = frames.0[id].parent
        {
            let outer = frames.0[parent].data;
            let onward = if outer.has_guard() { Edge::with(outer.merge, &[to]) } else { outer.merge.into() };
            tests.push((Op::INotEqual, Exit::Break(id), onward));
        }
        let otherwise = ending.fall.map(Edge::from).or_else(|| tests.pop().map(|(_, _, edge)| edge));
        for (comparison, exit, edge) in tests {
            let is_taken = builder.compare_with(comparison, to, code_of(exit).into());
            let next = builder.add_block();
            builder.branch(is_taken, edge, next);
            builder.block = next;
        }
        builder.terminate(otherwise.map_or(Terminator::Unreachable, Terminator::Jump));
    }
}
