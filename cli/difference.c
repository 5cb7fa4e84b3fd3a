#include "difference.h"

#include <math.h>
#include <string.h>

typedef struct number {
  double real, imaginary;
} number;

typedef struct reader {
  const array *from;
  size_t scale_count; /* 0 unless it is quantized */
  size_t run;         /* of elements that share a scale */
} reader;

static reader reader_of(const array *from) {
  reader made = {from, (size_t)from->quantization.count, 1};
  for (int d = from->shape.rank - 1; d >= 0 && d > from->quantization.axis; d--) {
    made.run *= (size_t)from->shape.dims[d];
  }
  return made;
}

static number stored_number(const array *from, size_t i) {
  if (!is_complex_type(from->type)) {
    return (number){stored_value(from->type, from->data, i), 0};
  }
  twite_type part = from->type == TWITE_COMPLEX64 ? TWITE_FLOAT32 : TWITE_FLOAT64;
  return (number){stored_value(part, from->data, 2 * i), stored_value(part, from->data, 2 * i + 1)};
}

static number dequantized(const reader *source, size_t i, number stored) {
  if (!source->scale_count) return stored;
  const twite_quantization *by = &source->from->quantization;
  size_t channel = source->scale_count > 1 ? i / source->run % source->scale_count : 0;
  return (number){by->scales[channel] * (stored.real - by->zero_points[channel]), 0};
}

static bool share_quantization(const reader *a, const reader *b) {
  if (a->scale_count != b->scale_count || (a->scale_count > 1 && a->run != b->run)) return false;
  const twite_quantization *first = &a->from->quantization, *second = &b->from->quantization;
  for (size_t i = 0; i < a->scale_count; i++) {
    if (first->scales[i] != second->scales[i]) return false;
    if (first->zero_points[i] != second->zero_points[i]) return false;
  }
  return true;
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
  reader first = reader_of(expected), second = reader_of(actual);
  bool alike = expected->type == actual->type && share_quantization(&first, &second);
  bool wide = alike && (actual->type == TWITE_INT64 || actual->type == TWITE_UINT64);
  for (size_t i = 0; i < count; i++) {
    number want = stored_number(expected, i), got = stored_number(actual, i);
    double error = wide ? wide_integer_distance(expected, actual, i) : distance(want, got);
    if (alike) add_error(&total->stored, want, error);
    if (first.scale_count || second.scale_count) {
      want = dequantized(&first, i, want);
      error = distance(want, dequantized(&second, i, got));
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

static void merge_sums(error_sums *total, const error_sums *part) {
  total->count += part->count;
  total->differing += part->differing;
  total->unmatched += part->unmatched;
  total->largest = fmax(total->largest, part->largest);
  total->squares += part->squares;
  total->expected_squares += part->expected_squares;
}

void difference_merge(difference *total, const difference *part) {
  if (largest_error(&part->real) > largest_error(&total->real)) total->worst = part->worst;
  merge_sums(&total->real, &part->real);
  merge_sums(&total->stored, &part->stored);
  merge_sums(&total->bytes, &part->bytes);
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
