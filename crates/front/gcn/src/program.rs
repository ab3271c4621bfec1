//! The scalar control flow graph of a shader, found by following its branches from offset 0.
//!
//! A call of a fetch shader is replaced by the callee's instructions, and a computed jump by the edge that it takes.

mod branches;
mod helpers;
mod pointers;
mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use relume_ir::{Error, Place, Result};
use relume_target::{Origin, Recorder};
use smallvec::SmallVec;

pub use self::branches::MaskBranch;
pub use self::pointers::load;

use self::helpers::Helpers;
use self::uses::Uses;
use crate::api::{Stage, State};
use crate::decode::{Instruction, Opcode, decode_at, operand};

/// The most instructions in a shader, fetch shaders included.
const MAX_INSTRUCTIONS: usize = 1 << 18;
/// The most branches in a shader. Each costs as much time as some fifty other instructions.
const MAX_BRANCHES: usize = 1 << 14;
/// The most words in one fetch shader.
const MAX_FETCH_WORDS: u32 = 4096;

/// Instructions that run one after the other.
#[derive(Debug)]
pub struct Run {
    pub instructions: Range<usize>,
    /// Where the last instruction branches to.
    pub taken: Option<usize>,
    /// The run that control falls into.
    pub next: Option<usize>,
    mask_branch: Option<MaskBranch>,
}

impl Run {
    pub fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        self.next.into_iter().chain(self.taken)
    }
}

#[derive(Debug, Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    /// In the order of their offsets, so the first is the entry.
    pub runs: Vec<Run>,
    /// The runs in reverse postorder.
    pub order: Vec<usize>,
    pub uses: Uses,
    pub helpers: Helpers,
    /// Sorted: the lanes of vector registers that `v_writelane_b32` names by a constant. Each is a *spill slot*.
    pub spills: Vec<(u32, u32)>,
}

/// What a walk along the branches found.
#[derive(Default)]
struct Walk {
    /// Straight pieces of code by their first offset. A branch may lead into the middle of one.
    pieces: BTreeMap<u32, Vec<Instruction>>,
    labels: BTreeSet<u32>,
    /// The target of the jump at each offset.
    jumps: BTreeMap<u32, u32>,
    /// Code that a computed address was read from, which no branch may enter.
    sealed: Vec<Range<u32>>,
    count: usize,
}

impl Program {
    pub fn read(code: &[u8], state: &State, guest: &mut Recorder) -> Result<Self> {
        let place = |offset: u32| Place::Address(state.code_address.wrapping_add(offset.into()));
        let mut walk = Walk::default();
        let mut pending = vec![0];
        while let Some(start) = pending.pop() {
            let mut offset = start;
            walk.piece(code, &mut offset, state, guest, &mut pending).map_err(|error| error.at(place(offset)))?;
        }
        if let Some(&label) = walk.sealed.iter().find_map(|range| walk.labels.range(range.clone()).next()) {
            return Err(Error::unsupported("a branch leads into the computation of a jump address").at(place(label)));
        }
        let mut program =
            walk.split().map_err(|offset| Error::malformed("a branch leads into an instruction").at(place(offset)))?;
        program.find_mask_branches();
        if state.stage == Stage::Fragment {
            program.helpers = Helpers::of(&program);
        }
        Ok(program)
    }

    pub fn body(&self, run: usize) -> &[Instruction] {
        &self.instructions[self.runs[run].instructions.clone()]
    }

    /// The spill slot of the lane of a vector register that an operand names.
    pub fn spill_slot(&self, register: u32, lane_operand: u32) -> Option<usize> {
        self.spills.binary_search(&(register, operand::integer(lane_operand)? as u32 % 64)).ok()
    }

    /// The spill slots of some vector registers.
    pub fn spills_in(&self, registers: Range<u32>) -> Range<usize> {
        let first_from = |first: u32| self.spills.partition_point(|&(register, _)| register < first);
        first_from(registers.start)..first_from(registers.end)
    }

    /// For each run, whether an instruction that passes the test can follow its start.
    pub fn reaches(&self, test: impl Fn(&Instruction) -> bool) -> Vec<bool> {
        if let [only] = &self.runs[..] {
            return vec![self.instructions[only.instructions.clone()].iter().any(test)];
        }
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); self.runs.len()];
        for (index, run) in self.runs.iter().enumerate() {
            for successor in run.successors() {
                predecessors[successor].push(index);
            }
        }
        let mut pending: Vec<_> = (0..self.runs.len()).filter(|&run| self.body(run).iter().any(&test)).collect();
        let mut reaches = vec![false; self.runs.len()];
        while let Some(run) = pending.pop() {
            if !reaches[run] {
                reaches[run] = true;
                pending.extend(&predecessors[run]);
            }
        }
        reaches
    }
}

impl Walk {
    /// Decodes from `offset` until control leaves or known code begins. After an error `offset` is its place.
    fn piece(
        &mut self,
        code: &[u8],
        offset: &mut u32,
        state: &State,
        guest: &mut Recorder,
        pending: &mut Vec<u32>,
    ) -> Result<()> {
        let start = *offset;
        let before = self.pieces.range(..=start).next_back().and_then(|(_, piece)| piece.last());
        if before.is_some_and(|last| start < last.end()) {
            return Ok(());
        }
        let limit = self.pieces.range(start..).next().map_or(u32::MAX, |(&next, _)| next);
        /// Room for this many instructions saves most shaders from growing it.
        const USUAL_LENGTH: usize = 256;
        let mut piece = Vec::with_capacity(if start == 0 { USUAL_LENGTH } else { 0 });
        while *offset < limit {
            let inst = decode_at(code, *offset)?;
            inst.check(state.is_pro)?;
            let target = match inst.opcode {
                Opcode::s_swappc_b64 | Opcode::s_setpc_b64 => self.computed_jump(inst, &mut piece, state, guest)?,
                _ => {
                    piece.push(inst);
                    let is_branch = inst.opcode == Opcode::s_branch || inst.is_conditional_branch();
                    if is_branch { Some(inst.target()) } else { None }
                }
            };
            if self.count + piece.len() > MAX_INSTRUCTIONS {
                return Err(Error::limit(format!("the shader has more than {MAX_INSTRUCTIONS} instructions")));
            }
            if let Some(target) = target {
                let is_new = self.add_jump(code, &inst, target)?;
                if is_new {
                    pending.push(target);
                }
            }
            *offset = inst.end();
            if stops(&inst) {
                break;
            }
        }
        if *offset > limit {
            return Err(Error::malformed("a branch leads into an instruction"));
        }
        self.count += piece.len();
        self.pieces.insert(start, piece);
        Ok(())
    }

    /// Tells whether it is the first jump to its target.
    fn add_jump(&mut self, code: &[u8], inst: &Instruction, target: u32) -> Result<bool> {
        if target as usize >= code.len() {
            return Err(Error::malformed(format!("{} leaves the code", inst.row().name)));
        }
        self.jumps.insert(inst.offset, target);
        if self.jumps.len() > MAX_BRANCHES {
            return Err(Error::limit(format!("the shader has more than {MAX_BRANCHES} branches")));
        }
        Ok(self.labels.insert(target))
    }

    /// Appends a jump through a register and gives its target, or appends a call with its callee.
    fn computed_jump(
        &mut self,
        inst: Instruction,
        piece: &mut Vec<Instruction>,
        state: &State,
        guest: &mut Recorder,
    ) -> Result<Option<u32>> {
        let untraced = || Error::unsupported(format!("{}: the target cannot be traced", inst.row().name));
        let (address, sealed) = pointers::trace(piece, &inst, state).ok_or_else(untraced)?;
        self.sealed.push(sealed);
        piece.push(inst);
        match (inst.opcode, address) {
            (Opcode::s_swappc_b64, address) => {
                inline_call(inst, address, piece, state, guest)?;
                Ok(None)
            }
            (_, [Origin::Constant(low), Origin::Constant(high)]) => {
                let offset = (u64::from(high) << 32 | u64::from(low)).wrapping_sub(state.code_address);
                Ok(Some(u32::try_from(offset).unwrap_or(u32::MAX) & !3))
            }
            _ => Err(untraced()),
        }
    }

    /// Cuts the pieces into runs. It fails with a label that starts no instruction.
    fn split(mut self) -> Result<Program, u32> {
        let mut pieces = std::mem::take(&mut self.pieces).into_values();
        let mut instructions = pieces.next().unwrap_or_default();
        instructions.extend(pieces.flatten());
        let starts = self.run_starts(&instructions);
        let run_at = |offset| starts.binary_search_by_key(&offset, |&start| instructions[start].offset).or(Err(offset));
        let mut runs = Vec::with_capacity(starts.len());
        for (index, &start) in starts.iter().enumerate() {
            let end = starts.get(index + 1).copied().unwrap_or(instructions.len());
            let last = &instructions[end - 1];
            let taken = match self.jumps.get(&last.offset) {
                Some(&target) => Some(run_at(target)?),
                None => None,
            };
            let next = if stops(last) { None } else { Some(index + 1) };
            runs.push(Run { instructions: start..end, taken, next, mask_branch: None });
        }
        let spills = spills(&instructions);
        let order = reverse_postorder(&runs);
        Ok(Program { order, uses: Uses::of(&instructions), helpers: Helpers::default(), spills, runs, instructions })
    }

    /// The positions of the instructions that follow a jump or have a label, and of the first.
    fn run_starts(&self, instructions: &[Instruction]) -> Vec<usize> {
        let mut starts = vec![0];
        if self.jumps.is_empty() {
            return starts;
        }
        for (index, pair) in instructions.windows(2).enumerate() {
            let is_boundary = self.jumps.contains_key(&pair[0].offset) || self.labels.contains(&pair[1].offset);
            // The instructions of a fetch shader all have the offset of the call.
            if is_boundary && pair[0].offset != pair[1].offset {
                starts.push(index + 1);
            }
        }
        starts
    }
}

fn spills(instructions: &[Instruction]) -> Vec<(u32, u32)> {
    let writes = instructions.iter().filter(|inst| inst.opcode == Opcode::v_writelane_b32);
    let place = |inst: &Instruction| Some((inst.destination(), operand::integer(inst.source(1))? as u32 % 64));
    let mut spills: Vec<_> = writes.filter_map(place).collect();
    spills.sort_unstable();
    spills.dedup();
    spills
}

fn reverse_postorder(runs: &[Run]) -> Vec<usize> {
    let mut order = Vec::new();
    let mut is_seen = vec![false; runs.len()];
    let mut stack = vec![(0, runs[0].successors())];
    is_seen[0] = true;
    while let Some((run, successors)) = stack.last_mut() {
        match successors.find(|&successor| !is_seen[successor]) {
            Some(successor) => {
                is_seen[successor] = true;
                stack.push((successor, runs[successor].successors()));
            }
            None => {
                order.push(*run);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Whether control never falls through an instruction.
fn stops(inst: &Instruction) -> bool {
    matches!(inst.opcode, Opcode::s_endpgm | Opcode::s_branch | Opcode::s_setpc_b64)
}

/// Appends a fetch shader. Its words are read through the recorder, so they are part of the cache key.
fn inline_call(
    call: Instruction,
    address: [Origin; 2],
    piece: &mut Vec<Instruction>,
    state: &State,
    guest: &mut Recorder,
) -> Result<()> {
    let mut position = 0;
    while position < MAX_FETCH_WORDS {
        let mut inst = Instruction::decode(call.offset, |index| {
            guest.read(&pointers::load(&address, (4 * (position + index)).into()), u32::MAX)
        })?;
        inst.check(state.is_pro)?;
        position += u32::from(inst.size) / 4;
        inst.size = call.size;
        if inst.opcode == Opcode::s_setpc_b64 && inst.source(0) == call.destination() {
            return Ok(());
        }
        if stops(&inst)
            || inst.is_conditional_branch()
            || matches!(inst.opcode, Opcode::s_swappc_b64 | Opcode::s_getpc_b64)
        {
            return Err(Error::unsupported(format!("s_swappc_b64: the callee has {}", inst.row().name)));
        }
        piece.push(inst);
    }
    Err(Error::limit(format!("s_swappc_b64: the callee is longer than {MAX_FETCH_WORDS} words")))
}
