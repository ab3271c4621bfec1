//! Which values all invocations of a team agree on, in a function whose resources are bound.

use relume_ir::analysis::{AnyLanes, LaneModel, Variance};
use relume_ir::spirv::{BuiltIn, Decoration, StorageClass};
use relume_ir::{Module, Op, PrivateOp, Value};

use super::{Shape, Wave};

/// The invocations that pass the barriers of their waves together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Team {
    Workgroup,
    /// A subgroup that holds whole waves.
    Subgroup,
}

#[derive(Clone, Copy)]
pub struct TeamLanes {
    pub shape: Shape,
    /// Whether a team is a single wave.
    pub is_one_wave: bool,
}

impl TeamLanes {
    /// How a [`Wave`] operation differs within the team.
    pub fn of_wave<'a>(self, wave: Wave, operands: &'a [Value]) -> Variance<'a> {
        match wave {
            _ if self.shape.invocations() == 1 => Variance::Changing(&[]),
            Wave::Start if self.is_one_wave => Variance::Pure(&[]),
            Wave::Ballot if self.is_one_wave => Variance::Changing(&[]),
            Wave::Shuffle if self.is_one_wave => Variance::Changing(&operands[1..]),
            _ => Variance::Divergent,
        }
    }
}

impl LaneModel for TeamLanes {
    fn variance<'a>(&self, module: &'a Module, inst: Value) -> Variance<'a> {
        let operands = module.values.ids(inst);
        if let Some(wave) = Wave::of(&module.values, inst) {
            return self.of_wave(wave, operands);
        }
        match module.values.op(inst) {
            Op::Load => of_load(module, operands),
            Op::ImageFetch | Op::ImageSampleExplicitLod | Op::ImageSampleDrefExplicitLod | Op::ArrayLength => {
                Variance::Pure(operands)
            }
            _ => AnyLanes.variance(module, inst),
        }
    }
}

/// A barrier stands between a load and the team's own stores to its address, so the whole team loads the same. Only
/// coherent memory shows the stores of other workgroups.
fn of_load<'a>(module: &Module, operands: &'a [Value]) -> Variance<'a> {
    let variable = module.root_of(operands[0]);
    match module.storage_class(variable) {
        Some(StorageClass::PushConstant | StorageClass::Uniform | StorageClass::UniformConstant) => {
            Variance::Pure(operands)
        }
        Some(StorageClass::Input) if module.built_in(variable) == Some(BuiltIn::WorkgroupId) => {
            Variance::Pure(operands)
        }
        Some(StorageClass::StorageBuffer) if module.is_decorated(variable, Decoration::NonWritable) => {
            Variance::Pure(operands)
        }
        Some(StorageClass::StorageBuffer) if !module.is_decorated(variable, Decoration::Coherent) => {
            Variance::Changing(operands)
        }
        Some(StorageClass::Workgroup) => Variance::Changing(operands),
        _ => Variance::Divergent,
    }
}
