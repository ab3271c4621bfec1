//! What the divergence analysis is told about the lanes of a wave. For pixels the wave is one quad, the smallest that
//! the hardware makes.

use relume_ir::analysis::{LaneModel, Table, Variance};
use relume_ir::spirv::BuiltIn;
use relume_ir::{Block, Module, Op, PrivateOp, Value};

use super::Subject;
use crate::api::Stage;
use crate::decode::Encoding;
use crate::lift::Claims;
use crate::masks::Equalities;
use crate::private::{ADDS_LANE, Private, slot};
use crate::shader::Shader;

pub(super) struct WaveLanes<'a> {
    shader: Shader<'a>,
    subject: Subject<'a>,
    equalities: &'a Equalities,
    reads_scalar: Table<Block, bool>,
}

impl<'a> WaveLanes<'a> {
    pub fn new(shader: Shader<'a>, subject: Subject<'a>, claims: &Claims, equalities: &'a Equalities) -> Self {
        let mut reads_scalar = Table::filled(subject.function.blocks.len(), false);
        for &(_, block) in &claims.scalars {
            reads_scalar[block] = true;
        }
        Self { shader, subject, equalities, reads_scalar }
    }

    /// Whether a load may come from memory that each lane has to itself: its scratch memory, or a pixel's LDS.
    fn reads_own_memory(&self, read: Value) -> bool {
        let values = self.subject.values;
        let state = self.shader.state;
        match self.shader.instruction_of(values, read).encoding {
            Encoding::Ds => state.stage != Stage::Compute,
            Encoding::Mubuf | Encoding::Mtbuf if state.scratch_bytes_per_lane > 0 => {
                let last_word = values.ids(read)[slot::BUFFER.end - 1];
                values.bits(last_word).is_none_or(|word| word as u32 & ADDS_LANE != 0)
            }
            _ => false,
        }
    }
}

impl LaneModel for WaveLanes<'_> {
    fn variance<'a>(&self, module: &'a Module, inst: Value) -> Variance<'a> {
        let operands = module.values.ids(inst);
        let Some(private) = Private::of(&module.values, inst) else { return Variance::Pure(operands) };
        match private {
            // The proof checks the operands of the first two, for the lanes that are active there.
            Private::AnyLane | Private::FirstLane | Private::WholeQuad => Variance::Changing(&[]),
            // One of these that matters keeps the wave in any case.
            Private::Ballot | Private::ReadLane => Variance::Pure(&[]),
            Private::LocalIndex | Private::Lane | Private::LaneBit | Private::Swizzle => Variance::Divergent,
            Private::Barycentric | Private::Interpolated | Private::Write => Variance::Divergent,
            Private::BuiltIn => match BuiltIn::from_u32(module.values.literals(inst)[1]) {
                Some(BuiltIn::WorkgroupId | BuiltIn::FrontFacing | BuiltIn::Layer) => Variance::Pure(&[]),
                _ => Variance::Divergent,
            },
            Private::Read if self.reads_own_memory(inst) => Variance::Divergent,
            // Only the active lanes get what is loaded.
            Private::Read => Variance::Changing(&operands[slot::EXEC + 1..]),
            _ => Variance::Pure(operands),
        }
    }

    fn matters(&self, value: Value) -> bool {
        self.subject.is_live[value]
    }

    /// Lanes that end without reading a scalar, as killed pixels do, are of no concern.
    fn end_matters(&self, block: Block) -> bool {
        self.reads_scalar[block]
    }

    fn equal_in(&self, value: Value, block: Block) -> Value {
        if self.subject.values.op(value) != Op::Parameter {
            return value;
        }
        self.equalities.get(&(value, block, None)).copied().unwrap_or(value)
    }

    fn equal_on_edge(&self, argument: Value, from: Block, to: Block) -> Value {
        self.equalities.get(&(argument, from, Some(to))).copied().unwrap_or(argument)
    }

    /// A pair that is a mask on one edge and a number on another is undefined as a mask on that one.
    fn is_filler(&self, argument: Value) -> bool {
        Private::LaneBit.matches(self.subject.values, argument)
    }
}
