//! Sampling and gathering: the level of detail, wrapping, cube faces, depth comparison and filtering.

use relume_ir::Op;
use relume_ir::spirv::{Dim, ImageOperands};
use relume_plan::{Border, Compare, Filter, Numeric, Sampler, Texture, Wrap};

use super::format::{Texel, one};
use super::texels::{self, Address};
use super::{CUBE_FACES, Request, dimensions, is_gather};
use crate::cell::Cell;
use crate::memory::Memory;
use crate::stop::{Result, Stop};

type Point = [f64; 3];

/// The texels of a gather, in the order of its components.
const GATHERED: [[i64; 3]; 4] = [[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]];

/// For each face of a cube, the axis and the sign of its `s` and of its `t`. Face `2 n` looks along axis `n`, and
/// face `2 n + 1` against it.
const FACE_AXES: [[(usize, f64); 2]; 6] = [
    [(2, -1.0), (1, -1.0)],
    [(2, 1.0), (1, -1.0)],
    [(0, 1.0), (2, 1.0)],
    [(0, 1.0), (2, -1.0)],
    [(0, 1.0), (1, -1.0)],
    [(0, -1.0), (1, -1.0)],
];

/// How the coordinates change from one pixel to the next, along x and y.
#[derive(Clone, Copy)]
pub(crate) struct Gradients {
    pub along: [Point; 2],
    /// Undefined if they are.
    pub taint: Cell,
}

/// Compares a new or reference value with a stored one.
pub(crate) fn passes(compare: Compare, new: f64, stored: f64) -> bool {
    match compare {
        Compare::Never => false,
        Compare::Less => new < stored,
        Compare::Equal => new == stored,
        Compare::LessOrEqual => new <= stored,
        Compare::Greater => new > stored,
        Compare::NotEqual => new != stored,
        Compare::GreaterOrEqual => new >= stored,
        Compare::Always => true,
    }
}

/// One lookup, with all its operands read.
struct Lookup<'a> {
    memory: &'a Memory,
    texture: &'a Texture,
    sampler: Sampler,
    /// The number of axes that are filtered.
    axes: usize,
    point: Point,
    /// Without the face.
    layer: i64,
    face: Option<usize>,
    reference: Option<(Compare, f64)>,
}

impl Request<'_> {
    fn float(&self, operand: usize, component: usize, taint: &mut Cell) -> f64 {
        let cell = self.operands.at(operand, component);
        *taint = taint.tainted_by(cell);
        cell.number(self.operands.scalar(operand).bits)
    }

    /// What a projective instruction divides by.
    fn divisor(&self, taint: &mut Cell) -> f64 {
        use Op::*;
        let op = self.step.op;
        let projects = (ImageSampleProjImplicitLod..=ImageSampleProjDrefExplicitLod).contains(&op)
            || (ImageSparseSampleProjImplicitLod..=ImageSparseSampleProjDrefExplicitLod).contains(&op);
        if projects { self.float(1, dimensions(self.image.dim), taint) } else { 1.0 }
    }

    fn vector(&self, operand: usize, taint: &mut Cell) -> Point {
        std::array::from_fn(
            |axis| if axis < dimensions(self.image.dim) { self.float(operand, axis, taint) } else { 0.0 },
        )
    }

    /// The coordinates without the layer, and a cell that is undefined if they are.
    pub fn point(&self) -> (Point, Cell) {
        let mut taint = Cell::ZERO;
        let divisor = self.divisor(&mut taint);
        (self.vector(1, &mut taint).map(|coordinate| coordinate / divisor), taint)
    }

    pub fn sample(&self, memory: &Memory, implicit: Option<Gradients>, out: &mut Vec<Cell>) -> Result<()> {
        let (direction, mut taint) = self.point();
        let handles = [0, 1].map(|part| self.operands.at(0, part));
        if let Some(&undefined) = handles.iter().find(|handle| !handle.is_defined()) {
            out.resize(self.step.result.length as usize, undefined);
            return Ok(());
        }
        let (Some(texture), Some(sampler)) = (self.texture()?, self.bindings.get(self.program, handles[1])?.sampler)
        else {
            out.resize(self.step.result.length as usize, Cell::ZERO);
            return Ok(());
        };
        let lookup = self.lookup(memory, texture, sampler, direction, &mut taint)?;
        let offset = self.offset(&mut taint);
        let (detail, detail_taint) = self.detail(&lookup, direction, implicit);
        // With one level, the level of detail decides nothing.
        if texture.levels > 1 || self.step.op == Op::ImageQueryLod {
            taint = taint.tainted_by(detail_taint);
        }
        let level = detail.max(0.0).min(f64::from(texture.levels - 1));
        let level = if sampler.mip_filter == Filter::Nearest { (level - 0.5).ceil().abs() } else { level };
        let texel = match self.step.op {
            Op::ImageQueryLod => [level, detail, 0.0, 0.0].map(|number| Cell::float(number, 64)),
            op if is_gather(op) => self.gather(&lookup, level as u32, offset, &mut taint),
            _ => lookup.filter_levels(level, offset),
        };
        self.deliver(texel, taint, out);
        Ok(())
    }

    fn lookup<'a>(
        &self,
        memory: &'a Memory,
        texture: &'a Texture,
        sampler: Sampler,
        direction: Point,
        taint: &mut Cell,
    ) -> Result<Lookup<'a>> {
        let is_cube = self.image.dim == Dim::DimCube;
        let count = dimensions(self.image.dim);
        let faces = if is_cube { CUBE_FACES } else { 1 };
        let is_layered = self.image.arrayed && self.step.op != Op::ImageQueryLod;
        let layer = if is_layered { self.float(1, count, taint).round_ties_even() as i64 } else { 0 };
        let layer = layer.min(i64::from(texture.layers / faces) - 1).max(0) * i64::from(faces);
        let face = if is_cube { Some(face_of(direction)) } else { None };
        let mut reference = None;
        if self.step.op.name().contains("Dref") {
            let compare =
                sampler.compare.ok_or_else(|| Stop::undefined("a depth comparison has no comparing sampler"))?;
            let mut depth = self.float(2, 0, taint) / self.divisor(taint);
            if texture.format.numeric == Numeric::Unorm {
                depth = depth.clamp(0.0, 1.0);
            }
            reference = Some((compare, depth));
        }
        let point = face.map_or(direction, |face| project(face, direction));
        Ok(Lookup { memory, texture, sampler, axes: count - usize::from(is_cube), point, layer, face, reference })
    }

    /// The level of detail before it is clamped to the texture, and a cell that is undefined if it is.
    fn detail(&self, lookup: &Lookup, direction: Point, implicit: Option<Gradients>) -> (f64, Cell) {
        let mut taint = implicit.map_or(Cell::ZERO, |gradients| gradients.taint);
        let explicit =
            self.optional(ImageOperands::GRAD).map(|first| [first, first + 1].map(|at| self.vector(at, &mut taint)));
        let scale = |gradient: Point| {
            let on_face = lookup.face.map_or(gradient, |face| project_gradient(face, direction, gradient));
            let texels = on_face.into_iter().zip(lookup.texture.extent).map(|(step, size)| step * f64::from(size));
            texels.map(|step| step * step).sum::<f64>().sqrt()
        };
        let gradients = explicit.or(implicit.map(|gradients| gradients.along));
        let base = gradients.map_or(0.0, |[x, y]| libm::log2(scale(x).max(scale(y))));
        let mut given = |wanted| self.optional(wanted).map(|operand| self.float(operand, 0, &mut taint));
        let detail = given(ImageOperands::LOD).unwrap_or(base) + given(ImageOperands::BIAS).unwrap_or(0.0);
        (given(ImageOperands::MIN_LOD).map_or(detail, |lowest| detail.max(lowest)), taint)
    }

    fn gather(&self, lookup: &Lookup, level: u32, offset: [i64; 3], taint: &mut Cell) -> Texel {
        let channel = if lookup.reference.is_some() { 0 } else { self.integer(2, 0, taint) as usize };
        let each_own = self.optional(ImageOperands::CONST_OFFSETS).or(self.optional(ImageOperands::OFFSETS));
        let corner = lookup.scaled(level).map(|coordinate| whole(coordinate - 0.5));
        std::array::from_fn(|index| {
            let shift = match each_own {
                Some(operand) => {
                    [self.integer(operand, 2 * index, taint), self.integer(operand, 2 * index + 1, taint), 0]
                }
                None => std::array::from_fn(|axis| GATHERED[index][axis] + offset[axis]),
            };
            let texel = lookup.texel(level, std::array::from_fn(|axis| corner[axis] + shift[axis]));
            texel.get(channel).copied().unwrap_or(self.operands.undefined())
        })
    }
}

/// Rounds down, into a range in which offsets cannot overflow.
fn whole(coordinate: f64) -> i64 {
    (coordinate.floor() as i32).into()
}

impl Lookup<'_> {
    /// The point in texels.
    fn scaled(&self, level: u32) -> Point {
        let extent = self.texture.level_extent(level);
        std::array::from_fn(|axis| self.point[axis] * f64::from(extent[axis]))
    }

    fn filter_levels(&self, level: f64, offset: [i64; 3]) -> Texel {
        let fine = self.filter(level as u32, offset);
        let share = level.fract();
        if share == 0.0 || self.texture.format.has_integers() {
            return fine;
        }
        blend([(fine, 1.0 - share), (self.filter(level as u32 + 1, offset), share)])
    }

    fn filter(&self, level: u32, offset: [i64; 3]) -> Texel {
        let point = self.scaled(level);
        if self.sampler.filter == Filter::Nearest || self.texture.format.has_integers() {
            return self.texel(level, std::array::from_fn(|axis| whole(point[axis]) + offset[axis]));
        }
        blend((0..1 << self.axes).map(|corner| {
            let mut position = [0; 3];
            let mut weight = 1.0;
            for axis in 0..self.axes {
                let coordinate = point[axis] - 0.5;
                let step = corner >> axis & 1;
                let share = if coordinate.is_finite() { coordinate - coordinate.floor() } else { 0.0 };
                position[axis] = whole(coordinate) + offset[axis] + step;
                weight *= if step == 1 { share } else { 1.0 - share };
            }
            (self.texel(level, position), weight)
        }))
    }

    /// One texel after wrapping, swizzling and comparing.
    fn texel(&self, level: u32, position: [i64; 3]) -> Texel {
        let texel =
            self.wrap(level, position).map_or_else(|| self.border(), |at| texels::load(self.memory, self.texture, at));
        match self.reference {
            Some((compare, reference)) => {
                [Cell::float(passes(compare, reference, texel[0].number(64)).into(), 64).tainted_by(texel[0]); 4]
            }
            None => texels::swizzle(self.texture, texel),
        }
    }

    fn border(&self) -> Texel {
        let zero = Cell::ZERO;
        let one = one(self.texture.format);
        match self.sampler.border {
            Border::TransparentBlack => [zero; 4],
            Border::OpaqueBlack => [zero, zero, zero, one],
            Border::OpaqueWhite => [one; 4],
        }
    }

    /// Gives nothing for the border.
    fn wrap(&self, level: u32, given: [i64; 3]) -> Option<Address> {
        let extent = self.texture.level_extent(level).map(i64::from);
        if let Some(face) = self.face {
            let (face, position) = cross_edge(face, given, extent[0]);
            return Some(Address { position, layer: self.layer + face as i64, level: level.into() });
        }
        let mirror = |index: i64| if index < 0 { -1 - index } else { index };
        let mut position = [0; 3];
        for axis in 0..self.axes {
            let index = given[axis];
            let size = extent[axis];
            position[axis] = match self.sampler.wrap[axis] {
                Wrap::Repeat => index.rem_euclid(size),
                Wrap::MirroredRepeat => size - 1 - mirror(index.rem_euclid(2 * size) - size),
                Wrap::ClampToEdge => index.clamp(0, size - 1),
                Wrap::ClampToBorder if (0..size).contains(&index) => index,
                Wrap::ClampToBorder => return None,
                Wrap::MirrorClampToEdge => mirror(index).min(size - 1),
            };
        }
        Some(Address { position, layer: self.layer, level: level.into() })
    }
}

fn blend(texels: impl IntoIterator<Item = (Texel, f64)>) -> Texel {
    texels.into_iter().filter(|&(_, weight)| weight != 0.0).fold([Cell::ZERO; 4], |sums, (texel, weight)| {
        std::array::from_fn(|at| {
            Cell::float(sums[at].number(64) + weight * texel[at].number(64), 64)
                .tainted_by(sums[at])
                .tainted_by(texel[at])
        })
    })
}

/// A tie goes to z, and then to y.
fn face_of(direction: Point) -> usize {
    let axis = (0..3).fold(0, |major, axis| if direction[axis].abs() >= direction[major].abs() { axis } else { major });
    2 * axis + usize::from(direction[axis] < 0.0)
}

fn project(face: usize, direction: Point) -> Point {
    let [s, t] = FACE_AXES[face].map(|(axis, sign)| 0.5 * sign * direction[axis] / direction[face / 2].abs() + 0.5);
    [s, t, 0.0]
}

fn project_gradient(face: usize, direction: Point, gradient: Point) -> Point {
    let major = direction[face / 2];
    let change = gradient[face / 2];
    let [s, t] =
        FACE_AXES[face].map(|(axis, _)| 0.5 * (gradient[axis] * major - direction[axis] * change) / (major * major));
    [s, t, 0.0]
}

/// Moves a texel that lies beyond the edge of a face onto the next face. At a corner one of the three texels stands
/// for their mean.
fn cross_edge(face: usize, position: [i64; 3], size: i64) -> (usize, [i64; 3]) {
    if position[..2].iter().all(|index| (0..size).contains(index)) {
        return (face, [position[0], position[1], 0]);
    }
    let mut direction = [if face.is_multiple_of(2) { 1.0 } else { -1.0 }; 3];
    for (index, (axis, sign)) in position.into_iter().zip(FACE_AXES[face]) {
        direction[axis] = sign * ((2 * index + 1) as f64 / size as f64 - 1.0);
    }
    let face = face_of(direction);
    (face, project(face, direction).map(|coordinate| whole(coordinate * size as f64).clamp(0, size - 1)))
}
