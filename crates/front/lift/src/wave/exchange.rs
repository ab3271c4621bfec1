//! The [`Wave`] operations in the host's terms: subgroup operations where they reach far enough, or workgroup memory.
//!
//! In memory, every lane writes, waits and reads. Exchanges take turns between two areas, so one barrier is enough:
//! a lane can only be one exchange ahead of another.

use relume_ir::spirv::{BuiltIn, MemorySemantics, Scope};
use relume_ir::{Block, Builder, Error, Function, Module, Op, PrivateOp, Result, Type, Value};

use super::team::Team;
use super::{Shape, Subgroups, Wave, ordered_memory};
use crate::atomics::Atomic;
use crate::barriers::{self, Barrier};
use crate::memory::{Contents, add_shared_array};
use crate::stage::Interface;

const WORD_BITS: u32 = u32::BITS;

pub struct Exchange<'a> {
    shape: Shape,
    subgroups: Subgroups,
    team: Team,
    interface: &'a mut Interface,
    /// The lanes of an area: the workgroup, filled up to whole waves.
    area_lanes: u32,
    /// The variable with the first lane of the area that was used last.
    turn: Option<Value>,
    /// The two areas with a word for each lane, and those with a bit.
    words: Option<Value>,
    bits: Option<Value>,
    has_exchanged: bool,
}

impl<'a> Exchange<'a> {
    pub fn new(shape: Shape, subgroups: Subgroups, team: Team, interface: &'a mut Interface) -> Self {
        let area_lanes = shape.invocations().next_multiple_of(shape.lanes);
        Self {
            shape,
            subgroups,
            team,
            interface,
            area_lanes,
            turn: None,
            words: None,
            bits: None,
            has_exchanged: false,
        }
    }

    /// Whether the lanes of a wave exchange values through memory.
    pub fn uses_memory(&self) -> bool {
        self.has_exchanged
    }

    pub fn lower(&mut self, builder: &mut Builder, op: Value) -> Result<Option<Value>> {
        let wave = Wave::of(&builder.values, op).ok_or_else(|| Error::internal("an operation was not bound"))?;
        let ids = builder.values.copy_ids(op);
        let literal = builder.values.literals(op).get(1).copied().unwrap_or(0);
        let reach = self.shape.reach(builder, op);
        let is_native = reach.is_some_and(|reach| self.subgroups.hold(reach));
        self.has_exchanged |= reach.is_some() && !is_native;
        Ok(Some(match wave {
            Wave::Index => self.index(builder),
            Wave::Id => self.id(builder, literal),
            Wave::Lane => self.lane(builder),
            Wave::Start if self.shape.is_one_wave() => builder.u32(0),
            Wave::Start => {
                let index = self.index(builder);
                builder.and(index, !(self.shape.lanes - 1))
            }
            Wave::Ballot if is_native => self.ballot_in_subgroup(builder, ids[0]),
            Wave::Ballot => self.ballot_in_memory(builder, ids[0]),
            Wave::Shuffle if is_native => self.shuffle_in_subgroup(builder, ids[0], ids[1]),
            Wave::Shuffle => self.shuffle_in_memory(builder, ids[0], ids[1]),
            Wave::Flip if is_native => {
                let bits = builder.u32(literal);
                in_subgroup(builder, Op::GroupNonUniformShuffleXor, Type::U32, &[ids[0], bits])
            }
            Wave::Flip => {
                let own = self.lane(builder);
                let other = builder.binary(Op::BitwiseXor, own, literal);
                self.shuffle_in_memory(builder, ids[0], other)
            }
            Wave::AnyInTeam => self.any_in_team(builder, ids[0]),
            Wave::Order => {
                let memory = ordered_memory(builder, op);
                let scope = if self.team == Team::Subgroup { Scope::Subgroup } else { Scope::Workgroup };
                Barrier::meeting(scope, memory).emit(builder);
                return Ok(None);
            }
            Wave::Barrier => {
                wait(builder, barriers::SHARED_MEMORY | barriers::RESOURCES);
                return Ok(None);
            }
        }))
    }

    fn is_one_row(&self) -> bool {
        self.shape.is_padded || self.subgroups.least > 0
    }

    /// Where subgroups are full and of a known size, they number the lanes, whichever way the host lays them out.
    fn index(&mut self, builder: &mut Builder) -> Value {
        let Subgroups { least, most } = self.subgroups;
        let invocations = self.shape.invocations();
        if least != most || !invocations.is_multiple_of(most) {
            let index = self.interface.read(builder, BuiltIn::LocalInvocationIndex, 0);
            return below(builder, index, invocations);
        }
        let lane = self.interface.read(builder, BuiltIn::SubgroupLocalInvocationId, 0);
        if invocations == most {
            return below(builder, lane, invocations);
        }
        let subgroup = self.interface.read(builder, BuiltIn::SubgroupId, 0);
        let first = builder.shl(subgroup, most.ilog2());
        let index = builder.add(first, lane);
        below(builder, index, invocations)
    }

    fn id(&mut self, builder: &mut Builder, axis: u32) -> Value {
        let size = self.shape.size[axis as usize];
        if size == 1 {
            return builder.u32(0);
        }
        if !self.is_one_row() {
            let id = self.interface.read(builder, BuiltIn::LocalInvocationId, axis);
            return below(builder, id, size);
        }
        let index = self.index(builder);
        let below_axis: u32 = self.shape.size[..axis as usize].iter().product();
        let rest = builder.binary(Op::UDiv, index, below_axis);
        if below_axis * size == self.shape.invocations() { rest } else { builder.binary(Op::UMod, rest, size) }
    }

    fn lane(&mut self, builder: &mut Builder) -> Value {
        let index = self.index(builder);
        builder.and(index, self.shape.lanes - 1)
    }

    fn ballot_in_subgroup(&mut self, builder: &mut Builder, vote: Value) -> Value {
        let ty = builder.types.vector(Type::U32, 4);
        let all = in_subgroup(builder, Op::GroupNonUniformBallot, ty, &[vote]);
        let mut first = builder.u32(0);
        if self.subgroups.most > self.shape.lanes && !self.shape.is_one_wave() {
            let host_lane = self.interface.read(builder, BuiltIn::SubgroupLocalInvocationId, 0);
            let start = builder.and(host_lane, !(self.shape.lanes - 1));
            first = builder.shr(start, WORD_BITS.ilog2());
        }
        self.words_of_wave(builder, first, |builder, word| match builder.values.bits(word) {
            Some(word) => builder.extract(all, word as u32),
            None => builder.emit(Op::VectorExtractDynamic, Type::U32, &[all, word]),
        })
    }

    /// The result of a ballot, from the one or two words that start at `first`.
    fn words_of_wave(&self, builder: &mut Builder, first: Value, read: impl Fn(&mut Builder, Value) -> Value) -> Value {
        let low = read(builder, first);
        let mut high = builder.u32(0);
        if self.shape.lanes > WORD_BITS {
            let second = builder.add(first, 1);
            high = read(builder, second);
        }
        builder.vector(&[low, high])
    }

    fn shuffle_in_subgroup(&mut self, builder: &mut Builder, word: Value, mut lane: Value) -> Value {
        let Subgroups { least, most } = self.subgroups;
        if least != self.shape.lanes || most != self.shape.lanes {
            // The two lanes differ in the same bits, whether the wave or the subgroup numbers them.
            let own = self.lane(builder);
            let host_lane = self.interface.read(builder, BuiltIn::SubgroupLocalInvocationId, 0);
            let difference = builder.binary(Op::BitwiseXor, own, lane);
            lane = builder.binary(Op::BitwiseXor, host_lane, difference);
        }
        in_subgroup(builder, Op::GroupNonUniformShuffle, Type::U32, &[word, lane])
    }

    /// Moves on to the other area, and gives the number of its first lane.
    fn next_area(&mut self, builder: &mut Builder) -> Value {
        let zero = builder.u32(0);
        let turn = *self.turn.get_or_insert_with(|| builder.add_local(Type::U32, Some(zero)));
        let last = builder.load(turn);
        let next = builder.binary(Op::ISub, self.area_lanes, last);
        builder.store(turn, next);
        next
    }

    fn shuffle_in_memory(&mut self, builder: &mut Builder, word: Value, lane: Value) -> Value {
        let count = 2 * self.area_lanes;
        let words = *self.words.get_or_insert_with(|| shared_words(builder, "lane_words", count));
        let index = self.index(builder);
        let area = self.next_area(builder);
        let own = builder.add(area, index);
        let pointer = builder.access_chain(words, &[own]);
        builder.store(pointer, word);
        wait(builder, barriers::SHARED_MEMORY);

        let first = builder.and(own, !(self.shape.lanes - 1));
        let other = builder.or(first, lane);
        load_word(builder, words, other)
    }

    /// Each lane clears its own bit and then sets it or not, so the words need no clearing between votes. It gives the
    /// array and the first lane of the area.
    fn cast_vote(&mut self, builder: &mut Builder, vote: Value) -> (Value, Value) {
        let count = 2 * self.area_lanes / WORD_BITS;
        let bits = *self.bits.get_or_insert_with(|| shared_words(builder, "lane_bits", count));
        let index = self.index(builder);
        let area = self.next_area(builder);
        let own = builder.add(area, index);
        let word = builder.shr(own, WORD_BITS.ilog2());
        let pointer = builder.access_chain(bits, &[word]);
        let one = builder.u32(1);
        let bit = builder.wrapping_shift(Op::ShiftLeftLogical, one, index);
        let others = builder.unary(Op::Not, bit);
        let voted = builder.select(vote, bit, 0);
        Atomic::Host(Op::AtomicAnd).emit(builder, pointer, &[others]);
        Atomic::Host(Op::AtomicOr).emit(builder, pointer, &[voted]);
        wait(builder, barriers::SHARED_MEMORY);
        (bits, area)
    }

    fn ballot_in_memory(&mut self, builder: &mut Builder, vote: Value) -> Value {
        let (bits, area) = self.cast_vote(builder, vote);
        let index = self.index(builder);
        let start = builder.and(index, !(self.shape.lanes - 1));
        let first_lane = builder.add(area, start);
        let first = builder.shr(first_lane, WORD_BITS.ilog2());
        self.words_of_wave(builder, first, |builder, word| load_word(builder, bits, word))
    }

    fn any_in_team(&mut self, builder: &mut Builder, vote: Value) -> Value {
        if self.team == Team::Subgroup || self.subgroups.hold(self.shape.invocations()) {
            return in_subgroup(builder, Op::GroupNonUniformAny, Type::BOOL, &[vote]);
        }
        let (bits, area) = self.cast_vote(builder, vote);
        let first = builder.shr(area, WORD_BITS.ilog2());
        let mut votes = builder.u32(0);
        for distance in 0..self.shape.invocations().div_ceil(WORD_BITS) {
            let position = builder.add(first, distance);
            let word = load_word(builder, bits, position);
            votes = builder.or(votes, word);
        }
        builder.compare(Op::INotEqual, votes, 0)
    }

    /// Clears the words of the votes before the shader starts, since a lane that does not exist never clears its bit.
    pub fn finish(mut self, module: &mut Module, function: &mut Function) {
        let Some(bits) = self.bits else { return };
        let builder = &mut Builder::new(module, function, Block::ENTRY);
        let shader = std::mem::take(&mut builder.function[Block::ENTRY].insts);
        let index = self.index(builder);
        let zero = builder.u32(0);
        let count = 2 * self.area_lanes / WORD_BITS;
        for first in (0..count).step_by(self.shape.invocations() as usize) {
            let wanted = builder.add(index, first);
            let word = builder.binary(Op::UMin, wanted, count - 1);
            let pointer = builder.access_chain(bits, &[word]);
            Atomic::Host(Op::AtomicExchange).emit(builder, pointer, &[zero]);
        }
        wait(builder, barriers::SHARED_MEMORY);
        builder.function[Block::ENTRY].insts.extend(shader);
    }
}

/// A number that is less than `bound`, in a form that shows the optimizer how small it is.
fn below(builder: &mut Builder, number: Value, bound: u32) -> Value {
    builder.and(number, bound.next_power_of_two() - 1)
}

fn in_subgroup(builder: &mut Builder, op: Op, ty: Type, operands: &[Value]) -> Value {
    let scope = builder.u32(Scope::Subgroup as u32);
    builder.emit(op, ty, &[&[scope], operands].concat())
}

fn wait(builder: &mut Builder, memory: MemorySemantics) {
    Barrier::meeting(Scope::Workgroup, memory).emit(builder);
}

fn load_word(builder: &mut Builder, array: Value, index: Value) -> Value {
    let pointer = builder.access_chain(array, &[index]);
    builder.load(pointer)
}

fn shared_words(module: &mut Module, name: &str, count: u32) -> Value {
    add_shared_array(module, name, Type::U32, count, Contents::Undefined)
}
