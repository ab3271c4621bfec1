//! The text for OpenGL and OpenGL ES gives the right results on a driver, which is Mesa.

use anyhow::Result;
use relume::glsl::{self, Dialect};
use relume::{Compiler, ErrorKind, Format, Language, Options, Output, Target};
use relume_conformance::cases;
use relume_job::Job;
use relume_plan::{Draw, Outcome, Plan, Resource, Stage, Work};
use relume_testkit::compile_glsl;

use crate::mesa::{BINDINGS_PER_SET, Context};

/// Mesa's subgroups have this many invocations.
const SUBGROUP_SIZE: u32 = 8;

fn options_for(dialect: Dialect, version: u32) -> glsl::Options {
    glsl::Options::new().with_dialect(dialect).with_version(version).with_bindings_per_set(BINDINGS_PER_SET)
}

fn text_of(module: &[u8], glsl: &glsl::Options) -> relume::Result<String> {
    let options = Options::new().with_language(Language::Glsl).with_glsl(glsl.clone());
    Ok(Compiler::new().compile(module, &options)?.code.text().unwrap().to_owned())
}

/// Lets the outputs state the interpolation that a fragment shader gives its inputs.
fn linked_to(mut glsl: glsl::Options, fragment: &Output) -> glsl::Options {
    let reflection = fragment.reflection.as_ref().unwrap();
    for input in &reflection.entry_point.as_ref().unwrap().inputs {
        let Some(location) = input.location else { continue };
        for &interpolation in &input.interpolation {
            glsl = glsl.with_output_interpolation(location, interpolation);
        }
    }
    glsl
}

/// What a job gives, unless the version cannot express it or the driver lacks an extension for it.
fn run(mesa: &Context, job: &Job, dialect: Dialect, version: u32) -> Result<Option<Outcome>> {
    let target = Target::default().with_subgroup_sizes(SUBGROUP_SIZE..=SUBGROUP_SIZE);
    let prepared = job.prepare(&Options::new(), &target)?;
    let mut glsl = options_for(dialect, version);
    if let Some(fragment) = prepared.shaders.iter().find(|shader| shader.stage == Stage::Fragment) {
        glsl = linked_to(glsl, &fragment.output);
    }
    let mut shaders = Vec::new();
    for shader in &prepared.shaders {
        let text = match text_of(shader.output.code.bytes(), &glsl) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                println!("{}: {error}", job.path.display());
                return Ok(None);
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(extension) = mesa.missing_extension(shader.stage, &text) {
            println!("{}: Mesa lacks {extension}", job.path.display());
            return Ok(None);
        }
        shaders.push((shader.stage, text));
    }

    mesa.run(&prepared.plan, &shaders).map(Some)
}

/// Fails the test unless each job that can run is right, and at least so many can.
#[track_caller]
fn assert_right(format: Format, dialect: Dialect, version: u32, least: usize) {
    let mesa = Context::open();
    let count = cases::assert_right_where_run(format, |job| run(&mesa, job, dialect, version));
    assert!(count >= least, "only {count} jobs of {format:?} run in version {version}");
}

#[test]
fn the_cases_are_right_in_opengl() {
    for (version, least) in [(330, 18), (430, 78), (460, 78)] {
        assert_right(Format::Spirv, Dialect::OpenGl, version, least);
    }
}

#[test]
fn the_cases_are_right_in_opengl_es() {
    for (version, least) in [(300, 18), (310, 76), (320, 76)] {
        assert_right(Format::Spirv, Dialect::OpenGlEs, version, least);
    }
}

#[test]
fn translated_cases_are_right_in_opengl() {
    for (format, least) in [(Format::Dxil, 42), (Format::Dxbc, 38), (Format::Gcn, 79), (Format::Maxwell, 47)] {
        assert_right(format, Dialect::OpenGl, 460, least);
    }
}

#[test]
fn translated_cases_are_right_in_opengl_es() {
    for (format, least) in [(Format::Dxil, 38), (Format::Dxbc, 36), (Format::Gcn, 77), (Format::Maxwell, 42)] {
        assert_right(format, Dialect::OpenGlEs, 320, least);
    }
}

const VERSIONS: [(Dialect, &[u32]); 2] =
    [(Dialect::OpenGl, &[330, 400, 410, 420, 430, 440, 450, 460]), (Dialect::OpenGlEs, &[300, 310, 320])];

/// Fails the test unless, in every version, a fragment shader gives these floats for a row of pixels. It sees `words`
/// as `data.words`, after a gap.
#[track_caller]
fn assert_draws(fragment: &str, words: [u32; 4], expected: &[[f32; 4]]) {
    let vertex = "#version 460
        layout(location = 2) flat out int one;
        void main() { one = 1; gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0.0, 1.0); }";
    let fragment = format!(
        "#version 460\nlayout(binding = 3) uniform Data {{ layout(offset = 48) uvec4 words; }} data;
         layout(location = 2) flat in int one; layout(location = 0) out vec4 color;\n{fragment}"
    );
    let modules = [(Stage::Vertex, compile_glsl("vert", vertex)), (Stage::Fragment, compile_glsl("frag", &fragment))];
    let mut plan = Plan::new(Work::Draw(Draw::triangles(3, expected.len() as u32, 1)));
    let data = plan.add_block("data", bytemuck::cast_slice(&[[0; 4], [0; 4], [0; 4], words]));
    plan.bind(0, 3, Resource::UniformBuffer(data));
    let mesa = Context::open();
    for (dialect, versions) in VERSIONS {
        for &version in versions {
            let shaders = modules
                .each_ref()
                .map(|(stage, module)| (*stage, text_of(module, &options_for(dialect, version)).unwrap()));
            let colors: Vec<[f32; 4]> = bytemuck::pod_collect_to_vec(&mesa.run(&plan, &shaders).unwrap().colors[0]);
            assert_eq!(colors, expected, "{}", shaders[1].1);
        }
    }
}

#[test]
fn every_version_has_the_functions_on_bits() {
    let fragment = "void main() {
        uvec4 w = data.words; ivec4 s = ivec4(w); uint high, low, carry; int upper, lower;
        umulExtended(w.x, w.y, high, low); imulExtended(s.x, s.y, upper, lower); uaddCarry(w.x, w.x, carry);
        switch (int(gl_FragCoord.x) * one) {
            case 0: color = vec4(bitCount(w)); break;
            case 1: color = vec4(findLSB(w)); break;
            case 2: color = vec4(findMSB(w)); break;
            case 3: color = vec4(findMSB(s)); break;
            case 4: color = vec4(bitfieldReverse(w) >> 24); break;
            case 5: color = vec4(bitfieldExtract(s, s.w, 4)); break;
            case 6: color = vec4(bitfieldInsert(w & 0xffu, uvec4(9u), s.w, 4)); break;
            case 7: color = vec4(high, upper, carry, s.x % 7); break;
            case 8: color = vec4(mix(s.wwww, s.yyyy, lessThan(s, ivec4(1)))); break;
            case 9: color = round(unpackUnorm4x8(packUnorm4x8(vec4(w.yzww) / 255.0)) * 255.0); break;
            default: color = round(unpackSnorm4x8(packSnorm4x8(vec4(s) / 127.0)) * 127.0);
        }
    }";
    let expected = [
        [28.0, 3.0, 0.0, 1.0],
        [4.0, 2.0, -1.0, 1.0],
        [31.0, 6.0, -1.0, 1.0],
        [3.0, 6.0, -1.0, 1.0],
        [15.0, 38.0, 0.0, 64.0],
        [-4.0, -7.0, 0.0, 0.0],
        [228.0, 100.0, 36.0, 38.0],
        [99.0, -1.0, 1.0, 5.0],
        [100.0, 2.0, 100.0, 2.0],
        [100.0, 0.0, 2.0, 2.0],
        [-16.0, 100.0, 0.0, 2.0],
    ];
    assert_draws(fragment, [-16i32 as u32, 100, 0, 2], &expected);
}

#[test]
fn a_demoted_pixel_still_serves_the_derivatives_of_its_neighbour() {
    let fragment = "void main() {
        float x = gl_FragCoord.x * float(data.words.x);
        if (gl_FragCoord.x < float(one)) discard;
        color = vec4(dFdx(x * x));
    }";
    assert_draws(fragment, [2, 0, 0, 0], &[[0.0; 4], [8.0; 4]]);
}

#[test]
fn a_member_of_an_output_block_states_the_interpolation_of_the_next_stage() {
    let vertex = "#version 460
        layout(location = 1) out Link { vec2 pair[2]; float corner; } link;
        void main() {
            link.pair[0] = link.pair[1] = vec2(3.0); link.corner = float(gl_VertexIndex + 7);
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0.0, 1.0);
        }";
    let fragment = "#version 460
        layout(location = 1) in Link { vec2 pair[2]; flat float corner; } link; layout(location = 0) out vec4 color;
        void main() { color = vec4(link.corner); }";
    let fragment = Compiler::new().compile(&compile_glsl("frag", fragment), &Options::new()).unwrap();
    let glsl = linked_to(options_for(Dialect::OpenGlEs, 320), &fragment);
    let shaders = [
        (Stage::Vertex, text_of(&compile_glsl("vert", vertex), &glsl).unwrap()),
        (Stage::Fragment, text_of(fragment.code.bytes(), &glsl).unwrap()),
    ];
    let outcome = Context::open().run(&Plan::new(Work::Draw(Draw::triangles(3, 1, 1))), &shaders).unwrap();
    assert_eq!(bytemuck::pod_collect_to_vec::<u8, f32>(&outcome.colors[0]), [7.0; 4]);
}
