/* Flex operators that write parts of a tensor by index, and the arithmetic on shapes that gradients
 * need. */
#include "ops/expand/idioms.h"
#include "ops/flex/attributes.h"
#include "ops/support/accumulate.h"
#include "ops/support/combiner.h"
#include "ops/support/rearrange.h"

/* The variant is a combiner. The last dimension of the indices holds tuples, which pick slices. */
static bool prepare_scatter(tw_call *call) {
  const tw_tensor *whole = call->inputs[0], *indices = call->inputs[1];
  if (!tw_require_rank(call, indices, 1, TWITE_MAX_RANK)) return false;
  tw_shape updates = indices->shape;
  int32_t depth = updates.dims[--updates.rank];
  TW_REQUIRE(call, depth <= whole->shape.rank,
             "the tuples in " TW_TENSOR " are too long for " TW_TENSOR, TW_OF(indices),
             TW_OF(whole));
  for (int d = depth; d < whole->shape.rank; d++) {
    if (!tw_append_dim(call, &updates, whole->shape.dims[d])) return false;
  }
  return tw_require_shape(call, call->inputs[2], &updates) && tw_prepare_same_shape(call);
}

static bool run_scatter(tw_call *call) {
  const tw_tensor *indices = call->inputs[1], *updates = call->inputs[2],
                  *output = call->outputs[0];
  const tw_shape *shape = &output->shape;
  int depth = indices->shape.dims[indices->shape.rank - 1];
  size_t slice = tw_shape_span(shape, depth, shape->rank), next = 0;
  memcpy(output->data, call->inputs[0]->data, output->bytes);
  for (size_t from = 0, count = tw_tensor_count(updates); from < count; from += slice) {
    size_t to = 0;
    for (int d = 0; d < depth; d++) {
      int64_t index = tw_tensor_integer(indices, next++);
      TW_REQUIRE(call, index >= 0 && index < shape->dims[d],
                 "index %lld is outside dimension %d of " TW_TENSOR, (long long)index, d,
                 TW_OF(call->inputs[0]));
      to = to * (size_t)shape->dims[d] + (size_t)index;
    }
    tw_walk walk = {.origins = {(ptrdiff_t)(to * slice), (ptrdiff_t)from}};
    tw_walk_add(&walk, slice, TW_STRIDES(1, 1));
    tw_walk_combine(&walk, (tw_combiner)call->variant, output->type, output->data, updates->data,
                    call->interrupt);
  }
  return true;
}

#define SCATTER(combiner, choices) \
  { \
    .types = "T int32|int64 T > T" choices, .variant = (combiner), .prepare = prepare_scatter, \
    .run = run_scatter \
  }

const tw_op tw_op_FlexTensorScatterUpdate = SCATTER(TW_COMBINE_REPLACE, "");
const tw_op tw_op_FlexTensorScatterAdd = SCATTER(TW_COMBINE_ADD, ": " TW_COMBINER_TYPES);
const tw_op tw_op_FlexTensorScatterMin = SCATTER(TW_COMBINE_MINIMUM, ": " TW_COMBINER_TYPES);
const tw_op tw_op_FlexTensorScatterMax = SCATTER(TW_COMBINE_MAXIMUM, ": " TW_COMBINER_TYPES);

static void expand_scatter_difference(tw_expansion *x) {
  tw_indices inputs = TW_REFS(x->in[0], x->in[1], tw_unary(x, TW_NEG, x->in[2]));
  tw_add_kernel(x, &tw_op_FlexTensorScatterAdd, NULL, inputs, x->node->outputs);
}

TW_FLEX_EXPANSION(TensorScatterSub, "T int32|int64 T > T", expand_scatter_difference, 0);

/* Embedding bags: sums the rows that input 1 picks, by the segments in input 2. The variant asks
 * for means, and an empty segment gives zeros. */
static void expand_sparse_segments(tw_expansion *x) {
  tw_ref rows = tw_binary(x, TW_GATHER, x->in[0], x->in[1]);
  tw_ref result = tw_binary(x, TW_SEGMENT_SUM, rows, x->in[2]);
  if (x->variant) {
    tw_ref one = tw_scalar_like(x, rows, 1);
    tw_ref ones = tw_binary(x, TW_BROADCAST_TO, one, tw_shape_of(x, rows));
    tw_ref counts = tw_binary(x, TW_SEGMENT_SUM, ones, x->in[2]);
    result = tw_binary(x, TW_DIV, result, tw_binary(x, TW_MAXIMUM, counts, one));
  }
  tw_yield(x, 0, result);
}

#define BAGS "T int32|int64 int32|int64 > T: " TW_FLEX_REALS

TW_FLEX_EXPANSION(SparseSegmentSum, BAGS, expand_sparse_segments, false);
TW_FLEX_EXPANSION(SparseSegmentMean, BAGS, expand_sparse_segments, true);

/* Writes input 4 over the slice of `whole` that inputs 1 to 3 describe. Slicing a tensor of element
 * numbers tells where each value goes. */
static void yield_with_slice(tw_expansion *x, tw_ref whole) {
  static const char *const masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask",
                                      "shrink_axis_mask"};
  tw_ref numbers = tw_count_to(x, tw_measure(x, (tw_extent){whole, 0, TW_TO_END}));
  numbers = tw_reshape_like(x, numbers, whole);
  tw_ref places =
      tw_compute(x, TW_STRIDED_SLICE, TWITE_INT32, TW_REFS(numbers, x->in[1], x->in[2], x->in[3]));
  for (size_t i = 0; i < TW_COUNT(masks); i++)
    tw_set_option(x, masks[i], tw_integer_attribute(x, masks[i], 0));
  tw_ref values = tw_binary(x, TW_BROADCAST_TO, x->in[4], tw_shape_of(x, places));
  values = tw_regroup(x, values, TW_RECIPE(TW_FIXED(-1)));
  places = tw_regroup(x, places, TW_RECIPE(TW_FIXED(-1), TW_FIXED(1)));
  tw_ref flat = tw_regroup(x, whole, TW_RECIPE(TW_FIXED(-1))),
         result = tw_new_result(x, tw_type_at(x, whole));
  tw_add_kernel(x, &tw_op_FlexTensorScatterUpdate, NULL, TW_REFS(flat, places, values),
                TW_REFS(result));
  tw_yield(x, 0, tw_reshape_like(x, result, whole));
}

static void expand_slice_update(tw_expansion *x) { yield_with_slice(x, x->in[0]); }

static void expand_slice_gradient(tw_expansion *x) {
  tw_ref zero = tw_scalar_like(x, x->in[4], 0);
  yield_with_slice(x, tw_compute(x, TW_FILL, tw_type_at(x, zero), TW_REFS(x->in[0], zero)));
}

TW_FLEX_EXPANSION(TensorStridedSliceUpdate, "T any any any T > T", expand_slice_update, 0);
TW_FLEX_EXPANSION(StridedSliceGrad, "int32|int64 any any any T > T", expand_slice_gradient, 0);

/* The first half of the inputs are indices, and the second half the data for them. */
static bool check_stitch(tw_call *call) {
  int count = call->input_count / 2;
  bool fits = call->input_count == 2 * count && call->outputs[0]->type != TWITE_STRING;
  for (int i = 0; i < count; i++) {
    fits &= call->inputs[i]->type == TWITE_INT32 &&
            call->inputs[count + i]->type == call->outputs[0]->type;
  }
  TW_REQUIRE(call, fits,
             "it must have int32 indices, and then as many inputs of its output's type");
  return true;
}

/* Sets `shape` to that of the output. */
static bool measure_stitch(tw_call *call, tw_shape *shape) {
  int count = call->input_count / 2;
  int64_t highest = -1;
  for (int i = 0; i < count; i++) {
    for (size_t k = 0; k < tw_tensor_count(call->inputs[i]); k++) {
      int64_t index = tw_tensor_integer(call->inputs[i], k);
      TW_REQUIRE(call, index >= 0, TW_TENSOR " holds a negative index", TW_OF(call->inputs[i]));
      highest = TW_MAX(highest, index);
    }
  }
  const tw_shape *first = &call->inputs[count]->shape;
  bool fits = tw_append_dim(call, shape, highest + 1);
  for (int d = call->inputs[0]->shape.rank; fits && d < first->rank; d++) {
    fits = tw_append_dim(call, shape, first->dims[d]);
  }
  for (int i = 0; fits && i < count; i++) {
    tw_shape data = call->inputs[i]->shape;
    for (int d = 1; fits && d < shape->rank; d++) fits = tw_append_dim(call, &data, shape->dims[d]);
    fits = fits && tw_require_shape(call, call->inputs[count + i], &data);
  }
  return fits;
}

static bool run_stitch(tw_call *call) {
  tw_shape shape = {0};
  if (!measure_stitch(call, &shape) || !tw_resize_output(call, 0, &shape)) return false;
  tw_tensor *output = call->outputs[0];
  size_t slice = tw_shape_span(&shape, 1, shape.rank);
  memset(output->data, 0, output->bytes);
  for (int i = 0, count = call->input_count / 2; slice && i < count; i++) {
    for (size_t k = 0; k < tw_tensor_count(call->inputs[i]); k++) {
      size_t to = (size_t)tw_tensor_integer(call->inputs[i], k);
      tw_copy_elements(output, to * slice, call->inputs[count + i], k * slice, slice);
    }
  }
  return true;
}

const tw_op tw_op_FlexDynamicStitch = {
    .types = "int32 any+ > any",
    .flags = TW_OP_DATA_SHAPED,
    .check = check_stitch,
    .run = run_stitch,
};

/* The axes along which each of two operands was broadcast. */
typedef struct broadcast_axes {
  tw_number axes[2][TWITE_MAX_RANK];
} broadcast_axes;

/* As in TensorFlow, every extent of 1 counts, unless the shapes are the same. */
static bool prepare_broadcast_axes(tw_call *call) {
  broadcast_axes *found = TW_NEW_STATE(call, broadcast_axes);
  tw_shape shapes[2], joint;
  if (!found || !tw_shape_from_values(call, call->inputs[0], &shapes[0]) ||
      !tw_shape_from_values(call, call->inputs[1], &shapes[1]) ||
      !tw_broadcast_shape(call, &shapes[0], &shapes[1], &joint)) {
    return false;
  }
  for (int k = 0; k < 2; k++) {
    tw_shape counted = {1, {0}};
    for (int d = 0; d < joint.rank && !tw_shape_equal(&shapes[0], &shapes[1]); d++) {
      int own = d - (joint.rank - shapes[k].rank);
      if (own < 0 || shapes[k].dims[own] == 1) found->axes[k][counted.dims[0]++].integer = d;
    }
    if (!tw_set_output(call, k, &counted)) return false;
  }
  return true;
}

static bool run_broadcast_axes(tw_call *call) {
  const broadcast_axes *found = call->state;
  for (int k = 0; k < 2; k++)
    tw_numbers_write(call->outputs[k], 0, tw_tensor_count(call->outputs[k]), found->axes[k]);
  return true;
}

const tw_op tw_op_FlexBroadcastGradientArgs = {
    .types = "T T > T T: int32 int64",
    .shape_inputs = 1 << 0 | 1 << 1,
    .prepare = prepare_broadcast_axes,
    .run = run_broadcast_axes,
};

/* Takes an axis and the shapes of a concatenation's parts, and gives where each part begins. */
static void expand_offsets(tw_expansion *x) {
  if (x->node->inputs.count != x->node->outputs.count + 1)
    tw_refuse(x, "it must have an output for each shape");
  tw_ref rank = tw_measure(x, TW_DIM(x->in[1], 0)),
         axis = tw_binary(x, TW_FLOOR_MOD, x->in[0], rank);
  tw_ref is_along = tw_binary(x, TW_EQUAL, tw_count_to(x, rank), axis);
  tw_ref mask = tw_cast(x, is_along, tw_type_at(x, x->in[1])),
         offset = tw_unary(x, TW_ZEROS_LIKE, mask);
  for (int i = 0; i < x->node->outputs.count && !x->failed; i++) {
    tw_ref next = tw_binary(x, TW_ADD, offset, tw_binary(x, TW_MUL, x->in[i + 1], mask));
    tw_yield(x, i, offset);
    offset = next;
  }
}

TW_FLEX_EXPANSION(ConcatOffset, "int32 T+ > T+: int32 int64", expand_offsets, 0);
