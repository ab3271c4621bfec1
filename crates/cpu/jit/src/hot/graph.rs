//! Lifts the pieces of a region, and joins them with the exits and polls that make a unit.

use std::collections::BTreeMap;

use relume_ir::analysis::Cfg;
use relume_ir::{Block, Builder, Edge, Error, Form, Function, Module, Op, Result, Symbol, Terminator, Type, Value};

use super::region::{Piece, Place, Region};
use crate::bits::UNTAGGED_BITS;
use crate::front::{Branch, InstructionSet, Recorder, Style, Summaries};
use crate::intrinsic::{Intrinsic, Kind};
use crate::state::Register;

struct Graph<'a> {
    ir: Builder<'a>,
    set: &'a dyn InstructionSet,
    style: Style,
    /// The block of each piece.
    blocks: BTreeMap<Place, Block>,
    /// Returns its parameter.
    exit: Block,
    summaries: Summaries,
}

/// The function gives the program counter at which baseline code goes on.
pub fn build(set: &dyn InstructionSet, module: &mut Module, region: &Region) -> Result<(Function, Summaries)> {
    let mut function = Function::new(Symbol::NONE, Type::U64, Form::Free);
    let blocks: BTreeMap<_, _> = region.pieces.keys().map(|&place| (place, function.add_block())).collect();
    let exit = function.add_block();
    let mut ir = Builder::new(module, &mut function, Block::ENTRY);
    ir.jump(blocks[&Place::outermost(region.entry)]);
    ir.block = exit;
    let pc = ir.add_parameter(exit, Type::U64);
    ir.terminate(Terminator::Return(Some(pc)));

    let mut graph = Graph { ir, set, style: region.style, blocks, exit, summaries: Summaries::new() };
    for (&start, piece) in &region.pieces {
        graph.lift(start, piece)?;
    }
    graph.add_polls();
    let summaries = graph.summaries;
    Ok((function, summaries))
}

impl Graph<'_> {
    /// Lifts a piece, up to where another starts.
    fn lift(&mut self, start: Place, piece: &Piece) -> Result<()> {
        let block = self.blocks[&start];
        self.ir.block = block;
        let mut recorder = Recorder::new(self.style);
        let mut pc = start.pc;
        let mut branch = None;
        for _ in 0..piece.instructions {
            let offset = (self.set.address(pc) - self.set.address(start.pc)) as usize;
            let lifted = recorder.lift(self.set, &mut self.ir, pc, &piece.code[offset..]);
            let lifted = lifted.map_err(|trap| Error::internal(format!("a piece holds {trap:?}")))?;
            pc = lifted.next;
            branch = lifted.branch;
            if self.blocks.contains_key(&start.at(pc)) {
                break;
            }
        }
        self.summaries[block] = Some(recorder.finish(&mut self.ir));
        let terminator = match (branch, start.caller) {
            (Some(Branch::Goto(target)), _) => Terminator::Jump(self.block_for(start.at(target)).into()),
            (Some(Branch::If(condition, target)), _) => {
                Terminator::Branch(condition, [target, pc].map(|pc| self.block_for(start.at(pc)).into()))
            }
            (Some(Branch::Call(callee)), _) => {
                Terminator::Jump(self.block_for(Place { caller: Some(pc), pc: callee }).into())
            }
            (Some(Branch::Return(target)), Some(caller)) => {
                let is_expected = self.ir.compare_with(Op::IEqual, target, caller);
                let back = self.block_for(Place::outermost(caller));
                let elsewhere = self.untagged(target);
                Terminator::Branch(is_expected, [back.into(), Edge::with(self.exit, &[elsewhere])])
            }
            _ => Terminator::Jump(self.block_for(start.at(pc)).into()),
        };
        self.ir.terminate(terminator);
        Ok(())
    }

    /// Keeps a target that the guest has computed from having the [mark](crate::front::exclusive) of a tight pair.
    fn untagged(&mut self, target: Value) -> Value {
        let tag_bits = u64::from(u64::BITS - UNTAGGED_BITS);
        let raised = self.ir.binary_with(Op::ShiftLeftLogical, target, tag_bits);
        self.ir.binary_with(Op::ShiftRightArithmetic, raised, tag_bits)
    }

    fn leave_to(&mut self, pc: u64) -> Edge {
        Edge::with(self.exit, &[self.ir.constant(Type::U64, pc)])
    }

    /// The block that goes on at a place, inside the unit or not.
    fn block_for(&mut self, place: Place) -> Block {
        if let Some(&block) = self.blocks.get(&place) {
            return block;
        }
        let block = self.ir.add_block();
        self.ir.function[block].terminator = Terminator::Jump(self.leave_to(place.pc));
        block
    }

    /// Whether there is a request, or the budget is spent.
    fn must_leave(&mut self) -> Value {
        let ir = &mut self.ir;
        if !self.style.has_budget() {
            return Intrinsic::from(Kind::Interrupted).emit(ir, Type::BOOL, &[]);
        }
        let mut recorder = Recorder::new(self.style);
        let budget = recorder.read(ir, Register::BUDGET);
        let is_spent = ir.compare_with(Op::SLessThanEqual, budget, 0);
        let is_wanted = Intrinsic::from(Kind::Interrupted).emit(ir, Type::BOOL, &[]);
        let must_leave = ir.binary(Op::LogicalOr, is_spent, is_wanted);
        self.summaries[ir.block] = Some(recorder.finish(ir));
        must_leave
    }

    /// Every cycle has a retreating edge, so a poll on each bounds the time to an interrupt.
    fn add_polls(&mut self) {
        let cfg = Cfg::of(self.ir.function);
        for (place, header) in std::mem::take(&mut self.blocks) {
            let is_latch = |from: Block| cfg.is_retreating(from, header);
            if !cfg.predecessors(header).iter().any(|from| is_latch(from.block)) {
                continue;
            }
            let poll = self.ir.add_block();
            self.ir.block = poll;
            let must_leave = self.must_leave();
            let leave = self.leave_to(place.pc);
            self.ir.branch(must_leave, leave, header);
            for latch in cfg.predecessors(header).iter().filter(|from| is_latch(from.block)) {
                latch.edge_mut(self.ir.function).target = poll;
            }
        }
    }
}
