//! Handles, constant buffers, other buffers, and atomic operations on views.

use relume_ir::{Error, Op, Result, Type, Value};

use super::calls::Call;

use super::{Lifter, NOTHING, Slot, wrong_type};
use crate::dxil::metadata::{CLASSES, Resource, annotated_view, bound_range};
use crate::dxil::opcode::Opcode::*;
use crate::dxil::program::{Ty, TypeId, ValueId};
use crate::emit::{Address, AtomicOp, Handle, width};
use crate::shader::{Class, ResourceKind, View};

const HALVES_PER_ROW: usize = 8;

/// The operations of `AtomicBinOp`, in the order of their numbers.
#[rustfmt::skip]
const ATOMICS: [Op; 9] = [
    Op::AtomicIAdd, Op::AtomicAnd, Op::AtomicOr, Op::AtomicXor, Op::AtomicSMin, Op::AtomicSMax, Op::AtomicUMin,
    Op::AtomicUMax, Op::AtomicExchange,
];

impl Lifter<'_, '_> {
    pub(super) fn keep_handle(&mut self, handle: Handle) -> Slot {
        self.state.handles.push(handle);
        Slot::Handle(self.state.handles.len() as u32 - 1)
    }

    /// Whether this is `%dx.types.Handle`, the only struct that holds a pointer.
    pub(super) fn is_handle_type(&self, ty: TypeId) -> bool {
        let Ok(Ty::Struct { members, .. }) = self.program.ty(ty) else { return false };
        matches!(self.program.list(members), &[only] if matches!(self.program.ty(only), Ok(Ty::Pointer { .. })))
    }

    /// What stands for a handle in memory. DXC stores only those of the heaps, and of the others just the register.
    pub(super) fn stored_handle(&self, handle: u32) -> Result<Value> {
        let handle = self.state.handles[handle as usize];
        match handle.range() {
            None => Ok(handle.index),
            Some(range) => Err(Error::unsupported(format!("the handle of {range} is stored in memory"))),
        }
    }

    pub(super) fn loaded_handle(&mut self, index: Value) -> Slot {
        let handle = self.heap_handle(blank(Class::Srv), index, true);
        self.keep_handle(handle)
    }

    pub(super) fn resource(&mut self, call: Call, index: usize) -> Result<Handle> {
        let id = call.id(index)?;
        let mut handle = match self.slot(id)? {
            Slot::Handle(handle) => self.state.handles[handle as usize],
            Slot::Symbol { class, id, index } => self.symbol_handle(class, id, index)?,
            _ => return Err(wrong_type(id)),
        };
        // The annotation of a view with 64-bit texels names words.
        if handle.range().is_some_and(|range| self.unit.declarations.wide_ranges.contains(&range)) {
            handle.view.component = if self.types.is_signed(handle.view.component) { Type::I64 } else { Type::U64 };
        }
        Ok(handle)
    }

    fn declared(&self, class: Class, id: u32) -> Result<Resource> {
        let resource = self.unit.declarations.resources.get(&(class, id)).copied();
        resource.ok_or_else(|| Error::malformed(format!("the metadata declares no {class:?} with id {id}")))
    }

    fn symbol_handle(&mut self, class: Class, id: u32, index: Value) -> Result<Handle> {
        let resource = self.declared(class, id)?;
        let register = self.add(index, resource.range.first);
        self.handle(resource.range, resource.view, register, true)
    }

    /// The members of a constant struct of integers.
    fn constant_members<const N: usize>(&self, id: ValueId) -> Result<[u32; N]> {
        self.program.literals(self.body, id).ok_or_else(|| wrong_type(id))
    }

    /// Whether a flag is set, or is no constant.
    fn may_be_set(&self, call: Call, index: usize) -> Result<bool> {
        Ok(self.literal(call.id(index)?) != Some(0))
    }

    pub(super) fn handle_operation(&mut self, call: Call) -> Result<Slot> {
        let handle = match call.opcode {
            // (class, id, register, is non-uniform)
            CreateHandle => {
                let resource = self.declared(self.choice(call, 0, &CLASSES)?, self.immediate(call, 1)?)?;
                let register = self.word(call, 2)?;
                let is_non_uniform = self.may_be_set(call, 3)?;
                self.handle(resource.range, resource.view, register, is_non_uniform)?
            }
            // (range, register, is non-uniform)
            CreateHandleFromBinding => {
                let range = bound_range(self.constant_members(call.id(0)?)?)?;
                let register = self.word(call, 1)?;
                let is_non_uniform = self.may_be_set(call, 2)?;
                self.handle(range, blank(range.class), register, is_non_uniform)?
            }
            // (index, is a sampler, is non-uniform). The annotation that follows gives the class.
            CreateHandleFromHeap => {
                let index = self.word(call, 0)?;
                self.heap_handle(blank(Class::Srv), index, self.may_be_set(call, 2)?)
            }
            // (handle, annotation)
            AnnotateHandle => {
                let bare = self.resource(call, 0)?;
                let annotation = self.constant_members(call.id(1)?)?;
                let handle = self.annotate(bare, annotated_view(annotation)?);
                if handle.range().is_some_and(|range| range.class != handle.view.class) {
                    return Err(Error::malformed(format!("{} is annotated with another class", handle.name())));
                }
                handle
            }
            _ => self.resource(call, 0)?,
        };
        Ok(self.keep_handle(handle))
    }

    pub(super) fn buffer_operation(&mut self, call: Call) -> Result<Slot> {
        let handle = self.resource(call, 0)?;
        match call.opcode {
            CBufferLoadLegacy => self.constant_row(call, &handle),
            CBufferLoad => self.constant_at_offset(call, &handle).map(Slot::Value),
            BufferLoad | RawBufferLoad if handle.view.kind == ResourceKind::TypedBuffer => {
                let index = self.word(call, 1)?;
                let texel = self.load_texel(&handle, &[index], None, &[], call.wants_status)?;
                self.texel_fields(call, texel)
            }
            BufferStore | RawBufferStore if handle.view.kind == ResourceKind::TypedBuffer => {
                let index = self.word(call, 1)?;
                let values = self.texel_values(call, &handle, 3)?;
                self.store_texel(&handle, &[index], None, values)?;
                Ok(NOTHING)
            }
            BufferLoad | RawBufferLoad => self.untyped_load(call, &handle),
            BufferStore | RawBufferStore => self.untyped_store(call, &handle),
            BufferUpdateCounter => {
                let is_increment = self.immediate(call, 1)? as i8 > 0;
                self.update_counter(&handle, is_increment).map(Slot::Value)
            }
            // (handle, operation, three coordinates, value)
            AtomicBinOp => {
                let op = AtomicOp::Plain(self.choice(call, 1, &ATOMICS)?);
                let value = self.scalar(call, 5)?;
                let coordinates = self.words(call, 2)?;
                self.atomic_on_view(&handle, coordinates, op, value).map(Slot::Value)
            }
            // The compare-exchange: (handle, three coordinates, expected value, new value)
            _ => {
                let [expected, value] = self.scalars(call, 4)?;
                let coordinates = self.words(call, 1)?;
                self.atomic_on_view(&handle, coordinates, AtomicOp::CompareExchange(expected), value).map(Slot::Value)
            }
        }
    }

    /// The type that holds a scalar in memory.
    fn stored_type(&self, ty: Type) -> Type {
        match ty {
            Type::U16 | Type::F16 if self.unit.declarations.has_native_16_bits => ty,
            Type::F16 => Type::F32,
            Type::U16 | Type::BOOL => Type::U32,
            _ => ty,
        }
    }

    /// The type that a scalar of a constant buffer is loaded as. Real 16-bit values are parts of words.
    fn constant_type(&self, ty: Type) -> Type {
        let stored = self.stored_type(ty);
        if width(self.module, stored) < 32 { Type::U32 } else { stored }
    }

    fn constant_row(&mut self, call: Call, handle: &Handle) -> Result<Slot> {
        let ty = self.overload(call)?;
        let row = self.word(call, 1)?;
        let result = self.program.ty(call.result)?;
        if matches!(result, Ty::Struct { members, .. } if members.range().len() == HALVES_PER_ROW) {
            return self.row_of_halves(call, handle, row, ty);
        }
        let stored = self.constant_type(ty);
        let loaded = self.load_constants(handle, row, stored, call.used & 0xf)?;
        let components = loaded.map(|value| self.adapt(value, ty));
        Ok(self.fields(&components))
    }

    /// A row of 16-bit scalars, which has two in each word.
    fn row_of_halves(&mut self, call: Call, handle: &Handle, row: Value, ty: Type) -> Result<Slot> {
        let used_halves = (0..HALVES_PER_ROW).filter(|index| call.used >> index & 1 != 0);
        let used_words = used_halves.clone().fold(0, |mask, index| mask | 1 << (index / 2));
        let words = self.load_constants(handle, row, Type::U32, used_words)?;
        let pair = self.types.vector(ty, 2);
        let mut halves = [self.undef(ty); HALVES_PER_ROW];
        for index in used_halves {
            let both = self.bitcast(pair, words[index / 2]);
            halves[index] = self.extract(both, index as u32 % 2);
        }
        Ok(self.fields(&halves))
    }

    fn constant_at_offset(&mut self, call: Call, handle: &Handle) -> Result<Value> {
        let ty = self.overload(call)?;
        let offset = self.word(call, 1)?;
        let bits = width(self.module, self.stored_type(ty));
        let stored = self.constant_type(ty);
        let row = self.binary_with(Op::ShiftRightLogical, offset, 4);
        let in_row = self.binary_with(Op::BitwiseAnd, offset, 15);
        let column = self.binary_with(Op::ShiftRightLogical, in_row, if bits == 64 { 3 } else { 2 });
        let mut value = self.load_constant(handle, row, column, stored)?;
        if bits < 32 {
            let byte = self.binary_with(Op::BitwiseAnd, offset, 3);
            let distance = self.scale(byte, 8);
            value = self.binary(Op::ShiftRightLogical, value, distance);
        }
        Ok(self.adapt(value, ty))
    }

    fn buffer_address(&mut self, call: Call, handle: &Handle) -> Result<Address> {
        let [index, offset] = self.words(call, 1)?;
        Ok(match handle.view.kind {
            ResourceKind::StructuredBuffer => Address { element: Some(index), offset },
            _ => Address { element: None, offset: index },
        })
    }

    fn untyped_load(&mut self, call: Call, handle: &Handle) -> Result<Slot> {
        let ty = self.overload(call)?;
        let address = self.buffer_address(call, handle)?;
        let stored = self.stored_type(ty);
        let [x, y, z, w] =
            self.load_buffer(handle, address, stored, call.used & 0xf)?.map(|value| self.adapt(value, ty));
        let status = if call.wants_status {
            self.buffer_status(handle, address, stored, call.used & 0xf)?
        } else {
            self.undef(Type::U32)
        };
        Ok(self.fields(&[x, y, z, w, status]))
    }

    /// The arguments are the handle, two coordinates, four values and a mask.
    fn untyped_store(&mut self, call: Call, handle: &Handle) -> Result<Slot> {
        let address = self.buffer_address(call, handle)?;
        let values = self.scalars::<4>(call, 3)?;
        let mask = self.immediate(call, 7)?;
        let stored = self.stored_type(self.ty(values[0]));
        let mut written = [None; 4];
        for index in (0..4).filter(|index| mask >> index & 1 != 0) {
            written[index] = Some(self.adapt(values[index], stored));
        }
        self.store_buffer(handle, address, written)?;
        Ok(NOTHING)
    }
}

/// The view of a handle that is not annotated yet.
fn blank(class: Class) -> View {
    View::new(class, ResourceKind::Sampler)
}
