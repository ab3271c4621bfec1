//! Chooses the blocks of a unit: those that have run and that its entry reaches, and small leaf functions.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::decode::INSTRUCTION_BYTES;
use crate::lift::End;
use crate::quick::Block;
use crate::runtime::Cache;

/// What lies beyond this becomes units of its own.
const MAX_UNIT_INSTRUCTIONS: u64 = 3000;
const MAX_INLINED_INSTRUCTIONS: usize = 48;
/// A call that has run less often is not inlined.
const MIN_INLINED_CALLS: u32 = 16;

/// A guest address in a unit. An inlined function has a copy for each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// In an inlined function, the address that it returns to.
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

#[derive(Debug, Default)]
pub struct Region {
    pub entry: u64,
    pub exact_faults: bool,
    pub blocks: BTreeMap<Place, Arc<Block>>,
    /// Places that have run but are left out. Compiling again would not add them.
    pub boundary: FxHashSet<Place>,
    /// For each indirect branch, where it went, and whether more targets would be recorded.
    pub targets: FxHashMap<u64, (Vec<u64>, bool)>,
    pub instructions: u64,
}

/// Where a block leads within its function.
fn successors(cache: &Cache, block: &Block) -> Vec<u64> {
    match block.body.as_ref().map(|steps| steps.end) {
        Ok(End::Goto(target)) => vec![target],
        Ok(End::If(_, target)) => vec![block.next(), target],
        Ok(End::Call(_) | End::CallIndirect(_)) => vec![block.next()],
        Ok(End::Jump(_)) => cache.targets(block.last()).to_vec(),
        Ok(End::Return(_)) | Err(_) => Vec::new(),
    }
}

/// Whether what has run of a function is small, and neither calls nor traps.
fn is_small_leaf(cache: &Cache, entry: u64) -> bool {
    let mut pending = vec![entry];
    let mut seen = Vec::new();
    let mut size = 0;
    while let Some(pc) = pending.pop() {
        let Some(block) = cache.block(pc).filter(|_| !seen.contains(&pc)) else { continue };
        seen.push(pc);
        size += block.words.len();
        let stays = block.body.as_ref().is_ok_and(|steps| !matches!(steps.end, End::Call(_) | End::CallIndirect(_)));
        if !stays || size > MAX_INLINED_INSTRUCTIONS {
            return false;
        }
        pending.extend(successors(cache, block));
    }
    size > 0
}

impl Region {
    /// Gives nothing if the entry was invalidated.
    pub fn at(cache: &Cache, entry: u64, exact_faults: bool) -> Option<Self> {
        let mut region = Self { entry, exact_faults, ..Self::default() };
        let mut pending = VecDeque::from([Place::outermost(entry)]);
        let mut size = 0;
        while let Some(place) = pending.pop_front() {
            let Some(block) = cache.block(place.pc).filter(|_| !region.blocks.contains_key(&place)) else { continue };
            let is_tail_call = place.caller.is_none() && place.pc != entry && block.is_function.load(Relaxed);
            let Some(steps) = block.body.as_ref().ok().filter(|_| !is_tail_call && size < MAX_UNIT_INSTRUCTIONS) else {
                region.boundary.insert(place);
                continue;
            };
            size += block.words.len() as u64;
            region.blocks.insert(place, block.clone());
            match steps.end {
                End::Call(callee)
                    if block.executions.load(Relaxed) >= MIN_INLINED_CALLS && is_small_leaf(cache, callee) =>
                {
                    pending.push_back(Place { caller: Some(block.next()), pc: callee });
                }
                End::Jump(_) => {
                    let branch = block.last();
                    region.targets.insert(branch, (cache.targets(branch).to_vec(), cache.has_room_for_targets(branch)));
                }
                _ => {}
            }
            pending.extend(successors(cache, block).into_iter().map(|pc| place.at(pc)));
        }
        region.instructions = region.blocks.keys().map(|&place| region.words(place).len() as u64).sum();
        (!region.blocks.is_empty()).then_some(region)
    }

    /// The words of a block, up to where another one starts.
    pub fn words(&self, place: Place) -> &[u32] {
        let block = &self.blocks[&place];
        let inside = self.blocks.range(place.at(place.pc + 1)..place.at(block.next())).next();
        inside.map_or(&block.words, |(other, _)| &block.words[..((other.pc - place.pc) / INSTRUCTION_BYTES) as usize])
    }

    pub fn sources(&self) -> Box<[Range<u64>]> {
        self.blocks.values().map(|block| block.start..block.next()).collect()
    }
}
