//! A guest address space with its translated code.

use std::fmt;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::ptr::NonNull;
use std::sync::Arc;

use relume_jit::{Backing, Device, Engine, Error, Fault, Memory, Options, PAGE_BYTES, Protection, Sharing, Statistics};

use crate::lift::{A64, AArch32};

/// An address space and the code translated from it, which any number of [`Cpu`](super::Cpu)s share.
///
/// A clone is another handle to the same machine. Every method may be called while guest threads run.
///
/// The first machine installs handlers for `SIGSEGV`, `SIGBUS` and `SIGILL`, which pass on what is not a guest's
/// fault. A handler that is installed later must do the same, and threads that use a machine must not block them.
#[derive(Clone)]
pub struct Machine {
    engine: Arc<Engine>,
    is_aarch32: bool,
}

impl Machine {
    /// The unit of mapping, in bytes.
    pub const PAGE_SIZE: u64 = PAGE_BYTES;

    /// A machine for AArch64 code, with nothing mapped.
    pub fn new(options: &Options) -> Result<Self, Error> {
        Ok(Self { engine: Engine::new(&A64, options.clone())?, is_aarch32: false })
    }

    /// The same for AArch32 code: A32 and Thumb. That reaches only the first 4 GiB.
    pub fn aarch32(options: &Options) -> Result<Self, Error> {
        Ok(Self { engine: Engine::new(&AArch32, options.clone())?, is_aarch32: true })
    }

    /// Whether it runs AArch32 code.
    pub fn is_aarch32(&self) -> bool {
        self.is_aarch32
    }

    /// The addresses that can be mapped. The first 64 KiB never can.
    pub fn address_range(&self) -> Range<u64> {
        self.engine.space().range()
    }

    /// Maps zeroed pages, in place of what was there.
    pub fn map(&self, address: u64, length: u64, protection: Protection) -> Result<(), Error> {
        self.engine.map(address, length, protection, Backing::Zeros)
    }

    /// Maps a part of a file, in place of what was there. Shared mappings of one `memfd` mirror each other.
    pub fn map_file(
        &self,
        address: u64,
        length: u64,
        protection: Protection,
        file: BorrowedFd<'_>,
        offset: u64,
        sharing: Sharing,
    ) -> Result<(), Error> {
        self.engine.map(address, length, protection, Backing::File(file, offset, sharing))
    }

    /// Maps a part of a [`Memory`], in place of what was there. All its mappings mirror each other.
    pub fn map_memory(
        &self,
        address: u64,
        length: u64,
        protection: Protection,
        memory: &Memory,
        offset: u64,
    ) -> Result<(), Error> {
        self.engine.map(address, length, protection, memory.backing(offset, length)?)
    }

    /// Maps pages whose accesses a device serves, in place of what was there. Their protection cannot be changed.
    ///
    /// An access takes some microseconds. A fetch or an exclusive store there is a fault.
    pub fn map_device(&self, address: u64, length: u64, device: Arc<dyn Device>) -> Result<(), Error> {
        self.engine.map_device(address, length, device)
    }

    /// Starts to track the writes to pages that are all mapped, until they are mapped anew.
    ///
    /// It sees the guest's writes and [`write`](Self::write) at these addresses, but not those at an alias. Only the first
    /// write to a page costs time. The host must not write there by way of [`host_address`](Self::host_address).
    pub fn track_writes(&self, address: u64, length: u64) -> Result<(), Error> {
        self.engine.track(address, length)
    }

    /// Stops that.
    pub fn untrack_writes(&self, address: u64, length: u64) -> Result<(), Error> {
        self.engine.space().untrack(address, length)
    }

    /// The runs of tracked pages in a range that were written or protected since the last call, in ascending order.
    pub fn take_written(&self, address: u64, length: u64) -> Result<Vec<Range<u64>>, Error> {
        self.engine.space().take_written(address, length)
    }

    /// Writes new code to the [cache](Options::with_cache). The end of the machine does too, but cannot tell of a failure.
    pub fn save_cache(&self) -> Result<(), Error> {
        self.engine.save_cache()
    }

    /// Unmaps whatever lies in a range of pages.
    pub fn unmap(&self, address: u64, length: u64) -> Result<(), Error> {
        self.engine.unmap(address, length)
    }

    /// Changes the protection of pages that are all mapped.
    pub fn protect(&self, address: u64, length: u64, protection: Protection) -> Result<(), Error> {
        self.engine.protect(address, length, protection)
    }

    /// The longest run of pages around an address that are mapped with one protection.
    pub fn mapping(&self, address: u64) -> Option<(Range<u64>, Protection)> {
        self.engine.space().mapping(address)
    }

    /// The highest place within a range where `length` bytes of whole pages are not mapped.
    pub fn find_unmapped(&self, within: Range<u64>, length: u64) -> Option<u64> {
        self.engine.space().find_unmapped(within, length)
    }

    /// Reads as the guest would. An aligned access of 1, 2, 4 or 8 bytes is atomic.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        self.engine.space().read(address, bytes)
    }

    /// Writes as the guest would. Bytes before a fault may be written. New code needs [`invalidate`](Self::invalidate).
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.engine.space().write(address, bytes)
    }

    /// Where a range lies in the host's memory, if it is within the address space.
    ///
    /// The place never changes. The host may access it as far as the guest may, and the guest may at the same time.
    /// An exclusive store notices a write there only if the value differs, but always notices [`write`](Self::write).
    pub fn host_address(&self, address: u64, length: u64) -> Option<NonNull<u8>> {
        NonNull::new(self.engine.space().locate(address, length)?)
    }

    /// Forgets the translations of a range, because its instructions changed, and those of its aliases in this machine.
    ///
    /// The guest's `IC IVAU` does this too, and so does a change of mappings. A running thread leaves the old
    /// code at its next call, loop iteration or `ISB`.
    pub fn invalidate(&self, address: u64, length: u64) {
        self.engine.invalidate(address, length);
    }

    /// What the translations amount to.
    pub fn statistics(&self) -> Statistics {
        self.engine.statistics()
    }

    /// What `relume exec` needs beyond the stable API.
    #[doc(hidden)]
    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Machine").field("options", self.engine.options()).finish_non_exhaustive()
    }
}
