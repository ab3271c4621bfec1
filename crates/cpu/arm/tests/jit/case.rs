//! A few instructions with a state to start from, and how qemu and the JIT run them.

use std::fmt::Write as _;
use std::io::{Seek, Write as _};
use std::path::Path;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use relume_arm::{Cpu, FaultKind, Machine, Options, Protection, Stop};
use relume_testkit::aarch64::{compile, qemu};

pub const WORDS: usize = 64;
const CODE: u64 = 0x13_5700_0000;
pub const ENTRY: u64 = CODE + 0x800;
pub const DATA: u64 = 0x24_68ac_0000;
pub const DATA_BYTES: u64 = 8192;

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
    pub fn describe(&self, expected: &State, found: &State) -> String {
        let words = &self.words;
        let before = &self.state;
        let mut text = String::new();
        for &word in words.iter().filter(|&&word| word != 0) {
            let assembly = disarm64::decoder::decode(word).map(|instruction| instruction.to_string());
            writeln!(text, "{word:08x} {}", assembly.unwrap_or_default()).unwrap();
        }
        for ((name, expected), (_, found)) in expected.fields().into_iter().zip(found.fields()).filter(|(a, b)| a != b)
        {
            writeln!(text, "  {name}: qemu has {expected:#x}, and the JIT {found:#x}").unwrap();
        }
        writeln!(text, "  from fpcr {:#x}, fpsr {:#x}, nzcv {:#x}", before.fpcr, before.fpsr, before.nzcv).unwrap();
        for number in [0, 5, 16].map(|position| (words[0] >> position) as usize % 32) {
            let x = before.x.get(number).unwrap_or(&before.sp);
            writeln!(text, "  from x{number} {x:#x}, v{number} {:#034x}", before.v[number]).unwrap();
        }
        text
    }
}

pub fn run_on_qemu(cases: &[Case]) -> Vec<State> {
    // The program lies where no operand is likely to point.
    static REFERENCE: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
        compile(
            "reference",
            &["-O2", "-static", "-Wl,-Ttext-segment=0x3579bd0000"],
            Path::new(env!("CARGO_TARGET_TMPDIR")),
        )
    });
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(bytemuck::cast_slice(cases)).and_then(|()| input.rewind()).unwrap();
    let outcome = qemu(&REFERENCE).stdin(input).output().unwrap();
    let states: Vec<State> =
        outcome.stdout.chunks_exact(size_of::<State>()).map(bytemuck::pod_read_unaligned).collect();
    assert_eq!(states.len(), cases.len(), "qemu ended early: {}", String::from_utf8_lossy(&outcome.stderr));
    states
}

pub struct Jit(Cpu);

impl Jit {
    pub fn new(options: &Options) -> Self {
        let machine = Machine::new(options).unwrap();
        machine.map(CODE, Machine::PAGE_SIZE, Protection::all()).unwrap();
        machine.map(DATA, DATA_BYTES, Protection::READ | Protection::WRITE).unwrap();
        Self(Cpu::new(&machine).unwrap())
    }

    pub fn machine(&self) -> &Machine {
        self.0.machine()
    }

    pub fn load(&mut self, case: &Case) {
        let machine = self.machine();
        machine.protect(CODE, Machine::PAGE_SIZE, Protection::WRITE).unwrap();
        machine.write(ENTRY, bytemuck::bytes_of(&case.words)).unwrap();
        machine.protect(CODE, Machine::PAGE_SIZE, Protection::EXECUTE).unwrap();
    }

    pub fn run(&mut self, state: &State) -> State {
        let cpu = &mut self.0;
        let word = |index| state.memory.wrapping_add(index).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut data: Vec<u64> = (0..DATA_BYTES / 8).map(word).collect();
        cpu.machine().write(DATA, bytemuck::cast_slice(&data)).unwrap();
        (*cpu.x_mut(), *cpu.v_mut()) = (state.x, state.v);
        cpu.set_sp(state.sp);
        cpu.set_pc(state.pc);
        cpu.set_nzcv(state.nzcv as u32);
        cpu.set_fpcr(state.fpcr as u32);
        cpu.set_fpsr(state.fpsr as u32);
        let (signal, address) = match cpu.run() {
            Stop::Undefined { address, .. } => (SIGILL, address),
            Stop::Breakpoint(_) => (SIGTRAP, cpu.pc()),
            Stop::Fault(fault) => {
                (if fault.kind == FaultKind::Misaligned { SIGBUS } else { SIGSEGV }, fault.address.unwrap_or(0))
            }
            stop => panic!("no case should end in: {stop}"),
        };
        cpu.machine().read(DATA, bytemuck::cast_slice_mut(&mut data)).unwrap();
        let memory = data.iter().fold(0u64, |sum, &word| sum.rotate_left(7).wrapping_add(word));
        let [nzcv, fpcr, fpsr] = [cpu.nzcv(), cpu.fpcr(), cpu.fpsr()].map(u64::from);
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
