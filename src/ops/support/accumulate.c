#include "ops/support/accumulate.h"

#include <float.h>
#include <math.h>

#define EACH(expression) \
  for (size_t i = 0, at = first; i < count; i++, at++) (expression); \
  break
#define ELEMENT(type) ((type *)data)[at]

void tw_numbers_read(const tw_tensor *tensor, size_t first, size_t count, tw_number *numbers) {
  const void *data = tensor->data;
  switch (tensor->type) {
    case TWITE_FLOAT32: EACH(numbers[i].real = ELEMENT(const float));
    case TWITE_FLOAT16: EACH(numbers[i].real = tw_float_from_half(ELEMENT(const uint16_t)));
    case TWITE_BFLOAT16: EACH(numbers[i].real = tw_float_from_bfloat(ELEMENT(const uint16_t)));
    case TWITE_FLOAT64: EACH(numbers[i].real = ELEMENT(const double));
    case TWITE_COMPLEX64: EACH(numbers[i].real = ((const float *)data)[2 * at]);
    case TWITE_COMPLEX128: EACH(numbers[i].real = ((const double *)data)[2 * at]);
    case TWITE_BOOL: EACH(numbers[i].integer = ELEMENT(const uint8_t) != 0);
    case TWITE_INT8: EACH(numbers[i].integer = (int64_t)ELEMENT(const int8_t));
    case TWITE_UINT8: EACH(numbers[i].integer = ELEMENT(const uint8_t));
    case TWITE_INT16: EACH(numbers[i].integer = ELEMENT(const int16_t));
    case TWITE_INT32: EACH(numbers[i].integer = ELEMENT(const int32_t));
    case TWITE_INT64:
    case TWITE_UINT64: EACH(numbers[i].integer = ELEMENT(const int64_t));
    default: EACH(numbers[i].integer = tw_tensor_integer(tensor, at));
  }
}

/* Elements are written in order, so the first in each byte clears the rest. */
static void put_packed(tw_tensor *tensor, size_t at, int64_t value) {
  size_t bits = tw_type_bits(tensor->type), per_byte = 8 / bits, shift = at % per_byte * bits;
  uint8_t *byte = (uint8_t *)tensor->data + at / per_byte;
  *byte = (uint8_t)((shift ? *byte : 0) | (value & ((1 << bits) - 1)) << shift);
}

static void put_complex(float *pair, double real) {
  pair[0] = (float)real;
  pair[1] = 0;
}

void tw_numbers_write(tw_tensor *tensor, size_t first, size_t count, const tw_number *numbers) {
  void *data = tensor->data;
  switch (tensor->type) {
    case TWITE_FLOAT32: EACH(ELEMENT(float) = (float)numbers[i].real);
    case TWITE_FLOAT16: EACH(ELEMENT(uint16_t) = tw_half_from_float((float)numbers[i].real));
    case TWITE_BFLOAT16: EACH(ELEMENT(uint16_t) = tw_bfloat_from_float((float)numbers[i].real));
    case TWITE_FLOAT64: EACH(ELEMENT(double) = numbers[i].real);
    case TWITE_COMPLEX64: EACH(put_complex((float *)data + 2 * at, numbers[i].real));
    case TWITE_BOOL: EACH(ELEMENT(uint8_t) = numbers[i].integer != 0);
    case TWITE_INT8:
    case TWITE_UINT8: EACH(ELEMENT(uint8_t) = (uint8_t)numbers[i].integer);
    case TWITE_INT16:
    case TWITE_UINT16: EACH(ELEMENT(uint16_t) = (uint16_t)numbers[i].integer);
    case TWITE_INT32:
    case TWITE_UINT32: EACH(ELEMENT(uint32_t) = (uint32_t)numbers[i].integer);
    case TWITE_INT4:
    case TWITE_UINT4:
    case TWITE_INT2: EACH(put_packed(tensor, at, numbers[i].integer));
    default: EACH(ELEMENT(int64_t) = numbers[i].integer);
  }
}

void tw_totals_start(tw_reducer reducer, const tw_tensor *tensor, tw_number *totals, size_t count) {
  bool real = tw_holds_reals(tensor);
  int64_t low = 0, high = 1;
  if (tensor->type != TWITE_BOOL && !tw_type_range(tensor->type, &low, &high)) {
    low = INT64_MIN;
    high = INT64_MAX;
  }
  double largest = tensor->type == TWITE_FLOAT64 ? DBL_MAX : FLT_MAX;
  tw_number start = {.integer = 0};
  if (reducer == TW_REDUCE_PRODUCT) start = real ? (tw_number){1} : (tw_number){.integer = 1};
  if (reducer == TW_REDUCE_TO_MAX)
    start = real ? (tw_number){-largest} : (tw_number){.integer = low};
  if (reducer == TW_REDUCE_TO_MIN)
    start = real ? (tw_number){largest} : (tw_number){.integer = high};
  for (size_t i = 0; i < count; i++) totals[i] = start;
}

#define COMBINE(type, member, expression) \
  for (size_t i = 0; i < count; i++) { \
    type total = totals[i * step].member, x = values[i].member; \
    totals[i * step].member = (expression); \
  }

static void combine_reals(tw_reducer reducer, const tw_number *values, size_t count,
                          tw_number *totals, size_t step) {
  switch (reducer) {
    case TW_REDUCE_PRODUCT: COMBINE(double, real, x *total) break;
    case TW_REDUCE_TO_MAX: COMBINE(double, real, x > total || isnan(x) ? x : total) break;
    case TW_REDUCE_TO_MIN: COMBINE(double, real, x < total || isnan(x) ? x : total) break;
    default: COMBINE(double, real, x + total)
  }
}

static void combine_integers(tw_reducer reducer, const tw_number *values, size_t count,
                             tw_number *totals, size_t step) {
  switch (reducer) {
    case TW_REDUCE_PRODUCT: COMBINE(uint64_t, integer, (int64_t)(x * total)) break;
    case TW_REDUCE_TO_MAX: COMBINE(int64_t, integer, TW_MAX(x, total)) break;
    case TW_REDUCE_TO_MIN: COMBINE(int64_t, integer, TW_MIN(x, total)) break;
    default: COMBINE(uint64_t, integer, (int64_t)(x + total))
  }
}

void tw_totals_add(tw_reducer reducer, const tw_tensor *tensor, size_t first, size_t count,
                   tw_number *totals, size_t step) {
  tw_number values[TW_NUMBER_BATCH];
  for (size_t done = 0; done < count; done += TW_NUMBER_BATCH) {
    size_t batch = TW_MIN(count - done, TW_NUMBER_BATCH);
    tw_numbers_read(tensor, first + done, batch, values);
    if (tw_holds_reals(tensor)) {
      combine_reals(reducer, values, batch, totals + done * step, step);
    } else {
      combine_integers(reducer, values, batch, totals + done * step, step);
    }
  }
}
