//! Walks the table of encodings: each row has a value test, and each bit is accounted for.

use std::collections::BTreeSet;

use relume::{Format, Input};

use crate::assembler::{ROWS, rows_in};
use crate::{bundled, scripts, values};

/// The rows that are refused whatever their fields say: a trap, and a stream that is no constant.
const REFUSED: [&str; 2] = ["BPT", "OUT/const"];

fn listing(word: u64) -> String {
    relume::disassemble(Input::new(&bundled(&[word])).with_format(Format::Maxwell)).unwrap()
}

#[test]
fn every_row_has_a_value_test() {
    let mut tested = BTreeSet::from_iter(values::rows());
    tested.extend(scripts::texts().flat_map(rows_in));
    let missing =
        Vec::from_iter(ROWS.keys().filter(|name| !tested.contains(*name) && !REFUSED.contains(&name.as_str())));
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn the_decoder_knows_the_rows_of_the_table_and_no_other() {
    for opcode in (0..1u64 << 16).step_by(8).map(|top| top << 48) {
        let is_listed = ROWS.values().any(|row| opcode & row.mask == row.opcode);
        assert_eq!(!listing(opcode).contains("unknown instruction"), is_listed, "{opcode:x}");
    }
}

#[test]
fn a_bit_that_no_field_covers_is_refused() {
    for (name, row) in ROWS.iter() {
        let guard = if row.has_guard { 0xf << 16 } else { 0 };
        let covered = row.fields.keys().fold(row.mask | guard, |bits, field| bits | row.place(field, u32::MAX));
        // Compilers set these.
        let tolerated = match name.split('/').next().unwrap() {
            "F2I" => 1 << 42,
            "TMML" => 0xff << 20,
            _ => 0,
        };
        for bit in (0..64).filter(|bit| (covered | tolerated) >> bit & 1 == 0) {
            let text = listing(row.opcode | 1 << bit);
            assert!(text.contains(&format!("the reserved bit {bit} is set")), "{name}: {text}");
        }
    }
}
