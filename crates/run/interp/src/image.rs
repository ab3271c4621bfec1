//! The image instructions, after the chapter "Image Operations" of the Vulkan specification.
//!
//! Access is robust: a texel out of bounds reads as zero, and a write to it is dropped.

mod format;
mod sample;
mod texels;

use relume_ir::spirv::{Dim, ImageOperands};
use relume_ir::{ImageType, Op, ScalarKind, TypeKind};
use relume_plan::Texture;

pub(crate) use format::{Texel, decode_channel, encode_channel, narrow, read_texel, widen, write_texel};
pub(crate) use sample::{Gradients, passes};
use texels::Address;
pub(crate) use texels::pointed_texel;

use crate::cell::{Cell, Operands, taint_of};
use crate::machine::{Identity, Invocation};
use crate::memory::{Bindings, Memory};
use crate::program::{Program, Step};
use crate::stop::{Result, Stop};

/// A texture has no samples of its own, so a multisampled image takes this many layers for each of its layers.
pub(crate) const SAMPLES: u32 = 4;
pub(crate) const CUBE_FACES: u32 = 6;

pub(crate) fn needs_derivatives(op: Op) -> bool {
    op == Op::ImageQueryLod || (is_sample(op) && op.name().ends_with("ImplicitLod"))
}

pub(crate) fn is_access(op: Op) -> bool {
    use Op::*;
    is_sample(op)
        || is_gather(op)
        || matches!(op, ImageFetch | ImageRead | ImageSparseFetch | ImageSparseRead | ImageWrite | ImageTexelPointer)
        || matches!(op, ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples)
}

fn is_sample(op: Op) -> bool {
    use Op::*;
    (ImageSampleImplicitLod..=ImageSampleProjDrefExplicitLod).contains(&op)
        || (ImageSparseSampleImplicitLod..=ImageSparseSampleProjDrefExplicitLod).contains(&op)
}

fn is_gather(op: Op) -> bool {
    matches!(op, Op::ImageGather | Op::ImageDrefGather | Op::ImageSparseGather | Op::ImageSparseDrefGather)
}

/// The number of coordinates before the layer.
pub(crate) fn dimensions(dim: Dim) -> usize {
    match dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

/// One image instruction in one invocation.
pub(crate) struct Request<'a> {
    pub program: &'a Program<'a>,
    pub bindings: &'a Bindings,
    pub step: &'a Step,
    pub image: ImageType,
    pub operands: Operands<'a>,
}

impl Request<'_> {
    /// Runs an instruction that needs no derivatives.
    pub fn access(&self, memory: &mut Memory, invocation: &Invocation, out: &mut Vec<Cell>) -> Result<()> {
        match self.step.op {
            op if is_sample(op) || is_gather(op) => self.sample(memory, None, out)?,
            Op::ImageWrite if invocation.is_helper => {}
            Op::ImageWrite => self.write(memory)?,
            Op::ImageTexelPointer => {
                let (address, taint) = self.address(Some(2));
                out.push(self.operands.first(0).tainted_by(taint));
                out.extend(address.position.into_iter().chain([address.layer]).map(|number| Cell::of(number as u64)));
            }
            _ if !self.operands.first(0).is_defined() => {
                out.resize(self.step.result.length as usize, self.operands.first(0))
            }
            Op::ImageFetch | Op::ImageRead | Op::ImageSparseFetch | Op::ImageSparseRead => {
                self.fetch(memory, invocation.identity, out)?;
            }
            _ => self.query(out)?,
        }
        Ok(())
    }

    /// A null descriptor has none.
    fn texture(&self) -> Result<Option<&Texture>> {
        Ok(self.bindings.get(self.program, self.operands.first(0))?.texture.as_ref())
    }

    /// The position of an optional operand, if it is there.
    fn optional(&self, wanted: ImageOperands) -> Option<usize> {
        let mask = ImageOperands::from_bits_retain(*self.program.module.values.literals(self.operands.value).first()?);
        let without_operand = ImageOperands::NON_PRIVATE_TEXEL
            | ImageOperands::VOLATILE_TEXEL
            | ImageOperands::SIGN_EXTEND
            | ImageOperands::ZERO_EXTEND
            | ImageOperands::NONTEMPORAL;
        let before = (mask - without_operand) & ImageOperands::from_bits_retain(wanted.bits() - 1);
        let count = before.bits().count_ones() as usize + usize::from(before.contains(ImageOperands::GRAD));
        if mask.contains(wanted) { Some(self.step.op.required_ids() + count) } else { None }
    }

    /// A component of an integer operand. Its being undefined is added to `taint`.
    fn integer(&self, operand: usize, component: usize, taint: &mut Cell) -> i64 {
        let cell = self.operands.all(operand).get(component).copied().unwrap_or(Cell::ZERO);
        *taint = taint.tainted_by(cell);
        self.operands.scalar(operand).signed(cell.bits).clamp(i32::MIN.into(), i32::MAX.into())
    }

    fn offset(&self, taint: &mut Cell) -> [i64; 3] {
        let operand = self.optional(ImageOperands::CONST_OFFSET).or(self.optional(ImageOperands::OFFSET));
        std::array::from_fn(|axis| operand.map_or(0, |operand| self.integer(operand, axis, taint)))
    }

    /// The texel that integer coordinates name. The third coordinate of a cube is its layer.
    fn address(&self, sample: Option<usize>) -> (Address, Cell) {
        let is_cube = self.image.dim == Dim::DimCube;
        let mut taint = Cell::ZERO;
        let count = dimensions(self.image.dim) - usize::from(is_cube);
        let mut position = self.offset(&mut taint);
        for (axis, coordinate) in position[..count].iter_mut().enumerate() {
            *coordinate += self.integer(1, axis, &mut taint);
        }
        let mut layer = if self.image.arrayed || is_cube { self.integer(1, count, &mut taint) } else { 0 };
        if self.image.multisampled
            && let Some(operand) = sample
        {
            let sample = self.integer(operand, 0, &mut taint);
            layer = if (0..SAMPLES.into()).contains(&sample) { layer * i64::from(SAMPLES) + sample } else { -1 };
        }
        let level = self.optional(ImageOperands::LOD).map_or(0, |operand| self.integer(operand, 0, &mut taint));
        (Address { position, layer, level }, taint)
    }

    fn fetch(&self, memory: &Memory, identity: Identity, out: &mut Vec<Cell>) -> Result<()> {
        let (mut address, taint) = self.address(self.optional(ImageOperands::SAMPLE));
        if let (Dim::DimSubpassData, Identity::Fragment([x, y])) = (self.image.dim, identity) {
            address.position = [address.position[0] + i64::from(x), address.position[1] + i64::from(y), 0];
        }
        let texel = self.texture()?.map_or([Cell::ZERO; 4], |texture| {
            let texel = texels::load(memory, texture, address);
            if self.image.sampled == 2 { texel } else { texels::swizzle(texture, texel) }
        });
        self.deliver(texel, taint, out);
        Ok(())
    }

    /// Appends a texel in the form of the result, which for a sparse instruction starts with a residency code.
    fn deliver(&self, texel: Texel, taint: Cell, out: &mut Vec<Cell>) {
        let module = self.program.module;
        let mut ty = module.values.ty(self.operands.value);
        if let [_, member] = module.types.members(ty) {
            out.push(Cell::ZERO);
            ty = member.ty;
        }
        let scalar = self.program.layouts.scalar(ty);
        let count = module.types.lanes(ty) as usize;
        out.extend(texel.into_iter().take(count).map(|cell| narrow(cell, scalar).tainted_by(taint)));
    }

    fn write(&self, memory: &mut Memory) -> Result<()> {
        let (address, taint) = self.address(self.optional(ImageOperands::SAMPLE));
        if let Some(culprit) = taint.culprit {
            return Err(Stop::reaches(self.program.module, culprit, "the coordinates of a write"));
        }
        let given = self.operands.all(2);
        let scalar = self.operands.scalar(2);
        let Some(texture) = self.texture()? else { return Ok(()) };
        let has_integers = matches!(self.program.module.types.kind(self.image.component), TypeKind::Int { .. });
        if has_integers != (scalar.kind == ScalarKind::Int) {
            return Err(crate::ops::misfit());
        }
        let missing = self.operands.undefined();
        let texel =
            std::array::from_fn(|at| given.get(at).map_or(missing, |&cell| widen(cell, scalar, texture.format)));
        if let Some(range) = texels::locate(texture, address) {
            write_texel(memory, range, texture.format, texel);
        }
        Ok(())
    }

    fn query(&self, out: &mut Vec<Cell>) -> Result<()> {
        let Some(texture) = self.texture()? else {
            out.resize(self.step.result.length as usize, Cell::ZERO);
            return Ok(());
        };
        let is_cube = self.image.dim == Dim::DimCube;
        let samples = if self.image.multisampled { SAMPLES } else { 1 };
        let mut taint = taint_of(self.operands.all(1));
        let numbers = match self.step.op {
            Op::ImageQueryLevels => vec![texture.levels],
            Op::ImageQuerySamples => vec![samples],
            _ => {
                let level = self.integer(1, 0, &mut taint);
                if !(0..texture.levels.into()).contains(&level) {
                    taint = self.operands.undefined();
                }
                let extent = if level == 0 { texture.extent } else { texture.level_extent(level as u32) };
                let slices_per_layer = if is_cube { CUBE_FACES } else { samples };
                let layers = if self.image.arrayed { Some(texture.layers / slices_per_layer) } else { None };
                extent.into_iter().take(dimensions(self.image.dim) - usize::from(is_cube)).chain(layers).collect()
            }
        };
        let mask = self.step.result.scalar.mask();
        out.extend(numbers.into_iter().map(|number| Cell::of(u64::from(number) & mask).tainted_by(taint)));
        Ok(())
    }
}
