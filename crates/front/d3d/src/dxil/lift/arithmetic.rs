//! LLVM's operators, comparisons and casts.

use relume_ir::{Error, Flags, Inst, Op, Result, ScalarKind, Type, Value};

use super::{Lifter, Slot, wrong_type};
use crate::dxil::program::{Ty, TypeId, ValueId};
use crate::emit::width;

// LLVM's binary operators. On floats, the signed ones stand for division and remainder.
const ADD: u32 = 0;
const SUB: u32 = 1;
const MUL: u32 = 2;
const UDIV: u32 = 3;
const SDIV: u32 = 4;
const UREM: u32 = 5;
const SREM: u32 = 6;
const SHL: u32 = 7;
const LSHR: u32 = 8;
const ASHR: u32 = 9;
const AND: u32 = 10;
const OR: u32 = 11;
const XOR: u32 = 12;

// Its casts.
const TRUNC: u32 = 0;
const ZEXT: u32 = 1;
const SEXT: u32 = 2;
const FPTOUI: u32 = 3;
const FPTOSI: u32 = 4;
const UITOFP: u32 = 5;
const SITOFP: u32 = 6;
const FPTRUNC: u32 = 7;
const FPEXT: u32 = 8;
const BITCAST: u32 = 11;

// Its predicates.
const FLOAT_FALSE: u32 = 0;
const ORDERED: u32 = 7;
const UNORDERED: u32 = 8;
const FLOAT_TRUE: u32 = 15;
const FIRST_INTEGER_PREDICATE: u32 = 32;

#[rustfmt::skip]
const INTEGER_PREDICATES: [Op; 10] = [
    Op::IEqual, Op::INotEqual, Op::UGreaterThan, Op::UGreaterThanEqual, Op::ULessThan, Op::ULessThanEqual,
    Op::SGreaterThan, Op::SGreaterThanEqual, Op::SLessThan, Op::SLessThanEqual,
];

impl Lifter<'_, '_> {
    pub(super) fn kind_of(&self, ty: Type) -> Option<ScalarKind> {
        self.types.shape(ty).map(|shape| shape.scalar.kind)
    }

    fn number_pair(&mut self, a: ValueId, b: ValueId) -> Result<(Value, Value, ScalarKind)> {
        let first = self.value(a)?;
        let second = self.value(b)?;
        match self.kind_of(self.ty(first)) {
            Some(kind) if self.ty(first) == self.ty(second) => Ok((first, second, kind)),
            _ => Err(wrong_type(b)),
        }
    }

    pub(super) fn binary_operator(&mut self, operator: u32, a: ValueId, b: ValueId) -> Result<Value> {
        use ScalarKind::{Bool, Float, Int};
        let (a, b, kind) = self.number_pair(a, b)?;
        let op = match (kind, operator) {
            // LLVM 3.7 spells a negation as -0 - x.
            (Float, SUB) if self.values.splat_bits(a) == Some(1 << (self.bits_of(a) - 1)) => {
                return Ok(self.unary(Op::FNegate, b));
            }
            (Float, ADD) => Op::FAdd,
            (Float, SUB) => Op::FSub,
            (Float, MUL) => Op::FMul,
            (Float, SDIV) => Op::FDiv,
            (Float, SREM) => Op::FRem,
            (Int, ADD) => Op::IAdd,
            (Int, SUB) => Op::ISub,
            (Int, MUL) => Op::IMul,
            (Int, UDIV) => return Ok(self.divide_unsigned(Op::UDiv, a, b)),
            (Int, UREM) => return Ok(self.divide_unsigned(Op::UMod, a, b)),
            (Int, SDIV) => return Ok(self.signed_quotient(a, b)),
            (Int, SREM) => return Ok(self.signed_remainder(a, b)),
            (Int, SHL) => return Ok(self.wrapping_shift(Op::ShiftLeftLogical, a, b)),
            (Int, LSHR) => return Ok(self.wrapping_shift(Op::ShiftRightLogical, a, b)),
            (Int, ASHR) => return Ok(self.wrapping_shift(Op::ShiftRightArithmetic, a, b)),
            (Int, AND) => Op::BitwiseAnd,
            (Int, OR) => Op::BitwiseOr,
            (Int, XOR) => Op::BitwiseXor,
            (Bool, XOR) if self.values.splat_bits(b) == Some(1) => return Ok(self.unary(Op::LogicalNot, a)),
            (Bool, AND | MUL) => Op::LogicalAnd,
            (Bool, OR) => Op::LogicalOr,
            (Bool, XOR | ADD | SUB) => Op::LogicalNotEqual,
            _ => return Err(Error::malformed(format!("binary operator {operator} does not apply to {kind:?}"))),
        };
        Ok(self.binary(op, a, b))
    }

    pub(super) fn comparison(&mut self, predicate: u32, left: ValueId, right: ValueId) -> Result<Value> {
        let (left, right, kind) = self.number_pair(left, right)?;
        let misfit = || Error::malformed(format!("predicate {predicate} does not apply to {kind:?}"));
        if kind == ScalarKind::Float {
            return self.float_comparison(predicate, left, right).ok_or_else(misfit);
        }
        let position = predicate.wrapping_sub(FIRST_INTEGER_PREDICATE);
        let &op = INTEGER_PREDICATES.get(position as usize).ok_or_else(misfit)?;
        Ok(match (kind, op) {
            (ScalarKind::Bool, Op::IEqual) => self.compare(Op::LogicalEqual, left, right),
            (ScalarKind::Bool, Op::INotEqual) => self.compare(Op::LogicalNotEqual, left, right),
            // As a signed `i1`, true is -1.
            (ScalarKind::Bool, _) => {
                let left = self.bool_to_mask(left);
                let right = self.bool_to_mask(right);
                self.compare(op, left, right)
            }
            _ => self.compare(op, left, right),
        })
    }

    /// The outcome, if the predicate is one for floats.
    fn float_comparison(&mut self, predicate: u32, left: Value, right: Value) -> Option<Value> {
        let op = match predicate {
            1 => Op::FOrdEqual,
            2 => Op::FOrdGreaterThan,
            3 => Op::FOrdGreaterThanEqual,
            4 => Op::FOrdLessThan,
            5 => Op::FOrdLessThanEqual,
            6 => Op::FOrdNotEqual,
            9 => Op::FUnordEqual,
            10 => Op::FUnordGreaterThan,
            11 => Op::FUnordGreaterThanEqual,
            12 => Op::FUnordLessThan,
            13 => Op::FUnordLessThanEqual,
            14 => Op::FUnordNotEqual,
            FLOAT_FALSE | FLOAT_TRUE => {
                let ty = self.truth_type(left);
                return Some(self.constant(ty, (predicate == FLOAT_TRUE).into()));
            }
            ORDERED | UNORDERED => {
                let ty = self.truth_type(left);
                let left_is_nan = self.emit(Op::IsNan, ty, &[left]);
                let right_is_nan = self.emit(Op::IsNan, ty, &[right]);
                let has_nan = self.binary(Op::LogicalOr, left_is_nan, right_is_nan);
                return Some(if predicate == ORDERED { self.unary(Op::LogicalNot, has_nan) } else { has_nan });
            }
            _ => return None,
        };
        Some(self.compare(op, left, right))
    }

    /// A boolean for each component of a value.
    fn truth_type(&mut self, value: Value) -> Type {
        let ty = self.ty(value);
        self.types.with_component(ty, Type::BOOL)
    }

    /// The number `if_true` as a `ty`, or else zero.
    pub(super) fn bool_to_number(&mut self, condition: Value, ty: Type, if_true: i8) -> Value {
        let if_true = match self.kind_of(ty) {
            Some(ScalarKind::Float) => self.float(ty, if_true.into()),
            _ => self.constant(ty, i64::from(if_true) as u64),
        };
        let zero = self.zero(ty);
        self.select(condition, if_true, zero)
    }

    pub(super) fn cast(&mut self, operator: u32, ty: TypeId, id: ValueId) -> Result<Slot> {
        use ScalarKind::{Bool, Float, Int};
        // What is loaded or stored through a pointer says how to read the memory.
        if let (Ty::Pointer { .. }, slot @ (Slot::Pointer(_) | Slot::Symbol { .. })) =
            (self.program.ty(ty)?, self.slot(id)?)
        {
            return Ok(slot);
        }
        let value = self.number(id)?;
        let ty = self.lift_type(ty)?;
        let kinds = self.kind_of(self.ty(value)).zip(self.kind_of(ty)).ok_or_else(|| wrong_type(id))?;
        let op = match (operator, kinds) {
            _ if self.ty(value) == ty => return Ok(value.into()),
            (ZEXT | UITOFP, (Bool, _)) => return Ok(self.bool_to_number(value, ty, 1).into()),
            (SEXT | SITOFP, (Bool, _)) => return Ok(self.bool_to_number(value, ty, -1).into()),
            (TRUNC, (Int, Bool)) => {
                let low_bit = self.binary_with(Op::BitwiseAnd, value, 1);
                return Ok(self.compare_with(Op::INotEqual, low_bit, 0).into());
            }
            (FPTOUI | FPTOSI, (Float, Bool)) => return Ok(self.compare_with(Op::FOrdNotEqual, value, 0).into()),
            (BITCAST, _) => return self.cast_bits(value, ty).map(Slot::Value),
            (TRUNC | ZEXT, (Int, Int)) => Op::UConvert,
            (SEXT, (Int, Int)) => Op::SConvert,
            (FPTOUI, (Float, Int)) => Op::ConvertFToUSat,
            (FPTOSI, (Float, Int)) => Op::ConvertFToSSat,
            (UITOFP, (Int, Float)) => Op::ConvertUToF,
            (SITOFP, (Int, Float)) => Op::ConvertSToF,
            (FPTRUNC | FPEXT, (Float, Float)) => {
                // Drivers drop a round trip through a narrower type unless it is precise.
                let inst = Inst { location: self.location, ..Inst::new(Op::FConvert, ty).with_flags(Flags::PRECISE) };
                return Ok(self.append(inst, &[value], &[]).into());
            }
            _ => return Err(Error::malformed(format!("cast {operator} does not apply to %{id}"))),
        };
        Ok(self.emit(op, ty, &[value]).into())
    }

    fn cast_bits(&mut self, value: Value, ty: Type) -> Result<Value> {
        let keeps_lanes = self.types.lanes(ty) == self.types.lanes(self.ty(value));
        if keeps_lanes && self.bits_of(value) != width(self.module, ty) {
            return Err(Error::unsupported("a minimum-precision value has no fixed bits to cast"));
        }
        Ok(self.bitcast(ty, value))
    }
}
