//! The record behind every value.

use std::ops::Range;

use crate::{Attrs, Location, Op, Type};

bitflags::bitflags! {
    /// Facts and permissions that passes consult too often to look up among the decorations.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// Relaxed rules may assume that no operand or result is NaN.
        const NO_NAN = 1 << 0;
        /// Relaxed rules may assume that no operand or result is infinite.
        const NO_INFINITY = 1 << 1;
        /// Relaxed rules may ignore the sign of a zero.
        const NO_SIGNED_ZERO = 1 << 2;
        /// Relaxed rules may multiply by a reciprocal instead of dividing.
        const RECIPROCAL = 1 << 3;
        /// Relaxed rules may fuse a multiply and an add.
        const CONTRACT = 1 << 4;
        /// Relaxed rules may reassociate, and evaluate functions at another precision.
        const REASSOCIATE = 1 << 5;
        /// The driver must neither fuse nor reassociate: SPIR-V's `NoContraction`.
        const PRECISE = 1 << 6;
        /// The value may differ between invocations: SPIR-V's `NonUniform`.
        const NON_UNIFORM = 1 << 7;
        /// SPIR-V's `RelaxedPrecision`.
        const RELAXED_PRECISION = 1 << 8;
        /// The value belongs to the module and not to a function, so it dominates every use.
        const GLOBAL = 1 << 9;
    }
}

impl Flags {
    /// Every float permission.
    pub const FAST_MATH: Flags = Flags::NO_NAN
        .union(Flags::NO_INFINITY)
        .union(Flags::NO_SIGNED_ZERO)
        .union(Flags::RECIPROCAL)
        .union(Flags::CONTRACT)
        .union(Flags::REASSOCIATE);
}

/// An operation with at most one result. Its operands lie in the pool of [`Values`](crate::Values), ids first.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// What it computes.
    pub op: Op,
    /// Float permissions and the decorations that passes consult.
    pub flags: Flags,
    /// The type of the result, or `void`.
    pub ty: Type,
    /// Where its operands are. Only [`Values`](crate::Values) sets this.
    pub operands: Operands,
    /// The other decorations. An alias has none, and keeps its target here.
    pub attrs: Attrs,
    /// Where it came from.
    pub location: Location,
}

/// A run of ids and then literals in the pool of operands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Operands {
    pub(crate) start: u32,
    pub(crate) ids: u16,
    pub(crate) literals: u16,
}

impl Operands {
    #[inline]
    pub(crate) fn slots(self) -> Range<usize> {
        self.id_slots().start..self.literal_slots().end
    }

    #[inline]
    pub(crate) fn id_slots(self) -> Range<usize> {
        let start = self.start as usize;
        start..start + usize::from(self.ids)
    }

    #[inline]
    pub(crate) fn literal_slots(self) -> Range<usize> {
        let start = self.start as usize + usize::from(self.ids);
        start..start + usize::from(self.literals)
    }
}

const _: () = assert!(size_of::<Inst>() == 24);

impl Inst {
    /// An instruction with no operands, flags, decorations or location yet.
    pub fn new(op: Op, ty: Type) -> Self {
        Self {
            op,
            flags: Flags::empty(),
            ty,
            operands: Operands::default(),
            attrs: Attrs::NONE,
            location: Location::NONE,
        }
    }

    /// The same instruction with these flags added.
    #[must_use]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    /// Another operation that stands in for this one: it keeps the flags and the location.
    #[must_use]
    pub fn derive(self, op: Op, ty: Type) -> Self {
        Self { flags: self.flags - Flags::GLOBAL, location: self.location, ..Self::new(op, ty) }
    }

    /// Whether the value belongs to the module and not to a function.
    pub fn is_global(&self) -> bool {
        self.flags.contains(Flags::GLOBAL)
    }
}
