//! What is known of the blocks of a generation, and every change to them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Release;

use rustc_hash::FxHashMap;

use super::glue::{self, Thunk};
use super::{
    ARENA_BYTES, Access, AccessSite, Entry, Generation, Location, Placement, STUBS_START, Stub, Translation, Unit,
};
use super::{JUMP_BYTES, stub_offset};
use crate::memory::PAGE_BYTES;
use crate::x64::{Assembler, Transfer};

/// More than any block or unit takes, of code or of stubs.
const MARGIN_BYTES: u32 = 4 << 20;
/// Less dead code than this is not worth a new generation.
const TOLERATED_BYTES: u64 = 8 << 20;
const UNIT_ALIGNMENT: u32 = 64;
/// The arena is populated in steps of this size, once the code has outgrown the first.
const POPULATED_BYTES: u32 = 64 << 10;

/// The opcodes of `JMP`, and of `TEST EAX`, which is as long and does nothing that matters.
const JUMP: u8 = 0xe9;
const FALL_THROUGH: u8 = 0xa9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(u32);

struct Block {
    location: Location,
    source: Range<u64>,
    /// The baseline code.
    body: u32,
    /// Where branches go: the body, or the call of a unit.
    entry: u32,
    bytes: u32,
    /// The first of the stubs that are linked to it.
    incoming: Option<u32>,
    gate: Option<Gate>,
    /// Whether the table leads to its gate.
    is_listed: bool,
    is_alive: bool,
    heat: Heat,
}

#[derive(Clone, Copy)]
struct Gate {
    offset: u32,
    /// The displacement of its jump to the next gate, and the block of that.
    field: u32,
    next: Option<BlockId>,
}

/// What the samples have shown of a loop's header.
#[derive(Clone, Copy, Default)]
pub struct Heat {
    /// About how often it was jumped back to.
    pub laps: u32,
    /// Below so many laps there is no point in looking at it again.
    pub due: u32,
}

pub struct Records {
    assembler: Assembler,
    /// The end of the code.
    cursor: u32,
    living_bytes: u64,
    blocks: Vec<Block>,
    by_location: FxHashMap<Location, BlockId>,
    /// For each guest page, the blocks that were made from it.
    by_page: BTreeMap<u64, Vec<BlockId>>,
    /// The guest code of each block's unit.
    unit_sources: FxHashMap<BlockId, Vec<Range<u64>>>,
    /// The block whose gate each place of the tables holds.
    listed: FxHashMap<(bool, usize), BlockId>,
    /// Those of each step.
    accesses: FxHashMap<BlockId, Vec<Access>>,
    stubs: Vec<Stub>,
    sites: Vec<AccessSite>,
}

impl Records {
    /// Code will follow what the assembler holds.
    pub fn new(assembler: Assembler) -> Self {
        Self {
            cursor: assembler.here(),
            assembler,
            living_bytes: 0,
            blocks: Vec::new(),
            by_location: FxHashMap::default(),
            by_page: BTreeMap::new(),
            unit_sources: FxHashMap::default(),
            listed: FxHashMap::default(),
            accesses: FxHashMap::default(),
            stubs: Vec::new(),
            sites: Vec::new(),
        }
    }
}

fn pages_of(range: &Range<u64>) -> std::ops::RangeInclusive<u64> {
    range.start / PAGE_BYTES..=(range.end - 1) / PAGE_BYTES
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// A generation whose records are locked.
pub struct Editor<'a> {
    generation: &'a Generation,
    records: MutexGuard<'a, Records>,
}

impl<'a> Editor<'a> {
    pub(super) fn new(generation: &'a Generation, records: MutexGuard<'a, Records>) -> Self {
        Self { generation, records }
    }

    fn block(&mut self, id: BlockId) -> &mut Block {
        &mut self.records.blocks[id.0 as usize]
    }

    pub fn find(&self, location: Location) -> Option<BlockId> {
        self.records.by_location.get(&location).copied()
    }

    pub fn living_bytes(&self) -> u64 {
        self.records.living_bytes
    }

    /// Whether the arena is nearly full, or mostly dead.
    pub fn is_spent(&self) -> bool {
        let Records { cursor, living_bytes, .. } = *self.records;
        cursor > STUBS_START - MARGIN_BYTES
            || stub_offset(self.records.stubs.len() as u32) > ARENA_BYTES - MARGIN_BYTES
            || u64::from(cursor) > TOLERATED_BYTES + 4 * living_bytes
    }

    /// Where branches to a block go.
    pub fn entry(&mut self, id: BlockId) -> Entry {
        Entry { generation: self.generation.number, offset: self.block(id).entry }
    }

    /// The baseline code of a block, even if it has a unit.
    pub fn body(&mut self, id: BlockId) -> Entry {
        Entry { generation: self.generation.number, offset: self.block(id).body }
    }

    pub fn heat(&mut self, id: BlockId) -> &mut Heat {
        &mut self.block(id).heat
    }

    pub fn accesses(&mut self, id: BlockId) -> &mut Vec<Access> {
        self.records.accesses.entry(id).or_default()
    }

    /// The stub whose call has this return address, and its index.
    pub fn stub_before(&self, return_address: usize) -> (u32, Stub) {
        let index = (return_address - self.generation.arena.address(STUBS_START)) as u32 / JUMP_BYTES - 1;
        (index, self.records.stubs[index as usize])
    }

    /// The site of a host instruction that has faulted.
    pub fn site_at(&self, instruction: usize) -> Option<AccessSite> {
        let offset = u32::try_from(instruction.checked_sub(self.generation.arena.address(0))?).ok()?;
        let sites = &self.records.sites;
        sites.binary_search_by_key(&offset, |site| site.offset).ok().map(|index| sites[index])
    }

    /// Appends a little code, and gives its offset with what the writer gives.
    fn assemble<T>(&mut self, write: impl FnOnce(&mut Assembler) -> T) -> (u32, T) {
        let Records { assembler, cursor, .. } = &mut *self.records;
        let offset = *cursor;
        assembler.start(offset);
        let result = write(assembler);
        self.generation.arena.write(offset, assembler.finish());
        *cursor = assembler.here();
        (offset, result)
    }

    /// Adds the block that `compile` makes, and links it to those that exist.
    ///
    /// `compile` is told where the code will lie, and which blocks there are. With `is_gated`, a gate goes right before it.
    pub fn add_block<'t>(
        &mut self,
        location: Location,
        address: u64,
        is_gated: bool,
        compile: impl FnOnce(Placement, &dyn Fn(u64) -> bool) -> Translation<'t>,
    ) -> (BlockId, u32) {
        let mut gate = None;
        if is_gated {
            let (offset, field) = self.assemble(|asm| glue::gate(asm, location.pc));
            gate = Some(Gate { offset, field, next: None });
        }
        let body = self.records.cursor;
        let first_stub = self.records.stubs.len() as u32;
        let is_known = |pc| self.find(Location { pc, ..location }).is_some();
        let translation = compile(Placement { code: body, first_stub }, &is_known);
        self.populate(body, translation.code.len());
        self.generation.arena.write(body, translation.code);
        self.add_stubs(translation.stubs);

        let records = &mut *self.records;
        let id = BlockId(records.blocks.len() as u32);
        let bytes = translation.code.len() as u32;
        let source = address..address + u64::from(translation.guest_bytes);
        records.cursor += bytes;
        records.living_bytes += u64::from(bytes);
        records.sites.extend_from_slice(translation.sites);
        records.by_location.insert(location, id);
        for page in pages_of(&source) {
            records.by_page.entry(page).or_default().push(id);
        }
        records.blocks.push(Block {
            location,
            source,
            body,
            entry: body,
            bytes,
            incoming: None,
            gate,
            is_listed: false,
            is_alive: true,
            heat: Heat::default(),
        });
        for (index, stub) in (first_stub..).zip(translation.stubs) {
            if let Stub::Link { target, .. } = *stub
                && let Some(target) = self.find(Location { pc: target, ..location })
            {
                self.link(index, target);
            }
        }
        (id, translation.instructions)
    }

    /// Prepares the next step of the arena, if some new bytes reach into it.
    fn populate(&self, offset: u32, length: usize) {
        let step = offset.next_multiple_of(POPULATED_BYTES);
        if offset + length as u32 > step {
            self.generation.arena.populate(step..step + POPULATED_BYTES);
        }
    }

    fn add_stubs(&mut self, stubs: &[Stub]) {
        let offset = stub_offset(self.records.stubs.len() as u32);
        self.populate(offset, stubs.len() * JUMP_BYTES as usize);
        let records = &mut *self.records;
        records.assembler.start(offset);
        for _ in stubs {
            records.assembler.transfer(Transfer::Call, Thunk::Stub.offset());
        }
        self.generation.arena.write(offset, records.assembler.finish());
        records.stubs.extend_from_slice(stubs);
    }

    /// Sends the branch of a stub to a block, unless another thread just has.
    pub fn link(&mut self, stub: u32, target: BlockId) {
        let Records { stubs, blocks, .. } = &mut *self.records;
        let block = &mut blocks[target.0 as usize];
        if let Stub::Link { field, next: next @ None, .. } = &mut stubs[stub as usize] {
            *next = Some(block.incoming.replace(stub).unwrap_or(stub));
            let arena = &self.generation.arena;
            // Blocks are made in the order in which they first run, so many a jump goes to the very next byte.
            arena.patch(*field, block.entry);
            if block.entry == *field + 4 {
                arena.exchange_byte(*field - 1, JUMP, FALL_THROUGH);
            }
        }
    }

    /// Makes the table lead to a block.
    pub fn list(&mut self, id: BlockId) {
        let Block { location, entry, gate, is_listed, .. } = *self.block(id);
        if is_listed {
            return;
        }
        let mut gate = gate.unwrap_or_else(|| {
            let (offset, field) = self.assemble(|asm| {
                let field = glue::gate(asm, location.pc);
                asm.transfer(Transfer::Jump, entry);
                field
            });
            Gate { offset, field, next: None }
        });
        let index = glue::table_index(location.pc);
        gate.next = self.records.listed.insert((location.flushes, index), id);
        let next_gate = gate.next.and_then(|next| self.block(next).gate);
        let arena = &self.generation.arena;
        arena.patch(gate.field, next_gate.map_or(Thunk::Miss.offset(), |next| next.offset));
        self.generation.table(location.flushes)[index].store(arena.address(gate.offset), Release);
        let block = self.block(id);
        block.gate = Some(gate);
        block.is_listed = true;
    }

    /// Makes every way to a block lead to the dispatcher, which will link it anew.
    fn cut_off(&mut self, id: BlockId) {
        let arena = &self.generation.arena;
        let mut incoming = self.block(id).incoming.take();
        while let Some(index) = incoming {
            let Stub::Link { field, next, .. } = &mut self.records.stubs[index as usize] else {
                unreachable!("only links are linked");
            };
            arena.patch(*field, stub_offset(index));
            arena.exchange_byte(*field - 1, FALL_THROUGH, JUMP);
            incoming = next.take().filter(|&next| next != index);
        }
        let Block { location, is_listed, .. } = *self.block(id);
        if is_listed {
            // The other gates of this place list themselves again.
            let index = glue::table_index(location.pc);
            self.generation.table(location.flushes)[index].store(arena.address(Thunk::Miss.offset()), Release);
            let mut listed = self.records.listed.remove(&(location.flushes, index));
            while let Some(other) = listed {
                let other = self.block(other);
                other.is_listed = false;
                listed = other.gate.and_then(|gate| gate.next);
            }
        }
        self.block(id).gate = None;
    }

    /// Makes a unit the entry of a block, and makes the block die with any of the unit's guest code.
    pub fn add_unit(&mut self, id: BlockId, unit: &Unit, sources: Vec<Range<u64>>) {
        let Generation { busiest, style, .. } = *self.generation;
        let start = self.records.cursor.next_multiple_of(UNIT_ALIGNMENT);
        self.generation.arena.write(start, &unit.code);
        self.records.cursor = start + unit.code.len() as u32;
        let (entry, ()) = self.assemble(|asm| glue::call_unit(asm, start, style, busiest));

        let records = &mut *self.records;
        for &(offset, site) in &unit.sites {
            records.sites.push(AccessSite { is_in_unit: true, ..AccessSite::new(start + offset, site) });
        }
        for page in sources.iter().flat_map(pages_of) {
            let blocks = records.by_page.entry(page).or_default();
            if blocks.last() != Some(&id) {
                blocks.push(id);
            }
        }
        records.unit_sources.entry(id).or_default().extend(sources);
        let bytes = records.cursor - start;
        records.living_bytes += u64::from(bytes);
        self.cut_off(id);
        let block = self.block(id);
        block.entry = entry;
        block.bytes += bytes;
    }

    /// Kills the blocks that were made from a range of guest memory. Tells whether there were any.
    pub fn invalidate(&mut self, range: Range<u64>) -> bool {
        if range.is_empty() {
            return false;
        }
        let Records { by_page, blocks, unit_sources, .. } = &mut *self.records;
        let mut stale = Vec::new();
        let emptied = by_page.extract_if(pages_of(&range), |_, ids| {
            ids.retain(|id| {
                let block = &mut blocks[id.0 as usize];
                let has_unit = block.entry != block.body;
                let is_hit = overlap(&block.source, &range)
                    || (has_unit && block.is_alive && unit_sources[id].iter().any(|source| overlap(source, &range)));
                if block.is_alive && is_hit {
                    block.is_alive = false;
                    stale.push(*id);
                }
                block.is_alive
            });
            ids.is_empty()
        });
        emptied.for_each(drop);
        for &id in &stale {
            let Block { location, bytes, .. } = *self.block(id);
            self.records.by_location.remove(&location);
            self.records.unit_sources.remove(&id);
            self.records.living_bytes -= u64::from(bytes);
            self.cut_off(id);
        }
        !stale.is_empty()
    }
}
