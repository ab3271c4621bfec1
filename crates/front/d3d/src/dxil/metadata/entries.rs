//! The entry points: their names, their stages, and what each stage declares about itself.

use relume_ir::{Error, ErrorKind, Result};

use super::node::Node;
use super::signature;
use crate::api::{Export, WaveSizes};
use crate::describe;
use crate::dxil::program::{Metadata, Program};
use crate::shader::{Properties, Shader, Signature, Stage};

/// Each entry point of a library is lifted on its own.
const MAX_ENTRY_POINTS: usize = 4096;
/// Exports may share their signatures, so the size of the input does not bound what is copied.
const MAX_EXPORTED_ELEMENTS: usize = 16384;

// The fields of an entry point.
const FUNCTION: usize = 0;
const NAME: usize = 1;
const SIGNATURES: usize = 2;
pub const RESOURCES: usize = 3;
const PROPERTIES: usize = 4;

// The tags of its properties.
const FLAGS: u64 = 0;
const GEOMETRY: u64 = 1;
const DOMAIN: u64 = 2;
const HULL: u64 = 3;
const THREADS: u64 = 4;
const SHADER_KIND: u64 = 8;
const MESH: u64 = 9;
const AMPLIFICATION: u64 = 10;
const WAVE_SIZE: u64 = 11;
const WAVE_SIZE_RANGE: u64 = 23;

// Its flags.
const EARLY_DEPTH_TEST: u64 = 1 << 3;
pub const NATIVE_16_BIT_TYPES: u64 = 1 << 23;

/// The shader kind of a work graph's node.
const NODE_KIND: u32 = 15;

pub struct Entry {
    pub shader: Shader,
    /// A hull shader that passes its control points through has none.
    pub function: Option<usize>,
    pub patch_function: Option<usize>,
}

pub struct Entries {
    nodes: Vec<Option<Metadata>>,
    /// The stage that the shader model gives them, unless it is a library.
    stage: Option<Stage>,
}

impl Entries {
    pub(super) fn new(mut nodes: Vec<Node>, stage: Option<Stage>) -> Result<Self> {
        match stage {
            Some(_) => nodes.truncate(1),
            None => nodes.retain(|node| node.at(FUNCTION).function().is_some()),
        }
        if nodes.len() > MAX_ENTRY_POINTS {
            return Err(Error::limit(format!("the library has more than {MAX_ENTRY_POINTS} entry points")));
        }
        Ok(Self { nodes: nodes.iter().map(|node| node.data).collect(), stage })
    }

    pub fn is_library(&self) -> bool {
        self.stage.is_none()
    }

    fn node<'a>(&self, program: &'a Program, index: usize) -> Node<'a> {
        Node { program, data: self.nodes[index] }
    }

    /// The positions of all entry points, or of those exports of a library that have this name.
    pub(in crate::dxil) fn named(&self, program: &Program, wanted: Option<&str>) -> Result<Vec<usize>> {
        if self.nodes.is_empty() {
            return Err(Error::unsupported("the library has no entry point, only functions to link"));
        }
        match wanted {
            Some(wanted) if self.is_library() => self.find(program, wanted),
            _ => Ok((0..self.nodes.len()).collect()),
        }
    }

    fn find(&self, program: &Program, wanted: &str) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        let mut others = Vec::new();
        for index in 0..self.nodes.len() {
            let symbol = self.node(program, index).at(NAME).name()?;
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

    pub(in crate::dxil) fn exports(&self, program: &Program) -> Result<Vec<Export>> {
        let mut exports = Vec::new();
        let mut elements = 0;
        for index in 0..self.nodes.len() {
            let node = self.node(program, index);
            let mangled_name = node.at(NAME).name()?;
            let name = unmangled(&mangled_name).to_owned();
            if self.is_library() && kind_of_export(node)? == NODE_KIND {
                exports.push(Export { name, mangled_name, ..Export::default() });
                continue;
            }
            let shader = self.describe(program, index, None)?.shader;
            elements += shader.inputs.len() + shader.outputs.len() + shader.patch.len();
            if elements > MAX_EXPORTED_ELEMENTS {
                let cause = format!("the exports have more than {MAX_EXPORTED_ELEMENTS} signature elements");
                return Err(Error::limit(cause));
            }
            exports.push(describe::export(&shader, name, mangled_name));
        }
        Ok(exports)
    }

    /// An export has its plain name, unless `name` gives it another.
    pub(in crate::dxil) fn describe(&self, program: &Program, index: usize, name: Option<&str>) -> Result<Entry> {
        let node = self.node(program, index);
        let name = match name {
            _ if !self.is_library() => "main".to_owned(),
            Some(name) => name.to_owned(),
            None => unmangled(&node.at(NAME).name()?).to_owned(),
        };
        let stage = match self.stage {
            Some(stage) => stage,
            None => stage_of_export(node)?,
        };
        let function = node.at(FUNCTION).function();
        let attributes = function.map(|index| program.functions[index].attributes).unwrap_or_default();
        let properties = Properties {
            early_depth_test: flags(node) & EARLY_DEPTH_TEST != 0,
            denormals: attributes.denormals,
            waves_include_helpers: attributes.waves_include_helpers,
            ..Properties::default()
        };
        let elements = |which: Signature| signature::elements(node.at(SIGNATURES).at(which as usize));
        let shader = Shader {
            name,
            stage,
            properties,
            inputs: elements(Signature::Input)?,
            outputs: elements(Signature::Output)?,
            patch: elements(Signature::Patch)?,
        };
        let mut entry = Entry { shader, function, patch_function: None };
        for (tag, value) in node.at(PROPERTIES).tags() {
            entry.add_property(tag, value)?;
        }
        Ok(entry)
    }
}

impl Entry {
    fn add_property(&mut self, tag: Option<u64>, node: Node) -> Result<()> {
        let own = &mut self.shader.properties;
        match tag {
            Some(GEOMETRY) => {
                // The third is the mask of the streams, which the outputs tell too.
                [own.input_primitive, own.max_vertices, _, own.topology, own.instances] = node.numbers(0)?;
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
            Some(WAVE_SIZE | WAVE_SIZE_RANGE) => own.wave_sizes = Some(wave_sizes(node)?),
            _ => {}
        }
        Ok(())
    }
}

/// The least size comes first. The greatest and the preferred one may be missing, or 0.
fn wave_sizes(node: Node) -> Result<WaveSizes> {
    let min = node.at(0).number()?;
    let max = node.at(1).number().unwrap_or(0).max(min);
    let preferred = match node.at(2).number() {
        Ok(0) | Err(_) => None,
        Ok(size) => Some(size),
    };
    Ok(WaveSizes { min, max, preferred })
}

pub(super) fn flags(entry: Node) -> u64 {
    entry.at(PROPERTIES).tag(FLAGS).and_then(Node::bits).unwrap_or(0)
}

fn no_stage() -> Error {
    Error::malformed("an entry point has no stage")
}

fn kind_of_export(entry: Node) -> Result<u32> {
    entry.at(PROPERTIES).tag(SHADER_KIND).ok_or_else(no_stage)?.number()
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
pub fn is_name_of(name: &str, symbol: &str) -> bool {
    name == unmangled(symbol) || name.trim_start_matches('\x01') == symbol.trim_start_matches('\x01')
}
