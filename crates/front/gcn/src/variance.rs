//! How the private operations differ between lanes.

use relume_ir::analysis::{LaneModel, Variance};
use relume_ir::spirv::BuiltIn;
use relume_ir::{Module, PrivateOp, Value, Values};

use crate::api::Stage;
use crate::decode::Encoding;
use crate::fields::buffer::ADDS_LANE;
use crate::private::{Private, slot};
use crate::shader::Shader;

/// The lanes of one wave, or of a workgroup.
#[derive(Clone, Copy)]
pub struct PrivateLanes<'a> {
    pub shader: Shader<'a>,
    pub is_one_wave: bool,
}

impl PrivateLanes<'_> {
    /// Whether lanes that load from one address may get different words: from memory that each has to itself, or
    /// from memory that another wave writes while they load one after the other.
    fn may_load_differently(&self, values: &Values, read: Value) -> bool {
        let Shader { state, program, .. } = self.shader;
        let inst = self.shader.instruction_of(values, read);
        if inst.encoding == Encoding::Ds && !inst.is_global_data_share() {
            return state.stage != Stage::Compute;
        }
        let is_buffer = matches!(inst.encoding, Encoding::Mubuf | Encoding::Mtbuf);
        let last_word = values.bits(values.ids(read)[slot::BUFFER.end - 1]);
        let may_add_lane = last_word.is_none_or(|word| ADDS_LANE.get(word as u32) != 0);
        (is_buffer && may_add_lane && state.scratch_bytes_per_lane > 0)
            || (self.shader.is_coherent_load(inst) && program.uses.writes)
    }
}

impl LaneModel for PrivateLanes<'_> {
    fn variance<'a>(&self, module: &'a Module, inst: Value) -> Variance<'a> {
        use Private::*;
        let operands = module.values.ids(inst);
        let Some(private) = Private::of(&module.values, inst) else { return Variance::Pure(operands) };
        match private {
            AnyLane | FirstLane | Ballot | ReadLane if self.is_one_wave => Variance::Changing(&[]),
            WholeQuad if self.shader.has_quads() => Variance::Changing(&[]),
            AnyLane | FirstLane | Ballot | ReadLane | WholeQuad => Variance::Divergent,
            LaneBit | Swizzle | Barycentric | Interpolated | Write | Poison | Covered | Ancillary => {
                Variance::Divergent
            }
            Private::BuiltIn => match self::BuiltIn::from_u32(module.values.literals(inst)[1]) {
                Some(self::BuiltIn::WorkgroupId | self::BuiltIn::FrontFacing | self::BuiltIn::Layer) => {
                    Variance::Pure(&[])
                }
                _ => Variance::Divergent,
            },
            Read if self.may_load_differently(&module.values, inst) => Variance::Divergent,
            // A lane that is not active gets nothing, and lifting keeps the old register there.
            Read => Variance::Changing(&operands[slot::EXEC + 1..]),
            _ => Variance::Pure(operands),
        }
    }
}
