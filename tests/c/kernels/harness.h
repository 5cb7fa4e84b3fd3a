/* Checks and times kernels. Each file in this folder holds the checks of one family; the build
 * finds the files and the checks register themselves.
 *
 * A check is one trial: it picks sizes, makes operands, works out the answer in plain C, calls the
 * kernel through CALL and compares. It is repeated with other sizes and values for each level, and
 * each time twice: with every operand epilogue at a guard page, and with every operand starting at
 * one. With -b it runs once a level with its typical sizes, and each CALL is timed. */
#ifndef TW_TESTS_KERNELS_HARNESS_H
#define TW_TESTS_KERNELS_HARNESS_H

#include <math.h>

#include "base/numeric.h"
#include "kernels/kernels.h"

/* Opens a check, in which `k` is the level's table. It just returns if the level lacks its kernel.
 */
#define CHECK(name, trials) \
  static void check_##name(const tw_kernels *k); \
  __attribute__((constructor)) static void register_##name(void) { \
    register_check(#name, check_##name, trials); \
  } \
  static void check_##name(const tw_kernels *k)

#define CALL(call) \
  for (start_calls(); call_again();) call

/* Choices. Ranges include both ends, and `typical` is the value to time. Successive trials take the
 * sweeps of a check through all their combinations, the first one fastest. */
size_t sweep(size_t low, size_t high, size_t typical);
size_t pick(size_t low, size_t high, size_t typical);
/* Now and then true, but never when timing. */
bool one_in(size_t n);
bool is_timing(void);

int32_t random_int(int32_t low, int32_t high);
float random_float(float low, float high);
tw_byte_range random_byte_range(void);
/* None at all half of the time, and otherwise within `reach` of zero. */
void random_limits(float reach, float *low, float *high);

/* Operands last until the end of the trial, and hold at most 4 MB. */
void *random_bytes(size_t size);
float *random_floats(size_t count, float low, float high);
/* Whole numbers within `reach` of zero, whose sums are the same in any order. */
float *whole_floats(size_t count, int32_t reach);
uint16_t *whole_float16s(size_t count, int32_t reach);
int32_t *random_ints(size_t count, int32_t low, int32_t high);

/* Both buffers start out alike, so whatever the check leaves alone the kernel must too. */
typedef struct output {
  void *got, *wanted;
  size_t size;
} output;

output new_output(size_t size);
void expect_bytes(output result);
/* Each float may be off by absolute + relative * |wanted|. NaN equals NaN. */
void expect_floats(output result, double absolute, double relative);

/* The size of `rows` rows without the gap after the last. */
static inline size_t extent(size_t rows, size_t stride, size_t row_size) {
  return (rows - 1) * stride + row_size;
}

/* As kernels/operands.h defines it. NaN gives the lowest. */
static inline uint8_t to_byte(float value, tw_byte_range range) {
  double whole = isnan(value) ? -INFINITY : (double)nearbyintf(value) + range.zero_point;
  return (uint8_t)(int)TW_CLAMP(whole, range.low, range.high) ^ range.flip;
}

/* A fixed-point multiplication, in which the second rounding sends ties `away` from zero or upward.
 */
static inline int64_t rounded_twice(int64_t x, tw_multiplier multiplier, bool away) {
  int left = TW_MAX(multiplier.shift, 0), right = left - multiplier.shift;
  int64_t product = (x * (1 << left) * multiplier.mantissa + (1 << 30)) >> 31;
  double quotient = ldexp((double)product, -right);
  return (int64_t)(away ? round(quotient) : floor(quotient + 0.5));
}

/* What the macros use. */
void register_check(const char *name, void (*body)(const tw_kernels *), size_t trials);
void start_calls(void);
bool call_again(void);

/* Makes multipliers for `count` columns, of which most bring sums of a few thousand into range. */
static inline tw_column_multipliers random_multipliers(size_t count) {
  bool is_ordinary = one_in(2);
  int32_t *mantissas = random_ints(count, 1 << 30, INT32_MAX);
  int32_t *shifts = random_ints(count, one_in(4) ? -31 : -14, is_ordinary || one_in(2) ? -1 : 3);
  for (size_t c = 0; c < count; c++) {
    if (one_in(4)) mantissas[c] = (int32_t[]){0, 1 << 30, INT32_MAX}[random_int(0, 2)];
  }
  tw_column_multipliers all = {mantissas, shifts, random_ints(count, is_ordinary ? 0 : -1, 0),
                               .is_ordinary = is_ordinary};
  if (!is_ordinary || one_in(3)) return all;
  float *upper = random_floats(3 * count, 0, 0), *lower = upper + count, *nudges = lower + count;
  for (size_t c = 0; c < count; c++) {
    shifts[c] = TW_MAX(shifts[c], -TW_MOST_SPLIT_SHIFT);
    tw_split_multiplier split = tw_split_of(mantissas[c], -shifts[c]);
    upper[c] = split.upper, lower[c] = split.lower, nudges[c] = split.nudge;
  }
  all.upper = upper, all.lower = lower, all.nudges = nudges;
  return all;
}

/* The sum wraps, and so does its left shift. */
static inline uint8_t requantized_byte(int64_t sum, const tw_column_multipliers *all, size_t c,
                                       tw_byte_range range) {
  int32_t shifted = (int32_t)((uint32_t)sum << TW_MAX(all->shifts[c], 0));
  tw_multiplier multiplier = {all->mantissas[c], TW_MIN(all->shifts[c], 0)};
  return to_byte((float)rounded_twice(shifted, multiplier, all->away[c]), range);
}

#endif
