//! Sampling and gathering.
//!
//! GLSL has a function for most combinations of an image and operands. For the rest, Vulkan's dialect names the
//! instruction itself, and OpenGL's refuses.

use std::ops::RangeInclusive;

use relume_ir::spirv::{Capability, Dim, ImageOperands as Mask};
use relume_ir::{Result, Value};

use super::Lowered;
use super::lookup::{Action, Lookup, TextureCall, axes};
use crate::lower::declare::Usage;
use crate::lower::place::Place;
use crate::lower::{Lowering, inexpressible};
use crate::profile::features;
use crate::syntax::{Expr, Kind, Numeric};

/// The constant offsets that every compiler takes.
const SMALL_OFFSETS: RangeInclusive<i64> = -8..=7;

const GATHERED_TEXELS: u32 = 4;

impl Lowering<'_> {
    pub(super) fn sample_or_gather(&mut self, lookup: Lookup, place: &Place) -> Result<Lowered> {
        let usage = if lookup.form.compares { Usage::Compare } else { Usage::Sample };
        let sampler = self.image_argument(place, usage)?;
        let is_gather = lookup.form.action == Action::Gather;
        let obstacle = if is_gather { self.obstacle_to_gather(lookup) } else { self.obstacle_to_sampling(lookup) };
        if let Some(obstacle) = obstacle {
            self.require_vulkan(obstacle)?;
            return self.sample_by_intrinsic(lookup, sampler);
        }
        if let Some(offsets) = lookup.extras.offsets
            && !self.module.values.is_constant(offsets)
        {
            return self.gather_one_by_one(lookup, sampler, offsets);
        }
        let call = if is_gather { self.gather(lookup, sampler, None)? } else { self.sample(lookup, sampler)? };
        self.finish_lookup(lookup, call)
    }

    /// Whether an offset is a constant that every compiler takes.
    pub(super) fn is_small_offset(&self, offset: Value) -> bool {
        let values = &self.module.values;
        let Some(shape) = self.module.types.shape(values.ty(offset)) else { return false };
        if !values.is_constant(offset) {
            return false;
        }
        let components = if shape.lanes == 1 { &[offset] } else { values.ids(offset) };
        components.iter().all(|&component| {
            values.bits(component).is_some_and(|bits| SMALL_OFFSETS.contains(&shape.scalar.signed(bits)))
        })
    }

    /// What GLSL has no function for, if anything.
    fn obstacle_to_sampling(&self, lookup: Lookup) -> Option<&'static str> {
        let Lookup { image, form, extras, .. } = lookup;
        let is_clamped = extras.min_lod.is_some();
        let is_cube_array = image.dim == Dim::DimCube && image.arrayed;
        let has_large_offset =
            extras.offset.is_some_and(|offset| self.module.values.is_constant(offset) && !self.is_small_offset(offset));
        if form.is_sparse && image.dim == Dim::Dim1D {
            Some("the residency of a texel in one dimension")
        } else if is_clamped && (form.is_projective || image.dim == Dim::DimRect) {
            Some("a least level with a projection or a rectangle")
        } else if needs_shadow_lod(lookup) && (is_clamped || form.is_sparse) {
            Some("a depth comparison on layers or a cube that has a level or bias, and a least level or residency")
        } else if form.compares && is_cube_array && extras.gradients.is_some() {
            Some("a depth comparison with gradients on an array of cubes")
        } else if has_large_offset {
            Some("a constant offset beyond -8 to 7")
        } else {
            None
        }
    }

    fn obstacle_to_gather(&self, lookup: Lookup) -> Option<&'static str> {
        let Lookup { operation, form, extras, image } = lookup;
        let component = operation.ids.get(2).and_then(|&component| self.module.values.bits(component));
        let has_computed_offsets = extras.offsets.is_some_and(|offsets| !self.module.values.is_constant(offsets));
        let has_level = extras.lod.or(extras.bias).is_some();
        if !form.compares && component.is_none_or(|component| component > 3) {
            Some("a gather of a component that is not a constant from 0 to 3")
        } else if extras.min_lod.is_some() || (has_level && (form.compares || image.dim == Dim::DimRect)) {
            Some("this gather with a level or a bias")
        } else if has_computed_offsets && form.is_sparse {
            Some("the residency of a gather with four computed offsets")
        } else {
            None
        }
    }

    fn sample(&mut self, lookup: Lookup, sampler: Expr) -> Result<TextureCall> {
        let Lookup { image, form, extras, .. } = lookup;
        let mut call = TextureCall::new(if form.is_projective { "textureProj" } else { "texture" }, sampler);
        self.add_sampling_coordinate(lookup, &mut call)?;
        let is_offset_in_layers = form.compares && image.dim == Dim::Dim2D && image.arrayed && extras.offset.is_some();
        let takes_zero_gradients = self.takes_zero_gradients(lookup);
        let has_gradients = takes_zero_gradients || extras.gradients.is_some();
        // Core GLSL has only the functions with gradients for these comparisons.
        if (needs_shadow_lod(lookup) || is_offset_in_layers) && !has_gradients {
            self.require("GL_EXT_texture_shadow_lod");
        }
        if takes_zero_gradients {
            call.name.push_str("Grad");
            let zero = Expr::literal(Numeric::FLOAT.with_lanes(axes(image)), 0);
            call.arguments.extend([zero.clone(), zero]);
        } else if let Some(lod) = extras.lod
            && image.dim != Dim::DimRect
        {
            call.name.push_str("Lod");
            call.arguments.push(self.leading(lod, 1)?);
        }
        if let Some(gradients) = extras.gradients {
            call.name.push_str("Grad");
            for gradient in gradients {
                call.arguments.push(self.leading(gradient, axes(image))?);
            }
        }
        if let Some(offset) = extras.offset {
            let offset = self.leading(offset, axes(image))?;
            if !offset.is_constant() {
                self.require("GL_EXT_texture_offset_non_const");
            }
            call.name.push_str("Offset");
            call.arguments.push(offset);
        }
        if let Some(min_lod) = extras.min_lod {
            self.require("GL_ARB_sparse_texture_clamp");
            call.name.push_str("Clamp");
            call.suffix = "ARB";
            call.arguments.push(self.leading(min_lod, 1)?);
        }
        // A rectangle has one level, which no bias changes.
        if let Some(bias) = extras.bias
            && image.dim != Dim::DimRect
        {
            call.trailing.push(self.leading(bias, 1)?);
        }
        Ok(call)
    }

    /// Gradients of zero give level 0, and spare OpenGL an extension.
    fn takes_zero_gradients(&self, lookup: Lookup) -> bool {
        let is_level_zero = lookup.extras.lod.is_some_and(|lod| self.module.values.bits(lod) == Some(0));
        let is_cube_array = lookup.image.dim == Dim::DimCube && lookup.image.arrayed;
        self.is_opengl() && needs_shadow_lod(lookup) && is_level_zero && !is_cube_array
    }

    /// GLSL puts the depth to compare with into the coordinate, third or later, if there is room.
    fn add_sampling_coordinate(&mut self, lookup: Lookup, call: &mut TextureCall) -> Result<()> {
        let Lookup { operation, image, form, .. } = lookup;
        let coordinate = operation.id(1)?;
        let count = axes(image) + u8::from(image.arrayed);
        let with_divisor = count + u8::from(form.is_projective);
        let whole = self.leading(coordinate, with_divisor)?;
        if !form.compares {
            call.arguments.push(whole);
            return Ok(());
        }
        let depth = self.leading(operation.id(2)?, 1)?;
        if with_divisor >= 4 {
            call.arguments.extend([whole, depth]);
            return Ok(());
        }
        let mut parts = vec![self.leading(coordinate, count)?];
        if count == 1 {
            parts.push(Expr::literal(Numeric::FLOAT, 0));
        }
        parts.push(depth);
        if form.is_projective {
            parts.push(whole.swizzle(with_divisor, [count]));
        }
        let lanes = count.max(2) + 1 + u8::from(form.is_projective);
        call.arguments.push(Expr::new(Kind::Vector(Numeric::FLOAT.with_lanes(lanes)), parts));
        Ok(())
    }

    /// `own_offset` replaces the instruction's offsets.
    fn gather(&mut self, lookup: Lookup, sampler: Expr, own_offset: Option<Expr>) -> Result<TextureCall> {
        let Lookup { operation, image, form, extras } = lookup;
        let mut call = TextureCall::new("textureGather", sampler);
        call.arguments.push(self.leading(operation.id(1)?, axes(image) + u8::from(image.arrayed))?);
        let third = self.leading(operation.id(2)?, 1)?;
        if form.compares {
            call.arguments.push(third);
        } else if third.as_literal() != Some(0) || extras.bias.is_some() {
            call.trailing.push(third);
        }
        if extras.lod.or(extras.bias).is_some() {
            self.require("GL_AMD_texture_gather_bias_lod");
        }
        if let Some(lod) = extras.lod {
            call.name.push_str("Lod");
            call.suffix = "AMD";
            call.arguments.push(self.leading(lod, 1)?);
        }
        if let Some(bias) = extras.bias {
            call.trailing.push(self.leading(bias, 1)?);
        }
        let offset = match extras.offset {
            Some(offset) => Some(self.leading(offset, 2)?),
            None => own_offset,
        };
        if let Some(offset) = offset {
            if !offset.is_constant() {
                self.need(features::GATHER_OFFSETS)?;
            }
            call.name.push_str("Offset");
            call.arguments.push(offset);
        } else if let Some(offsets) = extras.offsets {
            call.name.push_str("Offsets");
            call.arguments.push(self.constant_offsets(offsets)?);
        }
        Ok(call)
    }

    fn constant_offsets(&mut self, offsets: Value) -> Result<Expr> {
        let mut parts = Vec::new();
        for &offset in self.module.values.ids(offsets) {
            parts.push(self.leading(offset, 2)?);
        }
        // A null constant has no parts.
        parts.resize(GATHERED_TEXELS as usize, Expr::literal(Numeric::INT.with_lanes(2), 0));
        Ok(Expr::call("ivec2[4]", parts))
    }

    /// Each of four offsets picks the texel that a gather with that one offset has last.
    fn gather_one_by_one(&mut self, lookup: Lookup, sampler: Expr, offsets: Value) -> Result<Lowered> {
        let native = self.native_texel(lookup)?;
        let array = self.value(offsets)?;
        let mut texels = Vec::new();
        for index in 0..GATHERED_TEXELS {
            let offset = Expr::call("ivec2", [array.clone().index(Expr::int(index))]);
            let mut call = self.gather(lookup, sampler.clone(), Some(offset))?;
            call.arguments.append(&mut call.trailing);
            let gathered = Expr::call_with(lookup.effect(), call.name + call.suffix, call.arguments);
            texels.push(gathered.swizzle(4, [3]));
        }
        self.plain_result(lookup, Expr::new(Kind::Vector(native), texels))
    }

    fn sample_by_intrinsic(&mut self, lookup: Lookup, sampler: Expr) -> Result<Lowered> {
        let Lookup { operation, image, form, extras } = lookup;
        if extras.mask.contains(Mask::OFFSETS)
            || (form.action == Action::Gather && extras.lod.or(extras.bias).is_some())
        {
            return Err(inexpressible("this gather with computed offsets, a level or a bias"));
        }
        let sampler_type = self.image_name(image, true, form.compares)?;
        let mut operands = vec![(format!("{sampler_type} texels"), sampler)];
        let coordinates = axes(image) + u8::from(image.arrayed) + u8::from(form.is_projective);
        operands.push(self.intrinsic_operand("place", operation.id(1)?, coordinates)?);
        if form.has_third_operand() {
            let name = if form.compares { "depth" } else { "component" };
            operands.push(self.intrinsic_operand(name, operation.id(2)?, 1)?);
        }

        const WITH_OPERANDS: Mask = Mask::BIAS
            .union(Mask::LOD)
            .union(Mask::GRAD)
            .union(Mask::CONST_OFFSET)
            .union(Mask::OFFSET)
            .union(Mask::CONST_OFFSETS)
            .union(Mask::MIN_LOD);
        let mask = extras.mask & WITH_OPERANDS;
        if !mask.is_empty() {
            operands.push(("spirv_literal int mask".to_owned(), Expr::int(mask.bits())));
        }
        for (name, operand, count) in [
            ("bias", extras.bias, 1),
            ("level", extras.lod, 1),
            ("dx", extras.gradients.map(|[dx, _]| dx), axes(image)),
            ("dy", extras.gradients.map(|[_, dy]| dy), axes(image)),
            ("offset", extras.offset, axes(image)),
        ] {
            if let Some(operand) = operand {
                operands.push(self.intrinsic_operand(name, operand, count)?);
            }
        }
        let mut capabilities = Vec::new();
        if let Some(offsets) = extras.offsets {
            operands.push(("ivec2 offsets[4]".to_owned(), self.constant_offsets(offsets)?));
        }
        if mask.intersects(Mask::OFFSET | Mask::CONST_OFFSETS) {
            capabilities.push(Capability::ImageGatherExtended);
        }
        if let Some(min_lod) = extras.min_lod {
            operands.push(self.intrinsic_operand("least_level", min_lod, 1)?);
            capabilities.push(Capability::MinLod);
        }
        self.finish_by_intrinsic(lookup, capabilities, operands)
    }

    /// The declaration of a parameter, and its argument.
    fn intrinsic_operand(&mut self, name: &str, operand: Value, count: u8) -> Result<(String, Expr)> {
        let scalar = if self.numeric_of(operand)?.is_integer() { Numeric::INT } else { Numeric::FLOAT };
        Ok((format!("{} {name}", scalar.with_lanes(count).name()), self.leading(operand, count)?))
    }
}

/// Core GLSL gives no level to a shadow sampler with layers or faces, and no bias to one with layers.
fn needs_shadow_lod(lookup: Lookup) -> bool {
    let Lookup { image, form, extras, .. } = lookup;
    let is_limited = form.compares && (image.dim == Dim::DimCube || (image.dim == Dim::Dim2D && image.arrayed));
    is_limited && (extras.lod.is_some() || (image.arrayed && extras.bias.is_some()))
}
