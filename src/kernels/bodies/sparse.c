/* The sparse microkernel. kernels/sparse.h has its loop nest and its contract. */
#include "kernels/vector.h"

#define FOR_VECTORS UNROLLED for (size_t v = 0; v < vectors; v++)

INLINE void add_entry(const float *input, const tw_sparse_entry *entry, size_t vectors, vf *sums) {
  const char *from = (const char *)input + entry->offset;
  OPAQUE(from); /* On Intel's cores, an indexed operand costs an extra slot. */
  vf weight = (vf)vi_broadcast(&entry->weight);
  FOR_VECTORS sums[v] = vf_fma(vf_load(from + v * VECTOR_BYTES), weight, sums[v]);
}

/* Alternate entries have their own accumulators, which hides the latency of the additions. */
INLINE const tw_sparse_entry *multiply(const tw_sparse_gemm *given, size_t vectors) {
  const tw_sparse_gemm p = *given;
  const tw_sparse_entry *entry = p.entries;
  for (const tw_sparse_list *list = p.lists; list != p.lists + p.columns; list++) {
    float *to = p.output + (size_t)list->column * TW_SPARSE_VECTORS * LANES;
    vf even[TW_SPARSE_VECTORS], odd[TW_SPARSE_VECTORS];
    if (p.bias) {
      FOR_VECTORS even[v] = (vf)vi_broadcast(p.bias + list->column);
    } else {
      FOR_VECTORS even[v] = vf_load(to + v * LANES);
    }
    FOR_VECTORS odd[v] = vf_splat(0);
    const tw_sparse_entry *end = entry + list->length;
    if (list->length % 2) add_entry(p.input, entry++, vectors, odd);
    ROLLED for (; entry != end; entry += 2) {
      add_entry(p.input, entry, vectors, even);
      add_entry(p.input, entry + 1, vectors, odd);
    }
    FOR_VECTORS vf_store(to + v * LANES,
                         vf_clamp(even[v] + odd[v], vf_splat(p.low), vf_splat(p.high)));
  }
  return entry;
}

static const tw_sparse_entry *sparse_gemm(const tw_sparse_gemm *p) {
  switch (p->vectors) {
    case 1: return multiply(p, 1);
    case 2: return multiply(p, 2);
    case 3: return multiply(p, 3);
    default: return multiply(p, TW_SPARSE_VECTORS);
  }
}

INSTALL(sparse) {
  if (TW_KEEPS_SPARSE) table->sparse_gemm = sparse_gemm;
}
