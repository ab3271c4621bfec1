//! Blocks and their terminators.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, JumpTableData, types};
use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Edge, Error, Function, Op, Result, Switch, Terminator, Value};
use smallvec::SmallVec;

use super::Emitter;
use crate::decode::INSTRUCTION_BYTES;
use crate::intrinsic::{Intrinsic, Kind};

/// A switch with more cases than this goes through a table.
const MAX_COMPARED_CASES: usize = 3;

impl Emitter<'_> {
    pub(super) fn function(&mut self, function: &Function, cfg: &Cfg) -> Result<()> {
        for &block in cfg.order() {
            for &parameter in &function[block].parameters {
                let target = self.block(block);
                let ty = self.host_type(self.module.values.ty(parameter));
                self.values[parameter] = Some(self.cursor.func.dfg.append_block_param(target, ty));
            }
        }
        let is_cold = self.cold_blocks(function, cfg);
        for &block in cfg.order() {
            if block != Block::ENTRY {
                self.start(self.block(block), is_cold[block]);
            }
            function[block].insts.iter().try_for_each(|&inst| self.instruction(inst))?;
            self.terminator(&function[block].terminator)?;
        }
        Ok(())
    }

    fn block(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("only reachable blocks are named")
    }

    fn kind_of(&self, value: Value) -> Option<Kind> {
        Intrinsic::of(&self.module.values, value).map(|intrinsic| intrinsic.kind)
    }

    /// The blocks that lead only to the dispatcher, to a miss, or to unwinding.
    fn cold_blocks(&self, function: &Function, cfg: &Cfg) -> Table<Block, bool> {
        let mut is_cold = Table::filled(function.blocks.len(), false);
        for &block in cfg.order().iter().rev() {
            let data = &function[block];
            let is_rare = |&inst| matches!(self.kind_of(inst), Some(Kind::Leave | Kind::Miss));
            is_cold[block] = match data.terminator.edges() {
                [] => data.insts.is_empty() || data.insts.iter().any(is_rare),
                edges => edges.iter().all(|edge| is_cold[edge.target]),
            };
        }
        is_cold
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
            Terminator::Switch(switch) => self.switch(switch),
            // These have ended the block with a tail call.
            Terminator::Return(Some(value)) if matches!(self.kind_of(*value), Some(Kind::Jump | Kind::Leave)) => {}
            Terminator::Return(Some(value)) => {
                let value = self.value(*value);
                self.ins().return_(&[value]);
            }
            other => return Err(Error::internal(format!("a unit has no terminator like {other:?}"))),
        }
        Ok(())
    }

    /// The cases are addresses of instructions. Their low bits choose a bucket, in which they are compared.
    fn switch(&mut self, switch: &Switch) {
        let selector = self.value(switch.selector);
        let default = &switch.edges[0];
        let mut cases: Vec<(u64, &Edge)> = switch.cases.iter().copied().zip(&switch.edges[1..]).collect();
        if cases.len() <= MAX_COMPARED_CASES {
            return self.compare_cases(selector, &cases, default);
        }
        let size = (4 * cases.len()).next_power_of_two();
        let bucket_of = |&(address, _): &(u64, &Edge)| (address / INSTRUCTION_BYTES) as usize % size;
        cases.sort_by_key(bucket_of);
        let buckets: Vec<_> =
            cases.chunk_by(|a, b| bucket_of(a) == bucket_of(b)).map(|bucket| (self.new_block(), bucket)).collect();
        let empty = self.new_block();
        let mut targets = vec![empty; size];
        buckets.iter().for_each(|&(block, bucket)| targets[bucket_of(&bucket[0])] = block);

        let [shift, mask] =
            [INSTRUCTION_BYTES.ilog2().into(), size as u64 - 1].map(|bits| self.uniform(types::I32, bits));
        let low = self.ins().ireduce(types::I32, selector);
        let number = self.ins().ushr(low, shift);
        let index = self.ins().band(number, mask);
        let mut call = |block| self.cursor.func.dfg.block_call(block, &[]);
        let table = JumpTableData::new(call(empty), &targets.into_iter().map(call).collect::<Vec<_>>());
        let table = self.cursor.func.create_jump_table(table);
        self.ins().br_table(index, table);
        for (block, bucket) in buckets {
            self.start(block, false);
            self.compare_cases(selector, bucket, default);
        }
        self.start(empty, true);
        self.jump(default);
    }

    fn compare_cases(&mut self, selector: clif::Value, cases: &[(u64, &Edge)], default: &Edge) {
        for (index, &(address, edge)) in cases.iter().enumerate() {
            let address = self.word(address);
            let (target, arguments) = self.edge(edge);
            let next = self.new_block();
            let differs = self.ins().icmp(IntCC::NotEqual, selector, address);
            self.ins().brif(differs, next, &[], target, &arguments);
            self.start(next, index + 1 == cases.len());
        }
        self.jump(default);
    }
}
