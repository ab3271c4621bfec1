//! The variables behind signature elements.

use std::ops::Range;

use relume_ir::spirv::{BuiltIn, Decoration as Kind, ExecutionMode, StorageClass};
use relume_ir::{Decoration, Error, ErrorKind, Module, Result, Type, Value};
use relume_lift::stage::{self, Interpolation, Point};
use relume_target::Feature;

use super::Context;

use crate::shader::interpolation::*;
use crate::shader::primitive::*;
use crate::shader::{Element, NO_REGISTER, STREAMS, Signature, Stage, SystemValue, count_distances, register_end};

/// Direct3D allows 8 clip and cull distances, and 32 control points.
const MAX_DISTANCES: u32 = 32;
const MAX_POINTS: u32 = 1024;

/// Where a signature element lies in a variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Varying {
    pub variable: Value,
    pub component: Type,
    /// Whether the outermost index is the vertex or primitive.
    pub is_arrayed: bool,
    pub shape: Shape,
    /// The located twin of a built-in output that only the rasterizer can read, for a later stage that wants it.
    pub twin: Option<Value>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    /// A vector or scalar, or an array of them. The element starts at the component `first`.
    Rows { is_array: bool, lanes: u32, first: u32 },
    /// Part of an array of scalars, row by row.
    Scalars { first: u32 },
}

/// Where the variable of an element that is no built-in goes.
struct Place {
    location: u32,
    component: u32,
    /// The components of the variable, and the one among them at which the element starts.
    lanes: u32,
    first_lane: u32,
    decoration: Option<Decoration>,
}

impl Context<'_> {
    pub(super) fn element(&self, signature: Signature, index: usize) -> Result<&Element> {
        let missing = || Error::malformed(format!("the {signature:?} signature has no element {index}"));
        self.shader.elements(signature).get(index).ok_or_else(missing)
    }

    pub(super) fn storage(&self, signature: Signature) -> StorageClass {
        match (signature, self.shader.stage) {
            (Signature::Input, _) | (Signature::Patch, Stage::Domain) => StorageClass::Input,
            _ => StorageClass::Output,
        }
    }

    /// The variable of an element, which is declared when it is first asked for.
    pub(super) fn varying(&mut self, module: &mut Module, signature: Signature, index: usize) -> Result<Varying> {
        self.element(signature, index)?;
        if let Some(known) = self.varyings[signature as usize][index] {
            return Ok(known);
        }
        let shader = self.shader;
        let element = &shader.elements(signature)[index];
        let varying = match self.built_in_for(signature, element)? {
            Some(built_in @ (BuiltIn::Layer | BuiltIn::ViewportIndex))
                if matches!(shader.stage, Stage::Vertex | Stage::Domain)
                    && (element.rows, element.columns) == (1, 1) =>
            {
                let twin = self.declare_located(module, signature, element)?.variable;
                self.kept_variables.push(twin);
                Varying { twin: Some(twin), ..self.declare_built_in(module, signature, index, built_in)? }
            }
            Some(built_in) => self.declare_built_in(module, signature, index, built_in)?,
            None => self.declare_located(module, signature, element)?,
        };
        self.decorate_varying(module, signature, element, varying)?;
        self.varyings[signature as usize][index] = Some(varying);
        self.kept_variables.push(varying.variable);
        Ok(varying)
    }

    /// The number of vertices, control points or primitives that an element has a value for, if more than one's own.
    fn array_length(&self, signature: Signature, element: &Element) -> Result<Option<u32>> {
        let properties = &self.shader.properties;
        let length = match (self.shader.stage, signature) {
            (Stage::Pixel, Signature::Input) if element.is_per_vertex => 3,
            (Stage::Geometry, Signature::Input) => match properties.input_primitive {
                LINE_WITH_ADJACENCY => 4,
                TRIANGLE_WITH_ADJACENCY => 6,
                vertices => vertices,
            },
            (Stage::Hull | Stage::Domain, Signature::Input) => properties.input_points,
            (Stage::Hull, Signature::Output) => properties.output_points,
            (Stage::Mesh, Signature::Output) => properties.max_vertices,
            (Stage::Mesh, Signature::Patch) => properties.max_primitives,
            _ => return Ok(None),
        };
        if length > MAX_POINTS {
            return Err(Error::limit(format!("a stage has more than {MAX_POINTS} vertices or control points")));
        }
        Ok(Some(length.max(1)))
    }

    /// The built-in that an element is, unless it needs a location.
    fn built_in_for(&mut self, signature: Signature, element: &Element) -> Result<Option<BuiltIn>> {
        use SystemValue::*;
        let stage = self.shader.stage;
        let is_output = self.storage(signature) == StorageClass::Output;
        let is_attribute = stage == Stage::Vertex && !is_output;
        let is_patch_constant = signature == Signature::Patch && stage != Stage::Mesh;
        let is_side_stream =
            is_output && stage == Stage::Geometry && element.stream != self.options.pipeline.rasterized_stream;
        let writes_pixel = is_output && stage == Stage::Pixel;
        let feeds_rasterizer = is_output && !matches!(stage, Stage::Hull | Stage::Pixel);
        Ok(Some(match element.system {
            TessFactor if is_patch_constant => BuiltIn::TessLevelOuter,
            InsideTessFactor if is_patch_constant => BuiltIn::TessLevelInner,
            _ if is_attribute || is_patch_constant || is_side_stream => return Ok(Option::None),
            Position if stage != Stage::Pixel => BuiltIn::Position,
            ClipDistance if !writes_pixel => BuiltIn::ClipDistance,
            CullDistance if !writes_pixel => BuiltIn::CullDistance,
            // Multiview forbids the built-in, which only the last stage could use.
            Layer if feeds_rasterizer && self.options.pipeline.view_instancing.is_none() => BuiltIn::Layer,
            Viewport if feeds_rasterizer => BuiltIn::ViewportIndex,
            PrimitiveId if is_output && matches!(stage, Stage::Geometry | Stage::Mesh) => BuiltIn::PrimitiveId,
            CullPrimitive if stage == Stage::Mesh => BuiltIn::CullPrimitiveEXT,
            ShadingRate if feeds_rasterizer => {
                self.require(Feature::ShadingRate, "SV_ShadingRate")?;
                BuiltIn::PrimitiveShadingRateKHR
            }
            Barycentrics if stage == Stage::Pixel && !is_output => {
                self.require(Feature::Barycentrics, "SV_Barycentrics")?;
                if element.is_linear() { BuiltIn::BaryCoordNoPerspKHR } else { BuiltIn::BaryCoordKHR }
            }
            Coverage if writes_pixel => BuiltIn::SampleMask,
            Depth | DepthLessEqual | DepthGreaterEqual if writes_pixel => {
                match element.system {
                    DepthLessEqual => self.interface.add_mode(ExecutionMode::DepthLess),
                    DepthGreaterEqual => self.interface.add_mode(ExecutionMode::DepthGreater),
                    _ => {}
                }
                BuiltIn::FragDepth
            }
            StencilRef if writes_pixel => {
                self.require(Feature::StencilExport, "SV_StencilRef")?;
                BuiltIn::FragStencilRefEXT
            }
            _ => return Ok(Option::None),
        }))
    }

    fn declare_built_in(
        &mut self,
        module: &mut Module,
        signature: Signature,
        index: usize,
        built_in: BuiltIn,
    ) -> Result<Varying> {
        let elements = self.shader.elements(signature);
        let element = &elements[index];
        let mut ty = self.interface.type_of(module, built_in);
        let component = module.types.component(module.types.innermost_element(ty));
        let shape = match built_in {
            BuiltIn::SampleMask => Shape::Scalars { first: 0 },
            BuiltIn::TessLevelOuter => Shape::Scalars { first: element.semantic_index.min(3) },
            BuiltIn::TessLevelInner => Shape::Scalars { first: element.semantic_index.min(1) },
            BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                let total = count_distances(elements, element);
                if total > MAX_DISTANCES {
                    return Err(Error::limit(format!("there are more than {MAX_DISTANCES} clip or cull distances")));
                }
                ty = module.array_type(ty, total);
                Shape::Scalars { first: count_distances(&elements[..index], element) }
            }
            _ => Shape::Rows { is_array: false, lanes: module.types.lanes(ty), first: 0 },
        };
        let vertices = self.array_length(signature, element)?;
        let ty = stage::per_vertex(module, ty, vertices);
        let class = self.storage(signature);
        let variable = self.interface.built_in_as(module, built_in, class, ty);
        if module.types.pointee(module.values.ty(variable)).map(|(_, pointee)| pointee) != Some(ty) {
            return Err(Error::malformed(format!("two signature elements disagree about {built_in:?}")));
        }
        if built_in == BuiltIn::Position && signature == Signature::Output && self.options.pipeline.invariant_position {
            module.decorate(variable, Decoration::flag(Kind::Invariant));
        }
        Ok(Varying { variable, component, is_arrayed: vertices.is_some(), shape, twin: None })
    }

    fn declare_located(&mut self, module: &mut Module, signature: Signature, element: &Element) -> Result<Varying> {
        if element.register == NO_REGISTER {
            return Err(Error::malformed(format!("the signature element {} has no register", element.name)));
        }
        let place = if (self.shader.stage, signature) == (Stage::Pixel, Signature::Output) {
            self.place_target(element)?
        } else {
            self.place_varying(signature, element)?
        };
        let is_array = element.rows > 1;
        let row = module.types.vector(element.ty, place.lanes);
        let ty = if is_array { module.array_type(row, element.rows) } else { row };
        let vertices = self.array_length(signature, element)?;
        let class = self.storage(signature);
        let varying = stage::Varying { class, location: place.location, component: place.component, ty, vertices };
        let variable = varying.declare(module, &format!("{}{}", element.name, element.semantic_index));
        if let Some(decoration) = place.decoration {
            module.decorate(variable, decoration);
        }
        let shape = Shape::Rows { is_array, lanes: place.lanes, first: place.first_lane };
        Ok(Varying { variable, component: element.ty, is_arrayed: vertices.is_some(), shape, twin: None })
    }

    /// A varying lies where its registers do, unless the pipeline moves it.
    fn place_varying(&mut self, signature: Signature, element: &Element) -> Result<Place> {
        let mut place = Place {
            location: element.register.saturating_add(self.first_location(signature, element)),
            component: element.first_column,
            lanes: element.columns,
            first_lane: 0,
            decoration: None,
        };
        let mut moved_inputs = self.options.pipeline.input_locations.iter();
        if signature == Signature::Input
            && let Some(moved) = moved_inputs.find(|input| element.has_semantic(&input.semantic, input.index))
        {
            if moved.component.saturating_add(element.columns) > 4 {
                return Err(Error::new(ErrorKind::Options, format!("{} does not fit in its location", element.name)));
            }
            place.location = moved.location;
            place.component = moved.component;
            if moved.per_primitive {
                place.decoration = Some(Decoration::flag(Kind::PerPrimitiveEXT));
            }
        }
        self.take_components(signature, element, place.location, place.component..place.component + place.lanes)?;
        Ok(place)
    }

    /// A render target has its location to itself, and its variable starts at the first component.
    fn place_target(&mut self, element: &Element) -> Result<Place> {
        self.take_components(Signature::Output, element, element.register, 0..4)?;
        let is_swizzled = self.target_swizzle(Signature::Output, element).is_some();
        let mut place = Place {
            location: element.register,
            component: 0,
            lanes: if is_swizzled { 4 } else { element.first_column + element.columns },
            first_lane: element.first_column,
            decoration: None,
        };
        if self.options.pipeline.dual_source_blending && place.location == 1 {
            place.location = 0;
            place.decoration = Some(Decoration::word(Kind::Index, 1));
            self.lifted.require("dualSrcBlend");
        }
        Ok(place)
    }

    fn take_components(
        &mut self,
        signature: Signature,
        element: &Element,
        location: u32,
        components: Range<u32>,
    ) -> Result<()> {
        let taken = &mut self.taken_components[signature as usize];
        for location in location..location.saturating_add(element.rows) {
            for component in components.clone() {
                let was_free = taken.insert((location, component));
                if !was_free {
                    let cause = format!("{} shares location {location} with another element", element.name);
                    return Err(Error::malformed(cause));
                }
            }
        }
        Ok(())
    }

    /// The swizzle of a render target, unless it changes nothing.
    pub(super) fn target_swizzle(&self, signature: Signature, element: &Element) -> Option<[u8; 4]> {
        if (self.shader.stage, signature, element.system) != (Stage::Pixel, Signature::Output, SystemValue::Target) {
            return None;
        }
        let pipeline = &self.options.pipeline;
        let target = if pipeline.dual_source_blending { 0 } else { element.register as usize };
        pipeline.target_swizzles.get(target).copied().filter(|&swizzle| swizzle != [0, 1, 2, 3])
    }

    /// Patch constants, primitives and streams reuse register numbers, but need locations of their own.
    fn first_location(&self, signature: Signature, element: &Element) -> u32 {
        let shader = self.shader;
        match signature {
            Signature::Patch => {
                self.options.pipeline.first_patch_location.unwrap_or_else(|| shader.first_patch_location())
            }
            Signature::Output if shader.stage == Stage::Geometry => {
                // The stream that is rasterized comes first, so that the pixel shader finds its registers.
                let order = |stream| (stream != self.options.pipeline.rasterized_stream, stream);
                (0..STREAMS)
                    .filter(|&stream| order(stream) < order(element.stream))
                    .map(|stream| register_end(&shader.outputs, stream))
                    .sum()
            }
            _ => 0,
        }
    }

    fn decorate_varying(
        &mut self,
        module: &mut Module,
        signature: Signature,
        element: &Element,
        varying: Varying,
    ) -> Result<()> {
        let variable = varying.variable;
        match (self.shader.stage, signature) {
            (Stage::Mesh, Signature::Patch) => module.decorate(variable, Decoration::flag(Kind::PerPrimitiveEXT)),
            (_, Signature::Patch) => module.decorate(variable, Decoration::flag(Kind::Patch)),
            (Stage::Pixel, Signature::Input) => {
                if element.is_per_vertex {
                    self.require(Feature::Barycentrics, "GetAttributeAtVertex")?;
                }
                interpolation_of(element, varying.component).decorate(module, variable);
            }
            (_, Signature::Input) => {}
            (_, Signature::Output) => self.decorate_stream(module, element, variable)?,
        }
        Ok(())
    }
}

/// How an input of a pixel shader varies, given the type of its variable's components.
fn interpolation_of(element: &Element, component: Type) -> Interpolation {
    // Barycentrics say by their built-in whether they are linear, and are never flat.
    let is_barycentric = element.system == SystemValue::Barycentrics;
    if element.is_per_vertex {
        return Interpolation::PerVertex;
    }
    if component != Type::F32 || (element.interpolation == FLAT && !is_barycentric) {
        return Interpolation::Flat;
    }
    let is_linear = !is_barycentric && element.is_linear();
    let point = match element.interpolation {
        CENTROID | LINEAR_CENTROID => Point::Centroid,
        SAMPLE | LINEAR_SAMPLE => Point::Sample,
        _ => Point::Center,
    };
    Interpolation::Smooth { is_linear, point }
}
