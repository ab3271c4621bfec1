//! Encodes instructions by `tests/maxwell/encodings.tsv`, which shares nothing with the decoder's table.
//!
//! A statement is a row's name with values for its fields, as in `@!P0 IADD/imm d=0 a=1 imm20=-4`. Registers that are
//! left out are `RZ`, predicates `PT`, and tests of the flags hold. `R8=1.5f R9=3` moves numbers to registers. A label
//! ends in a colon, and is a value for `rel` and `abs`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::{bundled, fixture};

const GUARD_SHIFT: u32 = 16;
const PT: u64 = 7;
const DEFAULTS: [(&[&str], u32); 3] =
    [(&["a", "b", "c", "d", "d2", "data", "vertex"], 255), (&["pd", "pq", "ps", "pg"], 7), (&["test", "quad"], 15)];

pub static ROWS: LazyLock<BTreeMap<String, Row>> = LazyLock::new(|| {
    std::fs::read_to_string(fixture("encodings.tsv")).unwrap().lines().skip(1).map(Row::parse).collect()
});

#[derive(Debug)]
pub struct Row {
    pub opcode: u64,
    pub mask: u64,
    pub has_guard: bool,
    /// The first bit and the width of each piece of each field, from its low end.
    pub fields: BTreeMap<String, Vec<(u32, u32)>>,
}

impl Row {
    pub fn of(name: &str) -> &'static Row {
        ROWS.get(name).unwrap_or_else(|| panic!("there is no row {name}"))
    }

    fn parse(line: &str) -> (String, Row) {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap().to_owned();
        let [opcode, mask] = [(); 2].map(|()| u64::from_str_radix(words.next().unwrap(), 16).unwrap() << 48);
        let has_guard = words.next() == Some("yes");
        let mut fields = BTreeMap::new();
        for field in words {
            let (name, pieces) = field.split_once('@').unwrap();
            let pieces = pieces.split('+').map(|piece| piece.split_once(':').unwrap());
            let pieces = pieces.map(|(low, width)| (low.parse().unwrap(), width.parse().unwrap()));
            fields.insert(name.to_owned(), pieces.collect());
        }
        (name, Row { opcode, mask, has_guard, fields })
    }

    pub fn has(&self, field: &str) -> bool {
        self.fields.contains_key(field)
    }

    pub fn width(&self, field: &str) -> u32 {
        self.fields[field].iter().map(|(_, width)| width).sum()
    }

    /// The bits of a word in which a field has a value.
    pub fn place(&self, field: &str, value: u32) -> u64 {
        let pieces = self.fields.get(field).unwrap_or_else(|| panic!("there is no field {field}"));
        let mut rest = u64::from(value);
        let mut word = 0;
        for &(low, width) in pieces {
            word |= (rest & ((1 << width) - 1)) << low;
            rest >>= width;
        }
        word
    }

    /// An instruction with no guard.
    pub fn encode(&self, values: &BTreeMap<String, u32>) -> u64 {
        let mut word = self.opcode | if self.has_guard { PT << GUARD_SHIFT } else { 0 };
        let mut given = 0;
        for (name, &value) in values {
            word |= self.place(name, value);
            given |= self.place(name, u32::MAX);
        }
        for (names, value) in DEFAULTS {
            for name in names.iter().filter(|name| self.has(name) && self.place(name, u32::MAX) & given == 0) {
                word |= self.place(name, value);
            }
        }
        word
    }
}

fn number(text: &str) -> u32 {
    let parsed = match (text.strip_prefix("0x"), text.strip_suffix('f')) {
        (Some(digits), _) => u32::from_str_radix(digits, 16).ok(),
        (_, Some(digits)) => digits.parse().ok().map(f32::to_bits),
        _ => text.parse::<i64>().ok().map(|number| number as u32),
    };
    parsed.unwrap_or_else(|| panic!("{text} is no number"))
}

/// The address of the instruction with an index, behind the scheduling words.
fn address_of(index: usize) -> u32 {
    8 * (index + index / 3 + 1) as u32
}

/// The instructions of a text, and the address of each label.
fn statements(text: &str) -> (Vec<String>, BTreeMap<&str, u32>) {
    let mut instructions = Vec::new();
    let mut labels = BTreeMap::new();
    for mut statement in text.split([';', '\n']).map(str::trim) {
        if let Some((label, rest)) = statement.split_once(':') {
            labels.insert(label, address_of(instructions.len()));
            statement = rest.trim();
        }
        if statement.starts_with('R')
            && statement[1..].starts_with(|next: char| next.is_ascii_digit())
            && !statement.starts_with("R2P")
        {
            let moves = statement.split_whitespace().map(|word| word[1..].split_once('=').unwrap());
            instructions.extend(moves.map(|(register, value)| format!("MOV32I d={register} imm32={value}")));
        } else if !statement.is_empty() {
            instructions.push(statement.to_owned());
        }
    }
    (instructions, labels)
}

/// The names of the rows that a text uses.
pub fn rows_in(text: &str) -> Vec<String> {
    let name = |statement: &String| statement.split(' ').find(|word| !word.starts_with('@')).unwrap().to_owned();
    statements(text).0.iter().map(name).collect()
}

pub fn label_in(text: &str, label: &str) -> u32 {
    statements(text).1[label]
}

pub fn instructions(text: &str) -> Vec<u64> {
    let (statements, labels) = statements(text);
    let encode = |(index, statement): (usize, &String)| {
        let mut words = statement.split_whitespace().peekable();
        let guard = words.next_if(|word| word.starts_with('@'));
        let row = Row::of(words.next().unwrap());
        let mut values = BTreeMap::new();
        for (name, value) in words.map(|word| word.split_once('=').unwrap()) {
            // The label `zero` stands for the start of the code.
            let target = if value == "zero" { Some(0) } else { labels.get(value).copied() };
            let value = match target {
                Some(target) if name == "rel" => target.wrapping_sub(address_of(index) + 8),
                Some(target) => target,
                None => number(value),
            };
            values.insert(name.to_owned(), value);
        }
        let word = row.encode(&values);
        let Some(guard) = guard else { return word };
        let predicate = u64::from(number(&guard[guard.len() - 1..])) | u64::from(guard.contains('!')) << 3;
        word & !(PT << GUARD_SHIFT) | predicate << GUARD_SHIFT
    };
    statements.iter().enumerate().map(encode).collect()
}

/// Raw code that ends in an exit.
pub fn assemble(text: &str) -> Vec<u8> {
    bundled(&instructions(&format!("{text}; EXIT")))
}

/// The program header of a graphics stage.
#[derive(Clone)]
pub struct Header([u8; 80]);

impl Header {
    pub const FLAT: u32 = 1;
    pub const PERSPECTIVE: u32 = 2;
    pub const LINEAR: u32 = 3;

    pub fn vertex() -> Self {
        Self([0; 80]).with(0, 0, 0x461)
    }

    /// A control shader of four threads, whose patch has 12 words of its own.
    pub fn tess_control() -> Self {
        Self([0; 80]).with(0, 0, 0x861).with(4, 24, 12).with(8, 24, 4)
    }

    /// A geometry shader that runs once, and makes a strip of up to four vertices.
    pub fn geometry() -> Self {
        Self([0; 80]).with(0, 0, 0x1061).with(8, 24, 1).with(12, 24, 7).with(16, 0, 4)
    }

    pub fn passthrough() -> Self {
        Self([0; 80]).with(0, 0, 0x100_1061)
    }

    /// A fragment shader that writes all of target 0.
    pub fn fragment() -> Self {
        Self([0; 80]).with(0, 0, 0x1462).with(72, 0, 0xf)
    }

    /// Sets bits from one on, which counts from the start of a byte.
    pub fn with(mut self, byte: u32, low: u32, bits: u32) -> Self {
        for bit in (0..32).filter(|bit| bits >> bit & 1 != 0).map(|bit| 8 * byte + low + bit) {
            self.0[bit as usize / 8] |= 1 << (bit % 8);
        }
        self
    }

    /// Declares four inputs from an address on, in a stage before rasterization.
    pub fn reading(self, address: u32) -> Self {
        self.with(20, address / 4, 0xf)
    }

    pub fn writing(self, address: u32) -> Self {
        self.with(50, address / 4, 0xf)
    }

    /// Says how the components of a fragment's generic input vary.
    pub fn varying(self, location: u32, modes: [u32; 4]) -> Self {
        self.with(24 + location, 0, modes.iter().rev().fold(0, |bits, mode| bits << 2 | mode))
    }

    pub fn program(&self, text: &str) -> Vec<u8> {
        [&self.0[..], &assemble(text)].concat()
    }
}
