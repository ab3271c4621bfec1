//! The workarounds for games that need code of their own. The others are a condition where they apply.

use relume_ir::spirv::{Scope, StorageClass};
use relume_ir::{Builder, Flags, Function, Module, Op, Result, Type, Value};
use relume_lift::barriers;

use super::handles::Handle;
use super::stages::Barrier;
use super::{Context, Emitter, width};

impl Context<'_> {
    /// Whether a barrier is to order the unordered access views, whatever it says.
    pub(super) fn promotes(&self, barrier: Barrier) -> bool {
        let workarounds = self.options.workarounds;
        let fences_views = barrier.fences_views_for_group || barrier.fences_views_for_device;
        if workarounds.barriers_fence_views_alike && fences_views {
            self.lessons.barriers_fence_views.set(true);
        }
        workarounds.barriers_fence_views || self.lessons.barriers_fence_views.get()
    }

    /// Applies those that are the same for both formats once a function is lifted.
    pub(super) fn apply_workarounds(&mut self, module: &mut Module, function: &mut Function) {
        let workarounds = self.options.workarounds;
        if workarounds.zero_undefined {
            zero_undefined_arguments(module, function);
        }
        if !workarounds.fence_shared_memory && !workarounds.finite_rsqrt {
            return;
        }
        for block in function.blocks.keys() {
            let mut builder = Builder::new(module, function, block);
            for inst in std::mem::take(&mut builder.function[block].insts) {
                builder.location = builder.values[inst].location;
                if workarounds.fence_shared_memory && is_shared_access(&builder, inst) {
                    let memory = barriers::SHARED_MEMORY;
                    barriers::Barrier { waiting: None, observers: Scope::Workgroup, memory }.emit(&mut builder);
                }
                if workarounds.finite_rsqrt && builder.values.op(inst) == Op::InverseSqrt {
                    let finite = finite_rsqrt(&mut builder, inst);
                    builder.values.replace(inst, finite);
                    self.has_aliases = true;
                }
                builder.function[block].insts.push(inst);
            }
        }
    }
}

fn zero_undefined_arguments(module: &mut Module, function: &mut Function) {
    let edges = function.blocks.values_mut().flat_map(|block| block.terminator.edges_mut());
    for argument in edges.flat_map(|edge| &mut edge.arguments) {
        if module.values.is_undef(*argument) {
            *argument = module.zero(module.values.ty(*argument));
        }
    }
}

fn is_shared_access(module: &Module, inst: Value) -> bool {
    match (module.values.op(inst), module.values.ids(inst)) {
        (Op::Load | Op::Store, &[pointer, ..]) => {
            matches!(module.pointee_of(pointer), Some((StorageClass::Workgroup, _)))
        }
        _ => false,
    }
}

fn finite_rsqrt(builder: &mut Builder, inst: Value) -> Value {
    const GREATEST_HALF: f64 = 65504.0;
    let ty = builder.ty(inst);
    let greatest = if width(builder, ty) == 16 { GREATEST_HALF } else { f32::MAX.into() };
    let greatest = builder.float(ty, greatest);
    let operand = builder.values.ids(inst)[0];
    let root = builder.unary(Op::InverseSqrt, operand);
    builder.binary(Op::NMin, root, greatest)
}

impl Emitter<'_, '_> {
    /// Says what the float arithmetic of the next instruction may do.
    pub fn set_float_flags(&mut self, flags: Flags) {
        self.float_flags = if self.context.options.workarounds.precise { Flags::PRECISE } else { flags };
    }

    /// The level of a cube that is nearest to the wanted one and has at least 8 by 8 texels.
    pub(super) fn large_cube_level(&mut self, cube: &Handle, wanted: Value) -> Result<Value> {
        const SMALLEST: u32 = 8;
        let top = self.u32(0);
        let [size, ..] = self.texture_size(cube, top)?;
        let size = self.binary(Op::UMax, size, SMALLEST);
        let levels = self.unary(Op::FindUMsb, size);
        let last = self.binary(Op::ISub, levels, SMALLEST.ilog2());
        let last = self.emit(Op::ConvertUToF, Type::F32, &[last]);
        Ok(self.binary(Op::NMin, wanted, last))
    }
}
