//! The attributes of a pixel shader.
//!
//! Where the guest interpolates with a pair (i, j) as the hardware supplied it, the host interpolates. Anything else
//! needs the values at the three vertices, and barycentrics.

use relume_ir::spirv::{BuiltIn, StorageClass};
use relume_ir::{Builder, Error, Op, PrivateOp, Result, Type, Value, Values};
use relume_lift::stage::{Evaluation, Interpolation, Point, Varying};
use relume_target::Feature;

use super::Binder;
use crate::api::{Attribute, PixelInput, State};
use crate::private::Private;

/// The literals of [`Private::Coefficient`].
const P10: u32 = 0;
const P20: u32 = 1;
const P0: u32 = 2;

#[derive(Default)]
pub struct Attributes {
    declarations: [Option<Interpolation>; 32],
    variables: [Option<Value>; 32],
}

/// Whether a pair is linear, and where it is taken.
fn pair_of(input: u32) -> Option<(bool, Point)> {
    use PixelInput::*;
    Some(match PixelInput::LAYOUT[input as usize].0 {
        input @ (PerspSample | LinearSample) => (input == LinearSample, Point::Sample),
        input @ (PerspCenter | LinearCenter) => (input == LinearCenter, Point::Center),
        input @ (PerspCentroid | LinearCentroid) => (input == LinearCentroid, Point::Centroid),
        _ => return None,
    })
}

/// Turns the second step of an interpolation into one operation for both, if they use a pair of the hardware.
pub fn join_steps(values: &mut Values, op: Value) {
    if let Some(literals) = joined_steps(values, op) {
        Private::Interpolated.rewrite(values, op, &[], &literals);
    }
}

/// The literals of the [`Private::Interpolated`] that an operation amounts to.
fn joined_steps(values: &Values, second_step: Value) -> Option<[u32; 3]> {
    let place = Private::InterpolateJ.literals(values, second_step)?;
    let [first_step, j] = [0, 1].map(|slot| values.uncast(values.ids(second_step)[slot]));
    if Private::InterpolateI.literals(values, first_step)? != place {
        return None;
    }
    let i = values.uncast(values.ids(first_step)[0]);
    let &[input, 0] = Private::Barycentric.literals(values, i)? else { return None };
    let is_pair = Private::Barycentric.literals(values, j)? == [input, 1] && pair_of(input).is_some();
    if is_pair { Some([place[0], place[1], input]) } else { None }
}

impl Attributes {
    /// Finds for each parameter the one declaration that serves all its uses.
    pub fn survey(&mut self, state: &State, values: &Values, live: impl Iterator<Item = Value>) {
        use Interpolation::*;
        use Private::*;
        for op in live {
            let Some(private @ (InterpolateI | InterpolateJ | Interpolated | Coefficient)) = Private::of(values, op)
            else {
                continue;
            };
            let literals = values.literals(op);
            let Attribute { param: Some(param), flat, point_coord: false, passthrough, .. } =
                state.inputs[literals[1] as usize]
            else {
                continue;
            };
            let pair = if private == Interpolated { pair_of(literals[3]) } else { None };
            let wanted = match pair {
                _ if passthrough => PerVertex,
                _ if flat => Flat,
                Some((is_linear, point)) => Smooth { is_linear, point },
                None => PerVertex,
            };
            let declaration = &mut self.declarations[param as usize];
            *declaration = Some(match (declaration.unwrap_or(wanted), wanted) {
                (known, _) if known == wanted => known,
                (Smooth { is_linear, .. }, Smooth { is_linear: other, .. }) if is_linear == other => {
                    Smooth { is_linear, point: Point::Center }
                }
                _ => PerVertex,
            });
        }
    }
}

impl Binder<'_, '_> {
    pub(super) fn interpolate(&mut self, builder: &mut Builder, private: Private, op: Value) -> Result<Value> {
        let ids = builder.values.copy_ids(op);
        let literals = smallvec::SmallVec::<[u32; 4]>::from_slice(builder.values.literals(op));
        if private == Private::Barycentric {
            if !self.pixel_inputs.reads_barycentrics && !self.shader.target.has(Feature::Barycentrics) {
                self.lifted.notice(
                    "the target has no barycentrics, so a register that is written in some pixels only starts as zero",
                );
                return Ok(builder.f32(0.0));
            }
            return self.barycentric(builder, literals[1], literals[2]);
        }
        let attribute = self.shader.state.inputs[literals[1] as usize];
        let channel = literals[2];
        let is_flat = attribute.flat && !attribute.passthrough;
        let is_constant = is_flat || attribute.param.is_none() || (attribute.point_coord && channel >= 2);
        match private {
            Private::Coefficient => self.coefficient(builder, attribute, channel, literals[3]),
            Private::Interpolated if attribute.point_coord && channel < 2 => {
                Ok(self.interface.read(builder, BuiltIn::PointCoord, channel))
            }
            Private::InterpolateJ if is_constant => Ok(ids[0]),
            _ if is_constant => self.coefficient(builder, attribute, channel, P0),
            Private::Interpolated => self.interpolated(builder, attribute, channel, literals[3]),
            Private::InterpolateJ => self.step(builder, attribute, channel, ids[0], ids[1], P20),
            _ => {
                let start = self.coefficient(builder, attribute, channel, P0)?;
                self.step(builder, attribute, channel, start, ids[0], P10)
            }
        }
    }

    /// `start + weight * slope`, where the slope is the coefficient `P10` or `P20`.
    fn step(
        &mut self,
        builder: &mut Builder,
        attribute: Attribute,
        channel: u32,
        start: Value,
        weight: Value,
        slope: u32,
    ) -> Result<Value> {
        let slope = self.coefficient(builder, attribute, channel, slope)?;
        Ok(builder.emit(Op::Fma, Type::F32, &[weight, slope, start]))
    }

    fn parameter(&mut self, builder: &mut Builder, attribute: Attribute) -> Result<(Value, Interpolation)> {
        let param = attribute.param.unwrap_or(0);
        let declaration = self.attributes.declarations[param as usize].unwrap_or(Interpolation::Flat);
        if declaration == Interpolation::PerVertex {
            let purpose = if attribute.passthrough {
                "an input that is passed through"
            } else {
                "interpolating with computed weights"
            };
            self.shader.target.require(Feature::Barycentrics, purpose)?;
        }
        let variable = *self.attributes.variables[param as usize].get_or_insert_with(|| {
            let ty = builder.types.vector(Type::F32, 4);
            let vertices = if declaration == Interpolation::PerVertex { Some(3) } else { None };
            let variable = Varying { vertices, ..Varying::new(StorageClass::Input, param, ty) }
                .declare(builder, &format!("param{param}"));
            declaration.decorate(builder, variable);
            variable
        });
        Ok((variable, declaration))
    }

    fn coefficient(&mut self, builder: &mut Builder, attribute: Attribute, channel: u32, which: u32) -> Result<Value> {
        if attribute.point_coord && channel < 2 {
            return Err(Error::unsupported("a point coordinate can only be interpolated with a pair of the hardware"));
        }
        if attribute.param.is_none() || attribute.point_coord {
            let default = attribute.default.unwrap_or(attribute.point_coord.into());
            // Bit 0 of the default is the value of w, and bit 1 that of x, y and z.
            let bit = if channel == 3 { 1 } else { 2 };
            let is_one = which == P0 && default & bit != 0;
            return Ok(builder.f32(if is_one { 1.0 } else { 0.0 }));
        }
        let (variable, declaration) = self.parameter(builder, attribute)?;
        let at_vertex = |builder: &mut Builder, vertex| {
            let vertex = if declaration == Interpolation::PerVertex { Some(builder.u32(vertex)) } else { None };
            let pointer = builder.access_chain(variable, vertex.as_slice());
            let vector = builder.load(pointer);
            builder.extract(vector, channel)
        };
        Ok(match which {
            P0 => at_vertex(builder, 0),
            _ if attribute.passthrough => at_vertex(builder, which + 1),
            _ if attribute.flat => builder.f32(0.0),
            _ => {
                let there = at_vertex(builder, which + 1);
                let origin = at_vertex(builder, 0);
                builder.binary(Op::FSub, there, origin)
            }
        })
    }

    fn interpolated(&mut self, builder: &mut Builder, attribute: Attribute, channel: u32, input: u32) -> Result<Value> {
        let (variable, declaration) = self.parameter(builder, attribute)?;
        if let Interpolation::Smooth { point: declared, .. } = declaration
            && let Some((_, point)) = pair_of(input)
        {
            let vector = self.read_at(builder, variable, if point == declared { Point::Center } else { point });
            return Ok(builder.extract(vector, channel));
        }
        let mut sum = self.coefficient(builder, attribute, channel, P0)?;
        for slope in [P10, P20] {
            let weight = self.barycentric(builder, input, slope)?;
            sum = self.step(builder, attribute, channel, sum, weight, slope)?;
        }
        Ok(sum)
    }

    /// Reads an input that is declared at the centre, or at the point that is asked for as `Center`.
    fn read_at(&mut self, builder: &mut Builder, variable: Value, point: Point) -> Value {
        let evaluation = match point {
            Point::Center => Evaluation::AsDeclared,
            Point::Centroid => Evaluation::Centroid,
            Point::Sample => Evaluation::Sample(self.interface.read(builder, BuiltIn::SampleId, 0)),
        };
        evaluation.read(builder, variable)
    }

    fn barycentric(&mut self, builder: &mut Builder, input: u32, component: u32) -> Result<Value> {
        if input == PixelInput::LineStipple as u32 {
            return Err(Error::unsupported("the line stipple input is not supported"));
        }
        self.shader.target.require(Feature::Barycentrics, "computing with barycentrics")?;
        let (is_linear, point) = pair_of(input).unwrap_or((false, Point::Center));
        let built_in = if is_linear { BuiltIn::BaryCoordNoPerspKHR } else { BuiltIn::BaryCoordKHR };
        let variable = self.interface.built_in(builder, built_in, StorageClass::Input);
        let weights = self.read_at(builder, variable, point);
        let weight = if component < 2 { builder.extract(weights, component + 1) } else { builder.f32(1.0) };
        if input != PixelInput::PerspPullModel as u32 {
            return Ok(weight);
        }
        let inverse_w = self.interface.read(builder, BuiltIn::FragCoord, 3);
        Ok(builder.binary(Op::FMul, weight, inverse_w))
    }
}
