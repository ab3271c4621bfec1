//! The global variables behind guest resources, declared on first use and numbered in that order.

use relume_ir::spirv::{Decoration as Kind, Dim, StorageClass};
use relume_ir::{Builder, Decoration, ImageType, Member, Module, Op, Result, Type, TypeKind, Value};
use relume_lift::control::branch_over;
use relume_lift::image::STORAGE;
use relume_lift::memory::{Binding, Sharing};
use relume_target::{Feature, Lifted};
use rustc_hash::FxHashMap;

use super::Binder;
use super::descriptors::Known;
use super::handles::{DescriptorId, Handle};
use crate::api::resource::number_type_of;
use crate::api::{Resource, State};
use crate::fields::Field;
use crate::fields::image::TYPE;

/// The bytes of a page in the table of device addresses, as on the PS4.
pub const PAGE_BITS: u32 = 14;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum View {
    Buffer { descriptor: DescriptorId, is_sized: bool, element: Type },
    Image { known: Known, image: ImageType, level: u32, is_raw: bool },
    SrgbImage { descriptor: DescriptorId, image: ImageType },
    Sampler { known: Known, compares: bool },
    ImageTable,
    SamplerTable,
    UserData,
    PageTable,
    GlobalDataShare { element: Type },
    LocalDataShare { element: Type },
}

/// How a shader uses a binding.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub is_written: bool,
    /// Whether a vector instruction reads it, which sees what the shader wrote through any other binding.
    pub sees_writes: bool,
    pub is_coherent: bool,
}

struct Declared {
    variable: Value,
    resource: Resource,
    usage: Usage,
    is_memory: bool,
}

#[derive(Default)]
pub struct Resources {
    positions: FxHashMap<View, usize>,
    declared: Vec<Declared>,
    user_data: Option<(Value, Resource)>,
    pub local_data_share: Option<Value>,
    pub scratch: Option<Value>,

    /// Whether the shader stores through device addresses.
    pub writes_anywhere: bool,
    /// Whether lanes hand values to each other through buffers or images.
    pub is_ordered: bool,
    /// The bits of descriptor words that were read before.
    fields: FxHashMap<(DescriptorId, Field), u32>,
    /// For an array of images, the element that stands for all: the first that is not null.
    models: FxHashMap<DescriptorId, u32>,
}

impl Resources {
    pub fn finish(self, module: &mut Module, lifted: &mut Lifted<Resource>) {
        let writes = self.writes_anywhere || self.declared.iter().any(|declared| declared.usage.is_written);
        for Declared { variable, mut resource, usage, is_memory } in self.declared {
            let may_change = usage.is_written || (usage.sees_writes && writes);
            if is_memory {
                let is_coherent = usage.is_coherent || (self.is_ordered && may_change);
                Sharing { is_read_only: !may_change, is_aliased: may_change, is_coherent }.decorate(module, variable);
            }
            if let Resource::Buffer { is_written, .. }
            | Resource::Image { is_written, .. }
            | Resource::TableImages { is_written, .. } = &mut resource
            {
                *is_written = usage.is_written;
            }
            if matches!(resource, Resource::Buffer { .. }) {
                lifted.require("robustBufferAccess2");
            }
            lifted.resources.push((variable, resource));
        }
        lifted.resources.extend(self.user_data);
    }
}

/// A descriptor that has a stride is the first of an array.
fn is_array(resource: &Resource) -> bool {
    match resource {
        Resource::Buffer { descriptor, .. }
        | Resource::Image { descriptor, .. }
        | Resource::Sampler { descriptor, .. } => descriptor.stride.is_some(),
        _ => matches!(resource, Resource::TableImages { .. } | Resource::TableSamplers { .. }),
    }
}

/// The block that holds the user data from a byte on, with a member for each register.
fn user_data_block(module: &mut Module, state: &State, offset: u32) -> (Type, Resource) {
    let count = state.user_data_count;
    let mut members = Vec::new();
    let mut layout = Vec::new();
    for register in 0..count {
        members.push(Member { ty: Type::U32, name: module.symbols.add(&format!("s{register}")) });
        layout.push(Decoration::word(Kind::Offset, offset + 4 * register).on_member(register as u16));
    }
    layout.push(Decoration::flag(Kind::Block));
    let layout = module.attrs(&layout);
    (module.types.add_struct(members, layout), Resource::UserData { offset, count })
}

impl Binder<'_, '_> {
    /// Loads a register of the user data.
    pub(super) fn user_data(&mut self, builder: &mut Builder, register: u32) -> Value {
        let state = self.shader.state;
        let variable = match state.push_offset() {
            Some(offset) => {
                let declare = || {
                    let (block, resource) = user_data_block(builder, state, offset);
                    (builder.add_global(StorageClass::PushConstant, block, "user_data", &[]), resource)
                };
                self.resources.user_data.get_or_insert_with(declare).0
            }
            None => self.variable(builder, View::UserData, Usage::default()),
        };
        let member = builder.u32(register);
        let pointer = builder.access_chain(variable, &[member]);
        builder.load(pointer)
    }

    /// The word of a descriptor that has a field, with no other bits. The field becomes an assumption.
    pub(super) fn field(&mut self, descriptor: DescriptorId, field: Field) -> Result<u32> {
        if let Some(&bits) = self.resources.fields.get(&(descriptor, field)) {
            return Ok(bits);
        }
        let element = self.resources.models.get(&descriptor).copied().unwrap_or(0);
        let bits = self.guest.read(&self.handles.descriptors[descriptor].word(field.word, element), field.mask)?;
        self.resources.fields.insert((descriptor, field), bits);
        Ok(bits)
    }

    /// Finds the element of an array of T#s whose fields the others have too.
    pub(super) fn find_model(&mut self, id: DescriptorId) -> Result<()> {
        /// How many null T#s an array may start with.
        const MAX_NULLS: u32 = 256;
        let descriptor = &self.handles.descriptors[id];
        if descriptor.stride.is_none() || self.resources.models.contains_key(&id) {
            return Ok(());
        }
        for element in 0..=MAX_NULLS {
            if self.guest.read(&descriptor.word(TYPE.word, element), TYPE.mask)? != 0 {
                self.resources.models.insert(id, element);
                return Ok(());
            }
        }
        Err(relume_ir::Error::unsupported(format!("its array of images starts with more than {MAX_NULLS} null T#s")))
    }

    /// The variable of a view.
    pub(super) fn variable(&mut self, module: &mut Module, view: View, usage: Usage) -> Value {
        let position = self.resources.positions.get(&view).copied().unwrap_or_else(|| {
            let declared = self.declare(module, view);
            self.resources.positions.insert(view, self.resources.declared.len());
            self.resources.declared.push(declared);
            self.resources.declared.len() - 1
        });
        let declared = &mut self.resources.declared[position];
        declared.usage.is_written |= usage.is_written;
        declared.usage.sees_writes |= usage.sees_writes;
        declared.usage.is_coherent |= usage.is_coherent;
        declared.variable
    }

    fn declare(&self, module: &mut Module, view: View) -> Declared {
        let state = self.shader.state;
        let number = self.resources.declared.len() as u32 + u32::from(state.reads_draw_data());
        let binding = Binding { set: state.set(), number };
        let described = |id: DescriptorId| self.handles.descriptors[id].clone();
        let mut buffer = |name: &str, element| {
            binding.add_view(module, StorageClass::StorageBuffer, element, None, &format!("{name}{number}"))
        };
        let (variable, resource) = match view {
            View::Buffer { descriptor, is_sized, element } => {
                let descriptor = described(descriptor);
                let alignment = self.shader.target.storage_buffer_alignment();
                (buffer("buffer", element), Resource::Buffer { descriptor, is_sized, alignment, is_written: false })
            }
            View::PageTable => (buffer("pages", Type::U32), Resource::PageTable { page_bits: PAGE_BITS }),
            View::GlobalDataShare { element } => (buffer("gds", element), Resource::GlobalDataShare),
            View::LocalDataShare { element } => {
                (buffer("lds", element), Resource::LocalDataShare { bytes_per_workgroup: self.slice_bytes() })
            }
            View::UserData => {
                let (block, resource) = user_data_block(module, state, 0);
                (binding.add_variable(module, StorageClass::Uniform, block, "user_data"), resource)
            }
            View::ImageTable => (buffer("image_table", Type::U32), Resource::ImageTable),
            View::SamplerTable => (buffer("sampler_table", Type::U32), Resource::SamplerTable),
            View::Image { known, image, level, is_raw } => {
                let ty = module.types.intern(TypeKind::Image(image));
                let variable =
                    binding.add_variable(module, StorageClass::UniformConstant, ty, &format!("image{number}"));
                (variable, self.image_resource(known, image, level, is_raw))
            }
            View::SrgbImage { descriptor, image } => {
                let mut plain = self
                    .declare(module, View::Image { known: Known::Traced(descriptor), image, level: 0, is_raw: false });
                if let Resource::Image { is_srgb, .. } = &mut plain.resource {
                    *is_srgb = true;
                }
                return plain;
            }
            View::Sampler { known, compares } => {
                let ty = module.types.intern(TypeKind::Sampler);
                let variable =
                    binding.add_variable(module, StorageClass::UniformConstant, ty, &format!("sampler{number}"));
                let resource = match known {
                    Known::Traced(id) => Resource::Sampler { descriptor: described(id), compares },
                    _ => Resource::TableSamplers { compares },
                };
                (variable, resource)
            }
        };
        if is_array(&resource)
            && let Some((class, element)) = module.types.pointee(module.values.ty(variable))
        {
            let array = module.types.intern(TypeKind::RuntimeArray { element });
            module.values[variable].ty = module.types.pointer(class, array);
        }
        let is_memory = match view {
            // A table shares no memory with the guest's buffers.
            View::Sampler { .. } | View::ImageTable | View::SamplerTable | View::UserData => false,
            View::Image { image, .. } => image.sampled == STORAGE,
            _ => true,
        };
        Declared { variable, resource, usage: Usage::default(), is_memory }
    }

    fn image_resource(&self, known: Known, image: ImageType, level: u32, is_raw: bool) -> Resource {
        let is_flattened = image.dim != Dim::DimCube;
        match known {
            Known::Traced(id) => {
                let descriptor = self.handles.descriptors[id].clone();
                Resource::Image { descriptor, is_flattened, is_raw, is_srgb: false, level, is_written: false }
            }
            Known::TableImage { image_type, number } => {
                let number_type = number_type_of(number);
                Resource::TableImages { image_type, number_type, is_flattened, is_raw, level, is_written: false }
            }
            Known::TableSampler | Known::Fmask => unreachable!("only an image of the host has a view"),
        }
    }

    /// The index into a descriptor array, if the handle is in one.
    pub(super) fn element(&self, builder: &mut Builder, handle: &Handle) -> Result<Option<Value>> {
        let (Some(offset), 1..) = (handle.choice, handle.divisor) else { return Ok(None) };
        self.shader.target.require(Feature::DescriptorIndexing, "a descriptor at a computed offset")?;
        let offset = builder.values.resolve(offset);
        let element = builder.binary(Op::UDiv, offset, handle.divisor);
        builder.mark_non_uniform(element);
        Ok(Some(element))
    }

    /// Runs `access` for the descriptor that a traced handle stands for.
    pub(super) fn for_options(
        &mut self,
        builder: &mut Builder,
        handle: &Handle,
        ty: Type,
        mut access: impl FnMut(&mut Self, &mut Builder, DescriptorId) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        match (handle.choice, &handle.options[..]) {
            (_, &[only]) => access(self, builder, only),
            (Some(selector), options @ [_, ..]) => {
                let selector = builder.values.resolve(selector);
                branch_over(builder, selector, options.len(), ty, |builder, option| {
                    access(self, builder, options[option])
                })
            }
            _ => Err(relume_ir::Error::internal("a descriptor that is not traced has no binding")),
        }
    }
}
