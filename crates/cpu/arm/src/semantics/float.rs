//! Arm's floating-point operations with their special cases, under FPCR and into FPSR.

mod estimate;
mod soft;

use std::cmp::Ordering;

use bytemuck::{CheckedBitPattern, NoUninit};
use relume_jit::bits::{from_lanes, lane, ones, sign_extend};
use relume_jit::float::{Exceptions, FloatUnit, Rounding};
use relume_jit::intrinsic::{Intrinsic, Kind};
use soft::{Format, Number};

const ROUNDING_POSITION: u32 = 22;
const ROUNDING_MODE: u32 = 3 << ROUNDING_POSITION;
const FLUSH_TO_ZERO: u32 = 1 << 24;
const DEFAULT_NAN: u32 = 1 << 25;
const ALTERNATIVE_HALF: u32 = 1 << 26;
/// AArch32's `Len` and `Stride`, which FPCR holds without giving them a meaning.
const SHORT_VECTORS: u32 = 0x37 << 16;

/// The immediate of an `Fmax` or an `Fmin` for which a quiet NaN loses against a number.
pub const PREFERS_NUMBER: u8 = 1;

/// The instructions that estimate.
#[derive(Clone, Copy, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Estimate {
    Reciprocal,
    ReciprocalRoot,
    ReciprocalExponent,
}

/// FPCR is the unit's control word. Bits that a Cortex-A57 lacks stay zero.
pub fn set_fpcr(unit: &mut FloatUnit, fpcr: u32) {
    const MODES: [Rounding; 4] = [Rounding::TiesEven, Rounding::Up, Rounding::Down, Rounding::Zero];
    unit.control = fpcr & (ROUNDING_MODE | FLUSH_TO_ZERO | DEFAULT_NAN | ALTERNATIVE_HALF | SHORT_VECTORS);
    unit.set_mode(MODES[((fpcr & ROUNDING_MODE) >> ROUNDING_POSITION) as usize], fpcr & FLUSH_TO_ZERO != 0);
}

/// Generated code records saturation in a register, so the caller tells of that.
pub fn fpsr(unit: &FloatUnit, has_saturated: bool) -> u32 {
    unit.status().bits() | if has_saturated { Exceptions::SATURATION.bits() } else { 0 }
}

pub fn set_fpsr(unit: &mut FloatUnit, fpsr: u32) {
    /// AArch32's comparison flags.
    const NZCV: u32 = 0xf << 28;
    unit.set_status(Exceptions::from_bits_retain(fpsr & (Exceptions::all().bits() | NZCV)));
}

fn rounding_of(unit: &FloatUnit, intrinsic: Intrinsic) -> Rounding {
    match intrinsic.rounding {
        Rounding::Current => unit.rounding(),
        Rounding::Standard => Rounding::TiesEven,
        fixed => fixed,
    }
}

/// Runs an operation on each lane, and raises what it signals.
#[inline(always)]
fn each_lane(
    unit: &mut FloatUnit,
    intrinsic: Intrinsic,
    operands: [u128; 3],
    run: impl Fn(&mut Operation, [u64; 3]) -> u64,
) -> u128 {
    let mut operation = Operation::new(unit, intrinsic);
    let result = from_lanes(intrinsic.result_bits.into(), intrinsic.lanes.into(), |index| {
        run(&mut operation, operands.map(|operand| lane(operand, intrinsic.bits.into(), index)))
    });
    unit.raise(operation.raised);
    result
}

/// One of the JIT's own float operations.
pub fn define(unit: &mut FloatUnit, intrinsic: Intrinsic, operands: [u128; 3]) -> u128 {
    // Once the unit knows of an inexact result, generated code has fewer doubts.
    unit.collect();
    each_lane(unit, intrinsic, operands, |operation, lanes| operation.run(intrinsic, lanes))
}

pub fn estimate(unit: &mut FloatUnit, intrinsic: Intrinsic, operands: [u128; 3]) -> u128 {
    each_lane(unit, intrinsic, operands, |operation, [a, ..]| {
        let a = operation.flush(a);
        if operation.format.is_nan(a) {
            return operation.propagate(&[a]);
        }
        match bytemuck::checked::cast(intrinsic.option()) {
            Estimate::Reciprocal => estimate::reciprocal(operation, a),
            Estimate::ReciprocalRoot => estimate::reciprocal_root(operation, a),
            Estimate::ReciprocalExponent => estimate::reciprocal_exponent(operation.format, a),
        }
    })
}

/// `URECPE`, or with the option, `URSQRTE`.
pub fn unsigned_estimate(intrinsic: Intrinsic, a: u128) -> u128 {
    let estimate =
        if intrinsic.option() == 1 { estimate::unsigned_reciprocal_root } else { estimate::unsigned_reciprocal };
    from_lanes(32, intrinsic.lanes.into(), |index| estimate(lane(a, 32, index)))
}

/// A change of precision.
pub fn convert(unit: &mut FloatUnit, intrinsic: Intrinsic, operands: [u128; 3]) -> u128 {
    let rounds_to_nearest = rounding_of(unit, intrinsic) == Rounding::TiesEven;
    let quick = match (intrinsic.bits, intrinsic.result_bits) {
        (16, 32) => convert_ordinary::<16, 32>(operands[0], intrinsic.lanes),
        (16, 64) => convert_ordinary::<16, 64>(operands[0], intrinsic.lanes),
        (32, 16) if rounds_to_nearest => convert_ordinary::<32, 16>(operands[0], intrinsic.lanes),
        (64, 16) if rounds_to_nearest => convert_ordinary::<64, 16>(operands[0], intrinsic.lanes),
        _ => None,
    };
    if let Some((result, exceptions)) = quick {
        unit.raise(exceptions);
        return result;
    }
    let as_fcvt = Intrinsic { kind: Kind::Fcvt, ..intrinsic };
    each_lane(unit, intrinsic, operands, |operation, [a, ..]| operation.run(as_fcvt, [a; 3]))
}

/// Converts lanes that are all zero or in the range of normal halves, where only the bias and the length change.
fn convert_ordinary<const FROM: u32, const TO: u32>(vector: u128, lanes: u8) -> Option<(u128, Exceptions)> {
    let from = Format::of(FROM);
    let to = Format::of(TO);
    let half_bias = Format::of(16).bias();
    let power_of_two = |power: i32| ((power + from.bias()) as u64) << from.fraction_bits;
    // The last power of two is left out, since its numbers may round up to infinity.
    let ordinary = power_of_two(1 - half_bias)..power_of_two(half_bias);
    let dropped_bits = from.fraction_bits.saturating_sub(to.fraction_bits);
    let mut are_ordinary = true;
    let mut dropped = 0;
    let result = from_lanes(TO, lanes.into(), |index| {
        let number = lane(vector, FROM, index);
        let magnitude = from.magnitude(number);
        let sign = to.sign(from.is_negative(number));
        if magnitude == 0 {
            return sign;
        }
        are_ordinary &= ordinary.contains(&magnitude);
        dropped |= magnitude & ones(dropped_bits);
        let resized = if dropped_bits == 0 {
            magnitude << to.fraction_bits.saturating_sub(from.fraction_bits)
        } else {
            let is_odd = magnitude >> dropped_bits & 1;
            (magnitude + ones(dropped_bits - 1) + is_odd) >> dropped_bits
        };
        sign | resized.wrapping_add_signed(i64::from(to.bias() - from.bias()) << to.fraction_bits)
    });
    let exceptions = if dropped == 0 { Exceptions::empty() } else { Exceptions::INEXACT };
    if are_ordinary { Some((result, exceptions)) } else { None }
}

/// One operation in progress.
struct Operation {
    format: Format,
    result: Format,
    rounding: Rounding,
    uses_default_nan: bool,
    raised: Exceptions,
}

impl Operation {
    fn new(unit: &FloatUnit, intrinsic: Intrinsic) -> Self {
        let is_standard = intrinsic.rounding == Rounding::Standard;
        let format = |bits: u8| Format {
            flushes: bits != 16 && (unit.flushes() || is_standard),
            is_alternative: bits == 16 && unit.control & ALTERNATIVE_HALF != 0,
            ..Format::of(bits.into())
        };
        Self {
            format: format(intrinsic.bits),
            result: format(intrinsic.result_bits),
            rounding: rounding_of(unit, intrinsic),
            uses_default_nan: unit.control & DEFAULT_NAN != 0 || is_standard,
            raised: Exceptions::empty(),
        }
    }

    /// One lane. Spare operands repeat the first.
    fn run(&mut self, intrinsic: Intrinsic, operands: [u64; 3]) -> u64 {
        let format = self.format;
        let Intrinsic { kind, signed, immediate, .. } = intrinsic;
        if kind == Kind::FromFixed {
            let value = if signed { sign_extend(operands[0], format.bits).into() } else { operands[0].into() };
            return self.round(Number::integer(value).times_two_to((-immediate).into()));
        }
        let [a, b, c] = operands.map(|operand| self.flush(operand));
        let negated = |bits| bits ^ format.sign(true);
        let prefers_number = immediate == PREFERS_NUMBER.into();
        match kind {
            Kind::ToFixed => self.fixed(a, immediate.into(), signed),
            Kind::Comparand => self.comparand([a, b], operands, immediate == 1),
            Kind::Fmadd => self.multiply_add(a, b, c),
            Kind::Fmax if prefers_number => self.prefer_number(a, b, Ordering::Greater),
            Kind::Fmin if prefers_number => self.prefer_number(a, b, Ordering::Less),
            Kind::Fstep if immediate != 0 => self.step(negated(a), b, immediate.into(), 2 - i32::from(immediate)),
            _ if format.is_nan(a) || format.is_nan(b) => self.propagate(&[a, b]),
            Kind::Fadd => self.add(a, b),
            Kind::Fsub => self.add(a, negated(b)),
            Kind::Fstep if self.is_zero_times_infinity(a, b) => {
                self.round(Number { is_negative: format.is_negative(a ^ b), ..Number::integer(2) })
            }
            Kind::Fmul | Kind::Fstep => self.multiply(a, b),
            Kind::Fdiv => self.divide(a, b),
            Kind::Fsqrt => self.square_root(a),
            Kind::Fmax => self.extreme(a, b, Ordering::Greater),
            Kind::Fmin => self.extreme(a, b, Ordering::Less),
            Kind::Frint => self.integral(a, immediate == 1),
            Kind::Fcvt => self.convert(a),
            _ => unreachable!("{kind:?} is not a floating-point intrinsic"),
        }
    }

    fn signal(&mut self, (bits, exceptions): (u64, Exceptions)) -> u64 {
        self.raised |= exceptions;
        bits
    }

    fn invalid(&mut self) -> u64 {
        self.signal((self.result.default_nan(), Exceptions::INVALID))
    }

    fn round(&mut self, number: Number) -> u64 {
        self.signal(self.result.round(number, self.rounding))
    }

    fn flush(&mut self, bits: u64) -> u64 {
        if self.format.flushes && self.format.is_denormal(bits) {
            return self.signal((bits & self.format.sign(true), Exceptions::INPUT_DENORMAL));
        }
        bits
    }

    /// The result where an operand is NaN: the first signaling one, or else the first.
    fn propagate(&mut self, operands: &[u64]) -> u64 {
        let from = self.format;
        let to = self.result;
        let signaling = operands.iter().find(|&&bits| from.is_signaling(bits));
        let nan = *signaling.or(operands.iter().find(|&&bits| from.is_nan(bits))).expect("an operand is NaN");
        if signaling.is_some() || to.is_alternative {
            self.raised |= Exceptions::INVALID;
        }
        let payload = nan << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
        let sign = to.sign(from.is_negative(nan));
        if to.is_alternative {
            sign
        } else if self.uses_default_nan {
            to.default_nan()
        } else {
            sign | to.default_nan() | payload
        }
    }

    fn is_zero_times_infinity(&self, a: u64, b: u64) -> bool {
        let format = self.format;
        (format.is_zero(a) && format.is_infinite(b)) || (format.is_infinite(a) && format.is_zero(b))
    }

    fn infinite_product(&self, a: u64, b: u64) -> Option<u64> {
        let format = self.format;
        let is_infinite = format.is_infinite(a) || format.is_infinite(b);
        if is_infinite { Some((a ^ b) & format.sign(true) | format.infinity()) } else { None }
    }

    fn add(&mut self, a: u64, b: u64) -> u64 {
        let format = self.format;
        match (format.is_infinite(a), format.is_infinite(b)) {
            (true, true) if a != b => self.invalid(),
            (true, _) => a,
            (_, true) => b,
            _ => self.round(format.unpack(a).plus(format.unpack(b), self.rounding)),
        }
    }

    fn multiply(&mut self, a: u64, b: u64) -> u64 {
        if self.is_zero_times_infinity(a, b) {
            return self.invalid();
        }
        self.infinite_product(a, b).unwrap_or_else(|| self.round(self.format.unpack(a).times(self.format.unpack(b))))
    }

    fn multiply_add(&mut self, addend: u64, a: u64, b: u64) -> u64 {
        let format = self.format;
        if self.is_zero_times_infinity(a, b) && !format.is_signaling(addend) {
            return self.invalid();
        }
        if [addend, a, b].iter().any(|&bits| format.is_nan(bits)) {
            return self.propagate(&[addend, a, b]);
        }
        match self.infinite_product(a, b) {
            Some(product) => self.add(addend, product),
            None if format.is_infinite(addend) => addend,
            None => self.round(format.unpack(addend).plus(format.unpack(a).times(format.unpack(b)), self.rounding)),
        }
    }

    /// `(addend + a * b) * 2^power`, a step of Newton's method, in which zero times infinity is zero.
    fn step(&mut self, a: u64, b: u64, addend: i128, power: i32) -> u64 {
        let format = self.format;
        let addend = Number::integer(addend);
        if format.is_nan(a) || format.is_nan(b) {
            return self.propagate(&[a, b]);
        }
        if self.is_zero_times_infinity(a, b) {
            return self.round(addend.times_two_to(power));
        }
        self.infinite_product(a, b).unwrap_or_else(|| {
            self.round(addend.plus(format.unpack(a).times(format.unpack(b)), self.rounding).times_two_to(power))
        })
    }

    fn divide(&mut self, a: u64, b: u64) -> u64 {
        let format = self.format;
        let sign = (a ^ b) & self.format.sign(true);
        if (format.is_infinite(a) && format.is_infinite(b)) || (format.is_zero(a) && format.is_zero(b)) {
            self.invalid()
        } else if format.is_infinite(a) {
            sign | format.infinity()
        } else if format.is_zero(b) {
            self.signal((sign | format.infinity(), Exceptions::DIVISION_BY_ZERO))
        } else if format.is_zero(a) || format.is_infinite(b) {
            sign
        } else {
            self.round(format.unpack(a).divided_by(format.unpack(b)))
        }
    }

    fn square_root(&mut self, a: u64) -> u64 {
        let format = self.format;
        if format.is_zero(a) || a == format.infinity() {
            a
        } else if format.is_negative(a) {
            self.invalid()
        } else {
            self.round(format.unpack(a).square_root())
        }
    }

    /// The operand that lies on the `wanted` side. Of two zeros, the negative one is less.
    fn extreme(&self, a: u64, b: u64, wanted: Ordering) -> u64 {
        let by_sign = self.format.is_negative(b).cmp(&self.format.is_negative(a));
        if self.format.order(a, b).is_some_and(|order| order.then(by_sign) == wanted) { a } else { b }
    }

    fn prefer_number(&mut self, a: u64, b: u64, wanted: Ordering) -> u64 {
        let format = self.format;
        match (format.is_nan(a), format.is_nan(b)) {
            (false, false) => self.extreme(a, b, wanted),
            (true, false) if !format.is_signaling(a) => b,
            (false, true) if !format.is_signaling(b) => a,
            _ => self.propagate(&[a, b]),
        }
    }

    fn comparand(&mut self, [a, b]: [u64; 2], unflushed: [u64; 3], quiet_nan_signals: bool) -> u64 {
        let format = self.format;
        let order = self.format.order(a, b);
        if format.is_signaling(a) || format.is_signaling(b) || (order.is_none() && quiet_nan_signals) {
            self.raised |= Exceptions::INVALID;
        }
        // Flushing may have made the two equal, and the host is to find them so.
        if order == Some(Ordering::Equal) { unflushed[1] } else { unflushed[0] }
    }

    fn integral(&mut self, a: u64, signals_inexact: bool) -> u64 {
        let number = self.format.unpack(a);
        if number.exponent >= 0 {
            return a;
        }
        let (significand, is_inexact) = number.in_units_of(0, self.rounding);
        if is_inexact && signals_inexact {
            self.raised |= Exceptions::INEXACT;
        }
        self.round(Number { significand, exponent: 0, ..number })
    }

    fn convert(&mut self, a: u64) -> u64 {
        let to = self.result;
        let sign = self.result.sign(self.format.is_negative(a));
        if !self.format.is_infinite(a) {
            self.round(self.format.unpack(a))
        } else if to.is_alternative {
            self.signal((sign | ones(to.bits - 1), Exceptions::INVALID))
        } else {
            sign | to.infinity()
        }
    }

    fn fixed(&mut self, a: u64, fraction_bits: i32, signed: bool) -> u64 {
        /// An exponent that puts any number but zero out of range, and keeps it within 128 bits.
        const HUGE: i32 = 65;
        if self.format.is_nan(a) {
            return self.signal((0, Exceptions::INVALID));
        }
        let number = self.format.unpack(a).times_two_to(fraction_bits);
        let (magnitude, is_inexact) =
            Number { exponent: number.exponent.min(HUGE), ..number }.in_units_of(0, self.rounding);
        let value = if number.is_negative { -(magnitude as i128) } else { magnitude as i128 };
        let clamped = super::clamp(value, self.result.bits, signed);
        if clamped != value {
            self.raised |= Exceptions::INVALID;
        } else if is_inexact {
            self.raised |= Exceptions::INEXACT;
        }
        clamped as u64
    }
}
