//! Replaces the exact operations by SPIR-V that gives the same result for every operand.

use relume_ir::{Builder, Error, Function, Module, Op, Origin, Result, Type, Value};

/// Tells whether that may have left something to simplify. `host_saturates` says that plain conversions to 32 bits may stand for saturating ones.
pub fn run(module: &mut Module, function: &mut Function, host_saturates: bool) -> Result<bool> {
    let is_own = |module: &Module, inst: Value| {
        let op = module.values.op(inst);
        op.origin() == Origin::Own && !op.is_marker()
    };
    let mut changed = false;
    let mut is_untidy = false;
    for block in function.blocks.keys() {
        if !function[block].insts.iter().any(|&inst| is_own(module, inst)) {
            continue;
        }
        changed = true;
        let mut builder = Builder::new(module, function, block);
        for inst in std::mem::take(&mut builder.function[block].insts) {
            if is_own(builder.module, inst) {
                // Nearly every GCN pixel shader has this one, and its code is final as it comes.
                is_untidy |= builder.values.op(inst) != Op::TruncateToHalf;
                let lowered = lower(&mut builder, inst, host_saturates)?;
                builder.values.replace(inst, lowered);
            } else {
                builder.function[block].insts.push(inst);
            }
        }
    }
    if changed {
        function.resolve_aliases(&mut module.values);
    }
    Ok(is_untidy)
}

fn lower(builder: &mut Builder, value: Value, host_saturates: bool) -> Result<Value> {
    builder.values.resolve_ids(value);
    let inst = builder.values[value];
    builder.location = inst.location;
    builder.float_flags = inst.flags - relume_ir::Flags::NON_UNIFORM;
    let is_left_to_host = host_saturates && builder.types.shape(inst.ty).is_some_and(|shape| shape.scalar.bits == 32);
    Ok(match (inst.op, builder.values.copy_ids(value).as_slice()) {
        (Op::ConvertFToUSat, &[a]) if is_left_to_host && !builder.values.is_constant(a) => {
            builder.emit(Op::ConvertFToU, inst.ty, &[a])
        }
        (Op::ConvertFToSSat, &[a]) if is_left_to_host && !builder.values.is_constant(a) => {
            builder.emit(Op::ConvertFToS, inst.ty, &[a])
        }
        (Op::TruncateToHalf, &[a]) if builder.types.component(inst.ty) == Type::F32 => truncate_to_half(builder, a),
        (Op::FMulLegacy, &[a, b]) => legacy_multiply(builder, a, b),
        (Op::Saturate, &[a]) => {
            let bounds = [builder.float(inst.ty, 0.0), builder.float(inst.ty, 1.0)];
            builder.emit(Op::NClamp, inst.ty, &[a, bounds[0], bounds[1]])
        }
        (Op::ConvertFToUSat, &[a]) => saturating_conversion(builder, Op::ConvertFToU, inst.ty, a),
        (Op::ConvertFToSSat, &[a]) => saturating_conversion(builder, Op::ConvertFToS, inst.ty, a),
        (Op::PackHalfTowardZero, &[a]) if builder.ty(a) == Type::F32 && inst.ty == Type::U32 => {
            half_toward_zero(builder, a)
        }
        (op, _) => {
            return Err(Error::internal(format!("{op} was not lowered by its front end")).at(builder.place_of(value)));
        }
    })
}

fn legacy_multiply(builder: &mut Builder, a: Value, b: Value) -> Value {
    let zero = builder.module.zero(builder.module.values.ty(a));
    let [a_is_zero, b_is_zero] = [a, b].map(|factor| builder.compare(Op::FOrdEqual, factor, zero));
    let has_zero = builder.binary(Op::LogicalOr, a_is_zero, b_is_zero);
    let product = builder.binary(Op::FMul, a, b);
    builder.select(has_zero, zero, product)
}

/// The float below the top of the range is not the top integer, so that end is selected and not clamped.
fn saturating_conversion(builder: &mut Builder, conversion: Op, ty: Type, mut number: Value) -> Value {
    let mut source = builder.ty(number);
    if builder.types.component(source) == Type::F16 {
        source = builder.types.with_component(source, Type::F32);
        number = builder.emit(Op::FConvert, source, &[number]);
    }
    let scalar = builder.types.shape(ty).expect("a verified conversion gives integers").scalar;
    let is_signed = conversion == Op::ConvertFToS;
    let highest = scalar.mask() >> u32::from(is_signed);
    let above = highest as f64 + 1.0;
    let [lowest, zero, ceiling] = [-above, 0.0, above].map(|bound| builder.float(source, bound));
    let mut floor = zero;
    if is_signed {
        // For a NaN this floor is 0, and for a number it is one that only the lowest bound can be above.
        let negative_part = builder.binary(Op::NMin, number, zero);
        floor = builder.binary(Op::NMax, negative_part, lowest);
    }
    let raised = builder.binary(Op::NMax, number, floor);
    let converted = builder.emit(conversion, ty, &[raised]);
    let highest = builder.constant(ty, highest);
    let is_too_high = builder.compare(Op::FOrdGreaterThanEqual, number, ceiling);
    builder.select(is_too_high, highest, converted)
}

/// Packs in the device's own rounding, and steps back where that moved away from zero.
fn half_toward_zero(builder: &mut Builder, number: Value) -> Value {
    let zero = builder.f32(0.0);
    let pair = builder.vector(&[number, zero]);
    let packed = builder.emit(Op::PackHalf2x16, Type::U32, &[pair]);
    let unpacked = builder.emit(Op::UnpackHalf2x16, builder.ty(pair), &[packed]);
    let rounded = builder.extract(unpacked, 0);
    let [rounded, exact] = [rounded, number].map(|number| builder.unary(Op::FAbs, number));
    let overshoots = builder.compare(Op::FOrdGreaterThan, rounded, exact);
    let previous = builder.binary_with(Op::ISub, packed, 1);
    builder.select(overshoots, previous, packed)
}

/// Rounds floats toward zero to values that halves hold, which is shorter than packing and unpacking each.
fn truncate_to_half(builder: &mut Builder, numbers: Value) -> Value {
    const LARGEST: f64 = 65504.0;
    const STEPS_PER_UNIT: f64 = (1 << 24) as f64;
    const SMALLEST_NORMAL: f64 = 1024.0 / STEPS_PER_UNIT;
    let ty = builder.ty(numbers);
    let [lowest, largest, up, down, smallest, infinity] =
        [-LARGEST, LARGEST, STEPS_PER_UNIT, 1.0 / STEPS_PER_UNIT, SMALLEST_NORMAL, f64::INFINITY]
            .map(|x| builder.float(ty, x));
    let words = builder.types.with_component(ty, Type::U32);
    let clamped = builder.emit(Op::NClamp, ty, &[numbers, lowest, largest]);
    let bits = builder.bitcast(words, clamped);
    let cut = builder.binary_with(Op::BitwiseAnd, bits, 0xffff_e000);
    let normal = builder.bitcast(ty, cut);
    let steps = builder.binary(Op::FMul, numbers, up);
    let whole_steps = builder.unary(Op::Trunc, steps);
    let magnitude = builder.unary(Op::FAbs, numbers);
    let denormal = builder.binary(Op::FMul, whole_steps, down);
    let is_denormal = builder.compare(Op::FOrdLessThan, magnitude, smallest);
    let finite = builder.select(is_denormal, denormal, normal);
    let is_finite = builder.compare(Op::FOrdLessThan, magnitude, infinity);
    builder.select(is_finite, finite, numbers)
}
