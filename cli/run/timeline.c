#include "timeline.h"

#include <math.h>
#include <stdlib.h>

#include "common/growth.h"

#define USUAL_THRESHOLD 0.3

/* Extends the event that the last window left for this class, or starts one. */
static size_t note(timeline *heard, event now) {
  for (size_t i = 0; i < heard->going_count; i++) {
    event *earlier = &heard->events[heard->going[i]];
    if (earlier->output != now.output || earlier->category != now.category) continue;
    earlier->end = now.end;
    earlier->score = fmax(earlier->score, now.score);
    return heard->going[i];
  }
  APPEND(heard->events, heard->count, now);
  return heard->count - 1;
}

void timeline_add(timeline *heard, const findings *window, double start, double end) {
  size_t *going = NULL, going_count = 0;
  for (int i = 0; i < window->count; i++) {
    const finding *output = &window->outputs[i];
    if (!output->ranked_classes) continue;
    /* A model may score several frames within a window, and the best of them counts. */
    double *peaks = allocate(output->ranked_classes, sizeof *peaks);
    for (size_t k = 0, count = shape_count(output->values.shape); k < count; k++) {
      size_t category = k % output->ranked_classes;
      peaks[category] =
          k == category ? output->scores[k] : fmax(peaks[category], output->scores[k]);
    }
    size_t count, *best = best_classes(output, peaks, window->top, &count);
    for (size_t k = 0; k < count; k++) {
      if (k > 0 && isnan(output->threshold) && !(peaks[best[k]] >= USUAL_THRESHOLD)) break;
      size_t index = note(heard, (event){start, end, peaks[best[k]], i, best[k]});
      APPEND(going, going_count, index);
    }
    free(best);
    free(peaks);
  }
  free(heard->going);
  heard->going = going;
  heard->going_count = going_count;
}

void timeline_free(timeline *gone) {
  free(gone->events);
  free(gone->going);
  *gone = (timeline){0};
}
