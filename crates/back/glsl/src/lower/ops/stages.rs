//! The operations of single stages: fragments, geometry, meshes and rays.

use relume_ir::spirv::Scope;
use relume_ir::{Op, Result, Value};

use super::{Lowered, Operation, command};
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Bool, Float, Int, Uint};
use crate::syntax::{Effect, Expr, Family, Kind, Stmt};

/// The name of a ray query's getter between `rayQueryGet` and `EXT`, and the family of its result.
fn ray_query_getter(op: Op) -> Option<(&'static str, Family)> {
    use Op::*;
    let family = match op {
        RayQueryGetIntersectionTypeKHR | RayQueryGetRayFlagsKHR => Uint,
        RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => Uint,
        RayQueryGetIntersectionInstanceCustomIndexKHR | RayQueryGetIntersectionInstanceIdKHR => Int,
        RayQueryGetIntersectionGeometryIndexKHR | RayQueryGetIntersectionPrimitiveIndexKHR => Int,
        RayQueryGetIntersectionTriangleVertexPositionsKHR => return None,
        _ => Float,
    };
    Some((op.name().strip_prefix("RayQueryGet")?.strip_suffix("KHR")?, family))
}

impl Lowering<'_> {
    pub(super) fn stage_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        use Op::*;
        const DEMOTE: &str = "GL_EXT_demote_to_helper_invocation";
        let keyword = |word: &str| Expr::global(word, Effect::Writes);
        let expr = match operation.op {
            Kill | TerminateInvocation => keyword("discard"),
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
                self.require(DEMOTE);
                keyword("demote")
            }
            IsHelperInvocationEXT => {
                self.require(DEMOTE);
                Expr::call_with(Effect::Convergent, "helperInvocationEXT", [])
            }
            BeginInvocationInterlockEXT => command("beginInvocationInterlockARB", []),
            EndInvocationInterlockEXT => command("endInvocationInterlockARB", []),
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => {
                let mut arguments = vec![self.place(operation.id(0)?)?.into_variable()?];
                arguments.extend(self.values_as(&operation.ids[1..], Int)?);
                Expr::call_with(Effect::Convergent, operation.op.name().replacen('I', "i", 1), arguments)
            }
            ReadClockKHR => self.clock(operation)?,
            ExtInst => return self.extended_instruction(operation).map(Some),
            _ => match self.ray_operation(operation)? {
                Some(expr) => expr,
                None => return Ok(None),
            },
        };
        if operation.op.is_exit() {
            self.emit(Stmt::Exit(expr));
            return Ok(Some(Lowered::Done));
        }
        Ok(Some(Lowered::Value(expr)))
    }

    fn clock(&mut self, operation: Operation) -> Result<Expr> {
        let is_vector = self.module.types.is_vector(operation.ty);
        let (extension, name) = match (self.number(operation.id(0)?)? == Scope::Subgroup as u32, is_vector) {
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
            // By their definition, these can be left out.
            name if name.starts_with("NonSemantic.") => Ok(Lowered::Done),
            name => Err(inexpressible(format_args!("the instruction set {name:?}"))),
        }
    }

    fn ray_operation(&mut self, operation: Operation) -> Result<Option<Expr>> {
        use Op::*;
        let ids = operation.ids;
        let (name, arguments) = match (operation.op, ids) {
            (TraceRayKHR | TraceNV, [scene, rest @ .., payload]) => {
                let mut arguments = vec![self.scene(*scene)?];
                arguments.extend(self.values_as(rest, Uint)?);
                arguments.push(self.payload(*payload)?);
                (if operation.op == TraceNV { "traceNV".into() } else { "traceRayEXT".into() }, arguments)
            }
            (ExecuteCallableKHR | ExecuteCallableNV, &[index, data]) => {
                (self.ray_name("executeCallable"), vec![self.value_as(index, Uint)?, self.payload(data)?])
            }
            (ReportIntersectionKHR, _) => (self.ray_name("reportIntersection"), self.values_as(ids, Uint)?),
            (RayQueryInitializeKHR, [query, scene, rest @ ..]) => {
                let mut arguments = vec![self.ray_query(*query)?.wrap(Kind::Out), self.scene(*scene)?];
                arguments.extend(self.values_as(rest, Uint)?);
                ("rayQueryInitializeEXT".into(), arguments)
            }
            (
                RayQueryProceedKHR
                | RayQueryTerminateKHR
                | RayQueryConfirmIntersectionKHR
                | RayQueryGenerateIntersectionKHR,
                [query, rest @ ..],
            ) => {
                let mut arguments = vec![self.ray_query(*query)?.wrap(Kind::Out)];
                arguments.extend(self.values(rest)?);
                (operation.op.name().replacen('R', "r", 1).replace("KHR", "EXT").into(), arguments)
            }
            _ => return self.ray_query_result(operation),
        };
        Ok(Some(command(name, arguments)))
    }

    fn ray_query_result(&mut self, operation: Operation) -> Result<Option<Expr>> {
        let Some((name, family)) = ray_query_getter(operation.op) else { return Ok(None) };
        let mut arguments = vec![self.ray_query(operation.id(0)?)?];
        if let Some(&intersection) = operation.ids.get(1) {
            arguments.push(Expr::bool(self.number(intersection)? != 0));
        }
        let call = Expr::call_with(Effect::Reads, format!("rayQueryGet{name}EXT"), arguments);
        Ok(Some(if matches!(family, Float | Bool) { call } else { self.result_from(operation, family, call)? }))
    }

    fn ray_query(&mut self, query: Value) -> Result<Expr> {
        self.place(query)?.into_variable()
    }

    fn scene(&mut self, scene: Value) -> Result<Expr> {
        let place = self.place(scene)?;
        self.descriptor_argument(&place)
    }

    /// GLSL names a payload by its location.
    fn payload(&mut self, payload: Value) -> Result<Expr> {
        let root = self.places.get(&payload).filter(|place| !place.expr.is_access()).map(|place| place.root);
        match root.and_then(|variable| self.globals.payloads.get(&variable)) {
            Some(&location) => Ok(Expr::int(location)),
            None if self.uses_nv_ray_tracing() => self.value_as(payload, Int),
            None => Err(inexpressible("a payload that is not a whole global variable")),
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
