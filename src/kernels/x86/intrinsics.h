/* The x86 intrinsics, from the compiler or, for tests on a CPU that lacks them, from SIMDe. */
#ifndef TW_KERNELS_X86_INTRINSICS_H
#define TW_KERNELS_X86_INTRINSICS_H

#if defined(TW_SIMDE)
#include "cross/simde_intrinsics.h"
#else
#include <immintrin.h>
#endif

#define APPLY(name, a, b) NATIVE(name)((native)(a), (native)(b))
#define DOT(name, sum, a, b) NATIVE(name)((native)(sum), (native)(a), (native)(b))

/* Multiply-adds are in assembly, since gcc otherwise copies sums between registers, and spills
 * them. The last arguments say the same in intrinsics. */
#if defined(TW_SIMDE)
#define ACCUMULATE(code, registers, sum, a, b, result) (sum) = (vi)(result)
#define ACCUMULATE_PRODUCT(code, sum, a, b, multiply, add) \
  (sum) = (vi)APPLY(add, sum, APPLY(multiply, a, b))
#else
#define ACCUMULATE(code, registers, sum, a, b, result) \
  __asm__ volatile("" code : "+" registers(sum) : registers(a), registers(b))
#define ACCUMULATE_PRODUCT(code, sum, a, b, multiply, add) \
  vi product; \
  __asm__ volatile("" code : "+x"(sum), "=&x"(product) : "x"(a), "x"(b))
#endif

#endif
