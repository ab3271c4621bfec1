//! The operations of fragment, geometry and mesh shaders, the ways to end an invocation, clocks and printing.

use relume_ir::spirv::Scope;
use relume_ir::{Op, Result};

use super::{Lowered, command};
use crate::lower::declare::Intrinsic;
use crate::lower::operation::Operation;
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Int, Uint};
use crate::syntax::{Effect, Expr, Kind, Operator, Stmt};

const DEMOTE: &str = "GL_EXT_demote_to_helper_invocation";

fn keyword(word: &str) -> Expr {
    Expr::global(word, Effect::Writes)
}

impl Lowering<'_> {
    pub(super) fn stage_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        use Op::*;
        let expr = match operation.op {
            Kill | TerminateInvocation => self.termination(operation.op),
            IgnoreIntersectionKHR => keyword("ignoreIntersectionEXT"),
            TerminateRayKHR => keyword("terminateRayEXT"),
            IgnoreIntersectionNV => command("ignoreIntersectionNV", []),
            TerminateRayNV => command("terminateRayNV", []),
            EmitMeshTasksEXT => command("EmitMeshTasksEXT", self.values_as(&operation.ids[..3], Uint)?),
            SetMeshOutputsEXT => command("SetMeshOutputsEXT", self.values_as(operation.ids, Uint)?),
            EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => {
                command(operation.op.name(), self.values_as(operation.ids, Int)?)
            }
            DemoteToHelperInvocation => {
                self.demote();
                return Ok(Some(Lowered::Done));
            }
            IsHelperInvocationEXT => self.is_helper(),
            BeginInvocationInterlockEXT => self.interlock(operation.op, "beginInvocationInterlockARB")?,
            EndInvocationInterlockEXT => self.interlock(operation.op, "endInvocationInterlockARB")?,
            InterpolateAtCentroid => self.interpolate(operation, "interpolateAtCentroid")?,
            InterpolateAtSample => self.interpolate(operation, "interpolateAtSample")?,
            InterpolateAtOffset => self.interpolate(operation, "interpolateAtOffset")?,
            ReadClockKHR => self.clock(operation)?,
            ExtInst => return self.extended_instruction(operation).map(Some),
            _ => return Ok(None),
        };
        if operation.op.is_exit() {
            self.emit(Stmt::Exit(expr));
            return Ok(Some(Lowered::Done));
        }
        Ok(Some(Lowered::Value(expr)))
    }

    /// In OpenGL, `discard` ends the invocation. For Vulkan a compiler may make it a demotion, after which the code
    /// runs on. That is harmless only in some shaders, and only `Kill` leaves the choice open.
    fn termination(&mut self, op: Op) -> Expr {
        if self.is_opengl() || (op == Op::Kill && !self.survey.has_hazard_for_helpers) {
            return keyword("discard");
        }
        self.require("GL_EXT_terminate_invocation");
        keyword("terminateInvocation")
    }

    fn demote(&mut self) {
        if let Some(flag) = self.globals.demoted.clone() {
            self.assign(Expr::global(flag, Effect::Reads), Expr::bool(true));
        } else if self.demotes_by_discarding() {
            self.emit(Stmt::Eval(keyword("discard")));
        } else {
            self.require(DEMOTE);
            self.emit(Stmt::Eval(keyword("demote")));
        }
    }

    /// A helper that no other invocation looks at may as well end, which spares OpenGL an extension.
    fn demotes_by_discarding(&self) -> bool {
        self.is_opengl() && !self.survey.has_derivatives && !self.survey.has_subgroup_operations
    }

    fn is_helper(&mut self) -> Expr {
        let from_the_start = Expr::global("gl_HelperInvocation", Effect::None);
        if let Some(flag) = self.globals.demoted.clone() {
            return Expr::global(flag, Effect::Reads).binary(Operator::Or, from_the_start);
        }
        if self.demotes_by_discarding() {
            return from_the_start;
        }
        self.require(DEMOTE);
        Expr::call_with(Effect::Convergent, "helperInvocationEXT", [])
    }

    /// Ends `main` in a shader that only remembers its demotion.
    pub(in crate::lower) fn discard_if_demoted(&mut self) {
        if let Some(flag) = self.globals.demoted.clone() {
            let discard = self.routine.guard(Expr::global(flag, Effect::Reads), vec![Stmt::Exit(keyword("discard"))]);
            self.emit(discard);
        }
    }

    /// GLSL takes each of its two functions once, in order, outside of all control flow.
    fn interlock(&mut self, op: Op, name: &str) -> Result<Expr> {
        if self.survey.has_plain_interlock {
            return Ok(command(name, []));
        }
        self.check_intrinsic_for("an interlock in a branch, a loop or a function")?;
        let name =
            self.intrinsic(Intrinsic { op, capabilities: Vec::new(), result: "void".into(), parameters: Vec::new() })?;
        Ok(command(name, []))
    }

    fn interpolate(&mut self, operation: Operation, name: &str) -> Result<Expr> {
        let place = self.place(operation.id(0)?)?;
        if !self.module.values[place.root].is_global() {
            return Err(self.inexpressible_until_inlined("the interpolation of a parameter or a local variable"));
        }
        // Most versions interpolate only whole vectors.
        let mut interpolant = place.into_variable()?;
        let mut component = None;
        if matches!(interpolant.kind, Kind::Swizzle(_)) {
            component = Some(interpolant.kind.clone());
            interpolant = interpolant.into_operand();
        }
        let mut arguments = vec![interpolant];
        arguments.extend(self.values_as(&operation.ids[1..], Int)?);
        let call = Expr::call_with(Effect::Convergent, name, arguments);
        Ok(match component {
            Some(swizzle) => call.wrap(swizzle),
            None => call,
        })
    }

    fn clock(&mut self, operation: Operation) -> Result<Expr> {
        let is_vector = self.module.types.is_vector(operation.ty);
        let is_of_subgroup = self.number(operation.id(0)?)? == Scope::Subgroup as u32;
        let (extension, name) = match (is_of_subgroup, is_vector) {
            (true, true) => ("GL_ARB_shader_clock", "clock2x32ARB"),
            (true, false) => ("GL_ARB_shader_clock", "clockARB"),
            (false, true) => ("GL_EXT_shader_realtime_clock", "clockRealtime2x32EXT"),
            (false, false) => ("GL_EXT_shader_realtime_clock", "clockRealtimeEXT"),
        };
        self.require(extension);
        self.result_from(operation, Uint, command(name, []))
    }

    fn extended_instruction(&mut self, operation: Operation) -> Result<Lowered> {
        let module = self.module;
        let set = operation.literals.first().and_then(|&index| module.instruction_sets.get(index as usize));
        match set.map_or("", |&name| &module.symbols[name]) {
            "NonSemantic.DebugPrintf" => {
                self.require_vulkan("debugPrintfEXT")?;
                self.require("GL_EXT_debug_printf");
                let format = string_literal(module.string_text(operation.id(0)?).unwrap_or_default());
                let mut arguments = vec![Expr::global(format, Effect::None)];
                arguments.extend(self.values(&operation.ids[1..])?);
                Ok(Lowered::Effect(command("debugPrintfEXT", arguments)))
            }
            "SPV_AMD_shader_trinary_minmax" => self.choice_among_three(operation).map(Lowered::Value),
            // By their definition, these can be left out.
            name if name.starts_with("NonSemantic.") => Ok(Lowered::Done),
            name => Err(inexpressible(format_args!("the instruction set {name:?}"))),
        }
    }
}

/// A string in quotes, with all but harmless characters escaped.
fn string_literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\n' => "\\n".to_owned(),
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
