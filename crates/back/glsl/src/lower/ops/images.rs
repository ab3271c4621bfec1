//! Fetching, reading and writing texels, queries, and the results of all lookups.

use relume_ir::spirv::{Capability, Dim, ImageFormat, ImageOperands as Mask};
use relume_ir::{Error, ImageType, Op, Result, Value};

use super::lookup::{Action, Extras, Form, Lookup, TextureCall, axes, can_have_levels, has_levels};
use super::{Lowered, command};
use crate::lower::declare::{Intrinsic, Usage};
use crate::lower::operation::Operation;
use crate::lower::place::Place;
use crate::lower::{Lowering, inexpressible, is_storage_image};
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Effect, Expr, Kind, LocalData, Name, Numeric, Operator, TypeName};

const SPARSE: &str = "GL_ARB_sparse_texture2";

impl Lowering<'_> {
    pub(super) fn image_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        if let Some(form) = Form::of(operation.op) {
            return self.look_up(operation, form).map(Some);
        }
        let value = match operation.op {
            Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQuerySamples => {
                self.image_query(operation)?
            }
            Op::ImageQueryLod => {
                let place = self.place(operation.id(0)?)?;
                let coordinate = self.leading(operation.id(1)?, axes(self.image_type(place.ty)?))?;
                let arguments = [self.image_argument(&place, Usage::Query)?, coordinate];
                Expr::call_with(Effect::Convergent, "textureQueryLod", arguments)
            }
            Op::ImageSparseTexelsResident => {
                self.require(SPARSE);
                Expr::call("sparseTexelsResidentARB", [self.word_as(operation.id(0)?, Int)?])
            }
            _ => return Ok(None),
        };
        Ok(Some(Lowered::Value(value)))
    }

    /// The first components of a coordinate, as `int` or `float`. SPIR-V allows spare ones.
    pub(super) fn leading(&mut self, coordinate: Value, count: u8) -> Result<Expr> {
        let whole = self.numeric_of(coordinate)?;
        if whole.lanes < count {
            return Err(Error::malformed("a coordinate has too few components for its image"));
        }
        let ty = whole.with_lanes(count);
        let wanted = if ty.is_integer() { ty.with_family(Int) } else { ty };
        let value = self.value(coordinate)?.swizzle(whole.lanes, 0..count).cast(ty, wanted);
        Ok(if ty.bits == 32 { value } else { Expr::call(wanted.with_bits(32).name(), [value]) })
    }

    /// The layer and the face of a cube array are one number here.
    pub(super) fn texel_coordinate(&mut self, coordinate: Value, image: ImageType) -> Result<Expr> {
        let has_layer = image.arrayed && image.dim != Dim::DimCube;
        self.leading(coordinate, axes(image) + u8::from(has_layer))
    }

    fn look_up(&mut self, operation: Operation, form: Form) -> Result<Lowered> {
        let place = self.place(operation.id(0)?)?;
        let lookup =
            Lookup { operation, image: self.image_type(place.ty)?, form, extras: Extras::of(operation, form)? };
        self.check_extension(lookup)?;
        match form.action {
            Action::Sample | Action::Gather => self.sample_or_gather(lookup, &place),
            Action::Fetch | Action::Read if form.is_sparse && axes(lookup.image) == 1 => {
                self.fetch_by_intrinsic(lookup, &place)
            }
            Action::Fetch | Action::Read => {
                let call = self.fetch(lookup, &place)?;
                self.finish_lookup(lookup, call)
            }
            Action::Write => self.image_write(lookup, &place).map(Lowered::Effect),
        }
    }

    /// GLSL extends a narrow texel by the sign of the image's type.
    fn check_extension(&mut self, lookup: Lookup) -> Result<()> {
        let contradicting = match self.numeric(lookup.image.component)?.family {
            Int => Mask::ZERO_EXTEND,
            Uint => Mask::SIGN_EXTEND,
            _ => return Ok(()),
        };
        if lookup.extras.mask.contains(contradicting) {
            return Err(inexpressible("a texel that is extended against the sign of its image"));
        }
        Ok(())
    }

    /// The type of the texel that GLSL's function gives.
    pub(super) fn native_texel(&mut self, lookup: Lookup) -> Result<Numeric> {
        let is_one_depth = lookup.form.compares && lookup.form.action == Action::Sample;
        Ok(self.numeric(lookup.image.component)?.with_lanes(if is_one_depth { 1 } else { 4 }))
    }

    /// Makes the call, and gives its result the type of the instruction.
    pub(super) fn finish_lookup(&mut self, lookup: Lookup, mut call: TextureCall) -> Result<Lowered> {
        let effect = lookup.effect();
        if !lookup.form.is_sparse {
            call.arguments.append(&mut call.trailing);
            return self.plain_result(lookup, Expr::call_with(effect, call.name + call.suffix, call.arguments));
        }
        self.require(SPARSE);
        let native = self.native_texel(lookup)?;
        let texel = Expr::from(self.numeric_temporary(native));
        call.arguments.push(texel.clone().wrap(Kind::Out));
        call.arguments.append(&mut call.trailing);
        let (initial, rest) = call.name.split_at(1);
        let suffix = if call.suffix.is_empty() { "ARB" } else { call.suffix };
        let name = format!("sparse{}{rest}{suffix}", initial.to_uppercase());
        let code = self.hold(Numeric::INT, Expr::call_with(effect, name, call.arguments));
        self.sparse_result(lookup, code, texel)
    }

    /// Names the instruction itself, where GLSL has no function for it.
    pub(super) fn finish_by_intrinsic(
        &mut self,
        lookup: Lookup,
        mut capabilities: Vec<Capability>,
        operands: Vec<(String, Expr)>,
    ) -> Result<Lowered> {
        let native = self.native_texel(lookup)?;
        let mut result: Name = native.name();
        if lookup.form.is_sparse {
            capabilities.push(Capability::SparseResidency);
            result = self.sparse_result_type(native);
        }
        let (parameters, arguments): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
        let name =
            self.intrinsic(Intrinsic { op: lookup.operation.op, capabilities, result: result.clone(), parameters })?;
        let call = Expr::call_with(lookup.effect(), name, arguments);
        if !lookup.form.is_sparse {
            return self.plain_result(lookup, call);
        }
        let both = self.routine.add_local(LocalData { ty: TypeName::plain(result), ..LocalData::default() });
        self.assign(both, call);
        self.sparse_result(lookup, Expr::from(both).field("code"), Expr::from(both).field("texel"))
    }

    pub(super) fn plain_result(&mut self, lookup: Lookup, texel: Expr) -> Result<Lowered> {
        let declared = self.numeric(lookup.operation.ty)?;
        Ok(Lowered::Value(convert_texel(texel, self.native_texel(lookup)?, declared)?))
    }

    fn sparse_result(&mut self, lookup: Lookup, code: Expr, texel: Expr) -> Result<Lowered> {
        let [code_member, texel_member] = self.module.types.members(lookup.operation.ty) else {
            return Err(Error::malformed("a sparse lookup does not give a pair"));
        };
        let code = code.cast(Numeric::INT, self.numeric(code_member.ty)?);
        let texel = convert_texel(texel, self.native_texel(lookup)?, self.numeric(texel_member.ty)?)?;
        self.pair(lookup.operation, [code, texel])
    }

    fn fetch(&mut self, lookup: Lookup, place: &Place) -> Result<TextureCall> {
        let Lookup { image, extras, .. } = lookup;
        let name = match image.dim {
            Dim::DimSubpassData => "subpassLoad",
            _ if is_storage_image(image) => "imageLoad",
            _ => "texelFetch",
        };
        let mut call = TextureCall::new(name, self.image_argument(place, Usage::Fetch)?);
        // Any other offset is added to the coordinate.
        let literal_offset = extras.offset.filter(|&offset| has_levels(image) && self.is_small_offset(offset));
        if image.dim != Dim::DimSubpassData {
            let added_offset = if literal_offset.is_some() { None } else { extras.offset };
            call.arguments.push(self.moved_coordinate(lookup, added_offset)?);
        } else if extras.offset.is_some() {
            return Err(inexpressible("an offset into an input attachment"));
        }
        if has_levels(image) {
            call.arguments.push(self.level_or_zero(extras.lod)?);
        } else {
            self.add_storage_level(lookup, &mut call)?;
        }
        if let Some(sample) = extras.sample {
            call.arguments.push(self.leading(sample, 1)?);
        }
        if let Some(offset) = literal_offset {
            call.name.push_str("Offset");
            call.arguments.push(self.leading(offset, axes(image))?);
        }
        Ok(call)
    }

    fn level_or_zero(&mut self, level: Option<Value>) -> Result<Expr> {
        match level {
            Some(level) => self.leading(level, 1),
            None => Ok(Expr::int(0)),
        }
    }

    /// Only AMD's functions take a level of a storage image.
    fn add_storage_level(&mut self, lookup: Lookup, call: &mut TextureCall) -> Result<()> {
        let Some(level) = lookup.extras.lod else { return Ok(()) };
        if self.module.values.bits(level) == Some(0) {
            return Ok(());
        }
        if !can_have_levels(lookup.image) {
            return Err(inexpressible("a level of an image that has none"));
        }
        self.require("GL_AMD_shader_image_load_store_lod");
        call.name.push_str("Lod");
        call.suffix = "AMD";
        call.arguments.push(self.leading(level, 1)?);
        Ok(())
    }

    fn moved_coordinate(&mut self, lookup: Lookup, offset: Option<Value>) -> Result<Expr> {
        let image = lookup.image;
        let coordinate = self.texel_coordinate(lookup.operation.id(1)?, image)?;
        let Some(offset) = offset else { return Ok(coordinate) };
        let mut offset = self.leading(offset, axes(image))?;
        if image.arrayed && image.dim != Dim::DimCube {
            offset = Expr::new(Kind::Vector(Numeric::INT.with_lanes(axes(image) + 1)), [offset, Expr::int(0)]);
        }
        Ok(coordinate.binary(Operator::Add, offset))
    }

    /// GLSL has no function for the residency of a texel in a buffer or a one-dimensional image.
    fn fetch_by_intrinsic(&mut self, lookup: Lookup, place: &Place) -> Result<Lowered> {
        let image = lookup.image;
        self.require_vulkan("the residency of a texel in one dimension")?;
        if place.sampler.is_some() || self.is_combined(self.root_type(place)) {
            return Err(inexpressible("the residency of a fetch in one dimension, through a sampler"));
        }
        let mut capabilities = Vec::new();
        let mut image_parameter = self.image_name(image, false, false)?.to_string();
        if is_storage_image(image) {
            // An argument may lose no qualifier.
            image_parameter.insert_str(0, "coherent volatile readonly writeonly ");
            if image.format == ImageFormat::Unknown {
                capabilities.push(Capability::StorageImageReadWithoutFormat);
            }
        }
        let coordinate_type = Numeric::INT.with_lanes(1 + u8::from(image.arrayed)).name();
        let mut operands = vec![
            (image_parameter + " texels", self.image_argument(place, Usage::Fetch)?),
            (format!("{coordinate_type} index"), self.moved_coordinate(lookup, lookup.extras.offset)?),
        ];
        if has_levels(image) {
            operands.push(("spirv_literal int mask".to_owned(), Expr::int(Mask::LOD.bits())));
            operands.push(("int level".to_owned(), self.level_or_zero(lookup.extras.lod)?));
        } else if lookup.extras.lod.is_some() {
            return Err(inexpressible("the residency of a level of a one-dimensional storage image"));
        }
        self.finish_by_intrinsic(lookup, capabilities, operands)
    }

    fn image_write(&mut self, lookup: Lookup, place: &Place) -> Result<Expr> {
        let mut call = TextureCall::new("imageStore", self.image_argument(place, Usage::Fetch)?);
        call.arguments.push(self.moved_coordinate(lookup, lookup.extras.offset)?);
        self.add_storage_level(lookup, &mut call)?;
        if let Some(sample) = lookup.extras.sample {
            call.arguments.push(self.leading(sample, 1)?);
        }
        let texel = lookup.operation.id(2)?;
        let native = self.native_texel(lookup)?;
        let given = self.numeric_of(texel)?;
        let mut value = self.value_as(texel, native.family)?;
        if given.bits != native.bits || given.lanes != native.lanes {
            let mut parts = vec![value];
            parts.extend((given.lanes..native.lanes).map(|_| Expr::literal(native.scalar(), 0)));
            value = Expr::call(native.name(), parts);
        }
        call.arguments.push(value);
        Ok(command(call.name + call.suffix, call.arguments))
    }

    fn image_query(&mut self, operation: Operation) -> Result<Expr> {
        let place = self.place(operation.id(0)?)?;
        let image = self.image_type(place.ty)?;
        let is_storage = is_storage_image(image);
        let level = operation.ids.get(1).copied();
        let asks_of_levels = operation.op == Op::ImageQueryLevels
            || level.is_some_and(|level| self.module.values.bits(level) != Some(0));
        if asks_of_levels && !has_levels(image) {
            return Err(inexpressible("a query about the levels of an image that has none"));
        }
        let mut arguments = vec![self.image_argument(&place, Usage::Query)?];
        let name = match operation.op {
            Op::ImageQueryLevels => "textureQueryLevels",
            Op::ImageQuerySamples if is_storage => "imageSamples",
            Op::ImageQuerySamples => "textureSamples",
            _ if is_storage => "imageSize",
            _ => "textureSize",
        };
        if name == "textureSize" && has_levels(image) {
            arguments.push(self.level_or_zero(level)?);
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
    if declared.bits != native.bits {
        return Ok(Expr::call(declared.name(), [texel]));
    }
    Ok(texel.cast(native.with_lanes(declared.lanes), declared))
}
