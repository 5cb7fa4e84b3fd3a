#include "picture.h"

#include <libexif/exif-data.h>
#include <limits.h>
#include <math.h>
#include <stb_image.h>
#include <stdlib.h>
#include <string.h>

#include "common/support.h"

/* stb counts bytes in an int, and a pixel takes up to 8. */
#define MAX_PIXELS (INT_MAX / 8)

static bool fits(long long width, long long height) {
  return width > 0 && height > 0 && width <= MAX_PIXELS / height;
}

static const stbi_uc *start_of(bytes file) { return (const stbi_uc *)file.data; }

/* stb knows more formats, but misreads some files of theirs and takes any bytes for TGA. */
bool is_picture(bytes file) {
  static const char *const magics[] = {"\xff\xd8\xff", "\x89PNG", "BM", "GIF8"};
  for (size_t i = 0; i < COUNT(magics); i++) {
    if (strncmp(file.data, magics[i], strlen(magics[i])) == 0) return true;
  }
  return false;
}

/* stb reads zeros past the end of a file. Feeding it by hand shows whether it went there. */
typedef struct reader {
  bytes left;
  bool overran;
} reader;

static size_t advance(reader *from, int wanted) {
  size_t size = (size_t)wanted < from->left.size ? (size_t)wanted : from->left.size;
  from->left = (bytes){from->left.data + size, from->left.size - size};
  return size;
}

static int read_bytes(void *context, char *to, int wanted) {
  reader *from = context;
  const char *start = from->left.data;
  size_t size = advance(from, wanted);
  memcpy(to, start, size);
  from->overran |= wanted > 0 && size == 0;
  return (int)size;
}

static void skip_bytes(void *context, int count) { advance(context, count); }
static int is_at_end(void *context) { return ((reader *)context)->left.size == 0; }

/* From 1, which is upright, to 8. */
static int exif_orientation(bytes file) {
  ExifData *exif = exif_data_new_from_data(start_of(file), (unsigned)file.size);
  if (!exif) return 1;
  ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  bool present = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2;
  int orientation = present ? exif_get_short(entry->data, exif_data_get_byte_order(exif)) : 1;
  exif_data_unref(exif);
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

bool picture_decode(const char *path, bytes file, picture *image) {
  *image = (picture){0};
  if (file.size > INT_MAX) return fail("%s: the file is too large for an image", path);
  int orientation = exif_orientation(file), columns = 0, rows = 0;
  *image = (picture){
      .transposed = orientation >= 5,
      .mirrored = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8,
      .flipped = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7};
  bool measured = stbi_info_from_memory(start_of(file), (int)file.size, &columns, &rows, NULL);
  if (measured && !fits(columns, llabs(rows))) { /* A top-down BMP has a negative height. */
    return fail("%s: the image is empty or too large: %d x %d", path, columns, rows);
  }
  static const stbi_io_callbacks callbacks = {read_bytes, skip_bytes, is_at_end};
  reader from = {file, false};
  image->samples =
      stbi_load_16_from_callbacks(&callbacks, &from, &columns, &rows, &image->channels, 0);
  image->width = image->transposed ? rows : columns;
  image->height = image->transposed ? columns : rows;
  if (from.overran) return fail("%s: cannot decode the image: it is truncated", path);
  return (image->samples && fits(columns, rows)) ||
         fail("%s: cannot decode the image, which is damaged or of a rare kind", path);
}

void picture_crop(picture *image, double fraction) {
  if (fraction == 0) return;
  size_t columns = (size_t)(image->transposed ? image->height : image->width);
  size_t rows = (size_t)(image->transposed ? image->width : image->height);
  size_t side = (size_t)fmax(fraction * fmin(image->width, image->height), 1);
  size_t left = (columns - side + image->mirrored) / 2, top = (rows - side + image->flipped) / 2;
  size_t channels = (size_t)image->channels;
  for (size_t row = 0; row < side; row++) {
    memmove(image->samples + row * side * channels,
            image->samples + ((top + row) * columns + left) * channels,
            side * channels * sizeof *image->samples);
  }
  image->width = image->height = (int)side;
}

/* Turns samples of [blocks][from][run] into [blocks][to][run], and frees them. NULL for lack of
 * memory. stb_image_resize
 * would do this, but it fails an assertion for about one pair of sizes in fifty. */
static uint16_t *resample(uint16_t *samples, size_t blocks, size_t from, size_t to, size_t run) {
  if (from == to || !samples) return samples;
  uint16_t *resampled = calloc(blocks * to, run * sizeof *resampled);
  double step = (double)from / (double)to, radius = fmax(step, 1);
  double *weights = calloc(from, sizeof *weights);
  if (!weights) {
    free(resampled);
    resampled = NULL;
  }
  for (size_t i = 0; resampled && i < to; i++) {
    double center = ((double)i + 0.5) * step - 0.5, total = 0;
    size_t first = (size_t)fmax(ceil(center - radius), 0);
    size_t last = (size_t)fmin(center + radius, (double)from - 1);
    for (size_t j = first; j <= last; j++) total += weights[j] = radius - fabs((double)j - center);
    for (size_t block = 0; block < blocks; block++) {
      for (size_t k = 0; k < run; k++) {
        double sum = 0;
        for (size_t j = first; j <= last; j++) {
          sum += weights[j] * samples[(block * from + j) * run + k];
        }
        resampled[(block * to + i) * run + k] = (uint16_t)(sum / total + 0.5);
      }
    }
  }
  free(weights);
  free(samples);
  return resampled;
}

bool picture_resize(const char *path, picture *image, int width, int height) {
  if (!fits(width, height)) return fail("%s: cannot resize it to %d x %d", path, width, height);
  size_t channels = (size_t)image->channels;
  size_t old_columns = (size_t)(image->transposed ? image->height : image->width);
  size_t old_rows = (size_t)(image->transposed ? image->width : image->height);
  size_t columns = (size_t)(image->transposed ? height : width);
  size_t rows = (size_t)(image->transposed ? width : height);
  /* Shrinking comes first, so that no stage is larger than both the source and the result. */
  if (rows < old_rows) {
    image->samples = resample(image->samples, 1, old_rows, rows, old_columns * channels);
    old_rows = rows;
  }
  image->samples = resample(image->samples, old_rows, old_columns, columns, channels);
  image->samples = resample(image->samples, 1, old_rows, rows, columns * channels);
  image->width = width;
  image->height = height;
  return image->samples || fail("%s: out of memory", path);
}

void picture_pixel(const picture *image, int x, int y, int channels, float pixel[4]) {
  int columns = image->transposed ? image->height : image->width;
  int rows = image->transposed ? image->width : image->height;
  int column = image->transposed ? y : x, row = image->transposed ? x : y;
  if (image->mirrored) column = columns - 1 - column;
  if (image->flipped) row = rows - 1 - row;
  const uint16_t *stored = image->samples + ((size_t)row * columns + column) * image->channels;
  bool has_color = image->channels >= 3, has_alpha = image->channels % 2 == 0;
  for (int c = 0; c < 3; c++) pixel[c] = (float)stored[has_color ? c : 0] / 257;
  pixel[3] = has_alpha ? (float)stored[image->channels - 1] / 257 : 255;
  if (channels == 1 && has_color) {
    pixel[0] = 0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2];
  }
}
