//! Encodes instructions by their mnemonics, with the numbers of the opcode table.

use std::collections::HashMap;
use std::sync::LazyLock;

pub const VCC: u32 = 106;
pub const M0: u32 = 124;
pub const EXEC: u32 = 126;
pub const SCC: u32 = 253;
pub const LITERAL: u32 = 255;

/// A line of the opcode table.
pub struct Row {
    pub encoding: &'static str,
    pub number: u32,
    pub name: &'static str,
    operands: &'static str,
}

impl Row {
    /// The words of the first operand with one of these names, or 0.
    pub fn width(&self, names: &[&str]) -> u32 {
        let mut sized = self.operands.split(' ').filter_map(|operand| operand.split_once(':'));
        sized.find(|(name, _)| names.contains(name)).and_then(|(_, width)| width.parse().ok()).unwrap_or(0)
    }
}

pub static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| rows_of(include_str!("../../../../front/gcn/opcodes.tsv")));
/// What the PS4 Pro adds.
pub static PRO_ROWS: LazyLock<Vec<Row>> =
    LazyLock::new(|| rows_of(include_str!("../../../../front/gcn/opcodes-pro.tsv")));

fn rows_of(table: &'static str) -> Vec<Row> {
    let row = |line: &'static str| {
        let columns: Vec<_> = line.split('\t').collect();
        let operands = columns.get(3).copied().unwrap_or("");
        Row { encoding: columns[0], number: columns[1].parse().unwrap(), name: columns[2], operands }
    };
    table.lines().skip(1).map(row).collect()
}

pub fn row(name: &str) -> &'static Row {
    static BY_NAME: LazyLock<HashMap<&str, &Row>> =
        LazyLock::new(|| ROWS.iter().chain(&*PRO_ROWS).map(|row| (row.name, row)).collect());
    BY_NAME.get(name).unwrap_or_else(|| panic!("there is no {name}"))
}

/// The operand that names a vector register.
pub const fn v(register: u32) -> u32 {
    256 + register
}

/// The operand for an integer from -16 to 64.
pub const fn int(number: i32) -> u32 {
    (if number >= 0 { 128 + number } else { 192 - number }) as u32
}

/// The bits of a buffer instruction.
pub mod buffer {
    pub const OFFEN: u32 = 1 << 12;

    pub const IDXEN: u32 = 1 << 13;
    pub const GLC: u32 = 1 << 14;
}

#[derive(Clone, Default)]
pub struct Code {
    pub words: Vec<u32>,
}

impl Code {
    pub fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// An ALU instruction. A vector one takes the long encoding, and writes its carries to VCC.
    pub fn alu(&mut self, name: &str, destination: u32, sources: &[u32]) {
        let row = row(name);
        let source = |index: usize| sources.get(index).copied().unwrap_or(0);
        let long_number = match row.encoding {
            "SOP1" => return self.words.push(0xbe80_0000 | destination << 16 | row.number << 8 | source(0)),
            "SOP2" => {
                return self
                    .words
                    .push(0x8000_0000 | row.number << 23 | destination << 16 | source(1) << 8 | source(0));
            }
            "SOPC" => return self.words.push(0xbf00_0000 | row.number << 16 | source(1) << 8 | source(0)),
            "SOPK" => return self.words.push(0xb000_0000 | row.number << 23 | destination << 16 | source(0)),
            "VOP2" => 256 + row.number,
            "VOP1" => 384 + row.number,
            _ => row.number,
        };
        let has_carry = [
            "v_add_i32",
            "v_sub_i32",
            "v_subrev_i32",
            "v_addc",
            "v_subb",
            "v_div_scale",
            "v_mad_u64",
            "v_mad_i64",
            "v_sub_co",
        ];
        let carry = if has_carry.iter().any(|start| name.starts_with(start)) { VCC << 8 } else { 0 };
        let opcode = match row.encoding {
            "VOP3P" => 0xcc00_0000 | long_number << 16,
            _ => 0xd000_0000 | (long_number % 512) << 17 | (long_number / 512) << 16,
        };
        self.words.push(opcode | carry | destination & 0xff);
        self.words.push(source(0) | source(1) << 9 | source(2) << 18);
    }

    /// Sets bits of the last instruction, which has two words.
    pub fn modify(&mut self, bits: u64) {
        let [.., first, second] = &mut self.words[..] else { panic!("there is no instruction") };
        *first |= bits as u32;
        *second |= (bits >> 32) as u32;
    }

    /// Moves any word into a register.
    pub fn set(&mut self, register: u32, word: u32) {
        match register.checked_sub(v(0)) {
            Some(vector) => self.words.push(0x7e00_0200 | vector << 17 | LITERAL),
            None => self.alu("s_mov_b32", register, &[LITERAL]),
        }
        self.words.push(word);
    }

    pub fn control(&mut self, name: &str, immediate: i32) {
        self.words.push(0xbf80_0000 | row(name).number << 16 | u32::from(immediate as u16));
    }

    /// A scalar load at a number of words from the pointer or the V# in `base`.
    pub fn scalar_load(&mut self, name: &str, destination: u32, base: u32, words: u32) {
        self.words.push(0xc000_0100 | row(name).number << 22 | destination << 15 | (base / 2) << 9 | words);
    }

    /// `bits` has the offset and the modifiers.
    pub fn buffer(&mut self, name: &str, data: u32, address: u32, descriptor: u32, bits: u32) {
        let row = row(name);
        let opcode =
            if row.encoding == "MTBUF" { 0xe800_0000 | row.number << 16 } else { 0xe000_0000 | row.number << 18 };
        self.words.extend([opcode | bits, int(0) << 24 | (descriptor / 4) << 16 | data << 8 | address]);
    }

    pub fn flat(&mut self, name: &str, result: u32, address: u32, data: u32, is_glc: bool) {
        let first = 0xdc00_0000 | row(name).number << 18 | u32::from(is_glc) << 16;
        self.words.extend([first, result << 24 | data << 8 | address]);
    }

    pub fn data_share(&mut self, name: &str, result: u32, address: u32, [first, second]: [u32; 2], offset: u32) {
        self.words.push(0xd800_0000 | row(name).number << 18 | offset);
        self.words.push(result << 24 | second << 16 | first << 8 | address);
    }

    /// `bits` has the channel mask and the modifiers. The S# follows the T#.
    pub fn image(&mut self, name: &str, data: u32, address: u32, descriptor: u32, bits: u32) {
        let number = row(name).number;
        self.words.push(0xf000_0000 | (number % 128) << 18 | (number / 128) | bits);
        self.words.push((descriptor / 4 + 2) << 21 | (descriptor / 4) << 16 | data << 8 | address);
    }
}
