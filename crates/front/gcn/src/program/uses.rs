//! What kinds of instructions a shader has anywhere.

use crate::access::{Action, ImageAction};
use crate::decode::operand::FLAT_SCRATCH;
use crate::decode::{Encoding, Instruction, Opcode};

#[derive(Debug, Default)]
pub struct Uses {
    pub local_data_share: bool,
    pub wide_local_atomics: bool,

    /// Atomics on anything but the LDS.
    pub atomics: bool,
    pub flat_scratch: bool,
    /// Whether it invalidates the vector cache, so that plain loads see what other waves wrote.
    pub invalidates: bool,
    /// Stores or atomics on anything but the LDS.
    pub writes: bool,
}

impl Uses {
    pub fn of(instructions: &[Instruction]) -> Self {
        let mut uses = Self::default();
        for inst in instructions {
            uses.add(inst);
        }
        uses
    }

    fn add(&mut self, inst: &Instruction) {
        let (writes, is_atomic) = match inst.encoding {
            Encoding::Ds if inst.opcode == Opcode::ds_swizzle_b32 => return,
            Encoding::Ds if !inst.is_global_data_share() => {
                self.local_data_share = true;
                self.wide_local_atomics |= matches!(Action::of(inst), Ok(Action::Atomic { words: 2, .. }));
                return;
            }
            Encoding::Ds | Encoding::Mubuf | Encoding::Mtbuf | Encoding::Flat => match Action::of(inst) {
                Ok(action) => (action.writes(), matches!(action, Action::Atomic { .. } | Action::Count(_))),
                // An invalidation of the cache has no action.
                Err(_) => (false, false),
            },
            Encoding::Mimg => match ImageAction::of(inst) {
                Ok(action) => (action.writes(), matches!(action, ImageAction::Atomic { .. })),
                Err(_) => (false, false),
            },
            Encoding::Sop1 | Encoding::Sop2 => {
                self.flat_scratch |= inst.row().result > 0 && inst.destination() & !1 == FLAT_SCRATCH;
                return;
            }
            _ => return,
        };
        self.local_data_share |= inst.loads_into_data_share();
        self.invalidates |= inst.encoding == Encoding::Mubuf && inst.row().result == 0;
        self.atomics |= is_atomic;
        self.writes |= writes;
    }
}
