//! Takes a module through both back ends, and brings each result back as SPIR-V that its judge has accepted.

use relume::{Compiler, ErrorKind, Language, Options};
use relume_ir::Module;
use relume_spirv::{Reader, Typing};

pub fn read(code: &[u32]) -> Module {
    let mut module = Module::default();
    Reader::default().read(bytemuck::cast_slice(code), Typing::Strict, &mut module).unwrap();
    module
}

/// Assembles a module, which must be valid.
#[track_caller]
pub fn assemble(text: &str) -> Vec<u32> {
    let code: Vec<u32> = bytemuck::pod_collect_to_vec(&relume_testkit::assemble("vulkan1.3", text));
    if let Err(complaint) = relume_testkit::validate(&code) {
        panic!("the generator made an invalid module: {complaint}");
    }
    code
}

/// The SPIR-V output, if spirv-val accepts it.
pub fn through_spirv(code: &[u32], options: &Options) -> Result<Vec<u32>, String> {
    let output =
        Compiler::new().compile(bytemuck::cast_slice::<_, u8>(code), options).map_err(|error| error.to_string())?;
    let words = output.code.words().unwrap().to_vec();
    relume_testkit::validate(&words).map_err(|complaint| format!("spirv-val refuses the output: {complaint}"))?;
    Ok(words)
}

pub fn glsl_text(code: &[u32], options: &Options) -> relume::Result<String> {
    let options = options.clone().with_language(Language::Glsl);
    let output = Compiler::new().compile(bytemuck::cast_slice::<_, u8>(code), &options)?;
    Ok(output.code.text().unwrap().to_owned())
}

/// What glslang makes of the GLSL output, if spirv-val accepts that.
pub fn through_glsl(code: &[u32], stage: &str, options: &Options) -> Result<Vec<u32>, String> {
    let text = glsl_text(code, options).map_err(|error| error.to_string())?;
    let module = run_glslang(&["--target-env", "vulkan1.3", "-S", stage], &text)?;
    let rebuilt: Vec<u32> = bytemuck::pod_collect_to_vec(&module);
    relume_testkit::validate(&rebuilt).map_err(|complaint| format!("glslang's module is invalid: {complaint}"))?;
    Ok(rebuilt)
}

/// Whether OpenGL's dialect can express the module. If it can, glslang must accept the text.
pub fn suits_opengl(code: &[u32], stage: &str) -> Result<bool, String> {
    let opengl = relume::glsl::Options::new().with_dialect(relume::glsl::Dialect::OpenGl);
    match glsl_text(code, &Options::new().with_glsl(opengl)) {
        Ok(text) => run_glslang(&["-G", "--target-env", "spirv1.3", "-S", stage], &text).map(|_| true),
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(false),
        Err(error) => Err(error.to_string()),
    }
}

/// A complaint comes with the line that it is about.
fn run_glslang(arguments: &[&str], text: &str) -> Result<Vec<u8>, String> {
    relume_testkit::glslang(arguments, text).map_err(|complaint| {
        let number = complaint.split(':').find_map(|field| field.parse::<usize>().ok());
        let line = number.and_then(|number| text.lines().nth(number.saturating_sub(1))).unwrap_or_default();
        format!("glslang refuses the output: {complaint}\n{line}")
    })
}
