//! The variables behind handles.
//!
//! A resource gets one variable for each type that it is accessed with, all on one binding. That spares the casts.

use relume_ir::spirv::{Dim, StorageClass};
use relume_ir::{Error, ErrorKind, Flags, Module, Op, Result, Symbol, Type, TypeKind, Value};
use relume_lift::memory::{self, Binding, Sharing, strided_array};
use relume_target::Feature;
use rustc_hash::{FxHashMap, FxHashSet};

use super::handles::{Handle, Model, RootWord};
use super::{Context, Emitter};
use crate::api::{Resource, Slot};
use crate::shader::{Class, Range, ResourceKind, UNBOUNDED};

/// The most words in a root block or a shader record. Direct3D has 64 and 1,024.
const MAX_ROOT_WORDS: u32 = 16384;
const READ_ONLY: Sharing = Sharing { is_read_only: true, is_aliased: false, is_coherent: false };

#[derive(Default)]
pub(super) struct Descriptors {
    variables: FxHashMap<Key, Value>,
    /// Which resources have been reported for which variables.
    reported: FxHashSet<(Value, Option<Range>)>,
    /// The variables of unordered access views.
    writable: Vec<(Slot, Value)>,
    blocks: FxHashMap<Type, Type>,
    /// The root block and the shader record.
    roots: [Option<Value>; 2],
    side_buffers: FxHashMap<(Slot, Type), Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    slot: Slot,
    ty: Type,
    count: u32,
    class: Class,
    is_coherent: bool,
}

impl Context<'_> {
    /// Decorates the writable variables, now that all accesses are known.
    pub(super) fn finish_descriptors(&mut self, module: &mut Module) {
        self.descriptors.writable.sort_by_key(|(slot, _)| (slot.set, slot.binding));
        for aliases in self.descriptors.writable.chunk_by(|a, b| a.0 == b.0) {
            // In Direct3D a fence makes any view coherent within the group.
            let sharing =
                Sharing { is_read_only: false, is_aliased: aliases.len() > 1, is_coherent: self.has_uav_fence };
            for &(_, variable) in aliases {
                sharing.decorate(module, variable);
            }
        }
    }

    /// The array that the index of a handle selects from, given the type of its descriptor.
    fn heap(&self, module: &Module, handle: &Handle, class: StorageClass, ty: Type, is_counter: bool) -> Slot {
        let own = if is_counter { handle.backing.counters } else { handle.backing.heap };
        if let Some(own) = own {
            return own;
        }
        if let (None, Some(shifts)) = (&self.options.layout, self.options.shifts) {
            return Slot { set: 0, binding: if is_counter { shifts.counter } else { shifts.of(handle.view.class) } };
        }
        let heaps = self.heaps();
        match module.types.kind(ty) {
            _ if is_counter => heaps.counters,
            TypeKind::Image(image) => match (image.dim == Dim::DimBuffer, handle.view.class == Class::Uav) {
                (false, false) => heaps.sampled_images,
                (false, true) => heaps.storage_images,
                (true, false) => heaps.uniform_texel_buffers,
                (true, true) => heaps.storage_texel_buffers,
            },
            TypeKind::Sampler => heaps.samplers,
            TypeKind::AccelerationStructure => heaps.acceleration_structures,
            _ if class == StorageClass::Uniform => heaps.uniform_buffers,
            _ => heaps.storage_buffers,
        }
    }
}

impl Emitter<'_, '_> {
    /// The block whose only member has this type.
    pub(super) fn block_of(&mut self, member: Type) -> Type {
        let module = &mut *self.builder.module;
        let blocks = &mut self.context.descriptors.blocks;
        *blocks.entry(member).or_insert_with(|| memory::add_block(module, member, Symbol::NONE))
    }

    /// A pointer to the descriptor of a handle, or of its counter, seen as `ty`.
    pub(super) fn descriptor(
        &mut self,
        handle: &Handle,
        class: StorageClass,
        ty: Type,
        is_counter: bool,
    ) -> Result<Value> {
        let slot = match handle.model {
            Model::Fixed { counter, .. } if is_counter => {
                counter.ok_or_else(|| handle.bad_mapping("has no counter for"))?
            }
            Model::Fixed { slot, .. } => slot,
            Model::Heap => self.context.heap(self.module, handle, class, ty, is_counter),
            _ => return Err(handle.bad_mapping("needs a descriptor for")),
        };
        let count = match handle.range {
            Some(range) if handle.model != Model::Heap => range.count,
            _ => UNBOUNDED,
        };
        self.context.has_ordered_view |= handle.view.is_rasterizer_ordered;
        let is_coherent = handle.view.is_coherent || handle.view.is_rasterizer_ordered;
        let key = Key { slot, ty, count, class: handle.view.class, is_coherent };
        let known = self.context.descriptors.variables.get(&key).copied();
        let variable = match known {
            Some(variable) => variable,
            None => self.declare_descriptor(handle, class, key, is_counter)?,
        };
        // A heap's variable serves many ranges, and each is reported once.
        if known.is_none() || handle.model == Model::Heap {
            let is_new = self.context.descriptors.reported.insert((variable, handle.range));
            if is_new {
                self.context.lifted.resources.push((variable, reflect(handle, is_counter)));
            }
        }
        if count == 1 {
            return Ok(variable);
        }
        if handle.is_non_uniform {
            self.context.require(Feature::DescriptorIndexing, "a non-uniform resource index")?;
        }
        let index = self.element_of(handle);
        let element = self.access_chain(variable, &[index]);
        Ok(self.mark(handle, element))
    }

    fn declare_descriptor(
        &mut self,
        handle: &Handle,
        class: StorageClass,
        key: Key,
        is_counter: bool,
    ) -> Result<Value> {
        let ty = match key.count {
            1 => key.ty,
            UNBOUNDED => {
                self.context.require(Feature::DescriptorIndexing, "an unbounded array of resources")?;
                self.types.intern(TypeKind::RuntimeArray { element: key.ty })
            }
            count => self.module.array_type(key.ty, count),
        };
        let owner = if handle.model == Model::Heap { Handle { range: None, ..*handle } } else { *handle };
        let name = owner.name() + if is_counter { "_counter" } else { "" };
        let variable = self.bound_variable(class, ty, &name, key.slot);
        if key.class == Class::Uav {
            self.context.descriptors.writable.push((key.slot, variable));
            Sharing { is_coherent: key.is_coherent, ..Sharing::default() }.decorate(self, variable);
        } else if class == StorageClass::StorageBuffer {
            READ_ONLY.decorate(self, variable);
        }
        self.context.descriptors.variables.insert(key, variable);
        Ok(variable)
    }

    fn bound_variable(&mut self, class: StorageClass, ty: Type, name: &str, slot: Slot) -> Value {
        Binding { set: slot.set, number: slot.binding }.add_variable(self, class, ty, name)
    }

    /// Flags what is derived from a non-uniform handle.
    pub(super) fn mark(&mut self, handle: &Handle, value: Value) -> Value {
        if handle.is_non_uniform && self.values.op(value) != Op::Variable {
            self.values[value].flags |= Flags::NON_UNIFORM;
        }
        value
    }

    /// Loads an image, a sampler or an acceleration structure.
    pub(super) fn load_descriptor(&mut self, handle: &Handle, ty: Type) -> Result<Value> {
        let pointer = self.descriptor(handle, StorageClass::UniformConstant, ty, false)?;
        let loaded = self.load(pointer);
        Ok(self.mark(handle, loaded))
    }

    /// A pointer to a block with one member, through a descriptor or a root descriptor's address.
    pub(super) fn block_pointer(&mut self, handle: &Handle, member: Type) -> Result<Value> {
        let block = self.block_of(member);
        if matches!(handle.model, Model::Address(_))
            && let Some(address) = self.device_address(handle)?
        {
            self.context.has_ordered_view |= handle.view.is_rasterizer_ordered;
            return self.physical_pointer(block, address);
        }
        let is_constant = handle.view.kind == ResourceKind::ConstantBuffer;
        let is_storage = !is_constant || (handle.model == Model::Heap && self.context.heaps().constants_as_storage);
        let class = if is_storage { StorageClass::StorageBuffer } else { StorageClass::Uniform };
        self.descriptor(handle, class, block, false)
    }

    pub(super) fn physical_pointer(&mut self, block: Type, address: Value) -> Result<Value> {
        self.context.require(Feature::BufferDeviceAddress, "a buffer behind a device address")?;
        Ok(memory::device_pointer(self, address, block))
    }

    /// A buffer that the host fills for the heaps, and whose block has one member.
    pub(super) fn side_buffer(&mut self, slot: Slot, class: StorageClass, member: Type, name: &str) -> Value {
        if let Some(&known) = self.context.descriptors.side_buffers.get(&(slot, member)) {
            return known;
        }
        let block = self.block_of(member);
        let variable = self.bound_variable(class, block, name, slot);
        if class == StorageClass::StorageBuffer {
            READ_ONLY.decorate(self, variable);
        }
        self.context.descriptors.side_buffers.insert((slot, member), variable);
        variable
    }

    /// Loads the word that lies `offset` words after `first`.
    pub(super) fn load_root(&mut self, first: RootWord, offset: Option<Value>) -> Result<Value> {
        let block = match self.context.descriptors.roots[usize::from(first.is_local)] {
            Some(block) => block,
            None => self.declare_root(first.is_local)?,
        };
        let member = self.u32(0);
        let word = self.add(offset.unwrap_or(member), first.index);
        let pointer = if self.storage_class(block) == Some(StorageClass::Uniform) {
            // A uniform buffer has rows of four words.
            let row = self.shr(word, 2);
            let column = self.and(word, 3);
            self.access_chain(block, &[member, row, column])
        } else {
            self.access_chain(block, &[member, word])
        };
        Ok(self.load(pointer))
    }

    fn declare_root(&mut self, is_local: bool) -> Result<Value> {
        let layout = self.context.options.layout.as_ref();
        let words = layout.map_or(0, |layout| layout.words(is_local)).max(1);
        if words > MAX_ROOT_WORDS {
            return Err(Error::limit(format!("the layout has more than {MAX_ROOT_WORDS} root words")));
        }
        if is_local && !self.context.shader.stage.is_ray_tracing() {
            return Err(Error::new(ErrorKind::Options, "only a ray-tracing stage has a local root signature"));
        }
        let variable = if !is_local && let Some(slot) = layout.and_then(|layout| layout.root_buffer) {
            let row = self.types.vector(Type::U32, 4);
            let rows = strided_array(self, row, Some(words.div_ceil(4)), 16);
            let block = self.block_of(rows);
            self.bound_variable(StorageClass::Uniform, block, "root", slot)
        } else {
            let array = strided_array(self, Type::U32, Some(words), 4);
            let block = self.block_of(array);
            if is_local {
                self.add_global(StorageClass::ShaderRecordBufferKHR, block, "record", &[])
            } else {
                self.add_global(StorageClass::PushConstant, block, "root", &[])
            }
        };
        Ok(*self.context.descriptors.roots[usize::from(is_local)].insert(variable))
    }
}

fn reflect(handle: &Handle, is_counter: bool) -> Resource {
    Resource {
        class: handle.view.class,
        space: handle.range.map_or(0, |range| range.space),
        register: handle.range.map(|range| range.first),
        count: handle.range.and_then(Range::bounded_count),
        is_counter,
    }
}
