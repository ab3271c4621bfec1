//! Finds the exclusive loads and stores that need the [monitor](crate::monitor).

use std::collections::VecDeque;

use relume_ir::{Block, Builder, Form, Function, Module, Symbol, Type};

use super::{Branch, Fetched, InstructionSet, MemoryUse, Recorder, Style};
use crate::memory::AddressSpace;

/// On all paths together. Arm promises progress only where the store lies within 32 instructions of the load.
const MAX_SEARCHED_INSTRUCTIONS: usize = 64;

/// An instruction that the search has come to.
#[derive(Clone, Copy, PartialEq)]
struct Visit {
    pc: u64,
    /// Whether the way there has passed an access.
    has_accessed: bool,
}

/// Whether code of a style would be wrong for the exclusive load before `next`. It is where other threads run, there
/// is no monitor, and the function goes on to another access and then to an exclusive store.
pub fn lacks_monitor(set: &dyn InstructionSet, space: &AddressSpace, style: Style, next: u64) -> bool {
    if style.is_alone || style.has_monitor {
        return false;
    }
    let mut module = Module::default();
    let mut function = Function::new(Symbol::NONE, Type::VOID, Form::Free);
    let ir = &mut Builder::new(&mut module, &mut function, Block::ENTRY);
    let mut recorder = Recorder::new(Style::default());

    let mut pending = VecDeque::from([Visit { pc: next, has_accessed: false }]);
    let mut visited = Vec::new();
    while let Some(visit) = pending.pop_front()
        && visited.len() < MAX_SEARCHED_INSTRUCTIONS
    {
        if visited.contains(&visit) {
            continue;
        }
        visited.push(visit);
        let Ok(fetched) = Fetched::at(set, space, visit.pc) else { continue };
        let Ok(lifted) = recorder.lift(set, ir, visit.pc, fetched.bytes()) else { continue };
        let has_accessed = match recorder.memory_use() {
            MemoryUse::ExclusiveStore if visit.has_accessed => return true,
            MemoryUse::ExclusiveStore | MemoryUse::ExclusiveLoad | MemoryUse::ClearExclusive => continue,
            MemoryUse::Plain => true,
            MemoryUse::None => visit.has_accessed,
        };
        let at = |pc| Visit { pc, has_accessed };
        match lifted.branch {
            None => pending.push_back(at(lifted.next)),
            Some(Branch::Goto(target)) => pending.push_back(at(target)),
            Some(Branch::If(_, target)) => pending.extend([at(lifted.next), at(target)]),
            Some(Branch::Call(_) | Branch::CallIndirect(_)) => {
                pending.push_back(Visit { pc: lifted.next, has_accessed: true });
            }
            Some(Branch::Jump(_) | Branch::Return(_)) => {}
        }
    }
    false
}
