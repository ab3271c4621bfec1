// Division and remainder of 16, 32 and 64 bits, by variables and by constants.
#include "kernel.h"

KERNEL {
    START;
    u32 n = b >> (c & 31) | 1;
    u64 x = wide(a, b), y = wide(c, d) >> (a & 63) | 2;
    PUT(a / n); PUT(a % n); PUT((i32)a / (i32)(n & ~4 | 2)); PUT((i32)c % (i32)(n & ~4));
    PUT(a / 7); PUT((i32)a / -13); PUT((i32)b % 1000); PUT((u16)a / (u16)n); PUT((i16)a / 5);
    PUT64(x / y); PUT64(x % y); PUT64((i64)x / (i64)(y & ~4ull)); PUT64(x / 10); PUT64((i64)x % 77);
}
