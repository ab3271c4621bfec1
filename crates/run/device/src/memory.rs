//! The blocks and textures of a plan, on the device.

use std::ops::Range;

use ash::vk;
use relume_plan::{Backing, Block, BlockRange, Plan, Resource};

use crate::Result;
use crate::image::Image;
use crate::session::{Buffer, Session};

pub struct Memory<'a> {
    pub blocks: Vec<Buffer<'a>>,
    /// An image for each texture that a descriptor views.
    pub images: Vec<Option<Image<'a>>>,
    /// The push constants after relocation.
    pub push_constants: Vec<u8>,
    usages: Vec<vk::ImageUsageFlags>,
}

impl<'a> Memory<'a> {
    pub fn upload(session: &'a Session, plan: &Plan) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let mut usage = Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | Usage::VERTEX_BUFFER;
        usage |= Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        if session.device.features.has("accelerationStructure") {
            usage |= Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        }
        if session.device.features.has("transformFeedback") {
            usage |= Usage::TRANSFORM_FEEDBACK_BUFFER_EXT;
        }
        let blocks = plan.blocks.iter().map(|block| session.buffer(block.bytes.len() as u64, usage));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let (contents, push_constants) = plan.relocated(|block| blocks[block.0].address);
        for (buffer, content) in blocks.iter().zip(&contents) {
            buffer.write(0, &content.bytes);
        }

        let usages = texture_usages(plan);
        let mut images = Vec::new();
        for (texture, &usage) in plan.textures.iter().zip(&usages) {
            if usage.is_empty() {
                images.push(None);
                continue;
            }
            let image = Image::new(session, texture, usage)?;
            if texture.backing != Backing::Unmapped {
                image.texels.write(0, &contents[texture.block.0].bytes[indices(texture.range())]);
                image.load(session);
            }
            images.push(Some(image));
        }
        Ok(Self { blocks, images, push_constants, usages })
    }

    /// Records the copies that [`read_blocks`](Self::read_blocks) needs.
    pub fn fetch_storage_images(&self, session: &Session) {
        for (_, image) in self.storage_images() {
            image.fetch(session);
        }
    }

    /// The blocks as the run left them.
    pub fn read_blocks(&self, plan: &Plan) -> Vec<Block> {
        let pairs = plan.blocks.iter().zip(&self.blocks);
        let mut blocks: Vec<_> =
            pairs.map(|(it, buffer)| Block { name: it.name.clone(), bytes: buffer.read() }).collect();
        for (index, image) in self.storage_images() {
            let range = plan.textures[index].range();
            blocks[range.block.0].bytes[indices(range)].copy_from_slice(&image.texels.read());
        }
        blocks
    }

    fn storage_images(&self) -> impl Iterator<Item = (usize, &Image<'a>)> {
        let images = self.images.iter().enumerate().filter_map(|(index, image)| Some((index, image.as_ref()?)));
        images.filter(|&(index, _)| self.usages[index].contains(vk::ImageUsageFlags::STORAGE))
    }
}

fn texture_usages(plan: &Plan) -> Vec<vk::ImageUsageFlags> {
    let mut usages = vec![vk::ImageUsageFlags::empty(); plan.textures.len()];
    for descriptor in &plan.descriptors {
        let Some(texture) = descriptor.resource.texture() else { continue };
        let is_storage = matches!(descriptor.resource, Resource::StorageImage(_));
        usages[texture.0] |= if is_storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
    }
    usages
}

fn indices(range: BlockRange) -> Range<usize> {
    range.offset as usize..(range.offset + range.size) as usize
}
