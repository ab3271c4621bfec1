//! What each fuzz target does with its bytes. `CONTRIBUTING.md` says how to run them.
//!
//! Any error but an internal one is a right answer. A build for fuzzing verifies the IR after each pass, which turns
//! a broken pass into an internal error.
#![forbid(unsafe_code)]

#[cfg(feature = "aarch64")]
mod aarch64;
mod mutate;

#[cfg(feature = "aarch64")]
pub use aarch64::aarch64;
pub use mutate::mutate_words;
use relume::direct3d::{self, Layout};
use relume::{Compiler, Env, ErrorKind, Format, Input, Language, Level, Options, Result};
use relume_ir::text;
use relume_opt::Optimizer;

/// Stands between the text of an env file and the code, in the input for a console.
const SEPARATOR: u8 = 0;

/// A SPIR-V module.
pub fn spirv(data: &[u8]) {
    let options = Options::new().with_frozen_spec_constants(data.len().is_multiple_of(3));
    compile(Input::new(data).with_format(Format::Spirv), data.len(), options);
}

/// A DXIL container, or bare bitcode.
pub fn dxil(data: &[u8]) {
    compile(Input::new(data).with_format(Format::Dxil), data.len(), Options::new());
}

/// A DXBC container.
pub fn dxbc(data: &[u8]) {
    compile(Input::new(data).with_format(Format::Dxbc), data.len(), Options::new());
}

/// An env file, a zero byte, and GCN code.
pub fn gcn(data: &[u8]) {
    console(Format::Gcn, data);
}

/// An env file, a zero byte, and Maxwell code.
pub fn maxwell(data: &[u8]) {
    console(Format::Maxwell, data);
}

/// The text of an env file of either console, or of a layout.
pub fn env(data: &[u8]) {
    const END_OF_PROGRAM: [(Format, &[u8]); 2] = [
        (Format::Gcn, &[0, 0, 0x81, 0xbf]),
        (Format::Maxwell, &[0, 0, 0, 0, 0, 0, 0, 0, 0x0f, 0, 7, 0, 0, 0, 0, 0xe3]),
    ];
    let text = String::from_utf8_lossy(data);
    for (format, code) in END_OF_PROGRAM {
        if let Some(env) = accepted(Env::parse(format, &text)) {
            compile(env.input(code), data.len(), Options::new());
        }
    }
    accepted(relume_target::parse_json::<direct3d::Options>(&text));
}

/// A serialized root signature, or a container that holds one.
pub fn root_signature(data: &[u8]) {
    accepted(Layout::default().with_local_root_signature(data));
    if let Some(layout) = accepted(Layout::default().with_root_signature(data)) {
        let options = Options::new().with_direct3d(direct3d::Options::default().with_layout(layout));
        compile(Input::new(data), data.len(), options);
    }
}

/// The IR as text. It can hold operations that only a front end may, so the optimizer may give any error.
pub fn ir_text(data: &[u8]) {
    let Some(mut module) = accepted(text::parse(&String::from_utf8_lossy(data))) else { return };
    text::print(&module);
    if Optimizer::default().optimize(&mut module, &mut |_, _| {}).is_ok() {
        _ = relume_spirv::Writer::default().write(&module);
    }
}

fn console(format: Format, data: &[u8]) {
    let Some(end) = data.iter().position(|&byte| byte == SEPARATOR) else { return };
    if let Some(env) = accepted(Env::parse(format, &String::from_utf8_lossy(&data[..end]))) {
        compile(env.input(&data[end + 1..]), data.len(), Options::new());
    }
}

/// Takes an input to each kind of output. Its length picks the level, which leaves all its bytes to the format.
fn compile(input: Input, length: usize, options: Options) {
    const LEVELS: [Level; 4] = [Level::Full, Level::None, Level::Full, Level::Quick];
    let mut compiler = Compiler::new();
    let options = options.with_level(LEVELS[length / 8 % LEVELS.len()]);
    accepted(relume::disassemble(input));
    let Some(output) = accepted(compiler.compile(input, &options)) else { return };
    let glsl = Options::new().with_level(Level::None).with_language(Language::Glsl);
    match compiler.read(output.code.bytes(), &glsl) {
        Ok(program) => _ = accepted(compiler.compile_program(&program, &glsl)),
        Err(error) => panic!("the output does not read back: {error}"),
    }
}

fn accepted<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).ok()
}
