/* The steps of a depthwise convolution on AArch64, as bodies/depthwise.c describes them. Four
 * channels of anything but floats are too few to fill a load, so two vectors go together. */
#ifndef TW_KERNELS_ARM_DEPTHWISE_H
#define TW_KERNELS_ARM_DEPTHWISE_H

#define GROUP 2

/* Bytes times 16-bit weights, and half precision, have all eight channels in the first vector. */
INLINE bool is_packed(tw_operands kind) { return kind != TW_F32 && kind != TW_I8X4; }

INLINE vi padding_of(tw_operands kind, uint8_t padding, uint8_t flip) {
  (void)kind;
  return (vi)vdupq_n_u8(padding ^ flip);
}

INLINE void load_pixel(tw_operands kind, int vectors, const uint8_t *const lines[3], size_t at,
                       vi flip, vi pixel[3]) {
  (void)flip;
  size_t size = kind == TW_F32 ? VECTOR_BYTES : vectors * tw_depthwise_input_size(kind) * LANES;
  UNROLLED for (size_t i = 0; i < 3; i++) {
    if (kind == TW_I8X4 || i == 0) pixel[i] = load_up_to(size, lines[i] + at, size);
  }
  if (kind == TW_F32 && vectors > 1) pixel[1] = vi_load(lines[0] + at + VECTOR_BYTES);
}

INLINE void make_taps(tw_operands kind, const vi pixel[3], vi flip, vi taps[GROUP]) {
  group first = group_zip(1, (group)pixel[0], (group)pixel[1], false);
  group last = group_zip(1, (group)pixel[2], (group)pixel[2], false);
  UNROLLED for (int g = 0; g < GROUP; g++) {
    taps[g] = kind == TW_I8X4 ? (vi)group_zip(2, first, last, g) : pixel[g];
  }
  if (kind == TW_I8_WIDENED) taps[0] = (vi)vmovl_u8(vget_low_u8(U8(pixel[0]))) ^ flip;
}

INLINE void load_filter(tw_operands kind, int vectors, const char *weights, size_t apart,
                        vi filter[GROUP]) {
  UNROLLED for (int g = 0; g < vectors; g++) filter[g] = vi_load(weights + g * apart);
  if (is_packed(kind)) filter[0] = (vi)vuzp1q_s16(S16(filter[0]), S16(filter[vectors - 1]));
}

ACCUMULATOR(add_floats, "fmla %0.4s, %1.4s, %2.4s")
ACCUMULATOR(add_low_halves, "smlal %0.4s, %1.4h, %2.4h")
ACCUMULATOR(add_high_halves, "smlal2 %0.4s, %1.8h, %2.8h")
#if HAS_I8X4
ACCUMULATOR(add_float16s, "fmla %0.8h, %1.8h, %2.8h")
#endif

INLINE void add_taps(tw_operands kind, int vectors, const vi taps[GROUP], const vi filter[GROUP],
                     vi acc[GROUP]) {
  UNROLLED for (int g = 0; g < GROUP; g++) {
    if (g == vectors) break;
    if (kind == TW_F32) acc[g] = add_floats(acc[g], taps[g], filter[g]);
#if HAS_I8X4
    if (kind == TW_I8X4) acc[g] = vi_dot_i8x4(acc[g], taps[g], filter[g]);
    if (kind == TW_F16X2 && g == 0) *acc = add_float16s(*acc, *taps, *filter);
#endif
    if (kind != TW_I8_WIDENED && kind != TW_I16) continue;
    acc[g] = g ? add_high_halves(acc[g], *taps, *filter) : add_low_halves(*acc, *taps, *filter);
  }
}

INLINE vf float_sum(tw_operands kind, const vi acc[GROUP], int g) {
  if (kind == TW_F32) return (vf)acc[g];
  float16x8_t halves = (float16x8_t)acc[0];
  return (vf)(g ? vcvt_high_f32_f16(halves) : vcvt_f32_f16(vget_low_f16(halves)));
}

#endif
