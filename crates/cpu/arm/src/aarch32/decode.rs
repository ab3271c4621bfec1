//! The decoders. Each is a list of patterns, of which the first that matches counts. A dot is any bit.

/// The value of the first arm whose pattern matches a [`Word`], or else the function returns `None`.
macro_rules! by_pattern {
    ($word:expr; $($pattern:literal $(if $guard:expr)? => $value:expr,)*) => {
        match $word {
            $(word if const { crate::aarch32::decode::Pattern::new($pattern) }.matches(word) $(&& $guard)? => $value,)*
            _ => return None,
        }
    };
}

mod arm;
mod coprocessor;
mod narrow;
mod simd;
mod structures;
mod wide;

use super::operation::{ALWAYS, Alu, Bank, Operand, Operation};

/// The low bits of a word, some of which must have certain values.
#[derive(Clone, Copy)]
struct Pattern {
    mask: u32,
    bits: u32,
}

impl Pattern {
    const fn new(text: &str) -> Self {
        let mut pattern = Self { mask: 0, bits: 0 };
        let mut length = 0;
        let mut rest = text.as_bytes();
        while let [symbol, tail @ ..] = rest {
            if *symbol != b' ' {
                pattern.mask = pattern.mask << 1 | (*symbol != b'.') as u32;
                pattern.bits = pattern.bits << 1 | (*symbol == b'1') as u32;
                length += 1;
            }
            rest = tail;
        }
        assert!(length == 16 || length == 28 || length == 32);
        pattern
    }

    fn matches(self, Word(word): Word) -> bool {
        word & self.mask == self.bits
    }
}

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    /// The bits from `high` down to `low`.
    fn field(self, high: u32, low: u32) -> u32 {
        self.0 >> low & (u32::MAX >> (31 - (high - low)))
    }

    fn signed_field(self, high: u32, low: u32) -> i32 {
        (self.0 << (31 - high)) as i32 >> (31 - high + low)
    }

    fn bit(self, position: u32) -> bool {
        self.0 >> position & 1 != 0
    }

    /// The four bits that start at a position: mostly a general register, and else an opcode or a part of a number.
    fn r(self, low: u32) -> u32 {
        self.field(low + 3, low)
    }

    /// The register of the floating-point unit that four bits and one more name. A Q register needs an even number.
    fn bank(self, bits: u32, low: u32, extra: u32) -> Option<Bank> {
        let d = self.field(extra, extra) << 4 | self.r(low);
        match bits {
            32 => Some(Bank { bits, number: self.r(low) << 1 | self.field(extra, extra) }),
            64 => Some(Bank { bits, number: d }),
            _ if d.is_multiple_of(2) => Some(Bank { bits, number: d / 2 }),
            _ => None,
        }
    }

    fn vd(self, bits: u32) -> Option<Bank> {
        self.bank(bits, 12, 22)
    }

    fn vn(self, bits: u32) -> Option<Bank> {
        self.bank(bits, 16, 7)
    }

    fn vm(self, bits: u32) -> Option<Bank> {
        self.bank(bits, 0, 5)
    }
}

/// An A32 word.
pub fn arm(word: u32) -> Option<Operation> {
    let word = Word(word);
    by_pattern! { word;
        "1111 001. .... .... .... .... .... ...." => simd::decode(word, word.bit(24)).map(Operation::Simd),
        "1111 0100 ...0 .... .... .... .... ...." => structures::decode(word).map(Operation::Simd),
        ".... 110. .... .... .... .... .... ...." => coprocessor::decode(word),
        ".... 1110 .... .... .... .... .... ...." => coprocessor::decode(word),
        "1111 .... .... .... .... .... .... ...." => arm::unconditional(word),
        ".... .... .... .... .... .... .... ...." => arm::conditional(word),
    }
}

/// A T32 instruction of 32 bits.
pub fn wide(word: u32) -> Option<Operation> {
    let word = Word(word);
    by_pattern! { word;
        "111. 1111 .... .... .... .... .... ...." => simd::decode(word, word.bit(28)).map(Operation::Simd),
        "1111 1001 ...0 .... .... .... .... ...." => structures::decode(word).map(Operation::Simd),
        "111. 11.. .... .... .... .... .... ...." => coprocessor::decode(word),
        ".... .... .... .... .... .... .... ...." => wide::decode(word),
    }
}

/// A T32 instruction of 16 bits.
pub fn narrow(half: u32, is_in_block: bool) -> Option<Operation> {
    narrow::decode(Word(half), is_in_block)
}

fn data(alu: Alu, sets_flags: bool, rd: u32, rn: u32, operand: Operand) -> Operation {
    Operation::Data { alu, sets_flags, rd, rn, operand }
}

fn branch(offset: i32, links: bool, exchanges: bool) -> Operation {
    Operation::Branch { offset, links, exchanges, condition: ALWAYS }
}

fn hint(number: u32) -> Operation {
    const NAMES: [&str; 6] = ["nop", "yield", "wfe", "wfi", "sev", "sevl"];
    Operation::Hint(NAMES.get(number as usize).unwrap_or(&"nop"))
}

/// By the last eight bits, which are the same in both encodings.
fn barrier(word: Word) -> Option<Operation> {
    match word.field(7, 4) {
        4 => Some(Operation::Barrier("dsb", word.r(0))),
        5 => Some(Operation::Barrier("dmb", word.r(0))),
        6 => Some(Operation::Synchronize),
        _ => None,
    }
}

fn extract(signed: bool, rd: u32, rn: u32, lsb: u32, width: u32) -> Option<Operation> {
    if lsb + width > 32 { None } else { Some(Operation::Extract { signed, rd, rn, lsb, width }) }
}

fn insert(rd: u32, rn: u32, lsb: u32, msb: u32) -> Option<Operation> {
    Some(Operation::Insert { rd, rn, lsb, width: msb.checked_sub(lsb)? + 1 })
}
