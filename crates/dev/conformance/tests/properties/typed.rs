//! Random programs on every scalar and vector type keep their results through both back ends.
//!
//! They have specialization constants, special floats, structs with gaps, branches, loops and switches. Starting a
//! judge costs more than judging a program, so one seed makes a module of [`PROGRAMS`]. The seed also chooses the
//! level, and what is done with the specialization constants.

mod expressions;
mod kinds;
mod module;
mod statements;

use std::sync::LazyLock;

use fastrand::Rng;
use relume::{Level, Options, SpecValue};
use relume_device::{Device, Shader};
use relume_plan::{Outcome, Plan, Resource, Stage, Work};

use self::module::{Batch, INPUT_WORDS};
use crate::both_ways;

const PROGRAMS: u32 = 25;
/// One module in this many also runs on lavapipe.
const LAVAPIPE_SAMPLE: u64 = 11;

/// What happens to the specialization constants.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Constants {
    /// The pipeline sets some.
    SetByPipeline,
    /// The compiler fixes some, and the rest keep their defaults.
    Fixed,
    /// The compiler fixes some, and freezes the rest.
    Frozen,
}

fn plan_for(batch: &Batch, rng: &mut Rng) -> Plan {
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let mut words: Vec<u32> = (0..INPUT_WORDS).map(|_| kinds::interesting_bits(rng, 32) as u32).collect();
    words.resize(batch.word_count as usize, 0);
    let records: Vec<u8> = (0..batch.record_bytes).map(|_| rng.u8(..)).collect();
    let blocks = [plan.add_block("words", bytemuck::cast_slice(&words)), plan.add_block("records", records)];
    for (binding, block) in (0..).zip(blocks) {
        plan.bind(0, binding, Resource::StorageBuffer(block));
    }
    plan.specialization = batch.settings.clone();
    plan
}

fn interpret(code: &[u32], plan: &Plan) -> Result<Outcome, String> {
    let module = both_ways::read(code);
    let outcome = relume_interp::run(plan, &[(&module, &module.entry_points[0])], Default::default());
    outcome.map_err(|stop| stop.to_string())
}

fn run_on_lavapipe(code: &[u32], plan: &Plan) -> Result<Outcome, String> {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().expect("run the tests with `cargo xtask test`"));
    let shader = Shader { stage: Stage::Compute, words: code, entry_point: "main" };
    DEVICE.run(plan, &[shader]).map_err(|error| error.to_string())
}

/// lavapipe folds a product with a known zero to +0, whatever the float controls say.
fn agree_but_for_negative_zero(found: &[u8], expected: &[u8]) -> bool {
    found == expected || (found == [0; 4] && matches!(expected, [0, 0, 0, 0x80] | [0, 0x80, 0, 0]))
}

fn compare(found: &Outcome, expected: &Outcome, agree: fn(&[u8], &[u8]) -> bool) -> Result<(), String> {
    for (found, expected) in found.blocks.iter().zip(&expected.blocks) {
        let pairs = found.bytes.chunks(4).zip(expected.bytes.chunks(4));
        if let Some((index, (found_word, word))) = pairs.enumerate().find(|(_, (one, other))| !agree(one, other)) {
            return Err(format!("word {index} of {} is {found_word:02x?} instead of {word:02x?}", found.name));
        }
    }
    Ok(())
}

fn options_for(batch: &Batch, level: Level, constants: Constants) -> Options {
    let mut options = Options::new().with_level(level).with_frozen_spec_constants(constants == Constants::Frozen);
    if constants != Constants::SetByPipeline {
        for setting in &batch.settings {
            let bits = setting.bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            options = options.with_spec_constant(setting.id, SpecValue::Bits(bits));
        }
    }
    options
}

fn check(batch: &Batch, seed: u64, rng: &mut Rng) -> Result<(), String> {
    let level = [Level::Full, Level::None, Level::Quick][seed as usize % 3];
    let constants = [Constants::SetByPipeline, Constants::Frozen, Constants::Fixed][(seed + seed / 3) as usize % 3];
    let input = both_ways::assemble(&batch.text);
    let mut plan = plan_for(batch, rng);
    let expected = interpret(&input, &plan)?;
    if constants != Constants::SetByPipeline {
        plan.specialization.clear();
    }

    let options = options_for(batch, level, constants);
    let outputs = [
        ("SPIR-V", both_ways::through_spirv(&input, &options)),
        ("GLSL", both_ways::through_glsl(&input, "comp", &options)),
    ];
    for (language, output) in outputs {
        let blame = |complaint| format!("{language} at {level:?} with constants {constants:?}: {complaint}");
        let code = output.map_err(blame)?;
        interpret(&code, &plan).and_then(|found| compare(&found, &expected, <[u8]>::eq)).map_err(blame)?;
        if seed.is_multiple_of(LAVAPIPE_SAMPLE) {
            let verdict =
                run_on_lavapipe(&code, &plan).and_then(|found| compare(&found, &expected, agree_but_for_negative_zero));
            verdict.map_err(|complaint| blame(format!("on lavapipe, {complaint}")))?;
        }
    }
    Ok(())
}

#[test]
fn typed_programs_keep_their_results() {
    let mut failures = Vec::new();
    for seed in crate::seeds(9) {
        let mut rng = Rng::with_seed(seed);
        let batch = Batch::generate(rng.fork(), PROGRAMS);
        if let Err(complaint) = check(&batch, seed, &mut rng) {
            let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("typed-{seed}.spvasm"));
            std::fs::write(&path, &batch.text).unwrap();
            failures.push(format!("{}: {complaint}", path.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
