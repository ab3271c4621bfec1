//! The binder for Maxwell: it fills each stage's constant banks, and follows the words in them to the job's data.

use anyhow::{Context, Result, bail};
use relume::maxwell::{self, PoolEntry, TextureHeader, TextureKind};
use relume::{Binding, Guest, GuestLocation, GuestResource, Input, Unmapped};
use relume_plan::{BlockRange, DescriptorKind, Relocation, Resource, Stage};

use super::Binder;
use crate::{Job, Source, Texture};

const BANK_COUNT: usize = 18;
const BANK_BYTES: usize = 0x1_0000;
/// The low bits of a handle index the pool of textures, and the rest that of samplers.
const TEXTURE_BITS: u32 = 20;

/// What one stage sees of the guest.
struct Banks<'a> {
    /// Each is as long as what was put in it, and reads 0 beyond.
    content: [Vec<u8>; BANK_COUNT],
    env: &'a maxwell::Env,
}

pub(super) fn bind(job: &Job, binder: &mut Binder) -> Result<()> {
    for (set, source) in (0..).zip(&job.stages) {
        let file = || source.path.display().to_string();
        let banks = Banks::fill(job, binder, source).with_context(file)?;
        let mut state = banks.env.state().clone().with_bindings(set, 0);
        if let Some(next) = job.stages.get(set as usize + 1)
            && next.stage == Stage::Fragment
        {
            let copies = maxwell::attribute_copies(&next.bytes);
            state.attribute_copies = copies.with_context(|| next.path.display().to_string())?;
        }
        let input = Input::maxwell(&source.bytes, &state, &banks);
        let reflection = binder.compile(source, input, &binder.options())?;
        for binding in &reflection.bindings {
            match binding.guest.first() {
                Some(GuestResource::Maxwell(maxwell::Resource::TexturePool { kind, .. })) => {
                    bind_texture_pool(job, binder, binding, *kind).with_context(file)?;
                }
                Some(GuestResource::Maxwell(maxwell::Resource::SamplerPool)) => bind_sampler_pool(job, binder, binding),
                Some(GuestResource::Maxwell(wanted)) => {
                    let resource = banks.resource(job, binder, wanted).with_context(file)?;
                    binder.plan.bind(binding.set, binding.binding, resource);
                }
                _ => {}
            }
        }
    }
    binder.add_attributes(job);
    Ok(())
}

/// The job's textures, each with its index in the pool of textures and that of its sampler in theirs.
fn pooled(job: &Job) -> impl Iterator<Item = (&Texture, u32, u32)> {
    job.textures.iter().filter_map(|texture| {
        let handle = texture.place.handle?;
        Some((texture, handle % (1 << TEXTURE_BITS), handle >> TEXTURE_BITS))
    })
}

fn bind_texture_pool(job: &Job, binder: &mut Binder, binding: &Binding, kind: TextureKind) -> Result<()> {
    if kind != TextureKind::D2 {
        bail!("a job cannot describe textures of the kind {kind:?}");
    }
    for (texture, index, _) in pooled(job) {
        binder.plan.bind_element(binding.set, binding.binding, index, Resource::SampledImage(texture.id));
    }
    Ok(())
}

fn bind_sampler_pool(job: &Job, binder: &mut Binder, binding: &Binding) {
    for (texture, _, index) in pooled(job) {
        binder.plan.bind_element(binding.set, binding.binding, index, Resource::Sampler(texture.sampler));
    }
}

/// The guest's address and the device's of each buffer.
fn address_table(job: &Job, binder: &mut Binder) -> BlockRange {
    const ROW_BYTES: u64 = 24;
    const DEVICE_COLUMN: u64 = 16;
    let mut ranges =
        Vec::from_iter(job.buffers.iter().filter_map(|buffer| Some((buffer.place.address?, buffer.range))));
    ranges.sort_by_key(|&(address, _)| address);
    let rows = ranges.iter().flat_map(|&(address, range)| [address, address + range.size, 0]);
    let mut bytes = Vec::from_iter(rows.flat_map(u64::to_le_bytes));
    // A descriptor cannot be empty, and a row of zeros holds no address.
    bytes.resize(bytes.len().max(ROW_BYTES as usize), 0);
    let table = binder.plan.add_block("address table", bytes);
    for (row, (_, range)) in (0..).zip(ranges) {
        let at = row * ROW_BYTES + DEVICE_COLUMN;
        binder.plan.relocations.push(Relocation { into: Some(table.block), at, address_of: range.block, addend: 0 });
    }
    table
}

/// The job's buffer that holds an address, and the offset in it.
fn buffer_at(job: &Job, address: u64) -> Option<(BlockRange, u64)> {
    job.buffers.iter().find_map(|buffer| {
        let offset = address.checked_sub(buffer.place.address?)?;
        if offset < buffer.range.size { Some((buffer.range, offset)) } else { None }
    })
}

impl<'a> Banks<'a> {
    fn fill(job: &Job, binder: &Binder, source: &'a Source) -> Result<Self> {
        let Some(relume::Env::Maxwell(env)) = &source.env else { bail!("the stage has no Maxwell env") };
        let mut banks = Self { content: Default::default(), env };
        for embedded in maxwell::embedded_banks(&source.bytes)? {
            banks.write(embedded.bank, 0, embedded.bytes)?;
        }
        for (bank, offset, word) in env.constants() {
            banks.write(bank, offset as usize, &word.to_le_bytes())?;
        }
        for buffer in job.buffers.iter().filter(|buffer| buffer.place.stage.is_none_or(|stage| stage == source.stage)) {
            if let Some(bank) = buffer.place.bank {
                banks
                    .write(bank, 0, &binder.plan.blocks[buffer.range.block.0].bytes)
                    .with_context(|| buffer.name.clone())?;
            }
        }
        Ok(banks)
    }

    fn write(&mut self, bank: u32, offset: usize, bytes: &[u8]) -> Result<()> {
        let end = offset + bytes.len();
        let content = match self.content.get_mut(bank as usize) {
            Some(content) if end <= BANK_BYTES => content,
            _ => bail!("{end} bytes do not fit in bank {bank}: there are {BANK_COUNT} banks of {BANK_BYTES} bytes"),
        };
        content.resize(content.len().max(end), 0);
        content[offset..end].copy_from_slice(bytes);
        Ok(())
    }

    fn bytes<const N: usize>(&self, bank: u32, offset: usize) -> [u8; N] {
        let content = self.content.get(bank as usize).and_then(|content| content.get(offset..)).unwrap_or_default();
        std::array::from_fn(|index| content.get(index).copied().unwrap_or(0))
    }

    fn resource(&self, job: &Job, binder: &mut Binder, wanted: &maxwell::Resource) -> Result<Resource> {
        match *wanted {
            maxwell::Resource::ConstantBank { bank, bytes, .. } => {
                Ok(Resource::UniformBuffer(self.upload(job, binder, bank, bytes)))
            }
            maxwell::Resource::StorageBuffer { bank, offset, .. } => self.storage_buffer(job, binder, bank, offset),
            maxwell::Resource::Texture { ref handle, kind: TextureKind::D2, compares: false, .. } => {
                let handle = handle.evaluate(self).ok();
                let texture = job.textures.iter().find(|texture| texture.place.handle == handle);
                let texture = texture
                    .with_context(|| format!("the job has no texture with the handle {}", handle.unwrap_or(0)))?;
                Ok(Resource::CombinedImageSampler(texture.id, texture.sampler))
            }
            maxwell::Resource::DrawData => {
                Ok(Resource::UniformBuffer(binder.plan.add_block("draw data", self.env.draw_data().to_bytes())))
            }
            maxwell::Resource::AddressTable => Ok(Resource::StorageBuffer(address_table(job, binder))),
            maxwell::Resource::PoolEntries => Ok(Resource::StorageBuffer(self.pool_entries(job, binder))),
            _ => bail!("a job cannot describe {wanted:?}"),
        }
    }

    fn storage_buffer(&self, job: &Job, binder: &Binder, bank: u32, offset: u32) -> Result<Resource> {
        let address = u64::from_le_bytes(self.bytes(bank, offset as usize));
        let Some((whole, start)) = buffer_at(job, address) else {
            // The state lists the places that may have a buffer, and most of them have none.
            if self.env.state().storage_buffers.contains(&maxwell::BankWord { bank, offset }) {
                return Ok(Resource::Null(DescriptorKind::StorageBuffer));
            }
            bail!("c[{bank}][{offset:#x}] holds the address {address:#x}, and the job has no buffer there");
        };
        let alignment = u64::from(binder.target.storage_buffer_alignment());
        let start = start.checked_sub(address % alignment).filter(|start| start % alignment == 0);
        let start =
            start.with_context(|| format!("the buffer that holds {address:#x} is not aligned to {alignment} bytes"))?;
        Ok(Resource::StorageBuffer(BlockRange { offset: start, size: whole.size - start, ..whole }))
    }

    /// A texture that the env does not list has normalized coordinates.
    fn pool_entries(&self, job: &Job, binder: &mut Binder) -> BlockRange {
        let count = pooled(job).map(|(_, index, _)| index as usize + 1).max().unwrap_or(1);
        let mut entries = vec![[0; PoolEntry::BYTES]; count];
        for (texture, index, _) in pooled(job) {
            let listed = texture.place.handle.and_then(|handle| self.env.header(handle));
            let header = listed.unwrap_or(TextureHeader::new(TextureKind::D2, maxwell::ComponentType::Float));
            let image = &binder.plan.textures[texture.id.0];
            entries[index as usize] = PoolEntry::new(header, image.extent).with_levels(image.levels as u8).to_bytes();
        }
        binder.plan.add_block("pool entries", entries.into_flattened())
    }

    /// Where the state promises device addresses, each guest address in the bank becomes that of the same byte.
    fn upload(&self, job: &Job, binder: &mut Binder, bank: u32, bytes: u32) -> BlockRange {
        let mut content = self.content.get(bank as usize).cloned().unwrap_or_default();
        content.resize(bytes as usize, 0);
        let range = binder.plan.add_block(format!("bank {bank}"), content);
        let searched = if self.env.state().has_device_addresses { range.size } else { 0 };
        for at in (0..searched).step_by(size_of::<u64>()) {
            if let Some((buffer, addend)) = buffer_at(job, u64::from_le_bytes(self.bytes(bank, at as usize))) {
                binder.plan.relocations.push(Relocation {
                    into: Some(range.block),
                    at,
                    address_of: buffer.block,
                    addend,
                });
            }
        }
        range
    }
}

impl Guest for Banks<'_> {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped> {
        let GuestLocation::Bank { bank, offset } = at else { return self.env.read(at, words) };
        for (offset, word) in (offset as usize..).step_by(4).zip(words) {
            *word = u32::from_le_bytes(self.bytes(bank, offset));
        }
        Ok(())
    }
}
