//! One command buffer, and the objects that live until it has run.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::PoisonError;

use ash::prelude::VkResult;
use ash::vk;

use crate::{Device, Error, Result, failed};

type Destructor = Box<dyn FnOnce(&ash::Device)>;

/// Every handle that the other modules hold belongs to a session, and stays valid until that is dropped.
pub struct Session<'a> {
    pub device: &'a Device,
    pub api: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    destructors: RefCell<Vec<Destructor>>,
}

/// A buffer in memory that the host has mapped.
#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    pub handle: vk::Buffer,
    pub address: u64,
    start: *mut u8,
    size: usize,
    session: PhantomData<&'a ()>,
}

impl<'a> Session<'a> {
    /// Starts recording.
    pub fn begin(device: &'a Device) -> Result<Self> {
        let api = &device.api;
        let mut session = Self { device, api, commands: vk::CommandBuffer::null(), destructors: RefCell::default() };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
        // SAFETY: the pool and its one buffer are new, and this thread alone has them.
        unsafe {
            let pool = session.own(
                "create a pool",
                api.create_command_pool(&info, None),
                ash::Device::destroy_command_pool,
            )?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            session.commands = api.allocate_command_buffers(&info).map_err(failed("allocate commands"))?[0];
            api.begin_command_buffer(session.commands, &Default::default()).map_err(failed("record commands"))?;
        }
        Ok(session)
    }

    /// Takes over a new object, and destroys it with the session.
    ///
    /// # Safety
    /// The object must belong to the session's device, and nothing else may destroy it.
    pub unsafe fn own<T: Copy + 'static>(
        &self,
        task: &str,
        created: VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>),
    ) -> Result<T> {
        let object = created.map_err(failed(task))?;
        // SAFETY: destructors run once, in reverse order, when no work is pending.
        self.on_drop(move |api| unsafe { destroy(api, object, None) });
        Ok(object)
    }

    pub fn on_drop(&self, destructor: impl FnOnce(&ash::Device) + 'static) {
        self.destructors.borrow_mut().push(Box::new(destructor));
    }

    /// Allocates memory of the first type that suits.
    pub fn allocate(&self, needs: vk::MemoryRequirements, flags: vk::MemoryPropertyFlags) -> Result<vk::DeviceMemory> {
        let mut types = (0..).zip(self.device.properties.memory.memory_types_as_slice());
        let found =
            types.find(|(index, it)| needs.memory_type_bits >> index & 1 == 1 && it.property_flags.contains(flags));
        let (index, _) = found.ok_or_else(|| Error(format!("the device has no memory that is {flags:?}")))?;
        let mut addressable = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        let task = format!("allocate {} bytes", needs.size);
        // SAFETY: the type exists, and every Vulkan 1.3 device has buffer addresses.
        unsafe {
            self.own(&task, self.api.allocate_memory(&info.push_next(&mut addressable), None), ash::Device::free_memory)
        }
    }

    /// A buffer of zeros that can be copied, has an address, and has these uses too.
    pub fn buffer(&self, size: u64, usage: vk::BufferUsageFlags) -> Result<Buffer<'_>> {
        use vk::BufferUsageFlags as Usage;
        /// Vulkan has no empty buffers, and binds none at its very end.
        const PADDING: u64 = 16;
        let usage = usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SHADER_DEVICE_ADDRESS;
        let api = self.api;
        let info = vk::BufferCreateInfo::default().size(size + PADDING).usage(usage);
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the buffer gets memory that meets its requirements, so the mapping is at least as large.
        unsafe {
            let handle = self.own("create a buffer", api.create_buffer(&info, None), ash::Device::destroy_buffer)?;
            let memory = self.allocate(api.get_buffer_memory_requirements(handle), visible)?;
            api.bind_buffer_memory(handle, memory, 0).map_err(failed("bind memory"))?;
            let start = api.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).map_err(failed("map memory"))?;
            start.cast::<u8>().write_bytes(0, info.size as usize);
            let address = api.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(handle));
            Ok(Buffer { handle, address, start: start.cast(), size: size as usize, session: PhantomData })
        }
    }

    /// Gives memory to all of a sparse image, and waits until it has it.
    ///
    /// # Safety
    /// The memory must meet the image's requirements, whose size is `size`.
    pub unsafe fn map_sparse_image(&self, image: vk::Image, memory: vk::DeviceMemory, size: u64) -> Result<()> {
        let ranges = [vk::SparseMemoryBind::default().memory(memory).size(size)];
        let images = [vk::SparseImageOpaqueMemoryBindInfo::default().image(image).binds(&ranges)];
        let binds = [vk::BindSparseInfo::default().image_opaque_binds(&images)];
        let queue = self.device.queue.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock gives this thread the queue.
        unsafe {
            self.api.queue_bind_sparse(*queue, &binds, vk::Fence::null()).map_err(failed("map a sparse image"))?;
            self.api.queue_wait_idle(*queue).map_err(failed("map a sparse image"))
        }
    }

    /// Orders everything recorded so far before everything that follows, the host's reads included.
    pub fn barrier(&self) {
        use vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stages};
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(Stages::ALL_COMMANDS)
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_stage_mask(Stages::ALL_COMMANDS | Stages::HOST)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ)];
        let dependency = vk::DependencyInfo::default().memory_barriers(&barriers);
        // SAFETY: the command buffer is recording, outside any rendering.
        unsafe { self.api.cmd_pipeline_barrier2(self.commands, &dependency) };
    }

    /// Runs what was recorded, and waits until it is done.
    pub fn submit(&self) -> Result<()> {
        self.barrier();
        let commands = [self.commands];
        let submits = [vk::SubmitInfo::default().command_buffers(&commands)];
        let queue = self.device.queue.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock gives this thread the queue, and all that the commands use outlives the wait.
        unsafe {
            self.api.end_command_buffer(self.commands).map_err(failed("record commands"))?;
            self.api.queue_submit(*queue, &submits, vk::Fence::null()).map_err(failed("submit the work"))?;
            self.api.queue_wait_idle(*queue).map_err(failed("finish the work"))
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        for destroy in self.destructors.get_mut().drain(..).rev() {
            destroy(self.api);
        }
    }
}

impl Buffer<'_> {
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.size);
        // SAFETY: the bytes lie in the mapping, and the device only runs inside `Session::submit`.
        unsafe { self.start.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    pub fn read(&self) -> Vec<u8> {
        // SAFETY: the mapping is initialized, and the device only runs inside `Session::submit`.
        unsafe { std::slice::from_raw_parts(self.start, self.size) }.to_vec()
    }

    /// The offset of the first address with this alignment.
    pub fn aligned_offset(&self, alignment: u32) -> u64 {
        self.address.next_multiple_of(alignment.into()) - self.address
    }
}
