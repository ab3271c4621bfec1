//! Turns `opcodes.tsv`, and the PS4 Pro's additions in `opcodes-pro.tsv`, into the `Opcode` enum and its table.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    relume_fingerprint::export(&["src", "build.rs", "opcodes.tsv", "opcodes-pro.tsv"]);
    println!("cargo::rerun-if-changed=opcodes.tsv");
    println!("cargo::rerun-if-changed=opcodes-pro.tsv");
    let mut variants = String::new();
    let mut rows = String::new();
    let mut arms = String::new();
    let base = fs::read_to_string("opcodes.tsv")?;
    let pro = fs::read_to_string("opcodes-pro.tsv")?;
    let base_lines = base.lines().skip(1).map(|line| (line, false));
    for (line, is_pro) in base_lines.chain(pro.lines().skip(1).map(|line| (line, true))) {
        let mut columns = line.split('\t');
        let [encoding, number, name, operands] = std::array::from_fn(|_| columns.next().unwrap_or(""));
        let encoding = format!("Encoding::{}{}", &encoding[..1], encoding[1..].to_lowercase());
        let result = width(operands, &["vdst", "sdst", "vdata"]);
        let sources = [
            width(operands, &["src0", "ssrc0", "data0", "data"]),
            width(operands, &["src1", "ssrc1", "vsrc1", "data1"]),
            width(operands, &["src2"]),
        ];
        let has_floats = name.contains("_f32") || name.contains("_f64");
        let has_halves = is_pro && ["_f16", "_i16", "_u16", "_b16"].iter().any(|ending| name.ends_with(ending));
        variants += &format!("{name},\n");
        arms += &format!("({encoding}, {number}) => Opcode::{name},\n");
        rows += &format!(
            "Row {{ name: {name:?}, encoding: {encoding}, number: {number}, result: {result}, sources: {sources:?}, \
             has_floats: {has_floats}, is_pro: {is_pro}, has_halves: {has_halves}, operands: {operands:?} }},\n"
        );
    }
    let code = format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n#[allow(non_camel_case_types)]\npub enum Opcode {{\n{variants}}}\n\
         pub static ROWS: &[Row] = &[\n{rows}];\n\
         pub fn find(encoding: Encoding, number: u32) -> Option<Opcode> {{\n\
         Some(match (encoding, number) {{\n{arms}_ => return None }})\n}}\n"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("opcodes.rs"), code)?)
}

/// The dwords of the first operand that has one of these names, or 0.
fn width(operands: &str, names: &[&str]) -> u8 {
    let mut sized = operands.split(' ').filter_map(|operand| operand.split_once(':'));
    sized.find(|(name, _)| names.contains(name)).and_then(|(_, width)| width.parse().ok()).unwrap_or(0)
}
