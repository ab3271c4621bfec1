//! Changes of meaning or interface that a user asks for by name. They are those of spirv-opt's flags.
//!
//! Each runs on optimized code, so that constant indices are constants and chains of pointers are whole.

mod amd;
mod bindings;
pub(crate) mod descriptors;
mod memory_model;
mod packing;
mod precision;
mod robustness;
mod samplers;
mod stages;
mod switches;

pub use packing::Packing;
use relume_ir::analysis::Flow;
use relume_ir::{Module, Result};

use crate::repair::Repairer;

/// A change that is made only on request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Transform {
    /// Core instructions in place of those of AMD's extensions.
    ReplaceAmdExtensions,
    /// `RelaxedPrecision` on all arithmetic with 32-bit floats.
    RelaxFloats,
    /// Halves in place of arithmetic with `RelaxedPrecision`.
    RelaxedToHalf,
    /// One combined descriptor in place of the image and the sampler at each of these sets and bindings.
    CombineSamplers(Vec<(u32, u32)>),
    /// An image and a sampler at the binding of each combined descriptor.
    SplitSamplers,
    /// A variable with a binding of its own for each part of a composite of descriptors.
    SplitDescriptors {
        /// Whether arrays are split.
        arrays: bool,
        /// Whether structs are split.
        structs: bool,
    },
    /// One dimension for each array of arrays of descriptors.
    FlattenDescriptorArrays,
    /// A switch over constant indices in place of each computed index into an array of descriptors.
    SwitchOnDescriptorIndices,
    /// Other bindings for samplers that share theirs with an image.
    ResolveBindingConflicts,
    /// Another number for a descriptor set.
    MoveSet {
        /// The old number.
        from: u32,
        /// The new one.
        to: u32,
    },
    /// Indices that are clamped to their composites.
    ClampIndices,
    /// Maximal reconvergence for every entry point, or for none.
    SetMaximalReconvergence(bool),
    /// Interfaces that list only what is used.
    RemoveUnusedInterface,
    /// Constants in place of instructions that the stage does not have.
    ReplaceInvalidOpcodes,
    /// Volatile reads of the built-ins that may change during an invocation.
    SpreadVolatile,
    /// New offsets for the members of the struct with this name.
    PackStruct(String, Packing),
    /// Vulkan's memory model in place of GLSL's.
    UpgradeMemoryModel,
    /// A break in place of each `OpUnreachable` in a loop.
    BreakWhenUnreachable,
}

impl Transform {
    /// Whether it follows pointers or handles from their variables, which it can only once every call is inlined.
    pub fn needs_inlining(&self) -> bool {
        use Transform::*;
        matches!(
            self,
            CombineSamplers(_)
                | SplitSamplers
                | SplitDescriptors { .. }
                | FlattenDescriptorArrays
                | SwitchOnDescriptorIndices
                | UpgradeMemoryModel
                | SpreadVolatile
        )
    }

    /// Whether the optimizer has to know of it.
    pub(crate) fn comes_first(&self) -> bool {
        matches!(self, Transform::SetMaximalReconvergence(_) | Transform::ReplaceAmdExtensions)
    }

    pub(crate) fn apply(
        &self,
        module: &mut Module,
        flow: &mut Flow,
        repairer: &mut Repairer,
        notices: &mut Vec<String>,
    ) -> Result<()> {
        match self {
            Transform::ReplaceAmdExtensions => amd::replace(module)?,
            Transform::RelaxFloats => precision::relax(module),
            Transform::RelaxedToHalf => precision::convert_to_half(module)?,
            Transform::CombineSamplers(bindings) => samplers::combine(module, bindings)?,
            Transform::SplitSamplers => samplers::split(module)?,
            &Transform::SplitDescriptors { arrays, structs } => descriptors::split(module, arrays, structs)?,
            Transform::FlattenDescriptorArrays => descriptors::flatten_arrays(module)?,
            Transform::SwitchOnDescriptorIndices => switches::switch_on_indices(module)?,
            Transform::ResolveBindingConflicts => bindings::resolve_conflicts(module),
            &Transform::MoveSet { from, to } => bindings::move_set(module, from, to),
            Transform::ClampIndices => robustness::clamp_indices(module)?,
            &Transform::SetMaximalReconvergence(is_wanted) => stages::set_maximal_reconvergence(module, is_wanted)?,
            Transform::RemoveUnusedInterface => stages::remove_unused_interface(module)?,
            Transform::ReplaceInvalidOpcodes => stages::replace_invalid_opcodes(module, notices)?,
            Transform::SpreadVolatile => stages::spread_volatile(module)?,
            Transform::PackStruct(name, packing) => packing::pack(module, name, *packing)?,
            Transform::UpgradeMemoryModel => memory_model::upgrade(module)?,
            Transform::BreakWhenUnreachable => switches::break_when_unreachable(module, flow, repairer)?,
        }
        Ok(())
    }
}
