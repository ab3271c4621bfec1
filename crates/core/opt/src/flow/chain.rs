//! `if (a) { if (b) break; }` becomes `if (a && b) break;`, where computing `b` is short and harmless.
//!
//! The break then stands directly in its construct. If that runs only once, it can become an `if`.

use relume_ir::{Block, Builder, Edge, Merge, Op, Terminator, Value, ValueList};

use super::Graph;
use super::flatten::{BUDGET, select, speculation_cost};

/// The two branches, each with the index of its edge toward the exit.
struct Chain {
    merge: Block,
    outer_side: usize,
    inner_side: usize,
}

impl Graph<'_> {
    /// Tells whether the block headed such an `if`.
    pub(super) fn chain_conditions(&mut self, header: Block) -> bool {
        let Some(Chain { merge, outer_side, inner_side }) = self.find_chain(header) else { return false };
        let Terminator::Branch(outer, outer_edges) = self.function[header].terminator.clone() else { return false };
        let arm = self.take_target(&outer_edges[outer_side]);
        self.hoist(header, arm.insts);
        let Terminator::Branch(inner, inner_edges) = arm.terminator else { return false };
        let skipping = self.hoist_arm(header, outer_edges[1 - outer_side].clone(), merge);
        let staying = self.hoist_arm(header, inner_edges[1 - inner_side].clone(), merge);

        let mut builder = Builder::new(self.module, self.function, header);
        builder.location = arm.location;
        let enters = taken(&mut builder, outer, outer_side);
        let leaves = taken(&mut builder, inner, inner_side);
        let arguments: ValueList =
            staying.iter().zip(&skipping).map(|(&a, &b)| select(&mut builder, enters, a, b)).collect();
        let both = builder.binary(Op::LogicalAnd, enters, leaves);
        builder.branch(both, inner_edges[inner_side].clone(), Edge::with(merge, &arguments));
        self.function[header].merge = Merge::None;
        self.nodes[merge].incoming = 1;
        self.nodes[merge].owner = None;
        true
    }

    fn find_chain(&self, header: Block) -> Option<Chain> {
        let data = &self.function[header];
        let (Merge::Selection { merge, control }, Terminator::Branch(_, outer_edges)) = (data.merge, &data.terminator)
        else {
            return None;
        };
        if !control.is_empty() || self.nodes[merge].incoming != 2 || self.cfg.is_loop_header(merge) {
            return None;
        }
        let arms = |edges: &[Edge; 2]| (0..2).find(|side| self.follow_arm(&edges[1 - side], merge).is_some());
        let outer_side = arms(outer_edges)?;
        let arm = outer_edges[outer_side].target;
        let (Merge::None, Terminator::Branch(_, inner_edges)) =
            (self.function[arm].merge, &self.function[arm].terminator)
        else {
            return None;
        };
        let inner_side = arms(inner_edges)?;
        let exit = inner_edges[inner_side].target;
        if !self.is_plain(arm) || exit == merge || self.nodes[exit].owner.is_none() || self.cfg.is_retreating(arm, exit)
        {
            return None;
        }

        let (skipping, skipping_cost) = self.follow_arm(&outer_edges[1 - outer_side], merge)?;
        let (staying, staying_cost) = self.follow_arm(&inner_edges[1 - inner_side], merge)?;
        let test_costs = self.function[arm].insts.iter().map(|&inst| speculation_cost(self.module, inst));
        let test_cost = test_costs.sum::<Option<u32>>()?;
        let cost = skipping_cost + staying_cost + test_cost + self.cost_of_selects(skipping, staying)?;
        if cost <= BUDGET { Some(Chain { merge, outer_side, inner_side }) } else { None }
    }
}

/// Whether a branch takes one of its sides.
fn taken(builder: &mut Builder, condition: Value, side: usize) -> Value {
    let condition = builder.values.resolve(condition);
    if side == 0 { condition } else { builder.unary(Op::LogicalNot, condition) }
}
