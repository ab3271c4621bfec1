//! A JIT for Arm user code, as a Cortex-A57 runs it: AArch64, and AArch32 with Thumb.
//!
//! It needs the feature `aarch64` and an x86-64 Linux host.
//!
//! ```
//! use relume::aarch64::{Cpu, Machine, Options, Protection, Stop};
//!
//! let machine = Machine::new(&Options::new())?;
//! machine.map(0x10000, Machine::PAGE_SIZE, Protection::WRITE | Protection::EXECUTE)?;
//! // mul x0, x0, x1; svc #0
//! machine.write(0x10000, &[0x9b01_7c00_u32, 0xd400_0001].map(u32::to_le_bytes).concat())?;
//!
//! let mut cpu = Cpu::new(&machine)?;
//! cpu.x_mut()[..2].copy_from_slice(&[6, 7]);
//! cpu.set_pc(0x10000);
//! assert_eq!(cpu.run(), Stop::SupervisorCall(0));
//! assert_eq!(cpu.x()[0], 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - A [`Machine`] is an address space with its translated code.
//! - A [`Cpu`] is a guest thread in it. Each runs on whichever host thread calls [`Cpu::run`].
//! - A [`Stop`] says why it came back. A [`Handler`] serves `SVC` and undefined instructions, and an [`Interrupter`]
//!   stops it from outside.
//! - A [`Device`] serves a range of addresses, a [`Memory`] can be mapped many times, and [`Hooks`] add a budget and more
//!   callbacks. [`Options::with_cache`] keeps compiled code on disk.
//! - Whatever the guest does, it touches only its own memory. A bad access is a [`Fault`].

pub use relume_arm::{
    Cpu, Device, Encoding, Error, Fault, FaultKind, Handler, Hint, Hooks, Interrupter, Machine, Memory, Options,
    Protection, Sharing, Statistics, Stop, SystemRegister, disassemble,
};
