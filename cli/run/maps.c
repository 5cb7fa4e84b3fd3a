#include "maps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_COLORS 4

static bool is_planar(const int32_t *dims, bool prefers_planar) {
  if (dims[2] == 1 || dims[0] == 1) return dims[2] != 1;
  if (dims[0] != dims[2] && (dims[0] == dims[1] || dims[1] == dims[2])) return dims[1] == dims[2];
  if ((dims[0] <= MOST_COLORS) != (dims[2] <= MOST_COLORS)) return dims[0] <= MOST_COLORS;
  return prefers_planar;
}

bool find_map(array values, bool prefers_planar, map *found) {
  shape of = values.shape;
  if (!is_number_type(values.type) || of.rank < 2 || of.rank > 4 || !shape_count(of)) return false;
  int32_t dims[3] = {of.dims[0], of.dims[1], 1};
  if (of.rank > 2) memcpy(dims, of.dims + of.rank - 3, sizeof dims);
  bool planar = is_planar(dims, prefers_planar);
  size_t height = (size_t)dims[planar], width = (size_t)dims[planar + 1];
  size_t channels = (size_t)dims[planar ? 0 : 2];
  *found = (map){width, height, channels, planar ? 1 : channels, planar ? width * height : 1};
  return width > 1 && height > 1;
}

bool holds_classes(array values, map plane) {
  return plane.channels == 1 && is_whole_type(values.type) && !values.quantization.count;
}

int32_t *classify_pixels(array values, map plane, double middle) {
  size_t pixels = plane.width * plane.height;
  int32_t *classes = allocate(pixels, sizeof *classes);
  double *reals = array_reals(values);
  bool is_numbered = holds_classes(values, plane);
  for (size_t p = 0; p < pixels; p++) {
    const double *scores = reals + p * plane.pixel_step;
    size_t best = 0;
    for (size_t c = 1; c < plane.channels; c++) {
      if (scores[c * plane.channel_step] > scores[best * plane.channel_step]) best = c;
    }
    classes[p] = is_numbered           ? (int32_t)fmin(fmax(*scores, INT32_MIN), INT32_MAX)
                 : plane.channels == 1 ? *scores > middle
                                       : (int32_t)best;
  }
  free(reals);
  return classes;
}

static int compare_classes(const void *first, const void *second) {
  int32_t a = ((const class_share *)first)->category, b = ((const class_share *)second)->category;
  return (a > b) - (a < b);
}

static int compare_shares(const void *first, const void *second) {
  const class_share *a = first, *b = second;
  if (a->share != b->share) return a->share > b->share ? -1 : 1;
  return compare_classes(a, b);
}

/* A mask is mostly long runs of one class, so it is the runs that are sorted and merged. */
class_share *count_classes(const int32_t *classes, size_t pixels, size_t *count) {
  class_share *shares = allocate(pixels, sizeof *shares);
  size_t runs = 0;
  for (size_t p = 0; p < pixels; p++) {
    if (p == 0 || classes[p] != classes[p - 1]) shares[runs++].category = classes[p];
    shares[runs - 1].share++;
  }
  qsort(shares, runs, sizeof *shares, compare_classes);
  *count = 0;
  for (size_t i = 0; i < runs; i++) {
    if (i > 0 && shares[i].category == shares[*count - 1].category) {
      shares[*count - 1].share += shares[i].share;
    } else {
      shares[(*count)++] = shares[i];
    }
  }
  for (size_t i = 0; i < *count; i++) shares[i].share /= (double)pixels;
  qsort(shares, *count, sizeof *shares, compare_shares);
  return shares;
}
