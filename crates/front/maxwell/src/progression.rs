//! What is known of a computed address: its low bits, and its bounds.

use std::ops::RangeInclusive;

use relume_ir::{Module, Op, Value};

/// How many operations are looked through.
const DEPTH: u32 = 6;

/// An address is `displacement` plus a multiple of `stride`, which is a power of two.
#[derive(Clone, Copy, Debug)]
pub struct Progression {
    pub displacement: u32,
    pub stride: u32,
}

impl Progression {
    /// Stands for the stride of a constant.
    const LARGEST_STRIDE: u32 = 1 << 16;
    const UNKNOWN: Self = Self { displacement: 0, stride: 1 };

    pub fn of(module: &Module, address: Value) -> Self {
        Self::within(module, address, DEPTH)
    }

    fn within(module: &Module, address: Value, depth: u32) -> Self {
        let values = &module.values;
        let address = values.resolve(address);
        if let Some(bits) = values.bits(address) {
            return Self { displacement: bits as u32, stride: Self::LARGEST_STRIDE };
        }
        let (Some(depth), &[a, b]) = (depth.checked_sub(1), values.ids(address)) else { return Self::UNKNOWN };
        let multiple_of = |zeros: u32| Self { displacement: 0, stride: 1 << zeros.min(Self::LARGEST_STRIDE.ilog2()) };
        match (values.op(address), values.bits(values.resolve(b))) {
            (op @ (Op::IAdd | Op::ISub), _) => {
                let [a, b] = [a, b].map(|term| Self::within(module, term, depth));
                let addend = if op == Op::IAdd { b.displacement } else { b.displacement.wrapping_neg() };
                Self { displacement: a.displacement.wrapping_add(addend), stride: a.stride.min(b.stride) }
            }
            (Op::BitwiseOr, Some(bits)) => {
                let known = Self::within(module, a, depth);
                Self { displacement: known.displacement | bits as u32, ..known }
            }
            (Op::ShiftLeftLogical, Some(count)) => multiple_of(count as u32),
            (Op::IMul | Op::BitwiseAnd, Some(bits)) => multiple_of(bits.trailing_zeros()),
            _ => Self::UNKNOWN,
        }
    }

    /// The same, for an address that is a multiple of `alignment` in any case.
    pub fn aligned(self, alignment: u32) -> Self {
        Self { displacement: self.displacement & !(alignment - 1), stride: self.stride.max(alignment) }
    }

    /// Whether the address can be `candidate`.
    pub fn admits(self, candidate: u32) -> bool {
        candidate.wrapping_sub(self.displacement).is_multiple_of(self.stride)
    }

    /// Whether two addresses can be the same.
    pub fn meets(self, other: Self) -> bool {
        Self { stride: self.stride.min(other.stride), ..self }.admits(other.displacement)
    }
}

/// The least and the greatest that a word can be, as far as masks, shifts and clamps show.
pub fn bounds(module: &Module, word: Value) -> RangeInclusive<u32> {
    let Bounds { least, greatest } = Bounds::within(module, word, DEPTH);
    least as u32..=greatest as u32
}

/// The bounds of a word, with room to see that an operation overflows.
#[derive(Clone, Copy)]
struct Bounds {
    least: i64,
    greatest: i64,
}

impl Bounds {
    const ANY: Self = Self::up_to(u32::MAX as i64);

    const fn up_to(greatest: i64) -> Self {
        Self { least: 0, greatest }
    }

    fn within(module: &Module, word: Value, depth: u32) -> Self {
        use Op::*;
        let values = &module.values;
        let word = values.resolve(word);
        if let Some(bits) = values.bits(word) {
            return Self { least: bits as i64, greatest: bits as i64 };
        }
        if depth == 0 {
            return Self::ANY;
        }
        let of = |operand| Self::within(module, operand, depth - 1);
        let bounds = match (values.op(word), values.ids(word)) {
            (Select, &[_, first, second]) => of(first).union(of(second)),
            (BitFieldUExtract, &[_, _, width]) => Self::up_to((1 << of(width).greatest.min(32)) - 1),
            (
                op @ (BitwiseAnd | UMin | IAdd | BitwiseOr | IMul | ShiftLeftLogical | ShiftRightLogical),
                &[left, right],
            ) => of(left).apply(op, of(right)),
            _ => Self::ANY,
        };
        if bounds.greatest <= Self::ANY.greatest { bounds } else { Self::ANY }
    }

    fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    fn apply(self, op: Op, right: Self) -> Self {
        let Self { least, greatest } = self;
        match op {
            Op::BitwiseAnd | Op::UMin => Self::up_to(greatest.min(right.greatest)),
            Op::IAdd => Self { least: least + right.least, greatest: greatest + right.greatest },
            Op::BitwiseOr => Self { least: least.max(right.least), greatest: greatest + right.greatest },
            Op::IMul => {
                Self { least: least.saturating_mul(right.least), greatest: greatest.saturating_mul(right.greatest) }
            }
            Op::ShiftLeftLogical if right.greatest < 31 => {
                Self { least: least << right.least, greatest: greatest << right.greatest }
            }
            Op::ShiftRightLogical if right.greatest < 32 => {
                Self { least: least >> right.greatest, greatest: greatest >> right.least }
            }
            _ => Self::ANY,
        }
    }
}
