//! The strings of a module: names, file names and source text.

use std::ops::{Index, Range};

use cranelift_entity::PrimaryMap;

use crate::Symbol;

/// An arena of strings. Equal strings may have different symbols.
#[derive(Clone, Debug)]
pub struct Symbols {
    text: String,
    spans: PrimaryMap<Symbol, Range<u32>>,
}

impl Symbols {
    pub(crate) fn new() -> Self {
        Self { text: String::new(), spans: std::iter::once(0..0).collect() }
    }

    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
        self.spans.push(0..0);
    }

    /// Stores a string, up to its first NUL: every format ends a string there.
    pub fn add(&mut self, text: &str) -> Symbol {
        let text = text.split('\0').next().unwrap_or_default();
        if text.is_empty() {
            return Symbol::NONE;
        }
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.spans.push(start..self.text.len() as u32)
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        let span = &self.spans[symbol];
        &self.text[span.start as usize..span.end as usize]
    }
}
