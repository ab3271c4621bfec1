//! Turns any control-flow graph into structured control flow, without duplicating a block.
//!
//! The nesting follows Ramsey, "Beyond Relooper" (ICFP 2022). What that cannot express uses selectors, as in Bahmann
//! et al., "Perfect Reconstructability of Control Flow from Demand Dependence Graphs" (TACO 2015).
//!
//! 1. Block parameters become SSA variables, so that edges can be rerouted freely.
//! 2. [`reduce`] gives each cycle one entry, [`hints`] widens loops as the guest asks, and each loop gets one latch.
//! 3. [`place`] hangs each block in a tree, and [`scopes`] finds the edges that need a scope to break out of.
//! 4. [`nest`] builds the constructs, with guards behind those that an exit crosses.
//! 5. [`Repairer`] puts the parameters back and restores dominance.
//!
//! The result has spare blocks, which the `flow` pass removes. Lanes reconverge at every join, at each latch, and
//! after each loop, which is as small as its cycle and its hint allow.

mod frames;
mod hints;
mod nest;
mod place;
mod reduce;
mod scopes;

use relume_ir::analysis::{Cfg, Constructs, Flow, Loops, Table};
use relume_ir::limits::MAX_NESTING;
use relume_ir::{Block, BlockData, Error, Form, Function, Initial, Module, Op, Result, Terminator, Variables};

use crate::repair::Repairer;

pub fn run(module: &mut Module, function: &mut Function, flow: &mut Flow, repairer: &mut Repairer) -> Result<()> {
    function.form = Form::Structured;
    function.resolve_aliases(&mut module.values);
    straighten(function);
    detach_branch_from_entry(function);
    flow.compute(function);
    flow.cfg.prune(function);
    if flow.cfg.order().len() > 1 {
        repairer.variables.clear();
        demote_parameters(module, function, &flow.cfg, &mut repairer.variables);
        let (loops, latches) = normalize_loops(module, function, flow, &mut repairer.variables)?;
        let tree = place::Tree::new(module, function, flow, &loops, latches);
        let scopes = scopes::Scopes::new(function, &flow.cfg, &tree)?;
        nest::build(module, function, &flow.cfg, &tree, &scopes)?;
        repairer.run(module, function, flow)?;
        let constructs = Constructs::of(function, &flow.cfg);
        check_depth(flow.cfg.order().iter().map(|&block| constructs.inside(function, block).depth).max().unwrap_or(0))?;
    } else {
        function[Block::ENTRY].merge = relume_ir::Merge::None;
    }
    unpin(module, function);
    Ok(())
}

fn check_depth(depth: u32) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(Error::limit(format!("the control flow would nest deeper than {MAX_NESTING}")));
    }
    Ok(())
}

/// Turns a branch whose edges all agree into a jump.
fn straighten(function: &mut Function) {
    for block in function.blocks.values_mut() {
        if let [first, rest @ ..] = block.terminator.edges()
            && rest.iter().all(|edge| edge.target == first.target)
        {
            block.terminator = Terminator::Jump(first.clone());
        }
    }
}

/// Constructs open before the block that they wrap, and nothing can come before the entry.
fn detach_branch_from_entry(function: &mut Function) {
    if function[Block::ENTRY].terminator.edges().len() > 1 {
        let terminator = std::mem::take(&mut function[Block::ENTRY].terminator);
        let location = function[Block::ENTRY].location;
        let branch = function.blocks.push(BlockData { terminator, location, ..BlockData::default() });
        function[Block::ENTRY].terminator = Terminator::Jump(branch.into());
    }
}

fn demote_parameters(module: &mut Module, function: &mut Function, cfg: &Cfg, variables: &mut Variables) {
    for &block in &cfg.order()[1..] {
        for (index, parameter) in std::mem::take(&mut function[block].parameters).into_iter().enumerate() {
            let variable =
                variables.declare_like(&module.values, parameter, module.values.ty(parameter), Initial::Transient);
            let on_entry = variables.read(&mut module.values, block, variable);
            module.values.replace(parameter, on_entry);
            for predecessor in cfg.predecessors(block) {
                variables.write(predecessor.block, variable, predecessor.edge(function).arguments[index]);
            }
        }
        for predecessor in cfg.predecessors(block).iter() {
            predecessor.edge_mut(function).arguments.clear();
        }
    }
}

/// Makes every cycle a natural loop with one fresh latch. Gives the loops, and the latch of each header.
fn normalize_loops(
    module: &mut Module,
    function: &mut Function,
    flow: &mut Flow,
    variables: &mut Variables,
) -> Result<(Loops, Table<Block, Option<Block>>)> {
    let mut loops = Loops::of(flow);
    if !loops.is_reducible() {
        reduce::run(module, function, &flow.cfg, variables)?;
        flow.compute(function);
        loops = Loops::of(flow);
    }
    check_depth(flow.cfg.order().iter().map(|&block| loops.depth(block)).max().unwrap_or(0))?;
    let has_widened_loops = hints::apply(module, function, flow, &loops);
    if has_widened_loops {
        flow.compute(function);
    }
    let cfg = &flow.cfg;
    let old_count = function.blocks.len();
    let mut latches = Table::filled(old_count, None);
    for &header in cfg.order().iter().filter(|&&block| cfg.is_loop_header(block)) {
        let latch = function.add_jump_block(header);
        latches[header] = Some(latch);
        for back_edge in cfg.predecessors(header).iter().filter(|edge| cfg.is_retreating(edge.block, header)) {
            back_edge.edge_mut(function).target = latch;
        }
    }
    if function.blocks.len() > old_count {
        latches.grow(function.blocks.len(), None);
        flow.compute(function);
        loops = Loops::of(flow);
    }
    Ok((loops, latches))
}

/// Lets folding see the conditions that held the loops in shape.
fn unpin(module: &mut Module, function: &mut Function) {
    let pinned: Vec<_> = function.insts().filter(|&inst| module.values.op(inst) == Op::Pinned).collect();
    if !pinned.is_empty() {
        for inst in pinned {
            module.values.replace(inst, module.values.ids(inst)[0]);
        }
        function.resolve_aliases(&mut module.values);
    }
}
