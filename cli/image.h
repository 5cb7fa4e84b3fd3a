/* Fits an image to a model's input: layout, size, normalisation and quantization. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include "files.h"
#include "twite.h"

#define MAX_CHANNELS 4

/* real = (pixel - mean) / deviation, by channel, for pixels of 0 to 255. */
typedef struct normalization {
  bool given;
  float mean[MAX_CHANNELS], deviation[MAX_CHANNELS];
} normalization;

/* Fills an input from an image file. `asked`, if given, overrides what the model implies. */
bool feed_image(twite_runner *runner, int position, const char *path, bytes file,
                const normalization *asked);

#endif
