#include "ops/accumulate.h"

#include <float.h>
#include <math.h>

#define READ(type, member, expression) \
  for (size_t i = 0; i < count; i++) { \
    type x = ((const type *)tensor->data)[first + i]; \
    numbers[i].member = (expression); \
  }

void tw_numbers_read(const tw_tensor *tensor, size_t first, size_t count, tw_number *numbers) {
  switch (tensor->type) {
    case TWITE_FLOAT32: READ(float, real, x) break;
    case TWITE_FLOAT16: READ(uint16_t, real, tw_float_from_half(x)) break;
    case TWITE_BOOL: READ(uint8_t, integer, x != 0) break;
    case TWITE_INT8: READ(int8_t, integer, x) break;
    case TWITE_UINT8: READ(uint8_t, integer, x) break;
    case TWITE_INT16: READ(int16_t, integer, x) break;
    case TWITE_INT32: READ(int32_t, integer, x) break;
    case TWITE_UINT32: READ(uint32_t, integer, x) break;
    default: READ(int64_t, integer, x)
  }
}

#define WRITE(type, expression) \
  for (size_t i = 0; i < count; i++) ((type *)tensor->data)[first + i] = (type)(expression);

void tw_numbers_write(tw_tensor *tensor, size_t first, size_t count, const tw_number *numbers) {
  switch (tensor->type) {
    case TWITE_FLOAT32: WRITE(float, numbers[i].real) break;
    case TWITE_FLOAT16: WRITE(uint16_t, tw_half_from_float((float)numbers[i].real)) break;
    case TWITE_BOOL:
    case TWITE_INT8:
    case TWITE_UINT8: WRITE(uint8_t, numbers[i].integer) break;
    case TWITE_INT16: WRITE(uint16_t, numbers[i].integer) break;
    case TWITE_INT32:
    case TWITE_UINT32: WRITE(uint32_t, numbers[i].integer) break;
    default: WRITE(int64_t, numbers[i].integer)
  }
}

void tw_totals_start(tw_reducer reducer, const tw_tensor *tensor, tw_number *totals, size_t count) {
  bool real = tw_holds_reals(tensor);
  int64_t low = 0, high = 1;
  if (tensor->type != TWITE_BOOL && !tw_type_range(tensor->type, &low, &high)) {
    low = INT64_MIN;
    high = INT64_MAX;
  }
  tw_number start = {.integer = 0};
  if (reducer == TW_REDUCE_PRODUCT) start = real ? (tw_number){1} : (tw_number){.integer = 1};
  if (reducer == TW_REDUCE_TO_MAX) start = real ? (tw_number){-FLT_MAX} : (tw_number){.integer = low};
  if (reducer == TW_REDUCE_TO_MIN) start = real ? (tw_number){FLT_MAX} : (tw_number){.integer = high};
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
