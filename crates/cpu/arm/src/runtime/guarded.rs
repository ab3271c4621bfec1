//! The host's own accesses to guest memory. A fault in one is turned into a result by the signal handler.
//!
//! So they need no lock against a thread that unmaps, and they survive a mapped file that was cut short.
#![allow(unsafe_code)]

use std::arch::naked_asm;

/// Each routine is padded to this size, so that the handler knows where it ends.
const ROUTINE_BYTES: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[expect(dead_code, reason = "the routines make them")]
pub enum Outcome {
    Faulted = 0,
    Done = 1,
    /// The memory did not hold what was expected.
    Differed = 2,
}

/// Where to go on after a fault at this host instruction, if it is one of these routines'.
pub fn recovery(instruction: usize) -> Option<usize> {
    let is_within = |routine: *const ()| instruction.wrapping_sub(routine as usize) < ROUTINE_BYTES;
    (is_within(copy as _) || is_within(compare_exchange as _)).then_some(faulted as *const () as usize)
}

// SAFETY: it stands in for the rest of a routine, which has pushed nothing and keeps `rbx` in `r8`.
#[unsafe(naked)]
unsafe extern "sysv64" fn faulted() -> Outcome {
    naked_asm!("mov rbx, r8", "xor eax, eax", "ret")
}

/// Copies bytes. Up to eight, a power of two moves as one.
///
/// # Safety
/// Each range is valid, or lies within the reservation of an address space.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn copy(to: *mut u8, from: *const u8, length: usize) -> Outcome {
    naked_asm!(
        "2: mov r8, rbx; mov eax, 1",
        "cmp rdx, 8; jne 3f; mov rcx, [rsi]; mov [rdi], rcx; ret",
        "3: cmp rdx, 4; jne 3f; mov ecx, [rsi]; mov [rdi], ecx; ret",
        "3: cmp rdx, 1; jne 3f; mov cl, [rsi]; mov [rdi], cl; ret",
        "3: cmp rdx, 2; jne 3f; mov cx, [rsi]; mov [rdi], cx; ret",
        "3: cmp rdx, 16; jne 3f; movups xmm0, [rsi]; movups [rdi], xmm0; ret",
        "3: mov rcx, rdx; rep movsb; ret",
        ".org 2b + {size}, 0xcc",
        size = const ROUTINE_BYTES,
    )
}

/// Replaces 1, 2, 4, 8 or 16 bytes by the second value if they equal the first.
///
/// # Safety
/// The place is aligned to its size, and lies within the reservation of an address space.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn compare_exchange(place: *mut u8, values: &[u128; 2], size: usize) -> Outcome {
    naked_asm!(
        "2: mov r8, rbx; mov r9, rdx",
        "mov rax, [rsi]; mov rdx, [rsi + 8]; mov rbx, [rsi + 16]; mov rcx, [rsi + 24]",
        "cmp r9, 1; jne 3f; lock cmpxchg [rdi], bl; jmp 4f",
        "3: cmp r9, 2; jne 3f; lock cmpxchg [rdi], bx; jmp 4f",
        "3: cmp r9, 4; jne 3f; lock cmpxchg [rdi], ebx; jmp 4f",
        "3: cmp r9, 8; jne 3f; lock cmpxchg [rdi], rbx; jmp 4f",
        "3: lock cmpxchg16b [rdi]",
        "4: setne al; movzx eax, al; inc eax; mov rbx, r8; ret",
        ".org 2b + {size}, 0xcc",
        size = const ROUTINE_BYTES,
    )
}
