//! Built-in variables as places, with what their decorations ask for.

use relume_ir::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel as Model};
use relume_ir::{Error, Result, Type, Value};

use super::Section;
use super::built_in_names::{Source, spelling};
use super::per_vertex::is_per_vertex;
use super::varying_traits::Traits;
use crate::ledger;
use crate::lower::place::{Form, Interpolation, Place};
use crate::lower::{Lowering, inexpressible};
use crate::profile::features;
use crate::syntax::{Effect, Expr, Kind, Name, Operator};

/// A variable that is a built-in, or one member of a block of them.
#[derive(Clone, Copy)]
struct Declared {
    variable: Value,
    built_in: BuiltIn,
    /// Its type for one vertex or primitive.
    ty: Type,
    traits: Traits,
}

impl Lowering<'_> {
    pub(super) fn member_built_in(&self, ty: Type, member: u32) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.module.type_decoration(ty, Some(member as u16), Decoration::BuiltIn)?)
    }

    /// The array that holds a built-in for each vertex or primitive, if the stage has one.
    pub(super) fn holder(&self, built_in: BuiltIn, is_input: bool) -> Option<&'static str> {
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

    fn declared_variable(&self, variable: Value, built_in: BuiltIn) -> Result<Declared> {
        let mut ty = self.pointee(variable)?;
        if self.holder(built_in, self.is_input(variable)).is_some() {
            ty = self.module.types.part(ty, 0).unwrap_or(ty);
        }
        let traits = self.effective(Traits::of_variable(self.module, variable), variable);
        Ok(Declared { variable, built_in, ty, traits })
    }

    fn declared_member(&self, variable: Value, block: Type, member: u32) -> Result<Declared> {
        let module = self.module;
        let built_in =
            self.member_built_in(block, member).ok_or_else(|| inexpressible("a block that is partly built in"))?;
        let traits = Traits::of_member(module, block, member as usize).within(Traits::of_variable(module, variable));
        let ty = module.types.members(block)[member as usize].ty;
        Ok(Declared { variable, built_in, ty, traits: self.effective(traits, variable) })
    }

    /// Declares what the built-ins of a variable do even if no code uses them.
    pub(super) fn declare_built_ins(&mut self, variable: Value) -> Result<()> {
        if let Some(built_in) = self.module.built_in(variable) {
            return self.declare_built_in(self.declared_variable(variable, built_in)?);
        }
        let block = self.module.types.innermost_element(self.pointee(variable)?);
        for member in 0..self.module.types.members(block).len() as u32 {
            self.declare_built_in(self.declared_member(variable, block, member)?)?;
        }
        Ok(())
    }

    fn declare_built_in(&mut self, declared: Declared) -> Result<()> {
        let Declared { variable, built_in, traits, .. } = declared;
        if self.is_input(variable) {
            let is_of_sample = matches!(built_in, BuiltIn::SampleId | BuiltIn::SamplePosition) || traits.is_per_sample;
            if is_of_sample && self.entry.model == Model::Fragment {
                self.need(features::SAMPLE_VARIABLES)?;
                self.globals.runs_per_sample = true;
            }
            return Ok(());
        }
        let is_captured = traits.capture_offset.is_some();
        if is_per_vertex(built_in) {
            if is_captured {
                self.built_in(declared)?;
            }
            return Ok(());
        }
        if is_captured {
            return Err(inexpressible(format_args!("transform feedback of the built-in {built_in:?}")));
        }
        if traits.is_invariant {
            if self.holder(built_in, false).is_some() {
                return Err(inexpressible(format_args!("an invariant {built_in:?} of a mesh")));
            }
            let name = self.built_in_name(built_in, false)?;
            self.declare_sorted(Section::Outputs, u64::MAX, format!("invariant {name};"));
        }
        Ok(())
    }

    /// The place of a variable that is a built-in, or a block of them.
    pub(in crate::lower) fn built_in_variable(&mut self, variable: Value) -> Result<Place> {
        let ty = self.pointee(variable)?;
        let is_input = self.is_input(variable);
        let own = self.module.built_in(variable);
        let first = own.or(self.member_built_in(self.module.types.innermost_element(ty), 0));
        let holder = self.holder(first.ok_or_else(|| inexpressible("this variable"))?, is_input);
        if holder.is_some() && !self.is_array(ty) {
            return Err(self.inexpressible_until_inlined("a built-in of each vertex that is not an array"));
        }
        let effect = if is_input { Effect::None } else { Effect::Reads };
        let array = Place::new(variable, Expr::global(holder.unwrap_or_default(), effect), ty);
        let Some(built_in) = own else { return Ok(array.with_form(Form::BuiltIns { is_arrayed: holder.is_some() })) };
        let place = self.built_in(self.declared_variable(variable, built_in)?)?;
        match &place.expr.kind {
            Kind::Global(name, _) if holder.is_some() => {
                Ok(Place { family: place.family, ..array.with_form(Form::Column(name.clone())) })
            }
            _ => Ok(place),
        }
    }

    /// The place of a member of a block of built-ins, which may be an element of an array.
    pub(in crate::lower) fn built_in_member(
        &mut self,
        variable: Value,
        block: Type,
        member: u32,
        element: Option<Expr>,
    ) -> Result<Place> {
        let mut place = self.built_in(self.declared_member(variable, block, member)?)?;
        if let (Some(element), Kind::Global(name, _)) = (element, &place.expr.kind) {
            place.expr = element.field(name.clone());
        }
        Ok(place)
    }

    fn built_in(&mut self, declared: Declared) -> Result<Place> {
        let Declared { variable, built_in, ty, traits } = declared;
        let is_input = self.is_input(variable);
        let name = self.built_in_name(built_in, is_input)?;
        if is_per_vertex(built_in) {
            self.note_per_vertex(built_in, is_input, ty, traits)?;
        }
        let effect = if self.can_change(built_in, is_input) { Effect::Reads } else { Effect::None };
        let expr = match built_in {
            BuiltIn::InstanceIndex | BuiltIn::BaseInstance if self.is_opengl() => self.opengl_instance(built_in)?,
            BuiltIn::BaseVertex if self.is_opengl() => self.opengl_base_vertex(name),
            _ => Expr::global(name, effect),
        };
        let mut place = Place::new(variable, expr, ty);
        // Only an integer can differ from its declared type, by its sign.
        place.family = spelling(built_in).map(|spelling| spelling.family).filter(|family| family.is_integer());
        place.interpolation = self.built_in_interpolation(declared)?;
        if self.is_array(ty) {
            place.form = Form::Parted;
        }
        Ok(place)
    }

    /// The name of a built-in in this stage and dialect, with whatever it needs.
    fn built_in_name(&mut self, built_in: BuiltIn, is_input: bool) -> Result<Name> {
        ledger::BUILT_INS.admit(built_in)?;
        let spelling = spelling(built_in).ok_or_else(|| Error::internal(format!("{built_in:?} has no name")))?;
        match spelling.source {
            Source::Stage => {}
            Source::RayTracing => return Ok(self.ray_name(spelling.name)),
            Source::Extension(extension) => self.require(extension),
        }
        self.need_for_built_in(built_in)?;
        let has_draw_parameters = self.has(features::DRAW_PARAMETERS);
        Ok(Name::new_static(match built_in {
            BuiltIn::PrimitiveId if is_input && self.entry.model == Model::Geometry => "gl_PrimitiveIDIn",
            BuiltIn::SampleMask if is_input => "gl_SampleMaskIn",
            BuiltIn::VertexIndex if self.is_opengl() => "gl_VertexID",
            BuiltIn::BaseVertex if !has_draw_parameters => "gl_BaseVertexARB",
            BuiltIn::DrawIndex if !has_draw_parameters => "gl_DrawIDARB",
            _ => spelling.name,
        }))
    }

    fn need_for_built_in(&mut self, built_in: BuiltIn) -> Result<()> {
        use BuiltIn::*;
        let feature = match (built_in, self.entry.model) {
            (ViewIndex | DeviceIndex, _) => return self.require_vulkan(format_args!("the built-in {built_in:?}")),
            (VertexId | InstanceId, Model::Vertex) if !self.is_opengl() => {
                return Err(self.profile().lacks(format_args!("OpenGL's built-in {built_in:?}")));
            }
            (Layer | ViewportIndex, Model::Vertex | Model::TessellationEvaluation) => {
                self.require("GL_ARB_shader_viewport_layer_array");
                return Ok(());
            }
            (BaseVertex, _) if !self.profile().can_have(features::DRAW_PARAMETERS) => return Ok(()),
            (BaseVertex | DrawIndex, _) => features::DRAW_PARAMETERS,
            (ClipDistance, _) => features::CLIP_DISTANCES,
            (CullDistance, _) => features::CULL_DISTANCES,
            (PointSize, Model::Geometry) => features::GEOMETRY_POINT_SIZE,
            (PointSize, Model::TessellationControl | Model::TessellationEvaluation) => {
                features::TESSELLATION_POINT_SIZE
            }
            (PrimitiveId, Model::Fragment) => features::PRIMITIVE_ID,
            (Layer, Model::Fragment) => features::FRAGMENT_LAYER,
            (ViewportIndex, Model::Fragment) => features::FRAGMENT_VIEWPORT,
            (FragDepth, _)
                if self.profile().is_embedded() && self.entry.mode(ExecutionMode::EarlyFragmentTests).is_some() =>
            {
                return Err(self.profile().lacks("a depth that is written after early tests"));
            }
            (InvocationId, Model::Geometry) => features::INVOCATIONS,
            _ => return Ok(()),
        };
        self.need(feature)
    }

    fn can_change(&self, built_in: BuiltIn, is_input: bool) -> bool {
        // A ray's invocation may move to another subgroup or core at each call of another shader.
        let is_from_extension = spelling(built_in).is_some_and(|it| matches!(it.source, Source::Extension(_)));
        let changes_in_ray_stage = is_from_extension || built_in == BuiltIn::RayTmaxKHR;
        !is_input || built_in == BuiltIn::HelperInvocation || (self.is_ray_stage() && changes_in_ray_stage)
    }

    /// OpenGL counts instances from 0, and Vulkan from the base. A version whose API has no base needs none added.
    fn opengl_instance(&mut self, built_in: BuiltIn) -> Result<Expr> {
        let from_zero = Expr::global("gl_InstanceID", Effect::None);
        if !self.has(features::BASE_INSTANCE) {
            return Ok(if built_in == BuiltIn::InstanceIndex { from_zero } else { Expr::int(0) });
        }
        self.need(features::DRAW_PARAMETERS)?;
        let name = if self.has(features::DRAW_PARAMETERS) { "gl_BaseInstance" } else { "gl_BaseInstanceARB" };
        let base = Expr::global(name, Effect::None);
        Ok(if built_in == BuiltIn::InstanceIndex { from_zero.binary(Operator::Add, base) } else { base })
    }

    fn opengl_base_vertex(&mut self, name: Name) -> Expr {
        if !self.profile().can_have(features::DRAW_PARAMETERS) {
            self.notice_once(
                "draw with a first vertex and a base vertex of 0: this version cannot tell them to a shader",
            );
            return Expr::int(0);
        }
        self.notice_once("start a draw without indices at vertex 0: OpenGL's base vertex is 0 there");
        Expr::global(name, Effect::None)
    }

    fn notice_once(&mut self, notice: &str) {
        if !self.notices.iter().any(|given| given == notice) {
            self.notices.push(notice.to_owned());
        }
    }

    /// A built-in cannot be declared with an interpolation, so each read of it asks for the place.
    fn built_in_interpolation(&self, declared: Declared) -> Result<Option<Interpolation>> {
        use BuiltIn::*;
        let Declared { variable, built_in, traits, .. } = declared;
        let is_interpolated =
            matches!(built_in, BaryCoordKHR | BaryCoordNoPerspKHR | ClipDistance | CullDistance | PointCoord);
        if !is_interpolated || !self.is_input(variable) || self.entry.model != Model::Fragment {
            return Ok(None);
        }
        let is_distance = matches!(built_in, ClipDistance | CullDistance);
        if is_distance && (traits.is_flat || traits.is_linear) {
            return Err(inexpressible(format_args!("a {built_in:?} that is flat or has no perspective")));
        }
        Ok(if traits.is_per_sample {
            Some(Interpolation::Sample)
        } else if traits.is_centroid {
            Some(Interpolation::Centroid)
        } else {
            None
        })
    }
}
