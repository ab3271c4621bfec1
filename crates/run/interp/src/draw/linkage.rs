//! What passes from one stage to the next: vertices, and the primitives that they form.

use relume_ir::spirv::BuiltIn;
use relume_plan::Topology;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cell::Cell;
use crate::machine::Machine;
use crate::program::{Port, Program, Slot};
use crate::stop::{Result, Stop};

/// The outputs of a stage for one vertex, in the order of its ports.
pub(super) type Vertex = Vec<Cell>;

pub(super) type Corners<'a> = SmallVec<[&'a Vertex; 6]>;

/// Finds the outputs of a stage.
pub(super) struct Linkage<'a> {
    program: &'a Program<'a>,
    positions: FxHashMap<(Slot, Option<u32>), usize>,
}

impl<'a> Linkage<'a> {
    pub fn of(program: &'a Program<'a>) -> Self {
        let keys = program.outputs.iter().map(|port| (port.slot, port.element));
        Self { program, positions: keys.zip(0..).collect() }
    }

    pub fn find(&self, slot: Slot) -> Option<(usize, &Port)> {
        self.find_in(slot, None)
    }

    /// An output of a stage that writes several vertices at once.
    pub fn find_in(&self, slot: Slot, element: Option<u32>) -> Option<(usize, &Port)> {
        self.positions.get(&(slot, element)).map(|&position| (position, &self.program.outputs[position]))
    }

    /// A scalar of a built-in, if the shader has it. It must be defined.
    pub fn built_in(&self, vertex: &Vertex, built_in: BuiltIn, index: u32) -> Result<Option<Cell>> {
        let cell = self.find(Slot::BuiltIn(built_in, index)).map(|(position, _)| vertex[position]);
        match cell.and_then(|cell| cell.culprit) {
            Some(culprit) => Err(Stop::reaches(self.program.module, culprit, format_args!("{built_in:?}"))),
            None => Ok(cell),
        }
    }
}

/// A point, a line, a triangle or a patch. The first corner provides the flat inputs.
pub(super) struct Primitive<'a> {
    pub linkage: &'a Linkage<'a>,
    pub corners: Corners<'a>,
    pub id: u32,
}

impl Primitive<'_> {
    /// What a stage that sees all corners reads at one of its ports, unless that is undefined.
    pub fn input(&self, port: &Port) -> Option<Cell> {
        let corner = self.corners.get(port.element? as usize)?;
        let (position, _) = self.linkage.find(port.slot)?;
        corner[position].get().map(Cell::of)
    }

    /// The neighbours of a line or a triangle are there for a geometry shader alone.
    pub fn without_adjacency(&self) -> Self {
        let corners = match self.corners.len() {
            4 => self.corners[1..3].into(),
            6 => self.corners.iter().copied().step_by(2).collect(),
            _ => self.corners.clone(),
        };
        Self { corners, ..*self }
    }
}

/// The outputs of each invocation of a machine's last run.
pub(super) fn outputs_of(machine: &Machine) -> impl Iterator<Item = Vertex> {
    let ports = &machine.program.outputs;
    machine.group().iter().map(|invocation| ports.iter().map(|port| machine.output(invocation, port)).collect())
}

/// The corners of each primitive that some vertices form.
pub(super) fn assemble(topology: Topology, vertices: &[Vertex]) -> impl Iterator<Item = Corners<'_>> {
    let (count, step) = match topology {
        Topology::PointList => (1, 1),
        Topology::LineList => (2, 2),
        Topology::LineStrip => (2, 1),
        Topology::TriangleList => (3, 3),
        Topology::TriangleStrip => (3, 1),
        Topology::LineListWithAdjacency => (4, 4),
        Topology::TriangleListWithAdjacency => (6, 6),
        Topology::PatchList(points) => (points as usize, points as usize),
    };
    vertices.windows(count).step_by(step).enumerate().map(move |(index, window)| {
        let mut corners: Corners = window.iter().collect();
        // Every other triangle of a strip is turned over, so that all wind the same way.
        if topology == Topology::TriangleStrip && index % 2 == 1 {
            corners.swap(1, 2);
        }
        corners
    })
}
