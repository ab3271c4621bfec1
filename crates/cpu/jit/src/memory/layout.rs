//! What is known of the pages of an address space.

use std::ops::Range;
use std::sync::Arc;

use rangemap::{RangeMap, RangeSet};

use super::gaps::Gaps;
use super::place::FileId;
use super::{Device, Protection, Usage};

/// The file that a shared mapping shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Origin {
    pub file: FileId,
    /// What is added to an address to give the offset, with wrapping.
    pub distance: u64,
}

impl Origin {
    /// Where a part of the mapping lies in the file.
    pub fn offsets(&self, part: &Range<u64>) -> Range<u64> {
        part.start.wrapping_add(self.distance)..part.end.wrapping_add(self.distance)
    }
}

#[derive(Clone)]
pub struct DeviceHandle(pub Arc<dyn Device>);

impl PartialEq for DeviceHandle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for DeviceHandle {}

#[derive(Default)]
pub struct Layout {
    pub mappings: RangeMap<u64, Protection>,
    pub gaps: Gaps,
    pub usage: Usage,
    pub origins: RangeMap<u64, Origin>,
    /// Those of the executable pages.
    code_origins: RangeMap<u64, Origin>,
    pub devices: RangeMap<u64, DeviceHandle>,
    /// The pages whose writes are tracked.
    pub tracked: RangeSet<u64>,
    /// Those of them that have not been written. The host does not let them be.
    pub clean: RangeSet<u64>,
    pub has_ever_tracked: bool,
}

impl Layout {
    /// Enters a new mapping, in place of what was there.
    pub fn insert(&mut self, range: Range<u64>, protection: Protection, origin: Option<Origin>) {
        self.forget_contents(&range);
        if let Some(origin) = origin {
            self.origins.insert(range.clone(), origin);
        }
        self.gaps.occupy(range.clone());
        self.protect(range, protection);
    }

    pub fn protect(&mut self, range: Range<u64>, protection: Protection) {
        self.discount(&range);
        self.usage.mapped += range.end - range.start;
        if protection.contains(Protection::WRITE) {
            self.usage.writable += range.end - range.start;
        }
        self.code_origins.remove(range.clone());
        if protection.contains(Protection::EXECUTE) {
            self.code_origins
                .extend(self.origins.overlapping(&range).map(|(part, &origin)| (cut(part, &range), origin)));
        }
        self.mappings.insert(range, protection);
    }

    pub fn remove(&mut self, range: Range<u64>) {
        self.forget_contents(&range);
        self.discount(&range);
        self.gaps.free(range.clone());
        self.mappings.remove(range);
    }

    fn forget_contents(&mut self, range: &Range<u64>) {
        self.origins.remove(range.clone());
        self.code_origins.remove(range.clone());
        self.devices.remove(range.clone());
        self.tracked.remove(range.clone());
        self.clean.remove(range.clone());
    }

    /// Takes what is mapped in a range out of the usage.
    fn discount(&mut self, range: &Range<u64>) {
        for (old, protection) in self.mappings.overlapping(range) {
            let length = old.end.min(range.end) - old.start.max(range.start);
            self.usage.mapped -= length;
            if protection.contains(Protection::WRITE) {
                self.usage.writable -= length;
            }
        }
    }

    /// The executable addresses that show the same memory as a range, which is not empty.
    pub fn code_aliases(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        let mut aliases = Vec::new();
        for (part, origin) in self.origins.overlapping(range) {
            let changed = origin.offsets(&cut(part, range));
            for (code, other) in self.code_origins.iter().filter(|(_, other)| other.file == origin.file) {
                let common = cut(&other.offsets(code), &changed);
                if !common.is_empty() {
                    aliases.push(common.start.wrapping_sub(other.distance)..common.end.wrapping_sub(other.distance));
                }
            }
        }
        aliases
    }
}

/// The part of one range that lies within another.
pub fn cut(range: &Range<u64>, within: &Range<u64>) -> Range<u64> {
    range.start.max(within.start)..range.end.min(within.end)
}
