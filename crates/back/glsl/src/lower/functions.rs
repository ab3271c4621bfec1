//! Functions: their parameters, their variables, and calls.
//!
//! GLSL copies a parameter in and out where SPIR-V passes a pointer. The two agree unless the callee can reach the
//! same memory in another way, and such a call is refused.

use relume_ir::analysis::Flow;
use relume_ir::spirv::StorageClass;
use relume_ir::{Flags, Function, FunctionId, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::places::Place;
use super::variables::Coalescer;
use super::{Lowering, inexpressible};
use crate::names::legal;
use crate::syntax::{Body, Effect, Expr, Kind, Local, LocalData, Name, Parameter, Routine, Stmt};

/// What callers need to know of the functions that are lowered already.
#[derive(Default)]
pub struct Signatures {
    known: FxHashMap<FunctionId, Signature>,
    /// The global variables that those functions mention.
    mentioned_globals: FxHashSet<Value>,
}

struct Signature {
    name: Name,
    effect: Effect,
    /// Whether the function assigns each parameter.
    assigns: Vec<bool>,
}

impl Lowering<'_> {
    pub(super) fn function(&mut self, id: FunctionId, coalescer: &mut Coalescer) -> Result<Routine> {
        let function = &self.module.functions[id];
        let is_main = id == self.entry.function;
        if is_main && (function.result != Type::VOID || !function.parameters().is_empty()) {
            return Err(inexpressible("an entry point with parameters or a result"));
        }
        let name =
            if is_main { "main".into() } else { self.names.claim_or(&self.module.symbols[function.name], "function") };
        self.routine = Routine { name, result: self.type_name(function.result)?.whole(), ..Routine::default() };
        self.routine
            .locals
            .reserve(function.locals.len() + function.blocks.values().map(|it| it.insts.len()).sum::<usize>());
        self.body = self.routine.add_body(Vec::new());
        function.parameters().iter().try_for_each(|&parameter| self.parameter(parameter))?;
        if is_main {
            self.routine.attributes = self.entry_attributes();
            self.initialize_globals()?;
        }
        function.locals.iter().try_for_each(|&variable| self.function_variable(variable))?;
        let flow = Flow::of(function);
        if !self.options.is_debug {
            for (members, named) in coalescer.run(function, &flow.cfg) {
                let local = self.local(named.unwrap_or(members[0]))?;
                members.into_iter().for_each(|member| self.locals[member] = Some(local));
            }
        }
        self.blocks(function, &flow)?;
        if !is_main {
            self.record_signature(id, function);
        }
        self.body = Body::ROOT;
        Ok(std::mem::take(&mut self.routine))
    }

    /// The local that holds a value of the function.
    pub(super) fn local(&mut self, value: Value) -> Result<Local> {
        let local = match self.locals[value] {
            Some(local) => local,
            None if self.module.types.holds_handle(self.module.values.ty(value)) => {
                return Err(inexpressible("a choice among pointers, images or samplers"));
            }
            None => self.named_local(value, self.module.values.ty(value))?,
        };
        self.locals[value] = Some(local);
        self.routine[local].is_precise |= self.module.values[value].flags.contains(Flags::PRECISE);
        Ok(local)
    }

    fn named_local(&mut self, value: Value, ty: Type) -> Result<Local> {
        // These are the names that glslang and DXC give to their copies of arguments and of constant arrays.
        let is_generated = |name: &&str| matches!(*name, "param" | "indexable") || name.starts_with("param.var.");
        let name = Some(self.module.name_of(value)).filter(|name| !is_generated(name)).and_then(legal);
        let ty = self.type_name(ty)?;
        Ok(self.routine.add_local(LocalData { ty, name, ..LocalData::default() }))
    }

    fn parameter(&mut self, parameter: Value) -> Result<()> {
        let ty = self.module.values.ty(parameter);
        let local = if self.module.types.holds_handle(ty) {
            let held = self.module.types.pointee(ty).map_or(ty, |(_, pointee)| pointee);
            let local = self.named_local(parameter, held)?;
            self.places.insert(parameter, Place::new(parameter, local.into(), held));
            local
        } else {
            self.local(parameter)?
        };
        self.routine.parameters.push(Parameter { local, qualifier: "" });
        Ok(())
    }

    fn function_variable(&mut self, variable: Value) -> Result<()> {
        let ty = self.pointee(variable)?;
        if self.is_descriptor(ty) {
            // It is an error only if something uses it.
            return Ok(());
        }
        let local = self.named_local(variable, ty)?;
        self.routine[local].may_be_unset = true;
        self.places.insert(variable, Place::new(variable, local.into(), ty));
        if let Some(&initializer) = self.module.values.ids(variable).first() {
            let value = self.value(initializer)?;
            self.assign(local, value);
        }
        Ok(())
    }

    fn record_signature(&mut self, id: FunctionId, function: &Function) {
        let mut is_assigned = vec![false; self.routine.locals.len()];
        let mut effect = Effect::None;
        for statement in self.routine.bodies.iter().flatten() {
            statement.visit_locals(&mut |local, is_written| is_assigned[local.0] |= is_written);
            let (target, value) = statement.parts();
            let stores = target.is_some_and(|target| target.root().as_local().is_none());
            let own = if stores || matches!(statement, Stmt::Exit(_)) { Effect::Writes } else { Effect::None };
            effect = effect.max(own).max(value.map_or(Effect::None, Expr::effect));
        }
        let mut assigns = Vec::new();
        for parameter in &mut self.routine.parameters {
            assigns.push(is_assigned[parameter.local.0]);
            // A ray query is always passed by reference.
            if is_assigned[parameter.local.0] && self.routine.locals[parameter.local.0].ty.base != "rayQueryEXT" {
                parameter.qualifier = "inout ";
            }
        }
        let values = &self.module.values;
        let operands = function.insts().flat_map(|inst| values.ids(inst)).copied();
        self.signatures.mentioned_globals.extend(operands.filter(|&operand| values.op(operand) == Op::Variable));
        self.signatures.known.insert(id, Signature { name: self.routine.name.clone(), effect, assigns });
    }

    pub(super) fn call(&mut self, call: Value) -> Result<Expr> {
        let callee = self.module.values.callee(call).and_then(|callee| self.signatures.known.get(&callee));
        let Signature { name, effect, assigns } = callee.ok_or_else(|| inexpressible("a call of the entry point"))?;
        let name = name.clone();
        let effect = *effect;
        let assigns = assigns.clone();
        let mut arguments = Vec::new();
        let mut roots = FxHashMap::default();
        for (&argument, is_assigned) in self.module.values.ids(call).iter().zip(assigns) {
            let ty = self.module.values.ty(argument);
            if !self.module.types.holds_handle(ty) {
                arguments.push(self.value(argument)?);
                continue;
            }
            let place = self.place(argument)?;
            if self.is_descriptor(place.ty) {
                arguments.push(self.descriptor_argument(&place)?);
                continue;
            }
            let is_shared = roots.insert(place.root, is_assigned).is_some_and(|earlier| earlier || is_assigned);
            if is_shared || !self.may_be_copied(&place, ty, is_assigned || effect == Effect::Writes) {
                return Err(inexpressible("a pointer argument to memory that has other names; -O2 inlines such calls"));
            }
            arguments.push(if is_assigned { place.into_variable()?.wrap(Kind::Out) } else { self.load(place)? });
        }
        Ok(Expr::call_with(effect, name, arguments))
    }

    /// Whether a callee cannot tell a copy from the memory itself.
    fn may_be_copied(&self, place: &Place, pointer: Type, callee_writes: bool) -> bool {
        match self.module.types.pointee(pointer).map(|(class, _)| class) {
            Some(StorageClass::Function) => true,
            Some(StorageClass::Workgroup | StorageClass::StorageBuffer | StorageClass::Uniform) => !callee_writes,
            _ => !callee_writes || !self.signatures.mentioned_globals.contains(&place.root),
        }
    }
}
