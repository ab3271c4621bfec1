//! Runs the same code in the JIT's two tiers. Both must end alike.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use relume::aarch64::{Cpu, Encoding, Handler, Hooks, Machine, Options, Protection, Stop, disassemble};

const ADDRESS_BITS: u32 = 20;
const CODE: u64 = 0x1_0000;
const DATA: u64 = 0x2_0000;
const DATA_BYTES: u64 = 0x2000;
const THUMB: u32 = 1 << 5;
/// Longer code is never reached, since most words stop the guest.
const MAX_CODE_BYTES: usize = 256;
/// Code that runs for longer than this in the baseline tier is taken for an endless loop.
const PATIENCE: Duration = Duration::from_millis(20);

/// What a guest left behind.
#[derive(Debug, PartialEq)]
struct Outcome {
    stop: Stop,
    pc: u64,
    /// What a fault leaves of the instruction that makes it is not defined, so then this is absent.
    state: Option<State>,
}

#[derive(Debug, PartialEq)]
struct State {
    x: [u64; 31],
    v: [u128; 32],
    sp: u64,
    cpsr: u32,
    fpscr: u32,
    data: Vec<u8>,
}

/// Arm code, in each of its encodings.
pub fn aarch64(data: &[u8]) {
    let code = &data[..data.len().min(MAX_CODE_BYTES)];
    for encoding in [Encoding::A64, Encoding::A32, Encoding::T32] {
        assert_eq!(disassemble(encoding, CODE, code).is_empty(), code.is_empty());
        let baseline = run(encoding, code, u32::MAX, PATIENCE);
        let is_endless = baseline.stop == Stop::Interrupted;
        let optimized = run(encoding, code, 0, if is_endless { PATIENCE } else { Duration::MAX });
        assert!(is_endless || baseline == optimized, "{encoding:?}\n{baseline:x?}\n{optimized:x?}");
    }
}

struct StoppedClock;

impl Handler for StoppedClock {
    fn timer(&mut self, _: &mut Cpu) -> u64 {
        0
    }
}

fn run(encoding: Encoding, code: &[u8], compile_after: u32, patience: Duration) -> Outcome {
    let mut cpu = guest(encoding, code, compile_after).expect("the host has memory");
    let (is_running, has_ended) = mpsc::channel::<()>();
    let interrupter = cpu.interrupter();
    thread::spawn(move || {
        if has_ended.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
            interrupter.interrupt();
        }
    });
    let stop = cpu.run_with(&mut StoppedClock);
    drop(is_running);
    assert_eq!(cpu.machine().statistics().failed_units, 0, "the code does not compile");
    let mut data = vec![0; DATA_BYTES as usize];
    cpu.machine().read(DATA, &mut data).expect("the data is mapped");
    let state = State { x: *cpu.x(), v: *cpu.v(), sp: cpu.sp(), cpsr: cpu.cpsr(), fpscr: cpu.fpscr(), data };
    Outcome { stop, pc: cpu.pc(), state: if matches!(stop, Stop::Fault(_)) { None } else { Some(state) } }
}

/// A thread at the start of the code. Half of its general registers point at data, and all else is random.
fn guest(encoding: Encoding, code: &[u8], compile_after: u32) -> Result<Cpu, Box<dyn std::error::Error>> {
    let mut random = fastrand::Rng::with_seed(code.len() as u64);
    let mut data = vec![0; DATA_BYTES as usize];
    random.fill(&mut data);
    let options =
        Options::new().with_address_bits(ADDRESS_BITS).with_compile_after(compile_after).with_hooks(Hooks::TIMER);
    let machine = if encoding == Encoding::A64 { Machine::new(&options) } else { Machine::aarch32(&options) }?;
    machine.map(DATA, DATA_BYTES, Protection::WRITE)?;
    machine.write(DATA, &data)?;
    machine.map(CODE, Machine::PAGE_SIZE, Protection::WRITE)?;
    machine.write(CODE, code)?;
    machine.protect(CODE, Machine::PAGE_SIZE, Protection::EXECUTE)?;

    let mut cpu = Cpu::new(&machine)?;
    let middle = DATA + DATA_BYTES / 2;
    *cpu.x_mut() = std::array::from_fn(|_| if random.bool() { middle } else { random.u64(..) >> random.u32(..64) });
    *cpu.v_mut() = std::array::from_fn(|_| random.u128(..));
    cpu.set_sp(middle);
    cpu.set_pc(CODE);
    cpu.set_cpsr(if encoding == Encoding::T32 { THUMB } else { 0 });
    Ok(cpu)
}
