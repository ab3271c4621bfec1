//! Vectors and matrices of floats. Every product and sum is rounded, and sums run from the first term to the last.

use relume_ir::Op;
use smallvec::SmallVec;

use crate::cell::{Cell, Operands, Register, taint_of};
use crate::stop::Result;

type Vector = SmallVec<[Cell; 16]>;

/// The most rows of a square matrix.
const MAX_ROWS: usize = 4;

pub(crate) fn is_linear(op: Op) -> bool {
    use Op::*;
    matches!(op, VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix)
        || matches!(op, OuterProduct | Transpose | Determinant | MatrixInverse)
        || matches!(op, Dot | Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract)
}

/// Arithmetic at one width.
#[derive(Clone, Copy)]
struct Floats(u8);

impl Floats {
    #[inline]
    fn binary(self, a: Cell, b: Cell, operation: impl FnOnce(f64, f64) -> f64) -> Cell {
        Cell::float(operation(a.number(self.0), b.number(self.0)), self.0).tainted_by(a).tainted_by(b)
    }

    fn add(self, a: Cell, b: Cell) -> Cell {
        self.binary(a, b, |a, b| a + b)
    }

    fn subtract(self, a: Cell, b: Cell) -> Cell {
        self.binary(a, b, |a, b| a - b)
    }

    fn multiply(self, a: Cell, b: Cell) -> Cell {
        self.binary(a, b, |a, b| a * b)
    }

    fn divide(self, a: Cell, b: Cell) -> Cell {
        self.binary(a, b, |a, b| a / b)
    }

    fn negate(self, a: Cell) -> Cell {
        self.binary(a, a, |a, _| -a)
    }

    fn root(self, a: Cell) -> Cell {
        self.binary(a, a, |a, _| a.sqrt())
    }

    fn dot<'a>(self, a: impl IntoIterator<Item = &'a Cell>, b: &[Cell]) -> Cell {
        let products = a.into_iter().zip(b).map(|(&a, &b)| self.multiply(a, b));
        products.reduce(|sum, product| self.add(sum, product)).unwrap_or(Cell::ZERO)
    }

    fn length(self, a: &[Cell]) -> Cell {
        self.root(self.dot(a, a))
    }

    /// Expands along the first column.
    fn determinant(self, matrix: &[Cell], rows: usize) -> Cell {
        if rows == 1 {
            return matrix[0];
        }
        let cofactors: Vector = (0..rows).map(|row| self.cofactor(matrix, rows, 0, row)).collect();
        self.dot(matrix, &cofactors)
    }

    fn cofactor(self, matrix: &[Cell], rows: usize, column: usize, row: usize) -> Cell {
        let kept = (0..matrix.len()).filter(|at| at / rows != column && at % rows != row);
        let minor = self.determinant(&kept.map(|at| matrix[at]).collect::<Vector>(), rows - 1);
        if (column + row).is_multiple_of(2) { minor } else { self.negate(minor) }
    }

    fn refract(self, incident: &[Cell], normal: &[Cell], ratio: Cell, out: &mut Vec<Cell>) {
        let one = Cell::float(1.0, self.0);
        let cosine = self.dot(normal, incident);
        let sine_squared = self.subtract(one, self.multiply(cosine, cosine));
        let k = self.subtract(one, self.multiply(self.multiply(ratio, ratio), sine_squared));
        let bend = self.add(self.multiply(ratio, cosine), self.root(k));
        out.extend(incident.iter().zip(normal).map(|(&incident, &normal)| {
            if k.number(self.0) < 0.0 {
                Cell::ZERO.tainted_by(k)
            } else {
                self.subtract(self.multiply(ratio, incident), self.multiply(bend, normal))
            }
        }));
    }
}

/// `rows` belongs to the first matrix among the operands and the result. Matrices lie column by column.
pub(super) fn compute(op: Op, rows: usize, result: Register, operands: Operands, out: &mut Vec<Cell>) -> Result<()> {
    let floats = Floats(result.scalar.bits);
    let a = operands.all(0);
    let b = operands.all(1);
    let row_of_a = |row: usize| a.iter().skip(row).step_by(rows);
    let is_square = (2..=MAX_ROWS).contains(&rows) && a.len() == rows * rows;
    match op {
        Op::VectorTimesScalar | Op::MatrixTimesScalar => {
            out.extend(a.iter().map(|&a| floats.multiply(a, operands.first(1))))
        }
        Op::VectorTimesMatrix => out.extend(b.chunks(rows).map(|column| floats.dot(a, column))),
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
            for column in b.chunks((a.len() / rows).max(1)).take(result.length as usize) {
                out.extend((0..rows).map(|row| floats.dot(row_of_a(row), column)));
            }
        }
        Op::OuterProduct if a.len() == rows => {
            out.extend(b.iter().flat_map(|&b| a.iter().map(move |&a| floats.multiply(a, b))));
        }
        Op::Transpose => out.extend((0..rows).flat_map(row_of_a)),
        Op::Determinant if is_square => out.push(floats.determinant(a, rows)),
        Op::MatrixInverse if is_square => {
            let determinant = floats.determinant(a, rows);
            out.extend(
                (0..a.len()).map(|at| floats.divide(floats.cofactor(a, rows, at % rows, at / rows), determinant)),
            );
        }
        Op::Dot => out.push(floats.dot(a, b)),
        Op::Length => out.push(floats.length(a)),
        Op::Distance => {
            out.push(floats.length(&a.iter().zip(b).map(|(&a, &b)| floats.subtract(a, b)).collect::<Vector>()));
        }
        Op::Cross => out.extend([(1, 2), (2, 0), (0, 1)].map(|(i, j)| {
            let term = |i, j| floats.multiply(operands.at(0, i), operands.at(1, j));
            floats.subtract(term(i, j), term(j, i))
        })),
        Op::Normalize => {
            let length = floats.length(a);
            out.extend(a.iter().map(|&a| floats.divide(a, length)));
        }
        Op::FaceForward => {
            let cosine = floats.dot(operands.all(2), b);
            let faces = cosine.number(floats.0) < 0.0;
            out.extend(a.iter().map(|&a| if faces { a } else { floats.negate(a) }.tainted_by(cosine)));
        }
        Op::Reflect => {
            let cosine = floats.dot(b, a);
            let twice = floats.add(cosine, cosine);
            out.extend(a.iter().zip(b).map(|(&a, &b)| floats.subtract(a, floats.multiply(twice, b))));
        }
        Op::Refract => {
            let ratio = Cell::float(operands.first(2).number(operands.scalar(2).bits), floats.0);
            floats.refract(a, b, ratio.tainted_by(taint_of(operands.all(2))), out);
        }
        _ => return Err(super::misfit()),
    }
    Ok(())
}
