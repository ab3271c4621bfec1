//! Removes jumps: edges skip empty blocks, and a block takes in a successor that only it reaches.

use relume_ir::{Access, Block, Edge, Merge, Terminator, Value};

use super::Graph;
use super::branches::has_early_exit;

impl Graph<'_> {
    /// Leads the edges of a branch past empty blocks, to the ends of constructs. Tells whether all edges then agree.
    pub(super) fn skip_empty_blocks(&mut self, block: Block) -> bool {
        let count = self.function[block].terminator.edges().len();
        if count < 2 {
            return false;
        }
        let had_early_exit = self.function[block].merge.merge_block().is_some()
            && has_early_exit(self.function, self.cfg, self.constructs, block);
        // The first edge that goes straight to the block's own merge block. Later ones must agree with it.
        let own_merge = self.function[block].merge.merge_block();
        let mut direct = self.function[block].terminator.edges().iter().position(|edge| Some(edge.target) == own_merge);
        for index in 0..count {
            let edges = self.function[block].terminator.edges();
            let Some(shortcut) = self.shortcut(block, &edges[index]) else { continue };
            let rival = if count == 2 { Some(1 - index) } else { direct };
            if rival.is_some_and(|rival| edges[rival].target == shortcut.target && edges[rival] != shortcut) {
                continue;
            }
            let mut skipped = std::mem::replace(&mut self.function[block].terminator.edges_mut()[index], shortcut);
            while self.is_plain(skipped.target) {
                let empty = self.take_target(&skipped);
                self.hoist(block, empty.insts);
                skipped = empty.terminator.edges()[0].clone();
            }
            direct = direct.or(Some(index));
        }
        if self.straighten(block) {
            return true;
        }
        if !had_early_exit {
            self.drop_spare_selection(block);
        }
        let edges = self.function[block].terminator.edges();
        edges.iter().all(|edge| edge.target == edges[0].target)
    }

    /// Makes a jump of a branch whose two edges have met, which SPIR-V 1.6 forbids. Tells whether it was one.
    fn straighten(&mut self, block: Block) -> bool {
        let Terminator::Branch(_, [first, second]) = &self.function[block].terminator else { return false };
        if first.target != second.target {
            return false;
        }
        self.nodes[first.target].incoming -= 1;
        self.function[block].terminator = Terminator::Jump(first.clone());
        if let Merge::Selection { merge, .. } = self.function[block].merge {
            self.function[block].merge = Merge::None;
            self.nodes[merge].owner = None;
        }
        true
    }

    /// Where an edge ends up through empty blocks, if the branch may go there itself.
    fn shortcut<'s>(&'s self, block: Block, mut edge: &'s Edge) -> Option<Edge> {
        let first = edge.target;
        while self.is_plain(edge.target) && self.function[edge.target].merge == Merge::None {
            edge = self.forwarded_edge(edge.target)?;
        }
        if edge.target == first {
            return None;
        }
        let owner = self.nodes[edge.target].owner?;
        let is_break_or_continue = !matches!(
            (self.function[owner].merge, &self.function[owner].terminator),
            (Merge::Selection { .. }, Terminator::Branch(..))
        );
        let is_switch = matches!(self.function[block].terminator, Terminator::Switch(_));
        // A block that ends a construct may head a loop as well, and an edge from within must stay its only back edge.
        let is_back_edge = self.cfg.is_retreating(block, edge.target);
        let is_allowed = owner == block || (is_break_or_continue && !is_switch);
        if is_allowed && !is_back_edge { Some(edge.clone()) } else { None }
    }

    /// `if (c) break;` needs no construct.
    fn drop_spare_selection(&mut self, header: Block) {
        let data = &self.function[header];
        let (Merge::Selection { merge, control }, Terminator::Branch(_, edges)) = (data.merge, &data.terminator) else {
            return;
        };
        let leaves = |edge: &Edge| edge.target != merge && self.nodes[edge.target].owner.is_some();
        if control.is_empty() && self.nodes[merge].incoming <= 1 && edges.iter().any(leaves) {
            self.function[header].merge = Merge::None;
            self.nodes[merge].owner = None;
        }
    }

    pub(super) fn append_successors(&mut self, block: Block) {
        while let Terminator::Jump(edge) = &self.function[block].terminator
            && self.may_append(block, edge.target)
        {
            let edge = edge.clone();
            let next = self.take_target(&edge);
            let data = &mut self.function[block];
            data.insts.extend(next.insts);
            data.terminator = next.terminator;
            data.location = next.location;
            if next.merge != Merge::None {
                data.merge = next.merge;
            }
            self.nodes[edge.target].heir = Some(block);
            if let Some(owner) = self.nodes[edge.target].owner {
                let owner = self.current(owner);
                self.function[owner].merge.map_blocks(|named| if named == edge.target { block } else { named });
                self.nodes[block].owner = self.nodes[block].owner.or(Some(owner));
            }
        }
    }

    /// The block that holds the code of `block` now.
    fn current(&self, block: Block) -> Block {
        self.nodes[block].heir.unwrap_or(block)
    }

    fn may_append(&self, block: Block, next: Block) -> bool {
        let data = &self.function[block];
        let next_data = &self.function[next];
        if self.nodes[next].incoming != 1 || matches!(next_data.merge, Merge::Loop { .. }) {
            return false;
        }
        let owner = self.nodes[next].owner.map(|owner| self.current(owner));
        if let Merge::Loop { continue_target, .. } = data.merge {
            // A loop header ends in a jump or a branch, and continues to itself only if it is the whole loop.
            let targets = || next_data.terminator.edges().iter().map(|edge| edge.target);
            let fits = next_data.merge == Merge::None && targets().next().is_some();
            return fits && (owner.is_none() || (next == continue_target && targets().any(|target| target == block)));
        }
        let Some(owner) = owner else { return true };
        // The block takes over the role of `next`, and so leaves the construct or enters the continue construct.
        let is_last_inside = self.constructs.outside(block).construct.map(|header| self.current(header)) == Some(owner);
        let is_continue = self.function[owner].merge.continue_target() == Some(next);
        // Lanes wait for each other at a merge block. At a continue target they do so only under maximal reconvergence.
        let makes_lanes_wait = !is_continue || self.is_maximal;
        let keeps_lanes = !makes_lanes_wait || !data.insts.iter().any(|&inst| self.minds_other_lanes(inst));
        self.is_plain(block) && is_last_inside && keeps_lanes
    }

    /// Whether it shows when an instruction runs, or with whom. A lane that releases a lock before its `break` must not
    /// wait behind the loop for those that want the lock.
    fn minds_other_lanes(&self, inst: Value) -> bool {
        let effects = self.module.values.op(inst).effects();
        let touches_memory = effects.reads != Access::None || effects.writes != Access::None;
        effects.convergent || effects.writes == Access::Shared || (self.is_maximal && touches_memory)
    }
}
