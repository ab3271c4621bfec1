//! One sweep over each function, in the order of its dominator tree, that simplifies every value.
//!
//! For each instruction it resolves the operands, folds constants, applies the algebraic rules, and then looks for
//! an equal instruction that dominates it. Loads take part in that through versions of [`memory`]. A rule gives a
//! value that stands for the instruction, and builds it with [`Sweep::emit`], which simplifies in turn. No rule
//! knows who else uses its operands. Those for masks may add instructions, and count on the old masks to die.

mod casts;
mod composites;
mod floats;
mod integers;
mod logic;
mod masks;
mod memory;
mod numbering;
mod parameters;
mod vectors;
mod wide;

use relume_ir::analysis::{Flow, Table};
use relume_ir::fold::{FloatRules, fold};
use relume_ir::{Attrs, Block, Function, Inst, Module, Op, Result, ScalarKind, Signature, Terminator, Type, Value};

/// How deeply rules may build on the results of rules.
const MAX_RULE_DEPTH: u32 = 6;

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    /// The block that defines the value.
    home: Block,
    /// A block that is entered only when the value, a condition, has this truth.
    known: Option<(Block, bool)>,
}

#[derive(Debug, Default)]
pub struct Simplifier {
    facts: Table<Value, Facts>,
    /// The specialization constants that are conditions. What is known of them holds for one function only.
    tested_globals: Vec<Value>,
    memory: memory::Memory,
    numbers: numbering::Numbers,
    /// Whether control can reach each block, as far as constant conditions tell.
    is_executed: Table<Block, bool>,
    output: Vec<Value>,
}

/// The sweep over one function.
struct Sweep<'a> {
    module: &'a mut Module,
    flow: &'a Flow,
    rules: FloatRules,
    state: &'a mut Simplifier,
    block: Block,
    /// The instruction of the input that is being simplified. New instructions take its flags and location.
    current: Inst,
    depth: u32,
}

impl Simplifier {
    pub fn run(&mut self, module: &mut Module, rules: FloatRules, flow: &mut Flow) -> Result<()> {
        self.facts.reset(module.values.count(), Facts::default());
        self.tested_globals.clear();
        self.memory.start_module(module);
        module.edit_each(|module, function| {
            flow.compute(function);
            self.numbers.reset(function.blocks.values().map(|block| block.insts.len()).sum());
            for global in self.tested_globals.drain(..) {
                self.facts[global].known = None;
            }
            self.is_executed.reset(function.blocks.len(), true);
            self.memory.start_function(module, function, flow);
            let current = Inst::new(Op::Nop, Type::VOID);
            Sweep { module, flow, rules, state: self, block: Block::ENTRY, current, depth: 0 }.function(function);
            Ok(())
        })
    }
}

impl Sweep<'_> {
    #[inline(never)]
    fn function(&mut self, function: &mut Function) {
        let mut lost_parameters = false;
        for &block in self.flow.dominators.preorder() {
            self.block = block;
            self.state.memory.enter_block(self.flow, block);
            self.learn_from_edges(function);
            lost_parameters |= self.parameters(function, block);
            for &inst in &function[block].insts {
                self.visit(inst);
            }
            self.terminator(&mut function[block].terminator);
            function[block].insts.clone_from(&self.state.output);
            self.state.output.clear();
            self.state.memory.leave_block(block);
        }
        // Only now are the arguments of the back edges simplified.
        let mut has_aliases = false;
        for &header in self.flow.cfg.order().iter().rev().filter(|&&block| self.flow.cfg.is_loop_header(block)) {
            has_aliases |= self.parameters(function, header);
        }
        if lost_parameters || has_aliases {
            function.retain_parameters(|parameter| self.op(parameter) != Op::Alias);
        }
        if has_aliases {
            function.resolve_aliases(&mut self.module.values);
        }
        self.drop_negations(function);
    }

    fn visit(&mut self, inst: Value) {
        self.current = self.module.values[inst];
        if self.current.op == Op::Alias {
            return;
        }
        if self.current.op.is_marker() {
            self.state.output.push(inst);
            return;
        }
        let mut operands = self.module.values.copy_operands(inst);
        let (ids, literals) = operands.split();
        for (slot, id) in ids.iter_mut().enumerate() {
            let Inst { op, ty, .. } = self.module.values[*id];
            if matches!(op, Op::Alias | Op::SampledImage) || ty == Type::BOOL {
                let operand = self.module.values.resolve_and_shorten(*id);
                *id = self.stand_in(operand).unwrap_or(operand);
                self.module.values.ids_mut(inst)[slot] = *id;
            }
        }
        let result = self.simplify(inst, self.current, ids, literals);
        if result != inst {
            self.module.values.replace(inst, result);
        }
    }

    /// What to use for an operand in this block instead, if anything.
    #[inline]
    fn stand_in(&mut self, operand: Value) -> Option<Value> {
        let inst = &self.module.values[operand];
        if inst.ty == Type::BOOL {
            let (block, truth) = self.state.facts.get(operand)?.known?;
            let is_known_here = self.flow.dominators.dominates(block, self.block);
            return if is_known_here { Some(self.module.bool(truth)) } else { None };
        }
        // SPIR-V wants a sampled image in the block that uses it.
        if inst.op == Op::SampledImage && self.state.facts[operand].home != self.block {
            let copy = self.module.values.duplicate(operand);
            return Some(self.number(copy));
        }
        None
    }

    /// The value that stands for an instruction. If that is the instruction itself, it is now in the output.
    #[inline(always)]
    fn simplify(&mut self, value: Value, inst: Inst, ids: &mut [Value], literals: &[u32]) -> Value {
        if let Some(known) = fold(self.module, inst, ids, literals, self.rules) {
            return known;
        }
        if inst.attrs == Attrs::NONE && self.depth < MAX_RULE_DEPTH && !self.mixes_foreign(inst, ids) {
            if ids.len() == 2 && self.module.values.is_constant(ids[0]) && inst.op.is_commutative() {
                ids.swap(0, 1);
                self.module.values.ids_mut(value).swap(0, 1);
            }
            self.depth += 1;
            let rewritten = self.rewrite(inst, ids, literals);
            self.depth -= 1;
            if let Some(rewritten) = rewritten {
                return rewritten;
            }
        }
        self.number(value)
    }

    #[inline(always)]
    fn rewrite(&mut self, inst: Inst, ids: &[Value], literals: &[u32]) -> Option<Value> {
        let Some(signature) = inst.op.signature() else {
            return match inst.op {
                Op::Any | Op::All => self.logic(inst, ids),
                Op::Select => self.logic(inst, ids).or_else(|| self.masks(inst, ids)),
                Op::VectorTimesScalar => self.floats(inst, ids),
                _ => self.composites(inst, ids, literals),
            };
        };
        // The rules know scalars and vectors, but not cooperative matrices.
        if !self.has_shape(inst.ty) || !self.has_shape(self.ty(ids[0])) {
            return None;
        }
        let (Signature::Uniform(kind)
        | Signature::Test(kind)
        | Signature::Conversion(kind, _)
        | Signature::Scaling(kind)) = signature;
        let mut rewritten = match kind {
            ScalarKind::Int => self.integers(inst, ids),
            ScalarKind::Float => self.floats(inst, ids),
            ScalarKind::Bool => self.logic(inst, ids),
        };
        if rewritten.is_none() && ids.iter().any(|&id| self.op(id) == Op::Select) {
            rewritten = self.through_select(inst, ids).or_else(|| self.masks(inst, ids));
        }
        if rewritten.is_none() && kind == ScalarKind::Int { self.wide(inst, ids) } else { rewritten }
    }

    fn terminator(&mut self, terminator: &mut Terminator) {
        terminator.map_uses(|value| self.module.values.resolve_and_shorten(value));
        if let Terminator::Branch(condition, _) = terminator {
            *condition = self.stand_in(*condition).unwrap_or(*condition);
        }
    }

    /// if (!c) a else b  =  if (c) b else a. This renumbers edges, so it comes after the last use of the graph.
    fn drop_negations(&self, function: &mut Function) {
        for block in function.blocks.values_mut() {
            if let Terminator::Branch(condition, edges) = &mut block.terminator
                && let Some([negated]) = self.operands(*condition, Op::LogicalNot)
            {
                *condition = negated;
                edges.swap(0, 1);
            }
        }
    }
}

/// What the rules are written with.
impl Sweep<'_> {
    fn op(&self, value: Value) -> Op {
        self.module.values.op(value)
    }

    fn ty(&self, value: Value) -> Type {
        self.module.values.ty(value)
    }

    /// Whether an instruction makes a plain scalar or vector of a long vector or the like, whose lanes the rules miscount.
    #[inline]
    fn mixes_foreign(&self, inst: Inst, ids: &[Value]) -> bool {
        let types = &self.module.types;
        types.has_foreign() && self.has_shape(inst.ty) && ids.iter().any(|&id| types.is_foreign(self.ty(id)))
    }

    /// Whether a type is a scalar or a vector.
    fn has_shape(&self, ty: Type) -> bool {
        self.module.types.shape(ty).is_some()
    }

    /// The bits of a constant scalar, or of a constant vector with equal components.
    fn bits(&self, value: Value) -> Option<u64> {
        self.module.values.splat_bits(value)
    }

    /// The operands of `value`, if it is an undecorated `op`.
    fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let operands = self.module.values.operands_of(value, op)?;
        let inst = self.module.values[value];
        if inst.attrs != Attrs::NONE || self.mixes_foreign(inst, &operands) { None } else { Some(operands) }
    }

    /// The first operand of `value` and the bits of the second, if it is `op` with a constant.
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [operand, constant] = self.operands(value, op)?;
        Some((operand, self.bits(constant)?))
    }

    /// Simplifies a new instruction, and puts it before the current one if it is needed.
    fn emit(&mut self, op: Op, ty: Type, ids: &[Value]) -> Value {
        self.emit_with(op, ty, ids, &[])
    }

    #[inline(never)]
    fn emit_with(&mut self, op: Op, ty: Type, ids: &[Value], literals: &[u32]) -> Value {
        let inst = self.current.derive(op, ty);
        let value = self.module.values.add(inst, ids, literals);
        let mut operands = self.module.values.copy_operands(value);
        self.simplify(value, inst, operands.split().0, literals)
    }

    /// A binary operation with an integer constant of the result's type.
    fn emit_constant(&mut self, op: Op, ty: Type, operand: Value, bits: u64) -> Value {
        let constant = self.module.constant(ty, bits);
        self.emit(op, ty, &[operand, constant])
    }

    /// The same bits as `ty`. An integer operation may give another sign than its operands have.
    fn retyped(&mut self, ty: Type, value: Value) -> Value {
        if self.ty(value) == ty { value } else { self.emit(Op::Bitcast, ty, &[value]) }
    }
}
