//! Replaces the private operations of a simplified function, and declares the resources that they reach.
//!
//! Vector memory operations go first. That leaves the words of their descriptors unused, so the second round, for all
//! else, declares nothing for them.

mod attributes;
mod buffers;
mod cubes;
mod data_share;
mod degamma;
mod descriptors;
mod formats;
mod half_operands;
mod handles;
mod images;
mod leftovers;
mod levels;
mod memory;
mod ordering;
mod pixel_inputs;
mod resources;
mod sampling;
mod table;

use relume_ir::analysis::{Flow, Table};
use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Builder, Error, Flags, Function, Module, PrivateOp, Result, Value, Values};
use relume_lift::barriers::{self, Barrier};
use relume_lift::control::{keep, replace_private_ops};
use relume_lift::stage::Interface;
use relume_lift::wave::order::{Misplaced, Standing};
use relume_lift::wave::{self, Sizes, Wave};
use relume_target::{Feature, Lifted, Recorder};
use rustc_hash::FxHashMap;

use self::attributes::Attributes;
pub use self::handles::{Handles, leaves};
use self::pixel_inputs::PixelInputs;
use self::resources::Resources;
use crate::api::{Resource, SamplePoint, Stage};
use crate::decode::Encoding;
use crate::liveness::live_values;
use crate::private::Private;
use crate::shader::{NeedsWave, QUAD_SIZE, Reason, Shader};
use crate::threading;
use crate::wave::{FullWave, SmallWave, bit_of_lane, pattern};

pub struct Binder<'a, 'g> {
    shader: Shader<'a>,
    guest: &'a mut Recorder<'g>,
    interface: Interface,
    handles: &'a Handles,
    resources: Resources,
    lifted: Lifted<Resource>,
    attributes: Attributes,
    pixel_inputs: PixelInputs,
    /// A memory operation that has turned out to count or to number the lanes of the wave.
    needs_wave: Option<NeedsWave>,
    full_wave: FullWave,
    /// The view of the latest scalar load, with its memory and the bytes by which that starts before the base.
    last_scalar_view: Option<(resources::View, (memory::Memory, u32))>,
}

impl<'a, 'g> Binder<'a, 'g> {
    pub fn new(shader: Shader<'a>, guest: &'a mut Recorder<'g>, interface: Interface, handles: &'a Handles) -> Self {
        Self {
            shader,
            guest,
            interface,
            handles,
            resources: Resources::default(),
            lifted: Lifted::default(),
            attributes: Attributes::default(),
            pixel_inputs: PixelInputs::default(),
            needs_wave: None,
            full_wave: FullWave::default(),
            last_scalar_view: None,
        }
    }

    /// Binds the function, or says why the shader needs more of its wave.
    pub fn bind(
        mut self,
        standings: &FxHashMap<usize, Standing>,
        module: &mut Module,
        function: &mut Function,
        flow: &mut Flow,
    ) -> Result<Result<Lifted<Resource>, NeedsWave>> {
        let Self { shader, handles, .. } = self;
        if let Err(need) = self.keep_order(standings, module, function)? {
            return Ok(Err(need));
        }
        replace_private_ops(module, function, |builder, op| self.first_round(builder, op))?;

        flow.compute(function);
        let mut is_live =
            live_values(&module.values, function, &flow.cfg, |value| handles.needs(&module.values, value));
        if let Some(need) = self.need_of_wave(module, function, &is_live) {
            return Ok(Err(need));
        }
        if shader.state.stage == Stage::Fragment {
            self.survey_pixel_inputs(module, function, flow, &mut is_live);
        }
        replace_private_ops(module, function, |builder, op| {
            if is_live[op] {
                return self.second_round(builder, op);
            }
            let ty = builder.ty(op);
            Ok(Some(builder.zero(ty)))
        })?;
        self.finish(module, function, flow).map(Ok)
    }

    /// Why the lanes cannot stay on their own, now that the descriptors are known.
    fn need_of_wave(&self, module: &Module, function: &Function, is_live: &Table<Value, bool>) -> Option<NeedsWave> {
        if self.shader.mode.keeps_wave() {
            return None;
        }
        if self.needs_wave.is_some() {
            return self.needs_wave;
        }
        let crossing = function.insts().find(|&op| is_live[op] && crosses_lanes(self.shader, &module.values, op))?;
        Some(NeedsWave::at(module, crossing, Reason::OtherLane))
    }

    /// Finds how the inputs of a pixel are used. A barycentric that cannot reach a result then counts as dead.
    fn survey_pixel_inputs(
        &mut self,
        module: &mut Module,
        function: &Function,
        flow: &Flow,
        is_live: &mut Table<Value, bool>,
    ) {
        self.attributes.survey(self.shader.state, &module.values, function.insts().filter(|&inst| is_live[inst]));
        for barycentric in leftovers::unseen(&module.values, function, flow, is_live) {
            is_live[barycentric] = false;
        }
        self.pixel_inputs = PixelInputs::survey(self.shader, module, function, &flow.cfg, is_live);
    }

    /// Completes the declarations, and lowers what is left of the wave.
    fn finish(self, module: &mut Module, function: &mut Function, flow: &mut Flow) -> Result<Lifted<Resource>> {
        self.clear_padding(module, function);
        let Self { shader, mut interface, mut lifted, mut resources, .. } = self;
        let stage = shader.state.stage;
        // The control points of a patch may hand values to each other through any resource.
        resources.is_ordered |= stage == Stage::Hull;
        resources.finish(module, &mut lifted);

        if stage == Stage::Compute {
            let shape = shader.shape();
            wave::lower(module, function, &mut interface, shape, shader.target, Sizes::AllOfTarget, &mut lifted)?;
        }
        if stage == Stage::Hull {
            wave::patch::lower(module, function)?;
        } else if !shader.mode.keeps_wave() {
            threading::run(module, function, flow)?;
        }
        interface.finish(&mut module.entry_points[0]);
        Ok(lifted)
    }

    /// Adds the barriers that the order of a wave's accesses needs. Pixels that need any get one LDS for their quad.
    fn keep_order(
        &mut self,
        standings: &FxHashMap<usize, Standing>,
        module: &mut Module,
        function: &mut Function,
    ) -> Result<Result<(), NeedsWave>> {
        let Shader { state, program, mode, .. } = self.shader;
        let shares_memory = match state.stage {
            Stage::Compute => program.uses.local_data_share || program.uses.writes,
            Stage::Fragment => (program.uses.local_data_share && !mode.keeps_wave()) || program.uses.writes,
            _ => false,
        };
        if !shares_memory {
            return Ok(Ok(()));
        }
        function.resolve_aliases(&mut module.values);
        let barriers = match self.find_barriers(module, function, standings)? {
            Ok(barriers) => barriers,
            Err(Misplaced(op)) => return Ok(Err(NeedsWave::at(module, op, Reason::Order))),
        };
        // Pixels on their own have no common LDS, and a barrier orders only those that reach it.
        let is_loose_quad = state.stage == Stage::Fragment && !mode.keeps_wave();
        if is_loose_quad && let Some(op) = barriers.shared_cause.or(barriers.parted_cause) {
            return Ok(Err(NeedsWave::at(module, op, Reason::Order)));
        }
        self.resources.is_ordered = barriers.order_resources();
        barriers.insert(module, function);
        Ok(Ok(()))
    }
}

/// Whether an operation looks at lanes that a wave of one lacks. A pixel has its quad in any case.
fn crosses_lanes(shader: Shader, values: &Values, op: Value) -> bool {
    let has_quad = shader.has_quads();
    match Private::of(values, op) {
        Some(Private::WholeQuad) => !has_quad,
        Some(Private::Swizzle) => !has_quad || pattern::reach(values.literals(op)[1]) > QUAD_SIZE,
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
                return keep(builder, op);
            }
        };

        let result = match inst.encoding {
            Encoding::Mimg => self.image(builder, op, inst),
            _ if Private::reads_status(&builder.values, op) => {
                Err(Error::unsupported("Vulkan has no status for a buffer, so its use needs `is_all_resident`"))
            }
            Encoding::Ds => self.data_share(builder, op, inst),
            _ => self.buffer(builder, op, inst),
        };
        result.map_err(|error| error.about(inst.row().name))
    }

    fn check_built_in(&self, built_in: BuiltIn, component: u32) -> Result<()> {
        let Shader { state, target, .. } = self.shader;
        // With one sample, the centroid is the centre.
        let has_centroid = state.position_location == SamplePoint::Centroid && state.samples > 1;
        match built_in {
            BuiltIn::FragCoord if component < 2 && has_centroid => {
                return Err(Error::unsupported("Vulkan does not give the position of the centroid of several samples"));
            }
            BuiltIn::BaseVertex | BuiltIn::BaseInstance => {
                let purpose = "without `draws_start_at_zero`, the id of a vertex or an instance";
                target.require(Feature::DrawParameters, purpose)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn second_round(&mut self, builder: &mut Builder, op: Value) -> Result<Option<Value>> {
        use Private::*;
        builder.float_flags = Flags::PRECISE;
        let stage = self.shader.state.stage;
        let small_wave = SmallWave { stage };
        let Some(private) = Private::of(&builder.values, op) else {
            let is_order = Wave::Order.matches(&builder.values, op);
            if stage == Stage::Compute || (stage == Stage::Hull && is_order) {
                return keep(builder, op);
            }
            // Outside compute, the only other operation of a wave is the number of the lane.
            if is_order {
                Barrier::meeting(Scope::Subgroup, barriers::RESOURCES).emit(builder);
                return Ok(None);
            }
            return Ok(Some(small_wave.lane(builder, &mut self.interface)));
        };
        let literal = |index: usize| builder.values.literals(op)[index];
        Ok(Some(match private {
            UserData => {
                let register = literal(1);
                self.user_data(builder, register)
            }
            Private::BuiltIn => {
                let built_in = self::BuiltIn::from_u32(literal(1));
                let component = literal(2);
                let built_in = built_in.ok_or_else(|| Error::internal("an unknown built-in"))?;
                self.check_built_in(built_in, component)?;
                self.interface.read(builder, built_in, component)
            }
            ScalarLoad | ScalarBufferLoad => return self.scalar_load(builder, op),
            Ancillary => self.pixel_inputs.ancillary(builder, &mut self.interface),
            Cube => cubes::lower(builder, op),
            Barycentric | InterpolateI | InterpolateJ | Interpolated | Coefficient => {
                self.interpolate(builder, private, op)?
            }
            LaneBit => {
                let words = [0, 1].map(|half| builder.values.ids(op)[half]);
                let lane = if stage == Stage::Compute {
                    Wave::Lane.read(builder)
                } else {
                    small_wave.lane(builder, &mut self.interface)
                };
                bit_of_lane(builder, words, lane)
            }
            _ if stage == Stage::Compute => self.full_wave.lower(builder, private, op)?,
            _ => small_wave.lower(builder, &mut self.interface, private, op)?,
        }))
    }
}
