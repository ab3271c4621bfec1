//! Type declarations.

use relume_ir::limits::MAX_TYPE_DEPTH;
use relume_ir::spirv::{Capability, Dim, ImageFormat, StorageClass};
use relume_ir::{Attrs, Error, ImageType, Member, Module, Op, Result, ScalarKind, Symbol, Type, TypeKind};

use super::Reading;
use super::ids::Entry;
use super::stream::Instruction;
use crate::grammar::{Enumeration, unknown};

fn storage_class(number: u32) -> Result<StorageClass> {
    StorageClass::from_u32(number).ok_or_else(|| unknown(Enumeration::StorageClass, number))
}

fn count_of(number: u32) -> Result<u32> {
    if (2..=4).contains(&number) { Ok(number) } else { Err(Error::unsupported(format!("{number} is not 2, 3 or 4"))) }
}

impl Reading<'_> {
    pub(super) fn forward_pointer(&mut self, instruction: Instruction) -> Result<()> {
        let id = instruction.word(0)?;
        let class = storage_class(instruction.word(1)?)?;
        if class != StorageClass::PhysicalStorageBuffer {
            return Err(Error::malformed("only a pointer to a physical storage buffer can be announced"));
        }
        let attrs = self.annotated(id)?.attrs;
        self.buffers.ids.define(id, Entry::ForwardType(self.module.types.declare_pointer(class, attrs)))
    }

    pub(super) fn type_declaration(&mut self, instruction: Instruction) -> Result<()> {
        let id = instruction.word(0)?;
        let annotated = self.annotated(id)?;
        let ty = match (instruction.op, self.buffers.ids.get(id)) {
            (Op::TypeFunction, _) => return self.buffers.ids.define(id, Entry::Nothing),
            (Op::TypeStruct, _) => self.struct_type(instruction, annotated.attrs)?,
            (Op::TypePointer, Entry::ForwardType(pointer)) => {
                self.module.types.define_pointer(pointer, self.element(instruction.word(2)?)?);
                self.buffers.ids.slot(id)?.entry = Entry::Undefined;
                pointer
            }
            _ => self.type_kind(instruction).map(|kind| self.module.types.decorated(kind, annotated.attrs))?,
        };
        if self.module.types.depth(ty) > MAX_TYPE_DEPTH {
            return Err(Error::limit(format!("types nest deeper than {MAX_TYPE_DEPTH}")));
        }
        if self.module.types.name(ty) == Symbol::NONE {
            self.module.types.set_name(ty, annotated.name);
        }
        self.buffers.ids.define(id, Entry::Type(ty))
    }

    pub(super) fn note_storage_only_types(&mut self) {
        const ARITHMETIC: [(Type, Capability); 3] =
            [(Type::U8, Capability::Int8), (Type::U16, Capability::Int16), (Type::F16, Capability::Float16)];
        let Module { capabilities, types, storage_only, .. } = self.module;
        let lacking = ARITHMETIC.iter().filter(|(_, capability)| !capabilities.contains(capability));
        storage_only.extend(lacking.filter_map(|&(ty, _)| Some(types.shape(ty)?.scalar)));
    }

    fn element(&self, id: u32) -> Result<Type> {
        let ty = self.buffers.ids.ty(id)?;
        if ty == Type::VOID { Err(Error::malformed("a type cannot be made of void")) } else { Ok(ty) }
    }

    fn struct_type(&mut self, instruction: Instruction, attrs: Attrs) -> Result<Type> {
        let member = |&id: &u32| Ok(Member { ty: self.element(id)?, name: Symbol::NONE });
        let mut members: smallvec::SmallVec<[Member; 16]> =
            instruction.words_from(1)?.iter().map(member).collect::<Result<_>>()?;
        for &(index, name) in &self.buffers.annotations.member_names {
            members.get_mut(index as usize).ok_or_else(|| Error::malformed("a name is given to no member"))?.name =
                name;
        }
        let mut decorated = self.module.decorations(attrs).iter().filter_map(|decoration| decoration.member);
        if decorated.any(|index| usize::from(index) >= members.len()) {
            return Err(Error::malformed("a decoration is given to no member"));
        }
        Ok(self.module.types.add_struct(members, attrs))
    }

    fn type_kind(&mut self, instruction: Instruction) -> Result<TypeKind> {
        let word = |index| instruction.word(index);
        let types = &self.module.types;

        Ok(match instruction.op {
            Op::TypeVoid => TypeKind::Void,
            Op::TypeBool => TypeKind::Bool,
            Op::TypeInt if let Some(ty) = Type::int(word(1)?, word(2)? != 0) => types.kind(ty),
            // A float with an encoding, such as bfloat16, is not one that we compute with.
            Op::TypeFloat if instruction.operands.len() == 2 => types
                .kind(Type::float(word(1)?).ok_or_else(|| Error::unsupported("the width is not one that Vulkan has"))?),
            // Nor is a vector of another length, which only an extension allows.
            Op::TypeVector if (2..=4).contains(&word(2)?) => self.vector_type(self.element(word(1)?)?, word(2)?)?,
            Op::TypeMatrix => {
                let column = self.element(word(1)?)?;
                if !types.shape(column).is_some_and(|shape| shape.lanes > 1 && shape.scalar.kind == ScalarKind::Float) {
                    return Err(Error::malformed("the columns are not vectors of floats"));
                }
                TypeKind::Matrix { column, count: count_of(word(2)?)? }
            }
            Op::TypeArray => self.array_type(word(1)?, word(2)?)?,
            Op::TypeRuntimeArray => TypeKind::RuntimeArray { element: self.element(word(1)?)? },
            Op::TypePointer => {
                TypeKind::Pointer { class: storage_class(word(1)?)?, pointee: self.buffers.ids.ty(word(2)?)? }
            }
            Op::TypeImage => TypeKind::Image(self.image_type(instruction)?),
            Op::TypeSampler => TypeKind::Sampler,
            Op::TypeSampledImage => match self.element(word(1)?)? {
                image if matches!(types.kind(image), TypeKind::Image(_)) => TypeKind::SampledImage { image },
                _ => return Err(Error::malformed("its operand is not an image type")),
            },
            Op::TypeAccelerationStructureKHR => TypeKind::AccelerationStructure,
            Op::TypeRayQueryKHR => TypeKind::RayQuery,
            op => {
                self.read_operands(op, instruction.words_from(1)?)?;
                TypeKind::Other(self.module.values.intern(
                    op,
                    Type::VOID,
                    &self.buffers.operands,
                    &self.buffers.literals,
                ))
            }
        })
    }

    fn vector_type(&self, component: Type, count: u32) -> Result<TypeKind> {
        match self.module.types.kind(component) {
            TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Float { .. } | TypeKind::Other(_) => {
                Ok(TypeKind::Vector { component, count })
            }
            _ => Err(Error::malformed("the components are not scalars")),
        }
    }

    fn array_type(&mut self, element: u32, length: u32) -> Result<TypeKind> {
        let element = self.element(element)?;
        let length = self.value(length)?;
        let inst = &self.module.values[length];
        let is_integer = matches!(self.module.types.kind(inst.ty), TypeKind::Int { .. });
        let is_known = matches!(inst.op, Op::Constant | Op::SpecConstant | Op::SpecConstantOp | Op::ConstantSizeOfEXT);
        if !is_integer || !is_known || self.module.values.bits(length) == Some(0) {
            return Err(Error::malformed("the length is not a positive integer constant"));
        }
        Ok(TypeKind::Array { element, length })
    }

    fn image_type(&self, instruction: Instruction) -> Result<ImageType> {
        let &[_, component, dim, depth @ 0..=2, arrayed @ 0..=1, multisampled @ 0..=1, sampled @ 0..=2, format] =
            instruction.operands
        else {
            return Err(Error::malformed("its operands are not those of a Vulkan image"));
        };
        let component = self.element(component)?;
        if !matches!(self.module.types.kind(component), TypeKind::Int { .. } | TypeKind::Float { .. }) {
            return Err(Error::malformed("the texels are not numbers"));
        }
        Ok(ImageType {
            component,
            dim: Dim::from_u32(dim).ok_or_else(|| unknown(Enumeration::Dim, dim))?,
            depth: depth as u8,
            arrayed: arrayed == 1,
            multisampled: multisampled == 1,
            sampled: sampled as u8,
            format: ImageFormat::from_u32(format).ok_or_else(|| unknown(Enumeration::ImageFormat, format))?,
        })
    }
}
