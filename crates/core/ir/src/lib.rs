//! The SSA IR that every part of relume shares. **Internal:** it has no stable API; use the `relume` crate.
//!
//! A [`Module`] owns the types, the values and the functions. Every constant, variable, block parameter and
//! instruction is a [`Value`]: an index of a 24-byte [`Inst`]. There are no use lists. A replaced value becomes an
//! [`Op::Alias`], which the next sweep over the function resolves.
//!
//! A [`Function`] is a graph of blocks with parameters, in one of two [`Form`]s. Front ends write it with a
//! [`Builder`], and keep guest registers in [`Variables`].
#![forbid(unsafe_code)]

pub mod analysis;
mod builder;
mod constants;
pub mod debug;
mod decorations;
mod entity;
mod error;
pub mod eval;
pub mod fold;
mod function;
mod inst;
mod interner;
pub mod limits;
mod module;
mod op;
pub mod private;
mod ssa;
mod symbols;
pub mod text;
mod types;
mod values;
pub mod verify;

pub use builder::{Builder, Operand};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use decorations::{Decoration, DecorationOperand};
pub use entity::{Attrs, Block, FunctionId, Location, Symbol, Type, Value, Words};
pub use error::{Error, ErrorKind, Place, Result};
pub use function::{BlockData, Edge, Form, Function, Merge, Switch, Terminator, ValueList};
pub use inst::{Flags, Inst};
pub use module::{EntryPoint, ExecutionMode, FloatControls, Module, Source};
pub use op::{Access, Effects, Op, Origin, Signature};
pub use private::PrivateOp;
pub use spirv;
pub use ssa::{Initial, Variable, Variables};
pub use symbols::Symbols;
pub use types::{ImageType, Member, Scalar, ScalarKind, Shape, TypeKind, Types};
pub use values::Values;

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");
