//! The float modes of an entry point, and arithmetic that must round in one way.
//!
//! Vulkan has one setting of each mode for a whole shader, and a device may lack any of them.

use relume_ir::spirv::ExecutionMode;
use relume_ir::{Builder, EntryPoint, Flags, Op, Type, Value};
use relume_target::{Feature, Target};

/// What a guest asks of the results of float arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatMode {
    /// Denormals count as zero.
    FlushDenormals,
    /// Denormals keep their value.
    PreserveDenormals,
    /// NaNs, infinities and the sign of zero come out as IEEE 754 says.
    PreserveInfNan,
}

impl FloatMode {
    /// Whether the target can be asked for the mode. Where it cannot, the device decides.
    pub fn is_available(self, target: &Target) -> bool {
        target.has(match self {
            Self::FlushDenormals => Feature::FlushDenormals,
            Self::PreserveDenormals => Feature::PreserveDenormals,
            Self::PreserveInfNan => Feature::PreserveInfNan,
        })
    }

    /// Declares the mode for 32-bit floats, if it is available. For folding to respect it, call
    /// [`Module::update_float_controls`](relume_ir::Module::update_float_controls) once the entry point is in its module.
    pub fn declare(self, entry: &mut EntryPoint, target: &Target) {
        let mode = match self {
            Self::FlushDenormals => ExecutionMode::DenormFlushToZero,
            Self::PreserveDenormals => ExecutionMode::DenormPreserve,
            Self::PreserveInfNan => ExecutionMode::SignedZeroInfNanPreserve,
        };
        if self.is_available(target) {
            entry.add_mode(mode, &[32]);
        }
    }
}

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = 0x7f80_0000;
/// The smallest half that is no denormal.
pub const SMALLEST_NORMAL_HALF: f32 = 1.0 / 16384.0;

/// Builds arithmetic that nothing may fuse or reorder.
pub fn precisely<T>(builder: &mut Builder, build: impl FnOnce(&mut Builder) -> T) -> T {
    let outer_flags = std::mem::replace(&mut builder.float_flags, Flags::PRECISE);
    let result = build(builder);
    builder.float_flags = outer_flags;
    result
}

/// A rounded sum, and exactly what it lacks. This is Knuth's two-sum.
pub fn exact_sum(builder: &mut Builder, left: Value, right: Value) -> (Value, Value) {
    precisely(builder, |builder| {
        let sum = builder.binary(Op::FAdd, left, right);
        let right_part = builder.binary(Op::FSub, sum, left);
        let left_part = builder.binary(Op::FSub, sum, right_part);
        let left_rest = builder.binary(Op::FSub, left, left_part);
        let right_rest = builder.binary(Op::FSub, right, right_part);
        (sum, builder.binary(Op::FAdd, left_rest, right_rest))
    })
}

/// An `f32`, or the zero of its sign if it is a denormal.
pub fn flush_denormal(builder: &mut Builder, number: Value) -> Value {
    flush_below(builder, number, f32::MIN_POSITIVE)
}

/// An `f32`, or the zero of its sign if its magnitude is less than `least`.
pub fn flush_below(builder: &mut Builder, number: Value, least: f32) -> Value {
    let bits = builder.bitcast(Type::U32, number);
    let magnitude = builder.and(bits, !SIGN);
    let is_small = builder.compare(Op::ULessThan, magnitude, least.to_bits());
    let zero = builder.and(bits, SIGN);
    let flushed = builder.select(is_small, zero, bits);
    builder.bitcast(Type::F32, flushed)
}

/// The nearest even half to an `f32`, as an `f32`. Packing it is then exact, whichever way the device would round.
pub fn round_to_half(builder: &mut Builder, number: Value) -> Value {
    /// How many more bits of fraction a single has.
    const EXTRA_BITS: u32 = 13;
    /// Halfway between the largest half and the next power of two.
    const OVERFLOW: f32 = 65520.0;
    let bits = builder.bitcast(Type::U32, number);
    let magnitude = builder.unary(Op::FAbs, number);
    // In a sum with this number, the last bit has the weight that it has in the half.
    let power = builder.and(bits, EXPONENT);
    let power = builder.binary(Op::UMax, power, SMALLEST_NORMAL_HALF.to_bits());
    let rounder = builder.add(power, EXTRA_BITS << 23);
    let rounder = builder.bitcast(Type::F32, rounder);
    let rounded = precisely(builder, |builder| {
        let sum = builder.binary(Op::FAdd, magnitude, rounder);
        builder.binary(Op::FSub, sum, rounder)
    });

    let overflows = builder.compare(Op::FOrdGreaterThanEqual, magnitude, OVERFLOW);
    let rounded = builder.select(overflows, f32::INFINITY, rounded);
    let rounded = builder.bitcast(Type::U32, rounded);
    let sign = builder.and(bits, SIGN);
    let signed = builder.or(rounded, sign);
    builder.bitcast(Type::F32, signed)
}

/// `x * y + z` for three `f32` that hold halves. The product is exact. An inexact sum is rounded to the neighbour
/// whose last bit is odd, so that rounding it to a half gives what rounding once would.
pub fn fuse_halves(builder: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    let product = precisely(builder, |builder| builder.binary(Op::FMul, x, y));
    let (sum, error) = exact_sum(builder, product, z);

    let [sum_bits, error_bits] = [sum, error].map(|number| builder.bitcast(Type::U32, number));
    let signs = builder.binary(Op::BitwiseXor, sum_bits, error_bits);
    let is_too_large = builder.shr(signs, 31);
    let toward_zero = builder.binary(Op::ISub, sum_bits, is_too_large);
    let odd = builder.or(toward_zero, 1);
    let odd = builder.bitcast(Type::F32, odd);
    let is_inexact = builder.compare(Op::FOrdNotEqual, error, 0.0);
    builder.select(is_inexact, odd, sum)
}
