//! Interned slices in one flat arena.

use std::hash::{BuildHasher, Hash};
use std::ops::{Index, Range};

use cranelift_entity::{EntityRef, PrimaryMap};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Gives equal slices equal keys. Key 0 is the empty slice.
#[derive(Clone, Debug)]
pub(crate) struct SliceInterner<K: EntityRef, T> {
    items: Vec<T>,
    spans: PrimaryMap<K, Range<u32>>,
    table: HashTable<K>,
}

impl<K: EntityRef, T: Copy + Hash + Eq> SliceInterner<K, T> {
    pub fn new() -> Self {
        Self { items: Vec::new(), spans: std::iter::once(0..0).collect(), table: HashTable::new() }
    }

    pub fn clear(&mut self) {
        self.items.clear();
        self.table.clear();
        self.spans.clear();
        self.spans.push(0..0);
    }

    /// Removes items from every slice. Keys stay valid, though two may then stand for equal slices.
    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        let old = std::mem::take(&mut self.items);
        for span in self.spans.values_mut() {
            let start = self.items.len() as u32;
            self.items.extend(slice_of(&old, span).iter().filter(|item| keep(item)));
            *span = start..self.items.len() as u32;
        }
        self.table.clear();
    }

    /// The keys of the slices that have an item which passes a test.
    pub fn keys_with(&self, test: impl Fn(&T) -> bool) -> impl Iterator<Item = K> {
        self.spans.iter().filter(move |(_, span)| slice_of(&self.items, span).iter().any(&test)).map(|(key, _)| key)
    }

    pub fn intern(&mut self, slice: &[T]) -> K {
        if slice.is_empty() {
            return K::new(0);
        }
        let Self { items, spans, table } = self;
        let hash = FxBuildHasher.hash_one(slice);
        if let Some(&key) = table.find(hash, |&key| slice_of(items, &spans[key]) == slice) {
            return key;
        }
        let start = items.len() as u32;
        items.extend_from_slice(slice);
        let key = spans.push(start..items.len() as u32);
        table.insert_unique(hash, key, |&key| FxBuildHasher.hash_one(slice_of(items, &spans[key])));
        key
    }
}

fn slice_of<'a, T>(items: &'a [T], span: &Range<u32>) -> &'a [T] {
    &items[span.start as usize..span.end as usize]
}

impl<K: EntityRef, T> Index<K> for SliceInterner<K, T> {
    type Output = [T];

    fn index(&self, key: K) -> &[T] {
        slice_of(&self.items, &self.spans[key])
    }
}
