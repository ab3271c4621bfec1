//! Where the code for a location comes from: the cache on disk, or a compiler.

use std::sync::Arc;

use super::{Engine, Shared};
use crate::baseline::Source;
use crate::cache::{Cache, StoredUnit};
use crate::code::{Access, BlockId, Editor, Entry, Generation, Location, Unit};
use crate::error::Error;
use crate::fault::Fault;
use crate::front::{Fetched, Style, lacks_monitor};
use crate::hot::{Extent, Region};

/// What the cache had for a loop.
#[derive(PartialEq)]
pub enum Recollection {
    Nothing,
    /// It was optimized at another address.
    Hot,
    /// Its unit is in service now.
    Installed,
}

impl Engine {
    /// Adds the block at a location. Gives nothing if that needs the monitor, and the generation has none.
    pub(super) fn translate(
        &self,
        shared: &mut Shared,
        code: &mut Editor,
        location: Location,
        is_gated: bool,
    ) -> Result<Option<BlockId>, Fault> {
        let Location { pc, flushes, .. } = location;
        let set = self.set;
        let fetched = Fetched::at(set, &self.space, pc)?;
        let guest_code = fetched.bytes();
        let style = Style { flushes, ..shared.generation.style };
        let Shared { baseline, cache, counts, .. } = shared;
        let mut keyed = cache.as_mut().map(|cache| (cache.key(style, pc, guest_code), cache));
        let is_cached = keyed.as_mut().is_some_and(|(key, cache)| cache.load_block(key, guest_code));

        let mut needs_monitor = false;
        let (block, instructions) = code.add_block(location, set.address(pc), is_gated, |placement, is_known| {
            let storing = match keyed {
                Some((key, cache)) if is_cached => return cache.place_block(&key, placement),
                storing => storing,
            };
            let source = Source { set, style, pc, code: guest_code, bound: self.space.bound(), is_known };
            let (block, exclusive_loads) = baseline.compile(&source, placement);
            needs_monitor = exclusive_loads.iter().any(|&next| lacks_monitor(set, &self.space, style, next));
            // A later run must miss such a block, so that it finds out too.
            if let Some((key, cache)) = storing
                && !needs_monitor
            {
                cache.add_block(&key, guest_code, placement, &block);
            }
            block
        });
        let count = if is_cached { &mut counts.cached_instructions } else { &mut counts.lifted_instructions };
        *count += u64::from(instructions);
        if needs_monitor {
            return Ok(None);
        }

        if self.options.compile_after == 0
            && let Some(region) = Region::at(set, &self.space, style, pc, Extent::Everything)
        {
            let unit = shared.optimizer.get_or_insert_default().compile(set, &region, self.space.bound());
            self.install(&mut shared.counts, code, &region, &unit);
        }
        Ok(Some(block))
    }

    /// The code of one instruction alone, and its accesses. Gives nothing if the thread's generation is over.
    pub(in crate::run) fn step(
        &self,
        own: &Arc<Generation>,
        location: Location,
    ) -> Result<Option<(Entry, Vec<Access>)>, Fault> {
        let mut shared = self.shared();
        if !Arc::ptr_eq(own, &shared.generation) {
            return Ok(None);
        }
        let mut code = own.edit();
        let Location { pc, flushes, .. } = location;
        let set = self.set;
        let block = match code.find(location) {
            Some(block) => block,
            None => {
                let fetched = Fetched::at(set, &self.space, pc)?;
                let style = Style { flushes, is_step: true, covers_words: false, is_movable: false, ..own.style };
                let compiler = &mut shared.baseline;
                let (block, _) = code.add_block(location, set.address(pc), false, |placement, is_known| {
                    let source = Source { set, style, pc, code: fetched.bytes(), bound: 0, is_known };
                    compiler.compile(&source, placement).0
                });
                *code.accesses(block) = shared.baseline.accesses();
                block
            }
        };
        Ok(Some((code.body(block), code.accesses(block).clone())))
    }

    /// Keeps a unit for later runs.
    pub(super) fn store_unit(&self, cache: &mut Cache, region: &Region, unit: &Unit) {
        if let Ok(fetched) = Fetched::at(self.set, &self.space, region.entry) {
            let pieces: Vec<_> = region.pieces.iter().map(|(place, piece)| (place.pc, &piece.code[..])).collect();
            cache.add_unit(&cache.key(region.style, region.entry, fetched.bytes()), &pieces, unit);
        }
    }

    /// Asks the cache about the loop with this header.
    pub(in crate::run) fn recollect(&self, own: &Generation, header: Location) -> Recollection {
        let mut shared = self.shared();
        let Shared { cache: Some(cache), counts, .. } = &mut *shared else { return Recollection::Nothing };
        let mut code = own.edit();
        let fetch = |pc| Fetched::at(self.set, &self.space, pc);
        let (Some(block), Ok(fetched)) = (code.find(header), fetch(header.pc)) else { return Recollection::Nothing };
        let style = Style { flushes: header.flushes, ..own.style }.in_unit();
        let key = cache.key(style, header.pc, fetched.bytes());
        let is_there = |pc, piece: &[u8]| fetch(pc).is_ok_and(|fetched| fetched.bytes().starts_with(piece));
        match cache.load_unit(&key, is_there) {
            Some(StoredUnit::Compiled(unit, sources)) if !code.is_spent() => {
                code.add_unit(block, &unit, sources);
                counts.cached_units += 1;
                Recollection::Installed
            }
            Some(_) => Recollection::Hot,
            None => Recollection::Nothing,
        }
    }

    /// Writes what has been compiled to the cache, if there is one.
    pub fn save_cache(&self) -> Result<(), Error> {
        self.shared().cache.as_mut().map_or(Ok(()), Cache::save).map_err(Error::Cache)
    }
}
