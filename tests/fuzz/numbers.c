#include "numbers.h"

#include <float.h>
#include <math.h>

#include "base/numeric.h"

static uint64_t state;

void seed_choices(uint64_t seed) { state = seed * 0x9e3779b97f4a7c15u; }

size_t below(size_t limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return limit ? (state >> 33) % limit : 0;
}

int64_t odd_integer(int64_t previous, size_t width) {
  uint64_t top = (uint64_t)1 << (8 * width - 1), power = (uint64_t)1 << below(8 * width);
  switch (below(10)) {
    case 0: return (int64_t)((uint64_t)previous + 1);
    case 1: return (int64_t)((uint64_t)previous - 1);
    case 2: return (int64_t)(-(uint64_t)previous);
    case 3: return (int64_t)(top - 1 - below(2));
    case 4: return (int64_t)(-top + below(2));
    case 5: return (int64_t)((one_in(3) ? -power : power) + below(3) - 1);
    case 6: return (int64_t)below(300) - 130;
    case 7: return (int64_t)below(2);
    default: return (int64_t)below(13) - 4;
  }
}

float odd_float(float previous) {
  static const float edges[] = {0,       1,       0.5f,    6,         255,      32768, 0x1p31f,
                                0x1p63f, FLT_MAX, FLT_MIN, 0x1p-149f, INFINITY, NAN};
  float sign = one_in(4) ? -1 : 1;
  switch (below(5)) {
    case 0: return sign * ONE_OF(edges);
    case 1: return sign * ldexpf(1, (int)below(250) - 125);
    case 2: return sign * ldexpf(1, (int)below(40) - 24);
    case 3: return ldexpf(previous, (int)below(25) - 12);
    default: return sign * (float)below(4000) / 1000;
  }
}

int32_t odd_extent(int32_t previous) {
  static const int32_t edges[] = {0, 0, 1, 1, 1, 2, 3, 4, 8, 16, 32, 64, 128, 256};
  switch (below(12)) {
    case 0: return (int32_t)(odd_integer(previous, 4) & INT32_MAX);
    case 1: return previous % 5000 * 2;
    case 2: return previous % 5000 + 1;
    case 3: return (int32_t)below(one_in(4) ? 3000 : 140);
    case 4:
    case 5:
    case 6: return (int32_t)below(18) + 1;
    default: return ONE_OF(edges);
  }
}

void disturb(part *numbers) {
  bool is_list = strchr("bhilr", numbers->form) != NULL;
  if (is_list && (numbers->count == 0 || one_in(8))) {
    set_count(numbers, one_in(2) ? numbers->count + 1 : below(10));
    return;
  }
  size_t at = below(numbers->count);
  int64_t value = item(numbers, at);
  bool is_real = numbers->form == 'f' || numbers->form == 'r';
  value = is_real ? tw_float_bits(odd_float(tw_float_from_bits((uint32_t)value)))
                  : odd_integer(value, width_of(numbers->form));
  bool all = one_in(4);
  for (size_t i = all ? 0 : at; i < (all ? numbers->count : at + 1); i++) {
    set_item(numbers, i, value);
  }
}
