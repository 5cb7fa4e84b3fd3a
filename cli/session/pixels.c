#include "pixels.h"

#include <stdlib.h>
#include <string.h>

#include "formats/resample.h"

static bool is_byte(twite_type type) { return type == TWITE_UINT8 || type == TWITE_INT8; }

void pixel_writer_start(pixel_writer *writer, array input, image_layout axes, int channels,
                        const normalization *scaling, bool is_bgr, bool has_alpha) {
  *writer = (pixel_writer){axes, channels, is_bgr, .is_identity = is_byte(input.type) && !is_bgr};
  bool has_scale = is_quantized(input) && input.quantization.scales[0] > 0;
  double scale = has_scale ? input.quantization.scales[0] : 1;
  double zero_point = has_scale ? input.quantization.zero_points[0] : 0;
  for (int c = 0; c < channels; c++) {
    writer->gain[c] = c == 3 && !has_alpha ? 0 : 1 / (scaling->deviation[c] * scale);
    writer->offset[c] = zero_point - scaling->mean[c] * writer->gain[c];
    for (size_t p = 0; p < 256 && (is_byte(input.type) || input.type == TWITE_FLOAT32); p++) {
      store_value(input.type, &writer->stored, 256 * (size_t)c + p,
                  (double)p * writer->gain[c] + writer->offset[c]);
      writer->is_identity &= writer->stored.bytes[c][p] == p;
    }
  }
}

typedef struct target {
  const pixel_writer *writer;
  array input;
  size_t width, pixel_step, channel_step;
  pixel_area area;
  size_t source_channels;
} target;

static size_t row_start(const target *to, int y) {
  return ((size_t)(to->area.top + y) * to->width + (size_t)to->area.left) * to->pixel_step;
}

static size_t source_channel(const target *to, size_t c) {
  return to->writer->is_bgr && c < 3 ? 2 - c : c;
}

static void store_row(void *context, int y, const float *row) {
  const target *to = context;
  const pixel_writer *writer = to->writer;
  twite_type type = to->input.type;
  float low = type == TWITE_INT8 ? INT8_MIN : 0;
  for (size_t c = 0; c < (size_t)writer->channels; c++) {
    size_t at = row_start(to, y) + c * to->channel_step, source = source_channel(to, c);
    for (const float *p = row, *end = row + (size_t)to->area.width * to->source_channels; p < end;
         p += to->source_channels, at += to->pixel_step) {
      double pixel = writer->channels == 1          ? 0.299 * p[0] + 0.587 * p[1] + 0.114 * p[2]
                     : source < to->source_channels ? p[source]
                                                    : 255;
      double value = pixel * writer->gain[c] + writer->offset[c];
      if (type == TWITE_FLOAT32) {
        ((float *)to->input.data)[at] = (float)value;
      } else if (is_byte(type)) {
        double level = value > low ? value - low : 0;
        ((uint8_t *)to->input.data)[at] =
            (uint8_t)((level < 255 ? (int)(level + 0.5) : 255) + (int)low);
      } else {
        store_value(type, to->input.data, at, value);
      }
    }
  }
}

#define LOOK_UP(table, out) \
  for (size_t x = 0; x < width; x++, (out) += step, row += 3) { \
    (out)[0] = (table)[0][row[red]]; \
    (out)[plane] = (table)[1][row[1]]; \
    (out)[2 * plane] = (table)[2][row[2 - red]]; \
  }

/* A frame that needs no resizing goes through a table, since a stream may bring a thousand a
 * second. */
static void copy_row(const target *to, int y, const uint8_t *row) {
  const pixel_writer *writer = to->writer;
  size_t width = (size_t)to->area.width, step = to->pixel_step, plane = to->channel_step;
  size_t red = source_channel(to, 0);
  if (writer->is_identity && plane == 1) {
    memcpy((uint8_t *)to->input.data + row_start(to, y), row, 3 * width);
  } else if (is_byte(to->input.type)) {
    uint8_t *out = (uint8_t *)to->input.data + row_start(to, y);
    LOOK_UP(writer->stored.bytes, out)
  } else {
    float *out = (float *)to->input.data + row_start(to, y);
    LOOK_UP(writer->stored.floats, out)
  }
}

static void pad(target to, size_t height, float level) {
  pixel_area kept = to.area;
  to.area = (pixel_area){0, 0, (int)to.width, (int)height};
  to.source_channels = 3;
  float *row = allocate(3 * to.width, sizeof *row);
  for (size_t i = 0; i < 3 * to.width; i++) row[i] = level;
  for (int y = 0; y < (int)height; y++) {
    if (kept.width < to.area.width || y < kept.top || y >= kept.top + kept.height)
      store_row(&to, y, row);
  }
  free(row);
}

void write_pixels(const pixel_writer *writer, const picture *image, pixel_area area,
                  const picture_style *style, array input) {
  size_t width = (size_t)input.shape.dims[writer->axes.x],
         height = (size_t)input.shape.dims[writer->axes.y];
  size_t channels = (size_t)writer->channels;
  bool is_planar = has_channels_first(writer->axes);
  target to = {writer,
               input,
               width,
               is_planar ? 1 : channels,
               is_planar ? width * height : 1,
               area,
               (size_t)image->channels};
  if (style->letterboxes) pad(to, height, style->padding);
  bool is_plain = channels == 3 && image->channels == 3 && image->white == UINT8_MAX &&
                  !image->is_deep && (is_byte(input.type) || input.type == TWITE_FLOAT32);
  if (is_plain && area.width == image->width && area.height == image->height) {
    for (int y = 0; y < area.height; y++)
      copy_row(&to, y, image->samples + (size_t)y * image->row_size);
  } else {
    resample(image, area.width, area.height, !style->is_aliased, store_row, &to);
  }
  size_t size = width * height * channels * (type_bits(input.type) / 8);
  for (size_t at = size; at < array_bytes(input); at += size)
    memcpy((char *)input.data + at, input.data, size);
}
