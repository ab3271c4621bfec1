//! From instructions to a free function with the shader's own scalar control flow.
//!
//! Every invocation has its own copy of the scalar registers, and sees a mask as one boolean. What needs the other
//! lanes or a resource becomes a [`Private`] operation.

mod compare;
mod entry;
mod export;
mod float;
mod integer;
mod lanes;
mod memory;
mod operands;
mod registers;
mod scalar;
mod two_over_pi;

use relume_ir::analysis::Flow;
use relume_ir::{
    Block, Builder, Error, Flags, Form, Function, Module, Op, Place, PrivateOp, Result, Source, Terminator, Type,
    Value, Values,
};
use relume_target::{Feature, Target};

use self::memory::Hazards;
use self::registers::Registers;
use crate::api::{Stage, State};
use crate::decode::{Encoding, Instruction, Opcode, operand};
use crate::independence::Claims;
use crate::interface::Interface;
use crate::private::Private;
use crate::program::{Pairs, Program};
use crate::wave::Mode;

/// What stays the same during one translation.
#[derive(Clone, Copy)]
pub struct Shader<'a> {
    pub program: &'a Program,
    pub state: &'a State,
    pub target: &'a Target,
    pub code_bytes: usize,
    pub mode: Mode,
}

impl<'a> Shader<'a> {
    /// The instruction behind a vector memory operation.
    pub fn instruction_of(self, values: &Values, op: Value) -> &'a Instruction {
        &self.program.instructions[values.literals(op)[1] as usize]
    }

    /// Whether a wave has no lane but this one. The hardware may make such a wave of any vertex.
    fn is_alone(self) -> bool {
        let is_single = self.state.stage == Stage::Compute && self.state.invocations() == 1;
        self.mode == Mode::Lane && (self.state.stage == Stage::Vertex || is_single)
    }

    /// Whether a lane runs on its own although its wave has others.
    fn needs_proof(self) -> bool {
        self.mode == Mode::Lane && !self.is_alone()
    }
}

/// What all the edges into a run that were lifted so far agree on.
#[derive(Clone, Copy, Default)]
struct Arrival {
    edges: u32,
    /// The value of EXEC in this lane, if it is known.
    exec: Option<bool>,
    /// One bit for each pair that may hold a mask of lanes. This only chooses between equal ways to lift.
    masks: u64,
    hazards: Hazards,
}

struct Lifter<'a> {
    shader: Shader<'a>,
    b: Builder<'a>,
    interface: &'a mut Interface,
    registers: Registers,
    inst: &'a Instruction,
    /// The position of `inst` in the program.
    index: usize,
    /// The end of its run.
    run_end: usize,
    hazards: Hazards,
    claims: Claims,
    /// For the end of each run, the masks that go on to decide which lanes are active.
    steering: Vec<Pairs>,
    /// Whether the quad is needed in this run or after it.
    needs_quad: bool,
}

/// Lifts a shader into a function that is not in the module yet.
pub fn lift(
    shader: Shader,
    module: &mut Module,
    interface: &mut Interface,
    flow: &mut Flow,
) -> Result<(Function, Claims)> {
    let program = shader.program;
    let mut function = Function::new(module.symbols.add("main"), Type::VOID, Form::Free);
    let mut b = Builder::new(module, &mut function, Block::ENTRY);
    b.float_flags = Flags::PRECISE;
    let mut lifter = Lifter {
        shader,
        b,
        interface,
        registers: Registers::new(program),
        inst: &program.instructions[0],
        index: 0,
        run_end: 0,
        hazards: Hazards::default(),
        claims: Claims::default(),
        steering: if shader.needs_proof() { program.steering_masks() } else { Vec::new() },
        needs_quad: false,
    };
    lifter.runs()?;
    let mut variables = lifter.registers.into_variables();
    let claims = lifter.claims;
    flow.compute(&function);
    flow.cfg.prune(&mut function);
    variables.place_parameters(module, &mut function, flow)?;
    function.resolve_aliases(&mut module.values);
    Ok((function, claims))
}

impl<'a> Lifter<'a> {
    fn runs(&mut self) -> Result<()> {
        let program = self.shader.program;
        let mut edges = vec![0; program.runs.len()];
        program.runs.iter().flat_map(|run| run.successors()).for_each(|successor| edges[successor] += 1);
        let is_entry = |run| run == 0 && edges[0] == 0;
        let blocks: Vec<_> =
            (0..program.runs.len()).map(|run| if is_entry(run) { Block::ENTRY } else { self.b.add_block() }).collect();
        let needs_quad = program.reaches(|inst| self.shader.state.stage == Stage::Fragment && inst.needs_quad());
        let mut arrivals = vec![Arrival::default(); program.runs.len()];
        self.load_inputs()?;
        if !is_entry(0) {
            self.registers.flush(&mut self.b);
            self.b.jump(blocks[0]);
        }
        for &run in &program.order {
            if !is_entry(run) {
                self.enter(blocks[run], arrivals[run], run != 0 && arrivals[run].edges == edges[run]);
            }
            self.needs_quad = needs_quad[run];
            self.run_end = program.runs[run].instructions.end;
            program.runs[run].instructions.clone().try_for_each(|index| self.instruction(index))?;
            self.leave(run, &blocks, &needs_quad, &mut arrivals)?;
            self.b.check_size()?;
        }
        Ok(())
    }

    fn enter(&mut self, block: Block, arrival: Arrival, is_complete: bool) {
        self.b.block = block;
        self.registers.masks = arrival.masks;
        self.hazards = if is_complete { arrival.hazards } else { Hazards::ALL };
        if let Some(truth) = arrival.exec.filter(|_| is_complete) {
            self.registers.assume_exec(self.b.bool(truth));
        }
    }

    fn leave(&mut self, run: usize, blocks: &[Block], needs_quad: &[bool], arrivals: &mut [Arrival]) -> Result<()> {
        let next = self.shader.program.runs[run].next;
        let taken = self.shader.program.runs[run].taken;
        if next.is_none() && taken.is_none() {
            self.b.terminate(Terminator::Return(None));
            self.registers.forget();
            return Ok(());
        }
        let exec = self.exec();
        let exec = self.b.values.bits(exec).map(|bits| bits == 1);
        // The value of EXEC where the tested mask has some lane, and where it has none.
        let mut execs = [exec; 2];
        let mut targets = [next.or(taken), None];
        let mut condition = None;
        if let (Some(next), Some(taken)) = (next, taken) {
            let (mut some, is_taken_if_some) = self.branch_condition(run, [next, taken]);
            let demotes = self.shader.mode == Mode::Lane && self.shader.target.has(Feature::Demote);
            if demotes && needs_quad[next] && self.is_early_kill(taken) {
                some = self.demote_unless(some);
                execs = [None; 2];
            } else if matches!(self.inst.opcode, Opcode::s_cbranch_execz | Opcode::s_cbranch_execnz) {
                execs = [if self.shader.mode == Mode::Lane { Some(true) } else { exec }, Some(false)];
            }
            targets = if is_taken_if_some { [Some(taken), Some(next)] } else { [Some(next), Some(taken)] };
            condition = Some(some);
        }
        self.registers.flush(&mut self.b);
        match (condition, targets) {
            (Some(some), [Some(first), Some(second)]) if first != second => {
                self.b.branch(some, blocks[first], blocks[second])
            }
            _ => targets.into_iter().flatten().for_each(|target| self.b.jump(blocks[target])),
        }
        for (target, exec) in targets.into_iter().zip(execs).filter_map(|(target, exec)| Some((target?, exec))) {
            let arrival = &mut arrivals[target];
            arrival.exec = exec.filter(|_| arrival.edges == 0 || arrival.exec == exec);
            arrival.edges += 1;
            arrival.masks |= self.registers.masks;
            arrival.hazards = arrival.hazards.union(self.hazards);
        }
        Ok(())
    }

    /// Whether the tested register is not zero, and whether the branch is taken in that case.
    fn branch_condition(&mut self, run: usize, [next, taken]: [usize; 2]) -> (Value, bool) {
        use Opcode::*;
        let is_taken_if_some = matches!(self.inst.opcode, s_cbranch_scc1 | s_cbranch_vccnz | s_cbranch_execnz);
        let (entered, skipped_to) = if is_taken_if_some { (taken, next) } else { (next, taken) };
        let some = match self.inst.opcode {
            s_cbranch_scc0 | s_cbranch_scc1 => match self.registers.tested_mask() {
                Some((pair, mask))
                    if self.shader.needs_proof()
                        && (self.steering[run].contains(pair) || self.is_early_kill(taken)) =>
                {
                    self.claims.are_in_doubt = true;
                    mask
                }
                _ => self.scc(),
            },
            s_cbranch_vccz | s_cbranch_vccnz => self.is_not_zero(operand::VCC),
            _ if self.shader.needs_proof()
                && !self.shader.program.is_noticed(entered, skipped_to, self.shader.state.stage) =>
            {
                self.claims.are_in_doubt = true;
                self.exec()
            }
            _ => self.is_not_zero(operand::EXEC),
        };
        (some, is_taken_if_some)
    }

    /// The mask of live pixels, if the current branch is taken when a mask has become empty.
    fn emptied_mask(&self) -> Option<u32> {
        self.registers.tested_mask().filter(|_| self.inst.opcode == Opcode::s_cbranch_scc0).map(|(pair, _)| pair)
    }

    /// Whether the current branch is the shortcut for a wave with no pixel left: its target exports none and ends.
    fn is_early_kill(&self, target: usize) -> bool {
        use Opcode::*;
        let Some(live) = self.emptied_mask().filter(|_| self.shader.state.kill_enable) else { return false };
        let mut is_empty = live == operand::EXEC;
        let mut kills = false;
        for inst in self.shader.program.body(target) {
            match inst.opcode {
                s_mov_b64 if inst.destination() == operand::EXEC => {
                    is_empty = inst.source(0) == operand::ZERO || inst.source(0) == live;
                }
                exp => kills = is_empty && inst.flag(export::VALID_MASK),
                s_endpgm => return kills,
                s_waitcnt | s_nop => {}
                _ => return false,
            }
        }
        false
    }

    /// The quad may still need a killed pixel, so that goes on as a helper: live to the shader, with no effects.
    fn demote_unless(&mut self, is_live: Value) -> Value {
        let is_killed = self.b.not(is_live);
        let join = self.b.begin_if(is_killed);
        self.b.effect(Op::DemoteToHelperInvocation, &[]);
        self.b.end_if(join);
        let truth = self.b.bool(true);
        if let Some(live) = self.emptied_mask() {
            self.registers.set_mask(&mut self.b, live, truth);
        }
        truth
    }

    fn instruction(&mut self, index: usize) -> Result<()> {
        let inst = &self.shader.program.instructions[index];
        let address = self.shader.state.code_address.wrapping_add(inst.offset.into());
        (self.inst, self.index) = (inst, index);
        self.b.location = self.b.add_location(Source::Address(address));
        let lifted = match inst.row().encoding {
            Encoding::Sopp => self.program_control(),
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopk | Encoding::Sopc => self.scalar(),
            Encoding::Smrd => self.scalar_load(),
            Encoding::Vopc => self.vector_compare(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vop3 => self.vector(),
            Encoding::Vintrp => self.interpolate(),
            Encoding::Ds => self.data_share(),
            Encoding::Mubuf | Encoding::Mtbuf => self.buffer(),
            Encoding::Flat => self.flat(),
            Encoding::Mimg => self.image(),
            Encoding::Exp => self.export(),
        };
        lifted
            .and_then(|()| self.b.check_size())
            .map_err(|error| error.about(inst.row().name).at(Place::Address(address)))
    }

    fn program_control(&mut self) -> Result<()> {
        use Opcode::*;
        match self.inst.opcode {
            s_barrier if self.shader.state.stage == Stage::Compute => {
                Private::GroupBarrier.emit(&mut self.b, Type::VOID, &[], &[]);
                self.hazards = Hazards::default();
            }
            // Outside compute a group is one wave. The others only change timing.
            s_barrier | s_nop | s_waitcnt | s_sleep | s_setprio | s_icache_inv | s_incperflevel | s_decperflevel => {}
            s_endpgm | s_branch => {}
            _ if self.inst.is_conditional_branch() => {}
            _ => return Err(refused()),
        }
        Ok(())
    }
}

/// The error for an opcode that has no translation.
pub fn refused() -> Error {
    Error::unsupported("this instruction is not supported")
}
