//! What can go wrong on the host's side.

/// Why the host could not do what was asked. What the guest does wrong is a `Stop` instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The processor lacks an extension that generated code needs.
    #[error("the JIT needs a processor with {0}")]
    UnsupportedHost(&'static str),
    /// [`Options::with_address_bits`](crate::Options::with_address_bits) is out of range.
    #[error("an address space cannot have {0} bits")]
    AddressBits(u32),
    /// The range is empty, is not made of whole pages, or lies outside the address space.
    #[error("{length:#x} bytes at {address:#x} are not whole pages of the address space")]
    #[non_exhaustive]
    InvalidRange {
        /// Where it starts.
        address: u64,
        /// Its size in bytes.
        length: u64,
    },
    /// Nothing is mapped at this address.
    #[error("nothing is mapped at {0:#x}")]
    Unmapped(u64),
    /// These bytes are not what a `Cpu` of this kind has saved.
    #[error("not the saved state of such a processor")]
    ForeignState,
    /// The range does not lie within a [`Memory`](crate::Memory).
    #[error("{length:#x} bytes at offset {offset:#x} lie beyond the end of the memory")]
    #[non_exhaustive]
    BeyondMemory {
        /// Where it starts.
        offset: u64,
        /// Its size in bytes.
        length: u64,
    },
    /// Devices and the tracking of writes need [exact faults](crate::Options::with_exact_faults).
    #[error("devices and the tracking of writes need exact faults")]
    InexactFaults,
    /// The cache's folder cannot be made, listed or written.
    #[error("the cache of code: {0}")]
    Cache(std::io::Error),
    /// The operating system refused.
    #[error("the host refused memory: {0}")]
    Host(std::io::Error),
}
