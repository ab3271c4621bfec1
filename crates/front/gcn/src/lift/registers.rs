//! The register file, as seen from inside one block, over the core's SSA variables.
//!
//! A pair of scalar registers has two views: its words, and this lane's bit. A write sets one view, and the other is
//! derived when it is read. Vector writes stay pending until EXEC changes, so that a run of instructions under one
//! mask costs one select for each register that it leaves behind.

use relume_ir::{Block, Builder, Initial, Location, PrivateOp, Type, Value, Variable, Variables};

use crate::decode::operand;
use crate::private::{LaneBit, Private};
use crate::program::Program;
use crate::shortcuts::{Clobbers, members};
use crate::words::Words;

/// Where each kind of slot starts. Those of words are numbered as operands.
const MASKS: u32 = operand::ZERO;
const SCC: u32 = operand::SCC;
const SPILLS: u32 = 2 * operand::V0;

#[derive(Clone, Copy, Default)]
enum Content {
    /// What the variable holds.
    #[default]
    Unread,
    Known(Value),
    /// A word that is half of this mask.
    HalfOf(Value),
    /// A bit of the words of its pair.
    BitOfWords,
    /// The outcome of a vote.
    AnyOf(Vote),
}

/// The question whether a mask has any lane.
#[derive(Clone, Copy)]
pub struct Vote {
    pub mask: Value,
    pub exec: Value,
    /// Whether a lane on a detour may be in the mask.
    pub absent_lanes_count: bool,
}

impl Vote {
    pub fn emit(self, builder: &mut Builder) -> Value {
        Private::AnyLane.emit(builder, Type::BOOL, &[self.mask, self.exec], &[self.absent_lanes_count.into()])
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    variable: Option<Variable>,
    content: Content,
    /// What the active lanes of a vector register hold instead.
    pending: Option<Value>,
    is_written: bool,
    /// A word that the slot has held in this block, and that word as a float.
    cast: Option<[Value; 2]>,
}

pub struct Registers {
    variables: Variables,
    slots: Vec<Slot>,
    /// The slots that are not `Unread`, and the vector registers with a pending value.
    touched: Vec<u32>,
    pending: Vec<u32>,
    /// The program's spill slots.
    spills: Vec<(u32, u32)>,
    /// One bit for each pair that may hold a mask of lanes.
    pub masks: u64,
    /// Whether the block is the first and nothing leads back to it, so that what it has not written is zero.
    is_at_start: bool,
}

impl Registers {
    pub fn new(program: &Program) -> Self {
        let spills = program.spills.clone();
        let slots = vec![Slot::default(); SPILLS as usize + spills.len()];
        Self {
            variables: Variables::default(),
            slots,
            touched: Vec::new(),
            pending: Vec::new(),
            spills,
            masks: 0,
            is_at_start: true,
        }
    }

    pub fn into_variables(self) -> Variables {
        self.variables
    }

    fn variable(&mut self, slot: u32) -> Variable {
        let ty = type_of(slot);
        *self.slots[slot as usize].variable.get_or_insert_with(|| self.variables.declare(ty, Initial::Zero))
    }

    fn hold(&mut self, slot: u32, content: Content) {
        let held = &mut self.slots[slot as usize].content;
        if let Content::Unread = held {
            self.touched.push(slot);
        }
        *held = content;
    }

    fn write(&mut self, slot: u32, content: Content) {
        self.hold(slot, content);
        self.slots[slot as usize].is_written = true;
    }

    fn read(&mut self, builder: &mut Builder, slot: u32) -> Value {
        let value = match self.slots[slot as usize].content {
            Content::Known(value) => return value,
            // The words of EXEC are rarely read, and its mask is always there.
            Content::Unread if slot & !1 == operand::EXEC => {
                let mask = self.mask(builder, slot);
                Private::Ballot.emit(builder, Type::U32, &[mask], &[slot % 2])
            }
            Content::Unread if self.is_at_start => builder.zero(type_of(slot)),
            Content::Unread => {
                let variable = self.variable(slot);
                self.variables.read(&mut builder.module.values, builder.block, variable)
            }

            Content::HalfOf(mask) => Private::Ballot.emit(builder, Type::U32, &[mask], &[slot % 2]),
            Content::AnyOf(vote) => vote.emit(builder),
            Content::BitOfWords => {
                let words = [0, 1].map(|half| self.word(builder, 2 * (slot - MASKS) + half));
                lane_bit(builder, words)
            }
        };
        self.hold(slot, Content::Known(value));
        value
    }

    /// The word that a register has just been read as, as a float. A constant of a buffer is read many times.
    pub fn as_float(&mut self, builder: &mut Builder, operand: u32, word: Value) -> Value {
        let slot = &mut self.slots[operand as usize];
        if let Some([known, float]) = slot.cast
            && known == word
        {
            return float;
        }
        let float = builder.bitcast(Type::F32, word);
        slot.cast = Some([word, float]);
        float
    }

    /// A scalar register.
    pub fn word(&mut self, builder: &mut Builder, register: u32) -> Value {
        self.read(builder, register)
    }

    pub fn set_word(&mut self, builder: &mut Builder, register: u32, word: Value) {
        self.before_scalar_write(builder, register);
        if register >= operand::EXEC {
            // The other half is found from the mask, which is about to be found from the halves.
            self.word(builder, register ^ 1);
        }
        self.write(register, Content::Known(word));
        self.write(MASKS + register / 2, Content::BitOfWords);
        self.masks &= !(1 << (register / 2));
    }

    /// This lane's bit of an aligned pair.
    pub fn mask(&mut self, builder: &mut Builder, pair: u32) -> Value {
        self.read(builder, MASKS + pair / 2)
    }

    pub fn set_mask(&mut self, builder: &mut Builder, pair: u32, mask: Value) {
        self.before_scalar_write(builder, pair);
        self.write(pair & !1, Content::HalfOf(mask));
        self.write(pair | 1, Content::HalfOf(mask));
        self.write(MASKS + pair / 2, Content::Known(mask));
        self.masks |= 1 << (pair / 2);
    }

    /// Sets both views of a pair.
    pub fn set_pair(&mut self, builder: &mut Builder, pair: u32, words: [Value; 2], mask: Value, is_mask: bool) {
        self.set_word(builder, pair, words[0]);
        self.set_word(builder, pair + 1, words[1]);
        self.write(MASKS + pair / 2, Content::Known(mask));
        self.masks |= u64::from(is_mask) << (pair / 2);
    }

    pub fn may_be_mask(&self, number: u32) -> bool {
        number == operand::EXEC || (number < operand::ZERO && self.masks >> (number / 2) & 1 == 1)
    }

    /// Whether this block wrote a pair, and wrote it as a mask (`true`) or as words.
    pub fn written_view(&self, pair: u32) -> Option<bool> {
        match [pair, pair + 1, MASKS + pair / 2].map(|slot| self.slots[slot as usize].content) {
            [_, _, Content::BitOfWords] => Some(false),
            [Content::HalfOf(_), Content::HalfOf(_), _] => Some(true),
            _ => None,
        }
    }

    /// Says what EXEC is at the start of a block.
    pub fn assume_exec(&mut self, exec: Value) {
        self.hold(MASKS + operand::EXEC / 2, Content::Known(exec));
    }

    pub fn scc(&mut self, builder: &mut Builder) -> Value {
        self.read(builder, SCC)
    }

    pub fn set_scc(&mut self, truth: Value) {
        self.write(SCC, Content::Known(truth));
    }

    pub fn set_scc_by(&mut self, vote: Vote) {
        self.write(SCC, Content::AnyOf(vote));
    }

    /// Marks what a detour may have changed, in a block that does nothing else and leads to `end`. It gives each scalar
    /// that is only a suspect, with what its register holds at the start of `end`, which nothing has been lifted into.
    pub fn clobber(&mut self, builder: &mut Builder, clobbers: &Clobbers, end: Option<Block>) -> Vec<[Value; 2]> {
        let word = Private::Poison.emit(builder, Type::U32, &[], &[]);
        let mut suspects = Vec::new();
        let scalars = members(clobbers.words).filter(|&register| register < operand::EXEC);
        for slot in scalars.chain(clobbers.spill_slots.iter().map(|&slot| SPILLS + slot as u32)) {
            let variable = self.variable(slot);
            let mut value = word;
            if let Some(end) = end {
                let own = self.variables.read(&mut builder.module.values, builder.block, variable);
                value = Private::Suspect.emit(builder, Type::U32, &[own], &[]);
                suspects.push([value, self.variables.read(&mut builder.module.values, end, variable)]);
            }
            self.variables.write(builder.block, variable, value);
        }
        for register in clobbers.vectors() {
            let variable = self.variable(operand::V0 + register);
            self.variables.write(builder.block, variable, word);
        }
        // Each boolean gets its own, as two that are the same could cancel.
        let masks = (0..operand::ZERO / 2).filter(|pair| clobbers.bits >> (2 * pair) & 3 != 0).map(|pair| MASKS + pair);
        for slot in masks.chain(if clobbers.scc { Some(SCC) } else { None }) {
            let variable = self.variable(slot);
            let truth = Private::Poison.emit(builder, Type::BOOL, &[], &[]);
            self.variables.write(builder.block, variable, truth);
        }
        suspects
    }

    /// A vector register in the active lanes, as a `u32` or an `f32`.
    pub fn vector(&mut self, builder: &mut Builder, register: u32) -> Value {
        self.slots[(operand::V0 + register) as usize]
            .pending
            .unwrap_or_else(|| self.read(builder, operand::V0 + register))
    }

    /// A vector register in every lane.
    pub fn whole_vector(&mut self, builder: &mut Builder, register: u32) -> Value {
        self.commit(builder);
        let value = self.read(builder, operand::V0 + register);
        builder.bitcast(Type::U32, value)
    }

    /// The same, but the active lanes go on to see just what they have written, here and in the other registers.
    pub fn in_all_lanes(&mut self, builder: &mut Builder, register: u32) -> Value {
        let slot = operand::V0 + register;
        let exec = self.mask(builder, operand::EXEC);
        let mut value = self.vector(builder, register);
        if self.slots[slot as usize].pending.is_some() && builder.values.bits(exec) != Some(1) {
            let old = self.read(builder, slot);
            value = merged(builder, exec, value, old);
        }
        builder.bitcast(Type::U32, value)
    }

    /// Writes the active lanes of a vector register.
    pub fn set_vector(&mut self, builder: &mut Builder, register: u32, value: Value) {
        let earlier = self.slots[(operand::V0 + register) as usize].pending.replace(value);
        if earlier.is_none() {
            self.pending.push(register);
        }
        if self.spills_in(register).next().is_some() {
            self.commit(builder);
        }
    }

    /// Writes every lane of a vector register, except for what its spill slots say.
    pub fn set_whole_vector(&mut self, register: u32, value: Value) {
        self.write(operand::V0 + register, Content::Known(value));
    }

    fn spills_in(&self, register: u32) -> impl Iterator<Item = (u32, u32)> + use<'_> {
        let first = self.spills.partition_point(|&(other, _)| other < register);
        let lanes = self.spills[first..].iter().take_while(move |&&(other, _)| other == register);
        (SPILLS + first as u32..).zip(lanes.map(|&(_, lane)| lane))
    }

    /// The slot of one lane of a vector register, if the shader uses it as a scalar.
    pub fn spill_slot(&self, register: u32, lane: u32) -> Option<u32> {
        self.spills.binary_search(&(register, lane)).ok().map(|index| SPILLS + index as u32)
    }

    /// One lane of a vector register, if the shader uses it as a scalar.
    pub fn spill(&mut self, builder: &mut Builder, register: u32, lane: u32) -> Option<Value> {
        self.spill_slot(register, lane).map(|slot| self.read(builder, slot))
    }

    /// Writes a [`spill_slot`](Self::spill_slot).
    pub fn set_spill(&mut self, slot: u32, word: Value) {
        self.write(slot, Content::Known(word));
    }

    /// Makes the spill slots of a register follow its lanes.
    pub fn refresh_spills(&mut self, builder: &mut Builder, register: u32) {
        for (slot, lane) in self.spills_in(register).collect::<Vec<_>>() {
            let value = self.read(builder, operand::V0 + register);
            let operands = [builder.bitcast(Type::U32, value), builder.u32(lane)];
            self.write(slot, Content::Known(Private::ReadLane.emit(builder, Type::U32, &operands, &[])));
        }
    }

    /// The pending values belong to the lanes that are active before EXEC changes.
    fn before_scalar_write(&mut self, builder: &mut Builder, register: u32) {
        if register >= operand::EXEC {
            self.commit(builder);
        }
    }

    /// Merges the pending values with those of the inactive lanes.
    fn commit(&mut self, builder: &mut Builder) {
        while let Some(register) = self.pending.pop() {
            let slot = operand::V0 + register;
            let exec = self.mask(builder, operand::EXEC);
            let Some(mut value) = self.slots[slot as usize].pending.take() else { continue };
            if builder.values.bits(exec) != Some(1) {
                let old = self.read(builder, slot);
                value = merged(builder, exec, value, old);
            }
            self.write(slot, Content::Known(value));
            self.refresh_spills(builder, register);
        }
    }

    /// Writes what the block changed to the variables.
    pub fn flush(&mut self, builder: &mut Builder) {
        self.commit(builder);
        // Deriving a view may touch more slots, which are then unwritten.
        for position in 0..self.touched.len() {
            let slot = self.touched[position];
            if self.slots[slot as usize].is_written && slot & !1 != operand::EXEC {
                let value = self.read(builder, slot);
                let variable = self.variable(slot);
                let value = builder.bitcast(self.variables.ty(variable), value);
                self.variables.write(builder.block, variable, value);
            }
        }
        self.forget();
    }

    /// Ends a block after which no register is read.
    pub fn forget(&mut self) {
        self.is_at_start = false;
        for slot in self.touched.drain(..).chain(self.pending.drain(..).map(|register| operand::V0 + register)) {
            let slot = &mut self.slots[slot as usize];
            *slot = Slot { variable: slot.variable, ..Slot::default() };
        }
    }
}

fn type_of(slot: u32) -> Type {
    if (MASKS..operand::V0).contains(&slot) { Type::BOOL } else { Type::U32 }
}

/// What a vector register holds after a write. No instruction asks for this select, so it has no location.
fn merged(builder: &mut Builder, exec: Value, written: Value, old: Value) -> Value {
    let location = std::mem::replace(&mut builder.location, Location::NONE);
    let value = builder.choose(exec, written, old);
    builder.location = location;
    value
}

/// This lane's bit of two words.
pub fn lane_bit(builder: &mut Builder, words: [Value; 2]) -> Value {
    match LaneBit::of(&builder.values, words) {
        LaneBit::Constant(truth) => builder.bool(truth),
        LaneBit::Mask(mask) => mask,
        LaneBit::Unknown => Private::LaneBit.emit(builder, Type::BOOL, &words, &[]),
    }
}
