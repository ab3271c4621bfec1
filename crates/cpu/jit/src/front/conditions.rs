//! The flags, kept as the operation that set them. A condition becomes one comparison of that operation's operands.

use relume_ir::{Builder, Op, Type, Value};

use crate::flags::{self, Operation, Test};
use crate::intrinsic::{Intrinsic, Kind};

/// The condition flags within a block.
#[derive(Clone, Copy, Debug)]
pub enum Flags {
    /// Those of an operation on two values.
    Of(Operation, [Value; 2]),
    /// Those of an operation if a boolean is true, and else the four constant ones.
    Conditional(Value, Operation, [Value; 2], u64),
    /// A `u64` from 0 to 15.
    Literal(Value),
    /// N and Z of a result, and a boolean for each of the others.
    #[allow(missing_docs)]
    Apart { result: Value, carry: Value, overflow: Value },
    /// Those that the state holds.
    Stored,
}

impl Flags {
    pub(crate) fn test(self, ir: &mut Builder, test: Test) -> Value {
        match self {
            Flags::Of(Operation::Subtract, [a, b]) => of_difference(ir, test, a, b),
            Flags::Of(Operation::Logical, [result, _]) => of_logical(ir, test, result),
            Flags::Of(Operation::Add, [a, b]) => of_sum(ir, test, a, b),
            Flags::Of(Operation::CompareFloats, [a, b]) => of_floats(ir, test, a, b),
            Flags::Conditional(passes, operation, operands, otherwise) => {
                let compared = Flags::Of(operation, operands).test(ir, test);
                if test.passes(otherwise) {
                    let fails = ir.unary(Op::LogicalNot, passes);
                    ir.binary(Op::LogicalOr, fails, compared)
                } else {
                    ir.binary(Op::LogicalAnd, passes, compared)
                }
            }
            Flags::Literal(flags) => of_literal(ir, test, flags),
            Flags::Apart { result, carry, overflow } => of_parts(ir, test, result, carry, overflow),
            Flags::Stored => Intrinsic::from(Kind::Condition).with(test as u8).emit(ir, Type::BOOL, &[]),
        }
    }

    /// The number from 0 to 15 for four booleans: N, Z, C and V.
    pub fn pack(ir: &mut Builder, truths: [Value; 4]) -> Value {
        let zero = ir.constant(Type::U64, 0);
        let mut packed = zero;
        for (truth, flag) in truths.into_iter().zip([flags::N, flags::Z, flags::C, flags::V]) {
            let flag = ir.constant(Type::U64, flag);
            let part = ir.select(truth, flag, zero);
            packed = ir.binary(Op::BitwiseOr, packed, part);
        }
        packed
    }

    /// Those of `sum`, which is `a + b` or one more.
    pub fn of_sum_with_carry(ir: &mut Builder, a: Value, b: Value, sum: Value) -> Self {
        let negative = of_logical(ir, Test::Mi, sum);
        let zero = of_logical(ir, Test::Eq, sum);
        // The top bit carries if both operands have it, or if one has it and the sum does not.
        let both = ir.binary(Op::BitwiseAnd, a, b);
        let either = ir.binary(Op::BitwiseOr, a, b);
        let cleared = ir.unary(Op::Not, sum);
        let passed_on = ir.binary(Op::BitwiseAnd, either, cleared);
        let carries = ir.binary(Op::BitwiseOr, both, passed_on);
        let carry = is_negative(ir, carries);
        let overflow = sign_differs(ir, sum, [a, b]);
        Flags::Literal(Self::pack(ir, [negative, zero, carry, overflow]))
    }
}

fn of_parts(ir: &mut Builder, test: Test, result: Value, carry: Value, overflow: Value) -> Value {
    match test {
        Test::Eq | Test::Mi => of_logical(ir, test, result),
        Test::Cs => carry,
        Test::Vs => overflow,
        Test::Ge => {
            let negative = is_negative(ir, result);
            ir.binary(Op::LogicalEqual, negative, overflow)
        }
        Test::Hi | Test::Gt => {
            let at_least = of_parts(ir, if test == Test::Hi { Test::Cs } else { Test::Ge }, result, carry, overflow);
            let nonzero = ir.compare_with(Op::INotEqual, result, 0);
            ir.binary(Op::LogicalAnd, at_least, nonzero)
        }
    }
}

/// Looks the flags up in the truth table of the test.
fn of_literal(ir: &mut Builder, test: Test, flags: Value) -> Value {
    let truth_table = (0..16).filter(|&flags| test.passes(flags)).map(|flags| 1 << flags).sum();
    let truth_table = ir.constant(Type::U64, truth_table);
    let row = ir.binary(Op::ShiftRightLogical, truth_table, flags);
    let truth = ir.binary_with(Op::BitwiseAnd, row, 1);
    ir.compare_with(Op::INotEqual, truth, 0)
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
        Test::Mi => {
            let difference = ir.binary(Op::ISub, a, b);
            return is_negative(ir, difference);
        }
        Test::Vs => {
            let difference = ir.binary(Op::ISub, a, b);
            return sign_differs(ir, a, [b, difference]);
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
