//! A guest's floating-point mode and flags, and how they ride on the host's MXCSR.
//!
//! While generated code runs, MXCSR has the guest's rounding and flushing, and its flags collect the guest's. Each
//! operation is tried on the host, and *in doubt* done again by the instruction set's own definition. A try must
//! raise nothing that the definition would not, since the host's flags cannot be taken back one by one. Doubt arises:
//!
//! - From a NaN. Its bits, and whether it signals, are the instruction set's to choose.
//! - From a result that is the smallest normal number. The host tells underflow after rounding, and guests before.
//! - While denormals are flushed, from an operand between zero and a *floor*. The host has no flag for a flushed
//!   operand, and calls a flushed result inexact. So the floor is high enough to rule out tiny results until the
//!   guest's inexact flag is set anyway, and from then on is the smallest normal number.
//! - From a `Veto`, for the few host sequences that are wrong in some state.
#![allow(unsafe_code)]

use std::arch::asm;
use std::mem::offset_of;

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::bits::{ones, splat};

/// How an operation rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Rounding {
    /// To the nearest, and a tie to the even one.
    TiesEven,
    /// Toward plus infinity.
    Up,
    /// Toward minus infinity.
    Down,
    /// Toward zero.
    Zero,
    /// To the nearest, and a tie away from zero.
    TiesAway,
    /// Toward zero, with the last bit set if that is inexact.
    Odd,
    /// As the mode says.
    Current,
    /// To the nearest, and with denormals flushed, whatever the mode says.
    Standard,
}

impl Rounding {
    /// The number that the host has for one of the first four.
    pub(crate) fn host_number(self) -> u8 {
        match self {
            Rounding::Down => 1,
            Rounding::Up => 2,
            Rounding::Zero => 3,
            _ => 0,
        }
    }
}

bitflags::bitflags! {
    /// The cumulative flags. An instruction set may keep flags of its own in the other bits.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct Exceptions: u32 {
        /// An operation had no meaningful result.
        const INVALID = 1 << 0;
        /// A finite number was divided by zero.
        const DIVISION_BY_ZERO = 1 << 1;
        /// A result was too large.
        const OVERFLOW = 1 << 2;
        /// A result was tiny, and inexact or flushed.
        const UNDERFLOW = 1 << 3;
        /// A result was rounded.
        const INEXACT = 1 << 4;
        /// A denormal operand was flushed.
        const INPUT_DENORMAL = 1 << 7;
        /// An integer was clamped.
        const SATURATION = 1 << 27;
    }
}

bitflags::bitflags! {
    /// The states in which some host sequence must not be tried.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub(crate) struct Veto: u8 {
        /// The inexact flag is not known to be set, so the host must not raise it falsely.
        const WHILE_EXACT = 1;
        /// The mode rounds another way than to nearest.
        const WHILE_DIRECTED = 2;
    }
}

/// Which floor an operation needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Floor {
    /// Sums and products of operands above it are not tiny.
    Modest,
    /// For operations that can give a tiny result from any operand. It is infinity until the inexact flag is set.
    Strict,
}

/// The floating-point mode and flags.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct FloatUnit {
    /// For each [`Floor`], that of singles and that of doubles, in the form that [`Self::floor_offset`] describes.
    floors: [[u128; 2]; 2],
    vetoes: Veto,
    rounding: Rounding,
    flushes: bool,
    status: Exceptions,
    /// The rest of the mode, which only the instruction set understands.
    pub control: u32,
}

impl Default for FloatUnit {
    fn default() -> Self {
        let mut unit = Self {
            floors: [[0; 2]; 2],
            vetoes: Veto::empty(),
            rounding: Rounding::TiesEven,
            flushes: false,
            status: Exceptions::empty(),
            control: 0,
        };
        unit.update_guards();
        unit
    }
}

impl FloatUnit {
    pub(crate) const VETOES: usize = offset_of!(Self, vetoes);
    pub(crate) const CONTROL: usize = offset_of!(Self, control);

    /// Where a floor lies. An operand is zero or above it if `magnitude + MAX > floor` as signed, wrapping integers.
    pub(crate) fn floor_offset(floor: Floor, bits: u8) -> usize {
        offset_of!(Self, floors) + (2 * floor as usize + usize::from(bits == 64)) * size_of::<u128>()
    }

    /// The rounding of the mode.
    pub fn rounding(&self) -> Rounding {
        self.rounding
    }

    /// Whether denormal operands and tiny results count as zero.
    pub fn flushes(&self) -> bool {
        self.flushes
    }

    /// Sets the mode, with one of the first four roundings. Generated code must not be running.
    pub fn set_mode(&mut self, rounding: Rounding, flushes: bool) {
        self.rounding = rounding;
        self.flushes = flushes;
        self.update_guards();
    }

    /// The flags. A helper must first [`collect`](Self::collect) the host's.
    pub fn status(&self) -> Exceptions {
        self.status
    }

    /// Sets all flags. A helper must then [`discard`](Self::discard) the host's.
    pub fn set_status(&mut self, status: Exceptions) {
        self.status = status;
        self.update_guards();
    }

    /// Sets some flags.
    #[inline]
    pub fn raise(&mut self, exceptions: Exceptions) {
        if !self.status.contains(exceptions) {
            self.set_status(self.status | exceptions);
        }
    }

    /// Takes over the flags that generated code has raised on the host.
    pub fn collect(&mut self) {
        // The host's flags are in the same order, apart from one for denormal operands in bit 1.
        let flags = mxcsr::get() & mxcsr::FLAGS;
        self.raise(Exceptions::from_bits_retain(flags & 1 | flags >> 2 << 1));
    }

    /// Clears the flags that generated code has raised on the host.
    pub fn discard(&mut self) {
        let current = mxcsr::get();
        if current & mxcsr::FLAGS != 0 {
            mxcsr::set(current & !mxcsr::FLAGS);
        }
    }

    /// The MXCSR that generated code runs with.
    pub(crate) fn host_mode(&self) -> u32 {
        let flushing = if self.flushes { mxcsr::FLUSH_TO_ZERO } else { 0 };
        mxcsr::DEFAULT | flushing | u32::from(self.rounding.host_number()) << mxcsr::ROUNDING_POSITION
    }

    fn update_guards(&mut self) {
        let is_exact = !self.status.contains(Exceptions::INEXACT);
        self.vetoes.set(Veto::WHILE_EXACT, is_exact);
        self.vetoes.set(Veto::WHILE_DIRECTED, self.rounding != Rounding::TiesEven);
        let encode = |(single, double): (f32, f64)| {
            [splat(32, u64::from(single.to_bits()) - 1 + ones(31)), splat(64, double.to_bits() - 1 + ones(63))]
        };
        // Only if the host flushes can it be left to deal with a tiny result.
        self.floors = if is_exact || !self.flushes {
            // The last places of two numbers above 2^-40, or 2^-459, have a normal product.
            let modest = (f32::from_bits((127 - 40) << 23), f64::from_bits((1023 - 459) << 52));
            [encode(modest), encode((f32::INFINITY, f64::INFINITY))]
        } else {
            [encode((f32::MIN_POSITIVE, f64::MIN_POSITIVE)); 2]
        };
    }
}

/// The bits of the smallest normal number of a width.
pub(crate) fn smallest_normal(bits: u32) -> u64 {
    if bits == 32 { f32::MIN_POSITIVE.to_bits().into() } else { f64::MIN_POSITIVE.to_bits() }
}

/// The bits of a normal power of two.
pub(crate) fn power_of_two(bits: u32, power: i32) -> u64 {
    let bias = if bits == 32 { f32::MAX_EXP } else { f64::MAX_EXP } - 1;
    (power + bias) as u64 * smallest_normal(bits)
}

/// The host's floating-point mode and flags.
pub(crate) mod mxcsr {
    use super::asm;

    pub const DEFAULT: u32 = 0x1f80;
    pub const FLAGS: u32 = 0x3f;
    pub const ROUNDING_POSITION: u32 = 13;
    pub const FLUSH_TO_ZERO: u32 = 1 << 15;

    pub fn get() -> u32 {
        let mut bits = 0;
        // SAFETY: it only writes the variable.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut bits, options(nostack)) };
        bits
    }

    pub fn set(bits: u32) {
        // SAFETY: another mode than the caller's is set only around generated code, whose helpers use no floats.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &bits, options(nostack, readonly)) };
    }
}
