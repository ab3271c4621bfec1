//! From the IR to syntax: the text of the global declarations, and a tree for each function.
//!
//! Each instruction becomes one statement that assigns a local. Pointers and handles are the exception, as GLSL has no
//! variables for them: each is kept as a [`Place`], which is written out wherever it is used.

mod control;
mod declare;
mod functions;
mod ops;
mod places;
mod variables;

use std::collections::BTreeSet;
use std::fmt::Display;

use relume_ir::analysis::{CallGraph, Table};
use relume_ir::{EntryPoint, Error, Module, Result, Type, Value};
use rustc_hash::FxHashMap;

use self::places::Place;
use crate::api::{Dialect, Options};
use crate::names::Names;
use crate::syntax::{Body, Expr, Local, LocalData, Numeric, Routine, Stmt, TypeName};

/// A module, but for the text of its functions.
pub struct Shader {
    pub extensions: BTreeSet<&'static str>,
    pub declarations: String,
    /// Each function comes after those that it calls.
    pub routines: Vec<Routine>,
    /// The global names.
    pub names: Names,
}

struct Lowering<'m> {
    module: &'m Module,
    entry: &'m EntryPoint,
    options: &'m Options,
    names: Names,
    extensions: BTreeSet<&'static str>,
    globals: declare::Globals,
    signatures: functions::Signatures,
    /// What each pointer and handle stands for.
    places: FxHashMap<Value, Place>,
    /// The two halves of each result that GLSL gives in two variables.
    pairs: FxHashMap<Value, [Expr; 2]>,
    /// The local that holds each value of a function.
    locals: Table<Value, Option<Local>>,
    /// The function being lowered, and the body that statements go to.
    routine: Routine,
    body: Body,
}

pub fn lower(module: &Module, options: &Options) -> Result<Shader> {
    let [entry] = &module.entry_points[..] else {
        return Err(inexpressible("a module without exactly one entry point"));
    };
    let calls = CallGraph::from_roots(module, std::iter::once(entry.function))?;
    let mut lowering = Lowering {
        module,
        entry,
        options,
        names: Names::default(),
        extensions: BTreeSet::new(),
        globals: declare::Globals::default(),
        signatures: functions::Signatures::default(),
        places: FxHashMap::default(),
        pairs: FxHashMap::default(),
        locals: Table::filled(module.values.count(), None),
        routine: Routine::default(),
        body: Body::ROOT,
    };
    lowering.declare_globals()?;
    let mut coalescer = variables::Coalescer::new(module);
    let routines = calls.bottom_up().iter().map(|&id| lowering.function(id, &mut coalescer)).collect::<Result<_>>()?;
    let declarations = lowering.declarations()?;
    Ok(Shader { extensions: lowering.extensions, declarations, routines, names: lowering.names })
}

/// The error for something that GLSL has no way to say.
fn inexpressible(what: impl Display) -> Error {
    Error::unsupported(format!("GLSL cannot express {what}"))
}

impl Lowering<'_> {
    fn is_opengl(&self) -> bool {
        self.options.dialect == Dialect::OpenGl
    }

    fn require(&mut self, extension: &'static str) {
        self.extensions.insert(extension);
    }

    fn require_vulkan(&self, what: impl Display) -> Result<()> {
        if self.is_opengl() { Err(Error::unsupported(format!("OpenGL's GLSL cannot express {what}"))) } else { Ok(()) }
    }

    fn emit(&mut self, statement: Stmt) {
        self.routine[self.body].push(statement);
    }

    fn assign(&mut self, target: impl Into<Expr>, value: Expr) {
        self.emit(Stmt::Assign(target.into(), value));
    }

    /// A new local without a name.
    fn temporary(&mut self, ty: Type) -> Result<Local> {
        let ty = self.type_name(ty)?;
        Ok(self.routine.add_local(LocalData { ty, ..LocalData::default() }))
    }

    fn numeric_temporary(&mut self, ty: Numeric) -> Local {
        self.routine.add_local(LocalData { ty: TypeName::plain(ty.name()), ..LocalData::default() })
    }

    /// A value as an operand: a local or a constant, which may be repeated.
    fn value(&mut self, value: Value) -> Result<Expr> {
        match self.locals[value] {
            _ if self.places.contains_key(&value) => self.pointer_value(value),
            Some(local) => Ok(local.into()),
            None => match self.pairs.get(&value) {
                Some(halves) => self.construct(self.module.values.ty(value), halves.to_vec()),
                None => self.constant(value),
            },
        }
    }
}
