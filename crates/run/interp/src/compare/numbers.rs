//! Makes up numbers on which shaders behave well: mostly small, and now and then a constant that the shader compares
//! with. Each trial has a style of its own, so that conditions on many inputs at once come true in some.

use std::hash::Hash;

use fastrand::Rng;
use relume_ir::eval::{float_from_bits, float_to_bits};
use relume_ir::{Scalar, ScalarKind, Signature};

use crate::cell::{F32, U32};
use crate::machine::generator;
use crate::program::{Action, Program};

/// The ranges of floats. Those of the first trials come first, and are the tamest.
const FLOAT_RANGES: [(f64, f64); 7] =
    [(0.05, 1.0), (-1.0, 1.0), (0.0, 4.0), (-4.0, 4.0), (0.0, 0.25), (0.5, 1.0), (-40.0, 100.0)];
/// The lowest and the highest integer. The lengths of these lists have no common factor, so all pairs occur.
const INTEGER_RANGES: [(u64, u64); 9] =
    [(1, 3), (0, 1), (0, 15), (16, 300), (0, 3), (1, 1), (0, 63), (2, 8), (0, u64::MAX)];

/// How many in 16 numbers are near a constant of the program.
const CONSTANT_SHARES: [u8; 4] = [0, 0, 2, 10];

/// The constants that a program compares with.
#[derive(Default)]
pub(super) struct Constants {
    integers: Vec<u64>,
    floats: Vec<f64>,
}

impl Constants {
    pub fn of(program: &Program) -> Self {
        let mut constants = Self { integers: vec![0, 1], floats: vec![0.0, 1.0] };
        for step in &program.steps {
            if let Action::Switch(cases, _) = &step.action {
                constants.integers.extend(cases.iter().map(|&(case, _)| case));
            }
            if !matches!(step.op.signature(), Some(Signature::Test(_))) {
                continue;
            }
            for operand in &step.operands {
                let known = program.template[operand.range()].iter().filter_map(|cell| cell.get());
                match operand.scalar.kind {
                    ScalarKind::Float => {
                        constants.floats.extend(known.map(|bits| float_from_bits(bits, operand.scalar.bits)))
                    }
                    _ => constants.integers.extend(known),
                }
            }
        }
        constants.floats.retain(|number| number.is_finite());
        constants.floats.sort_unstable_by(f64::total_cmp);
        constants.floats.dedup();
        constants.integers.sort_unstable();
        constants.integers.dedup();
        constants
    }
}

/// What the words of a buffer without real types hold, as in shaders from Direct3D and from consoles.
#[derive(Clone, Copy)]
enum Words {
    AsDeclared,
    Floats,
    Integers,
    Mixed,
}

/// The kind of inputs of one trial.
pub(super) struct Style<'a> {
    seed: u64,
    constants: &'a Constants,
    floats: (f64, f64),
    integers: (u64, u64),
    words: Words,
    constant_share: u8,
    /// How much an input changes from one fragment to the next, as a part of the range of floats.
    pub slope: f64,
    pub has_levels: bool,
    pub has_short_arrays: bool,
}

fn pick<T: Copy>(choices: &[T], number: u64) -> T {
    choices[(number % choices.len() as u64) as usize]
}

impl<'a> Style<'a> {
    pub fn new(seed: u64, constants: &'a Constants) -> Self {
        Self {
            seed,
            constants,
            floats: pick(&FLOAT_RANGES, seed),
            integers: pick(&INTEGER_RANGES, seed),
            words: pick(&[Words::AsDeclared, Words::Floats, Words::Integers, Words::AsDeclared, Words::Mixed], seed),
            constant_share: pick(&CONSTANT_SHARES, seed),
            slope: pick(&[0.001, 0.03, 0.2], seed / 2),
            has_levels: seed % 2 == 1,
            has_short_arrays: seed % 11 == 4,
        }
    }

    /// The generator for one purpose, which no other input disturbs.
    pub fn generator(&self, purpose: impl Hash) -> Rng {
        generator((self.seed, purpose))
    }

    /// Half of the time it is the favourite of this trial, so that each constant gets its turn.
    fn choose<T: Copy>(&self, rng: &mut Rng, constants: &[T]) -> T {
        pick(constants, if rng.bool() { self.seed / CONSTANT_SHARES.len() as u64 } else { rng.u64(..) })
    }

    pub fn float(&self, rng: &mut Rng) -> f64 {
        let (lowest, highest) = self.floats;
        let plain = lowest + rng.f64() * (highest - lowest);
        if rng.u8(..16) >= self.constant_share {
            return plain;
        }
        let constant = self.choose(rng, &self.constants.floats);
        if rng.u8(..4) == 0 { constant * (0.5 + rng.f64()) } else { constant }
    }

    fn integer(&self, rng: &mut Rng, is_signed: bool) -> u64 {
        if rng.u8(..16) < self.constant_share {
            let constant = self.choose(rng, &self.constants.integers);
            return if rng.u8(..4) == 0 { constant.wrapping_add(1) } else { constant };
        }
        let plain = rng.u64(self.integers.0..=self.integers.1);
        if is_signed && self.constant_share > 0 && rng.u8(..8) == 0 { plain.wrapping_neg() } else { plain }
    }

    /// The bits of a scalar.
    pub fn scalar(&self, rng: &mut Rng, scalar: Scalar, is_signed: bool) -> u64 {
        match scalar.kind {
            ScalarKind::Bool => rng.bool().into(),
            ScalarKind::Int => self.integer(rng, is_signed) & scalar.mask(),
            ScalarKind::Float => float_to_bits(self.float(rng), scalar.bits),
        }
    }

    /// A word of a buffer whose declared type may mean nothing.
    pub fn word(&self, rng: &mut Rng, declared: Scalar, is_signed: bool) -> u64 {
        let scalar = match self.words {
            Words::AsDeclared => declared,
            Words::Floats => F32,
            Words::Mixed if rng.bool() => F32,
            Words::Integers | Words::Mixed => U32,
        };
        self.scalar(rng, scalar, is_signed)
    }
}
