#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/error.h"

static const char *const isa_names[TW_ISA_COUNT] = {
    "c",
#if defined(__x86_64__)
    "sse4.1", "avx2", "avxvnni", "avx512", "avx512vbmi",
#elif defined(__aarch64__)
    "neon",
    "dotprod",
    "i8mm",
#endif
};

const char *tw_isa_name(tw_isa isa) { return isa_names[isa]; }

#if defined(TW_SIMDE)
static bool cpu_has(tw_isa isa) { return isa < TW_ISA_COUNT; }
#elif defined(__x86_64__)
#include <cpuid.h>

/* For the features that older compilers' `__builtin_cpu_supports` does not know. Under a hypervisor
 * each question takes microseconds. */
static bool has_f16c(void) {
  unsigned a, b, c = 0, d;
  __cpuid(1, a, b, c, d);
  return c & bit_F16C;
}

static bool has_avx_vnni(void) {
  unsigned a = 0, b, c, d;
  __cpuid_count(7, 1, a, b, c, d);
  return a >> 4 & 1;
}

static bool cpu_has(tw_isa isa) {
  __builtin_cpu_init();
  bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  switch (isa) {
    case TW_ISA_SSE41: return __builtin_cpu_supports("sse4.1");
    case TW_ISA_AVX2: return has_avx2 && has_f16c();
    case TW_ISA_AVXVNNI: return has_avx2 && has_f16c() && has_avx_vnni();
    case TW_ISA_AVX512: return has_avx512;
    case TW_ISA_AVX512VBMI: return has_avx512 && __builtin_cpu_supports("avx512vbmi");
    default: return true;
  }
}
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

/* Linux's bits, which older C libraries do not name. */
enum { HAS_FLOAT16 = 1 << 10, HAS_DOTPROD = 1 << 20, HAS_I8MM = 1 << 13 };

static bool cpu_has(tw_isa isa) {
  bool has_dotprod = getauxval(AT_HWCAP) & HAS_FLOAT16 && getauxval(AT_HWCAP) & HAS_DOTPROD;
  if (isa == TW_ISA_I8MM) return has_dotprod && getauxval(AT_HWCAP2) & HAS_I8MM;
  return isa != TW_ISA_DOTPROD || has_dotprod;
}
#else
/* Elsewhere, only what the whole build takes for granted. */
static bool cpu_has(tw_isa isa) {
#if defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD) && \
    defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
  return isa <= TW_ISA_DOTPROD;
#elif defined(__aarch64__)
  return isa <= TW_ISA_NEON;
#else
  return isa == TW_ISA_C;
#endif
}
#endif

bool tw_isa_is_usable(tw_isa isa) { return TW_BUILT_ISAS >> isa & 1 && cpu_has(isa); }

bool tw_isa_choose(const char *cap, tw_isa *isa, twite_error *error) {
  if (!cap) cap = getenv("TWITE_ISA");
  for (*isa = TW_ISA_COUNT; (*isa)-- > TW_ISA_C;) {
    if (cap && *cap && strcmp(cap, isa_names[*isa]) != 0) continue;
    while (!tw_isa_is_usable(*isa)) --*isa;
    return true;
  }
  tw_error_set(error, TWITE_BAD_ARGUMENT, "unknown instruction set '%s'; choose from", cap);
  for (int i = 0; i < TW_ISA_COUNT; i++) tw_error_append(error, i ? ", %s" : " %s", isa_names[i]);
  return false;
}

#if defined(__x86_64__)
#define FLUSH_BITS 0x8040 /* flush to zero, denormals are zero */
static uint64_t float_mode(void) { return __builtin_ia32_stmxcsr(); }
void tw_restore_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(__aarch64__)
#define FLUSH_BITS (1 << 24)
static uint64_t float_mode(void) {
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void tw_restore_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#elif defined(__arm__) && defined(__ARM_FP)
#define FLUSH_BITS (1 << 24)
static uint64_t float_mode(void) {
  uint32_t mode;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
void tw_restore_float_mode(uint64_t mode) {
  __asm__ volatile("vmsr fpscr, %0" : : "r"((uint32_t)mode));
}
#else
#define FLUSH_BITS 0
static uint64_t float_mode(void) { return 0; }
void tw_restore_float_mode(uint64_t mode) { (void)mode; }
#endif

uint64_t tw_flush_denormals(void) {
  uint64_t mode = float_mode();
  tw_restore_float_mode(mode | FLUSH_BITS);
  return mode;
}

uint64_t tw_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
