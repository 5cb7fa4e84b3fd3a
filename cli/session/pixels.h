/* Writes a picture into an input's memory: resized, padded, normalised and quantized. */
#ifndef CLI_PIXELS_H
#define CLI_PIXELS_H

#include "image.h"

typedef struct pixel_area {
  int left, top, width, height;
} pixel_area;

/* What stays the same from frame to frame. */
typedef struct pixel_writer {
  image_layout axes;
  int channels;
  bool is_bgr;
  double gain[MAX_CHANNELS], offset[MAX_CHANNELS]; /* stored = pixel * gain + offset */
  bool is_identity;                                /* each byte is stored as it is */
  union {
    uint8_t bytes[MAX_CHANNELS][256];
    float floats[MAX_CHANNELS][256];
  } stored; /* for each 8-bit sample, where the input has one of these types */
} pixel_writer;

/* A fourth channel is alpha, or else a real 0. */
void pixel_writer_start(pixel_writer *writer, array input, image_layout axes, int channels,
                        const normalization *scaling, bool is_bgr, bool has_alpha);
/* Pads whatever lies outside `area`. Each place in a batch gets a copy. */
void write_pixels(const pixel_writer *writer, const picture *image, pixel_area area,
                  const picture_style *style, array input);

#endif
