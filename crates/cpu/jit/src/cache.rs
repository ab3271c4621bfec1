//! Translated code on disk, which later runs load in place of compiling it again.
//!
//! An `entry` is a block or a unit together with the guest bytes that it was made from. It is found by the first of
//! those bytes and by their place within their page, and it counts only if its checksum holds and all the bytes are
//! still the same. So it serves the same code in any page of any program. A `pack` is a file of entries that never
//! changes, and the `folder` holds the packs that the runs have left.

mod entry;
mod folder;
mod pack;

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashSet};

pub use entry::{Key, StoredUnit};
use entry::{Loaded, Origin};
use folder::Folder;
use pack::{Draft, Pack};

use crate::code::{Placement, Translation, Unit};
use crate::front::{InstructionSet, Style};
use crate::memory::PAGE_BYTES;

/// So many of the guest's bytes go into a key.
const KEY_BYTES: usize = 16;
/// New entries are written when they amount to this, or to a quarter of the folder's limit.
const MAX_DRAFT_BYTES: u64 = 64 << 20;
/// Each pack makes a miss slower, so beyond this number the small ones are merged.
const MAX_PACKS: usize = 8;

pub struct Cache {
    set: &'static dyn InstructionSet,
    /// A digest of all that is fixed for a machine and shapes its code.
    identity: u64,
    folder: Folder,
    packs: Vec<Pack>,
    draft: Draft,
    max_draft_bytes: u64,
    /// The keys and checksums of the guest code in the draft.
    drafted: FxHashSet<(u64, u64)>,
    loaded: Loaded,
    /// Why a full draft could not be written.
    failure: Option<io::Error>,
}

impl Cache {
    /// `backend` describes the optimizing compiler and the host's features.
    pub fn open(
        set: &'static dyn InstructionSet,
        path: &Path,
        limit: u64,
        bound: u64,
        backend: &str,
    ) -> io::Result<Self> {
        let mut hasher = DefaultHasher::new();
        [env!("RELUME_FINGERPRINT"), relume_ir::FINGERPRINT, relume_opt::FINGERPRINT].hash(&mut hasher);
        (set.fingerprint(), backend, bound).hash(&mut hasher);
        let identity = hasher.finish();
        let folder = Folder::create(path, identity, limit)?;
        Ok(Self {
            set,
            identity,
            packs: folder.own_files()?.into_iter().filter_map(|path| Pack::open(path).ok()).collect(),
            folder,
            draft: Draft::default(),
            max_draft_bytes: MAX_DRAFT_BYTES.min(limit / 4),
            drafted: FxHashSet::default(),
            loaded: Loaded::default(),
            failure: None,
        })
    }

    /// That of the block or unit at `pc`, whose guest code starts with `code`.
    pub fn key(&self, style: Style, pc: u64, code: &[u8]) -> Key {
        let page = self.set.address(pc) & !(PAGE_BYTES - 1);
        let position = self.set.moved(pc, page.wrapping_neg());
        let context = FxBuildHasher.hash_one((self.identity, style));
        let hash = FxBuildHasher.hash_one((context, position, &code[..code.len().min(KEY_BYTES)]));
        Key { hash, origin: Origin { context, position, page } }
    }

    /// Loads the first entry of a key that is sound and `fits`. Tells whether there is one.
    fn find(&mut self, key: &Key, fits: impl Fn(&Loaded) -> bool) -> bool {
        for index in 0..self.packs.len() {
            let pack = &self.packs[index];
            let is_found = pack.candidates(key.hash).any(|slot| {
                let is_read = pack.read(slot, self.loaded.buffer(slot.length));
                is_read && self.loaded.is_sound() && self.loaded.is_for(key) && fits(&self.loaded)
            });
            if is_found {
                // The next block is likely to be in the same pack.
                self.packs[..=index].rotate_right(1);
                self.packs[0].has_served = true;
                return true;
            }
        }
        false
    }

    /// Loads a block that was made from the start of `code`. Tells whether there is one.
    pub fn load_block(&mut self, key: &Key, code: &[u8]) -> bool {
        self.find(key, |entry| code.starts_with(entry.guest_code()))
    }

    /// The block that was just loaded, made to fit its new places in the guest's memory and in the arena.
    pub fn place_block(&mut self, key: &Key, placement: Placement) -> Translation<'_> {
        self.loaded.place_block(self.set, key, placement)
    }

    /// A unit all of whose pieces are still there. `is_there` is given the program counter and the code of each.
    pub fn load_unit(&mut self, key: &Key, is_there: impl Fn(u64, &[u8]) -> bool) -> Option<StoredUnit> {
        let set = self.set;
        let is_found = self.find(key, |entry| entry.pieces(set, key).all(|(pc, code)| is_there(pc, code)));
        if is_found { Some(self.loaded.unit(set, key)) } else { None }
    }

    pub fn add_block(&mut self, key: &Key, code: &[u8], placement: Placement, block: &Translation) {
        let code = &code[..block.guest_bytes as usize];
        let is_new = self.drafted.insert((key.hash, FxBuildHasher.hash_one(code)));
        if is_new {
            self.draft.add(key.hash, |bytes| entry::write_block(bytes, key, code, placement, block));
            self.save_if_full();
        }
    }

    pub fn add_unit(&mut self, key: &Key, pieces: &[(u64, &[u8])], unit: &Unit) {
        self.draft.add(key.hash, |bytes| entry::write_unit(bytes, key, pieces, unit));
        self.save_if_full();
    }

    fn save_if_full(&mut self) {
        if self.draft.bytes() > self.max_draft_bytes {
            self.failure = self.save().err();
        }
    }

    /// Leaves the new entries to another process, which has them too.
    pub fn forget_draft(&mut self) -> Draft {
        self.drafted.clear();
        std::mem::take(&mut self.draft)
    }

    /// Writes the new entries as a pack, and makes room for it.
    pub fn save(&mut self) -> io::Result<()> {
        for pack in &mut self.packs {
            if pack.has_served {
                folder::touch(&pack.path);
                pack.has_served = false;
            }
        }
        let mut draft = self.forget_draft();
        if draft.bytes() > 0 {
            let merged = self.merge_into(&mut draft);
            let path = self.folder.add(|file| draft.write(file))?;
            merged.iter().for_each(|pack| folder::remove(&pack.path));
            self.packs.extend(Pack::open(path));
            self.folder.evict()?;
            self.packs.retain(|pack| pack.path.exists());
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// If there are too many packs, moves the sound entries of the smallest into a draft. Gives those packs.
    fn merge_into(&mut self, draft: &mut Draft) -> Vec<Pack> {
        let mut merged = Vec::new();
        if self.packs.len() < MAX_PACKS {
            return merged;
        }
        self.packs.sort_by_key(|pack| std::cmp::Reverse(pack.bytes()));
        let mut entry = Loaded::default();
        while self.packs.len() > MAX_PACKS / 2 {
            let fits = |pack: &mut Pack| draft.bytes() + pack.bytes() <= self.max_draft_bytes;
            let Some(pack) = self.packs.pop_if(fits) else { break };
            for slot in pack.slots() {
                let is_read = pack.read(slot, entry.buffer(slot.length));
                if is_read && entry.is_sound() {
                    draft.add(slot.hash, |bytes| bytes.extend_from_slice(entry.bytes()));
                }
            }
            merged.push(pack);
        }
        merged
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        // Whoever wants to know of a failure saves first.
        _ = self.save();
    }
}
