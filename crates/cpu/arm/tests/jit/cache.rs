//! The cache of code on disk. The differential tests also run their cases from one.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use relume_arm::{Cpu, Error, Machine, Options, Protection, Statistics};

use crate::interface::{CODE, DONE, PAGE, SVC};

const LIMIT: u64 = 1 << 20;
const BLOCKS: u64 = 40;

/// Blocks that each add their own address and a number to X0, and then a loop that adds X1 down to 1.
fn program(number: u32) -> Vec<u32> {
    // adr x2, .; add x0, x0, x2; add x0, x0, #number; b .+4
    let mut words = [0x1000_0002, 0x8b02_0000, 0x9100_0000 | number << 10, 0x1400_0001].repeat(BLOCKS as usize);
    // add x0, x0, x1; subs x1, x1, #1; b.ne back
    words.extend([0x8b01_0000, 0xf100_0421, 0x54ff_ffc1, SVC]);
    words
}

fn machine(folder: &Path, limit: u64) -> Machine {
    Machine::new(&Options::new().with_compile_after(64).with_cache(folder, limit)).unwrap()
}

/// Runs the program at an address, and checks what it gives.
fn run_in(machine: &Machine, address: u64, number: u32, laps: u64) -> Statistics {
    if machine.mapping(address).is_none() {
        machine.map(address, PAGE, Protection::all()).unwrap();
        machine.write(address, bytemuck::cast_slice(&program(number))).unwrap();
    }
    let mut cpu = Cpu::new(machine).unwrap();
    cpu.set_pc(address);
    cpu.x_mut()[1] = laps;
    let blocks: u64 = (0..BLOCKS).map(|index| address + 16 * index + u64::from(number)).sum();
    assert_eq!((cpu.run(), cpu.x()[0]), (DONE, blocks + laps * (laps + 1) / 2));
    machine.statistics()
}

fn run(folder: &Path, address: u64, number: u32) -> Statistics {
    run_in(&machine(folder, LIMIT), address, number, 2)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Leaves the program with its loop optimized.
fn fill(folder: &Path) {
    let machine = machine(folder, LIMIT);
    while run_in(&machine, CODE, 1, 100_000).compiled_units == 0 {
        std::thread::yield_now();
    }
    machine.save_cache().unwrap();
}

#[test]
fn code_is_found_by_its_bytes_at_any_address() {
    let folder = tempfile::tempdir().unwrap();
    let first = run(folder.path(), CODE, 1);
    assert_eq!(first.cached_instructions, 0);
    for address in [CODE, 0x7f_1234_5000, 0x1_0000] {
        let again = run(folder.path(), address, 1);
        assert_eq!((again.lifted_instructions, again.cached_instructions), (0, first.lifted_instructions));
    }
    // A mod changes the blocks, and leaves the loop.
    let modded = run(folder.path(), CODE, 2);
    assert!(modded.lifted_instructions == 4 * BLOCKS && modded.cached_instructions > 0, "{modded:?}");
    let other_space = Options::new().with_address_bits(36).with_cache(folder.path(), LIMIT);
    assert_eq!(run_in(&Machine::new(&other_space).unwrap(), CODE, 1, 2).cached_instructions, 0);
}

#[test]
fn an_optimized_loop_is_loaded_where_it_was() {
    let folder = tempfile::tempdir().unwrap();
    fill(folder.path());
    let again = run_in(&machine(folder.path(), LIMIT), CODE, 1, 1000);
    assert_eq!((again.cached_units, again.compiled_units), (1, 0));
    assert_eq!(run_in(&machine(folder.path(), LIMIT), 2 * CODE, 1, 1000).cached_units, 0);
}

#[test]
fn damage_is_a_miss() {
    let folder = tempfile::tempdir().unwrap();
    fill(folder.path());
    let [path] = &files(folder.path())[..] else { panic!("one run leaves one file") };
    let whole = fs::read(path).unwrap();
    let mut rng = Rng::with_seed(1);
    let mut partly_served = 0;
    for _ in 0..1000 {
        let mut bytes = whole.clone();
        let start = rng.usize(..bytes.len());
        let end = bytes.len().min(start + rng.usize(1..300));
        match rng.u32(..5) {
            0 => bytes[start] ^= 1 << rng.u32(..8),
            1 => rng.fill(&mut bytes[start..end]),
            2 => bytes[start..end].fill(0),
            3 => bytes.copy_within(start..end, rng.usize(..=start)),
            _ => bytes.truncate(start),
        }
        let damaged = tempfile::tempdir().unwrap();
        fs::write(damaged.path().join(path.file_name().unwrap()), bytes).unwrap();
        let never_optimizing = Options::new().with_compile_after(1000).with_cache(damaged.path(), LIMIT);
        let statistics = run_in(&Machine::new(&never_optimizing).unwrap(), CODE, 1, 200);
        partly_served += u32::from(statistics.lifted_instructions > 0 && statistics.cached_instructions > 0);
    }
    assert!(partly_served > 500, "{partly_served}");

    let open = machine(folder.path(), LIMIT);
    fs::File::create(path).unwrap();
    assert_eq!(run_in(&open, CODE, 1, 2).cached_instructions, 0);
}

#[test]
fn machines_share_a_folder_whose_files_are_merged() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for first in [0, 20] {
            let folder = folder.path();
            scope.spawn(move || (first..first + 20).for_each(|number| _ = run(folder, CODE, number)));
        }
    });
    assert!(files(folder.path()).len() <= 12, "{:?}", files(folder.path()));
    assert_eq!(run(folder.path(), CODE, 19).lifted_instructions + run(folder.path(), CODE, 39).lifted_instructions, 0);
}

#[test]
fn the_folder_stays_within_its_limit_and_keeps_other_files() {
    const SMALL: u64 = 40_000;
    let folder = tempfile::tempdir().unwrap();
    let note = folder.path().join("note");
    fs::write(&note, "").unwrap();
    for number in 0..20 {
        run_in(&machine(folder.path(), SMALL), CODE, number, 2);
        assert!(files(folder.path()).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() <= SMALL);
    }
    assert!(run(folder.path(), CODE, 19).cached_instructions >= 4 * BLOCKS);
    assert!(matches!(Machine::new(&Options::new().with_cache(&note, SMALL)), Err(Error::Cache(_))));
}
