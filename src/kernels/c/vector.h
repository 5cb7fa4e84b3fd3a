/* The portable level, which compilers map to whatever 128-bit vectors the target has. */
#ifndef TW_KERNELS_C_VECTOR_H
#define TW_KERNELS_C_VECTOR_H

#define LANES 4
/* Vectors across a product's tile, which is TW_TILE_ROWS high. */
#define TILE_VECTORS 2
/* Whether there is `vi_dot_quads`: four unsigned bytes times four signed ones in each lane. */
#define HAS_QUADS 0
/* Whether there is `vb_shuffle`, as in x86/avx2.h. */
#define HAS_SHUFFLE 0

typedef float vf __attribute__((vector_size(16)));
typedef int32_t vi __attribute__((vector_size(16)));
/* 4 * LANES bytes. */
typedef uint8_t vb __attribute__((vector_size(16)));

INLINE vf vf_splat(float x) { return (vf){x, x, x, x}; }
INLINE vi vi_splat(int32_t x) { return (vi){x, x, x, x}; }

/* Out of line, since copies of any size would otherwise be most of this level's code. */
static __attribute__((noinline, unused)) vi load_some(const void *from, size_t size) {
  vi value = {0};
  memcpy(&value, from, size);
  return value;
}

static __attribute__((noinline, unused)) void store_some(void *to, vi value, size_t skip,
                                                         size_t size) {
  memcpy(to, (const char *)&value + skip, size);
}

INLINE vi load_up_to(size_t most, const void *from, size_t size) {
  if (__builtin_expect(size != most, 0)) return load_some(from, size);
  vi value = {0};
  memcpy(&value, from, most);
  return value;
}

INLINE void store_up_to(size_t most, void *to, vi value, size_t skip, size_t size) {
  if (__builtin_expect(size != most, 0)) {
    store_some(to, value, skip, size);
  } else {
    memcpy(to, (const char *)&value + skip, most);
  }
}

/* The first `count` lanes, 1 to LANES; the rest are zeros. No load or store needs alignment. */
INLINE vf vf_load_part(const void *from, size_t count) {
  return (vf)load_up_to(16, from, 4 * count);
}
INLINE void vf_store_part(void *to, vf value, size_t count) {
  store_up_to(16, to, (vi)value, 0, 4 * count);
}
INLINE vf vf_load(const void *from) { return vf_load_part(from, LANES); }
INLINE void vf_store(void *to, vf value) { vf_store_part(to, value, LANES); }

/* The four bytes at `from`, in every lane. */
INLINE vi vi_broadcast(const void *from) {
  int32_t value;
  memcpy(&value, from, sizeof value);
  return vi_splat(value);
}

/* a * b + c, with one rounding or two. Quantized kernels must not use it. */
INLINE vf vf_fma(vf a, vf b, vf c) { return a * b + c; }

/* `a` where a comparison's result is true, and `b` elsewhere. */
INLINE vf vf_select(vi mask, vf a, vf b) { return (vf)((mask & (vi)a) | (~mask & (vi)b)); }

/* These give `b` if either is NaN. */
INLINE vf vf_min(vf a, vf b) { return vf_select(a < b, a, b); }
INLINE vf vf_max(vf a, vf b) { return vf_select(a > b, a, b); }

INLINE vf vf_sqrt(vf x) { return (vf){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }

/* To the nearest whole number, ties to even, for magnitudes below 2^22. */
INLINE vf vf_round(vf x) { return x + 0x1.8p23f - 0x1.8p23f; }
INLINE vi vi_round(vf x) { return ((vi)(x + 0x1.8p23f) & 0x7fffff) - 0x400000; }

/* x * 2^n for a whole n from -127, which may give zero, to 128, which may give infinity. */
INLINE vf vf_scale(vf x, vf n) { return x * (vf)(((vi_round(n) + 127) & 255) << 23); }

INLINE float vf_sum(vf x) { return (x[0] + x[1]) + (x[2] + x[3]); }

/* Wraps. */
INLINE int32_t vi_sum(vi x) {
  return (int32_t)((uint32_t)x[0] + (uint32_t)x[1] + (uint32_t)x[2] + (uint32_t)x[3]);
}

/* For lanes that are not NaN. */
INLINE float vf_largest(vf x) {
  vf halves = vf_max(x, (vf){x[2], x[3], x[2], x[3]});
  return TW_MAX(halves[0], halves[1]);
}

/* `vf_fma` on floats that are kept by their bits. */
INLINE vi vi_dot_floats(vi sum, vi a, vi b) { return (vi)vf_fma((vf)a, (vf)b, (vf)sum); }

/* Each lane holds two 16-bit integers. The sum wraps. */
INLINE vi vi_dot_pairs(vi sum, vi a, vi b) {
  typedef uint32_t words __attribute__((vector_size(16)));
  vi low = ((vi)((words)a << 16) >> 16) * ((vi)((words)b << 16) >> 16);
  return (vi)((words)sum + (words)low + (words)((a >> 16) * (b >> 16)));
}

/* 2 * LANES signed bytes, as pairs. */
INLINE vi vi_load_narrow_pairs(const void *from) {
  typedef int8_t bytes __attribute__((vector_size(8)));
  typedef int16_t halves __attribute__((vector_size(16)));
  bytes narrow;
  memcpy(&narrow, from, sizeof narrow);
  return (vi) __builtin_convertvector(narrow, halves);
}

/* `count` bytes, 1 to LANES, one to a lane. */
INLINE vi vi_load_bytes(const void *from, size_t count, bool is_signed) {
  typedef uint8_t bytes __attribute__((vector_size(LANES)));
  vi value = __builtin_convertvector((bytes)load_up_to(LANES, from, count)[0], vi);
  return is_signed ? (value ^ 128) - 128 : value;
}

/* `count` 16-bit integers, 1 to LANES, one to a lane. Stored values must fit. */
INLINE vi vi_load_halves(const void *from, size_t count) {
  vi pairs = load_up_to(8, from, 2 * count);
  return (vi){(int16_t)pairs[0], pairs[0] >> 16, (int16_t)pairs[1], pairs[1] >> 16};
}

INLINE void vi_store_halves(void *to, vi value, size_t count) {
  typedef int16_t halves __attribute__((vector_size(16)));
  halves h = {(int16_t)value[0], (int16_t)value[1], (int16_t)value[2], (int16_t)value[3]};
  store_up_to(8, to, (vi)h, 0, 2 * count);
}

/* Lane i gets the unsigned bytes a[i] and b[i] as a pair; a level with quads has the same for three
 * rows, with anything in the fourth byte. */
INLINE vi vi_interleave_pairs(const uint8_t *a, const uint8_t *b) {
  return vi_load_bytes(a, LANES, false) | vi_load_bytes(b, LANES, false) << 16;
}

/* `count` bytes, 1 to 4 * LANES; the rest are zeros. */
INLINE vb vb_load_part(const void *from, size_t count) { return (vb)load_up_to(16, from, count); }

/* Stores `count` bytes from those that start at quarter `first` and take `quarters` quarters. */
INLINE void vb_store(void *to, vb value, int first, int quarters, size_t count) {
  store_up_to((size_t)quarters * LANES, to, (vi)value, (size_t)first * LANES, count);
}

/* A `tw_byte_range`, as `vb_requantize` wants it. */
typedef struct vector_range {
  vf low, high;
  vi zero_point, flip;
} vector_range;

INLINE vector_range vector_range_of(tw_byte_range range) {
  return (vector_range){vf_splat((float)(range.low - range.zero_point)),
                        vf_splat((float)(range.high - range.zero_point)),
                        vi_splat(range.zero_point), vi_splat(range.flip)};
}

/* Rounds four vectors to even, and makes them bytes in order. They must be below 2^31.
 * NaN gives the lowest. */
INLINE vb vb_requantize(const vf values[4], const vector_range *range) {
  typedef int32_t wide __attribute__((vector_size(64)));
  union {
    vi parts[4];
    wide all;
  } result;
  UNROLLED for (int i = 0; i < 4; i++) {
    vf clamped = vf_min(vf_max(values[i], range->low), range->high);
    result.parts[i] = (vi_round(clamped) + range->zero_point) ^ range->flip;
  }
  return __builtin_convertvector(result.all, vb);
}

#endif
