//! Rules that put wide arithmetic together again from the narrow pieces that a guest computes it in.
//!
//! Below, `lo(x)` is `x & 0xffff` and `hi(x)` is `x >> 16`, on 32-bit words. Compilers interleave the pieces, share
//! them and drop those that are zero, so the rules join two at a time, wherever they stand in a sum.

use relume_ir::{Inst, Op, Scalar, ScalarKind, Type, Value};

use super::Sweep;

const WORD: Scalar = Scalar { kind: ScalarKind::Int, bits: 32 };
const HALF_BITS: u64 = 16;
const HALF_MASK: u64 = 0xffff;
/// How deep in a sum the partner of a term may be.
const SUM_DEPTH: u32 = 2;

fn both_orders([a, b]: [Value; 2]) -> [[Value; 2]; 2] {
    [[a, b], [b, a]]
}

impl Sweep<'_> {
    pub(super) fn wide(&mut self, inst: Inst, ids: &[Value]) -> Option<Value> {
        if inst.ty != Type::U32 {
            return None;
        }
        let operands @ [a, b] = ids.try_into().ok()?;
        match inst.op {
            Op::IAdd => both_orders(operands)
                .into_iter()
                .find_map(|[term, sum]| self.join_product(term, sum).or_else(|| self.high_product(term, sum))),
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::BitwiseAnd => self.unpack(inst.op, a, self.bits(b)?),
            _ => None,
        }
    }

    /// (x | y) >> k = x >> k, where all bits of y fall out, and the same for `<<` and `&`
    fn unpack(&mut self, op: Op, packed: Value, k: u64) -> Option<Value> {
        let kept = match op {
            Op::BitwiseAnd => k,
            _ if k >= WORD.bits.into() => return None,
            Op::ShiftLeftLogical => WORD.mask() >> k,
            _ => WORD.mask() << k & WORD.mask(),
        };
        let part = match self.with_constant(packed, Op::BitwiseAnd) {
            // (x & m) << k = x << k, where the mask keeps what the shift keeps
            Some((part, mask)) if mask & kept == kept => part,
            Some(_) => return None,
            None => {
                let orders = both_orders(self.operands(packed, Op::BitwiseOr)?);
                orders.into_iter().find(|&[_, other]| self.possible_bits(other, WORD) & kept == 0)?[0]
            }
        };
        Some(self.emit_constant(op, Type::U32, part, k))
    }

    /// Whether two words have the same low half.
    fn agree_below(&self, a: Value, b: Value) -> bool {
        let unmasked = |word| {
            self.with_constant(word, Op::BitwiseAnd)
                .filter(|(_, mask)| mask & HALF_MASK == HALF_MASK)
                .map_or(word, |(whole, _)| whole)
        };
        unmasked(a) == unmasked(b) || self.bits(a).zip(self.bits(b)).is_some_and(|(a, b)| (a ^ b) & HALF_MASK == 0)
    }

    /// The word x, given lo(x) and hi(x).
    fn whole(&mut self, low: Value, high: Value) -> Option<Value> {
        if let (Some(low @ 0..=HALF_MASK), Some(high @ 0..=HALF_MASK)) = (self.bits(low), self.bits(high)) {
            return Some(self.module.constant(Type::U32, high << HALF_BITS | low));
        }
        let (masked, _) = self.with_constant(low, Op::BitwiseAnd).filter(|&(_, mask)| mask == HALF_MASK)?;
        let (shifted, count) = self.with_constant(high, Op::ShiftRightLogical)?;
        if count == HALF_BITS {
            return if self.agree_below(shifted, masked) { Some(shifted) } else { None };
        }
        // hi(y >> j) has become y >> (j + 16).
        let (y, j) = self.with_constant(masked, Op::ShiftRightLogical)?;
        if y == shifted && count.checked_sub(HALF_BITS) == Some(j) { Some(masked) } else { None }
    }

    /// The factors of `(x * y) << 16`.
    fn raised_factors(&mut self, term: Value) -> Option<[Value; 2]> {
        if let Some((product, HALF_BITS)) = self.with_constant(term, Op::ShiftLeftLogical) {
            return self.operands(product, Op::IMul);
        }
        let (x, k) = self.with_constant(term, Op::IMul).filter(|(_, k)| k & HALF_MASK == 0)?;
        Some([x, self.module.constant(Type::U32, k >> HALF_BITS)])
    }

    /// `sum`, with the first term that `replace` accepts replaced.
    fn replace_term(
        &mut self,
        sum: Value,
        depth: u32,
        replace: &mut impl FnMut(&mut Self, Value) -> Option<Value>,
    ) -> Option<Value> {
        let terms = match self.operands(sum, Op::IAdd) {
            Some(terms) if depth > 0 => terms,
            _ => return replace(self, sum),
        };
        let (new, other) = both_orders(terms)
            .into_iter()
            .find_map(|[term, other]| Some((self.replace_term(term, depth - 1, replace)?, other)))?;
        Some(self.emit(Op::IAdd, Type::U32, &[new, other]))
    }

    /// (hi(x) * y << 16) + lo(x) * y = x * y, and (y * j << 16) + y * k = y * ((j << 16) + k).
    /// Of the first y in each, only the low half counts.
    fn join_product(&mut self, raised: Value, sum: Value) -> Option<Value> {
        let raised = self.raised_factors(raised)?;
        self.replace_term(sum, SUM_DEPTH, &mut |this, term| {
            let plain = both_orders(this.operands(term, Op::IMul)?);
            let mut pairs = both_orders(raised).into_iter().flat_map(|raised| plain.map(|plain| (raised, plain)));
            let factors = pairs.find_map(|([high, shared], [low, y])| {
                if !this.agree_below(shared, y) {
                    return None;
                }
                Some([this.whole(low, high)?, y])
            })?;
            Some(this.emit(Op::IMul, Type::U32, &factors))
        })
    }

    /// The terms of a sum whose 33 bits are shifted right by 16.
    fn halved_sum(&self, value: Value) -> Option<[Value; 2]> {
        let [shifted, carry] = self.operands(value, Op::BitwiseOr)?;
        let (sum, _) = self.with_constant(shifted, Op::ShiftRightLogical).filter(|&(_, count)| count == HALF_BITS)?;
        let [wraps, one, zero] = self.operands(carry, Op::Select)?;
        let terms = self.operands(sum, Op::IAdd)?;
        let [compared, term] = self.operands(wraps, Op::ULessThan)?;
        let is_carry = compared == sum
            && terms.contains(&term)
            && [one, zero].map(|arm| self.bits(arm)) == [Some(1 << HALF_BITS), Some(0)];
        if is_carry { Some(terms) } else { None }
    }

    /// (hi(x) * lo(y) + hi(lo(x) * lo(y)) + lo(x) * hi(y) >> 16) + hi(x) * hi(y) = the high word of x * y
    fn high_product(&mut self, middle: Value, sum: Value) -> Option<Value> {
        let [first, second] = self.halved_sum(middle)?;
        let [cross, carried] = self.operands(first, Op::IAdd)?;
        let (lowest, _) =
            self.with_constant(carried, Op::ShiftRightLogical).filter(|&(_, count)| count == HALF_BITS)?;
        let other_factor = |this: &Self, product, known| {
            both_orders(this.operands(product, Op::IMul)?).into_iter().find(|pair| pair[0] == known).map(|pair| pair[1])
        };
        let (factors, highs) = both_orders(self.operands(lowest, Op::IMul)?).into_iter().find_map(|[x, y]| {
            let highs = [other_factor(self, cross, y)?, other_factor(self, second, x)?];
            Some(([self.whole(x, highs[0])?, self.whole(y, highs[1])?], highs))
        })?;
        self.replace_term(sum, SUM_DEPTH, &mut |this, term| {
            if other_factor(this, term, highs[0]) != Some(highs[1]) {
                return None;
            }
            let pair = this.module.types.pair([Type::U32; 2]);
            let factors = factors.map(|factor| this.retyped(Type::U32, factor));
            let product = this.emit(Op::UMulExtended, pair, &factors);
            Some(this.emit_with(Op::CompositeExtract, Type::U32, &[product], &[1]))
        })
    }
}
