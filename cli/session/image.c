#include "image.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/picture.h"

/* stored = real / scale + zero_point, within the limits. */
typedef struct encoding {
  double scale, zero_point, low, high;
  bool quantized;
} encoding;

static bool is_channel_count(int32_t extent) { return extent == 1 || extent == 3 || extent == 4; }
static bool is_side(int32_t extent) { return extent < 0 || extent > 1; }
bool has_channels_first(image_layout axes) { return axes.channel >= 0 && axes.channel < axes.y; }

bool find_image_layout(shape declared, image_layout *found) {
  static const struct {
    int rank;
    image_layout axes;
  } layouts[] = {{4, {1, 2, 3}}, {4, {2, 3, 1}},  {3, {0, 1, 2}},
                 {3, {1, 2, 0}}, {3, {1, 2, -1}}, {2, {0, 1, -1}}};
  for (size_t i = 0; i < COUNT(layouts); i++) {
    *found = layouts[i].axes;
    if (layouts[i].rank == declared.rank && is_side(declared.dims[found->y]) &&
        is_side(declared.dims[found->x]) &&
        (found->channel < 0 || is_channel_count(declared.dims[found->channel]))) {
      /* [?,784] is a batch of vectors, not an image of open height. */
      return declared.rank > 2 || (declared.dims[0] < 0) == (declared.dims[1] < 0);
    }
  }
  return false;
}

static bool is_float(twite_type type) {
  return type == TWITE_FLOAT32 || type == TWITE_FLOAT16 || type == TWITE_BFLOAT16 ||
         type == TWITE_FLOAT64;
}

static bool find_encoding(array input, encoding *found) {
  number_range range = range_of(input.type);
  *found = (encoding){.scale = 1, .low = range.low, .high = range.high};
  found->quantized = input.quantization.count == 1 && input.quantization.scales[0] > 0;
  if (found->quantized) {
    found->scale = input.quantization.scales[0];
    found->zero_point = input.quantization.zero_points[0];
  }
  bool holds_pixels = is_integer_type(input.type) && type_bits(input.type) >= 8;
  return is_float(input.type) || (holds_pixels && input.quantization.count <= 1);
}

static normalization uniform(double mean, double deviation) {
  float m = (float)mean, d = (float)deviation;
  return (normalization){.given = true, .mean = {m, m, m, m}, .deviation = {d, d, d, d}};
}

/* As torchvision's models expect, which spans -2.12 to 2.64. */
static const normalization imagenet = {.given = true,
                                       .mean = {123.675f, 116.28f, 103.53f, 0},
                                       .deviation = {58.395f, 57.12f, 57.375f, 255}};

/* An 8-bit input was calibrated on normalised pixels, so its range is theirs. */
static normalization from_range(encoding code, int channels) {
  double lowest = (code.low - code.zero_point) * code.scale;
  double highest = (code.high - code.zero_point) * code.scale;
  if (channels == 3 && fabs(lowest + 2.12) < 0.03 && fabs(highest - 2.64) < 0.03) return imagenet;
  return uniform(code.zero_point - code.low, 1 / code.scale);
}

static normalization guess(session_input *input, const char *port, image_layout axes, int channels,
                           encoding code) {
  normalization guessed = uniform(127.5, 127.5);
  const char *text = "to the range -1 to 1";
  if (code.quantized && code.high * code.scale > 200) return uniform(0, 1);
  if (channels == 1) {
    guessed = uniform(0, 255);
    text = "to the range 0 to 1";
  } else if (channels == 3 && has_channels_first(axes)) {
    guessed = imagenet;
    text = "by ImageNet's mean and deviation";
  }
  if (!input->is_explained) {
    notice("%s does not say what it expects, so pixels are scaled %s; --mean and --std change that",
           port, text);
  }
  input->is_explained = true;
  return guessed;
}

static normalization implied_normalization(session *open, const array_request *request,
                                           image_layout axes, int channels, encoding code) {
  twite_type type = request->wanted.type;
  if (!is_float(type) && !code.quantized) return uniform(type == TWITE_INT8 ? 128 : 0, 1);
  twite_port_metadata metadata = session_metadata(open, true, request->position);
  if (metadata.normalized) {
    normalization stated = {.given = true};
    memcpy(stated.mean, metadata.mean, sizeof stated.mean);
    memcpy(stated.deviation, metadata.deviation, sizeof stated.deviation);
    return stated;
  }
  if (type == TWITE_UINT8 || type == TWITE_INT8) return from_range(code, channels);
  return guess(&open->inputs[request->position], request->subject.text, axes, channels, code);
}

/* A batch of fixed size gets the image in every place. */
static void fill(array values, encoding code, const picture *image, int channels, bool planar,
                 const normalization *scaling) {
  size_t area = (size_t)image->width * (size_t)image->height, count = shape_count(values.shape);
  for (size_t start = 0; start < count; start += area * (size_t)channels) {
    for (size_t p = 0; p < area; p++) {
      float pixel[MAX_CHANNELS];
      picture_pixel(image, (int)(p % image->width), (int)(p / image->width), channels, pixel);
      for (int c = 0; c < channels; c++) {
        double real = ((double)pixel[c] - scaling->mean[c]) / scaling->deviation[c];
        store_value(values.type, values.data, start + (planar ? c * area + p : p * channels + c),
                    real / code.scale + code.zero_point);
      }
    }
  }
}

/* A side that the model leaves open takes the image's, unless the model stores a real size. */
static shape fitted_shape(shape declared, shape stored, image_layout axes, const picture *image) {
  shape dims = stored.rank == declared.rank ? stored : declared;
  for (int d = 0; d < dims.rank; d++) {
    if (declared.dims[d] >= 0) {
      dims.dims[d] = declared.dims[d];
    } else if (dims.dims[d] <= 1) {
      dims.dims[d] = d == axes.y ? image->height : d == axes.x ? image->width : 1;
    }
  }
  return dims;
}

bool feed_image(session *open, const array_request *request, const char *path, bytes file,
                const normalization *asked) {
  array values = request->wanted;
  shape declared = request->resizable
                       ? declared_shape_of(twite_runner_input(open->runner, request->position))
                       : values.shape;
  image_layout axes;
  encoding code;
  if (!find_image_layout(declared, &axes) || !find_encoding(values, &code)) {
    return fail("%s: %s is %s %s, which does not take an image; give it a .npy file", path,
                request->subject.text, twite_type_name(values.type), shape_text(declared).text);
  }
  picture image;
  bool fed = picture_decode(path, file, &image);
  if (fed) picture_crop(&image, asked->crop);
  values.shape = fitted_shape(declared, values.shape, axes, &image);
  fed = fed && picture_resize(path, &image, values.shape.dims[axes.x], values.shape.dims[axes.y]) &&
        array_allocate(path, &values);
  if (fed) {
    int channels = axes.channel < 0 ? 1 : declared.dims[axes.channel];
    normalization scaling =
        asked->given ? *asked : implied_normalization(open, request, axes, channels, code);
    fill(values, code, &image, channels, has_channels_first(axes), &scaling);
  }
  free(image.samples);
  if (!fed || !session_feed(open, request->position, path, values)) return false;
  open->inputs[request->position].crop = asked->crop;
  open->inputs[request->position].picture =
      (bytes){memcpy(allocate(file.size + 1, 1), file.data, file.size), file.size};
  return true;
}
