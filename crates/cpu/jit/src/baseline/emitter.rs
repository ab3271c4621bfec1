//! Writes the code of a planned block.

mod access;
mod calls;
mod control;
mod float;
mod registers;
mod scalar;
mod vector;

use relume_ir::Module;

use registers::{Allocation, Whereabouts};

use super::Source;
use super::plan::{Action, Departure, Id, Node, Plan};
use crate::code::{AccessSite, Placement, Stub, Translation};
use crate::context::{Routine, at};
use crate::front::{InstructionSet, Style};
use crate::intrinsic::{Intrinsic, Kind};
use crate::x64::{Assembler, context};

/// What a block is built in.
#[derive(Default)]
pub struct Buffers {
    assembler: Assembler,
    whereabouts: Vec<Whereabouts>,
    stubs: Vec<Stub>,
    sites: Vec<AccessSite>,
    fallbacks: Vec<calls::Fallback>,
}

impl Buffers {
    pub fn translation(&mut self, guest_bytes: u32, instructions: u32) -> Translation<'_> {
        let (code, relocations) = self.assembler.finish_movable();
        Translation { code, stubs: &self.stubs, sites: &self.sites, relocations, guest_bytes, instructions }
    }
}

pub struct Emitter<'a> {
    asm: &'a mut Assembler,
    module: &'a Module,
    plan: &'a Plan,
    placement: Placement,
    set: &'static dyn InstructionSet,
    bound: u64,
    style: Style,
    /// The node that is being written.
    now: Id,
    allocation: Allocation,
    /// By node.
    whereabouts: &'a mut Vec<Whereabouts>,
    stubs: &'a mut Vec<Stub>,
    sites: &'a mut Vec<AccessSite>,
    fallbacks: &'a mut Vec<calls::Fallback>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        buffers: &'a mut Buffers,
        module: &'a Module,
        plan: &'a Plan,
        source: &Source,
        placement: Placement,
    ) -> Self {
        let Buffers { assembler: asm, whereabouts, stubs, sites, fallbacks } = buffers;
        asm.start(placement.code);
        whereabouts.clear();
        whereabouts.resize(plan.nodes.len(), Whereabouts::default());
        stubs.clear();
        sites.clear();
        let allocation = Allocation::new(source.set.busiest_registers());
        let &Source { set, bound, style, .. } = source;
        Self {
            asm,
            module,
            plan,
            placement,
            set,
            bound,
            style,
            now: 0,
            allocation,
            whereabouts,
            stubs,
            sites,
            fallbacks,
        }
    }

    pub fn block(mut self, departures: &[Departure]) {
        let plan = self.plan;
        for (id, node) in (0..).zip(&plan.nodes).filter(|(_, node)| node.is_live) {
            self.now = id;
            self.release_all();
            match node.action {
                Action::Get(register) => self.get(register),
                Action::Put(register) => self.put(register, node.operands[0]),
                Action::Departure(index) => self.depart(node, departures[usize::from(index)]),
                Action::Intrinsic(intrinsic) => self.intrinsic(node, intrinsic),
                Action::ScaledAdd(count) => self.scaled_add(node, count),
                Action::Op(op) if node.is_in_xmm => self.vector_operation(node, op),
                Action::Op(op) => self.scalar_operation(node, op),
                Action::Constant(_) | Action::Disjoint(_) => unreachable!("these are made where they are used"),
            }
        }
        self.write_fallbacks();
    }

    fn intrinsic(&mut self, node: &Node, intrinsic: Intrinsic) {
        match intrinsic.kind {
            Kind::Fence => self.fence(),
            Kind::SlotFlags => self.slot_flags(node),
            Kind::Monitor => self.monitor(node, intrinsic),
            Kind::Helper | Kind::PureHelper => self.helper(node, intrinsic),
            Kind::Widen | Kind::Average | Kind::Lookup => self.vector_intrinsic(node, intrinsic),
            kind if kind.may_fault() => self.access(node, intrinsic),
            kind if kind.is_float() => self.float(node, intrinsic),
            _ => self.scalar_intrinsic(node, intrinsic),
        }
    }

    /// Records a way to the dispatcher, and gives its offset.
    fn add_stub(&mut self, stub: Stub) -> u32 {
        self.stubs.push(stub);
        self.placement.stub(self.stubs.len() - 1)
    }

    fn call(&mut self, routine: Routine) {
        self.asm.call_through(context(at::routine(routine)));
    }
}
