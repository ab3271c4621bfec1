//! State of the pipeline that becomes code. Each test draws a picture.

use relume::maxwell::{self, Comparison, ComponentType, IntegerLocation, Scaling, State, TextureHeader, TextureKind};
use relume::{ErrorKind, Target};
use relume_plan::{Attribute, Compare, DepthTarget, Format, Primitives, Sampler, Texture, Topology};

use crate::assembler::Header;
use crate::rig::{COVER, PASS_ON, Rig, bytes, floats, resources};

pub const NOTHING: [f32; 4] = [0.0; 4];
pub const WHITE: [f32; 4] = [1.0; 4];
/// Puts the fragment's position in R0 and R1.
const POSITION: &str = "IPA d=0 addr=0x70; IPA d=1 addr=0x74";

pub fn white() -> Vec<u8> {
    Header::fragment().program("R0=1f R1=1f R2=1f R3=1f")
}

/// Shows the flat input at location 0.
pub fn flat_input() -> Vec<u8> {
    let text = "IPA d=0 addr=0x80 mode=2; IPA d=1 addr=0x84 mode=2; IPA d=2 addr=0x88 mode=2; IPA d=3 addr=0x8c mode=2";
    Header::fragment().varying(0, [Header::FLAT; 4]).program(text)
}

pub fn white_if(holds: bool) -> [f32; 4] {
    if holds { WHITE } else { NOTHING }
}

fn cover(size: [u32; 2], fragment: Vec<u8>) -> Rig {
    Rig::draw(size, &COVER, &COVER, fragment)
}

#[test]
fn alpha_test() {
    use Comparison::*;
    // Alpha is 0.5, 1.5 and 2.5, and then NaN.
    let text = "IPA d=3 addr=0x70; R0=1f R4=3f R5=0x7fc00000; FSETP pd=0 a=3 b=4 cmp=4; @P0 MOV d=3 b=5";
    let mut rig = cover([4, 1], Header::fragment().program(text));
    // A target that is listed as holding floats is like one that is not listed.
    rig.last_state().integer_targets.push(IntegerLocation::new(0, ComponentType::Float));
    let kept = [
        (Never, 1.5, "...."),
        (Less, 1.5, "#..."),
        (Less, 2.0, "##.."),
        (Equal, 1.5, ".#.."),
        (LessOrEqual, 1.5, "##.."),
        (Greater, 1.5, "..#."),
        (NotEqual, 1.5, "#.##"),
        (GreaterOrEqual, 1.5, ".##."),
        (Always, 1.5, "####"),
    ];
    for (comparison, reference, picture) in kept {
        rig.last_state().alpha_test = Some(comparison);
        rig.draw_data.alpha_reference = reference;
        rig.check(|outcome| {
            let reds = floats(&outcome.colors[0]).into_iter().step_by(4);
            let found: String = reds.map(|red| if red == 1.0 { '#' } else { '.' }).collect();
            assert_eq!(found, picture, "{comparison:?}");
        });
    }
}

#[test]
fn positions_in_pixels() {
    let corners = [[2.0, 1.0], [6.0, 1.0], [2.0, 3.0], [2.0, 3.0], [6.0, 1.0], [6.0, 3.0]];
    let positions = corners.map(|[x, y]| [2.0 * x, 2.0 * y, 0.0, 2.0]);
    let mut rig = Rig::draw([8, 4], &positions, &positions, white());
    rig.first_state().positions_in_pixels = true;
    rig.draw_data = rig.draw_data.with_viewport([0.0, 0.0], [8.0, 4.0]);
    rig.assert_picture(|x, y| white_if((2..6).contains(&x) && (1..3).contains(&y)));
    rig.draw_data = rig.draw_data.with_viewport([1.0, -1.0], [8.0, 4.0]);
    rig.assert_picture(|x, y| white_if((1..5).contains(&x) && (2..4).contains(&y)));
}

#[test]
fn depth_from_minus_one() {
    // The guest's depth is its x, so the host would clip the left half.
    let positions = COVER.map(|[x, y, _, w]| [x, y, x, w]);
    let mut rig = Rig::draw([4, 1], &positions, &positions, white());
    rig.work().depth = Some(DepthTarget { clear: 1.0, compare: Compare::Always });
    rig.first_state().depth_from_minus_one = true;
    rig.assert_picture(|_, _| WHITE);
    rig.check(|outcome| {
        let eighths = Vec::from_iter(outcome.depths.iter().map(|depth| (depth * 8000.0).round() / 1000.0));
        assert_eq!(eighths, [1.0, 3.0, 5.0, 7.0]);
    });
}

#[test]
fn clip_planes_and_distances_that_are_switched_off() {
    let mut rig = cover([4, 4], white());
    rig.first_state().clip_planes = 0b101;
    rig.draw_data.clip_planes = vec![[1.0, 0.0, 0.0, 0.5], [0.0, 0.0, 0.0, -1.0], [0.0, -1.0, 0.0, 0.0]];
    rig.assert_picture(|x, y| white_if(x >= 1 && y < 2));

    // The shader's own two distances are x and y.
    let mut rig = cover([4, 4], white());
    rig.stages[0].0 = Header::vertex().reading(0x80).program(&format!("{PASS_ON}; AST data=0 addr=0x2c0 count=1"));
    rig.assert_picture(|x, y| white_if(x >= 2 && y >= 2));
    rig.first_state().disabled_clip_distances = 0b01;
    rig.assert_picture(|_, y| white_if(y >= 2));
}

#[test]
fn dual_source_blending() {
    let text = format!("{POSITION}; R2=2f R3=3f R4=2f R5=4f R6=5f R7=7f");
    let mut rig = cover([2, 2], Header::fragment().with(72, 4, 0xf).program(&text));
    rig.work().multiplies_sources = true;
    rig.last_state().dual_source_blending = true;
    rig.assert_picture(|x, y| [2.0 * x as f32 + 1.0, 4.0 * y as f32 + 2.0, 10.0, 21.0]);

    rig.stages[1].0 = Header::fragment().with(72, 8, 0xf).program(&text);
    assert!(rig.translate(1, &Target::default()).unwrap_err().cause().contains("target 2"));
}

#[test]
fn dithered_coverage() {
    let fragment = |alpha: f32| Header::fragment().program(&format!("R0=1f R3={alpha}f"));
    let mut rig = cover([4, 4], fragment(0.5));
    rig.last_state().dithered_coverage_samples = 1;
    rig.assert_picture(|x, y| if (x + y) % 2 == 1 { [1.0, 0.0, 0.0, 0.5] } else { NOTHING });

    // Five sixteenths are five of the samples of four pixels.
    let mut rig = cover([2, 2], fragment(0.3125));
    rig.work().samples = 4;
    rig.last_state().dithered_coverage_samples = 4;
    rig.check(|outcome| {
        assert_eq!(Vec::from_iter(floats(&outcome.colors[0]).into_iter().step_by(4)), [0.25, 0.25, 0.5, 0.25])
    });
}

#[test]
fn quads_as_triangles() {
    let quad = |left: f32| {
        [[0.0, -1.0], [1.0, -1.0], [0.0, 1.0], [0.0, 1.0], [1.0, -1.0], [1.0, 1.0]]
            .map(|[x, y]| [left + x, y, 0.0, 1.0])
    };
    let positions = [quad(-1.0), quad(0.0)].concat();
    let fragment = Header::fragment().program("IPA d=0 addr=0x60 mode=2; I2F d=0 b=0 to=2 from=2; R1=1f");
    let mut rig = Rig::draw([8, 4], &positions, &positions, fragment);
    rig.last_state().quads_as_triangles = true;
    rig.assert_picture(|x, _| [(x / 4) as f32, 1.0, 0.0, 0.0]);
}

#[test]
fn scaled_attributes() {
    for (component, format, expected) in [
        (ComponentType::Sint, "rg16_sint", [-2.0, 7.0, 0.0, 1.0]),
        (ComponentType::Uint, "rg16_uint", [65534.0, 7.0, 0.0, 1.0]),
    ] {
        let mut rig = cover([1, 1], flat_input());
        let range = rig.plan.add_block("integers", bytes([0x7_fffe; 3]));
        rig.work().attributes[1] = Attribute::packed(1, range, Format::from_name(format).unwrap());
        rig.first_state().scaled_attributes.push(IntegerLocation::new(1, component));
        rig.assert_picture(|_, _| expected);
    }
}

#[test]
fn an_attribute_that_is_also_the_layer() {
    let mut rig = Rig::draw([1, 1], &COVER, &[[0.0, f32::from_bits(2), 0.0, 0.0]; 3], white());
    rig.work().layers = 3;
    rig.first_state().layer_attribute = Some(0x84 / 4);
    rig.assert_picture(|_, layer| white_if(layer == 2));
}

#[test]
fn points_grow_with_the_target() {
    let mut rig = Rig::draw([8, 8], &[[0.0, 0.0, 0.0, 1.0]], &[WHITE], white());
    rig.work().primitives = Primitives::vertices(Topology::PointList, 1);
    rig.stages[0].0 = Header::vertex().reading(0x80).program(&format!("{PASS_ON}; R0=2f; AST data=0 addr=0x6c"));
    rig.first_state().scales_point_size = true;
    rig.draw_data.target_scale = 3.0;
    rig.assert_picture(|x, y| white_if((1..7).contains(&x) && (1..7).contains(&y)));
}

/// Adds a square texture whose texels hold their own column and row.
fn add_numbered(rig: &mut Rig, slot: u32, length: u32, header: TextureHeader) {
    let texels = (0..length * length).flat_map(|index| [index % length, index / length, 0, 0]);
    let range = rig.plan.add_block("texels", bytes(texels.map(|number| (number as f32).to_bits())));
    let texture = Texture::new_2d(range, Format::RGBA32_FLOAT, length, length);
    rig.add_texture(slot, TextureKind::D2, header, texture, Sampler::default());
}

fn flat_header() -> TextureHeader {
    TextureHeader::new(TextureKind::D2, ComponentType::Float)
}

#[test]
fn render_scaling_is_data() {
    // The guest's column, the texel that is fetched one to the left of it, the texture's width, and the row that a
    // sample at the guest's position finds in a texture whose coordinates count texels.
    let text = "IPA d=8 addr=0x70; IPA d=9 addr=0x74; F2I d=10 b=8 to=2 from=2 rnd=3; F2I d=11 b=9 to=2 from=2 rnd=3
        I2F d=0 b=10 to=2 from=2
        R12=15; TLD d=1 a=10 b=12 dim=2 mask=1 aoffi=1 slot=1
        TXQ d=2 query=1 mask=1 slot=1; I2F d=2 b=2 to=2 from=2
        TEX d=3 a=8 dim=2 mask=2 lod=1 slot=2";
    let mut translations = Vec::new();
    for (target_scale, texture_scale) in [(1, 1), (3, 3), (2, 1), (1, 3)] {
        let mut rig = cover([4 * target_scale; 2], Header::fragment().program(text));
        add_numbered(&mut rig, 1, 4 * texture_scale, flat_header());
        add_numbered(&mut rig, 2, 4 * target_scale, flat_header().with_normalized(false));
        rig.last_state().render_scaling = true;
        rig.draw_data.target_scale = target_scale as f32;
        rig.draw_data.scales = vec![texture_scale as f32, target_scale as f32];
        rig.assert_picture(|x, y| {
            let position = (x as f32 + 0.5) / target_scale as f32;
            let fetched = ((position - 1.0) * texture_scale as f32).floor().max(0.0);
            [position.floor(), fetched, 4.0, y as f32]
        });
        translations.push(rig.translate(1, &Target::default()).unwrap().code.words().unwrap().to_vec());
    }
    assert!(translations.iter().all(|code| *code == translations[0]));
}

#[test]
fn the_reflection_says_what_may_be_scaled() {
    let text = "TEX d=16 dim=2 mask=1 lod=1 slot=1; TLD d=17 dim=2 mask=1 slot=2; TLD d=18 dim=4 mask=1 slot=3
        SULD.P d=19 dim=3 mask=1 slot=4; SUST.P data=16 dim=3 mask=15 slot=5";
    let mut rig = Rig::compute(1, text);
    for slot in [1, 2, 4, 5] {
        add_numbered(&mut rig, slot, 2, flat_header().with_format(maxwell::ImageFormat::Rgba32f));
    }
    add_numbered(&mut rig, 3, 2, TextureHeader::new(TextureKind::D3, ComponentType::Float));
    let scalings = |rig: &Rig| {
        let output = rig.translate(0, &Target::default()).unwrap();
        let scaling = |(_, resource): (_, &maxwell::Resource)| match *resource {
            maxwell::Resource::Texture { scaling, .. } | maxwell::Resource::Image { scaling, .. } => Some(scaling),
            _ => None,
        };
        Vec::from_iter(resources(&output).into_iter().filter_map(scaling))
    };
    assert_eq!(scalings(&rig), [Scaling::Fixed; 5]);
    rig.last_state().render_scaling = true;
    assert_eq!(scalings(&rig), [Scaling::Free, Scaling::By(0), Scaling::Fixed, Scaling::By(1), Scaling::Fixed]);
}

#[test]
fn a_gather_just_short_of_a_texel_is_moved_onto_it() {
    // The footprint starts at texel 1 from u = 1.5 / 4 on, and this is a sixty-fourth of a texel less.
    let text = "R8=0.37109375f R9=0.5f; TLD4 d=0 a=8 dim=2 mask=15 slot=1";
    let mut rig = cover([1, 1], Header::fragment().program(text));
    add_numbered(&mut rig, 1, 4, flat_header());
    rig.assert_picture(|_, _| [0.0, 1.0, 1.0, 0.0]);
    rig.last_state().gather_bias_bits = 4;
    rig.assert_picture(|_, _| [1.0, 2.0, 2.0, 1.0]);
}

#[test]
fn state_that_contradicts_its_stage_is_refused() {
    type Change = fn(&mut State);
    let changes: [(usize, &str, Change); 5] = [
        (0, "`alpha_test`", |state| state.alpha_test = Some(Comparison::Less)),
        (1, "`depth_from_minus_one`", |state| state.depth_from_minus_one = true),
        (0, "`clip_planes`", |state| (state.clip_planes, state.disabled_clip_distances) = (3, 2)),
        (0, "`vertex_a_offset`", |state| state.vertex_a_offset = Some(4096)),
        (1, "`dithered_coverage_samples`", |state| state.dithered_coverage_samples = 17),
    ];
    for (stage, key, change) in changes {
        let mut rig = cover([1, 1], white());
        change(&mut rig.stages[stage].1);
        let error = rig.translate(stage, &Target::default()).unwrap_err();
        assert!(error.kind() == ErrorKind::Guest && error.cause().starts_with(key), "{error}");
    }
}
