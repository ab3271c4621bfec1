//! Runs shaders over one buffer of seeded words and one of results.

use std::sync::LazyLock;

use anyhow::Result;
use relume::{Compiler, Input, Options, Output};
use relume_device::Device;
use relume_job::{Backend, Job, Prepared};
use relume_plan::Outcome;
use serde_json::{Value, json};

use crate::assembler::Code;

pub const WORDS_ADDRESS: u64 = 0x1_0000_0000;
pub const RESULTS_ADDRESS: u64 = 0x1_0100_0000;
const PICTURE_ADDRESS: u64 = 0x1_0200_0000;
const TABLE_ADDRESS: u32 = 0x1000_4000;
const BUFFER_WORDS: usize = 1024;
/// The width and height of a draw.
pub const SIDE: usize = 16;

pub fn vulkan() -> Backend<'static> {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap());
    Backend::Vulkan(&DEVICE)
}

/// The code of a stage, with its env if it is GCN.
pub type Stage = (Vec<u8>, Option<Value>);

/// What a run leaves behind.
#[derive(Debug, PartialEq)]
pub struct Results {
    pub words: Vec<u32>,
    pub colors: Vec<f32>,
}

pub struct Bench {
    /// A compute stage, or a vertex and a fragment stage.
    pub stages: Vec<Stage>,
    pub workgroups: u32,
    pub input: Vec<u32>,
}

impl Bench {
    pub fn new(stages: Vec<Stage>, workgroups: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        Self { stages, workgroups, input: (0..BUFFER_WORDS).map(|_| random.u32(..)).collect() }
    }

    /// One workgroup of a program in `tests/gcn/assembly.s`.
    pub fn compute(name: &str, lanes: u32) -> Self {
        let env = json!({"stage": "compute", "workgroup_size": [lanes, 1, 1], "lds_bytes": 2048});
        Self::new(vec![assembled(name, env)], 1)
    }

    pub fn draw(vertex: &str, pixel: &str) -> Self {
        let position = ["pos_x", "pos_y"];
        let env = json!({"stage": "fragment", "input_layout": position, "input_enable": position});
        Self::new(vec![assembled(vertex, json!({"stage": "vertex"})), assembled(pixel, env)], 1)
    }

    /// The same with other code in its last stage.
    pub fn with_code(mut self, code: &Code) -> Self {
        self.stages.last_mut().unwrap().0 = code.bytes();
        self
    }

    /// Sets a key in the env of the last stage.
    pub fn with_state(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.stages.last_mut().unwrap().1.as_mut().unwrap()[key] = value.into();
        self
    }

    /// One workgroup that runs some code and ends. The V#s of the words and of the results are in `s[0:7]`.
    pub fn of_code(mut code: Code, lanes: u32) -> Self {
        code.control("s_endpgm", 0);
        Self::compute("own_slot", lanes).with_code(&code)
    }

    /// Fills the table that `s[8:9]` points to.
    pub fn with_table(mut self, words: &[u32]) -> Self {
        self.stages[0].1.as_mut().unwrap()["memory"] = json!([{"address": TABLE_ADDRESS, "words": words}]);
        self
    }

    /// Compiles the last stage by itself, with no job that adds to its state.
    pub fn compile(&self, options: &Options) -> relume::Result<Output> {
        let (code, env) = self.stages.last().unwrap();
        let env = relume::gcn::Env::parse(&env.as_ref().unwrap().to_string())?;
        Compiler::new().compile(Input::gcn(code, env.state(), &env), options)
    }

    pub fn prepare(&self, backend: Backend, subgroup_size: Option<u32>) -> Result<Prepared> {
        let folder = tempfile::tempdir()?;
        let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes);
        let input: Vec<u8> = self.input.iter().flat_map(|word| word.to_le_bytes()).collect();
        write("words", &input)?;
        write("results", &vec![0; input.len()])?;
        write("picture", &input[input.len() - 256..])?;
        for (name, (code, env)) in self.stage_names().iter().zip(&self.stages) {
            write(name, code)?;
            env.iter().try_for_each(|env| write(&format!("{name}.env.json"), env.to_string().as_bytes()))?;
        }
        write("job.json", self.job().to_string().as_bytes())?;
        Job::load(&folder.path().join("job.json"))?.prepare(&Options::new(), &backend.target(subgroup_size))
    }

    fn stage_names(&self) -> &'static [&'static str] {
        if self.stages.len() == 1 { &["compute"] } else { &["vertex", "fragment"] }
    }

    fn job(&self) -> Value {
        let is_gcn = self.stages[0].1.is_some();
        let resource = |name: &str, binding: u32, address: u64| match is_gcn {
            true => json!({"name": name, "file": name, "address": address}),
            false => json!({"name": name, "file": name, "binding": binding}),
        };
        let mut job = json!({
            "format": if is_gcn { "gcn" } else { "spirv" },
            "buffers": [resource("words", 0, WORDS_ADDRESS), resource("results", 1, RESULTS_ADDRESS)],
            "textures": [resource("picture", 2, PICTURE_ADDRESS)],
        });
        (job["textures"][0]["width"], job["textures"][0]["height"]) = (json!(8), json!(8));
        self.stage_names().iter().for_each(|&name| job["stages"][name] = json!({"file": name}));
        match self.stages.len() {
            1 => job["dispatch"] = json!([self.workgroups, 1, 1]),
            _ => job["draw"] = json!({"vertices": 3, "width": SIDE, "height": SIDE}),
        }
        job
    }

    pub fn outcome(&self, backend: Backend, subgroup_size: Option<u32>) -> Result<Outcome> {
        let prepared = self.prepare(backend, subgroup_size)?;
        if let (Backend::Vulkan(_), Some(last)) = (backend, prepared.shaders.last()) {
            relume_testkit::validate(last.output.code.words().unwrap()).map_err(anyhow::Error::msg)?;
        }
        prepared.run(backend)
    }

    pub fn run(&self, backend: Backend, subgroup_size: Option<u32>) -> Result<Results> {
        let outcome = self.outcome(backend, subgroup_size)?;
        let colors = outcome.colors.iter().flat_map(|color| words_of(color)).map(f32::from_bits).collect();
        Ok(Results { words: words_of(outcome.block("results").unwrap()), colors })
    }

    /// Fails the test unless the results start with these words, on lavapipe and with subgroups of 64 lanes.
    #[track_caller]
    pub fn expect(&self, expected: impl IntoIterator<Item = u32>) {
        let expected = Vec::from_iter(expected);
        for (backend, size) in [(vulkan(), None), (Backend::Interpreter, Some(64))] {
            let found = self.run(backend, size).unwrap().words;
            assert_eq!(found[..expected.len()], expected, "with the subgroup size {size:?}");
        }
    }

    /// Whether the translation for a host with 64 lanes lets each of them run on its own.
    pub fn takes_lanes_alone(&self) -> bool {
        let prepared = self.prepare(Backend::Interpreter, Some(64)).unwrap();
        prepared.shaders[0].output.notices.is_empty()
    }
}

pub fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// A V# of plain bytes.
pub fn buffer_descriptor(address: u64, bytes: u32) -> [u32; 4] {
    const ONE_FLOAT: u32 = 0x27fac;
    [address as u32, (address >> 32) as u32, bytes, ONE_FLOAT]
}

fn assembled(name: &str, mut env: Value) -> Stage {
    let all = std::fs::read(relume_testkit::fixtures().join("gcn/assembly.bin")).unwrap();
    let marker = format!("program {name}:");
    let start = all.windows(marker.len()).position(|bytes| bytes == marker.as_bytes()).unwrap();
    let buffers = [WORDS_ADDRESS, RESULTS_ADDRESS].map(|address| buffer_descriptor(address, 4 * BUFFER_WORDS as u32));
    env["user_data"] = json!([buffers.as_flattened(), &[TABLE_ADDRESS, 0], &buffers[0][..2]].concat());
    env["code_address"] = json!("0x220008000");
    (all[(start + marker.len()).next_multiple_of(4)..].to_vec(), Some(env))
}
