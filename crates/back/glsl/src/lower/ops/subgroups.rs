//! Subgroup operations.

use relume_ir::spirv::{GroupOperation, Scope};
use relume_ir::{Op, Result, Value};

use super::{Lowered, Operation};
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Int, Uint};
use crate::syntax::{Effect, Expr, Family};

const BASIC: &str = "GL_KHR_shader_subgroup_basic";
const VOTE: &str = "GL_KHR_shader_subgroup_vote";
const BALLOT: &str = "GL_KHR_shader_subgroup_ballot";
const SHUFFLE: &str = "GL_KHR_shader_subgroup_shuffle";
const RELATIVE: &str = "GL_KHR_shader_subgroup_shuffle_relative";
const QUAD: &str = "GL_KHR_shader_subgroup_quad";

/// How the name of a reduction ends, and the sign that it has.
fn reduction(op: Op) -> Option<(&'static str, Option<Family>)> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd | GroupNonUniformFAdd => ("Add", None),
        GroupNonUniformIMul | GroupNonUniformFMul => ("Mul", None),
        GroupNonUniformFMin => ("Min", None),
        GroupNonUniformFMax => ("Max", None),
        GroupNonUniformSMin => ("Min", Some(Int)),
        GroupNonUniformSMax => ("Max", Some(Int)),
        GroupNonUniformUMin => ("Min", Some(Uint)),
        GroupNonUniformUMax => ("Max", Some(Uint)),
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => ("And", None),
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => ("Or", None),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => ("Xor", None),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn subgroup_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        use Op::*;
        let is_scoped = operation.op.name().starts_with("GroupNonUniform")
            && !matches!(operation.op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR);
        if is_scoped && self.number(operation.id(0)?)? != Scope::Subgroup as u32 {
            return Err(inexpressible(format_args!("{} across more than a subgroup", operation.op)));
        }
        let mut operands = &operation.ids[usize::from(is_scoped)..];
        let is_constant = |index: usize| operands.get(index).is_some_and(|&id| self.module.values[id].is_global());
        let (name, extension, family) = match operation.op {
            GroupNonUniformElect => ("Elect", BASIC, None),
            GroupNonUniformAll | SubgroupAllKHR => ("All", VOTE, None),
            GroupNonUniformAny | SubgroupAnyKHR => ("Any", VOTE, None),
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => ("AllEqual", VOTE, None),
            GroupNonUniformBroadcast if is_constant(1) => ("Broadcast", BALLOT, None),
            GroupNonUniformBroadcast | GroupNonUniformShuffle | SubgroupReadInvocationKHR => ("Shuffle", SHUFFLE, None),
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => ("BroadcastFirst", BALLOT, None),
            GroupNonUniformBallot | SubgroupBallotKHR => ("Ballot", BALLOT, Some(Uint)),
            GroupNonUniformInverseBallot => ("InverseBallot", BALLOT, Some(Uint)),
            GroupNonUniformBallotBitExtract => ("BallotBitExtract", BALLOT, Some(Uint)),
            GroupNonUniformBallotFindLSB => ("BallotFindLSB", BALLOT, Some(Uint)),
            GroupNonUniformBallotFindMSB => ("BallotFindMSB", BALLOT, Some(Uint)),
            GroupNonUniformShuffleXor => ("ShuffleXor", SHUFFLE, None),
            GroupNonUniformShuffleUp => ("ShuffleUp", RELATIVE, None),
            GroupNonUniformShuffleDown => ("ShuffleDown", RELATIVE, None),
            GroupNonUniformRotateKHR if operands.len() > 2 => {
                ("ClusteredRotate", "GL_KHR_shader_subgroup_rotate", None)
            }
            GroupNonUniformRotateKHR => ("Rotate", "GL_KHR_shader_subgroup_rotate", None),
            GroupNonUniformQuadBroadcast => ("QuadBroadcast", QUAD, None),
            GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => {
                self.require(VOTE);
                (
                    if operation.op == GroupNonUniformQuadAllKHR { "QuadAll" } else { "QuadAny" },
                    "GL_EXT_shader_quad_control",
                    None,
                )
            }
            GroupNonUniformQuadSwap => {
                let directions = ["QuadSwapHorizontal", "QuadSwapVertical", "QuadSwapDiagonal"];
                let name = directions
                    .get(self.number(operation.id(2)?)? as usize)
                    .ok_or_else(|| inexpressible("this quad swap"))?;
                operands = &operands[..1];
                (*name, QUAD, None)
            }
            GroupNonUniformBallotBitCount => {
                let name = format!("Ballot{}BitCount", scan_name(operation)?);
                return self.subgroup_call(operation, &name, BALLOT, Some(Uint), operands).map(Some);
            }
            op => {
                let Some((suffix, family)) = reduction(op) else { return Ok(None) };
                let scan = scan_name(operation)?;
                let extension = if scan == "Clustered" {
                    "GL_KHR_shader_subgroup_clustered"
                } else {
                    "GL_KHR_shader_subgroup_arithmetic"
                };
                return self.subgroup_call(operation, &[scan, suffix].concat(), extension, family, operands).map(Some);
            }
        };
        self.subgroup_call(operation, name, extension, family, operands).map(Some)
    }

    /// `family` is the sign of the first operand and of the result, where those are integers and it matters.
    fn subgroup_call(
        &mut self,
        operation: Operation,
        name: &str,
        extension: &'static str,
        family: Option<Family>,
        operands: &[Value],
    ) -> Result<Lowered> {
        self.require(extension);
        let result = self.numeric(operation.ty)?;
        let family = family.unwrap_or(result.family);
        let mut arguments = Vec::new();
        if let Some((&first, rest)) = operands.split_first() {
            let ty = self.numeric_of(first)?;
            match (ty.is_integer(), ty.bits) {
                (true, 8) => self.require("GL_EXT_shader_subgroup_extended_types_int8"),
                (true, 16) => self.require("GL_EXT_shader_subgroup_extended_types_int16"),
                (true, 64) => self.require("GL_EXT_shader_subgroup_extended_types_int64"),
                (false, 16) => self.require("GL_EXT_shader_subgroup_extended_types_float16"),
                _ => {}
            }
            arguments.push(self.value_as(first, family)?);
            for &operand in rest {
                arguments.push(self.word_as(operand, Uint)?);
            }
        }
        let call = Expr::call_with(Effect::Convergent, ["subgroup", name].concat(), arguments);
        Ok(Lowered::Value(if result.is_integer() { self.result_from(operation, family, call)? } else { call }))
    }
}

fn scan_name(operation: Operation) -> Result<&'static str> {
    match operation.literals.first().copied().and_then(GroupOperation::from_u32) {
        Some(GroupOperation::Reduce) => Ok(""),
        Some(GroupOperation::InclusiveScan) => Ok("Inclusive"),
        Some(GroupOperation::ExclusiveScan) => Ok("Exclusive"),
        Some(GroupOperation::ClusteredReduce) => Ok("Clustered"),
        _ => Err(inexpressible("a partitioned subgroup operation")),
    }
}
