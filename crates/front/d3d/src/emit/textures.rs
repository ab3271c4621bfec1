//! Textures and typed buffers without a sampler: loads, stores and queries.

use relume_ir::spirv::{Dim, ImageFormat, StorageClass};
use relume_ir::{Error, ImageType, Op, Result, Type, TypeKind, Value, ValueList};
use relume_lift::image::{self, Texel, TexelAccess, queries};
use relume_target::Feature;

use super::Emitter;
use super::handles::Handle;
use crate::api::FeedbackFormat;
use crate::shader::{Class, ResourceKind, View};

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

/// What an image is declared for. That decides whether it needs a format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Load,
    Atomic,
    /// Sampling, a store or a query.
    Other,
}

impl Emitter<'_, '_> {
    /// The image type of a texture, a typed buffer, or an untyped buffer that is made of texels.
    pub(super) fn image_type(&self, handle: &Handle, purpose: Purpose) -> Result<ImageType> {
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
        let component = match self.context.options.feedback_format {
            FeedbackFormat::Vkd3dProton if view.kind.is_feedback() => Type::U64,
            _ if holds_words => Type::U32,
            _ => view.component,
        };
        let has_format = is_storage && (holds_words || self.is_taken_for_r32(view, purpose));
        let format = match component {
            Type::U64 => ImageFormat::R64ui,
            Type::I64 => ImageFormat::R64i,
            _ if !has_format => ImageFormat::Unknown,
            Type::F32 => ImageFormat::R32f,
            Type::I32 => ImageFormat::R32i,
            _ => ImageFormat::R32ui,
        };
        let arrayed = view.kind.is_arrayed();
        let multisampled = view.kind.is_multisampled();
        let sampled = if is_storage { image::STORAGE } else { image::SAMPLED };
        Ok(ImageType { component, dim, depth: 0, arrayed, multisampled, sampled, format })
    }

    /// Whether a typed unordered access view is declared with a format of one 32-bit component. Without a format, the
    /// view's own applies.
    fn is_taken_for_r32(&self, view: View, purpose: Purpose) -> bool {
        let has_no_choice = view.components == 1 && !self.context.target.has(Feature::FormatlessImages);
        let is_promised = purpose == Purpose::Load && self.context.options.r32_typed_loads && view.components <= 1;
        purpose == Purpose::Atomic || has_no_choice || is_promised
    }

    /// Loads the descriptor of an image.
    pub(super) fn image(&mut self, handle: &Handle) -> Result<Value> {
        self.image_for(handle, Purpose::Other)
    }

    fn image_for(&mut self, handle: &Handle, purpose: Purpose) -> Result<Value> {
        let kind = TypeKind::Image(self.image_type(handle, purpose)?);
        let ty = self.types.intern(kind);
        self.load_descriptor(handle, ty)
    }

    /// An access to the texel at as many of these coordinates as the resource has.
    fn texel_access(&mut self, handle: &Handle, coordinates: &[Value], purpose: Purpose) -> Result<TexelAccess> {
        let loaded = self.image_for(handle, purpose)?;
        if handle.view.class == Class::Uav && image::type_of(self, loaded).format == ImageFormat::Unknown {
            self.context.require(Feature::FormatlessImages, "a typed unordered access view")?;
            if purpose == Purpose::Load && self.context.options.r32_typed_loads {
                let cause = format!("a load of several components from {} needs more formats than R32", handle.name());
                return Err(Error::unsupported(cause));
            }
        }
        let coordinates = self.texel_coordinates(handle, coordinates)?;
        Ok(TexelAccess::new(loaded, &coordinates))
    }

    /// As many of the coordinates as the resource has, counted from the start of its descriptor.
    pub(super) fn texel_coordinates(&mut self, handle: &Handle, coordinates: &[Value]) -> Result<ValueList> {
        let used = coordinates.get(..handle.view.kind.coordinates());
        let mut used: ValueList = used.ok_or_else(|| handle.misuse("an access with so few coordinates"))?.into();
        if let Some(window) = self.window(handle) {
            used[0] = self.through_window(window, used[0], 1);
        }
        Ok(used)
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
        if kind.is_cube() {
            return Err(handle.misuse("a load"));
        }
        let access = TexelAccess {
            offsets: offsets.get(..kind.dimensions()).unwrap_or_default().into(),
            level,
            sample: level,
            wants_status,
            ..self.texel_access(handle, coordinates, Purpose::Load)?
        };
        access.load(&mut self.builder, self.context.target)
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
        if let Some(subject) = self.context.awaited_view() {
            *subject = Some(*handle);
            return Ok(());
        }
        let component = self.image_type(handle, Purpose::Other)?.component;
        let channels = values.map(|value| self.adapt(value, component));
        let access = TexelAccess { sample, ..self.texel_access(handle, coordinates, Purpose::Other)? };
        access.store(self, channels);
        Ok(())
    }

    /// The sizes of a level and then the number of layers, filled up with zeros. A level that does not exist has none.
    pub fn texture_size(&mut self, handle: &Handle, level: Value) -> Result<[Value; 3]> {
        let loaded = self.image(handle)?;
        let mut size = queries::size(self, loaded, level);
        if has_levels(handle) && self.values.bits(level) != Some(0) {
            let count = queries::level_count(self, loaded);
            let exists = self.compare(Op::ULessThan, level, count);
            size = self.or_zero(exists, size);
        }
        Ok(queries::padded(self, size, 0))
    }

    pub fn level_count(&mut self, handle: &Handle) -> Result<Value> {
        if !has_levels(handle) {
            return Ok(self.u32(1));
        }
        let loaded = self.image(handle)?;
        Ok(queries::level_count(self, loaded))
    }

    pub fn sample_count(&mut self, handle: &Handle) -> Result<Value> {
        if !handle.view.kind.is_multisampled() {
            return Ok(self.u32(1));
        }
        let loaded = self.image(handle)?;
        Ok(queries::sample_count(self, loaded))
    }

    /// The count from the pipeline state, or else a specialization constant.
    pub fn rasterizer_sample_count(&mut self) -> Value {
        if let Some(samples) = self.context.options.pipeline.sample_count {
            return self.u32(samples);
        }
        let id = self.context.options.pipeline.sample_count_id;
        let notice = format!("the rasterizer's sample count is specialization constant {id}, which is 1 by default");
        self.context.lifted.notice(&notice);
        self.spec_constant(id, 1, "sample_count")
    }

    /// The position of a sample in the standard pattern, or zeros if there is no such sample.
    pub fn sample_position(&mut self, count: Value, sample: Value) -> [Value; 2] {
        let table = self.context.sample_positions.unwrap_or_else(|| self.declare_sample_positions());
        let exists = self.compare(Op::ULessThan, sample, count);
        let is_standard = self.compare_with(Op::ULessThanEqual, count, 16);
        let is_known = self.binary(Op::LogicalAnd, exists, is_standard);
        // The patterns before that of `count` samples have 1 + 2 + .. = `count - 1` positions.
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
    handle.view.class == Class::Srv && !kind.is_multisampled() && !kind.is_buffer()
}
