//! The binder for Maxwell: it fills each stage's constant banks, and follows the words in them to the job's data.

use anyhow::{Context, Result, bail};
use relume::maxwell::{self, TextureKind};
use relume::{Guest, GuestLocation, GuestResource, Input, Unmapped};
use relume_plan::{BlockRange, Relocation, Resource};

use super::Binder;
use crate::{Job, Source};

const BANK_COUNT: usize = 18;
const BANK_BYTES: usize = 0x1_0000;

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
        let state = banks.env.state().clone().with_bindings(set, 0);
        let input = Input::maxwell(&source.bytes, &state, &banks);
        let reflection = binder.compile(source, input, &binder.options())?;
        let uses_addresses = reflection.features.iter().any(|feature| feature == "bufferDeviceAddress");
        for binding in &reflection.bindings {
            if let Some(GuestResource::Maxwell(wanted)) = binding.guest.first() {
                let resource = banks.resource(job, binder, wanted, uses_addresses).with_context(file)?;
                binder.plan.bind(binding.set, binding.binding, resource);
            }
        }
    }
    binder.add_attributes(job);
    Ok(())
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

    fn resource(
        &self,
        job: &Job,
        binder: &mut Binder,
        wanted: &maxwell::Resource,
        uses_addresses: bool,
    ) -> Result<Resource> {
        match *wanted {
            maxwell::Resource::ConstantBank { bank, bytes, .. } => {
                Ok(Resource::UniformBuffer(self.upload(job, binder, bank, bytes, uses_addresses)))
            }
            maxwell::Resource::StorageBuffer { bank, offset, .. } => {
                let address = u64::from_le_bytes(self.bytes(bank, offset as usize));
                let absent = || {
                    format!("c[{bank}][{offset:#x}] holds the address {address:#x}, and the job has no buffer there")
                };
                let (whole, start) = buffer_at(job, address).with_context(absent)?;
                let alignment = u64::from(binder.target.storage_buffer_alignment());
                let start = start.checked_sub(address % alignment).filter(|start| start % alignment == 0);
                let start = start.with_context(|| {
                    format!("the buffer that holds {address:#x} is not aligned to {alignment} bytes")
                })?;
                Ok(Resource::StorageBuffer(BlockRange { offset: start, size: whole.size - start, ..whole }))
            }
            maxwell::Resource::Texture { ref handle, kind: TextureKind::D2, compares: false, .. } => {
                let handle = handle.evaluate(self).ok();
                let texture = job.textures.iter().find(|texture| texture.place.handle == handle);
                let texture = texture
                    .with_context(|| format!("the job has no texture with the handle {}", handle.unwrap_or(0)))?;
                Ok(Resource::CombinedImageSampler(texture.id, texture.sampler))
            }
            _ => bail!("a job cannot describe {wanted:?}"),
        }
    }

    /// With `uses_addresses`, each guest address in the bank becomes the device address of the same byte.
    fn upload(&self, job: &Job, binder: &mut Binder, bank: u32, bytes: u32, uses_addresses: bool) -> BlockRange {
        let mut content = self.content.get(bank as usize).cloned().unwrap_or_default();
        content.resize(bytes as usize, 0);
        let range = binder.plan.add_block(format!("bank {bank}"), content);
        let searched = if uses_addresses { range.size } else { 0 };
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
