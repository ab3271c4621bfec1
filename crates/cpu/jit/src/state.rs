//! The registers of a guest thread, as translated code addresses them. The instruction set gives them their meaning.

use std::mem::offset_of;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::float::FloatUnit;

const SCALARS: usize = 48;
/// The scalars before those of the instruction set. One is spare, so that the state ends without padding.
const OWN_SCALARS: u32 = 2;
const VECTORS: usize = 33;

/// A slot of the [`State`]: an architectural register, or a part of one in the form that is cheapest to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(u8);

impl Register {
    pub(crate) const COUNT: usize = SCALARS + VECTORS;

    /// How many scalars the instruction set may use. The last ones are the cheapest to address.
    pub const FREE_SCALARS: u32 = SCALARS as u32 - OWN_SCALARS - 4;

    /// How many more instructions may run, as a signed number. It counts only with [`Hooks::BUDGET`](crate::Hooks::BUDGET).
    pub const BUDGET: Self = Self(0);

    /// The condition flags, as the recipe, the two operands and the later result of [`flags`](crate::flags).
    pub const FLAGS: [Self; 4] =
        [Self(SCALARS as u8 - 3), Self(SCALARS as u8 - 2), Self(SCALARS as u8 - 1), Self(SCALARS as u8 - 4)];

    /// A slot of 64 bits.
    pub const fn scalar(number: u32) -> Self {
        Self((OWN_SCALARS + number) as u8)
    }

    /// A slot of 128 bits.
    pub const fn vector(number: u32) -> Self {
        Self(SCALARS as u8 + number as u8)
    }

    pub(crate) fn from_index(index: usize) -> Self {
        Self(index as u8)
    }

    /// Its place among all slots. The scalars come first.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn is_vector(self) -> bool {
        self.index() >= SCALARS
    }

    /// Where it lies in the [`State`].
    pub(crate) const fn offset(self) -> usize {
        match self.index().checked_sub(SCALARS) {
            Some(vector) => offset_of!(State, vectors) + vector * size_of::<u128>(),
            None => offset_of!(State, scalars) + self.index() * size_of::<u64>(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RegisterSet(u128);

impl RegisterSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Register::COUNT) - 1);

    pub fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register.0;
    }

    pub fn remove(&mut self, register: Register) {
        self.0 &= !(1 << register.0);
    }

    pub fn first(self) -> Option<Register> {
        if self.0 == 0 { None } else { Some(Register(self.0.trailing_zeros() as u8)) }
    }

    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// Everything but the program counter.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct State {
    /// The floating-point mode and flags.
    pub float: FloatUnit,
    /// The slots of 128 bits.
    pub vectors: [u128; VECTORS],
    /// The slots of 64 bits.
    pub scalars: [u64; SCALARS],
}

impl Default for State {
    fn default() -> Self {
        Self { float: FloatUnit::default(), vectors: [0; _], scalars: [0; _] }
    }
}

impl State {
    /// The bits of a register.
    #[inline]
    pub fn get(&self, register: Register) -> u128 {
        match register.index().checked_sub(SCALARS) {
            Some(vector) => self.vectors[vector],
            None => self.scalars[register.index()].into(),
        }
    }

    /// Sets a register to as many bits as it holds.
    #[inline]
    pub fn set(&mut self, register: Register, bits: u128) {
        match register.index().checked_sub(SCALARS) {
            Some(vector) => self.vectors[vector] = bits,
            None => self.scalars[register.index()] = bits as u64,
        }
    }
}
