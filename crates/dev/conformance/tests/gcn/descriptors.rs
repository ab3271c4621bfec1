//! Descriptors that pass through lanes are traced, and those that cannot be are looked up while the shader runs.

use relume::gcn::{DescriptorTable, Resource};
use relume::{GuestResource, Reflection};
use relume_job::Backend;

use crate::assembler::buffer::{IDXEN, OFFEN};
use crate::assembler::{Code, EXEC, M0, VCC, int, v};
use crate::bench::{Bench, RESULTS_ADDRESS, WORDS_ADDRESS, vulkan, words_of};

const LANES: u32 = 64;
/// The scalar registers of the T#, which the S# follows.
const IMAGE: u32 = 12;
const OFFSET: u32 = 1;
const RESULT: u32 = 2;
const ADDRESS: u32 = 4;
const RED: u32 = 1 << 8;
/// Where the descriptors of [`Bench::input`] start, in words.
const DESCRIPTORS: usize = 768;
const UINT: u32 = 4;
const SINT: u32 = 5;
const FLOAT: u32 = 7;

/// The T# of 8 by 8 texels of 32 bits, which start at a multiple of 64 words.
fn image(address: u64, number_format: u32, kind: u32) -> [u32; 8] {
    let size = if kind == 8 { 7 } else { 7 | 7 << 14 };
    [(address >> 8) as u32, 4 << 20 | number_format << 26, size, 0o7654 | 31 << 20 | kind << 28, 0, 0, 0, 0]
}

fn reflection(bench: &Bench) -> Reflection {
    bench.prepare(Backend::Interpreter, Some(64)).unwrap().shaders.remove(0).output.reflection.unwrap()
}

fn has_table(bench: &Bench) -> bool {
    let table = GuestResource::Gcn(Resource::ImageTable);
    reflection(bench).bindings.iter().any(|binding| binding.guest.contains(&table))
}

/// Leaves the byte offset of the lane's word, and the lane's place in an image of 8 by 8 texels.
fn start() -> Code {
    let mut code = Code::default();
    code.alu("v_lshlrev_b32", v(OFFSET), &[int(2), v(0)]);
    code.alu("v_and_b32", v(ADDRESS), &[int(7), v(0)]);
    code.alu("v_lshrrev_b32", v(ADDRESS + 1), &[int(3), v(0)]);
    code
}

/// Each lane loads 16 words, of the four sets that there are, and runs `body` in a waterfall with them in scalars.
fn waterfall(mut code: Code, body: impl FnOnce(&mut Code)) -> Code {
    const WORDS: u32 = 16;
    const SAVED: u32 = 30;
    const REST: u32 = 32;
    code.alu("v_and_b32", v(10), &[int(3), v(0)]);
    code.alu("v_lshlrev_b32", v(10), &[int(6), v(10)]);
    for first in [0, 4, 8] {
        code.buffer("buffer_load_dwordx4", WORDS + first, 10, 0, OFFEN | (4 * (DESCRIPTORS as u32 + first)));
    }
    code.alu("s_mov_b64", SAVED, &[EXEC]);
    let top = code.words.len() as i32;
    code.alu("v_readfirstlane_b32", 34, &[v(10)]);
    code.alu("v_cmp_eq_u32", VCC, &[34, v(10)]);
    code.alu("s_and_saveexec_b64", REST, &[VCC]);
    for word in 0..12 {
        code.alu("v_readfirstlane_b32", IMAGE + word, &[v(WORDS + word)]);
    }
    body(&mut code);
    code.alu("s_xor_b64", EXEC, &[EXEC, REST]);
    code.control("s_cbranch_execnz", top - code.words.len() as i32 - 1);
    code.alu("s_mov_b64", EXEC, &[SAVED]);
    code
}

fn with_descriptors(code: Code, descriptors: [([u32; 8], [u32; 4]); 4]) -> Bench {
    let mut bench = Bench::of_code(code, LANES);
    for word in &mut bench.input {
        // Each is then a normal float, and no part of a descriptor.
        *word = *word & 0x007f_ffff | 0x3f00_0000;
    }
    for (place, (image, sampler)) in bench.input[DESCRIPTORS..].chunks_mut(16).zip(descriptors) {
        place[..12].copy_from_slice(&[&image[..], &sampler].concat());
    }
    bench
}

/// Four T#s of other types and numbers, of which the last is null.
fn mixed_images() -> [[u32; 8]; 4] {
    [image(WORDS_ADDRESS, FLOAT, 9), image(WORDS_ADDRESS + 256, UINT, 13), image(WORDS_ADDRESS + 512, SINT, 8), [0; 8]]
}

fn mixed_texel(bench: &Bench, lane: usize) -> u32 {
    [bench.input[lane], bench.input[64 + lane], bench.input[128 + lane % 8], 0][lane % 4]
}

fn loading_bench() -> Bench {
    let mut code = waterfall(start(), |code| code.image("image_load", RESULT, ADDRESS, IMAGE, RED));
    code.buffer("buffer_store_dword", RESULT, OFFSET, 4, OFFEN);
    with_descriptors(code, mixed_images().map(|image| (image, [0; 4])))
}

#[test]
fn each_lane_loads_from_an_image_of_another_kind() {
    let bench = loading_bench();
    bench.expect((0..64).map(|lane| mixed_texel(&bench, lane)));
    assert!(has_table(&bench));
}

#[test]
fn a_missed_descriptor_is_reported() {
    let mut prepared = loading_bench().prepare(Backend::Interpreter, Some(64)).unwrap();
    let table = DescriptorTable::of_images();
    let third = mixed_images()[2];
    // One of the T#s in the table is damaged.
    let block = prepared.plan.blocks.iter_mut().find(|block| block.name == "image table").unwrap();
    let words = words_of(&block.bytes);
    assert_eq!(table.missed(&words), None);
    let row = words.chunks(9).position(|row| row[1..] == third).unwrap();
    block.bytes[36 * row + 4] ^= 1;

    let outcome = prepared.run(Backend::Interpreter).unwrap();
    assert_eq!(table.missed(&words_of(outcome.block("image table").unwrap())), Some(&third[..]));
    assert_eq!(words_of(outcome.block("results").unwrap())[2], 0);
}

#[test]
fn samplers_are_looked_up_too() {
    const COUNTS_TEXELS: u32 = 1 << 15;
    const CLAMPS: u32 = 0o22;
    let mut code = start();
    code.set(v(ADDRESS), 1.3f32.to_bits());
    code.set(v(ADDRESS + 1), 0.2f32.to_bits());
    let mut code = waterfall(code, |code| code.image("image_sample_lz", RESULT, ADDRESS, IMAGE, RED));
    code.buffer("buffer_store_dword", RESULT, OFFSET, 4, OFFEN);
    let flat = image(WORDS_ADDRESS, FLOAT, 9);
    let row = image(WORDS_ADDRESS + 256, UINT, 8);
    let sets = [(flat, 0), (flat, CLAMPS), (flat, CLAMPS | COUNTS_TEXELS), (row, 0)];
    let bench = with_descriptors(code, sets.map(|(image, first_word)| (image, [first_word, 0, 0, 0])));
    bench.expect([8 + 2, 8 + 7, 1, 64 + 2].map(|index| bench.input[index]).repeat(16));
}

#[test]
fn a_looked_up_sampler_converts_each_texel_before_the_filter() {
    const FORCE_DEGAMMA: u32 = 1 << 20;
    const LINEAR_FILTERS: u32 = 0b0101 << 20;
    let mut code = start();
    // This is halfway between the first two texels.
    code.set(v(ADDRESS), 0.125f32.to_bits());
    code.set(v(ADDRESS + 1), 0.0625f32.to_bits());
    let mut code = waterfall(code, |code| code.image("image_sample_lz", RESULT, ADDRESS, IMAGE, RED));
    code.set(v(RESULT + 1), 10f32.to_bits());
    code.alu("v_mul_f32", v(RESULT), &[v(RESULT + 1), v(RESULT)]);
    code.alu("v_cvt_u32_f32", v(RESULT), &[v(RESULT)]);
    code.buffer("buffer_store_dword", RESULT, OFFSET, 4, OFFEN);
    let mut bytes = image(WORDS_ADDRESS, 0, 9);
    bytes[1] = bytes[1] & !(0x3f << 20) | 10 << 20;
    let sets = [0, FORCE_DEGAMMA, 0, FORCE_DEGAMMA].map(|first_word| (bytes, [first_word, 0, LINEAR_FILTERS, 0]));
    let mut bench = with_descriptors(code, sets);
    bench.input[..2].copy_from_slice(&[0x3f00_0033, 0x3f00_00e6]);
    // In tenths: the reds 0.2 and 0.9 give 0.55, and as sRGB 0.41. Converting after the filter would give 0.26.
    bench.expect([5, 4].repeat(32));
}

#[test]
fn a_store_applies_the_selects_of_the_table() {
    let mut code = start();
    code.alu("v_mov_b32", v(RESULT), &[v(0)]);
    code.set(v(RESULT + 1), 77);
    let code = waterfall(code, |code| code.image("image_store", RESULT, ADDRESS, IMAGE, 3 << 8));
    let plain = image(RESULTS_ADDRESS, UINT, 9);
    let mut swapped = plain;
    swapped[3] ^= 0o11;
    let bench = with_descriptors(code, [plain, swapped, [0; 8], plain].map(|image| (image, [0; 4])));
    bench.expect((0..64).map(|lane| [lane, 77, 0, lane][lane as usize % 4]));
}

#[test]
fn an_array_of_mixed_images_goes_through_the_table() {
    const INDEX: u32 = 12;
    let mut code = start();
    code.alu("v_lshlrev_b32", v(3), &[int(8), INDEX]);
    code.alu("s_lshl_b32", INDEX, &[INDEX, int(5)]);
    // s_load_dwordx8 s[12:19], s[8:9], s12
    code.words.push(0xc0c6_0800 | INDEX);
    code.image("image_load", RESULT, ADDRESS, IMAGE, RED);

    code.alu("v_add_i32", v(OFFSET), &[v(3), v(OFFSET)]);
    code.buffer("buffer_store_dword", RESULT, OFFSET, 4, OFFEN);

    let mut bench = with_descriptors(code, [([0; 8], [0; 4]); 4])
        .with_table(mixed_images().as_flattened())
        .with_state("workgroup_id_enable", [true, false, false]);
    bench.workgroups = 4;
    assert!(!has_table(&bench));
    let bench = bench.with_state("has_mixed_arrays", true);
    let texel = |index: usize| [index, index, 128 + index % 8].get(index / 64).map_or(0, |&word| bench.input[word]);
    bench.expect((0..256).map(texel));
}

#[test]
fn a_descriptor_is_traced_through_lanes() {
    let ways: [fn(&mut Code, u32); 3] = [
        |code, word| {
            code.alu("v_mov_b32", v(10), &[word]);
            code.alu("v_readlane_b32", word, &[v(10), int(37)]);
        },
        |code, word| {
            code.alu("v_mov_b32", v(10), &[word]);
            code.data_share("ds_swizzle_b32", 11, 10, [0, 0], 0x401f);
            code.alu("v_readfirstlane_b32", word, &[v(11)]);
        },
        |code, word| {
            code.set(M0, 9);
            code.alu("v_writelane_b32", v(10), &[word, M0]);
            code.set(M0, 10);
            code.alu("v_writelane_b32", v(10), &[int(0), M0]);
            code.set(M0, 9);
            code.alu("v_readlane_b32", word, &[v(10), M0]);
        },
    ];
    for way in ways {
        let mut code = start();
        code.scalar_load("s_load_dwordx8", IMAGE, 8, 0);
        for word in IMAGE..IMAGE + 8 {
            way(&mut code, word);
        }
        code.image("image_load", RESULT, ADDRESS, IMAGE, RED);
        code.buffer("buffer_store_dword", RESULT, OFFSET, 4, OFFEN);
        let bench = Bench::of_code(code, LANES).with_table(&image(WORDS_ADDRESS, UINT, 9));
        bench.expect(bench.input[..64].to_vec());
        assert!(!has_table(&bench));
    }
}

/// Copies 16 records from the words to the results through formats, and stores the registers between as they are. Each
/// of the two V#s is traced, or is loaded from memory.
fn converting_bench([source_format, target_format]: [u32; 2], is_traced: bool) -> Bench {
    const SOURCE: u32 = 12;
    const TARGET: u32 = 16;
    let descriptor = |address: u64, format| [address as u32, (address >> 32) as u32 | 16 << 16, 16, format];
    let descriptors = [descriptor(WORDS_ADDRESS, source_format), descriptor(RESULTS_ADDRESS, target_format)];
    let mut code = Code::default();
    if is_traced {
        code.scalar_load("s_load_dwordx8", SOURCE, 8, 0);
    } else {
        for first in [0, 4] {
            code.buffer("buffer_load_dwordx4", 20 + first, 0, 0, 4 * (DESCRIPTORS as u32 + first));
        }
        for word in 0..8 {
            code.alu("v_readfirstlane_b32", SOURCE + word, &[v(20 + word)]);
        }
    }
    code.buffer("buffer_load_format_xyzw", 4, 0, SOURCE, IDXEN);
    code.buffer("buffer_store_format_xyzw", 4, 0, TARGET, IDXEN);
    code.alu("v_lshlrev_b32", v(OFFSET), &[int(4), v(0)]);
    code.buffer("buffer_store_dwordx4", 4, OFFSET, 4, OFFEN | 256);
    let mut bench = Bench::of_code(code, 16).with_table(descriptors.as_flattened());
    bench.input[..2].copy_from_slice(&[0x00ff_7f80, 0x8000_7fff]);
    bench.input[DESCRIPTORS..][..8].copy_from_slice(descriptors.as_flattened());
    bench
}

fn format(data: u32, number: u32, selects: u32) -> u32 {
    data << 15 | number << 12 | selects
}

#[test]
fn number_format_6_has_no_zero() {
    let bytes = format(10, 6, 0o7654);
    let bench = converting_bench([bytes; 2], true);
    let results = bench.run(vulkan(), None).unwrap().words;
    let expected = [-1.0, 1.0, -1.0 / 255.0, 1.0 / 255.0];
    for (&found, expected) in results[64..68].iter().zip(expected) {
        assert!((f32::from_bits(found) / expected - 1.0).abs() < 1e-6, "{found:#x} instead of {expected}");
    }
    // Storing what was loaded gives the same bytes.
    assert!((0..16).all(|record| results[4 * record] == bench.input[4 * record]));
}

#[test]
fn a_format_that_is_not_traced_gives_what_a_traced_one_does() {
    let has_floats = |data| matches!(data, 0 | 2 | 4..8 | 11..);
    let pairs = (0..15).flat_map(|data| (0..8).map(move |number| (data, number)));
    let formats: Vec<_> = pairs.filter(|&(data, number)| number < 7 || has_floats(data)).collect();
    // The code is the same for all, so only its data is replaced.
    let mut computed = converting_bench([0; 2], false).prepare(Backend::Interpreter, Some(64)).unwrap();
    for (index, &(data, number)) in formats.iter().enumerate() {
        let (other_data, other_number) = formats[(index * 7 + 3) % formats.len()];
        let selects = [0o7654, 0o4567, 0o1506][index % 3];
        let both = [format(data, number, selects), format(other_data, other_number, 0o7456)];
        let expected = converting_bench(both, true).run(Backend::Interpreter, Some(64)).unwrap().words;
        let input = converting_bench(both, false).input;
        let words = computed.plan.blocks.iter_mut().find(|block| block.name == "words").unwrap();
        words.bytes = input.iter().flat_map(|word| word.to_le_bytes()).collect();
        let found = words_of(computed.run(Backend::Interpreter).unwrap().block("results").unwrap());
        assert_eq!(found[..128], expected[..128], "{both:x?}");
    }
    let both = [format(9, 1, 0o7654), format(12, 7, 0o7654)];
    let [traced, computed] =
        [true, false].map(|is_traced| converting_bench(both, is_traced).run(vulkan(), None).unwrap());
    assert_eq!(computed.words[..64], traced.words[..64]);
}
