//! Functions: their parameters, their variables, and calls.
//!
//! GLSL copies a parameter in and out where SPIR-V passes a pointer. The two agree unless the callee can reach the
//! same memory in another way, and such a call is refused.

use relume_ir::analysis::Flow;
use relume_ir::spirv::StorageClass;
use relume_ir::{Flags, Function, FunctionId, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::place::Place;
use super::variables::Coalescer;
use super::{Lowering, inexpressible};
use crate::ledger;
use crate::names::legal;
use crate::syntax::{Body, Effect, Expr, Kind, Label, Local, LocalData, Name, Parameter, Routine, Stmt};

/// What callers need to know of the functions that are lowered already.
#[derive(Default)]
pub struct Signatures {
    known: FxHashMap<FunctionId, Signature>,
    /// The global variables that those functions mention.
    mentioned_globals: FxHashSet<Value>,
}

#[derive(Clone)]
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
        self.begin_routine(function, is_main)?;
        for &parameter in function.parameters() {
            self.parameter(parameter)?;
        }
        if is_main {
            self.routine.attributes = self.entry_attributes();
            self.initialize_globals()?;
        }
        for &variable in &function.locals {
            self.function_variable(variable)?;
        }
        let flow = Flow::of(function);
        if !self.options.is_debug {
            self.share_variables(function, &flow, coalescer)?;
        }
        self.blocks(function, &flow)?;
        self.body = Body::ROOT;
        if is_main {
            self.compute_constants()?;
        } else {
            self.ensure_return(function.result)?;
            self.record_signature(id, function);
        }
        Ok(std::mem::take(&mut self.routine))
    }

    fn begin_routine(&mut self, function: &Function, is_main: bool) -> Result<()> {
        if is_main && (function.result != Type::VOID || !function.parameters().is_empty()) {
            return Err(inexpressible("an entry point with parameters or a result"));
        }
        self.admit_decorations(function.attrs)?;
        if let Some(control) = function.control {
            ledger::FUNCTION_CONTROLS.admit_mask(control.bits())?;
        }
        let name =
            if is_main { "main".into() } else { self.names.claim_or(&self.module.symbols[function.name], "function") };
        let mut result = self.type_name(function.result)?.whole();
        if function.flags.contains(Flags::RELAXED_PRECISION) && self.takes_precision(function.result) {
            result = format!("mediump {result}").into();
        }
        // Each block has a label, after the one for the function's end.
        let label_count = function.blocks.len() + 1;
        self.routine = Routine { name, result, label_count, ..Routine::default() };
        let instruction_count: usize = function.blocks.values().map(|block| block.insts.len()).sum();
        self.routine.locals.reserve(function.locals.len() + instruction_count);
        self.body = self.routine.add_body(Vec::new());
        self.is_main_before_return = is_main;
        Ok(())
    }

    fn share_variables(&mut self, function: &Function, flow: &Flow, coalescer: &mut Coalescer) -> Result<()> {
        for sharers in coalescer.run(function, &flow.cfg) {
            let local = self.local(sharers.named.unwrap_or(sharers.members[0]))?;
            for member in sharers.members {
                self.routine[local].is_relaxed &= self.is_relaxed(member, self.module.values.ty(member));
                self.locals[member] = Some(local);
            }
        }
        Ok(())
    }

    pub(super) fn leave_function(&mut self, result: Option<Value>) -> Result<()> {
        self.is_main_before_return = false;
        if let Some(result) = result {
            let value = self.value(result)?;
            self.emit(Stmt::Return(value));
            return Ok(());
        }
        if self.routine.name == "main" {
            self.discard_if_demoted();
        }
        self.emit(Stmt::Goto(Label::RETURN));
        Ok(())
    }

    /// GLSL wants a `return` in a function with a result, even if every path ends the invocation.
    fn ensure_return(&mut self, result: Type) -> Result<()> {
        let has_return = self.routine.bodies.iter().flatten().any(|statement| matches!(statement, Stmt::Return(_)));
        if result != Type::VOID && !has_return {
            let zero = self.zero(result)?;
            self.emit(Stmt::Return(zero));
        }
        Ok(())
    }

    /// The local that holds a value of the function.
    pub(super) fn local(&mut self, value: Value) -> Result<Local> {
        let ty = self.module.values.ty(value);
        let local = match self.locals[value] {
            Some(local) => local,
            None if self.module.types.holds_handle(ty) => {
                return Err(self.inexpressible_until_inlined("a choice among pointers, images or samplers"));
            }
            None => self.named_local(value, ty)?,
        };
        self.locals[value] = Some(local);
        self.routine[local].is_precise |= self.is_precise(value)?;
        Ok(local)
    }

    fn named_local(&mut self, value: Value, ty: Type) -> Result<Local> {
        self.admit_decorations(self.module.values[value].attrs)?;
        let name = match self.module.name_of(value) {
            // These are the names that glslang and DXC give to their copies of arguments and of constant arrays.
            "param" | "indexable" => None,
            name if name.starts_with("param.var.") => None,
            name => legal(name),
        };
        let is_relaxed = self.is_relaxed(value, ty);
        let ty = self.type_name(ty)?;
        Ok(self.routine.add_local(LocalData { ty, name, is_relaxed, ..LocalData::default() }))
    }

    fn parameter(&mut self, parameter: Value) -> Result<()> {
        let ty = self.module.values.ty(parameter);
        let local = if self.module.types.holds_handle(ty) {
            let held = self.module.types.pointee(ty).map_or(ty, |(_, pointee)| pointee);
            self.check_resource_parameter(held)?;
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
        // Whatever is stored takes on the variable's precision.
        self.routine[local].is_pinned = self.takes_precision(ty);
        let place = Place::new(variable, local.into(), ty);
        self.places.insert(variable, place.clone());
        if let Some(&initializer) = self.module.values.ids(variable).first() {
            let value = self.value(initializer)?;
            self.store(place, value)?;
        }
        Ok(())
    }

    fn record_signature(&mut self, id: FunctionId, function: &Function) {
        let mut is_assigned = vec![false; self.routine.locals.len()];
        let mut effect = Effect::None;
        for statement in self.routine.bodies.iter().flatten() {
            statement.visit_locals(&mut |local, is_written| is_assigned[local.0] |= is_written);
            effect = effect.max(effect_on_caller(statement));
        }
        let mut assigns = Vec::new();
        for parameter in &mut self.routine.parameters {
            let is_assigned = is_assigned[parameter.local.0];
            assigns.push(is_assigned);
            // A ray query is always passed by reference.
            if is_assigned && self.routine.locals[parameter.local.0].ty.base != "rayQueryEXT" {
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
        let callee = callee.cloned().ok_or_else(|| inexpressible("a call of the entry point"))?;
        let mut arguments = Vec::new();
        // For each variable that is passed, whether the callee assigns it.
        let mut passed = FxHashMap::default();
        for (&argument, &is_assigned) in self.module.values.ids(call).iter().zip(&callee.assigns) {
            if !self.module.types.holds_handle(self.module.values.ty(argument)) {
                arguments.push(self.value(argument)?);
                continue;
            }
            let place = self.place(argument)?;
            if self.is_descriptor(place.ty) {
                arguments.push(self.descriptor_argument(&place)?);
                continue;
            }
            let earlier = passed.insert(place.root, is_assigned);
            let is_passed_twice = earlier.is_some_and(|was_assigned| was_assigned || is_assigned);
            if is_passed_twice || !self.may_be_copied(&place, is_assigned || callee.effect == Effect::Writes) {
                return Err(self.inexpressible_until_inlined("a pointer argument to memory that has other names"));
            }
            arguments.push(self.pointer_argument(place, is_assigned)?);
        }
        Ok(Expr::call_with(callee.effect, callee.name, arguments))
    }

    fn pointer_argument(&mut self, place: Place, is_assigned: bool) -> Result<Expr> {
        if !is_assigned {
            return self.load(place);
        }
        if !place.is_plain() || place.family.is_some() || self.is_control_point_output(&place) {
            return Err(self.inexpressible_until_inlined("a pointer argument to a block or a built-in"));
        }
        Ok(place.into_variable()?.wrap(Kind::Out))
    }

    /// Whether a callee cannot tell a copy from the memory itself.
    fn may_be_copied(&self, place: &Place, callee_writes: bool) -> bool {
        match self.root_class(place) {
            Some(StorageClass::Function) => true,
            // Other invocations may write it meanwhile, and a block may be too large to copy.
            Some(StorageClass::Workgroup | StorageClass::StorageBuffer | StorageClass::Uniform) => false,
            _ => !callee_writes || !self.signatures.mentioned_globals.contains(&place.root),
        }
    }
}

fn effect_on_caller(statement: &Stmt) -> Effect {
    let (target, value) = statement.parts();
    let stores = target.is_some_and(|target| target.root().as_local().is_none());
    if stores || matches!(statement, Stmt::Exit(_)) {
        return Effect::Writes;
    }
    value.map_or(Effect::None, Expr::effect)
}
