/* The StableHLO operators that expand to a builtin or a few. Those that name no shape in their
 * options take it from their stored output. */
#include "ops/expand/idioms.h"
#include "ops/support/elementwise.h"

#define REALS "float32 float16 bfloat16 float64"
#define SIGNED REALS " int8 int16 int32 int64"
#define NUMBERS SIGNED " uint8 uint16 uint32"
#define TWIN(twin, forms) \
  { .types = (forms), .variant = TW_##twin, .expand = tw_expand_to_twin }

const tw_op tw_op_STABLEHLO_ABS = TWIN(ABS, "T > T: " SIGNED);
const tw_op tw_op_STABLEHLO_CONVERT = TWIN(CAST, "any > any");
const tw_op tw_op_STABLEHLO_COSINE = TWIN(COS, "T > T: " REALS);
const tw_op tw_op_STABLEHLO_DIVIDE = TWIN(DIV, "T T > T: " NUMBERS);
const tw_op tw_op_STABLEHLO_EXPONENTIAL = TWIN(EXP, "T > T: " REALS);
const tw_op tw_op_STABLEHLO_FLOOR = TWIN(FLOOR, "T > T: " REALS);
const tw_op tw_op_STABLEHLO_LOG = TWIN(LOG, "T > T: " REALS);
const tw_op tw_op_STABLEHLO_LOGISTIC = TWIN(LOGISTIC, "T > T: " REALS);
const tw_op tw_op_STABLEHLO_NEGATE = TWIN(NEG, "T > T: " NUMBERS);
const tw_op tw_op_STABLEHLO_POWER = TWIN(POW, "T T > T: " NUMBERS);
const tw_op tw_op_STABLEHLO_RSQRT = TWIN(RSQRT, "T > T: " REALS);
const tw_op tw_op_STABLEHLO_SELECT = TWIN(SELECT_V2, "bool T T > T");
const tw_op tw_op_STABLEHLO_SUBTRACT = TWIN(SUB, "T T > T: " NUMBERS);
const tw_op tw_op_STABLEHLO_TANH = TWIN(TANH, "T > T: " REALS);

/* Each layout fills in those that its operator has. */
typedef struct twin_options {
  tw_integers broadcast_dimensions, permutation, slice_sizes;
  tw_integers start_indices, limit_indices, strides;
  int64_t dimension, iota_dimension;
  int32_t comparison_direction, compare_type;
  int32_t cond_subgraph_index, body_subgraph_index;
  const char *call_target_name;
} twin_options;

#define FIELD(member, kind, slot) TW_FIELD(twin_options, member, kind, slot, 0)
#define DEFINE(name, forms, function, tag, ...) \
  static const tw_options_layout name##_layout = \
      TW_LAYOUT(twin_options, TW_FROM_TABLE, TW_SECOND_UNION + (tag), __VA_ARGS__); \
  const tw_op tw_op_STABLEHLO_##name = { \
      .types = (forms), .options = &name##_layout, .expand = (function)}

static const twin_options *options_of(const tw_expansion *x) { return x->node->options; }

static tw_dims stored_shape(tw_expansion *x, int most_open) {
  const tw_shape *shape = tw_stored_output(x, 0)->signature;
  tw_dims dims = {0};
  for (int d = 0; d < shape->rank; d++) {
    tw_add_dim(x, &dims, shape->dims[d]);
    if (shape->dims[d] < 0 && most_open-- == 0) tw_refuse(x, "its stored shape is not fully known");
  }
  return dims;
}

static void expand_reshape(tw_expansion *x) {
  tw_dims shape = stored_shape(x, 1);
  tw_yield(x, 0, tw_binary(x, TW_RESHAPE, x->in[0], tw_vector(x, tw_dims_list(&shape))));
}

const tw_op tw_op_STABLEHLO_RESHAPE = {.types = "T > T", .expand = expand_reshape};

static void expand_clamp(tw_expansion *x) {
  tw_yield(x, 0, tw_binary(x, TW_MINIMUM, tw_binary(x, TW_MAXIMUM, x->in[1], x->in[0]), x->in[2]));
}

const tw_op tw_op_STABLEHLO_CLAMP = {.types = "T T T > T: " NUMBERS, .expand = expand_clamp};

static void expand_concatenate(tw_expansion *x) {
  tw_add_builtin(x, TW_CONCATENATION, x->node->inputs, x->node->outputs);
  tw_set_option(x, "axis", (double)options_of(x)->dimension);
}

DEFINE(CONCATENATE, "T+ > T", expand_concatenate, 1, FIELD(dimension, INT64, 0));

/* Dimension i of `value` becomes dimension `places[i]` of the output, and the rest repeat it. */
static void yield_broadcast(tw_expansion *x, tw_ref value, tw_integers places) {
  tw_dims shape = stored_shape(x, 0), targets = {0}, order = {0};
  tw_add_dims(x, &targets, places);
  tw_recipe spread = {0};
  for (int d = 0; d < shape.count; d++) {
    int own = tw_find_dim(&targets, d);
    if (own >= 0) tw_add_dim(x, &order, own);
    tw_add_extent(x, &spread, own < 0 ? TW_FIXED(1) : TW_DIM(value, own));
  }
  if (order.count != targets.count) tw_refuse(x, "its dimensions do not suit its stored shape");
  value = tw_regroup(x, tw_permute(x, value, &order), &spread);
  tw_yield(x, 0, tw_binary(x, TW_BROADCAST_TO, value, tw_vector(x, tw_dims_list(&shape))));
}

static void expand_broadcast(tw_expansion *x) {
  yield_broadcast(x, x->in[0], options_of(x)->broadcast_dimensions);
}

DEFINE(BROADCAST_IN_DIM, "T > T", expand_broadcast, 2, FIELD(broadcast_dimensions, INT64S, 0));

static void expand_iota(tw_expansion *x) {
  const tw_tensor *output = tw_stored_output(x, 0);
  int64_t axis = options_of(x)->iota_dimension;
  int32_t count = axis >= 0 && axis < output->shape.rank ? output->shape.dims[axis] : 0;
  tw_ref indices = tw_count_to(x, tw_scalar(x, TWITE_INT32, count));
  yield_broadcast(x, tw_cast(x, indices, output->type), TW_INTEGERS(axis));
}

DEFINE(IOTA, " > T: " NUMBERS " uint64", expand_iota, 11, FIELD(iota_dimension, INT64, 0));

static void expand_slice(tw_expansion *x) {
  const twin_options *o = options_of(x);
  tw_ref starts = tw_vector(x, o->start_indices), limits = tw_vector(x, o->limit_indices);
  tw_ref strides = tw_vector(x, o->strides);
  tw_add_builtin(x, TW_STRIDED_SLICE, TW_REFS(x->in[0], starts, limits, strides), x->node->outputs);
}

DEFINE(SLICE, "T > T", expand_slice, 3, FIELD(start_indices, INT64S, 0),
       FIELD(limit_indices, INT64S, 1), FIELD(strides, INT64S, 2));

/* Joins the inputs from `first` on, which are scalars, into an int64 vector. */
static tw_ref start_indices(tw_expansion *x, int32_t first) {
  tw_indices scalars = {x->node->inputs.items + first, x->node->inputs.count - first};
  if (scalars.count == 0) return tw_vector(x, (tw_integers){0});
  tw_ref joined = tw_compute(x, TW_CONCATENATION, tw_type_at(x, x->in[first]), scalars);
  return tw_cast(x, joined, TWITE_INT64);
}

/* A slice that would stick out is moved inside. */
static void expand_dynamic_slice(tw_expansion *x) {
  tw_ref sizes = tw_vector(x, options_of(x)->slice_sizes);
  tw_ref shape = tw_compute(x, TW_SHAPE, TWITE_INT64, TW_REFS(x->in[0]));
  tw_ref last = tw_binary(x, TW_SUB, shape, sizes);
  tw_ref starts = tw_with_scalar(x, TW_MAXIMUM, start_indices(x, 1), 0);
  starts = tw_binary(x, TW_MINIMUM, starts, last);
  tw_add_builtin(x, TW_SLICE, TW_REFS(x->in[0], starts, sizes), x->node->outputs);
}

#define INDICES "int32|int64|uint32|uint64*"

DEFINE(DYNAMIC_SLICE, "T " INDICES " > T", expand_dynamic_slice, 9, FIELD(slice_sizes, INT64S, 0));

static void expand_update(tw_expansion *x) {
  tw_ref starts = start_indices(x, 2);
  tw_add_builtin(x, TW_DYNAMIC_UPDATE_SLICE, TW_REFS(x->in[0], x->in[1], starts), x->node->outputs);
}

const tw_op tw_op_STABLEHLO_DYNAMIC_UPDATE_SLICE = {.types = "T T " INDICES " > T",
                                                    .expand = expand_update};

static void expand_transpose(tw_expansion *x) {
  tw_yield(x, 0, tw_binary(x, TW_TRANSPOSE, x->in[0], tw_vector(x, options_of(x)->permutation)));
}

DEFINE(TRANSPOSE, "T > T", expand_transpose, 17, FIELD(permutation, INT64S, 0));

/* The keys ascend from -NaN through -0 and +0 to +NaN. */
static bool to_ordered_keys(tw_call *call, tw_batch *batch) {
  (void)call;
  TW_MAP(batch, int64_t, integer, x < 0 ? x ^ INT64_MAX : x)
  batch->is_real = false;
  return true;
}

static bool run_keys(tw_call *call) { return tw_run_elementwise(call, to_ordered_keys); }

static tw_ref total_order_keys(tw_expansion *x, tw_ref reals) {
  static const tw_op op = {
      .types = "T > int64: " REALS, .prepare = tw_prepare_same_shape, .run = run_keys};
  tw_ref keys = tw_new_result(x, TWITE_INT64);
  tw_add_kernel(x, &op, NULL, TW_REFS(reals), TW_REFS(keys));
  return keys;
}

static void expand_compare(tw_expansion *x) {
  enum { TOTAL_ORDER = 2 };
  static const tw_opcode by_direction[] = {TW_EQUAL,   TW_NOT_EQUAL,  TW_GREATER_EQUAL,
                                           TW_GREATER, TW_LESS_EQUAL, TW_LESS};
  const twin_options *o = options_of(x);
  if ((uint32_t)o->comparison_direction >= TW_COUNT(by_direction)) {
    tw_refuse(x, "its comparison_direction %d is unknown", (int)o->comparison_direction);
    return;
  }
  tw_ref operands[] = {x->in[0], x->in[1]};
  bool is_total = o->compare_type == TOTAL_ORDER && tw_holds_reals(tw_tensor_at(x, x->in[0]));
  for (int i = 0; is_total && i < 2; i++) operands[i] = total_order_keys(x, operands[i]);
  tw_add_builtin(x, by_direction[o->comparison_direction], (tw_indices){operands, 2},
                 x->node->outputs);
}

DEFINE(COMPARE, "T T > bool: " NUMBERS " bool", expand_compare, 8,
       FIELD(comparison_direction, INT32, 0), FIELD(compare_type, INT32, 1));

/* These are the targets that converters leave in files. The k of top-k is only in its shape. */
static void expand_custom_call(tw_expansion *x) {
  extern const tw_op tw_op_FlexErf;
  const char *target = options_of(x)->call_target_name;
  if (strcmp(target, "mhlo.topk") == 0) {
    tw_dims shape = stored_shape(x, 0);
    tw_ref k = tw_scalar(x, TWITE_INT32, shape.count ? (double)shape.items[shape.count - 1] : 0);
    tw_add_builtin(x, TW_TOPK_V2, TW_REFS(x->in[0], k), x->node->outputs);
  } else if (strcmp(target, "mhlo.erf") == 0) {
    tw_add_kernel(x, &tw_op_FlexErf, NULL, x->node->inputs, x->node->outputs);
  } else if (strcmp(target, "Sharding") == 0 && x->node->outputs.count == 1) {
    tw_yield(x, 0, x->in[0]);
  } else {
    tw_refuse(x, "its target '" TW_NAME "' is unknown", target);
  }
}

DEFINE(CUSTOM_CALL, "any+ > any+", expand_custom_call, 5, FIELD(call_target_name, STRING, 0));

static void expand_while(tw_expansion *x) {
  tw_add_builtin(x, TW_WHILE, x->node->inputs, x->node->outputs);
  tw_set_option(x, "cond_subgraph_index", options_of(x)->cond_subgraph_index);
  tw_set_option(x, "body_subgraph_index", options_of(x)->body_subgraph_index);
}

static const tw_options_layout while_layout =
    TW_LAYOUT(twin_options, TW_FROM_TABLE, TW_SECOND_UNION + 15,
              FIELD(cond_subgraph_index, SUBGRAPH, 0), FIELD(body_subgraph_index, SUBGRAPH, 1));

const tw_op tw_op_STABLEHLO_WHILE = {
    .types = "any* > any*",
    .options = &while_layout,
    .flags = TW_OP_STATEFUL | TW_OP_CALLS,
    .expand = expand_while,
};
