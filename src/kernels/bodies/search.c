/* The places of extremes.
 *
 * A key is a positive float whose low bits are a flipped index, so that the first of equals is the
 * largest. Above them is the byte, or for a float, whether it equals the extreme. */
#include "kernels/ordering.h"
#include "kernels/vector_lanes.h"

#define FEW_BYTES 4
#define INDEX_BITS 21
#define INDEX_MASK ((int32_t)TW_LONGEST_SEARCH - 1)
#define LOWEST_KEY (0x20000000 | INDEX_MASK)

INLINE vf float_candidates(const char *from, size_t count, int32_t flip) {
  return (vf)((vi)vf_load_part(from, count) ^ flip);
}

INLINE vf keys_of(bool is_byte, const char *from, size_t count, vi indices, int32_t flip, vf best) {
  if (!is_byte) {
    vi wins = float_candidates(from, count, flip) == best;
    return (vf)((wins & 1 << INDEX_BITS) ^ indices ^ LOWEST_KEY);
  }
  vi mark = indices ^ (LOWEST_KEY | flip << INDEX_BITS);
  return (vf)(vi_load_bytes(from, count, false) << INDEX_BITS ^ mark);
}

INLINE void store_index(const tw_search *s, size_t place, float key) {
  uint32_t index = ~tw_float_bits(key) & INDEX_MASK;
  if (s->is_wide) {
    ((uint64_t *)s->output)[place] = index;
  } else {
    ((uint32_t *)s->output)[place] = index;
  }
}

/* Reads `count` elements at a time. The last vector of a row overlaps the one before. */
INLINE void search_along(bool is_byte, const tw_search *s, size_t count, int32_t flip) {
  size_t size = is_byte ? 1 : 4, last = s->extent - count;
  vi inside = vi_first_lanes(count);
  ROLLED for (size_t y = 0; y < s->outer; y++) {
    const char *row = (const char *)s->input + y * s->extent * size;
    vf best = vf_splat(-INFINITY);
    if (!is_byte) {
      ROLLED for (size_t at = 0; at < last; at += LANES) {
        best = vf_max(float_candidates(row + at * size, count, flip), best);
      }
      vf rest = vf_max(float_candidates(row + last * size, count, flip), best);
      best = vf_splat(vf_largest(vf_select(inside, rest, best)));
    }
    vi indices = vi_lane_numbers();
    vf keys = keys_of(is_byte, row + last * size, count, indices + (int32_t)last, flip, best);
    ROLLED for (size_t at = 0; at < last; at += LANES, indices += LANES) {
      keys = vf_max(keys, keys_of(is_byte, row + at * size, count, indices, flip, best));
    }
    store_index(s, y, vf_largest(vf_keep(inside, keys)));
  }
}

INLINE void search_down(bool is_byte, const tw_search *s, size_t count, int32_t flip) {
  size_t size = is_byte ? 1 : 4, stride = s->inner * size;
  for (size_t y = 0; y < s->outer; y++) {
    for (size_t next = 0; next < s->inner; next += LANES) {
      size_t at = TW_MIN(next, s->inner - count);
      const char *top = (const char *)s->input + y * s->extent * stride + at * size;
      vf best = vf_splat(-INFINITY), keys = vf_splat(0);
      vi indices = vi_splat(0);
      if (!is_byte) {
        ROLLED for (size_t i = 0; i < s->extent; i++) {
          best = vf_max(float_candidates(top + i * stride, count, flip), best);
        }
      }
      ROLLED for (size_t i = 0; i < s->extent; i++, indices += 1) {
        keys = vf_max(keys, keys_of(is_byte, top + i * stride, count, indices, flip, best));
      }
      ROLLED for (size_t i = 0; i < count; i++) store_index(s, y * s->inner + at + i, keys[i]);
    }
  }
}

/* Across the lanes of a vector, so few would take longer. */
static void search_few_bytes(const tw_search *given, int32_t flip) {
  const tw_search s = *given;
  const uint8_t *row = s.input;
  uint32_t mark = (uint32_t)(LOWEST_KEY | flip << INDEX_BITS);
  ROLLED for (size_t y = 0; y < s.outer; y++, row += s.extent) {
    uint32_t best = 0;
    UNROLLED for (uint32_t i = 0; i < FEW_BYTES; i++) {
      if (i > 1 && i == s.extent) break;
      best = TW_MAX(best, (uint32_t)row[i] << INDEX_BITS ^ mark ^ i);
    }
    store_index(&s, y, tw_float_from_bits(best));
  }
}

INLINE void search(bool is_byte, const tw_search *given) {
  const tw_search s = *given;
  int32_t flip = flip_of(is_byte, s.is_unsigned, s.is_minimum);
  if (s.inner >= LANES) {
    search_down(is_byte, &s, LANES, flip);
  } else if (s.inner > 1) {
    search_down(is_byte, &s, s.inner, flip);
  } else if (is_byte && s.extent > 1 && s.extent <= FEW_BYTES) {
    search_few_bytes(given, flip);
  } else if (s.extent >= LANES) {
    search_along(is_byte, &s, LANES, flip);
  } else {
    search_along(is_byte, &s, s.extent, flip);
  }
}

static void search_floats(const tw_search *s) { search(false, s); }
static void search_bytes(const tw_search *s) { search(true, s); }

INSTALL(search) {
  if (!TW_KEEPS(REDUCTIONS)) return;
  table->reduce.search_floats = search_floats, table->reduce.search_bytes = search_bytes;
}
