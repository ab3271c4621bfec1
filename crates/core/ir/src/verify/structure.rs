//! The rules of structured control flow: constructs nest, and edges leave them only in the permitted ways.

use super::{Check, ensure};
use crate::analysis::{Constructs, Flow, Nest};
use crate::limits::MAX_NESTING;
use crate::{Block, Error, Function, Merge, Terminator};

/// From this minor version of SPIR-V on, the two targets of a branch must differ.
const DISTINCT_TARGETS_VERSION: u8 = 6;

pub(super) fn check(
    function: &Function,
    version: u8,
    flow: &Flow,
    constructs: &Constructs,
) -> Result<(), (Block, Error)> {
    if let Some(header) = constructs.unclosed() {
        return Err((header, Error::malformed("a merge block does not close its construct")));
    }
    let checker = Checker { function, version, flow, constructs };
    flow.cfg.order().iter().try_for_each(|&block| checker.check_block(block).map_err(|error| (block, error)))
}

struct Checker<'a> {
    function: &'a Function,
    version: u8,
    flow: &'a Flow,
    constructs: &'a Constructs,
}

impl Checker<'_> {
    fn check_block(&self, block: Block) -> Check {
        let data = &self.function[block];
        let nest = self.constructs.inside(self.function, block);
        if nest.depth > MAX_NESTING {
            return Err(Error::limit(format!("control flow nests deeper than {MAX_NESTING}")));
        }
        for edge in data.terminator.edges().iter() {
            self.check_edge(block, nest, edge.target)?;
        }
        if let Merge::Loop { continue_target, .. } = data.merge {
            self.check_loop(block, continue_target)?;
        }
        if let Terminator::Branch(_, [first, second]) = &data.terminator {
            let is_allowed = first.target != second.target || self.version < DISTINCT_TARGETS_VERSION;
            ensure(is_allowed, "both targets of a branch are the same block")?;
        }
        let is_join = |target| self.is_exit(nest, target) || self.flow.cfg.predecessors(target).len() > 1;
        match (data.merge, &data.terminator) {
            (Merge::Selection { .. }, Terminator::Branch(..) | Terminator::Switch(_)) => Ok(()),
            (Merge::Selection { .. }, _) => Err(Error::malformed("a selection header does not branch")),
            (_, Terminator::Switch(_)) => Err(Error::malformed("a switch has no merge block")),
            (_, Terminator::Branch(_, edges)) => {
                ensure(edges.iter().any(|edge| is_join(edge.target)), "a branch has no merge block")
            }
            (Merge::Loop { .. }, terminator) => ensure(!terminator.edges().is_empty(), "a loop header does not branch"),
            _ => Ok(()),
        }
    }

    fn check_loop(&self, header: Block, continue_target: Block) -> Check {
        let is_placed = continue_target == header || self.constructs.owner(continue_target) == Some(header);
        let is_merge = self.function[header].merge.merge_block() == Some(continue_target);
        ensure(is_placed && !is_merge, "a continue target is not directly in its loop")?;
        let cfg = &self.flow.cfg;
        let mut latches = cfg.predecessors(header).iter().filter(|edge| cfg.is_retreating(edge.block, header));
        let first = latches.next().map(|edge| edge.block);
        ensure(latches.all(|edge| Some(edge.block) == first), "a loop has several back edges")
    }

    /// Whether an edge to `target` ends the innermost selection, breaks, or continues.
    fn is_exit(&self, nest: Nest, target: Block) -> bool {
        let Some(owner) = self.constructs.owner(target) else { return false };
        if self.function[owner].merge.continue_target() == Some(target) {
            return nest.enclosing_loop == Some(owner) && !nest.is_continuing;
        }
        [nest.construct, nest.breakable, nest.enclosing_loop].contains(&Some(owner))
    }

    fn check_edge(&self, block: Block, nest: Nest, target: Block) -> Check {
        if self.flow.cfg.is_retreating(block, target) {
            let is_back_edge =
                nest.construct == Some(target) && nest.enclosing_loop == Some(target) && nest.is_continuing;
            return ensure(
                is_back_edge,
                "a branch leads backward, but not from a continue construct to its loop header",
            );
        }
        let stays = self.constructs.owner(target).is_none() && self.constructs.outside(target) == nest;
        ensure(stays || self.is_exit(nest, target), "a branch enters or leaves a construct in an unstructured way")
    }
}
