//! Inlines calls.
//!
//! [`plan`] decides for each function, from the leaves up, whether all its calls are inlined. Then the functions
//! that remain are expanded from the top down, so each instruction of the result is copied once.

pub mod classes;
mod plan;
mod returns;

use relume_ir::analysis::{CallGraph, Cfg, Flow, Table};
use relume_ir::{Attrs, Block, Builder, EntityRef, Function, FunctionId, Module, Op, Result, Terminator, Value};

pub(crate) use returns::unify as unify_returns;

use self::plan::Fate;
use crate::cloner::Cloner;
use crate::debug::CallSite;
use crate::repair::Repairer;

/// A function that is ready to be copied: it returns at most once, outside every construct.
#[derive(Clone)]
struct Template {
    function: Function,
    layout: Vec<Block>,
    runs_in_loop: bool,
}

struct Expander {
    templates: Table<FunctionId, Option<Template>>,
    cloner: Cloner,
}

/// Also removes the functions that nothing calls.
pub fn run(module: &mut Module, is_forced: bool, flow: &mut Flow, repairer: &mut Repairer) -> Result<()> {
    if module.functions.len() == 1 {
        return Ok(());
    }
    let calls = CallGraph::of(module)?;
    let fates = plan::decide(module, &calls, is_forced, &mut flow.cfg);
    let mut expander = Expander { templates: Table::filled(module.functions.len(), None), cloner: Cloner::default() };
    let mut is_kept = Table::filled(module.functions.len(), false);
    for &id in calls.bottom_up() {
        let Fate { is_inlined, runs_in_loop } = fates[id];
        if is_inlined {
            let mut function = std::mem::take(&mut module.functions[id]);
            returns::unify(module, &mut function, flow, repairer)?;
            flow.cfg.compute(&function);
            expander.templates[id] = Some(Template { function, layout: flow.cfg.layout().to_vec(), runs_in_loop });
        } else {
            is_kept[id] = true;
            module.edit(id, |module, function| expander.expand(module, function, &mut flow.cfg))?;
        }
    }
    crate::strip::functions(module, &is_kept);
    Ok(())
}

impl Expander {
    fn template_for(&self, module: &Module, inst: Value) -> Option<FunctionId> {
        module.values.callee(inst).filter(|&callee| self.templates[callee].is_some())
    }

    fn expand(&mut self, module: &mut Module, function: &mut Function, cfg: &mut Cfg) -> Result<()> {
        let old_count = function.blocks.len();
        let mut index = 0;
        // Copied blocks are appended, so this also reaches the calls in them.
        while let Some(data) = function.blocks.get(Block::new(index)) {
            if data.insts.iter().any(|&inst| self.template_for(module, inst).is_some()) {
                self.expand_block(module, function, Block::new(index))?;
            }
            index += 1;
        }
        if function.blocks.len() > old_count {
            // A callee that never returns cuts off what follows the call.
            cfg.compute(function);
            cfg.prune(function);
            function.resolve_aliases(&mut module.values);
            classes::propagate(module, function, cfg);
        }
        Ok(())
    }

    fn expand_block(&mut self, module: &mut Module, function: &mut Function, block: Block) -> Result<()> {
        let mut builder = Builder::new(module, function, block);
        let old = builder.reopen_block();
        for &inst in &old.insts {
            match self.template_for(builder.module, inst) {
                Some(callee) => self.expand_call(&mut builder, inst, callee),
                None => builder.function[builder.block].push(inst),
            }
            builder.check_size()?;
        }
        builder.close_like(old);
        Ok(())
    }

    /// Copies the callee behind the builder's block, and moves the builder behind the copy.
    fn expand_call(&mut self, builder: &mut Builder, call: Value, callee: FunctionId) {
        let Some(Template { function: callee, layout, runs_in_loop }) = &self.templates[callee] else { return };
        let cloner = &mut self.cloner;
        cloner.clear();
        let mut site = CallSite::of(builder.module, call);
        for (&parameter, &argument) in callee.parameters().iter().zip(builder.values.ids(call)) {
            cloner.map_value(parameter, argument);
        }
        for &local in &callee.locals {
            let copy = cloner.copy_value(&mut builder.values, local);
            builder.function.locals.push(copy);
            // An initializer runs on every call.
            if let Some([initializer]) = builder.values.operands_of(copy, Op::Variable) {
                builder.values.rewrite(copy, Op::Variable, &[], &[relume_ir::spirv::StorageClass::Function as u32]);
                builder.store(copy, initializer);
            } else if *runs_in_loop {
                forget_content(builder, copy);
            }
        }
        for &block in layout.iter() {
            cloner.map_block(block, builder.add_block());
        }
        builder.jump(cloner.block(Block::ENTRY));
        builder.block = builder.add_block();
        for &block in layout {
            let mut copy = cloner.copy_block(&mut builder.values, &callee[block]);
            if let Some(site) = &mut site {
                site.adopt(builder.module, &mut copy);
            }
            if let Terminator::Return(result) = copy.terminator {
                if let Some(result) = result {
                    builder.values.replace(call, result);
                }
                copy.terminator = Terminator::Jump(builder.block.into());
            }
            builder.function[cloner.block(block)] = copy;
        }
    }
}

/// A variable starts anew in each call. Unless that is said, what it held would be carried around the caller's loop,
/// in registers that nothing needs. The store only informs `promote`, and is dead code otherwise.
fn forget_content(builder: &mut Builder, variable: Value) {
    let Some((_, ty)) = builder.types.pointee(builder.ty(variable)) else { return };
    let is_plain = builder.values.op(variable) == Op::Variable && builder.values[variable].attrs == Attrs::NONE;
    if is_plain && !builder.types.holds_handle(ty) {
        let nothing = builder.undef(ty);
        builder.store(variable, nothing);
    }
}
