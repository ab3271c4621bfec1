//! Which values may differ between the lanes of a wave that run a block together.
//!
//! After Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible Control Flow Graphs"
//! (2021). A value diverges through its operands, as a parameter where the arms of a divergent branch meet, or when
//! it is read after a loop that lanes leave in different trips. For pixels the wave is one quad, the smallest that
//! the hardware makes.

use std::collections::BTreeMap;

use relume_ir::analysis::{Predecessor, Table};
use relume_ir::spirv::BuiltIn;
use relume_ir::{Block, Op, PrivateOp, Terminator, Type, Value};

use super::{Claims, Subject};
use crate::api::Stage;
use crate::decode::Encoding;
use crate::masks::{Equalities, Use};
use crate::private::{ADDS_LANE, Private, slot};

/// How many operations are looked through to find a value uniform in the active lanes.
const MAX_MASKED_DEPTH: u32 = 5;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Facts {
    is_divergent: bool,
    /// The innermost loop in whose trips the value may differ.
    varies_in: Option<Block>,
}

#[derive(Clone, Copy, Default)]
struct BlockFacts {
    has_claims: bool,
    has_divergent_branch: bool,
    /// Whether lanes may arrive over different edges.
    is_join: bool,
    /// For a loop header, whether lanes may leave in different trips.
    has_divergent_exit: bool,
}

pub struct Divergence<'a> {
    subject: &'a Subject<'a>,
    equalities: &'a Equalities,
    values: Table<Value, Facts>,
    blocks: Table<Block, BlockFacts>,
    /// Whether this sweep learnt something that a block behind it depends on.
    is_stale: bool,
}

/// The blocks that the lanes of a divergent branch are about to enter, by rank, each with the way that leads there.
type Frontier = BTreeMap<u32, (Block, Way)>;
/// An edge that parts lanes, or with `None` the join that has united some.
type Way = (Block, Option<Block>);

impl<'a> Divergence<'a> {
    pub fn of(subject: &'a Subject<'a>, claims: &'a Claims) -> Option<Self> {
        let values = Table::filled(subject.values.count(), Facts::default());
        let blocks = Table::filled(subject.function.blocks.len(), BlockFacts::default());
        let mut this = Self { subject, equalities: &claims.equalities, values, blocks, is_stale: true };
        claims.scalars.iter().for_each(|&(_, block)| this.blocks[block].has_claims = true);
        while std::mem::take(&mut this.is_stale) {
            subject.spend(subject.values.count())?;
            subject.flow.cfg.order().iter().try_for_each(|&block| this.visit(block))?;
        }
        Some(this)
    }

    pub fn is_uniform(&self, value: Value, block: Block) -> bool {
        !self.seen_from(value, block).is_divergent
    }

    /// Whether a value is the same in all the lanes of a mask.
    pub fn is_uniform_under(&self, value: Value, exec: Value, block: Block) -> bool {
        self.is_uniform_within(value, exec, block, MAX_MASKED_DEPTH)
    }

    fn is_uniform_within(&self, value: Value, exec: Value, block: Block, depth: u32) -> bool {
        if value == exec || self.is_uniform(value, block) {
            return true;
        }
        let values = self.subject.values;
        let operands = match (values.op(value), values.ids(value)) {
            (Op::Select, operands) if operands[0] == exec => &operands[1..2],
            (op, operands) if op.signature().is_some() || matches!(op, Op::Select | Op::Bitcast) => operands,
            _ => return false,
        };
        depth > 0 && operands.iter().all(|&operand| self.is_uniform_within(operand, exec, block, depth - 1))
    }

    fn equal(&self, read @ (value, ..): Use) -> Value {
        self.equalities.get(&read).copied().unwrap_or(value)
    }

    /// The facts of a value for a block that may lie outside of its loops.
    fn seen_from(&self, value: Value, block: Block) -> Facts {
        let mut facts = self.values[value];
        let loops = &self.subject.loops;
        if facts.is_divergent && self.subject.values.op(value) == Op::Parameter {
            facts = self.values[self.equal((value, block, None))];
        }
        while let Some(header) = facts.varies_in.filter(|&header| !facts.is_divergent && !loops.contains(header, block))
        {
            facts = Facts { is_divergent: self.blocks[header].has_divergent_exit, varies_in: loops.outer(header) };
        }
        facts
    }

    fn visit(&mut self, block: Block) -> Option<()> {
        let Subject { function, flow, is_live, .. } = self.subject;
        for (slot, &parameter) in function[block].parameters.iter().enumerate().filter(|&(_, &it)| is_live[it]) {
            self.values[parameter] = self.parameter(block, slot);
        }
        for &inst in function[block].insts.iter().filter(|&&inst| is_live[inst]) {
            self.values[inst] = self.instruction(inst, block);
        }
        for edge in function[block].terminator.edges().iter().filter(|edge| flow.cfg.is_retreating(block, edge.target))
        {
            for (slot, &parameter) in function[edge.target].parameters.iter().enumerate() {
                self.is_stale |= is_live[parameter] && self.parameter(edge.target, slot) != self.values[parameter];
            }
        }
        match &function[block].terminator {
            Terminator::Branch(condition, edges)
                if !self.is_uniform(*condition, block)
                    && !std::mem::replace(&mut self.blocks[block].has_divergent_branch, true) =>
            {
                self.follow(block, edges.iter().map(|edge| (block, edge.target)).collect())
            }
            _ => Some(()),
        }
    }

    fn parameter(&self, block: Block, slot: usize) -> Facts {
        let Subject { values, function, flow, loops, .. } = self.subject;
        let parameter = function[block].parameters[slot];
        let edges = flow.cfg.predecessors(block);
        let passed = |from: &Predecessor| self.equal((from.edge(function).arguments[slot], from.block, Some(block)));
        // A pair that is a mask on one edge and a number on another is undefined on that one.
        let is_number = |argument: Value| Private::of(values, argument) == Some(Private::LaneBit);
        let has_masks = values.ty(parameter) == Type::BOOL && !edges.iter().map(passed).all(is_number);
        let is_defined = |&argument: &Value| !(has_masks && is_number(argument));
        let mut arguments = edges.iter().map(passed).filter(is_defined).filter(|&argument| argument != parameter);
        if are_alike(arguments.clone()) {
            return self.seen_from(arguments.next().unwrap_or(parameter), block);
        }
        // Lanes that enter a loop never meet those that repeat it.
        let (entries, repeats) =
            edges.split_at(edges.partition_point(|from| !flow.cfg.is_retreating(from.block, block)));
        let differ = |edges: &[Predecessor]| !are_alike(edges.iter().map(passed).filter(is_defined));
        let is_divergent = (self.blocks[block].is_join && (differ(entries) || differ(repeats)))
            || arguments.any(|argument| !self.is_uniform(argument, block));
        Facts { is_divergent, varies_in: loops.innermost(block) }
    }

    fn instruction(&self, inst: Value, block: Block) -> Facts {
        let Subject { values, loops, .. } = self.subject;
        let mut facts = Facts::default();
        let mut operands = values.ids(inst);
        match Private::of(values, inst) {
            // The proof checks the operands of the first two, for the lanes that are active there.
            Some(Private::AnyLane | Private::FirstLane | Private::WholeQuad) => {
                return Facts { varies_in: loops.innermost(block), ..facts };
            }
            // One of these that matters keeps the wave in any case.
            Some(Private::Ballot | Private::ReadLane) => return facts,
            Some(private) if self.is_source(private, inst) => return Facts { is_divergent: true, ..facts },
            // Only the active lanes get what is loaded.
            Some(Private::Read) => (facts.varies_in, operands) = (loops.innermost(block), &operands[slot::EXEC + 1..]),
            _ => {}
        }
        for &operand in operands {
            let operand = self.seen_from(operand, block);
            if operand.is_divergent {
                return Facts { varies_in: None, ..operand };
            }
            let depth = |header: Option<Block>| header.map_or(0, |header| loops.depth(header));
            if operand.varies_in != facts.varies_in && depth(operand.varies_in) > depth(facts.varies_in) {
                facts.varies_in = operand.varies_in;
            }
        }
        facts
    }

    /// Whether an operation differs between lanes whatever its operands are.
    fn is_source(&self, private: Private, inst: Value) -> bool {
        use Private::*;
        let Subject { shader, values, .. } = self.subject;
        match private {
            LocalIndex | Lane | LaneBit | Swizzle | Barycentric | Interpolated | Write => true,
            Private::BuiltIn => {
                use self::BuiltIn::{FrontFacing, Layer, WorkgroupId};
                !matches!(self::BuiltIn::from_u32(values.literals(inst)[1]), Some(WorkgroupId | FrontFacing | Layer))
            }
            // Each lane has its own scratch memory, and each pixel its own LDS.
            Read => match shader.instruction_of(values, inst).encoding {
                Encoding::Ds => shader.state.stage != Stage::Compute,
                Encoding::Mubuf | Encoding::Mtbuf if shader.state.scratch_bytes_per_lane > 0 => {
                    values.bits(values.ids(inst)[slot::BUFFER.end - 1]).is_none_or(|word| word as u32 & ADDS_LANE != 0)
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// Follows lanes along edges that part them, until they are together again.
    fn follow(&mut self, branch: Block, edges: Vec<(Block, Block)>) -> Option<()> {
        let Subject { function, loops, .. } = self.subject;
        let mut frontier = Frontier::new();
        let mut repeated = Vec::new();
        for (from, to) in edges {
            self.arrive(&mut frontier, &mut repeated, branch, (from, to), (from, Some(to)));
        }
        while frontier.len() + repeated.len() > 1
            && let Some((_, (block, way))) = frontier.pop_first()
        {
            self.subject.spend(1)?;
            // Lanes that leave a loop which others repeat come out at different times, and over any of its exits.
            let left = repeated.iter().find(|&&(header, other)| other != way && !loops.contains(header, block));
            if let Some(&(header, _)) = left {
                self.leave_loop(header)?;
            }
            for edge in function[block].terminator.edges() {
                self.arrive(&mut frontier, &mut repeated, branch, (block, edge.target), way);
            }
        }
        Some(())
    }

    fn arrive(
        &mut self,
        frontier: &mut Frontier,
        repeated: &mut Vec<(Block, Way)>,
        branch: Block,
        (from, to): (Block, Block),
        way: Way,
    ) {
        let Subject { function, flow, loops, .. } = self.subject;
        let known = if !flow.cfg.is_retreating(from, to) {
            // Lanes that end without reading a scalar, as killed pixels do, are of no concern.
            if function[to].terminator.edges().is_empty() && !self.blocks[to].has_claims {
                return;
            }
            &mut frontier.entry(flow.cfg.rank(to)).or_insert((to, way)).1
        } else if let Some((_, known)) = repeated.iter_mut().find(|(header, _)| *header == to) {
            known
        } else {
            return repeated.extend(loops.contains(to, branch).then_some((to, way)));
        };
        if *known != way {
            *known = (to, None);
            self.is_stale |=
                !std::mem::replace(&mut self.blocks[to].is_join, true) && flow.cfg.is_retreating(branch, to);
        }
    }

    /// Marks a loop that lanes leave in different trips, and finds where its exits meet.
    fn leave_loop(&mut self, header: Block) -> Option<()> {
        let Subject { function, flow, loops, .. } = self.subject;
        if std::mem::replace(&mut self.blocks[header].has_divergent_exit, true) {
            return Some(());
        }
        self.is_stale = true;
        let body = &flow.dominators.preorder()[flow.dominators.span(header).start as usize..];
        let body = body.iter().take_while(|&&block| flow.dominators.dominates(header, block));
        self.subject.spend(flow.dominators.span(header).len())?;
        let edges = body
            .filter(|&&block| loops.contains(header, block))
            .flat_map(|&block| function[block].terminator.edges().iter().map(move |edge| (block, edge.target)));
        self.follow(header, edges.filter(|&(_, to)| !loops.contains(header, to)).collect())
    }
}

fn are_alike(mut values: impl Iterator<Item = Value>) -> bool {
    values.next().is_none_or(|first| values.all(|value| value == first))
}
