//! A cache never gives a wrong shader.

use relume::{CacheKey, Compiler, Feature, FloatRules, Language, Level, Options, Output, Target};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::compute;

fn output(language: Language) -> Output {
    Compiler::new().compile(&compute("", "words[0] += 1u;"), &Options::new().with_language(language)).unwrap()
}

#[test]
fn an_entry_reads_back_whole() {
    for output in [Language::Spirv, Language::Ir].map(output) {
        assert_eq!(Output::from_bytes(&output.to_bytes()), Ok(Some(output)));
    }
}

#[test]
fn a_damaged_entry_is_an_error() {
    let entry = output(Language::Spirv).to_bytes();
    for at in 0..entry.len() {
        let mut damaged = entry.clone();
        damaged[at] ^= 4;
        assert!(Output::from_bytes(&damaged).is_err() && Output::from_bytes(&entry[..at]).is_err(), "at {at}");
    }
}

fn sealed(body: &[u8]) -> Vec<u8> {
    [&Sha256::digest(body)[..], body].concat()
}

#[test]
fn an_entry_of_a_later_format_is_a_miss() {
    assert_eq!(Output::from_bytes(&sealed(b"relume entry 99\nwhatever that format stores")), Ok(None));
}

/// The files are as release 0.1.0 wrote them, and are never written again.
#[test]
fn entries_of_the_first_format_open_whole() {
    for name in ["dxil", "gcn", "maxwell"] {
        let entry = std::fs::read(format!("{}/tests/api/entries/1/{name}.entry", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let output = Output::from_bytes(&entry).unwrap().unwrap();
        assert!(output.reflection.as_ref().unwrap().bindings.iter().all(|binding| !binding.guest.is_empty()));
        let (old_metadata, old_code) = split_entry(&entry);
        let (metadata, code) = split_entry(&output.to_bytes());
        assert!(code == old_code && includes(&metadata, &old_metadata), "{name}");
    }
}

/// Release 0.1.0 reads these files, which have every key that it knows. Its jobs and envs are those of the cases.
#[test]
fn files_of_the_first_format_open_whole() {
    #[track_caller]
    fn assert_whole<T: serde::Serialize + serde::de::DeserializeOwned>(text: &str) {
        let opened = serde_json::to_value(relume_target::parse_json::<T>(text).unwrap()).unwrap();
        assert!(includes(&opened, &serde_json::from_str(text).unwrap()), "{opened}");
    }
    assert_whole::<relume::direct3d::Layout>(include_str!("files/1/layout.json"));
    assert_whole::<relume::direct3d::Pipeline>(include_str!("files/1/pipeline.json"));
    assert_whole::<relume::Target>(include_str!("files/1/target.json"));
}

fn split_entry(entry: &[u8]) -> (Value, Vec<u8>) {
    let parts: Vec<_> = entry[32..].splitn(3, |&byte| byte == b'\n').collect();
    (serde_json::from_slice(parts[1]).unwrap(), parts[2].to_vec())
}

/// Whether `new` says all that `old` does. It may have more keys.
fn includes(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| includes(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| includes(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn the_input_and_every_option_change_the_key() {
    let plain = Options::new;
    let variants = [
        plain(),
        plain().with_language(Language::Glsl),
        plain().with_level(Level::Quick),
        plain().with_floats(FloatRules::Relaxed),
        plain().with_target(Target::default().with_feature(Feature::Float64, false)),
        plain().with_entry_point("main"),
        plain().with_spec_constant(0, 1),
        plain().with_spec_constant(0, 1.0),
        plain().with_spec_default(0, 1),
        plain().with_frozen_spec_constants(true),
        plain().with_unused_bindings_removed(true),
        plain().with_legalization(true),
        plain().with_debug_stripped(true),
        plain().with_non_semantic_stripped(true),
        plain().with_reflect_stripped(true),
        plain().with_trimmed_capabilities(true),
        plain().with_reflection(false),
    ];
    let keys = variants.iter().flat_map(|options| [CacheKey::new(b"one", options), CacheKey::new(b"two", options)]);
    assert_eq!(keys.collect::<std::collections::BTreeSet<_>>().len(), 2 * variants.len());
    assert_eq!(CacheKey::new(b"one", &plain()), CacheKey::new(b"one", &plain()));
}

#[test]
fn a_translated_program_keeps_its_target() {
    let shader = std::fs::read(relume_testkit::fixtures().join("cases/crc32/dxil/compute.dxil")).unwrap();
    let mut compiler = Compiler::new();
    let other = Target::default().with_subgroup_sizes(32..=32);
    let program = compiler.read(&shader, &Options::new()).unwrap();
    let error = compiler.compile_program(&program, &Options::new().with_target(other)).unwrap_err();
    assert_eq!(error.kind(), relume::ErrorKind::Options);
}

#[test]
fn a_target_file_lists_only_what_differs() {
    let target: Target = relume_target::parse_json(r#"{"lacks": ["float16"], "has": ["preserve_denormals"]}"#).unwrap();
    let features = [Feature::Float16, Feature::Float64, Feature::FlushDenormals, Feature::PreserveDenormals];
    assert_eq!(features.map(|feature| target.has(feature)), [false, true, false, true]);
}

#[test]
fn a_target_file_is_read_as_people_write_it() {
    let typed = "\u{feff}// The test machine\r\n{ \"Lacks\": [\"FLOAT16\",], /* lanes */ \"subgroup_sizes\": [32.0, \"0x40\"], \"vulkan\": \"1.1\" }";
    let meant = Target::default().with_feature(Feature::Float16, false).with_subgroup_sizes(32..=64);
    assert_eq!(relume_target::parse_json(typed), Ok(meant.with_vulkan(relume::Vulkan::V1_1)));
    let error = relume_target::parse_json::<Target>("{\n// a comment\n\"subgroup_sizes\": [32.5, 64]}").unwrap_err();
    assert_eq!(error.place(), relume::Place::Line(3));
}
