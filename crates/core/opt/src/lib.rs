//! The structurizer and the optimizer. **Internal:** it has no stable API; use the `relume` crate.
//!
//! Start at [`Optimizer::optimize`], which is the pipeline. Each pass is a module, and takes verified IR to
//! verified IR.
#![forbid(unsafe_code)]

mod bound;
mod cloner;
mod coalesce;
mod dce;
mod debug;
mod entry_points;
mod flow;
mod globals;
mod inline;
mod legalize;
mod lower;
mod pipeline;
mod promote;
mod relax;
mod repair;
mod retype;
mod simplify;
mod specialize;
pub mod strip;
mod structurize;
mod transform;
mod unroll;
mod widen;

pub use entry_points::keep_entry_point;
pub use pipeline::{Level, Observer, Optimizer, Pass, Settings};
pub use specialize::{SpecValue, Specialization};
pub use transform::{Packing, Transform};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");
