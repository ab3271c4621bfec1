//! The translations that the threads of a machine share, and what is known of the paths that they take.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use relume_ir::Module;
use rustc_hash::FxHashMap;

use super::dispatch::Sites;
use super::thread::Context;
use super::{AddressSpace, Request, Unit};
use crate::decode::INSTRUCTION_BYTES;
use crate::quick::{Block, MAX_BLOCK_WORDS};
use crate::{Fault, Statistics};

/// Beyond this, all translations are dropped and made again as they are needed.
const MAX_CACHE_BYTES: u64 = 2 << 30;
/// The most targets that are recorded for one indirect branch. Others go through the table.
const MAX_TARGETS: usize = 256;

#[derive(Default)]
pub struct Cache {
    blocks: BTreeMap<u64, Arc<Block>>,
    /// Where each indirect branch went.
    targets: BTreeMap<u64, Vec<u64>>,
    units: FxHashMap<u64, Arc<Unit>>,
    threads: Vec<(Weak<Context>, Weak<Mutex<Sites>>)>,
    /// Counts the invalidations that removed something.
    pub generation: u64,
    pub counts: Statistics,
    pub code_bytes: Arc<AtomicU64>,
    block_bytes: u64,
    scratch: Module,
}

impl Cache {
    pub fn add_thread(&mut self, context: &Arc<Context>, sites: &Arc<Mutex<Sites>>) {
        self.threads.retain(|(_, sites)| sites.strong_count() > 0);
        self.threads.push((Arc::downgrade(context), Arc::downgrade(sites)));
    }

    pub fn statistics(&self) -> Statistics {
        Statistics { code_bytes: self.code_bytes.load(Ordering::Relaxed), ..self.counts }
    }

    /// The block at an address, if a thread has been there.
    pub fn block(&self, pc: u64) -> Option<&Arc<Block>> {
        self.blocks.get(&pc)
    }

    pub fn reach(&mut self, space: &AddressSpace, pc: u64) -> Result<Arc<Block>, Fault> {
        if let Some(block) = self.block(pc) {
            return Ok(block.clone());
        }
        if self.block_bytes + self.code_bytes.load(Ordering::Relaxed) > MAX_CACHE_BYTES {
            self.invalidate(0..u64::MAX);
        }
        let block = Arc::new(Block::lift(&mut self.scratch, pc, space.fetch(pc, &mut [0; MAX_BLOCK_WORDS])?));
        self.block_bytes += block.footprint() as u64;
        self.counts.lifted_instructions += block.words.len() as u64;
        self.blocks.insert(pc, block.clone());
        Ok(block)
    }

    pub fn targets(&self, branch: u64) -> &[u64] {
        self.targets.get(&branch).map_or(&[], Vec::as_slice)
    }

    /// Whether more targets of a branch would be recorded.
    pub fn has_room_for_targets(&self, branch: u64) -> bool {
        self.targets(branch).len() < MAX_TARGETS
    }

    pub fn record_target(&mut self, branch: u64, target: u64) {
        let targets = self.targets.entry(branch).or_default();
        if targets.len() < MAX_TARGETS && !targets.contains(&target) {
            targets.push(target);
        }
    }

    pub fn unit(&self, pc: u64) -> Option<&Arc<Unit>> {
        self.units.get(&pc)
    }

    pub fn add_unit(&mut self, pc: u64, unit: Arc<Unit>) {
        self.units.insert(pc, unit);
    }

    pub fn invalidate(&mut self, range: Range<u64>) {
        let earliest = range.start.saturating_sub(MAX_BLOCK_WORDS as u64 * INSTRUCTION_BYTES);
        let stale = self.blocks.extract_if(earliest..range.end, |_, block| range.start < block.next());
        let Some((span, bytes)) = stale
            .map(|(_, block)| (block.start..block.next(), block.footprint() as u64))
            .reduce(|(all, total), (one, bytes)| (all.start..all.end.max(one.end), total + bytes))
        else {
            return;
        };
        self.block_bytes -= bytes;
        self.generation += 1;
        self.targets.extract_if(range, |_, _| true).for_each(drop);
        // A unit must not outlive a block that it was made from, or the next change there would not find it.
        self.units.retain(|_, unit| !unit.depends_on(&span));
        for (context, sites) in
            self.threads.iter().filter_map(|(context, sites)| context.upgrade().zip(sites.upgrade()))
        {
            context.request(Request::FORGET_CODE);
            // A thread that is not running need not be waited for. It sees the request before it runs anything.
            if let Ok(mut sites) = sites.try_lock() {
                sites.clear(&context);
            }
        }
    }
}
