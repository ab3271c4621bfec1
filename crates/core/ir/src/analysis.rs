//! Facts derived from functions and modules. Each analysis keeps its buffers, so computing it again is cheap.

mod calls;
mod cfg;
mod constructs;
mod declarations;
mod divergence;
mod dominators;
mod loops;
mod volatility;

pub use calls::{CallGraph, used_globals};
pub use cfg::{Cfg, Predecessor};
pub use constructs::{Constructs, Nest};
pub use declarations::{Declaration, Declarations};
pub use divergence::{AnyLanes, Divergence, LaneModel, Variance};
pub use dominators::Dominators;
pub use loops::Loops;
pub use volatility::Volatility;

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::EntityRef;

/// A dense side table that is sized once for each use and keeps its buffer between uses.
#[derive(Clone, Debug)]
pub struct Table<K, T>(Vec<T>, PhantomData<K>);

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K: EntityRef, T: Clone> Table<K, T> {
    /// A table with `count` copies of `entry`.
    pub fn filled(count: usize, entry: T) -> Self {
        Self(vec![entry; count], PhantomData)
    }

    /// Makes the table hold `count` copies of `entry`.
    pub fn reset(&mut self, count: usize, entry: T) {
        self.0.clear();
        self.0.resize(count, entry);
    }

    /// Makes room for entities that were made since the table was sized.
    #[inline]
    pub fn grow(&mut self, count: usize, entry: T) {
        if count > self.0.len() {
            self.0.resize(count, entry);
        }
    }

    /// The entry of a key, unless it was made after the table was sized.
    #[inline]
    pub fn get(&self, key: K) -> Option<&T> {
        self.0.get(key.index())
    }
}

impl<K: EntityRef, T> Index<K> for Table<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        &self.0[key.index()]
    }
}

impl<K: EntityRef, T> IndexMut<K> for Table<K, T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut T {
        &mut self.0[key.index()]
    }
}

/// The control-flow graph of a function with its dominators: what nearly every pass starts from.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// Orders and predecessors.
    pub cfg: Cfg,
    /// The dominator tree.
    pub dominators: Dominators,
    /// The generation of the graph that the tree belongs to.
    generation: u64,
}

impl Flow {
    /// Analyses a function.
    pub fn of(function: &crate::Function) -> Self {
        let mut flow = Self::default();
        flow.compute(function);
        flow
    }

    /// Analyses a function, reusing the buffers.
    pub fn compute(&mut self, function: &crate::Function) {
        self.cfg.compute(function);
        if self.generation != self.cfg.generation {
            self.generation = self.cfg.generation;
            self.dominators.compute(&self.cfg);
        }
    }
}
