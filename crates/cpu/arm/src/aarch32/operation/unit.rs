//! The operations of the floating-point unit: VFP's and NEON's.

use relume_jit::float::Rounding;

/// A register of the floating-point unit: an S, a D or a Q.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bank {
    pub bits: u32,
    pub number: u32,
}

/// A lane of a D register.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub d: u32,
    pub bits: u32,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FloatBinary {
    Mla,
    Mls,
    Nmls,
    Nmla,
    Mul,
    Nmul,
    Add,
    Sub,
    Div,
    Fnms,
    Fnma,
    Fma,
    Fms,
    Maxnm,
    Minnm,
    /// The first operand if a condition code holds.
    Sel(u32),
}

/// The instructions of the floating-point unit that do not work on vectors.
#[derive(Clone, Copy, Debug)]
pub enum Float {
    Binary {
        kind: FloatBinary,
        d: Bank,
        n: Bank,
        m: Bank,
    },
    /// By its own mnemonic, and by A64's.
    Unary {
        name: &'static str,
        a64: &'static str,
        d: Bank,
        m: Bank,
    },
    Immediate {
        d: Bank,
        imm8: u32,
    },
    /// Without `m`, with zero.
    Compare {
        signals: bool,
        d: Bank,
        m: Option<Bank>,
    },
    Precision {
        d: Bank,
        m: Bank,
    },
    FromHalf {
        is_top: bool,
        d: Bank,
        m: Bank,
    },
    ToHalf {
        is_top: bool,
        d: Bank,
        m: Bank,
    },
    ToInteger {
        signed: bool,
        rounding: Rounding,
        d: Bank,
        m: Bank,
    },
    FromInteger {
        signed: bool,
        d: Bank,
        m: Bank,
    },
    /// In place, to or from a fixed point of 16 or 32 bits.
    Fixed {
        to_fixed: bool,
        signed: bool,
        bits: u32,
        fraction_bits: u32,
        d: Bank,
    },

    /// Between general registers and consecutive S registers or a D register.
    Move {
        to_general: bool,
        rt: u32,
        rt2: Option<u32>,
        first: Bank,
    },
    MoveScalar {
        to_general: bool,
        signed: bool,
        rt: u32,
        scalar: Scalar,
    },
    Duplicate {
        bits: u32,
        d: Bank,
        rt: u32,
    },
    /// To R15, it sets the condition flags.
    ReadStatus {
        rt: u32,
    },
    WriteStatus {
        rt: u32,
    },

    Transfer {
        is_load: bool,
        d: Bank,
        rn: u32,
        offset: i32,
    },
    /// It accesses upward from `rn`, or from that many bytes below.
    Multiple {
        is_load: bool,
        first: Bank,
        count: u32,
        bytes: u32,
        rn: u32,
        increments: bool,
        writes_back: bool,
    },
}

/// An operand of an AdvSIMD instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vector {
    None,
    Whole(Bank),
    /// In every lane.
    Scalar(Scalar),
    /// It only shows in the text, since the A64 word holds it.
    Immediate(u64),
}

/// What an AdvSIMD instruction does with the registers that it names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lanewise {
    /// What this A64 word does with V0 as the destination, and V1 and V2 as the sources.
    A64(u32),
    /// The same, and the floats that it gives are added to the destination or subtracted from it.
    Accumulated {
        word: u32,
        subtracts: bool,
    },
    /// A step of Newton's method for a reciprocal, or for that of a root. Unlike A64's, it is not fused.
    Step {
        is_root: bool,
    },
    Swap,
    Transpose,
    Unzip,
    Zip,
    /// The table is so many D registers.
    Lookup {
        length: u32,
        keeps: bool,
    },
}

/// How the registers of `VLDn` and `VSTn` are filled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filling {
    /// Whole, and so many times over with the next registers.
    Multiple {
        repeats: u32,
    },
    Lane(u32),
    /// Each element goes to all lanes of so many registers.
    AllLanes {
        repeats: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Structures {
    pub is_load: bool,
    /// The n of the mnemonic.
    pub elements: u32,
    pub bits: u32,
    pub filling: Filling,
    /// The first D register, and the distance to that of the next element.
    pub d: u32,
    pub spacing: u32,
    pub rn: u32,
    /// R15 for no write-back, R13 for one by the size, or what to add.
    pub rm: u32,
    /// What the address must be a multiple of.
    pub alignment: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Simd {
    /// The type is the letter and the width that follow the name.
    Lanewise {
        name: &'static str,
        letter: &'static str,
        bits: u32,
        effect: Lanewise,
        operands: [Vector; 4],
    },
    Structures(Structures),
}
