//! Ids that follow from what a declaration is, and not from where it stands. Modules of one game then share most of
//! their bytes outside functions, and the ids in their code too.

use std::hash::{Hash, Hasher};

use fnv::FnvHasher;
use relume_ir::analysis::{Declaration, Declarations, Table};
use relume_ir::{Attrs, Module, Op, Type, TypeKind, Value};

use super::Ids;

/// The ids up to this one are for declarations. Those that find no place there, and the code, follow.
const SLOTS: u32 = 4093;
/// How many slots a declaration tries.
const PROBES: u32 = 8;

struct Digests<'a> {
    module: &'a Module,
    types: Table<Type, u64>,
    values: Table<Value, u64>,
}

pub(super) fn number(module: &Module, declarations: &Declarations, ids: &mut Ids) {
    let mut digests = Digests {
        module,
        types: Table::filled(module.types.count(), 0),
        values: Table::filled(module.values.count(), 0),
    };
    let mut is_taken = vec![false; SLOTS as usize];
    let mut claim = |digest: u64| {
        let mut slots =
            (0..PROBES).map(|probe| (digest % u64::from(SLOTS) + u64::from(probe)) as usize % SLOTS as usize);
        let Some(slot) = slots.find(|&slot| !is_taken[slot]) else { return 0 };
        is_taken[slot] = true;
        slot as u32 + 1
    };
    for &declaration in declarations.order() {
        match declaration {
            Declaration::Type(ty) => {
                digests.types[ty] = digests.of_type(ty);
                ids.types[ty] = claim(digests.types[ty]);
            }
            // These take the id of what they name, or are written when they get one.
            Declaration::Value(value)
                if matches!(module.values.op(value), Op::TypeRef | Op::FunctionRef | Op::String) => {}
            Declaration::Value(value) if module.values.op(value).has_result() => {
                digests.values[value] = digests.of_value(value);
                ids.values[value] = claim(digests.values[value]);
            }
            _ => {}
        }
    }
    ids.last = SLOTS;
}

impl Digests<'_> {
    fn start(&self, attrs: Attrs) -> FnvHasher {
        let mut hasher = FnvHasher::default();
        for decoration in self.module.decorations(attrs) {
            add(&mut hasher, decoration.kind as u64);
            add(&mut hasher, decoration.literal().unwrap_or(0).into());
        }
        hasher
    }

    fn of_type(&self, ty: Type) -> u64 {
        let types = &self.module.types;
        let kind = types.kind(ty);
        let mut hasher = self.start(types.attrs(ty));
        types.visit_parts(kind, |part| add(&mut hasher, self.types[part]));
        let own = match kind {
            TypeKind::Int { bits, signed } => u64::from(bits) + u64::from(signed),
            TypeKind::Float { bits } => u64::from(bits) + 2,
            TypeKind::Vector { count, .. } | TypeKind::Matrix { count, .. } | TypeKind::Struct { count, .. } => {
                count.into()
            }
            TypeKind::Array { length, .. } => self.values[self.module.values.resolve(length)],
            TypeKind::Pointer { class, .. } => 0x100 + class as u64,
            TypeKind::Image(image) => {
                0x200 + image.dim as u64 + 16 * u64::from(image.sampled) + 64 * u64::from(image.arrayed)
            }
            TypeKind::Void => 0x300,
            TypeKind::Bool => 0x301,
            _ => 0x302,
        };
        add(&mut hasher, own);
        hasher.finish()
    }

    fn of_value(&self, value: Value) -> u64 {
        let values = &self.module.values;
        let mut hasher = self.start(values[value].attrs);
        values.op(value).name().hash(&mut hasher);
        add(&mut hasher, self.types[values.ty(value)]);
        for &id in values.ids(value) {
            add(&mut hasher, self.values[id]);
        }
        for &literal in values.literals(value) {
            add(&mut hasher, literal.into());
        }
        hasher.finish()
    }
}

/// The same on every platform.
fn add(hasher: &mut FnvHasher, number: u64) {
    hasher.write(&number.to_le_bytes());
}
