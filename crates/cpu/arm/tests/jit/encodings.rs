//! The encoding classes of the Arm manual, reserved values and all. A dot is a random bit.

use fastrand::Rng;

#[rustfmt::skip]
pub const INTEGER: &[&str] = &[
    "... 10000 ...................  .....",       // PC-relative
    "... 10001 0. ............ ..... .....",      // Add and subtract (immediate)
    "... 100100 . ...... ...... ..... .....",     // Logical (immediate)
    "... 100101 .. ................ .....",       // Move wide
    "0.. 100110 0 0..... 0..... ..... .....",     // Bitfield
    "1.. 100110 1 ...... ...... ..... .....",
    ".00 100111 . 0 ..... ...... ..... .....",    // Extract
    "... 01010 .. . ..... ...... ..... .....",    // Logical (shifted register)
    "... 01011 .. 0 ..... ...... ..... .....",    // Add and subtract (shifted register)
    "... 01011 00 1 ..... ... ... ..... .....",   // Add and subtract (extended register)
    "... 11010000 ..... 000000 ..... .....",      // Add and subtract with carry
    "..1 11010010 ..... .... . 0 ..... 0 ....",   // Conditional compare
    "..0 11010100 ..... .... 0. ..... .....",     // Conditional select
    ".10 11010110 00000 000... ..... .....",      // One source
    ".00 11010110 ..... 00.0.. ..... .....",      // Two sources
    ".00 11010110 ..... 010... ..... .....",      // CRC32
    ".00 11011 ... ..... . ..... ..... .....",    // Three sources
    "100 11011 .10 ..... 0 11111 ..... .....",
];

#[rustfmt::skip]
pub const BRANCHES: &[&str] = &[
    ". 00101 .........................1",            // Unconditional (immediate)
    ". 011010 . ..................1 .....",          // Compare and branch
    ". 011011 . ..... .............1 .....",         // Test and branch
    "0101010 0 ..................1 0 ....",          // Conditional
    "1101011 00.. 11111 000000 ..... 00000",         // Unconditional (register)
    "11010100 001 ................ 000 00",          // BRK
];

#[rustfmt::skip]
pub const SYSTEM: &[&str] = &[
    "1101010100 0 00 011 0010 .... 1.. 11111", // Hints
    "1101010100 0 00 011 0011 .... ... 11111", // Barriers
    "1101010100 . 11 011 0100 0010 000 .....", // NZCV
    "1101010100 . 11 011 0100 0100 00. .....", // FPCR and FPSR
    "1101010100 1 11 011 0000 0000 111 .....", // DCZID_EL0
    "1101010100 . 11 1.. .... .... ... .....", // Registers of higher levels
];

#[rustfmt::skip]
pub const MEMORY: &[&str] = &[
    ".. 011 . 00 00000000000........ .....",            // Literal
    ".. 101 . 0 .. . ....... ..... ..... .....",        // Pairs
    ".. 111 . 00 .. 0 ......... .. ..... .....",        // Unscaled, indexed and unprivileged
    ".. 111 . 00 .. 1 ..... ... . 10 ..... .....",      // Register offset
    ".. 111 . 01 .. 00000....... ..... .....",          // Unsigned offset
    ".. 111 . 01 .. ............ ..... .....",
    "0 . 0011000 . 000000 .... .. ..... .....",         // Multiple structures
    "0 . 0011001 . 0 ..... .... .. ..... .....",
    "0 . 0011010 . . 00000 ... . .. ..... .....",       // Single structure
    "0 . 0011011 . . ..... ... . .. ..... .....",
];

#[rustfmt::skip]
pub const ORDERED: &[&str] = &[
    ".. 001000 1 . 0 11111 1 11111 ..... .....",   // LDAR and STLR
    ".. 001000 0 1 0 11111 . 11111 ..... .....",   // LDXR
    ".. 001000 0 0 0 ..... . 11111 ..... .....",   // STXR, with nothing watched
    "1101010100 0 01 011 0111 0100 001 0....",     // DC ZVA
    "1101010100 0 01 011 0111 101. 001 0....",     // DC CVAC and CVAU
    "1101010100 0 01 011 0111 0101 001 0....",     // IC IVAU
];

#[rustfmt::skip]
pub const SCALAR_FLOAT: &[&str] = &[
    ".00 11110 0. 0 .. 0.. ...... ..... .....",      // Fixed point
    ".00 11110 0. 1 .. ... 000000 ..... .....",       // Integer
    ".00 11110 0. 1 .. 00. 000000 ..... .....",
    "100 11110 10 1 01 11. 000000 ..... .....",       // FMOV of the high half
    "000 11110 0. 1 00.... 10000 ..... .....",        // One source
    "000 11110 .. 1 0001.. 10000 ..... .....",        // FCVT
    "000 11110 0. 1 ..... 00 1000 ..... .. 000",      // Compare
    "000 11110 0. 1 ........ 100 00000 .....",        // Immediate
    "000 11110 0. 1 ..... .... 01 ..... . ....",      // Conditional compare
    "000 11110 0. 1 ..... .... 10 ..... .....",       // Two sources
    "000 11110 0. 1 ..... 00.. 10 ..... .....",
    "000 11110 0. 1 ..... .... 11 ..... .....",       // Conditional select
    "000 11111 0. . ..... . ..... ..... .....",       // Three sources
];

#[rustfmt::skip]
pub const SIMD_INTEGER: &[&str] = &[
    "0.0 01110 000 ..... 0 .. . 00 ..... .....",      // Table lookup
    "0.0 01110 .. 0 ..... 0 ... 10 ..... .....",      // Permute
    "0.1 01110 000 ..... 0 .... 0 ..... .....",       // Extract
    "0.. 01110 000 ..... 0 0... 1 ..... .....",       // Copy
    "010 11110 000 ..... 0 0000 1 ..... .....",
    "0.. 0111100000 ... .... 0 1 ..... .....",        // Modified immediate
    "0.. 01110 .. 1 ..... 0.... 1 ..... .....",       // Three same
    "0.. 01110 .. 1 ..... 0.... 1 ..... .....",
    "0.. 01110 .. 1 ..... 10... 1 ..... .....",
    "01. 11110 .. 1 ..... ..... 1 ..... .....",
    "0.. 01110 .. 1 ..... .... 00 ..... .....",       // Three different
    "010 11110 .. 1 ..... 1..1 00 ..... .....",
    "0.. 01110 .. 10000 0.... 10 ..... .....",        // Two registers
    "0.. 01110 .. 10000 10... 10 ..... .....",
    "01. 11110 .. 10000 ..... 10 ..... .....",
    "0.. 01110 .. 11000 ..01. 10 ..... .....",        // Across lanes
    "010 11110 .. 11000 11011 10 ..... .....",        // Scalar pairwise
    "0.. 011110 .... ... ....0 1 ..... .....",        // Shift by immediate
    "0.. 011110 00.. ... ..... 1 ..... .....",
    "01. 111110 .... ... ..... 1 ..... .....",
    "0.. 01111 .. . . .... .... . 0 ..... .....",     // By element
    "010 11111 .. . . .... .... . 0 ..... .....",
];

#[rustfmt::skip]
pub const SIMD_FLOAT: &[&str] = &[
    "0.. 01110 .. 1 ..... 11... 1 ..... .....",      // Three same
    "0.. 01110 .0 1 ..... 11... 1 ..... .....",
    "01. 11110 .. 1 ..... 11... 1 ..... .....",
    "0.. 01110 .. 10000 11... 10 ..... .....",       // Two registers
    "0.. 01110 1. 10000 011.. 10 ..... .....",
    "0.. 01110 0. 10000 1011. 10 ..... .....",
    "01. 11110 .. 10000 .1... 10 ..... .....",
    "011 11110 0. 10000 10110 10 ..... .....",
    "0.1 01110 .. 11000 011.. 10 ..... .....",       // Across lanes
    "011 11110 .. 11000 011.. 10 ..... .....",       // Scalar pairwise
    "0.. 011110 .... ... 111.. 1 ..... .....",       // Fixed point
    "01. 111110 .... ... 111.. 1 ..... .....",
    "0.. 01111 1. . . .... ..01 . 0 ..... .....",    // By element
    "01. 11111 1. . . .... ..01 . 0 ..... .....",
];

#[rustfmt::skip]
pub const CRYPTO: &[&str] = &[
    "01001110 00 10100 001.. 10 ..... .....",    // AES
    "01011110 00 0 ..... 0 ... 00 ..... .....",  // SHA, three registers
    "01011110 00 10100 000.. 10 ..... .....",    // SHA, two registers
    "0.0 01110 .. 1 ..... 1110 00 ..... .....",  // PMULL
];

/// The whole space of data processing, most of which is undefined or belongs to later extensions.
#[rustfmt::skip]
pub const UNALLOCATED: &[&str] = &[
    "... 100 ..........................",
    "... .101 .........................",
    "... .111 .........................",
    "0.. .1110 .. 1 .....................",
    ".00 11110 .. 1 .....................",
    "... 00.. .........................",
];

/// Whether the architecture leaves open what a word does.
fn is_unpredictable(word: u32) -> bool {
    let rt = word & 31;
    let ra = word >> 10 & 31;
    let is_high_product = word & 0xff60_8000 == 0x9b40_0000;
    let is_pair_load = word & 0x3a40_0000 == 0x2840_0000;
    (is_high_product && ra != 31) || (is_pair_load && rt == ra)
}

fn symbols(pattern: &str) -> impl Iterator<Item = u8> {
    assert_eq!(pattern.bytes().filter(|&symbol| symbol != b' ').count(), 32, "{pattern}");
    pattern.bytes().filter(|&symbol| symbol != b' ')
}

pub fn word(rng: &mut Rng, pattern: &str) -> u32 {
    let mut bit = |symbol| u32::from(if symbol == b'.' { rng.bool() } else { symbol == b'1' });
    let mut words = std::iter::repeat_with(|| symbols(pattern).fold(0, |word, symbol| word << 1 | bit(symbol)));
    words.find(|&word| !is_unpredictable(word)).unwrap()
}
