// Pointers that choose between buffers, advance in loops, and pass through subroutines.
#include "kernel.h"

CALLED u32 total(const u32 *from, const u32 *end) {
    u32 sum = 0;
#pragma nounroll
    while (from != end) sum = sum * 3 + *from++;
    return sum;
}

KERNEL {
    START;
    PUT(a); PUT(b); PUT(c); PUT(d);
    const u32 *own = next - 4, *one = a & 1 ? own : in + (b & 255), *other = c & 1 ? in + 300 : own;
    PUT(one[d & 3]);
    PUT(total(one, one + (c >> 30) + 1));
    PUT(total(in + 9, in + 9 + (d & 7)));
    u32 sum = 0;
#pragma nounroll
    for (u32 k = 0; k < (a >> 29); k++) {
        sum += one[k & 3];
        const u32 *swapped = one;
        one = other;
        other = swapped;
    }
    PUT(sum);
    PUT((in + 256)[(i32)b >> 25]);
    PUT(in[in_size / 8 + (a & 15)]);
}
