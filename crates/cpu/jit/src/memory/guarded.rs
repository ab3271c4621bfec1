//! The host's own accesses to guest memory. A fault in one is turned into a result by the signal handler.
//!
//! So they need no lock against a thread that unmaps, and they survive a mapped file that was cut short.

use std::arch::naked_asm;

/// The routine is padded to this size, so that the handler knows where it ends.
const ROUTINE_BYTES: usize = 96;

/// Where to go on after a fault at this host instruction, if it is one of the routine's.
pub fn recovery(instruction: usize) -> Option<usize> {
    let is_within = instruction.wrapping_sub(copy as *const () as usize) < ROUTINE_BYTES;
    if is_within { Some(faulted as *const () as usize) } else { None }
}

// SAFETY: it stands in for the rest of `copy`, which has pushed nothing.
#[unsafe(naked)]
unsafe extern "sysv64" fn faulted() -> bool {
    naked_asm!("xor eax, eax; ret")
}

/// Copies bytes, and tells whether it could. Up to eight, a power of two moves as one.
///
/// # Safety
/// Each range is valid, or lies within the reservation of an address space.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn copy(to: *mut u8, from: *const u8, length: usize) -> bool {
    naked_asm!(
        "2: mov eax, 1",
        "cmp rdx, 8; jne 3f; mov rcx, [rsi]; mov [rdi], rcx; ret",
        "3: cmp rdx, 4; jne 3f; mov ecx, [rsi]; mov [rdi], ecx; ret",
        "3: cmp rdx, 1; jne 3f; mov cl, [rsi]; mov [rdi], cl; ret",
        "3: cmp rdx, 2; jne 3f; mov cx, [rsi]; mov [rdi], cx; ret",
        "3: mov rcx, rdx; rep movsb; ret",
        ".org 2b + {size}, 0xcc",
        size = const ROUTINE_BYTES,
    )
}
