//! State of a console's pipeline that Vulkan lacks, and that must therefore become code.
//!
//! Which steps a shader takes is a part of its front end's `State`. The numbers that they work with change from draw to
//! draw, so the shader reads them from a [`DrawBlock`], which the host fills from a [`DrawData`].
//!
//! The last stage before rasterization takes its steps in this order: [`DrawBlock::clip_distance`],
//! [`DrawBlock::undo_viewport`], [`depth_from_zero`]. Transform feedback captures the position before all of them.
//! The steps are precise, since two passes that compute the same position must also agree after them.

mod data;

pub use data::DrawData;
use data::{ALPHA_REFERENCE, CLIP_PLANES, POSITION_OFFSET, POSITION_SCALE, ROW_BYTES, SCALES, TARGET_SCALE};
use relume_ir::spirv::{Decoration as Kind, StorageClass};
use relume_ir::{Builder, Decoration, Error, ErrorKind, Module, Op, Result, Type, Value};
use serde::{Deserialize, Serialize};

use crate::control::kill_if;
use crate::floats::precisely;
use crate::memory::{Binding, element_pointer};
use crate::stage::Varying;

/// How a fragment's value, on the left, must compare with a reference for the fragment to stay. The order is that of
/// `VkCompareOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Comparison {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// The uniform buffer that holds a [`DrawData`].
#[derive(Clone, Copy, Debug)]
pub struct DrawBlock {
    /// Its variable, for the reflection.
    pub variable: Value,
}

impl DrawBlock {
    /// Declares the block.
    pub fn declare(module: &mut Module, binding: Binding) -> Self {
        let row = module.types.vector(Type::F32, 4);
        let rows = DrawData::BYTES as u32 / ROW_BYTES;
        Self { variable: binding.add_view(module, StorageClass::Uniform, row, Some(rows), "draw_data") }
    }

    /// The `f32` that lies `index` words after a byte offset.
    fn number(self, builder: &mut Builder, start: u32, index: u32) -> Value {
        let offset = start + 4 * index;
        let row = builder.u32(offset / ROW_BYTES);
        let pointer = element_pointer(builder, self.variable, row);
        let row = builder.load(pointer);
        builder.extract(row, offset % ROW_BYTES / 4)
    }

    /// The distance of a position from one of [`DrawData::clip_planes`].
    pub fn clip_distance(self, builder: &mut Builder, position: [Value; 4], plane: u32) -> Value {
        precisely(builder, |builder| {
            let [x, y, z, w] = [0, 1, 2, 3].map(|axis| {
                let coefficient = self.number(builder, CLIP_PLANES, 4 * plane + axis);
                builder.binary(Op::FMul, position[axis as usize], coefficient)
            });
            [y, z, w].into_iter().fold(x, |sum, term| builder.binary(Op::FAdd, sum, term))
        })
    }

    /// The position in clip space that the host's viewport takes to a position in pixels.
    pub fn undo_viewport(self, builder: &mut Builder, position: [Value; 4]) -> [Value; 4] {
        let w = position[3];
        precisely(builder, |builder| {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                let scale = self.number(builder, POSITION_SCALE, axis);
                let offset = self.number(builder, POSITION_OFFSET, axis);
                let scaled = builder.binary(Op::FMul, position[axis as usize], scale);
                let shift = builder.binary(Op::FMul, offset, w);
                builder.binary(Op::FAdd, scaled, shift)
            });
            [x, y, z, w]
        })
    }

    /// Ends the pixel unless an `f32` compares with [`DrawData::alpha_reference`] as asked. No derivative may follow.
    pub fn test_alpha(self, builder: &mut Builder, comparison: Comparison, alpha: Value) {
        // A NaN is unequal to everything, and fails each other comparison.
        let opposite = match comparison {
            Comparison::Always => return,
            Comparison::Never => {
                let always = builder.bool(true);
                return kill_if(builder, always);
            }
            Comparison::Less => Op::FUnordGreaterThanEqual,
            Comparison::Equal => Op::FUnordNotEqual,
            Comparison::LessOrEqual => Op::FUnordGreaterThan,
            Comparison::Greater => Op::FUnordLessThanEqual,
            Comparison::NotEqual => Op::FOrdEqual,
            Comparison::GreaterOrEqual => Op::FUnordLessThan,
        };
        let reference = self.number(builder, ALPHA_REFERENCE, 0);
        let fails = builder.compare(opposite, alpha, reference);
        kill_if(builder, fails);
    }

    /// [`DrawData::target_scale`].
    pub fn target_scale(self, builder: &mut Builder) -> Value {
        self.number(builder, TARGET_SCALE, 0)
    }

    /// One of [`DrawData::scales`].
    pub fn scale(self, builder: &mut Builder, index: u32) -> Value {
        self.number(builder, SCALES, index)
    }
}

/// A position whose depth runs from 0 to w, for one whose depth runs from -w to w.
pub fn depth_from_zero(builder: &mut Builder, [x, y, z, w]: [Value; 4]) -> [Value; 4] {
    precisely(builder, |builder| {
        let sum = builder.binary(Op::FAdd, z, w);
        [x, y, builder.binary(Op::FMul, sum, 0.5), w]
    })
}

/// Declares the output for one of the guest's render targets. With dual-source blending, its second target is the
/// second source of the first, and there is no third.
pub fn declare_target(module: &mut Module, target: u32, ty: Type, is_dual_source: bool, name: &str) -> Result<Value> {
    if !is_dual_source {
        return Ok(Varying::new(StorageClass::Output, target, ty).declare(module, name));
    }
    if target > 1 {
        let cause = format!("the shader writes target {target}, and dual-source blending has only targets 0 and 1");
        return Err(Error::new(ErrorKind::Guest, cause));
    }
    let output = Varying::new(StorageClass::Output, 0, ty).declare(module, name);
    module.decorate(output, Decoration::word(Kind::Index, target));
    Ok(output)
}
