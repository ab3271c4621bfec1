//! Shades the quads of one primitive, once for each pixel or, if the shader tells samples apart, once for each sample.

use relume_ir::ScalarKind;
use relume_ir::spirv::{BuiltIn, ExecutionMode};
use relume_plan::Draw;

use super::linkage::{Linkage, Primitive, Vertex};
use super::raster::{Sample, Shape, Spot, clamp_point_size, project, sample_offset};
use super::targets::{Place, Targets};
use crate::cell::Cell;
use crate::machine::{Identity, Invocation, Machine};
use crate::memory::Memory;
use crate::program::{Interpolation, Point, Port, Program, Slot};
use crate::stop::{Result, Stop};

pub(super) struct Shading<'a> {
    linkage: &'a Linkage<'a>,
    /// A point or a line repeats its first.
    corners: [&'a Vertex; 3],
    shape: Shape,
    /// The centre and the width of a point.
    sprite: Option<(Spot, f64)>,
    primitive: u32,
    layer: u32,
    samples: u32,
    clip_distances: Vec<[f64; 3]>,
}

/// What one invocation shades.
#[derive(Clone, Copy)]
struct Fragment {
    pixel: [u32; 2],
    /// Its sample, if each has an invocation.
    sample: Option<u32>,
    /// A bit for each of its samples that is covered.
    coverage: u32,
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

fn shades_samples(program: &Program) -> bool {
    let is_per_sample = |port: &Port| {
        port.is_per_sample || matches!(port.slot, Slot::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition, _))
    };
    program.inputs.iter().any(is_per_sample)
}

impl<'a> Shading<'a> {
    /// Gives nothing for a primitive that is not visible.
    pub fn new(primitive: &Primitive<'a>, draw: &Draw) -> Result<Option<Self>> {
        let linkage = primitive.linkage;
        let mut positions = vec![[0.0; 4]; primitive.corners.len()];
        for (position, corner) in positions.iter_mut().zip(&primitive.corners) {
            for (axis, number) in (0..).zip(position) {
                let cell = linkage.built_in(corner, BuiltIn::Position, axis)?;
                *number = cell.ok_or_else(|| Stop::undefined("the last stage of vertices has no Position"))?.number(32);
            }
        }
        let corners = [0, 1, 2].map(|index| *primitive.corners.get(index).unwrap_or(&primitive.corners[0]));
        let layer = linkage.built_in(corners[0], BuiltIn::Layer, 0)?.map_or(0, |cell| cell.bits as u32);
        let is_behind = |distance: &[f64; 3]| distance.iter().all(|&number| number < 0.0);
        if layer >= draw.layers || distances(linkage, corners, BuiltIn::CullDistance).iter().any(is_behind) {
            return Ok(None);
        }

        let size = [draw.width, draw.height];
        let point_size = linkage.find(Slot::BuiltIn(BuiltIn::PointSize, 0));
        let point_size = clamp_point_size(point_size.map_or(1.0, |(position, _)| corners[0][position].number(32)));
        let Some(shape) = Shape::new(&positions, point_size, size) else { return Ok(None) };
        Ok(Some(Self {
            linkage,
            corners,
            shape,
            sprite: if let [centre] = positions[..] { Some((project(centre, size), point_size)) } else { None },
            primitive: primitive.id,
            layer,
            samples: draw.samples,
            clip_distances: distances(linkage, corners, BuiltIn::ClipDistance),
        }))
    }

    pub fn run(&self, machine: &mut Machine, memory: &mut Memory, targets: &mut Targets) -> Result<()> {
        let is_per_sample = shades_samples(machine.program);
        let passes: Vec<_> = if is_per_sample { (0..self.samples).map(Some).collect() } else { vec![None] };
        for y in self.shape.span(1).step_by(2) {
            for x in self.shape.span(0).step_by(2) {
                for &sample in &passes {
                    let quad =
                        [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]].map(|pixel| self.fragment(pixel, sample));
                    if quad.iter().any(|fragment| fragment.coverage != 0) {
                        self.run_quad(quad, machine, memory, targets)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn fragment(&self, pixel: [u32; 2], sample: Option<u32>) -> Fragment {
        let mut fragment = Fragment { pixel, sample, coverage: 0 };
        for index in sample.map_or(0..self.samples, |sample| sample..sample + 1) {
            let spot = self.spot(fragment, Point::Sample(index));
            let is_kept = |&distance: &[f64; 3]| weigh(distance, self.shape.sample(spot).perspective) >= 0.0;
            if self.shape.covers(spot) && self.clip_distances.iter().all(is_kept) {
                fragment.coverage |= 1 << index;
            }
        }
        fragment
    }

    fn spot(&self, fragment: Fragment, point: Point) -> Spot {
        let is_partly_covered = (1..self.samples).contains(&fragment.coverage.count_ones());
        let offset = match point {
            Point::Sample(index) => sample_offset(self.samples, index),
            Point::Centroid if is_partly_covered => sample_offset(self.samples, fragment.coverage.trailing_zeros()),
            Point::Center | Point::Centroid => [0.5; 2],
        };
        [0, 1].map(|axis| f64::from(fragment.pixel[axis]) + offset[axis])
    }

    fn covered(&self, fragment: Fragment) -> impl Iterator<Item = Place> + use<> {
        let layer = self.layer;
        let samples = (0..self.samples).filter(move |sample| fragment.coverage >> sample & 1 == 1);
        samples.map(move |sample| Place { pixel: fragment.pixel, layer, sample })
    }

    /// Takes the samples that fail out of the coverage. `depth` is what the shader has written, if anything.
    fn test_depth(&self, fragment: &mut Fragment, depth: Option<f64>, targets: &mut Targets) {
        for place in self.covered(*fragment) {
            let depth = depth.unwrap_or(self.shape.sample(self.spot(*fragment, Point::Sample(place.sample))).depth);
            let has_passed = targets.test_depth(place, depth);
            if !has_passed {
                fragment.coverage &= !(1 << place.sample);
            }
        }
    }

    fn run_quad(
        &self,
        mut quad: [Fragment; 4],
        machine: &mut Machine,
        memory: &mut Memory,
        targets: &mut Targets,
    ) -> Result<()> {
        let program = machine.program;
        let tests_early = program.entry.mode(ExecutionMode::EarlyFragmentTests).is_some();
        if tests_early {
            for fragment in &mut quad {
                self.test_depth(fragment, None, targets);
            }
        }
        if self.samples > 1 && program.interpolates_itself {
            self.offer_other_points(quad, machine);
        }
        let identify = |lane: usize| (Identity::Fragment(quad[lane].pixel), quad[lane].coverage == 0);
        machine.run(memory, quad.len(), identify, |lane, port| self.input(port, quad[lane]))?;

        for (mut fragment, invocation) in quad.into_iter().zip(machine.group()) {
            if invocation.is_helper {
                continue;
            }
            let output = |built_in| built_in_output(program, invocation, built_in);
            fragment.coverage &= output(BuiltIn::SampleMask)?.map_or(u32::MAX, |mask| mask.bits as u32);
            let depth = output(BuiltIn::FragDepth)?.map(|depth| depth.number(32));
            if !tests_early {
                self.test_depth(&mut fragment, depth, targets);
            }
            for place in self.covered(fragment) {
                targets.write(place, program, invocation)?;
            }
        }
        Ok(())
    }

    /// Gives the machine the inputs at each point that the shader may ask for.
    fn offer_other_points(&self, quad: [Fragment; 4], machine: &mut Machine) {
        let points = [Point::Center, Point::Centroid].into_iter().chain((0..self.samples).map(Point::Sample));
        machine.inputs_at.clear();
        for point in points {
            for fragment in quad {
                for port in &machine.program.inputs {
                    let cell = self.input_at(port, fragment, point).unwrap_or(Cell::undefined(port.variable));
                    machine.inputs_at.insert((Identity::Fragment(fragment.pixel), point, port.cell), cell);
                }
            }
        }
    }

    fn input(&self, port: &Port, fragment: Fragment) -> Option<Cell> {
        let is_position = matches!(port.slot, Slot::BuiltIn(BuiltIn::FragCoord | BuiltIn::SamplePosition, _));
        let point = match fragment.sample {
            Some(sample) if port.is_per_sample || is_position => Point::Sample(sample),
            _ if port.is_at_centroid => Point::Centroid,
            _ => Point::Center,
        };
        self.input_at(port, fragment, point)
    }

    fn input_at(&self, port: &Port, fragment: Fragment, point: Point) -> Option<Cell> {
        let spot = self.spot(fragment, point);
        let sample = self.shape.sample(spot);
        let float = |numbers: &[f64], index: u32| Some(Cell::float(*numbers.get(index as usize)?, port.scalar.bits));
        let Slot::BuiltIn(built_in, index) = port.slot else { return self.interpolate(port, &sample) };
        match built_in {
            BuiltIn::FragCoord => float(&[spot[0], spot[1], sample.depth, sample.inverse_w], index),
            BuiltIn::SamplePosition => float(&spot.map(f64::fract), index),
            BuiltIn::PointCoord => {
                let (centre, width) = self.sprite?;
                float(&[0, 1].map(|axis| 0.5 + (spot[axis] - centre[axis]) / width), index)
            }
            BuiltIn::BaryCoordKHR => float(&sample.perspective, index),
            BuiltIn::BaryCoordNoPerspKHR => float(&sample.linear, index),
            BuiltIn::FrontFacing => Some(Cell::truth(self.shape.is_front)),
            BuiltIn::HelperInvocation => Some(Cell::truth(fragment.coverage == 0)),
            BuiltIn::SampleMask => Some(Cell::of(if index == 0 { fragment.coverage.into() } else { 0 })),
            BuiltIn::SampleId => Some(Cell::of(fragment.sample.unwrap_or(0).into())),
            BuiltIn::PrimitiveId => Some(Cell::of(self.primitive.into())),
            BuiltIn::Layer => Some(Cell::of(self.layer.into())),
            BuiltIn::ViewIndex | BuiltIn::ViewportIndex | BuiltIn::DeviceIndex => Some(Cell::ZERO),
            _ => self.interpolate(port, &sample),
        }
    }

    /// Gives nothing where the stage before left the value undefined.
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
