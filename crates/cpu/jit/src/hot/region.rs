//! Chooses the guest code of a unit, and copies it, so that another thread can compile it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use relume_ir::{Block, Builder, Form, Function, Module, Symbol, Type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::front::{Branch, Fetched, InstructionSet, Recorder, Style};
use crate::memory::AddressSpace;

/// The search for a unit's code ends after so many instructions.
const MAX_UNIT_INSTRUCTIONS: u32 = 1000;

/// How much of what its entry reaches a unit is to hold.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    Everything,
    /// What leads back to the entry, by branches to places of which the function says that they have run.
    Loop(&'a dyn Fn(u64) -> bool),
}

/// Instructions up to a direct branch, or up to just before one that a unit cannot hold. Pieces may overlap.
#[derive(Debug, Default)]
pub struct Piece {
    pub code: Vec<u8>,
    pub instructions: u32,
    /// The program counter of the last one.
    last: u64,
    successors: SmallVec<[u64; 2]>,
}

#[derive(Debug)]
pub struct Region {
    pub entry: u64,
    pub style: Style,
    /// By the program counter that they start at.
    pub pieces: BTreeMap<u64, Piece>,
}

/// Lifts a piece only to see where it ends and leads.
fn scan(set: &dyn InstructionSet, ir: &mut Builder, style: Style, start: u64, code: &[u8], extent: Extent) -> Piece {
    let mut recorder = Recorder::new(style);
    let mut piece = Piece::default();
    let mut pc = start;
    loop {
        let rest = &code[piece.code.len()..];
        if !set.is_whole(pc, rest) {
            piece.successors.push(pc);
            return piece;
        }
        let Ok(lifted) = recorder.lift(set, ir, pc, rest) else { return piece };
        let (target, falls_through) = match lifted.branch {
            None => (None, true),
            Some(Branch::Goto(target)) => (Some(target), false),
            Some(Branch::If(_, target)) => (Some(target), true),
            Some(_) => return piece,
        };
        piece.code.extend(&rest[..set.address(lifted.next).wrapping_sub(set.address(pc)) as usize]);
        piece.instructions += 1;
        piece.last = pc;
        pc = lifted.next;
        let Some(target) = target else { continue };
        let is_wanted = match extent {
            Extent::Everything => true,
            Extent::Loop(has_run) => has_run(target),
        };
        if is_wanted {
            piece.successors.push(target);
        }
        if falls_through {
            piece.successors.push(pc);
        }
        return piece;
    }
}

impl Region {
    /// Gives nothing if a unit there would be empty.
    pub fn at(
        set: &dyn InstructionSet,
        space: &AddressSpace,
        style: Style,
        entry: u64,
        extent: Extent,
    ) -> Option<Self> {
        // A unit whose state is not exact could not go on after its first tagged address.
        let style = Style { is_in_unit: true, clears_tags: style.clears_tags || !style.exact_faults, ..style };
        let mut module = Module::default();
        let mut function = Function::new(Symbol::NONE, Type::VOID, Form::Free);
        let ir = &mut Builder::new(&mut module, &mut function, Block::ENTRY);
        let mut region = Self { entry, style, pieces: BTreeMap::new() };
        let mut seen = FxHashSet::from_iter([entry]);
        let mut pending = VecDeque::from([entry]);
        let mut size = 0;
        while let Some(pc) = pending.pop_front()
            && size < MAX_UNIT_INSTRUCTIONS
        {
            let Ok(fetched) = Fetched::at(set, space, pc) else { continue };
            let piece = scan(set, ir, style, pc, fetched.bytes(), extent);
            size += piece.instructions;
            for &successor in &piece.successors {
                let is_new = seen.insert(successor);
                if is_new {
                    pending.push_back(successor);
                }
            }
            if piece.instructions > 0 {
                region.pieces.insert(pc, piece);
            }
        }
        if matches!(extent, Extent::Loop(_)) {
            region.keep_cycles();
        }
        if region.pieces.contains_key(&entry) { Some(region) } else { None }
    }

    /// Drops the pieces that do not lead back to the entry.
    fn keep_cycles(&mut self) {
        let mut returning = FxHashSet::default();
        let mut pending = vec![self.entry];
        while let Some(target) = pending.pop() {
            for (&start, _) in self.pieces.iter().filter(|(_, piece)| piece.successors.contains(&target)) {
                let is_new = returning.insert(start);
                if is_new {
                    pending.push(start);
                }
            }
        }
        self.pieces.retain(|start, _| returning.contains(start));
    }

    pub fn instructions(&self) -> u32 {
        self.pieces.values().map(|piece| piece.instructions).sum()
    }

    /// Whether the branch at `from` is in the unit, and its target too.
    pub fn has_jump(&self, from: u64, to: u64) -> bool {
        self.pieces.contains_key(&to) && self.pieces.values().any(|piece| piece.last == from)
    }

    /// The guest memory that it was copied from.
    pub fn sources(&self, set: &dyn InstructionSet) -> Vec<Range<u64>> {
        let source = |(&pc, piece): (&u64, &Piece)| set.address(pc)..set.address(pc) + piece.code.len() as u64;
        self.pieces.iter().map(source).collect()
    }

    /// Whether that memory can still be run, and holds the same.
    pub fn is_current(&self, set: &dyn InstructionSet, space: &AddressSpace) -> bool {
        let is_same = |(&pc, piece): (&u64, &Piece)| {
            Fetched::at(set, space, pc).is_ok_and(|fetched| fetched.bytes().starts_with(&piece.code))
        };
        self.pieces.iter().all(is_same)
    }
}
