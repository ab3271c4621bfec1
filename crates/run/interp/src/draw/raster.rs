//! Which pixels a triangle covers, and with which weights.
//!
//! Coverage follows Vulkan: the triangle is clipped, its corners snap to 1/256 of a pixel, and a centre on an edge
//! belongs to the triangle on whose top or left it lies. The weights come from the corners before clipping, in
//! homogeneous coordinates (Olano and Greer, "Triangle scan conversion using 2D homogeneous coordinates", 1997).

use std::ops::Range;

/// A position in clip space.
pub(super) type Clip = [f64; 4];

const SUBPIXELS: i64 = 256;
/// How many half viewports from the centre the sides are clipped, which is only to keep the numbers small.
const GUARD_BAND: f64 = 256.0;
/// A position is inside a plane if their dot product is not negative.
const PLANES: [Clip; 6] = [
    [0.0, 0.0, 1.0, 0.0],
    [0.0, 0.0, -1.0, 1.0],
    [1.0, 0.0, 0.0, GUARD_BAND],
    [-1.0, 0.0, 0.0, GUARD_BAND],
    [0.0, 1.0, 0.0, GUARD_BAND],
    [0.0, -1.0, 0.0, GUARD_BAND],
];

pub(super) struct Triangle {
    corners: [Clip; 3],
    size: [u32; 2],
    /// The clipped polygon in subpixels, clockwise on the screen.
    outline: Vec<[i64; 2]>,
    /// For each corner, its weight divided by `w`, as a linear function of `x / w` and `y / w`.
    planes: [[f64; 3]; 3],
    pub is_front: bool,
}

/// The triangle at the centre of one pixel.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub perspective: [f64; 3],
    pub linear: [f64; 3],
    pub depth: f64,
    pub inverse_w: f64,
}

fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}

fn edges<T: Copy>(polygon: &[T]) -> impl Iterator<Item = (T, T)> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

fn clip(polygon: Vec<Clip>, plane: Clip) -> Vec<Clip> {
    let mut kept = Vec::new();
    for (from, to) in edges(&polygon) {
        let near = dot(from, plane);
        let far = dot(to, plane);
        if near >= 0.0 {
            kept.push(from);
        }
        if (near >= 0.0) != (far >= 0.0) {
            // From the inside outward, so that two triangles cut the edge that they share at the same point.
            let (inside, outside, share) =
                if near >= 0.0 { (from, to, near / (near - far)) } else { (to, from, far / (far - near)) };
            kept.push(std::array::from_fn(|axis| inside[axis] + share * (outside[axis] - inside[axis])));
        }
    }
    kept
}

/// Positive if the point lies to the right of the edge, with y pointing down.
fn side(from: [i64; 2], to: [i64; 2], point: [i64; 2]) -> i128 {
    let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
    product(to[0] - from[0], point[1] - from[1]) - product(to[1] - from[1], point[0] - from[0])
}

impl Triangle {
    /// Gives nothing for a triangle without area in the view.
    pub fn new(corners: [Clip; 3], size: [u32; 2]) -> Option<Self> {
        let polygon = PLANES.into_iter().fold(corners.to_vec(), clip);
        if !corners.as_flattened().iter().all(|number| number.is_finite())
            || polygon.iter().any(|corner| corner[3] <= 0.0)
        {
            return None;
        }
        let snap = |corner: Clip, axis: usize| {
            let pixels =
                (corner[axis] / corner[3]).clamp(-GUARD_BAND, GUARD_BAND).mul_add(0.5, 0.5) * f64::from(size[axis]);
            (pixels * SUBPIXELS as f64).round_ties_even() as i64
        };
        let mut outline: Vec<_> = polygon.into_iter().map(|corner| [snap(corner, 0), snap(corner, 1)]).collect();
        let area: i128 = edges(&outline).map(|(from, to)| side(from, to, [0, 0])).sum();
        if area < 0 {
            outline.reverse();
        }
        let flat = corners.map(|[x, y, _, w]| [x, y, w]);
        let cross = |a: [f64; 3], b: [f64; 3]| [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]);
        let determinant = dot(flat[0], cross(flat[1], flat[2]));
        let planes = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| cross(flat[i], flat[j]).map(|term| term / determinant));
        if area == 0 || determinant == 0.0 {
            return None;
        }
        Some(Self { corners, size, outline, planes, is_front: area < 0 })
    }

    /// The pixels along an axis that it may cover, from an even one.
    pub fn span(&self, axis: usize) -> Range<u32> {
        let pixels =
            self.outline.iter().map(|corner| (corner[axis] / SUBPIXELS).clamp(0, self.size[axis].into()) as u32);
        pixels.clone().min().unwrap_or(0) & !1
            ..pixels.max().map_or(0, |last| last.saturating_add(1).min(self.size[axis]))
    }

    pub fn covers(&self, pixel: [u32; 2]) -> bool {
        let centre = pixel.map(|index| i64::from(index) * SUBPIXELS + SUBPIXELS / 2);
        let is_inside = |(from, to): ([i64; 2], [i64; 2])| {
            let is_top_or_left = to[1] < from[1] || (to[1] == from[1] && to[0] >= from[0]);
            side(from, to, centre) + i128::from(is_top_or_left) > 0
        };
        pixel[0] < self.size[0] && pixel[1] < self.size[1] && edges(&self.outline).all(is_inside)
    }

    pub fn sample(&self, pixel: [u32; 2]) -> Sample {
        let [x, y] = [0, 1].map(|axis| (2.0 * f64::from(pixel[axis]) + 1.0) / f64::from(self.size[axis]) - 1.0);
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
