//! A few instructions with a state to start from, and how qemu and the JIT run them.

use std::fmt::Write as _;
use std::io::{Seek, Write as _};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use relume_arm::{Cpu, Encoding, FaultKind, Machine, Memory, Options, Protection, Stop};
use relume_testkit::{aarch32, aarch64};

pub const WORDS: usize = 64;
const CODE: u64 = 0x13_5700_0000;
pub const ENTRY: u64 = CODE + 0x800;
pub const DATA: u64 = 0x24_68ac_0000;
pub const DATA_BYTES: u64 = 8192;

/// It is undefined in A32, and so is its first half in Thumb. The second goes on to the next word.
pub const UNDEFINED_IN_AARCH32: u32 = 0xe7ff_defe;
/// In CPSR.
pub const THUMB: u64 = 1 << 5;
const USER_MODE: u32 = 0x10;

/// Where the cases of an architecture lie, and what runs them.
pub struct Architecture {
    pub is_aarch32: bool,
    code: u64,
    data: u64,
    /// The program lies where no operand is likely to point.
    reference: LazyLock<PathBuf>,
    qemu: fn(&Path) -> Command,
}

impl Architecture {
    pub fn entry(&self) -> u64 {
        self.code + (ENTRY - CODE)
    }
}

fn folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

pub static AARCH64: Architecture = Architecture {
    is_aarch32: false,
    code: CODE,
    data: DATA,
    reference: LazyLock::new(|| {
        aarch64::compile("reference", &["-O2", "-static", "-Wl,-Ttext-segment=0x3579bd0000"], folder())
    }),
    qemu: aarch64::qemu,
};

pub static AARCH32: Architecture = Architecture {
    is_aarch32: true,
    code: 0x7357_0000,
    data: DATA & 0xffff_ffff,
    reference: LazyLock::new(|| {
        aarch32::compile("reference32", &["-O2", "-static", "-Wl,-Ttext-segment=0x13570000"], folder())
    }),
    qemu: aarch32::qemu,
};

pub const SIGILL: u64 = 4;
const SIGTRAP: u64 = 5;
const SIGBUS: u64 = 7;
const SIGSEGV: u64 = 11;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct State {
    pub v: [u128; 32],
    pub x: [u64; 31],
    pub sp: u64,
    pub pc: u64,
    /// In AArch32 this is the CPSR, and `fpsr` the FPSCR.
    pub nzcv: u64,
    pub fpcr: u64,
    pub fpsr: u64,
    /// What Linux would send for the stop, and the address that goes with it.
    pub signal: u64,
    pub address: u64,
    /// The seed of the data before, and its checksum after.
    pub memory: u64,
    pub padding: u64,
}

impl State {
    pub fn has_faulted(&self) -> bool {
        matches!(self.signal, SIGSEGV | SIGBUS)
    }

    fn fields(&self) -> Vec<(String, u128)> {
        let Self { sp, pc, nzcv, fpcr, fpsr, signal, address, memory, .. } = *self;
        let names = ["sp", "pc", "nzcv", "fpcr", "fpsr", "signal", "address", "memory"].map(String::from);
        let special = names.into_iter().zip([sp, pc, nzcv, fpcr, fpsr, signal, address, memory].map(u128::from));
        let x = self.x.iter().enumerate().map(|(number, &value)| (format!("x{number}"), value.into()));
        special
            .chain(x)
            .chain(self.v.iter().enumerate().map(|(number, &value)| (format!("v{number}"), value)))
            .collect()
    }
}

/// The words that are not used are zero, which is undefined and so ends the case.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Case {
    pub state: State,
    pub words: [u32; WORDS],
}

impl Case {
    pub fn new(state: State, words: &[u32]) -> Self {
        let mut case = Self { state, words: Zeroable::zeroed() };
        case.words[..words.len()].copy_from_slice(words);
        case
    }

    /// The instructions, what differs, and the registers that the first instruction may name.
    pub fn describe(&self, architecture: &Architecture, expected: &State, found: &State) -> String {
        let words = &self.words;
        let before = &self.state;
        let (encoding, filler) = match (architecture.is_aarch32, before.nzcv & THUMB) {
            (false, _) => (Encoding::A64, 0),
            (true, 0) => (Encoding::A32, UNDEFINED_IN_AARCH32),
            (true, _) => (Encoding::T32, UNDEFINED_IN_AARCH32),
        };
        let used = words.iter().rposition(|&word| word != filler).map_or(0, |last| last + 1);
        let mut text = relume_arm::disassemble(encoding, before.pc, bytemuck::cast_slice(&words[..used]));
        for ((name, expected), (_, found)) in expected.fields().into_iter().zip(found.fields()).filter(|(a, b)| a != b)
        {
            writeln!(text, "  {name}: qemu has {expected:#x}, and the JIT {found:#x}").unwrap();
        }
        writeln!(text, "  from fpcr {:#x}, fpsr {:#x}, nzcv {:#x}", before.fpcr, before.fpsr, before.nzcv).unwrap();
        if architecture.is_aarch32 {
            writeln!(text, "  from r {:x?}\n  from q {:032x?}", &before.x[..15], &before.v[..16]).unwrap();
            return text;
        }
        for number in [0, 5, 16].map(|position| (words[0] >> position) as usize % 32) {
            let x = before.x.get(number).unwrap_or(&before.sp);
            writeln!(text, "  from x{number} {x:#x}, v{number} {:#034x}", before.v[number]).unwrap();
        }
        text
    }
}

pub fn run_on_qemu(architecture: &Architecture, cases: &[Case]) -> Vec<State> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(bytemuck::cast_slice(cases)).and_then(|()| input.rewind()).unwrap();
    let outcome = (architecture.qemu)(&architecture.reference).stdin(input).output().expect("cannot run qemu");
    let states: Vec<State> =
        outcome.stdout.chunks_exact(size_of::<State>()).map(bytemuck::pod_read_unaligned).collect();
    assert_eq!(states.len(), cases.len(), "qemu ended early: {}", String::from_utf8_lossy(&outcome.stderr));
    states
}

pub struct Jit {
    cpu: Cpu,
    architecture: &'static Architecture,
}

impl Jit {
    pub fn new(architecture: &'static Architecture, options: &Options) -> Self {
        let machine = if architecture.is_aarch32 { Machine::aarch32(options) } else { Machine::new(options) }.unwrap();
        machine.map(architecture.code, Machine::PAGE_SIZE, Protection::all()).unwrap();
        machine.map(architecture.data, DATA_BYTES, Protection::READ | Protection::WRITE).unwrap();
        if architecture.is_aarch32 {
            machine.write(architecture.code, bytemuck::bytes_of(&[UNDEFINED_IN_AARCH32; 1024])).unwrap();
        }
        Self { cpu: Cpu::new(&machine).unwrap(), architecture }
    }

    /// Runs a case some pages away from where it belongs, only so that it is translated there.
    pub fn run_elsewhere(&mut self, case: &Case) {
        const DISTANCE: u64 = 0x0123_4000;
        let machine = self.machine();
        machine.map(self.architecture.code - DISTANCE, Machine::PAGE_SIZE, Protection::all()).unwrap();
        let mut page = [0; Machine::PAGE_SIZE as usize];
        machine.read(self.architecture.code, &mut page).unwrap();
        machine.write(self.architecture.code - DISTANCE, &page).unwrap();
        self.run(&State { pc: case.state.pc - DISTANCE, ..case.state });
    }

    /// Runs an exclusive pair with a load inside, on memory that other processes may write. After that, all loads
    /// and stores heed the monitor.
    pub fn bring_monitor_in(&mut self) {
        const WORD: u64 = 0x7000_0000;
        let words = if self.architecture.is_aarch32 {
            // again: ldrex r2, [r0]; ldr r3, [r1]; strex r4, r3, [r0]; cmp r4, #0; bne again
            &[0xe190_2f9f, 0xe591_3000, 0xe180_4f93, 0xe354_0000, 0x1aff_fffa, UNDEFINED_IN_AARCH32][..]
        } else {
            // again: ldxr x2, [x0]; ldr x3, [x1]; stxr w4, x3, [x0]; cbnz w4, again
            &[0xc85f_7c02, 0xf940_0023, 0xc804_7c03, 0x35ff_ffa4, 0]
        };
        let memory = Memory::new(Machine::PAGE_SIZE).unwrap();
        self.machine().map_memory(WORD, memory.size(), Protection::WRITE, &memory, 0).unwrap();
        let mut state = State { pc: self.architecture.entry(), x: [self.architecture.data; 31], ..Zeroable::zeroed() };
        state.x[0] = WORD;
        self.load(&Case::new(state, words));
        assert_eq!(self.run(&state).x[4], 0);
        self.machine().unmap(WORD, memory.size()).unwrap();
    }

    pub fn machine(&self) -> &Machine {
        self.cpu.machine()
    }

    pub fn load(&mut self, case: &Case) {
        let machine = self.machine();
        machine.protect(self.architecture.code, Machine::PAGE_SIZE, Protection::WRITE).unwrap();
        machine.write(self.architecture.entry(), bytemuck::bytes_of(&case.words)).unwrap();
        machine.protect(self.architecture.code, Machine::PAGE_SIZE, Protection::EXECUTE | Protection::READ).unwrap();
    }

    pub fn run(&mut self, state: &State) -> State {
        let cpu = &mut self.cpu;
        let word = |index| state.memory.wrapping_add(index).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut data: Vec<u64> = (0..DATA_BYTES / 8).map(word).collect();
        cpu.machine().write(self.architecture.data, bytemuck::cast_slice(&data)).unwrap();
        (*cpu.x_mut(), *cpu.v_mut()) = (state.x, state.v);
        cpu.set_sp(state.sp);
        cpu.set_pc(state.pc);
        cpu.set_cpsr(state.nzcv as u32);
        cpu.set_fpcr(state.fpcr as u32);
        cpu.set_fpsr(state.fpsr as u32);
        if self.architecture.is_aarch32 {
            cpu.set_fpscr(state.fpsr as u32);
        }
        let (signal, address) = match cpu.run() {
            Stop::Undefined { address, .. } => (SIGILL, address),
            Stop::Breakpoint(_) => (SIGTRAP, cpu.pc()),
            Stop::Fault(fault) => {
                (if fault.kind == FaultKind::Misaligned { SIGBUS } else { SIGSEGV }, fault.address.unwrap_or(0))
            }
            stop => panic!("no case should end in: {stop}"),
        };
        cpu.machine().read(self.architecture.data, bytemuck::cast_slice_mut(&mut data)).unwrap();
        let memory = data.iter().fold(0u64, |sum, &word| sum.rotate_left(7).wrapping_add(word));
        let status = if self.architecture.is_aarch32 {
            [cpu.cpsr() & !USER_MODE, 0, cpu.fpscr()]
        } else {
            [cpu.nzcv(), cpu.fpcr(), cpu.fpsr()]
        };
        let [nzcv, fpcr, fpsr] = status.map(u64::from);
        State {
            v: *cpu.v(),
            x: *cpu.x(),
            sp: cpu.sp(),
            pc: cpu.pc(),
            nzcv,
            fpcr,
            fpsr,
            signal,
            address,
            memory,
            padding: 0,
        }
    }
}
