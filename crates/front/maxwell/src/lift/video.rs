//! The video instructions, which extend bytes, halves or words and operate on them in full precision.
//!
//! They use signed words where those hold every intermediate result, or only its low bits count, and else 64 bits.

use relume_ir::{Op, Type, Value};

use super::Lifter;
use crate::decode::choices::{VideoOp, VideoSelect, VideoShift};
use crate::decode::{Field as F, Mnemonic};

impl Lifter<'_> {
    fn video_operand(&mut self, operand: F, select: F, is_signed: bool) -> Value {
        let (word, select) = match operand {
            F::B if !self.inst.is(F::BIsReg) => (self.builder.u32(self.inst.get(F::Imm16)), VideoSelect::H0),
            _ => (self.word_operand(operand), self.inst.choice(select)),
        };
        match select {
            VideoSelect::Whole => word,
            VideoSelect::H0 | VideoSelect::H1 => self.bit_field(word, 16 * (select as u32 & 1), 16, is_signed),
            byte => self.bit_field(word, 8 * byte as u32, 8, is_signed),
        }
    }

    fn widen(&mut self, ty: Type, word: Value, is_signed: bool) -> Value {
        if ty == Type::U32 { word } else { self.emit(if is_signed { Op::SConvert } else { Op::UConvert }, ty, &[word]) }
    }

    /// Whether words give the exact result.
    fn video_fits_words(&self) -> bool {
        let inst = self.inst;
        let is_whole = |select| inst.choice::<VideoSelect>(select) == VideoSelect::Whole;
        let has_whole_word = is_whole(F::SelA) || (inst.is(F::BIsReg) && is_whole(F::SelB));
        // A result that is compared with something needs its high bits.
        let is_compared = inst.is(F::Sat) || matches!(inst.find_choice(F::Op2), Some(VideoOp::Min | VideoOp::Max));
        let has_one_sign = inst.is(F::SignedA) == inst.is(F::SignedB) && inst.is(F::SignedA) == inst.is(F::SignedD);
        match inst.mnemonic() {
            Mnemonic::VMAD => !inst.is(F::Sat) && !inst.is(F::Shift),
            Mnemonic::VADD | Mnemonic::VSHL => !is_compared,
            Mnemonic::VMNMX if !inst.is(F::Sat) && has_one_sign => true,
            _ => !has_whole_word && !is_compared,
        }
    }

    pub(super) fn video(&mut self) {
        let inst = self.inst;
        let ty = if self.video_fits_words() { Type::U32 } else { Type::U64 };
        let [a, b] = [(F::A, F::SelA, F::SignedA), (F::B, F::SelB, F::SignedB)].map(|(operand, select, sign)| {
            let word = self.video_operand(operand, select, inst.is(sign));
            self.widen(ty, word, inst.is(sign))
        });
        let has_sign = inst.is(F::SignedA) || inst.is(F::SignedB);
        let extremes = if ty == Type::U32 && !has_sign { [Op::UMin, Op::UMax] } else { [Op::SMin, Op::SMax] };
        let is_signed = match inst.mnemonic() {
            Mnemonic::VMAD => has_sign || inst.is(F::NegAb) != inst.is(F::NegC),
            _ => inst.find(F::SignedD).map_or(inst.is(F::SignedA), |sign| sign != 0),
        };
        let c = self.c();
        let c = self.widen(ty, c, is_signed);
        let result = match inst.mnemonic() {
            Mnemonic::VMAD => self.vmad(a, b, c),
            Mnemonic::VADD => self.video_sum([(a, F::NegA), (b, F::NegB)]),
            Mnemonic::VMNMX => self.binary(extremes[usize::from(inst.is(F::Max))], a, b),
            Mnemonic::VABSDIFF => {
                let difference = self.binary(Op::ISub, a, b);
                self.unary(Op::SAbs, difference)
            }
            Mnemonic::VSHL | Mnemonic::VSHR => self.video_shift(a, b),
            mnemonic => {
                let test = self.compare_integers(true, a, b);
                if mnemonic == Mnemonic::VSETP {
                    return self.set_test(test);
                }
                let truth = self.select(test, 1, 0);
                self.widen(ty, truth, false)
            }
        };
        let word = self.video_second_step(result, c, is_signed, extremes);
        self.set_integer(word);
    }

    /// Saturates a result, and then accumulates it, compares it with C or merges it into C.
    fn video_second_step(&mut self, mut result: Value, c: Value, is_signed: bool, extremes: [Op; 2]) -> Value {
        let inst = self.inst;
        let op = inst.find_choice(F::Op2).unwrap_or(VideoOp::None);
        let (low, width) = match op {
            VideoOp::Mrg16h => (16, 16),
            VideoOp::Mrg16l => (0, 16),
            VideoOp::Mrg8b0 => (0, 8),
            VideoOp::Mrg8b2 => (16, 8),
            _ => (0, 32),
        };
        if inst.is(F::Sat) {
            let highest = (1u64 << (width - u32::from(is_signed))) - 1;
            let raised = self.binary_with(Op::SMax, result, if is_signed { !highest } else { 0 });
            result = self.binary_with(Op::SMin, raised, highest);
        }
        result = match op {
            VideoOp::Acc => self.add(result, c),
            VideoOp::Min | VideoOp::Max => self.binary(extremes[usize::from(op == VideoOp::Max)], result, c),
            _ => result,
        };
        if self.ty(result) == Type::U64 {
            result = self.emit(Op::UConvert, Type::U32, &[result]);
        }
        if width < 32 {
            let ids = [self.c(), result, self.u32(low), self.u32(width)];
            result = self.emit(Op::BitFieldInsert, Type::U32, &ids);
        }
        result
    }

    /// Both negations together mean "plus one".
    fn video_sum(&mut self, terms: [(Value, F); 2]) -> Value {
        let adds_one = terms.iter().all(|&(_, neg)| self.inst.is(neg));
        let [a, b] = terms.map(|(term, neg)| self.unary_if(self.inst.is(neg) && !adds_one, Op::SNegate, term));
        let sum = self.add(a, b);
        self.binary_with(Op::IAdd, sum, adds_one.into())
    }

    fn vmad(&mut self, a: Value, b: Value, c: Value) -> Value {
        /// Far beyond what saturates, and far from the sign bit.
        const HUGE: u64 = 1 << 62;
        let inst = self.inst;
        let mut product = self.binary(Op::IMul, a, b);
        if inst.is(F::Sat) && !inst.is(F::SignedA) && !inst.is(F::SignedB) {
            product = self.binary_with(Op::UMin, product, HUGE);
        }
        let sum = self.video_sum([(product, F::NegAb), (c, F::NegC)]);
        let count = match inst.choice(F::Shift) {
            VideoShift::None => 0,
            VideoShift::Shr7 => 7,
            VideoShift::Shr15 => 15,
        };
        self.binary_with(Op::ShiftRightArithmetic, sum, count)
    }

    fn video_shift(&mut self, a: Value, b: Value) -> Value {
        let op = if self.inst.mnemonic() == Mnemonic::VSHL { Op::ShiftLeftLogical } else { Op::ShiftRightArithmetic };
        let count = if self.inst.is(F::Wrap) {
            self.binary_with(Op::BitwiseAnd, b, 31)
        } else {
            self.binary_with(Op::UMin, b, 32)
        };
        if self.ty(a) == Type::U32 { self.unbounded_shift(op, a, count) } else { self.binary(op, a, count) }
    }
}
