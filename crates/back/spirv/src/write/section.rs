//! A run of instructions that is being written.

use relume_ir::{Error, Op, Origin, Result};

/// The words of one section of a module.
#[derive(Debug, Default)]
pub struct Section {
    words: Vec<u32>,
    /// Where the open instruction starts.
    start: usize,
    /// The opcode of an instruction whose word count did not fit.
    too_long: Option<u32>,
}

impl Section {
    pub fn clear(&mut self) {
        self.words.clear();
        self.too_long = None;
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Opens a core instruction.
    #[inline]
    pub fn begin(&mut self, op: Op) -> &mut Self {
        let Origin::Core(opcode) = op.origin() else { unreachable!("{op} is not a core instruction") };
        self.start = self.words.len();
        self.push(opcode.into())
    }

    #[inline]
    pub fn push(&mut self, word: u32) -> &mut Self {
        self.words.push(word);
        self
    }

    #[inline]
    pub fn extend(&mut self, words: impl IntoIterator<Item = u32>) -> &mut Self {
        self.words.extend(words);
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        let (whole, rest) = text.as_bytes().as_chunks();
        let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        self.extend(whole.iter().map(|&bytes| u32::from_le_bytes(bytes))).push(last)
    }

    /// Closes the open instruction by filling in its word count.
    #[inline]
    pub fn end(&mut self) {
        match u16::try_from(self.words.len() - self.start) {
            Ok(count) => self.words[self.start] |= u32::from(count) << 16,
            Err(_) => self.too_long = Some(self.words[self.start]),
        }
    }

    #[inline]
    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        self.begin(op).extend(operands.iter().copied()).end();
    }

    pub fn emit_text(&mut self, op: Op, operands: &[u32], text: &str) {
        self.begin(op).extend(operands.iter().copied()).text(text).end();
    }

    pub fn append_to(&self, module: &mut Vec<u32>) -> Result<()> {
        if let Some(opcode) = self.too_long {
            let op = crate::grammar::core_op(opcode)?;
            return Err(Error::limit(format!("an Op{op} of the output would be longer than {} words", u16::MAX)));
        }
        module.extend_from_slice(&self.words);
        Ok(())
    }
}
