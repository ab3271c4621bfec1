//! Pairs with an access inside, on memory that other processes may write. They are exact, or end the run.

use std::sync::Arc;

use relume_arm::{Machine, Memory, Options, Protection, Stop};

use super::{ADD, Interloper, OTHER, PORT, load_other};
use crate::interface::{CODE, DATA, DONE, PAGE, SVC, machine_with, start, tiers, word_at};

/// The page below it is the machine's own, like that at `DATA`.
const SHARED: u64 = DATA + 64 * PAGE;

/// Copies the word at X1 to X0: ldxr x2, [x0]; ldr x3, [x1]; stxr w4, x3, [x0]; cbnz w4, back
const COPY: [u32; 5] = [0xc85f_7c02, 0xf940_0023, 0xc804_7c03, 0x35ff_ffa4, SVC];
/// Clears the word at X1: ldxr x2, [x0]; str xzr, [x1]; stxr w4, x2, [x0]; cbnz w4, back
const CLEAR: [u32; 5] = [0xc85f_7c02, 0xf900_003f, 0xc804_7c02, 0x35ff_ffa4, SVC];
/// Counts at X0 for ever: ldr x2, [x0]; add x2, x2, #1; str x2, [x0]; b back
const COUNT: [u32; 4] = [0xf940_0002, 0x9100_0442, 0xf900_0002, 0x17ff_fffd];

fn exposed_machine(options: &Options, words: &[u32]) -> Machine {
    let machine = machine_with(&options.clone().with_other_processes(true), words);
    machine.map(SHARED - PAGE, PAGE, Protection::WRITE).unwrap();
    machine.map_memory(SHARED, PAGE, Protection::WRITE, &Memory::new(PAGE).unwrap(), 0).unwrap();
    machine
}

fn set_word(machine: &Machine, address: u64, word: u64) {
    machine.write(address, &word.to_le_bytes()).unwrap();
}

/// Another thread runs [`COUNT`] at `DATA` meanwhile.
fn while_counting<T>(machine: &Machine, action: impl FnOnce() -> T) -> T {
    load_other(machine, &COUNT);
    let mut counter = start(machine, &[DATA]);
    counter.set_pc(OTHER);
    let interrupter = counter.interrupter();
    std::thread::scope(|scope| {
        scope.spawn(move || assert_eq!(counter.run(), Stop::Interrupted));
        while word_at(machine, DATA) == 0 {
            std::thread::yield_now();
        }
        let result = action();
        interrupter.interrupt();
        result
    })
}

#[test]
fn a_pair_runs_unless_both_it_and_an_access_inside_touch_shared_memory() {
    for options in tiers() {
        for (word, source) in [(SHARED, DATA), (SHARED, SHARED - 8), (DATA, SHARED)] {
            let machine = exposed_machine(&options, &COPY);
            set_word(&machine, source, 9);
            assert_eq!((start(&machine, &[word, source]).run(), word_at(&machine, word)), (DONE, 9));
        }
        let machine = exposed_machine(&options, &CLEAR);
        set_word(&machine, DATA, 9);
        assert_eq!((start(&machine, &[SHARED, DATA]).run(), word_at(&machine, DATA)), (DONE, 0));

        let machine = exposed_machine(&options, &ADD);
        assert_eq!((start(&machine, &[SHARED, 9]).run(), word_at(&machine, SHARED)), (DONE, 9));
    }
}

#[test]
fn such_a_pair_stores_nothing_and_ends_each_run() {
    const WORD: u64 = SHARED + 64;
    for options in tiers() {
        for (words, inside) in [(COPY, SHARED), (COPY, SHARED - 7), (CLEAR, SHARED)] {
            let machine = exposed_machine(&options, &words);
            set_word(&machine, WORD, 5);
            let mut cpu = start(&machine, &[WORD, inside]);
            for _ in 0..2 {
                assert_eq!((cpu.run(), cpu.pc(), word_at(&machine, WORD)), (Stop::Unmonitored(WORD), CODE, 5));
            }
        }
    }
}

#[test]
fn a_pair_that_can_never_run_in_one_go_ends_the_run_too() {
    let machine = exposed_machine(&Options::new(), &COPY);
    let device = Interloper { machine: machine.clone(), action: |_: &Machine| {} };
    machine.map_device(PORT, PAGE, Arc::new(device)).unwrap();
    assert_eq!(start(&machine, &[SHARED, PORT]).run(), Stop::Unmonitored(SHARED));
    machine.unmap(PORT, PAGE).unwrap();
}

#[test]
fn a_guest_may_do_much_before_it_tries_again() {
    #[rustfmt::skip]
    let words = [
        // again: ldxr x2, [x0]; ldr x3, [x1]; stxr w4, x3, [x0]; cbz w4, out
        0xc85f_7c02, 0xf940_0023, 0xc804_7c03, 0x3400_00c4,
        // mov x6, #5000; wait: ldr x5, [x1]; subs x6, x6, #1; b.ne wait; b again; out:
        0xd282_7106, 0xf940_0025, 0xf100_04c6, 0x54ff_ffc1, 0x17ff_fff8, SVC,
    ];
    for options in tiers() {
        let machine = exposed_machine(&options, &words);
        set_word(&machine, DATA, 9);
        assert_eq!((start(&machine, &[SHARED, DATA]).run(), word_at(&machine, SHARED)), (DONE, 9));
    }
}

#[test]
fn the_jump_back_may_lie_within_the_pair() {
    // b load; inside: ldr x3, [x1]; stxr w4, x3, [x0]; cbz w4, out; load: ldxr x2, [x0]; b inside; out:
    let words = [0x1400_0004, 0xf940_0023, 0xc804_7c03, 0x3400_0064, 0xc85f_7c02, 0x17ff_fffc, SVC];
    for options in tiers() {
        let machine = exposed_machine(&options, &words);
        set_word(&machine, DATA, 9);
        assert_eq!((start(&machine, &[SHARED, DATA]).run(), word_at(&machine, SHARED)), (DONE, 9));
    }
}

/// Otherwise they could pass on what another process has done. Each pair adds how far the counter has moved within it.
#[test]
fn the_other_threads_stand_still_during_a_pair_that_succeeds() {
    #[rustfmt::skip]
    let words = [
        // again: ldaxr x2, [x0]; ldr x3, [x1]; mov x6, #200; wait: subs x6, x6, #1; b.ne wait; ldr x5, [x1]
        0xc85f_fc02, 0xf940_0023, 0xd280_1906, 0xf100_04c6, 0x54ff_ffe1, 0xf940_0025,
        // sub x5, x5, x3; add x2, x2, x5; stxr w4, x2, [x0]; cbnz w4, again
        0xcb03_00a5, 0x8b05_0042, 0xc804_7c02, 0x35ff_fee4,
        // ldr x3, [x1]; idle: ldr x5, [x1]; cmp x3, x5; b.eq idle; subs x7, x7, #1; b.ne again
        0xf940_0023, 0xf940_0025, 0xeb05_007f, 0x54ff_ffc0, 0xf100_04e7, 0x54ff_fe21, SVC,
    ];
    for options in tiers() {
        let machine = exposed_machine(&options, &words);
        let mut cpu = start(&machine, &[SHARED, DATA]);
        cpu.x_mut()[7] = 50;
        let stop = while_counting(&machine, || cpu.run());
        assert_eq!((stop, word_at(&machine, SHARED)), (DONE, 0));
    }
}

#[test]
fn a_pair_that_is_given_up_lets_the_other_threads_go_on() {
    // The second load is followed by a loop without accesses: ldxr x2, [x0]; str x0, [x1]; b .
    let words = [&COPY[..4], &[0xc85f_7c02, 0xf900_0020, 0x1400_0000]].concat();
    let machine = exposed_machine(&Options::new().with_compile_after(0), &words);
    load_other(&machine, &ADD);
    let mut spinner = start(&machine, &[SHARED, DATA + 8]);
    let interrupter = spinner.interrupter();
    std::thread::scope(|scope| {
        scope.spawn(move || assert_eq!(spinner.run(), Stop::Interrupted));
        while word_at(&machine, DATA + 8) != SHARED {
            std::thread::yield_now();
        }
        let mut other = start(&machine, &[DATA, 9]);
        other.set_pc(OTHER);
        let stop = other.run();
        interrupter.interrupt();
        assert_eq!((stop, word_at(&machine, DATA)), (DONE, 9));
    });
}
