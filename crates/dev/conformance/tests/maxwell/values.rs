//! Each instruction that computes, moves or exchanges values, with random modifiers, gives on edge inputs what a model
//! of its description gives. So does each of its forms, with B or C from an immediate or from a bank.

mod floats;
mod integers;
mod lanes;
mod memory;

use std::collections::BTreeMap;
use std::fs;

use relume_device::Device;
use relume_job::{Backend, Job};
use serde_json::json;

use crate::assembler::{ROWS, Row, instructions};
use crate::{bundled, words};

const LANES: usize = 256;
/// How many choices of its modifiers each instruction is run with.
const VARIANTS: usize = 12;
/// The bank that holds the edges, as pairs of words.
const EDGE_BANK: u32 = 3;
/// The registers of every instruction under test. Each is the first of a pair.
const OPERANDS: &str = "d=16 a=8 b=10 data=10 c=12 ps=1 pd=2 pq=3 pa=4 pb=5";
const WARP: usize = 32;

/// The code that moves A to a lane's memory before an instruction, and that memory to R20 and R21 after it.
#[derive(Clone, Copy)]
struct Frame {
    before: &'static [&'static str],
    after: &'static [&'static str],
}

impl Frame {
    const REGISTERS: Self = Self { before: &[], after: &["MOV d=20 b=8 quad=15", "MOV d=21 b=9 quad=15"] };
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Flags {
    zero: bool,
    sign: bool,
    carry: bool,
    overflow: bool,
}

/// What an instruction sees and changes.
#[derive(Clone, Debug)]
struct Lane {
    /// The number of the lane within its warp.
    index: u32,
    /// For each lane of the warp: A, B, C and the status.
    warp: [[u64; 4]; WARP],
    memory: u64,
    sources: [u64; 3],
    destination: u64,
    predicates: [bool; 7],
    flags: Flags,
    row: &'static Row,
    fields: BTreeMap<String, u32>,
    /// Says whether the device's destination is as good as the model's.
    accepts: fn(u64, u64) -> bool,
}

impl Lane {
    fn new(warp: [[u64; 4]; WARP], index: usize, variant: &Variant) -> Self {
        let [a, b, c, status] = warp[index];
        let bit = |index: usize| status >> index & 1 != 0;
        let flags = Flags { zero: bit(8), sign: bit(9), carry: bit(10), overflow: bit(11) };
        let predicates = std::array::from_fn(bit);
        let accepts = |found, wanted| found == wanted;
        Self {
            index: index as u32,
            warp,
            memory: a,
            sources: [a, variant.b.unwrap_or(b), variant.c.unwrap_or(c)],
            destination: c,
            predicates,
            flags,
            row: variant.row,
            fields: variant.fields.clone(),
            accepts,
        }
    }

    /// One word that depends on both of the memory.
    fn memory_digest(&self) -> u32 {
        (self.memory as u32).wrapping_add(((self.memory >> 32) as u32) << 1)
    }

    /// The predicates in the first byte, and the flags in the second.
    fn status(&self) -> u32 {
        let Flags { zero, sign, carry, overflow } = self.flags;
        let bits = self.predicates.into_iter().chain([false, zero, sign, carry, overflow]);
        bits.enumerate().map(|(index, bit)| u32::from(bit) << index).sum()
    }

    fn get(&self, field: &str) -> u32 {
        self.fields.get(field).copied().unwrap_or(0)
    }

    fn is(&self, field: &str) -> bool {
        self.get(field) != 0
    }

    /// The low words of A, B and C.
    fn words(&self) -> [u32; 3] {
        let [a, b, c] = self.sources.map(|source| source as u32);
        [a, self.fields.get("imm32").copied().unwrap_or(b), c]
    }

    fn write(&mut self, word: u32) {
        self.destination = self.destination >> 32 << 32 | u64::from(word);
    }

    fn source_predicate(&self) -> bool {
        self.predicates[1] != self.is("ps_not")
    }

    fn combined(&self, holds: bool) -> bool {
        combine(self.get("bop"), holds, self.source_predicate())
    }

    fn write_predicates(&mut self, holds: bool) {
        self.predicates[2] = self.combined(holds);
        self.predicates[3] = self.combined(!holds);
    }

    fn write_mask(&mut self, holds: bool) {
        let truth = if self.is("bf") { 1f32.to_bits() } else { u32::MAX };
        self.write(if self.combined(holds) { truth } else { 0 });
    }

    fn compares(&self, order: Option<std::cmp::Ordering>) -> bool {
        let bit = order.map_or(3, |order| order as i32 + 1);
        self.get("cmp") >> bit & 1 != 0
    }

    /// The result is the device's business.
    fn accept_anything(&mut self) {
        self.accepts = |_, _| true;
    }
}

fn combine(operation: u32, left: bool, right: bool) -> bool {
    [left & right, left | right, left ^ right][operation as usize]
}

/// A mnemonic with its fields, and its model. A field is `name=value`, `name<limit`, or a name for any value.
type Case = (&'static str, fn(&mut Lane));

/// The names of the rows of a case: those of all forms of its mnemonic.
fn forms(text: &str) -> Vec<&'static String> {
    let mnemonic = text.split(' ').next();
    ROWS.keys().filter(|name| name.split('/').next() == mnemonic).collect()
}

/// The rows that the cases run.
pub fn rows() -> impl Iterator<Item = String> {
    let cases = [floats::cases(), integers::cases(), lanes::CASES.to_vec(), memory::cases()].concat();
    cases.into_iter().flat_map(|(text, _)| forms(text)).cloned()
}

/// One form of an instruction, with one choice of its modifiers.
struct Variant {
    row: &'static Row,
    fields: BTreeMap<String, u32>,
    /// The operands that come from no register.
    b: Option<u64>,
    c: Option<u64>,
}

impl Variant {
    /// A form goes without the fields that it lacks.
    fn choose(name: &str, text: &str, edges: &[u64], random: &mut fastrand::Rng) -> Self {
        let row = Row::of(name);
        let mut variant = Self { row, fields: BTreeMap::new(), b: None, c: None };
        for field in text.split_whitespace().skip(1) {
            let (name, value) = match (field.split_once('='), field.split_once('<')) {
                (Some((name, value)), _) => (name, value.parse().unwrap()),
                (_, Some((name, limit))) => (name, random.u32(..limit.parse::<u32>().unwrap())),
                _ if field == "imm32" => (field, edges[random.usize(..edges.len())] as u32),
                _ => (field, random.u32(..)),
            };
            if row.has(name) {
                variant.fields.insert(name.to_owned(), value & u32::MAX >> (32 - row.width(name)));
            }
        }
        let index = random.usize(..edges.len());
        match name.split_once('/').map(|(_, form)| form) {
            Some("imm") => variant.b = Some(variant.set_immediate(edges[index])),
            Some(form) => {
                variant.fields.extend([("cb_bank".to_owned(), EDGE_BANK), ("cb_word".to_owned(), 2 * index as u32)]);
                *if form == "const" { &mut variant.b } else { &mut variant.c } = Some(edges[index]);
            }
            None => {}
        }
        variant
    }

    /// Puts as much of an edge into the immediate as fits, and gives the operand that it then stands for.
    fn set_immediate(&mut self, edge: u64) -> u64 {
        let from = self.fields.get("from").copied();
        let mut set = |name: &str, bits: u64| self.fields.insert(name.to_owned(), bits as u32);
        let name = ["imm20", "fimm20", "dimm20", "imm16", "imm6", "himm_lo"]
            .into_iter()
            .find(|name| self.row.has(name))
            .unwrap();
        let (field, operand) = match (name, from) {
            ("imm20", _) => (edge, ((edge as i64) << 44 >> 44) as u64),
            ("fimm20", Some(1)) => (edge & 0xffff, (edge & 0xffff) * 0x1_0001),
            ("fimm20", Some(3)) | ("dimm20", _) => (edge >> 44, edge >> 44 << 44),
            ("fimm20", _) => (edge >> 12, edge & 0xffff_f000),
            ("imm16", _) => (edge, edge & 0xffff),
            ("imm6", _) => (edge, edge & 0x3f),
            _ => {
                set("himm_hi", edge >> 22);
                (edge >> 6, edge & 0xffc0_ffc0)
            }
        };
        set(name, field);
        operand
    }

    fn encode(&self) -> u64 {
        let mut fields = self.fields.clone();
        for (name, register) in OPERANDS.split(' ').map(|operand| operand.split_once('=').unwrap()) {
            if self.row.has(name) {
                fields.entry(name.to_owned()).or_insert(register.parse().unwrap());
            }
        }
        self.row.encode(&fields)
    }
}

/// Each lane reads eight words, and writes four for each instruction.
fn program(tested: &[u64], frame: Frame) -> Vec<u8> {
    let start = [
        "S2R d=0 sr=33",
        "ISCADD d=1 a=0 b=255 shift=3",
        "LDC d=2 a=255 size=5 offset=320",
        "LDC d=4 a=255 size=5 offset=336",
        "ISCADD d=2 a=0 b=2 shift=5 cc=1",
        "IADD d=3 a=255 b=3 x=1",
        "ISCADD d=4 a=0 b=4 shift=4 cc=1",
        "IADD d=5 a=255 b=5 x=1",
        "LDG d=8 a=2 e=1 size=6",
        "LDG d=12 a=2 e=1 size=6 offset=16",
        "MOV32I d=6 quad=15 imm32=127",
        "MOV32I d=7 quad=15 imm32=15",
    ];
    let before = ["MOV d=16 b=12 quad=15", "MOV d=17 b=13 quad=15", "R2P a=14 b=6", "R2P a=14 b=7 flags=1 byte=1"];
    let after = ["P2R d=18 a=255 b=6", "P2R d=18 a=18 b=7 flags=1 byte=1", "ISCADD d=19 a=21 b=20 shift=1"];
    let mut code = instructions(&start.join(";"));
    for (index, &instruction) in tested.iter().enumerate() {
        code.extend(instructions(&[frame.before, &before].concat().join(";")));
        code.push(instruction);
        code.extend(instructions(&[frame.after, &after].concat().join(";")));
        code.extend(instructions(&format!("STG data=16 a=4 e=1 size=6 offset={}", index * LANES * 16)));
    }
    code.extend(instructions("EXIT"));
    bundled(&code)
}

fn job(code: &[u8], inputs: &[[u64; 4]], edges: &[u64]) -> Job {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let job = json!({
        "format": "maxwell", "stages": {"compute": {"file": "code"}}, "dispatch": [1, 1, 1],
        "buffers": [
            {"name": "input", "file": "input", "address": 1u64 << 32},
            {"name": "output", "file": "output", "address": 2u64 << 32},
        ],
    });
    let buffers = [0, 1, LANES * 32, 0, 0, 2, VARIANTS * LANES * 16, 0];
    let edges = Vec::from_iter(edges.iter().flat_map(|&edge| [edge as u32, (edge >> 32) as u32]));
    let env = json!({
        "stage": "compute", "workgroup_size": [LANES, 1, 1],
        "constants": [{"bank": 0, "offset": 320, "words": buffers}, {"bank": EDGE_BANK, "offset": 0, "words": edges}],
        "shared_memory_bytes": LANES * 8, "local_memory_bytes": 8,
    });
    write("code", code);
    write("code.env.json", env.to_string().as_bytes());
    write("input", &Vec::from_iter(inputs.as_flattened().iter().flat_map(|pair| pair.to_le_bytes())));
    write("output", &[0; VARIANTS * LANES * 16]);
    write("job.json", job.to_string().as_bytes());
    Job::load(&folder.path().join("job.json")).unwrap()
}

fn check(
    device: &Device,
    (text, model): Case,
    edges: &[u64],
    frame: Frame,
    random: &mut fastrand::Rng,
) -> Result<(), String> {
    let mnemonic = text.split(' ').next().unwrap();
    let forms = forms(text);
    let count = if text == mnemonic { forms.len() } else { VARIANTS };
    let variants =
        Vec::from_iter(forms.iter().cycle().take(count).map(|name| Variant::choose(name, text, edges, random)));
    let instructions = Vec::from_iter(variants.iter().map(Variant::encode));
    let inputs = Vec::from_iter((0..LANES).map(|_| {
        let [a, b, c] = std::array::from_fn(|_| edges[random.usize(..edges.len())]);
        [a, b, c, random.u64(..) & 0xf7f]
    }));
    let job = job(&program(&instructions, frame), &inputs, edges);

    for (name, backend) in [("the interpreter", Backend::Interpreter), ("Vulkan", Backend::Vulkan(device))] {
        let outcome = job.run(backend, None).map_err(|error| format!("{text}: {error:#}"))?;
        let output = words(outcome.block("output").unwrap());
        for (index, &[low, high, status, digest]) in output.as_chunks().0.iter().enumerate().take(count * LANES) {
            let warp = inputs.as_chunks().0[index % LANES / WARP];
            let mut lane = Lane::new(warp, index % WARP, &variants[index / LANES]);
            let before = lane.status();
            model(&mut lane);
            let found = u64::from(high) << 32 | u64::from(low);
            if !(lane.accepts)(found, lane.destination) || status != lane.status() || digest != lane.memory_digest() {
                let given = format!("{mnemonic} {:x?} of {:x?} with the status {before:x}", lane.fields, lane.sources);
                let wanted = format!("{:x}, {:x} and {:x}", lane.destination, lane.status(), lane.memory_digest());
                return Err(format!(
                    "{given} gives {found:x}, {status:x} and {digest:x} on {name}, instead of {wanted}"
                ));
            }
        }
    }
    Ok(())
}

fn check_all(cases: &[Case], edges: &[u64], frame: Frame) {
    let device = Device::open().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let failures =
        Vec::from_iter(cases.iter().filter_map(|&case| check(&device, case, edges, frame, &mut random).err()));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
