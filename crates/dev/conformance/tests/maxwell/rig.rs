//! A small emulator: guest memory, banks and textures, and the binding of whatever a translation asks for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use relume::maxwell::{self, DrawData, PoolEntry, State, TextureHeader, TextureKind};
use relume::{Binding, Compiler, Guest, GuestLocation, GuestResource, Input, Options, Output, Target, Unmapped};
use relume_device::Device;
use relume_job::{Backend, Prepared, Shader};
use relume_plan::{Attribute, BlockRange, DescriptorKind, Draw, Format, Outcome, Plan, Primitives, Relocation};
use relume_plan::{Resource, Sampler, Stage, Texture, TextureId, Topology, Work};

use crate::assembler::{Header, assemble};
use crate::words;

pub const TEXTURE_BANK: u32 = 2;
/// Where the address of the first buffer lies in bank 0. Those of the others follow, 16 bytes apart.
const FIRST_BUFFER: u32 = 0x140;
const TEXTURE_BITS: u32 = 20;
/// Writes R16 to R19 to the thread's place in the first buffer, and ends.
const OUTPUT: &str =
    "S2R d=30 sr=33; ISCADD/const d=30 a=30 cb_word=0x50 shift=4 cc=1; IADD/const d=31 cb_word=0x51 x=1
    STG data=16 a=30 e=1 size=6; EXIT";
/// Gives attribute 0 to the position, and attribute 1 to the first generic output.
pub const PASS_ON: &str = "ALD d=0 addr=0x80 count=3; AST data=0 addr=0x70 count=3
    ALD d=4 addr=0x90 count=3; AST data=4 addr=0x80 count=3";
/// A triangle that covers the target.
pub const COVER: [[f32; 4]; 3] = [[-1.0, -1.0, 0.0, 1.0], [3.0, -1.0, 0.0, 1.0], [-1.0, 3.0, 0.0, 1.0]];

static DEVICE: LazyLock<std::sync::Mutex<Device>> = LazyLock::new(|| Device::open().unwrap().into());

#[derive(Clone, Copy)]
enum Texels {
    Image(TextureId, Sampler),
    Buffer(BlockRange, Format),
}

#[derive(Clone)]
struct Pooled {
    kind: TextureKind,
    header: TextureHeader,
    entry: PoolEntry,
    texels: Texels,
}

#[derive(Clone)]
pub struct Rig {
    pub plan: Plan,
    pub draw_data: DrawData,
    pub stages: Vec<(Vec<u8>, State)>,
    /// Whether it runs in the interpreter, and whether on Vulkan.
    pub backends: [bool; 2],
    /// What the target has besides that of the backend.
    pub features: Vec<relume::Feature>,
    /// By bank and byte offset.
    words: BTreeMap<(u32, u32), u32>,
    buffers: Vec<(u64, BlockRange)>,
    textures: BTreeMap<u32, Pooled>,
}

pub fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

pub fn floats(bytes: &[u8]) -> Vec<f32> {
    words(bytes).into_iter().map(f32::from_bits).collect()
}

/// The bindings of a translation, each with what it stands for.
pub fn resources(output: &Output) -> Vec<(&Binding, &maxwell::Resource)> {
    let bindings = output.reflection.as_ref().unwrap().bindings.iter();
    bindings
        .map(|binding| match binding.guest.first() {
            Some(GuestResource::Maxwell(resource)) => (binding, resource),
            _ => panic!("{binding:?} stands for nothing"),
        })
        .collect()
}

impl Rig {
    fn new(work: Work) -> Self {
        Self {
            plan: Plan::new(work),
            draw_data: DrawData::default(),
            stages: Vec::new(),
            backends: [true; 2],
            features: Vec::new(),
            words: BTreeMap::new(),
            buffers: Vec::new(),
            textures: BTreeMap::new(),
        }
    }

    /// One workgroup, whose threads start with their number in R0. The code ends with, and may hold, `OUTPUT`.
    pub fn compute(threads: u32, text: &str) -> Self {
        let mut rig = Self::new(Work::Dispatch([1; 3]));
        rig.add_buffer(&vec![0; 4 * threads as usize]);
        let code = assemble(&Self::whole_text(text));
        let mut state = State::new(maxwell::Stage::Compute).with_workgroup([threads, 1, 1], 1024);
        state.local_memory_bytes = 256;
        rig.stages.push((code, state.with_texture_bank(TEXTURE_BANK)));
        rig
    }

    pub fn whole_text(text: &str) -> String {
        format!("S2R d=0 sr=33; {text}; OUTPUT").replace("OUTPUT", OUTPUT)
    }

    /// A draw of triangles whose vertices have a position and one more attribute, with a vertex shader that passes both
    /// on, and a fragment shader.
    pub fn draw([width, height]: [u32; 2], positions: &[[f32; 4]], others: &[[f32; 4]], fragment: Vec<u8>) -> Self {
        let primitives = Primitives::vertices(Topology::TriangleList, positions.len() as u32);
        let mut rig = Self::new(Work::Draw(Draw::new(primitives, width, height)));
        for (location, values) in [(0, positions), (1, others)] {
            let range =
                rig.plan.add_block("attribute", bytes(values.as_flattened().iter().map(|value| value.to_bits())));
            rig.plan.add_attribute(Attribute::packed(location, range, Format::RGBA32_FLOAT));
        }
        let vertex = Header::vertex().reading(0x80).reading(0x90).program(PASS_ON);
        rig.stages.push((vertex, State::new(maxwell::Stage::Vertex)));
        rig.stages.push((fragment, State::new(maxwell::Stage::Fragment).with_texture_bank(TEXTURE_BANK)));
        rig
    }

    /// The first stage as text.
    pub fn glsl(&self) -> String {
        self.glsl_with(Options::new())
    }

    pub fn glsl_with(&self, options: Options) -> String {
        self.text(options.with_language(relume::Language::Glsl))
    }

    pub fn ir(&self) -> String {
        self.text(Options::new().with_language(relume::Language::Ir))
    }

    fn text(&self, options: Options) -> String {
        let (code, state) = &self.stages[0];
        Compiler::new().compile(Input::maxwell(code, state, self), &options).unwrap().code.text().unwrap().to_owned()
    }

    pub fn work(&mut self) -> &mut Draw {
        let Work::Draw(draw) = &mut self.plan.work else { panic!("it is no draw") };
        draw
    }

    pub fn first_state(&mut self) -> &mut State {
        &mut self.stages[0].1
    }

    pub fn last_state(&mut self) -> &mut State {
        &mut self.stages.last_mut().unwrap().1
    }

    /// Puts a geometry shader that takes triangles before the fragment shader.
    pub fn add_geometry(&mut self, code: Vec<u8>) -> &mut State {
        let mut state = State::new(maxwell::Stage::Geometry);
        state.input_primitive = Some(maxwell::InputPrimitive::Triangles);
        self.stages.insert(1, (code, state));
        &mut self.stages[1].1
    }

    pub fn set_words(&mut self, bank: u32, offset: u32, words: &[u32]) {
        self.words.extend((offset..).step_by(4).zip(words).map(|(offset, &word)| ((bank, offset), word)));
    }

    /// The guest address of the buffer with a number. Each lies across a multiple of 4 GiB.
    pub fn address_of(number: usize) -> u64 {
        ((number as u64 + 1) << 33) - 16
    }

    /// Adds a buffer, which is named by its number, and puts its address and size in bank 0.
    pub fn add_buffer(&mut self, content: &[u32]) {
        let number = self.buffers.len();
        let address = Self::address_of(number);
        let range = self.plan.add_block(number.to_string(), bytes(content.iter().copied()));
        self.buffers.push((address, range));
        self.set_words(
            0,
            FIRST_BUFFER + 16 * number as u32,
            &[address as u32, (address >> 32) as u32, range.size as u32],
        );
    }

    /// Adds a texture in a slot. Its handle has the number of the slot, both for it and for its sampler.
    pub fn add_texture(
        &mut self,
        slot: u32,
        kind: TextureKind,
        header: TextureHeader,
        texture: Texture,
        sampler: Sampler,
    ) {
        let [width, height, _] = texture.extent;
        let size = match kind {
            TextureKind::D1Array => [width, texture.layers, 1],
            TextureKind::D2Array => [width, height, texture.layers],
            _ => texture.extent,
        };
        let entry = PoolEntry::new(header, size).with_levels(texture.levels as u8);
        let texels = Texels::Image(self.plan.add_texture(texture), sampler);
        self.add_pooled(slot, Pooled { kind, header, entry, texels });
    }

    pub fn add_texel_buffer(&mut self, slot: u32, header: TextureHeader, range: BlockRange, format: Format) {
        let entry = PoolEntry::new(header, [(range.size / format.size()) as u32, 1, 1]);
        self.add_pooled(
            slot,
            Pooled { kind: TextureKind::Buffer, header, entry, texels: Texels::Buffer(range, format) },
        );
    }

    fn add_pooled(&mut self, slot: u32, pooled: Pooled) {
        self.set_words(TEXTURE_BANK, 4 * slot, &[slot << TEXTURE_BITS | slot]);
        self.textures.insert(slot, pooled);
    }

    /// Translates a stage.
    pub fn translate(&self, stage: usize, target: &Target) -> relume::Result<Output> {
        let (code, state) = &self.stages[stage];
        Compiler::new().compile(Input::maxwell(code, state, self), &Options::new().with_target(target.clone()))
    }

    /// Runs the stages on each backend, and checks what they leave.
    #[track_caller]
    pub fn check(&self, check: impl Fn(&Outcome)) {
        let device = DEVICE.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let backends = [Backend::Interpreter, Backend::Vulkan(&device)];
        for (backend, _) in backends.into_iter().zip(self.backends).filter(|&(_, is_wanted)| is_wanted) {
            let target =
                self.features.iter().fold(backend.target(None), |target, &more| target.with_feature(more, true));
            let outcome = self.prepare(&target).run(backend);
            check(&outcome.unwrap_or_else(|error| panic!("{error:#}")));
        }
    }

    /// Checks what each thread has left in R16 to R19.
    #[track_caller]
    pub fn assert_registers(&self, what: &str, expected: impl Fn(u32) -> [u32; 4]) {
        self.check(|outcome| {
            let found = words(outcome.block("0").unwrap());
            let expected = Vec::from_iter((0..found.len() as u32 / 4).map(&expected));
            assert_eq!(found.as_chunks().0, expected, "{what}");
        });
    }

    /// Checks each pixel of the first target, by its column and row. Layers lie one below the other.
    #[track_caller]
    pub fn assert_picture(&self, expected: impl Fn(u32, u32) -> [f32; 4]) {
        let Work::Draw(Draw { width, .. }) = self.plan.work else { panic!("it is no draw") };
        self.check(|outcome| {
            for (index, found) in (0..).zip(floats(&outcome.colors[0]).as_chunks::<4>().0) {
                let [x, y] = [index % width, index / width];
                let wanted = expected(x, y);
                let is_right = found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-3);
                assert!(is_right, "the pixel at {x}, {y} is {found:?}, and not {wanted:?}");
            }
        });
    }

    fn prepare(&self, target: &Target) -> Prepared {
        let mut plan = self.plan.clone();
        plan.subgroup_size = Some(*target.subgroup_sizes().start());
        let mut shaders = Vec::new();
        for (set, (code, state)) in (0..).zip(&self.stages) {
            let state = state.clone().with_bindings(set, 0);
            let mut compiler = Compiler::new();
            let output =
                compiler.compile(Input::maxwell(code, &state, self), &Options::new().with_target(target.clone()));
            let output = output.unwrap_or_else(|error| panic!("{error}"));
            for (binding, resource) in resources(&output) {
                for (element, resource) in self.descriptors(&mut plan, resource) {
                    plan.bind_element(set, binding.binding, element, resource);
                }
            }
            let stage = match state.stage {
                maxwell::Stage::Vertex => Stage::Vertex,
                maxwell::Stage::Geometry => Stage::Geometry,
                maxwell::Stage::Fragment => Stage::Fragment,
                _ => Stage::Compute,
            };
            shaders.push(Shader { stage, entry_point: "main".to_owned(), output, module: compiler.module().clone() });
        }
        plan.check().unwrap();
        Prepared { plan, shaders }
    }

    fn word(&self, bank: u32, offset: u32) -> u32 {
        self.words.get(&(bank, offset)).copied().unwrap_or(0)
    }

    /// The elements of a binding.
    fn descriptors(&self, plan: &mut Plan, wanted: &maxwell::Resource) -> Vec<(u32, Resource)> {
        use maxwell::Resource::*;
        let pool = |kind, view: fn(Texels) -> Resource| {
            let of_kind = self.textures.iter().filter(|(_, pooled)| pooled.kind == kind);
            of_kind.map(|(&slot, pooled)| (slot, view(pooled.texels))).collect()
        };
        let named =
            |handle: &relume::Origin| self.textures[&(handle.evaluate(self).unwrap() % (1 << TEXTURE_BITS))].texels;
        let only = match *wanted {
            ConstantBank { bank, bytes: size, .. } => {
                let content = bytes((0..size).step_by(4).map(|offset| self.word(bank, offset)));
                Resource::UniformBuffer(plan.add_block("bank", content))
            }
            StorageBuffer { bank, offset, .. } => {
                let address = u64::from(self.word(bank, offset + 4)) << 32 | u64::from(self.word(bank, offset));
                let buffer = self.buffers.iter().find(|&&(start, _)| start == address);
                buffer
                    .map_or(Resource::Null(DescriptorKind::StorageBuffer), |&(_, range)| Resource::StorageBuffer(range))
            }
            Texture { ref handle, .. } => match named(handle) {
                Texels::Image(id, sampler) => Resource::CombinedImageSampler(id, sampler),
                buffer => buffer.sampled(),
            },
            Image { ref handle, .. } => named(handle).stored(),
            DrawData => Resource::UniformBuffer(plan.add_block("draw data", self.draw_data.to_bytes())),
            AddressTable => Resource::StorageBuffer(self.address_table(plan)),
            PoolEntries => {
                let entry =
                    |slot| self.textures.get(&slot).map_or([0; PoolEntry::BYTES], |pooled| pooled.entry.to_bytes());
                let count = self.textures.keys().max().unwrap() + 1;
                Resource::StorageBuffer(plan.add_block("entries", Vec::from_iter((0..count).flat_map(entry))))
            }
            TexturePool { kind, .. } => return pool(kind, Texels::sampled),
            ImagePool { kind, .. } => return pool(kind, Texels::stored),
            SamplerPool => {
                let sampler = |(&slot, pooled): (&u32, &Pooled)| match pooled.texels {
                    Texels::Image(_, sampler) => Some((slot, Resource::Sampler(sampler))),
                    Texels::Buffer(..) => None,
                };
                return self.textures.iter().filter_map(sampler).collect();
            }
            _ => panic!("{wanted:?}"),
        };
        vec![(0, only)]
    }

    fn address_table(&self, plan: &mut Plan) -> BlockRange {
        let rows = self.buffers.iter().flat_map(|&(address, range)| [address, address + range.size, 0]);
        let table = plan.add_block("addresses", Vec::from_iter(rows.flat_map(u64::to_le_bytes)));
        for (row, &(_, range)) in (0..).zip(&self.buffers) {
            plan.relocations.push(Relocation {
                into: Some(table.block),
                at: 24 * row + 16,
                address_of: range.block,
                addend: 0,
            });
        }
        table
    }
}

impl Texels {
    fn sampled(self) -> Resource {
        match self {
            Self::Image(id, _) => Resource::SampledImage(id),
            Self::Buffer(range, format) => Resource::UniformTexelBuffer(range, format),
        }
    }

    fn stored(self) -> Resource {
        match self {
            Self::Image(id, _) => Resource::StorageImage(id),
            Self::Buffer(range, format) => Resource::StorageTexelBuffer(range, format),
        }
    }
}

impl Guest for Rig {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped> {
        match at {
            GuestLocation::Bank { bank, offset } => {
                for (offset, word) in (offset..).step_by(4).zip(words) {
                    *word = self.word(bank, offset);
                }
            }
            GuestLocation::TextureHeader(handle) => {
                let pooled = self.textures.get(&(handle % (1 << TEXTURE_BITS)));
                words.fill(pooled.map_or(0, |pooled| pooled.header.word()));
            }
            _ => return Err(Unmapped),
        }
        Ok(())
    }
}
