//! Blocks and their terminators.

use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder};
use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Edge, Error, Function, Op, Result, Terminator, Value};
use smallvec::SmallVec;

use super::Emitter;

/// The blocks that lead only out of the unit.
fn cold_blocks(function: &Function, cfg: &Cfg) -> Table<Block, bool> {
    let mut is_cold = Table::filled(function.blocks.len(), false);
    for &block in cfg.order().iter().rev() {
        is_cold[block] = function[block].terminator.edges().iter().all(|edge| is_cold[edge.target]);
    }
    is_cold
}

impl Emitter<'_> {
    pub(super) fn function(&mut self, function: &Function, cfg: &Cfg) -> Result<()> {
        for &block in cfg.order() {
            for &parameter in &function[block].parameters {
                let target = self.block(block);
                let ty = self.host_type(self.module.values.ty(parameter));
                self.values[parameter] = Some(self.cursor.func.dfg.append_block_param(target, ty));
            }
        }
        let is_cold = cold_blocks(function, cfg);
        for &block in cfg.order() {
            if block != Block::ENTRY {
                self.start(self.block(block), is_cold[block]);
            }
            for &inst in &function[block].insts {
                self.instruction(inst)?;
            }
            self.terminator(&function[block].terminator)?;
        }
        Ok(())
    }

    fn block(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("only reachable blocks are named")
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, SmallVec<[BlockArg; 8]>) {
        (self.block(edge.target), edge.arguments.iter().map(|&argument| self.value(argument).into()).collect())
    }

    fn jump(&mut self, edge: &Edge) {
        let (target, arguments) = self.edge(edge);
        self.ins().jump(target, &arguments);
    }

    /// The value to test for a boolean, and whether the two choices must change places for it.
    pub(super) fn condition(&mut self, condition: Value) -> (clif::Value, bool) {
        match self.module.values.operands_of(condition, Op::LogicalNot) {
            Some([opposite]) => (self.value(opposite), true),
            None => (self.value(condition), false),
        }
    }

    fn terminator(&mut self, terminator: &Terminator) -> Result<()> {
        match terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(condition, edges) => {
                let (condition, is_swapped) = self.condition(*condition);
                let [yes, no] = [is_swapped, !is_swapped].map(|index| self.edge(&edges[usize::from(index)]));
                self.ins().brif(condition, yes.0, &yes.1, no.0, &no.1);
            }
            Terminator::Return(Some(value)) => {
                let value = self.value(*value);
                self.ins().return_(&[value]);
            }
            other => return Err(Error::internal(format!("a unit has no terminator like {other:?}"))),
        }
        Ok(())
    }
}
