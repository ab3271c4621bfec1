//! What becomes of each bit of the masks that instructions, constructs and functions have.

use relume_ir::spirv::{FunctionControl, ImageOperands, LoopControl, MemoryAccess, MemorySemantics, SelectionControl};

use super::Fate::{NoEffect, Written};
use super::{FOR_KERNELS, Fate, Ledger};

const HINT: Fate = NoEffect("it is a hint");
const IMPLIED_BY_COHERENT: Fate = NoEffect("it comes with a non-private access, whose variable is `coherent`");

#[rustfmt::skip]
pub static MEMORY_OPERANDS: Ledger<MemoryAccess> = Ledger { subject: "memory operand", groups: &[
    (Written, &[MemoryAccess::VOLATILE, MemoryAccess::NON_PRIVATE_POINTER]),
    (IMPLIED_BY_COHERENT, &[MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE]),
    (NoEffect("a reference claims no more than the alignment of its scalars"), &[MemoryAccess::ALIGNED]),
    (HINT, &[MemoryAccess::NONTEMPORAL]),
    (FOR_KERNELS, &[MemoryAccess::ALIAS_SCOPE_INTEL_MASK, MemoryAccess::NO_ALIAS_INTEL_MASK]),
]};

#[rustfmt::skip]
pub static IMAGE_OPERANDS: Ledger<ImageOperands> = Ledger { subject: "image operand", groups: &[
    (IMPLIED_BY_COHERENT, &[ImageOperands::MAKE_TEXEL_AVAILABLE, ImageOperands::MAKE_TEXEL_VISIBLE]),
    (HINT, &[ImageOperands::NONTEMPORAL]),
    (Written, &[
        ImageOperands::BIAS, ImageOperands::LOD, ImageOperands::GRAD, ImageOperands::CONST_OFFSET,
        ImageOperands::OFFSET, ImageOperands::CONST_OFFSETS, ImageOperands::SAMPLE, ImageOperands::MIN_LOD,
        ImageOperands::NON_PRIVATE_TEXEL, ImageOperands::VOLATILE_TEXEL, ImageOperands::SIGN_EXTEND,
        ImageOperands::ZERO_EXTEND, ImageOperands::OFFSETS,
    ]),
]};

#[rustfmt::skip]
pub static MEMORY_SEMANTICS: Ledger<MemorySemantics> = Ledger { subject: "memory semantics", groups: &[
    (Written, &[
        MemorySemantics::ACQUIRE, MemorySemantics::RELEASE, MemorySemantics::ACQUIRE_RELEASE,
        MemorySemantics::SEQUENTIALLY_CONSISTENT, MemorySemantics::UNIFORM_MEMORY, MemorySemantics::WORKGROUP_MEMORY,
        MemorySemantics::IMAGE_MEMORY, MemorySemantics::OUTPUT_MEMORY, MemorySemantics::VOLATILE,
    ]),
    (IMPLIED_BY_COHERENT, &[MemorySemantics::MAKE_AVAILABLE, MemorySemantics::MAKE_VISIBLE]),
    (NoEffect("Vulkan has no such memory"), &[
        MemorySemantics::SUBGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY,
        MemorySemantics::ATOMIC_COUNTER_MEMORY,
    ]),
]};

#[rustfmt::skip]
pub static LOOP_CONTROLS: Ledger<LoopControl> = Ledger { subject: "loop control", groups: &[
    (Written, &[LoopControl::UNROLL, LoopControl::DONT_UNROLL]),
    (FOR_KERNELS, &[
        LoopControl::INITIATION_INTERVAL_ALTERA, LoopControl::MAX_CONCURRENCY_ALTERA,
        LoopControl::DEPENDENCY_ARRAY_ALTERA, LoopControl::PIPELINE_ENABLE_ALTERA, LoopControl::LOOP_COALESCE_ALTERA,
        LoopControl::MAX_INTERLEAVING_ALTERA, LoopControl::SPECULATED_ITERATIONS_ALTERA, LoopControl::NO_FUSION_ALTERA,
        LoopControl::LOOP_COUNT_ALTERA, LoopControl::MAX_REINVOCATION_DELAY_ALTERA,
    ]),
    (HINT, &[
        LoopControl::DEPENDENCY_INFINITE, LoopControl::DEPENDENCY_LENGTH, LoopControl::MIN_ITERATIONS,
        LoopControl::MAX_ITERATIONS, LoopControl::ITERATION_MULTIPLE, LoopControl::PEEL_COUNT,
        LoopControl::PARTIAL_COUNT,
    ]),
]};

#[rustfmt::skip]
pub static SELECTION_CONTROLS: Ledger<SelectionControl> = Ledger { subject: "selection control", groups: &[
    (Written, &[SelectionControl::FLATTEN, SelectionControl::DONT_FLATTEN]),
]};

#[rustfmt::skip]
pub static FUNCTION_CONTROLS: Ledger<FunctionControl> = Ledger { subject: "function control", groups: &[
    (HINT, &[
        FunctionControl::INLINE, FunctionControl::DONT_INLINE, FunctionControl::PURE, FunctionControl::CONST,
        FunctionControl::OPT_NONE_EXT,
    ]),
]};
