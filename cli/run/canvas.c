#include "canvas.h"

#include <math.h>
#include <stb_easy_font.h>
#include <stb_image_write.h>
#include <stdlib.h>
#include <string.h>

#include "formats/picture.h"

#define MAX_PIXELS (1 << 27) /* stb counts the bytes of a PNG in an int */
#define PIXELS_PER_STEP 500  /* of the longer side, for each step in the size of lines and text */
#define TAG_CHARACTERS 60
#define TAG_MARGIN 2
#define FONT_HEIGHT 9
#define QUADS_PER_CHARACTER 16

bool canvas_create(const char *subject, size_t width, size_t height, canvas *made) {
  *made = (canvas){0};
  if (width > MAX_PIXELS / height) {
    return fail("%s: a picture of %zu x %zu is too large to draw", subject, width, height);
  }
  *made = (canvas){(int)width, (int)height, try_allocate(subject, width * height, sizeof(color))};
  return made->pixels;
}

bool canvas_decode(const char *subject, bytes file, double crop, canvas *made) {
  picture image;
  *made = (canvas){0};
  bool decoded = picture_decode(subject, file, &image);
  if (decoded) picture_crop(&image, crop);
  decoded = decoded && canvas_create(subject, (size_t)image.width, (size_t)image.height, made);
  for (int p = 0; decoded && p < image.width * image.height; p++) {
    float pixel[4];
    picture_pixel(&image, p % image.width, p / image.width, 3, pixel);
    for (int c = 0; c < 3; c++) made->pixels[p].rgb[c] = (uint8_t)lroundf(pixel[c]);
  }
  free(image.samples);
  return decoded;
}

static void append(void *stream, void *data, int size) { fwrite(data, 1, (size_t)size, stream); }

bool canvas_write(const char *path, const canvas *picture) {
  draft *file = draft_open(path);
  if (!file) return false;
  if (stbi_write_png_to_func(append, file->stream, picture->width, picture->height, 3,
                             picture->pixels, 0)) {
    return draft_commit(file);
  }
  draft_discard(file);
  return fail("%s: out of memory", path);
}

/* Hues a golden angle apart. */
color class_color(int32_t category) {
  double turns = category * 0.61803398875, hue = 6 * (turns - floor(turns));
  color paint;
  for (int c = 0; c < 3; c++) {
    double distance = fabs(fmod(hue + 9 - 2 * c, 6) - 3);
    paint.rgb[c] = (uint8_t)(60 + 195 * fmin(fmax(2 - distance, 0), 1));
  }
  return paint;
}

void blend(color *pixel, color paint, double opacity) {
  for (int c = 0; c < 3; c++) {
    pixel->rgb[c] = (uint8_t)lround(pixel->rgb[c] + opacity * (paint.rgb[c] - pixel->rgb[c]));
  }
}

static void fill(canvas *picture, rectangle area, color paint) {
  for (int y = area.top < 0 ? 0 : area.top; y < area.bottom && y < picture->height; y++) {
    for (int x = area.left < 0 ? 0 : area.left; x < area.right && x < picture->width; x++) {
      picture->pixels[y * picture->width + x] = paint;
    }
  }
}

static int scale_of(const canvas *picture) {
  double side =
      fmin(fmax(picture->width, picture->height), 3.0 * fmin(picture->width, picture->height));
  return (int)fmax(round(side / PIXELS_PER_STEP), 1);
}

void draw_outline(canvas *picture, rectangle box, color paint) {
  int width = scale_of(picture) + 1;
  fill(picture, (rectangle){box.left, box.top, box.right, box.top + width}, paint);
  fill(picture, (rectangle){box.left, box.bottom - width, box.right, box.bottom}, paint);
  fill(picture, (rectangle){box.left, box.top, box.left + width, box.bottom}, paint);
  fill(picture, (rectangle){box.right - width, box.top, box.right, box.bottom}, paint);
}

/* The font reads outside its tables for any other character. */
static phrase in_ascii(const char *text) {
  phrase plain = {0};
  for (size_t length = 0; *text && length < TAG_CHARACTERS; text++) {
    bool continues_character = (*text & 0xc0) == 0x80;
    if (!continues_character) plain.text[length++] = *text >= ' ' && *text <= '~' ? *text : '?';
  }
  return plain;
}

rectangle measure_tag(const canvas *picture, const char *text) {
  int scale = scale_of(picture);
  phrase plain = in_ascii(text);
  return (rectangle){0, 0, (stb_easy_font_width(plain.text) + 2 * TAG_MARGIN) * scale,
                     (FONT_HEIGHT + 2 * TAG_MARGIN) * scale};
}

void draw_tag(canvas *picture, int left, int top, const char *text, color paint) {
  rectangle size = measure_tag(picture, text);
  fill(picture, (rectangle){left, top, left + size.right, top + size.bottom}, paint);
  bool is_dark = 0.299 * paint.rgb[0] + 0.587 * paint.rgb[1] + 0.114 * paint.rgb[2] < 130;
  color ink = is_dark ? (color){{255, 255, 255}} : (color){{0, 0, 0}};
  struct {
    float x, y, unused[2];
  } corners[TAG_CHARACTERS * QUADS_PER_CHARACTER][4];
  phrase plain = in_ascii(text);
  int count =
      stb_easy_font_print(TAG_MARGIN, TAG_MARGIN, plain.text, NULL, corners, sizeof corners);
  for (int i = 0, scale = scale_of(picture); i < count; i++) {
    fill(picture,
         (rectangle){left + (int)corners[i][0].x * scale, top + (int)corners[i][0].y * scale,
                     left + (int)corners[i][2].x * scale, top + (int)corners[i][2].y * scale},
         ink);
  }
}
