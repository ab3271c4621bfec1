//! The intrinsics of AMD's AGS library.
//!
//! Its HLSL header spells each as a compare-exchange on a view in a reserved space. The address is an instruction
//! word, and the two values are operands. An intrinsic with more operands or results takes several *phases*.

use relume_ir::spirv::{BuiltIn, GroupOperation, Scope};
use relume_ir::{Error, Op, Result, Type, Value};
use relume_lift::memory;
use relume_target::Feature;

use super::float8::Float8;
use super::{AtomicOp, Context, Emitter, Handle};
use crate::shader::{Stage, SystemValue};

/// The top four bits of every instruction word.
const MAGIC: u32 = 5;

const READ_FIRST_LANE: u32 = 0x01;
const READ_LANE: u32 = 0x02;
const LANE_ID: u32 = 0x03;
const SWIZZLE: u32 = 0x04;
const BALLOT: u32 = 0x05;
const MASKED_BIT_COUNT: u32 = 0x06;
const MIN3_U: u32 = 0x07;
const MIN3_F: u32 = 0x08;
const MED3_U: u32 = 0x09;
const MED3_F: u32 = 0x0a;
const MAX3_U: u32 = 0x0b;
const MAX3_F: u32 = 0x0c;
const WAVE_REDUCE: u32 = 0x12;
const WAVE_SCAN: u32 = 0x13;
const LOAD_AT_ADDRESS: u32 = 0x14;
const DRAW_INDEX: u32 = 0x17;
const ATOMIC_U64: u32 = 0x18;
const WAVE_SIZE: u32 = 0x19;
const BASE_INSTANCE: u32 = 0x1a;
const BASE_VERTEX: u32 = 0x1b;
const READ_LANE_AT: u32 = 0x1d;
const CLOCK: u32 = 0x1f;
const REAL_TIME_CLOCK: u32 = 0x20;
const FIRST_MATRIX: u32 = 0x28;
const LAST_MATRIX: u32 = 0x35;
const FLOAT8_CONVERSION: u32 = 0x36;

#[derive(Clone, Copy)]
struct Instruction {
    opcode: u32,
    phase: usize,
    data: u32,
}

/// The phases so far of an intrinsic that is not complete.
#[derive(Default)]
pub(super) struct Sequence {
    opcode: u32,
    operands: Vec<[Value; 2]>,
    /// What stands for the low word of an atomic's result, which the first phase gives and the last computes.
    low_word: Option<Value>,
    /// The view of an atomic, which a store between two phases names.
    view: Option<Handle>,
}

impl Sequence {
    pub fn check_is_over(&self) -> Result<()> {
        if self.low_word.is_some() { Err(out_of_order()) } else { Ok(()) }
    }
}

fn out_of_order() -> Error {
    Error::malformed("the phases of an AGS intrinsic are out of order")
}

impl Context<'_> {
    /// Where to keep the view of a store, if that store only names the view for a vendor's atomic.
    pub(super) fn awaited_view(&mut self) -> Option<&mut Option<Handle>> {
        if self.ags.low_word.is_some() && self.ags.view.is_none() {
            return Some(&mut self.ags.view);
        }
        self.nvapi.awaited_view()
    }
}

impl Emitter<'_, '_> {
    pub(super) fn ags_instruction(&mut self, word: Value, operands: [Value; 2]) -> Result<Value> {
        let word =
            self.values.bits(word).ok_or_else(|| Error::unsupported("an AGS instruction is not a constant"))? as u32;
        if word >> 28 != MAGIC || operands.iter().any(|&operand| self.ty(operand) != Type::U32) {
            return Err(Error::malformed(format!("{word:#x} is not an AGS instruction")));
        }
        let instruction =
            Instruction { opcode: word & 0xff, phase: (word >> 24 & 3) as usize, data: word >> 8 & 0xffff };
        let [a, b] = operands;
        Ok(match instruction.opcode {
            READ_FIRST_LANE => self.broadcast_first(a),
            READ_LANE => {
                let lane = self.u32(instruction.data);
                self.read_lane(Op::GroupNonUniformShuffle, a, lane)
            }
            READ_LANE_AT => self.read_lane(Op::GroupNonUniformShuffle, a, b),
            LANE_ID => self.lane_index(),
            WAVE_SIZE => self.lane_count(),
            SWIZZLE => self.ags_swizzle(a, instruction.data),
            BALLOT => {
                let vote = self.adapt(a, Type::BOOL);
                let votes = self.ballot(vote);
                self.extract(votes, instruction.phase as u32)
            }
            MASKED_BIT_COUNT => {
                let zero = self.u32(0);
                let mask = self.vector(&[a, b, zero, zero]);
                let below = GroupOperation::ExclusiveScan as u32;
                self.group_with(Op::GroupNonUniformBallotBitCount, Type::U32, &[mask], &[below])
            }
            WAVE_REDUCE | WAVE_SCAN => self.ags_reduction(instruction, a)?,
            BASE_INSTANCE => self.system_value(SystemValue::StartInstance, 0)?,
            BASE_VERTEX => self.system_value(SystemValue::StartVertex, 0)?,
            DRAW_INDEX => self.draw_index()?,
            FLOAT8_CONVERSION => self.ags_float8(instruction.data, a)?,
            MIN3_U..=MAX3_F | LOAD_AT_ADDRESS | ATOMIC_U64 | CLOCK | REAL_TIME_CLOCK => {
                self.ags_phase(instruction, operands)?
            }
            FIRST_MATRIX..=LAST_MATRIX => {
                return Err(Error::unsupported("the matrices of AMD's AGS are not supported"));
            }
            opcode => return Err(Error::unsupported(format!("the AGS intrinsic {opcode:#x} is not supported"))),
        })
    }

    /// The pattern is that of `ds_swizzle_b32`: three masks within 32 lanes, or four selectors within a quad.
    fn ags_swizzle(&mut self, value: Value, pattern: u32) -> Value {
        const WITHIN_QUAD: u32 = 1 << 15;
        const LANE_BITS: u32 = 31;
        let own = self.lane_index();
        if pattern & WITHIN_QUAD != 0 {
            let selectors = self.u32(pattern);
            let own_corner = self.and(own, 3);
            let position = self.shl(own_corner, 1);
            let corner = self.bit_field(selectors, position, 2, false);
            return self.read_corner(value, corner);
        }
        let [and_mask, or_mask, xor_mask] = [0, 5, 10].map(|position| pattern >> position & LANE_BITS);
        self.context.reach_lanes(or_mask | xor_mask);
        let kept = self.and(own, and_mask | !LANE_BITS);
        let set = self.or(kept, or_mask);
        let lane = self.binary(Op::BitwiseXor, set, xor_mask);
        self.read_lane(Op::GroupNonUniformShuffle, value, lane)
    }

    fn ags_reduction(&mut self, instruction: Instruction, value: Value) -> Result<Value> {
        use Op::*;
        /// In the order of their numbers, from 1.
        #[rustfmt::skip]
        const OPERATIONS: [(Op, Type); 15] = [
            (GroupNonUniformFAdd, Type::F32), (GroupNonUniformIAdd, Type::U32), (GroupNonUniformIAdd, Type::U32),
            (GroupNonUniformFMul, Type::F32), (GroupNonUniformIMul, Type::U32), (GroupNonUniformIMul, Type::U32),
            (GroupNonUniformFMin, Type::F32), (GroupNonUniformSMin, Type::U32), (GroupNonUniformUMin, Type::U32),
            (GroupNonUniformFMax, Type::F32), (GroupNonUniformSMax, Type::U32), (GroupNonUniformUMax, Type::U32),
            (GroupNonUniformBitwiseAnd, Type::U32), (GroupNonUniformBitwiseOr, Type::U32), (GroupNonUniformBitwiseXor, Type::U32),
        ];
        let unknown = || Error::malformed(format!("AGS has no wave operation {:#x}", instruction.data));
        let &(op, ty) = OPERATIONS.get((instruction.data as usize & 0xff).wrapping_sub(1)).ok_or_else(unknown)?;
        let scan = match (instruction.opcode, instruction.data >> 8) {
            (WAVE_REDUCE, 0) => GroupOperation::Reduce,
            (WAVE_SCAN, 1) => GroupOperation::InclusiveScan,
            (WAVE_SCAN, 2) => GroupOperation::ExclusiveScan,
            _ => return Err(unknown()),
        };
        let value = self.bitcast(ty, value);
        let result = self.group_with(op, ty, &[value], &[scan as u32]);
        Ok(self.bitcast(Type::U32, result))
    }

    fn draw_index(&mut self) -> Result<Value> {
        if !matches!(self.context.shader.stage, Stage::Vertex | Stage::Mesh | Stage::Amplification) {
            return Err(Error::unsupported("Vulkan has no draw index in this stage"));
        }
        self.context.require(Feature::DrawParameters, "the draw index")?;
        Ok(self.load_built_in(BuiltIn::DrawIndex, Type::U32))
    }

    fn ags_float8(&mut self, data: u32, value: Value) -> Result<Value> {
        let saturates = data >> 8 & 1 != 0;
        match data & 0xff {
            0 => Ok(self.widen_float8(value, Float8::E4M3)),
            1 => Ok(self.widen_float8(value, Float8::E5M2)),
            2 => Ok(self.narrow_float8(value, Float8::E4M3, saturates)),
            3 => Ok(self.narrow_float8(value, Float8::E5M2, saturates)),
            other => Err(Error::malformed(format!("AGS has no conversion {other} of 8-bit floats"))),
        }
    }

    /// One phase of an intrinsic that has several. Those before the last give 0, which only links them.
    fn ags_phase(&mut self, instruction: Instruction, mut operands: [Value; 2]) -> Result<Value> {
        let Instruction { opcode, phase, .. } = instruction;
        if phase == 0 {
            self.context.ags.check_is_over()?;
            self.context.ags = Sequence { opcode, ..Sequence::default() };
        }
        if (self.context.ags.opcode, self.context.ags.operands.len()) != (opcode, phase) {
            return Err(out_of_order());
        }
        match (opcode, phase) {
            (CLOCK, 0) => operands = self.read_clock(Scope::Subgroup),
            (REAL_TIME_CLOCK, 0) => operands = self.read_clock(Scope::Device),
            _ => {}
        }
        self.context.ags.operands.push(operands);
        let first = self.context.ags.operands[0];
        match (opcode, phase) {
            (ATOMIC_U64, _) => self.ags_atomic(instruction),
            (CLOCK | REAL_TIME_CLOCK, 0 | 1) => Ok(first[phase]),
            (_, 0) => Ok(self.u32(0)),
            (LOAD_AT_ADDRESS, 1) => self.load_at_address(first, operands[0]),
            (MIN3_U..=MAX3_F, 1) => Ok(self.choose_of_three(opcode, [first[0], first[1], operands[0]])),
            _ => Err(out_of_order()),
        }
    }

    fn choose_of_three(&mut self, opcode: u32, words: [Value; 3]) -> Value {
        let is_float = matches!(opcode, MIN3_F | MED3_F | MAX3_F);
        let (ty, min, max) = if is_float { (Type::F32, Op::NMin, Op::NMax) } else { (Type::U32, Op::UMin, Op::UMax) };
        let [a, b, c] = words.map(|word| self.bitcast(ty, word));
        let lesser = self.binary(min, a, b);
        let greater = self.binary(max, a, b);
        let chosen = match opcode {
            MAX3_U | MAX3_F => self.binary(max, greater, c),
            MED3_U | MED3_F => {
                let capped = self.binary(min, greater, c);
                self.binary(max, lesser, capped)
            }
            _ => self.binary(min, lesser, c),
        };
        self.bitcast(Type::U32, chosen)
    }

    fn load_at_address(&mut self, base: [Value; 2], offset: Value) -> Result<Value> {
        let zero = self.u32(0);
        let address = self.add_wide(base, [offset, zero]);
        let address = self.vector(&address);
        let block = self.block_of(Type::U32);
        let buffer = self.physical_pointer(block, address)?;
        let pointer = self.access_chain(buffer, &[zero]);
        Ok(memory::load(self, pointer))
    }

    /// The operands are three coordinates, the two words of the value, and perhaps the two to compare with.
    fn ags_atomic(&mut self, instruction: Instruction) -> Result<Value> {
        use Op::*;
        const OPERATIONS: [Op; 7] =
            [AtomicUMin, AtomicUMax, AtomicAnd, AtomicOr, AtomicXor, AtomicIAdd, AtomicExchange];
        const COMPARE_EXCHANGE: u32 = 8;
        self.context.require_type(Type::U64)?;
        let zero = self.u32(0);
        let words = self.context.ags.operands.as_flattened().to_vec();
        let op = match (instruction.data, instruction.phase) {
            // The first phase gives the low word of the result, which only the last can compute.
            (_, 0) => {
                let low_word = self.emit(Pinned, Type::U32, &[zero]);
                self.context.ags.low_word = Some(low_word);
                return Ok(low_word);
            }
            (COMPARE_EXCHANGE, 3) => AtomicOp::CompareExchange(self.join(Type::U64, [words[5], words[6]])),
            (number @ 1..COMPARE_EXCHANGE, 2) => AtomicOp::Plain(OPERATIONS[number as usize - 1]),
            (1..=COMPARE_EXCHANGE, _) => return Ok(zero),
            (number, _) => return Err(Error::malformed(format!("AGS has no atomic operation {number}"))),
        };
        let Sequence { low_word: Some(low_word), view: Some(view), .. } = std::mem::take(&mut self.context.ags) else {
            return Err(out_of_order());
        };
        let value = self.join(Type::U64, [words[3], words[4]]);
        let old = self.atomic_on_view(&view, [words[0], words[1], words[2]], op, value)?;
        let [low, high] = self.halves(old);
        self.values.replace(low_word, low);
        self.context.has_aliases = true;
        Ok(high)
    }
}
