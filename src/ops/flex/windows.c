/* Flex convolutions and pools, their gradients, and ExtractImagePatches. Each reads its attributes
 * and becomes a builtin or a kernel of window_kernels.c. */
#include "ops/flex/windows.h"

#include <math.h>

#include "ops/flex/attributes.h"
#include "ops/support/window.h"

/* The variant is the number of spatial dimensions, plus these. */
enum { AXES = 3, DEPTHWISE = 4, AVERAGES = 8 };

typedef struct reading {
  tw_flex_window window;
  tw_dims order; /* that moves the channels to the end */
} reading;

static void read_spatial(tw_expansion *x, const char *name, const tw_dims *order, int64_t *values) {
  tw_integers list = tw_list_attribute(x, name);
  int last = order->count - 1;
  bool fits = list.count == (size_t)order->count && list.items[0] == 1 &&
              list.items[order->items[last]] == 1;
  if (list.count && !fits) {
    tw_refuse(x, "its %s must be %d numbers, with 1 for the batch and the channels", name,
              order->count);
  }
  for (int d = 1; d < last; d++) values[d - 1] = fits ? list.items[order->items[d]] : 1;
}

static void read_padding(tw_expansion *x, reading *r) {
  const char *mode = tw_text_attribute(x, "padding");
  bool is_same = strcmp(mode, "SAME") == 0;
  r->window.sliding.padding = is_same ? TW_PADDING_SAME : TW_PADDING_VALID;
  if (is_same || strcmp(mode, "VALID") == 0) return;
  tw_integers pairs = tw_list_attribute(x, "explicit_paddings");
  r->window.is_explicit =
      strcmp(mode, "EXPLICIT") == 0 && pairs.count == 2 * (size_t)r->order.count;
  if (!r->window.is_explicit)
    tw_refuse(x, "its padding '" TW_NAME "' is unknown, or lacks its amounts", mode);
  for (size_t i = 0; i < pairs.count && !x->failed; i++) {
    r->window.padding[i] = pairs.items[2 * r->order.items[i / 2] + i % 2];
    if (r->window.padding[i] < 0) tw_refuse(x, "its explicit_paddings must not be negative");
  }
}

static reading read_window(tw_expansion *x, const char *sizes, const char *dilations) {
  int axes = x->variant & AXES;
  reading r = {.window = {.sliding.axes = axes, .is_depthwise = x->variant & DEPTHWISE}};
  bool moves = tw_has_channels_first(x);
  tw_add_dim(x, &r.order, 0);
  for (int d = 1; d <= axes; d++) tw_add_dim(x, &r.order, d + moves);
  tw_add_dim(x, &r.order, moves ? 1 : axes + 1);
  read_spatial(x, "strides", &r.order, r.window.sliding.strides);
  read_spatial(x, dilations, &r.order, r.window.sliding.dilations);
  read_spatial(x, sizes, &r.order, r.window.sizes);
  read_padding(x, &r);
  return r;
}

static reading read_usual_window(tw_expansion *x) { return read_window(x, "ksize", "dilations"); }

static tw_ref padded_input(tw_expansion *x, const reading *r, double value) {
  tw_integers pairs = {r->window.padding, 2 * (size_t)r->order.count};
  return tw_pad_with(x, tw_permute(x, x->in[0], &r->order), pairs, value);
}

static void expand_convolution(tw_expansion *x) {
  reading r = read_usual_window(x);
  tw_ref input = padded_input(x, &r, 0);
  tw_ref result = tw_convolve(x, input, x->in[1], &r.window.sliding, r.window.is_depthwise);
  tw_yield(x, 0, tw_unpermute(x, result, &r.order));
}

#define REALS ": " TW_FLEX_REALS

TW_FLEX_EXPANSION(Conv2D, "T T > T" REALS, expand_convolution, 2);
TW_FLEX_EXPANSION(Conv3D, "T T > T" REALS, expand_convolution, 3);
TW_FLEX_EXPANSION(DepthwiseConv2dNative, "T T > T" REALS, expand_convolution, 2 | DEPTHWISE);

static void expand_pool(tw_expansion *x) {
  reading r = read_usual_window(x);
  const int64_t *sizes = r.window.sizes, *strides = r.window.sliding.strides;
  bool averages = x->variant & AVERAGES;
  if (averages && r.window.is_explicit) tw_refuse(x, "its padding must be SAME or VALID");
  tw_ref result = padded_input(x, &r, -INFINITY);
  if (r.window.sliding.axes == 2) {
    result = tw_unary(x, averages ? TW_AVERAGE_POOL_2D : TW_MAX_POOL_2D, result);
    tw_set_strides(x, &r.window.sliding);
    tw_set_option(x, "filter_height", (double)sizes[0]);
    tw_set_option(x, "filter_width", (double)sizes[1]);
  } else {
    result = tw_unary(x, averages ? TW_AVERAGE_POOL_3D : TW_MAX_POOL_3D, result);
    tw_set_text_option(x, "data_format", "NDHWC");
    tw_set_text_option(x, "padding",
                       r.window.sliding.padding == TW_PADDING_SAME ? "SAME" : "VALID");
    tw_set_list_option(x, "ksize", TW_INTEGERS(1, sizes[0], sizes[1], sizes[2], 1));
    tw_set_list_option(x, "strides", TW_INTEGERS(1, strides[0], strides[1], strides[2], 1));
  }
  tw_yield(x, 0, tw_unpermute(x, result, &r.order));
}

TW_FLEX_EXPANSION(MaxPool, "T > T", expand_pool, 2);
TW_FLEX_EXPANSION(MaxPool3D, "T > T", expand_pool, 3);
TW_FLEX_EXPANSION(AvgPool, "T > T" REALS, expand_pool, 2 | AVERAGES);
TW_FLEX_EXPANSION(AvgPool3D, "T > T" REALS, expand_pool, 3 | AVERAGES);

static void emit_kernel(tw_expansion *x, const tw_op *op, const reading *r) {
  if (r->order.items[1] != 1) tw_refuse(x, "its data_format must have the channels last");
  tw_flex_window *kept = tw_expansion_allocate(x, 1, sizeof *kept);
  if (kept) *kept = r->window;
  tw_add_kernel(x, op, kept, x->node->inputs, x->node->outputs);
}

static void expand_patches(tw_expansion *x) {
  reading r = read_window(x, "ksizes", "rates");
  emit_kernel(x, &tw_op_patches, &r);
}

TW_FLEX_EXPANSION(ExtractImagePatches, NULL, expand_patches, 2);

/* The gradient of a convolution's input is a transposed convolution, where the builtin has all that
 * it needs. */
static void expand_input_gradient(tw_expansion *x) {
  reading r = read_usual_window(x);
  const tw_sliding *sliding = &r.window.sliding;
  const int64_t *dilations = sliding->dilations;
  bool is_volume = sliding->axes == 3;
  if (r.window.is_depthwise || r.window.is_explicit || dilations[0] != 1 || dilations[1] != 1 ||
      (is_volume && dilations[2] != 1)) {
    emit_kernel(x, &tw_op_input_gradient, &r);
    return;
  }
  tw_ref shape = tw_cast(x, x->in[0], TWITE_INT32);
  shape = tw_binary(x, TW_GATHER, shape, tw_vector(x, tw_dims_list(&r.order)));
  tw_ref filter = is_volume ? x->in[1] : tw_permute(x, x->in[1], &(tw_dims){4, {2, 0, 1, 3}});
  tw_ref gradient = tw_permute(x, x->in[2], &r.order);
  tw_ref result = tw_compute(x, is_volume ? TW_CONV_3D_TRANSPOSE : TW_TRANSPOSE_CONV,
                             tw_type_at(x, gradient), TW_REFS(shape, filter, gradient));
  tw_set_strides(x, sliding);
  tw_yield(x, 0, tw_unpermute(x, result, &r.order));
}

#define SHAPE_FIRST "int32|int64 T T > T" REALS

TW_FLEX_EXPANSION(Conv2DBackpropInput, SHAPE_FIRST, expand_input_gradient, 2);
TW_FLEX_EXPANSION(Conv3DBackpropInputV2, SHAPE_FIRST, expand_input_gradient, 3);
TW_FLEX_EXPANSION(DepthwiseConv2dNativeBackpropInput, SHAPE_FIRST, expand_input_gradient,
                  2 | DEPTHWISE);

static void expand_filter_gradient(tw_expansion *x) {
  reading r = read_usual_window(x);
  emit_kernel(x, &tw_op_filter_gradient, &r);
}

TW_FLEX_EXPANSION(Conv2DBackpropFilter, NULL, expand_filter_gradient, 2);
TW_FLEX_EXPANSION(Conv3DBackpropFilterV2, NULL, expand_filter_gradient, 3);
TW_FLEX_EXPANSION(DepthwiseConv2dNativeBackpropFilter, NULL, expand_filter_gradient, 2 | DEPTHWISE);

static void expand_pool_gradient(tw_expansion *x) {
  reading r = read_usual_window(x);
  emit_kernel(x, x->variant & AVERAGES ? &tw_op_average_gradient : &tw_op_maximum_gradient, &r);
}

TW_FLEX_EXPANSION(MaxPoolGrad, NULL, expand_pool_gradient, 2);
TW_FLEX_EXPANSION(MaxPool3DGrad, NULL, expand_pool_gradient, 3);
TW_FLEX_EXPANSION(AvgPoolGrad, NULL, expand_pool_gradient, 2 | AVERAGES);
TW_FLEX_EXPANSION(AvgPool3DGrad, NULL, expand_pool_gradient, 3 | AVERAGES);
