//! Gives untyped guest registers the type that their values have.
//!
//! A lifter keeps registers as `u32` and casts at each float operation. Within a block the casts cancel. Parameters
//! and selects that pass values to each other form a web, and a web becomes `f32` where that saves casts.

use std::num::NonZeroU32;

use relume_ir::analysis::Table;
use relume_ir::{Block, Function, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

/// A union-find over the members, numbered from 1, with the casts that retyping would save at each root.
struct Webs {
    numbers: Table<Value, Option<NonZeroU32>>,
    parents: Vec<usize>,
    savings: Vec<i64>,
}

impl Webs {
    fn root(&mut self, value: Value) -> Option<usize> {
        let mut number = (*self.numbers.get(value)?)?.get() as usize;
        while self.parents[number] != number {
            self.parents[number] = self.parents[self.parents[number]];
            number = self.parents[number];
        }
        Some(number)
    }

    fn is_retyped(&mut self, value: Value) -> bool {
        self.root(value).is_some_and(|root| self.savings[root] > 0)
    }
}

/// Tells whether it retyped anything. It leaves pairs of casts for `simplify` to cancel.
#[inline(never)]
pub fn run(module: &mut Module, function: &mut Function) -> bool {
    let values = &module.values;
    let is_float_cast = |inst: Value| {
        values
            .operands_of(inst, Op::Bitcast)
            .is_some_and(|[source]| [values.ty(source), values.ty(inst)].contains(&Type::F32))
    };
    if !function.insts().any(is_float_cast) {
        return false;
    }
    let flows = flows(module, function);
    if flows.is_empty() {
        return false;
    }
    let mut webs = find_webs(module, &flows);
    weigh(module, function, &flows, &mut webs);
    let changed = webs.savings.iter().any(|&saved| saved > 0);
    if changed {
        rewrite(module, function, &mut webs);
    }
    changed
}

/// Each pair of a member and a value that flows into it.
fn flows(module: &Module, function: &Function) -> Vec<(Value, Value)> {
    let mut flows = Vec::new();
    for block in function.blocks.values() {
        for edge in block.terminator.edges() {
            flows.extend(function[edge.target].parameters.iter().copied().zip(edge.arguments.iter().copied()));
        }
        for &inst in &block.insts {
            if let Some([_, if_true, if_false]) = module.values.operands_of(inst, Op::Select) {
                flows.extend([(inst, if_true), (inst, if_false)]);
            }
        }
    }
    flows.retain(|&(member, _)| module.values.ty(member) == Type::U32);
    flows
}

fn find_webs(module: &Module, flows: &[(Value, Value)]) -> Webs {
    let mut numbers = Table::filled(module.values.count(), None);
    for (number, &(member, _)) in (1..).zip(flows) {
        numbers[member] = NonZeroU32::new(number);
    }
    let mut webs = Webs { numbers, parents: (0..=flows.len()).collect(), savings: vec![0; flows.len() + 1] };
    for &(member, input) in flows {
        if let (Some(one), Some(other)) = (webs.root(member), webs.root(input)) {
            webs.parents[one] = other;
        }
    }
    webs
}

/// Counts each value once on each side of a web: a cast that goes away, or one that is needed.
fn weigh(module: &Module, function: &Function, flows: &[(Value, Value)], webs: &mut Webs) {
    let values = &module.values;
    let mut is_counted = Table::filled(values.count(), [false; 2]);
    let mut saving = |value: Value, is_float: bool| {
        let was_counted = std::mem::replace(&mut is_counted[value][usize::from(is_float)], true);
        match (was_counted, is_float) {
            (true, _) => 0,
            (false, true) => 1,
            (false, false) => -1,
        }
    };
    for &(member, input) in flows.iter().filter(|&&(_, input)| !values[input].is_global()) {
        if let (Some(root), None) = (webs.root(member), webs.root(input)) {
            let source = values.operands_of(input, Op::Bitcast);
            webs.savings[root] += saving(input, source.is_some_and(|[source]| values.ty(source) == Type::F32));
        }
    }
    let mut note_use = |used: Value, is_float: bool| {
        if let Some(root) = webs.root(used) {
            webs.savings[root] += saving(used, is_float);
        }
    };
    for block in function.blocks.values() {
        for &inst in block.insts.iter().filter(|&&inst| values.op(inst) != Op::Select) {
            let is_float = values.op(inst) == Op::Bitcast && values.ty(inst) == Type::F32;
            for &used in values.ids(inst).iter() {
                note_use(used, is_float);
            }
        }
        if let Some(used) = block.terminator.operand() {
            note_use(used, false);
        }
    }
}

/// Each member gets a float twin and becomes a cast of it.
fn rewrite(module: &mut Module, function: &mut Function, webs: &mut Webs) {
    let mut builder = relume_ir::Builder::new(module, function, Block::ENTRY);
    for block in builder.function.blocks.keys() {
        builder.block = block;
        let insts = std::mem::take(&mut builder.function[block].insts);
        for index in 0..builder.function[block].parameters.len() {
            let parameter = builder.function[block].parameters[index];
            if webs.is_retyped(parameter) {
                let twin = builder.values.duplicate(parameter);
                builder.values[twin].ty = Type::F32;
                builder.function[block].parameters[index] = twin;
                become_cast(&mut builder, parameter, twin);
            }
        }
        for inst in insts {
            match builder.values.operands_of(inst, Op::Select) {
                Some([condition, if_true, if_false]) if webs.is_retyped(inst) => {
                    let [if_true, if_false] = [if_true, if_false].map(|arm| builder.bitcast(Type::F32, arm));
                    let twin = builder.select(condition, if_true, if_false);
                    become_cast(&mut builder, inst, twin);
                }
                _ => builder.function[block].insts.push(inst),
            }
        }
    }
    for block in builder.function.blocks.keys() {
        cast_arguments(&mut builder, block);
    }
}

fn become_cast(builder: &mut relume_ir::Builder, member: Value, twin: Value) {
    builder.values.rewrite(member, Op::Bitcast, &[twin], &[]);
    builder.function[builder.block].insts.push(member);
}

fn cast_arguments(builder: &mut relume_ir::Builder, block: Block) {
    builder.block = block;
    let mut terminator = std::mem::take(&mut builder.function[block].terminator);
    let mut casts = FxHashMap::default();
    for edge in terminator.edges_mut() {
        for (index, argument) in edge.arguments.iter_mut().enumerate() {
            let ty = builder.ty(builder.function[edge.target].parameters[index]);
            if ty != builder.ty(*argument) {
                *argument = *casts.entry(*argument).or_insert_with(|| builder.bitcast(ty, *argument));
            }
        }
    }
    builder.function[block].terminator = terminator;
}
