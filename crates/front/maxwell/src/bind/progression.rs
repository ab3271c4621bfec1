//! The low bits of a computed address.

use relume_ir::{Module, Op, Value};

/// What is known of an address: it is `displacement` plus a multiple of `stride`.
#[derive(Clone, Copy)]
pub struct Progression {
    pub displacement: u32,
    pub stride: u32,
}

impl Progression {
    const DEPTH: u32 = 6;
    /// Stands for the stride of a constant.
    const LARGEST_STRIDE: u32 = 1 << 16;

    pub fn of(module: &Module, address: Value) -> Self {
        Self::within(module, address, Self::DEPTH)
    }

    fn within(module: &Module, address: Value, depth: u32) -> Self {
        let values = &module.values;
        let unknown = Self { displacement: 0, stride: 1 };
        let address = values.resolve(address);
        if let Some(bits) = values.bits(address) {
            return Self { displacement: bits as u32, stride: Self::LARGEST_STRIDE };
        }
        let (Some(depth), &[a, b]) = (depth.checked_sub(1), values.ids(address)) else { return unknown };
        let multiple_of = |zeros: u32| Self { displacement: 0, stride: 1 << zeros.min(Self::LARGEST_STRIDE.ilog2()) };
        match (values.op(address), values.bits(values.resolve(b))) {
            (op @ (Op::IAdd | Op::ISub), _) => {
                let [a, b] = [a, b].map(|term| Self::within(module, term, depth));
                let addend = if op == Op::IAdd { b.displacement } else { b.displacement.wrapping_neg() };
                Self { displacement: a.displacement.wrapping_add(addend), stride: a.stride.min(b.stride) }
            }
            (Op::ShiftLeftLogical, Some(count)) => multiple_of(count as u32),
            (Op::IMul | Op::BitwiseAnd, Some(bits)) => multiple_of(bits.trailing_zeros()),
            _ => unknown,
        }
    }

    /// Whether the address can be `candidate`.
    pub fn admits(self, candidate: u32) -> bool {
        candidate.wrapping_sub(self.displacement).is_multiple_of(self.stride)
    }
}
