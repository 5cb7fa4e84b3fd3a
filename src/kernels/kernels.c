#include "kernels/kernels.h"

#define DECLARE(family, level) void tw_install_##family##_##level(tw_kernels *table);
#define INSTALL(family, level) tw_install_##family##_##level(table);

TW_KERNEL_FAMILIES(DECLARE, c)
#if defined(__x86_64__)
TW_KERNEL_FAMILIES(DECLARE, avx2)
TW_KERNEL_FAMILIES(DECLARE, avx512)
DECLARE(lookup, avx512vbmi)
#endif

void tw_kernels_init(tw_kernels *table, tw_isa isa) {
  *table = (tw_kernels){0};
  TW_KERNEL_FAMILIES(INSTALL, c)
#if defined(__x86_64__)
  if (isa < TW_ISA_AVX2) return;
  TW_KERNEL_FAMILIES(INSTALL, avx2)
  if (isa < TW_ISA_AVX512) return;
  TW_KERNEL_FAMILIES(INSTALL, avx512)
  if (isa < TW_ISA_AVX512VBMI) return;
  INSTALL(lookup, avx512vbmi)
#else
  (void)isa;
#endif
}
