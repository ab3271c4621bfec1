//! What the branches on the way to a place say about booleans.
//!
//! A register that was written in some lanes only holds an old value in the others. Code uses it where it was written,
//! and these facts show that.

use relume_ir::analysis::{Flow, Predecessor, Table};
use relume_ir::{Block, Function, Op, Value, Values};
use relume_lift::conditions;
use smallvec::SmallVec;

/// How many facts are kept, the nearest first.
const MAX_FACTS: usize = 8;
/// How many operations deep a boolean is taken apart.
const MAX_DEPTH: u32 = 4;
/// The most edges into a block that are told apart.
const MAX_EDGES: usize = 8;

/// Booleans with their truth.
pub type Facts = SmallVec<[(Value, bool); MAX_FACTS]>;

pub struct Paths<'a> {
    values: &'a Values,
    pub function: &'a Function,
    pub flow: Flow,
    in_blocks: Table<Block, Facts>,
    /// The block and the position of each parameter, except for those of loops.
    parameters: Table<Value, Option<(Block, usize)>>,
}

impl<'a> Paths<'a> {
    pub fn of(values: &'a Values, function: &'a Function) -> Self {
        let flow = Flow::of(function);
        let in_blocks = Table::filled(function.blocks.len(), Facts::new());
        let mut paths = Self { values, function, flow, in_blocks, parameters: Table::filled(values.count(), None) };
        for block in paths.flow.cfg.order().to_vec() {
            let edges = paths.flow.cfg.predecessors(block);
            paths.in_blocks[block] = match (edges, paths.flow.dominators.parent(block)) {
                (&[only], _) => paths.on_edge(only.block, only.edge as usize),
                (_, Some(dominator)) => paths.in_blocks[dominator].clone(),
                _ => Facts::new(),
            };
            if !paths.flow.cfg.is_loop_header(block) && edges.len() <= MAX_EDGES {
                for (position, &parameter) in function[block].parameters.iter().enumerate() {
                    paths.parameters[parameter] = Some((block, position));
                }
            }
        }
        paths
    }

    pub fn in_block(&self, block: Block) -> &Facts {
        &self.in_blocks[block]
    }

    pub fn on_edge(&self, from: Block, edge: usize) -> Facts {
        match conditions::on_edge(self.function, from, edge) {
            Some((condition, truth)) => self.assuming(&self.in_blocks[from], condition, truth),
            None => self.in_blocks[from].clone(),
        }
    }

    /// Some facts, and one more with what follows from it.
    pub fn assuming(&self, known: &Facts, condition: Value, truth: bool) -> Facts {
        let mut facts = Facts::new();
        let mut pending: Facts = smallvec::smallvec![(condition, truth)];
        while let Some((condition, truth)) = pending.pop()
            && facts.len() < MAX_FACTS
        {
            match (self.values.op(condition), truth, self.values.ids(condition)) {
                (Op::LogicalNot, _, &[opposite]) => pending.push((opposite, !truth)),
                (Op::LogicalAnd, true, parts) | (Op::LogicalOr, false, parts) => {
                    facts.push((condition, truth));
                    pending.extend(parts.iter().map(|&part| (part, truth)));
                }
                _ => facts.push((condition, truth)),
            }
        }
        facts.extend(known.iter().copied().take(MAX_FACTS - facts.len()));
        facts
    }

    pub fn truth(&self, condition: Value, facts: &Facts) -> Option<bool> {
        self.truth_within(condition, facts, None, MAX_DEPTH)
    }

    /// The edges by which control may have come to the block of a parameter, each with its argument.
    pub fn sources(&self, parameter: Value, facts: &Facts) -> Option<SmallVec<[(Predecessor, Value); 2]>> {
        let (block, position) = self.parameters[parameter]?;
        let is_possible = |&edge: &Predecessor| {
            let there = self.on_edge(edge.block, edge.edge as usize);
            facts.iter().all(|&(fact, truth)| self.truth_within(fact, &there, Some(edge), MAX_DEPTH) != Some(!truth))
        };
        let edges = self.flow.cfg.predecessors(block).iter().copied().filter(is_possible);
        Some(edges.map(|edge| (edge, edge.edge(self.function).arguments[position])).collect())
    }

    /// With an edge, the parameters that it leads to are its arguments.
    fn truth_within(&self, condition: Value, facts: &Facts, edge: Option<Predecessor>, depth: u32) -> Option<bool> {
        if let Some(bits) = self.values.bits(condition) {
            return Some(bits == 1);
        }
        if let Some(&(_, truth)) = facts.iter().find(|&&(known, _)| known == condition) {
            return Some(truth);
        }
        let depth = depth.checked_sub(1)?;
        let part = |value| self.truth_within(value, facts, edge, depth);
        match (self.values.op(condition), self.values.ids(condition)) {
            (Op::LogicalNot, &[opposite]) => Some(!part(opposite)?),
            (op @ (Op::LogicalAnd | Op::LogicalOr), &[left, right]) => conditions::join(op, [part(left), part(right)]),
            _ => {
                let (block, position) = self.parameters[condition]?;
                let edge = edge?.edge(self.function);
                if edge.target == block {
                    self.truth_within(edge.arguments[position], facts, None, depth)
                } else {
                    None
                }
            }
        }
    }
}
