//! Reading attributes and built-in inputs.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Error, Op, Result, Type, Value};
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
    fn load_component(
        &mut self,
        builder: &mut Builder,
        side: Side,
        (varying, component): (Varying, u32),
        vertex: Value,
    ) -> Value {
        let whole = self.pointer(builder, side, varying, vertex, None);
        if !side.is_output
            && builder.types.pointee(builder.ty(whole)).is_some_and(|(_, ty)| builder.types.is_vector(ty))
        {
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
    fn read_indexed(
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
        self.read_indexed(builder, side, address, |this, builder, address| {
            this.load_word(builder, side, address, vertex)
        })
    }

    /// The bits of one attribute, as an `f32`.
    fn load_word(&mut self, builder: &mut Builder, side: Side, address: u32, vertex: Value) -> Result<Value> {
        let place @ (varying, _) = self.varying_at(side, address)?;
        let stage = self.shader.state.stage;
        if side.is_output && stage != Stage::TessControl {
            return Ok(self.stored_word(builder, address));
        }
        if matches!(varying, Varying::Location(_)) && side == Side::INPUT && !self.shader.program.header.reads(address)
            || !self.is_in_use(side, address)
        {
            return Ok(builder.f32(default_of(address)));
        }
        let mut value = self.load_component(builder, side, place, vertex);
        match varying {
            Varying::BuiltIn(BuiltIn::FrontFacing) => {
                let [ones, zero] = [u32::MAX, 0].map(|bits| builder.u32(bits));
                value = builder.select(value, ones, zero);
            }
            Varying::BuiltIn(BuiltIn::InstanceIndex) => {
                self.shader.target.require(Feature::DrawParameters, "the instance id")?;
                let base = self.built_in(builder, BuiltIn::BaseInstance, 0);
                value = builder.binary(Op::ISub, value, base);
            }
            _ if side.is_patch && side.is_output => self.interface.outputs.note_patch_load(value, address),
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
        self.read_indexed(builder, Side::INPUT, address, |this, builder, address| {
            let (varying, component) = this.varying_at(Side::INPUT, address)?;
            let mode = this.shader.program.header.interpolation(address);
            let value = match (varying, mode) {
                (Varying::Location(location), Some(_)) if mode != this.location_interpolation(location) => {
                    return Err(Error::unsupported(format!(
                        "the components of location {location} vary in different ways"
                    )));
                }
                (Varying::Location(location), Some(Interpolation::Perspective | Interpolation::ScreenLinear)) => {
                    let vector = this.interpolate_location(builder, location, at, offset);
                    builder.extract(vector, component)
                }
                _ => this.load_word(builder, Side::INPUT, address, offset)?,
            };
            let is_perspective = mode == Some(Interpolation::Perspective)
                || varying == Varying::BuiltIn(BuiltIn::ClipDistance)
                || mode.is_none() && is_divided && slot_of(address).is_some();
            if is_perspective == is_divided {
                return Ok(value);
            }
            let inverse_w = this.built_in(builder, BuiltIn::FragCoord, 3);
            Ok(builder.binary(if is_perspective { Op::FMul } else { Op::FDiv }, value, inverse_w))
        })
    }

    fn interpolate_location(&mut self, builder: &mut Builder, location: u32, at: SamplePoint, offset: Value) -> Value {
        /// An offset counts in these parts of a pixel.
        const OFFSET_UNITS: f32 = 4096.0;
        let variable = self.variable(builder, Side::INPUT, Varying::Location(location));
        let ty = builder.types.vector(Type::F32, 4);
        match at {
            SamplePoint::Center => builder.load(variable),
            SamplePoint::Centroid if self.interface.is_always_centroid(location) => builder.load(variable),
            SamplePoint::Centroid if self.shader.state.per_sample => {
                let sample = self.built_in(builder, BuiltIn::SampleId, 0);
                builder.emit(Op::InterpolateAtSample, ty, &[variable, sample])
            }
            SamplePoint::Centroid => builder.emit(Op::InterpolateAtCentroid, ty, &[variable]),
            SamplePoint::Offset => {
                let unit = builder.f32(1.0 / OFFSET_UNITS);
                let axes = [builder.binary_with(Op::ShiftLeftLogical, offset, 16), offset].map(|top| {
                    let units = builder.binary_with(Op::ShiftRightArithmetic, top, 16);
                    let units = builder.emit(Op::ConvertSToF, Type::F32, &[units]);
                    builder.binary(Op::FMul, units, unit)
                });
                let offset = builder.vector(&axes);
                builder.emit(Op::InterpolateAtOffset, ty, &[variable, offset])
            }
        }
    }
}
