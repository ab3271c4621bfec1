//! The operations that exist only between lifting and binding.

use relume_ir::{PrivateOp, Value, Values};

relume_ir::private_ops! {
    /// Each is described with its value operands, and after a semicolon its literals.
    pub enum Private in "gcn" {
        /// `; register`
        UserData: PrivatePure,
        /// `; built-in, component`
        BuiltIn: PrivatePure,
        /// `low, high, offset; more offset`: one word. Scalar loads do not see the shader's own stores.
        ScalarLoad: PrivatePure,
        /// `V#, offset; more offset`
        ScalarBufferLoad: PrivatePure,

        /// What a lane on its own does not know of a register. The proof replaces it.
        Poison: PrivatePure,
        /// `word`: a scalar that a detour writes. It becomes the word itself, or poison.
        Suspect: PrivatePure,
        /// Whether the lane is active at the start of a sparse wave.
        Covered: PrivatePure,
        /// `mask; half`: 32 bits of a mask, from each lane's boolean.
        Ballot: PrivatePure,
        /// `low, high`: this lane's bit.
        LaneBit: PrivatePure,
        /// `mask, EXEC; absent lanes`: whether it is true in any lane.
        AnyLane: PrivatePure,
        /// `mask`: whether it is true in any lane of the quad.
        WholeQuad: PrivatePure,
        /// `word, lane`
        ReadLane: PrivatePure,
        /// `word, EXEC; absent lanes`: the word of the first active lane.
        FirstLane: PrivatePure,
        /// `FirstLane, word`: whether the lane's own word is that of the first.
        IsFirstLane: PrivatePure,
        /// What a sparse wave would have to read from an absent lane and cannot. It is an error if it matters.
        Unknowable: PrivatePure,
        /// `word; pattern`: the word of another lane. [`pattern`](crate::wave::pattern) says of which.
        Swizzle: PrivatePure,

        /// The word with the number of a pixel's sample and its layer.
        Ancillary: PrivatePure,
        /// `; pixel input, component`
        Barycentric: PrivatePure,
        /// `i, EXEC; attribute, channel`: `v_interp_p1_f32`.
        InterpolateI: PrivatePure,
        /// `first step, j, EXEC; attribute, channel`: `v_interp_p2_f32`.
        InterpolateJ: PrivatePure,
        /// `; attribute, channel, pixel input`: both steps, with a pair that the hardware supplied.
        Interpolated: PrivatePure,
        /// `; attribute, channel, P10 or P20 or P0`
        Coefficient: PrivatePure,
        /// `x, y, z; id or sc or tc or ma`
        Cube: PrivatePure,

        /// `EXEC, ...; index of the instruction`: a vector memory instruction that only reads. See [`slot`]. With
        /// a second literal it gives not the data, but the status that `tfe` or `lwe` asks for.
        Read: PrivateRead,
        /// The same for one that writes.
        Write: PrivateEffect,
        /// `EXEC, address, word; index of the instruction`: the second half of a buffer load with the `lds` modifier.
        WriteDataShare: PrivateEffect,
    }
}

/// The literal of a vote in which a lane on a detour may take part. Any other vote has 0.
pub const ABSENT_LANES_COUNT: u32 = 1;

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
    /// Whether an operation is the [`Private::Read`] of a status.
    pub fn reads_status(values: &Values, op: Value) -> bool {
        Self::Read.literals(values, op).is_some_and(|literals| literals.len() > 1)
    }

    pub fn crosses_lanes(self) -> bool {
        use Private::*;
        matches!(self, Ballot | AnyLane | WholeQuad | ReadLane | FirstLane | Swizzle)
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
        match (values.bits(low), values.bits(high)) {
            (Some(0), Some(0)) => return Self::Constant(false),
            (Some(0xffff_ffff), Some(0xffff_ffff)) => return Self::Constant(true),
            _ => {}
        }
        match (mask_of_ballot(values, low, 0), mask_of_ballot(values, high, 1)) {
            (Some(mask), Some(other)) if mask == other => Self::Mask(mask),
            _ => Self::Unknown,
        }
    }
}

/// The boolean of whose ballot a word is the low (0) or the high (1) half.
fn mask_of_ballot(values: &Values, word: Value, half: u32) -> Option<Value> {
    if Private::Ballot.literals(values, word)? == [half] { Some(values.ids(word)[0]) } else { None }
}
