//! `coherent`, `volatile`, `restrict`, `readonly` and `writeonly`.

use relume_ir::spirv::Decoration;
use relume_ir::{Attrs, Type, Value};

use crate::lower::Lowering;
use crate::lower::survey::Accesses;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct MemoryQualifiers: u8 {
        const COHERENT = 1 << 0;
        const VOLATILE = 1 << 1;
        const RESTRICT = 1 << 2;
        const READ_ONLY = 1 << 3;
        const WRITE_ONLY = 1 << 4;
    }
}

const SPELLINGS: [(MemoryQualifiers, Decoration, &str); 5] = [
    (MemoryQualifiers::COHERENT, Decoration::Coherent, "coherent "),
    (MemoryQualifiers::VOLATILE, Decoration::Volatile, "volatile "),
    (MemoryQualifiers::RESTRICT, Decoration::Restrict, "restrict "),
    (MemoryQualifiers::READ_ONLY, Decoration::NonWritable, "readonly "),
    (MemoryQualifiers::WRITE_ONLY, Decoration::NonReadable, "writeonly "),
];

impl MemoryQualifiers {
    pub fn for_accesses(accesses: Accesses) -> Self {
        let mut qualifiers = Self::empty();
        qualifiers.set(Self::COHERENT, accesses.is_coherent);
        qualifiers.set(Self::VOLATILE, accesses.is_volatile);
        qualifiers
    }

    /// The words, each with a space after it.
    pub fn text(self) -> String {
        SPELLINGS.iter().filter(|(qualifier, ..)| self.contains(*qualifier)).map(|&(.., word)| word).collect()
    }
}

impl Lowering<'_> {
    fn decorated_qualifiers(&self, attrs: Attrs, member: Option<u16>) -> MemoryQualifiers {
        let mut qualifiers = MemoryQualifiers::empty();
        for (qualifier, kind, _) in SPELLINGS {
            qualifiers.set(qualifier, self.module.find_decoration(attrs, member, kind).is_some());
        }
        qualifiers
    }

    /// What a variable's decorations and the accesses to it ask for.
    pub(super) fn variable_qualifiers(&self, variable: Value) -> MemoryQualifiers {
        let accesses = self.survey.accesses_to(self.module, variable);
        self.decorated_qualifiers(self.module.values[variable].attrs, None) | MemoryQualifiers::for_accesses(accesses)
    }

    /// A member of a struct can have no qualifier, so the member of the block around it takes those that matter.
    pub(super) fn member_qualifiers(&mut self, block: Type, index: usize) -> MemoryQualifiers {
        let types = &self.module.types;
        let own = self.decorated_qualifiers(types.attrs(block), Some(index as u16));
        own | self.nested_qualifiers(types.members(block)[index].ty)
    }

    pub(super) fn nested_qualifiers(&mut self, ty: Type) -> MemoryQualifiers {
        let mut qualifiers = MemoryQualifiers::empty();
        qualifiers.set(MemoryQualifiers::COHERENT, self.has_nested_decoration(ty, Decoration::Coherent));
        qualifiers.set(MemoryQualifiers::VOLATILE, self.has_nested_decoration(ty, Decoration::Volatile));
        qualifiers
    }

    /// Those that all members of a block have.
    pub(super) fn common_qualifiers(&mut self, block: Type) -> MemoryQualifiers {
        let count = self.module.types.members(block).len();
        let members = (0..count).map(|index| self.member_qualifiers(block, index));
        members.reduce(MemoryQualifiers::intersection).unwrap_or_default()
    }
}
