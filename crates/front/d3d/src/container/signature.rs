//! The signature parts, which are DXBC's only source of the types of inputs and outputs.

use relume_ir::{Error, Result, Type};

use super::{Container, Part};
use crate::shader::{Element, MAX_ELEMENTS, SystemValue};

const MAX_NAME_BYTES: usize = 1024;

/// Elements of one row each, without interpolation. Some have no register, such as the depth.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signatures {
    pub inputs: Vec<Element>,
    pub outputs: Vec<Element>,
    pub patch: Vec<Element>,
}

impl Container<'_> {
    pub fn signatures(&self) -> Result<Signatures> {
        let read = |tags| self.find(tags).map_or(Ok(Vec::new()), read_signature);
        Ok(Signatures {
            inputs: read(&[b"ISG1", b"ISGN"])?,
            outputs: read(&[b"OSG1", b"OSG5", b"OSGN"])?,
            patch: read(&[b"PSG1", b"PCSG"])?,
        })
    }
}

fn read_signature(part: Part) -> Result<Vec<Element>> {
    // The last letter of the tag tells the form. The newest adds a word for the minimum precision.
    let (has_stream, element_bytes) = match part.tag[3] {
        b'1' => (true, 32),
        b'5' => (true, 28),
        _ => (false, 24),
    };
    let [count, first] = part.words(0)?.map(|word| word as usize);
    if count > MAX_ELEMENTS {
        return Err(Error::limit(format!("a signature has more than {MAX_ELEMENTS} elements")).at(part.place(0)));
    }
    let mut elements = Vec::with_capacity(count);
    for index in 0..count {
        let offset = first.saturating_add(index * element_bytes);
        elements.push(read_element(part, offset, has_stream).map_err(|error| error.at(part.place(offset)))?);
    }
    Ok(elements)
}

fn read_element(part: Part, mut offset: usize, has_stream: bool) -> Result<Element> {
    let mut stream = 0;
    if has_stream {
        stream = part.word(offset)?;
        offset += 4;
    }
    let [name, semantic_index, system, component, register, masks] = part.words(offset)?;
    let name = read_name(part, name as usize)?;
    // The second byte has the components that are used, which the declarations tell too.
    let mask = masks & 0xf;
    let first_column = if mask == 0 { 0 } else { mask.trailing_zeros() };
    let last_column = mask.checked_ilog2().unwrap_or(0);
    Ok(Element {
        system: system_value(system, &name)?,
        name,
        semantic_index,
        ty: component_type(component)?,
        register,
        first_column,
        columns: last_column - first_column + 1,
        stream,
        ..Element::default()
    })
}

fn read_name(part: Part, offset: usize) -> Result<String> {
    let rest = part.data.get(offset..).unwrap_or_default();
    let length = rest.iter().take(MAX_NAME_BYTES).position(|&byte| byte == 0);
    let length = length.ok_or_else(|| Error::malformed("the name of a signature element has no end"))?;
    Ok(String::from_utf8_lossy(&rest[..length]).into_owned())
}

/// Values of 16 bits cross stages as 32.
fn component_type(code: u32) -> Result<Type> {
    const UNKNOWN: u32 = 0;
    const U32: u32 = 1;
    const I32: u32 = 2;
    const F32: u32 = 3;
    const U16: u32 = 4;
    const I16: u32 = 5;
    const F16: u32 = 6;
    match code {
        UNKNOWN | U32 | U16 => Ok(Type::U32),
        I32 | I16 => Ok(Type::I32),
        F32 | F16 => Ok(Type::F32),
        _ => Err(Error::unsupported(format!("component type {code} in a signature"))),
    }
}

fn system_value(code: u32, name: &str) -> Result<SystemValue> {
    use SystemValue::*;
    // FXC leaves the code of a pixel shader's outputs at 0.
    const BY_NAME: [(&str, SystemValue); 6] = [
        ("SV_Target", Target),
        ("SV_Depth", Depth),
        ("SV_Coverage", Coverage),
        ("SV_DepthGreaterEqual", DepthGreaterEqual),
        ("SV_DepthLessEqual", DepthLessEqual),
        ("SV_StencilRef", StencilRef),
    ];
    Ok(match code {
        0 => BY_NAME.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map_or(None, |&(_, value)| value),
        1 => Position,
        2 => ClipDistance,
        3 => CullDistance,
        4 => Layer,
        5 => Viewport,
        6 => VertexId,
        7 => PrimitiveId,
        8 => InstanceId,
        9 => IsFrontFace,
        10 => SampleIndex,
        // Each domain has codes of its own.
        11 | 13 | 15 | 16 => TessFactor,
        12 | 14 => InsideTessFactor,
        23 => Barycentrics,
        24 => ShadingRate,
        25 => CullPrimitive,
        64 => Target,
        65 => Depth,
        66 => Coverage,
        67 => DepthGreaterEqual,
        68 => DepthLessEqual,
        69 => StencilRef,
        70 => InnerCoverage,
        other => return Err(Error::unsupported(format!("system value {other} is unknown"))),
    })
}
