//! AdvSIMD. Most instructions are lifted as their twins of A64, which see the operands as their first registers.
//!
//! A D register travels as the low half of a vector, whose upper half is arbitrary. Floats are in the standard mode.

use relume_ir::{Op, Type, Value, ValueList};
use relume_jit::bits::{from_lanes, ones};
use relume_jit::front::{Pointer, int};
use relume_jit::intrinsic::Kind;

use super::Lifter32;
use super::float::Place;
use crate::aarch32::operation::{Bank, Filling, Lanewise, PC, SP, Scalar, Simd, Structures, Vector};
use crate::decode::Instruction;
use crate::lift::Lifted;
use crate::lift::vector::Lanes;
use crate::trap::Trap;

fn double(number: u32) -> Bank {
    Bank { bits: 64, number }
}

impl Lifter32<'_, '_> {
    fn vector(&mut self, register: Bank) -> Value {
        let Place { q, index, .. } = register.into();
        let whole = self.v(q, 64);
        if index == 0 { whole } else { self.shuffle([whole; 2], 64, |_| 1) }
    }

    pub(super) fn set_vector(&mut self, register: Bank, vector: Value) {
        if register.bits == 128 {
            return self.set_whole_v(register.number, vector);
        }
        let half = self.element(vector, Type::F64, 0);
        self.set_lane(register, half);
    }

    fn vector_operand(&mut self, operand: Vector) -> Value {
        match operand {
            Vector::Whole(register) => self.vector(register),
            Vector::Scalar(scalar) => {
                let Place { q, bits, index } = scalar.into();
                let whole = self.v(q, bits);
                let everywhere = self.shuffle([whole; 2], bits, |_| index);
                self.view(everywhere, 64)
            }
            Vector::None | Vector::Immediate(_) => self.vector_constant(0),
        }
    }

    pub(super) fn advanced_simd(&mut self, instruction: Simd) -> Lifted {
        let (effect, bits, operands) = match instruction {
            Simd::Lanewise { effect, bits, operands, .. } => (effect, bits, operands),
            Simd::Structures(structures) => {
                self.structures(structures);
                return Ok(());
            }
        };
        let [Vector::Whole(d), first, second, _] = operands else { unreachable!("the destination is a register") };
        let values @ [old, a, b] = [operands[0], first, second].map(|operand| self.vector_operand(operand));
        self.is_standard = true;
        let result = match (effect, first) {
            (Lanewise::A64(word), _) => self.twin(word, values)?,
            (Lanewise::Accumulated { word, subtracts }, _) => {
                let product = self.twin(word, values)?;
                let [old, product] = [old, product].map(|vector| self.singles(vector, d));
                let addend = self.negated_if(subtracts, product);
                self.float_op(Kind::Fadd, &[old, addend])
            }
            (Lanewise::Step { is_root }, _) => self.newton_step(is_root, [a, b], d),
            (Lanewise::Lookup { length, keeps }, Vector::Whole(table)) => {
                self.look_up_doubles(table.number, length, b, keeps, old)
            }
            (_, Vector::Whole(m)) => {
                let [to_d, to_m] = self.exchange_lanes(effect, Lanes::vector(bits, d.bits == 128), [old, a]);
                self.set_vector(m, to_m);
                to_d
            }
            _ => unreachable!("{effect:?} takes registers"),
        };
        self.set_vector(d, result);
        Ok(())
    }

    /// What an A64 word leaves in V0, given V0 to V2.
    fn twin(&mut self, word: u32, operands: [Value; 3]) -> Lifted<Value> {
        let instruction = Instruction::decode(0, word).ok_or(Trap::Undefined)?;
        self.stand_ins = Some(operands);
        self.simd(instruction)?;
        Ok(self.stand_ins.take().expect("they were just set")[0])
    }

    /// The singles of a register. The spare lanes of a D register repeat the real ones, so they raise nothing new.
    fn singles(&mut self, vector: Value, like: Bank) -> Value {
        let filled = if like.bits == 128 { vector } else { self.join_halves(vector, vector) };
        self.view_as(filled, Type::F32)
    }

    fn newton_step(&mut self, is_root: bool, operands: [Value; 2], like: Bank) -> Value {
        let infinity = f32::INFINITY.to_bits().into();
        let [a, b] = operands.map(|vector| {
            let singles = self.singles(vector, like);
            self.view(singles, 32)
        });
        // Infinity times zero is to be zero, and no error. So such an infinity becomes a zero first.
        let [a, b] = [(a, b), (b, a)].map(|(factor, other)| {
            let ty = self.ir.ty(factor);
            let [infinite, zero] = [infinity, 0].map(|bits| self.ir.constant(ty, bits));
            let magnitude = self.mask(factor, ones(31));
            let is_finite = self.comparison_mask(Op::INotEqual, magnitude, infinite);
            let exponent = self.mask(other, infinity);
            let is_other_nonzero = self.comparison_mask(Op::INotEqual, exponent, zero);
            let stays = self.op(Op::BitwiseOr, is_finite, is_other_nonzero);
            let kept = self.op(Op::BitwiseAnd, factor, stays);
            self.view_as(kept, Type::F32)
        });
        let product = self.float_op(Kind::Fmul, &[a, b]);
        let ty = self.ir.ty(product);
        let minuend = self.ir.float(ty, if is_root { 3.0 } else { 2.0 });
        let difference = self.float_op(Kind::Fsub, &[minuend, product]);
        if !is_root {
            return difference;
        }
        let half = self.ir.float(ty, 0.5);
        self.float_op(Kind::Fmul, &[difference, half])
    }

    /// Each register of the table gives the bytes that lie in it, and zeros for the others.
    fn look_up_doubles(&mut self, first: u32, length: u32, indices: Value, keeps: bool, old: Value) -> Value {
        let indices = self.view(indices, 8);
        let ty = self.ir.ty(indices);
        let mut result = self.ir.zero(ty);
        if keeps {
            let size = self.ir.constant(ty, (8 * length).into());
            let is_outside = self.comparison_mask(Op::UGreaterThanEqual, indices, size);
            let old = self.view(old, 8);
            result = self.op(Op::BitwiseAnd, old, is_outside);
        }
        let low_half = self.vector_constant(from_lanes(64, 1, |_| u64::MAX));
        for register in 0..length {
            let vector = self.vector(double(first + register));
            let table = self.op(Op::BitwiseAnd, vector, low_half);
            let table = self.view(table, 8);
            let own_indices = self.unless_zero(Op::ISub, indices, (8 * register).into());
            let part = self.intrinsic(Kind::Lookup.on(8, 16), &[table, own_indices]);
            result = self.op(Op::BitwiseOr, result, part);
        }
        result
    }

    /// The new values of both registers.
    fn exchange_lanes(&mut self, effect: Lanewise, lanes: Lanes, sources: [Value; 2]) -> [Value; 2] {
        let count = lanes.count;
        [0, 1].map(|part| {
            self.gather(&sources, lanes, |lane| match effect {
                Lanewise::Transpose => (lane % 2, lane & !1 | part),
                Lanewise::Zip => (lane % 2, (part * count + lane) / 2),
                Lanewise::Unzip => ((2 * lane + part) / count, (2 * lane + part) % count),
                _ => (1 - part, lane),
            })
        })
    }

    fn structures(&mut self, structures: Structures) {
        let Structures { is_load, elements, bits, filling, rn, rm, alignment, .. } = structures;
        let base = self.r(rn);
        let address = self.resize(base, 64, false);
        self.a64.recorder.require_aligned(self.a64.ir, address, alignment);
        let pointer = self.pointer_at(is_load, base, 0);
        let bytes = match filling {
            Filling::Multiple { repeats } => {
                for repeat in 0..repeats {
                    self.interleaved(structures, structures.d + repeat, pointer.plus(8 * elements * repeat));
                }
                8 * elements * repeats
            }
            _ => {
                for element in 0..elements {
                    self.one_element(
                        structures,
                        structures.d + element * structures.spacing,
                        pointer.plus(element * bits / 8),
                    );
                }
                elements * bits / 8
            }
        };
        if rm != PC {
            let step = if rm == SP { self.word(bytes) } else { self.r(rm) };
            let moved = self.op(Op::IAdd, base, step);
            self.set_r(rn, moved);
        }
    }

    /// Moves whole D registers, whose lanes alternate in memory.
    fn interleaved(&mut self, structures: Structures, first: u32, pointer: Pointer) {
        let Structures { is_load, elements, bits, spacing, .. } = structures;
        let lanes = Lanes::vector(bits, false);
        let register = |element| double(first + element * spacing);
        if is_load {
            let chunks: ValueList = (0..elements).map(|chunk| self.load_vector(pointer.plus(8 * chunk), 64)).collect();
            for element in 0..elements {
                let place = |lane| lane * elements + element;
                let value = self.gather(&chunks, lanes, |lane| (place(lane) / lanes.count, place(lane) % lanes.count));
                self.set_vector(register(element), value);
            }
            return;
        }
        let values: ValueList = (0..elements).map(|element| self.vector(register(element))).collect();
        for chunk in 0..elements {
            let place = |lane| chunk * lanes.count + lane;
            let value = self.gather(&values, lanes, |lane| (place(lane) % elements, place(lane) / elements));
            self.store_vector(pointer.plus(8 * chunk), 64, value);
        }
    }

    fn one_element(&mut self, Structures { is_load, bits, filling, .. }: Structures, d: u32, pointer: Pointer) {
        match filling {
            Filling::Lane(index) if is_load => {
                let element = self.load(pointer, bits, int(bits), false);
                self.set_lane(Scalar { d, bits, index }, element);
            }
            Filling::Lane(index) => {
                let element = self.lane(Scalar { d, bits, index }, int(bits));
                self.store(pointer, bits, element);
            }
            Filling::AllLanes { repeats } | Filling::Multiple { repeats } => {
                let element = self.load(pointer, bits, int(bits), false);
                let everywhere = self.splat(element);
                for repeat in 0..repeats {
                    self.set_vector(double(d + repeat), everywhere);
                }
            }
        }
    }
}
