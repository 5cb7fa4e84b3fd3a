/* One strided copy or fill between tensors, laid out for the kernels. */
#ifndef TW_BACKENDS_CPU_MOVE_H
#define TW_BACKENDS_CPU_MOVE_H

#include "backends/cpu/partition.h"
#include "ops/support/walk.h"

/* Its steps count bytes. */
typedef struct tw_loop {
  size_t count;
  ptrdiff_t to, from;
} tw_loop;

typedef struct tw_move {
  const tw_tensor *to, *from;
  ptrdiff_t to_origin, from_origin;
  /* Moves the `size` bytes of each turn of the inner loop. NULL for a look-up, and where the
   * inner loop and `across` form a matrix. */
  tw_rows_kernel *kernel;
  size_t size;
  tw_loop inner;
  const tw_loop *outer; /* from the inside out */
  int outer_rank;
  size_t outer_turns;
  /* The other side of a transpose, the row that is reversed, or the short loops that `offsets`
   * lists. Otherwise its count is 1. */
  tw_loop across;
  const size_t *offsets;
  size_t listed_turns;  /* of the inner loop, that they cover */
  const uint8_t *table; /* of a look-up */
  const tw_kernels *kernels;
} tw_move;

/* Completes a move that has its tensors and perhaps a table, for a walk like a `tw_copy`'s. For a
 * fill, `from` holds TW_FILL_BYTES, and the walk's second operand stays at 0. */
bool tw_plan_move(tw_partition *partition, tw_move *move, const tw_walk *walk, bool is_fill);

static inline bool tw_move_reverses(const tw_move *move) {
  return move->across.to == (ptrdiff_t)move->size && move->across.from == -move->across.to;
}

static inline bool tw_move_transposes(const tw_move *move) {
  return move->across.count > 1 && !move->offsets && !tw_move_reverses(move);
}

/* Roughly. */
double tw_move_cycles(const tw_move *move);

static inline size_t tw_move_bytes(const tw_move *move) {
  return move->outer_turns * move->inner.count * move->across.count * move->size;
}

/* Does one of `shares` nearly equal parts of it, which are mostly in the order of the output. */
void tw_run_move(const tw_move *move, size_t share, size_t shares);

/* The same for all of a move that has a `kernel` and no outer loop. */
static inline void tw_run_flat_move(const tw_move *move) {
  move->kernel(move->inner.count, move->size, (const char *)move->from->data + move->from_origin,
               move->inner.from, (char *)move->to->data + move->to_origin, move->inner.to);
}

/* A block of rows, somewhere in memory. Strides count bytes, and may be zero or negative. */
typedef struct tw_tile {
  char *data;
  ptrdiff_t row_stride, stride;
  size_t repeats; /* if above 1, all rows are the same, and that many lie in a row from `data` */
} tw_tile;

/* Copies `rows` by `count` elements of `size` bytes between any two layouts. */
void tw_move_tile(const tw_kernels *kernels, size_t size, size_t rows, size_t count,
                  const tw_tile *from, const tw_tile *to);

#endif
