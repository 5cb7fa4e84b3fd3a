/* Runs a program:
 *
 *   for each block that the temporaries can hold
 *     for each instruction
 *       one kernel call, over the block's rows */
#include <stdalign.h>

#include "backends/cpu/map/program.h"
#include "base/selection.h"

#define LISTED_ROWS ((size_t)128)

size_t tw_row_repeats(const tw_kernels *kernels, size_t row_bytes) {
  size_t vector_bytes = 4 * kernels->lanes;
  if (row_bytes >= 4 * vector_bytes) return 1;
  size_t to_fill_vectors = vector_bytes / TW_MIN(row_bytes & -row_bytes, vector_bytes);
  return tw_round_up(tw_divide_up(4 * vector_bytes, row_bytes), to_fill_vectors);
}

void tw_repeat_row(const void *row, size_t row_bytes, size_t repeats, char *to) {
  for (size_t i = 0; i < repeats; i++) memcpy(to + i * row_bytes, row, row_bytes);
}

/* Whether each row starts where the one before ends, which is also so of a single value. */
static bool has_no_gaps(const tw_tile *tile, size_t count) {
  return tile->row_stride == tile->stride * (ptrdiff_t)count;
}

static void apply_repeated(const tw_instruction *op, tw_map map, size_t repeats) {
  size_t rest = map.rows % repeats * map.count;
  map.rows /= repeats;
  map.count *= repeats;
  map.a_stride *= repeats, map.output_stride *= repeats;
  if (map.rows) op->kernel(&map, &op->constants);
  map.a = (const char *)map.a + map.rows * map.a_stride;
  map.output = (char *)map.output + map.rows * map.output_stride;
  map.rows = 1, map.count = rest;
  if (rest) op->kernel(&map, &op->constants);
}

static void apply(const tw_instruction *op, const tw_tile *tiles, const tw_tile *to, size_t rows,
                  size_t count) {
  const tw_tile *a = &tiles[op->a], *b = op->b == TW_NO_REGISTER ? NULL : &tiles[op->b];
  tw_map map = {rows,     count, to->data, (size_t)to->row_stride, a->data, (size_t)a->row_stride,
                .b = NULL};
  if (b) map.b = b->data, map.b_stride = (size_t)b->row_stride, map.b_is_scalar = b->stride == 0;
  if (rows > 1 && has_no_gaps(to, count) && has_no_gaps(a, count)) {
    if (b && b->repeats > 1) {
      apply_repeated(op, map, b->repeats);
      return;
    }
    if (!b || has_no_gaps(b, count)) map.count *= rows, map.rows = 1;
  }
  op->kernel(&map, &op->constants);
}

static tw_choice choice_of(const tw_tile *tile) {
  return (tw_choice){tile->data, (size_t)tile->row_stride, tile->stride == 0};
}

/* Rows are listed, by their distance from the lower of the two sources, and gathered. */
static void gather_rows(const tw_program *program, const tw_tile *conditions,
                        const tw_tile *const *choices, const tw_tile *to, size_t rows) {
  bool is_lower = (uintptr_t)choices[1]->data < (uintptr_t)choices[0]->data;
  const char *base = choices[is_lower]->data;
  size_t starts[2], strides[2], offsets[LISTED_ROWS];
  for (int i = 0; i < 2; i++) {
    starts[i] = (uintptr_t)choices[i]->data - (uintptr_t)base,
    strides[i] = (size_t)choices[i]->row_stride;
  }
  for (size_t first = 0; first < rows; first += LISTED_ROWS) {
    size_t count = TW_MIN(rows - first, LISTED_ROWS);
    for (size_t i = 0, y = first; i < count; i++, y++) {
      bool holds = conditions->data[(ptrdiff_t)y * conditions->row_stride] != 0;
      offsets[i] = starts[holds] + y * strides[holds];
    }
    program->kernels->movement.gather(count, (size_t)to->row_stride, base, offsets,
                                      to->data + (ptrdiff_t)first * to->row_stride);
  }
}

/* Where each row has one condition. */
static void choose_rows(const tw_program *program, const tw_instruction *op, const tw_tile *tiles,
                        const tw_tile *to, size_t rows, size_t count) {
  const tw_tile *conditions = &tiles[op->a], *choices[] = {&tiles[op->c], &tiles[op->b]};
  bool may_gather = TW_KEEPS(SHUFFLES) && rows > 1 && has_no_gaps(to, count);
  for (int i = 0; i < 2; i++) may_gather &= choices[i]->stride != 0 && choices[i]->data != to->data;
  if (may_gather) {
    gather_rows(program, conditions, choices, to, rows);
    return;
  }
  for (ptrdiff_t y = 0; y < (ptrdiff_t)rows; y++) {
    const tw_tile *chosen = choices[conditions->data[y * conditions->row_stride] != 0];
    char *from = chosen->data + y * chosen->row_stride, *row = to->data + y * to->row_stride;
    if (chosen->stride == 0) {
      program->kernels->movement.copy(count, op->output_size, from, 0, row, to->stride);
    } else if (from != row) {
      memcpy(row, from, count * op->output_size);
    }
  }
}

/* As `apply_repeated`. */
static void select_repeated(const tw_program *program, tw_selection s, size_t repeats) {
  size_t rest = s.rows % repeats * s.count;
  s.rows /= repeats;
  s.count *= repeats, s.output_stride *= repeats, s.condition_stride *= repeats;
  s.if_true.stride *= repeats, s.if_false.stride *= repeats;
  if (s.rows) program->kernels->movement.select(&s);
  s.output = (char *)s.output + s.rows * s.output_stride;
  s.conditions += s.rows * s.condition_stride;
  s.if_true.data = (const char *)s.if_true.data + s.rows * s.if_true.stride;
  s.if_false.data = (const char *)s.if_false.data + s.rows * s.if_false.stride;
  s.rows = 1, s.count = rest;
  if (rest) program->kernels->movement.select(&s);
}

static void apply_selection(const tw_program *program, const tw_instruction *op,
                            const tw_tile *tiles, const tw_tile *to, size_t rows, size_t count) {
  const tw_tile *a = &tiles[op->a], *b = &tiles[op->b], *c = &tiles[op->c];
  if (has_no_gaps(to, count) && has_no_gaps(a, count) && has_no_gaps(b, count) &&
      has_no_gaps(c, count)) {
    count *= rows, rows = 1;
  }
  if (a->stride == 0) {
    choose_rows(program, op, tiles, to, rows, count);
    return;
  }
  tw_selection s = {rows,
                    count,
                    op->output_size,
                    to->data,
                    (size_t)to->row_stride,
                    (const uint8_t *)a->data,
                    (size_t)a->row_stride,
                    choice_of(b),
                    choice_of(c)};
  size_t repeats = TW_MAX(b->repeats, c->repeats); /* They are equal if both are above 1. */
  if (repeats > 1 && has_no_gaps(to, count) && has_no_gaps(a, count) &&
      (b->repeats > 1 || has_no_gaps(b, count)) && (c->repeats > 1 || has_no_gaps(c, count))) {
    select_repeated(program, s, repeats);
  } else {
    program->kernels->movement.select(&s);
  }
}

static void run_block(const tw_program *program, tw_tile *tiles, size_t rows, size_t count,
                      char *temporaries) {
  for (int i = 0; i < program->length; i++) {
    const tw_instruction *op = &program->instructions[i];
    /* A temporary that is also an operand keeps its layout, so it can be described first. */
    tw_tile *to = &tiles[op->output];
    if (op->output != TW_RESULT_REGISTER) {
      *to = (tw_tile){temporaries + (op->output - TW_FIRST_TEMPORARY) * program->temporary_bytes,
                      (ptrdiff_t)(count * op->output_size), .stride = op->output_size};
    }
    if (op->kernel) {
      apply(op, tiles, to, rows, count);
    } else if (op->kind == TW_MAP_SELECT) {
      apply_selection(program, op, tiles, to, rows, count);
    } else {
      tw_move_tile(program->kernels, op->output_size, rows, count, &tiles[op->a], to);
    }
  }
}

/* Out of line, so that programs without temporaries do not set up their stack frame. */
__attribute__((noinline)) static void run_in_blocks(const tw_program *program, tw_tile *tiles,
                                                    int tile_count, size_t rows, size_t count) {
  alignas(TW_ALIGNMENT) char temporaries[TW_TEMPORARY_BYTES];
  if (rows * count <= program->capacity) {
    run_block(program, tiles, rows, count, temporaries);
    return;
  }
  char *origins[TW_FIRST_TEMPORARY];
  for (int i = 0; i < tile_count; i++) origins[i] = tiles[i].data;
  size_t width = TW_MIN(count, program->capacity), height = program->capacity / width;
  for (size_t y = 0; y < rows; y += height) {
    for (size_t x = 0; x < count; x += width) {
      for (int i = 0; i < tile_count; i++) {
        tiles[i].data =
            origins[i] + ((ptrdiff_t)y * tiles[i].row_stride + (ptrdiff_t)x * tiles[i].stride);
      }
      run_block(program, tiles, TW_MIN(rows - y, height), TW_MIN(count - x, width), temporaries);
    }
  }
}

void tw_run_program(const tw_program *program, tw_tile *tiles, int tile_count, size_t rows,
                    size_t count) {
  if (program->capacity == SIZE_MAX) {
    run_block(program, tiles, rows, count, NULL);
  } else {
    run_in_blocks(program, tiles, tile_count, rows, count);
  }
}
