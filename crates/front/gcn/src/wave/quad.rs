//! Cross-lane operations where an invocation is a wave of its own, or a pixel's wave is its quad.

use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Builder, Error, Op, Result, Type, Value};

use super::{QUAD_SIZE, WAVE_SIZE, barrier, swizzled_lane};
use crate::api::Stage;
use crate::interface::Interface;
use crate::private::Private;
use crate::words::Words;

/// The directions of `GroupNonUniformQuadSwap` that together reach the whole quad.
const AXES: [u32; 2] = [0, 1];

pub struct SmallWave {
    pub stage: Stage,
}

impl SmallWave {
    pub fn lane(&self, b: &mut Builder, interface: &mut Interface) -> Value {
        let (built_in, count) = match self.stage {
            Stage::Compute => (BuiltIn::LocalInvocationIndex, WAVE_SIZE),
            Stage::Fragment => (BuiltIn::SubgroupLocalInvocationId, QUAD_SIZE),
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
        let ids = b.values.copy_ids(op);
        let literal = b.values.literals(op).get(1).copied().unwrap_or(0);
        Ok(Some(match private {
            Private::GroupBarrier => {
                barrier(b, Scope::Workgroup);
                return Ok(None);
            }
            Private::LocalIndex => interface.read(b, self.stage, BuiltIn::LocalInvocationIndex, 0),
            Private::WaveStart => {
                let index = interface.read(b, self.stage, BuiltIn::LocalInvocationIndex, 0);
                b.and(index, !(WAVE_SIZE - 1))
            }
            Private::Ballot if literal == 1 => b.u32(0),
            Private::Ballot => self.ballot(b, interface, ids[0]),
            Private::WholeQuad | Private::AnyLane => gather(b, Op::LogicalOr, ids[0]),
            Private::Swizzle => self.swizzle(b, interface, ids[0], literal),
            Private::ReadLane => self.read_lane(b, interface, ids[0], ids[1]),
            Private::FirstLane => {
                let bits = self.ballot(b, interface, ids[1]);
                let first = b.unary(Op::FindILsb, bits);
                let lane = b.binary(Op::SMax, first, 0);
                self.read_lane(b, interface, ids[0], lane)
            }
            Private::Unknowable => {
                return Err(Error::unsupported(
                    "it reads a lane that only a full wave has, and whose value is unknown",
                ));
            }
            _ => return Err(Error::internal(format!("{private:?} reached a small wave"))),
        }))
    }

    fn ballot(&self, b: &mut Builder, interface: &mut Interface, mask: Value) -> Value {
        let bit = b.choose(mask, 1, 0);
        let lane = self.lane(b, interface);
        let own = b.shl(bit, lane);
        if self.stage == Stage::Fragment { gather(b, Op::BitwiseOr, own) } else { own }
    }

    fn read_lane(&self, b: &mut Builder, interface: &mut Interface, value: Value, lane: Value) -> Value {
        if let Some(lane) = b.values.bits(lane) {
            return in_quad(b, Op::GroupNonUniformQuadBroadcast, value, lane as u32 % QUAD_SIZE);
        }
        // The index of a broadcast would have to be the same in the whole subgroup.
        let own = self.lane(b, interface);
        let word = b.bitcast(Type::U32, value);
        let is_read = b.compare(Op::IEqual, own, lane);
        let offered = b.choose(is_read, word, 0);
        let ty = b.ty(value);
        let word = gather(b, Op::BitwiseOr, offered);
        b.bitcast(ty, word)
    }

    fn swizzle(&self, b: &mut Builder, interface: &mut Interface, value: Value, pattern: u32) -> Value {
        let sources = [0, 1, 2, 3].map(|lane| {
            let lane = b.u32(lane);
            let source = swizzled_lane(b, lane, pattern);
            b.values.bits(source).unwrap_or(0) as u32
        });
        if sources[0] != 0 && sources == [0, 1, 2, 3].map(|lane| lane ^ sources[0]) {
            return in_quad(b, Op::GroupNonUniformQuadSwap, value, sources[0] - 1);
        }
        let mut result = in_quad(b, Op::GroupNonUniformQuadBroadcast, value, sources[0]);
        for source in (0..QUAD_SIZE).filter(|source| *source != sources[0] && sources.contains(source)) {
            let readers =
                (0..4).filter(|&lane| sources[lane] == source).fold(0u32, |readers, lane| readers | 1 << lane);
            let words = [readers, 0].map(|word| b.u32(word));
            let lane = self.lane(b, interface);
            let is_reader = super::bit_of_lane(b, words, lane);
            let read = in_quad(b, Op::GroupNonUniformQuadBroadcast, value, source);
            result = b.choose(is_reader, read, result);
        }
        result
    }
}

fn in_quad(b: &mut Builder, op: Op, value: Value, index: u32) -> Value {
    let operands = [b.u32(Scope::Subgroup as u32), value, b.u32(index)];
    b.emit(op, b.ty(value), &operands)
}

/// Combines the values of the whole quad.
fn gather(b: &mut Builder, op: Op, value: Value) -> Value {
    AXES.into_iter().fold(value, |value, axis| {
        let other = in_quad(b, Op::GroupNonUniformQuadSwap, value, axis);
        b.binary(op, value, other)
    })
}
