/* Version 2 of MediaPipe's operators that crop a region around landmarks and map results back. They
 * pass a 4 by 4 matrix, whose first two rows take a point (x, y, 0, 1) of the crop to the image. */
#include <math.h>

#include "ops/op.h"

typedef struct crop_options {
  int32_t output_height, output_width;
  int32_t left_rotation_idx, right_rotation_idx;
  float target_rotation_radians, scale_x, scale_y;
  tw_integers subset_idxs;
} crop_options;

#define FIELD(member, kind) TW_FIELD(crop_options, member, kind, 0, 0)
#define LAYOUT(...) TW_LAYOUT(crop_options, TW_FROM_FLEXBUFFER, 0, __VA_ARGS__)

static const tw_options_layout size_layout =
    LAYOUT(FIELD(output_height, INT32), FIELD(output_width, INT32));
static const tw_options_layout matrix_layout =
    LAYOUT(FIELD(output_height, INT32), FIELD(output_width, INT32), FIELD(left_rotation_idx, INT32),
           FIELD(right_rotation_idx, INT32), FIELD(target_rotation_radians, FLOAT),
           FIELD(scale_x, FLOAT), FIELD(scale_y, FLOAT), FIELD(subset_idxs, INT32S));

static const tw_shape matrix_shape = {3, {1, 4, 4}};

typedef struct point {
  double x, y;
} point;

static point rotated(point p, double angle) {
  return (point){p.x * cos(angle) - p.y * sin(angle), p.x * sin(angle) + p.y * cos(angle)};
}

static point mapped(const float *matrix, point p) {
  return (point){matrix[0] * p.x + matrix[1] * p.y + matrix[3],
                 matrix[4] * p.x + matrix[5] * p.y + matrix[7]};
}

static bool check_size(tw_call *call) {
  const crop_options *o = call->options;
  TW_REQUIRE(call, o->output_height > 0 && o->output_width > 0,
             "its output_height and output_width must be positive; version 1 is not supported");
  return true;
}

static bool require_landmarks(tw_call *call, int32_t fewest_coordinates) {
  const tw_shape *shape = &call->inputs[0]->shape;
  TW_REQUIRE(call,
             shape->rank == 3 && shape->dims[0] == 1 && shape->dims[2] >= fewest_coordinates &&
                 shape->dims[2] <= 3,
             TW_TENSOR " must be one batch of points with %s coordinates", TW_OF(call->inputs[0]),
             fewest_coordinates == 2 ? "2 or 3" : "3");
  return true;
}

static bool require_index(tw_call *call, int64_t index) {
  TW_REQUIRE(call, index >= 0 && index < call->inputs[0]->shape.dims[1],
             "its options name landmark %lld of " TW_TENSOR, (long long)index,
             TW_OF(call->inputs[0]));
  return true;
}

static bool prepare_matrix(tw_call *call) {
  const crop_options *o = call->options;
  TW_REQUIRE(call, o->subset_idxs.count > 0, "its subset_idxs is empty");
  bool fits = require_landmarks(call, 3) && require_index(call, o->left_rotation_idx) &&
              require_index(call, o->right_rotation_idx);
  for (size_t i = 0; fits && i < o->subset_idxs.count; i++) {
    fits = require_index(call, o->subset_idxs.items[i]);
  }
  return fits && tw_set_output(call, 0, &matrix_shape);
}

static point landmark(const tw_call *call, int64_t index) {
  const float *at = (const float *)call->inputs[0]->data + 3 * index;
  return (point){at[0], at[1]};
}

/* The crop is the bounding box of the subset, after a turn that gives the line from the left
 * landmark to the right one its target angle. */
static bool run_matrix(tw_call *call) {
  const crop_options *o = call->options;
  point left = landmark(call, o->left_rotation_idx), right = landmark(call, o->right_rotation_idx);
  double turn = o->target_rotation_radians - atan2(right.y - left.y, right.x - left.x);
  point low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
  for (size_t i = 0; i < o->subset_idxs.count; i++) {
    point p = rotated(landmark(call, o->subset_idxs.items[i]), turn);
    low = (point){fmin(low.x, p.x), fmin(low.y, p.y)};
    high = (point){fmax(high.x, p.x), fmax(high.y, p.y)};
  }
  point size = {(high.x - low.x) * o->scale_x, (high.y - low.y) * o->scale_y};
  point across = rotated((point){size.x / o->output_width, 0}, -turn);
  point down = rotated((point){0, size.y / o->output_height}, -turn);
  point corner =
      rotated((point){(low.x + high.x - size.x) / 2, (low.y + high.y - size.y) / 2}, -turn);
  const float matrix[4][4] = {{(float)across.x, (float)down.x, 0, (float)corner.x},
                              {(float)across.y, (float)down.y, 0, (float)corner.y},
                              {0, 0, 1, 0},
                              {0, 0, 0, 1}};
  memcpy(call->outputs[0]->data, matrix, sizeof matrix);
  return true;
}

const tw_op tw_op_LANDMARKS_TO_MATRIX = {
    .types = "float32 > float32",
    .options = &matrix_layout,
    .check = check_size,
    .prepare = prepare_matrix,
    .run = run_matrix,
};

static bool prepare_landmarks(tw_call *call) {
  return require_landmarks(call, 2) && tw_require_count(call, call->inputs[1], 16) &&
         tw_prepare_same_shape(call);
}

static bool run_landmarks(tw_call *call) {
  size_t width = (size_t)call->inputs[0]->shape.dims[2], count = tw_tensor_count(call->inputs[0]);
  const float *from = call->inputs[0]->data;
  float *to = call->outputs[0]->data;
  for (size_t i = 0; i < count; i += width) {
    point p = mapped(call->inputs[1]->data, (point){from[i], from[i + 1]});
    to[i] = (float)p.x;
    to[i + 1] = (float)p.y;
    if (width == 3) to[i + 2] = from[i + 2];
  }
  return true;
}

const tw_op tw_op_TRANSFORM_LANDMARKS = {
    .types = "float32 float32 > float32",
    .prepare = prepare_landmarks,
    .run = run_landmarks,
};

static bool prepare_bilinear(tw_call *call) {
  const crop_options *o = call->options;
  const tw_shape *image = &call->inputs[0]->shape;
  TW_REQUIRE(call, image->rank == 4 && image->dims[0] == 1, TW_TENSOR " must be one image",
             TW_OF(call->inputs[0]));
  return tw_require_count(call, call->inputs[1], 16) &&
         tw_set_output(call, 0,
                       &(tw_shape){4, {1, o->output_height, o->output_width, image->dims[3]}});
}

/* A point outside the centres of the outermost pixels gives zeros. */
static void sample(const tw_tensor *image, point p, float *to) {
  int32_t height = image->shape.dims[1], width = image->shape.dims[2];
  size_t channels = (size_t)image->shape.dims[3], line = (size_t)width * channels;
  if (!(p.x >= 0 && p.x <= width - 1 && p.y >= 0 && p.y <= height - 1)) {
    memset(to, 0, channels * sizeof *to);
    return;
  }
  float across = (float)(p.x - floor(p.x)), down = (float)(p.y - floor(p.y));
  const float *top = (const float *)image->data + (size_t)p.y * line + (size_t)p.x * channels;
  const float *bottom = down > 0 ? top + line : top;
  size_t next = across > 0 ? channels : 0;
  for (size_t c = 0; c < channels; c++) {
    float upper = (1 - across) * top[c] + across * top[c + next];
    float lower = (1 - across) * bottom[c] + across * bottom[c + next];
    to[c] = (1 - down) * upper + down * lower;
  }
}

/* The matrix maps coordinates in which pixel centres lie at halves. */
static bool run_bilinear(tw_call *call) {
  const tw_shape *shape = &call->outputs[0]->shape;
  float *to = call->outputs[0]->data;
  for (int32_t y = 0; y < shape->dims[1]; y++) {
    for (int32_t x = 0; x < shape->dims[2]; x++, to += shape->dims[3]) {
      point p = mapped(call->inputs[1]->data, (point){x + 0.5, y + 0.5});
      sample(call->inputs[0], (point){p.x - 0.5, p.y - 0.5}, to);
    }
  }
  return true;
}

const tw_op tw_op_TRANSFORM_BILINEAR = {
    .types = "float32 float32 > float32",
    .options = &size_layout,
    .check = check_size,
    .prepare = prepare_bilinear,
    .run = run_bilinear,
};
