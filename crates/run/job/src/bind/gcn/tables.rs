//! The tables of descriptors for a job. An emulator would add each descriptor that a shader has missed. A job is run
//! only once, so its tables get whatever looks like a descriptor in its memory.

use anyhow::Result;
use relume::gcn::{DescriptorTable, Resource as GuestResource};
use relume::{BindingKind, Guest, GuestLocation};
use relume_plan::Resource;

use super::samplers::sampler;
use super::{MAX_ELEMENTS, StageBinder, fields, images, null_image};

/// A T# or an S# lies at a multiple of this many words.
const ALIGNMENT: usize = 4;
const FIRST_IMAGE_TYPE: u32 = 8;
/// The number format of a T#, as it lies in its second word.
const NUMBER_FORMAT: u32 = 0xf << 26;
const SRGB: u32 = 9 << 26;

pub(super) fn is_srgb(image: &[u32]) -> bool {
    image[1] & NUMBER_FORMAT == SRGB
}

pub(super) struct Tables {
    images: DescriptorTable,
    samplers: DescriptorTable,
}

impl StageBinder<'_> {
    /// What to bind for a table, or for one of the arrays that go with it.
    pub(super) fn bind_table(&mut self, kind: BindingKind, guest: &GuestResource) -> Result<Vec<Resource>> {
        let tables = self.tables.take().unwrap_or_else(|| self.find_descriptors());
        let mut resources = match *guest {
            GuestResource::ImageTable => vec![self.table_buffer("image table", &tables.images)],
            GuestResource::SamplerTable => vec![self.table_buffer("sampler table", &tables.samplers)],
            GuestResource::TableSamplers { compares, .. } => {
                tables.samplers.descriptors().map(|words| sampler(words, compares)).collect()
            }
            _ => {
                let view =
                    |words| if guest.takes(words) { self.image(kind, guest, words) } else { Ok(null_image(kind)) };
                tables.images.descriptors().map(view).collect::<Result<_>>()?
            }
        };
        // Each binding needs an element, even if no shader will reach it.
        if resources.is_empty() {
            let is_sampler = kind == BindingKind::Sampler;
            resources.push(if is_sampler { sampler(&[0; 4], false) } else { null_image(kind) });
        }
        self.tables = Some(tables);
        Ok(resources)
    }

    fn table_buffer(&mut self, name: &str, table: &DescriptorTable) -> Resource {
        let bytes: Vec<u8> = table.to_words().into_iter().flat_map(u32::to_le_bytes).collect();
        Resource::StorageBuffer(self.plan.add_block(name, bytes))
    }

    fn find_descriptors(&self) -> Tables {
        let mut tables = Tables { images: DescriptorTable::of_images(), samplers: DescriptorTable::of_samplers() };
        for words in self.searched_memory() {
            for start in (0..words.len() / ALIGNMENT).map(|index| index * ALIGNMENT) {
                let short = &words[start..start + ALIGNMENT];
                if self.is_image(short) {
                    insert_image(&mut tables.images, short);
                    insert_image(&mut tables.images, &words[start..words.len().min(start + 2 * ALIGNMENT)]);
                } else if is_sampler(short) && tables.samplers.descriptors().len() < MAX_ELEMENTS as usize {
                    tables.samplers.insert(short);
                }
            }
        }
        tables
    }

    /// The user data, the memory of the env, and then the job's buffers.
    fn searched_memory(&self) -> Vec<Vec<u32>> {
        let mut user_data = vec![0; self.env.state().user_data_count as usize];
        if self.env.read(GuestLocation::UserData(0), &mut user_data).is_err() {
            user_data.clear();
        }
        let buffers = self.job.buffers.iter().map(|buffer| {
            let bytes = &self.plan.blocks[buffer.range.block.0].bytes[buffer.range.offset as usize..];
            bytes[..buffer.range.size as usize].as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
        });
        [user_data].into_iter().chain(self.env.memory().map(|(_, words)| words)).chain(buffers).collect()
    }

    /// Whether four words have the type of an image, and an address at which the job has something.
    fn is_image(&self, words: &[u32]) -> bool {
        let address = images::address(words);
        let is_texture = self.job.textures.iter().any(|texture| texture.place.address == Some(address));
        fields::TYPE.of(words) >= FIRST_IMAGE_TYPE && (is_texture || self.memory_at(address).is_ok())
    }
}

/// A shader asks for four normalized bytes as sRGB, if their sampler has `force_degamma`.
fn insert_image(table: &mut DescriptorTable, words: &[u32]) {
    const FORMATS: u32 = 0x3ff << 20;
    const RGBA8_UNORM: u32 = 10 << 20;
    table.insert(words);
    if words[1] & FORMATS == RGBA8_UNORM {
        let mut as_srgb = words.to_vec();
        as_srgb[1] |= SRGB;
        table.insert(&as_srgb);
    }
}

/// Whether four words have zeros where an S# has its reserved bits.
fn is_sampler(words: &[u32]) -> bool {
    const RESERVED: u32 = 0x3fff_f000;
    words[3] & RESERVED == 0
}
