//! The text form of the IR, which prints and parses, and the Graphviz form. `docs/ir.md` describes the syntax.

mod dot;
mod lexer;
mod parse;
mod print;

pub use dot::to_dot;
pub use parse::parse;
pub use print::print;

use crate::{Flags, Type};

const SCALAR_NAMES: [(&str, Type); 13] = [
    ("void", Type::VOID),
    ("bool", Type::BOOL),
    ("u8", Type::U8),
    ("u16", Type::U16),
    ("u32", Type::U32),
    ("u64", Type::U64),
    ("i8", Type::I8),
    ("i16", Type::I16),
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("f16", Type::F16),
    ("f32", Type::F32),
    ("f64", Type::F64),
];

/// A name for several flags comes before the names of its parts.
const FLAG_NAMES: [(&str, Flags); 10] = [
    ("fast", Flags::FAST_MATH),
    ("nnan", Flags::NO_NAN),
    ("ninf", Flags::NO_INFINITY),
    ("nsz", Flags::NO_SIGNED_ZERO),
    ("arcp", Flags::RECIPROCAL),
    ("contract", Flags::CONTRACT),
    ("reassoc", Flags::REASSOCIATE),
    ("precise", Flags::PRECISE),
    ("nonuniform", Flags::NON_UNIFORM),
    ("mediump", Flags::RELAXED_PRECISION),
];
