//! How values are held: as a flat run of cells, one for each scalar, pointer or handle.

use std::ops::Range;

use relume_ir::eval::{float_from_bits, float_to_bits};
use relume_ir::{EntityRef, Scalar, ScalarKind, Value};

pub(crate) const U32: Scalar = Scalar { kind: ScalarKind::Int, bits: 32 };
pub(crate) const U64: Scalar = Scalar { kind: ScalarKind::Int, bits: 64 };
pub(crate) const F32: Scalar = Scalar { kind: ScalarKind::Float, bits: 32 };

/// One scalar: its bits, zero-extended, or the value that left it undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    pub bits: u64,
    pub culprit: Option<Value>,
}

impl Cell {
    pub const ZERO: Cell = Cell::of(0);

    #[inline]
    pub const fn of(bits: u64) -> Self {
        Self { bits, culprit: None }
    }

    #[inline]
    pub fn undefined(culprit: Value) -> Self {
        Self { bits: 0, culprit: Some(culprit) }
    }

    #[inline]
    pub fn truth(truth: bool) -> Self {
        Self::of(truth.into())
    }

    /// The nearest float. Every NaN becomes the same one, so that results do not depend on the host.
    #[inline]
    pub fn float(number: f64, width: u8) -> Self {
        Self::of(if number.is_nan() { quiet_nan(width) } else { float_to_bits(number, width) })
    }

    #[inline]
    pub fn get(self) -> Option<u64> {
        if self.culprit.is_none() { Some(self.bits) } else { None }
    }

    #[inline]
    pub fn is_defined(self) -> bool {
        self.culprit.is_none()
    }

    #[inline]
    pub fn number(self, width: u8) -> f64 {
        float_from_bits(self.bits, width)
    }

    /// The same cell, but undefined if `source` is.
    #[inline]
    pub fn tainted_by(self, source: Cell) -> Self {
        Self { bits: self.bits, culprit: self.culprit.or(source.culprit) }
    }

    #[inline]
    pub fn map(self, map: impl FnOnce(u64) -> u64) -> Self {
        Self { bits: map(self.bits), ..self }
    }
}

/// A cell that is undefined if any of these is.
pub(crate) fn taint_of(cells: &[Cell]) -> Cell {
    cells.iter().fold(Cell::ZERO, |taint, &cell| taint.tainted_by(cell))
}

/// The NaN that arithmetic gives.
pub(crate) fn quiet_nan(width: u8) -> u64 {
    match width {
        16 => 0x7e00,
        32 => 0x7fc0_0000,
        _ => 0x7ff8 << 48,
    }
}

/// Where a value lies among the cells of an invocation. Shaders have no recursion, so the place is fixed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Register {
    pub start: u32,
    pub length: u32,
    /// The type of the innermost components of a scalar, vector or matrix, or of a struct's first member.
    pub scalar: Scalar,
    /// The value that it holds.
    pub value: Value,
}

impl Register {
    pub fn empty() -> Self {
        Self { start: 0, length: 0, scalar: U64, value: Value::new(0) }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.length) as usize
    }
}

/// The operands of one instruction in one invocation.
///
/// The verifier does not check the types of every operation, so what is missing reads as undefined.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub cells: &'a [Cell],
    pub registers: &'a [Register],
    /// The instruction.
    pub value: Value,
}

impl<'a> Operands<'a> {
    #[inline]
    pub fn all(&self, operand: usize) -> &'a [Cell] {
        self.registers.get(operand).map_or(&[], |register| &self.cells[register.range()])
    }

    /// One component. A scalar stands for all components.
    #[inline]
    pub fn at(&self, operand: usize, component: usize) -> Cell {
        match self.all(operand) {
            [only] => *only,
            cells => cells.get(component).copied().unwrap_or(self.undefined()),
        }
    }

    #[inline]
    pub fn first(&self, operand: usize) -> Cell {
        self.at(operand, 0)
    }

    #[inline]
    pub fn scalar(&self, operand: usize) -> Scalar {
        self.registers.get(operand).map_or(U64, |register| register.scalar)
    }

    /// What the instruction gives where its result is undefined.
    #[inline]
    pub fn undefined(&self) -> Cell {
        Cell::undefined(self.value)
    }
}
