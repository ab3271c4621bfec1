// Conversions between all widths, with saturation, and comparisons of doubles.
#include "kernel.h"

#define CVT(type, letter, ptx, host, from, x) EITHER(type, letter, "cvt." ptx " %0, %1;", host, from(x))

KERNEL {
    START;
    float x = moderate(a) * 0x1p26f, y = moderate(b);
    double w = (double)moderate(c) * moderate(d) * 0x1p40;
    PUT(CVT(i32, "r", "rni.s32.f32", lower(higher(rint((double)x), -0x1p31), 0x1p31 - 1), "f", x));
    PUT(CVT(u32, "r", "rpi.u32.f32", lower(higher(ceil((double)x), 0.0), 0x1p32 - 1), "f", x));
    PUT(CVT(i16, "h", "rmi.s16.f32", lower(higher(floorf(y * 400), -32768.0f), 32767.0f), "f", y * 400));
    PUT(CVT(i32, "r", "sat.s8.s32", lower(higher((i32)a >> 22, -128), 127), "r", (i32)a >> 22));
    PUT(CVT(u32, "r", "sat.u16.s32", lower(higher((i32)b >> 14, 0), 65535), "r", (i32)b >> 14));
    PUT(CVT(u32, "r", "sat.u32.s32", higher((i32)c, 0), "r", c));
    PUT64((i64)w); PUT64((u64)__builtin_fabsf(x)); PUT64(bits((double)wide(a, b))); PUT(bits((float)(i64)wide(c, d)));
    PUT64(bits(__builtin_floor(w))); PUT64(bits(__builtin_fmin(w, (double)x))); PUT(bits((float)w));
    PUT(w < x); PUT(!(w >= 1e9)); PUT(bits((float)(i8)(a >> 8) + (u16)(b >> 16))); PUT(half_pack(y, -y * 3));
    PUT(bits(__builtin_copysignf(__builtin_truncf(y), x)));
}
