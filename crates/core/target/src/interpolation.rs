//! How the rasterizer fills in a varying.

use serde::{Deserialize, Serialize};

/// A departure from the default, which is to interpolate with perspective at the center of the pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Interpolation {
    /// Each pixel gets the value of the provoking vertex.
    Flat,
    /// It is linear on the screen.
    NoPerspective,
    /// It is taken at a place that the primitive covers.
    Centroid,
    /// It is taken at each sample.
    Sample,
}
