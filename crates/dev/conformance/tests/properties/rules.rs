//! Every algebraic rule keeps the result, on edge values.
//!
//! The test does not list the rules. It tries random small expressions, and takes each that `simplify` rewrites. All
//! are compared by `eval`, and one of each kind of rewrite also runs on lavapipe.

use std::collections::BTreeMap;

use fastrand::Rng;
use relume_ir::eval::{Evaluated, evaluate};
use relume_ir::{Block, Builder, Form, Function, FunctionId, Module, Op, Symbol, Terminator, Type, Value};
use relume_opt::{Level, Optimizer, Pass};

use crate::arithmetic::{
    FLOATS, INTEGERS, combinations, edge_values, is_same, result_types, scalar_of, table_on_vulkan,
};

#[rustfmt::skip]
const OPS: &[Op] = {
    use Op::*;
    &[
        IAdd, ISub, IMul, UDiv, SDiv, UMod, SRem, SNegate, Not, BitwiseAnd, BitwiseOr, BitwiseXor, ShiftLeftLogical,
        ShiftRightLogical, ShiftRightArithmetic, UMin, UMax, SMin, SAbs, IEqual, INotEqual, ULessThan, UGreaterThan,
        ULessThanEqual, UGreaterThanEqual, SLessThan, SGreaterThanEqual, FAdd, FSub, FMul, FDiv, FNegate, FAbs, Floor, Trunc,
        Saturate, NMin, NMax, FOrdLessThan, FUnordGreaterThanEqual, FOrdEqual, FUnordNotEqual, LogicalAnd, LogicalOr,
        LogicalNot, LogicalEqual, LogicalNotEqual, BitFieldUExtract, BitFieldSExtract, BitFieldInsert,
    ]
};

/// Instructions over the two numbers and two booleans that are the inputs.
#[derive(Clone, Debug)]
struct Expression(Vec<(Op, Type, Vec<Operand>)>);

#[derive(Clone, Copy, Debug)]
enum Operand {
    /// An input, or after those the result of an instruction.
    Earlier(usize),
    Constant(Type, u64),
}

fn inputs(ty: Type) -> [Type; 4] {
    [ty, ty, Type::BOOL, Type::BOOL]
}

fn random_expression(rng: &mut Rng, ty: Type) -> Expression {
    let mut types = inputs(ty).to_vec();
    let mut insts = Vec::new();
    let constants = edge_values(ty);
    for _ in 0..rng.usize(1..=4) {
        let operand_type = if rng.u8(..4) == 0 { Type::BOOL } else { ty };
        let choices: Vec<_> =
            OPS.iter().filter_map(|&op| Some((op, *result_types(op, operand_type).first()?))).collect();
        let (op, result) =
            if rng.u8(..5) == 0 { (Op::Select, operand_type) } else { choices[rng.usize(..choices.len())] };
        let operand = |slot| {
            let wanted = if (op, slot) == (Op::Select, 0) { Type::BOOL } else { operand_type };
            let candidates: Vec<usize> = (0..types.len()).filter(|&index| types[index] == wanted).collect();
            match rng.u8(..6) {
                0 | 1 if slot > 0 || rng.u8(..4) == 0 => Operand::Constant(
                    wanted,
                    if wanted == ty { constants[rng.usize(..constants.len())] } else { rng.u64(..2) },
                ),
                2 => Operand::Earlier(candidates[rng.usize(..candidates.len())]),
                3 => Operand::Earlier(candidates[0]),
                _ => Operand::Earlier(candidates[candidates.len() - 1]),
            }
        };
        insts.push((op, result, (0..op.required_ids()).map(operand).collect()));
        types.push(result);
    }
    Expression(insts)
}

impl Expression {
    fn emit(&self, builder: &mut Builder, inputs: &[Value]) -> Value {
        let mut values = inputs.to_vec();
        for (op, ty, operands) in &self.0 {
            let value_of = |&operand: &Operand| match operand {
                Operand::Earlier(index) => values[index],
                Operand::Constant(ty, bits) => builder.constant(ty, bits),
            };
            let operands: Vec<Value> = operands.iter().map(value_of).collect();
            values.push(builder.emit(*op, *ty, &operands));
        }
        values[values.len() - 1]
    }

    fn result_type(&self) -> Type {
        self.0[self.0.len() - 1].1
    }

    fn to_module(&self, ty: Type) -> Module {
        let mut module = Module::default();
        let mut function = Function::new(Symbol::NONE, self.result_type(), Form::Structured);
        let mut builder = Builder::new(&mut module, &mut function, Block::ENTRY);
        let parameters = inputs(ty).map(|ty| builder.add_parameter(Block::ENTRY, ty));
        let result = self.emit(&mut builder, &parameters);
        builder.terminate(Terminator::Return(Some(result)));
        module.functions.push(function);
        module
    }
}

fn function_of(module: &Module) -> &Function {
    &module.functions[FunctionId::from_u32(0)]
}

/// What the module's function returns, unless that depends on something undefined or on the device.
fn result_of(module: &Module, row: &[u64]) -> Option<u64> {
    let function = function_of(module);
    let mut known: Vec<(Value, Option<u64>)> =
        function.parameters().iter().zip(row).map(|(&input, &bits)| (input, Some(bits))).collect();
    let bits_of = |known: &[(Value, Option<u64>)], value| {
        module.values.bits(value).or_else(|| known.iter().find(|entry| entry.0 == value)?.1)
    };
    for inst in function.insts() {
        let op = module.values.op(inst);
        let ids = module.values.ids(inst);
        let scalar = |value| module.types.shape(module.values.ty(value)).unwrap().scalar;
        let operands: Option<Vec<_>> = ids.iter().map(|&id| Some((scalar(id), bits_of(&known, id)?))).collect();
        let bits = match op {
            Op::Select => {
                bits_of(&known, ids[0]).and_then(|truth| bits_of(&known, ids[if truth == 1 { 1 } else { 2 }]))
            }
            Op::Bitcast => bits_of(&known, ids[0]),
            _ => operands.and_then(|operands| {
                match evaluate(op, scalar(inst), &operands).expect("a rule keeps scalars scalar") {
                    Evaluated::Exact(bits) | Evaluated::Rounded(bits) => Some(bits),
                    Evaluated::Approximate(_) | Evaluated::Undefined => None,
                }
            }),
        };
        known.push((inst, bits));
    }
    bits_of(&known, function[Block::ENTRY].terminator.operand()?)
}

fn ops_of(module: &Module) -> Vec<Op> {
    function_of(module).insts().map(|inst| module.values.op(inst)).collect()
}

fn check_rules_on(ty: Type) {
    const MAX_ON_DEVICE: usize = 200;
    let rows = combinations(&inputs(ty).map(|ty| edge_values(ty).into_iter().take(8).collect()));
    let mut optimizer = Optimizer::default();
    let mut kinds = BTreeMap::new();
    for seed in crate::seeds(3000) {
        let expression = random_expression(&mut Rng::with_seed(seed), ty);
        let mut before = expression.to_module(ty);
        optimizer.run(Pass::Dce, &mut before).unwrap();
        let mut after = before.clone();
        [Pass::Simplify, Pass::Dce].into_iter().for_each(|pass| _ = optimizer.run(pass, &mut after).unwrap());
        if function_of(&before).insts().eq(function_of(&after).insts()) {
            continue;
        }
        let expected: Vec<_> = rows.iter().map(|row| result_of(&before, row)).collect();
        for (row, expected) in rows.iter().zip(&expected).filter_map(|(row, expected)| Some((row, (*expected)?))) {
            let agrees =
                result_of(&after, row).is_some_and(|actual| is_same(expression.result_type(), actual, expected));
            assert!(
                agrees,
                "seed {seed} on {row:x?}:\n{}{}",
                relume_ir::text::print(&before),
                relume_ir::text::print(&after)
            );
        }
        kinds.entry((ops_of(&before).len(), ops_of(&before), ops_of(&after))).or_insert((expression, expected));
    }
    assert!(kinds.len() > 20, "hardly any rule applies to {:?}", scalar_of(ty));
    // Vulkan leaves open which zero a minimum or a clamp gives, and the last bits of a quotient.
    let is_settled = |ops: &[Op]| !ops.iter().any(|op| matches!(op, Op::NMin | Op::NMax | Op::Saturate | Op::FDiv));
    let cases: Vec<_> =
        kinds.iter().filter(|((_, ops, _), _)| is_settled(ops)).map(|(_, case)| case).take(MAX_ON_DEVICE).collect();
    let compute = |builder: &mut Builder, inputs: &[Value]| {
        cases.iter().map(|(expression, _)| expression.emit(builder, inputs)).collect()
    };
    for (index, computed) in table_on_vulkan(&inputs(ty), &rows, Level::Quick, compute).into_iter().enumerate() {
        for ((expression, expected), computed) in cases.iter().zip(computed) {
            let agrees = expected[index].is_none_or(|expected| is_same(expression.result_type(), computed, expected));
            assert!(
                agrees,
                "{expression:x?} on {:x?}: lavapipe gives {computed:#x}, not {:x?}",
                rows[index], expected[index]
            );
        }
    }
}

#[test]
fn integer_rules_keep_results() {
    INTEGERS.into_iter().for_each(check_rules_on);
}

#[test]
fn float_rules_keep_results() {
    FLOATS.into_iter().for_each(check_rules_on);
}
