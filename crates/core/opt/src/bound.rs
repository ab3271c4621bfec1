//! Removes the checks that ranges prove needless: bounds, clamps, masks, guards of divisions and saturation.
//!
//! One walk down the dominator tree gives each value a range, from ids, constants, masks and clamps. A branch narrows
//! the ranges of what it compares, for the blocks that it dominates. The range of a loop's counter is guessed from the
//! loop's test and then checked, so no block is visited twice.

mod conditions;
mod intervals;
mod ranges;

use relume_ir::analysis::{Flow, Predecessor};
use relume_ir::{Attrs, Block, Function, Module, Op, Result, ScalarKind, Value};

use conditions::{Counter, guard_of, guards_of_loop};
use intervals::Words;
use ranges::{Range, Ranges, kind_of};

#[derive(Debug, Default)]
pub struct Bounder {
    ranges: Ranges,
    /// For each depth of the dominator tree down to the current block, where its assumptions start.
    marks: Vec<usize>,
    output: Vec<Value>,
    has_changed: bool,
}

fn is_saturating(op: Op) -> bool {
    matches!(op, Op::ConvertFToUSat | Op::ConvertFToSSat)
}

/// Whether an operation on integers is among those that ranges can remove or weaken, and worth a walk.
fn may_be_check(op: Op) -> bool {
    use Op::*;
    matches!(op, UMin | UMax | SMin | SMax | UMod | BitwiseAnd | ShiftRightLogical)
        || matches!(op, ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual)
}

impl Bounder {
    /// Tells whether it changed anything.
    pub fn run(&mut self, module: &mut Module, flow: &mut Flow) -> Result<bool> {
        self.ranges.start(module);
        self.has_changed = false;
        module.edit_each(|module, function| {
            self.function(module, function, flow);
            Ok(())
        })?;
        Ok(self.has_changed)
    }

    fn function(&mut self, module: &mut Module, function: &mut Function, flow: &mut Flow) {
        let ops = || function.insts().map(|inst| module.values.op(inst));
        self.ranges.follows_floats = ops().any(is_saturating);
        if !self.ranges.follows_floats && !ops().any(may_be_check) {
            return;
        }
        flow.compute(function);
        let top = flow.dominators.depth(Block::ENTRY);
        for &block in flow.dominators.preorder() {
            self.leave_to_depth((flow.dominators.depth(block) - top) as usize);
            self.marks.push(self.ranges.mark());
            if let &[only] = flow.cfg.predecessors(block)
                && let Some(guard) = guard_of(function, only)
            {
                self.ranges.learn(module, guard);
            }
            self.parameters(module, function, flow, block);
            for &inst in &function[block].insts {
                self.visit(module, inst);
            }
            function[block].insts.clone_from(&self.output);
            self.output.clear();
        }
        self.leave_to_depth(0);
    }

    fn leave_to_depth(&mut self, depth: usize) {
        if let Some(&mark) = self.marks.get(depth) {
            self.ranges.forget_since(mark);
            self.marks.truncate(depth);
        }
    }

    fn parameters(&mut self, module: &Module, function: &Function, flow: &Flow, block: Block) {
        let edges = flow.cfg.predecessors(block);
        let is_back_edge = |edge: &&Predecessor| flow.cfg.is_retreating(edge.block, block);
        let mut back_edges = edges.iter().filter(is_back_edge);
        let back_edge = back_edges.next();
        if back_edges.next().is_some() {
            // A structured loop has one back edge. With more, nothing is known of the parameters.
            return;
        }
        let guards = back_edge.map(|&edge| guards_of_loop(function, flow, block, edge)).unwrap_or_default();
        for (index, &parameter) in function[block].parameters.iter().enumerate() {
            let argument = |edge: &Predecessor| edge.edge(function).arguments[index];
            let entering = edges.iter().filter(|edge| !is_back_edge(edge)).map(argument);
            let range = match (self.ranges.hull(module, module.values.ty(parameter), entering), back_edge) {
                (range, None) => range,
                (Range::Words(initial), Some(edge)) if initial != Words::UNSIGNED => {
                    let counter = Counter { parameter, next: argument(edge), initial };
                    Range::Words(self.ranges.bound_counter(module, &counter, &guards))
                }
                _ => Range::Unknown,
            };
            self.ranges.define(module, parameter, range);
        }
    }

    /// An instruction that is not needed becomes a copy, which the next sweep of simplification removes.
    fn visit(&mut self, module: &mut Module, inst: Value) {
        let range = self.ranges.evaluate(module, inst);
        if !matches!(range, Range::Unknown) {
            self.ranges.define(module, inst, range);
        }
        if module.values[inst].attrs == Attrs::NONE {
            if let Some(equal) = self.equal_value(module, inst) {
                let is_same_type = module.values.ty(equal) == module.values.ty(inst);
                self.rewrite(module, inst, if is_same_type { Op::CopyObject } else { Op::Bitcast }, &[equal]);
            } else {
                self.weaken(module, inst, range);
            }
        }
        self.output.push(inst);
    }

    fn rewrite(&mut self, module: &mut Module, inst: Value, op: Op, ids: &[Value]) {
        module.values.rewrite(inst, op, ids, &[]);
        self.has_changed = true;
    }

    /// The constant or the operand that an instruction gives, given the ranges of its operands.
    fn equal_value(&self, module: &mut Module, inst: Value) -> Option<Value> {
        let op = module.values.op(inst);
        let &[a, b] = module.values.ids(inst) else { return None };
        if kind_of(module, module.values.ty(a)) != Some(ScalarKind::Int) {
            return None;
        }
        if let Some(truth) = self.ranges.decide(module, inst) {
            return Some(module.constant(module.values.ty(inst), truth.into()));
        }
        let is_signed = matches!(op, Op::SMin | Op::SMax);
        let [left, right] = [a, b].map(|operand| self.ranges.words(module, operand).read(is_signed));
        match op {
            Op::UMin | Op::SMin if left.high <= right.low => Some(a),
            Op::UMin | Op::SMin if right.high <= left.low => Some(b),
            Op::UMax | Op::SMax if left.high <= right.low => Some(b),
            Op::UMax | Op::SMax if right.high <= left.low => Some(a),
            Op::UMod if left.high < right.low => Some(a),
            Op::BitwiseAnd if right.only().is_some_and(|mask| left.bits() & !mask == 0) => Some(a),
            _ => None,
        }
    }

    /// Puts a cheaper operation in the place of one whose hard cases cannot occur.
    fn weaken(&mut self, module: &mut Module, inst: Value, range: Range) {
        let fits = matches!(range, Range::Words(_));
        match (module.values.op(inst), module.values.ids(inst)) {
            (Op::ConvertFToUSat, &[number]) if fits => self.rewrite(module, inst, Op::ConvertFToU, &[number]),
            (Op::ConvertFToSSat, &[number]) if fits => self.rewrite(module, inst, Op::ConvertFToS, &[number]),
            (Op::ShiftRightLogical, &[address, count]) if fits => self.divide_address(module, inst, address, count),
            _ => {}
        }
    }

    /// Turns an address in bytes that cannot wrap into an index, so that a driver sees a base and a constant offset:
    /// (x + 8) >> 2 = (x >> 2) + 2, (x * 12) >> 2 = x * 3, and (x << 4) >> 2 = x << 2.
    fn divide_address(&mut self, module: &mut Module, inst: Value, address: Value, count: Value) {
        let op = module.values.op(address);
        let ty = module.values.ty(inst);
        let &[base, constant] = module.values.ids(address) else { return };
        let Some(shift) = module.values.bits(count) else { return };
        let Some(bits) = module.values.bits(constant) else { return };
        if module.values.ty(base) != ty || shift >= 32 {
            return;
        }
        let highest = self.ranges.words(module, base).unsigned().high as u64;
        let fits = |number: u64| number <= u32::MAX.into();
        let is_multiple = bits.trailing_zeros() as u64 >= shift;
        match op {
            Op::IAdd if is_multiple && fits(highest + bits) => {
                let quotient =
                    module.values.add(module.values[inst].derive(Op::ShiftRightLogical, ty), &[base, count], &[]);
                let range = self.ranges.evaluate(module, quotient);
                self.ranges.define(module, quotient, range);
                if module.values.op(base) != Op::IAdd {
                    self.divide_address(module, quotient, base, count);
                }
                self.output.push(quotient);
                let offset = module.constant(ty, bits >> shift);
                self.rewrite(module, inst, Op::IAdd, &[quotient, offset]);
            }
            Op::IMul if is_multiple && fits(highest * bits) => {
                let factor = module.constant(ty, bits >> shift);
                self.rewrite(module, inst, Op::IMul, &[base, factor]);
            }
            Op::ShiftLeftLogical if (shift..32).contains(&bits) && fits(highest << bits) => {
                let rest = module.constant(ty, bits - shift);
                self.rewrite(module, inst, Op::ShiftLeftLogical, &[base, rest]);
            }
            _ => {}
        }
    }
}
