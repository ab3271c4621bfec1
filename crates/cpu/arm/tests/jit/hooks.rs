//! What an emulator sees of memory, time and system registers.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use relume_arm::SystemRegister;
use relume_arm::{Cpu, Device, Error, FaultKind, Handler, Hint, Hooks, Machine, Memory, Options, Protection, Stop};

use crate::interface::{CODE, DATA, DONE, PAGE, SVC, machine_with, start, tiers, word_at};

const PORTS: u64 = DATA + PAGE;
const SVC_IN_A32: u32 = 0xef00_0000;

/// Each byte reads as the low byte of its address.
#[derive(Default)]
struct Log(Mutex<Vec<(u64, Option<Vec<u8>>)>>);

impl Device for Log {
    fn read(&self, address: u64, bytes: &mut [u8]) {
        self.0.lock().unwrap().push((address - PORTS, None));
        bytes.iter_mut().zip(address..).for_each(|(byte, address)| *byte = address as u8);
    }

    fn write(&self, address: u64, bytes: &[u8]) {
        self.0.lock().unwrap().push((address - PORTS, Some(bytes.to_vec())));
    }
}

fn attach(machine: &Machine) -> Arc<Log> {
    let log = Arc::new(Log::default());
    machine.map_device(PORTS, PAGE, log.clone()).unwrap();
    log
}

pub fn aarch32_with(options: &Options, words: &[u32]) -> Machine {
    let machine = Machine::aarch32(options).unwrap();
    machine.map(CODE, PAGE, Protection::all()).unwrap();
    machine.write(CODE, bytemuck::cast_slice(words)).unwrap();
    machine
}

fn fault_of(stop: Stop) -> (FaultKind, Option<u64>) {
    let Stop::Fault(fault) = stop else { panic!("{stop}") };
    (fault.kind, fault.address)
}

#[test]
fn a_device_serves_each_access_once() {
    // ldr w2, [x0, #8]!; strh w2, [x0, #2]; ldr q0, [x0]; str q0, [x0, #16]; subs x1, x1, #1; b.ne back
    let code = [0xb840_8c02, 0x7900_0402, 0x3dc0_0000, 0x3d80_0400, 0xf100_0421, 0x54ff_ff61, SVC];
    for options in tiers() {
        let machine = machine_with(&options, &code);
        let log = attach(&machine);
        let mut cpu = start(&machine, &[PORTS, 400]);
        assert_eq!((cpu.run(), cpu.x()[0], cpu.x()[2]), (DONE, PORTS + 3200, 0x8382_8180));
        let lap = |base: u64| {
            let bytes = |count| Some((base..base + count).map(|address| address as u8).collect());
            [(base, None), (base + 2, bytes(2)), (base, None), (base + 16, bytes(16))]
        };
        assert_eq!(*log.0.lock().unwrap(), (1..=400).flat_map(|count| lap(8 * count)).collect::<Vec<_>>());
        assert_eq!(word_at(&machine, PORTS + 8), 0x0f0e_0d0c_0b0a_0908);
    }
}

#[test]
fn an_access_may_straddle_a_device_and_what_lies_beside_it() {
    for options in tiers() {
        // stp x1, x2, [x0], #16
        let machine = machine_with(&options, &[0xa881_0801, SVC]);
        let log = attach(&machine);
        let mut cpu = start(&machine, &[PORTS - 8, 5, 6]);
        assert_eq!((cpu.run(), word_at(&machine, PORTS - 8)), (DONE, 5));
        assert_eq!(*log.0.lock().unwrap(), [(0, Some(6u64.to_le_bytes().to_vec()))]);

        let mut cpu = start(&machine, &[PORTS + PAGE - 8]);
        assert_eq!(fault_of(cpu.run()), (FaultKind::Write, Some(PORTS + PAGE)));
        assert_eq!((cpu.pc(), cpu.x()[0]), (CODE, PORTS + PAGE - 8));
    }
}

#[test]
fn a_device_takes_ordered_accesses_and_refuses_the_rest() {
    // stlr w1, [x0]; ldaxr x2, [x0]; stlxr w3, x2, [x0]
    let machine = machine_with(&Options::new(), &[0x889f_fc01, 0xc85f_fc02, 0xc803_fc02, SVC]);
    let log = attach(&machine);
    let mut cpu = start(&machine, &[PORTS, 9]);
    assert_eq!((fault_of(cpu.run()), cpu.pc()), ((FaultKind::Write, Some(PORTS)), CODE + 8));
    assert_eq!(*log.0.lock().unwrap(), [(0, Some(vec![9, 0, 0, 0])), (0, None)]);
    cpu.set_pc(PORTS);
    assert_eq!(fault_of(cpu.run()), (FaultKind::Fetch, Some(PORTS)));
    assert!(machine.protect(PORTS, PAGE, Protection::READ).is_err());
    machine.unmap(PORTS, PAGE).unwrap();
    assert_eq!(Arc::strong_count(&log), 1);

    let inexact = machine_with(&Options::new().with_exact_faults(false), &[]);
    assert!(matches!(inexact.map_device(PORTS, PAGE, log), Err(Error::InexactFaults)));
}

#[test]
fn a_conditional_load_of_r15_comes_from_a_device() {
    for options in tiers() {
        // cmp r0, r0; ldmeq r0!, {r1, pc}
        let machine = aarch32_with(&options, &[0xe150_0000, 0x08b0_8002]);
        attach(&machine);
        let mut cpu = start(&machine, &[PORTS]);
        assert_eq!(fault_of(cpu.run()), (FaultKind::Fetch, Some(0x0706_0504)));
        assert_eq!(cpu.x()[..2], [PORTS + 8, 0x0302_0100]);
    }
}

#[test]
fn written_pages_are_told_once_and_the_hosts_view_is_not_tracked() {
    // str x1, [x0]; add x0, x0, x2; subs x1, x1, #1; b.ne back
    let code = [0xf900_0001, 0x8b02_0000, 0xf100_0421, 0x54ff_ffa1, SVC];
    let page = |number: u64| DATA + number * PAGE;
    for options in tiers() {
        let machine = machine_with(&options, &code);
        let memory = Memory::new(8 * PAGE).unwrap();
        machine.map_memory(DATA, 8 * PAGE, Protection::WRITE, &memory, 0).unwrap();
        machine.track_writes(DATA, 7 * PAGE).unwrap();
        let written = || machine.take_written(DATA, 8 * PAGE).unwrap();
        memory.write(0, &[7]).unwrap();
        assert_eq!((word_at(&machine, DATA), written()), (7, vec![]));
        for _ in 0..2 {
            assert_eq!(start(&machine, &[page(1), 1024, 8]).run(), DONE);
            machine.write(page(7) - 4, &[1; 8]).unwrap();
            assert_eq!(written(), [page(1)..page(3), page(6)..page(7)]);
            assert_eq!(written(), []);
        }
        let mut last = [0; 8];
        memory.read(3 * PAGE - 8, &mut last).unwrap();
        assert_eq!(u64::from_le_bytes(last), 1);

        machine.protect(page(4), PAGE, Protection::READ).unwrap();
        assert_eq!(written().first(), Some(&(page(4)..page(5))));
        assert_eq!(fault_of(start(&machine, &[page(4), 1]).run()), (FaultKind::Write, Some(page(4))));
        machine.untrack_writes(DATA, 4 * PAGE).unwrap();
        assert_eq!((start(&machine, &[page(1), 1]).run(), written()), (DONE, vec![]));
        assert!(machine.map_memory(DATA, 2 * PAGE, Protection::READ, &memory, 7 * PAGE).is_err());
    }
}

#[test]
fn no_write_of_a_running_thread_is_lost() {
    // str x1, [x0]; subs x1, x1, #1; b.ne back
    let machine = machine_with(&Options::new().with_compile_after(16), &[0xf900_0001, 0xf100_0421, 0x54ff_ffc1, SVC]);
    machine.track_writes(DATA, PAGE).unwrap();
    let mut cpu = start(&machine, &[DATA, 3_000_000]);
    let guest = std::thread::spawn(move || cpu.run());
    let mut copy = 0;
    let mut is_last = false;
    while !is_last {
        is_last = guest.is_finished();
        if !machine.take_written(DATA, PAGE).unwrap().is_empty() {
            copy = word_at(&machine, DATA);
        }
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
    assert_eq!((guest.join().unwrap(), copy), (DONE, 1));
}

#[test]
fn invalidating_one_alias_invalidates_all() {
    let mov_x0 = |value: u32| 0xd280_0000 | value << 5;
    let [first, second] = [0x30_0000, 0x40_0000];
    for options in tiers() {
        // str w0, [x1]; ic ivau, x1; isb
        let machine = machine_with(&options, &[0xb900_0020, 0xd50b_7521, 0xd503_3fdf, SVC]);
        let memory = Memory::new(2 * PAGE).unwrap();
        machine.map_memory(DATA, 2 * PAGE, Protection::WRITE, &memory, 0).unwrap();
        machine.map_memory(first, PAGE, Protection::EXECUTE, &memory, PAGE).unwrap();
        machine.map_memory(second, PAGE, Protection::READ, &memory, PAGE).unwrap();
        machine.protect(second, PAGE, Protection::EXECUTE).unwrap();
        memory.write(PAGE + 4, &SVC.to_le_bytes()).unwrap();
        for version in 1..4 {
            assert_eq!(start(&machine, &[mov_x0(version).into(), DATA + PAGE]).run(), DONE);
            for alias in [first, second] {
                let mut cpu = start(&machine, &[]);
                cpu.set_pc(alias);
                assert_eq!((cpu.run(), cpu.x()[0]), (DONE, version.into()));
            }
        }
    }
}

#[test]
fn the_budget_counts_each_instruction_and_ends_any_loop() {
    const ADD: u32 = 0x9100_0400;
    // b back; then adr x30, back, and ret
    let loops: [&[u32]; 2] = [&[ADD, 0x17ff_ffff], &[ADD, 0x10ff_fffe, 0xd65f_03c0]];
    for options in tiers().map(|options| options.with_hooks(Hooks::BUDGET)) {
        for code in loops {
            let mut cpu = start(&machine_with(&options, code), &[]);
            for round in 1..=20 {
                cpu.set_budget(60_000);
                assert_eq!(
                    (cpu.run(), cpu.budget(), cpu.x()[0]),
                    (Stop::Exhausted, 0, round * 60_000 / code.len() as u64)
                );
            }
        }
        // cmp r0, r0; addne r0, r0, #1; ldreq r1, [r2]; ldrne r1, [r2]; svceq #0
        let machine = aarch32_with(&options, &[0xe150_0000, 0x1280_0001, 0x0592_1000, 0x1592_1000, 0x0f00_0000]);
        let mut cpu = start(&machine, &[0, 0, CODE]);
        cpu.set_budget(100);
        assert_eq!((cpu.run(), cpu.budget()), (DONE, 95));
    }
}

#[derive(Default)]
struct Console {
    hints: Vec<Hint>,
    written: Vec<(u8, u64)>,
}

impl Handler for Console {
    fn hint(&mut self, _: &mut Cpu, hint: Hint) -> ControlFlow<()> {
        self.hints.push(hint);
        ControlFlow::Continue(())
    }

    fn timer(&mut self, _: &mut Cpu) -> u64 {
        0x7_0000_0008
    }

    fn timer_frequency(&mut self) -> u64 {
        60
    }

    fn read_system_register(&mut self, _: &mut Cpu, register: SystemRegister) -> Option<u64> {
        let is_main_id = matches!(register, SystemRegister { op0: 3 | 15, op1: 0, crn: 0, crm: 0, op2: 0 });
        if is_main_id { Some(0x411f_d071) } else { None }
    }

    fn write_system_register(&mut self, _: &mut Cpu, register: SystemRegister, value: u64) -> bool {
        self.written.push((register.crn, value));
        true
    }
}

#[test]
fn a_handler_serves_the_timer_hints_and_system_registers() {
    // mrs x0, cntvct_el0; mrs x1, cntfrq_el0; mrs x2, midr_el1; msr vbar_el1, x2; wfe; yield; mrs x3, mpidr_el1
    let a64 = [0xd53b_e040, 0xd53b_e001, 0xd538_0002, 0xd518_c002, 0xd503_205f, 0xd503_203f, 0xd538_00a3];
    // The same through coprocessor 15; cmp r0, r0; wfine; wfieq
    let a32 = [0xec51_0f1e, 0xee1e_2f10, 0xee10_3f10, 0xee0c_3f10, 0xe150_0000, 0x1320_f003, 0x0320_f003, SVC_IN_A32];
    for options in tiers().map(|options| options.with_hooks(Hooks::TIMER | Hooks::HINTS)) {
        let mut console = Console::default();
        let mut cpu = start(&machine_with(&options, &a64), &[]);
        assert!(matches!(cpu.run_with(&mut console), Stop::Undefined { word: 0xd538_00a3, .. }));
        assert_eq!(cpu.x()[..3], [0x7_0000_0008, 60, 0x411f_d071]);
        cpu.set_pc(CODE + 16);
        assert_eq!((cpu.run(), cpu.pc()), (Stop::Hint(Hint::WaitForEvent), CODE + 20));

        let mut cpu = start(&aarch32_with(&options, &a32), &[]);
        assert_eq!((cpu.run_with(&mut console), &cpu.x()[..4]), (DONE, &[8, 7, 60, 0x411f_d071][..]));
        assert_eq!(console.hints, [Hint::WaitForEvent, Hint::Yield, Hint::WaitForInterrupt]);
        assert_eq!(console.written, [(12, 0x411f_d071); 2]);
    }
}

#[test]
fn a_saved_thread_goes_on_in_another_machine() {
    // cmp r0, r1; svc #0; movlo r0, #9
    let code = [0xe150_0001, SVC_IN_A32, 0x33a0_0009, SVC_IN_A32];
    let mut cpu = start(&aarch32_with(&Options::new(), &code), &[1, 2]);
    cpu.set_fpscr(0x63c0_0011);
    assert_eq!(cpu.run(), DONE);
    let saved = cpu.save();
    let mut heir = Cpu::new(&aarch32_with(&Options::new(), &code)).unwrap();
    heir.restore(&saved).unwrap();
    assert_eq!((heir.run(), heir.x()[0], heir.fpscr()), (DONE, 9, 0x63c0_0011));
    assert!(matches!(heir.restore(&saved[1..]), Err(Error::ForeignState)));
    assert!(matches!(start(&machine_with(&Options::new(), &[]), &[]).restore(&saved), Err(Error::ForeignState)));
}
