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
mod handles;
mod images;
mod memory;
mod resources;
mod sampling;

use relume_guest::replace_guest_ops;
use relume_host::{Lifted, Recorder};
use relume_ir::analysis::{Cfg, Table};
use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Error, Flags, Function, Module, Result, Value};

use self::attributes::Attributes;
use self::handles::Handles;
use self::resources::Resources;
use crate::api::{Resource, Stage};
use crate::decode::{Encoding, Instruction};
use crate::interface::Interface;
use crate::lift::{Shader, named};
use crate::private::Private;
use crate::wave::{KeptWave, Mode, SingleLane, WAVE_SIZE, bit_of_lane};

struct Binder<'a, 'g> {
    shader: Shader<'a>,
    guest: &'a mut Recorder<'g>,
    interface: Interface,
    handles: &'a Handles,
    resources: Resources,
    attributes: Attributes,
}

enum Wave {
    Single(SingleLane),
    Kept(KeptWave),
}

/// It gives `None` if a compute shader, lifted one lane at a time, turns out to need its wave.
pub fn bind(
    shader: Shader,
    guest: &mut Recorder,
    interface: Interface,
    module: &mut Module,
    function: &mut Function,
) -> Result<Option<Lifted<Resource>>> {
    let handles = &Handles::trace(shader, module, function);
    let (resources, attributes) = (Resources::default(), Attributes::default());
    let mut binder = Binder { shader, guest, interface, handles, resources, attributes };
    replace_guest_ops(module, function, |b, op| binder.first_round(b, op))?;

    let is_live = live_values(module, function, handles);
    let live = || function.insts().filter(|&inst| is_live[inst]);
    let crosses_lanes = |inst| {
        use Private::*;
        matches!(Private::of(&module.values, inst), Some(Ballot | ReadLane | Swizzle | WholeQuad))
    };
    if shader.mode == Mode::Lane && shader.state.stage == Stage::Compute && live().any(crosses_lanes) {
        return Ok(None);
    }
    binder.attributes.survey(shader.state, &module.values, live());
    let mut wave = match shader.mode {
        Mode::Lane => Wave::Single(SingleLane::new(shader)),
        _ => Wave::Kept(KeptWave::new(shader)),
    };
    replace_guest_ops(module, function, |b, op| match is_live[op] {
        true => binder.second_round(b, &mut wave, op),
        false => Ok(Some(b.ty(op)).map(|ty| b.zero(ty))),
    })?;
    if let Wave::Kept(wave) = wave {
        wave.finish(module, function, &mut binder.interface)?;
    }
    let mut lifted = binder.resources.finish(module);
    lifted.subgroup_sizes = (shader.mode == Mode::Subgroup).then_some(WAVE_SIZE..=WAVE_SIZE);
    Ok(Some(lifted))
}

/// The instruction behind a vector memory operation.
fn instruction_of<'a>(shader: Shader<'a>, module: &Module, op: Value) -> &'a Instruction {
    &shader.program.instructions[module.values.literals(op)[1] as usize]
}

impl Binder<'_, '_> {
    fn first_round(&mut self, b: &mut Builder, op: Value) -> Result<Option<Value>> {
        b.float_flags = Flags::PRECISE;
        if !matches!(Private::of(&b.values, op), Some(Private::Read | Private::Write)) {
            attributes::join_steps(&mut b.module.values, op);
            b.function[b.block].insts.push(op);
            return Ok(None);
        }
        let inst = instruction_of(self.shader, b, op);
        let result = match inst.encoding {
            Encoding::Mimg => self.image(b, op, inst),
            Encoding::Ds => self.data_share(b, op, inst),
            _ => self.buffer(b, op, inst),
        };
        result.map_err(|error| named(inst, &error))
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
                let (built_in, component) = (self::BuiltIn::from_u32(literal(1)), literal(2));
                let built_in = built_in.ok_or_else(|| Error::internal("an unknown built-in"))?;
                self.interface.read(b, self.shader.state.stage, built_in, component)
            }
            ScalarLoad | ScalarBufferLoad => return self.scalar_load(b, op),
            Cube => cubes::lower(b, op),
            Barycentric | InterpolateI | InterpolateJ | Interpolated | Coefficient => {
                self.interpolate(b, private, op)?
            }
            Lane | LaneBit => {
                let lane = match wave {
                    Wave::Single(wave) => wave.lane(b, &mut self.interface),
                    Wave::Kept(wave) => wave.lane(b, &mut self.interface),
                };
                b.values.ids(op).try_into().ok().map_or(lane, |words| bit_of_lane(b, words, lane))
            }
            _ => match wave {
                Wave::Single(wave) => return wave.lower(b, &mut self.interface, private, op),
                Wave::Kept(wave) => return Ok(wave.lower(b, &mut self.interface, private, op)),
            },
        }))
    }
}

/// The values that an effect or a branch depends on, once scalar loads no longer need what was traced.
fn live_values(module: &Module, function: &Function, handles: &Handles) -> Table<Value, bool> {
    let (values, cfg) = (&module.values, Cfg::of(function));
    let mut slots = rustc_hash::FxHashMap::default();
    let mut pending = Vec::new();
    for &block in cfg.order() {
        let data = &function[block];
        slots.extend(data.parameters.iter().enumerate().map(|(slot, &parameter)| (parameter, (block, slot))));
        pending.extend(data.insts.iter().filter(|&&inst| values.op(inst).effects().is_observable()));
        pending.extend(data.terminator.operand());
    }
    let mut is_live = Table::filled(values.count(), false);
    while let Some(value) = pending.pop() {
        let value = values.resolve(value);
        if std::mem::replace(&mut is_live[value], true) {
            continue;
        }
        match Private::of(values, value) {
            Some(Private::ScalarLoad | Private::ScalarBufferLoad) => pending.extend(handles.needs(values, value)),
            _ if values.op(value) != relume_ir::Op::Parameter => pending.extend(values.ids(value)),
            _ => {
                let edges = slots.get(&value).into_iter().flat_map(|&(block, slot)| {
                    cfg.predecessors(block).iter().map(move |from| from.edge(function).arguments[slot])
                });
                pending.extend(edges);
            }
        }
    }
    is_live
}
