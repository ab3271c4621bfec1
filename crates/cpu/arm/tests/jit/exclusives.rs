//! Exclusive stores behind a write that has left the value as it was. The Arm manual is the judge, since qemu lets
//! them succeed.

use std::sync::Arc;

use relume_arm::{Device, FaultKind, Machine, Memory, Options, Protection, Stop};

use crate::hooks::aarch32_with;
use crate::interface::{CODE, DATA, DONE, PAGE, SVC, machine_with, start, tiers, word_at};

mod processes;
mod sharing;

const PORT: u64 = DATA + PAGE;
/// Where the code of the other thread starts.
const OTHER: u64 = CODE + 0x100;
/// The register that gets the status of an exclusive store.
const STATUS: usize = 4;

/// Adds X1 to the word at X0: ldxr x2, [x0]; add x2, x2, x1; stxr w4, x2, [x0]; cbnz w4, back
const ADD: [u32; 5] = [0xc85f_7c02, 0x8b01_0042, 0xc804_7c02, 0x35ff_ffa4, SVC];
/// ldxr x2, [x0]; cbnz x2, on; clrex; svc #0; on: ldr x3, [x1]; stxr w4, x3, [x0]
const POP: [u32; 7] = [0xc85f_7c02, 0xb500_0062, 0xd503_3f5f, SVC, 0xf940_0023, 0xc804_7c03, SVC];
/// str x1, [x0]
const STORE: [u32; 2] = [0xf900_0001, SVC];

/// The status and the word after a pop that has failed, and after one that has stored what the interloper gave.
const FAILED: (u64, u64) = (1, 5);
const STORED: (u64, u64) = (0, 9);

/// While the guest reads it, something else happens. It reads as 9.
struct Interloper<F> {
    machine: Machine,
    action: F,
}

impl<F: Fn(&Machine) + Send + Sync> Device for Interloper<F> {
    fn read(&self, _: u64, bytes: &mut [u8]) {
        (self.action)(&self.machine);
        bytes.fill(0);
        bytes[0] = 9;
    }

    fn write(&self, _: u64, _: &[u8]) {}
}

/// Runs code that loads a 5 exclusively, reads the interloper, and stores what that gave. Gives the status and the word.
fn pop_during(machine: &Machine, action: impl Fn(&Machine) + Send + Sync + 'static) -> (u64, u64) {
    machine.write(DATA, &5u64.to_le_bytes()).unwrap();
    machine.map_device(PORT, PAGE, Arc::new(Interloper { machine: machine.clone(), action })).unwrap();
    let mut cpu = start(machine, &[DATA, PORT]);
    assert_eq!(cpu.run(), DONE);
    machine.unmap(PORT, PAGE).unwrap();
    (cpu.x()[STATUS], word_at(machine, DATA))
}

fn load_other(machine: &Machine, words: &[u32]) {
    machine.write(OTHER, bytemuck::cast_slice(words)).unwrap();
    machine.invalidate(OTHER, size_of_val(words) as u64);
}

/// The other thread runs during the pop, with an address in X0 and each of some numbers in X1.
fn disturbed(machine: &Machine, address: u64, numbers: &'static [i64]) -> (u64, u64) {
    pop_during(machine, move |machine| {
        for &number in numbers {
            let mut cpu = start(machine, &[address, number as u64]);
            cpu.set_pc(OTHER);
            assert_eq!((cpu.run(), cpu.x()[STATUS]), (DONE, 0));
        }
    })
}

fn assert_sees_every_store(machine: &Machine, add: &[u32]) {
    load_other(machine, add);
    assert_eq!(disturbed(machine, DATA, &[1, -1]), FAILED);
    assert_eq!(disturbed(machine, DATA, &[0]), FAILED);
    assert_eq!(disturbed(machine, DATA, &[1]), (1, 6));
    assert_eq!(disturbed(machine, DATA, &[]), STORED);
    assert_eq!(disturbed(machine, DATA + 64, &[1, -1]), STORED);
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
        machine.map(DATA, PAGE, Protection::WRITE).unwrap();
        assert_sees_every_store(&machine, &add_in_a32);
    }
}

#[test]
fn it_fails_after_a_plain_store_to_any_of_its_bytes_and_after_no_other() {
    let cases: [(&str, u32, &[i64], _); _] = [
        ("str x1, [x0]", STORE[0], &[6, 5], FAILED),
        ("str x1, [x0]", STORE[0], &[5], FAILED),
        ("stlr x1, [x0]", 0xc89f_fc01, &[5], FAILED),
        ("strb wzr, [x0, #7]", 0x3900_1c1f, &[0], FAILED),
        ("stur x1, [x0, #-7]", 0xf81f_9001, &[5 << 56], FAILED),
        ("stp xzr, x1, [x0, #-8]", 0xa93f_841f, &[5], FAILED),
        ("str xzr, [x0, #8]", 0xf900_041f, &[0], STORED),
        ("stur xzr, [x0, #-8]", 0xf81f_801f, &[0], STORED),
    ];
    for options in tiers() {
        let machine = machine_with(&options, &POP);
        machine.map(DATA - PAGE, PAGE, Protection::WRITE).unwrap();
        for (text, word, numbers, outcome) in cases {
            load_other(&machine, &[word, SVC]);
            assert_eq!(disturbed(&machine, DATA, numbers), outcome, "{text}");
        }
    }
}

#[test]
fn it_fails_after_a_write_of_the_hosts() {
    let rewrite = |address: u64, length: u64| {
        move |machine: &Machine| {
            let mut bytes = vec![0; length as usize];
            machine.read(address, &mut bytes).unwrap();
            machine.write(address, &bytes).unwrap();
        }
    };
    let machine = machine_with(&Options::new(), &POP);
    machine.map(DATA - 2 * PAGE, 2 * PAGE, Protection::WRITE).unwrap();
    assert_eq!(pop_during(&machine, rewrite(DATA, 8)), FAILED);
    assert_eq!(pop_during(&machine, rewrite(DATA - PAGE - 100, PAGE + 101)), FAILED);
    assert_eq!(pop_during(&machine, rewrite(DATA - PAGE - 100, PAGE + 100)), STORED);

    // The first page is clean, so the write goes on by the way of hooks.
    machine.track_writes(DATA - PAGE, PAGE).unwrap();
    assert_eq!(pop_during(&machine, rewrite(DATA - 4, 8)), FAILED);
}

#[test]
fn it_fails_after_a_store_through_an_alias_and_not_for_its_offset_in_another_page() {
    const ALIAS: u64 = DATA + 16 * PAGE;
    for options in tiers() {
        let machine = machine_with(&options, &POP);
        let memory = Memory::new(2 * PAGE).unwrap();
        machine.map_memory(DATA, PAGE, Protection::WRITE, &memory, PAGE).unwrap();
        machine.map_memory(ALIAS - PAGE, 2 * PAGE, Protection::WRITE, &memory, 0).unwrap();
        machine.map(ALIAS + PAGE, PAGE, Protection::WRITE).unwrap();
        load_other(&machine, &STORE);
        assert_eq!(disturbed(&machine, ALIAS, &[6, 5]), FAILED);
        assert_eq!(disturbed(&machine, ALIAS - PAGE, &[6, 5]), STORED);
        assert_eq!(disturbed(&machine, ALIAS + PAGE, &[6, 5]), STORED);
    }
}

#[test]
fn a_pair_may_span_functions() {
    // bl load; ldr x3, [x1]; bl store; svc #0; load: ldxr x2, [x0]; ret; store: stxr w4, x3, [x0]; ret
    let words = [0x9400_0004, 0xf940_0023, 0x9400_0004, SVC, 0xc85f_7c02, 0xd65f_03c0, 0xc804_7c03, 0xd65f_03c0];
    for options in tiers() {
        let machine = machine_with(&options, &words);
        load_other(&machine, &STORE);
        // The first try is what brings the monitor in.
        assert_eq!(disturbed(&machine, DATA, &[6, 5]), FAILED);
        assert_eq!(disturbed(&machine, DATA, &[]), STORED);
        assert_eq!(disturbed(&machine, DATA, &[6, 5]), FAILED);
    }
}

#[test]
fn no_tag_of_a_branch_lets_the_store_succeed() {
    const STORE_AT: u64 = CODE + 16;
    const RET_X5: u32 = 0xd65f_00a0;
    // br x5, blr x5, ret x5, and a call of the last instruction, which a unit inlines
    for branch in [0xd61f_00a0, 0xd63f_00a0, RET_X5, 0x9400_0003] {
        for options in tiers() {
            // ldxr x2, [x0]; ldr x3, [x1]; ldr x5, [x0, #16]; the branch; stxr w4, x3, [x0]
            let words = [0xc85f_7c02, 0xf940_0023, 0xf940_0805, branch, 0xc804_7c03, SVC, RET_X5];
            let machine = machine_with(&options, &words);
            load_other(&machine, &STORE);
            for tag in 0..=u8::MAX {
                let target = u64::from(tag) << 56 | STORE_AT;
                machine.write(DATA + 16, &target.to_le_bytes()).unwrap();
                assert_eq!(disturbed(&machine, DATA, &[5]), FAILED, "{tag:#x}");
            }
        }
    }
}

#[test]
fn an_address_that_has_long_had_only_plain_stores_is_watched_again() {
    // again: str xzr, [x0]; subs x1, x1, #1; b.ne again
    let store_often = [0xf900_001f, 0xf100_0421, 0x54ff_ffc1, SVC];
    for options in tiers() {
        let machine = machine_with(&options, &POP);
        assert_eq!(disturbed(&machine, DATA, &[]), STORED);
        load_other(&machine, &store_often);
        assert_eq!(disturbed(&machine, DATA + 8, &[5000]), STORED);
        assert_eq!(disturbed(&machine, DATA + 8, &[100_000]), FAILED);
        // The guest takes its time to try again.
        assert_eq!(disturbed(&machine, DATA + 8, &[100_000]), STORED);

        load_other(&machine, &STORE);
        assert_eq!(disturbed(&machine, DATA, &[6, 5]), FAILED);
    }
}

#[test]
fn a_threads_own_stores_do_not_make_it_fail() {
    // ldxr x2, [x0]; str xzr, [x0]; str x2, [x0]; stxr w4, x1, [x0]
    let words = [0xc85f_7c02, 0xf900_001f, 0xf900_0002, 0xc804_7c01, SVC];
    for options in tiers() {
        let machine = machine_with(&options, &words);
        let mut cpu = start(&machine, &[DATA, 9]);
        assert_eq!(cpu.run(), DONE);
        assert_eq!((cpu.x()[STATUS], word_at(&machine, DATA)), STORED);
    }
}

#[test]
fn a_plain_store_that_faults_keeps_nobody_waiting() {
    for options in tiers() {
        let machine = machine_with(&options, &POP);
        assert_eq!(disturbed(&machine, DATA, &[]), STORED);
        // stur xzr, [x0, #-1]
        load_other(&machine, &[0xf81f_f01f, SVC]);
        for address in [0, 2 * DATA] {
            let mut cpu = start(&machine, &[address]);
            cpu.set_pc(OTHER);
            assert!(matches!(cpu.run(), Stop::Fault(fault) if fault.kind == FaultKind::Write));
            assert_eq!(disturbed(&machine, DATA, &[]), STORED);
        }
    }
}

#[test]
fn a_stop_within_a_pair_shows_a_plain_address() {
    // ldxr x2, [x0]; mov x0, x1; ldr x3, [x1]
    let words = [0xc85f_7c02, 0xaa01_03e0, 0xf940_0023];
    for options in tiers() {
        let mut cpu = start(&machine_with(&options, &words), &[DATA, 0]);
        assert!(matches!(cpu.run(), Stop::Fault(_)));
        assert_eq!(cpu.pc(), CODE + 8);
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

/// Pops a node off the stack at X0, counts that in the node, and pushes it again, X1 times.
#[rustfmt::skip]
const CHURN: [u32; 18] = [
    // pop: ldaxr x2, [x0]; cbz x2, pop; ldr x3, [x2]; stxr w4, x3, [x0]; cbnz w4, pop
    0xc85f_fc02, 0xb4ff_ffe2, 0xf940_0043, 0xc804_7c03, 0x35ff_ff84,
    // ldr x3, [x2, #8]; add x3, x3, #1; str x3, [x2, #8]
    0xf940_0443, 0x9100_0463, 0xf900_0443,
    // push: ldr x3, [x0]; str x3, [x2]; ldxr x5, [x0]; cmp x5, x3; b.ne push; stlxr w4, x2, [x0]; cbnz w4, push
    0xf940_0003, 0xf900_0043, 0xc85f_7c05, 0xeb03_00bf, 0x54ff_ff81, 0xc804_fc02, 0x35ff_ff44,
    // subs x1, x1, #1; b.ne pop
    0xf100_0421, 0x54ff_fe01, SVC,
];

/// Four threads run [`CHURN`], each in the machine that it is given. `machine` shows their stack.
fn assert_stack_stays_whole(machine: &Machine, machine_of_thread: impl Fn() -> Machine + Sync) {
    const ROUNDS: u64 = 20_000;
    const NODES: [u64; 3] = [DATA + 64, DATA + 128, DATA + 192];
    for (link, node) in [DATA].into_iter().chain(NODES).zip(NODES) {
        machine.write(link, &node.to_le_bytes()).unwrap();
    }
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(start(&machine_of_thread(), &[DATA, ROUNDS]).run(), DONE));
        }
    });
    assert_eq!(NODES.map(|node| word_at(machine, node + 8)).iter().sum::<u64>(), 4 * ROUNDS);
    let mut stacked = Vec::new();
    let mut node = word_at(machine, DATA);
    while node != 0 && stacked.len() <= NODES.len() {
        stacked.push(node);
        node = word_at(machine, node);
    }
    stacked.sort_unstable();
    assert_eq!(stacked, NODES);
}

#[test]
fn four_threads_share_a_lock_free_stack() {
    for options in tiers() {
        let machine = machine_with(&options, &CHURN);
        assert_stack_stays_whole(&machine, || machine.clone());
    }
}
