/* The extensions that both the processor and the operating system support. */
#ifndef TW_OS_CPU_FEATURES_H
#define TW_OS_CPU_FEATURES_H

#include <stdint.h>

enum {
  TW_CPU_SSE41 = 1 << 0,
  TW_CPU_AVX2 = 1 << 1, /* with FMA and F16C */
  TW_CPU_AVXVNNI = 1 << 2,
  TW_CPU_AVX512 = 1 << 3, /* F, BW, DQ, VL and VNNI */
  TW_CPU_AVX512VBMI = 1 << 4,

  TW_CPU_NEON = 1 << 16,
  TW_CPU_DOTPROD = 1 << 17,
  TW_CPU_FP16 = 1 << 18, /* vector arithmetic in half precision */
  TW_CPU_I8MM = 1 << 19,
};

uint32_t tw_cpu_features(void);

#endif
