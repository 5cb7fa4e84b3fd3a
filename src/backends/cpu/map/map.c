/* The space of a map is laid out as planes of rows of columns:
 *
 *   for each plane
 *     for each band of rows
 *       for each stretch of columns
 *         run the program on that tile
 *
 * Columns run along the dimension in which most operands are consecutive. If another operand is
 * transposed, rows run along its consecutive dimension, and tiles are nearly square. */
#include "backends/cpu/map/map.h"

/* Of the result, for all instructions to pass over while it is in L1. */
#define TILE_BYTES ((size_t)8192)
#define TRANSPOSED_TILE_SIDE ((size_t)32)
/* A plane with fewer elements than this costs more to start than to compute. */
#define SMALLEST_PLANE 256
/* Only a lone float kernel takes rows shorter than this well, each with a scalar of its own. */
#define SHORT_ROW 16
/* Shares of a single row start at multiples of this many elements. */
#define GRANULE ((size_t)64)

static void run_tile(const tw_map_loops *map, const tw_tile *plane, size_t row, size_t rows,
                     size_t column, size_t columns) {
  tw_tile tiles[TW_REGISTERS];
  for (int i = 0; i < map->operand_count; i++) {
    tiles[i] = plane[i];
    tiles[i].data += (ptrdiff_t)row * plane[i].row_stride + (ptrdiff_t)column * plane[i].stride;
  }
  tw_run_program(&map->program, tiles, map->operand_count, rows, columns);
}

static inline void find_plane(const tw_map_loops *map, size_t number, tw_tile *plane) {
  for (int i = 0; i < map->operand_count; i++) {
    const tw_map_operand *operand = &map->operands[i];
    ptrdiff_t at =
        number ? tw_view_position(operand->view, operand->view->rank - 2, number) : operand->offset;
    plane[i] = (tw_tile){(char *)operand->tensor->data + at, operand->row_stride,
                         .stride = operand->stride};
  }
}

/* Rows [first, end) of a plane, and in them columns [left, right). */
static void run_part(const tw_map_loops *map, size_t number, size_t first, size_t end, size_t left,
                     size_t right, char *scratch) {
  tw_tile plane[TW_REGISTERS];
  find_plane(map, number, plane);
  for (int i = 1; map->scratch_bytes && right - left == map->columns && i < map->operand_count;
       i++) {
    const tw_map_operand *operand = &map->operands[i];
    if (operand->repeats < 2) continue;
    char *copies = scratch + operand->repeated_at;
    tw_repeat_row(plane[i].data, map->columns * (size_t)plane[i].stride, operand->repeats, copies);
    plane[i].data = copies, plane[i].repeats = operand->repeats;
  }
  for (size_t row = first; row < end; row += map->tile_rows) {
    for (size_t column = left; column < right; column += map->tile_columns) {
      run_tile(map, plane, row, TW_MIN(end - row, map->tile_rows), column,
               TW_MIN(right - column, map->tile_columns));
    }
  }
}

/* Out of line, so that a small map does not set up its stack frame. */
__attribute__((noinline)) static void run_share(const tw_map_loops *map, size_t share,
                                                size_t shares, char *scratch) {
  size_t total = map->planes * map->rows;
  size_t first = 0, end = total, left = 0, right = map->columns;
  if (total >= 8 * shares || map->columns < shares * GRANULE) {
    first = tw_share_start(total, shares, share), end = tw_share_start(total, shares, share + 1);
  } else {
    size_t granules = tw_divide_up(map->columns, GRANULE);
    left = tw_share_start(granules, shares, share) * GRANULE;
    right = TW_MIN(tw_share_start(granules, shares, share + 1) * GRANULE, map->columns);
  }
  for (size_t rows; first < end; first += rows) {
    size_t row = first % map->rows;
    rows = TW_MIN(end - first, map->rows - row);
    run_part(map, first / map->rows, row, row + rows, left, right, scratch);
  }
}

static inline char *start_of(const tw_map_operand *operand) {
  return (char *)operand->tensor->data + operand->offset;
}

void tw_run_map(const tw_map_loops *map, size_t share, size_t shares, char *scratch) {
  if (shares == 1 && map->only_call.rows) {
    const tw_instruction *op = map->program.instructions;
    tw_map call = map->only_call;
    call.output = start_of(map->operands), call.a = start_of(&map->operands[op->a]);
    if (op->b != TW_NO_REGISTER) call.b = start_of(&map->operands[op->b]);
    op->kernel(&call, &op->constants);
    return;
  }
  if (shares != 1 || !map->is_one_tile) {
    run_share(map, share, shares, scratch);
    return;
  }
  tw_tile tiles[TW_REGISTERS];
  find_plane(map, 0, tiles);
  tw_run_program(&map->program, tiles, map->operand_count, map->rows, map->columns);
}

/* The dimension below `rank` in which most views are consecutive, the last among equals, or -1.
 * With `unless`, only views count that are neither consecutive nor constant in that dimension. */
static int most_consecutive(const tw_view *views, int count, int rank, int unless) {
  int best = -1, most = 1;
  for (int d = 0; d < rank; d++) {
    int votes = 0;
    for (const tw_view *view = views; view < views + count; view++) {
      bool is_served = unless >= 0 && (view->strides[unless] == 0 || view->strides[unless] == 1);
      bool is_whole = true;
      for (int k = 0; k < view->rank; k++) is_whole &= view->strides[k] != 0;
      votes += !is_served && view->strides[d] == 1 && (is_whole || unless >= 0);
    }
    if (votes >= most) best = d, most = votes;
  }
  return best;
}

/* Moves dimension `from` of each view inwards to place `to`. */
static void move_dimension(tw_view *views, int count, int from, int to) {
  for (tw_view *view = views; from >= 0 && view < views + count; view++) {
    size_t extent = view->extents[from];
    ptrdiff_t stride = view->strides[from];
    for (int d = from; d < to; d++) {
      view->extents[d] = view->extents[d + 1], view->strides[d] = view->strides[d + 1];
    }
    view->extents[to] = extent, view->strides[to] = stride;
  }
}

/* Leaves the views with a rank of 2 or more. Returns whether some operand is transposed. */
static bool lay_out(tw_view *views, int count) {
  for (int i = count - 1; i >= 0; i--) views[i] = tw_view_reorder(&views[i], &views[0]);
  tw_coalesce_views(views, count);
  for (tw_view *view = views; view < views + count; view++) {
    if (view->rank == 0) view->rank = 1, view->extents[0] = 1, view->strides[0] = 1;
    if (view->rank > 1) continue;
    view->extents[1] = view->extents[0], view->strides[1] = view->strides[0];
    view->extents[0] = 1, view->strides[0] = 0, view->rank = 2;
  }
  int last = views->rank - 1;
  move_dimension(views, count, most_consecutive(views, count, last + 1, -1), last);
  int across = most_consecutive(views, count, last, last), rows = across;
  if (rows < 0 && views->extents[last - 1] * views->extents[last] < SMALLEST_PLANE) {
    rows = last - 1;
    for (int d = 0; d < last; d++) rows = views->extents[d] > views->extents[rows] ? d : rows;
  }
  move_dimension(views, count, rows, last - 1);
  return across >= 0;
}

static void choose_tiles(tw_map_loops *map, bool is_transposed, size_t element_size) {
  size_t elements = TW_MIN(TILE_BYTES / element_size, map->program.capacity);
  if (map->program.length == 1) elements = SIZE_MAX;
  size_t fewest_rows = is_transposed ? TW_MIN(map->rows, TRANSPOSED_TILE_SIDE) : 1;
  map->tile_columns = TW_MIN(map->columns, TW_MAX(elements / fewest_rows / 16 * 16, 16));
  map->tile_rows = TW_CLAMP(elements / map->tile_columns, 1, map->rows);
  if (map->tile_rows > 16 && map->tile_rows < map->rows) map->tile_rows -= map->tile_rows % 16;
}

static void repeat_short_rows(tw_map_loops *map, tw_map_operand *input, size_t size) {
  if (input->row_stride != 0 || input->stride != (ptrdiff_t)size) return;
  size_t repeats = tw_row_repeats(map->program.kernels, map->columns * size);
  if (repeats < 2 || map->rows < 8 * repeats) return;
  input->repeats = repeats, input->repeated_at = map->scratch_bytes;
  map->scratch_bytes += tw_aligned_size(repeats * map->columns * size);
}

/* The interpreter would take longer than a short row does. */
static void find_only_call(tw_map_loops *map) {
  const tw_instruction *op = map->program.instructions;
  if (!map->is_one_tile || map->rows > 1 || map->program.length != 1 || !op->kernel) return;
  bool b_is_scalar = op->b != TW_NO_REGISTER && map->operands[op->b].stride == 0;
  map->only_call = (tw_map){1, map->columns, .b_is_scalar = b_is_scalar};
}

bool tw_plan_map(tw_partition *partition, const tw_plan_node *node, tw_map_loops *map) {
  int count = 1 + node->input_count;
  tw_map_operand *operands = TW_PLAN_NEW(partition, tw_map_operand, (size_t)count);
  if (!operands) return false;
  tw_view views[TW_FIRST_TEMPORARY];
  tw_access accesses[TW_FIRST_TEMPORARY];
  views[0] = node->outputs->view;
  for (int i = 1; i < count; i++) views[i] = node->inputs[i - 1].view;
  bool is_transposed = lay_out(views, count);
  int last = views->rank - 1;
  for (int i = 0; i < count; i++) {
    accesses[i] = tw_access_of(views[i].strides[last - 1], views[i].strides[last]);
    if (i > 0 && accesses[i] == TW_BY_ROW && views[i].strides[last - 1] != 0 &&
        views->extents[last] < SHORT_ROW &&
        (node->term_count > 1 || tw_input_tensor(node, i - 1)->type != TWITE_FLOAT32)) {
      accesses[i] = TW_SCATTERED;
    }
  }
  *map = (tw_map_loops){.operands = operands,
                        .operand_count = count,
                        .planes = tw_view_span(views, 0, last - 1),
                        .rows = views->extents[last - 1],
                        .columns = views->extents[last]};
  if (!tw_compile(partition, node, tw_last_term(node), accesses, &map->program)) return false;
  size_t largest = 1;
  for (int i = 0; i < count; i++) {
    tw_map_operand *operand = &operands[i];
    operand->tensor = i ? tw_input_tensor(node, i - 1) : tw_result_tensor(node);
    size_t size = tw_type_size(operand->tensor->type);
    views[i] = tw_view_in_bytes(&views[i], size);
    operand->offset = views[i].offset;
    operand->row_stride = views[i].strides[last - 1], operand->stride = views[i].strides[last];
    if (map->planes > 1) {
      operand->view = tw_region_copy(partition->lowering->region, &views[i], 1, sizeof *views);
      if (!operand->view) return tw_fail_memory(partition->lowering->error);
    }
    if (i > 0) repeat_short_rows(map, operand, size);
    largest = TW_MAX(largest, size);
  }
  choose_tiles(map, is_transposed, largest);
  map->is_one_tile = map->planes == 1 && map->rows <= map->tile_rows &&
                     map->columns <= map->tile_columns && !map->scratch_bytes;
  find_only_call(map);
  map->cycles =
      3.0 * (double)tw_view_count(views) / (double)partition->kernels->lanes * map->program.length;
  return true;
}
