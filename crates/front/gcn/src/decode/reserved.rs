//! The bits that mean nothing on GFX7, and the modifiers that an instruction cannot have. The PS4 Pro gives some of them
//! a meaning, so none is passed over.
//!
//! Any other field is read by lifting, or is of no effect:
//!
//! | Field | Why it has no effect |
//! |---|---|
//! | The register and the modifiers of an operand that the opcode lacks | The hardware does not read them, and ACO leaves 0x80 there |
//! | `omod` and `clamp` of a result that is no float | GFX7 applies them to floats only |
//! | `slc`, and `glc` of a store | They steer caches |
//! | `unorm` without a sampler | Those coordinates are always integers |
//! | `done` of an export, and the immediate of a wait or a hint | They only change timing |

use relume_ir::{Error, Result};

use super::{Encoding, Instruction, Opcode};

/// Bits `high` down to `low`.
const fn bits(high: u32, low: u32) -> u64 {
    (u64::MAX >> (63 - high)) & (u64::MAX << low)
}

impl Instruction {
    pub fn check_reserved(&self) -> Result<()> {
        let reserved = match self.encoding {
            Encoding::Vop3 if self.carry_destination().is_some() => bits(16, 15),
            Encoding::Vop3 => bits(16, 12),
            Encoding::Ds => bits(16, 16),
            Encoding::Flat => bits(15, 0) | bits(25, 25) | bits(54, 48),
            Encoding::Mubuf => bits(17, 17) | bits(25, 25) | bits(53, 53),
            Encoding::Mtbuf => bits(53, 53),
            Encoding::Mimg => bits(7, 0) | bits(63, 58),
            Encoding::Exp => bits(25, 13),
            _ => 0,
        };
        if self.bits & reserved != 0 {
            let bit = (self.bits & reserved).trailing_zeros();
            return Err(Error::unsupported(format!("bit {bit} is set, which is reserved or belongs to the PS4 Pro")));
        }
        match self.impossible_modifier() {
            Some(modifier) => Err(Error::malformed(format!("it cannot have {modifier}"))),
            None => Ok(()),
        }
    }

    fn impossible_modifier(&self) -> Option<&'static str> {
        use Opcode::*;
        let is_buffer = matches!(self.encoding, Encoding::Mubuf | Encoding::Mtbuf);
        let is_modified = |index: usize| self.is_negated(index) || self.is_absolute(index);
        let takes_mask = matches!(self.opcode, v_cndmask_b32 | v_addc_u32 | v_subb_u32 | v_subbrev_u32);
        let names_register = matches!(self.opcode, v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32)
            || matches!(self.opcode, v_movrels_b32 | v_movreld_b32 | v_movrelsd_b32)
            || matches!(self.opcode, v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 | v_mqsad_u32_u8);
        if is_buffer && self.is_addr64() && (self.has_index() || self.has_offset()) {
            Some("addr64 with idxen or offen")
        } else if self.encoding == Encoding::Mubuf && self.flag(16) && self.row().number >= 16 {
            Some("the lds modifier")
        } else if self.encoding == Encoding::Mubuf && self.flag(16) && matches!(self.row().number, 4..8) {
            Some("the lds modifier, as it stores")
        } else if self.opcode == ds_swizzle_b32 && self.is_global_data_share() {
            Some("gds")
        } else if (takes_mask && is_modified(2)) || (names_register && (0..3).any(is_modified)) {
            Some("neg or abs on this operand")
        } else {
            None
        }
    }
}
