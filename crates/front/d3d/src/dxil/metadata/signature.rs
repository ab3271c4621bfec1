//! The signatures of an entry point.

use relume_ir::{Error, Result};

use super::node::Node;
use super::resources::component_type;
use crate::shader::SystemValue::{self, *};
use crate::shader::{Element, MAX_ELEMENTS, NO_REGISTER};

// The fields of an element.
const NAME: usize = 1;
const COMPONENT_TYPE: usize = 2;
const SEMANTIC_KIND: usize = 3;
const SEMANTIC_INDICES: usize = 4;
/// The rows, the columns, the register and the first column follow it.
const INTERPOLATION: usize = 5;
const TAGS: usize = 10;

const STREAM_TAG: u64 = 0;

/// In the order of their numbers.
#[rustfmt::skip]
const SEMANTIC_KINDS: [SystemValue; 33] = [
    None, VertexId, InstanceId, Position, Layer, Viewport, ClipDistance, CullDistance, OutputControlPointId,
    DomainLocation, PrimitiveId, GsInstanceId, SampleIndex, IsFrontFace, Coverage, InnerCoverage, Target, Depth,
    DepthLessEqual, DepthGreaterEqual, StencilRef, DispatchThreadId, GroupId, GroupIndex, GroupThreadId, TessFactor,
    InsideTessFactor, ViewId, Barycentrics, ShadingRate, CullPrimitive, StartVertex, StartInstance,
];

pub fn elements(list: Node) -> Result<Vec<Element>> {
    if list.items().len() > MAX_ELEMENTS {
        return Err(Error::limit(format!("a signature has more than {MAX_ELEMENTS} elements")));
    }
    list.items().map(element).collect()
}

fn element(node: Node) -> Result<Element> {
    let kind = node.at(SEMANTIC_KIND).number()?;
    let unknown = || Error::unsupported(format!("semantic kind {kind} is unknown"));
    let [interpolation, rows, columns, register, first_column] = node.numbers(INTERPOLATION)?;
    Ok(Element {
        name: node.at(NAME).name()?,
        semantic_index: node.at(SEMANTIC_INDICES).at(0).number().unwrap_or(0),
        system: *SEMANTIC_KINDS.get(kind as usize).ok_or_else(unknown)?,
        ty: component_type(node.at(COMPONENT_TYPE).number()?),
        interpolation,
        register,
        rows,
        first_column: if register == NO_REGISTER { 0 } else { first_column },
        columns,
        stream: node.at(TAGS).tag(STREAM_TAG).map_or(Ok(0), Node::number)?,
        is_per_vertex: false,
    })
}
