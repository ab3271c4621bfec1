//! The names of types, and the definitions of structs.

use std::rc::Rc;

use relume_ir::spirv::{Dim, StorageClass};
use relume_ir::{Error, ImageType, Module, Op, Result, ScalarKind, Type, TypeKind, Value};
use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::Section;
use crate::lower::{Lowering, inexpressible, is_storage_image};
use crate::names::{Names, legal};
use crate::print;
use crate::profile::features;
use crate::syntax::{Expr, Family, Name, Numeric, TypeName};

/// The deepest nesting of types. Code recurses over the parts of a type, and over the accesses to them.
const MAX_TYPE_DEPTH: u32 = 40;

#[derive(Default)]
pub struct TypeNames {
    names: FxHashMap<Type, TypeName>,
    fields: FxHashMap<Type, Rc<[Name]>>,
    /// Structs by their name in the source and their members. Those that differ only in layout are one in GLSL.
    structs: FxHashMap<(Option<Name>, String), Name>,
    /// The buffer references that are named and not yet defined.
    pub undefined_references: Vec<(Type, Name)>,
    pub references: FxHashMap<Type, Name>,
}

impl Lowering<'_> {
    pub(super) fn check_types(&self) -> Result<()> {
        let types = &self.module.types;
        if types.all().any(|ty| types.depth(ty) > MAX_TYPE_DEPTH) {
            return Err(Error::limit(format!("types nest deeper than {MAX_TYPE_DEPTH}, the limit for GLSL")));
        }
        Ok(())
    }

    pub(in crate::lower) fn numeric_of(&mut self, value: Value) -> Result<Numeric> {
        self.numeric(self.module.values.ty(value))
    }

    /// A type that must be a scalar or a vector.
    pub(in crate::lower) fn numeric(&mut self, ty: Type) -> Result<Numeric> {
        let shape = match self.module.types.shape(ty) {
            Some(shape) if shape.lanes <= 4 => shape,
            _ => return Err(inexpressible("this operation on anything but scalars and vectors of up to four")),
        };
        let family = match shape.scalar.kind {
            ScalarKind::Bool => Family::Bool,
            ScalarKind::Float => Family::Float,
            ScalarKind::Int if self.module.types.is_signed(ty) => Family::Int,
            ScalarKind::Int => Family::Uint,
        };
        let numeric = Numeric { family, bits: shape.scalar.bits, lanes: shape.lanes };
        if (family, numeric.bits) == (Family::Float, 64) {
            self.need(features::DOUBLES)?;
        }
        self.require_type(numeric);
        Ok(numeric)
    }

    pub(in crate::lower) fn require_type(&mut self, ty: Numeric) {
        let extension = match (ty.is_integer(), ty.bits) {
            (true, 8) => "GL_EXT_shader_explicit_arithmetic_types_int8",
            (true, 16) => "GL_EXT_shader_explicit_arithmetic_types_int16",
            (true, 64) if self.is_opengl() => "GL_ARB_gpu_shader_int64",
            (true, 64) => "GL_EXT_shader_explicit_arithmetic_types_int64",
            (false, 16) => "GL_EXT_shader_explicit_arithmetic_types_float16",
            _ => return,
        };
        self.require(extension);
    }

    pub(in crate::lower) fn type_name(&mut self, ty: Type) -> Result<TypeName> {
        if let Some(known) = self.globals.types.names.get(&ty) {
            return Ok(known.clone());
        }
        self.admit_decorations(self.module.types.attrs(ty))?;
        let name = match self.module.types.kind(ty) {
            TypeKind::Array { .. } | TypeKind::RuntimeArray { .. } => {
                let base = self.type_name(self.module.types.innermost_element(ty))?.base;
                TypeName { base, dimensions: self.dimensions(ty)? }
            }
            kind => TypeName::plain(self.element_name(ty, kind)?),
        };
        self.globals.types.names.insert(ty, name.clone());
        Ok(name)
    }

    /// The brackets of an array, outermost first.
    pub(super) fn dimensions(&mut self, mut ty: Type) -> Result<Name> {
        self.check_dimensions(ty)?;
        let mut text = String::new();
        loop {
            let (length, element) = match self.module.types.kind(ty) {
                TypeKind::Array { element, length } => (self.length_text(length)?, element),
                TypeKind::RuntimeArray { element } => (String::new(), element),
                _ => return Ok(text.into()),
            };
            self.admit_decorations(self.module.types.attrs(ty))?;
            text.extend(["[", &length, "]"]);
            ty = element;
        }
    }

    pub(super) fn check_dimensions(&mut self, ty: Type) -> Result<()> {
        if self.is_array(ty) && self.module.types.part(ty, 0).is_some_and(|element| self.is_array(element)) {
            self.need(features::ARRAYS_OF_ARRAYS)?;
        }
        Ok(())
    }

    fn length_text(&mut self, length: Value) -> Result<String> {
        let values = &self.module.values;
        let length = values.resolve(length);
        if let Some(count) = values.bits(length) {
            return Ok(count.to_string());
        }
        let mut expr = self.constant(length)?;
        if !self.is_constant_expression(&expr) {
            return Err(inexpressible("the length of this array as a constant expression"));
        }
        let is_word = self.numeric_of(length)?.bits == 32;
        if !is_word {
            expr = Expr::call("uint", [expr]);
        }
        let text = print::constant(&expr);
        // glslang takes a name for a computed length to mean 1, and checks constant indices against that.
        Ok(if values.op(length) == Op::SpecConstantOp && !self.is_opengl() { text + " + 0" } else { text })
    }

    fn element_name(&mut self, ty: Type, kind: TypeKind) -> Result<Name> {
        Ok(match kind {
            TypeKind::Void => "void".into(),
            TypeKind::Matrix { column, count } => matrix_name(self.numeric(column)?, count),
            TypeKind::Struct { .. } => self.define_struct(ty)?,
            TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => self.name_reference(ty)?,
            TypeKind::Pointer { class, .. } => {
                return Err(self.inexpressible_until_inlined(format_args!("a pointer to {class:?} as a value")));
            }
            TypeKind::Image(image) => self.image_name(image, false, false)?,
            TypeKind::SampledImage { .. } => {
                let image = self.image_type(ty)?;
                self.image_name(image, true, self.is_declared_shadow(ty))?
            }
            TypeKind::Sampler => {
                self.require_vulkan("a sampler without an image")?;
                "sampler".into()
            }
            TypeKind::AccelerationStructure => {
                self.require_vulkan("an acceleration structure")?;
                if !self.is_ray_stage() {
                    self.require("GL_EXT_ray_query");
                }
                self.ray_name("accelerationStructure")
            }
            TypeKind::RayQuery => {
                self.require_vulkan("a ray query")?;
                self.require("GL_EXT_ray_query");
                "rayQueryEXT".into()
            }
            TypeKind::Other(declaration) => return Err(inexpressible(self.module.values.op(declaration))),
            _ => self.numeric(ty)?.name(),
        })
    }

    /// The image in an image type or a sampled one.
    pub(in crate::lower) fn image_type(&self, ty: Type) -> Result<ImageType> {
        let types = &self.module.types;
        let inner = if let TypeKind::SampledImage { image } = types.kind(ty) { image } else { ty };
        match types.kind(inner) {
            TypeKind::Image(image) => Ok(image),
            _ => Err(Error::malformed("an operand is not an image")),
        }
    }

    pub(in crate::lower) fn image_name(
        &mut self,
        image: ImageType,
        is_combined: bool,
        is_shadow: bool,
    ) -> Result<Name> {
        let component = self.numeric(image.component)?;
        let prefix = match (component.is_integer(), component.bits) {
            (_, 32) => component.prefix(),
            (true, 64) => {
                self.require("GL_EXT_shader_image_int64");
                component.prefix()
            }
            _ => return Err(inexpressible(format_args!("an image of {}", component.name()))),
        };
        self.need_for_image(image)?;
        let samples = if image.multisampled { "MS" } else { "" };
        let shape = match image.dim {
            Dim::Dim1D => "1D",
            Dim::Dim2D => "2D",
            Dim::Dim3D => "3D",
            Dim::DimCube => "Cube",
            Dim::DimRect => "2DRect",
            Dim::DimBuffer => "Buffer",
            Dim::DimSubpassData => {
                self.require_vulkan("an input attachment")?;
                return Ok(format_smolstr!("{prefix}subpassInput{samples}"));
            }
            other => return Err(inexpressible(format_args!("an image of the kind {other:?}"))),
        };
        let kind = if is_storage_image(image) {
            "image"
        } else if is_combined || self.is_opengl() {
            "sampler"
        } else {
            "texture"
        };
        let layers = if image.arrayed { "Array" } else { "" };
        let comparison = if is_shadow { "Shadow" } else { "" };
        let name = format_smolstr!("{prefix}{kind}{shape}{samples}{layers}{comparison}");
        self.header.note_opaque_type(&name);
        Ok(name)
    }

    fn need_for_image(&mut self, image: ImageType) -> Result<()> {
        let has_layers = matches!(image.dim, Dim::Dim1D | Dim::Dim2D | Dim::DimCube);
        let has_samples = matches!(image.dim, Dim::Dim2D | Dim::DimSubpassData);
        if (image.arrayed && !has_layers) || (image.multisampled && !has_samples) {
            return Err(inexpressible(format_args!("an image of the kind {:?} with layers or samples", image.dim)));
        }
        if is_storage_image(image) {
            self.need(features::STORAGE_IMAGES)?;
        }
        match image.dim {
            Dim::Dim1D | Dim::DimRect => self.need(features::DESKTOP_IMAGES),
            Dim::DimBuffer => self.need(features::TEXEL_BUFFERS),
            Dim::DimCube if image.arrayed => self.need(features::CUBE_ARRAYS),
            _ if !image.multisampled => Ok(()),
            _ if is_storage_image(image) => self.need(features::DESKTOP_IMAGES),
            _ if image.arrayed => self.need(features::MULTISAMPLED_ARRAYS),
            _ => self.need(features::MULTISAMPLING),
        }
    }

    /// The names of the members of a struct.
    pub(in crate::lower) fn field_names(&mut self, ty: Type) -> Rc<[Name]> {
        self.globals.types.fields.entry(ty).or_insert_with(|| name_fields(self.module, ty)).clone()
    }

    /// The name of a type in the source, without what DXC puts before it.
    pub(in crate::lower) fn source_name(&self, ty: Type) -> Option<Name> {
        let name = &self.module.symbols[self.module.types.name(ty)];
        legal(name.strip_prefix("type.").unwrap_or(name))
    }

    fn define_struct(&mut self, ty: Type) -> Result<Name> {
        if self.module.types.holds_handle(ty) {
            return Err(self.inexpressible_until_inlined("a struct that holds pointers or resources"));
        }
        let mut members = String::new();
        let fields = self.field_names(ty);
        let padding = self.padding(ty);
        for (index, member) in self.module.types.members(ty).iter().enumerate() {
            padding.declare_before(index, &mut members);
            let declaration = self.type_name(member.ty)?.declare(&fields[index]);
            members.extend(["    ", self.member_precision(ty, index), &declaration, ";\n"]);
        }
        padding.declare_before(fields.len(), &mut members);
        if members.is_empty() {
            members.push_str("    uint _empty;\n");
        }
        let key = (self.source_name(ty), members);
        if let Some(known) = self.globals.types.structs.get(&key) {
            return Ok(known.clone());
        }
        let name = self.names.claim(key.0.as_deref().unwrap_or("Struct"));
        self.declare(Section::Definitions, format!("struct {name} {{\n{}}};", key.1));
        self.globals.types.structs.insert(key, name.clone());
        Ok(name)
    }
}

fn matrix_name(column: Numeric, count: u32) -> Name {
    let prefix = column.prefix();
    let rows = u32::from(column.lanes);
    if rows == count { format_smolstr!("{prefix}mat{count}") } else { format_smolstr!("{prefix}mat{count}x{rows}") }
}

fn name_fields(module: &Module, ty: Type) -> Rc<[Name]> {
    let members = module.types.members(ty);
    let mut names = Names::default();
    let mut fields = Vec::new();
    for (index, member) in members.iter().enumerate() {
        let fallback = if members.len() == 1 { "data".into() } else { format_smolstr!("m{index}") };
        fields.push(names.claim_or(&module.symbols[member.name], &fallback));
    }
    fields.into()
}
