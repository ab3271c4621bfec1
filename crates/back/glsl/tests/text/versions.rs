//! What differs between the versions of OpenGL and OpenGL ES.

use relume_glsl::api::{Dialect, Options};
use relume_testkit::{compile_glsl, glslang};

use crate::{assert_has, opengl, refusal, write};

fn embedded(version: u32) -> Options {
    Options::new().with_dialect(Dialect::OpenGlEs).with_version(version)
}

const LIT: &str = "#version 460
    layout(binding = 1) uniform Light { float strength; layout(offset = 72) mediump vec2 tint; } light;
    layout(binding = 2) uniform mediump sampler2D map;
    layout(location = 3) in mediump vec2 uv; layout(location = 4) in float depth;
    layout(location = 0) out mediump vec4 color;
    void main() {
        mediump vec2 shade = uv * light.tint;
        highp vec2 far = shade;
        color = texture(map, far * far) * depth;
    }";

#[test]
fn a_version_that_the_dialect_lacks_is_an_error() {
    let module = compile_glsl("frag", LIT);
    assert_has(&refusal(&module, &embedded(330)), &["no version 330", "[300, 310, 320]"]);
    assert_has(&refusal(&module, &Options::new().with_version(450)), &["no version 450"]);
}

#[test]
fn what_a_version_lacks_is_refused_by_name() {
    let kernel = compile_glsl("comp", "#version 460\nlayout(binding = 0) buffer B { double x; }; void main() { x++; }");
    assert_eq!(refusal(&kernel, &embedded(300)), "GLSL ES 3.00 cannot express a compute shader");
    assert_eq!(refusal(&kernel, &embedded(320)), "GLSL ES 3.20 cannot express 64-bit floats");
    assert_has(&write(&kernel, &opengl().with_version(420)), &["GL_ARB_compute_shader"]);
}

#[test]
fn the_oldest_versions_name_their_varyings_and_bindings() {
    for options in [embedded(300), opengl().with_version(330)] {
        let text = write(&compile_glsl("frag", LIT), &options);
        assert_has(&text, &["vec2 _varying3;", "/* binding = 1 */ layout(std140) uniform Light_frag {"]);
        assert_has(&text, &["uint _pad12;\n    uvec4 _pad16[3];\n    uint _pad64;\n    uint _pad68;\n"]);
    }
}

#[test]
fn precision_is_kept_and_never_lowered() {
    let text = write(&compile_glsl("frag", LIT), &embedded(320));
    assert_has(
        &text,
        &["in mediump vec2 uv;", "in float depth;", "uniform mediump sampler2D map;", "mediump vec2 tint;"],
    );

    // glslang marks each operation with the precision that GLSL ES computes it at.
    let listing = relume_testkit::disassemble(&glslang(&["-V", "-S", "frag"], &text).unwrap());
    let products = listing.lines().filter(|line| line.contains("OpFMul"));
    let results = products.filter_map(|line| line.split_whitespace().next());
    let are_relaxed: Vec<bool> = results.map(|id| listing.contains(&format!("{id} RelaxedPrecision"))).collect();
    assert_eq!(are_relaxed, [true, false], "{text}");
}
