// Arithmetic and conversions that round down, up and toward zero.
#include "kernel.h"

#define MODE(ptx, mode) \
    PUT(bits(EITHER(float, "f", "add." ptx ".f32 %0, %1, %2;", ROUNDED(mode, x + y), "f"(x), "f"(y)))); \
    PUT(bits(EITHER(float, "f", "mul." ptx ".f32 %0, %1, %2;", ROUNDED(mode, x * y), "f"(x), "f"(y)))); \
    PUT(bits(EITHER(float, "f", "fma." ptx ".f32 %0, %1, %2, %3;", ROUNDED(mode, fmaf(x, y, z)), "f"(x), "f"(y), "f"(z)))); \
    PUT(bits(EITHER(float, "f", "cvt." ptx ".f32.s32 %0, %1;", ROUNDED(mode, (float)word), "r"(word)))); \
    PUT(bits(EITHER(float, "f", "cvt." ptx ".f32.s64 %0, %1;", ROUNDED(mode, (float)pair), "l"(pair)))); \
    PUT(bits(EITHER(float, "f", "cvt." ptx ".f32.f64 %0, %1;", ROUNDED(mode, (float)w), "d"(w)))); \
    PUT64(bits(EITHER(double, "d", "cvt." ptx ".f64.s64 %0, %1;", ROUNDED(mode, (double)pair), "l"(pair)))); \
    PUT64(bits(EITHER(double, "d", "add." ptx ".f64 %0, %1, %2;", ROUNDED(mode, w + v), "d"(w), "d"(v))));

KERNEL {
    START;
    VOLATILE float x = moderate(a), y = moderate(b), z = moderate(c);
    VOLATILE i32 word = d;
    VOLATILE i64 pair = wide(c, d);
    VOLATILE double w = (double)x * y, v = (double)z * z * z;
    MODE("rm", FE_DOWNWARD)
    MODE("rp", FE_UPWARD)
    MODE("rz", FE_TOWARDZERO)
}
