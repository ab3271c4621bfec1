//! The state of an emulated console, and what a translation assumed about it.

use serde::{Deserialize, Serialize};

/// A place in the guest's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GuestLocation {
    /// Memory, by byte address.
    Memory(u64),
    /// GCN's user data, by register.
    UserData(u32),
    /// One of Maxwell's constant banks.
    Bank {
        /// The number of the bank.
        bank: u32,
        /// The byte offset in it.
        offset: u32,
    },
    /// What Maxwell's texture pool says about a handle.
    TextureHeader(u32),
}

/// The guest has nothing at a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the guest has nothing there")]
pub struct Unmapped;

/// The emulator's view of the guest at the time of a draw or dispatch.
pub trait Guest {
    /// Fills `words` with the consecutive words that start at a location.
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped>;
}

/// How a word of guest state is reached. It holds no address that changes from draw to draw.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// A number in the code.
    Constant(u32),
    /// A register of GCN's user data.
    UserData(u32),
    /// A word of one of Maxwell's constant banks.
    Bank {
        /// The number of the bank.
        bank: u32,
        /// The byte offset in it.
        offset: u32,
    },
    /// The word in memory at `(high << 32 | low) + offset`.
    Load {
        /// The low word of the base address.
        low: Box<Origin>,
        /// The high word of the base address.
        high: Box<Origin>,
        /// The byte offset from it.
        offset: i64,
    },
    /// A word of the texture header that a handle selects.
    TextureHeader(Box<Origin>, u32),
    /// The bitwise or of two words.
    Or(Box<Origin>, Box<Origin>),
    /// The bitwise and of two words.
    And(Box<Origin>, Box<Origin>),
    /// The wrapping sum of two words.
    Add(Box<Origin>, Box<Origin>),
    /// A word shifted left, or right by a negative count.
    Shift(Box<Origin>, i8),
    /// 1 if two pieces of memory share a byte, and else 0.
    Overlap(Box<[Extent; 2]>),
}

/// A piece of guest memory: `count` records of `stride` bytes, from a 64-bit address on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent {
    /// The low word of the address.
    pub low: Origin,
    /// Its high word.
    pub high: Origin,
    /// The number of records.
    pub count: Origin,
    /// The bytes of each. A stride of 0 counts as 1.
    pub stride: Origin,
}

impl Extent {
    fn evaluate(&self, guest: &dyn Guest) -> Result<std::ops::Range<u64>, GuestLocation> {
        let start = u64::from(self.high.evaluate(guest)?) << 32 | u64::from(self.low.evaluate(guest)?);
        let bytes = u64::from(self.count.evaluate(guest)?) * u64::from(self.stride.evaluate(guest)?.max(1));
        Ok(start..start.saturating_add(bytes))
    }
}

impl Origin {
    /// The word that this is in a guest's present state, or the location that could not be read.
    pub fn evaluate(&self, guest: &dyn Guest) -> Result<u32, GuestLocation> {
        const HEADER_WORDS: usize = 8;
        let read = |at, index: u32| {
            let mut words = [0; HEADER_WORDS];
            let words = words.get_mut(..=index as usize).ok_or(at)?;
            guest.read(at, words).map(|()| words[index as usize]).map_err(|Unmapped| at)
        };
        match self {
            Origin::Constant(word) => Ok(*word),
            Origin::UserData(register) => read(GuestLocation::UserData(*register), 0),
            &Origin::Bank { bank, offset } => read(GuestLocation::Bank { bank, offset }, 0),
            Origin::Load { low, high, offset } => {
                let base = u64::from(high.evaluate(guest)?) << 32 | u64::from(low.evaluate(guest)?);
                read(GuestLocation::Memory(base.wrapping_add_signed(*offset)), 0)
            }
            Origin::TextureHeader(handle, word) => read(GuestLocation::TextureHeader(handle.evaluate(guest)?), *word),
            Origin::Or(a, b) => Ok(a.evaluate(guest)? | b.evaluate(guest)?),
            Origin::And(a, b) => Ok(a.evaluate(guest)? & b.evaluate(guest)?),
            Origin::Add(a, b) => Ok(a.evaluate(guest)?.wrapping_add(b.evaluate(guest)?)),
            Origin::Overlap(extents) => {
                let first = extents[0].evaluate(guest)?;
                let second = extents[1].evaluate(guest)?;
                Ok((first.start.max(second.start) < first.end.min(second.end)).into())
            }
            Origin::Shift(word, count @ 0..) => Ok(word.evaluate(guest)?.unbounded_shl(count.unsigned_abs().into())),
            Origin::Shift(word, count) => Ok(word.evaluate(guest)?.unbounded_shr(count.unsigned_abs().into())),
        }
    }
}

/// Bits of guest state that a translation relies on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Assumption {
    /// The word.
    pub origin: Origin,
    /// The bits of it that matter.
    pub mask: u32,
    /// What those bits were.
    pub value: u32,
}

impl Assumption {
    /// Whether the bits are still the same.
    pub fn holds_for(&self, guest: &dyn Guest) -> bool {
        self.origin.evaluate(guest).is_ok_and(|word| word & self.mask == self.value)
    }
}
