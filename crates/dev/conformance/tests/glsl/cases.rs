//! The SPIR-V cases give their expected values after a round trip through GLSL and glslang.

use relume_conformance::cases;

use relume::glsl::{self, Dialect};
use relume::{Code, Compiler, Format, Language, Level, Options};
use relume_device::Device;
use relume_job::{Backend, Shader};
use relume_plan::Stage;

fn stage_name(shader: &Shader) -> &'static str {
    match shader.stage {
        Stage::Vertex => "vert",
        Stage::Fragment => "frag",
        _ => "comp",
    }
}

fn text_of(shader: &Shader, glsl: glsl::Options) -> anyhow::Result<String> {
    let options = Options::new().with_language(Language::Glsl).with_level(Level::None).with_glsl(glsl);
    Ok(Compiler::new().compile(shader.output.code.bytes(), &options)?.code.text().unwrap().to_owned())
}

/// Compiles each job at a level, lets `edit` see each shader, and runs what it leaves.
fn assert_all_right(level: Level, edit: impl Fn(&mut Shader) -> anyhow::Result<()>) {
    let device = Device::open().unwrap();
    let backend = Backend::Vulkan(&device);
    cases::assert_all_right_with(Format::Spirv, |job| {
        let mut prepared = job.prepare(&Options::new().with_level(level), &backend.target(None))?;
        prepared.shaders.iter_mut().try_for_each(&edit)?;
        prepared.run(backend)
    });
}

fn rebuild(shader: &mut Shader) -> anyhow::Result<()> {
    let arguments = ["--target-env", "vulkan1.3", "-S", stage_name(shader)];
    let module =
        relume_testkit::glslang(&arguments, &text_of(shader, glsl::Options::new())?).map_err(anyhow::Error::msg)?;
    shader.output.code = Code::Spirv(module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect());
    shader.entry_point = "main".to_owned();
    Ok(())
}

#[test]
fn unoptimized() {
    assert_all_right(Level::None, rebuild);
}

#[test]
fn optimized_and_for_opengl() {
    assert_all_right(Level::Full, |shader| {
        let text = text_of(shader, glsl::Options::new().with_dialect(Dialect::OpenGl))?;
        let arguments = ["-G", "--target-env", "spirv1.3", "-S", stage_name(shader)];
        relume_testkit::glslang(&arguments, &text).map_err(anyhow::Error::msg)?;
        rebuild(shader)
    });
}
