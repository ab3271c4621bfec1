//! Each instruction that computes, moves or exchanges values, with random modifiers, gives on edge inputs what a model
//! of its description gives.

mod floats;
mod integers;
mod lanes;
mod memory;

use std::collections::BTreeMap;
use std::fs;

use relume_device::Device;
use relume_job::{Backend, Job};
use serde_json::json;

use crate::assembler::{Row, assemble};
use crate::{bundled, words};

const LANES: usize = 256;
/// How many choices of its modifiers each instruction is run with.
const VARIANTS: usize = 10;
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
    fields: BTreeMap<String, u32>,
    /// Says whether the device's destination is as good as the model's.
    accepts: fn(u64, u64) -> bool,
}

impl Lane {
    fn new(warp: [[u64; 4]; WARP], index: usize, fields: BTreeMap<String, u32>) -> Self {
        let [a, b, c, status] = warp[index];
        let bit = |index: usize| status >> index & 1 != 0;
        let flags = Flags { zero: bit(8), sign: bit(9), carry: bit(10), overflow: bit(11) };
        let predicates = std::array::from_fn(bit);
        let accepts = |found, wanted| found == wanted;
        Self {
            index: index as u32,
            warp,
            memory: a,
            sources: [a, b, c],
            destination: c,
            predicates,
            flags,
            fields,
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

fn choose_fields(text: &str, edges: &[u64], random: &mut fastrand::Rng) -> BTreeMap<String, u32> {
    let (mnemonic, fields) = text.split_once(' ').unwrap_or((text, ""));
    let mut chosen = BTreeMap::new();
    for field in fields.split_whitespace() {
        let (name, value) = match (field.split_once('='), field.split_once('<')) {
            (Some((name, value)), _) => (name, value.parse().unwrap()),
            (_, Some((name, limit))) => (name, random.u32(..limit.parse::<u32>().unwrap())),
            _ if field == "imm32" => (field, edges[random.usize(..edges.len())] as u32),
            _ => (field, random.u32(..1 << Row::of(mnemonic).width(field))),
        };
        chosen.insert(name.to_owned(), value);
    }
    chosen
}

/// Each lane reads eight words, and writes four for each instruction.
fn program(instructions: &[u64], frame: Frame) -> Vec<u8> {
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
    let mut code = start.map(assemble).to_vec();
    for (index, &instruction) in instructions.iter().enumerate() {
        code.extend(frame.before.iter().copied().chain(before).map(assemble));
        code.push(instruction);
        code.extend(frame.after.iter().copied().chain(after).map(assemble));
        code.push(assemble(&format!("STG data=16 a=4 e=1 size=6 offset={}", index * LANES * 16)));
    }
    code.push(assemble("EXIT test=15"));
    bundled(&code)
}

fn job(code: &[u8], inputs: &[[u64; 4]]) -> Job {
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
    let env = json!({
        "stage": "compute", "workgroup_size": [LANES, 1, 1], "constants": [{"bank": 0, "offset": 320, "words": buffers}],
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
    let row = Row::of(mnemonic);
    let count = if text == mnemonic { 1 } else { VARIANTS };
    let variants = Vec::from_iter((0..count).map(|_| choose_fields(text, edges, random)));
    let mut operands = choose_fields(&format!("{mnemonic} {OPERANDS}"), edges, random);
    operands.retain(|name, _| row.has(name) && !variants[0].contains_key(name));
    let instructions = Vec::from_iter(variants.iter().map(|fields| row.encode(operands.iter().chain(fields))));
    let inputs = Vec::from_iter((0..LANES).map(|_| {
        let [a, b, c] = std::array::from_fn(|_| edges[random.usize(..edges.len())]);
        [a, b, c, random.u64(..) & 0xf7f]
    }));
    let job = job(&program(&instructions, frame), &inputs);

    for (name, backend) in [("the interpreter", Backend::Interpreter), ("Vulkan", Backend::Vulkan(device))] {
        let outcome = job.run(backend, None).map_err(|error| format!("{text}: {error:#}"))?;
        let output = words(outcome.block("output").unwrap());
        for (index, &[low, high, status, digest]) in output.as_chunks().0.iter().enumerate().take(count * LANES) {
            let warp = inputs.as_chunks().0[index % LANES / WARP];
            let mut lane = Lane::new(warp, index % WARP, variants[index / LANES].clone());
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
