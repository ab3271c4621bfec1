// Atomics that the host lacks, or has for 64 bits only as a feature. Their order does not matter.
#include "kernel.h"

#ifndef __CUDA_ARCH__
template <class T, class F> T update(T *p, F f) {
    std::atomic_ref<T> cell(*p);
    T old = cell;
    while (!cell.compare_exchange_weak(old, f(old))) {}
    return old;
}
#endif
#define ATOMIC(type, letter, ptx, pointer, value, host) ({ \
    type *p = (type *)(pointer), v = value; \
    EITHER_VOLATILE(type, letter, "atom.global." ptx " %0, [%1], %2;", update(p, [=](type old) -> type { return host; }), "l"(p), letter(v)); })

KERNEL {
    START;
    u32 *cells = out + 4096;
    ATOMIC(float, "f", "add.f32", cells + (a & 3), (float)(b & 255), old + v);
    ATOMIC(u32, "r", "inc.u32", cells + 4 + (b & 3), 9, old >= v ? 0 : old + 1);
    ATOMIC(u32, "r", "dec.u32", cells + 8 + (c & 3), 6, old == 0 || old > v ? v : old - 1);
    ATOMIC(u64, "l", "add.u64", cells + 12 + (d & 2), wide(a, b), old + v);
    ATOMIC(i64, "l", "min.s64", cells + 16, wide(c, d), lower(old, v));
    ATOMIC(i32, "r", "max.s32", cells + 18, a, higher(old, v));
    PUT(__sync_val_compare_and_swap(cells + 32 + item(), a & 1, b));
}
