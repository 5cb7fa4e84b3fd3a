/* STABLEHLO_DOT_GENERAL and STABLEHLO_CONVOLUTION, which expand to BATCH_MATMUL and the builtin
 * convolutions, with whatever rearranges their operands for those. */
#include "ops/expand/idioms.h"
#include "ops/support/window.h"

/* The result may have a wider type than the operands, and the sums are then made in that type. */
static tw_ref operand(tw_expansion *x, int i) {
  twite_type type = tw_stored_output(x, 0)->type;
  if (tw_type_size(type) < 4 && type != TWITE_FLOAT16 && type != TWITE_BFLOAT16) type = TWITE_INT32;
  return tw_cast(x, x->in[i], type);
}

typedef struct dot_options {
  tw_integers lhs_batching_dimensions, rhs_batching_dimensions;
  tw_integers lhs_contracting_dimensions, rhs_contracting_dimensions;
} dot_options;

#define DOT_LIST(member, slot) TW_FIELD(dot_options, member, INT64S, slot, 0)

static const tw_options_layout dot_layout =
    TW_LAYOUT(dot_options, TW_FROM_TABLE, TW_SECOND_UNION + 12,
              DOT_LIST(lhs_batching_dimensions, 0), DOT_LIST(rhs_batching_dimensions, 1),
              DOT_LIST(lhs_contracting_dimensions, 2), DOT_LIST(rhs_contracting_dimensions, 3));

static tw_factor factor(tw_expansion *x, int i, tw_integers batch, tw_integers inner) {
  tw_factor result = {.tensor = operand(x, i), .rank = tw_tensor_at(x, x->in[i])->shape.rank};
  tw_add_dims(x, &result.batch, batch);
  tw_add_dims(x, &result.inner, inner);
  return result;
}

static void expand_dot(tw_expansion *x) {
  const dot_options *o = x->node->options;
  tw_factor left = factor(x, 0, o->lhs_batching_dimensions, o->lhs_contracting_dimensions);
  tw_factor right = factor(x, 1, o->rhs_batching_dimensions, o->rhs_contracting_dimensions);
  tw_yield(x, 0, tw_contract(x, &left, &right));
}

#define REALS "float32|float16|bfloat16|float64"
#define INTEGERS "int8|uint8|int16|int32|int64"

const tw_op tw_op_STABLEHLO_DOT_GENERAL = {
    .types = REALS " " REALS " > " REALS "; " INTEGERS " " INTEGERS " > " INTEGERS,
    .options = &dot_layout,
    .expand = expand_dot,
};

/* An empty list means no effect. */
typedef struct convolution_options {
  tw_integers window_strides, padding, lhs_dilation, rhs_dilation, window_reversal;
  tw_integers input_spatial_dimensions, kernel_spatial_dimensions, output_spatial_dimensions;
  int64_t input_batch_dimension, input_feature_dimension;
  int64_t kernel_input_feature_dimension, kernel_output_feature_dimension;
  int64_t output_batch_dimension, output_feature_dimension;
  int64_t feature_group_count, batch_group_count;
} convolution_options;

#define FIELD(member, kind, slot) TW_FIELD(convolution_options, member, kind, slot, 0)

static const tw_options_layout convolution_layout = TW_LAYOUT(
    convolution_options, TW_FROM_TABLE, TW_SECOND_UNION + 4, FIELD(window_strides, INT64S, 0),
    FIELD(padding, INT64S, 1), FIELD(lhs_dilation, INT64S, 2), FIELD(rhs_dilation, INT64S, 3),
    FIELD(window_reversal, BOOLS, 4), FIELD(input_batch_dimension, INT64, 5),
    FIELD(input_feature_dimension, INT64, 6), FIELD(input_spatial_dimensions, INT64S, 7),
    FIELD(kernel_input_feature_dimension, INT64, 8),
    FIELD(kernel_output_feature_dimension, INT64, 9), FIELD(kernel_spatial_dimensions, INT64S, 10),
    FIELD(output_batch_dimension, INT64, 11), FIELD(output_feature_dimension, INT64, 12),
    FIELD(output_spatial_dimensions, INT64S, 13), FIELD(feature_group_count, INT64, 14),
    FIELD(batch_group_count, INT64, 15));

static bool check_convolution(tw_call *call) {
  const convolution_options *o = call->options;
  size_t axes = o->input_spatial_dimensions.count;
  TW_REQUIRE(call, axes >= 1 && axes <= 3, "it has %zu spatial dimensions, and may have 1 to 3",
             axes);
  const tw_integers lists[] = {o->window_strides, o->lhs_dilation, o->rhs_dilation,
                               o->window_reversal};
  bool fits = o->kernel_spatial_dimensions.count == axes &&
              o->output_spatial_dimensions.count == axes &&
              (o->padding.count == 0 || o->padding.count == 2 * axes);
  for (size_t i = 0; i < TW_COUNT(lists); i++)
    fits &= lists[i].count == 0 || lists[i].count == axes;
  TW_REQUIRE(call, fits, "its lists do not all suit %zu spatial dimensions", axes);
  TW_REQUIRE(call, o->batch_group_count <= 1, "its batch_group_count above 1 is not supported");
  TW_REQUIRE(call, axes < 3 || o->feature_group_count <= 1,
             "groups are not supported with 3 spatial dimensions");
  return true;
}

static int64_t item_or(tw_integers list, int i, int64_t fallback) {
  return list.count ? list.items[i] : fallback;
}

static tw_dims arranged(tw_expansion *x, tw_integers before, tw_integers spatial,
                        tw_integers after) {
  tw_dims order = {0};
  tw_add_dims(x, &order, before);
  tw_add_dims(x, &order, spatial);
  tw_add_dims(x, &order, after);
  return order;
}

/* Pads, crops and spreads out an input that has its channels last. Plain padding becomes PAD, which
 * backends fold into the convolution. */
static tw_ref padded_input(tw_expansion *x, tw_ref input, int axes) {
  const convolution_options *o = x->node->options;
  int64_t pairs[10] = {0}, low[5] = {0}, high[5] = {0}, interior[5] = {0};
  bool is_plain = true;
  for (int a = 0, d = 1, at = 2; a < axes; a++, d++) {
    low[d] = pairs[at++] = item_or(o->padding, 2 * a, 0);
    high[d] = pairs[at++] = item_or(o->padding, 2 * a + 1, 0);
    interior[d] = TW_MAX(item_or(o->lhs_dilation, a, 1), 0) - 1;
    is_plain &= low[d] >= 0 && high[d] >= 0 && interior[d] == 0;
  }
  size_t rank = (size_t)axes + 2;
  if (is_plain) return tw_pad_with(x, input, (tw_integers){pairs, 2 * rank}, 0);
  input = tw_with_scalar(x, TW_STABLEHLO_PAD, input, 0);
  tw_set_list_option(x, "edge_padding_low", (tw_integers){low, rank});
  tw_set_list_option(x, "edge_padding_high", (tw_integers){high, rank});
  tw_set_list_option(x, "interior_padding", (tw_integers){interior, rank});
  return input;
}

/* A convolution along one dimension becomes one over an image with a single line. */
static void expand_convolution(tw_expansion *x) {
  const convolution_options *o = x->node->options;
  int axes = (int)o->input_spatial_dimensions.count;
  tw_dims order = arranged(x, TW_INTEGERS(o->input_batch_dimension), o->input_spatial_dimensions,
                           TW_INTEGERS(o->input_feature_dimension));
  tw_ref input = tw_permute(x, operand(x, 0), &order);
  order =
      arranged(x, (tw_integers){0}, o->kernel_spatial_dimensions,
               TW_INTEGERS(o->kernel_input_feature_dimension, o->kernel_output_feature_dimension));
  tw_ref filter = tw_permute(x, operand(x, 1), &order);
  if (x->failed) return;
  const tw_shape *kernel = &tw_tensor_at(x, x->in[1])->shape;
  bool is_depthwise =
      o->feature_group_count > 1 && kernel->dims[o->kernel_input_feature_dimension] == 1;

  tw_sliding sliding = {TW_MAX(axes, 2), TW_PADDING_VALID, {1, 1, 1}, {1, 1, 1}};
  for (int a = 0; a < axes; a++) {
    sliding.strides[a + (axes == 1)] = item_or(o->window_strides, a, 1);
    sliding.dilations[a + (axes == 1)] = item_or(o->rhs_dilation, a, 1);
    if (!item_or(o->window_reversal, a, false)) continue;
    filter = tw_binary(x, TW_REVERSE_V2, filter, tw_vector(x, TW_INTEGERS(a)));
  }
  input = padded_input(x, input, axes);
  if (axes == 1) {
    input = tw_binary(x, TW_EXPAND_DIMS, input, tw_scalar(x, TWITE_INT32, 1));
    filter = tw_binary(x, TW_EXPAND_DIMS, filter, tw_scalar(x, TWITE_INT32, 0));
  }
  tw_ref result = tw_convolve(x, input, filter, &sliding, is_depthwise);
  if (axes == 1) {
    result = tw_unary(x, TW_SQUEEZE, result);
    tw_set_list_option(x, "squeeze_dims", TW_INTEGERS(1));
  }
  order = arranged(x, TW_INTEGERS(o->output_batch_dimension), o->output_spatial_dimensions,
                   TW_INTEGERS(o->output_feature_dimension));
  tw_yield(x, 0, tw_unpermute(x, result, &order));
}

const tw_op tw_op_STABLEHLO_CONVOLUTION = {
    .types = REALS " " REALS " > " REALS,
    .options = &convolution_layout,
    .check = check_convolution,
    .expand = expand_convolution,
};
