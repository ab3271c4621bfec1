//! Which accesses are volatile: by their own mask, or by a decoration of their variable or in its block.

use rustc_hash::FxHashSet;
use spirv::{Decoration, MemoryAccess, StorageClass};

use crate::{Attrs, Module, Value};

/// The sets of decorations that have `Volatile`. Nearly every module has none.
#[derive(Debug, Default)]
pub struct Volatility(FxHashSet<Attrs>);

impl Volatility {
    /// Analyses a module.
    pub fn of(module: &Module) -> Self {
        Self(module.decoration_sets.keys_with(|decoration| decoration.kind == Decoration::Volatile).collect())
    }

    /// Whether a load or a store has the mask.
    pub fn is_in_mask(module: &Module, access: Value) -> bool {
        module.values.literals(access).first().is_some_and(|&mask| mask & MemoryAccess::VOLATILE.bits() != 0)
    }

    /// Whether a load or a store is volatile. Inputs are left out, since reading them has no effect.
    pub fn applies_to(&self, module: &Module, access: Value) -> bool {
        let is_decorated = || {
            let root = module.root_of(module.values.ids(access)[0]);
            module.types.pointee(module.values.ty(root)).is_some_and(|(class, pointee)| {
                let sets = [module.values[root].attrs, module.types.attrs(module.types.innermost_element(pointee))];
                class != StorageClass::Input
                    && class != StorageClass::UniformConstant
                    && sets.iter().any(|attrs| self.0.contains(attrs))
            })
        };
        Self::is_in_mask(module, access) || (!self.0.is_empty() && is_decorated())
    }
}
