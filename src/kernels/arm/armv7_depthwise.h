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
  if (kind == TW_F32) *pixel = vi_load(lines[0] + at);
  if (kind == TW_I16) *pixel = load_up_to(8, lines[0] + at, 8);
  if (kind == TW_I8_WIDENED) *pixel = vi_broadcast(lines[0] + at);
}

INLINE void make_taps(tw_operands kind, const vi pixel[3], vi flip, vi taps[GROUP]) {
  *taps = kind == TW_I8_WIDENED ? (vi)vmovl_u8(vget_low_u8(U8(*pixel))) ^ flip : *pixel;
}

INLINE void load_filter(tw_operands kind, int vectors, const char *weights, size_t apart,
                        vi filter[GROUP]) {
  (void)kind, (void)vectors, (void)apart;
  *filter = vi_load(weights);
}

INLINE void add_taps(tw_operands kind, int vectors, const vi taps[GROUP], const vi filter[GROUP],
                     vi acc[GROUP]) {
  (void)vectors;
  *acc = kind == TW_F32
             ? vi_dot_floats(*acc, *taps, *filter)
             : (vi)vmlal_s16(S32(*acc), vget_low_s16(S16(*taps)), vmovn_s32(S32(*filter)));
}

INLINE vf float_sum(tw_operands kind, const vi acc[GROUP], int g) {
  (void)kind;
  return (vf)acc[g];
}

#endif
