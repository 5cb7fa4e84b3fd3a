/* CropAndResize and ResizeBicubic. Each output pixel is a weighted sum of a few lines and columns
 * of the image, which may have any type. Positions are computed in float32, as TensorFlow's are. */
#include <math.h>

#include "ops/flex/attributes.h"
#include "ops/support/accumulate.h"

typedef struct sampling_options {
  const char *method;
  float extrapolation_value;
  bool align_corners, half_pixel_centers;
} sampling_options;

static const tw_options_layout layout =
    TW_ATTRIBUTES(sampling_options, TW_ATTRIBUTE(sampling_options, method, STRING, 0),
                  TW_ATTRIBUTE(sampling_options, extrapolation_value, FLOAT, 0),
                  TW_ATTRIBUTE(sampling_options, align_corners, BOOL, false),
                  TW_ATTRIBUTE(sampling_options, half_pixel_centers, BOOL, false));

/* The lines or the columns that an output pixel reads. There are none outside the image. */
typedef struct taps {
  int count;
  size_t indices[4];
  float weights[4];
} taps;

/* The last input is the output's height and width. Scratch holds one pixel and each column's taps.
 */
static bool prepare_images(tw_call *call, int32_t count) {
  const tw_tensor *image = call->inputs[0], *size = call->inputs[call->input_count - 1];
  if (!tw_require_rank(call, image, 4, 4) || !tw_require_count(call, size, 2)) return false;
  TW_REQUIRE(call, image->shape.dims[1] > 0 && image->shape.dims[2] > 0, TW_TENSOR " has no pixels",
             TW_OF(image));
  const int32_t *extents = size->data;
  tw_shape shape = {4, {count, extents[0], extents[1], image->shape.dims[3]}};
  if (!tw_set_output(call, 0, &shape)) return false;
  if (call->outputs[0]->bytes == 0) return true;
  call->scratch_bytes = tw_size_add((size_t)shape.dims[3] * sizeof(tw_number),
                                    tw_size_multiply((size_t)extents[1], sizeof(taps)));
  return true;
}

static taps *columns_of(const tw_call *call) {
  return (taps *)((tw_number *)call->scratch + call->inputs[0]->shape.dims[3]);
}

/* Writes one line of the output, and gives the start of the next. */
static float *sample_line(const tw_call *call, size_t batch, const taps *lines, float *to) {
  const tw_tensor *image = call->inputs[0];
  size_t channels = (size_t)image->shape.dims[3];
  float outside = ((const sampling_options *)call->options)->extrapolation_value;
  bool is_real = tw_holds_reals(image);
  tw_number *pixel = call->scratch;
  for (int32_t x = 0; x < call->outputs[0]->shape.dims[2]; x++, to += channels) {
    const taps *columns = &columns_of(call)[x];
    int count = lines->count * columns->count;
    for (size_t c = 0; c < channels; c++) to[c] = count ? 0 : outside;
    for (int t = 0; t < count; t++) {
      int i = t / columns->count, j = t % columns->count;
      size_t line = batch * (size_t)image->shape.dims[1] + lines->indices[i];
      tw_numbers_read(image, (line * (size_t)image->shape.dims[2] + columns->indices[j]) * channels,
                      channels, pixel);
      float weight = lines->weights[i] * columns->weights[j];
      for (size_t c = 0; c < channels; c++) {
        to[c] += weight * (is_real ? (float)pixel[c].real : (float)pixel[c].integer);
      }
    }
  }
  return to;
}

static bool check_crop(tw_call *call) {
  const char *method = ((const sampling_options *)call->options)->method;
  TW_REQUIRE(call, !*method || strcmp(method, "bilinear") == 0 || strcmp(method, "nearest") == 0,
             "its method '" TW_NAME "' is not bilinear or nearest", method);
  return true;
}

static bool prepare_crop(tw_call *call) {
  int32_t count = call->inputs[1]->shape.dims[0];
  return tw_require_shape(call, call->inputs[1], &(tw_shape){2, {count, 4}}) &&
         tw_require_count(call, call->inputs[2], (size_t)count) && prepare_images(call, count);
}

/* A box's corners are fractions of the way from the first pixel to the last. */
static taps crop_taps(const tw_call *call, const float *box, int d, int32_t at) {
  float last = (float)(call->inputs[0]->shape.dims[d] - 1), from = box[d - 1], to = box[d + 1];
  int32_t steps = call->outputs[0]->shape.dims[d] - 1;
  float position = steps ? from * last + (float)at * ((to - from) * last / (float)steps)
                         : 0.5f * (from + to) * last;
  if (!(position >= 0 && position <= (double)call->inputs[0]->shape.dims[d] - 1)) return (taps){0};
  if (*((const sampling_options *)call->options)->method == 'n')
    return (taps){1, {(size_t)roundf(position)}, {1}};
  float beyond = position - floorf(position);
  return (taps){2, {(size_t)position, (size_t)ceilf(position)}, {1 - beyond, beyond}};
}

static bool run_crop(tw_call *call) {
  const int32_t *dims = call->outputs[0]->shape.dims, *batches = call->inputs[2]->data;
  const float *box = call->inputs[1]->data;
  float *to = call->outputs[0]->data;
  for (int32_t b = 0; b < dims[0]; b++, box += 4) {
    TW_REQUIRE(call, batches[b] >= 0 && batches[b] < call->inputs[0]->shape.dims[0],
               "a box names image %d of " TW_TENSOR, (int)batches[b], TW_OF(call->inputs[0]));
    for (int32_t x = 0; x < dims[2]; x++) columns_of(call)[x] = crop_taps(call, box, 2, x);
    for (int32_t y = 0; y < dims[1]; y++) {
      taps lines = crop_taps(call, box, 1, y);
      to = sample_line(call, (size_t)batches[b], &lines, to);
    }
  }
  return true;
}

#define IMAGE "float32|float16|bfloat16|float64|int8|uint8|int16|uint16|int32|int64"

const tw_op tw_op_FlexCropAndResize = {
    .types = IMAGE " float32 int32 int32 > float32",
    .options = &layout,
    .shape_inputs = 1 << 3,
    .check = check_crop,
    .prepare = prepare_crop,
    .run = run_crop,
};

static bool prepare_bicubic(tw_call *call) {
  return prepare_images(call, call->inputs[0]->shape.dims[0]);
}

/* Keys' cubic kernel, at a distance from 0 to 2. */
static float cubic(float a, float distance) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

/* TensorFlow rounds positions to 1024ths. With half-pixel centres it leaves out the taps beyond the
 * image and rescales the rest, and otherwise it repeats the edge. */
static taps cubic_taps(const tw_call *call, int d, int32_t at) {
  const sampling_options *o = call->options;
  int64_t from = call->inputs[0]->shape.dims[d], to = call->outputs[0]->shape.dims[d];
  float scale =
      o->align_corners && to > 1 ? (float)(from - 1) / (float)(to - 1) : (float)from / (float)to;
  float position = o->half_pixel_centers ? ((float)at + 0.5f) * scale - 0.5f : (float)at * scale;
  float beyond = rintf((position - floorf(position)) * 1024) / 1024, total = 0;
  taps result = {.count = 4};
  for (int i = 0; i < 4; i++) {
    int64_t wanted = (int64_t)floorf(position) + i - 1, index = TW_CLAMP(wanted, 0, from - 1);
    float weight = cubic(o->half_pixel_centers ? -0.5f : -0.75f, fabsf((float)(i - 1) - beyond));
    result.indices[i] = (size_t)index;
    result.weights[i] = o->half_pixel_centers && index != wanted ? 0 : weight;
    total += result.weights[i];
  }
  for (int i = 0; o->half_pixel_centers && total != 0 && i < 4; i++) result.weights[i] /= total;
  return result;
}

static bool run_bicubic(tw_call *call) {
  const int32_t *dims = call->outputs[0]->shape.dims;
  float *to = call->outputs[0]->data;
  for (int32_t x = 0; x < dims[2]; x++) columns_of(call)[x] = cubic_taps(call, 2, x);
  for (size_t batch = 0; batch < (size_t)dims[0]; batch++) {
    for (int32_t y = 0; y < dims[1]; y++) {
      taps lines = cubic_taps(call, 1, y);
      to = sample_line(call, batch, &lines, to);
    }
  }
  return true;
}

const tw_op tw_op_FlexResizeBicubic = {
    .types = IMAGE " int32 > float32",
    .options = &layout,
    .shape_inputs = 1 << 1,
    .prepare = prepare_bicubic,
    .run = run_bicubic,
};
