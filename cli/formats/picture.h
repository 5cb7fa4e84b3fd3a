/* Image files as upright pixels of a chosen size. Each function reports its own failure. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include <stdint.h>

#include "common/files.h"

/* The samples stay as the file has them, and only `picture_pixel` turns them upright. */
typedef struct picture {
  int width, height; /* when upright */
  int channels;      /* gray, gray and alpha, RGB or RGBA */
  bool transposed, mirrored, flipped;
  uint16_t *samples; /* the caller frees them, even on failure */
} picture;

bool is_picture(bytes file);
bool picture_decode(const char *path, bytes file, picture *image);
/* Keeps the central square whose side is `fraction` of the shorter one, or for 0, all of it. */
void picture_crop(picture *image, double fraction);
/* Stretches it with a triangle filter, which is bilinear with antialiasing. */
bool picture_resize(const char *path, picture *image, int width, int height);
/* As gray, RGB or RGBA for 1, 3 or 4 `channels`, from 0 to 255. */
void picture_pixel(const picture *image, int x, int y, int channels, float pixel[4]);

#endif
