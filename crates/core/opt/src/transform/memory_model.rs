//! From GLSL's memory model to Vulkan's, in which coherence belongs to each access and not to a variable.

use relume_ir::analysis::Volatility;
use relume_ir::spirv::{
    Capability, Decoration, ExecutionModel, ImageOperands, MemoryAccess, MemoryModel, MemorySemantics, Scope,
    StorageClass,
};
use relume_ir::{Builder, Module, Op, Result, Value, ValueList};

/// The oldest minor version that can have the model.
const FIRST_VERSION: u8 = 3;
/// From this minor version on, the model needs no extension.
const CORE_VERSION: u8 = 5;

/// What the decorations said about some memory.
#[derive(Clone, Copy)]
struct Sharing {
    /// Among which invocations it is coherent.
    scope: Option<Scope>,
    is_volatile: bool,
}

struct Upgrader {
    volatile: Volatility,
    coherent: Volatility,
    has_patch_outputs: bool,
}

pub(super) fn upgrade(module: &mut Module) -> Result<()> {
    if module.memory_model != MemoryModel::GLSL450 {
        return Ok(());
    }
    let has_patch_outputs = module.entry_points.iter().any(|entry| entry.model == ExecutionModel::TessellationControl);
    let upgrader =
        Upgrader { volatile: Volatility::of(module), coherent: Volatility::with_coherence(module), has_patch_outputs };
    module.rewrite_instructions(|builder, inst| Ok(upgrader.instruction(builder, inst)))?;
    module.retain_decorations(|kind| !matches!(kind, Decoration::Coherent | Decoration::Volatile));
    module.memory_model = MemoryModel::Vulkan;
    module.require(Capability::VulkanMemoryModel);
    module.version = module.version.max(FIRST_VERSION);
    if module.version < CORE_VERSION {
        module.require_extension("SPV_KHR_vulkan_memory_model");
    }
    Ok(())
}

impl Upgrader {
    /// `value` is a pointer or an image.
    fn sharing(&self, module: &Module, mut value: Value) -> Sharing {
        use Op::*;
        let is_handle = |value| module.types.holds_handle(module.values.ty(value));
        while matches!(module.values.op(value), AccessChain | InBoundsAccessChain | ImageTexelPointer | Load)
            && is_handle(value)
        {
            value = module.values.ids(value)[0];
        }
        let root = module.root_of(value);
        let scope = match module.pointee_of(root) {
            Some((StorageClass::Workgroup, _)) => Some(Scope::Workgroup),
            Some((StorageClass::Input | StorageClass::Output | StorageClass::Function | StorageClass::Private, _)) => {
                None
            }
            _ if self.coherent.covers(module, root) => Some(Scope::QueueFamily),
            _ => None,
        };
        Sharing { scope, is_volatile: self.volatile.covers(module, root) }
    }

    fn instruction(&self, builder: &mut Builder, inst: Value) -> Option<Value> {
        let op = builder.values.op(inst);
        let ids = builder.values.copy_ids(inst);
        match op {
            Op::Load if !builder.types.holds_handle(builder.ty(inst)) => {
                self.access(builder, inst, MemoryAccess::MAKE_POINTER_VISIBLE)
            }
            Op::Store => self.access(builder, inst, MemoryAccess::MAKE_POINTER_AVAILABLE),
            Op::CopyMemory if builder.values.literals(inst).is_empty() && builder.pointee_of(ids[1]).is_some() => {
                let loaded = builder.load(ids[1]);
                self.access(builder, loaded, MemoryAccess::MAKE_POINTER_VISIBLE);
                builder.values.rewrite(inst, Op::Store, &[ids[0], loaded], &[]);
                self.access(builder, inst, MemoryAccess::MAKE_POINTER_AVAILABLE);
            }
            Op::ImageRead | Op::ImageSparseRead => self.texel_access(builder, inst, ImageOperands::MAKE_TEXEL_VISIBLE),
            Op::ImageWrite => self.texel_access(builder, inst, ImageOperands::MAKE_TEXEL_AVAILABLE),
            Op::MemoryBarrier => narrow_scope(builder, inst, 0),
            Op::ControlBarrier => self.barrier(builder, inst),
            _ if op.name().starts_with("Atomic") => {
                narrow_scope(builder, inst, 1);
                if self.sharing(builder, ids[0]).is_volatile {
                    let slots = if op == Op::AtomicCompareExchange { 2..4 } else { 2..3 };
                    for slot in slots {
                        add_semantics(builder, inst, slot, MemorySemantics::VOLATILE);
                    }
                }
            }
            _ => {}
        }
        Some(inst)
    }

    fn access(&self, builder: &mut Builder, inst: Value, transfer: MemoryAccess) {
        let Sharing { scope, is_volatile } = self.sharing(builder, builder.values.ids(inst)[0]);
        let mut added = MemoryAccess::empty();
        added.set(MemoryAccess::VOLATILE, is_volatile);
        added.set(transfer | MemoryAccess::NON_PRIVATE_POINTER, scope.is_some());
        extend_mask(builder, inst, added.bits(), scope);
    }

    fn texel_access(&self, builder: &mut Builder, inst: Value, transfer: ImageOperands) {
        let Sharing { scope, is_volatile } = self.sharing(builder, builder.values.ids(inst)[0]);
        let mut added = ImageOperands::empty();
        added.set(ImageOperands::VOLATILE_TEXEL, is_volatile);
        added.set(transfer | ImageOperands::NON_PRIVATE_TEXEL, scope.is_some());
        extend_mask(builder, inst, added.bits(), scope);
    }

    /// The barrier of a tessellation control shader used to order its outputs without saying so.
    fn barrier(&self, builder: &mut Builder, inst: Value) {
        narrow_scope(builder, inst, 1);
        if !self.has_patch_outputs {
            return;
        }
        let ids = builder.values.copy_ids(inst);
        if builder.values.bits(ids[2]) == Some(0) {
            builder.values.ids_mut(inst)[1] = builder.u32(Scope::Workgroup as u32);
            add_semantics(builder, inst, 2, MemorySemantics::ACQUIRE_RELEASE);
        }
        add_semantics(builder, inst, 2, MemorySemantics::OUTPUT_MEMORY);
    }
}

/// Sets bits in the mask of an access. The scope is the last operand, since its bit is the highest that has one.
fn extend_mask(builder: &mut Builder, inst: Value, bits: u32, scope: Option<Scope>) {
    if bits == 0 {
        return;
    }
    let mut ids: ValueList = builder.values.copy_ids(inst);
    ids.extend(scope.map(|scope| builder.u32(scope as u32)));
    let mut literals = builder.values.literals(inst).to_vec();
    literals.resize(literals.len().max(1), 0);
    literals[0] |= bits;
    let op = builder.values.op(inst);
    builder.values.rewrite(inst, op, &ids, &literals);
}

/// What GLSL's model calls the device is the queue family in Vulkan's.
fn narrow_scope(builder: &mut Builder, inst: Value, slot: usize) {
    if builder.values.bits(builder.values.ids(inst)[slot]) == Some(Scope::Device as u64) {
        builder.values.ids_mut(inst)[slot] = builder.u32(Scope::QueueFamily as u32);
    }
}

fn add_semantics(builder: &mut Builder, inst: Value, slot: usize, added: MemorySemantics) {
    if let Some(bits) = builder.values.bits(builder.values.ids(inst)[slot]) {
        builder.values.ids_mut(inst)[slot] = builder.u32(bits as u32 | added.bits());
    }
}
