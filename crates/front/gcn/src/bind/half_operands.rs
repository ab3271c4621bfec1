//! The PS4 Pro's image operands of 16 bits, two to a register. They are packed as on GFX10, which has the same opcodes.

use relume_ir::{Builder, Op, Type, Value, ValueList};
use relume_lift::floats;

use crate::access::{ImageAction, Level};
use crate::decode::Instruction;

/// The address registers as they would be with 32 bits each, for an image of which `axes` have derivatives.
pub fn widen_addresses(
    builder: &mut Builder,
    inst: &Instruction,
    action: ImageAction,
    axes: usize,
    registers: &[Value],
) -> Vec<Value> {
    let mut words = Vec::with_capacity(registers.len());
    let mut registers = registers.iter().copied();
    if let ImageAction::Sample(form) = action {
        // The offsets, the bias and the reference each have a register to themselves.
        words.extend(registers.by_ref().take(form.has_offsets.into()));
        for bias in registers.by_ref().take((form.level == Level::Biased).into()) {
            words.push(if inst.has_half_addresses() { widen(builder, bias, Type::F32)[0] } else { bias });
        }
        words.extend(registers.by_ref().take(form.compares.into()));
        let directions = if form.level == Level::Gradients { 2 } else { 0 };
        for _ in 0..directions {
            if inst.has_half_gradients() {
                let pairs = registers.by_ref().take(axes.div_ceil(2));
                words.extend(pairs.flat_map(|pair| widen(builder, pair, Type::F32)).take(axes));
            } else {
                words.extend(registers.by_ref().take(axes));
            }
        }
    }
    if inst.has_half_addresses() {
        /// Three coordinates, or two and a layer, and then a level or a sample.
        const MOST_PAIRS: usize = 2;
        let ty = if action.has_sampler() { Type::F32 } else { Type::U32 };
        words.extend(registers.take(MOST_PAIRS).flat_map(|pair| widen(builder, pair, ty)));
    } else {
        words.extend(registers);
    }
    words
}

/// The two halves of a register, each as the word of a `ty`.
pub fn widen(builder: &mut Builder, pair: Value, ty: Type) -> [Value; 2] {
    if ty == Type::F32 {
        return builder.unpack_halves(pair).map(|number| builder.bitcast(Type::U32, number));
    }
    [0, 16].map(|first_bit| builder.bit_field(pair, first_bit, 16, ty == Type::I32))
}

/// Packs channels in pairs. A float is rounded, and an integer keeps its low bits.
pub fn narrow(builder: &mut Builder, channels: &[Value]) -> ValueList {
    let mut registers = ValueList::new();
    for pair in channels.chunks(2) {
        let mut register = builder.u32(0);
        for (first_bit, &channel) in [0u32, 16].into_iter().zip(pair) {
            let bits = if builder.ty(channel) == Type::F32 {
                let halves = [floats::round_to_half(builder, channel), builder.f32(0.0)];
                builder.pack_halves(halves)
            } else {
                let word = builder.bitcast(Type::U32, channel);
                builder.and(word, 0xffff)
            };
            let placed = builder.shl(bits, first_bit);
            register = builder.binary(Op::BitwiseOr, register, placed);
        }
        registers.push(register);
    }
    registers
}
