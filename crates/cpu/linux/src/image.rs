//! Loads the segments of an ELF executable.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64};
use relume_arm::{Machine, Protection};

use crate::Error;

const PAGE: u64 = Machine::PAGE_SIZE;
/// Where a position-independent program goes.
const LOAD_BIAS: u64 = 0x10_0000_0000;
const COPY_CHUNK_BYTES: u64 = 64 << 10;

type Header = FileHeader64<LE>;
type Segment = ProgramHeader64<LE>;

pub struct Image {
    pub entry: u64,
    /// The address of the program headers, and their number.
    pub headers: (u64, u64),
    /// The first page behind it.
    pub end: u64,
}

fn header(mut file: &File) -> Result<Header, Error> {
    let mut bytes = [0; size_of::<Header>()];
    file.read_exact(&mut bytes).map_err(|error| match error.kind() {
        std::io::ErrorKind::UnexpectedEof => Error::Foreign,
        _ => error.into(),
    })?;
    let header: &Header = object::read::elf::FileHeader::parse(&bytes[..]).map_err(|_| Error::Foreign)?;
    let is_ours = header.e_ident.data == elf::ELFDATA2LSB
        && header.e_machine.get(LE) == elf::EM_AARCH64
        && matches!(header.e_type.get(LE), elf::ET_EXEC | elf::ET_DYN);
    if is_ours { Ok(*header) } else { Err(Error::Foreign) }
}

pub fn is_guest_program(path: &Path) -> bool {
    path.is_file() && File::open(path).is_ok_and(|file| header(&file).is_ok())
}

fn segments(file: &File, header: &Header) -> Result<Vec<Segment>, Error> {
    let mut bytes = vec![0; usize::from(header.e_phnum.get(LE)) * size_of::<Segment>()];
    let is_read = file.read_exact_at(&mut bytes, header.e_phoff.get(LE)).is_ok();
    match object::pod::slice_from_all_bytes(&bytes) {
        Ok(segments) if is_read && usize::from(header.e_phentsize.get(LE)) == size_of::<Segment>() => {
            Ok(segments.to_vec())
        }
        _ => Err(Error::Malformed("its program headers are cut short")),
    }
}

pub fn load(machine: &Machine, path: &Path) -> Result<Image, Error> {
    let file = File::open(path)?;
    let header = header(&file)?;
    let mut segments = segments(&file, &header)?;
    if segments.iter().any(|segment| segment.p_type.get(LE) == elf::PT_INTERP) {
        return Err(Error::Dynamic);
    }
    segments.retain(|segment| segment.p_type.get(LE) == elf::PT_LOAD && segment.p_memsz.get(LE) > 0);
    let bias = if header.e_type.get(LE) == elf::ET_DYN { LOAD_BIAS } else { 0 };
    let pages: Vec<_> = segments.iter().map(|segment| pages_of(machine, segment, bias)).collect::<Result<_, _>>()?;

    // Two segments may share a page, so all are mapped before any is filled.
    pages.iter().try_for_each(|&(start, length)| machine.map(start, length, Protection::WRITE))?;
    segments.iter().try_for_each(|segment| fill(machine, &file, segment, bias))?;
    for (segment, &(start, length)) in segments.iter().zip(&pages) {
        machine.protect(start, length, protection_of(segment))?;
    }

    let headers = segments.iter().find_map(|segment| {
        let offset = header.e_phoff.get(LE).checked_sub(segment.p_offset.get(LE))?;
        (offset < segment.p_filesz.get(LE)).then(|| bias + segment.p_vaddr.get(LE) + offset)
    });
    Ok(Image {
        entry: header.e_entry.get(LE).wrapping_add(bias),
        headers: (headers.unwrap_or(0), header.e_phnum.get(LE).into()),
        end: pages
            .iter()
            .map(|(start, length)| start + length)
            .max()
            .ok_or(Error::Malformed("it has nothing to load"))?,
    })
}

/// The start and the length of the pages that a segment touches.
fn pages_of(machine: &Machine, segment: &Segment, bias: u64) -> Result<(u64, u64), Error> {
    let space = machine.address_range();
    let size = segment.p_memsz.get(LE);
    let start = segment.p_vaddr.get(LE).saturating_add(bias);
    if start < space.start || start.saturating_add(size) > space.end / 2 || segment.p_filesz.get(LE) > size {
        return Err(Error::Malformed("a segment does not fit the address space"));
    }
    let first = start - start % PAGE;
    Ok((first, (start + size).next_multiple_of(PAGE) - first))
}

fn fill(machine: &Machine, file: &File, segment: &Segment, bias: u64) -> Result<(), Error> {
    const CUT_SHORT: Error = Error::Malformed("a segment is cut short");
    let size = segment.p_filesz.get(LE);
    let mut buffer = vec![0; size.min(COPY_CHUNK_BYTES) as usize];
    for done in (0..size).step_by(COPY_CHUNK_BYTES as usize) {
        let chunk = &mut buffer[..(size - done).min(COPY_CHUNK_BYTES) as usize];
        file.read_exact_at(chunk, segment.p_offset.get(LE).saturating_add(done)).map_err(|_| CUT_SHORT)?;
        machine.write(bias + segment.p_vaddr.get(LE) + done, chunk).map_err(|_| CUT_SHORT)?;
    }
    Ok(())
}

fn protection_of(segment: &Segment) -> Protection {
    let rights = [(elf::PF_R, Protection::READ), (elf::PF_W, Protection::WRITE), (elf::PF_X, Protection::EXECUTE)];
    rights.into_iter().filter(|&(flag, _)| segment.p_flags.get(LE) & flag == flag).map(|(_, right)| right).collect()
}
