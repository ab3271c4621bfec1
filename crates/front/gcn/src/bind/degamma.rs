//! `force_degamma`, the bit of an S# that reads a normalized image as sRGB.
//!
//! The hardware converts each texel before it filters. So the shader converts the result where nothing is filtered, and
//! elsewhere samples a view that the host gives the sRGB format. A T# that is looked up is looked up in that format.

use relume_ir::{Builder, Op, Result, Type, Value};
use relume_lift::control::branch_over;

use super::Binder;
use super::descriptors::{Candidates, Known, Picked};
use super::images::Access;
use super::resources::{Usage, View};
use crate::access::Sampling;
use crate::fields::image::{DATA_FORMAT, NUMBER_FORMAT, SELECTS};
use crate::fields::sampler::{FORCE_DEGAMMA, LEVEL_FILTER, LINEAR_LEVELS, TEXEL_FILTERS};
use crate::words::Words;

/// The data formats that have an sRGB form: one, two and four bytes, BC1 to BC3, and BC7.
const FORMATS: [u32; 7] = [1, 3, 10, 35, 36, 37, 41];
const NORMALIZED: u32 = 0;
const SRGB: u32 = 9;

/// How a sample is converted.
#[derive(Clone, Copy)]
pub enum Degamma {
    Never,
    /// By the view behind a pointer, where a boolean is true.
    ByView {
        pointer: Value,
        applies: Value,
    },
    /// By the shader, where a boolean is true.
    ByCode(Value),
}

impl Binder<'_, '_> {
    pub(super) fn degamma(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        sampler: Picked,
        form: Sampling,
    ) -> Result<Degamma> {
        let Known::Traced(descriptor) = access.descriptor.known else { return Ok(Degamma::Never) };
        if form.compares || access.image.component != Type::F32 {
            return Ok(Degamma::Never);
        }
        let bit = self.variable_field(builder, sampler, FORCE_DEGAMMA)?;
        if builder.values.bits(bit) == Some(0) {
            return Ok(Degamma::Never);
        }
        let is_forced = builder.compare(Op::INotEqual, bit, 0);
        let data = self.variable_field(builder, access.descriptor, DATA_FORMAT)?;
        let number = self.variable_field(builder, access.descriptor, NUMBER_FORMAT)?;
        let has_form = has_srgb_form(builder, data, number);
        let applies = builder.both(is_forced, has_form);
        if builder.values.bits(applies) == Some(0) {
            return Ok(Degamma::Never);
        }
        if form.gathers || !self.may_filter(sampler)? {
            return Ok(Degamma::ByCode(applies));
        }
        let view = self.variable(builder, View::SrgbImage { descriptor, image: access.image }, Usage::default());
        let pointer = builder.access_chain(view, access.descriptor.element.as_slice());
        builder.mark_non_uniform(pointer);
        Ok(Degamma::ByView { pointer, applies })
    }

    /// Gives a T# that is about to be looked up the sRGB format, where its sampler forces that.
    pub(super) fn degamma_in_key(
        &mut self,
        builder: &mut Builder,
        image: &mut [Value],
        samplers: &Candidates,
    ) -> Result<()> {
        let read_bit = |builder: &mut Builder, sampler| self.variable_field(builder, sampler, FORCE_DEGAMMA).map(Some);
        let Some(bit) = samplers.for_each(builder, Type::U32, read_bit)? else { return Ok(()) };
        let is_forced = builder.compare(Op::INotEqual, bit, 0);
        let [data, number] = [DATA_FORMAT, NUMBER_FORMAT].map(|field| field.of(builder, image));
        let has_form = has_srgb_form(builder, data, number);
        let applies = builder.both(is_forced, has_form);
        // The format that it replaces is 0.
        let format = builder.choose(applies, SRGB << NUMBER_FORMAT.first_bit(), 0);
        image[NUMBER_FORMAT.word] = builder.or(image[NUMBER_FORMAT.word], format);
        Ok(())
    }

    fn may_filter(&mut self, sampler: Picked) -> Result<bool> {
        if sampler.known == Known::TableSampler {
            return Ok(true);
        }
        Ok(self.fixed(sampler, TEXEL_FILTERS)? != 0 || self.fixed(sampler, LEVEL_FILTER)? >= LINEAR_LEVELS)
    }

    /// Converts the colours among four channels, or all four texels if a gather reads a colour.
    pub(super) fn degamma_in_code(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        form: Sampling,
        applies: Value,
        texel: Value,
    ) -> Result<Value> {
        let selects = self.variable_field(builder, access.descriptor, SELECTS)?;
        let gathered = access.request.inst.channel_mask().trailing_zeros() % 4;
        let arm = builder.choose(applies, 0, 1);
        let arms = if builder.values.is_constant(applies) { 1 } else { 2 };
        let ty = builder.ty(texel);
        let converted = branch_over(builder, arm, arms, ty, |builder, arm| {
            if arm == 1 {
                return Ok(Some(texel));
            }
            let channels = [0, 1, 2, 3].map(|channel| {
                let select = builder.bit_field(selects, 3 * if form.gathers { gathered } else { channel }, 3, false);
                let source = builder.binary(Op::ISub, select, 4);
                let is_color = builder.compare(Op::ULessThan, source, 3);
                let encoded = builder.extract(texel, channel);
                let linear = from_srgb(builder, encoded);
                builder.choose(is_color, linear, encoded)
            });
            Ok(Some(builder.vector(&channels)))
        })?;
        Ok(converted.unwrap_or(texel))
    }
}

fn has_srgb_form(builder: &mut Builder, data_format: Value, number_format: Value) -> Value {
    let mut has_format = builder.bool(false);
    for format in FORMATS {
        let is_it = builder.compare(Op::IEqual, data_format, format);
        has_format = builder.either(has_format, is_it);
    }
    let is_normalized = builder.compare(Op::IEqual, number_format, NORMALIZED);
    builder.both(has_format, is_normalized)
}

fn from_srgb(builder: &mut Builder, encoded: Value) -> Value {
    let is_dark = builder.compare(Op::FOrdLessThanEqual, encoded, 0.040_45);
    let dark = builder.binary(Op::FDiv, encoded, 12.92);
    let moved = builder.binary(Op::FAdd, encoded, 0.055);
    let base = builder.binary(Op::FDiv, moved, 1.055);
    let bright = builder.binary(Op::Pow, base, 2.4);
    builder.choose(is_dark, dark, bright)
}
