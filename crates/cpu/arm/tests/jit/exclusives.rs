//! Exclusive stores behind a value that has changed and changed back. The Arm manual is the judge, since qemu lets
//! them succeed.

use std::sync::Arc;

use relume_arm::{Device, Machine, Options};

use crate::hooks::aarch32_with;
use crate::interface::{CODE, DATA, DONE, PAGE, SVC, machine_with, start, tiers, word_at};

const PORT: u64 = DATA + PAGE;
/// Where the code of the other thread starts. It adds X1 to the word at X0.
const OTHER: u64 = CODE + 0x100;
/// The register that gets the status of an exclusive store.
const STATUS: usize = 4;

/// ldxr x2, [x0]; add x2, x2, x1; stxr w4, x2, [x0]; cbnz w4, back
const ADD: [u32; 5] = [0xc85f_7c02, 0x8b01_0042, 0xc804_7c02, 0x35ff_ffa4, SVC];
/// ldxr x2, [x0]; cbnz x2, on; clrex; svc #0; on: ldr x3, [x1]; stxr w4, x3, [x0]
const POP: [u32; 7] = [0xc85f_7c02, 0xb500_0062, 0xd503_3f5f, SVC, 0xf940_0023, 0xc804_7c03, SVC];

/// While the guest reads it, another thread adds each of some numbers to a word. It reads as 9.
struct Interloper {
    machine: Machine,
    word: u64,
    addends: &'static [i64],
}

impl Device for Interloper {
    fn read(&self, _: u64, bytes: &mut [u8]) {
        for &addend in self.addends {
            let mut cpu = start(&self.machine, &[self.word, addend as u64]);
            cpu.set_pc(OTHER);
            assert_eq!((cpu.run(), cpu.x()[STATUS]), (DONE, 0));
        }
        bytes.fill(0);
        bytes[0] = 9;
    }

    fn write(&self, _: u64, _: &[u8]) {}
}

/// Runs code that loads a 5 exclusively, reads the interloper, and stores what that gave. Gives the status and the word.
fn disturbed(machine: &Machine, word: u64, addends: &'static [i64]) -> (u64, u64) {
    machine.write(DATA, &5u64.to_le_bytes()).unwrap();
    machine.map_device(PORT, PAGE, Arc::new(Interloper { machine: machine.clone(), word, addends })).unwrap();
    let mut cpu = start(machine, &[DATA, PORT]);
    assert_eq!(cpu.run(), DONE);
    machine.unmap(PORT, PAGE).unwrap();
    (cpu.x()[STATUS], word_at(machine, DATA))
}

fn assert_sees_every_store(machine: &Machine, other: &[u32]) {
    machine.write(OTHER, bytemuck::cast_slice(other)).unwrap();
    assert_eq!(disturbed(machine, DATA, &[1, -1]), (1, 5));
    assert_eq!(disturbed(machine, DATA, &[0]), (1, 5));
    assert_eq!(disturbed(machine, DATA, &[1]), (1, 6));
    assert_eq!(disturbed(machine, DATA, &[]), (0, 9));
    assert_eq!(disturbed(machine, DATA + 64, &[1, -1]), (0, 9));
}

#[test]
fn a_store_fails_where_the_value_has_changed_and_changed_back() {
    // ldxp x2, x5, [x0]; ldr x3, [x1]; stxp w4, x3, x3, [x0]
    let pair = [0xc87f_1402, 0xf940_0023, 0xc824_0c03, SVC];
    // ldrex r2, [r0]; cmp r2, #0; ldrne r3, [r1]; strexne r4, r3, [r0]
    let pop_in_a32 = [0xe190_2f9f, 0xe352_0000, 0x1591_3000, 0x1180_4f93, 0xef00_0000];
    // ldrex r2, [r0]; add r2, r2, r1; strex r4, r2, [r0]
    let add_in_a32 = [0xe190_2f9f, 0xe082_2001, 0xe180_4f92, 0xef00_0000];
    for options in tiers() {
        assert_sees_every_store(&machine_with(&options, &POP), &ADD);
        assert_sees_every_store(&machine_with(&options, &pair), &ADD);

        let machine = aarch32_with(&options, &pop_in_a32);
        machine.map(DATA, PAGE, relume_arm::Protection::WRITE).unwrap();
        assert_sees_every_store(&machine, &add_in_a32);
    }
}

#[test]
fn code_from_the_cache_sees_that_too() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new().with_cache(folder.path(), 1 << 20);
    for is_warm in [false, true] {
        let machine = machine_with(&options, &POP);
        assert_sees_every_store(&machine, &ADD);
        assert_eq!(machine.statistics().cached_instructions > 0, is_warm);
    }
}

#[test]
fn a_store_that_faults_succeeds_when_it_runs_again() {
    for options in tiers() {
        let machine = machine_with(&options, &POP);
        machine.write(DATA, bytemuck::cast_slice(&[5u64, 7])).unwrap();
        machine.track_writes(DATA, PAGE).unwrap();
        let mut cpu = start(&machine, &[DATA, DATA + 8]);
        assert_eq!((cpu.run(), cpu.x()[STATUS], word_at(&machine, DATA)), (DONE, 0, 7));
    }
}

#[test]
fn a_compare_and_swap_needs_no_new_code() {
    // ldaxr x2, [x0]; cmp x2, x1; b.ne out; stlxr w4, x3, [x0]; cbnz w4, back; out: ldr x5, [x0]
    let words = [0xc85f_fc02, 0xeb01_005f, 0x5400_0061, 0xc804_fc03, 0x35ff_ff84, 0xf940_0005, SVC];
    let machine = machine_with(&Options::new(), &words);
    let mut cpu = start(&machine, &[DATA, 0, 0, 8]);
    assert_eq!((cpu.run(), cpu.x()[5]), (DONE, 8));
    assert_eq!(machine.statistics().lifted_instructions, words.len() as u64);
}

#[test]
fn four_threads_share_a_lock_free_stack() {
    const ROUNDS: u64 = 20_000;
    const NODES: [u64; 3] = [DATA + 64, DATA + 128, DATA + 192];
    #[rustfmt::skip]
    let words = [
        // pop: ldaxr x2, [x0]; cbz x2, pop; ldr x3, [x2]; stxr w4, x3, [x0]; cbnz w4, pop
        0xc85f_fc02, 0xb4ff_ffe2, 0xf940_0043, 0xc804_7c03, 0x35ff_ff84,
        // ldr x3, [x2, #8]; add x3, x3, #1; str x3, [x2, #8]
        0xf940_0443, 0x9100_0463, 0xf900_0443,
        // push: ldr x3, [x0]; str x3, [x2]; ldxr x5, [x0]; cmp x5, x3; b.ne push; stlxr w4, x2, [x0]; cbnz w4, push
        0xf940_0003, 0xf900_0043, 0xc85f_7c05, 0xeb03_00bf, 0x54ff_ff81, 0xc804_fc02, 0x35ff_ff44,
        // subs x1, x1, #1; b.ne pop
        0xf100_0421, 0x54ff_fe01, SVC,
    ];
    for options in tiers() {
        let machine = machine_with(&options, &words);
        for (link, node) in [DATA].into_iter().chain(NODES).zip(NODES) {
            machine.write(link, &node.to_le_bytes()).unwrap();
        }
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(start(&machine, &[DATA, ROUNDS]).run(), DONE));
            }
        });
        assert_eq!(NODES.map(|node| word_at(&machine, node + 8)).iter().sum::<u64>(), 4 * ROUNDS);
        let mut stacked = Vec::new();
        let mut node = word_at(&machine, DATA);
        while node != 0 && stacked.len() <= NODES.len() {
            stacked.push(node);
            node = word_at(&machine, node);
        }
        stacked.sort_unstable();
        assert_eq!(stacked, NODES);
    }
}
