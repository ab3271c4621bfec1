//! Runs the geometry shader on a primitive, and assembles the strips that it emits on the first stream.

use relume_ir::Op;
use relume_ir::spirv::{BuiltIn, ExecutionMode};
use relume_plan::Topology;

use super::linkage::{Linkage, Primitive, Vertex, assemble};
use crate::cell::Cell;
use crate::machine::{Event, Identity, Machine};
use crate::memory::Memory;
use crate::program::{Port, Slot};
use crate::stop::{Result, Stop};

/// The most invocations for one primitive. Devices stop at 32 to 127.
const MAX_INVOCATIONS: u32 = 1024;

pub(super) struct Geometry<'a, 'm> {
    machine: &'a mut Machine<'m>,
    linkage: Linkage<'m>,
    input_corners: usize,
    output: Topology,
    invocations: u32,
    max_vertices: u32,
}

impl<'a, 'm> Geometry<'a, 'm> {
    pub fn new(machine: &'a mut Machine<'m>) -> Result<Self> {
        use ExecutionMode::*;
        let program = machine.program;
        let entry = program.entry;
        let inputs =
            [(InputPoints, 1), (InputLines, 2), (Triangles, 3), (InputLinesAdjacency, 4), (InputTrianglesAdjacency, 6)];
        let outputs = [
            (OutputPoints, Topology::PointList),
            (OutputLineStrip, Topology::LineStrip),
            (OutputTriangleStrip, Topology::TriangleStrip),
        ];
        let input = inputs.into_iter().find(|&(mode, _)| entry.mode(mode).is_some());
        let output = outputs.into_iter().find(|&(mode, _)| entry.mode(mode).is_some());
        let number = |mode| entry.mode(mode).and_then(|mode| mode.literals.first().copied());
        let (Some((_, input_corners)), Some((_, output)), Some(max_vertices)) = (input, output, number(OutputVertices))
        else {
            return Err(Stop::unsupported("a geometry shader must declare its input, its output and their size"));
        };
        let invocations = number(Invocations).unwrap_or(1);
        if invocations > MAX_INVOCATIONS {
            return Err(Stop::unsupported(format!("a geometry shader has at most {MAX_INVOCATIONS} invocations")));
        }
        // Events run only in a scene. Those of this stage ask nothing of it.
        machine.scene = Some(0);
        Ok(Self { machine, linkage: Linkage::of(program), input_corners, output, invocations, max_vertices })
    }

    /// Hands each primitive that comes out to `next`.
    pub fn run(
        &mut self,
        primitive: &Primitive,
        memory: &mut Memory,
        mut next: impl FnMut(&Primitive, &mut Memory) -> Result<()>,
    ) -> Result<()> {
        if primitive.corners.len() != self.input_corners {
            let given = primitive.corners.len();
            let cause = format!("the geometry shader takes {} vertices, and gets {given}", self.input_corners);
            return Err(Stop::unsupported(cause));
        }
        let input = |lane: usize, port: &Port| match port.slot {
            Slot::BuiltIn(BuiltIn::InvocationId, _) => Some(Cell::of(lane as u64)),
            Slot::BuiltIn(BuiltIn::PrimitiveId, _) => Some(Cell::of(primitive.id.into())),
            Slot::BuiltIn(BuiltIn::ViewIndex | BuiltIn::DeviceIndex, _) => Some(Cell::ZERO),
            _ => primitive.input(port),
        };
        let identify = |lane: usize| (Identity::Numbered(lane as u32), false);
        self.machine.run(memory, self.invocations as usize, identify, input)?;
        memory.check_defined(self.machine.program)?;

        for invocation in self.machine.group() {
            let strips = self.strips(&invocation.events).map_err(|stop| stop.within(invocation.identity))?;
            for corners in strips.iter().flat_map(|strip| assemble(self.output, strip)) {
                let own_id = self.linkage.find(Slot::BuiltIn(BuiltIn::PrimitiveId, 0));
                let id = own_id.map_or(primitive.id, |(position, _)| corners[0][position].bits as u32);
                next(&Primitive { linkage: &self.linkage, corners, id }, memory)?;
            }
        }
        Ok(())
    }

    fn strips(&self, events: &[Event]) -> Result<Vec<Vec<Vertex>>> {
        let mut strips = Vec::new();
        let mut strip = Vec::new();
        let mut emitted = 0;
        for event in events {
            let stream = event.operands.first().map_or(0, |(_, stream)| stream.bits);
            let emits = matches!(event.op, Op::EmitVertex | Op::EmitStreamVertex);
            emitted += u32::from(emits);
            match stream {
                0 if emits => strip.push(event.outputs.clone()),
                0 => strips.push(std::mem::take(&mut strip)),
                _ => {}
            }
        }
        if emitted > self.max_vertices {
            let cause = format!("the shader emits {emitted} vertices, and has declared {}", self.max_vertices);
            return Err(Stop::undefined(cause));
        }
        strips.push(strip);
        Ok(strips)
    }
}
