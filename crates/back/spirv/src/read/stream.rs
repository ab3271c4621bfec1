//! From bytes to words, and from words to instructions.

use std::borrow::Cow;

use relume_ir::limits::{MAX_ID_BOUND, MAX_INPUT_BYTES};
use relume_ir::{Error, Module, Op, Place, Result};

use crate::{HEADER_WORDS, MAGIC, grammar};

const VERSION_WORD: usize = 1;
const BOUND_WORD: usize = 3;

/// Whether the bytes start like SPIR-V of either byte order.
pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}

pub fn place(word_offset: usize) -> Place {
    Place::Offset(4 * word_offset as u64)
}

pub struct Header {
    pub minor_version: u8,
    pub bound: u32,
}

/// Checks the header, and fills `words` with the whole module in the byte order of the host.
pub fn load(bytes: &[u8], words: &mut Vec<u32>) -> Result<Header> {
    let end = Place::Offset(bytes.len() as u64);
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(Error::limit(format!("the module is larger than {MAX_INPUT_BYTES} bytes")));
    }
    if !has_magic(bytes) {
        return Err(Error::malformed("the file does not start with SPIR-V's magic number").at(place(0)));
    }
    let (whole_words, rest) = bytes.as_chunks::<4>();
    if whole_words.len() < HEADER_WORDS || !rest.is_empty() {
        return Err(Error::malformed("the module ends within its header or within a word").at(end));
    }
    words.clear();
    words.extend(whole_words.iter().map(|&word| u32::from_le_bytes(word)));
    if words[0] != MAGIC {
        for word in words.iter_mut() {
            *word = word.swap_bytes();
        }
    }
    let [_, major, minor_version, _] = words[VERSION_WORD].to_be_bytes();
    if major != 1 || minor_version > Module::LATEST_VERSION {
        let cause =
            format!("SPIR-V {major}.{minor_version} is not one of the versions 1.0 to 1.{}", Module::LATEST_VERSION);
        return Err(Error::unsupported(cause).at(place(VERSION_WORD)));
    }
    let bound = words[BOUND_WORD];
    if bound > MAX_ID_BOUND {
        return Err(Error::limit(format!("the id bound {bound} is above {MAX_ID_BOUND}")).at(place(BOUND_WORD)));
    }
    Ok(Header { minor_version, bound })
}

/// An instruction in the input.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub op: Op,
    /// The words after the first.
    pub operands: &'a [u32],
    /// In words from the start of the module.
    pub offset: usize,
}

#[cold]
pub fn too_short() -> Error {
    Error::malformed("it lacks an operand")
}

impl<'a> Instruction<'a> {
    #[inline]
    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(too_short)
    }

    #[inline]
    pub fn words_from(&self, index: usize) -> Result<&'a [u32]> {
        self.operands.get(index..).ok_or_else(too_short)
    }

    /// The string at `index`, and the words after it.
    pub fn text(&self, index: usize) -> Result<(Cow<'a, str>, &'a [u32])> {
        split_text(self.words_from(index)?)
    }

    /// Names the instruction in an error, unless the error already has a place.
    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        match error.place() {
            Place::Whole => {
                Error::new(error.kind(), format!("Op{}: {}", self.op, error.cause())).at(place(self.offset))
            }
            _ => error,
        }
    }
}

/// Splits words into the string that they start with and the rest.
pub fn split_text(words: &[u32]) -> Result<(Cow<'_, str>, &[u32])> {
    let bytes: Cow<[u8]> = if cfg!(target_endian = "little") {
        bytemuck::cast_slice(words).into()
    } else {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    };
    let length = bytes.iter().position(|&byte| byte == 0).ok_or_else(|| Error::malformed("a string has no end"))?;
    let text = match bytes {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(&bytes[..length]),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes[..length]).into_owned().into(),
    };
    Ok((text, &words[length / 4 + 1..]))
}

/// A position among the instructions of a module.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    words: &'a [u32],
    offset: usize,
}

impl<'a> Stream<'a> {
    pub fn new(words: &'a [u32]) -> Self {
        Self { words, offset: HEADER_WORDS }
    }

    pub fn end(&self) -> Place {
        place(self.words.len())
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Instruction<'a>>> {
        if self.offset == self.words.len() {
            return Ok(None);
        }
        let instruction = self.at(self.offset)?;
        self.offset += 1 + instruction.operands.len();
        Ok(Some(instruction))
    }

    /// The instruction that starts at a word offset.
    #[inline]
    pub fn at(&self, offset: usize) -> Result<Instruction<'a>> {
        let first = self.words[offset];
        let op = grammar::core_op(first & 0xffff).map_err(|error| error.at(place(offset)))?;
        match self.words.get(offset + 1..offset + (first >> 16) as usize) {
            Some(operands) => Ok(Instruction { op, operands, offset }),
            None => Err(Error::malformed(format!("Op{op}: its word count of {} does not fit the module", first >> 16))
                .at(place(offset))),
        }
    }
}
