//! Tracks where the pixels of a quad may have parted ways.
//!
//! FXC leaves a derivative in a divergent branch if its source is an input, since Direct3D defines that. Vulkan does
//! not, so such a derivative is taken at the last point where the quad was whole.

use relume_ir::{Block, Builder, EntityRef, Value};

use super::lanes::Lane;
use crate::emit::is_uniform;

/// The end of a block that all pixels of a quad reach together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rendezvous {
    pub(super) block: Block,
    /// The number of values that existed by then.
    values: usize,
}

impl Rendezvous {
    fn here(builder: &Builder) -> Self {
        Self { block: builder.block, values: builder.values.count() }
    }

    /// Whether a lane that is at hand in the code that this point dominates is at hand here too.
    pub(super) fn has(self, lane: Lane) -> bool {
        match lane {
            Lane::Bits(_) => true,
            Lane::Scalar(value) | Lane::Of(value, _) => value.index() < self.values,
        }
    }
}

/// The state of the quad in one function.
#[derive(Debug, Default)]
pub(super) struct Quad {
    /// Where control first branches.
    first_branch: Option<Rendezvous>,
    /// The start of the outermost open construct that may diverge, and how many others are open around it.
    parted: Option<(Rendezvous, usize)>,
    /// Whether some pixels may have returned.
    has_lost_pixels: bool,
}

impl Quad {
    /// Notes that a construct is about to open. Only an `if` has a condition that may keep the quad whole.
    pub(super) fn enter(&mut self, builder: &Builder, depth: usize, condition: Option<Value>) {
        self.first_branch.get_or_insert(Rendezvous::here(builder));
        if self.parted.is_none() && !condition.is_some_and(|condition| is_uniform(builder, condition)) {
            self.parted = Some((Rendezvous::here(builder), depth));
        }
    }

    /// Notes that a construct has closed, and `depth` are still open.
    pub(super) fn leave(&mut self, depth: usize) {
        self.parted.take_if(|&mut (_, around)| around == depth);
    }

    pub(super) fn note_return(&mut self) {
        self.has_lost_pixels |= self.parted.is_some();
    }

    /// Where to take a derivative, unless the current block will do.
    pub(super) fn rendezvous(&self) -> Option<Rendezvous> {
        if self.has_lost_pixels { self.first_branch } else { self.parted.map(|(start, _)| start) }
    }
}
