//! Finding the targets of indirect branches, from the values that their registers can have in SSA form.

use std::collections::BTreeSet;

use relume_ir::analysis::Cfg;
use relume_ir::eval::evaluate;
use relume_ir::{Block, Error, Function, Module, Op, Result, Scalar, ScalarKind, Terminator, Type, Value};
use relume_target::{Origin, Recorder};
use rustc_hash::FxHashMap;

use crate::container::Program;
use crate::lift::Lifting;
use crate::request::bank_read;
use crate::walk::Targets;

/// The most entries of one table.
const MAX_ENTRIES: usize = 4096;
/// The most indirect branches that may lie behind one another. Each makes the shader be lifted once more.
const MAX_ROUNDS: u32 = 128;
/// The most instructions that are lifted in the rounds before the last, which keeps a refusal quick.
const MAX_REPEATED_INSTRUCTIONS: usize = 1 << 19;
/// The most numbers that all slices of all rounds may compute.
const MAX_NUMBERS: usize = 1 << 21;
/// How many values the slice of one branch may hold, and how deep it may be.
const MAX_STEPS: u32 = 256;
const MAX_DEPTH: u32 = 16;

type Set = BTreeSet<u32>;

/// What the rounds of lifting so far have shown of the indirect branches.
#[derive(Default)]
pub struct JumpTables {
    targets: Targets,
    rounds: u32,
    repeated_instructions: usize,
    computed_numbers: usize,
}

impl JumpTables {
    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    /// Learns from a lifted shader. Tells whether that had all targets already.
    pub fn resolve(
        &mut self,
        module: &Module,
        lifting: &mut Lifting,
        program: &Program,
        guest: &mut Recorder,
    ) -> Result<bool> {
        let Some(&(first, _)) = lifting.indirect_branches.first() else { return Ok(true) };
        let mut slicer = Slicer {
            module,
            program,
            guest,
            incoming: incoming(&lifting.function),
            steps: 0,
            computed_numbers: self.computed_numbers,
        };
        let mut is_complete = true;
        for &(inst, block) in &lifting.indirect_branches {
            let Terminator::Switch(switch) = &lifting.function[block].terminator else { continue };
            let unbounded = || inst.blame(Error::unsupported("cannot find the table of targets and its bound"));
            let values = slicer.start(switch.selector).ok_or_else(unbounded)?;
            let known = self.targets.entry(inst.address).or_default();
            is_complete &= values.is_subset(known);
            known.extend(values);
            if is_complete && let Some(direct) = slicer.without_table(switch) {
                lifting.function[block].terminator = direct;
            }
            if slicer.computed_numbers > MAX_NUMBERS {
                return Err(inst.blame(Error::limit("the jump tables have too many entries in all")));
            }
        }
        self.computed_numbers = slicer.computed_numbers;
        self.repeated_instructions += lifting.instruction_count;
        if !is_complete && self.repeated_instructions > MAX_REPEATED_INSTRUCTIONS {
            return Err(first.blame(Error::limit("too many indirect branches follow each other for so long a shader")));
        }
        self.rounds += 1;
        if self.rounds > MAX_ROUNDS {
            return Err(
                first.blame(Error::limit(format!("more than {MAX_ROUNDS} indirect branches follow each other")))
            );
        }
        Ok(is_complete)
    }
}

/// The arguments that each parameter gets.
fn incoming(function: &Function) -> FxHashMap<Value, Vec<Value>> {
    let cfg = Cfg::of(function);
    let arguments = |block: Block, slot: usize| {
        cfg.predecessors(block).iter().map(|from| from.edge(function).arguments[slot]).collect()
    };
    let parameters = |&block: &Block| {
        function[block].parameters.iter().enumerate().map(move |(slot, &parameter)| (parameter, arguments(block, slot)))
    };
    cfg.order().iter().flat_map(parameters).collect()
}

struct Slicer<'a, 'g> {
    module: &'a Module,
    program: &'a Program<'a>,
    guest: &'a mut Recorder<'g>,
    incoming: FxHashMap<Value, Vec<Value>>,
    steps: u32,
    computed_numbers: usize,
}

impl Slicer<'_, '_> {
    fn start(&mut self, value: Value) -> Option<Set> {
        self.steps = MAX_STEPS;
        self.values(value, MAX_DEPTH, true)
    }

    fn entry(&mut self, bank: u32, offset: u32) -> Option<u32> {
        self.program.literal(bank, offset).or_else(|| self.guest.read(&Origin::Bank { bank, offset }, u32::MAX).ok())
    }

    /// A switch on the position in the table instead of the entry, so that the shader need not load it.
    fn without_table(&mut self, switch: &relume_ir::Switch) -> Option<Terminator> {
        let (bank, position) = bank_read(self.module, switch.selector)?;
        self.steps = MAX_STEPS;
        let positions = self.values(position, MAX_DEPTH - 1, false)?;
        let edges: FxHashMap<_, _> = switch.cases.iter().zip(&switch.edges[1..]).collect();
        let mut cases = Vec::new();
        for position in positions {
            let entry = u64::from(self.entry(bank, position)?);
            cases.push((position.into(), edges.get(&entry).copied().unwrap_or(&switch.edges[0]).clone()));
        }
        let (_, default) = cases.pop()?;
        Some(Terminator::switch(position, default, cases))
    }

    /// A superset of what a value can be. The words of a bank count as known only where they are the table.
    fn values(&mut self, value: Value, depth: u32, is_entry: bool) -> Option<Set> {
        let module = self.module;
        let depth = depth.checked_sub(1)?;
        if module.values.ty(value) != Type::U32 {
            return None;
        }
        self.steps = self.steps.checked_sub(1)?;
        if let Some(bits) = module.values.bits(value) {
            return Some([bits as u32].into());
        }
        if is_entry && let Some((bank, offset)) = bank_read(module, value) {
            return self.values(offset, depth, false)?.into_iter().map(|offset| self.entry(bank, offset)).collect();
        }
        let set = match (module.values.op(value), module.values.ids(value)) {
            (Op::Select, &[_, a, b]) => &self.values(a, depth, is_entry)? | &self.values(b, depth, is_entry)?,
            (Op::Parameter, _) => {
                let mut all = Set::new();
                for argument in self.incoming.get(&value)?.clone() {
                    all.extend(self.values(argument, depth, is_entry)?);
                }
                all
            }
            (Op::BitFieldUExtract, &[_, _, count]) => up_to((1 << module.values.bits(count)?.min(32)) - 1)?,
            (op, &[a, b]) => {
                let (operand, constant) =
                    if op.is_commutative() && module.values.is_constant(a) { (b, a) } else { (a, b) };
                self.with_constant(op, operand, module.values.bits(constant)?, depth, is_entry)?
            }
            _ => return None,
        };
        self.computed_numbers += set.len();
        if set.len() <= MAX_ENTRIES { Some(set) } else { None }
    }

    /// What `op(operand, constant)` can be. An operation that bounds its result needs to know nothing of the operand.
    fn with_constant(&mut self, op: Op, operand: Value, constant: u64, depth: u32, is_entry: bool) -> Option<Set> {
        const WORD: Scalar = Scalar { kind: ScalarKind::Int, bits: 32 };
        let values = &self.module.values;
        let other_bound = |op| values.operands_of::<2>(operand, op).and_then(|[_, bound]| values.bits(bound));
        let bounded = match op {
            Op::UMin => up_to(constant),
            Op::SMin if other_bound(Op::SMax) == Some(0) => up_to(constant),
            Op::SMax if constant == 0 => other_bound(Op::SMin).and_then(up_to),
            Op::BitwiseAnd => up_to(constant).map(|all| all.into_iter().map(|value| value & constant as u32).collect()),
            Op::ShiftRightLogical => up_to(u64::from(u32::MAX) >> constant.min(32)),
            _ => None,
        };
        bounded.or_else(|| {
            let apply =
                |value: u32| Some(evaluate(op, WORD, &[(WORD, value.into()), (WORD, constant)])?.bits()? as u32);
            self.values(operand, depth, is_entry)?.into_iter().map(apply).collect()
        })
    }
}

fn up_to(highest: u64) -> Option<Set> {
    if highest < MAX_ENTRIES as u64 { Some((0..=highest as u32).collect()) } else { None }
}
