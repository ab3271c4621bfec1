//! Where the blocks of a function go among its statements, while that is being worked out.

use relume_ir::analysis::{Constructs, Flow, Table};
use relume_ir::{Block, Function, Switch};
use rustc_hash::FxHashMap;

use crate::syntax::{Body, Label};

pub struct Outline<'a> {
    pub function: &'a Function,
    pub flow: &'a Flow,
    constructs: Constructs,
    /// The body that each block is appended to, once that is known.
    pub homes: Table<Block, Option<Body>>,
    /// For each block, those that it immediately dominates and that several edges lead to, in order.
    pub joins: Table<Block, Vec<Block>>,
    /// For the header of each loop, the label that its back edge leads to.
    pub heads: Table<Block, Label>,
}

/// How control reaches a target of a switch.
enum Entrance {
    OnlyFromSwitch,
    /// This one case falls through into it.
    AlsoFrom(Block),
    Mixed,
}

impl<'a> Outline<'a> {
    pub fn new(function: &'a Function, flow: &'a Flow) -> Self {
        let count = flow.cfg.block_count();
        let mut outline = Self {
            function,
            flow,
            constructs: Constructs::of(function, &flow.cfg),
            homes: Table::filled(count, None),
            joins: Table::filled(count, Vec::new()),
            heads: Table::filled(count, Label::RETURN),
        };
        for &block in flow.cfg.order() {
            if outline.is_join(block)
                && let Some(parent) = flow.dominators.parent(block)
            {
                outline.joins[parent].push(block);
            }
        }
        outline
    }

    /// Whether several blocks lead to one that is neither a merge block nor a continue target.
    fn is_join(&self, block: Block) -> bool {
        let mut sources = self.forward_sources(block);
        let first = sources.next();
        self.constructs.owner(block).is_none() && sources.any(|source| Some(source) != first)
    }

    fn forward_sources(&self, block: Block) -> impl Iterator<Item = Block> {
        let cfg = &self.flow.cfg;
        let sources = cfg.predecessors(block).iter().map(|edge| edge.block);
        sources.filter(move |&source| !cfg.is_retreating(source, block))
    }

    /// The targets of a switch that are written in it, in groups that fall through from first to last.
    pub fn case_chains(&self, header: Block, switch: &Switch) -> Vec<Vec<Block>> {
        let cases = self.cases(header, switch);
        let mut chains: Vec<Vec<Block>> = Vec::new();
        let mut chain_ending_in = FxHashMap::default();
        for &case in &cases {
            let chain = match self.entrance(&cases, header, case) {
                Entrance::OnlyFromSwitch => {
                    chains.push(Vec::new());
                    Some(chains.len() - 1)
                }
                Entrance::AlsoFrom(earlier) => chain_ending_in.remove(&earlier),
                Entrance::Mixed => None,
            };
            // A target that joins no chain is written after the switch, and its case jumps there.
            if let Some(chain) = chain {
                chains[chain].push(case);
                chain_ending_in.insert(case, chain);
            }
        }
        chains
    }

    fn entrance(&self, cases: &[Block], header: Block, case: Block) -> Entrance {
        let sources = self.forward_sources(case).filter(|&source| source != header);
        let mut falling_cases = sources.map(|source| self.case_around(cases, source));
        let Some(first) = falling_cases.next() else { return Entrance::OnlyFromSwitch };
        match first {
            Some(earlier) if falling_cases.all(|other| other == first) => Entrance::AlsoFrom(earlier),
            _ => Entrance::Mixed,
        }
    }

    /// The targets of a switch that belong to it, in the order of the dominator tree.
    fn cases(&self, header: Block, switch: &Switch) -> Vec<Block> {
        let dominators = &self.flow.dominators;
        let mut targets: Vec<Block> = switch.edges.iter().map(|edge| edge.target).collect();
        targets.retain(|&target| self.homes[target].is_none() && self.constructs.owner(target).is_none());
        targets.retain(|&target| dominators.parent(target) == Some(header));
        targets.sort_by_key(|&target| dominators.span(target).start);
        targets.dedup();
        targets
    }

    fn case_around(&self, cases: &[Block], block: Block) -> Option<Block> {
        let dominators = &self.flow.dominators;
        let after = cases.partition_point(|&case| dominators.span(case).start <= dominators.span(block).start);
        cases[..after].last().copied().filter(|&case| dominators.dominates(case, block))
    }
}
