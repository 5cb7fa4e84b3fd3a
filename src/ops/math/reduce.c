/* MEAN, SUM, REDUCE_PROD, REDUCE_MAX, REDUCE_MIN, REDUCE_ANY and REDUCE_ALL. */
#include "ops/math/reduce.h"

#include <math.h>
#include <stdlib.h>

#include "ops/support/fixed_point.h"
#include "ops/types.h"

typedef struct reduce_options {
  bool keep_dims;
} reduce_options;

static const tw_options_layout reduce_layout =
    TW_LAYOUT(reduce_options, TW_FROM_TABLE, 27, TW_FIELD(reduce_options, keep_dims, BOOL, 0, 0));

static bool selects(tw_reducer reducer) {
  return reducer == TW_REDUCE_TO_MAX || reducer == TW_REDUCE_TO_MIN;
}

/* A scale on any other type means nothing here. */
static bool has_scale(const tw_tensor *tensor) {
  return tw_type_size(tensor->type) <= 2 && tensor->type != TWITE_BOOL && tensor->scale != 0;
}

static bool check_reduce(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  if (!has_scale(input) && !has_scale(output)) return true;
  if (selects(call->variant)) return tw_require_same_quantization(call, input, output);
  TW_REQUIRE(call, tw_is_quantized(input) && tw_is_quantized(output),
             TW_TENSOR " and " TW_TENSOR " must both have one scale, or neither", TW_OF(input),
             TW_OF(output));
  return true;
}

static bool prepare_reduce(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *axes = call->inputs[1];
  tw_reduction *reduction = TW_NEW_STATE(call, tw_reduction);
  if (!reduction) return false;
  /* A scalar is its own reduction, whatever axes are named. */
  for (size_t i = 0; input->shape.rank > 0 && i < tw_tensor_count(axes); i++) {
    int axis;
    if (!tw_resolve_axis(call, tw_tensor_integer(axes, i), input->shape.rank, &axis)) return false;
    reduction->reduced[axis] = true;
  }
  reduction->reducer = call->variant;
  reduction->rescales = has_scale(input) && !selects(call->variant);
  reduction->count = 1;
  tw_shape kept = input->shape, dropped = {0};
  for (int d = 0; d < kept.rank; d++) {
    if (reduction->reduced[d]) {
      reduction->count *= (size_t)kept.dims[d];
      kept.dims[d] = 1;
    } else {
      dropped.dims[dropped.rank++] = kept.dims[d];
    }
  }
  tw_walk_broadcast(&reduction->walk, &input->shape, (const tw_shape *[]){&kept, &input->shape}, 2);
  call->scratch_bytes = tw_shape_count(&kept) * sizeof(tw_number);
  const reduce_options *options = call->options;
  return tw_set_output(call, 0, options->keep_dims ? &kept : &dropped);
}

static int64_t round_saturating(double value) { return llround(TW_CLAMP(value, -0x1p31, 0x1p31)); }

/* Turns values in units of the output's scale into its elements. */
typedef struct offsetting {
  int64_t zero_point, low, high;
} offsetting;

static offsetting offsetting_of(const tw_tensor *output) {
  offsetting o = {.zero_point = output->zero_point};
  tw_type_range(output->type, &o.low, &o.high);
  return o;
}

static inline int64_t offset_and_clamp(offsetting o, int64_t lsbs) {
  int64_t value = TW_MAX(lsbs + o.zero_point, o.low);
  return TW_MIN(value, o.high);
}

static size_t divisor_of(const tw_reduction *reduction) {
  return reduction->reducer == TW_REDUCE_MEAN ? TW_MAX(reduction->count, 1) : 1;
}

/* The mantissa is truncated, as in LiteRT. */
tw_multiplier tw_sum_multiplier(const tw_call *call) {
  size_t divisor = divisor_of(call->state);
  tw_multiplier ratio =
      tw_multiplier_from((double)call->inputs[0]->scale / call->outputs[0]->scale);
  int shift = TW_MIN(63 - __builtin_clzll(divisor), TW_MIN(32, 31 + ratio.shift));
  return (tw_multiplier){(int32_t)(((uint64_t)ratio.mantissa << shift) / divisor),
                         ratio.shift - shift};
}

static void rescale_sums(const tw_call *call, tw_number *totals) {
  const tw_reduction *reduction = call->state;
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  size_t divisor = divisor_of(reduction);
  double ratio = (double)input->scale / output->scale;
  tw_multiplier multiplier = tw_sum_multiplier(call);
  int64_t zeros = input->zero_point * (int64_t)reduction->count;
  offsetting o = offsetting_of(output);
  size_t count = tw_tensor_count(output), i = 0;
  /* Mostly no sum can pass 32 bits even when shifted, and then no test need be in the loop. */
  double largest = (0x1p16 + fabs((double)input->zero_point)) * (double)reduction->count;
  if (ldexp(largest, TW_MAX(multiplier.shift, 0)) < 0x1p31 && multiplier.shift > -32) {
    int left = TW_MAX(multiplier.shift, 0), right = left - multiplier.shift;
    int64_t factor = (int64_t)multiplier.mantissa << left;
    for (; i < count; i++) {
      int32_t scaled = (int32_t)(((totals[i].integer - zeros) * factor + (1 << 30)) >> 31);
      totals[i].integer = offset_and_clamp(o, tw_shift_rounding(scaled, right));
    }
  }
  for (; i < count; i++) {
    int64_t sum = totals[i].integer - zeros;
    int64_t lsbs = sum >= INT32_MIN && sum <= INT32_MAX
                       ? tw_rescale((int32_t)sum, multiplier)
                       : round_saturating((double)sum * ratio / (double)divisor);
    totals[i].integer = offset_and_clamp(o, lsbs);
  }
}

/* Each factor waits for the one before, so up to this many products advance side by side. */
#define PRODUCTS_AT_ONCE 64

/* Reads `count` elements of 8 or 16 bits that lie `stride` apart, less their zero point. */
static void read_factors(const tw_tensor *input, ptrdiff_t first, ptrdiff_t stride, ptrdiff_t count,
                         int64_t *restrict factors) {
  int64_t flip = input->type == TWITE_INT8 ? 128 : 0, zero_point = input->zero_point + flip;
  if (input->type == TWITE_INT16) {
    const int16_t *from = (const int16_t *)input->data + first;
    for (ptrdiff_t i = 0; i < count; i++) factors[i] = from[i * stride] - zero_point;
  } else {
    const uint8_t *from = (const uint8_t *)input->data + first;
    for (ptrdiff_t i = 0; i < count; i++) factors[i] = (from[i * stride] ^ flip) - zero_point;
  }
}

/* Rescales the products of totals and factors, of which none is beyond 2^47 if `are_small`. */
static void take_factors(tw_number *restrict totals, const int64_t *factors, ptrdiff_t count,
                         tw_multiplier multiplier, bool are_small) {
  int64_t mantissa = tw_wide_mantissa(multiplier);
  int right = 15 - multiplier.shift;
  ptrdiff_t i = 0;
  for (; are_small && right > 0 && i < count; i++) {
    int64_t product = totals[i].integer * factors[i] * mantissa;
    product = (product + ((int64_t)1 << (right - 1))) >> right;
    product = TW_MAX(product, INT32_MIN);
    totals[i].integer = TW_MIN(product, INT32_MAX);
  }
  for (; i < count; i++) {
    totals[i].integer = tw_rescale_wide(totals[i].integer * factors[i], multiplier);
  }
}

/* To stay in range, each of n factors brings in the n-th root of the overall rescaling. Kept and
 * reduced dimensions alternate in the walk, so a plane has one of each. */
static void multiply_quantized(const tw_call *call, tw_number *totals) {
  const tw_reduction *reduction = call->state;
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  const int64_t no_factor = INT64_MIN;
  size_t count = tw_tensor_count(output);
  double root = pow(output->scale, 1.0 / (double)TW_MAX(reduction->count, 1));
  tw_multiplier multiplier = tw_multiplier_from(input->scale / root);
  bool are_small = tw_type_size(input->type) == 1 && llabs(input->zero_point) <= UINT8_MAX;
  for (size_t i = 0; i < count; i++) totals[i].integer = no_factor;
  tw_cursor row = tw_walk_rows(&reduction->walk);
  tw_plane p = tw_plane_of(&reduction->walk, &row);
  bool is_along = p.steps[0] == 0;
  ptrdiff_t products = is_along ? p.rows : p.length, stride = is_along ? p.length : 1;
  ptrdiff_t terms = is_along ? p.length : p.rows, term_stride = is_along ? 1 : p.length;
  for (; row.left; tw_walk_next_plane(&reduction->walk, &p, &row)) {
    for (ptrdiff_t done = 0; done < products; done += PRODUCTS_AT_ONCE) {
      ptrdiff_t some = TW_MIN(products - done, PRODUCTS_AT_ONCE);
      tw_number *own = totals + row.starts[0] + done;
      for (ptrdiff_t k = 0; k < terms; k++) {
        int64_t factors[PRODUCTS_AT_ONCE];
        read_factors(input, row.starts[1] + done * stride + k * term_stride, stride, some, factors);
        if (own->integer == no_factor) {
          memcpy(own, factors, (size_t)some * sizeof *own);
        } else {
          take_factors(own, factors, some, multiplier, are_small);
        }
      }
    }
  }
  offsetting o = offsetting_of(output);
  for (size_t i = 0; i < count; i++) {
    int64_t lsbs = reduction->count ? tw_rescale_wide(totals[i].integer, multiplier)
                                    : round_saturating(1.0 / output->scale);
    totals[i].integer = offset_and_clamp(o, lsbs);
  }
}

static void accumulate(const tw_call *call, tw_number *totals, size_t count) {
  const tw_reduction *reduction = call->state;
  const tw_tensor *input = call->inputs[0];
  tw_totals_start(reduction->reducer, input, totals, count);
  if (tw_holds_reals(input) && selects(reduction->reducer) && reduction->count > 0) {
    /* Otherwise the maximum of negative infinities would be finite. */
    for (size_t i = 0; i < count; i++) totals[i].real *= INFINITY;
  }
  const tw_walk *walk = &reduction->walk;
  for (tw_cursor row = tw_walk_rows(walk); row.left; tw_walk_next(walk, &row)) {
    tw_totals_add(reduction->reducer, input, (size_t)row.starts[1], row.length,
                  totals + row.starts[0], (size_t)row.steps[0]);
  }
}

/* Doubles divide faster, and below 2^53 none rounds up to the next whole quotient. */
static void divide_integers(tw_number *totals, size_t count, int64_t divisor) {
  for (size_t i = 0; i < count; i++) {
    int64_t sum = totals[i].integer;
    bool is_exact = (uint64_t)sum + (UINT64_C(1) << 53) < UINT64_C(1) << 54;
    totals[i].integer = is_exact ? (int64_t)((double)sum / (double)divisor) : sum / divisor;
  }
}

void tw_finish_reduction(const tw_call *call, tw_number *totals) {
  const tw_reduction *reduction = call->state;
  tw_tensor *output = call->outputs[0];
  size_t count = tw_tensor_count(output);
  if (reduction->rescales) {
    if (reduction->reducer != TW_REDUCE_PRODUCT) rescale_sums(call, totals);
  } else if (reduction->reducer == TW_REDUCE_MEAN && tw_holds_reals(output)) {
    for (size_t i = 0; i < count; i++) totals[i].real /= (double)reduction->count;
  } else if (reduction->reducer == TW_REDUCE_MEAN && reduction->count > 0) {
    divide_integers(totals, count, (int64_t)reduction->count);
  }
  tw_numbers_write(output, 0, count, totals);
}

static bool run_reduce(tw_call *call) {
  const tw_reduction *reduction = call->state;
  if (reduction->rescales && reduction->reducer == TW_REDUCE_PRODUCT) {
    multiply_quantized(call, call->scratch);
  } else {
    accumulate(call, call->scratch, tw_tensor_count(call->outputs[0]));
  }
  tw_finish_reduction(call, call->scratch);
  return true;
}

#define REDUCTION(reducer, element_types) \
  { \
    .types = "T int32|int64 > T: " element_types, \
    .wider_types = "T int32|int64 > T: float64 uint16 uint32", .options = &reduce_layout, \
    .shape_inputs = 1 << 1, .variant = (reducer), .check = check_reduce, \
    .prepare = prepare_reduce, .run = run_reduce, \
  }
#define NUMBERS "float32 int8 uint8 int16 int32 int64"

const tw_op tw_op_SUM = REDUCTION(TW_REDUCE_SUM, NUMBERS);
const tw_op tw_op_MEAN = REDUCTION(TW_REDUCE_MEAN, NUMBERS);
const tw_op tw_op_REDUCE_PROD = REDUCTION(TW_REDUCE_PRODUCT, NUMBERS);
const tw_op tw_op_REDUCE_MAX = REDUCTION(TW_REDUCE_TO_MAX, NUMBERS " bool");
const tw_op tw_op_REDUCE_MIN = REDUCTION(TW_REDUCE_TO_MIN, NUMBERS " bool");
const tw_op tw_op_REDUCE_ANY = REDUCTION(TW_REDUCE_TO_MAX, "bool");
const tw_op tw_op_REDUCE_ALL = REDUCTION(TW_REDUCE_TO_MIN, "bool");
