//! What the state of both consoles has: the alpha test, and the numbers that change from draw to draw.

use relume::gcn;

use crate::mirror::mirror_enum;

/// How a pixel's alpha must compare with the reference for the pixel to stay.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeComparison {
    None,
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}
mirror_enum!(RelumeComparison => Option<gcn::Comparison>: Never Less Equal LessOrEqual Greater NotEqual GreaterOrEqual Always);

/// The numbers for pipeline state that has become code. These very bytes are the content of the uniform buffer.
#[repr(C)]
pub struct RelumeDrawData {
    /// For positions in pixels: the factors of x, y and z.
    pub position_scale: [f32; 3],
    /// What the alpha test compares with.
    pub alpha_reference: f32,
    /// For positions in pixels: what is then added to x, y and z, times w.
    pub position_offset: [f32; 3],
    /// How many of the host's pixels a render target has along each axis, for each pixel of the guest.
    pub target_scale: f32,
    /// The coefficients of x, y, z and w for each user clip plane.
    pub clip_planes: [[f32; 4]; 8],
    /// Like `target_scale`, for the textures and images that have a `scale_index`.
    pub scales: [f32; 64],
}

/// Fills the first `size` bytes of draw data so that nothing is moved, scaled or clipped. Pass its sizeof.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_draw_data_init(data: *mut RelumeDrawData, size: usize) {
    const { assert!(size_of::<RelumeDrawData>() == gcn::DrawData::BYTES) };
    let defaults = gcn::DrawData::default().to_bytes();
    if !data.is_null() {
        unsafe { data.cast::<u8>().copy_from_nonoverlapping(defaults.as_ptr(), size.min(defaults.len())) };
    }
}
