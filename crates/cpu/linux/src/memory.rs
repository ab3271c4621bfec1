//! Where things lie in a process's address space.
//!
//! ```text
//! | program | ... libraries, loader | heap ...      ... mappings | room to grow, stack | signal return |
//! 64 KiB                       2 GiB  4 GiB                                                          top
//! ```

use std::ops::Range;

use relume_arm::{Backing, Error, Machine, Protection};

use crate::image::{LOW_END, Program};

const PAGE: u64 = Machine::PAGE_SIZE;
const HEAP_START: u64 = 4 << 30;
/// The first stack is as large as its limit says, within these bounds.
const STACK_BYTES: Range<u64> = 256 << 10..4 << 30;
/// Left unmapped below the largest stack.
const STACK_GAP_BYTES: u64 = 1 << 20;

pub struct Memory {
    machine: Machine,
    /// What `brk` manages.
    pub heap: Range<u64>,
    /// That of the first thread. The page above it holds the code that signal handlers return to.
    pub stack: Range<u64>,
    /// The loader's pages.
    loader: Range<u64>,
}

impl Memory {
    /// Maps the stack.
    pub fn new(machine: &Machine, program: &Program, stack_limit: u64) -> Result<Self, Error> {
        let top = machine.address_range().end - PAGE;
        let heap = program.image.pages.end.max(HEAP_START);
        let loader = program.loader.as_ref().map_or(0..0, |loader| loader.pages.clone());
        let mut protection = Protection::READ | Protection::WRITE;
        protection.set(Protection::EXECUTE, program.wants_executable_stack);
        machine.map(top - PAGE, PAGE, protection)?;
        let mut memory = Self { machine: machine.clone(), heap: heap..heap, stack: top - PAGE..top, loader };
        memory.grow_stack(stack_limit)?;
        Ok(memory)
    }

    /// Makes the stack as large as a limit allows, unless the guest has put something in the way.
    pub fn grow_stack(&mut self, limit: u64) -> Result<(), Error> {
        let bottom = self.stack.end - limit.clamp(STACK_BYTES.start, STACK_BYTES.end) / PAGE * PAGE;
        let length = self.stack.start.saturating_sub(bottom);
        if let Some((_, protection)) = self.machine.mapping(self.stack.end - PAGE)
            && length > 0
            && self.is_unmapped(bottom, length)
        {
            self.machine.engine().map(bottom, length, protection, Backing::SparseZeros)?;
            self.stack.start = bottom;
        }
        Ok(())
    }

    pub fn is_unmapped(&self, address: u64, length: u64) -> bool {
        self.machine.find_unmapped(address..address.saturating_add(length), length) == Some(address)
    }

    /// A place for a new mapping, which the code at `caller` asks for. The loader asks for those of the libraries.
    pub fn find_room(&self, length: u64, caller: u64) -> Option<u64> {
        if self.loader.contains(&caller)
            && let Some(low) = self.machine.find_unmapped(0..LOW_END, length)
        {
            return Some(low);
        }
        self.machine.find_unmapped(0..self.stack.end - STACK_BYTES.end - STACK_GAP_BYTES, length)
    }

    /// Whether so many more bytes keep within the limits on all memory and on writable memory.
    pub fn is_within(&self, [address_space, data]: [u64; 2], more: u64, is_data: bool) -> bool {
        let usage = self.machine.engine().space().usage();
        // Linux counts only the part of the stack that has been used.
        let stack = self.stack.end - self.stack.start;
        let fits = |used: u64, limit: u64| used.saturating_sub(stack).saturating_add(more) <= limit;
        fits(usage.mapped, address_space) && (!is_data || fits(usage.writable, data))
    }
}
