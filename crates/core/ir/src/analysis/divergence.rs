//! Which values may differ between the lanes that run a block together, and where lanes may have parted ways.
//!
//! A *lane* is an invocation of some group that starts the function together: a quad, a subgroup or a guest's wave. A
//! [`LaneModel`] says which instructions differ in that group by themselves. From there a value *diverges* through
//! its operands, as a parameter where the arms of a divergent branch meet, or when it is read after a loop that lanes
//! leave in different trips. All other values are *uniform*.
//!
//! After Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible Control Flow Graphs"
//! (2021).

mod joins;
mod model;

pub use model::{AnyLanes, LaneModel, Variance};

use super::{Flow, Loops, Predecessor, Table};
use crate::{Block, Function, Module, Value};

/// The deepest nesting of loops that is analysed.
const MAX_LOOP_DEPTH: u32 = 64;
/// How many steps the analysis may take for each instruction and block, which keeps its time linear.
const STEPS_PER_ITEM: usize = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Facts {
    is_divergent: bool,
    /// The innermost loop in whose trips the value may differ.
    varies_in: Option<Block>,
}

impl Facts {
    const UNIFORM: Self = Self { is_divergent: false, varies_in: None };
    const DIVERGENT: Self = Self { is_divergent: true, varies_in: None };
}

#[derive(Clone, Copy, Default)]
struct BlockFacts {
    has_divergent_branch: bool,
    /// Whether lanes may arrive over different edges.
    is_join: bool,
    /// For a loop header, whether lanes may leave in different trips.
    has_divergent_exit: bool,
}

/// The analysis has used up its steps.
struct TooCostly;

/// What differs between the lanes in one function.
pub struct Divergence<'a, M> {
    module: &'a Module,
    function: &'a Function,
    flow: &'a Flow,
    loops: &'a Loops,
    model: M,
    /// The blocks with each loop in one piece, so that its exits come after all of it, and the position of each.
    order: Vec<Block>,
    positions: Table<Block, u32>,
    values: Table<Value, Facts>,
    blocks: Table<Block, BlockFacts>,
    /// Whether this sweep learnt something that a block behind it depends on.
    is_stale: bool,
    steps_left: usize,
}

impl<'a, M: LaneModel> Divergence<'a, M> {
    /// Analyses a function whose aliases are resolved. There is no result if its graph is irreducible, or too involved
    /// for linear time. Then any value may diverge.
    pub fn of(module: &'a Module, function: &'a Function, flow: &'a Flow, loops: &'a Loops, model: M) -> Option<Self> {
        let order = flow.cfg.order();
        if !loops.is_reducible() || order.iter().any(|&block| loops.depth(block) > MAX_LOOP_DEPTH) {
            return None;
        }
        let size: usize =
            order.iter().map(|&block| 1 + function[block].parameters.len() + function[block].insts.len()).sum();
        let order = loops.contiguous_order(&flow.cfg);
        let mut positions = Table::filled(function.blocks.len(), 0);
        for (position, &block) in (0..).zip(&order) {
            positions[block] = position;
        }
        let mut divergence = Self {
            order,
            positions,
            module,
            function,
            flow,
            loops,
            model,
            values: Table::filled(module.values.count(), Facts::UNIFORM),
            blocks: Table::filled(function.blocks.len(), BlockFacts::default()),
            is_stale: true,
            steps_left: STEPS_PER_ITEM * size,
        };
        while divergence.is_stale {
            divergence.sweep(size).ok()?;
        }
        Some(divergence)
    }

    /// Whether all lanes that run `block` together see the same value there.
    pub fn is_uniform(&self, value: Value, block: Block) -> bool {
        !self.seen_from(value, block).is_divergent
    }

    fn spend(&mut self, steps: usize) -> Result<(), TooCostly> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(TooCostly)?;
        Ok(())
    }

    fn sweep(&mut self, size: usize) -> Result<(), TooCostly> {
        self.spend(size)?;
        self.is_stale = false;
        for &block in self.flow.cfg.order() {
            self.visit_definitions(block);
            self.check_back_edges(block);
            self.visit_branch(block)?;
        }
        Ok(())
    }

    fn visit_definitions(&mut self, block: Block) {
        let data = &self.function[block];
        for (slot, &parameter) in data.parameters.iter().enumerate() {
            if self.model.matters(parameter) {
                self.values[parameter] = self.parameter(block, slot);
            }
        }
        for &inst in &data.insts {
            if self.model.matters(inst) {
                self.values[inst] = self.instruction(inst, block);
            }
        }
    }

    /// Asks for another sweep if a loop's parameter, which this one has passed, gets more from `block` than it knew.
    fn check_back_edges(&mut self, block: Block) {
        for edge in self.function[block].terminator.edges() {
            if !self.flow.cfg.is_retreating(block, edge.target) {
                continue;
            }
            for (slot, &parameter) in self.function[edge.target].parameters.iter().enumerate() {
                if self.model.matters(parameter) && self.parameter(edge.target, slot) != self.values[parameter] {
                    self.is_stale = true;
                }
            }
        }
    }

    fn visit_branch(&mut self, block: Block) -> Result<(), TooCostly> {
        let terminator = &self.function[block].terminator;
        let Some(condition) = terminator.operand() else { return Ok(()) };
        if terminator.edges().len() < 2 || self.blocks[block].has_divergent_branch || self.is_uniform(condition, block)
        {
            return Ok(());
        }
        self.blocks[block].has_divergent_branch = true;
        self.follow_lanes(block, terminator.edges().iter().map(|edge| (block, edge.target)))
    }

    /// The facts of a value for a block that may lie outside of its loops.
    #[inline]
    fn seen_from(&self, value: Value, block: Block) -> Facts {
        let mut facts = self.values[value];
        if facts.is_divergent {
            facts = self.values[self.model.equal_in(value, block)];
        }
        while !facts.is_divergent
            && let Some(header) = facts.varies_in
            && !self.loops.contains(header, block)
        {
            facts = Facts { is_divergent: self.blocks[header].has_divergent_exit, varies_in: self.loops.outer(header) };
        }
        facts
    }

    fn parameter(&self, block: Block, slot: usize) -> Facts {
        if block == Block::ENTRY {
            // Nothing is known of a caller.
            return Facts::DIVERGENT;
        }
        let cfg = &self.flow.cfg;
        let parameter = self.function[block].parameters[slot];
        let edges = cfg.predecessors(block);
        let passed =
            |from: &Predecessor| self.model.equal_on_edge(from.edge(self.function).arguments[slot], from.block, block);
        let is_all_filler = edges.iter().map(passed).all(|argument| self.model.is_filler(argument));
        let counts = |&argument: &Value| is_all_filler || !self.model.is_filler(argument);

        let mut arguments = edges.iter().map(passed).filter(counts).filter(|&argument| argument != parameter);
        if are_alike(arguments.clone()) {
            return self.seen_from(arguments.next().unwrap_or(parameter), block);
        }
        // Lanes that enter a loop never meet those that repeat it.
        let (entries, repeats) = edges.split_at(edges.partition_point(|from| !cfg.is_retreating(from.block, block)));
        let differ = |edges: &[Predecessor]| !are_alike(edges.iter().map(passed).filter(counts));
        let mixes_paths = self.blocks[block].is_join && (differ(entries) || differ(repeats));
        let is_divergent = mixes_paths || arguments.any(|argument| !self.is_uniform(argument, block));
        Facts { is_divergent, varies_in: self.loops.innermost(block) }
    }

    fn instruction(&self, inst: Value, block: Block) -> Facts {
        let (operands, mut varies_in) = match self.model.variance(self.module, inst) {
            Variance::Divergent => return Facts::DIVERGENT,
            Variance::Pure(operands) => (operands, None),
            Variance::Changing(operands) => (operands, self.loops.innermost(block)),
        };
        let depth = |header: Option<Block>| header.map_or(0, |header| self.loops.depth(header));
        for &operand in operands {
            let operand = self.seen_from(operand, block);
            if operand.is_divergent {
                return Facts::DIVERGENT;
            }
            if operand.varies_in != varies_in && depth(operand.varies_in) > depth(varies_in) {
                varies_in = operand.varies_in;
            }
        }
        Facts { is_divergent: false, varies_in }
    }

    /// For each block, whether all lanes that started the function are sure to run it together, if any runs it.
    pub fn whole_blocks(&self) -> Table<Block, bool> {
        let count = self.function.blocks.len();
        let mut is_whole = Table::filled(count, false);
        // A block is awaited while some lanes may be heading for it without the others. In reverse postorder, the
        // lanes are together again at the only block that is still awaited.
        let mut is_awaited = Table::filled(count, false);
        let mut awaited_count = 0;
        let mut has_lost_lanes = false;
        for &block in &self.order {
            let mut is_parted = self.loops.around(block).any(|header| self.parts_lanes(header));
            if is_awaited[block] {
                awaited_count -= 1;
                is_parted |= awaited_count > 0 || has_lost_lanes;
            }
            is_whole[block] = !is_parted;
            if !is_parted && !self.blocks[block].has_divergent_branch {
                continue;
            }
            let edges = self.function[block].terminator.edges();
            has_lost_lanes |= edges.is_empty();
            for edge in edges {
                if !is_awaited[edge.target] && !self.flow.cfg.is_retreating(block, edge.target) {
                    is_awaited[edge.target] = true;
                    awaited_count += 1;
                }
            }
        }
        is_whole
    }

    /// Whether a trip of a loop may lack some of the lanes that entered it.
    fn parts_lanes(&self, header: Block) -> bool {
        self.blocks[header].has_divergent_exit || self.blocks[header].is_join
    }
}

fn are_alike(mut values: impl Iterator<Item = Value>) -> bool {
    let Some(first) = values.next() else { return true };
    values.all(|value| value == first)
}
