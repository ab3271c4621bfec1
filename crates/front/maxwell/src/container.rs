//! Finding the code in a DKSH file, a cubin or a raw program.

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use relume_ir::{Error, ErrorKind, Place, Result};

use crate::decode::BUNDLE_BYTES;
use crate::header::{AttributeCopy, Header, Stage};

const DKSH_MAGIC: &[u8] = b"DKSH";
const ELF_MAGIC: &[u8] = b"\x7fELF";
const ELF_MACHINE_OFFSET: usize = 18;
const ELF_MACHINE_CUDA: u16 = 190;
/// The low byte of a cubin's flags is its architecture.
const MAXWELL_ARCHITECTURES: [u8; 3] = [50, 52, 53];

pub struct Program<'a> {
    /// The instructions, from the first scheduling word to wherever the input ends.
    pub code: &'a [u8],
    /// All zeros for compute, which has none.
    pub header: Header,
    pub banks: Vec<EmbeddedBank<'a>>,
    /// The one of the banks that holds the compiler's own constants, and so belongs to the code.
    literals: Option<EmbeddedBank<'a>>,
    /// Whether the code follows the conventions of CUDA.
    pub is_cuda: bool,
    pub vertex_a: Option<VertexA>,
}

/// A program that runs before a vertex shader, and lies behind it in the same code.
#[derive(Clone, Copy)]
pub struct VertexA {
    /// The address of its first bundle.
    pub start: u32,
    pub header: Header,
}

/// Whether the bytes say that they are Maxwell code.
pub fn detect(bytes: &[u8]) -> bool {
    let is_for_cuda =
        bytes.get(ELF_MACHINE_OFFSET..).is_some_and(|rest| rest.starts_with(&ELF_MACHINE_CUDA.to_le_bytes()));
    bytes.starts_with(DKSH_MAGIC) || (bytes.starts_with(ELF_MAGIC) && is_for_cuda)
}

impl<'a> Program<'a> {
    /// Reads a program, and checks it against the stage if that is known.
    pub fn read(bytes: &'a [u8], stage: Option<Stage>) -> Result<Self> {
        let program = if bytes.starts_with(DKSH_MAGIC) {
            Self::dksh(bytes)?
        } else if detect(bytes) {
            Self::cubin(bytes)?
        } else {
            let has_header = match stage {
                Some(stage) => stage != Stage::Compute,
                None => Header::read(bytes).is_ok(),
            };
            Self::raw(bytes, has_header)?
        };
        match (program.header.stage(), stage) {
            (own, Some(given)) if own != given => Err(Error::new(
                ErrorKind::Guest,
                format!("the program is for the stage {own:?}, but `stage` is {given:?}"),
            )),
            _ => Ok(program),
        }
    }

    /// Adds the program whose header lies `offset` bytes behind this one's.
    pub fn add_vertex_a(&mut self, offset: u32) -> Result<()> {
        let header_start = (offset as usize).checked_sub(Header::BYTES);
        let bytes = header_start.and_then(|start| self.code.get(start..));
        let (Some(bytes), true) = (bytes, offset.is_multiple_of(BUNDLE_BYTES)) else {
            let cause = format!("`vertex_a_offset` is {offset}, which is no multiple of {BUNDLE_BYTES} in the code");
            return Err(Error::new(ErrorKind::Guest, cause));
        };
        let (both, header) = self.header.with_vertex_a(bytes)?;
        self.header = both;
        self.vertex_a = Some(VertexA { start: offset, header });
        Ok(())
    }

    /// A word of the compiler's constants.
    pub fn literal(&self, bank: u32, offset: u32) -> Option<u32> {
        match self.literals {
            Some(literals) if literals.bank == bank => word_at(literals.bytes, offset as usize),
            _ => None,
        }
    }

    fn with_banks(self, banks: Vec<EmbeddedBank<'a>>, literal_bank: u32) -> Self {
        let literals = banks.iter().find(|embedded| embedded.bank == literal_bank).copied();
        Self { banks, literals, ..self }
    }

    fn raw(bytes: &'a [u8], has_header: bool) -> Result<Self> {
        let (header, start) = if has_header { (Header::read(bytes)?, Header::BYTES) } else { (Header::default(), 0) };
        Ok(Self { code: &bytes[start..], header, banks: Vec::new(), literals: None, is_cuda: false, vertex_a: None })
    }

    fn dksh(bytes: &'a [u8]) -> Result<Self> {
        const COMPUTE: usize = 5;
        const LITERAL_BANK: u32 = 1;
        let cut_short = |offset: usize| Error::malformed("the DKSH file is cut short").at(Place::Offset(offset as u64));
        let word = |start: usize, index: usize| {
            let offset = start.saturating_add(4 * index);
            word_at(bytes, offset).map(|word| word as usize).ok_or_else(|| cut_short(offset))
        };
        let part =
            |start: usize, size: usize| bytes.get(start..start.saturating_add(size)).ok_or_else(|| cut_short(start));
        let code_start = word(0, 2)?;
        let code_size = word(0, 3)?;
        let record = word(0, 4)?;
        let count = word(0, 5)?;
        if count != 1 {
            return Err(Error::unsupported(format!("the DKSH file holds {count} programs, not one")));
        }
        let kind = word(record, 0)?;
        let entry = word(record, 1)?;
        let raw = part(code_start, code_size)?.get(entry..).ok_or_else(|| cut_short(record))?;
        let literals = part(code_start.saturating_add(word(record, 3)?), word(record, 4)?)?;
        let mut banks = Vec::new();
        if !literals.is_empty() {
            banks.push(EmbeddedBank { bank: LITERAL_BANK, bytes: literals });
        }
        Ok(Self::raw(raw, kind != COMPUTE)?.with_banks(banks, LITERAL_BANK))
    }

    fn cubin(bytes: &'a [u8]) -> Result<Self> {
        const LITERAL_BANK: u32 = 2;
        let damaged = |error: object::Error| Error::malformed(format!("the cubin is damaged: {error}"));
        let elf = FileHeader64::<LittleEndian>::parse(bytes).map_err(damaged)?;
        let architecture = elf.e_flags(LittleEndian).0 as u8;
        if !MAXWELL_ARCHITECTURES.contains(&architecture) {
            return Err(Error::unsupported(format!("the cubin is for sm_{architecture}, which is not Maxwell")));
        }
        let sections = elf.sections(LittleEndian, bytes).map_err(damaged)?;
        let mut kernels = Vec::new();
        let mut banks = Vec::new();
        for section in sections.iter() {
            let name = sections.section_name(LittleEndian, section).map_err(damaged)?;
            let content = || section.data(LittleEndian, bytes).map_err(damaged);
            if name.starts_with(b".text.") {
                kernels.push(content()?);
            } else if let Some(bank) = bank_of_section(name).filter(|&bank| bank != 0) {
                banks.push(EmbeddedBank { bank, bytes: content()? });
            } else if name.starts_with(b".rel.text.") || name.starts_with(b".rela.text.") {
                return Err(Error::unsupported("the code of the cubin needs relocation"));
            }
        }
        match kernels[..] {
            [code] => Ok(Self { is_cuda: true, ..Self::raw(code, false)? }.with_banks(banks, LITERAL_BANK)),
            _ => Err(Error::unsupported(format!("the cubin holds {} kernels, not one", kernels.len()))),
        }
    }
}

fn bank_of_section(name: &[u8]) -> Option<u32> {
    let digits = name.strip_prefix(b".nv.constant")?.split(|&byte| byte == b'.').next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

fn word_at(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes.get(offset..)?.first_chunk().map(|word| u32::from_le_bytes(*word))
}

/// The content that a container gives to the start of a constant bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmbeddedBank<'a> {
    /// The number of the bank.
    pub bank: u32,
    /// Its content.
    pub bytes: &'a [u8],
}

/// The banks that a DKSH or cubin file fills. Raw code fills none.
pub fn embedded_banks(file: &[u8]) -> Result<Vec<EmbeddedBank<'_>>> {
    if detect(file) { Ok(Program::read(file, None)?.banks) } else { Ok(Vec::new()) }
}

/// The copies of attributes that a fragment shader needs from the stage before it. Most need none.
pub fn attribute_copies(fragment_shader: &[u8]) -> Result<Vec<AttributeCopy>> {
    let program = Program::read(fragment_shader, Some(Stage::Fragment))?;
    Ok(program.header.copied_slots()?.iter().map(|copied| copied.copy).collect())
}
