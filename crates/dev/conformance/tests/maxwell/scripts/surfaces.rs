//! Storage images. Each is 4 texels long, and its words count from 100 on.

use relume::maxwell::{ComponentType, ImageFormat, TextureHeader, TextureKind};
use relume_plan::{Dimension, Format, Sampler, Texture};

use super::run_all;
use super::textures::variants;
use crate::rig::{Rig, bytes};

/// Code that leaves four words in R16 to R19. It starts with 1, 2 and 3 in R8 to R10, and 7 and 9 in R4 and R5. In the
/// slots are images of one unsigned word (2D, 2D array, 3D and buffer), of one signed word, and of four words.
pub const ACCESSES: &[(&str, [u32; 4])] = &[
    ("SULD.P d=16 a=8 dim=3 mask=9 slot=1; SULD.P d=18 a=8 dim=4 mask=1 slot=2; SULD.P d=19 a=8 dim=1 mask=1 slot=4", [109, 1, 157, 101]),
    ("HANDLE d=12 slot=3; SULD.P/bindless d=16 a=8 c=12 dim=5 mask=1; HANDLE d=12 slot=6; SULD.P/bindless d=17 a=8 c=12 dim=3 mask=14", [157, 137, 138, 139]),
    ("R8=32; SULD.D d=16 a=8 dim=3 size=6 ba=1 slot=6", [140, 141, 142, 143]),
    // Outside the image there are zeros, or the nearest texel.
    ("R8=-3 R9=9; HANDLE d=12 slot=1; SULD.D/bindless d=16 a=8 c=12 dim=3 size=4; SULD.D/bindless d=17 a=8 c=12 dim=3 size=4 clamp=1", [0, 112, 0, 0]),
    ("SUST.P data=4 a=8 dim=3 mask=3 slot=1; SULD.P d=16 a=8 dim=3 mask=1 slot=1
      SUST.D data=5 a=8 dim=1 size=4 slot=4; SULD.D d=17 a=8 dim=1 size=4 slot=4", [7, 9, 0, 0]),
    ("R6=11 R7=13; HANDLE d=12 slot=6; SUST.P/bindless data=4 a=8 c=12 dim=3 mask=15; SULD.P/bindless d=16 a=8 c=12 dim=3 mask=15", [7, 9, 11, 13]),
    ("HANDLE d=12 slot=2; SUST.D/bindless data=4 a=8 c=12 dim=4 size=4; SULD.D/bindless d=16 a=8 c=12 dim=4 size=4", [7, 0, 0, 0]),
    // Each atomic gives what the one before has left.
    ("SURED data=4 a=8 dim=3 op=0 slot=1; SUATOM d=16 a=8 b=5 dim=3 op=7 slot=1; SUATOM.P d=17 a=8 b=4 dim=3 op=8 slot=1
      SUATOM.CAS d=18 a=8 b=4 dim=3 slot=1; SUATOM.P.CAS d=19 a=8 b=4 dim=3 slot=1", [116, 125, 7, 9]),
    ("HANDLE d=12 slot=1; SURED/bindless data=4 a=8 c=12 dim=3 op=1; SUATOM.CAS/bindless d=16 a=8 b=4 c=12 dim=3
      SUATOM/bindless d=17 a=8 b=5 c=12 dim=3 op=3; SUATOM.P.CAS/bindless d=18 a=8 b=3 c=12 dim=3
      SUATOM/bindless-sparse d=19 a=8 b=5 c=12 dim=3", [7, 9, 0, 7]),
    // An atomic without a type has the sign of its image.
    ("R4=-5; HANDLE d=12 slot=5; SUATOM.P/bindless d=16 a=8 b=4 c=12 dim=3 op=1; SUATOM.P/bindless d=17 a=8 c=12 dim=3
      SUATOM.P a=8 b=4 dim=3 op=1 slot=1; SUATOM.P d=18 a=8 dim=3 slot=1", [109, 0xffff_fffb, 109, 0]),
    // The texel has memory, so the predicates become false.
    ("R2P/imm a=10 imm20=3; SULD.P d=16 a=8 dim=3 mask=1 pd_inverted=7 slot=1; SUATOM.CAS d=17 a=8 b=4 dim=3 pd_inverted=6 slot=1
      P2R/imm d=18 imm20=3", [109, 109, 0, 0]),
];

fn add_images(rig: &mut Rig) {
    let words = |rig: &mut Rig| rig.plan.add_block("texels", bytes(100..164));
    let images = [
        (1, TextureKind::D2, Dimension::D2, ComponentType::Uint, ImageFormat::R32ui, "r32_uint"),
        (2, TextureKind::D2Array, Dimension::D2Array, ComponentType::Uint, ImageFormat::R32ui, "r32_uint"),
        (3, TextureKind::D3, Dimension::D3, ComponentType::Uint, ImageFormat::R32ui, "r32_uint"),
        (5, TextureKind::D2, Dimension::D2, ComponentType::Sint, ImageFormat::R32i, "r32_sint"),
        (6, TextureKind::D2, Dimension::D2, ComponentType::Uint, ImageFormat::Rgba32ui, "rgba32_uint"),
    ];
    for (slot, kind, dimension, component, format, name) in images {
        let mut texture = Texture { dimension, ..Texture::new_2d(words(rig), Format::from_name(name).unwrap(), 4, 4) };
        match dimension {
            Dimension::D2Array => texture.layers = 4,
            Dimension::D3 => texture.extent[2] = 4,
            _ => {}
        }
        rig.add_texture(
            slot,
            kind,
            TextureHeader::new(kind, component).with_format(format),
            texture,
            Sampler::default(),
        );
    }
    let header = TextureHeader::new(TextureKind::Buffer, ComponentType::Uint).with_format(ImageFormat::R32ui);
    let texels = words(rig);
    rig.add_texel_buffer(4, header, texels, Format::R32_UINT);
}

#[test]
fn loads_stores_and_atomics() {
    run_all(ACCESSES, |text, expected| {
        for variant in variants(text) {
            let mut rig = Rig::compute(1, &format!("R8=1 R9=2 R10=3 R4=7 R5=9; {variant}"));
            add_images(&mut rig);
            rig.assert_registers(&variant, |_| expected);
        }
    });
}

#[test]
fn two_images_are_aliased_if_one_is_written() {
    for (first, count) in [("SUST.P data=4", 2), ("SULD.P d=17", 0)] {
        let mut rig = Rig::compute(1, &format!("{first} dim=3 mask=1 slot=1; SULD.D d=16 dim=3 size=4 slot=5"));
        add_images(&mut rig);
        assert_eq!(rig.ir().matches("Aliased").count(), count);
    }
}
