//! The assembly between Rust and generated code. In baseline code `r15` holds the context and `r14` the guest's memory.

use std::arch::naked_asm;

use super::{Private, at, monitor_calls};
use crate::flags::{self, Operation};
use crate::intrinsic::{Intrinsic, Kind};
use crate::state::Register;

/// What generated code calls or jumps to, through the context.
#[derive(Clone, Copy)]
pub enum Routine {
    /// Called by a stub. Leaves to the dispatcher.
    Stub,
    /// Leaves to the dispatcher, with the program counter in `rax`.
    Miss,
    /// The same, with a trap in `rdx`.
    Trap,
    /// Gives the host's flags the guest's, with the carry inverted. It keeps every register.
    RestoreFlags,
    /// Calls the helper for the request, or the monitor. It keeps every register.
    Helper,
    /// A function `(context)` for units, which keeps every register and writes the outcome of each test of the flags.
    TestFlagsInUnit,
    /// A function `(context)` for units, like `Helper`.
    HelperInUnit,
}

impl Routine {
    pub const COUNT: usize = 7;

    pub(super) fn addresses() -> [usize; Self::COUNT] {
        let routines: [unsafe extern "sysv64" fn(); _] =
            [stub, miss, trap, restore_flags, helper, test_flags_in_unit, helper_in_unit];
        routines.map(|routine| routine as usize)
    }
}

/// How generated code was left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Exit {
    Stub,
    Miss,
    Trap,
    /// The signal handler ended it.
    Fault,
}

/// Loads the host's registers from the context, and jumps to the code. It returns when the code leaves.
///
/// # Safety
/// The context is ready to run, and the code and all that the table and the stack name is alive.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn enter(context: usize, code: usize) -> Exit {
    naked_asm!(
        "push rbx; push rbp; push r12; push r13; push r14; push r15",
        "mov r15, rdi; mov rcx, rsi; mov [r15 + {dispatcher}], rsp",
        "mov rax, [r15 + {host}]; mov rsp, [r15 + {host} + 32]; mov rbp, [r15 + {host} + 40]",
        "mov rsi, [r15 + {host} + 48]; mov rdi, [r15 + {host} + 56]",
        ".irp n, 8, 9, 10, 11, 12, 13",
        "mov r\\n, [r15 + {host} + 8 * \\n]",
        ".endr",
        "mov r14, [r15 + {memory}]",
        "jmp rcx",
        dispatcher = const at::DISPATCHER_STACK_POINTER,
        host = const at::HOST,
        memory = const at::MEMORY,
    )
}

// SAFETY: it is reached only below `enter`, with `rax` saved and the exit in its place, and undoes what that did.
#[unsafe(naked)]
unsafe extern "sysv64" fn leave() {
    naked_asm!(
        "mov [r15 + {host} + 8], rcx; mov [r15 + {host} + 16], rdx; mov [r15 + {host} + 24], rbx",
        "mov [r15 + {host} + 32], rsp; mov [r15 + {host} + 40], rbp",
        "mov [r15 + {host} + 48], rsi; mov [r15 + {host} + 56], rdi",
        ".irp n, 8, 9, 10, 11, 12, 13",
        "mov [r15 + {host} + 8 * \\n], r\\n",
        ".endr",
        "mov rsp, [r15 + {dispatcher}]",
        "pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx; ret",
        dispatcher = const at::DISPATCHER_STACK_POINTER,
        host = const at::HOST,
    )
}

macro_rules! way_out {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $exit:expr) => {
        $(#[$doc])*
        // SAFETY: it is the first half of `leave`.
        #[unsafe(naked)]
        $visibility unsafe extern "sysv64" fn $name() {
            naked_asm!(
                "mov [r15 + {host}], rax; mov eax, {exit}; jmp {leave}",
                host = const at::HOST,
                exit = const $exit as u32,
                leave = sym leave,
            )
        }
    };
}

way_out!(leave_stub, Exit::Stub);
way_out!(miss, Exit::Miss);
way_out!(trap, Exit::Trap);
way_out!(
    /// Where the signal handler sends a thread whose generated code has faulted, with the context in `r15`.
    pub leave_after_fault,
    Exit::Fault
);

// SAFETY: its return address only tells which stub has called.
#[unsafe(naked)]
unsafe extern "sysv64" fn stub() {
    naked_asm!("pop qword ptr [r15 + {stub}]; jmp {leave}", stub = const at::STUB, leave = sym leave_stub)
}

/// For each value of the four flags, what `add al, 0x7f; sahf` turns into the host's.
static HOST_FLAGS: [u16; 16] = {
    let mut table = [0; 16];
    let mut index = 0;
    while index < table.len() {
        let guest = index as u64;
        let sign_and_zero = (guest & (flags::N | flags::Z)) << 12;
        let borrow = (!guest & flags::C) << 7;
        table[index] = (sign_and_zero | borrow | guest & flags::V) as u16;
        index += 1;
    }
    table
};

// SAFETY: it restores the registers that it uses. It does what `flags::evaluate` does.
#[unsafe(naked)]
unsafe extern "sysv64" fn restore_flags() {
    naked_asm!(
        "test dword ptr [r15 + {recipe}], {has_later_result}; jz {of_operation}",
        // V goes to `al` and the borrow to `cl`, from the operation or else from the recipe.
        "push rax; push rcx; call {of_operation}; seto al; setc cl",
        "test dword ptr [r15 + {recipe}], {holds_carry}; jz 2f",
        "test dword ptr [r15 + {recipe}], {carry}; setz cl",
        // N and Z are the later result's. Adding 0x7f to a 1 overflows, and `sahf` sets all the rest.
        "2: cmp dword ptr [r15 + {later_result}], 0; lahf; or ah, cl; add al, 0x7f; sahf",
        "pop rcx; pop rax; ret",
        recipe = const at::register(Register::FLAGS[0]),
        later_result = const at::register(Register::FLAGS[3]),
        has_later_result = const flags::HAS_LATER_RESULT,
        holds_carry = const flags::HOLDS_CARRY,
        carry = const 1 << flags::CARRY_POSITION,
        of_operation = sym restore_flags_of_operation,
    )
}

// SAFETY: it restores the registers that it uses, and raises no float flag.
#[unsafe(naked)]
unsafe extern "sysv64" fn restore_flags_of_operation() {
    naked_asm!(
        "push rax; push rcx; push rdx",
        // The recipe is the operation in its two low bits, plus a width of 32 or 64. Without one, it is the flags.
        "mov rdx, [r15 + {recipe}]; test dl, 32 | 64; jz 7f",
        // The operands go to the top of `rax` and `rcx`.
        "mov rax, [r15 + {first}]; mov rcx, rdx; sar rcx, {operand_position}",
        "test dl, {holds_operand}; cmovz rcx, [r15 + {second}]",
        "test dl, 64; jnz 2f; shl rax, 32; shl rcx, 32",
        // `Subtract`
        "2: test dl, 3; jnz 3f",
        "cmp rax, rcx; pop rdx; pop rcx; pop rax; ret",
        // `Add`
        "3: test dl, {logical}; jnz 4f",
        "add rax, rcx; cmc; pop rdx; pop rcx; pop rax; ret",
        // `Logical`
        "4: test dl, 1; jnz 5f",
        "test rax, rax; stc; pop rdx; pop rcx; pop rax; ret",
        // `CompareFloats`. They are ordered as their magnitudes with a sign, unless one is above infinity.
        "5: test dl, 64; mov rdx, 0x7f80000000000000; jz 6f; mov rdx, 0x7ff0000000000000",
        "6:",
        ".irp operand, rax, rcx",
        "btr \\operand, 63; jnc 2f; cmp \\operand, rdx; ja 8f; neg \\operand",
        "2: cmp \\operand, rdx; jg 8f",
        ".endr",
        "cmp rax, rcx; mov edx, {less}; jl 7f; mov edx, {greater}; jg 7f; mov edx, {equal}",
        // The four flags in `edx` become the host's.
        "7: and edx, 15; lea rax, [rip + {table}]; movzx eax, word ptr [rax + 2 * rdx]; add al, 0x7f; sahf",
        "pop rdx; pop rcx; pop rax; ret",
        "8: mov edx, {unordered}; jmp 7b",
        recipe = const at::register(Register::FLAGS[0]),
        first = const at::register(Register::FLAGS[1]),
        second = const at::register(Register::FLAGS[2]),
        operand_position = const flags::OPERAND_POSITION,
        holds_operand = const flags::HOLDS_OPERAND,
        logical = const Operation::Logical as u8,
        less = const flags::N,
        equal = const flags::Z | flags::C,
        greater = const flags::C,
        unordered = const flags::C | flags::V,
        table = sym HOST_FLAGS,
    )
}

// SAFETY: it restores `r15`, and writes only the truths, in the order of `Test::ALL`.
#[unsafe(naked)]
unsafe extern "sysv64" fn test_flags_in_unit() {
    naked_asm!(
        "push r15; mov r15, rdi; call {restore}; pop r15",
        "sete [rdi + {truths}]; setae [rdi + {truths} + 1]; sets [rdi + {truths} + 2]; seto [rdi + {truths} + 3]",
        "seta [rdi + {truths} + 4]; setge [rdi + {truths} + 5]; setg [rdi + {truths} + 6]; ret",
        restore = sym restore_flags,
        truths = const at::TRUTHS,
    )
}

// SAFETY: it restores `rdi`.
#[unsafe(naked)]
unsafe extern "sysv64" fn helper() {
    naked_asm!("push rdi; mov rdi, r15; call {helper}; pop rdi; ret", helper = sym helper_in_unit)
}

// SAFETY: it saves all that a System V callee may change, and aligns the stack.
#[unsafe(naked)]
unsafe extern "sysv64" fn helper_in_unit() {
    naked_asm!(
        "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
        "push rbp; mov rbp, rsp; sub rsp, 256; and rsp, -16",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "add rdi, {private}; call {serve}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "leave",
        "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax; ret",
        private = const at::PRIVATE,
        serve = sym serve_request,
    )
}

extern "sysv64" fn serve_request(private: &mut Private) {
    let intrinsic: Intrinsic = bytemuck::checked::cast(private.request);
    if intrinsic.kind == Kind::Monitor {
        private.operands[0] = monitor_calls::serve(intrinsic, private.operands[0] as u64).into();
        return;
    }
    let helper = private.helpers[intrinsic.helper()].expect("an instruction set calls only the helpers that it has");
    let [a, b, c] = private.operands.map(bytemuck::cast);
    private.operands[0] = bytemuck::cast(helper(&mut private.state.float, intrinsic, a, b, c));
}
