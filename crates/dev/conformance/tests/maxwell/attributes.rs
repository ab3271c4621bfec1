//! What no compiler at hand emits, on Vulkan: transform feedback, geometry streams and fixed-function attributes.

use relume::maxwell::{Env, FeedbackBuffer};
use relume::{Compiler, Input, Options};
use relume_device::{Device, Shader};
use relume_plan::{Draw, Plan, Primitives, Stage, Topology, Work};

use crate::{bundled, words};

const EXIT: u64 = 0xe300_0000_0007_000f;
/// The address of the first generic attribute, in words.
const GENERIC: u8 = 0x20;
const UNTOUCHED: u32 = 9;

/// A program from the first words of its header, further bytes of that, and its instructions.
fn program(words: &[u32], bytes: &[(usize, u8)], code: &[u64]) -> Vec<u8> {
    let mut header: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    header.resize(80, 0);
    bytes.iter().for_each(|&(at, bits)| header[at] = bits);
    [header, bundled(&[code, &[EXIT]].concat())].concat()
}

/// MOV32I R0, number; AST a[4 * word], R0
fn store(word: u8, number: u32) -> [u64; 2] {
    [0x0100_0000_0007_f000 | u64::from(number) << 20, 0xeff0_7f80_0007_ff00 | u64::from(word) << 22]
}

/// IPA.CONSTANT register, a[4 * word]
fn input(register: u64, word: u8) -> u64 {
    0xe083_ff80_0ff7_ff00 | u64::from(word) << 30 | register
}

fn translated(code: &[u8], env: &str) -> Vec<u32> {
    let env = Env::parse(env).unwrap();
    let output = Compiler::new().compile(Input::maxwell(code, env.state(), &env), &Options::new()).unwrap();
    output.code.words().unwrap().to_vec()
}

/// OUT.EMIT R1, R1, stream
fn emit(stream: u64) -> [u64; 1] {
    [0xf6e0_0080_0007_0101 | stream << 20]
}

#[test]
fn each_stream_is_captured_into_its_own_buffer() {
    let first = [&store(GENERIC, 1)[..], &store(GENERIC + 2, 2), &emit(0)].concat();
    let second = [
        &store(GENERIC, 3)[..],
        &store(GENERIC + 1, 4),
        &emit(1),
        &store(GENERIC, 5),
        &store(GENERIC + 1, 6),
        &emit(1),
    ]
    .concat();
    // Two streams, one invocation, up to four points, and the first generic output.
    let code = program(&[0x3000_1061, 0, 1 << 24, 1 << 24, 4], &[(54, 0xf)], &[first, second].concat());
    let env = Env::parse(r#"{"stage": "geometry", "input_primitive": "points"}"#).unwrap();
    let mut state = env.state().clone();
    state.transform_feedback = vec![
        FeedbackBuffer::new(0, 12, [GENERIC + 2, 0, GENERIC]),
        FeedbackBuffer::new(1, 8, [GENERIC, GENERIC + 1]).with_stream(1),
    ];
    let device = Device::open().unwrap();
    let options = Options::new().with_target(device.target());
    let geometry = Compiler::new().compile(Input::maxwell(&code, &state, &env), &options).unwrap().code;
    let vertex = words(&relume_testkit::compile_glsl("vert", "#version 460\nvoid main() { gl_PointSize = 1.0; }"));

    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let blank = |count| vec![UNTOUCHED.to_le_bytes(); count].concat();
    let captures = vec![plan.add_block("first", blank(6)), plan.add_block("second", blank(8))];
    plan.work = Work::Draw(Draw { captures, ..Draw::new(Primitives::vertices(Topology::PointList, 2), 1, 1) });
    let fragment = "#version 460\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(1.0); }";
    let fragment = words(&relume_testkit::compile_glsl("frag", fragment));
    let stages =
        [(Stage::Vertex, &vertex[..]), (Stage::Geometry, geometry.words().unwrap()), (Stage::Fragment, &fragment)];
    let outcome = device.run(&plan, &stages.map(|(stage, words)| Shader::new(stage, words))).unwrap();
    assert_eq!(words(outcome.block("first").unwrap()), [2, UNTOUCHED, 1].repeat(2));
    assert_eq!(words(outcome.block("second").unwrap()), [3, 4, 5, 6].repeat(2));
}

#[test]
fn fixed_function_attributes_reach_the_fragment_shader() {
    const POSITION_W: u8 = 0x1f;
    const POINT_SIZE: u8 = 0x1b;
    const COLOR: u8 = 0xa0;
    const SECOND_TEXTURE_COORD: u8 = 0xc4;
    let one = 1f32.to_bits();
    let stores = [(POSITION_W, one), (POINT_SIZE, one), (COLOR + 1, 5), (SECOND_TEXTURE_COORD + 2, 6), (GENERIC, 7)];
    let vertex = program(&[0x461], &[], stores.map(|(word, number)| store(word, number)).as_flattened());
    let read = [COLOR + 1, SECOND_TEXTURE_COORD + 2, GENERIC, SECOND_TEXTURE_COORD + 3];
    let inputs: Vec<u64> = (0..).zip(read).map(|(register, word)| input(register, word)).collect();
    // All components of the three are flat, and the first target is written.
    let fragment = program(&[0x1462], &[(24, 0x55), (56, 0x55), (61, 0x55), (72, 0xf)], &inputs);
    let vertex = translated(&vertex, r#"{"stage": "vertex"}"#);
    let fragment = translated(&fragment, r#"{"stage": "fragment"}"#);
    let plan = Plan::new(Work::Draw(Draw::new(Primitives::vertices(Topology::PointList, 1), 1, 1)));
    let shaders = [Shader::new(Stage::Vertex, &vertex), Shader::new(Stage::Fragment, &fragment)];
    assert_eq!(words(&Device::open().unwrap().run(&plan, &shaders).unwrap().colors[0]), [5, 6, 7, one]);
}
