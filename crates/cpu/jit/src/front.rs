//! What an instruction set gives the JIT, and what it lifts with.
//!
//! A *program counter* here is an address together with whatever else decides how the code there is decoded, such as
//! a bit for a second encoding. The instruction set packs both into 56 bits, and all code is keyed by that. The byte
//! above them is a tag, which the JIT uses too.

mod conditions;
pub(crate) mod exclusive;
mod fetched;
mod recorder;

use relume_ir::{Builder, Op, Type, Value};

pub use conditions::Flags;
pub(crate) use exclusive::{lacks_monitor, unmarked};
pub(crate) use fetched::{Fetched, MAX_INSTRUCTION_BYTES};
pub(crate) use recorder::{MemoryUse, Summaries, Summary, Write};
pub use recorder::{Pointer, Recorder};

use crate::intrinsic::{Helper, Intrinsic, Kind};
use crate::options::Hooks;
use crate::state::Register;

/// An instruction set, as the JIT needs to know it.
pub trait InstructionSet: Sync {
    /// Differs between instruction sets, and between builds that lift differently.
    fn fingerprint(&self) -> &'static str;

    /// The scalars that are used most, with the busiest first. The baseline tier keeps some in host registers.
    fn busiest_registers(&self) -> &'static [Register];

    /// What [`Kind::Helper`] and [`Kind::PureHelper`] call.
    fn helpers(&self) -> &'static [Helper];

    /// Where the instruction at a program counter lies.
    fn address(&self, pc: u64) -> u64;

    /// A program counter or an address, after the code has moved by some whole pages. The distance wraps, and a tag stays.
    fn moved(&self, pc: u64, distance: u64) -> u64;

    /// Whether a program counter is at the second step of an instruction, and not at its start.
    fn is_second_step(&self, _pc: u64) -> bool {
        false
    }

    /// What the address of that instruction must be a multiple of.
    fn alignment(&self, pc: u64) -> u64;

    /// The length of the instruction at `pc`, if the start of `code` tells it.
    fn length(&self, pc: u64, code: &[u8]) -> Option<usize>;

    /// Whether `code` starts with all the bytes of that instruction.
    fn is_whole(&self, pc: u64, code: &[u8]) -> bool {
        self.length(pc, code).is_some_and(|length| length <= code.len())
    }

    /// Lifts the first instruction of `code`, which is whole and lies at `pc`.
    ///
    /// It changes no register and no flag before its last access, so that it can run again after a fault.
    /// Its accesses share one [`Pointer`], and each value that depends on `pc` comes from [`Recorder::address`].
    fn lift(&self, ir: &mut Builder, recorder: &mut Recorder, pc: u64, code: &[u8]) -> Result<Lifted, Trap>;
}

/// An instruction that is not lifted, because the instruction set carries it out between two runs. The number is its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap(pub u64);

/// What an instruction means for the flow of control.
#[derive(Clone, Copy, Debug)]
pub struct Lifted {
    /// The program counter behind it. After a conditional branch, that may be a second step of the same instruction.
    pub next: u64,
    /// Where it goes, if it is a branch.
    pub branch: Option<Branch>,
}

/// A transfer of control. A call is expected to return to the program counter behind it.
///
/// A computed target may have any tag, unless its instruction also accesses memory.
#[derive(Clone, Copy, Debug)]
pub enum Branch {
    /// Always, to a known place.
    Goto(u64),
    /// If a boolean is true.
    If(Value, u64),
    /// To a known function.
    Call(u64),
    /// To a computed one.
    CallIndirect(Value),
    /// To a computed place.
    Jump(Value),
    /// To a computed place, which is likely to be where the last call returns to.
    Return(Value),
}

/// How code is to be translated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub(crate) struct Style {
    pub hooks: Hooks,
    /// The block may be moved to another guest address.
    pub is_movable: bool,
    /// The block is one instruction, which checks its base first and ends in the dispatcher.
    pub is_step: bool,
    /// The block will be a part of a unit, which decides itself when registers are loaded and stored.
    pub is_in_unit: bool,
    /// The state is up to date before each instruction that may fault. The baseline tier keeps it so anyway.
    pub exact_faults: bool,
    /// Accesses clear the tags of their addresses. Without that, a tagged address faults.
    pub clears_tags: bool,
    /// Every address of 32 bits lies within the address space, and so needs no check.
    pub covers_words: bool,
    /// No other thread or process touches the memory, so accesses need no order and no lock.
    pub is_alone: bool,
    /// Writes and exclusive loads heed the [monitor](crate::memory::monitor).
    pub has_monitor: bool,
    /// All other loads do too, for the sake of [pairs on exposed memory](crate::context::ExposedPairs).
    pub reports_loads: bool,
    /// The code runs only while denormals are flushed.
    pub flushes: bool,
}

impl Style {
    pub fn has_budget(self) -> bool {
        self.hooks.contains(Hooks::BUDGET)
    }

    /// The style of a unit among blocks of this one.
    pub fn in_unit(self) -> Self {
        // A unit whose state is not exact could not go on after its first tagged address.
        Self { is_in_unit: true, is_movable: false, clears_tags: self.clears_tags || !self.exact_faults, ..self }
    }
}

/// The unsigned integer type of a width.
#[inline]
pub fn int(bits: u32) -> Type {
    Type::int(bits, false).expect("a width is 8, 16, 32 or 64")
}

/// The width of a scalar, or of the lanes of a vector.
#[inline]
pub fn bits_of(ir: &Builder, value: Value) -> u32 {
    ir.types.shape(ir.ty(value)).map_or(0, |shape| shape.scalar.bits.into())
}

/// Truncates or extends a scalar integer.
pub fn resize(ir: &mut Builder, mut value: Value, bits: u32, signed: bool) -> Value {
    // Reading back the low part of a register undoes the extension that writing it made.
    if let Some([source]) = ir.values.operands_of(value, Op::UConvert)
        && bits <= bits_of(ir, source).min(bits_of(ir, value))
    {
        value = source;
    }
    let from = bits_of(ir, value);
    if from == bits {
        return value;
    }
    let op = if signed && from < bits { Op::SConvert } else { Op::UConvert };
    ir.emit(op, int(bits), &[value])
}

/// Loads a register from the state.
pub(crate) fn get(ir: &mut Builder, register: Register) -> Value {
    let ty = type_of(ir, register);
    Intrinsic::from(Kind::Get).with(register.index() as u8).emit(ir, ty, &[])
}

/// Stores a register into the state.
pub(crate) fn put(ir: &mut Builder, register: Register, value: Value) {
    Intrinsic::from(Kind::Put).with(register.index() as u8).emit(ir, Type::VOID, &[value]);
}

pub(crate) fn type_of(ir: &mut Builder, register: Register) -> Type {
    if register.is_vector() { ir.types.vector(Type::U64, 2) } else { Type::U64 }
}
