//! What becomes of each decoration.

use relume_ir::spirv::Decoration::{self, *};

use super::Fate::{NoEffect, Refused, Written};
use super::{FOR_HEAPS, FOR_KERNELS, Ledger, OF_ONE_VENDOR};

#[rustfmt::skip]
pub static DECORATIONS: Ledger<Decoration> = Ledger { subject: "decoration", groups: &[
    (Written, &[
        Binding, DescriptorSet, InputAttachmentIndex, Block, BufferBlock, Offset, RowMajor, ColMajor, ArrayStride,
        MatrixStride, Coherent, Volatile, Restrict, NonWritable, NonReadable, NonUniform, SpecId, BuiltIn, Location,
        Component, Index, Flat, NoPerspective, Centroid, Sample, Patch, Invariant, PerPrimitiveEXT, PerVertexKHR,
        Stream, XfbBuffer, XfbStride, NoContraction, FPFastMathMode, FPRoundingMode, RelaxedPrecision,
    ]),
    (NoEffect("GLSL takes memory to be aliased unless it is `restrict`"), &[Aliased, AliasedPointer]),
    (NoEffect("it is a promise that only allows optimization"), &[
        RestrictPointer, Uniform, UniformId, NoSignedWrap, NoUnsignedWrap, Alignment, AlignmentId, MaxByteOffset,
        MaxByteOffsetId,
    ]),
    (NoEffect("the offsets and strides say the whole layout"), &[GLSLShared, GLSLPacked]),
    (NoEffect("it tells tools about the HLSL source"), &[CounterBuffer, UserSemantic, UserTypeGOOGLE]),
    (Refused("a GLSL shader is not linked with SPIR-V"), &[LinkageAttributes]),
    (Refused("it is for 8-bit floats"), &[SaturatedToLargestFloat8NormalConversionEXT]),
    (Refused("it is for hit objects"), &[HitObjectShaderRecordBufferEXT]),
    (FOR_HEAPS, &[ArrayStrideIdEXT, OffsetIdEXT]),
    (OF_ONE_VENDOR, &[
        WeightTextureQCOM, BlockMatchTextureQCOM, BlockMatchSamplerQCOM, ExplicitInterpAMD,
        NodeSharesPayloadLimitsWithAMDX, NodeMaxPayloadsAMDX, TrackFinishWritingAMDX, PayloadNodeNameAMDX,
        PayloadNodeBaseIndexAMDX, PayloadNodeSparseArrayAMDX, PayloadNodeArraySizeAMDX, PayloadDispatchIndirectAMDX,
        OverrideCoverageNV, PassthroughNV, ViewportRelativeNV, SecondaryViewportRelativeNV, PerViewNV, PerTaskNV,
        MemberOffsetNV, HitObjectShaderRecordBufferNV, BankNV, BindlessSamplerNV, BindlessImageNV, BoundSamplerNV,
        BoundImageNV,
    ]),
    (FOR_KERNELS, &[
        CPacked, Constant, SaturatedConversion, FuncParamAttr, SIMTCallINTEL, ReferencedIndirectlyINTEL, ClobberINTEL,
        SideEffectsINTEL, VectorComputeVariableINTEL, FuncParamIOKindINTEL, VectorComputeFunctionINTEL, StackCallINTEL,
        GlobalVariableOffsetINTEL, FunctionRoundingModeINTEL, FunctionDenormModeINTEL, RegisterALTERA, MemoryALTERA,
        NumbanksALTERA, BankwidthALTERA, MaxPrivateCopiesALTERA, SinglepumpALTERA, DoublepumpALTERA,
        MaxReplicatesALTERA, SimpleDualPortALTERA, MergeALTERA, BankBitsALTERA, ForcePow2DepthALTERA, StridesizeALTERA,
        WordsizeALTERA, TrueDualPortALTERA, BurstCoalesceALTERA, CacheSizeALTERA, DontStaticallyCoalesceALTERA,
        PrefetchALTERA, StallEnableALTERA, FuseLoopsInFunctionALTERA, MathOpDSPModeALTERA, AliasScopeINTEL,
        NoAliasINTEL, InitiationIntervalALTERA, MaxConcurrencyALTERA, PipelineEnableALTERA, BufferLocationALTERA,
        IOPipeStorageALTERA, FunctionFloatingPointModeINTEL, SingleElementVectorINTEL,
        VectorComputeCallableFunctionINTEL, MediaBlockIOINTEL, StallFreeALTERA, FPMaxErrorDecorationINTEL,
        LatencyControlLabelALTERA, LatencyControlConstraintALTERA, ConduitKernelArgumentALTERA,
        RegisterMapKernelArgumentALTERA, MMHostInterfaceAddressWidthALTERA, MMHostInterfaceDataWidthALTERA,
        MMHostInterfaceLatencyALTERA, MMHostInterfaceReadWriteModeALTERA, MMHostInterfaceMaxBurstALTERA,
        MMHostInterfaceWaitRequestALTERA, StableKernelArgumentALTERA, HostAccessINTEL, InitModeALTERA,
        ImplementInRegisterMapALTERA, ConditionalINTEL, CacheControlLoadINTEL, CacheControlStoreINTEL,
    ]),
]};
