//! Registers, predicates and flags, and the operands of the current instruction.
//!
//! A guarded write selects between the new and the old value. A later read under the same guard is given the new one
//! itself, so an address or a handle that is made and used under one guard can be traced. The same holds behind a
//! branch on that guard.

use relume_ir::{Block, Initial, Op, PrivateOp, Terminator, Type, Value, Variable};

use super::Lifter;
use crate::decode::{Field as F, Form, Guard, PT, RZ};
use crate::request::Private;

#[derive(Clone, Copy)]
pub(super) enum Flag {
    Zero,
    Sign,
    /// A number and not a boolean, since `IADD3` can carry 2.
    Carry,
    Overflow,
}

const FIRST_PREDICATE: usize = RZ as usize;
const FIRST_FLAG: usize = FIRST_PREDICATE + PT as usize;

/// For each predicate, what it says to a generic access: whether the address is outside the shared window.
const FIRST_ROUTE: usize = FIRST_FLAG + 4;
/// What the last barrier has reduced the votes to: a count, and a predicate.
const REDUCED_COUNT: usize = FIRST_ROUTE + PT as usize;
const REDUCED_TRUTH: usize = REDUCED_COUNT + 1;

/// How the current instruction stands under its guard.
#[derive(Clone, Copy)]
pub(super) struct Guarding {
    pub guard: Guard,
    /// Where this is false, the instruction leaves its destinations as they are. Inside an `if` there is none.
    pub write_condition: Option<Value>,
    /// Whether the guard's predicate is the same after the instruction.
    pub keeps_predicate: bool,
}

/// What a slot holds wherever a guard holds.
#[derive(Clone, Copy)]
struct Forwarded {
    slot: usize,
    guard: Guard,
    value: Value,
}

pub(super) struct Registers {
    /// The variable of each *slot*: the registers, then the predicates, then the rest.
    variables: [Option<Variable>; REDUCED_TRUTH + 1],
    pub guarding: Option<Guarding>,
    forwarded: Vec<Forwarded>,
}

impl Default for Registers {
    fn default() -> Self {
        Self { variables: [None; _], guarding: None, forwarded: Vec::new() }
    }
}

impl Registers {
    /// Forgets the guarded writes, since other paths lead to a new block.
    pub fn start_block(&mut self) {
        self.forwarded.clear();
    }

    fn under(&self, guard: Guard, slot: usize) -> Option<Value> {
        self.forwarded.iter().find(|known| known.slot == slot && known.guard == guard).map(|known| known.value)
    }

    /// Forgets what a write to a slot makes untrue.
    fn forget(&mut self, slot: usize) {
        let untouched = self.guarding.map(|guarding| guarding.guard.opposite());
        self.forwarded.retain(|known| {
            let is_overwritten = known.slot == slot && Some(known.guard) != untouched;
            !is_overwritten && FIRST_PREDICATE + known.guard.predicate as usize != slot
        });
    }
}

impl Lifter<'_> {
    fn variable(&mut self, slot: usize) -> Variable {
        let is_word = slot < FIRST_PREDICATE || slot == FIRST_FLAG + Flag::Carry as usize || slot == REDUCED_COUNT;
        let ty = if is_word { Type::U32 } else { Type::BOOL };
        *self.registers.variables[slot].get_or_insert_with(|| self.variables.declare(ty, Initial::Zero))
    }

    /// What a slot holds, for use wherever a guard holds.
    fn read_under(&mut self, guard: Guard, slot: usize) -> Value {
        self.registers.under(guard, slot).unwrap_or_else(|| self.read_variable(slot))
    }

    fn read_variable(&mut self, slot: usize) -> Value {
        let variable = self.variable(slot);
        self.variables.read(&mut self.builder.module.values, self.builder.block, variable)
    }

    fn read(&mut self, slot: usize) -> Value {
        match self.registers.guarding {
            Some(guarding) => self.read_under(guarding.guard, slot),
            None => self.read_variable(slot),
        }
    }

    fn write(&mut self, slot: usize, mut value: Value) {
        self.registers.forget(slot);
        if let Some(Guarding { guard, write_condition: Some(condition), keeps_predicate }) = self.registers.guarding {
            let opposite = guard.opposite();
            let old = self.read_under(opposite, slot);
            if keeps_predicate {
                self.registers.forwarded.push(Forwarded { slot, guard, value });
                if self.registers.under(opposite, slot).is_none() {
                    self.registers.forwarded.push(Forwarded { slot, guard: opposite, value: old });
                }
            }
            value = self.select(condition, value, old);
        }
        let variable = self.variable(slot);
        self.variables.write(self.builder.block, variable, value);
    }

    /// Where an edge to `target` should lead, along which a guard holds. The writes under it need no select there.
    pub(super) fn edge_under(&mut self, guard: Guard, target: Block) -> Block {
        let known = Vec::from_iter(self.registers.forwarded.iter().copied().filter(|known| known.guard == guard));
        if known.is_empty() {
            return target;
        }
        let block = self.add_block();
        self.function[block].terminator = Terminator::Jump(target.into());
        for Forwarded { slot, value, .. } in known {
            let variable = self.variable(slot);
            self.variables.write(block, variable, value);
        }
        block
    }

    /// A run of registers that starts at `RZ` or reaches it reads 0 from there on.
    pub(super) fn register(&mut self, number: u32) -> Value {
        if number >= RZ { self.u32(0) } else { self.read(number as usize) }
    }

    /// Writes the bits of any 32-bit value.
    pub(super) fn set_register(&mut self, number: u32, value: Value) {
        if number < RZ {
            let value = self.bitcast(Type::U32, value);
            self.write(number as usize, value);
        }
    }

    /// The consecutive registers from the one that a field names.
    pub(super) fn run<const N: usize>(&mut self, field: F) -> [Value; N] {
        let first = self.inst.get(field);
        std::array::from_fn(|index| self.register(first + index as u32))
    }

    pub(super) fn set_run(&mut self, field: F, words: &[Value]) {
        for (number, &word) in (self.inst.get(field)..).zip(words) {
            self.set_register(number, word);
        }
    }

    pub(super) fn set_d(&mut self, value: Value) {
        self.set_register(self.inst.get(F::D), value);
    }

    pub(super) fn predicate(&mut self, Guard { predicate, is_negated }: Guard) -> Value {
        let value = if predicate == PT { self.bool(true) } else { self.read(FIRST_PREDICATE + predicate as usize) };
        self.unary_if(is_negated, Op::LogicalNot, value)
    }

    pub(super) fn predicate_in(&mut self, field: F, not: F) -> Value {
        self.predicate(Guard { predicate: self.inst.get(field), is_negated: self.inst.is(not) })
    }

    /// The source predicate.
    pub(super) fn ps(&mut self) -> Value {
        self.predicate_in(F::Ps, F::PsNot)
    }

    pub(super) fn set_predicate(&mut self, number: u32, value: Value) {
        self.set_predicate_and_route(number, value, value);
    }

    /// Writes a predicate that says one thing to a generic access, and another to all else.
    pub(super) fn set_predicate_and_route(&mut self, number: u32, value: Value, route: Value) {
        if number == PT {
            return;
        }
        if self.traits.has_routes {
            self.write(FIRST_ROUTE + number as usize, route);
        }
        self.write(FIRST_PREDICATE + number as usize, value);
    }

    /// What a predicate says to a generic access.
    pub(super) fn route(&mut self, number: u32) -> Value {
        if number == PT { self.bool(true) } else { self.read(FIRST_ROUTE + number as usize) }
    }

    /// The count and the predicate that the last reducing barrier has left.
    pub(super) fn reduction(&mut self) -> [Value; 2] {
        [REDUCED_COUNT, REDUCED_TRUTH].map(|slot| self.read(slot))
    }

    pub(super) fn set_reduction(&mut self, count: Value, truth: Value) {
        self.write(REDUCED_COUNT, count);
        self.write(REDUCED_TRUTH, truth);
    }

    /// The predicate that a field names as a destination, unless it is absent or `PT`.
    pub(super) fn destination(&self, field: F) -> Option<u32> {
        self.inst.find(field).filter(|&number| number != PT)
    }

    pub(super) fn flag(&mut self, flag: Flag) -> Value {
        self.read(FIRST_FLAG + flag as usize)
    }

    pub(super) fn set_flag(&mut self, flag: Flag, value: Value) {
        self.write(FIRST_FLAG + flag as usize, value);
    }

    /// Writes the flags, with carry and overflow clear. With `.X`, zero stays set only if it was.
    pub(super) fn set_flags(&mut self, mut zero: Value, sign: Value) {
        if self.inst.is(F::X) {
            let old = self.flag(Flag::Zero);
            zero = self.both(zero, old);
        }
        let no_carry = self.u32(0);
        let no_overflow = self.bool(false);
        self.set_flag(Flag::Zero, zero);
        self.set_flag(Flag::Sign, sign);
        self.set_flag(Flag::Carry, no_carry);
        self.set_flag(Flag::Overflow, no_overflow);
    }

    pub(super) fn set_integer_flags(&mut self, result: Value) {
        let zero = self.compare_with(Op::IEqual, result, 0);
        let sign = self.compare_with(Op::SLessThan, result, 0);
        self.set_flags(zero, sign);
    }

    /// Writes the destination, and the flags if the instruction asks for that.
    pub(super) fn set_integer(&mut self, result: Value) {
        if self.inst.is(F::Cc) {
            self.set_integer_flags(result);
        }
        self.set_d(result);
    }

    pub(super) fn bank_word(&mut self, bank: u32, offset: Value) -> Value {
        let known = self.values.bits(offset).and_then(|offset| self.shader.known_word(bank, offset as u32 & !3));
        match known {
            Some(word) => self.u32(word),
            None => Private::Bank.emit(self, Type::U32, &[offset], &[bank]),
        }
    }

    fn constant_operand(&mut self, word: u32) -> Value {
        let offset = self.u32(4 * word);
        self.bank_word(self.inst.get(F::CbBank), offset)
    }

    /// Operand A. The sources are called A, B and C, and the destination D, as in the encoding table.
    pub(super) fn a(&mut self) -> Value {
        self.register(self.inst.get(F::A))
    }

    /// Operand B: a register, a word of a bank or an immediate. A float immediate holds the top 20 bits.
    pub(super) fn b(&mut self) -> Value {
        let inst = self.inst;
        let immediate = match inst.row.form {
            Form::Const => return self.constant_operand(inst.get(F::CbWord)),
            Form::Imm if inst.find(F::Imm20).is_some() => Some(inst.signed(F::Imm20) as u32),
            Form::Imm => inst.find(F::Fimm20).map(|top| top << 12).or(inst.find(F::Imm16)).or(inst.find(F::Imm6)),
            Form::Plain => inst.find(F::Imm32),
            _ => None,
        };
        match immediate {
            Some(bits) => self.u32(bits),
            None => self.register(inst.get(F::B)),
        }
    }

    /// The forms with a 32-bit immediate have no room for C, and take it from the destination.
    pub(super) fn c(&mut self) -> Value {
        match self.inst.row.form {
            Form::RegConst => self.constant_operand(self.inst.get(F::CbWord)),
            _ => self.register(self.inst.find(F::C).unwrap_or(self.inst.get(F::D))),
        }
    }

    /// The low and the high word of the 64-bit operand `F::A`, `F::B` or `F::C`.
    pub(super) fn wide(&mut self, operand: F) -> [Value; 2] {
        let inst = self.inst;
        match (operand, inst.row.form) {
            // A constant at an odd word stands for the high half alone.
            (F::B, Form::Const) | (F::C, Form::RegConst) => match inst.get(F::CbWord) {
                word if word % 2 == 1 => [self.u32(0), self.constant_operand(word)],
                word => [word, word + 1].map(|word| self.constant_operand(word)),
            },
            (F::B, Form::Imm) => {
                let float = inst.find(F::Dimm20).or(inst.find(F::Fimm20)).map(|top| u64::from(top) << 44);
                let bits = float.unwrap_or(i64::from(inst.signed(F::Imm20)) as u64);
                [bits as u32, (bits >> 32) as u32].map(|word| self.u32(word))
            }
            _ => self.run(operand),
        }
    }
}
