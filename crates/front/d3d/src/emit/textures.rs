//! Textures and typed buffers without a sampler: loads, stores and queries.

use relume_ir::spirv::{self, Dim, ImageFormat, ImageOperands, StorageClass};
use relume_ir::{Decoration, Flags, ImageType, Inst, Op, Result, Type, TypeKind, Value};
use relume_target::Feature;
use smallvec::SmallVec;

use super::{Emitter, Handle};
use crate::shader::{Class, ResourceKind};

/// Direct3D's standard sample patterns for 1, 2, 4, 8 and 16 samples, in sixteenths of a pixel from its centre.
#[rustfmt::skip]
const SAMPLE_POSITIONS: [[i8; 2]; 31] = [
    [0, 0],
    [4, 4], [-4, -4],
    [-2, -6], [6, -2], [-6, 2], [2, 6],
    [1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7],
    [1, 1], [-1, -3], [-3, 2], [4, -1], [-5, -2], [2, 5], [5, 3], [3, -5],
    [-2, 6], [0, -7], [-4, -6], [-6, 4], [-8, 0], [7, -4], [6, 7], [-7, -8],
];

/// What a read of an image gives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Texel {
    /// A vector of four, or the scalar result of a comparison.
    pub value: Value,
    /// The residency code as a `U32`, if it was asked for.
    pub status: Option<Value>,
}

/// The operands of an image instruction. Those of the mask are added in the order of their bits.
pub(super) struct Operands {
    ids: SmallVec<[Value; 8]>,
    mask: ImageOperands,
}

impl Operands {
    pub fn new(ids: &[Value]) -> Self {
        Self { ids: ids.into(), mask: ImageOperands::NONE }
    }

    pub fn add(&mut self, operand: ImageOperands, ids: &[Value]) {
        self.mask |= operand;
        self.ids.extend_from_slice(ids);
    }
}

impl Emitter<'_, '_> {
    /// The image type of a texture, a typed buffer, or an untyped buffer that is made of texels.
    pub(super) fn image_type(&self, handle: &Handle, needs_format: bool) -> Result<ImageType> {
        use ResourceKind::*;
        let view = handle.view;
        let is_storage = handle.view.class == Class::Uav;
        let dim = match view.kind {
            Texture1D | Texture1DArray => Dim::Dim1D,
            Texture2D | Texture2DArray | Texture2DMs | Texture2DMsArray | Feedback2D | Feedback2DArray => Dim::Dim2D,
            Texture3D => Dim::Dim3D,
            TextureCube | TextureCubeArray if !is_storage => Dim::DimCube,
            TypedBuffer => Dim::DimBuffer,
            RawBuffer | StructuredBuffer if self.is_texel_backed(handle) => Dim::DimBuffer,
            _ => return Err(handle.misuse("an access to texels")),
        };
        let holds_words = view.kind.is_untyped_buffer() || view.kind.is_feedback();
        let component = if holds_words { Type::U32 } else { view.component };
        let lacks_formatless = view.components == 1 && !self.context.target.has(Feature::FormatlessImages);
        let format = match component {
            Type::U64 => ImageFormat::R64ui,
            Type::I64 => ImageFormat::R64i,
            _ if !is_storage || !(needs_format || holds_words || lacks_formatless) => ImageFormat::Unknown,
            Type::F32 => ImageFormat::R32f,
            Type::I32 => ImageFormat::R32i,
            _ => ImageFormat::R32ui,
        };
        let arrayed = view.kind.is_arrayed();
        let multisampled = view.kind.is_multisampled();
        Ok(ImageType { component, dim, depth: 0, arrayed, multisampled, sampled: 1 + u8::from(is_storage), format })
    }

    pub(super) fn image(&mut self, handle: &Handle, is_accessed: bool) -> Result<Value> {
        let image = self.image_type(handle, false)?;
        if is_accessed && handle.view.class == Class::Uav && image.format == ImageFormat::Unknown {
            self.context.require(Feature::FormatlessImages, "a typed unordered access view")?;
        }
        let ty = self.types.intern(TypeKind::Image(image));
        self.load_descriptor(handle, ty)
    }

    /// The vector of as many coordinates as the resource has.
    pub(super) fn coordinate(&mut self, handle: &Handle, coordinates: &[Value]) -> Result<Value> {
        let used = coordinates.get(..handle.view.kind.coordinates());
        Ok(self.vector(used.ok_or_else(|| handle.misuse("an access with so few coordinates"))?))
    }

    /// Emits an instruction that reads an image, or its sparse twin.
    pub(super) fn read_image(
        &mut self,
        ops: [Op; 2],
        ty: Type,
        operands: Operands,
        wants_status: bool,
    ) -> Result<Texel> {
        let mask = [operands.mask.bits()];
        let literals = if operands.mask.is_empty() { &[][..] } else { &mask };
        if !wants_status {
            return Ok(Texel { value: self.emit_with(ops[0], ty, &operands.ids, literals), status: None });
        }
        self.context.require(Feature::SparseResidency, "the residency status of a read")?;
        let pair = self.types.pair([Type::U32, ty]);
        let both = self.emit_with(ops[1], pair, &operands.ids, literals);
        Ok(Texel { value: self.extract(both, 1), status: Some(self.extract(both, 0)) })
    }

    /// One component of a texel as a scalar of `ty`.
    pub fn texel_component(&mut self, texel: Texel, index: u32, ty: Type) -> Value {
        let component = self.extract(texel.value, index);
        self.adapt(component, ty)
    }

    /// Whether a residency code says that every texel was mapped.
    pub fn is_fully_mapped(&mut self, status: Value) -> Value {
        self.emit(Op::ImageSparseTexelsResident, Type::BOOL, &[status])
    }

    /// Loads from a texture or a typed buffer. `level` is the sample of a multisampled texture, and is ignored where
    /// there are no levels. Spare coordinates and offsets are ignored too.
    pub fn load_texel(
        &mut self,
        handle: &Handle,
        coordinates: &[Value],
        level: Option<Value>,
        offsets: &[Value],
        wants_status: bool,
    ) -> Result<Texel> {
        let kind = handle.view.kind;
        let image = self.image_type(handle, false)?;
        if kind.is_cube() {
            return Err(handle.misuse("a load"));
        }
        let mut moved = SmallVec::<[Value; 4]>::from_slice(coordinates);
        let offset = self.texel_offset(handle, offsets).filter(|&offset| self.values.is_constant(offset));
        let offset = offset.filter(|_| handle.view.class == Class::Srv && image.dim != Dim::DimBuffer);
        if offset.is_none() {
            for (coordinate, &offset) in moved.iter_mut().zip(offsets).take(kind.dimensions()) {
                *coordinate = self.add(*coordinate, offset);
            }
        }
        let mut operands = Operands::new(&[self.image(handle, true)?, self.coordinate(handle, &moved)?]);
        let level = level.unwrap_or_else(|| self.u32(0));
        if has_levels(handle) {
            operands.add(ImageOperands::LOD, &[level]);
        }
        if let Some(offset) = offset {
            operands.add(ImageOperands::CONST_OFFSET, &[offset]);
        }
        if kind.is_multisampled() {
            operands.add(ImageOperands::SAMPLE, &[level]);
        }
        let ops = match handle.view.class {
            Class::Uav => [Op::ImageRead, Op::ImageSparseRead],
            _ => [Op::ImageFetch, Op::ImageSparseFetch],
        };
        let ty = self.types.vector(image.component, 4);
        self.read_image(ops, ty, operands, wants_status)
    }

    /// The signed vector of the offsets, unless all are zero.
    pub(super) fn texel_offset(&mut self, handle: &Handle, offsets: &[Value]) -> Option<Value> {
        let offsets = offsets.get(..handle.view.kind.dimensions()).filter(|_| !handle.view.kind.is_cube())?;
        if offsets.iter().all(|&offset| self.values.bits(offset) == Some(0)) {
            return None;
        }
        let signed: SmallVec<[Value; 3]> = offsets.iter().map(|&offset| self.bitcast(Type::I32, offset)).collect();
        Some(self.vector(&signed))
    }

    /// Stores to a texture or a typed buffer.
    pub fn store_texel(
        &mut self,
        handle: &Handle,
        coordinates: &[Value],
        sample: Option<Value>,
        values: [Value; 4],
    ) -> Result<()> {
        if handle.view.class != Class::Uav {
            return Err(handle.misuse("a store"));
        }
        let component = self.image_type(handle, false)?.component;
        let values = values.map(|value| self.adapt(value, component));
        let mut operands =
            Operands::new(&[self.image(handle, true)?, self.coordinate(handle, coordinates)?, self.vector(&values)]);
        if handle.view.kind.is_multisampled() {
            operands.add(ImageOperands::SAMPLE, &[sample.unwrap_or_else(|| self.u32(0))]);
        }
        let mask = [operands.mask.bits()];
        self.emit_with(Op::ImageWrite, Type::VOID, &operands.ids, if operands.mask.is_empty() { &[] } else { &mask });
        Ok(())
    }

    /// The sizes of a level and then the number of layers, filled up with zeros. A level that does not exist has none.
    pub fn texture_size(&mut self, handle: &Handle, level: Value) -> Result<[Value; 3]> {
        let kind = handle.view.kind;
        let count = kind.coordinates() as u32 - u32::from(kind.is_cube());
        let image = self.image(handle, false)?;
        let ty = self.types.vector(Type::U32, count);
        let mut sizes = match has_levels(handle) {
            true => self.emit(Op::ImageQuerySizeLod, ty, &[image, level]),
            false => self.emit(Op::ImageQuerySize, ty, &[image]),
        };
        if has_levels(handle) && self.values.bits(level) != Some(0) {
            let levels = self.level_count(handle)?;
            let none = self.zero(ty);
            let exists = self.compare(Op::ULessThan, level, levels);
            sizes = self.select(exists, sizes, none);
        }
        Ok([0, 1, 2].map(|index| if index < count { self.extract(sizes, index) } else { self.u32(0) }))
    }

    pub fn level_count(&mut self, handle: &Handle) -> Result<Value> {
        self.count_of(handle, Op::ImageQueryLevels, has_levels(handle))
    }

    pub fn sample_count(&mut self, handle: &Handle) -> Result<Value> {
        self.count_of(handle, Op::ImageQuerySamples, handle.view.kind.is_multisampled())
    }

    fn count_of(&mut self, handle: &Handle, query: Op, applies: bool) -> Result<Value> {
        if !applies {
            return Ok(self.u32(1));
        }
        let image = self.image(handle, false)?;
        Ok(self.emit(query, Type::U32, &[image]))
    }

    /// The count from the pipeline state, or else a specialization constant.
    pub fn rasterizer_sample_count(&mut self) -> Value {
        if let Some(samples) = self.context.options.pipeline.sample_count {
            return self.u32(samples);
        }
        let is_count = |&global: &Value| self.values.op(global) == Op::SpecConstant;
        if let Some(known) = self.context.sample_count.or_else(|| self.globals.iter().copied().find(is_count)) {
            return *self.context.sample_count.insert(known);
        }
        self.context.lifted.notice("the rasterizer's sample count is specialization constant 0, which is 1 by default");
        let count = self.values.add(Inst::new(Op::SpecConstant, Type::U32).with_flags(Flags::GLOBAL), &[], &[1]);
        self.decorate(count, Decoration::word(spirv::Decoration::SpecId, 0));
        self.name(count, "sample_count");
        self.globals.push(count);
        *self.context.sample_count.insert(count)
    }

    /// The position of a sample in the standard pattern, or zeros if there is no such sample.
    pub fn sample_position(&mut self, count: Value, sample: Value) -> [Value; 2] {
        let table = self.context.sample_positions.unwrap_or_else(|| self.declare_sample_positions());
        let exists = self.compare(Op::ULessThan, sample, count);
        let is_standard = self.compare_with(Op::ULessThanEqual, count, 16);
        let is_known = self.binary(Op::LogicalAnd, exists, is_standard);
        let first = self.binary_with(Op::ISub, count, 1);
        let index = self.add(first, sample);
        let centre = self.u32(0);
        let index = self.select(is_known, index, centre);
        let pointer = self.access_chain(table, &[index]);
        let position = self.load(pointer);
        [0, 1].map(|axis| self.extract(position, axis))
    }

    fn declare_sample_positions(&mut self) -> Value {
        let pair = self.types.vector(Type::F32, 2);
        let positions = SAMPLE_POSITIONS.map(|position| {
            let axes = position.map(|sixteenths| self.f32(f32::from(sixteenths) / 16.0));
            self.composite(pair, &axes)
        });
        let ty = self.module.array_type(pair, positions.len() as u32);
        let contents = self.composite(ty, &positions);
        let table = self.new_variable(StorageClass::Private, ty, Some(contents));
        self.name(table, "sample_positions");
        self.globals.push(table);
        *self.context.sample_positions.insert(table)
    }
}

fn has_levels(handle: &Handle) -> bool {
    let kind = handle.view.kind;
    let is_buffer = kind == ResourceKind::TypedBuffer || kind.is_untyped_buffer();
    handle.view.class == Class::Srv && !kind.is_multisampled() && !is_buffer
}
