//! Finds the loops in which a wave may wait for another: it reads one shared address again and again, and what it
//! finds there decides a branch, with no counter to end the loop.

use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{Block, Function, Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::Layout;

/// How many values all searches together may visit, for each value of the module. Loops beyond that count as polling.
const STEPS_PER_VALUE: usize = 32;
/// How many operations may lie between a counter and its next value.
const MAX_COUNTER_DEPTH: u32 = 4;

/// The headers of the parted loops that poll.
pub fn loops(module: &Module, function: &Function, layout: &Layout) -> Vec<Block> {
    let mut steps_left = STEPS_PER_VALUE * module.values.count();
    let mut polling = Vec::new();
    for header in layout.parted_blocks() {
        let Some(span) = layout.spans[header].clone() else { continue };
        if steps_left == 0 {
            polling.push(header);
            continue;
        }
        let body = Body::new(module, function, layout, &layout.order[span]);
        steps_left = steps_left.saturating_sub(body.sources.len() + 1);
        if body.polls() {
            polling.push(header);
        }
    }
    polling
}

/// The values that a loop defines.
struct Body<'a> {
    module: &'a Module,
    /// What each is made from: its operands, or the arguments of a parameter.
    sources: FxHashMap<Value, Vec<Value>>,
    /// Those that may differ from trip to trip although memory stays the same.
    varying: FxHashSet<Value>,
    conditions: Vec<Value>,
}

impl<'a> Body<'a> {
    fn new(module: &'a Module, function: &Function, layout: &Layout, blocks: &[Block]) -> Self {
        let mut body =
            Self { module, sources: FxHashMap::default(), varying: FxHashSet::default(), conditions: Vec::new() };
        for &block in blocks {
            let edges = layout.flow.cfg.predecessors(block);
            for (slot, &parameter) in function[block].parameters.iter().enumerate() {
                let arguments = edges.iter().map(|from| from.edge(function).arguments[slot]).collect();
                body.define(parameter, arguments, layout.spans[block].is_some());
            }
            for &inst in &function[block].insts {
                body.define(inst, module.values.ids(inst).to_vec(), false);
            }
            body.conditions.extend(function[block].terminator.operand());
        }
        body
    }

    fn define(&mut self, value: Value, sources: Vec<Value>, is_carried: bool) {
        if is_carried || sources.iter().any(|source| self.varying.contains(source)) {
            self.varying.insert(value);
        }
        self.sources.insert(value, sources);
    }

    fn polls(&self) -> bool {
        let mut pending = self.conditions.clone();
        let mut seen = FxHashSet::default();
        let mut has_poll = false;
        while let Some(value) = pending.pop() {
            let Some(sources) = self.sources.get(&value) else { continue };
            let is_new = seen.insert(value);
            if !is_new {
                continue;
            }
            let is_parameter = self.module.values.op(value) == Op::Parameter;
            if is_parameter && sources.iter().any(|&next| self.steps_from(next, value, MAX_COUNTER_DEPTH)) {
                return false;
            }
            has_poll |= self.is_poll(value);
            pending.extend(sources);
        }
        has_poll
    }

    /// Whether `next` is a counter after a step.
    fn steps_from(&self, next: Value, counter: Value, depth: u32) -> bool {
        let Some(sources) = self.sources.get(&next) else { return false };
        match self.module.values.op(next) {
            Op::IAdd | Op::ISub | Op::ShiftLeftLogical | Op::ShiftRightLogical => sources.contains(&counter),
            Op::Select | Op::Parameter if depth > 0 && next != counter => {
                sources.iter().take(4).any(|&source| self.steps_from(source, counter, depth - 1))
            }
            _ => false,
        }
    }

    fn is_poll(&self, inst: Value) -> bool {
        let values = &self.module.values;
        let operands = values.ids(inst);
        let reads_shared = match values.op(inst) {
            Op::Load => {
                let variable = self.module.root_of(operands[0]);
                self.module.storage_class(variable) == Some(StorageClass::Workgroup)
                    || self.module.is_decorated(variable, Decoration::Coherent)
            }
            // A swap that expects what the last trip found is a lock-free update, which ends by itself.
            Op::AtomicCompareExchange => !self.varying.contains(&operands[operands.len() - 1]),
            op => op.name().starts_with("Atomic"),
        };
        reads_shared && !self.varying.contains(&operands[0])
    }
}
