// The video instructions, with their selections, saturation and second operations.
#include "kernel.h"

#define VIDEO(op, operands, host) PUT(EITHER(u32, "r", op " " operands ";", host, "r"(a), "r"(b), "r"(c)))
FN i64 clamp(i64 x, i64 lowest, i64 highest) { return lower(higher(x, lowest), highest); }

KERNEL {
    START;
    VIDEO("vadd.u32.u32.u32.sat", "%0, %1, %2", clamp((i64)a + b, 0, ~0u));
    VIDEO("vsub.s32.s32.u32.sat", "%0, %1, %2", clamp((i64)(i32)a - b, -(1ll << 31), ~0u >> 1));
    VIDEO("vadd.s32.s32.u32.add", "%0, %1.b1, %2.h1, %3", (i8)(a >> 8) + (b >> 16) + c);
    VIDEO("vadd.u32.u32.u32.sat", "%0.h1, %1.h0, %2.h1, %3", clamp((u16)a + (b >> 16), 0, 65535) << 16 | (u16)c);
    VIDEO("vabsdiff.u32.u32.u32.add", "%0, %1.b0, %2.b3, %3", abs((u8)a - (i32)(b >> 24)) + c);
    VIDEO("vabsdiff.u32.s32.s32", "%0, %1, %2", llabs((i64)(i32)a - (i32)b));
    VIDEO("vmin.s32.s32.s32.max", "%0, %1, %2, %3", higher(lower((i32)a, (i32)b), (i32)c));
    VIDEO("vmax.u32.u32.u32.min", "%0, %1, %2, %3", lower(higher(a, b), c));
    VIDEO("vmax.s32.s32.u32", "%0, %1.h1, %2.b2", higher((i32)a >> 16, (i32)(u8)(b >> 16)));
    VIDEO("vmad.u32.u32.u32", "%0, %1.h0, %2.h1, %3", (a & 65535) * (b >> 16) + c);
    VIDEO("vmad.s32.s32.s32.shr7", "%0, %1.h1, %2.b0, %3", ((i64)((i32)a >> 16) * (i8)b + (i32)c) >> 7);
    VIDEO("vmad.s32.s32.u32", "%0, %1.h0, %2.h0, -%3", (i16)a * (i64)(u16)b - c);
    VIDEO("vshl.u32.u32.u32.clamp", "%0, %1, %2.b0", (u64)a << lower(b & 255, 32u));
    VIDEO("vshr.s32.s32.u32.wrap", "%0, %1.h1, %2", (i32)a >> 16 >> (b & 31));
    VIDEO("vset.s32.u32.lt", "%0, %1, %2", (i64)(i32)a < b);
    VIDEO("vset.u32.u32.ge.add", "%0, %1.b2, %2.b1, %3", ((u8)(a >> 16) >= (u8)(b >> 8)) + c);
    PUT(WORD("sad.s32", llabs((i64)(i32)a - (i32)b) + c));
}
