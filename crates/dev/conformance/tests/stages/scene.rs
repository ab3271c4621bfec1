//! Small draws with the programs of `tests/stages/assembly.s`.

use std::sync::LazyLock;

use anyhow::Result;
use relume::gcn::Env;
use relume::{Code, Compiler, ErrorKind, Input, Language, Options, Output};
use relume_device::Device;
use relume_job::{Backend, Job, Prepared};
use relume_plan::Stage;
use serde_json::{Value, json};

/// The width and the height of a picture.
pub const SIDE: usize = 8;
pub const VERTICES_ADDRESS: u64 = 0x1_0000_0000;
pub const TEXTURE_ADDRESS: u64 = 0x1_0200_0000;
/// No job has memory here, so a ring that were bound as a buffer would be an error.
pub const RING_ADDRESS: u64 = 0x3_0000_0000;
pub const CLEAR: Color = [0.0; 4];

pub type Color = [f32; 4];
/// A position, two parameters and the second position.
pub type Vertex = [Color; 4];

pub fn vulkan() -> Backend<'static> {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap());
    Backend::Vulkan(&DEVICE)
}

/// Compiles a job to GLSL, and that with glslang.
pub fn through_glsl(job: &Job) -> Result<Prepared> {
    let mut prepared = job.prepare(&Options::new().with_language(Language::Glsl), &vulkan().target(None))?;
    for shader in &mut prepared.shaders {
        let stage = match shader.stage {
            Stage::Vertex => "vert",
            Stage::TessControl => "tesc",
            Stage::TessEval => "tese",
            Stage::Geometry => "geom",
            Stage::Fragment => "frag",
            _ => "comp",
        };
        let arguments = ["--target-env", "vulkan1.3", "-S", stage];
        let module = relume_testkit::glslang(&arguments, shader.output.code.text().unwrap());
        shader.output.code = Code::Spirv(words_of(&module.map_err(anyhow::Error::msg)?));
    }
    Ok(prepared)
}

pub fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(bytes)
}

pub fn program(name: &str) -> Vec<u8> {
    let all = std::fs::read(relume_testkit::fixtures().join("stages/assembly.bin")).unwrap();
    let marker = format!("program {name}:");
    let start = all.windows(marker.len()).position(|bytes| bytes == marker.as_bytes()).unwrap();
    all[(start + marker.len()).next_multiple_of(4)..].to_vec()
}

/// A V# of plain bytes.
pub fn buffer(address: u64, bytes: u32) -> [u32; 4] {
    [address as u32, (address >> 32) as u32, bytes, 0x27fac]
}

/// A vertex at a point of the picture, which runs from 0 to 1. Its first parameter is [`place`].
pub fn vertex(x: f32, y: f32) -> Vertex {
    [[2.0 * x - 1.0, 2.0 * y - 1.0, 0.5, 1.0], place(x, y), CLEAR, CLEAR]
}

pub fn place(x: f32, y: f32) -> Color {
    [x, y, 0.0, 1.0]
}

#[derive(Clone)]
pub struct Scene {
    pub job: Value,
    pub vertices: Vec<Vertex>,
    /// The name of each stage in the job, with its program and its env.
    stages: Vec<(&'static str, &'static str, Value)>,
    files: Vec<(&'static str, Vec<u8>)>,
}

impl Scene {
    /// A job that has only the buffer of its vertices.
    pub fn empty(vertices: Vec<Vertex>) -> Self {
        let buffers = [json!({"name": "vertices", "file": "vertices", "address": VERTICES_ADDRESS})];
        let job = json!({"format": "gcn", "buffers": buffers});
        Self { job, vertices, stages: Vec::new(), files: Vec::new() }
    }

    /// One triangle over the whole picture.
    pub fn new(pixel_program: &'static str) -> Self {
        let user_data = [buffer(VERTICES_ADDRESS, 1024), buffer(RING_ADDRESS, 1 << 20)].concat();
        let inputs = ["persp_center", "pos_z", "ancillary"];
        let pixel = json!({
            "input_layout": inputs, "input_enable": inputs, "inputs": [{"param": 0}, {"param": 1}],
            "color_formats": ["32_abgr"], "user_data": vec![0; 12],
        });
        Self::empty(vec![vertex(0.0, 0.0), vertex(2.0, 0.0), vertex(0.0, 2.0)])
            .with("draw", json!({"width": SIDE, "height": SIDE}))
            .with_stage("vertex", "plain", json!({"position_exports": 2, "param_exports": 2, "user_data": user_data}))
            .with_stage("fragment", pixel_program, pixel)
    }

    /// Adds a stage, or gives it another program and more keys.
    pub fn with_stage(mut self, stage: &'static str, program: &'static str, keys: Value) -> Self {
        match self.stages.iter_mut().find(|(name, ..)| *name == stage) {
            Some((_, known, _)) => *known = program,
            None => self.stages.push((stage, program, json!({"stage": stage, "code_address": "0x220000000"}))),
        }
        self.job["stages"][stage]["file"] = json!(stage);
        self.with(stage, keys)
    }

    /// Sets keys in the env of a stage, or else in a part of the job.
    pub fn with(mut self, part: &str, keys: Value) -> Self {
        let env = self.stages.iter_mut().find(|(name, ..)| *name == part).map(|(.., env)| env);
        let target = env.unwrap_or_else(|| &mut self.job[part]);
        for (key, value) in keys.as_object().unwrap() {
            target[key] = value.clone();
        }
        self
    }

    pub fn with_file(mut self, name: &'static str, bytes: Vec<u8>) -> Self {
        self.files.push((name, bytes));
        self
    }

    pub fn with_vertices(self, vertices: impl IntoIterator<Item = Vertex>) -> Self {
        Self { vertices: vertices.into_iter().collect(), ..self }
    }

    pub fn map_vertices(mut self, change: impl FnMut(&mut Vertex)) -> Self {
        self.vertices.iter_mut().for_each(change);
        self
    }

    pub fn load(&self) -> Result<Job> {
        let folder = tempfile::tempdir()?;
        let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes);
        write("vertices", bytemuck::cast_slice(&self.vertices))?;
        for (name, code, env) in &self.stages {
            write(name, &program(code))?;
            write(&format!("{name}.env.json"), env.to_string().as_bytes())?;
        }
        self.files.iter().try_for_each(|(name, bytes)| write(name, bytes))?;
        let mut job = self.job.clone();
        if let Some(draw) = job.get_mut("draw") {
            draw["vertices"] = json!(self.vertices.len());
        }
        write("job.json", job.to_string().as_bytes())?;
        Job::load(&folder.path().join("job.json"))
    }

    /// The code and the env of one stage.
    pub fn stage(&self, stage: &str) -> relume::Result<(Vec<u8>, Env)> {
        let (_, code, env) = self.stages.iter().find(|(name, ..)| *name == stage).unwrap();
        let mut env = Env::parse(&env.to_string())?;
        if let Some((_, copy)) = self.files.iter().rfind(|(name, _)| *name == "copy" && stage == "geometry") {
            env.set_copy_code(&copy[..]);
        }
        Ok((program(code), env))
    }

    pub fn compile(&self, stage: &str, options: &Options) -> relume::Result<Output> {
        let (code, env) = self.stage(stage)?;
        Compiler::new().compile(Input::gcn(&code, env.state(), &env), options)
    }

    #[track_caller]
    pub fn assert_refused(&self, stage: &str, kind: ErrorKind, cause: &str) {
        let error = self.compile(stage, &Options::new()).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{:?}: {error}", error.kind());
    }

    pub fn picture(&self, backend: Backend) -> Vec<Color> {
        bytemuck::pod_collect_to_vec(&self.load().unwrap().run(backend, None).unwrap().colors[0])
    }

    /// The job for Vulkan as SPIR-V and by way of GLSL, and for the interpreter.
    pub fn on_all_backends(&self) -> [(Prepared, Backend<'static>); 3] {
        let job = self.load().unwrap();
        let prepare = |backend: Backend| job.prepare(&Options::new(), &backend.target(None)).unwrap();
        let direct = prepare(vulkan());
        direct.shaders.iter().for_each(|shader| relume_testkit::assert_valid(shader.output.code.words().unwrap()));
        let interpreted = (prepare(Backend::Interpreter), Backend::Interpreter);
        [(direct, vulkan()), (through_glsl(&job).unwrap(), vulkan()), interpreted]
    }

    /// Fails the test unless each pixel has the colour for its centre. Each layer adds 1 to y.
    #[track_caller]
    pub fn assert_draws(&self, expected: impl Fn(f32, f32) -> Color) {
        for (prepared, backend) in self.on_all_backends() {
            assert_picture(&bytemuck::pod_collect_to_vec(&prepared.run(backend).unwrap().colors[0]), &expected);
        }
    }
}

#[track_caller]
pub fn assert_picture(picture: &[Color], expected: impl Fn(f32, f32) -> Color) {
    assert!(picture.len() >= SIDE * SIDE);
    for (index, found) in picture.iter().enumerate() {
        let [x, y] = [index % SIDE, index / SIDE].map(|pixel| (pixel as f32 + 0.5) / SIDE as f32);
        let expected = expected(x, y);
        let is_close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.01);
        assert!(is_close, "the colour at ({x}, {y}) is {found:?} instead of {expected:?}");
    }
}
