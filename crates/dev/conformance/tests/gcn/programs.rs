//! What ACO and LLVM make of the GLSL in `tests/gcn/programs` gives the results of that GLSL.

use relume_job::Backend;
use serde::Deserialize;

use crate::bench::{Bench, Results, vulkan};

/// A line of `compiled.jsonl`: the output of one of the compilers of Mesa 22.3's RADV for Bonaire.
#[derive(Deserialize)]
struct Compiled {
    source: String,
    compiler: String,
    stages: Vec<CompiledStage>,
}

#[derive(Deserialize)]
struct CompiledStage {
    /// In hexadecimal.
    code: String,
    env: serde_json::Value,
}

fn read(name: &str) -> String {
    std::fs::read_to_string(relume_testkit::fixtures().join("gcn/programs").join(name)).unwrap()
}

impl Compiled {
    fn bench(&self) -> Bench {
        let byte = |digits| u8::from_str_radix(str::from_utf8(digits).unwrap(), 16).unwrap();
        let stages =
            self.stages.iter().map(|it| (it.code.as_bytes().chunks(2).map(byte).collect(), Some(it.env.clone())));
        Bench::new(stages.collect(), 2)
    }

    fn expected(&self) -> Results {
        let names = ["triangle.vert", &self.source];
        let compile = |name: &&str| {
            let (_, stage) = name.split_once('.').unwrap();
            (relume_testkit::compile_glsl(stage, &(read("prelude.glsl") + &read(name))), None)
        };
        let bench = Bench::new(names[2 - self.stages.len()..].iter().map(compile).collect(), 2);
        // lavapipe has no subgroups of 64 lanes.
        let needs_wave = self.stages.len() == 1 && read(&self.source).contains("subgroup");
        if needs_wave { bench.run(Backend::Interpreter, Some(64)) } else { bench.run(vulkan(), None) }.unwrap()
    }
}

fn compiled() -> Vec<Compiled> {
    read("compiled.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn compiled_programs_give_the_results_of_their_source() {
    let mut failures = Vec::new();
    for versions in compiled().chunk_by(|a, b| a.source == b.source) {
        let expected = versions[0].expected();
        assert!(expected.words.iter().any(|&word| word != 0) || expected.colors.iter().any(|&color| color != 0.0));
        for version in versions {
            let fault = match version.bench().run(vulkan(), None) {
                Ok(found) => difference(&found, &expected),
                Err(error) => Some(format!("{error:#}")),
            };
            failures.extend(fault.map(|fault| format!("{} from {}: {fault}", version.source, version.compiler)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn difference(found: &Results, expected: &Results) -> Option<String> {
    let word = found.words.iter().zip(&expected.words).enumerate().find(|(_, (a, b))| a != b);
    let color = found.colors.iter().zip(&expected.colors).enumerate().find(|(_, (a, b))| (*a - *b).abs() > 1e-4);
    word.map(|word| format!("word {word:x?}")).or(color.map(|color| format!("channel {color:?}")))
}

#[test]
fn programs_without_wave_operations_take_their_lanes_alone() {
    let ordinary = ["switch-machine", "local-arrays", "uniform-floats", "doubles"];
    for version in compiled().iter().filter(|it| ordinary.iter().any(|name| it.source.starts_with(name))) {
        assert!(version.bench().takes_lanes_alone(), "{} from {}", version.source, version.compiler);
    }
}
