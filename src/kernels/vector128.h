/* What all levels with 128-bit vectors share: the types, and moving them to and from memory. */
#ifndef TW_KERNELS_VECTOR128_H
#define TW_KERNELS_VECTOR128_H

#define LANES 4

typedef float vf __attribute__((vector_size(16)));
typedef int32_t vi __attribute__((vector_size(16)));
/* 4 * LANES bytes. */
typedef uint8_t vb __attribute__((vector_size(16)));

INLINE vf vf_splat(float x) { return (vf){x, x, x, x}; }
INLINE vi vi_splat(int32_t x) { return (vi){x, x, x, x}; }

/* Copies of any size would be most of a level's code. But AArch64 keeps no vector in a register
 * across a call, so there even one that is never made sends a tile's sums to memory. */
#if defined(__aarch64__)
#define RARE INLINE
#else
#define RARE static __attribute__((noinline, unused))
#endif

RARE vi load_some(const void *from, size_t size) { return (vi)load_group_part(from, size); }
RARE void store_some(void *to, vi value, size_t size) { store_group_part(to, (group)value, size); }

/* Four bytes, and then zeros. */
INLINE vi load_word(const void *from) {
#if defined(__aarch64__) && !defined(__clang__) /* gcc would clear a vector and insert into it */
  float word;
  vi value;
  memcpy(&word, from, sizeof word);
  __asm__("fmov %s0, %s1" : "=w"(value) : "w"(word));
  return value;
#else
  return (vi){(int32_t)load_few(from, 4)};
#endif
}

/* Up to `most` bytes, which is a constant of 4, 8 or 16. */
INLINE vi load_up_to(size_t most, const void *from, size_t size) {
  if (__builtin_expect(size != most, 0)) return load_some(from, size);
  return most == 4 ? load_word(from) : (vi)load_group_part(from, most);
}

/* The first `count` lanes, 1 to LANES; the rest are zeros. No load or store needs alignment. */
INLINE vf vf_load_part(const void *from, size_t count) {
  return (vf)load_up_to(16, from, 4 * count);
}

/* `count` bytes, 1 to 4 * LANES; the rest are zeros. */
INLINE vb vb_load_part(const void *from, size_t count) { return (vb)load_up_to(16, from, count); }

/* Stores `count` bytes from those that start at quarter `first` and take `quarters` quarters. */
INLINE void vb_store(void *to, vb value, int first, int quarters, size_t count) {
  int32_t word = ((vi)value)[first];
  uint64_t half = ((group_u64)value)[first / 2];
  if (__builtin_expect(count != (size_t)4 * quarters, 0)) {
    store_some(to, !first ? (vi)value : quarters == 1 ? (vi){word} : (vi)(group_u64){half}, count);
  } else if (quarters == 4) {
    memcpy(to, &value, sizeof value);
  } else {
    quarters == 1 ? memcpy(to, &word, sizeof word) : memcpy(to, &half, sizeof half);
  }
}

INLINE void vf_store_part(void *to, vf value, size_t count) {
  vb_store(to, (vb)value, 0, 4, 4 * count);
}

INLINE vf vf_load(const void *from) { return vf_load_part(from, LANES); }
INLINE void vf_store(void *to, vf value) { vf_store_part(to, value, LANES); }

/* The four bytes at `from`, in every lane. */
INLINE vi vi_broadcast(const void *from) { return vi_splat((int32_t)load_few(from, 4)); }

/* For levels with no instruction for it. Each lane holds a float16, sign-extended. */
INLINE vf widen_float16(vi bits) {
  vi magnitude = bits & 0x7fff, is_special = magnitude >= 0x7c00, is_denormal = magnitude < 0x400;
  vi normal = (magnitude << 13) + (112 << 23) + (is_special & 112 << 23);
  vi denormal = (vi)(__builtin_convertvector(magnitude, vf) * 0x1p-24f);
  return (vf)((is_denormal & denormal) | (~is_denormal & normal) | (bits & INT32_MIN));
}

#endif
