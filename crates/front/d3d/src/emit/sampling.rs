//! Sampling, gathering and derivatives.

use relume_ir::spirv::{ExecutionMode, ImageOperands, StorageClass};
use relume_ir::{Error, Module, Op, Result, Type, TypeKind, Value};
use relume_target::Feature;

use super::textures::Operands;
use super::{Emitter, Handle, Texel};
use crate::shader::{Class, ResourceKind, Stage, View};

/// How many operations deep a value is traced to constant buffers.
const MAX_TRACE: u32 = 6;

/// How the level of detail is chosen.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Level {
    Implicit,
    Bias(Value),
    Explicit(Value),
    Gradients([Value; 3], [Value; 3]),
}

/// The operands of a sample or a gather. Floats are `F32`; coordinates and offsets that the texture lacks are ignored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sampling {
    pub texture: Handle,
    pub sampler: Handle,
    pub coordinates: [Value; 4],
    pub offsets: Option<[Value; 3]>,
    pub reference: Option<Value>,
    /// The least level of detail.
    pub clamp: Option<Value>,
    pub wants_status: bool,
}

impl Sampling {
    pub fn new(texture: Handle, sampler: Handle, coordinates: [Value; 4]) -> Self {
        Self { texture, sampler, coordinates, offsets: None, reference: None, clamp: None, wants_status: false }
    }
}

impl Emitter<'_, '_> {
    /// Joins the texture and the sampler, and gives the type of a texel's components.
    fn sampled_image(&mut self, sampling: &Sampling) -> Result<(Value, Type)> {
        let Sampling { mut texture, sampler, .. } = *sampling;
        let kind = texture.view.kind;
        let is_buffer = kind == ResourceKind::TypedBuffer || kind.is_untyped_buffer();
        if texture.view.class != Class::Srv || is_buffer || kind.is_multisampled() || kind.is_feedback() {
            return Err(texture.misuse("sampling"));
        }
        if sampler.view.class != Class::Sampler {
            return Err(sampler.misuse("use as a sampler"));
        }
        if sampling.reference.is_some() {
            texture.view = View { component: Type::F32, ..texture.view };
        }
        let sampler_type = self.types.intern(TypeKind::Sampler);
        let parts = [self.image(&texture, true)?, self.load_descriptor(&sampler, sampler_type)?];
        let image = self.ty(parts[0]);
        let ty = self.types.intern(TypeKind::SampledImage { image });
        let joined = self.emit(Op::SampledImage, ty, &parts);
        self.mark(&texture, joined);
        Ok((self.mark(&sampler, joined), texture.view.component))
    }

    /// Samples a texture. A comparison gives a scalar.
    pub fn sample(&mut self, sampling: &Sampling, level: Level) -> Result<Texel> {
        let (image, component) = self.sampled_image(sampling)?;
        let mut operands = Operands::new(&[image, self.coordinate(&sampling.texture, &sampling.coordinates)?]);
        operands.add(ImageOperands::NONE, sampling.reference.as_slice());
        match level {
            Level::Implicit => {}
            Level::Bias(bias) => operands.add(ImageOperands::BIAS, &[bias]),
            Level::Explicit(level) => operands.add(ImageOperands::LOD, &[level]),
            Level::Gradients(x, y) => {
                let count = sampling.texture.view.kind.dimensions();
                operands.add(ImageOperands::GRAD, &[self.vector(&x[..count]), self.vector(&y[..count])]);
            }
        }
        if self.add_offset(&mut operands, sampling) {
            self.context.lifted.require("maintenance8");
        }
        let clamp = sampling.clamp.filter(|&clamp| self.values.bits(clamp) != Some(0));
        if let Some(clamp) = clamp.filter(|_| !matches!(level, Level::Explicit(_))) {
            self.context.require(Feature::SparseResidency, "a clamp on the level of detail")?;
            operands.add(ImageOperands::MIN_LOD, &[clamp]);
        }
        let is_implicit = matches!(level, Level::Implicit | Level::Bias(_));
        if is_implicit {
            self.require_quads()?;
        }
        let ops = match (sampling.reference.is_some(), is_implicit) {
            (false, true) => [Op::ImageSampleImplicitLod, Op::ImageSparseSampleImplicitLod],
            (false, false) => [Op::ImageSampleExplicitLod, Op::ImageSparseSampleExplicitLod],
            (true, true) => [Op::ImageSampleDrefImplicitLod, Op::ImageSparseSampleDrefImplicitLod],
            (true, false) => [Op::ImageSampleDrefExplicitLod, Op::ImageSparseSampleDrefExplicitLod],
        };
        let ty = if sampling.reference.is_some() { component } else { self.types.vector(component, 4) };
        self.read_image(ops, ty, operands, sampling.wants_status)
    }

    /// Tells whether the offset is dynamic.
    fn add_offset(&mut self, operands: &mut Operands, sampling: &Sampling) -> bool {
        let Some(offset) = sampling.offsets.and_then(|offsets| self.texel_offset(&sampling.texture, &offsets)) else {
            return false;
        };
        let is_constant = self.values.is_constant(offset);
        operands.add(if is_constant { ImageOperands::CONST_OFFSET } else { ImageOperands::OFFSET }, &[offset]);
        !is_constant
    }

    /// Gathers one channel of four texels, or four comparisons. An offset counts with its low six bits.
    pub fn gather(&mut self, sampling: &Sampling, channel: u32) -> Result<Texel> {
        let kind = sampling.texture.view.kind;
        if kind.dimensions() != 2 && !kind.is_cube() {
            return Err(sampling.texture.misuse("a gather"));
        }
        let (image, component) = self.sampled_image(sampling)?;
        let coordinate = self.coordinate(&sampling.texture, &sampling.coordinates)?;
        let mut operands =
            Operands::new(&[image, coordinate, sampling.reference.unwrap_or_else(|| self.u32(channel & 3))]);
        let [start, bits] = [0, 6].map(|number| self.u32(number));
        let mut wrap = |offset| self.emit(Op::BitFieldSExtract, Type::U32, &[offset, start, bits]);
        let offsets = sampling.offsets.map(|[x, y, unused]| [wrap(x), wrap(y), unused]);
        self.add_offset(&mut operands, &Sampling { offsets, ..*sampling });
        let ops = match sampling.reference {
            Some(_) => [Op::ImageDrefGather, Op::ImageSparseDrefGather],
            None => [Op::ImageGather, Op::ImageSparseGather],
        };
        let ty = self.types.vector(component, 4);
        self.read_image(ops, ty, operands, sampling.wants_status)
    }

    /// The level of detail that a sample would use: clamped, and not clamped.
    pub fn level_of_detail(&mut self, sampling: &Sampling) -> Result<[Value; 2]> {
        self.require_quads()?;
        let (image, _) = self.sampled_image(sampling)?;
        let coordinate = self.vector(&sampling.coordinates[..sampling.texture.view.kind.dimensions()]);
        let ty = self.types.vector(Type::F32, 2);
        let levels = self.emit(Op::ImageQueryLod, ty, &[image, coordinate]);
        Ok([0, 1].map(|index| self.extract(levels, index)))
    }

    /// `DPdxCoarse` or one of its kin, which Vulkan has for 32 bits only.
    pub fn derivative(&mut self, op: Op, value: Value) -> Result<Value> {
        self.require_quads()?;
        let ty = self.ty(value);
        let wide = self.adapt(value, Type::F32);
        let derivative = self.unary(op, wide);
        Ok(self.adapt(derivative, ty))
    }

    /// Arranges the threads of a group in quads, as shader model 6.6 does.
    pub fn require_quads(&mut self) -> Result<()> {
        let shader = self.context.shader;
        let mode = match shader.properties.threads {
            _ if shader.stage == Stage::Pixel => return Ok(()),
            [x, y, _] if shader.stage.has_thread_groups() && x % 2 == 0 && y % 2 == 0 => {
                ExecutionMode::DerivativeGroupQuadsKHR
            }
            [x, ..] if shader.stage.has_thread_groups() && x % 4 == 0 => ExecutionMode::DerivativeGroupLinearKHR,
            _ => return Err(Error::malformed("a derivative needs pixels, or threads that form quads")),
        };
        self.context.add_mode(mode);
        Ok(())
    }
}

/// Whether a value is known to be the same for all pixels of a quad, as it comes from constant buffers alone.
pub(crate) fn is_uniform(module: &Module, value: Value) -> bool {
    comes_from_constants(module, value, MAX_TRACE)
}

fn comes_from_constants(module: &Module, value: Value, depth: u32) -> bool {
    use Op::*;
    let op = module.values.op(value);
    if module.values[value].is_global() {
        return matches!(module.storage_class(value), None | Some(StorageClass::Uniform | StorageClass::PushConstant));
    }
    let moves_bits =
        matches!(op, Load | AccessChain | Bitcast | Select | CompositeExtract | CompositeConstruct | VectorShuffle);
    (moves_bits || op.signature().is_some())
        && depth > 0
        && module.values.ids(value).iter().all(|&operand| comes_from_constants(module, operand, depth - 1))
}
