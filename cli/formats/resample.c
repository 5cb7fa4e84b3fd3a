#include "resample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The source positions that each result position draws on, and their weights. */
typedef struct filter {
  size_t most_taps;
  size_t *first, *taps;
  float *weights; /* `most_taps` for each position */
} filter;

static filter filter_for(int from, int to, bool antialiases) {
  double step = (double)from / to, radius = antialiases ? fmax(step, 1) : 1;
  size_t most = 2 * (size_t)ceil(radius) + 1;
  filter made = {most, allocate((size_t)to, sizeof(size_t)), allocate((size_t)to, sizeof(size_t)),
                 allocate((size_t)to, most * sizeof(float))};
  for (size_t i = 0; i < (size_t)to; i++) {
    double center = ((double)i + 0.5) * step - 0.5, total = 0;
    double first = fmax(floor(center - radius) + 1, 0),
           last = fmin(ceil(center + radius), from) - 1;
    float *weights = made.weights + i * most;
    made.first[i] = (size_t)first;
    made.taps[i] = (size_t)(last - first) + 1;
    for (size_t t = 0; t < made.taps[i]; t++) {
      total += weights[t] = (float)(radius - fabs(first + (double)t - center));
    }
    for (size_t t = 0; t < made.taps[i]; t++) weights[t] = (float)(weights[t] / total);
  }
  return made;
}

static void filter_free(filter *gone) {
  free(gone->first);
  free(gone->taps);
  free(gone->weights);
}

static void blend_rows(const picture *image, const filter *down, size_t y, float *restrict sums) {
  size_t count = (size_t)image->width * (size_t)image->channels;
  memset(sums, 0, count * sizeof *sums);
  for (size_t t = 0; t < down->taps[y]; t++) {
    const uint8_t *restrict row = image->samples + (down->first[y] + t) * image->row_size;
    float weight = down->weights[y * down->most_taps + t] * 255 / image->white;
    if (image->is_deep) {
      for (size_t i = 0; i < count; i++) sums[i] += weight * (float)((const uint16_t *)row)[i];
    } else {
      for (size_t i = 0; i < count; i++) sums[i] += weight * (float)row[i];
    }
  }
}

/* A pixel is always handled as four lanes, so both rows have one value to spare at their ends. */
static void blend_columns(const float *sums, const filter *across, size_t width, size_t channels,
                          float *row) {
  typedef float lanes __attribute__((vector_size(MAX_CHANNELS * sizeof(float))));
  for (size_t x = 0; x < width; x++) {
    const float *weights = across->weights + x * across->most_taps;
    lanes pixel = {0}, source;
    for (size_t t = 0; t < across->taps[x]; t++) {
      memcpy(&source, sums + (across->first[x] + t) * channels, sizeof source);
      pixel += weights[t] * source;
    }
    memcpy(row + x * channels, &pixel, sizeof pixel);
  }
}

void resample(const picture *image, int width, int height, bool antialiases, row_receiver *receive,
              void *context) {
  size_t channels = (size_t)image->channels, count = (size_t)width * channels;
  filter across = filter_for(image->width, width, antialiases);
  filter down = filter_for(image->height, height, antialiases);
  float *sums = allocate((size_t)image->width * channels + 1, sizeof *sums);
  float *row = allocate(count + 1, sizeof *row);
  for (int y = 0; y < height; y++) {
    blend_rows(image, &down, (size_t)y, sums);
    blend_columns(sums, &across, (size_t)width, channels, row);
    if (!antialiases && !image->is_deep) { /* OpenCV gives whole bytes. */
      for (size_t i = 0; i < count; i++) row[i] = (float)(int)(row[i] + 0.5f);
    }
    receive(context, y, row);
  }
  free(sums);
  free(row);
  filter_free(&across);
  filter_free(&down);
}
