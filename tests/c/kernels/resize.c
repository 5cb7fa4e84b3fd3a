#include "harness.h"

CHECK(stretch, 140) {
  size_t channels = sweep(1, 70, 21), pixels = pick(1, 9, 128);
  size_t count = pixels * channels, slack = k->lanes - TW_MIN(channels, k->lanes);
  const float *from = random_floats(3 * channels + slack, -9, 9);
  tw_pixel_pair *pairs = random_bytes(pixels * sizeof *pairs);
  output result = new_output(4 * (count + slack));
  for (size_t p = 0; p < pixels; p++) {
    uint32_t left = (uint32_t)channels * (uint32_t)random_int(0, 1);
    float weight = random_float(0, 1);
    pairs[p] = (tw_pixel_pair){left, left + (uint32_t)channels, 1 - weight, weight};
    for (size_t c = 0; c < channels; c++) {
      ((float *)result.wanted)[p * channels + c] =
          from[left + c] * (1 - weight) + from[left + channels + c] * weight;
    }
  }
  CALL(k->resize.stretch(pixels, channels, from, pairs, result.got));
  memcpy((float *)result.wanted + count, (float *)result.got + count, 4 * slack);
  expect_bytes(result);
}

static float in_fixed_point(float x) {
  return ldexpf(rintf(ldexpf(x, TW_BLEND_BITS)), -TW_BLEND_BITS);
}

CHECK(blend, (size_t)TW_BLEND_TYPES * 140) {
  tw_blend_type type = (tw_blend_type)sweep(0, TW_BLEND_TYPES - 1, TW_BLEND_UINT8);
  size_t count = sweep(1, 140, 2048), size = (size_t[]){4, 1, 1, 2, 1, 1}[type];
  float low = (float[]){-9, INT8_MIN, 0, INT16_MIN, INT8_MIN, 0}[type];
  float high = (float[]){9, INT8_MAX, UINT8_MAX, INT16_MAX, INT8_MAX, UINT8_MAX}[type];
  float *top = random_floats(count, low, high), *bottom = random_floats(count, low, high);
  bool has_ties = one_in(2);
  float weight = has_ties ? 0.5f : random_float(0, 1);
  if (type == TW_BLEND_INT8_FIXED) weight = in_fixed_point(weight);
  output result = new_output(count * size);
  for (size_t i = 0; i < count; i++) {
    if (has_ties) top[i] = rintf(top[i]), bottom[i] = rintf(bottom[i]);
    float value = top[i] * (1 - weight) + bottom[i] * weight;
    if (type == TW_BLEND_UINT8_UPWARD) value = floorf(value + 0.5f);
    if (type == TW_BLEND_INT8_FIXED) {
      top[i] = in_fixed_point(top[i]), bottom[i] = in_fixed_point(bottom[i]);
      value = (float)round(top[i] * (1.0 - weight) + bottom[i] * (double)weight);
    }
    uint32_t bits = type == TW_BLEND_FLOAT ? tw_float_bits(value) : (uint32_t)lrintf(value);
    memcpy((char *)result.wanted + i * size, &bits, size);
  }
  CALL(k->resize.blend[type](count, top, bottom, weight, result.got));
  expect_bytes(result);
}
