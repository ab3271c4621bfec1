//! Inputs, outputs, system values, and what steers a stage.

use relume_ir::spirv::{self, BuiltIn, StorageClass};
use relume_ir::{Decoration, Error, Op, Result, Type, Value};

use super::calls::Call;
use super::{Lifter, NOTHING, Slot};
use crate::dxil::opcode::Opcode::{self, *};
use crate::dxil::program::Ty;
use crate::emit::{self, Evaluation, Port};
use crate::shader::primitive::MESH_LINES;
use crate::shader::{Signature, Stage, SystemValue};

/// How far back a store looks for the row that it belongs to.
const MAX_OPEN_ROWS: usize = 8;
/// The argument that names the vertex or the primitive, in a load and in a store.
const LOADED_VERTEX: usize = 3;
const STORED_VERTEX: usize = 4;

/// The system value that an operation reads, and whether an argument picks its component.
fn system_value(opcode: Opcode) -> Option<(SystemValue, bool)> {
    Some(match opcode {
        ThreadId => (SystemValue::DispatchThreadId, true),
        GroupId => (SystemValue::GroupId, true),
        ThreadIdInGroup => (SystemValue::GroupThreadId, true),
        DomainLocation => (SystemValue::DomainLocation, true),
        FlattenedThreadIdInGroup => (SystemValue::GroupIndex, false),
        SampleIndex => (SystemValue::SampleIndex, false),
        Coverage => (SystemValue::Coverage, false),
        InnerCoverage => (SystemValue::InnerCoverage, false),
        GSInstanceID => (SystemValue::GsInstanceId, false),
        OutputControlPointID => (SystemValue::OutputControlPointId, false),
        PrimitiveID => (SystemValue::PrimitiveId, false),
        ViewID => (SystemValue::ViewId, false),
        StartVertexLocation => (SystemValue::StartVertex, false),
        StartInstanceLocation => (SystemValue::StartInstance, false),
        _ => return None,
    })
}

impl Lifter<'_, '_> {
    pub(super) fn stage_operation(&mut self, call: Call) -> Result<Slot> {
        if let Some((system, has_column)) = system_value(call.opcode) {
            let column = if has_column { self.column(call, 0)? } else { 0 };
            return self.system_value(system, column).map(Slot::Value);
        }
        match call.opcode {
            LoadInput => return self.load_element(call, Signature::Input, Some(LOADED_VERTEX)),
            StoreOutput => return self.store_element(call, Signature::Output, None),
            StoreVertexOutput => return self.store_element(call, Signature::Output, Some(STORED_VERTEX)),
            StorePatchConstant => return self.store_element(call, Signature::Patch, None),
            StorePrimitiveOutput => return self.store_element(call, Signature::Patch, Some(STORED_VERTEX)),
            _ => {}
        }
        // All other operations may depend on the outputs.
        self.flush_outputs()?;
        match call.opcode {
            AttributeAtVertex => self.load_element(call, Signature::Input, Some(LOADED_VERTEX)),
            LoadOutputControlPoint => self.load_element(call, Signature::Output, Some(LOADED_VERTEX)),
            LoadPatchConstant => self.load_element(call, Signature::Patch, None),
            EvalCentroid | EvalSampleIndex | EvalSnapped => self.evaluate(call).map(Slot::Value),
            GetMeshPayload => self.mesh_payload(call),
            _ => {
                self.stage_effect(call)?;
                Ok(NOTHING)
            }
        }
    }

    /// The operations that have no result.
    fn stage_effect(&mut self, call: Call) -> Result<()> {
        match call.opcode {
            Discard => {
                let condition = self.typed(call, 0, Type::BOOL)?;
                self.discard(condition)
            }
            Barrier | BarrierByMemoryType | BarrierByMemoryHandle => {
                let barrier = self.barrier_of(call)?;
                self.barrier(barrier)
            }
            EmitStream | CutStream | EmitThenCutStream => {
                let stream = self.column(call, 0)?;
                if call.opcode != CutStream {
                    self.emit_vertex(stream)?;
                }
                if call.opcode != EmitStream {
                    self.cut_strip(stream)?;
                }
                Ok(())
            }
            SetMeshOutputCounts => {
                self.require_stage(Stage::Mesh, "SetMeshOutputCounts")?;
                let counts = self.words::<2>(call, 0)?;
                self.effect(Op::SetMeshOutputsEXT, &counts);
                Ok(())
            }
            EmitIndices => self.emit_indices(call),
            DispatchMesh => self.dispatch_mesh(call),
            _ => Err(call.unsupported()),
        }
    }

    /// The element and the row in the first two arguments, and the column in the third.
    fn port(&mut self, call: Call, signature: Signature, vertex: Option<usize>) -> Result<(Port, u32)> {
        let vertex = match vertex {
            Some(index) if !self.is_absent(call, index)? => {
                let vertex = self.scalar(call, index)?;
                Some(self.adapt(vertex, Type::U32))
            }
            _ => None,
        };
        let port = Port { signature, element: self.immediate(call, 0)? as usize, row: self.word(call, 1)?, vertex };
        Ok((port, self.column(call, 2)?))
    }

    fn load_element(&mut self, call: Call, signature: Signature, vertex: Option<usize>) -> Result<Slot> {
        let (port, column) = self.port(call, signature, vertex)?;
        let ty = self.overload(call)?;
        self.load_varying(port, column, ty).map(Slot::Value)
    }

    /// DXIL stores one component at a time. They are gathered, so that a row takes one store.
    fn store_element(&mut self, call: Call, signature: Signature, vertex: Option<usize>) -> Result<Slot> {
        let (port, column) = self.port(call, signature, vertex)?;
        let value = self.scalar(call, 3)?;
        let mut recent = self.pending_outputs.iter_mut().rev().take(MAX_OPEN_ROWS);
        match recent.find(|(open, _)| (open.signature, open.element) == (signature, port.element)) {
            Some((open, values)) if *open == port => values[column as usize] = Some(value),
            _ => {
                let mut values = [None; 4];
                values[column as usize] = Some(value);
                self.pending_outputs.push((port, values));
            }
        }
        Ok(NOTHING)
    }

    pub(super) fn flush_outputs(&mut self) -> Result<()> {
        for (port, values) in self.pending_outputs.drain(..) {
            self.emitter.store_varying(port, values)?;
        }
        Ok(())
    }

    fn evaluate(&mut self, call: Call) -> Result<Value> {
        let (port, column) = self.port(call, Signature::Input, None)?;
        let ty = self.overload(call)?;
        let at = match call.opcode {
            EvalSampleIndex => Evaluation::Sample(self.word(call, 3)?),
            EvalSnapped => Evaluation::Snapped(self.words(call, 3)?),
            _ => Evaluation::Centroid,
        };
        let value = self.evaluate_input(port, column, at)?;
        Ok(self.adapt(value, ty))
    }

    fn barrier_of(&self, call: Call) -> Result<emit::Barrier> {
        let flags = |index| self.immediate(call, index).map(|word| [0, 1, 2, 3].map(|bit| word >> bit & 1 != 0));
        if call.opcode == Barrier {
            let [waits_for_group, fences_views_for_device, fences_views_for_group, fences_shared_memory] = flags(0)?;
            return Ok(emit::Barrier {
                waits_for_group,
                fences_shared_memory,
                fences_views_for_group,
                fences_views_for_device,
            });
        }
        // Those of shader model 6.8 name the memory and the scope apart. A handle stands for all views.
        let mut orders_views = true;
        let mut orders_shared_memory = false;
        if call.opcode == BarrierByMemoryType {
            [orders_views, orders_shared_memory, ..] = flags(0)?;
        }
        let [waits_for_group, for_group, for_device, _] = flags(1)?;
        Ok(emit::Barrier {
            waits_for_group,
            fences_shared_memory: orders_shared_memory && (for_group || for_device),
            fences_views_for_group: orders_views && for_group,
            fences_views_for_device: orders_views && for_device,
        })
    }

    fn emit_indices(&mut self, call: Call) -> Result<()> {
        self.require_stage(Stage::Mesh, "EmitIndices")?;
        let properties = self.context.shader.properties;
        let (built_in, corners) = match properties.topology {
            MESH_LINES => (BuiltIn::PrimitiveLineIndicesEXT, 2),
            _ => (BuiltIn::PrimitiveTriangleIndicesEXT, 3),
        };
        let [primitive, vertices @ ..] = self.words::<4>(call, 0)?;
        let vertices = self.vector(&vertices[..corners]);
        let indices = self.state.mesh_indices.unwrap_or_else(|| {
            let element = self.ty(vertices);
            let ty = self.module.array_type(element, properties.max_primitives.max(1));
            self.add_global(StorageClass::Output, ty, "", &[Decoration::built_in(built_in)])
        });
        self.state.mesh_indices = Some(indices);
        let pointer = self.access_chain(indices, &[primitive]);
        self.store(pointer, vertices);
        self.supply_viewport(Some(primitive));
        Ok(())
    }

    /// The variable through which stages hand each other a type. Only outgoing ray data may have several types.
    pub(super) fn payload(&mut self, class: StorageClass, ty: Type) -> Result<Value> {
        if let Some(&known) = self.state.payloads.get(&(class, ty)) {
            return Ok(known);
        }
        let is_outgoing = matches!(class, StorageClass::RayPayloadKHR | StorageClass::CallableDataKHR);
        if !is_outgoing && self.state.payloads.keys().any(|(other, _)| *other == class) {
            return Err(Error::unsupported(format!("a stage has two types of {class:?}")));
        }
        // GLSL tells outgoing data apart by location.
        let location = Decoration::word(spirv::Decoration::Location, self.state.payloads.len() as u32);
        let decorations: &[Decoration] = if is_outgoing { &[location] } else { &[] };
        let variable = self.add_global(class, ty, "payload", decorations);
        self.state.payloads.insert((class, ty), variable);
        Ok(variable)
    }

    fn mesh_payload(&mut self, call: Call) -> Result<Slot> {
        self.require_stage(Stage::Mesh, "GetMeshPayload")?;
        let Ty::Pointer { pointee, .. } = self.program.ty(call.result)? else { return Err(call.unsupported()) };
        let ty = self.lift_type(pointee)?;
        let variable = self.payload(StorageClass::TaskPayloadWorkgroupEXT, ty)?;
        Ok(self.pointer_to(variable, ty, false))
    }

    fn dispatch_mesh(&mut self, call: Call) -> Result<()> {
        self.require_stage(Stage::Amplification, "DispatchMesh")?;
        let [x, y, z] = self.words(call, 0)?;
        let (source, ty) = self.whole_object(call.id(3)?, None)?;
        let barrier = emit::Barrier { waits_for_group: true, fences_shared_memory: true, ..Default::default() };
        self.barrier(barrier)?;
        // A payload that is not a group-shared variable of its own is copied by the first thread.
        let mut payload = source;
        if self.storage_class(source) != Some(StorageClass::TaskPayloadWorkgroupEXT) {
            payload = self.payload(StorageClass::TaskPayloadWorkgroupEXT, ty)?;
            let thread = self.system_value(SystemValue::GroupIndex, 0)?;
            let is_first = self.compare_with(Op::IEqual, thread, 0);
            let merge = self.begin_if(is_first);
            self.copy(payload, source);
            self.end_if(merge);
            self.barrier(barrier)?;
        }
        self.end_invocation(Op::EmitMeshTasksEXT, &[x, y, z, payload]);
        Ok(())
    }

    /// What follows in the block goes to one that nothing reaches.
    pub(super) fn end_invocation(&mut self, op: Op, ids: &[Value]) {
        self.exit(op, ids);
        self.block = self.add_block();
    }
}
