#include "backends/cpu/move/move.h"

#include "base/selection.h"

/* An inner loop with fewer turns than this gives way to a longer one. */
#define SHORT_LOOP 8
/* Short loops are listed, as one gather, if together they have a number of turns in this range. */
#define FEWEST_LISTED ((size_t)24)
#define MOST_LISTED ((size_t)256)
/* A narrow matrix needs this length for its transpose to beat a list. */
#define FEWEST_WOVEN 32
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
  if (!TW_KEEPS(SHUFFLES) || (size > 4 && size != 8)) return false;
  if (n->rank < 2 || n->loops[0].to != size || n->loops[0].from <= size) return false;
  for (int d = 1; d < n->rank; d++) {
    if (n->loops[d].from != size) continue;
    if ((size == 3 || size == 8) && TW_MIN(n->loops[0].count, n->loops[d].count) < SHORT_LOOP)
      return false;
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

static bool is_reversible(size_t size) {
  return TW_KEEPS(REVERSALS) && size <= 8 && (size & (size - 1)) == 0;
}

static bool take_reversal(tw_move *move, nest *n) {
  ptrdiff_t size = (ptrdiff_t)move->size;
  if (n->rank == 0 || !is_reversible(move->size)) return false;
  if (n->loops[0].to != size || n->loops[0].from != -size) return false;
  move->across = remove_loop(n, 0);
  move->inner = take_inner_loop(n);
  return true;
}

/* How many of the innermost loops are short and write consecutive elements, or 0 if a list of
 * their offsets would not pay. */
static int loops_to_list(const tw_move *move, const nest *n) {
  size_t count = 1;
  int d = 0;
  for (; d + 1 < n->rank && n->loops[d].to == (ptrdiff_t)(count * move->size) &&
         n->loops[d].from >= 0 && n->loops[d].count < (d ? FEWEST_WOVEN : SHORT_LOOP) &&
         count * n->loops[d].count <= MOST_LISTED;
       d++) {
    count *= n->loops[d].count;
  }
  return count >= FEWEST_LISTED && move->size <= 8 ? d : 0;
}

/* The list goes on through some turns of the inner loop, if those write consecutive elements. */
static bool take_list(tw_partition *partition, tw_move *move, nest *n, int loops) {
  size_t count = 1;
  for (int d = 0; d < loops; d++) count *= n->loops[d].count;
  size_t *offsets = TW_PLAN_NEW(partition, size_t, MOST_LISTED);
  if (!offsets) return false;
  for (size_t listed = 1; listed < count;) {
    tw_loop loop = remove_loop(n, 0);
    for (size_t i = listed; i < listed * loop.count; i++) {
      offsets[i] = offsets[i - listed] + (size_t)loop.from;
    }
    listed *= loop.count;
  }
  move->offsets = offsets, move->across.count = count;
  move->inner = take_inner_loop(n);
  bool goes_on = move->inner.to == (ptrdiff_t)(count * move->size) && move->inner.from >= 0;
  move->listed_turns = goes_on ? TW_MIN(MOST_LISTED / count, move->inner.count) : 1;
  for (size_t i = count; i < move->listed_turns * count; i++) {
    offsets[i] = offsets[i - count] + (size_t)move->inner.from;
  }
  return true;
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
  int listed = !TW_KEEPS(SHUFFLES) || move->table || is_fill ? 0 : loops_to_list(move, &n);
  if (listed) {
    if (!take_list(partition, move, &n, listed)) return false;
  } else if (move->table || !(take_transpose(move, &n) || take_reversal(move, &n))) {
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
  } else if (to->stride == unit && from->stride == -unit && is_reversible(size)) {
    kernels->movement.reverse(size, rows, count, from->data - (count - 1) * size, from->row_stride,
                              to->data, to->row_stride);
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
  } else if (TW_KEEPS(SHUFFLES) && move->offsets) {
    for (size_t i = 0; i < turns; i += move->listed_turns) {
      move->kernels->movement.gather(TW_MIN(turns - i, move->listed_turns) * move->across.count,
                                     size, from + (ptrdiff_t)i * move->inner.from, move->offsets,
                                     to + (ptrdiff_t)i * move->inner.to);
    }
  } else if (tw_move_reverses(move)) {
    move->kernels->movement.reverse(size, turns, move->across.count,
                                    from - (move->across.count - 1) * size, move->inner.from, to,
                                    move->inner.to);
  } else {
    transpose(move, turns, from, to);
  }
}

/* Runs up to `most` turns of the first outer loop, in fewer than `turns` of the inner one, without
 * the bookkeeping that would show where those are short. Returns how many it has run. */
static size_t run_rows(const tw_move *given, size_t most, size_t turns, ptrdiff_t from_at,
                       ptrdiff_t to_at) {
  const tw_move move = *given;
  const tw_loop outer = *move.outer;
  const char *from = (const char *)move.from->data + (move.from_origin + from_at);
  char *to = (char *)move.to->data + (move.to_origin + to_at);
  size_t done = 0;
  for (; done < most && turns > move.inner.count; done++, turns -= move.inner.count) {
    move.kernel(move.inner.count, move.size, from, move.inner.from, to, move.inner.to);
    from += outer.from, to += outer.to;
  }
  return done;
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
    if (TW_KEEPS(SPECIAL_KERNELS) && move->kernel && move->outer_rank > 0 && skip == 0) {
      size_t done = run_rows(move, move->outer->count - 1 - indices[0], end - first, from, to);
      indices[0] += done, first += done * length;
      from += (ptrdiff_t)done * move->outer->from, to += (ptrdiff_t)done * move->outer->to;
    }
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
  bool is_one_block = turns == 1 && move->across.count == 1;
  size_t total = is_one_block ? move->size : turns, first = 0, end = total;
  if (shares > 1) {
    size_t granule = is_one_block ? GRANULE : 1;
    if (tw_move_transposes(move))
      granule = move->outer_turns >= shares ? move->inner.count : GRANULE;
    size_t granules = tw_divide_up(total, granule);
    first = tw_share_start(granules, shares, share) * granule;
    end = TW_MIN(tw_share_start(granules, shares, share + 1) * granule, total);
  }
  if (first >= end) return;
  if (!is_one_block) {
    run_turns(move, first, end);
  } else {
    bool is_fill = move->kernel == move->kernels->movement.fill;
    run_inner_loop(move, 1, end - first, is_fill ? 0 : (ptrdiff_t)first, (ptrdiff_t)first);
  }
}
