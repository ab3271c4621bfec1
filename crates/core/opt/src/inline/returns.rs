//! Gives a function one return, outside every construct, so that it can be inlined.

use relume_ir::analysis::{Cfg, Constructs, Flow};
use relume_ir::{
    Block, BlockData, Edge, Function, Initial, Merge, Module, Result, Terminator, Type, ValueList, Variables,
};
use rustc_hash::FxHashMap;

use crate::repair::Repairer;
use crate::structurize;

pub(crate) fn unify(
    module: &mut Module,
    function: &mut Function,
    flow: &mut Flow,
    repairer: &mut Repairer,
) -> Result<()> {
    if function.blocks.len() == 1 {
        return Ok(());
    }
    flow.cfg.compute(function);
    let constructs = Constructs::of(function, &flow.cfg);
    let is_return = |block: &Block| matches!(function[*block].terminator, Terminator::Return(_));
    let returns: Vec<Block> = flow.cfg.order().iter().copied().filter(is_return).collect();
    if returns.len() <= 1 && returns.iter().all(|&block| constructs.outside(block).depth == 0) {
        return Ok(());
    }
    if function.blocks.values().all(is_plain) {
        // With nothing but ifs, lanes meet at the same joins however they nest, and the structurizer nests best.
        jump_to_one_exit(module, function, &returns);
        return structurize::run(module, function, flow, repairer);
    }
    let exit = function.add_block();
    let mut router =
        Router { module, function, cfg: &flow.cfg, constructs: &constructs, exit, guards: FxHashMap::default() };
    router.break_to_exit(&returns, &mut repairer.variables);
    wrap_in_scope(module, function, exit);
    repairer.run(module, function, flow)
}

/// Makes each return a jump to one block that returns, and forgets the structure.
fn jump_to_one_exit(module: &mut Module, function: &mut Function, returns: &[Block]) {
    let exit = function.add_block();
    let mut result = None;
    if function.result != Type::VOID {
        result = Some(function.add_parameter(&mut module.values, exit, function.result));
    }
    function[exit].terminator = Terminator::Return(result);
    for &block in returns {
        let returned = function[block].terminator.operand();
        function[block].terminator = Terminator::Jump(Edge::with(exit, returned.as_slice()));
    }
    for block in function.blocks.values_mut() {
        block.merge = Merge::None;
    }
}

fn is_plain(block: &BlockData) -> bool {
    match block.merge {
        Merge::Selection { control, .. } => control.is_empty() && matches!(block.terminator, Terminator::Branch(..)),
        merge => merge == Merge::None,
    }
}

/// Puts a switch without cases around everything but the entry's own instructions.
fn wrap_in_scope(module: &mut Module, function: &mut Function, merge: Block) {
    let entry = &mut function[Block::ENTRY];
    let terminator = std::mem::take(&mut entry.terminator);
    let inner_merge = std::mem::replace(&mut entry.merge, Merge::selection(merge));
    let body = BlockData { terminator, merge: inner_merge, location: entry.location, ..BlockData::default() };
    let body = function.blocks.push(body);
    function[Block::ENTRY].terminator = Terminator::switch(module.u32(0), body.into(), []);
}

/// Leads returns out of their loops and switches. Each of those gets a new merge block, the guard, whose last
/// parameter says whether to keep breaking.
struct Router<'a> {
    module: &'a mut Module,
    function: &'a mut Function,
    cfg: &'a Cfg,
    constructs: &'a Constructs,
    exit: Block,
    guards: FxHashMap<Block, Block>,
}

impl Router<'_> {
    /// Makes each return a break toward the exit. The result travels there in a variable.
    fn break_to_exit(&mut self, returns: &[Block], variables: &mut Variables) {
        variables.clear();
        self.function[self.exit].terminator = Terminator::Return(None);
        if self.function.result != Type::VOID {
            let result = variables.declare(self.function.result, Initial::Transient);
            let at_exit = variables.read(&mut self.module.values, self.exit, result);
            self.function[self.exit].terminator = Terminator::Return(Some(at_exit));
            for &block in returns {
                if let Some(returned) = self.function[block].terminator.operand() {
                    variables.write(block, result, returned);
                }
            }
        }
        self.add_guards(returns);
        for &block in returns {
            let way_out = self.way_out(self.constructs.outside(block).breakable);
            self.function[block].terminator = Terminator::Jump(way_out);
        }
    }

    fn add_guards(&mut self, returns: &[Block]) {
        let mut headers = Vec::new();
        for &block in returns {
            let mut breakable = self.constructs.outside(block).breakable;
            while let Some(header) = breakable.filter(|header| !self.guards.contains_key(header)) {
                self.guards.insert(header, self.function.add_block());
                headers.push(header);
                breakable = self.constructs.outside(header).breakable;
            }
        }
        // An outer guard has its parameters before an inner one breaks to it.
        headers.sort_unstable_by_key(|&header| self.cfg.rank(header));
        for header in headers {
            self.fill_guard(header, self.guards[&header]);
        }
    }

    fn fill_guard(&mut self, header: Block, guard: Block) {
        let Some(old_merge) = self.function[header].merge.merge_block() else { return };
        self.function[header].merge.map_blocks(|block| if block == old_merge { guard } else { block });
        let mut passed = self.function[old_merge].parameters.clone();
        for parameter in passed.iter_mut() {
            *parameter = self.module.values.duplicate(*parameter);
        }
        self.function[guard].parameters = passed.clone();
        let has_returned = self.function.add_parameter(&mut self.module.values, guard, Type::BOOL);
        for predecessor in
            self.cfg.predecessors(old_merge).iter().filter(|edge| !self.cfg.is_retreating(edge.block, old_merge))
        {
            let edge = predecessor.edge_mut(self.function);
            edge.target = guard;
            edge.arguments.push(self.module.bool(false));
        }
        let way_out = self.way_out(self.constructs.outside(header).breakable);
        self.function[guard].terminator = if self.cfg.is_reachable(old_merge) {
            Terminator::Branch(has_returned, [way_out, Edge::with(old_merge, &passed)])
        } else {
            Terminator::Jump(way_out)
        };
    }

    /// The edge by which a lane that has returned leaves a loop or switch, or else the function.
    fn way_out(&mut self, breakable: Option<Block>) -> Edge {
        let Some(header) = breakable else { return self.exit.into() };
        let guard = self.guards[&header];
        let parameters = &self.function[guard].parameters;
        let passed = &parameters[..parameters.len() - 1];
        let mut arguments: ValueList =
            passed.iter().map(|&parameter| self.module.undef(self.module.values.ty(parameter))).collect();
        arguments.push(self.module.bool(true));
        Edge { target: guard, arguments }
    }
}
