//! Data processing on the general registers.

use relume_ir::{Op, Type, Value};
use relume_jit::bits::ones;
use relume_jit::flags::{Operation, Test};
use relume_jit::front::Flags;
use relume_jit::intrinsic::Kind;

use super::{Lifted, Lifter, Trap, ZR, bits_of, require};
use crate::decode::{Class, Instruction};
use crate::helper::Helper;

const ROR: u32 = 3;

/// The manual's `DecodeBitMasks`: a rotated run of ones, repeated.
fn logical_immediate(i: Instruction) -> Lifted<u64> {
    let immr = i.field(21, 16);
    let imms = i.field(15, 10);
    let size_code = i.field(22, 22) << 6 | !imms & 0x3f;
    let size = 1 << size_code.checked_ilog2().ok_or(Trap::Undefined)?;
    let length = imms % size + 1;
    require(length < size && size <= i.width())?;
    let rotation = immr % size;
    let element = (ones(length) >> rotation | ones(length).unbounded_shl(size - rotation)) & ones(size);
    // The factor has a one at the start of each element.
    Ok(element * (u64::MAX / ones(size)))
}

impl Lifter<'_, '_> {
    pub(super) fn adr(&mut self, i: Instruction) -> Lifted {
        const PAGE_BITS: u32 = 12;
        let scale = if i.mnemonic == "adrp" { PAGE_BITS } else { 0 };
        let offset = i.signed_field(23, 5) << 2 | i64::from(i.field(30, 29));
        let address = self.near((i.address & !ones(scale)).wrapping_add_signed(offset << scale));
        self.set_x(i.rd(), address);
        Ok(())
    }

    pub(super) fn move_wide(&mut self, i: Instruction) -> Lifted {
        let bits = i.width();
        let shift = 16 * i.field(22, 21);
        require(shift < bits)?;
        let immediate = u64::from(i.field(20, 5)) << shift;
        let result = match i.mnemonic {
            "movz" => self.constant(bits, immediate),
            "movn" => self.constant(bits, !immediate),
            _ => {
                let old = self.x(i.rd(), bits);
                let kept = self.mask(old, !(0xffff << shift));
                self.ir.binary_with(Op::BitwiseOr, kept, immediate)
            }
        };
        self.set_x(i.rd(), result);
        Ok(())
    }

    /// `LSL`, `LSR`, `ASR` or `ROR` by less than the width.
    fn shift(&mut self, kind: u32, value: Value, count: Value) -> Value {
        match [Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic].get(kind as usize) {
            Some(&op) => self.ir.binary(op, value, count),
            None => self.intrinsic(Kind::RotateRight.on(bits_of(self.ir, value), 1), &[value, count]),
        }
    }

    pub(super) fn rotate_right(&mut self, value: Value, count: u32) -> Value {
        let count = self.constant(bits_of(self.ir, value), count.into());
        self.shift(ROR, value, count)
    }

    fn shifted_register(&mut self, i: Instruction) -> Lifted<Value> {
        let value = self.x(i.rm(), i.width());
        let count = i.field(15, 10);
        require(count < i.width())?;
        if count == 0 {
            return Ok(value);
        }
        let count = self.constant(i.width(), count.into());
        Ok(self.shift(i.field(23, 22), value, count))
    }

    /// `Rm`, extended as `option` says, and shifted.
    pub(super) fn extended_register(&mut self, i: Instruction, bits: u32, shift: u32) -> Value {
        let part = self.x(i.rm(), bits.min(8 << i.field(14, 13)));
        let extended = self.resize(part, bits, i.bit(15));
        self.shift_left(extended, shift)
    }

    pub(super) fn add_subtract(&mut self, i: Instruction) -> Lifted {
        let bits = i.width();
        let subtracts = i.bit(30);
        let sets_flags = i.bit(29);
        let reaches_sp = i.class != Class::ADDSUB_SHIFT;
        let a = if reaches_sp { self.x_or_sp(i.rn(), bits) } else { self.x(i.rn(), bits) };
        let b = match i.class {
            Class::ADDSUB_IMM if !i.bit(23) => self.constant(bits, (i.field(21, 10) << (12 * i.field(22, 22))).into()),
            Class::ADDSUB_SHIFT if i.field(23, 22) != ROR => self.shifted_register(i)?,
            Class::ADDSUB_EXT if i.field(12, 10) <= 4 => self.extended_register(i, bits, i.field(12, 10)),
            _ => return Err(Trap::Undefined),
        };
        if sets_flags {
            let (operation, operands) = self.comparison(subtracts, a, b);
            self.set_flags(Flags::Of(operation, operands));
        }
        if i.rd() != ZR || (reaches_sp && !sets_flags) {
            let result = self.ir.binary(if subtracts { Op::ISub } else { Op::IAdd }, a, b);
            self.set_x_or_sp(i.rd(), result);
        }
        Ok(())
    }

    /// Adding a small positive constant sets the flags as subtracting its negative does, which is cheaper to test.
    pub(super) fn comparison(&mut self, subtracts: bool, a: Value, b: Value) -> (Operation, [Value; 2]) {
        if subtracts {
            return (Operation::Subtract, [a, b]);
        }
        match self.ir.values.bits(b) {
            Some(1..0x8000_0000) => (Operation::Subtract, [a, self.ir.unary(Op::SNegate, b)]),
            _ => (Operation::Add, [a, b]),
        }
    }

    pub(super) fn add_with_carry(&mut self, i: Instruction) -> Lifted {
        let [a, b] = [i.rn(), i.rm()].map(|number| self.x(number, i.width()));
        let b = if i.bit(30) { self.ir.unary(Op::Not, b) } else { b };
        let sum = self.sum_with_carry(a, b, i.bit(29));
        self.set_x(i.rd(), sum);
        Ok(())
    }

    /// `a + b + C`
    pub(super) fn sum_with_carry(&mut self, a: Value, b: Value, sets_flags: bool) -> Value {
        let carries = self.test(Test::Cs);
        let [one, zero] = [1, 0].map(|bit| self.constant(bits_of(self.ir, a), bit));
        let carry = self.ir.select(carries, one, zero);
        let partial = self.ir.binary(Op::IAdd, a, b);
        let sum = self.ir.binary(Op::IAdd, partial, carry);
        if sets_flags {
            let flags = Flags::of_sum_with_carry(self.ir, a, b, sum);
            self.set_flags(flags);
        }
        sum
    }

    pub(super) fn logical(&mut self, i: Instruction) -> Lifted {
        let bits = i.width();
        let has_immediate = i.class == Class::LOG_IMM;
        let b = if has_immediate { self.constant(bits, logical_immediate(i)?) } else { self.shifted_register(i)? };
        let b = if !has_immediate && i.bit(21) { self.ir.unary(Op::Not, b) } else { b };
        let a = self.x(i.rn(), bits);
        let result = match i.mnemonic {
            "orr" | "orn" if i.rn() == ZR => b,
            "orr" | "orn" => self.ir.binary(Op::BitwiseOr, a, b),
            "eor" | "eon" => self.ir.binary(Op::BitwiseXor, a, b),
            _ => self.ir.binary(Op::BitwiseAnd, a, b),
        };
        let sets_flags = matches!(i.mnemonic, "ands" | "bics");
        if sets_flags {
            self.set_flags(Flags::Of(Operation::Logical, [result; 2]));
        }
        if i.rd() != ZR || (has_immediate && !sets_flags) {
            self.set_x_or_sp(i.rd(), result);
        }
        Ok(())
    }

    pub(super) fn bitfield(&mut self, i: Instruction) -> Lifted {
        let bits = i.width();
        let immr = i.field(21, 16);
        let imms = i.field(15, 10);
        require(i.bit(22) == i.bit(31) && immr < bits && imms < bits)?;
        // A field either comes down to bit 0, or goes up from there.
        let is_extraction = imms >= immr;
        let from = if is_extraction { immr } else { 0 };
        let to = if is_extraction { 0 } else { bits - immr };
        let length = imms + 1 - from;
        let source = self.x(i.rn(), bits);
        let is_plain_shift = from == 0 && to + length == bits;
        let field =
            if is_plain_shift { source } else { self.extract_field(source, from, length, i.mnemonic == "sbfm") };
        let mut result = self.shift_left(field, to);
        if i.mnemonic == "bfm" {
            let old = self.x(i.rd(), bits);
            let kept = self.mask(old, !(ones(length) << to));
            result = self.ir.binary(Op::BitwiseOr, kept, result);
        }
        self.set_x(i.rd(), result);
        Ok(())
    }

    pub(super) fn extract_field(&mut self, source: Value, from: u32, length: u32, signed: bool) -> Value {
        let bits = bits_of(self.ir, source);
        if from + length == bits {
            self.shift_right(source, from, signed)
        } else if matches!(length, 8 | 16 | 32) && from == 0 {
            let part = self.resize(source, length, false);
            self.resize(part, bits, signed)
        } else if signed {
            let raised = self.shift_left(source, bits - from - length);
            self.shift_right(raised, bits - length, true)
        } else {
            let lowered = self.shift_right(source, from, false);
            self.mask(lowered, ones(length))
        }
    }

    pub(super) fn extr(&mut self, i: Instruction) -> Lifted {
        let bits = i.width();
        let position = i.field(15, 10);
        require(i.bit(22) == i.bit(31) && position < bits)?;
        let [high, low] = [i.rn(), i.rm()].map(|number| self.x(number, bits));
        let result = match position {
            0 => low,
            _ if i.rn() == i.rm() => self.rotate_right(low, position),
            _ => {
                let high = self.shift_left(high, bits - position);
                let low = self.shift_right(low, position, false);
                self.ir.binary(Op::BitwiseOr, high, low)
            }
        };
        self.set_x(i.rd(), result);
        Ok(())
    }

    pub(super) fn conditional_compare(&mut self, i: Instruction) -> Lifted {
        let passes = self.condition(i.field(15, 12));
        let a = self.x(i.rn(), i.width());
        let b = if i.bit(11) { self.constant(i.width(), i.rm().into()) } else { self.x(i.rm(), i.width()) };
        let (operation, operands) = self.comparison(i.mnemonic == "ccmp", a, b);
        self.set_flags(Flags::Conditional(passes, operation, operands, i.field(3, 0).into()));
        Ok(())
    }

    pub(super) fn conditional_select(&mut self, i: Instruction) -> Lifted {
        let [a, b] = [i.rn(), i.rm()].map(|number| self.x(number, i.width()));
        let otherwise = match i.mnemonic {
            "csinc" => self.ir.binary_with(Op::IAdd, b, 1),
            "csinv" => self.ir.unary(Op::Not, b),
            "csneg" => self.ir.unary(Op::SNegate, b),
            _ => b,
        };
        let passes = self.condition(i.field(15, 12));
        let result = self.ir.select(passes, a, otherwise);
        self.set_x(i.rd(), result);
        Ok(())
    }

    pub(super) fn one_source(&mut self, i: Instruction) -> Lifted {
        const LOW_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
        let bits = i.width();
        let a = self.x(i.rn(), i.width());
        let result = match i.mnemonic {
            "rbit" => self.ir.unary(Op::BitReverse, a),
            // The guest counts trailing zeros with `RBIT`, which is slow on the host.
            "clz" => match self.ir.values.operands_of(a, Op::BitReverse) {
                Some([original]) => self.intrinsic(Kind::TrailingZeros.on(bits, 1), &[original]),
                None => self.leading_zeros(a),
            },
            "cls" => self.leading_sign_bits(a),
            "rev16" => self.swap_fields(a, 8, LOW_BYTES),
            "rev" => self.intrinsic(Kind::ByteSwap.on(bits, 1), &[a]),
            "rev32" => {
                let swapped = self.intrinsic(Kind::ByteSwap.on(bits, 1), &[a]);
                self.rotate_right(swapped, 32)
            }
            _ => return Err(Trap::Undefined),
        };
        self.set_x(i.rd(), result);
        Ok(())
    }

    /// Of a scalar, or of each lane.
    pub(super) fn leading_zeros(&mut self, value: Value) -> Value {
        let bits = bits_of(self.ir, value);
        let count = match self.ir.types.lanes(self.ir.ty(value)) {
            1 => Kind::LeadingZeros.on(bits, 1),
            lanes => Helper::LeadingZeros.on(bits, lanes, 0),
        };
        self.intrinsic(count, &[value])
    }

    pub(super) fn leading_sign_bits(&mut self, value: Value) -> Value {
        let neighbours = self.shift_right(value, 1, true);
        let changes = self.ir.binary(Op::BitwiseXor, value, neighbours);
        let zeros = self.leading_zeros(changes);
        self.ir.binary_with(Op::ISub, zeros, 1)
    }

    /// Exchanges the bits under a mask with those `distance` above them.
    pub(super) fn swap_fields(&mut self, value: Value, distance: u32, mask: u64) -> Value {
        let low = self.mask(value, mask);
        let high = self.shift_right(value, distance, false);
        let raised = self.shift_left(low, distance);
        let lowered = self.mask(high, mask);
        self.ir.binary(Op::BitwiseOr, raised, lowered)
    }

    pub(super) fn two_sources(&mut self, i: Instruction) -> Lifted {
        let bits = i.width();
        let [a, b] = [i.rn(), i.rm()].map(|number| self.x(number, i.width()));
        let result = match i.mnemonic {
            "udiv" | "sdiv" => self.divide(a, b, i.mnemonic == "sdiv"),
            "lslv" | "lsrv" | "asrv" | "rorv" => {
                let count = self.mask(b, (bits - 1).into());
                self.shift(i.field(11, 10), a, count)
            }
            crc if crc.starts_with("crc32") => {
                let data_bits = 8 << i.field(11, 10);
                let checksum = self.x(i.rn(), 32);
                require((data_bits == 64) == (bits == 64))?;
                self.crc32(checksum, b, data_bits, i.bit(12))
            }
            _ => return Err(Trap::Undefined),
        };
        self.set_x(i.rd(), result);
        Ok(())
    }

    pub(super) fn crc32(&mut self, checksum: Value, data: Value, bits: u32, is_castagnoli: bool) -> Value {
        let operands = [checksum, data].map(|scalar| self.scalar_to_vector(scalar));
        let updated = self.intrinsic(Helper::Crc32.on(bits, 1, is_castagnoli.into()), &operands);
        self.element(updated, Type::U32, 0)
    }

    /// The IR must not see a divisor of 0, or of -1 with a sign. For both, the result is `a * b`.
    pub(super) fn divide(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let shifted = self.unless_zero(Op::IAdd, b, signed.into());
        let is_special = self.ir.compare_with(Op::ULessThanEqual, shifted, signed.into());
        let one = self.constant(bits_of(self.ir, b), 1);
        let divisor = self.ir.select(is_special, one, b);
        let quotient = self.ir.binary(if signed { Op::SDiv } else { Op::UDiv }, a, divisor);
        let special = if signed { self.ir.binary(Op::IMul, a, b) } else { b };
        self.ir.select(is_special, special, quotient)
    }

    pub(super) fn multiply(&mut self, i: Instruction) -> Lifted {
        let bits = i.width();
        let signed = !i.bit(23);
        let is_long = matches!(i.mnemonic, "smaddl" | "smsubl" | "umaddl" | "umsubl");
        require(bits == 64 || matches!(i.mnemonic, "madd" | "msub"))?;
        let [a, b] = [i.rn(), i.rm()].map(|number| {
            let factor = self.x(number, if is_long { 32 } else { bits });
            self.resize(factor, bits, signed)
        });
        let result = if matches!(i.mnemonic, "smulh" | "umulh") {
            self.intrinsic(Kind::MultiplyHigh.on(bits, 1).signed(signed), &[a, b])
        } else {
            let addend = self.x(i.ra(), bits);
            let product = self.ir.binary(Op::IMul, a, b);
            self.ir.binary(if i.bit(15) { Op::ISub } else { Op::IAdd }, addend, product)
        };
        self.set_x(i.rd(), result);
        Ok(())
    }
}
