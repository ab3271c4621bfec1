//! Pages whose accesses the embedder sees: those of devices, and those whose writes are tracked.
//!
//! The host's MMU refuses these accesses, so others cost nothing. The dispatcher then comes here.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::layout::{DeviceHandle, Layout, cut};
use super::{AddressSpace, Device, PAGE_BYTES, Protection, guarded, host_protection};
use crate::bits::untagged;
use crate::error::Error;
use crate::fault::{Fault, FaultKind};

/// The parts of an access that each lie in one page: their addresses, and their places among its bytes.
fn by_page(address: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let start = untagged(address).wrapping_add(done as u64);
        let part = done..length.min(done + (PAGE_BYTES - start % PAGE_BYTES) as usize);
        done = part.end;
        if part.is_empty() { None } else { Some((start, part)) }
    })
}

impl AddressSpace {
    /// Gives pages that were just mapped without any rights to a device.
    pub(crate) fn attach(&self, range: Range<u64>, device: Arc<dyn Device>) {
        self.layout_mut().devices.insert(range, DeviceHandle(device));
    }

    pub(crate) fn device_at(&self, address: u64) -> Option<Arc<dyn Device>> {
        self.layout().devices.get(&address).map(|handle| handle.0.clone())
    }

    /// Reads from memory and from devices.
    pub(crate) fn read_with_hooks(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        for (address, part) in by_page(address, bytes.len()) {
            match self.device_at(address) {
                Some(device) => device.read(address, &mut bytes[part]),
                None => self.read_memory(address, &mut bytes[part])?,
            }
        }
        Ok(())
    }

    /// Writes to memory, tracked or not, and to devices.
    pub(crate) fn write_with_hooks(&self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        for (address, part) in by_page(address, bytes.len()) {
            match self.device_at(address) {
                Some(device) => device.write(address, &bytes[part]),
                None => self.monitored(address, part.len() as u64, || self.write_tracked(address, &bytes[part]))?,
            }
        }
        Ok(())
    }

    /// The lock keeps the page from being made clean before the bytes are there.
    fn write_tracked(&self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let mut layout = self.layout_mut();
        self.soil(&mut layout, address);
        // SAFETY: one range is a slice, and the other lies in the reservation.
        let copy = |to| unsafe { guarded::copy(to, bytes.as_ptr(), bytes.len()) };
        let is_written = self.locate(address, bytes.len() as u64).is_some_and(copy);
        drop(layout);
        if is_written { Ok(()) } else { Err(self.fault(FaultKind::Write, address, bytes.len())) }
    }

    /// Sees to a write that the host has refused. Tells whether tracking was the cause, so that it can be tried again.
    pub(crate) fn admit_write(&self, address: u64) -> bool {
        self.soil(&mut self.layout_mut(), address)
    }

    /// Marks a page as written, and lets it be. Tells whether the host now allows that, maybe by another thread's doing.
    fn soil(&self, layout: &mut Layout, address: u64) -> bool {
        let is_writable = layout.mappings.get(&address).is_some_and(|rights| rights.contains(Protection::WRITE));
        if !is_writable || !layout.has_ever_tracked {
            return false;
        }
        let Some(run) = layout.clean.get(&address).cloned() else { return true };
        let page = address & !(PAGE_BYTES - 1);
        // The host has a limit on mappings, and opening the whole run makes no new one.
        for range in [page..page + PAGE_BYTES, run] {
            let opened = self.set_host_rights(layout, &range, Protection::all());
            if opened.is_ok() {
                layout.clean.remove(range);
                return true;
            }
        }
        false
    }

    /// Has the host allow those of some rights that the mappings of a range have.
    pub(super) fn set_host_rights(&self, layout: &Layout, range: &Range<u64>, rights: Protection) -> Result<(), Error> {
        for (mapping, &protection) in layout.mappings.overlapping(range) {
            let part = cut(mapping, range);
            let length = part.end - part.start;
            let readable = if protection.is_empty() { protection } else { protection | Protection::READ };
            // SAFETY: the pages lie in the reservation, to which Rust holds no reference.
            let result = unsafe {
                libc::mprotect(self.pages(part.start, length)?, length as usize, host_protection(readable & rights))
            };
            if result != 0 {
                return Err(Error::Host(io::Error::last_os_error()));
            }
        }
        Ok(())
    }

    /// Pages that the host cannot guard go on counting as written.
    fn make_clean(&self, layout: &mut Layout, range: Range<u64>) {
        layout.clean.insert(range.clone());
        let guarded = self.set_host_rights(layout, &range, Protection::READ);
        if guarded.is_err() {
            _ = self.set_host_rights(layout, &range, Protection::all());
            layout.clean.remove(range);
        }
    }

    /// Starts to track the writes to pages that are all mapped.
    pub(crate) fn track(&self, address: u64, length: u64) -> Result<(), Error> {
        self.pages(address, length)?;
        let range = address..address + length;
        let mut layout = self.layout_mut();
        if let Some(gap) = layout.mappings.gaps(&range).next() {
            return Err(Error::Unmapped(gap.start));
        }
        layout.has_ever_tracked = true;
        let new: Vec<Range<u64>> = layout.tracked.gaps(&range).collect();
        layout.tracked.insert(range);
        for part in new {
            self.make_clean(&mut layout, part);
        }
        Ok(())
    }

    /// Stops tracking the writes to a range of pages.
    pub fn untrack(&self, address: u64, length: u64) -> Result<(), Error> {
        self.pages(address, length)?;
        let range = address..address + length;
        let mut layout = self.layout_mut();
        self.set_host_rights(&layout, &range, Protection::all())?;
        layout.tracked.remove(range.clone());
        layout.clean.remove(range);
        Ok(())
    }

    /// The runs of tracked pages in a range that have been written, in ascending order. They are clean afterwards.
    pub fn take_written(&self, address: u64, length: u64) -> Result<Vec<Range<u64>>, Error> {
        self.pages(address, length)?;
        let range = address..address + length;
        let mut layout = self.layout_mut();
        let mut written = Vec::new();
        for run in layout.tracked.overlapping(&range) {
            written.extend(layout.clean.gaps(&cut(run, &range)));
        }
        for run in &written {
            self.make_clean(&mut layout, run.clone());
        }
        Ok(written)
    }
}
