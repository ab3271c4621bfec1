//! Encodes instructions by `tests/maxwell/encodings.tsv`, which shares nothing with the decoder's table.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::fixture;

/// The guard that always holds.
const UNGUARDED: u64 = 7 << 16;

pub struct Row {
    opcode: u64,
    /// The first bit and the width of each piece of each field, from its low end.
    fields: BTreeMap<String, Vec<(u32, u32)>>,
}

impl Row {
    pub fn of(mnemonic: &str) -> &'static Row {
        static ROWS: LazyLock<BTreeMap<String, Row>> = LazyLock::new(|| {
            std::fs::read_to_string(fixture("encodings.tsv")).unwrap().lines().skip(1).map(Row::parse).collect()
        });
        &ROWS[mnemonic]
    }

    fn parse(line: &str) -> (String, Row) {
        let mut words = line.split_whitespace();
        let mnemonic = words.next().unwrap().to_owned();
        let opcode = u64::from_str_radix(words.next().unwrap(), 16).unwrap() << 48;
        let mut fields = BTreeMap::new();
        for field in words {
            let (name, pieces) = field.split_once('@').unwrap();
            let pieces = pieces.split('+').map(|piece| piece.split_once(':').unwrap());
            let pieces = pieces.map(|(low, width)| (low.parse().unwrap(), width.parse().unwrap()));
            fields.insert(name.to_owned(), pieces.collect());
        }
        (mnemonic, Row { opcode, fields })
    }

    pub fn has(&self, field: &str) -> bool {
        self.fields.contains_key(field)
    }

    pub fn width(&self, field: &str) -> u32 {
        self.fields[field].iter().map(|(_, width)| width).sum()
    }

    pub fn encode<'a>(&self, values: impl IntoIterator<Item = (&'a String, &'a u32)>) -> u64 {
        let mut word = self.opcode | UNGUARDED;
        for (name, &value) in values {
            let mut rest = u64::from(value);
            for &(low, width) in &self.fields[name] {
                word |= (rest & ((1 << width) - 1)) << low;
                rest >>= width;
            }
        }
        word
    }
}

/// Encodes a line such as `IADD d=0 a=1 b=2`.
pub fn assemble(line: &str) -> u64 {
    let (mnemonic, fields) = line.split_once(' ').unwrap();
    let fields = fields.split(' ').map(|field| field.split_once('=').unwrap());
    let values = BTreeMap::from_iter(fields.map(|(name, value)| (name.to_owned(), value.parse().unwrap())));
    Row::of(mnemonic).encode(&values)
}
