//! What becomes of each execution mode and storage class.

use relume_ir::spirv::ExecutionMode::{self, *};
use relume_ir::spirv::StorageClass::{self, *};

use super::Fate::{NoEffect, Refused, Written};
use super::{FOR_KERNELS, Ledger, OF_ONE_VENDOR};

#[rustfmt::skip]
pub static EXECUTION_MODES: Ledger<ExecutionMode> = Ledger { subject: "execution mode", groups: &[
    (Written, &[
        LocalSize, LocalSizeId, Invocations, SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd, VertexOrderCw,
        VertexOrderCcw, PointMode, InputPoints, InputLines, InputLinesAdjacency, Triangles, InputTrianglesAdjacency,
        Quads, Isolines, OutputVertices, OutputPoints, OutputLineStrip, OutputTriangleStrip, OutputLinesEXT,
        OutputTrianglesEXT, OutputPrimitivesEXT, Xfb, PixelCenterInteger, EarlyFragmentTests, PostDepthCoverage,
        DepthGreater, DepthLess, DepthUnchanged, PixelInterlockOrderedEXT, PixelInterlockUnorderedEXT,
        SampleInterlockOrderedEXT, SampleInterlockUnorderedEXT, ShadingRateInterlockOrderedEXT,
        ShadingRateInterlockUnorderedEXT, EarlyAndLateFragmentTestsAMD, StencilRefUnchangedFrontAMD,
        StencilRefGreaterFrontAMD, StencilRefLessFrontAMD, StencilRefUnchangedBackAMD, StencilRefGreaterBackAMD,
        StencilRefLessBackAMD, DerivativeGroupQuadsKHR, DerivativeGroupLinearKHR, QuadDerivativesKHR,
        RequireFullQuadsKHR, MaximallyReconvergesKHR, SubgroupUniformControlFlowKHR, DenormPreserve, DenormFlushToZero,
        SignedZeroInfNanPreserve, RoundingModeRTE, RoundingModeRTZ, FPFastMathDefault, OriginLowerLeft,
    ]),
    (NoEffect("in both APIs the row at clip y = -1 is row 0"), &[OriginUpperLeft]),
    (NoEffect("GLSL takes it from the assignment to the built-in"), &[DepthReplacing, StencilRefReplacingEXT]),
    (Refused("it is for tile images"), &[
        NonCoherentColorAttachmentReadEXT, NonCoherentDepthAttachmentReadEXT, NonCoherentStencilAttachmentReadEXT,
    ]),
    (Refused("indices are written with 32 bits"), &[Shader64BitIndexingEXT]),
    (OF_ONE_VENDOR, &[
        NonCoherentTileAttachmentReadQCOM, TileShadingRateQCOM, CoalescingAMDX, IsApiEntryAMDX, MaxNodeRecursionAMDX,
        StaticNumWorkgroupsAMDX, ShaderIndexAMDX, MaxNumWorkgroupsAMDX, SharesInputWithAMDX,
    ]),
    (FOR_KERNELS, &[
        LocalSizeHint, VecTypeHint, ContractionOff, Initializer, Finalizer, SubgroupSize, SubgroupsPerWorkgroup,
        SubgroupsPerWorkgroupId, LocalSizeHintId, SharedLocalMemorySizeINTEL, RoundingModeRTPINTEL,
        RoundingModeRTNINTEL, FloatingPointModeALTINTEL, FloatingPointModeIEEEINTEL, MaxWorkgroupSizeINTEL,
        MaxWorkDimINTEL, NoGlobalOffsetINTEL, NumSIMDWorkitemsINTEL, SchedulerTargetFmaxMhzINTEL,
        StreamingInterfaceINTEL, RegisterMapInterfaceINTEL, NamedBarrierCountINTEL, MaximumRegistersINTEL,
        MaximumRegistersIdINTEL, NamedMaximumRegistersINTEL,
    ]),
]};

#[rustfmt::skip]
pub static STORAGE_CLASSES: Ledger<StorageClass> = Ledger { subject: "storage class", groups: &[
    (Written, &[
        UniformConstant, Input, Uniform, Output, Workgroup, Private, Function, PushConstant, Image, StorageBuffer,
        CallableDataKHR, IncomingCallableDataKHR, RayPayloadKHR, HitAttributeKHR, IncomingRayPayloadKHR,
        ShaderRecordBufferKHR, PhysicalStorageBuffer, TaskPayloadWorkgroupEXT,
    ]),
    (Refused("Vulkan has no atomic counters"), &[AtomicCounter]),
    (Refused("it is for tile images"), &[TileImageEXT]),
    (Refused("it is for hit objects"), &[HitObjectAttributeNV, HitObjectAttributeEXT]),
    (OF_ONE_VENDOR, &[TileAttachmentQCOM, NodePayloadAMDX]),
    (FOR_KERNELS, &[CrossWorkgroup, Generic, CodeSectionINTEL, DeviceOnlyALTERA, HostOnlyALTERA]),
]};
