//! Runs the control shader on a patch, and the evaluation shader on the points that the tessellator makes of it.

use relume_ir::spirv::{BuiltIn, ExecutionMode};

use super::linkage::{Linkage, Primitive, Vertex, outputs_of};
use super::spacing::Spacing;
use super::tessellator::{Domain, Mesh, Tessellator};
use crate::cell::Cell;
use crate::machine::{Identity, Machine};
use crate::memory::Memory;
use crate::program::{Port, Slot};
use crate::stop::{Result, Stop};

pub(super) struct Tessellation<'a, 'm> {
    control: &'a mut Machine<'m>,
    evaluation: &'a mut Machine<'m>,
    control_outputs: Linkage<'m>,
    evaluation_outputs: Linkage<'m>,
    tessellator: Tessellator,
}

impl<'a, 'm> Tessellation<'a, 'm> {
    pub fn new(control: &'a mut Machine<'m>, evaluation: &'a mut Machine<'m>) -> Result<Self> {
        use ExecutionMode::*;
        // Either stage may declare a mode.
        let has = |mode| control.program.entry.mode(mode).or(evaluation.program.entry.mode(mode)).is_some();
        let domains = [(Isolines, Domain::Isolines), (Triangles, Domain::Triangles), (Quads, Domain::Quads)];
        let Some((_, domain)) = domains.into_iter().find(|&(mode, _)| has(mode)) else {
            return Err(Stop::unsupported("neither tessellation stage declares the domain"));
        };
        let spacing = if has(SpacingFractionalOdd) {
            Spacing::FractionalOdd
        } else if has(SpacingFractionalEven) {
            Spacing::FractionalEven
        } else {
            Spacing::Equal
        };
        let tessellator =
            Tessellator { domain, spacing, is_clockwise: has(VertexOrderCw), makes_points: has(PointMode) };
        let control_outputs = Linkage::of(control.program);
        let evaluation_outputs = Linkage::of(evaluation.program);
        Ok(Self { control, evaluation, control_outputs, evaluation_outputs, tessellator })
    }

    /// Hands each primitive that comes out to `next`.
    pub fn run(
        &mut self,
        patch: &Primitive,
        memory: &mut Memory,
        mut next: impl FnMut(&Primitive, &mut Memory) -> Result<()>,
    ) -> Result<()> {
        let controlled = self.run_control(patch, memory)?;
        let (outer_count, inner_count) = self.tessellator.domain.level_counts();
        let outer = self.levels(&controlled, BuiltIn::TessLevelOuter, outer_count)?;
        if outer.iter().any(|&level| level <= 0.0 || level.is_nan()) {
            return Ok(());
        }
        let inner = self.levels(&controlled, BuiltIn::TessLevelInner, inner_count)?;
        let mesh = self.tessellator.run(&outer, &inner);
        let vertices = self.run_evaluation(&mesh, &controlled, patch.id, memory)?;
        for indices in &mesh.primitives {
            let corners = indices.iter().map(|&index| &vertices[index]).collect();
            next(&Primitive { linkage: &self.evaluation_outputs, corners, id: patch.id }, memory)?;
        }
        Ok(())
    }

    /// Gives the outputs of the whole patch.
    fn run_control(&mut self, patch: &Primitive, memory: &mut Memory) -> Result<Vertex> {
        let input = |lane: usize, port: &Port| match port.slot {
            Slot::BuiltIn(BuiltIn::InvocationId, _) => Some(Cell::of(lane as u64)),
            Slot::BuiltIn(BuiltIn::PatchVertices, _) => Some(Cell::of(patch.corners.len() as u64)),
            Slot::BuiltIn(BuiltIn::PrimitiveId, _) => Some(Cell::of(patch.id.into())),
            Slot::BuiltIn(BuiltIn::ViewIndex | BuiltIn::DeviceIndex, _) => Some(Cell::ZERO),
            _ => patch.input(port),
        };
        let count = self.control.program.workgroup_size[0] as usize;
        self.control.run(memory, count, |lane| (Identity::Numbered(lane as u32), false), input)?;
        memory.check_defined(self.control.program)?;
        Ok(outputs_of(self.control).next().unwrap_or_default())
    }

    fn levels(&self, controlled: &Vertex, built_in: BuiltIn, count: u32) -> Result<Vec<f32>> {
        let level = |index| match self.control_outputs.built_in(controlled, built_in, index)? {
            Some(cell) => Ok(f32::from_bits(cell.bits as u32)),
            None => Err(Stop::undefined(format!("the control shader has no {built_in:?}"))),
        };
        (0..count).map(level).collect()
    }

    fn run_evaluation(
        &mut self,
        mesh: &Mesh,
        controlled: &Vertex,
        id: u32,
        memory: &mut Memory,
    ) -> Result<Vec<Vertex>> {
        let control_points = self.control.program.workgroup_size[0];
        let mut vertices = Vec::new();
        for points in mesh.points.chunks(self.evaluation.settings.subgroup_size as usize) {
            let input = |lane: usize, port: &Port| match port.slot {
                Slot::BuiltIn(BuiltIn::TessCoord, axis) => {
                    points[lane].get(axis as usize).map(|coordinate| Cell::of(coordinate.to_bits().into()))
                }
                Slot::BuiltIn(BuiltIn::PatchVertices, _) => Some(Cell::of(control_points.into())),
                Slot::BuiltIn(BuiltIn::PrimitiveId, _) => Some(Cell::of(id.into())),
                Slot::BuiltIn(BuiltIn::ViewIndex | BuiltIn::DeviceIndex, _) => Some(Cell::ZERO),
                _ => {
                    let (position, _) = self.control_outputs.find_in(port.slot, port.element)?;
                    controlled[position].get().map(Cell::of)
                }
            };
            let identify = |lane: usize| (Identity::Numbered((vertices.len() + lane) as u32), false);
            self.evaluation.run(memory, points.len(), identify, input)?;
            vertices.extend(outputs_of(self.evaluation));
        }
        memory.check_defined(self.evaluation.program)?;
        Ok(vertices)
    }
}
