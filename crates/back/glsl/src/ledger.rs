//! What becomes of each decoration, execution mode, built-in, operand bit and storage class of SPIR-V.
//!
//! Each is written, or has no effect for a stated reason, or is refused. What no table lists is refused as well, so a
//! newer grammar cannot make the back end pass over something. The lowering asks here before it looks at an item.

mod built_ins;
mod decorations;
mod modes;
mod operands;

use std::fmt::Debug;

pub use built_ins::BUILT_INS;
pub use decorations::DECORATIONS;
pub use modes::{EXECUTION_MODES, STORAGE_CLASSES};
pub use operands::{
    FUNCTION_CONTROLS, IMAGE_OPERANDS, LOOP_CONTROLS, MEMORY_OPERANDS, MEMORY_SEMANTICS, SELECTION_CONTROLS,
};
use relume_ir::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The text says it. Where a place or a dialect has no way to, the lowering refuses it there.
    Written,
    /// The text means the same without it, for this reason.
    NoEffect(&'static str),
    /// It is an error, for this reason.
    Refused(&'static str),
}

const FOR_KERNELS: Fate = Fate::Refused("it is for OpenCL kernels");
const OF_ONE_VENDOR: Fate = Fate::Refused("relume writes no GLSL for this vendor's extension");
const FOR_HEAPS: Fate = Fate::Refused("it is for descriptor heaps");

/// The fates of the items of one enumeration, or of the bits of one mask.
pub struct Ledger<T: 'static> {
    /// What an error calls an item.
    subject: &'static str,
    groups: &'static [(Fate, &'static [T])],
}

impl<T: Copy + Debug + PartialEq> Ledger<T> {
    /// The fate of an item that may be in a module.
    pub fn admit(&self, item: T) -> Result<Fate> {
        let group = self.groups.iter().find(|(_, items)| items.contains(&item));
        let reason = match group {
            Some(&(Fate::Refused(reason), _)) => reason,
            Some(&(fate, _)) => return Ok(fate),
            None => "relume does not know what it does",
        };
        Err(Error::unsupported(format!("GLSL cannot express the {} {item:?}: {reason}", self.subject)))
    }
}

impl<T: Copy + Debug + PartialEq + bitflags::Flags<Bits = u32>> Ledger<T> {
    /// Admits each bit of a mask, and gives the mask.
    pub fn admit_mask(&self, mask: u32) -> Result<T> {
        let mut rest = mask;
        while rest != 0 {
            let bit = 1 << rest.trailing_zeros();
            self.admit(T::from_bits_retain(bit))?;
            rest ^= bit;
        }
        Ok(T::from_bits_retain(mask))
    }
}

#[cfg(test)]
mod tests {
    use relume_ir::spirv::{BuiltIn, Decoration, ExecutionMode, MemoryAccess, StorageClass};

    use super::*;

    /// Every enumerant of the grammar has a number below this.
    const ENUMERANT_LIMIT: u32 = 1 << 16;

    #[track_caller]
    fn assert_complete<T: Debug + PartialEq>(ledger: &Ledger<T>, grammar: impl Iterator<Item = T>) {
        let listed: Vec<&T> = ledger.groups.iter().flat_map(|(_, items)| *items).collect();
        let mut count = 0;
        for item in grammar {
            let entries = listed.iter().filter(|entry| ***entry == item).count();
            assert_eq!(entries, 1, "the {} {item:?} must be listed once", ledger.subject);
            count += 1;
        }
        assert_eq!(count, listed.len());
    }

    fn bits<T: bitflags::Flags<Bits = u32>>() -> impl Iterator<Item = T> {
        (0..u32::BITS).filter_map(|position| T::from_bits(1 << position))
    }

    #[test]
    fn every_enumerant_of_the_grammar_has_one_fate() {
        assert_complete(&DECORATIONS, (0..ENUMERANT_LIMIT).filter_map(Decoration::from_u32));
        assert_complete(&EXECUTION_MODES, (0..ENUMERANT_LIMIT).filter_map(ExecutionMode::from_u32));
        assert_complete(&BUILT_INS, (0..ENUMERANT_LIMIT).filter_map(BuiltIn::from_u32));
        assert_complete(&STORAGE_CLASSES, (0..ENUMERANT_LIMIT).filter_map(StorageClass::from_u32));
    }

    #[test]
    fn every_bit_of_the_grammar_has_one_fate() {
        assert_complete(&MEMORY_OPERANDS, bits());
        assert_complete(&IMAGE_OPERANDS, bits());
        assert_complete(&MEMORY_SEMANTICS, bits());
        assert_complete(&LOOP_CONTROLS, bits());
        assert_complete(&SELECTION_CONTROLS, bits());
        assert_complete(&FUNCTION_CONTROLS, bits());
    }

    #[test]
    fn a_bit_that_is_not_listed_is_refused() {
        let error = MEMORY_OPERANDS.admit_mask(MemoryAccess::VOLATILE.bits() | 1 << 30).unwrap_err();
        assert!(error.cause().contains("does not know"), "{error}");
    }
}
