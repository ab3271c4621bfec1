//! Derivatives of inputs, which Direct3D defines in divergent code too. Vulkan does not, so there they are taken at
//! the start of the function.

use relume_ir::spirv::StorageClass;
use relume_ir::{Block, EntityRef, Op, Result, Terminator, Type, Value};

use super::Lifter;
use crate::emit::{Level, Sampling, is_uniform};

/// Follows the blocks in reverse postorder, and tells where the pixels of a quad may have parted ways. They are
/// together again at the only block that any of them is still heading for.
#[derive(Default)]
pub(super) struct Divergence {
    blocks: Vec<Visit>,
    /// How many blocks are awaited.
    awaited: usize,
    has_lost_pixels: bool,
    is_parted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Unseen,
    /// Some pixels of a quad may be heading for it without the others.
    Awaited,
    Done,
}

impl Divergence {
    pub fn new(blocks: usize) -> Self {
        Self { blocks: vec![Visit::Unseen; blocks], ..Self::default() }
    }

    pub fn enter(&mut self, block: Block, is_loop_header: bool) {
        let Some(visit) = self.blocks.get_mut(block.index()) else { return };
        let was_awaited = std::mem::replace(visit, Visit::Done) == Visit::Awaited;
        self.awaited -= usize::from(was_awaited);
        self.is_parted = is_loop_header || was_awaited && (self.awaited > 0 || self.has_lost_pixels);
    }

    fn leave(&mut self, terminator: &Terminator, may_diverge: bool) {
        if !self.is_parted && !may_diverge {
            return;
        }
        self.has_lost_pixels |= terminator.edges().is_empty();
        for edge in terminator.edges() {
            if let Some(visit @ Visit::Unseen) = self.blocks.get_mut(edge.target.index()) {
                *visit = Visit::Awaited;
                self.awaited += 1;
            }
        }
    }
}

impl Lifter<'_, '_> {
    pub(super) fn note_branch(&mut self, terminator: &Terminator, condition: Option<Value>) {
        if !self.divergence.blocks.is_empty() {
            let may_diverge = condition.is_some_and(|condition| !is_uniform(self.module, condition));
            self.divergence.leave(terminator, may_diverge);
        }
    }

    pub(super) fn steady_derivative(&mut self, op: Op, value: Value) -> Result<Value> {
        match self.input_behind(value).filter(|_| self.divergence.is_parted) {
            Some(input) => self.early_derivative(op, input),
            None => self.derivative(op, value),
        }
    }

    /// Turns an implicit level of detail in divergent code into gradients, if the coordinates are inputs.
    pub(super) fn steady_level(&mut self, level: Level, sampling: &Sampling) -> Result<Level> {
        let coordinates = &sampling.coordinates[..sampling.texture.view.kind.dimensions()];
        let is_steady = |&axis: &Value| self.input_behind(axis).is_some() || is_uniform(self.module, axis);
        let scale = match level {
            _ if !self.divergence.is_parted || !coordinates.iter().all(is_steady) => return Ok(level),
            Level::Explicit(_) | Level::Gradients(..) => return Ok(level),
            Level::Implicit => None,
            Level::Bias(bias) => Some(self.unary(Op::Exp2, bias)),
        };
        let mut gradients = [[self.f32(0.0); 3]; 2];
        for (gradient, op) in gradients.iter_mut().zip([Op::DPdxCoarse, Op::DPdyCoarse]) {
            for (slope, &axis) in gradient.iter_mut().zip(coordinates) {
                let Some(input) = self.input_behind(axis) else { continue };
                let early = self.early_derivative(op, input)?;
                *slope = scale.map_or(early, |scale| self.binary(Op::FMul, early, scale));
            }
        }
        Ok(Level::Gradients(gradients[0], gradients[1]))
    }

    /// The input variable that a value is loaded from, and the component.
    fn input_behind(&self, value: Value) -> Option<(Value, u32)> {
        let (whole, component) = match self.values.operands_of(value, Op::CompositeExtract) {
            Some([whole]) => (whole, self.values.literals(value)[0]),
            None => (value, 0),
        };
        let [variable] = self.values.operands_of(whole, Op::Load)?;
        let is_input = self.storage_class(variable) == Some(StorageClass::Input) && self.values[variable].is_global();
        (is_input && self.ty(value) == Type::F32).then_some((variable, component))
    }

    fn early_derivative(&mut self, op: Op, (variable, component): (Value, u32)) -> Result<Value> {
        let current = std::mem::replace(&mut self.block, Block::ENTRY);
        let whole = self.load(variable);
        let source = self.extract(whole, component);
        let derivative = self.derivative(op, source);
        self.block = current;
        derivative
    }
}
