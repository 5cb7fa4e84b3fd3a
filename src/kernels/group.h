/* Sixteen bytes, whatever the width of the level's vectors. */
#ifndef TW_KERNELS_GROUP_H
#define TW_KERNELS_GROUP_H

typedef uint8_t group __attribute__((vector_size(16)));
typedef uint64_t group_u64 __attribute__((vector_size(16)));

/* Up to 8 bytes. */
INLINE uint64_t load_few(const void *from, size_t size) {
  uint64_t value = 0;
  if (size == 8) return memcpy(&value, from, 8), value;
  UNROLLED for (size_t piece = 1; piece < 8; piece *= 2) {
    if (!(size & piece)) continue;
    uint32_t part = 0;
    size -= piece;
    memcpy(&part, (const char *)from + size, piece);
    value = value << 8 * piece | part;
  }
  return value;
}

/* Up to 16 bytes; the rest are zeros. */
INLINE group load_group_part(const void *from, size_t size) {
  group whole;
  if (size == 16) return memcpy(&whole, from, 16), whole;
  uint64_t high = size > 8 ? load_few((const char *)from + 8, size - 8) : 0;
  return (group)(group_u64){load_few(from, TW_MIN(size, 8)), high};
}

/* In pieces: masked stores are slow on AMD, and few instruction sets have them for bytes. */
INLINE void store_group_part(void *to, group value, size_t size) {
  char *at = to;
  if (size == 16) {
    memcpy(to, &value, 16);
    return;
  }
  uint64_t rest = ((group_u64)value)[0];
  if (size & 8) {
    memcpy(to, &rest, 8);
    rest = ((group_u64)value)[1];
    at += 8;
  }
  UNROLLED for (size_t piece = 4; piece > 0; piece /= 2) {
    if (!(size & piece)) continue;
    memcpy(at, &rest, piece);
    rest >>= 8 * piece;
    at += piece;
  }
}

/* f(i, ...) for each of four, and of sixteen, consecutive numbers. */
#define FOUR_OF(f, i, ...) \
  f(i, __VA_ARGS__), f((i) + 1, __VA_ARGS__), f((i) + 2, __VA_ARGS__), f((i) + 3, __VA_ARGS__)
#define SIXTEEN_OF(f, ...) \
  FOUR_OF(f, 0, __VA_ARGS__), FOUR_OF(f, 4, __VA_ARGS__), FOUR_OF(f, 8, __VA_ARGS__), \
      FOUR_OF(f, 12, __VA_ARGS__)

/* Byte i is byte f(i, ...) of `a` followed by `b`. */
#if defined(__clang__)
#define PICK_BYTES(a, b, ...) __builtin_shufflevector(a, b, SIXTEEN_OF(__VA_ARGS__))
#else
#define PICK_BYTES(a, b, ...) __builtin_shuffle(a, b, (group){SIXTEEN_OF(__VA_ARGS__)})
#endif

#define ZIPPED_BYTE(i, size, first) \
  ((i) / (size) % 2 * 16 + (first) + (i) / (2 * (size)) * (size) + (i) % (size))

/* Alternates the elements, of 1 to 8 bytes, of the low or the high halves of two groups. */
INLINE group group_zip(size_t size, group a, group b, bool high) {
#define ZIP(size) \
  (high ? PICK_BYTES(a, b, ZIPPED_BYTE, size, 8) : PICK_BYTES(a, b, ZIPPED_BYTE, size, 0))
  return size == 1 ? ZIP(1) : size == 2 ? ZIP(2) : size == 4 ? ZIP(4) : ZIP(8);
}

#endif
