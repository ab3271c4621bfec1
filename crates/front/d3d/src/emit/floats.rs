//! The float modes of an entry point.
//!
//! Vulkan has one mode for each width in a whole shader, where Direct3D has rules for each instruction. So a mode is
//! declared for the widths at which some instruction needs it.

use relume_ir::spirv::ExecutionMode;
use relume_ir::{EntryPoint, Flags, Module, Op, ScalarKind, Type, Value};
use relume_lift::floats::FloatMode;
use relume_target::Feature;

use super::Context;
use crate::shader::Denormals;

/// Sets of widths: 16, 32 and 64, or-ed together.
#[derive(Clone, Copy, Default)]
pub(super) struct FloatUse {
    /// The widths that any instruction has.
    all: u8,
    /// The widths at which the shader relies on NaNs, infinities or the sign of zero.
    exact: u8,
}

fn float_width(module: &Module, ty: Type) -> u8 {
    match module.types.shape(ty) {
        Some(shape) if shape.scalar.kind == ScalarKind::Float => shape.scalar.bits,
        _ => 0,
    }
}

impl FloatUse {
    fn add(&mut self, module: &Module, inst: Value) {
        let data = &module.values[inst];
        let width = float_width(module, data.ty);
        self.all |= width;
        match (data.op, module.values.ids(inst)) {
            (Op::IsNan | Op::IsInf, &[tested]) => self.exact |= float_width(module, module.values.ty(tested)),
            (op, _) if data.flags.contains(Flags::PRECISE) && op.is_float_arithmetic() => self.exact |= width,
            _ => {}
        }
    }
}

impl Context<'_> {
    /// Whether 32-bit arithmetic will flush denormals, which folding has to do as well.
    pub(super) fn flushes_denormals(&self) -> bool {
        self.shader.properties.denormals == Denormals::Flush && FloatMode::FlushDenormals.is_available(self.target)
    }

    pub(super) fn float_use(&self, module: &Module) -> FloatUse {
        let mut found = FloatUse::default();
        for inst in self.own_insts(module) {
            found.add(module, inst);
        }
        // DXBC has no way to waive infinities and NaNs, and FXC's code relies on them.
        if self.shader.properties.is_dxbc {
            found.exact = found.all | 32;
        }
        found
    }

    pub(super) fn add_float_modes(&mut self, entry: &mut EntryPoint, found: FloatUse) {
        // Minimum precision may flush, and real halves and doubles may not.
        let has_halves = self.shader.properties.has_native_16_bits;
        let keeps_denormals = if has_halves { found.all } else { found.all & !16 };
        let modes = [
            (found.exact, 16, ExecutionMode::SignedZeroInfNanPreserve, Feature::PreserveInfNan16),
            (found.exact, 32, ExecutionMode::SignedZeroInfNanPreserve, Feature::PreserveInfNan),
            (found.exact, 64, ExecutionMode::SignedZeroInfNanPreserve, Feature::PreserveInfNan64),
            (keeps_denormals, 16, ExecutionMode::DenormPreserve, Feature::PreserveDenormals16),
            (keeps_denormals, 64, ExecutionMode::DenormPreserve, Feature::PreserveDenormals64),
        ];
        for (widths, width, mode, feature) in modes {
            if widths & width != 0 && self.target.has(feature) {
                entry.add_mode(mode, &[width.into()]);
            }
        }
        self.add_denormal_mode(entry);
    }

    fn add_denormal_mode(&mut self, entry: &mut EntryPoint) {
        let mode = match self.shader.properties.denormals {
            Denormals::Any => return,
            Denormals::Preserve => FloatMode::PreserveDenormals,
            Denormals::Flush => FloatMode::FlushDenormals,
        };
        mode.declare(entry, self.target);
        // All DXBC flushes, so a notice would say nothing about this shader.
        if !mode.is_available(self.target) && !self.shader.properties.is_dxbc {
            self.lifted
                .notice("the shader asks for a denormal mode that the target lacks, so the device's own applies");
        }
    }
}
