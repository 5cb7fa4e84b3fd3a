#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/error.h"

static const char *const isa_names[TW_ISA_COUNT] = {
    "c",
#if defined(__x86_64__)
    "avx2",
    "avx512",
    "avx512vbmi",
#endif
};

const char *tw_isa_name(tw_isa isa) { return isa_names[isa]; }

#if defined(__x86_64__)
#include <cpuid.h>

/* Older compilers' `__builtin_cpu_supports` does not know it. */
static bool has_f16c(void) {
  unsigned a, b, c = 0, d;
  __cpuid(1, a, b, c, d);
  return c & bit_F16C;
}
#endif

tw_isa tw_isa_of_cpu(void) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c())
    return TW_ISA_C;
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl") ||
      !__builtin_cpu_supports("avx512vnni")) {
    return TW_ISA_AVX2;
  }
  return __builtin_cpu_supports("avx512vbmi") ? TW_ISA_AVX512VBMI : TW_ISA_AVX512;
#else
  return TW_ISA_C;
#endif
}

bool tw_isa_choose(const char *cap, tw_isa *isa, twite_error *error) {
  if (!cap) cap = getenv("TWITE_ISA");
  *isa = tw_isa_of_cpu();
  if (!cap || !*cap) return true;
  for (tw_isa level = TW_ISA_C; level < TW_ISA_COUNT; level++) {
    if (strcmp(cap, isa_names[level]) != 0) continue;
    if (level < *isa) *isa = level;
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
