//! Legal and unique identifiers. Every name from a shader passes through [`legal`], so none can inject text.

mod reserved;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use smol_str::format_smolstr;

use crate::syntax::Name;

/// Longer names are cut, so that the text stays proportional to the input.
const MAX_NAME_BYTES: usize = 64;

/// The identifier that is closest to a name, unless nothing is left of it.
pub fn legal(source: &str) -> Option<Name> {
    if source.is_empty() {
        return None;
    }
    let mut letters = SmallVec::<[u8; MAX_NAME_BYTES]>::new();
    // glslang appends the parameter types to the name of a function.
    for byte in source.bytes().take(MAX_NAME_BYTES).take_while(|&byte| byte != b'(') {
        if byte.is_ascii_alphanumeric() {
            letters.push(byte);
        } else if letters.last().is_some_and(|&last| last != b'_') {
            letters.push(b'_');
        }
    }
    let name = str::from_utf8(&letters).ok()?.trim_end_matches('_');
    if !name.bytes().any(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    Some(if name.starts_with(|first: char| first.is_ascii_digit()) || reserved::has_reserved_prefix(name) {
        Name::from_iter(["_", name])
    } else if reserved::is_reserved(name) {
        Name::from_iter([name, "_"])
    } else {
        name.into()
    })
}

/// The identifiers that are visible at some place.
#[derive(Debug, Default)]
pub struct Names {
    taken: FxHashSet<Name>,
    /// The last number that was appended to each name.
    numbers: FxHashMap<Name, u32>,
}

impl Names {
    /// Takes a legal name, with a number appended if it is taken.
    pub fn claim(&mut self, wish: &str) -> Name {
        let was_free = self.taken.insert(wish.into());
        if was_free { wish.into() } else { self.claim_numbered(wish.trim_end_matches('_'), "_") }
    }

    /// Takes the name that is closest to one from the shader, or else the legal fallback.
    pub fn claim_or(&mut self, source: &str, fallback: &str) -> Name {
        self.claim(legal(source).as_deref().unwrap_or(fallback))
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// Takes a stem with the next number appended.
    pub fn claim_numbered(&mut self, stem: &str, separator: &str) -> Name {
        let number = self.numbers.entry(stem.into()).or_default();
        loop {
            *number += 1;
            let name = format_smolstr!("{stem}{separator}{number}");
            let was_free = self.taken.insert(name.clone());
            if was_free {
                return name;
            }
        }
    }

    /// Frees a name whose scope has ended.
    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
    }

    /// Starts the numbering anew.
    pub fn restart_numbers(&mut self) {
        self.numbers = FxHashMap::default();
    }
}
