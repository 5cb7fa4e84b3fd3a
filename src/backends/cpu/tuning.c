#include "backends/cpu/tuning.h"

typedef struct kernel_tables {
  size_t count;
  tw_kernels by_width[TW_MOST_WIDTHS];
} kernel_tables;

static void fill_tables(const void *isa, void *memory) {
  kernel_tables *tables = memory;
  tables->count = tw_kernels_by_width(tables->by_width, *(const tw_isa *)isa);
}

bool tw_find_kernels(tw_partition *partition) {
  const kernel_tables *tables =
      tw_weight_cache_tables(partition->lowering->cache, sizeof *tables, fill_tables,
                             &partition->lowering->isa, partition->lowering->error);
  if (!tables) return false;
  partition->isas = tables->by_width;
  partition->kernels = &tables->by_width[tables->count - 1];
  return true;
}

const tw_kernels *tw_kernels_for_columns(const tw_partition *partition, tw_operands kind,
                                         size_t columns) {
  const tw_kernels *chosen = partition->kernels;
  for (const tw_kernels *each = chosen; each > partition->isas; each--) {
    if (each->lanes >= columns && tw_tiled_kernel(each, kind)) chosen = each;
  }
  return chosen;
}
