/* REDUCE_WINDOW, and STABLEHLO_REDUCE_WINDOW, which can first spread out, pad and crop its input.
 */
#include "ops/support/combiner.h"
#include "ops/support/rearrange.h"

/* An inner loop with fewer turns than this gives way to a longer one. */
#define SHORT_LOOP 8

/* Each has a value for every dimension, or two for padding. An empty one means no effect. */
typedef struct window_options {
  tw_integers window_dimensions, window_strides, base_dilations, window_dilations, padding;
  int32_t body_subgraph_index;
} window_options;

typedef struct window_state {
  tw_combiner combiner;
  size_t padded_count;
  size_t total_bytes; /* of the doubles at the start of scratch, or 0 if the sums are short */
  bool pads;          /* whether the windows read a padded copy in scratch */
  tw_walk placing;    /* of the input in that copy */
  tw_walk reducing;
} window_state;

static bool require_list(tw_call *call, tw_integers list, const char *name, int count,
                         int64_t lowest) {
  TW_REQUIRE(call, list.count == 0 || list.count == (size_t)count,
             "its %s must have %d values for " TW_TENSOR, name, count, TW_OF(call->inputs[0]));
  for (size_t i = 0; i < list.count; i++) {
    TW_REQUIRE(call, list.items[i] >= lowest && list.items[i] <= INT32_MAX,
               "its %s cannot include %lld", name, (long long)list.items[i]);
  }
  return true;
}

static int64_t factor_at(tw_integers list, int d) { return list.count ? list.items[d] : 1; }
static int64_t padding_at(tw_integers list, int d, int side) {
  return list.count ? list.items[2 * d + side] : 0;
}

static int64_t dilated(int64_t extent, int64_t dilation) {
  return extent > 0 ? (extent - 1) * dilation + 1 : 0;
}

/* The distance that `step` indices of dimension d span. One that is never taken may be huge. */
static ptrdiff_t stride_of(const tw_shape *shape, int d, int64_t step) {
  if (step >= shape->dims[d]) return 0;
  return (ptrdiff_t)step * (ptrdiff_t)tw_shape_span(shape, d + 1, shape->rank);
}

/* Input index i lands at low + i * dilation, unless that is cropped. */
static void plan_placing(const window_options *o, const tw_shape *input, const tw_shape *padded,
                         tw_walk *walk) {
  for (int d = 0; d < input->rank; d++) {
    int64_t low = padding_at(o->padding, d, 0), dilation = factor_at(o->base_dilations, d);
    int64_t first = (TW_MAX(-low, 0) + dilation - 1) / dilation;
    int64_t end = (TW_MAX(padded->dims[d] - low, 0) + dilation - 1) / dilation;
    end = TW_MIN(end, input->dims[d]);
    tw_walk_add(walk, (size_t)TW_MAX(end - first, 0),
                TW_STRIDES(stride_of(padded, d, dilation), stride_of(input, d, 1)));
    walk->origins[0] += stride_of(padded, d, low + first * dilation);
    walk->origins[1] += stride_of(input, d, first);
  }
}

/* Exchanges a short dimension with the longest of those before it that move along the output. */
static void lengthen(tw_walk *walk, int last) {
  if (last < 1 || walk->extents[last] >= SHORT_LOOP || walk->strides[last][0] == 0) return;
  int best = last;
  for (int d = 0; d < last; d++) {
    if (walk->strides[d][0] != 0 && walk->extents[d] > walk->extents[best]) best = d;
  }
  tw_walk was = *walk;
  walk->extents[best] = was.extents[last], walk->extents[last] = was.extents[best];
  memcpy(walk->strides[best], was.strides[last], sizeof *was.strides);
  memcpy(walk->strides[last], was.strides[best], sizeof *was.strides);
}

static void add_window_loops(const window_options *o, const tw_shape *padded, tw_walk *walk) {
  for (int d = 0; d < padded->rank; d++) {
    tw_walk_add(walk, (size_t)factor_at(o->window_dimensions, d),
                TW_STRIDES(0, stride_of(padded, d, factor_at(o->window_dilations, d))));
  }
}

/* Unless there are very few results, window positions are outermost, so that rows are long. Either
 * way each result sees them in order. */
static void plan_reducing(const window_options *o, const tw_shape *padded, const tw_shape *output,
                          tw_walk *walk) {
  bool has_few_results = tw_shape_count(output) < SHORT_LOOP;
  if (!has_few_results) add_window_loops(o, padded, walk);
  for (int d = 0; d < padded->rank; d++) {
    ptrdiff_t step = stride_of(padded, d, factor_at(o->window_strides, d));
    tw_walk_add(walk, (size_t)output->dims[d], TW_STRIDES(stride_of(output, d, 1), step));
  }
  if (has_few_results) add_window_loops(o, padded, walk);
  lengthen(walk, walk->rank - 1);
  lengthen(walk, walk->rank - 2);
}

static bool prepare_windows(tw_call *call, const window_options *o, tw_combiner combiner) {
  const tw_tensor *input = call->inputs[0];
  int rank = input->shape.rank;
  window_state *s = TW_NEW_STATE(call, window_state);
  if (!s || !tw_require_count(call, call->inputs[1], 1) ||
      !require_list(call, o->window_dimensions, "window dimensions", rank, 1) ||
      !require_list(call, o->window_strides, "window strides", rank, 1) ||
      !require_list(call, o->base_dilations, "base dilations", rank, 1) ||
      !require_list(call, o->window_dilations, "window dilations", rank, 1) ||
      !require_list(call, o->padding, "padding", 2 * rank, -INT32_MAX)) {
    return false;
  }
  tw_shape padded = {0}, output = {.rank = rank};
  size_t terms = 1;
  for (int d = 0; d < rank; d++) {
    int64_t low = padding_at(o->padding, d, 0), high = padding_at(o->padding, d, 1);
    int64_t dilation = factor_at(o->base_dilations, d);
    int64_t extent = low + dilated(input->shape.dims[d], dilation) + high;
    int64_t reach = dilated(factor_at(o->window_dimensions, d), factor_at(o->window_dilations, d));
    if (!tw_append_dim(call, &padded, TW_MAX(extent, 0))) return false;
    if (extent >= reach) {
      output.dims[d] = (int32_t)((extent - reach) / factor_at(o->window_strides, d) + 1);
    }
    terms = tw_size_multiply(terms, (size_t)factor_at(o->window_dimensions, d));
    s->pads |= low != 0 || high != 0 || dilation != 1;
  }
  TW_REQUIRE(call, tw_shape_is_valid(&padded), TW_TENSOR " is too large when padded to %s",
             TW_OF(input), TW_SHAPE_TEXT(&padded));
  s->combiner = combiner;
  s->padded_count = tw_shape_count(&padded);
  if (tw_sum_would_drift(combiner, input->type, terms)) {
    s->total_bytes = tw_size_multiply(tw_shape_count(&output), sizeof(tw_number));
  }
  call->scratch_bytes =
      tw_size_add(s->total_bytes, s->pads ? s->padded_count * tw_type_size(input->type) : 0);
  if (tw_shape_count(&output) > 0) {
    plan_placing(o, &input->shape, &padded, &s->placing);
    plan_reducing(o, &padded, &output, &s->reducing);
  }
  return tw_set_output(call, 0, &output);
}

static void fill_with(const tw_tensor *value, void *to, size_t count) {
  tw_fill_tensor(&(tw_tensor){to, count * value->bytes, .type = value->type}, value);
}

/* The initial value starts every result, and also fills the padding and the holes. */
static bool run(tw_call *call) {
  const window_state *s = call->state;
  const tw_tensor *initial = call->inputs[1];
  tw_tensor *output = call->outputs[0];
  size_t count = tw_tensor_count(output);
  const void *source = call->inputs[0]->data;
  if (s->pads) {
    char *padded = (char *)call->scratch + s->total_bytes;
    fill_with(initial, padded, s->padded_count);
    tw_walk_copy(&s->placing, initial->bytes, padded, source);
    source = padded;
  }
  fill_with(initial, output->data, count);
  if (s->total_bytes) {
    tw_numbers_read(output, 0, count, call->scratch);
    tw_walk_add_to_doubles(&s->reducing, output->type, call->scratch, source, call->interrupt);
    tw_numbers_write(output, 0, count, call->scratch);
    return true;
  }
  tw_walk_combine(&s->reducing, s->combiner, output->type, output->data, source, call->interrupt);
  return true;
}

#define LIST(name, slot) TW_FIELD(window_options, name, INT64S, slot, 0)
static const tw_options_layout stablehlo_layout =
    TW_LAYOUT(window_options, TW_FROM_TABLE, TW_SECOND_UNION + 13, LIST(window_dimensions, 0),
              LIST(window_strides, 1), LIST(base_dilations, 2), LIST(window_dilations, 3),
              LIST(padding, 4), TW_FIELD(window_options, body_subgraph_index, SUBGRAPH, 5, 0));

static bool check_stablehlo(tw_call *call) {
  return tw_check_body(call, ((const window_options *)call->options)->body_subgraph_index);
}

static bool prepare_stablehlo(tw_call *call) {
  const window_options *o = call->options;
  return prepare_windows(call, o, tw_combiner_of_body(call, o->body_subgraph_index));
}

const tw_op tw_op_STABLEHLO_REDUCE_WINDOW = {
    .types = "T T > T: " TW_COMBINER_TYPES,
    .options = &stablehlo_layout,
    .check = check_stablehlo,
    .prepare = prepare_stablehlo,
    .run = run,
};

typedef struct function_options {
  int32_t reduce_function;
} function_options;

static const tw_options_layout function_layout =
    TW_LAYOUT(function_options, TW_FROM_TABLE, TW_SECOND_UNION + 20,
              TW_FIELD(function_options, reduce_function, INT32, 0, 0));

static bool check_function(tw_call *call) {
  int function = ((const function_options *)call->options)->reduce_function;
  TW_REQUIRE(call, function >= TW_COMBINE_ADD && function <= TW_COMBINE_ANY,
             "reduce function %d is unknown", function);
  return true;
}

static tw_integers list_of(const tw_tensor *tensor) {
  return (tw_integers){tensor->data, tw_tensor_count(tensor)};
}

static bool prepare_from_inputs(tw_call *call) {
  window_options o = {
      .window_dimensions = list_of(call->inputs[2]),
      .window_strides = list_of(call->inputs[3]),
      .window_dilations = list_of(call->inputs[4]),
  };
  const function_options *function = call->options;
  return prepare_windows(call, &o, (tw_combiner)function->reduce_function);
}

const tw_op tw_op_REDUCE_WINDOW = {
    .types = "T T int64 int64 int64 > T: " TW_COMBINER_TYPES,
    .options = &function_layout,
    .shape_inputs = 1 << 2 | 1 << 3 | 1 << 4,
    .check = check_function,
    .prepare = prepare_from_inputs,
    .run = run,
};
