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
        if step.op.name().starts_with("RayQuery") {
            let query = self.span(passed.first().ok_or_else(ops::misfit)?, invocation)?.start;
            // The first operand is the query itself, whose state follows from the events.
            let arguments = operands.get(1..).ok_or_else(ops::misfit)?.to_vec();
            self.ray_query(step, query, arguments, scene, invocation);
            return Ok(());
        }
        self.record(step.op, operands, invocation);
        let rng = &mut generator((scene, invocation.identity, invocation.events.len()));
        self.scratch.extend((0..step.result.length).map(|_| answer(rng, step.result.scalar)));
        for operand in passed.iter().filter(|operand| operand.is_pointer) {
            let span = self.span(operand, invocation)?;
            for (cell, &scalar) in invocation.cells[span].iter_mut().zip(&operand.scalars) {
                *cell = answer(rng, scalar);
            }
        }
        Ok(())
    }

    /// What is done to a query counts only once the shader asks it something, since a query that is never asked has no
    /// effect and may be removed. The cell of a query holds a number that stands for its state.
    fn ray_query(
        &mut self,
        step: &Step,
        query: usize,
        operands: Vec<(Scalar, Cell)>,
        scene: impl Hash,
        invocation: &mut Invocation,
    ) {
        let asked: Vec<u64> = operands.iter().map(|(_, cell)| cell.bits).collect();
        if !step.op.name().starts_with("RayQueryGet") {
            *self.steps += operands.len() as u64 + STEPS_PER_EVENT;
            invocation.unseen_events.push((query, Event { op: step.op, operands, outputs: Vec::new() }));
        }
        if !step.op.has_result() {
            return;
        }
        *self.steps += invocation.unseen_events.len() as u64;
        let known = invocation.events.len();
        let seen = invocation.unseen_events.extract_if(.., |(owner, _)| *owner == query);
        invocation.events.extend(seen.map(|(_, event)| event));
        if invocation.events.len() > known {
            invocation.cells[query] =
                Cell::of(generator((scene, invocation.identity, invocation.events.len())).u64(..));
        }
        let rng = &mut generator((step.op, invocation.cells[query].bits, asked));
        self.scratch.extend((0..step.result.length).map(|_| answer(rng, step.result.scalar)));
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
