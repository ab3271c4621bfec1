//! Shades the quads of one triangle. The first corner provides the flat inputs.

use relume_ir::ScalarKind;
use relume_ir::spirv::{BuiltIn, ExecutionMode};
use relume_plan::Draw;

use super::raster::{Sample, Triangle};
use super::targets::Targets;
use super::{Linkage, Vertex};
use crate::cell::Cell;
use crate::machine::{Identity, Invocation, Machine};
use crate::memory::Memory;
use crate::program::{Interpolation, Port, Program, Slot};
use crate::stop::{Result, Stop};

pub(super) struct Shading<'a> {
    linkage: &'a Linkage<'a>,
    corners: [&'a Vertex; 3],
    triangle: Triangle,
    primitive: u32,
    layer: u32,
    clip_distances: Vec<[f64; 3]>,
}

/// The values at the corners of each distance that the shader wrote. glslang declares them whether it does or not.
fn distances(linkage: &Linkage, corners: [&Vertex; 3], built_in: BuiltIn) -> Vec<[f64; 3]> {
    let positions = (0..).map_while(|index| linkage.find(Slot::BuiltIn(built_in, index)));
    let cells = positions.map(|(position, _)| corners.map(|corner| corner[position]));
    cells
        .filter(|cells| cells.iter().all(|cell| cell.is_defined()))
        .map(|cells| cells.map(|cell| cell.number(32)))
        .collect()
}

fn weigh(numbers: [f64; 3], weights: [f64; 3]) -> f64 {
    // In this form a value that is the same at every corner stays exactly that.
    numbers[0] + weights[1] * (numbers[1] - numbers[0]) + weights[2] * (numbers[2] - numbers[0])
}

impl<'a> Shading<'a> {
    /// Gives nothing for a triangle that is not visible.
    pub fn new(linkage: &'a Linkage, corners: [&'a Vertex; 3], primitive: u32, draw: &Draw) -> Result<Option<Self>> {
        let mut positions = [[0.0; 4]; 3];
        for (position, corner) in positions.iter_mut().zip(corners) {
            for (axis, number) in (0..).zip(position) {
                let cell = linkage.built_in(corner, BuiltIn::Position, axis)?;
                *number = cell.ok_or_else(|| Stop::undefined("the vertex shader has no Position"))?.number(32);
            }
        }
        let layer = linkage.built_in(corners[0], BuiltIn::Layer, 0)?.map_or(0, |cell| cell.bits as u32);
        let is_behind = |distance: &[f64; 3]| distance.iter().all(|&number| number < 0.0);
        let is_culled =
            layer >= draw.layers || distances(linkage, corners, BuiltIn::CullDistance).iter().any(is_behind);
        let clip_distances = distances(linkage, corners, BuiltIn::ClipDistance);
        let triangle = if is_culled { None } else { Triangle::new(positions, [draw.width, draw.height]) };
        Ok(triangle.map(|triangle| Self { linkage, corners, triangle, primitive, layer, clip_distances }))
    }

    pub fn run(&self, machine: &mut Machine, memory: &mut Memory, targets: &mut Targets) -> Result<()> {
        for y in self.triangle.span(1).step_by(2) {
            for x in self.triangle.span(0).step_by(2) {
                let pixels = [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]];
                if pixels.iter().any(|&pixel| self.triangle.covers(pixel)) {
                    self.run_quad(pixels, machine, memory, targets)?;
                }
            }
        }
        Ok(())
    }

    fn run_quad(
        &self,
        pixels: [[u32; 2]; 4],
        machine: &mut Machine,
        memory: &mut Memory,
        targets: &mut Targets,
    ) -> Result<()> {
        let program = machine.program;
        let samples = pixels.map(|pixel| self.triangle.sample(pixel));
        let tests_early = program.entry.mode(ExecutionMode::EarlyFragmentTests).is_some();
        let is_live: [bool; 4] = std::array::from_fn(|lane| {
            self.triangle.covers(pixels[lane])
                && self.clip_distances.iter().all(|&distance| weigh(distance, samples[lane].perspective) >= 0.0)
                && (!tests_early || targets.test_depth(pixels[lane], self.layer, samples[lane].depth))
        });
        let identify = |lane: usize| (Identity::Fragment(pixels[lane]), !is_live[lane]);
        machine.run(memory, pixels.len(), identify, |lane, port| {
            self.input(port, pixels[lane], &samples[lane], is_live[lane])
        })?;
        for (lane, invocation) in machine.group().iter().enumerate().filter(|(_, invocation)| !invocation.is_helper) {
            let output = |built_in| built_in_output(program, invocation, built_in);
            let is_masked = output(BuiltIn::SampleMask)?.is_some_and(|mask| mask.bits & 1 == 0);
            let depth = output(BuiltIn::FragDepth)?.map_or(samples[lane].depth, |depth| depth.number(32));
            if !is_masked && (tests_early || targets.test_depth(pixels[lane], self.layer, depth)) {
                targets.write(pixels[lane], self.layer, program, invocation)?;
            }
        }
        Ok(())
    }

    fn input(&self, port: &Port, pixel: [u32; 2], sample: &Sample, is_live: bool) -> Option<Cell> {
        let float = |numbers: &[f64], index: u32| Some(Cell::float(*numbers.get(index as usize)?, port.scalar.bits));
        let Slot::BuiltIn(built_in, index) = port.slot else { return self.interpolate(port, sample) };
        match built_in {
            BuiltIn::FragCoord => {
                float(&[f64::from(pixel[0]) + 0.5, f64::from(pixel[1]) + 0.5, sample.depth, sample.inverse_w], index)
            }
            BuiltIn::SamplePosition => float(&[0.5; 2], index),
            BuiltIn::BaryCoordKHR => float(&sample.perspective, index),
            BuiltIn::BaryCoordNoPerspKHR => float(&sample.linear, index),
            BuiltIn::FrontFacing => Some(Cell::truth(self.triangle.is_front)),
            BuiltIn::HelperInvocation => Some(Cell::truth(!is_live)),
            BuiltIn::SampleMask => Some(Cell::truth(is_live && index == 0)),
            BuiltIn::PrimitiveId => Some(Cell::of(self.primitive.into())),
            BuiltIn::Layer => Some(Cell::of(self.layer.into())),
            BuiltIn::SampleId | BuiltIn::ViewIndex | BuiltIn::ViewportIndex | BuiltIn::DeviceIndex => Some(Cell::ZERO),
            _ => self.interpolate(port, sample),
        }
    }

    /// Gives nothing where the vertex shader left the value undefined.
    fn interpolate(&self, port: &Port, sample: &Sample) -> Option<Cell> {
        let (position, source) = self.linkage.find(port.slot)?;
        let cells = self.corners.map(|corner| corner[position]);
        if let Some(corner) = port.element {
            return cells.get(corner as usize)?.get().map(Cell::of);
        }
        let weights = match port.interpolation {
            Interpolation::Perspective if port.scalar.kind == ScalarKind::Float => sample.perspective,
            Interpolation::Linear if port.scalar.kind == ScalarKind::Float => sample.linear,
            _ => return cells[0].get().map(Cell::of),
        };
        let number = weigh(cells.map(|cell| cell.number(source.scalar.bits)), weights);
        let is_defined = cells.iter().all(|cell| cell.is_defined());
        if is_defined { Some(Cell::float(number, port.scalar.bits)) } else { None }
    }
}

fn built_in_output(program: &Program, invocation: &Invocation, built_in: BuiltIn) -> Result<Option<Cell>> {
    let port = program.outputs.iter().find(|port| port.slot == Slot::BuiltIn(built_in, 0));
    let cell = port.map(|port| invocation.cells[port.cell as usize]);
    match cell.and_then(|cell| cell.culprit) {
        Some(culprit) => {
            Err(Stop::reaches(program.module, culprit, format_args!("{built_in:?}")).within(invocation.identity))
        }
        None => Ok(cell),
    }
}
