//! Compiled code in executable memory.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{Mmap, MmapMut};

use super::PAGE_BYTES;
use crate::codegen::Code;
use crate::hot::Region;
use crate::lift::Site;

const HOST_CACHE_LINE: usize = 64;

/// Each unit has pages of its own. They are written once, then made executable, and unmapped when it is dropped.
#[derive(Debug)]
pub struct Unit {
    memory: Mmap,
    offset: usize,
    /// The host instructions that may fault, by ascending offset.
    sites: Box<[(u32, Site)]>,
    /// The guest code that it was made from.
    sources: Box<[Range<u64>]>,
    pub has_exact_faults: bool,
    /// The machine's count of the memory in units.
    total_bytes: Arc<AtomicU64>,
}

impl Unit {
    pub fn new(code: Code, region: &Region, total_bytes: Arc<AtomicU64>) -> io::Result<Self> {
        let size = code.bytes.len().next_multiple_of(PAGE_BYTES as usize);
        // Units that all began their page would compete for a few sets of the instruction cache.
        let offset = (size - code.bytes.len()) / HOST_CACHE_LINE * HOST_CACHE_LINE;
        let mut memory = MmapMut::map_anon(size)?;
        memory[offset..][..code.bytes.len()].copy_from_slice(&code.bytes);
        let memory = memory.make_exec()?;
        total_bytes.fetch_add(size as u64, Ordering::Relaxed);
        let sources = region.sources();
        let has_exact_faults = region.exact_faults;
        Ok(Self { memory, offset, sites: code.sites.into(), sources, has_exact_faults, total_bytes })
    }

    pub fn entry(&self) -> usize {
        self.memory.as_ptr() as usize + self.offset
    }

    /// The guest instruction behind a host instruction that faulted, if that is one of this unit's.
    pub fn site(&self, instruction: usize) -> Option<Site> {
        let offset = u32::try_from(instruction.checked_sub(self.entry())?).ok()?;
        self.sites.binary_search_by_key(&offset, |&(offset, _)| offset).ok().map(|index| self.sites[index].1)
    }

    pub fn depends_on(&self, range: &Range<u64>) -> bool {
        self.sources.iter().any(|source| source.start < range.end && range.start < source.end)
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        self.total_bytes.fetch_sub(self.memory.len() as u64, Ordering::Relaxed);
    }
}
