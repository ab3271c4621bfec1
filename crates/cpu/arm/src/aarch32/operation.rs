//! What an instruction of AArch32 does, whichever its encoding. Fields have the names of the Arm manual.

mod unit;

pub use unit::*;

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
