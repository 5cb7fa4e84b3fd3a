/* A work-item pools four channels of one pixel. */

/* Takes the next coordinate off an index, and gives the part of its window that is inside. */
int2 take_window(int *index, constant tw_cl_axis *axis) {
  int start = take(index, axis->output) * axis->stride - axis->padding;
  return (int2)(max(start, 0), min(start + axis->filter, axis->input));
}

/* A device's division may be off in its last bits, which would show in rounded bytes. */
float inverse_of(float n) {
  float inverse = 1 / n;
#if OUTPUT_SIZE == 1
  for (int i = 0; i < 2; i++) inverse = fma(fma(-n, inverse, 1.0f), inverse, inverse);
#endif
  return inverse;
}

KERNEL {
  int pixel = get_global_id(0), channels = p->epilogue.columns, reducer = p->reduction.reducer;
  if (pixel >= p->items) return;
  int channel = 4 * take(&pixel, vec4s(channels)), batch = pixel;
  int2 xs = take_window(&batch, &p->width), ys = take_window(&batch, &p->height);
  int2 zs = take_window(&batch, &p->depth);
  float4 total = identity_of(reducer), lost = 0;
  bool is_long = reducer != TW_CL_TO_LARGEST_NUMBER && p->reduction.count > LONGEST_PLAIN_SUM;
  for (int z = zs.lo; z < zs.hi; z++) {
    for (int y = ys.lo; y < ys.hi; y++) {
      int line = ((batch * p->depth.input + z) * p->height.input + y) * p->width.input;
      for (int x = xs.lo; x < xs.hi; x++) {
        float4 value = INPUTS((line + x) * channels + channel);
        if (reducer == TW_CL_TO_NORM) value *= value;
        total = is_long ? add_compensated(total, value, &lost) : combine(reducer, total, value);
      }
    }
  }
  if (reducer != TW_CL_TO_LARGEST_NUMBER) {
    total *= inverse_of((zs.hi - zs.lo) * (ys.hi - ys.lo) * (xs.hi - xs.lo));
  }
  if (reducer == TW_CL_TO_NORM) total = sqrt(total);
  FINISH(limit(total, &p->range), pixel, channel, channels - channel);
}
