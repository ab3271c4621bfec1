//! Barriers for waves that take different paths.
//!
//! The host has only a barrier for the whole workgroup, which every invocation must reach at the same place. So each
//! wave becomes a coroutine. It runs to its next wait and goes to one hub, which holds the only barrier and then
//! resumes it. A wave at `s_barrier` stays in the hub while another still runs, and one that has ended until all have.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Block, Builder, Edge, Function, Initial, Module, Op, Result, Terminator, Type, Value, Variables};
use relume_lift::atomics::Atomic;
use relume_lift::memory::{Contents, add_shared_array};
use relume_lift::stage::Interface;

use super::barrier;
use crate::shader::WAVE_SIZE;

/// What a wave waits for. It goes on when no other wave waits for less.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Wave,
    Workgroup,
    End,
}

struct Pause {
    before: Block,
    after: Block,
    wait: Wait,
}

#[derive(Default)]
pub struct Schedule {
    pauses: Vec<Pause>,
}

impl Schedule {
    /// Ends the block at a wait, and goes on in a new one.
    pub fn pause(&mut self, builder: &mut Builder, wait: Wait) {
        let after = builder.add_block();
        builder.jump(after);
        self.pauses.push(Pause { before: builder.block, after, wait });
        builder.block = after;
    }

    pub fn finish(
        self,
        module: &mut Module,
        function: &mut Function,
        interface: &mut Interface,
        waves: u32,
    ) -> Result<()> {
        if self.pauses.is_empty() {
            return Ok(());
        }
        // The entry goes through the hub too, so that the hub is the only way into the loop.
        let start = function.add_block();
        function[start] = std::mem::take(&mut function[Block::ENTRY]);
        // Each block that leads to the hub, with the place at which its wave goes on and what it waits for.
        let ends = function.blocks.iter().filter(|(_, data)| data.terminator == Terminator::Return(None));
        let mut arrivals: Vec<_> = ends.map(|(block, _)| (block, 0, Wait::End)).collect();
        for (place, pause) in (1..).zip(&self.pauses) {
            let block = if pause.before == Block::ENTRY { start } else { pause.before };
            arrivals.push((block, place, pause.wait));
        }
        arrivals.push((Block::ENTRY, 0, Wait::Wave));

        let hub = function.add_block();
        let mut builder = Builder::new(module, function, hub);
        let resumptions = (1..).zip(self.pauses.iter().map(|pause| pause.after.into()));
        let resume = build_hub(&mut builder, interface, waves);
        builder.terminate(Terminator::switch(resume, start.into(), resumptions));
        for (block, place, wait) in arrivals {
            builder.block = block;
            let arguments = [builder.u32(place), builder.u32(wait as u32)];
            builder.jump(Edge::with(hub, &arguments));
        }
        carry_values(module, function)
    }
}

/// Fills the hub, whose parameters are a place and a wait. It gives the place, in the block where the wave goes on.
fn build_hub(builder: &mut Builder, interface: &mut Interface, waves: u32) -> Value {
    let hub = builder.block;
    let zero = builder.u32(0);
    let place = builder.add_parameter(hub, Type::U32);
    let wait = builder.add_parameter(hub, Type::U32);
    let waits = add_shared_array(builder, "wave_waits", Type::U32, 2 * waves, Contents::Undefined);
    let turn = builder.add_local(Type::U32, Some(zero));
    let last = builder.load(turn);
    let index = interface.read(builder, BuiltIn::LocalInvocationIndex, 0);
    let area = builder.binary(Op::ISub, waves, last);
    let wave = builder.binary(Op::UDiv, index, WAVE_SIZE);
    builder.store(turn, area);
    let own = builder.add(area, wave);
    let pointer = builder.access_chain(waits, &[own]);
    Atomic::Host(Op::AtomicExchange).emit(builder, pointer, &[wait]);
    barrier(builder, Scope::Workgroup);
    let mut least = wait;
    for wave in 0..waves {
        let slot = builder.add(area, wave);
        let pointer = builder.access_chain(waits, &[slot]);
        let other = builder.load(pointer);
        least = builder.binary(Op::UMin, least, other);
    }
    let exit = builder.add_block();
    let running = builder.add_block();
    let resumed = builder.add_block();
    let all_have_ended = builder.compare(Op::IEqual, least, Wait::End as u32);
    builder.branch(all_have_ended, exit, running);
    builder.function[exit].terminator = Terminator::Return(None);
    builder.block = running;
    let may_go_on = builder.compare(Op::IEqual, wait, least);
    builder.branch(may_go_on, resumed, Edge::with(hub, &[place, wait]));
    builder.block = resumed;
    place
}

/// Definitions no longer dominate their uses in other blocks, so those go through the SSA constructor.
fn carry_values(module: &mut Module, function: &mut Function) -> Result<()> {
    let cfg = Cfg::of(function);
    let mut homes = Table::<Value, Option<Block>>::filled(module.values.count(), None);
    for &block in cfg.order() {
        for value in function[block].definitions() {
            homes[value] = Some(block);
        }
    }
    let mut variables = Variables::default();
    let mut carriers = Table::filled(module.values.count(), None);
    for &block in cfg.order() {
        let mut carry = |module: &mut Module, value: Value| {
            let Some(home) = homes[value].filter(|&home| home != block) else { return value };
            let variable = *carriers[value].get_or_insert_with(|| {
                let variable = variables.declare(module.values.ty(value), Initial::Undefined);
                variables.write(home, variable, value);
                variable
            });
            variables.read(&mut module.values, block, variable)
        };
        for &inst in &function[block].insts {
            for slot in 0..module.values.ids(inst).len() {
                let carried = carry(module, module.values.ids(inst)[slot]);
                module.values.ids_mut(inst)[slot] = carried;
            }
        }
        function[block].terminator.map_uses(|value| carry(module, value));
    }
    variables.finish(module, function)
}
