//! Floating point on the host's instructions. In [doubt](crate::float), a cold block has the definition run.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use relume_ir::eval::float_to_bits;

use super::Emitter;
use crate::bits::ones;
use crate::context::at;
use crate::float::{FloatUnit, Rounding, Veto, power_of_two, smallest_normal};
use crate::intrinsic::{Intrinsic, Kind, MODEST_SCALE};

/// The host's part of one operation.
struct Attempt<'e, 'a> {
    emitter: &'e mut Emitter<'a>,
    intrinsic: Intrinsic,
    /// Where to go in doubt.
    definition: clif::Block,
}

impl Emitter<'_> {
    pub(super) fn float(&mut self, intrinsic: Intrinsic, ty: clif::Type, operands: &[clif::Value]) -> clif::Value {
        if !intrinsic.has_host_form() {
            return self.by_definition(intrinsic, ty, operands);
        }
        let definition = self.new_block();
        let done = self.new_block();
        let (result, doubt) = Attempt { emitter: self, intrinsic, definition }.run(ty, operands);
        // Cranelift drops what nothing uses, and the flags that it would raise with it. A test of the result is a use.
        if matches!(intrinsic.kind, Kind::FromFixed | Kind::ToFixed | Kind::Frint) {
            self.store_context(result, at::OPERANDS);
        }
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
        let is_standard = self.intrinsic.rounding == Rounding::Standard;
        if is_standard {
            self.heed(Veto::WHILE_DIRECTED);
        }
        if self.emitter.flushes || is_standard {
            self.require_floor(operands);
        }
        let result = match kind {
            Kind::Fadd => self.emitter.ins().fadd(a, b),
            Kind::Fsub => self.emitter.ins().fsub(a, b),
            Kind::Fmul => self.emitter.ins().fmul(a, b),
            Kind::Fdiv => self.emitter.ins().fdiv(a, b),
            Kind::Fsqrt => self.emitter.ins().sqrt(a),
            Kind::Fmadd => self.emitter.ins().fma(operands[1], b, a),
            Kind::Fcvt => self.convert(ty, a),
            Kind::FromFixed => return (self.convert_fixed(ty, a), None),
            Kind::Frint => return (self.integral(a), None),
            Kind::ToFixed => return (self.fixed(ty, a), None),
            Kind::Fstep => self.step(a, b),
            _ => {
                // Cranelift's form for vectors subtracts, which gives -0 while the mode rounds down.
                if ty.is_vector() {
                    self.heed(Veto::WHILE_DIRECTED);
                }
                let unordered = self.unordered(a, b);
                self.require_not(unordered);
                let result = match kind {
                    Kind::Fmax => self.emitter.ins().fmax(a, b),
                    Kind::Fmin => self.emitter.ins().fmin(a, b),
                    _ => a,
                };
                return (result, None);
            }
        };
        (result, Some(self.is_doubtful(result)))
    }

    fn is_doubtful(&mut self, result: clif::Value) -> clif::Value {
        if !self.intrinsic.may_round_up_from_tiny() {
            return self.unordered(result, result);
        }
        let ty = self.emitter.type_of(result);
        let smallest = self.emitter.uniform(ty, smallest_normal(ty.lane_bits()));
        let magnitude = self.emitter.ins().fabs(result);
        if !ty.is_vector() {
            return self.emitter.ins().fcmp(FloatCC::UnorderedOrEqual, magnitude, smallest);
        }
        // A mask of ones is a NaN.
        let is_smallest = self.emitter.ins().fcmp(FloatCC::Equal, magnitude, smallest);
        let is_smallest = self.emitter.bitcast(ty, is_smallest);
        self.unordered(is_smallest, result)
    }

    fn require_floor(&mut self, operands: &[clif::Value]) {
        let Some(floor) = self.intrinsic.floor() else { return };
        let bits = self.intrinsic.bits;
        let ty = self.emitter.type_of(operands[0]).as_int();
        let floor = self.emitter.load_context(ty, at::FLOAT_UNIT + FloatUnit::floor_offset(floor, bits) as i32);
        let mut lowest = None;
        for &operand in operands {
            let number = self.emitter.bitcast(ty, operand);
            let highest = self.emitter.uniform(ty, ones(u32::from(bits) - 1));
            let magnitude = self.emitter.ins().band(number, highest);
            let biased = self.emitter.ins().iadd(magnitude, highest);
            lowest = Some(lowest.map_or(biased, |lowest| self.emitter.ins().smin(lowest, biased)));
        }
        let lowest = lowest.expect("an operation has operands");
        let is_small = self.emitter.ins().icmp(IntCC::SignedLessThanOrEqual, lowest, floor);
        let doubt = self.any(is_small);
        self.require_not(doubt);
    }

    fn heed(&mut self, vetoes: Veto) {
        if vetoes.is_empty() {
            return;
        }
        let standing = self.emitter.load_context(types::I8, at::FLOAT_UNIT + FloatUnit::VETOES as i32);
        let mask = self.emitter.uniform(types::I8, vetoes.bits().into());
        let doubt = self.emitter.ins().band(standing, mask);
        self.require_not(doubt);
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
        let mask = self.emitter.uniform(ty, ones(bits - u32::from(may_be_negative)));
        let limit = self.emitter.uniform(ty, power_of_two(bits, scale));
        let magnitude = self.emitter.ins().band(number, mask);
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

    /// Zero times infinity would be an error to the host.
    fn step(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        self.require_below(a, MODEST_SCALE, true);
        self.require_below(b, MODEST_SCALE, true);
        let (addend, power) = match self.intrinsic.immediate {
            2 => (2.0, 0),
            3 => (3.0, -1),
            _ => return self.emitter.ins().fmul(a, b),
        };
        let negated = self.emitter.ins().fneg(a);
        let addend = self.number_like(a, addend);
        let step = self.emitter.ins().fma(negated, b, addend);
        self.times_two_to(step, power)
    }

    /// Cranelift's roundings all signal an inexact result.
    fn integral(&mut self, value: clif::Value) -> clif::Value {
        if self.intrinsic.immediate == 0 {
            self.heed(Veto::WHILE_EXACT);
        }
        let doubt = self.unordered(value, value);
        self.require_not(doubt);
        self.round(value)
    }

    fn round(&mut self, value: clif::Value) -> clif::Value {
        self.heed(match self.intrinsic.rounding {
            Rounding::TiesAway => Veto::all(),
            Rounding::Current => Veto::WHILE_DIRECTED,
            _ => Veto::empty(),
        });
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
        let whole = if self.intrinsic.signed {
            self.emitter.ins().fcvt_from_sint(ty, value)
        } else {
            self.emitter.ins().fcvt_from_uint(ty, value)
        };
        self.times_two_to(whole, (-self.intrinsic.immediate).into())
    }

    /// Takes only numbers that cannot saturate, even if they round up.
    fn fixed(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        let Intrinsic { signed, rounding, immediate, .. } = self.intrinsic;
        let wide = if ty.is_vector() { ty } else { types::I64 };
        self.require_below(value, self.intrinsic.unsaturated_scale(), signed);
        let scaled = self.times_two_to(value, immediate.into());
        let rounded = if rounding == Rounding::Zero { scaled } else { self.round(scaled) };
        let whole = self.emitter.ins().fcvt_to_sint_sat(wide, rounded);
        if wide == ty { whole } else { self.emitter.ins().ireduce(ty, whole) }
    }
}
