//! Which memory may change under a shader's feet: by a decoration of its variable, or of a member at any depth in it.

use rustc_hash::FxHashSet;
use spirv::{Decoration, MemoryAccess, StorageClass};

use super::Table;
use crate::{Attrs, Module, Type, TypeKind, Value};

/// Where some decorations stand in a module. Nearly every module has none of them.
#[derive(Debug, Default)]
pub struct Volatility {
    /// The sets that hold one of the decorations.
    sets: FxHashSet<Attrs>,
    /// The types that have such a set, or a part that has.
    types: Table<Type, bool>,
}

impl Volatility {
    /// Finds what is `Volatile`, so that every access counts.
    pub fn of(module: &Module) -> Self {
        Self::of_decorations(module, &[Decoration::Volatile])
    }

    /// Finds what is `Volatile` or `Coherent`, so that two loads may differ.
    pub fn with_coherence(module: &Module) -> Self {
        Self::of_decorations(module, &[Decoration::Volatile, Decoration::Coherent])
    }

    fn of_decorations(module: &Module, kinds: &[Decoration]) -> Self {
        let sets: FxHashSet<Attrs> =
            module.decoration_sets.keys_with(|decoration| kinds.contains(&decoration.kind)).collect();
        if sets.is_empty() {
            return Self::default();
        }
        let mut types = Table::filled(module.types.count(), false);
        for ty in module.types.all() {
            let kind = module.types.kind(ty);
            let mut is_decorated = sets.contains(&module.types.attrs(ty));
            // What a pointer leads to is other memory.
            if !matches!(kind, TypeKind::Pointer { .. }) {
                module.types.visit_parts(kind, |part| is_decorated |= types[part]);
            }
            types[ty] = is_decorated;
        }
        Self { sets, types }
    }

    /// Whether a load or a store has the mask.
    pub fn is_in_mask(module: &Module, access: Value) -> bool {
        module.values.literals(access).first().is_some_and(|&mask| mask & MemoryAccess::VOLATILE.bits() != 0)
    }

    /// Whether a variable or another root of pointers is decorated, or anything in what it points to.
    pub fn covers(&self, module: &Module, root: Value) -> bool {
        if self.sets.is_empty() {
            return false;
        }
        let Some((_, pointee)) = module.types.pointee(module.values.ty(root)) else { return false };
        self.sets.contains(&module.values[root].attrs) || self.types.get(pointee) == Some(&true)
    }

    /// Whether a load or a store is volatile. Inputs and handles are left out, since reading them has no effect.
    pub fn applies_to(&self, module: &Module, access: Value) -> bool {
        if Self::is_in_mask(module, access) {
            return true;
        }
        if self.sets.is_empty() {
            return false;
        }
        let root = module.root_of(module.values.ids(access)[0]);
        let class = module.types.pointee(module.values.ty(root)).map(|(class, _)| class);
        !matches!(class, Some(StorageClass::Input | StorageClass::UniformConstant)) && self.covers(module, root)
    }
}
