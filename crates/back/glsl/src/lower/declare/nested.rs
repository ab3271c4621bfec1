//! What a type holds at any depth. Each answer is kept, since types share their parts.

use relume_ir::spirv::Decoration;
use relume_ir::{Type, TypeKind};
use rustc_hash::FxHashMap;

use crate::lower::Lowering;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sought {
    Padding,
    SpecializedLength,
    MemberWith(Decoration),
}

#[derive(Default)]
pub struct Findings(FxHashMap<(Type, Sought), bool>);

impl Lowering<'_> {
    /// Whether a type holds a struct with padding members.
    pub(in crate::lower) fn has_padding(&mut self, ty: Type) -> bool {
        self.holds(ty, Sought::Padding)
    }

    /// Whether a type holds an array whose length is a specialization constant in the text.
    pub(in crate::lower) fn has_specialized_length(&mut self, ty: Type) -> bool {
        !self.is_opengl() && self.holds(ty, Sought::SpecializedLength)
    }

    /// Whether a type holds a struct with a member that has a decoration.
    pub(in crate::lower) fn has_nested_decoration(&mut self, ty: Type, kind: Decoration) -> bool {
        self.holds(ty, Sought::MemberWith(kind))
    }

    fn holds(&mut self, ty: Type, sought: Sought) -> bool {
        let module = self.module;
        match module.types.kind(ty) {
            TypeKind::Array { element, .. } => {
                let is_sought = sought == Sought::SpecializedLength && module.part_count(ty).is_none();
                is_sought || self.holds(element, sought)
            }
            TypeKind::RuntimeArray { element } => self.holds(element, sought),
            TypeKind::Struct { .. } => self.struct_holds(ty, sought),
            _ => false,
        }
    }

    fn struct_holds(&mut self, ty: Type, sought: Sought) -> bool {
        if let Some(&known) = self.globals.nested.0.get(&(ty, sought)) {
            return known;
        }
        let module = self.module;
        let members = module.types.members(ty);
        let has_it = match sought {
            Sought::Padding => members.is_empty() || !self.padding(ty).is_empty(),
            Sought::SpecializedLength => false,
            Sought::MemberWith(kind) => {
                let decorations = module.decorations(module.types.attrs(ty));
                decorations.iter().any(|decoration| decoration.kind == kind && decoration.member.is_some())
            }
        };
        let holds_it = has_it || members.iter().any(|member| self.holds(member.ty, sought));
        self.globals.nested.0.insert((ty, sought), holds_it);
        holds_it
    }
}
