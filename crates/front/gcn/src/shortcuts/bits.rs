//! One lane's bit of each scalar register, and what instructions do to it.
//!
//! A lane has its bit of a pair in the low word or in the high one. So a state follows two lanes at once, which know
//! nothing of each other: one in the even *cells* and one in the odd. The cells are the scalar registers, and then
//! two for each lane of a vector register that scalars are spilled to.

use std::collections::BTreeSet;

use smallvec::{SmallVec, smallvec};

use crate::decode::operand::{self, EXEC, V0, ZERO};
use crate::decode::{Encoding, Instruction, Logic, Opcode};
use crate::shader::Shader;

/// The most spill slots that are followed.
const MAX_SPILLS: usize = 256;
/// Two numbers that no register has. They hold whether the pixel was killed, and whether it has exported anything.
pub const KILLED: u32 = 120;
pub const EXPORTED: u32 = 122;

/// Zero, one, unknown, or what a cell held at the start of a detour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bit(u16);

impl Bit {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
    pub const UNKNOWN: Self = Self(2);

    fn initial(cell: usize) -> Self {
        Self(3 + cell as u16)
    }

    fn is_constant(self) -> bool {
        self == Self::ZERO || self == Self::ONE
    }

    fn meet(self, other: Self) -> Self {
        if self == other { self } else { Self::UNKNOWN }
    }

    fn may_be(self, truth: bool) -> bool {
        self != Self(u16::from(!truth))
    }

    /// A function of two bits, which is found by trying what they may be.
    fn apply(left: Self, right: Self, function: impl Fn(bool, bool) -> bool) -> Self {
        // Each of these is a truth table, with a bit for each of the four cases.
        const LEFT: u8 = 0b1100;
        const RIGHT: u8 = 0b1010;
        let cases_of = |bit: Self, column: u8| match bit {
            Self::ZERO => !column & 0xf,
            Self::ONE => column,
            _ => 0xf,
        };
        let mut possible = cases_of(left, LEFT) & cases_of(right, RIGHT);
        if left == right && left != Self::UNKNOWN {
            possible &= !(LEFT ^ RIGHT);
        }
        let table: u8 = (0..4).map(|case| u8::from(function(case >= 2, case % 2 == 1)) << case).sum();
        let candidates = [(0, Self::ZERO), (0xf, Self::ONE), (LEFT, left), (RIGHT, right)];
        let equal = candidates.into_iter().find(|&(other, _)| (table ^ other) & possible == 0);
        equal.map_or(Self::UNKNOWN, |(_, bit)| bit)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Bits(Box<[Bit]>);

impl Bits {
    /// The bits of a 64-bit operand.
    pub fn pair(&self, number: u32) -> [Bit; 2] {
        match operand::integer(number) {
            Some(0) => [Bit::ZERO; 2],
            Some(-1) => [Bit::ONE; 2],
            _ if number < ZERO && number.is_multiple_of(2) => [0, 1].map(|half| self.0[(number + half) as usize]),
            _ => [Bit::UNKNOWN; 2],
        }
    }

    pub fn is_clear(&self, pair: u32) -> bool {
        self.pair(pair) == [Bit::ZERO; 2]
    }

    pub fn set_pair(&mut self, pair: u32, bit: Bit) {
        self.write(pair, [bit; 2]);
    }

    fn write(&mut self, pair: u32, bits: [Bit; 2]) {
        if pair < ZERO {
            self.0[pair as usize & !1..][..2].copy_from_slice(&bits);
        }
    }

    pub fn forget(&mut self, cell: usize) {
        self.0[cell] = Bit::UNKNOWN;
    }

    pub fn forget_slot(&mut self, slot: usize) {
        if let Some(cells) = self.0.get_mut(ZERO as usize + 2 * slot..ZERO as usize + 2 * slot + 2) {
            cells.fill(Bit::UNKNOWN);
        }
    }

    /// The state in which a pair has this bit, unless it cannot.
    pub fn assuming(&self, pair: u32, bit: Bit) -> Option<Self> {
        if !self.pair(pair).iter().any(|own| own.may_be(bit == Bit::ONE)) {
            return None;
        }
        let mut narrowed = self.clone();
        narrowed.set_pair(pair, bit);
        Some(narrowed)
    }

    /// Gives each unknown bit a name, so that it can be recognized later.
    pub fn named(&self) -> Self {
        let name = |(cell, &bit): (usize, &Bit)| if bit == Bit::UNKNOWN { Bit::initial(cell) } else { bit };
        Self(self.0.iter().enumerate().map(name).collect())
    }

    /// Whether all that this state says holds in another too.
    pub fn covers(&self, other: &Self) -> bool {
        // With no early exit, this compares many cells at once.
        let cells = self.0.iter().zip(&other.0);
        cells.fold(true, |covers, (&own, &other)| covers & ((own == other) | (own == Bit::UNKNOWN)))
    }

    pub fn meet(&mut self, other: &Self) {
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            *own = own.meet(other);
        }
    }

    /// Adds the registers and the spill slots that are not known to hold the same in both states.
    pub fn add_differences(&self, other: &Self, registers: &mut u128, spill_slots: &mut BTreeSet<usize>) {
        let differs = |(own, other): (&Bit, &Bit)| own.meet(*other) == Bit::UNKNOWN;
        let mut cells = self.0.iter().zip(&other.0).map(differs);
        for first in [0, u64::BITS] {
            let half = cells.by_ref().take(u64::BITS as usize).enumerate();
            let half = half.fold(0, |half, (cell, differs)| half | u64::from(differs) << cell);
            *registers |= u128::from(half) << first;
        }
        spill_slots.extend(cells.enumerate().filter(|&(_, differs)| differs).map(|(cell, _)| cell / 2));
    }
}

pub struct Machine<'a> {
    pub shader: Shader<'a>,
    spills: &'a [(u32, u32)],
}

impl<'a> Machine<'a> {
    pub fn new(shader: Shader<'a>) -> Self {
        let spills = &shader.program.spills;
        Self { shader, spills: &spills[..spills.len().min(MAX_SPILLS)] }
    }

    /// What copying or comparing a state costs, in steps.
    pub fn cost(&self) -> usize {
        4 + self.spills.len() / 16
    }

    pub fn start(&self, exec: Bit) -> Bits {
        let mut bits = Bits(vec![Bit::UNKNOWN; ZERO as usize + 2 * self.spills.len()].into());
        bits.set_pair(EXEC, exec);
        bits.set_pair(KILLED, Bit::ZERO);
        bits.set_pair(EXPORTED, Bit::ZERO);
        bits
    }

    /// The states after an instruction, with one for each value of the unknown bits that decide its mask.
    pub fn outcomes(&self, bits: Bits, inst: &Instruction) -> SmallVec<[Bits; 2]> {
        let mut cases: SmallVec<[Bits; 2]> = smallvec![bits];
        // A copy is as good as what it was made from, until it becomes EXEC.
        let decides = inst.logic().is_some() || inst.written_pairs().any(|pair| pair == EXEC);
        for source in inst.mask_sources().into_iter().flatten().filter(|&source| decides && source < ZERO) {
            for case in std::mem::take(&mut cases) {
                if case.pair(source).iter().all(|bit| bit.is_constant()) {
                    cases.push(case);
                } else {
                    cases.extend([Bit::ZERO, Bit::ONE].into_iter().filter_map(|bit| case.assuming(source, bit)));
                }
            }
        }

        let mut outcomes = SmallVec::new();
        for mut case in cases {
            if inst.compares_into_exec() {
                let mut failed = case.clone();
                self.step(&mut failed, inst, Bit::ZERO);
                outcomes.push(failed);
            }
            self.step(&mut case, inst, if inst.compares_into_exec() { Bit::ONE } else { Bit::UNKNOWN });
            outcomes.push(case);
        }
        outcomes
    }

    /// Whether an instruction may change a state.
    pub fn heeds(&self, inst: &Instruction) -> bool {
        inst.writes_scalars() || inst.encoding == Encoding::Exp || !self.spills.is_empty()
    }

    /// `comparison` is what a vector instruction that makes a mask finds in the lane, if that is active.
    pub fn step(&self, bits: &mut Bits, inst: &Instruction, comparison: Bit) {
        if !self.heeds(inst) {
            return;
        } else if inst.is_scalar() {
            return scalar_step(bits, inst);
        }
        match inst.opcode {
            Opcode::v_readlane_b32 => return self.reload(bits, inst),
            Opcode::v_writelane_b32 => return self.spill(bits, inst),
            Opcode::v_readfirstlane_b32 => return forget_written(bits, inst),
            _ => {}
        }
        let exec = bits.pair(EXEC);
        for pair in inst.written_pairs() {
            bits.write(pair, exec.map(|active| Bit::apply(active, comparison, |x, y| x && y)));
        }
        if inst.encoding == Encoding::Exp {
            self.export(bits, inst);
        }
        if !self.spills.is_empty() {
            for slot in self.shader.program.spills_in(inst.written_vectors()) {
                bits.forget_slot(slot);
            }
        }
    }

    fn export(&self, bits: &mut Bits, inst: &Instruction) {
        let is_inactive = bits.is_clear(EXEC);
        if !is_inactive {
            bits.set_pair(EXPORTED, Bit::UNKNOWN);
        }
        if inst.has_valid_mask() && self.shader.state.kill_enable {
            bits.set_pair(KILLED, if is_inactive { Bit::ONE } else { Bit::UNKNOWN });
        }
    }

    fn spill(&self, bits: &mut Bits, inst: &Instruction) {
        let program = self.shader.program;
        let Some(slot) = program.spill_slot(inst.destination(), inst.source(1)) else {
            for slot in program.spills_in(inst.written_vectors()) {
                bits.forget_slot(slot);
            }
            return;
        };
        let halves = [0, 1].map(|half| word_bit(bits, inst.source(0), half));
        if slot < self.spills.len() {
            bits.0[ZERO as usize + 2 * slot..][..2].copy_from_slice(&halves);
        }
    }

    fn reload(&self, bits: &mut Bits, inst: &Instruction) {
        forget_written(bits, inst);
        let register = inst.source(0).wrapping_sub(V0);
        let slot = self.shader.program.spill_slot(register, inst.source(1));
        let destination = inst.destination() as usize;
        if let Some(slot) = slot
            && slot < self.spills.len()
            && destination < ZERO as usize
        {
            bits.0[destination] = bits.0[ZERO as usize + 2 * slot + destination % 2];
        }
    }
}

/// The bit of a 32-bit operand, for the lane that has its bit in the low (0) or the high (1) word of a pair.
fn word_bit(bits: &Bits, number: u32, half: u32) -> Bit {
    match operand::integer(number) {
        Some(0) => Bit::ZERO,
        Some(-1) => Bit::ONE,
        _ if number < ZERO && number % 2 == half => bits.0[number as usize],
        _ => Bit::UNKNOWN,
    }
}

fn forget_written(bits: &mut Bits, inst: &Instruction) {
    for register in inst.written_scalars().filter(|&register| register < ZERO) {
        bits.forget(register as usize);
    }
}

fn scalar_step(bits: &mut Bits, inst: &Instruction) {
    let destination = inst.destination();
    if inst.opcode == Opcode::s_mov_b32 {
        bits.0[destination as usize] = word_bit(bits, inst.source(0), destination % 2);
        return;
    }
    let Some(sources) = inst.mask_sources() else { return forget_written(bits, inst) };
    let [left, right] = sources.map(|source| bits.pair(source));
    let result = [0, 1].map(|half| match inst.logic() {
        Some(logic) => Bit::apply(left[half], right[half], |x, y| Logic::on_bits(logic, x, y)),
        // The other lanes of the quad may add the lane's bit.
        None if inst.opcode == Opcode::s_wqm_b64 => left[half].meet(Bit::ONE),
        None => left[half].meet(right[half]),
    });
    if inst.saves_exec() {
        bits.write(destination, right);
        bits.write(EXEC, result);
    } else {
        bits.write(destination, result);
    }
}
