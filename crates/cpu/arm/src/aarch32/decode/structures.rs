//! `VLD1` to `VLD4` and `VST1` to `VST4`. The low 24 bits are the same in A32 and T32.

use super::Word;
use crate::aarch32::operation::{Filling, Simd, Structures};

pub fn decode(w: Word) -> Option<Simd> {
    let common = Structures {
        is_load: w.bit(21),
        elements: w.field(9, 8) + 1,
        bits: 8 << w.field(7, 6),
        filling: Filling::Multiple { repeats: 1 },
        d: w.vd(64)?.number,
        spacing: 1,
        rn: w.r(16),
        rm: w.r(0),
        alignment: 1,
    };
    let structures = match (w.bit(23), w.field(11, 10)) {
        (false, _) => multiple(w, common)?,
        (true, 3) => all_lanes(w, common)?,
        (true, size) => one_lane(w, Structures { bits: 8 << size, ..common })?,
    };
    let repeats = match structures.filling {
        Filling::Multiple { repeats } | Filling::AllLanes { repeats } => repeats,
        Filling::Lane(_) => 1,
    };
    let end = structures.d + (structures.elements - 1) * structures.spacing + repeats;
    if end > 32 { None } else { Some(Simd::Structures(structures)) }
}

fn multiple(w: Word, common: Structures) -> Option<Structures> {
    let (elements, repeats, spacing) = match w.r(8) {
        0b0111 => (1, 1, 1),
        0b1010 => (1, 2, 1),
        0b0110 => (1, 3, 1),
        0b0010 => (1, 4, 1),
        0b1000 => (2, 1, 1),
        0b1001 => (2, 1, 2),
        0b0011 => (2, 2, 2),
        0b0100 => (3, 1, 1),
        0b0101 => (3, 1, 2),
        0b0000 => (4, 1, 1),
        0b0001 => (4, 1, 2),
        _ => return None,
    };
    let alignment = if w.field(5, 4) == 0 { 1 } else { 4 << w.field(5, 4) };
    let bytes: u32 = 8 * elements * repeats;
    if !bytes.is_multiple_of(alignment) || (common.bits == 64 && elements > 1) {
        return None;
    }
    Some(Structures { elements, filling: Filling::Multiple { repeats }, spacing, alignment, ..common })
}

fn all_lanes(w: Word, common: Structures) -> Option<Structures> {
    let Structures { elements, bits, is_load, .. } = common;
    let is_aligned = w.bit(4);
    let (bits, alignment) = match (elements, bits, is_aligned) {
        _ if !is_load => return None,
        (4, 64, true) => (32, 16),
        (_, 64, _) | (1, 8, true) | (3, _, true) => return None,
        (_, _, false) => (bits, 1),
        (4, 32, true) => (32, 8),
        (_, _, true) => (bits, elements * bits / 8),
    };
    let step = w.field(5, 5) + 1;
    let (repeats, spacing) = if elements == 1 { (step, 1) } else { (1, step) };
    Some(Structures { bits, filling: Filling::AllLanes { repeats }, spacing, alignment, ..common })
}

/// `index_align` holds the index, then the spacing unless the lanes are bytes, and then the alignment.
fn one_lane(w: Word, common: Structures) -> Option<Structures> {
    let Structures { elements, bits, .. } = common;
    let size = w.field(11, 10);
    let is_spaced = size > 0 && w.bit(4 + size);
    let alignment = match (elements, bits, w.field(4 + size / 2, 4)) {
        (1, ..) if is_spaced => return None,
        (_, _, 0) => 1,
        (1, 32, 3) => 4,
        (4, 32, code @ (1 | 2)) => 4 << code,
        (1, 16, 1) | (2, _, 1) | (4, 8 | 16, 1) => elements * bits / 8,
        _ => return None,
    };
    let filling = Filling::Lane(w.r(4) >> (size + 1));
    Some(Structures { filling, spacing: 1 + u32::from(is_spaced), alignment, ..common })
}
