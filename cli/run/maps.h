/* Tensors that have a height and a width: images, and masks that give each pixel a class. */
#ifndef CLI_MAPS_H
#define CLI_MAPS_H

#include "common/tensors.h"

/* The first of a batch. Element (x, y, c) is at (y * width + x) * pixel_step + c * channel_step. */
typedef struct map {
  size_t width, height, channels;
  size_t pixel_step, channel_step;
} map;

/* Where the shape allows channels both first and last, `prefers_planar` decides. */
bool find_map(array values, bool prefers_planar, map *found);
/* Whether its one channel holds class numbers. */
bool holds_classes(array values, map plane);

/* The class of each pixel: its number, the channel with the best score, or for one channel of
 * scores, 1 where that is over `middle`. The caller frees the result. */
int32_t *classify_pixels(array values, map plane, double middle);

typedef struct class_share {
  int32_t category;
  double share; /* of the pixels, from 0 to 1 */
} class_share;

/* The classes that appear, the most frequent first. The caller frees the result. */
class_share *count_classes(const int32_t *classes, size_t pixels, size_t *count);

#endif
