//! The global variables that are neither resources nor varyings, and the initializers of all variables.

use relume_ir::spirv::{Decoration, ExecutionModel as Model, StorageClass};
use relume_ir::{Op, Result, Value};

use super::Section;
use super::memory_qualifiers::MemoryQualifiers;
use crate::lower::access::invocation_id;
use crate::lower::place::Place;
use crate::lower::{Lowering, inexpressible};
use crate::print;
use crate::syntax::{Effect, Expr, Family, Kind, Numeric, Relation, Stmt};

impl Lowering<'_> {
    pub(super) fn declare_plain_variable(&mut self, variable: Value, class: StorageClass) -> Result<()> {
        use StorageClass::*;
        let ty = self.pointee(variable)?;
        let (qualifier, fallback) = match class {
            Private => (String::new(), "global"),
            Workgroup => (self.shared_qualifier(variable)?, "shared_data"),
            RayPayloadKHR => (self.payload_qualifier(variable, "rayPayload"), "payload"),
            IncomingRayPayloadKHR => (self.payload_qualifier(variable, "rayPayloadIn"), "payload"),
            CallableDataKHR => (self.payload_qualifier(variable, "callableData"), "data"),
            IncomingCallableDataKHR => (self.payload_qualifier(variable, "callableDataIn"), "data"),
            HitAttributeKHR => (format!("{} ", self.ray_name("hitAttribute")), "attributes"),
            TaskPayloadWorkgroupEXT => ("taskPayloadSharedEXT ".to_owned(), "payload"),
            other => return Err(inexpressible(format_args!("a variable in the storage class {other:?}"))),
        };
        if self.is_descriptor(ty) {
            // It is an error only if something uses it.
            return Ok(());
        }
        let name = self.names.claim_or(self.module.name_of(variable), fallback);
        let declaration = [&qualifier, self.precision_of(variable, ty), &self.type_name(ty)?.declare(&name)].concat();
        let text = match self.declared_initializer(variable, class)? {
            Some(value) => print::definition(declaration, &value),
            None => declaration + ";",
        };
        self.declare(Section::Variables, text);
        self.places.insert(variable, Place::new(variable, Expr::global(name, Effect::Reads), ty));
        Ok(())
    }

    fn shared_qualifier(&mut self, variable: Value) -> Result<String> {
        let ty = self.pointee(variable)?;
        let is_other_shared = |(other, class)| class == StorageClass::Workgroup && other != variable;
        if self.is_block(ty) && self.module.global_variables().any(is_other_shared) {
            return Err(inexpressible("blocks of shared memory that overlap"));
        }
        // Shared memory is coherent as it is.
        let qualifiers = self.variable_qualifiers(variable) | self.nested_qualifiers(ty);
        if !qualifiers.contains(MemoryQualifiers::VOLATILE) {
            return Ok("shared ".to_owned());
        }
        self.require_vulkan("volatile shared memory")?;
        Ok(self.intrinsic_decoration(Decoration::Volatile, None) + "shared ")
    }

    /// Only NVIDIA's instructions name a payload by its location, so the others are simply numbered.
    fn payload_qualifier(&mut self, variable: Value, stem: &str) -> String {
        let location = match self.module.decoration(variable, Decoration::Location) {
            Some(location) if self.uses_nv_ray_tracing() => location,
            _ => self.globals.payloads.len() as u32,
        };
        self.globals.payloads.insert(variable, location);
        format!("layout(location = {location}) {} ", self.ray_name(stem))
    }

    fn initializer(&self, variable: Value) -> Option<Value> {
        let values = &self.module.values;
        values.ids(variable).first().copied().filter(|&initializer| values.op(initializer) != Op::Undef)
    }

    /// The initializer of a variable, if its declaration can have it.
    fn declared_initializer(&mut self, variable: Value, class: StorageClass) -> Result<Option<Expr>> {
        let Some(initializer) = self.initializer(variable) else { return Ok(None) };
        match class {
            StorageClass::Private => {
                let value = self.constant(initializer)?;
                Ok(if self.is_constant_expression(&value) { Some(value) } else { None })
            }
            StorageClass::Workgroup if !self.is_opengl() => {
                self.require("GL_EXT_null_initializer");
                Ok(Some(Expr::global("{}", Effect::None)))
            }
            _ => Ok(None),
        }
    }

    /// Assigns the variables whose declarations cannot have their initializers.
    pub(in crate::lower) fn initialize_globals(&mut self) -> Result<()> {
        let mut needs_barrier = false;
        for (variable, class) in self.module.global_variables() {
            let Some(initializer) = self.initializer(variable) else { continue };
            if self.globals.strays.contains(&variable) || self.declared_initializer(variable, class)?.is_some() {
                continue;
            }
            let place = self.place(variable)?;
            match (class, self.entry.model) {
                (StorageClass::Workgroup, _) => self.clear_shared(place)?,
                (StorageClass::Output, Model::MeshEXT) => {
                    return Err(inexpressible("an initializer of a mesh's output"));
                }
                _ => self.initialize(place, initializer)?,
            }
            let is_shared_output = class == StorageClass::Output && self.entry.model == Model::TessellationControl;
            needs_barrier |= is_shared_output || class == StorageClass::Workgroup;
        }
        if needs_barrier {
            self.emit(Stmt::Eval(Expr::call_with(Effect::Writes, "barrier", [])));
        }
        Ok(())
    }

    fn initialize(&mut self, place: Place, initializer: Value) -> Result<()> {
        let value = self.constant(initializer)?;
        if !self.is_control_point_output(&place) {
            return self.store(place, value);
        }
        let own = self.part(place, invocation_id())?;
        self.store(own, value.index(invocation_id()))
    }

    /// Lets the first invocation of the workgroup set a variable to zero.
    fn clear_shared(&mut self, place: Place) -> Result<()> {
        let operands = [Expr::global("gl_LocalInvocationIndex", Effect::None), Expr::literal(Numeric::UINT, 0)];
        let is_first = Expr::new(Kind::Compare(Relation::Equal, Family::Uint), operands);
        let arms = [self.routine.add_body(Vec::new()), self.routine.add_body(Vec::new())];
        self.emit(Stmt::If(is_first, arms));
        self.within(arms[0], |this| this.clear(place.expr, place.ty))
    }

    /// OpenGL has `demote` only by an extension. A shader that writes no resource can instead run to its end, and
    /// discard there.
    pub(super) fn prepare_demotion(&mut self) {
        let survey = &self.survey;
        let can_defer = survey.demotes && !survey.writes_resources && !survey.has_subgroup_operations;
        if self.is_opengl() && can_defer && survey.has_derivatives {
            let name = self.names.claim("demoted");
            self.declare(Section::Variables, format!("bool {name} = false;"));
            self.globals.demoted = Some(name);
        }
    }
}
