//! The stored form of a block or a unit, and how a block is moved to other addresses.
//!
//! An entry is a header and then its sections, each padded to eight bytes. A block's code is stored as it was made,
//! with the places where it was made for. A unit's code cannot be moved in the guest's memory.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::code::{AccessSite, Placement, Stub, Translation, Unit};
use crate::fault::{FaultKind, Site};
use crate::front::InstructionSet;
use crate::x64::Relocations;

const SECTION_ALIGNMENT: usize = size_of::<u64>();
/// Constants and patchable branches depend on the code's offset modulo this.
const CODE_ALIGNMENT: u32 = 16;
const NOP: u8 = 0x90;

/// Where guest code lies, and how it is translated.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Origin {
    /// A digest of the build, the host and the style.
    pub context: u64,
    /// The program counter, as it would be in the first page.
    pub position: u64,
    pub page: u64,
}

pub struct Key {
    pub hash: u64,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
enum Section {
    GuestCode,
    Code,
    Sites,
    /// A unit's: which parts of the guest code lie where.
    Pieces,
    /// The rest are a block's.
    Stubs,
    Transfers,
    Addresses,
}

const SECTIONS: usize = Section::Addresses as usize + 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    /// Of all that follows it.
    checksum: u32,
    instructions: u32,
    origin: Origin,
    placement: Placement,
    /// In bytes.
    lengths: [u32; SECTIONS],
    padding: u32,
}

/// A stub, a site or a piece.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    pc: u64,
    number: u32,
    /// Of a stub: one of the constants below, or for a refusal the kind of fault.
    kind: u8,
    base: u8,
    offset: i16,
}

const LINK: u8 = 0x10;
const POLL: u8 = 0x11;
const LATCH: u8 = 0x12;

impl Record {
    fn new(pc: u64, number: u32, kind: u8) -> Self {
        Self { pc, number, kind, base: 0, offset: 0 }
    }

    fn of_stub(stub: &Stub) -> Self {
        match *stub {
            Stub::Link { target, field, .. } => Self::new(target, field, LINK),
            Stub::Poll { target, latch_distance: None } => Self::new(target, 0, POLL),
            Stub::Poll { target, latch_distance: Some(distance) } => Self::new(target, distance, LATCH),
            Stub::Refusal { pc, kind, base, offset } => Self { base, offset, ..Self::new(pc, 0, kind as u8) },
        }
    }

    fn fault_kind(&self) -> FaultKind {
        Site::KINDS[usize::from(self.kind)]
    }

    /// The stub, at a new program counter and after its code has moved.
    fn stub(&self, pc: u64, shift: u32) -> Stub {
        match self.kind {
            LINK => Stub::link(pc, self.number.wrapping_add(shift)),
            POLL => Stub::Poll { target: pc, latch_distance: None },
            LATCH => Stub::Poll { target: pc, latch_distance: Some(self.number) },
            _ => Stub::Refusal { pc, kind: self.fault_kind(), base: self.base, offset: self.offset },
        }
    }
}

/// Appends an entry. Its sections are given in their order.
struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    start: usize,
    header: Header,
}

impl<'a> Writer<'a> {
    fn new(bytes: &'a mut Vec<u8>, key: &Key) -> Self {
        let start = bytes.len();
        bytes.resize(start + size_of::<Header>(), 0);
        Self { bytes, start, header: Header { origin: key.origin, ..Header::zeroed() } }
    }

    fn plain(&mut self, section: Section, bytes: &[u8]) {
        self.header.lengths[section as usize] = bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(SECTION_ALIGNMENT), 0);
    }

    fn records(&mut self, section: Section, records: impl ExactSizeIterator<Item = Record>) {
        self.header.lengths[section as usize] = (records.len() * size_of::<Record>()) as u32;
        records.for_each(|record| self.bytes.extend_from_slice(bytemuck::bytes_of(&record)));
    }

    fn finish(self) {
        let entry = &mut self.bytes[self.start..];
        entry[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&self.header));
        let (checksum, rest) = entry.split_at_mut(size_of::<u32>());
        checksum.copy_from_slice(&crc32fast::hash(rest).to_le_bytes());
    }
}

pub fn write_block(bytes: &mut Vec<u8>, key: &Key, guest_code: &[u8], placement: Placement, block: &Translation) {
    let mut writer = Writer::new(bytes, key);
    writer.header.instructions = block.instructions;
    writer.header.placement = placement;
    writer.plain(Section::GuestCode, guest_code);
    writer.plain(Section::Code, block.code);
    writer.records(Section::Sites, block.sites.iter().map(|site| Record::new(site.pc, site.offset, site.kind as u8)));
    writer.records(Section::Stubs, block.stubs.iter().map(Record::of_stub));
    writer.plain(Section::Transfers, bytemuck::cast_slice(block.relocations.transfers));
    writer.plain(Section::Addresses, bytemuck::cast_slice(block.relocations.addresses));
    writer.finish();
}

pub fn write_unit(bytes: &mut Vec<u8>, key: &Key, pieces: &[(u64, &[u8])], unit: &Unit) {
    let mut writer = Writer::new(bytes, key);
    let guest_code: Vec<u8> = pieces.iter().flat_map(|(_, code)| code.iter().copied()).collect();
    writer.plain(Section::GuestCode, &guest_code);
    writer.plain(Section::Code, &unit.code);
    writer.records(
        Section::Sites,
        unit.sites.iter().map(|&(offset, site)| Record::new(site.pc, offset, site.kind as u8)),
    );
    writer.records(Section::Pieces, pieces.iter().map(|&(pc, code)| Record::new(pc, code.len() as u32, 0)));
    writer.finish();
}

/// What a cache knows of a loop.
pub enum StoredUnit {
    /// Its code, and the guest memory that this depends on.
    Compiled(Unit, Vec<Range<u64>>),
    /// That it was worth optimizing when it lay elsewhere.
    Hot,
}

/// A copy of an entry. Only one that [is sound](Self::is_sound) may be asked for its parts.
#[derive(Default)]
pub struct Loaded {
    words: Vec<u64>,
    length: usize,
    code: Vec<u8>,
    stubs: Vec<Stub>,
    sites: Vec<AccessSite>,
}

fn header(words: &[u64]) -> &Header {
    bytemuck::from_bytes(&bytemuck::cast_slice(words)[..size_of::<Header>()])
}

fn section<T: Pod>(words: &[u64], section: Section) -> &[T] {
    let lengths = header(words).lengths.map(|length| length as usize);
    let before: usize =
        lengths[..section as usize].iter().map(|length| length.next_multiple_of(SECTION_ALIGNMENT)).sum();
    let bytes: &[u8] = bytemuck::cast_slice(words);
    bytemuck::cast_slice(&bytes[size_of::<Header>() + before..][..lengths[section as usize]])
}

fn field<const BYTES: usize>(code: &mut [u8], offset: u32) -> &mut [u8; BYTES] {
    code[offset as usize..].first_chunk_mut().expect("a field lies within its code")
}

impl Loaded {
    /// Where the next entry is to be copied.
    pub fn buffer(&mut self, length: u32) -> &mut [u8] {
        self.length = length as usize;
        self.words.resize(self.words.len().max(self.length.div_ceil(size_of::<u64>())), 0);
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.length]
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.length]
    }

    pub fn is_sound(&self) -> bool {
        self.length >= size_of::<Header>()
            && header(&self.words).checksum == crc32fast::hash(&self.bytes()[size_of::<u32>()..])
    }

    pub fn is_for(&self, key: &Key) -> bool {
        let origin = header(&self.words).origin;
        origin.context == key.origin.context && origin.position == key.origin.position
    }

    pub fn guest_code(&self) -> &[u8] {
        section(&self.words, Section::GuestCode)
    }

    /// How far the guest code has moved.
    fn distance(&self, key: &Key) -> u64 {
        key.origin.page.wrapping_sub(header(&self.words).origin.page)
    }

    /// The program counter that each piece of a unit would have now, and its code.
    pub fn pieces(&self, set: &dyn InstructionSet, key: &Key) -> impl Iterator<Item = (u64, &[u8])> {
        let distance = self.distance(key);
        let mut rest = self.guest_code();
        section::<Record>(&self.words, Section::Pieces).iter().map(move |piece| {
            let code = rest.split_off(..piece.number as usize).expect("the pieces make up the code");
            (set.moved(piece.pc, distance), code)
        })
    }

    pub fn unit(&self, set: &dyn InstructionSet, key: &Key) -> StoredUnit {
        if self.distance(key) != 0 {
            return StoredUnit::Hot;
        }
        let site = |record: &Record| (record.number, Site { pc: record.pc, kind: record.fault_kind() });
        let sites = section(&self.words, Section::Sites).iter().map(site).collect();
        let sources = self.pieces(set, key).map(|(pc, code)| set.address(pc)..set.address(pc) + code.len() as u64);
        StoredUnit::Compiled(Unit { code: section(&self.words, Section::Code).to_vec(), sites }, sources.collect())
    }

    pub fn place_block(&mut self, set: &dyn InstructionSet, key: &Key, placement: Placement) -> Translation<'_> {
        let distance = self.distance(key);
        let Self { words, code, stubs, sites, .. } = self;
        let Header { placement: old, instructions, lengths, .. } = *header(words);
        let padding = old.code.wrapping_sub(placement.code) % CODE_ALIGNMENT;
        let shift = (placement.code + padding).wrapping_sub(old.code);
        code.clear();
        code.resize(padding as usize, NOP);
        code.extend_from_slice(section(words, Section::Code));

        let body = &mut code[padding as usize..];
        for &offset in section::<u32>(words, Section::Transfers) {
            let displacement = field::<4>(body, offset);
            let old_end = old.code + offset + size_of::<u32>() as u32;
            let target = old_end.wrapping_add(u32::from_le_bytes(*displacement));
            *displacement = placement.counterpart(old, target).wrapping_sub(old_end.wrapping_add(shift)).to_le_bytes();
        }
        for &offset in section::<u32>(words, Section::Addresses) {
            let address = field::<8>(body, offset);
            *address = set.moved(u64::from_le_bytes(*address), distance).to_le_bytes();
        }

        stubs.clear();
        stubs.extend(
            section(words, Section::Stubs).iter().map(|stub: &Record| stub.stub(set.moved(stub.pc, distance), shift)),
        );
        sites.clear();
        sites.extend(section(words, Section::Sites).iter().map(|site: &Record| {
            let moved = Site { pc: set.moved(site.pc, distance), kind: site.fault_kind() };
            AccessSite::new(site.number.wrapping_add(shift), moved)
        }));
        let guest_bytes = lengths[Section::GuestCode as usize];
        Translation { code, stubs, sites, relocations: Relocations::default(), guest_bytes, instructions }
    }
}
