//! Floating point on the host's instructions, wherever they agree with Arm's.
//!
//! In the default mode they give the same bits and flags unless a NaN or a saturation comes out. So each operation
//! tests its result or its operands, and in doubt has the definition run. The same test sees the veto of
//! [`FloatUnit`], which stands for the other modes.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use relume_ir::eval::float_to_bits;

use super::Emitter;
use crate::intrinsic::{Intrinsic, Kind, Rounding};
use crate::runtime::abi;
use crate::semantics::{FloatUnit, ones};

/// Operands below this power of two have a product that cannot overflow.
const MODEST_SCALE: i32 = 60;

fn has_host_form(intrinsic: Intrinsic) -> bool {
    match intrinsic.kind {
        Kind::Frecpe | Kind::Frsqrte | Kind::Frecpx => false,
        Kind::Fmadd | Kind::Frecps | Kind::Frsqrts => is_x86_feature_detected!("fma"),
        Kind::Fcvt => intrinsic.bits.min(intrinsic.result_bits) == 32 && intrinsic.rounding == Rounding::Current,
        Kind::ToFixed | Kind::FromFixed => intrinsic.lanes != 2,
        _ => true,
    }
}

/// The host's part of one operation.
struct Attempt<'e, 'a> {
    emitter: &'e mut Emitter<'a>,
    intrinsic: Intrinsic,
    /// Where to go in doubt.
    definition: clif::Block,
}

impl Emitter<'_> {
    pub(super) fn float(&mut self, intrinsic: Intrinsic, ty: clif::Type, operands: &[clif::Value]) -> clif::Value {
        if !has_host_form(intrinsic) {
            return self.by_definition(intrinsic, ty, operands);
        }
        let definition = self.new_block();
        let done = self.new_block();
        let (result, doubt) = Attempt { emitter: self, intrinsic, definition }.run(ty, operands);
        match doubt {
            Some(doubt) => self.ins().brif(doubt, definition, &[], done, &[result.into()]),
            None => self.ins().jump(done, &[result.into()]),
        };
        self.start(definition, true);
        let defined = self.by_definition(intrinsic, ty, operands);
        self.ins().jump(done, &[defined.into()]);
        self.start(done, false);
        self.cursor.func.dfg.append_block_param(done, ty)
    }
}

impl Attempt<'_, '_> {
    /// Gives the result, and a last test that may cast doubt on it.
    fn run(&mut self, ty: clif::Type, operands: &[clif::Value]) -> (clif::Value, Option<clif::Value>) {
        let kind = self.intrinsic.kind;
        let a = operands[0];
        let b = operands[operands.len() - 1];
        let result = match kind {
            Kind::Fadd => self.emitter.ins().fadd(a, b),
            Kind::Fsub => self.emitter.ins().fsub(a, b),
            Kind::Fmul => self.emitter.ins().fmul(a, b),
            Kind::Fdiv => self.emitter.ins().fdiv(a, b),
            Kind::Fsqrt => self.emitter.ins().sqrt(a),
            Kind::Fmadd => self.emitter.ins().fma(operands[1], b, a),
            Kind::Fcvt => self.convert(ty, a),
            Kind::FromFixed => self.convert_fixed(ty, a),
            Kind::Frint => return (self.integral(a), None),
            Kind::ToFixed => return (self.fixed(ty, a), None),
            Kind::Fmulx | Kind::Frecps | Kind::Frsqrts => return (self.product(a, b), None),
            _ => {
                let unordered = self.unordered(a, b);
                self.require_not(unordered);
                match kind {
                    Kind::Fmax | Kind::Fmaxnm => self.emitter.ins().fmax(a, b),
                    Kind::Fmin | Kind::Fminnm => self.emitter.ins().fmin(a, b),
                    _ => a,
                }
            }
        };
        let veto = self.veto(ty);
        (result, Some(self.unordered(result, veto)))
    }

    fn veto(&mut self, ty: clif::Type) -> clif::Value {
        let Intrinsic { kind, rounding, immediate, .. } = self.intrinsic;
        let is_falsely_inexact = rounding == Rounding::TiesAway || (kind == Kind::Frint && immediate == 0);
        self.emitter.load_context(
            ty,
            abi::FLOAT_UNIT + if is_falsely_inexact { FloatUnit::EXACT_VETO } else { FloatUnit::VETO },
        )
    }

    fn any(&mut self, test: clif::Value) -> clif::Value {
        if self.emitter.type_of(test).is_vector() { self.emitter.ins().vany_true(test) } else { test }
    }

    fn unordered(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        let unordered = self.emitter.ins().fcmp(FloatCC::Unordered, a, b);
        self.any(unordered)
    }

    fn require_not(&mut self, doubt: clif::Value) {
        let next = self.emitter.new_block();
        self.emitter.ins().brif(doubt, self.definition, &[], next, &[]);
        self.emitter.start(next, false);
    }

    /// Requires a magnitude below a power of two. It compares bits, so it raises nothing.
    fn require_below(&mut self, value: clif::Value, scale: i32, may_be_negative: bool) {
        let ty = self.emitter.type_of(value).as_int();
        let bits = u32::from(self.intrinsic.bits);
        let number = self.emitter.bitcast(ty, value);
        let veto = self.veto(ty);
        let mask = self.emitter.uniform(ty, ones(bits - u32::from(may_be_negative)));
        let limit = self.emitter.uniform(ty, float_to_bits(2f64.powi(scale), bits as u8));
        let vetoed = self.emitter.ins().bor(number, veto);
        let magnitude = self.emitter.ins().band(vetoed, mask);
        let is_large = self.emitter.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, magnitude, limit);
        let doubt = self.any(is_large);
        self.require_not(doubt);
    }

    fn number_like(&mut self, model: clif::Value, number: f64) -> clif::Value {
        let ty = self.emitter.type_of(model);
        self.emitter.uniform(ty, float_to_bits(number, ty.lane_bits() as u8))
    }

    fn times_two_to(&mut self, value: clif::Value, power: i32) -> clif::Value {
        if power == 0 {
            return value;
        }
        let factor = self.number_like(value, 2f64.powi(power));
        self.emitter.ins().fmul(value, factor)
    }

    /// The products in which zero times infinity is no error, as it would be to the host.
    fn product(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        self.require_below(a, MODEST_SCALE, true);
        self.require_below(b, MODEST_SCALE, true);
        let (addend, power) = match self.intrinsic.kind {
            Kind::Frecps => (2.0, 0),
            Kind::Frsqrts => (3.0, -1),
            _ => return self.emitter.ins().fmul(a, b),
        };
        let negated = self.emitter.ins().fneg(a);
        let addend = self.number_like(a, addend);
        let step = self.emitter.ins().fma(negated, b, addend);
        self.times_two_to(step, power)
    }

    /// The veto comes first, since the host may signal an inexact result.
    fn integral(&mut self, value: clif::Value) -> clif::Value {
        let veto = self.veto(self.emitter.type_of(value));
        let doubt = self.unordered(value, veto);
        self.require_not(doubt);
        self.round(value)
    }

    fn round(&mut self, value: clif::Value) -> clif::Value {
        let ty = self.emitter.type_of(value);
        let opcode = match self.intrinsic.rounding {
            Rounding::Up => Opcode::Ceil,
            Rounding::Down => Opcode::Floor,
            Rounding::Zero => Opcode::Trunc,
            Rounding::TiesAway => {
                // The number just below one half, with the sign of the value, carries exactly those that round away.
                let almost_half = float_to_bits(0.5, self.intrinsic.bits) - 1;
                let [sign, almost_half] =
                    [1 << (ty.lane_bits() - 1), almost_half].map(|bits| self.emitter.uniform(ty, bits));
                let sign = self.emitter.ins().band(value, sign);
                let nudge = self.emitter.ins().bor(sign, almost_half);
                let nudged = self.emitter.ins().fadd(value, nudge);
                return self.emitter.ins().trunc(nudged);
            }
            _ => Opcode::Nearest,
        };
        self.emitter.unary(opcode, ty, value)
    }

    fn convert(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        match ty {
            types::F64 => self.emitter.ins().fpromote(ty, value),
            types::F32 => self.emitter.ins().fdemote(ty, value),
            types::F64X2 => self.emitter.ins().fvpromote_low(value),
            _ => self.emitter.ins().fvdemote(value),
        }
    }

    fn convert_fixed(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        let whole = match self.intrinsic.signed {
            true => self.emitter.ins().fcvt_from_sint(ty, value),
            false => self.emitter.ins().fcvt_from_uint(ty, value),
        };
        self.times_two_to(whole, (-self.intrinsic.immediate).into())
    }

    /// Takes only numbers that cannot saturate, even if they round up.
    fn fixed(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        let Intrinsic { result_bits, signed, rounding, immediate, .. } = self.intrinsic;
        let wide = if ty.is_vector() { ty } else { types::I64 };
        let magnitude_bits = (i32::from(result_bits) - i32::from(signed)).min(wide.lane_bits() as i32 - 1);
        self.require_below(
            value,
            magnitude_bits - i32::from(rounding != Rounding::Zero) - i32::from(immediate),
            signed,
        );
        let scaled = self.times_two_to(value, immediate.into());
        let rounded = if rounding == Rounding::Zero { scaled } else { self.round(scaled) };
        let whole = self.emitter.ins().fcvt_to_sint_sat(wide, rounded);
        if wide == ty { whole } else { self.emitter.ins().ireduce(ty, whole) }
    }
}
