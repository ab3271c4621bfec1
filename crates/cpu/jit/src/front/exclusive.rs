//! Tells the two kinds of exclusive pairs apart.
//!
//! In a *tight* pair nothing is accessed between the load and the store, as in the atomics that compilers make. A
//! compare-and-swap against what the load read is exact there: the load might as well have come just before the store.
//! Any other pair is *loose*. The pop of a lock-free stack reads the next node in between, and must fail if the top has
//! gone and come back. That takes the [monitor](crate::memory::monitor).
//!
//! The kind depends on the path that was taken, so it travels in the program counter. That has a *mark* from an
//! exclusive load up to the next access, call, return, indirect branch or trap, and code with the mark is translated
//! apart from code without it. A store with the mark is tight.

use std::collections::VecDeque;

use relume_ir::{Block, Builder, Form, Function, Module, Symbol, Type};

use super::{Branch, Fetched, InstructionSet, Lifted, MemoryUse, Recorder, Style};
use crate::bits::{UNTAGGED_BITS, untagged};
use crate::memory::AddressSpace;

/// A tag, which no instruction set decodes by. A [`Site`](crate::fault::Site) keeps only its low six bits.
const MARK: u64 = 0x2b << UNTAGGED_BITS;

/// On all paths together. Arm promises progress only where the store lies within 32 instructions of the load.
const MAX_SEARCHED_INSTRUCTIONS: usize = 64;

pub fn is_marked(pc: u64) -> bool {
    pc ^ untagged(pc) == MARK
}

/// The program counter as the instruction set knows it.
pub fn unmarked(pc: u64) -> u64 {
    if is_marked(pc) { untagged(pc) } else { pc }
}

/// Marks the places where the instruction at `pc` goes on, if a tight pair can run on there.
pub(super) fn pass_mark_on(pc: u64, memory_use: MemoryUse, lifted: Lifted) -> Lifted {
    let is_tight = memory_use == MemoryUse::ExclusiveLoad || (memory_use == MemoryUse::None && is_marked(pc));
    if !is_tight {
        return lifted;
    }
    let mark = |pc| untagged(pc) ^ MARK;
    let branch = match lifted.branch {
        None => None,
        Some(Branch::Goto(target)) => Some(Branch::Goto(mark(target))),
        Some(Branch::If(condition, target)) => Some(Branch::If(condition, mark(target))),
        Some(_) => return lifted,
    };
    Lifted { next: mark(lifted.next), branch }
}

/// Whether the exclusive load before `next` is likely to start a loose pair, in code of a style that has no monitor.
///
/// It lets the monitor come in before the pair first runs. One that is not found here fails once, and brings it in then.
pub fn lacks_monitor(set: &dyn InstructionSet, space: &AddressSpace, style: Style, next: u64) -> bool {
    if style.is_alone || style.has_monitor {
        return false;
    }
    let mut module = Module::default();
    let mut function = Function::new(Symbol::NONE, Type::VOID, Form::Free);
    let ir = &mut Builder::new(&mut module, &mut function, Block::ENTRY);
    let mut recorder = Recorder::new(Style::default());

    let mut pending = VecDeque::from([next]);
    let mut visited = Vec::new();
    while let Some(pc) = pending.pop_front()
        && visited.len() < MAX_SEARCHED_INSTRUCTIONS
    {
        if visited.contains(&pc) {
            continue;
        }
        visited.push(pc);
        let Ok(fetched) = Fetched::at(set, space, pc) else { continue };
        let Ok(lifted) = recorder.lift(set, ir, pc, fetched.bytes()) else { continue };
        match recorder.memory_use() {
            MemoryUse::ExclusiveStore if !is_marked(pc) => return true,
            MemoryUse::ExclusiveStore | MemoryUse::ExclusiveLoad | MemoryUse::ClearExclusive => continue,
            MemoryUse::Plain | MemoryUse::None => {}
        }
        match lifted.branch {
            None | Some(Branch::Call(_) | Branch::CallIndirect(_)) => pending.push_back(lifted.next),
            Some(Branch::Goto(target)) => pending.push_back(target),
            Some(Branch::If(_, target)) => pending.extend([lifted.next, target]),
            Some(Branch::Jump(_) | Branch::Return(_)) => {}
        }
    }
    false
}
