/* What the processor can do, and its floating-point mode. */
#ifndef TW_BASE_CPU_H
#define TW_BASE_CPU_H

#include "twite.h"

/* From the worst to the best. A CPU may lack one and have a later one. */
typedef enum tw_isa {
  TW_ISA_C,
#if defined(__x86_64__)
  TW_ISA_SSE41,
  TW_ISA_AVX2,       /* with FMA and F16C */
  TW_ISA_AVXVNNI,    /* integer dot products of AVX2's width */
  TW_ISA_AVX512,     /* F, BW, DQ, VL and VNNI */
  TW_ISA_AVX512VBMI, /* byte permutes */
#elif defined(__aarch64__)
  TW_ISA_NEON,
  TW_ISA_DOTPROD, /* with half-precision arithmetic */
  TW_ISA_I8MM,
#elif defined(__arm__)
  TW_ISA_NEON,
#elif defined(__wasm__)
  TW_ISA_SIMD128,
#endif
  TW_ISA_COUNT
} tw_isa;

const char *tw_isa_name(tw_isa isa);
/* Whether both the CPU and this build have the level. */
bool tw_isa_is_usable(tw_isa isa);

/* The best level up to the one named by `cap` or, if that is NULL, by TWITE_ISA. */
bool tw_isa_choose(const char *cap, tw_isa *isa, twite_error *error);

/* Denormals can slow arithmetic a hundredfold, so runs treat them as zero. Returns the mode that
 * the calling thread had. */
uint64_t tw_flush_denormals(void);
void tw_restore_float_mode(uint64_t mode);

/* For the body of a loop that waits on another thread. */
static inline void tw_cpu_relax(void) {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

#endif
