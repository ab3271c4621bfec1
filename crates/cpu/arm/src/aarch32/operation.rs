//! What an instruction of AArch32 does, whichever its encoding. Fields have the names of the Arm manual.

use relume_jit::float::Rounding;

/// The condition code that always holds.
pub const ALWAYS: u32 = 14;

pub const SP: u32 = 13;
pub const LR: u32 = 14;
pub const PC: u32 = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shift {
    Lsl(u32),
    Lsr(u32),
    Asr(u32),
    Ror(u32),
    Rrx,
}

impl Shift {
    pub const NONE: Self = Shift::Lsl(0);

    /// The manual's `DecodeImmShift`.
    pub fn decode(kind: u32, amount: u32) -> Self {
        match (kind, amount) {
            (0, _) => Shift::Lsl(amount),
            (1, 0) => Shift::Lsr(32),
            (1, _) => Shift::Lsr(amount),
            (2, 0) => Shift::Asr(32),
            (2, _) => Shift::Asr(amount),
            (_, 0) => Shift::Rrx,
            _ => Shift::Ror(amount),
        }
    }
}

/// The last operand of data processing, or the offset of an address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Immediate(u32),
    /// An immediate that was rotated, so that its top bit is the shifter's carry.
    Rotated(u32),
    Shifted(u32, Shift),
    /// `kind` is LSL, LSR, ASR or ROR, from 0.
    ShiftedByRegister {
        rm: u32,
        kind: u32,
        rs: u32,
    },
}

impl Operand {
    pub fn register(rm: u32) -> Self {
        Operand::Shifted(rm, Shift::NONE)
    }
}

/// In the order of A32's opcodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alu {
    And,
    Eor,
    Sub,
    Rsb,
    Add,
    Adc,
    Sbc,
    Rsc,
    Tst,
    Teq,
    Cmp,
    Cmn,
    Orr,
    Mov,
    Bic,
    Mvn,
    Orn,
}

impl Alu {
    pub fn has_result(self) -> bool {
        !matches!(self, Alu::Tst | Alu::Teq | Alu::Cmp | Alu::Cmn)
    }
}

/// What a product is added to. The result, or its upper word, goes to `rd`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accumulator {
    None,
    Add(u32),
    /// The product is subtracted from this register.
    Subtract(u32),
    /// No addend, and the lower word goes here.
    Long(u32),
    /// The same, and the pair is the addend.
    AddLong(u32),
    /// The same, and each word of the pair is an addend.
    AddBoth(u32),
}

impl Accumulator {
    /// R15 stands for none.
    pub fn unless_pc(ra: u32) -> Self {
        if ra == PC { Accumulator::None } else { Accumulator::Add(ra) }
    }
}

/// What is multiplied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    Words {
        signed: bool,
        sets_flags: bool,
    },
    /// Of each operand, whether it is the top half.
    Halves([bool; 2]),
    /// The upper 32 of the 48 bits.
    WordByHalf {
        is_top: bool,
    },
    /// The sum or the difference of the products of both halves.
    Dual {
        subtracts: bool,
        exchanges: bool,
    },
    /// The upper word, with the accumulator as an upper word too.
    MostSignificant {
        rounds: bool,
    },
    /// No product, but the sum of the absolute differences of the bytes.
    Differences,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parallel {
    Add16,
    Asx,
    Sax,
    Sub16,
    Add8,
    Sub8,
}

/// What a parallel operation does about overflow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overflow {
    /// It wraps, and sets the GE flags.
    Wraps,
    Saturates,
    Halves,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Clz,
    Rbit,
    Rev,
    Rev16,
    Revsh,
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub rn: u32,
    pub offset: Operand,
    pub adds: bool,
    /// Whether the access uses the offset.
    pub is_indexed: bool,
    pub writes_back: bool,
}

impl Address {
    pub fn offset(rn: u32, offset: Operand) -> Self {
        Self { rn, offset, adds: true, is_indexed: true, writes_back: false }
    }
}

/// An exclusive access, an ordered one, or both.
#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    pub is_load: bool,
    pub is_exclusive: bool,
    pub is_ordered: bool,
    pub bits: u32,
    pub rt: u32,
    pub rt2: u32,
    pub rn: u32,
    pub offset: u32,
    /// The register that tells whether an exclusive store has failed.
    pub status: u32,
}

/// The registers of coprocessor 15 that user mode sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SystemRegister {
    Tpidrurw,
    Tpidruro,
    Cntfrq,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Data {
        alu: Alu,
        sets_flags: bool,
        rd: u32,
        rn: u32,
        operand: Operand,
    },
    /// An offset from R15, rounded down to a word.
    Adr {
        rd: u32,
        offset: i32,
    },
    MoveTop {
        rd: u32,
        immediate: u32,
    },
    Multiply {
        product: Product,
        accumulator: Accumulator,
        rd: u32,
        rn: u32,
        rm: u32,
    },
    Divide {
        signed: bool,
        rd: u32,
        rn: u32,
        rm: u32,
    },
    Parallel {
        kind: Parallel,
        overflow: Overflow,
        signed: bool,
        rd: u32,
        rn: u32,
        rm: u32,
    },
    Select {
        rd: u32,
        rn: u32,
        rm: u32,
    },
    SaturatingAdd {
        subtracts: bool,
        doubles: bool,
        rd: u32,
        rn: u32,
        rm: u32,
    },
    /// Without a shift, it works on both halves.
    Saturate {
        signed: bool,
        bits: u32,
        rd: u32,
        rn: u32,
        shift: Option<Shift>,
    },
    /// `rn` is added, unless it is R15. With `is_dual`, a byte is extended in each half.
    Extend {
        signed: bool,
        bits: u32,
        is_dual: bool,
        rd: u32,
        rn: u32,
        rm: u32,
        rotation: u32,
    },
    Pack {
        rd: u32,
        rn: u32,
        rm: u32,
        shift: Shift,
    },
    Unary {
        kind: Unary,
        rd: u32,
        rm: u32,
    },
    Extract {
        signed: bool,
        rd: u32,
        rn: u32,
        lsb: u32,
        width: u32,
    },
    /// From R15 it inserts zeros.
    Insert {
        rd: u32,
        rn: u32,
        lsb: u32,
        width: u32,
    },
    Crc32 {
        is_castagnoli: bool,
        bits: u32,
        rd: u32,
        rn: u32,
        rm: u32,
    },

    /// 64 bits are those of two registers.
    Transfer {
        is_load: bool,
        bits: u32,
        signed: bool,
        rt: u32,
        rt2: u32,
        address: Address,
    },
    Multiple {
        is_load: bool,
        rn: u32,
        list: u32,
        increments: bool,
        is_before: bool,
        writes_back: bool,
    },
    Atomic(Atomic),
    ClearExclusive,

    /// The offset counts from R15. The condition is that of T32's conditional branches.
    Branch {
        offset: i32,
        links: bool,
        exchanges: bool,
        condition: u32,
    },
    BranchRegister {
        rm: u32,
        links: bool,
    },
    CompareBranch {
        if_zero: bool,
        rn: u32,
        offset: i32,
    },
    TableBranch {
        bits: u32,
        rn: u32,
        rm: u32,
    },
    IfThen(u8),

    ReadStatus {
        rd: u32,
    },
    WriteStatus {
        sets_nzcvq: bool,
        sets_ge: bool,
        operand: Operand,
    },
    ReadSystem {
        register: SystemRegister,
        rt: u32,
    },
    WriteThreadPointer {
        rt: u32,
    },
    ReadCounter {
        rt: u32,
        rt2: u32,
    },
    /// It does nothing, under a name.
    Hint(&'static str),
    /// `DMB` or `DSB`, with its option.
    Barrier(&'static str, u32),
    Synchronize,
    SupervisorCall(u32),
    Breakpoint(u32),

    Float(Float),
    Simd(Simd),
}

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
