//! What the analysis is told about a group of lanes: where differences start.

use spirv::StorageClass;

use crate::{Access, Block, Module, Op, Value};

/// How the result of an instruction differs between lanes, and between the trips of a loop around it.
#[derive(Clone, Copy, Debug)]
pub enum Variance<'a> {
    /// It may differ between lanes, whatever its operands are.
    Divergent,
    /// It is a function of these values.
    Pure(&'a [Value]),
    /// Lanes that agree on these values get the same, but it may be another in the next trip: a load or a vote.
    Changing(&'a [Value]),
}

/// What is known about a group of lanes. The defaults hold for any group, in any function.
pub trait LaneModel {
    /// How an instruction differs between the lanes.
    fn variance<'a>(&self, module: &'a Module, inst: Value) -> Variance<'a> {
        let operands = module.values.ids(inst);
        let op = module.values.op(inst);
        if op == Op::Load {
            return if is_constant_memory(module, operands[0]) {
                Variance::Pure(operands)
            } else {
                Variance::Divergent
            };
        }
        let effects = op.effects();
        let is_plain = effects.reads == Access::None && !effects.is_observable() && !effects.convergent;
        let is_interpolation = matches!(op, Op::InterpolateAtCentroid | Op::InterpolateAtSample);
        if is_plain && !is_interpolation && !op.is_private() { Variance::Pure(operands) } else { Variance::Divergent }
    }

    /// Whether anything depends on a value. The analysis skips those that do not matter, and calls them uniform.
    fn matters(&self, _value: Value) -> bool {
        true
    }

    /// Whether anything depends on the lanes that end in a block. If not, they are taken to have never been there.
    fn end_matters(&self, _block: Block) -> bool {
        true
    }

    /// A value that equals `value` in all lanes that run `block`.
    fn equal_in(&self, value: Value, _block: Block) -> Value {
        value
    }

    /// A value that equals `argument` in all lanes that take an edge.
    fn equal_on_edge(&self, argument: Value, _from: Block, _to: Block) -> Value {
        argument
    }

    /// Whether an argument only fills its place: where a parameter also gets other arguments, nothing reads this one.
    fn is_filler(&self, _argument: Value) -> bool {
        false
    }
}

/// Invocations of one draw or dispatch, of which nothing else is known.
#[derive(Clone, Copy, Debug)]
pub struct AnyLanes;

impl LaneModel for AnyLanes {}

/// Whether a pointer leads to memory that all invocations share and that none changes.
fn is_constant_memory(module: &Module, pointer: Value) -> bool {
    match module.types.pointee(module.values.ty(pointer)) {
        Some((StorageClass::PushConstant | StorageClass::UniformConstant, _)) => true,
        // Before SPIR-V 1.4 a storage buffer may have this class too.
        Some((StorageClass::Uniform, _)) => module.version >= 4,
        _ => false,
    }
}
