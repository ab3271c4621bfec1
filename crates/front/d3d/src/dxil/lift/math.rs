//! The operations that only compute.

use relume_ir::spirv::PackedVectorFormat;
use relume_ir::{Error, Op, Result, ScalarKind, Type, Value};
use relume_target::Feature;

use super::calls::Call;
use super::{Lifter, Slot, wrong_type};
use crate::dxil::opcode::Opcode::{self, *};
use crate::dxil::program::Ty;
use crate::emit::width;

/// The operations that are one instruction on operands of the result's type, and their number of operands.
fn direct(opcode: Opcode) -> Option<(Op, usize)> {
    let unary = match opcode {
        FAbs => Op::FAbs,
        Saturate => Op::Saturate,
        Cos => Op::Cos,
        Sin => Op::Sin,
        Tan => Op::Tan,
        Acos => Op::Acos,
        Asin => Op::Asin,
        Atan => Op::Atan,
        Hcos => Op::Cosh,
        Hsin => Op::Sinh,
        Htan => Op::Tanh,
        Exp => Op::Exp2,
        Log => Op::Log2,
        Sqrt => Op::Sqrt,
        Rsqrt => Op::InverseSqrt,
        RoundNe => Op::RoundEven,
        RoundNi => Op::Floor,
        RoundPi => Op::Ceil,
        RoundZ => Op::Trunc,
        FMax => return Some((Op::NMax, 2)),
        FMin => return Some((Op::NMin, 2)),
        IMax => return Some((Op::SMax, 2)),
        IMin => return Some((Op::SMin, 2)),
        UMax => return Some((Op::UMax, 2)),
        UMin => return Some((Op::UMin, 2)),
        Fma => return Some((Op::Fma, 3)),
        _ => return None,
    };
    Some((unary, 1))
}

impl Lifter<'_, '_> {
    pub(super) fn math(&mut self, call: Call) -> Result<Slot> {
        let ty = match self.program.ty(call.result)? {
            Ty::Vector { .. } => self.lift_type(call.result)?,
            _ => self.overload(call)?,
        };
        if let Some((op, count)) = direct(call.opcode) {
            let mut operands = [self.typed(call, 0, ty)?; 3];
            for (index, operand) in operands.iter_mut().enumerate().take(count).skip(1) {
                *operand = self.typed(call, index, ty)?;
            }
            return Ok(self.emit(op, ty, &operands[..count]).into());
        }
        if call.opcode == Frc && self.kind_of(ty) == Some(ScalarKind::Float) {
            let value = self.typed(call, 0, ty)?;
            return Ok(self.fraction(value).into());
        }
        if self.types.shape(ty).is_none_or(|shape| shape.lanes != 1) {
            return Err(Error::unsupported(format!("dx.op {:?} on vectors is not supported", call.opcode)));
        }
        match call.opcode {
            IMul | UMul | UDiv | UAddc | USubb | SplitDouble => self.with_two_results(call),
            Unpack4x8 => self.unpack_bytes(call, ty),
            _ => self.with_one_result(call, ty).map(Slot::Value),
        }
    }

    fn of_kind(&mut self, call: Call, index: usize, kind: ScalarKind) -> Result<Value> {
        let value = self.scalar(call, index)?;
        if self.kind_of(self.ty(value)) == Some(kind) { Ok(value) } else { Err(wrong_type(call.id(index)?)) }
    }

    fn with_one_result(&mut self, call: Call, ty: Type) -> Result<Value> {
        Ok(match call.opcode {
            IsNaN | IsInf | IsFinite | IsNormal => {
                let value = self.of_kind(call, 0, ScalarKind::Float)?;
                self.classify(call.opcode, value)
            }
            FMad => {
                let [a, b, c] = self.scalars(call, 0)?;
                self.mad(a, b, c)
            }
            IMad | UMad => {
                let [a, b, c] = self.scalars(call, 0)?;
                let product = self.binary(Op::IMul, a, b);
                self.binary(Op::IAdd, product, c)
            }
            Dot2 => self.dot_of_arguments::<4>(call)?,
            Dot3 => self.dot_of_arguments::<6>(call)?,
            Dot4 => self.dot_of_arguments::<8>(call)?,
            Dot2AddHalf => {
                let sum = self.typed(call, 0, Type::F32)?;
                let lanes = self.scalars::<4>(call, 1)?;
                let lanes = lanes.map(|lane| self.adapt(lane, Type::F32));
                let product = self.dot(&lanes[..2], &lanes[2..]);
                self.binary(Op::FAdd, sum, product)
            }
            Dot4AddI8Packed | Dot4AddU8Packed => {
                let words = self.words(call, 0)?;
                self.packed_dot(words, call.opcode == Dot4AddI8Packed)
            }
            DerivCoarseX | DerivCoarseY | DerivFineX | DerivFineY => {
                let ops = [Op::DPdxCoarse, Op::DPdyCoarse, Op::DPdxFine, Op::DPdyFine];
                let value = self.of_kind(call, 0, ScalarKind::Float)?;
                self.derivative(ops[call.opcode as usize - DerivCoarseX as usize], value)?
            }
            Bfrev | Countbits | FirstbitLo | FirstbitHi | FirstbitSHi => self.scan_bits(call)?,
            Msad => {
                let [reference, source, sum] = self.words(call, 0)?;
                self.masked_difference_sum(reference, source, sum)
            }
            Ibfe | Ubfe => {
                let [width, offset, value] = self.words(call, 0)?;
                self.extract_bits(width, offset, value, call.opcode == Ibfe)
            }
            Bfi => {
                let [width, offset, field, base] = self.words(call, 0)?;
                self.insert_bits(width, offset, field, base)
            }
            Pack4x8 => self.pack_bytes(call)?,
            _ => self.conversion(call, ty)?,
        })
    }

    /// The dot product of the first half of `N` arguments with the second.
    fn dot_of_arguments<const N: usize>(&mut self, call: Call) -> Result<Value> {
        let lanes = self.scalars::<N>(call, 0)?;
        Ok(self.dot(&lanes[..N / 2], &lanes[N / 2..]))
    }

    fn scan_bits(&mut self, call: Call) -> Result<Value> {
        let value = self.of_kind(call, 0, ScalarKind::Int)?;
        Ok(match call.opcode {
            Bfrev => self.reverse_bits(value),
            Countbits => self.count_bits(value),
            FirstbitLo => self.first_bit_low(value),
            opcode => self.first_bit_high(value, opcode == FirstbitSHi),
        })
    }

    fn conversion(&mut self, call: Call, ty: Type) -> Result<Value> {
        let op = match call.opcode {
            MakeDouble => {
                let words = self.words(call, 0)?;
                return Ok(self.join(ty, words));
            }
            BitcastI16toF16 | BitcastF16toI16 | BitcastI32toF32 | BitcastF32toI32 | BitcastI64toF64
            | BitcastF64toI64 => {
                let value = self.scalar(call, 0)?;
                return Ok(self.bitcast(ty, value));
            }
            LegacyF32ToF16 => {
                let value = self.typed(call, 0, Type::F32)?;
                return Ok(self.emit(Op::PackHalfTowardZero, Type::U32, &[value]));
            }
            LegacyF16ToF32 => {
                let word = self.word(call, 0)?;
                return Ok(self.unpack_half(word));
            }
            LegacyDoubleToFloat => Op::FConvert,
            LegacyDoubleToSInt32 => Op::ConvertFToSSat,
            LegacyDoubleToUInt32 => Op::ConvertFToUSat,
            _ => return Err(call.unsupported()),
        };
        let double = self.scalar(call, 0)?;
        Ok(self.emit(op, ty, &[double]))
    }

    fn with_two_results(&mut self, call: Call) -> Result<Slot> {
        if call.opcode == SplitDouble {
            let double = self.typed(call, 0, Type::F64)?;
            let words = self.halves(double);
            return Ok(self.fields(&words));
        }
        let [a, b] = self.words(call, 0)?;
        let results = match call.opcode {
            UDiv => [Op::UDiv, Op::UMod].map(|op| self.divide_unsigned(op, a, b)),
            IMul | UMul => {
                let [low, high] =
                    self.extended(if call.opcode == IMul { Op::SMulExtended } else { Op::UMulExtended }, a, b);
                [high, low]
            }
            opcode => {
                let [result, carry] = self.extended(if opcode == UAddc { Op::IAddCarry } else { Op::ISubBorrow }, a, b);
                [result, self.adapt(carry, Type::BOOL)]
            }
        };
        Ok(self.fields(&results))
    }

    /// `isnan`, `isinf`, and the two tests that SPIR-V has only for kernels.
    fn classify(&mut self, opcode: Opcode, value: Value) -> Value {
        if let IsNaN | IsInf = opcode {
            return self.emit(if opcode == IsNaN { Op::IsNan } else { Op::IsInf }, Type::BOOL, &[value]);
        }
        let (ty, exponent) = match self.bits_of(value) {
            16 => (Type::U16, 0x7c00),
            32 => (Type::U32, 0x7f80_0000),
            _ => (Type::U64, 0x7ff0 << 48),
        };
        let bits = self.bitcast(ty, value);
        let field = self.binary_with(Op::BitwiseAnd, bits, exponent);
        let is_finite = self.compare_with(Op::INotEqual, field, exponent);
        if opcode == IsFinite {
            return is_finite;
        }
        let is_large_enough = self.compare_with(Op::INotEqual, field, 0);
        self.binary(Op::LogicalAnd, is_finite, is_large_enough)
    }

    fn bytes_of(&mut self, word: Value, is_signed: bool) -> [Value; 4] {
        [0, 8, 16, 24].map(|offset| {
            let [width, offset] = [8, offset].map(|number| self.u32(number));
            self.extract_bits(width, offset, word, is_signed)
        })
    }

    fn packed_dot(&mut self, [mut sum, a, b]: [Value; 3], is_signed: bool) -> Value {
        if self.context.target.has(Feature::IntegerDotProduct) {
            let format = PackedVectorFormat::PackedVectorFormat4x8Bit as u32;
            let product = self.emit_with(if is_signed { Op::SDot } else { Op::UDot }, Type::U32, &[a, b], &[format]);
            return self.add(sum, product);
        }
        let [a, b] = [a, b].map(|word| self.bytes_of(word, is_signed));
        for (a, b) in a.into_iter().zip(b) {
            let product = self.binary(Op::IMul, a, b);
            sum = self.add(sum, product);
        }
        sum
    }

    fn unpack_bytes(&mut self, call: Call, ty: Type) -> Result<Slot> {
        if self.kind_of(ty) != Some(ScalarKind::Int) || width(self.module, ty) < 16 {
            return Err(call.unsupported());
        }
        let is_signed = self.choice(call, 0, &[false, true])?;
        let word = self.word(call, 1)?;
        let bytes = self.bytes_of(word, is_signed).map(|byte| self.resize(byte, ty, is_signed));
        Ok(self.fields(&bytes))
    }

    /// The first argument says whether the values are truncated, or clamped to an unsigned or a signed byte.
    fn pack_bytes(&mut self, call: Call) -> Result<Value> {
        let bounds = self.choice(call, 0, &[None, Some([0, 255]), Some([-128, 127])])?;
        self.of_kind(call, 1, ScalarKind::Int)?;
        let mut lanes = self.scalars::<4>(call, 1)?;
        for lane in &mut lanes {
            *lane = self.resize(*lane, Type::U32, true);
            if let Some(bounds) = bounds {
                let [least, greatest] = bounds.map(|bound: i32| self.u32(bound as u32));
                *lane = self.emit(Op::SClamp, Type::U32, &[*lane, least, greatest]);
            }
        }
        let mut packed = lanes[0];
        for byte in 1..4 {
            let [width, offset] = [8, 8 * byte].map(|number| self.u32(number));
            packed = self.insert_bits(width, offset, lanes[byte as usize], packed);
        }
        Ok(packed)
    }
}
