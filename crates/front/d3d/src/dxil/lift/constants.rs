//! Types, constants and global variables, each lifted at its first use.

use relume_ir::eval::float_from_bits;
use relume_ir::limits::MAX_OPERANDS;
use relume_ir::spirv::StorageClass;
use relume_ir::{Attrs, Error, Member, Result, Symbol, Type, TypeKind, Value, ValueList};
use relume_target::Feature;

use super::{Lifter, Slot, wrong_type};
use crate::dxil::program::{Definition, Span, Ty, TypeId, ValueId};

/// Constants nest as deep as their types, and constant expressions a little deeper.
const MAX_CONSTANT_DEPTH: u32 = 40;
const MAX_MEMBERS: usize = 16383;
const PRIVATE_SPACE: u32 = 0;
const GROUP_SHARED_SPACE: u32 = 3;

impl Lifter<'_, '_> {
    /// The type of data. Minimum-precision floats are usually computed at 32 bits, long vectors are arrays, and a
    /// handle is its index in a heap.
    pub(super) fn lift_type(&mut self, id: TypeId) -> Result<Type> {
        if let Some(&Some(known)) = self.state.types.get(id as usize) {
            return Ok(known);
        }
        let unsupported = |what: &str| Error::unsupported(format!("{what} cannot be held in a value or a variable"));
        let ty = match self.program.ty(id)? {
            Ty::Int(1) => Type::BOOL,
            Ty::Int(bits) => Type::int(bits, false).ok_or_else(|| unsupported(&format!("i{bits}")))?,
            Ty::Float(16) if !self.computes_halves() => Type::F32,
            Ty::Float(bits) => Type::float(bits).ok_or_else(|| unsupported("this float"))?,
            Ty::Vector { element, count: count @ 1..=4 }
                if matches!(self.program.ty(element)?, Ty::Int(_) | Ty::Float(_)) =>
            {
                let component = self.lift_type(element)?;
                self.types.vector(component, count)
            }
            Ty::Array { element, count } | Ty::Vector { element, count } => {
                let element = self.lift_type(element)?;
                self.module.array_type(element, count.max(1))
            }
            Ty::Struct { .. } if self.is_handle_type(id) => Type::U32,
            Ty::Struct { members, .. } if members.range().len() <= MAX_MEMBERS => {
                let members = self.program.list(members);
                self.state.lifted_parts += members.len();
                let member = |&member| Ok(Member { ty: self.lift_type(member)?, name: Symbol::NONE });
                let members: Vec<Member> = members.iter().map(member).collect::<Result<_>>()?;
                self.types.add_struct(members, Attrs::NONE)
            }
            Ty::Struct { .. } => return Err(Error::limit(format!("a struct has more than {MAX_MEMBERS} members"))),
            Ty::Pointer { .. } => return Err(unsupported("a pointer")),
            Ty::Void | Ty::Function { .. } | Ty::Opaque => return Err(unsupported("a type without a size")),
        };
        self.context.require_type(ty)?;
        self.state.types[id as usize] = Some(ty);
        Ok(ty)
    }

    fn computes_halves(&self) -> bool {
        let is_chosen = self.context.options.native_minimum_precision && self.context.target.has(Feature::Float16);
        self.unit.declarations.has_native_16_bits || is_chosen
    }

    #[inline]
    pub(super) fn slot(&mut self, id: ValueId) -> Result<Slot> {
        match self.state.slots.get(id as usize) {
            Some(Slot::Pending) | None => self.nested_constant(id, 0),
            Some(&known) => Ok(known),
        }
    }

    pub(super) fn literal(&self, id: ValueId) -> Option<u64> {
        self.program.literal(Some(self.body), id)
    }

    /// Lifts a constant or a global variable, unless that is done. `depth` counts the constants around it.
    fn nested_constant(&mut self, id: ValueId, depth: u32) -> Result<Slot> {
        let data = self.program.value(Some(self.body), id)?;
        match self.state.slots[id as usize] {
            Slot::Pending if depth > MAX_CONSTANT_DEPTH => return Err(Error::limit("constants nest too deeply")),
            Slot::Pending => {}
            known => return Ok(known),
        }
        let slot = match data.definition {
            Definition::Undef => {
                let ty = self.lift_type(data.ty)?;
                self.undef(ty).into()
            }
            Definition::Zero => {
                let ty = self.lift_type(data.ty)?;
                self.zero(ty).into()
            }
            Definition::Scalar(bits) => self.scalar_constant(data.ty, bits)?.into(),
            Definition::Aggregate(parts) => {
                let parts = self.program.list(parts).iter().map(|&part| self.nested_value(part, depth));
                let parts = parts.collect::<Result<_>>()?;
                self.aggregate(id, data.ty, parts)?.into()
            }
            Definition::Data(numbers) => {
                let (Ty::Array { element, .. } | Ty::Vector { element, .. }) = self.program.ty(data.ty)? else {
                    return Err(wrong_type(id));
                };
                let parts =
                    self.program.numbers[numbers.range()].iter().map(|&bits| self.scalar_constant(element, bits));
                let parts = parts.collect::<Result<_>>()?;
                self.aggregate(id, data.ty, parts)?.into()
            }
            Definition::Cast(pointer) => match self.nested_constant(pointer, depth + 1)? {
                slot @ (Slot::Pointer(_) | Slot::Symbol { .. }) => slot,
                _ => return Err(Error::unsupported("a constant expression casts something other than a pointer")),
            },
            Definition::ElementPointer(operands) => self.constant_pointer(id, operands, depth)?,
            Definition::Variable { .. } => self.variable(id, depth)?,
            Definition::Unknown(code) => {
                return Err(Error::unsupported(format!("the constant with code {code} is not part of DXIL")));
            }
            Definition::Function(_) => return Err(Error::unsupported("the address of a function is not part of DXIL")),
            Definition::Local => return Err(Error::malformed(format!("%{id} is used before it is defined"))),
        };
        self.state.slots[id as usize] = slot;
        Ok(slot)
    }

    fn nested_value(&mut self, id: ValueId, depth: u32) -> Result<Value> {
        match self.nested_constant(id, depth + 1)? {
            Slot::Value(value) if self.values[value].is_global() => Ok(value),
            _ => Err(wrong_type(id)),
        }
    }

    fn scalar_constant(&mut self, source: TypeId, bits: u64) -> Result<Value> {
        let ty = self.lift_type(source)?;
        match self.program.ty(source)? {
            Ty::Float(16) if ty == Type::F32 => Ok(self.float(ty, float_from_bits(bits & 0xffff, 16))),
            Ty::Int(_) | Ty::Float(_) => Ok(self.constant(ty, bits)),
            _ => Err(Error::malformed("a number has a type that is not a scalar")),
        }
    }

    fn aggregate(&mut self, id: ValueId, ty: TypeId, parts: ValueList) -> Result<Value> {
        let ty = self.lift_type(ty)?;
        if parts.len() > MAX_OPERANDS {
            return Err(Error::limit(format!("a constant has more than {MAX_OPERANDS} elements")));
        }
        self.state.lifted_parts += parts.len();
        // A vector of one is its scalar.
        if let [only] = parts[..]
            && self.ty(only) == ty
        {
            return Ok(only);
        }
        let fits = |(index, &part): (u32, &Value)| self.types.part(ty, index) == Some(self.ty(part));
        let is_complete = self.part_count(ty) == Some(parts.len() as u32);
        if !is_complete || !(0..).zip(&parts).all(fits) {
            return Err(wrong_type(id));
        }
        Ok(self.composite(ty, &parts))
    }

    fn constant_pointer(&mut self, id: ValueId, operands: Span, depth: u32) -> Result<Slot> {
        let Some((&base, indices)) = self.program.list(operands).split_first() else { return Err(wrong_type(id)) };
        let data = self.program.value(Some(self.body), base)?;
        let pointee = match data.definition {
            Definition::Variable { pointee, .. } => pointee,
            _ => match self.program.ty(data.ty)? {
                Ty::Pointer { pointee, .. } => pointee,
                _ => return Err(wrong_type(base)),
            },
        };
        // Lifting the indices here keeps count of the depth.
        for &index in indices {
            self.nested_value(index, depth)?;
        }
        let base = self.nested_constant(base, depth + 1)?;
        self.element_pointer(base, pointee, indices)
    }

    /// Atomic operations on floats go through a cast of the pointer, and Vulkan wants the memory itself to be integers.
    fn with_words_for_floats(&mut self, ty: Type) -> Type {
        match self.types.kind(ty) {
            TypeKind::Array { element, length } => {
                let element = self.with_words_for_floats(element);
                self.types.intern(TypeKind::Array { element, length })
            }
            _ if ty == Type::F32 => Type::U32,
            _ => ty,
        }
    }

    fn variable(&mut self, id: ValueId, depth: u32) -> Result<Slot> {
        if let Some(&(class, resource)) = self.unit.declarations.symbols.get(&id) {
            return Ok(Slot::Symbol { class, id: resource, index: self.u32(0) });
        }
        let Definition::Variable { pointee, space, initializer, name } = self.program.value(None, id)?.definition
        else {
            return Err(wrong_type(id));
        };
        let mut ty = self.lift_type(pointee)?;
        if space == GROUP_SHARED_SPACE && self.program.has_atomics {
            ty = self.with_words_for_floats(ty);
        }
        let (class, initializer) = match space {
            PRIVATE_SPACE => {
                (StorageClass::Private, initializer.map(|value| self.nested_value(value, depth)).transpose()?)
            }
            GROUP_SHARED_SPACE if self.state.task_payload == Some(id) => (StorageClass::TaskPayloadWorkgroupEXT, None),
            GROUP_SHARED_SPACE if self.context.shader.stage.has_thread_groups() => (StorageClass::Workgroup, None),
            _ => return Err(Error::unsupported(format!("this stage has no address space {space}"))),
        };
        let initializer = initializer.filter(|&value| !self.values.is_undef(value));
        let variable = self.new_variable(class, ty, initializer);
        self.globals.push(variable);
        let is_break_marker = self.program.text(name) == b"dx.break.cond";
        Ok(self.pointer_to(variable, ty, is_break_marker))
    }
}
