// What the kernels share. Each thread reads four words and writes 32.
#include "../sass.h"

#ifdef __CUDA_ARCH__
// The result of a PTX instruction on the GPU, and of an expression on the host.
#define EITHER(type, letter, ptx, host, ...) ({ type r_; asm(ptx : "=" letter(r_) : __VA_ARGS__); r_; })
#define EITHER_VOLATILE(type, letter, ptx, host, ...) ({ type r_; asm volatile(ptx : "=" letter(r_) : __VA_ARGS__); r_; })
#define VOLATILE
#else
// Keeps the host from computing a value before the rounding mode is set.
#define VOLATILE volatile
#include <atomic>
#include <cfenv>
#define EITHER_VOLATILE EITHER
#define EITHER(type, letter, ptx, host, ...) (type)(host)
#define ROUNDED(mode, value) ({ fesetround(mode); volatile auto r_ = (value); fesetround(FE_TONEAREST); r_; })
#endif
#define WORD(ptx, host) EITHER(u32, "r", ptx " %0, %1, %2, %3;", host, "r"(a), "r"(b), "r"(c))

#define START u32 a = in[item()], b = in[item() + 128], c = in[item() + 256], d = in[item() + 384]; u32 *next = out + 32 * item()
#define PUT(value) (*next++ = (u32)(value))
#define PUT64(value) ({ u64 v_ = (value); PUT(v_); PUT(v_ >> 32); })

FN u64 bits(double x) { return __builtin_bit_cast(u64, x); }
// A float of either sign between 2^-8 and 2^8.
FN float moderate(u32 word) { return __builtin_bit_cast(float, (word & 0x87ffffff) + 0x3b800000); }
template <class T> FN T lower(T a, T b) { return a < b ? a : b; }
template <class T> FN T higher(T a, T b) { return a > b ? a : b; }
