//! The image opcodes take their address registers in the right order, and give the texel that they name.

use relume::Options;
use relume_job::Backend;
use relume_plan::Backing;
use serde_json::json;

use crate::assembler::buffer::OFFEN;
use crate::assembler::{Code, PRO_ROWS, ROWS, int, v};
use crate::bench::{Bench, RESULTS_ADDRESS, WORDS_ADDRESS, buffer_descriptor, vulkan, words_of};
use crate::pro::to_half;

const TABLE: u32 = 0x1000_4000;
const SIDE: u32 = 16;
const LAYERS: u32 = 2;
const ARRAYED: u32 = 1 << 14;
const GLC: u32 = 1 << 13;
const TFE: u32 = 1 << 16;
const LWE: u32 = 1 << 17;
const RED: u32 = 1 << 8;
const COMPARES_FOR_EQUALITY: u32 = 2 << 12;
const DESCRIPTOR: u32 = 12;
const DATA: u32 = 4;
const ADDRESS: u32 = 8;

/// The texels of an array of two layers and two levels tell where they are.
fn texel(level: u32, layer: u32, [x, y]: [u32; 2]) -> u32 {
    let place = level * 10_000 + layer * 1000 + y % (SIDE >> level) * 16 + x % (SIDE >> level);
    (place as f32 / 16384.0).to_bits()
}

/// Runs `body` with the T# and the S# loaded, and stores four data registers after each of its parts.
fn bench(address: u64, number_format: u32, parts: &[Code]) -> Bench {
    let mut code = Code::default();
    code.scalar_load("s_load_dwordx8", DESCRIPTOR, 8, 0);
    code.scalar_load("s_load_dwordx4", DESCRIPTOR + 8, 8, 8);
    code.alu("v_mov_b32", 0, &[int(0)]);
    for (index, part) in (0..).zip(parts) {
        code.words.extend(&part.words);
        code.buffer("buffer_store_dwordx4", DATA, 0, 4, OFFEN | (3072 + 16 * index));
    }
    code.control("s_endpgm", 0);

    let last_word = 0o7654 | 1 << 16 | 31 << 20 | 13 << 28;
    let size = (SIDE - 1) | (SIDE - 1) << 14;
    let image =
        [(address >> 8) as u32, 4 << 20 | number_format << 26, size, last_word, LAYERS - 1, (LAYERS - 1) << 13, 0, 0];
    let sampler = [COMPARES_FOR_EQUALITY, 0xf00 << 12, 1 << 26, 0];
    let buffers = [WORDS_ADDRESS, RESULTS_ADDRESS].map(|address| buffer_descriptor(address, 4096));
    let user_data = [buffers.as_flattened(), &[TABLE, 0]].concat();
    let words = [&image[..], &sampler].concat();
    let env = json!({"stage": "compute", "user_data": user_data, "memory": [{"address": TABLE, "words": words}]});
    let mut bench = Bench::new(vec![(code.bytes(), Some(env))], 1);
    let places = (0..2).flat_map(|level| (0..LAYERS).map(move |layer| (level, layer)));
    let texels = places.flat_map(|(level, layer)| {
        let side = SIDE >> level;
        (0..side * side).map(move |index| texel(level, layer, [index % side, index / side]))
    });
    let texels: Vec<u32> = texels.collect();
    bench.input[..texels.len()].copy_from_slice(&texels);
    bench
}

fn instruction(name: &str, addresses: &[u32], bits: u32) -> Code {
    let mut code = Code::default();
    for (register, &word) in (ADDRESS..).zip(addresses) {
        code.set(v(register), word);
    }
    code.image(name, DATA, ADDRESS, DESCRIPTOR, bits);
    code
}

fn has_part(name: &str, part: &str) -> bool {
    name.split('_').any(|own| own == part)
}

/// The texel that an opcode samples. A gather has it as its last.
fn target(name: &str, is_arrayed: bool) -> (u32, [u32; 2]) {
    let (_, level, offsets) = addresses(name, is_arrayed, 0);
    let [x, y] = [0, 1].map(|axis| [[2, 1], [1, 0]][level as usize][axis] + offsets[axis]);
    // On the second level, the point lies left of the centre.
    (level, [if has_part(name, "gather4") { x - level } else { x }, y])
}

/// The address words of an opcode, and the level and the offsets that they ask for.
fn addresses(name: &str, is_arrayed: bool, reference: u32) -> (Vec<u32>, u32, [u32; 2]) {
    let has = |part| has_part(name, part);
    let has_gradients = has("d") || has("cd");
    let offsets = if has("o") { [9, 2] } else { [0; 2] };
    let mut numbers = Vec::new();
    if has("b") {
        numbers.push(0.0);
    }
    if has("c") {
        numbers.push(f32::from_bits(reference));
    }
    if has_gradients {
        numbers.extend([0.125, 0.0, 0.0, 0.125]);
    }
    // A little beyond the centres of texel (2, 1) of the first level, and of texel (1, 0) of the second.
    numbers.extend([0.21875f32 - 0.04, 0.11]);
    if is_arrayed {
        numbers.push(1.0);
    }
    // The level or its clamp. Where the opcode has neither, it must not be taken for a layer.
    numbers.push(1.0);
    let mut words = if has("o") { vec![offsets[0] | offsets[1] << 8] } else { Vec::new() };
    words.extend(numbers.into_iter().map(f32::to_bits));
    (words, u32::from(has_gradients || has("l") || has("cl")), offsets)
}

#[test]
fn samples_and_gathers_read_their_level_layer_and_offsets() {
    for (is_arrayed, compares) in [(false, false), (true, false), (false, true), (true, true)] {
        let is_sampling = |name| has_part(name, "sample") || has_part(name, "gather4");
        let names = ROWS.iter().map(|row| row.name);
        let names = Vec::from_iter(names.filter(|name| is_sampling(name) && has_part(name, "c") == compares));
        let part = |name: &&str| {
            let (level, place) = target(name, is_arrayed);
            let words = addresses(name, is_arrayed, texel(level, is_arrayed.into(), place)).0;
            instruction(name, &words, RED | if is_arrayed { ARRAYED } else { 0 })
        };
        let parts = Vec::from_iter(names.iter().map(part));
        let results = bench(WORDS_ADDRESS, 7, &parts).run(vulkan(), None).unwrap().words;
        for (name, found) in names.iter().zip(results[768..].chunks(4)) {
            let (level, [x, y]) = target(name, is_arrayed);
            let mut expected =
                [[x, y + 1], [x + 1, y + 1], [x + 1, y], [x, y]].map(|place| texel(level, is_arrayed.into(), place));
            if compares {
                expected = [0, 0, 0, 1f32.to_bits()];
            }
            if has_part(name, "sample") {
                assert_eq!(found[0], expected[3], "{name}");
            } else {
                assert_eq!(found, expected, "{name}");
            }
        }
    }
}

#[test]
fn loads_and_queries_follow_the_layer_bit() {
    let parts = [
        instruction("image_load", &[3, 2, 1], RED | ARRAYED),
        instruction("image_load", &[3, 2, 1], RED),
        instruction("image_load_mip", &[3, 2, 1, 1], RED | ARRAYED),
        instruction("image_load_mip", &[3, 2, 1, 0], RED),
        instruction("image_get_resinfo", &[1], 15 << 8 | ARRAYED),
    ];
    let results = bench(WORDS_ADDRESS, 7, &parts).run(vulkan(), None).unwrap().words;
    let firsts: Vec<u32> = results[768..784].iter().copied().step_by(4).collect();
    assert_eq!(firsts, [(0, 1), (0, 0), (1, 1), (1, 0)].map(|(level, layer)| texel(level, layer, [3, 2])));
    assert_eq!(results[784..788], [8, 8, 2, 2]);
}

#[test]
fn atomics_change_their_texel() {
    const OLD: u32 = 0xffff_fff0;
    const OPERAND: u32 = 0x13;
    let expectations = [
        ("swap", OPERAND),
        ("add", 3),
        ("sub", OLD - OPERAND),
        ("smin", OLD),
        ("umin", OPERAND),
        ("smax", OPERAND),
        ("umax", OLD),
        ("and", 0x10),
        ("or", 0xffff_fff3),
        ("xor", 0xffff_ffe3),
        ("inc", 0),
        ("dec", OPERAND),
        ("cmpswap", OPERAND),
    ];
    let part = |(x, (name, _)): (u32, &(&str, u32))| {
        let mut code = Code::default();
        code.set(v(DATA), OLD);
        code.words.extend(instruction("image_atomic_swap", &[x, 0], RED).words);
        code.set(v(DATA), OPERAND);
        code.set(v(DATA + 1), OLD);
        let channels = if *name == "cmpswap" { 3 << 8 } else { RED };
        code.words.extend(instruction(&format!("image_atomic_{name}"), &[x, 0], channels | GLC).words);
        code
    };
    let parts: Vec<Code> = (0..).zip(&expectations).map(part).collect();
    let results = bench(WORDS_ADDRESS, 4, &parts).outcome(vulkan(), None).unwrap();
    let [texels, results] = ["words", "results"].map(|name| crate::bench::words_of(results.block(name).unwrap()));
    for (index, (name, expected)) in expectations.into_iter().enumerate() {
        assert_eq!([texels[index], results[768 + 4 * index]], [expected, OLD], "{name}");
    }
}

#[test]
fn float_atomics_compare_numbers() {
    // The opcode, the texel, the operand, the comparand, and what the texel becomes.
    let expectations: [(&str, [f32; 4]); 8] = [
        ("fmin", [-1.0, -2.5, 0.0, -2.5]),
        ("fmin", [-2.5, 1.0, 0.0, -2.5]),
        ("fmax", [-2.5, -1.0, 0.0, -1.0]),
        ("fmax", [3.0, f32::NAN, 0.0, 3.0]),
        ("fmax", [3.0, f32::INFINITY, 0.0, f32::INFINITY]),
        ("fcmpswap", [1.5, 7.0, 1.5, 7.0]),
        ("fcmpswap", [-0.0, 7.0, 0.0, 7.0]),
        ("fcmpswap", [f32::NAN, 7.0, f32::NAN, f32::NAN]),
    ];
    let part = |(x, (name, [old, operand, comparand, _])): (u32, (&str, [f32; 4]))| {
        let mut code = Code::default();
        code.set(v(DATA), old.to_bits());
        code.words.extend(instruction("image_atomic_swap", &[x, 0], RED).words);
        code.set(v(DATA), operand.to_bits());
        code.set(v(DATA + 1), comparand.to_bits());
        let channels = if name == "fcmpswap" { 3 << 8 } else { RED };
        code.words.extend(instruction(&format!("image_atomic_{name}"), &[x, 0], channels | GLC).words);
        code
    };
    let parts: Vec<Code> = (0..).zip(expectations).map(part).collect();
    let results = bench(WORDS_ADDRESS, 7, &parts).outcome(vulkan(), None).unwrap();
    let [texels, results] = ["words", "results"].map(|name| crate::bench::words_of(results.block(name).unwrap()));
    for (index, (name, [old, .., new])) in expectations.into_iter().enumerate() {
        assert_eq!([texels[index], results[768 + 4 * index]], [new, old].map(f32::to_bits), "{name}, number {index}");
    }
}

#[test]
fn the_status_of_a_resident_texel_is_zero() {
    let point = [0.18f32, 0.11].map(f32::to_bits);
    let reads = [("image_load", [2, 1], TFE), ("image_sample_lz", point, TFE), ("image_sample_lz", point, LWE)];
    let parts = reads.map(|(name, addresses, modifier)| {
        let mut code = Code::default();
        code.set(v(DATA + 1), 99);
        code.words.extend(instruction(name, &addresses, RED | modifier).words);
        code
    });
    let mut bench = bench(WORDS_ADDRESS, 7, &parts);
    for found in bench.run(vulkan(), None).unwrap().words[768..780].chunks(4) {
        assert_eq!(found[..2], [texel(0, 0, [2, 1]), 0]);
    }

    bench.stages[0].1.as_mut().unwrap()["memory"][0]["words"][6] = 0x100.into();
    let error = bench.prepare(vulkan(), None).unwrap_err();
    assert!(format!("{error:#}").contains("min_lod_warn"), "{error:#}");
}

#[test]
fn the_status_tells_a_texel_without_memory() {
    let point = [0.18f32, 0.11].map(f32::to_bits);
    let reads = [("image_load", [2, 1], 1), ("image_sample_lz", point, 1), ("image_gather4_lz", point, 4)];
    let parts = reads.map(|(name, addresses, status_index)| {
        let mut code = instruction(name, &addresses, RED | TFE);
        code.alu("v_mov_b32", DATA + 1, &[v(DATA + status_index)]);
        code
    });
    let mut bench = bench(WORDS_ADDRESS, 7, &parts);
    let words = &mut bench.stages[0].1.as_mut().unwrap()["memory"][0]["words"];
    // One level of one layer.
    for (index, word) in [(3, 0o7654 | 31 << 20 | 9u32 << 28), (4, 0), (5, 0)] {
        words[index] = word.into();
    }
    let mut prepared = bench.prepare(vulkan(), None).unwrap();
    // A job says that all is resident. Without that the shader asks the device.
    prepared.shaders[0].output = bench.compile(&Options::new().with_target(vulkan().target(None))).unwrap();
    relume_testkit::validate(prepared.shaders[0].output.code.words().unwrap()).unwrap();

    for (backing, status) in [(Backing::Mapped, 0), (Backing::Unmapped, 1)] {
        prepared.plan.textures.iter_mut().for_each(|texture| texture.backing = backing);
        let results = words_of(prepared.run(vulkan()).unwrap().block("results").unwrap());
        assert_eq!([results[769], results[773], results[777]], [status; 3], "{backing:?}");
        if backing == Backing::Mapped {
            assert_eq!([results[768], results[772]], [texel(0, 0, [2, 1]); 2]);
        }
    }
}

/// Packs words of singles in pairs of halves.
fn halved(words: &[u32]) -> Vec<u32> {
    let half = |word: &u32| to_half(f32::from_bits(*word).into());
    words.chunks(2).map(|pair| half(&pair[0]) | pair.get(1).map_or(0, half) << 16).collect()
}

const HALF_ADDRESSES: u64 = 1 << 62;
const HALF_DATA: u64 = 1 << 63;

#[test]
fn the_pro_samples_with_gradients_and_addresses_of_16_bits() {
    for (has_half_addresses, compares) in [(false, false), (true, false), (false, true), (true, true)] {
        let mut names = Vec::from_iter(PRO_ROWS.iter().filter(|row| row.encoding == "MIMG").map(|row| row.name));
        names.extend(["image_sample_l", "image_sample_b_cl_o", "image_sample_d", "image_sample_c_b_cl"]);
        names.retain(|name| has_part(name, "c") == compares);
        let part = |name: &&str| {
            let has = |part| has_part(name, part);
            let (level, place) = target(name, true);
            let words = addresses(name, true, texel(level, 1, place)).0;
            let (single, rest) = words.split_at(["o", "b", "c"].into_iter().filter(|part| has(part)).count());
            let (gradients, coordinates) = rest.split_at(if has("d") || has("cd") { 4 } else { 0 });
            let gradients = if has("g16") { halved(gradients) } else { gradients.to_vec() };
            let coordinates = if has_half_addresses { halved(coordinates) } else { coordinates.to_vec() };
            let mut code = instruction(name, &[single, &gradients, &coordinates].concat(), RED | ARRAYED);
            code.modify(if has_half_addresses { HALF_ADDRESSES } else { 0 });
            code
        };
        let bench = bench(WORDS_ADDRESS, 7, &Vec::from_iter(names.iter().map(part))).with_state("is_pro", true);
        for (name, found) in names.iter().zip(bench.run(vulkan(), None).unwrap().words[768..].chunks(4)) {
            let (level, place) = target(name, true);
            assert_eq!(found[0], if compares { 1f32.to_bits() } else { texel(level, 1, place) }, "{name}");
        }
    }
}

#[test]
fn the_pro_loads_and_stores_data_of_16_bits() {
    let with = |bits, mut code: Code| {
        code.modify(bits);
        code
    };
    let loads = [
        with(HALF_DATA | HALF_ADDRESSES, instruction("image_load_mip", &[3 | 2 << 16, 1 | 1 << 16], 9 << 8 | ARRAYED)),
        with(HALF_DATA, instruction("image_gather4_lz", &addresses("image_gather4_lz", false, 0).0, RED)),
    ];
    let results = bench(WORDS_ADDRESS, 7, &loads).with_state("is_pro", true).run(vulkan(), None).unwrap().words;
    assert_eq!(results[768..769], halved(&[texel(1, 1, [3, 2]), 1f32.to_bits()]));
    assert_eq!(results[772..774], halved(&[[2, 2], [3, 2], [3, 1], [2, 1]].map(|place| texel(0, 0, place))));

    // A float, an unsigned and a signed image.
    for (number_format, expected) in [(7, (-1.5f32).to_bits()), (4, 0xbe00), (5, 0xffff_be00)] {
        let mut store = Code::default();
        store.set(v(DATA), 0x1234_be00);
        store.words.extend(with(HALF_DATA, instruction("image_store", &[5, 0], RED)).words);
        let bench = bench(WORDS_ADDRESS, number_format, &[store]).with_state("is_pro", true);
        let outcome = bench.outcome(Backend::Interpreter, None).unwrap();
        assert_eq!(crate::bench::words_of(outcome.block("words").unwrap())[5], expected);
    }
}
