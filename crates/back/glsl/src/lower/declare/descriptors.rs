//! Images, samplers and acceleration structures, and the bindings of all resources.
//!
//! The type of a GLSL sampler says whether it compares, and in OpenGL which image it goes with. SPIR-V says so only at
//! each use. So a variable is declared once for each way in which it is used, and Vulkan's share its binding.

use relume_ir::spirv::{Decoration, ImageFormat, StorageClass};
use relume_ir::{Error, ErrorKind, Result, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use super::{Section, layout_qualifier};
use crate::lower::places::Place;
use crate::lower::{Lowering, inexpressible};
use crate::names::legal;
use crate::syntax::{Effect, Expr, Kind, Name};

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
    /// In OpenGL, the first binding that is known to be free: of textures, and of uniform blocks.
    spare_bindings: [Option<u32>; 2],
}

impl Lowering<'_> {
    /// Whether a type is an image, a sampler or an acceleration structure, or an array of them.
    pub(in crate::lower) fn is_descriptor(&self, ty: Type) -> bool {
        let types = &self.module.types;
        let kind = types.kind(types.innermost_element(ty));
        matches!(
            kind,
            TypeKind::Image(_) | TypeKind::Sampler | TypeKind::SampledImage { .. } | TypeKind::AccelerationStructure
        )
    }

    fn set_and_binding(&self, variable: Value) -> [u32; 2] {
        [Decoration::DescriptorSet, Decoration::Binding].map(|kind| self.module.decoration(variable, kind).unwrap_or(0))
    }

    pub(super) fn binding_order(&self, variable: Value) -> u64 {
        let [set, binding] = self.set_and_binding(variable);
        u64::from(set) << 32 | u64::from(binding)
    }

    /// The entries of a layout qualifier that say where a resource is bound.
    pub(super) fn binding(&self, variable: Value) -> Result<Vec<String>> {
        let [set, binding] = self.set_and_binding(variable);
        if !self.is_opengl() {
            return Ok(vec![format!("set = {set}"), format!("binding = {binding}")]);
        }
        Ok(vec![format!("binding = {}", self.opengl_binding(variable)?)])
    }

    fn opengl_binding(&self, variable: Value) -> Result<u32> {
        let [set, binding] = self.set_and_binding(variable);
        let per_set = self.options.bindings_per_set;
        let has_later_set = || self.module.global_variables().any(|(other, _)| self.set_and_binding(other)[0] > set);
        let flat = set.checked_mul(per_set).and_then(|first| first.checked_add(binding));
        flat.filter(|_| binding < per_set || !has_later_set()).ok_or_else(|| {
            Error::new(
                ErrorKind::Options,
                format!("binding {binding} of set {set} does not fit {per_set} bindings for each set"),
            )
        })
    }

    /// The next OpenGL binding after those of all textures, or of all blocks.
    pub(super) fn spare_binding(&mut self, variable: Value) -> Result<u32> {
        let is_texture = |class| class == Some(StorageClass::UniformConstant);
        let kind = usize::from(is_texture(self.module.storage_class(variable)));
        let length = |this: &Self, variable| {
            let ty = this.pointee(variable).ok().filter(|&ty| this.module.types.innermost_element(ty) != ty);
            ty.and_then(|ty| this.module.part_count(ty)).unwrap_or(1)
        };
        let mut spare = self.globals.descriptors.spare_bindings[kind].unwrap_or(0);
        if self.globals.descriptors.spare_bindings[kind].is_none() {
            for (other, class) in self.module.global_variables() {
                if self.module.is_decorated(other, Decoration::Binding) && usize::from(is_texture(Some(class))) == kind
                {
                    spare = spare.max(self.opengl_binding(other)?.saturating_add(length(self, other)));
                }
            }
        }
        self.globals.descriptors.spare_bindings[kind] = Some(spare.saturating_add(length(self, variable)));
        Ok(spare)
    }

    /// The name of a resource in the source, or else one that tells its binding.
    pub(super) fn resource_name(&self, variable: Value, kind: &str) -> Name {
        legal(self.module.name_of(variable)).unwrap_or_else(|| match self.set_and_binding(variable) {
            _ if !self.module.is_decorated(variable, Decoration::Binding) => "constants".into(),
            [0, binding] => format_smolstr!("{kind}{binding}"),
            [set, binding] => format_smolstr!("{kind}{set}_{binding}"),
        })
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
        let kind = match self.module.types.kind(self.module.types.innermost_element(ty)) {
            TypeKind::Image(image) if image.sampled == 2 => "image",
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
            let element = self.module.types.innermost_element(self.pointee(variable)?);
            if !(self.is_opengl() && self.module.types.kind(element) == TypeKind::Sampler) {
                self.variant(Variant { variable, sampler: None, is_shadow: self.is_declared_shadow(element) })?;
            }
        }
        Ok(())
    }

    fn is_declared_shadow(&self, ty: Type) -> bool {
        let element = self.module.types.innermost_element(ty);
        matches!(self.module.types.kind(element), TypeKind::SampledImage { .. })
            && self.image_type(element).is_ok_and(|image| image.depth == 1)
    }

    /// The name of a variant, which is declared when it is first asked for.
    fn variant(&mut self, variant: Variant) -> Result<Name> {
        if let Some(known) = self.globals.descriptors.variants.get(&variant) {
            return Ok(known.clone());
        }
        let module = self.module;
        let variable = variant.variable;
        let is_first = self.globals.descriptors.declared.insert(variable);
        let own_name =
            |this: &Self, variable| this.globals.descriptors.names.get(&variable).cloned().unwrap_or_default();
        let first_name = own_name(self, variable);
        let suffix = if variant.is_shadow { "shadow" } else { "plain" };
        let name = match variant.sampler.map(|sampler| own_name(self, sampler)) {
            Some(sampler) => self.names.claim_or(&format!("{first_name}_{sampler}"), "combined"),
            None if is_first => first_name,
            None => self.names.claim_or(&format!("{first_name}_{suffix}"), suffix),
        };
        let mut entries = if self.is_opengl() && !is_first {
            vec![format!("binding = {}", self.spare_binding(variable)?)]
        } else {
            self.binding(variable)?
        };
        let ty = self.pointee(variable)?;
        let element = module.types.innermost_element(ty);
        let mut access = String::new();
        let base = match self.image_type(element) {
            Ok(image) => {
                if let Some(index) = module.decoration(variable, Decoration::InputAttachmentIndex) {
                    entries.push(format!("input_attachment_index = {index}"));
                } else if image.sampled == 2 {
                    access = self.qualifiers(module.values[variable].attrs, None).text();
                    entries.extend(format_name(image.format));
                    if image.format == ImageFormat::Unknown && !access.contains("writeonly") {
                        self.require("GL_EXT_shader_image_load_formatted");
                    }
                }
                let is_combined = matches!(module.types.kind(element), TypeKind::SampledImage { .. });
                self.image_name(image, is_combined, variant.is_shadow)?
            }
            Err(_) => self.type_name(element)?.base,
        };
        let text =
            format!("{}uniform {access}{base} {name}{};", layout_qualifier(&entries), self.descriptor_dimensions(ty)?);
        self.declare_sorted(Section::Descriptors, self.binding_order(variable), text);
        self.globals.descriptors.variants.insert(variant, name.clone());
        Ok(name)
    }

    /// A place as an expression that starts with one variant of its variable.
    fn as_variant(&mut self, place: &Place, sampler: Option<Value>, is_shadow: bool) -> Result<Expr> {
        let mut expr = place.expr.clone();
        if self.globals.descriptors.names.contains_key(&place.root) {
            let name = self.variant(Variant { variable: place.root, sampler, is_shadow })?;
            *expr.root_mut() = Expr::global(name, Effect::None);
        } else if self.module.values.op(place.root) == relume_ir::Op::Parameter
            && is_shadow
                != self.is_declared_shadow(self.pointee(place.root).unwrap_or(self.module.values.ty(place.root)))
        {
            return Err(inexpressible(
                "a parameter that is sampled against its declared depth; -O2 inlines such calls",
            ));
        }
        Ok(expr)
    }

    /// A resource as the argument of a function.
    pub(in crate::lower) fn descriptor_argument(&mut self, place: &Place) -> Result<Expr> {
        let is_combined = |ty| {
            matches!(self.module.types.kind(self.module.types.innermost_element(ty)), TypeKind::SampledImage { .. })
        };
        let root = self.pointee(place.root).unwrap_or(self.module.values.ty(place.root));
        if place.sampler.is_some() || is_combined(root) != is_combined(place.ty) {
            return Err(inexpressible(
                "an argument that is combined with a sampler or parted from one; -O2 inlines such calls",
            ));
        }
        self.as_variant(place, None, self.is_declared_shadow(place.ty))
    }

    /// An image as the first argument of a built-in function.
    pub(in crate::lower) fn image_argument(&mut self, place: &Place, usage: Usage) -> Result<Expr> {
        let image = self.image_type(place.ty)?;
        let root = self.pointee(place.root).unwrap_or(self.module.values.ty(place.root));
        let is_shadow = usage == Usage::Compare || (usage == Usage::Query && self.is_declared_shadow(root));
        let is_combined =
            matches!(self.module.types.kind(self.module.types.innermost_element(root)), TypeKind::SampledImage { .. });
        let Some(sampler) = &place.sampler else {
            if !is_combined && image.sampled != 2 && !self.is_opengl() {
                self.require("GL_EXT_samplerless_texture_functions");
            }
            return self.as_variant(place, None, is_shadow);
        };
        if is_combined {
            return Err(inexpressible("a combined image with another sampler"));
        }
        if self.is_opengl() {
            if sampler.expr.is_access() || self.module.storage_class(place.root).is_none() {
                self.require_vulkan("an array of samplers, or a separate image as a parameter")?;
            }
            return self.as_variant(place, Some(sampler.root), is_shadow);
        }
        let parts = [self.as_variant(place, None, false)?, self.as_variant(sampler, None, false)?];
        let combined = Expr::call(self.image_name(image, true, is_shadow)?, parts);
        let is_non_uniform = combined.any(&|part| matches!(&part.kind, Kind::Call(name, _) if name == "nonuniformEXT"));
        Ok(if is_non_uniform { Expr::call("nonuniformEXT", [combined]) } else { combined })
    }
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
