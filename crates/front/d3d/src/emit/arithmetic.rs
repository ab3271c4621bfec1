//! The arithmetic in which Direct3D defines more than SPIR-V does.

use relume_ir::{Flags, Op, Type, Value};

use super::{Emitter, width};

impl Emitter<'_, '_> {
    pub fn bits_of(&self, value: Value) -> u32 {
        width(self.module, self.ty(value))
    }

    /// Changes the width of an integer, or the sign of its type.
    pub fn resize(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        if self.bits_of(value) == width(self.module, ty) {
            return self.bitcast(ty, value);
        }
        let unsigned = Type::int(width(self.module, ty), false).unwrap_or(ty);
        let resized = self.emit(if is_signed { Op::SConvert } else { Op::UConvert }, unsigned, &[value]);
        self.bitcast(ty, resized)
    }

    /// Turns a scalar into the type that a register, texel or varying has, or back. Equal widths keep their bits.
    pub fn adapt(&mut self, value: Value, ty: Type) -> Value {
        let source = self.ty(value);
        let is_float = |ty| matches!(ty, Type::F16 | Type::F32 | Type::F64);
        if source == ty {
            value
        } else if self.values.is_undef(value) {
            self.undef(ty)
        } else if ty == Type::BOOL {
            let integer = self.adapt(value, Type::U32);
            self.compare_with(Op::INotEqual, integer, 0)
        } else if source == Type::BOOL {
            let mask = self.bool_to_mask(value);
            self.adapt(mask, ty)
        } else if self.bits_of(value) == width(self.module, ty) {
            self.bitcast(ty, value)
        } else if is_float(source) && is_float(ty) {
            self.emit(Op::FConvert, ty, &[value])
        } else {
            let integer = |bits| Type::int(bits, false).unwrap_or(Type::U32);
            let from = integer(self.bits_of(value));
            let to = integer(width(self.module, ty));
            let bits = self.bitcast(from, value);
            let is_signed = self.types.is_signed(ty);
            let resized = self.resize(bits, to, is_signed);
            self.bitcast(ty, resized)
        }
    }

    /// 0xffffffff for true, and 0 for false.
    pub fn bool_to_mask(&mut self, condition: Value) -> Value {
        self.select(condition, u32::MAX, 0)
    }

    /// A value where a condition holds, and zero elsewhere.
    pub fn or_zero(&mut self, condition: Value, value: Value) -> Value {
        let ty = self.ty(value);
        let zero = self.zero(ty);
        self.select(condition, value, zero)
    }

    pub fn scale(&mut self, a: Value, factor: u32) -> Value {
        if factor == 1 { a } else { self.binary_with(Op::IMul, a, factor.into()) }
    }

    /// `UDiv` or `UMod`. A divisor of zero gives all ones.
    pub fn divide_unsigned(&mut self, op: Op, dividend: Value, divisor: Value) -> Value {
        if self.values.bits(divisor).is_some_and(|bits| bits != 0) {
            return self.binary(op, dividend, divisor);
        }
        let ty = self.ty(dividend);
        let is_zero = self.compare_with(Op::IEqual, divisor, 0);
        let all_ones = self.constant(ty, u64::MAX);
        let safe = self.binary_with(Op::UMax, divisor, 1);
        let result = self.binary(op, dividend, safe);
        self.select(is_zero, all_ones, result)
    }

    /// Replaces by 1 the divisors that may trap: zero, and -1 under the least integer, whose quotient wraps.
    fn safe_signed_divisor(&mut self, dividend: Value, divisor: Value) -> Value {
        let ty = self.ty(divisor);
        let least = 1 << (self.bits_of(divisor) - 1);
        if self.values.bits(divisor).is_some_and(|bits| bits != 0 && bits != least | (least - 1)) {
            return divisor;
        }
        let tests = [(dividend, least), (divisor, u64::MAX), (divisor, 0)];
        let [is_least, is_minus_one, is_zero] = tests.map(|(value, bits)| self.compare_with(Op::IEqual, value, bits));
        let overflows = self.binary(Op::LogicalAnd, is_least, is_minus_one);
        let traps = self.binary(Op::LogicalOr, overflows, is_zero);
        let one = self.constant(ty, 1);
        self.select(traps, one, divisor)
    }

    pub fn signed_quotient(&mut self, dividend: Value, divisor: Value) -> Value {
        let divisor = self.safe_signed_divisor(dividend, divisor);
        self.binary(Op::SDiv, dividend, divisor)
    }

    /// The remainder with the sign of the dividend. Vulkan leaves `SRem` undefined for negative operands.
    pub fn signed_remainder(&mut self, dividend: Value, divisor: Value) -> Value {
        let quotient = self.signed_quotient(dividend, divisor);
        let whole = self.binary(Op::IMul, quotient, divisor);
        self.binary(Op::ISub, dividend, whole)
    }

    /// `a * b + c`, which may fuse unless the builder's float flags say precise.
    pub fn mad(&mut self, a: Value, b: Value, c: Value) -> Value {
        if self.float_flags.contains(Flags::PRECISE) && !self.context.options.workarounds.fused_mad {
            let product = self.binary(Op::FMul, a, b);
            return self.binary(Op::FAdd, product, c);
        }
        let ty = self.ty(a);
        self.emit(Op::Fma, ty, &[a, b, c])
    }

    /// The fractional part, which is below 1 even where `x - floor(x)` rounds up to it.
    pub fn fraction(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let precision = match self.bits_of(value) {
            16 => 11,
            32 => f32::MANTISSA_DIGITS,
            _ => f64::MANTISSA_DIGITS,
        };
        let highest = self.float(ty, 1.0 - 1.0 / (1u64 << precision) as f64);
        let rounded = self.unary(Op::Fract, value);
        if self.float_flags.contains(Flags::NO_NAN) {
            return self.binary(Op::FMin, rounded, highest);
        }
        let is_one = self.compare(Op::FOrdGreaterThan, rounded, highest);
        self.select(is_one, highest, rounded)
    }

    pub fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        let ty = self.ty(a[0]);
        let vectors = [self.vector(a), self.vector(b)];
        self.emit(Op::Dot, ty, &vectors)
    }

    /// The offset and the width of a bit field: five bits of each, cut off at the top of the word.
    fn field_bounds(&mut self, width: Value, offset: Value) -> [Value; 2] {
        let [width, offset] = [width, offset].map(|operand| self.binary_with(Op::BitwiseAnd, operand, 31));
        let word = self.u32(u32::BITS);
        let room = self.binary(Op::ISub, word, offset);
        [offset, self.binary(Op::UMin, width, room)]
    }

    /// `ubfe` and `ibfe`.
    pub fn extract_bits(&mut self, width: Value, offset: Value, value: Value, is_signed: bool) -> Value {
        let [offset, width] = self.field_bounds(width, offset);
        let op = if is_signed { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
        self.emit(op, Type::U32, &[value, offset, width])
    }

    /// `bfi`.
    pub fn insert_bits(&mut self, width: Value, offset: Value, field: Value, base: Value) -> Value {
        let [offset, width] = self.field_bounds(width, offset);
        self.emit(Op::BitFieldInsert, Type::U32, &[base, field, offset, width])
    }

    /// Vulkan counts and finds bits in 32-bit words only, so other widths are widened or split.
    pub fn count_bits(&mut self, value: Value) -> Value {
        if self.bits_of(value) == 64 {
            let [low, high] = self.halves(value).map(|word| self.unary(Op::BitCount, word));
            return self.binary(Op::IAdd, low, high);
        }
        let word = self.resize(value, Type::U32, false);
        self.unary(Op::BitCount, word)
    }

    pub fn reverse_bits(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let bits = self.bits_of(value);
        if bits == 64 {
            let [low, high] = self.halves(value).map(|word| self.unary(Op::BitReverse, word));
            return self.join(ty, [high, low]);
        }
        let word = self.resize(value, Type::U32, false);
        let reversed = self.unary(Op::BitReverse, word);
        let lowered = self.binary_with(Op::ShiftRightLogical, reversed, (32 - bits).into());
        self.resize(lowered, ty, false)
    }

    /// The lowest set bit, or -1.
    pub fn first_bit_low(&mut self, value: Value) -> Value {
        if self.bits_of(value) == 64 {
            let [low, high] = self.halves(value).map(|word| self.unary(Op::FindILsb, word));
            // A word without a bit gives -1, which the OR keeps, and which is the largest as an unsigned number.
            let high = self.binary_with(Op::BitwiseOr, high, 32);
            return self.binary(Op::UMin, low, high);
        }
        let word = self.resize(value, Type::U32, false);
        self.unary(Op::FindILsb, word)
    }

    /// The highest set bit, or the highest that differs from the sign, counted from the top. It is -1 if there is none.
    pub fn first_bit_high(&mut self, mut value: Value, is_signed: bool) -> Value {
        let bits = self.bits_of(value);
        let found = if bits == 64 {
            if is_signed {
                let sign = self.binary_with(Op::ShiftRightArithmetic, value, 63);
                value = self.binary(Op::BitwiseXor, value, sign);
            }
            let [low, high] = self.halves(value).map(|word| self.unary(Op::FindUMsb, word));
            let high = self.binary_with(Op::BitwiseOr, high, 32);
            self.binary(Op::SMax, low, high)
        } else {
            let word = self.resize(value, Type::U32, is_signed);
            self.unary(if is_signed { Op::FindSMsb } else { Op::FindUMsb }, word)
        };
        let top = self.u32(bits - 1);
        let is_none = self.compare_with(Op::IEqual, found, u32::MAX.into());
        let from_top = self.binary(Op::ISub, top, found);
        self.select(is_none, found, from_top)
    }

    /// Adds the differences between the bytes of two words, leaving out those where the reference is 0.
    pub fn masked_difference_sum(&mut self, reference: Value, source: Value, mut sum: Value) -> Value {
        let byte = self.u32(8);
        let zero = self.u32(0);
        for offset in [0, 8, 16, 24] {
            let offset = self.u32(offset);
            let [a, b] = [reference, source].map(|word| self.extract_bits(byte, offset, word, false));
            let difference = self.binary(Op::ISub, a, b);
            let distance = self.unary(Op::SAbs, difference);
            let is_masked = self.compare_with(Op::IEqual, a, 0);
            let term = self.select(is_masked, zero, distance);
            sum = self.binary(Op::IAdd, sum, term);
        }
        sum
    }
}
