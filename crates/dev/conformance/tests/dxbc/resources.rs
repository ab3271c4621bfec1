//! Buffers, shared memory, atomics and textures.

use relume_plan::{Backing, Compare, Format, Plan, Resource, Sampler, Texture, Work};
use relume_testkit::dxbc::bytes;

use crate::device::{self, COUNTERS, SAMPLERS, TEXTURES, UAVS, compute, compute_with};

fn floats(numbers: &[f32]) -> Vec<u32> {
    numbers.iter().map(|number| number.to_bits()).collect()
}

#[test]
fn buffer_loads_follow_the_swizzle() {
    let text = "dcl_resource_structured t1, 12; dcl_constantbuffer:1 cb0[2]; dcl_temps 2
                ld_raw r0.xz, l(4), t0.wxyx; ld_structured r0.yw, l(1), l(4), t1.xyxx
                store_raw u0, l(0), r0
                bufinfo r1.x, t0; bufinfo r1.y, t1; ld_raw r1.z, l(0), t0.xxxx; mov r1.zw, cb0[r1.z+0].xxwy
                store_raw u0.xy, l(16), r1; store_raw u0.xy, l(24), r1.wzzz; ret";
    let output = compute_with(text, &[1, 11, 12, 13, 14], 8, |plan| {
        let block = plan.add_block("structures", bytes(&[20, 21, 22, 23, 24, 25, 26, 27, 28]));
        plan.bind(0, TEXTURES + 1, Resource::StorageBuffer(block));
        let block = plan.add_block("constants", bytes(&[30, 31, 32, 33, 34, 35, 36, 37]));
        plan.bind(0, 0, Resource::UniformBuffer(block));
    });
    assert_eq!(output, [14, 25, 12, 24, 20, 3, 35, 37]);
}

/// The runner has no sparse buffers, and lavapipe crashes when asked for the residency of others. This is only validated.
#[test]
fn a_buffer_whose_status_is_read_is_a_texel_buffer_throughout() {
    let text = "cs_5_0; dcl_resource_raw t1; dcl_uav_raw u0; dcl_temps 2; dcl_thread_group 1 1 1
                ld_raw r0.x, l(0), t1.xxxx; ld_raw_s r0.yz, r1.x, l(4), t1.xxyx; check_access_fully_mapped r0.w, r1.x
                store_raw u0, l(0), r0; ret";
    let listing = relume::disassemble(&bytes(&device::translate(text, relume::Level::Full).1)[..]).unwrap();
    assert_eq!(listing.matches("OpImageFetch").count(), 3, "{listing}");
    assert_eq!(listing.matches("OpImageSparseFetch").count(), 2, "{listing}");
}

#[test]
fn the_status_tells_whether_a_texel_is_mapped() {
    let text = "dcl_resource:3 t1, 0x4444; dcl_temps 2
                ld_s r0.x, r1.x, l(1,0,0,0), t1.xyzw; check_access_fully_mapped r0.y, r1.x
                store_raw u0.xy, l(0), r0; ret";
    for (backing, expected) in [(Backing::Mapped, [6, u32::MAX]), (Backing::Unmapped, [0, 0])] {
        let output = compute_with(text, &[0], 2, |plan| {
            let texels = plan.add_block("texels", bytes(&[5, 6]));
            let texture = plan.add_texture(Texture { backing, ..Texture::new_2d(texels, Format::R32_UINT, 2, 1) });
            plan.bind(0, TEXTURES + 1, Resource::SampledImage(texture));
        });
        assert_eq!(output, expected);
    }
}

#[test]
fn a_group_shares_memory_and_counters() {
    let text = "cs_5_0
                dcl_uav_raw u0; dcl_uav_structured u1, 8; dcl_tgsm_structured g0, 8, 4; dcl_tgsm_raw g1, 4
                dcl_input vThreadIDInGroupFlattened; dcl_temps 2; dcl_thread_group 2, 2, 1
                mov r0.x, vThreadIDInGroupFlattened
                store_structured g0.xy, r0.x, l(0), r0.xxxx; store_raw g1.x, l(0), l(0); sync:3
                xor r0.y, r0.x, l(1); mov r0.z, l(4); atomic_iadd g0, r0.yzzz, l(10); atomic_umax g1, l(0), r0.x; sync:3
                ld_structured r1.x, r0.x, l(4), g0.xxxx; ld_raw r1.y, l(0), g1.xxxx
                ishl r0.y, r0.x, l(3); store_raw u0.xy, r0.y, r1
                imm_atomic_alloc r0.x, u1; store_structured u1.x, r0.x, l(4), r0.x
                ret";
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    for (name, binding, words) in [("u0", UAVS, 8), ("u1", UAVS + 1, 8), ("counter", COUNTERS + 1, 1)] {
        let block = plan.add_block(name, vec![0; 4 * words]);
        plan.bind(0, binding, Resource::StorageBuffer(block));
    }
    let outcome = device::run(&plan, &[text]);
    assert_eq!(outcome.block("u0").unwrap(), bytes(&[10, 3, 11, 3, 12, 3, 13, 3]));
    assert_eq!(outcome.block("u1").unwrap(), bytes(&[0, 0, 0, 1, 0, 2, 0, 3]));
    assert_eq!(outcome.block("counter").unwrap(), bytes(&[4]));
}

#[test]
fn atomics_give_the_old_value() {
    let text = "dcl_temps 2
                imm_atomic_exch r0.x, u0, l(0), l(6); imm_atomic_cmp_exch r0.y, u0, l(0), l(5), l(9)
                atomic_cmp_store u0, l(0), l(6), l(12); imm_atomic_imin r0.z, u0, l(0), l(-4)
                imm_atomic_umin r0.w, u0, l(0), l(14); imm_atomic_imax r1.x, u0, l(0), l(-1)
                imm_atomic_and r1.y, u0, l(0), l(7); imm_atomic_or r1.z, u0, l(0), l(3); atomic_xor u0, l(0), l(1)
                store_raw u0, l(4), r0; store_raw u0.xyz, l(20), r1; ret";
    assert_eq!(compute(text, &[0], 8), [6, 0, 6, 12, -4i32 as u32, 14, 14, 6]);
}

/// Binds `t1` to a texture of 4 by 2 texels with 1 to 8, whose second level holds 20 and 21.
fn bind_texture(plan: &mut Plan, compare: Option<Compare>) {
    let texels = plan.add_block("texels", bytes(&floats(&[1., 2., 3., 4., 5., 6., 7., 8., 20., 21.])));
    let texture =
        Texture { levels: 2, is_depth: compare.is_some(), ..Texture::new_2d(texels, Format::R32_FLOAT, 4, 2) };
    let texture = plan.add_texture(texture);
    plan.bind(0, TEXTURES + 1, Resource::SampledImage(texture));
    plan.bind(0, SAMPLERS, Resource::Sampler(Sampler { compare, ..Sampler::default() }));
}

#[test]
fn textures_take_levels_and_offsets() {
    let text = "dcl_resource:3 t1, 0x5555; dcl_sampler s0; dcl_temps 1
                ld r0.x, l(1,0,0,1), t1.xxxx; ld@-1,1,0 r0.y, l(3,0,0,0), t1.yxzw
                sample_l@1,0,0 r0.z, l(0.1,0.1,0,0), t1.xxxx, s0, l(0.0)
                sample_d r0.w, l(0.1,0.1,0,0), t1.xxxx, s0, l(0.5,0,0,0), l(0,1.0,0,0)
                store_raw u0, l(0), r0
                gather4 r0, l(0.25,0.5,0,0), t1.xyzw, s0; store_raw u0, l(16), r0
                gather4_po r0, l(0.25,0.5,0,0), l(66,0,0,0), t1.wzyx, s0; store_raw u0, l(32), r0
                resinfo r0, l(1), t1; store_raw u0, l(48), r0
                resinfo:1 r0, l(0), t1.yxwz; store_raw u0, l(64), r0
                resinfo r0, l(2), t1; store_raw u0, l(80), r0; ret";
    let expected = [[21., 7., 2., 20.], [5., 6., 2., 1.], [3., 4., 8., 7.], [2., 1., 0., 2.], [0.5, 0.25, 2., 0.]];
    let expected = [expected.as_flattened(), &[0., 0., 0., 2.]].concat();
    assert_eq!(compute_with(text, &[0], 24, |plan| bind_texture(plan, None)), floats(&expected));
}

#[test]
fn comparisons_use_the_reference() {
    let text = "dcl_resource:3 t1, 0x5555; dcl_sampler:1 s0; dcl_temps 1
                gather4_c r0, l(0.25,0.5,0,0), t1.xyzw, s0, l(1.5); store_raw u0, l(0), r0
                sample_c_lz r0.y, l(0.1,0.1,0,0), t1.xxxx, s0, l(0.5); store_raw u0.x, l(16), r0.y; ret";
    let output = compute_with(text, &[0], 5, |plan| bind_texture(plan, Some(Compare::Less)));
    assert_eq!(output, floats(&[1., 1., 1., 0., 1.]));
}
