//! Ray-tracing stages and ray queries. Direct3D's ray flags, hit kinds and statuses have Vulkan's numbers.

use relume_ir::spirv::{BuiltIn, Capability, RayFlags as Flags, StorageClass};
use relume_ir::{Error, Op, Result, Type, TypeKind, Value};
use relume_target::Feature;

use super::calls::Call;
use super::{Lifter, NOTHING, Slot};
use crate::dxil::opcode::Opcode::{self, *};
use crate::shader::Stage;

/// The type of a property of a ray or a hit.
#[derive(Clone, Copy)]
enum Shape {
    Scalar(Type),
    Vector(Type, u32),
    /// Four columns of three rows.
    Transform,
}

const WORD: Shape = Shape::Scalar(Type::U32);
const FLAG: Shape = Shape::Scalar(Type::BOOL);
const FLOAT: Shape = Shape::Scalar(Type::F32);
const POINT: Shape = Shape::Vector(Type::F32, 3);

fn built_in(opcode: Opcode) -> Option<(BuiltIn, Shape)> {
    Some(match opcode {
        InstanceID => (BuiltIn::InstanceCustomIndexKHR, WORD),
        InstanceIndex => (BuiltIn::InstanceId, WORD),
        PrimitiveIndex => (BuiltIn::PrimitiveId, WORD),
        GeometryIndex => (BuiltIn::RayGeometryIndexKHR, WORD),
        HitKind => (BuiltIn::HitKindKHR, WORD),
        RayFlags => (BuiltIn::IncomingRayFlagsKHR, WORD),
        DispatchRaysIndex => (BuiltIn::LaunchIdKHR, Shape::Vector(Type::U32, 3)),
        DispatchRaysDimensions => (BuiltIn::LaunchSizeKHR, Shape::Vector(Type::U32, 3)),
        WorldRayOrigin => (BuiltIn::WorldRayOriginKHR, POINT),
        WorldRayDirection => (BuiltIn::WorldRayDirectionKHR, POINT),
        ObjectRayOrigin => (BuiltIn::ObjectRayOriginKHR, POINT),
        ObjectRayDirection => (BuiltIn::ObjectRayDirectionKHR, POINT),
        ObjectToWorld => (BuiltIn::ObjectToWorldKHR, Shape::Transform),
        WorldToObject => (BuiltIn::WorldToObjectKHR, Shape::Transform),
        RayTMin => (BuiltIn::RayTminKHR, FLOAT),
        RayTCurrent => (BuiltIn::RayTmaxKHR, FLOAT),
        _ => return None,
    })
}

/// The instruction for a property of a query, and whether it asks for the committed hit, if it asks for a hit.
fn query_property(opcode: Opcode) -> Option<(Op, Shape, Option<bool>)> {
    Some(match opcode {
        RayQueryProceed => (Op::RayQueryProceedKHR, FLAG, None),
        RayQueryRayFlags => (Op::RayQueryGetRayFlagsKHR, WORD, None),
        RayQueryRayTMin => (Op::RayQueryGetRayTMinKHR, FLOAT, None),
        RayQueryWorldRayOrigin => (Op::RayQueryGetWorldRayOriginKHR, POINT, None),
        RayQueryWorldRayDirection => (Op::RayQueryGetWorldRayDirectionKHR, POINT, None),
        _ => {
            let property =
                HIT_PROPERTIES.iter().find(|row| row.of_candidate == opcode || row.of_committed == opcode)?;
            (property.op, property.shape, Some(opcode == property.of_committed))
        }
    })
}

/// Direct3D has two operations for each property of a hit, and Vulkan one with an operand.
struct HitProperty {
    of_candidate: Opcode,
    of_committed: Opcode,
    op: Op,
    shape: Shape,
}

const fn hit(of_candidate: Opcode, of_committed: Opcode, op: Op, shape: Shape) -> HitProperty {
    HitProperty { of_candidate, of_committed, op, shape }
}

const HIT_PROPERTIES: [HitProperty; 13] = [
    hit(RayQueryCandidateType, RayQueryCommittedStatus, Op::RayQueryGetIntersectionTypeKHR, WORD),
    hit(
        RayQueryCandidateObjectToWorld3x4,
        RayQueryCommittedObjectToWorld3x4,
        Op::RayQueryGetIntersectionObjectToWorldKHR,
        Shape::Transform,
    ),
    hit(
        RayQueryCandidateWorldToObject3x4,
        RayQueryCommittedWorldToObject3x4,
        Op::RayQueryGetIntersectionWorldToObjectKHR,
        Shape::Transform,
    ),
    hit(
        RayQueryCandidateTriangleFrontFace,
        RayQueryCommittedTriangleFrontFace,
        Op::RayQueryGetIntersectionFrontFaceKHR,
        FLAG,
    ),
    hit(
        RayQueryCandidateTriangleBarycentrics,
        RayQueryCommittedTriangleBarycentrics,
        Op::RayQueryGetIntersectionBarycentricsKHR,
        Shape::Vector(Type::F32, 2),
    ),
    hit(RayQueryCandidateTriangleRayT, RayQueryCommittedRayT, Op::RayQueryGetIntersectionTKHR, FLOAT),
    hit(RayQueryCandidateInstanceIndex, RayQueryCommittedInstanceIndex, Op::RayQueryGetIntersectionInstanceIdKHR, WORD),
    hit(
        RayQueryCandidateInstanceID,
        RayQueryCommittedInstanceID,
        Op::RayQueryGetIntersectionInstanceCustomIndexKHR,
        WORD,
    ),
    hit(
        RayQueryCandidateGeometryIndex,
        RayQueryCommittedGeometryIndex,
        Op::RayQueryGetIntersectionGeometryIndexKHR,
        WORD,
    ),
    hit(
        RayQueryCandidatePrimitiveIndex,
        RayQueryCommittedPrimitiveIndex,
        Op::RayQueryGetIntersectionPrimitiveIndexKHR,
        WORD,
    ),
    hit(
        RayQueryCandidateObjectRayOrigin,
        RayQueryCommittedObjectRayOrigin,
        Op::RayQueryGetIntersectionObjectRayOriginKHR,
        POINT,
    ),
    hit(
        RayQueryCandidateObjectRayDirection,
        RayQueryCommittedObjectRayDirection,
        Op::RayQueryGetIntersectionObjectRayDirectionKHR,
        POINT,
    ),
    hit(
        RayQueryCandidateInstanceContributionToHitGroupIndex,
        RayQueryCommittedInstanceContributionToHitGroupIndex,
        Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR,
        WORD,
    ),
];

impl Lifter<'_, '_> {
    fn shape_type(&mut self, shape: Shape) -> Type {
        match shape {
            Shape::Scalar(ty) => ty,
            Shape::Vector(component, count) => self.types.vector(component, count),
            Shape::Transform => {
                let column = self.types.vector(Type::F32, 3);
                self.types.intern(TypeKind::Matrix { column, count: 4 })
            }
        }
    }

    /// The scalar that the arguments from `first` on pick out of a property.
    fn pick(&mut self, call: Call, first: usize, property: Value, shape: Shape) -> Result<Slot> {
        let vector = match shape {
            Shape::Scalar(_) => return Ok(property.into()),
            Shape::Vector(..) => property,
            Shape::Transform => {
                let column = self.column(call, first + 1)?;
                self.extract(property, column)
            }
        };
        self.extract_element(vector, call.id(first)?)
    }

    /// The variable behind a parameter of a ray-tracing entry point.
    pub(super) fn incoming_payload(&mut self, position: usize, ty: Type) -> Result<Value> {
        let class = match (self.context.shader.stage, position) {
            (Stage::AnyHit | Stage::ClosestHit | Stage::Miss, 0) => StorageClass::IncomingRayPayloadKHR,
            (Stage::AnyHit | Stage::ClosestHit, 1) => StorageClass::HitAttributeKHR,
            (Stage::Callable, 0) => StorageClass::IncomingCallableDataKHR,
            (stage, _) => return Err(Error::malformed(format!("a {stage:?} shader has too many parameters"))),
        };
        self.payload(class, ty)
    }

    /// Copies an argument to the variable that carries it to another stage. Gives the variable and the original.
    fn hand_over(&mut self, call: Call, index: usize, class: StorageClass) -> Result<(Value, Value)> {
        let (original, ty) = self.whole_object(call.id(index)?, None)?;
        let variable = self.payload(class, ty)?;
        self.copy(variable, original);
        Ok((variable, original))
    }

    fn scene(&mut self, call: Call, index: usize) -> Result<Value> {
        let handle = self.resource(call, index)?;
        self.acceleration_structure(&handle)
    }

    /// The origin, the least distance, the direction and the greatest distance.
    fn ray(&mut self, call: Call, first: usize) -> Result<[Value; 4]> {
        let floats = self.floats::<8>(call, first)?;
        Ok([self.vector(&floats[..3]), floats[3], self.vector(&floats[4..7]), floats[7]])
    }

    fn declare_flags(&mut self, flags: Value) {
        let culling = u64::from((Flags::SKIP_TRIANGLES_KHR | Flags::SKIP_AAB_BS_KHR).bits());
        // A host whose device lacks the feature offers no tier with these flags, so they cannot come at run time.
        let may_come = self.context.target.has(Feature::RayPrimitiveCulling);
        if self.values.bits(flags).map_or(may_come, |flags| flags & culling != 0) {
            self.require(Capability::RayTraversalPrimitiveCullingKHR);
        }
    }

    pub(super) fn ray_operation(&mut self, call: Call) -> Result<Slot> {
        if !self.context.shader.stage.is_ray_tracing() {
            return Err(Error::malformed(format!("dx.op {:?} needs a ray-tracing stage", call.opcode)));
        }
        if let Some((built_in, shape)) = built_in(call.opcode) {
            let ty = self.shape_type(shape);
            let property = self.load_built_in(built_in, ty);
            return self.pick(call, 0, property, shape);
        }
        match call.opcode {
            IgnoreHit | AcceptHitAndEndSearch => {
                self.require_stage(Stage::AnyHit, "ending a hit")?;
                let op = if call.opcode == IgnoreHit { Op::IgnoreIntersectionKHR } else { Op::TerminateRayKHR };
                self.end_invocation(op, &[]);
            }
            // (scene, flags, instance mask, offset and stride of the hit group, miss shader, ray, payload)
            TraceRay => {
                let scene = self.scene(call, 0)?;
                let [flags, mask, offset, stride, miss] = self.words(call, 1)?;
                let [origin, near, direction, far] = self.ray(call, 6)?;
                let (payload, original) = self.hand_over(call, 14, StorageClass::RayPayloadKHR)?;
                self.declare_flags(flags);
                self.effect(
                    Op::TraceRayKHR,
                    &[scene, flags, mask, offset, stride, miss, origin, near, direction, far, payload],
                );
                self.copy(original, payload);
            }
            // (shader, data)
            CallShader => {
                let shader = self.word(call, 0)?;
                let (data, original) = self.hand_over(call, 1, StorageClass::CallableDataKHR)?;
                self.effect(Op::ExecuteCallableKHR, &[shader, data]);
                self.copy(original, data);
            }
            // `ReportHit`: (distance, hit kind, attributes)
            _ => {
                self.require_stage(Stage::Intersection, "ReportHit")?;
                let operands = [self.typed(call, 0, Type::F32)?, self.word(call, 1)?];
                self.hand_over(call, 2, StorageClass::HitAttributeKHR)?;
                return Ok(self.emit(Op::ReportIntersectionKHR, Type::BOOL, &operands).into());
            }
        }
        Ok(NOTHING)
    }

    pub(super) fn query_operation(&mut self, call: Call) -> Result<Slot> {
        if let AllocateRayQuery | AllocateRayQuery2 = call.opcode {
            let flags = self.immediate(call, 0)?;
            return self.allocate_query(flags).map(Slot::Value);
        }
        let name = self.word(call, 0)?;
        let query = self.query(name)?;
        if let Some((op, shape, is_committed)) = query_property(call.opcode) {
            let ty = self.shape_type(shape);
            let property = match is_committed {
                Some(is_committed) => {
                    let hit = self.u32(is_committed.into());
                    self.emit(op, ty, &[query, hit])
                }
                None => self.emit(op, ty, &[query]),
            };
            return self.pick(call, 1, property, shape);
        }
        match call.opcode {
            // (query, scene, flags, instance mask, ray)
            RayQueryTraceRayInline => {
                let scene = self.scene(call, 1)?;
                let [flags, mask] = self.words(call, 2)?;
                let [origin, near, direction, far] = self.ray(call, 4)?;
                let declared = self.declared_flags(name);
                let flags = self.binary(Op::BitwiseOr, flags, declared);
                self.declare_flags(flags);
                self.effect(Op::RayQueryInitializeKHR, &[query, scene, flags, mask, origin, near, direction, far])
            }
            RayQueryAbort => self.effect(Op::RayQueryTerminateKHR, &[query]),
            RayQueryCommitNonOpaqueTriangleHit => self.effect(Op::RayQueryConfirmIntersectionKHR, &[query]),
            RayQueryCommitProceduralPrimitiveHit => {
                let distance = self.typed(call, 1, Type::F32)?;
                self.effect(Op::RayQueryGenerateIntersectionKHR, &[query, distance])
            }
            // `RayQueryCandidateProceduralPrimitiveNonOpaque` is all that is left.
            _ => {
                let is_opaque = self.emit(Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR, Type::BOOL, &[query]);
                return Ok(self.unary(Op::LogicalNot, is_opaque).into());
            }
        };
        Ok(NOTHING)
    }
}
