//! Each field of an instruction changes its translation or gets it refused, unless it is known to have no effect.

use std::collections::{BTreeMap, BTreeSet};

use relume::maxwell::{ComponentType, ImageFormat, InputPrimitive, Stage, State, TextureHeader, TextureKind};
use relume::{Compiler, Feature, Guest, GuestLocation, Input, Language, Level, Options, Target, Unmapped};

use crate::assembler::{Header, ROWS, Row, assemble};

const BRANCHES: &[&str] = &["BRA", "BRX", "JMP", "JMX", "CAL", "JCAL", "PRET", "SSY", "PBK", "PCNT", "PLONGJMP"];

/// Why some fields change no result, their mnemonics, and their names. An empty list stands for all.
const WITHOUT_EFFECT: &[(&str, &[&str], &[&str])] = &[
    ("they steer scheduling, caches or culling", &["NOP", "DEPBAR", "CCTL", "VOTE.VTG"], &[]),
    (
        "a cache keeps what it likes",
        &["STG", "STL", "ST", "LDL", "SUST.P", "SUST.D", "MEMBAR"],
        &["cache", "invalidate"],
    ),
    ("they allow a faster path to the same result", &[], &["nodep", "ndv", "uniform", "spin"]),
    ("they keep count of calls and references", &[], &["lmt", "inc", "keeprefcount"]),
    ("it is always refused", &["BPT"], &[]),
    ("a target or a stream in a bank is refused", BRANCHES, &["cb_byte", "cb_bank"]),
    ("a target or a stream in a bank is refused", &["OUT"], &["cb_word", "cb_bank"]),
    ("the argument stays as it is for either function", &["RRO"], &["func"]),
    ("only the exponents decide", &["FCHK"], &["neg_a", "neg_b", "abs_a", "abs_b"]),
    ("all threads wait at the one barrier, whatever its number", &["BAR", "B2R"], &["a", "a_is_imm"]),
    ("the token of the next vertex is not needed", &["OUT"], &["a"]),
    ("the token of the next vertex is not needed", &["AST"], &["vertex"]),
    ("an address is the same for inputs and outputs of any size", &["AL2P"], &["out", "count"]),
    ("the facts that take a sample's number are refused", &["PIXLD"], &["a", "offset"]),
];

/// Sets what an instruction may read. Its sum keeps denormals, so that any other instruction must flush its own.
const BEFORE: &str = "FADD
    LDC d=0 bank=3 size=6; LDC d=4 bank=3 size=6 offset=16; R2P/imm a=0 imm20=3; R2P/imm a=1 imm20=15 flags=1";
const PUSHES: &str = "PRET rel=end; PLONGJMP rel=end; PBK rel=end; PCNT rel=end; SSY rel=end";
/// Stores what it may have written.
const AFTER: &str = "P2R/imm d=8 imm20=3; P2R/imm d=9 imm20=15 flags=1; LDC d=12 size=5
    STG data=0 a=12 e=1 size=6; STG data=4 a=12 e=1 size=6 offset=16; STG data=8 a=12 e=1 size=5 offset=32";

/// A guest in which every handle names the same kind of texture.
struct Textures;

impl Guest for Textures {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped> {
        let header = TextureHeader::new(TextureKind::D2Array, ComponentType::Float).with_format(ImageFormat::R32f);
        words.fill(if let GuestLocation::TextureHeader(_) = at { header.word() } else { 8 });
        Ok(())
    }
}

type Fields<'a> = BTreeMap<&'a str, String>;

/// The IR of an instruction in a stage that has it, or the error.
fn translation(compiler: &mut Compiler, name: &str, fields: &Fields) -> Result<String, String> {
    let mnemonic = name.split('/').next().unwrap();
    let (first, follower) = match mnemonic {
        "BAR" => ("", "B2R d=0 mode=1"),
        "B2R" => ("BAR mode=2 a_is_imm=1 b_is_imm=1 imm12=0 ps=0", ""),
        "AST" => ("", "OUT kind=1"),
        "STL" => ("", "LDL d=0 a=1 size=4"),
        "SYNC" | "BRK" | "CONT" | "RET" | "LONGJMP" => (PUSHES, "R0=1"),
        "SSY" => ("", "SYNC; R0=1"),
        "PBK" => ("", "BRK; R0=1"),
        "PCNT" => ("", "CONT; R0=1"),
        "PRET" => ("", "RET; R0=1"),
        "PLONGJMP" => ("", "LONGJMP; R0=1"),
        "PEXIT" => ("", "EXIT; R0=1"),
        _ => ("", ""),
    };
    let fields = Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}={value}"))).join(" ");
    let text = format!("{BEFORE}; {first}; {name} {fields}; {follower}; other: IADD/imm d=7 a=7 imm20=1; end: {AFTER}");
    let (stage, code) = match mnemonic {
        "ALD" | "AST" | "OUT" => (Stage::Geometry, Header::geometry().reading(0x80).writing(0x80).program(&text)),
        "IPA" | "PIXLD" | "KIL" | "TEX" | "TMML" => {
            (Stage::Fragment, Header::fragment().varying(0, [2; 4]).program(&text))
        }
        _ => (Stage::Compute, assemble(&text)),
    };
    let mut state = State::new(stage).with_texture_bank(2).with_workgroup([32, 1, 1], 64);
    state.local_memory_bytes = 64;
    state.input_primitive = Some(InputPrimitive::Triangles);
    let target = Target::default().with_feature(Feature::PreserveDenormals, true);
    let options = Options::new().with_level(Level::None).with_language(Language::Ir).with_target(target);

    match compiler.compile(Input::maxwell(&code, &state, &Textures), &options.with_reflection(false)) {
        Ok(output) => Ok(output.code.text().unwrap().to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

/// A value that a field is likely to have.
fn plausible(row: &Row, field: &str, random: &mut fastrand::Rng) -> String {
    let choices: &[u32] = match field {
        "rel" | "abs" => return ["end", "other"][random.usize(..2)].to_owned(),
        "a" | "b" | "c" | "d" | "d2" | "data" | "vertex" => &[0, 2, 4, 255],
        "pd" | "pq" | "ps" | "pa" | "pb" | "pg" => &[0, 1, 7, 7],
        "pd_inverted" => &[0, 7],
        "addr" => &[0x80, 0x84],
        "sr" => &[0, 33, 37],
        "cb_bank" | "bank" => &[4, 5],
        "imm12" | "from_const" | "skew" | "cl" | "base" | "patch" => &[0, 0, 0, 1],
        "test" => &[15, 2, 13],
        "dim" | "query" => &[1, 2, 3],
        _ if row.width(field) > 4 => return (random.u32(..) >> (32 - row.width(field))).to_string(),
        _ if random.u8(..4) == 0 => &[0],
        _ => return random.u32(..1 << row.width(field)).to_string(),
    };
    choices[random.usize(..choices.len())].to_string()
}

fn has_effect(compiler: &mut Compiler, name: &str, row: &Row, field: &str) -> bool {
    const TRIES: usize = 400;
    let mut random = fastrand::Rng::with_seed(1);
    let own_bits = row.place(field, u32::MAX);
    for _ in 0..TRIES {
        // Of fields that overlap, one is set.
        let mut fields = Fields::new();
        let mut taken = own_bits;
        let mut others = Vec::from_iter(row.fields.keys().filter(|other| !matches!(other.as_str(), "cb_byte")));
        others.sort_by_key(|other| !matches!(other.as_str(), "rel" | "abs"));
        for other in others {
            if row.place(other, u32::MAX) & taken == 0 {
                taken |= row.place(other, u32::MAX);
                fields.insert(other, plausible(row, other, &mut random));
            }
        }
        let [first, second] = [(); 2].map(|()| plausible(row, field, &mut random));
        if first == second {
            continue;
        }
        fields.insert(field, first);
        let Ok(original) = translation(compiler, name, &fields) else { continue };
        fields.insert(field, second);
        match translation(compiler, name, &fields) {
            Ok(changed) if changed == original => {}
            Err(error) if error.contains("reserved value") => {}
            _ => return true,
        }
    }
    false
}

#[test]
fn every_field_is_accounted_for() {
    let mut compiler = Compiler::new();
    let mut seen = BTreeSet::new();
    let mut ignored = Vec::new();
    for (name, row) in ROWS.iter() {
        let mnemonic = name.split('/').next().unwrap();
        for field in row.fields.keys().map(String::as_str) {
            let covers = |list: &[&str], wanted| list.is_empty() || list.contains(&wanted);
            let is_excused = WITHOUT_EFFECT
                .iter()
                .any(|(_, mnemonics, fields)| covers(mnemonics, mnemonic) && covers(fields, field));
            // The forms of a mnemonic share the code that lifts it.
            let is_new = seen.insert((mnemonic, field));
            if is_new && !is_excused && !has_effect(&mut compiler, name, row, field) {
                ignored.push(format!("{name} {field}"));
            }
        }
    }
    assert!(ignored.is_empty(), "{ignored:?}");
}
