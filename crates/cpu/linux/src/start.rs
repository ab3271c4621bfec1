//! What a new process finds: its stack with the arguments, the environment and the auxiliary vector.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use relume_arm::{Cpu, Machine, Protection};

use crate::image::Program;
use crate::memory::Memory;
use crate::{Error, Launch, host};

const STACK_ALIGNMENT: u64 = 16;

/// FP, ASIMD, AES, PMULL, SHA1, SHA2 and CRC32.
const HARDWARE_CAPABILITIES: u64 = 0b1111_1011;
const CLOCK_TICKS_PER_SECOND: u64 = 100;
const PROGRAM_HEADER_BYTES: u64 = 56;

/// `mov x8, #139; svc #0`. Unwinders know a signal frame by these words.
const SIGNAL_RETURN: [u32; 2] = [0xd280_1168, 0xd400_0001];

/// What the process may ask about its start later.
pub struct Start {
    /// The code that a signal handler returns to.
    pub signal_return: u64,
    /// The strings of the arguments.
    pub arguments: Range<u64>,
    pub auxiliary: Vec<[u64; 2]>,
    pub stack_pointer: u64,
}

struct Stack<'a> {
    machine: &'a Machine,
    pointer: u64,
}

impl Stack<'_> {
    fn push(&mut self, bytes: &[u8]) -> Result<u64, Error> {
        self.pointer = self.pointer.saturating_sub(bytes.len() as u64);
        self.machine.write(self.pointer, bytes).map_err(|_| Error::TooManyArguments)?;
        Ok(self.pointer)
    }

    fn push_string(&mut self, text: &[u8]) -> Result<u64, Error> {
        self.push(&[text, b"\0"].concat())
    }

    /// Gives the list of their addresses, which ends in a null.
    fn push_strings(&mut self, texts: &[OsString]) -> Result<Vec<u64>, Error> {
        let mut addresses = vec![0; texts.len() + 1];
        for (address, text) in addresses.iter_mut().zip(texts).rev() {
            *address = self.push_string(text.as_bytes())?;
        }
        Ok(addresses)
    }
}

fn map_signal_return(machine: &Machine, page: u64) -> Result<(), Error> {
    machine.map(page, Machine::PAGE_SIZE, Protection::WRITE)?;
    machine.write(page, bytemuck::bytes_of(&SIGNAL_RETURN)).expect("the page is writable");
    Ok(machine.protect(page, Machine::PAGE_SIZE, Protection::READ | Protection::EXECUTE)?)
}

pub fn prepare(cpu: &mut Cpu, memory: &Memory, program: &Program, launch: &Launch) -> Result<Start, Error> {
    let machine = &cpu.machine().clone();
    let signal_return = memory.stack.end;
    map_signal_return(machine, signal_return)?;

    let Program { image, loader, .. } = program;
    let mut stack = Stack { machine, pointer: memory.stack.end };
    let file_name = stack.push_string(launch.program.as_os_str().as_bytes())?;
    let environment = stack.push_strings(&launch.environment)?;
    let arguments_end = stack.pointer;
    let arguments = stack.push_strings(&launch.arguments)?;
    let arguments_start = stack.pointer;
    let [user, effective_user, group, effective_group] = host::identity();
    let auxiliary = [
        [libc::AT_HWCAP, HARDWARE_CAPABILITIES],
        [libc::AT_PAGESZ, Machine::PAGE_SIZE],
        [libc::AT_CLKTCK, CLOCK_TICKS_PER_SECOND],
        [libc::AT_PHDR, image.headers],
        [libc::AT_PHENT, PROGRAM_HEADER_BYTES],
        [libc::AT_PHNUM, image.header_count],
        [libc::AT_BASE, loader.as_ref().map_or(0, |loader| loader.bias)],
        [libc::AT_FLAGS, 0],
        [libc::AT_ENTRY, image.entry],
        [libc::AT_UID, user],
        [libc::AT_EUID, effective_user],
        [libc::AT_GID, group],
        [libc::AT_EGID, effective_group],
        [libc::AT_SECURE, 0],
        [libc::AT_RANDOM, stack.push(&host::random_bytes())?],
        [libc::AT_HWCAP2, 0],
        [libc::AT_EXECFN, file_name],
        [libc::AT_PLATFORM, stack.push_string(b"aarch64")?],
        [libc::AT_NULL, 0],
    ];
    let words = [&[launch.arguments.len() as u64][..], &arguments, &environment, auxiliary.as_flattened()].concat();
    stack.pointer -= stack.pointer.wrapping_sub(size_of_val(&words[..]) as u64) % STACK_ALIGNMENT;
    let stack_pointer = stack.push(bytemuck::cast_slice(&words))?;
    cpu.set_sp(stack_pointer);
    cpu.set_pc(loader.as_ref().unwrap_or(image).entry);
    Ok(Start { signal_return, arguments: arguments_start..arguments_end, auxiliary: auxiliary.into(), stack_pointer })
}
