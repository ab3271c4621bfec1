//! AES and SHA.

use relume_ir::Type;

use crate::decode::{Class, Instruction};
use crate::intrinsic::Kind;
use crate::lift::vector::Lanes;
use crate::lift::{Lifted, Lifter, Trap};

impl Lifter<'_, '_> {
    pub(super) fn crypto(&mut self, i: Instruction) -> Lifted {
        let kind = match i.mnemonic {
            "aese" => Kind::Aese,
            "aesd" => Kind::Aesd,
            "aesmc" => Kind::Aesmc,
            "aesimc" => Kind::Aesimc,
            "sha1c" => Kind::Sha1c,
            "sha1p" => Kind::Sha1p,
            "sha1m" => Kind::Sha1m,
            "sha1su0" => Kind::Sha1su0,
            "sha1su1" => Kind::Sha1su1,
            "sha256h" => Kind::Sha256h,
            "sha256h2" => Kind::Sha256h2,
            "sha256su0" => Kind::Sha256su0,
            "sha256su1" => Kind::Sha256su1,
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
        let result = self.intrinsic(kind.into(), &operands);
        self.set_whole_v(i.rd(), result);
        Ok(())
    }
}
