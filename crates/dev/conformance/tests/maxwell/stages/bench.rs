//! Runs a pipeline twice on the same made-up data: with translated shaders, and with their sources.
//!
//! The translation says which resources there are, and deko3d's layout of bank 0 says what the source calls them.

use std::collections::BTreeSet;
use std::fs;

use relume::maxwell::{self, Env, TextureKind};
use relume::{Compiler, GuestResource, Input, Options, Origin};
use relume_device::{Device, Shader};
use relume_plan::{Attribute, Plan, Primitives, Resource, Sampler, Stage, Texture, Topology, Work};
use relume_plan::{BlockRange, ColorTarget, Compare, DepthTarget, Dimension, Draw, Filter, Format, Numeric};
use serde_json::Value as Json;

use crate::{fixture, words};

/// The extension, and where the driver's words for the stage start in bank 0.
const STAGES: [(Stage, &str, u32); 6] = [
    (Stage::Vertex, "vert", 0x10),
    (Stage::TessControl, "tesc", 0x1b0),
    (Stage::TessEval, "tese", 0x350),
    (Stage::Geometry, "geom", 0x4f0),
    (Stage::Fragment, "frag", 0x690),
    (Stage::Compute, "comp", 0xa0),
];
/// Where the bindings of each class start for a source. The translation's come after them.
const TEXTURES: u32 = 10;
const IMAGES: u32 = 20;
const BUFFERS: u32 = 30;
const TRANSLATED: u32 = 40;
const BINDINGS_PER_STAGE: u32 = 60;
const SIZE: u32 = 32;
/// Levels of detail pass through 8.8 fixed point, and filter weights through 8 bits.
const TOLERANCE: f32 = 0.02;

pub struct Bench {
    device: Device,
    plan: Plan,
    name: String,
    /// For each stage, the source's module and the translation's.
    modules: Vec<(Stage, [Vec<u32>; 2])>,
    random: fastrand::Rng,
}

fn glslang(extension: &str, source: &str, first: u32) -> Vec<u32> {
    let shifts = [("--sub", 0), ("--stb", TEXTURES), ("--scsb", TEXTURES), ("--sib", IMAGES), ("--sbb", BUFFERS)]
        .map(|(flag, shift)| (flag, (first + shift).to_string()));
    let mut arguments = vec!["--target-env", "vulkan1.3", "-S", extension];
    arguments.extend(shifts.iter().flat_map(|(flag, shift)| [flag, shift.as_str()]));
    words(&relume_testkit::glslang(&arguments, source).unwrap())
}

/// Vulkan has no rectangle textures, and counts patch attributes together with the others.
fn for_vulkan(source: &str) -> String {
    let scaled = "texture(screen, gl_FragCoord.xy / vec2(textureSize(screen, 0)))";
    source.replace("sampler2DRect", "sampler2D").replace("texture(screen, gl_FragCoord.xy)", scaled)
}

/// The format that GLSL calls by a name.
fn format_named(name: &str) -> Format {
    let suffixes = [("ui", "uint"), ("i", "sint"), ("f", "float"), ("", "unorm")];
    let (channels, numeric) =
        suffixes.iter().find_map(|(suffix, numeric)| Some((name.strip_suffix(suffix)?, numeric))).unwrap();
    Format::from_name(&format!("{channels}_{numeric}")).unwrap()
}

fn listed<'a>(env: &'a Json, key: &str, handle: u32) -> &'a Json {
    env[key].as_array().unwrap().iter().find(|entry| entry["handle"] == handle).unwrap()
}

impl Bench {
    fn new(work: Work) -> Self {
        let device = Device::open().unwrap();
        let random = fastrand::Rng::with_seed(7);
        Self { device, plan: Plan::new(work), name: String::new(), modules: Vec::new(), random }
    }

    pub fn dispatch() -> Self {
        Self::new(Work::Dispatch([1; 3]))
    }

    pub fn draw(topology: Topology, vertices: u32) -> Self {
        let depth = Some(DepthTarget { clear: 1.0, compare: Compare::Always });
        let mut bench =
            Self::new(Work::Draw(Draw { depth, ..Draw::new(Primitives::vertices(topology, vertices), SIZE, SIZE) }));
        for location in 0..5u8 {
            let shift = 0.05 * f32::from(location);
            let corners = [-0.9, shift - 0.8, 0.2, 1.0, 0.9 - shift, -0.6, 0.4, 1.1, shift, 0.9, 0.6, 1.2f32];
            let values = corners.iter().cycle().take(4 * vertices as usize).flat_map(|number| number.to_le_bytes());
            let range = bench.plan.add_block("attribute", values.collect::<Vec<_>>());
            bench.plan.add_attribute(Attribute::packed(location.into(), range, Format::RGBA32_FLOAT));
        }
        bench
    }

    pub fn with_layers(mut self, layers: u32) -> Self {
        let Work::Draw(draw) = &mut self.plan.work else { panic!("a dispatch has no layers") };
        draw.layers = layers;
        self
    }

    /// Makes the targets three of floats and one of integers.
    pub fn with_integer_target(mut self) -> Self {
        let Work::Draw(draw) = &mut self.plan.work else { panic!("a dispatch has no targets") };
        draw.colors = vec![draw.colors[0]; 3];
        draw.colors.push(ColorTarget { format: Format::RGBA32_UINT, clear: [0; 4] });
        self
    }

    /// Adds a stage that is the same in both runs.
    pub fn host(mut self, stage: Stage, source: &str) -> Self {
        let (_, extension, _) = STAGES.into_iter().find(|known| known.0 == stage).unwrap();
        let module = glslang(extension, &format!("#version 460\n{source}"), 0);
        self.modules.push((stage, [module.clone(), module]));
        self
    }

    /// Adds a shader of the fixtures, with the content of its uniform buffer.
    pub fn guest(mut self, name: &str, uniforms: &[u32]) -> Self {
        let (stage, extension, base) = STAGES.into_iter().find(|known| name.ends_with(known.1)).unwrap();
        let read = |suffix: &str| fs::read(fixture(&format!("stages/{name}{suffix}"))).unwrap();
        let code = read(".dksh");
        let env_text = String::from_utf8(read(".env.json")).unwrap();
        let env = Env::parse(&env_text).unwrap();
        let json = serde_json::from_str(&env_text).unwrap();
        let first = BINDINGS_PER_STAGE * self.modules.len() as u32;
        let state = env.state().clone().with_bindings(0, first + TRANSLATED);
        let options = Options::new().with_target(self.device.target());
        let output = Compiler::new().compile(Input::maxwell(&code, &state, &env), &options).unwrap();
        for binding in &output.reflection.as_ref().unwrap().bindings {
            let [GuestResource::Maxwell(wanted)] = &binding.guest[..] else { panic!("{binding:?}") };
            let (own, [theirs, ours]) = match *wanted {
                maxwell::Resource::ConstantBank { bank, bytes, .. } => {
                    let range = self.bank(&code, &env, bank, bytes, uniforms);
                    (bank.checked_sub(2), [(); 2].map(|()| Resource::UniformBuffer(range)))
                }
                maxwell::Resource::StorageBuffer { offset, .. } => {
                    let range = self.texels(Format::R32_UINT, 1024);
                    (Some(BUFFERS + (offset - base - 0xa0) / 16), [(); 2].map(|()| Resource::StorageBuffer(range)))
                }
                maxwell::Resource::Texture { handle: ref at @ Origin::Bank { offset, .. }, kind, compares, .. } => {
                    let texture = self.texture(kind, compares, listed(&json, "textures", at.evaluate(&env).unwrap()));
                    (Some(TEXTURES + (offset - base) / 4), [texture.clone(), texture])
                }
                maxwell::Resource::Image { handle: ref at @ Origin::Bank { offset, .. }, kind, format, .. } => {
                    let formats =
                        [&listed(&json, "images", at.evaluate(&env).unwrap())["format"], &serde_json::json!(format)]
                            .map(|name| format_named(name.as_str().unwrap()));
                    (Some(IMAGES + (offset - base - 0x80) / 4), self.image(kind, formats))
                }
                _ => panic!("{wanted:?}"),
            };
            self.plan.bind(0, binding.binding, ours);
            match own {
                // The one array of textures starts at 2.
                Some(own @ TEXTURES..) if name == "texture-indexed.frag" => {
                    self.plan.bind_element(0, first + TEXTURES + 2, own - TEXTURES - 2, theirs)
                }
                Some(own) => self.plan.bind(0, first + own, theirs),
                None => {}
            }
        }
        let source = glslang(extension, &for_vulkan(&String::from_utf8(read("")).unwrap()), first);
        self.modules.push((stage, [source, output.code.words().unwrap().to_vec()]));
        self.name = name.to_owned();
        self
    }

    fn bank(&mut self, code: &[u8], env: &Env, bank: u32, bytes: u32, uniforms: &[u32]) -> BlockRange {
        let mut content = match bank {
            0 => Vec::new(),
            1 => maxwell::embedded_banks(code).unwrap()[0].bytes.to_vec(),
            _ => uniforms.iter().flat_map(|word| word.to_le_bytes()).collect(),
        };
        content.resize(content.len().max(bytes as usize), 0);
        for (_, offset, word) in env.constants().filter(|&(own, offset, _)| own == bank && offset < bytes) {
            content[offset as usize..][..4].copy_from_slice(&word.to_le_bytes());
        }
        self.plan.add_block("bank", content)
    }

    fn texels(&mut self, format: Format, count: u64) -> BlockRange {
        let mut word = || match (format.numeric, format.channels.bits()[0]) {
            (Numeric::Float, 32) => self.random.f32().to_bits(),
            (Numeric::Float, _) => 0,
            (_, 32) => self.random.u32(..8),
            _ => self.random.u32(..),
        };
        let bytes: Vec<u8> = (0..count * format.size() / 4).flat_map(|_| word().to_le_bytes()).collect();
        self.plan.add_block("texels", bytes)
    }

    fn shaped(&mut self, kind: TextureKind, format: Format, length: u32, levels: u32) -> Texture {
        let (dimension, axes, layers) = match kind {
            TextureKind::D1 => (Dimension::D1, 1, 1),
            TextureKind::D1Array => (Dimension::D1Array, 1, 4),
            TextureKind::D2 => (Dimension::D2, 2, 1),
            TextureKind::D2Array => (Dimension::D2Array, 2, 4),
            TextureKind::D3 => (Dimension::D3, 3, 1),
            TextureKind::Cube => (Dimension::Cube, 2, 6),
            _ => (Dimension::CubeArray, 2, 12),
        };
        let texels = self.texels(format, 2 * u64::from(length.pow(axes) * layers));
        let extent = [0, 1, 2].map(|axis| if axis < axes { length } else { 1 });
        Texture { dimension, extent, layers, levels, ..Texture::new_2d(texels, format, length, length) }
    }

    fn texture(&mut self, kind: TextureKind, compares: bool, listed: &Json) -> Resource {
        let component = listed["type"].as_str().unwrap();
        let format =
            if compares { Format::R32_FLOAT } else { Format::from_name(&format!("rgba32_{component}")).unwrap() };
        if kind == TextureKind::Buffer {
            return Resource::UniformTexelBuffer(self.texels(format, 64), format);
        }
        let filter = if component == "float" { Filter::Linear } else { Filter::Nearest };
        let sampler =
            Sampler { mip_filter: filter, compare: compares.then_some(Compare::Less), ..Sampler::new(filter) };
        // The guest's compiler projects onto the cube before it samples, which changes the level along the edges.
        let levels = if matches!(kind, TextureKind::Cube | TextureKind::CubeArray) { 1 } else { 3 };
        let texture = Texture { is_depth: compares, ..self.shaped(kind, format, SIZE, levels) };
        Resource::CombinedImageSampler(self.plan.add_texture(texture), sampler)
    }

    /// An image in its own format, and in that of the translation's view.
    fn image(&mut self, kind: TextureKind, [own, viewed]: [Format; 2]) -> [Resource; 2] {
        if kind == TextureKind::Buffer {
            let texels = self.texels(own, 1024);
            return [own, viewed].map(|format| Resource::StorageTexelBuffer(texels, format));
        }
        let image = self.shaped(kind, own, if kind == TextureKind::D3 { 8 } else { 48 }, 1);
        let first = self.plan.add_texture(image.clone());
        let second = if own == viewed { first } else { self.plan.add_texture(Texture { format: viewed, ..image }) };
        [first, second].map(Resource::StorageImage)
    }

    #[track_caller]
    pub fn assert_same(self) {
        let [expected, found] = [0, 1].map(|run| {
            let shaders: Vec<_> =
                self.modules.iter().map(|(stage, modules)| Shader::new(*stage, &modules[run])).collect();
            let outcome =
                self.device.run(&self.plan, &shaders).unwrap_or_else(|error| panic!("{}: {error}", self.name));
            let changed = outcome.blocks.iter().zip(&self.plan.blocks).filter(|(after, before)| after != before);
            let written = changed.map(|(after, _)| &after.bytes).chain(&outcome.colors).flat_map(|bytes| words(bytes));
            written.chain(outcome.depths.iter().map(|depth| depth.to_bits())).collect::<Vec<_>>()
        });
        assert!(expected.iter().collect::<BTreeSet<_>>().len() > 16, "{}: the source does too little", self.name);
        assert_eq!(expected.len(), found.len(), "{}", self.name);
        let is_draw = matches!(self.plan.work, Work::Draw(_));
        let is_close =
            |a: f32, b: f32| (a - b).abs() <= TOLERANCE * a.abs().max(1.0) && (a.is_normal() || b.is_normal());
        let differs = |&(&a, &b): &(&u32, &u32)| a != b && !(is_draw && is_close(f32::from_bits(a), f32::from_bits(b)));
        let wrong: Vec<_> = expected.iter().zip(&found).filter(differs).collect();
        assert!(
            wrong.is_empty(),
            "{}: {} words differ, first {:x?}",
            self.name,
            wrong.len(),
            &wrong[..wrong.len().min(8)]
        );
    }
}
