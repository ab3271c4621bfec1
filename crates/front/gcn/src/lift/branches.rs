//! The runs of a program as blocks, and the branches between them.

use relume_ir::{Block, Result, Terminator, Value};
use relume_lift::control::demote_if;
use relume_target::Feature;

use super::Lifter;
use super::export::VALID_MASK;
use super::memory::Hazards;
use crate::api::Stage;
use crate::decode::{Opcode, operand};
use crate::shader::Mode;

/// What is known at the start of a run.
#[derive(Clone, Copy)]
struct Entrance {
    block: Block,
    /// Whether the quad is needed in the run or after it.
    needs_quad: bool,
    /// The number of edges into the run, and of those that are lifted. The other fields are what those agree on.
    edges: u32,
    lifted_edges: u32,
    /// The value of EXEC in this lane, if it is known.
    exec: Option<bool>,
    /// One bit for each pair that may hold a mask of lanes. This only chooses between equal ways to lift.
    masks: u64,
    hazards: Hazards,
}

impl Lifter<'_> {
    /// Lifts all runs, in reverse postorder.
    pub(super) fn runs(&mut self) -> Result<()> {
        let program = self.shader.program;
        let mut entrances = self.entrances();
        self.load_inputs()?;
        if entrances[0].block != Block::ENTRY {
            self.registers.flush(&mut self.builder);
            self.builder.jump(entrances[0].block);
        }
        for &run in &program.order {
            let entrance = entrances[run];
            if entrance.block != Block::ENTRY {
                // The start of the shader is a way into the first run that no edge stands for.
                self.enter(entrance, run != 0 && entrance.lifted_edges == entrance.edges);
            }
            self.needs_quad = entrance.needs_quad;
            self.run_end = program.runs[run].instructions.end;
            for index in program.runs[run].instructions.clone() {
                self.instruction(index)?;
            }
            self.leave(run, &mut entrances);
            self.builder.check_size()?;
        }
        Ok(())
    }

    /// Gives each run a block. The first shares the entry block, unless a branch leads back to it.
    fn entrances(&mut self) -> Vec<Entrance> {
        let program = self.shader.program;
        let is_pixel = self.shader.state.stage == Stage::Fragment;
        let needs_quad = program.reaches(|inst| is_pixel && inst.needs_quad());
        let unreached = |needs_quad| Entrance {
            block: Block::ENTRY,
            needs_quad,
            edges: 0,
            lifted_edges: 0,
            exec: None,
            masks: 0,
            hazards: Hazards::default(),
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
        self.hazards = if is_complete { entrance.hazards } else { Hazards::ALL };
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
                self.builder.jump(entrances[only].block);
                self.arrive(&mut entrances[only], exec);
            }
            (Some(next), Some(taken)) => self.conditional_branch(run, next, taken, entrances),
        }
    }

    fn known_exec(&mut self) -> Option<bool> {
        let exec = self.exec();
        self.builder.values.bits(exec).map(|bits| bits == 1)
    }

    /// Notes an edge into a run, and what EXEC is on it.
    fn arrive(&self, entrance: &mut Entrance, exec: Option<bool>) {
        let agrees = entrance.lifted_edges == 0 || entrance.exec == exec;
        entrance.exec = if agrees { exec } else { None };
        entrance.lifted_edges += 1;
        entrance.masks |= self.registers.masks;
        entrance.hazards = entrance.hazards.union(self.hazards);
    }

    /// Each of these branches tests whether SCC, VCC or EXEC has some bit set.
    fn conditional_branch(&mut self, run: usize, next: usize, taken: usize, entrances: &mut [Entrance]) {
        use Opcode::*;
        let is_taken_if_some = matches!(self.inst.opcode, s_cbranch_scc1 | s_cbranch_vccnz | s_cbranch_execnz);
        let (if_some, if_none) = if is_taken_if_some { (taken, next) } else { (next, taken) };
        let mut exec_if_some = self.known_exec();
        let mut exec_if_none = exec_if_some;
        let mut has_some = match self.inst.opcode {
            s_cbranch_scc0 | s_cbranch_scc1 => self.scc_condition(run, taken),
            s_cbranch_vccz | s_cbranch_vccnz => self.is_not_zero(operand::VCC),
            _ => self.exec_condition(if_some, if_none),
        };

        let is_single_lane = self.shader.mode == Mode::Lane;
        let can_demote = is_single_lane && self.shader.target.has(Feature::Demote);
        if can_demote && entrances[next].needs_quad && self.is_early_kill(taken) {
            has_some = self.demote_unless(has_some);
            exec_if_some = None;
            exec_if_none = None;
        } else if let s_cbranch_execz | s_cbranch_execnz = self.inst.opcode {
            exec_if_none = Some(false);
            if is_single_lane {
                exec_if_some = Some(true);
            }
        }

        self.registers.flush(&mut self.builder);
        if if_some == if_none {
            self.builder.jump(entrances[if_some].block);
        } else {
            self.builder.branch(has_some, entrances[if_some].block, entrances[if_none].block);
        }
        self.arrive(&mut entrances[if_some], exec_if_some);
        self.arrive(&mut entrances[if_none], exec_if_none);
    }

    /// Where SCC tests a mask only for a shortcut, each lane branches by its own bit.
    fn scc_condition(&mut self, run: usize, taken: usize) -> Value {
        if self.shader.needs_proof()
            && let Some((pair, mask)) = self.registers.tested_mask()
            && (self.steering[run].contains(pair) || self.is_early_kill(taken))
        {
            self.claims.are_in_doubt = true;
            return mask;
        }
        self.scc()
    }

    /// The same for EXEC, if an inactive lane cannot tell whether it skips a run.
    fn exec_condition(&mut self, entered: usize, skipped_to: usize) -> Value {
        if self.shader.needs_proof() && !self.shader.program.is_noticed(entered, skipped_to, self.shader.state.stage) {
            self.claims.are_in_doubt = true;
            return self.exec();
        }
        self.is_not_zero(operand::EXEC)
    }

    /// The pair of a mask, if the current branch is taken when that has become empty.
    fn emptied_mask(&self) -> Option<u32> {
        if self.inst.opcode != Opcode::s_cbranch_scc0 {
            return None;
        }
        self.registers.tested_mask().map(|(pair, _)| pair)
    }

    /// Whether the current branch is the shortcut for a wave with no pixel left: its target exports none and ends.
    fn is_early_kill(&self, target: usize) -> bool {
        use Opcode::*;
        if !self.shader.state.kill_enable {
            return false;
        }
        let Some(live) = self.emptied_mask() else { return false };
        let mut is_empty = live == operand::EXEC;
        let mut kills = false;
        for inst in self.shader.program.body(target) {
            match inst.opcode {
                s_mov_b64 if inst.destination() == operand::EXEC => {
                    is_empty = inst.source(0) == operand::ZERO || inst.source(0) == live;
                }
                exp => kills = is_empty && inst.flag(VALID_MASK),
                s_endpgm => return kills,
                s_waitcnt | s_nop => {}
                _ => return false,
            }
        }
        false
    }

    /// The quad may still need a killed pixel, so that goes on as a helper: live to the shader, with no effects.
    fn demote_unless(&mut self, is_live: Value) -> Value {
        let is_killed = self.builder.not(is_live);
        demote_if(&mut self.builder, is_killed);
        let truth = self.builder.bool(true);
        if let Some(live) = self.emptied_mask() {
            self.registers.set_mask(&mut self.builder, live, truth);
        }
        truth
    }
}
