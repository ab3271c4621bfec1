//! The reference interpreter of the IR. **Internal:** it has no stable API; use the `relume` crate.
//!
//! It runs shaders with whole subgroups and workgroups, and knows for every scalar
//! whether it is defined. [`run()`] executes a plan, and [`compare()`] runs two programs on inputs that it makes up.
//!
//! `program` prepares an entry point, `machine` runs a group of its invocations with the help of `ops`, `image` and
//! `memory`, and `dispatch`, `draw` and `compare` say which groups to run.
#![forbid(unsafe_code)]

mod cell;
mod compare;
mod dispatch;
mod draw;
mod image;
mod machine;
mod memory;
mod ops;
mod program;
mod run;
mod stop;

pub use compare::{Coverage, Difference, Trials, Verdict, compare, compare_modules, needs_structure};
pub use machine::Settings;
pub use run::{run, run_on_buffers};
pub use stop::{Stop, StopKind};
