//! Decides where guest registers move between the state and SSA values.
//!
//! - A register is loaded where it is first read, and is an SSA value wherever every path has one: it is *available*.
//! - A write is stored at once, if some path leads to an exit, a fault or a load before the next write: it is *needed*.
//!   So no value stays alive only to be written back. If just one successor needs it, the store moves there.
//! - An innermost loop loads what it reads before it starts, and stores what it writes when it is left, unless that
//!   would keep a value alive around the loop that is not already.
//!
//! It also joins each inherited test of the flags with the operations that may have set them.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Builder, Function, Initial, Module, Result, Terminator, Type, Value, Variable, Variables};

use super::loops::{self, Loop};
use crate::flags::Test;
use crate::front::{self, Flags, Summaries, Summary, Write};
use crate::state::{Register, RegisterSet};

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    reads: RegisterSet,
    writes: RegisterSet,
    /// Whether the whole state must be up to date on entry.
    is_observed: bool,
    /// Registers that are not to stay available here, since the loop has no use for them.
    dropped: RegisterSet,
    /// Registers whose stores the block leaves to the exits of its loop.
    deferred: RegisterSet,
    /// What an edge into the loop loads, if it leads here.
    preloaded: RegisterSet,
    available: RegisterSet,
    needed: RegisterSet,
}

/// What is live on entry to a block of a loop.
#[derive(Clone, Copy, Default, PartialEq)]
struct Live {
    /// The loop itself will read it.
    for_reads: RegisterSet,
    /// The loop writes it, and may be left before it does so again.
    for_exits: RegisterSet,
}

#[derive(Default)]
pub struct Placer {
    cfg: Cfg,
    facts: Table<Block, Facts>,
    variables: Variables,
}

struct Placement<'a> {
    ir: Builder<'a>,
    summaries: Summaries,
    cfg: &'a mut Cfg,
    facts: &'a mut Table<Block, Facts>,
    variables: &'a mut Variables,
}

impl Placer {
    pub fn place_registers(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        summaries: Summaries,
    ) -> Result<()> {
        let Self { cfg, facts, variables } = self;
        variables.clear();
        cfg.compute(function);
        facts.reset(function.blocks.len(), Facts::default());
        let mut placement =
            Placement { ir: Builder::new(module, function, Block::ENTRY), summaries, cfg, facts, variables };
        for block in placement.ir.function.blocks.keys() {
            placement.summarize(block);
        }
        placement.enclose_loops();
        placement.find_available();
        placement.find_needed();
        placement.connect_registers();
        placement.connect_flags();
        placement.store_registers();
        variables.finish(module, function)
    }
}

impl Placement<'_> {
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.ir.function[block].terminator.edges().iter().map(|edge| edge.target)
    }

    fn summarize(&mut self, block: Block) {
        let Some(summary) = &self.summaries[block] else { return };
        let facts = &mut self.facts[block];
        for &(register, _) in &summary.reads {
            facts.reads.insert(register);
        }
        for write in &summary.writes {
            facts.writes.insert(write.register);
        }
        facts.is_observed = summary.is_observed;
    }

    /// Puts an empty block on the edges from one block to another, and moves there.
    fn split(&mut self, from: Block, to: Block) -> Block {
        let middle = self.ir.add_block();
        let mut onward = to.into();
        for edge in self.ir.function[from].terminator.edges_mut().iter_mut().filter(|edge| edge.target == to) {
            onward = std::mem::replace(edge, middle.into());
        }
        self.ir.function[middle].terminator = Terminator::Jump(onward);
        self.facts.grow(self.ir.function.blocks.len(), Facts::default());
        self.ir.block = middle;
        middle
    }

    /// Gives each edge into or out of a loop a block that reads and writes what the loop wants.
    fn enclose_loops(&mut self) {
        let (loops, loop_of) = loops::innermost(self.cfg);
        let mut live = Table::filled(self.cfg.block_count(), Live::default());
        for (index, inner) in loops.iter().enumerate() {
            self.plan_loop(inner, &mut live, |block| loop_of[block] == Some(index));
        }
        for from in self.cfg.order().to_vec() {
            let mut crossings: Vec<_> = self.successors(from).filter(|&to| loop_of[to] != loop_of[from]).collect();
            crossings.sort_unstable();
            crossings.dedup();
            for to in crossings {
                self.cross(from, to);
            }
        }
        self.cfg.compute(self.ir.function);
    }

    /// Decides what a loop loads before it starts, and what it stores only when it is left.
    fn plan_loop(&mut self, inner: &Loop, live: &mut Table<Block, Live>, contains: impl Fn(Block) -> bool) {
        let union = |part: fn(&Facts) -> RegisterSet| {
            inner.blocks.iter().fold(RegisterSet::NONE, |all, &block| all | part(&self.facts[block]))
        };
        let read = union(|facts| facts.reads);
        let written = union(|facts| facts.writes);
        until_stable(inner.blocks.iter().rev(), |block| {
            let Facts { reads, writes, .. } = self.facts[block];
            let mut after = Live::default();
            for next in self.successors(block) {
                if contains(next) {
                    after.for_reads |= live[next].for_reads;
                    after.for_exits |= live[next].for_exits;
                } else {
                    after.for_exits |= written;
                }
            }
            let before = Live { for_reads: reads | (after.for_reads - writes), for_exits: after.for_exits - writes };
            update(&mut live[block], before)
        });
        let Live { for_reads, for_exits } = live[inner.header];
        let is_observed = inner.blocks.iter().any(|&block| self.facts[block].is_observed);
        let deferred = if is_observed { RegisterSet::NONE } else { written - (for_exits - for_reads) };
        for &block in &inner.blocks {
            let dropped = RegisterSet::ALL - read - written;
            let preloaded = live[block].for_reads | (live[block].for_exits & deferred);
            self.facts[block] = Facts { dropped, deferred, preloaded, ..self.facts[block] };
        }
    }

    /// Gives an edge a block that stores what the loop before it has deferred, and loads for the loop behind it.
    fn cross(&mut self, from: Block, to: Block) {
        let stored = self.facts[from].deferred;
        let loaded = self.facts[to].preloaded;
        if stored | loaded == RegisterSet::NONE {
            return;
        }
        let middle = self.split(from, to);
        let reads: Vec<_> =
            (stored | loaded).iter().map(|register| (register, front::get(&mut self.ir, register))).collect();
        let kept = reads.iter().filter(|(register, _)| stored.contains(*register));
        let writes = kept.map(|&(register, value)| Write { register, value, position: reads.len() }).collect();
        self.summaries[middle] = Some(Summary { reads, writes, unstored: stored, ..Summary::default() });
        self.summarize(middle);
    }

    fn find_available(&mut self) {
        for &block in &self.cfg.order()[1..] {
            self.facts[block].available = RegisterSet::ALL;
        }
        until_stable(self.cfg.order()[1..].iter(), |block| {
            let at_end = |from: Block| self.facts[from].available | self.facts[from].reads | self.facts[from].writes;
            let kept = RegisterSet::ALL - self.facts[block].dropped;
            let available = self.cfg.predecessors(block).iter().fold(kept, |all, from| all & at_end(from.block));
            update(&mut self.facts[block].available, available)
        });
    }

    fn needed_after(&self, block: Block) -> RegisterSet {
        self.successors(block).map(|next| self.facts[next].needed).reduce(|a, b| a | b).unwrap_or(RegisterSet::ALL)
    }

    fn find_needed(&mut self) {
        let order = self.cfg.order().to_vec();
        until_stable(order.iter().rev(), |block| {
            let Facts { reads, writes, available, is_observed, .. } = self.facts[block];
            let needed =
                if is_observed { RegisterSet::ALL } else { (self.needed_after(block) - writes) | (reads - available) };
            update(&mut self.facts[block].needed, needed)
        });
    }

    /// Replaces the loads of available registers by the values of SSA variables.
    fn connect_registers(&mut self) {
        let blocks = self.cfg.order();
        let shared = blocks
            .iter()
            .fold(RegisterSet::NONE, |all, &block| all | (self.facts[block].reads & self.facts[block].available));
        let mut variable_of: [Option<Variable>; Register::COUNT] = [None; _];
        for register in shared.iter() {
            let ty = front::type_of(&mut self.ir, register);
            variable_of[register.index()] = Some(self.variables.declare(ty, Initial::Undefined));
        }
        for &block in blocks {
            let Some(summary) = &self.summaries[block] else { continue };
            for &(register, load) in &summary.reads {
                let Some(variable) = variable_of[register.index()] else { continue };
                if self.facts[block].available.contains(register) {
                    let value = self.variables.read(&mut self.ir.values, block, variable);
                    self.ir.values.replace(load, value);
                } else {
                    self.variables.write(block, variable, load);
                }
            }
            for &Write { register, value, .. } in &summary.writes {
                if let Some(variable) = variable_of[register.index()] {
                    self.variables.write(block, variable, value);
                }
            }
        }
    }

    /// Each test that some block inherits is made wherever the flags change. Those that reach no reader are dead code.
    fn connect_flags(&mut self) {
        let mut variable_of: [Option<Variable>; Test::ALL.len()] = [None; _];
        for &block in self.cfg.order() {
            let Some(summary) = &self.summaries[block] else { continue };
            for &(test, placeholder) in &summary.inherited {
                let variable = *variable_of[test as usize]
                    .get_or_insert_with(|| self.variables.declare(Type::BOOL, Initial::Undefined));
                let value = self.variables.read(&mut self.ir.values, block, variable);
                self.ir.values.replace(placeholder, value);
            }
        }
        for &block in self.cfg.order() {
            let flags = match &self.summaries[block] {
                Some(Summary { flags: Some(flags), .. }) => *flags,
                _ if block == Block::ENTRY => Flags::Stored,
                _ => continue,
            };
            self.ir.block = block;
            for (test, variable) in Test::ALL.into_iter().zip(variable_of) {
                if let Some(variable) = variable {
                    self.variables.write(block, variable, flags.test(&mut self.ir, test));
                }
            }
        }
    }

    fn store_registers(&mut self) {
        let mut moved: Vec<(Block, Block, Write)> = Vec::new();
        for &block in self.cfg.order() {
            let Some(summary) = self.summaries[block].take() else { continue };
            let due = (summary.unstored - self.facts[block].deferred) & self.needed_after(block);
            let mut own = Vec::new();
            for write in summary.writes.into_iter().filter(|write| due.contains(write.register)) {
                match self.only_successor_that_needs(block, write.register) {
                    Some(next) => moved.push((block, next, Write { position: 0, ..write })),
                    None => own.push(write),
                }
            }
            insert_stores(&mut self.ir, block, &own);
        }
        moved.sort_by_key(|&(from, to, _)| (from, to));
        for edge in moved.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (from, to, _) = edge[0];
            let writes = edge.iter().map(|&(_, _, write)| write).collect::<Vec<_>>();
            let block = if self.cfg.predecessors(to).len() == 1 { to } else { self.split(from, to) };
            insert_stores(&mut self.ir, block, &writes);
        }
    }

    fn only_successor_that_needs(&self, block: Block, register: Register) -> Option<Block> {
        let is_needy = |&next: &Block| self.facts[next].needed.contains(register);
        let needy: Vec<Block> = self.successors(block).filter(is_needy).collect();
        match needy[..] {
            [only] if self.successors(block).count() > 1 => Some(only),
            _ => None,
        }
    }
}

/// Visits blocks until a round changes nothing. The sets only ever grow or only ever shrink, so that comes.
fn until_stable<'a>(blocks: impl Iterator<Item = &'a Block> + Clone, mut visit: impl FnMut(Block) -> bool) {
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for &block in blocks.clone() {
            has_changed |= visit(block);
        }
    }
}

/// Tells whether the value is new.
fn update<T: PartialEq + Copy>(place: &mut T, value: T) -> bool {
    std::mem::replace(place, value) != value
}

fn insert_stores(ir: &mut Builder, block: Block, writes: &[Write]) {
    let old: Vec<Value> = std::mem::take(&mut ir.function[block].insts);
    let mut copied = 0;
    ir.block = block;
    for write in writes {
        ir.function[block].insts.extend(&old[copied..write.position]);
        copied = write.position;
        front::put(ir, write.register, write.value);
    }
    ir.function[block].insts.extend(&old[copied..]);
}
