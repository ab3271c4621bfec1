//! Tracing rays, and ray queries.

use relume_ir::{Op, Result, Value};

use super::{Lowered, command};
use crate::lower::Lowering;
use crate::lower::operation::Operation;
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Effect, Expr, Family, Kind, Stmt};

/// The name of a ray query's getter between `rayQueryGet` and `EXT`, and the family of its result.
fn ray_query_getter(op: Op) -> Option<(&'static str, Family)> {
    use Op::*;
    let family = match op {
        RayQueryGetIntersectionTypeKHR | RayQueryGetRayFlagsKHR => Uint,
        RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => Uint,
        RayQueryGetIntersectionInstanceCustomIndexKHR | RayQueryGetIntersectionInstanceIdKHR => Int,
        RayQueryGetIntersectionGeometryIndexKHR | RayQueryGetIntersectionPrimitiveIndexKHR => Int,
        _ => Float,
    };
    Some((op.name().strip_prefix("RayQueryGet")?.strip_suffix("KHR")?, family))
}

impl Lowering<'_> {
    pub(super) fn ray_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        use Op::*;
        let call = match (operation.op, operation.ids) {
            (TraceRayKHR | TraceNV, &[scene, ref rest @ .., payload]) => {
                let mut arguments = vec![self.scene(scene)?];
                arguments.extend(self.values_as(rest, Uint)?);
                arguments.push(self.payload(payload)?);
                command(if operation.op == TraceNV { "traceNV" } else { "traceRayEXT" }, arguments)
            }
            (ExecuteCallableKHR | ExecuteCallableNV, &[index, data]) => {
                let arguments = [self.value_as(index, Uint)?, self.payload(data)?];
                command(self.ray_name("executeCallable"), arguments)
            }
            (ReportIntersectionKHR, ids) => command(self.ray_name("reportIntersection"), self.values_as(ids, Uint)?),
            (RayQueryInitializeKHR, &[query, scene, ref rest @ ..]) => {
                let mut arguments = vec![self.ray_query(query)?.wrap(Kind::Out), self.scene(scene)?];
                arguments.extend(self.values_as(rest, Uint)?);
                command("rayQueryInitializeEXT", arguments)
            }
            (RayQueryProceedKHR, _) => self.advance_query("rayQueryProceedEXT", operation)?,
            (RayQueryTerminateKHR, _) => self.advance_query("rayQueryTerminateEXT", operation)?,
            (RayQueryConfirmIntersectionKHR, _) => self.advance_query("rayQueryConfirmIntersectionEXT", operation)?,
            (RayQueryGenerateIntersectionKHR, _) => self.advance_query("rayQueryGenerateIntersectionEXT", operation)?,
            _ => return Ok(self.ray_query_result(operation)?.map(Lowered::Value)),
        };
        Ok(Some(Lowered::Value(call)))
    }

    fn advance_query(&mut self, name: &str, operation: Operation) -> Result<Expr> {
        let mut arguments = vec![self.ray_query(operation.id(0)?)?.wrap(Kind::Out)];
        arguments.extend(self.values(&operation.ids[1..])?);
        Ok(command(name, arguments))
    }

    fn ray_query_result(&mut self, operation: Operation) -> Result<Option<Expr>> {
        let Some((stem, family)) = ray_query_getter(operation.op) else { return Ok(None) };
        let name = format!("rayQueryGet{stem}EXT");
        let mut arguments = vec![self.ray_query(operation.id(0)?)?];
        if let Some(&intersection) = operation.ids.get(1) {
            arguments.push(Expr::bool(self.number(intersection)? != 0));
        }
        if operation.op == Op::RayQueryGetIntersectionTriangleVertexPositionsKHR {
            self.require("GL_EXT_ray_tracing_position_fetch");
            let positions = Expr::from(self.temporary(operation.ty)?);
            arguments.push(positions.clone().wrap(Kind::Out));
            self.emit(Stmt::Eval(command(name, arguments)));
            return Ok(Some(positions));
        }
        let call = Expr::call_with(Effect::Reads, name, arguments);
        Ok(Some(if family.is_integer() { self.result_from(operation, family, call)? } else { call }))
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
        if let Some(place) = self.places.get(&payload)
            && !place.expr.is_access()
            && let Some(&location) = self.globals.payloads.get(&place.root)
        {
            return Ok(Expr::int(location));
        }
        if self.uses_nv_ray_tracing() {
            return self.value_as(payload, Int);
        }
        Err(self.inexpressible_until_inlined("a payload that is not a whole global variable"))
    }
}
