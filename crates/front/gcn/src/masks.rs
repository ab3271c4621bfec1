//! Propagates what is known of each lane's mask bits along the edges, until the source's ifs and loops come back.
//!
//! This is conditional constant propagation (Wegman and Zadeck, 1991) for booleans, with two additions. An edge
//! teaches its condition and all that follows from it. And a parameter where the arms of one branch meet is a select
//! on that branch's condition. So EXEC is true in a loop that only active lanes repeat, and the arm after `else` sees
//! the registers that the first arm did not run to overwrite.

mod knowledge;

use relume_ir::analysis::{Flow, Table};
use relume_ir::{Block, Function, Module, Op, PrivateOp, Terminator, Type, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::knowledge::{Form, Gate, Knowledge};
use crate::private::Private;

/// Each sweep that finds a guess about a loop wrong costs another. After this many, nothing is guessed.
const MAX_SWEEPS: usize = 12;
/// How many selects and gates are looked through for one operand.
const MAX_CHOICES: usize = 8;

/// What the edges that can be taken pass to a boolean parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passed {
    Nothing,
    Always(bool),
    Both,
}

/// What a sweep over the function does.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sweep {
    /// It only finds what the edges pass.
    Learn,
    /// It also simplifies, by what is known.
    Rewrite,
}

/// Where a value is read: in a block, or on its edge to another.
pub type Use = (Value, Block, Option<Block>);
/// What parameters are known to equal where they are read, although that does not dominate the use.
pub type Equalities = FxHashMap<Use, Value>;

/// What the propagation has found and could not write into the function.
#[derive(Default)]
pub struct Facts {
    pub equalities: Equalities,
    knowledge: Option<Knowledge>,
}

impl Facts {
    /// Whether there was anything to propagate.
    pub fn may_leave_dead_code(&self) -> bool {
        self.knowledge.is_some()
    }
    /// The booleans on which a small expression really depends, short of the parts that `is_whole` names.
    pub fn essential_parts(
        &self,
        values: &Values,
        expression: Value,
        is_whole: &dyn Fn(Value) -> bool,
    ) -> Option<SmallVec<[Value; 6]>> {
        self.knowledge.as_ref()?.essential_parts(values, expression, is_whole)
    }
}

struct Propagation<'a> {
    module: &'a mut Module,
    function: &'a mut Function,
    flow: &'a Flow,
    knowledge: Knowledge,
    homes: Table<Value, Block>,
    passed: Table<Value, Passed>,
    is_entered: Table<Block, bool>,
    /// For a block with gates, the predecessor that stands for true.
    true_arms: Table<Block, Block>,
    /// The branches that always take the same edge.
    decided: Vec<(Block, usize)>,
    /// Whether a back edge contradicted what this sweep assumed.
    is_stale: bool,
    equalities: Equalities,
}

pub fn propagate(module: &mut Module, function: &mut Function, flow: &mut Flow) -> Facts {
    let is_logic = |inst| matches!(module.values.op(inst), Op::LogicalAnd | Op::LogicalOr | Op::LogicalNot);
    if function.blocks.len() == 1 && !function.insts().any(is_logic) {
        return Facts::default();
    }
    flow.compute(function);
    let mut propagation = Propagation::new(module, function, flow);
    propagation.survey();
    if flow.cfg.order().iter().any(|&block| flow.cfg.is_loop_header(block)) {
        propagation.settle_loops();
    }
    propagation.sweep(Sweep::Rewrite);
    let Propagation { decided, equalities, knowledge, .. } = propagation;
    for (block, edge) in decided {
        function[block].terminator = Terminator::Jump(function[block].terminator.edges()[edge].clone());
    }
    function.resolve_aliases(&mut module.values);
    flow.compute(function);
    flow.cfg.prune(function);
    Facts { equalities, knowledge: Some(knowledge) }
}

impl<'a> Propagation<'a> {
    fn new(module: &'a mut Module, function: &'a mut Function, flow: &'a Flow) -> Self {
        let value_count = module.values.count();
        let block_count = function.blocks.len();
        Self {
            module,
            function,
            flow,
            knowledge: Knowledge::new(value_count),
            homes: Table::filled(value_count, Block::ENTRY),
            passed: Table::filled(value_count, Passed::Nothing),
            is_entered: Table::filled(block_count, false),
            true_arms: Table::filled(block_count, Block::ENTRY),
            decided: Vec::new(),
            is_stale: false,
            equalities: Equalities::default(),
        }
    }

    /// Sweeps until the back edges agree with what was guessed of them, or else gives up all guesses.
    fn settle_loops(&mut self) {
        for _ in 0..MAX_SWEEPS {
            self.is_stale = false;
            self.sweep(Sweep::Learn);
            if !self.is_stale {
                return;
            }
        }
        self.passed.reset(self.module.values.count(), Passed::Both);
        self.is_entered.reset(self.function.blocks.len(), true);
    }

    /// Finds the block of each value, and the parameters that are selects in all but name.
    fn survey(&mut self) {
        self.is_entered[Block::ENTRY] = true;
        for &block in self.flow.cfg.order() {
            for value in self.function[block].definitions() {
                self.homes[value] = block;
            }
            let Some((condition, arms)) = self.gate(block) else { continue };
            self.true_arms[block] = self.flow.cfg.predecessors(block)[arms[0]].block;
            self.knowledge.add_condition(&self.module.values, condition);
            for (index, &parameter) in self.function[block].parameters.iter().enumerate() {
                let arms = arms.map(|arm| self.flow.cfg.predecessors(block)[arm].edge(self.function).arguments[index]);
                self.knowledge.gates.insert(parameter, Gate { condition, arms });
            }
        }
    }

    /// The condition that chooses between the two edges into a block, and the edges for true and for false.
    fn gate(&self, block: Block) -> Option<(Value, [usize; 2])> {
        let Flow { cfg, dominators, .. } = self.flow;
        let fork = dominators.parent(block)?;
        let &[first, second] = cfg.predecessors(block) else { return None };
        let Terminator::Branch(condition, edges) = &self.function[fork].terminator else { return None };
        // The edge of the fork that every path to a predecessor takes.
        let side = |from: Block| {
            edges.iter().position(|edge| {
                if edge.target == block {
                    from == fork
                } else {
                    cfg.predecessors(edge.target).len() == 1 && dominators.dominates(edge.target, from)
                }
            })
        };
        let sides = [side(first.block)?, side(second.block)?];
        if sides[0] == sides[1] || cfg.is_loop_header(block) {
            return None;
        }
        Some((*condition, sides))
    }

    /// Walks the dominator tree. What a block teaches holds until the walk leaves its subtree.
    fn sweep(&mut self, sweep: Sweep) {
        let rewrites = sweep == Sweep::Rewrite;
        let mut scopes: Vec<(Block, usize)> = Vec::new();
        for position in 0..self.flow.dominators.preorder().len() {
            let block = self.flow.dominators.preorder()[position];
            while let Some((_, mark)) = scopes.pop_if(|(outer, _)| !self.flow.dominators.dominates(*outer, block)) {
                self.knowledge.forget_since(mark);
            }
            if self.is_entered[block] {
                scopes.push((block, self.knowledge.mark()));
                self.enter(block);
                self.instructions(block, rewrites);
                self.leave(block, rewrites);
            }
        }
        self.knowledge.forget_since(0);
    }

    fn enter(&mut self, block: Block) {
        if let [only] = self.flow.cfg.predecessors(block)
            && let Terminator::Branch(condition, _) = self.function[only.block].terminator
        {
            self.knowledge.assume(&self.module.values, condition, only.edge == 0);
        }
        for &parameter in &self.function[block].parameters {
            if let Passed::Always(truth) = self.passed[parameter] {
                self.knowledge.set(parameter, truth);
            }
        }
    }

    fn instructions(&mut self, block: Block, rewrites: bool) {
        for position in 0..self.function[block].insts.len() {
            let inst = self.function[block].insts[position];
            if rewrites {
                self.simplify_operands(inst, block);
            }
            if self.module.values.ty(inst) != Type::BOOL {
                continue;
            }
            match self.knowledge.form(&self.module.values, inst) {
                Form::Constant(truth) => self.knowledge.set(inst, truth),
                Form::Literal(atom, truth) if rewrites && atom != inst && self.is_available(atom, block) => {
                    self.knowledge.inherit_condition(&self.module.values, atom, inst);
                    if truth {
                        self.module.values.replace(inst, atom);
                    } else {
                        self.module.values.rewrite(inst, Op::LogicalNot, &[atom], &[]);
                    }
                }
                _ => {}
            }
        }
    }

    fn simplify_operands(&mut self, inst: Value, block: Block) {
        for slot in 0..self.module.values.ids(inst).len() {
            let operand = self.stand_in(self.module.values.ids(inst)[slot], block, None);
            self.module.values.ids_mut(inst)[slot] = operand;
        }
        if matches!(Private::of(&self.module.values, inst), Some(Private::InterpolateI | Private::InterpolateJ)) {
            self.recover_weight(inst);
        }
    }

    /// A register may still hold a barycentric in the lanes that interpolate with it, although others have reused it.
    fn recover_weight(&mut self, inst: Value) {
        let values = &self.module.values;
        let [.., weight, exec] = *values.ids(inst) else { return };
        if Private::Barycentric.matches(values, values.uncast(weight)) {
            return;
        }
        let mark = self.knowledge.mark();
        self.knowledge.assume(values, exec, true);
        let source = self.only_source(weight, MAX_CHOICES);
        self.knowledge.forget_since(mark);
        if Private::Barycentric.matches(values, source) {
            let slot = values.ids(inst).len() - 2;
            self.module.values.ids_mut(inst)[slot] = source;
        }
    }

    /// What a value is on all the ways that are still possible, or else the value itself.
    fn only_source(&self, value: Value, depth: usize) -> Value {
        let values = &self.module.values;
        let value = values.uncast(value);
        let choice = if depth > 0 { self.knowledge.choice(values, value) } else { None };
        let Some(Gate { condition, arms }) = choice else { return value };
        if let Some(truth) = self.knowledge.truth(values, condition) {
            return self.only_source(arms[usize::from(!truth)], depth - 1);
        }
        let [first, second] = arms.map(|arm| self.only_source(arm, depth - 1));
        if first == second { first } else { value }
    }

    fn is_available(&self, value: Value, block: Block) -> bool {
        self.homes.get(value).is_none_or(|&home| self.flow.dominators.dominates(home, block))
    }

    /// The simplest value that is known to equal an operand here.
    fn stand_in(&mut self, operand: Value, block: Block, target: Option<Block>) -> Value {
        let mut value = self.module.values.resolve(operand);
        if self.module.values.ty(value) == Type::BOOL {
            return self.knowledge.truth(&self.module.values, value).map_or(value, |truth| self.module.bool(truth));
        }
        let mut best = value;
        for _ in 0..MAX_CHOICES {
            let values = &self.module.values;
            let Some(Gate { condition, arms }) = self.knowledge.choice(values, value) else { break };
            let Some(truth) = self.knowledge.truth(values, condition) else { break };
            value = values.resolve(arms[usize::from(!truth)]);
            if self.is_available(value, block) {
                best = value;
            }
        }
        if best != value {
            self.equalities.insert((best, block, target), value);
        }
        best
    }

    fn leave(&mut self, block: Block, rewrites: bool) {
        let mut terminator = std::mem::take(&mut self.function[block].terminator);
        let condition = terminator.operand();
        let known = condition.and_then(|condition| self.knowledge.truth(&self.module.values, condition));
        for (index, edge) in terminator.edges_mut().iter_mut().enumerate() {
            let is_true_edge = index == 0;
            if known == Some(!is_true_edge) {
                continue;
            }
            let mark = self.knowledge.mark();
            if let Some(condition) = condition {
                self.knowledge.assume(&self.module.values, condition, is_true_edge);
            }
            let mut has_changed = !self.is_entered[edge.target];
            self.is_entered[edge.target] = true;
            for (slot, argument) in edge.arguments.iter_mut().enumerate() {
                let is_bool = self.module.values.ty(*argument) == Type::BOOL;
                if !is_bool && !rewrites {
                    continue;
                }
                let simplest = self.stand_in(*argument, block, Some(edge.target));
                if is_bool {
                    has_changed |= self.pass(simplest, block, edge.target, slot);
                }
                if rewrites {
                    *argument = simplest;
                }
            }
            self.is_stale |= has_changed && self.flow.cfg.is_retreating(block, edge.target);
            self.knowledge.forget_since(mark);
        }
        self.function[block].terminator = terminator;
        if rewrites && let Some(truth) = known {
            self.decided.push((block, usize::from(!truth)));
        }
    }

    /// Tells whether the parameter is now less certain.
    fn pass(&mut self, argument: Value, from: Block, to: Block, slot: usize) -> bool {
        let parameter = self.function[to].parameters[slot];
        if let Some(gate) = self.knowledge.gates.get_mut(&parameter) {
            gate.arms[usize::from(from != self.true_arms[to])] = argument;
        }
        let now = self.module.values.bits(argument).map_or(Passed::Both, |bits| Passed::Always(bits == 1));
        let before = self.passed[parameter];
        self.passed[parameter] = if before == Passed::Nothing || before == now { now } else { Passed::Both };
        self.passed[parameter] != before
    }
}
