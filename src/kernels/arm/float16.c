/* Makes the operands of the half-precision kernels. */
#include "kernels/vector.h"

INLINE vb narrowed(vf low, vf high) {
  return (vb)vcvt_high_f16_f32(vcvt_f16_f32(F32(low)), F32(high));
}

static void map_TO_FLOAT16(const tw_map *block, const tw_map_constants *unused) {
  (void)unused;
  const tw_map map = *block;
  for (size_t y = 0; y < map.rows; y++) {
    char *to = (char *)map.output + y * map.output_stride;
    const float *from = (const void *)((const char *)map.a + y * map.a_stride);
    size_t at = 0;
    for (; at + (size_t)2 * LANES <= map.count; at += (size_t)2 * LANES) {
      vi_store(to + 2 * at, (vi)narrowed(vf_load(from + at), vf_load(from + at + LANES)));
    }
    ROLLED for (; at < map.count; at += LANES) {
      size_t count = TW_MIN(map.count - at, LANES);
      vf last = vf_load_part(from + at, count);
      vb_store(to + 2 * at, narrowed(last, last), 0, 2, 2 * count);
    }
  }
}

INSTALL(float16) { table->maps[TW_MAP_TO_FLOAT16] = map_TO_FLOAT16; }
