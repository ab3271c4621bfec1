//! Cross-lane operations in a wave of one lane. A pixel still has its quad, through the host's quad operations.

use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Builder, Error, Op, Result, Value};

use super::{WAVE_SIZE, barrier, swizzled_lane};
use crate::api::Stage;
use crate::decode::Opcode;
use crate::interface::Interface;
use crate::lift::Shader;
use crate::private::Private;
use crate::words::Words;

pub struct SingleLane {
    stage: Stage,
    /// Whether lanes are numbered within their quad. Otherwise a vertex or pixel is lane 0.
    has_quads: bool,
}

impl SingleLane {
    pub fn new(shader: Shader) -> Self {
        let swizzles = || shader.program.instructions.iter().any(|inst| inst.opcode == Opcode::ds_swizzle_b32);
        Self { stage: shader.state.stage, has_quads: shader.state.stage == Stage::Fragment && swizzles() }
    }

    pub fn lane(&self, b: &mut Builder, interface: &mut Interface) -> Value {
        let (built_in, count) = match self.stage {
            Stage::Compute => (BuiltIn::LocalInvocationIndex, WAVE_SIZE),
            _ if self.has_quads => (BuiltIn::SubgroupLocalInvocationId, 4),
            _ => return b.u32(0),
        };
        let index = interface.read(b, self.stage, built_in, 0);
        b.and(index, count - 1)
    }

    pub fn lower(
        &self,
        b: &mut Builder,
        interface: &mut Interface,
        private: Private,
        op: Value,
    ) -> Result<Option<Value>> {
        let (ids, literal) = (b.values.copy_ids(op), b.values.literals(op).get(1).copied().unwrap_or(0));
        Ok(Some(match private {
            Private::GroupBarrier => {
                barrier(b, Scope::Workgroup);
                return Ok(None);
            }
            Private::LocalIndex => interface.read(b, self.stage, BuiltIn::LocalInvocationIndex, 0),
            Private::Ballot if literal == 1 => b.u32(0),
            Private::Ballot => {
                let (bit, lane) = (b.choose(ids[0], 1, 0), self.lane(b, interface));
                b.shl(bit, lane)
            }
            Private::WholeQuad => [0, 1].into_iter().fold(ids[0], |mask, direction| {
                let other = in_quad(b, Op::GroupNonUniformQuadSwap, mask, direction);
                b.either(mask, other)
            }),
            Private::Swizzle if self.has_quads => swizzle_quad(b, interface, self, ids[0], literal)?,
            Private::ReadLane if !self.has_quads && b.values.bits(ids[1]) == Some(0) => ids[0],
            Private::Swizzle => return Err(needs_wave("ds_swizzle_b32")),
            _ => return Err(needs_wave("v_readlane_b32")),
        }))
    }
}

fn needs_wave(mnemonic: &str) -> Error {
    Error::unsupported(format!("{mnemonic}: only a compute shader can read lanes outside its quad"))
}

fn in_quad(b: &mut Builder, op: Op, value: Value, index: u32) -> Value {
    let operands = [b.u32(Scope::Subgroup as u32), value, b.u32(index)];
    b.emit(op, b.ty(value), &operands)
}

fn swizzle_quad(
    b: &mut Builder,
    interface: &mut Interface,
    wave: &SingleLane,
    value: Value,
    pattern: u32,
) -> Result<Value> {
    // Without bit 15, the pattern stays in the quad if it keeps the upper three bits of the lane as they are.
    const UPPER_BITS: u32 = 0b11100_11100_11100;
    if pattern & 0x8000 == 0 && pattern & UPPER_BITS != 0b11100 {
        return Err(needs_wave("ds_swizzle_b32"));
    }
    let sources = [0, 1, 2, 3].map(|lane| {
        let lane = b.u32(lane);
        let source = swizzled_lane(b, lane, pattern);
        b.values.bits(source).unwrap_or(0) as u32
    });
    if sources[0] != 0 && sources == [0, 1, 2, 3].map(|lane| lane ^ sources[0]) {
        return Ok(in_quad(b, Op::GroupNonUniformQuadSwap, value, sources[0] - 1));
    }
    let mut result = in_quad(b, Op::GroupNonUniformQuadBroadcast, value, sources[0]);
    for source in (0..4).filter(|source| *source != sources[0] && sources.contains(source)) {
        let readers = (0..4).filter(|&lane| sources[lane] == source).fold(0u32, |readers, lane| readers | 1 << lane);
        let (words, lane) = ([readers, 0].map(|word| b.u32(word)), wave.lane(b, interface));
        let (is_reader, read) =
            (super::bit_of_lane(b, words, lane), in_quad(b, Op::GroupNonUniformQuadBroadcast, value, source));
        result = b.choose(is_reader, read, result);
    }
    Ok(result)
}
