//! Each ALU and memory opcode gives the value that the manual describes, on edge inputs, on lavapipe.
//!
//! A workgroup is one lane with one [`Case`]. A program runs a batch of opcodes on it, and stores a [`Record`] for each.
//! The expectations are model-made from the ISA's descriptions, and share no code with the translation.

mod float;
mod integer;
mod memory;
mod scalar;

use serde_json::json;

pub use self::integer::compare;
use crate::assembler::buffer::{GLC, OFFEN};
use crate::assembler::{Code, EXEC, M0, ROWS, Row, SCC, VCC, int, v};
use crate::bench::{Bench, RESULTS_ADDRESS, WORDS_ADDRESS, buffer_descriptor, vulkan};

const CASE_COUNT: usize = 192;
const CASE_WORDS: usize = 8;
const RECORD_WORDS: usize = 8;
const BATCH: usize = 48;

/// The registers of the three operands, which start at these distances, and of the result. Scalars and vectors alike.
const OPERANDS: [u32; 3] = [16, 18, 20];
const RESULT: u32 = 24;
/// The vector registers with the offset of the record, and with its flat address.
const RECORD: u32 = 1;
const FLAT: u32 = 2;
const RESULTS: u32 = 4;
const SAVED_EXEC: u32 = 32;

/// Three operands of up to 64 bits. The third is also what the destination holds before, and has two more words.
#[derive(Clone, Copy, Debug)]
struct Case {
    x: u64,
    y: u64,
    z: u64,
    upper: u64,
}

impl Case {
    /// What SCC and the lane's bit of VCC are before.
    fn flag(self) -> bool {
        self.upper >> 32 & 1 == 1
    }
}

/// What an opcode must leave in its destination and its flag, and in memory.
#[derive(Clone, Copy, Debug, Default)]
struct Record {
    result: Option<u128>,
    flag: Option<bool>,
    /// The two words that a memory instruction worked on, or EXEC.
    other: Option<u64>,
    /// For a float, its words and how far it may be off. Any NaN is as good as another.
    float: Option<(u32, f64)>,
}

impl Record {
    fn of(result: impl Into<u128>) -> Self {
        Self { result: Some(result.into()), ..Self::default() }
    }

    fn with_flag(self, flag: bool) -> Self {
        Self { flag: Some(flag), ..self }
    }

    fn accepts(self, found: &[u32], result_words: u32) -> bool {
        let number = |words: &[u32]| words.iter().rev().fold(0, |all, &word| all << 32 | u128::from(word));
        let result = number(&found[..result_words as usize]);
        let is_right = |expected: u128| match self.float {
            Some((words, tolerance)) => {
                let [found, expected] = [result, expected].map(|bits| float::decode(bits as u64, words));
                let is_near = tolerance > 0.0
                    && (found - expected).abs() <= tolerance * expected.abs().max(1.0)
                    && expected.is_finite();
                found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()) || is_near
            }
            None => result == expected & !u128::MAX.unbounded_shl(32 * result_words),
        };
        self.result.is_none_or(is_right)
            && self.flag.is_none_or(|flag| found[4] == u32::from(flag))
            && self.other.is_none_or(|other| number(&found[6..8]) == other.into())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Inputs {
    Integers,
    Singles,
    Doubles,
}

fn inputs_of(name: &str) -> Inputs {
    let is_from_integer =
        name.starts_with("v_cvt_f") && !name.ends_with("f32") && !name.ends_with("f64") && !name.contains("flr");
    match name {
        _ if is_from_integer || name == "v_cvt_off_f32_i4" => Inputs::Integers,
        _ if name.ends_with("f64") || (name.contains("_f") && name.ends_with("x2")) => Inputs::Doubles,
        _ if name.ends_with("f32") || name.contains("atomic_f") => Inputs::Singles,
        _ => Inputs::Integers,
    }
}

fn cases(inputs: Inputs) -> Vec<Case> {
    const WORDS: [u32; 18] = [
        0,
        1,
        2,
        5,
        31,
        32,
        33,
        63,
        0x8000,
        0xffff,
        0x0008_0004,
        0x0080_0000,
        0x00ff_ffff,
        0x7fff_ffff,
        1 << 31,
        0xffff_ff80,
        !1,
        !0,
    ];
    const INFINITY: f64 = f64::INFINITY;
    const FLOATS: [f64; 22] = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        -0.5,
        0.3,
        1.5,
        2.5,
        -2.5,
        3.0,
        254.9,
        300.25,
        1e-5,
        65519.0,
        65520.0,
        3e9,
        -3e9,
        1e15,
        INFINITY,
        -INFINITY,
        f64::NAN,
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let word = |random: &mut fastrand::Rng| {
        if random.u32(..4) == 0 { random.u32(..) } else { WORDS[random.usize(..WORDS.len())] }
    };
    let operand = |random: &mut fastrand::Rng, turn: usize| {
        let float = FLOATS[turn % FLOATS.len()];
        match inputs {
            Inputs::Integers => u64::from(word(random)) << 32 | u64::from(word(random)),
            Inputs::Singles => (float as f32).to_bits().into(),
            Inputs::Doubles => float.to_bits(),
        }
    };
    let case = |index: usize| {
        let x = operand(&mut random, index);
        let [y, z] = [8, 6].map(|period| {
            let turn = random.usize(..FLOATS.len());
            if random.u32(..period) == 0 { x } else { operand(&mut random, turn) }
        });
        // The high word is the integer operand of an instruction on singles.
        let y = if inputs == Inputs::Singles { y | u64::from(word(&mut random)) << 32 } else { y };
        Case { x, y, z, upper: u64::from(word(&mut random)) << 32 | u64::from(word(&mut random)) }
    };
    (0..CASE_COUNT).map(case).collect()
}

fn expectation(row: &Row, case: Case) -> Option<Record> {
    match row.encoding {
        "SOP1" | "SOP2" | "SOPC" | "SOPK" => scalar::expect(row.name, case),
        "VOP1" | "VOP2" | "VOP3" | "VOPC" => integer::expect(row.name, case).or_else(|| float::expect(row.name, case)),
        "DS" | "MUBUF" | "MTBUF" | "FLAT" => memory::expect(row, case),
        _ => None,
    }
}

fn prologue() -> Code {
    const CASE: u32 = 8;
    let mut code = Code::default();
    code.alu("s_mov_b32", M0, &[int(-1)]);
    code.alu("s_mov_b64", SAVED_EXEC, &[EXEC]);
    code.alu("s_lshl_b32", 9, &[CASE, int(5)]);
    // s_buffer_load_dwordx8 s[16:23], s[0:3], s9
    code.words.push(0xc2c8_0009);
    for register in OPERANDS[0]..RESULT {
        code.alu("v_mov_b32", register, &[register]);
    }
    code.set(10, (4 * RECORD_WORDS * BATCH) as u32);
    code.alu("s_mul_i32", 10, &[10, CASE]);
    code.alu("v_mov_b32", RECORD, &[10]);
    code.set(v(FLAT + 1), (RESULTS_ADDRESS >> 32) as u32);
    code.set(11, RESULTS_ADDRESS as u32);
    code
}

fn add_opcode(code: &mut Code, row: &Row) {
    const FLAG: u32 = RESULT + 4;
    const OTHER: u32 = RESULT + 6;
    const OTHER_OFFSET: u32 = 24;
    let is_scalar = row.encoding.starts_with('S');
    let flag_word = OPERANDS[2] + 3;
    for word in 0..4 {
        code.alu(if is_scalar { "s_mov_b32" } else { "v_mov_b32" }, RESULT + word, &[OPERANDS[2] + word]);
    }
    code.alu("v_and_b32", FLAG, &[int(1), v(flag_word)]);
    code.alu("v_cmp_ne_u32", VCC, &[int(0), v(FLAG)]);
    code.alu("s_bitcmp1_b32", 0, &[flag_word, int(0)]);

    let mut flag_mask = VCC;
    match row.encoding {
        "SOPK" => code.alu(row.name, RESULT, &[scalar::IMMEDIATE.into()]),
        _ if is_scalar => code.alu(row.name, RESULT, &OPERANDS),
        "DS" | "MUBUF" | "MTBUF" | "FLAT" => memory::add(code, row, OTHER_OFFSET),
        _ => add_vector_opcode(code, row),
    }
    if row.name.contains("saveexec") || row.name.starts_with("v_cmpx") || row.name.starts_with("v_cmpsx") {
        flag_mask = OTHER;
        code.alu("s_mov_b64", OTHER, &[EXEC]);
        code.alu("s_mov_b64", EXEC, &[SAVED_EXEC]);
    }
    if row.name.contains("saveexec") {
        code.alu("v_mov_b32", OTHER, &[OTHER]);
        code.alu("v_mov_b32", OTHER + 1, &[OTHER + 1]);
        code.buffer("buffer_store_dwordx2", OTHER, RECORD, RESULTS, OFFEN | OTHER_OFFSET);
    }
    if is_scalar {
        for (vector, source) in [(RESULT, RESULT), (RESULT + 1, RESULT + 1), (FLAG, SCC)] {
            code.alu("v_mov_b32", vector, &[source]);
        }
    } else {
        code.alu("v_cndmask_b32", FLAG, &[int(0), int(1), flag_mask]);
    }
    code.buffer("buffer_store_dwordx4", RESULT, RECORD, RESULTS, OFFEN | GLC);
    code.buffer("buffer_store_dword", FLAG, RECORD, RESULTS, OFFEN | 16);
    code.alu("v_add_i32", RECORD, &[int(4 * RECORD_WORDS as i32), v(RECORD)]);
}

fn add_vector_opcode(code: &mut Code, row: &Row) {
    let mut sources = OPERANDS.map(v);
    if float::takes_integer(row.name) {
        sources[1] += 1;
    }
    if ["v_cndmask_b32", "v_addc_u32", "v_subb_u32", "v_subbrev_u32"].contains(&row.name) {
        sources[2] = VCC;
    }
    if row.name.starts_with("v_madmk") || row.name.starts_with("v_madak") {
        code.words.extend([row.number << 25 | RESULT << 17 | OPERANDS[1] << 9 | sources[0], float::LITERAL.to_bits()]);
        return;
    }
    code.alu(row.name, if row.encoding == "VOPC" { VCC } else { RESULT }, &sources);
}

fn check_batch(rows: &[&Row], cases: &[Case], failures: &mut Vec<String>) {
    let mut code = prologue();
    for row in rows {
        add_opcode(&mut code, row);
    }
    code.control("s_endpgm", 0);
    let words = CASE_COUNT * BATCH * RECORD_WORDS;
    let buffers = [WORDS_ADDRESS, RESULTS_ADDRESS].map(|address| buffer_descriptor(address, 4 * words as u32));
    let env = json!({
        "stage": "compute", "workgroup_id_enable": [true, false, false], "lds_bytes": 2048, "user_data": buffers.as_flattened(),
    });
    let mut bench = Bench::new(vec![(code.bytes(), Some(env))], CASE_COUNT as u32);
    let operands = cases.iter().flat_map(|case| [case.x, case.y, case.z, case.upper]);
    bench.input = operands.flat_map(|operand| [operand as u32, (operand >> 32) as u32]).collect();
    assert_eq!(bench.input.len(), CASE_COUNT * CASE_WORDS);
    bench.input.resize(words, 0);
    let results = bench.run(vulkan(), None).unwrap_or_else(|error| panic!("from {}: {error:#}", rows[0].name)).words;

    for (position, row) in rows.iter().enumerate() {
        let result_words = row.width(&["vdst", "sdst", "vdata"]).min(4);
        for (&case, records) in cases.iter().zip(results.chunks(BATCH * RECORD_WORDS)) {
            let found = &records[position * RECORD_WORDS..][..RECORD_WORDS];
            let expected = expectation(row, case).unwrap();
            if !expected.accepts(found, result_words) {
                failures.push(format!("{} of {case:x?}: {found:x?} instead of {expected:x?}", row.name));
                break;
            }
        }
    }
}

/// Whether the test has expectations for an opcode.
pub fn covers(row: &Row) -> bool {
    expectation(row, Case { x: 0, y: 0, z: 0, upper: 0 }).is_some()
}

fn check(inputs: Inputs) {
    let rows: Vec<&Row> = ROWS.iter().filter(|row| covers(row) && inputs_of(row.name) == inputs).collect();
    let cases = cases(inputs);
    let mut failures = Vec::new();
    for batch in rows.chunks(BATCH) {
        check_batch(batch, &cases, &mut failures);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn opcodes_on_integers() {
    check(Inputs::Integers);
}

#[test]
fn opcodes_on_singles() {
    check(Inputs::Singles);
}

#[test]
fn opcodes_on_doubles() {
    check(Inputs::Doubles);
}
