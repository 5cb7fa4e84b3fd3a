#include "difference.h"

#include <math.h>
#include <string.h>

typedef struct number {
  double real, imaginary;
} number;

static number stored_number(const array *from, size_t i) {
  if (!is_complex_type(from->type)) {
    return (number){stored_value(from->type, from->data, i), 0};
  }
  twite_type part = part_type(from->type);
  return (number){stored_value(part, from->data, 2 * i), stored_value(part, from->data, 2 * i + 1)};
}

static double gap(double a, double b) {
  if (a == b || (isnan(a) && isnan(b))) return 0;
  return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static double distance(number a, number b) {
  double along = gap(a.real, b.real), across = gap(a.imaginary, b.imaginary);
  return across == 0 ? along : hypot(along, across);
}

/* A double cannot tell large neighbours apart. */
static double wide_integer_distance(const array *a, const array *b, size_t i) {
  uint64_t bias = a->type == TWITE_INT64 ? UINT64_C(1) << 63 : 0;
  uint64_t x = ((const uint64_t *)a->data)[i] ^ bias, y = ((const uint64_t *)b->data)[i] ^ bias;
  return (double)(x > y ? x - y : y - x);
}

/* Whether it is the worst so far. */
static bool add_error(error_sums *sums, number expected, double error) {
  sums->count++;
  sums->differing += error != 0;
  if (isinf(error)) return sums->unmatched++ == 0;
  double power = expected.real * expected.real + expected.imaginary * expected.imaginary;
  if (isfinite(power)) sums->expected_squares += power;
  sums->squares += error * error;
  if (error <= sums->largest) return false;
  sums->largest = error;
  return !sums->unmatched;
}

static void add_numbers(difference *total, const array *expected, const array *actual,
                        size_t count) {
  bool alike = same_encoding(*expected, *actual);
  bool wide = alike && (actual->type == TWITE_INT64 || actual->type == TWITE_UINT64);
  for (size_t i = 0; i < count; i++) {
    number want = stored_number(expected, i), got = stored_number(actual, i);
    double error = wide ? wide_integer_distance(expected, actual, i) : distance(want, got);
    if (alike) add_error(&total->stored, want, error);
    if (is_quantized(*expected) || is_quantized(*actual)) {
      want.real = dequantize(expected, i, want.real);
      got.real = dequantize(actual, i, got.real);
      error = distance(want, got);
    }
    if (add_error(&total->real, want, error)) total->worst = i;
  }
}

static void add_bytes(error_sums *sums, const uint8_t *expected, const uint8_t *actual,
                      size_t size) {
  for (size_t i = 0; i < size; i++) {
    add_error(sums, (number){expected[i], 0}, fabs((double)expected[i] - actual[i]));
  }
}

static void add_strings(difference *total, const twite_string *expected, const twite_string *actual,
                        size_t count) {
  for (size_t i = 0; i < count; i++) {
    size_t size = expected[i].size;
    bool differs =
        size != actual[i].size || (size && memcmp(expected[i].bytes, actual[i].bytes, size) != 0);
    add_error(&total->stored, (number){1, 0}, differs);
    if (add_error(&total->real, (number){1, 0}, differs)) total->worst = i;
  }
}

bool difference_add(difference *total, array expected, array actual) {
  size_t count = shape_count(expected.shape);
  if (count != shape_count(actual.shape)) return false;
  if (expected.type == TWITE_STRING && actual.type == TWITE_STRING) {
    add_strings(total, expected.data, actual.data, count);
    return true;
  }
  if (!is_number_type(expected.type) || !is_number_type(actual.type)) return false;
  add_numbers(total, &expected, &actual, count);
  if (expected.type == actual.type) {
    add_bytes(&total->bytes, expected.data, actual.data, array_bytes(actual));
  }
  return true;
}

double largest_error(const error_sums *sums) { return sums->unmatched ? INFINITY : sums->largest; }

double mean_square_error(const error_sums *sums) {
  if (sums->unmatched) return INFINITY;
  return sums->count ? sums->squares / (double)sums->count : 0;
}

double root_mean_square_error(const error_sums *sums) { return sqrt(mean_square_error(sums)); }

double signal_to_noise(const error_sums *sums) {
  if (sums->unmatched || isinf(sums->squares)) return -INFINITY;
  return sums->squares == 0 ? INFINITY : 10 * log10(sums->expected_squares / sums->squares);
}
