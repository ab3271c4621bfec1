//! Geometry and tessellation: turns the memory through which the hardware's stages talk into inputs and outputs.
//!
//! Any such memory is a [`Ring`]. The shader is taken to run as the first wave of its ring, and for the first patch of
//! its group. Then:
//!
//! 1. [`constants`] folds the words that describe the LDS, if the shader loads them.
//! 2. [`survey`] finds the accesses to each ring by data flow, with the addresses that each lane can [`reach`].
//! 3. [`maps`] lays the host's variables over each ring, as [`columns`]. Two stages do that alike without knowing each
//!    other.
//! 4. [`order`] puts back the barriers that a hull shader needs.
//! 5. [`variables`] replaces each access. What a geometry shader writes is [`emitted`] at its end, through the map that
//!    its [`copy`] shader amounts to.
//!
//! Rect and quad lists have no ring. They get [`companions`].

mod columns;
pub mod companions;
mod constants;
mod copy;
mod emitted;
mod maps;
mod order;
mod reach;
mod survey;
mod variables;

use relume_ir::spirv::ExecutionMode;
use relume_ir::{Block, Builder, Function, Module, Op, PrivateOp, Result, Terminator, Type, Value};
use relume_lift::control::{keep, replace_private_ops};
use relume_lift::stage::Interface;
use relume_lift::wave::Wave;
use relume_target::Recorder;
use rustc_hash::FxHashMap;

use self::columns::Resolved;
pub use self::copy::CopyMap;
use self::emitted::Emitted;
use self::maps::Maps;
use self::survey::Survey;
use self::variables::Variables;
use crate::api;
use crate::link::{Link, Ring};
use crate::outputs::Outputs;
use crate::shader::Shader;

/// A shader whose rings are about to be replaced.
pub struct Stage<'a, 'g> {
    pub shader: Shader<'a>,
    pub guest: &'a mut Recorder<'g>,
    pub interface: &'a mut Interface,
    pub outputs: &'a mut Outputs,
}

impl Stage<'_, '_> {
    /// Replaces every access to a ring and every [`Link`] operation of a simplified function.
    pub fn replace_rings(self, copy: Option<&CopyMap>, module: &mut Module, function: &mut Function) -> Result<()> {
        let Self { shader, guest, interface, outputs } = self;
        let state = shader.state;
        function.resolve_aliases(&mut module.values);
        let layout = constants::fold(shader, guest, module, function)?;
        let survey = Survey::of(shader, guest, module, function)?;
        let maps = Maps::of(state, layout, &survey)?;
        let mut resolved = FxHashMap::default();
        for access in survey.accesses.iter().filter(|access| access.ring != Ring::Emitted) {
            resolved.insert(access.op, maps.resolve(access).map_err(|error| access.blame(error))?);
        }
        let mut emitted = match copy {
            Some(copy) => Some(Emitted::new(shader, copy, &survey, guest, module, function)?),
            None => None,
        };
        if state.stage == api::Stage::Hull {
            order::restore(state.output_control_points, &survey, &resolved, module, function);
        }

        let mut variables = Variables::new(state, interface);
        replace_private_ops(module, function, |builder, op| {
            if let Some(access) = resolved.get(&op) {
                return variables.access(builder, op, access);
            }
            if let Some(emitted) = emitted.as_mut().filter(|emitted| emitted.takes(&builder.values, op)) {
                return emitted.record(builder, op);
            }
            replace_rest(builder, &survey, op)
        })?;
        if state.stage == api::Stage::Hull {
            let points = maps.passed_points.map_or(state.output_control_points, |passed| passed.points);
            module.entry_points[0].add_mode(ExecutionMode::OutputVertices, &[points]);
            if let Some(passed) = maps.passed_points {
                pass_points_on(state, passed, &mut variables, module, function);
            }
        }
        if let Some(emitted) = emitted {
            emitted.replay(interface, outputs, module, function)?;
        }
        function.resolve_aliases(&mut module.values);
        Ok(())
    }
}

/// Replaces the marks, and the accesses that no lane reaches.
fn replace_rest(builder: &mut Builder, survey: &Survey, op: Value) -> Result<Option<Value>> {
    let ty = builder.ty(op);
    match Link::of(&builder.values, op) {
        Some(Link::InputVertex) => {
            let vertex = builder.values.literals(op)[1];
            Ok(Some(builder.u32(vertex)))
        }
        None if !survey.unreached.contains(&op) => keep(builder, op),
        _ if ty == Type::VOID => Ok(None),
        _ => Ok(Some(builder.zero(ty))),
    }
}

/// On the guest, the outputs of such a hull shader are its inputs. The host has an invocation for each point, which
/// copies it before the guest's threads start.
fn pass_points_on(
    state: &api::State,
    passed: maps::PassedPoints,
    variables: &mut Variables,
    module: &mut Module,
    function: &mut Function,
) {
    let body = function.add_block();
    function[body] = std::mem::take(&mut function[Block::ENTRY]);
    let builder = &mut Builder::new(module, function, Block::ENTRY);
    let point = variables::own_point(builder);
    for location in 0..passed.locations {
        variables.pass_on(builder, passed.points, location, point);
    }
    if passed.are_changed {
        Wave::Order.emit(builder, Type::VOID, &[], &[0]);
    }
    let is_thread = builder.compare(Op::ULessThan, point, state.output_control_points);
    let end = builder.add_block();
    builder.branch(is_thread, body, end);
    builder.block = end;
    builder.terminate(Terminator::Return(None));
}

/// The words of each access to a ring that has columns.
type Accesses<'a> = FxHashMap<Value, Resolved<'a>>;
