//! An acceleration structure with one instance of some triangles or boxes.

use ash::khr::acceleration_structure;
use ash::vk;
use relume_plan::BlockRange;

use crate::memory::Memory;
use crate::session::Session;
use crate::{Result, failed, require};

const VERTEX_BYTES: u64 = 3 * size_of::<f32>() as u64;
/// Vulkan wants this of the address of the instances.
const INSTANCE_ALIGNMENT: u32 = 16;

pub fn of_triangles(session: &Session, memory: &Memory, vertices: BlockRange) -> Result<vk::AccelerationStructureKHR> {
    require!(vertices.size.is_multiple_of(3 * VERTEX_BYTES), "a triangle is nine floats");
    require!(vertices.offset.is_multiple_of(size_of::<f32>() as u64), "the triangles are not aligned");
    let vertex_count = (vertices.size / VERTEX_BYTES) as u32;
    let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(vk::Format::R32G32B32_SFLOAT)
        .vertex_data(address(memory, vertices))
        .vertex_stride(VERTEX_BYTES)
        .max_vertex(vertex_count.saturating_sub(1))
        .index_type(vk::IndexType::NONE_KHR);
    let data = vk::AccelerationStructureGeometryDataKHR { triangles };
    build(session, vk::GeometryTypeKHR::TRIANGLES, data, vertex_count / 3)
}

pub fn of_boxes(session: &Session, memory: &Memory, corners: BlockRange) -> Result<vk::AccelerationStructureKHR> {
    const BOX_BYTES: u64 = 2 * VERTEX_BYTES;
    require!(corners.size.is_multiple_of(BOX_BYTES), "a box is six floats");
    require!(corners.offset.is_multiple_of(size_of::<u64>() as u64), "the boxes are not aligned");
    let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default().data(address(memory, corners));
    let data = vk::AccelerationStructureGeometryDataKHR { aabbs: aabbs.stride(BOX_BYTES) };
    build(session, vk::GeometryTypeKHR::AABBS, data, (corners.size / BOX_BYTES) as u32)
}

fn address(memory: &Memory, range: BlockRange) -> vk::DeviceOrHostAddressConstKHR {
    vk::DeviceOrHostAddressConstKHR { device_address: memory.blocks[range.block.0].address + range.offset }
}

/// Records the build of both levels, and gives the top one.
fn build(
    session: &Session,
    kind: vk::GeometryTypeKHR,
    data: vk::AccelerationStructureGeometryDataKHR,
    count: u32,
) -> Result<vk::AccelerationStructureKHR> {
    let has_structures = session.device.features.has("accelerationStructure");
    require!(has_structures, "the device has no acceleration structures");
    let builder =
        Builder { session, api: acceleration_structure::Device::new(&session.device.instance.api, session.api) };
    let geometry = vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(kind)
        .geometry(data)
        .flags(vk::GeometryFlagsKHR::OPAQUE);
    let bottom = builder.level(vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL, geometry, count)?;

    let device_address = builder.instance_of(bottom)?;
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
        .data(vk::DeviceOrHostAddressConstKHR { device_address });
    let geometry = vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::INSTANCES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
    builder.level(vk::AccelerationStructureTypeKHR::TOP_LEVEL, geometry, 1)
}

struct Builder<'a> {
    session: &'a Session<'a>,
    api: acceleration_structure::Device,
}

impl Builder<'_> {
    fn level(
        &self,
        level: vk::AccelerationStructureTypeKHR,
        geometry: vk::AccelerationStructureGeometryKHR,
        count: u32,
    ) -> Result<vk::AccelerationStructureKHR> {
        let session = self.session;
        let geometries = [geometry];
        let build = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).geometries(&geometries);
        let mut sizes = Default::default();
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: there is one count for the one geometry.
        unsafe { self.api.get_acceleration_structure_build_sizes(on_device, &build, &[count], &mut sizes) };

        let properties: vk::PhysicalDeviceAccelerationStructurePropertiesKHR = session.device.extension_properties();
        let alignment = properties.min_acceleration_structure_scratch_offset_alignment;
        let scratch =
            session.buffer(sizes.build_scratch_size + u64::from(alignment), vk::BufferUsageFlags::STORAGE_BUFFER)?;
        let scratch =
            vk::DeviceOrHostAddressKHR { device_address: scratch.address + scratch.aligned_offset(alignment) };
        let size = sizes.acceleration_structure_size;
        let storage = session.buffer(size, vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
        let info = vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.handle).size(size).ty(level);
        let ranges = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count)];
        // SAFETY: both buffers have the sizes that the device asked for, and the session destroys the structure once.
        let structure = unsafe {
            let structure = self.api.create_acceleration_structure(&info, None);
            let structure = structure.map_err(failed("create an acceleration structure"))?;
            let api = self.api.clone();
            session.on_drop(move |_| api.destroy_acceleration_structure(structure, None));
            let builds = [build.dst_acceleration_structure(structure).scratch_data(scratch)];
            self.api.cmd_build_acceleration_structures(session.commands, &builds, &[&ranges]);
            structure
        };
        session.barrier();
        Ok(structure)
    }

    /// The address of a `VkAccelerationStructureInstanceKHR` that shows the structure as it is.
    fn instance_of(&self, structure: vk::AccelerationStructureKHR) -> Result<u64> {
        const IDENTITY: [f32; 12] = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];
        /// The custom index, the mask, the offset into the hit groups and the flags.
        const FIELDS: [u8; 8] = [0, 0, 0, 0xff, 0, 0, 0, 0];
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(structure);
        // SAFETY: the structure lives in the session.
        let address = unsafe { self.api.get_acceleration_structure_device_address(&info) };
        let bytes: Vec<u8> =
            IDENTITY.into_iter().flat_map(f32::to_le_bytes).chain(FIELDS).chain(address.to_le_bytes()).collect();
        let usage = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        let buffer = self.session.buffer(bytes.len() as u64 + u64::from(INSTANCE_ALIGNMENT), usage)?;
        let offset = buffer.aligned_offset(INSTANCE_ALIGNMENT);
        buffer.write(offset as usize, &bytes);
        Ok(buffer.address + offset)
    }
}
