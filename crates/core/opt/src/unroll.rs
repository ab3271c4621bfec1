//! Unrolls loops that run a known number of times, where the source asks for it or the count is very small.
//!
//! The copies stand inside the old construct, which then runs once, so other breaks keep their target. The original
//! blocks come last and run up to the test that ends the loop, so the values that are used after it stay right.

use relume_ir::analysis::{Cfg, Constructs};
use relume_ir::eval::{self, Evaluated};
use relume_ir::spirv::LoopControl;
use relume_ir::{Block, BlockData, Edge, Function, Merge, Module, Result, Terminator, Value};
use smallvec::SmallVec;

use crate::cloner::Cloner;

const MAX_REQUESTED_TRIPS: usize = 1024;
const MAX_SHORT_TRIPS: usize = 4;
/// A loop that is not marked may grow to this many instructions.
const MAX_SHORT_SIZE: usize = 256;
/// One pass may add this many instructions, plus the size of the module.
const FREE_GROWTH: usize = 32 << 10;
/// How many operations the expression for the condition or for a counter may have, written out as a tree.
const MAX_EXPRESSION_SIZE: u32 = 16;

/// A loop whose iterations all pass one test and then reach the back edge in a straight line.
struct Candidate<'a> {
    header: Block,
    merge: Block,
    /// Its blocks, the header first.
    blocks: &'a [Block],
    latch: Block,
    test: Block,
    /// Which edge of the test leaves.
    exit: usize,
}

/// Tells whether it unrolled any. Of nested loops, only inner ones are unrolled in one pass.
pub fn run(module: &mut Module, unroll_short: bool, cfg: &mut Cfg) -> Result<bool> {
    let mut budget = FREE_GROWTH + module.values.count();
    let mut changed = false;
    let mut cloner = Cloner::default();
    module.edit_each(|module, function| {
        if !function.blocks.values().any(|block| max_trips(module, block.merge, unroll_short).is_some()) {
            return Ok(());
        }
        cfg.compute(function);
        let constructs = Constructs::of(function, cfg);
        let old_count = function.blocks.len();
        let last_uses = last_uses(module, function, cfg);
        // The rank of the last header that was unrolled. A loop around it waits for the next pass.
        let mut done = u32::MAX;
        for &header in cfg.order().iter().rev() {
            let Some(limit) = max_trips(module, function[header].merge, unroll_short) else { continue };
            let Some(candidate) =
                Candidate::find(function, cfg, &constructs, header).filter(|found| cfg.rank(found.merge) <= done)
            else {
                continue;
            };
            let Some(trips) = candidate.count_trips(module, function, cfg, limit) else { continue };
            let size =
                trips * candidate.blocks.iter().map(|&block| 1 + module.code_size(&function[block])).sum::<usize>();
            let fits = size <= budget && (limit == MAX_REQUESTED_TRIPS || size <= MAX_SHORT_SIZE);
            if fits && candidate.keeps_dominance(function, cfg, &last_uses) {
                candidate.unroll(module, function, cfg, &mut cloner, trips);
                budget -= size;
                done = cfg.rank(header);
            }
        }
        if function.blocks.len() > old_count {
            changed = true;
            cfg.compute(function);
            cfg.prune(function);
        }
        Ok(())
    })?;
    Ok(changed)
}

fn max_trips(module: &Module, merge: Merge, unroll_short: bool) -> Option<usize> {
    let Merge::Loop { control, .. } = merge else { return None };
    let control = LoopControl::from_bits_retain(module.words(control).first().copied().unwrap_or(0));
    if control.contains(LoopControl::DONT_UNROLL) {
        None
    } else if control.contains(LoopControl::UNROLL) {
        Some(MAX_REQUESTED_TRIPS)
    } else if unroll_short {
        Some(MAX_SHORT_TRIPS)
    } else {
        None
    }
}

/// For each value, the rank of the last block that uses it.
fn last_uses(module: &Module, function: &Function, cfg: &Cfg) -> rustc_hash::FxHashMap<Value, u32> {
    let uses_in = |&block: &Block| {
        let operands = function[block].insts.iter().flat_map(|&inst| module.values.ids(inst)).copied();
        operands.chain(function[block].terminator.uses()).map(move |value| (value, cfg.rank(block)))
    };
    cfg.order().iter().flat_map(uses_in).collect()
}

impl<'a> Candidate<'a> {
    fn find(function: &Function, cfg: &'a Cfg, constructs: &Constructs, header: Block) -> Option<Self> {
        let Merge::Loop { merge, continue_target, .. } = function[header].merge else { return None };
        let blocks = cfg.layout().get(cfg.rank(header) as usize..cfg.rank(merge) as usize)?;
        let is_direct = |block: Block| constructs.inside(function, block).construct == Some(header);
        let only_leads_to = |block: Block, next: Block| {
            function[block].terminator.edges().iter().all(|edge| [next, merge].contains(&edge.target))
        };
        let has_no_continue = match cfg.predecessors(continue_target) {
            [only] => is_direct(only.block) && only_leads_to(only.block, continue_target),
            _ => continue_target == header,
        };
        if !has_no_continue || !cfg.is_loop_header(header) {
            return None;
        }
        let latch = cfg.predecessors(header).last()?.block;
        let test = cfg
            .predecessors(merge)
            .iter()
            .find(|edge| is_direct(edge.block) && function[edge.block].terminator.edges().len() == 2)?;
        Some(Self { header, merge, blocks, latch, test: test.block, exit: test.edge as usize })
    }

    fn back_edge<'f>(&self, function: &'f Function) -> Option<&'f Edge> {
        function[self.latch].terminator.edges().iter().find(|edge| edge.target == self.header)
    }

    /// How often the back edge is taken, found by running the counters.
    fn count_trips(&self, module: &Module, function: &Function, cfg: &Cfg, limit: usize) -> Option<usize> {
        let [entry, _] = cfg.predecessors(self.header) else { return None };
        let parameters = &function[self.header].parameters;
        let condition = function[self.test].terminator.operand()?;
        let initial = parameters.iter().zip(&entry.edge(function).arguments).enumerate();
        let mut counters: SmallVec<[_; 4]> = initial
            .filter_map(|(index, (&counter, &start))| Some((index, counter, module.values.bits(start)?)))
            .take(8)
            .collect();
        let next = &self.back_edge(function)?.arguments;
        for trips in 0..=limit {
            let is_true = evaluate(module, &counters, condition, &mut { MAX_EXPRESSION_SIZE })? != 0;
            let taken_edge = if is_true { 0 } else { 1 };
            if taken_edge == self.exit {
                return Some(trips);
            }
            let step = |&(index, counter, _): &(usize, Value, u64)| {
                Some((index, counter, evaluate(module, &counters, next[index], &mut { MAX_EXPRESSION_SIZE })?))
            };
            counters = counters.iter().filter_map(step).collect();
        }
        None
    }

    /// Breaks from the copies bypass the original blocks, so then nothing after the loop may use their values.
    fn keeps_dominance(&self, function: &Function, cfg: &Cfg, last_uses: &rustc_hash::FxHashMap<Value, u32>) -> bool {
        let exits = cfg.predecessors(self.merge).iter().filter(|edge| !cfg.is_retreating(edge.block, self.merge));
        let is_used_after = |value| last_uses.get(&value).is_some_and(|&rank| rank >= cfg.rank(self.merge));
        exits.count() == 1 || !self.blocks.iter().flat_map(|&block| function[block].definitions()).any(is_used_after)
    }

    fn unroll(&self, module: &mut Module, function: &mut Function, cfg: &Cfg, cloner: &mut Cloner, trips: usize) {
        // The header keeps its place and its entering edge. Its code moves to a block that starts the last trip.
        let header = self.header;
        let first = function.add_block();
        let entering = cfg.predecessors(header)[0];
        let first_edge = Edge { target: first, arguments: std::mem::take(&mut entering.edge_mut(function).arguments) };
        function[header].merge = Merge::None;
        let last = (0..trips).fold(first, |start, _| self.copy_trip(module, function, cloner, start));
        function[self.test].terminator = Terminator::Jump(function[self.test].terminator.edges()[self.exit].clone());
        let construct = Merge::plain_loop(self.merge, function.add_block());
        let opening = BlockData { merge: construct, terminator: Terminator::Jump(first_edge), ..BlockData::default() };
        function[last] = std::mem::replace(&mut function[header], opening);
    }

    /// Copies one whole trip, starting in the empty block `start`. Gives the empty block that the next starts in.
    fn copy_trip(&self, module: &mut Module, function: &mut Function, cloner: &mut Cloner, start: Block) -> Block {
        cloner.clear();
        for &block in self.blocks[1..].iter() {
            cloner.map_block(block, function.add_block());
        }
        let next = function.add_block();
        cloner.map_block(self.header, next);
        for &block in self.blocks {
            let mut copy = cloner.copy_block(&mut module.values, &function[block]);
            if block == self.test {
                copy.terminator = Terminator::Jump(copy.terminator.edges()[1 - self.exit].clone());
            }
            function[if block == self.header { start } else { cloner.block(block) }] = copy;
        }
        next
    }
}

/// The bits of a scalar that depends only on constants and on the counters.
fn evaluate(module: &Module, counters: &[(usize, Value, u64)], value: Value, steps: &mut u32) -> Option<u64> {
    let known = counters.iter().find(|&&(_, counter, _)| counter == value).map(|&(_, _, bits)| bits);
    if let Some(bits) = known.or(module.values.bits(value)) {
        return Some(bits);
    }
    let scalar_of =
        |value| module.types.shape(module.values.ty(value)).filter(|shape| shape.lanes == 1).map(|shape| shape.scalar);
    let op = module.values.op(value);
    *steps = steps.checked_sub(1)?;
    let operand = |&id: &Value| Some((scalar_of(id)?, evaluate(module, counters, id, steps)?));
    let operands: SmallVec<[_; 4]> = module.values.ids(value).iter().take(4).map(operand).collect::<Option<_>>()?;
    match (op, eval::evaluate(op, scalar_of(value)?, &operands)) {
        (relume_ir::Op::Bitcast, _) => Some(operands[0].1),
        (_, Some(Evaluated::Exact(bits))) => Some(bits),
        (_, Some(Evaluated::Rounded(bits))) if module.float_controls.round_toward_zero == 0 => Some(bits),
        _ => None,
    }
}
