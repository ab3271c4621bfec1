//! What a shader hands to the rest of the pipeline: vertices, the sizes of meshes, rays and calls.
//!
//! That rest is not there when one shader is compared with another. So each such instruction is recorded with what it
//! passes, and what comes back is made up from the seed of the scene and from the events so far. Two programs that
//! agree up to an event get the same answer to it.

use std::hash::{BuildHasher, Hash};

use fastrand::Rng;
use relume_ir::{Op, Scalar, ScalarKind};
use rustc_hash::FxBuildHasher;

use super::invocation::{Invocation, Runner};
use crate::cell::Cell;
use crate::ops;
use crate::program::{Passed, Step};
use crate::stop::{Result, Stop};

/// An event counts as this many steps and one for each cell, so that the step limit also bounds their memory.
const STEPS_PER_EVENT: u64 = 8;

/// One instruction that the rest of the pipeline would see.
#[derive(Clone)]
pub(crate) struct Event {
    pub op: Op,
    pub operands: Vec<(Scalar, Cell)>,
    /// The outputs at that moment, if it takes them.
    pub outputs: Vec<Cell>,
}

pub(crate) fn is_event(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive | SetMeshOutputsEXT | EmitMeshTasksEXT
    ) || matches!(
        op,
        TraceRayKHR | ExecuteCallableKHR | ReportIntersectionKHR | IgnoreIntersectionKHR | TerminateRayKHR
    ) || op.name().starts_with("RayQuery")
}

/// Small enough to be an index, a kind of intersection or a barycentric coordinate.
fn answer(rng: &mut Rng, scalar: Scalar) -> Cell {
    match scalar.kind {
        ScalarKind::Bool => Cell::truth(rng.bool()),
        ScalarKind::Int => Cell::of(rng.u64(..3)),
        ScalarKind::Float => Cell::float(rng.f64(), scalar.bits),
    }
}

/// A generator that depends on nothing but `purpose`.
pub(crate) fn generator(purpose: impl Hash) -> Rng {
    Rng::with_seed(FxBuildHasher.hash_one(purpose)).fork()
}

impl Runner<'_> {
    pub(super) fn event(&mut self, step: &Step, passed: &[Passed], invocation: &mut Invocation) -> Result<()> {
        let scene = self.scene.ok_or_else(|| Stop::lacks(step.op))?;
        let mut operands = Vec::new();
        for operand in passed {
            let span = self.span(operand, invocation)?;
            operands.extend(operand.scalars.iter().copied().zip(invocation.cells[span].iter().copied()));
        }
        let is_query = step.op.name().starts_with("RayQuery");
        let only_asks = step.op.name().starts_with("RayQueryGet");
        // The cell of a ray query holds a number that stands for its state.
        let rng = &mut if only_asks {
            generator((step.op, operands.iter().map(|(_, cell)| cell.bits).collect::<Vec<_>>()))
        } else {
            self.record(step.op, operands, invocation);
            generator((scene, invocation.identity, invocation.events.len()))
        };
        self.scratch.extend((0..step.result.length).map(|_| answer(rng, step.result.scalar)));
        for operand in passed.iter().filter(|operand| operand.is_pointer && !only_asks) {
            let span = self.span(operand, invocation)?;
            for (cell, &scalar) in invocation.cells[span].iter_mut().zip(&operand.scalars) {
                *cell = if is_query { Cell::of(rng.u64(..)) } else { answer(rng, scalar) };
            }
        }
        Ok(())
    }

    /// The cells that an operand passes.
    fn span(&self, operand: &Passed, invocation: &Invocation) -> Result<std::ops::Range<usize>> {
        if !operand.is_pointer {
            return Ok(operand.register.range());
        }
        let start =
            self.defined(invocation.cells[operand.register.start as usize], "the address of a payload")? as usize;
        let span = start..start.saturating_add(operand.scalars.len());
        if span.end <= invocation.cells.len() { Ok(span) } else { Err(ops::misfit()) }
    }

    fn record(&mut self, op: Op, operands: Vec<(Scalar, Cell)>, invocation: &mut Invocation) {
        let emits = matches!(op, Op::EmitVertex | Op::EmitStreamVertex);
        let takes_outputs = emits || op == Op::ReportIntersectionKHR;
        let mut outputs = Vec::new();
        for port in self.program.outputs.iter().filter(|port| takes_outputs && !port.is_shared) {
            let cell = &mut invocation.cells[port.cell as usize];
            outputs.push(if emits { std::mem::replace(cell, Cell::undefined(port.variable)) } else { *cell });
        }

        *self.steps += (operands.len() + outputs.len()) as u64 + STEPS_PER_EVENT;
        invocation.events.push(Event { op, operands, outputs });
    }
}
