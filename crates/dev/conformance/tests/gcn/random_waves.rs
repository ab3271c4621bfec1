//! Seeded random compute programs give the results of a model that runs whole waves in step, whichever step of the wave
//! mechanism their translation takes.
//!
//! The programs narrow EXEC as compilers do, and also do what compilers never would: they read scalars that skipped code
//! has written, wake idle lanes, and talk through memory with no barrier. Only the order of waves and that of the lanes
//! within one store are left alone, since the hardware promises neither.

mod generator;
mod model;

use relume_job::Backend;
use serde_json::json;

use self::generator::Generator;
use self::model::Step;
use crate::assembler::Code;
use crate::bench::{Bench, RESULTS_ADDRESS, WORDS_ADDRESS, buffer_descriptor, vulkan};

/// Set it to a range such as `0..2000` to run more.
const SEEDS_VARIABLE: &str = "RELUME_WAVE_SEEDS";
const USUAL_SEEDS: std::ops::Range<u64> = 0..60;

fn encode(steps: &[Step]) -> Code {
    let mut starts = Vec::new();
    let mut code = Code::default();
    // The first pass only finds where each step starts.
    for _ in 0..2 {
        let known = std::mem::take(&mut starts);
        code = Code::default();
        for step in steps {
            starts.push(code.words.len() as i32);
            match *step {
                Step::Alu(name, destination, sources) => code.alu(name, destination, &sources),
                Step::Buffer(name, data, address, descriptor, bits) => {
                    code.buffer(name, data, address, descriptor, bits)
                }
                Step::Shared(name, result, address, data, offset) => {
                    code.data_share(name, result, address, [data, 0], offset)
                }
                Step::Control(name) => code.control(name, 0),
                Step::Branch(name, target) => {
                    let next = code.words.len() as i32 + 1;
                    code.control(name, known.get(target).map_or(0, |start| start - next));
                }
            }
        }
    }
    code
}

/// Gives whether the lanes ran on their own.
fn check(seed: u64) -> Result<bool, String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let lanes = [32, 64, 64, 96, 128, 128, 256][random.usize(..7)];
    let steps = Generator::program(random, lanes);
    let buffers = [WORDS_ADDRESS, RESULTS_ADDRESS].map(|address| buffer_descriptor(address, 4096));
    let env = json!({
        "stage": "compute", "workgroup_size": [lanes, 1, 1], "lds_bytes": 1024, "user_data": buffers.as_flattened(),
    });
    let bench = Bench::new(vec![(encode(&steps).bytes(), Some(env))], 1);
    let expected = model::run(&steps, lanes, &bench.input);

    let size = [8, 32][seed as usize % 2];
    for (backend, size) in [(vulkan(), None), (Backend::Interpreter, Some(size)), (Backend::Interpreter, Some(64))] {
        let found = bench.run(backend, size).map_err(|error| format!("seed {seed}, {size:?}: {error:#}"))?.words;
        if let Some(index) = (0..expected.len()).find(|&index| found[index] != expected[index]) {
            let listing = relume::disassemble(relume::Input::new(&bench.stages[0].0).with_format(relume::Format::Gcn));
            let words = format!("{:#x} instead of {:#x}", found[index], expected[index]);
            return Err(format!("seed {seed}, {lanes} lanes, {size:?}: word {index} is {words}\n{}", listing.unwrap()));
        }
    }
    Ok(bench.takes_lanes_alone())
}

#[test]
fn random_programs_give_the_results_of_whole_waves() {
    let mut seeds = USUAL_SEEDS;
    if let Ok(range) = std::env::var(SEEDS_VARIABLE) {
        let (first, end) = range.split_once("..").unwrap();
        seeds = first.parse().unwrap()..end.parse().unwrap();
    }
    let outcomes: Vec<_> = seeds.map(check).collect();
    let failures: Vec<String> = outcomes.iter().cloned().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    let alone = outcomes.iter().filter(|&outcome| *outcome == Ok(true)).count();
    assert!(alone > outcomes.len() / 8 && alone < outcomes.len(), "{alone} ran their lanes alone");
}

#[test]
fn both_sides_of_a_branch_may_be_empty_and_bring_different_values() {
    for seed in [1074, 1165, 1260] {
        check(seed).unwrap();
    }
}
