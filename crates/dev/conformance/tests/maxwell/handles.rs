//! Handles that pass through guards, shuffles, spills and arrays, and those that index the pools.

use relume::maxwell::{ComponentType, Resource, TextureHeader, TextureKind};
use relume::{Feature, Target};
use relume_plan::{Dimension, Format, Sampler, Texture};

use crate::assembler::Header;
use crate::rig::{COVER, Rig, TEXTURE_BANK, bytes, resources};

const THREADS: u32 = 4;
/// Fetches the first texel of the texture whose handle is in R8.
const FETCH: &str = "TLD/bindless d=16 b=8 dim=2 mask=1";

fn without_pools() -> Target {
    Target::default().with_feature(Feature::DescriptorIndexing, false)
}

/// Slots 1 to 3 and 6 have textures that hold their own number. That of slot 2 holds it as a float.
fn rig(text: &str) -> Rig {
    let mut rig = Rig::compute(THREADS, text);
    for (slot, component, format, texel) in [
        (1, ComponentType::Uint, "r32_uint", 1),
        (2, ComponentType::Float, "r32_float", 2f32.to_bits()),
        (3, ComponentType::Sint, "r32_sint", 3),
        (6, ComponentType::Uint, "r32_uint", 6),
    ] {
        let texture =
            Texture::new_2d(rig.plan.add_block("texel", bytes([texel])), Format::from_name(format).unwrap(), 1, 1);
        rig.add_texture(
            slot,
            TextureKind::D2,
            TextureHeader::new(TextureKind::D2, component),
            texture,
            Sampler::default(),
        );
    }
    rig
}

fn texel_of(slot: u32) -> [u32; 4] {
    let red = match slot {
        2 => 2f32.to_bits(),
        1 | 3 | 6 => slot,
        _ => 0,
    };
    [red, 0, 0, 0]
}

#[track_caller]
fn assert_traced(rig: &Rig, slot: fn(u32) -> u32) {
    rig.translate(0, &without_pools()).unwrap();
    rig.assert_registers("the texel", |thread| texel_of(slot(thread)));
}

#[test]
fn a_handle_is_traced_through_a_guard_a_shuffle_and_a_spill() {
    let guarded = format!(
        "MOV d=8 b=0; ISETP/imm pd=0 a=0 imm20=1 cmp=4; @P0 MOV/const d=8 cb_bank=2 cb_word=3; NOP; @P0 {FETCH}"
    );
    assert_traced(&rig(&guarded), |thread| if thread > 1 { 3 } else { 0 });

    let both_sides = format!(
        "MOV d=8 b=0; ISETP/imm pd=0 a=0 imm20=1 cmp=4; @P0 MOV/const d=8 cb_bank=2 cb_word=3; @!P0 LDC d=8 bank=2 offset=24 size=4; {FETCH}"
    );
    assert_traced(&rig(&both_sides), |thread| if thread > 1 { 3 } else { 6 });

    let shuffled = format!(
        "MOV/const d=8 cb_bank=2 cb_word=6; SHFL d=8 a=8 b_is_imm=1 lane_imm=2 c_is_imm=1 bound_imm=0x1c03; {FETCH}"
    );
    assert_traced(&rig(&shuffled), |_| 6);

    let spilled =
        format!("MOV/const d=8 cb_bank=2 cb_word=2; STL data=8 size=4 offset=4; LDL d=8 size=4 offset=4; {FETCH}");
    assert_traced(&rig(&spilled), |_| 2);
}

#[test]
fn a_guarded_value_is_forgotten_when_its_predicate_changes() {
    let text = "ISETP/imm pd=0 a=0 imm20=1 cmp=4; @P0 MOV32I d=1 imm32=7; ISETP/imm pd=0 a=0 imm20=0 cmp=4; @P0 MOV d=16 b=1
        @P0 MOV32I d=2 imm32=5; @!P0 MOV32I d=2 imm32=6; @P0 ISETP/imm pd=0 a=0 imm20=3 cmp=1; @!P0 MOV d=17 b=2; @P0 MOV d=18 b=2";
    rig(text)
        .assert_registers(text, |thread| [[0, 6, 0, 0], [0, 0, 5, 0], [7, 0, 5, 0], [7, 5, 0, 0]][thread as usize]);
}

#[test]
fn an_array_in_the_table_of_textures_may_have_gaps_and_a_negative_index() {
    // The slot is 3 + 2 * thread - 2, or 1, 3, 5 and 7, or that plus 1. A sampler is added to the handle.
    for (offset, slot) in [(12, (|thread| 2 * thread + 1) as fn(u32) -> u32), (16, |thread| 2 * thread + 2)] {
        let text = format!(
            "MOV/const d=1 cb_bank=3; IADD d=1 a=1 b=0; SHL/imm d=1 a=1 imm20=3; LDC d=8 a=1 bank=2 offset={offset} size=4
            LOP/const d=8 a=8 op=1 cb_bank=3 cb_word=1; {FETCH}"
        );
        let mut rig = rig(&text);
        rig.set_words(3, 0, &[u32::MAX, 0]);
        assert_traced(&rig, slot);
    }
}

#[test]
fn an_array_in_another_bank_is_bound_if_its_index_has_bounds() {
    for (mask, is_bounded) in [(3, true), (-1, false)] {
        let mut rig =
            rig(&format!("LOP/imm d=1 a=0 imm20={mask}; SHL/imm d=1 a=1 imm20=4; LDC d=8 a=1 bank=4 size=4; {FETCH}"));
        rig.set_words(4, 0, [6, 0, 2, 1].map(|slot| [slot, 0, 0, 0]).as_flattened());
        assert_eq!(rig.translate(0, &without_pools()).is_ok(), is_bounded);
        rig.assert_registers("the texel", |thread| texel_of([6, 0, 2, 1][thread as usize]));
    }
}

#[test]
fn a_handle_from_a_buffer_indexes_the_pool() {
    let text = format!(
        "ISCADD/const d=2 a=0 cb_word=0x54 shift=2 cc=1; IADD/const d=3 cb_word=0x55 x=1; LDG d=8 a=2 e=1 size=4; {FETCH}"
    );
    // The second handles name nothing, inside the pool and beyond it.
    for slots in [[3, 2, 1, 6], [4, 0, 7, 0xf_ffff]] {
        let mut rig = rig(&text);
        rig.add_buffer(&slots);
        rig.assert_registers("the texel", |thread| texel_of(slots[thread as usize]));

        let output = rig.translate(0, &Target::default()).unwrap();
        assert!(resources(&output).iter().any(|(_, resource)| **resource == Resource::PoolEntries));
        // No texture has shaped the code.
        rig.set_words(TEXTURE_BANK, 0, &[0; 8]);
        assert!(output.is_valid_for(&rig));
        let error = rig.translate(0, &without_pools()).unwrap_err();
        assert!(error.cause().starts_with("TLD: a handle that cannot be traced"), "{error}");
    }
}

#[test]
fn the_pixels_of_a_quad_keep_their_level_when_their_handles_differ() {
    // The coordinates step by four texels for each pixel, which asks for level 2. Odd columns take the second texture.
    let start = "IPA d=4 addr=0x70; IPA d=5 addr=0x74; F2I d=6 b=4 to=2 from=2 rnd=3; LOP/imm d=6 a=6 imm20=1
        FMUL32I d=4 a=4 imm32=0.5f; FMUL32I d=5 a=5 imm32=0.5f";
    let handles = [
        "ISETP pd=0 a=6 cmp=2; MOV/const d=8 cb_bank=2 cb_word=1; @!P0 MOV/const d=8 cb_bank=2 cb_word=2",
        "SHL/imm d=6 a=6 imm20=2; LDC d=8 a=6 bank=2 offset=4 size=4",
        // A load ignores the low bits of its offset.
        "IMUL32I d=6 a=6 imm32=5; LDC d=8 a=6 bank=2 offset=4 size=4",
        "IADD/imm d=8 a=6 imm20=1; IMUL32I d=8 a=8 imm32=0x100001",
    ];
    for handle in handles {
        let text = format!(
            "{start}; {handle}; TEX/bindless d=0 a=4 b=8 dim=2 mask=1; TMML/bindless d=1 a=4 b=8 dim=2 mask=2
            I2F d=1 b=1 to=2 from=2"
        );
        let mut rig = Rig::draw([2, 2], &COVER, &COVER, Header::fragment().program(&text));
        for slot in [1, 2] {
            let levels =
                [64, 16, 4, 1].into_iter().zip(0..).flat_map(|(count, level)| vec![(10 * slot + level) as f32; count]);
            let texels = rig.plan.add_block("texels", bytes(levels.map(f32::to_bits)));
            let texture = Texture { levels: 4, ..Texture::new_2d(texels, Format::R32_FLOAT, 8, 8) };
            let header = TextureHeader::new(TextureKind::D2, ComponentType::Float);
            rig.add_texture(slot, TextureKind::D2, header, texture, Sampler::default());
        }
        rig.assert_picture(|x, _| [(10 * (x + 1) + 2) as f32, 512.0, 0.0, 0.0]);
    }
}

#[test]
fn a_texture_of_another_kind_in_the_pool_reads_as_zero() {
    let mut rig = rig(&format!("IADD/imm d=8 a=0 imm20=3; {FETCH}"));
    let texels = rig.plan.add_block("texel", bytes([4]));
    let flat = Texture::new_2d(texels, Format::from_name("r32_uint").unwrap(), 1, 1);
    let header = TextureHeader::new(TextureKind::D3, ComponentType::Uint);
    rig.add_texture(4, TextureKind::D3, header, Texture { dimension: Dimension::D3, ..flat }, Sampler::default());
    rig.assert_registers("the texel", |thread| texel_of(thread + 3));
}

#[test]
fn the_elements_of_all_arrays_are_limited() {
    // Each fetch looks at 1024 words of the bank.
    let fetches = |count: u32| {
        let fetches = (0..count).map(|x| format!("R4={x}; {FETCH} a=4; IADD d=17 a=17 b=16; "));
        let mut rig = rig(&format!(
            "LDC d=1 bank=3 size=4; LOP/imm d=1 a=1 imm20=0xffc; LDC d=8 a=1 bank=4 size=4; {} NOP",
            String::from_iter(fetches)
        ));
        rig.set_words(4, 0, &[1]);
        rig.translate(0, &without_pools())
    };
    relume_testkit::assert_limit(256, "handles in all", |count| fetches(count as u32));
}
