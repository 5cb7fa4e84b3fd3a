/* A map that runs on its own, or beside the other members of its group. */
#ifndef TW_BACKENDS_CPU_MAP_MAP_H
#define TW_BACKENDS_CPU_MAP_MAP_H

#include "backends/cpu/map/program.h"

/* Positions count bytes. Its view ends with the rows and the columns of the tiles. */
typedef struct tw_map_operand {
  const tw_tensor *tensor;
  ptrdiff_t offset, row_stride, stride; /* of the first plane */
  const tw_view *view;                  /* NULL if there is no other */
  size_t repeats, repeated_at; /* if above 1, tasks lay out its row that often in their scratch */
} tw_map_operand;

typedef struct tw_map_loops {
  tw_program program;
  const tw_map_operand *operands; /* the result, and then the inputs */
  int operand_count;
  size_t planes, rows, columns;
  size_t tile_rows, tile_columns;
  size_t scratch_bytes;
  bool is_one_tile;
  /* If all the work is one call of a kernel: that, less its addresses. Otherwise it has no rows. */
  tw_map only_call;
  double cycles; /* roughly */
} tw_map_loops;

/* Sets the error on failure. */
bool tw_plan_map(tw_partition *partition, const tw_plan_node *node, tw_map_loops *map);

/* Does one of `shares` nearly equal parts of it. */
void tw_run_map(const tw_map_loops *map, size_t share, size_t shares, char *scratch);

#endif
