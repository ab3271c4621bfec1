//! The operations that a CPU's code needs beyond SPIR-V's. They travel through the shared IR as private operations.

use std::arch::x86_64::__m128i;

use bytemuck::{CheckedBitPattern, NoUninit};
use relume_ir::{Builder, PrivateOp, Type, Value, Values};

use crate::float::{FloatUnit, Floor, Rounding};

relume_ir::private_ops! {
    /// What an [`Intrinsic`] does.
    #[derive(NoUninit, CheckedBitPattern)]
    pub enum Kind in "cpu" {
        /// Reads the register whose index is the immediate from the state.
        Get: PrivateRead,
        /// Writes that register.
        Put: PrivateEffect,
        /// Whether the test whose number is the immediate passes for the flags in the state.
        Condition: PrivateRead,
        /// The [`control`](FloatUnit::control) word of the float unit.
        FloatControl: PrivateRead,
        /// Whether another thread wants this one in the dispatcher.
        Interrupted: PrivateEffect,

        /// Its operand, which faults if it lies too far outside the address space for the guard pages to catch.
        Bounded: PrivatePure,
        /// Faults if an address has a bit of the immediate set.
        Aligned: PrivateEffect,
        /// Reads guest memory at an address plus the immediate.
        Load: PrivateEffect,
        /// `(address, value)`: writes there.
        Store: PrivateEffect,
        /// A store that no later load overtakes.
        StoreRelease: PrivateEffect,
        /// `(address, expected, new, enabled)`: whether it was enabled and stored.
        CompareExchange: PrivateEffect,
        /// The same, though not as one step to other threads.
        PlainExchange: PrivateEffect,
        /// Keeps later loads behind earlier stores.
        Fence: PrivateEffect,
        /// The flags of a slot of the exclusive monitor.
        SlotFlags: PrivateEffect,
        /// `(is_needed, address)`: calls the monitor about an access, or else gives 0. The immediate says what for.
        Monitor: PrivateEffect,

        /// Calls a [`Helper`] that depends on its operands alone.
        PureHelper: PrivatePure,
        /// Calls any other.
        Helper: PrivateEffect,

        /// Its constant operand, a guest address that changes when the code is moved. Only the baseline tier has it.
        Movable: PrivatePure,
        /// `(value, count)`
        RotateRight: PrivatePure,
        /// The bytes of a scalar in reverse.
        ByteSwap: PrivatePure,
        /// Of a scalar.
        LeadingZeros: PrivatePure,
        /// Of a scalar.
        TrailingZeros: PrivatePure,
        /// The upper half of the product of two scalars of 64 bits.
        MultiplyHigh: PrivatePure,
        /// Doubles the width of the lanes in the low half, or in the high half if the immediate is 1.
        Widen: PrivatePure,
        /// `(a + b + 1) / 2` on unsigned lanes of 8 or 16 bits.
        Average: PrivatePure,
        /// `(table, indices)`: the bytes at the indices, or zero for an index above 15.
        Lookup: PrivatePure,

        /// The first of the floats. They depend on the mode and raise flags, so they have effects.
        Fadd: PrivateEffect,
        /// `a - b`
        Fsub: PrivateEffect,
        /// `a * b`
        Fmul: PrivateEffect,
        /// `a / b`
        Fdiv: PrivateEffect,
        /// The square root.
        Fsqrt: PrivateEffect,
        /// `(addend, a, b)`, fused.
        Fmadd: PrivateEffect,
        /// The greater. The immediate is for the definition, which alone deals with NaNs.
        Fmax: PrivateEffect,
        /// The less, likewise.
        Fmin: PrivateEffect,
        /// A step of Newton's method, in which zero times infinity is no error. By its immediate, it is
        /// 0: `a * b`, 2: `2 - a * b`, or 3: `(3 - a * b) / 2`.
        Fstep: PrivateEffect,
        /// Rounds to an integral value. It signals inexact results if the immediate is 1.
        Frint: PrivateEffect,
        /// Between singles and doubles. Two singles lie in the low half of a vector.
        Fcvt: PrivateEffect,
        /// Of a scalar or of four singles. The immediate counts the bits after the point.
        ToFixed: PrivateEffect,
        /// The reverse.
        FromFixed: PrivateEffect,
        /// `(a, b)`: raises the exceptions of a comparison, and gives a stand-in for `a` that IEEE 754 orders against
        /// `b` as the guest does in the current mode. A quiet NaN signals if the immediate is 1.
        Comparand: PrivateEffect,
    }
}

/// A function of the instruction set that generated code calls with up to three vectors. Spare ones are arbitrary.
///
/// It must not compute with the host's floats, whose mode and flags are the guest's.
#[allow(improper_ctypes_definitions)]
pub type Helper = extern "sysv64" fn(&mut FloatUnit, Intrinsic, __m128i, __m128i, __m128i) -> __m128i;

/// The most helpers that an instruction set has. The first defines the floats, and its spare operands repeat the first.
pub const MAX_HELPERS: usize = 32;

/// An operation with what it needs to know about its operands. It fits one host register.
#[derive(Clone, Copy, Debug, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Intrinsic {
    /// What it does.
    pub kind: Kind,
    /// The width of an operand's lanes.
    pub bits: u8,
    /// The width of the result's lanes.
    pub result_bits: u8,
    /// How many lanes count.
    pub lanes: u8,
    /// Whether its integers have a sign.
    pub signed: bool,
    /// How it rounds.
    pub rounding: Rounding,
    /// What its kind says. For a helper, the high byte is the helper's index and the low byte is for the helper.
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

    pub(crate) fn is_float(self) -> bool {
        self as u8 >= Kind::Fadd as u8
    }

    pub(crate) fn may_fault(self) -> bool {
        (Kind::Bounded as u8..=Kind::PlainExchange as u8).contains(&(self as u8))
    }
}

impl Intrinsic {
    /// The same with an immediate.
    pub fn with(self, immediate: impl Into<i64>) -> Self {
        Self { immediate: immediate.into() as i16, ..self }
    }

    /// The same as the call of a helper, which is given `option`.
    pub fn calling(self, helper: u8, option: u8) -> Self {
        Self { immediate: i16::from_le_bytes([option, helper]), ..self }
    }

    /// The same on signed or unsigned integers.
    pub fn signed(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    /// The same with another rounding.
    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// The same with another width of the result.
    pub fn giving(self, result_bits: u32) -> Self {
        Self { result_bits: result_bits as u8, ..self }
    }

    /// What a helper was given.
    #[inline]
    pub fn option(self) -> u8 {
        self.immediate as u8
    }

    /// The index of the helper that computes it.
    pub(crate) fn helper(self) -> usize {
        if self.kind.is_float() { 0 } else { self.immediate.to_le_bytes()[1].into() }
    }

    /// Appends it to a block.
    #[inline]
    pub fn emit(self, ir: &mut Builder, ty: Type, operands: &[Value]) -> Value {
        let [low, high]: [u32; 2] = bytemuck::cast(self);
        ir.emit_with(self.kind.op(), ty, operands, &[self.kind.number(), low, high])
    }

    /// The intrinsic that a value is, if it is one.
    #[inline]
    pub(crate) fn of(values: &Values, value: Value) -> Option<Self> {
        if !values.op(value).is_private() {
            return None;
        }
        let &[_, low, high] = values.literals(value) else { return None };
        bytemuck::checked::try_cast([low, high]).ok()
    }

    /// Whether the host can try this float operation at all.
    pub(crate) fn has_host_form(self) -> bool {
        !matches!(self.kind, Kind::Fmadd | Kind::Fstep) || is_x86_feature_detected!("fma")
    }

    /// Whether a result of this float operation may have been tiny before it was rounded.
    pub(crate) fn may_round_up_from_tiny(self) -> bool {
        match self.kind {
            Kind::Fmul | Kind::Fdiv | Kind::Fmadd | Kind::Fstep => true,
            Kind::Fcvt => self.result_bits < self.bits,
            _ => false,
        }
    }

    /// What the operands of this float operation must lie above while denormals are flushed.
    pub(crate) fn floor(self) -> Option<Floor> {
        match self.kind {
            Kind::FromFixed => None,
            Kind::Fdiv => Some(Floor::Strict),
            Kind::Fcvt if self.result_bits < self.bits => Some(Floor::Strict),
            _ => Some(Floor::Modest),
        }
    }

    /// The power of two below which a conversion to fixed point cannot saturate, even if it rounds up.
    ///
    /// The host converts to signed integers, of 64 bits for a scalar.
    pub(crate) fn unsaturated_scale(self) -> i32 {
        let host_bits = if self.lanes == 1 { 63 } else { 31 };
        let magnitude_bits = (i32::from(self.result_bits) - i32::from(self.signed)).min(host_bits);
        magnitude_bits - i32::from(self.rounding != Rounding::Zero) - i32::from(self.immediate)
    }
}

/// The operands of an [`Fstep`](Kind::Fstep) that lie below this power of two have a product that cannot overflow.
pub(crate) const MODEST_SCALE: i32 = 60;
