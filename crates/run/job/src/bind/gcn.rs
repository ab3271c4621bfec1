//! The binder for GCN, which does what an emulator does: it reads each descriptor and finds the memory behind it.

mod fields;
mod images;
mod pipeline;
mod samplers;
mod tables;

use anyhow::{Context, Result, anyhow, bail, ensure};
use relume::gcn::{Descriptor, Env, Resource as GuestResource};
use relume::{Binding, BindingKind, Guest, GuestLocation, Input};
use relume_plan::{
    BlockId, BlockRange, DescriptorKind, Dimension, Plan, Relocation, Resource, Texture, TextureId, Work,
};
use samplers::sampler;

use super::Binder;
use crate::{Job, Source};

/// The most elements of a descriptor array that are looked for.
const MAX_ELEMENTS: u32 = 1024;
/// The most entries of the page table.
const MAX_PAGES: u64 = 1 << 22;
const GLOBAL_DATA_SHARE_BYTES: usize = 64 << 10;
/// The most bytes of the buffer that stands in for the LDS.
const MAX_LOCAL_BYTES: u64 = 1 << 30;

/// One stage, with all the guest memory that it can reach.
struct StageBinder<'a> {
    job: &'a Job,
    env: &'a Env,
    plan: &'a mut Plan,
    /// Each block with its guest address.
    memory: Vec<(u64, BlockRange)>,
    /// Whether a sampler compares depths. All sampled images that can be depth images then are.
    has_comparisons: bool,
    /// The descriptors that a shader may look up, once one needs them.
    tables: Option<tables::Tables>,
}

pub(super) fn bind(job: &Job, binder: &mut Binder) -> Result<()> {
    for source in &pipeline::stages(job, &mut binder.plan)? {
        let Some(relume::Env::Gcn(env)) = &source.env else { bail!("{}: it has no env", source.path.display()) };
        // A job has no sparse resources.
        let mut state = env.state().clone();
        state.is_all_resident = true;
        let reflection = binder.compile(source, Input::gcn(&source.bytes, &state, env), &binder.options())?;
        let mut stage = StageBinder::new(job, source, env, &mut binder.plan);
        let compares = |guest: &_| {
            matches!(
                guest,
                relume::GuestResource::Gcn(
                    GuestResource::Sampler { compares: true, .. } | GuestResource::TableSamplers { compares: true, .. }
                )
            )
        };
        stage.has_comparisons = reflection.bindings.iter().flat_map(|binding| &binding.guest).any(compares);
        for resource in &reflection.push_constants {
            if let relume::GuestResource::Gcn(GuestResource::UserData { offset, count, .. }) = *resource {
                stage.push_user_data(offset as usize, count as usize)?;
            }
        }
        for binding in &reflection.bindings {
            stage.bind(binding).with_context(|| format!("{}: binding {}", source.path.display(), binding.binding))?;
        }
    }
    Ok(())
}

impl<'a> StageBinder<'a> {
    fn new(job: &'a Job, source: &Source, env: &'a Env, plan: &'a mut Plan) -> Self {
        let buffers = job.buffers.iter().map(|buffer| (buffer.place.address, buffer.range));
        let attributes = job.attributes.iter().map(|attribute| (attribute.address, attribute.input.range));
        let mut memory: Vec<_> =
            buffers.chain(attributes).filter_map(|(address, range)| Some((address?, range))).collect();
        memory.push((env.state().code_address, plan.add_block("guest code", &source.bytes[..])));
        for (address, words) in env.memory() {
            let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
            memory.push((address, plan.add_block("guest memory", bytes)));
        }
        Self { job, env, plan, memory, has_comparisons: false, tables: None }
    }

    fn user_data(&self, count: usize) -> Result<Vec<u8>> {
        let mut words = vec![0; count];
        self.env.read(GuestLocation::UserData(0), &mut words).map_err(|_| anyhow!("the env lacks user data"))?;
        Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    fn push_user_data(&mut self, offset: usize, count: usize) -> Result<()> {
        let bytes = self.user_data(count)?;
        let constants = &mut self.plan.push_constants;
        let end = offset + bytes.len();
        constants.resize(constants.len().max(end), 0);
        constants.splice(offset..end, bytes);
        Ok(())
    }

    /// A slice for each workgroup of the dispatch.
    fn local_data_share(&mut self, bytes_per_workgroup: u32) -> Result<BlockRange> {
        let Work::Dispatch(counts) = self.plan.work else { bail!("only a dispatch has an LDS in a buffer") };
        let bytes = counts.into_iter().map(u64::from).fold(bytes_per_workgroup.into(), u64::saturating_mul);
        ensure!(bytes <= MAX_LOCAL_BYTES, "the LDS of all workgroups takes more than {MAX_LOCAL_BYTES} bytes");
        Ok(self.plan.add_block("guest: local data share", vec![0; bytes.max(4) as usize]))
    }

    fn bind(&mut self, binding: &Binding) -> Result<()> {
        let Some(relume::GuestResource::Gcn(guest)) = binding.guest.first() else { bail!("it has no guest resource") };
        let resources = match guest {
            GuestResource::Buffer { descriptor, .. } => {
                self.elements(descriptor, |this, words| this.buffer(guest, words))?
            }
            GuestResource::Image { descriptor, .. } => {
                self.elements(descriptor, |this, words| this.image(binding.kind, guest, words))?
            }
            GuestResource::Sampler { descriptor, compares, .. } => {
                self.elements(descriptor, |_, words| Ok(sampler(words, *compares)))?
            }
            GuestResource::PageTable { page_bits, .. } => vec![Resource::StorageBuffer(self.page_table(*page_bits)?)],
            &GuestResource::UserData { count, .. } => {
                let bytes = self.user_data(count as usize)?;
                vec![Resource::UniformBuffer(self.plan.add_block("guest: user data", bytes))]
            }
            GuestResource::DrawData => {
                vec![Resource::UniformBuffer(self.plan.add_block("guest: draw data", self.env.draw_data().to_bytes()))]
            }
            &GuestResource::LocalDataShare { bytes_per_workgroup, .. } => {
                vec![Resource::StorageBuffer(self.local_data_share(bytes_per_workgroup)?)]
            }
            GuestResource::GlobalDataShare => {
                vec![Resource::StorageBuffer(self.global_data_share())]
            }
            GuestResource::ImageTable
            | GuestResource::SamplerTable
            | GuestResource::TableImages { .. }
            | GuestResource::TableSamplers { .. } => self.bind_table(binding.kind, guest)?,
            _ => bail!("a job cannot supply {guest:?}"),
        };
        for (element, resource) in (0..).zip(resources) {
            self.plan.bind_element(binding.set, binding.binding, element, resource);
        }
        Ok(())
    }

    /// All stages and views see the same.
    fn global_data_share(&mut self) -> BlockRange {
        const NAME: &str = "guest: global data share";
        match self.plan.blocks.iter().position(|block| block.name == NAME) {
            Some(index) => self.plan.whole(BlockId(index)),
            None => self.plan.add_block(NAME, vec![0; GLOBAL_DATA_SHARE_BYTES]),
        }
    }

    /// An array ends before the first descriptor that names nothing of the job.
    fn elements(
        &mut self,
        descriptor: &Descriptor,
        find: impl Fn(&mut Self, &[u32]) -> Result<Resource>,
    ) -> Result<Vec<Resource>> {
        let mut element = |index| {
            let words = descriptor.read(self.env, index).map_err(|at| anyhow!("the env has nothing at {at:x?}"))?;
            find(self, &words)
        };
        let first = element(0)?;
        let count = if descriptor.stride.is_some() { MAX_ELEMENTS } else { 1 };
        Ok(std::iter::once(first).chain((1..count).map_while(|index| element(index).ok())).collect())
    }

    fn buffer(&self, guest: &GuestResource, words: &[u32]) -> Result<Resource> {
        let wanted = guest.range(words).context("its descriptor is too short")?;
        if wanted.size == Some(0) {
            return Ok(Resource::Null(DescriptorKind::StorageBuffer));
        }
        let rest = self.memory_at(wanted.address)?;
        Ok(Resource::StorageBuffer(BlockRange { size: wanted.size.unwrap_or(u64::MAX).min(rest.size), ..rest }))
    }

    fn image(&mut self, kind: BindingKind, guest: &GuestResource, words: &[u32]) -> Result<Resource> {
        let (&GuestResource::Image { is_flattened, is_raw, level, .. }
        | &GuestResource::TableImages { is_flattened, is_raw, level, .. }) = guest
        else {
            bail!("it is no image")
        };
        if fields::TYPE.of(words) == 0 {
            return Ok(null_image(kind));
        }
        let address = images::address(words);
        let mut view = match self.job.textures.iter().find(|texture| texture.place.address == Some(address)) {
            Some(texture) => self.plan.textures[texture.id.0].clone(),
            None => images::described(words, self.memory_at(address)?, is_flattened)?,
        };
        if view.dimension == Dimension::Cube && matches!(guest, GuestResource::TableImages { .. }) {
            view.dimension = Dimension::CubeArray;
        }
        let is_srgb = match *guest {
            GuestResource::Image { is_srgb, .. } => is_srgb,
            _ => tables::is_srgb(words),
        };
        if is_srgb {
            view.format.numeric = relume_plan::Numeric::Srgb;
        }
        let is_storage = kind == BindingKind::StorageImage;
        if is_raw {
            view.format = images::raw_format(view.format)?;
        } else if !is_storage {
            view.swizzle = images::selects(words);
            view.is_depth = self.has_comparisons && images::holds_depths(view.format);
        }
        if is_storage {
            ensure!(level < view.levels, "the texture at {address:#x} has no level {level}");
            view = Texture { offset: view.level_offset(level), extent: view.level_extent(level), levels: 1, ..view };
        }
        let known = self.plan.textures.iter().position(|known| *known == view);
        let id = known.map_or_else(|| self.plan.add_texture(view), TextureId);
        Ok(if is_storage { Resource::StorageImage(id) } else { Resource::SampledImage(id) })
    }

    /// The bytes from an address to the end of its block.
    fn memory_at(&self, address: u64) -> Result<BlockRange> {
        let found = self.memory.iter().find_map(|&(start, block)| {
            let offset = address.checked_sub(start).filter(|&offset| offset < block.size)?;
            Some(BlockRange { offset, size: block.size - offset, ..block })
        });
        found.with_context(|| format!("the job has no memory at {address:#x}"))
    }

    /// The smallest table in which no two pages share an entry.
    fn page_table(&mut self, page_bits: u32) -> Result<BlockRange> {
        let pages_of = |&(start, block): &(u64, BlockRange)| {
            let pages = start >> page_bits..start.saturating_add(block.size).div_ceil(1 << page_bits);
            pages.map(move |page| (page, block.block, (page << page_bits).wrapping_sub(start)))
        };
        let pages: Vec<_> = self.memory.iter().flat_map(pages_of).collect();
        let is_enough = |count: &u64| {
            let mut taken = std::collections::HashSet::new();
            pages.iter().all(|(page, ..)| taken.insert(page % count))
        };
        let count = (0..=MAX_PAGES.ilog2())
            .map(|bits| 1 << bits)
            .find(is_enough)
            .context("two blocks of the job share a page")?;
        let table = self.plan.add_block("page table", vec![0; 8 * count as usize]);
        let entry = |(page, address_of, addend)| Relocation {
            into: Some(table.block),
            at: page % count * 8,
            address_of,
            addend,
        };
        self.plan.relocations.extend(pages.into_iter().map(entry));
        Ok(table)
    }
}

fn null_image(kind: BindingKind) -> Resource {
    let is_storage = kind == BindingKind::StorageImage;
    Resource::Null(if is_storage { DescriptorKind::StorageImage } else { DescriptorKind::SampledImage })
}
