//! Which global variables each entry point uses, and whether it reads or writes them.

use std::collections::{BTreeMap, HashSet};

use relume_ir::analysis::{CallGraph, Table};
use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{FunctionId, Module, Op, Result, TypeKind, Value};

use super::Access;

pub type Uses = BTreeMap<Value, Access>;

/// What each function does by itself, without those that it calls.
pub struct Usage {
    graph: CallGraph,
    own: Table<FunctionId, Uses>,
}

impl Usage {
    pub fn of(module: &Module) -> Result<Self> {
        let mut own = Table::filled(module.functions.len(), Uses::new());
        for (id, function) in module.defined_functions() {
            let mut note = |value: Value, access: Access| {
                if let Some(variable) = variable_behind(module, value) {
                    let known = own[id].entry(variable).or_insert(Access::None);
                    *known = known.and(access);
                }
            };
            for block in function.blocks.values() {
                for &inst in &block.insts {
                    for (slot, &operand) in module.values.ids(inst).iter().enumerate() {
                        note(operand, access_of(module, inst, slot));
                    }
                }
                for passed in block.terminator.uses() {
                    note(passed, Access::ReadWrite);
                }
            }
        }
        Ok(Self { graph: CallGraph::of(module)?, own })
    }

    /// What a function and all that it calls do.
    pub fn under(&self, module: &Module, root: FunctionId) -> Uses {
        let mut uses = Uses::new();
        let mut seen = HashSet::from([root]);
        let mut pending = vec![root];
        while let Some(function) = pending.pop() {
            for (&variable, &access) in &self.own[function] {
                let known = uses.entry(variable).or_insert(Access::None);
                *known = known.and(access);
            }
            for &callee in self.graph.callees(function) {
                let is_new = seen.insert(callee);
                if is_new {
                    pending.push(callee);
                }
            }
        }
        for (&variable, access) in &mut uses {
            let reads = access.reads() && !promises(module, variable, Decoration::NonReadable);
            *access = Access::new(reads, access.writes() && is_writable(module, variable));
        }
        uses
    }
}

/// Whether the result of an instruction stands for the resource that its first operand stands for.
fn passes_on(module: &Module, inst: Value) -> bool {
    use Op::*;
    match module.values.op(inst) {
        AccessChain | InBoundsAccessChain | PtrAccessChain | ImageTexelPointer | SampledImage | Image => true,
        Load | CopyObject => module.types.holds_handle(module.values.ty(inst)),
        _ => false,
    }
}

/// The global variable that a pointer or a handle comes from.
fn variable_behind(module: &Module, mut value: Value) -> Option<Value> {
    /// A longer chain counts as reading and writing where it is cut, which keeps the time linear.
    const MAX_STEPS: usize = 32;
    for _ in 0..MAX_STEPS {
        if !passes_on(module, value) {
            break;
        }
        value = module.values.ids(value)[0];
    }
    let inst = &module.values[value];
    if inst.is_global() && inst.op.is_variable() { Some(value) } else { None }
}

/// What an instruction does to the resource behind one of its operands.
fn access_of(module: &Module, inst: Value, slot: usize) -> Access {
    use Op::*;
    let op = module.values.op(inst);
    match (op, slot) {
        (_, 0) if passes_on(module, inst) && variable_behind(module, inst).is_some() => Access::None,
        (SampledImage, 1) => Access::Read,
        (ArrayLength | ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples, _) => Access::None,
        (Load | AtomicLoad, 0) if !passes_on(module, inst) => Access::Read,
        (ImageRead | ImageSparseRead | CooperativeMatrixLoadKHR, 0) | (CopyMemory, 1) => Access::Read,
        (Store | AtomicStore | ImageWrite | CopyMemory | CooperativeMatrixStoreKHR, 0) => Access::Write,
        // This covers sampling, since a sampled image is not writable.
        _ => Access::ReadWrite,
    }
}

/// Whether a variable has a decoration, or else every member of its block.
fn promises(module: &Module, variable: Value, kind: Decoration) -> bool {
    let Some((_, pointee)) = module.types.pointee(module.values.ty(variable)) else { return false };
    let block = module.types.innermost_element(pointee);
    let count = module.types.members(block).len();
    let member_has =
        |index: usize| module.find_decoration(module.types.attrs(block), Some(index as u16), kind).is_some();
    module.is_decorated(variable, kind) || (count > 0 && (0..count).all(member_has))
}

/// Whether a variable is a storage buffer, storage image or storage texel buffer that is not declared read-only.
pub fn is_writable(module: &Module, variable: Value) -> bool {
    let Some((class, pointee)) = module.types.pointee(module.values.ty(variable)) else {
        return module.storage_class(variable) == Some(StorageClass::StorageBuffer)
            && !module.is_decorated(variable, Decoration::NonWritable);
    };
    let element = module.types.innermost_element(pointee);
    let is_storage = match (class, module.types.kind(element)) {
        (StorageClass::StorageBuffer, _) => true,
        (StorageClass::Uniform, _) => module.is_type_decorated(element, Decoration::BufferBlock),
        (StorageClass::UniformConstant, TypeKind::Image(image)) => {
            image.sampled == 2 && image.dim != relume_ir::spirv::Dim::DimSubpassData
        }
        _ => false,
    };
    is_storage && !promises(module, variable, Decoration::NonWritable)
}
