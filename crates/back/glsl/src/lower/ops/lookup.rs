//! What the opcode and the operands of an image instruction say.

use relume_ir::spirv::{Dim, ImageOperands as Mask};
use relume_ir::{ImageType, Op, Result, Value};

use crate::ledger;
use crate::lower::is_storage_image;
use crate::lower::operation::Operation;
use crate::syntax::{Effect, Expr};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Sample,
    Gather,
    Fetch,
    Read,
    Write,
}

/// An instruction that gives or takes a texel.
#[derive(Clone, Copy)]
pub struct Lookup<'m> {
    pub operation: Operation<'m>,
    pub image: ImageType,
    pub form: Form,
    pub extras: Extras,
}

impl Lookup<'_> {
    pub fn effect(self) -> Effect {
        // A bias makes even a gather depend on the neighbours in the quad.
        let is_biased_gather = self.form.action == Action::Gather && self.extras.bias.is_some();
        if self.form.action == Action::Read {
            Effect::Reads
        } else if self.operation.op.effects().convergent || is_biased_gather {
            Effect::Convergent
        } else {
            Effect::None
        }
    }
}

/// What the name of such an instruction says.
#[derive(Clone, Copy)]
pub struct Form {
    pub action: Action,
    pub compares: bool,
    pub is_projective: bool,
    pub is_sparse: bool,
}

impl Form {
    pub fn of(op: Op) -> Option<Self> {
        use Op::*;
        let (action, compares, is_projective) = match op {
            ImageSampleImplicitLod | ImageSampleExplicitLod => (Action::Sample, false, false),
            ImageSparseSampleImplicitLod | ImageSparseSampleExplicitLod => (Action::Sample, false, false),
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod => (Action::Sample, true, false),
            ImageSparseSampleDrefImplicitLod | ImageSparseSampleDrefExplicitLod => (Action::Sample, true, false),
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => (Action::Sample, false, true),
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => (Action::Sample, true, true),
            ImageGather | ImageSparseGather => (Action::Gather, false, false),
            ImageDrefGather | ImageSparseDrefGather => (Action::Gather, true, false),
            ImageFetch | ImageSparseFetch => (Action::Fetch, false, false),
            ImageRead | ImageSparseRead => (Action::Read, false, false),
            ImageWrite => (Action::Write, false, false),
            _ => return None,
        };
        Some(Self { action, compares, is_projective, is_sparse: op.name().starts_with("ImageSparse") })
    }

    /// Whether a depth, a component or a texel follows the image and the coordinate.
    pub fn has_third_operand(self) -> bool {
        self.compares || matches!(self.action, Action::Gather | Action::Write)
    }
}

/// The optional operands of an image instruction.
#[derive(Clone, Copy)]
pub struct Extras {
    pub mask: Mask,
    pub bias: Option<Value>,
    pub lod: Option<Value>,
    pub gradients: Option<[Value; 2]>,
    pub offset: Option<Value>,
    /// One offset for each texel of a gather.
    pub offsets: Option<Value>,
    pub sample: Option<Value>,
    pub min_lod: Option<Value>,
}

impl Extras {
    pub fn of(operation: Operation, form: Form) -> Result<Self> {
        let mask = ledger::IMAGE_OPERANDS.admit_mask(operation.literals.first().copied().unwrap_or(0))?;
        // The operands follow in the order of their bits.
        let mut next = if form.has_third_operand() { 3 } else { 2 };
        let mut take = |bits: Mask| -> Result<Option<Value>> {
            if !mask.intersects(bits) {
                return Ok(None);
            }
            next += 1;
            operation.id(next - 1).map(Some)
        };
        let bias = take(Mask::BIAS)?;
        let lod = take(Mask::LOD)?;
        let gradients = take(Mask::GRAD)?.zip(take(Mask::GRAD)?).map(Into::into);
        let offset = take(Mask::CONST_OFFSET | Mask::OFFSET)?;
        let constant_offsets = take(Mask::CONST_OFFSETS)?;
        let sample = take(Mask::SAMPLE)?;
        let min_lod = take(Mask::MIN_LOD)?;
        let _scopes = [take(Mask::MAKE_TEXEL_AVAILABLE)?, take(Mask::MAKE_TEXEL_VISIBLE)?];
        let offsets = constant_offsets.or(take(Mask::OFFSETS)?);
        Ok(Self { mask, bias, lod, gradients, offset, offsets, sample, min_lod })
    }
}

/// The number of coordinates within one layer.
pub fn axes(image: ImageType) -> u8 {
    match image.dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

/// Whether GLSL's functions take a level of an image.
pub fn has_levels(image: ImageType) -> bool {
    !is_storage_image(image) && can_have_levels(image)
}

pub fn can_have_levels(image: ImageType) -> bool {
    !image.multisampled && !matches!(image.dim, Dim::DimBuffer | Dim::DimRect | Dim::DimSubpassData)
}

/// A call of a texture function while it is put together.
pub struct TextureCall {
    pub name: String,
    /// The vendor that the name ends in, if any.
    pub suffix: &'static str,
    pub arguments: Vec<Expr>,
    /// The arguments that follow the texel of a sparse function.
    pub trailing: Vec<Expr>,
}

impl TextureCall {
    pub fn new(name: &str, image: Expr) -> Self {
        Self { name: name.to_owned(), suffix: "", arguments: vec![image], trailing: Vec::new() }
    }
}
