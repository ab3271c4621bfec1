//! Translated code, and the links between its blocks.
//!
//! All code of a machine belongs to one [`Generation`], whose arena only grows. Invalidation unlinks a block and
//! leaves its bytes, so a thread that is still in it comes to no harm. When the arena is full or mostly dead, a new
//! generation takes its place, and the old one is freed with the last thread that holds it.
//!
//! A direct branch goes to a *stub*, which leaves to the dispatcher, until that links it to its target. An indirect
//! one goes through a table that is indexed by a few bits of its target, to a *gate*. A gate compares the program
//! counter with its block's, and on a difference goes on to the gate that had the place before it.

mod arena;
mod glue;
mod records;

use std::io;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use arena::Arena;
use bytemuck::{Pod, Zeroable};
pub use glue::{Thunk, clear_tag, look_up, poll};
use records::Records;
pub use records::{BlockId, Editor};

use crate::fault::{FaultKind, Site};
use crate::front::Style;
use crate::state::Register;
use crate::x64::{Assembler, JUMP_BYTES, Reg, Relocations};

/// Where the stubs start in the arena. The code lies below.
const STUBS_START: u32 = 768 << 20;
const ARENA_BYTES: u32 = 1 << 30;

/// What code is keyed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub pc: u64,
    /// Whether denormals are flushed.
    pub flushes: bool,
    /// Whether it is the code of one instruction, for the access of a device.
    pub is_step: bool,
}

impl Location {
    pub fn new(pc: u64, flushes: bool) -> Self {
        Self { pc, flushes, is_step: false }
    }
}

/// A load or a store of a step.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// From the base, which all of them share.
    pub offset: i16,
    pub bytes: u8,
    pub is_store: bool,
}

/// Why generated code leaves through a stub.
#[derive(Clone, Copy, Debug)]
pub enum Stub {
    /// A direct branch is not linked.
    Link {
        target: u64,
        /// The offset of the branch's displacement.
        field: u32,
        /// While it is linked: the next stub that is linked to the same block, or itself if it is the last.
        next: Option<u32>,
    },
    /// There is a request, the stack is low, or a sample is due.
    Poll {
        target: u64,
        /// For a jump back, how far it goes.
        latch_distance: Option<u32>,
    },
    /// The base of an access, which is in a host register, is out of bounds or misaligned.
    Refusal { pc: u64, kind: FaultKind, base: Reg, offset: i16 },
}

impl Stub {
    pub fn link(target: u64, field: u32) -> Self {
        Stub::Link { target, field, next: None }
    }
}

/// A host instruction that may fault.
#[derive(Clone, Copy, Debug)]
pub struct AccessSite {
    pub pc: u64,
    pub offset: u32,
    pub kind: FaultKind,
    pub is_in_unit: bool,
}

impl AccessSite {
    pub fn new(offset: u32, Site { pc, kind }: Site) -> Self {
        Self { pc, offset, kind, is_in_unit: false }
    }
}

/// Where the next block will lie.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Placement {
    pub code: u32,
    first_stub: u32,
}

impl Placement {
    /// The offset of one of the block's stubs.
    pub fn stub(self, index: usize) -> u32 {
        stub_offset(self.first_stub + index as u32)
    }

    /// What is for this placement what a thunk or a stub was for an earlier one.
    pub fn counterpart(self, earlier: Self, target: u32) -> u32 {
        if target < STUBS_START { target } else { target - earlier.stub(0) + self.stub(0) }
    }
}

fn stub_offset(index: u32) -> u32 {
    STUBS_START + index * JUMP_BYTES
}

/// A block of the baseline tier, made for a [`Placement`].
pub struct Translation<'a> {
    pub code: &'a [u8],
    pub stubs: &'a [Stub],
    /// By ascending offset.
    pub sites: &'a [AccessSite],
    pub relocations: Relocations<'a>,
    pub guest_bytes: u32,
    pub instructions: u32,
}

/// An optimized function `(context) -> pc` that runs at any address.
#[derive(Debug)]
pub struct Unit {
    pub code: Vec<u8>,
    /// By ascending offset within the code.
    pub sites: Vec<(u32, Site)>,
}

/// A place at which a thread may enter the code of a generation.
#[derive(Clone, Copy)]
pub struct Entry {
    generation: u64,
    offset: u32,
}

pub struct Generation {
    number: u64,
    /// That of all its code, apart from the tier and the flushing.
    pub style: Style,
    busiest: &'static [Register],
    arena: Arena,
    /// Without flushing, and with it.
    tables: [OnceLock<Box<[AtomicUsize]>>; 2],
    records: Mutex<Records>,
}

impl Generation {
    pub fn new(style: Style, busiest: &'static [Register]) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let arena = Arena::new(ARENA_BYTES)?;
        let mut assembler = Assembler::default();
        glue::thunks(&mut assembler, style);
        arena.write(0, assembler.finish());
        Ok(Self {
            number: COUNT.fetch_add(1, Ordering::Relaxed),
            style,
            busiest,
            arena,
            tables: Default::default(),
            records: Mutex::new(Records::new(assembler)),
        })
    }

    pub fn edit(&self) -> Editor<'_> {
        Editor::new(self, self.records.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn table(&self, flushes: bool) -> &[AtomicUsize] {
        let miss = self.arena.address(Thunk::Miss.offset());
        self.tables[usize::from(flushes)].get_or_init(|| (0..glue::TABLE_ENTRIES).map(|_| miss.into()).collect())
    }

    /// The code that goes on at the program counter in `rax`, by way of the table.
    pub fn lookup_address(&self) -> usize {
        self.arena.address(Thunk::Jump.offset())
    }

    /// The host address of an entry, if it is one of this generation's.
    pub fn address_of(&self, entry: Entry) -> Option<usize> {
        if entry.generation == self.number { Some(self.arena.address(entry.offset)) } else { None }
    }

    /// The return address of the frame that lies below all others.
    pub fn bottom_return(&self) -> usize {
        self.arena.address(Thunk::Unwind.offset())
    }

    /// The host addresses of the code.
    pub fn span(&self) -> std::ops::Range<usize> {
        self.arena.address(0)..self.arena.address(ARENA_BYTES)
    }
}
