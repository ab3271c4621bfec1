//! The entry points and resources that the metadata declares.

use relume_ir::{Error, ErrorKind, Result, Type};
use rustc_hash::FxHashMap;

use super::program::{Definition, Metadata, Program, ValueId};
use crate::api::Export;
use crate::describe;
use crate::shader::{Class, Element, MAX_ELEMENTS, Properties, Range, ResourceKind, Shader, Stage, SystemValue, View};

/// Each entry point of a library is lifted on its own.
const MAX_ENTRY_POINTS: usize = 4096;
/// Exports may share their signatures, so the size of the input does not bound what is copied.
const MAX_EXPORTED_ELEMENTS: usize = 16384;
const MAX_TAGS: usize = 64;
const MAX_NAME_BYTES: usize = 4096;

/// DXIL's order of the classes, in the metadata and in handles.
pub(super) const CLASSES: [Class; 4] = [Class::Srv, Class::Uav, Class::Cbv, Class::Sampler];

// The fields of an entry point's node.
const ENTRY_FUNCTION: usize = 0;
const ENTRY_NAME: usize = 1;
const ENTRY_SIGNATURES: usize = 2;
const ENTRY_RESOURCES: usize = 3;
const ENTRY_PROPERTIES: usize = 4;

// The flags among its properties.
const EARLY_DEPTH_TEST: u64 = 1 << 3;
const NATIVE_16_BIT_TYPES: u64 = 1 << 23;

/// What holds for all entry points of a module.
#[derive(Debug, Default)]
pub(super) struct Declarations {
    pub minor_version: u32,
    /// If this is not set, `half` and `i16` are minimum-precision types, which take 32 bits in memory.
    pub has_native_16_bits: bool,
    /// By class and id.
    pub resources: FxHashMap<(Class, u32), Resource>,
    /// The resources of a library, by their global variable.
    pub symbols: FxHashMap<ValueId, (Class, u32)>,
    /// The typed views that hold 64-bit integers.
    pub wide_ranges: rustc_hash::FxHashSet<Range>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Resource {
    pub range: Range,
    pub view: View,
}

pub(super) struct Entry {
    pub shader: Shader,
    /// A hull shader that passes its control points through has none.
    pub function: Option<usize>,
    pub patch_function: Option<usize>,
}

/// A piece of metadata, or null. Fields that are missing read as null.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    program: &'a Program,
    data: Option<Metadata>,
}

impl<'a> Node<'a> {
    fn named(program: &'a Program, name: &str) -> impl Iterator<Item = Node<'a>> {
        let found = program.named_metadata.iter().find(|(known, _)| program.text(*known) == name.as_bytes());
        let ids = found.map_or(&[][..], |&(_, ids)| program.list(ids));
        ids.iter().map(move |&id| Node { program, data: program.metadata.get(id as usize).copied() })
    }

    fn ids(self) -> &'a [u32] {
        match self.data {
            Some(Metadata::Node(items)) => self.program.list(items),
            _ => &[],
        }
    }

    fn at(self, index: usize) -> Node<'a> {
        let id = self.ids().get(index).and_then(|id| id.checked_sub(1));
        Node { data: id.and_then(|id| self.program.metadata.get(id as usize).copied()), ..self }
    }

    fn items(self) -> impl Iterator<Item = Node<'a>> {
        (0..self.ids().len()).map(move |index| self.at(index))
    }

    fn tags(self) -> impl Iterator<Item = (Option<u64>, Node<'a>)> {
        (0..MAX_TAGS.min(self.ids().len() / 2)).map(move |pair| (self.at(2 * pair).bits(), self.at(2 * pair + 1)))
    }

    fn tag(self, wanted: u64) -> Option<Node<'a>> {
        self.tags().find(|&(tag, _)| tag == Some(wanted)).map(|(_, value)| value)
    }

    fn value(self) -> Option<ValueId> {
        match self.data {
            Some(Metadata::Value(id)) => Some(id),
            _ => None,
        }
    }

    fn bits(self) -> Option<u64> {
        self.program.literal(None, self.value()?)
    }

    fn number(self) -> Result<u32> {
        self.bits().map(|bits| bits as u32).ok_or_else(|| Error::malformed("the metadata lacks a number"))
    }

    fn numbers<const N: usize>(self, first: usize) -> Result<[u32; N]> {
        let mut numbers = [0; N];
        for (index, number) in numbers.iter_mut().enumerate() {
            *number = self.at(first + index).number()?;
        }
        Ok(numbers)
    }

    fn text(self) -> &'a [u8] {
        match self.data {
            Some(Metadata::Text(text)) => self.program.text(text),
            _ => &[],
        }
    }

    fn name(self) -> Result<String> {
        if self.text().len() > MAX_NAME_BYTES {
            return Err(Error::limit(format!("a name is longer than {MAX_NAME_BYTES} bytes")));
        }
        Ok(String::from_utf8_lossy(self.text()).replace('\0', "\u{fffd}"))
    }

    fn function(self) -> Option<usize> {
        match self.program.values.get(self.value()? as usize)?.definition {
            Definition::Function(index) => Some(index as usize),
            _ => None,
        }
    }
}

/// The nodes of the entry points, and the stage that the shader model gives them unless it is a library.
pub(super) struct Entries {
    nodes: Vec<Option<Metadata>>,
    stage: Option<Stage>,
}

pub(super) fn read(program: &Program) -> Result<(Declarations, Entries)> {
    let model = Node::named(program, "dx.shaderModel")
        .next()
        .ok_or_else(|| Error::malformed("the module names no shader model"))?;
    let stage = match model.at(0).text() {
        b"ps" => Some(Stage::Pixel),
        b"vs" => Some(Stage::Vertex),
        b"gs" => Some(Stage::Geometry),
        b"hs" => Some(Stage::Hull),
        b"ds" => Some(Stage::Domain),
        b"cs" => Some(Stage::Compute),
        b"ms" => Some(Stage::Mesh),
        b"as" => Some(Stage::Amplification),
        b"lib" => None,
        _ => return Err(Error::unsupported(format!("the shader model {} is unknown", model.at(0).name()?))),
    };
    let mut nodes: Vec<Node> = Node::named(program, "dx.entryPoints").collect();
    let &first = nodes.first().ok_or_else(|| Error::malformed("the module has no entry point"))?;
    let mut declarations = Declarations {
        minor_version: model.at(2).number()?,
        has_native_16_bits: flags(first) & NATIVE_16_BIT_TYPES != 0,
        ..Declarations::default()
    };
    for (class, list) in CLASSES.into_iter().zip(first.at(ENTRY_RESOURCES).items()) {
        for node in list.items() {
            declarations.add_resource(class, node)?;
        }
    }
    match stage {
        Some(_) => nodes.truncate(1),
        None => nodes.retain(|node| node.at(ENTRY_FUNCTION).function().is_some()),
    }
    if nodes.len() > MAX_ENTRY_POINTS {
        return Err(Error::limit(format!("the library has more than {MAX_ENTRY_POINTS} entry points")));
    }
    Ok((declarations, Entries { nodes: nodes.iter().map(|node| node.data).collect(), stage }))
}

fn flags(entry: Node) -> u64 {
    const FLAGS: u64 = 0;
    entry.at(ENTRY_PROPERTIES).tag(FLAGS).and_then(Node::bits).unwrap_or(0)
}

impl Declarations {
    /// The fields of a resource are its id, symbol, name, space, first register and count. Those of its class follow,
    /// and then a list of tags.
    fn add_resource(&mut self, class: Class, node: Node) -> Result<()> {
        const ELEMENT_TYPE: u64 = 0;
        const STRIDE: u64 = 1;
        const HAS_WIDE_ATOMICS: u64 = 3;
        let [space, first, count] = node.numbers(3)?;
        let range = Range { class, space, first, count };
        let mut view = match class {
            Class::Cbv => View { size: node.at(6).number()?, ..View::new(class, ResourceKind::ConstantBuffer) },
            Class::Sampler => View::new(class, ResourceKind::Sampler),
            Class::Srv | Class::Uav => View::new(class, resource_kind(node.at(6).number()?)?),
        };
        if class == Class::Uav {
            let [is_coherent, _, is_ordered] = node.numbers(7)?;
            view.is_coherent = is_coherent != 0;
            view.is_rasterizer_ordered = is_ordered != 0;
        }
        for (tag, value) in node.at(if class == Class::Uav { 10 } else { 8 }).tags() {
            match tag {
                Some(ELEMENT_TYPE) => view.component = component_type(value.number()?),
                Some(STRIDE) => view.size = value.number()?,
                Some(HAS_WIDE_ATOMICS) if value.number()? != 0 => {
                    self.wide_ranges.insert(range);
                }
                _ => {}
            }
        }
        let key = (class, node.at(0).number()?);
        self.resources.insert(key, Resource { range, view });
        if let Some(symbol) = node.at(1).value() {
            let variable = match node.program.value(None, symbol)?.definition {
                Definition::Variable { .. } => symbol,
                Definition::Cast(variable) => variable,
                _ => return Ok(()),
            };
            self.symbols.insert(variable, key);
        }
        Ok(())
    }
}

pub(super) fn resource_kind(code: u32) -> Result<ResourceKind> {
    use ResourceKind::*;
    /// A `tbuffer`, number 15, is read as a typed buffer.
    #[rustfmt::skip]
    const KINDS: [ResourceKind; 18] = [
        Texture1D, Texture2D, Texture2DMs, Texture3D, TextureCube, Texture1DArray, Texture2DArray, Texture2DMsArray,
        TextureCubeArray, TypedBuffer, RawBuffer, StructuredBuffer, ConstantBuffer, Sampler, TypedBuffer,
        AccelerationStructure, Feedback2D, Feedback2DArray,
    ];
    let kind = KINDS.get((code as usize).wrapping_sub(1)).copied();
    kind.ok_or_else(|| Error::unsupported(format!("resource kind {code} is unknown")))
}

/// The view that the constant of an `AnnotateHandle` describes.
pub(super) fn annotated_view([basic, detail]: [u32; 2]) -> Result<View> {
    const IS_UAV: u32 = 1 << 12;
    const IS_RASTERIZER_ORDERED: u32 = 1 << 13;
    const IS_COHERENT: u32 = 1 << 14;
    const TBUFFER: u32 = 15;
    let kind = resource_kind(basic & 0xff)?;
    let class = match kind {
        ResourceKind::ConstantBuffer => Class::Cbv,
        ResourceKind::Sampler => Class::Sampler,
        _ if basic & IS_UAV != 0 => Class::Uav,
        _ => Class::Srv,
    };
    let mut view = View::new(class, kind);
    view.is_coherent = basic & IS_COHERENT != 0;
    view.is_rasterizer_ordered = basic & IS_RASTERIZER_ORDERED != 0;
    match kind {
        ResourceKind::ConstantBuffer | ResourceKind::StructuredBuffer => view.size = detail,
        _ if basic & 0xff == TBUFFER => {}
        _ => {
            view.component = component_type(detail & 0xff);
            view.components = (detail >> 8) as u8;
        }
    }
    Ok(view)
}

/// The range that the constant of a `CreateHandleFromBinding` describes.
pub(super) fn bound_range([first, last, space, class]: [u32; 4]) -> Result<Range> {
    let unknown = || Error::malformed(format!("a binding has the unknown class {class}"));
    let class = *CLASSES.get(class as usize).ok_or_else(unknown)?;
    let count = if last == u32::MAX { last } else { (last + 1).saturating_sub(first) };
    Ok(Range { class, space, first, count })
}

/// The 32-bit type that holds a component. Doubles are pairs of words.
pub(super) fn component_type(code: u32) -> Type {
    match code {
        2 | 4 | 6 => Type::I32,
        8 | 9 | 11..=14 => Type::F32,
        _ => Type::U32,
    }
}

impl Entries {
    pub fn is_library(&self) -> bool {
        self.stage.is_none()
    }

    fn node<'a>(&self, program: &'a Program, index: usize) -> Node<'a> {
        Node { program, data: self.nodes[index] }
    }

    /// The positions of all entry points, or of those exports of a library that have this name.
    pub fn named(&self, program: &Program, wanted: Option<&str>) -> Result<Vec<usize>> {
        if self.nodes.is_empty() {
            return Err(Error::unsupported("the library has no entry point, only functions to link"));
        }
        let (None, Some(wanted)) = (self.stage, wanted) else { return Ok((0..self.nodes.len()).collect()) };
        let mut found = Vec::new();
        let mut others = Vec::new();
        for index in 0..self.nodes.len() {
            let symbol = self.node(program, index).at(ENTRY_NAME).name()?;
            if is_name_of(wanted, &symbol) {
                found.push(index);
            } else {
                others.push(unmangled(&symbol).to_owned());
            }
        }
        if found.is_empty() {
            return Err(Error::new(ErrorKind::Options, format!("there is no entry point {wanted:?}, only {others:?}")));
        }
        Ok(found)
    }

    pub fn exports(&self, program: &Program) -> Result<Vec<Export>> {
        let mut exports = Vec::new();
        let mut elements = 0;
        for index in 0..self.nodes.len() {
            let node = self.node(program, index);
            let mangled_name = node.at(ENTRY_NAME).name()?;
            let name = unmangled(&mangled_name).to_owned();
            if self.is_library() && kind_of_export(node)? == NODE_KIND {
                exports.push(Export { name, mangled_name, ..Export::default() });
                continue;
            }
            let shader = self.describe(program, index, None)?.shader;
            elements += shader.inputs.len() + shader.outputs.len() + shader.patch.len();
            if elements > MAX_EXPORTED_ELEMENTS {
                return Err(Error::limit(format!(
                    "the exports have more than {MAX_EXPORTED_ELEMENTS} signature elements"
                )));
            }
            exports.push(describe::export(&shader, name, mangled_name));
        }
        Ok(exports)
    }

    /// An export has its plain name, unless `name` gives it another.
    pub fn describe(&self, program: &Program, index: usize, name: Option<&str>) -> Result<Entry> {
        let node = self.node(program, index);
        let (name, stage) = match (self.stage, name) {
            (Some(stage), _) => ("main".to_owned(), stage),
            (None, Some(name)) => (name.to_owned(), stage_of_export(node)?),
            (None, None) => (unmangled(&node.at(ENTRY_NAME).name()?).to_owned(), stage_of_export(node)?),
        };
        let [inputs, outputs, patch] = [0, 1, 2].map(|index| signature(node.at(ENTRY_SIGNATURES).at(index)));
        let properties = Properties { early_depth_test: flags(node) & EARLY_DEPTH_TEST != 0, ..Properties::default() };
        let shader = Shader { name, stage, properties, inputs: inputs?, outputs: outputs?, patch: patch? };
        let mut entry = Entry { shader, function: node.at(ENTRY_FUNCTION).function(), patch_function: None };
        for (tag, value) in node.at(ENTRY_PROPERTIES).tags() {
            entry.add_property(tag, value)?;
        }
        if let Some(function) = entry.function {
            let attributes = node.program.functions[function].attributes;
            let properties = &mut entry.shader.properties;
            properties.denormals = attributes.denormals;
            properties.waves_include_helpers = attributes.waves_include_helpers;
        }
        Ok(entry)
    }
}

/// The kind of a work graph's node.
const NODE_KIND: u32 = 15;

fn no_stage() -> Error {
    Error::malformed("an entry point has no stage")
}

fn kind_of_export(entry: Node) -> Result<u32> {
    const SHADER_KIND: u64 = 8;
    entry.at(ENTRY_PROPERTIES).tag(SHADER_KIND).ok_or_else(no_stage)?.number()
}

fn stage_of_export(entry: Node) -> Result<Stage> {
    match kind_of_export(entry)? {
        NODE_KIND => Err(Error::unsupported("work graphs are not supported")),
        kind => Stage::from_kind(kind).ok_or_else(no_stage),
    }
}

/// `name` out of `\x01?name@@YAXXZ`.
fn unmangled(symbol: &str) -> &str {
    symbol.strip_prefix("\x01?").and_then(|rest| rest.split('@').next()).unwrap_or(symbol)
}

/// Whether a symbol has this name: plain, or mangled with or without LLVM's leading byte.
pub(crate) fn is_name_of(name: &str, symbol: &str) -> bool {
    name == unmangled(symbol) || name.trim_start_matches('\x01') == symbol.trim_start_matches('\x01')
}

impl Entry {
    fn add_property(&mut self, tag: Option<u64>, node: Node) -> Result<()> {
        const GEOMETRY: u64 = 1;
        const DOMAIN: u64 = 2;
        const HULL: u64 = 3;
        const THREADS: u64 = 4;
        const MESH: u64 = 9;
        const AMPLIFICATION: u64 = 10;
        const WAVE_SIZE: u64 = 11;
        const WAVE_SIZE_RANGE: u64 = 23;
        let own = &mut self.shader.properties;
        match tag {
            Some(GEOMETRY) => {
                [own.input_primitive, own.max_vertices, _, own.topology, own.instances] = node.numbers(0)?
            }
            Some(DOMAIN) => [own.domain, own.input_points] = node.numbers(0)?,
            Some(HULL) => {
                self.patch_function = node.at(0).function();
                [own.input_points, own.output_points, own.domain, own.partitioning, own.output_primitive] =
                    node.numbers(1)?;
                own.max_tess_factor = Some(f32::from_bits(node.at(6).number()?));
            }
            Some(THREADS) => own.threads = node.numbers(0)?,
            Some(MESH) => {
                own.threads = node.at(0).numbers(0)?;
                [own.max_vertices, own.max_primitives, own.topology] = node.numbers(1)?;
            }
            Some(AMPLIFICATION) => own.threads = node.at(0).numbers(0)?,
            Some(WAVE_SIZE | WAVE_SIZE_RANGE) => {
                let least = node.at(0).number()?;
                own.wave_sizes = Some((least, least.max(node.at(1).number().unwrap_or(0))));
                own.preferred_wave_size = node.at(2).number().ok().filter(|&size| size != 0);
            }
            _ => {}
        }
        Ok(())
    }
}

fn signature(list: Node) -> Result<Vec<Element>> {
    if list.ids().len() > MAX_ELEMENTS {
        return Err(Error::limit(format!("a signature has more than {MAX_ELEMENTS} elements")));
    }
    list.items().map(element).collect()
}

/// The fields of an element are its id, name, component type, semantic kind, semantic indices, interpolation, rows,
/// columns, register, first column and a list of tags.
fn element(node: Node) -> Result<Element> {
    use SystemValue::*;
    #[rustfmt::skip]
    const SEMANTICS: [SystemValue; 33] = [
        None, VertexId, InstanceId, Position, Layer, Viewport, ClipDistance, CullDistance, OutputControlPointId,
        DomainLocation, PrimitiveId, GsInstanceId, SampleIndex, IsFrontFace, Coverage, InnerCoverage, Target, Depth,
        DepthLessEqual, DepthGreaterEqual, StencilRef, DispatchThreadId, GroupId, GroupIndex, GroupThreadId, TessFactor,
        InsideTessFactor, ViewId, Barycentrics, ShadingRate, CullPrimitive, StartVertex, StartInstance,
    ];
    const STREAM: u64 = 0;
    let [component, semantic] = node.numbers(2)?;
    let [interpolation, rows, columns, register, first_column] = node.numbers(5)?;
    let unknown = || Error::unsupported(format!("semantic kind {semantic} is unknown"));
    Ok(Element {
        name: node.at(1).name()?,
        semantic_index: node.at(4).at(0).number().unwrap_or(0),
        system: *SEMANTICS.get(semantic as usize).ok_or_else(unknown)?,
        ty: component_type(component),
        interpolation,
        register,
        rows,
        first_column: if register == u32::MAX { 0 } else { first_column },
        columns,
        stream: node.at(10).tag(STREAM).map_or(Ok(0), Node::number)?,
        is_per_vertex: false,
    })
}
