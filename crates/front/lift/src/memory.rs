//! Guest memory on the host: buffers, arrays and device addresses.
//!
//! A guest's buffer is untyped. The host sees it through *views*: variables whose block has a single member, an
//! array of whatever is accessed. Several views may lie on one binding, which spares the casts.

use relume_ir::spirv::{AddressingModel, Decoration as Kind, MemoryAccess, StorageClass};
use relume_ir::{Builder, Decoration, Member, Module, Op, Symbol, Type, TypeKind, Value};

/// Where the host binds a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The descriptor set.
    pub set: u32,
    /// The number in the set.
    pub number: u32,
}

impl Binding {
    /// Declares a variable on this binding.
    pub fn add_variable(self, module: &mut Module, class: StorageClass, ty: Type, name: &str) -> Value {
        let place = [Decoration::word(Kind::DescriptorSet, self.set), Decoration::word(Kind::Binding, self.number)];
        module.add_global(class, ty, name, &place)
    }

    /// Declares a view of a buffer as packed scalars or vectors. Without a `length` it reaches as far as what is bound.
    pub fn add_view(
        self,
        module: &mut Module,
        class: StorageClass,
        element: Type,
        length: Option<u32>,
        name: &str,
    ) -> Value {
        let array = strided_array(module, element, length, size_of(module, element));
        let member_name = module.symbols.add("data");
        let block = add_block(module, array, member_name);
        let block_name = module.symbols.add(&format!("{name}_block"));
        module.types.set_name(block, block_name);
        self.add_variable(module, class, block, name)
    }
}

/// Who else may touch what a storage buffer or a storage image holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sharing {
    /// The shader does not change it.
    pub is_read_only: bool,
    /// Another variable of the shader may reach the same bytes.
    pub is_aliased: bool,
    /// Other invocations write it, and this one must see that.
    pub is_coherent: bool,
}

impl Sharing {
    /// Adds the decorations that say so.
    pub fn decorate(self, module: &mut Module, variable: Value) {
        let facts = [
            (Kind::NonWritable, self.is_read_only),
            (Kind::Aliased, self.is_aliased),
            (Kind::Coherent, self.is_coherent),
        ];
        for (kind, holds) in facts {
            if holds {
                module.decorate(variable, Decoration::flag(kind));
            }
        }
    }
}

/// The bytes of a scalar or a vector.
fn size_of(module: &Module, ty: Type) -> u32 {
    let shape = module.types.shape(ty).expect("guest memory holds scalars and vectors");
    u32::from(shape.scalar.bits / 8) * u32::from(shape.lanes)
}

/// An array in a buffer, whose elements lie `stride` bytes apart. Without a `length` it is a runtime array.
pub fn strided_array(module: &mut Module, element: Type, length: Option<u32>, stride: u32) -> Type {
    let attrs = module.attrs(&[Decoration::word(Kind::ArrayStride, stride)]);
    let kind = match length {
        Some(length) => TypeKind::Array { element, length: module.u32(length) },
        None => TypeKind::RuntimeArray { element },
    };
    module.types.decorated(kind, attrs)
}

/// A new block type with a single member.
pub fn add_block(module: &mut Module, member: Type, member_name: Symbol) -> Type {
    let layout = module.attrs(&[Decoration::flag(Kind::Block), Decoration::word(Kind::Offset, 0).on_member(0)]);
    module.types.add_struct([Member { ty: member, name: member_name }], layout)
}

/// A pointer to an element of a view.
pub fn element_pointer(builder: &mut Builder, view: Value, index: Value) -> Value {
    let member = builder.u32(0);
    builder.access_chain(view, &[member, index])
}

/// The number of elements that are bound to a view of open length.
pub fn element_count(builder: &mut Builder, view: Value) -> Value {
    builder.emit_with(Op::ArrayLength, Type::U32, &[view], &[0])
}

/// What an array holds before the shader writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Anything.
    Undefined,
    /// Zeros. An array needs them if parts of its elements are written, since a change to a part of an undefined
    /// number leaves all of it undefined.
    Zeros,
}

impl Contents {
    fn initializer(self, module: &mut Module, ty: Type) -> Option<Value> {
        match self {
            Self::Undefined => None,
            Self::Zeros => Some(module.zero(ty)),
        }
    }
}

/// Declares an array that the invocations of a workgroup share.
pub fn add_shared_array(module: &mut Module, name: &str, element: Type, length: u32, contents: Contents) -> Value {
    let ty = module.array_type(element, length);
    let initializer = contents.initializer(module, ty);
    let variable = module.new_variable(StorageClass::Workgroup, ty, initializer);
    module.name(variable, name);
    module.globals.push(variable);
    variable
}

/// Declares an array in the invocation's own memory.
pub fn add_local_array(builder: &mut Builder, name: &str, element: Type, length: u32, contents: Contents) -> Value {
    let ty = builder.array_type(element, length);
    let initializer = contents.initializer(builder, ty);
    let variable = builder.add_local(ty, initializer);
    builder.name(variable, name);
    variable
}

/// A pointer to a `ty` at a device address, which is a vector of its low and its high word. The caller checks that the
/// target has buffer device addresses.
pub fn device_pointer(builder: &mut Builder, address: Value, ty: Type) -> Value {
    builder.addressing = AddressingModel::PhysicalStorageBuffer64;
    let pointer = builder.types.pointer(StorageClass::PhysicalStorageBuffer, ty);
    builder.emit(Op::Bitcast, pointer, &[address])
}

/// Where a pointer points, and to what.
pub fn pointee(module: &Module, pointer: Value) -> (StorageClass, Type) {
    module.types.pointee(module.values.ty(pointer)).expect("an access to memory takes a pointer")
}

/// Loads a scalar or a vector. At a device address, it is aligned to its component.
pub fn load(builder: &mut Builder, pointer: Value) -> Value {
    match pointee(builder, pointer) {
        (StorageClass::PhysicalStorageBuffer, ty) => {
            let operands = aligned(builder, ty);
            builder.emit_with(Op::Load, ty, &[pointer], &operands)
        }
        _ => builder.load(pointer),
    }
}

/// Stores a scalar or a vector. At a device address, it is aligned to its component.
pub fn store(builder: &mut Builder, pointer: Value, value: Value) {
    match pointee(builder, pointer) {
        (StorageClass::PhysicalStorageBuffer, ty) => {
            let operands = aligned(builder, ty);
            builder.emit_with(Op::Store, Type::VOID, &[pointer, value], &operands);
        }
        _ => builder.store(pointer, value),
    }
}

fn aligned(module: &Module, ty: Type) -> [u32; 2] {
    [MemoryAccess::ALIGNED.bits(), size_of(module, module.types.component(ty))]
}
