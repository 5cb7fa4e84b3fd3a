#include "canvas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/folders.h"
#include "formats/resample.h"
#include "formats/vips.h"

#define PIXELS_PER_STEP 500 /* of the longer side, for each step in the size of lines and text */
#define TAG_MARGIN 2
#define FONT_SIZE 12
#define JPEG_OPTIONS "[Q=92]"

bool canvas_create(const char *subject, size_t width, size_t height, canvas *made) {
  *made = (canvas){0};
  if (!load_libvips(subject)) return false;
  if (width > MAX_PICTURE_PIXELS / height) {
    return fail("%s: a picture of %zu x %zu is too large to draw", subject, width, height);
  }
  *made = (canvas){(int)width, (int)height, try_allocate(subject, width * height, sizeof(color))};
  return made->pixels;
}

typedef struct copy {
  canvas *to;
  size_t channels;
} copy;

static void copy_row(void *context, int y, const float *row) {
  const copy *job = context;
  color *pixels = job->to->pixels + (size_t)y * (size_t)job->to->width;
  for (size_t x = 0; x < (size_t)job->to->width; x++) {
    for (size_t c = 0; c < 3; c++)
      pixels[x].rgb[c] = (uint8_t)fminf(row[x * job->channels + c] + 0.5f, 255);
  }
}

bool canvas_from_picture(const char *subject, const picture *image, canvas *made) {
  if (!canvas_create(subject, (size_t)image->width, (size_t)image->height, made)) return false;
  resample(image, image->width, image->height, true, copy_row,
           &(copy){made, (size_t)image->channels});
  return true;
}

/* Returns the format as libvips names it, or NULL. A name with no extension, such as a device's, is
 * PNG. */
static const char *format_of(const char *path) {
  static const char *const formats[][2] = {{".png", ".png"},
                                           {".jpg", ".jpg" JPEG_OPTIONS},
                                           {".jpeg", ".jpg" JPEG_OPTIONS},
                                           {".webp", ".webp"},
                                           {".tif", ".tif"},
                                           {".tiff", ".tif"},
                                           {".gif", ".gif"},
                                           {".avif", ".avif"}};
  for (size_t i = 0; i < COUNT(formats); i++) {
    if (has_extension(path, formats[i][0])) return formats[i][1];
  }
  return strchr(base_name(path), '.') ? NULL : ".png";
}

bool check_picture_name(const char *path) {
  return format_of(path) ||
         fail("%s: a drawing is named .png, .jpg, .webp, .tiff, .gif or .avif", path);
}

bool canvas_write(const char *path, const canvas *picture) {
  size_t size = (size_t)picture->width * (size_t)picture->height * sizeof(color);
  VipsImage *image = vips_image_new_from_memory(picture->pixels, size, picture->width,
                                                picture->height, 3, VIPS_FORMAT_UCHAR);
  void *data = NULL;
  bool written =
      image && vips_image_write_to_buffer(image, format_of(path), &data, &size, NULL) == 0
          ? write_file(path, &(bytes){data, size}, 1)
          : fail_in_libvips(path, "cannot encode the picture");
  if (image) g_object_unref(image);
  g_free(data);
  return written;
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

static int within(double position, int side) { return (int)fmin(fmax(position, 0), side); }

void draw_line(canvas *picture, const double from[2], const double to[2], double weight,
               color paint) {
  double radius = weight * (scale_of(picture) + 1) / 2, dx = to[0] - from[0], dy = to[1] - from[1];
  double reach = radius + 1, length_squared = fmax(dx * dx + dy * dy, 1e-9);
  if (!isfinite(dx + dy)) return;
  int left = within(fmin(from[0], to[0]) - reach, picture->width),
      right = within(fmax(from[0], to[0]) + reach, picture->width);
  int top = within(fmin(from[1], to[1]) - reach, picture->height),
      bottom = within(fmax(from[1], to[1]) + reach, picture->height);
  for (int y = top; y < bottom; y++) {
    for (int x = left; x < right; x++) {
      double px = x + 0.5 - from[0], py = y + 0.5 - from[1];
      double along = fmin(fmax((px * dx + py * dy) / length_squared, 0), 1);
      double cover = radius + 0.5 - hypot(px - along * dx, py - along * dy);
      if (cover > 0) blend(&picture->pixels[y * picture->width + x], paint, fmin(cover, 1));
    }
  }
}

/* libvips takes the text as markup, so a label is escaped to stay text. */
tag tag_create(const canvas *picture, const char *text) {
  int scale = scale_of(picture);
  char *printable = printable_text(text), *markup = g_markup_escape_text(printable, -1);
  phrase font = {0};
  phrase_add(&font, "sans %d", FONT_SIZE * scale);
  tag made = {0};
  if (vips_text(&made.ink, markup, "font", font.text, NULL) == 0) {
    made.width = vips_image_get_width(made.ink) + 2 * TAG_MARGIN * scale;
    made.height =
        (int)fmax(vips_image_get_height(made.ink), FONT_SIZE * scale) + 2 * TAG_MARGIN * scale;
  }
  vips_error_clear();
  g_free(markup);
  free(printable);
  return made;
}

void tag_free(tag *gone) {
  if (gone->ink) g_object_unref(gone->ink);
}

void draw_tag(canvas *picture, int left, int top, tag text, color paint) {
  const uint8_t *cover = text.ink ? vips_image_get_data(text.ink) : NULL;
  if (!cover) return;
  fill(picture, (rectangle){left, top, left + text.width, top + text.height}, paint);
  bool is_dark = 0.299 * paint.rgb[0] + 0.587 * paint.rgb[1] + 0.114 * paint.rgb[2] < 130;
  color ink = is_dark ? (color){{255, 255, 255}} : (color){{0, 0, 0}};
  int width = vips_image_get_width(text.ink), height = vips_image_get_height(text.ink);
  left += (text.width - width) / 2;
  top += (text.height - height) / 2;
  for (int y = 0; y < height && top + y < picture->height; y++) {
    for (int x = 0; x < width && left + x < picture->width; x++) {
      blend(&picture->pixels[(top + y) * picture->width + left + x], ink,
            cover[y * width + x] / 255.0);
    }
  }
}
