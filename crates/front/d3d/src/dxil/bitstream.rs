//! LLVM's bitstream: nested blocks of records, which abbreviations may compress.

mod cursor;

use std::ops::Range;

use relume_ir::{Error, Place, Result};

use self::cursor::Cursor;
use crate::container::Part;

pub(super) const MAGIC: &[u8; 4] = b"BC\xc0\xde";

// The ids that start an entry. Those from the last on name abbreviations.
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

const BLOCK_INFO: u64 = 0;
const SET_BLOCK: u32 = 1;
/// LLVM's own have about ten operands. The limits keep the work linear in the input.
const MAX_ABBREVIATION_OPERANDS: u64 = 64;
const MAX_SHARED_ABBREVIATIONS: usize = 256;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    Array,
    Blob,
}

pub(super) enum Entry {
    /// The operands are in [`Bitstream::operands`].
    Record(u32),
    /// A block starts. The caller enters or skips it.
    Block(u64),
    End,
}

struct Scope {
    outer_width: u32,
    outer_first: usize,
}

pub(super) struct Bitstream<'a> {
    part: Part<'a>,
    bits: Cursor<'a>,
    entry_start: usize,
    width: u32,
    scopes: Vec<Scope>,
    encodings: Vec<Encoding>,
    /// The abbreviations of all open blocks. Those of the innermost start at `first_abbreviation`.
    abbreviations: Vec<Range<usize>>,
    first_abbreviation: usize,
    /// The abbreviations that the block info gives to each kind of block.
    shared: Vec<(u64, Range<usize>)>,
    /// Inside the block info, the kind of block that it describes now.
    described_block: Option<u64>,
    pub operands: Vec<u64>,
}

impl<'a> Bitstream<'a> {
    pub fn new(part: Part<'a>) -> Result<Self> {
        if !part.data.starts_with(MAGIC) {
            return Err(Error::malformed("the bitcode lacks its magic number").at(part.place(0)));
        }
        Ok(Self {
            part,
            bits: Cursor::new(part.data, 8 * MAGIC.len()),
            entry_start: 0,
            width: 2,
            scopes: Vec::with_capacity(4),
            encodings: Vec::with_capacity(128),
            abbreviations: Vec::with_capacity(32),
            first_abbreviation: 0,
            shared: Vec::with_capacity(16),
            described_block: None,
            operands: Vec::with_capacity(128),
        })
    }

    /// The byte offset in the input of the last entry.
    pub fn offset(&self) -> u32 {
        (self.part.start + self.entry_start / 8) as u32
    }

    pub fn place(&self) -> Place {
        self.part.place(self.entry_start / 8)
    }

    /// Checks that `count` more bits exist.
    fn expect_bits(&self, count: u64) -> Result<usize> {
        match self.bits.remaining() {
            Some(left) if count <= left as u64 => Ok(count as usize),
            _ => Err(Error::malformed("the bitcode is cut short")),
        }
    }

    pub fn next(&mut self) -> Result<Entry> {
        loop {
            self.entry_start = self.bits.position;
            let entry = match self.bits.fixed(self.width) {
                END_BLOCK => self.leave()?,
                ENTER_BLOCK => match self.bits.variable(8) {
                    BLOCK_INFO if self.scopes.len() <= 1 => {
                        self.read_block_info()?;
                        continue;
                    }
                    block => Entry::Block(block),
                },
                DEFINE_ABBREVIATION => {
                    self.define_abbreviation()?;
                    continue;
                }
                PLAIN_RECORD => self.plain_record()?,
                id => self.abbreviated_record((id - FIRST_ABBREVIATION) as usize)?,
            };
            self.expect_bits(0)?;
            return Ok(entry);
        }
    }

    /// The code of the next record of a block whose inner blocks do not matter.
    pub fn next_record(&mut self) -> Result<Option<u32>> {
        loop {
            match self.next()? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => self.skip()?,
                Entry::End => return Ok(None),
            }
        }
    }

    /// The width of a block's abbreviation ids, and its length in bits.
    fn block_header(&mut self) -> Result<(u64, usize)> {
        let width = self.bits.variable(4);
        self.bits.align();
        let words = self.bits.fixed(32);
        Ok((width, self.expect_bits(32 * words)?))
    }

    pub fn skip(&mut self) -> Result<()> {
        let (_, length) = self.block_header()?;
        self.bits.position += length;
        Ok(())
    }

    /// Enters a block, and tells its length in bytes.
    pub fn enter(&mut self, block: u64) -> Result<usize> {
        let (width, length) = self.block_header()?;
        if !(2..=32).contains(&width) {
            return Err(Error::malformed(format!("abbreviation ids of {width} bits")));
        }
        self.scopes.push(Scope { outer_width: self.width, outer_first: self.first_abbreviation });
        self.width = width as u32;
        self.first_abbreviation = self.abbreviations.len();
        self.abbreviations
            .extend(self.shared.iter().filter(|(owner, _)| *owner == block).map(|(_, span)| span.clone()));
        Ok(length / 8)
    }

    fn leave(&mut self) -> Result<Entry> {
        let scope = self.scopes.pop().ok_or_else(|| Error::malformed("the bitcode holds no module"))?;
        self.bits.align();
        self.abbreviations.truncate(self.first_abbreviation);
        self.width = scope.outer_width;
        self.first_abbreviation = scope.outer_first;
        Ok(Entry::End)
    }

    fn read_block_info(&mut self) -> Result<()> {
        self.enter(BLOCK_INFO)?;
        while let Some(code) = self.next_record()? {
            if code == SET_BLOCK {
                self.described_block = self.operands.first().copied();
            }
        }
        self.described_block = None;
        Ok(())
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let count = self.bits.variable(5);
        let start = self.encodings.len();
        if count > MAX_ABBREVIATION_OPERANDS || self.shared.len() >= MAX_SHARED_ABBREVIATIONS {
            return Err(Error::limit("the bitcode has too many or too long abbreviations"));
        }
        for _ in 0..count {
            let encoding = self.encoding()?;
            self.encodings.push(encoding);
        }
        let span = start..self.encodings.len();
        match self.described_block {
            Some(block) => self.shared.push((block, span)),
            None => self.abbreviations.push(span),
        }
        self.expect_bits(0)?;
        Ok(())
    }

    fn encoding(&mut self) -> Result<Encoding> {
        const FIXED: u64 = 1;
        const VARIABLE: u64 = 2;
        const ARRAY: u64 = 3;
        const CHARACTER: u64 = 4;
        const BLOB: u64 = 5;
        let is_literal = self.bits.fixed(1) == 1;
        if is_literal {
            return Ok(Encoding::Literal(self.bits.variable(8)));
        }
        let kind = self.bits.fixed(3);
        let width = if let FIXED | VARIABLE = kind { self.bits.variable(5) } else { 0 };
        Ok(match (kind, width) {
            (FIXED | VARIABLE, 0) => Encoding::Literal(0),
            (FIXED, ..=32) => Encoding::Fixed(width as u32),
            (VARIABLE, 2..=32) => Encoding::Variable(width as u32),
            (ARRAY, _) => Encoding::Array,
            (CHARACTER, _) => Encoding::Char6,
            (BLOB, _) => Encoding::Blob,
            _ => return Err(Error::malformed("an abbreviation has an unknown encoding")),
        })
    }

    fn plain_record(&mut self) -> Result<Entry> {
        let code = self.bits.variable(6);
        let count = self.bits.variable(6);
        self.operands.clear();
        self.read_array(count, Encoding::Variable(6))?;
        Ok(Entry::Record(code as u32))
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: Encoding) -> Result<u64> {
        Ok(match encoding {
            Encoding::Literal(number) => number,
            Encoding::Fixed(width) => self.bits.fixed(width),
            Encoding::Variable(width) => self.bits.variable(width),
            Encoding::Char6 => CHAR6[self.bits.fixed(6) as usize].into(),
            Encoding::Array | Encoding::Blob => return Err(misplaced_array()),
        })
    }

    fn abbreviated_record(&mut self, index: usize) -> Result<Entry> {
        let span = self.abbreviations[self.first_abbreviation..].get(index).filter(|span| !span.is_empty());
        let span = span.ok_or_else(|| Error::malformed(format!("abbreviation {index} is not defined")))?.clone();
        let code = self.scalar(self.encodings[span.start])?;
        self.operands.clear();
        for position in span.start + 1..span.end {
            match self.encodings[position..span.end] {
                [Encoding::Array, element] => {
                    let count = self.bits.variable(6);
                    self.read_array(count, element)?;
                    break;
                }
                [Encoding::Blob] => {
                    let count = self.bits.variable(6);
                    self.bits.align();
                    self.read_array(count, Encoding::Fixed(8))?;
                    self.bits.align();
                }
                _ => {
                    let operand = self.scalar(self.encodings[position])?;
                    self.operands.push(operand);
                }
            }
        }
        Ok(Entry::Record(code as u32))
    }

    #[inline(always)]
    fn read_array(&mut self, count: u64, element: Encoding) -> Result<()> {
        let count = self.expect_bits(count)?;
        let operands = &mut self.operands;
        match element {
            Encoding::Fixed(width) => self.bits.repeat(count, operands, |bits| bits.fixed(width)),
            Encoding::Variable(width) => self.bits.repeat(count, operands, |bits| bits.variable(width)),
            Encoding::Char6 => self.bits.repeat(count, operands, |bits| CHAR6[bits.fixed(6) as usize].into()),
            Encoding::Literal(_) | Encoding::Array | Encoding::Blob => return Err(misplaced_array()),
        }
        Ok(())
    }
}

fn misplaced_array() -> Error {
    Error::malformed("an abbreviation misplaces an array")
}
