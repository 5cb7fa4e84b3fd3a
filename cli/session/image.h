/* Fits an image to a model's input: layout, size, normalisation and quantization. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include "formats/arrays.h"
#include "session.h"

/* Fills an input from an image file. `asked`, if given, overrides what the model implies. */
bool feed_image(session *open, int position, const char *path, bytes file,
                const normalization *asked);

#endif
