/* CUMSUM: the running sums along one axis. */
#include "ops/support/accumulate.h"

typedef struct cumsum_options {
  bool exclusive, reverse;
} cumsum_options;

static const tw_options_layout cumsum_layout =
    TW_LAYOUT(cumsum_options, TW_FROM_TABLE, 102, TW_FIELD(cumsum_options, exclusive, BOOL, 0, 0),
              TW_FIELD(cumsum_options, reverse, BOOL, 1, 0));

static bool prepare_cumsum(tw_call *call) {
  return tw_require_count(call, call->inputs[1], 1) && tw_prepare_same_shape(call);
}

/* Sums `lanes` neighbouring lines, whose `extent` elements lie `stride` apart. */
static void sum_lines(tw_call *call, size_t first, size_t lanes, size_t extent, size_t stride) {
  const cumsum_options *options = call->options;
  tw_number totals[TW_NUMBER_BATCH];
  tw_totals_start(TW_REDUCE_SUM, call->inputs[0], totals, lanes);
  for (size_t i = 0; i < extent; i++) {
    size_t at = first + (options->reverse ? extent - 1 - i : i) * stride;
    if (options->exclusive) tw_numbers_write(call->outputs[0], at, lanes, totals);
    tw_totals_add(TW_REDUCE_SUM, call->inputs[0], at, lanes, totals, 1);
    if (!options->exclusive) tw_numbers_write(call->outputs[0], at, lanes, totals);
  }
}

/* The same for one contiguous line, whose elements are then read and written many at a time. */
static void sum_row(tw_call *call, size_t first, size_t extent) {
  const cumsum_options *options = call->options;
  bool is_real = tw_holds_reals(call->inputs[0]);
  tw_number numbers[TW_NUMBER_BATCH];
  double real = 0;
  uint64_t integer = 0;
  for (size_t done = 0, count; done < extent; done += count) {
    count = TW_MIN(extent - done, TW_NUMBER_BATCH);
    size_t at = first + (options->reverse ? extent - done - count : done);
    tw_numbers_read(call->inputs[0], at, count, numbers);
    for (size_t i = 0; i < count; i++) {
      tw_number *number = &numbers[options->reverse ? count - 1 - i : i];
      if (is_real) {
        double before = real;
        real += number->real;
        number->real = options->exclusive ? before : real;
      } else {
        uint64_t before = integer;
        integer += (uint64_t)number->integer;
        number->integer = (int64_t)(options->exclusive ? before : integer);
      }
    }
    tw_numbers_write(call->outputs[0], at, count, numbers);
  }
}

static bool run_cumsum(tw_call *call) {
  const tw_shape *shape = &call->inputs[0]->shape;
  int axis;
  if (!tw_resolve_axis(call, tw_tensor_integer(call->inputs[1], 0), shape->rank, &axis)) {
    return false;
  }
  size_t extent = (size_t)shape->dims[axis], stride = tw_shape_span(shape, axis + 1, shape->rank);
  for (size_t first = 0, count = tw_shape_count(shape); first < count; first += extent * stride) {
    if (stride == 1) sum_row(call, first, extent);
    for (size_t done = 0; stride > 1 && done < stride; done += TW_NUMBER_BATCH) {
      sum_lines(call, first + done, TW_MIN(stride - done, TW_NUMBER_BATCH), extent, stride);
    }
  }
  return true;
}

const tw_op tw_op_CUMSUM = {
    .types = "T int32 > T: float32 int32 int64",
    .wider_types = "T int32|int64 > T: float32 float64 int32 int64",
    .options = &cumsum_layout,
    .prepare = prepare_cumsum,
    .run = run_cumsum,
};
