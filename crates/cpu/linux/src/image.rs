//! Maps the segments of an ELF executable, and those of the loader that it names.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use relume_arm::{Machine, Protection, Sharing};

use crate::Error;
use crate::prefix::{Prefix, as_path};

const PAGE: u64 = Machine::PAGE_SIZE;
/// Position-independent code goes below this, where the host's instructions can hold its addresses.
pub const LOW_END: u64 = 0x7f00_0000;
/// The segments of a 32-bit program lie below this, and so below its stack.
const AARCH32_END: u64 = 0xe000_0000;
/// Where a position-independent program goes.
const PROGRAM_BIAS: u64 = 0x1000_0000;
/// The largest page of AArch64, to which linkers align segments.
const SEGMENT_ALIGNMENT: u64 = 64 << 10;

/// One file in memory.
pub struct Image {
    pub entry: u64,
    /// What was added to its addresses.
    pub bias: u64,
    pub pages: Range<u64>,
    /// Where its program headers lie, or 0.
    pub headers: u64,
    pub header_bytes: u64,
    pub header_count: u64,
}

pub struct Program {
    pub image: Image,
    pub loader: Option<Image>,
    pub wants_executable_stack: bool,
}

/// A program header of either class.
struct Segment {
    kind: elf::ProgramType,
    protection: Protection,
    offset: u64,
    address: u64,
    file_bytes: u64,
    memory_bytes: u64,
}

impl Segment {
    fn of(header: &impl ProgramHeader<Endian = LE>) -> Self {
        let rights = [(elf::PF_R, Protection::READ), (elf::PF_W, Protection::WRITE), (elf::PF_X, Protection::EXECUTE)];
        let granted = rights.into_iter().filter(|&(flag, _)| header.p_flags(LE) & flag == flag);
        Self {
            kind: header.p_type(LE),
            protection: granted.map(|(_, right)| right).collect(),
            offset: header.p_offset(LE).into(),
            address: header.p_vaddr(LE).into(),
            file_bytes: header.p_filesz(LE).into(),
            memory_bytes: header.p_memsz(LE).into(),
        }
    }
}

/// An executable whose headers have been read.
pub struct Executable {
    file: File,
    pub is_aarch32: bool,
    is_position_independent: bool,
    entry: u64,
    headers_offset: u64,
    header_bytes: u64,
    segments: Vec<Segment>,
}

pub fn is_guest_program(path: &Path) -> bool {
    path.is_file() && matches!(Executable::open(path), Ok(_) | Err(Error::Malformed(_)))
}

fn load_loader(machine: &Machine, path: &Path) -> Result<Image, Error> {
    let loader = Executable::open(path)?;
    if loader.is_aarch32 != machine.is_aarch32() {
        return Err(Error::Foreign);
    }
    loader.map(machine, |length| {
        let padded = length.checked_add(SEGMENT_ALIGNMENT)?;
        let room = [LOW_END, AARCH32_END].into_iter().find_map(|end| machine.find_unmapped(0..end, padded))?;
        Some(room.next_multiple_of(SEGMENT_ALIGNMENT))
    })
}

impl Executable {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path)?;
        let mut bytes = [0; size_of::<FileHeader64<LE>>()];
        file.read_exact_at(&mut bytes, 0).map_err(|error| match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Error::Foreign,
            _ => error.into(),
        })?;
        match (FileHeader64::<LE>::parse(&bytes[..]), FileHeader32::<LE>::parse(&bytes[..])) {
            (Ok(header), _) if header.e_machine(LE) == elf::EM_AARCH64 => Self::with_header(file, header),
            (_, Ok(header)) if header.e_machine(LE) == elf::EM_ARM => Self::with_header(file, header),
            _ => Err(Error::Foreign),
        }
    }

    fn with_header<Header: FileHeader<Endian = LE>>(file: File, header: &Header) -> Result<Self, Error> {
        const CUT_SHORT: Error = Error::Malformed("its program headers are cut short");
        if !header.is_little_endian() || !matches!(header.e_type(LE), elf::ET_EXEC | elf::ET_DYN) {
            return Err(Error::Foreign);
        }
        let header_bytes = size_of::<Header::ProgramHeader>();
        if usize::from(header.e_phentsize(LE)) != header_bytes {
            return Err(CUT_SHORT);
        }
        let headers_offset = header.e_phoff(LE).into();
        let mut bytes = vec![0; usize::from(header.e_phnum(LE)) * header_bytes];
        file.read_exact_at(&mut bytes, headers_offset).map_err(|_| CUT_SHORT)?;
        let headers: &[Header::ProgramHeader] = object::pod::slice_from_all_bytes(&bytes).map_err(|()| CUT_SHORT)?;
        Ok(Self {
            file,
            is_aarch32: !header.is_class_64(),
            is_position_independent: header.e_type(LE) == elf::ET_DYN,
            entry: header.e_entry(LE).into(),
            headers_offset,
            header_bytes: header_bytes as u64,
            segments: headers.iter().map(Segment::of).collect(),
        })
    }

    pub fn load(self, machine: &Machine, prefix: &Prefix) -> Result<Program, Error> {
        let image = self.map(machine, |_| Some(PROGRAM_BIAS))?;
        let mut loader = None;
        if let Some(path) = self.loader_path()? {
            let path = prefix.resolve(path);
            let loaded = load_loader(machine, as_path(&path));
            loader = Some(loaded.map_err(|cause| Error::Loader { path: as_path(&path).into(), cause: cause.into() })?);
        }
        let stack = self.segments.iter().find(|segment| segment.kind == elf::PT_GNU_STACK);
        let wants_executable_stack = stack.is_some_and(|stack| stack.protection.contains(Protection::EXECUTE));
        Ok(Program { image, loader, wants_executable_stack })
    }

    fn loader_path(&self) -> Result<Option<CString>, Error> {
        const NO_PATH: Error = Error::Malformed("the name of its loader is no path");
        let Some(segment) = self.segments.iter().find(|segment| segment.kind == elf::PT_INTERP) else {
            return Ok(None);
        };
        let mut bytes = vec![0; segment.file_bytes.min(libc::PATH_MAX as u64) as usize];
        self.file.read_exact_at(&mut bytes, segment.offset).map_err(|_| NO_PATH)?;
        Ok(Some(CStr::from_bytes_until_nul(&bytes).map_err(|_| NO_PATH)?.into()))
    }

    fn loadable(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD && segment.memory_bytes > 0)
    }

    /// If the file is position-independent, `choose_bias` is told where its addresses end.
    fn map(&self, machine: &Machine, choose_bias: impl FnOnce(u64) -> Option<u64>) -> Result<Image, Error> {
        const TOO_LARGE: Error = Error::Malformed("a segment does not fit the address space");
        let starts = self.loadable().map(|segment| segment.address);
        let ends = self.loadable().map(|segment| segment.address.saturating_add(segment.memory_bytes));
        let (start, end) = starts.min().zip(ends.max()).ok_or(Error::Malformed("it has nothing to load"))?;
        let bias = if self.is_position_independent { choose_bias(end).ok_or(TOO_LARGE)? } else { 0 };
        let space = machine.address_range();
        let limit = if self.is_aarch32 { AARCH32_END } else { space.end / 2 };
        if start.saturating_add(bias) < space.start || end.saturating_add(bias) > limit {
            return Err(TOO_LARGE);
        }
        let file_length = self.file.metadata()?.len();
        for segment in self.loadable() {
            if segment.file_bytes > 0 && segment.offset.saturating_add(segment.file_bytes) > file_length {
                return Err(Error::Malformed("a segment is cut short"));
            }
            self.map_segment(machine, segment, bias)?;
        }
        Ok(Image {
            entry: self.entry.wrapping_add(bias),
            bias,
            pages: (start + bias) / PAGE * PAGE..(end + bias).next_multiple_of(PAGE),
            headers: self.address_of(self.headers_offset).map_or(0, |address| address + bias),
            header_bytes: self.header_bytes,
            header_count: self.segments.len() as u64,
        })
    }

    /// The address of a byte of the file, if a segment holds it.
    fn address_of(&self, offset: u64) -> Option<u64> {
        self.loadable().find_map(|segment| {
            let within = offset.checked_sub(segment.offset)?;
            if within < segment.file_bytes { Some(segment.address + within) } else { None }
        })
    }

    /// Maps the file's part, and then zeros for the rest.
    fn map_segment(&self, machine: &Machine, segment: &Segment, bias: u64) -> Result<(), Error> {
        let start = segment.address + bias;
        let Segment { offset, file_bytes, memory_bytes, protection, .. } = *segment;
        if file_bytes > memory_bytes || (file_bytes > 0 && start % PAGE != offset % PAGE) {
            return Err(Error::Malformed("a segment does not match its part of the file"));
        }
        let first_page = start - start % PAGE;
        let mut zeros_start = first_page;
        if file_bytes > 0 {
            let file_end = start + file_bytes;
            zeros_start = file_end.next_multiple_of(PAGE);
            let length = zeros_start - first_page;
            let has_zeros = memory_bytes > file_bytes;
            let at_first = if has_zeros { protection | Protection::WRITE } else { protection };
            machine.map_file(
                first_page,
                length,
                at_first,
                self.file.as_fd(),
                offset - start % PAGE,
                Sharing::Private,
            )?;
            if has_zeros {
                let rest_of_page = vec![0; (zeros_start - file_end) as usize];
                machine.write(file_end, &rest_of_page).map_err(|_| Error::Malformed("a segment is cut short"))?;
                machine.protect(first_page, length, protection)?;
            }
        }
        let end = (start + memory_bytes).next_multiple_of(PAGE);
        if zeros_start < end {
            machine.map(zeros_start, end - zeros_start, protection)?;
        }
        Ok(())
    }
}
