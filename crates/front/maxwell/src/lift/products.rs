//! `XMAD`, which multiplies halves of words.
//!
//! Compilers build `a * b + c` from three of them, and most integer arithmetic is made of such chains:
//!
//! ```text
//! low    = XMAD          a,    b,         c
//! merged = XMAD.MRG      a,    b.H1,      0
//! result = XMAD.PSL.CBCC a.H1, merged.H1, low
//! ```
//!
//! The lifter remembers the first two, and makes one product of the third. The optimizer joins chains of other shapes.

use relume_ir::{Op, Value};
use rustc_hash::FxHashMap;

use super::Lifter;
use crate::decode::Field as F;
use crate::decode::choices::Addend;

/// The results that could start a chain, each with the operands that it was made from.
#[derive(Default)]
pub(super) struct Chains {
    low: FxHashMap<Value, [Value; 3]>,
    merged: FxHashMap<Value, [Value; 2]>,
}

/// Where in a chain an instruction could stand.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Low,
    Merged,
    Last,
}

impl Chains {
    /// The factors and the addend of the chain that ends with these operands.
    fn ending_in(&self, [a, merged, low]: [Value; 3]) -> Option<[Value; 3]> {
        let &[first, b] = self.merged.get(&merged)?;
        let &[x, y, c] = self.low.get(&low)?;
        let is_chain = first == a && ([x, y] == [a, b] || [x, y] == [b, a]);
        if is_chain { Some([a, b, c]) } else { None }
    }
}

impl Lifter<'_> {
    fn link(&self) -> Option<Link> {
        let inst = self.inst;
        if [F::SignedA, F::SignedB, F::X, F::Cc].into_iter().any(|field| inst.is(field)) {
            return None;
        }
        match ([F::H1A, F::H1B, F::Psl, F::Mrg].map(|field| inst.is(field)), inst.choice(F::Mode)) {
            ([false, false, false, false], Addend::None) => Some(Link::Low),
            ([false, true, false, true], Addend::None) => Some(Link::Merged),
            ([true, true, true, false], Addend::Cbcc) => Some(Link::Last),
            _ => None,
        }
    }

    pub(super) fn xmad(&mut self) {
        let operands @ [a, b, c] = [self.a(), self.b(), self.c()];
        let link = self.link();
        if link == Some(Link::Last)
            && let Some([a, b, c]) = self.chains.ending_in(operands)
        {
            let product = self.binary(Op::IMul, a, b);
            let sum = self.add(product, c);
            return self.set_d(sum);
        }
        let result = self.product_of_halves(operands);
        if link == Some(Link::Low) {
            self.chains.low.insert(result, operands);
        } else if link == Some(Link::Merged) && self.values.bits(c) == Some(0) {
            self.chains.merged.insert(result, [a, b]);
        }
        self.set_d(result);
    }

    fn product_of_halves(&mut self, [a, b, c]: [Value; 3]) -> Value {
        let inst = self.inst;
        let x = self.half_of(a, inst.is(F::H1A), inst.is(F::SignedA));
        let y = self.half_of(b, inst.is(F::H1B), inst.is(F::SignedB));
        let product = self.binary(Op::IMul, x, y);
        let product = self.shl(product, if inst.is(F::Psl) { 16 } else { 0 });
        let addend = match inst.choice(F::Mode) {
            Addend::None => c,
            Addend::Clo => self.half_of(c, false, false),
            Addend::Chi => self.half_of(c, true, false),
            Addend::Cbcc => {
                let raised = self.shl(b, 16);
                self.add(c, raised)
            }
            Addend::Csfu => {
                let partial = self.sign_fixup(c, x, b);
                self.sign_fixup(partial, y, a)
            }
        };
        let sum = self.adder((product, false), (addend, false));
        if !inst.is(F::Mrg) {
            return sum;
        }
        let low = self.half_of(sum, false, false);
        let high = self.shl(b, 16);
        self.or(low, high)
    }

    /// `.CSFU` takes 65536 from the addend for a negative factor, unless the low half of the other operand is zero.
    fn sign_fixup(&mut self, addend: Value, factor: Value, other: Value) -> Value {
        let is_negative = self.compare_with(Op::SLessThan, factor, 0);
        let low = self.half_of(other, false, false);
        let has_low = self.compare_with(Op::INotEqual, low, 0);
        let borrows = self.both(is_negative, has_low);
        let borrow = self.select(borrows, 0x1_0000, 0);
        self.binary(Op::ISub, addend, borrow)
    }
}
