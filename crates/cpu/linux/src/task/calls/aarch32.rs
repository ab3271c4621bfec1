//! The system calls of a 32-bit program. Each becomes one of AArch64's, or goes to the host.
//!
//! A structure that differs is rewritten in the task's *scratch* pages. They lie above 4 GiB, where the program cannot
//! reach them but the 64-bit calls can.

mod numbers;
mod shape;
mod sockets;
mod special;
mod table;

use relume_arm::{Machine, Protection};
use table::Parameter;

use super::{Arguments, Task};
use crate::host::{Errno, Outcome};
use crate::task::lock;

/// The arguments in R0 to R6.
type Registers = [u32; 7];

const SCRATCH_BYTES: u64 = 64 << 10;
/// The room for one structure. The first six slots are for the arguments.
const SLOT_BYTES: u64 = 512;
/// The slot of a structure that no parameter describes.
const SPARE_SLOT: usize = 6;
/// Control messages take the slots from here on.
const CONTROL_SLOT: usize = 8;
/// Beyond what an access with an offset reaches.
const SCRATCH_START: u64 = (1 << 32) + (1 << 20);

/// Pages that are unmapped with their task.
pub struct Scratch {
    machine: Machine,
    address: u64,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = self.machine.unmap(self.address, SCRATCH_BYTES);
    }
}

impl Task {
    /// The place for a structure, by the index of its argument.
    fn slot(&mut self, index: usize) -> Outcome {
        if self.scratch.is_none() {
            let _memory = lock(&self.process.memory);
            let machine = self.machine().clone();
            let address = machine.find_unmapped(SCRATCH_START..u64::MAX, SCRATCH_BYTES).ok_or(Errno(libc::ENOMEM))?;
            machine.map(address, SCRATCH_BYTES, Protection::READ | Protection::WRITE)?;
            self.scratch = Some(Scratch { machine, address });
        }
        Ok(self.scratch.as_ref().map_or(0, |scratch| scratch.address) + index as u64 * SLOT_BYTES)
    }

    /// The 64-bit copy of a structure. Null stays null.
    fn widened(&mut self, shape: &str, address: u32, index: usize) -> Outcome {
        if address == 0 {
            return Ok(0);
        }
        let mut narrow = vec![0; shape::narrow_size(shape)];
        self.machine().read(address.into(), &mut narrow)?;
        let slot = self.slot(index)?;
        self.machine().write(slot, &shape::widen(shape, &narrow))?;
        Ok(slot)
    }

    /// Copies a 64-bit structure to the program, unless that gave null.
    fn narrow_back(&self, shape: &str, slot: u64, address: u32) -> Outcome<()> {
        if address != 0 {
            let wide: [u8; SLOT_BYTES as usize] = self.read(slot)?;
            self.machine().write(address.into(), &shape::narrow(shape, &wide))?;
        }
        Ok(())
    }

    pub(in crate::task) fn dispatch_aarch32(&mut self, number: u32, registers: Registers) -> Outcome {
        match table::listed(number) {
            Some((wide_number, parameters)) => self.call_as(wide_number, parameters, registers),
            None => self.special(number, registers),
        }
    }

    /// Makes one of AArch64's calls.
    fn call_as(&mut self, number: u32, parameters: &[Parameter], registers: Registers) -> Outcome {
        self.call_with(parameters, registers, |task, arguments| task.dispatch(number, arguments))
    }

    /// Makes a call with the 64-bit form of some arguments, and copies its results back.
    fn call_with(
        &mut self,
        parameters: &[Parameter],
        registers: Registers,
        call: impl FnOnce(&mut Self, Arguments) -> Outcome,
    ) -> Outcome {
        let mut arguments = [0; 6];
        let mut results = Vec::new();
        let mut next = 0;
        for (index, &parameter) in parameters.iter().enumerate() {
            if parameter == Parameter::Pair {
                next += next % 2;
            }
            let register = registers[next];
            arguments[index] = match parameter {
                Parameter::Constant(value) => value as u64,
                Parameter::Signed => register as i32 as u64,
                Parameter::Unsigned => register.into(),
                Parameter::Pair => u64::from(registers[next + 1]) << 32 | u64::from(register),
                Parameter::Out(_) if register == 0 => 0,
                Parameter::Out(_) => self.slot(index)?,
                Parameter::In(shape) | Parameter::Remaining(shape) => self.widened(shape, register, index)?,
            };
            if let Parameter::Out(_) | Parameter::Remaining(_) = parameter {
                results.push((parameter, arguments[index], register));
            }
            next += parameter.registers();
        }
        let outcome = call(self, arguments);
        for (parameter, slot, address) in results {
            match parameter {
                Parameter::Out(shape) if outcome.is_ok() => self.narrow_back(shape, slot, address)?,
                Parameter::Remaining(shape) => _ = self.narrow_back(shape, slot, address),
                _ => {}
            }
        }
        outcome
    }
}
