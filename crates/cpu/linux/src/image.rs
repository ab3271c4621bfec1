//! Maps the segments of an ELF executable, and those of the loader that it names.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64};
use relume_arm::{Machine, Protection, Sharing};

use crate::Error;
use crate::prefix::{Prefix, as_path};

const PAGE: u64 = Machine::PAGE_SIZE;
/// Position-independent code goes below this, where the host's instructions can hold its addresses.
pub const LOW_END: u64 = 0x7f00_0000;
/// Where a position-independent program goes.
const PROGRAM_BIAS: u64 = 0x1000_0000;
/// The largest page of AArch64, to which linkers align segments.
const SEGMENT_ALIGNMENT: u64 = 64 << 10;

type Header = FileHeader64<LE>;
type Segment = ProgramHeader64<LE>;

/// One file in memory.
pub struct Image {
    pub entry: u64,
    /// What was added to its addresses.
    pub bias: u64,
    pub pages: Range<u64>,
    /// Where its program headers lie, or 0.
    pub headers: u64,
    pub header_count: u64,
}

pub struct Program {
    pub image: Image,
    pub loader: Option<Image>,
    pub wants_executable_stack: bool,
}

/// An executable whose headers have been read.
struct Executable {
    file: File,
    header: Header,
    segments: Vec<Segment>,
}

fn read_header(mut file: &File) -> Result<Header, Error> {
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
    path.is_file() && File::open(path).is_ok_and(|file| read_header(&file).is_ok())
}

pub fn load(machine: &Machine, path: &Path, prefix: &Prefix) -> Result<Program, Error> {
    let executable = Executable::open(path)?;
    let image = executable.map(machine, |_| Some(PROGRAM_BIAS))?;
    let mut loader = None;
    if let Some(path) = executable.loader_path()? {
        let path = prefix.resolve(path);
        let loaded = load_loader(machine, as_path(&path));
        loader = Some(loaded.map_err(|cause| Error::Loader { path: as_path(&path).into(), cause: cause.into() })?);
    }
    let stack = executable.segments.iter().find(|segment| segment.p_type.get(LE) == elf::PT_GNU_STACK);
    let wants_executable_stack = stack.is_some_and(|stack| protection_of(stack).contains(Protection::EXECUTE));
    Ok(Program { image, loader, wants_executable_stack })
}

fn load_loader(machine: &Machine, path: &Path) -> Result<Image, Error> {
    Executable::open(path)?.map(machine, |length| {
        let padded = length.checked_add(SEGMENT_ALIGNMENT)?;
        let room = [LOW_END, u64::MAX].into_iter().find_map(|end| machine.find_unmapped(0..end, padded))?;
        Some(room.next_multiple_of(SEGMENT_ALIGNMENT))
    })
}

impl Executable {
    fn open(path: &Path) -> Result<Self, Error> {
        const CUT_SHORT: Error = Error::Malformed("its program headers are cut short");
        let file = File::open(path)?;
        let header = read_header(&file)?;
        if usize::from(header.e_phentsize.get(LE)) != size_of::<Segment>() {
            return Err(CUT_SHORT);
        }
        let mut bytes = vec![0; usize::from(header.e_phnum.get(LE)) * size_of::<Segment>()];
        file.read_exact_at(&mut bytes, header.e_phoff.get(LE)).map_err(|_| CUT_SHORT)?;
        let segments = object::pod::slice_from_all_bytes(&bytes).map_err(|()| CUT_SHORT)?.to_vec();
        Ok(Self { file, header, segments })
    }

    fn loader_path(&self) -> Result<Option<CString>, Error> {
        const NO_PATH: Error = Error::Malformed("the name of its loader is no path");
        let Some(segment) = self.segments.iter().find(|segment| segment.p_type.get(LE) == elf::PT_INTERP) else {
            return Ok(None);
        };
        let mut bytes = vec![0; segment.p_filesz.get(LE).min(libc::PATH_MAX as u64) as usize];
        self.file.read_exact_at(&mut bytes, segment.p_offset.get(LE)).map_err(|_| NO_PATH)?;
        Ok(Some(CStr::from_bytes_until_nul(&bytes).map_err(|_| NO_PATH)?.into()))
    }

    fn loadable(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_LOAD && segment.p_memsz.get(LE) > 0)
    }

    /// If the file is position-independent, `choose_bias` is told where its addresses end.
    fn map(&self, machine: &Machine, choose_bias: impl FnOnce(u64) -> Option<u64>) -> Result<Image, Error> {
        const TOO_LARGE: Error = Error::Malformed("a segment does not fit the address space");
        let starts = self.loadable().map(|segment| segment.p_vaddr.get(LE));
        let ends = self.loadable().map(|segment| segment.p_vaddr.get(LE).saturating_add(segment.p_memsz.get(LE)));
        let (start, end) = starts.min().zip(ends.max()).ok_or(Error::Malformed("it has nothing to load"))?;
        let bias = if self.header.e_type.get(LE) == elf::ET_DYN { choose_bias(end).ok_or(TOO_LARGE)? } else { 0 };
        let space = machine.address_range();
        if start.saturating_add(bias) < space.start || end.saturating_add(bias) > space.end / 2 {
            return Err(TOO_LARGE);
        }
        let file_length = self.file.metadata()?.len();
        for segment in self.loadable() {
            if segment.p_filesz.get(LE) > 0
                && segment.p_offset.get(LE).saturating_add(segment.p_filesz.get(LE)) > file_length
            {
                return Err(Error::Malformed("a segment is cut short"));
            }
            self.map_segment(machine, segment, bias)?;
        }
        Ok(Image {
            entry: self.header.e_entry.get(LE).wrapping_add(bias),
            bias,
            pages: (start + bias) / PAGE * PAGE..(end + bias).next_multiple_of(PAGE),
            headers: self.address_of(self.header.e_phoff.get(LE)).map_or(0, |address| address + bias),
            header_count: self.header.e_phnum.get(LE).into(),
        })
    }

    /// The address of a byte of the file, if a segment holds it.
    fn address_of(&self, offset: u64) -> Option<u64> {
        self.loadable().find_map(|segment| {
            let within = offset.checked_sub(segment.p_offset.get(LE))?;
            if within < segment.p_filesz.get(LE) { Some(segment.p_vaddr.get(LE) + within) } else { None }
        })
    }

    /// Maps the file's part, and then zeros for the rest.
    fn map_segment(&self, machine: &Machine, segment: &Segment, bias: u64) -> Result<(), Error> {
        let start = segment.p_vaddr.get(LE) + bias;
        let offset = segment.p_offset.get(LE);
        let file_bytes = segment.p_filesz.get(LE);
        let memory_bytes = segment.p_memsz.get(LE);
        if file_bytes > memory_bytes || (file_bytes > 0 && start % PAGE != offset % PAGE) {
            return Err(Error::Malformed("a segment does not match its part of the file"));
        }
        let protection = protection_of(segment);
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

fn protection_of(segment: &Segment) -> Protection {
    let rights = [(elf::PF_R, Protection::READ), (elf::PF_W, Protection::WRITE), (elf::PF_X, Protection::EXECUTE)];
    rights.into_iter().filter(|&(flag, _)| segment.p_flags.get(LE) & flag == flag).map(|(_, right)| right).collect()
}
