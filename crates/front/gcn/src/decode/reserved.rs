//! The bits that mean nothing, the modifiers that an instruction cannot have, and what only the PS4 Pro has.
//!
//! Any other field is read by lifting, or is of no effect:
//!
//! | Field | Why it has no effect |
//! |---|---|
//! | The register and the modifiers of an operand that the opcode lacks | The hardware does not read them, and ACO leaves 0x80 there |
//! | `omod` and `clamp` of a result that is no float | GFX7 applies them to floats only. The Pro's sums of 16 bits saturate |
//! | `slc`, and `glc` of a store | They steer caches |
//! | `unorm` without a sampler | Those coordinates are always integers |
//! | `done` of an export, and the immediate of a wait, a trap or a hint | They only change timing, or nothing listens |

use relume_ir::{Error, Result};

use super::{Encoding, Extension, Instruction, Opcode, Part, is_refused, refused};

/// Bits `high` down to `low`.
const fn bits(high: u32, low: u32) -> u64 {
    (u64::MAX >> (63 - high)) & (u64::MAX << low)
}

/// `a16` and `d16` of an image instruction.
const HALF_OPERANDS: u64 = bits(63, 62);

/// The error for what needs a state that says `is_pro`.
pub fn needs_pro() -> Error {
    Error::unsupported("this encoding belongs to the PS4 Pro, and the state does not have `is_pro`")
}

impl Instruction {
    /// Refuses all that shows in the instruction itself, so that no work is done on its program first.
    pub fn check(&self, is_pro: bool) -> Result<()> {
        let stray_bits = self.bits & self.reserved_bits();
        let error = if is_refused(self.opcode) {
            refused()
        } else if !is_pro && self.is_pro() {
            needs_pro()
        } else if stray_bits != 0 {
            Error::unsupported(format!("bit {} is set, which is reserved", stray_bits.trailing_zeros()))
        } else if let Some(modifier) = self.impossible_modifier() {
            Error::malformed(format!("it cannot have {modifier}"))
        } else {
            return Ok(());
        };
        Err(error.about(self.row().name))
    }

    fn is_pro(&self) -> bool {
        let has_half_operands = self.encoding == Encoding::Mimg && self.bits & HALF_OPERANDS != 0;
        self.row().is_pro || self.extension != Extension::None || has_half_operands
    }

    fn reserved_bits(&self) -> u64 {
        match (self.encoding, self.extension) {
            (_, Extension::Sdwa) => bits(54, 54) | bits(62, 62),
            (_, Extension::Dpp) => bits(50, 49),
            (Encoding::Vop3, _) if self.carry_destination().is_some() => bits(15, 15),
            // These select halves.
            (Encoding::Vop3, _) if !self.row().has_halves => bits(15, 12),
            (Encoding::Vop3, _) if self.row().encoding == Encoding::Vopc => bits(15, 15),
            (Encoding::Vop3p, _) => bits(25, 23),
            (Encoding::Ds, _) => bits(16, 16),
            (Encoding::Flat, _) => bits(15, 0) | bits(25, 25) | bits(54, 48),
            (Encoding::Mubuf, _) => bits(17, 17) | bits(25, 25) | bits(53, 53),
            (Encoding::Mtbuf, _) => bits(53, 53),
            (Encoding::Mimg, _) => bits(7, 1) | bits(61, 58),
            (Encoding::Exp, _) => bits(25, 13),
            _ => 0,
        }
    }

    fn impossible_modifier(&self) -> Option<&'static str> {
        match self.encoding {
            Encoding::Mubuf | Encoding::Mtbuf => self.impossible_for_buffer(),
            Encoding::Mimg => self.impossible_for_image(),
            Encoding::Vop3 | Encoding::Vop3p => self.impossible_for_sources(),
            Encoding::Ds if self.opcode == Opcode::ds_swizzle_b32 && self.is_global_data_share() => Some("gds"),
            _ if self.extension != Extension::None => self.impossible_extension().or(self.impossible_for_sources()),
            _ => None,
        }
    }

    fn impossible_for_buffer(&self) -> Option<&'static str> {
        let has_lds = self.encoding == Encoding::Mubuf && self.flag(16);
        if self.is_addr64() && (self.has_index() || self.has_offset()) {
            Some("addr64 with idxen or offen")
        } else if has_lds && self.row().number >= 16 {
            Some("the lds modifier")
        } else if has_lds && matches!(self.row().number, 4..8) {
            Some("the lds modifier, as it stores")
        } else if has_lds && self.reports_status() {
            Some("the lds modifier with tfe")
        } else {
            None
        }
    }

    /// Only what converts a texel can make halves of it: plain loads and stores, samples and gathers.
    fn impossible_for_image(&self) -> Option<&'static str> {
        let converts = matches!(self.row().number, 0 | 1 | 8 | 9 | 32..96 | 104..);
        if self.has_half_data() && !converts { Some("d16") } else { None }
    }

    /// Whether a source is the name of a register, or spans more of them than a modifier would.
    fn names_register(&self) -> bool {
        use Opcode::*;
        matches!(self.opcode, v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32)
            || matches!(self.opcode, v_movrels_b32 | v_movreld_b32 | v_movrelsd_b32)
            || matches!(self.opcode, v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 | v_mqsad_u32_u8)
    }

    fn impossible_for_sources(&self) -> Option<&'static str> {
        use Opcode::*;
        let row = self.row();
        let is_modified = |index: usize| match self.encoding {
            Encoding::Vop3p => self.packed_negations(index) != [false; 2],
            _ => self.is_negated(index) || self.is_absolute(index),
        };
        let takes_mask = matches!(self.opcode, v_cndmask_b32 | v_addc_u32 | v_subb_u32 | v_subbrev_u32);
        let has_short_integers = row.has_halves && !row.name.ends_with("f16");
        let takes_none = self.names_register() || has_short_integers;
        let is_impossible = (takes_mask && is_modified(2))
            || (self.opcode == v_ldexp_f16 && is_modified(1))
            || (takes_none && (0..3).any(is_modified));
        if is_impossible { Some("neg or abs on this operand") } else { None }
    }

    fn impossible_extension(&self) -> Option<&'static str> {
        const LAST_UNUSED_MODE: u32 = 2;
        let row = self.row();
        let is_wide = row.sources.iter().any(|&words| words > 1) || (row.result > 1 && self.encoding != Encoding::Vopc);
        let has_literal = matches!(self.opcode, Opcode::v_madmk_f32 | Opcode::v_madak_f32);
        if is_wide || has_literal || self.names_register() {
            return Some("SDWA or DPP");
        }
        if self.extension == Extension::Dpp {
            return if self.movement().is_none() { Some("this dpp_ctrl") } else { None };
        }
        let result_select = if self.selects_result() { self.field(42, 40) } else { 0 };
        if [self.field(50, 48), self.field(58, 56), result_select].iter().any(|&select| select > Part::LAST_SELECT) {
            Some("a select of 7")
        } else if self.selects_result() && self.field(44, 43) > LAST_UNUSED_MODE {
            Some("a dst_unused of 3")
        } else if self.is_clamped() && !row.has_floats && !row.has_halves {
            Some("clamp on an integer of 32 bits")
        } else {
            None
        }
    }
}
