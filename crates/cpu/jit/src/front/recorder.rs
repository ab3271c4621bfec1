//! The registers, the flags and the memory of the guest, as the instructions of one block see them.
//!
//! Within the block, registers are SSA values, and the first read of one is a `Get` from the state. In the baseline
//! tier each instruction ends with a `Put` of what it wrote. In a unit the writes are left in a [`Summary`], and the
//! unit decides which become stores.

mod accesses;

use relume_ir::{Block, Builder, Inst, Op, SecondaryMap, Type, Value};

use super::conditions::Flags;
use super::exclusive::{pass_mark_on, unmarked};
use super::{InstructionSet, Lifted, Style, Trap, bits_of, get, int, put, resize};
use crate::bits::{UNTAGGED_BITS, ones};
use crate::fault::{FaultKind, Site};
use crate::flags::{self, Operation, Test};
use crate::intrinsic::{Intrinsic, Kind};
use crate::options::Hooks;
use crate::state::{Register, RegisterSet};

/// Offsets below this go into the access, where the guard pages cover them. Up to 256 bytes may be added.
const MAX_OFFSET: i64 = 0x7f00;
/// How many checked addresses a block remembers.
const REMEMBERED_CHECKS: usize = 8;

/// A guest address that is ready for access.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// The operand of the access.
    pub base: Value,
    /// Its immediate.
    pub offset: i64,
}

impl Pointer {
    /// The address a few bytes on.
    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + i64::from(bytes), ..self }
    }
}

/// What an instruction has to do with the guest's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryUse {
    /// Nothing.
    None,
    /// Any access but an exclusive one.
    Plain,
    /// A load that lets an exclusive store to its address succeed.
    ExclusiveLoad,
    /// A store that fails if another thread has written since that load.
    ExclusiveStore,
    /// It makes the next exclusive store fail.
    ClearExclusive,
}

/// The last value that a block gives a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Write {
    pub register: Register,
    pub value: Value,
    /// The number of the block's instructions after which it may be stored.
    pub position: usize,
}

/// What a block of a unit does to the registers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Summary {
    /// The `Get` of each register that it reads before it writes it.
    pub reads: Vec<(Register, Value)>,
    /// In the order of their positions.
    pub writes: Vec<Write>,
    /// The written registers whose last value is not in the state yet.
    pub unstored: RegisterSet,
    /// Whether somebody may look at the whole state during the block.
    pub is_observed: bool,
    /// The flags at the end, if the block sets them.
    pub flags: Option<Flags>,
    /// Placeholders for tests of the flags that the block starts with.
    pub inherited: Vec<(Test, Value)>,
}

/// Those of the blocks of a unit that hold guest code.
pub(crate) type Summaries = SecondaryMap<Block, Option<Summary>>;

/// What the instructions of a block have done so far.
pub struct Recorder {
    style: Style,
    /// That of the current instruction.
    pc: u64,
    values: [Option<Value>; Register::COUNT],
    /// What the current instruction wrote.
    written: RegisterSet,
    /// That of the current instruction.
    memory_use: MemoryUse,
    /// Whether the flags are newer than the registers of their stored form.
    has_new_flags: bool,
    /// Addresses that have been checked, each with the value to access it by.
    checked: [Option<(Value, Value)>; REMEMBERED_CHECKS],
    checks: usize,
    /// The budget at the start of the block, and how much of it is spent.
    spent: Option<(Value, u64)>,
    summary: Summary,
}

impl Recorder {
    pub(crate) fn new(style: Style) -> Self {
        Self {
            style,
            pc: 0,
            values: [None; _],
            written: RegisterSet::NONE,
            memory_use: MemoryUse::None,
            has_new_flags: false,
            checked: [None; _],
            checks: 0,
            spent: None,
            summary: Summary::default(),
        }
    }

    /// Lifts one instruction. After a trap, the block is as it was and must end.
    pub(crate) fn lift(
        &mut self,
        set: &dyn InstructionSet,
        ir: &mut Builder,
        pc: u64,
        code: &[u8],
    ) -> Result<Lifted, Trap> {
        let length = ir.function[ir.block].insts.len();
        self.pc = pc;
        self.memory_use = MemoryUse::None;
        let lifted = match set.lift(ir, self, unmarked(pc), code) {
            Ok(lifted) => lifted,
            Err(trap) => {
                ir.function[ir.block].insts.truncate(length);
                return Err(trap);
            }
        };
        if self.style.has_budget() && !set.is_second_step(pc) {
            self.spend_one(ir);
        }
        self.commit(ir);
        Ok(if self.has_company() { pass_mark_on(pc, self.memory_use, lifted) } else { lifted })
    }

    /// Each count is made from the first, so that those which nobody sees are dead.
    fn spend_one(&mut self, ir: &mut Builder) {
        let (start, count) = self.spent.unwrap_or_else(|| (self.read(ir, Register::BUDGET), 0));
        self.spent = Some((start, count + 1));
        let left = ir.binary_with(Op::ISub, start, count + 1);
        self.write(Register::BUDGET, left);
    }

    /// What the embedder wants to see.
    pub fn hooks(&self) -> Hooks {
        self.style.hooks
    }

    /// A `u64` that lies at a fixed distance from the current instruction's page, and so moves with the code.
    pub fn address(&mut self, ir: &mut Builder, address: u64) -> Value {
        let constant = ir.constant(Type::U64, address);
        if self.style.is_movable { Intrinsic::from(Kind::Movable).emit(ir, Type::U64, &[constant]) } else { constant }
    }

    pub(crate) fn finish(mut self, ir: &mut Builder) -> Summary {
        self.write_flags(ir);
        self.commit(ir);
        self.summary
    }

    /// Makes the writes of the current instruction final, which happens by itself when that ends.
    ///
    /// An instruction may do this early for registers that it does not read when it runs again after a fault.
    pub fn commit(&mut self, ir: &mut Builder) {
        let position = ir.function[ir.block].insts.len();
        for register in std::mem::take(&mut self.written).iter() {
            let value = self.read(ir, register);
            if self.style.is_in_unit {
                self.summary.writes.retain(|write| write.register != register);
                self.summary.writes.push(Write { register, value, position });
            } else {
                put(ir, register, value);
            }
        }
    }

    /// The value of a register: a `u64`, or a vector of two.
    #[inline]
    pub fn read(&mut self, ir: &mut Builder, register: Register) -> Value {
        if let Some(value) = self.values[register.index()] {
            return value;
        }
        let value = get(ir, register);
        self.values[register.index()] = Some(value);
        if self.style.is_in_unit {
            self.summary.reads.push((register, value));
        }
        value
    }

    /// Gives a register a value of that type.
    #[inline]
    pub fn write(&mut self, register: Register, value: Value) {
        self.values[register.index()] = Some(value);
        self.written.insert(register);
        self.summary.unstored.insert(register);
    }

    /// Sets all four flags.
    pub fn set_flags(&mut self, ir: &mut Builder, flags: Flags) {
        self.summary.flags = Some(flags);
        self.has_new_flags = true;
        // Stored at once, an operand need not outlive the result that replaces it in its host register.
        if !self.style.is_in_unit {
            let others = std::mem::take(&mut self.written);
            self.write_flags(ir);
            self.commit(ir);
            self.written = others;
        }
    }

    /// Sets N and Z from a result of 32 bits, and C from a 0 or a 1 if there is one. The other flags stay.
    pub fn set_sign_and_zero(&mut self, ir: &mut Builder, result: Value, carry_bit: Option<Value>) {
        self.write_flags(ir);
        let is_marked = matches!(self.summary.flags, Some(Flags::Apart { .. }));
        let overflow = self.test(ir, Test::Vs);
        let carry = match carry_bit {
            Some(bit) => ir.compare_with(Op::INotEqual, bit, 0),
            None => self.test(ir, Test::Cs),
        };
        self.summary.flags = Some(Flags::Apart { result, carry, overflow });
        self.write_operand(ir, Register::FLAGS[3], result);
        if is_marked && carry_bit.is_none() {
            return;
        }
        let mut recipe = self.read(ir, Register::FLAGS[0]);
        let mut marks = flags::HAS_LATER_RESULT;
        if let Some(bit) = carry_bit {
            let bit = resize(ir, bit, 64, false);
            let placed = ir.binary_with(Op::ShiftLeftLogical, bit, flags::CARRY_POSITION.into());
            let cleared = ir.binary_with(Op::BitwiseAnd, recipe, !(1 << flags::CARRY_POSITION));
            recipe = ir.binary(Op::BitwiseOr, cleared, placed);
            marks |= flags::HOLDS_CARRY;
        }
        let marked = ir.binary_with(Op::BitwiseOr, recipe, marks);
        self.write(Register::FLAGS[0], marked);
    }

    /// Whether a test of the flags passes.
    pub fn test(&mut self, ir: &mut Builder, test: Test) -> Value {
        match self.summary.flags {
            Some(flags) => flags.test(ir, test),
            None if self.style.is_in_unit => {
                let placeholder = ir.values.add(Inst::new(Op::Placeholder, Type::BOOL), &[], &[]);
                self.summary.inherited.push((test, placeholder));
                placeholder
            }
            None => Flags::Stored.test(ir, test),
        }
    }

    /// Gives the registers of the stored form their values.
    fn write_flags(&mut self, ir: &mut Builder) {
        if !self.has_new_flags {
            return;
        }
        self.has_new_flags = false;
        let recipe = match self.summary.flags {
            None | Some(Flags::Stored | Flags::Apart { .. }) => return,
            Some(Flags::Literal(flags)) => flags,
            Some(Flags::Of(operation, operands)) => self.write_operands(ir, operation, operands),
            Some(Flags::Conditional(passes, operation, operands, otherwise)) => {
                let recipe = self.write_operands(ir, operation, operands);
                let otherwise = ir.constant(Type::U64, otherwise);
                ir.select(passes, recipe, otherwise)
            }
        };
        self.write(Register::FLAGS[0], recipe);
    }

    /// Gives the recipe that goes with them.
    fn write_operands(&mut self, ir: &mut Builder, operation: Operation, [first, second]: [Value; 2]) -> Value {
        let bits = bits_of(ir, first);
        self.write_operand(ir, Register::FLAGS[1], first);
        let constant = if operation == Operation::Logical { Some(0) } else { ir.values.bits(second) };
        let short_recipe = constant.and_then(|constant| operation.recipe_with(bits, constant));
        if short_recipe.is_none() {
            self.write_operand(ir, Register::FLAGS[2], second);
        }
        ir.constant(Type::U64, short_recipe.unwrap_or(operation.recipe(bits)))
    }

    fn write_operand(&mut self, ir: &mut Builder, register: Register, operand: Value) {
        let integer = ir.bitcast(int(bits_of(ir, operand)), operand);
        // Only the low bits count, so a part of a register can be stored as the whole that it came from.
        let source = ir.values.operands_of(integer, Op::UConvert).map_or(integer, |[source]| source);
        let whole = resize(ir, source, 64, false);
        self.write(register, whole);
    }

    /// Makes what follows a place where the current instruction may fault.
    fn may_fault(&mut self, ir: &mut Builder, kind: FaultKind) {
        if self.style.is_in_unit && self.style.exact_faults {
            self.write_flags(ir);
            self.summary.is_observed = true;
            for register in std::mem::take(&mut self.summary.unstored).iter() {
                let value = self.read(ir, register);
                put(ir, register, value);
            }
        }
        ir.location = ir.add_location(Site { pc: self.pc, kind }.as_source());
    }

    /// Faults unless an address is a multiple of a power of two.
    pub fn require_aligned(&mut self, ir: &mut Builder, address: Value, bytes: u32) {
        if bytes > 1 {
            self.may_fault(ir, FaultKind::Misaligned);
            Intrinsic::from(Kind::Aligned).with(bytes - 1).emit(ir, Type::VOID, &[address]);
        }
    }

    /// Prepares the accesses of the current instruction, at and a little behind `base + offset`.
    pub fn pointer(&mut self, ir: &mut Builder, kind: FaultKind, base: Value, offset: i64) -> Pointer {
        if offset >= MAX_OFFSET {
            let address = ir.binary_with(Op::IAdd, base, offset as u64);
            return self.pointer(ir, kind, address, 0);
        }
        self.memory_use = MemoryUse::Plain;
        self.may_fault(ir, kind);
        let is_word = ir.values.operands_of(base, Op::UConvert).is_some_and(|[narrow]| bits_of(ir, narrow) <= 32);
        if is_word && self.style.covers_words {
            return Pointer { base, offset };
        }
        if let Some(&(_, checked)) = self.checked.iter().flatten().find(|&&(address, _)| address == base) {
            return Pointer { base: checked, offset };
        }
        let untagged =
            if self.style.clears_tags { ir.binary_with(Op::BitwiseAnd, base, ones(UNTAGGED_BITS)) } else { base };
        // The baseline tier works out the address of a fault from the offset. In a unit it would hide equal checks.
        let reported_offset = if self.style.is_in_unit { 0 } else { offset };
        let checked = Intrinsic::from(Kind::Bounded).with(reported_offset).emit(ir, Type::U64, &[untagged]);
        self.remember(base, checked);
        Pointer { base: checked, offset }
    }

    /// Whether other threads or processes may touch the guest's memory, so that barriers and atomicity matter.
    pub fn has_company(&self) -> bool {
        !self.style.is_alone
    }

    /// That of the instruction that was just lifted.
    pub(crate) fn memory_use(&self) -> MemoryUse {
        self.memory_use
    }

    /// Tells that an address lies within a few hundred bytes of one that has just been accessed.
    pub fn note_nearby(&mut self, address: Value) {
        if !self.style.clears_tags {
            self.remember(address, address);
        }
    }

    fn remember(&mut self, address: Value, checked: Value) {
        self.checked[self.checks % REMEMBERED_CHECKS] = Some((address, checked));
        self.checks += 1;
    }
}
