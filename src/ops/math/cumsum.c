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

/* Blocks of `stride` neighbouring lines. Each line has `extent` elements, which lie `step` apart
 * from place `start` of its block on. */
typedef struct lines {
  size_t blocks, stride, extent;
  ptrdiff_t start, step;
  bool exclusive;
} lines;

/* Where lines are few, each has its total in a register. Integers wrap. */
#define DEFINE_SUMS(name, type, total_type) \
  static void name(lines l, const void *input, void *output) { \
    typedef type element; \
    const element *from = (const element *)input + l.start; \
    element *to = (element *)output + l.start; \
    for (size_t block = 0, first = 0; block < l.blocks; block++, first += l.extent * l.stride) { \
      for (size_t i = 0; l.stride < 4 && i < l.stride; i++) { \
        total_type total = 0; \
        ptrdiff_t at = (ptrdiff_t)(first + i); \
        _Pragma("GCC unroll 2") for (size_t k = 0; k < l.extent; k++, at += l.step) { \
          total_type before = total; \
          total += from[at]; \
          to[at] = (type)(l.exclusive ? before : total); \
        } \
      } \
      for (size_t done = 0; l.stride >= 4 && done < l.stride; done += TW_NUMBER_BATCH) { \
        size_t count = TW_MIN(l.stride - done, TW_NUMBER_BATCH); \
        total_type totals[TW_NUMBER_BATCH]; \
        memset(totals, 0, count * sizeof *totals); \
        ptrdiff_t at = (ptrdiff_t)(first + done); \
        for (size_t k = 0; k < l.extent; k++, at += l.step) { \
          for (size_t i = 0; i < count; i++) { \
            total_type before = totals[i]; \
            totals[i] += (from + at)[i]; \
            (to + at)[i] = (type)(l.exclusive ? before : totals[i]); \
          } \
        } \
      } \
    } \
  }
DEFINE_SUMS(sum_float32, float, double)
DEFINE_SUMS(sum_float64, double, double)
DEFINE_SUMS(sum_int32, uint32_t, uint32_t)
DEFINE_SUMS(sum_int64, uint64_t, uint64_t)

static void sum_lines(const tw_call *call, lines l) {
  const void *from = call->inputs[0]->data;
  void *to = call->outputs[0]->data;
  switch (call->outputs[0]->type) {
    case TWITE_FLOAT32: sum_float32(l, from, to); break;
    case TWITE_FLOAT64: sum_float64(l, from, to); break;
    case TWITE_INT32: sum_int32(l, from, to); break;
    default: sum_int64(l, from, to);
  }
}

static bool run_cumsum(tw_call *call) {
  const tw_shape *shape = &call->inputs[0]->shape;
  int axis;
  if (!tw_resolve_axis(call, tw_tensor_integer(call->inputs[1], 0), shape->rank, &axis)) {
    return false;
  }
  size_t extent = (size_t)shape->dims[axis], stride = tw_shape_span(shape, axis + 1, shape->rank);
  const cumsum_options *options = call->options;
  ptrdiff_t step = options->reverse ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
  size_t start = options->reverse ? (extent - 1) * stride : 0;
  sum_lines(call, (lines){tw_shape_span(shape, 0, axis), stride, extent, (ptrdiff_t)start, step,
                          options->exclusive});
  return true;
}

const tw_op tw_op_CUMSUM = {
    .types = "T int32 > T: float32 int32 int64",
    .wider_types = "T int32|int64 > T: float32 float64 int32 int64",
    .options = &cumsum_layout,
    .prepare = prepare_cumsum,
    .run = run_cumsum,
};
