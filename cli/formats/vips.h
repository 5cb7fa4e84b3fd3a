/* The part of libvips that the command uses. It is loaded when the first picture is read or drawn,
 * because with its codecs it takes some 70 ms, which is many times the rest of the start. */
#ifndef CLI_VIPS_H
#define CLI_VIPS_H

#include "common/support.h"

typedef struct VipsImage VipsImage;

enum { VIPS_FORMAT_UCHAR = 0, VIPS_FORMAT_USHORT = 2 };
enum { VIPS_INTERPRETATION_SRGB = 22, VIPS_INTERPRETATION_RGB16 = 25 };

/* An operation returns 0 for success. Its optional arguments are named, and end with NULL. */
#define VIPS_FUNCTIONS(F) \
  F(int, vips_init, const char *program) \
  F(void, vips_concurrency_set, int threads) \
  F(void, vips_cache_set_max, int operations) \
  F(const char *, vips_error_buffer, void) \
  F(void, vips_error_clear, void) \
  F(void *, vips_source_new_from_memory, const void *data, size_t size) \
  F(VipsImage *, vips_image_new_from_source, void *source, const char *options, ...) \
  F(VipsImage *, vips_image_new_from_memory, const void *data, size_t size, int width, int height, \
    int bands, int format) \
  F(VipsImage *, vips_image_copy_memory, VipsImage *image) \
  F(const void *, vips_image_get_data, VipsImage *image) \
  F(int, vips_image_write_to_buffer, VipsImage *image, const char *suffix, void **data, \
    size_t *size, ...) \
  F(int, vips_image_get_width, const VipsImage *image) \
  F(int, vips_image_get_height, const VipsImage *image) \
  F(int, vips_image_get_bands, const VipsImage *image) \
  F(int, vips_image_get_format, const VipsImage *image) \
  F(int, vips_image_get_n_pages, VipsImage *image) \
  F(size_t, vips_image_get_typeof, const VipsImage *image, const char *field) \
  F(void *, vips_array_double_new, const double *values, int count) \
  F(void, vips_area_unref, void *area) \
  F(int, vips_autorot, VipsImage *in, VipsImage **out, ...) \
  F(int, vips_colourspace, VipsImage *in, VipsImage **out, int space, ...) \
  F(int, vips_extract_area, VipsImage *in, VipsImage **out, int left, int top, int width, \
    int height, ...) \
  F(int, vips_flatten, VipsImage *in, VipsImage **out, ...) \
  F(int, vips_shrink, VipsImage *in, VipsImage **out, double across, double down, ...) \
  F(int, vips_text, VipsImage **out, const char *markup, ...) \
  F(char *, g_markup_escape_text, const char *text, ptrdiff_t size) \
  F(void, g_object_unref, void *object) \
  F(void, g_free, void *memory)

#define DECLARE(result, name, ...) extern result (*name)(__VA_ARGS__);
VIPS_FUNCTIONS(DECLARE)
#undef DECLARE

/* Makes the functions above callable, or reports why it cannot. */
bool load_libvips(const char *subject);
/* Reports the first line of libvips's latest error after the two texts, and returns false. */
bool fail_in_libvips(const char *subject, const char *problem);

#endif
