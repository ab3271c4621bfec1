//! Chooses the values that share a variable, so that a block parameter and its arguments need no copies.
//!
//! Two values may share one if they are never live together. Liveness is found for the candidates alone, by walking
//! back from each use, and is kept as ranges of positions in the layout. Sets are joined smaller into larger.

use std::collections::BTreeMap;

use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Function, Module, Op, Terminator, Value, ValueList};
use rustc_hash::FxHashMap;

/// How many blocks the walks may visit for each position of a function. Values beyond that keep their copies.
const WORK_PER_POSITION: usize = 32;

/// How many candidates one pointer may keep alive.
const MAX_INDICES: usize = 16;

/// Whether a value is written out at each use instead of being kept in a local.
pub fn is_place(module: &Module, value: Value) -> bool {
    let op = module.values.op(value);
    op.is_access_chain() || op == Op::PtrAccessChain || module.types.holds_handle(module.values.ty(value))
}

/// Values that share one variable.
pub struct Sharers {
    pub members: Vec<Value>,
    /// The member whose name the variable takes.
    pub named: Option<Value>,
}

/// A block, and the number of an instruction among all of the function.
type Position = (Block, usize);

/// The values that share one variable so far.
#[derive(Default)]
struct Class {
    members: Vec<Value>,
    /// The end of each live range, by its start.
    ranges: BTreeMap<usize, usize>,
    named: Option<Value>,
    /// Whether it must keep a variable of its own.
    is_apart: bool,
    definition: Option<Position>,
    uses: Vec<Position>,
}

impl Class {
    fn overlaps(&self, other: &Class) -> bool {
        other.ranges.iter().any(|(&start, &end)| {
            let last_before_end = self.ranges.range(..end).next_back();
            last_before_end.is_some_and(|(_, &own_end)| own_end > start)
        })
    }
}

pub struct Coalescer<'m> {
    module: &'m Module,
    class_of: Table<Value, Option<u32>>,
    classes: Vec<Class>,
    /// The first position of each block, and the one past its last.
    extents: Table<Block, (usize, usize)>,
    /// The candidates that each place is made of, and that it uses wherever it is used itself.
    indices: FxHashMap<Value, ValueList>,
}

impl<'m> Coalescer<'m> {
    pub fn new(module: &'m Module) -> Self {
        let class_of = Table::filled(module.values.count(), None);
        Self { module, class_of, classes: Vec::new(), extents: Table::default(), indices: FxHashMap::default() }
    }

    pub fn run(&mut self, function: &Function, cfg: &Cfg) -> Vec<Sharers> {
        let wishes = self.wishes(function, cfg);
        if wishes.is_empty() {
            return Vec::new();
        }
        for &value in wishes.iter().flatten() {
            self.add_candidate(value);
        }
        let positions = self.find_uses(function, cfg);
        self.find_ranges(cfg, positions * WORK_PER_POSITION);
        for pair in wishes {
            self.join(pair);
        }
        let shared = self.classes.drain(..).filter(|class| class.members.len() > 1);
        shared.map(|class| Sharers { members: class.members, named: class.named }).collect()
    }

    /// The pairs that are copied one to the other. Back edges come first, since they run most often.
    fn wishes(&self, function: &Function, cfg: &Cfg) -> Vec<[Value; 2]> {
        let values = &self.module.values;
        let mut first = Vec::new();
        let mut later = Vec::new();
        for &block in cfg.order() {
            for &inst in &function[block].insts {
                if let (Op::CompositeInsert, &[_, whole]) | (Op::VectorInsertDynamic, &[whole, ..]) =
                    (values.op(inst), values.ids(inst))
                {
                    first.push([inst, whole]);
                }
            }
            for edge in function[block].terminator.edges() {
                let pairs = function[edge.target].parameters.iter().zip(&edge.arguments);
                let list = if cfg.is_retreating(block, edge.target) { &mut first } else { &mut later };
                list.extend(pairs.map(|(&parameter, &argument)| [parameter, argument]));
            }
        }
        first.append(&mut later);
        first.retain(|pair| pair.iter().all(|&value| !values[value].is_global() && !is_place(self.module, value)));
        first
    }

    fn add_candidate(&mut self, value: Value) {
        if self.class_of[value].is_some() {
            return;
        }
        let named = if self.module.name_of(value).is_empty() { None } else { Some(value) };
        self.class_of[value] = Some(self.classes.len() as u32);
        self.classes.push(Class { members: vec![value], named, ..Class::default() });
    }

    fn class_mut(&mut self, value: Value) -> Option<&mut Class> {
        self.class_of[value].map(|class| &mut self.classes[class as usize])
    }

    /// Numbers the positions, and notes where each candidate is defined and used.
    fn find_uses(&mut self, function: &Function, cfg: &Cfg) -> usize {
        let mut position = 0;
        self.indices = FxHashMap::default();
        self.extents.reset(cfg.block_count(), (0, 0));
        for &block in cfg.order() {
            let data = &function[block];
            let start = position;
            // The arguments of a case that is also fallen into are copied before the switch.
            let is_apart = block == Block::ENTRY || is_case(function, cfg, block);
            for &parameter in &data.parameters {
                if let Some(class) = self.class_mut(parameter) {
                    class.definition = Some((block, start));
                    class.is_apart = is_apart;
                }
            }
            for &inst in &data.insts {
                position += 1;
                self.note_instruction(inst, (block, position));
            }
            position += 1;
            self.note_uses(data.terminator.uses(), (block, position));
            self.extents[block] = (start, position);
        }
        position
    }

    fn note_instruction(&mut self, inst: Value, position: Position) {
        let module = self.module;
        let used = self.note_uses(module.values.ids(inst).iter().copied(), position);
        if let Some(class) = self.class_mut(inst) {
            class.definition = Some(position);
            return;
        }
        if used.is_empty() || !is_place(module, inst) {
            return;
        }
        if used.len() <= MAX_INDICES {
            self.indices.insert(inst, used);
            return;
        }
        for index in used {
            if let Some(class) = self.class_mut(index) {
                class.is_apart = true;
            }
        }
    }

    /// Gives the candidates that some operands use.
    fn note_uses(&mut self, operands: impl Iterator<Item = Value>, position: Position) -> ValueList {
        let mut used = ValueList::new();
        for operand in operands {
            if self.class_of[operand].is_some() {
                used.push(operand);
            } else if let Some(indices) = self.indices.get(&operand) {
                used.extend_from_slice(indices);
            }
        }
        for &value in &used {
            if let Some(class) = self.class_mut(value) {
                class.uses.push(position);
            }
        }
        used
    }

    fn find_ranges(&mut self, cfg: &Cfg, mut budget: usize) {
        let mut last_visitors = Table::filled(cfg.block_count(), usize::MAX);
        for (index, class) in self.classes.iter_mut().enumerate() {
            let Some((home, defined)) = class.definition else {
                class.is_apart = true;
                continue;
            };
            class.ranges.insert(defined, defined + 1);
            let mut pending = std::mem::take(&mut class.uses);
            while let Some((block, end)) = pending.pop() {
                let start = if block == home { defined } else { self.extents[block].0 };
                let known_end = class.ranges.entry(start).or_insert(end);
                *known_end = end.max(*known_end);
                if block == home || last_visitors[block] == index {
                    continue;
                }
                last_visitors[block] = index;
                let sources = cfg.predecessors(block);
                if sources.len() > budget {
                    class.is_apart = true;
                    break;
                }
                budget -= sources.len();
                pending.extend(sources.iter().map(|source| (source.block, self.extents[source.block].1)));
            }
        }
    }

    fn join(&mut self, pair: [Value; 2]) {
        let [Some(mut large), Some(mut small)] = pair.map(|value| self.class_of[value]) else { return };
        if self.classes[large as usize].ranges.len() < self.classes[small as usize].ranges.len() {
            std::mem::swap(&mut large, &mut small);
        }
        if large == small || !self.may_share(&self.classes[large as usize], &self.classes[small as usize]) {
            return;
        }
        let absorbed = std::mem::take(&mut self.classes[small as usize]);
        for &member in &absorbed.members {
            self.class_of[member] = Some(large);
        }
        let joined = &mut self.classes[large as usize];
        joined.members.extend(absorbed.members);
        joined.ranges.extend(absorbed.ranges);
        joined.named = joined.named.or(absorbed.named);
    }

    fn may_share(&self, large: &Class, small: &Class) -> bool {
        let names_differ = match (large.named, small.named) {
            (Some(one), Some(other)) => self.module.name_of(one) != self.module.name_of(other),
            _ => false,
        };
        !(large.is_apart || small.is_apart || names_differ || large.overlaps(small))
    }
}

fn is_case(function: &Function, cfg: &Cfg, block: Block) -> bool {
    cfg.predecessors(block).iter().any(|source| {
        let header = &function[source.block];
        matches!(header.terminator, Terminator::Switch(_)) && header.merge.merge_block() != Some(block)
    })
}
