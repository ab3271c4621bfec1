//! A shader recompiler: SPIR-V, DXIL, DXBC, GCN and Maxwell in, optimized SPIR-V or readable GLSL out.
#![forbid(unsafe_code)]

mod cache;
#[cfg(feature = "check")]
pub mod check;
mod compiler;
mod input;
mod options;
mod output;
mod reflection;

pub use cache::CacheKey;
pub use compiler::{Compiler, Program};
pub use input::{Env, Format, Input, disassemble};
pub use options::{Language, Options};
pub use output::{Code, Output};
pub use reflection::{Binding, BindingKind, EntryPoint, GuestResource, Reflection, SpecConstant, Stage, Varying};
#[cfg(feature = "direct3d")]
pub use relume_d3d::api as direct3d;
#[cfg(feature = "gcn")]
pub use relume_gcn::api as gcn;
#[cfg(feature = "glsl")]
pub use relume_glsl::api as glsl;
#[doc(hidden)]
pub use relume_host::parse_json;
pub use relume_host::{Assumption, Feature, Guest, GuestLocation, Origin, Target, Unmapped};
pub use relume_ir::fold::FloatRules;
pub use relume_ir::{Error, ErrorKind, Place, Result};
#[cfg(feature = "maxwell")]
pub use relume_maxwell::api as maxwell;
pub use relume_opt::{Level, SpecValue};
