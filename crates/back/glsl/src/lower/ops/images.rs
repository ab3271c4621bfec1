//! Sampling, fetching, reading and writing texels, and queries.

use relume_ir::spirv::{Dim, ImageOperands as Mask};
use relume_ir::{Error, ImageType, Op, Result, TypeKind, Value};

use super::{Lowered, Operation, command};
use crate::lower::declare::Usage;
use crate::lower::places::Place;
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Float, Int};
use crate::syntax::{Effect, Expr, Kind, LocalData, Numeric, TypeName};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Sample,
    Gather,
    Fetch,
    Read,
}

/// What the name of an operation that gives a texel says.
#[derive(Clone, Copy)]
struct Lookup {
    action: Action,
    compares: bool,
    is_projective: bool,
    is_sparse: bool,
}

impl Lookup {
    fn of(op: Op) -> Option<Self> {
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
            _ => return None,
        };
        Some(Self { action, compares, is_projective, is_sparse: op.name().starts_with("ImageSparse") })
    }
}

/// The optional operands of an image instruction.
#[derive(Default)]
struct Extras {
    bias: Option<Value>,
    lod: Option<Value>,
    gradients: Option<[Value; 2]>,
    offset: Option<Value>,
    offsets: Option<Value>,
    sample: Option<Value>,
    min_lod: Option<Value>,
}

impl Extras {
    /// Reads those that follow `required` operands.
    fn of(operation: Operation, required: usize) -> Result<Self> {
        let mask = Mask::from_bits_retain(operation.literals.first().copied().unwrap_or(0));
        let mut next = required;
        let mut take = |flag: Mask| {
            next += usize::from(mask.intersects(flag));
            mask.intersects(flag).then(|| operation.id(next - 1)).transpose()
        };
        let bias = take(Mask::BIAS)?;
        let lod = take(Mask::LOD)?;
        let gradients = take(Mask::GRAD)?.zip(take(Mask::GRAD)?).map(Into::into);
        let offset = take(Mask::CONST_OFFSET | Mask::OFFSET)?;
        let offsets = take(Mask::CONST_OFFSETS)?;
        if mask.contains(Mask::OFFSETS) {
            return Err(inexpressible("a gather with four offsets that are not constant"));
        }
        Ok(Self { bias, lod, gradients, offset, offsets, sample: take(Mask::SAMPLE)?, min_lod: take(Mask::MIN_LOD)? })
    }
}

/// The number of coordinates within one layer.
fn axes(image: ImageType) -> u8 {
    match image.dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

fn has_levels(image: ImageType) -> bool {
    !image.multisampled && image.sampled != 2 && !matches!(image.dim, Dim::DimBuffer | Dim::DimRect)
}

/// A call of a texture function while it is put together.
#[derive(Default)]
struct TextureCall {
    name: String,
    arguments: Vec<Expr>,
    /// The argument that follows the texel of a sparse function.
    last: Option<Expr>,
}

impl Lowering<'_> {
    pub(super) fn image_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        if let Some(lookup) = Lookup::of(operation.op) {
            return self.look_up(operation, lookup).map(Some);
        }
        Ok(Some(match operation.op {
            Op::ImageWrite => Lowered::Effect(self.image_write(operation)?),
            Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQuerySamples => {
                Lowered::Value(self.image_query(operation)?)
            }
            Op::ImageQueryLod => {
                let place = self.place(operation.id(0)?)?;
                let coordinate = self.leading(operation.id(1)?, axes(self.image_type(place.ty)?))?;
                let arguments = [self.image_argument(&place, Usage::Query)?, coordinate];
                Lowered::Value(Expr::call_with(Effect::Convergent, "textureQueryLod", arguments))
            }
            Op::ImageSparseTexelsResident => {
                self.require("GL_ARB_sparse_texture2");
                Lowered::Value(Expr::call("sparseTexelsResidentARB", [self.word_as(operation.id(0)?, Int)?]))
            }
            _ => return Ok(None),
        }))
    }

    /// The first components of a coordinate, as `int` or `float`. SPIR-V allows spare ones.
    fn leading(&mut self, coordinate: Value, count: u8) -> Result<Expr> {
        let ty = self.numeric_of(coordinate)?;
        if ty.lanes < count {
            return Err(Error::malformed("a coordinate has too few components for its image"));
        }
        let value = self.value(coordinate)?.swizzle(ty.lanes, 0..count);
        let ty = ty.with_lanes(count);
        let wanted = if ty.is_integer() { ty.with_family(Int) } else { ty };
        let value = value.cast(ty, wanted);
        Ok(if ty.bits == 32 { value } else { Expr::call(wanted.with_bits(32).name(), [value]) })
    }

    pub(super) fn texel_coordinate(&mut self, coordinate: Value, image: ImageType) -> Result<Expr> {
        self.leading(coordinate, axes(image) + u8::from(image.arrayed && image.dim != Dim::DimCube))
    }

    fn look_up(&mut self, operation: Operation, lookup: Lookup) -> Result<Lowered> {
        let place = self.place(operation.id(0)?)?;
        let image = self.image_type(place.ty)?;
        let extras = Extras::of(operation, 2 + usize::from(lookup.compares || lookup.action == Action::Gather))?;
        let usage = match lookup.action {
            _ if lookup.compares => Usage::Compare,
            Action::Sample | Action::Gather => Usage::Sample,
            Action::Fetch | Action::Read => Usage::Fetch,
        };
        let mut call = TextureCall { arguments: vec![self.image_argument(&place, usage)?], ..TextureCall::default() };
        match lookup.action {
            Action::Sample => self.sample(operation, lookup, image, &extras, &mut call)?,
            Action::Gather => self.gather(operation, lookup, image, &extras, &mut call)?,
            Action::Fetch | Action::Read => self.fetch(operation, image, &extras, &mut call)?,
        }
        let effect = match lookup.action {
            Action::Read => Effect::Reads,
            _ if operation.op.effects().convergent => Effect::Convergent,
            _ => Effect::None,
        };
        let lanes = if lookup.compares && lookup.action == Action::Sample { 1 } else { 4 };
        let native = self.numeric(image.component)?.with_lanes(lanes);
        if lookup.is_sparse {
            self.require("GL_ARB_sparse_texture2");
            let halves = match image.dim {
                Dim::Dim1D => return Err(inexpressible("the residency of a texel in a one-dimensional image")),
                Dim::DimBuffer => self.read_sparse_buffer(&place, call, effect, native)?,
                _ => self.look_up_sparse(call, effect, native),
            };
            return self.sparse_result(operation, halves, native);
        }
        call.arguments.extend(call.last);
        let declared = self.numeric(operation.ty)?;
        Ok(Lowered::Value(convert_texel(Expr::call_with(effect, call.name, call.arguments), native, declared)?))
    }

    /// Gives the residency code and the texel.
    fn look_up_sparse(&mut self, mut call: TextureCall, effect: Effect, native: Numeric) -> [Expr; 2] {
        let locals = [Numeric::INT, native].map(|ty| self.numeric_temporary(ty));
        call.arguments.push(Expr::from(locals[1]).wrap(Kind::Out));
        call.arguments.extend(call.last);
        let name = format!("sparse{}{}ARB", call.name[..1].to_uppercase(), call.name[1..].trim_end_matches("ARB"));
        self.assign(locals[0], Expr::call_with(effect, name, call.arguments));
        locals.map(Expr::from)
    }

    fn read_sparse_buffer(
        &mut self,
        buffer: &Place,
        call: TextureCall,
        effect: Effect,
        native: Numeric,
    ) -> Result<[Expr; 2]> {
        self.require_vulkan("the residency of a texel in a buffer")?;
        let types = &self.module.types;
        let variable = self.pointee(buffer.root).unwrap_or(self.module.values.ty(buffer.root));
        if buffer.sampler.is_some() || !matches!(types.kind(types.innermost_element(variable)), TypeKind::Image(_)) {
            return Err(inexpressible("the residency of a texel in a buffer that is combined with a sampler"));
        }
        let [name, result] = self.sparse_buffer_read(buffer.ty, native)?;
        let both = self.routine.add_local(LocalData { ty: TypeName::plain(result), ..LocalData::default() });
        self.assign(both, Expr::call_with(effect, name, call.arguments));
        Ok(["code", "texel"].map(|field| Expr::from(both).field(field)))
    }

    fn sparse_result(&mut self, operation: Operation, [code, texel]: [Expr; 2], native: Numeric) -> Result<Lowered> {
        let [code_member, texel_member] = self.module.types.members(operation.ty) else {
            return Err(Error::malformed("a sparse lookup does not give a pair"));
        };
        let code = code.cast(Numeric::INT, self.numeric(code_member.ty)?);
        let texel = convert_texel(texel, native, self.numeric(texel_member.ty)?)?;
        self.pair(operation, [code, texel])
    }

    fn sample(
        &mut self,
        operation: Operation,
        lookup: Lookup,
        image: ImageType,
        extras: &Extras,
        call: &mut TextureCall,
    ) -> Result<()> {
        call.name.push_str(if lookup.is_projective { "textureProj" } else { "texture" });
        self.sample_coordinate(operation, lookup, image, call)?;
        // Core GLSL gives these samplers no level and no bias.
        let is_limited = lookup.compares && (image.dim == Dim::DimCube || (image.dim == Dim::Dim2D && image.arrayed));
        let needs_extension =
            extras.lod.is_some() || (image.arrayed && (extras.bias.is_some() || extras.offset.is_some()));
        if is_limited && needs_extension {
            self.require("GL_EXT_texture_shadow_lod");
        }
        if let Some(lod) = extras.lod.filter(|_| image.dim != Dim::DimRect) {
            call.name.push_str("Lod");
            call.arguments.push(self.leading(lod, 1)?);
        }
        if let Some(gradients) = extras.gradients {
            call.name.push_str("Grad");
            for gradient in gradients {
                call.arguments.push(self.leading(gradient, axes(image))?);
            }
        }
        self.offset(image, extras, call)?;
        if let Some(min_lod) = extras.min_lod {
            self.require("GL_ARB_sparse_texture_clamp");
            call.name.push_str("ClampARB");
            call.arguments.push(self.leading(min_lod, 1)?);
        }
        call.last = extras.bias.map(|bias| self.leading(bias, 1)).transpose()?;
        Ok(())
    }

    /// GLSL puts the depth to compare with into the coordinate, third or later, if there is room.
    fn sample_coordinate(
        &mut self,
        operation: Operation,
        lookup: Lookup,
        image: ImageType,
        call: &mut TextureCall,
    ) -> Result<()> {
        let coordinate = operation.id(1)?;
        let count = axes(image) + u8::from(image.arrayed);
        let whole = self.leading(coordinate, count + u8::from(lookup.is_projective))?;
        if !lookup.compares {
            call.arguments.push(whole);
            return Ok(());
        }
        let depth = self.leading(operation.id(2)?, 1)?;
        if count + u8::from(lookup.is_projective) >= 4 {
            call.arguments.extend([whole, depth]);
            return Ok(());
        }
        let mut parts = vec![self.leading(coordinate, count)?];
        parts.extend((count == 1).then(|| Expr::literal(Numeric::FLOAT, 0)));
        parts.push(depth);
        parts.extend(lookup.is_projective.then(|| whole.swizzle(count + 1, [count])));
        let lanes = count.max(2) + 1 + u8::from(lookup.is_projective);
        call.arguments.push(Expr::new(Kind::Vector(Numeric::FLOAT.with_lanes(lanes)), parts));
        Ok(())
    }

    fn offset(&mut self, image: ImageType, extras: &Extras, call: &mut TextureCall) -> Result<()> {
        let Some(offset) = extras.offset else { return Ok(()) };
        if !self.module.values[offset].is_global() && !call.name.contains("Gather") {
            self.require("GL_EXT_texture_offset_non_const");
        }
        call.name.push_str("Offset");
        call.arguments.push(self.leading(offset, axes(image))?);
        Ok(())
    }

    fn gather(
        &mut self,
        operation: Operation,
        lookup: Lookup,
        image: ImageType,
        extras: &Extras,
        call: &mut TextureCall,
    ) -> Result<()> {
        if extras.lod.or(extras.bias).or(extras.min_lod).is_some() {
            return Err(inexpressible("a gather with a level or a bias"));
        }
        call.name.push_str("textureGather");
        call.arguments.push(self.leading(operation.id(1)?, axes(image) + u8::from(image.arrayed))?);
        let third = self.leading(operation.id(2)?, 1)?;
        if lookup.compares {
            call.arguments.push(third);
        } else if third.as_literal() != Some(0) {
            call.last = Some(third);
        }
        if let Some(offsets) = extras.offsets {
            call.name.push_str("Offsets");
            let offsets = self.module.values.ids(offsets).iter().map(|&offset| self.leading(offset, 2));
            let mut offsets = offsets.collect::<Result<Vec<_>>>()?;
            offsets.resize(4, Expr::literal(Numeric::INT.with_lanes(2), 0));
            call.arguments.push(Expr::call("ivec2[4]", offsets));
        }
        self.offset(image, extras, call)
    }

    fn fetch(&mut self, operation: Operation, image: ImageType, extras: &Extras, call: &mut TextureCall) -> Result<()> {
        if image.dim == Dim::DimSubpassData {
            call.name.push_str("subpassLoad");
        } else {
            call.name.push_str(if image.sampled == 2 { "imageLoad" } else { "texelFetch" });
            call.arguments.push(self.texel_coordinate(operation.id(1)?, image)?);
        }
        if has_levels(image) {
            call.arguments.push(extras.lod.map_or(Ok(Expr::int(0)), |lod| self.leading(lod, 1))?);
        } else if extras.lod.is_some_and(|lod| self.module.values.bits(lod) != Some(0)) {
            return Err(inexpressible("a level of an image that has none"));
        }
        if let Some(sample) = extras.sample {
            call.arguments.push(self.leading(sample, 1)?);
        }
        let Some(offset) = extras.offset else { return Ok(()) };
        if has_levels(image) && self.module.values[offset].is_global() {
            return self.offset(image, extras, call);
        }
        let mut offset = self.leading(offset, axes(image))?;
        if image.arrayed {
            offset = Expr::new(Kind::Vector(Numeric::INT.with_lanes(axes(image) + 1)), [offset, Expr::int(0)]);
        }
        let coordinate =
            call.arguments.get_mut(1).ok_or_else(|| inexpressible("an offset into an input attachment"))?;
        *coordinate = std::mem::take(coordinate).binary(crate::syntax::Operator::Add, offset);
        Ok(())
    }

    fn image_write(&mut self, operation: Operation) -> Result<Expr> {
        let place = self.place(operation.id(0)?)?;
        let extras = Extras::of(operation, 3)?;
        let image = self.image_type(place.ty)?;
        if extras.offset.is_some() || extras.lod.is_some_and(|lod| self.module.values.bits(lod) != Some(0)) {
            return Err(inexpressible("a write to an image with a level or an offset"));
        }
        let mut arguments =
            vec![self.image_argument(&place, Usage::Fetch)?, self.texel_coordinate(operation.id(1)?, image)?];
        if let Some(sample) = extras.sample {
            arguments.push(self.leading(sample, 1)?);
        }
        let texel = operation.id(2)?;
        let native = self.numeric(image.component)?.with_lanes(4);
        let given = self.numeric_of(texel)?;
        let value = self.value_as(texel, native.family)?;
        let zeros = std::iter::repeat_n(Expr::literal(native.scalar(), 0), usize::from(4 - given.lanes));
        arguments.push(match given.bits == native.bits {
            true if given.lanes == 4 => value,
            _ => Expr::call(native.name(), std::iter::once(value).chain(zeros).collect::<Vec<_>>()),
        });
        Ok(command("imageStore", arguments))
    }

    fn image_query(&mut self, operation: Operation) -> Result<Expr> {
        let place = self.place(operation.id(0)?)?;
        let image = self.image_type(place.ty)?;
        let mut arguments = vec![self.image_argument(&place, Usage::Query)?];
        let name = match (operation.op, image.sampled == 2) {
            (Op::ImageQueryLevels, _) => "textureQueryLevels",
            (Op::ImageQuerySamples, true) => "imageSamples",
            (Op::ImageQuerySamples, false) => "textureSamples",
            (_, true) => "imageSize",
            (_, false) => "textureSize",
        };
        if name == "textureSize" && has_levels(image) {
            arguments.push(operation.ids.get(1).map_or(Ok(Expr::int(0)), |&lod| self.leading(lod, 1))?);
        }
        self.result_from_word(operation, Int, Expr::call(name, arguments))
    }
}

/// A texel as the type that the instruction gives, which may be shorter, narrower or of the other sign.
fn convert_texel(texel: Expr, native: Numeric, declared: Numeric) -> Result<Expr> {
    if declared.lanes > native.lanes || (declared.family == Float) != (native.family == Float) {
        return Err(Error::malformed("a result does not fit the texels of its image"));
    }
    let texel = texel.swizzle(native.lanes, 0..declared.lanes);
    Ok(match declared.bits == native.bits {
        true => texel.cast(native.with_lanes(declared.lanes), declared),
        false => Expr::call(declared.name(), [texel]),
    })
}
