#include "kernels/kernels.h"

/* The families that the levels with dot products refine. */
#define DOT_FAMILIES(X, level) \
  X(depthwise, level) X(depthwise_wide, level) X(gemm_i4, level) X(gemm, level)
#define PLAIN_FAMILIES(X, level) \
  X(map_plain, level) X(plain_arithmetic, level) X(plain_casts, level) X(plain_totals, level)
#define LOOKUP_FAMILY(X, level) X(lookup, level)
#define DOTPROD_FAMILIES(X, level) DOT_FAMILIES(X, level) X(float16, level)
#define GEMM_FAMILY(X, level) X(gemm, level)

#define DECLARE(family, level) void tw_install_##family##_##level(tw_kernels *table);
#define INSTALL(family, level) tw_install_##family##_##level(table);

/* An instruction set either fills an empty table, or refines that of its base. The plain families
 * gain so little from a better one that some borrow them, if the lender is built. */
#define WHOLE(isa, level, plain) \
  case TW_ISA_##isa: { \
    *table = (tw_kernels){0}; \
    TW_KERNEL_FAMILIES(DECLARE, level) \
    TW_KERNEL_FAMILIES(INSTALL, level) \
    PLAIN_FAMILIES(DECLARE, plain) PLAIN_FAMILIES(INSTALL, plain) return; \
  }
#define REFINED(isa, level, base, families) \
  case TW_ISA_##isa: { \
    tw_kernels_init(table, TW_ISA_##base); \
    families(DECLARE, level) families(INSTALL, level) return; \
  }

void tw_kernels_init(tw_kernels *table, tw_isa isa) {
  switch (isa) {
#if defined(TW_HAS_SSE41) && defined(TW_HAS_C)
    WHOLE(SSE41, sse41, c)
#elif defined(TW_HAS_SSE41)
    WHOLE(SSE41, sse41, sse41)
#endif
#if defined(TW_HAS_AVX2)
    WHOLE(AVX2, avx2, avx2)
#endif
#if defined(TW_HAS_AVXVNNI)
    REFINED(AVXVNNI, avxvnni, AVX2, DOT_FAMILIES)
#endif
#if defined(TW_HAS_AVX512) && defined(TW_HAS_AVX2)
    WHOLE(AVX512, avx512, avx2)
#elif defined(TW_HAS_AVX512)
    WHOLE(AVX512, avx512, avx512)
#endif
#if defined(TW_HAS_AVX512VBMI)
    REFINED(AVX512VBMI, avx512vbmi, AVX512, LOOKUP_FAMILY)
#endif
#if defined(TW_HAS_NEON)
    WHOLE(NEON, neon, neon)
#endif
#if defined(TW_HAS_DOTPROD)
    REFINED(DOTPROD, dotprod, NEON, DOTPROD_FAMILIES)
#endif
#if defined(TW_HAS_I8MM)
    REFINED(I8MM, i8mm, DOTPROD, GEMM_FAMILY)
#endif
#if defined(TW_HAS_SIMD128)
    WHOLE(SIMD128, simd128, simd128)
#endif
#if defined(TW_HAS_C)
    WHOLE(C, c, c)
#endif
    default: *table = (tw_kernels){0};
  }
}

size_t tw_kernels_by_width(tw_kernels tables[TW_MOST_WIDTHS], tw_isa isa) {
  size_t count = 0;
  /* An instruction set implies the narrower ones. */
#if defined(TW_HAS_SSE41)
  if (isa >= TW_ISA_AVX2) tw_kernels_init(&tables[count++], TW_ISA_SSE41);
#endif
#if defined(TW_HAS_AVX2)
  if (isa >= TW_ISA_AVX512) tw_kernels_init(&tables[count++], TW_ISA_AVX2);
#endif
  tw_kernels_init(&tables[count++], isa);
  return count;
}
