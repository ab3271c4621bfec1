//! The choices that are fixed for the life of a machine.

/// How a `Machine` is built.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) address_bits: u32,
    pub(crate) exact_faults: bool,
    pub(crate) compile_after: u32,
    pub(crate) is_alone: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { address_bits: 39, exact_faults: true, compile_after: 100_000, is_alone: false }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The width of a guest address, from 20 to 44. The default is 39, as on the Switch.
    ///
    /// The host reserves that much address space, but no memory.
    pub fn with_address_bits(self, address_bits: u32) -> Self {
        Self { address_bits, ..self }
    }

    /// Whether the registers at a [`Fault`](crate::Fault) are exact, so that the guest can go on. They are by default.
    ///
    /// Without that, optimized loops are faster. A fault in one still tells its instruction, but the registers may be
    /// older or newer than that, and an address far outside the address space is not known.
    pub fn with_exact_faults(self, exact_faults: bool) -> Self {
        Self { exact_faults, ..self }
    }

    /// About how often a loop goes round before it is optimized, on a thread of its own.
    ///
    /// The default is where the time that optimizing would have saved equals what it costs. With `u32::MAX` nothing is
    /// optimized and no thread starts. With 0 all code is optimized before it runs, which is slow and meant for tests.
    pub fn with_compile_after(self, executions: u32) -> Self {
        Self { compile_after: executions, ..self }
    }

    /// Promises that one thread alone touches the memory, until [`Engine::expect_company`](crate::Engine::expect_company).
    #[doc(hidden)]
    pub fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }
}
