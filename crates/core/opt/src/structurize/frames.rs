//! The loops, switches and scopes around a place: everything that `break` can leave.

use relume_ir::{Block, Result};

use super::check_depth;

/// An index into [`Frames`].
pub(super) type FrameId = usize;

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame<T> {
    pub parent: Option<FrameId>,
    /// The block of the original graph that runs next after a `break`.
    pub label: Option<Block>,
    /// For a loop, where `continue` goes.
    pub latch: Option<Block>,
    depth: u32,
    pub data: T,
}

/// How an edge reaches its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Break(FrameId),
    Continue(FrameId),
}

#[derive(Debug, Default)]
pub(super) struct Frames<T>(pub Vec<Frame<T>>);

impl<T> Frames<T> {
    pub fn open(
        &mut self,
        parent: Option<FrameId>,
        label: Option<Block>,
        latch: Option<Block>,
        data: T,
    ) -> Result<FrameId> {
        let depth = parent.map_or(1, |parent| self.0[parent].depth + 1);
        check_depth(depth)?;
        self.0.push(Frame { parent, label, latch, depth, data });
        Ok(self.0.len() - 1)
    }

    /// A frame and those around it, from the inside out.
    pub fn outward(&self, frame: Option<FrameId>) -> impl Iterator<Item = FrameId> {
        std::iter::successors(frame, |&frame| self.0[frame].parent)
    }

    /// The nearest way from inside `frame` to a block of the original graph.
    pub fn exit_to(&self, frame: Option<FrameId>, target: Block) -> Option<Exit> {
        self.outward(frame).find_map(|id| match &self.0[id] {
            frame if frame.label == Some(target) => Some(Exit::Break(id)),
            frame if frame.latch == Some(target) => Some(Exit::Continue(id)),
            _ => None,
        })
    }
}
