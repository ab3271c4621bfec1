//! The intrinsics of NVIDIA's NVAPI.
//!
//! Its HLSL header spells each with a structured buffer in a register that the game reserves. A step of the counter
//! opens an intrinsic, stores give the opcode and the operands, and further steps or loads fetch the results. A *warp*
//! is 32 lanes, so a wider wave counts as several.

use relume_ir::spirv::Scope;
use relume_ir::{Error, Op, Result, Type, Value};
use rustc_hash::FxHashMap;

use super::{Address, AtomicOp, Emitter, Handle};

// The byte offsets of the members.
const OPCODE: u64 = 0;
const SOURCE_0: u64 = 76;
const SOURCE_1: u64 = 92;
const SOURCE_2: u64 = 108;
const RESULT: u64 = 124;
const MARKS_VIEW: u64 = 140;

const SHUFFLE: u64 = 1;
const SHUFFLE_UP: u64 = 2;
const SHUFFLE_DOWN: u64 = 3;
const SHUFFLE_XOR: u64 = 4;
const VOTE_ALL: u64 = 5;
const VOTE_ANY: u64 = 6;
const BALLOT: u64 = 7;
const LANE_ID: u64 = 8;
const GET_SPECIAL: u64 = 19;
const ATOMIC_U64: u64 = 20;
const SHUFFLE_GENERIC: u64 = 33;

const LAST_LANE: u32 = 31;

/// The intrinsic that is being spelled.
#[derive(Default)]
pub(super) struct Sequence {
    /// The words that were stored, or that can be loaded, by their offsets.
    words: FxHashMap<u64, Value>,
    /// The opcode, until the intrinsic has run.
    opcode: Option<u64>,
    /// What the next step gives, where an intrinsic has a second result.
    second_result: Option<Value>,
    /// The view of an atomic, which the store after a mark names.
    view: Option<Handle>,
    is_marked: bool,
}

impl Sequence {
    pub fn awaited_view(&mut self) -> Option<&mut Option<Handle>> {
        if self.is_marked && self.view.is_none() { Some(&mut self.view) } else { None }
    }

    fn word(&self, offset: u64) -> Result<Value> {
        self.words
            .get(&offset)
            .copied()
            .ok_or_else(|| Error::malformed("an NVAPI intrinsic lacks an operand or a result"))
    }
}

impl Emitter<'_, '_> {
    fn nvapi_constant(&self, value: Value) -> Result<u64> {
        self.values.bits(value).ok_or_else(|| Error::unsupported("an NVAPI intrinsic is chosen at run time"))
    }

    pub(super) fn nvapi_store(&mut self, address: Address, values: [Option<Value>; 4]) -> Result<()> {
        let start = self.nvapi_constant(address.offset)?;
        for (offset, value) in (start..).step_by(4).zip(values) {
            let Some(value) = value else { continue };
            let word = self.adapt(value, Type::U32);
            self.context.nvapi.words.insert(offset, word);
            match offset {
                MARKS_VIEW => self.context.nvapi.is_marked = true,
                OPCODE => self.nvapi_opcode(word)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn nvapi_opcode(&mut self, word: Value) -> Result<()> {
        match self.nvapi_constant(word)? {
            // Its result may never be fetched, and its operands have been stored.
            ATOMIC_U64 => return self.nvapi_atomic(),
            opcode @ (SHUFFLE..=LANE_ID | GET_SPECIAL | SHUFFLE_GENERIC) => self.context.nvapi.opcode = Some(opcode),
            opcode => return Err(Error::unsupported(format!("the NVAPI intrinsic {opcode} is not supported"))),
        }
        Ok(())
    }

    pub(super) fn nvapi_load(&mut self, address: Address, ty: Type, mask: u8) -> Result<[Value; 4]> {
        let start = self.nvapi_constant(address.offset)?;
        let mut components = [self.undef(ty); 4];
        for index in (0..4).filter(|index| mask >> index & 1 != 0) {
            let word = self.context.nvapi.word(start + 4 * index as u64)?;
            components[index] = self.adapt(word, ty);
        }
        Ok(components)
    }

    /// A step of the counter: it runs the intrinsic that is spelled, gives a second result, or opens the next.
    pub(super) fn nvapi_step(&mut self) -> Result<Value> {
        if let Some(result) = self.context.nvapi.second_result.take() {
            return Ok(result);
        }
        match self.context.nvapi.opcode.take() {
            Some(LANE_ID) => Ok(self.lane_in_warp()),
            Some(GET_SPECIAL) => self.nvapi_special(),
            Some(opcode @ VOTE_ALL..=BALLOT) => self.nvapi_vote(opcode),
            Some(opcode) => self.nvapi_shuffle(opcode),
            None => {
                self.context.nvapi.words.clear();
                Ok(self.u32(0))
            }
        }
    }

    fn lane_in_warp(&mut self) -> Value {
        let lane = self.lane_index();
        self.and(lane, LAST_LANE)
    }

    fn nvapi_special(&mut self) -> Result<Value> {
        const LANES_BELOW: u64 = 4;
        const TIMER_LOW: u64 = 9;
        const TIMER_HIGH: u64 = 10;
        match self.nvapi_constant(self.context.nvapi.word(SOURCE_0)?)? {
            LANES_BELOW => {
                let lane = self.lane_in_warp();
                let own_bit = self.shl(1, lane);
                Ok(self.binary(Op::ISub, own_bit, 1))
            }
            TIMER_LOW => Ok(self.read_clock(Scope::Device)[0]),
            TIMER_HIGH => Ok(self.read_clock(Scope::Device)[1]),
            other => Err(Error::unsupported(format!("NVAPI's special value {other} is not supported"))),
        }
    }

    fn nvapi_vote(&mut self, opcode: u64) -> Result<Value> {
        // All agree where none votes against.
        let test = if opcode == VOTE_ALL { Op::IEqual } else { Op::INotEqual };
        let predicate = self.context.nvapi.word(SOURCE_0)?;
        let vote = self.compare(test, predicate, 0);
        let of_wave = self.ballot(vote);
        let lane = self.lane_index();
        let warp = self.shr(lane, 5);
        let votes = self.emit(Op::VectorExtractDynamic, Type::U32, &[of_wave, warp]);
        if !matches!(opcode, VOTE_ALL | VOTE_ANY) {
            return Ok(votes);
        }
        let outcome = self.compare(test, votes, 0);
        Ok(self.bool_to_mask(outcome))
    }

    /// As PTX's `shfl`: the third operand has a mask that divides the warp into segments, and a bound within them.
    /// A lane whose source lies past the bound keeps its own value.
    fn nvapi_shuffle(&mut self, opcode: u64) -> Result<Value> {
        let value = self.context.nvapi.word(SOURCE_0)?;
        let operand = self.context.nvapi.word(SOURCE_0 + 4)?;
        let control = self.context.nvapi.word(SOURCE_0 + 8)?;
        let own = self.lane_in_warp();
        let operand = self.and(operand, LAST_LANE);
        let segment_mask = self.bit_field(control, 8, 5, false);
        let inner_mask = self.binary(Op::BitwiseXor, segment_mask, LAST_LANE);
        self.context.reach_lanes(self.values.bits(inner_mask).map_or(LAST_LANE, |bits| bits as u32));
        let segment = self.and(own, segment_mask);
        let inner_bound = self.and(control, inner_mask);
        let bound = self.or(segment, inner_bound);
        let source = match opcode {
            SHUFFLE_UP => self.binary(Op::ISub, own, operand),
            SHUFFLE_DOWN => self.add(own, operand),
            SHUFFLE_XOR => self.binary(Op::BitwiseXor, own, operand),
            _ => {
                let inner = self.and(operand, inner_mask);
                self.or(segment, inner)
            }
        };
        let test = if opcode == SHUFFLE_UP { Op::SGreaterThanEqual } else { Op::SLessThanEqual };
        let is_valid = self.compare(test, source, bound);
        let source = self.select(is_valid, source, own);
        let lane = self.lane_index();
        let warp_start = self.and(lane, !LAST_LANE);
        let source = self.or(warp_start, source);
        let result = self.read_lane(Op::GroupNonUniformShuffle, value, source);
        if opcode != SHUFFLE_GENERIC {
            return Ok(result);
        }
        self.context.nvapi.second_result = Some(result);
        Ok(self.bool_to_mask(is_valid))
    }

    fn nvapi_wide(&mut self, offset: u64) -> Result<Value> {
        let words = [self.context.nvapi.word(offset)?, self.context.nvapi.word(offset + 4)?];
        Ok(self.join(Type::U64, words))
    }

    fn nvapi_atomic(&mut self) -> Result<()> {
        const COMPARE_EXCHANGE: u64 = 9;
        self.context.require_type(Type::U64)?;
        self.context.nvapi.is_marked = false;
        let view = self.context.nvapi.view.take().ok_or_else(|| Error::malformed("an NVAPI atomic names no view"))?;
        let zero = self.u32(0);
        let coordinates = [0, 4, 8].map(|offset| self.context.nvapi.word(SOURCE_0 + offset).unwrap_or(zero));
        let mut value = self.nvapi_wide(SOURCE_1)?;
        let op = match self.nvapi_constant(self.context.nvapi.word(SOURCE_2)?)? {
            0 => AtomicOp::Plain(Op::AtomicAnd),
            1 => AtomicOp::Plain(Op::AtomicOr),
            2 => AtomicOp::Plain(Op::AtomicXor),
            3 => AtomicOp::Plain(Op::AtomicIAdd),
            6 => AtomicOp::Plain(Op::AtomicUMax),
            7 => AtomicOp::Plain(Op::AtomicUMin),
            8 => AtomicOp::Plain(Op::AtomicExchange),
            COMPARE_EXCHANGE => {
                let expected = value;
                value = self.nvapi_wide(SOURCE_1 + 8)?;
                AtomicOp::CompareExchange(expected)
            }
            other => return Err(Error::malformed(format!("NVAPI has no atomic operation {other}"))),
        };
        let old = self.atomic_on_view(&view, coordinates, op, value)?;
        let [low, high] = self.halves(old);
        self.context.nvapi.words.extend([(RESULT, low), (RESULT + 4, high)]);
        Ok(())
    }
}
