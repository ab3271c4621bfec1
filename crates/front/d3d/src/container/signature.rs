//! The signature parts, which are DXBC's only source of the types of inputs and outputs.

use relume_ir::{Error, Result, Type};

use super::{Container, Part};
use crate::shader::{Element, MAX_ELEMENTS, SystemValue};

const MAX_NAME_BYTES: usize = 1024;

/// Elements of one row each, without interpolation. Those that have no register, such as depth, have `u32::MAX`.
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
    let (has_stream, size) = match part.tag[3] {
        b'1' => (true, 32),
        b'5' => (true, 28),
        _ => (false, 24),
    };
    let [count, first] = part.words(0)?.map(|word| word as usize);
    if count > MAX_ELEMENTS {
        return Err(Error::limit(format!("a signature has more than {MAX_ELEMENTS} elements")).at(part.place(0)));
    }
    let element = |offset| read_element(part, offset, has_stream).map_err(|error| error.at(part.place(offset)));
    (0..count).map(|index| element(first.saturating_add(index * size))).collect()
}

fn read_element(part: Part, offset: usize, has_stream: bool) -> Result<Element> {
    let first_word = part.word(offset)?;
    let (stream, offset) = if has_stream { (first_word, offset + 4) } else { (0, offset) };
    let [name, semantic_index, system, component, register, masks] = part.words(offset)?;
    let name = part.data.get(name as usize..).unwrap_or_default();
    let length = name.iter().take(MAX_NAME_BYTES).position(|&byte| byte == 0);
    let length = length.ok_or_else(|| Error::malformed("the name of a signature element has no end"))?;
    let name = String::from_utf8_lossy(&name[..length]).into_owned();
    let mask = masks & 0xf;
    let first_column = mask.trailing_zeros() % 32;
    Ok(Element {
        system: system_value(system, &name)?,
        name,
        semantic_index,
        ty: match component {
            0 | 1 | 4 => Type::U32,
            2 | 5 => Type::I32,
            3 | 6 => Type::F32,
            other => return Err(Error::unsupported(format!("component type {other} in a signature"))),
        },
        register,
        first_column,
        columns: (u32::BITS - mask.leading_zeros() - first_column).max(1),
        stream,
        ..Element::default()
    })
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
