//! Pairs of halves. They are computed as `f32` and rounded when packed, so the host needs no 16-bit arithmetic.

use relume_ir::{Op, Type, Value};

use relume_lift::floats::{SMALLEST_NORMAL_HALF, flush_below, fuse_halves, round_to_half};

use super::Lifter;
use crate::decode::choices::{HalfOutput, HalfSwizzle};
use crate::decode::{Field as F, Form, Mnemonic};

impl Lifter<'_> {
    /// Both lanes, each as an `f32`.
    fn half_operand(&mut self, operand: F, swizzle: F) -> [Value; 2] {
        let inst = self.inst;
        let (word, swizzle) = match (operand, inst.row.form) {
            (F::B, Form::Imm) => (self.u32(inst.get(F::HimmLo) << 6 | inst.get(F::HimmHi) << 22), HalfSwizzle::H1H0),
            (F::B, Form::Const) | (F::C, Form::RegConst) => (self.word_operand(operand), HalfSwizzle::F32),
            _ => (self.word_operand(operand), inst.choice(swizzle)),
        };
        let lanes = match swizzle {
            HalfSwizzle::F32 => [self.bitcast(Type::F32, word); 2],
            HalfSwizzle::H1H0 => self.unpack_halves(word),
            HalfSwizzle::H0H0 => [self.unpack_halves(word)[0]; 2],
            HalfSwizzle::H1H1 => [self.unpack_halves(word)[1]; 2],
        };
        lanes.map(|lane| {
            let lane = if swizzle == HalfSwizzle::F32 { lane } else { self.flushed_half(lane) };
            self.modified(operand, lane)
        })
    }

    /// A denormal half is a normal single, so no mode of the host flushes it.
    fn flushed_half(&mut self, half: Value) -> Value {
        if self.flushes() { flush_below(self, half, SMALLEST_NORMAL_HALF) } else { half }
    }

    pub(super) fn half_arithmetic(&mut self) {
        let mnemonic = self.inst.mnemonic();
        let output = self.inst.choice(F::Out);
        let a = self.half_operand(F::A, F::SwzA);
        let b = self.half_operand(F::B, F::SwzB);
        let is_fused = matches!(mnemonic, Mnemonic::HFMA2 | Mnemonic::HFMA2_32I);
        let c = if is_fused { self.half_operand(F::C, F::SwzC) } else { a };
        let results = [0, 1].map(|lane| {
            let [a, b] = self.factors(a[lane], b[lane]);
            let result = match mnemonic {
                Mnemonic::HADD2 | Mnemonic::HADD2_32I => self.binary(Op::FAdd, a, b),
                Mnemonic::HMUL2 | Mnemonic::HMUL2_32I => self.binary(Op::FMul, a, b),
                _ if output == HalfOutput::F32 => self.emit(Op::Fma, Type::F32, &[a, b, c[lane]]),
                _ => fuse_halves(self, [a, b, c[lane]]),
            };
            self.saturated(result)
        });
        let halves = results.map(|result| {
            let half = round_to_half(self, result);
            self.flushed_half(half)
        });
        let packed = self.pack_halves(halves);
        let word = match output {
            HalfOutput::Both => packed,
            HalfOutput::F32 => results[0],
            half => {
                let [old] = self.run(F::D);
                let written = if half == HalfOutput::MrgH0 { 0xffff } else { 0xffff_0000 };
                let new = self.and(packed, written);
                let kept = self.and(old, !written);
                self.binary(Op::BitwiseOr, new, kept)
            }
        };
        self.set_d(word);
    }

    /// HSET2 and HSETP2.
    pub(super) fn hset2(&mut self) {
        const HALF_ONE: u32 = 0x3c00;
        let a = self.half_operand(F::A, F::SwzA);
        let b = self.half_operand(F::B, F::SwzB);
        let ps = self.ps();
        let [mut low, mut high] = [0, 1].map(|lane| {
            let test = self.compare_floats(a[lane], b[lane]);
            self.combine(F::Bop, test, ps)
        });
        if self.inst.mnemonic() == Mnemonic::HSET2 {
            let truth = if self.inst.is(F::Bf) { HALF_ONE } else { 0xffff };
            let low = self.select(low, truth, 0);
            let high = self.select(high, truth << 16, 0);
            let word = self.binary(Op::BitwiseOr, low, high);
            return self.set_d(word);
        }
        if self.inst.is(F::HAnd) {
            low = self.both(low, high);
            high = self.not(low);
        }
        self.set_predicate(self.inst.get(F::Pd), low);
        self.set_predicate(self.inst.get(F::Pq), high);
    }
}
