//! What the last few operations tell of an index or a byte offset: how large it can be, and how it is aligned.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Op, Value};

use super::Emitter;

/// How many operations deep the alignment and the range of an address are traced.
const MAX_TRACE: u32 = 4;
/// The most thread groups along one axis of a dispatch.
const MAX_GROUPS: u64 = 65535;
/// The bound of an integer of which nothing is known, or that may have wrapped.
const ANY: u64 = u32::MAX as u64;

impl Emitter<'_, '_> {
    /// How many low bits of an offset are known to be zero.
    pub(super) fn alignment_bits(&self, offset: Value) -> u32 {
        self.trailing_zeros(offset, MAX_TRACE)
    }

    /// `offset >> shift`. Where the offset is a scaled index that cannot wrap, the scale is divided instead, so that a
    /// driver need not clear the bits that the two shifts would lose.
    pub(super) fn shifted_down(&mut self, offset: Value, shift: u32) -> Value {
        self.divide(offset, shift, MAX_TRACE)
    }

    /// LLVM writes `4 * i + 1` as `4 * i | 1`. Only from the sum does a driver take the constant into the access.
    pub(super) fn as_sum(&mut self, index: Value) -> Value {
        let Some([base, constant]) = self.values.operands_of(index, Op::BitwiseOr) else { return index };
        let fills_zeros = self.values.bits(constant).is_some_and(|bits| bits >> self.alignment_bits(base) == 0);
        if fills_zeros { self.binary(Op::IAdd, base, constant) } else { index }
    }

    fn divide(&mut self, offset: Value, shift: u32, depth: u32) -> Value {
        let offset = self.as_sum(offset);
        let cannot_wrap = depth > 0 && self.upper_bound(offset, MAX_TRACE) < ANY;
        if cannot_wrap && let &[a, b] = self.values.ids(offset) {
            let is_multiple = |term| self.alignment_bits(term) >= shift;
            match (self.values.op(offset), self.values.bits(b)) {
                (Op::IAdd, _) if is_multiple(a) || is_multiple(b) => {
                    let [a, b] = [a, b].map(|term| self.divide(term, shift, depth - 1));
                    return self.binary(Op::IAdd, a, b);
                }
                (Op::IMul, Some(factor)) if is_multiple(b) => return self.binary_with(Op::IMul, a, factor >> shift),
                (Op::ShiftLeftLogical, Some(count)) if (shift.into()..32).contains(&count) => {
                    return self.binary_with(Op::ShiftLeftLogical, a, count - u64::from(shift));
                }
                _ => {}
            }
        }
        self.binary_with(Op::ShiftRightLogical, offset, shift.into())
    }

    /// Clamps an index, unless its range is known.
    pub fn at_most(&mut self, index: Value, highest: u32) -> Value {
        if self.upper_bound(index, MAX_TRACE) <= highest.into() {
            return index;
        }
        self.binary_with(Op::UMin, index, highest.into())
    }

    /// A number that an unsigned integer does not exceed.
    fn upper_bound(&self, value: Value, depth: u32) -> u64 {
        let bound = |operand| if depth == 0 { ANY } else { self.upper_bound(operand, depth - 1) };
        let threads = self.context.shader.properties.threads.map(u64::from);
        let group = threads.iter().fold(1, |product: u64, &size| product.saturating_mul(size));
        let known = match (self.values.op(value), self.values.ids(value)) {
            (Op::Constant, _) => self.values.literal_bits(value),
            (Op::IAdd | Op::BitwiseOr | Op::BitwiseXor, &[a, b]) => bound(a) + bound(b),
            (Op::IMul, &[a, b]) => bound(a) * bound(b),
            (Op::BitwiseAnd | Op::UMin, &[a, b]) => bound(a).min(bound(b)),
            (Op::ShiftLeftLogical, &[a, b]) => bound(a) << bound(b).min(31),
            (Op::ShiftRightLogical, &[a, b]) => bound(a) >> self.values.bits(b).unwrap_or(0).min(31),
            (Op::CompositeExtract, &[vector]) => bound(vector),
            (Op::Load, &[variable]) => match self.built_in(variable) {
                Some(BuiltIn::LocalInvocationId | BuiltIn::LocalInvocationIndex) => group,
                Some(BuiltIn::WorkgroupId) => MAX_GROUPS,
                Some(BuiltIn::GlobalInvocationId) => group.saturating_mul(MAX_GROUPS),
                _ => ANY,
            },
            _ => ANY,
        };
        known.min(ANY)
    }

    /// How many low bits of an integer are known to be zero.
    fn trailing_zeros(&self, value: Value, depth: u32) -> u32 {
        let zeros = |operand| if depth == 0 { 0 } else { self.trailing_zeros(operand, depth - 1) };
        let known = match (self.values.op(value), self.values.ids(value)) {
            (Op::Constant, _) => self.values.literal_bits(value).trailing_zeros(),
            (Op::IAdd | Op::ISub | Op::BitwiseOr, &[a, b]) => zeros(a).min(zeros(b)),
            (Op::IMul, &[a, b]) => zeros(a) + zeros(b),
            (Op::BitwiseAnd, &[a, b]) => zeros(a).max(zeros(b)),
            (Op::ShiftLeftLogical, &[a, b]) => zeros(a) + self.values.bits(b).unwrap_or(0).min(31) as u32,
            _ => 0,
        };
        known.min(31)
    }
}
