//! Where the points of one tessellated edge lie.
//!
//! Vulkan leaves much of this to the device. This follows Direct3D 11, as GPUs do. Each half of an edge is divided on
//! its own, and mirrors the other. A fractional level blends the divisions of the whole levels below and above it, and
//! the segments appear in the order of a ruler's marks, so that they spread evenly.

/// A number with 16 bits of fraction.
pub(super) type Fixed = u32;
pub(super) const ONE: Fixed = 1 << 16;
const HALF: Fixed = ONE / 2;

const MAX_LEVEL: f32 = 64.0;
/// The most segments in half an edge.
pub(super) const MAX_HALF_SEGMENTS: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spacing {
    Equal,
    FractionalOdd,
    FractionalEven,
}

impl Spacing {
    /// The level that takes effect. NaN gives the least.
    pub fn clamp(self, level: f32) -> Fixed {
        let level = if level.is_nan() { 0.0 } else { level };
        let clamped = match self {
            Spacing::Equal => level.clamp(1.0, MAX_LEVEL).ceil(),
            Spacing::FractionalOdd => level.clamp(1.0, MAX_LEVEL - 1.0),
            Spacing::FractionalEven => level.clamp(2.0, MAX_LEVEL),
        };
        (clamped * ONE as f32).round_ties_even() as Fixed
    }
}

/// The division of an edge into segments.
#[derive(Clone, Copy)]
pub(super) struct Division {
    /// Whether a segment lies across the middle.
    pub is_odd: bool,
    /// The segments of one half, and the middle one if there is one.
    half: Fixed,
}

impl Division {
    /// `level` is clamped.
    pub fn new(spacing: Spacing, level: Fixed) -> Self {
        let is_odd = match spacing {
            Spacing::Equal => level / ONE % 2 == 1,
            Spacing::FractionalOdd => true,
            Spacing::FractionalEven => false,
        };
        Self { is_odd, half: level.div_ceil(2) + if is_odd { HALF } else { 0 } }
    }

    pub fn segments(self) -> u32 {
        2 * self.half.div_ceil(ONE) - u32::from(self.is_odd)
    }

    /// The position of a point, from 0 for the first to 1 for point `segments`.
    pub fn place(self, point: u32) -> Fixed {
        let mirrored = self.segments() - point;
        match point.cmp(&mirrored) {
            std::cmp::Ordering::Less => self.place_in_first_half(point),
            std::cmp::Ordering::Equal => HALF,
            std::cmp::Ordering::Greater => ONE - self.place_in_first_half(mirrored),
        }
    }

    fn place_in_first_half(self, point: u32) -> Fixed {
        let odd = u32::from(self.is_odd);
        let fraction = self.half % ONE;
        let coarse_half = self.half / ONE;
        let segment_length = |segments: u32| (ONE + segments / 2) / segments;
        let fine = point * segment_length(self.segments());
        if fraction == 0 {
            return fine;
        }
        // The newest segment starts with no length, at this point of the coarser division.
        let split = match coarse_half - odd {
            0 => 0,
            present => 2 * (present - (1 << present.ilog2())) + 1,
        };
        let coarse_point = if point > split { point - 1 } else { point };
        let coarse = coarse_point * segment_length(2 * coarse_half - odd);
        let blended = u64::from(coarse) * u64::from(ONE - fraction) + u64::from(fine) * u64::from(fraction);
        ((blended + u64::from(HALF)) / u64::from(ONE)) as Fixed
    }

    /// Whether this division has a segment of the finest one. `position` counts from the corner, within one half.
    pub fn has_segment(self, position: u32) -> bool {
        // How many segments a half has before this one appears.
        let rank = match position {
            0 => 0,
            _ => (MAX_HALF_SEGMENTS + position) >> (position.trailing_zeros() + 1),
        };
        rank < self.segments() / 2
    }
}
