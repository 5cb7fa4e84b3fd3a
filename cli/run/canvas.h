/* An RGB picture to draw on. Whatever falls outside it is cut off. */
#ifndef CLI_CANVAS_H
#define CLI_CANVAS_H

#include <stdint.h>

#include "formats/picture.h"

typedef struct color {
  uint8_t rgb[3];
} color;

typedef struct canvas {
  int width, height;
  color *pixels; /* the caller frees them */
} canvas;

/* The right and bottom edges are outside it. */
typedef struct rectangle {
  int left, top, right, bottom;
} rectangle;

/* These report their own failure. A new canvas is black. */
bool canvas_create(const char *subject, size_t width, size_t height, canvas *made);
bool canvas_from_picture(const char *subject, const picture *image, canvas *made);
/* Checks that a picture can be written under that name, whose extension gives the format. */
bool check_picture_name(const char *path);
bool canvas_write(const char *path, const canvas *picture);

/* Bright, and far from those of the neighbouring numbers. */
color class_color(int32_t category);
/* `opacity` is from 0 to 1. */
void blend(color *pixel, color paint, double opacity);

/* Lines and text grow with the picture. */
void draw_outline(canvas *picture, rectangle box, color paint);
/* Positions are in pixels, and may lie anywhere. A line of no length is a dot. `weight` is the
 * width, as a multiple of that of an outline. */
void draw_line(canvas *picture, const double from[2], const double to[2], double weight,
               color paint);

/* Text on a patch of colour. */
typedef struct tag {
  int width, height;
  struct VipsImage *ink; /* NULL if there is nothing to see */
} tag;

tag tag_create(const canvas *picture, const char *text);
void tag_free(tag *gone);
void draw_tag(canvas *picture, int left, int top, tag text, color paint);

#endif
