//! Resources, as the metadata declares them and as the constants of shader model 6.6 describe them.

use relume_ir::{Error, Result, Type};

use super::Declarations;
use super::node::Node;
use crate::dxil::program::{Definition, ValueId};
use crate::shader::{Class, Range, ResourceKind, View};

/// DXIL's order of the classes, in the metadata and in handles.
pub const CLASSES: [Class; 4] = [Class::Srv, Class::Uav, Class::Cbv, Class::Sampler];

// The fields of every resource.
const ID: usize = 0;
const SYMBOL: usize = 1;
/// The first register and the count follow it.
const SPACE: usize = 3;
// Those that follow depend on its class.
const CBV_SIZE: usize = 6;
const VIEW_KIND: usize = 6;
const SRV_TAGS: usize = 8;
const UAV_IS_COHERENT: usize = 7;
const UAV_IS_ORDERED: usize = 9;
const UAV_TAGS: usize = 10;

// The tags of a view.
const ELEMENT_TYPE: u64 = 0;
const STRIDE: u64 = 1;
const HAS_WIDE_ATOMICS: u64 = 3;

/// The kind of a `tbuffer`, which is read as a typed buffer of words.
const TBUFFER: u32 = 15;

#[derive(Clone, Copy, Debug)]
pub struct Resource {
    pub range: Range,
    pub view: View,
}

impl Declarations {
    /// Adds one list for each class.
    pub(super) fn add_resources(&mut self, lists: Node) -> Result<()> {
        for (class, list) in CLASSES.into_iter().zip(lists.items()) {
            for node in list.items() {
                self.add_resource(class, node)?;
            }
        }
        Ok(())
    }

    fn add_resource(&mut self, class: Class, node: Node) -> Result<()> {
        let [space, first, count] = node.numbers(SPACE)?;
        let range = Range { class, space, first, count };
        let mut view = untagged_view(class, node)?;
        let tags = node.at(if class == Class::Uav { UAV_TAGS } else { SRV_TAGS });
        for (tag, value) in tags.tags() {
            match tag {
                Some(ELEMENT_TYPE) => view.component = component_type(value.number()?),
                Some(STRIDE) => view.size = value.number()?,
                Some(HAS_WIDE_ATOMICS) if value.number()? != 0 => {
                    self.wide_ranges.insert(range);
                }
                _ => {}
            }
        }
        let key = (class, node.at(ID).number()?);
        self.resources.insert(key, Resource { range, view });
        if let Some(variable) = variable_of(node.at(SYMBOL))? {
            self.symbols.insert(variable, key);
        }
        Ok(())
    }
}

/// What the fields of a resource say about it.
fn untagged_view(class: Class, node: Node) -> Result<View> {
    let kind = match class {
        Class::Cbv => ResourceKind::ConstantBuffer,
        Class::Sampler => ResourceKind::Sampler,
        Class::Srv | Class::Uav => resource_kind(node.at(VIEW_KIND).number()?)?,
    };
    let mut view = View::new(class, kind);
    if class == Class::Cbv {
        view.size = node.at(CBV_SIZE).number()?;
    }
    if class == Class::Uav {
        view.is_coherent = node.at(UAV_IS_COHERENT).number()? != 0;
        view.is_rasterizer_ordered = node.at(UAV_IS_ORDERED).number()? != 0;
    }
    Ok(view)
}

/// The global variable that the symbol of a resource is or is cast from. Only a library has one.
fn variable_of(symbol: Node) -> Result<Option<ValueId>> {
    let Some(id) = symbol.value() else { return Ok(None) };
    Ok(match symbol.program.value(None, id)?.definition {
        Definition::Variable { .. } => Some(id),
        Definition::Cast(variable) => Some(variable),
        _ => None,
    })
}

fn resource_kind(code: u32) -> Result<ResourceKind> {
    use ResourceKind::*;
    Ok(match code {
        1 => Texture1D,
        2 => Texture2D,
        3 => Texture2DMs,
        4 => Texture3D,
        5 => TextureCube,
        6 => Texture1DArray,
        7 => Texture2DArray,
        8 => Texture2DMsArray,
        9 => TextureCubeArray,
        10 | TBUFFER => TypedBuffer,
        11 => RawBuffer,
        12 => StructuredBuffer,
        13 => ConstantBuffer,
        14 => Sampler,
        16 => AccelerationStructure,
        17 => Feedback2D,
        18 => Feedback2DArray,
        _ => return Err(Error::unsupported(format!("resource kind {code} is unknown"))),
    })
}

/// The view that the constant of an `AnnotateHandle` describes. The first word has the kind in its low byte, and
/// flags. The second has a size, or a byte each for the type and the number of a texel's components.
pub fn annotated_view([basic, detail]: [u32; 2]) -> Result<View> {
    const IS_UAV: u32 = 1 << 12;
    const IS_RASTERIZER_ORDERED: u32 = 1 << 13;
    const IS_COHERENT: u32 = 1 << 14;
    let code = basic & 0xff;
    let kind = resource_kind(code)?;
    let class = match kind {
        ResourceKind::ConstantBuffer => Class::Cbv,
        ResourceKind::Sampler => Class::Sampler,
        _ if basic & IS_UAV != 0 => Class::Uav,
        _ => Class::Srv,
    };
    let mut view = View::new(class, kind);
    view.is_coherent = basic & IS_COHERENT != 0;
    view.is_rasterizer_ordered = basic & IS_RASTERIZER_ORDERED != 0;
    if matches!(kind, ResourceKind::ConstantBuffer | ResourceKind::StructuredBuffer) {
        view.size = detail;
    } else if code != TBUFFER {
        let [component, components, ..] = detail.to_le_bytes();
        view.component = component_type(component.into());
        view.components = components;
    }
    Ok(view)
}

/// The range that the constant of a `CreateHandleFromBinding` describes.
pub fn bound_range([first, last, space, class]: [u32; 4]) -> Result<Range> {
    let unknown = || Error::malformed(format!("a binding has the unknown class {class}"));
    let class = *CLASSES.get(class as usize).ok_or_else(unknown)?;
    Ok(Range::between(class, space, first, last))
}

/// The 32-bit type that holds a component of a texel or of a signature element. Doubles are pairs of words.
pub fn component_type(code: u32) -> Type {
    const I16: u32 = 2;
    const I32: u32 = 4;
    const I64: u32 = 6;
    const F16: u32 = 8;
    const F32: u32 = 9;
    const SNORM_F16: u32 = 11;
    const UNORM_F32: u32 = 14;
    match code {
        I16 | I32 | I64 => Type::I32,
        F16 | F32 | SNORM_F16..=UNORM_F32 => Type::F32,
        _ => Type::U32,
    }
}
