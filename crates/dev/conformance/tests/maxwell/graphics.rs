//! Geometry shaders, the viewport mask, vertex A with B, mixed interpolation, the interlock and a patch's barriers.

use std::fs;

use relume::maxwell::{self, AttributeCopy, InputPrimitive};
use relume::{Feature, GuestResource, Input, Language, Options, Target};
use relume_device::Device;
use relume_job::{Backend, Job};
use relume_plan::{Primitives, Topology};

use crate::assembler::Header;
use crate::pipeline::{NOTHING, flat_input, white, white_if};
use crate::rig::{COVER, PASS_ON, Rig, bytes, floats};
use crate::{fixture, words};

const COLOR: [f32; 4] = [0.25, 0.5, 0.75, 1.0];

/// Every stage is also GLSL that compiles.
fn assert_glsl(rig: &Rig) {
    for (code, state) in &rig.stages {
        let options = Options::new().with_language(Language::Glsl);
        let output = relume::Compiler::new().compile(Input::maxwell(code, state, rig), &options).unwrap();
        relume_testkit::compile_glsl(&format!("{:?}", state.stage).to_lowercase()[..4], output.code.text().unwrap());
    }
}

#[test]
fn a_passthrough_shader_adds_the_layer_to_its_primitive() {
    let mut rig = Rig::draw([2, 1], &[COVER, COVER].concat(), &[[COLOR; 3], [[0.5; 4]; 3]].concat(), flat_input());
    rig.work().layers = 3;
    // The layer is twice the primitive's number.
    let text = "ALD d=0 addr=0x60; SHL/imm d=0 a=0 imm20=1; AST data=0 addr=0x64";
    rig.add_geometry(Header::passthrough().reading(0x80).program(text));
    let expected = |_, layer: u32| [COLOR, NOTHING, [0.5; 4]][layer as usize];
    rig.assert_picture(expected);
    assert_glsl(&rig);

    // The state can list what the header does not.
    rig.stages[1].0 = Header::passthrough().program(text);
    rig.stages[1].1.passed_attributes = vec![0x20, 0x21, 0x22, 0x23];
    rig.assert_picture(expected);
}

#[test]
fn a_passthrough_shader_leaves_out_adjacent_vertices() {
    let positions = Vec::from_iter(COVER.into_iter().flat_map(|corner| [corner, [0.0, 0.0, 0.0, 1.0]]));
    let fragment = Header::fragment().program("IPA d=0 addr=0x60 mode=2; I2F d=0 b=0 to=2 from=2; R1=1f");
    let mut rig = Rig::draw([2, 2], &positions.repeat(3), &positions.repeat(3), fragment);
    rig.work().primitives = Primitives::vertices(Topology::TriangleListWithAdjacency, 18);
    rig.add_geometry(Header::passthrough().program("NOP")).input_primitive = Some(InputPrimitive::TrianglesAdjacency);
    rig.assert_picture(|_, _| [2.0, 1.0, 0.0, 0.0]);
}

#[test]
fn a_viewport_mask_of_a_vertex_shader() {
    let with_mask = |mask: &str| {
        let mut rig = Rig::draw([1, 1], &COVER, &COVER, white());
        rig.stages[0].0 = Header::vertex().reading(0x80).program(&format!("{PASS_ON}; {mask}; AST data=8 addr=0x3a0"));
        rig
    };
    with_mask("R8=1").assert_picture(|_, _| white_if(true));
    with_mask("R8=0").assert_picture(|_, _| white_if(false));

    let mut rig = with_mask("MOV/const d=8 cb_bank=3");
    let native = rig.translate(0, &Target::default()).unwrap();
    relume_testkit::assert_valid(native.code.words().unwrap());
    assert!(native.reflection.unwrap().extensions.contains(&"SPV_NV_viewport_array2".to_owned()));
    let error = rig.translate(0, &Target::default().with_feature(Feature::ViewportMask, false)).unwrap_err();
    assert!(error.cause().contains("`lowest_viewport_only`"), "{error}");

    rig.first_state().lowest_viewport_only = true;
    for mask in [0, 0b101] {
        rig.set_words(3, 0, &[mask]);
        rig.assert_picture(|_, _| white_if(mask != 0));
    }
}

#[test]
fn a_passthrough_shader_sends_its_primitive_to_each_viewport_of_its_mask() {
    // The fragments count themselves.
    let text = "LDC d=4 offset=0x140 size=5; R1=1; RED data=1 a=4 e=1";
    let mut rig = Rig::draw([1, 1], &COVER, &COVER, Header::fragment().program(text));
    rig.add_buffer(&[0]);
    rig.add_geometry(Header::passthrough().program("MOV/const d=0 cb_bank=3; AST data=0 addr=0x3a0"));
    assert_glsl(&rig);
    for mask in [0, 1, 0x8012] {
        // A plan has one viewport, and only the interpreter takes it for all.
        rig.backends[1] = mask < 2;
        rig.set_words(3, 0, &[mask]);
        rig.check(|outcome| assert_eq!(words(outcome.block("0").unwrap()), [mask.count_ones()]));
    }
}

#[test]
fn vertex_a_runs_first_and_feeds_b() {
    // A writes the position, and replaces the first two components of attribute 1 by their doubles. Its way out is an
    // absolute jump.
    let first = Header::vertex().reading(0x80).reading(0x90).with(50, 0x90 / 4, 0b11).program(
        "ALD d=0 addr=0x80 count=3; AST data=0 addr=0x70 count=3; ALD d=4 addr=0x90 count=1
        FADD d=4 a=4 b=4; FADD d=5 a=5 b=5; JMP abs=store; R4=9f; store: AST data=4 addr=0x90 count=1",
    );
    let mut code =
        Header::vertex().reading(0x90).writing(0x80).program("ALD d=0 addr=0x90 count=3; AST data=0 addr=0x80 count=3");
    code.resize(256, 0);
    code.extend(first);
    let mut rig = Rig::draw([2, 2], &COVER, &[COLOR; 3], flat_input());
    rig.stages[0].0 = code;
    rig.first_state().vertex_a_offset = Some(256);
    rig.assert_picture(|_, _| [0.5, 1.0, 0.75, 1.0]);
}

#[test]
fn the_components_of_one_input_vary_in_three_ways() {
    let text = "IPA d=8 addr=0x7c; MUFU d=8 a=8 func=4
        IPA d=0 addr=0x80 b=8 mode=1; IPA d=1 addr=0x84; IPA d=2 addr=0x88 mode=2; IPA d=3 addr=0x8c b=8 mode=1";
    let modes = [Header::PERSPECTIVE, Header::LINEAR, Header::FLAT, Header::PERSPECTIVE];
    let fragment = Header::fragment().varying(0, modes).program(text);
    let copies = maxwell::attribute_copies(&fragment).unwrap();
    assert_eq!(copies, [1, 2].map(|location| AttributeCopy { attribute: 0x20, location }));

    // The second corner is twice as far away, and the input is 5 at the others and 9 there.
    let positions = [COVER[0], COVER[1].map(|coordinate| 2.0 * coordinate), COVER[2]];
    let mut rig = Rig::draw([4, 1], &positions, &[[5.0; 4], [9.0; 4], [5.0; 4]], fragment);
    rig.first_state().attribute_copies = copies.clone();
    rig.assert_picture(|x, _| {
        let share = (x as f32 + 0.5) / 8.0;
        let in_perspective = 5.0 + 4.0 * (share / 2.0) / (1.0 - share / 2.0);
        [in_perspective, 5.0 + 4.0 * share, 5.0, in_perspective]
    });

    let inputs = rig.translate(1, &Target::default()).unwrap().reflection.unwrap().entry_point.unwrap().inputs;
    for copy in copies {
        let input = inputs.iter().find(|input| input.location == Some(copy.location)).unwrap();
        assert_eq!(input.guest, [GuestResource::Maxwell(maxwell::Resource::AttributeCopy(copy))]);
    }
}

#[test]
fn fragments_that_take_their_lock_run_in_the_order_of_their_primitives() {
    // Each fragment but those of the third primitive appends its primitive's number to a word, as a digit.
    let text = "IPA d=0 addr=0x60 mode=2; ISETP/imm pd=0 a=0 imm20=2 cmp=2; @P0 KIL
        MOV/const d=4 cb_word=0x50; MOV/const d=5 cb_word=0x51
        ISETP/imm pd=1 a=0 imm20=0 cmp=2; @P1 BRA rel=done
        CAL rel=lock; LDG d=1 a=4 e=1 size=4; ISCADD d=1 a=1 b=0 shift=4; STG data=1 a=4 e=1 size=4; CAL rel=unlock
        done: EXIT
        lock: S2R d=8 sr=28; S2R d=9 sr=15; IADD/const d=10 a=8 cb_word=0x60 cc=1; IADD/const d=11 cb_word=0x61 x=1
        poll: LDG d=12 a=10 e=1 size=4 cache=3; ISETP pd=2 a=12 b=9 cmp=5; @P2 BRA rel=poll; RET
        unlock: MEMBAR scope=1; S2R d=9 sr=15; IADD/imm d=9 a=9 imm20=1; STG data=9 a=10 e=1 size=4; RET";
    let positions = [COVER; 6].concat();
    let mut rig = Rig::draw([1, 1], &positions, &positions, Header::fragment().program(text));
    rig.add_buffer(&[0]);
    rig.check(|outcome| assert_eq!(words(outcome.block("0").unwrap()), [0x1345]));
    assert_glsl(&rig);

    let output = rig.translate(1, &Target::default()).unwrap();
    relume_testkit::assert_valid(output.code.words().unwrap());
    assert!(output.reflection.unwrap().features.contains(&"fragmentShaderPixelInterlock".to_owned()));
    assert!(rig.translate(1, &Target::default().with_feature(Feature::Interlock, false)).is_err());
}

#[test]
fn a_job_draws_with_a_geometry_shader() {
    let job = r#"{"format": "maxwell", "draw": {"topology": "points", "vertices": 1, "width": 4, "height": 4},
        "stages": {"vertex": {"file": "vertex"}, "geometry": {"file": "geometry"}, "fragment": {"file": "fragment"}},
        "attributes": [{"location": 0, "file": "position", "components": 4},
                       {"location": 1, "file": "tint", "components": 4}],
        "buffers": [{"name": "camera", "file": "camera", "bank": 2, "stage": "geometry"}]}"#;
    let of_floats = |numbers: &[f32]| bytes(numbers.iter().map(|number| number.to_bits()));
    let identity = (0..16).map(|index| if index % 5 == 0 { 1.0 } else { 0.0 });
    let size = [1.0; 4];
    let files = [
        ("job", job.into()),
        ("vertex", Header::vertex().reading(0x80).reading(0x90).program(PASS_ON)),
        ("vertex.env.json", r#"{"stage": "vertex"}"#.into()),
        ("geometry", fs::read(fixture("stages/geometry-billboards.geom.dksh")).unwrap()),
        ("geometry.env.json", fs::read(fixture("stages/geometry-billboards.geom.env.json")).unwrap()),
        ("fragment", flat_input()),
        ("fragment.env.json", r#"{"stage": "fragment"}"#.into()),
        ("position", of_floats(&[0.5, 0.0, 0.0, 1.0])),
        ("tint", of_floats(&COLOR)),
        ("camera", of_floats(&Vec::from_iter(identity.chain(size)))),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content).unwrap();
    }

    // The point becomes a square of two by two pixels, at the right edge.
    let is_covered = |pixel: u32| pixel % 4 >= 2 && (1..3).contains(&(pixel / 4));
    let expected = Vec::from_iter((0..16).flat_map(|pixel| if is_covered(pixel) { COLOR } else { NOTHING }));
    let job = Job::load(&folder.path().join("job")).unwrap();
    for backend in [Backend::Interpreter, Backend::Vulkan(&Device::open().unwrap())] {
        assert_eq!(floats(&job.run(backend, None).unwrap().colors[0]), expected);
    }
}

/// The barriers in a control shader of four threads, which starts with the thread's number in R0.
fn patch_barriers(text: &str) -> usize {
    let mut rig = Rig::compute(1, "NOP");
    let mut state = maxwell::State::new(maxwell::Stage::TessControl);
    // It means nothing in this stage.
    state.workgroup_size = Some([u32::MAX; 3]);
    rig.stages[0] = (Header::tess_control().program(&format!("S2R d=0 sr=17; R1=1f R2=2f; {text}")), state);
    rig.glsl().matches("barrier()").count()
}

#[test]
fn one_thread_replaces_an_output_of_the_patch_only_after_all_have_stored_it() {
    let start = "AST data=1 addr=0x20 patch=1; BAR b_is_imm=1 imm12=0; ISETP/imm pd=0 a=0 imm20=1 cmp=2";
    assert_eq!(patch_barriers(&format!("{start}; @P0 AST data=2 addr=0x20 patch=1")), 1);
    assert_eq!(patch_barriers(&format!("{start}; @P0 AST data=2 addr=0x24 patch=1")), 0);
    assert_eq!(patch_barriers(&format!("{start}; AST data=2 addr=0x20 patch=1")), 0);
}
