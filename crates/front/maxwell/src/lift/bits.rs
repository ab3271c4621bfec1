//! Logic, shifts, bit fields and permutations. SPIR-V leaves large counts undefined, so none reaches it.

use relume_ir::{Error, Op, Result, Type, Value};

use super::Lifter;
use crate::decode::choices::{FunnelType, LogicOp, PermuteMode, ResultTest};
use crate::decode::{Field as F, Mnemonic};

impl Lifter<'_> {
    fn inverted_b(&mut self) -> Value {
        let b = self.b();
        self.unary_if(self.inst.is(F::NotB), Op::Not, b)
    }

    pub(super) fn lop(&mut self) {
        let a = self.a();
        let b = self.inverted_b();
        let a = self.unary_if(self.inst.is(F::NotA), Op::Not, a);
        let result = match self.inst.choice(F::Op) {
            LogicOp::And => self.binary(Op::BitwiseAnd, a, b),
            LogicOp::Or => self.binary(Op::BitwiseOr, a, b),
            LogicOp::Xor => self.binary(Op::BitwiseXor, a, b),
            LogicOp::PassB => b,
        };
        self.set_logic(result);
    }

    fn set_logic(&mut self, result: Value) {
        if let Some(pd) = self.destination(F::Pd) {
            let truth = match self.inst.choice(F::Ptest) {
                ResultTest::Z => self.compare_with(Op::IEqual, result, 0),
                ResultTest::Nz => self.compare_with(Op::INotEqual, result, 0),
                constant => self.bool(constant == ResultTest::T),
            };
            self.set_predicate(pd, truth);
        }
        self.set_integer(result);
    }

    pub(super) fn lop3(&mut self) {
        let operands = [self.a(), self.b(), self.c()];
        let result = self.formula(self.inst.get(F::Lut) as u8, operands);
        self.set_logic(result);
    }

    fn formula(&mut self, table: u8, operands: [Value; 3]) -> Value {
        match shortest_formulas()[usize::from(table)] {
            Formula::Constant => self.u32(if table == 0 { 0 } else { u32::MAX }),
            Formula::Operand(index) => operands[index],
            Formula::Not => {
                let inverse = self.formula(!table, operands);
                self.unary(Op::Not, inverse)
            }
            Formula::Binary(op, tables) => {
                let [left, right] = tables.map(|table| self.formula(table, operands));
                self.binary(op, left, right)
            }
        }
    }

    /// A shift whose count may be 32 or more.
    pub(super) fn unbounded_shift(&mut self, op: Op, word: Value, count: Value) -> Value {
        if let Some(..32) = self.values.bits(count) {
            return self.binary(op, word, count);
        }
        if op == Op::ShiftRightArithmetic {
            let count = self.binary_with(Op::UMin, count, 31);
            return self.binary(op, word, count);
        }
        let is_small = self.compare_with(Op::ULessThan, count, 32);
        let zero = self.u32(0);
        if self.values.bits(is_small) == Some(0) {
            return zero;
        }
        let shifted = self.binary(op, word, count);
        self.select(is_small, shifted, zero)
    }

    /// SHL and SHR.
    pub(super) fn shift(&mut self) -> Result<()> {
        let inst = self.inst;
        if inst.is(F::X) || inst.is(F::Part) {
            return Err(Error::unsupported("a shift that continues through the flags is not supported"));
        }
        let op = match inst.mnemonic() {
            Mnemonic::SHL => Op::ShiftLeftLogical,
            _ if inst.is(F::Signed) => Op::ShiftRightArithmetic,
            _ => Op::ShiftRightLogical,
        };
        let a = self.a();
        let count = self.b();
        let a = self.unary_if(inst.is(F::Brev), Op::BitReverse, a);
        let result = if inst.is(F::Wrap) {
            let count = self.and(count, 31);
            self.binary(op, a, count)
        } else {
            self.unbounded_shift(op, a, count)
        };
        self.set_integer(result);
        Ok(())
    }

    /// The bits that a shift by a count below 32 moves out of a word, at the other end.
    fn spill(&mut self, op: Op, word: Value, count: Value) -> Value {
        if let Some(count) = self.values.bits(count) {
            let rest = self.u32(32 - count as u32);
            return self.unbounded_shift(op, word, rest);
        }
        let once = self.binary_with(op, word, 1);
        let rest = self.binary_with(Op::BitwiseXor, count, 31);
        self.binary(op, once, rest)
    }

    /// The high word of a pair that is shifted left by less than 32.
    pub(super) fn funnel_left(&mut self, [low, high]: [Value; 2], count: Value) -> Value {
        let kept = self.binary(Op::ShiftLeftLogical, high, count);
        let spilled = self.spill(Op::ShiftRightLogical, low, count);
        self.binary(Op::BitwiseOr, kept, spilled)
    }

    /// The low word of a pair that is shifted right by less than 32.
    pub(super) fn funnel_right(&mut self, [low, high]: [Value; 2], count: Value) -> Value {
        let kept = self.binary(Op::ShiftRightLogical, low, count);
        let spilled = self.spill(Op::ShiftLeftLogical, high, count);
        self.binary(Op::BitwiseOr, kept, spilled)
    }

    pub(super) fn shf(&mut self) -> Result<()> {
        let inst = self.inst;
        let kind = self.inst.choice::<FunnelType>(F::Type);
        let is_left = inst.mnemonic() == Mnemonic::SHF_L;
        if inst.is(F::X) || is_left && inst.is(F::Hi) {
            return Err(Error::unsupported("the forms .X and, to the left, .HI are not supported"));
        }
        let low = self.a();
        let count = self.b();
        let high = self.c();
        let limit = if kind == FunnelType::B32 { 32 } else { 64 };
        let count =
            if inst.is(F::Wrap) { self.and(count, limit - 1) } else { self.binary_with(Op::UMin, count, limit.into()) };
        let fill = if kind == FunnelType::S64 && !is_left { self.bit_field(high, 31, 1, true) } else { self.u32(0) };
        // The words in the order in which they pass the result. Whole words move first.
        let mut words = match (is_left, inst.is(F::Hi)) {
            (true, _) => [high, low, fill],
            (false, false) => [low, high, fill],
            (false, true) => [high, fill, fill],
        };
        for bound in (32..limit + u32::from(!inst.is(F::Wrap))).step_by(32) {
            let moves = self.compare_with(Op::UGreaterThanEqual, count, bound.into());
            words = [self.select(moves, words[1], words[0]), self.select(moves, words[2], words[1]), fill];
        }
        let count = self.and(count, 31);
        let result = if is_left {
            self.funnel_left([words[1], words[0]], count)
        } else {
            self.funnel_right([words[0], words[1]], count)
        };
        self.set_integer(result);
        Ok(())
    }

    /// The position and the length in the low two bytes of B. Compilers put them there with a `BFI`.
    fn field_in(&mut self, b: Value) -> [Value; 2] {
        if let Some([position, length, offset, count]) = self.values.operands_of(b, Op::BitFieldInsert)
            && [offset, count].map(|operand| self.values.bits(operand)) == [Some(8); 2]
        {
            return [position, length].map(|word| self.and(word, 0xff));
        }
        [0, 8].map(|low| self.bit_field(b, low, 8, false))
    }

    /// The field in B, moved to start no later than `last_start`, and cut so that it ends within the word.
    fn bounded_field(&mut self, b: Value, last_start: u32) -> [Value; 2] {
        let [position, length] = self.field_in(b);
        let position = self.binary(Op::UMin, position, last_start);
        let width = self.u32(32);
        let room = self.binary(Op::ISub, width, position);
        [position, self.binary(Op::UMin, length, room)]
    }

    pub(super) fn bfe(&mut self) {
        let a = self.a();
        let b = self.b();
        let is_signed = self.inst.is(F::Signed);
        let a = self.unary_if(self.inst.is(F::Brev), Op::BitReverse, a);
        // A signed field that starts past the word holds copies of the sign.
        let [position, length] = self.bounded_field(b, if is_signed { 31 } else { 32 });
        let result = match [position, length].map(|operand| self.values.bits(operand).map(|bits| bits as u32)) {
            [Some(position), Some(length)] => match self.id_in(a, position, length) {
                Some(id) if !is_signed => id,
                _ => self.bit_field(a, position, length, is_signed),
            },
            _ => {
                let op = if is_signed { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
                self.emit(op, Type::U32, &[a, position, length])
            }
        };
        self.set_integer(result);
    }

    pub(super) fn bfi(&mut self) {
        let a = self.a();
        let b = self.b();
        let c = self.c();
        let [position, length] = self.bounded_field(b, 32);
        let result = self.emit(Op::BitFieldInsert, Type::U32, &[c, a, position, length]);
        self.set_integer(result);
    }

    pub(super) fn flo(&mut self) {
        let b = self.inverted_b();
        // Compilers find the lowest bit as the highest of the reversed word.
        if let Some([word]) = self.values.operands_of(b, Op::BitReverse)
            && self.inst.is(F::Sh)
            && !self.inst.is(F::Signed)
        {
            let index = self.unary(Op::FindILsb, word);
            return self.set_integer(index);
        }
        let mut index = self.builder.unary(if self.inst.is(F::Signed) { Op::FindSMsb } else { Op::FindUMsb }, b);
        if self.inst.is(F::Sh) {
            let is_none = self.compare_with(Op::SLessThan, index, 0);
            let from_top = self.binary_with(Op::BitwiseXor, index, 31);
            index = self.select(is_none, index, from_top);
        }
        self.set_integer(index);
    }

    pub(super) fn popc(&mut self) {
        let b = self.inverted_b();
        let count = self.unary(Op::BitCount, b);
        self.set_d(count);
    }

    pub(super) fn prmt(&mut self) {
        let bytes = [self.a(), self.c()];
        let b = self.b();
        // The other modes pick one of four selectors by the low bits of B.
        let selectors: Option<[u32; 2]> = match self.inst.choice(F::Mode) {
            PermuteMode::Idx => None,
            PermuteMode::F4e => Some([0x4321_3210, 0x6543_5432]),
            PermuteMode::B4e => Some([0x6701_5670, 0x0123_7012]),
            PermuteMode::Rc8 => Some([0x1111_0000, 0x3333_2222]),
            PermuteMode::Ecl => Some([0x3211_3210, 0x3333_3222]),
            PermuteMode::Ecr => Some([0x1110_0000, 0x3210_2210]),
            PermuteMode::Rc16 => Some([0x3232_1010; 2]),
        };
        let selector = match selectors {
            None => b,
            Some(words) => {
                let words = words.map(|word| self.u32(word));
                let index = self.shl(b, 1);
                self.shifted_to_byte(words, index)
            }
        };
        let mut result = self.u32(0);
        for position in 0..4 {
            let nibble = self.bit_field(selector, 4 * position, 4, false);
            let source = self.shifted_to_byte(bytes, nibble);
            let sign = self.bit_field(source, 7, 1, true);
            let spreads = self.compare_with(Op::UGreaterThan, nibble, 7);
            let byte = self.select(spreads, sign, source);
            let byte = self.and(byte, 0xff);
            let placed = self.shl(byte, 8 * position);
            result = self.binary(Op::BitwiseOr, result, placed);
        }
        self.set_d(result);
    }

    /// One of two words, shifted so that the byte which the low three bits of `index` name is the lowest.
    fn shifted_to_byte(&mut self, [low, high]: [Value; 2], index: Value) -> Value {
        let word_bit = self.and(index, 4);
        let byte = self.and(index, 3);
        let is_high = self.compare_with(Op::INotEqual, word_bit, 0);
        let count = self.shl(byte, 3);
        let word = self.select(is_high, high, low);
        self.binary(Op::ShiftRightLogical, word, count)
    }
}

/// How to compute a function of three operands. Other functions are named by their truth tables.
#[derive(Clone, Copy)]
enum Formula {
    Constant,
    Operand(usize),
    Not,
    Binary(Op, [u8; 2]),
}

/// The formula with the fewest operations for each truth table, by a search in the order of length.
fn shortest_formulas() -> &'static [Formula; 256] {
    static FORMULAS: std::sync::OnceLock<[Formula; 256]> = std::sync::OnceLock::new();
    FORMULAS.get_or_init(|| {
        const OPERANDS: [u8; 3] = [0xf0, 0xcc, 0xaa];
        let mut known = [None; 256];
        known[0] = Some(Formula::Constant);
        known[255] = Some(Formula::Constant);
        for (index, table) in OPERANDS.into_iter().enumerate() {
            known[usize::from(table)] = Some(Formula::Operand(index));
        }
        let mut by_length = vec![OPERANDS.to_vec()];
        while known.iter().any(Option::is_none) {
            let mut found = Vec::new();
            let mut offer = |table: u8, formula| {
                if known[usize::from(table)].is_none() {
                    known[usize::from(table)] = Some(formula);
                    found.push(table);
                }
            };
            // Pairs of formulas whose lengths add up to the longest so far.
            for (lefts, rights) in by_length.iter().zip(by_length.iter().rev()).take(by_length.len().div_ceil(2)) {
                for (left, right) in lefts.iter().flat_map(|&left| rights.iter().map(move |&right| (left, right))) {
                    offer(left & right, Formula::Binary(Op::BitwiseAnd, [left, right]));
                    offer(left | right, Formula::Binary(Op::BitwiseOr, [left, right]));
                    offer(left ^ right, Formula::Binary(Op::BitwiseXor, [left, right]));
                }
            }
            for &table in &by_length[by_length.len() - 1] {
                offer(!table, Formula::Not);
            }
            by_length.push(found);
        }
        known.map(|formula| formula.unwrap_or(Formula::Constant))
    })
}
