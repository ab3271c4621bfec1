//! Barriers for waves that take different paths.
//!
//! The host has only a barrier for the whole workgroup, which every invocation must reach at the same place. So each
//! wave becomes a coroutine. It runs to its next wait and goes to one hub, which holds the only barrier and then
//! resumes it. A wave at `s_barrier` stays in the hub while another still runs, and one that has ended until all have.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Block, Builder, Edge, Function, Initial, Module, Op, Result, Terminator, Type, Value, Variables};

use super::exchange::shared_words;
use super::{WAVE_SIZE, barrier};
use crate::api::Stage;
use crate::interface::Interface;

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
    pub fn pause(&mut self, b: &mut Builder, wait: Wait) {
        let after = b.add_block();
        b.jump(after);
        self.pauses.push(Pause { before: std::mem::replace(&mut b.block, after), after, wait });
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
        let pauses = self.pauses.iter().map(|pause| if pause.before == Block::ENTRY { start } else { pause.before });
        let ends = function.blocks.iter().filter(|(_, data)| data.terminator == Terminator::Return(None));
        let mut arrivals: Vec<_> = ends.map(|(block, _)| (block, 0, Wait::End)).collect();
        arrivals.extend(pauses.zip(1..).zip(&self.pauses).map(|((block, place), pause)| (block, place, pause.wait)));
        arrivals.push((Block::ENTRY, 0, Wait::Wave));

        let hub = function.add_block();
        let mut b = Builder::new(module, function, hub);
        let resumptions = (1..).zip(self.pauses.iter().map(|pause| pause.after.into()));
        let resume = build_hub(&mut b, interface, waves);
        b.terminate(Terminator::switch(resume, start.into(), resumptions));
        for (block, place, wait) in arrivals {
            b.block = block;
            let arguments = [b.u32(place), b.u32(wait as u32)];
            b.jump(Edge::with(hub, &arguments));
        }
        carry_values(module, function)
    }
}

/// Fills the hub, whose parameters are a place and a wait. It gives the place, in the block where the wave goes on.
fn build_hub(b: &mut Builder, interface: &mut Interface, waves: u32) -> Value {
    let hub = b.block;
    let zero = b.u32(0);
    let [place, wait] = [(); 2].map(|()| b.add_parameter(hub, Type::U32));
    let waits = shared_words(b, "wave_waits", 2 * waves);
    let turn = b.add_local(Type::U32, Some(zero));
    let last = b.load(turn);
    let index = interface.read(b, Stage::Compute, BuiltIn::LocalInvocationIndex, 0);
    let area = b.binary(Op::ISub, waves, last);
    let wave = b.binary(Op::UDiv, index, WAVE_SIZE);
    b.store(turn, area);
    let own = b.add(area, wave);
    let operands = [b.access_chain(waits, &[own]), b.u32(Scope::Workgroup as u32), zero, wait];
    b.emit(Op::AtomicExchange, Type::U32, &operands);
    barrier(b, Scope::Workgroup);
    let least = (0..waves).fold(wait, |least, wave| {
        let slot = b.add(area, wave);
        let pointer = b.access_chain(waits, &[slot]);
        let other = b.load(pointer);
        b.binary(Op::UMin, least, other)
    });
    let [exit, running, resumed] = [(); 3].map(|()| b.add_block());
    let all_have_ended = b.compare(Op::IEqual, least, Wait::End as u32);
    b.branch(all_have_ended, exit, running);
    b.function[exit].terminator = Terminator::Return(None);
    b.block = running;
    let may_go_on = b.compare(Op::IEqual, wait, least);
    b.branch(may_go_on, resumed, Edge::with(hub, &[place, wait]));
    b.block = resumed;
    place
}

/// Definitions no longer dominate their uses in other blocks, so those go through the SSA constructor.
fn carry_values(module: &mut Module, function: &mut Function) -> Result<()> {
    let cfg = Cfg::of(function);
    let mut homes = Table::<Value, Option<Block>>::filled(module.values.count(), None);
    for &block in cfg.order() {
        function[block].definitions().for_each(|value| homes[value] = Some(block));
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
