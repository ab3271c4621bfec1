// Loads and stores of bytes and halves in global and shared memory, where threads share words.
#include "kernel.h"

KERNEL {
    START;
    SHARED u8 bytes[64];
    SHARED i16 halves[64];
    bytes[thread()] = a;
    halves[63 - thread()] = b;
    barrier();
    PUT(bytes[c & 63]); PUT((i8)bytes[d & 63]); PUT(halves[a & 63]); PUT((u16)halves[b & 63]);
    PUT(((const u8 *)in)[c & 1023]); PUT(((const i8 *)in)[d & 1023]); PUT(((const i16 *)in)[a & 511]);
    ((u8 *)(out + 4096))[item()] = c;
    ((u16 *)(out + 4160))[item() ^ 5] = d;
}
