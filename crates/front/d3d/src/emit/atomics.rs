//! Atomic operations and the counters of unordered access views. All are relaxed, and give the old value.

use relume_ir::spirv::StorageClass;
use relume_ir::{Error, Op, Result, Type, TypeKind, Value};
use relume_lift::atomics::Atomic;
use relume_lift::image;
use relume_target::Feature;

use super::Emitter;
use super::buffers::Address;
use super::handles::{Handle, Model};
use super::textures::Purpose;
use crate::shader::{Class, ResourceKind, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AtomicOp {
    /// `AtomicIAdd`, `AtomicExchange` or the like.
    Plain(Op),
    /// Exchanges if memory holds this value.
    CompareExchange(Value),
}

impl Emitter<'_, '_> {
    /// An atomic operation through a pointer, such as one to group-shared memory.
    pub fn atomic(&mut self, pointer: Value, op: AtomicOp, value: Value) -> Result<Value> {
        let pointee = self.types.pointee(self.ty(pointer));
        let Some((_, ty @ (Type::U32 | Type::I32 | Type::U64 | Type::I64))) = pointee else {
            return Err(Error::malformed("an atomic operation needs an integer of 32 or 64 bits"));
        };
        if self.bits_of(value) == 64 {
            self.context.require(Feature::Int64Atomics, "a 64-bit atomic operation")?;
        }

        let result = self.ty(value);
        let value = self.adapt(value, ty);
        let old = match op {
            AtomicOp::Plain(op) => Atomic::Host(op).emit(self, pointer, &[value]),
            AtomicOp::CompareExchange(expected) => {
                let expected = self.adapt(expected, ty);
                Atomic::CompareSwap.emit(self, pointer, &[value, expected])
            }
        };
        Ok(self.adapt(old, result))
    }

    /// An atomic operation on a view. The coordinates are those of a texel, a byte offset, or an element and an offset.
    pub fn atomic_on_view(
        &mut self,
        handle: &Handle,
        coordinates: [Value; 3],
        op: AtomicOp,
        value: Value,
    ) -> Result<Value> {
        if handle.view.class != Class::Uav {
            return Err(handle.misuse("an atomic operation"));
        }
        if let (Model::Ags, AtomicOp::CompareExchange(first)) = (handle.model, op) {
            return self.ags_instruction(coordinates[0], [first, value]);
        }
        let is_wide = self.bits_of(value) == 64;
        let ty = if is_wide { Type::U64 } else { Type::U32 };
        let address = match handle.view.kind {
            ResourceKind::RawBuffer => Address { element: None, offset: coordinates[0] },
            ResourceKind::StructuredBuffer => Address { element: Some(coordinates[0]), offset: coordinates[1] },
            _ => {
                let is_signed = self.types.is_signed(handle.view.component);
                let component = Type::int(if is_wide { 64 } else { 32 }, is_signed).unwrap_or(ty);
                let handle = Handle { view: View { component, ..handle.view }, ..*handle };
                let pointer = self.texel_pointer(&handle, &coordinates, false)?;
                return self.atomic(pointer, op, value);
            }
        };
        self.check_access(handle, address, ty)?;
        let pointer = if !self.is_texel_backed(handle) {
            self.scalar_pointer(handle, address, ty)?
        } else if is_wide {
            return Err(Error::unsupported("a 64-bit atomic operation needs a storage buffer"));
        } else {
            let index = self.word_index(handle, address);
            self.texel_pointer(handle, &[index], false)?
        };
        self.atomic(pointer, op, value)
    }

    fn texel_pointer(&mut self, handle: &Handle, coordinates: &[Value], is_counter: bool) -> Result<Value> {
        let kind = TypeKind::Image(self.image_type(handle, Purpose::Atomic)?);
        let ty = self.types.intern(kind);
        let descriptor = self.descriptor(handle, StorageClass::UniformConstant, ty, is_counter)?;
        // An offset buffer describes the view, and not its counter.
        let coordinates = if is_counter { coordinates.into() } else { self.texel_coordinates(handle, coordinates)? };
        let pointer = image::texel_pointer(self, descriptor, &coordinates, None);
        Ok(self.mark(handle, pointer))
    }

    /// Counts up and gives the old value, or counts down and gives the new one. This may move to a new block.
    pub fn update_counter(&mut self, handle: &Handle, is_increment: bool) -> Result<Value> {
        if handle.view.class != Class::Uav {
            return Err(handle.misuse("a counter"));
        }
        if handle.model == Model::Nvapi {
            return self.nvapi_step();
        }
        let address = if handle.model == Model::Heap { self.device_address(handle)? } else { None };
        let Some(address) = address else {
            let pointer = self.counter_pointer(handle)?;
            return self.step_counter(pointer, is_increment);
        };

        // A null view, and one without a counter, has the address 0. No robustness covers addresses.
        let [low, high] = [0, 1].map(|index| self.extract(address, index));
        let bits = self.or(low, high);
        let exists = self.compare_with(Op::INotEqual, bits, 0);
        let zero = self.u32(0);
        let result = self.add_local(Type::U32, None);
        self.store(result, zero);
        let merge = self.begin_if(exists);
        let block = self.block_of(Type::U32);
        let buffer = self.physical_pointer(block, address)?;
        let pointer = self.access_chain(buffer, &[zero]);
        let count = self.step_counter(pointer, is_increment)?;
        self.store(result, count);
        self.end_if(merge);
        Ok(self.load(result))
    }

    fn step_counter(&mut self, pointer: Value, is_increment: bool) -> Result<Value> {
        let step = self.u32(if is_increment { 1 } else { u32::MAX });
        let old = self.atomic(pointer, AtomicOp::Plain(Op::AtomicIAdd), step)?;
        Ok(if is_increment { old } else { self.binary(Op::IAdd, old, step) })
    }

    /// A counter is a storage buffer of its own. In a heap, or by choice, it is a texel buffer.
    fn counter_pointer(&mut self, handle: &Handle) -> Result<Value> {
        let block = self.block_of(Type::U32);
        let zero = self.u32(0);
        if handle.model != Model::Heap && !handle.backing.texel_counter {
            let buffer = self.descriptor(handle, StorageClass::StorageBuffer, block, true)?;
            let pointer = self.access_chain(buffer, &[zero]);
            return Ok(self.mark(handle, pointer));
        }
        let texels = Handle { view: View::new(Class::Uav, ResourceKind::TypedBuffer), ..*handle };
        self.texel_pointer(&texels, &[zero], true)
    }
}
