// Products of 24, 32, 64 and 128 bits, sums of three wide terms, and wide comparisons.
#include "kernel.h"

FN i64 low24(u32 word) { return (i32)(word << 8) >> 8; }

KERNEL {
    START;
    u64 x = wide(a, b), y = wide(c, d), z = wide(d, a & 1 ? b : a);
    PUT(a * b + c); PUT(a * 0x9e3779b1); PUT((a >> 8) * (b & 0xfffff)); PUT(c * 1000 - d * d);
    PUT((u64)a * b >> 32); PUT((i64)(i32)c * (i32)d >> 32); PUT64((u64)a * 0xdeadbeef + y); PUT64(x * y);
    PUT64(high64(x, y)); PUT64((__int128)(i64)x * (i64)y >> 64); PUT64(x + y + z); PUT64(x - y - z); PUT64(x * 8 - y);
    PUT(WORD("mad24.lo.s32", low24(a) * low24(b) + c)); PUT(WORD("mad.hi.u32", ((u64)a * b >> 32) + c));
    PUT(EITHER(i32, "r", "add.sat.s32 %0, %1, %2;", lower(higher((i64)(i32)a + (i32)b, -(1ll << 31)), (1ll << 31) - 1), "r"(a), "r"(b)));
    PUT64(lower((i64)x, (i64)z)); PUT64(higher(x, z)); PUT((x <= z) | ((i64)x > (i64)z) << 1 | (x != z) << 2);
}
