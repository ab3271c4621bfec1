//! The small pieces of code that join blocks: thunks, gates, and the way into a unit.

use crate::bits::UNTAGGED_BITS;
use crate::context::{Routine, at};
use crate::front::Style;
use crate::state::Register;
use crate::x64::opcodes::{LOAD, SAR, SHIFT_BY_IMMEDIATE, SHL, STORE};
use crate::x64::{Arithmetic, Assembler, CONTEXT, Condition, Operand, PINNED, RAX, RCX, RDI, RDX, RSP};
use crate::x64::{Transfer, context};

pub const TABLE_ENTRIES: usize = 1 << 14;
/// The low bits of a program counter that the table passes over.
const IGNORED_BITS: u32 = 2;
const THUNK_BYTES: u32 = 64;

/// Code at the start of each arena, within reach of a direct jump.
#[derive(Clone, Copy)]
pub enum Thunk {
    /// What the stubs call.
    Stub,
    /// Leaves to the dispatcher, with the program counter in `rax`.
    Miss,
    /// Goes on at the program counter in `rax`.
    Jump,
    /// The same for a return that has gone elsewhere, after dropping all frames.
    Unwind,
}

impl Thunk {
    pub fn offset(self) -> u32 {
        self as u32 * THUNK_BYTES
    }
}

pub fn table_index(pc: u64) -> usize {
    (pc >> IGNORED_BITS) as usize % TABLE_ENTRIES
}

/// The table's entry for the program counter in `rax`. It changes `rcx` and `rdx`.
pub fn look_up(asm: &mut Assembler) -> Operand {
    asm.sized(LOAD, 32, RCX, RAX);
    asm.copy(RDX, context(at::TABLE));
    asm.arithmetic_with(Arithmetic::And, 32, RCX, (TABLE_ENTRIES as i32 - 1) << IGNORED_BITS);
    let scale = size_of::<usize>().ilog2() - IGNORED_BITS;
    Operand::Indexed { base: RDX, index: RCX, scale: scale as u8, displacement: 0 }
}

/// Keeps a target in `rax` that the guest has computed from having the [mark](crate::front::exclusive) of a tight pair.
pub fn clear_tag(asm: &mut Assembler, style: Style) {
    if style.is_alone {
        return;
    }
    for direction in [SHL, SAR] {
        asm.sized(SHIFT_BY_IMMEDIATE, 64, direction, RAX);
        asm.byte((u64::BITS - UNTAGGED_BITS) as u8);
    }
}

/// Leaves if there is a request, the stack is low, or the budget is spent.
pub fn poll(asm: &mut Assembler, style: Style, way_out: u32) {
    asm.arithmetic(Arithmetic::Compare, 64, RSP, context(at::STACK_LIMIT));
    asm.transfer(Transfer::If(Condition::BELOW), way_out);
    if style.has_budget() {
        asm.arithmetic_with(Arithmetic::Compare, 64, context(at::register(Register::BUDGET)), 0);
        asm.transfer(Transfer::If(Condition::GREATER.opposite()), way_out);
    }
}

fn jump(asm: &mut Assembler, style: Style) {
    poll(asm, style, Thunk::Miss.offset());
    let entry = look_up(asm);
    asm.jump_through(entry);
}

/// Writes the thunks in their order.
pub fn thunks(asm: &mut Assembler, style: Style) {
    asm.start(0);
    for routine in [Routine::Stub, Routine::Miss] {
        asm.jump_through(context(at::routine(routine)));
        asm.align(THUNK_BYTES);
    }
    jump(asm, style);
    asm.align(THUNK_BYTES);
    asm.copy(RSP, context(at::STACK_BOTTOM));
    clear_tag(asm, style);
    jump(asm, style);
    asm.align(THUNK_BYTES);
}

/// Falls through if `rax` holds a program counter. Gives the displacement of the jump that is taken otherwise.
pub fn gate(asm: &mut Assembler, pc: u64) -> u32 {
    match i32::try_from(pc) {
        Ok(small) => asm.arithmetic_with(Arithmetic::Compare, 64, RAX, small),
        Err(_) => {
            asm.load_constant(RCX, pc);
            asm.arithmetic(Arithmetic::Compare, 64, RAX, RCX);
        }
    }
    asm.patchable(Transfer::If(Condition::NOT_EQUAL), Thunk::Miss.offset())
}

/// Runs a unit, which keeps all guest registers in the context, and goes on where that ends.
pub fn call_unit(asm: &mut Assembler, unit: u32, style: Style, busiest: &[Register]) {
    for (&guest, host) in busiest.iter().zip(PINNED) {
        asm.sized(STORE, 64, host, context(at::register(guest)));
    }
    asm.copy(RDI, CONTEXT);
    asm.transfer(Transfer::Call, unit);
    for (&guest, host) in busiest.iter().zip(PINNED) {
        asm.copy(host, context(at::register(guest)));
    }
    jump(asm, style);
}
