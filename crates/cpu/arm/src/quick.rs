//! The quick tier: a lifted block as a flat list of steps, which [`run`] interprets with the folder's arithmetic.
//!
//! Each value of the IR has a slot of 128 bits. A scalar is zero-extended, and a vector of booleans has a 0 or a 1
//! in each lane.

mod run;

use std::sync::atomic::{AtomicBool, AtomicU32};

use relume_ir::{Builder, EntityRef, Form, Function, Module, Op, Scalar, ScalarKind, Symbol, Type, Value};

use crate::decode::INSTRUCTION_BYTES;
use crate::intrinsic::{Intrinsic, Kind};
use crate::lift::{self, End, Site, Style, Trap};
use crate::semantics::from_lanes;
use crate::state::Register;

/// The most instructions in a block.
pub const MAX_BLOCK_WORDS: usize = 64;

type Slot = u16;

/// A straight run of guest instructions that has been reached.
#[derive(Debug)]
pub struct Block {
    pub start: u64,
    pub words: Box<[u32]>,
    pub body: Result<Steps, Trap>,
    /// Whether a call has gone here.
    pub is_function: AtomicBool,
    /// About how often it was interpreted.
    pub executions: AtomicU32,
}

#[derive(Debug)]
pub struct Steps {
    slots: usize,
    constants: Box<[(Slot, u128)]>,
    steps: Box<[Step]>,
    pub end: End<Slot>,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    action: Action,
    result: Slot,
    /// Spare ones repeat the last.
    operands: [Slot; 4],
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Get(Register),
    Put(Register),
    /// An intrinsic that may fault, with the index of its instruction in the block.
    Access(Intrinsic, u8),
    Fence,
    Compute(Intrinsic),
    /// The commonest scalar operations, with the width of their result.
    Add(u8),
    Subtract(u8),
    Truncate(u8),
    Lanewise {
        op: Op,
        from: Scalar,
        to: Scalar,
        lanes: u8,
    },
    Select {
        lanes: u8,
    },
    Extract {
        bits: u8,
        index: u8,
    },
    Insert {
        bits: u8,
        index: u8,
    },
    /// The lanes beyond the fourth repeat it.
    Construct {
        bits: u8,
    },
    /// The third operand holds the indices of the bytes.
    Shuffle,
}

impl Block {
    /// Lifts the words up to the first branch or trap. A trap is a block of its own. The module is scratch space.
    pub fn lift(module: &mut Module, start: u64, mut words: &[u32]) -> Self {
        const STYLE: Style = Style { is_in_unit: false, exact_faults: true };
        let (length, body) = loop {
            module.clear();
            let mut function = Function::new(Symbol::NONE, Type::VOID, Form::Free);
            let mut ir = Builder::new(module, &mut function, relume_ir::Block::ENTRY);
            match lift::block(&mut ir, STYLE, start, words) {
                Ok((length, end, summary)) => {
                    let unstored = summary.writes.iter().filter(|write| summary.unstored.contains(write.register));
                    unstored.for_each(|write| lift::put(&mut ir, write.register, write.value));
                    break (length, Ok(Flattener::flatten(module, &function, start, end)));
                }
                Err((0, trap)) => break (1, Err(trap)),
                Err((length, _)) => words = &words[..length],
            }
        };
        Self { start, words: words[..length].into(), body, is_function: false.into(), executions: 0.into() }
    }

    /// The address behind it.
    pub fn next(&self) -> u64 {
        self.start + self.words.len() as u64 * INSTRUCTION_BYTES
    }

    /// The address of its last instruction.
    pub fn last(&self) -> u64 {
        self.next() - INSTRUCTION_BYTES
    }

    /// About how much memory it takes.
    pub fn footprint(&self) -> usize {
        let parts = |body: &Steps| size_of_val(&*body.steps) + size_of_val(&*body.constants);
        size_of::<Self>() + size_of_val(&*self.words) + self.body.as_ref().map_or(0, parts)
    }
}

/// The bits of a constant scalar or vector. Undefined parts are zero.
pub fn constant_bits(module: &Module, constant: Value) -> u128 {
    module.values.bits(constant).map(u128::from).unwrap_or_else(|| match module.values.ids(constant) {
        [] => 0,
        parts => {
            let lanes = parts.len() as u32;
            from_lanes(u128::BITS / lanes, lanes, |lane| module.values.bits(parts[lane as usize]).unwrap_or(0))
        }
    })
}

struct Flattener<'a> {
    module: &'a Module,
    start: u64,
    slot_of: Vec<Option<Slot>>,
    slots: Slot,
    constants: Vec<(Slot, u128)>,
}

impl Flattener<'_> {
    fn flatten(module: &Module, function: &Function, start: u64, end: End) -> Steps {
        let slot_of = vec![None; module.values.count()];
        let mut flattener = Flattener { module, start, slot_of, slots: 0, constants: Vec::new() };
        let steps = function.insts().filter_map(|inst| flattener.step(inst)).collect();
        let end = end.map(|value| flattener.slot(value));
        Steps { slots: flattener.slots.into(), constants: flattener.constants.into(), steps, end }
    }

    fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    fn constant(&mut self, bits: u128) -> Slot {
        let slot = self.new_slot();
        self.constants.push((slot, bits));
        slot
    }

    /// A value that has no slot yet is a constant.
    fn slot(&mut self, value: Value) -> Slot {
        let slot = self.slot_of[value.index()].unwrap_or_else(|| self.constant(constant_bits(self.module, value)));
        *self.slot_of[value.index()].insert(slot)
    }

    /// Gives nothing for an instruction that leaves the bits as they are.
    fn step(&mut self, inst: Value) -> Option<Step> {
        let values = &self.module.values;
        let mut operands = [0; 4];
        let mut last = 0;
        for (index, operand) in operands.iter_mut().enumerate() {
            last = values.ids(inst).get(index).map_or(last, |&id| self.slot(id));
            *operand = last;
        }
        let Some(action) = self.action(inst) else {
            self.slot_of[inst.index()] = Some(operands[0]);
            return None;
        };
        if let Action::Shuffle = action {
            operands[2] = self.constant(from_lanes(8, 16, |byte| values.literals(inst)[byte as usize].into()));
        }
        let result = self.new_slot();
        self.slot_of[inst.index()] = Some(result);
        Some(Step { action, result, operands })
    }

    fn action(&self, inst: Value) -> Option<Action> {
        let values = &self.module.values;
        let types = &self.module.types;
        if let Some(intrinsic) = Intrinsic::of(values, inst) {
            return Some(self.intrinsic(intrinsic, inst));
        }
        let shape = |value| types.shape(values.ty(value)).expect("the lifter makes scalars and vectors");
        let result = shape(inst);
        let first = shape(values.ids(inst)[0]);
        let bits = result.scalar.bits;
        let index = || values.literals(inst)[0] as u8;
        let is_integer = result.lanes == 1 && result.scalar.kind == ScalarKind::Int;
        Some(match values.op(inst) {
            Op::Bitcast => return None,
            Op::UConvert if bits >= first.scalar.bits => return None,
            Op::UConvert => Action::Truncate(bits),
            Op::IAdd if is_integer => Action::Add(bits),
            Op::ISub if is_integer => Action::Subtract(bits),
            Op::Select => Action::Select { lanes: first.lanes },
            Op::CompositeExtract => Action::Extract { bits, index: index() },
            Op::CompositeInsert => Action::Insert { bits, index: index() },
            Op::CompositeConstruct => Action::Construct { bits },
            Op::VectorShuffle => Action::Shuffle,
            op => Action::Lanewise { op, from: first.scalar, to: result.scalar, lanes: result.lanes },
        })
    }

    fn intrinsic(&self, intrinsic: Intrinsic, inst: Value) -> Action {
        let register = || Register::from_index(intrinsic.immediate as usize);
        match intrinsic.kind {
            Kind::Get => Action::Get(register()),
            Kind::Put => Action::Put(register()),
            Kind::Fence => Action::Fence,
            Kind::Aligned | Kind::Load | Kind::Store | Kind::StoreRelease | Kind::CompareExchange => {
                let Site { pc, .. } =
                    Site::at(self.module, self.module.values[inst].location).expect("accesses have one");
                let result_bits =
                    self.module.types.shape(self.module.values.ty(inst)).map_or(0, |shape| shape.scalar.bits);
                Action::Access(intrinsic.giving(result_bits.into()), ((pc - self.start) / INSTRUCTION_BYTES) as u8)
            }
            _ => Action::Compute(intrinsic),
        }
    }
}
