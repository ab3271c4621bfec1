//! The tables in which a shader looks up the descriptors that cannot be traced to user data.

use indexmap::IndexSet;

/// The factor of the hash.
pub(crate) const HASH_FACTOR: u32 = 0x9e37_79b1;
/// How many of its low bits are dropped, as they mix least.
pub(crate) const HASH_SHIFT: u32 = 8;

/// Numbers the T#s or the S#s that a shader may come across. Each number is an element of the arrays that
/// [`Resource::TableImages`](super::Resource::TableImages) and [`Resource::TableSamplers`](super::Resource::TableSamplers)
/// stand for. One table may serve all shaders.
///
/// ```
/// # use relume_gcn::api::DescriptorTable;
/// let mut samplers = DescriptorTable::of_samplers();
/// assert_eq!(samplers.insert(&[0, 0xfff000, 0, 0]), 0);
/// assert_eq!(samplers.insert(&[0x92, 0xfff000, 0x50_0000, 0]), 1);
/// let buffer = samplers.to_words();
/// // After the draw, read the buffer back.
/// assert_eq!(samplers.missed(&buffer), None);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DescriptorTable {
    words_each: usize,
    descriptors: IndexSet<Vec<u32>>,
}

impl DescriptorTable {
    /// An empty table for [`Resource::ImageTable`](super::Resource::ImageTable).
    pub fn of_images() -> Self {
        Self { words_each: 8, descriptors: IndexSet::new() }
    }

    /// An empty table for [`Resource::SamplerTable`](super::Resource::SamplerTable).
    pub fn of_samplers() -> Self {
        Self { words_each: 4, descriptors: IndexSet::new() }
    }

    /// Adds a descriptor unless it is there, and gives its element. A T# of four words is filled up with zeros.
    pub fn insert(&mut self, descriptor: &[u32]) -> u32 {
        let mut words = descriptor.to_vec();
        words.resize(self.words_each, 0);
        self.descriptors.insert_full(words).0 as u32
    }

    /// The words of each element.
    pub fn descriptors(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.descriptors.iter().map(Vec::as_slice)
    }

    /// What to bind as the storage buffer, with exactly this size.
    pub fn to_words(&self) -> Vec<u32> {
        let row_words = 1 + self.words_each;
        // Half of the slots stay free, which keeps a search short.
        let slots = 2 * self.descriptors.len() + 1;
        let mut words = vec![0; (1 + slots) * row_words];
        let rows = &mut words[row_words..];
        for (number, descriptor) in (1..).zip(&self.descriptors) {
            let mut slot = hash(descriptor) as usize % slots;
            while rows[slot * row_words] != 0 {
                slot = (slot + 1) % slots;
            }
            rows[slot * row_words] = number;
            rows[slot * row_words + 1..][..self.words_each].copy_from_slice(descriptor);
        }
        words
    }

    /// A descriptor that a shader did not find, given the buffer after it has run. The shader took it as null, so add
    /// it and run the shader again.
    pub fn missed<'a>(&self, buffer: &'a [u32]) -> Option<&'a [u32]> {
        match buffer.get(..=self.words_each)? {
            [0, ..] | [] => None,
            [_, descriptor @ ..] => Some(descriptor),
        }
    }
}

fn hash(descriptor: &[u32]) -> u32 {
    descriptor.iter().fold(0u32, |hash, &word| hash.wrapping_add(word).wrapping_mul(HASH_FACTOR)) >> HASH_SHIFT
}
