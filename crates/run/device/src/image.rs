//! Images, each with a buffer that its texels pass through. They stay in the general layout.

use ash::vk;
use relume_plan::{Backing, Dimension, Texture};

use crate::session::{Buffer, Session};
use crate::{Result, enums, failed, require};

pub struct Image<'a> {
    pub format: vk::Format,
    /// The texels as a plan packs them.
    pub texels: Buffer<'a>,
    handle: vk::Image,
    view_type: vk::ImageViewType,
    whole: vk::ImageSubresourceRange,
    levels: Vec<vk::BufferImageCopy>,
}

impl<'a> Image<'a> {
    /// An image with the shape and format of a texture, and undefined content.
    pub fn new(session: &'a Session, texture: &Texture, usage: vk::ImageUsageFlags) -> Result<Self> {
        Self::with_samples(session, texture, usage, 1)
    }

    /// The same with several samples for each texel. Such an image cannot be loaded or fetched.
    pub fn with_samples(
        session: &'a Session,
        texture: &Texture,
        usage: vk::ImageUsageFlags,
        samples: u32,
    ) -> Result<Self> {
        let (format, aspect_mask) = if texture.is_depth {
            (enums::depth_format(texture.format)?, vk::ImageAspectFlags::DEPTH)
        } else {
            (enums::format(texture.format)?, vk::ImageAspectFlags::COLOR)
        };
        let (image_type, view_type) = enums::image_types(texture.dimension);
        let info = vk::ImageCreateInfo::default()
            .flags(flags(texture))
            .image_type(image_type)
            .format(format)
            .extent(extent(texture.extent))
            .mip_levels(texture.levels)
            .array_layers(texture.layers)
            .samples(vk::SampleCountFlags::from_raw(samples))
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        check_support(session, &info)?;
        let api = session.api;
        // SAFETY: the device supports this image, and it gets memory that meets its requirements.
        let handle = unsafe {
            let handle = session.own("create an image", api.create_image(&info, None), ash::Device::destroy_image)?;
            let needs = api.get_image_memory_requirements(handle);
            let memory = session.allocate(needs, Default::default())?;
            match texture.backing {
                Backing::Ordinary => api.bind_image_memory(handle, memory, 0).map_err(failed("bind memory"))?,
                Backing::Mapped => session.map_sparse_image(handle, memory, needs.size)?,
                Backing::Unmapped => {}
            }
            handle
        };
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(aspect_mask).layer_count(texture.layers);
        let level = |level| {
            vk::BufferImageCopy::default()
                .buffer_offset(texture.level_offset(level) - texture.offset)
                .image_subresource(layers.mip_level(level))
                .image_extent(extent(texture.level_extent(level)))
        };
        let whole = vk::ImageSubresourceRange::default().aspect_mask(aspect_mask);
        let image = Self {
            format,
            texels: session.buffer(texture.range().size, Default::default())?,
            handle,
            view_type,
            whole: whole.level_count(texture.levels).layer_count(texture.layers),
            levels: (0..texture.levels).map(level).collect(),
        };
        image.enter_general_layout(session);
        Ok(image)
    }

    fn enter_general_layout(&self, session: &Session) {
        let barriers = [vk::ImageMemoryBarrier2::default()
            .image(self.handle)
            .subresource_range(self.whole)
            .new_layout(vk::ImageLayout::GENERAL)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        // SAFETY: the image is new, and the command buffer is recording.
        unsafe { session.api.cmd_pipeline_barrier2(session.commands, &dependency) };
    }

    /// A view of all levels and layers.
    pub fn view(&self, session: &Session, components: vk::ComponentMapping) -> Result<vk::ImageView> {
        let info = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(self.view_type)
            .format(self.format)
            .components(components)
            .subresource_range(self.whole);
        // SAFETY: the type, the format and the range are those of the image.
        unsafe {
            session.own("view an image", session.api.create_image_view(&info, None), ash::Device::destroy_image_view)
        }
    }

    /// Records a copy from [`texels`](Self::texels) into the image.
    pub fn load(&self, session: &Session) {
        let buffer = self.texels.handle;
        let layout = vk::ImageLayout::GENERAL;
        // SAFETY: the buffer holds every level.
        unsafe { session.api.cmd_copy_buffer_to_image(session.commands, buffer, self.handle, layout, &self.levels) };
    }

    /// Records a copy from the image into [`texels`](Self::texels).
    pub fn fetch(&self, session: &Session) {
        let buffer = self.texels.handle;
        let layout = vk::ImageLayout::GENERAL;
        // SAFETY: the buffer holds every level.
        unsafe { session.api.cmd_copy_image_to_buffer(session.commands, self.handle, layout, buffer, &self.levels) };
    }
}

fn flags(texture: &Texture) -> vk::ImageCreateFlags {
    use vk::ImageCreateFlags as Flags;
    let is_cube = matches!(texture.dimension, Dimension::Cube | Dimension::CubeArray);
    let shape = if is_cube { Flags::CUBE_COMPATIBLE } else { Flags::empty() };
    if texture.backing == Backing::Ordinary { shape } else { shape | Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY }
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

fn check_support(session: &Session, info: &vk::ImageCreateInfo) -> Result<()> {
    let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, extent, .. } = *info;
    let has_sparse = session.device.features.has("sparseResidencyImage2D");
    require!(has_sparse || !flags.contains(vk::ImageCreateFlags::SPARSE_RESIDENCY), "the device has no sparse images");
    let instance = &session.device.instance.api;
    let device = session.device.physical;
    // SAFETY: the device comes from this instance.
    let most = unsafe {
        instance.get_physical_device_image_format_properties(device, format, image_type, tiling, usage, flags)
    };
    let most = most.map_err(failed(&format!("use a {format:?} image as {usage:?}")))?;
    let vk::Extent3D { width, height, depth } = most.max_extent;
    let fits = extent.width <= width && extent.height <= height && extent.depth <= depth;
    require!(fits, "the device takes images of at most {width} x {height} x {depth} texels");
    require!(info.array_layers <= most.max_array_layers, "the device takes at most {} layers", most.max_array_layers);
    require!(
        most.sample_counts.contains(info.samples),
        "the device has no {format:?} images of {} samples",
        info.samples.as_raw()
    );
    Ok(())
}
