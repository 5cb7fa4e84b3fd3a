/* Bilinear resizing that matches the libraries that models are trained with. */
#ifndef CLI_RESAMPLE_H
#define CLI_RESAMPLE_H

#include "picture.h"

/* A row has the picture's channels, from 0 to 255. */
typedef void row_receiver(void *context, int y, const float *row);

/* With `antialiases` it is Pillow's BILINEAR, and without, OpenCV's INTER_LINEAR. */
void resample(const picture *image, int width, int height, bool antialiases, row_receiver *receive,
              void *context);

#endif
