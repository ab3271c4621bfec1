// Correctly rounded division, reciprocal and square root, which call subroutines for awkward operands.
#include "kernel.h"

KERNEL {
    START;
    float x = moderate(a), y = moderate(b), large = moderate(c) * 0x1p100f, small = moderate(d) * 0x1p-100f;
    PUT(bits(x / y)); PUT(bits(large / y)); PUT(bits(small / x)); PUT(bits(x / large)); PUT(bits(1 / y));
    PUT(bits(0.0f / y)); PUT(bits(x / (y - y))); PUT(bits(large / small));
    PUT(bits(EITHER(float, "f", "sqrt.rn.f32 %0, %1;", sqrtf(x * x), "f"(x * x))));
    PUT64(bits((double)x / (double)y));
}
