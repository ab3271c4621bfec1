//! The runs of a program as blocks, and the branches between them.

use relume_ir::{Block, PrivateOp, Result, Terminator, Type, Value};
use relume_lift::control::demote_if;

use super::{Lifter, Suspect};
use crate::api::Stage;
use crate::decode::{Instruction, Opcode, operand};
use crate::private::Private;
use crate::shortcuts::Branching;

/// What is known at the start of a run.
#[derive(Clone, Copy)]
struct Entrance {
    block: Block,
    /// Whether the quad is needed in the run or after it.
    needs_quad: bool,
    /// The number of edges into the run, and of those that are lifted. The other fields are what those agree on.
    edges: u32,
    lifted_edges: u32,
    is_lifted: bool,
    /// The value of EXEC in this lane, if it is known.
    exec: Option<bool>,
    /// One bit for each pair that may hold a mask of lanes. This only chooses between equal ways to lift.
    masks: u64,
}

impl Lifter<'_> {
    /// Lifts all runs, in reverse postorder. It gives the block of each.
    pub(super) fn runs(&mut self) -> Result<Vec<Block>> {
        let program = self.shader.program;
        let mut entrances = self.entrances();
        self.load_inputs()?;
        if entrances[0].block != Block::ENTRY {
            self.registers.flush(&mut self.builder);
            self.builder.jump(entrances[0].block);
        }
        for &run in &program.order {
            entrances[run].is_lifted = true;
            let entrance = entrances[run];
            if entrance.block != Block::ENTRY {
                // The start of the shader is a way into the first run that no edge stands for.
                self.enter(entrance, run != 0 && entrance.lifted_edges == entrance.edges);
            }
            if self.shortcuts.is_parted(run) {
                self.claims.parted_blocks.push(entrance.block);
            }
            self.mark_run_start();
            self.needs_quad = entrance.needs_quad;
            self.run_end = program.runs[run].instructions.end;
            for index in program.runs[run].instructions.clone() {
                self.instruction(index)?;
            }
            self.leave(run, &mut entrances);
            self.builder.check_size()?;
        }
        Ok(entrances.iter().map(|entrance| entrance.block).collect())
    }

    /// Gives each run a block. The first shares the entry block, unless a branch leads back to it.
    fn entrances(&mut self) -> Vec<Entrance> {
        let program = self.shader.program;
        let is_pixel = self.shader.state.stage == Stage::Fragment;
        let needs_quad =
            if is_pixel { program.reaches(Instruction::needs_quad) } else { vec![false; program.runs.len()] };
        let unreached = |needs_quad| Entrance {
            block: Block::ENTRY,
            needs_quad,
            edges: 0,
            lifted_edges: 0,
            is_lifted: false,
            exec: None,
            masks: 0,
        };
        let mut entrances: Vec<_> = needs_quad.into_iter().map(unreached).collect();
        for successor in program.runs.iter().flat_map(|run| run.successors()) {
            entrances[successor].edges += 1;
        }
        for (run, entrance) in entrances.iter_mut().enumerate() {
            if run != 0 || entrance.edges > 0 {
                entrance.block = self.builder.add_block();
            }
        }
        entrances
    }

    /// What the edges agree on holds only if they are all lifted, which a loop's back edges are not.
    fn enter(&mut self, entrance: Entrance, is_complete: bool) {
        self.builder.block = entrance.block;
        self.registers.masks = entrance.masks;

        if is_complete && let Some(truth) = entrance.exec {
            self.registers.assume_exec(self.builder.bool(truth));
        }
    }

    fn leave(&mut self, run: usize, entrances: &mut [Entrance]) {
        let successors = &self.shader.program.runs[run];
        match (successors.next, successors.taken) {
            (None, None) => {
                self.builder.terminate(Terminator::Return(None));
                self.registers.forget();
            }
            (Some(only), None) | (None, Some(only)) => {
                let exec = self.known_exec();
                self.registers.flush(&mut self.builder);
                let target = self.arrive(run, only, exec, entrances);
                self.builder.jump(target);
            }
            (Some(_), Some(_)) => self.conditional_branch(run, entrances),
        }
    }

    fn known_exec(&mut self) -> Option<bool> {
        let exec = self.exec();
        self.builder.values.bits(exec).map(|bits| bits == 1)
    }

    /// Notes an edge into a run, and what EXEC is on it. Gives the block that the edge leads to.
    fn arrive(&mut self, from: usize, to: usize, mut exec: Option<bool>, entrances: &mut [Entrance]) -> Block {
        let earliest =
            self.shortcuts.clobbers(from, to).and_then(|it| it.earliest).map(|(_, run)| entrances[run].block);
        let entrance = &mut entrances[to];
        let mut target = entrance.block;
        if let Some(clobbers) = self.shortcuts.clobbers(from, to) {
            let source = self.builder.block;
            target = self.builder.add_block();
            self.builder.block = target;
            let end = if entrance.is_lifted { None } else { Some(entrance.block) };
            let suspects = self.registers.clobber(&mut self.builder, clobbers, end);
            self.claims.suspects.extend(suspects.into_iter().map(|[value, at_end]| Suspect {
                value,
                at_end,
                earliest,
            }));
            self.builder.jump(entrance.block);
            self.builder.block = source;
            if clobbers.bits >> operand::EXEC != 0 {
                exec = None;
            }
        }
        let agrees = entrance.lifted_edges == 0 || entrance.exec == exec;
        entrance.exec = if agrees { exec } else { None };
        entrance.lifted_edges += 1;
        entrance.masks |= self.registers.masks;
        target
    }

    /// Each of these branches tests whether SCC, VCC or EXEC has some bit set.
    fn conditional_branch(&mut self, run: usize, entrances: &mut [Entrance]) {
        let Some((if_some, if_none)) = self.shader.program.arms(run) else { return };
        let branching = self.shortcuts.branching(run);
        let has_some = match branching {
            Branching::Together => self.wave_condition(),
            Branching::ByLane(pair) => self.registers.mask(&mut self.builder, pair),
            Branching::ByQuad(pair) => {
                let mask = self.registers.mask(&mut self.builder, pair);
                Private::WholeQuad.emit(&mut self.builder, Type::BOOL, &[mask], &[])
            }
            Branching::Demoting(pair) => self.demote_unless_in(pair),
        };
        let mut exec_if_some = self.known_exec();
        let mut exec_if_none = exec_if_some;
        if self.shader.program.mask_branch(run).is_some_and(|branch| branch.pair == operand::EXEC) {
            exec_if_none = Some(false);
            if self.shader.is_alone() || branching == Branching::ByLane(operand::EXEC) {
                exec_if_some = Some(true);
            }
        }

        self.registers.flush(&mut self.builder);
        let some_target = self.arrive(run, if_some, exec_if_some, entrances);
        let none_target = self.arrive(run, if_none, exec_if_none, entrances);
        if some_target == none_target {
            self.builder.jump(some_target);
        } else {
            self.builder.branch(has_some, some_target, none_target);
        }
    }

    fn wave_condition(&mut self) -> Value {
        match self.inst.opcode {
            Opcode::s_cbranch_scc0 | Opcode::s_cbranch_scc1 => self.scc(),
            Opcode::s_cbranch_vccz | Opcode::s_cbranch_vccnz => self.is_not_zero(operand::VCC),
            _ => self.is_not_zero(operand::EXEC),
        }
    }

    /// The quad may still need a killed pixel, so that goes on as a helper: live to the shader, with no effects.
    fn demote_unless_in(&mut self, live: u32) -> Value {
        let is_live = self.registers.mask(&mut self.builder, live);
        let is_killed = self.builder.not(is_live);
        demote_if(&mut self.builder, is_killed);
        let truth = self.builder.bool(true);
        self.registers.set_mask(&mut self.builder, live, truth);
        truth
    }
}
