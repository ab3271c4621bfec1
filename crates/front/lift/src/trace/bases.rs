//! Tracing a word that is a base from the guest's state plus an offset that the shader computes.

use relume_ir::{Builder, Module, Op, Value, ValueList};
use relume_target::Origin;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Tracer;

/// How many nested sums [`offset_from`] takes apart.
const MAX_SUM_DEPTH: u32 = 6;

/// A value in the slice of a word.
#[derive(Default)]
struct Term {
    origin: Option<Origin>,
    /// The terms that a base can come from.
    parts: SmallVec<[usize; 2]>,
    /// The terms that have this one as a part.
    users: SmallVec<[usize; 2]>,
    /// How many more of the parts must turn out to have no base before this has none. A sum needs one with a base,
    /// and a choice needs all.
    support: usize,
}

impl Tracer {
    /// The words of guest state that `word` may be an offset from: those that it adds up, through selects and
    /// loops. It is `None` if on some path there is none. Any term of a sum may be the base: the format decides.
    pub fn bases(&mut self, module: &Module, word: Value) -> Option<Vec<Origin>> {
        if !self.bases.contains_key(&word) {
            let bases = self.slice(module, word).and_then(supported_origins);
            self.bases.insert(word, bases);
        }
        self.bases[&word].clone()
    }

    /// Tells [`bases`](Self::bases) that a value is a copy of one of `sources`, as a shuffle or a load may be.
    pub fn add_sources(&mut self, value: Value, sources: ValueList) {
        self.sources.insert(value, sources);
    }

    /// The terms that a word is made of, itself first. There are none if the fuel runs out.
    fn slice(&mut self, module: &Module, word: Value) -> Option<Vec<Term>> {
        const USUAL_TERMS: usize = 14;
        let mut values = SmallVec::<[Value; 16]>::from_slice(&[module.values.uncast(word)]);
        let mut numbers = FxHashMap::with_capacity_and_hasher(USUAL_TERMS, FxBuildHasher);
        numbers.insert(values[0], 0);
        let mut terms = Vec::with_capacity(USUAL_TERMS);
        while let Some(&value) = values.get(terms.len()) {
            self.fuel = self.fuel.checked_sub(1)?;
            let (mut parts, is_choice) = self.parts(module, value);
            // Zero is what a register holds on a path that does not use it.
            parts.retain(|part| !is_choice || module.values.bits(*part) != Some(0));
            let origin = if parts.is_empty() { self.leaf(module, value) } else { None };
            let support = if is_choice { parts.len().min(1) } else { parts.len() + usize::from(origin.is_some()) };
            let number = |part| {
                *numbers.entry(module.values.uncast(part)).or_insert_with_key(|&part| {
                    values.push(part);
                    values.len() - 1
                })
            };
            terms.push(Term {
                origin,
                parts: parts.into_iter().map(number).collect(),
                users: SmallVec::new(),
                support,
            });
        }
        Some(terms)
    }

    fn leaf(&self, module: &Module, value: Value) -> Option<Origin> {
        (self.leaves)(module, value, &mut |operand| self.origin(module, operand))
    }

    /// The operands that can carry a base, and whether the value is one of them rather than their sum.
    fn parts(&self, module: &Module, value: Value) -> (ValueList, bool) {
        let ids = module.values.ids(value);
        match module.values.op(value) {
            Op::IAdd => (ids.into(), false),
            Op::ISub => (ids[..1].into(), false),
            // Aligning an address, or setting low bits of an aligned one.
            Op::BitwiseAnd | Op::BitwiseOr if module.values.is_constant(ids[1]) => (ids[..1].into(), false),
            Op::Select => (ids[1..].into(), true),
            _ => match self.incoming.get(&value).or_else(|| self.sources.get(&value)) {
                Some(arguments) => (arguments.clone(), true),
                None => (ValueList::new(), false),
            },
        }
    }
}

/// `word - base`, computed without the base, if `is_base` accepts a term of the sum `word`. It is for use while
/// replacing operations, so `is_base` sees what the base was replaced by. Subtract where it gives `None`.
pub fn offset_from(builder: &mut Builder, word: Value, is_base: &dyn Fn(Value) -> bool) -> Option<Value> {
    without_term(builder, word, is_base, MAX_SUM_DEPTH)
}

fn without_term(builder: &mut Builder, sum: Value, is_base: &dyn Fn(Value) -> bool, depth: u32) -> Option<Value> {
    let sum = builder.values.resolve(sum);
    if is_base(builder.values.uncast(sum)) {
        return Some(builder.u32(0));
    }
    let op = builder.values.op(sum);
    let depth = depth.checked_sub(1)?;
    let (Op::IAdd | Op::ISub, &[a, b]) = (op, builder.values.ids(sum)) else { return None };
    let (rest, other) = match without_term(builder, a, is_base, depth) {
        Some(rest) => (rest, b),
        None if op == Op::IAdd => (without_term(builder, b, is_base, depth)?, a),
        None => return None,
    };
    let other = builder.values.resolve(other);
    Some(if op == Op::IAdd && builder.values.bits(rest) == Some(0) { other } else { builder.binary(op, rest, other) })
}

/// Withdraws the support of the terms without a base, and gathers the origins that the first term still reaches.
fn supported_origins(mut terms: Vec<Term>) -> Option<Vec<Origin>> {
    for user in 0..terms.len() {
        for part in terms[user].parts.clone() {
            terms[part].users.push(user);
        }
    }
    let mut baseless: SmallVec<[usize; 16]> = (0..terms.len()).filter(|&term| terms[term].support == 0).collect();
    while let Some(term) = baseless.pop() {
        for user in std::mem::take(&mut terms[term].users) {
            if terms[user].support == 1 {
                baseless.push(user);
            }
            terms[user].support = terms[user].support.saturating_sub(1);
        }
    }
    let mut origins = Vec::new();
    let mut stack = SmallVec::<[usize; 16]>::from_slice(&[0]);
    while let Some(term) = stack.pop() {
        if terms[term].support > 0 {
            // Without support, it is not visited again.
            terms[term].support = 0;
            origins.extend(terms[term].origin.take());
            stack.extend(terms[term].parts.iter().rev().copied());
        }
    }
    if origins.is_empty() { None } else { Some(origins) }
}
