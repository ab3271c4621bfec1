//! Masks, signs and lanes of plain integers.

use relume_ir::{Module, Type, Value};

/// The bits of an address that select memory. The byte above them is a tag, which accesses ignore.
pub const UNTAGGED_BITS: u32 = 56;

/// The value with the low `bits` set.
#[inline]
pub fn ones(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

/// The low `bits` of a value, as a signed number.
#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// An address whose tag is replaced by copies of the bit below it.
#[inline]
pub fn untagged(address: u64) -> u64 {
    sign_extend(address, UNTAGGED_BITS) as u64
}

/// One lane of a vector.
#[inline]
pub fn lane(vector: u128, bits: u32, index: u32) -> u64 {
    (vector >> (bits * index)) as u64 & ones(bits)
}

/// The vector whose lanes a function gives, cut to their width.
#[inline]
pub fn from_lanes(bits: u32, lanes: u32, mut lane: impl FnMut(u32) -> u64) -> u128 {
    (0..lanes).fold(0, |vector, index| vector | u128::from(lane(index) & ones(bits)) << (bits * index))
}

/// The vector with the same value in every lane.
pub fn splat(bits: u32, value: u64) -> u128 {
    from_lanes(bits, u128::BITS / bits, |_| value)
}

/// The bits of a constant scalar or vector. Undefined parts are zero, and a vector of booleans is a mask.
pub(crate) fn of_constant(module: &Module, constant: Value) -> u128 {
    let values = &module.values;
    if let Some(bits) = values.bits(constant) {
        return bits.into();
    }
    let parts = values.ids(constant);
    let lanes = parts.len() as u32;
    if lanes == 0 {
        return 0;
    }
    let scale = if values.ty(parts[0]) == Type::BOOL { u64::MAX } else { 1 };
    from_lanes(u128::BITS / lanes, lanes, |lane| values.bits(parts[lane as usize]).unwrap_or(0) * scale)
}
