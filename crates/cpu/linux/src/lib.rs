//! Runs an Arm Linux program of 64 or 32 bits in this process. **Internal:** it has no stable API; use `relume exec`.
//!
//! `image` and `start` load the program into its `memory`. Each guest thread is a host thread, a `task`, whose system
//! calls mostly go to the `host`'s kernel with their pointers translated. All `unsafe` is in `host`, and in the calls
//! that pass pointers to it.
//!
//! The crate is empty on hosts other than x86-64 Linux.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod host;
mod image;
mod limits;
mod listing;
mod memory;
mod prefix;
mod start;
mod task;

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::PathBuf;

pub use limits::Limit;
pub use listing::{is_arm_file, listing};
use relume_arm::{Cpu, Machine, Options};
pub use relume_arm::{Encoding, disassemble};

use crate::limits::Limits;
use crate::prefix::Prefix;
use crate::task::{Process, Task};

const MAX_CACHE_BYTES: u64 = 512 << 20;

/// Why a program could not be started.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error("not an Arm Linux program")]
    Foreign,
    #[error("its loader {}: {cause}. Name the folder of the guest's libraries in QEMU_LD_PREFIX", path.display())]
    Loader { path: PathBuf, cause: Box<Error> },
    #[error("malformed program: {0}")]
    Malformed(&'static str),
    #[error("the arguments and the environment do not fit the stack")]
    TooManyArguments,
    #[error(transparent)]
    Machine(#[from] relume_arm::Error),
}

/// A program with what it is started with.
#[derive(Debug)]
pub struct Launch {
    /// The executable file.
    pub program: PathBuf,
    /// Its arguments, with its name first.
    pub arguments: Vec<OsString>,
    /// Its environment, as `NAME=VALUE`.
    pub environment: Vec<OsString>,
    /// The folder in which absolute paths are looked up first.
    pub prefix: Option<PathBuf>,
    /// The folder that keeps compiled code for later runs.
    pub cache: Option<PathBuf>,
    /// Whether exclusive pairs on shared memory run as if no other process wrote there.
    pub ignores_other_processes: bool,
    /// The limits on memory that it has in place of this process's.
    pub limits: Vec<Limit>,
    /// The host command that starts another guest. It is given `--prefix FOLDER`, any `--cache FOLDER`, any
    /// `--ignore-other-processes`, any `--limit LIMIT`, `--argv0 NAME`, `--`, the file, and the other arguments.
    pub relaunch: Vec<OsString>,
}

/// Turns this process into the program, which ends it. The calling thread must be the only one.
pub fn exec(launch: Launch) -> Result<Infallible, Error> {
    host::undo_runtime();
    let inherited_signals = task::take_over_signals();
    let limits = Limits::take_over(&launch.limits);
    let prefix = Prefix::new(launch.prefix.as_deref())?;
    let executable = image::Executable::open(&launch.program)?;
    // Faults become exact when the guest asks to handle them, and accesses atomic when it first shares memory.
    let mut options = Options::new().with_exact_faults(false).alone();
    let mut relaunch = launch.relaunch.clone();
    if let Some(folder) = &launch.cache {
        options = options.with_cache(folder, MAX_CACHE_BYTES);
        relaunch.extend(["--cache".into(), std::path::absolute(folder)?.into()]);
    }
    if launch.ignores_other_processes {
        relaunch.push("--ignore-other-processes".into());
    } else {
        options = options.with_other_processes(true);
    }
    let machine = if executable.is_aarch32 { Machine::aarch32(&options) } else { Machine::new(&options) }?;
    let program = executable.load(&machine, &prefix)?;
    let mut cpu = Cpu::new(&machine)?;
    let memory = memory::Memory::new(&machine, &program, limits.stack())?;
    let start = start::prepare(&mut cpu, &memory, &program, &launch)?;
    host::set_thread_name(launch.program.file_name().unwrap_or_default());
    let process = Process { program: launch.program.canonicalize()?, prefix, relaunch, start, memory: memory.into() };
    host::exit_thread(Task::first(process, cpu, inherited_signals, limits).run())
}
