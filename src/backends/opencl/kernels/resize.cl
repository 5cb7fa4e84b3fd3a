/* A work-item makes four channels of one pixel. `extra` holds a `tw_resize_source` for each output
 * row, and then for each column. */

#define PIXEL(y, x) \
  INPUTS(((batch * p->height.input + (y)) * p->width.input + (x)) * channels + channel)

float4 blend(float4 low, float4 high, int weight) {
  return low * (1 - as_float(weight)) + high * as_float(weight);
}

KERNEL {
  int pixel = get_global_id(0), channels = p->epilogue.columns;
  if (pixel >= p->items) return;
  int channel = 4 * take(&pixel, vec4s(channels)), batch = pixel;
  int3 column = vload3(p->height.output + take(&batch, p->width.output), extra);
  int3 row = vload3(take(&batch, p->height.output), extra);
  float4 value = PIXEL(row.s0, column.s0);
  if (p->blends) {
    float4 top = blend(value, PIXEL(row.s0, column.s1), column.s2);
    float4 bottom = blend(PIXEL(row.s1, column.s0), PIXEL(row.s1, column.s1), column.s2);
    value = limit(blend(top, bottom, row.s2), &p->range);
  }
  FINISH(value, pixel, channel, channels - channel);
}
