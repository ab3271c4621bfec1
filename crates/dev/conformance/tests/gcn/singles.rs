//! With `doubles_as_singles`, each opcode on doubles needs no doubles, and gives about what it does with them.

use relume::{Feature, Options, Target};
use relume_job::Backend;

use crate::assembler::buffer::OFFEN;
use crate::assembler::{Code, EXEC, ROWS, Row, VCC, int, v};
use crate::bench::Bench;

const NUMBERS: [f64; 8] = [0.0, 1.0, -1.0, 2.5, -0.375, 1234.5, f64::INFINITY, 0.007_812_5];
const RESULT: u32 = 10;

/// Each lane runs the opcode on a pair of the numbers, and stores two words of its result and its bit of VCC.
fn bench(row: &Row) -> Bench {
    let mut code = Code::default();
    code.alu("v_lshlrev_b32", v(1), &[int(4), v(0)]);
    code.buffer("buffer_load_dwordx4", 4, 1, 0, OFFEN);
    code.alu("s_mov_b64", VCC, &[int(0)]);
    let operand = |name: &str, double: u32| match row.width(&[name]) {
        0 => 0,
        1 => v(0),
        _ => v(double),
    };
    let sources = [operand("src0", 4), operand("src1", 6).max(operand("vsrc1", 6)), operand("src2", 4)];
    code.alu(row.name, if row.encoding == "VOPC" { VCC } else { v(RESULT) }, &sources);
    code.alu("s_mov_b64", EXEC, &[int(-1)]);
    code.alu("v_cndmask_b32", v(RESULT + 2), &[int(0), int(1), VCC]);
    code.buffer("buffer_store_dwordx3", RESULT, 1, 4, OFFEN);
    let mut bench = Bench::of_code(code, 64);
    let pairs = NUMBERS.into_iter().flat_map(|first| NUMBERS.map(|second| [first, second]));
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(&Vec::from_iter(pairs));
    bench.input[..words.len()].copy_from_slice(&words);
    bench
}

#[test]
fn each_opcode_is_close_and_needs_no_doubles() {
    let options = Options::new().with_target(Target::default().with_feature(Feature::Float64, false));
    let mut failures = Vec::new();
    for row in ROWS.iter().filter(|row| row.name.starts_with("v_") && row.name.contains("f64")) {
        let approximate = bench(row).with_state("doubles_as_singles", true);
        let compiled = approximate.compile(&options);
        assert_eq!(compiled.is_err(), row.name == "v_trig_preop_f64", "{}: {:?}", row.name, compiled.err());
        if compiled.is_err() {
            continue;
        }
        let [found, expected] =
            [approximate, bench(row)].map(|it| it.run(Backend::Interpreter, Some(64)).unwrap().words);
        for (lane, (found, expected)) in found.chunks(4).zip(expected.chunks(4)).enumerate() {
            let [near, exact] =
                [found, expected].map(|words| f64::from_bits(u64::from(words[1]) << 32 | u64::from(words[0])));
            let [near, exact] = [near, exact].map(|number| number.clamp(f32::MIN.into(), f32::MAX.into()));
            let tolerance = 1e-6 * exact.abs() + f64::from(f32::MIN_POSITIVE);
            let is_close = (near - exact).abs() <= tolerance || (near.is_nan() && exact.is_nan());
            let is_double = row.width(&["vdst"]) == 2;
            if found != expected && !(is_double && found[2] == expected[2] && is_close) {
                failures.push(format!("{} in lane {lane}: {found:x?} instead of {expected:x?}", row.name));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
