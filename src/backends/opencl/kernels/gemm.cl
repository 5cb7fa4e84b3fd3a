/* Matrix GEMMs, and with WINDOWED every convolution as one: a row is an output pixel, and its
 * terms are gathered tap by tap. A work-item keeps 4 rows of 8 columns in registers. Neighbouring
 * items share their rows and read neighbouring weights, and a work-group covers a square of tiles.
 * Vectors of four integers hold one value for each row. */

/* In f16, tiles gather a few terms in sums of their own. */
#ifdef IN_F16
#define OPEN_SUMS factor8 t0 = 0, t1 = 0, t2 = 0, t3 = 0
#define CLOSE_SUMS \
  sum0 += convert_float8(t0), sum1 += convert_float8(t1), sum2 += convert_float8(t2), \
      sum3 += convert_float8(t3)
#else
#define OPEN_SUMS factor8 t0 = sum0, t1 = sum1, t2 = sum2, t3 = sum3
#define CLOSE_SUMS sum0 = t0, sum1 = t1, sum2 = t2, sum3 = t3
#endif

/* One row of weights is live at a time, so that the loop fits the 64 registers of a mobile GPU. */
#define ADD_TERM(lane) \
  w = (factor8)(WEIGHTS(weight), WEIGHTS(weight + 4)), weight += weight_stride; \
  t0 = MAD((factor8)(a0.lane), w, t0), t1 = MAD((factor8)(a1.lane), w, t1); \
  t2 = MAD((factor8)(a2.lane), w, t2), t3 = MAD((factor8)(a3.lane), w, t3)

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
#define TERMS(read, row) select((factor4)(0), (factor4)(read(start.row + k)), (MASK)(inside.row))
#else
#define TERMS(read, row) (factor4)(read(start.row + k))
#endif

#define READ_ROWS(read) \
  factor4 a0 = TERMS(read, s0), a1 = TERMS(read, s1), a2 = TERMS(read, s2), a3 = TERMS(read, s3)

KERNEL {
  constant tw_cl_gemm *g = &p->gemm;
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
  int count = min(g->columns - column, TW_CL_TILE_COLUMNS);
  column += part * g->part_columns;
  sum8 sum0 = (sum8)(first_sum(extra, column), first_sum(extra, column + 4));
  sum8 sum1 = sum0, sum2 = sum0, sum3 = sum0;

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
        factor8 w;
        for (; k + 4 <= depth; k += 4) {
          READ_ROWS(FACTORS);
          OPEN_SUMS;
          ADD_TERM(s0);
          ADD_TERM(s1);
          ADD_TERM(s2);
          ADD_TERM(s3);
          CLOSE_SUMS;
        }
#if !ALIGNED
        for (; k < depth; k++) {
          READ_ROWS(ONE_FACTOR);
          OPEN_SUMS;
          ADD_TERM(s0);
          CLOSE_SUMS;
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
  for (int r = 0; r < TW_CL_TILE_ROWS; r++) {
    for (int c = 0; exists.x && c < count; c += 4, sum0.lo = sum0.hi) {
      FINISH(complete(p, extra, sum0.lo, column + c), rows.x, column + c, count - c);
    }
    sum0 = sum1, sum1 = sum2, sum2 = sum3;
    rows = rows.yzwx, exists = exists.yzwx;
  }
}
