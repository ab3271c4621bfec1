//! The operations that AArch64 needs beyond SPIR-V's. They travel through the shared IR as private operations.
//!
//! [`semantics`](crate::semantics) defines those that compute. Generated code calls that definition unless the host
//! has instructions that agree with it.

use bytemuck::{CheckedBitPattern, NoUninit};
use relume_ir::{Builder, Op, Type, Value, Values};

/// The order matters: those from `Condition` up to the floats are pure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Kind {
    /// Reads the register whose index is the immediate from the state.
    Get,
    Put,

    /// Its operand, which faults if it lies too far outside the address space for the guard pages to catch.
    Bounded,
    /// Faults unless an address is a multiple of the width.
    Aligned,
    /// Reads guest memory at an address plus the immediate.
    Load,
    Store,
    /// A store that no later load overtakes.
    StoreRelease,
    /// `(address, expected, new, enabled)`: whether it was enabled and stored.
    CompareExchange,
    Fence,

    /// Runs the guest from an address until it returns, and gives the address that it returns to.
    Call,
    /// Goes on at an address in another unit. The IR returns its result.
    Jump,
    /// Like `Jump`, but always by way of the dispatcher.
    Leave,
    /// `(target, unit, branch)`: tells the dispatcher that a unit lacks the path that it is about to take.
    Miss,
    /// Whether another thread wants this one in the dispatcher.
    Interrupted,
    /// Like `Interrupted`, and also true when the host stack runs low.
    InterruptedOrDeep,

    ReadFpcr,
    WriteFpcr,
    /// Takes [`Register::SATURATED`](crate::state::Register::SATURATED).
    ReadFpsr,
    WriteFpsr,
    ReadCounter,
    /// Like `Shift`, and sets FPSR.QC.
    ShiftSaturating,
    /// Adds a number of the other signedness, saturating.
    AddMixed,

    /// Whether the condition in the immediate holds for flags in their stored form.
    Condition,

    RotateRight,
    ByteSwap,
    LeadingZeros,
    TrailingZeros,
    MultiplyHigh,
    /// Doubles the width of the lanes in the low half, or in the high half if the immediate is 1.
    Widen,
    /// `(a + b + 1) / 2` on unsigned lanes.
    Average,
    /// `(table, indices)`: the bytes at the indices, or zero for an index above 15.
    Lookup,
    /// A shift by a signed count in each lane. It rounds if the immediate is 1.
    Shift,
    PolynomialMultiply,
    UnsignedReciprocal,
    UnsignedReciprocalRoot,
    /// The Castagnoli polynomial if the immediate is 1.
    Crc32,
    Aese,
    Aesd,
    Aesmc,
    Aesimc,
    Sha1c,
    Sha1p,
    Sha1m,
    Sha1su0,
    Sha1su1,
    Sha256h,
    Sha256h2,
    Sha256su0,
    Sha256su1,

    Fadd,
    Fsub,
    Fmul,
    Fmulx,
    Fdiv,
    Fsqrt,
    /// `(addend, a, b)`
    Fmadd,
    Fmax,
    Fmin,
    Fmaxnm,
    Fminnm,
    Frecps,
    Frsqrts,
    Frecpe,
    Frsqrte,
    Frecpx,
    /// Rounds to an integral value. It signals inexact results if the immediate is 1.
    Frint,
    Fcvt,
    /// The immediate counts the bits after the point.
    ToFixed,
    FromFixed,
    /// `(a, b)`: raises the exceptions of a comparison, and gives a stand-in for `a` that IEEE 754 orders against
    /// `b` as Arm does in the current mode. A quiet NaN signals if the immediate is 1.
    Comparand,
}

/// The first four are FPCR.RMode's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Rounding {
    TiesEven,
    Up,
    Down,
    Zero,
    TiesAway,
    Odd,
    /// What FPCR says.
    Current,
}

/// An operation with what it needs to know about its operands. It fits two literals, or one host register.
#[derive(Clone, Copy, Debug, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Intrinsic {
    pub kind: Kind,
    /// The width of an operand's lanes.
    pub bits: u8,
    pub result_bits: u8,
    pub lanes: u8,
    pub signed: bool,
    pub rounding: Rounding,
    pub immediate: i16,
}

impl From<Kind> for Intrinsic {
    fn from(kind: Kind) -> Self {
        Self { kind, bits: 64, result_bits: 64, lanes: 1, signed: false, rounding: Rounding::Current, immediate: 0 }
    }
}

impl Kind {
    /// This operation on lanes of one width.
    pub fn on(self, bits: u32, lanes: u32) -> Intrinsic {
        Intrinsic { bits: bits as u8, result_bits: bits as u8, lanes: lanes as u8, ..self.into() }
    }

    pub fn is_float(self) -> bool {
        self as u8 >= Kind::Fadd as u8
    }

    /// Floats have an effect: they depend on FPCR and leave flags in FPSR.
    fn op(self) -> Op {
        match self {
            Kind::Get => Op::PrivateRead,
            Kind::Bounded => Op::PrivatePure,
            _ if self.is_float() || (self as u8) < Kind::Condition as u8 => Op::PrivateEffect,
            _ => Op::PrivatePure,
        }
    }
}

impl Intrinsic {
    pub fn with(self, immediate: impl Into<i64>) -> Self {
        Self { immediate: immediate.into() as i16, ..self }
    }

    pub fn signed(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    pub fn giving(self, result_bits: u32) -> Self {
        Self { result_bits: result_bits as u8, ..self }
    }

    pub fn emit(self, ir: &mut Builder, ty: Type, operands: &[Value]) -> Value {
        ir.emit_with(self.kind.op(), ty, operands, &bytemuck::cast::<_, [u32; 2]>(self))
    }

    /// The intrinsic that a value is, if it is one.
    pub fn of(values: &Values, value: Value) -> Option<Self> {
        let is_guest = matches!(values.op(value), Op::PrivatePure | Op::PrivateRead | Op::PrivateEffect);
        let literals: [u32; 2] = is_guest.then(|| values.literals(value).try_into().ok())??;
        bytemuck::checked::try_cast(literals).ok()
    }
}
