//! Runs the same code in the JIT's two tiers. Both must end alike.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use relume::aarch64::{Cpu, Machine, Options, Protection, Stop};

const ADDRESS_BITS: u32 = 20;
const CODE: u64 = 0x1_0000;
const DATA: u64 = 0x2_0000;
const DATA_BYTES: u64 = 0x2000;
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
    nzcv: u32,
    fpsr: u32,
    data: Vec<u8>,
}

/// AArch64 code.
pub fn aarch64(data: &[u8]) {
    let code = &data[..data.len().min(MAX_CODE_BYTES)];
    if code.as_chunks().0.iter().any(|&word| reads_the_clock(u32::from_le_bytes(word))) {
        return;
    }
    let baseline = run(code, u32::MAX, PATIENCE);
    let is_endless = baseline.stop == Stop::Interrupted;
    let optimized = run(code, 0, if is_endless { PATIENCE } else { Duration::MAX });
    assert!(is_endless || baseline == optimized, "{baseline:x?}\n{optimized:x?}");
}

fn reads_the_clock(word: u32) -> bool {
    const MRS_OF_A_TIMER_REGISTER: u32 = 0x00d5_3be0;
    word >> u8::BITS == MRS_OF_A_TIMER_REGISTER
}

fn run(code: &[u8], compile_after: u32, patience: Duration) -> Outcome {
    let mut cpu = guest(code, compile_after).expect("the host has memory");
    let (is_running, has_ended) = mpsc::channel::<()>();
    let interrupter = cpu.interrupter();
    thread::spawn(move || {
        if has_ended.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
            interrupter.interrupt();
        }
    });
    let stop = cpu.run();
    drop(is_running);
    assert_eq!(cpu.machine().statistics().failed_units, 0, "the code does not compile");
    let mut data = vec![0; DATA_BYTES as usize];
    cpu.machine().read(DATA, &mut data).expect("the data is mapped");
    let state = State { x: *cpu.x(), v: *cpu.v(), sp: cpu.sp(), nzcv: cpu.nzcv(), fpsr: cpu.fpsr(), data };
    Outcome { stop, pc: cpu.pc(), state: if matches!(stop, Stop::Fault(_)) { None } else { Some(state) } }
}

/// A thread at the start of the code. Half of its general registers point at data, and all else is random.
fn guest(code: &[u8], compile_after: u32) -> Result<Cpu, Box<dyn std::error::Error>> {
    let mut random = fastrand::Rng::with_seed(code.len() as u64);
    let mut data = vec![0; DATA_BYTES as usize];
    random.fill(&mut data);
    let machine = Machine::new(&Options::new().with_address_bits(ADDRESS_BITS).with_compile_after(compile_after))?;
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
    Ok(cpu)
}
