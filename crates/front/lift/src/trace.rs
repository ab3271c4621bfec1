//! Slicing words back to their [`Origin`] in the guest's state.

mod bases;
mod choices;

pub use bases::offset_from;
use std::cell::Cell;

use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Function, Module, Op, Type, Value, ValueList};
use relume_target::Origin;
use rustc_hash::FxHashMap;

/// The most values that one [`Origin`] may be computed from. It also bounds the depth of the recursion.
const MAX_ORIGIN_STEPS: u32 = 96;

/// A format's reads of guest state. It gives the origin of a value if that is such a read, and may ask for the
/// origins of its operands, such as the address of a load, through the last argument.
pub type Leaves = fn(&Module, Value, &mut dyn FnMut(Value) -> Option<Origin>) -> Option<Origin>;

/// Where some words that belong together come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trace {
    /// Always from these origins, one for each word.
    One(Vec<Origin>),
    /// From one of several lists of origins.
    Choice {
        /// The index of the list: a `u32` that is available wherever the words are, after [`Tracer::finish`].
        selector: Value,
        /// The lists.
        options: Vec<Vec<Origin>>,
    },
    /// From something that is known only while the shader runs.
    Untraceable,
}

/// Where a value is defined. Of two values that dominate one use, the greater is the later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    rank: u32,
    /// Counts the parameters of the block, then its instructions.
    position: u32,
    block: Block,
}

/// Traces the words of one simplified function. Trace everything first, call [`finish`](Self::finish), and only then
/// change the function.
pub struct Tracer {
    leaves: Leaves,
    cfg: Cfg,
    sites: Table<Value, Site>,
    /// The words that were asked for and have no origin. Nor has anything that is made of them.
    lacks_origin: Table<Value, Cell<bool>>,
    /// The arguments that each parameter receives, in the order of the predecessors.
    incoming: FxHashMap<Value, ValueList>,
    /// The values that each of some others is a copy of, in this invocation or in another.
    sources: FxHashMap<Value, ValueList>,
    traces: FxHashMap<ValueList, Trace>,
    bases: FxHashMap<Value, Option<Vec<Origin>>>,
    /// The selects that compute selectors, under the instruction that they follow.
    pending: FxHashMap<Value, Vec<Value>>,
    /// How many more steps all searches together may take, which keeps the time linear.
    fuel: usize,
}

impl Tracer {
    /// A tracer for a function whose aliases are resolved.
    pub fn new(module: &Module, function: &Function, leaves: Leaves) -> Self {
        const BASE_FUEL: usize = 1 << 20;
        const FUEL_PER_VALUE: usize = 16;
        let cfg = Cfg::of(function);
        let mut sites = Table::filled(module.values.count(), Site::default());
        let mut incoming = FxHashMap::default();
        for &block in cfg.order() {
            for (position, value) in (0..).zip(function[block].definitions()) {
                sites[value] = Site { rank: cfg.rank(block), position, block };
            }
            for (slot, &parameter) in function[block].parameters.iter().enumerate() {
                let arguments = cfg.predecessors(block).iter().map(|from| from.edge(function).arguments[slot]);
                incoming.insert(parameter, arguments.collect());
            }
        }
        Self {
            leaves,
            cfg,
            sites,
            lacks_origin: Table::filled(module.values.count(), Cell::new(false)),
            incoming,
            sources: FxHashMap::default(),
            traces: FxHashMap::default(),
            bases: FxHashMap::default(),
            pending: FxHashMap::default(),
            fuel: BASE_FUEL + FUEL_PER_VALUE * module.values.count(),
        }
    }

    /// The origin of a word that involves no choice.
    pub fn origin(&self, module: &Module, word: Value) -> Option<Origin> {
        let mut steps = MAX_ORIGIN_STEPS;
        let origin = self.origin_within(module, word, &mut steps);
        if let Some(lacks_origin) = self.lacks_origin.get(word) {
            lacks_origin.set(origin.is_none());
        }
        origin
    }

    fn origin_within(&self, module: &Module, word: Value, steps: &mut u32) -> Option<Origin> {
        if self.lacks_origin.get(word).is_some_and(Cell::get) {
            return None;
        }
        *steps = steps.checked_sub(1)?;
        let word = module.values.uncast(word);
        let mut origin_of = |operand| self.origin_within(module, operand, steps);
        let values = &module.values;
        let op = values.op(word);
        if let Some(bits) = values.bits(word) {
            return bits.try_into().ok().map(Origin::Constant);
        }
        let is_arithmetic = matches!(values.ty(word), Type::U32 | Type::I32) && op.signature().is_some();
        let (true, &[left, right]) = (is_arithmetic, values.ids(word)) else {
            return (self.leaves)(module, word, &mut origin_of);
        };
        let count = values.bits(right).filter(|&count| count < 32).map(|count| count as i8);
        let mut boxed = |operand| origin_of(operand).map(Box::new);
        Some(match op {
            Op::BitwiseOr => Origin::Or(boxed(left)?, boxed(right)?),
            Op::BitwiseAnd => Origin::And(boxed(left)?, boxed(right)?),
            Op::IAdd => Origin::Add(boxed(left)?, boxed(right)?),
            Op::ISub => {
                Origin::Add(boxed(left)?, Box::new(Origin::Constant((values.bits(right)? as u32).wrapping_neg())))
            }
            Op::ShiftLeftLogical => Origin::Shift(boxed(left)?, count?),
            Op::ShiftRightLogical => Origin::Shift(boxed(left)?, -count?),
            _ => return None,
        })
    }

    /// Puts the instructions that compute the selectors into the function.
    pub fn finish(&mut self, function: &mut Function) {
        if self.pending.is_empty() {
            return;
        }
        for block in function.blocks.values_mut() {
            let followed = |inst| std::iter::once(inst).chain(self.pending.remove(&inst).unwrap_or_default());
            block.insts = std::mem::take(&mut block.insts).into_iter().flat_map(followed).collect();
        }
    }
}
