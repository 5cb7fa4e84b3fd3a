#include "base/cpu.h"

#include <string.h>

#include "base/error.h"
#include "os/cpu_features.h"
#include "os/system.h"

static const struct {
  const char *name;
  uint32_t features;
} isas[TW_ISA_COUNT] = {
    [TW_ISA_C] = {"c", 0},
#if defined(__x86_64__)
    [TW_ISA_SSE41] = {"sse4.1", TW_CPU_SSE41},
    [TW_ISA_AVX2] = {"avx2", TW_CPU_AVX2},
    [TW_ISA_AVXVNNI] = {"avxvnni", TW_CPU_AVXVNNI},
    [TW_ISA_AVX512] = {"avx512", TW_CPU_AVX512},
    [TW_ISA_AVX512VBMI] = {"avx512vbmi", TW_CPU_AVX512VBMI},
#elif defined(__aarch64__)
    [TW_ISA_NEON] = {"neon", TW_CPU_NEON},
    [TW_ISA_DOTPROD] = {"dotprod", TW_CPU_DOTPROD | TW_CPU_FP16},
    [TW_ISA_I8MM] = {"i8mm", TW_CPU_DOTPROD | TW_CPU_FP16 | TW_CPU_I8MM},
#elif defined(__arm__)
    [TW_ISA_NEON] = {"neon", TW_CPU_NEON},
#elif defined(__wasm__)
    [TW_ISA_SIMD128] = {"simd128", 0},
#endif
};

const char *tw_isa_name(tw_isa isa) { return isas[isa].name; }

#if defined(TW_SIMDE)
static bool cpu_has(tw_isa isa) { return isa < TW_ISA_COUNT; }
#else
static bool cpu_has(tw_isa isa) { return !(isas[isa].features & ~tw_cpu_features()); }
#endif

bool tw_isa_is_usable(tw_isa isa) { return TW_BUILT_ISAS >> isa & 1 && cpu_has(isa); }

/* A build may have left out the portable kernels, which are otherwise the last resort. */
static bool choose_up_to(int highest, tw_isa *isa, twite_error *error) {
  for (int i = highest; i >= 0; i--) {
    *isa = (tw_isa)i;
    if (tw_isa_is_usable(*isa)) return true;
  }
  tw_error_set(error, TWITE_UNSUPPORTED,
               "no instruction set up to %s is both in this processor and in this build, which has",
               isas[highest].name);
  for (int i = 0; i < TW_ISA_COUNT; i++) {
    if (TW_BUILT_ISAS >> i & 1) tw_error_append(error, " %s", isas[i].name);
  }
  tw_error_append(error, "; add c to TWITE_ISAS, and build twite again");
  return false;
}

bool tw_isa_choose(const char *cap, tw_isa *isa, twite_error *error) {
  char room[TW_OS_TEXT_SIZE];
  if (!cap) cap = tw_os_environment("TWITE_ISA", room);
  for (int i = TW_ISA_COUNT - 1; i >= 0; i--) {
    if (!*cap || strcmp(cap, isas[i].name) == 0) return choose_up_to(i, isa, error);
  }
  tw_error_set(error, TWITE_BAD_ARGUMENT, "unknown instruction set '%s'; choose from", cap);
  for (int i = 0; i < TW_ISA_COUNT; i++) tw_error_append(error, i ? ", %s" : " %s", isas[i].name);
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
