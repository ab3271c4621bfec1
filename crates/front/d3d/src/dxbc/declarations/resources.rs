//! The declared resources, and the blocks of group-shared memory.

use std::collections::BTreeMap;

use relume_ir::{Error, Result, Type};

use crate::dxbc::decode::Instruction;
use crate::dxbc::field;
use crate::dxbc::opcode::Opcode;
use crate::dxbc::operand::{File, Operand};
use crate::shader::{Class, Range, ResourceKind, Stage, View};

const CONSTANT_ROW_BYTES: u32 = 16;
/// Direct3D allows 32 KiB.
const MAX_SHARED_BYTES: u64 = 1 << 24;

/// A block of group-shared memory, in words.
#[derive(Clone, Copy, Debug)]
pub struct SharedBlock {
    /// That of a structured block.
    pub stride: Option<u32>,
    pub length: u32,
}

#[derive(Default)]
pub struct Resources {
    /// By the letter of the class, and the id that operands name it with. Before 5.1, that is the register.
    views: BTreeMap<(char, u32), (Range, View)>,
    shared: BTreeMap<u32, SharedBlock>,
}

impl Resources {
    pub fn all(&self) -> impl Iterator<Item = (Range, View)> {
        self.views.values().copied()
    }

    /// The range and the view that an operand refers to.
    pub(in crate::dxbc) fn get(&self, operand: &Operand) -> Result<(Range, View)> {
        let key = (class_of(operand)?.letter(), operand.number());
        self.views.get(&key).copied().ok_or_else(|| operand.undeclared())
    }

    pub(in crate::dxbc) fn shared_block(&self, operand: &Operand) -> Result<SharedBlock> {
        self.shared.get(&operand.number()).copied().ok_or_else(|| operand.undeclared())
    }

    /// With ranges, the operand has the id, the first and the last register, and the last word is the space.
    pub(super) fn declare(&mut self, has_ranges: bool, instruction: &Instruction) -> Result<()> {
        let operand = &instruction.operands[0];
        let view = declared_view(has_ranges, instruction)?;
        let [id, first, last] = operand.indices.map(|index| index.offset);
        let range = if has_ranges {
            // Only these kinds have no size or type before the space.
            let has_detail = !matches!(view.kind, ResourceKind::Sampler | ResourceKind::RawBuffer);
            let space = instruction.word(usize::from(has_detail))?;
            Range::between(view.class, space, first, last)
        } else {
            Range { class: view.class, space: 0, first: id, count: 1 }
        };
        self.views.insert((view.class.letter(), id), (range, view));
        Ok(())
    }

    /// A raw block has its bytes, and a structured one the bytes of an element and their number.
    pub(super) fn declare_shared(&mut self, stage: Stage, instruction: &Instruction) -> Result<()> {
        let operand = &instruction.operands[0];
        let is_structured = instruction.opcode == Opcode::DclTgsmStructured;
        let size = instruction.word(0)?;
        let count = if is_structured { instruction.word(1)? } else { 1 };
        let bytes = u64::from(size) * u64::from(count);
        if !stage.has_thread_groups() || bytes == 0 || !size.is_multiple_of(4) {
            return Err(Error::malformed(format!("{} is not whole words that a group shares", operand.name())));
        }
        if bytes > MAX_SHARED_BYTES {
            return Err(Error::limit(format!("{} has more than {MAX_SHARED_BYTES} bytes", operand.name())));
        }
        let stride = if is_structured { Some(size / 4) } else { None };
        self.shared.insert(operand.number(), SharedBlock { stride, length: (bytes / 4) as u32 });
        Ok(())
    }
}

fn declared_view(has_ranges: bool, instruction: &Instruction) -> Result<View> {
    use Opcode::*;
    let operand = &instruction.operands[0];
    let class = class_of(operand)?;
    let plain = |kind| View::new(class, kind);
    let mut view = match (instruction.opcode, class) {
        (DclConstantbuffer, Class::Cbv) => {
            let rows = if has_ranges { instruction.word(0)? } else { operand.indices[1].offset };
            View { size: rows.saturating_mul(CONSTANT_ROW_BYTES), ..plain(ResourceKind::ConstantBuffer) }
        }
        (DclSampler, Class::Sampler) => plain(ResourceKind::Sampler),
        (DclResourceRaw, Class::Srv) | (DclUavRaw, Class::Uav) => plain(ResourceKind::RawBuffer),
        (DclResourceStructured, Class::Srv) | (DclUavStructured, Class::Uav) => {
            View { size: instruction.word(0)?, ..plain(ResourceKind::StructuredBuffer) }
        }
        (DclResource, Class::Srv) | (DclUavTyped, Class::Uav) => {
            let component = texel_type(instruction.word(0)?)?;
            View { component, ..plain(dimension(instruction.field(field::DIMENSION))?) }
        }
        (opcode, _) => return Err(Error::malformed(format!("{} cannot declare {}", opcode.name(), operand.name()))),
    };
    if class == Class::Uav {
        view.is_coherent = instruction.flag(field::IS_COHERENT);
        view.is_rasterizer_ordered = instruction.flag(field::IS_RASTERIZER_ORDERED);
    }
    Ok(view)
}

fn class_of(operand: &Operand) -> Result<Class> {
    match operand.file {
        File::ConstantBuffer => Ok(Class::Cbv),
        File::Resource => Ok(Class::Srv),
        File::Sampler => Ok(Class::Sampler),
        File::UnorderedAccess => Ok(Class::Uav),
        _ => Err(Error::malformed(format!("{} is not a resource", operand.name()))),
    }
}

fn dimension(number: u32) -> Result<ResourceKind> {
    use ResourceKind::*;
    Ok(match number {
        1 => TypedBuffer,
        2 => Texture1D,
        3 => Texture2D,
        4 => Texture2DMs,
        5 => Texture3D,
        6 => TextureCube,
        7 => Texture1DArray,
        8 => Texture2DArray,
        9 => Texture2DMsArray,
        10 => TextureCubeArray,
        _ => return Err(Error::unsupported(format!("resource dimension {number} is unknown"))),
    })
}

/// There are four bits for each component, and the first stands for all.
fn texel_type(return_types: u32) -> Result<Type> {
    const UNORM: u32 = 1;
    const SNORM: u32 = 2;
    const SINT: u32 = 3;
    const UINT: u32 = 4;
    const FLOAT: u32 = 5;
    const MIXED: u32 = 6;
    const DOUBLE: u32 = 7;
    match return_types & 0xf {
        UNORM | SNORM | FLOAT => Ok(Type::F32),
        SINT => Ok(Type::I32),
        // A texture of doubles has a format of unsigned words.
        UINT | MIXED | DOUBLE => Ok(Type::U32),
        other => Err(Error::unsupported(format!("return type {other} is unknown"))),
    }
}
