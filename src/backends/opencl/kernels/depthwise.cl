/* A work-item computes four channels of four neighbouring pixels. */

factor4 pixel_at(constant tw_cl_parameters *p, global const INPUT *input, int line, int x) {
  bool inside = x >= 0 && x < p->width.input;
  factor4 value = FACTORS(line + (inside ? x : 0) * p->epilogue.columns);
  return inside ? value : (factor4)(0);
}

#define PIXEL(i) pixel_at(p, input, line, x + (i)*stride)

KERNEL {
  int batch = get_global_id(0), channels = p->epilogue.columns, stride = p->width.stride;
  if (batch >= p->items) return;
  int channel = 4 * take(&batch, vec4s(channels));
  int left = 4 * take(&batch, vec4s(p->width.output)), top = take(&batch, p->height.output);
  /* Then each tap reads three of the pixels that the one before it did. */
  bool slides = p->width.dilation == stride;
  sum4 sum0 = first_sum(extra, channel), sum1 = sum0, sum2 = sum0, sum3 = sum0;
  for (int row = 0; row < p->height.filter; row++) {
    int y = top * p->height.stride + row * p->height.dilation - p->height.padding;
    if (y < 0 || y >= p->height.input) continue;
    int line = (batch * p->height.input + y) * p->width.input * channels + channel;
    int x = left * stride - p->width.padding;
    factor4 a0, a1 = 0, a2 = 0, a3 = 0;
    for (int tap = 0; tap < p->width.filter; tap++, x += p->width.dilation) {
      if (slides && tap > 0) {
        a0 = a1, a1 = a2, a2 = a3;
      } else {
        a0 = PIXEL(0), a1 = PIXEL(1), a2 = PIXEL(2);
      }
      a3 = PIXEL(3);
      factor4 w = WEIGHTS((row * p->width.filter + tap) * p->gemm.weight_stride + channel);
      sum0 = add_products(sum0, a0, w), sum1 = add_products(sum1, a1, w);
      sum2 = add_products(sum2, a2, w), sum3 = add_products(sum3, a3, w);
    }
  }
  int first_pixel = (batch * p->height.output + top) * p->width.output;
  for (int x = left; x < min(left + 4, p->width.output); x++) {
    FINISH(complete(p, extra, sum0, channel), first_pixel + x, channel, channels - channel);
    sum0 = sum1, sum1 = sum2, sum2 = sum3;
  }
}
