//! The system values that a shader reads.

use relume_ir::spirv::{self, BuiltIn, StorageClass};
use relume_ir::{Decoration, Error, Module, Op, Result, Type, Value};
use relume_target::Feature;

use super::{Context, Emitter, flag};
use crate::shader::{Stage, SystemValue};

impl Context<'_> {
    /// The variable of a built-in. The first call decides its type.
    pub(super) fn built_in(&mut self, module: &mut Module, built_in: BuiltIn, class: StorageClass, ty: Type) -> Value {
        if let Some(&(.., known)) = self.built_ins.iter().find(|known| (known.0, known.1) == (built_in, class)) {
            return known;
        }
        let variable = module.add_global(class, ty, "", &[Decoration::built_in(built_in)]);
        let is_integer = module.types.component(module.types.innermost_element(ty)) == Type::U32;
        if class == StorageClass::Input && self.shader.stage == Stage::Pixel && is_integer {
            module.decorate(variable, flag(spirv::Decoration::Flat));
        }
        let may_move = matches!(built_in, BuiltIn::SubgroupLocalInvocationId | BuiltIn::SubgroupSize);
        let may_change = built_in == BuiltIn::RayTmaxKHR && self.shader.stage == Stage::Intersection;
        if may_change || may_move && self.shader.stage.is_ray_tracing() {
            module.decorate(variable, flag(spirv::Decoration::Volatile));
        }
        self.built_ins.push((built_in, class, variable));
        variable
    }
}

impl Emitter<'_, '_> {
    /// Loads a built-in input with `count` components.
    pub fn load_built_in(&mut self, built_in: BuiltIn, component: Type, count: u32) -> Value {
        let ty = self.types.vector(component, count);
        let variable = self.context.built_in(self.builder.module, built_in, StorageClass::Input, ty);
        self.load(variable)
    }

    /// One component of a system value that needs no signature element: `F32` for positions and otherwise `U32`.
    pub fn system_value(&mut self, system: SystemValue, column: u32) -> Result<Value> {
        use SystemValue::*;
        let stage = self.context.shader.stage;
        let is_pixel = stage == Stage::Pixel;
        let has_groups = stage.has_thread_groups();
        let (built_in, ty, count) = match system {
            VertexId if stage == Stage::Vertex => return self.without_base(BuiltIn::VertexIndex, StartVertex),
            InstanceId if stage == Stage::Vertex => return self.without_base(BuiltIn::InstanceIndex, StartInstance),
            StartVertex if stage == Stage::Vertex => (BuiltIn::BaseVertex, Type::U32, 1),
            StartInstance if stage == Stage::Vertex => (BuiltIn::BaseInstance, Type::U32, 1),
            Position if is_pixel => (BuiltIn::FragCoord, Type::F32, 4),
            Layer if is_pixel => (BuiltIn::Layer, Type::U32, 1),
            Viewport if is_pixel => (BuiltIn::ViewportIndex, Type::U32, 1),
            SampleIndex if is_pixel => (BuiltIn::SampleId, Type::U32, 1),
            IsFrontFace if is_pixel => (BuiltIn::FrontFacing, Type::BOOL, 1),
            InnerCoverage if is_pixel => (BuiltIn::FullyCoveredEXT, Type::BOOL, 1),
            ShadingRate if is_pixel => (BuiltIn::ShadingRateKHR, Type::U32, 1),
            Coverage if is_pixel => return Ok(self.coverage()),
            PrimitiveId if !has_groups && stage != Stage::Vertex => (BuiltIn::PrimitiveId, Type::U32, 1),
            OutputControlPointId if stage == Stage::Hull => (BuiltIn::InvocationId, Type::U32, 1),
            GsInstanceId if stage == Stage::Geometry => (BuiltIn::InvocationId, Type::U32, 1),
            DomainLocation if stage == Stage::Domain => (BuiltIn::TessCoord, Type::F32, 3),
            DispatchThreadId if has_groups => (BuiltIn::GlobalInvocationId, Type::U32, 3),
            GroupId if has_groups => (BuiltIn::WorkgroupId, Type::U32, 3),
            GroupThreadId if has_groups => (BuiltIn::LocalInvocationId, Type::U32, 3),
            GroupIndex if has_groups => (BuiltIn::LocalInvocationIndex, Type::U32, 1),
            ViewId if stage != Stage::Compute => (BuiltIn::ViewIndex, Type::U32, 1),
            _ => return Err(Error::malformed(format!("a {stage:?} shader cannot read the system value {system:?}"))),
        };
        match system {
            StartVertex | StartInstance => self.context.require(Feature::DrawParameters, "a vertex or instance id")?,
            ShadingRate => self.context.require(Feature::ShadingRate, "SV_ShadingRate")?,
            _ => {}
        }
        let whole = self.load_built_in(built_in, ty, count);
        let value = self.extract(whole, column.min(count - 1));
        Ok(match system {
            Position if column == 3 => {
                let one = self.f32(1.0);
                self.binary(Op::FDiv, one, value)
            }
            IsFrontFace => self.bool_to_mask(value),
            InnerCoverage => {
                let [one, zero] = [1, 0].map(|number| self.u32(number));
                self.select(value, one, zero)
            }
            _ => value,
        })
    }

    fn without_base(&mut self, built_in: BuiltIn, base: SystemValue) -> Result<Value> {
        let index = self.load_built_in(built_in, Type::U32, 1);
        let base = self.system_value(base, 0)?;
        Ok(self.binary(Op::ISub, index, base))
    }

    fn coverage(&mut self) -> Value {
        let ty = self.module.array_type(Type::U32, 1);
        let first = self.u32(0);
        let masks = self.context.built_in(self.builder.module, BuiltIn::SampleMask, StorageClass::Input, ty);
        let pointer = self.access_chain(masks, &[first]);
        self.load(pointer)
    }
}
