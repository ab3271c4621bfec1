//! Changes of control flow for drivers that cannot do without them.

use relume_ir::analysis::{Constructs, Flow};
use relume_ir::limits::MAX_NESTING;
use relume_ir::{
    Block, Builder, Edge, EntityRef, Error, Flags, Function, Merge, Module, Op, Result, Terminator, Type, Value,
    ValueList,
};

use super::descriptors::{as_word, path_of};
use crate::repair::Repairer;

/// The most descriptors of an array that get a case each.
const MAX_CASES: u32 = 4096;
/// How many instructions may pass a descriptor on before it is used.
const MAX_STEPS: u32 = 8;

pub(super) fn break_when_unreachable(module: &mut Module, flow: &mut Flow, repairer: &mut Repairer) -> Result<()> {
    module.edit_each(|module, function| {
        flow.compute(function);
        let constructs = Constructs::of(function, &flow.cfg);
        for &block in flow.cfg.order() {
            let nest = constructs.outside(block);
            if function[block].terminator == Terminator::Unreachable
                && !nest.is_continuing
                && let Some(merge) = nest.enclosing_loop.and_then(|header| function[header].merge.merge_block())
            {
                let parameters = &function[merge].parameters;
                let arguments = parameters.iter().map(|&parameter| module.undef(module.values.ty(parameter))).collect();
                function[block].terminator = Terminator::Jump(Edge { target: merge, arguments });
            }
        }
        repairer.variables.clear();
        repairer.run(module, function, flow)
    })
}

/// Each instruction that uses a descriptor at a computed index becomes a switch, with a copy for each constant index.
pub(super) fn switch_on_indices(module: &mut Module) -> Result<()> {
    module.edit_each(|module, function| {
        let mut next = 0;
        // The new blocks are appended, so this also reaches a second index in them.
        while next < function.blocks.len() {
            rewrite_block(module, function, Block::new(next))?;
            next += 1;
        }
        function.resolve_aliases(&mut module.values);
        let flow = Flow::of(function);
        let constructs = Constructs::of(function, &flow.cfg);
        if flow.cfg.order().iter().any(|&block| constructs.inside(function, block).depth > MAX_NESTING) {
            return Err(Error::limit(format!("the control flow would nest deeper than {MAX_NESTING}")));
        }
        Ok(())
    })
}

fn rewrite_block(module: &mut Module, function: &mut Function, block: Block) -> Result<()> {
    if function[block].insts.iter().all(|&inst| computed_index(module, inst).is_none()) {
        return Ok(());
    }
    let mut builder = Builder::new(module, function, block);
    let old = builder.reopen_block();
    for &inst in &old.insts {
        builder.values.resolve_ids(inst);
        match computed_index(&builder, inst) {
            Some((chain, count)) => switch_around(&mut builder, inst, chain, count)?,
            None => builder.function[builder.block].insts.push(inst),
        }
    }
    builder.close_like(old);
    Ok(())
}

fn is_handle(module: &Module, value: Value) -> bool {
    module.types.holds_handle(module.values.ty(value))
}

/// For an instruction that uses a descriptor: the chain that picks it by a computed index, and how many there are.
fn computed_index(module: &Module, inst: Value) -> Option<(Value, u32)> {
    if is_handle(module, inst) {
        return None;
    }
    module.values.ids(inst).iter().find_map(|&operand| chain_behind(module, operand, MAX_STEPS))
}

fn chain_behind(module: &Module, value: Value, steps: u32) -> Option<(Value, u32)> {
    if !is_handle(module, value) || module.values[value].is_global() {
        return None;
    }
    let ids = module.values.ids(value);
    if module.values.op(value).is_access_chain()
        && let (variable, indices) = path_of(module, value)
        && variable == ids[0]
        && super::bindings::slot_of(module, variable).is_some()
    {
        let (_, array) = module.pointee_of(variable)?;
        let is_computed = module.types.members(array).is_empty() && module.values.bits(*indices.first()?).is_none();
        return if is_computed { Some((value, module.part_count(array)?)) } else { None };
    }
    let steps = steps.checked_sub(1)?;
    ids.iter().find_map(|&operand| chain_behind(module, operand, steps))
}

fn switch_around(builder: &mut Builder, inst: Value, chain: Value, count: u32) -> Result<()> {
    if count > MAX_CASES {
        return Err(Error::limit(format!("a switch over descriptors would have more than {MAX_CASES} cases")));
    }
    let selector = as_word(builder, builder.values.resolve(builder.values.ids(chain)[1]));
    let header = builder.block;
    let merge = builder.add_block();
    let ty = builder.ty(inst);
    let has_result = ty != Type::VOID;
    let mut cases = Vec::new();
    for element in 0..count {
        builder.block = builder.add_block();
        cases.push((element.into(), builder.block.into()));
        let index = builder.u32(element);
        let copy = copy_with_index(builder, inst, chain, index, MAX_STEPS + 1);
        builder.jump(if has_result { Edge::with(merge, &[copy]) } else { merge.into() });
        builder.check_size()?;
    }
    let mut default = Edge::from(merge);
    if has_result {
        default.arguments.push(builder.zero(ty));
        let result = builder.add_parameter(merge, ty);
        builder.values.replace(inst, result);
    }
    builder.block = header;
    builder.function[header].merge = Merge::selection(merge);
    builder.terminate(Terminator::switch(selector, default, cases));
    builder.block = merge;
    Ok(())
}

/// Copies an instruction with the handles that it uses, and gives the chain among them another first index.
fn copy_with_index(builder: &mut Builder, inst: Value, chain: Value, index: Value, steps: u32) -> Value {
    let mut ids: ValueList = builder.values.copy_ids(inst);
    for id in &mut ids {
        *id = builder.values.resolve(*id);
        let is_derived =
            !matches!(builder.values.op(*id), Op::Parameter | Op::Variable) && !builder.values[*id].is_global();
        if is_handle(builder, *id) && is_derived && steps > 0 {
            *id = copy_with_index(builder, *id, chain, index, steps - 1);
        }
    }
    if inst == chain {
        ids[1] = index;
    }
    let mut copy = builder.values[inst];
    if inst == chain {
        copy.flags -= Flags::NON_UNIFORM;
    }
    let literals = builder.values.literals(inst).to_vec();
    builder.append(copy, &ids, &literals)
}
