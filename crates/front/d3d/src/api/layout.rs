//! The binding models, as plain data.

use serde::{Deserialize, Serialize};

use super::{Backing, Class, HeapView, Heaps, Stage};

/// A descriptor set and a binding in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    /// The descriptor set.
    pub set: u32,
    /// The binding.
    pub binding: u32,
}

/// Where each register comes from.
///
/// The *root block* is an array of 32-bit words in the push constants. It holds root constants, the addresses of root
/// descriptors and the heap indices of tables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Layout {
    /// The first mapping that covers a register decides. A shader that uses a register outside all of them is refused.
    pub mappings: Vec<Mapping>,
    /// The arrays that tables and shader model 6.6 index.
    pub heaps: Heaps,
    /// Exceptions for what shader model 6.6 takes from the heaps. The first that fits decides.
    pub heap_views: Vec<HeapView>,
    /// Makes the root block a uniform buffer, for when it does not fit in the push constants.
    pub root_buffer: Option<Slot>,
}

impl Layout {
    /// Appends a mapping.
    #[must_use]
    pub fn with_mapping(mut self, mapping: Mapping) -> Self {
        self.mappings.push(mapping);
        self
    }

    /// Sets [`heaps`](Self::heaps).
    #[must_use]
    pub fn with_heaps(self, heaps: Heaps) -> Self {
        Self { heaps, ..self }
    }

    /// Sets [`root_buffer`](Self::root_buffer).
    #[must_use]
    pub fn with_root_buffer(self, slot: Slot) -> Self {
        Self { root_buffer: Some(slot), ..self }
    }

    /// The size of the root block, in words.
    pub fn root_words(&self) -> u32 {
        self.words(false)
    }

    pub(crate) fn words(&self, local: bool) -> u32 {
        let end = |mapping: &Mapping| match mapping.source {
            Source::Fixed { .. } => 0,
            Source::Table { word, .. } => word.saturating_add(1),
            Source::Constants { word, words } => word.saturating_add(words),
            Source::Address { word } => word.saturating_add(2),
        };
        self.mappings.iter().filter(|mapping| mapping.local == local).map(end).max().unwrap_or(0)
    }
}

/// The source of a run of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mapping {
    /// The class of the registers.
    pub class: Class,
    /// Their space.
    #[serde(default)]
    pub space: u32,
    /// The first of them.
    pub register: u32,
    /// How many there are. `u32::MAX` means all that follow.
    #[serde(default = "one")]
    pub count: u32,
    /// The only stage that sees them, if not all do.
    #[serde(default)]
    pub stage: Option<Stage>,
    /// Whether the source's words are those of the shader record, as in a local root signature.
    #[serde(default)]
    pub local: bool,
    /// Whether the source is one descriptor that cannot be an array, as a static sampler is. Every element of an
    /// unbounded array is then that descriptor. Root constants and addresses are always so.
    #[serde(default)]
    pub single: bool,
    /// Where they come from.
    pub source: Source,
    /// Their descriptors, where they differ from the usual.
    #[serde(default)]
    pub backing: Backing,
}

fn one() -> u32 {
    1
}

impl Mapping {
    /// A mapping of one register for all stages.
    pub fn new(class: Class, space: u32, register: u32, source: Source) -> Self {
        Self {
            class,
            space,
            register,
            count: 1,
            stage: None,
            local: false,
            single: false,
            source,
            backing: Backing::default(),
        }
    }

    /// Sets [`count`](Self::count).
    #[must_use]
    pub fn with_count(self, count: u32) -> Self {
        Self { count, ..self }
    }

    /// Sets [`stage`](Self::stage).
    #[must_use]
    pub fn with_stage(self, stage: Stage) -> Self {
        Self { stage: Some(stage), ..self }
    }

    /// Sets [`local`](Self::local).
    #[must_use]
    pub fn with_local(self, local: bool) -> Self {
        Self { local, ..self }
    }

    /// Sets [`single`](Self::single).
    #[must_use]
    pub fn with_single(self, single: bool) -> Self {
        Self { single, ..self }
    }

    /// Sets [`backing`](Self::backing).
    #[must_use]
    pub fn with_backing(self, backing: Backing) -> Self {
        Self { backing, ..self }
    }
}

/// A binding model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Source {
    /// Ordinary bindings, counting up with the register. Static samplers and pushed descriptors are these.
    Fixed {
        /// The descriptor set.
        set: u32,
        /// The binding of the first register.
        binding: u32,
        /// The storage buffer that holds the counter of the first register.
        #[serde(default)]
        counter: Option<Slot>,
    },
    /// A descriptor table. The first register is the heap element `root[word] + offset`.
    Table {
        /// The word that holds the heap index of the table.
        word: u32,
        /// The place of the first register in the table.
        #[serde(default)]
        offset: u32,
    },
    /// Root constants, for a constant buffer.
    Constants {
        /// The first word.
        word: u32,
        /// The number of words.
        words: u32,
    },
    /// A root descriptor: the device address of a buffer or of an acceleration structure.
    Address {
        /// The low word. The high word follows.
        word: u32,
    },
}
