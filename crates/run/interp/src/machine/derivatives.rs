//! Differences within a quad, whose lanes are top left, top right, bottom left and bottom right.
//!
//! A derivative is undefined where a lane that it needs does not run the instruction.

use relume_ir::{ImageType, Op};

use super::invocation::{Invocation, Runner};
use crate::cell::Cell;
use crate::image::{Gradients, Request};
use crate::ops;
use crate::program::{Access, Point, Step};
use crate::stop::Result;

const QUAD: usize = 4;
/// The bit of a lane's number that changes along each axis.
const AXES: [usize; 2] = [1, 2];

pub(crate) fn is_derivative(op: Op) -> bool {
    use Op::*;
    matches!(op, DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse)
}

/// The two lanes whose difference is the derivative along an axis.
fn neighbours(lane: usize, axis: usize, is_fine: bool) -> [usize; 2] {
    let from = if is_fine { lane & !axis } else { lane - lane % QUAD };
    [from, from | axis]
}

fn difference([from, to]: [Cell; 2], width: u8) -> Cell {
    Cell::float(to.number(width) - from.number(width), width).tainted_by(from).tainted_by(to)
}

impl Runner<'_> {
    pub(super) fn derivative(&mut self, step: &Step, lanes: &[Invocation], active: u64, lane: usize) -> Result<()> {
        use Op::*;
        let is_fine = !matches!(step.op, DPdxCoarse | DPdyCoarse | FwidthCoarse);
        let width = step.result.scalar.bits;
        for component in 0..step.result.length as usize {
            let read = |lane: usize| match active >> lane & 1 {
                0 => Cell::undefined(step.result.value),
                _ => step.operands(&lanes[lane].cells).at(0, component),
            };
            let [x, y] = AXES.map(|axis| difference(neighbours(lane, axis, is_fine).map(read), width));
            self.scratch.push(match step.op {
                DPdx | DPdxFine | DPdxCoarse => x,
                DPdy | DPdyFine | DPdyCoarse => y,
                _ => Cell::float(x.number(width).abs() + y.number(width).abs(), width).tainted_by(x).tainted_by(y),
            });
        }
        Ok(())
    }

    /// Samples with an implicit level of detail.
    pub(super) fn sample(
        &mut self,
        step: &Step,
        image: ImageType,
        lanes: &[Invocation],
        active: u64,
        lane: usize,
    ) -> Result<()> {
        let program = self.program;
        let bindings = self.bindings;
        let request =
            |lane: usize| Request { program, bindings, step, image, operands: step.operands(&lanes[lane].cells) };
        let mut gradients = Gradients { taint: Cell::ZERO, along: [[0.0; 3]; 2] };
        for (axis, along) in AXES.into_iter().zip(&mut gradients.along) {
            let [from, to] = neighbours(lane, axis, false).map(|lane| {
                let is_active = active >> lane & 1 != 0;
                let (point, taint) =
                    if is_active { request(lane).point() } else { ([0.0; 3], Cell::undefined(step.result.value)) };
                gradients.taint = gradients.taint.tainted_by(taint);
                point
            });
            *along = std::array::from_fn(|index| to[index] - from[index]);
        }
        request(lane).sample(self.memory, Some(gradients), self.scratch)
    }

    /// Reads an input at the centroid or at a sample.
    pub(super) fn interpolate(&mut self, step: &Step, access: &Access, invocation: &Invocation) -> Result<()> {
        let operands = step.operands(&invocation.cells);
        let pointer = operands.first(0);
        self.load(access, pointer, &invocation.cells)?;
        if self.inputs_at.is_empty() || !pointer.is_defined() {
            return Ok(());
        }
        let sample = if step.op == Op::InterpolateAtSample { Some(operands.first(1)) } else { None };
        let point = sample.map_or(Point::Centroid, |sample| Point::Sample(sample.bits as u32));
        for (position, cell) in (pointer.bits as u32..).zip(self.scratch.iter_mut()) {
            let there = self.inputs_at.get(&(invocation.identity, point, position));
            *cell = there.copied().unwrap_or(operands.undefined()).tainted_by(sample.unwrap_or(Cell::ZERO));
        }
        Ok(())
    }

    /// Extrapolates along the differences of the input, which every lane of the quad has whether it runs or not.
    pub(super) fn interpolate_at_offset(&mut self, step: &Step, lanes: &[Invocation], lane: usize) -> Result<()> {
        let operands = step.operands(&lanes[lane].cells);
        let width = step.result.scalar.bits;
        let start = self.defined(operands.first(0), "the address of an input")? as usize;
        for cell in start..start.saturating_add(step.result.length as usize) {
            let read = |lane: usize| {
                let lane = lanes.get(lane).ok_or_else(ops::misfit)?;
                let at_centre = self.inputs_at.get(&(lane.identity, Point::Center, cell as u32));
                at_centre.or(lane.cells.get(cell)).copied().ok_or_else(ops::misfit)
            };
            let mut sum = read(lane)?;
            for (index, axis) in AXES.into_iter().enumerate() {
                let [from, to] = neighbours(lane, axis, true);
                let offset = operands.at(1, index);
                let slope = difference([read(from)?, read(to)?], width);
                let moved = sum.number(width) + slope.number(width) * offset.number(operands.scalar(1).bits);
                sum = Cell::float(moved, width).tainted_by(sum).tainted_by(slope).tainted_by(offset);
            }
            self.scratch.push(sum);
        }
        Ok(())
    }
}
