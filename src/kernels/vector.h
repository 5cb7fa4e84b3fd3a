/* The vector layer. Each file in bodies/ is compiled once for each level, with TW_ISA_NAME and
 * TW_ISA_HEADER naming it. A level's header defines the sizes and the primitives that
 * c/vector.h documents; arithmetic and comparisons are the compiler's own vector operators.
 *
 * Nothing here reads or writes a byte beyond those that it is asked for. */
#ifndef TW_KERNELS_VECTOR_H
#define TW_KERNELS_VECTOR_H

#include <math.h>

#include "base/numeric.h"
#include "base/selection.h"
#include "kernels/kernels.h"

#if defined(__FAST_MATH__)
#error "-ffast-math would undo the kernels' rounding"
#endif

/* Bodies take their tile sizes as arguments, which inlining and unrolling turn into constants. With
 * a sanitizer's checks in every copy, or unoptimised, that would take minutes to compile. */
#if defined(TW_SANITIZE) || !defined(__OPTIMIZE__)
#define INLINE static inline
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#if defined(TW_SANITIZE) || defined(TW_SIMDE) || !defined(__OPTIMIZE__) || \
    defined(__OPTIMIZE_SIZE__)
#define UNROLLED
#define ROLLED
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#define ROLLED _Pragma("GCC unroll 1")
#endif

/* Hides a register's value. Otherwise the compiler works out, before a loop, every offset and
 * condition that its unrolled body needs, and keeps them all on the stack. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#define JOIN_TOKENS(a, b) a##_##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
/* Opens the function that enters a body's kernels into the table. */
#define INSTALL(family) void JOIN(tw_install_##family, TW_ISA_NAME)(tw_kernels * table)

#define KIND(name) (1 << TW_##name)
/* The operands that this build has a use for. Floats may be quantized as they arrive. */
#define KEPT_KINDS \
  ((TW_KEEPS(FLOATS) ? KIND(F32) | KIND(F16X2) : 0) | (TW_KEEPS(INT16) ? KIND(I16) : 0) | \
   (TW_KEEPS(BYTES) || TW_KEEPS(INT16) || TW_KEEPS(INT4) || TW_KEEPS_FUSED_ATTENTION \
        ? KIND(I16X2) | KIND(I16X2_W8) | KIND(I8X4) | KIND(I8_WIDENED) \
        : 0))

#include "kernels/group.h"
#include TW_ISA_HEADER

#define VECTOR_BYTES ((size_t)4 * LANES)

INLINE vi vi_load(const void *from) { return (vi)vf_load(from); }
INLINE void vi_store(void *to, vi value) { vf_store(to, (vf)value); }
INLINE vf vf_from_int(vi value) { return __builtin_convertvector(value, vf); }
INLINE vf vf_abs(vf x) { return (vf)((vi)x & INT32_MAX); }

/* The address may lie beyond the operand, so it is not formed as a pointer. */
INLINE void prefetch(const void *from, size_t offset) {
  __builtin_prefetch((const void *)((uintptr_t)from + offset)); /* NOLINT(*-no-int-to-ptr) */
}

/* For a loop that reads memory once, and 16 to 256 bytes at a time. Memory is faster when it is
 * read in several streams, so while the loop passes over four pages, this fetches the next four
 * side by side. */
INLINE void prefetch_in_streams(const void *from, size_t size) {
  uintptr_t at = (uintptr_t)from, line = (at & ~(uintptr_t)0x3fff) + 0x4000 + (at >> 2 & 0xfc0);
  if (size < 256) line += at << 6 & (size == 128 ? 0x2000 : 0x3000);
  UNROLLED for (size_t i = 0; i < (size + 63) / 64; i++) {
    __builtin_prefetch((const void *)(line + i * 0x1000), 0, 2); /* NOLINT(*-no-int-to-ptr) */
  }
}

#if !defined(HAS_OWN_REQUANTIZE)
INLINE vb vb_requantize(const vf values[4], const vector_range *range) {
  vi whole[4];
  UNROLLED for (int i = 0; i < 4; i++) whole[i] = vi_round(values[i]);
  return vb_narrow(whole, range);
}
#endif

/* `vb_requantize` for any values. */
INLINE vb vb_quantize(const vf values[4], const vector_range *range) {
  vf bounded[4];
  UNROLLED for (int i = 0; i < 4; i++) bounded[i] = vf_requantizable(values[i]);
  return vb_requantize(bounded, range);
}

/* For the sums that may wrap on their way to a result that fits. */
typedef uint32_t vu __attribute__((vector_size(4 * LANES)));
INLINE vi vi_add(vi a, vi b) { return (vi)((vu)a + (vu)b); }

/* Each 32-bit lane of `sum` gains the dot product of the operands' lanes. */
INLINE vi multiply_add(tw_operands kind, vi sum, vi activations, vi weights) {
  if (kind == TW_F32) return vi_dot_floats(sum, activations, weights);
#if HAS_I8X4
  if (kind == TW_I8X4) return vi_dot_i8x4(sum, activations, weights);
#endif
  return vi_dot_i16x2(sum, activations, weights);
}

#endif
