//! Cross-lane operations in a wave that is kept: by subgroup operations, or through workgroup memory.
//!
//! In memory, every lane writes, waits and reads. Exchanges take turns between two areas, so one barrier is enough:
//! a lane can only be one exchange ahead of another.

use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Block, Builder, Error, Function, Module, Op, Result, Type, Value};
use relume_lift::atomics::Atomic;
use relume_lift::memory::{Contents, add_shared_array};
use relume_lift::stage::Interface;
use rustc_hash::FxHashMap;

use super::schedule::{Schedule, Wait};
use super::{barrier, swizzled_lane};
use crate::private::Private;
use crate::shader::{Mode, Shader, WAVE_SIZE};
use crate::words::Words;

pub struct KeptWave {
    mode: Mode,
    invocations: u32,
    /// Present if the waves of a workgroup may take different paths.
    schedule: Option<Schedule>,
    /// The variable that says which area is next.
    turn: Option<Value>,
    /// The areas for one word of each lane, and for one bit.
    words: Option<Value>,
    bits: Option<Value>,
    /// The latest ballot of each mask, with the block of the guest that it is in.
    ballots: FxHashMap<Value, (Block, [Value; 2])>,
}

impl KeptWave {
    pub fn new(shader: Shader) -> Self {
        let invocations = shader.state.invocations().next_multiple_of(WAVE_SIZE);
        let may_part = shader.mode == Mode::Shared && invocations > WAVE_SIZE && shader.program.runs.len() > 1;
        let schedule = if may_part { Some(Schedule::default()) } else { None };
        Self {
            mode: shader.mode,
            invocations,
            schedule,
            turn: None,
            words: None,
            bits: None,
            ballots: FxHashMap::default(),
        }
    }

    fn index(&self, builder: &mut Builder, interface: &mut Interface) -> Value {
        if self.mode == Mode::Shared {
            return interface.read(builder, BuiltIn::LocalInvocationIndex, 0);
        }
        let [wave, lane] =
            [BuiltIn::SubgroupId, BuiltIn::SubgroupLocalInvocationId].map(|part| interface.read(builder, part, 0));
        let first = builder.binary(Op::IMul, wave, WAVE_SIZE);
        builder.or(first, lane)
    }

    pub fn lane(&self, builder: &mut Builder, interface: &mut Interface) -> Value {
        let index = self.index(builder, interface);
        builder.and(index, WAVE_SIZE - 1)
    }

    pub fn lower(
        &mut self,
        builder: &mut Builder,
        interface: &mut Interface,
        private: Private,
        op: Value,
    ) -> Result<Option<Value>> {
        let ids = builder.values.copy_ids(op);
        let literal = builder.values.literals(op).get(1).copied().unwrap_or(0);
        let index = self.index(builder, interface);
        Ok(match private {
            Private::LocalIndex => Some(index),
            Private::WaveStart => Some(builder.and(index, !(WAVE_SIZE - 1))),
            Private::FirstLane => {
                // A word without a bit gives -1, which is the largest, and without any it is lane 0.
                let [low, high] = self.ballot(builder, index, ids[1]).map(|word| builder.unary(Op::FindILsb, word));
                let high = builder.or(high, 32);
                let first = builder.binary(Op::UMin, low, high);
                let lane = builder.binary(Op::SMax, first, 0);
                Some(self.read_lane(builder, index, ids[0], lane))
            }
            Private::Ballot => Some(self.ballot(builder, index, ids[0])[literal as usize]),
            Private::AnyLane => {
                let [low, high] = self.ballot(builder, index, ids[0]);
                let bits = builder.or(low, high);
                Some(builder.compare(Op::INotEqual, bits, 0))
            }
            Private::ReadLane => Some(self.read_lane(builder, index, ids[0], ids[1])),
            Private::Swizzle => {
                let ty = builder.ty(ids[0]);
                let own = builder.and(index, WAVE_SIZE - 1);
                let word = builder.bitcast(Type::U32, ids[0]);
                let lane = swizzled_lane(builder, own, literal);
                let word = self.read_lane(builder, index, word, lane);
                Some(builder.bitcast(ty, word))
            }
            Private::GroupBarrier | Private::WaveBarrier => {
                self.wait(builder, if private == Private::GroupBarrier { Wait::Workgroup } else { Wait::Wave });
                None
            }
            _ => return Err(Error::internal(format!("{private:?} reached a full wave"))),
        })
    }

    fn wait(&mut self, builder: &mut Builder, wait: Wait) {
        match &mut self.schedule {
            Some(schedule) => schedule.pause(builder, wait),
            None if self.mode == Mode::Subgroup && wait == Wait::Wave => barrier(builder, Scope::Subgroup),
            None => barrier(builder, Scope::Workgroup),
        }
    }

    /// Moves on to the other area, and gives the number of its first lane.
    fn next_area(&mut self, builder: &mut Builder) -> Value {
        let zero = builder.u32(0);
        let turn = *self.turn.get_or_insert_with(|| builder.add_local(Type::U32, Some(zero)));
        let last = builder.load(turn);
        let next = builder.binary(Op::ISub, self.invocations, last);
        builder.store(turn, next);
        next
    }

    fn read_lane(&mut self, builder: &mut Builder, index: Value, word: Value, lane: Value) -> Value {
        if self.mode == Mode::Subgroup {
            let scope = builder.u32(Scope::Subgroup as u32);
            return builder.emit(Op::GroupNonUniformShuffle, Type::U32, &[scope, word, lane]);
        }
        let words = *self.words.get_or_insert_with(|| shared_words(builder, "lane_words", 2 * self.invocations));
        let area = self.next_area(builder);
        let own = builder.add(area, index);
        let pointer = builder.access_chain(words, &[own]);
        builder.store(pointer, word);
        self.wait(builder, Wait::Wave);
        let first = builder.and(own, !(WAVE_SIZE - 1));
        let other = builder.or(first, lane);
        let pointer = builder.access_chain(words, &[other]);
        builder.load(pointer)
    }

    fn ballot(&mut self, builder: &mut Builder, index: Value, mask: Value) -> [Value; 2] {
        if let Some(truth) = builder.values.bits(mask) {
            return [builder.u32(0u32.wrapping_sub(truth as u32)); 2];
        }
        if let Some(&(_, words)) = self.ballots.get(&mask).filter(|(block, _)| *block == builder.block) {
            return words;
        }
        let words = if self.mode == Mode::Subgroup {
            let scope = builder.u32(Scope::Subgroup as u32);
            let ty = builder.types.vector(Type::U32, 4);
            let all = builder.emit(Op::GroupNonUniformBallot, ty, &[scope, mask]);
            [0, 1].map(|half| builder.extract(all, half))
        } else {
            self.ballot_in_memory(builder, index, mask)
        };
        self.ballots.insert(mask, (builder.block, words));
        words
    }

    /// Each lane clears its own bit and then sets it or not, so the words need no clearing between ballots.
    fn ballot_in_memory(&mut self, builder: &mut Builder, index: Value, mask: Value) -> [Value; 2] {
        let bits = *self.bits.get_or_insert_with(|| shared_words(builder, "lane_bits", 2 * self.invocations / 32));
        let area = self.next_area(builder);
        let one = builder.u32(1);
        let own = builder.add(area, index);
        let bit = builder.wrapping_shift(Op::ShiftLeftLogical, one, index);
        let word = builder.shr(own, 5);
        let pointer = builder.access_chain(bits, &[word]);
        let others = builder.unary(Op::Not, bit);
        let vote = builder.choose(mask, bit, 0);
        Atomic::Host(Op::AtomicAnd).emit(builder, pointer, &[others]);
        Atomic::Host(Op::AtomicOr).emit(builder, pointer, &[vote]);
        self.wait(builder, Wait::Wave);
        [builder.and(word, !1u32), builder.or(word, 1)].map(|word| {
            let pointer = builder.access_chain(bits, &[word]);
            builder.load(pointer)
        })
    }

    /// Gives the words of the ballots a value before the shader starts. Their old bits never show, but updating
    /// undefined memory leaves it undefined.
    fn clear_bits(&self, builder: &mut Builder, interface: &mut Interface, bits: Value) {
        let shader = std::mem::take(&mut builder.function[Block::ENTRY].insts);
        let index = self.index(builder, interface);
        let zero = builder.u32(0);
        let word = builder.shr(index, 4);
        let pointer = builder.access_chain(bits, &[word]);
        Atomic::Host(Op::AtomicExchange).emit(builder, pointer, &[zero]);
        barrier(builder, Scope::Workgroup);
        builder.function[Block::ENTRY].insts.extend(shader);
    }

    pub fn finish(self, module: &mut Module, function: &mut Function, interface: &mut Interface) -> Result<()> {
        if let Some(bits) = self.bits {
            self.clear_bits(&mut Builder::new(module, function, Block::ENTRY), interface, bits);
        }
        match self.schedule {
            Some(schedule) => schedule.finish(module, function, interface, self.invocations / WAVE_SIZE),
            None => Ok(()),
        }
    }
}

fn shared_words(module: &mut Module, name: &str, count: u32) -> Value {
    add_shared_array(module, name, Type::U32, count, Contents::Undefined)
}
