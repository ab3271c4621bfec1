// Bit fields, funnel shifts and byte permutations with operands of any size.
#include "kernel.h"

FN u32 field(u32 word, u32 at, u32 n, bool is_signed) {
    u32 r = 0, sign = is_signed && n ? word >> lower(at + n - 1, 31u) & 1 : 0;
    for (u32 k = 0; k < 32; k++) r |= (k < n && at + k < 32 ? word >> (at + k) & 1 : sign) << k;
    return r;
}
#define PERMUTE(mode, byte) PUT(WORD("prmt.b32." mode, ({ \
    u32 r = 0, s = c & 3; \
    for (u32 k = 0; k < 4; k++) r |= (u32)(u8)(wide(a, b) >> 8 * ((byte) & 7)) << 8 * k; \
    r; })))

KERNEL {
    START;
    PERMUTE("f4e", s + k); PERMUTE("b4e", s - k); PERMUTE("rc8", s);
    PERMUTE("ecl", higher(k, s)); PERMUTE("ecr", lower(k, s)); PERMUTE("rc16", 2 * (s & 1) + (k & 1));
    PUT(permute(a, b, c)); PUT(permute(a, b, 0x9c27));
    PUT(a >> (d & 31) ? __builtin_clz(a >> (d & 31)) : 32); PUT(__builtin_ctz(b | 0x10000)); PUT(__builtin_bitreverse32(c));
    PUT(__builtin_popcountll(wide(a, d))); PUT((a & b) | (~a & c)); PUT((a ^ b) & (c | ~d));
    c &= 63;
    PUT(WORD("shf.l.clamp.b32", wide(a, b) << lower(c, 32u) >> 32)); PUT(WORD("shf.r.clamp.b32", wide(a, b) >> lower(c, 32u)));
    PUT(WORD("shf.r.wrap.b32", wide(a, b) >> (c & 31)));
    PUT64(wide(a, b) << c); PUT64((i64)wide(a, b) >> c);
    b &= 63;
    PUT(WORD("bfe.u32", field(a, b, c, false))); PUT(WORD("bfe.s32", field(a, b, c, true)));
    PUT(b < 32 ? insert(a, d, b, c & 31) : 0);
}
