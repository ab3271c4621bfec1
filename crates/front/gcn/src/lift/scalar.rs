//! The scalar ALU.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Op, PrivateOp, Result, Type, Value, Values};

use super::integer::{extract_field, field_mask, leading_bits};
use super::{Lifter, refused};
use crate::api::Stage;
use crate::decode::{Encoding, Logic, Opcode, operand};
use crate::private::Private;
use crate::shader::Mode;
use crate::words::Words;

impl Logic {
    fn on_words(self, builder: &mut Builder, x: Value, y: Value) -> Value {
        let y = if self.inverts_second { builder.unary(Op::Not, y) } else { y };
        let result = builder.binary(self.op, x, y);
        if self.inverts_result { builder.unary(Op::Not, result) } else { result }
    }

    fn on_masks(self, builder: &mut Builder, x: Value, y: Value) -> Value {
        let y = if self.inverts_second { builder.opposite(y) } else { y };
        let result = match self.op {
            Op::BitwiseAnd => builder.both(x, y),
            Op::BitwiseOr => builder.either(x, y),
            _ => builder.differ(x, y),
        };
        if self.inverts_result { builder.opposite(result) } else { result }
    }
}

/// The comparisons in the order of `s_cmp_*` and `s_cmpk_*`.
#[rustfmt::skip]
const COMPARISONS: [Op; 12] = [
    Op::IEqual, Op::INotEqual, Op::SGreaterThan, Op::SGreaterThanEqual, Op::SLessThan, Op::SLessThanEqual,
    Op::IEqual, Op::INotEqual, Op::UGreaterThan, Op::UGreaterThanEqual, Op::ULessThan, Op::ULessThanEqual,
];

impl Lifter<'_> {
    pub(super) fn scalar(&mut self) -> Result<()> {
        use Opcode::*;
        let inst = self.inst;
        let number = self.inst.row().number;
        match (inst.encoding, number, inst.opcode) {
            (Encoding::Sopk, ..) => self.scalar_immediate(),
            (Encoding::Sopc, ..) => self.scalar_compare(),
            (Encoding::Sop2, 14..=29, _) => {
                self.logic(Logic::numbered((number - 14) / 2), [0, 1].map(|n| inst.source(n)))
            }
            (Encoding::Sop1, 36..=43, _) => self.save_exec(Logic::numbered(number - 36)),
            // not x = x nor 0
            (.., s_not_b32 | s_not_b64) => self.logic(Logic::numbered(Logic::NOR), [inst.source(0), operand::ZERO]),
            (.., s_mov_b64) => self.move_pair(inst.destination(), inst.source(0)),
            (.., s_cselect_b64) => self.select_pair(inst.source(0), inst.source(1)),
            (.., s_cmov_b64) => self.select_pair(inst.source(0), inst.destination()),
            (.., s_wqm_b64) if self.has_quad_masks() && self.registers.may_be_mask(inst.source(0)) => {
                self.whole_quads()
            }
            (.., s_getpc_b64 | s_swappc_b64) => {
                let address = self.shader.state.code_address.wrapping_add(inst.end().into());
                let words = [address as u32, (address >> 32) as u32].map(|word| self.builder.u32(word));
                self.set_scalars(inst.destination(), &words)
            }
            (.., s_setpc_b64) => Ok(()),
            (.., s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64) => self.scalar_relative_move(),
            _ => {
                let result = self.scalar_arithmetic()?;
                self.set_scalar_result(result)
            }
        }
    }

    fn set_scalar_result(&mut self, result: Value) -> Result<()> {
        if self.builder.ty(result) == Type::U64 {
            let words = self.builder.halves(result);
            return self.set_scalars(self.inst.destination(), &words);
        }
        self.set_scalars(self.inst.destination(), &[result])
    }

    fn scalar_arithmetic(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let sources = self.inst.row().sources;
        if sources[0] == 0 || self.inst.row().result == 0 {
            return Err(refused());
        }
        if matches!(opcode, s_bcnt0_i32_b64 | s_bcnt1_i32_b64 | s_ff0_i32_b64 | s_ff1_i32_b64 | s_flbit_i32_b64)
            || matches!(opcode, s_flbit_i32_i64 | s_brev_b64)
        {
            return self.scan_pair();
        }
        let x = self.integer(0)?;
        let y = if sources[1] > 0 { self.integer(1)? } else { x };
        Ok(match opcode {
            s_mov_b32 => x,
            s_cselect_b32 | s_cmov_b32 => {
                let other = if opcode == s_cmov_b32 { self.operand(self.inst.destination())? } else { y };
                let scc = self.scc();
                self.builder.choose(scc, x, other)
            }
            s_add_u32 | s_sub_u32 | s_addc_u32 | s_subb_u32 => {
                let carry = if let s_addc_u32 | s_subb_u32 = opcode { Some(self.scc()) } else { None };
                let op = if matches!(opcode, s_add_u32 | s_addc_u32) { Op::IAdd } else { Op::ISub };
                let (result, carry) = self.builder.with_carry(op, x, y, carry);
                self.registers.set_scc(carry);
                result
            }
            s_add_i32 => self.with_overflow(Op::IAdd, x, y),
            s_sub_i32 => self.with_overflow(Op::ISub, x, y),
            s_min_i32 => self.contest(Op::SMin, Op::SLessThan, x, y),
            s_min_u32 => self.contest(Op::UMin, Op::ULessThan, x, y),
            s_max_i32 => self.contest(Op::SMax, Op::SGreaterThan, x, y),
            s_max_u32 => self.contest(Op::UMax, Op::UGreaterThan, x, y),
            s_mul_i32 => self.builder.binary(Op::IMul, x, y),
            s_bfm_b32 => field_mask(&mut self.builder, Type::U32, x, y),
            s_bfm_b64 => field_mask(&mut self.builder, Type::U64, x, y),
            s_brev_b32 => self.builder.unary(Op::BitReverse, x),
            s_ff1_i32_b32 => self.builder.unary(Op::FindILsb, x),
            s_ff0_i32_b32 => {
                let zeros = self.builder.unary(Op::Not, x);
                self.builder.unary(Op::FindILsb, zeros)
            }
            s_flbit_i32_b32 => leading_bits(&mut self.builder, Op::FindUMsb, x),
            s_flbit_i32 => leading_bits(&mut self.builder, Op::FindSMsb, x),
            s_sext_i32_i8 => self.builder.bit_field(x, 0, 8, true),
            s_sext_i32_i16 => self.builder.bit_field(x, 0, 16, true),
            s_bitset0_b32 | s_bitset1_b32 | s_bitset0_b64 | s_bitset1_b64 => self.set_bit(x)?,
            _ => {
                let result = self.tested_arithmetic(x, y)?;
                self.registers.set_scc(self.builder.compare_with(Op::INotEqual, result, 0));
                result
            }
        })
    }

    /// The operations after which SCC says that the result is not zero.
    fn tested_arithmetic(&mut self, x: Value, y: Value) -> Result<Value> {
        use Opcode::*;
        let builder = &mut self.builder;
        let opcode = self.inst.opcode;
        Ok(match opcode {
            s_lshl_b32 | s_lshl_b64 => builder.wrapping_shift(Op::ShiftLeftLogical, x, y),
            s_lshr_b32 | s_lshr_b64 => builder.wrapping_shift(Op::ShiftRightLogical, x, y),
            s_ashr_i32 | s_ashr_i64 => builder.wrapping_shift(Op::ShiftRightArithmetic, x, y),
            s_bfe_u32 | s_bfe_i32 | s_bfe_u64 | s_bfe_i64 => {
                let width = builder.bit_field(y, 16, 7, false);
                extract_field(builder, x, y, width, matches!(opcode, s_bfe_i32 | s_bfe_i64))
            }
            s_abs_i32 => builder.unary(Op::SAbs, x),
            s_absdiff_i32 => {
                let difference = builder.binary(Op::ISub, x, y);
                builder.unary(Op::SAbs, difference)
            }
            s_bcnt1_i32_b32 => builder.unary(Op::BitCount, x),
            s_bcnt0_i32_b32 => {
                let zeros = builder.unary(Op::Not, x);
                builder.unary(Op::BitCount, zeros)
            }
            s_wqm_b32 | s_wqm_b64 => {
                let quads = occupied_quads(builder, x);
                builder.binary_with(Op::IMul, quads, 0xf)
            }
            s_quadmask_b32 | s_quadmask_b64 => quad_mask(builder, x),
            _ => return Err(refused()),
        })
    }

    /// Counts, finds or reverses the bits of a pair, word by word.
    fn scan_pair(&mut self) -> Result<Value> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let mut words = self.pair(self.inst.source(0))?;
        let builder = &mut self.builder;
        if matches!(opcode, s_bcnt0_i32_b64 | s_ff0_i32_b64) {
            words = words.map(|word| builder.unary(Op::Not, word));
        } else if opcode == s_flbit_i32_i64 {
            let signs = builder.binary(Op::ShiftRightArithmetic, words[1], 31);
            words = words.map(|word| builder.binary(Op::BitwiseXor, word, signs));
        }
        let [near, far] = match opcode {
            s_brev_b64 => {
                let [high, low] = words.map(|word| builder.unary(Op::BitReverse, word));
                return self.long([low, high]);
            }
            s_bcnt0_i32_b64 | s_bcnt1_i32_b64 => {
                let [low, high] = words.map(|word| builder.unary(Op::BitCount, word));
                let count = builder.add(low, high);
                self.registers.set_scc(builder.compare(Op::INotEqual, count, 0));
                return Ok(count);
            }
            s_ff0_i32_b64 | s_ff1_i32_b64 => words.map(|word| builder.unary(Op::FindILsb, word)),
            _ => [words[1], words[0]].map(|word| leading_bits(builder, Op::FindUMsb, word)),
        };
        // A word without a bit gives -1, which is the largest.
        let far = builder.or(far, 32);
        Ok(builder.binary(Op::UMin, near, far))
    }

    fn set_bit(&mut self, position: Value) -> Result<Value> {
        let old = match self.inst.row().result {
            1 => self.operand(self.inst.destination())?,
            _ => {
                let words = self.pair(self.inst.destination())?;
                self.long(words)?
            }
        };
        let ty = self.builder.ty(old);
        let one = self.builder.constant(ty, 1);
        let bit = self.builder.wrapping_shift(Op::ShiftLeftLogical, one, position);
        let sets = matches!(self.inst.opcode, Opcode::s_bitset1_b32 | Opcode::s_bitset1_b64);
        Ok(Logic::numbered(if sets { Logic::OR } else { Logic::AND_NOT }).on_words(&mut self.builder, old, bit))
    }

    fn with_overflow(&mut self, op: Op, x: Value, y: Value) -> Value {
        // The result lies on the other side of x than the sign of y says.
        let result = self.builder.binary(op, x, y);
        let moved = self.builder.compare(if op == Op::IAdd { Op::SLessThan } else { Op::SGreaterThan }, result, x);
        let is_negative = self.builder.compare(Op::SLessThan, y, 0);
        self.registers.set_scc(self.builder.binary(Op::LogicalNotEqual, moved, is_negative));
        result
    }

    /// A minimum or a maximum. SCC says whether it is the first operand.
    fn contest(&mut self, op: Op, first_wins: Op, x: Value, y: Value) -> Value {
        self.registers.set_scc(self.builder.compare(first_wins, x, y));
        self.builder.binary(op, x, y)
    }

    fn logic(&mut self, logic: Logic, [first, second]: [u32; 2]) -> Result<()> {
        let destination = self.inst.destination();
        let bits = if self.inst.row().result == 1 {
            let x = self.operand(first)?;
            let y = self.operand(second)?;
            let is_and = self.inst.opcode == Opcode::s_and_b32;
            let [x, y] = if is_and { [(x, y), (y, x)].map(|(word, mask)| self.under(word, mask)) } else { [x, y] };
            let word = logic.on_words(&mut self.builder, x, y);
            self.set_scalars(destination, &[word])?;
            word
        } else {
            let x = self.mask(first)?;
            let y = self.mask(second)?;
            let mask = logic.on_masks(&mut self.builder, x, y);
            if self.registers.may_be_mask(first) || self.registers.may_be_mask(second) {
                return self.set_tested_mask(destination, mask);
            }
            let x = self.pair(first)?;
            let y = self.pair(second)?;
            let words = [0, 1].map(|half| logic.on_words(&mut self.builder, x[half], y[half]));
            self.set_views(destination, words, mask, false)?;
            self.builder.or(words[0], words[1])
        };
        self.registers.set_scc(self.builder.compare(Op::INotEqual, bits, 0));
        Ok(())
    }

    /// A word without the flags that a constant mask clears. The workgroup info has such flags beside the number of
    /// the wave, whose range they would hide.
    fn under(&self, word: Value, mask: Value) -> Value {
        let values = &self.builder.values;
        let (Some([rest, flags]), Some(mask)) = (values.operands_of(word, Op::BitwiseOr), values.bits(mask)) else {
            return word;
        };
        let is_cleared = |arm: &Value| values.bits(*arm).is_some_and(|bits| bits & mask == 0);
        match values.operands_of::<3>(flags, Op::Select) {
            Some([_, arms @ ..]) if arms.iter().all(is_cleared) => rest,
            _ => word,
        }
    }

    fn set_tested_mask(&mut self, pair: u32, mask: Value) -> Result<()> {
        match self.vote(mask, self.shortcuts.presence(self.index).is_in_result) {
            Some(vote) => self.registers.set_scc_by(vote),
            None => self.registers.set_scc(mask),
        }
        self.set_mask(pair, mask)
    }

    fn save_exec(&mut self, logic: Logic) -> Result<()> {
        let source = self.mask(self.inst.source(0))?;
        let exec = self.exec();
        let mask = logic.on_masks(&mut self.builder, source, exec);
        self.set_mask(self.inst.destination(), exec)?;
        self.set_tested_mask(operand::EXEC, mask)
    }

    /// Whether a lane's bit of `s_wqm_b64` is found without the words of the mask.
    fn has_quad_masks(&self) -> bool {
        self.shader.mode == Mode::Lane || self.shader.has_quads()
    }

    /// Whether the pixel is no helper.
    pub(super) fn is_covered(&mut self) -> Value {
        let helper = [BuiltIn::HelperInvocation as u32, 0];
        let is_helper = Private::BuiltIn.emit(&mut self.builder, Type::BOOL, &[], &helper);
        self.builder.not(is_helper)
    }

    fn whole_quads(&mut self) -> Result<()> {
        let mut mask = self.mask(self.inst.source(0))?;
        let is_sparse = self.shader.mode == Mode::Sparse;
        // In a pixel shader, the lanes that this adds matter only to what needs the quad.
        let matters = self.needs_quad || self.shader.state.stage == Stage::Compute || is_sparse;
        if matters && is_coverage(&self.builder.values, mask) {
            // Each quad has a covered pixel.
            mask = self.builder.bool(true);
        } else if matters && !self.builder.values.is_constant(mask) {
            if !is_sparse && self.shader.program.helpers.masked_quads.contains(&self.index) {
                let is_covered = self.is_covered();
                mask = self.builder.both(mask, is_covered);
            }
            mask = Private::WholeQuad.emit(&mut self.builder, Type::BOOL, &[mask], &[]);
        }
        self.set_tested_mask(self.inst.destination(), mask)
    }

    /// Copies the view that this block wrote, or both views of a pair that came from another block.
    fn move_pair(&mut self, destination: u32, source: u32) -> Result<()> {
        let view = if source + 1 < operand::ZERO { self.registers.written_view(source) } else { Some(false) };
        if view == Some(false) {
            let words = self.pair(source)?;
            return self.set_scalars(destination, &words);
        }
        let mask = self.mask(source)?;
        if view == Some(true) || source == operand::EXEC {
            return self.set_mask(destination, mask);
        }
        let words = self.pair(source)?;
        let is_mask = self.registers.may_be_mask(source);
        self.set_views(destination, words, mask, is_mask)
    }

    fn select_pair(&mut self, first: u32, second: u32) -> Result<()> {
        let scc = self.scc();
        let x = self.pair(first)?;
        let y = self.pair(second)?;
        let words = [0, 1].map(|half| self.builder.choose(scc, x[half], y[half]));
        let x = self.mask(first)?;
        let y = self.mask(second)?;
        let mask = self.builder.choose(scc, x, y);
        let is_mask = self.registers.may_be_mask(first) || self.registers.may_be_mask(second);
        self.set_views(self.inst.destination(), words, mask, is_mask)
    }

    fn scalar_immediate(&mut self) -> Result<()> {
        use Opcode::*;
        let number = self.inst.row().number;
        let register = self.inst.destination();
        let is_unsigned = matches!(number, 9..=14);
        let immediate =
            self.builder.u32(if is_unsigned { self.inst.field(15, 0) } else { self.inst.immediate() as u32 });
        if self.inst.opcode == s_movk_i32 {
            return self.set_scalars(register, &[immediate]);
        }
        let old = self.operand(register)?;
        let result = match (self.inst.opcode, number) {
            (_, 3..=14) => {
                self.registers.set_scc(self.builder.compare(COMPARISONS[number as usize - 3], old, immediate));
                return Ok(());
            }
            (s_cmovk_i32, _) => {
                let scc = self.scc();
                self.builder.choose(scc, immediate, old)
            }
            (s_addk_i32, _) => self.with_overflow(Op::IAdd, old, immediate),
            (s_mulk_i32, _) => self.builder.binary(Op::IMul, old, immediate),
            _ => return Err(refused()),
        };
        self.set_scalars(register, &[result])
    }

    fn scalar_compare(&mut self) -> Result<()> {
        let x = self.integer(0)?;
        let y = self.integer(1)?;
        let number = self.inst.row().number;
        let truth = match number {
            0..12 => self.builder.compare(COMPARISONS[number as usize], x, y),
            12..16 => {
                let shifted = self.builder.wrapping_shift(Op::ShiftRightLogical, x, y);
                let bit = self.builder.binary_with(Op::BitwiseAnd, shifted, 1);
                self.builder.compare_with(Op::IEqual, bit, (number % 2).into())
            }
            _ => return Err(refused()),
        };
        self.registers.set_scc(truth);
        Ok(())
    }
}

/// Whether a mask is that of the covered pixels.
fn is_coverage(values: &Values, mask: Value) -> bool {
    let negated = values.operands_of(mask, Op::LogicalNot);
    let literals = negated.and_then(|[is_helper]| Private::BuiltIn.literals(values, is_helper));
    literals.is_some_and(|literals| literals[0] == BuiltIn::HelperInvocation as u32)
}

/// The lowest bit of each group of four that has any bit set.
fn occupied_quads(builder: &mut Builder, mut bits: Value) -> Value {
    for distance in [1, 2] {
        let moved = builder.shr(bits, distance);
        bits = builder.or(bits, moved);
    }
    builder.binary_with(Op::BitwiseAnd, bits, 0x1111_1111_1111_1111)
}

/// One bit for each group of four, side by side.
fn quad_mask(builder: &mut Builder, mask: Value) -> Value {
    /// Each step joins neighbouring groups of bits: how far it shifts, and which bits it keeps.
    const STEPS: [(u32, u64); 4] =
        [(3, 0x0303_0303_0303_0303), (6, 0x000f_000f_000f_000f), (12, 0xff_0000_00ff), (24, 0xffff)];
    let mut bits = occupied_quads(builder, mask);
    for (distance, kept) in STEPS {
        let moved = builder.shr(bits, distance);
        let merged = builder.or(bits, moved);
        bits = builder.binary_with(Op::BitwiseAnd, merged, kept);
    }
    bits
}
