//! The variables behind signature elements.

use std::ops::Range;

use relume_ir::spirv::Decoration::{self as Kind, Centroid, Flat, NoPerspective, Sample};
use relume_ir::spirv::{BuiltIn, ExecutionMode, StorageClass};
use relume_ir::{Decoration, Error, ErrorKind, Module, Result, Type, Value};
use relume_target::Feature;

use super::{Context, flag};
use crate::api::StreamOutput;
use crate::shader::interpolation::*;
use crate::shader::primitive::*;
use crate::shader::{Element, Signature, Stage, SystemValue};

/// Direct3D allows 8 clip and cull distances, and 32 control points.
const MAX_DISTANCES: u32 = 32;
const MAX_POINTS: u32 = 1024;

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

impl<'s> Context<'s> {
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
                self.interface.push(twin);
                Varying { twin: Some(twin), ..self.declare_built_in(module, signature, index, built_in)? }
            }
            Some(built_in) => self.declare_built_in(module, signature, index, built_in)?,
            None => self.declare_located(module, signature, element)?,
        };
        self.decorate_varying(module, signature, element, varying)?;
        self.varyings[signature as usize][index] = Some(varying);
        self.interface.push(varying.variable);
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
            Layer if feeds_rasterizer => BuiltIn::Layer,
            Viewport if feeds_rasterizer => BuiltIn::ViewportIndex,
            PrimitiveId if is_output && matches!(stage, Stage::Geometry | Stage::Mesh) => BuiltIn::PrimitiveId,
            CullPrimitive if stage == Stage::Mesh => BuiltIn::CullPrimitiveEXT,
            ShadingRate if feeds_rasterizer => {
                self.require(Feature::ShadingRate, "SV_ShadingRate")?;
                BuiltIn::PrimitiveShadingRateKHR
            }
            Barycentrics if stage == Stage::Pixel && !is_output => {
                self.require(Feature::Barycentrics, "SV_Barycentrics")?;
                if matches!(element.interpolation, LINEAR | LINEAR_CENTROID | LINEAR_SAMPLE) {
                    BuiltIn::BaryCoordNoPerspKHR
                } else {
                    BuiltIn::BaryCoordKHR
                }
            }
            Coverage if writes_pixel => BuiltIn::SampleMask,
            Depth | DepthLessEqual | DepthGreaterEqual if writes_pixel => {
                self.add_mode(ExecutionMode::DepthReplacing);
                match element.system {
                    DepthLessEqual => self.add_mode(ExecutionMode::DepthLess),
                    DepthGreaterEqual => self.add_mode(ExecutionMode::DepthGreater),
                    _ => {}
                }
                BuiltIn::FragDepth
            }
            StencilRef if writes_pixel => {
                self.require(Feature::StencilExport, "SV_StencilRef")?;
                self.add_mode(ExecutionMode::StencilRefReplacingEXT);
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
        let element = &self.shader.elements(signature)[index];
        let row = |component, lanes| (component, lanes, Shape::Rows { is_array: false, lanes, first: 0 });
        let (component, length, shape) = match built_in {
            BuiltIn::Position => row(Type::F32, 4),
            BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => row(Type::F32, 3),
            BuiltIn::FragDepth => row(Type::F32, 1),
            BuiltIn::CullPrimitiveEXT => row(Type::BOOL, 1),
            BuiltIn::SampleMask => (Type::U32, 1, Shape::Scalars { first: 0 }),
            BuiltIn::TessLevelOuter => (Type::F32, 4, Shape::Scalars { first: element.semantic_index.min(3) }),
            BuiltIn::TessLevelInner => (Type::F32, 2, Shape::Scalars { first: element.semantic_index.min(1) }),
            BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                let total = |elements: &[Element]| -> u32 {
                    let is_alike = |other: &&Element| (other.system, other.stream) == (element.system, element.stream);
                    elements.iter().filter(is_alike).map(|other| other.rows * other.columns).sum()
                };
                let elements = self.shader.elements(signature);
                if total(elements) > MAX_DISTANCES {
                    return Err(Error::limit(format!("there are more than {MAX_DISTANCES} clip or cull distances")));
                }
                (Type::F32, total(elements), Shape::Scalars { first: total(&elements[..index]) })
            }
            _ => row(Type::U32, 1),
        };
        let mut ty = match shape {
            Shape::Rows { .. } => module.types.vector(component, length),
            Shape::Scalars { .. } => module.array_type(component, length),
        };
        let vertices = self.array_length(signature, element)?;
        if let Some(vertices) = vertices {
            ty = module.array_type(ty, vertices);
        }
        let variable = self.built_in(module, built_in, self.storage(signature), ty);
        if module.types.pointee(module.values.ty(variable)).map(|(_, pointee)| pointee) != Some(ty) {
            return Err(Error::malformed(format!("two signature elements disagree about {built_in:?}")));
        }
        if built_in == BuiltIn::Position && signature == Signature::Output && self.options.pipeline.invariant_position {
            module.decorate(variable, flag(Kind::Invariant));
        }
        Ok(Varying { variable, component, is_arrayed: vertices.is_some(), shape, twin: None })
    }

    fn declare_located(&mut self, module: &mut Module, signature: Signature, element: &Element) -> Result<Varying> {
        if element.register == u32::MAX {
            return Err(Error::malformed(format!("the signature element {} has no register", element.name)));
        }
        let stage = self.shader.stage;
        let pipeline = &self.options.pipeline;
        let mut location = element.register.saturating_add(self.first_location(signature, element));
        let mut first_component = element.first_column;
        let mut shape = (element.columns, 0);
        let mut decorations = Vec::new();
        let moved = pipeline.input_locations.iter().find(|input| element.has_semantic(&input.semantic, input.index));
        if let Some(input) = moved.filter(|_| signature == Signature::Input) {
            (location, first_component) = (input.location, input.component);
            if first_component.saturating_add(element.columns) > 4 {
                return Err(Error::new(ErrorKind::Options, format!("{} does not fit in its location", element.name)));
            }
            decorations.extend(input.per_primitive.then_some(flag(Kind::PerPrimitiveEXT)));
        }
        let is_target = (stage, signature) == (Stage::Pixel, Signature::Output);
        let components = if is_target { 0..4 } else { first_component..first_component + element.columns };
        self.take_components(signature, element, location, components)?;
        if is_target {
            if pipeline.dual_source_blending && location == 1 {
                location = 0;
                decorations.push(Decoration::word(Kind::Index, 1));
                self.lifted.require("dualSrcBlend");
            }
            let is_swizzled = self.target_swizzle(signature, element).is_some();
            shape = (if is_swizzled { 4 } else { element.first_column + element.columns }, element.first_column);
            first_component = 0;
        }
        decorations.push(Decoration::word(Kind::Location, location));
        decorations.extend((first_component != 0).then_some(Decoration::word(Kind::Component, first_component)));
        let (lanes, first) = shape;
        let mut ty = module.types.vector(element.ty, lanes);
        let vertices = self.array_length(signature, element)?;
        for length in [Some(element.rows).filter(|&rows| rows > 1), vertices].into_iter().flatten() {
            ty = module.array_type(ty, length);
        }
        let name = format!("{}{}", element.name, element.semantic_index);
        Ok(Varying {
            variable: module.add_global(self.storage(signature), ty, &name, &decorations),
            component: element.ty,
            is_arrayed: vertices.is_some(),
            shape: Shape::Rows { is_array: element.rows > 1, lanes, first },
            twin: None,
        })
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
            if !components.clone().all(|component| taken.insert((location, component))) {
                return Err(Error::malformed(format!(
                    "{} shares location {location} with another element",
                    element.name
                )));
            }
        }
        Ok(())
    }

    /// The swizzle of a render target, unless it changes nothing.
    pub(super) fn target_swizzle(&self, signature: Signature, element: &Element) -> Option<[u8; 4]> {
        let is_target =
            (self.shader.stage, signature, element.system) == (Stage::Pixel, Signature::Output, SystemValue::Target);
        let pipeline = &self.options.pipeline;
        let target = if pipeline.dual_source_blending { 0 } else { element.register as usize };
        pipeline.target_swizzles.get(target).copied().filter(|&swizzle| is_target && swizzle != [0, 1, 2, 3])
    }

    /// Patch constants, primitives and streams reuse register numbers, but need locations of their own.
    fn first_location(&self, signature: Signature, element: &Element) -> u32 {
        let shader = self.shader;
        let end = |elements: &[Element], stream: u32| {
            let located = elements.iter().filter(|other| other.stream == stream && other.register != u32::MAX);
            located.map(|other| other.register + other.rows).max().unwrap_or(0)
        };
        match signature {
            Signature::Patch => {
                let points = if shader.stage == Stage::Domain { &shader.inputs } else { &shader.outputs };
                self.options.pipeline.first_patch_location.unwrap_or_else(|| end(points, 0))
            }
            Signature::Output if shader.stage == Stage::Geometry => {
                let order = |stream| (stream != self.options.pipeline.rasterized_stream, stream);
                (0..4)
                    .filter(|&stream| order(stream) < order(element.stream))
                    .map(|stream| end(&shader.outputs, stream))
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
        let is_barycentric = element.system == SystemValue::Barycentrics;
        let flags: &[Kind] = match (self.shader.stage, signature, element.interpolation) {
            (Stage::Mesh, Signature::Patch, _) => &[Kind::PerPrimitiveEXT],
            (_, Signature::Patch, _) => &[Kind::Patch],
            (Stage::Pixel, Signature::Input, _) if element.is_per_vertex => {
                self.require(Feature::Barycentrics, "GetAttributeAtVertex")?;
                &[Kind::PerVertexKHR]
            }
            (Stage::Pixel, Signature::Input, mode) => match mode {
                _ if varying.component != Type::F32 => &[Flat],
                CENTROID | LINEAR_CENTROID if is_barycentric => &[Centroid],
                SAMPLE | LINEAR_SAMPLE if is_barycentric => &[Sample],
                _ if is_barycentric => &[],
                FLAT => &[Flat],
                CENTROID => &[Centroid],
                LINEAR => &[NoPerspective],
                LINEAR_CENTROID => &[NoPerspective, Centroid],
                SAMPLE => &[Sample],
                LINEAR_SAMPLE => &[NoPerspective, Sample],
                _ => &[],
            },
            _ => &[],
        };
        flags.iter().for_each(|&kind| module.decorate(varying.variable, flag(kind)));
        if signature == Signature::Output {
            self.decorate_stream(module, element, varying.variable)?;
        }
        Ok(())
    }

    fn decorate_stream(&mut self, module: &mut Module, element: &Element, variable: Value) -> Result<()> {
        if element.stream != 0 {
            self.require(Feature::TransformFeedback, "a geometry stream")?;
            module.decorate(variable, Decoration::word(Kind::Stream, element.stream));
        }
        if !matches!(self.shader.stage, Stage::Vertex | Stage::Domain | Stage::Geometry) {
            return Ok(());
        }
        let Some(capture) = self.capture_of(element)? else { return Ok(()) };
        self.require(Feature::TransformFeedback, "stream output")?;
        self.add_mode(ExecutionMode::Xfb);
        let words =
            [(Kind::XfbBuffer, capture.buffer), (Kind::XfbStride, capture.stride), (Kind::Offset, capture.offset)];
        words.into_iter().for_each(|(kind, word)| module.decorate(variable, Decoration::word(kind, word)));
        Ok(())
    }

    /// Where the first row of an element goes. Vulkan captures whole variables, so the other rows have to follow it.
    fn capture_of(&self, element: &Element) -> Result<Option<&'s StreamOutput>> {
        let row_of = |output: &StreamOutput| output.index.wrapping_sub(element.semantic_index);
        let mut rows =
            Vec::from_iter(
                self.options.pipeline.stream_outputs.iter().filter(|output| {
                    element.has_row(&output.semantic, output.index) && output.stream == element.stream
                }),
            );
        rows.sort_by_key(|output| output.index);
        let Some(&first) = rows.first() else { return Ok(None) };
        let follows = |(row, output): (u32, &&StreamOutput)| {
            let offset = first.offset.wrapping_add(row * 4 * element.columns);
            (row_of(output), output.buffer, output.offset) == (row, first.buffer, offset)
        };
        let is_distance = matches!(element.system, SystemValue::ClipDistance | SystemValue::CullDistance);
        let is_alike = |other: &&Element| (other.system, other.stream) == (element.system, element.stream);
        let shares_variable = is_distance && self.shader.outputs.iter().filter(is_alike).count() > 1;
        if shares_variable || rows.len() != element.rows as usize || !(0..).zip(&rows).all(follows) {
            return Err(Error::unsupported(format!("stream output takes {} once and as a whole", element.name)));
        }
        Ok(Some(first))
    }
}
