//! Names for the locals that have none in the source.

use crate::names::Names;
use crate::syntax::{Expr, Kind, LocalData, Name};

const COUNTERS: [&str; 4] = ["i", "j", "k", "n"];

/// What results are called, by how the name of their function starts.
const RESULTS: [(&str, &str); 14] = [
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

pub fn claim(names: &mut Names, local: &LocalData, role: Role) -> Name {
    if let Some(name) = &local.name {
        return names.claim(name);
    }
    match role {
        Role::Parameter => names.claim_numbered("arg", ""),
        Role::Counter => match COUNTERS.into_iter().find(|counter| names.try_claim(counter)) {
            Some(counter) => counter.into(),
            None => names.claim_numbered("i", ""),
        },
        Role::Value(value) if let Some(name) = describe(value) => names.claim(name),
        Role::Value(_) | Role::Variable => names.claim_numbered(stem_of_type(local), ""),
    }
}

fn describe(value: &Expr) -> Option<&str> {
    match &value.kind {
        // Generated fields, such as `m0`, say nothing.
        Kind::Field(name) if !name.starts_with("gl_") && name.len() > 4 && !name.contains('(') => Some(name),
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
        name if name.starts_with("int") => "s",
        name if name.starts_with("uint") => "u",
        name if name.contains("vec") => "v",
        name if name.contains("mat") => "m",
        _ => "t",
    }
}
