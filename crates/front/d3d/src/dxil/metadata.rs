//! The entry points and resources that the metadata declares.

mod entries;
mod node;
mod resources;
mod signature;

use relume_ir::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::entries::is_name_of;
pub(super) use self::entries::{Entries, Entry};
use self::node::Node;
pub(super) use self::resources::{CLASSES, Resource, annotated_view, bound_range};
use super::program::{Program, ValueId};
use crate::shader::{Class, Range, Stage};

// The fields of `dx.shaderModel`.
const MODEL_NAME: usize = 0;
const MODEL_MINOR_VERSION: usize = 2;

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
    pub wide_ranges: FxHashSet<Range>,
}

pub(super) fn read(program: &Program) -> Result<(Declarations, Entries)> {
    let model = Node::named(program, "dx.shaderModel").next();
    let model = model.ok_or_else(|| Error::malformed("the module names no shader model"))?;
    let stage = stage_of_model(model.at(MODEL_NAME))?;
    let nodes: Vec<Node> = Node::named(program, "dx.entryPoints").collect();
    // In a library, the first entry has no function, and speaks for all.
    let &first = nodes.first().ok_or_else(|| Error::malformed("the module has no entry point"))?;
    let mut declarations = Declarations {
        minor_version: model.at(MODEL_MINOR_VERSION).number()?,
        has_native_16_bits: entries::flags(first) & entries::NATIVE_16_BIT_TYPES != 0,
        ..Declarations::default()
    };
    declarations.add_resources(first.at(entries::RESOURCES))?;
    Ok((declarations, Entries::new(nodes, stage)?))
}

/// A library has no stage.
fn stage_of_model(name: Node) -> Result<Option<Stage>> {
    Ok(Some(match name.text() {
        b"ps" => Stage::Pixel,
        b"vs" => Stage::Vertex,
        b"gs" => Stage::Geometry,
        b"hs" => Stage::Hull,
        b"ds" => Stage::Domain,
        b"cs" => Stage::Compute,
        b"ms" => Stage::Mesh,
        b"as" => Stage::Amplification,
        b"lib" => return Ok(None),
        _ => return Err(Error::unsupported(format!("the shader model {} is unknown", name.name()?))),
    }))
}
