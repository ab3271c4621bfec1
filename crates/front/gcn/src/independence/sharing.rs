//! Finds lanes that talk through memory with no `s_barrier` between, as the lanes of one wave can.
//!
//! The barriers cut a shader into phases. Where a phase writes and has another access, the addresses are worked out
//! for each lane, as far as they follow from its place in the workgroup. Lanes rely on each other if two of one wave
//! meet at a word. If an address stays unknown, they do so if the phase both loads and writes.

use std::rc::Rc;

use relume_ir::analysis::{Flow, Table};
use relume_ir::eval::evaluate;
use relume_ir::spirv::BuiltIn;
use relume_ir::{Block, Function, Module, Op, PrivateOp, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::access::{Action, data_share_offsets, is_coherent_load, reads_operand_from_memory};
use crate::decode::{Encoding, Instruction};

use crate::private::{Private, slot};
use crate::shader::{Shader, WAVE_SIZE};

/// How many operations deep an address or a condition is worked out.
const MAX_DEPTH: u32 = 16;
/// How many values are worked out for all lanes. The rest counts as unknown.
const MAX_EVALUATIONS: usize = 4096;
/// How many enclosing blocks are asked for their conditions.
const MAX_GUARDS: usize = 32;

struct Access<'a> {
    op: Value,
    inst: &'a Instruction,
    block: Block,
    phase: usize,
    is_local: bool,
    writes: bool,
    is_atomic: bool,
}

/// Who has touched a word.
#[derive(Clone, Copy)]
struct Visitors {
    lane: u32,
    op: Value,
    has_other_lane: bool,
    has_other_op: bool,
    is_written: bool,
    are_all_atomic: bool,
}

/// One word for each lane of the workgroup.
type PerLane = Rc<[u32]>;

struct Lanes<'a> {
    shader: Shader<'a>,
    module: &'a Module,
    function: &'a Function,
    flow: &'a Flow,
    known: FxHashMap<Value, Option<PerLane>>,
}

/// Whether a compute shader, lifted one lane at a time and simplified, needs its lanes to run in step.
pub fn relies_on_lockstep(shader: Shader, module: &Module, function: &Function, flow: &mut Flow) -> bool {
    let uses = &shader.program.uses;
    if shader.state.invocations() == 1 || !(uses.local_data_share || uses.shares_memory()) {
        return false;
    }
    flow.compute(function);
    let mut accesses = accesses(shader, module, function, flow);
    accesses.sort_by_key(|access| (access.phase, access.is_local));
    let mut lanes = Lanes { shader, module, function, flow, known: FxHashMap::default() };
    accesses.chunk_by(|one, next| one.phase == next.phase && one.is_local == next.is_local).any(|phase| {
        let writes = phase.iter().any(|access| access.writes);
        let may_conflict = writes && phase.len() > 1 && !phase.iter().all(|access| access.is_atomic);
        may_conflict && lanes.meet(phase).unwrap_or_else(|| phase.iter().any(Access::loads))
    })
}

/// The accesses that other lanes can notice. A phase is a connected part of the graph without its barriers.
fn accesses<'a>(shader: Shader<'a>, module: &Module, function: &Function, flow: &Flow) -> Vec<Access<'a>> {
    let mut accesses = Vec::new();
    let mut parents = Vec::from_iter(0..flow.cfg.layout().len());
    let mut last_phases = Table::filled(function.blocks.len(), 0);
    for &block in flow.cfg.order() {
        let mut phase = flow.cfg.rank(block) as usize;
        for &op in &function[block].insts {
            match Private::of(&module.values, op) {
                Some(Private::GroupBarrier) => {
                    phase = parents.len();
                    parents.push(phase);
                }
                Some(private @ (Private::Read | Private::Write)) => {
                    let inst = shader.instruction_of(&module.values, op);
                    let writes = private == Private::Write;
                    let is_local = inst.encoding == Encoding::Ds && !inst.is_global_data_share();
                    let is_direct = is_local && !reads_operand_from_memory(inst.opcode);
                    let is_atomic =
                        is_direct && matches!(Action::of(inst), Ok(Action::Atomic { .. } | Action::Count(_)));
                    if writes || inst.encoding == Encoding::Ds || is_coherent_load(inst) {
                        accesses.push(Access { op, inst, block, phase, is_local, writes, is_atomic });
                    }
                }
                _ => {}
            }
        }
        last_phases[block] = phase;
    }
    for &block in flow.cfg.order() {
        for edge in function[block].terminator.edges() {
            let from = root(&mut parents, last_phases[block]);
            let to = root(&mut parents, flow.cfg.rank(edge.target) as usize);
            parents[to] = from;
        }
    }
    for access in &mut accesses {
        access.phase = root(&mut parents, access.phase);
    }
    accesses
}

/// The representative of a set in a union-find forest.
fn root(parents: &mut [usize], mut member: usize) -> usize {
    while parents[member] != member {
        parents[member] = parents[parents[member]];
        member = parents[member];
    }
    member
}

impl Access<'_> {
    fn loads(&self) -> bool {
        !self.writes || (self.is_local && reads_operand_from_memory(self.inst.opcode))
    }
}

impl Lanes<'_> {
    /// Whether two lanes of a wave meet at a word, if all addresses are known.
    fn meet(&mut self, phase: &[Access]) -> Option<bool> {
        let mut addresses = Vec::new();
        for access in phase {
            if !access.is_local || reads_operand_from_memory(access.inst.opcode) {
                return None;
            }
            addresses.push(self.evaluate(self.module.values.ids(access.op)[slot::OFFSET], MAX_DEPTH)?);
        }
        let mut words = FxHashMap::default();
        for (access, addresses) in phase.iter().zip(addresses) {
            let offsets = data_share_offsets(access.inst);
            let bytes = Action::of(access.inst).ok()?.bytes();
            let is_active = self.active_lanes(access);
            for (lane, address) in (0..).zip(addresses.iter()).filter(|&(lane, _)| is_active[lane as usize]) {
                let starts = offsets.iter().map(|&offset| address.wrapping_add(offset) / 4);
                for word in starts.flat_map(|start| start..start + bytes.div_ceil(4)) {
                    let visitors = words.entry((lane / WAVE_SIZE, word)).or_insert(Visitors::new(lane, access.op));
                    visitors.admit(lane, access);
                    if visitors.need_order() {
                        return Some(true);
                    }
                }
            }
        }
        Some(false)
    }

    /// Leaves out the lanes that are known not to make an access.
    fn active_lanes(&mut self, access: &Access) -> Vec<bool> {
        let Self { flow, function, .. } = *self;
        let mut is_active = vec![true; self.shader.state.invocations() as usize];
        self.narrow(&mut is_active, self.module.values.ids(access.op)[slot::EXEC], true, MAX_DEPTH);
        for block in std::iter::successors(Some(access.block), |&block| flow.dominators.parent(block)).take(MAX_GUARDS)
        {
            if let [only] = flow.cfg.predecessors(block)
                && let Terminator::Branch(condition, _) = function[only.block].terminator
            {
                self.narrow(&mut is_active, condition, only.edge == 0, MAX_DEPTH);
            }
        }
        is_active
    }

    fn narrow(&mut self, is_active: &mut [bool], condition: Value, truth: bool, depth: u32) {
        let values = &self.module.values;
        if let Some(lanes) = self.evaluate(condition, MAX_DEPTH) {
            for (is_active, &bit) in is_active.iter_mut().zip(lanes.iter()) {
                *is_active &= (bit == 1) == truth;
            }
            return;
        }
        // Each part of a true AND is true, and each part of a false OR is false.
        let splitting_op = if truth { Op::LogicalAnd } else { Op::LogicalOr };
        if depth > 0 && values.op(condition) == splitting_op {
            for &part in values.ids(condition) {
                self.narrow(is_active, part, truth, depth / 2);
            }
        }
    }

    fn evaluate(&mut self, value: Value, depth: u32) -> Option<PerLane> {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        if depth == 0 || self.known.len() >= MAX_EVALUATIONS {
            return None;
        }
        let lanes = self.place(value).or_else(|| self.compute(value, depth - 1));
        self.known.insert(value, lanes.clone());
        lanes
    }

    /// A constant, or a value that says where a lane is.
    fn place(&self, value: Value) -> Option<PerLane> {
        let values = &self.module.values;
        let [width, height, _] = self.shader.state.workgroup_size;
        let indices = 0..self.shader.state.invocations();
        if let Some(bits) = values.bits(value) {
            return u32::try_from(bits).ok().map(|word| indices.map(|_| word).collect());
        }
        Some(match (Private::of(values, value)?, &values.literals(value)[1..]) {
            (Private::LocalIndex, _) => indices.collect(),
            (Private::Lane, _) => indices.map(|index| index % WAVE_SIZE).collect(),
            (Private::WaveStart, _) => indices.map(|index| index - index % WAVE_SIZE).collect(),
            (Private::BuiltIn, &[built_in, axis]) if built_in == BuiltIn::LocalInvocationId as u32 => {
                indices.map(|at| [at % width, at / width % height, at / width / height][axis as usize]).collect()
            }
            _ => return None,
        })
    }

    fn compute(&mut self, value: Value, depth: u32) -> Option<PerLane> {
        let Module { values, types, .. } = self.module;
        let scalar = |value| types.shape(values.ty(value)).filter(|shape| shape.lanes == 1 && shape.scalar.bits <= 32);
        let op = values.op(value);
        if values.ids(value).is_empty() {
            return None;
        }
        let result = scalar(value)?.scalar;
        let operands = values.ids(value).iter().map(|&id| Some((scalar(id)?.scalar, self.evaluate(id, depth)?)));
        let operands: SmallVec<[_; 3]> = operands.collect::<Option<_>>()?;
        let of_lane = |lane: usize| match (op, &operands[..]) {
            (Op::Select, [(_, condition), (_, x), (_, y)]) => {
                Some(if condition[lane] == 1 { x[lane] } else { y[lane] })
            }
            _ => {
                let operands: SmallVec<[_; 4]> = operands.iter().map(|(ty, words)| (*ty, words[lane].into())).collect();
                Some(evaluate(op, result, &operands)?.bits()? as u32)
            }
        };
        (0..self.shader.state.invocations() as usize).map(of_lane).collect()
    }
}

impl Visitors {
    fn new(lane: u32, op: Value) -> Self {
        Self { lane, op, has_other_lane: false, has_other_op: false, is_written: false, are_all_atomic: true }
    }

    fn admit(&mut self, lane: u32, access: &Access) {
        self.has_other_lane |= lane != self.lane;
        self.has_other_op |= access.op != self.op;
        self.is_written |= access.writes;
        self.are_all_atomic &= access.is_atomic;
    }

    fn need_order(&self) -> bool {
        self.has_other_lane && self.has_other_op && self.is_written && !self.are_all_atomic
    }
}
