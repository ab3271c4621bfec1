//! A guest process and its threads.

mod calls;
mod proc;
mod signals;

use std::cell::RefCell;
use std::ffi::{CString, OsString, c_int};
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use relume_arm::{Cpu, Machine, Stop};
use signals::Signals;
pub use signals::take_over as take_over_signals;

use crate::host::{self, Errno, Outcome};
use crate::limits::Limits;
use crate::memory::Memory;
use crate::prefix::Prefix;
use crate::start::{Start, THUMB};

/// Linux's limit on one argument of `execve`. Paths are shorter.
const MAX_STRING_BYTES: usize = 128 << 10;

/// What goes with an address space.
pub struct Process {
    pub program: PathBuf,
    pub prefix: Prefix,
    pub relaunch: Vec<OsString>,
    pub start: Start,
    /// Its lock also keeps other threads from mapping.
    pub memory: Mutex<Memory>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Task {
    process: Arc<Process>,
    cpu: Cpu,
    signals: Signals,
    limits: Arc<Mutex<Limits>>,
    /// The word that is cleared when the thread ends, or 0.
    clear_on_exit: u64,
    /// What `execve` was last given. The child of a `vfork` leaves it for its parent to free.
    command: calls::Command,
    scratch: Option<calls::Scratch>,
    /// The address and the length of each buffer that the kernel has been given in the current call.
    lent: RefCell<Vec<(u64, u64)>>,
    /// Set by `exit`.
    status: Option<c_int>,
}

impl Task {
    pub fn first(process: Process, cpu: Cpu, signals: Signals, limits: Limits) -> Self {
        Self::new(process.into(), cpu, signals, Arc::new(limits.into()))
    }

    fn new(process: Arc<Process>, cpu: Cpu, signals: Signals, limits: Arc<Mutex<Limits>>) -> Self {
        Self {
            process,
            cpu,
            signals,
            limits,
            clear_on_exit: 0,
            command: calls::Command::default(),
            scratch: None,
            lent: RefCell::default(),
            status: None,
        }
    }

    /// Runs until the thread exits.
    pub fn run(&mut self) -> c_int {
        host::catching_for(&self.cpu.interrupter(), || {
            loop {
                self.deliver_caught();
                match self.cpu.run() {
                    Stop::SupervisorCall(_) => self.system_call(),
                    Stop::Interrupted => {}
                    stop @ Stop::Unmonitored(_) => self.refuse_pair(stop),
                    stop => self.deliver_exception(stop),
                }
                if let Some(status) = self.status {
                    return status;
                }
            }
        })
    }

    /// Tells the user why the process ends.
    fn complain(&self, cause: impl Display) {
        _ = writeln!(std::io::stderr(), "{}: pc {:#x}: {cause}", self.process.program.display(), self.cpu.pc());
    }

    /// No signal stands for this, so the program cannot handle it.
    fn refuse_pair(&self, stop: Stop) -> ! {
        self.complain(format_args!("{stop}. If none can harm it, pass --ignore-other-processes"));
        host::exit_process(1)
    }

    fn system_call(&mut self) {
        let registers = self.cpu.x();
        let outcome = if self.machine().is_aarch32() {
            self.dispatch_aarch32(registers[7] as u32, std::array::from_fn(|index| registers[index] as u32))
        } else {
            self.dispatch(registers[8] as u32, std::array::from_fn(|index| registers[index]))
        };
        for (address, length) in self.lent.get_mut().drain(..) {
            self.cpu.machine().engine().space().note_write(address, length);
        }
        match outcome {
            Ok(result) => self.cpu.x_mut()[0] = result,
            Err(Errno::RESTART) => {
                let is_thumb = self.machine().is_aarch32() && self.cpu.cpsr() & THUMB != 0;
                self.cpu.set_pc(self.cpu.pc() - if is_thumb { 2 } else { 4 });
            }
            Err(Errno(number)) => self.cpu.x_mut()[0] = -i64::from(number) as u64,
        }
    }

    fn machine(&self) -> &Machine {
        self.cpu.machine()
    }

    fn read<T: Pod>(&self, address: u64) -> Outcome<T> {
        let mut value = T::zeroed();
        self.machine().read(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    /// One of an array of the program's pointers or `long`s.
    fn read_word(&self, array: u64, index: u64) -> Outcome {
        if self.machine().is_aarch32() {
            return self.read::<u32>(array.wrapping_add(4 * index)).map(u64::from);
        }
        self.read(array.wrapping_add(8 * index))
    }

    fn read_unless_null<T: Pod>(&self, address: u64) -> Outcome<Option<T>> {
        if address == 0 { Ok(None) } else { self.read(address).map(Some) }
    }

    fn write<T: Pod>(&self, address: u64, value: &T) -> Outcome<()> {
        Ok(self.machine().write(address, bytemuck::bytes_of(value))?)
    }

    fn write_unless_null<T: Pod>(&self, address: u64, value: &T) -> Outcome<()> {
        if address == 0 { Ok(()) } else { self.write(address, value) }
    }

    fn read_string(&self, address: u64) -> Outcome<CString> {
        // An aligned chunk lies in one page, so nothing behind the string's last page is read.
        const CHUNK_BYTES: u64 = 256;
        let mut bytes = Vec::new();
        while bytes.len() < MAX_STRING_BYTES {
            let done = bytes.len();
            let next = address.wrapping_add(done as u64);
            bytes.resize(done + (CHUNK_BYTES - next % CHUNK_BYTES) as usize, 0);
            self.machine().read(next, &mut bytes[done..])?;
            if let Some(length) = bytes[done..].iter().position(|&byte| byte == 0) {
                bytes.truncate(done + length);
                return Ok(CString::new(bytes).expect("it ends before the first zero"));
            }
        }
        Err(Errno(libc::ENAMETOOLONG))
    }

    /// The host's address of a range of guest memory, for the kernel. Null stays null.
    ///
    /// A length of 0 may stand for a string or a structure, of which the kernel writes less than a page.
    fn translate(&self, address: u64, length: u64) -> Outcome {
        if address == 0 {
            return Ok(0);
        }
        let place = self.machine().host_address(address, length).ok_or(Errno(libc::EFAULT))?;
        self.lent.borrow_mut().push((address, if length == 0 { Machine::PAGE_SIZE } else { length }));
        Ok(place.as_ptr() as u64)
    }

    /// The host's form of a list of buffers.
    fn translate_buffers(&self, address: u64, count: u64) -> Outcome<Vec<[u64; 2]>> {
        if count > libc::UIO_MAXIOV as u64 {
            return Err(Errno(libc::EINVAL));
        }
        let translate = |index| {
            let start = self.read_word(address, 2 * index)?;
            let length = self.read_word(address, 2 * index + 1)?;
            Ok([self.translate(start, length)?, length])
        };
        (0..count).map(translate).collect()
    }
}
