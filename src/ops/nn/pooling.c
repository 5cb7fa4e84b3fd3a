/* Average, L2 and max pools over images and volumes, and MediaPipe's pair of max pool and unpool.
 */
#include <math.h>

#include "ops/support/activation.h"
#include "ops/support/window.h"
#include "ops/types.h"

enum { AVERAGE, L2, MAXIMUM };

typedef struct pool_options {
  int32_t padding, stride_w, stride_h, filter_width, filter_height, fused_activation_function;
} pool_options;

#define FIELD(member, kind, slot) TW_FIELD(pool_options, member, kind, slot, 0)
#define POOL_LAYOUT(source, tag) \
  TW_LAYOUT(pool_options, source, tag, FIELD(padding, ENUM, 0), FIELD(stride_w, INT32, 1), \
            FIELD(stride_h, INT32, 2), FIELD(filter_width, INT32, 3), \
            FIELD(filter_height, INT32, 4), FIELD(fused_activation_function, ENUM, 5))

static const tw_options_layout pool_layout = POOL_LAYOUT(TW_FROM_TABLE, 5);
static const tw_options_layout mediapipe_layout = POOL_LAYOUT(TW_FROM_WORDS, 0);

typedef struct pool_3d_options {
  const char *data_format, *padding;
  tw_integers ksize, strides;
} pool_3d_options;

static const tw_options_layout pool_3d_layout = TW_LAYOUT(
    pool_3d_options, TW_FROM_FLEXBUFFER, 0, TW_FIELD(pool_3d_options, data_format, STRING, 0, 0),
    TW_FIELD(pool_3d_options, padding, STRING, 0, 0),
    TW_FIELD(pool_3d_options, ksize, INT32S, 0, 0),
    TW_FIELD(pool_3d_options, strides, INT32S, 0, 0));

static bool check_pool(tw_call *call) {
  int32_t activation = ((const pool_options *)call->options)->fused_activation_function;
  const tw_tensor *output = call->outputs[0];
  TW_REQUIRE(call, !activation || output->type == TWITE_FLOAT32 || tw_is_quantized(output),
             TW_TENSOR " needs a scale for its fused activation", TW_OF(output));
  return tw_require_clamp(call, activation);
}

static bool spans_only_space(tw_integers sizes) {
  return sizes.count == 5 && sizes.items[0] == 1 && sizes.items[4] == 1;
}

static bool check_pool_3d(tw_call *call) {
  const pool_3d_options *options = call->options;
  TW_REQUIRE(call, strcmp(options->data_format, "NDHWC") == 0, "its data_format '%s' is not NDHWC",
             options->data_format);
  TW_REQUIRE(call, strcmp(options->padding, "SAME") == 0 || strcmp(options->padding, "VALID") == 0,
             "its padding '%s' is neither SAME nor VALID", options->padding);
  TW_REQUIRE(call, spans_only_space(options->ksize) && spans_only_space(options->strides),
             "its ksize and strides must each be five numbers that start and end with 1");
  return true;
}

/* Takes the filter and stride of each axis from `window`. */
static bool prepare_window(tw_call *call, int rank, int32_t padding, tw_pooling window) {
  tw_pooling *pool = TW_NEW_STATE(call, tw_pooling);
  if (!pool || !tw_require_rank(call, call->inputs[0], rank, rank)) return false;
  tw_shape shape = call->inputs[0]->shape;
  *pool = window;
  pool->batches = (size_t)shape.dims[0];
  pool->channels = (size_t)shape.dims[rank - 1];
  for (int d = rank - 2, a = TW_WIDTH; d > 0; d--, a--) {
    pool->axes[a].input = shape.dims[d];
    if (!tw_axis_slide(call, padding, &pool->axes[a])) return false;
    shape.dims[d] = pool->axes[a].output;
  }
  for (int i = 0; i < call->output_count; i++) {
    if (!tw_set_output(call, i, &shape)) return false;
  }
  if (call->outputs[0]->bytes)
    call->scratch_bytes = tw_size_multiply(pool->channels, sizeof(double));
  return true;
}

static tw_axis sliding(int64_t filter, int64_t stride) {
  return (tw_axis){.filter = (int32_t)filter, .stride = (int32_t)stride, .dilation = 1};
}

static tw_pooling image_window(const pool_options *o) {
  return (tw_pooling){.axes = {TW_UNIT_AXIS, sliding(o->filter_height, o->stride_h),
                               sliding(o->filter_width, o->stride_w)}};
}

static bool prepare_pool(tw_call *call) {
  const pool_options *options = call->options;
  return prepare_window(call, 4, options->padding, image_window(options));
}

static bool prepare_pool_3d(tw_call *call) {
  const pool_3d_options *options = call->options;
  tw_pooling window = {0};
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    window.axes[a] = sliding(options->ksize.items[a + 1], options->strides.items[a + 1]);
  }
  bool same = strcmp(options->padding, "SAME") == 0;
  return prepare_window(call, 5, same ? TW_PADDING_SAME : TW_PADDING_VALID, window);
}

/* The part of a window that lies inside the input, which is never empty. */
typedef struct window {
  size_t batch;
  int32_t at[TW_WINDOW_AXES];
  size_t from[TW_WINDOW_AXES], to[TW_WINDOW_AXES];
} window;

static void clip_window(const tw_pooling *pool, window *w) {
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    int64_t start = tw_axis_position(&pool->axes[a], w->at[a], 0);
    w->from[a] = (size_t)TW_MAX(start, 0);
    w->to[a] = (size_t)TW_MIN(start + pool->axes[a].filter, pool->axes[a].input);
  }
}

static size_t elements_in(const tw_pooling *pool, const window *w) {
  size_t count = pool->channels;
  for (int a = 0; a < TW_WINDOW_AXES; a++) count *= w->to[a] - w->from[a];
  return count;
}

static void next_window(const tw_pooling *pool, window *w) {
  int a = TW_WIDTH;
  for (; a >= 0 && ++w->at[a] == pool->axes[a].output; a--) w->at[a] = 0;
  w->batch += a < 0;
}

static size_t input_offset(const tw_pooling *pool, size_t batch, size_t z, size_t y, size_t x) {
  const tw_axis *axes = pool->axes;
  size_t row = (batch * axes[TW_DEPTH].input + z) * axes[TW_HEIGHT].input + y;
  return (row * axes[TW_WIDTH].input + x) * pool->channels;
}

/* Doubles hold sums of integers exactly. A maximum passes over NaN, as in LiteRT. */
static void add_position(const tw_tensor *input, size_t first, size_t channels, int kind,
                         double *totals) {
  bool is_float = input->type == TWITE_FLOAT32, is_double = input->type == TWITE_FLOAT64;
  for (size_t c = 0; c < channels; c++) {
    double value = is_float    ? ((const float *)input->data)[first + c]
                   : is_double ? ((const double *)input->data)[first + c]
                               : (double)tw_tensor_integer(input, first + c);
    if (kind == MAXIMUM) {
      totals[c] = TW_MAX(value, totals[c]);
    } else {
      totals[c] += kind == L2 ? value * value : value;
    }
  }
}

static void reduce_window(const tw_call *call, const window *w, double *totals) {
  const tw_pooling *pool = call->state;
  int kind = call->variant;
  double count = 0;
  for (size_t c = 0; c < pool->channels; c++) totals[c] = kind == MAXIMUM ? -INFINITY : 0;
  for (size_t z = w->from[TW_DEPTH]; z < w->to[TW_DEPTH]; z++) {
    for (size_t y = w->from[TW_HEIGHT]; y < w->to[TW_HEIGHT]; y++) {
      for (size_t x = w->from[TW_WIDTH]; x < w->to[TW_WIDTH]; x++, count++) {
        add_position(call->inputs[0], input_offset(pool, w->batch, z, y, x), pool->channels, kind,
                     totals);
      }
    }
  }
  for (size_t c = 0; kind != MAXIMUM && c < pool->channels; c++) {
    totals[c] = kind == L2 ? sqrt(totals[c] / count) : totals[c] / count;
  }
}

/* As in LiteRT, integers are pooled as they are stored, whatever the output's quantization. */
static bool run_pool(tw_call *call) {
  const tw_pooling *pool = call->state;
  const tw_tensor *output = call->outputs[0];
  tw_float_range limits =
      tw_activation_range((int32_t)tw_node_integer(call->node, "fused_activation_function"));
  tw_integer_range range = tw_quantized_range(limits, output);
  size_t size = tw_type_size(output->type), at = 0;
  double *totals = call->scratch;
  for (window w = {0}; w.batch < pool->batches; next_window(pool, &w)) {
    clip_window(pool, &w);
    if (!tw_may_spend(call->interrupt, elements_in(pool, &w))) break;
    reduce_window(call, &w, totals);
    for (size_t c = 0; c < pool->channels; c++, at++) {
      if (output->type == TWITE_FLOAT32) {
        ((float *)output->data)[at] = tw_clamp_float((float)totals[c], limits);
      } else if (output->type == TWITE_FLOAT64) {
        ((double *)output->data)[at] = totals[c];
      } else {
        int32_t value = (int32_t)round(TW_CLAMP(totals[c], range.low, range.high));
        memcpy((char *)output->data + at * size, &value, size);
      }
    }
  }
  return true;
}

#define POOL_TYPES "T > T: float32 int8 uint8 int16"
#define POOL(kind, forms, name) \
  { \
    .types = (forms), .wider_types = "float64 > float64", .options = &name##_layout, \
    .variant = (kind), .check = check_##name, .prepare = prepare_##name, .run = run_pool, \
  }

const tw_op tw_op_AVERAGE_POOL_2D = POOL(AVERAGE, POOL_TYPES, pool);
const tw_op tw_op_MAX_POOL_2D = POOL(MAXIMUM, POOL_TYPES, pool);
const tw_op tw_op_L2_POOL_2D = POOL(L2, "float32 > float32", pool);
const tw_op tw_op_AVERAGE_POOL_3D = POOL(AVERAGE, POOL_TYPES, pool_3d);
const tw_op tw_op_MAX_POOL_3D = POOL(MAXIMUM, POOL_TYPES, pool_3d);

/* MediaPipe's operators count padding modes from 1. Their indices are floats that number the
 * places of a window row by row. */
static bool check_mediapipe(tw_call *call) {
  int32_t padding = ((const pool_options *)call->options)->padding;
  TW_REQUIRE(call, padding == 1 || padding == 2, "its padding is neither SAME nor VALID");
  return check_pool(call);
}

static bool prepare_argmax(tw_call *call) {
  const pool_options *options = call->options;
  return prepare_window(call, 4, options->padding - 1, image_window(options));
}

static bool run_argmax(tw_call *call) {
  const pool_options *options = call->options;
  const tw_pooling *pool = call->state;
  const float *input = call->inputs[0]->data;
  float *maxima = call->outputs[0]->data, *indices = call->outputs[1]->data;
  tw_float_range limits = tw_activation_range(options->fused_activation_function);
  for (window w = {0}; w.batch < pool->batches; next_window(pool, &w)) {
    clip_window(pool, &w);
    if (!tw_may_spend(call->interrupt, elements_in(pool, &w))) break;
    int64_t top = tw_axis_position(&pool->axes[TW_HEIGHT], w.at[TW_HEIGHT], 0);
    int64_t left = tw_axis_position(&pool->axes[TW_WIDTH], w.at[TW_WIDTH], 0);
    for (size_t c = 0; c < pool->channels; c++) {
      float best = -INFINITY;
      int64_t index = -1;
      /* Column by column, so that a tie goes the way it does in XNNPACK. */
      for (size_t x = w.from[TW_WIDTH]; x < w.to[TW_WIDTH]; x++) {
        for (size_t y = w.from[TW_HEIGHT]; y < w.to[TW_HEIGHT]; y++) {
          float value = input[input_offset(pool, w.batch, 0, y, x) + c];
          if (index < 0 || value > best) {
            best = value > best ? value : best;
            index = ((int64_t)y - top) * options->filter_width + ((int64_t)x - left);
          }
        }
      }
      *maxima++ = tw_clamp_float(best, limits);
      *indices++ = (float)index;
    }
  }
  return true;
}

const tw_op tw_op_MAX_POOL_WITH_ARGMAX = {
    .types = "float32 > float32 float32",
    .options = &mediapipe_layout,
    .check = check_mediapipe,
    .prepare = prepare_argmax,
    .run = run_argmax,
};

static bool prepare_unpool(tw_call *call) {
  const pool_options *o = call->options;
  const tw_shape *input = &call->inputs[0]->shape;
  TW_REQUIRE(call,
             o->filter_height > 0 && o->filter_height == o->stride_h && o->filter_width > 0 &&
                 o->filter_width == o->stride_w,
             "its filter must be positive and equal to its stride");
  tw_shape shape = {1, {input->dims[0]}};
  return tw_require_rank(call, call->inputs[0], 4, 4) &&
         tw_require_shape(call, call->inputs[1], input) &&
         tw_append_dim(call, &shape, (int64_t)input->dims[1] * o->filter_height) &&
         tw_append_dim(call, &shape, (int64_t)input->dims[2] * o->filter_width) &&
         tw_append_dim(call, &shape, input->dims[3]) && tw_set_output(call, 0, &shape);
}

static bool run_unpool(tw_call *call) {
  const pool_options *options = call->options;
  const tw_shape *shape = &call->inputs[0]->shape;
  const float *input = call->inputs[0]->data, *indices = call->inputs[1]->data;
  float *output = call->outputs[0]->data;
  tw_float_range limits = tw_activation_range(options->fused_activation_function);
  size_t height = (size_t)options->filter_height, width = (size_t)options->filter_width;
  size_t columns = (size_t)shape->dims[2], channels = (size_t)shape->dims[3];
  memset(output, 0, call->outputs[0]->bytes);
  for (size_t row = 0; row < tw_shape_span(shape, 0, 2); row++) {
    for (size_t column = 0; column < columns; column++) {
      for (size_t c = 0; c < channels; c++) {
        double index = *indices++;
        TW_REQUIRE(call, index >= 0 && index < (double)(height * width),
                   TW_TENSOR " holds index %g, but a window has %zu places", TW_OF(call->inputs[1]),
                   index, height * width);
        size_t y = row * height + (size_t)index / width, x = column * width + (size_t)index % width;
        output[(y * columns * width + x) * channels + c] = tw_clamp_float(*input++, limits);
      }
    }
  }
  return true;
}

const tw_op tw_op_MAX_UNPOOL = {
    .types = "float32 float32 > float32",
    .options = &mediapipe_layout,
    .check = check_mediapipe,
    .prepare = prepare_unpool,
    .run = run_unpool,
};
