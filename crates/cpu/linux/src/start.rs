//! What a new process finds: its stack with the arguments, the environment and the auxiliary vector.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use relume_arm::{Cpu, Machine, Protection};

use crate::image::Program;
use crate::memory::Memory;
use crate::{Error, Launch, host};

const STACK_ALIGNMENT: u64 = 16;

/// In CPSR.
pub const THUMB: u32 = 1 << 5;
const CLOCK_TICKS_PER_SECOND: u64 = 100;

/// What tells an architecture apart at the start.
struct Platform {
    name: &'static [u8],
    capabilities: [u64; 2],
    word_bytes: usize,
    /// The code of each [`SignalReturn`]. Unwinders know a signal frame by these words.
    signal_returns: [[u32; 2]; 2],
}

const AARCH64: Platform = Platform {
    name: b"aarch64",
    // FP, ASIMD, AES, PMULL, SHA1, SHA2 and CRC32.
    capabilities: [0b1111_1011, 0],
    word_bytes: 8,
    // mov x8, #139; svc #0
    signal_returns: [[0xd280_1168, 0xd400_0001]; 2],
};

const AARCH32: Platform = Platform {
    name: b"v8l",
    // Halfwords, Thumb, long products, VFP up to version 4, DSP, NEON, TLS, division and LPAE; then as above from AES.
    capabilities: [0x1f_b0d6, 0b1_1111],
    word_bytes: 4,
    // mov r7, #173 or #119; svc #0x9000ad or #0x900077
    signal_returns: [[0xe3a0_70ad, 0xef90_00ad], [0xe3a0_7077, 0xef90_0077]],
};

/// The page in which Linux gives a 32-bit program its "user helpers", and their code, by offset.
const HELPER_PAGE: u64 = 0xffff_0000;
#[rustfmt::skip]
const HELPERS: [(u64, &[u32]); 5] = [
    // Exchanges the 64 bits at R2 for those at R1 if they are those at R0. Gives zero and the carry if it has.
    (0xf60, &[
        0xe92d_00f0, // push {r4-r7}
        0xe1c0_40d0, // ldrd r4, r5, [r0]
        0xe1c1_60d0, // ldrd r6, r7, [r1]
        0xe1b2_0e9f, // again: ldaexd r0, r1, [r2]
        0xe030_3004, // eors r3, r0, r4
        0x0031_3005, // eorseq r3, r1, r5
        0x01a2_3e96, // stlexdeq r3, r6, r7, [r2]
        0x0333_0001, // teqeq r3, #1
        0x0aff_fff9, // beq again
        0xe273_0000, // rsbs r0, r3, #0
        0xe8bd_00f0, // pop {r4-r7}
        0xe12f_ff1e, // bx lr
    ]),
    // dmb ish; bx lr
    (0xfa0, &[0xf57f_f05b, 0xe12f_ff1e]),
    // The same for the word at R2, and the values in R0 and R1.
    (0xfc0, &[
        0xe192_3e9f, // again: ldaex r3, [r2]
        0xe053_3000, // subs r3, r3, r0
        0x0182_3e91, // stlexeq r3, r1, [r2]
        0x0333_0001, // teqeq r3, #1
        0x0aff_fffa, // beq again
        0xe273_0000, // rsbs r0, r3, #0
        0xe12f_ff1e, // bx lr
    ]),
    // mrc p15, 0, r0, c13, c0, 3; bx lr
    (0xfe0, &[0xee1d_0f70, 0xe12f_ff1e]),
    // The version.
    (0xffc, &[5]),
];

/// The two calls by which a handler returns.
#[derive(Clone, Copy)]
pub enum SignalReturn {
    WithInfo,
    /// Only 32-bit programs have this.
    Plain,
}

/// What the process may ask about its start later.
pub struct Start {
    signal_returns: u64,
    /// The strings of the arguments.
    pub arguments: Range<u64>,
    pub auxiliary: Vec<u8>,
    pub stack_pointer: u64,
}

impl Start {
    /// The code that a signal handler returns to.
    pub fn signal_return(&self, kind: SignalReturn) -> u64 {
        self.signal_returns + kind as u64 * size_of::<[u32; 2]>() as u64
    }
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

/// Maps a page with some code at each of some offsets.
fn map_code(machine: &Machine, page: u64, pieces: &[(u64, &[u32])]) -> Result<(), Error> {
    machine.map(page, Machine::PAGE_SIZE, Protection::WRITE)?;
    for &(offset, words) in pieces {
        machine.write(page + offset, bytemuck::cast_slice(words)).expect("the page is writable");
    }
    Ok(machine.protect(page, Machine::PAGE_SIZE, Protection::READ | Protection::EXECUTE)?)
}

pub fn prepare(cpu: &mut Cpu, memory: &Memory, program: &Program, launch: &Launch) -> Result<Start, Error> {
    let machine = &cpu.machine().clone();
    let platform = if machine.is_aarch32() { AARCH32 } else { AARCH64 };
    let signal_returns = memory.stack.end;
    map_code(machine, signal_returns, &[(0, platform.signal_returns.as_flattened())])?;
    if machine.is_aarch32() {
        map_code(machine, HELPER_PAGE, &HELPERS)?;
    }

    let Program { image, loader, .. } = program;
    let mut stack = Stack { machine, pointer: memory.stack.end };
    let file_name = stack.push_string(launch.program.as_os_str().as_bytes())?;
    let environment = stack.push_strings(&launch.environment)?;
    let arguments_end = stack.pointer;
    let arguments = stack.push_strings(&launch.arguments)?;
    let arguments_start = stack.pointer;
    let [user, effective_user, group, effective_group] = host::identity();
    let auxiliary = [
        [libc::AT_HWCAP, platform.capabilities[0]],
        [libc::AT_PAGESZ, Machine::PAGE_SIZE],
        [libc::AT_CLKTCK, CLOCK_TICKS_PER_SECOND],
        [libc::AT_PHDR, image.headers],
        [libc::AT_PHENT, image.header_bytes],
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
        [libc::AT_HWCAP2, platform.capabilities[1]],
        [libc::AT_EXECFN, file_name],
        [libc::AT_PLATFORM, stack.push_string(platform.name)?],
        [libc::AT_NULL, 0],
    ];
    let encode = |words: &[u64]| -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(platform.word_bytes)).collect()
    };
    let auxiliary = encode(auxiliary.as_flattened());
    let count = [launch.arguments.len() as u64];
    let tables = [encode(&count), encode(&arguments), encode(&environment), auxiliary.clone()].concat();
    stack.pointer -= stack.pointer.wrapping_sub(tables.len() as u64) % STACK_ALIGNMENT;
    let stack_pointer = stack.push(&tables)?;
    let entry = loader.as_ref().unwrap_or(image).entry;
    cpu.set_sp(stack_pointer);
    cpu.set_pc(entry);
    cpu.set_cpsr(if entry % 2 == 1 { THUMB } else { 0 });
    Ok(Start { signal_returns, arguments: arguments_start..arguments_end, auxiliary, stack_pointer })
}
