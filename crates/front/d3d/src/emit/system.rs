//! The system values that a shader reads.

use relume_ir::spirv::{self, BuiltIn, StorageClass};
use relume_ir::{Decoration, Error, Flags, Inst, Op, Result, Type, Value};
use relume_target::Feature;

use super::Emitter;
use crate::shader::{Stage, SystemValue};

/// The built-in behind a system value, if the stage can read it.
fn built_in_of(system: SystemValue, stage: Stage) -> Option<BuiltIn> {
    use SystemValue::*;
    let is_vertex = stage == Stage::Vertex;
    let is_pixel = stage == Stage::Pixel;
    let has_groups = stage.has_thread_groups();
    Some(match system {
        VertexId if is_vertex => BuiltIn::VertexIndex,
        InstanceId if is_vertex => BuiltIn::InstanceIndex,
        StartVertex if is_vertex => BuiltIn::BaseVertex,
        StartInstance if is_vertex => BuiltIn::BaseInstance,
        Position if is_pixel => BuiltIn::FragCoord,
        Layer if is_pixel => BuiltIn::Layer,
        Viewport if is_pixel => BuiltIn::ViewportIndex,
        SampleIndex if is_pixel => BuiltIn::SampleId,
        IsFrontFace if is_pixel => BuiltIn::FrontFacing,
        InnerCoverage if is_pixel => BuiltIn::FullyCoveredEXT,
        ShadingRate if is_pixel => BuiltIn::ShadingRateKHR,
        Coverage if is_pixel => BuiltIn::SampleMask,
        PrimitiveId if !has_groups && !is_vertex => BuiltIn::PrimitiveId,
        OutputControlPointId if stage == Stage::Hull => BuiltIn::InvocationId,
        GsInstanceId if stage == Stage::Geometry => BuiltIn::InvocationId,
        DomainLocation if stage == Stage::Domain => BuiltIn::TessCoord,
        DispatchThreadId if has_groups => BuiltIn::GlobalInvocationId,
        GroupId if has_groups => BuiltIn::WorkgroupId,
        GroupThreadId if has_groups => BuiltIn::LocalInvocationId,
        GroupIndex if has_groups => BuiltIn::LocalInvocationIndex,
        ViewId if stage != Stage::Compute => BuiltIn::ViewIndex,
        _ => return Option::None,
    })
}

impl Emitter<'_, '_> {
    /// Loads a whole built-in input of this type.
    pub fn load_built_in(&mut self, built_in: BuiltIn, ty: Type) -> Value {
        let variable = self.context.interface.built_in_as(self.builder.module, built_in, StorageClass::Input, ty);
        self.load(variable)
    }

    /// A specialization constant of one word. The entry points of a library share it.
    pub(super) fn spec_constant(&mut self, id: u32, default: u32, name: &str) -> Value {
        if let Some(&(_, known)) = self.context.spec_constants.iter().find(|(known, _)| *known == id) {
            return known;
        }
        let has_id = |&global: &Value| self.decoration(global, spirv::Decoration::SpecId) == Some(id);
        let shared = self.globals.iter().copied().find(has_id);
        let constant = shared.unwrap_or_else(|| {
            let constant =
                self.values.add(Inst::new(Op::SpecConstant, Type::U32).with_flags(Flags::GLOBAL), &[], &[default]);
            self.decorate(constant, Decoration::word(spirv::Decoration::SpecId, id));
            self.name(constant, name);
            self.globals.push(constant);
            constant
        });
        self.context.spec_constants.push((id, constant));
        constant
    }

    /// One component of a system value that needs no signature element: `F32` for positions and otherwise `U32`.
    pub fn system_value(&mut self, system: SystemValue, column: u32) -> Result<Value> {
        use SystemValue::*;
        let stage = self.context.shader.stage;
        let Some(built_in) = built_in_of(system, stage) else {
            return Err(Error::malformed(format!("a {stage:?} shader cannot read the system value {system:?}")));
        };
        match system {
            VertexId | InstanceId | StartVertex | StartInstance => {
                self.context.require(Feature::DrawParameters, "a vertex or instance id")?
            }
            GroupThreadId | DispatchThreadId | GroupIndex if self.context.regroups_threads() => {
                return self.regrouped_id(system, column);
            }
            ViewId => return Ok(self.view_id()),
            ShadingRate => self.context.require(Feature::ShadingRate, "SV_ShadingRate")?,
            _ => {}
        }
        let interface = &mut self.context.interface;
        if let VertexId | InstanceId = system {
            // Direct3D counts both from the start of the draw, and Vulkan does not.
            return Ok(interface.read_without_base(&mut self.builder, built_in));
        }
        let ty = interface.type_of(self.builder.module, built_in);
        let last_column = self.builder.part_count(ty).unwrap_or(1) - 1;
        let value = interface.read(&mut self.builder, built_in, column.min(last_column));
        Ok(match system {
            // Direct3D has w where Vulkan has its reciprocal.
            Position if column == 3 => self.binary(Op::FDiv, 1.0, value),
            IsFrontFace => self.bool_to_mask(value),
            InnerCoverage => self.select(value, 1, 0),
            _ => value,
        })
    }
}
