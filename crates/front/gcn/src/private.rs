//! The operations that exist only between lifting and binding, as `Op::Private*` with a [`Private`] as first literal.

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
    UserData: PrivatePure,
    /// `; built-in, component`
    BuiltIn: PrivatePure,
    /// `low, high, offset; more offset`: one word. Scalar loads do not see the shader's own stores.
    ScalarLoad: PrivatePure,
    /// `V#, offset; more offset`
    ScalarBufferLoad: PrivatePure,

    /// The index of the lane in its workgroup.
    LocalIndex: PrivatePure,
    /// The index of the first lane of its wave.
    WaveStart: PrivatePure,
    /// Whether the lane is active at the start of a sparse wave.
    Covered: PrivatePure,
    /// The number of the lane in its wave.
    Lane: PrivatePure,
    /// `mask; half`: 32 bits of a mask, from each lane's boolean.
    Ballot: PrivatePure,
    /// `low, high`: this lane's bit.
    LaneBit: PrivatePure,
    /// `mask, EXEC`: whether it is true in any lane.
    AnyLane: PrivatePure,
    /// `mask`: whether it is true in any lane of the quad.
    WholeQuad: PrivatePure,
    /// `word, lane`
    ReadLane: PrivatePure,
    /// `word, EXEC`: the word of the first active lane.
    FirstLane: PrivatePure,
    /// `FirstLane, word`: whether the lane's own word is that of the first.
    IsFirstLane: PrivatePure,
    /// What a sparse wave would have to read from an absent lane and cannot. It is an error if it matters.
    Unknowable: PrivatePure,
    /// `word; pattern`
    Swizzle: PrivatePure,
    /// Orders the memory accesses of the lanes of one wave.
    WaveBarrier: PrivateEffect,
    /// `s_barrier`
    GroupBarrier: PrivateEffect,

    /// `; pixel input, component`
    Barycentric: PrivatePure,
    /// `i; attribute, channel`: `v_interp_p1_f32`.
    InterpolateI: PrivatePure,
    /// `first step, j; attribute, channel`: `v_interp_p2_f32`.
    InterpolateJ: PrivatePure,
    /// `; attribute, channel, pixel input`: both steps, with a pair that the hardware supplied.
    Interpolated: PrivatePure,
    /// `; attribute, channel, P10 or P20 or P0`
    Coefficient: PrivatePure,
    /// `x, y, z; id or sc or tc or ma`
    Cube: PrivatePure,

    /// `EXEC, ...; index of the instruction`: a vector memory instruction that only reads. See [`slot`].
    Read: PrivateRead,
    /// The same for one that writes.
    Write: PrivateEffect,
    /// `EXEC, address, word`: the second half of a buffer load with the `lds` modifier.
    WriteDataShare: PrivateEffect,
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
        let is_private = matches!(values.op(value), Op::PrivatePure | Op::PrivateRead | Op::PrivateEffect);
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
