/* An RGB picture to draw on. Whatever falls outside it is cut off. */
#ifndef CLI_CANVAS_H
#define CLI_CANVAS_H

#include <stdint.h>

#include "common/files.h"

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

/* Black. These two and `canvas_write` report their own failure. */
bool canvas_create(const char *subject, size_t width, size_t height, canvas *made);
/* Upright, and cropped as by `picture_crop`. */
bool canvas_decode(const char *subject, bytes file, double crop, canvas *made);
/* As a PNG file. */
bool canvas_write(const char *path, const canvas *picture);

/* Bright, and far from those of the neighbouring numbers. */
color class_color(int32_t category);
/* `opacity` is from 0 to 1. */
void blend(color *pixel, color paint, double opacity);

/* Lines and text grow with the picture. */
void draw_outline(canvas *picture, rectangle box, color paint);
/* The size of a tag with this text, at the origin. */
rectangle measure_tag(const canvas *picture, const char *text);
/* Text on a patch of colour. The font has only ASCII, and other characters show as '?'. */
void draw_tag(canvas *picture, int left, int top, const char *text, color paint);

#endif
