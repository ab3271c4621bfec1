//! The SPIR-V operations that the lifter and the optimizer make.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use relume_ir::{Error, Op, Result, Type, Value};

use super::Emitter;

fn integer_comparison(op: Op) -> Option<IntCC> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual => IntCC::Equal,
        Op::INotEqual => IntCC::NotEqual,
        Op::ULessThan => IntCC::UnsignedLessThan,
        Op::ULessThanEqual => IntCC::UnsignedLessThanOrEqual,
        Op::UGreaterThan => IntCC::UnsignedGreaterThan,
        Op::UGreaterThanEqual => IntCC::UnsignedGreaterThanOrEqual,
        Op::SLessThan => IntCC::SignedLessThan,
        Op::SLessThanEqual => IntCC::SignedLessThanOrEqual,
        Op::SGreaterThan => IntCC::SignedGreaterThan,
        Op::SGreaterThanEqual => IntCC::SignedGreaterThanOrEqual,
        _ => return None,
    })
}

fn float_comparison(op: Op) -> Option<FloatCC> {
    Some(match op {
        Op::IsNan => FloatCC::Unordered,
        Op::FOrdEqual => FloatCC::Equal,
        Op::FUnordNotEqual => FloatCC::NotEqual,
        Op::FOrdLessThan => FloatCC::LessThan,
        Op::FOrdLessThanEqual => FloatCC::LessThanOrEqual,
        Op::FOrdGreaterThan => FloatCC::GreaterThan,
        Op::FOrdGreaterThanEqual => FloatCC::GreaterThanOrEqual,
        Op::FUnordLessThan => FloatCC::UnorderedOrLessThan,
        Op::FUnordLessThanEqual => FloatCC::UnorderedOrLessThanOrEqual,
        Op::FUnordGreaterThan => FloatCC::UnorderedOrGreaterThan,
        Op::FUnordGreaterThanEqual => FloatCC::UnorderedOrGreaterThanOrEqual,
        _ => return None,
    })
}

/// The instruction that takes the same operands.
fn counterpart(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::IAdd => Opcode::Iadd,
        Op::ISub => Opcode::Isub,
        Op::IMul => Opcode::Imul,
        Op::UDiv => Opcode::Udiv,
        Op::SDiv => Opcode::Sdiv,
        Op::UMin => Opcode::Umin,
        Op::UMax => Opcode::Umax,
        Op::SMin => Opcode::Smin,
        Op::SMax => Opcode::Smax,
        Op::BitwiseAnd | Op::LogicalAnd => Opcode::Band,
        Op::BitwiseOr | Op::LogicalOr => Opcode::Bor,
        Op::BitwiseXor | Op::LogicalNotEqual => Opcode::Bxor,
        Op::ShiftLeftLogical => Opcode::Ishl,
        Op::ShiftRightLogical => Opcode::Ushr,
        Op::ShiftRightArithmetic => Opcode::Sshr,
        Op::Not | Op::LogicalNot => Opcode::Bnot,
        Op::SNegate => Opcode::Ineg,
        Op::SAbs => Opcode::Iabs,
        Op::BitReverse => Opcode::Bitrev,
        Op::BitCount => Opcode::Popcnt,
        Op::FNegate => Opcode::Fneg,
        Op::FAbs => Opcode::Fabs,
        Op::UConvert => Opcode::Uextend,
        Op::SConvert => Opcode::Sextend,
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn unary(&mut self, opcode: Opcode, ty: clif::Type, a: clif::Value) -> clif::Value {
        let (inst, graph) = self.ins().Unary(opcode, ty, a);
        graph.first_result(inst)
    }

    pub(super) fn binary(&mut self, opcode: Opcode, a: clif::Value, b: clif::Value) -> clif::Value {
        let ty = self.type_of(a);
        let (inst, graph) = self.ins().Binary(opcode, ty, a, b);
        graph.first_result(inst)
    }

    /// Gives nothing for a pair, whose parts are made where they are extracted.
    pub(super) fn arithmetic(&mut self, inst: Value) -> Result<Option<clif::Value>> {
        let values = &self.module.values;
        let op = values.op(inst);
        let ids = values.ids(inst);
        let literals = values.literals(inst);
        let ty = self.host_type(values.ty(inst));
        Ok(Some(match (op, ids) {
            (Op::UMulExtended, _) => return Ok(None),
            (Op::CompositeExtract, &[pair]) if values.op(pair) == Op::UMulExtended => {
                let [a, b] = [0, 1].map(|index| self.value(values.ids(pair)[index]));
                self.binary(if literals == [0] { Opcode::Imul } else { Opcode::Umulhi }, a, b)
            }
            (Op::Select, &[condition, if_true, if_false]) => self.select(condition, [if_true, if_false]),
            (Op::CompositeConstruct, _) if ids.len() == ty.lane_count() as usize => self.construct(ty, ids),
            (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic, &[a, count]) => {
                let a = self.value(a);
                let count = self.count(count, ty)?;
                self.binary(counterpart(op).ok_or_else(|| unknown(op))?, a, count)
            }
            (_, &[a]) => {
                let a = self.value(a);
                self.one_operand(op, ty, a, literals)?
            }
            (_, &[a, b]) => {
                let a = self.value(a);
                let b = self.value(b);
                self.two_operands(op, ty, [a, b], literals)?
            }
            _ => return Err(unknown(op)),
        }))
    }

    fn one_operand(&mut self, op: Op, ty: clif::Type, a: clif::Value, literals: &[u32]) -> Result<clif::Value> {
        Ok(match op {
            Op::Bitcast => self.bitcast(ty, a),
            Op::IsNan => return self.two_operands(op, ty, [a, a], literals),
            Op::CompositeExtract => self.ins().extractlane(a, literals[0] as u8),
            Op::UConvert | Op::SConvert if ty.bits() < self.type_of(a).bits() => self.ins().ireduce(ty, a),
            Op::LogicalNot if !ty.is_vector() => {
                let one = self.constant(ty, 1);
                self.ins().bxor(a, one)
            }
            _ => self.unary(counterpart(op).ok_or_else(|| unknown(op))?, ty, a),
        })
    }

    fn two_operands(
        &mut self,
        op: Op,
        ty: clif::Type,
        [a, b]: [clif::Value; 2],
        literals: &[u32],
    ) -> Result<clif::Value> {
        Ok(if let Some(code) = integer_comparison(op) {
            self.ins().icmp(code, a, b)
        } else if let Some(code) = float_comparison(op) {
            self.ins().fcmp(code, a, b)
        } else if op == Op::CompositeInsert {
            self.ins().insertlane(b, a, literals[0] as u8)
        } else if op == Op::IMul && ty == types::I8X16 {
            self.multiply_bytes(a, b)
        } else if op == Op::VectorShuffle {
            self.shuffle(ty, [a, b], literals)
        } else {
            self.binary(counterpart(op).ok_or_else(|| unknown(op))?, a, b)
        })
    }

    /// The host multiplies pairs of bytes: once for the even ones, and once for the odd ones in their place.
    fn multiply_bytes(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        let [a, b] = [a, b].map(|factor| self.bitcast(types::I16X8, factor));
        let high = self.uniform(types::I16X8, 0xff00);
        let eight = self.uniform(types::I32, 8);
        let lowered = self.ins().ushr(a, eight);
        let in_place = self.ins().band(b, high);
        let even = self.ins().imul(a, b);
        let odd = self.ins().imul(lowered, in_place);
        let product = self.ins().bitselect(high, odd, even);
        self.bitcast(types::I8X16, product)
    }

    /// A shift count. The host masks a scalar one itself, and takes one for all lanes.
    pub(super) fn count(&mut self, count: Value, shifted: clif::Type) -> Result<clif::Value> {
        let values = &self.module.values;
        if let Some(bits) = values.splat_bits(count) {
            return Ok(self.uniform(types::I32, bits));
        }
        match values.operands_of(count, Op::BitwiseAnd) {
            _ if shifted.is_vector() => Err(Error::internal("a vector is shifted by a variable count")),
            Some([whole, mask]) if values.bits(mask) == Some(u64::from(shifted.bits()) - 1) => Ok(self.value(whole)),
            _ => Ok(self.value(count)),
        }
    }

    fn select(&mut self, condition: Value, arms: [Value; 2]) -> clif::Value {
        let values = &self.module.values;
        let types = &self.module.types;
        let (test, is_swapped) = self.condition(condition);
        let arms = if is_swapped { [arms[1], arms[0]] } else { arms };
        let ty = self.host_type(values.ty(arms[0]));
        let bits = arms.map(|arm| values.splat_bits(arm));
        if !types.is_vector(values.ty(condition)) {
            if ty.is_int() && ty != types::I8 && bits == [Some(1), Some(0)] {
                return self.ins().uextend(ty, test);
            }
            let [yes, no] = arms.map(|arm| self.value(arm));
            return self.ins().select(test, yes, no);
        }
        let mask = self.bitcast(ty, test);
        let is_boolean = types.component(values.ty(arms[0])) == Type::BOOL;
        if !is_boolean && bits == [Some(crate::bits::ones(ty.lane_bits())), Some(0)] {
            return mask;
        }
        let [yes, no] = arms.map(|arm| self.value(arm));
        self.ins().bitselect(mask, yes, no)
    }

    fn construct(&mut self, ty: clif::Type, parts: &[Value]) -> clif::Value {
        let values = &self.module.values;
        let first = self.value(parts[0]);
        let given = || (0..).zip(parts).skip(1).filter(|&(_, &part)| !values.is_undef(part));
        if given().count() > 0 && given().all(|(_, &part)| part == parts[0]) {
            return self.ins().splat(ty, first);
        }
        let mut vector = if ty.lane_bits() >= 32 {
            self.ins().scalar_to_vector(ty, first)
        } else {
            let zeros = self.constant(ty, 0);
            self.ins().insertlane(zeros, first, 0)
        };
        for (lane, &part) in given().filter(|&(_, &part)| values.bits(part) != Some(0)) {
            let part = self.value(part);
            vector = self.ins().insertlane(vector, part, lane);
        }
        vector
    }

    fn shuffle(&mut self, ty: clif::Type, sources: [clif::Value; 2], picks: &[u32]) -> clif::Value {
        let size = ty.lane_bits() / 8;
        // An undefined lane may be any.
        let bytes: Vec<u8> =
            (0..16).map(|byte| (picks[(byte / size) as usize] % 32 * size + byte % size) as u8 % 32).collect();
        let mask = self.cursor.func.dfg.immediates.push(bytes.as_slice().into());
        let [a, b] = sources.map(|source| self.bitcast(types::I8X16, source));
        let shuffled = self.ins().shuffle(a, b, mask);
        self.bitcast(ty, shuffled)
    }
}

fn unknown(op: Op) -> Error {
    Error::internal(format!("a unit has no operation like {op}"))
}
