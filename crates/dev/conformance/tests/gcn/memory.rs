//! Data shares, device addresses, descriptor arrays and images.

use relume_job::Backend;

use crate::assembler::buffer::OFFEN;
use crate::assembler::{Code, M0, int, v};
use crate::bench::{Bench, RESULTS_ADDRESS, WORDS_ADDRESS, buffer_descriptor};

const LANES: usize = 64;

/// The data and number formats of a T#.
const R32_UINT: [u32; 2] = [4, 4];
const RG8_UNORM: [u32; 2] = [3, 0];
const RG8_UINT: [u32; 2] = [3, 4];
const RG32_UINT: [u32; 2] = [11, 4];

fn one_wave(name: &str) -> Bench {
    Bench::compute(name, LANES as u32)
}

/// Each lane with its input word.
fn lanes(bench: &Bench) -> impl Iterator<Item = (u32, u32)> {
    (0..).zip(bench.input[..LANES].iter().copied())
}

/// The T# of an untiled image of 8 by 8 texels.
fn image_descriptor(address: u64, [data, number]: [u32; 2], levels: u32) -> [u32; 8] {
    let last_word = 0o7654 | (levels - 1) << 16 | 31 << 20 | 9 << 28;
    [(address >> 8) as u32, data << 20 | number << 26, 7 | 7 << 14, last_word, 0, 0, 0, 0]
}

/// A T#, and an S# that repeats and takes the nearest texel of the nearest level.
fn with_image(name: &str, address: u64, format: [u32; 2], levels: u32) -> Bench {
    let sampler = [0, 0xfff << 12, 1 << 26, 0];
    one_wave(name).with_table(&[&image_descriptor(address, format, levels)[..], &sampler].concat())
}

#[test]
fn m0_limits_the_local_data_share() {
    let bench = one_wave("limit_in_m0");
    bench.expect(lanes(&bench).flat_map(|(lane, word)| if lane < 10 { [lane, lane, 0, 0] } else { [0, word, 0, 0] }));
}

#[test]
fn operands_come_from_the_data_share() {
    let bench = one_wave("operands_in_memory");
    bench.expect(lanes(&bench).flat_map(|(lane, word)| {
        let sum = word.wrapping_add(lane);
        let exchanged = if word >> 31 == 1 { word & !(1 << 31) } else { 5 };
        [sum, sum ^ lane, exchanged, lane + 6]
    }));
}

#[test]
fn wide_atomics_share_the_data_share_with_narrow_accesses() {
    let bench = one_wave("wide_atomics");
    let sum: u64 = lanes(&bench).map(|(lane, word)| u64::from(lane) << 32 | u64::from(word)).sum();
    let most = lanes(&bench).map(|(_, word)| word).max().unwrap();
    bench.expect([sum as u32, (sum >> 32) as u32, 0x0302_0100, most].repeat(LANES));
}

#[test]
fn a_buffer_load_goes_into_the_data_share() {
    let bench = one_wave("load_into_lds");
    bench.expect((0..LANES).map(|lane| bench.input[2 + (lane ^ 1)]));
}

#[test]
fn the_global_data_share_counts_lanes_inside_its_window() {
    let bench = one_wave("global_counter");
    let appended: u32 = lanes(&bench).map(|(_, word)| word >> 31).sum();
    let sum = lanes(&bench).map(|(_, word)| word).fold(0, u32::wrapping_add);
    bench.expect([appended, sum, appended.wrapping_sub(LANES as u32), 0].repeat(LANES));
}

#[test]
fn computed_addresses_go_through_the_page_table() {
    let mut bench = one_wave("computed_addresses");
    bench.input[0] = (WORDS_ADDRESS >> 32) as u32;
    bench.expect((0..LANES).flat_map(|lane| {
        let byte = bench.input[(lane + 1) / 4].to_le_bytes()[(lane + 1) % 4];
        [bench.input[256 + lane], byte.into(), 0, if lane < 10 { bench.input[4 + lane] } else { 0 }]
    }));
}

#[test]
fn flat_scratch_is_refused() {
    let error = one_wave("flat_scratch_memory").prepare(Backend::Interpreter, None).unwrap_err();
    assert!(format!("{error:#}").contains("flat_load_dword: a flat address cannot reach"), "{error:#}");
}

#[test]
fn a_waterfall_indexes_an_array_of_buffers() {
    let table = [0, 1, 2, 3].map(|index| buffer_descriptor(WORDS_ADDRESS + 1024 * index, 1024));
    let [alone, kept] =
        ["buffer_array", "buffer_array_in_wave"].map(|it| one_wave(it).with_table(table.as_flattened()));
    let read: Vec<_> = lanes(&alone).map(|(lane, word)| alone.input[((word & 3) * 256 + lane) as usize]).collect();
    alone.expect(read.clone());
    assert!(alone.takes_lanes_alone());
    kept.expect(read.iter().map(|word| word ^ read[5]));
}

#[test]
fn a_waterfall_indexes_an_array_of_images() {
    let table = [0, 1].map(|index| image_descriptor(WORDS_ADDRESS + 1024 * index, R32_UINT, 1));
    let bench = one_wave("image_array").with_table(table.as_flattened());
    bench.expect(lanes(&bench).map(|(lane, word)| bench.input[((word & 1) * 256 + lane) as usize]));
}

#[test]
fn packed_texels_keep_their_bits() {
    let bench = with_image("packed_loads", WORDS_ADDRESS, RG8_UINT, 1);
    let texels = bench.input[..LANES / 2].iter().flat_map(|word| [*word as u16, (word >> 16) as u16]);
    bench.expect(texels.flat_map(|texel| [texel.into(), texel as i16 as u32, (texel >> 8).into(), 0]));

    let bench = with_image("packed_store", RESULTS_ADDRESS, RG8_UNORM, 1);
    bench.expect(bench.input[..LANES].chunks(2).map(|pair| pair[0] & 0xffff | pair[1] << 16));
}

#[test]
fn stores_reach_every_level() {
    let bench = with_image("store_to_levels", RESULTS_ADDRESS, R32_UINT, 3);
    let smallest = [16, 17, 20, 21].map(|lane| bench.input[lane]);
    bench.expect([&[0; 64], &bench.input[..16], &smallest, &[0; 16]].concat());
}

#[test]
fn a_gather_reads_its_level() {
    let bench = with_image("gather_from_level", WORDS_ADDRESS, R32_UINT, 2);
    let texel = |x: usize, y: usize| bench.input[64 + y % 4 * 4 + x % 4];
    let corners = (0..LANES).map(|lane| (lane % 8 + 3, lane / 8 + 3));
    bench.expect(corners.flat_map(|(x, y)| [texel(x, y + 1), texel(x + 1, y + 1), texel(x + 1, y), texel(x, y)]));
}

#[test]
fn an_image_atomic_has_64_bits() {
    let bench = with_image("wide_image_atomic", RESULTS_ADDRESS, RG32_UINT, 1);
    let sum: u64 = lanes(&bench).map(|(lane, word)| u64::from(lane) << 32 | u64::from(word)).sum();
    bench.expect([0, 0, sum as u32, (sum >> 32) as u32]);
}

#[test]
fn a_flat_address_in_the_aperture_leads_to_the_data_share() {
    const APERTURE: u32 = 0x1000;
    let mut code = Code::default();
    code.set(M0, u32::MAX);
    code.alu("v_lshlrev_b32", v(2), &[int(2), v(0)]);
    code.set(v(3), APERTURE);
    code.flat("flat_store_dword", 0, 2, 0, false);
    code.alu("v_xor_b32", v(4), &[int(4), v(2)]);
    code.data_share("ds_read_b32", 5, 4, [0, 0], 0);
    code.buffer("buffer_store_dword", 5, 2, 4, OFFEN);
    code.control("s_endpgm", 0);

    let mut bench = one_wave("own_slot");
    bench.stages[0].0 = code.bytes();
    bench.stages[0].1.as_mut().unwrap()["lds_aperture"] = APERTURE.into();
    bench.expect((0..64).map(|lane| lane ^ 1));
}
