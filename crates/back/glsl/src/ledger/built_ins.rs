//! What becomes of each built-in. One that a module declares and never uses has no effect, whatever stands here.

use relume_ir::spirv::BuiltIn::{self, *};

use super::Fate::Written;
use super::{FOR_HEAPS, FOR_KERNELS, Ledger, OF_ONE_VENDOR};

#[rustfmt::skip]
pub static BUILT_INS: Ledger<BuiltIn> = Ledger { subject: "built-in", groups: &[
    (Written, &[
        Position, PointSize, ClipDistance, CullDistance, VertexId, InstanceId, PrimitiveId, InvocationId, Layer,
        ViewportIndex, TessLevelOuter, TessLevelInner, TessCoord, PatchVertices, FragCoord, PointCoord, FrontFacing,
        SampleId, SamplePosition, SampleMask, FragDepth, HelperInvocation, NumWorkgroups, WorkgroupSize, WorkgroupId,
        LocalInvocationId, GlobalInvocationId, LocalInvocationIndex, SubgroupSize, NumSubgroups, SubgroupId,
        SubgroupLocalInvocationId, VertexIndex, InstanceIndex, CoreIDARM, CoreCountARM, CoreMaxIDARM, WarpIDARM,
        WarpMaxIDARM, SubgroupEqMask, SubgroupGeMask, SubgroupGtMask, SubgroupLeMask, SubgroupLtMask, BaseVertex,
        BaseInstance, DrawIndex, PrimitiveShadingRateKHR, DeviceIndex, ViewIndex, ShadingRateKHR, BaryCoordNoPerspAMD,
        BaryCoordNoPerspCentroidAMD, BaryCoordNoPerspSampleAMD, BaryCoordSmoothAMD, BaryCoordSmoothCentroidAMD,
        BaryCoordSmoothSampleAMD, BaryCoordPullModelAMD, FragStencilRefEXT, FullyCoveredEXT, BaryCoordKHR,
        BaryCoordNoPerspKHR, FragSizeEXT, FragInvocationCountEXT, PrimitivePointIndicesEXT, PrimitiveLineIndicesEXT,
        PrimitiveTriangleIndicesEXT, CullPrimitiveEXT, LaunchIdKHR, LaunchSizeKHR, WorldRayOriginKHR,
        WorldRayDirectionKHR, ObjectRayOriginKHR, ObjectRayDirectionKHR, RayTminKHR, RayTmaxKHR, InstanceCustomIndexKHR,
        ObjectToWorldKHR, WorldToObjectKHR, HitTNV, HitKindKHR, HitTriangleVertexPositionsKHR, IncomingRayFlagsKHR,
        RayGeometryIndexKHR, WarpsPerSMNV, SMCountNV, WarpIDNV, SMIDNV, CullMaskKHR,
    ]),
    (FOR_HEAPS, &[SamplerHeapEXT, ResourceHeapEXT]),
    (OF_ONE_VENDOR, &[
        TileOffsetQCOM, TileDimensionQCOM, TileApronSizeQCOM, RemainingRecursionLevelsAMDX, ShaderIndexAMDX,
        ViewportMaskNV, SecondaryPositionNV, SecondaryViewportMaskNV, PositionPerViewNV, ViewportMaskPerViewNV,
        TaskCountNV, PrimitiveCountNV, PrimitiveIndicesNV, ClipDistancePerViewNV, CullDistancePerViewNV, LayerPerViewNV,
        MeshViewCountNV, MeshViewIndicesNV, CurrentRayTimeNV, HitMicroTriangleVertexPositionsNV,
        HitMicroTriangleVertexBarycentricsNV, HitIsSphereNV, HitIsLSSNV, HitSpherePositionNV, HitLSSPositionsNV,
        HitKindFrontFacingMicroTriangleNV, HitKindBackFacingMicroTriangleNV, HitSphereRadiusNV, HitLSSRadiiNV,
        ClusterIDNV,
    ]),
    (FOR_KERNELS, &[
        WorkDim, GlobalSize, EnqueuedWorkgroupSize, GlobalOffset, GlobalLinearId, SubgroupMaxSize, NumEnqueuedSubgroups,
    ]),
]};
