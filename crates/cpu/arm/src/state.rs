//! The registers of a guest thread, as translated code addresses them.

use std::mem::offset_of;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub};

use crate::semantics::FloatUnit;

const SCALARS: usize = 40;
const VECTORS: usize = 33;

/// A slot of the [`State`]: an architectural register, or a part of one in the form that is cheapest to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(u8);

impl Register {
    pub const COUNT: usize = SCALARS + VECTORS;

    pub const LINK: Self = Self(30);
    pub const SP: Self = Self(31);
    /// NZCV, as the recipe and the two operands of [`flags`](crate::semantics::flags).
    pub const FLAGS: [Self; 3] = [Self(32), Self(33), Self(34)];
    /// One more than the address that the exclusive monitor watches, or zero.
    pub const MONITOR: Self = Self(35);
    /// What the last exclusive load read.
    pub const MONITORED: [Self; 2] = [Self(36), Self(37)];
    pub const TPIDR: Self = Self(38);
    pub const TPIDRRO: Self = Self(39);
    /// FPSR.QC is set if any bit of this vector is.
    pub const SATURATED: Self = Self::v(32);

    pub const fn x(number: u32) -> Self {
        Self(number as u8)
    }

    pub const fn v(number: u32) -> Self {
        Self(SCALARS as u8 + number as u8)
    }

    pub fn from_index(index: usize) -> Self {
        Self(index as u8)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn is_vector(self) -> bool {
        self.index() >= SCALARS
    }

    /// Where it lies in the [`State`].
    pub fn offset(self) -> usize {
        match self.index().checked_sub(SCALARS) {
            Some(vector) => offset_of!(State, vectors) + vector * size_of::<u128>(),
            None => offset_of!(State, scalars) + self.index() * size_of::<u64>(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(u128);

impl RegisterSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Register::COUNT) - 1);

    pub fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register.0;
    }

    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let lowest = (self.0 != 0).then(|| Register(self.0.trailing_zeros() as u8))?;
            self.0 &= self.0 - 1;
            Some(lowest)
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

impl BitAndAssign for RegisterSet {
    fn bitand_assign(&mut self, other: Self) {
        *self = *self & other;
    }
}

/// Everything but the program counter. All zeros is the state after reset.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct State {
    pub scalars: [u64; SCALARS],
    pub vectors: [u128; VECTORS],
    pub float: FloatUnit,
}

impl State {
    #[inline]
    pub fn get(&self, register: Register) -> u128 {
        match register.index().checked_sub(SCALARS) {
            Some(vector) => self.vectors[vector],
            None => self.scalars[register.index()].into(),
        }
    }

    #[inline]
    pub fn set(&mut self, register: Register, bits: u128) {
        match register.index().checked_sub(SCALARS) {
            Some(vector) => self.vectors[vector] = bits,
            None => self.scalars[register.index()] = bits as u64,
        }
    }
}
