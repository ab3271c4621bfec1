//! The inputs and outputs of the stage, each declared when it is first used, and the entry point.

use relume_ir::spirv::{BuiltIn, Decoration as Kind, ExecutionMode, ExecutionModel, StorageClass};
use relume_ir::{Builder, Decoration, EntryPoint, Error, FunctionId, Module, Result, Type, Value};
use relume_target::Feature;

use crate::api::{DepthExport, Stage};
use crate::lift::Shader;
use crate::wave::{Mode, WAVE_SIZE};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Input(BuiltIn),
    Output(BuiltIn),
    Location(u32),
}

#[derive(Default)]
pub struct Interface {
    variables: Vec<(Key, Value)>,
}

impl Interface {
    fn variable(&mut self, key: Key, declare: impl FnOnce() -> Value) -> Value {
        self.variables.iter().find(|(known, _)| *known == key).map(|&(_, variable)| variable).unwrap_or_else(|| {
            let variable = declare();
            self.variables.push((key, variable));
            variable
        })
    }

    /// The four-component output at a location.
    pub fn output(&mut self, module: &mut Module, name: &str, location: u32, component: Type) -> Value {
        self.variable(Key::Location(location), || {
            let ty = module.types.vector(component, 4);
            let place = Decoration::word(Kind::Location, location);
            module.add_global(StorageClass::Output, ty, &format!("{name}{location}"), &[place])
        })
    }

    pub fn built_in_output(&mut self, module: &mut Module, built_in: BuiltIn, ty: Type, length: Option<u32>) -> Value {
        self.variable(Key::Output(built_in), || {
            let ty = length.map_or(ty, |length| module.array_type(ty, length));
            module.add_global(StorageClass::Output, ty, "", &[Decoration::built_in(built_in)])
        })
    }

    pub fn input(&mut self, b: &mut Builder, stage: Stage, built_in: BuiltIn) -> Value {
        use BuiltIn::*;
        let (scalar, count) = match built_in {
            WorkgroupId | LocalInvocationId => (Type::U32, 3),
            LocalInvocationIndex | SubgroupId | SubgroupLocalInvocationId => (Type::U32, 1),
            FragCoord => (Type::F32, 4),
            BaryCoordKHR | BaryCoordNoPerspKHR => (Type::F32, 3),
            PointCoord | SamplePosition => (Type::F32, 2),
            FrontFacing | HelperInvocation => (Type::BOOL, 1),
            _ => (Type::I32, 1),
        };
        self.variable(Key::Input(built_in), || {
            let ty = if built_in == SampleMask { b.array_type(scalar, 1) } else { b.types.vector(scalar, count) };
            let decorations = [Decoration::built_in(built_in), Decoration::flag(Kind::Flat)];
            let is_flat = stage == Stage::Fragment && matches!(scalar, Type::U32 | Type::I32);
            b.add_global(StorageClass::Input, ty, "", &decorations[..1 + usize::from(is_flat)])
        })
    }

    /// One component of a built-in input. Integers come as `u32`.
    pub fn read(&mut self, b: &mut Builder, stage: Stage, built_in: BuiltIn, component: u32) -> Value {
        let variable = self.input(b, stage, built_in);
        let whole = b.load(variable);
        let value = b.extract(whole, component);
        if b.ty(value) == Type::I32 { b.bitcast(Type::U32, value) } else { value }
    }
}

/// Declares the entry point, whose function will be the first of the module, and sets the float modes.
pub fn declare_entry_point(Shader { state, target, mode, .. }: Shader, module: &mut Module) -> Result<()> {
    let model = match state.stage {
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::Fragment => ExecutionModel::Fragment,
        stage => {
            return Err(Error::unsupported(format!(
                "geometry and tessellation are not supported: the stage is {stage:?}"
            )));
        }
    };
    let function: FunctionId = module.functions.next_key();
    let mut entry = EntryPoint::new(module.symbols.add("main"), model, function);
    match state.stage {
        Stage::Compute if mode == Mode::Lane => entry.add_mode(ExecutionMode::LocalSize, &state.workgroup_size),
        Stage::Compute => {
            entry.add_mode(ExecutionMode::LocalSize, &[state.invocations().next_multiple_of(WAVE_SIZE), 1, 1])
        }
        Stage::Fragment => {
            let modes = [
                (ExecutionMode::OriginUpperLeft, true),
                (ExecutionMode::EarlyFragmentTests, state.early_tests),
                (ExecutionMode::DepthReplacing, state.depth_exports.contains(&DepthExport::Depth)),
                (ExecutionMode::StencilRefReplacingEXT, state.depth_exports.contains(&DepthExport::Stencil)),
            ];
            modes.into_iter().filter(|&(_, applies)| applies).for_each(|(mode, _)| entry.add_mode(mode, &[]));
        }
        _ => {}
    }
    if state.float_mode & 0xf != 0 {
        return Err(Error::unsupported("float_mode: only rounding to nearest even is supported"));
    }
    let (feature, denormals) = match state.float_mode >> 4 & 3 {
        3 => (Feature::PreserveDenormals, ExecutionMode::DenormPreserve),
        _ => (Feature::FlushDenormals, ExecutionMode::DenormFlushToZero),
    };
    for (feature, mode) in [(feature, denormals), (Feature::PreserveInfNan, ExecutionMode::SignedZeroInfNanPreserve)] {
        if target.has(feature) {
            entry.add_mode(mode, &[32]);
        }
    }
    module.entry_points.push(entry);
    module.update_float_controls();
    Ok(())
}
