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
    let (least, greatest) = bounds_within(module, word, DEPTH);
    least as u32..=greatest as u32
}

fn bounds_within(module: &Module, word: Value, depth: u32) -> (i64, i64) {
    const ANY: (i64, i64) = (0, u32::MAX as i64);
    let values = &module.values;
    let word = values.resolve(word);
    if let Some(bits) = values.bits(word) {
        return (bits as i64, bits as i64);
    }
    let Some(depth) = depth.checked_sub(1) else { return ANY };
    let of = |operand| bounds_within(module, operand, depth);
    let (least, greatest) = match (values.op(word), values.ids(word)) {
        (Op::Select, &[_, a, b]) => {
            let [a, b] = [a, b].map(of);
            (a.0.min(b.0), a.1.max(b.1))
        }
        (Op::BitFieldUExtract, &[_, _, width]) => (0, (1 << of(width).1.min(32)) - 1),
        (Op::BitwiseAnd | Op::UMin, &[a, b]) => (0, of(a).1.min(of(b).1)),
        (op @ (Op::IAdd | Op::BitwiseOr | Op::IMul | Op::ShiftLeftLogical | Op::ShiftRightLogical), &[a, b]) => {
            let [a, b] = [a, b].map(of);
            match op {
                Op::IAdd => (a.0 + b.0, a.1 + b.1),
                Op::BitwiseOr => (a.0.max(b.0), a.1 + b.1),
                Op::IMul => (a.0.saturating_mul(b.0), a.1.saturating_mul(b.1)),
                Op::ShiftLeftLogical if b.1 < 31 => (a.0 << b.0, a.1 << b.1),
                Op::ShiftRightLogical if b.1 < 32 => (a.0 >> b.1, a.1 >> b.0),
                _ => ANY,
            }
        }
        _ => ANY,
    };
    if greatest <= ANY.1 { (least, greatest) } else { ANY }
}
