//! Lifts one straight run of guest instructions into one block of the shared IR.
//!
//! Within the block, registers are SSA values. The first read of a register is a `Get` from the state, and what was
//! written is left in a [`Summary`]: the tier decides which of those become real loads and stores.

mod branch;
pub mod conditions;
mod exclusive;
mod float;
mod integer;
mod memory;
mod simd;
mod structures;
mod system;
mod vector;

use relume_ir::{Builder, Op, Type, Value};

use crate::decode::{Class, INSTRUCTION_BYTES, Instruction};
use crate::intrinsic::{Intrinsic, Kind};
use crate::semantics::flags::Test;
use crate::state::{Register, RegisterSet};
use conditions::Flags;
pub use memory::Site;

/// The register number that means zero, or the stack pointer.
const ZR: u32 = 31;

/// An instruction that is not lifted, because the dispatcher carries it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    Undefined,
    SupervisorCall(u16),
    Breakpoint(u16),
    /// `IC IVAU`, with the number of its register.
    InvalidateLine(u32),
    /// `ISB`: what follows must not come from code that was invalidated.
    Synchronize,
}

type Lifted<T = ()> = Result<T, Trap>;

/// Refuses a reserved encoding.
fn require(is_allocated: bool) -> Lifted {
    if is_allocated { Ok(()) } else { Err(Trap::Undefined) }
}

/// How a block ends. It falls through, and calls return, to the address behind it.
#[derive(Clone, Copy, Debug)]
pub enum End<V = Value> {
    Goto(u64),
    If(V, u64),
    Call(u64),
    CallIndirect(V),
    Jump(V),
    Return(V),
}

impl<V> End<V> {
    pub fn map<W>(self, map: impl FnOnce(V) -> W) -> End<W> {
        match self {
            End::Goto(target) => End::Goto(target),
            End::If(condition, target) => End::If(map(condition), target),
            End::Call(target) => End::Call(target),
            End::CallIndirect(target) => End::CallIndirect(map(target)),
            End::Jump(target) => End::Jump(map(target)),
            End::Return(target) => End::Return(map(target)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// The block will be compiled as part of a unit. It inherits its flags, and checks its addresses itself.
    pub is_in_unit: bool,
    /// The state is brought up to date before each instruction that may fault.
    pub exact_faults: bool,
}

/// The last value that a block gives a register.
#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub register: Register,
    pub value: Value,
    /// The number of the block's instructions after which it may be stored.
    pub position: usize,
}

/// What a block does to the registers.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The `Get` of each register that it reads before it writes it.
    pub reads: Vec<(Register, Value)>,
    /// In the order of their positions.
    pub writes: Vec<Write>,
    /// The written registers whose last value is not in the state yet.
    pub unstored: RegisterSet,
    /// Whether somebody may look at the whole state during the block.
    pub is_observed: bool,
    /// The flags at the end, if the block sets them.
    pub flags: Option<Flags>,
    /// Placeholders for tests of the flags that the block starts with.
    pub inherited: Vec<(Test, Value)>,
}

pub struct Lifter<'a, 'm> {
    ir: &'a mut Builder<'m>,
    style: Style,
    /// That of the current instruction.
    address: u64,
    values: [Option<Value>; Register::COUNT],
    /// What the current instruction wrote.
    written: RegisterSet,
    /// Whether the flags are newer than the registers of their stored form.
    has_new_flags: bool,
    summary: Summary,
}

/// Lifts words up to the first branch. Gives the number of words that it took.
///
/// At a trap it gives the number of words before it, and leaves the block half built.
pub fn block(
    ir: &mut Builder,
    style: Style,
    start: u64,
    words: &[u32],
) -> Result<(usize, End, Summary), (usize, Trap)> {
    let values = [None; Register::COUNT];
    let written = RegisterSet::NONE;
    let summary = Summary::default();
    let mut lifter = Lifter { ir, style, address: start, values, written, has_new_flags: false, summary };
    for (index, &word) in words.iter().enumerate() {
        let instruction = Instruction::decode(lifter.address, word).ok_or((index, Trap::Undefined))?;
        if let Some(end) = lifter.instruction(instruction).map_err(|trap| (index, trap))? {
            return Ok((index + 1, end, lifter.finish()));
        }
        lifter.retire();
        lifter.address += INSTRUCTION_BYTES;
    }
    Ok((words.len(), End::Goto(lifter.address), lifter.finish()))
}

/// Loads a register from the state.
pub fn get(ir: &mut Builder, register: Register) -> Value {
    let ty = type_of(ir, register);
    Intrinsic::from(Kind::Get).with(register.index() as u8).emit(ir, ty, &[])
}

/// Stores a register into the state.
pub fn put(ir: &mut Builder, register: Register, value: Value) {
    Intrinsic::from(Kind::Put).with(register.index() as u8).emit(ir, Type::VOID, &[value]);
}

pub fn type_of(ir: &mut Builder, register: Register) -> Type {
    if register.is_vector() { ir.types.vector(Type::U64, 2) } else { Type::U64 }
}

fn int(bits: u32) -> Type {
    Type::int(bits, false).expect("a width is 8, 16, 32 or 64")
}

fn bits_of(ir: &Builder, value: Value) -> u32 {
    ir.types.shape(ir.ty(value)).map_or(0, |shape| shape.scalar.bits.into())
}

impl Lifter<'_, '_> {
    fn instruction(&mut self, i: Instruction) -> Lifted<Option<End>> {
        use Class::*;
        match i.class {
            BRANCH_IMM | BRANCH_REG | CONDBRANCH | COMPBRANCH | TESTBRANCH => return self.branch(i).map(Some),
            EXCEPTION => Err(system::exception(i)),
            IC_SYSTEM => self.system(i),

            PCRELADDR => self.adr(i),
            MOVEWIDE => self.move_wide(i),
            ADDSUB_IMM | ADDSUB_SHIFT | ADDSUB_EXT => self.add_subtract(i),
            ADDSUB_CARRY => self.add_with_carry(i),
            LOG_IMM | LOG_SHIFT => self.logical(i),
            BITFIELD => self.bitfield(i),
            EXTRACT => self.extr(i),
            CONDCMP_IMM | CONDCMP_REG => self.conditional_compare(i),
            CONDSEL => self.conditional_select(i),
            DP_1SRC => self.one_source(i),
            DP_2SRC => self.two_sources(i),
            DP_3SRC => self.multiply(i),

            // A range prefetch is `PRFM` with an unknown hint to this core.
            LDST_POS | LDST_IMM9 | LDST_UNSCALED | LDST_UNPRIV | LDST_REGOFF | SME_MISC => self.load_store(i),
            LOADLIT => self.load_literal(i),
            LDSTPAIR_OFF | LDSTPAIR_INDEXED | LDSTNAPAIR_OFFS => self.load_store_pair(i),
            LDSTEXCL => self.exclusive_or_ordered(i),
            ASISDLSE | ASISDLSEP => self.multiple_structures(i),
            ASISDLSO | ASISDLSOP => self.single_structure(i),

            FLOATDP1 | FLOATDP2 | FLOATDP3 | FLOATIMM | FLOATSEL | FLOATCMP | FLOATCCMP => self.scalar_float(i),
            FLOAT2INT | FLOAT2FIX => self.float_and_integer(i),
            _ => self.simd(i),
        }?;
        Ok(None)
    }

    fn finish(mut self) -> Summary {
        self.write_flags();
        self.retire();
        self.summary
    }

    /// Enters the writes of the current instruction in the summary.
    fn retire(&mut self) {
        let position = self.ir.function[self.ir.block].insts.len();
        for register in std::mem::take(&mut self.written).iter() {
            let value = self.read(register);
            self.summary.writes.retain(|write| write.register != register);
            self.summary.writes.push(Write { register, value, position });
        }
    }

    fn read(&mut self, register: Register) -> Value {
        *self.values[register.index()].get_or_insert_with(|| {
            let value = get(self.ir, register);
            self.summary.reads.push((register, value));
            value
        })
    }

    fn write(&mut self, register: Register, value: Value) {
        self.values[register.index()] = Some(value);
        self.written.insert(register);
        self.summary.unstored.insert(register);
    }

    /// Brings the state up to date.
    fn store_all(&mut self) {
        self.write_flags();
        self.summary.is_observed = true;
        for register in std::mem::take(&mut self.summary.unstored).iter() {
            let value = self.read(register);
            put(self.ir, register, value);
        }
    }

    /// A general register, or zero.
    fn x(&mut self, number: u32, bits: u32) -> Value {
        if number == ZR { self.constant(bits, 0) } else { self.x_or_sp(number, bits) }
    }

    fn x_or_sp(&mut self, number: u32, bits: u32) -> Value {
        let whole = self.read(Register::x(number));
        self.resize(whole, bits, false)
    }

    fn set_x(&mut self, number: u32, value: Value) {
        if number != ZR {
            self.set_x_or_sp(number, value);
        }
    }

    fn set_x_or_sp(&mut self, number: u32, value: Value) {
        let whole = self.resize(value, 64, false);
        self.write(Register::x(number), whole);
    }

    fn constant(&mut self, bits: u32, value: u64) -> Value {
        self.ir.constant(int(bits), value)
    }

    /// Truncates or extends a scalar integer.
    fn resize(&mut self, mut value: Value, bits: u32, signed: bool) -> Value {
        // Reading back a W register undoes the extension that writing it made.
        if let Some([source]) = self.ir.values.operands_of(value, Op::UConvert)
            && bits <= bits_of(self.ir, source).min(bits_of(self.ir, value))
        {
            value = source;
        }
        match bits_of(self.ir, value) {
            from if from == bits => value,
            from if signed && from < bits => self.ir.emit(Op::SConvert, int(bits), &[value]),
            _ => self.ir.emit(Op::UConvert, int(bits), &[value]),
        }
    }

    /// An operation with a constant, unless that is zero and so does nothing.
    fn unless_zero(&mut self, op: Op, value: Value, constant: u64) -> Value {
        if constant == 0 { value } else { self.ir.binary_with(op, value, constant) }
    }

    fn shift_left(&mut self, value: Value, count: u32) -> Value {
        self.unless_zero(Op::ShiftLeftLogical, value, count.into())
    }

    /// The count may be the whole width.
    fn shift_right(&mut self, value: Value, count: u32, signed: bool) -> Value {
        let ty = self.ir.ty(value);
        let bits = bits_of(self.ir, value);
        match signed {
            true => self.unless_zero(Op::ShiftRightArithmetic, value, count.min(bits - 1).into()),
            false if count == bits => self.ir.zero(ty),
            false => self.unless_zero(Op::ShiftRightLogical, value, count.into()),
        }
    }

    fn mask(&mut self, value: Value, mask: u64) -> Value {
        self.ir.binary_with(Op::BitwiseAnd, value, mask)
    }

    /// An intrinsic whose result has the type of its first operand.
    fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value]) -> Value {
        let ty = self.ir.ty(operands[0]);
        intrinsic.emit(self.ir, ty, operands)
    }
}
