//! What the library promises an emulator.

use std::ops::ControlFlow;
use std::os::fd::AsFd;

use relume_arm::{Cpu, Error, FaultKind, Handler, Machine, Options, Protection, Sharing, Stop};

pub const CODE: u64 = 0x10_0000;
pub const DATA: u64 = 0x20_0000;
pub const PAGE: u64 = Machine::PAGE_SIZE;
pub const SVC: u32 = 0xd400_0001;
pub const DONE: Stop = Stop::SupervisorCall(0);

/// Never optimized, optimized at once, and optimized in the background soon.
pub fn tiers() -> [Options; 3] {
    [u32::MAX, 0, 16].map(|laps| Options::new().with_compile_after(laps))
}

pub fn machine_with(options: &Options, words: &[u32]) -> Machine {
    let machine = Machine::new(options).unwrap();
    machine.map(CODE, PAGE, Protection::all()).unwrap();
    machine.map(DATA, PAGE, Protection::READ | Protection::WRITE).unwrap();
    machine.write(CODE, bytemuck::cast_slice(words)).unwrap();
    machine
}

pub fn start(machine: &Machine, arguments: &[u64]) -> Cpu {
    let mut cpu = Cpu::new(machine).unwrap();
    cpu.x_mut()[..arguments.len()].copy_from_slice(arguments);
    cpu.set_pc(CODE);
    cpu
}

pub fn word_at(machine: &Machine, address: u64) -> u64 {
    let mut bytes = [0; 8];
    machine.read(address, &mut bytes).unwrap();
    u64::from_le_bytes(bytes)
}

#[test]
fn callbacks_serve_calls_and_emulate_instructions() {
    struct Kernel(Vec<u32>);
    impl Handler for Kernel {
        fn supervisor_call(&mut self, cpu: &mut Cpu, immediate: u16) -> ControlFlow<()> {
            cpu.x_mut()[0] += u64::from(immediate);
            if immediate == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }

        fn undefined(&mut self, cpu: &mut Cpu, word: u32) -> ControlFlow<()> {
            self.0.push(word);
            cpu.set_pc(cpu.pc() + 4);
            ControlFlow::Continue(())
        }
    }
    const LDADD: u32 = 0xb820_0020;
    for options in tiers() {
        // mrs x0, tpidrro_el0; svc #7; ldadd w0, w0, [x1]; msr tpidr_el0, x0
        let machine = machine_with(&options, &[0xd53b_d060, SVC | 7 << 5, LDADD, 0xd51b_d040, SVC]);
        let mut cpu = start(&machine, &[]);
        let mut kernel = Kernel(Vec::new());
        cpu.set_tpidrro(100);
        assert_eq!((cpu.run_with(&mut kernel), cpu.tpidr(), cpu.pc()), (DONE, 107, CODE + 20));
        assert_eq!(kernel.0, [LDADD]);
        cpu.set_pc(CODE + 8);
        assert!(matches!(cpu.run(), Stop::Undefined { address, word: LDADD, .. } if address == CODE + 8));
    }
}

#[test]
fn no_address_reaches_the_hosts_memory() {
    let mut secret = Box::new(0x5ec2e7u64);
    for options in tiers().into_iter().flat_map(|options| [options.clone(), options.with_exact_faults(false)]) {
        // str x1, [x0, #8]
        let machine = machine_with(&options, &[0xf900_0401, SVC]);
        let host = &raw mut *secret as u64;
        let base = machine.host_address(0, 0).unwrap().as_ptr() as u64;
        let end = machine.address_range().end;
        let mut cpu = start(&machine, &[]);
        for address in [0, DATA + PAGE, end, end + DATA, DATA | 1 << 55, host, host.wrapping_sub(base), u64::MAX - 7] {
            cpu.x_mut()[0] = address.wrapping_sub(8);
            let Stop::Fault(fault) = cpu.run() else { panic!("{address:#x} was written") };
            assert_eq!((fault.kind, cpu.pc()), (FaultKind::Write, CODE));
            assert!(fault.address.is_none_or(|reported| reported << 8 == address << 8));
            assert!(machine.write(address, &[1; 8]).is_err());
        }
    }
    assert_eq!(*secret, 0x5ec2e7);
}

#[test]
fn a_guest_goes_on_after_its_fault_is_mended() {
    for options in tiers() {
        // loop: add x2, x2, #1; str x2, [x0], #8; subs x1, x1, #1; b.ne loop
        let machine = machine_with(&options, &[0x9100_0442, 0xf800_8402, 0xf100_0421, 0x54ff_ffa1, SVC]);
        let mut cpu = start(&machine, &[DATA, 20 * PAGE / 8]);
        let mut faults = 0;
        while let Stop::Fault(fault) = cpu.run() {
            faults += 1;
            assert_eq!(
                (fault.address, cpu.pc(), cpu.x()[2]),
                (Some(DATA + faults * PAGE), CODE + 4, faults * PAGE / 8 + 1)
            );
            machine.map(DATA + faults * PAGE, PAGE, Protection::WRITE).unwrap();
        }
        assert_eq!((faults, word_at(&machine, DATA + 20 * PAGE - 8)), (19, 20 * PAGE / 8));
    }
}

#[test]
fn the_top_byte_of_an_address_is_ignored() {
    for options in tiers().into_iter().flat_map(|options| [options.clone(), options.with_exact_faults(false)]) {
        // loop: ldr x2, [x0]; add x2, x2, #1; str x2, [x0]; add x0, x0, x3; subs x1, x1, #1; b.ne loop; br x4
        let words = [0xf940_0002, 0x9100_0442, 0xf900_0002, 0x8b03_0000, 0xf100_0421, 0x54ff_ff61, 0xd61f_0080, SVC];
        let machine = machine_with(&options, &words);
        let mut cpu = start(&machine, &[DATA, 1000, 0, 1 << 56, 0xa5 << 56 | (CODE + 28)]);
        assert_eq!((cpu.run(), cpu.pc(), word_at(&machine, DATA)), (DONE, CODE + 32, 1000));
    }
}

#[test]
fn a_long_loop_is_optimized_in_the_background_and_other_code_leaves_it_be() {
    const STUB: u64 = CODE + 0x800;
    // loop: add x0, x0, x1; subs x1, x1, #1; b.ne loop
    let words = [0x8b01_0000, 0xf100_0421, 0x54ff_ffc1, SVC];
    let machine = machine_with(&Options::new().with_compile_after(1000), &words);
    machine.write(STUB, &SVC.to_le_bytes()).unwrap();
    let mut cpu = start(&machine, &[]);
    let mut run = |pc| {
        cpu.x_mut()[..2].copy_from_slice(&[0, 1000]);
        cpu.set_pc(pc);
        assert_eq!(cpu.run(), DONE);
        cpu.x()[0]
    };
    let mut rounds_since = 0;
    while rounds_since < 100 {
        assert_eq!(run(CODE), 500_500);
        run(STUB);
        machine.invalidate(STUB, 4);
        rounds_since += machine.statistics().compiled_units;
    }
    assert_eq!(machine.statistics().compiled_units, 1);

    // The unit dies with any of its instructions: sub x0, x0, x1
    machine.write(CODE, &0xcb01_0000_u32.to_le_bytes()).unwrap();
    machine.invalidate(CODE, 4);
    assert_eq!(run(CODE), 500_500u64.wrapping_neg());
}

#[test]
fn targets_that_share_a_place_in_the_table_are_told_apart() {
    const DISTANCE: u64 = 1 << 20;
    // loop: blr x2; blr x3; blr x4; subs x1, x1, #1; b.ne loop
    let machine =
        machine_with(&Options::new(), &[0xd63f_0040, 0xd63f_0060, 0xd63f_0080, 0xf100_0421, 0x54ff_ff81, SVC]);
    let functions = [4, 5, 6].map(|number| number * DISTANCE);
    let define = |function, addend: u32| {
        machine.map(function, PAGE, Protection::all()).unwrap();
        // add x0, x0, #addend; ret
        machine.write(function, bytemuck::bytes_of(&[0x9100_0000 | addend << 10, 0xd65f_03c0])).unwrap();
    };
    let run = || {
        let mut cpu = start(&machine, &[0, 3, functions[0], functions[1], functions[2]]);
        assert_eq!(cpu.run(), DONE);
        cpu.x()[0]
    };
    for (function, addend) in functions.into_iter().zip([1, 10, 100]) {
        define(function, addend);
    }
    assert_eq!(run(), 333);
    define(functions[1], 20);
    assert_eq!(run(), 363);
}

#[test]
fn only_executable_pages_run() {
    let machine = machine_with(&Options::new(), &[SVC]);
    let mut cpu = start(&machine, &[]);
    assert_eq!(cpu.run(), DONE);
    machine.protect(CODE, PAGE, Protection::READ).unwrap();
    for (pc, kind) in [(CODE, FaultKind::Fetch), (u64::MAX - 3, FaultKind::Fetch), (CODE + 2, FaultKind::Misaligned)] {
        cpu.set_pc(pc);
        assert!(matches!(cpu.run(), Stop::Fault(fault) if (fault.kind, fault.address) == (kind, Some(pc))));
    }
}

#[test]
fn bad_requests_are_errors() {
    assert!(matches!(Machine::new(&Options::new().with_address_bits(64)), Err(Error::AddressBits(64))));
    let machine = machine_with(&Options::new().with_address_bits(32), &[]);
    for (address, length) in [(0, PAGE), (DATA + 1, PAGE), (DATA, 0), (1 << 32, PAGE), (DATA, u64::MAX - PAGE + 1)] {
        assert!(matches!(machine.map(address, length, Protection::READ), Err(Error::InvalidRange { .. })));
    }
    assert!(matches!(machine.protect(DATA, 2 * PAGE, Protection::READ), Err(Error::Unmapped(at)) if at == DATA + PAGE));
    assert_eq!(machine.read(DATA + PAGE - 3, &mut [0; 8]).unwrap_err().address, Some(DATA + PAGE));
}

#[test]
fn shared_mappings_mirror_each_other_and_fault_beyond_their_file() {
    let machine = machine_with(&Options::new().with_compile_after(0), &[0xf940_0000, SVC]);
    let file = tempfile::tempfile().unwrap();
    file.set_len(PAGE).unwrap();
    for address in [DATA, 2 * DATA] {
        machine.map_file(address, 2 * PAGE, Protection::WRITE, file.as_fd(), 0, Sharing::Shared).unwrap();
    }
    machine.write(DATA, &[42]).unwrap();
    let mut cpu = start(&machine, &[2 * DATA]);
    assert_eq!((cpu.run(), cpu.x()[0]), (DONE, 42));
    assert!(matches!(start(&machine, &[DATA + PAGE]).run(), Stop::Fault(fault) if fault.is_beyond_file));
}

#[test]
fn another_thread_interrupts_any_endless_loop() {
    const STORE: u32 = 0xf900_0000; // str x0, [x0]
    // b .; a loop through br x1; endless recursion
    for words in [[STORE, 0x1400_0000], [STORE, 0xd61f_0020], [STORE, 0x97ff_ffff]] {
        for options in tiers() {
            let machine = machine_with(&options, &words);
            let mut cpu = start(&machine, &[DATA, CODE]);
            let interrupter = cpu.interrupter();
            let running = std::thread::spawn(move || cpu.run());
            while word_at(&machine, DATA) == 0 {
                std::thread::yield_now();
            }
            interrupter.interrupt();
            assert_eq!(running.join().unwrap(), Stop::Interrupted);
        }
    }
}

#[test]
fn recursion_of_any_depth_fits_a_small_host_stack() {
    const DEPTH: u64 = 2_000_000;
    // bl f; svc; f: cbz x0, out; str x30, [sp, #-16]!; sub x0, x0, #1; bl f; add x0, x0, #2; ldr x30, [sp], #16; out: ret
    let words =
        [0x9400_0002, SVC, 0xb400_00c0, 0xf81f_0ffe, 0xd100_0400, 0x97ff_fffd, 0x9100_0800, 0xf841_07fe, 0xd65f_03c0];
    let machine = machine_with(&Options::new(), &words);
    machine.map(DATA, (16 * DEPTH).next_multiple_of(PAGE), Protection::WRITE).unwrap();
    let mut cpu = start(&machine, &[DEPTH]);
    cpu.set_sp(DATA + 16 * DEPTH);
    let running = std::thread::Builder::new().stack_size(1 << 20).spawn(move || (cpu.run(), cpu.x()[0]));
    assert_eq!(running.unwrap().join().unwrap(), (DONE, 2 * DEPTH));
}

#[test]
fn invalidation_frees_code_and_shows_the_new() {
    let mov = |value: u32| 0xd280_0000 | value << 5;
    let machine = machine_with(&Options::new().with_compile_after(0), &[mov(1), SVC]);
    let mut cpu = start(&machine, &[]);
    assert_eq!((cpu.run(), cpu.x()[0]), (DONE, 1));
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "a page is writable and executable");

    let before = machine.statistics().code_bytes;
    machine.invalidate(CODE + 8, PAGE);
    assert_eq!(machine.statistics().code_bytes, before);
    machine.write(CODE, &mov(2).to_le_bytes()).unwrap();
    machine.invalidate(CODE + 3, 1);
    assert!(machine.statistics().code_bytes < before);
    cpu.set_pc(CODE);
    assert_eq!((cpu.run(), cpu.x()[0]), (DONE, 2));
    machine.invalidate(CODE, PAGE);
    assert_eq!(machine.statistics().code_bytes, 0);
}

#[test]
fn invalidation_reaches_a_running_thread() {
    // str x0, [x0]; b .
    let machine = machine_with(&Options::new().with_compile_after(0), &[0xf900_0000, 0x1400_0000]);
    let mut cpu = start(&machine, &[DATA]);
    let running = std::thread::spawn(move || cpu.run());
    while machine.statistics().compiled_units == 0 || word_at(&machine, DATA) == 0 {
        std::thread::yield_now();
    }
    machine.write(CODE + 4, &SVC.to_le_bytes()).unwrap();
    machine.invalidate(CODE + 4, 4);
    assert_eq!(running.join().unwrap(), DONE);
}

#[test]
fn a_guest_rewrites_its_own_code() {
    for options in tiers() {
        // loop: add x0, x0, #1; add w2, w2, #0x400; str w2, [x1]; ic ivau, x1; isb; subs x3, x3, #1; b.ne loop
        let words = [0x9100_0400, 0x1110_0042, 0xb900_0022, 0xd50b_7521, 0xd503_3fdf, 0xf100_0463, 0x54ff_ff41, SVC];
        let mut cpu = start(&machine_with(&options, &words), &[0, CODE, words[0].into(), 10]);
        assert_eq!((cpu.run(), cpu.x()[0]), (DONE, (1..=10).sum()));
    }
}

#[test]
fn four_threads_count_with_exclusives() {
    const ROUNDS: u64 = 50_000;
    // loop: ldaxp x2, x3, [x0]; add x2, x2, #1; add x3, x3, #2; stlxp w4, x2, x3, [x0]; cbnz w4, loop; subs; b.ne loop
    let words = [0xc87f_8c02, 0x9100_0442, 0x9100_0863, 0xc824_8c02, 0x35ff_ff84, 0xf100_0421, 0x54ff_ff41, SVC];
    for options in tiers() {
        let machine = machine_with(&options, &words);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(start(&machine, &[DATA, ROUNDS]).run(), DONE));
            }
        });
        assert_eq!([DATA, DATA + 8].map(|address| word_at(&machine, address)), [4 * ROUNDS, 8 * ROUNDS]);
    }
}

/// Each thread stores a round's number with release and then loads the other's with acquire. Both cannot be late.
#[test]
fn a_release_is_ordered_before_a_later_acquire() {
    const ROUNDS: u64 = 200_000;
    // loop: add x4, x4, #1; stlr x4, [x0]; ldar x5, [x1]; str w5, [x2], #4; cmp x4, x3; b.ne loop
    let machine = machine_with(
        &Options::new(),
        &[0x9100_0484, 0xc89f_fc04, 0xc8df_fc25, 0xb800_4445, 0xeb03_009f, 0x54ff_ff61, SVC],
    );
    machine.map(2 * DATA, 2 * DATA, Protection::WRITE).unwrap();
    let run = |own: u64, other: u64, log: u64| {
        assert_eq!(start(&machine, &[own, other, log, ROUNDS]).run(), DONE);
        let mut seen = vec![0u32; ROUNDS as usize];
        machine.read(log, bytemuck::cast_slice_mut(&mut seen)).unwrap();
        seen
    };
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(|| run(DATA + 128, DATA, 3 * DATA));
        (run(DATA, DATA + 128, 2 * DATA), other.join().unwrap())
    });
    // The other thread's next round came after this load, so it must have seen this round's store.
    assert!((1..).zip(first).all(|(round, seen)| second.get(seen as usize).is_none_or(|&reply| reply >= round)));
}
