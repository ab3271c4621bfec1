// An interpreter loop with jump tables, a table of constants, and exits from nested loops.
#include "kernel.h"

#ifdef __CUDA_ARCH__
__attribute__((constant))
#endif
u32 primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

KERNEL {
    START;
    u32 steps = 0;
#pragma nounroll
    for (u64 program = wide(c, d); program; program >>= 4, steps++) {
        switch (program & 15) {
        case 0: a += primes[b & 7]; break;
        case 1: a ^= b;
        case 2: b = rotate(b, a); break;
        case 3: continue;
        case 4: if (a & 64) goto done; a--; break;
        case 5:
#pragma nounroll
            while (b & 3) {
                if ((b += a | 1) % 61 == 0) goto done;
            }
            break;
        case 6: PUT(a); break;
        case 7: if (b < a / 64) return; break;
        case 8: a *= b | 1; break;
        case 9: b -= a >> 3; break;
        default: a = a << 1 | b >> 31;
        }
        b += steps;
    }
    a = ~a;
done:
    PUT(a); PUT(b); PUT(steps);
}
