//! The memory of a plan as OpenGL's buffers and textures.

use anyhow::{Context, Result, bail, ensure};
use glow::HasContext;
use relume_plan::{
    Attribute, Block, BlockRange, Dimension, Filter, Format, Numeric, Plan, Resource, Sampler, TextureId, Wrap,
};

use super::bindings::{Kind, Slot, Slots};
use super::context::attach_texels;

pub struct Memory<'a> {
    gl: &'a glow::Context,
    plan: &'a Plan,
    buffers: Vec<glow::Buffer>,
}

fn internal_format(format: Format) -> Result<u32> {
    use Numeric::{Float, Sint, Uint, Unorm};
    use relume_plan::Channels::{R32, Rg16, Rg32, Rgba8, Rgba16, Rgba32};
    Ok(match (format.channels, format.numeric) {
        (Rgba8, Unorm) => glow::RGBA8,
        (Rg16, Sint) => glow::RG16I,
        (Rgba16, Float) => glow::RGBA16F,
        (R32, Uint) => glow::R32UI,
        (R32, Sint) => glow::R32I,
        (R32, Float) => glow::R32F,
        (Rg32, Uint) => glow::RG32UI,
        (Rg32, Float) => glow::RG32F,
        (Rgba32, Uint) => glow::RGBA32UI,
        (Rgba32, Sint) => glow::RGBA32I,
        (Rgba32, Float) => glow::RGBA32F,
        _ => bail!("the judge lacks the format {format:?}"),
    })
}

// SAFETY: in all of this the context is current, and OpenGL checks each range against its buffer.
impl<'a> Memory<'a> {
    pub fn upload(gl: &'a glow::Context, plan: &'a Plan) -> Result<Self> {
        let mut memory = Self { gl, plan, buffers: Vec::new() };
        for block in &plan.blocks {
            memory.buffers.push(memory.buffer_of(&block.bytes)?);
        }
        Ok(memory)
    }

    fn buffer_of(&self, bytes: &[u8]) -> Result<glow::Buffer> {
        unsafe {
            let buffer = self.gl.create_buffer().map_err(anyhow::Error::msg)?;
            self.gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
            self.gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytes, glow::DYNAMIC_COPY);
            Ok(buffer)
        }
    }

    pub fn download(&self) -> Vec<Block> {
        let mut blocks = self.plan.blocks.clone();
        unsafe { self.gl.memory_barrier(glow::ALL_BARRIER_BITS) };
        for (block, &buffer) in blocks.iter_mut().zip(&self.buffers).filter(|(block, _)| !block.bytes.is_empty()) {
            let length = block.bytes.len();
            unsafe {
                self.gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
                let mapped = self.gl.map_buffer_range(glow::ARRAY_BUFFER, 0, length as i32, glow::MAP_READ_BIT);
                assert!(!mapped.is_null());
                block.bytes.copy_from_slice(std::slice::from_raw_parts(mapped, length));
                self.gl.unmap_buffer(glow::ARRAY_BUFFER);
            }
        }
        blocks
    }

    pub fn bind(&self, program: glow::Program, slots: &Slots) -> Result<()> {
        for slot in &slots.0 {
            self.bind_slot(slot).with_context(|| format!("{slot:?}"))?;
            let Some(name) = &slot.name else { continue };
            unsafe {
                if slot.kind == Kind::Texture {
                    self.gl.uniform_1_i32(self.gl.get_uniform_location(program, name).as_ref(), slot.unit as i32);
                } else if let Some(index) = self.gl.get_uniform_block_index(program, name) {
                    self.gl.uniform_block_binding(program, index, slot.unit);
                }
            }
        }
        Ok(())
    }

    fn bind_slot(&self, slot: &Slot) -> Result<()> {
        match (slot.kind, self.plan.resource(slot.set, slot.binding, 0)) {
            (Kind::UniformBlock, Some(&Resource::UniformBuffer(range))) => {
                self.bind_range(glow::UNIFORM_BUFFER, slot, range)?;
            }
            (Kind::StorageBlock, Some(&Resource::StorageBuffer(range))) => {
                self.bind_range(glow::SHADER_STORAGE_BUFFER, slot, range)?;
            }
            // The block after all others holds the push constants.
            (Kind::UniformBlock, _) => {
                let buffer = self.buffer_of(&self.plan.push_constants)?;
                unsafe { self.gl.bind_buffer_base(glow::UNIFORM_BUFFER, slot.unit, Some(buffer)) };
            }
            (Kind::Texture, Some(&Resource::CombinedImageSampler(id, sampler))) => {
                self.bind_texture(slot, id, sampler)?
            }
            (Kind::Texture, Some(&Resource::SampledImage(id))) => self.bind_texture(slot, id, self.only_sampler()?)?,
            (_, Some(&(Resource::UniformTexelBuffer(range, format) | Resource::StorageTexelBuffer(range, format)))) => {
                self.bind_texels(slot, range, format)?;
            }
            (_, other) => bail!("the judge cannot bind {other:?}"),
        }
        Ok(())
    }

    /// A range at an offset that OpenGL cannot bind gets a copy, which serves as long as it is only read.
    fn bind_range(&self, target: u32, slot: &Slot, range: BlockRange) -> Result<()> {
        const OFFSET_ALIGNMENT: u64 = 16;
        let mut buffer = self.buffers[range.block.0];
        let mut offset = range.offset;
        if !offset.is_multiple_of(OFFSET_ALIGNMENT) {
            buffer = self.buffer_of(&self.plan.blocks[range.block.0].bytes[offset as usize..])?;
            offset = 0;
        }
        unsafe { self.gl.bind_buffer_range(target, slot.unit, Some(buffer), offset as i32, range.size as i32) };
        Ok(())
    }

    /// The text does not say which binding a separate sampler had, so all must be alike.
    fn only_sampler(&self) -> Result<Sampler> {
        let mut samplers = self.plan.descriptors.iter().filter_map(|descriptor| match descriptor.resource {
            Resource::Sampler(sampler) => Some(sampler),
            _ => None,
        });
        let first = samplers.next().unwrap_or_default();
        ensure!(samplers.all(|other| other == first), "the judge has one separate sampler");
        Ok(first)
    }

    fn bind_texture(&self, slot: &Slot, id: TextureId, sampler: Sampler) -> Result<()> {
        let texture = &self.plan.textures[id.0];
        let is_plain =
            texture.dimension == Dimension::D2 && texture.levels == 1 && texture.format == Format::RGBA8_UNORM;
        ensure!(is_plain && sampler.wrap == [Wrap::Repeat; 3], "the judge lacks {texture:?} with {sampler:?}");
        let [width, height, _] = texture.extent.map(|length| length as i32);
        let texels =
            glow::PixelUnpackData::Slice(Some(&self.plan.blocks[texture.block.0].bytes[texture.offset as usize..]));
        let filter = if sampler.filter == Filter::Linear { glow::LINEAR } else { glow::NEAREST };
        let gl = self.gl;
        unsafe {
            gl.active_texture(glow::TEXTURE0 + slot.unit);
            gl.bind_texture(glow::TEXTURE_2D, gl.create_texture().ok());
            gl.tex_image_2d(
                glow::TEXTURE_2D,
                0,
                glow::RGBA8 as i32,
                width,
                height,
                0,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                texels,
            );
            for parameter in [glow::TEXTURE_MIN_FILTER, glow::TEXTURE_MAG_FILTER] {
                gl.tex_parameter_i32(glow::TEXTURE_2D, parameter, filter as i32);
            }
        }
        Ok(())
    }

    fn bind_texels(&self, slot: &Slot, range: BlockRange, format: Format) -> Result<()> {
        /// A unit that no sampler has, to make the texture of an image on.
        const SPARE_UNIT: u32 = 31;
        ensure!(range == self.plan.whole(range.block), "the judge views only whole blocks as texels");
        let format = internal_format(format)?;
        let gl = self.gl;
        unsafe {
            let texture = gl.create_texture().ok();
            gl.active_texture(glow::TEXTURE0 + if slot.kind == Kind::Image { SPARE_UNIT } else { slot.unit });
            gl.bind_texture(glow::TEXTURE_BUFFER, texture);
            attach_texels(format, self.buffers[range.block.0]);
            if slot.kind == Kind::Image {
                gl.bind_image_texture(slot.unit, texture, 0, false, 0, glow::READ_WRITE, format);
            }
        }
        Ok(())
    }

    pub fn bind_attributes(&self, attributes: &[Attribute]) -> Result<()> {
        let gl = self.gl;
        unsafe { gl.bind_vertex_array(gl.create_vertex_array().ok()) };
        for &Attribute { location, range, format, stride, is_per_instance } in attributes {
            let widths = format.channels.bits();
            ensure!(widths[0] == 32, "the judge has only attributes of words");
            let count = widths.len() as i32;
            let offset = range.offset as i32;
            unsafe {
                gl.bind_buffer(glow::ARRAY_BUFFER, Some(self.buffers[range.block.0]));
                match format.numeric {
                    Numeric::Uint => {
                        gl.vertex_attrib_pointer_i32(location, count, glow::UNSIGNED_INT, stride as i32, offset)
                    }
                    Numeric::Sint => gl.vertex_attrib_pointer_i32(location, count, glow::INT, stride as i32, offset),
                    _ => gl.vertex_attrib_pointer_f32(location, count, glow::FLOAT, false, stride as i32, offset),
                }
                gl.vertex_attrib_divisor(location, is_per_instance.into());
                gl.enable_vertex_attrib_array(location);
            }
        }
        Ok(())
    }
}
