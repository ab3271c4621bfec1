//! Joins critical sections. HLSL has one around each access to an ordered view, and SPIR-V allows one on every path.
//!
//! The blocks outside all constructs form a chain that each invocation runs once. The section opens in the last of them
//! before the first access, and closes in the first of them behind the last.

use relume_ir::analysis::{Constructs, Flow};
use relume_ir::{Block, Function, Inst, Merge, Module, Op, Result, Terminator, Type};

use crate::inline::unify_returns;
use crate::repair::Repairer;

const BEGIN: Op = Op::BeginInvocationInterlockEXT;
const END: Op = Op::EndInvocationInterlockEXT;

pub(super) fn join_sections(module: &mut Module, flow: &mut Flow, repairer: &mut Repairer) -> Result<()> {
    module.edit_each(|module, function| {
        if !function.insts().any(|inst| matches!(module.values.op(inst), BEGIN | END)) {
            return Ok(());
        }
        unify_returns(module, function, flow, repairer)?;
        flow.compute(function);
        join(module, function, flow);
        Ok(())
    })
}

fn join(module: &mut Module, function: &mut Function, flow: &Flow) {
    let constructs = Constructs::of(function, &flow.cfg);
    let order = flow.cfg.order();
    let runs_once: Vec<bool> = order
        .iter()
        .map(|&block| constructs.outside(block).depth == 0 && !matches!(function[block].merge, Merge::Loop { .. }))
        .collect();
    // Each mention, as the position of its block in the order and its place among the other instructions there.
    let mut mentions = Vec::new();
    for (position, &block) in order.iter().enumerate() {
        for inst in std::mem::take(&mut function[block].insts) {
            if matches!(module.values.op(inst), BEGIN | END) {
                mentions.push((position, function[block].insts.len()));
            } else {
                function[block].insts.push(inst);
            }
        }
    }
    let (Some(&(first, begin_at)), Some(&(last, end_at))) = (mentions.first(), mentions.last()) else { return };
    let mut insert = |function: &mut Function, block: Block, index: usize, op: Op| {
        let inst = module.values.add(Inst::new(op, Type::VOID), &[], &[]);
        function[block].insts.insert(index, inst);
    };
    // The end comes first, so that it does not move the place of the beginning.
    if let Some(after) = (last..order.len()).find(|&position| runs_once[position]) {
        insert(function, order[after], if after == last { end_at } else { 0 }, END);
    }
    let before = (0..=first).rfind(|&position| runs_once[position]).expect("the entry block runs once");
    let block = order[before];
    let behind_code = function[block].insts.len() - usize::from(function[block].terminator == Terminator::Exit);
    insert(function, block, if before == first { begin_at } else { behind_code }, BEGIN);
}
