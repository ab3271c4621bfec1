//! Random instructions and programs give the same registers, flags and memory in each tier as under qemu.
//!
//! `RELUME_ROUNDS=N` runs N times as many, and `RELUME_SEED` others.

use fastrand::Rng;
use relume_arm::{Hooks, Options, Statistics};

use crate::case::{AARCH64, Architecture, Case, DATA, DATA_BYTES, ENTRY, Jit, SIGILL, State, run_on_qemu};
use crate::encodings::*;
use crate::operands::{self, Operands};

pub const CASES_PER_CLASS: usize = 40;
pub const PROGRAMS: usize = 40;
const MAX_REPORTS: usize = 6;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tier {
    Baseline,
    Optimized,
    /// As `relume exec` starts.
    OptimizedWithoutExactFaults,
    BaselineWithMonitor,
    OptimizedWithMonitor,
}

impl Tier {
    /// The first runs every case. The next two take turns, and so do the last two.
    const ALL: [Self; 5] = [
        Tier::Baseline,
        Tier::Optimized,
        Tier::OptimizedWithoutExactFaults,
        Tier::BaselineWithMonitor,
        Tier::OptimizedWithMonitor,
    ];

    fn is_optimized(self) -> bool {
        !matches!(self, Tier::Baseline | Tier::BaselineWithMonitor)
    }

    fn jit(self, architecture: &'static Architecture) -> Jit {
        let mut options = Options::new().with_compile_after(if self.is_optimized() { 0 } else { u32::MAX });
        if self == Tier::OptimizedWithoutExactFaults {
            options = options.with_exact_faults(false).alone();
        }
        let mut jit = Jit::new(architecture, &options.with_other_processes(true));
        if matches!(self, Tier::BaselineWithMonitor | Tier::OptimizedWithMonitor) {
            jit.bring_monitor_in();
        }
        jit
    }

    /// What was found, with those parts taken from qemu that this tier does not promise.
    fn promised(self, entry: u64, mut found: State, expected: &State) -> State {
        // qemu's host does not tell of addresses beyond its own.
        if expected.has_faulted() && found.address >> 47 != 0 {
            found.address = expected.address;
        }
        // The tag of a branch's target stays in the program counter until an instruction there has run.
        if expected.has_faulted() && found.pc >> 47 != 0 {
            found.pc = expected.pc;
        }
        // qemu looks for the page of a misaligned program counter first.
        if expected.has_faulted() && found.has_faulted() && !found.pc.is_multiple_of(4) {
            found.signal = expected.signal;
        }
        if self == Tier::OptimizedWithoutExactFaults && expected.has_faulted() && found.pc >> 12 == entry >> 12 {
            found = State { pc: found.pc, signal: found.signal, memory: found.memory, ..*expected };
        }
        found
    }
}

fn compare(runs: usize, generate: impl Fn(&mut Rng) -> Vec<Case>) {
    compare_in(&AARCH64, runs, generate);
}

/// A program runs several times, so that it also runs with its blocks linked.
pub fn compare_in(architecture: &'static Architecture, runs: usize, generate: impl Fn(&mut Rng) -> Vec<Case>) {
    let mut rng = Rng::with_seed(setting("RELUME_SEED", 1));
    let mut reports = Vec::new();
    let mut completed = 0;
    for _ in 0..setting("RELUME_ROUNDS", 1) {
        // An old machine has stopped watching most addresses, and its first exclusive store there fails.
        let mut jits = Tier::ALL.map(|tier| (tier, tier.jit(architecture)));
        let cases = generate(&mut rng);
        let outcomes = run_on_qemu(architecture, &cases);
        reports.extend(compare_from_cache(architecture, &cases, &outcomes));
        for (index, (case, expected)) in cases.iter().zip(outcomes).enumerate() {
            completed += usize::from(expected.signal == SIGILL && expected.pc != architecture.entry());
            for (tier, jit) in jits.get_disjoint_mut([0, 1 + index % 2, 3 + index / 2 % 2]).unwrap() {
                jit.load(case);
                if let Some(found) = (0..runs)
                    .map(|_| tier.promised(architecture.entry(), jit.run(&case.state), &expected))
                    .find(|found| *found != expected)
                {
                    reports.push(format!("{tier:?}:\n{}", case.describe(architecture, &expected, &found)));
                    break;
                }
            }
        }
        for (tier, jit) in jits {
            let Statistics { compiled_units, failed_units, .. } = jit.machine().statistics();
            assert_eq!((compiled_units > 0, failed_units), (tier.is_optimized(), 0), "{tier:?}");
        }
    }
    assert!(
        reports.is_empty(),
        "{} cases differ\n{}",
        reports.len(),
        reports[..reports.len().min(MAX_REPORTS)].concat()
    );
    assert!(completed > 0, "no case ran to its end");
}

/// Runs some of the cases in baseline code that was made for another address, and that counts instructions.
fn compare_from_cache(architecture: &'static Architecture, cases: &[Case], outcomes: &[State]) -> Vec<String> {
    const STRIDE: usize = 7;
    let folder = tempfile::tempdir().unwrap();
    let options =
        Options::new().with_compile_after(u32::MAX).with_hooks(Hooks::BUDGET).with_cache(folder.path(), u64::MAX);
    let mut writer = Jit::new(architecture, &options);
    for case in cases.iter().step_by(STRIDE) {
        writer.load(case);
        writer.run_elsewhere(case);
    }
    drop(writer);
    let mut reader = Jit::new(architecture, &options);
    let mut reports = Vec::new();
    for (case, expected) in cases.iter().zip(outcomes).step_by(STRIDE) {
        reader.load(case);
        let found = Tier::Baseline.promised(architecture.entry(), reader.run(&case.state), expected);
        if found != *expected {
            reports.push(format!("From the cache:\n{}", case.describe(architecture, expected, &found)));
        }
    }
    assert!(reader.machine().statistics().cached_instructions > 0);
    reports
}

fn compare_classes(patterns: &[&str], operands: Operands) {
    compare(1, |rng| {
        let case = |pattern: &&str| {
            let word = word(rng, pattern);
            Case::new(operands::state(rng, operands, word), &[word])
        };
        patterns.iter().cycle().take(patterns.len() * CASES_PER_CLASS).map(case).collect()
    });
}

#[test]
fn integers() {
    compare_classes(INTEGER, Operands::Integers);
}

#[test]
fn branches() {
    compare_classes(BRANCHES, Operands::Integers);
}

#[test]
fn system() {
    compare_classes(SYSTEM, Operands::Integers);
}

#[test]
fn loads_and_stores() {
    compare_classes(MEMORY, Operands::Pointers);
}

#[test]
fn ordered_accesses_and_caches() {
    compare_classes(ORDERED, Operands::AlignedPointers);
}

#[test]
fn scalar_floats() {
    compare_classes(SCALAR_FLOAT, Operands::Floats);
}

#[test]
fn simd_integers() {
    compare_classes(SIMD_INTEGER, Operands::Integers);
}

#[test]
fn simd_floats() {
    compare_classes(SIMD_FLOAT, Operands::Floats);
}

#[test]
fn cryptography() {
    compare_classes(CRYPTO, Operands::Integers);
}

#[test]
fn unallocated_encodings() {
    compare_classes(UNALLOCATED, Operands::Integers);
}

/// The host tells underflow after rounding and flushes in its own way, so results near the smallest normal number count.
#[test]
fn tiny_results_in_every_mode() {
    const OPERATIONS: [&str; 6] = [
        "000 11110 0. 1 00001 00.. 10 00000 00011", // FMUL, FDIV, FADD and FSUB
        "000 11111 0. . 00001 . 00010 00000 00011", // FMADD and its kin
        "0.1 01110 0. 1 00001 11.11 1 00000 00011", // FMUL and FDIV of vectors
        "0.0 01110 0. 1 00001 11011 1 00000 00011", // FMULX
        "000 11110 01 1 000100 10000 00100 00011",  // FCVT to a single
        "0.0 01110 01 10000 10110 10 00100 00011",  // FCVTN
    ];
    compare(1, |rng| {
        let case = |pattern: &&str| {
            let word = word(rng, pattern);
            let mut state = operands::state(rng, Operands::Floats, word);
            let is_double = word >> 22 & 1 == 1;
            let mut near = |single: f32, double: f64, is_double: bool| {
                let step = rng.i32(-2..=2);
                let as_single = u64::from(single.to_bits().saturating_add_signed(step)) * (1 << 32 | 1);
                let half = if is_double { double.to_bits().saturating_add_signed(step.into()) } else { as_single };
                u128::from(half) * (1 << 64 | 1)
            };
            state.v[0] = near(f32::MIN_POSITIVE, f64::MIN_POSITIVE, is_double);
            state.v[1] = near(1.0, 1.0, is_double);
            state.v[2] = near(0.0, 0.0, is_double);
            state.v[4] = near(0.0, f32::MIN_POSITIVE.into(), true);
            state.fpcr = rng.u64(..8) << 22;
            Case::new(state, &[word])
        };
        OPERATIONS.iter().cycle().take(OPERATIONS.len() * 2 * CASES_PER_CLASS).map(case).collect()
    });
}

/// The lifter joins `RBIT` and `CLZ`.
#[test]
fn trailing_zeros() {
    const PAIR: [&str; 2] = [".10 11010110 00000 000000 ..... 0000.", ".10 11010110 00000 000100 0000. ....."];
    compare(1, |rng| {
        let case = |_| Case::new(operands::state(rng, Operands::Integers, 0), &PAIR.map(|pattern| word(rng, pattern)));
        (0..CASES_PER_CLASS).map(case).collect()
    });
}

/// A load and a store of one size through X28, and between them nothing, `CLREX`, or another store or address.
#[test]
fn exclusive_pairs() {
    const BETWEEN: [u32; 5] = [0xd503_201f, 0xd503_201f, 0xd503_3f5f, 0x3900_0383, 0x9100_439c];
    const FORMS: [[&str; 2]; 2] = [
        ["00 001000 0 1 0 11111 . 11111 11100 00...", "00 001000 0 0 0 10... . 11111 11100 0...."],
        ["10 001000 0 1 1 11111 . 01... 11100 00...", "10 001000 0 0 1 10... . 0.... 11100 0...."],
    ];
    compare(2, |rng| {
        let case = |_| {
            let size = rng.u32(..4) << 30;
            let form = FORMS[rng.usize(..2)];
            let [load, store] = form.map(|pattern| word(rng, pattern) | size);
            let mut state = operands::state(rng, Operands::Integers, 0);
            let is_aligned = rng.u32(..8) != 0;
            state.x[28] = operands::pointer(rng) & if is_aligned { !15 } else { !0 };
            Case::new(state, &[load, BETWEEN[rng.usize(..if is_aligned { BETWEEN.len() } else { 1 })], store])
        };
        (0..2 * CASES_PER_CLASS).map(case).collect()
    });
}

/// Builds random programs on the first eight registers. X26 and X27 count loops, and X28 points to the data.
struct Programmer<'a> {
    rng: &'a mut Rng,
    classes: &'a [&'a [&'a str]],
    /// Tells which words are defined.
    probe: Jit,
}

impl Programmer<'_> {
    const FUNCTION: usize = 52;
    const RET: u32 = 0xd65f_03c0;

    fn straight(&mut self) -> u32 {
        const ACCESS: &str = ".. 111 . 00 0. 0 ......... 00 11100 00...";
        const FLAGS: [&str; 3] = [
            ". . 1 01011 00 0 00... 000000 00... 11111",
            ". 11 01010 00 0 00... 000000 00... 11111",
            "..1 11010010 00... .... . 0 00... 0 ....",
        ];
        loop {
            let pattern = match self.rng.u32(..8) {
                0 => ACCESS,
                1 | 2 => self.rng.choice(FLAGS).unwrap(),
                _ => self.rng.choice(self.classes).and_then(|&class| self.rng.choice(class)).unwrap(),
            };
            let spare_bits = if pattern == ACCESS || FLAGS.contains(&pattern) { 0 } else { 0b11000_11000 };
            let word = word(self.rng, pattern) & !spare_bits;
            let case =
                Case::new(State { pc: ENTRY, x: [DATA + DATA_BYTES / 2; 31], ..bytemuck::Zeroable::zeroed() }, &[word]);
            self.probe.load(&case);
            if self.probe.run(&case.state).pc != ENTRY {
                return word;
            }
        }
    }

    /// Adds instructions whose branches go forward, at most to their end.
    fn stretch(&mut self, words: &mut Vec<u32>, most: u32, may_call: bool) {
        for left in (1..=self.rng.u32(1..=most)).rev() {
            let distance = self.rng.u32(1..=left) << 5;
            words.push(match self.rng.u32(..12) {
                0 | 1 => word(self.rng, "0101010 0 0000000000000000000 0 ....") | distance,
                2 => word(self.rng, "0 011011 . 000.. 00000000000000 00...") | distance,
                3 if may_call => 0x9400_0000 | (Self::FUNCTION - words.len()) as u32,
                _ => self.straight(),
            });
        }
    }

    /// `MOV counter, #rounds`, the body, `SUB counter, counter, #1` and `CBNZ`.
    fn repeat(&mut self, words: &mut Vec<u32>, counter: u32, body: impl FnOnce(&mut Self, &mut Vec<u32>)) {
        words.push(0xd280_0000 | self.rng.u32(2..=6) << 5 | counter);
        let start = words.len();
        body(self, words);
        words.push(0xd100_0400 | counter << 5 | counter);
        words.push(0xb500_0000 | (start.wrapping_sub(words.len()) as u32 & 0x7ffff) << 5 | counter);
    }

    fn program(&mut self, operands: Operands) -> Case {
        let mut words = Vec::new();
        let may_call = self.rng.bool();
        self.stretch(&mut words, 6, true);
        self.repeat(&mut words, 26, |this, words| {
            this.stretch(words, 8, true);
            this.repeat(words, 27, |this, words| this.stretch(words, 14, may_call));
            this.stretch(words, 8, true);
        });
        self.stretch(&mut words, 6, true);
        words.resize(Self::FUNCTION, 0);
        self.stretch(&mut words, 10, false);
        words.push(Self::RET);
        let mut state = operands::state(self.rng, operands, words[0]);
        state.x[28] = operands::pointer(self.rng);
        Case::new(state, &words)
    }
}

fn compare_programs(classes: &[&[&str]], operands: Operands) {
    compare(3, |rng| {
        let mut programmer = Programmer { rng, classes, probe: Tier::Baseline.jit(&AARCH64) };
        (0..PROGRAMS).map(|_| programmer.program(operands)).collect()
    });
}

#[test]
fn integer_programs() {
    compare_programs(&[INTEGER], Operands::Integers);
}

#[test]
fn mixed_programs() {
    compare_programs(&[INTEGER, SCALAR_FLOAT, SIMD_INTEGER, SIMD_INTEGER, SIMD_FLOAT, &SYSTEM[2..4]], Operands::Floats);
}

#[test]
fn a_conversion_raises_its_flag_though_nothing_uses_its_result() {
    // ucvtf s0, x1; fcvtzs x0, d1; frintx d0, d1
    const CONVERSIONS: [u32; 3] = [0x9e23_0020, 0x9e78_0020, 0x1e67_4020];
    // movi v0.2d, #0; mov x0, #0
    const OVERWRITE: [u32; 2] = [0x6f00_e400, 0xd280_0000];
    compare(1, |rng| {
        let mut state = State { fpcr: 0, fpsr: 0, ..operands::state(rng, Operands::Floats, 0) };
        state.x[1] = u64::MAX / 3;
        state.v[1] = 2.5f64.to_bits().into();
        // Each comes twice, since the cases take turns at the kinds of unit.
        CONVERSIONS.repeat(2).into_iter().map(|word| Case::new(state, &[word, OVERWRITE[0], OVERWRITE[1]])).collect()
    });
}

#[test]
fn the_greater_of_two_zeros_is_positive_while_rounding_down() {
    // fmax v0.2d, v1.2d, v2.2d
    const FMAX: u32 = 0x4e62_f420;
    const ROUNDS_DOWN: u64 = 2 << 22;
    compare(1, |rng| {
        let mut state = State { fpcr: ROUNDS_DOWN, ..operands::state(rng, Operands::Floats, 0) };
        state.v[1] = 0;
        state.v[2] = (-0f64).to_bits().into();
        vec![Case::new(state, &[FMAX]); 2]
    });
}

#[test]
fn a_comparison_of_known_vectors_gives_a_mask() {
    // fmov s5, #-24; cmeq v2.8b, v5.8b, #0
    const WORDS: [u32; 2] = [0x1e37_1005, 0x0e20_98a2];
    compare(1, |rng| vec![Case::new(operands::state(rng, Operands::Integers, 0), &WORDS); 2]);
}
