//! The operations that exist only between lifting and binding, as `Op::Guest*` with a [`Private`] as first literal.

use relume_ir::{Builder, Op, Type, Value, Values};

macro_rules! define_private {
    ($($(#[$doc:meta])* $name:ident: $op:ident,)*) => {
        /// Each is described with its value operands, and after a semicolon its further literals.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Private { $($(#[$doc])* $name,)* }

        static KINDS: &[(Private, Op)] = &[$((Private::$name, Op::$op),)*];
    };
}

define_private! {
    /// `; register`
    UserData: GuestPure,
    /// `; built-in, component`
    BuiltIn: GuestPure,
    /// `low, high, offset; more offset`: one word. Scalar loads do not see the shader's own stores.
    ScalarLoad: GuestPure,
    /// `V#, offset; more offset`
    ScalarBufferLoad: GuestPure,

    /// The index of the lane in its workgroup.
    LocalIndex: GuestPure,
    /// The index of the first lane of its wave.
    WaveStart: GuestPure,
    /// Whether the lane is active at the start of a sparse wave.
    Covered: GuestPure,
    /// The number of the lane in its wave.
    Lane: GuestPure,
    /// `mask; half`: 32 bits of a mask, from each lane's boolean.
    Ballot: GuestPure,
    /// `low, high`: this lane's bit.
    LaneBit: GuestPure,
    /// `mask, EXEC`: whether it is true in any lane.
    AnyLane: GuestPure,
    /// `mask`: whether it is true in any lane of the quad.
    WholeQuad: GuestPure,
    /// `word, lane`
    ReadLane: GuestPure,
    /// `word, EXEC`: the word of the first active lane.
    FirstLane: GuestPure,
    /// `FirstLane, word`: whether the lane's own word is that of the first.
    IsFirstLane: GuestPure,
    /// What a sparse wave would have to read from an absent lane and cannot. It is an error if it matters.
    Unknowable: GuestPure,
    /// `word; pattern`
    Swizzle: GuestPure,
    /// Orders the memory accesses of the lanes of one wave.
    WaveBarrier: GuestEffect,
    /// `s_barrier`
    GroupBarrier: GuestEffect,

    /// `; pixel input, component`
    Barycentric: GuestPure,
    /// `i; attribute, channel`: `v_interp_p1_f32`.
    InterpolateI: GuestPure,
    /// `first step, j; attribute, channel`: `v_interp_p2_f32`.
    InterpolateJ: GuestPure,
    /// `; attribute, channel, pixel input`: both steps, with a pair that the hardware supplied.
    Interpolated: GuestPure,
    /// `; attribute, channel, P10 or P20 or P0`
    Coefficient: GuestPure,
    /// `x, y, z; id or sc or tc or ma`
    Cube: GuestPure,

    /// `EXEC, ...; index of the instruction`: a vector memory instruction that only reads. See [`slot`].
    Read: GuestRead,
    /// The same for one that writes.
    Write: GuestEffect,
    /// `EXEC, address, word`: the second half of a buffer load with the `lds` modifier.
    WriteDataShare: GuestEffect,
}

/// The bit of the last word of a V# that adds the number of the lane to the index.
pub const ADDS_LANE: u32 = 1 << 23;

/// Where a vector memory operation has its operands.
pub mod slot {
    use std::ops::Range;

    pub const EXEC: usize = 0;
    /// The V#, or the T#.
    pub const BUFFER: Range<usize> = 1..5;
    pub const IMAGE: Range<usize> = 1..9;
    pub const SAMPLER: Range<usize> = 9..13;
    /// The data words of an image instruction, and then its address words.
    pub const IMAGE_DATA: Range<usize> = 13..17;
    /// The index and offset of a buffer instruction or the halves of a 64-bit address. LDS has only the second.
    pub const INDEX: usize = 5;
    pub const OFFSET: usize = 6;
    pub const SCALAR_OFFSET: usize = 7;
    pub const DATA: usize = 8;
}

impl Private {
    #[inline]
    pub fn of(values: &Values, value: Value) -> Option<Self> {
        let is_private = matches!(values.op(value), Op::GuestPure | Op::GuestRead | Op::GuestEffect);
        is_private.then(|| KINDS[values.literals(value)[0] as usize].0)
    }

    pub fn crosses_lanes(self) -> bool {
        use Private::*;
        matches!(self, Ballot | AnyLane | WholeQuad | ReadLane | FirstLane | Swizzle)
    }

    /// The literals of a value, if it is this operation.
    pub fn literals(self, values: &Values, value: Value) -> Option<&[u32]> {
        (Self::of(values, value) == Some(self)).then(|| &values.literals(value)[1..])
    }

    pub fn emit(self, builder: &mut Builder, ty: Type, ids: &[Value], literals: &[u32]) -> Value {
        const MOST_LITERALS: usize = 4;
        let mut all = [self as u32; MOST_LITERALS];
        all[1..].iter_mut().zip(literals).for_each(|(slot, &literal)| *slot = literal);
        builder.emit_with(KINDS[self as usize].1, ty, ids, &all[..=literals.len()])
    }
}

/// What a [`Private::LaneBit`] is.
pub enum LaneBit {
    Constant(bool),
    /// The boolean whose ballot the words are.
    Mask(Value),
    Unknown,
}

impl LaneBit {
    pub fn of(values: &Values, words: [Value; 2]) -> Self {
        let [low, high] = words.map(|word| values.uncast(word));
        let mask_of = |word, half| (Private::Ballot.literals(values, word)? == [half]).then(|| values.ids(word)[0]);
        match values.bits(low).filter(|_| low == high) {
            Some(0) => Self::Constant(false),
            Some(0xffff_ffff) => Self::Constant(true),
            _ => mask_of(low, 0).filter(|&mask| Some(mask) == mask_of(high, 1)).map_or(Self::Unknown, Self::Mask),
        }
    }
}
