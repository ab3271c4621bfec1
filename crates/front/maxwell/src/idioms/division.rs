//! Finding the division of two unsigned words, for which the guest has no instruction.
//!
//! Its compilers all spell it alike. They *estimate* the quotient from a reciprocal in floats, and then correct it
//! twice:
//!
//! ```text
//! z = u32(2^32 / d, less two units in the last place);  z += high(z * -(d * z))
//! q = high(n * z);  r = n - q * d
//! if r >= d { q += 1; r -= d }
//! if r >= d { q += 1; r -= d }
//! ```
//!
//! The host's own division is shorter, and does not count on a reciprocal as accurate as the guest's.

use relume_ir::{Builder, Function, Module, Op, PrivateOp, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::request::Private;

/// Added to the bits of a float, this multiplies it by 2^32 and takes two units from its last place.
const SCALE: u64 = (32 << 23) - 2;
const CORRECTIONS: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
struct Division {
    dividend: Value,
    divisor: Value,
}

/// `before`, less `amount` where a condition holds. An amount of `None` is -1.
struct Correction {
    before: Value,
    condition: Value,
    amount: Option<Value>,
}

/// Replaces the last correction of each quotient and remainder. The function is simplified.
pub fn restore(module: &mut Module, function: &mut Function) {
    let matcher = Matcher(&module.values);
    let mut found = FxHashMap::default();
    for inst in function.insts() {
        if let Some(division) = matcher.quotient(inst, CORRECTIONS) {
            found.insert(inst, (Op::UDiv, division));
        } else if let Some(division) = matcher.remainder(inst, CORRECTIONS) {
            found.insert(inst, (Op::UMod, division));
        }
    }
    if found.is_empty() {
        return;
    }
    for block in Vec::from_iter(function.blocks.keys()) {
        let insts = std::mem::take(&mut function[block].insts);
        let mut builder = Builder::new(module, function, block);
        for inst in insts {
            if let Some(&(op, division)) = found.get(&inst) {
                builder.location = builder.values[inst].location;
                let operands = division.choice(&mut builder, op);
                builder.values.rewrite(inst, Op::Select, &operands, &[]);
            }
            builder.function[block].insts.push(inst);
        }
    }
}

impl Division {
    /// The operands of a select that gives the result. For a divisor of 0 the estimate is 0, and both corrections apply.
    fn choice(self, builder: &mut Builder, op: Op) -> [Value; 3] {
        let is_zero = builder.compare_with(Op::IEqual, self.divisor, 0);
        let by_zero = if op == Op::UDiv { builder.u32(CORRECTIONS) } else { self.dividend };
        let divisor = builder.binary(Op::UMax, self.divisor, 1);
        [is_zero, by_zero, builder.binary(op, self.dividend, divisor)]
    }
}

fn both_orders([a, b]: [Value; 2]) -> [[Value; 2]; 2] {
    [[a, b], [b, a]]
}

struct Matcher<'a>(&'a Values);

impl Matcher<'_> {
    /// The division of which a value is the quotient after some corrections.
    fn quotient(&self, value: Value, corrections: u32) -> Option<Division> {
        let Some(earlier) = corrections.checked_sub(1) else { return self.estimate(value) };
        let Correction { before, condition, amount: None } = self.correction(value)? else { return None };
        let division = self.quotient(before, earlier)?;
        let [rest, divisor] = self.at_least(condition)?;
        if divisor == division.divisor && self.remainder(rest, earlier)? == division { Some(division) } else { None }
    }

    /// The same for the remainder.
    fn remainder(&self, value: Value, corrections: u32) -> Option<Division> {
        let Some(earlier) = corrections.checked_sub(1) else { return self.first_remainder(value) };
        let Correction { before, condition, amount } = self.correction(value)?;
        let division = self.remainder(before, earlier)?;
        let is_right = amount == Some(division.divisor) && self.at_least(condition)? == [before, division.divisor];
        if is_right { Some(division) } else { None }
    }

    /// `n - q * d`
    fn first_remainder(&self, value: Value) -> Option<Division> {
        let (dividend, factors) = match self.0.operands_of(value, Op::ISub) {
            Some([dividend, product]) => (dividend, self.0.operands_of(product, Op::IMul)?),
            None => both_orders(self.0.operands_of(value, Op::IAdd)?)
                .into_iter()
                .find_map(|[dividend, term]| Some((dividend, self.negated_factors(term)?)))?,
        };
        both_orders(factors).into_iter().find_map(|[quotient, divisor]| {
            let division = Division { dividend, divisor };
            if self.estimate(quotient)? == division { Some(division) } else { None }
        })
    }

    /// `high(n * z)`
    fn estimate(&self, value: Value) -> Option<Division> {
        both_orders(self.high_factors(value)?)
            .into_iter()
            .find_map(|[dividend, reciprocal]| Some(Division { dividend, divisor: self.refined(reciprocal)? }))
    }

    /// The divisor in `z + high(z * -(d * z))`.
    fn refined(&self, value: Value) -> Option<Value> {
        both_orders(self.0.operands_of(value, Op::IAdd)?).into_iter().find_map(|[rough, step]| {
            let divisor = self.rough(rough)?;
            let [_, error] = both_orders(self.high_factors(step)?).into_iter().find(|pair| pair[0] == rough)?;
            let is_right = both_orders(self.negated_factors(error)?).contains(&[divisor, rough]);
            if is_right { Some(divisor) } else { None }
        })
    }

    /// The divisor in the first `z`.
    fn rough(&self, value: Value) -> Option<Value> {
        let values = self.0;
        let [scaled] = values.operands_of(value, Op::ConvertFToUSat)?;
        let [reciprocal, scale] = values.operands_of(values.uncast(scaled), Op::IAdd)?;
        let [one, converted] = values.operands_of(values.uncast(reciprocal), Op::FDiv)?;
        let is_right = values.bits(scale) == Some(SCALE)
            && values.bits(one) == Some(1f32.to_bits().into())
            && Private::RoundUp.matches(values, converted);
        if is_right { Some(values.ids(converted)[0]) } else { None }
    }

    /// The factors of the high word of a product.
    fn high_factors(&self, value: Value) -> Option<[Value; 2]> {
        let [pair] = self.0.operands_of(value, Op::CompositeExtract)?;
        if self.0.literals(value) == [1] { self.0.operands_of(pair, Op::UMulExtended) } else { None }
    }

    /// The factors of `-(a * b)` or `-a * b`.
    fn negated_factors(&self, value: Value) -> Option<[Value; 2]> {
        if let Some([product]) = self.0.operands_of(value, Op::SNegate) {
            return self.0.operands_of(product, Op::IMul);
        }
        both_orders(self.0.operands_of(value, Op::IMul)?).into_iter().find_map(|[negated, other]| {
            let [factor] = self.0.operands_of(negated, Op::SNegate)?;
            Some([factor, other])
        })
    }

    /// The sides of `a >= b`.
    fn at_least(&self, condition: Value) -> Option<[Value; 2]> {
        match self.0.operands_of(condition, Op::ULessThanEqual) {
            Some([b, a]) => Some([a, b]),
            None => self.0.operands_of(condition, Op::UGreaterThanEqual),
        }
    }

    /// `x - (c ? amount : 0)`, `c ? x - amount : x` or `c ? x + 1 : x`
    fn correction(&self, value: Value) -> Option<Correction> {
        let values = self.0;
        if values.ty(value) != Type::U32 {
            return None;
        }
        if let Some([before, chosen]) = values.operands_of(value, Op::ISub) {
            let [condition, amount, zero] = values.operands_of(chosen, Op::Select)?;
            let amount = if values.bits(amount) == Some(u32::MAX.into()) { None } else { Some(amount) };
            return if values.bits(zero) == Some(0) { Some(Correction { before, condition, amount }) } else { None };
        }
        let [condition, after, before] = values.operands_of(value, Op::Select)?;
        let [source, operand] = values.operands_of(after, values.op(after))?;
        let amount = match values.op(after) {
            _ if source != before => return None,
            Op::ISub => Some(operand),
            Op::IAdd if values.bits(operand) == Some(1) => None,
            _ => return None,
        };
        Some(Correction { before, condition, amount })
    }
}
