//! Whatever the folder folds, lavapipe computes the same: for each operation, at each width, on edge values.

use relume_ir::eval::{float_from_bits, float_to_bits};
use relume_ir::fold::{FloatRules, fold};
use relume_ir::spirv::ExecutionMode;
use relume_ir::{
    Block, Builder, Flags, Form, Function, Inst, Module, Op, Scalar, ScalarKind, Signature, Symbol, Terminator, Type,
    Value,
};
use relume_opt::Level;

use crate::runs::{self, Kernel, LANES};

pub const INTEGERS: [Type; 4] = [Type::U8, Type::U16, Type::U32, Type::U64];
pub const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];

pub fn scalar_of(ty: Type) -> Scalar {
    thread_local!(static TYPES: Module = Module::default());
    TYPES.with(|module| module.types.shape(ty).unwrap().scalar)
}

/// The most telling values come first.
pub fn edge_values(ty: Type) -> Vec<u64> {
    let scalar = scalar_of(ty);
    let ones = scalar.mask();
    let sign = scalar.sign_bit();
    let width = u64::from(scalar.bits);
    let floats = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        f64::INFINITY,
        f64::NAN,
        2.0,
        -2.5,
        f64::NEG_INFINITY,
        0.5,
        0.1,
        3.0,
        65504.0,
        2147483648.0,
        -2147483648.0,
        1e30,
    ];
    match scalar.kind {
        ScalarKind::Bool => vec![0, 1],
        ScalarKind::Int => {
            vec![0, 1, ones, sign, 3, width - 1, sign - 1, 2, width, ones - 6, 0x5555_5555_5555_5555 & ones, 0xf0]
        }
        ScalarKind::Float => floats.map(|number| float_to_bits(number, scalar.bits)).to_vec(),
    }
}

/// Every choice of one value from each list.
pub fn combinations(lists: &[Vec<u64>]) -> Vec<Vec<u64>> {
    let extend = |all: Vec<Vec<u64>>, list: &Vec<u64>| {
        all.iter().flat_map(|start| list.iter().map(|&last| [start, &[last][..]].concat())).collect()
    };
    lists.iter().fold(vec![Vec::new()], extend)
}

/// NaN payloads are not kept.
pub fn is_same(ty: Type, one: u64, other: u64) -> bool {
    let is_nan = |bits| FLOATS.contains(&ty) && float_from_bits(bits, scalar_of(ty).bits).is_nan();
    one == other || (is_nan(one) && is_nan(other))
}

fn from_bits(builder: &mut Builder, ty: Type, bits: Value) -> Value {
    let Some(integer) = Type::int(scalar_of(ty).bits.into(), false) else {
        return builder.compare_with(Op::INotEqual, bits, 0);
    };
    let narrow = if integer == Type::U64 { bits } else { builder.emit(Op::UConvert, integer, &[bits]) };
    builder.bitcast(ty, narrow)
}

fn to_bits(builder: &mut Builder, value: Value) -> Value {
    let Some(integer) = Type::int(scalar_of(builder.ty(value)).bits.into(), false) else {
        let [one, zero] = [1, 0].map(|bits| builder.constant(Type::U64, bits));
        return builder.select(value, one, zero);
    };
    let narrow = builder.bitcast(integer, value);
    if integer == Type::U64 { narrow } else { builder.emit(Op::UConvert, Type::U64, &[narrow]) }
}

/// Runs `compute` on lavapipe for each row of operands, after optimizing at `level`. Gives the bits of its results.
pub fn table_on_vulkan(
    types: &[Type],
    rows: &[Vec<u64>],
    level: Level,
    compute: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
) -> Vec<Vec<u64>> {
    const MAX_COLUMNS: usize = 256;
    let mut kernel = Kernel::new();
    let mut function = Function::new(Symbol::NONE, Type::VOID, Form::Structured);
    let globals = kernel.globals;
    let pair = kernel.module.types.vector(Type::U32, 2);
    let mut builder = Builder::new(&mut kernel.module, &mut function, Block::ENTRY);
    builder.float_flags = Flags::PRECISE;
    let first = globals.first_word(&mut builder, 2 * MAX_COLUMNS as u32);
    let cell = |builder: &mut Builder, column: u32| [0, 1].map(|half| globals.word(builder, first, 2 * column + half));
    let load = |(column, &ty): (u32, &Type)| {
        let halves = cell(&mut builder, column).map(|pointer| builder.load(pointer));
        let halves = builder.vector(&halves);
        let bits = builder.bitcast(Type::U64, halves);
        from_bits(&mut builder, ty, bits)
    };
    let operands: Vec<Value> = (0..).zip(types).map(load).collect();
    let results = compute(&mut builder, &operands);
    assert!(results.len() <= MAX_COLUMNS);
    for (column, &result) in (0..).zip(&results) {
        let bits = to_bits(&mut builder, result);
        let halves = builder.bitcast(pair, bits);
        for (half, pointer) in (0..).zip(cell(&mut builder, column)) {
            let word = builder.extract(halves, half);
            builder.store(pointer, word);
        }
    }
    builder.terminate(Terminator::Return(None));
    let entry = kernel.add_entry_point(function);
    [16, 32, 64].into_iter().for_each(|width| entry.add_mode(ExecutionMode::SignedZeroInfNanPreserve, &[width]));

    let code = runs::to_spirv(runs::optimized(&kernel.module, level).unwrap());
    relume_testkit::assert_valid(&code);
    let workgroups = rows.len().div_ceil(LANES as usize);
    let mut cells = vec![1u64; workgroups * LANES as usize * MAX_COLUMNS];
    cells.chunks_mut(MAX_COLUMNS).zip(rows).for_each(|(cells, row)| cells[..row.len()].copy_from_slice(row));
    let words = runs::on_vulkan(&code, bytemuck::cast_slice(&cells), workgroups as u32);
    let cells: Vec<u64> =
        words.as_chunks().0.iter().map(|&[low, high]| u64::from(high) << 32 | u64::from(low)).collect();
    cells.chunks(MAX_COLUMNS).take(rows.len()).map(|cells| cells[..results.len()].to_vec()).collect()
}

/// The result types that Vulkan allows a componentwise operation on operands of one type.
pub fn result_types(op: Op, operand: Type) -> Vec<Type> {
    use Op::*;
    let (kind, all_of) =
        (scalar_of(operand).kind, |kind| if kind == ScalarKind::Int { INTEGERS.to_vec() } else { FLOATS.to_vec() });

    match op.signature() {
        _ if matches!(
            op,
            BitReverse
                | BitCount
                | FindILsb
                | FindSMsb
                | FindUMsb
                | PackHalfTowardZero
                | TruncateToHalf
                | QuantizeToF16
        ) && scalar_of(operand).bits != 32 =>
        {
            vec![]
        }
        // Exact folding leaves these functions to the device. The other two need an extension and a second type.
        _ if (Radians..=Log2).contains(&op) || matches!(op, FmaKHR | Ldexp) => vec![],
        Some(Signature::Uniform(own) | Signature::Scaling(own)) if own == kind => vec![operand],
        Some(Signature::Test(own)) if own == kind => vec![Type::BOOL],
        Some(Signature::Conversion(own, _)) if own == kind && matches!(op, BitCount | PackHalfTowardZero) => {
            vec![Type::U32]
        }
        Some(Signature::Conversion(own, to)) if own == kind => {
            all_of(to).into_iter().filter(|&ty| ty != operand).collect()
        }
        None if matches!(op, BitFieldInsert | BitFieldUExtract | BitFieldSExtract) && operand == Type::U32 => {
            vec![operand]
        }
        _ => vec![],
    }
}

fn check_operations_on(ty: Type) {
    let mut module = Module::default();
    let mut faults = Vec::new();
    let mut compared = 0;
    for arity in 1..=4 {
        let ops = Op::ALL.iter().filter(|op| op.required_ids() == arity);
        let cases: Vec<(Op, Type)> =
            ops.flat_map(|&op| result_types(op, ty).into_iter().map(move |result| (op, result))).collect();
        if cases.is_empty() {
            continue;
        }
        let rows =
            combinations(&vec![
                edge_values(ty).into_iter().take(if arity > 2 { 9 } else { usize::MAX }).collect();
                arity
            ]);
        let compute = |builder: &mut Builder, operands: &[Value]| {
            cases.iter().map(|&(op, result)| builder.emit(op, result, operands)).collect()
        };
        for (row, computed) in rows.iter().zip(table_on_vulkan(&vec![ty; arity], &rows, Level::None, compute)) {
            let operands: Vec<Value> = row.iter().map(|&bits| module.constant(ty, bits)).collect();
            for (&(op, result), computed) in cases.iter().zip(computed) {
                let Some(folded) = fold(&mut module, Inst::new(op, result), &operands, &[], FloatRules::Exact) else {
                    continue;
                };
                let folded = module.values.bits(folded).unwrap();
                compared += 1;
                if !is_same(result, folded, computed) {
                    faults.push(format!(
                        "{op} to {:?} of {row:x?}: folded {folded:#x}, lavapipe {computed:#x}",
                        scalar_of(result)
                    ));
                }
            }
        }
    }
    assert!(faults.is_empty() && compared > 0, "{:?}:\n{}", scalar_of(ty), faults.join("\n"));
}

#[test]
fn integer_folding_agrees_with_lavapipe() {
    INTEGERS.into_iter().chain([Type::BOOL]).for_each(check_operations_on);
}

#[test]
fn float_folding_agrees_with_lavapipe() {
    FLOATS.into_iter().for_each(check_operations_on);
}
