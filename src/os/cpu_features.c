#include "os/cpu_features.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#if defined(__APPLE__)
#include <sys/sysctl.h>

static bool system_reports(const char *name) {
  int value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, NULL, 0) == 0 && value != 0;
}
#endif

#if defined(__x86_64__)
#include <cpuid.h>

/* These are the bits of XCR0 for the registers that the system saves on a context switch. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
/* Older compilers do not name these bits of leaf 7. */
enum { ECX_AVX512VNNI = 1 << 11, SUBLEAF_1_EAX_AVXVNNI = 1 << 4 };

typedef struct registers {
  unsigned a, b, c, d;
} registers;

static registers cpuid(unsigned leaf, unsigned subleaf) {
  registers r;
  __cpuid_count(leaf, subleaf, r.a, r.b, r.c, r.d);
  return r;
}

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static unsigned saved_registers(void) {
  unsigned low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
#if defined(__APPLE__)
  /* macOS turns the wide registers on when a thread first uses them. */
  if (system_reports("hw.optional.avx512f")) low |= SAVES_ZMM;
#endif
  return low;
}

/* The bits mean the same for every vendor, so the vendor is never asked for. */
static uint32_t detect(void) {
  registers basic = cpuid(1, 0);
  uint32_t found = basic.c & bit_SSE4_1 ? TW_CPU_SSE41 : 0;
  if (!has_all(basic.c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) || cpuid(0, 0).a < 7) {
    return found;
  }
  unsigned saved = saved_registers();
  registers extended = cpuid(7, 0);
  if (!has_all(saved, SAVES_YMM) || !(extended.b & bit_AVX2)) return found;
  found |= TW_CPU_AVX2;
  if (extended.a >= 1 && cpuid(7, 1).a & SUBLEAF_1_EAX_AVXVNNI) found |= TW_CPU_AVXVNNI;
  if (!has_all(saved, SAVES_ZMM) || !(extended.c & ECX_AVX512VNNI) ||
      !has_all(extended.b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)) {
    return found;
  }
  return found | TW_CPU_AVX512 | (extended.c & bit_AVX512VBMI ? TW_CPU_AVX512VBMI : 0);
}

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

/* Older C libraries do not name these bits. Android has the same ones. */
enum { HAS_FP16 = 1 << 10, HAS_DOTPROD = 1 << 20, SECOND_HAS_I8MM = 1 << 13 };

static uint32_t detect(void) {
  unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
  return TW_CPU_NEON | (first & HAS_FP16 ? TW_CPU_FP16 : 0) |
         (first & HAS_DOTPROD ? TW_CPU_DOTPROD : 0) | (second & SECOND_HAS_I8MM ? TW_CPU_I8MM : 0);
}

#elif defined(__arm__) && defined(__linux__)
#include <sys/auxv.h>

enum { HAS_NEON = 1 << 12 };

static uint32_t detect(void) { return getauxval(AT_HWCAP) & HAS_NEON ? TW_CPU_NEON : 0; }

#elif defined(__aarch64__) && defined(__APPLE__)
static uint32_t detect(void) {
  return TW_CPU_NEON | (system_reports("hw.optional.arm.FEAT_FP16") ? TW_CPU_FP16 : 0) |
         (system_reports("hw.optional.arm.FEAT_DotProd") ? TW_CPU_DOTPROD : 0) |
         (system_reports("hw.optional.arm.FEAT_I8MM") ? TW_CPU_I8MM : 0);
}

#elif defined(__aarch64__) && defined(_WIN32)
#include <windows.h>

enum { HAS_DOTPROD = 43, HAS_SVE_I8MM = 57 };

/* Older releases cannot be asked about half precision, but every processor for Windows that has dot
 * products has that too. They can be asked about I8MM only together with SVE. */
static uint32_t detect(void) {
  return TW_CPU_NEON | (IsProcessorFeaturePresent(HAS_DOTPROD) ? TW_CPU_DOTPROD | TW_CPU_FP16 : 0) |
         (IsProcessorFeaturePresent(HAS_SVE_I8MM) ? TW_CPU_I8MM : 0);
}

#else
static uint32_t detect(void) { return 0; }
#endif

/* The whole build takes these for granted, so they hold on a system that cannot be asked. */
static const uint32_t assumed = 0
#if defined(__ARM_NEON)
                                | TW_CPU_NEON
#endif
#if defined(__ARM_FEATURE_DOTPROD)
                                | TW_CPU_DOTPROD
#endif
#if defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
                                | TW_CPU_FP16
#endif
    ;

#define IS_KNOWN 0x80000000u

/* Under a hypervisor, asking takes as long as loading a small model. The answer never changes, so
 * threads that race to store it agree. */
uint32_t tw_cpu_features(void) {
  static _Atomic uint32_t remembered;
  uint32_t features = atomic_load_explicit(&remembered, memory_order_relaxed);
  if (!features) {
    features = IS_KNOWN | assumed | detect();
    atomic_store_explicit(&remembered, features, memory_order_relaxed);
  }
  return features & ~IS_KNOWN;
}
