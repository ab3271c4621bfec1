//! Cross-lane operations in a wave that is kept: by subgroup operations, or through workgroup memory.
//!
//! In memory, every lane writes, waits and reads. Exchanges take turns between two areas, so one barrier is enough:
//! a lane can only be one exchange ahead of another.

use relume_ir::spirv::{BuiltIn, Scope, StorageClass};
use relume_ir::{Block, Builder, Error, Function, Module, Op, Result, Type, Value};
use rustc_hash::FxHashMap;

use super::schedule::{Schedule, Wait};
use super::{Mode, WAVE_SIZE, barrier, swizzled_lane};
use crate::api::Stage;
use crate::interface::Interface;
use crate::lift::Shader;
use crate::private::Private;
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
        let schedule = may_part.then(Schedule::default);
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

    fn index(&self, b: &mut Builder, interface: &mut Interface) -> Value {
        if self.mode == Mode::Shared {
            return interface.read(b, Stage::Compute, BuiltIn::LocalInvocationIndex, 0);
        }
        let [wave, lane] = [BuiltIn::SubgroupId, BuiltIn::SubgroupLocalInvocationId]
            .map(|part| interface.read(b, Stage::Compute, part, 0));
        let first = b.binary(Op::IMul, wave, WAVE_SIZE);
        b.or(first, lane)
    }

    pub fn lane(&self, b: &mut Builder, interface: &mut Interface) -> Value {
        let index = self.index(b, interface);
        b.and(index, WAVE_SIZE - 1)
    }

    pub fn lower(
        &mut self,
        b: &mut Builder,
        interface: &mut Interface,
        private: Private,
        op: Value,
    ) -> Result<Option<Value>> {
        let ids = b.values.copy_ids(op);
        let literal = b.values.literals(op).get(1).copied().unwrap_or(0);
        let index = self.index(b, interface);
        Ok(match private {
            Private::LocalIndex => Some(index),
            Private::WaveStart => Some(b.and(index, !(WAVE_SIZE - 1))),
            Private::FirstLane => {
                // A word without a bit gives -1, which is the largest, and without any it is lane 0.
                let [low, high] = self.ballot(b, index, ids[1]).map(|word| b.unary(Op::FindILsb, word));
                let high = b.or(high, 32);
                let first = b.binary(Op::UMin, low, high);
                let lane = b.binary(Op::SMax, first, 0);
                Some(self.read_lane(b, index, ids[0], lane))
            }
            Private::Ballot => Some(self.ballot(b, index, ids[0])[literal as usize]),
            Private::AnyLane => {
                let [low, high] = self.ballot(b, index, ids[0]);
                let bits = b.or(low, high);
                Some(b.compare(Op::INotEqual, bits, 0))
            }
            Private::ReadLane => Some(self.read_lane(b, index, ids[0], ids[1])),
            Private::Swizzle => {
                let ty = b.ty(ids[0]);
                let own = b.and(index, WAVE_SIZE - 1);
                let word = b.bitcast(Type::U32, ids[0]);
                let lane = swizzled_lane(b, own, literal);
                let word = self.read_lane(b, index, word, lane);
                Some(b.bitcast(ty, word))
            }
            Private::GroupBarrier | Private::WaveBarrier => {
                self.wait(b, if private == Private::GroupBarrier { Wait::Workgroup } else { Wait::Wave });
                None
            }
            _ => return Err(Error::internal(format!("{private:?} reached a full wave"))),
        })
    }

    fn wait(&mut self, b: &mut Builder, wait: Wait) {
        match &mut self.schedule {
            Some(schedule) => schedule.pause(b, wait),
            None if self.mode == Mode::Subgroup && wait == Wait::Wave => barrier(b, Scope::Subgroup),
            None => barrier(b, Scope::Workgroup),
        }
    }

    /// Moves on to the other area, and gives the number of its first lane.
    fn next_area(&mut self, b: &mut Builder) -> Value {
        let zero = b.u32(0);
        let turn = *self.turn.get_or_insert_with(|| b.add_local(Type::U32, Some(zero)));
        let last = b.load(turn);
        let next = b.binary(Op::ISub, self.invocations, last);
        b.store(turn, next);
        next
    }

    fn read_lane(&mut self, b: &mut Builder, index: Value, word: Value, lane: Value) -> Value {
        if self.mode == Mode::Subgroup {
            let scope = b.u32(Scope::Subgroup as u32);
            return b.emit(Op::GroupNonUniformShuffle, Type::U32, &[scope, word, lane]);
        }
        let words = *self.words.get_or_insert_with(|| shared_words(b, "lane_words", 2 * self.invocations));
        let area = self.next_area(b);
        let own = b.add(area, index);
        let pointer = b.access_chain(words, &[own]);
        b.store(pointer, word);
        self.wait(b, Wait::Wave);
        let first = b.and(own, !(WAVE_SIZE - 1));
        let other = b.or(first, lane);
        let pointer = b.access_chain(words, &[other]);
        b.load(pointer)
    }

    fn ballot(&mut self, b: &mut Builder, index: Value, mask: Value) -> [Value; 2] {
        if let Some(truth) = b.values.bits(mask) {
            return [b.u32(0u32.wrapping_sub(truth as u32)); 2];
        }
        if let Some(&(_, words)) = self.ballots.get(&mask).filter(|(block, _)| *block == b.block) {
            return words;
        }
        let words = if self.mode == Mode::Subgroup {
            let scope = b.u32(Scope::Subgroup as u32);
            let ty = b.types.vector(Type::U32, 4);
            let all = b.emit(Op::GroupNonUniformBallot, ty, &[scope, mask]);
            [0, 1].map(|half| b.extract(all, half))
        } else {
            self.ballot_in_memory(b, index, mask)
        };
        self.ballots.insert(mask, (b.block, words));
        words
    }

    /// Each lane clears its own bit and then sets it or not, so the words need no clearing between ballots.
    fn ballot_in_memory(&mut self, b: &mut Builder, index: Value, mask: Value) -> [Value; 2] {
        let bits = *self.bits.get_or_insert_with(|| shared_words(b, "lane_bits", 2 * self.invocations / 32));
        let area = self.next_area(b);
        let one = b.u32(1);
        let own = b.add(area, index);
        let bit = b.wrapping_shift(Op::ShiftLeftLogical, one, index);
        let word = b.shr(own, 5);
        let pointer = b.access_chain(bits, &[word]);
        let scope = b.u32(Scope::Workgroup as u32);
        let relaxed = b.u32(0);
        for (op, operand) in [(Op::AtomicAnd, b.unary(Op::Not, bit)), (Op::AtomicOr, b.choose(mask, bit, 0))] {
            b.emit(op, Type::U32, &[pointer, scope, relaxed, operand]);
        }
        self.wait(b, Wait::Wave);
        [b.and(word, !1u32), b.or(word, 1)].map(|word| {
            let pointer = b.access_chain(bits, &[word]);
            b.load(pointer)
        })
    }

    /// Gives the words of the ballots a value before the shader starts. Their old bits never show, but updating
    /// undefined memory leaves it undefined.
    fn clear_bits(&self, b: &mut Builder, interface: &mut Interface, bits: Value) {
        let shader = std::mem::take(&mut b.function[Block::ENTRY].insts);
        let index = self.index(b, interface);
        let zero = b.u32(0);
        let word = b.shr(index, 4);
        let operands = [b.access_chain(bits, &[word]), b.u32(Scope::Workgroup as u32), zero, zero];
        b.emit(Op::AtomicExchange, Type::U32, &operands);
        barrier(b, Scope::Workgroup);
        b.function[Block::ENTRY].insts.extend(shader);
    }

    pub fn finish(self, module: &mut Module, function: &mut Function, interface: &mut Interface) -> Result<()> {
        if let Some(bits) = self.bits {
            self.clear_bits(&mut Builder::new(module, function, Block::ENTRY), interface, bits);
        }
        self.schedule
            .map_or(Ok(()), |schedule| schedule.finish(module, function, interface, self.invocations / WAVE_SIZE))
    }
}

pub(super) fn shared_words(module: &mut Module, name: &str, count: u32) -> Value {
    let ty = module.array_type(Type::U32, count);
    module.add_global(StorageClass::Workgroup, ty, name, &[])
}
