/* Patches of an image, and the gradients of convolutions and pools. All of them visit each place of
 * the window in turn, with a list of its taps that lie inside the image. Gradients are summed in
 * double precision. */
#include "ops/flex/windows.h"
#include "ops/support/accumulate.h"
#include "ops/support/window.h"

enum { PATCHES, INPUT_GRADIENT, FILTER_GRADIENT, AVERAGE_GRADIENT, MAXIMUM_GRADIENT };

typedef struct geometry {
  tw_axis axes[TW_WINDOW_AXES];
  size_t batches, channels, taps;
  size_t results;                     /* channels at each place of the window */
  size_t group_inputs, group_results; /* of a convolution */
} geometry;

typedef struct tap {
  size_t number; /* within the window */
  size_t pixel;  /* the index of its first channel in the image */
} tap;

static bool slide(tw_call *call, int a, int32_t extent, int64_t size, tw_axis *axis) {
  const tw_flex_window *window = call->options;
  int64_t before = window->padding[2 * a + 2],
          padded = before + extent + window->padding[2 * a + 3];
  TW_REQUIRE(call, padded <= INT32_MAX, "its padding is too large");
  *axis = (tw_axis){.input = (int32_t)padded,
                    .filter = (int32_t)size,
                    .stride = (int32_t)window->sliding.strides[a],
                    .dilation = (int32_t)window->sliding.dilations[a]};
  if (!tw_axis_slide(call, window->sliding.padding, axis)) return false;
  axis->input = extent;
  axis->padding += (int32_t)before;
  return true;
}

static bool describe_groups(tw_call *call, const tw_shape *filter, geometry *g) {
  bool is_depthwise = ((const tw_flex_window *)call->options)->is_depthwise;
  size_t inputs = (size_t)filter->dims[filter->rank - 2],
         last = (size_t)filter->dims[filter->rank - 1];
  g->group_inputs = is_depthwise ? 1 : inputs;
  g->results = is_depthwise ? inputs * last : last;
  size_t groups = inputs ? g->channels / g->group_inputs : 0;
  TW_REQUIRE(call,
             groups && groups * g->group_inputs == g->channels && g->results % groups == 0 &&
                 (!is_depthwise || inputs == g->channels),
             "a filter of shape %s does not suit %zu channels", TW_SHAPE_TEXT(filter), g->channels);
  g->group_results = g->results / groups;
  return true;
}

/* An operand is either the tensor itself or, where it is the result, its shape. */
static bool shape_of_operand(tw_call *call, int i, tw_shape *shape) {
  int rank = ((const tw_flex_window *)call->options)->sliding.axes + 2;
  *shape = call->inputs[i]->shape;
  if (call->node->op->shape_inputs >> i & 1 &&
      !tw_shape_from_values(call, call->inputs[i], shape)) {
    return false;
  }
  TW_REQUIRE(call, shape->rank == rank, TW_TENSOR " must have or give rank %d",
             TW_OF(call->inputs[i]), rank);
  return true;
}

static bool prepare(tw_call *call) {
  const tw_flex_window *window = call->options;
  bool has_filter = call->variant == INPUT_GRADIENT || call->variant == FILTER_GRADIENT;
  tw_shape image, filter = {0};
  geometry *g = TW_NEW_STATE(call, geometry);
  if (!g || !shape_of_operand(call, 0, &image) ||
      (has_filter && !shape_of_operand(call, 1, &filter))) {
    return false;
  }
  *g = (geometry){.axes = {TW_UNIT_AXIS}, .batches = (size_t)image.dims[0], .taps = 1};
  g->results = g->channels = (size_t)image.dims[image.rank - 1];
  if (has_filter && !describe_groups(call, &filter, g)) return false;
  tw_shape places = {1, {image.dims[0]}};
  for (int a = 0, axes = window->sliding.axes; a < axes; a++) {
    tw_axis *axis = &g->axes[TW_WINDOW_AXES - axes + a];
    if (!slide(call, a, image.dims[a + 1], has_filter ? filter.dims[a] : window->sizes[a], axis))
      return false;
    places.dims[places.rank++] = axis->output;
    g->taps = tw_size_multiply(g->taps, (size_t)axis->filter);
  }
  if (call->variant == PATCHES) g->results = tw_size_multiply(g->taps, g->channels);
  if (!tw_append_dim(call, &places, (int64_t)TW_MIN(g->results, (size_t)INT32_MAX + 1)))
    return false;
  call->scratch_bytes = tw_size_multiply(g->taps, sizeof(tap));
  if (call->variant == PATCHES) return tw_set_output(call, 0, &places);
  const tw_shape *result = call->variant == FILTER_GRADIENT ? &filter : &image;
  call->scratch_bytes =
      tw_size_add(call->scratch_bytes, tw_shape_count(result) * sizeof(tw_number));
  return tw_require_shape(call, call->inputs[call->input_count - 1], &places) &&
         tw_set_output(call, 0, result);
}

/* Lists the taps inside the image for the window's place with this number, and counts them. */
static size_t list_taps(const geometry *g, size_t place, tap *taps) {
  int64_t at[TW_WINDOW_AXES];
  for (int a = TW_WIDTH; a >= 0; place /= (size_t)g->axes[a--].output) {
    at[a] = (int64_t)(place % (size_t)g->axes[a].output);
  }
  size_t count = 0;
  int32_t offsets[TW_WINDOW_AXES] = {0};
  for (size_t number = 0; number < g->taps; number++) {
    size_t pixel = place; /* what is left of the place is the batch */
    bool is_inside = true;
    for (int a = 0; a < TW_WINDOW_AXES; a++) {
      int64_t position = tw_axis_position(&g->axes[a], at[a], offsets[a]);
      is_inside &= position >= 0 && position < g->axes[a].input;
      pixel = pixel * (size_t)g->axes[a].input + (size_t)position;
    }
    if (is_inside) taps[count++] = (tap){number, pixel * g->channels};
    for (int a = TW_WIDTH; a >= 0 && ++offsets[a] == g->axes[a].filter; a--) offsets[a] = 0;
  }
  return count;
}

static bool run_patches(tw_call *call) {
  const geometry *g = call->state;
  size_t size = tw_type_size(call->inputs[0]->type), pixel_bytes = g->channels * size;
  char *patch = memset(call->outputs[0]->data, 0, call->outputs[0]->bytes);
  tap *taps = call->scratch;
  size_t places = tw_tensor_count(call->outputs[0]) / g->results;
  for (size_t place = 0; place < places; place++, patch += g->results * size) {
    for (size_t t = list_taps(g, place, taps); t-- > 0;) {
      memcpy(patch + taps[t].number * pixel_bytes,
             (const char *)call->inputs[0]->data + taps[t].pixel * size, pixel_bytes);
    }
  }
  return true;
}

static void add_convolution_tap(const tw_call *call, tap t, const float *gradient,
                                tw_number *sums) {
  const geometry *g = call->state;
  for (size_t c = 0; c < g->channels; c++) {
    size_t first = c / g->group_inputs * g->group_results, end = first + g->group_results;
    size_t row = (t.number * g->group_inputs + c % g->group_inputs) * g->results;
    if (call->variant == FILTER_GRADIENT) {
      double value = ((const float *)call->inputs[0]->data)[t.pixel + c];
      for (size_t r = first; r < end; r++) sums[row + r].real += value * gradient[r];
    } else {
      const float *weights = (const float *)call->inputs[1]->data + row;
      double sum = 0;
      for (size_t r = first; r < end; r++) sum += (double)weights[r] * gradient[r];
      sums[t.pixel + c].real += sum;
    }
  }
}

/* The first of equal maxima gets the gradient. */
static void add_pool(const tw_call *call, const tap *taps, size_t count, const float *gradient,
                     tw_number *sums) {
  for (size_t c = 0; count && c < ((const geometry *)call->state)->channels; c++) {
    if (call->variant == AVERAGE_GRADIENT) {
      for (size_t t = 0; t < count; t++)
        sums[taps[t].pixel + c].real += gradient[c] / (double)count;
      continue;
    }
    const float *image = (const float *)call->inputs[0]->data + c;
    size_t best = taps[0].pixel;
    for (size_t t = 1; t < count; t++)
      best = image[taps[t].pixel] > image[best] ? taps[t].pixel : best;
    sums[best + c].real += gradient[c];
  }
}

static bool run_gradient(tw_call *call) {
  const geometry *g = call->state;
  const tw_tensor *gradients = call->inputs[call->input_count - 1];
  size_t count = tw_tensor_count(call->outputs[0]);
  tw_number *sums = memset(call->scratch, 0, count * sizeof *sums);
  tap *taps = (tap *)(sums + count);
  size_t work = g->taps * g->results * TW_MAX(g->group_inputs, 1);
  for (size_t place = 0; place * g->results < tw_tensor_count(gradients); place++) {
    if (!tw_may_spend(call->interrupt, work)) return true;
    const float *gradient = (const float *)gradients->data + place * g->results;
    size_t inside = list_taps(g, place, taps);
    if (call->variant >= AVERAGE_GRADIENT) {
      add_pool(call, taps, inside, gradient, sums);
    } else {
      for (size_t t = 0; t < inside; t++) add_convolution_tap(call, taps[t], gradient, sums);
    }
  }
  tw_numbers_write(call->outputs[0], 0, count, sums);
  return true;
}

const tw_op tw_op_patches = {
    .types = "T > T: float32 float16 bfloat16 float64 int8 uint8 int16 uint16 int32 int64 bool",
    .variant = PATCHES,
    .prepare = prepare,
    .run = run_patches,
};

#define GRADIENT(kind, forms, shapes) \
  { \
    .types = (forms), .shape_inputs = (shapes), .variant = (kind), .prepare = prepare, \
    .run = run_gradient \
  }

const tw_op tw_op_input_gradient = GRADIENT(INPUT_GRADIENT, "int32|int64 T T > T: float32", 1 << 0);
const tw_op tw_op_filter_gradient = GRADIENT(FILTER_GRADIENT, "T int32 T > T: float32", 1 << 1);
const tw_op tw_op_average_gradient = GRADIENT(AVERAGE_GRADIENT, "int32 T > T: float32", 1 << 0);
const tw_op tw_op_maximum_gradient = GRADIENT(MAXIMUM_GRADIENT, "T T T > T: float32", 0);
