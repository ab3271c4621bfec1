//! Arm's floating-point operations with their special cases, under FPCR and into FPSR.

use std::cmp::Ordering;
use std::mem::offset_of;

use super::soft_float::{Exceptions, Format, Number};
use super::{estimate, ones, sign_extend};
use crate::intrinsic::{Intrinsic, Kind, Rounding};

const ROUNDING_POSITION: u32 = 22;
const ROUNDING_MODE: u32 = 3 << ROUNDING_POSITION;
const FLUSH_TO_ZERO: u32 = 1 << 24;
const DEFAULT_NAN: u32 = 1 << 25;
const ALTERNATIVE_HALF: u32 = 1 << 26;
/// AArch32's `Len` and `Stride`, which FPCR holds without giving them a meaning.
const SHORT_VECTORS: u32 = 0x37 << 16;

/// FPCR and FPSR.
///
/// Generated code tests each host result for NaN by comparing it with a *veto*. That is zero, or all ones, a NaN of
/// any width, while the host's instruction must not be trusted. So one test sends both cases to the definitions here.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct FloatUnit {
    /// Set in the modes that the host does not run in.
    veto: u128,
    /// Also set until FPSR.IXC is, for host instructions that signal inexact where Arm's do not.
    exact_veto: u128,
    control: u32,
    status: Exceptions,
}

impl FloatUnit {
    pub const VETO: usize = offset_of!(Self, veto);
    pub const EXACT_VETO: usize = offset_of!(Self, exact_veto);
    pub const CONTROL: usize = offset_of!(Self, control);

    pub fn fpcr(&self) -> u32 {
        self.control
    }

    pub fn set_fpcr(&mut self, fpcr: u32) {
        self.control = fpcr & (ROUNDING_MODE | FLUSH_TO_ZERO | DEFAULT_NAN | ALTERNATIVE_HALF | SHORT_VECTORS);
        self.update_vetoes();
    }

    /// Generated code records saturation in a register, so the caller tells of that.
    pub fn fpsr(&self, has_saturated: bool) -> u32 {
        self.status.bits() | if has_saturated { Exceptions::SATURATION.bits() } else { 0 }
    }

    /// Gives what FPSR then reads as.
    pub fn set_fpsr(&mut self, fpsr: u32) -> u32 {
        /// AArch32's comparison flags.
        const NZCV: u32 = 0xf << 28;
        self.status = Exceptions::from_bits_retain(fpsr & (Exceptions::all().bits() | NZCV));
        self.update_vetoes();
        self.status.bits()
    }

    pub fn raise(&mut self, exceptions: Exceptions) {
        self.status |= exceptions;
        self.update_vetoes();
    }

    /// Takes over what the host's instructions raised, unless their results were vetoed.
    pub fn raise_from_host(&mut self, exceptions: Exceptions) {
        if self.veto == 0 {
            self.raise(exceptions);
        }
    }

    fn update_vetoes(&mut self) {
        let veto_if = |is_vetoed| if is_vetoed { u128::MAX } else { 0 };
        self.veto = veto_if(self.control & (ROUNDING_MODE | FLUSH_TO_ZERO) != 0);
        self.exact_veto = self.veto | veto_if(!self.status.contains(Exceptions::INEXACT));
    }

    fn format(&self, bits: u8) -> Format {
        let flushes = bits != 16 && self.control & FLUSH_TO_ZERO != 0;
        Format {
            flushes,
            is_alternative: bits == 16 && self.control & ALTERNATIVE_HALF != 0,
            ..Format::of(bits.into())
        }
    }

    /// One lane of a floating-point intrinsic. Spare operands repeat the last, or are zero.
    pub(super) fn compute(&mut self, intrinsic: Intrinsic, operands: [u64; 3]) -> u64 {
        const MODES: [Rounding; 4] = [Rounding::TiesEven, Rounding::Up, Rounding::Down, Rounding::Zero];
        let rounding = match intrinsic.rounding {
            Rounding::Current => MODES[((self.control & ROUNDING_MODE) >> ROUNDING_POSITION) as usize],
            fixed => fixed,
        };
        let mut operation = Operation {
            format: self.format(intrinsic.bits),
            result: self.format(intrinsic.result_bits),
            rounding,
            uses_default_nan: self.control & DEFAULT_NAN != 0,
            raised: Exceptions::empty(),
        };
        let result = operation.run(intrinsic, operands);
        self.raise(operation.raised);
        result
    }
}

/// One operation in progress.
pub(super) struct Operation {
    pub format: Format,
    result: Format,
    pub rounding: Rounding,
    uses_default_nan: bool,
    raised: Exceptions,
}

impl Operation {
    fn run(&mut self, intrinsic: Intrinsic, operands: [u64; 3]) -> u64 {
        let format = self.format;
        let Intrinsic { kind, signed, immediate, .. } = intrinsic;
        if kind == Kind::FromFixed {
            let value = if signed { sign_extend(operands[0], format.bits).into() } else { operands[0].into() };
            return self.round(Number::integer(value).times_two_to((-immediate).into()));
        }
        let [a, b, c] = operands.map(|operand| self.flush(operand));
        let negated = |bits| bits ^ format.sign(true);
        match kind {
            Kind::ToFixed => self.fixed(a, immediate.into(), signed),
            Kind::Comparand => self.comparand([a, b], operands, immediate == 1),
            Kind::Fmadd => self.multiply_add(a, b, c),
            Kind::Fmaxnm => self.prefer_number(a, b, Ordering::Greater),
            Kind::Fminnm => self.prefer_number(a, b, Ordering::Less),
            Kind::Frecps => self.step(negated(a), b, 2, 0),
            Kind::Frsqrts => self.step(negated(a), b, 3, -1),
            _ if format.is_nan(a) || format.is_nan(b) => self.propagate(&[a, b]),
            Kind::Fadd => self.add(a, b),
            Kind::Fsub => self.add(a, negated(b)),
            Kind::Fmulx if self.is_zero_times_infinity(a, b) => {
                self.round(Number { is_negative: format.is_negative(a ^ b), ..Number::integer(2) })
            }
            Kind::Fmul | Kind::Fmulx => self.multiply(a, b),
            Kind::Fdiv => self.divide(a, b),
            Kind::Fsqrt => self.square_root(a),
            Kind::Fmax => self.extreme(a, b, Ordering::Greater),
            Kind::Fmin => self.extreme(a, b, Ordering::Less),
            Kind::Frint => self.integral(a, immediate == 1),
            Kind::Fcvt => self.convert(a),
            Kind::Frecpe => estimate::reciprocal(self, a),
            Kind::Frsqrte => estimate::reciprocal_root(self, a),
            Kind::Frecpx => estimate::reciprocal_exponent(format, a),
            _ => unreachable!("{kind:?} is not a floating-point intrinsic"),
        }
    }

    pub fn signal(&mut self, (bits, exceptions): (u64, Exceptions)) -> u64 {
        self.raised |= exceptions;
        bits
    }

    pub fn invalid(&mut self) -> u64 {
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
        match to.sign(from.is_negative(nan)) {
            sign if to.is_alternative => sign,
            _ if self.uses_default_nan => to.default_nan(),
            sign => sign | to.default_nan() | payload,
        }
    }

    fn is_zero_times_infinity(&self, a: u64, b: u64) -> bool {
        let format = self.format;
        (format.is_zero(a) && format.is_infinite(b)) || (format.is_infinite(a) && format.is_zero(b))
    }

    fn infinite_product(&self, a: u64, b: u64) -> Option<u64> {
        let format = self.format;
        (format.is_infinite(a) || format.is_infinite(b)).then(|| (a ^ b) & format.sign(true) | format.infinity())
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
        match self.format {
            format if format.is_zero(a) || a == format.infinity() => a,
            format if format.is_negative(a) => self.invalid(),
            format => self.round(format.unpack(a).square_root()),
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
        unflushed[usize::from(order == Some(Ordering::Equal))]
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
        match self.format.is_infinite(a) {
            true if to.is_alternative => self.signal((sign | ones(to.bits - 1), Exceptions::INVALID)),
            true => sign | to.infinity(),
            false => self.round(self.format.unpack(a)),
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
        let clamped = super::integer::clamp(value, self.result.bits, signed);
        if clamped != value {
            self.raised |= Exceptions::INVALID;
        } else if is_inexact {
            self.raised |= Exceptions::INEXACT;
        }
        clamped as u64
    }
}
