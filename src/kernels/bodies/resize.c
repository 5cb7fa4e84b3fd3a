#include "kernels/fixed_vector.h"

INLINE void stretch_vector(const float *from, tw_pixel_pair pair, float *to) {
  vf_store(to, vf_load(from + pair.left) * pair.left_weight +
                   vf_load(from + pair.right) * pair.right_weight);
}

/* The last vector of a pixel starts early, or if it is the only one, runs on into the next. */
static void stretch(size_t pixels, size_t channels, const float *from, const tw_pixel_pair *pairs,
                    float *to) {
  if (channels <= LANES) {
    for (size_t p = 0; p < pixels; p++) stretch_vector(from, pairs[p], to + p * channels);
    return;
  }
  size_t last = channels - LANES;
  for (size_t p = 0; p < pixels; p++, to += channels) {
    const tw_pixel_pair pair = pairs[p];
    ROLLED for (size_t c = 0; c < last; c += LANES) stretch_vector(from + c, pair, to + c);
    stretch_vector(from + last, pair, to + last);
  }
}

typedef struct blending {
  const float *top, *bottom;
  float top_weight, bottom_weight;
} blending;

INLINE vf blended(const blending *b, size_t at, size_t count) {
  return vf_load_part(b->top + at, count) * b->top_weight +
         vf_load_part(b->bottom + at, count) * b->bottom_weight;
}

static void blend_floats(size_t count, const float *top, const float *bottom, float weight,
                         void *to) {
  const blending b = {top, bottom, 1 - weight, weight};
  size_t at = 0;
  for (; at + LANES <= count; at += LANES) vf_store((float *)to + at, blended(&b, at, LANES));
  if (at < count) vf_store_part((float *)to + at, blended(&b, at, count - at), count - at);
}

static void blend_i16(size_t count, const float *top, const float *bottom, float weight, void *to) {
  const blending b = {top, bottom, 1 - weight, weight};
  for (size_t at = 0; at < count; at += LANES) {
    size_t part = TW_MIN(count - at, LANES);
    vi_store_i16((char *)to + 2 * at, vi_round(blended(&b, at, part)), part);
  }
}

static void blend_bytes(size_t count, blending b, int shift, char *to) {
  vector_range range =
      vector_range_of((tw_byte_range){(int8_t)-shift, INT8_MIN, INT8_MAX, (uint8_t)shift});
  vf values[4];
  size_t at = 0;
  for (; at + VECTOR_BYTES <= count; at += VECTOR_BYTES) {
    UNROLLED for (size_t i = 0; i < 4; i++) values[i] = blended(&b, at + i * LANES, LANES);
    vb_store(to + at, vb_quantize(values, &range), 0, 4, VECTOR_BYTES);
  }
  ROLLED for (; at < count; at += LANES) {
    size_t part = TW_MIN(count - at, LANES);
    values[0] = values[1] = values[2] = values[3] = blended(&b, at, part);
    vb_store(to + at, vb_quantize(values, &range), 0, 1, part);
  }
}

static void blend_int8(size_t count, const float *top, const float *bottom, float weight,
                       void *to) {
  blend_bytes(count, (blending){top, bottom, 1 - weight, weight}, 0, to);
}

static void blend_uint8(size_t count, const float *top, const float *bottom, float weight,
                        void *to) {
  blend_bytes(count, (blending){top, bottom, 1 - weight, weight}, 128, to);
}

INLINE void blend_without_even_ties(tw_blend_type type, size_t count, const float *top,
                                    const float *bottom, float weight, char *to) {
  const int shift = type == TW_BLEND_UINT8_UPWARD ? 128 : 0, unit = 1 << TW_BLEND_BITS;
  vector_range range =
      vector_range_of((tw_byte_range){(int8_t)-shift, INT8_MIN, INT8_MAX, (uint8_t)shift});
  int32_t share = (int32_t)(weight * (float)unit);
  ROLLED for (size_t at = 0; at < count; at += LANES) {
    size_t part = TW_MIN(count - at, LANES);
    vf a = vf_load_part(top + at, part), b = vf_load_part(bottom + at, part);
    vi whole;
    if (type == TW_BLEND_UINT8_UPWARD) {
      whole = __builtin_convertvector(a * (1 - weight) + b * weight + 0.5f, vi);
    } else {
      vi sum = vi_round(a * (float)unit) * (unit - share) + vi_round(b * (float)unit) * share;
      whole = vi_shift_rounding(sum, 2 * TW_BLEND_BITS);
    }
    vb_store(to + at, vb_narrow((vi[]){whole, whole, whole, whole}, &range), 0, 1, part);
  }
}

static void blend_int8_fixed(size_t count, const float *top, const float *bottom, float weight,
                             void *to) {
  blend_without_even_ties(TW_BLEND_INT8_FIXED, count, top, bottom, weight, to);
}

static void blend_uint8_upward(size_t count, const float *top, const float *bottom, float weight,
                               void *to) {
  blend_without_even_ties(TW_BLEND_UINT8_UPWARD, count, top, bottom, weight, to);
}

INSTALL(resize) {
  if (!TW_KEEPS(RESIZES)) return;
  table->resize = (tw_resize_loops){
      stretch,
      {blend_floats, blend_int8, blend_uint8, blend_i16, blend_int8_fixed, blend_uint8_upward}};
}
