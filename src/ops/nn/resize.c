/* RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR. */
#include "ops/nn/resize.h"

#include <math.h>

enum { BILINEAR, NEAREST };
/* Beyond this, float32 cannot tell neighbouring coordinates apart. */
enum { LARGEST_EXTENT = 1 << 24 };

typedef struct resize_options {
  bool align_corners, half_pixel_centers;
} resize_options;

static const tw_options_layout bilinear_layout = TW_LAYOUT(
    resize_options, TW_FROM_TABLE, 15, TW_FIELD(resize_options, align_corners, BOOL, 2, 0),
    TW_FIELD(resize_options, half_pixel_centers, BOOL, 3, 0));

static const tw_options_layout nearest_layout = TW_LAYOUT(
    resize_options, TW_FROM_TABLE, 74, TW_FIELD(resize_options, align_corners, BOOL, 0, 0),
    TW_FIELD(resize_options, half_pixel_centers, BOOL, 1, 0));

static bool check_bilinear(tw_call *call) {
  const resize_options *options = call->options;
  TW_REQUIRE(call, !options->align_corners || !options->half_pixel_centers,
             "align_corners and half_pixel_centers exclude each other");
  return true;
}

/* Where output `index` lies in the input, if `to` steps of the one span `from` of the other. */
static double source_position(const tw_call *call, int32_t index, int64_t from, int64_t to) {
  const resize_options *options = call->options;
  twite_type type = call->inputs[0]->type;
  if (call->variant == BILINEAR && (type == TWITE_INT8 || type == TWITE_INT16)) {
    int64_t step = (from * TW_RESIZE_UNIT + to / 2) / to;
    int64_t start = options->half_pixel_centers ? step / 2 - TW_RESIZE_UNIT / 2 : 0;
    return (double)TW_MAX(start + index * step, 0) / TW_RESIZE_UNIT;
  }
  float centre = options->half_pixel_centers ? 0.5f : 0;
  float position = ((float)index + centre) * ((float)from / (float)to);
  if (call->variant == BILINEAR) return position - centre;
  return options->align_corners ? roundf(position) : floorf(position);
}

static const tw_resize_source *find_sources(tw_call *call, int axis) {
  const resize_options *options = call->options;
  int32_t from = call->inputs[0]->shape.dims[axis], to = call->outputs[0]->shape.dims[axis];
  int corner = options->align_corners && to > 1;
  double last = from - 1;
  tw_resize_source *sources = tw_call_allocate(call, (size_t)to, sizeof *sources);
  for (int32_t i = 0; sources && i < to; i++) {
    double position = source_position(call, i, from - corner, to - corner);
    double inside = TW_CLAMP(position, 0, last), low = floor(inside);
    float weight = position - low < 1 ? (float)(position - low) : 0;
    sources[i] = (tw_resize_source){(int32_t)low, (int32_t)ceil(inside), weight};
  }
  return sources;
}

static bool prepare_resize(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *size = call->inputs[1];
  tw_resize *resize = TW_NEW_STATE(call, tw_resize);
  if (!resize || !tw_require_rank(call, input, 4, 4) || !tw_require_count(call, size, 2)) {
    return false;
  }
  tw_shape shape = input->shape;
  for (int axis = 1; axis <= 2; axis++) {
    int64_t extent = tw_tensor_integer(size, (size_t)axis - 1);
    TW_REQUIRE(call, extent >= 0 && extent <= LARGEST_EXTENT,
               TW_TENSOR " holds the size %lld, which must be 0 to %d", TW_OF(size),
               (long long)extent, LARGEST_EXTENT);
    shape.dims[axis] = (int32_t)extent;
  }
  if (!tw_set_output(call, 0, &shape)) return false;
  if (tw_shape_count(&shape) == 0) return true;
  TW_REQUIRE(call, input->bytes > 0, TW_TENSOR " has no pixels to resize", TW_OF(input));
  resize->rows = find_sources(call, 1);
  resize->columns = find_sources(call, 2);
  return resize->rows && resize->columns;
}

/* The four input pixels around an output pixel, in the order in which they are summed. */
typedef struct neighbours {
  const void *top_left, *bottom_left, *top_right, *bottom_right;
  float down, across;
} neighbours;

#define BLEND(type, around, c, unit, down, across) \
  (((const type *)(around)->top_left)[c] * ((unit) - (down)) * ((unit) - (across)) + \
   ((const type *)(around)->bottom_left)[c] * (down) * ((unit) - (across)) + \
   ((const type *)(around)->top_right)[c] * ((unit) - (down)) * (across) + \
   ((const type *)(around)->bottom_right)[c] * (down) * (across))

static void blend_floats(const neighbours *around, size_t channels, void *pixel) {
  float down = around->down, across = around->across;
  for (size_t c = 0; c < channels; c++) {
    ((float *)pixel)[c] = BLEND(float, around, c, 1, down, across);
  }
}

static void blend_unsigned(const neighbours *around, size_t channels, void *pixel) {
  float down = around->down, across = around->across;
  for (size_t c = 0; c < channels; c++) {
    ((uint8_t *)pixel)[c] = (uint8_t)(BLEND(uint8_t, around, c, 1, down, across) + 0.5f);
  }
}

/* Ties go away from zero. */
static int64_t remove_units(int64_t sum) {
  const int64_t area = (int64_t)TW_RESIZE_UNIT * TW_RESIZE_UNIT;
  return (sum + (sum > 0 ? area : -area) / 2) / area;
}

#define DEFINE_BLEND_SIGNED(name, type) \
  static void name(const neighbours *around, size_t channels, void *pixel) { \
    int64_t down = (int64_t)(around->down * TW_RESIZE_UNIT); \
    int64_t across = (int64_t)(around->across * TW_RESIZE_UNIT); \
    for (size_t c = 0; c < channels; c++) { \
      int64_t sum = BLEND(type, around, c, TW_RESIZE_UNIT, down, across); \
      ((type *)pixel)[c] = (type)remove_units(sum); \
    } \
  }

DEFINE_BLEND_SIGNED(blend_int8, int8_t)
DEFINE_BLEND_SIGNED(blend_int16, int16_t)

typedef void blender(const neighbours *around, size_t channels, void *pixel);

static blender *blender_for(twite_type type) {
  if (type == TWITE_FLOAT32) return blend_floats;
  if (type == TWITE_UINT8) return blend_unsigned;
  return type == TWITE_INT8 ? blend_int8 : blend_int16;
}

static bool run_resize(tw_call *call) {
  const tw_resize *resize = call->state;
  const tw_tensor *input = call->inputs[0];
  const int32_t *from = input->shape.dims, *to = call->outputs[0]->shape.dims;
  size_t channels = (size_t)from[3], pixel_bytes = channels * tw_type_size(input->type);
  size_t row_bytes = (size_t)from[2] * pixel_bytes;
  blender *blend = call->variant == BILINEAR ? blender_for(input->type) : NULL;
  const char *image = input->data;
  char *pixel = call->outputs[0]->data;
  for (int32_t batch = 0; batch < from[0]; batch++, image += (size_t)from[1] * row_bytes) {
    for (int32_t y = 0; y < to[1]; y++) {
      tw_resize_source row = resize->rows[y];
      const char *top = image + row.low * row_bytes, *bottom = image + row.high * row_bytes;
      for (int32_t x = 0; x < to[2]; x++, pixel += pixel_bytes) {
        tw_resize_source column = resize->columns[x];
        size_t left = column.low * pixel_bytes, right = column.high * pixel_bytes;
        if (blend) {
          neighbours around = {top + left,     bottom + left, top + right,
                               bottom + right, row.weight,    column.weight};
          blend(&around, channels, pixel);
        } else {
          memcpy(pixel, top + left, pixel_bytes);
        }
      }
    }
  }
  return true;
}

const tw_op tw_op_RESIZE_BILINEAR = {
    .types = "T int32 > T: float32 int8 uint8 int16",
    .options = &bilinear_layout,
    .shape_inputs = 1 << 1,
    .variant = BILINEAR,
    .check = check_bilinear,
    .prepare = prepare_resize,
    .run = run_resize,
};

const tw_op tw_op_RESIZE_NEAREST_NEIGHBOR = {
    .types = "T int32 > T",
    .options = &nearest_layout,
    .shape_inputs = 1 << 1,
    .variant = NEAREST,
    .prepare = prepare_resize,
    .run = run_resize,
};
