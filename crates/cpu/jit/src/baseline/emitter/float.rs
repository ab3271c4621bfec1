//! The templates for float operations.
//!
//! Each operation is tried on the host. In [doubt](crate::float) it jumps to a *fallback* behind the block, which has
//! the definition run and comes back. So a template takes all its registers before its first jump.

use smallvec::SmallVec;

use super::Emitter;
use super::calls::{Call, Fallback};
use crate::baseline::plan::{NOBODY, Node};
use crate::bits::{ones, splat};
use crate::context::at;
use crate::float::{FloatUnit, Rounding, Veto, power_of_two, smallest_normal};
use crate::intrinsic::{Intrinsic, Kind, MODEST_SCALE};
use crate::x64::opcodes::*;
use crate::x64::{Assembler, Condition, Forward, Reg, Transfer, context};

impl Emitter<'_> {
    pub(super) fn float(&mut self, node: &Node, intrinsic: Intrinsic) {
        let call = self.prepare_call(node, intrinsic);
        if !intrinsic.has_host_form() {
            return call.write(self.asm);
        }
        let scratch = self.scratch_xmm();
        let work = self.scratch_xmm();
        let general = self.scratch();
        let mut attempt = Attempt { asm: self.asm, call, scratch, work, general, doubts: SmallVec::new() };
        let is_standard = intrinsic.rounding == Rounding::Standard;
        if is_standard {
            attempt.heed(Veto::WHILE_DIRECTED);
        }
        if self.style.flushes || is_standard {
            let count = node.operands.iter().filter(|&&operand| operand != NOBODY).count();
            attempt.require_floor(&call.operands[..count]);
        }
        attempt.run();
        let doubts = attempt.doubts;
        if !doubts.is_empty() {
            self.fallbacks.push(Fallback { call, doubts, resume: self.asm.here() });
        }
    }
}

/// The host's part of one operation.
struct Attempt<'a> {
    asm: &'a mut Assembler,
    call: Call,
    /// For the tests.
    scratch: Reg,
    /// For a float on its way to an integer.
    work: Reg,
    general: Reg,
    doubts: SmallVec<[Forward; 4]>,
}

impl Attempt<'_> {
    fn run(&mut self) {
        let Call { intrinsic, operands: [a, b, c], result, .. } = self.call;
        match intrinsic.kind {
            Kind::Fadd => self.binary(ADD, a, b),
            Kind::Fsub => self.binary(SUB, a, b),
            Kind::Fmul => self.binary(MUL, a, b),
            Kind::Fdiv => self.binary(FLOAT_DIV, a, b),
            Kind::Fsqrt => self.binary(SQRT, a, a),
            Kind::Fcvt => self.binary(CONVERT, a, a),
            Kind::Fmadd => {
                self.asm.vector(MOVAPS, result, a);
                self.asm.fused(VFMADD231 + u8::from(self.is_scalar()), intrinsic.bits, [result, b, c]);
            }
            Kind::Fstep => self.step(a, b),
            Kind::Fmax => return self.extreme(MAX, PAND, a, b),
            Kind::Fmin => return self.extreme(MIN, POR, a, b),
            Kind::Frint => return self.integral(a),
            Kind::ToFixed => return self.fixed(a),
            Kind::FromFixed => return self.convert_fixed(a),
            _ => {
                self.require_ordered(a, b, intrinsic.bits);
                return self.asm.vector(MOVAPS, result, a);
            }
        }
        self.check_result();
    }

    fn is_scalar(&self) -> bool {
        self.call.intrinsic.lanes == 1
    }

    /// The form of an instruction for the operands.
    fn shaped(&self, opcode: Opcode) -> Opcode {
        opcode.for_floats(self.call.intrinsic.bits, self.is_scalar())
    }

    fn binary(&mut self, opcode: Opcode, a: Reg, b: Reg) {
        self.asm.vector(MOVAPS, self.call.result, a);
        self.asm.vector(self.shaped(opcode), self.call.result, b);
    }

    fn doubt_if(&mut self, condition: Condition) {
        self.doubts.push(self.asm.forward(Transfer::If(condition)));
    }

    fn heed(&mut self, vetoes: Veto) {
        self.asm.test_with(8, context(at::FLOAT_UNIT + FloatUnit::VETOES as i32), vetoes.bits().into());
        self.doubt_if(Condition::NOT_EQUAL);
    }

    /// Doubts if the sign bit of any lane that counts is set, or with `wanted`, is clear.
    fn require_signs(&mut self, mask: Reg, bits: u8, wanted: bool) {
        self.asm.vector(MOVMSK.for_floats(bits, false), self.general, mask);
        if wanted {
            self.asm.sized(UNARY, 32, NOT, self.general);
        }
        self.asm.test_with(8, self.general, ones(self.call.intrinsic.lanes.into()) as i32);
        self.doubt_if(Condition::NOT_EQUAL);
    }

    fn require_ordered(&mut self, a: Reg, b: Reg, bits: u8) {
        if self.is_scalar() {
            self.asm.vector(UCOMIS.for_floats(bits, false), a, b);
            return self.doubt_if(Condition::PARITY);
        }
        self.asm.vector(MOVAPS, self.scratch, a);
        self.asm.vector_with(CMP.for_floats(bits, false), self.scratch, b, CMP_UNORDERED);
        self.require_signs(self.scratch, bits, false);
    }

    /// Puts the magnitudes of a value into the scratch register.
    fn magnitude(&mut self, value: Reg, bits: u8) {
        self.asm.vector(MOVAPS, self.scratch, value);
        self.asm.with_constant(PAND, self.scratch, splat(bits.into(), ones(u32::from(bits) - 1)));
    }

    fn check_result(&mut self) {
        let Call { intrinsic, result, .. } = self.call;
        let bits = intrinsic.result_bits;
        if !intrinsic.may_round_up_from_tiny() {
            return self.require_ordered(result, result, bits);
        }
        self.magnitude(result, bits);
        let smallest = self.asm.constant(splat(bits.into(), smallest_normal(bits.into())));
        if self.is_scalar() {
            // Unordered sets the same flag as equal.
            self.asm.vector(UCOMIS.for_floats(bits, false), self.scratch, smallest);
            return self.doubt_if(Condition::EQUAL);
        }
        // A mask of ones is a NaN.
        self.asm.vector_with(CMP.for_floats(bits, false), self.scratch, smallest, CMP_EQ);
        self.asm.vector_with(CMP.for_floats(bits, false), self.scratch, result, CMP_UNORDERED);
        self.require_signs(self.scratch, bits, false);
    }

    fn require_floor(&mut self, operands: &[Reg]) {
        let intrinsic = self.call.intrinsic;
        let Some(floor) = intrinsic.floor() else { return };
        let bits = intrinsic.bits;
        let floor = context(at::FLOAT_UNIT + FloatUnit::floor_offset(floor, bits) as i32);
        for &operand in operands {
            self.magnitude(operand, bits);
            self.asm.with_constant(PADD[by_width(bits)], self.scratch, splat(bits.into(), ones(u32::from(bits) - 1)));
            self.asm.vector(PCMPGT[by_width(bits)], self.scratch, floor);
            self.require_signs(self.scratch, bits, true);
        }
    }

    /// Requires a magnitude below a power of two. It compares bits, so it raises nothing.
    fn require_below(&mut self, value: Reg, scale: i32) {
        let bits = self.call.intrinsic.bits;
        self.magnitude(value, bits);
        let highest = splat(bits.into(), power_of_two(bits.into(), scale) - 1);
        self.asm.with_constant(PCMPGT[by_width(bits)], self.scratch, highest);
        self.require_signs(self.scratch, bits, false);
    }

    fn times_two_to(&mut self, register: Reg, bits: u8, power: i32) {
        if power != 0 {
            let factor = splat(bits.into(), power_of_two(bits.into(), power));
            self.asm.with_constant(MUL.for_floats(bits, self.is_scalar()), register, factor);
        }
    }

    fn step(&mut self, a: Reg, b: Reg) {
        let Call { intrinsic, result, .. } = self.call;
        let bits = intrinsic.bits;
        self.require_below(a, MODEST_SCALE);
        self.require_below(b, MODEST_SCALE);
        if intrinsic.immediate == 0 {
            return self.binary(MUL, a, b);
        }
        let addend = relume_ir::eval::float_to_bits(intrinsic.immediate.into(), bits);
        self.asm.with_constant(MOVAPS, result, splat(bits.into(), addend));
        self.asm.fused(VFNMADD231 + u8::from(self.is_scalar()), bits, [result, a, b]);
        self.times_two_to(result, bits, 2 - i32::from(intrinsic.immediate));
    }

    /// Of two zeros the host gives the second, so both orders are joined to get the sign right.
    fn extreme(&mut self, opcode: Opcode, join: Opcode, a: Reg, b: Reg) {
        self.require_ordered(a, b, self.call.intrinsic.bits);
        self.binary(opcode, a, b);
        self.asm.vector(MOVAPS, self.scratch, b);
        self.asm.vector(self.shaped(opcode), self.scratch, a);
        self.asm.vector(join, self.call.result, self.scratch);
    }

    fn integral(&mut self, value: Reg) {
        let Call { intrinsic, result, .. } = self.call;
        self.require_ordered(value, value, intrinsic.bits);
        self.asm.vector(MOVAPS, result, value);
        self.round(result, intrinsic.immediate == 1);
    }

    /// Rounds in place. It may doubt only before it raises anything.
    fn round(&mut self, register: Reg, signals_inexact: bool) {
        const AS_THE_MODE_SAYS: u8 = 4;
        const QUIETLY: u8 = 8;
        let Intrinsic { bits, rounding, .. } = self.call.intrinsic;
        let mode = match rounding {
            Rounding::Current => AS_THE_MODE_SAYS,
            Rounding::TiesAway => {
                self.nudge_away(register);
                Rounding::Zero.host_number()
            }
            _ => rounding.host_number(),
        };
        let immediate = if signals_inexact { mode } else { mode | QUIETLY };
        self.asm.vector_with(round(bits, self.is_scalar()), register, register, immediate);
    }

    /// Adds the number just below one half, with the value's sign. That carries exactly those that round away.
    fn nudge_away(&mut self, register: Reg) {
        let bits = u32::from(self.call.intrinsic.bits);
        self.heed(Veto::all());
        let nudge = self.scratch;
        self.asm.vector(MOVAPS, nudge, register);
        self.asm.with_constant(PAND, nudge, splat(bits, 1 << (bits - 1)));
        self.asm.with_constant(POR, nudge, splat(bits, power_of_two(bits, -1) - 1));
        self.asm.vector(self.shaped(ADD), register, nudge);
    }

    /// Takes only numbers that cannot saturate.
    fn fixed(&mut self, value: Reg) {
        let Call { intrinsic, result, .. } = self.call;
        let bits = intrinsic.bits;
        self.require_below(value, intrinsic.unsaturated_scale());
        if !intrinsic.signed {
            self.require_signs(value, bits, false);
        }
        let scaled = self.work;
        self.asm.vector(MOVAPS, scaled, value);
        self.times_two_to(scaled, bits, intrinsic.immediate.into());
        if intrinsic.rounding != Rounding::Zero {
            self.round(scaled, true);
        }
        if self.is_scalar() {
            self.asm.sized(CVTTS2SI.for_floats(bits, true), 64, result, scaled);
        } else {
            self.asm.vector(CVTTPS2DQ, result, scaled);
        }
    }

    /// The host converts signed integers, so it leaves an unsigned one with its top bit set to the definition.
    fn convert_fixed(&mut self, value: Reg) {
        let Call { intrinsic, result, .. } = self.call;
        let Intrinsic { bits, result_bits, signed, .. } = intrinsic;
        if !self.is_scalar() {
            if !signed {
                self.require_signs(value, bits, false);
            }
            self.asm.vector(CVTDQ2PS, result, value);
        } else {
            self.asm.sized(LOAD, bits, self.general, value);
            if !signed && bits == 64 {
                self.asm.sized(TEST, 64, value, value);
                self.doubt_if(Condition::SIGN);
            }
            self.asm.vector(PXOR, result, result);
            self.asm.sized(CVTSI2S.for_floats(result_bits, true), if signed { bits } else { 64 }, result, self.general);
        }
        self.times_two_to(result, result_bits, (-intrinsic.immediate).into());
    }
}
