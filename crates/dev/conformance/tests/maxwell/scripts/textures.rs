//! Texture instructions. A texel holds its column, its row, its layer or slice, and its level.
//!
//! `HANDLE d=8 slot=2` loads a handle. Such a script runs twice: with a handle that is traced, and through the pools.

use relume::maxwell::{ComponentType, TextureHeader, TextureKind};
use relume_plan::{Backing, Compare, Dimension, Format, Sampler, Texture};

use super::{Script, run_all};
use crate::assembler::Header;
use crate::rig::{COVER, Rig, bytes};

const LENGTH: u32 = 8;
const LEVELS: u32 = 3;

/// The ways to write a script.
pub fn variants(text: &str) -> Vec<String> {
    if !text.contains("HANDLE") {
        return vec![text.to_owned()];
    }
    // R29 is zero, which only the run shows.
    let forms = ["MOV/const cb_bank=2", "MOV/const d=29 cb_bank=3; BFE d=29 a=29 b=29; IADD/const a=29 cb_bank=2"];
    Vec::from_iter(forms.map(|form| {
        let load = |line: &str| {
            if line.contains("HANDLE") {
                line.replace("HANDLE", form).replace("slot=", "cb_word=")
            } else {
                line.to_owned()
            }
        };
        Vec::from_iter(text.split([';', '\n']).map(load)).join("; ")
    }))
}

/// The textures in their slots: 1D, 2D, 2D array, 3D, cube, depth, buffer, 1D array, 2D with coordinates in texels,
/// array of depths, and array of cubes. The depth of a texel is its column over 8.
fn add_textures(rig: &mut Rig) {
    let shapes = [
        (1, TextureKind::D1, Dimension::D1, 1, 1),
        (2, TextureKind::D2, Dimension::D2, 2, 1),
        (3, TextureKind::D2Array, Dimension::D2Array, 2, 4),
        (4, TextureKind::D3, Dimension::D3, 3, 1),
        (5, TextureKind::Cube, Dimension::Cube, 2, 6),
        (6, TextureKind::D2, Dimension::D2, 2, 1),
        (8, TextureKind::D1Array, Dimension::D1Array, 1, 4),
        (9, TextureKind::D2, Dimension::D2, 2, 1),
        (10, TextureKind::D2Array, Dimension::D2Array, 2, 4),
        (11, TextureKind::CubeArray, Dimension::CubeArray, 2, 12),
    ];
    for (slot, kind, dimension, axes, layers) in shapes {
        let is_depth = matches!(slot, 6 | 10);
        let mut texels = Vec::new();
        for level in 0..LEVELS {
            let length = LENGTH >> level;
            let area = length.pow(axes.min(2));
            for index in 0..length.pow(axes) * layers {
                let texel = [index % length, index % area / length, index / area, level].map(|number| number as f32);
                if is_depth { texels.push(texel[0] / 8.0) } else { texels.extend(texel) }
            }
        }
        let range = rig.plan.add_block("texels", bytes(texels.into_iter().map(f32::to_bits)));
        let format = if is_depth { Format::R32_FLOAT } else { Format::RGBA32_FLOAT };
        let extent = [0, 1, 2].map(|axis| if axis < axes { LENGTH } else { 1 });
        let texture =
            Texture { dimension, extent, layers, levels: LEVELS, is_depth, ..Texture::new_2d(range, format, 1, 1) };
        let sampler = Sampler { compare: if is_depth { Some(Compare::Less) } else { None }, ..Sampler::default() };
        rig.add_texture(
            slot,
            kind,
            TextureHeader::new(kind, ComponentType::Float).with_normalized(slot != 9),
            texture,
            sampler,
        );
    }
    let range = rig.plan.add_block("texels", bytes((0..64).map(|number| (number as f32).to_bits())));
    rig.add_texel_buffer(7, TextureHeader::new(TextureKind::Buffer, ComponentType::Float), range, Format::RGBA32_FLOAT);
}

/// Code that leaves four floats in R16 to R19, in a compute shader. The coordinates 0.2, 0.45 and 0.7 lie in the texels
/// 1, 3 and 5 of the first level, and in 0, 1 and 2 of the second.
pub const READS: &[(&str, [f32; 4])] = &[
    ("R8=0.7f; TEX d=16 a=8 dim=0 mask=15 lod=1 slot=1", [5.0, 0.0, 0.0, 0.0]),
    ("R8=2 R9=0.7f R12=1f; TEX d=16 a=8 b=12 dim=1 mask=15 lod=3 slot=8", [2.0, 0.0, 2.0, 1.0]),
    ("R8=0.2f R9=0.7f R12=1f R13=0xf2; TEX d=16 a=8 b=12 dim=2 mask=11 lod=3 aoffi=1 slot=2", [2.0, 1.0, 1.0, 0.0]),
    ("R8=0x50003 R9=0.2f R10=0.45f; HANDLE d=12 slot=3; TEX/bindless d=16 a=8 b=12 dim=3 mask=15 lod=1", [1.0, 3.0, 3.0, 0.0]),
    ("R8=0.2f R9=0.45f R10=0.7f R13=1f; HANDLE d=12 slot=4; TEX/bindless d=16 a=8 b=12 dim=4 mask=15 lod=3", [0.0, 1.0, 2.0, 1.0]),
    // The face for -y is the fourth, and there u follows x, and v goes against z.
    ("R8=0.4f R9=-1f R10=0.6f; HANDLE d=12 slot=5; TEX/bindless d=16 a=8 b=12 dim=6 mask=15 lod=1", [5.0, 1.0, 3.0, 0.0]),
    ("R8=1 R9=0.4f R10=-1f R11=0.6f; TEX d=16 a=8 dim=7 mask=15 lod=1 slot=11", [5.0, 1.0, 9.0, 0.0]),
    ("R8=0.45f R9=0.2f R13=0.3f; HANDLE d=12 slot=6; TEX/bindless d=16 a=8 b=12 dim=2 mask=1 lod=1 dc=1
      R12=0.4f; TEX d=17 a=8 b=12 dim=2 mask=1 lod=1 dc=1 slot=6", [1.0, 0.0, 0.0, 0.0]),
    ("R8=6.5f R9=2.5f; HANDLE d=12 slot=9; TEX/bindless d=16 a=8 b=12 dim=2 mask=15 lod=1", [6.0, 2.0, 0.0, 0.0]),
    // The least level is 2, above the layer.
    ("R8=0x2000001 R9=0.7f R10=0.2f R12=1f; TEX d=16 a=8 b=12 dim=3 mask=15 lod=3 lc=1 slot=3", [1.0, 0.0, 1.0, 2.0]),
    ("R8=1 R9=2 R12=1 R13=0x1f; TLD d=16 a=8 b=12 dim=2 mask=15 ll=1 aoffi=1 slot=2", [0.0, 3.0, 0.0, 1.0]),
    ("R8=2 R9=7 R10=6; HANDLE d=12 slot=3; TLD/bindless d=16 a=8 b=12 dim=3 mask=7", [7.0, 6.0, 2.0, 0.0]),
    ("R8=3; HANDLE d=12 slot=7; TLD/bindless d=16 a=8 b=12 dim=0 mask=15", [12.0, 13.0, 14.0, 15.0]),
    ("R8=3; HANDLE d=12 slot=1; TLD/bindless d=16 a=8 b=12 dim=0 mask=15", [3.0, 0.0, 0.0, 0.0]),
    ("R8=8 R9=1; TLD d=16 a=8 dim=2 mask=3 slot=2; R8=16; TLD d=18 a=8 dim=0 mask=3 slot=7", [0.0; 4]),
    // A gather gives its texels counter-clockwise, from the lower left.
    ("R8=0.25f R9=0.5f; TLD4 d=16 a=8 dim=2 mask=15 comp=1 slot=2", [4.0, 4.0, 3.0, 3.0]),
    ("R8=0.25f R9=0.5f R13=0x3f02; HANDLE d=12 slot=2; TLD4/bindless d=16 a=8 b=12 dim=2 mask=15 offsets=1", [3.0, 4.0, 4.0, 3.0]),
    ("R8=0.25f R9=0.5f R12=0x0001003f R13=0x00040002; TLD4 d=16 a=8 b=12 dim=2 mask=15 offsets=2 slot=2", [0.0, 2.0, 3.0, 5.0]),
    ("R8=0.25f R9=0.5f R12=0.2f; TLD4 d=16 a=8 b=12 dim=2 mask=15 dc=1 slot=6", [0.0, 1.0, 1.0, 0.0]),
    // Two texels for each pixel are level 1, and four level 2.
    ("R8=0.2f R9=0.7f R10=0xf10002 R12=0.25f R15=0.25f; TXD d=16 a=8 b=12 dim=3 mask=15 aoffi=1 slot=3", [1.0, 1.0, 2.0, 1.0]),
    ("HANDLE d=8 slot=2; R9=0.7f R10=0.2f R14=0.5f; TXD/bindless d=16 a=8 b=12 dim=2 mask=15", [1.0, 0.0, 0.0, 2.0]),
    ("R8=0.2f R9=0.7f R10=0x100f1002; TXD d=16 a=8 b=12 dim=3 mask=15 aoffi=1 lc=1 slot=3", [1.0, 1.0, 2.0, 1.0]),
    ("R8=1; TXQ d=16 a=8 query=1 mask=15 slot=4; AS_FLOATS", [4.0, 4.0, 4.0, 3.0]),
    ("HANDLE d=8 slot=3; R9=2; TXQ/bindless d=16 a=8 query=1 mask=15; AS_FLOATS", [2.0, 2.0, 4.0, 3.0]),
    ("HANDLE d=8 slot=8; R9=1; TXQ/bindless d=16 a=8 query=1 mask=3; TXQ/bindless d=18 a=8 query=2 mask=4; AS_FLOATS", [4.0, 4.0, 1.0, 0.0]),
    // The short forms, by their shapes.
    ("R8=0.7f; TEXS d=16 d2=18 a=8 shape=0 select=4 f32=1 slot=1", [5.0, 0.0, 0.0, 0.0]),
    ("R8=0.7f R12=0.2f; TEXS d=16 a=8 b=12 shape=1 select=4 f32=1 slot=2; TEXS d=18 a=8 b=12 shape=2 select=1 f32=1 slot=2", [5.0, 1.0, 1.0, 0.0]),
    ("R8=0.7f R9=0.45f R12=1f; TEXS d=16 d2=18 a=8 b=12 shape=3 select=1 f32=1 slot=2", [2.0, 1.0, 1.0, 0.0]),
    ("R8=0.45f R12=0.3f R14=1f R15=0.3f; TEXS d=16 a=8 b=12 shape=4 f32=1 slot=6; TEXS d=17 a=8 b=14 shape=5 f32=1 slot=6
      TEXS d=18 a=8 b=12 shape=6 f32=1 slot=6; R8=2 R9=0.45f R13=0.3f; TEXS d=19 a=8 b=12 shape=9 f32=1 slot=10", [1.0, 0.0, 1.0, 1.0]),
    ("R8=3 R9=0.2f R12=0.7f; TEXS d=16 d2=18 a=8 b=12 shape=7 select=0 f32=1 slot=3; TEXS d=19 a=8 b=12 shape=8 select=2 f32=1 slot=3", [1.0, 5.0, 3.0, 3.0]),
    ("R8=0.2f R9=0.45f R12=0.7f; TEXS d=16 d2=18 a=8 b=12 shape=10 select=0 f32=1 slot=4; TEXS d=19 a=8 b=12 shape=11 select=2 f32=1 slot=4", [1.0, 3.0, 5.0, 5.0]),
    ("R8=0.4f R9=-1f R12=0.6f R13=1f; TEXS d=16 a=8 b=12 shape=12 select=4 f32=1 slot=5; TEXS d=18 a=8 b=12 shape=13 select=7 f32=1 slot=5", [5.0, 1.0, 3.0, 1.0]),
    ("R8=0.2f R9=0.45f R12=0.7f; TEXS d=4 d2=5 a=8 b=12 shape=11 select=4 slot=4; FROM_HALVES", [1.0, 3.0, 5.0, 0.0]),
    ("R8=3 R12=1; TLDS d=16 a=8 shape=0 f32=1 slot=1; TLDS d=17 a=8 b=12 shape=1 select=3 f32=1 slot=1; TLDS d=18 a=8 b=12 shape=2 select=4 f32=1 slot=2", [3.0, 1.0, 3.0, 1.0]),
    ("R8=3 R9=2 R12=0xe1 R14=1; TLDS d=16 a=8 b=12 shape=4 select=4 f32=1 slot=2; TLDS d=18 a=8 b=14 shape=5 select=6 f32=1 slot=2", [4.0, 0.0, 2.0, 1.0]),
    ("R8=3 R9=2 R12=1 R13=0x1f; TLDS d=16 d2=18 a=8 b=12 shape=12 select=4 f32=1 slot=2", [2.0, 3.0, 0.0, 1.0]),
    ("R8=3 R9=2 R12=6 R13=7; TLDS d=16 a=8 b=12 shape=7 select=2 f32=1 slot=4; TLDS d=17 d2=19 a=8 b=12 shape=8 f32=1 slot=3", [6.0, 6.0, 7.0, 3.0]),
    ("R8=0.25f R12=0.5f; TLD4S d=16 d2=18 a=8 b=12 comp=1 slot=2", [4.0, 4.0, 3.0, 3.0]),
    ("R8=0.25f R9=0.5f R12=0x0002; TLD4S d=4 d2=5 a=8 b=12 aoffi=1 f16=1 slot=2; FROM_HALVES", [3.0, 4.0, 4.0, 3.0]),
    ("R8=0.25f R9=0.5f R12=0x0002 R13=0.4f; TLD4S d=16 d2=18 a=8 b=12 aoffi=1 dc=1 slot=6", [0.0, 1.0, 1.0, 0.0]),
];

fn read(text: &str, expected: [f32; 4]) {
    let as_floats = [16, 17, 18, 19].map(|register| format!("I2F d={register} b={register} to=2 from=2")).join("; ");
    let from_halves =
        [0, 1, 2, 3].map(|index| format!("F2F d={} b={} h1={} to=2 from=1", 16 + index, 4 + index / 2, index % 2));
    for variant in variants(&text.replace("AS_FLOATS", &as_floats).replace("FROM_HALVES", &from_halves.join("; "))) {
        let mut rig = Rig::compute(1, &variant);
        add_textures(&mut rig);
        rig.assert_registers(&variant, |_| expected.map(f32::to_bits));
    }
}

/// Checks a quad whose coordinates in R8 and R9 step by two texels from pixel to pixel.
fn in_quad(text: &str, expected: [f32; 4]) {
    let start = "IPA d=8 addr=0x70; IPA d=9 addr=0x74; FMUL32I d=8 a=8 imm32=0.25f; FMUL32I d=9 a=9 imm32=0.25f";
    for variant in variants(text) {
        let mut rig = Rig::draw([2, 2], &COVER, &COVER, Header::fragment().program(&format!("{start}; {variant}")));
        add_textures(&mut rig);
        rig.assert_picture(|_, _| expected);
    }
}

pub const SCRIPTS: &[Script] = &[
    // The level as it is, with a bias, with a least level, and with one that is lower.
    ("TEX d=0 a=8 dim=2 mask=8 slot=2; HANDLE d=12 slot=2; R13=-1f; TEX/bindless d=1 a=8 b=12 dim=2 mask=8 lod=2
      R7=0x2000000; TEX d=2 a=7 dim=2 mask=8 lc=1 slot=2; R7=0x400000; TEX/bindless d=3 a=7 b=12 dim=2 mask=8 lc=1", |text| {
        in_quad(text, [1.0, 0.0, 2.0, 1.0]);
    }),
    // Sixteen texels for each pixel are level 4, and the last level is 2.
    ("TMML d=0 a=8 dim=2 mask=3 slot=2; FMUL32I d=8 a=8 imm32=8f; HANDLE d=12 slot=2; TMML/bindless d=2 a=8 b=12 dim=2 mask=3
      I2F d=0 b=0 to=2 from=2; I2F d=1 b=1 to=2 from=2; I2F d=2 b=2 to=2 from=2; I2F d=3 b=3 to=2 from=2", |text| {
        in_quad(text, [256.0, 256.0, 1024.0, 512.0]);
    }),
    // The predicate says that the texel has no memory.
    ("TEX d=4 dim=2 mask=1 lod=1 pd=0 slot=1; HANDLE d=12 slot=1; TLD/bindless d=4 b=12 dim=2 mask=1 pd=1
      TLD4 d=4 dim=2 mask=1 pd=2 slot=1; TXD d=4 dim=2 mask=1 pd=3 slot=1; P2R/imm d=16 imm20=15", |text| {
        for variant in variants(text) {
            for (backing, absent) in [(Backing::Mapped, 0), (Backing::Unmapped, 15)] {
                let mut rig = Rig::compute(1, &variant);
                // The interpreter has no textures without memory.
                rig.backends[0] = backing == Backing::Mapped;
                let texels = rig.plan.add_block("texels", vec![0; 256 * 256 * 4]);
                let texture = Texture { backing, ..Texture::new_2d(texels, Format::R32_FLOAT, 256, 256) };
                let header = TextureHeader::new(TextureKind::D2, ComponentType::Float);
                rig.add_texture(1, TextureKind::D2, header, texture, Sampler::default());
                rig.assert_registers(&variant, |_| [absent, 0, 0, 0]);
            }
        }
    }),
];

#[test]
fn reads() {
    run_all(READS, read);
}

#[test]
fn levels_and_residency() {
    run_all(SCRIPTS, |text, check| check(text));
}
