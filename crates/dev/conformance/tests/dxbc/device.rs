//! Translates assembly and runs it.

use std::sync::LazyLock;

use relume::direct3d::{self, Class, Shifts};
use relume::{Compiler, Level, Options};
use relume_device::{Device, Shader};
use relume_plan::{Outcome, Plan, Resource, Stage, Work};
use relume_testkit::dxbc::{assemble, bytes};

// The binding of register 0 of each class. That of constant buffers is 0.
pub const TEXTURES: u32 = 8;
pub const SAMPLERS: u32 = 16;
pub const UAVS: u32 = 24;
pub const COUNTERS: u32 = 32;

pub static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap());

pub fn translate(text: &str, level: Level) -> (Stage, Vec<u32>) {
    let classes = [(Class::Srv, TEXTURES), (Class::Sampler, SAMPLERS), (Class::Uav, UAVS)];
    let shifts = classes.into_iter().fold(Shifts::default(), |shifts, (class, shift)| shifts.with_class(class, shift));
    let direct3d = direct3d::Options::default().with_shifts(shifts.with_counter(COUNTERS));
    let options = Options::new().with_level(level).with_direct3d(direct3d);
    let output = Compiler::new().compile(&assemble(text)[..], &options).unwrap();
    let words = output.code.words().unwrap().to_vec();
    relume_testkit::assert_valid(&words);
    let stage = match &text[..2] {
        "vs" => Stage::Vertex,
        "hs" => Stage::TessControl,
        "ds" => Stage::TessEval,
        "gs" => Stage::Geometry,
        "ps" => Stage::Fragment,
        _ => Stage::Compute,
    };
    (stage, words)
}

/// Runs the shaders with and without optimization, which must give the same.
pub fn run(plan: &Plan, shaders: &[&str]) -> Outcome {
    let [plain, optimized] = [Level::None, Level::Full].map(|level| {
        let modules = Vec::from_iter(shaders.iter().map(|text| translate(text, level)));
        let shaders = Vec::from_iter(modules.iter().map(|(stage, words)| Shader::new(*stage, words)));
        DEVICE.run(plan, &shaders).unwrap()
    });
    assert_eq!(plain, optimized);
    optimized
}

/// Runs one thread with the raw buffer `t0` for input, and gives the first words of the raw buffer `u0`.
pub fn compute(body: &str, input: &[u32], output_words: usize) -> Vec<u32> {
    compute_with(body, input, output_words, |_| {})
}

/// Like [`compute`], with more resources.
pub fn compute_with(body: &str, input: &[u32], output_words: usize, bind: impl FnOnce(&mut Plan)) -> Vec<u32> {
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    for (name, binding, content) in [("input", TEXTURES, bytes(input)), ("output", UAVS, vec![0; 4 * output_words])] {
        let block = plan.add_block(name, content);
        plan.bind(0, binding, Resource::StorageBuffer(block));
    }
    bind(&mut plan);
    let text =
        format!("cs_5_0; dcl_global_flags:1; dcl_resource_raw t0; dcl_uav_raw u0; dcl_thread_group 1 1 1; {body}");
    let outcome = run(&plan, &[&text]);
    outcome.block("output").unwrap().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
