/* Matrix products, and with WINDOWED every convolution as one: a row is an output pixel, and its
 * terms are gathered tap by tap. A work-item keeps 4 rows of 8 columns in registers. Neighbouring
 * items share their rows and read neighbouring weights, and a work-group covers a square of tiles.
 * Vectors of four integers hold one value for each row. */

#define WEIGHT_ROW(k) \
  (factor8)(WEIGHTS(weight + (k) * weight_stride), WEIGHTS(weight + (k) * weight_stride + 4))

sum8 add_term(sum8 sum, FACTOR a, factor8 w) {
#ifdef IN_HALVES
  return sum + convert_float8(a * w);
#else
  return MAD((factor8)(a), w, sum);
#endif
}

sum8 add_terms(sum8 sum, factor4 a, factor8 w0, factor8 w1, factor8 w2, factor8 w3) {
#ifdef IN_HALVES
  return sum +
         convert_float8(mad((half8)(a.w), w3, mad((half8)(a.z), w2, mad((half8)(a.y), w1, a.x * w0))));
#else
  return add_term(add_term(add_term(add_term(sum, a.x, w0), a.y, w1), a.z, w2), a.w, w3);
#endif
}

#if WINDOWED
int4 take_each(int4 *indices, int extent) {
  int4 digits = *indices % extent;
  *indices /= extent;
  return digits;
}

/* Moves `pixel` into the axis, to where a tap reads. False if this phase has no use for the tap. */
bool descend(constant tw_cl_axis *axis, int4 step, int phase, int tap, int4 *pixel, int4 *inside) {
  int shift = phase + tap * axis->dilation - axis->padding;
  if (axis->spread > 1 && take(&shift, axis->spread)) return false;
  int4 at = step * axis->stride + shift;
  *inside &= (at >= 0) & (at < axis->input);
  *pixel = *pixel * axis->input + (at & *inside);
  return true;
}

/* Moves the rows of the result into the axis. */
int4 place(constant tw_cl_axis *axis, int4 step, int phase, int4 row, int4 *exists) {
  int4 at = step * axis->spread + phase;
  *exists &= at < axis->output;
  return row * axis->output + (at & *exists);
}

/* A tap in the padding reads a real pixel and drops it, which keeps branches out of the loop. */
#define MASKED(type, value, row) (inside.row ? (value) : (type)(0))
#else
#define MASKED(type, value, row) (value)
#endif

#define ADD_TERMS(sum, row) \
  sum = add_terms(sum, MASKED(factor4, FACTORS(start.row + k), row), w0, w1, w2, w3)
#define ADD_TERM(sum, row) sum = add_term(sum, MASKED(FACTOR, ONE_FACTOR(start.row + k), row), w)

KERNEL {
  constant tw_cl_product *g = &p->product;
  int part = get_global_id(0);
  if (part >= p->items) return;
  int lane = take(&part, g->lanes), tile = take(&part, g->tiles);
  int column = (take(&part, g->panels) * g->lanes + lane) * TW_CL_TILE_COLUMNS;
  if (column >= g->columns) return;
  int4 rows = tile * TW_CL_TILE_ROWS + (int4)(0, 1, 2, 3), exists = rows < g->rows;
  rows = min(rows, (int4)(g->rows - 1));
  int depth = g->depth, weight_stride = g->weight_stride;
  int first_input = offset_of(&g->inputs, part);
  int first_weight = offset_of(&g->weights, part) + column;
  sum8 sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;

#if WINDOWED
  int4 x = take_each(&rows, p->width.steps), y = take_each(&rows, p->height.steps);
  int4 z = take_each(&rows, p->depth.steps);
  int phases = part, x_phase = take(&phases, p->width.phases);
  int y_phase = take(&phases, p->height.phases), z_phase = take(&phases, p->depth.phases);
  for (int plane = 0; plane < p->depth.filter; plane++) {
    int4 plane_at = rows, in_plane = -1;
    if (!descend(&p->depth, z, z_phase, plane, &plane_at, &in_plane)) continue;
    for (int line = 0; line < p->height.filter; line++) {
      int4 line_at = plane_at, in_line = in_plane;
      if (!descend(&p->height, y, y_phase, line, &line_at, &in_line)) continue;
      int first_tap = (plane * p->height.filter + line) * p->width.filter;
      for (int tap = 0; tap < p->width.filter; tap++) {
        int4 pixel = line_at, inside = in_line;
        if (!descend(&p->width, x, x_phase, tap, &pixel, &inside)) continue;
        int weight = first_weight + (first_tap + tap) * depth * weight_stride;
#else
  int4 pixel = rows;
  int weight = first_weight;
#endif
        int4 start = first_input + pixel * g->input_stride;
        int k = 0;
        for (; k + 4 <= depth; k += 4, weight += 4 * weight_stride) {
          factor8 w0 = WEIGHT_ROW(0), w1 = WEIGHT_ROW(1), w2 = WEIGHT_ROW(2), w3 = WEIGHT_ROW(3);
          ADD_TERMS(sum0, x), ADD_TERMS(sum1, y), ADD_TERMS(sum2, z), ADD_TERMS(sum3, w);
        }
#if !ALIGNED
        for (; k < depth; k++, weight += weight_stride) {
          factor8 w = WEIGHT_ROW(0);
          ADD_TERM(sum0, x), ADD_TERM(sum1, y), ADD_TERM(sum2, z), ADD_TERM(sum3, w);
        }
#endif
#if WINDOWED
      }
    }
  }
  rows = place(&p->depth, z, z_phase, rows, &exists);
  rows = place(&p->height, y, y_phase, rows, &exists);
  rows = place(&p->width, x, x_phase, rows, &exists);
#endif

  /* The sums rotate through one copy of the epilogue: an array would leave the registers. */
  rows += part * g->part_rows;
  int count = min(g->columns - column, TW_CL_TILE_COLUMNS);
  column += part * g->part_columns;
  for (int r = 0; r < TW_CL_TILE_ROWS; r++) {
    for (int c = 0; exists.x && c < count; c += 4, sum0.lo = sum0.hi) {
      FINISH(complete(p, extra, sum0.lo, column + c), rows.x, column + c, count - c);
    }
    sum0 = sum1, sum1 = sum2, sum2 = sum3;
    rows = rows.yzwx, exists = exists.yzwx;
  }
}
