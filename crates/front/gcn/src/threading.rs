//! Jump threading: an edge whose way through the next branches is already decided goes straight to where it ends up.
//!
//! A wave cannot jump for some lanes only. So a compiler turns an `else` into a second `if`, and a `break` into a flag
//! that the end of the loop tests. Lanes on their own need neither, and each such detour also makes the registers of one
//! path seem to be live on the other. This gives back the source's edges.
//!
//! It passes only blocks that compute next to nothing, so no access, barrier or derivative moves. Their few instructions
//! are copied to the new edge.

use relume_ir::analysis::{Flow, Table};
use relume_ir::{
    Block, Builder, Edge, Function, Initial, Module, Op, Result, Terminator, Type, Value, ValueList, Values, Variable,
    Variables,
};
use relume_lift::conditions;
use smallvec::SmallVec;

/// The most blocks that one edge skips, and the most instructions that are copied for it.
const MAX_BLOCKS: usize = 8;
const MAX_COPIES: usize = 12;
/// The most edges of a shader that are redirected. Where each path overlaps the next, as in a row of ifs on one
/// condition, no block joins them all, and joining the copies costs the square of their number.
const MAX_THREADS: usize = 512;
/// The most parameters of a block that is skipped.
const MAX_PARAMETERS: usize = 64;
/// How many enclosing blocks are asked for their conditions, and how deeply a condition is taken apart.
const MAX_GUARDS: usize = 12;
const MAX_DEPTH: u32 = 4;

/// An edge, and the edges that are sure to follow it.
struct Thread {
    from: Block,
    edge: usize,
    /// The first is the edge itself. Each other leaves the target of the one before.
    path: SmallVec<[Edge; 3]>,
}

/// What is known of booleans on one path.
struct Facts<'a> {
    values: &'a Values,
    truths: SmallVec<[(Value, bool); 16]>,
}

pub fn run(module: &mut Module, function: &mut Function, flow: &mut Flow) -> Result<()> {
    let branches = function.blocks.values().filter(|block| matches!(block.terminator, Terminator::Branch(..)));
    if branches.count() < 2 {
        return Ok(());
    }
    function.resolve_aliases(&mut module.values);
    flow.compute(function);
    let mut threads = Vec::new();
    for &from in flow.cfg.order() {
        let edges = 0..function[from].terminator.edges().len();
        threads.extend(edges.filter_map(|edge| Thread::find(&module.values, function, flow, from, edge)));
    }
    threads.truncate(MAX_THREADS);
    if threads.is_empty() {
        return Ok(());
    }
    let mut copies = Vec::new();
    for thread in &threads {
        thread.build(module, function, &mut copies);
    }
    join_copies(module, function, flow, &copies)
}

/// Whether an edge may go past a block.
fn is_passable(values: &Values, function: &Function, flow: &Flow, block: Block) -> bool {
    let data = &function[block];
    let is_small = data.insts.len() <= MAX_COPIES && data.parameters.len() <= MAX_PARAMETERS;
    let is_cheap = |&inst: &Value| {
        let op = values.op(inst);
        op.effects().speculatable && (values.ty(inst) == Type::BOOL || matches!(op, Op::Select | Op::Bitcast))
    };
    is_small && !flow.cfg.is_loop_header(block) && data.insts.iter().all(is_cheap)
}

impl Thread {
    fn find(values: &Values, function: &Function, flow: &Flow, from: Block, edge: usize) -> Option<Self> {
        let first = &function[from].terminator.edges()[edge];
        if flow.cfg.predecessors(first.target).len() < 2 || !is_passable(values, function, flow, first.target) {
            return None;
        }
        let mut facts = Facts::on_edge(values, function, flow, from, edge);
        let mut path = SmallVec::<[Edge; 3]>::from_elem(first.clone(), 1);
        // The path is worth taking only as far as its last branch.
        let mut length = 0;
        let mut copies = 0;
        while let Some(last) = path.last() {
            let block = &function[last.target];
            copies += block.insts.len();
            if path.len() > MAX_BLOCKS || copies > MAX_COPIES || !is_passable(values, function, flow, last.target) {
                break;
            }
            facts.pass(&last.arguments, &block.parameters);
            match &block.terminator {
                Terminator::Jump(next) => path.push(next.clone()),
                Terminator::Branch(condition, edges) => {
                    let Some(truth) = facts.truth(*condition, MAX_DEPTH) else { break };
                    path.push(edges[usize::from(!truth)].clone());
                    length = path.len();
                }
                _ => break,
            }
        }
        path.truncate(length);
        if path.is_empty() { None } else { Some(Self { from, edge, path }) }
    }

    /// Leads the edge through a new block, which does what the skipped ones did.
    fn build(&self, module: &mut Module, function: &mut Function, copies: &mut Vec<Copied>) {
        let block = function.add_block();
        let mut builder = Builder::new(module, function, block);
        let own = copies.len();
        let renamed = |copies: &[Copied], values: &[Value]| -> ValueList {
            let copy_of = |value| copies[own..].iter().find(|it| it.original == value).map_or(value, |it| it.copy);
            values.iter().copied().map(copy_of).collect()
        };
        let [passed @ .., last] = &self.path[..] else { return };
        for edge in passed {
            let home = edge.target;
            let arguments = renamed(copies, &edge.arguments);
            let parameters = builder.function[home].parameters.iter().copied();
            copies.extend(parameters.zip(arguments).map(|(original, copy)| Copied { original, home, copy, block }));
            for original in builder.function[home].insts.clone() {
                let operands = renamed(copies, builder.values.ids(original));
                let literals = builder.values.literals(original).to_vec();
                let copy = builder.append(builder.values[original], &operands, &literals);
                copies.push(Copied { original, home, copy, block });
            }
        }
        builder.jump(Edge::with(last.target, &renamed(copies, &last.arguments)));
        function[self.from].terminator.edges_mut()[self.edge] = block.into();
    }
}

/// A value of a skipped block, and what stands for it in a new one.
struct Copied {
    original: Value,
    home: Block,
    copy: Value,
    block: Block,
}

/// Each use of a value that has copies now takes the one that was computed last.
fn join_copies(module: &mut Module, function: &mut Function, flow: &mut Flow, copies: &[Copied]) -> Result<()> {
    let mut variables = Variables::default();
    let mut carriers = Table::<Value, Option<(Variable, Block)>>::filled(module.values.count(), None);
    for &Copied { original, home, .. } in copies {
        if carriers[original].is_none() {
            carriers[original] = Some((variables.declare(module.values.ty(original), Initial::Undefined), home));
        }
    }
    flow.compute(function);
    // All reads come before the writes, so they see what the start of their block does.
    let mut carried = |values: &mut Values, block: Block, value: Value| match carriers.get(value) {
        Some(&Some((variable, home))) if home != block => variables.read(values, block, variable),
        _ => value,
    };
    for &block in flow.cfg.order() {
        for &inst in &function[block].insts {
            for slot in 0..module.values.ids(inst).len() {
                let operand = module.values.ids(inst)[slot];
                module.values.ids_mut(inst)[slot] = carried(&mut module.values, block, operand);
            }
        }
        function[block].terminator.map_uses(|value| carried(&mut module.values, block, value));
    }
    let reached = copies.iter().filter(|copied| flow.cfg.is_reachable(copied.block));
    let written: Vec<_> = reached.map(|it| (it, carried(&mut module.values, it.block, it.copy))).collect();
    for &Copied { original, home, .. } in copies.iter().filter(|copied| flow.cfg.is_reachable(copied.home)) {
        if let Some((variable, _)) = carriers[original] {
            variables.write(home, variable, original);
        }
    }
    for (copied, value) in written {
        if let Some((variable, _)) = carriers[copied.original] {
            variables.write(copied.block, variable, value);
        }
    }
    variables.finish(module, function)
}

impl<'a> Facts<'a> {
    /// The conditions of an edge and of the branches around it.
    fn on_edge(values: &'a Values, function: &Function, flow: &Flow, from: Block, edge: usize) -> Self {
        let mut facts = Self { values, truths: SmallVec::new() };
        let own = conditions::on_edge(function, from, edge);
        for (condition, truth) in own.into_iter().chain(conditions::around(function, flow, from, MAX_GUARDS)) {
            facts.learn(condition, truth, MAX_DEPTH);
        }
        facts
    }

    fn learn(&mut self, condition: Value, truth: bool, depth: u32) {
        self.truths.push((condition, truth));
        match (self.values.op(condition), truth, self.values.ids(condition)) {
            _ if depth == 0 => {}
            (Op::LogicalNot, _, &[opposite]) => self.learn(opposite, !truth, depth - 1),
            (Op::LogicalAnd, true, parts) | (Op::LogicalOr, false, parts) => {
                for &part in parts {
                    self.learn(part, truth, depth - 1);
                }
            }
            _ => {}
        }
    }

    /// Takes an edge into a block. That is no header, so nothing was known of its values before.
    fn pass(&mut self, arguments: &[Value], parameters: &[Value]) {
        for (&argument, &parameter) in arguments.iter().zip(parameters) {
            if self.values.ty(parameter) == Type::BOOL
                && let Some(truth) = self.truth(argument, MAX_DEPTH)
            {
                self.truths.push((parameter, truth));
            }
        }
    }

    fn truth(&self, condition: Value, depth: u32) -> Option<bool> {
        if let Some(bits) = self.values.bits(condition) {
            return Some(bits == 1);
        } else if let Some(&(_, truth)) = self.truths.iter().find(|&&(known, _)| known == condition) {
            return Some(truth);
        }
        let depth = depth.checked_sub(1)?;
        let operands = self.values.ids(condition);
        let part = |slot: usize| self.truth(operands[slot], depth);
        match self.values.op(condition) {
            Op::LogicalNot => Some(!part(0)?),
            Op::LogicalNotEqual => Some(part(0)? != part(1)?),
            Op::Select => part(if part(0)? { 1 } else { 2 }),
            op @ (Op::LogicalAnd | Op::LogicalOr) => conditions::join(op, [part(0), part(1)]),
            _ => self.truth_of_opposite(condition),
        }
    }

    /// Simplifying has made a comparison of each negated one.
    fn truth_of_opposite(&self, comparison: Value) -> Option<bool> {
        use Op::*;
        const OPPOSITES: [[Op; 2]; 5] = [
            [IEqual, INotEqual],
            [ULessThan, UGreaterThanEqual],
            [UGreaterThan, ULessThanEqual],
            [SLessThan, SGreaterThanEqual],
            [SGreaterThan, SLessThanEqual],
        ];
        let op = self.values.op(comparison);
        let pair = OPPOSITES.iter().find(|pair| pair.contains(&op))?;
        let opposite = if pair[0] == op { pair[1] } else { pair[0] };
        let is_opposite =
            |known: Value| self.values.op(known) == opposite && self.values.ids(known) == self.values.ids(comparison);
        self.truths.iter().find(|&&(known, _)| is_opposite(known)).map(|&(_, truth)| !truth)
    }
}
