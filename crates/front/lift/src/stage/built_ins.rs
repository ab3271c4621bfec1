//! The variables of built-ins: their types, and the decorations and modes that Vulkan wants with them.

use relume_ir::spirv::{BuiltIn, Decoration as Kind, ExecutionMode, ExecutionModel, StorageClass};
use relume_ir::{Builder, Decoration, Module, Op, Type, Value};

use super::Interface;

impl Interface {
    /// The type of a built-in for one vertex. The shader chooses the number of clip and cull distances, so those are
    /// given as one `f32`.
    pub fn type_of(&self, module: &mut Module, built_in: BuiltIn) -> Type {
        use BuiltIn::*;
        let (component, count) = match built_in {
            SampleMask | ViewportMaskNV => return module.array_type(self.integer, 1),
            TessLevelOuter => return module.array_type(Type::F32, 4),
            TessLevelInner => return module.array_type(Type::F32, 2),
            Position | FragCoord => (Type::F32, 4),
            TessCoord | BaryCoordKHR | BaryCoordNoPerspKHR => (Type::F32, 3),
            PointCoord | SamplePosition => (Type::F32, 2),
            PointSize | FragDepth | ClipDistance | CullDistance => (Type::F32, 1),
            FrontFacing | HelperInvocation | FullyCoveredEXT | CullPrimitiveEXT => (Type::BOOL, 1),
            GlobalInvocationId | LocalInvocationId | WorkgroupId | NumWorkgroups => (Type::U32, 3),
            LocalInvocationIndex | SubgroupId | SubgroupSize | SubgroupLocalInvocationId => (Type::U32, 1),
            _ => (self.integer, 1),
        };
        module.types.vector(component, count)
    }

    /// The variable of a built-in, with its usual [type](Self::type_of).
    pub fn built_in(&mut self, module: &mut Module, built_in: BuiltIn, class: StorageClass) -> Value {
        if let Some(known) = self.find(built_in, class) {
            return known;
        }
        let ty = self.type_of(module, built_in);
        self.declare_built_in(module, built_in, class, ty)
    }

    /// The variable of a built-in that has another type, such as an array over vertices. The first call decides.
    pub fn built_in_as(&mut self, module: &mut Module, built_in: BuiltIn, class: StorageClass, ty: Type) -> Value {
        self.find(built_in, class).unwrap_or_else(|| self.declare_built_in(module, built_in, class, ty))
    }

    /// One component of a built-in input. An integer comes as a `u32`.
    pub fn read(&mut self, builder: &mut Builder, built_in: BuiltIn, component: u32) -> Value {
        let mut pointer = self.built_in(builder, built_in, StorageClass::Input);
        if built_in == BuiltIn::SampleMask {
            let first = builder.u32(0);
            pointer = builder.access_chain(pointer, &[first]);
        }
        let whole = builder.load(pointer);
        let value = builder.extract(whole, component);
        if builder.ty(value) == Type::I32 { builder.bitcast(Type::U32, value) } else { value }
    }

    /// `VertexIndex` or `InstanceIndex`, counted from the first of the draw. The target must have draw parameters.
    pub fn read_without_base(&mut self, builder: &mut Builder, index: BuiltIn) -> Value {
        let base = if index == BuiltIn::VertexIndex { BuiltIn::BaseVertex } else { BuiltIn::BaseInstance };
        let index = self.read(builder, index, 0);
        let base = self.read(builder, base, 0);
        builder.binary(Op::ISub, index, base)
    }

    fn find(&self, built_in: BuiltIn, class: StorageClass) -> Option<Value> {
        let known = self.built_ins.iter().find(|known| known.0 == built_in && known.1 == class);
        known.map(|&(.., variable)| variable)
    }

    fn declare_built_in(&mut self, module: &mut Module, built_in: BuiltIn, class: StorageClass, ty: Type) -> Value {
        let variable = module.add_global(class, ty, "", &[Decoration::built_in(built_in)]);
        let component = module.types.component(module.types.innermost_element(ty));
        let is_pixel_input = class == StorageClass::Input && self.model == ExecutionModel::Fragment;
        if is_pixel_input && matches!(component, Type::U32 | Type::I32) {
            module.decorate(variable, Decoration::flag(Kind::Flat));
        }
        if self.may_change(built_in) {
            module.decorate(variable, Decoration::flag(Kind::Volatile));
        }
        match built_in {
            BuiltIn::FragDepth => self.add_mode(ExecutionMode::DepthReplacing),
            BuiltIn::FragStencilRefEXT => self.add_mode(ExecutionMode::StencilRefReplacingEXT),
            _ => {}
        }
        self.built_ins.push((built_in, class, variable));
        variable
    }

    /// Whether two reads of an input by one invocation may differ.
    fn may_change(&self, built_in: BuiltIn) -> bool {
        use ExecutionModel::*;
        match built_in {
            // Reporting a hit shortens the ray.
            BuiltIn::RayTmaxKHR => self.model == IntersectionKHR,
            // An invocation that traces a ray may come back in another subgroup.
            BuiltIn::SubgroupLocalInvocationId | BuiltIn::SubgroupSize => {
                matches!(
                    self.model,
                    RayGenerationKHR | IntersectionKHR | AnyHitKHR | ClosestHitKHR | MissKHR | CallableKHR
                )
            }
            _ => false,
        }
    }
}
