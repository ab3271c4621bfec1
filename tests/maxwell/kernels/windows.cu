// Generic pointers that lead to shared, local or global memory, whichever the thread chooses.
#include "kernel.h"

CALLED u32 exchange_at(u32 *cell, u32 value) {
    u32 old = *cell;
    *cell = value;
    return old;
}

KERNEL {
    START;
    SHARED u32 common[64];
    u32 own[4] = {a, b, c, d};
    common[thread()] = a ^ b;
    next[31] = c ^ d;
    u32 *cell = a % 3 == 0 ? common + thread() : a % 3 == 1 ? own + (b & 3) : next + 31;
    PUT(exchange_at(cell, d + 1));
    PUT(common[thread()]);
    PUT(own[c & 3]);
}
