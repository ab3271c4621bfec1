//! Folds branches on constants, and dissolves the constructs that are left with nothing to do.

use relume_ir::analysis::{Cfg, Constructs, Predecessor};
use relume_ir::{Block, Edge, Form, Function, Merge, Module, Terminator};

/// Tells whether it folded any. What becomes unreachable is left for the caller to prune.
pub(super) fn fold(module: &mut Module, function: &mut Function, cfg: &Cfg, constructs: &Constructs) -> bool {
    let mut changed = false;
    for &block in cfg.order() {
        let Some(taken) = taken_edge(module, &function[block].terminator) else { continue };
        let terminator = match (&function[block].terminator, function[block].merge) {
            _ if function.form == Form::Free => Terminator::Jump(taken),
            (Terminator::Switch(switch), _) if switch.cases.is_empty() => continue,
            // Breaks may still need the construct.
            (Terminator::Switch(_), _) => Terminator::switch(module.u32(0), taken, []),
            (_, Merge::Selection { .. }) if has_early_exit(function, cfg, constructs, block) => continue,
            (_, Merge::Selection { .. }) => {
                function[block].merge = Merge::None;
                Terminator::Jump(taken)
            }
            (branch, _) => {
                let is_lost_back_edge =
                    |edge: &&Edge| edge.target != taken.target && cfg.is_retreating(block, edge.target);
                if let Some(&Edge { target: header, .. }) = branch.edges().iter().find(is_lost_back_edge) {
                    let has_ended = end_looping(function, cfg, constructs, header);
                    if !has_ended {
                        continue;
                    }
                }
                Terminator::Jump(taken)
            }
        };
        function[block].terminator = terminator;
        changed = true;
    }
    changed
}

/// The edge that a conditional terminator is known to take.
fn taken_edge(module: &Module, terminator: &Terminator) -> Option<Edge> {
    let operand = terminator.operand()?;
    let taken = match (terminator, module.values.bits(operand)) {
        (Terminator::Branch(_, edges), Some(bits)) => &edges[usize::from(bits == 0)],
        (Terminator::Switch(switch), Some(bits)) => switch.edge_for(bits),
        _ => {
            let (first, rest) = terminator.edges().split_first()?;
            if rest.iter().any(|edge| edge.target != first.target) {
                return None;
            }
            first
        }
    };
    Some(taken.clone())
}

/// Whether an edge comes from directly inside a construct, and not from one nested in it.
fn is_direct(function: &Function, constructs: &Constructs, header: Block, edge: &Predecessor) -> bool {
    edge.block == header
        || (constructs.outside(edge.block).construct == Some(header) && function[edge.block].merge == Merge::None)
}

/// Whether an edge is the plain end of an arm.
fn ends_arm(function: &Function, constructs: &Constructs, header: Block, edge: &Predecessor) -> bool {
    is_direct(function, constructs, header, edge) && function[edge.block].terminator.edges().len() == 1
}

fn breaks<'a>(function: &Function, cfg: &'a Cfg, header: Block) -> impl Iterator<Item = &'a Predecessor> + use<'a> {
    let merge = function[header].merge.merge_block();
    merge
        .into_iter()
        .flat_map(move |merge| cfg.predecessors(merge).iter().filter(move |edge| !cfg.is_retreating(edge.block, merge)))
}

/// Whether something inside an `if` skips to its end, which needs the construct.
pub(super) fn has_early_exit(function: &Function, cfg: &Cfg, constructs: &Constructs, header: Block) -> bool {
    breaks(function, cfg, header).any(|edge| edge.block != header && !ends_arm(function, constructs, header, edge))
}

/// Makes the continue construct of `do { } while (false)` part of the body, unless a `continue` needs it.
fn end_looping(function: &mut Function, cfg: &Cfg, constructs: &Constructs, header: Block) -> bool {
    let Merge::Loop { merge, continue_target, .. } = function[header].merge else { return false };
    let only_falls_in = match cfg.predecessors(continue_target) {
        _ if continue_target == header => true,
        [only] => {
            let mut targets = function[only.block].terminator.edges().iter().map(|edge| edge.target);
            is_direct(function, constructs, header, only)
                && targets.all(|target| target == merge || target == continue_target)
        }
        _ => false,
    };
    if only_falls_in {
        function[header].merge = Merge::plain_loop(merge, function.add_block());
    }
    only_falls_in
}

/// Simplifies each construct that runs once and only serves its breaks. Tells whether there was one.
pub(super) fn dissolve(module: &mut Module, function: &mut Function, cfg: &Cfg, constructs: &Constructs) -> bool {
    let mut changed = false;
    for &header in cfg.order() {
        let (merge, is_loop) = match (function[header].merge, &function[header].terminator) {
            (Merge::Loop { merge, continue_target, .. }, _) if !cfg.is_reachable(continue_target) => (merge, true),
            (Merge::Selection { merge, .. }, Terminator::Switch(switch)) if switch.cases.is_empty() => (merge, false),
            _ => continue,
        };
        let exits: smallvec::SmallVec<[_; 4]> = breaks(function, cfg, header).collect();
        let is_last = |edge| ends_arm(function, constructs, header, edge);
        let is_test = |edge: &Predecessor| {
            is_direct(function, constructs, header, edge) && function[edge.block].terminator.edges().len() == 2
        };
        let as_selection = match exits[..] {
            [] => None,
            [last] if is_last(last) => None,
            // One conditional break is an `if` around the rest.
            [test, last] if is_test(test) && is_last(last) => Some(test.block),
            _ => {
                // A switch is the cheaper scope, but it cannot be left from another switch.
                let is_near = |edge: &&Predecessor| constructs.inside(function, edge.block).breakable == Some(header);
                if is_loop
                    && exits.iter().all(is_near)
                    && let Terminator::Jump(body) = &function[header].terminator
                {
                    function[header].terminator = Terminator::switch(module.u32(0), body.clone(), []);
                    function[header].merge = Merge::selection(merge);
                    changed = true;
                }
                continue;
            }
        };
        function[header].merge = Merge::None;
        if let [only] = function[header].terminator.edges() {
            function[header].terminator = Terminator::Jump(only.clone());
        }
        if let Some(test) = as_selection {
            function[test].merge = Merge::selection(merge);
        }
        changed = true;
    }
    changed
}
