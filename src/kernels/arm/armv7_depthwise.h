/* The steps of a depthwise convolution on ARMv7, as bodies/depthwise.c describes them. Integer
 * pixels and weights are 16 bits wide, in the lower half of a vector. */
#ifndef TW_KERNELS_ARM_ARMV7_DEPTHWISE_H
#define TW_KERNELS_ARM_ARMV7_DEPTHWISE_H

#define GROUP 1
/* The Cortex-A7 runs in order, and would wait for every load. */
#define LOADS_AHEAD(kind, taps) ((taps) == 3)

INLINE vi padding_of(tw_operands kind, uint8_t padding, uint8_t flip) {
  (void)kind;
  return (vi)vdupq_n_u8(padding ^ flip);
}

INLINE void load_pixel(tw_operands kind, int vectors, const uint8_t *const lines[3], size_t at,
                       vi flip, vi pixel[3]) {
  (void)vectors, (void)flip;
  /* In assembly, or they come by way of general registers, which stalls NEON. */
  vi value = {0};
  if (kind == TW_I16) __asm__ volatile("vld1.8 {%e0}, [%1]" : "=w"(value) : "r"(lines[0] + at));
  if (kind == TW_I8_WIDENED)
    __asm__ volatile("vld1.32 {%e0[]}, [%1]" : "=w"(value) : "r"(lines[0] + at));
  *pixel = kind == TW_F32 ? vi_load(lines[0] + at) : value;
}

INLINE void make_taps(tw_operands kind, const vi pixel[3], vi flip, vi taps[GROUP]) {
  vi value = *pixel;
  if (kind == TW_I8_WIDENED)
    __asm__("vmovl.u8 %q0, %e0\n\tveor %e0, %e0, %e1" : "+&w"(value) : "w"(flip));
  *taps = value;
}

INLINE void load_filter(tw_operands kind, int vectors, const char *weights, size_t apart,
                        vi filter[GROUP]) {
  (void)vectors, (void)apart;
  vi value = vi_load(weights);
  if (kind != TW_F32) __asm__("vmovn.i32 %e0, %q0" : "+w"(value));
  *filter = value;
}

INLINE void add_taps(tw_operands kind, int vectors, const vi taps[GROUP], const vi filter[GROUP],
                     vi acc[GROUP]) {
  (void)vectors;
  vi sum = *acc;
  if (kind != TW_F32)
    __asm__ volatile("vmlal.s16 %q0, %e1, %e2" : "+w"(sum) : "w"(*taps), "w"(*filter));
  *acc = kind == TW_F32 ? vi_dot_floats(sum, *taps, *filter) : sum;
}

INLINE vf float_sum(tw_operands kind, const vi acc[GROUP], int g) {
  (void)kind;
  return (vf)acc[g];
}

#endif
