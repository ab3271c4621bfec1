//! Runs an instruction that accesses a device.
//!
//! The instruction is compiled alone, as a *step*, and runs twice. The first time every address is out of bounds, so
//! it stops at once and tells its base. Then its loads are served into a buffer, it runs with that buffer in place of
//! the guest's memory, and its stores are served from there. So callbacks never run on top of generated code.

use std::ops::ControlFlow::{Break, Continue};

use super::{Dispatcher, Outcome, Progress};
use crate::code::{Access, Entry, Location, Stub};
use crate::context::Exit;
use crate::fault::Fault;
use crate::memory::Window;
use crate::x64::RAX;

impl Dispatcher {
    /// The fault stands if the instruction is one that no device can serve.
    pub(super) fn serve_device(&mut self, fault: Fault) -> Progress {
        let location = Location { is_step: true, ..self.location() };
        let served = match self.engine.step(self.thread.generation(), location) {
            // The thread's generation is over, and the instruction will fault again in the next.
            Ok(None) => Ok(()),
            Ok(Some((_, accesses))) if accesses.is_empty() => Err(fault),
            Ok(Some((entry, accesses))) => match self.find_base(entry) {
                Some(base) => self.run_step(entry, base, &accesses),
                None => Err(fault),
            },
            Err(fault) => Err(fault),
        };
        match served {
            Ok(()) => Continue(None),
            Err(fault) => Break(Outcome::Fault(fault)),
        }
    }

    fn enter_step(&mut self, entry: Entry, window: Window) -> Exit {
        assert!(self.thread.generation().address_of(entry).is_some(), "no other code may run in this window");
        let exit = self.thread.enter(&self.engine, window, Some(entry), self.pc);
        self.thread.store_pinned();
        exit
    }

    /// The base of the step's accesses, unless that is misaligned.
    fn find_base(&mut self, entry: Entry) -> Option<u64> {
        let exit = self.enter_step(entry, Window { bound: 0, ..self.engine.space().window() });
        assert!(exit == Exit::Stub, "a step checks its base first");
        match self.thread.generation().edit().stub_before(self.thread.stub()) {
            (_, Stub::Refusal { kind, base, .. }) if kind != crate::FaultKind::Misaligned => {
                Some(self.thread.host_register(base))
            }
            _ => None,
        }
    }

    /// A fault leaves the registers as they were.
    fn run_step(&mut self, entry: Entry, base: u64, accesses: &[Access]) -> Result<(), Fault> {
        let pc = self.pc;
        let state = self.state().clone();
        let served = self.run_on_buffer(entry, base, accesses);
        if served.is_err() {
            self.pc = pc;
            *self.state_mut() = state;
        }
        served
    }

    fn run_on_buffer(&mut self, entry: Entry, base: u64, accesses: &[Access]) -> Result<(), Fault> {
        let lowest = accesses.iter().map(|access| access.offset).min().unwrap_or(0);
        let place = |access: &Access| {
            let start = access.offset.abs_diff(lowest) as usize;
            start..start + usize::from(access.bytes)
        };
        let address = |offset: i16| base.wrapping_add_signed(offset.into());
        let mut buffer = vec![0; accesses.iter().map(|access| place(access).end).max().unwrap_or(0)];
        for load in accesses.iter().filter(|access| !access.is_store) {
            self.engine.space().read_with_hooks(address(load.offset), &mut buffer[place(load)])?;
        }
        // The window is placed so that the lowest address of the accesses is the start of the buffer.
        let shifted = buffer.as_mut_ptr().expose_provenance().wrapping_sub(address(lowest) as usize);
        let exit = self.enter_step(entry, Window { base: shifted, bound: u64::MAX, reservation: 0..0 });
        assert!(exit == Exit::Miss, "a step ends in the dispatcher");
        self.pc = self.thread.host_register(RAX);
        for store in accesses.iter().filter(|access| access.is_store) {
            self.engine.space().write_with_hooks(address(store.offset), &buffer[place(store)])?;
        }
        Ok(())
    }
}
