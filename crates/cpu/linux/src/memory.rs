//! Where things lie in a process's address space.
//!
//! ```text
//! | program | ... libraries, loader | heap ...      ... mappings | room to grow, stack | signal return |
//! 64 KiB                       2 GiB  4 GiB                                                          top
//! ```
//!
//! A 32-bit process has its heap right behind the program, and its top just below 4 GiB.

use std::ops::Range;

use relume_arm::{Backing, Error, Machine, Protection};

use crate::image::{LOW_END, Program};

const PAGE: u64 = Machine::PAGE_SIZE;
const HEAP_START: u64 = 4 << 30;
/// The first stack is as large as its limit says, within these bounds. The largest is a sixteenth of a 32-bit space.
const MIN_STACK_BYTES: u64 = 256 << 10;
const MAX_STACK_BYTES: u64 = 4 << 30;
const AARCH32_TOP: u64 = 0xff00_0000;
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
        let top = if machine.is_aarch32() { AARCH32_TOP } else { machine.address_range().end - PAGE };
        let heap = program.image.pages.end.max(if machine.is_aarch32() { 0 } else { HEAP_START });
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
        let bottom = self.stack.end - limit.clamp(MIN_STACK_BYTES, self.max_stack_bytes()) / PAGE * PAGE;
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

    fn max_stack_bytes(&self) -> u64 {
        if self.machine.is_aarch32() { MAX_STACK_BYTES / 16 } else { MAX_STACK_BYTES }
    }

    /// Where the addresses that the program can use end.
    pub fn end(&self) -> u64 {
        self.stack.end + PAGE
    }

    pub fn is_unmapped(&self, address: u64, length: u64) -> bool {
        self.machine.find_unmapped(address..address.saturating_add(length).min(self.end()), length) == Some(address)
    }

    /// A place for a new mapping, which the code at `caller` asks for. The loader asks for those of the libraries.
    pub fn find_room(&self, length: u64, caller: u64) -> Option<u64> {
        if self.loader.contains(&caller)
            && let Some(low) = self.machine.find_unmapped(0..LOW_END, length)
        {
            return Some(low);
        }
        self.machine.find_unmapped(0..self.stack.end - self.max_stack_bytes() - STACK_GAP_BYTES, length)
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
