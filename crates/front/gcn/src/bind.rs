//! Replaces the private operations of a simplified function, and declares the resources that they reach.
//!
//! Vector memory operations go first. That leaves the words of their descriptors unused, so the second round, for all
//! else, declares nothing for them.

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
use relume_lift::control::replace_private_ops;
use relume_lift::stage::Interface;
use relume_target::{Feature, Lifted, Recorder};

use self::attributes::Attributes;
pub use self::handles::Handles;
use self::resources::Resources;
use crate::api::{Resource, SamplePoint, Stage};
use crate::decode::Encoding;
use crate::liveness::live_values;
use crate::private::Private;
use crate::shader::{Mode, Shader, WAVE_SIZE};
use crate::wave::{KeptWave, SmallWave, bit_of_lane, stays_in_quad};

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
    let mut binder = Binder {
        shader,
        guest,
        interface,
        handles,
        resources: Resources::default(),
        lifted: Lifted::default(),
        attributes: Attributes::default(),
        needs_wave: false,
    };
    replace_private_ops(module, function, |builder, op| binder.first_round(builder, op))?;

    flow.compute(function);
    let is_live = live_values(&module.values, function, &flow.cfg, |value| handles.needs(&module.values, value));
    let live = || function.insts().filter(|&inst| is_live[inst]);
    if shader.mode == Mode::Lane && (binder.needs_wave || live().any(|op| crosses_lanes(shader, &module.values, op))) {
        return Ok(None);
    }
    if shader.state.stage == Stage::Fragment {
        binder.attributes.survey(shader.state, &module.values, live());
    }
    let mut wave = if shader.mode.is_full() {
        Wave::Kept(KeptWave::new(shader))
    } else {
        Wave::Small(SmallWave { stage: shader.state.stage })
    };
    replace_private_ops(module, function, |builder, op| {
        if is_live[op] {
            return binder.second_round(builder, &mut wave, op);
        }
        let ty = builder.ty(op);
        Ok(Some(builder.zero(ty)))
    })?;
    if let Wave::Kept(wave) = wave {
        wave.finish(module, function, &mut binder.interface)?;
    }
    binder.interface.finish(&mut module.entry_points[0]);
    let mut lifted = binder.lifted;
    binder.resources.finish(module, &mut lifted);
    if shader.mode == Mode::Subgroup {
        lifted.subgroup_sizes = Some(WAVE_SIZE..=WAVE_SIZE);
    }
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
    /// Replaces a vector memory operation. Any other stays for the second round.
    fn first_round(&mut self, builder: &mut Builder, op: Value) -> Result<Option<Value>> {
        builder.float_flags = Flags::PRECISE;
        let inst = match Private::of(&builder.values, op) {
            Some(Private::Read | Private::Write) => self.shader.instruction_of(&builder.values, op),
            Some(Private::WriteDataShare) => return self.write_data_share(builder, op),
            _ => {
                attributes::join_steps(&mut builder.module.values, op);
                builder.function[builder.block].insts.push(op);
                return Ok(None);
            }
        };
        if inst.reports_status() {
            self.lifted.notice("the tfe and lwe modifiers always report success");
        }
        let result = match inst.encoding {
            Encoding::Mimg => self.image(builder, op, inst),
            Encoding::Ds => self.data_share(builder, op, inst),
            _ => self.buffer(builder, op, inst),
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

    fn second_round(&mut self, builder: &mut Builder, wave: &mut Wave, op: Value) -> Result<Option<Value>> {
        use Private::*;
        builder.float_flags = Flags::PRECISE;
        let private =
            Private::of(&builder.values, op).ok_or_else(|| Error::internal("an operation of another front end"))?;
        let literal = |index: usize| builder.values.literals(op)[index];
        Ok(Some(match private {
            UserData => {
                let register = literal(1);
                self.resources.user_data(builder, self.shader.state, register)
            }
            Private::BuiltIn => {
                let built_in = self::BuiltIn::from_u32(literal(1));
                let component = literal(2);
                let built_in = built_in.ok_or_else(|| Error::internal("an unknown built-in"))?;
                self.notice_approximation(built_in, component);
                self.interface.read(builder, built_in, component)
            }
            ScalarLoad | ScalarBufferLoad => return self.scalar_load(builder, op),
            Cube => cubes::lower(builder, op),
            Barycentric | InterpolateI | InterpolateJ | Interpolated | Coefficient => {
                self.interpolate(builder, private, op)?
            }
            Lane | LaneBit => {
                let lane = match wave {
                    Wave::Small(wave) => wave.lane(builder, &mut self.interface),
                    Wave::Kept(wave) => wave.lane(builder, &mut self.interface),
                };
                match *builder.values.ids(op) {
                    [low, high] => bit_of_lane(builder, [low, high], lane),
                    _ => lane,
                }
            }
            _ => match wave {
                Wave::Small(wave) => return wave.lower(builder, &mut self.interface, private, op),
                Wave::Kept(wave) => return wave.lower(builder, &mut self.interface, private, op),
            },
        }))
    }
}
