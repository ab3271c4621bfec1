//! Random registers, with many values at the edges of their types.

use bytemuck::Zeroable;
use fastrand::Rng;

use crate::case::{DATA, DATA_BYTES, ENTRY, State};

const INEXACT: u64 = 1 << 4;
const SATURATION: u64 = 1 << 27;

/// What the registers are to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    Integers,
    Floats,
    /// Addresses in the data, and small offsets.
    Pointers,
    /// Like `Pointers`, and all are multiples of 16.
    AlignedPointers,
}

fn integer(rng: &mut Rng, bits: u32) -> u64 {
    let value = match rng.u32(..6) {
        0 => rng.i64(-2..=2) as u64,
        1 => rng.i64(-70..=70) as u64,
        2 => (1u64 << (bits - 1)).wrapping_add_signed(rng.i64(-1..=1)),
        3 => (1u64 << rng.u32(..bits))
            .wrapping_add_signed(rng.i64(-1..=1))
            .wrapping_mul(rng.choice([1, u64::MAX]).unwrap()),
        _ => rng.u64(..),
    };
    value & u64::MAX >> (64 - bits)
}

fn float(rng: &mut Rng, bits: u32) -> u64 {
    let fraction_bits = [10, 23, 52][bits.ilog2() as usize - 4];
    let highest = (1u64 << (bits - 1 - fraction_bits)) - 1;
    let ones = (1u64 << fraction_bits) - 1;
    let near_one = |power: i64| (highest / 2).saturating_add_signed(power).min(highest);
    let exponent = match rng.u32(..10) {
        0 => rng.u64(..=1),
        1 => highest - rng.u64(..=2),
        2 => rng.choice([0, highest]).unwrap(),
        3 => near_one(
            rng.choice([-150, -127, -126, -25, -15, -14, 15, 16, 23, 30, 31, 32, 52, 62, 63, 64, 127]).unwrap(),
        ),
        4 => rng.u64(..=highest),
        _ => near_one(rng.i64(-3..=6)),
    };
    let fraction = match rng.u32(..6) {
        0 | 1 => 0,
        2 => rng.choice([1, ones, ones - 1]).unwrap(),
        3 => rng.u64(..) << rng.u32(fraction_bits - 8..fraction_bits),
        _ => rng.u64(..),
    };
    u64::from(rng.bool()) << (bits - 1) | exponent << fraction_bits | fraction & ones
}

fn vector(rng: &mut Rng, operands: Operands, preferred_bits: u32) -> u128 {
    let is_float = operands == Operands::Floats && rng.u32(..8) != 0;
    let bits = if rng.u32(..4) != 0 { preferred_bits } else { 8 << rng.u32(..4) }.max(if is_float { 16 } else { 8 });
    let mut lane = || if is_float { float(rng, bits) } else { integer(rng, bits) };
    (0..128 / bits).fold(0, |vector, _| vector << bits | u128::from(lane()))
}

pub fn pointer(rng: &mut Rng) -> u64 {
    DATA + DATA_BYTES / 2 + rng.u64(..256)
}

fn scalar(rng: &mut Rng, operands: Operands) -> u64 {
    match operands {
        Operands::AlignedPointers => pointer(rng) & !15,
        Operands::Pointers if rng.u32(..3) != 0 => pointer(rng),
        Operands::Pointers => rng.i64(-8..64) as u64,
        _ if rng.bool() => integer(rng, 64),
        _ => integer(rng, 32) << 32 | integer(rng, 32),
    }
}

/// A state whose lanes mostly have the width that the instruction's `size` or `sz` field would choose.
pub fn state(rng: &mut Rng, operands: Operands, word: u32) -> State {
    let bits = if operands == Operands::Floats { 32 << (word >> 22 & 1) } else { 8 << (word >> 22 & 3) };
    let mut state = State {
        x: std::array::from_fn(|_| scalar(rng, operands)),
        v: std::array::from_fn(|_| vector(rng, operands, bits)),
        sp: scalar(rng, operands) & !15,
        pc: ENTRY,
        nzcv: rng.u64(..16) << 28,
        fpcr: if rng.u32(..3) == 0 { rng.u64(..32) << 22 } else { 0 },
        fpsr: rng.choice([0, 0, 0, INEXACT, INEXACT, SATURATION]).unwrap(),
        memory: rng.u64(..),
        ..State::zeroed()
    };
    // Equal operands are an edge of their own.
    let [rn, rm] = [5, 16].map(|position| (word >> position) as usize % 32);
    if rng.u32(..8) == 0 && rn.max(rm) < 31 {
        (state.x[rm], state.v[rm]) = (state.x[rn], state.v[rn]);
    }
    state
}
