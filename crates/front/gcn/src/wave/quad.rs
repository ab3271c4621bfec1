//! Cross-lane operations where a vertex is a wave of its own, or a pixel's wave is its quad.

use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Builder, Error, Op, Result, Type, Value};
use relume_lift::stage::Interface;

use super::pattern;
use crate::api::Stage;
use crate::private::Private;
use crate::shader::QUAD_SIZE;

use crate::words::Words;

/// The directions of `GroupNonUniformQuadSwap` that together reach the whole quad.
const AXES: [u32; 2] = [0, 1];

pub struct SmallWave {
    pub stage: Stage,
}

impl SmallWave {
    pub fn lane(&self, builder: &mut Builder, interface: &mut Interface) -> Value {
        if self.stage != Stage::Fragment {
            return builder.u32(0);
        }
        let index = interface.read(builder, BuiltIn::SubgroupLocalInvocationId, 0);
        builder.and(index, QUAD_SIZE - 1)
    }

    pub fn lower(
        &self,
        builder: &mut Builder,
        interface: &mut Interface,
        private: Private,
        op: Value,
    ) -> Result<Value> {
        let ids = builder.values.copy_ids(op);
        let literal = builder.values.literals(op).get(1).copied().unwrap_or(0);
        Ok(match private {
            Private::Ballot if literal == 1 => builder.u32(0),
            Private::Ballot => self.ballot(builder, interface, ids[0]),
            Private::WholeQuad | Private::AnyLane => gather(builder, Op::LogicalOr, ids[0]),
            Private::Swizzle => self.swizzle(builder, interface, ids[0], literal),
            Private::ReadLane => self.read_lane(builder, interface, ids[0], ids[1]),
            Private::FirstLane => {
                let bits = self.ballot(builder, interface, ids[1]);
                let first = builder.unary(Op::FindILsb, bits);
                let lane = builder.binary(Op::SMax, first, 0);
                self.read_lane(builder, interface, ids[0], lane)
            }
            Private::Unknowable => {
                return Err(Error::unsupported(
                    "it reads a lane that only a full wave has, and whose value is unknown",
                ));
            }
            _ => return Err(Error::internal(format!("{private:?} reached a small wave"))),
        })
    }

    fn ballot(&self, builder: &mut Builder, interface: &mut Interface, mask: Value) -> Value {
        let bit = builder.choose(mask, 1, 0);
        let lane = self.lane(builder, interface);
        let own = builder.shl(bit, lane);
        if self.stage == Stage::Fragment { gather(builder, Op::BitwiseOr, own) } else { own }
    }

    fn read_lane(&self, builder: &mut Builder, interface: &mut Interface, value: Value, lane: Value) -> Value {
        if let Some(lane) = builder.values.bits(lane) {
            return in_quad(builder, Op::GroupNonUniformQuadBroadcast, value, lane as u32 % QUAD_SIZE);
        }
        // The index of a broadcast would have to be the same in the whole subgroup.
        let own = self.lane(builder, interface);
        let word = builder.bitcast(Type::U32, value);
        let is_read = builder.compare(Op::IEqual, own, lane);
        let offered = builder.choose(is_read, word, 0);
        let ty = builder.ty(value);
        let word = gather(builder, Op::BitwiseOr, offered);
        builder.bitcast(ty, word)
    }

    fn swizzle(&self, builder: &mut Builder, interface: &mut Interface, value: Value, pattern: u32) -> Value {
        let sources = [0, 1, 2, 3].map(|lane| {
            let lane = builder.u32(lane);
            let source = pattern::source(builder, lane, pattern);
            builder.values.bits(source).unwrap_or(0) as u32
        });
        // A pattern that flips the same bits of each lane is a swap.
        if sources[0] != 0 && sources == [0, 1, 2, 3].map(|lane| lane ^ sources[0]) {
            return in_quad(builder, Op::GroupNonUniformQuadSwap, value, sources[0] - 1);
        }
        let mut result = in_quad(builder, Op::GroupNonUniformQuadBroadcast, value, sources[0]);
        for source in (0..QUAD_SIZE).filter(|source| *source != sources[0] && sources.contains(source)) {
            let readers =
                (0..4).filter(|&lane| sources[lane] == source).fold(0u32, |readers, lane| readers | 1 << lane);
            let words = [readers, 0].map(|word| builder.u32(word));
            let lane = self.lane(builder, interface);
            let is_reader = super::bit_of_lane(builder, words, lane);
            let read = in_quad(builder, Op::GroupNonUniformQuadBroadcast, value, source);
            result = builder.choose(is_reader, read, result);
        }
        result
    }
}

fn in_quad(builder: &mut Builder, op: Op, value: Value, index: u32) -> Value {
    let operands = [builder.u32(Scope::Subgroup as u32), value, builder.u32(index)];
    builder.emit(op, builder.ty(value), &operands)
}

/// Combines the values of the whole quad.
fn gather(builder: &mut Builder, op: Op, mut value: Value) -> Value {
    for axis in AXES {
        let other = in_quad(builder, Op::GroupNonUniformQuadSwap, value, axis);
        value = builder.binary(op, value, other);
    }
    value
}
