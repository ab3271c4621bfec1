//! A file of entries: a header, a hash table with linear probing, and the entries. Nothing in it is trusted.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use bytemuck::{Pod, Zeroable};
use memmap2::{MmapOptions, MmapRaw};

use crate::memory::guarded;

const TAG: [u8; 16] = *b"relume code 1\0\0\0";
/// An entry that finds no place within so many is left out.
const MAX_PROBES: u64 = 64;
/// More than any block or unit takes.
const MAX_ENTRY_BYTES: u32 = 4 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    tag: [u8; 16],
    slots: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    pub hash: u64,
    /// From the end of the table.
    offset: u32,
    /// Zero in a free slot.
    pub length: u32,
}

/// Where an entry may lie in a table.
fn probes(hash: u64, slots: u64) -> impl Iterator<Item = u64> {
    (0..MAX_PROBES.min(slots)).map(move |step| (hash % slots + step) % slots)
}

fn slot_offset(index: u64) -> u64 {
    size_of::<Header>() as u64 + index * size_of::<Slot>() as u64
}

pub struct Pack {
    pub path: PathBuf,
    /// Whether an entry has been used since the file was last marked so.
    pub has_served: bool,
    map: MmapRaw,
    slots: u64,
}

impl Pack {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let map = MmapOptions::new().map_raw_read_only(&File::open(&path)?)?;
        let mut pack = Self { path, has_served: false, map, slots: 0 };
        let header = pack.value::<Header>(0);
        // A file with a bad header has no entries, and is merged away in time.
        if header.tag == TAG && header.slots <= pack.bytes() / size_of::<Slot>() as u64 {
            pack.slots = header.slots;
        }
        Ok(pack)
    }

    pub fn bytes(&self) -> u64 {
        self.map.len() as u64
    }

    /// Tells whether it could. The file may have been cut short since it was mapped.
    fn copy(&self, offset: u64, bytes: &mut [u8]) -> bool {
        // SAFETY: one range is a slice, and the other lies within the mapping.
        offset + bytes.len() as u64 <= self.bytes()
            && unsafe { guarded::copy(bytes.as_mut_ptr(), self.map.as_ptr().add(offset as usize), bytes.len()) }
    }

    /// What cannot be read is zero.
    fn value<T: Pod>(&self, offset: u64) -> T {
        let mut value = T::zeroed();
        let is_read = self.copy(offset, bytemuck::bytes_of_mut(&mut value));
        if is_read { value } else { T::zeroed() }
    }

    fn slot(&self, index: u64) -> Option<Slot> {
        let slot: Slot = self.value(slot_offset(index));
        if (1..=MAX_ENTRY_BYTES).contains(&slot.length) { Some(slot) } else { None }
    }

    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = Slot> {
        probes(hash, self.slots).map_while(|index| self.slot(index)).filter(move |slot| slot.hash == hash)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        (0..self.slots).filter_map(|index| self.slot(index))
    }

    /// Copies an entry, and tells whether it could.
    pub fn read(&self, slot: Slot, bytes: &mut [u8]) -> bool {
        self.copy(slot_offset(self.slots) + u64::from(slot.offset), bytes)
    }
}

/// The entries of a pack that is not written yet.
#[derive(Default)]
pub struct Draft {
    slots: Vec<Slot>,
    entries: Vec<u8>,
}

impl Draft {
    /// About what its file will take.
    pub fn bytes(&self) -> u64 {
        (self.entries.len() + 2 * size_of_val(&self.slots[..])) as u64
    }

    /// Adds the entry that `write` appends.
    pub fn add(&mut self, hash: u64, write: impl FnOnce(&mut Vec<u8>)) {
        let offset = self.entries.len();
        write(&mut self.entries);
        self.slots.push(Slot { hash, offset: offset as u32, length: (self.entries.len() - offset) as u32 });
    }

    pub fn write(&self, file: &mut File) -> io::Result<()> {
        let mut table = vec![Slot::zeroed(); 2 * self.slots.len()];
        let header = Header { tag: TAG, slots: table.len() as u64 };
        for slot in &self.slots {
            if let Some(free) = probes(slot.hash, header.slots).find(|&index| table[index as usize].length == 0) {
                table[free as usize] = *slot;
            }
        }
        file.write_all(bytemuck::bytes_of(&header))?;
        file.write_all(bytemuck::cast_slice(&table))?;
        file.write_all(&self.entries)
    }
}
