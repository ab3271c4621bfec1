//! Names for the locals that have none in the source.

mod purpose;

use rustc_hash::FxHashSet;

use crate::names::Names;
use crate::syntax::{Expr, Kind, Local, LocalData, Name, Routine};

const COUNTERS: [&str; 4] = ["i", "j", "k", "l"];

/// Not `u` or `s`, which would look like Direct3D's registers.
const INTEGER_STEM: &str = "n";

/// What results are called, by how the name of their function starts.
const RESULTS: [(&str, &str); 20] = [
    ("textureSize", "size"),
    ("imageSize", "size"),
    ("textureQuery", "lod"),
    ("texture", "texel"),
    ("texelFetch", "texel"),
    ("imageLoad", "texel"),
    ("subpassLoad", "texel"),
    ("normalize", "dir"),
    ("reflect", "dir"),
    ("length", "len"),
    ("distance", "dist"),
    ("atomic", "old"),
    ("imageAtomic", "old"),
    ("subgroupBallotFind", "lane"),
    ("subgroupBallotBitCount", "count"),
    ("bitCount", "count"),
    ("findLSB", "lowest"),
    ("findMSB", "highest"),
    ("inversesqrt", "invRoot"),
    ("sqrt", "root"),
];

/// How a local is declared.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    Parameter,
    /// In the first clause of a `for`.
    Counter,
    /// Without a value.
    Variable,
    Value(&'a Expr),
}

/// What the locals of one function may be called.
pub struct Suggestions<'a> {
    routine: &'a Routine,
    purposes: Vec<Option<&'a str>>,
    /// The names in the source, which no other local takes away.
    source_names: FxHashSet<&'a str>,
}

impl<'a> Suggestions<'a> {
    pub fn of(routine: &'a Routine) -> Self {
        let source_names = routine.locals.iter().filter_map(|local| local.name.as_deref()).collect();
        Self { routine, purposes: purpose::find(routine), source_names }
    }

    pub fn claim(&self, names: &mut Names, local: Local, role: Role) -> Name {
        let data = &self.routine[local];
        let stem = stem_of_type(&self.routine[local]);
        let counts = matches!(role, Role::Counter) && stem == INTEGER_STEM;
        match (data.name.as_deref(), role) {
            // An inlined loop within another one has `j` rather than `i_1`.
            (Some(name), _) if counts && COUNTERS.contains(&name) => claim_counter(names, name),
            (Some(name), _) => names.claim(name),
            (None, _) if counts => claim_counter(names, COUNTERS[0]),
            (None, _) if let Some(name) = self.suggestion(local, role) => names.claim(name),
            (None, Role::Parameter) => names.claim_numbered("arg", ""),
            (None, _) => names.claim_numbered(stem, ""),
        }
    }

    fn suggestion<'b>(&'b self, local: Local, role: Role<'b>) -> Option<&'b str> {
        let description = if let Role::Value(value) = role { describe(value) } else { None };
        description.into_iter().chain(self.purposes[local.0]).find(|name| !self.source_names.contains(name))
    }
}

fn claim_counter(names: &mut Names, wish: &str) -> Name {
    let is_free = |counter: &&str| !names.is_taken(counter);
    match std::iter::once(wish).chain(COUNTERS).find(is_free) {
        Some(counter) => names.claim(counter),
        None => names.claim_numbered(wish, ""),
    }
}

/// The name of a field, unless it is one such as `m0` or `data` that says nothing, or one that a local cannot have.
fn telling(field: &str) -> Option<&str> {
    let is_legal = !field.starts_with("gl_") && !field.contains('(');
    if field.len() > 4 && is_legal { Some(field) } else { None }
}

fn describe(value: &Expr) -> Option<&str> {
    match &value.kind {
        Kind::Field(name) => telling(name),
        Kind::Swizzle(_) if matches!(value.operands[0].kind, Kind::Call(..)) => describe(&value.operands[0]),
        Kind::Call(function, _) => RESULTS.iter().find(|(start, _)| function.starts_with(start)).map(|&(_, name)| name),
        _ => None,
    }
}

fn stem_of_type(local: &LocalData) -> &'static str {
    match local.ty.base.as_str() {
        _ if !local.ty.dimensions.is_empty() => "array",
        "bool" => "cond",
        "float" | "double" | "float16_t" => "f",
        name if name.starts_with("int") || name.starts_with("uint") => INTEGER_STEM,
        name if name.contains("vec") => "v",
        name if name.contains("mat") => "m",
        _ => "item",
    }
}
