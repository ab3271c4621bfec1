//! Image operations.
//!
//! A front end describes a [`Sampling`] or a [`TexelAccess`] in scalars, and emitting it picks SPIR-V's operation and
//! orders its operands. Where the guest can do more than Vulkan, the methods in `fallbacks` rewrite the description.
//! [`queries`] asks an image about itself.

mod fallbacks;
pub mod queries;

use relume_ir::spirv::{Dim, ImageOperands, StorageClass};
use relume_ir::{Builder, Flags, ImageType, Module, Op, Result, Type, TypeKind, Value, ValueList};
use relume_target::{Feature, Lifted, Target};
use smallvec::SmallVec;

/// What [`ImageType::sampled`] is for an image that is read through a sampler or fetched from.
pub const SAMPLED: u8 = 1;
/// What [`ImageType::sampled`] is for a storage image.
pub const STORAGE: u8 = 2;

/// How the level of detail of a sample is chosen. All operands are `f32`.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    /// From the derivatives of the coordinates in the quad.
    Implicit,
    /// The same, plus this.
    Bias(Value),
    /// It is this.
    Explicit(Value),
    /// From these derivatives of each axis, by x and by y. Those of axes that the image lacks are ignored.
    Gradients([Value; 3], [Value; 3]),
}

impl Level {
    /// Whether the neighbours in the quad decide.
    pub fn is_implicit(self) -> bool {
        matches!(self, Self::Implicit | Self::Bias(_))
    }
}

/// What a read of an image gives.
#[derive(Clone, Copy, Debug)]
pub struct Texel {
    /// A vector of four, or the scalar result of a sample that compares.
    pub value: Value,
    /// The residency code as a `u32`, if it was asked for.
    pub status: Option<Value>,
}

/// A read through a sampler.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// The image with its sampler.
    pub texture: Value,
    /// An `f32` for each axis, of which a cube has three, and then the layer of an array.
    pub coordinates: ValueList,
    /// A 32-bit integer for each axis, which counts texels, or none at all. A cube ignores them.
    pub offsets: ValueList,
    /// The depth to compare with.
    pub reference: Option<Value>,
    /// The least level of detail.
    pub min_level: Option<Value>,
    /// Whether the result has a residency code.
    pub wants_status: bool,
}

impl Sampling {
    /// A plain read at these coordinates.
    pub fn new(texture: Value, coordinates: &[Value]) -> Self {
        Self {
            texture,
            coordinates: coordinates.into(),
            offsets: ValueList::new(),
            reference: None,
            min_level: None,
            wants_status: false,
        }
    }

    /// Filters the texels around the coordinates.
    pub fn sample<R>(
        &self,
        builder: &mut Builder,
        level: Level,
        target: &Target,
        lifted: &mut Lifted<R>,
    ) -> Result<Texel> {
        let image = type_of(builder, self.texture);
        let mut min_level = self.min_level.filter(|&least| builder.values.bits(least) != Some(0));
        let mut operands = self.leading_operands(builder);
        match level {
            Level::Implicit => {}
            Level::Bias(bias) => operands.add(ImageOperands::BIAS, &[bias]),
            Level::Explicit(mut level) => {
                // SPIR-V does not clamp an explicit level.
                if let Some(least) = min_level.take() {
                    level = builder.binary(Op::NMax, level, least);
                }
                operands.add(ImageOperands::LOD, &[level]);
            }
            Level::Gradients(by_x, by_y) => {
                let gradients = [by_x, by_y].map(|gradient| builder.vector(&gradient[..axes(image)]));
                operands.add(ImageOperands::GRAD, &gradients);
            }
        }
        operands.add_offsets(builder, image, &self.offsets);
        if operands.mask.contains(ImageOperands::OFFSET) {
            // Without this extension, only a gather takes offsets that are computed.
            lifted.require("maintenance8");
        }
        if let Some(least) = min_level {
            target.require(Feature::SparseResidency, "a clamp on the level of detail")?;
            operands.add(ImageOperands::MIN_LOD, &[least]);
        }
        let ops = match (self.reference.is_some(), level.is_implicit()) {
            (false, true) => [Op::ImageSampleImplicitLod, Op::ImageSparseSampleImplicitLod],
            (false, false) => [Op::ImageSampleExplicitLod, Op::ImageSparseSampleExplicitLod],
            (true, true) => [Op::ImageSampleDrefImplicitLod, Op::ImageSparseSampleDrefImplicitLod],
            (true, false) => [Op::ImageSampleDrefExplicitLod, Op::ImageSparseSampleDrefExplicitLod],
        };
        let ty = if self.reference.is_some() { image.component } else { builder.types.vector(image.component, 4) };
        operands.read(builder, ops, ty, self.wants_status, target)
    }

    /// One channel, or the comparison, of each of the four texels of the first level that a linear filter would read.
    pub fn gather(&self, builder: &mut Builder, channel: u32, target: &Target) -> Result<Texel> {
        let image = type_of(builder, self.texture);
        let mut operands = self.leading_operands(builder);
        let ops = if self.reference.is_some() {
            [Op::ImageDrefGather, Op::ImageSparseDrefGather]
        } else {
            operands.ids.push(builder.u32(channel));
            [Op::ImageGather, Op::ImageSparseGather]
        };
        operands.add_offsets(builder, image, &self.offsets);
        let ty = builder.types.vector(image.component, 4);
        operands.read(builder, ops, ty, self.wants_status, target)
    }

    /// The level that a sample would access, and the level of detail before it is clamped and rounded.
    pub fn query_level(&self, builder: &mut Builder) -> [Value; 2] {
        let image = type_of(builder, self.texture);
        let position = builder.vector(&self.coordinates[..axes(image)]);
        let ty = builder.types.vector(Type::F32, 2);
        let levels = builder.emit(Op::ImageQueryLod, ty, &[self.texture, position]);
        [0, 1].map(|index| builder.extract(levels, index))
    }

    fn leading_operands(&self, builder: &mut Builder) -> Operands {
        let mut operands = Operands::new(&[self.texture, builder.vector(&self.coordinates)]);
        operands.ids.extend(self.reference);
        operands
    }
}

/// An access to one texel, with no sampler. All its integers have 32 bits.
#[derive(Clone, Debug)]
pub struct TexelAccess {
    /// The image, with or without a sampler.
    pub image: Value,
    /// An integer for each axis, and then the layer of an array.
    pub coordinates: ValueList,
    /// What is added to the coordinate of each axis, or nothing.
    pub offsets: ValueList,
    /// The level, where the image has levels. The default is 0.
    pub level: Option<Value>,
    /// The sample, where the image has several. The default is 0.
    pub sample: Option<Value>,
    /// Whether the result of a load has a residency code.
    pub wants_status: bool,
}

impl TexelAccess {
    /// An access to the first level or sample at these coordinates.
    pub fn new(image: Value, coordinates: &[Value]) -> Self {
        let coordinates = coordinates.into();
        Self { image, coordinates, offsets: ValueList::new(), level: None, sample: None, wants_status: false }
    }

    /// Reads the texel.
    pub fn load(&self, builder: &mut Builder, target: &Target) -> Result<Texel> {
        let image = type_of(builder, self.image);
        let ops = if image.sampled == STORAGE {
            [Op::ImageRead, Op::ImageSparseRead]
        } else {
            [Op::ImageFetch, Op::ImageSparseFetch]
        };
        let ty = builder.types.vector(image.component, 4);
        self.operands(builder, None).read(builder, ops, ty, self.wants_status, target)
    }

    /// Writes four channels, which have the type of the image's.
    pub fn store(&self, builder: &mut Builder, channels: [Value; 4]) {
        let texel = builder.vector(&channels);
        self.operands(builder, Some(texel)).emit(builder, Op::ImageWrite, Type::VOID);
    }

    fn operands(&self, builder: &mut Builder, stored: Option<Value>) -> Operands {
        let image = type_of(builder, self.image);
        // Only a fetch from a texture takes offsets, and only constants. All others move the coordinates.
        let takes_offsets = image.sampled == SAMPLED
            && image.dim != Dim::DimBuffer
            && self.offsets.iter().all(|&offset| builder.values.is_constant(offset));
        let mut coordinates = self.coordinates.clone();
        if !takes_offsets {
            for (coordinate, &offset) in coordinates.iter_mut().zip(&self.offsets) {
                *coordinate = builder.add(*coordinate, offset);
            }
        }
        let mut operands = Operands::new(&[without_sampler(builder, self.image), builder.vector(&coordinates)]);
        operands.ids.extend(stored);
        if has_levels(image) {
            operands.add(ImageOperands::LOD, &[self.level.unwrap_or_else(|| builder.u32(0))]);
        }
        if takes_offsets {
            operands.add_offsets(builder, image, &self.offsets);
        }
        if image.multisampled {
            operands.add(ImageOperands::SAMPLE, &[self.sample.unwrap_or_else(|| builder.u32(0))]);
        }
        operands
    }
}

/// A pointer for atomics on a texel. `descriptor` points to a storage image, and passes on whether it is non-uniform.
pub fn texel_pointer(builder: &mut Builder, descriptor: Value, coordinates: &[Value], sample: Option<Value>) -> Value {
    let image = type_of(builder, descriptor);
    let coordinates = builder.vector(coordinates);
    let sample = sample.unwrap_or_else(|| builder.u32(0));
    let ty = builder.types.pointer(StorageClass::Image, image.component);
    let pointer = builder.emit(Op::ImageTexelPointer, ty, &[descriptor, coordinates, sample]);
    inherit_non_uniform(builder, pointer, descriptor);
    pointer
}

/// Loads an image or a sampler, which is non-uniform if the pointer to its descriptor is.
pub fn load_descriptor(builder: &mut Builder, descriptor: Value) -> Value {
    let loaded = builder.load(descriptor);
    inherit_non_uniform(builder, loaded, descriptor);
    loaded
}

/// An image with a sampler, which is non-uniform if either is.
pub fn with_sampler(builder: &mut Builder, image: Value, sampler: Value) -> Value {
    let kind = TypeKind::SampledImage { image: builder.ty(image) };
    let ty = builder.types.intern(kind);
    let texture = builder.emit(Op::SampledImage, ty, &[image, sampler]);
    inherit_non_uniform(builder, texture, image);
    inherit_non_uniform(builder, texture, sampler);
    texture
}

fn without_sampler(builder: &mut Builder, texture: Value) -> Value {
    let TypeKind::SampledImage { image: ty } = builder.types.kind(builder.ty(texture)) else { return texture };
    if let Some([image, _]) = builder.values.operands_of(texture, Op::SampledImage) {
        return image;
    }
    let image = builder.emit(Op::Image, ty, &[texture]);
    inherit_non_uniform(builder, image, texture);
    image
}

fn inherit_non_uniform(builder: &mut Builder, heir: Value, source: Value) {
    if builder.values[source].flags.contains(Flags::NON_UNIFORM) {
        builder.mark_non_uniform(heir);
    }
}

/// The type of an image, which may have a sampler or lie behind a pointer.
pub fn type_of(module: &Module, image: Value) -> ImageType {
    let mut ty = module.values.ty(image);
    loop {
        ty = match module.types.kind(ty) {
            TypeKind::Image(image) => return image,
            TypeKind::SampledImage { image } => image,
            TypeKind::Pointer { pointee, .. } => pointee,
            _ => unreachable!("an image operation takes an image"),
        };
    }
}

/// The number of coordinates without the layer. Those of a cube are a direction.
pub fn axes(image: ImageType) -> usize {
    match image.dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

/// Whether an access to a texel or a query for the size names a level.
pub fn has_levels(image: ImageType) -> bool {
    image.sampled == SAMPLED && !image.multisampled && image.dim != Dim::DimBuffer
}

/// The operands of an image instruction. Those of the mask must be added in the order of their bits.
struct Operands {
    ids: SmallVec<[Value; 8]>,
    mask: ImageOperands,
}

impl Operands {
    fn new(ids: &[Value]) -> Self {
        Self { ids: SmallVec::from_slice(ids), mask: ImageOperands::NONE }
    }

    fn add(&mut self, operand: ImageOperands, ids: &[Value]) {
        self.mask |= operand;
        self.ids.extend_from_slice(ids);
    }

    /// Adds offsets, unless they change nothing.
    fn add_offsets(&mut self, builder: &mut Builder, image: ImageType, offsets: &[Value]) {
        if image.dim == Dim::DimCube || offsets.iter().all(|&offset| builder.values.bits(offset) == Some(0)) {
            return;
        }
        let signed: ValueList = offsets.iter().map(|&offset| builder.bitcast(Type::I32, offset)).collect();
        let vector = builder.vector(&signed);
        let is_constant = builder.values.is_constant(vector);
        self.add(if is_constant { ImageOperands::CONST_OFFSET } else { ImageOperands::OFFSET }, &[vector]);
    }

    fn emit(&self, builder: &mut Builder, op: Op, ty: Type) -> Value {
        if self.mask.is_empty() {
            builder.emit(op, ty, &self.ids)
        } else {
            builder.emit_with(op, ty, &self.ids, &[self.mask.bits()])
        }
    }

    /// Emits an instruction that reads an image, or its sparse twin.
    fn read(
        &self,
        builder: &mut Builder,
        [plain, sparse]: [Op; 2],
        ty: Type,
        wants_status: bool,
        target: &Target,
    ) -> Result<Texel> {
        if !wants_status {
            return Ok(Texel { value: self.emit(builder, plain, ty), status: None });
        }
        target.require(Feature::SparseResidency, "the residency status of a read")?;
        let pair = builder.types.pair([Type::U32, ty]);
        let both = self.emit(builder, sparse, pair);
        Ok(Texel { value: builder.extract(both, 1), status: Some(builder.extract(both, 0)) })
    }
}
