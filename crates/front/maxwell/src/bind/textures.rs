//! Sampling, fetching and querying textures.
//!
//! The header decides the type of the view. Where the instruction has fewer coordinates than that, the rest are 0.

use relume_ir::spirv::ImageOperands;
use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, TypeKind, Value, ValueList};
use relume_target::Origin;

use super::Binder;
use super::handles::image_type;
use crate::api::{ComponentType, Resource, TextureHeader, TextureKind};
use crate::request::{Level, TextureAccess, TextureAction, TextureOperands};

/// One access to one texture.
struct Access<'a, 'b> {
    builder: &'a mut Builder<'b>,
    header: TextureHeader,
    compares: bool,
    operands: TextureOperands,
    /// The image with its sampler, or a texel buffer.
    texture: Value,
    needs_variable_offsets: bool,
}

impl Binder<'_, '_> {
    pub(super) fn access_texture(
        &mut self,
        builder: &mut Builder,
        value: Value,
        access: TextureAccess,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        let operands = TextureOperands::from_ids(ids);
        let ty = builder.ty(value);
        self.for_each_handle(builder, value, |this, builder, handle| {
            let texel = match (access.action, this.handles.images.get(handle)) {
                (TextureAction::QuerySize, Some(&(first_use, _))) => {
                    this.image_dimensions(builder, handle, first_use)?
                }
                _ => this.access_one_texture(builder, handle, access, operands)?,
            };
            Ok(Some(builder.bitcast(ty, texel)))
        })
    }

    fn access_one_texture(
        &mut self,
        builder: &mut Builder,
        handle: &Origin,
        access: TextureAccess,
        operands: TextureOperands,
    ) -> Result<Value> {
        let mut header = self.header(handle, TextureHeader::SAMPLED_BITS, "textures")?;
        let TextureAccess { action, compares, .. } = access;
        if !fits(access, header.kind) {
            return Err(Error::new(
                ErrorKind::Guest,
                format!("this cannot be done with a texture of the kind {:?}", header.kind),
            ));
        }
        if compares {
            header.component = ComponentType::Float;
        }
        let image = ImageType { depth: compares.into(), ..image_type(header.kind, header.component.scalar()) };
        let variable = self.opaque_variable(
            builder,
            Resource::Texture { handle: handle.clone(), kind: header.kind, compares },
            image,
        );
        let texture = builder.load(variable);
        let mut access = Access { builder, header, compares, operands, texture, needs_variable_offsets: false };
        let texel = match action {
            TextureAction::Sample(level) => access.sample(level),
            TextureAction::Fetch => access.fetch(),
            TextureAction::Gather { component, has_four_offsets } => access.gather(component, has_four_offsets),
            TextureAction::QueryLod => access.query_lod(),
            TextureAction::QuerySize => access.query_size(),
            TextureAction::QuerySamples => access.query_samples(),
        };
        if access.needs_variable_offsets {
            self.lifted.require("maintenance8");
        }
        if action == TextureAction::Fetch {
            self.lifted.require(if header.kind == TextureKind::Buffer {
                "robustBufferAccess"
            } else {
                "robustImageAccess"
            });
        }
        Ok(texel)
    }
}

fn fits(access: TextureAccess, kind: TextureKind) -> bool {
    let is_filtered =
        kind.has_levels() && access.is_cube == kind.is_cube() && !(access.compares && kind == TextureKind::D3);
    match access.action {
        TextureAction::Sample(_) | TextureAction::QueryLod => is_filtered,
        TextureAction::Gather { .. } => is_filtered && (kind.axes() == 2 || kind.is_cube()),
        TextureAction::Fetch => !kind.is_cube(),
        TextureAction::QuerySize | TextureAction::QuerySamples => true,
    }
}

/// The integer coordinates of a texel, with the layer last.
pub(super) fn texel_coordinates(builder: &mut Builder, kind: TextureKind, axes: &[Value], layer: Value) -> Value {
    let words = axes.iter().copied().take(kind.axes()).chain(kind.is_array().then_some(layer));
    let coordinates: ValueList = words.map(|word| builder.bitcast(Type::I32, word)).collect();
    builder.vector(&coordinates)
}

/// The size of an image, with the layers last. A level is for the images that have any.
pub(super) fn size_of(builder: &mut Builder, image: Value, kind: TextureKind, level: Option<Value>) -> Value {
    let count = if kind.is_cube() { 2 } else { kind.axes() as u32 } + u32::from(kind.is_array());
    let ty = builder.types.vector(Type::I32, count);
    match level {
        Some(level) => builder.emit(Op::ImageQuerySizeLod, ty, &[image, level]),
        None => builder.emit(Op::ImageQuerySize, ty, &[image]),
    }
}

/// The answer of `TXQ`: a size, filled up with ones, and the number of levels.
pub(super) fn dimensions(builder: &mut Builder, size: Value, levels: Option<Value>) -> Value {
    let count = builder.types.lanes(builder.ty(size));
    let one = builder.i32(1);
    let [width, height, depth] = [0, 1, 2].map(|axis| if axis < count { builder.extract(size, axis) } else { one });
    builder.vector(&[width, height, depth, levels.unwrap_or(one)])
}

impl Access<'_, '_> {
    fn image(&mut self) -> Value {
        match self.builder.types.kind(self.builder.ty(self.texture)) {
            TypeKind::SampledImage { image } => self.builder.emit(Op::Image, image, &[self.texture]),
            _ => self.texture,
        }
    }

    fn float(&mut self, word: Value) -> Value {
        self.builder.bitcast(Type::F32, word)
    }

    fn texel_type(&mut self) -> Type {
        self.builder.types.vector(self.header.component.scalar(), 4)
    }

    /// One float for each axis, in units of the whole texture.
    fn normalized(&mut self, words: impl Iterator<Item = Value>) -> ValueList {
        let kind = self.header.kind;
        let mut axes: ValueList = words.take(kind.axes()).map(|word| self.float(word)).collect();
        if !self.header.is_normalized && !kind.is_cube() {
            let image = self.image();
            let level = self.builder.i32(0);
            let size = size_of(self.builder, image, kind, Some(level));
            for (index, axis) in (0..).zip(&mut axes) {
                let texels = self.builder.extract(size, index);
                let texels = self.builder.emit(Op::ConvertSToF, Type::F32, &[texels]);
                *axis = self.builder.binary(Op::FDiv, *axis, texels);
            }
        }
        axes
    }

    /// The operands that sampling and gathering start with.
    fn leading_operands(&mut self) -> ValueList {
        let mut coordinates = self.normalized(self.operands.coordinates.into_iter());
        if self.header.kind.is_array() {
            coordinates.push(self.builder.emit(Op::ConvertUToF, Type::F32, &[self.operands.layer]));
        }
        let mut ids = ValueList::from_slice(&[self.texture, self.builder.vector(&coordinates)]);
        if self.compares {
            ids.push(self.float(self.operands.reference));
        }
        ids
    }

    /// The signed fields of `width` bits that lie `stride` bits apart in a word, unless all are 0.
    fn offset(&mut self, word: Value, first: u32, width: u32, stride: u32) -> Option<Value> {
        if self.builder.values.bits(word) == Some(0) || self.header.kind.is_cube() {
            return None;
        }
        let word = self.builder.bitcast(Type::I32, word);
        let field = |axis: u32| {
            let top = self.builder.binary_with(Op::ShiftLeftLogical, word, (32 - width - first - axis * stride).into());
            self.builder.binary_with(Op::ShiftRightArithmetic, top, (32 - width).into())
        };
        let axes: ValueList = (0..self.header.kind.axes() as u32).map(field).collect();
        Some(self.builder.vector(&axes))
    }

    fn emit(&mut self, op: Op, ty: Type, mut ids: ValueList, mut mask: ImageOperands, offset: Option<Value>) -> Value {
        if let Some(offset) = offset {
            mask |= if self.builder.values.is_constant(offset) {
                ImageOperands::CONST_OFFSET
            } else {
                ImageOperands::OFFSET
            };
            ids.push(offset);
        }
        self.builder.emit_with(op, ty, &ids, Some(mask.bits()).filter(|&bits| bits != 0).as_slice())
    }

    fn sample(&mut self, level: Level) -> Value {
        let mut ids = self.leading_operands();
        let operands = self.operands;
        let mask = match level {
            Level::Implicit => ImageOperands::NONE,
            Level::Bias | Level::Explicit => {
                ids.push(self.float(operands.lod));
                if level == Level::Bias { ImageOperands::BIAS } else { ImageOperands::LOD }
            }
            Level::Gradients => {
                for direction in 0..2 {
                    let gradient = self.normalized(operands.gradients.into_iter().skip(direction).step_by(2));
                    ids.push(self.builder.vector(&gradient));
                }
                ImageOperands::GRAD
            }
        };
        let offset = self.offset(operands.offsets[0], 0, 4, 4);
        self.needs_variable_offsets = offset.is_some_and(|offset| !self.builder.values.is_constant(offset));
        let is_implicit = matches!(level, Level::Implicit | Level::Bias);
        if !self.compares {
            let op = if is_implicit { Op::ImageSampleImplicitLod } else { Op::ImageSampleExplicitLod };
            let ty = self.texel_type();
            return self.emit(op, ty, ids, mask, offset);
        }
        let op = if is_implicit { Op::ImageSampleDrefImplicitLod } else { Op::ImageSampleDrefExplicitLod };
        let passed = self.emit(op, Type::F32, ids, mask, offset);
        let one = self.builder.f32(1.0);
        self.builder.vector(&[passed, passed, passed, one])
    }

    fn fetch(&mut self) -> Value {
        let kind = self.header.kind;
        let mut operands = self.operands;
        if let Some(offset) = self.offset(operands.offsets[0], 0, 4, 4) {
            for (axis, coordinate) in (0..kind.axes() as u32).zip(&mut operands.coordinates) {
                let distance = self.builder.extract(offset, axis);
                *coordinate = self.builder.binary(Op::IAdd, *coordinate, distance);
            }
        }
        let image = self.image();
        let ty = self.texel_type();
        let mut ids = ValueList::from_slice(&[
            image,
            texel_coordinates(self.builder, kind, &operands.coordinates, operands.layer),
        ]);
        let (mask, word) = match kind {
            TextureKind::Buffer => (ImageOperands::NONE, None),
            _ if kind.is_multisample() => (ImageOperands::SAMPLE, Some(operands.reference)),
            _ => (ImageOperands::LOD, Some(operands.lod)),
        };
        ids.extend(word.map(|word| self.builder.bitcast(Type::I32, word)));
        self.emit(Op::ImageFetch, ty, ids, mask, None)
    }

    fn gather(&mut self, component: u32, has_four_offsets: bool) -> Value {
        /// The component of a gather that holds the texel at the offset itself.
        const ORIGIN: u32 = 3;
        let mut ids = self.leading_operands();
        let ty = self.texel_type();
        let words = self.operands.offsets;
        let op = if self.compares { Op::ImageDrefGather } else { Op::ImageGather };
        ids.extend((!self.compares).then(|| self.builder.i32(component as i32)));
        let gather = |this: &mut Self, index: usize| {
            let offset = this.offset(words[index / 2], 16 * (index as u32 % 2), 6, 8);
            this.emit(op, ty, ids.clone(), ImageOperands::NONE, offset)
        };
        if !has_four_offsets {
            return gather(self, 0);
        }
        let texels = [0, 1, 2, 3].map(|index| {
            let footprint = gather(self, index);
            self.builder.extract(footprint, ORIGIN)
        });
        self.builder.vector(&texels)
    }

    /// The computed level and then the accessed one, in 8.8 fixed point.
    fn query_lod(&mut self) -> Value {
        let axes = self.normalized(self.operands.coordinates.into_iter());
        let coordinates = self.builder.vector(&axes);
        let ty = self.builder.types.vector(Type::F32, 2);
        let levels = self.builder.emit(Op::ImageQueryLod, ty, &[self.texture, coordinates]);
        let [one, lowest, highest] = [256.0, i16::MIN.into(), i16::MAX.into()].map(|number| self.builder.f32(number));
        let [computed, accessed] = [1, 0].map(|index| {
            let level = self.builder.extract(levels, index);
            let scaled = self.builder.binary(Op::FMul, level, one);
            let bounded = self.builder.emit(Op::NClamp, Type::F32, &[scaled, lowest, highest]);
            self.builder.emit(Op::ConvertFToS, Type::I32, &[bounded])
        });
        let zero = self.builder.i32(0);
        self.builder.vector(&[computed, accessed, zero, zero])
    }

    fn query_size(&mut self) -> Value {
        let image = self.image();
        let kind = self.header.kind;
        let level = kind.has_levels().then(|| self.builder.bitcast(Type::I32, self.operands.lod));
        let size = size_of(self.builder, image, kind, level);
        let levels = kind.has_levels().then(|| self.builder.emit(Op::ImageQueryLevels, Type::I32, &[image]));
        dimensions(self.builder, size, levels)
    }

    fn query_samples(&mut self) -> Value {
        let image = self.image();
        let count = if self.header.kind.is_multisample() {
            self.builder.emit(Op::ImageQuerySamples, Type::I32, &[image])
        } else {
            self.builder.i32(1)
        };
        self.builder.vector(&[count; 4])
    }
}
