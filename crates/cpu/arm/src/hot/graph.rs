//! Lifts the blocks of a region, and joins them with the calls, exits and polls that make a unit.

use relume_ir::analysis::Cfg;
use relume_ir::{Block, Builder, Edge, Error, Form, Function, Module, Op, Result, SecondaryMap, Symbol};
use relume_ir::{Terminator, Type, Value};
use rustc_hash::FxHashMap;

use super::region::{Place, Region};
use crate::decode::INSTRUCTION_BYTES;
use crate::intrinsic::{Intrinsic, Kind};
use crate::lift::{self, End, Style, Summary};
use crate::runtime::Note;

/// What a block of the unit means for the registers.
#[derive(Clone, Debug, Default)]
pub enum Role {
    /// It only passes control on.
    #[default]
    Plain,
    Guest(Summary),
    /// Other code reads and changes the state.
    Call,
}

pub type Roles = SecondaryMap<Block, Role>;

/// A way out of the unit. All exits of a kind share a block, whose parameter is the guest address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Exit {
    /// To a caller, because a call came back to another address than it should.
    Unwind,
    Dispatcher,
    /// To a path that the unit lacks.
    Miss,
    /// The same in an inlined function, which needs a frame to return to.
    MissInCallee,
}

struct Graph<'a> {
    ir: Builder<'a>,
    region: &'a Region,
    blocks: FxHashMap<Place, Block>,
    exits: FxHashMap<Exit, Block>,
    roles: Roles,
}

/// The function takes the address that it is entered with, and gives the one that the guest returns to.
pub fn build(module: &mut Module, region: &Region) -> Result<(Function, Roles)> {
    let mut function = Function::new(Symbol::NONE, Type::U64, Form::Free);
    let blocks = region.blocks.keys().map(|&place| (place, function.add_block())).collect();
    let ir = Builder::new(module, &mut function, Block::ENTRY);
    let mut graph = Graph { ir, region, blocks, exits: FxHashMap::default(), roles: Roles::new() };
    let style = Style { is_in_unit: true, exact_faults: region.exact_faults };
    graph.prologue();
    for &place in region.blocks.keys() {
        graph.ir.block = graph.blocks[&place];
        let (length, end, summary) = lift::block(&mut graph.ir, style, place.pc, region.words(place))
            .map_err(|(_, trap)| Error::internal(format!("a block that has run holds a trap: {trap:?}")))?;
        graph.roles[graph.ir.block] = Role::Guest(summary);
        graph.end(place.at(place.pc + length as u64 * INSTRUCTION_BYTES), end);
    }
    graph.add_polls();
    let roles = graph.roles;
    Ok((function, roles))
}

impl Graph<'_> {
    fn emit(&mut self, kind: Kind, ty: Type, operands: &[Value]) -> Value {
        Intrinsic::from(kind).emit(&mut self.ir, ty, operands)
    }

    fn address(&mut self, pc: u64) -> Value {
        self.ir.constant(Type::U64, pc)
    }

    /// Builds a new block, and comes back.
    fn aside(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let block = self.ir.add_block();
        let current = self.ir.block;
        self.ir.block = block;
        build(self);
        self.ir.block = current;
        block
    }

    fn prologue(&mut self) {
        let pc = self.ir.add_parameter(Block::ENTRY, Type::U64);
        let leave = self.exit(Exit::Dispatcher, pc);
        let body = self.blocks[&Place::outermost(self.region.entry)];
        let poll = self.aside(|graph| {
            let must_leave = graph.emit(Kind::InterruptedOrDeep, Type::BOOL, &[]);
            let entry = graph.address(graph.region.entry);
            let leave = graph.exit(Exit::Dispatcher, entry);
            graph.ir.branch(must_leave, leave, body);
        });
        let is_foreign = self.ir.compare_with(Op::INotEqual, pc, self.region.entry);
        self.ir.branch(is_foreign, leave, poll);
    }

    fn exit(&mut self, exit: Exit, pc: Value) -> Edge {
        let known = self.exits.get(&exit).copied();
        let block = known.unwrap_or_else(|| {
            self.aside(|graph| {
                let pc = graph.ir.add_parameter(graph.ir.block, Type::U64);
                match exit {
                    Exit::Unwind => graph.ir.terminate(Terminator::Return(Some(pc))),
                    Exit::Dispatcher => graph.tail(Kind::Leave, pc),
                    Exit::Miss | Exit::MissInCallee => graph.miss(pc, Note::DIRECT, exit == Exit::MissInCallee),
                }
            })
        });
        self.exits.insert(exit, block);
        Edge::with(block, &[pc])
    }

    fn tail(&mut self, kind: Kind, pc: Value) {
        let result = self.emit(kind, Type::U64, &[pc]);
        self.ir.terminate(Terminator::Return(Some(result)));
    }

    fn note_miss(&mut self, pc: Value, branch: u64) {
        let [entry, branch] = [self.region.entry, branch].map(|address| self.address(address));
        self.emit(Kind::Miss, Type::VOID, &[pc, entry, branch]);
    }

    fn miss(&mut self, mut pc: Value, branch: u64, is_in_callee: bool) {
        self.note_miss(pc, branch);
        if is_in_callee {
            pc = self.emit(Kind::Call, Type::U64, &[pc]);
            self.note_miss(pc, Note::DIRECT);
        }
        self.tail(Kind::Jump, pc);
    }

    /// Goes on elsewhere, in code that this unit is not to hold.
    fn jump_out(&mut self, mut pc: Value, is_in_callee: bool) {
        if is_in_callee {
            pc = self.emit(Kind::Call, Type::U64, &[pc]);
        }
        self.tail(Kind::Jump, pc);
    }

    /// The block that runs a place, inside the unit or not.
    fn block_for(&mut self, place: Place) -> Block {
        self.blocks.get(&place).copied().unwrap_or_else(|| {
            self.aside(|graph| {
                let pc = graph.address(place.pc);
                let is_in_callee = place.caller.is_some();
                if graph.region.boundary.contains(&place) {
                    return graph.jump_out(pc, is_in_callee);
                }
                let edge = graph.exit(if is_in_callee { Exit::MissInCallee } else { Exit::Miss }, pc);
                graph.ir.jump(edge);
            })
        })
    }

    fn goto(&mut self, place: Place) {
        let target = self.block_for(place);
        self.ir.jump(target);
    }

    /// Ends the block that comes before `next`.
    fn end(&mut self, next: Place, end: End) {
        match end {
            End::Goto(target) => self.goto(next.at(target)),
            End::If(condition, target) => {
                let [taken, untaken] = [next.at(target), next].map(|place| self.block_for(place));
                self.ir.branch(condition, taken, untaken);
            }
            End::Call(pc) => match (Place { caller: Some(next.pc), pc }) {
                inlined if self.blocks.contains_key(&inlined) => self.goto(inlined),
                _ => {
                    let target = self.address(pc);
                    self.call(target, next);
                }
            },
            End::CallIndirect(target) => self.call(target, next),
            End::Jump(target) => self.switch(target, next),
            End::Return(target) => match next.caller {
                Some(caller) => self.expect_return(target, Place::outermost(caller)),
                None => self.ir.terminate(Terminator::Return(Some(target))),
            },
        }
    }

    fn call(&mut self, target: Value, next: Place) {
        let call = self.aside(|graph| {
            let returned = graph.emit(Kind::Call, Type::U64, &[target]);
            graph.expect_return(returned, next);
        });
        self.roles[call] = Role::Call;
        self.ir.jump(call);
    }

    fn expect_return(&mut self, returned: Value, expected: Place) {
        let is_elsewhere = self.ir.compare_with(Op::INotEqual, returned, expected.pc);
        let unwind = self.exit(Exit::Unwind, returned);
        let next = self.block_for(expected);
        self.ir.branch(is_elsewhere, unwind, next);
    }

    /// An indirect branch stays in the unit for the targets that it has had.
    fn switch(&mut self, target: Value, next: Place) {
        let branch = next.pc - INSTRUCTION_BYTES;
        let is_in_callee = next.caller.is_some();
        let (known, wants_more) =
            self.region.targets.get(&branch).map_or((&[][..], true), |(known, more)| (known, *more));
        let default = self.aside(|graph| match wants_more {
            true => graph.miss(target, branch, is_in_callee),
            false => graph.jump_out(target, is_in_callee),
        });
        let inside = known.iter().filter_map(|&pc| Some((pc, Edge::from(*self.blocks.get(&next.at(pc))?))));
        let mut cases: Vec<_> = inside.collect();
        let outside = known.iter().filter(|&&pc| self.region.boundary.contains(&next.at(pc)));
        // Without a case, each of these would count as a miss, and the unit would be compiled again in vain.
        let mut elsewhere = None;
        for &pc in outside {
            let block = *elsewhere.get_or_insert_with(|| self.aside(|graph| graph.jump_out(target, is_in_callee)));
            cases.push((pc, block.into()));
        }
        self.ir.terminate(Terminator::switch(target, default.into(), cases));
    }

    /// Every cycle has a retreating edge, so a poll on each bounds the time to an interrupt.
    fn add_polls(&mut self) {
        let cfg = Cfg::of(self.ir.function);
        for &place in self.region.blocks.keys() {
            let header = self.blocks[&place];
            let mut latches =
                cfg.predecessors(header).iter().filter(|from| cfg.is_retreating(from.block, header)).peekable();
            if latches.peek().is_none() {
                continue;
            }
            let poll = self.aside(|graph| {
                let must_leave = graph.emit(Kind::Interrupted, Type::BOOL, &[]);
                let pc = graph.address(place.pc);
                let leave = graph.exit(Exit::Dispatcher, pc);
                graph.ir.branch(must_leave, leave, header);
            });
            latches.for_each(|latch| latch.edge_mut(self.ir.function).target = poll);
        }
    }
}
