//! Which lane each lane reads in a swizzle.
//!
//! A pattern below 2^16 is the offset of a `ds_swizzle_b32`. Those above are rotations, which only DPP has.

use relume_ir::{Builder, Op, Value};

use crate::decode::Movement;
use crate::shader::{QUAD_SIZE, WAVE_SIZE};

/// The bit of a pattern that names a lane of the quad for each lane.
const IN_QUAD: u32 = 1 << 15;
/// Without it, three masks of five bits apply in turn, within each half of the wave: AND, OR and XOR.
const KEEPS_ALL: u32 = 31;
/// A rotation has three bytes: the bits that it sets in the lane, what it then adds, and the size of its groups.
const GROUP_SHIFT: u32 = 16;

pub fn of_movement(movement: Movement) -> u32 {
    let rotation = |set: u32, distance: i32, group: u32| group << GROUP_SHIFT | u32::from(distance as u8) << 8 | set;
    match movement {
        Movement::InQuad(lanes) => IN_QUAD | lanes,
        Movement::Mirror(bits) => bits << 10 | KEEPS_ALL,
        Movement::Shift { distance, group, .. } => rotation(0, distance, group),
        Movement::Broadcast(group) => rotation(group - 1, -(group as i32), WAVE_SIZE),
    }
}

/// The size of the aligned group of lanes that a swizzle does not leave.
pub fn reach(pattern: u32) -> u32 {
    /// The masks keep the upper three bits of the lane if they have just these of their own.
    const UPPER_BITS: u32 = 0b11100_11100_11100;
    match pattern >> GROUP_SHIFT {
        0 if pattern & IN_QUAD != 0 || pattern & UPPER_BITS == 0b11100 => QUAD_SIZE,
        0 => WAVE_SIZE / 2,
        group => group,
    }
}

/// The lane that a lane reads.
pub fn source(builder: &mut Builder, lane: Value, pattern: u32) -> Value {
    let group = pattern >> GROUP_SHIFT;
    if group != 0 {
        let first = builder.and(lane, !(group - 1));
        let set = builder.or(lane, pattern & 0xff);
        let moved = builder.add(set, pattern >> 8 & 0xff);
        let within = builder.and(moved, group - 1);
        return builder.or(first, within);
    }
    if pattern & IN_QUAD != 0 {
        let quad = builder.and(lane, !3u32);
        let within = builder.and(lane, 3);
        let position = builder.shl(within, 1);
        let table = builder.u32(pattern & 0xff);
        let source = builder.bit_field(table, position, 2, false);
        return builder.or(quad, source);
    }
    let kept = builder.and(lane, pattern & 31 | 32);
    let set = builder.or(kept, pattern >> 5 & 31);
    builder.binary(Op::BitwiseXor, set, pattern >> 10 & 31)
}
