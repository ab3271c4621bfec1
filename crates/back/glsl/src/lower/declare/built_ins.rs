//! Built-in variables: their names, their types and the extensions that they need.

use std::collections::BTreeMap;

use relume_ir::spirv::{BuiltIn, Decoration, ExecutionModel as Model, StorageClass};
use relume_ir::{Result, Type, TypeKind, Value};

use super::Section;
use crate::lower::places::{Form, Place};
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Bool, Float, Int, Uint};
use crate::syntax::{Effect, Expr, Family, Kind, Name, Operator};

/// The members of `gl_PerVertex` that are used, for input and for output. A block that has a distance or is invariant
/// must be declared again.
#[derive(Default)]
pub struct Redeclarations([BTreeMap<u32, PerVertex>; 2]);

struct PerVertex {
    built_in: BuiltIn,
    dimensions: Name,
    is_invariant: bool,
}

const BASIC: &str = "GL_KHR_shader_subgroup_basic";
const BALLOT: &str = "GL_KHR_shader_subgroup_ballot";
const BARYCENTRIC: &str = "GL_EXT_fragment_shader_barycentric";
const SHADING_RATE: &str = "GL_EXT_fragment_shading_rate";

/// The name, the family of the components, and the extension or nothing.
fn describe(built_in: BuiltIn) -> Option<(&'static str, Family, &'static str)> {
    use BuiltIn::*;
    Some(match built_in {
        Position => ("gl_Position", Float, ""),
        PointSize => ("gl_PointSize", Float, ""),
        ClipDistance => ("gl_ClipDistance", Float, ""),
        CullDistance => ("gl_CullDistance", Float, ""),
        VertexIndex => ("gl_VertexIndex", Int, ""),
        InstanceIndex => ("gl_InstanceIndex", Int, ""),
        InstanceId => ("gl_InstanceID", Int, ""),
        BaseVertex => ("gl_BaseVertex", Int, ""),
        BaseInstance => ("gl_BaseInstance", Int, ""),
        DrawIndex => ("gl_DrawID", Int, ""),
        PrimitiveId => ("gl_PrimitiveID", Int, ""),
        InvocationId => ("gl_InvocationID", Int, ""),
        Layer => ("gl_Layer", Int, ""),
        ViewportIndex => ("gl_ViewportIndex", Int, ""),
        TessLevelOuter => ("gl_TessLevelOuter", Float, ""),
        TessLevelInner => ("gl_TessLevelInner", Float, ""),
        TessCoord => ("gl_TessCoord", Float, ""),
        PatchVertices => ("gl_PatchVerticesIn", Int, ""),
        FragCoord => ("gl_FragCoord", Float, ""),
        PointCoord => ("gl_PointCoord", Float, ""),
        FrontFacing => ("gl_FrontFacing", Bool, ""),
        SampleId => ("gl_SampleID", Int, ""),
        SamplePosition => ("gl_SamplePosition", Float, ""),
        SampleMask => ("gl_SampleMask", Int, ""),
        FragDepth => ("gl_FragDepth", Float, ""),
        HelperInvocation => ("gl_HelperInvocation", Bool, ""),
        NumWorkgroups => ("gl_NumWorkGroups", Uint, ""),
        WorkgroupSize => ("gl_WorkGroupSize", Uint, ""),
        WorkgroupId => ("gl_WorkGroupID", Uint, ""),
        LocalInvocationId => ("gl_LocalInvocationID", Uint, ""),
        GlobalInvocationId => ("gl_GlobalInvocationID", Uint, ""),
        LocalInvocationIndex => ("gl_LocalInvocationIndex", Uint, ""),
        SubgroupSize => ("gl_SubgroupSize", Uint, BASIC),
        NumSubgroups => ("gl_NumSubgroups", Uint, BASIC),
        SubgroupId => ("gl_SubgroupID", Uint, BASIC),
        SubgroupLocalInvocationId => ("gl_SubgroupInvocationID", Uint, BASIC),
        SubgroupEqMask => ("gl_SubgroupEqMask", Uint, BALLOT),
        SubgroupGeMask => ("gl_SubgroupGeMask", Uint, BALLOT),
        SubgroupGtMask => ("gl_SubgroupGtMask", Uint, BALLOT),
        SubgroupLeMask => ("gl_SubgroupLeMask", Uint, BALLOT),
        SubgroupLtMask => ("gl_SubgroupLtMask", Uint, BALLOT),
        DeviceIndex => ("gl_DeviceIndex", Int, "GL_EXT_device_group"),
        ViewIndex => ("gl_ViewIndex", Int, "GL_EXT_multiview"),
        PrimitiveShadingRateKHR => ("gl_PrimitiveShadingRateEXT", Int, SHADING_RATE),
        ShadingRateKHR => ("gl_ShadingRateEXT", Int, SHADING_RATE),
        FragStencilRefEXT => ("gl_FragStencilRefARB", Int, "GL_ARB_shader_stencil_export"),
        FullyCoveredEXT => ("gl_FragFullyCoveredNV", Bool, "GL_NV_conservative_raster_underestimation"),
        BaryCoordKHR => ("gl_BaryCoordEXT", Float, BARYCENTRIC),
        BaryCoordNoPerspKHR => ("gl_BaryCoordNoPerspEXT", Float, BARYCENTRIC),
        FragSizeEXT => ("gl_FragSizeEXT", Int, "GL_EXT_fragment_invocation_density"),
        FragInvocationCountEXT => ("gl_FragInvocationCountEXT", Int, "GL_EXT_fragment_invocation_density"),
        PrimitivePointIndicesEXT => ("gl_PrimitivePointIndicesEXT", Uint, ""),
        PrimitiveLineIndicesEXT => ("gl_PrimitiveLineIndicesEXT", Uint, ""),
        PrimitiveTriangleIndicesEXT => ("gl_PrimitiveTriangleIndicesEXT", Uint, ""),
        CullPrimitiveEXT => ("gl_CullPrimitiveEXT", Bool, ""),
        RayGeometryIndexKHR => ("gl_GeometryIndexEXT", Int, ""),
        CullMaskKHR => ("gl_CullMaskEXT", Uint, "GL_EXT_ray_cull_mask"),
        HitTNV => ("gl_HitTNV", Float, ""),
        HitTriangleVertexPositionsKHR => {
            ("gl_HitTriangleVertexPositionsEXT", Float, "GL_EXT_ray_tracing_position_fetch")
        }
        _ => return None,
    })
}

/// The built-ins whose names end in that of the ray tracing extension.
fn describe_ray(built_in: BuiltIn) -> Option<(&'static str, Family)> {
    use BuiltIn::*;
    Some(match built_in {
        LaunchIdKHR => ("gl_LaunchID", Uint),
        LaunchSizeKHR => ("gl_LaunchSize", Uint),
        WorldRayOriginKHR => ("gl_WorldRayOrigin", Float),
        WorldRayDirectionKHR => ("gl_WorldRayDirection", Float),
        ObjectRayOriginKHR => ("gl_ObjectRayOrigin", Float),
        ObjectRayDirectionKHR => ("gl_ObjectRayDirection", Float),
        RayTminKHR => ("gl_RayTmin", Float),
        RayTmaxKHR => ("gl_RayTmax", Float),
        InstanceCustomIndexKHR => ("gl_InstanceCustomIndex", Int),
        ObjectToWorldKHR => ("gl_ObjectToWorld", Float),
        WorldToObjectKHR => ("gl_WorldToObject", Float),
        HitKindKHR => ("gl_HitKind", Uint),
        IncomingRayFlagsKHR => ("gl_IncomingRayFlags", Uint),
        _ => return None,
    })
}

fn is_per_vertex(built_in: BuiltIn) -> bool {
    matches!(built_in, BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance)
}

impl Lowering<'_> {
    pub(super) fn member_built_in(&self, ty: Type, member: u32) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.module.type_decoration(ty, Some(member as u16), Decoration::BuiltIn)?)
    }

    /// The array that holds a built-in for each vertex or primitive, if the stage has one.
    fn holder(&self, built_in: BuiltIn, is_input: bool) -> Option<&'static str> {
        use BuiltIn::*;
        let is_per_primitive =
            matches!(built_in, PrimitiveId | Layer | ViewportIndex | CullPrimitiveEXT | PrimitiveShadingRateKHR);
        match (self.entry.model, is_input) {
            (Model::MeshEXT, false) if is_per_primitive => Some("gl_MeshPrimitivesEXT"),
            _ if !is_per_vertex(built_in) => None,
            (Model::MeshEXT, false) => Some("gl_MeshVerticesEXT"),
            (Model::TessellationControl, false) => Some("gl_out"),
            (Model::TessellationControl | Model::TessellationEvaluation | Model::Geometry, true) => Some("gl_in"),
            _ => None,
        }
    }

    fn is_input(&self, variable: Value) -> bool {
        self.module.storage_class(variable) == Some(StorageClass::Input)
    }

    /// The place of a variable that is a built-in, or a block of them.
    pub(in crate::lower) fn built_in_variable(&mut self, variable: Value) -> Result<Place> {
        let module = self.module;
        let ty = self.pointee(variable)?;
        let is_input = self.is_input(variable);
        let effect = if is_input { Effect::None } else { Effect::Reads };
        let own = module.built_in(variable);
        let any = own.or(self.member_built_in(module.types.innermost_element(ty), 0));
        let holder = self.holder(any.ok_or_else(|| inexpressible("this variable"))?, is_input);
        let array = Place::new(variable, Expr::global(holder.unwrap_or_default(), effect), ty);
        let Some(built_in) = own else { return Ok(array.with_form(Form::BuiltIns { is_arrayed: holder.is_some() })) };
        let is_invariant = module.is_decorated(variable, Decoration::Invariant);
        let own_type = if holder.is_some() { module.types.part(ty, 0).unwrap_or(ty) } else { ty };
        let place = self.built_in(variable, built_in, own_type, is_invariant)?;
        Ok(match (holder, place.expr.kind.clone()) {
            (Some(_), Kind::Global(name, _)) => Place { family: place.family, ..array.with_form(Form::Column(name)) },
            _ => place,
        })
    }

    /// The place of a member of a block of built-ins, which may be an element of an array.
    pub(in crate::lower) fn built_in_member(
        &mut self,
        variable: Value,
        block: Type,
        member: u32,
        element: Option<Expr>,
    ) -> Result<Place> {
        let module = self.module;
        let built_in =
            self.member_built_in(block, member).ok_or_else(|| inexpressible("a block that is partly built in"))?;
        let is_invariant =
            module.find_decoration(module.types.attrs(block), Some(member as u16), Decoration::Invariant).is_some();
        let mut place =
            self.built_in(variable, built_in, module.types.members(block)[member as usize].ty, is_invariant)?;
        if let (Some(element), Kind::Global(name, _)) = (element, &place.expr.kind) {
            place.expr = element.field(name.clone());
        }
        Ok(place)
    }

    fn built_in(&mut self, variable: Value, built_in: BuiltIn, ty: Type, is_invariant: bool) -> Result<Place> {
        let model = self.entry.model;
        let is_input = self.is_input(variable);
        let (mut name, family, extension) = match (describe(built_in), describe_ray(built_in)) {
            (Some((name, family, extension)), _) => (Name::new_static(name), family, extension),
            (_, Some((stem, family))) => (self.ray_name(stem), family, ""),
            _ => return Err(inexpressible(format_args!("the built-in {built_in:?}"))),
        };
        if !extension.is_empty() {
            self.require(extension);
        }
        match built_in {
            BuiltIn::PrimitiveId if is_input && model == Model::Geometry => name = "gl_PrimitiveIDIn".into(),
            BuiltIn::SampleMask if is_input => name = "gl_SampleMaskIn".into(),
            BuiltIn::VertexIndex if self.is_opengl() => name = "gl_VertexID".into(),
            BuiltIn::ViewIndex | BuiltIn::DeviceIndex => {
                self.require_vulkan(format_args!("the built-in {built_in:?}"))?
            }
            BuiltIn::Layer | BuiltIn::ViewportIndex
                if matches!(model, Model::Vertex | Model::TessellationEvaluation) =>
            {
                self.require("GL_ARB_shader_viewport_layer_array");
            }
            _ if is_per_vertex(built_in) => {
                let used = PerVertex { built_in, dimensions: self.dimensions(ty)?, is_invariant };
                self.globals.built_ins.0[usize::from(!is_input)].insert(built_in as u32, used);
            }
            _ => {}
        }
        let can_change = !is_input
            || matches!(built_in, BuiltIn::HelperInvocation)
            || (self.is_ray_stage() && (!extension.is_empty() || built_in == BuiltIn::RayTmaxKHR));
        let mut expr = Expr::global(name, if can_change { Effect::Reads } else { Effect::None });
        if built_in == BuiltIn::InstanceIndex && self.is_opengl() {
            expr = Expr::global("gl_InstanceID", Effect::None)
                .binary(Operator::Add, Expr::global("gl_BaseInstance", Effect::None));
        }
        let is_array = matches!(self.module.types.kind(ty), TypeKind::Array { .. });
        let place = Place {
            family: Some(family).filter(|family| matches!(family, Int | Uint)),
            ..Place::new(variable, expr, ty)
        };
        Ok(place.with_form(if is_array { Form::Parted } else { Form::Plain }))
    }

    pub(super) fn redeclare_built_ins(&mut self) -> Result<()> {
        for (used, is_input) in std::mem::take(&mut self.globals.built_ins.0).into_iter().zip([true, false]) {
            if used.values().all(|member| member.dimensions.is_empty() && !member.is_invariant) {
                continue;
            }
            let declare = |member: &PerVertex| {
                let ty = if member.built_in == BuiltIn::Position { "vec4" } else { "float" };
                let invariant = if member.is_invariant && !is_input { "invariant " } else { "" };
                format!("{invariant}{ty} gl_{:?}{};", member.built_in, member.dimensions)
            };
            let (section, direction) = if is_input { (Section::Inputs, "in") } else { (Section::Outputs, "out") };
            if self.entry.model == Model::Fragment {
                used.values()
                    .for_each(|member| self.declare_sorted(section, u64::MAX, format!("in {}", declare(member))));
                continue;
            }
            let members: String = used.values().map(|member| format!("    {}\n", declare(member))).collect();
            let title = if self.entry.model == Model::MeshEXT { "gl_MeshPerVertexEXT" } else { "gl_PerVertex" };
            let instance =
                self.holder(BuiltIn::Position, is_input).map_or(String::new(), |array| format!(" {array}[]"));
            self.declare_sorted(section, u64::MAX, format!("{direction} {title} {{\n{members}}}{instance};"));
        }
        Ok(())
    }
}
