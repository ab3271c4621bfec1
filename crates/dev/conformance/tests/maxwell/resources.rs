//! Tracing, assumptions, clean output and errors, on small programs.

use std::fs;

use relume::maxwell::{self, Env, FeedbackBuffer, Resource};
use relume::{Compiler, ErrorKind, Input, Language, Options, Output, Place, Result};
use relume::{Feature, Guest, GuestLocation, GuestResource, Target, Unmapped};
use relume_job::{Backend, Job};

use crate::{bundled, fixture, words};

const EXIT: u64 = 0xe300_0000_0007_000f;
const THREAD_ID: u64 = 0xf0c8_0000_0217_0000; // S2R R0, SR_TID.X
const FETCH: u64 = 0xdd38_0000_a017_ff04; // TLD.B.LZ R4, RZ, R1, 2D, 0x1
/// Stores R4 at word R0 of the buffer at c[0][0x20], and ends.
const STORE: [u64; 4] = [0x4c18_8100_0087_0002, 0x4c10_0800_0097_ff03, 0xeedc_2000_0007_0204, EXIT];
/// Thread 0 fetches through the handle at c[0][0x10], and the others through the next.
const CHOICE: [u64; 5] = [THREAD_ID, 0x5b6b_0380_0ff7_0007, 0x4c98_0780_0047_0001, 0x4c98_0780_0050_0001, FETCH];

fn env_text(second_handle: u32, second_type: &str) -> String {
    format!(
        r#"{{"stage": "compute", "workgroup_size": [2, 1, 1],
            "constants": [{{"bank": 0, "offset": "0x10", "words": [7, {second_handle}, 0, 0, 4096, 0]}}],
            "textures": [{{"handle": 7, "kind": "2d", "type": "float"}},
                         {{"handle": {second_handle}, "kind": "2d", "type": "{second_type}"}}]}}"#
    )
}

fn compile(code: &[u64], env: &str) -> Result<Output> {
    let code = bundled(code);
    let env = Env::parse(env)?;
    Compiler::new().compile(Input::maxwell(&code, env.state(), &env), &Options::new())
}

fn stage_shader(name: &str) -> (Vec<u8>, Env) {
    let env = fs::read_to_string(fixture(&format!("stages/{name}.env.json"))).unwrap();
    (fs::read(fixture(&format!("stages/{name}.dksh"))).unwrap(), Env::parse(&env).unwrap())
}

fn ir(code: &[u8], env: &Env) -> String {
    let options = Options::new().with_language(Language::Ir);
    Compiler::new().compile(Input::maxwell(code, env.state(), env), &options).unwrap().code.text().unwrap().to_owned()
}

#[test]
fn a_choice_of_handles_reads_the_texture_that_each_thread_picks() {
    let folder = tempfile::tempdir().unwrap();
    let job = r#"{"format": "maxwell", "stages": {"compute": {"file": "code", "env": "env"}}, "dispatch": [1, 1, 1],
        "buffers": [{"name": "out", "file": "out", "address": "0x1000"}],
        "textures": [{"name": "a", "file": "red", "width": 1, "height": 1, "filter": "nearest", "handle": 7},
                     {"name": "b", "file": "black", "width": 1, "height": 1, "filter": "nearest", "handle": 9}]}"#;
    let code = bundled(&[&CHOICE[..], &STORE].concat());
    let env = env_text(9, "float");
    let files: [(&str, &[u8]); 6] = [
        ("job", job.as_bytes()),
        ("code", &code),
        ("env", env.as_bytes()),
        ("out", &[1; 8]),
        ("red", &[255, 0, 0, 0]),
        ("black", &[0; 4]),
    ];
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let outcome = Job::load(&folder.path().join("job")).unwrap().run(Backend::Interpreter, None).unwrap();
    assert_eq!(words(outcome.block("out").unwrap()), [1f32.to_bits(), 0]);
}

#[test]
fn a_translation_assumes_what_a_handle_names_and_not_the_handle() {
    let output = compile(&[&CHOICE[..], &STORE].concat(), &env_text(9, "float")).unwrap();
    assert!(output.is_valid_for(&Env::parse(&env_text(12, "float")).unwrap()));
    assert!(!output.is_valid_for(&Env::parse(&env_text(9, "uint")).unwrap()));
    let resources = output.reflection.unwrap().bindings.into_iter().flat_map(|binding| binding.guest);
    let is_output = |resource| {
        matches!(
            resource,
            GuestResource::Maxwell(Resource::StorageBuffer { bank: 0, offset: 0x20, is_written: true, .. })
        )
    };
    assert_eq!(resources.map(is_output).filter(|&is_output| is_output).count(), 1);
}

#[test]
fn a_device_address_that_dies_after_binding_leaves_nothing_behind() {
    const LOAD: u64 = 0xeed4_2000_0007_0004; // LDG.E R4, [R0]
    const SPILL: u64 = 0xef54_0000_0007_ff04; // STL [RZ], R4
    let env = r#"{"stage": "compute", "workgroup_size": [2, 1, 1], "local_memory_bytes": 16}"#;
    let output = compile(&[THREAD_ID, LOAD, SPILL, EXIT], env).unwrap();
    relume_testkit::assert_valid(output.code.words().unwrap());
    assert!(!output.reflection.unwrap().features.contains(&"bufferDeviceAddress".to_owned()));
}

#[test]
fn a_base_that_is_no_multiple_of_four_still_finds_its_bytes() {
    // MOV R4, c[0][0x28]; MOV R5, c[0][0x2c]; LDG.E.U16 R4, [R4 + 2]
    const LOAD: [u64; 3] = [0x4c98_0780_00a7_0004, 0x4c98_0780_00b7_0005, 0xeed2_2000_0027_0404];
    let folder = tempfile::tempdir().unwrap();
    let job = r#"{"format": "maxwell", "stages": {"compute": {"file": "code", "env": "env"}}, "dispatch": [1, 1, 1],
        "buffers": [{"name": "out", "file": "data", "address": 4096}, {"name": "in", "file": "data", "address": 8192}]}"#;
    let env = r#"{"stage": "compute", "workgroup_size": [1, 1, 1],
        "constants": [{"bank": 0, "offset": 32, "words": [4096, 0, 8194, 0]}]}"#;
    let code = bundled(&[&[THREAD_ID][..], &LOAD, &STORE].concat());
    let files: [(&str, &[u8]); 4] =
        [("job", job.as_bytes()), ("code", &code), ("env", env.as_bytes()), ("data", &[10, 0, 11, 0, 12, 0, 13, 0])];
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let outcome = Job::load(&folder.path().join("job")).unwrap().run(Backend::Interpreter, None).unwrap();
    assert_eq!(words(outcome.block("out").unwrap())[0], 12);
}

#[test]
fn a_load_behind_a_shared_atomic_gets_a_barrier_and_another_atomic_none() {
    const ADD: u64 = 0xec00_0000_0007_ffff; // ATOMS.ADD RZ, [RZ], R0
    const LOAD: u64 = 0xef4c_0000_0007_ff04; // LDS R4, [RZ]
    let env = Env::parse(r#"{"stage": "compute", "workgroup_size": [32, 1, 1], "shared_memory_bytes": 16}"#).unwrap();
    let barriers = |second| {
        let code = bundled(&[&[THREAD_ID, ADD, second][..], &STORE].concat());
        ir(&code, &env).matches("ControlBarrier").count()
    };
    assert_eq!([LOAD, ADD].map(barriers), [1, 0]);
}

#[test]
fn directed_rounding_needs_no_doubles() {
    const ADD_TOWARD_ZERO: u64 = 0x5c58_0180_0007_0004; // FADD.RZ R4, R0, R0
    let code = bundled(&[&[THREAD_ID, ADD_TOWARD_ZERO][..], &STORE].concat());
    let env = Env::parse(&env_text(9, "float")).unwrap();
    let options = Options::new().with_target(Target::default().with_feature(Feature::Float64, false));
    let output = Compiler::new().compile(Input::maxwell(&code, env.state(), &env), &options).unwrap();
    relume_testkit::assert_valid(output.code.words().unwrap());
}

#[test]
fn errors_name_the_address_and_the_mnemonic_or_the_key() {
    let env = env_text(9, "float");
    const CLOCK: u64 = 0x50c8_0000_0507_0004; // CS2R R4, SR_CLOCKLO
    let faults: [(&[u64], ErrorKind, u64, &str); 2] = [
        (&[THREAD_ID, CLOCK], ErrorKind::Unsupported, 0x10, "CS2R: the special register"),
        (&[0xdc38_0000_a017_ff04], ErrorKind::Guest, 0x8, "TLD: the state of the stage lacks `texture_bank`"),
    ];
    for (code, kind, address, cause) in faults {
        let error = compile(&[code, &STORE].concat(), &env).unwrap_err();
        assert_eq!((error.kind(), error.place()), (kind, Place::Address(address)), "{error}");
        assert!(error.cause().starts_with(cause), "{error}");
    }
    assert!(compile(&[EXIT], r#"{"stage": "compute"}"#).unwrap_err().cause().contains("`workgroup_size`"));
    assert!(compile(&[EXIT], r#"{"stage": "compute", "workgroup": 1}"#).unwrap_err().cause().contains("`workgroup`"));
}

#[test]
fn a_chain_of_three_xmads_is_one_product() {
    let operands = [0x4c98_0780_0007_0005, 0x4c98_0780_0017_0006]; // MOV R5, c[0][0]; MOV R6, c[0][4]
    let chain = [0x5b00_7f80_0067_0507, 0x5b00_7fa8_0067_0508, 0x5b30_0398_0087_0504];
    let text = ir(&bundled(&[&operands[..], &chain, &STORE].concat()), &Env::parse(&env_text(9, "float")).unwrap());
    assert_eq!((text.matches("IMul").count(), text.matches("Shift").count()), (1, 0), "{text}");
}

#[test]
fn a_carry_pair_is_one_sum_where_the_target_has_64_bit_integers() {
    let operands = [0x4c98_0780_0007_0005, 0x4c98_0780_0017_0006]; // MOV R5, c[0][0]; MOV R6, c[0][4]
    let pair = [0x5c10_8000_0067_0507, 0x5c10_0800_0007_0504]; // IADD R7.CC, R5, R6; IADD.X R4, R5, R0
    let code = bundled(&[&[THREAD_ID][..], &operands, &pair, &STORE].concat());
    let env = Env::parse(&env_text(9, "float")).unwrap();
    let text = ir(&code, &env);
    assert_eq!((text.matches("u64 = IAdd").count(), text.matches("ULessThan").count()), (1, 0), "{text}");
    let narrow = Options::new().with_target(Target::default().with_feature(Feature::Int64, false));
    let output = Compiler::new().compile(Input::maxwell(&code, env.state(), &env), &narrow).unwrap();
    assert!(!output.reflection.unwrap().features.iter().any(|feature| feature == "shaderInt64"));
}

#[test]
fn shared_memory_without_a_barrier_gets_one_and_needs_no_subgroups() {
    const BARRIER: u64 = 0xf0a8_1b80_0007_0000; // BAR.SYNC 0
    let put = [THREAD_ID, 0x3848_0000_0027_0000, 0xef5c_0000_0007_0000]; // SHL R0, R0, 2; STS [R0], R0
    let get = [0xef4c_0000_0047_0004]; // LDS R4, [R0 + 4]
    let env = env_text(9, "float").replace("[2, 1, 1]", r#"[64, 1, 1], "shared_memory_bytes": 260"#);
    let lockstep = [&put[..], &get, &STORE].concat();
    let sizes = |code: &[u64]| compile(code, &env).unwrap().reflection.unwrap().subgroup_sizes;
    assert_eq!(sizes(&lockstep), None);
    assert_eq!(sizes(&[&put[..], &[BARRIER], &get, &STORE].concat()), None);
    assert_eq!(ir(&bundled(&lockstep), &Env::parse(&env).unwrap()).matches("ControlBarrier").count(), 1);
    relume_testkit::assert_valid(compile(&lockstep, &env).unwrap().code.words().unwrap());
}

#[test]
fn perspective_and_derivatives_are_left_to_the_host() {
    let (code, env) = stage_shader("texture-gradients.frag");
    let text = ir(&code, &env);
    assert!(text.contains("DPdxFine") && !text.contains("FDiv") && !text.contains("GroupNonUniform"), "{text}");
}

#[test]
fn a_shader_that_sees_its_warp_states_the_subgroup_sizes() {
    let sizes = |name| {
        let (code, env) = stage_shader(name);
        Compiler::new()
            .compile(Input::maxwell(&code, env.state(), &env), &Options::new())
            .unwrap()
            .reflection
            .unwrap()
            .subgroup_sizes
    };
    assert_eq!(sizes("compute-warp.comp"), Some((32, 128)));
    assert_eq!(sizes("texture-gradients-cube.frag"), Some((4, 128)));
    assert_eq!(sizes("patch-quads.tesc"), None);
}

#[test]
fn raw_code_with_transform_feedback() {
    const RAW_START: usize = 0x130;
    let (file, env) = stage_shader("vertex-indexed.vert");
    let mut state = maxwell::State::new(maxwell::Stage::Vertex);
    state.local_memory_bytes = env.state().local_memory_bytes;
    state.transform_feedback.push(FeedbackBuffer::new(1, 32, [0x1c, 0x1d, 0, 0x24]));
    let output = Compiler::new().compile(Input::maxwell(&file[RAW_START..], &state, &env), &Options::new()).unwrap();
    relume_testkit::assert_valid(output.code.words().unwrap());
    let outputs = output.reflection.unwrap().entry_point.unwrap().outputs;
    let captured = outputs.iter().filter(|output| output.name.starts_with("feedback"));
    let captured: Vec<_> =
        captured.map(|output| (output.name.as_str(), output.type_name.as_str(), output.location)).collect();
    assert_eq!(captured, [("feedback_1_0", "vec2", Some(3)), ("feedback_1_12", "float", Some(4))]);
}

/// A guest in which one word differs.
struct Changed<'a>(&'a Env, GuestLocation, u32);

impl Guest for Changed<'_> {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> std::result::Result<(), Unmapped> {
        self.0.read(at, words)?;
        words[0] ^= if at == self.1 { self.2 } else { 0 };
        Ok(())
    }
}

#[test]
fn the_code_is_the_same_whenever_the_assumptions_hold() {
    let mut compiler = Compiler::new();
    let mut verdicts = [0; 2];
    for name in ["texture-indexed.frag", "image-atomics.comp", "vertex-instances.vert"] {
        let (code, env) = stage_shader(name);
        let mut compile =
            |guest: &dyn Guest| compiler.compile(Input::maxwell(&code, env.state(), guest), &Options::new());
        let original = compile(&env).unwrap();
        let places = env.constants().flat_map(|(bank, offset, word)| {
            [GuestLocation::Bank { bank, offset }, GuestLocation::TextureHeader(word)]
        });
        for guest in places.flat_map(|place| [1, 1 << 4, 1 << 8].map(|bits| Changed(&env, place, bits))) {
            let holds = original.is_valid_for(&guest);
            verdicts[usize::from(holds)] += 1;
            assert!(!holds || compile(&guest).unwrap().code.words() == original.code.words(), "{name}: {:?}", guest.1);
        }
    }
    assert!(!verdicts.contains(&0));
}
