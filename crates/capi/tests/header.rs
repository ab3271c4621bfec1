//! The headers are what cbindgen makes of the source.

use std::path::Path;

fn check(header: &str, config: &str, sources: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join(config)).unwrap();
    let mut generated = Vec::new();
    let mut builder = cbindgen::Builder::new().with_config(config);
    for source in sources {
        builder = builder.with_src(folder.join("src").join(source));
    }
    builder.generate().unwrap().write(&mut generated);
    let path = folder.join("include").join(header);
    if std::env::var_os("RELUME_UPDATE_HEADER").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == generated, "run this test with RELUME_UPDATE_HEADER=1");
}

#[test]
fn the_header_is_up_to_date() {
    check("relume.h", "cbindgen.toml", &["lib.rs"]);
}

#[test]
fn the_header_of_the_jit_is_up_to_date() {
    let sources = ["arm/status.rs", "arm/options.rs", "arm/machine.rs", "arm/memory.rs", "arm/cpu.rs", "arm/run.rs"];
    check("relume_arm.h", "cbindgen-arm.toml", &sources);
}

/// Fails unless a struct of the header has a field for each key of a state's JSON.
#[track_caller]
fn assert_mirrored(state: impl serde::Serialize, name: &str) {
    let header = include_str!("../include/relume.h");
    let (_, rest) = header.split_once(&format!("typedef struct {name} {{")).unwrap();
    let (fields, _) = rest.split_once('}').unwrap();
    let declarations = fields.lines().filter(|line| !line.trim_start().starts_with("//"));
    let words: Vec<&str> = declarations.flat_map(|line| line.split([' ', '*', '[', ';'])).collect();
    for key in serde_json::to_value(state).unwrap().as_object().unwrap().keys() {
        assert!(words.contains(&key.as_str()), "{name} lacks `{key}`");
    }
}

#[test]
fn the_structs_have_every_field_of_the_states() {
    assert_mirrored(relume::gcn::State::default(), "RelumeGcnState");
    assert_mirrored(relume::maxwell::State::new(relume::maxwell::Stage::Vertex), "RelumeMaxwellState");
}
