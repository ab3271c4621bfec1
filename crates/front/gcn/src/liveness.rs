//! Which values matter. Lifting computes much that nothing reads, such as the words of every mask.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, BlockData, Function, Op, Value, ValueList, Values};

/// The values that an effect or a branch depends on. `needs` may name what a value needs instead of its operands.
pub fn live_values(
    values: &Values,
    function: &Function,
    cfg: &Cfg,
    needs: impl Fn(Value) -> Option<ValueList>,
) -> Table<Value, bool> {
    if let [only] = *cfg.order()
        && function[only].terminator.edges().is_empty()
    {
        return live_in_block(values, &function[only], needs);
    }
    let mut slots = Table::filled(values.count(), (Block::ENTRY, 0u32));
    let mut pending = Vec::new();
    for &block in cfg.order() {
        let data = &function[block];
        for (slot, &parameter) in (0..).zip(&data.parameters) {
            slots[parameter] = (block, slot);
        }
        pending.extend(data.insts.iter().filter(|&&inst| values.op(inst).effects().is_observable()));
        pending.extend(data.terminator.operand());
    }
    let mut is_live = Table::filled(values.count(), false);
    while let Some(value) = pending.pop() {
        let value = values.resolve(value);
        if is_live[value] {
            continue;
        }
        is_live[value] = true;
        if values.op(value) == Op::Parameter {
            let (block, slot) = slots[value];
            pending.extend(cfg.predecessors(block).iter().map(|from| from.edge(function).arguments[slot as usize]));
        } else if let Some(needed) = needs(value) {
            pending.extend(needed);
        } else {
            pending.extend(values.ids(value).iter().filter(|&&id| !is_live[id]));
        }
    }
    is_live
}

/// In straight code, one walk from the end finds them all.
fn live_in_block(values: &Values, block: &BlockData, needs: impl Fn(Value) -> Option<ValueList>) -> Table<Value, bool> {
    let mut is_live = Table::filled(values.count(), false);
    for &inst in block.insts.iter().rev() {
        if !is_live[inst] && !values.op(inst).effects().is_observable() {
            continue;
        }
        is_live[inst] = true;
        let needed = needs(inst);
        for &operand in needed.as_deref().unwrap_or(values.ids(inst)) {
            is_live[values.resolve(operand)] = true;
        }
    }
    is_live
}

/// Removes the instructions and parameters that are not live.
pub fn remove_dead(function: &mut Function, is_live: &Table<Value, bool>) {
    for block in function.blocks.values_mut() {
        block.insts.retain(|&inst| is_live[inst]);
    }
    function.retain_parameters(|parameter| is_live[parameter]);
}
