//! The choices that are fixed for the life of a machine.

use std::path::PathBuf;

bitflags::bitflags! {
    /// What an emulator wants to see, beyond calls to the supervisor and undefined instructions. Each costs some speed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Hooks: u8 {
        /// Instructions are counted against each thread's budget.
        const BUDGET = 1;
        /// The handler gives the timer's count and frequency.
        const TIMER = 2;
        /// The handler sees the hints that yield, wait or send an event.
        const HINTS = 4;
    }
}

/// How a `Machine` is built.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) address_bits: u32,
    pub(crate) exact_faults: bool,
    pub(crate) compile_after: u32,
    pub(crate) is_alone: bool,
    pub(crate) has_other_processes: bool,
    pub(crate) hooks: Hooks,
    /// The folder, and its limit in bytes.
    pub(crate) cache: Option<(PathBuf, u64)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            address_bits: 39,
            exact_faults: true,
            compile_after: 100_000,
            is_alone: false,
            has_other_processes: false,
            hooks: Hooks::empty(),
            cache: None,
        }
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

    /// What the emulator wants to see. By default, none of it.
    pub fn with_hooks(self, hooks: Hooks) -> Self {
        Self { hooks, ..self }
    }

    /// Whether other processes write to the machine's shared mappings. By default none does.
    ///
    /// No exclusive monitor sees their writes. With this, an exclusive pair that would need one ends the run.
    pub fn with_other_processes(self, has_other_processes: bool) -> Self {
        Self { has_other_processes, ..self }
    }

    /// Keeps compiled code in a folder, for later runs. What has not been used for longest goes when it exceeds a size.
    ///
    /// The folder is made if it is missing. Its files hold host code, so only those who may run code may write there.
    pub fn with_cache(self, folder: impl Into<PathBuf>, max_bytes: u64) -> Self {
        Self { cache: Some((folder.into(), max_bytes)), ..self }
    }

    /// Promises that one thread alone touches the memory, until [`Engine::expect_company`](crate::Engine::expect_company).
    #[doc(hidden)]
    pub fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }
}
