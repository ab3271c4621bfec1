//! Debug information survives optimization, stays valid, and never changes the code.

use std::collections::BTreeSet;
use std::fs;

use relume::{Compiler, Format, Language, Options};
use relume_conformance::cases;
use relume_job::{Backend, Job};
use relume_testkit::{assert_valid, glslang, spirv_opt};

/// The cases' compute shaders, built with full debug information.
fn debug_builds() -> impl Iterator<Item = (String, Vec<u8>)> {
    let jobs = cases::job_files(Format::Spirv);
    let sources: BTreeSet<_> =
        jobs.iter().map(|job| job.ancestors().nth(2).unwrap().join("source/compute.comp")).collect();
    let sources: Vec<_> = sources.into_iter().filter(|path| path.exists()).collect();
    assert!(sources.len() > 20);
    sources.into_iter().step_by(3).map(|path| {
        let source = fs::read_to_string(&path).unwrap();
        let module = glslang(&["-gVS", "--target-env", "vulkan1.3", "-S", "comp"], &source).unwrap();
        (path.display().to_string(), module)
    })
}

/// The names of the local variables whose values or memory a debugger can find.
fn watched_variables(module: &[u8]) -> BTreeSet<String> {
    let listing = relume::disassemble(module).unwrap();
    let lines: Vec<Vec<&str>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let definition = |id: &str| lines.iter().find(|words| words.first() == Some(&id)).unwrap();
    let is_marker = |words: &&Vec<&str>| matches!(words.get(5), Some(&("DebugValue" | "DebugDeclare")));
    let name_of = |marker: &Vec<&str>| definition(definition(marker[6])[6])[3].to_owned();
    lines.iter().filter(is_marker).map(name_of).collect()
}

#[test]
fn it_keeps_the_variables_that_spirv_opt_keeps() {
    for (name, module) in debug_builds() {
        let output = Compiler::new().compile(&module, &Options::new()).unwrap();
        assert_valid(output.code.words().unwrap());
        let ours = watched_variables(output.code.bytes());
        let theirs = watched_variables(&spirv_opt(&["-O"], &module));
        assert!(!ours.is_empty() && ours.is_superset(&theirs), "{name}: {:?}", theirs.difference(&ours));
    }
}

#[test]
fn the_code_is_the_same_without_it() {
    let bare = Options::new().with_debug_stripped(true).with_non_semantic_stripped(true);
    let code_of = |module: &[u8], level| {
        let options = bare.clone().with_level(level).with_language(Language::Ir);
        let output = Compiler::new().compile(module, &options).unwrap();
        let operations = output.code.text().unwrap().lines().filter_map(|line| line.split(" = ").nth(1));
        let names = operations.map(|line| line.split(' ').next().unwrap().to_owned());
        names.filter(|name| name != "Variable" && !name.contains('<')).collect::<Vec<_>>()
    };
    for (name, module) in debug_builds() {
        let with = Compiler::new().compile(&module, &Options::new()).unwrap();
        let without = Compiler::new().compile(&module, &bare).unwrap();
        let [with, without] = [with, without].map(|output| code_of(output.code.bytes(), relume::Level::None));
        assert_eq!(with, without, "{name}");
    }
}

#[test]
fn inlined_code_names_its_call() {
    let source = "#version 460
        layout(binding = 0) buffer Words { uint words[]; };
        uint twice(uint value) { uint sum = value + value; return sum; }
        void main() { words[0] = twice(words[1]); }";
    let module = glslang(&["-gVS", "--target-env", "vulkan1.3", "-S", "comp"], source).unwrap();
    let output = Compiler::new().compile(&module, &Options::new()).unwrap();
    assert_valid(output.code.words().unwrap());
    let listing = relume::disassemble(output.code.bytes()).unwrap();
    assert!(!listing.contains("OpFunctionCall") && listing.contains("DebugInlinedAt"), "{listing}");
    assert!(listing.contains("uint sum = value + value"), "{listing}");
    assert_eq!(watched_variables(output.code.bytes()), ["\"sum\"", "\"value\""].map(String::from).into());
}

#[test]
fn a_translated_shader_has_its_listing_as_its_source() {
    let options = Options::new().with_debug_info(true);
    for (format, mnemonic) in
        [(Format::Dxbc, "ushr"), (Format::Dxil, "lshr"), (Format::Gcn, "v_xor_b32"), (Format::Maxwell, "LOP")]
    {
        let path = cases::job_files(format).into_iter().find(|path| path.to_string_lossy().contains("crc32")).unwrap();
        let prepared = Job::load(&path).unwrap().prepare(&options, &Backend::Interpreter.target(None)).unwrap();
        let code = &prepared.shaders[0].output.code;
        assert_valid(code.words().unwrap());
        let listing = relume::disassemble(code.bytes()).unwrap();
        assert!(listing.contains(mnemonic) && listing.matches("DebugLine").count() > 10, "{format:?}: {listing}");
    }
}
