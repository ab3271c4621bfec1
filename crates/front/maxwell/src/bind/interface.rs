//! The variables that stand for attributes.
//!
//! A generic attribute is always a `vec4` of floats at its own location, so any two stages match. Only vertex inputs
//! and render targets can be integers.

use relume_ir::spirv::{BuiltIn, Decoration as Kind, StorageClass};
use relume_ir::{Builder, Decoration, Error, Module, Op, Result, Type, Value, ValueList};
use relume_lift::pipeline::declare_target;
use relume_lift::stage::{self, Point};
use rustc_hash::FxHashMap;

use super::Binder;
use crate::Shader;
use crate::api::{IntegerLocation, Resource, Stage};
use crate::decode::choices::SamplePoint;
use crate::entry_point::{MAX_PATCH_VERTICES, input_primitive};
use crate::header::attribute::*;
use crate::header::{CopiedSlot, Interpolation};
use crate::progression::Progression;
use crate::request::Request;

/// The bytes of the attribute space.
const SPACE: u32 = 0x400;

/// One of the four spaces of attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Side {
    pub is_output: bool,
    pub is_patch: bool,
}

impl Side {
    pub const INPUT: Side = Side { is_output: false, is_patch: false };
    pub const OUTPUT: Side = Side { is_output: true, is_patch: false };

    fn class(self) -> StorageClass {
        if self.is_output { StorageClass::Output } else { StorageClass::Input }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Varying {
    BuiltIn(BuiltIn),
    /// A slot of the vertices, a generic attribute of the patch, or a render target.
    Location(u32),
}

/// What a viewport mask becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MaskForm {
    /// The index of its lowest bit.
    Index,
    /// The shader runs once for each viewport, and emits its primitive where the mask says so.
    Instances,
    /// The host's own mask.
    Native,
}

#[derive(Clone)]
pub(super) struct Interface {
    pub stage: stage::Interface,
    variables: FxHashMap<(Side, Varying), Value>,
    /// How many instructions access each fixed address. For outputs, only stores count.
    accesses: FxHashMap<(Side, u32), u32>,
    /// Whether any store has a computed address.
    pub has_indexed_stores: bool,
    /// A bit for each slot that is interpolated anywhere but at the centroid.
    off_centroid: u64,
    /// The index of the vertex that a control shader is storing to.
    pub own_vertex: Option<Value>,
    /// The second inputs of the slots whose components a fragment shader interpolates in different ways.
    copies: Vec<CopiedSlot>,
    /// The words that are stored as the viewport mask, each with its request.
    pub mask_stores: Vec<(Value, Value)>,
    pub mask_form: MaskForm,
    /// The addresses that a passthrough shader copies from its inputs.
    pub passed: Vec<u32>,
    /// The addresses that vertex program A stores to by name.
    pub handed_over: Vec<u32>,
}

impl Interface {
    pub fn new(module: &Module, shader: Shader) -> Result<Self> {
        Ok(Self {
            stage: stage::Interface::new(module.entry_points[0].model, Type::I32),
            variables: FxHashMap::default(),
            accesses: FxHashMap::default(),
            has_indexed_stores: false,
            off_centroid: 0,
            own_vertex: None,
            copies: shader.program.header.copied_slots()?,
            mask_stores: Vec::new(),
            mask_form: MaskForm::Index,
            passed: Vec::new(),
            handed_over: Vec::new(),
        })
    }

    /// Counts a request, if it names an attribute.
    pub fn note(&mut self, module: &Module, value: Value, request: Request) {
        let side = match request {
            Request::LoadAttribute { is_patch, is_output: false } => Side { is_patch, is_output: false },
            Request::StoreAttribute { is_patch } => Side { is_patch, is_output: true },
            Request::HandOver => Side::OUTPUT,
            Request::Interpolate { .. } | Request::TakeOver => Side::INPUT,
            _ => return,
        };
        let address = module.values.bits(module.values.ids(value)[0]).map(|address| address as u32 & !3);
        match address {
            Some(address) if request == Request::HandOver => self.handed_over.push(address),
            Some(address) => self.count_access(side, address),
            None => self.has_indexed_stores |= side.is_output,
        }
        if (side, address) == (Side::OUTPUT, Some(VIEWPORT_MASK)) {
            self.mask_stores.push((module.values.ids(value)[1], value));
        }
        if !matches!(request, Request::Interpolate { at: SamplePoint::Centroid, .. }) && side == Side::INPUT {
            self.off_centroid |= match address.map(slot_of) {
                Some(Some((slot, _))) => 1 << slot,
                Some(None) => 0,
                None => u64::MAX,
            };
        }
    }

    pub fn count_access(&mut self, side: Side, address: u32) {
        *self.accesses.entry((side, address)).or_default() += 1;
    }

    pub fn access_count(&self, side: Side, address: u32) -> u32 {
        self.accesses.get(&(side, address)).copied().unwrap_or(0)
    }

    pub fn is_always_centroid(&self, location: u32) -> bool {
        let slot = self.copy_at(location).map_or(location, |copied| copied.slot);
        self.off_centroid >> slot & 1 == 0
    }

    fn copy_at(&self, location: u32) -> Option<&CopiedSlot> {
        self.copies.iter().find(|copied| copied.copy.location == location)
    }
}

impl Binder<'_, '_> {
    /// The variable that holds an attribute, and the component in it.
    pub(super) fn varying_at(&self, side: Side, address: u32) -> Result<(Varying, u32)> {
        use Stage::*;
        let stage = self.shader.state.stage;
        let is_output = side.is_output;
        let has_vertices = matches!(stage, TessControl | TessEval | Geometry);
        let patch_stage = if is_output { TessControl } else { TessEval };
        let is_before_raster = matches!(stage, Vertex | TessEval | Geometry);
        let built_in = |built_in, start: u32| Ok((Varying::BuiltIn(built_in), (address - start) / 4));
        let location = |start: u32| Ok((Varying::Location((address - start) / 16), address % 16 / 4));
        let absent = || {
            let space = if side.is_patch { "patch " } else { "" };
            let role = if is_output { "output" } else { "input" };
            Err(Error::unsupported(format!(
                "the {space}{role} at {address:#x} is not supported in the stage {stage:?}"
            )))
        };
        match address {
            _ if stage == Compute || stage == Fragment && is_output => absent(),
            _ if side.is_patch && stage != patch_stage => absent(),
            0..INNER_LEVELS if side.is_patch => built_in(BuiltIn::TessLevelOuter, 0),
            INNER_LEVELS..INNER_LEVELS_END if side.is_patch => built_in(BuiltIn::TessLevelInner, INNER_LEVELS),
            PATCH_GENERIC..PATCH_END if side.is_patch => location(PATCH_GENERIC),
            _ if side.is_patch => absent(),
            _ if let Some(copied) = self.copied_input(address) => Ok(copied),
            GENERIC..GENERIC_END => location(GENERIC),
            _ if slot_of(address).is_some() && (is_output || stage != Vertex) => self.fixed_function(side, address),
            POSITION..GENERIC if stage == Fragment => built_in(BuiltIn::FragCoord, POSITION),
            POSITION..GENERIC if is_output || has_vertices => built_in(BuiltIn::Position, POSITION),
            POINT_SIZE if is_output || has_vertices => built_in(BuiltIn::PointSize, address),
            CLIP_DISTANCE..POINT_COORD if is_output || stage != Vertex => {
                built_in(BuiltIn::ClipDistance, CLIP_DISTANCE)
            }
            PRIMITIVE_ID if stage == Geometry || !is_output && stage != Vertex => {
                built_in(BuiltIn::PrimitiveId, address)
            }
            LAYER if stage == Fragment || is_output && is_before_raster => built_in(BuiltIn::Layer, address),
            VIEWPORT_INDEX if stage == Fragment || is_output && is_before_raster => {
                built_in(BuiltIn::ViewportIndex, address)
            }
            VIEWPORT_MASK if is_output && is_before_raster => match self.interface.mask_form {
                MaskForm::Native => built_in(BuiltIn::ViewportMaskNV, address),
                MaskForm::Index | MaskForm::Instances => built_in(BuiltIn::ViewportIndex, address),
            },
            POINT_COORD..FOG if stage == Fragment => built_in(BuiltIn::PointCoord, POINT_COORD),
            FRONT_FACING if stage == Fragment => built_in(BuiltIn::FrontFacing, address),
            TESS_COORD..INSTANCE_ID if stage == TessEval && !is_output => built_in(BuiltIn::TessCoord, TESS_COORD),
            INSTANCE_ID if stage == Vertex && !is_output => built_in(BuiltIn::InstanceIndex, address),
            VERTEX_ID if stage == Vertex && !is_output => built_in(BuiltIn::VertexIndex, address),
            _ => absent(),
        }
    }

    /// The copy that a component is read from, if it varies in another way than the first of its slot.
    fn copied_input(&self, address: u32) -> Option<(Varying, u32)> {
        if self.interface.copies.is_empty() {
            return None;
        }
        let (slot, component) = slot_of(address)?;
        let interpolation = self.shader.program.header.interpolation(address)?;
        let is_own = |copied: &&CopiedSlot| copied.slot == slot && copied.interpolation == interpolation;
        let copied = self.interface.copies.iter().find(is_own)?;
        Some((Varying::Location(copied.copy.location), component))
    }

    /// A colour or a texture coordinate of the old pipeline borrows a location that no generic attribute uses.
    fn fixed_function(&self, side: Side, address: u32) -> Result<(Varying, u32)> {
        let is_free = |&(slot, _): &(u32, u32)| !addresses_of(location_of(slot)).any(|own| self.is_in_use(side, own));
        let taken = || Error::unsupported(format!("a generic attribute has the location of the one at {address:#x}"));
        slot_of(address).filter(is_free).map(|(slot, component)| (Varying::Location(slot), component)).ok_or_else(taken)
    }

    /// Whether the header declares an attribute, or an instruction names it.
    pub(super) fn is_in_use(&self, side: Side, address: u32) -> bool {
        let header = &self.shader.program.header;
        let is_declared = match side {
            Side::INPUT => header.reads(address),
            Side::OUTPUT => header.writes(address),
            _ => address < INNER_LEVELS_END || (PATCH_GENERIC..4 * header.patch_words()).contains(&address),
        };
        is_declared || self.interface.access_count(side, address) > 0
    }

    pub(super) fn addresses_in_use(&self, side: Side) -> impl Iterator<Item = u32> {
        (0..SPACE).step_by(4).filter(move |&address| self.is_in_use(side, address))
    }

    /// The attributes that an address may name: itself, or the parts of arrays if it is computed.
    pub(super) fn candidates(&self, module: &Module, side: Side, address: Value) -> Vec<u32> {
        if let Some(address) = module.values.bits(address) {
            return vec![address as u32 & !3];
        }
        let known = Progression::of(module, address);
        let is_array = |address| {
            use BuiltIn::{ClipDistance, TessLevelInner, TessLevelOuter};
            matches!(
                self.varying_at(side, address),
                Ok((Varying::Location(_) | Varying::BuiltIn(ClipDistance | TessLevelOuter | TessLevelInner), _))
            )
        };
        let stride = Progression { stride: known.stride.min(16), ..known };
        self.addresses_in_use(side).filter(|&address| stride.admits(address) && is_array(address)).collect()
    }

    /// The number of vertices that a variable has a value for, unless it is not an array of those.
    fn vertex_count(&self, side: Side, varying: Varying) -> Option<u32> {
        use BuiltIn::{ClipDistance, PointSize, Position};
        if side.is_patch
            || !matches!(varying, Varying::Location(_) | Varying::BuiltIn(Position | PointSize | ClipDistance))
        {
            return None;
        }
        match (self.shader.state.stage, side.is_output) {
            (Stage::TessControl, true) => Some(self.shader.program.header.threads_per_primitive()),
            (Stage::TessControl | Stage::TessEval, false) => Some(MAX_PATCH_VERTICES),
            (Stage::Geometry, false) => input_primitive(self.shader).ok().map(|(_, count)| count),
            _ => None,
        }
    }

    /// The type of a variable for one vertex.
    fn varying_type(&self, module: &mut Module, side: Side, varying: Varying) -> Type {
        let state = self.shader.state;
        match varying {
            Varying::BuiltIn(BuiltIn::ClipDistance) => {
                let last = (CLIP_DISTANCE..POINT_COORD).step_by(4).rposition(|address| self.is_in_use(side, address));
                module.array_type(Type::F32, last.unwrap_or(0) as u32 + 1)
            }
            Varying::BuiltIn(built_in) => self.interface.stage.type_of(module, built_in),
            Varying::Location(location) => {
                let component = match (state.stage, side.is_output) {
                    (Stage::Vertex, false) if self.is_scaled(location) => {
                        IntegerLocation::scalar_at(&state.scaled_attributes, location)
                    }
                    (Stage::Vertex, false) => IntegerLocation::scalar_at(&state.integer_attributes, location),
                    (Stage::Fragment, true) => IntegerLocation::scalar_at(&state.integer_targets, location),
                    _ => Type::F32,
                };
                module.types.vector(component, 4)
            }
        }
    }

    /// How the fragment input at a location varies. The guest's centroid is the sample where each has its own invocation.
    fn interpolation_of(&self, location: u32) -> stage::Interpolation {
        let point = if !self.interface.is_always_centroid(location) {
            Point::Center
        } else if self.shader.state.per_sample {
            Point::Sample
        } else {
            Point::Centroid
        };
        match self.location_interpolation(location) {
            Some(Interpolation::Constant) => stage::Interpolation::Flat,
            mode => stage::Interpolation::Smooth { is_linear: mode == Some(Interpolation::ScreenLinear), point },
        }
    }

    fn location_interpolation(&self, location: u32) -> Option<Interpolation> {
        match self.interface.copy_at(location) {
            Some(copied) => Some(copied.interpolation),
            None => self.shader.program.header.slot_interpolation(location),
        }
    }

    /// Whether a vertex attribute comes as integers that stand for floats.
    pub(super) fn is_scaled(&self, location: u32) -> bool {
        self.shader.state.scaled_attributes.iter().any(|scaled| scaled.location == location)
    }

    /// Declares the output of a render target.
    pub(super) fn declare_target(&mut self, module: &mut Module, target: u32) -> Result<()> {
        let varying = Varying::Location(target);
        let ty = self.varying_type(module, Side::OUTPUT, varying);
        let is_dual_source = self.shader.state.dual_source_blending;
        let variable = declare_target(module, target, ty, is_dual_source, &format!("out_{target}"))?;
        self.interface.variables.insert((Side::OUTPUT, varying), variable);
        Ok(())
    }

    /// The location of a patch's attribute. Vulkan counts those together with the ones of the vertices, so they go
    /// down from the last location that every device has for them.
    fn host_location(&self, side: Side, location: u32) -> u32 {
        if side.is_patch { (PATCH_END - PATCH_GENERIC) / 16 - 1 - location } else { location_of(location) }
    }

    pub(super) fn variable(&mut self, module: &mut Module, side: Side, varying: Varying) -> Value {
        if let Some(&known) = self.interface.variables.get(&(side, varying)) {
            return known;
        }
        let ty = self.varying_type(module, side, varying);
        let vertices = self.vertex_count(side, varying);
        let variable = match varying {
            Varying::BuiltIn(built_in) => {
                let ty = stage::per_vertex(module, ty, vertices);
                self.interface.stage.built_in_as(module, built_in, side.class(), ty)
            }
            Varying::Location(location) => self.declare_located(module, side, location, ty, vertices),
        };
        if side.is_patch {
            module.decorate(variable, Decoration::flag(Kind::Patch));
        }
        if side.is_output && varying == Varying::BuiltIn(BuiltIn::Position) {
            // The guest computes the same position in each pass that has the same code for it.
            module.decorate(variable, Decoration::flag(Kind::Invariant));
        }
        self.interface.variables.insert((side, varying), variable);
        variable
    }

    fn declare_located(
        &mut self,
        module: &mut Module,
        side: Side,
        location: u32,
        ty: Type,
        vertices: Option<u32>,
    ) -> Value {
        let host_location = self.host_location(side, location);
        let role = if side.is_output { "out" } else { "in" };
        let name = if side.is_patch { format!("patch_{role}_{location}") } else { format!("{role}_{host_location}") };
        let variable =
            stage::Varying { vertices, ..stage::Varying::new(side.class(), host_location, ty) }.declare(module, &name);
        if self.shader.state.stage == Stage::Fragment && !side.is_output {
            self.interpolation_of(location).decorate(module, variable);
        }
        if let Some(copied) = self.interface.copy_at(location) {
            self.lifted.resources.push((variable, Resource::AttributeCopy(copied.copy)));
            self.lifted.notice(
                "the components of an input vary in different ways, so the stage before needs `attribute_copies`",
            );
        }
        variable
    }

    /// A pointer to a whole varying of a vertex, or to a component of it.
    pub(super) fn pointer(
        &mut self,
        builder: &mut Builder,
        side: Side,
        varying: Varying,
        vertex: Value,
        component: Option<u32>,
    ) -> Value {
        let variable = self.variable(builder, side, varying);
        let mut indices = ValueList::new();
        if let Some(count) = self.vertex_count(side, varying) {
            // Vulkan lets a control shader store only at its `InvocationId` itself, so that is not clamped.
            let is_own = self.interface.own_vertex == Some(vertex);
            indices.push(if is_own { vertex } else { builder.binary_with(Op::UMin, vertex, (count - 1).into()) });
        }
        let ty = self.varying_type(builder, side, varying);
        if let Some(component) = component
            && builder.types.part(ty, 0).is_some()
        {
            indices.push(builder.u32(component));
        }
        builder.access_chain(variable, &indices)
    }
}
