/* Picture files as upright RGB pixels. Each function reports its own failure. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include <stdint.h>

#include "common/files.h"

#define MAX_CHANNELS 4
#define MAX_PICTURE_SIDE 65535
#define MAX_PICTURE_PIXELS (1 << 28)

typedef struct picture {
  int width, height;
  int channels;    /* 3, or 4 with alpha */
  bool is_deep;    /* its samples are uint16_t, and otherwise uint8_t */
  float white;     /* the greatest value of a sample */
  size_t row_size; /* in bytes */
  const uint8_t *samples;
  void *owner; /* NULL if the samples belong to the reader that gave them */
} picture;

/* Zeros are the defaults. */
typedef struct picture_options {
  double crop; /* keeps the central square whose side is this fraction of the shorter one */
  bool keeps_alpha, has_background;
  double background[3]; /* that transparent pixels are flattened on, in place of white */
  bool keeps_size;      /* otherwise a huge picture may be shrunk to a few times the needed size */
  int needed_width, needed_height; /* -1 for the picture's own */
  int raw_width, raw_height;       /* of the frames in a pipe, if they are bare 8-bit RGB */
} picture_options;

bool is_picture(bytes file);
/* It also takes a picture that is all zeros. */
void picture_free(picture *image);
void picture_crop(picture *image, double fraction);

/* One encoded picture, which has several pages if it is an animation or a stack. */
typedef struct picture_file {
  bytes content; /* borrowed */
  int pages, next_page;
  struct VipsImage *strip; /* all frames of an animation, one below the other */
} picture_file;

/* Close it even on failure. */
bool picture_open(const char *path, bytes content, picture_file *file);
/* Free the picture even on failure. */
bool picture_next(const char *path, picture_file *file, const picture_options *how, picture *image);
void picture_close(picture_file *file);

/* The header of a PGM or PPM file. A `size` of 0 means that the bytes hold no whole one. */
typedef struct netpbm_header {
  size_t size;
  long width, height, white;
} netpbm_header;

netpbm_header netpbm_header_of(bytes file);

#endif
