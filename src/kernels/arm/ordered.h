/* Single AArch64 instructions that stay in the order in which they are written. The Cortex-A53 and
 * A55 run in that order, and compilers would rearrange intrinsics. The loads tell the compiler
 * nothing of memory, so they are only for operands that the kernel does not write. */
#ifndef TW_KERNELS_ARM_ORDERED_H
#define TW_KERNELS_ARM_ORDERED_H

/* These define `name(a)` and `name(a, b)`. */
#define UNARY(name, code) \
  INLINE vi name(vi a) { \
    vi result; \
    __asm__ volatile("" code : "=w"(result) : "w"(a)); \
    return result; \
  }
#define BINARY(name, code) \
  INLINE vi name(vi a, vi b) { \
    vi result; \
    __asm__ volatile("" code : "=w"(result) : "w"(a), "w"(b)); \
    return result; \
  }

/* Clang would keep a constant in a register that a loop needs. */
INLINE vi new_zeros(void) {
  vi zeros = {0};
#if defined(__clang__)
  __asm__ volatile("movi %0.4s, #0" : "=w"(zeros));
#endif
  return zeros;
}

INLINE const char *advanced(const char *from, size_t offset) {
  __asm__ volatile("add %0, %1, %2" : "=r"(from) : "r"(from), "rI"(offset));
  return from;
}

INLINE size_t increased(size_t value, size_t by) {
  __asm__ volatile("add %0, %1, %2" : "=r"(value) : "r"(value), "rI"(by));
  return value;
}

INLINE size_t less_one(size_t value) {
  __asm__ volatile("sub %0, %0, #1" : "+r"(value));
  return value;
}

INLINE size_t if_negative(size_t sign, size_t value) {
  __asm__ volatile("and %0, %1, %2, asr #63" : "=r"(value) : "r"(value), "r"(sign));
  return value;
}

/* Loads 4, 8 or 16 bytes, and clears the rest. A constant offset must be a small multiple of the
 * size. */
#define LOAD_AS(letter, constraint) \
  __asm__ volatile("ldr %" letter "0, [%1, %2]" : "=w"(value) : "r"(from), constraint(offset))
#define DEFINE_LOAD(name, constraint) \
  INLINE vi name(size_t size, const void *from, size_t offset) { \
    vi value = {0}; \
    if (size == 4) LOAD_AS("s", constraint); \
    if (size == 8) LOAD_AS("d", constraint); \
    if (size == 16) LOAD_AS("q", constraint); \
    return value; \
  }
DEFINE_LOAD(load_near, "ri")
DEFINE_LOAD(load_indexed, "r")

/* `load_indexed` of 8 or 16 bytes into the register of `old`, for when there is no other. */
INLINE vi load_over(vi old, size_t size, const void *from, size_t offset) {
  if (size == 8) __asm__ volatile("ldr %d0, [%1, %2]" : "+w"(old) : "r"(from), "r"(offset));
  if (size == 16) __asm__ volatile("ldr %q0, [%1, %2]" : "+w"(old) : "r"(from), "r"(offset));
  return old;
}

/* The vectors of one load. Unlike an array, this leaves gcc no dead stores in a loop. */
typedef struct several {
  vi a, b, c, d;
} several;

INLINE vi one_of(several s, int i) { return i == 0 ? s.a : i == 1 ? s.b : i == 2 ? s.c : s.d; }

/* Such a load needs consecutive registers. They are named, as gcc copies an intrinsic's results. */
#define LOAD_TWO(code, first, second) \
  do { \
    register vi a __asm__(first), b __asm__(second); \
    __asm__ volatile(code ", [%2]" : "=w"(a), "=w"(b) : "r"(from)); \
    return (several){.a = a, .b = b}; \
  } while (0)
#define LOAD_FOUR(first, second, third, fourth) \
  do { \
    register vi a __asm__(first), b __asm__(second), c __asm__(third), d __asm__(fourth); \
    __asm__ volatile("ld1 {%0.4s, %1.4s, %2.4s, %3.4s}, [%4]" \
                     : "=w"(a), "=w"(b), "=w"(c), "=w"(d) \
                     : "r"(from)); \
    return (several){a, b, c, d}; \
  } while (0)

/* Loads one or two vectors of 16-bit pairs as their first values and their second, into the lower
 * or the `upper` of two sets of registers. */
INLINE several load_unzipped(bool upper, int vectors, const char *from) {
  if (upper && vectors == 1) LOAD_TWO("ld2 {%0.4h, %1.4h}", "v30", "v31");
  if (upper) LOAD_TWO("ld2 {%0.8h, %1.8h}", "v30", "v31");
  if (vectors == 1) LOAD_TWO("ld2 {%0.4h, %1.4h}", "v28", "v29");
  LOAD_TWO("ld2 {%0.8h, %1.8h}", "v28", "v29");
}

/* Here the last two registers of the lower set are the first two of the `upper` one. */
INLINE several load_four(bool upper, const char *from) {
  if (upper) LOAD_FOUR("v28", "v29", "v30", "v31");
  LOAD_FOUR("v26", "v27", "v28", "v29");
}

#endif
