//! The float modes of an entry point. Vulkan has one setting for a whole shader, and a device may lack any of them.

use relume_ir::EntryPoint;
use relume_ir::spirv::ExecutionMode;
use relume_target::{Feature, Target};

/// What a guest asks of the results of float arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatMode {
    /// Denormals count as zero.
    FlushDenormals,
    /// Denormals keep their value.
    PreserveDenormals,
    /// NaNs, infinities and the sign of zero come out as IEEE 754 says.
    PreserveInfNan,
}

impl FloatMode {
    /// Whether the target can be asked for the mode. Where it cannot, the device decides.
    pub fn is_available(self, target: &Target) -> bool {
        target.has(match self {
            Self::FlushDenormals => Feature::FlushDenormals,
            Self::PreserveDenormals => Feature::PreserveDenormals,
            Self::PreserveInfNan => Feature::PreserveInfNan,
        })
    }

    /// Declares the mode for 32-bit floats, if it is available. For folding to respect it, call
    /// [`Module::update_float_controls`](relume_ir::Module::update_float_controls) once the entry point is in its module.
    pub fn declare(self, entry: &mut EntryPoint, target: &Target) {
        let mode = match self {
            Self::FlushDenormals => ExecutionMode::DenormFlushToZero,
            Self::PreserveDenormals => ExecutionMode::DenormPreserve,
            Self::PreserveInfNan => ExecutionMode::SignedZeroInfNanPreserve,
        };
        if self.is_available(target) {
            entry.add_mode(mode, &[32]);
        }
    }
}
