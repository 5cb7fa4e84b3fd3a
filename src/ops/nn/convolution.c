/* Convolutions over images and volumes: plain, depthwise and transposed. */
#include "ops/nn/gemm.h"
#include "ops/support/activation.h"
#include "ops/table.h"

enum { CONV_2D, DEPTHWISE, CONV_3D, TRANSPOSED_2D, TRANSPOSED_3D, MEDIAPIPE };

/* Where each form keeps things. The first three are dimensions of the filter. */
static const struct form {
  int outputs_at, inputs_at, window_at;
  int rank;
  int input, bias; /* operands */
} forms[] = {
    [CONV_2D] = {0, 3, 1, 4, 0, 2},       [DEPTHWISE] = {3, 0, 1, 4, 0, 2},
    [CONV_3D] = {4, 3, 0, 5, 0, 2},       [TRANSPOSED_2D] = {0, 3, 1, 4, 2, 3},
    [TRANSPOSED_3D] = {3, 4, 0, 5, 2, 3}, [MEDIAPIPE] = {0, 3, 1, 4, 0, 2},
};

/* Each layout fills in those that its operator has. */
typedef struct convolution_options {
  int32_t padding, fused_activation_function, quantized_bias_type;
  int32_t stride_d, stride_h, stride_w;
  int32_t dilation_d_factor, dilation_h_factor, dilation_w_factor;
  int32_t depth_multiplier; /* stale in some files, so the shapes decide */
} convolution_options;

#define LAYOUT(source, tag, ...) TW_LAYOUT(convolution_options, source, tag, __VA_ARGS__)
#define FIELD(member, kind, slot) TW_FIELD(convolution_options, member, kind, slot, 0)
#define DILATION(member, slot) TW_FIELD(convolution_options, member, INT32, slot, 1)
#define PADDING_AND_STRIDES \
  FIELD(padding, ENUM, 0), FIELD(stride_w, INT32, 1), FIELD(stride_h, INT32, 2)

static const tw_options_layout conv_2d_layout =
    LAYOUT(TW_FROM_TABLE, 1, PADDING_AND_STRIDES, FIELD(fused_activation_function, ENUM, 3),
           DILATION(dilation_w_factor, 4), DILATION(dilation_h_factor, 5),
           FIELD(quantized_bias_type, ENUM, 6));
static const tw_options_layout depthwise_layout =
    LAYOUT(TW_FROM_TABLE, 2, PADDING_AND_STRIDES, FIELD(depth_multiplier, INT32, 3),
           FIELD(fused_activation_function, ENUM, 4), DILATION(dilation_w_factor, 5),
           DILATION(dilation_h_factor, 6));
static const tw_options_layout transposed_layout =
    LAYOUT(TW_FROM_TABLE, 49, PADDING_AND_STRIDES, FIELD(fused_activation_function, ENUM, 3),
           FIELD(quantized_bias_type, ENUM, 4));
static const tw_options_layout conv_3d_layout = LAYOUT(
    TW_FROM_TABLE, 106, FIELD(padding, ENUM, 0), FIELD(stride_d, INT32, 1),
    FIELD(stride_w, INT32, 2), FIELD(stride_h, INT32, 3), FIELD(fused_activation_function, ENUM, 4),
    DILATION(dilation_d_factor, 5), DILATION(dilation_w_factor, 6), DILATION(dilation_h_factor, 7));
static const tw_options_layout mediapipe_layout = LAYOUT(TW_FROM_WORDS, 0, PADDING_AND_STRIDES);

bool tw_node_has_filter(const tw_node *node) {
  switch (node->code) {
    case TW_CONV_2D:
    case TW_CONV_3D:
    case TW_CONV_3D_TRANSPOSE:
    case TW_DEPTHWISE_CONV_2D:
    case TW_FULLY_CONNECTED:
    case TW_TRANSPOSE_CONV:
    case TW_TRANSPOSE_CONV_BIAS: return true;
    default: return false;
  }
}

static bool check_convolution(tw_call *call) {
  const convolution_options *options = call->options;
  return tw_require_clamp(call, options->fused_activation_function);
}

static bool describe_channels(tw_call *call, const struct form *form, tw_convolution *c) {
  const tw_shape *filter = &c->filter->shape;
  int32_t inputs = c->input->shape.dims[form->rank - 1];
  int32_t outputs = filter->dims[form->outputs_at], group = filter->dims[form->inputs_at];
  TW_REQUIRE(call, call->variant != DEPTHWISE || group == 1,
             "the first dimension of " TW_TENSOR " must be 1", TW_OF(c->filter));
  bool may_group = call->variant == CONV_2D || call->variant == DEPTHWISE;
  bool fits = inputs > 0 && group > 0 && inputs % group == 0 && outputs % (inputs / group) == 0;
  TW_REQUIRE(call, fits && (may_group || group == inputs),
             "the channels of " TW_TENSOR " do not fit those of its filter, " TW_TENSOR,
             TW_OF(c->input), TW_OF(c->filter));
  c->input_channels = (size_t)inputs;
  c->output_channels = (size_t)outputs;
  c->groups = (size_t)(inputs / group);
  c->output_stride = tw_shape_span(filter, form->outputs_at + 1, form->rank);
  c->tap_stride = tw_shape_span(filter, form->window_at + form->rank - 2, form->rank);
  c->input_stride =
      call->variant == DEPTHWISE ? 1 : tw_shape_span(filter, form->inputs_at + 1, form->rank);
  return true;
}

/* Several extents lead to the same input. MediaPipe's operator names its choice only in the stored
 * shape, which counts here until a resize outdates it. */
static int64_t implied_extent(const tw_tensor *output, int d, const tw_axis *axis,
                              int32_t padding) {
  int64_t reach = padding == TW_PADDING_SAME ? 1 : axis->filter;
  int64_t least = (int64_t)(axis->input - 1) * axis->stride + reach;
  int64_t stored =
      output->signature && output->signature->rank == 4 ? output->signature->dims[d] : 0;
  if (stored >= least && stored < least + axis->stride) return stored;
  return padding == TW_PADDING_SAME ? least + axis->stride - 1 : least;
}

/* Pads as the convolution from `extent` back to the input would. */
static bool slide_backwards(tw_call *call, int32_t padding, int32_t extent, tw_axis *axis) {
  tw_axis forwards = *axis;
  forwards.input = extent;
  if (!tw_axis_slide(call, padding, &forwards)) return false;
  TW_REQUIRE(call, forwards.output == axis->input,
             "an output extent of %d needs an input extent of %d, not %d", (int)extent,
             (int)forwards.output, (int)axis->input);
  axis->output = extent;
  axis->padding = forwards.padding;
  return true;
}

static bool describe_axes(tw_call *call, const struct form *form, tw_convolution *c) {
  const convolution_options *o = call->options;
  const int32_t strides[] = {o->stride_d, o->stride_h, o->stride_w};
  const int32_t dilations[] = {o->dilation_d_factor, o->dilation_h_factor, o->dilation_w_factor};
  bool is_mediapipe = call->variant == MEDIAPIPE, is_told = c->transposed && !is_mediapipe;
  bool dilates = !is_mediapipe && call->variant != TRANSPOSED_2D;
  TW_REQUIRE(call, !is_mediapipe || o->padding > 0, "its padding is neither SAME nor VALID");
  int32_t padding = o->padding - is_mediapipe; /* which counts from 1 */
  tw_shape told = {0}, shape = {1, {(int32_t)c->batches}};
  if (is_told && !(tw_require_count(call, call->inputs[0], (size_t)form->rank) &&
                   tw_shape_from_values(call, call->inputs[0], &told))) {
    return false;
  }
  for (int d = 1, a = TW_WINDOW_AXES + 2 - form->rank; a < TW_WINDOW_AXES; d++, a++) {
    tw_axis *axis = &c->axes[a];
    axis->input = c->input->shape.dims[d];
    axis->filter = c->filter->shape.dims[form->window_at + d - 1];
    axis->stride = strides[a];
    axis->dilation = dilates ? dilations[a] : 1;
    bool fits;
    if (c->transposed) {
      int64_t extent = is_told ? told.dims[d] : implied_extent(call->outputs[0], d, axis, padding);
      fits = tw_append_dim(call, &shape, extent) &&
             slide_backwards(call, padding, shape.dims[d], axis);
    } else {
      fits = tw_axis_slide(call, padding, axis) && tw_append_dim(call, &shape, axis->output);
    }
    if (!fits) return false;
  }
  shape.dims[shape.rank++] = (int32_t)c->output_channels;
  TW_REQUIRE(call, !is_told || tw_shape_equal(&told, &shape),
             TW_TENSOR " asks for shape %s, but the input and the filter give %s",
             TW_OF(call->inputs[0]), TW_SHAPE_TEXT(&told), TW_SHAPE_TEXT(&shape));
  return tw_set_output(call, 0, &shape);
}

static bool has_varying_scales(const tw_tensor *filter) {
  for (int32_t i = 1; i < filter->quantization.count; i++) {
    if (filter->quantization.scales[i] != filter->scale) return true;
  }
  return false;
}

static void choose_arithmetic(const tw_call *call, tw_ref_gemm *p) {
  const tw_convolution *c = &p->convolution;
  const convolution_options *options = call->options;
  twite_type input = c->input->type, filter = c->filter->type;
  bool is_hybrid = input == TWITE_FLOAT32 && filter != TWITE_FLOAT32 && filter != TWITE_FLOAT16;
  if (is_hybrid && c->input->shape.rank == 4) {
    bool symmetric = call->variant == CONV_2D && c->groups == 1 && !has_varying_scales(c->filter);
    p->dynamic_range = symmetric ? TW_QUANTIZED_SYMMETRICALLY : TW_QUANTIZED_ASYMMETRICALLY;
  }
  bool sums_in_32_bits =
      c->bias ? c->bias->type == TWITE_INT32 : options->quantized_bias_type == TWITE_INT32;
  p->rounding = input == TWITE_INT16 && !sums_in_32_bits ? TW_ROUND_WIDE : TW_ROUND_TWICE;
}

static bool prepare_convolution(tw_call *call) {
  const struct form *form = &forms[call->variant];
  const tw_tensor *input = call->inputs[form->input], *filter = call->inputs[1];
  tw_ref_gemm *p = tw_ref_gemm_start(call, input, filter, tw_optional_input(call, form->bias));
  if (!p || !tw_require_rank(call, input, form->rank, form->rank) ||
      !tw_require_rank(call, filter, form->rank, form->rank)) {
    return false;
  }
  tw_convolution *c = &p->convolution;
  c->batches = (size_t)input->shape.dims[0];
  c->transposed = call->variant >= TRANSPOSED_2D;
  p->channel_axis = form->outputs_at;
  if (!describe_channels(call, form, c) || !describe_axes(call, form, c)) return false;
  choose_arithmetic(call, p);
  return tw_ref_gemm_finish(call, p);
}

#define SHAPE_FIRST(input, filter, bias, output) "int32 " filter " " input " " bias " > " output
#define CONVOLUTION(form, layout, operands, shapes) \
  { \
    .types = TW_GEMM_TYPES(operands), \
    .wider_types = operands("float64", "float64", "", "float64"), .options = &(layout), \
    .shape_inputs = (shapes), .variant = (form), .check = check_convolution, \
    .prepare = prepare_convolution, .run = tw_ref_gemm_run, \
  }

const tw_op tw_op_CONV_2D = CONVOLUTION(CONV_2D, conv_2d_layout, TW_INPUT_FIRST, 0);
const tw_op tw_op_DEPTHWISE_CONV_2D = CONVOLUTION(DEPTHWISE, depthwise_layout, TW_INPUT_FIRST, 0);
const tw_op tw_op_CONV_3D = CONVOLUTION(CONV_3D, conv_3d_layout, TW_INPUT_FIRST, 0);
const tw_op tw_op_TRANSPOSE_CONV = CONVOLUTION(TRANSPOSED_2D, transposed_layout, SHAPE_FIRST, 1);
const tw_op tw_op_CONV_3D_TRANSPOSE = CONVOLUTION(TRANSPOSED_3D, conv_3d_layout, SHAPE_FIRST, 1);
const tw_op tw_op_TRANSPOSE_CONV_BIAS = CONVOLUTION(MEDIAPIPE, mediapipe_layout, TW_INPUT_FIRST, 0);
