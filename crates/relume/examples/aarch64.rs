//! An emulator's CPU: four guest threads count in shared memory, and report through a supervisor call.
//!
//!     cargo run --release -p relume --features aarch64 --example aarch64

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::ops::ControlFlow;

    use relume::aarch64::{Cpu, Handler, Machine, Options, Protection};

    const CODE: u64 = 0x800_0000;
    const COUNTER: u64 = 0x900_0000;
    const ROUNDS: u64 = 1_000_000;
    const REPORT: u16 = 1;
    const PROGRAM: [u32; 8] = [
        0xc85f_fc02, // again: ldaxr x2, [x0]
        0x9100_0442, //        add   x2, x2, #1
        0xc803_fc02, //        stlxr w3, x2, [x0]
        0x35ff_ffa3, //        cbnz  w3, again
        0xf100_0421, //        subs  x1, x1, #1
        0x54ff_ff61, //        b.ne  again
        0xd400_0021, //        svc   #1
        0xd400_0001, //        svc   #0
    ];

    struct Kernel;

    impl Handler for Kernel {
        fn supervisor_call(&mut self, cpu: &mut Cpu, immediate: u16) -> ControlFlow<()> {
            if immediate != REPORT {
                return ControlFlow::Break(());
            }
            println!("thread {} finished at {}", cpu.tpidrro(), cpu.x()[2]);
            ControlFlow::Continue(())
        }
    }

    let machine = Machine::new(&Options::new())?;
    machine.map(COUNTER, Machine::PAGE_SIZE, Protection::READ | Protection::WRITE)?;
    machine.map(CODE, Machine::PAGE_SIZE, Protection::WRITE)?;
    machine.write(CODE, &PROGRAM.map(u32::to_le_bytes).concat())?;
    machine.protect(CODE, Machine::PAGE_SIZE, Protection::EXECUTE)?;

    let mut threads = Vec::new();
    for number in 0..4 {
        let mut cpu = Cpu::new(&machine)?;
        cpu.x_mut()[..2].copy_from_slice(&[COUNTER, ROUNDS]);
        cpu.set_tpidrro(number);
        cpu.set_pc(CODE);
        threads.push(std::thread::spawn(move || cpu.run_with(&mut Kernel)));
    }
    for thread in threads {
        println!("stopped by {}", thread.join().expect("the handler does not panic"));
    }

    let mut count = [0; 8];
    machine.read(COUNTER, &mut count)?;
    println!("the count is {}", u64::from_le_bytes(count));
    Ok(())
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn main() {
    eprintln!("the JIT runs only on x86-64 Linux");
}
