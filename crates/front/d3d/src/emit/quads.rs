//! Derivatives in divergent code.
//!
//! Direct3D defines the derivative of an input wherever it is taken. Vulkan defines none where the pixels of a quad
//! may have parted ways. So there it moves to the *rendezvous*: the end of the nearest dominating block that the whole
//! quad runs. A sample with an implicit level of detail stays where it is, and gets gradients from the rendezvous.

use relume_ir::analysis::{AnyLanes, Divergence, Flow, Loops, Table};
use relume_ir::spirv::{ExecutionModel, StorageClass};
use relume_ir::{Block, Builder, Function, Module, Op, Result, Type, Value, ValueList};
use relume_lift::image::{self, Level};

use super::Context;
use crate::shader::Stage;

/// How many swizzles, casts and modifiers may lie between a derivative and its source.
const MAX_MOVES: u32 = 8;

/// What a format's compiler takes derivatives of in divergent code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sources {
    /// Inputs and constants.
    Inputs,
    /// Also registers that were written before the quad parted.
    Registers,
}

/// How to get the operand of a derivative at the rendezvous.
enum Recipe {
    /// It is there already.
    Ready(Value),
    /// It is the same in the whole quad, so zero has the same derivative.
    Zero(Type),
    /// By this instruction, on other operands.
    Repeat(Value, Vec<Recipe>),
}

/// A derivative or a sample in divergent code.
struct Move {
    inst: Value,
    block: Block,
    rendezvous: Block,
    source: Recipe,
}

impl Context<'_> {
    /// Moves the derivatives of a function that is complete.
    pub(super) fn steady_derivatives(&mut self, module: &mut Module, function: &mut Function, sources: Sources) {
        let has_late_derivative = std::mem::take(&mut self.has_late_derivative);
        if !has_late_derivative || self.shader.stage != Stage::Pixel {
            return;
        }
        steady(module, function, sources);
    }
}

/// Whether a pixel shader takes a derivative in a function of its own, whose rendezvous may lie in a caller.
pub fn has_called_derivative(module: &Module) -> bool {
    let [entry] = module.entry_points.as_slice() else { return false };
    if entry.model != ExecutionModel::Fragment {
        return false;
    }
    let callees = module.defined_functions().filter(|&(id, _)| id != entry.function);
    let mut ops = callees.flat_map(|(_, function)| function.insts()).map(|inst| module.values.op(inst));
    ops.any(|op| is_derivative(op) || is_implicit_sample(op))
}

/// Moves such derivatives, once the calls are inlined and the registers are values.
pub fn steady_inlined_derivatives(module: &mut Module) -> Result<()> {
    module.edit_each(|module, function| {
        steady(module, function, Sources::Registers);
        Ok(())
    })
}

fn steady(module: &mut Module, function: &mut Function, sources: Sources) {
    function.resolve_aliases(&mut module.values);
    let moves = find_moves(module, function, sources);
    if moves.is_empty() {
        return;
    }
    for in_block in moves.chunk_by(|one, next| one.block == next.block) {
        apply(&mut Builder::new(module, function, in_block[0].block), in_block);
    }
    function.resolve_aliases(&mut module.values);
}

fn is_derivative(op: Op) -> bool {
    matches!(op, Op::DPdxCoarse | Op::DPdyCoarse | Op::DPdxFine | Op::DPdyFine)
}

fn is_implicit_sample(op: Op) -> bool {
    use Op::*;
    matches!(op, ImageSampleImplicitLod | ImageSampleDrefImplicitLod)
        || matches!(op, ImageSparseSampleImplicitLod | ImageSparseSampleDrefImplicitLod)
}

/// Whether an operation only rearranges or modifies components, each on its own.
fn is_move(op: Op) -> bool {
    use Op::*;
    matches!(op, CompositeExtract | CompositeConstruct | VectorShuffle | Bitcast | FConvert | FNegate | FAbs)
}

/// The moves of a function, in the order of its instructions.
fn find_moves(module: &Module, function: &Function, sources: Sources) -> Vec<Move> {
    let flow = Flow::of(function);
    // The function is not verified yet. If a damaged phi lacks an argument, the verifier will say so.
    let mut edges = flow.cfg.order().iter().flat_map(|&block| function[block].terminator.edges());
    if edges.any(|edge| edge.arguments.len() != function[edge.target].parameters.len()) {
        return Vec::new();
    }
    let loops = Loops::of(&flow);
    let divergence = Divergence::of(module, function, &flow, &loops, AnyLanes);
    let is_whole = match &divergence {
        Some(divergence) => divergence.whole_blocks(),
        None => Table::filled(function.blocks.len(), false),
    };
    let mut planner = Planner { module, flow: &flow, divergence, homes: Table::default() };
    if sources == Sources::Registers {
        planner.homes = homes(module, function, &flow);
    }

    let mut rendezvous = Table::filled(function.blocks.len(), Block::ENTRY);
    let mut moves = Vec::new();
    for &block in flow.cfg.order() {
        let Some(parent) = flow.dominators.parent(block) else { continue };
        if is_whole[block] {
            rendezvous[block] = block;
            continue;
        }
        rendezvous[block] = rendezvous[parent];
        for &inst in &function[block].insts {
            moves.extend(planner.plan(inst, block, rendezvous[block]));
        }
    }
    moves
}

/// The block that defines each value.
fn homes(module: &Module, function: &Function, flow: &Flow) -> Table<Value, Option<Block>> {
    let mut homes = Table::filled(module.values.count(), None);
    for &block in flow.cfg.order() {
        for value in function[block].definitions() {
            homes[value] = Some(block);
        }
    }
    homes
}

struct Planner<'a> {
    module: &'a Module,
    flow: &'a Flow,
    divergence: Option<Divergence<'a, AnyLanes>>,
    /// The blocks of the values that may be used as they are, where they dominate the rendezvous.
    homes: Table<Value, Option<Block>>,
}

impl Planner<'_> {
    /// The move of an instruction, if it takes a derivative whose source can be had at the rendezvous.
    fn plan(&self, inst: Value, block: Block, rendezvous: Block) -> Option<Move> {
        let values = &self.module.values;
        let source = match (values.op(inst), values.ids(inst)) {
            (op, &[operand]) if is_derivative(op) => self.recipe(operand, block, rendezvous, MAX_MOVES)?,
            (op, &[texture, coordinates, ..]) if is_implicit_sample(op) => {
                let axes = image::axes(image::type_of(self.module, texture));
                self.recipe_of_axes(coordinates, axes, block, rendezvous)?
            }
            _ => return None,
        };
        Some(Move { inst, block, rendezvous, source })
    }

    /// The layer of an array has no gradient, so it may come from anywhere.
    fn recipe_of_axes(&self, coordinates: Value, axes: usize, block: Block, rendezvous: Block) -> Option<Recipe> {
        let values = &self.module.values;
        let parts = values.ids(coordinates);
        if values.op(coordinates) != Op::CompositeConstruct || parts.len() <= axes {
            return self.recipe(coordinates, block, rendezvous, MAX_MOVES);
        }
        let mut recipes = self.recipes(&parts[..axes], block, rendezvous, MAX_MOVES)?;
        recipes.push(Recipe::Zero(Type::F32));
        Some(Recipe::Repeat(coordinates, recipes))
    }

    fn recipes(&self, values: &[Value], block: Block, rendezvous: Block, moves_left: u32) -> Option<Vec<Recipe>> {
        values.iter().map(|&value| self.recipe(value, block, rendezvous, moves_left)).collect()
    }

    fn recipe(&self, value: Value, block: Block, rendezvous: Block, moves_left: u32) -> Option<Recipe> {
        let values = &self.module.values;
        let is_uniform = self.divergence.as_ref().is_some_and(|divergence| divergence.is_uniform(value, block));
        if is_uniform || values.is_constant(value) {
            return Some(Recipe::Zero(values.ty(value)));
        }
        if let Some(&Some(home)) = self.homes.get(value)
            && self.flow.dominators.dominates(home, rendezvous)
        {
            return Some(Recipe::Ready(value));
        }
        match (values.op(value), values.ids(value)) {
            (Op::Load, &[pointer]) => Some(Recipe::Repeat(value, vec![self.input_pointer(pointer)?])),
            // A shuffle of one vector names it twice.
            (Op::VectorShuffle, &[vector, same]) if vector == same && moves_left > 0 => {
                Some(Recipe::Repeat(value, vec![self.recipe(vector, block, rendezvous, moves_left - 1)?]))
            }
            (op, operands) if is_move(op) && moves_left > 0 => {
                Some(Recipe::Repeat(value, self.recipes(operands, block, rendezvous, moves_left - 1)?))
            }
            _ => None,
        }
    }

    /// The recipe of a pointer to an input, or to a fixed part of one.
    fn input_pointer(&self, pointer: Value) -> Option<Recipe> {
        let values = &self.module.values;
        let is_input = |variable| self.module.storage_class(variable) == Some(StorageClass::Input);
        match (values.op(pointer), values.ids(pointer)) {
            _ if is_input(pointer) => Some(Recipe::Ready(pointer)),
            (Op::AccessChain, ids @ [variable, path @ ..])
                if is_input(*variable) && path.iter().all(|&index| values.is_constant(index)) =>
            {
                Some(Recipe::Repeat(pointer, ids.iter().map(|&id| Recipe::Ready(id)).collect()))
            }
            _ => None,
        }
    }
}

impl Recipe {
    fn follow(&self, builder: &mut Builder) -> Value {
        match self {
            Self::Ready(value) => builder.values.resolve(*value),
            Self::Zero(ty) => builder.zero(*ty),
            Self::Repeat(model, operands) => {
                let mut ids: ValueList = operands.iter().map(|operand| operand.follow(builder)).collect();
                if builder.values.op(*model) == Op::VectorShuffle && ids.len() == 1 {
                    ids.push(ids[0]);
                }
                let literals = builder.values.literals(*model).to_vec();
                builder.append(builder.values[*model], &ids, &literals)
            }
        }
    }
}

/// Applies the moves of the block that the builder is in.
fn apply(builder: &mut Builder, mut moves: &[Move]) {
    let block = builder.block;
    for inst in std::mem::take(&mut builder.function[block].insts) {
        if let Some((next, rest)) = moves.split_first()
            && next.inst == inst
        {
            next.apply(builder);
            moves = rest;
        }
        builder.function[block].insts.push(inst);
    }
}

impl Move {
    /// The builder stands before the instruction, and is left there.
    fn apply(&self, builder: &mut Builder) {
        builder.location = builder.values[self.inst].location;
        builder.block = self.rendezvous;
        let source = self.source.follow(builder);
        let op = builder.values.op(self.inst);
        if is_derivative(op) {
            let early = differentiate(builder, op, source);
            builder.values.replace(self.inst, early);
            builder.block = self.block;
            return;
        }
        let position = self.without_layer(builder, source);
        let gradients = [Op::DPdxCoarse, Op::DPdyCoarse].map(|op| differentiate(builder, op, position));
        builder.block = self.block;
        Level::make_explicit(builder, self.inst, gradients);
    }

    fn without_layer(&self, builder: &mut Builder, coordinates: Value) -> Value {
        let image = image::type_of(builder, builder.values.ids(self.inst)[0]);
        if !image.arrayed {
            return coordinates;
        }
        let axes: ValueList = (0..image::axes(image) as u32).map(|axis| builder.extract(coordinates, axis)).collect();
        builder.vector(&axes)
    }
}

fn differentiate(builder: &mut Builder, op: Op, value: Value) -> Value {
    if builder.values.is_constant(value) {
        let ty = builder.ty(value);
        return builder.zero(ty);
    }
    builder.unary(op, value)
}
