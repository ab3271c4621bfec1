//! The code of an ELF file as text.

use std::collections::BTreeMap;
use std::fmt::Write;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use relume_arm::{Encoding, disassemble};

use crate::Error;

/// What the symbols say of an address.
#[derive(Default)]
struct Mark {
    function: Option<String>,
    /// How what starts there is encoded, unless it is data.
    encoding: Option<Encoding>,
}

/// Whether these bytes are an ELF file for Arm, of 64 or 32 bits.
pub fn is_arm_file(bytes: &[u8]) -> bool {
    FileHeader64::<LE>::parse(bytes).is_ok_and(|header| header.e_machine(LE) == elf::EM_AARCH64)
        || FileHeader32::<LE>::parse(bytes).is_ok_and(|header| header.e_machine(LE) == elf::EM_ARM)
}

/// Lists each executable section. Without mapping symbols, a function's symbol or the entry point tells Thumb from A32.
pub fn listing(bytes: &[u8]) -> Result<String, Error> {
    let listed = match FileHeader64::<LE>::parse(bytes) {
        Ok(header) => list(header, bytes),
        Err(_) => list(FileHeader32::<LE>::parse(bytes).map_err(|_| Error::Foreign)?, bytes),
    };
    let text = listed.map_err(|_| Error::Malformed("its sections are cut short"))?;
    if text.is_empty() { Err(Error::Malformed("it has no section of code")) } else { Ok(text) }
}

/// The encoding of the code at a symbol or an entry point. In AArch32 the low bit of its address chooses Thumb.
fn encoding_at(header: &impl FileHeader, address: u64) -> Encoding {
    match address % 2 {
        _ if header.is_class_64() => Encoding::A64,
        0 => Encoding::A32,
        _ => Encoding::T32,
    }
}

/// By the index of their section, and their address.
fn marks<Header: FileHeader<Endian = LE>>(
    header: &Header,
    sections: &SectionTable<Header>,
    bytes: &[u8],
) -> object::Result<BTreeMap<(usize, u64), Mark>> {
    let mut marks: BTreeMap<_, Mark> = BTreeMap::new();
    for kind in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
        let symbols = sections.symbols(LE, bytes, kind)?;
        for (index, symbol) in symbols.enumerate() {
            let Some(section) = symbols.symbol_section(LE, symbol, index)? else { continue };
            let address: u64 = symbol.st_value(LE).into();
            let name = symbols.symbol_name(LE, symbol)?;
            let is_function = symbol.st_type() == elf::STT_FUNC;
            // Arm's mapping symbols say where A64 or A32, Thumb, and data start.
            let encoding = match name {
                [b'$', b'x' | b'a', ..] => Some(encoding_at(header, 0)),
                [b'$', b't', ..] => Some(Encoding::T32),
                [b'$', b'd', ..] => None,
                _ if is_function => Some(encoding_at(header, address)),
                _ => continue,
            };
            let mark = marks.entry((section.0, address & !1)).or_default();
            mark.encoding = encoding;
            if is_function {
                mark.function = Some(name.escape_ascii().to_string());
            }
        }
    }
    Ok(marks)
}

fn list<Header: FileHeader<Endian = LE>>(header: &Header, bytes: &[u8]) -> object::Result<String> {
    let sections = header.sections(LE, bytes)?;
    let marks = marks(header, &sections, bytes)?;
    let mut text = String::new();
    for (index, section) in sections.enumerate() {
        if !section.sh_flags(LE).contains(elf::SHF_EXECINSTR) {
            continue;
        }
        let mut address: u64 = section.sh_addr(LE).into();
        let mut code = section.data(LE, bytes)?;
        let end = address.saturating_add(code.len() as u64);
        let mut encoding = Some(encoding_at(header, header.e_entry(LE).into()));
        _ = writeln!(text, "section {}", sections.section_name(LE, section)?.escape_ascii());
        for (&(_, start), mark) in marks.range((index.0, address)..(index.0, end)) {
            let (stretch, rest) = code.split_at((start - address) as usize);
            write_stretch(&mut text, encoding, address, stretch);
            if let Some(name) = &mark.function {
                _ = writeln!(text, "\n{name}:");
            }
            encoding = mark.encoding;
            address = start;
            code = rest;
        }
        write_stretch(&mut text, encoding, address, code);
    }
    Ok(text)
}

fn write_stretch(text: &mut String, encoding: Option<Encoding>, address: u64, bytes: &[u8]) {
    if let Some(encoding) = encoding {
        return text.push_str(&disassemble(encoding, address, bytes));
    }
    for (offset, word) in (0..).step_by(4).zip(bytes.chunks(4)) {
        let digits: String = word.iter().rev().map(|byte| format!("{byte:02x}")).collect();
        _ = writeln!(text, "{:8x}:  {digits:<9}  data", address.wrapping_add(offset));
    }
}
