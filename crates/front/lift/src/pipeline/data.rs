//! The numbers that a host gives to a console shader for each draw, and their layout in a uniform buffer.

use serde::{Deserialize, Serialize};

pub(super) const ROW_BYTES: u32 = 16;
pub(super) const POSITION_SCALE: u32 = 0;
pub(super) const ALPHA_REFERENCE: u32 = 12;
pub(super) const POSITION_OFFSET: u32 = 16;
pub(super) const TARGET_SCALE: u32 = 28;
pub(super) const CLIP_PLANES: u32 = 32;
pub(super) const SCALES: u32 = 160;

/// The numbers that a translated console shader needs for pipeline state, and that change from draw to draw. Changing
/// them needs no new translation.
///
/// [`to_bytes`](Self::to_bytes) gives the content of the uniform buffer, which is all 32-bit floats:
///
/// | Byte | Field |
/// |---|---|
/// | 0 | `position_scale` |
/// | 12 | `alpha_reference` |
/// | 16 | `position_offset` |
/// | 28 | `target_scale` |
/// | 32 | `clip_planes`, 8 of 16 bytes each |
/// | 160 | `scales`, 64 of 4 bytes each |
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DrawData {
    /// For positions in pixels: the factors of x, y and z.
    pub position_scale: [f32; 3],
    /// For positions in pixels: what is then added to x, y and z, times w.
    pub position_offset: [f32; 3],
    /// What the alpha test compares with.
    pub alpha_reference: f32,
    /// How many of the host's pixels a render target has along each axis, for each pixel of the guest.
    pub target_scale: f32,
    /// The coefficients of x, y, z and w for each user clip plane. Those that are absent clip nothing.
    pub clip_planes: Vec<[f32; 4]>,
    /// Like `target_scale`, for the textures and images to which the reflection gives an index. Those that are absent
    /// are 1.
    pub scales: Vec<f32>,
}

impl Default for DrawData {
    fn default() -> Self {
        Self {
            position_scale: [1.0; 3],
            position_offset: [0.0; 3],
            alpha_reference: 0.0,
            target_scale: 1.0,
            clip_planes: Vec::new(),
            scales: Vec::new(),
        }
    }
}

impl DrawData {
    /// The most clip planes that a shader reads.
    pub const CLIP_PLANE_COUNT: usize = 8;
    /// The most scales that a shader reads.
    pub const SCALE_COUNT: usize = 64;
    /// The size of the uniform buffer.
    pub const BYTES: usize = SCALES as usize + 4 * Self::SCALE_COUNT;

    /// Sets `position_scale` and `position_offset` so that they undo the host's viewport, given in the guest's pixels.
    /// Depth stays as it is.
    #[must_use]
    pub fn with_viewport(self, [x, y]: [f32; 2], [width, height]: [f32; 2]) -> Self {
        let position_scale = [2.0 / width, 2.0 / height, 1.0];
        let position_offset = [-1.0 - 2.0 * x / width, -1.0 - 2.0 * y / height, 0.0];
        Self { position_scale, position_offset, ..self }
    }

    /// The content of the uniform buffer.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        let mut put = |start: u32, numbers: &[f32]| {
            for (word, number) in bytes[start as usize..].as_chunks_mut().0.iter_mut().zip(numbers) {
                *word = number.to_le_bytes();
            }
        };
        let plane_count = self.clip_planes.len().min(Self::CLIP_PLANE_COUNT);
        put(POSITION_SCALE, &self.position_scale);
        put(ALPHA_REFERENCE, &[self.alpha_reference]);
        put(POSITION_OFFSET, &self.position_offset);
        put(TARGET_SCALE, &[self.target_scale]);
        put(CLIP_PLANES, self.clip_planes[..plane_count].as_flattened());
        put(SCALES, &[1.0; Self::SCALE_COUNT]);
        put(SCALES, &self.scales);
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::DrawData;

    #[test]
    fn the_layout_is_the_documented_one() {
        let mut data = DrawData::default().with_viewport([4.0, 0.0], [8.0, 16.0]);
        data.alpha_reference = 0.5;
        data.target_scale = 3.0;
        data.clip_planes = vec![[5.0, 6.0, 7.0, 8.0]; 9];
        data.scales = vec![2.0];
        let numbers = Vec::from_iter(data.to_bytes().as_chunks().0.iter().copied().map(f32::from_le_bytes));
        assert_eq!(numbers[..9], [0.25, 0.125, 1.0, 0.5, -2.0, -1.0, 0.0, 3.0, 5.0]);
        assert_eq!(numbers[39..42], [8.0, 2.0, 1.0]);
        assert_eq!(numbers.len(), 104);
    }
}
