//! Images, samplers and acceleration structures.
//!
//! The type of a GLSL sampler says whether it compares, and in OpenGL which image it goes with. SPIR-V says so only at
//! each use. So a variable is declared once for each way in which it is used, and Vulkan's share its binding.

use relume_ir::spirv::{Decoration, Dim, ImageFormat, StorageClass};
use relume_ir::{ImageType, Op, Result, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Section;
use super::memory_qualifiers::MemoryQualifiers;
use crate::lower::access::{NON_UNIFORM, is_non_uniform};
use crate::lower::place::Place;
use crate::lower::{Lowering, inexpressible, is_storage_image};
use crate::syntax::{Effect, Expr, Family, Name};

/// What an operation does with an image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Sample,
    /// It samples, and compares with a depth.
    Compare,
    /// It fetches a texel, which a shadow sampler cannot.
    Fetch,
    /// It asks for the size or the like, which any variant tells.
    Query,
}

/// One declaration of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variant {
    variable: Value,
    /// In OpenGL, the sampler variable that it is combined with.
    sampler: Option<Value>,
    is_shadow: bool,
}

#[derive(Default)]
pub struct Descriptors {
    variants: FxHashMap<Variant, Name>,
    /// The first name of each variable, which is taken before any local's.
    names: FxHashMap<Value, Name>,
    declared: FxHashSet<Value>,
}

impl Lowering<'_> {
    fn element_kind(&self, ty: Type) -> TypeKind {
        self.module.types.kind(self.module.types.innermost_element(ty))
    }

    /// Whether a type is an image, a sampler or an acceleration structure, or an array of them.
    pub(in crate::lower) fn is_descriptor(&self, ty: Type) -> bool {
        use TypeKind::*;
        matches!(self.element_kind(ty), Image(_) | Sampler | SampledImage { .. } | AccelerationStructure)
    }

    pub(super) fn is_sampler(&self, ty: Type) -> bool {
        self.element_kind(ty) == TypeKind::Sampler
    }

    pub(in crate::lower) fn is_combined(&self, ty: Type) -> bool {
        matches!(self.element_kind(ty), TypeKind::SampledImage { .. })
    }

    pub(super) fn is_declared_shadow(&self, ty: Type) -> bool {
        let image = self.image_type(self.module.types.innermost_element(ty));
        self.is_combined(ty) && image.is_ok_and(|image| image.depth == 1 && can_compare(image))
    }

    pub(super) fn descriptor_dimensions(&mut self, ty: Type) -> Result<Name> {
        if matches!(self.module.types.kind(ty), TypeKind::RuntimeArray { .. }) {
            self.require_vulkan("an array of resources without a length")?;
            self.require("GL_EXT_nonuniform_qualifier");
        }
        self.dimensions(ty)
    }

    pub(super) fn declare_descriptor(&mut self, variable: Value) -> Result<()> {
        let ty = self.pointee(variable)?;
        let kind = match self.element_kind(ty) {
            TypeKind::Image(image) if is_storage_image(image) => "image",
            TypeKind::Image(_) | TypeKind::SampledImage { .. } => "texture",
            TypeKind::Sampler => "sampler",
            TypeKind::AccelerationStructure => "scene",
            _ => return Err(inexpressible("a uniform outside of a block")),
        };
        let name = self.names.claim(&self.resource_name(variable, kind));
        self.places.insert(variable, Place::new(variable, Expr::global(name.clone(), Effect::None), ty));
        self.globals.descriptors.names.insert(variable, name);
        Ok(())
    }

    pub(super) fn declare_unused_descriptors(&mut self) -> Result<()> {
        for (variable, class) in self.module.global_variables() {
            if class != StorageClass::UniformConstant || self.globals.descriptors.declared.contains(&variable) {
                continue;
            }
            let ty = self.pointee(variable)?;
            if !(self.is_opengl() && self.is_sampler(ty)) {
                self.variant(Variant { variable, sampler: None, is_shadow: self.is_declared_shadow(ty) })?;
            }
        }
        Ok(())
    }

    /// The name of a variant, which is declared when it is first asked for.
    fn variant(&mut self, variant: Variant) -> Result<Name> {
        if let Some(known) = self.globals.descriptors.variants.get(&variant) {
            return Ok(known.clone());
        }
        let variable = variant.variable;
        let ty = self.pointee(variable)?;
        let element = self.module.types.innermost_element(ty);
        let name = self.name_variant(variant);
        let mut entries = Vec::new();
        let mut access = MemoryQualifiers::empty();
        let base = match self.image_type(element) {
            Ok(image) => {
                if image.dim == Dim::DimSubpassData {
                    let index = self.module.decoration(variable, Decoration::InputAttachmentIndex).unwrap_or(0);
                    entries.push(format!("input_attachment_index = {index}"));
                } else if is_storage_image(image) {
                    self.check_format(image)?;
                    access = self.storage_image_access(variable, image.format)?;
                    entries.extend(format_name(image.format));
                }
                self.image_name(image, self.is_combined(ty), variant.is_shadow)?
            }
            Err(_) => self.type_name(element)?.base,
        };
        let layout = self.resource_layout(variable, entries)?;
        let mut precision = self.precision_of(variable, ty);
        // Mesa forgets the default precision of some types that an extension brings.
        if precision.is_empty() && self.profile().is_embedded() {
            precision = "highp ";
        }
        let dimensions = self.descriptor_dimensions(ty)?;
        let text = format!("{layout}uniform {}{precision}{base} {name}{dimensions};", access.text());
        self.declare_sorted(Section::Descriptors, self.binding_order(variable), text);
        self.globals.descriptors.variants.insert(variant, name.clone());
        Ok(name)
    }

    fn name_variant(&mut self, variant: Variant) -> Name {
        let descriptors = &mut self.globals.descriptors;
        let is_first = descriptors.declared.insert(variant.variable);
        let name_of = |variable| descriptors.names.get(&variable).cloned().unwrap_or_default();
        let own = name_of(variant.variable);
        if let Some(sampler) = variant.sampler {
            return self.names.claim_or(&format!("{own}_{}", name_of(sampler)), "combined");
        }
        if is_first {
            return own;
        }
        let suffix = if variant.is_shadow { "shadow" } else { "plain" };
        self.names.claim_or(&format!("{own}_{suffix}"), suffix)
    }

    fn check_format(&mut self, image: ImageType) -> Result<()> {
        let Some(name) = format_name(image.format) else { return Ok(()) };
        let family = match name.strip_suffix('i') {
            Some(stem) if stem.ends_with('u') => Family::Uint,
            Some(_) => Family::Int,
            None => Family::Float,
        };
        let component = self.numeric(image.component)?;
        if component.family != family || (component.bits == 64) != name.starts_with("r64") {
            return Err(inexpressible(format_args!("an image of {} with the format {name}", component.name())));
        }
        Ok(())
    }

    fn storage_image_access(&mut self, variable: Value, format: ImageFormat) -> Result<MemoryQualifiers> {
        use ImageFormat::*;
        let mut access = self.variable_qualifiers(variable);
        if !self.profile().is_embedded() {
            if format == Unknown && !access.contains(MemoryQualifiers::WRITE_ONLY) {
                self.require("GL_EXT_shader_image_load_formatted");
            }
            return Ok(access);
        }
        match format {
            R32f | R32i | R32ui => return Ok(access),
            Rgba32f | Rgba16f | Rgba8 | Rgba8Snorm | Rgba32i | Rgba16i | Rgba8i | Rgba32ui | Rgba16ui | Rgba8ui => {}
            _ => return Err(self.profile().lacks(format_args!("a storage image of the format {format:?}"))),
        }
        // GLSL ES lets a shader either read such an image or write it.
        let accesses = self.survey.accesses_to(self.module, variable);
        if !accesses.writes_texels {
            access |= MemoryQualifiers::READ_ONLY;
        } else if !accesses.reads_texels {
            access |= MemoryQualifiers::WRITE_ONLY;
        } else {
            return Err(self
                .profile()
                .lacks(format_args!("an image of the format {format:?} that is read and written")));
        }
        Ok(access)
    }

    /// Refuses the resources that a function cannot take.
    pub(in crate::lower) fn check_resource_parameter(&self, ty: Type) -> Result<()> {
        let what = match self.element_kind(ty) {
            // Its format and its qualifiers would have to be those of every argument, and it can have no format.
            TypeKind::Image(image) if is_storage_image(image) => "a storage image as a parameter",
            TypeKind::Image(_) | TypeKind::Sampler if self.is_opengl() => "a separate image or sampler as a parameter",
            TypeKind::Struct { .. } if self.is_block(self.module.types.innermost_element(ty)) => {
                "a block as a parameter"
            }
            _ if self.has_runtime_length(ty) => "an array without a length as a parameter",
            _ if self.module.types.holds_handle(ty)
                && !self.is_descriptor(ty)
                && self.element_kind(ty) != TypeKind::RayQuery =>
            {
                "a parameter that holds pointers or resources"
            }
            _ => return Ok(()),
        };
        Err(self.inexpressible_until_inlined(what))
    }

    fn has_runtime_length(&self, ty: Type) -> bool {
        let types = &self.module.types;
        let last = types.members(ty).last().map_or(ty, |member| member.ty);
        matches!(types.kind(last), TypeKind::RuntimeArray { .. })
    }

    /// A place as an expression that starts with one variant of its variable.
    fn as_variant(&mut self, place: &Place, sampler: Option<Value>, is_shadow: bool) -> Result<Expr> {
        let mut expr = place.expr.clone();
        if self.globals.descriptors.names.contains_key(&place.root) {
            let name = self.variant(Variant { variable: place.root, sampler, is_shadow })?;
            *expr.root_mut() = Expr::global(name, Effect::None);
            return Ok(expr);
        }
        let is_parameter = self.module.values.op(place.root) == Op::Parameter;
        if is_parameter && is_shadow != self.is_declared_shadow(self.root_type(place)) {
            return Err(self.inexpressible_until_inlined("a parameter that is sampled against its declared depth"));
        }
        Ok(expr)
    }

    /// A resource as the argument of a function.
    pub(in crate::lower) fn descriptor_argument(&mut self, place: &Place) -> Result<Expr> {
        if place.sampler.is_some() || self.is_combined(self.root_type(place)) != self.is_combined(place.ty) {
            return Err(
                self.inexpressible_until_inlined("an argument that is combined with a sampler or parted from one")
            );
        }
        self.as_variant(place, None, self.is_declared_shadow(place.ty))
    }

    /// An image as the first argument of a built-in function.
    pub(in crate::lower) fn image_argument(&mut self, place: &Place, usage: Usage) -> Result<Expr> {
        let image = self.image_type(place.ty)?;
        let whole = self.root_type(place);
        let is_shadow = usage == Usage::Compare || (usage == Usage::Query && self.is_declared_shadow(whole));
        if is_shadow && !can_compare(image) {
            return Err(inexpressible("a depth comparison on this kind of image"));
        }
        let Some(sampler) = &place.sampler else {
            if !self.is_combined(whole) && !is_storage_image(image) && !self.is_opengl() {
                self.require("GL_EXT_samplerless_texture_functions");
            }
            return self.as_variant(place, None, is_shadow);
        };
        if self.is_combined(whole) {
            return Err(inexpressible("a combined image with another sampler"));
        }
        if self.is_opengl() {
            if sampler.expr.is_access() {
                return Err(self.profile().lacks("an array of samplers"));
            }
            return self.as_variant(place, Some(sampler.root), is_shadow);
        }
        let parts = [self.as_variant(place, None, false)?, self.as_variant(sampler, None, false)?];
        let combined = Expr::call(self.image_name(image, true, is_shadow)?, parts);
        Ok(if combined.any(&is_non_uniform) { Expr::call(NON_UNIFORM, [combined]) } else { combined })
    }
}

/// Whether GLSL has a shadow sampler for an image.
fn can_compare(image: ImageType) -> bool {
    image.component == Type::F32 && !image.multisampled && !matches!(image.dim, Dim::Dim3D | Dim::DimBuffer)
}

fn format_name(format: ImageFormat) -> Option<String> {
    Some(match format {
        ImageFormat::Unknown => return None,
        ImageFormat::R11fG11fB10f => "r11f_g11f_b10f".to_owned(),
        ImageFormat::Rgb10A2 => "rgb10_a2".to_owned(),
        ImageFormat::Rgb10a2ui => "rgb10_a2ui".to_owned(),
        other => format!("{other:?}").replace("Snorm", "_snorm").to_lowercase(),
    })
}
