//! AES and SHA.

use relume_ir::Type;

use crate::decode::{Class, Instruction};
use crate::helper::Helper;
use crate::lift::vector::Lanes;
use crate::lift::{Lifted, Lifter, Trap};
use crate::semantics::crypto::{Aes, Sha};

impl Lifter<'_, '_> {
    pub(super) fn crypto(&mut self, i: Instruction) -> Lifted {
        let aes = |step: Aes| Helper::Aes.with(step as u8);
        let sha = |step: Sha| Helper::Sha.with(step as u8);
        let call = match i.mnemonic {
            "aese" => aes(Aes::Aese),
            "aesd" => aes(Aes::Aesd),
            "aesmc" => aes(Aes::Aesmc),
            "aesimc" => aes(Aes::Aesimc),
            "sha1c" => sha(Sha::Sha1c),
            "sha1p" => sha(Sha::Sha1p),
            "sha1m" => sha(Sha::Sha1m),
            "sha1su0" => sha(Sha::Sha1su0),
            "sha1su1" => sha(Sha::Sha1su1),
            "sha256h" => sha(Sha::Sha256h),
            "sha256h2" => sha(Sha::Sha256h2),
            "sha256su0" => sha(Sha::Sha256su0),
            "sha256su1" => sha(Sha::Sha256su1),
            "sha1h" => {
                let word = self.v_element(i.rn(), Type::U32, 0);
                let rotated = self.rotate_right(word, 2);
                self.set_result(i.rd(), rotated, Lanes::scalar(32));
                return Ok(());
            }
            _ => return Err(Trap::Undefined),
        };
        let rm = if i.class == Class::CRYPTOSHA3 { i.rm() } else { i.rn() };
        let operands = [i.rd(), i.rn(), rm].map(|number| self.v(number, 64));
        let result = self.intrinsic(call, &operands);
        self.set_whole_v(i.rd(), result);
        Ok(())
    }
}
