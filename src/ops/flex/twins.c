/* Flex operators that move data, or that differ from a builtin only in how they are called. */
#include "ops/expand/idioms.h"
#include "ops/flex/attributes.h"

/* The options whose attribute has another name or default than the builtin's. */
static const struct renaming {
  tw_opcode twin;
  float fallback;
  const char *option, *attribute;
} renamings[] = {
    {TW_FAKE_QUANT, -6, "min", "min"},
    {TW_FAKE_QUANT, 6, "max", "max"},
    {TW_FAKE_QUANT, 8, "num_bits", "num_bits"},
    {TW_LEAKY_RELU, 0.2f, "alpha", "alpha"},
    {TW_LOCAL_RESPONSE_NORMALIZATION, 5, "radius", "depth_radius"},
    {TW_LOCAL_RESPONSE_NORMALIZATION, 1, "bias", "bias"},
    {TW_LOCAL_RESPONSE_NORMALIZATION, 1, "alpha", "alpha"},
    {TW_LOCAL_RESPONSE_NORMALIZATION, 0.5f, "beta", "beta"},
    {TW_MFCC, 4000, "upper_frequency_limit", "upper_frequency_limit"},
    {TW_MFCC, 20, "lower_frequency_limit", "lower_frequency_limit"},
    {TW_MFCC, 40, "filterbank_channel_count", "filterbank_channel_count"},
    {TW_MFCC, 13, "dct_coefficient_count", "dct_coefficient_count"},
    {TW_ONE_HOT, -1, "axis", "axis"},
    {TW_PACK, 0, "values_count", "N"},
    {TW_SOFTMAX, 1, "beta", "beta"},
    {TW_SPLIT, 0, "num_splits", "num_split"},
    {TW_SPLIT_V, 0, "num_splits", "num_split"},
};

static tw_option_field attribute_for(tw_opcode twin, tw_option_field option) {
  for (const struct renaming *each = renamings; each < renamings + TW_COUNT(renamings); each++) {
    if (each->twin != twin || strcmp(each->option, option.name) != 0) continue;
    option.name = each->attribute;
    option.fallback = each->fallback;
    break;
  }
  return option;
}

/* A builtin's enums are its activation and its result's type. Zero means none, and the tensor's. */
static void copy_attributes(tw_expansion *x) {
  if (x->failed) return;
  const tw_node *twin = &x->subgraph.nodes[x->latest];
  const tw_options_layout *layout = twin->op->options;
  for (int i = 0; layout && i < layout->field_count && !x->failed; i++) {
    tw_option_field field = attribute_for((tw_opcode)x->variant, layout->fields[i]);
    void *into = (char *)twin->options + field.offset;
    if (field.kind == TW_OPTION_ENUM) {
      tw_store_option(&field, 0, into);
    } else {
      x->failed = !tw_read_attribute(&x->graph->region, x->node_def, &field, into, x->error);
    }
  }
}

void tw_expand_flex_twin(tw_expansion *x) {
  if (tw_has_channels_first(x)) tw_refuse(x, "its data_format must have the channels last");
  tw_expand_to_twin(x);
  copy_attributes(x);
}

static void expand_identity(tw_expansion *x) {
  if (x->node->inputs.count != x->node->outputs.count)
    tw_refuse(x, "it must have an output for each input");
  for (int i = 0; i < x->node->outputs.count && !x->failed; i++) {
    tw_ref shape = tw_shape_of(x, x->in[i]);
    tw_add_builtin(x, TW_RESHAPE, TW_REFS(x->in[i], shape), TW_REFS(x->node->outputs.items[i]));
  }
}

TW_FLEX_EXPANSION(Identity, "any+ > any+", expand_identity, 0);

/* Gradients of loops apply these two to tensor lists. */
static void expand_for_lists_too(tw_expansion *x) {
  tw_opcode code = (tw_opcode)x->variant;
  if (tw_type_at(x, x->in[0]) == TWITE_VARIANT) {
    code = code == TW_ADD_N ? TW_LIST_ADD_N : TW_LIST_ZEROS_LIKE;
  }
  tw_add_builtin(x, code, x->node->inputs, x->node->outputs);
}

TW_FLEX_EXPANSION(AddN, "T+ > T", expand_for_lists_too, TW_ADD_N);
TW_FLEX_EXPANSION(ZerosLike, "T > T", expand_for_lists_too, TW_ZEROS_LIKE);

/* Gives element `i` of an input that decides the expansion, such as an axis. Values beyond any rank
 * are clamped. */
static int32_t constant_axis(tw_expansion *x, tw_ref input, size_t i) {
  const tw_tensor *axes = tw_tensor_at(x, input);
  bool is_integer = axes->type == TWITE_INT32 || axes->type == TWITE_INT64;
  if (axes->origin == TW_CONSTANT && is_integer && i < tw_tensor_count(axes)) {
    int64_t axis = tw_tensor_integer(axes, i);
    return (int32_t)TW_CLAMP(axis, -2 * (int64_t)TWITE_MAX_RANK, 2 * (int64_t)TWITE_MAX_RANK);
  }
  tw_refuse(x, TW_TENSOR " must be a constant integer", TW_OF(axes));
  return 0;
}

/* The last input is the axis. */
static void expand_with_axis(tw_expansion *x) {
  tw_indices inputs = x->node->inputs;
  int32_t axis = constant_axis(x, inputs.items[--inputs.count], 0);
  tw_add_builtin(x, (tw_opcode)x->variant, inputs, x->node->outputs);
  copy_attributes(x);
  tw_set_option(x, "axis", axis);
}

TW_FLEX_EXPANSION(ConcatV2, "any+ > any", expand_with_axis, TW_CONCATENATION);
TW_FLEX_EXPANSION(GatherV2, "T any any > T", expand_with_axis, TW_GATHER);

static void expand_old_concatenation(tw_expansion *x) {
  int32_t axis = constant_axis(x, x->in[0], 0);
  tw_indices parts = {x->node->inputs.items + 1, x->node->inputs.count - 1};
  tw_add_builtin(x, TW_CONCATENATION, parts, x->node->outputs);
  tw_set_option(x, "axis", axis);
}

TW_FLEX_EXPANSION(Concat, "int32 T+ > T", expand_old_concatenation, 0);

static void require_main_diagonal(tw_expansion *x, tw_ref offsets) {
  size_t last = tw_tensor_count(tw_tensor_at(x, offsets)) - 1;
  if (constant_axis(x, offsets, 0) != 0 || constant_axis(x, offsets, last) != 0) {
    tw_refuse(x, "only the main diagonal is supported");
  }
}

static void expand_diagonal(tw_expansion *x) {
  enum { DIAGONAL, OFFSETS, ROWS, COLUMNS, PADDING };
  require_main_diagonal(x, x->in[OFFSETS]);
  if (constant_axis(x, x->in[ROWS], 0) != -1 || constant_axis(x, x->in[COLUMNS], 0) != -1) {
    tw_refuse(x, "its num_rows and num_cols must be -1");
  }
  tw_ref shape = tw_shape_of(x, tw_unary(x, TW_MATRIX_DIAG, x->in[DIAGONAL]));
  tw_ref padding = tw_binary(x, TW_BROADCAST_TO, x->in[PADDING], shape);
  tw_yield(x, 0, tw_binary(x, TW_MATRIX_SET_DIAG, padding, x->in[DIAGONAL]));
}

static void expand_set_diagonal(tw_expansion *x) {
  require_main_diagonal(x, x->in[2]);
  tw_yield(x, 0, tw_binary(x, TW_MATRIX_SET_DIAG, x->in[0], x->in[1]));
}

TW_FLEX_EXPANSION(MatrixDiagV3, "T int32 int32 int32 T > T", expand_diagonal, 0);
TW_FLEX_EXPANSION(MatrixSetDiagV3, "T T int32 > T", expand_set_diagonal, 0);

static void expand_mirror_pad(tw_expansion *x) {
  const char *mode = tw_text_attribute(x, "mode");
  bool is_symmetric = strcmp(mode, "SYMMETRIC") == 0;
  if (!is_symmetric && strcmp(mode, "REFLECT") != 0) {
    tw_refuse(x, "its mode '" TW_NAME "' is not REFLECT or SYMMETRIC", mode);
  }
  tw_expand_to_twin(x);
  tw_set_option(x, "mode", is_symmetric);
}

TW_FLEX_EXPANSION(MirrorPad, NULL, expand_mirror_pad, TW_MIRROR_PAD);

static void expand_bilinear(tw_expansion *x) {
  tw_ref image = tw_cast(x, x->in[0], TWITE_FLOAT32);
  tw_add_builtin(x, TW_RESIZE_BILINEAR, TW_REFS(image, x->in[1]), x->node->outputs);
  copy_attributes(x);
}

TW_FLEX_EXPANSION(ResizeBilinear, "any int32 > float32", expand_bilinear, TW_RESIZE_BILINEAR);

static void expand_empty(tw_expansion *x) {
  tw_ref zero = tw_scalar(x, tw_stored_output(x, 0)->type, 0);
  tw_add_builtin(x, TW_FILL, TW_REFS(x->in[0], zero), x->node->outputs);
}

TW_FLEX_EXPANSION(Empty, "int32 > any", expand_empty, 0);

static void expand_size(tw_expansion *x) {
  tw_yield(x, 0, tw_measure(x, (tw_extent){x->in[0], 0, TW_TO_END}));
}

TW_FLEX_EXPANSION(Size, "any > int32|int64", expand_size, 0);

static void expand_shapes(tw_expansion *x) {
  if (x->node->inputs.count != x->node->outputs.count)
    tw_refuse(x, "it must have an output for each input");
  for (int i = 0; i < x->node->outputs.count && !x->failed; i++)
    tw_yield(x, i, tw_shape_of(x, x->in[i]));
}

TW_FLEX_EXPANSION(ShapeN, "any+ > T+: int32 int64", expand_shapes, 0);

/* Each axis is a GATHER, of indices that are computed when the plan is made if the shift is known.
 */
static void expand_roll(tw_expansion *x) {
  tw_ref result = x->in[0];
  tw_ref shifts = tw_regroup(x, tw_cast(x, x->in[1], TWITE_INT32), TW_RECIPE(TW_FIXED(-1)));
  size_t count = tw_tensor_count(tw_tensor_at(x, x->in[2]));
  if (count > 2 * (size_t)TWITE_MAX_RANK) tw_refuse(x, "it has %zu axes, which is too many", count);
  for (size_t i = 0; i < TW_MAX(count, 1) && !x->failed; i++) {
    int32_t axis = constant_axis(x, x->in[2], i);
    tw_ref extent = tw_measure(x, TW_DIM(result, axis));
    tw_ref shift = tw_binary(x, TW_GATHER, shifts, tw_scalar(x, TWITE_INT32, (double)i));
    tw_ref indices = tw_binary(x, TW_SUB, tw_count_to(x, extent), shift);
    result = tw_binary(x, TW_GATHER, result, tw_binary(x, TW_FLOOR_MOD, indices, extent));
    tw_set_option(x, "axis", axis);
  }
  tw_yield(x, 0, result);
}

TW_FLEX_EXPANSION(Roll, "T int32|int64 int32|int64 > T", expand_roll, 0);

/* Whether `distance` is within a band, which has no end if its width is negative. */
static tw_ref within_band(tw_expansion *x, tw_ref distance, tw_ref width) {
  tw_ref is_near = tw_binary(x, TW_LESS_EQUAL, tw_cast(x, distance, tw_type_at(x, width)), width);
  return tw_binary(x, TW_LOGICAL_OR, is_near, tw_with_scalar(x, TW_LESS, width, 0));
}

static void expand_band(tw_expansion *x) {
  tw_ref rows = tw_count_to(x, tw_measure(x, TW_DIM(x->in[0], -2)));
  tw_ref columns = tw_count_to(x, tw_measure(x, TW_DIM(x->in[0], -1)));
  tw_ref below = tw_binary(x, TW_SUB, tw_with_scalar(x, TW_EXPAND_DIMS, rows, 1), columns);
  tw_ref in_lower = within_band(x, below, x->in[1]);
  tw_ref in_upper = within_band(x, tw_unary(x, TW_NEG, below), x->in[2]);
  tw_ref is_kept = tw_binary(x, TW_LOGICAL_AND, in_lower, in_upper);
  tw_yield(x, 0, tw_select(x, is_kept, x->in[0], tw_scalar_like(x, x->in[0], 0)));
}

TW_FLEX_EXPANSION(MatrixBandPart, "T int32|int64 int32|int64 > T", expand_band, 0);

static void expand_inverse_permutation(tw_expansion *x) {
  tw_ref places = tw_count_to(x, tw_measure(x, TW_DIM(x->in[0], 0)));
  tw_ref indices = tw_with_scalar(x, TW_EXPAND_DIMS, x->in[0], 1), shape = tw_shape_of(x, x->in[0]);
  tw_yield(x, 0, tw_compute(x, TW_SCATTER_ND, TWITE_INT32, TW_REFS(indices, places, shape)));
}

TW_FLEX_EXPANSION(InvertPermutation, "T > T: int32 int64", expand_inverse_permutation, 0);

static tw_ref read_variable(tw_expansion *x, twite_type type) {
  return tw_compute(x, TW_READ_VARIABLE, type, TW_REFS(x->in[0]));
}

static void expand_update(tw_expansion *x) {
  tw_ref old = read_variable(x, tw_type_at(x, x->in[1]));
  tw_ref updated = tw_binary(x, (tw_opcode)x->variant, old, x->in[1]);
  tw_add_builtin(x, TW_ASSIGN_VARIABLE, TW_REFS(x->in[0], updated), x->node->outputs);
}

static void expand_resource_gather(tw_expansion *x) {
  int32_t batch_dims = tw_integer_attribute(x, "batch_dims", 0);
  tw_ref table = read_variable(x, tw_stored_output(x, 0)->type);
  tw_add_builtin(x, TW_GATHER, TW_REFS(table, x->in[1]), x->node->outputs);
  tw_set_option(x, "axis", batch_dims);
  tw_set_option(x, "batch_dims", batch_dims);
}

#define ON_VARIABLE(name, forms, function, code) \
  const tw_op tw_op_Flex##name = { \
      .types = (forms), .flags = TW_OP_STATEFUL, .variant = (code), .expand = (function)}

ON_VARIABLE(ReadVariableOp, "resource > any", tw_expand_to_twin, TW_READ_VARIABLE);
ON_VARIABLE(AssignVariableOp, "resource any > ", tw_expand_to_twin, TW_ASSIGN_VARIABLE);
ON_VARIABLE(AssignAddVariableOp, "resource any > ", expand_update, TW_ADD);
ON_VARIABLE(AssignSubVariableOp, "resource any > ", expand_update, TW_SUB);
ON_VARIABLE(ResourceGather, "resource int32|int64 > any", expand_resource_gather, 0);
