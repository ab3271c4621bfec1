//! Turns the levels of a patch into points and primitives, with the domain's origin at the upper left.
//!
//! A triangle or a quad is cut into concentric rings, and neighbouring rings are joined by triangles, side by side.
//! Vulkan leaves the diagonals to the device. They are those of Direct3D 11 here.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::spacing::{Division, Fixed, MAX_HALF_SEGMENTS, ONE, Spacing};

/// The coordinates u and v.
type Point = [Fixed; 2];

/// The points of each side of a ring, with both corners. The sides go clockwise, from that where u is 0.
type Ring = Vec<Vec<Point>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    Isolines,
    Triangles,
    Quads,
}

impl Domain {
    /// How many outer and inner levels it has.
    pub fn level_counts(self) -> (u32, u32) {
        match self {
            Domain::Isolines => (2, 0),
            Domain::Triangles => (3, 1),
            Domain::Quads => (4, 2),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tessellator {
    pub domain: Domain,
    pub spacing: Spacing,
    pub is_clockwise: bool,
    pub makes_points: bool,
}

#[derive(Default)]
pub(super) struct Mesh {
    /// The value of `TessCoord` at each point.
    pub points: Vec<[f32; 3]>,
    /// The points of each primitive.
    pub primitives: Vec<SmallVec<[usize; 3]>>,
}

struct Mesher {
    tessellator: Tessellator,
    mesh: Mesh,
    indices: FxHashMap<Point, usize>,
}

impl Tessellator {
    /// The outer levels are positive.
    pub fn run(self, outer: &[f32], inner: &[f32]) -> Mesh {
        let mut mesher = Mesher { tessellator: self, mesh: Mesh::default(), indices: FxHashMap::default() };
        match self.domain {
            Domain::Isolines => mesher.isolines(outer[0], outer[1]),
            Domain::Triangles | Domain::Quads => mesher.surface(outer, inner),
        }
        let mut mesh = mesher.mesh;
        if self.makes_points {
            mesh.primitives = (0..mesh.points.len()).map(|point| smallvec![point]).collect();
        }
        mesh
    }
}

impl Mesher {
    fn index_of(&mut self, point @ [u, v]: Point) -> usize {
        *self.indices.entry(point).or_insert_with(|| {
            let w = if self.tessellator.domain == Domain::Triangles { ONE.saturating_sub(u + v) } else { 0 };
            self.mesh.points.push([u, v, w].map(|coordinate| coordinate as f32 / ONE as f32));
            self.mesh.points.len() - 1
        })
    }

    /// The corners come clockwise.
    fn triangle(&mut self, corners: [Point; 3]) {
        let mut indices = corners.map(|corner| self.index_of(corner));
        if !self.tessellator.is_clockwise {
            indices.swap(1, 2);
        }
        self.mesh.primitives.push(indices.into());
    }

    fn isolines(&mut self, line_level: f32, segment_level: f32) {
        let spacing = self.tessellator.spacing;
        let across = Division::new(Spacing::Equal, Spacing::Equal.clamp(line_level));
        let along = Division::new(spacing, spacing.clamp(segment_level));
        for line in 0..across.segments() {
            for segment in 0..along.segments() {
                let ends = [segment, segment + 1].map(|point| self.index_of([along.place(point), across.place(line)]));
                self.mesh.primitives.push(SmallVec::from_slice(&ends));
            }
        }
    }

    fn surface(&mut self, outer: &[f32], inner: &[f32]) {
        let Tessellator { domain, spacing, .. } = self.tessellator;
        if outer.iter().chain(inner).all(|&level| spacing.clamp(level) == ONE) {
            return self.undivided();
        }
        // Any other patch has an inside, so an inner level of 1 counts as the next above it.
        let least_inner = if spacing == Spacing::Equal { 2 * ONE } else { ONE + 1 };
        let divide = |level: f32, least: Fixed| Division::new(spacing, spacing.clamp(level).max(least));
        let outer: Vec<_> = outer.iter().map(|&level| divide(level, ONE)).collect();
        // A triangle has the same inner level along every side.
        let inner = [inner[0], inner[inner.len() - 1]].map(|level| divide(level, least_inner));

        let mut outside = ring(domain, &outer, 0);
        let inner_sides: Vec<_> = (0..outer.len()).map(|side| inner[1 - side % 2]).collect();
        for depth in 1..=inner[0].segments().min(inner[1].segments()) / 2 {
            let inside = ring(domain, &inner_sides, depth);
            for side in 0..outer.len() {
                let mut band = Band { mesher: self, outside: &outside[side], inside: &inside[side] };
                if depth == 1 {
                    band.join_unlike(outer[side], inner_sides[side]);
                } else {
                    band.join_like();
                }
            }
            outside = inside;
        }
        self.fill_centre(&outside, inner);
    }

    fn undivided(&mut self) {
        if self.tessellator.domain == Domain::Triangles {
            return self.triangle([[0, ONE], [0, 0], [ONE, 0]]);
        }
        self.triangle([[0, 0], [ONE, 0], [0, ONE]]);
        self.triangle([[ONE, 0], [ONE, ONE], [0, ONE]]);
    }

    /// The last ring is a point or a line, or else a triangle or one row of cells.
    fn fill_centre(&mut self, ring: &Ring, [along_u, along_v]: [Division; 2]) {
        let is_wide = along_u.segments() > along_v.segments();
        let narrower = if is_wide { along_v } else { along_u };
        if !narrower.is_odd {
            return;
        }
        if self.tessellator.domain == Domain::Triangles {
            return self.triangle([ring[0][0], ring[1][0], ring[2][0]]);
        }
        let long_side = usize::from(is_wide);
        let opposite: Vec<_> = ring[long_side + 2].iter().rev().copied().collect();
        let cells = opposite.len() - 1;
        let turns_middle = !is_wide && along_v.is_odd;
        let mut band = Band { mesher: self, outside: &ring[long_side], inside: &opposite };
        for cell in 0..cells {
            if turns_middle && cell == cells / 2 {
                band.cell_from_outside();
            } else {
                band.cell_from_inside(turns_middle);
            }
        }
    }
}

/// The ring that lies `depth` segments inside the edge of the domain.
fn ring(domain: Domain, divisions: &[Division], depth: u32) -> Ring {
    let side = |(side, division): (usize, &Division)| {
        // The ring's distance from this side follows the division of the next.
        let inset = divisions[(side + 1) % divisions.len()].place(depth);
        let point = |point| match domain {
            Domain::Triangles => on_triangle(side, division.place(point), inset),
            _ => on_quad(side, division.place(point), inset),
        };
        (depth..=division.segments() - depth).map(point).collect()
    };
    let mut ring: Ring = divisions.iter().enumerate().map(side).collect();
    // Rounding must not part the corner that two sides share.
    for side in 0..ring.len() {
        let corner = ring[(side + 1) % ring.len()][0];
        let last = ring[side].len() - 1;
        ring[side][last] = corner;
    }
    if domain == Domain::Triangles && ring[0].len() == 1 {
        return vec![vec![[ONE / 3; 2]]; 3];
    }
    ring
}

fn on_quad(side: usize, along: Fixed, inset: Fixed) -> Point {
    match side {
        0 => [inset, ONE - along],
        1 => [along, inset],
        2 => [ONE - inset, along],
        _ => [ONE - along, ONE - inset],
    }
}

/// The middle of a triangle is at a third of its height, so its rings are two thirds as far in as those of a quad.
fn on_triangle(side: usize, along: Fixed, inset: Fixed) -> Point {
    let height = (2 * inset + 1) / 3;
    let shift = height.div_ceil(2);
    let forward = along.saturating_sub(shift);
    let backward = (ONE - along).saturating_sub(shift);
    match side {
        0 => [height, backward],
        1 => [forward, height],
        _ => [backward, ONE.saturating_sub(backward + height)],
    }
}

/// What is left to fill between one side of a ring and that of the next ring inward.
struct Band<'a> {
    mesher: &'a mut Mesher,
    outside: &'a [Point],
    inside: &'a [Point],
}

impl Band<'_> {
    /// Adds the triangle on the next outer segment.
    fn step_outside(&mut self) {
        self.mesher.triangle([self.outside[0], self.outside[1], self.inside[0]]);
        self.outside = &self.outside[1..];
    }

    /// Adds the triangle on the next inner segment.
    fn step_inside(&mut self) {
        self.mesher.triangle([self.inside[0], self.outside[0], self.inside[1]]);
        self.inside = &self.inside[1..];
    }

    /// Adds a cell whose diagonal starts at the outer point.
    fn cell_from_outside(&mut self) {
        self.mesher.triangle([self.outside[0], self.inside[1], self.inside[0]]);
        self.inside = &self.inside[1..];
        self.step_outside();
    }

    /// Adds a cell whose diagonal starts at the inner point. Either point may lead its first triangle.
    fn cell_from_inside(&mut self, outside_leads: bool) {
        if outside_leads {
            self.step_outside();
        } else {
            self.step_outside_from_inside();
        }
        self.step_inside();
    }

    /// As `step_outside`, but the inner point comes first.
    fn step_outside_from_inside(&mut self) {
        self.mesher.triangle([self.inside[0], self.outside[0], self.outside[1]]);
        self.outside = &self.outside[1..];
    }

    /// Joins two sides of the same division. The diagonals point to the middle.
    fn join_like(&mut self) {
        let points = self.inside.len();
        self.step_outside();
        for cell in 0..points - 1 {
            if cell < points / 2 {
                self.cell_from_outside();
            } else {
                self.cell_from_inside(false);
            }
        }
        self.step_outside();
    }

    /// Joins the edge of the domain to the first ring. The segments of both are taken in the order in which they lie
    /// in the finest division. The ring lacks the segment at each corner.
    fn join_unlike(&mut self, outer: Division, inner: Division) {
        for position in 0..MAX_HALF_SEGMENTS {
            if position > 0 && inner.has_segment(position) {
                self.step_inside();
            }
            if outer.has_segment(position) {
                self.step_outside();
            }
        }
        if inner.is_odd {
            self.step_inside();
        }
        if outer.is_odd {
            self.step_outside_from_inside();
        }
        for position in (0..MAX_HALF_SEGMENTS).rev() {
            if outer.has_segment(position) {
                self.step_outside();
            }
            if position > 0 && inner.has_segment(position) {
                self.step_inside();
            }
        }
    }
}
