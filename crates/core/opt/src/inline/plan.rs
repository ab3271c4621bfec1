//! Decides which functions are inlined.

use relume_ir::analysis::{CallGraph, Cfg, Constructs, Table};
use relume_ir::limits::MAX_NESTING;
use relume_ir::spirv::FunctionControl;
use relume_ir::{FunctionId, Module, Op, Terminator};

/// A function of this size costs no more than the call and its arguments.
const TINY: u64 = 8;
/// Inlining may add this many instructions, plus a multiple of the module's size. Beyond that calls stay calls.
const FREE_GROWTH: u64 = 4096;
const GROWTH_FACTOR: u64 = 4;

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    /// The number of instructions and blocks, at first its own and then with what is inlined into it.
    size: u64,
    /// How deeply constructs nest, at first in its own code and then with what is inlined into it.
    depth: u32,
    /// How deeply constructs nest around the deepest call of it.
    call_depth: u32,
    calls: u64,
    /// Whether a path through it ends without returning.
    stops: bool,
    /// Whether it runs in a continue construct, which such a path must not leave.
    runs_continuing: bool,
    runs_in_loop: bool,
    /// Whether something other than a call names it.
    is_named: bool,
}

/// What becomes of a function.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fate {
    /// Whether every call of it is to be inlined.
    pub is_inlined: bool,
    /// Whether a call of it, or of a caller, stands in a loop.
    pub runs_in_loop: bool,
}

pub(super) fn decide(module: &Module, graph: &CallGraph, is_forced: bool, cfg: &mut Cfg) -> Table<FunctionId, Fate> {
    let mut facts = gather(module, graph, cfg);
    let mut budget = FREE_GROWTH + GROWTH_FACTOR * graph.bottom_up().iter().map(|&id| facts[id].size).sum::<u64>();
    let mut fates = Table::filled(module.functions.len(), Fate::default());
    for &id in graph.bottom_up() {
        for &callee in graph.callees(id).iter().filter(|&&callee| fates[callee].is_inlined) {
            let Facts { size, depth, call_depth, .. } = facts[callee];
            facts[id].size = facts[id].size.saturating_add(size);
            facts[id].depth = facts[id].depth.max(call_depth + depth);
        }
        // Early returns may add a scope.
        facts[id].depth += 1;
        let Facts { size, depth, call_depth, calls, stops, runs_continuing, runs_in_loop, is_named } = facts[id];
        let would_stop_continuing = stops && runs_continuing;
        let is_possible = !is_named && !would_stop_continuing && call_depth + depth < MAX_NESTING / 2;
        let is_refused =
            module.functions[id].control.is_some_and(|control| control.contains(FunctionControl::DONT_INLINE));
        let growth = if size <= TINY { 0 } else { size.saturating_mul(calls.saturating_sub(1)) };
        let is_inlined = is_possible && (is_forced || (!is_refused && growth <= budget));
        if is_inlined {
            budget = budget.saturating_sub(growth);
        }
        fates[id] = Fate { is_inlined, runs_in_loop };
    }
    fates
}

fn gather(module: &Module, graph: &CallGraph, cfg: &mut Cfg) -> Table<FunctionId, Facts> {
    let mut facts = Table::filled(module.functions.len(), Facts::default());
    let mut constructs = Constructs::default();
    for &id in graph.bottom_up().iter().rev() {
        let function = &module.functions[id];
        cfg.compute(function);
        constructs.compute(function, cfg);
        for &block in cfg.order() {
            let data = &function[block];
            let nest = constructs.inside(function, block);
            let own = &mut facts[id];
            own.size += 1 + module.code_size(data) as u64;
            own.depth = own.depth.max(nest.depth);
            own.stops |= matches!(data.terminator, Terminator::Exit | Terminator::Unreachable);
            let runs_continuing = own.runs_continuing || nest.under_continue;
            let runs_in_loop = own.runs_in_loop || nest.enclosing_loop.is_some();
            let calls = data.insts.iter().filter(|&&inst| module.values.op(inst) == Op::FunctionCall);
            for callee in calls.filter_map(|&call| module.values.callee(call)) {
                facts[callee].calls += 1;
                facts[callee].call_depth = facts[callee].call_depth.max(nest.depth);
                facts[callee].runs_continuing |= runs_continuing;
                facts[callee].runs_in_loop |= runs_in_loop;
            }
        }
    }
    let mut mentions = Table::filled(module.functions.len(), 0);
    let callees = graph.bottom_up().iter().flat_map(|&id| graph.callees(id)).copied();
    for id in callees.chain(CallGraph::roots(module)) {
        mentions[id] += 1;
    }
    for &id in graph.bottom_up().iter() {
        facts[id].is_named = mentions[id] > facts[id].calls;
    }
    facts
}
