//! Which samples a point, a line or a triangle covers, and with which weights.
//!
//! Coverage follows Vulkan: the primitive is clipped, its outline snaps to 1/256 of a pixel, and a sample on an edge
//! belongs to the outline on whose top or left it lies. A point is a square, and a line a rectangle one pixel wide.
//! The weights come from the corners before clipping, in homogeneous coordinates (Olano and Greer, "Triangle scan
//! conversion using 2D homogeneous coordinates", 1997).

use std::ops::Range;

/// A position in clip space.
pub(super) type Clip = [f64; 4];
/// A position in the target, in pixels.
pub(super) type Spot = [f64; 2];

const SUBPIXELS: i64 = 256;
/// How many half viewports from the centre the sides are clipped, which is only to keep the numbers small.
const GUARD_BAND: f64 = 256.0;
/// The sizes of a point, in pixels.
const POINT_SIZES: (f64, f64) = (1.0, 8192.0);
/// A position is inside a plane if their dot product is not negative.
const PLANES: [Clip; 6] = [
    [0.0, 0.0, 1.0, 0.0],
    [0.0, 0.0, -1.0, 1.0],
    [1.0, 0.0, 0.0, GUARD_BAND],
    [-1.0, 0.0, 0.0, GUARD_BAND],
    [0.0, 1.0, 0.0, GUARD_BAND],
    [0.0, -1.0, 0.0, GUARD_BAND],
];

/// A primitive in the target.
pub(super) struct Shape {
    /// Those that a point or a line lacks have no weight.
    corners: [Clip; 3],
    size: [u32; 2],
    /// A polygon in subpixels, clockwise on the screen.
    outline: Vec<[i64; 2]>,
    /// For each corner, its weight divided by `w`, as a linear function of the spot.
    planes: [[f64; 3]; 3],
    pub is_front: bool,
}

/// A primitive at one spot.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub perspective: [f64; 3],
    pub linear: [f64; 3],
    pub depth: f64,
    pub inverse_w: f64,
}

/// Vulkan's standard places of the samples within a pixel.
pub(super) fn sample_offset(samples: u32, index: u32) -> Spot {
    #[rustfmt::skip]
    let sixteenths: &[[u8; 2]] = match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        _ => &[
            [9, 9], [7, 5], [5, 10], [12, 7], [3, 6], [10, 13], [13, 11], [11, 3],
            [6, 14], [8, 1], [4, 2], [2, 12], [0, 8], [15, 4], [14, 15], [1, 0],
        ],
    };
    sixteenths[index as usize].map(|sixteenths| f64::from(sixteenths) / 16.0)
}

fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}

fn between(from: Clip, to: Clip, share: f64) -> Clip {
    std::array::from_fn(|axis| from[axis] + share * (to[axis] - from[axis]))
}

fn edges<T: Copy>(polygon: &[T]) -> impl Iterator<Item = (T, T)> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

fn clip(polygon: Vec<Clip>, plane: Clip) -> Vec<Clip> {
    let mut kept = Vec::new();
    for (from, to) in edges(&polygon) {
        let near = dot(from, plane);
        let far = dot(to, plane);
        // From the inside outward, so that two triangles cut the edge that they share at the same point.
        match (near >= 0.0, far >= 0.0) {
            (true, true) => kept.push(from),
            (true, false) => kept.extend([from, between(from, to, near / (near - far))]),
            (false, true) => kept.push(between(to, from, far / (far - near))),
            (false, false) => {}
        }
    }
    kept
}

/// The shares of the way between which a line is inside all planes.
fn clip_line(from: Clip, to: Clip) -> Option<[f64; 2]> {
    let mut start: f64 = 0.0;
    let mut end: f64 = 1.0;
    for plane in PLANES {
        let near = dot(from, plane);
        let far = dot(to, plane);
        match (near >= 0.0, far >= 0.0) {
            (true, true) => {}
            (true, false) => end = end.min(near / (near - far)),
            (false, true) => start = start.max(near / (near - far)),
            (false, false) => return None,
        }
    }
    if start < end { Some([start, end]) } else { None }
}

/// Positive if the point lies to the right of the edge, with y pointing down.
fn side(from: [i64; 2], to: [i64; 2], point: [i64; 2]) -> i128 {
    let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
    product(to[0] - from[0], point[1] - from[1]) - product(to[1] - from[1], point[0] - from[0])
}

/// Where the viewport puts a position.
pub(super) fn project(position: Clip, size: [u32; 2]) -> Spot {
    let along = |axis: usize| (position[axis] / position[3]).clamp(-GUARD_BAND, GUARD_BAND).mul_add(0.5, 0.5);
    [0, 1].map(|axis| along(axis) * f64::from(size[axis]))
}

pub(super) fn clamp_point_size(size: f64) -> f64 {
    if size.is_nan() { POINT_SIZES.0 } else { size.clamp(POINT_SIZES.0, POINT_SIZES.1) }
}

fn snap(spot: Spot) -> [i64; 2] {
    spot.map(|pixels| (pixels * SUBPIXELS as f64).round_ties_even() as i64)
}

impl Shape {
    /// Gives nothing for a primitive without area in the view. Only a point has a use for `point_size`.
    pub fn new(corners: &[Clip], point_size: f64, size: [u32; 2]) -> Option<Self> {
        if !corners.as_flattened().iter().all(|number| number.is_finite()) {
            return None;
        }
        match *corners {
            [centre] => Self::point(centre, point_size, size),
            [from, to] => Self::line(from, to, size),
            [first, second, third] => Self::triangle([first, second, third], size),
            _ => None,
        }
    }

    fn with_outline(corners: [Clip; 3], size: [u32; 2], outline: &[Spot], planes: [[f64; 3]; 3]) -> Option<Self> {
        let mut outline: Vec<_> = outline.iter().copied().map(snap).collect();
        let area: i128 = edges(&outline).map(|(from, to)| side(from, to, [0, 0])).sum();
        if area < 0 {
            outline.reverse();
        }
        if area == 0 { None } else { Some(Self { corners, size, outline, planes, is_front: area < 0 }) }
    }

    fn point(centre: Clip, width: f64, size: [u32; 2]) -> Option<Self> {
        if centre[3] <= 0.0 || PLANES.into_iter().any(|plane| dot(centre, plane) < 0.0) {
            return None;
        }
        let [x, y] = project(centre, size);
        let half = width / 2.0;
        let square = [[x - half, y - half], [x - half, y + half], [x + half, y + half], [x + half, y - half]];
        let planes = [[0.0, 0.0, 1.0 / centre[3]], [0.0; 3], [0.0; 3]];
        Self::with_outline([centre; 3], size, &square, planes)
    }

    fn line(from: Clip, to: Clip, size: [u32; 2]) -> Option<Self> {
        let shares = clip_line(from, to)?;
        let ends = shares.map(|share| between(from, to, share));
        let [start, end] = ends.map(|end| project(end, size));
        let along = [end[0] - start[0], end[1] - start[1]];
        let squared_length = dot(along, along);
        if ends.iter().any(|end| end[3] <= 0.0) || squared_length == 0.0 {
            return None;
        }
        let across = [-along[1], along[0]].map(|part| part * 0.5 / squared_length.sqrt());
        let beside = |spot: Spot, sign: f64| [spot[0] + sign * across[0], spot[1] + sign * across[1]];
        let rectangle = [beside(start, 1.0), beside(end, 1.0), beside(end, -1.0), beside(start, -1.0)];

        // How far along the line a spot is, from 0 to 1.
        let progress = [along[0], along[1], -dot(start, along)].map(|term| term / squared_length);
        let plane = |weights: [f64; 2]| {
            let at_start = weights[0] / ends[0][3];
            let at_end = weights[1] / ends[1][3];
            let [x, y, constant] = progress.map(|term| term * (at_end - at_start));
            [x, y, constant + at_start]
        };
        let planes = [plane(shares.map(|share| 1.0 - share)), plane(shares), [0.0; 3]];
        Self::with_outline([from, to, from], size, &rectangle, planes)
    }

    fn triangle(corners: [Clip; 3], size: [u32; 2]) -> Option<Self> {
        let polygon = PLANES.into_iter().fold(corners.to_vec(), clip);
        let [width, height] = size.map(f64::from);
        let flat = corners.map(|[x, y, _, w]| [(x + w) * width / 2.0, (y + w) * height / 2.0, w]);
        let cross = |a: [f64; 3], b: [f64; 3]| [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]);
        let determinant = dot(flat[0], cross(flat[1], flat[2]));
        if determinant == 0.0 || polygon.iter().any(|corner| corner[3] <= 0.0) {
            return None;
        }
        let planes = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| cross(flat[i], flat[j]).map(|term| term / determinant));
        let outline: Vec<_> = polygon.into_iter().map(|corner| project(corner, size)).collect();
        Self::with_outline(corners, size, &outline, planes)
    }

    /// The pixels along an axis that it may cover, from an even one.
    pub fn span(&self, axis: usize) -> Range<u32> {
        let pixels =
            self.outline.iter().map(|corner| (corner[axis] / SUBPIXELS).clamp(0, self.size[axis].into()) as u32);
        pixels.clone().min().unwrap_or(0) & !1
            ..pixels.max().map_or(0, |last| last.saturating_add(1).min(self.size[axis]))
    }

    pub fn covers(&self, spot: Spot) -> bool {
        let point = snap(spot);
        let is_inside = |(from, to): ([i64; 2], [i64; 2])| {
            let is_top_or_left = to[1] < from[1] || (to[1] == from[1] && to[0] >= from[0]);
            side(from, to, point) + i128::from(is_top_or_left) > 0
        };
        spot[0] < self.size[0].into() && spot[1] < self.size[1].into() && edges(&self.outline).all(is_inside)
    }

    pub fn sample(&self, [x, y]: Spot) -> Sample {
        let weights = self.planes.map(|plane| dot(plane, [x, y, 1.0]));
        let inverse_w = weights.iter().sum();
        Sample {
            perspective: weights.map(|weight| weight / inverse_w),
            linear: std::array::from_fn(|corner| weights[corner] * self.corners[corner][3]),
            depth: dot(weights, self.corners.map(|corner| corner[2])),
            inverse_w,
        }
    }
}
