//! Replaces the private operations of a simplified function, and declares the resources that they reach.
//!
//! Vector memory operations go first. That leaves the words of their descriptors unused, so the second round, for all
//! else, declares nothing for them.

mod atomics;
mod attributes;
mod buffers;
mod cubes;
mod data_share;
mod formats;
mod gathers;
mod handles;
mod images;
mod memory;
mod resources;
mod sampling;

use relume_ir::analysis::Flow;
use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Error, Flags, Function, Module, PrivateOp, Result, Value, Values};
use relume_lift::replace_private_ops;
use relume_target::{Feature, Lifted, Recorder};

use self::attributes::Attributes;
pub use self::handles::Handles;
use self::resources::Resources;
use crate::api::{Resource, SamplePoint, Stage};
use crate::decode::Encoding;
use crate::interface::Interface;
use crate::lift::Shader;
use crate::liveness::live_values;
use crate::private::Private;
use crate::wave::{KeptWave, Mode, SmallWave, WAVE_SIZE, bit_of_lane, stays_in_quad};

struct Binder<'a, 'g> {
    shader: Shader<'a>,
    guest: &'a mut Recorder<'g>,
    interface: Interface,
    handles: &'a Handles,
    resources: Resources,
    lifted: Lifted<Resource>,
    attributes: Attributes,
    /// Whether a memory operation has turned out to count or to number the lanes of the wave.
    needs_wave: bool,
}

enum Wave {
    Small(SmallWave),
    Kept(KeptWave),
}

/// It gives `None` if a shader, lifted one lane at a time, turns out to need its wave.
pub fn bind(
    shader: Shader,
    guest: &mut Recorder,
    interface: Interface,
    handles: &Handles,
    module: &mut Module,
    function: &mut Function,
    flow: &mut Flow,
) -> Result<Option<Lifted<Resource>>> {
    let (resources, lifted, attributes) = Default::default();
    let mut binder = Binder { shader, guest, interface, handles, resources, lifted, attributes, needs_wave: false };
    replace_private_ops(module, function, |b, op| binder.first_round(b, op))?;

    flow.compute(function);
    let is_live = live_values(&module.values, function, &flow.cfg, |value| handles.needs(&module.values, value));
    let live = || function.insts().filter(|&inst| is_live[inst]);
    if shader.mode == Mode::Lane && (binder.needs_wave || live().any(|op| crosses_lanes(shader, &module.values, op))) {
        return Ok(None);
    }
    binder.attributes.survey(shader.state, &module.values, live());
    let mut wave = match shader.mode.is_full() {
        true => Wave::Kept(KeptWave::new(shader)),
        false => Wave::Small(SmallWave { stage: shader.state.stage }),
    };
    replace_private_ops(module, function, |b, op| match is_live[op] {
        true => binder.second_round(b, &mut wave, op),
        false => Ok(Some(b.ty(op)).map(|ty| b.zero(ty))),
    })?;
    if let Wave::Kept(wave) = wave {
        wave.finish(module, function, &mut binder.interface)?;
    }
    let mut lifted = binder.lifted;
    binder.resources.finish(module, &mut lifted);
    lifted.subgroup_sizes = (shader.mode == Mode::Subgroup).then_some(WAVE_SIZE..=WAVE_SIZE);
    Ok(Some(lifted))
}

/// Whether an operation looks at lanes that a wave of one lacks. A pixel has its quad in any case.
fn crosses_lanes(shader: Shader, values: &Values, op: Value) -> bool {
    let has_quad = shader.state.stage == Stage::Fragment;
    match Private::of(values, op) {
        Some(Private::WholeQuad) => !has_quad,
        Some(Private::Swizzle) => !has_quad || !stays_in_quad(values.literals(op)[1]),
        private => private.is_some_and(Private::crosses_lanes),
    }
}

impl Binder<'_, '_> {
    fn first_round(&mut self, b: &mut Builder, op: Value) -> Result<Option<Value>> {
        b.float_flags = Flags::PRECISE;
        let inst = match Private::of(&b.values, op) {
            Some(Private::Read | Private::Write) => self.shader.instruction_of(&b.values, op),
            Some(Private::WriteDataShare) => return self.write_data_share(b, op),
            _ => {
                attributes::join_steps(&mut b.module.values, op);
                b.function[b.block].insts.push(op);
                return Ok(None);
            }
        };
        if inst.reports_status() {
            self.lifted.notice("the tfe and lwe modifiers always report success");
        }
        let result = match inst.encoding {
            Encoding::Mimg => self.image(b, op, inst),
            Encoding::Ds => self.data_share(b, op, inst),
            _ => self.buffer(b, op, inst),
        };
        result.map_err(|error| error.about(inst.row().name))
    }

    fn notice_approximation(&mut self, built_in: BuiltIn, component: u32) {
        let Shader { state, target, .. } = self.shader;
        self.lifted.notice(match built_in {
            BuiltIn::FragCoord if component < 2 && state.position_location == SamplePoint::Centroid => {
                "the position of a pixel is that of its centre, which is the centroid only with one sample"
            }
            BuiltIn::VertexIndex | BuiltIn::InstanceIndex if !target.has(Feature::DrawParameters) => {
                "the target lacks draw parameters, so the ids of vertices and instances include the bases of the draw"
            }
            _ => return,
        });
    }

    fn second_round(&mut self, b: &mut Builder, wave: &mut Wave, op: Value) -> Result<Option<Value>> {
        use Private::*;
        b.float_flags = Flags::PRECISE;
        let private = Private::of(&b.values, op).ok_or_else(|| Error::internal("an operation of another front end"))?;
        let literal = |index: usize| b.values.literals(op)[index];
        Ok(Some(match private {
            UserData => {
                let register = literal(1);
                self.resources.user_data(b, self.shader.state, register)
            }
            Private::BuiltIn => {
                let built_in = self::BuiltIn::from_u32(literal(1));
                let component = literal(2);
                let built_in = built_in.ok_or_else(|| Error::internal("an unknown built-in"))?;
                self.notice_approximation(built_in, component);
                self.interface.read(b, self.shader.state.stage, built_in, component)
            }
            ScalarLoad | ScalarBufferLoad => return self.scalar_load(b, op),
            Cube => cubes::lower(b, op),
            Barycentric | InterpolateI | InterpolateJ | Interpolated | Coefficient => {
                self.interpolate(b, private, op)?
            }
            Lane | LaneBit => {
                let lane = match wave {
                    Wave::Small(wave) => wave.lane(b, &mut self.interface),
                    Wave::Kept(wave) => wave.lane(b, &mut self.interface),
                };
                b.values.ids(op).try_into().ok().map_or(lane, |words| bit_of_lane(b, words, lane))
            }
            _ => match wave {
                Wave::Small(wave) => return wave.lower(b, &mut self.interface, private, op),
                Wave::Kept(wave) => return wave.lower(b, &mut self.interface, private, op),
            },
        }))
    }
}
