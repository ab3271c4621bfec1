//! The baseline tier: compiles a block in one pass, with a template for each operation.
//!
//! A block has one entry. It runs on through conditional branches and calls, so it may have many exits. The busiest
//! guest registers live in host registers, the others in the context, and all are up to date wherever the block may be
//! left or may fault. A guest call is a host call, so that the processor predicts its return.
//!
//! `plan` finds out how long each value lives, and `emitter` writes the code.

mod emitter;
mod plan;

use relume_ir::{Block, Builder, Form, Function, Module, Symbol, Type};

use emitter::{Buffers, Emitter};
use plan::{Departure, Plan, Way};

use crate::code::{Access, Placement, Translation};
use crate::front::{Branch, InstructionSet, MAX_INSTRUCTION_BYTES, MemoryUse, Recorder, Style};
use crate::intrinsic::{Intrinsic, Kind};

const MAX_BLOCK_INSTRUCTIONS: u32 = 64;
/// A longer block ends at its next branch. What lies behind many branches seldom runs, and would be compiled in vain.
const SPECULATED_INSTRUCTIONS: u32 = 16;

/// The guest code that a block starts with.
pub struct Source<'a> {
    pub set: &'static dyn InstructionSet,
    pub style: Style,
    pub pc: u64,
    pub code: &'a [u8],
    /// What the base of an access must be below.
    pub bound: u64,
    /// Whether a block starts at a program counter. This one then ends there, and does not repeat it.
    pub is_known: &'a dyn Fn(u64) -> bool,
}

/// Keeps its buffers from one block to the next.
pub struct Compiler {
    module: Module,
    function: Function,
    departures: Vec<Departure>,
    /// The program counter behind each exclusive load.
    exclusive_loads: Vec<u64>,
    plan: Plan,
    buffers: Buffers,
}

impl Default for Compiler {
    fn default() -> Self {
        Self {
            module: Module::default(),
            function: Function::new(Symbol::NONE, Type::VOID, Form::Free),
            departures: Vec::new(),
            exclusive_loads: Vec::new(),
            plan: Plan::default(),
            buffers: Buffers::default(),
        }
    }
}

impl Compiler {
    /// Gives the block, and the program counter behind each of its exclusive loads.
    pub fn compile(&mut self, source: &Source, placement: Placement) -> (Translation<'_>, &[u64]) {
        let (guest_bytes, instructions) = self.lift(source);
        self.plan.make(&self.module, &self.function[Block::ENTRY].insts, &self.departures);
        Emitter::new(&mut self.buffers, &self.module, &self.plan, source, placement).block(&self.departures);
        (self.buffers.translation(guest_bytes, instructions), &self.exclusive_loads)
    }

    /// The accesses of the step that was just compiled. It has none unless all are plain and behind the check of one base.
    pub fn accesses(&self) -> Vec<Access> {
        let values = &self.module.values;
        if !matches!(self.departures[..], [Departure { way: Way::Branch(Branch::Jump(_)), .. }]) {
            return Vec::new();
        }
        let mut base = None;
        let mut accesses = Vec::new();
        for &inst in &self.function[Block::ENTRY].insts {
            let Some(Intrinsic { kind, bits, immediate: offset, .. }) = Intrinsic::of(values, inst) else { continue };
            match kind {
                Kind::Bounded if base.is_none() => base = Some(inst),
                Kind::Aligned if base.is_none() => {}
                Kind::Load | Kind::Store | Kind::StoreRelease if base == Some(values.ids(inst)[0]) => {
                    accesses.push(Access { offset, bytes: bits / 8, is_store: kind != Kind::Load });
                }
                _ if kind.may_fault() => return Vec::new(),
                _ => {}
            }
        }
        accesses
    }

    /// Gives the length of the block, in bytes and in instructions.
    fn lift(&mut self, source: &Source) -> (u32, u32) {
        let Self { module, function, departures, exclusive_loads, .. } = self;
        module.clear();
        function[Block::ENTRY].insts.clear();
        departures.clear();
        exclusive_loads.clear();
        let ir = &mut Builder::new(module, function, Block::ENTRY);
        let mut depart = |ir: &Builder, from: u64, way: Way| {
            departures.push(Departure { position: ir.function[Block::ENTRY].insts.len(), from, way });
        };

        let set = source.set;
        let start = set.address(source.pc);
        let mut recorder = Recorder::new(source.style);
        let mut pc = source.pc;
        let mut offset = 0;
        for count in 1.. {
            let lifted = match recorder.lift(set, ir, pc, &source.code[offset..]) {
                Ok(lifted) => lifted,
                Err(trap) => {
                    depart(ir, pc, Way::Trap(trap));
                    return (source.code.len().min(offset + MAX_INSTRUCTION_BYTES) as u32, count);
                }
            };
            if recorder.memory_use() == MemoryUse::ExclusiveLoad {
                exclusive_loads.push(lifted.next);
            }
            let from = std::mem::replace(&mut pc, lifted.next);
            offset = set.address(pc).wrapping_sub(start) as usize;
            let size = (offset as u32, count);
            match lifted.branch {
                None if source.style.is_step => {
                    let next = ir.constant(Type::U64, pc);
                    depart(ir, from, Way::Branch(Branch::Jump(next)));
                    return size;
                }
                Some(Branch::Return(target)) if source.style.is_step => {
                    depart(ir, from, Way::Branch(Branch::Jump(target)));
                    return size;
                }
                Some(branch @ (Branch::Goto(_) | Branch::Jump(_) | Branch::Return(_))) => {
                    depart(ir, from, Way::Branch(branch));
                    return size;
                }
                Some(call @ (Branch::Call(_) | Branch::CallIndirect(_))) => {
                    let link = recorder.address(ir, pc);
                    depart(ir, from, Way::Call(call, link));
                    recorder = Recorder::new(source.style);
                }
                Some(branch) => depart(ir, from, Way::Branch(branch)),
                None => {}
            }
            let is_full =
                count == MAX_BLOCK_INSTRUCTIONS || !set.is_whole(pc, source.code.get(offset..).unwrap_or(&[]));
            let is_long = count >= SPECULATED_INSTRUCTIONS;
            if is_full || (lifted.branch.is_some() && (is_long || (source.is_known)(pc))) {
                depart(ir, from, Way::Branch(Branch::Goto(pc)));
                return size;
            }
        }
        unreachable!("a block ends within its limit")
    }
}
