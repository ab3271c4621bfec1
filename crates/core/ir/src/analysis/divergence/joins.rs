//! Following the lanes that a branch parts, to find the blocks where they meet and the loops that they leave apart.

use std::collections::BTreeMap;

use super::{Divergence, LaneModel, TooCostly};
use crate::Block;

/// Where some lanes were last together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// On one of the edges that parted them from the others.
    Edge(Block, Block),
    /// In a block where several ways met.
    Join(Block),
}

/// The lanes that one branch has parted.
struct Search {
    branch: Block,
    /// The blocks that lanes are about to enter, by position.
    frontier: BTreeMap<u32, (Block, Way)>,
    /// The headers of the loops around the branch that lanes have gone back to.
    repeated: Vec<(Block, Way)>,
}

impl Search {
    fn are_parted(&self) -> bool {
        self.frontier.len() + self.repeated.len() > 1
    }
}

impl<M: LaneModel> Divergence<'_, M> {
    /// Follows lanes along edges that part them, until they are together again.
    pub(super) fn follow_lanes(
        &mut self,
        branch: Block,
        edges: impl Iterator<Item = (Block, Block)>,
    ) -> Result<(), TooCostly> {
        let mut search = Search { branch, frontier: BTreeMap::new(), repeated: Vec::new() };
        for (from, to) in edges {
            self.arrive(&mut search, from, to, Way::Edge(from, to));
        }
        while search.are_parted() {
            let Some((_, (block, way))) = search.frontier.pop_first() else { break };
            self.spend(1)?;
            // Lanes that leave a loop which others repeat come out at different times, and over any of its exits.
            let left =
                search.repeated.iter().find(|&&(header, other)| other != way && !self.loops.contains(header, block));
            if let Some(&(header, _)) = left {
                self.leave_loop(header)?;
            }
            for edge in self.function[block].terminator.edges() {
                self.arrive(&mut search, block, edge.target, way);
            }
        }
        // Lanes that repeat an outer loop have left the inner loops which others repeat.
        let outermost = search.repeated.iter().map(|&(header, _)| self.loops.depth(header)).min();
        for &(header, _) in &search.repeated {
            if Some(self.loops.depth(header)) != outermost {
                self.leave_loop(header)?;
            }
        }
        Ok(())
    }

    /// Takes lanes over an edge. Its target is a join if other lanes have come there another way.
    fn arrive(&mut self, search: &mut Search, from: Block, to: Block, way: Way) {
        let cfg = &self.flow.cfg;
        let known = if cfg.is_retreating(from, to) {
            let Some(position) = search.repeated.iter().position(|&(header, _)| header == to) else {
                // A loop that starts behind the branch holds only lanes that came one way.
                if self.loops.contains(to, search.branch) {
                    search.repeated.push((to, way));
                }
                return;
            };
            &mut search.repeated[position].1
        } else if self.function[to].terminator.edges().is_empty() && !self.model.end_matters(to) {
            return;
        } else {
            &mut search.frontier.entry(self.positions[to]).or_insert((to, way)).1
        };
        if *known == way {
            return;
        }
        *known = Way::Join(to);
        if !self.blocks[to].is_join {
            self.blocks[to].is_join = true;
            // The sweep has passed the block already, and took it for no join.
            self.is_stale |= cfg.is_retreating(search.branch, to);
        }
    }

    /// Marks a loop that lanes leave in different trips, and finds where its exits meet.
    fn leave_loop(&mut self, header: Block) -> Result<(), TooCostly> {
        if self.blocks[header].has_divergent_exit {
            return Ok(());
        }
        self.blocks[header].has_divergent_exit = true;
        self.is_stale = true;

        let dominators = &self.flow.dominators;
        let span = dominators.span(header);
        self.spend(span.len())?;
        let mut exits = Vec::new();
        for &block in &dominators.preorder()[span.start as usize..span.end as usize] {
            if self.loops.contains(header, block) {
                let targets = self.function[block].terminator.edges().iter().map(|edge| edge.target);
                exits.extend(targets.filter(|&to| !self.loops.contains(header, to)).map(|to| (block, to)));
            }
        }
        self.follow_lanes(header, exits.into_iter())
    }
}
