/* One loop nest for broadcasting, reductions and strided copies: it steps several operands through
 * an index space, a row at a time, where a row is the innermost dimension.
 *
 *   for (tw_cursor row = tw_walk_rows(&walk); row.left; tw_walk_next(&walk, &row)) {
 *     for (size_t i = 0; i < row.length; i++) y[tw_at(&row, 0, i)] = x[tw_at(&row, 1, i)];
 *   } */
#ifndef TW_OPS_WALK_H
#define TW_OPS_WALK_H

#include "ops/op.h"

#define TW_WALK_RANK (2 * TWITE_MAX_RANK)
#define TW_WALK_OPERANDS 4

/* Origins and strides count elements. All zeros is a walk over a single element. */
typedef struct tw_walk {
  int rank;
  size_t extents[TW_WALK_RANK];
  ptrdiff_t strides[TW_WALK_RANK][TW_WALK_OPERANDS];
  ptrdiff_t origins[TW_WALK_OPERANDS];
} tw_walk;

typedef struct tw_cursor {
  size_t left; /* rows, this one included */
  size_t length;
  ptrdiff_t starts[TW_WALK_OPERANDS];
  ptrdiff_t steps[TW_WALK_OPERANDS];
  size_t indices[TW_WALK_RANK];
} tw_cursor;

/* Adds an innermost dimension. It is dropped if its extent is 1, and merged with the one before if
 * every operand is contiguous across the two. */
void tw_walk_add(tw_walk *walk, size_t extent, const ptrdiff_t strides[TW_WALK_OPERANDS]);
#define TW_STRIDES(...) ((const ptrdiff_t[TW_WALK_OPERANDS]){__VA_ARGS__})

/* A walk over `space`, in row-major order, of dense operands that each broadcast to it. */
void tw_walk_broadcast(tw_walk *walk, const tw_shape *space, const tw_shape *const *operands,
                       int count);
/* The shape that two shapes broadcast to, by NumPy's rules. It may be too large to be valid. */
bool tw_broadcast_shape(tw_call *call, const tw_shape *a, const tw_shape *b, tw_shape *result);

tw_cursor tw_walk_rows(const tw_walk *walk);
/* The same for `count` rows from row `first`. */
tw_cursor tw_walk_some_rows(const tw_walk *walk, size_t first, size_t count);

/* Moves the cursor on by one index of the first `rank` dimensions. */
static inline void tw_walk_advance(const tw_walk *walk, int rank, tw_cursor *row) {
  for (int d = rank - 1; d >= 0; d--) {
    bool wraps = ++row->indices[d] == walk->extents[d];
    ptrdiff_t distance = wraps ? 1 - (ptrdiff_t)walk->extents[d] : 1;
    for (int k = 0; k < TW_WALK_OPERANDS; k++) row->starts[k] += distance * walk->strides[d][k];
    if (!wraps) return;
    row->indices[d] = 0;
  }
}

static inline void tw_walk_next(const tw_walk *walk, tw_cursor *row) {
  row->left--;
  tw_walk_advance(walk, walk->rank - 1, row);
}

/* The last two dimensions of operands 0 and 1, in elements. Where rows are short, a loop over whole
 * planes spares most of the cursor's work. */
typedef struct tw_plane {
  ptrdiff_t rows, length;
  ptrdiff_t row_steps[2], steps[2];
} tw_plane;

static inline tw_plane tw_plane_of(const tw_walk *walk, const tw_cursor *row) {
  tw_plane plane = {1, (ptrdiff_t)row->length, .steps = {row->steps[0], row->steps[1]}};
  if (walk->rank < 2) return plane;
  plane.rows = (ptrdiff_t)walk->extents[walk->rank - 2];
  memcpy(plane.row_steps, walk->strides[walk->rank - 2], sizeof plane.row_steps);
  return plane;
}

static inline void tw_walk_next_plane(const tw_walk *walk, const tw_plane *plane, tw_cursor *row) {
  row->left -= (size_t)plane->rows;
  tw_walk_advance(walk, walk->rank - 2, row);
}

static inline ptrdiff_t tw_at(const tw_cursor *row, int operand, size_t i) {
  return row->starts[operand] + (ptrdiff_t)i * row->steps[operand];
}

/* Copies elements from operand 1 to operand 0. */
void tw_walk_copy(const tw_walk *walk, size_t element_size, void *to, const void *from);

#endif
