//! Runs a static AArch64 Linux program in this process. **Internal:** it has no stable API; use `relume exec`.
//!
//! `image` and `start` load the program. Each guest thread is a host thread, a `task`, whose system `calls` mostly
//! go to the host's kernel with their pointers translated. `signals` runs the guest's handlers. All `unsafe` is in
//! `host`, and in the calls that pass pointers to it.
//!
//! The crate is empty on hosts other than x86-64 Linux.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod calls;
mod host;
mod image;
mod signals;
mod start;
mod task;

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use relume_arm::{Cpu, Machine, Options};

use crate::task::{Process, Task};

/// Why a program could not be started.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error("not an AArch64 Linux program")]
    Foreign,
    #[error("dynamically linked programs are not supported: link it with -static")]
    Dynamic,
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
    /// The host command that starts another guest. Its name, `--`, its file and its other arguments are appended.
    pub relaunch: Vec<OsString>,
}

/// Turns this process into the program, which ends it. The calling thread must be the only one.
pub fn exec(launch: Launch) -> Result<Infallible, Error> {
    let actions = signals::take_over();
    // They become exact if the guest asks to handle them.
    let machine = Machine::new(&Options::new().with_exact_faults(false))?;
    let image = image::load(&machine, &launch.program)?;
    let mut cpu = Cpu::new(&machine)?;
    let layout = start::prepare(&mut cpu, &image, &launch)?;
    let process = Process {
        program: launch.program.canonicalize()?,
        relaunch: launch.relaunch,
        heap: Mutex::new(image.end..image.end),
        actions: Mutex::new(actions),
        layout,
    };
    host::exit_thread(Task::new(Arc::new(process), cpu).run())
}
