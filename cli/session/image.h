/* Fits an image to a model's input: layout, size, normalisation and quantization. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include "formats/arrays.h"
#include "session.h"

/* The dimensions of a tensor that hold each coordinate; -1 if there is none for channels. */
typedef struct image_layout {
  int y, x, channel;
} image_layout;

/* False for a shape that no image has. Open dimensions are -1. */
bool find_image_layout(shape declared, image_layout *found);
bool has_channels_first(image_layout axes);

/* Fills the requested input with the first frame, and leaves a sequence for the rest. A file with
 * no data stands for standard input. */
bool feed_image(session *open, const array_request *request, const char *path, bytes file,
                const read_options *how);

#endif
