//! Special registers, barriers, and the instructions that cross lanes.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Error, Op, PrivateOp, Result, Type, Value};
use relume_lift::wave::Wave;

use super::Lifter;
use super::windows::WINDOW_BYTES;
use crate::api::Stage;
use crate::decode::choices::{
    BarrierFact, BarrierMode, BarrierReduction, FenceScope, Rounding, ShuffleMode, Special, VoteMode,
};
use crate::decode::{Field as F, RZ};
use crate::entry_point::input_primitive;
use crate::request::{Request, Space, Tally, Unknown};

/// The first bit and the length of each id in `SR_TID`.
const ID_FIELDS: [(u32, u32); 3] = [(0, 16), (16, 10), (26, 6)];

impl Lifter<'_> {
    pub(super) fn built_in(&mut self, built_in: BuiltIn, component: u32) -> Value {
        self.request(Request::BuiltIn(built_in, component), Type::U32, &[])
    }

    pub(super) fn lane(&mut self) -> Value {
        if self.stage() == Stage::Compute {
            return Wave::Lane.read(self);
        }
        self.request(Request::Lane, Type::U32, &[])
    }

    pub(super) fn s2r(&mut self) -> Result<()> {
        use Special::*;
        let register = self.inst.choice(F::Sr);
        let stage = self.stage();
        let value = match (register, stage) {
            // A control shader needs its lane only to name the vertices of its patch.
            (Laneid, Stage::TessControl) if !self.traits.crosses_lanes => self.built_in(BuiltIn::InvocationId, 0),
            (Laneid, _) => self.lane(),
            (Eqmask | Ltmask | Lemask | Gtmask | Gemask, _) => self.lane_mask(register),
            (TidX | TidY | TidZ, Stage::Compute) => self.thread_id(register as u32 - TidX as u32),
            (Tid, Stage::Compute) => self.packed_thread_id(),
            (CtaidX | CtaidY | CtaidZ, Stage::Compute) => {
                self.built_in(BuiltIn::WorkgroupId, register as u32 - CtaidX as u32)
            }
            // The host may run a passthrough shader once for each viewport.
            (InvocationId, Stage::Geometry) if self.shader.program.header.is_passthrough() => self.u32(0),
            (InvocationId, Stage::TessControl | Stage::Geometry) => self.built_in(BuiltIn::InvocationId, 0),
            (PrimType | InvocationInfo, Stage::TessControl | Stage::TessEval | Stage::Geometry) => {
                let count = match stage {
                    Stage::Geometry => {
                        let (_, vertices) = input_primitive(self.shader)?;
                        self.u32(vertices)
                    }
                    _ => self.built_in(BuiltIn::PatchVertices, 0),
                };
                self.shl(count, if register == PrimType { 8 } else { 16 })
            }
            (InvocationInfo, Stage::Vertex) => self.u32(1 << 16),
            (Swinlo, _) => self.window(Space::Shared),
            (Lwinlo, _) => self.window(Space::Local),
            (Swinsz | Lwinsz, _) => self.u32(WINDOW_BYTES),
            (YDirection, _) => self.builder.f32(if self.shader.state.y_negated { -1.0 } else { 1.0 }),
            (WscalefactorXy | WscalefactorZ, _) => self.f32(1.0),
            (ThreadKill, Stage::Fragment) => {
                let is_helper = self.emit(Op::IsHelperInvocationEXT, Type::BOOL, &[]);
                self.select(is_helper, u32::MAX, 0)
            }
            _ => match self.shader.state.special_registers.iter().find(|given| given.number == register as u32) {
                Some(given) => self.u32(given.value),
                None => self.request(Request::Unknown(Unknown::Register(register)), Type::U32, &[]),
            },
        };
        self.set_d(value);
        Ok(())
    }

    fn thread_id(&mut self, axis: u32) -> Value {
        match self.shader.state.workgroup_size.map_or(1, |size| size[axis as usize]) {
            1 => self.u32(0),
            _ => Wave::Id.emit(self, Type::U32, &[], &[axis]),
        }
    }

    fn packed_thread_id(&mut self) -> Value {
        let ids = [0, 1, 2].map(|axis| self.thread_id(axis));
        let mut packed = self.u32(0);
        for (id, (first_bit, _)) in ids.into_iter().zip(ID_FIELDS) {
            let placed = self.shl(id, first_bit);
            packed = self.or(packed, placed);
        }
        self.packed_ids = Some((packed, ids));
        packed
    }

    /// The id that a field of a word is, if the word is `SR_TID`.
    pub(super) fn id_in(&self, word: Value, position: u32, length: u32) -> Option<Value> {
        let (packed, ids) = self.packed_ids?;
        let axis = ID_FIELDS.iter().position(|&field| field == (position, length))?;
        if word == packed { Some(ids[axis]) } else { None }
    }

    /// The lanes that equal this one, or lie above or below it. Those below are the complement of those above.
    fn lane_mask(&mut self, register: Special) -> Value {
        let pattern = match register {
            Special::Eqmask => 1,
            Special::Gemask | Special::Ltmask => u32::MAX,
            _ => u32::MAX << 1,
        };
        let pattern = self.u32(pattern);
        let lane = self.lane();
        let mask = self.binary(Op::ShiftLeftLogical, pattern, lane);
        self.unary_if(matches!(register, Special::Ltmask | Special::Lemask), Op::Not, mask)
    }

    pub(super) fn vote(&mut self) {
        let ps = self.ps();
        let opposite = self.not(ps);
        let [ayes, noes] = [ps, opposite].map(|side| self.request(Request::Ballot, Type::U32, &[side]));
        let [none, all] = [ayes, noes].map(|lanes| self.compare_with(Op::IEqual, lanes, 0));
        let outcome = match self.inst.choice(F::Mode) {
            VoteMode::All => all,
            VoteMode::Any => self.not(none),
            VoteMode::Eq => self.either(all, none),
        };
        self.set_d(ayes);
        self.set_predicate(self.inst.get(F::Pd), outcome);
    }

    pub(super) fn shfl(&mut self) {
        let inst = self.inst;
        let a = self.a();
        let mode = self.inst.choice::<ShuffleMode>(F::Mode);
        let b = if inst.is(F::BIsImm) { self.u32(inst.get(F::LaneImm)) } else { self.b() };
        let c = if inst.is(F::CIsImm) { self.u32(inst.get(F::BoundImm)) } else { self.c() };
        let value = self.request(Request::Shuffle(mode), Type::U32, &[a, b, c]);
        if let Some(pd) = self.destination(F::Pd) {
            let lane = self.lane();
            let (_, is_valid) = crate::shuffle::shuffle_source(self, mode, lane, b, c);
            self.set_predicate(pd, is_valid);
        }
        self.set_d(value);
    }

    pub(super) fn fswzadd(&mut self) -> Result<()> {
        if self.inst.choice::<Rounding>(F::Rnd) != Rounding::Rn {
            return Err(Error::unsupported("directed rounding is not supported here"));
        }
        let operands = [F::A, F::B].map(|operand| self.float_operand(Type::F32, operand));
        let sum = self.request(Request::SwizzledAdd { lanes: self.inst.get(F::Lanes) }, Type::F32, &operands);
        self.set_float(sum);
        Ok(())
    }

    pub(super) fn bar(&mut self) -> Result<()> {
        let inst = self.inst;
        if !matches!(self.stage(), Stage::Compute | Stage::TessControl) {
            return Err(self.wrong_stage());
        }
        let size = self.shader.state.workgroup_size.unwrap_or_default();
        let threads = size.into_iter().fold(1, u32::saturating_mul);
        // A count of 0 means all threads.
        let waits_for_all =
            if inst.is(F::BIsImm) { !(1..threads).contains(&inst.get(F::Imm12)) } else { inst.get(F::B) == RZ };
        match (inst.choice(F::Mode), self.stage()) {
            (BarrierMode::Sync, Stage::Compute) if waits_for_all => self.meet(),
            // A control shader gets its barriers from its accesses to the outputs.
            (BarrierMode::Sync, _) if waits_for_all => {}
            (BarrierMode::Red, Stage::Compute) if waits_for_all => self.reduce(),
            _ => return Err(Error::unsupported("only a barrier at which all threads wait or reduce is supported")),
        }
        Ok(())
    }

    fn meet(&mut self) {
        Wave::Barrier.emit(self, Type::VOID, &[], &[]);
    }

    /// Counts the votes in a word of workgroup memory. All vote yes if none votes no.
    fn reduce(&mut self) {
        let reduction: BarrierReduction = self.inst.choice(F::Red);
        let ps = self.ps();
        let vote = self.unary_if(reduction == BarrierReduction::And, Op::LogicalNot, ps);
        self.request(Request::Tally(Tally::Clear), Type::VOID, &[]);
        self.meet();
        self.request(Request::Tally(Tally::Add), Type::VOID, &[vote]);
        self.meet();
        let count = self.request(Request::Tally(Tally::Read), Type::U32, &[]);
        // The next reduction must not clear the word before all have read it.
        self.meet();

        let other = Request::Unknown(Unknown::OtherReduction);
        if reduction == BarrierReduction::Popc {
            let truth = self.request(other, Type::BOOL, &[]);
            return self.set_reduction(count, truth);
        }
        let test = if reduction == BarrierReduction::And { Op::IEqual } else { Op::INotEqual };
        let truth = self.compare_with(test, count, 0);
        let count = self.request(other, Type::U32, &[]);
        self.set_reduction(count, truth);
    }

    pub(super) fn b2r(&mut self) -> Result<()> {
        if self.inst.choice::<BarrierFact>(F::Mode) != BarrierFact::Result {
            return Err(Error::unsupported("only the result of a barrier can be read, not its state"));
        }
        let [count, truth] = self.reduction();
        self.set_d(count);
        self.set_predicate(self.inst.get(F::Pd), truth);
        Ok(())
    }

    pub(super) fn membar(&mut self) {
        let is_device_wide =
            self.inst.choice::<FenceScope>(F::Scope) != FenceScope::Cta || self.stage() != Stage::Compute;
        self.request(Request::Fence { is_device_wide }, Type::VOID, &[]);
    }
}
