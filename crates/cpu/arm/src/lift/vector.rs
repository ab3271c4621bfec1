//! The V registers, and the vector operations that the SIMD classes are built of.
//!
//! Every vector of the IR has 128 bits. An instruction on fewer computes all lanes, and clears the spare ones when
//! it writes. Every shuffle is one of bytes.

use relume_ir::{Op, Type, Value, ValueList};
use relume_jit::bits::ones;
use relume_jit::intrinsic::Kind;

use super::{Lifter, bits_of, int};
use crate::registers::{self, SATURATED};

const VECTOR_BITS: u32 = 128;
const VECTOR_BYTES: u32 = 16;

/// The lanes that an instruction works on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lanes {
    pub bits: u32,
    pub count: u32,
}

impl Lanes {
    pub fn vector(bits: u32, is_full: bool) -> Self {
        let width = if is_full { VECTOR_BITS } else { VECTOR_BITS / 2 };
        Self { bits, count: width / bits }
    }

    pub fn full(bits: u32) -> Self {
        Self::vector(bits, true)
    }

    pub fn scalar(bits: u32) -> Self {
        Self { bits, count: 1 }
    }

    pub fn width(self) -> u32 {
        self.bits * self.count
    }

    pub fn is_full(self) -> bool {
        self.width() == VECTOR_BITS
    }

    /// As many lanes of twice the width.
    pub fn widened(self) -> Self {
        Self { bits: self.bits * 2, ..self }
    }
}

impl Lifter<'_, '_> {
    pub(super) fn vector_type(&mut self, element: Type) -> Type {
        let bits = self.ir.types.shape(element).map_or(VECTOR_BITS, |shape| shape.scalar.bits.into());
        self.ir.types.vector(element, VECTOR_BITS / bits)
    }

    /// The same bits as lanes of a type.
    pub(super) fn view_as(&mut self, vector: Value, element: Type) -> Value {
        let ty = self.vector_type(element);
        self.ir.bitcast(ty, vector)
    }

    /// The same bits as integer lanes of a width.
    pub(super) fn view(&mut self, vector: Value, bits: u32) -> Value {
        self.view_as(vector, int(bits))
    }

    pub(super) fn vector_constant(&mut self, bits: u128) -> Value {
        let halves = [bits as u64, (bits >> 64) as u64].map(|half| self.constant(64, half));
        self.ir.vector(&halves)
    }

    fn whole_v(&mut self, number: u32) -> Value {
        match self.stand_ins {
            Some(stand_ins) => stand_ins[number as usize],
            None => self.read(registers::v(number)),
        }
    }

    /// A register as integer lanes.
    pub(super) fn v(&mut self, number: u32, bits: u32) -> Value {
        let whole = self.whole_v(number);
        self.view(whole, bits)
    }

    pub(super) fn set_whole_v(&mut self, number: u32, vector: Value) {
        let whole = self.view(vector, 64);
        match &mut self.stand_ins {
            Some(stand_ins) => stand_ins[number as usize] = whole,
            None => self.write(registers::v(number), whole),
        }
    }

    pub(super) fn set_v(&mut self, number: u32, vector: Value, lanes: Lanes) {
        let kept = self.keep(vector, lanes);
        self.set_whole_v(number, kept);
    }

    /// Clears all but these lanes, and gives lanes of 64 bits.
    fn keep(&mut self, vector: Value, lanes: Lanes) -> Value {
        let whole = self.view(vector, 64);
        if lanes.is_full() {
            return whole;
        }
        let mask = self.vector_constant(ones(lanes.width()).into());
        self.ir.binary(Op::BitwiseAnd, whole, mask)
    }

    /// Writes a result of 64 bits or fewer to the low half, or to the high half while the low one stays.
    pub(super) fn set_v_half(&mut self, number: u32, vector: Value, lanes: Lanes, is_high: bool) {
        if !is_high {
            return self.set_v(number, vector, lanes);
        }
        let old = self.v(number, 64);
        let joined = self.join_halves(old, vector);
        self.set_whole_v(number, joined);
    }

    /// Sets FPSR.QC if any bit of these lanes is set.
    pub(super) fn note_saturation(&mut self, evidence: Value, lanes: Lanes) {
        let old = self.read(SATURATED);
        let new = self.keep(evidence, lanes);
        let saturated = self.ir.binary(Op::BitwiseOr, old, new);
        self.write(SATURATED, saturated);
    }

    pub(super) fn element(&mut self, vector: Value, ty: Type, index: u32) -> Value {
        let lanes = self.view_as(vector, ty);
        self.ir.extract(lanes, index)
    }

    pub(super) fn v_element(&mut self, number: u32, ty: Type, index: u32) -> Value {
        let whole = self.whole_v(number);
        self.element(whole, ty, index)
    }

    pub(super) fn set_v_element(&mut self, number: u32, index: u32, element: Value) {
        let whole = self.whole_v(number);
        let old = self.view_as(whole, self.ir.ty(element));
        let new = self.ir.emit_with(Op::CompositeInsert, self.ir.ty(old), &[element, old], &[index]);
        self.set_whole_v(number, new);
    }

    /// The vector of one scalar, and of `rest` in all other lanes.
    fn construct(&mut self, first: Value, rest: Value) -> Value {
        let mut elements = ValueList::from_elem(rest, (VECTOR_BITS / bits_of(self.ir, first)) as usize);
        elements[0] = first;
        self.ir.vector(&elements)
    }

    pub(super) fn splat(&mut self, scalar: Value) -> Value {
        self.construct(scalar, scalar)
    }

    /// The vector of a scalar of 32 or 64 bits, and zeros.
    pub(super) fn scalar_to_vector(&mut self, scalar: Value) -> Value {
        let ty = self.ir.ty(scalar);
        let zero = self.ir.zero(ty);
        self.construct(scalar, zero)
    }

    /// The vector whose lanes are those that `pick` names among the lanes of two.
    pub(super) fn shuffle(&mut self, sources: [Value; 2], bits: u32, pick: impl Fn(u32) -> u32) -> Value {
        let sources = sources.map(|source| self.view(source, 8));
        let size = bits / 8;
        let bytes: [u32; VECTOR_BYTES as usize] =
            std::array::from_fn(|byte| (pick(byte as u32 / size) * size + byte as u32 % size) % (2 * VECTOR_BYTES));
        let shuffled = self.ir.emit_with(Op::VectorShuffle, self.ir.ty(sources[0]), &sources, &bytes);
        self.view(shuffled, bits)
    }

    /// Like [`shuffle`](Self::shuffle) for any number of sources: `pick` gives the source and its lane.
    pub(super) fn gather(&mut self, sources: &[Value], lanes: Lanes, pick: impl Fn(u32) -> (u32, u32)) -> Value {
        let pick = |lane| pick(lane % lanes.count);
        let total = Lanes::full(lanes.bits).count;
        // It starts from the source of the first lane, and merges each other source in.
        let first = pick(0).0;
        let mut gathered = sources[first as usize];
        let mut is_in_place = (0..lanes.count).all(|lane| pick(lane) == (first, lane));
        let is_needed = |&source: &u32| source != first && (0..lanes.count).any(|lane| pick(lane).0 == source);
        for source in (0..sources.len() as u32).filter(is_needed) {
            gathered = self.shuffle([gathered, sources[source as usize]], lanes.bits, |lane| match pick(lane) {
                (from, index) if from == source => total + index,
                (_, index) if !is_in_place => index,
                _ => lane,
            });
            is_in_place = true;
        }
        if is_in_place { gathered } else { self.shuffle([gathered; 2], lanes.bits, |lane| pick(lane).1) }
    }

    /// The low halves of two vectors.
    pub(super) fn join_halves(&mut self, low: Value, high: Value) -> Value {
        self.shuffle([low, high], 64, |lane| lane * 2)
    }

    /// The even and the odd lanes of two operands laid end to end.
    pub(super) fn pairs(&mut self, a: Value, b: Value, lanes: Lanes) -> [Value; 2] {
        [0, 1].map(|parity| {
            self.gather(&[a, b], lanes, |lane| ((2 * lane + parity) / lanes.count, (2 * lane + parity) % lanes.count))
        })
    }

    /// The lanes of one half at twice their width.
    pub(super) fn widen(&mut self, vector: Value, is_high: bool, signed: bool) -> Value {
        let bits = bits_of(self.ir, vector);
        let ty = self.vector_type(int(2 * bits));
        Kind::Widen.on(bits, 64 / bits).giving(2 * bits).signed(signed).with(is_high).emit(self.ir, ty, &[vector])
    }

    /// The low half of each lane, in the low half of the result.
    pub(super) fn narrow(&mut self, vector: Value) -> Value {
        self.shuffle([vector; 2], bits_of(self.ir, vector) / 2, |lane| 2 * lane % 16)
    }

    /// Narrows to `lanes`, clamping to their range.
    pub(super) fn narrow_saturating(&mut self, wide: Value, lanes: Lanes, from_signed: bool, to_signed: bool) -> Value {
        let highest = ones(lanes.bits - u32::from(to_signed));
        let clamped = if from_signed {
            let raised = self.ir.binary_with(Op::SMax, wide, if to_signed { !highest } else { 0 });
            self.ir.binary_with(Op::SMin, raised, highest)
        } else {
            self.ir.binary_with(Op::UMin, wide, highest)
        };
        let change = self.ir.binary(Op::BitwiseXor, wide, clamped);
        self.note_saturation(change, lanes.widened());
        self.narrow(clamped)
    }

    /// All ones where a comparison holds, and zeros elsewhere. The operands may be scalars or floats.
    pub(super) fn comparison_mask(&mut self, op: Op, a: Value, b: Value) -> Value {
        let holds = self.ir.compare(op, a, b);
        let ty = self.ir.ty(a);
        let element = int(bits_of(self.ir, a));
        let ty = self.ir.types.with_component(ty, element);
        let [set, clear] = [u64::MAX, 0].map(|bits| self.ir.constant(ty, bits));
        self.ir.select(holds, set, clear)
    }

    /// The bits of `set` where the mask has ones, and of `clear` elsewhere.
    pub(super) fn blend(&mut self, mask: Value, set: Value, clear: Value) -> Value {
        let differences = self.ir.binary(Op::BitwiseXor, set, clear);
        let changes = self.ir.binary(Op::BitwiseAnd, differences, mask);
        self.ir.binary(Op::BitwiseXor, clear, changes)
    }
}
