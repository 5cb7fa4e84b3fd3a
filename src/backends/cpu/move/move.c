#include "backends/cpu/move/move.h"

/* An inner loop with fewer turns than this gives way to a longer one. */
#define SHORT_LOOP 8
/* Shares of a transpose start at multiples of this many elements, and those of one block at
 * multiples of this many bytes. */
#define GRANULE ((size_t)64)

/* Loops from the inside out. */
typedef struct nest {
  int rank;
  tw_loop loops[TW_WALK_RANK];
} nest;

static tw_loop remove_loop(nest *n, int at) {
  tw_loop loop = n->loops[at];
  n->rank--;
  memmove(n->loops + at, n->loops + at + 1, (size_t)(n->rank - at) * sizeof loop);
  return loop;
}

/* If one loop is dense in the output and another in the input, they become a matrix. */
static bool take_transpose(tw_move *move, nest *n) {
  ptrdiff_t size = (ptrdiff_t)move->size;
  if (size != 1 && size != 2 && size != 4) return false;
  if (n->rank < 2 || n->loops[0].to != size || n->loops[0].from <= size) return false;
  for (int d = 1; d < n->rank; d++) {
    if (n->loops[d].from != size) continue;
    tw_loop columns = remove_loop(n, d), rows = remove_loop(n, 0);
    move->inner = rows.count > columns.count ? rows : columns;
    move->across = rows.count > columns.count ? columns : rows;
    return true;
  }
  return false;
}

static tw_loop take_inner_loop(nest *n) {
  if (n->rank == 0) return (tw_loop){.count = 1};
  int best = 0;
  for (int d = 1; d < n->rank && n->loops[best].count < SHORT_LOOP; d++) {
    if (n->loops[d].count > n->loops[best].count) best = d;
  }
  return remove_loop(n, best);
}

bool tw_plan_move(tw_partition *partition, tw_move *move, const tw_walk *walk, bool is_fill) {
  ptrdiff_t size = (ptrdiff_t)tw_type_size(move->to->type);
  nest n = {.rank = walk->rank};
  for (int d = 0; d < walk->rank; d++) {
    n.loops[walk->rank - 1 - d] =
        (tw_loop){walk->extents[d], walk->strides[d][0] * size, walk->strides[d][1] * size};
  }
  move->to_origin = walk->origins[0] * size, move->from_origin = walk->origins[1] * size;
  move->size = (size_t)size;
  if (n.rank > 0 && n.loops[0].to == size && (is_fill || n.loops[0].from == size)) {
    move->size *= remove_loop(&n, 0).count;
  }
  move->kernels = partition->kernels;
  move->across.count = 1;
  if (move->table || !take_transpose(move, &n)) {
    const tw_movement_loops *loops = &partition->kernels->movement;
    move->inner = take_inner_loop(&n);
    move->kernel = move->table ? NULL : is_fill ? loops->fill : loops->copy;
  }
  move->outer_rank = n.rank;
  move->outer_turns = 1;
  for (int d = 0; d < n.rank; d++) move->outer_turns *= n.loops[d].count;
  move->outer =
      tw_region_copy(partition->lowering->region, n.loops, (size_t)n.rank, sizeof(tw_loop));
  return move->outer || tw_fail_memory(partition->lowering->error);
}

double tw_move_cycles(const tw_move *move) {
  double bytes = (double)tw_move_bytes(move);
  if (move->across.count > 1) return bytes / 8;
  return bytes / (move->table ? 8 : 24) + bytes / (double)move->size;
}

/* Writes element (r, c) of `from` as element (c, r) of `to`. */
static void transpose_matrix(const tw_kernels *kernels, size_t size, size_t rows, size_t columns,
                             const char *from, ptrdiff_t from_stride, char *to,
                             ptrdiff_t to_stride) {
  if (size == 4 && TW_MIN(rows, columns) >= 8) {
    kernels->transpose_words(rows, columns, from, (size_t)from_stride, to, (size_t)to_stride);
  } else {
    kernels->movement.transpose(size, rows, columns, from, (size_t)from_stride, to,
                                (size_t)to_stride);
  }
}

static void transpose(const tw_move *move, size_t turns, const char *from, char *to) {
  tw_loop inner = {turns, move->inner.to, move->inner.from};
  bool inner_is_rows = inner.to == (ptrdiff_t)move->size;
  tw_loop rows = inner_is_rows ? inner : move->across;
  tw_loop columns = inner_is_rows ? move->across : inner;
  transpose_matrix(move->kernels, move->size, rows.count, columns.count, from, rows.from, to,
                   columns.to);
}

static void spread_rows(const tw_kernels *kernels, size_t size, size_t rows, size_t count,
                        const tw_tile *from, const tw_tile *to) {
  char pattern[TW_FILL_BYTES];
  size_t together = from->row_stride == 0 ? rows : 1;
  for (size_t y = 0; y < rows; y += together) {
    kernels->movement.copy(TW_FILL_BYTES / size, size, from->data + (ptrdiff_t)y * from->row_stride,
                           0, pattern, (ptrdiff_t)size);
    kernels->movement.fill(together, count * size, pattern, 0,
                           to->data + (ptrdiff_t)y * to->row_stride, to->row_stride);
  }
}

void tw_move_tile(const tw_kernels *kernels, size_t size, size_t rows, size_t count,
                  const tw_tile *from, const tw_tile *to) {
  ptrdiff_t unit = (ptrdiff_t)size;
  bool may_turn = size <= 4 && rows > 1 && count > 1 && from->stride > 0 && from->row_stride > 0;
  if (to->stride == unit && from->stride == unit) {
    kernels->movement.copy(rows, count * size, from->data, from->row_stride, to->data,
                           to->row_stride);
  } else if (to->stride == unit && from->stride == 0 && count >= 16 && TW_FILL_BYTES % size == 0) {
    spread_rows(kernels, size, rows, count, from, to);
  } else if (may_turn && to->stride == unit && from->row_stride == unit) {
    transpose_matrix(kernels, size, count, rows, from->data, from->stride, to->data,
                     to->row_stride);
  } else if (may_turn && from->stride == unit && to->row_stride == unit) {
    transpose_matrix(kernels, size, rows, count, from->data, from->row_stride, to->data,
                     to->stride);
  } else if (count >= rows) {
    for (ptrdiff_t y = 0; y < (ptrdiff_t)rows; y++) {
      kernels->movement.copy(count, size, from->data + y * from->row_stride, from->stride,
                             to->data + y * to->row_stride, to->stride);
    }
  } else {
    for (ptrdiff_t x = 0; x < (ptrdiff_t)count; x++) {
      kernels->movement.copy(rows, size, from->data + x * from->stride, from->row_stride,
                             to->data + x * to->stride, to->row_stride);
    }
  }
}

static void run_inner_loop(const tw_move *move, size_t turns, size_t size, ptrdiff_t from_at,
                           ptrdiff_t to_at) {
  const char *from = (const char *)move->from->data + (move->from_origin + from_at);
  char *to = (char *)move->to->data + (move->to_origin + to_at);
  if (move->kernel) {
    move->kernel(turns, size, from, move->inner.from, to, move->inner.to);
  } else if (move->table) {
    tw_map map = {turns,    size, to, (size_t)move->inner.to, from, (size_t)move->inner.from,
                  .b = NULL};
    move->kernels->maps[TW_MAP_LOOKUP](&map, &(tw_map_constants){.table = move->table});
  } else {
    transpose(move, turns, from, to);
  }
}

/* Turns [first, end) of the inner loop, counted through all turns of the outer ones. */
static void run_turns(const tw_move *move, size_t first, size_t end) {
  size_t indices[TW_WALK_RANK] = {0}, length = move->inner.count;
  size_t skip = first % length, rest = first / length;
  ptrdiff_t from = 0, to = 0;
  for (int d = 0; d < move->outer_rank; rest /= move->outer[d++].count) {
    indices[d] = rest % move->outer[d].count;
    from += (ptrdiff_t)indices[d] * move->outer[d].from;
    to += (ptrdiff_t)indices[d] * move->outer[d].to;
  }
  for (; first < end; skip = 0) {
    size_t turns = TW_MIN(length - skip, end - first);
    run_inner_loop(move, turns, move->size, from + (ptrdiff_t)skip * move->inner.from,
                   to + (ptrdiff_t)skip * move->inner.to);
    first += turns;
    for (int d = 0; d < move->outer_rank; d++) {
      bool wraps = ++indices[d] == move->outer[d].count;
      ptrdiff_t distance = wraps ? 1 - (ptrdiff_t)indices[d] : 1;
      from += distance * move->outer[d].from, to += distance * move->outer[d].to;
      if (!wraps) break;
      indices[d] = 0;
    }
  }
}

void tw_run_move(const tw_move *move, size_t share, size_t shares) {
  size_t turns = move->outer_turns * move->inner.count;
  size_t total = turns > 1 ? turns : move->size, first = 0, end = total;
  if (shares > 1) {
    size_t granule = turns > 1 ? 1 : GRANULE;
    if (move->across.count > 1) granule = move->outer_turns >= shares ? move->inner.count : GRANULE;
    size_t granules = tw_divide_up(total, granule);
    first = tw_share_start(granules, shares, share) * granule;
    end = TW_MIN(tw_share_start(granules, shares, share + 1) * granule, total);
  }
  if (first >= end) return;
  if (turns > 1) {
    run_turns(move, first, end);
  } else {
    bool is_fill = move->kernel == move->kernels->movement.fill;
    run_inner_loop(move, 1, end - first, is_fill ? 0 : (ptrdiff_t)first, (ptrdiff_t)first);
  }
}
