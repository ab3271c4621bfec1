//! Guest memory on the host: buffers that are plain arrays, and device addresses.

use relume_ir::spirv::{AddressingModel, Decoration as Kind, MemoryAccess, StorageClass};
use relume_ir::{Builder, Decoration, Member, Module, Op, Type, TypeKind, Value};

/// The decorations that place a resource.
pub fn binding(set: u32, binding: u32) -> [Decoration; 2] {
    [Decoration::word(Kind::DescriptorSet, set), Decoration::word(Kind::Binding, binding)]
}

fn size_of(module: &Module, ty: Type) -> u32 {
    let shape = module.types.shape(ty).expect("guest memory holds scalars and vectors");
    u32::from(shape.scalar.bits / 8) * u32::from(shape.lanes)
}

/// Declares a buffer whose only member is a packed array of scalars or vectors, of open length without `length`.
pub fn add_buffer(
    module: &mut Module,
    class: StorageClass,
    element: Type,
    length: Option<u32>,
    name: &str,
    decorations: &[Decoration],
) -> Value {
    let kind = match length {
        Some(length) => TypeKind::Array { element, length: module.u32(length) },
        None => TypeKind::RuntimeArray { element },
    };
    let stride = module.attrs(&[Decoration::word(Kind::ArrayStride, size_of(module, element))]);
    let member = Member { ty: module.types.decorated(kind, stride), name: module.symbols.add("data") };
    let layout = module.attrs(&[Decoration::flag(Kind::Block), Decoration::word(Kind::Offset, 0).on_member(0)]);
    let block = module.types.add_struct([member], layout);
    let block_name = module.symbols.add(&format!("{name}_block"));
    module.types.set_name(block, block_name);
    module.add_global(class, block, name, decorations)
}

/// A pointer to an element of a buffer made by [`add_buffer`].
pub fn element_pointer(builder: &mut Builder, buffer: Value, index: Value) -> Value {
    let member = builder.u32(0);
    builder.access_chain(buffer, &[member, index])
}

/// A pointer to a `ty` at a device address, given as its low and high word. The caller checks that the target has
/// buffer device addresses.
pub fn device_pointer(builder: &mut Builder, address: [Value; 2], ty: Type) -> Value {
    builder.addressing = AddressingModel::PhysicalStorageBuffer64;
    let pointer = builder.types.pointer(StorageClass::PhysicalStorageBuffer, ty);
    let address = builder.vector(&address);
    builder.emit(Op::Bitcast, pointer, &[address])
}

/// Loads through a [`device_pointer`], which is aligned to its component.
pub fn load_from_device(builder: &mut Builder, pointer: Value) -> Value {
    let (_, ty) = builder.types.pointee(builder.ty(pointer)).expect("a load takes a pointer");
    let alignment = size_of(builder, builder.types.component(ty));
    builder.emit_with(Op::Load, ty, &[pointer], &[MemoryAccess::ALIGNED.bits(), alignment])
}

/// Stores through a [`device_pointer`], which is aligned to its component.
pub fn store_to_device(builder: &mut Builder, pointer: Value, value: Value) {
    let alignment = size_of(builder, builder.types.component(builder.ty(value)));
    builder.emit_with(Op::Store, Type::VOID, &[pointer, value], &[MemoryAccess::ALIGNED.bits(), alignment]);
}
