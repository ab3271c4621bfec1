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

/// The values that share one variable.
#[derive(Default)]
struct Class {
    members: Vec<Value>,
    /// The end of each live range, by its start.
    ranges: BTreeMap<usize, usize>,
    named: Option<Value>,
    /// Whether it must keep a variable of its own.
    is_apart: bool,
    definition: Option<(Block, usize)>,
    uses: Vec<(Block, usize)>,
}

pub struct Coalescer<'m> {
    module: &'m Module,
    class_of: Table<Value, Option<u32>>,
    classes: Vec<Class>,
    /// The first position of each block, and the one past its last.
    extents: Table<Block, (usize, usize)>,
}

impl<'m> Coalescer<'m> {
    pub fn new(module: &'m Module) -> Self {
        let class_of = Table::filled(module.values.count(), None);
        Self { module, class_of, classes: Vec::new(), extents: Table::default() }
    }

    /// The sets of values that share a variable, each with the member whose name it takes.
    pub fn run(&mut self, function: &Function, cfg: &Cfg) -> Vec<(Vec<Value>, Option<Value>)> {
        let wishes = self.wishes(function, cfg);
        if wishes.is_empty() {
            return Vec::new();
        }
        for &value in wishes.iter().flatten() {
            self.class_of[value].get_or_insert_with(|| {
                let named = (!self.module.name_of(value).is_empty()).then_some(value);
                self.classes.push(Class { members: vec![value], named, ..Class::default() });
                self.classes.len() as u32 - 1
            });
        }
        let positions = self.find_uses(function, cfg);
        self.find_ranges(cfg, positions * WORK_PER_POSITION);
        wishes.into_iter().for_each(|pair| self.join(pair));
        self.classes
            .drain(..)
            .filter(|class| class.members.len() > 1)
            .map(|class| (class.members, class.named))
            .collect()
    }

    /// The pairs that are copied one to the other. Back edges come first, since they run most often.
    fn wishes(&self, function: &Function, cfg: &Cfg) -> Vec<[Value; 2]> {
        let values = &self.module.values;
        let mut first = Vec::new();
        let mut later = Vec::new();
        for &block in cfg.order() {
            for &inst in &function[block].insts {
                match (values.op(inst), values.ids(inst)) {
                    (Op::CompositeInsert, &[_, whole]) | (Op::VectorInsertDynamic, &[whole, ..]) => {
                        first.push([inst, whole]);
                    }
                    _ => {}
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

    fn class_mut(&mut self, value: Value) -> Option<&mut Class> {
        self.class_of[value].map(|class| &mut self.classes[class as usize])
    }

    /// Numbers the positions, and notes where each candidate is defined and used. A pointer uses its indices wherever
    /// it is used itself.
    fn find_uses(&mut self, function: &Function, cfg: &Cfg) -> usize {
        let module = self.module;
        let mut indices: FxHashMap<Value, ValueList> = FxHashMap::default();
        let mut position = 0;
        self.extents.reset(cfg.block_count(), (0, 0));
        for &block in cfg.order() {
            let data = &function[block];
            let start = position;
            // The arguments of a case that is also fallen into are copied before the switch.
            let is_case = |source: &relume_ir::analysis::Predecessor| {
                let header = &function[source.block];
                matches!(header.terminator, Terminator::Switch(_)) && header.merge.merge_block() != Some(block)
            };
            let is_apart = block == Block::ENTRY || cfg.predecessors(block).iter().any(is_case);
            for &parameter in &data.parameters {
                if let Some(class) = self.class_mut(parameter) {
                    (class.definition, class.is_apart) = (Some((block, start)), is_apart);
                }
            }
            for &inst in &data.insts {
                position += 1;
                let used = self.note_uses(module.values.ids(inst).iter().copied(), &indices, (block, position));
                if let Some(class) = self.class_mut(inst) {
                    class.definition = Some((block, position));
                } else if used.len() > MAX_INDICES && is_place(module, inst) {
                    used.iter().for_each(|&index| self.class_mut(index).into_iter().for_each(|it| it.is_apart = true));
                } else if !used.is_empty() && is_place(module, inst) {
                    indices.insert(inst, used);
                }
            }
            position += 1;
            self.note_uses(data.terminator.uses(), &indices, (block, position));
            self.extents[block] = (start, position);
        }
        position
    }

    fn note_uses(
        &mut self,
        operands: impl Iterator<Item = Value>,
        indices: &FxHashMap<Value, ValueList>,
        place: (Block, usize),
    ) -> ValueList {
        let mut used = ValueList::new();
        for operand in operands {
            match self.class_of[operand] {
                Some(_) => used.push(operand),
                None => used.extend(indices.get(&operand).into_iter().flatten().copied()),
            }
        }
        used.iter().for_each(|&value| self.class_mut(value).into_iter().for_each(|class| class.uses.push(place)));
        used
    }

    fn find_ranges(&mut self, cfg: &Cfg, mut budget: usize) {
        let mut visitors = Table::filled(cfg.block_count(), usize::MAX);
        for (index, class) in self.classes.iter_mut().enumerate() {
            let Some((home, defined)) = class.definition else {
                class.is_apart = true;
                continue;
            };
            class.ranges.insert(defined, defined + 1);
            let mut pending = std::mem::take(&mut class.uses);
            while let Some((block, end)) = pending.pop() {
                let start = if block == home { defined } else { self.extents[block].0 };
                let known = class.ranges.entry(start).or_insert(end);
                *known = end.max(*known);
                if block == home || std::mem::replace(&mut visitors[block], index) == index {
                    continue;
                }
                let sources = cfg.predecessors(block);
                let Some(left) = budget.checked_sub(sources.len()) else {
                    class.is_apart = true;
                    break;
                };
                budget = left;
                pending.extend(sources.iter().map(|source| (source.block, self.extents[source.block].1)));
            }
        }
    }

    fn join(&mut self, pair: [Value; 2]) {
        let [Some(one), Some(other)] = pair.map(|value| self.class_of[value]) else { return };
        let Ok([a, b]) = self.classes.get_disjoint_mut([one as usize, other as usize]) else { return };
        let (index, large, small) = if a.ranges.len() >= b.ranges.len() { (one, a, b) } else { (other, b, a) };
        let name = |class: &Class| class.named.map(|value| self.module.name_of(value));
        let names_differ = name(large).zip(name(small)).is_some_and(|(one, other)| one != other);
        let overlaps = |(&start, &end): (&usize, &usize)| {
            large.ranges.range(..end).next_back().is_some_and(|(_, &other_end)| other_end > start)
        };
        if large.is_apart || small.is_apart || names_differ || small.ranges.iter().any(overlaps) {
            return;
        }
        let small = std::mem::take(small);
        small.members.iter().for_each(|&member| self.class_of[member] = Some(index));
        large.members.extend(small.members);
        large.ranges.extend(small.ranges);
        large.named = large.named.or(small.named);
    }
}
