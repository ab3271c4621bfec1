//! AdvSIMD data processing, by the classes of the manual. A scalar class shares the code of its vector class.

mod crypto;
mod different;
mod float;
mod misc;
mod moves;
mod same;
mod shift;

use relume_ir::Value;

use super::vector::Lanes;
use super::{Lifted, Lifter, Trap, require};
use crate::decode::{Class, Instruction};

/// The lanes of a width that an instruction works on. No vector has a single lane.
fn lanes_of(i: Instruction, bits: u32) -> Lifted<Lanes> {
    require(i.is_scalar() || i.q() || bits < 64)?;
    Ok(if i.is_scalar() { Lanes::scalar(bits) } else { Lanes::vector(bits, i.q()) })
}

/// The narrow lanes of an instruction that widens or narrows, and whether they are those of the high half.
fn half_of(i: Instruction, bits: u32) -> Lifted<(Lanes, bool)> {
    require(bits < 64)?;
    Ok(if i.is_scalar() { (Lanes::scalar(bits), false) } else { (Lanes::vector(bits, false), i.q()) })
}

/// A mnemonic without the `s` or `u` in front.
fn without_sign(mnemonic: &str) -> &str {
    mnemonic.strip_prefix(['s', 'u']).unwrap_or(mnemonic)
}

fn is_float(i: Instruction) -> bool {
    i.mnemonic.starts_with('f') || i.mnemonic.ends_with("cvtf")
}

impl Lifter<'_, '_> {
    pub(super) fn simd(&mut self, i: Instruction) -> Lifted {
        use Class::*;
        match i.class {
            ASIMDIMM => self.vector_immediate(i),
            ASIMDINS | ASISDONE => self.copy(i),
            ASIMDPERM => self.permute(i),
            ASIMDEXT => self.ext(i),
            ASIMDTBL => self.table_lookup(i),
            CRYPTOAES | CRYPTOSHA2 | CRYPTOSHA3 => self.crypto(i),
            _ if is_float(i) => self.simd_float(i),
            ASIMDMISC | ASISDMISC => self.two_registers(i),
            ASIMDALL | ASISDPAIR => self.across_lanes(i),
            ASIMDSHF | ASISDSHF => self.shift_by_immediate(i),
            ASIMDSAME | ASISDSAME => {
                let b = self.v(i.rm(), i.lane_bits());
                self.three_same(i, b)
            }
            ASIMDDIFF | ASISDDIFF => {
                let b = self.v(i.rm(), i.lane_bits());
                self.three_different(i, b)
            }
            ASIMDELEM | ASISDELEM => {
                require(i.lane_bits() < 64)?;
                let b = self.indexed_element(i)?;
                if matches!(i.mnemonic, "mul" | "mla" | "mls" | "sqdmulh" | "sqrdmulh") {
                    self.three_same(i, b)
                } else {
                    self.three_different(i, b)
                }
            }
            _ => Err(Trap::Undefined),
        }
    }

    /// The last operand of an instruction by element, in every lane.
    fn indexed_element(&mut self, i: Instruction) -> Lifted<Value> {
        let bits = i.lane_bits();
        let hlm = i.field(11, 11) << 2 | i.field(21, 20);
        let (number, index) = match bits {
            16 => (i.field(19, 16), hlm),
            32 => (i.rm(), hlm >> 1),
            64 if !i.bit(21) => (i.rm(), hlm >> 2),
            _ => return Err(Trap::Undefined),
        };
        let source = self.v(number, bits);
        Ok(self.shuffle([source; 2], bits, |_| index))
    }
}
