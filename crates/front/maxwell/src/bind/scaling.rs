//! Render scaling: the host draws larger than the guest believes, and the shader keeps counting the guest's texels.
//!
//! Scales are numbers of the draw. A texture needs one only if the shader counts its texels.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Op, Type, Value};
use relume_target::Origin;
use rustc_hash::FxHashSet;

use super::Binder;
use crate::api::{DrawData, Resource, Scaling, Stage, TextureKind};

#[derive(Default)]
pub(super) struct Scales {
    /// The handles that have a scale, in the order of the scales.
    scaled: Vec<Origin>,
    /// Those whose texels are counted, and that have none.
    fixed: FxHashSet<Origin>,
}

impl Binder<'_, '_> {
    /// The scale of a texture or an image whose texels the shader counts, if it can have one.
    pub(super) fn scale_of(&mut self, builder: &mut Builder, handle: &Origin, kind: TextureKind) -> Option<Value> {
        if !self.shader.state.render_scaling {
            return None;
        }
        // A store would fill only one of the host's texels.
        let is_written = self.handles.images.get(handle).is_some_and(|&(_, is_written)| is_written);
        let scaled = &mut self.scales.scaled;
        let index = scaled.iter().position(|known| known == handle).unwrap_or(scaled.len());
        if !kind.is_flat() || is_written || index == DrawData::SCALE_COUNT {
            self.scales.fixed.insert(handle.clone());
            return None;
        }
        if index == scaled.len() {
            scaled.push(handle.clone());
        }
        Some(self.draw_block(builder).scale(builder, index as u32))
    }

    /// A coordinate of the fragment as the guest counts it.
    pub(super) fn guest_position(&mut self, builder: &mut Builder, position: Value) -> Value {
        if !self.shader.state.render_scaling {
            return position;
        }
        let scale = self.draw_block(builder).target_scale(builder);
        builder.binary(Op::FDiv, position, scale)
    }

    /// The host's texel for one of the guest's, along an axis. A fragment takes the one that lies in the guest's texel
    /// as it does in the guest's pixel, so that a copy from one scaled target to another keeps its detail.
    pub(super) fn host_texel(&mut self, builder: &mut Builder, texel: Value, axis: u32, scale: Value) -> Value {
        /// No texture is as long, so a texel outside stays outside.
        const FAR: u32 = 1 << 16;
        /// The greatest fraction that the last texel of any texture keeps.
        const LAST_FRACTION: f32 = 255.0 / 256.0;
        let mut fraction = builder.f32(0.5);
        if self.shader.state.stage == Stage::Fragment {
            let host_position = self.built_in(builder, BuiltIn::FragCoord, axis);
            let position = self.guest_position(builder, host_position);
            let within = builder.unary(Op::Fract, position);
            fraction = builder.binary(Op::FMin, within, LAST_FRACTION);
        }
        let bounded = builder.binary(Op::UMin, texel, FAR);
        let corner = builder.emit(Op::ConvertUToF, Type::F32, &[bounded]);
        let position = builder.binary(Op::FAdd, corner, fraction);
        let scaled = builder.binary(Op::FMul, position, scale);
        let host_texel = builder.emit(Op::ConvertFToU, Type::U32, &[scaled]);
        // A negative one keeps its sign, for an access that clamps.
        let is_negative = builder.compare(Op::SLessThan, texel, 0);
        builder.select(is_negative, texel, host_texel)
    }

    /// Tells the reflection what may be scaled.
    pub(super) fn report_scaling(&mut self) {
        if !self.shader.state.render_scaling {
            return;
        }
        for (_, resource) in &mut self.lifted.resources {
            let (handle, scaling, uncounted) = match resource {
                Resource::Texture { kind: TextureKind::Buffer, .. } => continue,
                Resource::Texture { handle, scaling, .. } => (handle, scaling, Scaling::Free),
                Resource::Image { handle, scaling, .. } => (handle, scaling, Scaling::Fixed),
                _ => continue,
            };
            *scaling = match self.scales.scaled.iter().position(|known| known == handle) {
                Some(index) => Scaling::By(index as u32),
                None if self.scales.fixed.contains(handle) => Scaling::Fixed,
                None => uncounted,
            };
        }
    }
}

/// Turns the width and the height among a texture's dimensions into the guest's.
pub(super) fn guest_dimensions(builder: &mut Builder, dimensions: &mut [Value; 4], scale: Value) {
    /// A device's quotient may be a little short of the whole number that it should be.
    const MARGIN: f32 = 1.0 / 64.0;
    for length in &mut dimensions[..2] {
        let host_length = builder.emit(Op::ConvertUToF, Type::F32, &[*length]);
        let quotient = builder.binary(Op::FDiv, host_length, scale);
        let raised = builder.binary(Op::FAdd, quotient, MARGIN);
        let whole = builder.emit(Op::ConvertFToU, Type::U32, &[raised]);
        *length = builder.binary(Op::UMax, whole, 1);
    }
}
