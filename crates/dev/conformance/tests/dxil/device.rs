//! The pieces of a shader that many tests need, and running them.

use relume::direct3d::{self, Class, Shifts};
use relume::{Compiler, Options};
use relume_device::{Device, Shader};
use relume_plan::{BlockRange, Outcome, Plan, Resource, Stage, Work};

/// Makes the binding of `u` its register, and that of `t` the register plus 8.
pub fn shifted() -> direct3d::Options {
    direct3d::Options::default().with_shifts(Shifts::default().with_class(Class::Srv, 8))
}

pub fn try_compile(bitcode: &[u8], options: &direct3d::Options) -> Result<relume::Output, relume::Error> {
    Compiler::new().compile(bitcode, &Options::new().with_direct3d(options.clone()))
}

pub fn compile(bitcode: &[u8], options: &direct3d::Options) -> Vec<u32> {
    let words = try_compile(bitcode, options).unwrap().code.words().unwrap().to_vec();
    relume_testkit::assert_valid(&words);
    words
}

pub fn run(plan: &Plan, options: &direct3d::Options, stages: &[(Stage, Vec<u8>)]) -> Outcome {
    let modules: Vec<_> = stages.iter().map(|(stage, bitcode)| (*stage, compile(bitcode, options))).collect();
    let shaders: Vec<_> = modules.iter().map(|(stage, words)| Shader::new(*stage, words)).collect();
    Device::open().unwrap().run(plan, &shaders).unwrap()
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn add(plan: &mut Plan, name: &str, words: &[u32]) -> BlockRange {
    plan.add_block(name, bytes(words))
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn floats(bytes: &[u8]) -> Vec<f32> {
    words(bytes).into_iter().map(f32::from_bits).collect()
}

/// Runs a compute shader whose `u0` is the only resource, and gives these first words of it.
pub fn results_of(shader: Vec<u8>, options: &Options, count: usize) -> Vec<u32> {
    let code = Compiler::new().compile(&shader, options).unwrap().code;
    relume_testkit::assert_valid(code.words().unwrap());
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let results = add(&mut plan, "results", &vec![0; count]);
    plan.bind(0, 19, Resource::StorageBuffer(results));
    let outcome = Device::open().unwrap().run(&plan, &[Shader::new(Stage::Compute, code.words().unwrap())]).unwrap();
    words(outcome.block("results").unwrap())
}
