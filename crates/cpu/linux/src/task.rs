//! A guest process and its threads.

use std::ffi::{CString, OsString, c_int};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use relume_arm::{Cpu, Machine, Stop};

use crate::host::{self, Errno, Outcome};
use crate::signals::{Actions, AlternateStack};
use crate::start::Layout;

/// Linux's limit on one argument of `execve`. Paths are shorter.
const MAX_STRING_BYTES: usize = 128 << 10;
pub const INSTRUCTION_BYTES: u64 = 4;

pub struct Process {
    pub program: PathBuf,
    pub relaunch: Vec<OsString>,
    pub layout: Layout,
    /// What `brk` manages. Its lock also keeps other threads from mapping.
    pub heap: Mutex<Range<u64>>,
    pub actions: Mutex<Actions>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Task {
    pub process: Arc<Process>,
    pub cpu: Cpu,
    /// The word that is cleared when the thread ends, or 0.
    pub clear_on_exit: u64,
    pub alternate_stack: AlternateStack,
    /// Set by `exit`.
    pub status: Option<c_int>,
}

impl Task {
    pub fn new(process: Arc<Process>, cpu: Cpu) -> Self {
        Self { process, cpu, clear_on_exit: 0, alternate_stack: AlternateStack::DISABLED, status: None }
    }

    /// Runs until the thread exits.
    pub fn run(mut self) -> c_int {
        host::catching_for(&self.cpu.interrupter(), || {
            loop {
                self.deliver_caught();
                match self.cpu.run() {
                    Stop::SupervisorCall(_) => self.system_call(),
                    Stop::Interrupted => {}
                    stop => self.deliver_exception(stop),
                }
                if let Some(status) = self.status {
                    return status;
                }
            }
        })
    }

    fn system_call(&mut self) {
        let arguments = *self.cpu.x().first_chunk().expect("there are more than six registers");
        match self.dispatch(self.cpu.x()[8] as u32, arguments) {
            Ok(result) => self.cpu.x_mut()[0] = result,
            Err(Errno::RESTART) => self.cpu.set_pc(self.cpu.pc() - INSTRUCTION_BYTES),
            Err(Errno(number)) => self.cpu.x_mut()[0] = -i64::from(number) as u64,
        }
    }

    pub fn machine(&self) -> &Machine {
        self.cpu.machine()
    }

    pub fn read<T: Pod>(&self, address: u64) -> Outcome<T> {
        let mut value = T::zeroed();
        self.machine().read(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    pub fn read_unless_null<T: Pod>(&self, address: u64) -> Outcome<Option<T>> {
        (address != 0).then(|| self.read(address)).transpose()
    }

    pub fn write<T: Pod>(&self, address: u64, value: &T) -> Outcome<()> {
        Ok(self.machine().write(address, bytemuck::bytes_of(value))?)
    }

    pub fn write_unless_null<T: Pod>(&self, address: u64, value: &T) -> Outcome<()> {
        if address == 0 { Ok(()) } else { self.write(address, value) }
    }

    pub fn read_string(&self, address: u64) -> Outcome<CString> {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_STRING_BYTES {
            match std::num::NonZeroU8::new(self.read(address.wrapping_add(bytes.len() as u64))?) {
                Some(byte) => bytes.push(byte),
                None => return Ok(bytes.into()),
            }
        }
        Err(Errno(libc::ENAMETOOLONG))
    }

    /// The host's address of a range of guest memory, for the kernel. Null stays null.
    pub fn translate(&self, address: u64, length: u64) -> Outcome {
        match self.machine().host_address(address, length) {
            _ if address == 0 => Ok(0),
            Some(place) => Ok(place.as_ptr() as u64),
            None => Err(Errno(libc::EFAULT)),
        }
    }
}
