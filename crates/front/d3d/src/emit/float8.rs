//! Conversions between floats and the two 8-bit formats of the Open Compute Project, in integer arithmetic.

use relume_ir::{Op, Type, Value};

use super::Emitter;

const MANTISSA_BITS: u32 = 23;
const BIAS: u32 = 127;
const INFINITY: u32 = 0x7f80_0000;
const QUIET_NAN: u32 = 0x7fc0_0000;
/// The bits below the sign. All of them set is a NaN in both formats.
const MAGNITUDE: u32 = 0x7f;

#[derive(Clone, Copy)]
pub(super) struct Float8 {
    mantissa_bits: u32,
    bias: u32,
    /// The greatest finite magnitude. The next is an infinity, unless it is the last.
    greatest: u32,
}

impl Float8 {
    pub const E4M3: Self = Self { mantissa_bits: 3, bias: 7, greatest: 0x7e };
    pub const E5M2: Self = Self { mantissa_bits: 2, bias: 15, greatest: 0x7b };

    /// The inverse of the least denormal.
    fn denormal_scale(self) -> f32 {
        (1u32 << (self.bias + self.mantissa_bits - 1)) as f32
    }
}

impl Emitter<'_, '_> {
    /// The bits of the float that the low byte of a word stands for.
    pub(super) fn widen_float8(&mut self, word: Value, format: Float8) -> Value {
        let magnitude = self.and(word, MAGNITUDE);
        let aligned = self.shl(magnitude, MANTISSA_BITS - format.mantissa_bits);
        let normal = self.add(aligned, (BIAS - format.bias) << MANTISSA_BITS);
        let steps = self.emit(Op::ConvertUToF, Type::F32, &[magnitude]);
        let denormal = self.binary(Op::FMul, steps, format.denormal_scale().recip());
        let denormal = self.bitcast(Type::U32, denormal);
        let is_denormal = self.compare(Op::ULessThan, magnitude, 1 << format.mantissa_bits);
        let finite = self.select(is_denormal, denormal, normal);

        let first_nan = MAGNITUDE.min(format.greatest + 2);
        let is_nan = self.compare(Op::UGreaterThanEqual, magnitude, first_nan);
        let special = self.select(is_nan, QUIET_NAN, INFINITY);
        let is_special = self.compare(Op::UGreaterThan, magnitude, format.greatest);
        let bits = self.select(is_special, special, finite);
        let sign = self.and(word, 0x80);
        let sign = self.shl(sign, 24);
        self.or(bits, sign)
    }

    /// The byte that is nearest to the bits of a float. Ties go to the even one.
    pub(super) fn narrow_float8(&mut self, bits: Value, format: Float8, saturates: bool) -> Value {
        let magnitude = self.and(bits, u32::MAX >> 1);
        let dropped = MANTISSA_BITS - format.mantissa_bits;
        let rebased = self.binary(Op::ISub, magnitude, (BIAS - format.bias) << MANTISSA_BITS);
        let is_odd = self.bit_field(rebased, dropped, 1, false);
        let nudge = self.add(is_odd, (1 << (dropped - 1)) - 1);
        let rounded = self.add(rebased, nudge);
        let normal = self.shr(rounded, dropped);

        let number = self.bitcast(Type::F32, magnitude);
        let steps = self.binary(Op::FMul, number, format.denormal_scale());
        let steps = self.unary(Op::RoundEven, steps);
        let denormal = self.emit(Op::ConvertFToUSat, Type::U32, &[steps]);
        let is_denormal = self.compare(Op::ULessThan, magnitude, (BIAS + 1 - format.bias) << MANTISSA_BITS);
        let code = self.select(is_denormal, denormal, normal);

        let code = self.binary(Op::UMin, code, format.greatest + u32::from(!saturates));
        let is_nan = self.compare(Op::UGreaterThan, magnitude, INFINITY);
        let code = self.select(is_nan, MAGNITUDE, code);
        let sign = self.shr(bits, 24);
        let sign = self.and(sign, 0x80);
        self.or(code, sign)
    }
}
