//! From the IR to syntax: the text of the global declarations, and a tree for each function.
//!
//! Each instruction becomes one statement that assigns a local. Pointers and handles are the exception, as GLSL has no
//! variables for them: each is kept as a [`Place`], which is written out wherever it is used.

mod access;
mod addresses;
mod control;
mod copies;
mod declare;
mod functions;
mod layout;
mod operation;
mod ops;
mod outline;
mod place;
mod precision;
mod survey;
mod variables;

use std::cell::Cell;
use std::fmt::Display;

use relume_ir::analysis::{CallGraph, Table};
use relume_ir::{Attrs, EntryPoint, Error, ImageType, Module, Result, Type, Value};
use rustc_hash::FxHashMap;

use self::place::Place;
use crate::api::Options;
use crate::names::Names;
use crate::profile::{Feature, Header, Profile};
use crate::syntax::{Body, Effect, Expr, Kind, Local, LocalData, Numeric, Routine, Stmt, TypeName};
use crate::{Refusal, ledger};

/// A module, but for the text of its functions.
pub struct Shader {
    pub header: Header,
    pub declarations: String,
    /// Each function comes after those that it calls, so `main` is the last.
    pub routines: Vec<Routine>,
    /// The global names.
    pub names: Names,
    pub notices: Vec<String>,
    /// Whether a built-in makes the input run once for each sample.
    runs_per_sample: bool,
}

impl Shader {
    /// A shader runs for each sample if it so much as names the sample's number or position. Optimizing and tidying
    /// drop a read whose value is not used, so this puts one back.
    pub fn keep_sample_shading(&mut self) {
        if !self.runs_per_sample {
            return;
        }
        let mut is_named = false;
        for routine in &self.routines {
            routine.visit_expressions(&mut |expr| {
                is_named |= matches!(&expr.kind, Kind::Global(name, _) if name == "gl_SampleID" || name == "gl_SamplePosition");
            });
        }
        if !is_named && let Some(main) = self.routines.last_mut() {
            let remark = Stmt::Comment("This makes the shader run for each sample.".to_owned());
            let mention = Stmt::Eval(Expr::global("gl_SampleID", Effect::None));
            main[Body::ROOT].splice(..0, [remark, mention]);
        }
    }
}

struct Lowering<'m> {
    module: &'m Module,
    entry: &'m EntryPoint,
    options: &'m Options,
    survey: survey::Survey,
    names: Names,
    header: Header,
    notices: Vec<String>,
    globals: declare::Globals,
    layouts: layout::Layouts,
    signatures: functions::Signatures,
    /// What each pointer and handle stands for.
    places: FxHashMap<Value, Place>,
    /// The two halves of each result that GLSL gives in two variables.
    pairs: FxHashMap<Value, [Expr; 2]>,
    /// The local that holds each value of a function.
    locals: Table<Value, Option<Local>>,
    /// The function being lowered.
    routine: Routine,
    /// The body that statements go to.
    body: Body,
    /// Where the instruction being lowered came from.
    origin: relume_ir::Location,
    /// Whether that function is `main`, and has had no `return` so far.
    is_main_before_return: bool,
    /// See [`Refusal::may_yield_to_inlining`].
    may_yield_to_inlining: Cell<bool>,
}

pub fn lower(module: &Module, options: &Options) -> Result<Shader, Refusal> {
    let [entry] = &module.entry_points[..] else {
        return Err(inexpressible("a module without exactly one entry point").into());
    };
    let profile = Profile::of(options)?;
    let calls = CallGraph::from_roots(module, std::iter::once(entry.function))?;
    let mut lowering = Lowering {
        module,
        entry,
        options,
        survey: survey::Survey::of(module, entry, &calls, profile)?,
        names: Names::default(),
        header: Header::new(profile),
        notices: Vec::new(),
        globals: declare::Globals::default(),
        layouts: layout::Layouts::default(),
        signatures: functions::Signatures::default(),
        places: FxHashMap::default(),
        pairs: FxHashMap::default(),
        locals: Table::filled(module.values.count(), None),
        routine: Routine::default(),
        body: Body::ROOT,
        origin: relume_ir::Location::NONE,
        is_main_before_return: false,
        may_yield_to_inlining: Cell::new(false),
    };
    match lowering.run(&calls) {
        Ok((routines, declarations)) => Ok(Shader {
            header: lowering.header,
            declarations,
            routines,
            names: lowering.names,
            notices: lowering.notices,
            runs_per_sample: lowering.globals.runs_per_sample,
        }),
        Err(error) => Err(Refusal { error, may_yield_to_inlining: lowering.may_yield_to_inlining.get() }),
    }
}

/// The error for something that GLSL has no way to say.
fn inexpressible(what: impl Display) -> Error {
    Error::unsupported(format!("GLSL cannot express {what}"))
}

/// Whether an image is read and written without a sampler. An input attachment counts too.
fn is_storage_image(image: ImageType) -> bool {
    const WITHOUT_SAMPLER: u8 = 2;
    image.sampled == WITHOUT_SAMPLER
}

impl Lowering<'_> {
    fn run(&mut self, calls: &CallGraph) -> Result<(Vec<Routine>, String)> {
        self.declare_globals()?;
        let mut coalescer = variables::Coalescer::new(self.module);
        let mut routines = Vec::new();
        for &id in calls.bottom_up() {
            routines.push(self.function(id, &mut coalescer)?);
        }
        Ok((routines, self.declarations()?))
    }

    /// The error for something that GLSL has no way to say, and that mostly goes with the calls and variables that
    /// the optimizer removes.
    fn inexpressible_until_inlined(&self, what: impl Display) -> Error {
        self.may_yield_to_inlining.set(true);
        inexpressible(what)
    }

    fn profile(&self) -> Profile {
        self.header.profile
    }

    fn is_opengl(&self) -> bool {
        self.profile().is_opengl()
    }

    fn has(&self, feature: Feature) -> bool {
        self.profile().has(feature)
    }

    fn need(&mut self, feature: Feature) -> Result<()> {
        self.header.need(feature)
    }

    fn require(&mut self, extension: &'static str) {
        self.header.require(extension);
    }

    fn require_vulkan(&self, what: impl Display) -> Result<()> {
        if self.is_opengl() { Err(self.profile().lacks(what)) } else { Ok(()) }
    }

    fn admit_decorations(&self, attrs: Attrs) -> Result<()> {
        for decoration in self.module.decorations(attrs) {
            ledger::DECORATIONS.admit(decoration.kind)?;
        }
        Ok(())
    }

    fn emit(&mut self, mut statement: Stmt) {
        if let (target, Some(value)) = statement.parts_mut() {
            value.origin = self.origin;
            // The value of a store may yet give way to the expression that computes it.
            if let Some(target) = target {
                target.origin = self.origin;
            }
        }
        self.routine[self.body].push(statement);
    }

    fn assign(&mut self, target: impl Into<Expr>, value: Expr) {
        self.emit(Stmt::Assign(target.into(), value));
    }

    /// Adds a statement around a new body, and goes on in that.
    fn enter(&mut self, statement: impl FnOnce(Body) -> Stmt) {
        let body = self.routine.add_body(Vec::new());
        self.emit(statement(body));
        self.body = body;
    }

    /// Sends what `fill` emits to another body.
    fn within(&mut self, body: Body, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = std::mem::replace(&mut self.body, body);
        fill(self)?;
        self.body = outer;
        Ok(())
    }

    /// A new local without a name.
    fn temporary(&mut self, ty: Type) -> Result<Local> {
        let ty = self.type_name(ty)?;
        Ok(self.routine.add_local(LocalData { ty, ..LocalData::default() }))
    }

    fn numeric_temporary(&mut self, ty: Numeric) -> Local {
        self.routine.add_local(LocalData { ty: TypeName::plain(ty.name()), ..LocalData::default() })
    }

    /// Puts a value into a new local, so that it may be repeated.
    fn hold(&mut self, ty: Numeric, value: Expr) -> Expr {
        let local = self.numeric_temporary(ty);
        self.assign(local, value);
        local.into()
    }

    /// A value as an operand: a local or a constant, which may be repeated.
    fn value(&mut self, value: Value) -> Result<Expr> {
        if self.places.contains_key(&value) {
            return self.pointer_value(value);
        }
        if let Some(local) = self.locals[value] {
            return Ok(local.into());
        }
        match self.pairs.get(&value) {
            Some(halves) => self.construct(self.module.values.ty(value), halves.to_vec()),
            None => self.constant(value),
        }
    }
}
