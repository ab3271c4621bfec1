//! The flags, kept as the operation that set them. A condition becomes one comparison of that operation's operands.

use relume_ir::{Builder, Inst, Op, Type, Value};

use super::{Lifter, bits_of, get, int};
use crate::intrinsic::{Intrinsic, Kind};
use crate::semantics::flags::{self, Operation, Test};
use crate::state::Register;

#[derive(Clone, Copy, Debug)]
pub enum Flags {
    /// Those of an operation on two values.
    Of(Operation, [Value; 2]),
    /// Those of an operation if a boolean is true, and else the four constant ones.
    Conditional(Value, Operation, [Value; 2], u64),
    /// A `u64` from 0 to 15.
    Literal(Value),
    /// The stored form.
    Stored([Value; 3]),
}

impl Flags {
    /// The flags that the state holds.
    pub fn load(ir: &mut Builder) -> Self {
        Flags::Stored(Register::FLAGS.map(|register| get(ir, register)))
    }

    pub fn test(self, ir: &mut Builder, test: Test) -> Value {
        match self {
            Flags::Of(Operation::Subtract, [a, b]) => of_difference(ir, test, a, b),
            Flags::Of(Operation::Logical, [result, _]) => of_logical(ir, test, result),
            Flags::Of(Operation::Add, [a, b]) => of_sum(ir, test, a, b),
            Flags::Of(Operation::CompareFloats, [a, b]) => of_floats(ir, test, a, b),
            Flags::Conditional(passes, operation, operands, otherwise) => {
                let compared = Flags::Of(operation, operands).test(ir, test);
                if flags::holds(test.code(), otherwise) {
                    let fails = ir.unary(Op::LogicalNot, passes);
                    ir.binary(Op::LogicalOr, fails, compared)
                } else {
                    ir.binary(Op::LogicalAnd, passes, compared)
                }
            }
            Flags::Literal(nzcv) => {
                let truth_table = (0..16).filter(|&nzcv| flags::holds(test.code(), nzcv)).map(|nzcv| 1 << nzcv).sum();
                let truth_table = ir.constant(Type::U64, truth_table);
                let row = ir.binary(Op::ShiftRightLogical, truth_table, nzcv);
                let truth = ir.binary_with(Op::BitwiseAnd, row, 1);
                ir.compare_with(Op::INotEqual, truth, 0)
            }
            Flags::Stored(parts) => Intrinsic::from(Kind::Condition).with(test.code()).emit(ir, Type::BOOL, &parts),
        }
    }
}

fn is_negative(ir: &mut Builder, value: Value) -> Value {
    ir.compare_with(Op::SLessThan, value, 0)
}

/// Whether `odd` has another sign than both others.
fn sign_differs(ir: &mut Builder, odd: Value, others: [Value; 2]) -> Value {
    let [first, second] = others.map(|other| ir.binary(Op::BitwiseXor, odd, other));
    let both = ir.binary(Op::BitwiseAnd, first, second);
    is_negative(ir, both)
}

fn of_difference(ir: &mut Builder, test: Test, a: Value, b: Value) -> Value {
    let op = match test {
        Test::Eq => Op::IEqual,
        Test::Cs => Op::UGreaterThanEqual,
        Test::Hi => Op::UGreaterThan,
        Test::Ge => Op::SGreaterThanEqual,
        Test::Gt => Op::SGreaterThan,
        Test::Mi | Test::Vs => {
            let difference = ir.binary(Op::ISub, a, b);
            return if test == Test::Mi { is_negative(ir, difference) } else { sign_differs(ir, a, [b, difference]) };
        }
    };
    ir.compare(op, a, b)
}

fn of_logical(ir: &mut Builder, test: Test, result: Value) -> Value {
    let op = match test {
        Test::Eq => Op::IEqual,
        Test::Mi => Op::SLessThan,
        Test::Ge => Op::SGreaterThanEqual,
        Test::Gt => Op::SGreaterThan,
        Test::Cs | Test::Vs | Test::Hi => return ir.bool(false),
    };
    ir.compare_with(op, result, 0)
}

fn of_sum(ir: &mut Builder, test: Test, a: Value, b: Value) -> Value {
    let sum = ir.binary(Op::IAdd, a, b);
    match test {
        Test::Eq | Test::Mi => of_logical(ir, test, sum),
        Test::Cs => ir.compare(Op::ULessThan, sum, a),
        Test::Vs => sign_differs(ir, sum, [a, b]),
        Test::Ge => {
            let [negative, overflow] = [Test::Mi, Test::Vs].map(|part| of_sum(ir, part, a, b));
            ir.binary(Op::LogicalEqual, negative, overflow)
        }
        Test::Hi | Test::Gt => {
            let at_least = of_sum(ir, if test == Test::Hi { Test::Cs } else { Test::Ge }, a, b);
            let nonzero = ir.compare_with(Op::INotEqual, sum, 0);
            ir.binary(Op::LogicalAnd, at_least, nonzero)
        }
    }
}

fn of_floats(ir: &mut Builder, test: Test, a: Value, b: Value) -> Value {
    let op = match test {
        Test::Eq => Op::FOrdEqual,
        Test::Cs => Op::FUnordGreaterThanEqual,
        Test::Mi => Op::FOrdLessThan,
        Test::Hi => Op::FUnordGreaterThan,
        Test::Ge => Op::FOrdGreaterThanEqual,
        Test::Gt => Op::FOrdGreaterThan,
        Test::Vs => {
            let [first, second] = [a, b].map(|operand| ir.emit(Op::IsNan, Type::BOOL, &[operand]));
            return ir.binary(Op::LogicalOr, first, second);
        }
    };
    ir.compare(op, a, b)
}

impl Lifter<'_, '_> {
    pub(super) fn set_flags(&mut self, flags: Flags) {
        self.summary.flags = Some(flags);
        self.has_new_flags = true;
    }

    /// Whether a condition code holds.
    pub(super) fn condition(&mut self, code: u32) -> Value {
        let Some(test) = Test::of(code) else { return self.ir.bool(true) };
        let passes = self.test(test);
        if code == test.code() { passes } else { self.ir.unary(Op::LogicalNot, passes) }
    }

    pub(super) fn test(&mut self, test: Test) -> Value {
        match self.summary.flags {
            Some(flags) => flags.test(self.ir, test),
            None if self.style.is_in_unit => {
                let placeholder = self.ir.values.add(Inst::new(Op::Placeholder, Type::BOOL), &[], &[]);
                self.summary.inherited.push((test, placeholder));
                placeholder
            }
            None => Flags::load(self.ir).test(self.ir, test),
        }
    }

    /// The flags of four booleans: N, Z, C and V.
    pub(super) fn pack_flags(&mut self, truths: [Value; 4]) -> Value {
        let zero = self.constant(64, 0);
        truths.into_iter().zip([flags::N, flags::Z, flags::C, flags::V]).fold(zero, |packed, (truth, flag)| {
            let flag = self.constant(64, flag);
            let part = self.ir.select(truth, flag, zero);
            self.ir.binary(Op::BitwiseOr, packed, part)
        })
    }

    /// `a + b + C`, and its flags if they are wanted.
    pub(super) fn sum_with_carry(&mut self, a: Value, b: Value, sets_flags: bool) -> Value {
        let carries_in = self.test(Test::Cs);
        let partial = self.ir.binary(Op::IAdd, a, b);
        let incremented = self.ir.binary_with(Op::IAdd, partial, 1);
        let sum = self.ir.select(carries_in, incremented, partial);
        if sets_flags {
            let [negative, zero] = [Test::Mi, Test::Eq].map(|test| of_logical(self.ir, test, sum));
            let wraps = [(partial, a), (sum, partial)].map(|(new, old)| self.ir.compare(Op::ULessThan, new, old));
            let carry = self.ir.binary(Op::LogicalOr, wraps[0], wraps[1]);
            let overflow = sign_differs(self.ir, sum, [a, b]);
            let nzcv = self.pack_flags([negative, zero, carry, overflow]);
            self.set_flags(Flags::Literal(nzcv));
        }
        sum
    }

    /// Gives the registers of the stored form their values.
    pub(super) fn write_flags(&mut self) {
        let is_due = std::mem::take(&mut self.has_new_flags);
        let recipe = match self.summary.flags.filter(|_| is_due) {
            None | Some(Flags::Stored(_)) => return,
            Some(Flags::Literal(nzcv)) => nzcv,
            Some(Flags::Of(operation, operands)) => self.write_operands(operation, operands),
            Some(Flags::Conditional(passes, operation, operands, otherwise)) => {
                let recipe = self.write_operands(operation, operands);
                let otherwise = self.constant(64, otherwise);
                self.ir.select(passes, recipe, otherwise)
            }
        };
        self.write(Register::FLAGS[0], recipe);
    }

    /// Gives the recipe that goes with them.
    fn write_operands(&mut self, operation: Operation, operands: [Value; 2]) -> Value {
        let bits = bits_of(self.ir, operands[0]);
        let count = if operation == Operation::Logical { 1 } else { operands.len() };
        for (&register, operand) in Register::FLAGS[1..].iter().zip(operands).take(count) {
            let integer = self.ir.bitcast(int(bits), operand);
            // Only the low bits count, so a W register can be stored as the X register that it came from.
            let source = self.ir.values.operands_of(integer, Op::UConvert).map_or(integer, |[source]| source);
            let whole = self.resize(source, 64, false);
            self.write(register, whole);
        }
        self.constant(64, operation.recipe(bits))
    }
}
