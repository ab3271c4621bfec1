//! LLVM's operators, casts and operations on aggregates.

use relume_ir::{Error, Flags, Inst, Op, Result, ScalarKind, Type, Value, ValueList};

use super::{Lifter, Slot, wrong_type};
use crate::dxil::program::{Ty, TypeId, ValueId};
use crate::emit::width;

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

const FLOAT_FALSE: u32 = 0;
const ORDERED: u32 = 7;
const UNORDERED: u32 = 8;
const FLOAT_TRUE: u32 = 15;
const FIRST_INTEGER_PREDICATE: u32 = 32;

#[rustfmt::skip]
const FLOAT_PREDICATES: [Op; 6] = [
    Op::FOrdEqual, Op::FOrdGreaterThan, Op::FOrdGreaterThanEqual, Op::FOrdLessThan, Op::FOrdLessThanEqual, Op::FOrdNotEqual,
];
#[rustfmt::skip]
const UNORDERED_PREDICATES: [Op; 6] = [
    Op::FUnordEqual, Op::FUnordGreaterThan, Op::FUnordGreaterThanEqual, Op::FUnordLessThan, Op::FUnordLessThanEqual,
    Op::FUnordNotEqual,
];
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

    pub(super) fn comparison(&mut self, predicate: u32, a: ValueId, b: ValueId) -> Result<Value> {
        let (mut a, mut b, kind) = self.number_pair(a, b)?;
        let op = match (kind, predicate) {
            (ScalarKind::Float, FLOAT_FALSE | FLOAT_TRUE | ORDERED | UNORDERED) => {
                let operands = self.ty(a);
                let ty = self.types.with_component(operands, Type::BOOL);
                if matches!(predicate, FLOAT_FALSE | FLOAT_TRUE) {
                    return Ok(self.constant(ty, (predicate == FLOAT_TRUE).into()));
                }
                let [a, b] = [a, b].map(|operand| self.emit(Op::IsNan, ty, &[operand]));
                let has_nan = self.binary(Op::LogicalOr, a, b);
                return Ok(if predicate == ORDERED { self.unary(Op::LogicalNot, has_nan) } else { has_nan });
            }
            (ScalarKind::Float, ..ORDERED) => FLOAT_PREDICATES.get(predicate as usize - 1),
            (ScalarKind::Float, _) => UNORDERED_PREDICATES.get((predicate - UNORDERED - 1) as usize),
            _ => INTEGER_PREDICATES.get(predicate.wrapping_sub(FIRST_INTEGER_PREDICATE) as usize),
        };
        let Some(&op) = op else {
            return Err(Error::malformed(format!("predicate {predicate} does not apply to {kind:?}")));
        };
        let op = match (kind, op) {
            (ScalarKind::Bool, Op::IEqual) => Op::LogicalEqual,
            (ScalarKind::Bool, Op::INotEqual) => Op::LogicalNotEqual,
            (ScalarKind::Bool, op) => {
                [a, b] = [a, b].map(|operand| self.bool_to_mask(operand));
                op
            }
            (_, op) => op,
        };
        Ok(self.compare(op, a, b))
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
            (BITCAST, _)
                if self.bits_of(value) != width(self.module, ty)
                    && self.types.lanes(ty) == self.types.lanes(self.ty(value)) =>
            {
                return Err(Error::unsupported("a minimum-precision value has no fixed bits to cast"));
            }
            (BITCAST, _) => return Ok(self.bitcast(ty, value).into()),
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

    pub(super) fn extract_value(&mut self, id: ValueId, path: &[u32]) -> Result<Slot> {
        let part = match (self.slot(id)?, path) {
            (Slot::Fields(fields), &[index]) => self.state.fields[fields.range()].get(index as usize).copied(),
            (Slot::Value(whole), _) => self.part_at(whole, path),
            // A library wraps a handle in the struct of its resource.
            (slot @ (Slot::Handle(_) | Slot::Symbol { .. }), [0]) => return Ok(slot),
            _ => None,
        };
        part.map(Slot::Value).ok_or_else(|| Error::malformed(format!("%{id} has no such member")))
    }

    /// The part of a composite that a path leads to, if there is one.
    fn part_at(&mut self, whole: Value, path: &[u32]) -> Option<Value> {
        let mut part = whole;
        for &index in path {
            if index >= self.part_count(self.ty(part))? {
                return None;
            }
            part = self.extract(part, index);
        }
        Some(part)
    }

    pub(super) fn insert_value(&mut self, id: ValueId, part: ValueId, path: &[u32]) -> Result<Slot> {
        let whole = self.value(id)?;
        let part = self.value(part)?;
        let ty = self.ty(whole);
        if path.len() > self.types.depth(ty) as usize {
            return Err(wrong_type(id));
        }
        Ok(self.emit_with(Op::CompositeInsert, ty, &[part, whole], path).into())
    }

    /// The constant index into a vector, which is checked.
    fn lane(&self, vector: Value, index: ValueId) -> Result<Option<u32>> {
        let count = self.part_count(self.ty(vector)).unwrap_or(1);
        match self.literal(index) {
            Some(lane) if lane < count.into() => Ok(Some(lane as u32)),
            None if count == 1 => Ok(Some(0)),
            None if self.types.is_vector(self.ty(vector)) => Ok(None),
            _ => Err(Error::unsupported("an index into a vector is out of range, or dynamic in a long vector")),
        }
    }

    pub(super) fn extract_element(&mut self, vector: Value, index: ValueId) -> Result<Slot> {
        if let Some(lane) = self.lane(vector, index)? {
            return Ok(self.extract(vector, lane).into());
        }
        let ty = self.types.component(self.ty(vector));
        let index = self.value(index)?;
        Ok(self.emit(Op::VectorExtractDynamic, ty, &[vector, index]).into())
    }

    pub(super) fn insert_element(&mut self, vector: ValueId, part: ValueId, index: ValueId) -> Result<Slot> {
        let vector = self.value(vector)?;
        let part = self.value(part)?;
        let ty = self.ty(vector);
        Ok(Slot::Value(match self.lane(vector, index)? {
            _ if ty == self.ty(part) => part,
            Some(lane) => self.emit_with(Op::CompositeInsert, ty, &[part, vector], &[lane]),
            None => {
                let index = self.value(index)?;
                self.emit(Op::VectorInsertDynamic, ty, &[vector, part, index])
            }
        }))
    }

    pub(super) fn shuffle(&mut self, a: ValueId, b: ValueId, mask_id: ValueId) -> Result<Slot> {
        let sources = [self.value(a)?, self.value(b)?];
        let mask = self.number(mask_id)?;
        let count = u64::from(self.part_count(self.ty(sources[0])).unwrap_or(1)).max(1);
        let mut lanes = ValueList::new();
        for position in 0..self.types.lanes(self.ty(mask)) {
            let pick = self.extract(mask, position);
            let pick = self.values.bits(pick).unwrap_or(0);
            let &source = sources.get((pick / count) as usize).ok_or_else(|| wrong_type(mask_id))?;
            let lane = self.extract(source, (pick % count) as u32);
            if self.types.shape(self.ty(lane)).is_none_or(|shape| shape.lanes != 1)
                || self.ty(source) != self.ty(sources[0])
            {
                return Err(wrong_type(a));
            }
            lanes.push(lane);
        }
        Ok(self.vector(&lanes).into())
    }
}
