//! The operations on each component alone. The arithmetic itself is the folder's.

use relume_ir::eval::{self, Evaluated, float_from_bits};
use relume_ir::spirv::FPRoundingMode;
use relume_ir::{Op, Scalar, ScalarKind, Value};

use crate::cell::{Cell, Operands, Register, quiet_nan};
use crate::program::Rounding;
use crate::stop::Result;

const MAX_OPERANDS: usize = 4;

#[inline]
pub(super) fn compute(
    op: Op,
    rounding: Rounding,
    result: Register,
    operands: Operands,
    out: &mut Vec<Cell>,
) -> Result<()> {
    let count = operands.registers.len().min(MAX_OPERANDS);
    for component in 0..result.length as usize {
        let mut inputs = [(result.scalar, 0); MAX_OPERANDS];
        let mut taint = Cell::ZERO;
        for (index, input) in inputs[..count].iter_mut().enumerate() {
            let scalar = operands.scalar(index);
            let cell = operands.at(index, component);
            taint = taint.tainted_by(cell);
            *input = (scalar, flush(rounding, scalar, cell.bits));
        }
        if !taint.is_defined() {
            let known = [0, 1].map(|index| operands.at(index, component));
            out.push(absorbed(op, result.scalar, known).unwrap_or(taint));
            continue;
        }
        out.push(match eval::evaluate(op, result.scalar, &inputs[..count]).ok_or_else(super::misfit)?.bits() {
            Some(bits) if result.scalar.kind == ScalarKind::Float => {
                let bits = rounding.direction.map_or(bits, |mode| redirect(op, mode, inputs[0], result.scalar, bits));
                Cell::of(flush(rounding, result.scalar, canonical(op, result.scalar, bits)))
            }
            Some(bits) => Cell::of(bits),
            None => operands.undefined(),
        });
    }
    Ok(())
}

/// An operation whose two operands and result have one type, as atomics and reductions need it.
pub(crate) fn apply(op: Op, scalar: Scalar, a: Cell, b: Cell, culprit: Value) -> Cell {
    let (Some(x), Some(y)) = (a.get(), b.get()) else {
        return absorbed(op, scalar, [a, b]).unwrap_or(a.tainted_by(b));
    };
    if op.is_float_arithmetic() != (scalar.kind == ScalarKind::Float) {
        return Cell::undefined(culprit);
    }
    match eval::evaluate(op, scalar, &[(scalar, x), (scalar, y)]).and_then(Evaluated::bits) {
        Some(bits) if scalar.kind == ScalarKind::Float => Cell::of(canonical(op, scalar, bits)),
        Some(bits) => Cell::of(bits),
        None => Cell::undefined(culprit),
    }
}

/// The result where one operand decides it alone.
fn absorbed(op: Op, scalar: Scalar, operands: [Cell; 2]) -> Option<Cell> {
    let decisive = match op {
        Op::LogicalAnd | Op::BitwiseAnd | Op::IMul | Op::UMin | Op::FMulLegacy => Cell::ZERO,
        Op::LogicalOr | Op::BitwiseOr | Op::UMax => Cell::of(scalar.mask()),
        _ => return None,
    };
    operands.iter().copied().find(|&operand| operand == decisive)
}

/// The bits of infinity, which are those of the exponent.
#[inline]
fn exponent_mask(width: u8) -> u64 {
    quiet_nan(width) & quiet_nan(width) << 1
}

#[inline]
fn canonical(op: Op, scalar: Scalar, bits: u64) -> u64 {
    let is_nan = bits & !scalar.sign_bit() > exponent_mask(scalar.bits);
    if is_nan && !matches!(op, Op::FNegate | Op::FAbs) { quiet_nan(scalar.bits) } else { bits }
}

#[inline]
fn flush(rounding: Rounding, scalar: Scalar, bits: u64) -> u64 {
    let flushes = rounding.flushed & scalar.bits != 0 && scalar.kind == ScalarKind::Float;
    if flushes && bits & exponent_mask(scalar.bits) == 0 { bits & scalar.sign_bit() } else { bits }
}

/// Corrects a conversion that was rounded to nearest.
fn redirect(op: Op, mode: FPRoundingMode, (source, bits): eval::Operand, result: Scalar, nearest: u64) -> u64 {
    let rounded = float_from_bits(nearest, result.bits);
    let error = match op {
        Op::ConvertSToF => Some((rounded as i128).cmp(&source.signed(bits).into())),
        Op::ConvertUToF => Some((rounded as i128).cmp(&bits.into())),
        _ => rounded.partial_cmp(&float_from_bits(bits, source.bits)),
    };
    let Some(error) = error.filter(|error| error.is_ne()) else { return nearest };
    let is_negative = rounded.is_sign_negative();
    let went_outward = error.is_gt() != is_negative;
    let goes_outward = mode == if is_negative { FPRoundingMode::RTN } else { FPRoundingMode::RTP };
    nearest + u64::from(goes_outward) - u64::from(went_outward)
}

/// The operations that give a low and a high half.
pub(super) fn extended(op: Op, operands: Operands, out: &mut Vec<Cell>) {
    let scalar = operands.scalar(0);
    for shift in [0, scalar.bits] {
        out.extend((0..operands.all(0).len()).map(|component| {
            let [a, b] = [0, 1].map(|index| operands.at(index, component));
            let wide = match op {
                Op::IAddCarry => u128::from(a.bits) + u128::from(b.bits),
                Op::ISubBorrow => {
                    u128::from(a.bits.wrapping_sub(b.bits) & scalar.mask()) | u128::from(a.bits < b.bits) << scalar.bits
                }
                Op::UMulExtended => u128::from(a.bits) * u128::from(b.bits),
                _ => (i128::from(scalar.signed(a.bits)) * i128::from(scalar.signed(b.bits))) as u128,
            };
            Cell::of((wide >> shift) as u64 & scalar.mask()).tainted_by(a).tainted_by(b)
        }));
    }
}

/// Appends both results of `Modf` or `Frexp`.
pub(crate) fn split_float(op: Op, operands: Operands, out: &mut Vec<Cell>) {
    let width = operands.scalar(0).bits;
    let split = |cell: Cell| {
        let number = cell.number(width);
        if matches!(op, Op::Modf | Op::ModfStruct) {
            let (fraction, whole) = libm::modf(number);
            return [Cell::float(fraction, width), Cell::float(whole, width)];
        }
        let (significand, exponent) = libm::frexp(number);
        let parts = [Cell::float(significand, width), Cell::of((exponent as u32).into())];
        if number.is_finite() { parts } else { [operands.undefined(); 2] }
    };
    for half in 0..2 {
        out.extend(operands.all(0).iter().map(|&cell| split(cell)[half].tainted_by(cell)));
    }
}
