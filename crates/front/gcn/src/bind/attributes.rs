//! The attributes of a pixel shader.
//!
//! Where the guest interpolates with a pair (i, j) as the hardware supplied it, the host interpolates. Anything else
//! needs the values at the three vertices, and barycentrics.

use relume_ir::spirv::{BuiltIn, Decoration as Kind, StorageClass};
use relume_ir::{Builder, Decoration, Error, Op, PrivateOp, Result, Type, Value, Values};
use relume_target::Feature;

use super::Binder;
use crate::api::{Attribute, PixelInput, SamplePoint, Stage, State};
use crate::private::Private;

/// The literals of [`Private::Coefficient`].
const P10: u32 = 0;
const P20: u32 = 1;
const P0: u32 = 2;

/// How a parameter is declared.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Declaration {
    Flat,
    Smooth { is_linear: bool, point: SamplePoint },
    PerVertex,
}

#[derive(Default)]
pub struct Attributes {
    declarations: [Option<Declaration>; 32],
    variables: [Option<Value>; 32],
    /// Whether barycentrics are more than what a register held before some of its lanes were written.
    reads_barycentrics: bool,
}

/// Whether a pair is linear, and where it is taken.
fn pair_of(input: u32) -> Option<(bool, SamplePoint)> {
    use PixelInput::*;
    Some(match PixelInput::LAYOUT[input as usize].0 {
        input @ (PerspSample | LinearSample) => (input == LinearSample, SamplePoint::Sample),
        input @ (PerspCenter | LinearCenter) => (input == LinearCenter, SamplePoint::Center),
        input @ (PerspCentroid | LinearCentroid) => (input == LinearCentroid, SamplePoint::Centroid),
        _ => return None,
    })
}

/// Turns the second step of an interpolation into one operation for both, if they use a pair of the hardware.
pub fn join_steps(values: &mut Values, op: Value) {
    let joined = Private::InterpolateJ.literals(values, op).and_then(|place| {
        let [first, j] = [0, 1].map(|slot| values.uncast(values.ids(op)[slot]));
        Private::InterpolateI.literals(values, first).filter(|&same| same == place)?;
        let [i, j] = [values.uncast(values.ids(first)[0]), j].map(|word| Private::Barycentric.literals(values, word));
        let (&[input, 0], &[same, 1]) = (i?, j?) else { return None };
        (input == same && pair_of(input).is_some()).then_some([place[0], place[1], input])
    });
    if let Some(literals) = joined {
        Private::Interpolated.rewrite(values, op, &[], &literals);
    }
}

impl Attributes {
    /// Finds for each parameter the one declaration that serves all its uses.
    pub fn survey(&mut self, state: &State, values: &Values, live: impl Iterator<Item = Value>) {
        use Declaration::*;
        use Private::*;
        for op in live.filter(|_| state.stage == Stage::Fragment) {
            let operands = match values.op(op) {
                Op::Select | Op::Bitcast => &[],
                _ => values.ids(op),
            };
            self.reads_barycentrics |=
                operands.iter().any(|&id| Private::of(values, values.uncast(id)) == Some(Barycentric));
            let Some(private @ (InterpolateI | InterpolateJ | Interpolated | Coefficient)) = Private::of(values, op)
            else {
                continue;
            };
            let literals = values.literals(op);
            let Attribute { param: Some(param), flat, point_coord: false, .. } = state.inputs[literals[1] as usize]
            else {
                continue;
            };
            let wanted = match (private == Interpolated).then(|| pair_of(literals[3])).flatten() {
                _ if flat => Flat,
                Some((is_linear, point)) => Smooth { is_linear, point },
                None => PerVertex,
            };
            let declaration = &mut self.declarations[param as usize];
            *declaration = Some(match (declaration.unwrap_or(wanted), wanted) {
                (known, _) if known == wanted => known,
                (Smooth { is_linear, .. }, Smooth { is_linear: other, .. }) if is_linear == other => {
                    Smooth { is_linear, point: SamplePoint::Center }
                }
                _ => PerVertex,
            });
        }
    }
}

impl Binder<'_, '_> {
    pub(super) fn interpolate(&mut self, b: &mut Builder, private: Private, op: Value) -> Result<Value> {
        let ids = b.values.copy_ids(op);
        let literals = smallvec::SmallVec::<[u32; 4]>::from_slice(b.values.literals(op));
        if private == Private::Barycentric {
            if !self.attributes.reads_barycentrics && !self.shader.target.has(Feature::Barycentrics) {
                self.lifted.notice("the target has no barycentrics, so a register that still holds one reads as zero");
                return Ok(b.f32(0.0));
            }
            return self.barycentric(b, literals[1], literals[2]);
        }
        let attribute = self.shader.state.inputs[literals[1] as usize];
        let channel = literals[2];
        let is_constant = attribute.flat || attribute.param.is_none() || (attribute.point_coord && channel >= 2);
        match private {
            Private::Coefficient => self.coefficient(b, attribute, channel, literals[3]),
            Private::Interpolated if attribute.point_coord && channel < 2 => {
                Ok(self.interface.read(b, Stage::Fragment, BuiltIn::PointCoord, channel))
            }
            Private::InterpolateJ if is_constant => Ok(ids[0]),
            _ if is_constant => self.coefficient(b, attribute, channel, P0),
            Private::Interpolated => self.interpolated(b, attribute, channel, literals[3]),
            Private::InterpolateJ => self.step(b, attribute, channel, ids[0], ids[1], P20),
            _ => self
                .coefficient(b, attribute, channel, P0)
                .and_then(|start| self.step(b, attribute, channel, start, ids[0], P10)),
        }
    }

    fn step(
        &mut self,
        b: &mut Builder,
        attribute: Attribute,
        channel: u32,
        start: Value,
        weight: Value,
        slope: u32,
    ) -> Result<Value> {
        let slope = self.coefficient(b, attribute, channel, slope)?;
        Ok(b.emit(Op::Fma, Type::F32, &[weight, slope, start]))
    }

    fn parameter(&mut self, b: &mut Builder, attribute: Attribute) -> Result<(Value, Declaration)> {
        let param = attribute.param.unwrap_or(0);
        let declaration = self.attributes.declarations[param as usize].unwrap_or(Declaration::Flat);
        if declaration == Declaration::PerVertex {
            self.shader.target.require(Feature::Barycentrics, "interpolating with computed weights")?;
        }
        let variable = *self.attributes.variables[param as usize].get_or_insert_with(|| {
            let mut ty = b.types.vector(Type::F32, 4);
            let mut kinds = Vec::new();
            match declaration {
                Declaration::Flat => kinds.push(Kind::Flat),
                Declaration::PerVertex => (ty, kinds) = (b.array_type(ty, 3), vec![Kind::PerVertexKHR]),
                Declaration::Smooth { is_linear, point } => {
                    kinds.extend(is_linear.then_some(Kind::NoPerspective));
                    kinds.extend((point == SamplePoint::Centroid).then_some(Kind::Centroid));
                    kinds.extend((point == SamplePoint::Sample).then_some(Kind::Sample));
                }
            }
            let decorations: Vec<_> =
                kinds.into_iter().map(Decoration::flag).chain([Decoration::word(Kind::Location, param)]).collect();
            b.add_global(StorageClass::Input, ty, &format!("param{param}"), &decorations)
        });
        Ok((variable, declaration))
    }

    fn coefficient(&mut self, b: &mut Builder, attribute: Attribute, channel: u32, which: u32) -> Result<Value> {
        if attribute.point_coord && channel < 2 {
            return Err(Error::unsupported("a point coordinate can only be interpolated with a pair of the hardware"));
        }
        if attribute.param.is_none() || attribute.point_coord {
            let default = attribute.default.unwrap_or(attribute.point_coord.into());
            let is_one = which == P0 && default & if channel == 3 { 1 } else { 2 } != 0;
            return Ok(b.f32(if is_one { 1.0 } else { 0.0 }));
        }
        let (variable, declaration) = self.parameter(b, attribute)?;
        let at_vertex = |b: &mut Builder, vertex| {
            let vertex = (declaration == Declaration::PerVertex).then(|| b.u32(vertex));
            let pointer = b.access_chain(variable, vertex.as_slice());
            let vector = b.load(pointer);
            b.extract(vector, channel)
        };
        Ok(match which {
            P0 => at_vertex(b, 0),
            _ if attribute.flat => b.f32(0.0),
            _ => {
                let there = at_vertex(b, which + 1);
                let origin = at_vertex(b, 0);
                b.binary(Op::FSub, there, origin)
            }
        })
    }

    fn interpolated(&mut self, b: &mut Builder, attribute: Attribute, channel: u32, input: u32) -> Result<Value> {
        if let ((variable, Declaration::Smooth { point: declared, .. }), Some((_, point))) =
            (self.parameter(b, attribute)?, pair_of(input))
        {
            let vector = self.read_at(b, variable, if point == declared { SamplePoint::Center } else { point });
            return Ok(b.extract(vector, channel));
        }
        let start = self.coefficient(b, attribute, channel, P0)?;
        [P10, P20].into_iter().try_fold(start, |sum, slope| {
            let weight = self.barycentric(b, input, slope)?;
            self.step(b, attribute, channel, sum, weight, slope)
        })
    }

    fn read_at(&mut self, b: &mut Builder, variable: Value, point: SamplePoint) -> Value {
        let as_declared = b.load(variable);
        let ty = b.ty(as_declared);
        match point {
            SamplePoint::Center => as_declared,
            SamplePoint::Centroid => b.emit(Op::InterpolateAtCentroid, ty, &[variable]),
            SamplePoint::Sample => {
                let sample = self.interface.read(b, Stage::Fragment, BuiltIn::SampleId, 0);
                b.emit(Op::InterpolateAtSample, ty, &[variable, sample])
            }
        }
    }

    fn barycentric(&mut self, b: &mut Builder, input: u32, component: u32) -> Result<Value> {
        if input == PixelInput::LineStipple as u32 {
            return Err(Error::unsupported("the line stipple input is not supported"));
        }
        self.shader.target.require(Feature::Barycentrics, "computing with barycentrics")?;
        let (is_linear, point) = pair_of(input).unwrap_or((false, SamplePoint::Center));
        let built_in = if is_linear { BuiltIn::BaryCoordNoPerspKHR } else { BuiltIn::BaryCoordKHR };
        let variable = self.interface.input(b, Stage::Fragment, built_in);
        let weights = self.read_at(b, variable, point);
        let weight = if component < 2 { b.extract(weights, component + 1) } else { b.f32(1.0) };
        if input != PixelInput::PerspPullModel as u32 {
            return Ok(weight);
        }
        let inverse_w = self.interface.read(b, Stage::Fragment, BuiltIn::FragCoord, 3);
        Ok(b.binary(Op::FMul, weight, inverse_w))
    }
}
