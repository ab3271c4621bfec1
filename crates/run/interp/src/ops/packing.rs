//! The operations that regroup bits: casts, packed vectors and their dot products.

use relume_ir::{Op, Scalar, ScalarKind};
use relume_plan::Numeric;

use crate::cell::{Cell, Operands, Register, taint_of};
use crate::image::{decode_channel, encode_channel};
use crate::stop::{Result, Stop};

pub(super) fn compute(op: Op, result: Register, operands: Operands, out: &mut Vec<Cell>) -> Result<()> {
    use Op::*;
    let source = operands.all(0);
    match op {
        Bitcast | PackDouble2x32 | UnpackDouble2x32 => {
            regroup(source, operands.scalar(0).bits, result.scalar.bits, out)
        }
        PackSnorm4x8 | PackSnorm2x16 | PackUnorm4x8 | PackUnorm2x16 | PackHalf2x16 => {
            let (numeric, bits) = packed_as(op);
            let encode = |cell: &Cell| Cell::of(encode_channel(numeric, bits, cell.number(32))).tainted_by(*cell);
            regroup(&source.iter().map(encode).collect::<smallvec::SmallVec<[_; 4]>>(), bits, 32, out);
        }
        UnpackSnorm4x8 | UnpackSnorm2x16 | UnpackUnorm4x8 | UnpackUnorm2x16 | UnpackHalf2x16 => {
            let (numeric, bits) = packed_as(op);
            regroup(source, 32, bits, out);
            for cell in out.iter_mut() {
                *cell = Cell::float(decode_channel(numeric, bits, cell.bits), 32).tainted_by(*cell);
            }
        }
        SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
            out.push(integer_dot(op, result.scalar, operands))
        }
        _ => return Err(Stop::lacks(op)),
    }
    Ok(())
}

fn packed_as(op: Op) -> (Numeric, u8) {
    match op {
        Op::PackSnorm4x8 | Op::UnpackSnorm4x8 => (Numeric::Snorm, 8),
        Op::PackUnorm4x8 | Op::UnpackUnorm4x8 => (Numeric::Unorm, 8),
        Op::PackSnorm2x16 | Op::UnpackSnorm2x16 => (Numeric::Snorm, 16),
        Op::PackUnorm2x16 | Op::UnpackUnorm2x16 => (Numeric::Unorm, 16),
        _ => (Numeric::Float, 16),
    }
}

/// Cuts or joins components. The first one holds the lowest bits.
fn regroup(source: &[Cell], from: u8, to: u8, out: &mut Vec<Cell>) {
    if from >= to {
        let mask = u64::MAX >> (64 - to);
        out.extend(
            source.iter().flat_map(|cell| (0..from / to).map(move |part| cell.map(|bits| bits >> (part * to) & mask))),
        );
    } else {
        let join = |parts: &[Cell]| parts.iter().rev().fold(0, |bits, part| bits << from | part.bits);
        out.extend(source.chunks((to / from).into()).map(|parts| Cell::of(join(parts)).tainted_by(taint_of(parts))));
    }
}

fn integer_dot(op: Op, result: Scalar, operands: Operands) -> Cell {
    let is_signed = !matches!(op, Op::UDot | Op::UDotAccSat);
    let extend =
        |scalar: Scalar, bits, is_signed| if is_signed { scalar.signed(bits).into() } else { i128::from(bits) };
    let components = |operand: usize, is_signed: bool| {
        // A scalar operand is a packed vector of bytes.
        let cells = operands.all(operand);
        let from = operands.scalar(operand).bits;
        let scalar = Scalar { kind: ScalarKind::Int, bits: if cells.len() == 1 { 8 } else { from } };
        let mut parts = Vec::new();
        regroup(cells, from, scalar.bits, &mut parts);
        parts.into_iter().map(move |part| extend(scalar, part.bits, is_signed))
    };
    let factors = components(0, is_signed).zip(components(1, matches!(op, Op::SDot | Op::SDotAccSat)));
    let mut sum = factors.fold(0i128, |sum, (a, b)| sum.wrapping_add(a.wrapping_mul(b)));
    if let [accumulator] = operands.all(2) {
        let half = i128::from(result.sign_bit());
        let mask = i128::from(result.mask());
        let (lowest, highest) = if is_signed { (-half, half - 1) } else { (0, mask) };
        sum = sum.saturating_add(extend(result, accumulator.bits, is_signed)).clamp(lowest, highest);
    }
    (0..3).fold(Cell::of(sum as u64 & result.mask()), |sum, operand| sum.tainted_by(taint_of(operands.all(operand))))
}
