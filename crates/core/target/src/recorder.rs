//! The record of which bits of guest state shaped a translation.

use indexmap::IndexMap;
use relume_ir::{Error, ErrorKind, Result};
use rustc_hash::FxBuildHasher;

use crate::{Assumption, Guest, Origin};

/// The only way for a front end to look at the guest. It hands out just the bits that it records.
pub struct Recorder<'a> {
    guest: &'a dyn Guest,
    words: IndexMap<Origin, Word, FxBuildHasher>,
}

struct Word {
    bits: u32,
    /// The bits that were handed out.
    mask: u32,
}

impl<'a> Recorder<'a> {
    /// A recorder that has seen nothing.
    pub fn new(guest: &'a dyn Guest) -> Self {
        Self { guest, words: IndexMap::default() }
    }

    /// The bits `mask` of a word, in place. The guest is asked for each word once, so all answers agree.
    pub fn read(&mut self, origin: &Origin, mask: u32) -> Result<u32> {
        if let Origin::Constant(bits) = origin {
            return Ok(bits & mask);
        }
        if let Some(word) = self.words.get_mut(origin) {
            word.mask |= mask;
            return Ok(word.bits & mask);
        }
        let unmapped = |at| Error::new(ErrorKind::Guest, format!("the guest has nothing at {at:x?}"));
        let bits = origin.evaluate(self.guest).map_err(unmapped)?;
        self.words.insert(origin.clone(), Word { bits, mask });
        Ok(bits & mask)
    }

    /// A word that shapes nothing, since it only serves to fail early. It records nothing.
    pub fn peek(&self, origin: &Origin) -> Option<u32> {
        origin.evaluate(self.guest).ok()
    }

    /// What was handed out so far.
    pub fn assumptions(&self) -> Vec<Assumption> {
        let assume = |(origin, &Word { bits, mask }): (&Origin, _)| Assumption {
            origin: origin.clone(),
            mask,
            value: bits & mask,
        };
        self.words.iter().map(assume).collect()
    }

    /// Whether what was assumed of another guest holds for this one. It records nothing.
    pub fn agrees_with(&self, assumptions: &[Assumption]) -> bool {
        assumptions.iter().all(|assumption| assumption.holds_for(self.guest))
    }

    /// What was handed out, in the order of the first reads.
    pub fn finish(self) -> Vec<Assumption> {
        let assume = |(origin, Word { bits, mask })| Assumption { origin, mask, value: bits & mask };
        self.words.into_iter().map(assume).collect()
    }
}
