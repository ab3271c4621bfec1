//! What GLSL calls each built-in.

use relume_ir::spirv::BuiltIn;

use crate::syntax::Family::{self, Bool, Float, Int, Uint};

#[derive(Clone, Copy)]
pub struct Spelling {
    pub name: &'static str,
    /// The family of its components.
    pub family: Family,
    pub source: Source,
}

/// What brings a built-in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Its stage does.
    Stage,
    /// Either extension for ray tracing, whose suffix the name still lacks.
    RayTracing,
    Extension(&'static str),
}

pub fn spelling(built_in: BuiltIn) -> Option<Spelling> {
    use BuiltIn::*;
    use Source::{Extension, RayTracing, Stage};
    const BASIC: Source = Extension("GL_KHR_shader_subgroup_basic");
    const BALLOT: Source = Extension("GL_KHR_shader_subgroup_ballot");
    const BARYCENTRIC: Source = Extension("GL_EXT_fragment_shader_barycentric");
    const AMD_BARYCENTRIC: Source = Extension("GL_AMD_shader_explicit_vertex_parameter");
    const SHADING_RATE: Source = Extension("GL_EXT_fragment_shading_rate");
    const DENSITY: Source = Extension("GL_EXT_fragment_invocation_density");
    const ARM_CORES: Source = Extension("GL_ARM_shader_core_builtins");
    const NV_CORES: Source = Extension("GL_NV_shader_sm_builtins");
    let (name, family, source) = match built_in {
        Position => ("gl_Position", Float, Stage),
        PointSize => ("gl_PointSize", Float, Stage),
        ClipDistance => ("gl_ClipDistance", Float, Stage),
        CullDistance => ("gl_CullDistance", Float, Stage),
        VertexIndex => ("gl_VertexIndex", Int, Stage),
        InstanceIndex => ("gl_InstanceIndex", Int, Stage),
        VertexId => ("gl_VertexID", Int, Stage),
        InstanceId => ("gl_InstanceID", Int, Stage),
        BaseVertex => ("gl_BaseVertex", Int, Stage),
        BaseInstance => ("gl_BaseInstance", Int, Stage),
        DrawIndex => ("gl_DrawID", Int, Stage),
        PrimitiveId => ("gl_PrimitiveID", Int, Stage),
        InvocationId => ("gl_InvocationID", Int, Stage),
        Layer => ("gl_Layer", Int, Stage),
        ViewportIndex => ("gl_ViewportIndex", Int, Stage),
        TessLevelOuter => ("gl_TessLevelOuter", Float, Stage),
        TessLevelInner => ("gl_TessLevelInner", Float, Stage),
        TessCoord => ("gl_TessCoord", Float, Stage),
        PatchVertices => ("gl_PatchVerticesIn", Int, Stage),
        FragCoord => ("gl_FragCoord", Float, Stage),
        PointCoord => ("gl_PointCoord", Float, Stage),
        FrontFacing => ("gl_FrontFacing", Bool, Stage),
        SampleId => ("gl_SampleID", Int, Stage),
        SamplePosition => ("gl_SamplePosition", Float, Stage),
        SampleMask => ("gl_SampleMask", Int, Stage),
        FragDepth => ("gl_FragDepth", Float, Stage),
        HelperInvocation => ("gl_HelperInvocation", Bool, Stage),
        NumWorkgroups => ("gl_NumWorkGroups", Uint, Stage),
        WorkgroupSize => ("gl_WorkGroupSize", Uint, Stage),
        WorkgroupId => ("gl_WorkGroupID", Uint, Stage),
        LocalInvocationId => ("gl_LocalInvocationID", Uint, Stage),
        GlobalInvocationId => ("gl_GlobalInvocationID", Uint, Stage),
        LocalInvocationIndex => ("gl_LocalInvocationIndex", Uint, Stage),
        SubgroupSize => ("gl_SubgroupSize", Uint, BASIC),
        NumSubgroups => ("gl_NumSubgroups", Uint, BASIC),
        SubgroupId => ("gl_SubgroupID", Uint, BASIC),
        SubgroupLocalInvocationId => ("gl_SubgroupInvocationID", Uint, BASIC),
        SubgroupEqMask => ("gl_SubgroupEqMask", Uint, BALLOT),
        SubgroupGeMask => ("gl_SubgroupGeMask", Uint, BALLOT),
        SubgroupGtMask => ("gl_SubgroupGtMask", Uint, BALLOT),
        SubgroupLeMask => ("gl_SubgroupLeMask", Uint, BALLOT),
        SubgroupLtMask => ("gl_SubgroupLtMask", Uint, BALLOT),
        DeviceIndex => ("gl_DeviceIndex", Int, Extension("GL_EXT_device_group")),
        ViewIndex => ("gl_ViewIndex", Int, Extension("GL_EXT_multiview")),
        PrimitiveShadingRateKHR => ("gl_PrimitiveShadingRateEXT", Int, SHADING_RATE),
        ShadingRateKHR => ("gl_ShadingRateEXT", Int, SHADING_RATE),
        FragStencilRefEXT => ("gl_FragStencilRefARB", Int, Extension("GL_ARB_shader_stencil_export")),
        FullyCoveredEXT => ("gl_FragFullyCoveredNV", Bool, Extension("GL_NV_conservative_raster_underestimation")),
        BaryCoordKHR => ("gl_BaryCoordEXT", Float, BARYCENTRIC),
        BaryCoordNoPerspKHR => ("gl_BaryCoordNoPerspEXT", Float, BARYCENTRIC),
        FragSizeEXT => ("gl_FragSizeEXT", Int, DENSITY),
        FragInvocationCountEXT => ("gl_FragInvocationCountEXT", Int, DENSITY),
        PrimitivePointIndicesEXT => ("gl_PrimitivePointIndicesEXT", Uint, Stage),
        PrimitiveLineIndicesEXT => ("gl_PrimitiveLineIndicesEXT", Uint, Stage),
        PrimitiveTriangleIndicesEXT => ("gl_PrimitiveTriangleIndicesEXT", Uint, Stage),
        CullPrimitiveEXT => ("gl_CullPrimitiveEXT", Bool, Stage),
        RayGeometryIndexKHR => ("gl_GeometryIndexEXT", Int, Stage),
        CullMaskKHR => ("gl_CullMaskEXT", Uint, Extension("GL_EXT_ray_cull_mask")),
        HitTNV => ("gl_HitTNV", Float, Stage),
        HitTriangleVertexPositionsKHR => {
            ("gl_HitTriangleVertexPositionsEXT", Float, Extension("GL_EXT_ray_tracing_position_fetch"))
        }
        LaunchIdKHR => ("gl_LaunchID", Uint, RayTracing),
        LaunchSizeKHR => ("gl_LaunchSize", Uint, RayTracing),
        WorldRayOriginKHR => ("gl_WorldRayOrigin", Float, RayTracing),
        WorldRayDirectionKHR => ("gl_WorldRayDirection", Float, RayTracing),
        ObjectRayOriginKHR => ("gl_ObjectRayOrigin", Float, RayTracing),
        ObjectRayDirectionKHR => ("gl_ObjectRayDirection", Float, RayTracing),
        RayTminKHR => ("gl_RayTmin", Float, RayTracing),
        RayTmaxKHR => ("gl_RayTmax", Float, RayTracing),
        InstanceCustomIndexKHR => ("gl_InstanceCustomIndex", Int, RayTracing),
        ObjectToWorldKHR => ("gl_ObjectToWorld", Float, RayTracing),
        WorldToObjectKHR => ("gl_WorldToObject", Float, RayTracing),
        HitKindKHR => ("gl_HitKind", Uint, RayTracing),
        IncomingRayFlagsKHR => ("gl_IncomingRayFlags", Uint, RayTracing),
        BaryCoordNoPerspAMD => ("gl_BaryCoordNoPerspAMD", Float, AMD_BARYCENTRIC),
        BaryCoordNoPerspCentroidAMD => ("gl_BaryCoordNoPerspCentroidAMD", Float, AMD_BARYCENTRIC),
        BaryCoordNoPerspSampleAMD => ("gl_BaryCoordNoPerspSampleAMD", Float, AMD_BARYCENTRIC),
        BaryCoordSmoothAMD => ("gl_BaryCoordSmoothAMD", Float, AMD_BARYCENTRIC),
        BaryCoordSmoothCentroidAMD => ("gl_BaryCoordSmoothCentroidAMD", Float, AMD_BARYCENTRIC),
        BaryCoordSmoothSampleAMD => ("gl_BaryCoordSmoothSampleAMD", Float, AMD_BARYCENTRIC),
        BaryCoordPullModelAMD => ("gl_BaryCoordPullModelAMD", Float, AMD_BARYCENTRIC),
        CoreIDARM => ("gl_CoreIDARM", Uint, ARM_CORES),
        CoreCountARM => ("gl_CoreCountARM", Uint, ARM_CORES),
        CoreMaxIDARM => ("gl_CoreMaxIDARM", Uint, ARM_CORES),
        WarpIDARM => ("gl_WarpIDARM", Uint, ARM_CORES),
        WarpMaxIDARM => ("gl_WarpMaxIDARM", Uint, ARM_CORES),
        WarpsPerSMNV => ("gl_WarpsPerSMNV", Uint, NV_CORES),
        SMCountNV => ("gl_SMCountNV", Uint, NV_CORES),
        WarpIDNV => ("gl_WarpIDNV", Uint, NV_CORES),
        SMIDNV => ("gl_SMIDNV", Uint, NV_CORES),
        _ => return None,
    };
    Some(Spelling { name, family, source })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::BUILT_INS;

    #[test]
    fn just_the_built_ins_that_the_ledger_writes_have_a_name() {
        for built_in in (0..1 << 16).filter_map(BuiltIn::from_u32) {
            assert_eq!(spelling(built_in).is_some(), BUILT_INS.admit(built_in).is_ok(), "{built_in:?}");
        }
    }
}
