//! What a memory instruction does, whichever memory it does it to.

use relume_ir::{Error, Op, Result};
use relume_lift::atomics::Atomic;
use smallvec::{SmallVec, smallvec};

use crate::decode::{Encoding, Instruction, Opcode, refused};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Loads one or two bytes, or whole words.
    Load {
        bytes: u32,
        is_signed: bool,
    },
    Store {
        bytes: u32,
    },
    LoadFormatted {
        channels: u32,
    },
    StoreFormatted {
        channels: u32,
    },
    Atomic {
        atomic: Atomic,
        words: u32,
    },
    /// `ds_append` and `ds_consume`, which add this for each lane.
    Count(i32),
}

impl Action {
    /// The action of a buffer, flat or LDS instruction, at each of its addresses.
    pub fn of(inst: &Instruction) -> Result<Self> {
        let number = inst.row().number;
        let row = inst.row();
        if inst.encoding == Encoding::Ds {
            return Self::of_data_share(inst).ok_or_else(refused);
        }
        let words = row.result.max(row.sources[0]);
        Ok(match number {
            0..4 => Action::LoadFormatted { channels: words },
            4..8 => Action::StoreFormatted { channels: words },
            8..12 => Action::Load { bytes: 1 + (number - 8) / 2, is_signed: number % 2 == 1 },
            12..16 => Action::Load { bytes: 4 * words, is_signed: false },
            24 | 26 => Action::Store { bytes: 1 + (number - 24) / 2 },
            28..32 => Action::Store { bytes: 4 * words },
            48..=64 => Action::Atomic { atomic: memory_atomic(number - 48), words: 1 },
            80..=96 => Action::Atomic { atomic: memory_atomic(number - 80), words: 2 },
            _ => return Err(refused()),
        })
    }

    fn of_data_share(inst: &Instruction) -> Option<Self> {
        use Opcode::*;
        let row = inst.row();
        // The `src2` opcodes are numbered from 128 for one word, and from 192 for two.
        let words = if reads_operand_from_memory(inst.opcode) { row.number / 64 - 1 } else { row.sources[0] };
        let addresses = if inst.has_two_addresses() { 2 } else { 1 };
        Some(match inst.opcode {
            ds_write_b8 => Action::Store { bytes: 1 },
            ds_write_b16 => Action::Store { bytes: 2 },
            ds_read_i8 | ds_read_u8 => Action::Load { bytes: 1, is_signed: inst.opcode == ds_read_i8 },
            ds_read_i16 | ds_read_u16 => Action::Load { bytes: 2, is_signed: inst.opcode == ds_read_i16 },
            ds_append => Action::Count(1),
            ds_consume => Action::Count(-1),
            ds_condxchg32_rtn_b64 => Action::Atomic { atomic: Atomic::StoreIfFlagged, words: 1 },
            ds_wrap_rtn_b32 => Action::Atomic { atomic: Atomic::Wrap, words },
            _ if row.name.starts_with("ds_read") => {
                Action::Load { bytes: 4 * row.result / addresses, is_signed: false }
            }
            _ if row.name.starts_with("ds_write") => Action::Store { bytes: 4 * words },
            _ => Action::Atomic { atomic: data_share_atomic(row.number % 32)?, words },
        })
    }

    pub fn writes(self) -> bool {
        !matches!(self, Action::Load { .. } | Action::LoadFormatted { .. })
    }

    /// How much it touches at one address, unless a format says that.
    pub fn bytes(self) -> u32 {
        match self {
            Action::Load { bytes, .. } | Action::Store { bytes } => bytes,
            Action::Atomic { words, .. } => 4 * words,
            _ => 4,
        }
    }

    /// The number of registers that it fills from one address.
    pub fn results(self, returns_old: bool) -> u32 {
        match self {
            Action::Load { bytes, .. } => bytes.div_ceil(4),
            Action::LoadFormatted { channels } => channels,
            Action::Atomic { words, .. } if returns_old => words,
            Action::Count(_) => 1,
            _ => 0,
        }
    }
}

/// Whether an LDS instruction is one of the `src2` forms, whose operand is at a second address.
pub fn reads_operand_from_memory(opcode: Opcode) -> bool {
    matches!(opcode.row().number, 128..=211)
}

/// The byte offset of each address of an LDS instruction.
pub fn data_share_offsets(inst: &Instruction) -> SmallVec<[u32; 2]> {
    if inst.opcode == Opcode::ds_condxchg32_rtn_b64 {
        return smallvec![inst.share_offset(), inst.share_offset() + 4];
    } else if !inst.has_two_addresses() {
        return smallvec![inst.share_offset()];
    }
    let element_bytes = if inst.row().number < 64 { 4 } else { 8 };
    let stride = if inst.row().name.contains("st64") { 64 * element_bytes } else { element_bytes };
    inst.share_offsets().into_iter().map(|offset| offset * stride).collect()
}

/// Whether a vector instruction writes memory.
pub fn writes_memory(inst: &Instruction) -> bool {
    match inst.encoding {
        Encoding::Ds if matches!(inst.opcode, Opcode::ds_swizzle_b32 | Opcode::ds_nop) => false,
        Encoding::Ds | Encoding::Mubuf | Encoding::Mtbuf | Encoding::Flat => {
            inst.loads_into_data_share() || Action::of(inst).is_ok_and(Action::writes)
        }
        Encoding::Mimg => ImageAction::of(inst).is_ok_and(ImageAction::writes),
        _ => false,
    }
}

/// The atomics of the data shares, whose numbers repeat for each width and form.
fn data_share_atomic(number: u32) -> Option<Atomic> {
    use Op::*;
    Some(match number {
        0 => Atomic::Host(AtomicIAdd),
        1 => Atomic::Host(AtomicISub),
        2 => Atomic::ReverseSubtract,
        3 => Atomic::Increment,
        4 => Atomic::Decrement,
        5 => Atomic::Host(AtomicSMin),
        6 => Atomic::Host(AtomicSMax),
        7 => Atomic::Host(AtomicUMin),
        8 => Atomic::Host(AtomicUMax),
        9 => Atomic::Host(AtomicAnd),
        10 => Atomic::Host(AtomicOr),
        11 => Atomic::Host(AtomicXor),
        12 => Atomic::MaskOr,
        13..16 => Atomic::Host(AtomicExchange),
        16 => Atomic::CompareSwap,
        17 => Atomic::FloatCompareSwap,
        18 => Atomic::StoreIfFloat(FOrdLessThan),
        19 => Atomic::StoreIfFloat(FOrdGreaterThan),
        _ => return None,
    })
}

/// The atomics of buffers and images, which are numbered alike from `swap`.
fn memory_atomic(number: u32) -> Atomic {
    use Op::*;
    match number {
        0 => Atomic::Host(AtomicExchange),
        1 => Atomic::CompareSwap,
        2 => Atomic::Host(AtomicIAdd),
        3 => Atomic::Host(AtomicISub),
        4 => Atomic::ReverseSubtract,
        5..12 => Atomic::Host(
            [AtomicSMin, AtomicUMin, AtomicSMax, AtomicUMax, AtomicAnd, AtomicOr, AtomicXor][number as usize - 5],
        ),
        12 => Atomic::Increment,
        13 => Atomic::Decrement,
        14 => Atomic::FloatCompareSwap,
        15 => Atomic::StoreIfFloat(Op::FOrdLessThan),
        _ => Atomic::StoreIfFloat(Op::FOrdGreaterThan),
    }
}

/// How a sample finds its level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Implicit,
    Gradients,
    Explicit,
    Biased,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling {
    pub level: Level,
    pub is_clamped: bool,
    pub compares: bool,
    pub has_offsets: bool,
    pub gathers: bool,
}

impl Sampling {
    /// That of `image_sample`.
    pub const PLAIN: Self =
        Self { level: Level::Implicit, is_clamped: false, compares: false, has_offsets: false, gathers: false };
}

/// How registers hold a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texel {
    /// A register for each channel.
    Converted,
    /// As in memory.
    Packed { is_signed: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageAction {
    Load { has_level: bool, texel: Texel },
    Store { has_level: bool, texel: Texel },
    Atomic { atomic: Atomic, words: u32 },
    Size,
    Sample(Sampling),
    QueryLevel,
}

impl ImageAction {
    pub fn of(inst: &Instruction) -> Result<Self> {
        let number = inst.image_number();
        Ok(match number {
            0 | 1 => ImageAction::Load { has_level: number == 1, texel: Texel::Converted },
            2..=5 => ImageAction::Load { has_level: number >= 4, texel: Texel::Packed { is_signed: number % 2 == 1 } },
            8 | 9 => ImageAction::Store { has_level: number == 9, texel: Texel::Converted },
            10 | 11 => ImageAction::Store { has_level: number == 11, texel: Texel::Packed { is_signed: false } },
            14 => ImageAction::Size,
            15..32 => {
                let atomic = memory_atomic(number - 15);
                let registers = inst.channel_mask().count_ones();
                let operands = 1 + u32::from(matches!(atomic, Atomic::CompareSwap | Atomic::FloatCompareSwap));
                if registers != operands && registers != 2 * operands {
                    return Err(Error::malformed("its dmask fits no atomic of 32 or 64 bits"));
                }
                ImageAction::Atomic { atomic, words: registers / operands }
            }
            32..96 => {
                // The low three bits choose among: plain, _cl, _d, _d_cl, _l, _b, _b_cl and _lz.
                use Level::*;
                let level =
                    [Implicit, Implicit, Gradients, Gradients, Explicit, Biased, Biased, Zero][number as usize % 8];
                let compares = number & 8 != 0;
                let has_offsets = number & 16 != 0;
                let is_clamped = matches!(number % 8, 1 | 3 | 6);
                ImageAction::Sample(Sampling { level, is_clamped, compares, has_offsets, gathers: number >= 64 })
            }
            96 => ImageAction::QueryLevel,
            // The `_cd` forms, whose coarse gradients are gradients like any other.
            104..112 => {
                let [is_clamped, compares, has_offsets] = [1, 2, 4].map(|bit| number & bit != 0);
                ImageAction::Sample(Sampling {
                    level: Level::Gradients,
                    is_clamped,
                    compares,
                    has_offsets,
                    gathers: false,
                })
            }
            _ => return Err(refused()),
        })
    }

    pub fn writes(self) -> bool {
        matches!(self, ImageAction::Store { .. } | ImageAction::Atomic { .. })
    }

    pub fn has_level(self) -> bool {
        matches!(self, ImageAction::Load { has_level: true, .. } | ImageAction::Store { has_level: true, .. })
    }

    /// Whether it works on the bits of a texel, whatever the format makes of them.
    pub fn is_raw(self) -> bool {
        match self {
            ImageAction::Load { texel, .. } | ImageAction::Store { texel, .. } => texel != Texel::Converted,
            action => matches!(action, ImageAction::Atomic { .. }),
        }
    }

    pub fn has_sampler(self) -> bool {
        matches!(self, ImageAction::Sample(_) | ImageAction::QueryLevel)
    }

    /// The address registers for an image with so many coordinates, of which `axes` have derivatives.
    pub fn address_words(self, coordinates: u32, axes: u32) -> u32 {
        let count = |flags: &[bool]| flags.iter().filter(|&&flag| flag).count() as u32;
        match self {
            ImageAction::Size => 1,
            ImageAction::QueryLevel => coordinates,
            // The last may be a level or a sample.
            ImageAction::Load { .. } | ImageAction::Store { .. } | ImageAction::Atomic { .. } => coordinates + 1,
            ImageAction::Sample(Sampling { level, is_clamped, compares, has_offsets, .. }) => {
                let extras =
                    count(&[is_clamped, compares, has_offsets, matches!(level, Level::Explicit | Level::Biased)]);
                coordinates + extras + if level == Level::Gradients { 2 * axes } else { 0 }
            }
        }
    }

    /// The address registers before the coordinates, for an image of which `axes` have derivatives.
    pub fn words_before_coordinates(self, axes: u32) -> u32 {
        let ImageAction::Sample(Sampling { level, compares, has_offsets, .. }) = self else { return 0 };
        let gradients = if level == Level::Gradients { 2 * axes } else { 0 };
        u32::from(has_offsets) + u32::from(level == Level::Biased) + u32::from(compares) + gradients
    }

    pub fn results(self, inst: &Instruction) -> u32 {
        match self {
            ImageAction::Store { .. } => 0,
            ImageAction::Atomic { words, .. } => words * u32::from(inst.is_glc()),
            ImageAction::Sample(Sampling { gathers: true, .. }) => inst.data_registers(4),
            _ => inst.data_registers(inst.channel_mask().count_ones()),
        }
    }
}
