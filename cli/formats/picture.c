#include "picture.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "vips.h"

/* These formats are unpacked whole, however little of them is needed. */
#define MAX_WHOLE_PIXELS (1 << 26)
#define MAX_GIF_PIXELS (1 << 24)
#define MAX_PAGES 100000
#define HUGE_PIXELS (1 << 24)
#define SHRINK_MARGIN 8 /* times the needed size, so that the final filter decides the result */
#define LOAD_OPTIONS "access=sequential,fail_on=error"

/* Only these reach libvips, which would also run PDF, SVG and much else through other libraries. */
bool is_picture(bytes file) {
  static const char *const magics[] = {"\xff\xd8\xff", "\x89PNG", "BM", "GIF8"};
  static const char *const brands[] = {"avif", "avis", "heic", "heix", "mif1", "msf1"};
  for (size_t i = 0; i < COUNT(magics); i++) {
    if (has_magic(file, 0, magics[i])) return true;
  }
  if (file.size < 12) return false;
  for (size_t i = 0; i < COUNT(brands); i++) {
    if (!file.data[0] && has_magic(file, 4, "ftyp") && has_magic(file, 8, brands[i])) return true;
  }
  bool is_tiff = !memcmp(file.data, "II*\0", 4) || !memcmp(file.data, "MM\0*", 4);
  bool is_netpbm = file.data[0] == 'P' && file.data[1] >= '1' && file.data[1] <= '6' &&
                   isspace((unsigned char)file.data[2]);
  return is_tiff || is_netpbm || (has_magic(file, 0, "RIFF") && has_magic(file, 8, "WEBP"));
}

netpbm_header netpbm_header_of(bytes file) {
  netpbm_header header = {0};
  if (file.size < 2 || file.data[0] != 'P' || !file.data[1] || !strchr("2356", file.data[1])) {
    return header;
  }
  long *fields[] = {&header.width, &header.height, &header.white};
  const char *at = file.data + 2, *end = file.data + file.size;
  for (size_t i = 0; i < COUNT(fields); i++) {
    for (bool in_comment = false; at < end; at++) {
      in_comment = *at == '#' || (in_comment && *at != '\n');
      if (!in_comment && !isspace((unsigned char)*at)) break;
    }
    for (; at < end && isdigit((unsigned char)*at) && *fields[i] <= UINT16_MAX; at++) {
      *fields[i] = 10 * *fields[i] + (*at - '0');
    }
    if (at == end || !*fields[i] || *fields[i] > UINT16_MAX) return (netpbm_header){0};
  }
  header.size = (size_t)(at + 1 - file.data);
  return header;
}

static VipsImage *load(bytes content, const char *options) {
  void *source = vips_source_new_from_memory(content.data, content.size);
  VipsImage *image = source ? vips_image_new_from_source(source, options, NULL) : NULL;
  if (source) g_object_unref(source);
  return image;
}

static bool fail_to_decode(const char *path) {
  return fail_in_libvips(path, "cannot decode the image");
}

static bool check_header(const char *path, bytes content, VipsImage *image) {
  int width = vips_image_get_width(image), height = vips_image_get_height(image);
  bool is_whole = has_magic(content, 0, "BM") || has_magic(content, 0, "RIFF") ||
                  vips_image_get_typeof(image, "interlaced");
  int most = has_magic(content, 0, "GIF") ? MAX_GIF_PIXELS
             : is_whole                   ? MAX_WHOLE_PIXELS
                                          : MAX_PICTURE_PIXELS;
  if (width > MAX_PICTURE_SIDE || height > MAX_PICTURE_SIDE || width > most / height) {
    return fail(
        "%s: the image is too large: %d x %d, where this format may have %d megapixels, and "
        "sides of %d",
        path, width, height, most / 1000000, MAX_PICTURE_SIDE);
  }
  int format = vips_image_get_format(image);
  return format == VIPS_FORMAT_UCHAR || format == VIPS_FORMAT_USHORT ||
         fail("%s: the image has signed or float samples, with no set range; give a .npy file",
              path);
}

bool picture_open(const char *path, bytes content, picture_file *file) {
  *file = (picture_file){.content = content};
  if (!load_libvips(path)) return false;
  VipsImage *first = load(content, LOAD_OPTIONS);
  if (!first) return fail_to_decode(path);
  file->pages = vips_image_get_n_pages(first);
  /* A frame of an animation rests on those before it, so loading each alone would be quadratic. */
  bool is_animation = file->pages > 1 && vips_image_get_typeof(first, "delay");
  bool is_valid = check_header(path, content, first) &&
                  (file->pages <= MAX_PAGES || fail("%s has over %d frames", path, MAX_PAGES));
  g_object_unref(first);
  if (is_valid && is_animation) file->strip = load(content, LOAD_OPTIONS ",n=-1");
  return is_valid && (!is_animation || file->strip || fail_to_decode(path));
}

void picture_close(picture_file *file) {
  if (file->strip) g_object_unref(file->strip);
  *file = (picture_file){0};
}

static VipsImage *load_page(picture_file *file) {
  int page = file->next_page++;
  phrase options = {LOAD_OPTIONS};
  if (page) phrase_add(&options, ",page=%d", page);
  if (!file->strip) return load(file->content, options.text);
  int width = vips_image_get_width(file->strip);
  int height = vips_image_get_height(file->strip) / file->pages;
  VipsImage *frame = NULL;
  vips_extract_area(file->strip, &frame, 0, page * height, width, height, NULL);
  return frame;
}

/* Puts the result of an operation in the place of its operand, unless it has failed. */
static bool advance(VipsImage **image, VipsImage *result) {
  if (!result) return false;
  g_object_unref(*image);
  *image = result;
  return true;
}

#define APPLY(operation, ...) \
  (operation(*image, &result, __VA_ARGS__) == 0 && advance(image, result))

static bool flatten(VipsImage **image, const picture_options *how, double white) {
  double color[3];
  for (int c = 0; c < 3; c++)
    color[c] = white * (how->has_background ? how->background[c] / 255 : 1);
  void *background = vips_array_double_new(color, 3);
  VipsImage *result;
  bool done = APPLY(vips_flatten, "background", background, "max_alpha", white, NULL);
  vips_area_unref(background);
  return done;
}

/* Shrinking a huge picture while it is decoded keeps the whole of it out of memory. */
static bool shrink(VipsImage **image, const picture_options *how) {
  double width = vips_image_get_width(*image), height = vips_image_get_height(*image);
  if (how->keeps_size || how->needed_width < 1 || how->needed_height < 1 ||
      width * height <= HUGE_PIXELS)
    return true;
  double side = fmin(width, height) * (how->crop ? how->crop : 1);
  double factor = floor(side / SHRINK_MARGIN / fmax(how->needed_width, how->needed_height));
  VipsImage *result;
  return factor < 2 || APPLY(vips_shrink, factor, factor, NULL);
}

/* Turning reads the pixels out of order, so they go into memory before that, and again after. */
static bool develop(VipsImage **image, const picture_options *how, bool is_deep) {
  VipsImage *result;
  return APPLY(vips_colourspace, is_deep ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_SRGB,
               NULL) &&
         (vips_image_get_bands(*image) != 4 || how->keeps_alpha ||
          flatten(image, how, is_deep ? UINT16_MAX : UINT8_MAX)) &&
         shrink(image, how) && advance(image, vips_image_copy_memory(*image)) &&
         APPLY(vips_autorot, NULL) && advance(image, vips_image_copy_memory(*image));
}

bool picture_next(const char *path, picture_file *file, const picture_options *how,
                  picture *image) {
  VipsImage *page = load_page(file);
  *image = (picture){.owner = page};
  if (!page) return fail_to_decode(path);
  if (!check_header(path, file->content, page)) return false;
  bool is_developed = develop(&page, how, vips_image_get_format(page) == VIPS_FORMAT_USHORT);
  image->owner = page;
  if (!is_developed || !(image->samples = vips_image_get_data(page))) return fail_to_decode(path);
  image->width = vips_image_get_width(page);
  image->height = vips_image_get_height(page);
  image->channels = vips_image_get_bands(page);
  image->is_deep = vips_image_get_format(page) == VIPS_FORMAT_USHORT;
  image->row_size = (size_t)image->width * (size_t)image->channels << image->is_deep;
  long stated_white = netpbm_header_of(file->content).white; /* libvips does not scale by it. */
  image->white = (float)(stated_white ? stated_white : image->is_deep ? UINT16_MAX : UINT8_MAX);
  return image->channels == 3 || image->channels == 4 ||
         fail("%s: the image has %d channels; give a .npy file", path, image->channels);
}

void picture_free(picture *image) {
  if (image->owner) g_object_unref(image->owner);
  *image = (picture){0};
}

void picture_crop(picture *image, double fraction) {
  if (fraction == 0) return;
  int side = (int)fmax(fraction * fmin(image->width, image->height), 1);
  size_t left = (size_t)(image->width - side) / 2, top = (size_t)(image->height - side) / 2;
  image->samples += top * image->row_size + (left * (size_t)image->channels << image->is_deep);
  image->width = image->height = side;
}
