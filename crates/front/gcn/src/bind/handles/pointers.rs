//! Taking apart a pointer of two words, to which the shader has added a number.

use relume_ir::{Module, Op, PrivateOp, Value, Values};
use relume_target::Origin;

use super::Search;
use crate::private::Private;
use crate::program::load;

/// A traced pointer, and the computed bytes that were added to it.
pub struct Pointer {
    pub base: [Origin; 2],
    pub offset: Option<Value>,
}

/// The high word of a pointer before a carry went into it.
#[derive(Clone, Copy)]
enum High {
    Word(Value),
    Constant(u32),
}

impl High {
    fn origin(self, origin_of: impl FnOnce(Value) -> Option<Origin>) -> Option<Origin> {
        match self {
            High::Word(word) => origin_of(word),
            High::Constant(word) => Some(Origin::Constant(word)),
        }
    }
}

/// A pointer to which a number of 32 bits was added with a carry.
struct Sum {
    /// The low word and the number, in either order.
    terms: [Value; 2],
    high: High,
}

impl Sum {
    fn of(values: &Values, [low, high]: [Value; 2]) -> Option<Self> {
        let terms = values.operands_of(low, Op::IAdd)?;
        let high = match values.operands_of(high, Op::IAdd) {
            Some([word, carry]) if constant_before_carry(values, carry, low) == Some(0) => High::Word(word),
            _ => High::Constant(constant_before_carry(values, high, low)?),
        };
        Some(Self { terms, high })
    }
}

/// `constant`, if a word is `sum < term ? constant + 1 : constant` for a term of the sum.
fn constant_before_carry(values: &Values, word: Value, sum: Value) -> Option<u32> {
    let [condition, with_carry, without_carry] = values.operands_of(word, Op::Select)?;
    let [compared, term] = values.operands_of(condition, Op::ULessThan)?;
    let constant = values.bits(without_carry)?;
    let is_carry = compared == sum && values.ids(sum).contains(&term) && values.bits(with_carry)? == constant + 1;
    if is_carry { Some(constant as u32) } else { None }
}

/// The origin of a word of user data, or of one that is loaded from a fixed offset of a traced pointer.
pub fn leaves(module: &Module, value: Value, origin_of: &mut dyn FnMut(Value) -> Option<Origin>) -> Option<Origin> {
    let values = &module.values;
    let ids = values.ids(value);
    let literals = values.literals(value);
    match Private::of(values, value)? {
        Private::UserData => Some(Origin::UserData(literals[1])),
        Private::ScalarLoad | Private::ScalarBufferLoad => {
            let offset = i64::from(literals[1].wrapping_add(values.bits(*ids.last()?)? as u32) & !3);
            let low = values.uncast(ids[0]);
            let high = ids[1];
            if let Some(Sum { terms: [base, added], high }) = Sum::of(values, [low, high])
                && let Some(added) = values.bits(added)
            {
                return Some(load(&[origin_of(base)?, high.origin(origin_of)?], offset + added as i64));
            }
            Some(load(&[origin_of(low)?, origin_of(high)?], offset))
        }
        _ => None,
    }
}

impl Search<'_> {
    /// The origin of one of the two terms of a sum, and the other term.
    fn traced_term(&self, [first, second]: [Value; 2]) -> Option<(Origin, Value)> {
        match self.origin(first) {
            Some(origin) => Some((origin, second)),
            None => Some((self.origin(second)?, first)),
        }
    }

    pub(super) fn pointer(&self, [low, high]: [Value; 2]) -> Option<Pointer> {
        if let [Some(low), Some(high)] = [low, high].map(|word| self.origin(word)) {
            return Some(Pointer { base: [low, high], offset: None });
        }
        let Some(sum) = Sum::of(&self.module.values, [low, high]) else {
            return self.narrow_pointer(low, self.module.values.bits(high)? as u32);
        };
        let (low, offset) = self.traced_term(sum.terms)?;
        let high = sum.high.origin(|word| self.origin(word))?;
        Some(Pointer { base: [low, high], offset: Some(offset) })
    }

    /// A pointer of 32 bits, whose high word is a constant that no carry reaches.
    fn narrow_pointer(&self, low: Value, high: u32) -> Option<Pointer> {
        let (low, fixed) = without_constant(&self.module.values, low);
        let (mut base, offset) = self.traced_term(self.module.values.operands_of(low, Op::IAdd)?)?;
        if fixed != 0 {
            base = Origin::Add(base.into(), Origin::Constant(fixed).into());
        }
        Some(Pointer { base: [base, Origin::Constant(high)], offset: Some(offset) })
    }

    /// A table and a sign-extended offset into it. An index into an array of descriptors is not negative.
    pub(super) fn table_pointer(&self, words: [Value; 2]) -> Option<Pointer> {
        let values = &self.module.values;
        let Sum { terms, high: High::Word(high) } = Sum::of(values, words)? else { return None };
        let (table_high, signs) = match values.operands_of(high, Op::IAdd) {
            Some(high_terms) => self.traced_term(high_terms)?,
            None => (Origin::Constant(0), high),
        };
        let offset = extended_word(values, signs)?;
        let position = terms.iter().position(|&term| term == offset)?;
        let table_low = self.origin(terms[1 - position])?;
        Some(Pointer { base: [table_low, table_high], offset: Some(offset) })
    }
}

/// A sum without its constant term, and that term.
pub fn without_constant(values: &Values, sum: Value) -> (Value, u32) {
    if let Some([rest, term]) = values.operands_of(sum, Op::IAdd)
        && let Some(constant) = values.bits(term)
    {
        return (rest, constant as u32);
    }
    (sum, 0)
}

/// The word whose sign fills this one.
pub fn extended_word(values: &Values, signs: Value) -> Option<Value> {
    let [word, count] = values.operands_of(signs, Op::ShiftRightArithmetic)?;
    if values.bits(count) == Some(31) { Some(word) } else { None }
}
