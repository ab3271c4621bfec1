//! Reading attributes and built-in inputs.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Error, Op, Result, Type, Value};
use relume_lift::memory::pointee;
use relume_lift::stage::Evaluation;
use relume_target::Feature;

use super::Binder;
use super::interface::{Side, Varying};
use crate::api::Stage;
use crate::decode::choices::SamplePoint;
use crate::header::Interpolation;
use crate::header::attribute::{POSITION_W, slot_of};

/// What an attribute reads that nothing has written: 0, 0, 0, 1.
pub(super) fn default_of(address: u32) -> f32 {
    if address == POSITION_W || matches!(slot_of(address), Some((_, 3))) { 1.0 } else { 0.0 }
}

impl Binder<'_, '_> {
    /// Loads a component in its own type. The components of an input vector share one load.
    pub(super) fn load_component(
        &mut self,
        builder: &mut Builder,
        side: Side,
        (varying, component): (Varying, u32),
        vertex: Value,
    ) -> Value {
        let whole = self.pointer(builder, side, varying, vertex, None);
        let (_, ty) = pointee(builder, whole);
        if !side.is_output && builder.types.is_vector(ty) {
            let vector = builder.load(whole);
            return builder.extract(vector, component);
        }
        let pointer = self.pointer(builder, side, varying, vertex, Some(component));
        builder.load(pointer)
    }

    pub(super) fn built_in(&mut self, builder: &mut Builder, built_in: BuiltIn, component: u32) -> Value {
        let no_vertex = builder.u32(0);
        self.load_component(builder, Side::INPUT, (Varying::BuiltIn(built_in), component), no_vertex)
    }

    pub(super) fn built_in_word(&mut self, builder: &mut Builder, built_in: BuiltIn, component: u32) -> Value {
        let value = self.built_in(builder, built_in, component);
        builder.bitcast(Type::U32, value)
    }

    /// Reads the attribute at an address through `read`. A computed address selects among all that it may name.
    pub(super) fn read_indexed(
        &mut self,
        builder: &mut Builder,
        side: Side,
        address: Value,
        mut read: impl FnMut(&mut Self, &mut Builder, u32) -> Result<Value>,
    ) -> Result<Value> {
        if side.is_patch
            && !side.is_output
            && !builder.values.is_constant(address)
            && self.shader.program.header.patch_words() == 0
        {
            return Err(Error::unsupported("the header does not say which patch inputs an index can reach"));
        }
        if let Some(address) = builder.values.bits(address) {
            return read(self, builder, address as u32 & !3);
        }
        let mut result = builder.f32(0.0);
        for candidate in self.candidates(builder, side, address) {
            let aligned = builder.binary_with(Op::BitwiseAnd, address, !3);
            let is_named = builder.compare_with(Op::IEqual, aligned, candidate.into());
            let value = read(self, builder, candidate)?;
            result = builder.select(is_named, value, result);
        }
        Ok(result)
    }

    pub(super) fn load_attribute(
        &mut self,
        builder: &mut Builder,
        is_patch: bool,
        is_output: bool,
        address: Value,
        vertex: Value,
    ) -> Result<Value> {
        let side = Side { is_patch, is_output };
        self.read_indexed(builder, side, address, |binder, builder, address| {
            binder.load_word(builder, side, address, vertex)
        })
    }

    /// The bits of one attribute, as an `f32`.
    pub(super) fn load_word(
        &mut self,
        builder: &mut Builder,
        side: Side,
        address: u32,
        vertex: Value,
    ) -> Result<Value> {
        let place @ (varying, component) = self.varying_at(side, address)?;
        let stage = self.shader.state.stage;
        if side.is_output && stage != Stage::TessControl {
            return Ok(self.stored_word(builder, address));
        }
        let is_generic_input = matches!(varying, Varying::Location(_)) && side == Side::INPUT;
        let is_undeclared = is_generic_input && !self.shader.program.header.reads(address);
        if is_undeclared || !self.is_in_use(side, address) {
            return Ok(builder.f32(default_of(address)));
        }
        let mut value = self.load_component(builder, side, place, vertex);
        match varying {
            Varying::BuiltIn(BuiltIn::FrontFacing) => {
                value = builder.select(value, u32::MAX, 0);
            }
            Varying::BuiltIn(BuiltIn::InstanceIndex) => {
                self.shader.target.require(Feature::DrawParameters, "the instance id")?;
                let base = self.built_in(builder, BuiltIn::BaseInstance, 0);
                value = builder.binary(Op::ISub, value, base);
            }
            Varying::BuiltIn(BuiltIn::FragCoord) if component < 2 => value = self.guest_position(builder, value),
            Varying::BuiltIn(BuiltIn::PrimitiveId) if self.shader.state.quads_as_triangles => {
                value = builder.shr(value, 1);
            }
            Varying::Location(location) if self.is_scaled(location) => {
                let op = if builder.ty(value) == Type::I32 { Op::ConvertSToF } else { Op::ConvertUToF };
                value = builder.emit(op, Type::F32, &[value]);
            }
            _ if side.is_patch && side.is_output => self.outputs.note_patch_load(value, address),
            _ => {}
        }
        Ok(builder.bitcast(Type::F32, value))
    }

    /// The guest interpolates linearly in screen space, so a perspective input comes times `FragCoord.w`.
    pub(super) fn interpolate(
        &mut self,
        builder: &mut Builder,
        at: SamplePoint,
        is_divided: bool,
        address: Value,
        offset: Value,
    ) -> Result<Value> {
        self.read_indexed(builder, Side::INPUT, address, |binder, builder, address| {
            let (varying, component) = binder.varying_at(Side::INPUT, address)?;
            let mode = binder.shader.program.header.interpolation(address);
            let value = match (varying, mode) {
                (Varying::Location(location), Some(Interpolation::Perspective | Interpolation::ScreenLinear)) => {
                    let vector = binder.interpolate_location(builder, location, at, offset);
                    builder.extract(vector, component)
                }
                _ => {
                    let no_vertex = builder.u32(0);
                    binder.load_word(builder, Side::INPUT, address, no_vertex)?
                }
            };
            let is_perspective = mode == Some(Interpolation::Perspective)
                || varying == Varying::BuiltIn(BuiltIn::ClipDistance)
                || mode.is_none() && is_divided && slot_of(address).is_some();
            if is_perspective == is_divided {
                return Ok(value);
            }
            let inverse_w = binder.built_in(builder, BuiltIn::FragCoord, 3);
            Ok(builder.binary(if is_perspective { Op::FMul } else { Op::FDiv }, value, inverse_w))
        })
    }

    fn interpolate_location(&mut self, builder: &mut Builder, location: u32, at: SamplePoint, offset: Value) -> Value {
        /// An offset counts in these parts of a pixel.
        const OFFSET_UNITS: f32 = 4096.0;
        let variable = self.variable(builder, Side::INPUT, Varying::Location(location));
        let evaluation = match at {
            SamplePoint::Center => Evaluation::AsDeclared,
            SamplePoint::Centroid if self.interface.is_always_centroid(location) => Evaluation::AsDeclared,
            SamplePoint::Centroid if self.shader.state.per_sample => {
                Evaluation::Sample(self.built_in(builder, BuiltIn::SampleId, 0))
            }
            SamplePoint::Centroid => Evaluation::Centroid,
            SamplePoint::Offset => {
                let steps = [0, 16].map(|first_bit| builder.bit_field(offset, first_bit, 16, true));
                Evaluation::Offset { steps, steps_per_pixel: OFFSET_UNITS }
            }
        };
        evaluation.read(builder, variable)
    }
}
