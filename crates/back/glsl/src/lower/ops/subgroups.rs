//! Subgroup operations.

use relume_ir::spirv::{GroupOperation, Scope};
use relume_ir::{Module, Op, Result, Value};

use super::Lowered;
use crate::lower::operation::Operation;
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Int, Uint};
use crate::syntax::{Effect, Expr, Family, Numeric, Operator};

const BASIC: &str = "GL_KHR_shader_subgroup_basic";
const VOTE: &str = "GL_KHR_shader_subgroup_vote";
const BALLOT: &str = "GL_KHR_shader_subgroup_ballot";
const SHUFFLE: &str = "GL_KHR_shader_subgroup_shuffle";
const RELATIVE: &str = "GL_KHR_shader_subgroup_shuffle_relative";
const ROTATE: &str = "GL_KHR_shader_subgroup_rotate";
const QUAD: &str = "GL_KHR_shader_subgroup_quad";
const QUAD_CONTROL: &str = "GL_EXT_shader_quad_control";
const ARITHMETIC: &str = "GL_KHR_shader_subgroup_arithmetic";
const CLUSTERED: &str = "GL_KHR_shader_subgroup_clustered";

const QUAD_SWAPS: [&str; 3] = ["QuadSwapHorizontal", "QuadSwapVertical", "QuadSwapDiagonal"];

/// A built-in function on a subgroup.
struct SubgroupFunction {
    /// What follows `subgroup` in its name.
    name: String,
    extension: &'static str,
    /// The sign of the first operand and of the result, where those are integers and it matters.
    sign: Option<Family>,
}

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

/// The function for an operation whose scope is taken off its operands.
fn function_for(module: &Module, operation: Operation) -> Result<Option<SubgroupFunction>> {
    use Op::*;
    let second = operation.ids.get(1).and_then(|&operand| module.values.bits(operand));
    let has_constant_lane = second.is_some();
    let (name, extension, sign) = match operation.op {
        GroupNonUniformElect => ("Elect", BASIC, None),
        GroupNonUniformAll | SubgroupAllKHR => ("All", VOTE, None),
        GroupNonUniformAny | SubgroupAnyKHR => ("Any", VOTE, None),
        GroupNonUniformAllEqual | SubgroupAllEqualKHR => ("AllEqual", VOTE, None),
        GroupNonUniformBroadcast if has_constant_lane => ("Broadcast", BALLOT, None),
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
        GroupNonUniformRotateKHR if operation.ids.len() > 2 => ("ClusteredRotate", ROTATE, None),
        GroupNonUniformRotateKHR => ("Rotate", ROTATE, None),
        GroupNonUniformQuadBroadcast => ("QuadBroadcast", QUAD, None),
        GroupNonUniformQuadAllKHR => ("QuadAll", QUAD_CONTROL, None),
        GroupNonUniformQuadAnyKHR => ("QuadAny", QUAD_CONTROL, None),
        GroupNonUniformQuadSwap => {
            let name = second.and_then(|direction| QUAD_SWAPS.get(direction as usize));
            (*name.ok_or_else(|| inexpressible("this quad swap"))?, QUAD, None)
        }
        GroupNonUniformBallotBitCount => {
            let name = format!("Ballot{}BitCount", scan_name(operation)?);
            return Ok(Some(SubgroupFunction { name, extension: BALLOT, sign: Some(Uint) }));
        }
        op => {
            let Some((suffix, sign)) = reduction(op) else { return Ok(None) };
            let scan = scan_name(operation)?;
            let extension = if scan == "Clustered" { CLUSTERED } else { ARITHMETIC };
            return Ok(Some(SubgroupFunction { name: [scan, suffix].concat(), extension, sign }));
        }
    };
    Ok(Some(SubgroupFunction { name: name.to_owned(), extension, sign }))
}

impl Lowering<'_> {
    pub(super) fn subgroup_operation(&mut self, mut operation: Operation) -> Result<Option<Lowered>> {
        let is_quad_vote = matches!(operation.op, Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR);
        if is_quad_vote {
            self.require(VOTE);
        } else if operation.op.name().starts_with("GroupNonUniform") {
            if self.number(operation.id(0)?)? != Scope::Subgroup as u32 {
                return Err(inexpressible(format_args!("{} across more than a subgroup", operation.op)));
            }
            operation.ids = &operation.ids[1..];
        }
        if operation.op == Op::GroupNonUniformQuadBroadcast && !self.module.values.is_constant(operation.id(1)?) {
            return self.read_computed_corner(operation).map(|call| Some(Lowered::Value(call)));
        }
        let Some(function) = function_for(self.module, operation)? else { return Ok(None) };
        if operation.op == Op::GroupNonUniformQuadSwap {
            // The direction is in the name.
            operation.ids = &operation.ids[..1];
        }
        self.subgroup_call(operation, function).map(|call| Some(Lowered::Value(call)))
    }

    /// `subgroupQuadBroadcast` takes only a constant, in OpenGL and before SPIR-V 1.5.
    fn read_computed_corner(&mut self, operation: Operation) -> Result<Expr> {
        const CORNER_BITS: u32 = 3;
        self.require(BASIC);
        self.require(SHUFFLE);
        self.require_subgroup_type(operation.id(0)?)?;
        let value = self.value(operation.id(0)?)?;
        let own_lane = Expr::global("gl_SubgroupInvocationID", Effect::Reads);
        let first_lane = own_lane.binary(Operator::BitAnd, Expr::literal(Numeric::UINT, (!CORNER_BITS).into()));
        let lane = first_lane.binary(Operator::BitOr, self.word_as(operation.id(1)?, Uint)?);
        Ok(Expr::call_with(Effect::Convergent, "subgroupShuffle", [value, lane]))
    }

    fn subgroup_call(&mut self, operation: Operation, function: SubgroupFunction) -> Result<Expr> {
        self.require(function.extension);
        let result = self.numeric(operation.ty)?;
        let family = function.sign.unwrap_or(result.family);
        let mut arguments = Vec::new();
        if let Some((&first, rest)) = operation.ids.split_first() {
            self.require_subgroup_type(first)?;
            arguments.push(self.value_as(first, family)?);
            for &operand in rest {
                arguments.push(self.word_as(operand, Uint)?);
            }
        }
        let call = Expr::call_with(Effect::Convergent, ["subgroup", &function.name].concat(), arguments);
        if !result.is_integer() {
            Ok(call)
        } else if function.extension == BALLOT && function.sign.is_some() {
            self.result_from_word(operation, family, call)
        } else {
            self.result_from(operation, family, call)
        }
    }

    fn require_subgroup_type(&mut self, operand: Value) -> Result<()> {
        let ty = self.numeric_of(operand)?;
        match (ty.is_integer(), ty.bits) {
            (true, 8) => self.require("GL_EXT_shader_subgroup_extended_types_int8"),
            (true, 16) => self.require("GL_EXT_shader_subgroup_extended_types_int16"),
            (true, 64) => self.require("GL_EXT_shader_subgroup_extended_types_int64"),
            (false, 16) => self.require("GL_EXT_shader_subgroup_extended_types_float16"),
            _ => {}
        }
        Ok(())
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
