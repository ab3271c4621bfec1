//! The encoding classes of A32 and T32, without what the architecture calls unpredictable.
//!
//! A dot is a random bit. `cccc` is a condition, `rrrr` a register up to R11, and `uuuu` one that no other field names.

use fastrand::Rng;

#[rustfmt::skip]
pub const A32_INTEGER: &[&str] = &[
    "cccc 001 0... . rrrr rrrr ............",          // Data processing (immediate)
    "cccc 001 10.. 1 rrrr 0000 ............",
    "cccc 001 11.0 . rrrr rrrr ............",
    "cccc 001 11.1 . 0000 rrrr ............",
    "cccc 001 0... . 1111 rrrr ............",
    "cccc 000 0... . rrrr rrrr ..... .. 0 rrrr",       // Shifted by a constant
    "cccc 000 0... . rrrr rrrr 00000 .. 0 rrrr",
    "cccc 000 0... . rrrr rrrr ..... .. 0 1111",
    "cccc 000 10.. 1 rrrr 0000 ..... .. 0 rrrr",
    "cccc 000 11.0 . rrrr rrrr ..... .. 0 rrrr",
    "cccc 000 11.1 . 0000 rrrr ..... .. 0 rrrr",
    "cccc 000 0... . rrrr rrrr rrrr 0 .. 1 rrrr",      // Shifted by a register
    "cccc 000 10.. 1 rrrr 0000 rrrr 0 .. 1 rrrr",
    "cccc 000 11.0 . rrrr rrrr rrrr 0 .. 1 rrrr",
    "cccc 000 11.1 . 0000 rrrr rrrr 0 .. 1 rrrr",
    "cccc 0011 0.00 .... rrrr ............",           // MOVW and MOVT
    "cccc 0000 000. rrrr 0000 rrrr 1001 rrrr",         // Multiply
    "cccc 0000 001. rrrr rrrr rrrr 1001 rrrr",
    "cccc 0000 01.0 uuuu uuuu rrrr 1001 rrrr",
    "cccc 0000 1... uuuu uuuu rrrr 1001 rrrr",
    "cccc 0001 0.00 uuuu uuuu rrrr 1..0 rrrr",         // Halfword multiply
    "cccc 0001 0010 rrrr rrrr rrrr 1.00 rrrr",
    "cccc 0001 0010 rrrr 0000 rrrr 1.10 rrrr",
    "cccc 0001 0110 rrrr 0000 rrrr 1..0 rrrr",
    "cccc 0001 0..0 rrrr rrrr 0000 0101 rrrr",         // Saturating addition
    "cccc 0001 0110 1111 rrrr 1111 0001 rrrr",         // CLZ
    "1110 0001 00.0 rrrr rrrr 00.0 0100 rrrr",         // CRC32
    "1110 0001 0100 rrrr rrrr 00.0 0100 rrrr",
    "cccc 0001 0000 1111 rrrr 0000 0000 0000",         // MRS and MSR
    "cccc 0001 0010 1.00 1111 0000 0000 rrrr",
    "cccc 0001 0010 0100 1111 0000 0000 rrrr",
    "cccc 0011 0010 1.00 1111 ............",
    "cccc 0110 0... rrrr rrrr 1111 ...1 rrrr",         // Parallel addition
    "cccc 0110 0... rrrr rrrr 1111 0..1 rrrr",
    "cccc 0110 1000 rrrr rrrr ..... .01 rrrr",         // PKH
    "cccc 0110 1000 rrrr rrrr 1111 1011 rrrr",         // SEL
    "cccc 0110 1.1. .... rrrr ..... .01 rrrr",         // Saturate
    "cccc 0110 1.10 .... rrrr 1111 0011 rrrr",
    "cccc 0110 1... rrrr rrrr ..00 0111 rrrr",         // Extend
    "cccc 0110 1... 1111 rrrr ..00 0111 rrrr",
    "cccc 0110 1.11 1111 rrrr 1111 .011 rrrr",         // Reverse
    "cccc 0111 0.00 uuuu uuuu rrrr 0..1 rrrr",         // Signed multiply
    "cccc 0111 0000 rrrr 1111 rrrr 0..1 rrrr",
    "cccc 0111 0101 rrrr rrrr rrrr ...1 rrrr",
    "cccc 0111 0101 rrrr 1111 rrrr 00.1 rrrr",
    "cccc 0111 00.1 rrrr 1111 rrrr 0001 rrrr",         // Divide
    "cccc 0111 1000 rrrr rrrr rrrr 0001 rrrr",         // USADA8
    "cccc 0111 1000 rrrr 1111 rrrr 0001 rrrr",
    "cccc 0111 1.1 0.... rrrr 0.... 101 rrrr",         // Bit fields
    "cccc 0111 110 1.... rrrr 0.... 001 rrrr",
    "cccc 0111 110 1.... rrrr 0.... 001 1111",
    "cccc 0011 0010 0000 1111 0000 0000 0.0.",         // Hints and barriers
    "1111 0101 0111 1111 1111 0000 010. ....",
    "1111 0101 0111 1111 1111 0000 0110 1111",
    "1111 0101 ..01 rrrr 1111 ............",
];

#[rustfmt::skip]
pub const A32_MEMORY: &[&str] = &[
    "cccc 010 ..... uuuu uuuu 0000........",           // Word and byte
    "cccc 010 1..0. rrrr rrrr ............",
    "cccc 010 1..01 1111 rrrr 000.........",
    "cccc 011 ..... uuuu uuuu 000.. 00 0 uuuu",
    "cccc 011 0.... uuuu uuuu ..... .. 0 uuuu",
    "cccc 000 ..1.. uuuu uuuu .... 1011 ....",         // Halfword and signed
    "cccc 000 ..1.1 uuuu uuuu .... 11.1 ....",
    "cccc 000 ..0.. uuuu uuuu 0000 1011 uuuu",
    "cccc 000 ..0.1 uuuu uuuu 0000 11.1 uuuu",
    "cccc 000 1.101 1111 rrrr .... 11.1 ....",
];

#[rustfmt::skip]
pub const A32_ALIGNED: &[&str] = &[
    "cccc 000 1.1.0 10.. 0..0 .... 11.1 ..00",         // Doubleword
    "cccc 000 0.100 10.. 0..0 .... 11.1 ..00",
    "cccc 000 1.100 0... 0..0 .... 11.1 ..00",
    "cccc 000 0.000 100. 0..0 0000 11.1 101.",
    "cccc 100 ..0.. 1101 0.0. ...1 .... ....",         // Multiple
    "cccc 100 ..00. rrrr 0... ...1 .... ....",
    "cccc 0001 1001 rrrr rrrr 111. 1001 1111",         // Exclusive, with nothing watched
    "cccc 0001 11.1 rrrr rrrr 111. 1001 1111",
    "cccc 0001 1011 rrrr 0..0 111. 1001 1111",
    "cccc 0001 1001 rrrr rrrr 1100 1001 1111",         // Ordered
    "cccc 0001 11.1 rrrr rrrr 1100 1001 1111",
    "cccc 0001 1000 rrrr 1111 1100 1001 rrrr",
    "cccc 0001 11.0 rrrr 1111 1100 1001 rrrr",
];

#[rustfmt::skip]
pub const A32_BRANCHES: &[&str] = &[
    "cccc 101. .......................1",
    "1111 101. .......................1",
    "cccc 0001 0010 1111 1111 1111 00.1 rrrr",         // BX and BLX
    "cccc 0001 1010 0000 1111 0000 0000 rrrr",         // MOV and ADD to R15
    "cccc 0010 1000 1111 1111 0000 ......00",
    "cccc 0010 1000 1111 1111 0000 .......1",
    "1110 0001 0010 ............ 0111 ....",           // BKPT
    "1110 0111 1111 1........... 1111 ....",           // UDF
];

#[rustfmt::skip]
pub const T32_INTEGER: &[&str] = &[
    "000 0. ....1 ... ...",                            // Shift, add, move and compare
    "000 0. ...1. ... ...",
    "000 01 00000 ... ...",
    "000 1. ..... ... ...",
    "001 .. ... ........",
    "010000 .... ... ...",                             // Data processing
    "010000 .... ... ...",
    "010001 .0 0 .... ...",                            // High registers
    "010001 .0 1 0... 0..",
    "010001 01 1 0... 0..",
    "1010 . ... ........",                             // ADR and ADD from SP
    "1011 0010 .. ... ...",                            // Extend
    "1011 1010 0. ... ...",                            // Reverse
    "1011 1010 11 ... ...",
    "1011 1111 0.0. 0000",                             // Hints
    "1110 101 00.. . rrrr 0... rrrr .... rrrr",        // Shifted register
    "1110 101 0100 . rrrr 0... rrrr .... rrrr",
    "1110 101 1... . rrrr 0... rrrr .... rrrr",
    "1110 101 001. . 1111 0... rrrr .... rrrr",
    "1110 101 001. . 1111 0000 rrrr 00.. rrrr",
    "1110 101 ..00 1 rrrr 0... 1111 .... rrrr",
    "1110 101 1101 1 rrrr 0... 1111 .... rrrr",
    "1110 101 0110 0 rrrr 0... rrrr ...0 rrrr",        // PKH
    "1111 0.0 .... . rrrr 0... rrrr .......1",         // Modified immediate
    "1111 0.0 001. . 1111 0... rrrr ....1...",
    "1111 0.0 0.00 1 rrrr 0... 1111 ..1.....",
    "1111 0.0 1101 1 rrrr 0... 1111 1.......",
    "1111 0.1 0000 0 rrrr 0... rrrr ........",         // Plain immediate
    "1111 0.1 0101 0 rrrr 0... rrrr ........",
    "1111 0.1 0000 0 1111 0... rrrr ........",
    "1111 0.1 0101 0 1111 0... rrrr ........",
    "1111 0.1 0.10 0 .... 0... rrrr ........",
    "1111 001 1.0. 0 rrrr 0... rrrr .10.....",         // Saturate
    "1111 001 1.01 0 rrrr 0000 rrrr 0000....",
    "1111 001 1.10 0 rrrr 00.. rrrr ..00....",         // Bit fields
    "1111 001 1011 0 rrrr 00.. rrrr ..01....",
    "1111 001 1011 0 1111 00.. rrrr ..01....",
    "1111 1010 0... rrrr 1111 rrrr 0000 rrrr",         // Shift by a register
    "1111 1010 0... rrrr 1111 rrrr 10.. rrrr",         // Extend
    "1111 1010 0... 1111 1111 rrrr 10.. rrrr",
    "1111 1010 1... rrrr 1111 rrrr 0... rrrr",         // Parallel addition
    "1111 1010 1... rrrr 1111 rrrr 0... rrrr",
    "1111 1010 1000 rrrr 1111 rrrr 10.. rrrr",         // Saturating addition
    "1111 1010 1001 0101 1111 rrrr 10.. 0101",         // Reverse
    "1111 1010 1010 rrrr 1111 rrrr 1000 rrrr",         // SEL
    "1111 1010 1011 0011 1111 rrrr 1000 0011",         // CLZ
    "1111 1010 110. rrrr 1111 rrrr 100. rrrr",         // CRC32
    "1111 1010 110. rrrr 1111 rrrr 1010 rrrr",
    "1111 1011 0... rrrr rrrr rrrr 00.. rrrr",         // Multiply
    "1111 1011 0... rrrr rrrr rrrr 000. rrrr",
    "1111 1011 00.. rrrr 1111 rrrr 00.0 rrrr",
    "1111 1011 010. rrrr 1111 rrrr 000. rrrr",
    "1111 1011 0111 rrrr 1111 rrrr 0000 rrrr",
    "1111 1011 1..0 rrrr uuuu uuuu 0000 rrrr",         // Long multiply
    "1111 1011 110. rrrr uuuu uuuu 1... rrrr",
    "1111 1011 1110 rrrr uuuu uuuu 0110 rrrr",
    "1111 1011 10.1 rrrr 1111 rrrr 1111 rrrr",         // Divide
    "1111 0011 1110 1111 1000 rrrr 0000 0000",         // MRS and MSR
    "1111 0011 1000 rrrr 1000 1.00 0000 0000",
    "1111 0011 1010 1111 1000 0000 0000 0.0.",         // Hints and barriers
    "1111 0011 1011 1111 1000 1111 010. ....",
];

#[rustfmt::skip]
pub const T32_MEMORY: &[&str] = &[
    "01001 ... ........",                              // Literal
    "1111 100. .001 1111 rrrr 000.........",
    "1111 1000 .101 1111 rrrr 000.........",
    "0101 ... ... ... ...",                            // Register offset
    "1111 1000 0... rrrr rrrr 000000 .. rrrr",
    "1111 1001 00.1 rrrr rrrr 000000 .. rrrr",
    "011 .. ..... ... ...",                            // Immediate offset
    "100 .. ..... ... ...",
    "1111 1000 1... rrrr rrrr 0...........",
    "1111 1001 10.1 rrrr rrrr 0...........",
    "1111 1000 0... uuuu uuuu 1... ........",          // Indexed and unprivileged
    "1111 1001 00.1 uuuu uuuu 1... ........",
    "1111 1000 10.1 rrrr 1111 ............",           // Preload
];

#[rustfmt::skip]
pub const T32_ALIGNED: &[&str] = &[
    "1011 010. .......1",                              // PUSH and POP
    "1011 1100 ...1....",
    "1011 0000 ........",
    "1100 1 ... ...1....",                             // Multiple
    "1100 0 0.. ...10000",
    "1110 1000 10.. 1101 0.0. ...1 ...1 ....",
    "1110 1001 00.. 1101 0.0. ...1 ...1 ....",
    "1110 1000 100. rrrr 0.0. ...1 ...1 ....",
    "1110 1001 .1.. uuuu uuuu uuuu ........",          // Doubleword
    "1110 1000 .11. uuuu uuuu uuuu ........",
    "1110 1001 .101 1111 uuuu uuuu ........",
    "1110 1000 0101 rrrr rrrr 1111 ........",          // Exclusive and ordered
    "1110 1000 1101 rrrr rrrr 1111 .10. 1111",
    "1110 1000 1101 rrrr rrrr 1111 1.10 1111",
    "1110 1000 1101 rrrr uuuu uuuu .111 1111",
    "1110 1000 110. rrrr rrrr 1111 100. 1111",
    "1110 1000 110. rrrr rrrr 1111 1010 1111",
    "1110 1000 1101 1111 1111 0000 000. 1100",         // TBB and TBH
];

#[rustfmt::skip]
pub const T32_BRANCHES: &[&str] = &[
    "1101 0... 0.......",
    "1101 10.. 10......",
    "11100 0..........",
    "11100 10.........",
    "1011 .0.1 ..... ...",                             // CBZ and CBNZ
    "0100 0111 . rrrr 000",                            // BX and BLX
    "0100 0110 1 rrrr 111",
    "1111 0. 0... ...... 10.0 ............",
    "1111 0. 10.. ...... 10.0 ............",
    "1111 0........... 1..1 ............",
    "1111 0........... 11.0 ...........0",
    "1011 1110 ........",                              // BKPT
    "1101 1110 1.......",                              // UDF
];

/// These and all that follow are given in A32. [`in_thumb`] converts them.
#[rustfmt::skip]
pub const FLOAT: &[&str] = &[
    "cccc 1110 0... .... .... 101. ...0 ....",         // Three registers
    "cccc 1110 0... .... .... 101. ...0 ....",
    "cccc 1110 1.0. .... .... 101. ...0 ....",
    "cccc 1110 1.10 .... .... 101. ...0 ....",
    "cccc 1110 1.11 .... .... 101. 0000 ....",         // Immediate
    "cccc 1110 1.11 00.. .... 101. .1.0 ....",         // Two registers
    "cccc 1110 1.11 0100 .... 101. .1.0 ....",
    "cccc 1110 1.11 0101 .... 101. .100 0000",
    "cccc 1110 1.11 011. .... 101. .1.0 ....",
    "cccc 1110 1.11 1000 .... 101. .1.0 ....",         // Conversion
    "cccc 1110 1.11 110. .... 101. .1.0 ....",
    "cccc 1110 1.11 1.1. .... 101. 11.0 ....",
    "cccc 1110 1.11 1.1. .... 101. 01.0 0...",
    "1111 1110 0... .... .... 101. .0.0 ....",         // VSEL
    "1111 1110 1.00 .... .... 101. ...0 ....",         // VMAXNM
    "1111 1110 1.11 10.. .... 101. 01.0 ....",         // Directed rounding
    "1111 1110 1.11 11.. .... 101. .1.0 ....",
    "cccc 1110 000. .... rrrr 1010 .001 0000",         // Moves
    "cccc 1110 0..0 .... rrrr 1011 ...1 0000",
    "cccc 1110 ...1 .... rrrr 1011 ...1 0000",
    "cccc 1110 1..0 .... rrrr 1011 .0.1 0000",
    "cccc 1100 010. uuuu uuuu 101. 00.1 0...",
    "cccc 1110 1111 0001 1111 1010 0001 0000",         // VMRS
    "cccc 1110 1111 0001 rrrr 1010 0001 0000",
];

#[rustfmt::skip]
pub const SIMD_INTEGER: &[&str] = &[
    "1111 001. 0... .... .... 0... .... ....",         // Three same
    "1111 001. 0... ...0 ...0 0... .... ...0",
    "1111 001. 0... ...0 ...0 0... .... ...0",
    "1111 001. 0... ...0 ...0 10.. .... ...0",
    "1111 001. 0... .... .... 10.. .0.. ....",
    "1111 001. 1... .... .... .... .0.0 ....",         // Three different
    "1111 001. 1... ...0 ...0 .... .0.0 ...0",
    "1111 001. 1... ...0 ...0 .... .1.0 ....",         // By element
    "1111 001. 1.00 0... ...0 .... 0..1 ....",         // Modified immediate
    "1111 001. 1... .... ...0 0... ...1 ...0",         // Shift by immediate
    "1111 001. 1... .... .... 10.. 0..1 ...0",
    "1111 001. 1... .... .... .... ...1 ....",
    "1111 0010 1.11 ...0 ...0 .... ...0 ...0",         // Extract
    "1111 0011 1.11 ..00 ...0 0... ...0 ...0",         // Two registers
    "1111 0011 1.11 ..01 ...0 00.. ...0 ...0",
    "1111 0011 1.11 ..10 0..0 00.. ...0 1..0",
    "1111 0011 1.11 .... 0... 0... ...0 1...",
    "1111 0011 1.11 0... .... 10.. ...0 ....",         // Table lookup
    "1111 0011 1.11 .... .... 1100 0..0 ....",         // Duplicate
    "1111 001. 0... ...0 ...0 1100 .1.0 ...0",         // SHA
    "1111 0011 1.11 0000 ...0 0011 ...0 ...0",         // AES
    "1111 0011 1.11 1001 ...0 0010 11.0 ...0",
    "1111 0011 1.11 1010 ...0 0011 1..0 ...0",
];

#[rustfmt::skip]
pub const SIMD_FLOAT: &[&str] = &[
    "1111 001. 0..0 ...0 ...0 11.. .... ...0",         // Three same
    "1111 001. 0..0 .... .... 11.. .0.. ....",
    "1111 001. 1.10 ...0 ...0 ..01 .1.0 ....",         // By element
    "1111 001. 1.1. .... ...0 111. 0..1 ...0",         // Fixed point
    "1111 0011 1.11 1001 ...0 01.. ...0 ...0",         // Two registers
    "1111 0011 1.11 1010 ...0 01.. ...0 ...0",
    "1111 0011 1.11 1011 ...0 0... ...0 ...0",
    "1111 0011 1.11 0110 ...0 011. 00.0 ...0",
];

#[rustfmt::skip]
pub const FLOAT_MEMORY: &[&str] = &[
    "cccc 1101 ..0. rrrr .... 101. ........",          // VLDR and VSTR
    "cccc 1101 ..01 1111 .... 101. ........",
    "cccc 1100 10.. rrrr 0... 101. 0000 ..10",         // Multiple
    "cccc 1101 011. rrrr 0... 101. 0000 .100",
    "1111 0100 0..0 uuuu 0... .... .... uuuu",         // Multiple structures
    "1111 0100 0..0 rrrr 0... .... ..00 11.1",
    "1111 0100 1..0 uuuu 0... .... .... uuuu",         // Single structure
    "1111 0100 1..0 rrrr 0... .... ..00 11.1",
    "1111 0100 1.10 rrrr 0... 11.. .... 11.1",
];

/// What qemu's processor has beyond ARMv8.0.
#[rustfmt::skip]
const LATER_EXTENSIONS: &[&str] = &[
    "1111 0011 0... .... .... 1011 ...1 ....",         // VQRDMLAH and VQRDMLSH
    "1111 0011 0... .... .... 1100 ...1 ....",
    "1111 001. 1.0. .... .... 111. .1.0 ....",
    "1111 001. 1.10 .... .... 111. .1.0 ....",
    "1111 001. 1.01 .... .... ..01 .1.0 ....",         // Arithmetic on halves
    "1111 001. 1.1. .... .... 110. 0..1 ....",
    "1111 0011 1.11 01.1 .... 01.. ...0 ....",
    "1111 0011 1.11 0111 .... 0... ...0 ....",
    "1111 0011 1.11 0110 .... 010. ...0 ....",
    "1111 0011 1.11 0110 .... 011. 1..0 ....",
    "1111 0011 1.11 0110 .... 0110 01.0 ....",         // To bfloat16
];

fn symbols(pattern: &str) -> Vec<u8> {
    let symbols: Vec<u8> = pattern.bytes().filter(|&symbol| symbol != b' ').collect();
    assert!(matches!(symbols.len(), 16 | 32), "{pattern}");
    symbols
}

fn matches(word: u32, pattern: &str) -> bool {
    let agrees = |(position, symbol): (usize, u8)| symbol == b'.' || (symbol == b'1') == (word >> position & 1 != 0);
    symbols(pattern).into_iter().rev().enumerate().all(agrees)
}

fn any_word(rng: &mut Rng, pattern: &str) -> u32 {
    let mut registers: Vec<u32> = (0..12).collect();
    rng.shuffle(&mut registers);
    let (shared, unique) = registers.split_at(4);
    let mut unique = unique.iter();
    let symbols = symbols(pattern);
    let mut rest = &symbols[..];
    let mut word = 0;
    while let [symbol, ..] = rest {
        let (width, field) = match symbol {
            b'c' => (4, rng.u32(..32).min(14)),
            b'r' => (4, shared[rng.usize(..shared.len())]),
            b'u' => (4, *unique.next().unwrap()),
            b'.' => (1, rng.u32(..2)),
            _ => (1, u32::from(symbol - b'0')),
        };
        word = word << width | field;
        rest = &rest[width..];
    }
    word
}

pub fn word(rng: &mut Rng, pattern: &str) -> u32 {
    let is_simd = pattern.starts_with("1111 001.") || pattern.starts_with("1111 0011 1.11");
    let is_later = |word: u32| is_simd && LATER_EXTENSIONS.iter().any(|extension| matches(word, extension));
    std::iter::repeat_with(|| any_word(rng, pattern)).find(|&word| !is_later(word)).unwrap()
}

/// The T32 form of an A32 instruction of the floating-point unit. It loses its condition.
pub fn in_thumb(word: u32) -> u32 {
    let rest = word & 0x00ff_ffff;
    match word >> 24 {
        0xf2 => 0xef00_0000 | rest,
        0xf3 => 0xff00_0000 | rest,
        0xf4 => 0xf900_0000 | rest,
        0xfe => word,
        _ => 0xe000_0000 | word & 0x0fff_ffff,
    }
}
