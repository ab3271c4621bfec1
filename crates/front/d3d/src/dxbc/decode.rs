//! Splits the tokens of a `SHDR` or `SHEX` part into instructions and operands.
//!
//! An instruction that decodes has every operand and plain word that its opcode calls for. What they mean is not checked.

use std::ops::Range;

use relume_ir::{Error, Place, Result};

use super::field::{self, Field};
use super::opcode::Opcode;
use super::operand::{File, Index, Mask, Operand, Selection};

/// How deep operands nest in each other's indices. Direct3D allows two levels.
const MAX_INDEX_DEPTH: u32 = 4;

/// The class of `customdata` that holds the immediate constant buffer.
pub(super) const IMMEDIATE_CONSTANT_BUFFER: u32 = 3;

const HEADER_WORDS: usize = 2;
const EXTENDED: u32 = 1 << 31;

type Word = [u8; 4];

fn bits(token: u32, first: u32, count: u32) -> u32 {
    token >> first & ((1 << count) - 1)
}

/// A decoded program.
pub(super) struct Program {
    /// The stage, as the version token numbers it.
    pub(super) kind: u32,
    /// The shader model, major and minor.
    pub(super) model: (u32, u32),
    records: Vec<Record>,
    /// The plain words of all instructions.
    words: Vec<Word>,
    operands: Vec<Operand>,
    nested: Vec<Operand>,
}

struct Record {
    opcode: Opcode,
    token: u32,
    offset: u64,
    texel_offset: [i8; 3],
    operands: Range<usize>,
    words: Range<usize>,
}

/// One instruction or declaration.
#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    pub(super) opcode: Opcode,
    token: u32,
    /// Where it starts in the container, in bytes.
    pub(super) offset: u64,
    pub(super) texel_offset: [i8; 3],
    pub(super) operands: &'a [Operand],
    words: &'a [Word],
}

impl<'a> Instruction<'a> {
    pub(super) fn destinations(&self) -> &'a [Operand] {
        &self.operands[..self.opcode.operands().iter().take_while(|letter| letter.is_ascii_uppercase()).count()]
    }

    pub(super) fn sources(&self) -> &'a [Operand] {
        &self.operands[self.destinations().len()..]
    }

    /// Whether a read of a resource has a second destination for the residency status, and that is not `null`.
    pub(super) fn wants_status(&self) -> bool {
        self.destinations().get(1).is_some_and(|status| !status.mask().is_empty())
    }

    pub(super) fn field(&self, field: Field) -> u32 {
        field.of(self.token)
    }

    pub(super) fn flag(&self, field: Field) -> bool {
        self.field(field) != 0
    }

    pub(super) fn saturates(&self) -> bool {
        self.flag(field::SATURATES)
    }

    /// Whether a conditional instruction acts on a value that is not zero.
    pub(super) fn tests_non_zero(&self) -> bool {
        self.flag(field::TESTS_NON_ZERO)
    }

    pub(super) fn precise(&self) -> Mask {
        Mask(self.field(field::PRECISE_MASK) as u8)
    }

    /// The plain words behind the operands.
    pub(super) fn words(&self) -> impl ExactSizeIterator<Item = u32> {
        self.words.iter().map(|&word| u32::from_le_bytes(word))
    }

    pub(super) fn word(&self, index: usize) -> Result<u32> {
        let word = self.words.get(index).ok_or_else(cut_short)?;
        Ok(u32::from_le_bytes(*word))
    }

    pub(super) fn place(&self) -> Place {
        Place::Offset(self.offset)
    }
}

fn cut_short() -> Error {
    Error::malformed("a DXBC instruction is shorter than its operands")
}

struct Tokens<'a>(&'a [Word]);

impl Tokens<'_> {
    fn next(&mut self) -> Result<u32> {
        let (word, rest) = self.0.split_first().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(u32::from_le_bytes(*word))
    }
}

impl Program {
    /// Decodes the data of a part, which starts `start` bytes into its container.
    pub(super) fn decode(data: &[u8], start: u64) -> Result<Self> {
        let place = |word: usize| start + 4 * word as u64;
        let (mut program, words) = Self::decode_header(data).map_err(|error| error.at(Place::Offset(start)))?;
        let mut position = HEADER_WORDS;
        while position < words.len() {
            let offset = place(position);
            let length = program.instruction(&words[position..], offset);
            position += length.map_err(|error| error.at(Place::Offset(offset)))?;
        }
        Ok(program)
    }

    fn decode_header(data: &[u8]) -> Result<(Self, &[Word])> {
        let (words, _) = data.as_chunks::<4>();
        let cut = || Error::malformed("the DXBC program is longer than its part");
        let [version, length] = words.first_chunk().ok_or_else(cut)?.map(u32::from_le_bytes);
        let words = words.get(..length as usize).ok_or_else(cut)?;
        let major = bits(version, 4, 4);
        let minor = bits(version, 0, 4);
        let model = (major, minor);
        if !matches!(model, (4 | 5, 0 | 1)) {
            return Err(Error::unsupported(format!("DXBC shader model {major}.{minor} is not supported")));
        }
        // FXC's instructions average seven words and three operands.
        let records = Vec::with_capacity(words.len() / 4);
        let operands = Vec::with_capacity(words.len() / 2);
        Ok((Self { kind: version >> 16, model, records, words: Vec::new(), operands, nested: Vec::new() }, words))
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.slice(0..self.records.len())
    }

    /// Whether resources are declared in ranges and spaces, as in shader model 5.1.
    pub(super) fn has_ranges(&self) -> bool {
        self.model == (5, 1)
    }

    /// The instructions with these positions.
    pub(super) fn slice(&self, range: Range<usize>) -> impl Iterator<Item = Instruction<'_>> {
        self.records[range].iter().map(|record| {
            let &Record { opcode, token, offset, texel_offset, .. } = record;
            let words = &self.words[record.words.clone()];
            let operands = &self.operands[record.operands.clone()];
            Instruction { opcode, token, offset, texel_offset, operands, words }
        })
    }

    /// The operand that is added to an index.
    pub(super) fn relative(&self, index: Index) -> Option<&Operand> {
        Some(&self.nested[index.relative? as usize])
    }

    /// Decodes the instruction that `words` start with, and tells its length.
    fn instruction(&mut self, words: &[Word], offset: u64) -> Result<usize> {
        let mut tokens = Tokens(words);
        let token = tokens.next()?;
        let number = field::OPCODE.of(token);
        let opcode =
            Opcode::from_number(number).ok_or_else(|| Error::unsupported(format!("unknown DXBC opcode {number}")))?;
        // Custom data has its length in a word of its own.
        let is_custom = opcode == Opcode::Customdata;
        let length = if is_custom { tokens.next()? } else { field::LENGTH.of(token) };
        let head = if is_custom { 2 } else { 1 };
        let Some(body) = words.get(head..length as usize) else {
            return Err(Error::malformed(format!("{} has the impossible length {length}", opcode.name())));
        };
        let mut tokens = Tokens(body);
        let texel_offset = if is_custom { [0; 3] } else { Self::extensions(token, &mut tokens)? };
        let first = self.operands.len();
        let mut plain_words = 0;
        for &letter in opcode.operands() {
            if letter == b'#' {
                plain_words += 1;
            } else {
                let operand = self.operand(&mut tokens, 0)?;
                self.operands.push(operand);
            }
        }
        if tokens.0.len() < plain_words {
            return Err(cut_short());
        }
        let operands = first..self.operands.len();
        let words = self.words.len()..self.words.len() + tokens.0.len();
        self.words.extend(tokens.0);
        self.records.push(Record { opcode, token, offset, texel_offset, operands, words });
        Ok(length as usize)
    }

    /// Reads the extended opcode tokens. All but the texel offset repeat what the declarations say.
    fn extensions(mut token: u32, tokens: &mut Tokens) -> Result<[i8; 3]> {
        const TEXEL_OFFSET: u32 = 1;
        let mut texel_offset = [0; 3];
        while token & EXTENDED != 0 {
            token = tokens.next()?;
            if bits(token, 0, 6) == TEXEL_OFFSET {
                // Each is a signed field of four bits.
                texel_offset = [9, 13, 17].map(|first| (bits(token, first, 4) as i8) << 4 >> 4);
            }
        }
        Ok(texel_offset)
    }

    fn operand(&mut self, tokens: &mut Tokens, depth: u32) -> Result<Operand> {
        let token = tokens.next()?;
        let number = bits(token, 12, 8);
        let file = File::from_number(number)
            .ok_or_else(|| Error::unsupported(format!("unknown DXBC register type {number}")))?;
        let selection = Self::selection(token)?;
        let modifiers = Self::modifiers(token, tokens)?;
        let index_count = bits(token, 20, 2);
        let mut indices = [Index::default(); 3];
        for (slot, index) in (0..index_count).zip(&mut indices) {
            *index = self.index(bits(token, 22 + 3 * slot, 3), tokens, depth)?;
        }
        Ok(Operand {
            file,
            selection,
            negate: bits(modifiers, 6, 1) != 0,
            absolute: bits(modifiers, 7, 1) != 0,
            minimum_precision: bits(modifiers, 14, 3) as u8,
            non_uniform: bits(modifiers, 17, 1) != 0,
            index_count: index_count as u8,
            indices,
            immediate: Self::immediate(file, selection, tokens)?,
        })
    }

    fn selection(token: u32) -> Result<Selection> {
        match (bits(token, 0, 2), bits(token, 2, 2)) {
            (0, _) => Ok(Selection::None),
            (1, _) => Ok(Selection::Scalar),
            (2, 0) => Ok(Selection::Mask(Mask(bits(token, 4, 4) as u8))),
            (2, 1) => Ok(Selection::Swizzle(bits(token, 4, 8) as u8)),
            (2, 2) => Ok(Selection::One(bits(token, 4, 2) as u8)),
            _ => Err(Error::malformed("a DXBC operand chooses its components in an unknown way")),
        }
    }

    /// The extended operand token that holds the modifiers, or 0.
    fn modifiers(mut token: u32, tokens: &mut Tokens) -> Result<u32> {
        const MODIFIER: u32 = 1;
        let mut modifiers = 0;
        while token & EXTENDED != 0 {
            token = tokens.next()?;
            if bits(token, 0, 6) == MODIFIER {
                modifiers = token;
            }
        }
        Ok(modifiers)
    }

    fn index(&mut self, form: u32, tokens: &mut Tokens, depth: u32) -> Result<Index> {
        let (offset, is_relative) = match form {
            0 | 3 => (tokens.next()?, form == 3),
            2 => (0, true),
            1 | 4 => return Err(Error::unsupported("64-bit register indices are not supported")),
            _ => return Err(Error::malformed(format!("a DXBC index has the unknown form {form}"))),
        };
        if !is_relative {
            return Ok(Index { offset, relative: None });
        }
        if depth == MAX_INDEX_DEPTH {
            return Err(Error::limit(format!("register indices nest deeper than {MAX_INDEX_DEPTH}")));
        }
        let operand = self.operand(tokens, depth + 1)?;
        self.nested.push(operand);
        Ok(Index { offset, relative: Some(self.nested.len() as u32 - 1) })
    }

    fn immediate(file: File, selection: Selection, tokens: &mut Tokens) -> Result<[u32; 4]> {
        Ok(match (file, selection) {
            (File::Immediate, Selection::None | Selection::Scalar) => [tokens.next()?; 4],
            (File::Immediate64, Selection::None | Selection::Scalar) => {
                let low = tokens.next()?;
                let high = tokens.next()?;
                [low, high, low, high]
            }
            (File::Immediate | File::Immediate64, _) => {
                [tokens.next()?, tokens.next()?, tokens.next()?, tokens.next()?]
            }
            _ => [0; 4],
        })
    }
}
