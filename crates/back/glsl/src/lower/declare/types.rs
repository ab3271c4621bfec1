//! The names of types, and the definitions of structs.

use std::rc::Rc;

use relume_ir::spirv::{Dim, StorageClass};
use relume_ir::{Error, ImageType, Op, Result, ScalarKind, Type, TypeKind, Value};
use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::Section;
use crate::lower::{Lowering, inexpressible};
use crate::names::{Names, legal};
use crate::print;
use crate::syntax::{Family, Name, Numeric, TypeName};

/// The deepest nesting of types. Code recurses over the parts of a type, and over the accesses to them.
pub const MAX_TYPE_DEPTH: u32 = 40;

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
        if self.module.types.all().any(|ty| self.module.types.depth(ty) > MAX_TYPE_DEPTH) {
            return Err(Error::limit(format!("types nest deeper than {MAX_TYPE_DEPTH}, the limit for GLSL")));
        }
        Ok(())
    }

    pub(in crate::lower) fn numeric_of(&mut self, value: Value) -> Result<Numeric> {
        self.numeric(self.module.values.ty(value))
    }

    /// A type that must be a scalar or a vector.
    pub(in crate::lower) fn numeric(&mut self, ty: Type) -> Result<Numeric> {
        let shape = self.module.types.shape(ty).filter(|shape| (1..=4).contains(&shape.lanes));
        let shape =
            shape.ok_or_else(|| inexpressible("this operation on anything but scalars and vectors of up to four"))?;
        let family = match shape.scalar.kind {
            ScalarKind::Bool => Family::Bool,
            ScalarKind::Float => Family::Float,
            ScalarKind::Int if self.module.types.is_signed(ty) => Family::Int,
            ScalarKind::Int => Family::Uint,
        };
        let numeric = Numeric { family, bits: shape.scalar.bits, lanes: shape.lanes };
        self.require_type(numeric);
        Ok(numeric)
    }

    pub(in crate::lower) fn require_type(&mut self, ty: Numeric) {
        self.require(match (ty.is_integer(), ty.bits) {
            (true, 8) => "GL_EXT_shader_explicit_arithmetic_types_int8",
            (true, 16) => "GL_EXT_shader_explicit_arithmetic_types_int16",
            (true, 64) if self.is_opengl() => "GL_ARB_gpu_shader_int64",
            (true, 64) => "GL_EXT_shader_explicit_arithmetic_types_int64",
            (false, 16) => "GL_EXT_shader_explicit_arithmetic_types_float16",
            _ => return,
        });
    }

    pub(in crate::lower) fn type_name(&mut self, ty: Type) -> Result<TypeName> {
        if let Some(known) = self.globals.types.names.get(&ty) {
            return Ok(known.clone());
        }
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
        let mut text = String::new();
        loop {
            let (length, element) = match self.module.types.kind(ty) {
                TypeKind::Array { element, length } => match self.module.values.bits(length) {
                    Some(count) => (count.to_string(), element),
                    // glslang takes a name for a computed length to mean 1, and checks constant indices against that.
                    None if self.module.values.op(length) == Op::SpecConstantOp => {
                        (print::constant(&self.constant(length)?) + " + 0", element)
                    }
                    None => (print::constant(&self.constant(length)?), element),
                },
                TypeKind::RuntimeArray { element } => (String::new(), element),
                _ => return Ok(text.into()),
            };
            text.extend(["[", &length, "]"]);
            ty = element;
        }
    }

    fn element_name(&mut self, ty: Type, kind: TypeKind) -> Result<Name> {
        Ok(match kind {
            TypeKind::Void => "void".into(),
            TypeKind::Matrix { column, count } => {
                let column = self.numeric(column)?;
                match (column.spellings().1, column.lanes) {
                    (prefix, rows) if u32::from(rows) == count => format_smolstr!("{prefix}mat{count}"),
                    (prefix, rows) => format_smolstr!("{prefix}mat{count}x{rows}"),
                }
            }
            TypeKind::Struct { .. } => self.define_struct(ty)?,
            TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => self.name_reference(ty)?,
            TypeKind::Pointer { class, .. } => {
                return Err(inexpressible(format_args!("a pointer to {class:?} as a value")));
            }
            TypeKind::Image(image) => self.image_name(image, false, false)?,
            TypeKind::SampledImage { .. } => {
                let image = self.image_type(ty)?;
                self.image_name(image, true, image.depth == 1)?
            }
            TypeKind::Sampler => self.require_vulkan("a sampler without an image").map(|()| "sampler".into())?,
            TypeKind::AccelerationStructure => {
                self.require_vulkan("an acceleration structure")?;
                if !self.is_ray_stage() {
                    self.require("GL_EXT_ray_query");
                }
                self.ray_name("accelerationStructure")
            }
            TypeKind::RayQuery => {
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

    pub(super) fn image_name(&mut self, image: ImageType, is_combined: bool, is_shadow: bool) -> Result<Name> {
        let component = self.numeric(image.component)?;
        let prefix = match (component.is_integer(), component.bits) {
            (_, 32) => component.spellings().1,
            (true, 64) => {
                self.require("GL_EXT_shader_image_int64");
                component.spellings().1
            }
            _ => return Err(inexpressible(format_args!("an image of {}", component.name()))),
        };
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
        let kind = match image.sampled {
            2 => "image",
            _ if is_combined || self.is_opengl() => "sampler",
            _ => "texture",
        };
        let layers = if image.arrayed { "Array" } else { "" };
        Ok(format_smolstr!("{prefix}{kind}{shape}{samples}{layers}{}", if is_shadow { "Shadow" } else { "" }))
    }

    /// The names of the members of a struct.
    pub(in crate::lower) fn field_names(&mut self, ty: Type) -> Rc<[Name]> {
        let module = self.module;
        let name_all = || {
            let mut names = Names::default();
            if let [only] = module.types.members(ty) {
                return [names.claim_or(&module.symbols[only.name], "data")].into();
            }
            let members = module.types.members(ty).iter().enumerate();
            members
                .map(|(index, member)| names.claim_or(&module.symbols[member.name], &format_smolstr!("m{index}")))
                .collect()
        };
        self.globals.types.fields.entry(ty).or_insert_with(name_all).clone()
    }

    /// The name of a type in the source, without what DXC puts before it.
    pub(super) fn source_name(&self, ty: Type) -> Option<Name> {
        let name = &self.module.symbols[self.module.types.name(ty)];
        legal(name.strip_prefix("type.").unwrap_or(name))
    }

    fn define_struct(&mut self, ty: Type) -> Result<Name> {
        let mut members = String::new();
        let fields = self.field_names(ty);
        let padding = self.padding(ty);
        for (index, (member, field)) in self.module.types.members(ty).iter().zip(&*fields).enumerate() {
            padding.declare_before(index, &mut members);
            members.extend(["    ", &self.type_name(member.ty)?.declare(field), ";\n"]);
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
