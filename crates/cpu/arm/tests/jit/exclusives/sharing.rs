//! The same where the write comes from another machine, or from the host's view of a `Memory`.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use relume_arm::{Machine, Memory, Options, Protection, Sharing};

use super::{ADD, CHURN, FAILED, POP, STORE, STORED, assert_stack_stays_whole, pop_during};
use crate::hooks::aarch32_with;
use crate::interface::{DATA, DONE, PAGE, machine_with, start, tiers};

/// Where other machines map what the first has at `DATA`.
const FAR: u64 = DATA + 64 * PAGE;

fn machine_on(memory: &Memory, address: u64, options: &Options, words: &[u32]) -> Machine {
    let machine = machine_with(options, words);
    machine.map_memory(address, memory.size(), Protection::WRITE, memory, 0).unwrap();
    machine
}

fn run_each(machine: &Machine, address: u64, numbers: &[i64]) {
    for &number in numbers {
        assert_eq!(start(machine, &[address, number as u64]).run(), DONE);
    }
}

/// The other machine runs during the pop, with an address in X0 and each of some numbers in X1.
fn disturbed_by(machine: &Machine, other: &Machine, address: u64, numbers: &'static [i64]) -> (u64, u64) {
    let other = other.clone();
    pop_during(machine, move |_| run_each(&other, address, numbers))
}

#[test]
fn it_fails_after_a_store_of_another_machines() {
    // str r1, [r0]; svc #0
    let store_in_a32 = [0xe580_1000, 0xef00_0000];
    for options in tiers() {
        let memory = Memory::new(2 * PAGE).unwrap();
        let machine = machine_on(&memory, DATA, &options, &POP);
        let adder = machine_on(&memory, FAR, &options, &ADD);
        let storer = machine_on(&memory, FAR, &options, &STORE);
        let narrow_storer = aarch32_with(&options, &store_in_a32);
        narrow_storer.map_memory(FAR, PAGE, Protection::WRITE, &memory, 0).unwrap();
        // Its code is from before there was a monitor.
        run_each(&storer, FAR, &[0]);

        assert_eq!(disturbed_by(&machine, &adder, FAR, &[1, -1]), FAILED);
        assert_eq!(disturbed_by(&machine, &storer, FAR, &[6, 5]), FAILED);
        assert_eq!(disturbed_by(&machine, &narrow_storer, FAR, &[6, 5]), FAILED);
        assert_eq!(disturbed_by(&machine, &storer, FAR + PAGE, &[6, 5]), STORED);
        // There it has memory of its own.
        assert_eq!(disturbed_by(&machine, &storer, DATA, &[6, 5]), STORED);
        assert_eq!(pop_during(&machine, move |_| storer.write(FAR, &[5]).unwrap()), FAILED);
    }
}

#[test]
fn machines_that_share_some_memory_keep_the_rest_apart() {
    let memory = Memory::new(PAGE).unwrap();
    let machine = machine_on(&memory, FAR, &Options::new(), &POP);
    let other = machine_on(&memory, FAR, &Options::new(), &STORE);
    assert_eq!(disturbed_by(&machine, &other, DATA, &[6, 5]), STORED);
}

#[test]
fn it_fails_after_a_write_through_the_hosts_view() {
    let memory = Arc::new(Memory::new(3 * PAGE).unwrap());
    let machine = machine_with(&Options::new(), &POP);
    machine.map_memory(DATA, PAGE, Protection::WRITE, &memory, 2 * PAGE).unwrap();
    let rewritten = |offset: u64, length: u64| {
        let memory = memory.clone();
        pop_during(&machine, move |_| {
            let mut bytes = vec![0; length as usize];
            memory.read(offset, &mut bytes).unwrap();
            memory.write(offset, &bytes).unwrap();
        })
    };
    assert_eq!(rewritten(2 * PAGE + 7, 1), FAILED);
    assert_eq!(rewritten(100, 2 * PAGE - 99), FAILED);
    assert_eq!(rewritten(100, 2 * PAGE - 100), STORED);
    assert_eq!(rewritten(2 * PAGE + 4, 0), STORED);
}

#[test]
fn a_machine_may_come_and_go_within_the_pair() {
    let memory = Arc::new(Memory::new(PAGE).unwrap());
    let machine = machine_on(&memory, DATA, &Options::new(), &POP);
    let visit = move |_: &Machine| run_each(&machine_on(&memory, FAR, &Options::new(), &STORE), FAR, &[6, 5]);
    assert_eq!(pop_during(&machine, visit), FAILED);
    assert_eq!(pop_during(&machine, |_| ()), STORED);
}

#[test]
fn a_file_joins_two_groups_and_outlasts_the_machine_that_first_mapped_it() {
    let options = Options::new();
    let file = tempfile::tempfile().unwrap();
    file.set_len(PAGE).unwrap();
    let map_file = |machine: &Machine, address| {
        machine.map_file(address, PAGE, Protection::WRITE, file.as_fd(), 0, Sharing::Shared).unwrap();
    };
    let [left, right] = [(); 2].map(|()| Memory::new(PAGE).unwrap());
    let first = machine_on(&left, FAR, &options, &STORE);
    let machine = machine_on(&left, FAR, &options, &POP);
    map_file(&first, DATA);
    map_file(&machine, DATA);
    drop(first);
    assert_eq!(pop_during(&machine, |_| ()), STORED);

    // Theirs is the larger group, so the monitor that is in use retires.
    let others = [(); 3].map(|()| machine_on(&right, DATA, &options, &STORE));
    for other in &others {
        map_file(other, FAR);
    }
    // The first try has the slot watched again.
    assert_eq!(disturbed_by(&machine, &others[0], FAR, &[6, 5]), FAILED);
    for other in &others {
        assert_eq!(disturbed_by(&machine, other, FAR, &[6, 5]), FAILED);
        assert_eq!(disturbed_by(&machine, other, DATA, &[6, 5]), STORED);
    }
}

#[test]
fn a_machine_that_shares_nothing_keeps_its_code() {
    let [memory, unrelated] = [(); 2].map(|()| Memory::new(PAGE).unwrap());
    let bystander = machine_on(&unrelated, DATA, &Options::new(), &STORE);
    run_each(&bystander, DATA, &[1]);
    assert_eq!(pop_during(&machine_on(&memory, DATA, &Options::new(), &POP), |_| ()), STORED);
    run_each(&bystander, DATA, &[2]);
    assert_eq!(bystander.statistics().lifted_instructions, STORE.len() as u64);
}

#[test]
fn four_machines_share_a_lock_free_stack() {
    for options in tiers() {
        let memory = Memory::new(PAGE).unwrap();
        let new_machine = || machine_on(&memory, DATA, &options, &CHURN);
        assert_stack_stays_whole(&new_machine(), new_machine);
    }
}

/// Whether something gives true in a child process, which is ended if it hangs.
#[allow(unsafe_code)]
fn holds_in_child(check: impl FnOnce() -> bool) -> bool {
    const HANG_SECONDS: u32 = 60;
    // SAFETY: the child makes its own machine, and never returns to the test's harness.
    unsafe {
        let child = libc::fork();
        assert!(child >= 0);
        if child == 0 {
            libc::alarm(HANG_SECONDS);
            let holds = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)).unwrap_or(false);
            libc::_exit(if holds { 0 } else { 1 });
        }
        let mut status = 0;
        libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

#[test]
fn the_child_of_a_fork_does_not_wait_for_its_parents_threads() {
    let memory = Arc::new(Memory::new(2 * PAGE).unwrap());
    let parents = machine_on(&memory, DATA, &Options::new(), &POP);
    assert_eq!(pop_during(&parents, |_| ()), STORED);
    let in_child = || {
        let machine = machine_on(&memory, DATA, &Options::new(), &POP);
        let memory = memory.clone();
        pop_during(&machine, |_| ()) == STORED
            && pop_during(&machine, move |_| memory.write(0, &[5]).unwrap()) == FAILED
    };

    let is_over = AtomicBool::new(false);
    let children_have_run = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                memory.write(PAGE, &[0; PAGE as usize]).unwrap();
            }
        });
        let children_have_run = (0..8).all(|_| holds_in_child(in_child));
        is_over.store(true, Relaxed);
        children_have_run
    });
    assert!(children_have_run);
}
