//! Chooses the guest code of a unit, and copies it, so that another thread can compile it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use relume_ir::{Block, Builder, Form, Function, Module, Symbol, Type};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use crate::front::{Branch, Fetched, InstructionSet, MemoryUse, Recorder, Style, lacks_monitor};
use crate::memory::AddressSpace;

/// The search for a unit's code ends after so many instructions.
const MAX_UNIT_INSTRUCTIONS: u32 = 1000;
const MAX_INLINED_INSTRUCTIONS: u32 = 64;

/// How much of what its entry reaches a unit is to hold.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    Everything,
    /// What leads to the header of one of these loops, by branches to places that have run.
    Loops {
        headers: &'a [u64],
        has_run: &'a dyn Fn(u64) -> bool,
    },
}

/// A program counter in a unit. An inlined function has a copy for each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// In an inlined function, where that returns to.
    pub caller: Option<u64>,
    pub pc: u64,
}

impl Place {
    pub fn outermost(pc: u64) -> Self {
        Self { caller: None, pc }
    }

    pub fn at(self, pc: u64) -> Self {
        Self { pc, ..self }
    }
}

/// Instructions up to a branch, or up to just before one that a unit cannot hold. Pieces may overlap.
#[derive(Debug, Default)]
pub struct Piece {
    pub code: Vec<u8>,
    pub instructions: u32,
    /// The program counter of the last one.
    last: u64,
    /// Without any, it leaves the unit.
    successors: SmallVec<[Place; 2]>,
}

type Pieces = BTreeMap<Place, Piece>;

#[derive(Debug)]
pub struct Region {
    pub entry: u64,
    pub style: Style,
    pub pieces: Pieces,
}

/// Lifts code only to see where it ends and leads.
struct Scanner<'a> {
    set: &'a dyn InstructionSet,
    space: &'a AddressSpace,
    ir: Builder<'a>,
    style: Style,
    extent: Extent<'a>,
    /// The pieces of the functions that are to be inlined.
    inlined: Pieces,
}

impl Scanner<'_> {
    /// The pieces that a place reaches within its function, and whether those are all.
    fn function(&mut self, start: Place, limit: u32) -> (Pieces, bool) {
        let mut pieces = Pieces::new();
        let mut pending = VecDeque::from([start]);
        let mut size = 0;
        while let Some(place) = pending.pop_front() {
            if pieces.contains_key(&place) {
                continue;
            }
            if size >= limit {
                return (pieces, false);
            }
            let piece = self.piece(place);
            size += piece.instructions;
            for &successor in &piece.successors {
                match successor.caller {
                    caller if caller == start.caller => pending.push_back(successor),
                    Some(caller) => pending.push_back(start.at(caller)),
                    None => {}
                }
            }
            pieces.insert(place, piece);
        }
        (pieces, true)
    }

    /// Takes a function into the unit, if it is small and does nothing that a unit cannot. Tells whether it has.
    fn inline(&mut self, callee: Place) -> bool {
        let (pieces, is_whole) = self.function(callee, MAX_INLINED_INSTRUCTIONS);
        let is_leaf = is_whole && pieces.values().all(|piece| !piece.successors.is_empty());
        if is_leaf {
            self.inlined.extend(pieces);
        }
        is_leaf
    }

    fn has_run(&self, pc: u64) -> bool {
        match self.extent {
            Extent::Everything => true,
            Extent::Loops { has_run, .. } => has_run(pc),
        }
    }

    /// Where a branch leads, if a unit can hold it.
    fn successors(&mut self, branch: Branch, next: Place) -> Option<SmallVec<[Place; 2]>> {
        Some(match (branch, next.caller) {
            (Branch::Goto(target), _) if self.has_run(target) => smallvec![next.at(target)],
            (Branch::If(_, target), _) if self.has_run(target) => smallvec![next.at(target), next],
            (Branch::If(..), _) => smallvec![next],
            (Branch::Return(_), Some(caller)) => smallvec![Place::outermost(caller)],
            (Branch::Call(pc), None) if self.has_run(pc) => {
                let callee = Place { caller: Some(next.pc), pc };
                let is_inlined = self.inline(callee);
                if is_inlined { smallvec![callee] } else { return None }
            }
            _ => return None,
        })
    }

    fn piece(&mut self, start: Place) -> Piece {
        let set = self.set;
        let mut piece = Piece::default();
        let Ok(fetched) = Fetched::at(set, self.space, start.pc) else { return piece };
        let mut recorder = Recorder::new(self.style);
        let mut pc = start.pc;
        while piece.successors.is_empty() {
            let rest = &fetched.bytes()[piece.code.len()..];
            if !set.is_whole(pc, rest) {
                piece.successors.push(start.at(pc));
                break;
            }
            let Ok(lifted) = recorder.lift(set, &mut self.ir, pc, rest) else { break };
            // This has never run, or there would be a monitor. The baseline tier brings one in when it gets there.
            let is_exclusive_load = recorder.memory_use() == MemoryUse::ExclusiveLoad;
            if is_exclusive_load && lacks_monitor(set, self.space, self.style, lifted.next) {
                break;
            }
            if let Some(branch) = lifted.branch {
                let Some(successors) = self.successors(branch, start.at(lifted.next)) else { break };
                piece.successors = successors;
            }
            // An instruction that is lifted in two steps has no length in the first, but needs its bytes there too.
            piece.code.extend(&rest[..set.length(pc, rest).expect("it is whole")]);
            piece.instructions += 1;
            piece.last = pc;
            pc = lifted.next;
        }
        piece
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
        let style = style.in_unit();
        let mut module = Module::default();
        let mut function = Function::new(Symbol::NONE, Type::VOID, Form::Free);
        let ir = Builder::new(&mut module, &mut function, Block::ENTRY);
        let mut scanner = Scanner { set, space, ir, style, extent, inlined: Pieces::new() };
        let (mut pieces, _) = scanner.function(Place::outermost(entry), MAX_UNIT_INSTRUCTIONS);
        pieces.extend(scanner.inlined);
        pieces.retain(|_, piece| piece.instructions > 0);
        let mut region = Self { entry, style, pieces };
        if let Extent::Loops { headers, .. } = extent {
            region.keep_ways_to(headers);
        }
        if region.pieces.contains_key(&Place::outermost(entry)) { Some(region) } else { None }
    }

    /// Drops the pieces that lead to none of these program counters.
    fn keep_ways_to(&mut self, headers: &[u64]) {
        let mut leading = FxHashSet::default();
        let mut pending: Vec<Place> = headers.iter().copied().map(Place::outermost).collect();
        while let Some(target) = pending.pop() {
            for (&start, _) in self.pieces.iter().filter(|(_, piece)| piece.successors.contains(&target)) {
                let is_new = leading.insert(start);
                if is_new {
                    pending.push(start);
                }
            }
        }
        self.pieces.retain(|start, _| leading.contains(start));
    }

    pub fn instructions(&self) -> u32 {
        self.pieces.values().map(|piece| piece.instructions).sum()
    }

    pub fn has_calls(&self) -> bool {
        self.pieces.keys().any(|place| place.caller.is_some())
    }

    /// Whether the unit holds a place, and the branch to it that lies at some distance behind it.
    pub fn has_jump_back(&self, set: &dyn InstructionSet, target: u64, distance: u32) -> bool {
        let latch = set.address(target) + u64::from(distance);
        let is_latch = |(place, piece): (&Place, &Piece)| {
            set.address(piece.last) == latch && self.pieces.contains_key(&place.at(target))
        };
        self.pieces.iter().any(is_latch)
    }

    /// The guest memory that it was copied from.
    pub fn sources(&self, set: &dyn InstructionSet) -> Vec<Range<u64>> {
        let source = |(place, piece): (&Place, &Piece)| {
            let start = set.address(place.pc);
            start..start + piece.code.len() as u64
        };
        self.pieces.iter().map(source).collect()
    }

    /// Whether that memory can still be run, and holds the same.
    pub fn is_current(&self, set: &dyn InstructionSet, space: &AddressSpace) -> bool {
        let is_same = |(place, piece): (&Place, &Piece)| {
            Fetched::at(set, space, place.pc).is_ok_and(|fetched| fetched.bytes().starts_with(&piece.code))
        };
        self.pieces.iter().all(is_same)
    }
}
