//! Makes up values for specialization constants, so that trials reach the code that the defaults switch off.

use std::collections::BTreeMap;

use relume_ir::spirv::Decoration;
use relume_ir::{Module, Op, Scalar, ScalarKind};
use relume_plan::Specialization;

use super::outputs::show;
use crate::cell::Cell;
use crate::machine::generator;

/// The seeds in a row that share their values. Of every `CYCLE` such runs the first keeps the defaults.
const RUN: u64 = 8;
const CYCLE: u64 = 2;

/// The type and the default of each constant that both programs have, by its id. One that a program has frozen must
/// keep its default in the other.
pub(super) struct SharedConstants(BTreeMap<u32, (Scalar, u64)>);

impl SharedConstants {
    pub fn of(modules: [&Module; 2]) -> Self {
        let [mut first, second] = modules.map(|module| {
            let constants = module.globals.iter().filter(|&&global| module.values.op(global) == Op::SpecConstant);
            let describe = |&constant| {
                let scalar = module.types.shape(module.values.ty(constant))?.scalar;
                Some((module.decoration(constant, Decoration::SpecId)?, (scalar, module.values.literal_bits(constant))))
            };
            constants.filter_map(describe).collect::<BTreeMap<_, _>>()
        });
        first.retain(|id, _| second.contains_key(id));
        Self(first)
    }

    /// Equal for seeds that get the same values, and nothing for the defaults.
    pub fn variant(&self, seed: u64) -> Option<u64> {
        let run = seed / RUN;
        let keeps_defaults = run.is_multiple_of(CYCLE) || self.0.is_empty();
        if keeps_defaults { None } else { Some(run / CYCLE) }
    }

    /// An integer counts through the small numbers from one variant to the next, since it often chooses a mode.
    fn values(&self, seed: u64) -> impl Iterator<Item = (u32, Scalar, u64)> {
        self.variant(seed).into_iter().flat_map(|variant| {
            self.0.iter().map(move |(&id, &(scalar, default))| {
                let mut rng = generator((id, variant));
                let bits = match scalar.kind {
                    ScalarKind::Bool if variant == 0 => (default == 0).into(),
                    ScalarKind::Bool => rng.bool().into(),
                    ScalarKind::Int => (variant + u64::from(id)) % 4 + 1,
                    ScalarKind::Float => {
                        Cell::float(Cell::of(default).number(scalar.bits) + rng.f64(), scalar.bits).bits
                    }
                };
                (id, scalar, bits)
            })
        })
    }

    pub fn specialization(&self, seed: u64) -> Vec<Specialization> {
        self.values(seed).map(|(id, _, bits)| Specialization { id, bytes: bits.to_le_bytes().into() }).collect()
    }

    /// What to append to the description of a difference.
    pub fn describe(&self, seed: u64) -> String {
        self.values(seed).map(|(id, scalar, bits)| format!(", constant {id} is {}", show(scalar, bits))).collect()
    }
}
