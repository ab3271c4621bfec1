//! The operations that cross lanes in a compute shader that keeps its wave, in the terms that both consoles share.

use relume_ir::{Block, Builder, Error, Op, PrivateOp, Result, Type, Value};
use relume_lift::wave::Wave;
use rustc_hash::FxHashMap;

use super::pattern;
use crate::private::Private;
use crate::shader::WAVE_SIZE;

#[derive(Default)]
pub struct FullWave {
    /// The latest ballot of each mask, with its block.
    ballots: FxHashMap<Value, (Block, [Value; 2])>,
}

impl FullWave {
    pub fn lower(&mut self, builder: &mut Builder, private: Private, op: Value) -> Result<Value> {
        let ids = builder.values.copy_ids(op);
        let literal = builder.values.literals(op).get(1).copied().unwrap_or(0);
        Ok(match private {
            Private::FirstLane => {
                // A word without a bit gives -1, which is the largest, and without any it is lane 0.
                let [low, high] = self.ballot(builder, ids[1]).map(|word| builder.unary(Op::FindILsb, word));
                let high = builder.or(high, 32);
                let first = builder.binary(Op::UMin, low, high);
                let lane = builder.binary(Op::SMax, first, 0);
                Wave::Shuffle.emit(builder, Type::U32, &[ids[0], lane], &[WAVE_SIZE])
            }
            Private::Ballot => self.ballot(builder, ids[0])[literal as usize],
            Private::AnyLane => {
                let [low, high] = self.ballot(builder, ids[0]);
                let bits = builder.or(low, high);
                builder.compare(Op::INotEqual, bits, 0)
            }
            Private::ReadLane => Wave::Shuffle.emit(builder, Type::U32, &ids, &[WAVE_SIZE]),
            Private::Swizzle => {
                let word = builder.bitcast(Type::U32, ids[0]);
                let swizzled = swizzle(builder, word, literal);
                builder.bitcast(builder.ty(ids[0]), swizzled)
            }
            _ => return Err(Error::internal(format!("{private:?} reached a full wave"))),
        })
    }

    fn ballot(&mut self, builder: &mut Builder, mask: Value) -> [Value; 2] {
        if let Some(truth) = builder.values.bits(mask) {
            return [builder.u32(0u32.wrapping_sub(truth as u32)); 2];
        }
        if let Some(&(block, words)) = self.ballots.get(&mask)
            && block == builder.block
        {
            return words;
        }
        let words = Wave::ballot(builder, mask);
        self.ballots.insert(mask, (builder.block, words));
        words
    }
}

fn swizzle(builder: &mut Builder, word: Value, pattern: u32) -> Value {
    let mut source_of = |lane: u32| {
        let lane = builder.u32(lane);
        let source = pattern::source(builder, lane, pattern);
        builder.values.bits(source).map(|source| source as u32)
    };
    if let Some(flipped) = source_of(0)
        && (1..WAVE_SIZE).all(|lane| source_of(lane) == Some(lane ^ flipped))
    {
        return Wave::Flip.emit(builder, Type::U32, &[word], &[flipped]);
    }
    let own = Wave::Lane.read(builder);
    let lane = pattern::source(builder, own, pattern);
    let reach = pattern::reach(pattern);
    Wave::Shuffle.emit(builder, Type::U32, &[word, lane], &[reach])
}
