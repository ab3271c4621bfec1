//! Descriptor sets whose layouts follow from the descriptors of a plan.

use std::collections::BTreeMap;

use ash::vk;
use relume_plan::{BlockRange, Descriptor, DescriptorKind, Format, Plan, Resource, Sampler, TextureId};

use crate::memory::Memory;
use crate::session::Session;
use crate::{Error, Result, acceleration, enums, failed, require};

/// Drivers size their tables by the highest binding number.
const MAX_BINDING: u32 = 1 << 16;
/// The most elements of an array of descriptors.
const MAX_ELEMENTS: u32 = 1 << 20;

/// The sets from 0 to the highest that the plan names.
#[derive(Default)]
pub struct Sets {
    pub layouts: Vec<vk::DescriptorSetLayout>,
    pub handles: Vec<vk::DescriptorSet>,
}

/// What a binding holds. One with several types, like a Direct3D heap, is mutable.
#[derive(Clone, Default)]
struct Shape {
    types: Vec<vk::DescriptorType>,
    count: u32,
}

impl Shape {
    fn descriptor_type(&self) -> vk::DescriptorType {
        if let [only] = self.types[..] { only } else { vk::DescriptorType::MUTABLE_EXT }
    }
}

impl Sets {
    pub fn new(session: &Session, plan: &Plan, memory: &Memory) -> Result<Self> {
        let mut sets = Self::default();
        for shapes in shapes(session, plan)? {
            sets.add(session, &shapes)?;
        }
        let writer = Writer { session, plan, memory };
        for descriptor in &plan.descriptors {
            writer
                .write(sets.handles[descriptor.set as usize], descriptor)
                .map_err(|cause| Error(format!("set {}, binding {}: {cause}", descriptor.set, descriptor.binding)))?;
        }
        Ok(sets)
    }

    fn add(&mut self, session: &Session, shapes: &BTreeMap<u32, Shape>) -> Result<()> {
        let api = session.api;
        let features = &session.device.features;
        let mut bindings = Vec::new();
        let mut sizes = Vec::new();
        let mut lists = Vec::new();
        for (&binding, shape) in shapes {
            let ty = shape.descriptor_type();
            let descriptor_count = shape.count;
            let binding =
                vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(vk::ShaderStageFlags::ALL);
            bindings.push(binding.descriptor_type(ty).descriptor_count(descriptor_count));
            sizes.push(vk::DescriptorPoolSize { ty, descriptor_count });
            let types = if shape.types.len() > 1 { &shape.types[..] } else { &[] };
            lists.push(vk::MutableDescriptorTypeListEXT::default().descriptor_types(types));
        }
        let flags = vec![vk::DescriptorBindingFlags::PARTIALLY_BOUND; bindings.len()];
        let mut partial = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let mut mutable = vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
        let mut layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        if features.has("descriptorBindingPartiallyBound") {
            layout = layout.push_next(&mut partial);
        }
        if shapes.values().any(|shape| shape.types.len() > 1) {
            let has_mutable = features.has("mutableDescriptorType");
            require!(has_mutable, "the device lacks mutableDescriptorType, which a binding of several kinds needs");
            layout = layout.push_next(&mut mutable);
        }
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        // SAFETY: the pool has room for exactly this layout.
        unsafe {
            let layout = api.create_descriptor_set_layout(&layout, None);
            let layouts = [session.own("lay out a set", layout, ash::Device::destroy_descriptor_set_layout)?];
            let pool = session.own(
                "create a pool",
                api.create_descriptor_pool(&pool, None),
                ash::Device::destroy_descriptor_pool,
            )?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            self.handles.extend(api.allocate_descriptor_sets(&info).map_err(failed("allocate a set"))?);
            self.layouts.extend(layouts);
        }
        Ok(())
    }
}

fn shapes(session: &Session, plan: &Plan) -> Result<Vec<BTreeMap<u32, Shape>>> {
    let set_count = session.device.properties.limits.max_bound_descriptor_sets;
    let mut sets: Vec<BTreeMap<u32, Shape>> = Vec::new();
    for descriptor in &plan.descriptors {
        let (set, binding, element) = descriptor.slot();
        require!(set < set_count, "set {set}: the device has only {set_count} descriptor sets");
        require!(binding <= MAX_BINDING, "binding {binding}: the highest binding that can be run is {MAX_BINDING}");
        require!(element < MAX_ELEMENTS, "binding {binding}: an array has at most {MAX_ELEMENTS} descriptors");
        sets.resize(sets.len().max(set as usize + 1), BTreeMap::new());
        let shape = sets[set as usize].entry(binding).or_default();
        shape.count = shape.count.max(element + 1);
        let descriptor_type = enums::descriptor_type(descriptor.resource.kind());
        if !shape.types.contains(&descriptor_type) {
            shape.types.push(descriptor_type);
        }
    }
    check_counts(&session.device.properties.limits, &sets)?;
    Ok(sets)
}

/// Every binding is visible to every stage, so the limits for one stage bind the whole plan.
fn check_counts(limits: &vk::PhysicalDeviceLimits, sets: &[BTreeMap<u32, Shape>]) -> Result<()> {
    use vk::DescriptorType as Type;
    let sampled = [Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER, Type::UNIFORM_TEXEL_BUFFER];
    let classes: [(&str, &[Type], u32); 5] = [
        ("uniform buffers", &[Type::UNIFORM_BUFFER], limits.max_per_stage_descriptor_uniform_buffers),
        ("storage buffers", &[Type::STORAGE_BUFFER], limits.max_per_stage_descriptor_storage_buffers),
        ("samplers", &[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER], limits.max_per_stage_descriptor_samplers),
        ("sampled images", &sampled, limits.max_per_stage_descriptor_sampled_images),
        (
            "storage images",
            &[Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER],
            limits.max_per_stage_descriptor_storage_images,
        ),
    ];
    for (things, types, most) in classes {
        let shapes = sets.iter().flat_map(BTreeMap::values).filter(|shape| types.contains(&shape.descriptor_type()));
        let count: u64 = shapes.map(|shape| u64::from(shape.count)).sum();
        require!(count <= most.into(), "there are {count} {things}, and the device takes at most {most}");
    }
    Ok(())
}

struct Writer<'a> {
    session: &'a Session<'a>,
    plan: &'a Plan,
    memory: &'a Memory<'a>,
}

impl Writer<'_> {
    fn write(&self, set: vk::DescriptorSet, descriptor: &Descriptor) -> Result<()> {
        use vk::FormatFeatureFlags as Use;
        let kind = descriptor.resource.kind();
        let limits = &self.session.device.properties.limits;
        // Vulkan reads the one of these that suits the kind. Left as they are, they are null descriptors.
        let mut buffer = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
        let mut image = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
        let mut view = [vk::BufferView::null()];
        let mut structure = [vk::AccelerationStructureKHR::null()];
        match descriptor.resource {
            Resource::AccelerationStructure(range) => {
                structure = [acceleration::of_triangles(self.session, self.memory, range)?]
            }
            Resource::ProceduralStructure(range) => {
                structure = [acceleration::of_boxes(self.session, self.memory, range)?]
            }
            ref resource if is_null(resource) => {
                let has_null = self.session.device.features.has("nullDescriptor");
                require!(has_null, "the device lacks nullDescriptor, which an empty resource needs");
                if matches!(kind, DescriptorKind::Sampler | DescriptorKind::CombinedImageSampler) {
                    image[0].sampler = self.sampler(&Sampler::default())?;
                }
            }
            Resource::UniformBuffer(range) => {
                // No uniform block that the device accepts reaches further.
                let range = BlockRange { size: range.size.min(limits.max_uniform_buffer_range.into()), ..range };
                buffer = [self.buffer(range, limits.min_uniform_buffer_offset_alignment)?];
            }
            Resource::StorageBuffer(range) => {
                let most = limits.max_storage_buffer_range;
                require!(range.size <= most.into(), "the device takes storage buffers of at most {most} bytes");
                buffer = [self.buffer(range, limits.min_storage_buffer_offset_alignment)?];
            }
            Resource::UniformTexelBuffer(range, format) => {
                view = [self.texels(range, format, Use::UNIFORM_TEXEL_BUFFER)?]
            }
            Resource::StorageTexelBuffer(range, format) => {
                view = [self.texels(range, format, Use::STORAGE_TEXEL_BUFFER)?]
            }
            Resource::SampledImage(texture) | Resource::StorageImage(texture) => {
                image[0].image_view = self.view(texture, kind)?
            }
            Resource::Sampler(sampler) => image[0].sampler = self.sampler(&sampler)?,
            Resource::CombinedImageSampler(texture, sampler) => {
                image = [image[0].image_view(self.view(texture, kind)?).sampler(self.sampler(&sampler)?)];
            }
            Resource::Null(_) => unreachable!("`is_null` holds for it"),
        }
        let mut structures =
            vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(&structure);
        let mut write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(descriptor.binding)
            .dst_array_element(descriptor.element)
            .descriptor_type(enums::descriptor_type(kind))
            .buffer_info(&buffer)
            .image_info(&image)
            .texel_buffer_view(&view);
        if kind == DescriptorKind::AccelerationStructure {
            write = write.push_next(&mut structures);
        }
        // SAFETY: the layout of the set was made from this descriptor, and what it refers to lives in the session.
        unsafe { self.session.api.update_descriptor_sets(&[write], &[]) };
        Ok(())
    }

    fn buffer(
        &self,
        BlockRange { block, offset, size }: BlockRange,
        alignment: u64,
    ) -> Result<vk::DescriptorBufferInfo> {
        require!(
            offset.is_multiple_of(alignment),
            "the device needs the offset {offset} to be a multiple of {alignment}"
        );
        Ok(vk::DescriptorBufferInfo { buffer: self.memory.blocks[block.0].handle, offset, range: size })
    }

    fn texels(&self, range: BlockRange, format: Format, purpose: vk::FormatFeatureFlags) -> Result<vk::BufferView> {
        let session = self.session;
        let limits = &self.session.device.properties.limits;
        let count = range.size / format.size();
        let most = limits.max_texel_buffer_elements;
        require!(count <= most.into(), "the device takes texel buffers of at most {most} elements");
        let vk::DescriptorBufferInfo { buffer, offset, .. } =
            self.buffer(range, limits.min_texel_buffer_offset_alignment)?;
        let size = count * format.size();
        let format = enums::format(format)?;
        let is_supported = session.device.format_properties(format).buffer_features.contains(purpose);
        require!(is_supported, "the device cannot use {format:?} in a {purpose:?}");
        // The block has every usage, and a format may not suit the other kind of texel buffer.
        let usage = match purpose {
            vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER => vk::BufferUsageFlags2KHR::UNIFORM_TEXEL_BUFFER,
            _ => vk::BufferUsageFlags2KHR::STORAGE_TEXEL_BUFFER,
        };
        let mut usage = vk::BufferUsageFlags2CreateInfoKHR::default().usage(usage);
        let mut info = vk::BufferViewCreateInfo::default().buffer(buffer).format(format).offset(offset).range(size);
        if session.device.features.has("maintenance5") {
            info = info.push_next(&mut usage);
        }
        // SAFETY: the range lies in the buffer, is aligned, and holds whole texels of a supported format.
        unsafe {
            session.own("view a buffer", session.api.create_buffer_view(&info, None), ash::Device::destroy_buffer_view)
        }
    }

    fn view(&self, texture: TextureId, kind: DescriptorKind) -> Result<vk::ImageView> {
        let image = self.memory.images[texture.0].as_ref().expect("a texture with a descriptor has an image");
        let components = match kind {
            DescriptorKind::StorageImage => vk::ComponentMapping::default(),
            _ => enums::components(self.plan.textures[texture.0].swizzle),
        };
        image.view(self.session, components)
    }

    fn sampler(&self, sampler: &Sampler) -> Result<vk::Sampler> {
        let session = self.session;
        let info = enums::sampler(sampler);
        // SAFETY: the structure holds only plain values.
        unsafe {
            session.own("create a sampler", session.api.create_sampler(&info, None), ash::Device::destroy_sampler)
        }
    }
}

/// Vulkan has no empty ranges, but a null descriptor behaves as one would.
fn is_null(resource: &Resource) -> bool {
    match *resource {
        Resource::Null(_) => true,
        Resource::UniformBuffer(range) | Resource::StorageBuffer(range) => range.size == 0,
        Resource::UniformTexelBuffer(range, format) | Resource::StorageTexelBuffer(range, format) => {
            range.size < format.size()
        }
        _ => false,
    }
}
