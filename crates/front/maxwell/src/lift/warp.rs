//! Special registers, barriers, and the instructions that cross lanes.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Error, Op, PrivateOp, Result, Type, Value};
use relume_lift::wave::Wave;

use super::Lifter;
use super::windows::WINDOW_BYTES;
use crate::api::Stage;
use crate::decode::choices::{BarrierMode, FenceScope, Rounding, ShuffleMode, Special, VoteMode};
use crate::decode::{Field as F, RZ};
use crate::entry_point::input_primitive;
use crate::request::{Request, Space};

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
            _ => {
                return Err(Error::unsupported(format!(
                    "the special register {register:?} is not supported in the stage {stage:?}"
                )));
            }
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
        let mut packed = self.thread_id(0);
        for (axis, first_bit) in [(1, 16), (2, 26)] {
            let id = self.thread_id(axis);
            let placed = self.shl(id, first_bit);
            packed = self.or(packed, placed);
        }
        packed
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
        let threads: u32 = self.shader.state.workgroup_size.map_or(0, |size| size.iter().product());
        // A count of 0 means all threads.
        let waits_for_all =
            if inst.is(F::BIsImm) { !(1..threads).contains(&inst.get(F::Imm12)) } else { inst.get(F::B) == RZ };
        if inst.choice::<BarrierMode>(F::Mode) != BarrierMode::Sync || !waits_for_all {
            return Err(Error::unsupported("only a barrier at which all threads wait is supported"));
        }

        // A control shader gets its barriers from its accesses to the outputs.
        if self.stage() == Stage::Compute {
            Wave::Barrier.emit(self, Type::VOID, &[], &[]);
        }
        Ok(())
    }

    pub(super) fn membar(&mut self) {
        let is_device_wide =
            self.inst.choice::<FenceScope>(F::Scope) != FenceScope::Cta || self.stage() != Stage::Compute;
        self.request(Request::Fence { is_device_wide }, Type::VOID, &[]);
    }
}
