//! What each operation does besides computing its result. SPIR-V's grammar does not say, so this table is ours.
//!
//! An operation that is not listed is opaque: it reads and writes everything and is convergent. A new extension
//! therefore costs a little optimization around its instructions, and is never wrong.

use super::signature::signature_of;
use super::{COUNT, Op};

/// The memory that an operation reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// No memory.
    None,
    /// What the first operand points to.
    Pointer,
    /// Storage images and buffers, which may share memory.
    Resources,
    /// The outputs of the stage.
    Outputs,
    /// All that another invocation can see.
    Shared,
    /// Any memory, private variables included.
    Everything,
}

/// The effects of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(8))]
pub struct Effects {
    /// The memory that the result depends on.
    pub reads: Access,
    /// The memory that may change. An instruction that writes is never removed or merged.
    pub writes: Access,
    /// The result depends on which other invocations execute the instruction together with this one.
    pub convergent: bool,
    /// The result depends on the neighbours in the quad, helpers included. This implies `convergent`.
    pub derivative: bool,
    /// Executing it where the program did not is harmless, whatever the operands.
    pub speculatable: bool,
}

impl Effects {
    const PURE: Self =
        Self { reads: Access::None, writes: Access::None, convergent: false, derivative: false, speculatable: true };
    /// A function of its operands that is undefined behaviour for some of them, or too costly to run in vain.
    const GUARDED: Self = Self { speculatable: false, ..Self::PURE };
    const CONVERGENT: Self = Self { convergent: true, ..Self::GUARDED };
    const DERIVATIVE: Self = Self { derivative: true, ..Self::CONVERGENT };
    const OPAQUE: Self = Self { reads: Access::Everything, writes: Access::Everything, ..Self::CONVERGENT };

    const fn memory(reads: Access, writes: Access) -> Self {
        Self { reads, writes, ..Self::GUARDED }
    }

    /// Whether the instruction must stay even when nothing uses its result.
    pub fn is_observable(self) -> bool {
        self.writes != Access::None
    }
}

static EFFECTS: [Effects; COUNT] = crate::per_op!(effects_of);

impl Op {
    /// What the operation does besides computing its result.
    pub fn effects(self) -> Effects {
        EFFECTS[self as usize]
    }
}

#[rustfmt::skip]
const fn effects_of(op: Op) -> Effects {
    use Op::*;
    match op {
        UDiv | SDiv | UMod | SRem | SMod => Effects::GUARDED,
        _ if signature_of(op).is_some() => Effects::PURE,

        Nop | Alias | Parameter | Placeholder | TypeRef | FunctionRef | Undef | Constant | ConstantComposite | ConstantNull
        | DebugValue | DebugDeclare | CopyObject | CopyLogical | Select | Bitcast | Any | All
        | VectorShuffle | CompositeConstruct | CompositeConstructReplicateEXT | CompositeExtract | CompositeInsert
        | VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix
        | OuterProduct | Dot | Transpose | Determinant | MatrixInverse
        | IAddCarry | ISubBorrow | UMulExtended | SMulExtended | BitFieldInsert | BitFieldSExtract | BitFieldUExtract
        | SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat | ModfStruct | FrexpStruct
        | PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 | PackDouble2x32
        | UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 | UnpackDouble2x32
        | FDot2MixAcc32VALVE | FDot2MixAcc16VALVE | FDot4MixAcc32VALVE
        | Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract
        | ConvertPtrToU | ConvertUToPtr | ImageSparseTexelsResident | PrivatePure
        | GroupNonUniformBallotBitExtract | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB
        | GroupNonUniformBallotBitCount => Effects::PURE,

        // A sampled image cannot change while a shader runs, so sampling it reads no memory that we track.
        Pinned | VectorExtractDynamic | VectorInsertDynamic | ExpectKHR
        | AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | RawAccessChainNV
        | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR | ArrayLength | UntypedArrayLengthKHR | BufferPointerEXT
        | PtrEqual | PtrNotEqual | PtrDiff | ConvertUToAccelerationStructureKHR | CooperativeMatrixLengthKHR
        | ImageTexelPointer | UntypedImageTexelPointerEXT | SampledImage | Image
        | ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels | ImageQuerySamples
        | ImageSampleExplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjExplicitLod
        | ImageSampleProjDrefExplicitLod | ImageFetch | ImageGather | ImageDrefGather
        | ImageSparseSampleExplicitLod | ImageSparseSampleDrefExplicitLod | ImageSparseFetch | ImageSparseGather
        | ImageSparseDrefGather | InterpolateAtCentroid | InterpolateAtSample => Effects::GUARDED,

        DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse
        | ImageSampleImplicitLod | ImageSampleDrefImplicitLod | ImageSampleProjImplicitLod
        | ImageSampleProjDrefImplicitLod | ImageSparseSampleImplicitLod | ImageSparseSampleDrefImplicitLod
        | ImageQueryLod | InterpolateAtOffset => Effects::DERIVATIVE,

        GroupNonUniformElect | GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformAllEqual
        | GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst | GroupNonUniformBallot
        | GroupNonUniformInverseBallot | GroupNonUniformShuffle | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown | GroupNonUniformRotateKHR
        | GroupNonUniformIAdd | GroupNonUniformFAdd | GroupNonUniformIMul | GroupNonUniformFMul
        | GroupNonUniformSMin | GroupNonUniformUMin | GroupNonUniformFMin
        | GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformFMax
        | GroupNonUniformBitwiseAnd | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor
        | GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor
        | GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap | GroupNonUniformQuadAllKHR
        | GroupNonUniformQuadAnyKHR | GroupNonUniformPartitionEXT
        | SubgroupBallotKHR | SubgroupFirstInvocationKHR | SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR
        | SubgroupReadInvocationKHR | IsHelperInvocationEXT | PrivateConvergent => Effects::CONVERGENT,

        Load | RayQueryGetIntersectionTypeKHR | RayQueryGetRayTMinKHR | RayQueryGetRayFlagsKHR
        | RayQueryGetIntersectionTKHR | RayQueryGetIntersectionInstanceCustomIndexKHR
        | RayQueryGetIntersectionInstanceIdKHR | RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | RayQueryGetIntersectionGeometryIndexKHR | RayQueryGetIntersectionPrimitiveIndexKHR
        | RayQueryGetIntersectionBarycentricsKHR | RayQueryGetIntersectionFrontFaceKHR
        | RayQueryGetIntersectionCandidateAABBOpaqueKHR | RayQueryGetIntersectionObjectRayDirectionKHR
        | RayQueryGetIntersectionObjectRayOriginKHR | RayQueryGetWorldRayDirectionKHR | RayQueryGetWorldRayOriginKHR
        | RayQueryGetIntersectionObjectToWorldKHR | RayQueryGetIntersectionWorldToObjectKHR => {
            Effects::memory(Access::Pointer, Access::None)
        }
        Store => Effects::memory(Access::None, Access::Pointer),
        RayQueryInitializeKHR | RayQueryTerminateKHR | RayQueryGenerateIntersectionKHR
        | RayQueryConfirmIntersectionKHR | RayQueryProceedKHR => Effects::memory(Access::Pointer, Access::Pointer),
        CopyMemory => Effects::memory(Access::Everything, Access::Pointer),
        Modf | Frexp => Effects::memory(Access::None, Access::Everything),
        ImageRead | ImageSparseRead | PrivateRead => Effects::memory(Access::Resources, Access::None),
        ImageWrite => Effects::memory(Access::None, Access::Resources),
        EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => {
            Effects::memory(Access::Outputs, Access::Outputs)
        }

        // The memory semantics of an atomic can make it a barrier.
        AtomicLoad | AtomicStore | AtomicExchange | AtomicCompareExchange | AtomicIIncrement | AtomicIDecrement
        | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd | AtomicOr
        | AtomicXor | AtomicFMinEXT | AtomicFMaxEXT | AtomicFAddEXT | MemoryBarrier => {
            Effects::memory(Access::Shared, Access::Shared)
        }
        ControlBarrier | DemoteToHelperInvocation | BeginInvocationInterlockEXT | EndInvocationInterlockEXT => {
            Effects { convergent: true, ..Effects::memory(Access::Shared, Access::Shared) }
        }
        PrivateEffect => Effects::memory(Access::Everything, Access::Everything),
        _ => Effects::OPAQUE,
    }
}
