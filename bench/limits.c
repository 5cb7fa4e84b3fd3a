/* Prints the most float32 and int8 multiply-adds that one core does in a nanosecond with the
 * instructions of a level: limits LEVEL
 *
 * The loops touch no memory, and keep enough independent sums to hide an instruction's latency.
 * They share no code with the library, so that a slow primitive there cannot lower its own bar. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SUMS = 12, PASSES = 20000, TRIES = 150 };

/* Defines a loop of PASSES * SUMS steps, each of which adds a product of `a` and `b` to `sum`. */
#define LOOP(target, name, element, bytes, step) \
  target static void name(void) { \
    typedef element vector __attribute__((vector_size(bytes))); \
    vector a = (vector){0} + 1, b = (vector){0} + 3, sums[SUMS] = {0}; \
    for (int pass = 0; pass < PASSES; pass++) { \
      _Pragma("GCC unroll 12") for (int i = 0; i < SUMS; i++) { \
        vector sum = sums[i]; \
        step; \
        sums[i] = sum; \
      } \
    } \
  }

#if defined(__x86_64__)
#define VECTOR_REGISTER "+x"
#elif defined(__aarch64__)
#define VECTOR_REGISTER "+w"
#else
#define VECTOR_REGISTER "+m"
#endif

#define ANY /* no target beyond the baseline */

/* The empty assembly makes the compiler form each product anew. */
#define PORTABLE \
  sum += a * b; \
  __asm__ volatile("" : VECTOR_REGISTER(a), VECTOR_REGISTER(b), VECTOR_REGISTER(sum))

LOOP(ANY, portable_floats, float, 16, PORTABLE)
LOOP(ANY, portable_bytes, uint16_t, 16, PORTABLE)

#if defined(__x86_64__)
#define AVX2 __attribute__((target("avx2,fma")))
#define AVX512 __attribute__((target("avx512f,avx512vnni")))
#define FUSED(instruction) __asm__ volatile(instruction " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
/* Without VNNI, only bytes widened to pairs have a product that cannot saturate. */
#define PAIRS \
  vector product; \
  __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" \
                   : "+x"(sum), "=&x"(product) \
                   : "x"(a), "x"(b))

#define SSE_PAIRS \
  vector product = a; \
  __asm__ volatile("pmaddwd %2, %1\n\tpaddd %1, %0" : "+x"(sum), "+x"(product) : "x"(b))
#define VEX_QUADS __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))

LOOP(ANY, sse_bytes, int32_t, 16, SSE_PAIRS)
LOOP(AVX2, avxvnni_bytes, int32_t, 32, VEX_QUADS)
LOOP(AVX2, avx2_floats, float, 32, FUSED("vfmadd231ps"))
LOOP(AVX2, avx2_bytes, int32_t, 32, PAIRS)
LOOP(AVX512, avx512_floats, float, 64, FUSED("vfmadd231ps"))
LOOP(AVX512, avx512_bytes, int32_t, 64, FUSED("vpdpbusd"))
#elif defined(__aarch64__)
#define FUSED(code) \
  __asm__ volatile(".arch armv8.2-a+dotprod+i8mm\n\t" code : "+w"(sum) : "w"(a), "w"(b))
/* Two products of bytes can share 16 bits before they are widened. */
#define BYTES \
  vector products; \
  __asm__ volatile( \
      "smull %1.8h, %2.8b, %3.8b\n\tsmlal2 %1.8h, %2.16b, %3.16b\n\tsadalp %0.4s, %1.8h" \
      : "+w"(sum), "=&w"(products) \
      : "w"(a), "w"(b))

LOOP(ANY, neon_floats, float, 16, FUSED("fmla %0.4s, %1.4s, %2.4s"))
LOOP(ANY, neon_bytes, int32_t, 16, BYTES)
LOOP(ANY, dotprod_bytes, int32_t, 16, FUSED("sdot %0.4s, %1.16b, %2.16b"))
LOOP(ANY, i8mm_bytes, int32_t, 16, FUSED("smmla %0.4s, %1.16b, %2.16b"))
#endif

typedef struct loop {
  void (*run)(void);
  int multiply_adds; /* in one step */
} loop;

static const struct {
  const char *name;
  loop floats, bytes;
} levels[] = {
    {"c", {portable_floats, 4}, {portable_bytes, 8}},
#if defined(__x86_64__)
    {"sse4.1", {portable_floats, 4}, {sse_bytes, 8}},
    {"avx2", {avx2_floats, 8}, {avx2_bytes, 16}},
    {"avxvnni", {avx2_floats, 8}, {avxvnni_bytes, 32}},
    {"avx512", {avx512_floats, 16}, {avx512_bytes, 64}},
    {"avx512vbmi", {avx512_floats, 16}, {avx512_bytes, 64}},
#elif defined(__aarch64__)
    {"neon", {neon_floats, 4}, {neon_bytes, 16}},
    {"dotprod", {neon_floats, 4}, {dotprod_bytes, 16}},
    {"i8mm", {neon_floats, 4}, {i8mm_bytes, 32}},
#endif
};

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static double best_rate(loop timed) {
  int64_t best = INT64_MAX;
  for (int i = 0; i < TRIES; i++) {
    int64_t start = nanoseconds();
    timed.run();
    int64_t taken = nanoseconds() - start;
    if (taken < best) best = taken;
  }
  return (double)PASSES * SUMS * timed.multiply_adds / (double)best;
}

int main(int argc, char **argv) {
  for (size_t i = 0; argc == 2 && i < sizeof levels / sizeof *levels; i++) {
    if (strcmp(argv[1], levels[i].name) != 0) continue;
    printf("%.2f %.2f\n", best_rate(levels[i].floats), best_rate(levels[i].bytes));
    return 0;
  }
  fputs("limits: expected the name of a level that has loops in bench/limits.c\n", stderr);
  return 2;
}
