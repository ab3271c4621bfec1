//! Lifts the instructions of AArch32, with the same builders and semantics as A64's.
//!
//! R0 to R14 are the low halves of X0 to X14, and Q0 to Q15 are V0 to V15, as the architecture has it.
//!
//! A conditional instruction that only computes a register becomes a selection. Any other becomes two steps: a branch
//! over it, and then the instruction itself, at a position that says that its condition holds.

mod data;
mod float;
mod memory;
mod multiply;
mod parallel;
mod simd;

use std::ops::{Deref, DerefMut};

use relume_ir::{Builder, Op, Type, Value};

use relume_jit::front::{self, Branch, Flags, InstructionSet, Recorder};
use relume_jit::state::Register;
use relume_jit::{Hooks, intrinsic};

use super::{Lifted, Lifter};
use crate::aarch32::operation::*;
use crate::aarch32::{Instruction, Position};
use crate::helper::{HELPERS, Helper};
use crate::registers::{self, FLAGS_POSITION, GE, GE_POSITION, OVERFLOWED, Q_POSITION, TPIDR, TPIDRRO, USER_MODE};
use crate::semantics::COUNTER_HERTZ;
use crate::trap::{Hint, Trap};

/// The instructions of AArch32. A program counter is a packed [`Position`].
pub struct AArch32;

impl InstructionSet for AArch32 {
    fn fingerprint(&self) -> &'static str {
        concat!("aarch32 ", env!("RELUME_FINGERPRINT"))
    }

    fn busiest_registers(&self) -> &'static [Register] {
        use registers::x;
        const BUSIEST: [Register; 9] = [x(0), x(3), x(1), x(2), x(4), x(SP), x(5), x(6), x(7)];
        &BUSIEST
    }

    fn helpers(&self) -> &'static [intrinsic::Helper] {
        HELPERS
    }

    fn address(&self, pc: u64) -> u64 {
        Position::unpack(pc).address.into()
    }

    fn moved(&self, pc: u64, distance: u64) -> u64 {
        let low_half = u64::from(u32::MAX);
        pc & !low_half | pc.wrapping_add(distance) & low_half
    }

    fn is_second_step(&self, pc: u64) -> bool {
        Position::unpack(pc).has_passed
    }

    fn alignment(&self, pc: u64) -> u64 {
        if Position::unpack(pc).is_thumb { 2 } else { 4 }
    }

    fn length(&self, pc: u64, code: &[u8]) -> Option<usize> {
        Position::unpack(pc).length(code).map(|length| length as usize)
    }

    fn lift(
        &self,
        ir: &mut Builder,
        recorder: &mut Recorder,
        pc: u64,
        code: &[u8],
    ) -> Result<front::Lifted, front::Trap> {
        let instruction = Instruction::decode(Position::unpack(pc), code).expect("the instruction is whole");
        let mut lifter = Lifter32 { a64: Lifter::new(ir, recorder), instruction, guard: None, branch: None };
        lifter.conditional().map_err(|trap| trap.pack(instruction.word))
    }
}

/// Whether an operation does nothing but compute general registers other than R15.
fn only_computes(operation: Operation) -> bool {
    match operation {
        Operation::Data { sets_flags, rd, .. } => !sets_flags && rd != PC,
        Operation::Adr { rd, .. } | Operation::MoveTop { rd, .. } | Operation::Extend { rd, .. } => rd != PC,
        Operation::Unary { rd, .. } | Operation::Extract { rd, .. } | Operation::Insert { rd, .. } => rd != PC,
        Operation::Hint(name) => Hint::named(name).is_none(),
        _ => false,
    }
}

struct Lifter32<'a, 'm> {
    a64: Lifter<'a, 'm>,
    instruction: Instruction,
    /// Registers change only if this boolean is true.
    guard: Option<Value>,
    branch: Option<Branch>,
}

impl<'a, 'm> Deref for Lifter32<'a, 'm> {
    type Target = Lifter<'a, 'm>;

    fn deref(&self) -> &Self::Target {
        &self.a64
    }
}

impl DerefMut for Lifter32<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.a64
    }
}

impl Lifter32<'_, '_> {
    fn conditional(&mut self) -> Lifted<front::Lifted> {
        let Instruction { position, condition, operation, .. } = self.instruction;
        let next = self.instruction.next().pack();
        if condition != ALWAYS && !position.has_passed {
            match operation {
                Some(Operation::Branch { offset, links: false, .. }) => {
                    let target = self.instruction.target(offset, false);
                    return Ok(front::Lifted { next, branch: Some(Branch::If(self.condition(condition), target)) });
                }
                Some(operation) if only_computes(operation) => self.guard = Some(self.condition(condition)),
                _ => {
                    let skip = Branch::If(self.condition(condition ^ 1), next);
                    return Ok(front::Lifted {
                        next: Position { has_passed: true, ..position }.pack(),
                        branch: Some(skip),
                    });
                }
            }
        }
        self.operation(operation.ok_or(Trap::Undefined)?)?;
        Ok(front::Lifted { next, branch: self.branch })
    }

    fn operation(&mut self, operation: Operation) -> Lifted {
        use Operation::*;
        match operation {
            Data { alu, sets_flags, rd, rn, operand } => self.data(alu, sets_flags, rd, rn, operand),
            Multiply { product, accumulator, rd, rn, rm } => self.multiplication(product, accumulator, rd, [rn, rm]),
            Parallel { kind, overflow, signed, rd, rn, rm } => self.parallel(kind, overflow, signed, rd, [rn, rm]),
            Transfer { is_load, bits, signed, rt, rt2, address } => {
                self.single(is_load, bits, signed, [rt, rt2], address)
            }
            Multiple { is_load, rn, list, increments, is_before, writes_back } => {
                self.multiple(is_load, rn, list, [increments, is_before], writes_back);
            }
            Atomic(atomic) => self.atomic(atomic),
            ClearExclusive => self.clear_monitor(),
            Branch { .. } | BranchRegister { .. } | CompareBranch { .. } | TableBranch { .. } => {
                self.control(operation)
            }
            Operation::Hint(name) if crate::trap::Hint::named(name).is_some() => {
                self.unless_hooked(Hooks::HINTS, Trap::Hint)?
            }
            IfThen(_) | Operation::Hint(_) => {}
            WriteStatus { sets_nzcvq, sets_ge, operand } => self.write_status(sets_nzcvq, sets_ge, operand),
            WriteThreadPointer { rt } => {
                let value = self.r(rt);
                self.set_word(TPIDR, value);
            }
            ReadCounter { rt, rt2 } => {
                self.unless_hooked(Hooks::TIMER, Trap::Timer)?;
                let count = self.counter();
                self.set_pair([rt, rt2], count);
            }
            Barrier(_, option) => self.barrier_with(option),
            Synchronize => return Err(Trap::Synchronize),
            SupervisorCall(_) => return Err(Trap::SupervisorCall),
            Breakpoint(_) => return Err(Trap::Breakpoint),
            Float(float) => self.float(float)?,
            Simd(simd) => self.advanced_simd(simd)?,
            ReadSystem { register, rt } => {
                let value = self.read_system(register)?;
                self.set_r(rt, value);
            }
            _ => {
                let (rd, result) = self.one_result(operation);
                self.set_r(rd, result);
            }
        }
        Ok(())
    }

    fn word(&mut self, value: u32) -> Value {
        self.constant(32, value.into())
    }

    /// An address that is relative to the instruction's.
    fn near_word(&mut self, address: u32) -> Value {
        let whole = self.near(address.into());
        self.resize(whole, 32, false)
    }

    fn op(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.ir.binary(op, a, b)
    }

    /// 1 for true, and 0 for false.
    fn as_bit(&mut self, truth: Value) -> Value {
        let [one, zero] = [1, 0].map(|bit| self.word(bit));
        self.ir.select(truth, one, zero)
    }

    fn get_word(&mut self, register: Register) -> Value {
        let whole = self.read(register);
        self.resize(whole, 32, false)
    }

    fn set_word(&mut self, register: Register, value: Value) {
        let whole = self.resize(value, 64, false);
        self.write(register, whole);
    }

    fn r(&mut self, number: u32) -> Value {
        if number == PC { self.near_word(self.instruction.position.r15()) } else { self.get_word(registers::x(number)) }
    }

    /// The same as the base of an address, for which R15 is rounded down to a word.
    fn base(&mut self, number: u32) -> Value {
        if number == PC { self.near_word(self.instruction.position.r15() & !3) } else { self.r(number) }
    }

    /// Writing R15 is a jump that may change the encoding.
    fn set_r(&mut self, number: u32, mut value: Value) {
        if number == PC {
            self.branch = Some(Branch::Jump(self.resize(value, 64, false)));
            return;
        }
        if let Some(guard) = self.guard {
            let old = self.r(number);
            value = self.ir.select(guard, value, old);
        }
        self.set_word(registers::x(number), value);
    }

    /// The lower and the upper word of 64 bits.
    fn set_pair(&mut self, [low, high]: [u32; 2], value: Value) {
        let upper = self.shift_right(value, 32, false);
        for (number, word) in [(low, value), (high, upper)] {
            let word = self.resize(word, 32, false);
            self.set_r(number, word);
        }
    }

    fn pair(&mut self, numbers: [u32; 2]) -> Value {
        let [low, high] = numbers.map(|number| {
            let word = self.r(number);
            self.resize(word, 64, false)
        });
        let raised = self.shift_left(high, 32);
        self.op(Op::BitwiseOr, raised, low)
    }

    /// Tells that the jump which the instruction has made is likely to be a return.
    fn expect_return(&mut self) {
        if let Some(Branch::Jump(target)) = self.branch {
            self.branch = Some(Branch::Return(target));
        }
    }

    fn link(&mut self) {
        let next = self.near_word(self.instruction.next().pack() as u32);
        self.set_r(LR, next);
    }

    fn control(&mut self, operation: Operation) {
        let instruction = self.instruction;
        match operation {
            Operation::Branch { offset, links: false, .. } => {
                self.branch = Some(Branch::Goto(instruction.target(offset, false)))
            }
            Operation::Branch { offset, exchanges, .. } => {
                self.link();
                self.branch = Some(Branch::Call(instruction.target(offset, exchanges)));
            }
            Operation::BranchRegister { rm, links } => {
                let target = self.r(rm);
                let target = self.resize(target, 64, false);
                self.branch = Some(if links { Branch::CallIndirect(target) } else { Branch::Jump(target) });
                if links {
                    self.link();
                } else if rm == LR {
                    self.expect_return();
                }
            }
            Operation::CompareBranch { if_zero, rn, offset } => {
                let value = self.r(rn);
                let is_taken = self.ir.compare_with(if if_zero { Op::IEqual } else { Op::INotEqual }, value, 0);
                self.branch = Some(Branch::If(is_taken, instruction.target(offset, false)));
            }
            Operation::TableBranch { bits, rn, rm } => self.table_branch(bits, rn, rm),
            _ => unreachable!("{operation:?} is no branch"),
        }
    }

    fn read_system(&mut self, register: SystemRegister) -> Lifted<Value> {
        Ok(match register {
            SystemRegister::Tpidrurw => self.get_word(TPIDR),
            SystemRegister::Tpidruro => self.get_word(TPIDRRO),
            SystemRegister::Cntfrq => {
                self.unless_hooked(Hooks::TIMER, Trap::Timer)?;
                self.word(COUNTER_HERTZ as u32)
            }
        })
    }

    fn read_status(&mut self) -> Value {
        let nzcv = self.nzcv();
        let nzcv = self.resize(nzcv, 32, false);
        let overflowed = self.get_word(OVERFLOWED);
        // One bit of each byte of the mask goes to its place, and the product has them side by side.
        let mask = self.get_word(GE);
        let spread = self.mask(mask, 0x0804_0201);
        let gathered = self.ir.binary_with(Op::IMul, spread, 0x0101_0101);
        let ge = self.shift_right(gathered, 24, false);
        let mut status = self.word(USER_MODE);
        for (field, position) in [(nzcv, FLAGS_POSITION), (overflowed, Q_POSITION), (ge, GE_POSITION)] {
            let placed = self.shift_left(field, position);
            status = self.op(Op::BitwiseOr, status, placed);
        }
        status
    }

    fn write_status(&mut self, sets_nzcvq: bool, sets_ge: bool, operand: Operand) {
        let status = self.shifter(operand);
        if sets_ge {
            // The product has each of the four bits at the start of its byte.
            let ge = self.extract_field(status, GE_POSITION, 4, false);
            let copies = self.ir.binary_with(Op::IMul, ge, 0x0020_4081);
            let spread = self.mask(copies, 0x0101_0101);
            let mask = self.ir.binary_with(Op::IMul, spread, 0xff);
            self.set_word(GE, mask);
        }
        if sets_nzcvq {
            let overflowed = self.extract_field(status, Q_POSITION, 1, false);
            self.set_word(OVERFLOWED, overflowed);
            let nzcv = self.shift_right(status, FLAGS_POSITION, false);
            let nzcv = self.resize(nzcv, 64, false);
            self.set_flags(Flags::Literal(nzcv));
        }
    }

    /// Sets the flag Q if two values differ.
    fn note_overflow(&mut self, exact: Value, result: Value) {
        let differs = self.ir.compare(Op::INotEqual, exact, result);
        let bit = self.as_bit(differs);
        let old = self.get_word(OVERFLOWED);
        let new = self.op(Op::BitwiseOr, old, bit);
        self.set_word(OVERFLOWED, new);
    }

    /// The four flags that a stored form stands for.
    fn evaluate_flags(&mut self, parts: [Value; 3]) -> Value {
        let operands = parts.map(|part| self.scalar_to_vector(part));
        let flags = self.intrinsic(Helper::EvaluateFlags.with(0), &operands);
        self.element(flags, Type::U64, 0)
    }
}
